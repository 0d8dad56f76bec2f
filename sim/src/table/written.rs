//! Code that is not fixed: what the program has written, and whatever else the first listing has missed.
//!
//! It is listed a *run* at a time, after the fixed code, which reaches it only through the map. So all of it can be
//! dropped at once, by both engines, at no cost to the rest. That happens when any of it is overwritten, whether or not
//! the program then flushes its caches, and when there is no room for more.

use std::ops::Range;
use std::sync::Arc;

use super::decode::ROOM;
use super::{Listed, MAP, MARKS, MEMORY, Table, position, stand_in};
use crate::step::Role;
use crate::{Cause, Simulator};

/// A run takes at most this part of the room, so that after dropping all there is room for the three that may be
/// needed at once: of the next instruction, of the target of a jump under way, and of what is being looked for.
const SHARE: u32 = 4;

/// A forward jump of at most this many bytes is taken to stay in its function, and so in its run.
const NEAR: u32 = 4096;

/// Consecutive instructions, and the gap after them.
#[derive(Debug)]
pub(super) struct Run {
    code: Vec<Listed>,
    /// Whether its jumps may be linked to the fixed code.
    reaches_fixed: bool,
}

impl Run {
    fn addresses(&self) -> Range<u32> {
        self.code[0].address..self.code[self.code.len() - 1].address
    }
}

