//! Random custom operations, each written three ways: as a DAG, as a unit of the machine, and as plain C.
//!
//! Csmith's code meets the smallest of them by chance. The C written here computes every one, so that the compiler
//! has something to find, and on tram also calls each by its macro. The host runs only the plain C, and so owes
//! nothing to tram's idea of what a DAG means.
//!
//! Some ports are narrower than a word. The macro must then compute on what they let through, and plain C that needs
//! whole words must not be given to the unit.

use std::fmt::Write;

use fastrand::Rng;
use tram_adf::{Machine, Signature};
use tram_support::xml;

/// Shipped operations and their meaning in C, on `uint32_t` operands `$0`, `$1` and `$2`.
const STEPS: [(&str, &str); 18] = [
    ("add", "$0 + $1"),
    ("add", "$0 + $1"),
    ("sub", "$0 - $1"),
    ("mul", "$0 * $1"),
    ("and", "$0 & $1"),
    ("and", "$0 & $1"),
    ("ior", "$0 | $1"),
    ("xor", "$0 ^ $1"),
    ("xor", "$0 ^ $1"),
    ("not", "~$0"),
    ("eq", "$0 == $1"),
    ("gt", "(int32_t)$0 > (int32_t)$1"),
    ("gtu", "$0 > $1"),
    ("max", "(int32_t)$0 > (int32_t)$1 ? $0 : $1"),
    ("minu", "$0 < $1 ? $0 : $1"),
    ("sxqw", "(int8_t)$0"),
    ("sxhw", "(int16_t)$0"),
    ("select", "$2 & 1 ? $0 : $1"),
];

/// Steps whose `$1` is a constant from 1 to 31.
const SHIFTS: [(&str, &str); 4] =
    [("shl", "$0 << $1"), ("shru", "$0 >> $1"), ("shr", "(int32_t)$0 >> $1"), ("rotl", "$0 << $1 | $0 >> (32 - $1)")];

pub struct Custom {
    /// The `.opp` file.
    pub opset: String,
    /// A source file that prints a checksum for each operation before `main` starts.
    pub c: String,
}

/// Gives the machine up to four new operations. `spaces` are its numerical ids, and `hardware` draws ports and spaces.
pub fn add_random(machine: &mut Machine, spaces: &[u32], rng: &mut Rng, hardware: &mut Rng) -> Custom {
    let mut operations = Vec::new();
    for index in 0..rng.usize(..=4) {
        let load = if machine.little_endian { "ld32" } else { "ldw" };
        operations.push(Operation::draw(format!("CUSTOM{index}"), load, &operations, rng));
    }
    let mut opset = xml::Writer::new();
    opset.element("osal", &[("version", "0.1")], |xml| operations.iter().for_each(|each| each.write_xml(xml)));
    let mut any_space = || spaces[hardware.usize(..spaces.len())];
    let [table_space, other_space] = [any_space(), any_space()];
    let prelude = include_str!("custom_prelude.c");
    let mut c = format!("{}#define TABLE_SPACE SPACE({table_space})\n{prelude}", crate::spaces::DEFINITION);
    for operation in &operations {
        let (widths, space) =
            (operation.draw_widths(hardware), if hardware.bool() { table_space } else { other_space });
        operation.add_to(machine, &widths, space, rng);
        c += &operation.c(&widths, !operation.loads || space == table_space);
    }
    if hardware.bool() {
        add_narrow_shifter(machine, hardware);
    }
    let calls: String = operations.iter().map(|each| format!("    exercise_{}();\n", each.name)).collect();
    let _ = write!(c, "\n__attribute__((constructor)) static void exercise(void) {{\n{calls}}}\n");
    Custom { opset: opset.finish(), c }
}

/// A count needs five bits. With four, the unit is right only where the count is known to be small.
fn add_narrow_shifter(machine: &mut Machine, rng: &mut Rng) {
    let (unit, count) = (machine.add_unit("NARROW"), [4, 5, 5, 8][rng.usize(..4)]);
    for name in ["rotl", "rotr", "shl", "shru"].into_iter().filter(|&name| name == "rotl" || rng.bool()) {
        machine.add_operation(unit, &Signature::new(name, &[32, count], &[32], 1)).expect("the unit is new");
    }
    machine.connect_part(tram_adf::Part::Unit(unit));
}

