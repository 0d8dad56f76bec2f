//! Random programs for any machine, to compare the engines with each other and with hardware.
//!
//! A [draft](draft) is legal, but nothing keeps it from failing or from running for ever. It is tamed by running it
//! and taking out whatever went wrong, so the generator needs no model of the machine's timing.

mod draft;
mod purpose;

use std::io;

use tram_adf::{Endpoint, Machine};
use tram_osal::Opset;
use tram_program::{Move, Program};

use crate::{Engine, Simulator, Stop};

/// The cycles for which a draft is tried.
const TRIAL: u64 = 4000;

/// How well a [random program](random_program) behaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conduct {
    /// It loads. It may write one place twice in a cycle, fail in any way, or never end.
    Wild,
    /// It gets no warning and does not fail in its first 4,000 cycles, but it may never end.
    Looping,
    /// It gets no warning, and ends normally within 4,000 cycles.
    Ending,
}

/// A program of random moves, with loops, calls, computed jumps, guards, long immediates, memory accesses and output,
/// as far as the machine has them. It uses no streams. The same seed gives the same program within one version of tram.
pub fn random_program(machine: &Machine, opset: &Opset, seed: u64, conduct: Conduct) -> Program {
    let mut program = draft::draft(machine, opset, seed, conduct == Conduct::Wild);
    if conduct != Conduct::Wild {
        while tame(&mut program, machine, opset, conduct) {}
    }
    program
}

/// Takes out triggers that break the promise, and tells whether there were any.
fn tame(program: &mut Program, machine: &Machine, opset: &Opset, conduct: Conduct) -> bool {
    let problems = tram_program::check(program, machine, opset);
    if !problems.is_empty() {
        let addresses = problems.iter().filter_map(|problem| problem.address);
        return addresses.filter(|&address| remove_trigger(program, address, |_| true)).count() > 0;
    }
    let Ok(mut simulator) = Simulator::new(machine, opset, program, Engine::Interpreter) else { return false };
    let is_control =
        |it: &Move| matches!(it.destination, Endpoint::Port(unit, _) if machine.units[unit].control.is_some());
    let latest_control = |program: &mut Program, before: u32| {
        let length = program.instructions.len() as u32;
        (0..length).any(|back| remove_trigger(program, (before + length - back) % length, is_control))
    };
    match simulator.run(TRIAL, &mut io::sink()) {
        Err(fault) if fault.cause.ends_cycle() => latest_control(program, fault.address),
        Err(fault) => remove_trigger(program, fault.address, |_| true),
        Ok(Stop::Limit) if conduct == Conduct::Ending => {
            // The jump that closes the endless loop lies at or before its last instruction.
            let counts = &simulator.core.counts.instructions;
            let most = counts.iter().copied().max().unwrap_or(0);
            latest_control(program, counts.iter().rposition(|&count| count > most / 2).unwrap_or(0) as u32)
        }
        Ok(_) => false,
    }
}

/// Removes the instruction's last trigger of the kind, if it has one. The first may be innocent.
fn remove_trigger(program: &mut Program, address: u32, is_such: impl Fn(&Move) -> bool) -> bool {
    let moves = &mut program.instructions[address as usize].moves;
    let found = moves.iter().rposition(|transport| transport.operation.is_some() && is_such(transport));
    found.map(|index| moves.remove(index)).is_some()
}
