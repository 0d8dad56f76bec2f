//! The interpreter's inner loop.
//!
//! Nearly every cycle ends by landing at most two results and going on to the next address. The loop knows the first
//! cycle that may need more, its *horizon*, and so tests for all such things with one comparison.

use std::hint::select_unpredictable;
use std::slice::Iter;

use tram_osal::{BinaryOp, Comparison, signed};

use super::packed::{Action, Copies, Near, NearTest, Operands};
use super::{Core, start_jump};
use crate::Cause;
use crate::state::{NEAR, State};
use crate::step::{Code, mask};

/// What the loop leaves to its caller.
pub(super) enum Chore {
    /// Taking the plain step at this index, and then perhaps skipping this many actions.
    Step { step: u32, actions: u32 },
    /// Going on with the actions of a routine.
    Call { routine: u32 },
    /// Going on after the last call.
    Return,
    /// Ending the cycle.
    End { is_final: bool },
}

/// The near slots.
struct Slots<'a>(&'a mut [u64; NEAR]);

impl Slots<'_> {
    #[inline(always)]
    fn get(&self, slot: Near) -> u64 {
        self.0[usize::from(slot)]
    }

    #[inline(always)]
    fn set(&mut self, slot: Near, value: u64) {
        self.0[usize::from(slot)] = value;
    }

    #[inline(always)]
    fn passes(&self, test: NearTest) -> bool {
        (self.get(test.slot) >> test.bit & 1 != 0) != test.inverted
    }

    #[inline(always)]
    fn copy(&mut self, [a, b, c, d]: &Copies) {
        self.set(a[0], self.get(a[1]));
        self.set(b[0], self.get(b[1]));
        self.set(c[0], self.get(c[1]));
        self.set(d[0], self.get(d[1]));
    }

    #[inline(always)]
    fn binary(&mut self, op: BinaryOp, bits: u8, &[to, a, b]: &Operands) -> Result<(), Cause> {
        let Some(result) = op.compute(bits.into(), self.get(a), self.get(b)) else { return Err(Cause::DivisionByZero) };
        self.set(to, result);
        Ok(())
    }

    #[inline(always)]
    fn compare(&mut self, op: Comparison, bits: u8, &[to, a, b]: &Operands) {
        self.set(to, op.holds(bits.into(), self.get(a), self.get(b)).into());
    }
}

