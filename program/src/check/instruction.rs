//! The rules that one instruction must keep by itself.

use tram_adf::{Direction, Endpoint, Extension, Machine};

use super::{Behaviours, Problem, assign};
use crate::{Instruction, Move, Source};

pub(super) fn check(instruction: &Instruction, machine: &Machine, behaviours: &Behaviours) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (index, transport) in instruction.moves.iter().enumerate() {
        check_places(transport, machine, &mut problems);
        check_immediate(transport, machine, behaviours, &mut problems);
        for earlier in &instruction.moves[..index] {
            check_pair(earlier, transport, machine, &mut problems);
        }
    }
    check_link(instruction, machine, behaviours, &mut problems);
    for long in &instruction.long_immediates {
        let unit = &machine.files[long.unit];
        if !unit.is_immediate() || long.index >= unit.size {
            let message = format!("`{}.{}` is no register of an immediate unit", unit.name, long.index);
            problems.push(Problem::fatal("immediate-destination", message, "name a register of an immediate unit"));
        } else if !long.value.fits(unit.width, Extension::Zero, unit.width) {
            let message = format!("{} is cut to the {} bits of `{}`", long.value.value, unit.width, unit.name);
            problems.push(Problem::doubt("immediate-truncated", message, "use a wider immediate unit"));
        }
    }
    if !problems.iter().any(|problem| problem.fatal) {
        // Two writes to one place also share its socket, which is not worth a second warning.
        let overwrites = problems.iter().any(|problem| problem.code == "move-overwritten");
        problems.extend(assign(instruction, machine).err().filter(|problem| problem.fatal || !overwrites));
    }
    problems
}

fn check_places(transport: &Move, machine: &Machine, problems: &mut Vec<Problem>) {
    let bus = &machine.buses[transport.bus];
    let source = match transport.source {
        Source::Endpoint(source) => Some((source, Direction::Output, "read")),
        Source::Immediate(_) => None,
    };
    for (endpoint, direction, verb) in source.into_iter().chain([(transport.destination, Direction::Input, "write")]) {
        if matches!(endpoint, Endpoint::Register(file, index) if index >= machine.files[file].size) {
            let message = format!("there is no register `{}`", machine.endpoint_name(endpoint));
            problems.push(Problem::fatal("move-register", message, "registers are counted from 0"));
        } else if !machine.is_connected(endpoint, direction, transport.bus) {
            let message = format!("bus `{}` cannot {verb} `{}`", bus.name, machine.endpoint_name(endpoint));
            problems.push(Problem::fatal(
                "move-unconnected",
                message,
                "use another bus, or connect the socket to this one",
            ));
        }
    }
    if let Some(guard) = transport.guard.filter(|&guard| !bus.has_guard(guard)) {
        let sign = if guard.inverted { '!' } else { '?' };
        let message = format!("bus `{}` has no guard `{sign}{}`", bus.name, machine.endpoint_name(guard.source));
        problems.push(Problem::fatal("move-guard", message, "use another bus, or add the guard to this one"));
    }
    let (is_trigger, is_bound) = match transport.destination {
        Endpoint::Port(unit, port) => {
            let unit = &machine.units[unit];
            let is_bound = transport.operation.is_some_and(|operation| unit.trigger_operand(operation).is_some());
            (unit.ports[port].triggers, is_bound)
        }
        Endpoint::Register(..) => (false, false),
    };
    let cause = match (is_trigger, transport.operation) {
        (true, None) => "is a trigger, but the move names no operation",
        (true, Some(_)) if !is_bound => "is no operand of the operation that the move names",
        (false, Some(_)) => "is no trigger, but the move names an operation",
        _ => return,
    };
    let message = format!("`{}` {cause}", machine.endpoint_name(transport.destination));
    problems.push(Problem::fatal("move-trigger", message, "start an operation as `unit.port.operation`"));
}

fn check_immediate(transport: &Move, machine: &Machine, behaviours: &Behaviours, problems: &mut Vec<Problem>) {
    let Source::Immediate(immediate) = transport.source else { return };
    let bus = &machine.buses[transport.bus];
    let extended = bus.immediate_extension.extend(immediate.value as u64, bus.immediate_width);
    if !immediate.fits(bus.immediate_width, bus.immediate_extension, bus.width) {
        let message = format!(
            "{} does not fit the {}-bit short immediate of bus `{}`, and becomes {}",
            immediate.value, bus.immediate_width, bus.name, extended as i64
        );
        problems.push(Problem::doubt(
            "immediate-truncated",
            message,
            "use a long immediate, or a bus with a wider field",
        ));
    }
    let carried = Extension::Zero.extend(extended, bus.width);
    let width = machine.width(transport.destination);
    let target_port = behaviours
        .of(transport)
        .zip(transport.trigger())
        .and_then(|(behaviour, (unit, _))| behaviour.target_port(&machine.units[unit]));
    if matches!(transport.destination, Endpoint::Port(_, port) if Some(port) == target_port)
        && Extension::Zero.extend(carried, width) != carried
    {
        let port = machine.endpoint_name(transport.destination);
        let message = format!("the target {carried} is too wide for the {width} bits of `{port}`");
        problems.push(Problem::fatal("jump-too-wide", message, "widen the port"));
    }
}

/// Whether one of the two is made whenever the other is.
fn coincide(first: &Move, second: &Move) -> bool {
    first.guard.is_none() || second.guard.is_none() || first.guard == second.guard
}

fn check_link(instruction: &Instruction, machine: &Machine, behaviours: &Behaviours, problems: &mut Vec<Problem>) {
    let (moves, link) = (&instruction.moves, machine.return_address());
    for lost in moves.iter().filter(|transport| Some(transport.destination) == link) {
        if moves.iter().any(|call| coincide(call, lost) && behaviours.of(call).is_some_and(|it| it.links())) {
            let message = format!("the call overwrites the move to `{}`", machine.endpoint_name(lost.destination));
            problems.push(Problem::doubt("move-overwritten", message, "remove the move, or put it into a delay slot"));
        }
    }
}

fn check_pair(first: &Move, second: &Move, machine: &Machine, problems: &mut Vec<Problem>) {
    if first.bus == second.bus {
        let message = format!("bus `{}` carries two moves", machine.buses[first.bus].name);
        problems.push(Problem::fatal("bus-overbooked", message, "give each move its own bus"));
    }
    if first.destination == second.destination && coincide(first, second) {
        let winner = &machine.buses[first.bus.max(second.bus)].name;
        let message =
            format!("two moves write `{}`, and the one on `{winner}` wins", machine.endpoint_name(first.destination));
        problems.push(Problem::doubt("move-overwritten", message, "remove one of them, or give them opposite guards"));
    }
}
