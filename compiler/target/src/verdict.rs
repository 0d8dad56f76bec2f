//! Why C cannot be compiled for a machine, and the smallest change that would help.

use tram_adf::{Direction, Endpoint, Machine, Part, SpaceId};
use tram_osal::{BinaryOp, OpId, Opset, Origin};
use tram_support::{Diagnostic, Need};

use super::finding::{Finding, Findings, connect, inadequate};
use super::operations::{Offered, find};
use super::storage::{Storage, usable_files};
use super::{Control, Immediates, Meaning, Target, word_bits};

/// Two operands, and one register that the stack pointer may take.
pub(super) const FEWEST_REGISTERS: usize = 3;
const MOST_DELAY_SLOTS: u32 = 256;

/// Checks what needs no tables, and gives the default data space.
pub(super) fn basics(machine: &Machine) -> Result<SpaceId, Findings> {
    let mut problems = Vec::new();
    let mut demand = |holds: bool, cause: &str, remedy: &str, part: Option<Part>, need: Option<Need>| {
        if !holds {
            problems.push(Finding { diagnostic: inadequate(cause, remedy).with_need(need), part });
        }
    };
    let (space, control) = (machine.data_space(0), machine.control_unit().map(Part::Unit));
    let bits = word_bits(machine);
    let has_order = machine.little_endian || !machine.bitness64;
    demand(has_order, "a 64-bit machine is big-endian", "add `little-endian`", None, None);
    let has_bus = machine.buses.iter().any(|bus| bus.width >= bits);
    demand(has_bus, "no bus carries a word", &format!("add a {bits}-bit bus"), None, Some(Need::Core));
    let remedy = "add one with JUMP and CALL";
    demand(control.is_some(), "the machine has no control unit", remedy, None, Some(Need::Core));
    let (has_instructions, remedy) =
        (control.is_none() || machine.instruction_space().is_some(), "give it one for the instructions");
    demand(has_instructions, "the control unit has no address space", remedy, control, Some(Need::Core));
    let is_prompt = machine.delay_slots() <= MOST_DELAY_SLOTS;
    demand(is_prompt, "the control unit has over 256 delay slots", "give it fewer", control, None);
    let (cause, template) = ("every instruction template carries a long immediate", machine.templates.indices().next());
    let (has_plain, remedy) = (machine.has_empty_template(), "add a template without slots");
    demand(has_plain, cause, remedy, template.map(Part::Template), Some(Need::PlainTemplate));
    let remedy = "add an address space and a load-store unit for it";
    demand(space.is_some(), "the machine has no data memory", remedy, None, Some(Need::Memory));
    let (has_bytes, remedy) =
        (space.is_none_or(|space| machine.spaces[space].width == 8), "set the width of its address space to 8");
    demand(has_bytes, "the data memory is not addressed in bytes", remedy, space.map(Part::Space), None);
    space.filter(|_| problems.is_empty()).ok_or(Findings::from_iter(problems))
}

