//! Why C cannot be compiled for a machine, and the smallest change that would help.

use tram_adf::{Direction, Endpoint, Machine, Part, SocketId, SpaceId};
use tram_osal::{BinaryOp, OpId, Opset};
use tram_support::{Diagnostic, Diagnostics};
use tram_tgen::Backend;

use super::operations::{Offered, Rejection, find};
use super::storage::Storage;
use super::{Buses, Control, Immediates, Meaning, Target, WORD_BITS, members};
use crate::Finding;

/// Two operands, and one register that the stack pointer may take.
const FEWEST_REGISTERS: usize = 3;
const MOST_DELAY_SLOTS: u32 = 256;

pub(crate) fn inadequate(cause: impl Into<String>, remedy: impl Into<String>) -> Diagnostic {
    Diagnostic::error("inadequate-machine", cause).with_remedy(remedy)
}

pub(crate) fn findings(machine: &Machine, opset: &Opset) -> Vec<Finding> {
    let target = match Target::new(machine, opset) {
        Ok(target) => target,
        Err(problems) => return problems.iter().map(|problem| finding(machine, problem)).collect(),
    };
    let selectable: Vec<_> = target.selectable().collect();
    let lacking = enough_operations(&target, &Backend::generate(opset, &selectable, crate::byte_order(machine))).err();
    // One unconnected or narrow port hinders many operations for the same reason.
    let mut reasons: Vec<(&Rejection, Vec<&str>)> = Vec::new();
    for rejected in target.rejected.iter().filter(|it| is_worth_a_warning(&target, it)) {
        let name = &opset.operation(rejected.op).name;
        let is_alike = |first: &Rejection| first.unit == rejected.unit && first.reason.remedy == rejected.reason.remedy;
        match reasons.iter_mut().find(|(first, _)| is_alike(first)) {
            Some((_, names)) => names.push(name),
            None => reasons.push((rejected, vec![name])),
        }
    }
    let unusable = reasons.into_iter().map(|(Rejection { unit, reason, .. }, names)| {
        let extent = if reason.code == "port-narrow" { " for whole words" } else { "" };
        let (names, place) = (names.join(", "), &machine.units[*unit].name);
        let message = format!("the compiler cannot use {names} on `{place}`{extent}: {}", reason.message);
        let diagnostic =
            Diagnostic::warning("unusable-operation", message).with_remedy(reason.remedy.clone().unwrap_or_default());
        Finding { diagnostic, part: Some(Part::Unit(*unit)) }
    });
    lacking.iter().chain(target.warnings.iter()).map(|it| finding(machine, it)).chain(unusable).collect()
}

/// Narrow ports are usual for streams and devices, which only macros reach anyway.
fn is_worth_a_warning(target: &Target, rejected: &Rejection) -> bool {
    match rejected.reason.code {
        "operand-too-wide" => false,
        "port-narrow" => crate::can_choose(target.opset, rejected.op).is_ok(),
        _ => true,
    }
}

/// The part at fault is the first that the remedy, or else the cause, quotes.
fn finding(machine: &Machine, diagnostic: &Diagnostic) -> Finding {
    let texts = diagnostic.remedy.iter().chain([&diagnostic.message]);
    let mut quoted = texts.flat_map(|text| text.split('`').skip(1).step_by(2));
    let part = quoted.find_map(|name| machine.parts().find(|&part| name.split('.').next() == Some(machine.name(part))));
    Finding { diagnostic: diagnostic.clone(), part }
}

/// Checks what needs no tables, and gives the default data space.
pub(super) fn basics(machine: &Machine) -> Result<SpaceId, Diagnostics> {
    let mut problems = Diagnostics::new();
    let mut demand = |holds: bool, cause: &str, remedy: &str| {
        if !holds {
            problems.push(inadequate(cause, remedy));
        }
    };
    let space = machine.data_space(0);
    demand(
        !machine.bitness64,
        "tram does not compile C for 64-bit machines",
        "remove `bitness64` and use the 32-bit operations",
    );
    demand(machine.buses.iter().any(|bus| bus.width >= WORD_BITS), "no bus carries a word", "add a 32-bit bus");
    demand(machine.control_unit().is_some(), "the machine has no control unit", "add one with JUMP and CALL");
    let has_instructions = machine.control_unit().is_none() || machine.instruction_space().is_some();
    demand(has_instructions, "the control unit has no address space", "give it one for the instructions");
    demand(machine.delay_slots() <= MOST_DELAY_SLOTS, "the control unit has over 256 delay slots", "give it fewer");
    demand(
        machine.has_empty_template(),
        "every instruction template carries a long immediate",
        "add a template without slots",
    );
    demand(space.is_some(), "the machine has no data memory", "add an address space and a load-store unit for it");
    let has_bytes = space.is_none_or(|space| machine.spaces[space].width == 8);
    demand(has_bytes, "the data memory is not addressed in bytes", "set the width of its address space to 8");
    space.filter(|_| !problems.has_errors()).ok_or(problems)
}

