//! The rules between instructions, where the text alone shows that they are broken: unit conflicts and transfers in
//! delay slots. Guarded moves are left to the simulator, because their guards may never hold together.

use tram_adf::{Endpoint, IndexVec, Machine, UnitId};

use super::{Behaviours, Problem};
use crate::{Move, Pipelines, Program, Source};

pub(super) fn check(program: &Program, machine: &Machine, behaviours: &Behaviours, problems: &mut Vec<Problem>) {
    let flow = Flow::new(program, machine, behaviours, problems);
    let pipelines: IndexVec<UnitId, Pipelines> = machine.units.iter().map(Pipelines::new).collect();
    let certain = |address: usize| {
        program.instructions[address]
            .moves
            .iter()
            .filter(|transport| transport.guard.is_none())
            .filter_map(Move::trigger)
    };
    for address in 0..program.instructions.len() {
        for (unit, operation) in certain(address) {
            let mut reached = vec![address];
            // Only the nearest conflict is told: a long pipeline would otherwise have one for each of its cycles.
            'search: for distance in 1..=pipelines[unit].reach(operation) {
                reached = reached.iter().flat_map(|&address| flow.successors(address)).collect();
                reached.sort_unstable();
                reached.dedup();
                let later = reached.iter().flat_map(|&at| certain(at).map(move |trigger| (at, trigger)));
                for (at, (_, other)) in later.filter(|(_, trigger)| trigger.0 == unit) {
                    if pipelines[unit].conflict(operation, other, distance) {
                        let unit = &machine.units[unit];
                        let message = format!(
                            "`{}` conflicts on `{}` with the `{}` of instruction {address}",
                            unit.operations[other].name, unit.name, unit.operations[operation].name
                        );
                        problems.push(Problem::doubt("unit-conflict", message, "space the two further apart").at(at));
                        break 'search;
                    }
                }
            }
        }
    }
}

/// Where control goes after each instruction, as far as the text shows.
struct Flow {
    falls_through: Vec<bool>,
    target: Vec<Option<usize>>,
}

impl Flow {
    fn new(program: &Program, machine: &Machine, behaviours: &Behaviours, problems: &mut Vec<Problem>) -> Self {
        let length = program.instructions.len();
        let delay = machine.delay_slots() as usize;
        let mut flow = Self { falls_through: vec![true; length], target: vec![None; length] };
        let mut last_jump = None;
        for (address, instruction) in program.instructions.iter().enumerate() {
            for transport in &instruction.moves {
                let Some(behaviour) = behaviours.of(transport) else { continue };
                let is_certain = transport.guard.is_none() && behaviour.always_jumps();
                if is_certain
                    && let Some(earlier) =
                        last_jump.replace(address).filter(|&earlier| earlier < address && address <= earlier + delay)
                {
                    let message = format!("this transfer lies in a delay slot of the one in instruction {earlier}");
                    problems.push(
                        Problem::doubt("jump-in-delay-slot", message, "move it past the delay slots").at(address),
                    );
                }
                if address + delay >= length {
                    continue;
                }
                flow.falls_through[address + delay] &= !is_certain;
                if let (Source::Immediate(target), Endpoint::Port(unit, port)) =
                    (transport.source, transport.destination)
                    && behaviour.target_port(&machine.units[unit]) == Some(port)
                {
                    flow.target[address + delay] = usize::try_from(target.value).ok();
                }
            }
        }
        flow
    }

    fn successors(&self, address: usize) -> impl Iterator<Item = usize> {
        let next = self.falls_through[address].then_some(address + 1);
        next.into_iter().chain(self.target[address]).filter(|&address| address < self.target.len())
    }
}