/// Checks for what the back end emits by itself, and gives the control and the word load and store.
pub(super) fn essentials(
    machine: &Machine,
    storage: &Storage,
    offered: &Offered,
    immediates: &Immediates,
    control: Option<Control>,
) -> Result<(Control, OpId, OpId), Findings> {
    if storage.words().files.is_empty() {
        return Err(Findings(vec![no_core(machine, storage)]));
    }
    let mut problems = Vec::new();
    let mut need = |meaning, what: &str, name: &str, space: Option<SpaceId>| {
        let found = find(&offered.operations, offered.data_space, meaning);
        if found.is_none() {
            problems.push(match offered.rejected.iter().find(|rejected| rejected.meaning == meaning) {
                Some(rejected) => rejected.reason.clone(),
                None => {
                    let memory = space.map(|space| machine.spaces[space].name.clone());
                    let place = memory.as_ref().map_or(String::new(), |it| format!(" of address space `{it}`"));
                    let problem = inadequate(format!("no unit can {what}"), format!("add {name} to a unit{place}"));
                    let need = Need::Operation { name: name.into(), unit: None, space: memory };
                    Finding { diagnostic: problem.with_need(need), part: space.map(Part::Space) }
                }
            });
        }
        found
    };
    let bits = storage.word_bits;
    let (order, [load, store, add]) = match (machine.little_endian, machine.bitness64) {
        (_, true) => ("little", ["LD64", "ST64", "ADD64"]),
        (true, _) => ("little", ["LD32", "ST32", "ADD"]),
        (false, _) => ("big", ["LDW", "STW", "ADD"]),
    };
    let space = Some(offered.data_space);
    let load = need(Meaning::Load(bits / 8), &format!("load a {order}-endian word"), load, space);
    let store = need(Meaning::Store(bits / 8), &format!("store a {order}-endian word"), store, space);
    need(Meaning::Binary(BinaryOp::Add), "add words", add, None);
    if immediates.highest() == 0 {
        let remedy =
            format!("give a short immediate of 2 bits or more to a {bits}-bit bus that writes a register file");
        let part = machine.buses.position(|bus| bus.width >= bits).map(Part::Bus);
        problems.push(Finding { diagnostic: inadequate("no immediate reaches a register", remedy), part });
    }
    let on_control_unit = |cause, remedy, need: Need| Finding {
        diagnostic: inadequate(cause, remedy).with_need(need),
        part: machine.control_unit().map(Part::Unit),
    };
    match (&control, offered.rejected.iter().find(|rejected| Some(rejected.unit) == machine.control_unit())) {
        (None, Some(rejected)) => problems.push(rejected.reason.clone()),
        (None, None) => {
            let unit = machine.control_unit().map(|unit| machine.units[unit].name.clone());
            let need = Need::Operation { name: "JUMP".into(), unit, space: None };
            problems.push(on_control_unit("the control unit cannot jump", "add JUMP to it", need));
        }
        (Some(control), _) if control.decides() == [false; 2] => problems.push(on_control_unit(
            "no jump can depend on a condition",
            "add a guard on a writable one-bit register to a bus that reaches the control unit, or add BNZ1 to that unit",
            Need::Core,
        )),
        (Some(_), _) => {}
    }
    match (control, load, store) {
        (Some(control), Some(load), Some(store)) if problems.is_empty() => Ok((control, load, store)),
        _ => Err(Findings(problems)),
    }
}

/// Where an operation seems to be missing, the cause may be a file that gives its name another meaning.
pub fn with_overrides(mut problem: Diagnostic, machine: &Machine, opset: &Opset) -> Diagnostic {
    let shipped = Opset::shipped();
    let mut changed: Vec<_> = machine.operation_names().filter_map(|name| shipped.find(name)).collect();
    changed.sort_unstable();
    changed.dedup();
    changed.retain(|&op| opset.origin_of(op) != Origin::Shipped && opset.flatten(op).ok() != shipped.flatten(op).ok());
    for op in changed {
        let (name, file) = (&opset.operation(op).name, opset.module_of(op).name());
        problem.message += &format!("; {name} does not count as the shipped one, since {file} defines it otherwise");
    }
    problem
}

pub(super) fn enough_registers(target: &Target) -> Result<(), Findings> {
    let scarce = target.classes.iter().filter(|class| class.count() < FEWEST_REGISTERS).map(|class| {
        let (count, bits) = (class.count(), class.ty.bits());
        let kept = match (target.relays & class.files).count_ones() {
            0 => String::new(),
            relays => format!(", besides {relays} kept for copies between parts that share no bus"),
        };
        let diagnostic = inadequate(
            format!(
                "the machine has {count} usable {bits}-bit registers{kept}, and the compiler needs {FEWEST_REGISTERS}"
            ),
            format!("add {} to a register file", FEWEST_REGISTERS - count),
        );
        let file = usable_files(target.machine, bits).min_by_key(|&file| target.machine.files[file].width);
        Finding { diagnostic, part: file.map(Part::File) }
    });
    Some(Findings::from_iter(scarce)).filter(|findings| !findings.0.is_empty()).map_or(Ok(()), Err)
}

fn no_core(machine: &Machine, storage: &Storage) -> Finding {
    let bits = storage.word_bits;
    let Some(file) = usable_files(machine, bits).min_by_key(|&file| machine.files[file].width) else {
        return inadequate("no register file holds words", format!("add one with at least five {bits}-bit registers"))
            .with_need(Need::Core)
            .into();
    };
    let (name, endpoint) = (&machine.files[file].name, Endpoint::Register(file, 0));
    let (bank, wide) = (storage.file_bank(file), storage.words().buses);
    let cause = format!("no route from `{name}` back to `{name}`");
    match [bank.read_buses & wide, bank.write_buses & wide] {
        [0, 0] => {
            let remedy = format!("connect a read port and a write port of `{name}` to one {bits}-bit bus");
            Finding { diagnostic: inadequate(cause, remedy), part: Some(Part::File(file)) }
        }
        [0, written] => connect(cause, machine, endpoint, Direction::Output, written),
        [read, _] => connect(cause, machine, endpoint, Direction::Input, read),
    }
}
