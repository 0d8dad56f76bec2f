//! The assembler: text to an [`Object`], in which all that does not depend on an address is bytes already.
//!
//! It never reorders or inserts instructions, so delay slots are the writer's. An instruction that names a symbol
//! stays open until the [linker](crate::link) knows the addresses, which is why there are no relocation types.

mod choose;
mod directives;
mod lines;
mod open;

use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) use choose::{Addresses, Refusal, Site};
pub(crate) use lines::leb;
pub use open::{OpenInstruction, Reference};
use rustc_hash::FxHashMap;
use tram_support::{Diagnostic, Diagnostics, Source};

use crate::model::Form;
use crate::syntax::{Expression, Given, Givens, Misfit, Parser, Scope, Token, Tokens};
use crate::{Isa, RowId, SymbolKind};

/// Assembly stops after this many errors.
pub(crate) const MOST_ERRORS: usize = 200;

/// How to assemble.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AssemblyOptions {
    /// Whether an instruction is replaced by a compressed one wherever that does the same.
    pub compress: bool,
    /// Whether text that has no `.loc` gets a table of its own lines, for the debugger.
    pub lines: bool,
}

/// One assembled file.
#[derive(Clone, Debug)]
pub struct Object {
    pub(crate) source: Source,
    pub(crate) sections: Vec<Section>,
    pub(crate) symbols: Vec<Symbol>,
    /// The compressed rows that may be used, by the row that each is short for.
    pub(crate) shorts: FxHashMap<RowId, Vec<RowId>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub name: String,
    pub flags: Flags,
    pub align: u32,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags {
    pub is_loaded: bool,
    pub is_writable: bool,
    pub is_code: bool,
    /// It holds only zeros, and takes no room in a file.
    pub is_zeros: bool,
    /// The linker keeps it even if nothing refers to it.
    pub is_retained: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub contents: Contents,
    /// Its statement.
    pub place: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Bytes(Vec<u8>),
    Fill {
        count: u32,
        byte: u8,
    },
    /// Padding up to a multiple of `bytes`, unless that takes more than `most`. Code is filled with no-operations.
    Align {
        bytes: u32,
        fill: Option<u8>,
        most: u32,
    },
    Datum {
        size: u32,
        value: Expression,
    },
    Leb {
        is_signed: bool,
        value: Expression,
    },
    /// The forms that the statement may be, of which the first that fits is taken.
    Instruction(Vec<(Form, Givens)>),
}

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    /// Empty for a label that the assembler has made.
    pub name: String,
    pub definition: Option<Definition>,
    pub binding: Binding,
    pub kind: SymbolKind,
    pub size: Option<Expression>,
    /// The statement that defines it, or else the first that names it.
    pub place: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Definition {
    /// Before this item of this section, which may be one past the last.
    Label(usize, usize),
    Equate(Expression),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Local,
    Global,
    Weak,
}

impl Object {
    /// The names that it defines for other objects.
    pub fn defined(&self) -> impl Iterator<Item = &str> {
        self.symbols.iter().filter(|it| it.definition.is_some() && it.binding != Binding::Local).map(|it| &*it.name)
    }

    /// The names that it needs from others, or [from the linker](crate::linker_defines).
    pub fn undefined(&self) -> impl Iterator<Item = &str> {
        // Not every symbol is used: a form that did not fit may have taken a register's name for one.
        let mut is_used = vec![false; self.symbols.len()];
        let equates = self.symbols.iter().filter_map(|it| match &it.definition {
            Some(Definition::Equate(value)) => Some(value),
            _ => None,
        });
        for expression in self.sections.iter().flat_map(Section::expressions).chain(equates) {
            expression.visit(&mut |part| {
                if let Expression::Symbol(id) = *part {
                    is_used[id as usize] = true;
                }
            });
        }
        let used = self.symbols.iter().zip(is_used).filter_map(|(symbol, is_used)| is_used.then_some(symbol));
        used.filter(|it| it.definition.is_none() && it.binding != Binding::Weak).map(|it| &*it.name)
    }
}

impl Section {
    /// All that waits for the linker.
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.items.iter().flat_map(|item| {
            let (value, forms) = match &item.contents {
                Contents::Datum { value, .. } | Contents::Leb { value, .. } => (Some(value), &[][..]),
                Contents::Instruction(forms) => (None, &forms[..]),
                Contents::Bytes(_) | Contents::Fill { .. } | Contents::Align { .. } => (None, &[][..]),
            };
            let arguments = forms.iter().flat_map(|(_, arguments)| arguments);
            arguments.filter_map(|it| if let Given::Expression(it) = it { Some(it) } else { None }).chain(value)
        })
    }
}