/// Checks for what the back end emits by itself, and gives the control and the word load and store.
pub(super) fn essentials(
    machine: &Machine,
    storage: &Storage,
    offered: &Offered,
    immediates: &Immediates,
    control: Option<Control>,
) -> Result<(Control, OpId, OpId), Diagnostics> {
    if storage.files.is_empty() {
        return Err(no_core(machine, storage).into());
    }
    let mut problems = Diagnostics::new();
    let mut need = |meaning, what: &str, remedy: &str| {
        let found = find(&offered.operations, offered.data_space, meaning);
        if found.is_none() {
            let rejected = offered.rejected.iter().find(|rejected| rejected.meaning == meaning);
            problems.push(
                rejected.map_or_else(|| inadequate(format!("no unit can {what}"), remedy), |it| it.reason.clone()),
            );
        }
        found
    };
    let (order, load, store) = if machine.little_endian { ("little", "LD32", "ST32") } else { ("big", "LDW", "STW") };
    let memory = &machine.spaces[offered.data_space].name;
    let remedy = |name| format!("add {name} to a unit of address space `{memory}`");
    let load = need(Meaning::Load(4), &format!("load a {order}-endian word"), &remedy(load));
    let store = need(Meaning::Store(4), &format!("store a {order}-endian word"), &remedy(store));
    need(Meaning::Binary(BinaryOp::Add), "add words", "add ADD to a unit");
    if immediates.highest() == 0 {
        let remedy = "give a short immediate of 2 bits or more to a 32-bit bus that writes a register file";
        problems.push(inadequate("no immediate reaches a register", remedy));
    }
    match &control {
        None => problems.push(
            (offered.rejected.iter().find(|rejected| Some(rejected.unit) == machine.control_unit()))
                .map_or_else(|| inadequate("the control unit cannot jump", "add JUMP to it"), |it| it.reason.clone()),
        ),
        Some(control) if control.decides() == [false; 2] => problems.push(inadequate(
            "no jump can depend on a condition",
            "add a guard on a writable one-bit register to a bus that reaches the control unit, or add BNZ1 to that unit",
        )),
        Some(_) => {}
    }
    match (control, load, store) {
        (Some(control), Some(load), Some(store)) if !problems.has_errors() => Ok((control, load, store)),
        _ => Err(problems),
    }
}

pub(crate) fn enough_operations(target: &Target, backend: &Backend) -> Result<(), Diagnostic> {
    let missing = backend.missing();
    if missing.is_empty() {
        return Ok(());
    }
    let is_missing = |rejected: &&Rejection| missing.contains(&target.opset.operation(rejected.op).name.as_str());
    if let Some(Rejection { op, reason, .. }) = target.rejected.iter().find(is_missing) {
        let cause = format!("C needs {}, but {}", target.opset.operation(*op).name, reason.message);
        return Err(inadequate(cause, reason.remedy.clone().unwrap_or_default()));
    }
    Err(inadequate(
        format!("C needs {}, which the machine neither has nor can emulate", missing.join(", ")),
        "add the first of these to a function unit; others may follow from it",
    ))
}

pub(super) fn enough_registers(target: &Target) -> Result<(), Diagnostic> {
    let count = target.registers.len();
    if count >= FEWEST_REGISTERS {
        return Ok(());
    }
    let kept = match target.relays.count_ones() {
        0 => String::new(),
        relays => format!(", besides {relays} kept for copies between parts that share no bus"),
    };
    Err(inadequate(
        format!("the machine has {count} usable 32-bit registers{kept}, and the compiler needs {FEWEST_REGISTERS}"),
        format!("add {} to a register file", FEWEST_REGISTERS - count),
    ))
}

fn no_core(machine: &Machine, storage: &Storage) -> Diagnostic {
    let Some(file) = storage.word_files().next() else {
        return inadequate("no register file holds words", "add one with at least five 32-bit registers");
    };
    let (name, endpoint) = (&machine.files[file].name, Endpoint::Register(file, 0));
    let (bank, wide) = (storage.file_bank(file), storage.wide());
    let remedy = match [bank.read_buses & wide, bank.write_buses & wide] {
        [0, 0] => format!("connect a read port and a write port of `{name}` to one 32-bit bus"),
        [0, written] => connect(machine, endpoint, Direction::Output, written),
        [read, _] => connect(machine, endpoint, Direction::Input, read),
    };
    inadequate(format!("no route from `{name}` back to `{name}`"), remedy)
}

/// Says how to join an endpoint to one of some buses.
fn connect(machine: &Machine, endpoint: Endpoint, direction: Direction, buses: Buses) -> String {
    let socket: Option<SocketId> = machine.sockets_of(endpoint, direction).next();
    let Some(bus) = members(buses).next().map(|bus| &machine.buses[bus].name) else { return "widen a bus".into() };
    match socket {
        Some(socket) => format!("connect socket `{}` to bus `{bus}`", machine.sockets[socket].name),
        None => {
            let owner = match endpoint {
                Endpoint::Register(file, _) => machine.files[file].name.clone(),
                Endpoint::Port(..) => machine.endpoint_name(endpoint),
            };
            let verb = if direction == Direction::Input { "reads from" } else { "writes to" };
            format!("give `{owner}` a socket that {verb} bus `{bus}`")
        }
    }
}

/// The reason why a port cannot exchange `bits` bits with the core.
pub(super) fn missing_route(
    machine: &Machine,
    storage: &Storage,
    port: Endpoint,
    direction: Direction,
    bits: u32,
) -> Diagnostic {
    let file = storage.files.first().map_or("a register file", |file| &machine.files[file.index()].name);
    let name = machine.endpoint_name(port);
    let (from, to, buses) = match direction {
        Direction::Input => (file, &*name, storage.from_core),
        Direction::Output => (&*name, file, storage.to_core),
    };
    let remedy = connect(machine, port, direction, buses & storage.buses_carrying[bits as usize]);
    inadequate(format!("no route from `{from}` to `{to}`"), remedy)
}
