//! The units that most machines have, each added in one step, to suit the machine's word, byte order and clock.

use tram_adf::{Direction, EditError, Endpoint, FileKind, Machine, Part, UnitId};
use tram_osal::Opset;
use tram_support::Diagnostic;

use super::operation::bind;
use super::script::refused;
use super::timing::Budget;
use super::vectors::add_storage;
use crate::install::memory_units;

/// What a machine starts with: enough to move both operands of an operation in one cycle.
const BUSES: usize = 2;
const REGISTERS: u32 = 16;
const GUARDS: u32 = 2;
const DELAY_SLOTS: u32 = 2;
const INSTRUCTIONS: u64 = 1 << 18;

/// A ready-made unit. [`Core`](Self::Core), [`Alu`](Self::Alu) and [`LoadStore`](Self::LoadStore), in any order, make
/// a machine that runs C. Vectors have a width to choose, and so [a function of their own](super::add_vector_units).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadyUnit {
    /// Whatever the machine lacks of a control unit, an instruction memory, registers, guards and a unit that prints.
    Core,
    /// Sums, logic, comparisons, shifts and extensions.
    Alu,
    /// Loads and stores of every size, with a data memory if there is none.
    LoadStore,
    /// Products, with their high words on a 32-bit machine.
    Multiplier,
    /// Quotients and remainders, by a loop.
    Divider,
    /// Arithmetic, comparisons and conversions for `float`.
    Float,
    /// An input and an output stream of words.
    Stream,
}

impl ReadyUnit {
    /// In the order of a menu.
    pub const ALL: [Self; 7] =
        [Self::Core, Self::Alu, Self::LoadStore, Self::Multiplier, Self::Divider, Self::Float, Self::Stream];

    /// What follows `add` in [a script](super::apply).
    pub fn word(self) -> &'static str {
        match self {
            Self::Core => "core",
            Self::Alu => "alu",
            Self::LoadStore => "load-store",
            Self::Multiplier => "multiplier",
            Self::Divider => "divider",
            Self::Float => "float",
            Self::Stream => "stream",
        }
    }

    /// What it is called within a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Core => "control and registers",
            Self::Alu => "ALU",
            Self::LoadStore => "load-store unit",
            Self::Multiplier => "multiplier",
            Self::Divider => "divider",
            Self::Float => "float unit",
            Self::Stream => "stream unit",
        }
    }

    /// The operations that it would have in this machine.
    pub fn operations(self, machine: &Machine) -> Vec<&'static str> {
        self.plan(machine).1.into_iter().flatten().copied().collect()
    }

    /// Whether it would change the machine.
    pub fn can_add(self, machine: &Machine, opset: &Opset) -> bool {
        self != Self::Core || add_ready_unit(&mut machine.clone(), opset, self).is_ok()
    }

    /// The unit's name, and its operations in groups that get one latency each.
    fn plan(self, machine: &Machine) -> (&'static str, Vec<&'static [&'static str]>) {
        let by_word = |short: &'static [&'static str], long| if machine.bitness64 { long } else { short };
        match self {
            Self::Core => ("IO", vec![&["stdout"]]),
            Self::Alu => {
                let extensions = by_word(&["sxqw", "sxhw"], &["sxq64", "sxh64", "sxw64", "zxw64"]);
                let shifts = by_word(&["shl", "shr", "shru"], &["shl64", "shr64", "shru64"]);
                ("ALU", vec![plain_arithmetic(machine), extensions, shifts])
            }
            Self::LoadStore if machine.little_endian || machine.bitness64 => {
                let accesses = by_word(
                    &["ld8", "ldu8", "ld16", "ldu16", "ld32", "st8", "st16", "st32"],
                    &["ld8", "ldu8", "ld16", "ldu16", "ld32", "ldu32", "ld64", "st8", "st16", "st32", "st64"],
                );
                ("LSU", vec![accesses])
            }
            Self::LoadStore => ("LSU", vec![&["ldq", "ldqu", "ldh", "ldhu", "ldw", "stq", "sth", "stw"]]),
            Self::Multiplier => ("MUL", vec![by_word(&["mul"], &["mul64"]), by_word(&["mulhi", "mulhiu"], &[])]),
            Self::Divider => {
                ("DIV", vec![by_word(&["div", "divu", "mod", "modu"], &["div64", "divu64", "mod64", "modu64"])])
            }
            Self::Float => (
                "FPU",
                vec![
                    &["eqf", "gtf", "gef", "uordf"],
                    &["cif", "cifu", "cfi", "cfiu"],
                    &["addf", "subf", "mulf"],
                    &["divf"],
                ],
            ),
            Self::Stream => {
                let words = by_word(&["receive32", "send32"], &["receive64", "send64"]);
                ("STREAM", vec![words, &["received_last", "stream_in_status"]])
            }
        }
    }
}