fn meet(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

impl Table {
    fn map_entry(&self, address: u32) -> u64 {
        (address / self.isa.sizes[0]).into()
    }

    /// The run that these bytes start with, and a bound on its constants. It ends where no near jump leads on.
    fn read_run(&self, start: u32, bytes: &[u8]) -> (Vec<Listed>, u32) {
        let (isa, most) = (&self.isa, self.decoder.pool().len() as u32 / SHARE);
        let (mut code, mut cost, mut address, mut farthest) = (Vec::new(), 2, start, start);
        // After a jump that always leaves, its delay slots that are still to come.
        let mut left = None;
        while let Some(rest @ [_, ..]) = bytes.get((address - start) as usize..) {
            let listed = Listed::decode(isa, address, rest);
            let own = listed.instruction().map_or(1, |instruction| self.decoder.cost(instruction.row));
            if !code.is_empty()
                && (cost + own > most || code.len() as u32 + 2 > ROOM / SHARE || listed.instruction().is_none())
            {
                break;
            }
            left = left.map(|left: u32| left - 1);
            if let Some(instruction) = listed.instruction() {
                let near = isa.target(instruction, address).filter(|target| target.wrapping_sub(address) <= NEAR);
                farthest = farthest.max(near.unwrap_or(0));
                let leaves = !self.decoder.falls_through(isa, instruction);
                left = left.or(leaves.then_some(isa.rows[instruction.row].delay_slots));
            }
            (cost, address) = (cost + own, listed.end(isa));
            code.push(listed);
            if left.take_if(|left| *left == 0).is_some() && address > farthest {
                break;
            }
        }
        code.push(Listed::gap(address));
        (code, cost)
    }
}

impl Simulator {
    /// The number of the instruction at an address, which is listed now if it was not.
    pub(super) fn number_at(&mut self, address: u32) -> Result<u32, Cause> {
        let (table, memories, process) = (self.table(), &self.core.memories, &self.core.state.process);
        if !address.is_multiple_of(table.isa.sizes[0]) {
            return Err(Cause::NoCode(address));
        } else if let number @ 1.. = memories[MAP].mau(table.map_entry(address)) {
            return Ok(number as u32);
        }
        let size = process.mappings.end_of_code(address, ROOM).min(address.saturating_add(ROOM)) - address;
        let bytes = memories[MEMORY].bytes_at(address.into(), size.into()).ok().filter(|bytes| !bytes.is_empty());
        let (code, cost) = table.read_run(address, bytes.ok_or(Cause::NoCode(address))?);
        let is_full = table.listed.len() + code.len() > self.code.len() as usize
            || table.decoder.pooled + cost > table.decoder.pool().len() as u32;
        let run = Arc::new(Run { code, reaches_fixed: !process.has_left_fixed });
        if is_full {
            self.drop_written()?;
        }
        let first = self.table().listed.len() as u32;
        self.core.state.process.runs.push(Arc::clone(&run));
        self.list(run);
        self.enter(first..self.table().listed.len() as u32);
        Ok(first)
    }

    /// Moves on from a gap to what follows it, if that is code.
    pub(crate) fn pass_gap(&mut self) {
        let listed = self.table.as_ref().and_then(|table| table.listed.get(self.pc() as usize));
        if let Some(address) = listed.filter(|listed| listed.is_gap() && !self.is_finished()).map(|gap| gap.address)
            && let Ok(number) = self.number_at(address)
        {
            self.core.state.pc = number;
        }
    }

    /// Gives a run its numbers and its steps.
    fn list(&mut self, run: Arc<Run>) {
        let Self { table: Some(table), code, core, program, jit, .. } = self else { return };
        let Table { isa, listed, fixed, runs, decoder, .. } = &mut **table;
        let (first, pooled) = (listed.len() as u32, decoder.pooled);
        let find = |address| {
            let own = position(&run.code, address).map(|place| first + place);
            own.or_else(|| position(&listed[..*fixed as usize], address).filter(|_| run.reaches_fixed))
        };
        (first..).zip(&run.code).for_each(|(number, entry)| decoder.instruction(isa, code, number, entry, &find));
        for slot in decoder.pool().take(decoder.pooled as usize).skip(pooled as usize) {
            if let Role::Constant(value) = code.roles[slot as usize] {
                core.state.slots[slot as usize] = value;
            }
        }
        code.pack_new();
        jit.iter_mut().for_each(|jit| jit.adopt(code, first));
        program.instructions.extend(run.code.iter().map(|entry| stand_in::instruction(entry, None)));
        listed.extend_from_slice(&run.code);
        runs.push(run);
    }

    /// Puts listed instructions into the map, and marks their bytes.
    pub(super) fn enter(&mut self, numbers: Range<u32>) {
        let Self { table: Some(table), core, .. } = self else { return };
        for (number, listed) in
            numbers.map(|number| (number, &table.listed[number as usize])).filter(|it| !it.1.is_gap())
        {
            core.memories[MAP].set_mau(table.map_entry(listed.address), number.into());
            core.memories[MARKS].mark(listed.address..listed.end(&table.isa));
        }
    }

    /// Takes the steps of all runs away.
    fn unlist(&mut self) {
        let Self { table: Some(table), code, core, program, jit, .. } = self else { return };
        let (fixed, end) = (table.fixed as usize, table.listed.len() as u32);
        code.truncate(table.fixed);
        jit.iter_mut().for_each(|jit| jit.forget(core, code, table.fixed..end));
        program.instructions.truncate(fixed);
        table.listed.truncate(fixed);
        table.runs.clear();
        table.decoder.empty_pool();
    }

    /// Lists the runs that the state has, after the debugger has put an earlier one back.
    pub(crate) fn relist(&mut self) {
        let (Some(table), wanted) = (&self.table, self.core.state.process.runs.clone()) else { return };
        if table.runs.len() != wanted.len() || !table.runs.iter().zip(&wanted).all(|(a, b)| Arc::ptr_eq(a, b)) {
            self.unlist();
            wanted.into_iter().for_each(|run| self.list(run));
        }
    }

    /// Drops all runs, and lists again what control is at or is going to. The marks stay, as the same memory is likely
    /// to hold code again.
    fn drop_written(&mut self) -> Result<(), Cause> {
        let Self { table: Some(table), core, jit, .. } = self else { return Ok(()) };
        jit.iter().for_each(|jit| jit.settle(core));
        let (fixed, state) = (table.fixed as usize, &mut core.state);
        let process = &mut state.process;
        process.runs.clear();
        process.dropped.resize(table.isa.rows.len(), 0);
        for (number, listed) in table.listed.iter().enumerate().skip(fixed).filter(|it| !it.1.is_gap()) {
            let count = std::mem::take(&mut core.counts.instructions[number]);
            core.counts.instructions[fixed - 1] += count;
            listed.instruction().inspect(|instruction| process.dropped[instruction.row.index()] += count);
            let under = position(&table.listed[..fixed], listed.address).filter(|_| !process.has_left_fixed);
            core.memories[MAP].set_mau(table.map_entry(listed.address), under.unwrap_or(0).into());
        }
        let address = |number: u32| table.listed[number as usize].address;
        let (next, target) = (address(state.pc), state.jump.map(|jump| address(jump.target)));
        self.unlist();
        // If this fails, these are where the fault is reported.
        let gap = fixed as u32 - 1;
        self.core.state.pc = gap;
        self.core.state.jump.iter_mut().for_each(|jump| jump.target = gap);
        self.core.state.pc = self.number_at(next)?;
        let target = target.map(|target| self.number_at(target)).transpose()?;
        self.core.state.jump.iter_mut().zip(target).for_each(|(jump, target)| jump.target = target);
        Ok(())
    }

    /// Looks into the stores of the last cycle that have met a mark.
    pub(crate) fn attend_stores(&mut self) -> Result<(), Cause> {
        while let Some((address, size)) = self.core.state.process.suspects.pop() {
            let addresses = address..address.saturating_add(size);
            if meet(&addresses, &self.table().plan.guard) {
                return Err(Cause::Host(
                    "stack overflow: the program has used its 8 MiB of stack; recurse less deeply".into(),
                ));
            } else if !self.core.state.process.mappings.may_write(addresses.clone()) {
                return Err(Cause::Host(format!("a store to {address:#x}, which is read-only")));
            }
            self.note_written(addresses)?;
        }
        Ok(())
    }

    /// Drops the code that was listed at these addresses, which have changed.
    pub(crate) fn note_written(&mut self, addresses: Range<u32>) -> Result<(), Cause> {
        let Self { table: Some(table), core, .. } = self else { return Ok(()) };
        let (fixed, process) = (&table.listed[..table.fixed as usize], &mut core.state.process);
        let last =
            fixed[..fixed.partition_point(|listed| listed.address < addresses.end)].iter().rfind(|it| !it.is_gap());
        let hits_fixed =
            !process.has_left_fixed && last.is_some_and(|last| meet(&(last.address..last.end(&table.isa)), &addresses));
        if hits_fixed {
            process.has_left_fixed = true;
            fixed.iter().for_each(|listed| core.memories[MAP].set_mau(table.map_entry(listed.address), 0));
        }
        if hits_fixed || process.runs.iter().any(|run| meet(&run.addresses(), &addresses)) {
            self.drop_written()?;
        }
        Ok(())
    }
}
