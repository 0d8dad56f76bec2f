//! Random operations with lanes, tables and state, each with loops that compute it in plain C and by its macro.
//!
//! As for [scalar ones](crate::operations), the host runs only plain C.

use std::fmt::Write;

use fastrand::Rng;
use tram_osal::{Operand, OperandType, Operation};

use super::expression::{Expression, Leaves, Table, Type};
use super::kernel::{Kernel, each};
use super::shapes::sum_type;
use crate::pick;

/// What becomes of the values of the lanes.
#[derive(Clone, Copy)]
enum Outcome {
    Lanes(Type),
    Sum,
    /// Their sum is added to the unit's state, which has so many bits.
    Accumulated(u32),
    /// The value goes into an array of the unit with so many entries, and what was there comes out.
    Exchanged(u32),
}

/// Which lanes of an input are used.
#[derive(Clone, Copy)]
enum View {
    All,
    Reverse,
    Low,
    High,
    Even,
    Odd,
}

impl View {
    /// For a result of so many lanes: the function of the DAG language, and in C the source of lane `k`.
    fn spelling(self, lanes: u32) -> (&'static str, String) {
        match self {
            Self::All => ("", "k".into()),
            Self::Reverse => ("reverse", format!("{} - k", lanes - 1)),
            Self::Low => ("low", "k".into()),
            Self::High => ("high", format!("{lanes} + k")),
            Self::Even => ("even", "2 * k".into()),
            Self::Odd => ("odd", "2 * k + 1".into()),
        }
    }
}

pub struct Custom {
    name: String,
    /// Of each input. With 1, the operands are words.
    lanes: u32,
    inputs: Vec<(Type, View)>,
    /// The lanes that are computed: half of the inputs' if the operation widens.
    computed: u32,
    value: Expression,
    outcome: Outcome,
    /// Whether reading the accumulator clears it. If not, another operation sets it.
    is_cleared_by_reading: bool,
}

impl Custom {
    /// `width` is that of the machine's vectors, if it has any.
    pub fn draw(number: usize, width: Option<u32>, table: &Table, rng: &mut Rng) -> Self {
        let ty = Type::draw(rng);
        let lanes = width.filter(|_| rng.u32(..4) > 0).map_or(1, |width| width / ty.bits);
        let widens = lanes >= 4 && ty.bits < 32 && rng.u32(..6) == 0;
        let (view, result) = match widens {
            true => (pick(rng, &[View::Low, View::High, View::Even, View::Odd]), 2 * ty.bits),
            false => (View::All, ty.bits),
        };
        let mut inputs = vec![(ty, view)];
        for _ in 0..pick(rng, &[0, 1, 1, 1, 2]) {
            let view = if lanes > 1 && !widens && rng.u32(..10) == 0 { View::Reverse } else { view };
            inputs.push((Type { is_signed: ty.is_signed ^ (rng.u32(..5) == 0), ..ty }, view));
        }
        let computed = lanes >> u32::from(widens);
        let leaf = |(index, &(ty, view)): (usize, &(Type, View))| {
            let dag = match view.spelling(computed).0 {
                "" if lanes == 1 => format!("cast({ty}, IO({}))", index + 1),
                "" => format!("IO({})", index + 1),
                function => format!("{function}(IO({}))", index + 1),
            };
            Expression::of(ty, format!("x{index}"), dag)
        };
        let leaves = Leaves { lanes: inputs.iter().enumerate().map(leaf).collect(), scalar: None, table: Some(table) };
        let outcome = match (rng.u32(..8), lanes) {
            (0 | 1, _) | (2 | 3, 1) => Outcome::Accumulated(pick(rng, &[32, 32, 40, 64])),
            (2 | 3, _) => Outcome::Sum,
            (4, 1) => Outcome::Exchanged(pick(rng, &[2, 8, 32])),
            _ => Outcome::Lanes(Type { bits: result, is_signed: rng.bool() }),
        };
        let is_map = matches!(outcome, Outcome::Lanes(_));
        let mut value = leaves.lanes[0].clone();
        if is_map && (lanes == 1 || lanes <= 16 && rng.u32(..6) == 0) {
            value = table.at(&value);
        }
        for other in &leaves.lanes[1..] {
            value = pick(rng, &[Expression::add, Expression::subtract, Expression::multiply])(&value, other);
        }
        value = leaves.grow(value, rng.u32(u32::from(is_map && lanes > 1)..=1 + u32::from(is_map)), rng);
        match outcome {
            Outcome::Lanes(ty) if rng.u32(..3) == 0 => value = value.saturate(ty),
            _ => {}
        }
        Self {
            name: format!("OWN{number}"),
            lanes,
            inputs,
            computed,
            value,
            outcome,
            is_cleared_by_reading: rng.bool(),
        }
    }

