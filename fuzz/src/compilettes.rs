//! Random compilettes. Each comes with the same function in plain C, and the program compares the two for many sets of
//! late values. It needs `-fwrapv`.

use fastrand::Rng;

/// Each type in HybroLang and in C.
const TYPES: [(&str, &str); 7] = [
    ("int 32", "int"),
    ("uint 32", "unsigned"),
    ("int 32", "int"),
    ("int 16", "short"),
    ("uint 8", "unsigned char"),
    ("int 64", "long long"),
    ("uint 64", "unsigned long long"),
];

/// Each with its C and its bounds.
const SATURATING: [(&str, &str, i64, i64); 4] = [
    ("suint 8", "unsigned char", 0, 255),
    ("sint 8", "signed char", -128, 127),
    ("sint 16", "short", -32768, 32767),
    ("sint 32", "int", i32::MIN as i64, i32::MAX as i64),
];

/// The same code in HybroLang and in C.
type Both = [String; 2];

struct Writer {
    rng: Rng,
    variables: usize,
    /// The counters in scope, and whether each is unrolled.
    counters: Vec<bool>,
    /// How many more late operands there may be. Each multiplies the time to compile.
    late: usize,
}

/// The text of a `.hl` file that prints "all agree".
pub fn compilette(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut writer = Writer { variables: rng.usize(2..12), late: rng.usize(2..6), rng, counters: Vec::new() };
    let mut body = Both::default();
    for variable in 0..writer.variables {
        let (own, c) = TYPES[writer.rng.usize(..TYPES.len())];
        append(
            &mut body,
            [format!("{own} 1 v{variable} = in[{variable}];\n"), format!("{c} v{variable} = in[{variable}];\n")],
        );
    }
    (0..writer.rng.usize(2..6)).for_each(|_| append(&mut body, writer.statement(2)));
    let (own, c, least, most) = SATURATING[writer.rng.usize(..SATURATING.len())];
    let (own, operator) = (own.replace(' ', "[] "), ["+", "-", "*"][writer.rng.usize(..3)]);
    let lanes = ["1", "4", "3", "#(lanes)"][writer.rng.usize(..if writer.late > 0 { 4 } else { 3 })];
    let count = lanes.trim_matches(['#', '(', ')']);
    let sum: String = (0..writer.variables).map(|variable| format!(" + v{variable}")).collect();
    let [generated, plain] = body;
    format!(
        "{}\ntypedef {c} lane;\n\
         void *generate(void *ptr) {{\n#[\nint 32 1 f(int[] 32 1 in, int[] 32 1 out, {own} {lanes} lane) {{\n{generated}\
         lane[2] = lane[0] {operator} lane[1];\nreturn 1{sum};\n}}\n]#\nreturn ptr;\n}}\n\
         int plain(int *in, int *out, lane *lanes_of) {{\n{plain}\
         for (int k = 0; k < {count}; k++)\n\
         lanes_of[2 * {count} + k] = clamp((long long)lanes_of[k] {operator} lanes_of[{count} + k], {least}ll, {most}ll);\n\
         return 1{sum};\n}}\n{}",
        include_str!("compilette_prelude.c"),
        include_str!("compilette_main.c")
    )
}

fn append(to: &mut Both, more: Both) {
    to.iter_mut().zip(more).for_each(|(to, more)| *to += &more);
}

fn same(text: String) -> Both {
    [text.clone(), text]
}

impl Writer {
    /// An element of one of the prelude's arrays, or else the constant.
    fn late(&mut self, array: &str, constant: &str) -> Both {
        let Some(rest) = self.late.checked_sub(1) else { return same(constant.into()) };
        self.late = rest;
        let index = match self.counters.iter().rposition(|&is_unrolled| is_unrolled) {
            Some(counter) => format!("i{counter}"),
            None => self.rng.usize(..8).to_string(),
        };
        [format!("#({array}[{index}])"), format!("{array}[{index}]")]
    }

    fn variable(&mut self) -> String {
        format!("v{}", self.rng.usize(..self.variables))
    }

    fn index(&mut self) -> String {
        if self.counters.is_empty() {
            self.rng.usize(..16).to_string()
        } else {
            format!("i{}", self.rng.usize(..self.counters.len()))
        }
    }

    /// It reads a variable, so it is never late itself.
    fn expression(&mut self, depth: usize) -> Both {
        if depth == 0 {
            return same(if self.rng.u8(..4) == 0 { format!("in[{}]", self.index()) } else { self.variable() });
        }
        let a = self.expression(depth - 1);
        let pick = |rng: &mut Rng, operators: &[&'static str]| operators[rng.usize(..operators.len())];
        let (operator, b) = match self.rng.u8(..8) {
            0 | 1 => (pick(&mut self.rng, &["*", "*", "+", "-", "&", "|", "^", "<", "=="]), self.late("values", "37")),
            2 => (pick(&mut self.rng, &["<<", ">>"]), self.late("shifts", "3")),
            // The least number divided by -1 overflows.
            3 | 4 => {
                let (operator, b) = (pick(&mut self.rng, &["/", "%"]), self.late("divisors", "7"));
                return [0, 1].map(|side| format!("(({} | 1) {operator} {})", a[side], b[side]));
            }
            5 => {
                let (test, b) = (self.late("shifts", "1"), self.expression(depth - 1));
                return [0, 1].map(|side| format!("({} & 1 ? {} : {})", test[side], a[side], b[side]));
            }
            _ => (pick(&mut self.rng, &["+", "-", "*", "^", ">", "&&"]), self.expression(depth - 1)),
        };
        let is_swapped = self.rng.bool() && !["<<", ">>"].contains(&operator);
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        [0, 1].map(|side| format!("({} {operator} {})", a[side], b[side]))
    }

    fn statement(&mut self, depth: usize) -> Both {
        match self.rng.u8(..if depth == 0 { 3 } else { 7 }) {
            0..3 => {
                let place = if self.rng.u8(..3) == 0 { format!("out[{}]", self.index()) } else { self.variable() };
                let depth = self.rng.usize(1..3);
                self.expression(depth).map(|value| format!("{place} = {value};\n"))
            }
            3 | 4 => {
                let test = if self.rng.bool() { self.late("shifts", "1") } else { self.expression(1) };
                let (then, otherwise) = (self.block(depth - 1), self.block(depth - 1));
                [0, 1].map(|side| format!("if ({} & 1) {} else {}", test[side], then[side], otherwise[side]))
            }
            kind => {
                let (counter, bound) = (format!("i{}", self.counters.len()), self.late("lengths", "3"));
                self.counters.push(kind == 5);
                let body = self.block(depth - 1);
                self.counters.pop();
                let heads = [if kind == 5 { "unroll for (int 32 1" } else { "for (int 32 1" }, "for (int"];
                [0, 1].map(|side| {
                    format!("{} {counter} = 0; {counter} < {}; {counter}++) {}", heads[side], bound[side], body[side])
                })
            }
        }
    }

    fn block(&mut self, depth: usize) -> Both {
        let mut block = same("{\n".into());
        (0..self.rng.usize(1..3)).for_each(|_| append(&mut block, self.statement(depth)));
        block.map(|text| text + "}\n")
    }
}