/// Values are numbered, the inputs first; value `n` is called `vn` in both languages.
struct Operation {
    name: String,
    inputs: usize,
    steps: Vec<Step>,
    outputs: Vec<usize>,
    /// Whether the first input is the address of a table that the operation loads from.
    loads: bool,
}

struct Step {
    operation: String,
    c: String,
    arguments: Vec<String>,
}

impl Operation {
    fn draw(name: String, load: &str, earlier: &[Operation], rng: &mut Rng) -> Self {
        let inputs = rng.usize(1..=4);
        let loads = inputs > 1 && rng.u32(..6) == 0;
        let mut this = Self { name, inputs, steps: Vec::new(), outputs: Vec::new(), loads };
        let mut unused: Vec<usize> = (0..inputs).collect();
        if loads {
            let offset = this.push("and", "$0 & $1", vec!["v1".into(), "60".into()]);
            let address = this.push("add", "$0 + $1", vec!["v0".into(), format!("v{offset}")]);
            let loaded = this.push(load, "*(const TABLE_SPACE uint32_t *)$0", vec![format!("v{address}")]);
            unused.splice(..2, [loaded]);
        }
        // Addresses differ between the host and tram, so no later step may see one.
        let mut usable = unused.clone();
        let (least_steps, outputs) = (rng.usize(2..=5), if rng.u32(..4) == 0 { 2 } else { 1 });
        while this.steps.len() < least_steps || unused.len() > outputs || unused.iter().any(|&value| value < inputs) {
            let (operation, c, constant) = Self::draw_step(earlier, rng);
            let arguments = (0..4).take_while(|index| c.contains(&format!("${index}"))).map(|index| match constant {
                Some(constant) if index == 1 => constant.to_string(),
                _ if unused.is_empty() || rng.u32(..5) == 0 => format!("v{}", usable[rng.usize(..usable.len())]),
                _ => format!("v{}", unused.swap_remove(rng.usize(..unused.len()))),
            });
            let value = this.push(&operation, &c, arguments.collect());
            unused.push(value);
            usable.push(value);
        }
        // A second output may also be a value that the first was made from.
        if unused.len() < outputs {
            unused.push(inputs + this.steps.len() - 2);
            unused.retain(|value| usable.contains(value));
        }
        Self { outputs: unused, ..this }
    }

    /// An operation to call, its meaning in C, and the constant to give it second, if any.
    fn draw_step(earlier: &[Operation], rng: &mut Rng) -> (String, String, Option<u32>) {
        let callable = earlier.iter().filter(|each| each.outputs.len() == 1 && !each.loads);
        if let Some(callee) = rng.choice(callable.collect::<Vec<_>>()).filter(|_| rng.u32(..8) == 0) {
            let arguments = list(0..callee.inputs, "$");
            return (callee.name.clone(), format!("plain_{}({arguments}).out[0]", callee.name), None);
        }
        let ((operation, c), constant) = if rng.u32(..5) == 0 {
            (SHIFTS[rng.usize(..SHIFTS.len())], Some(rng.u32(1..32)))
        } else {
            let constant = [1, 0xff, rng.u32(..0x8000), rng.u32(..)][rng.usize(..4)];
            (STEPS[rng.usize(..STEPS.len())], (rng.u32(..5) == 0).then_some(constant))
        };
        (operation.into(), c.into(), constant)
    }

    fn push(&mut self, operation: &str, c: &str, arguments: Vec<String>) -> usize {
        self.steps.push(Step { operation: operation.into(), c: c.into(), arguments });
        self.inputs + self.steps.len() - 1
    }

    fn numbered_steps(&self) -> impl Iterator<Item = (usize, &Step)> {
        (self.inputs..).zip(&self.steps)
    }

    fn write_xml(&self, xml: &mut xml::Writer) {
        let mut dag = format!("SimValue {};\n", list(0..self.inputs + self.steps.len(), "v"));
        for input in 0..self.inputs {
            let _ = writeln!(dag, "v{input} = IO({});", input + 1);
        }
        for (value, step) in self.numbered_steps() {
            let _ = writeln!(dag, "EXEC_OPERATION({}, {}, v{value});", step.operation, step.arguments.join(", "));
        }
        for (id, value) in (self.inputs + 1..).zip(&self.outputs) {
            let _ = writeln!(dag, "IO({id}) = v{value};");
        }
        xml.element("operation", &[], |xml| {
            xml.leaf("name", &self.name);
            xml.leaf("inputs", self.inputs);
            xml.leaf("outputs", self.outputs.len());
            if self.loads {
                xml.leaf("reads-memory", "");
            }
            for id in 1..=self.inputs + self.outputs.len() {
                let direction = if id <= self.inputs { "in" } else { "out" };
                xml.element(direction, &[("id", &id.to_string()), ("type", "UIntWord")], |xml| {
                    if self.loads && id <= 2 {
                        xml.leaf("mem-address", "");
                    }
                });
            }
            xml.leaf("trigger-semantics", &dag);
        });
    }