/// Assembles one file.
pub fn assemble(isa: &Isa, source: &Source, options: AssemblyOptions) -> Result<Object, Diagnostics> {
    let mut shorts: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for (id, row) in isa.rows.iter_enumerated().filter(|_| options.compress) {
        row.short_for().into_iter().for_each(|short| shorts.entry(short.row).or_default().push(id));
    }
    let object = Object { source: source.clone(), sections: Vec::new(), symbols: Vec::new(), shorts };
    let mut assembler = Assembler {
        isa,
        object,
        names: FxHashMap::default(),
        numbered: FxHashMap::default(),
        declared_local: Vec::new(),
        section_names: FxHashMap::default(),
        section: 0,
        previous: 0,
        stack: Vec::new(),
        can_extend: false,
        place: 0..0,
        files: BTreeMap::new(),
        lines: Vec::new(),
        notes_own_lines: options.lines,
    };
    assembler.enter(".text", None);
    let mut problems = Diagnostics::new();
    let (mut statements, mut tokens) = (Tokens::new(source.text(), &isa.syntax.comment), Vec::new());
    while let Some((place, outcome)) = statements.next_statement(&mut tokens).filter(|_| problems.len() < MOST_ERRORS) {
        assembler.place = place.clone();
        let outcome = outcome.map_err(|cause| Misfit::new(cause, "")).and_then(|()| assembler.statement(&tokens));
        problems.extend(outcome.err().map(|misfit| misfit.at("asm-syntax", source, place)));
    }
    assembler.write_line_table();
    problems.into_result(assembler.object).map(|(object, _)| object)
}

impl Misfit {
    pub(crate) fn at(self, code: &'static str, source: &Source, place: Range<usize>) -> Diagnostic {
        let error = Diagnostic::error(code, self.cause).with_label(source.span(place), "");
        if self.remedy.is_empty() { error } else { error.with_remedy(self.remedy) }
    }
}

impl From<String> for Misfit {
    fn from(cause: String) -> Self {
        Self::new(cause, "")
    }
}

struct Assembler<'a> {
    isa: &'a Isa,
    object: Object,
    names: FxHashMap<String, u32>,
    /// How often each numbered label has been defined.
    numbered: FxHashMap<String, usize>,
    /// The symbols of `.local`, which changes what `.comm` does.
    declared_local: Vec<bool>,
    section_names: FxHashMap<String, usize>,
    section: usize,
    previous: usize,
    /// Of `.pushsection`.
    stack: Vec<usize>,
    /// Whether bytes may join the section's last item: not if a label follows that.
    can_extend: bool,
    /// The statement at hand.
    place: Range<usize>,
    /// The paths of `.file`, by number.
    files: BTreeMap<u32, String>,
    lines: Vec<lines::Line>,
    notes_own_lines: bool,
}

impl Scope for Assembler<'_> {
    fn symbol(&mut self, name: &str) -> Result<Expression, String> {
        let label =
            name.strip_suffix(['f', 'b']).filter(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()));
        let id = match label.map(|label| (label, self.numbered.get(label).copied().unwrap_or(0))) {
            Some((label, 0)) if name.ends_with('b') => {
                return Err(format!("no label `{label}:` comes before `{name}`"));
            }
            Some((label, count)) => self.numbered_label(label, count - usize::from(name.ends_with('b'))),
            None => self.named(name),
        };
        Ok(match &self.object.symbols[id as usize] {
            &Symbol { definition: Some(Definition::Equate(Expression::Number(number))), binding, .. }
                if binding != Binding::Weak =>
            {
                Expression::Number(number)
            }
            _ => Expression::Symbol(id),
        })
    }
}

