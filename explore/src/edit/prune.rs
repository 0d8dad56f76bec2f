//! Removing the connections that a program does not use, but for those without which it could not be compiled.
//!
//! The compiler asks more of a machine than one program's moves do: every operand must be within reach of the registers,
//! whatever it comes to schedule. So a connection stays if the compiler would lose something with it. The machine then
//! has the same operations as before, and runs other programs too.

use std::collections::BTreeMap;

use tram_adf::{BusId, Machine, SocketId};
use tram_compiler::Options;
use tram_osal::{OpId, Opset};
use tram_sim::{Engine, Simulator, Streams};
use tram_support::{Activity, Diagnostic, Diagnostics, Scratch};
use tram_target::{Range, Target};

/// How many moves pass through each connection that some instruction needs, as a simulator's profile has it.
pub type Traffic = BTreeMap<(SocketId, BusId), u64>;

/// The machine without the connections that are neither in `traffic` nor needed by the compiler. `options` are those of
/// the program, which is compiled for the result to confirm it. It fails if nothing can go.
pub fn prune(machine: &Machine, opset: &Opset, options: &Options, traffic: &Traffic) -> Result<Machine, Diagnostics> {
    let mut failure = None;
    let mut tried = machine.clone();
    // A relay costs a register and moves, which a program that barely fits its machine may not have to spare.
    for may_relay in [true, false] {
        let pruned = without_idle(machine, opset, traffic, may_relay)?;
        if pruned == *machine || pruned == tried {
            continue;
        }
        match tram_compiler::compile(&pruned, opset, options) {
            Ok(_) => return Ok(pruned),
            Err(problems) => (failure, tried) = (Some(problems), pruned),
        }
    }
    Err(match failure.and_then(|problems| problems.into_iter().find(Diagnostic::is_error)) {
        Some(problem) if problem.code == Activity::CANCELLED => problem,
        Some(mut problem) => {
            problem.message.insert_str(0, "with fewer connections the program cannot be compiled: ");
            problem
        }
        None => Diagnostic::error("edit", "the program or the compiler needs every connection"),
    }
    .into())
}

/// The connections that a program needs, found without running it.
pub(super) fn traffic_of(machine: &Machine, opset: &Opset, options: &Options) -> Result<Traffic, Diagnostics> {
    let (program, streams) = (tram_compiler::compile(machine, opset, options)?.program, Scratch::new()?);
    let simulator =
        Simulator::with_streams(machine, opset, &program, Engine::Interpreter, Streams::Aside(streams.path()));
    Ok(simulator.map_err(|error| Diagnostic::error("edit", error.to_string()))?.profile().connections)
}

/// What the compiler can do with a machine. Removing a connection never adds to it.
#[derive(PartialEq)]
struct Abilities {
    /// Each with the number of units that it runs on.
    operations: Vec<(OpId, usize)>,
    files: usize,
    classes: Vec<bool>,
    guards: ([bool; 2], usize, usize),
    calls: bool,
    constants: Vec<(Range, bool)>,
    /// Such as a port without any bus.
    complaints: usize,
    relays: Option<u32>,
}

impl Abilities {
    fn of(machine: &Machine, opset: &Opset, may_relay: bool) -> Result<Self, Diagnostics> {
        let target = Target::new(machine, opset)?;
        let Target { control, immediates, .. } = &target;
        Ok(Self {
            operations: target.operations.iter().map(|(&id, operation)| (id, operation.bindings.len())).collect(),
            files: target.files.len(),
            classes: target.classes.iter().map(|class| class.can_select).collect(),
            guards: (control.guarded_jumps, control.guard_registers.len(), control.guard_ports.len()),
            calls: control.call.is_some(),
            constants: immediates.ranges().map(|range| (range, immediates.can_carry(range))).collect(),
            complaints: machine.validate().len(),
            relays: (!may_relay).then_some(target.relays.count_ones()),
        })
    }
}

pub(super) fn without_idle(
    machine: &Machine,
    opset: &Opset,
    traffic: &Traffic,
    may_relay: bool,
) -> Result<Machine, Diagnostics> {
    let wanted = Abilities::of(machine, opset, may_relay)?;
    let connections = machine.sockets.iter_enumerated();
    let connections = connections.flat_map(|(id, socket)| socket.connections.iter().map(move |it| (id, it.bus)));
    let mut idle: Vec<_> = connections.filter(|connection| !traffic.contains_key(connection)).collect();
    // What is tried last stays, and on the best connected bus one connection opens the most routes.
    idle.sort_by_cached_key(|&(socket, bus)| (traffic.keys().filter(|it| it.1 == bus).count(), bus, socket));

    // Most can go, so whole runs of them are tried, and halved where that fails.
    let (mut pruned, mut runs) = (machine.clone(), vec![&idle[..]]);
    while let Some(run) = runs.pop() {
        Activity::current().check()?;
        let mut trial = pruned.clone();
        run.iter().for_each(|&(socket, bus)| trial.disconnect(socket, bus));
        if Abilities::of(&trial, opset, may_relay).is_ok_and(|abilities| abilities == wanted) {
            pruned = trial;
        } else if run.len() > 1 {
            let (first, second) = run.split_at(run.len() / 2);
            runs.extend([second, first]);
        }
    }
    Ok(pruned)
}
