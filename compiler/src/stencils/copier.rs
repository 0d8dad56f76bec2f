//! A stencil's copier: a function, as LLVM's IR, that writes its words with no table to read. `code_linux.c` calls it.

use std::collections::BTreeSet;
use std::fmt::Write;

use tram_compilette::stencil::{BRANCH, Form, NEXT, Patch, START, Sum, ZERO};

/// The copiers of one program.
#[derive(Default)]
pub(super) struct Copiers {
    functions: String,
    /// What the stencils refer to. Some are local labels, which IR cannot name, so each gets an alias.
    symbols: Vec<String>,
    values: usize,
}

const ALIAS: &str = "__tram_copied_";

impl Copiers {
    pub fn module(&self) -> Option<String> {
        let declarations = (0..self.symbols.len()).map(|index| format!("@{ALIAS}{index} = external global i8\n"));
        (!self.functions.is_empty()).then(|| declarations.collect::<String>() + &self.functions)
    }

    /// What `llc` has made of the module, to be appended to the program's assembly.
    pub fn assembly(&self, compiled: &str) -> String {
        let aliases =
            self.symbols.iter().enumerate().map(|(index, name)| format!("\t.set {ALIAS}{index}, \"{name}\"\n"));
        aliases.collect::<String>() + &compiled.replace(".L", ".Lcopier")
    }

    /// It takes the first form whose guards hold, and gives 0 if there is none or if that does not fit.
    pub fn add<'a>(&mut self, name: &str, forms: &'a [Form]) {
        self.line(format_args!("define internal i32 @{name}(i32 %at, i32 %end, ptr %holes) nounwind {{"));
        let (room, to) =
            (self.value(format_args!("sub i32 %end, %at")), self.value(format_args!("inttoptr i32 %at to ptr")));
        // Only `llc` sees this, and it shares nothing between blocks. So each hole is read here, and each guard tested once.
        let sums = |form: &'a Form| form.guards.iter().map(|it| &it.0).chain(form.bits.iter().map(|it| &it.0));
        let holes: BTreeSet<_> = forms.iter().flat_map(sums).map(|sum| sum.hole).collect();
        for hole in holes.range(BRANCH..) {
            let place = self.value(format_args!("getelementptr inbounds i32, ptr %holes, i32 {hole}"));
            self.line(format_args!("%hole{hole} = load i32, ptr {place}, align 4"));
        }
        self.line(format_args!("br label %form0"));
        for (index, form) in forms.iter().enumerate() {
            self.line(format_args!("form{index}:"));
            let guards = form.guards.iter().enumerate().filter(|(at, guard)| !form.guards[..*at].contains(guard));
            for (_, (sum, limit)) in guards {
                let sum = self.sum(sum, form);
                self.go_on_if(format_args!("icmp ule i32 {sum}, {limit}"), index + 1);
            }
            self.go_on_if(format_args!("icmp ule i32 {}, {room}", form.length), forms.len());
            let mut words: Vec<_> = form.words.iter().map(u32::to_string).collect();
            for Patch { word, sum, distance, mask } in form.patches() {
                let (sum, shift) = (self.sum(sum, form), if distance < 0 { "lshr" } else { "shl" });
                let moved = self.value(format_args!("{shift} i32 {sum}, {}", distance.abs()));
                let field = self.value(format_args!("and i32 {moved}, {mask}"));
                words[word] = self.value(format_args!("or i32 {field}, {}", words[word]));
            }
            for (index, word) in words.iter().enumerate() {
                let place = self.value(format_args!("getelementptr inbounds i32, ptr {to}, i32 {index}"));
                self.line(format_args!("store i32 {word}, ptr {place}, align 4"));
            }
            let end = self.value(format_args!("add i32 %at, {}", form.length));
            self.line(format_args!("ret i32 {end}"));
        }
        self.line(format_args!("form{}:\nret i32 0\n}}", forms.len()));
    }

    fn line(&mut self, text: std::fmt::Arguments) {
        writeln!(self.functions, "{text}").expect("a string takes any text");
    }

    fn value(&mut self, instruction: std::fmt::Arguments) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    fn go_on_if(&mut self, test: std::fmt::Arguments, else_form: usize) {
        let (test, label) = (self.value(test), self.values);
        self.line(format_args!("br i1 {test}, label %on{label}, label %form{else_form}\non{label}:"));
    }

    fn sum(&mut self, Sum { hole, addend, symbol, is_relative }: &Sum, form: &Form) -> String {
        let base = match (*hole, symbol) {
            (ZERO, Some(name)) => {
                let index = self.symbols.iter().position(|known| known == name).unwrap_or(self.symbols.len());
                self.symbols.extend((index == self.symbols.len()).then(|| name.clone()));
                format!("ptrtoint (ptr @{ALIAS}{index} to i32)")
            }
            (START | NEXT, _) => "%at".into(),
            (ZERO, None) => "0".into(),
            _ => format!("%hole{hole}"),
        };
        let sum = self.value(format_args!(
            "add i32 {base}, {}",
            addend.wrapping_add(if *hole == NEXT { form.length } else { 0 })
        ));
        if *is_relative { self.value(format_args!("sub i32 {sum}, %at")) } else { sum }
    }
}