    pub fn has_lanes(&self) -> bool {
        self.lanes > 1
    }

    /// The operation, and those that share its state.
    pub fn operations(&self, table: &Table) -> Vec<Operation> {
        let word = || Operand::new(OperandType::SIntWord);
        let operand = |ty: Type, lanes| match lanes {
            1 => word(),
            _ => Operand {
                element_width: ty.bits,
                element_count: lanes,
                ..Operand::new(if ty.is_signed { OperandType::SIntWord } else { OperandType::UIntWord })
            },
        };
        let operation = |suffix: &str, inputs, outputs, dag: String| Operation {
            name: format!("{}{suffix}", self.name),
            inputs,
            outputs,
            dags: vec![if dag.contains("T[") { table.dag() + &dag } else { dag }],
            ..Operation::default()
        };
        let mut inputs: Vec<_> = self.inputs.iter().map(|&(ty, _)| operand(ty, self.lanes)).collect();
        let (value, next, state) = (&self.value.dag, inputs.len() + 1, self.name.to_lowercase());
        let sum = |add| if self.has_lanes() { format!("reduce({add}, {value})") } else { value.clone() };
        match self.outcome {
            Outcome::Lanes(ty) => {
                vec![operation("", inputs, vec![operand(ty, self.computed)], format!("IO({next}) = {value};"))]
            }
            Outcome::Sum => vec![operation("", inputs, vec![word()], format!("IO({next}) = {};", sum("ADD")))],
            Outcome::Exchanged(entries) => {
                inputs.push(word());
                let (entry, result) = (format!("{state}_slots[IO({next})]"), next + 1);
                let dag = format!("State u16 {state}_slots[{entries}];\nIO({result}) = {entry};\n{entry} = {value};");
                vec![operation("", inputs, vec![word()], dag)]
            }
            Outcome::Accumulated(bits) => {
                let (add, total) = (if bits == 32 { "ADD" } else { "ADD64" }, format!("{state}_sum"));
                let dag = |statements: String| format!("State s{bits} {total};\n{statements}");
                let read = format!("IO(2) = SHR64({total}, IO(1));");
                let mut all =
                    vec![operation("", inputs, vec![], dag(format!("{total} = {add}({total}, {});", sum(add))))];
                if self.is_cleared_by_reading {
                    all.push(operation("_READ", vec![word()], vec![word()], dag(format!("{read}\n{total} = 0;"))));
                } else {
                    all.push(operation("_READ", vec![word()], vec![word()], dag(read)));
                    all.push(operation("_SET", vec![word()], vec![], dag(format!("{total} = cast(s32, IO(1));"))));
                }
                all
            }
        }
    }

    /// Declares the C function that computes one lane, and calls it on these elements.
    fn call(&self, kernel: &mut Kernel, elements: &[String]) -> String {
        let name = kernel.own("lane");
        let parameters: Vec<_> = self.inputs.iter().enumerate().map(|(at, (ty, _))| format!("{ty} x{at}")).collect();
        let (ty, value) = (self.value.ty(), &self.value.c);
        kernel.declarations += &format!("INLINE {ty} {name}({}) {{\nreturn {value};\n}}\n", parameters.join(", "));
        format!("{name}({})", elements.join(", "))
    }