impl<'a> Assembler<'a> {
    fn statement(&mut self, mut tokens: &[Token]) -> Result<(), Misfit> {
        while let [label, Token::Mark(':'), rest @ ..] = tokens {
            let id = match *label {
                Token::Word(name) | Token::Text(name) => self.named(name),
                Token::Number(label) if label.bytes().all(|digit| digit.is_ascii_digit()) => {
                    let count = self.numbered.get(label).copied().unwrap_or(0);
                    self.numbered.insert(label.to_owned(), count + 1);
                    self.numbered_label(label, count)
                }
                _ => return Err(format!("`{label}` cannot be a label").into()),
            };
            let here = self.here();
            self.define(id, here)?;
            tokens = rest;
        }
        match tokens {
            [] => Ok(()),
            [Token::Word(name) | Token::Text(name), Token::Mark('='), rest @ ..] => self.equate(name, rest),
            [Token::Word(name), ..] if name.starts_with('.') => self.directive(name, tokens),
            [Token::Word(mnemonic), rest @ ..] => self.instruction(mnemonic, rest),
            [other, ..] => Err(format!("expected a label, a directive or an instruction, found `{other}`").into()),
        }
    }

    fn instruction(&mut self, mnemonic: &str, tokens: &[Token]) -> Result<(), Misfit> {
        let isa = self.isa;
        let forms = isa.parse(mnemonic, tokens, self)?;
        self.note_own_line();
        let section = &mut self.object.sections[self.section];
        section.align = section.align.max(isa.sizes[0]);
        if !forms.iter().all(|(form, arguments)| isa.is_constant(*form, arguments)) {
            return self.push(Contents::Instruction(forms));
        }
        let site = Site { isa, shorts: &self.object.shorts, address: 0, addresses: &mut () };
        let bytes = site.choose(&forms, 0).map_err(|refusal| refusal.misfit)?;
        self.bytes(&bytes)
    }

