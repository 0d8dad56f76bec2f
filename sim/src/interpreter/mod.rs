//! The interpreter. This module says plainly what each step does and how a cycle ends; [`packed`] and [`actions`] do
//! the common cases faster.

mod actions;
mod packed;

use tram_adf::{Machine, OperationId, UnitId};
use tram_osal::{Primitive, signed};

use crate::Cause;
use crate::attend::Errand;
use crate::host::Host;
use crate::memory::Memories;
use crate::state::{Counts, HardwareLoop, PendingJump, Reservation, State};
use crate::step::{Code, Slot, Step, mask, rotate_left};
use actions::Chore;
pub(crate) use packed::Packed;

/// A machine at work: everything that an engine changes.
pub(crate) struct Core {
    pub state: State,
    pub memories: Memories,
    pub counts: Counts,
    pub host: Host,
}

/// The address of the instruction at fault, and the cause.
pub(crate) type Failure = Box<(u32, Cause)>;

impl Core {
    /// Runs until the program ends, pauses, is held or reaches the cycle `limit`. With `TO_JUMP` it also stops when a transfer
    /// lands, and gives the address that started it.
    pub fn interpret<const TO_JUMP: bool>(
        &mut self,
        machine: &Machine,
        code: &Code,
        mut limit: u64,
    ) -> Result<Option<u32>, Failure> {
        while !self.state.finished && self.state.cycle < limit {
            let is_final =
                self.run_straight(machine, code, &mut limit).map_err(|cause| Box::new((self.state.pc, cause)))?;
            let origin = self.end_cycle(code, is_final)?;
            if TO_JUMP && origin.is_some() || code.packed.pauses_at(self.state.pc) {
                return Ok(origin);
            }
        }
        Ok(None)
    }

    /// Runs consecutive instructions up to the end of a cycle that is out of the ordinary, and tells whether that one
    /// is a final one. A cycle that is held becomes the last before the limit.
    #[inline(always)]
    fn run_straight(&mut self, machine: &Machine, code: &Code, limit: &mut u64) -> Result<bool, Cause> {
        let Packed { actions, starts, .. } = &code.packed;
        let (mut actions, mut is_entry) = (actions[starts[self.state.pc as usize] as usize..].iter(), true);
        // Routines do not call one another.
        let mut after_routine = actions.clone();
        loop {
            match self.take_actions(code, &mut actions, std::mem::take(&mut is_entry), *limit)? {
                Chore::End { is_final } => return Ok(is_final),
                Chore::Call { routine } => {
                    after_routine = std::mem::replace(&mut actions, code.packed.routines[routine as usize].iter())
                }
                Chore::Return => actions = after_routine.clone(),
                Chore::Step { step, actions: guarded } => {
                    if !self.take_step(machine, code, code.packed.plain[step as usize])? {
                        actions = actions.as_slice()[guarded as usize..].iter();
                    } else if self.state.held.is_some() {
                        *limit = self.state.cycle + 1;
                    }
                }
            }
        }
    }