/// What an ALU does in one cycle, the addition first.
pub(super) fn plain_arithmetic(machine: &Machine) -> &'static [&'static str] {
    if machine.bitness64 {
        &["add64", "sub64", "and64", "ior64", "xor64", "eq64", "gt64", "gtu64"]
    } else {
        &["add", "sub", "and", "ior", "xor", "eq", "gt", "gtu"]
    }
}

/// Adds the unit, connected to every bus that is not for vectors, and with buses if there are none. Each operation has
/// the least latency that keeps the clock. After an error the machine is as it was.
pub fn add_ready_unit(machine: &mut Machine, opset: &Opset, kind: ReadyUnit) -> Result<Part, Diagnostic> {
    let mut changed = machine.clone();
    let unit = match kind {
        ReadyUnit::Core => complete_core(&mut changed, opset),
        _ => add_unit(&mut changed, opset, kind),
    };
    let unit = unit.map_err(refused)?;
    if changed == *machine {
        let error = Diagnostic::error("edit", "the machine has its control and registers already");
        return Err(error.with_remedy("add more registers as a register file"));
    }
    *machine = changed;
    Ok(Part::Unit(unit))
}

pub(super) fn add_unit(machine: &mut Machine, opset: &Opset, kind: ReadyUnit) -> Result<UnitId, EditError> {
    provide_buses(machine);
    let is_first_of_memory = kind == ReadyUnit::LoadStore && memory_units(machine).is_empty();
    // The core's unit has no result to time, and a menu asks in every frame whether the core is complete.
    let budget = (kind != ReadyUnit::Core).then(|| Budget::of(machine, opset));
    let (name, groups) = kind.plan(machine);
    let unit = machine.add_unit(name);
    let mut timed = Vec::new();
    for group in groups {
        let first = machine.units[unit].operations.next_idx();
        for operation in group.iter().filter_map(|name| opset.find(name)) {
            bind(machine, opset.derived(operation), unit, 1)?;
        }
        budget.into_iter().for_each(|budget| budget.time(machine, opset, unit, first));
        timed.push(first..machine.units[unit].operations.next_idx());
    }
    // Later results join the earlier ones in front of the port, and delay them. An ALU's additions keep their cycle.
    if let Some(budget) = budget.filter(|_| kind != ReadyUnit::Alu) {
        timed[..timed.len() - 1].iter().for_each(|group| budget.lengthen(machine, opset, unit, group));
    }
    if let Some(width) = machine.vector_width().filter(|_| is_first_of_memory) {
        add_storage(machine, opset, width)?;
    }
    Ok(unit)
}

fn provide_buses(machine: &mut Machine) {
    let word = machine.word_width();
    if machine.buses.iter().all(|bus| bus.width < word || machine.is_wide(bus.width)) {
        for _ in 0..BUSES {
            let bus = machine.add_bus("B1");
            machine.connect_alike(Part::Bus(bus));
        }
    }
}

/// Gives the control unit.
fn complete_core(machine: &mut Machine, opset: &Opset) -> Result<UnitId, EditError> {
    provide_buses(machine);
    if machine.units_with("stdout").next().is_none() {
        add_unit(machine, opset, ReadyUnit::Core)?;
    }
    let control = match machine.control_unit() {
        Some(unit) => unit,
        None => machine.add_control_unit("GCU", DELAY_SLOTS)?,
    };
    if machine.instruction_space().is_none() {
        machine.units[control].space = Some(machine.add_space("instructions", INSTRUCTIONS - 1));
    }

    let word = machine.word_width();
    let holds_words = |file: &tram_adf::RegisterFile| {
        !file.is_immediate() && file.kind != FileKind::Reserved && file.width >= word && !machine.is_wide(file.width)
    };
    if !machine.files.iter().any(holds_words) {
        let file = machine.add_register_file("RF", REGISTERS, word);
        machine.add_file_port(file, Direction::Output);
    }
    let has_guards = machine.buses.iter().any(|bus| bus.conditions().next().is_some());
    let branches = |name: &str| opset.find(name).is_some_and(|id| opset.operation(id).inputs.len() > 1);
    if !has_guards && !machine.units[control].operations.iter().any(|operation| branches(&operation.name)) {
        let file = machine.add_register_file("BOOL", GUARDS, 1);
        for bus in machine.buses.indices() {
            (0..GUARDS).for_each(|index| machine.add_guards(bus, Endpoint::Register(file, index)));
        }
    }

    for part in machine.files.indices().map(Part::File).chain([Part::Unit(control)]) {
        if machine.part_sockets(part).into_iter().all(|socket| machine.sockets[socket].connections.is_empty()) {
            machine.connect_alike(part);
        }
    }
    Ok(control)
}