    fn parser<'p, 't>(&'p mut self, tokens: &'p [Token<'t>]) -> Parser<'p, 't> {
        Parser { isa: self.isa, tokens, at: 0, scope: self, allows_register_names: true }
    }

    /// An expression that is all of these tokens.
    fn expression(&mut self, tokens: &[Token]) -> Result<Expression, Misfit> {
        let mut parser = self.parser(tokens);
        let expression = parser.expression()?;
        if parser.peek().is_some() {
            Err(parser.unexpected("`,` or the end of the statement").into())
        } else {
            Ok(expression)
        }
    }

    /// The same, for use away from its statement, so that `.` is a label.
    fn detached(&mut self, tokens: &[Token]) -> Result<Expression, Misfit> {
        let mut expression = self.expression(tokens)?;
        if tokens.contains(&Token::Word(".")) {
            expression.replace_here(self.label());
        }
        Ok(expression)
    }

    fn equate(&mut self, name: &str, tokens: &[Token]) -> Result<(), Misfit> {
        if name == "." {
            return Err(Misfit::new("`.` cannot be set", "leave room with `.zero` or `.balign`"));
        }
        let (value, mut id) = (self.detached(tokens)?, self.named(name));
        // What has used the earlier value keeps it.
        let earlier = &mut self.object.symbols[id as usize];
        if let Some(Definition::Equate(_)) = earlier.definition {
            let later = Symbol { definition: None, ..earlier.clone() };
            (earlier.name, earlier.binding) = (String::new(), Binding::Local);
            id = self.object.symbols.len() as u32;
            self.object.symbols.push(later);
            self.names.insert(name.to_owned(), id);
        }
        self.define(id, Definition::Equate(value))
    }

    fn new_symbol(&mut self, name: String) -> u32 {
        let (binding, kind, place) = (Binding::Local, SymbolKind::Other, self.place.clone());
        self.object.symbols.push(Symbol { name, definition: None, binding, kind, size: None, place });
        self.object.symbols.len() as u32 - 1
    }

    fn named(&mut self, name: &str) -> u32 {
        self.names.get(name).copied().unwrap_or_else(|| {
            let id = self.new_symbol(name.to_owned());
            self.names.insert(name.to_owned(), id);
            id
        })
    }

    /// The symbol of one definition of a numbered label. It is named as a message about it would have it.
    fn numbered_label(&mut self, label: &str, count: usize) -> u32 {
        let id = self.named(&format!("{label}\n{count}"));
        self.object.symbols[id as usize].name = format!("{label}f");
        id
    }

    fn define(&mut self, id: u32, definition: Definition) -> Result<(), Misfit> {
        let symbol = &mut self.object.symbols[id as usize];
        if symbol.definition.is_some() {
            let first = self.object.source.span(symbol.place.clone()).line();
            return Err(Misfit::new(
                format!("`{}` is defined twice", symbol.name),
                format!("line {first} defines it too"),
            ));
        }
        (symbol.definition, symbol.place) = (Some(definition), self.place.clone());
        Ok(())
    }

    fn here(&mut self) -> Definition {
        self.can_extend = false;
        Definition::Label(self.section, self.object.sections[self.section].items.len())
    }

    /// A new label with no name, for the next byte.
    fn label(&mut self) -> u32 {
        let id = self.new_symbol(String::new());
        self.object.symbols[id as usize].definition = Some(self.here());
        id
    }

    /// Makes a section the present one. Its flags are those of its first mention, or else follow from its name.
    fn enter(&mut self, name: &str, flags: Option<Flags>) {
        let sections = &mut self.object.sections;
        let index = *self.section_names.entry(name.to_owned()).or_insert_with(|| {
            let flags = flags.unwrap_or_else(|| Flags::usual_for(name));
            sections.push(Section { name: name.to_owned(), flags, align: 1, items: Vec::new() });
            sections.len() - 1
        });
        self.switch(index);
    }

    fn switch(&mut self, section: usize) {
        (self.previous, self.section, self.can_extend) = (self.section, section, false);
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Misfit> {
        let section = &mut self.object.sections[self.section];
        match section.items.last_mut() {
            _ if section.flags.is_zeros && bytes.iter().all(|&byte| byte == 0) => {
                self.push(Contents::Fill { count: bytes.len() as u32, byte: 0 })
            }
            Some(Item { contents: Contents::Bytes(earlier), .. }) if self.can_extend => {
                earlier.extend_from_slice(bytes);
                Ok(())
            }
            _ => self.push(Contents::Bytes(bytes.to_vec())),
        }
    }

    fn push(&mut self, contents: Contents) -> Result<(), Misfit> {
        let section = &mut self.object.sections[self.section];
        let is_zeros =
            matches!(contents, Contents::Fill { byte: 0, .. } | Contents::Align { fill: None | Some(0), .. });
        if section.flags.is_zeros && !is_zeros {
            return Err(Misfit::new(format!("`{}` can hold only zeros", section.name), "put this in `.data`"));
        }
        section.items.push(Item { contents, place: self.place.clone() });
        self.can_extend = true;
        Ok(())
    }
}

impl Flags {
    fn usual_for(name: &str) -> Self {
        let is = |stems: &[&str]| stems.iter().any(|stem| is_part_of(name, stem));
        let (is_code, is_zeros) = (is(&[".text", ".init", ".fini"]), is(&[".bss", ".sbss"]));
        let is_writable = is_zeros || is(&[".data", ".sdata", ".init_array", ".fini_array", ".preinit_array"]);
        let is_loaded = !name.starts_with(".debug") && !is(&[".comment", ".note"]);
        Self { is_loaded, is_writable, is_code, is_zeros, is_retained: false }
    }
}

/// Whether a section is `stem`, or `stem.` and more.
pub(crate) fn is_part_of(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