    /// Gives false if the step is an `Only` whose test fails.
    #[inline(never)]
    fn take_step(&mut self, machine: &Machine, code: &Code, step: Step) -> Result<bool, Cause> {
        if !self.host.devices.is_empty() && self.take_device_step(code, step)? {
            return Ok(true);
        }
        let Self { state, memories, counts, host } = self;
        let (cycle, slots) = (state.cycle, &mut state.slots[..]);
        macro_rules! slot {
            ($slot:expr) => {
                slots[$slot as usize]
            };
        }
        match step {
            Step::Copy { to, from } => slot!(to) = slot!(from),
            Step::Cut { bits, to, from } => slot!(to) = slot!(from) & mask(bits),
            Step::CutIf { bits, to, from, test } if test.passes(slot!(test.slot)) => {
                slot!(to) = slot!(from) & mask(bits)
            }
            Step::CutIf { .. } | Step::End { .. } => {}
            Step::Remember { line, from } => slot!(line) = slot!(line) << 1 | slot!(from) & 1,
            Step::Only { test, .. } => return Ok(test.passes(slot!(test.slot))),
            Step::Count { test, counter } => {
                counts.guards[counter as usize] += u64::from(test.passes(slot!(test.slot)))
            }

            Step::Binary { op, bits, to, a, b } => match op.compute(bits.into(), slot!(a), slot!(b)) {
                Some(result) => slot!(to) = result,
                None => return Err(Cause::DivisionByZero),
            },
            Step::Rotate { bits, to, a, count } => slot!(to) = rotate_left(bits, slot!(a), slot!(count)),
            Step::Compare { op, bits, to, a, b } => slot!(to) = op.holds(bits.into(), slot!(a), slot!(b)).into(),
            Step::SignExtend { from_bits, bits, to, from } => {
                slot!(to) = signed(slot!(from), from_bits.into()) as u64 & mask(bits)
            }
            Step::Select { to, condition, set, clear } => {
                slot!(to) = slot!(if slot!(condition) != 0 { set } else { clear })
            }
            Step::Compute { function, to, a, b } => {
                slot!(to) = code.functions[function as usize].apply([slot!(a), slot!(b), 0]).unwrap_or(0);
            }
            Step::MulAdd { bits, to, operands } => {
                slot!(to) = Primitive::FloatMulAdd.compute(bits.into(), 0, operands.map(|it| slot!(it))).unwrap_or(0);
            }
            Step::Routine { .. } => unreachable!("a routine is called by an action"),
            Step::Require { condition } if slot!(condition) == 0 => return Err(Cause::BadOperand),
            Step::Require { .. } => {}

            Step::Load { kind, to, address } => {
                let (space, access) = code.accesses[kind as usize];
                slot!(to) = memories[space].load(slot!(address), access)?;
            }
            Step::Probe { kind, address } => {
                let (space, access) = code.accesses[kind as usize];
                memories[space].check(slot!(address), access)?;
            }
            Step::Store { kind, address, value } => {
                let (space, access) = code.accesses[kind as usize];
                memories[space].write(slot!(address), access, slot!(value));
            }
            Step::LoadRun { kind, address, limbs } => {
                let (space, access) = code.accesses[kind as usize];
                memories[space].check(slot!(address), access)?;
                let run = memories[space].read_run(slot!(address), access);
                code.run(kind, limbs).iter().zip(run).for_each(|(&to, limb)| slot!(to) = limb);
            }
            Step::StoreRun { kind, address, limbs } => {
                let run = code.run(kind, limbs).iter().map(|&from| slot!(from));
                memories[code.accesses[kind as usize].0].write_run(slot!(address), run);
            }
            Step::ReadEntry { to, first, index } => slot!(to) = slot!(first + slot!(index) as Slot),
            Step::WriteEntry { first, index, from } => slot!(first + slot!(index) as Slot) = slot!(from),

            Step::Reserve { unit, operation } => {
                reserve(&mut state.reservations, machine, code, cycle, unit, operation)?
            }
            Step::Send { wait, to, from } => _ = state.results.send(cycle, wait, to, slot!(from)),
            Step::Jump { target, wait } => {
                start_jump(&mut state.jump, cycle + u64::from(wait), slot!(target), state.pc)?
            }
            Step::Loop { iterations, length } => {
                let first = cycle + u64::from(code.delay_slots);
                start_loop(&mut state.hardware_loop, first, slot!(iterations) as u32, slot!(length) as u32)?;
            }
            Step::CheckStack { pointer } => {
                let (lowest, highest) = code.stack;
                if !(lowest..=highest).contains(&slot!(pointer)) {
                    return Err(Cause::StackOverflow { pointer: slot!(pointer), lowest });
                }
            }
            Step::Host { call } => host.call(&code.calls[call as usize], cycle, slots, memories)?,
            Step::SystemCall => (state.held, state.errand) = (Some(state.pc), Some(Errand::SystemCall)),
            Step::Suspect { address, size } => {
                state.process.suspects.push((slot!(address) as u32, size));
                (state.held, state.errand) = (Some(state.pc), Some(Errand::Stores));
            }
            Step::Hold => state.held = Some(state.pc),
            Step::Lack { address } => return Err(Cause::NoCode(slot!(address) as u32)),
            Step::HostStores { unit } => host.make_stores(unit, memories),
            Step::Ask { request, operands } => {
                (state.held, state.errand) = (Some(state.pc), Some(Errand::Request(request, slot!(operands))))
            }
        }
        Ok(true)
    }

