//! Where a run ends.

use tram_adf::Machine;
use tram_osal::Opset;

use crate::{Move, Program, Source};

/// The addresses of the instructions after which a run ends, in rising order: the first of a procedure named `_exit`
/// or `__exit`, and the last delay slot of each return in the entry procedure. A run also ends when the next address
/// is the one past the last instruction.
pub fn final_addresses(program: &Program, machine: &Machine, opset: &Opset) -> Vec<u32> {
    let is_return = |transport: &Move| {
        let Some((unit, operation)) = transport.trigger() else { return false };
        let reads_link = machine.return_address().is_some_and(|link| transport.source == Source::Endpoint(link));
        (reads_link || transport.marked_return)
            && opset.find(&machine.units[unit].operations[operation].name).is_some_and(|id| {
                let flags = opset.derived(id).flags;
                flags.is_branch && !flags.is_call
            })
    };
    let entry_end = program.procedures.iter().map(|procedure| procedure.start).find(|&start| start > 0);
    let returns = (0..entry_end.unwrap_or(u32::MAX))
        .zip(&program.instructions)
        .filter(|(_, instruction)| instruction.moves.iter().any(is_return))
        .map(|(address, _)| address.saturating_add(machine.delay_slots()));
    let exits = program.procedures.iter().filter(|procedure| matches!(procedure.name.as_str(), "_exit" | "__exit"));
    let mut addresses: Vec<u32> = returns.chain(exits.map(|procedure| procedure.start)).collect();
    addresses.retain(|&address| (address as usize) < program.instructions.len());
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}