    /// A loop for which the compiler may choose the operation.
    pub fn plain_loop(&self, kernel: &mut Kernel, rng: &mut Rng) -> String {
        let elements: Vec<_> = self.inputs.iter().map(|&(ty, _)| kernel.input(ty, rng).swap_remove(0).c).collect();
        let (value, each) = (self.call(kernel, &elements), each(rng));
        let Outcome::Lanes(ty) = self.outcome else {
            let own = sum_type(&self.value, kernel.most, rng);
            let start = pick(rng, &["0", "0", "s"]);
            return format!("{own} sum = {start};\n{each}\nsum += {value};\n}}\nreturn sum;\n");
        };
        let results = kernel.array(ty, true);
        format!("{each}\n{} = {value};\n}}\nreturn 0;\n", kernel.strided(results, 1, 0))
    }

    /// A loop that calls the macro on tram, and does the same lane by lane on the host.
    pub fn macro_loop(&self, kernel: &mut Kernel) -> String {
        let Self { name, lanes, computed, .. } = self;
        kernel.forbid_overlap();
        let (mut by_macro, mut operands, mut elements) = (String::new(), Vec::new(), Vec::new());
        for (index, &(ty, view)) in self.inputs.iter().enumerate() {
            let array = kernel.array(ty, false);
            let first = kernel.strided(array, 1, 0);
            elements.push(kernel.at(array, &format!("i + {}", view.spelling(*computed).1), 0));
            operands.push(if self.has_lanes() { format!("x{index}") } else { first.clone() });
            if self.has_lanes() {
                let size = lanes * ty.bits / 8;
                let _ = writeln!(by_macro, "{ty} x{index} VECTOR({size});\nmemcpy(&x{index}, &{first}, {size});");
            }
        }
        let (value, operands) = (self.call(kernel, &elements), operands.join(", "));
        let (call, state) = (format!("_OA_{name}({operands}"), kernel.own("own"));
        let mut end = String::new();
        let in_c = match self.outcome {
            Outcome::Lanes(ty) => {
                let (array, size) = (kernel.array(ty, true), computed * ty.bits / 8);
                let first = kernel.strided(array, 1, 0);
                by_macro += &match lanes {
                    1 => format!("{call}, word);\n{first} = word;\n"),
                    _ => format!("{ty} y VECTOR({size});\n{call}, y);\nmemcpy(&{first}, &y, {size});\n"),
                };
                format!("{} = {value};", kernel.at(array, "i + k", 0))
            }
            Outcome::Sum => {
                by_macro += &format!("{call}, word);\nsum += word;\n");
                format!("sum += {value};")
            }
            Outcome::Exchanged(entries) => {
                let index = format!("(sum + i) & {}", entries - 1);
                kernel.declarations += &format!("static u16 {state}[{entries}];\n");
                by_macro += &format!("{call}, {index}, word);\nsum += word;\n");
                format!("word = {state}[{index}], {state}[{index}] = {value}, sum += word;")
            }
            Outcome::Accumulated(bits) => {
                kernel.declarations += &format!("static u64 {state};\n");
                by_macro += &format!("{call});\n");
                let (unused, shift) = (64 - bits, bits - 32);
                let (set, rest) = match self.is_cleared_by_reading {
                    true => (String::new(), "0"),
                    false => (format!("_OA_{name}_SET(s);\n"), "s"),
                };
                end = format!(
                    "#ifdef USE_MACROS\n_OA_{name}_READ(s & {shift}, sum);\n{set}#else\n\
                     sum = (s64)({state} << {unused}) >> {unused} >> (s & {shift}), {state} = {rest};\n#endif\n"
                );
                format!("{state} += {value};")
            }
        };
        format!(
            "u32 sum = 0, word;\nfor (int i = 0; i + {lanes} <= n; i += {lanes}) {{\n#ifdef USE_MACROS\n{by_macro}#else\n\
             for (int k = 0; k < {computed}; k++) {in_c}\n#endif\n}}\n{end}return sum;\n"
        )
    }
}