    /// Lands what is due and moves on to the next instruction. Gives the origin of the transfer to it, if any.
    #[inline(always)]
    fn end_cycle(&mut self, code: &Code, is_final: bool) -> Result<Option<u32>, Failure> {
        let state = &mut self.state;
        let cycle = state.cycle;
        self.counts.instructions[state.pc as usize] += 1;
        state.results.land(cycle, &mut state.slots);

        let (mut next, mut origin) = (i64::from(state.pc) + 1, None);
        if let Some(jump) = state.jump.take_if(|jump| jump.due == cycle) {
            (next, origin) = (jump.target.into(), Some(jump.origin));
            if let Some(frames) = &mut state.frames {
                frames.follow(code, jump.origin, jump.target, cycle + 1);
            }
        }
        if let Some(HardwareLoop { length, owed, .. }) = state.hardware_loop.take_if(|running| running.due == cycle) {
            (next, origin) = (next - i64::from(length), origin.or(Some(state.pc)));
            state.hardware_loop =
                (owed > 1).then_some(HardwareLoop { due: cycle + u64::from(length), length, owed: owed - 1 });
        }
        state.cycle += 1;
        state.finished = is_final || next == i64::from(code.end());
        if (0..=i64::from(code.last())).contains(&next) {
            state.pc = next as u32;
        } else if !is_final {
            return Err(Box::new((origin.unwrap_or(state.pc), Cause::JumpOutside(next))));
        }
        Ok(origin)
    }
}

#[inline(always)]
fn start_jump(jump: &mut Option<PendingJump>, due: u64, target: u64, origin: u32) -> Result<(), Cause> {
    if let Some(earlier) = jump {
        return Err(Cause::JumpInDelaySlot(earlier.origin));
    }
    *jump = Some(PendingJump { due, target: target as u32, origin });
    Ok(())
}

fn reserve(
    reservations: &mut Vec<Reservation>,
    machine: &Machine,
    code: &Code,
    cycle: u64,
    unit: UnitId,
    operation: OperationId,
) -> Result<(), Cause> {
    reservations.retain(|held| cycle - held.since <= code.pipelines[held.unit].reach(held.operation).into());
    let pipelines = &code.pipelines[unit];
    let collides = |held: &&Reservation| {
        held.unit == unit && pipelines.conflict(held.operation, operation, (cycle - held.since) as u32)
    };
    if let Some(held) = reservations.iter().find(collides) {
        let unit = &machine.units[unit];
        let [earlier, later] =
            [held.operation, operation].map(|operation| unit.operations[operation].name.as_str().into());
        return Err(Cause::Conflict { unit: unit.name.as_str().into(), earlier, since: held.since, later });
    }
    if pipelines.reach(operation) > 0 {
        reservations.push(Reservation { since: cycle, unit, operation });
    }
    Ok(())
}

/// `last_delay_slot` is the cycle before the body's first.
fn start_loop(
    running: &mut Option<HardwareLoop>,
    last_delay_slot: u64,
    iterations: u32,
    length: u32,
) -> Result<(), Cause> {
    match (iterations, length) {
        (0, _) => return Err(Cause::HardwareLoop("it has no iterations")),
        (_, 0) => return Err(Cause::HardwareLoop("its body is empty")),
        _ if running.is_some() => return Err(Cause::HardwareLoop("another is still running")),
        (1, _) => {}
        _ => *running = Some(HardwareLoop { due: last_delay_slot + u64::from(length), length, owed: iterations - 1 }),
    }
    Ok(())
}