    /// The widths of the ports, the inputs first. The two inputs that make an address stay whole, and so does one that
    /// may reach MAX, which takes its sign from the port.
    fn draw_widths(&self, rng: &mut Rng) -> Vec<u32> {
        let is_signed = |step: &&Step| step.operation == "max" || step.operation.starts_with("CUSTOM");
        let stays_whole = |port: usize| {
            let feeds = |step: &Step| step.arguments.contains(&format!("v{port}"));
            self.loads && port < 2 || port < self.inputs && self.steps.iter().filter(is_signed).any(feeds)
        };
        let is_narrow = rng.bool();
        let width = |port| match is_narrow && !stays_whole(port) && rng.bool() {
            true => [1, 2, 5, 8, 16, 31][rng.usize(..6)],
            false => 32,
        };
        (0..self.inputs + self.outputs.len()).map(width).collect()
    }

    fn add_to(&self, machine: &mut Machine, widths: &[u32], space: u32, rng: &mut Rng) {
        let unit = machine.add_unit(&format!("{}_UNIT", self.name));
        if self.loads {
            machine.units[unit].space = machine.data_space(space);
        }
        let (name, latency) = (self.name.to_lowercase(), rng.u32(1..=3));
        let signature = Signature::new(&name, &widths[..self.inputs], &widths[self.inputs..], latency);
        machine.add_operation(unit, &signature).expect("the unit is new");
        machine.connect_part(tram_adf::Part::Unit(unit));
    }

    /// `has_macro` says whether the unit can reach the table.
    fn c(&self, widths: &[u32], has_macro: bool) -> String {
        let name = &self.name;
        let parameters = list(0..self.inputs, "uint32_t v");
        let mut body = String::new();
        for (value, step) in self.numbered_steps() {
            let operand = |text: &String| if text.starts_with('v') { text.clone() } else { format!("{text}u") };
            let arguments = step.arguments.iter().enumerate();
            let expression =
                arguments.fold(step.c.clone(), |c, (at, text)| c.replace(&format!("${at}"), &operand(text)));
            let _ = writeln!(body, "    uint32_t v{value} = {expression};");
        }
        let results = list(self.outputs.iter().copied(), "v");
        let arguments = match list(usize::from(self.loads)..self.inputs, "in") {
            rest if self.loads => format!("(uint32_t)table, {rest}"),
            all => all,
        };
        let outputs = ["result.out[0]", "result.out[1]"][..self.outputs.len()].join(", ");
        let masks: Vec<_> = widths.iter().map(|width| format!(" & {:#x}", u32::MAX >> (32 - width))).collect();
        let cut = |names: Vec<String>, masks: &[String]| {
            names.iter().zip(masks).map(|(name, mask)| format!("{name}{mask}")).collect::<Vec<_>>().join(", ")
        };
        let cut_inputs = cut((0..self.inputs).map(|input| format!("v{input}")).collect(), &masks);
        let cut_results = cut(vec!["whole.out[0]".into(), "whole.out[1]".into()], &masks[self.inputs..]);
        let has_macro = u8::from(has_macro);
        format!(
            "
static inline struct result plain_{name}({parameters}) {{
{body}    return (struct result){{{{{results}}}}};
}}

static inline struct result on_ports_{name}({parameters}) {{
    struct result whole = plain_{name}({cut_inputs});
    return (struct result){{{{{cut_results}}}}};
}}

static void exercise_{name}(void) {{
    EXERCISE(\"{name} in C\", result = plain_{name}({arguments}));
    EXERCISE(\"{name} cut in C\", result = on_ports_{name}({arguments}));
#if defined USE_MACROS && {has_macro}
    EXERCISE(\"{name} by macro\", _OA_{name}({arguments}, {outputs}));
#else
    EXERCISE(\"{name} by macro\", result = on_ports_{name}({arguments}));
#endif
}}
"
        )
    }
}

fn list(numbers: impl Iterator<Item = usize>, prefix: &str) -> String {
    numbers.map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", ")
}