impl Core {
    /// Takes actions until there is a chore. With `is_entry` the first is a `Next` that has no cycle to end.
    #[inline(always)]
    pub(super) fn take_actions(
        &mut self,
        code: &Code,
        actions: &mut Iter<Action>,
        is_entry: bool,
        limit: u64,
    ) -> Result<Chore, Cause> {
        let Self { state, memories, counts, .. } = self;
        let mut horizon = state.first_due().min(limit - 1);
        let State { slots, results, jump, .. } = state;
        let mut slots = Slots(slots.first_chunk_mut().expect("the near slots always exist"));
        if is_entry && let Some(Action::Next(copies) | Action::Pause(copies)) = actions.next() {
            slots.copy(copies);
        }
        let (mut cycle, executed) = (state.cycle, &mut counts.instructions[..]);
        loop {
            let Some(action) = actions.next() else { unreachable!("the last action is an `End`") };
            match *action {
                Action::Next(_) if cycle >= horizon => return Ok(Chore::End { is_final: false }),
                Action::Next(ref copies) => {
                    results.take_first(cycle).into_iter().for_each(|(port, value)| slots.set(port, value));
                    executed[state.pc as usize] += 1;
                    cycle += 1;
                    (state.cycle, state.pc) = (cycle, state.pc + 1);
                    slots.copy(copies);
                }
                Action::Pause(_) => return Ok(Chore::End { is_final: false }),
                Action::End { is_final } => return Ok(Chore::End { is_final }),
                Action::Plain { step, actions } => return Ok(Chore::Step { step, actions }),
                Action::Call { routine } => return Ok(Chore::Call { routine }),
                Action::Return => return Ok(Chore::Return),

                Action::Copy(ref copies) => slots.copy(copies),
                Action::Cut { to, from, bits } => slots.set(to, slots.get(from) & mask(bits)),
                Action::CutIf { to, from, test, bits } => {
                    slots.set(to, select_unpredictable(slots.passes(test), slots.get(from) & mask(bits), slots.get(to)))
                }
                Action::Remember(lines) => lines
                    .into_iter()
                    .for_each(|[line, from]| slots.set(line, slots.get(line) << 1 | slots.get(from) & 1)),
                Action::Only { test, .. } if slots.passes(test) => {}
                Action::Only { actions: skipped, .. } => *actions = actions.as_slice()[skipped as usize..].iter(),
                Action::Count { test, counter } => counts.guards[counter as usize] += u64::from(slots.passes(test)),

                Action::Add(ref operands) => slots.binary(BinaryOp::Add, 32, operands)?,
                Action::Sub(ref operands) => slots.binary(BinaryOp::Sub, 32, operands)?,
                Action::Mul(ref operands) => slots.binary(BinaryOp::Mul, 32, operands)?,
                Action::And(ref operands) => slots.binary(BinaryOp::And, 64, operands)?,
                Action::Or(ref operands) => slots.binary(BinaryOp::Or, 64, operands)?,
                Action::Xor(ref operands) => slots.binary(BinaryOp::Xor, 64, operands)?,
                Action::Shl(ref operands) => slots.binary(BinaryOp::Shl, 32, operands)?,
                Action::Shr(ref operands) => slots.binary(BinaryOp::Shr, 32, operands)?,
                Action::ShrU(ref operands) => slots.binary(BinaryOp::ShrU, 32, operands)?,
                Action::Binary { op, bits, ref operands } => slots.binary(op, bits, operands)?,
                Action::Rotate([to, a, count]) => {
                    slots.set(to, (slots.get(a) as u32).rotate_left(slots.get(count) as u32).into())
                }
                Action::Eq(ref operands) => slots.compare(Comparison::Eq, 64, operands),
                Action::Gt(ref operands) => slots.compare(Comparison::Gt, 32, operands),
                Action::GtU(ref operands) => slots.compare(Comparison::GtU, 64, operands),
                Action::Compare { op, bits, ref operands } => slots.compare(op, bits, operands),
                Action::SignExtend { from_bits, bits, to, from } => {
                    slots.set(to, signed(slots.get(from), from_bits.into()) as u64 & mask(bits))
                }
                Action::Select { operands: [to, set, clear], condition } => {
                    slots.set(to, select_unpredictable(slots.get(condition) != 0, slots.get(set), slots.get(clear)))
                }

                Action::Load { kind, to, address } => {
                    let (space, access) = code.accesses[kind as usize];
                    slots.set(to, memories[space].load(slots.get(address), access)?);
                }
                Action::LoadAndSend { kind, to, address, port, wait } => {
                    let (space, access) = code.accesses[kind as usize];
                    let value = memories[space].load(slots.get(address), access)?;
                    slots.set(to, value);
                    horizon = horizon.min(results.send(cycle, wait.into(), port.into(), value));
                }
                Action::Store { kind, address, value } => {
                    let (space, access) = code.accesses[kind as usize];
                    memories[space].check(slots.get(address), access)?;
                    memories[space].write(slots.get(address), access, slots.get(value));
                }
                Action::Send { wait, to, from } => {
                    horizon = horizon.min(results.send(cycle, wait, to.into(), slots.get(from)))
                }
                Action::JumpIf { test, .. } if !slots.passes(test) => {}
                Action::Jump { target, wait } | Action::JumpIf { target, wait, .. } => {
                    let due = cycle + u64::from(wait);
                    start_jump(jump, due, slots.get(target), state.pc)?;
                    horizon = horizon.min(due);
                }
            }
        }
    }
}
