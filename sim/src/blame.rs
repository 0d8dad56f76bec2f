//! Which move of an instruction has failed. An instruction works for several lines at once, and an error names one.
//!
//! The engines say only where and why they have stopped. What the failed step has read is still in its slots, so the
//! step is found afterwards, at no cost to a run that does not fail.

use tram_adf::BusId;
use tram_program::{Location, Move};

use crate::step::{Slot, Step, Work};
use crate::{Cause, Fault, Simulator};

impl Simulator {
    /// The source line of the move that has failed, or else that of its instruction.
    pub fn fault_location(&self, fault: &Fault) -> Option<Location> {
        self.line_of_move(fault.number, fault.bus())
    }

    pub(crate) fn line_of_move(&self, address: u32, bus: Option<BusId>) -> Option<Location> {
        bus.and_then(|bus| self.move_on(address, bus)?.location).or_else(|| self.program.location_at(address))
    }

    pub(crate) fn move_on(&self, address: u32, bus: BusId) -> Option<&Move> {
        self.program.instructions.get(address as usize)?.moves.iter().find(|transport| transport.bus == bus)
    }

    /// The bus of that move. The machine must be as the fault has left it.
    pub(crate) fn blame(&self, address: u32, cause: &Cause) -> Option<BusId> {
        let cause = if let Cause::AfterCycle(cause) = cause { cause } else { cause };
        let (code, slots) = (&self.code, &self.core.state.slots);
        let works = code.works.iter().filter(|work| work.address == address);
        let steps = |work: &Work| &code.steps[work.steps.start as usize..work.steps.end as usize];
        // Control is lost only once the delay slots have run, and by then the guards may have changed.
        let is_late = matches!(cause, Cause::JumpOutside(_) | Cause::WrittenCode(_));
        let made = works.filter(|work| is_late || work.test.is_none_or(|test| test.passes(slots[test.slot as usize])));
        let first_with = |wanted: &dyn Fn(&Step) -> bool| made.clone().find(|work| steps(work).iter().any(wanted));
        if let Cause::StackOverflow { .. } = cause {
            let (moves, stack) = (&self.program.instructions.get(address as usize)?.moves, self.program.stack?);
            return moves.iter().find(|it| it.destination == stack.pointer).map(|it| it.bus);
        }
        // What a plugin or a routine does cannot be seen from here.
        let is_opaque = |step: &Step| matches!(step, Step::Host { .. } | Step::Routine { .. });
        first_with(&|step| self.causes(*step, cause)).or_else(|| first_with(&is_opaque)).map(|work| work.bus)
    }

    fn causes(&self, step: Step, cause: &Cause) -> bool {
        let value = |slot: Slot| self.core.state.slots[slot as usize];
        match (step, cause) {
            (
                Step::Load { kind, address, .. } | Step::LoadRun { kind, address, .. } | Step::Probe { kind, address },
                Cause::OutOfRange { .. } | Cause::Misaligned { .. } | Cause::Device(_),
            ) => {
                let ((space, access), address) = (self.code.accesses[kind as usize], value(address));
                match self.device_areas().any(|it| it.space == space && it.meets(address, access.maus.into())) {
                    true => matches!(cause, Cause::Device(text) if text.contains(&format!(" {address:#x} "))),
                    false => self.core.memories[space].check(address, access).is_err(),
                }
            }
            (Step::Binary { op, bits, a, b, .. }, Cause::DivisionByZero) => {
                op.compute(bits.into(), value(a), value(b)).is_none()
            }
            (Step::Require { condition }, Cause::BadOperand) => value(condition) == 0,
            (Step::Reserve { unit, .. }, Cause::Conflict { unit: name, .. }) => self.machine.units[unit].name == **name,
            (Step::Jump { .. }, Cause::JumpInDelaySlot(_) | Cause::JumpOutside(_) | Cause::WrittenCode(_))
            | (Step::Loop { .. }, Cause::HardwareLoop(_)) => true,
            _ => false,
        }
    }
}
