//! The instructions that a machine's program writes while it runs. They lie after its own, at their real addresses.
//!
//! One has three forms. Its *bits* are with the host, which either engine calls for a write. It is *listed* as moves in
//! the simulator's program, whenever the engines have returned. And it is *decoded* to steps when control comes to it,
//! in a *run* with those that follow. Only a write that changes a run stops the engines, which then drop that run.
//!
//! Counts go by address, and not by steps. So what is decoded when makes no difference to any result.

mod memory;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tram_adf::{BusId, Machine, OperationId, UnitId};
use tram_osal::Opset;
use tram_program::encoding::Encoding;
use tram_program::{Behaviour, Instruction, Move, Procedure, Program};

use crate::decode::{Decoder, MOST_STEPS, Memo};
use crate::interpreter::Failure;
use crate::step::{Code, Role, Slot};
use crate::{Cause, Simulator};
pub(crate) use memory::InstructionMemory;

/// The procedure that written code counts as.
pub(crate) const WRITTEN_CODE: &str = "(code written at run time)";

/// The engines have tables by address, so no more of an instruction memory than this can be written.
const MOST_ADDRESSES: u64 = 1 << 20;

/// The slots for written code's constants and temporaries. Once half of them are taken, all runs are dropped.
pub(crate) const SPARE_SLOTS: usize = 1 << 16;

/// The same happens at this many steps, those of dropped runs included.
const SPARE_STEPS: usize = MOST_STEPS / 8;

/// A longer run is quicker to interpret, and slower to decode again.
const LONGEST_RUN: u32 = 64;

/// How many addresses a program that writes instructions has.
pub(crate) fn addresses(machine: &Machine, program: &Program) -> usize {
    let last = machine.instruction_space().map_or(0, |space| machine.spaces[space].max_address);
    (last.min(MOST_ADDRESSES - 1) as usize).max(program.instructions.len()) + 1
}

/// What a simulation has if its program writes instructions.
pub(crate) struct Written {
    opset: Opset,
    encoding: Encoding,
    memo: Memo,
    /// The end of each run, by its start.
    runs: BTreeMap<u32, u32>,
    /// Why words are no instructions, by address. Those are listed without moves.
    flaws: FxHashMap<u32, String>,
    fixed: Sizes,
}

/// The lengths of the tables that decoding adds to.
#[derive(Clone, Copy)]
struct Sizes {
    steps: usize,
    slots: usize,
    calls: usize,
    limbs: usize,
}

/// The counts of instructions that have been overwritten.
#[derive(Clone, Debug, Default)]
pub(crate) struct Replaced {
    /// By address.
    pub runs: FxHashMap<u32, u64>,
    /// By their bus, and by the operation that they started.
    pub moves: FxHashMap<(BusId, Option<(UnitId, OperationId)>), u64>,
}

impl Written {
    /// None unless the program writes instructions. If it does, it gets a procedure for them.
    pub fn new(machine: &Machine, opset: &Opset, program: &mut Program, code: &Code, memo: Memo) -> Option<Self> {
        program.procedures.push(Procedure { name: WRITTEN_CODE.into(), start: code.room?.end });
        let fixed = Sizes {
            steps: code.steps.len(),
            slots: code.roles.len(),
            calls: code.calls.len(),
            limbs: code.limbs.len(),
        };
        let (runs, flaws) = Default::default();
        Some(Self { opset: opset.clone(), encoding: Encoding::new(machine), memo, runs, flaws, fixed })
    }
}

impl Simulator {
    /// Takes in the writes so far, and decodes the next instruction if it can. If it cannot, its cycle says why.
    pub(crate) fn keep_up_with_writes(&mut self) {
        self.list_writes();
        if self.written.is_some() && !self.is_finished() && self.code.packed.is_vacant(self.pc()) {
            let _ = self.decode_run();
        }
    }

    /// Deals with a cycle that has failed. It can be run again if it only lacked its steps.
    pub(crate) fn recover_written(&mut self, failure: Failure) -> Result<(), Failure> {
        let (address, Cause::NoCode(_)) = *failure else { return Err(failure) };
        self.list_writes();
        self.decode_run().map_err(|reason| Box::new((address, Cause::WrittenCode(reason))))
    }

    /// Puts the words that have changed in place of the instructions that were there.
    pub(crate) fn list_writes(&mut self) {
        if self.core.host.instructions.changed.is_empty() {
            return;
        }
        self.jit.iter().for_each(|jit| jit.settle(&mut self.core));
        let mut changed = std::mem::take(&mut self.core.host.instructions.changed);
        changed.sort_unstable();
        changed.dedup();
        for address in changed {
            self.drop_run_at(address);
            self.retire(address);
            self.list_word(address);
        }
    }

    /// Moves the counts of an instruction to those of the replaced ones.
    fn retire(&mut self, address: u32) {
        let Some(Instruction { moves, .. }) = self.program.instructions.get(address as usize) else { return };
        let made: Vec<_> = moves.iter().map(|it| ((it.bus, it.trigger()), self.move_count(address, it))).collect();
        let counts = &mut self.core.counts;
        made.into_iter().for_each(|(kind, count)| *counts.replaced.moves.entry(kind).or_default() += count);
        *counts.replaced.runs.entry(address).or_default() += std::mem::take(&mut counts.instructions[address as usize]);
        let counters = moves.iter().filter_map(|it| self.code.counters.get(&(address, it.guard?.source)));
        counters.for_each(|&counter| counts.guards[counter as usize] = 0);
    }

    fn list_word(&mut self, address: u32) {
        let Self { written: Some(written), machine, program, core, .. } = self else { return };
        let decoded = match core.host.instructions.word(address) {
            Err(part) => Err(format!("part {part} of this instruction has not been written")),
            Ok(word) => (written.encoding.decode_legal(machine, &word))
                .map_err(|cause| format!("the word that was written here, {word:X}, is no legal instruction: {cause}")),
        };
        written.flaws.remove(&address);
        let length = program.instructions.len().max(address as usize + 1);
        program.instructions.resize_with(length, Instruction::default);
        program.instructions[address as usize] = decoded.unwrap_or_else(|flaw| {
            written.flaws.insert(address, flaw);
            Instruction::default()
        });
    }

    /// Decodes from the next instruction on, or says why that one cannot run.
    fn decode_run(&mut self) -> Result<(), String> {
        let Some(Written { fixed, .. }) = self.written.as_deref() else { return Ok(()) };
        let fixed = *fixed;
        let is_full = |code: &Code| {
            code.roles.len() > fixed.slots + SPARE_SLOTS / 2 || code.steps.len() > fixed.steps + SPARE_STEPS
        };
        if is_full(&self.code) {
            self.drop_runs();
        }
        let Self { written: Some(written), machine, program, code, core, jit, .. } = self else { return Ok(()) };
        let Written { opset, memo, runs, flaws, .. } = &mut **written;
        let (memory, now) = (&mut core.host.instructions, core.state.cycle - core.host.waited);
        let obstacle = |address: u32, decoder: &Decoder| {
            let Some(age) = memory.age(address, now) else {
                return Some("control has come to where no instruction has been written".to_owned());
            };
            if age < memory.delay {
                let delay = memory.delay;
                return Some(format!(
                    "this instruction was changed {age} cycles ago, and hardware may have fetched it before; \
                     let it run {delay} cycles after its last write, or later"
                ));
            }
            let triggers = program.instructions[address as usize].moves.iter().filter_map(Move::trigger);
            let mut unusable = triggers.filter(|&(unit, operation)| !decoder.can_start(unit, operation));
            let cause = unusable.find_map(|(unit, operation)| Behaviour::new(machine, opset, unit, operation).err());
            flaws.get(&address).cloned().or(cause.map(|cause| cause.to_string()))
        };
        let (start, first_slot) = (core.state.pc, code.roles.len());
        let (mut decoder, mut end) = (Decoder::new(machine, opset, program, code, memo), start);
        obstacle(start, &decoder).map_or(Ok(()), Err)?;
        loop {
            decoder.instruction(end, &program.instructions[end as usize], false);
            end += 1;
            let is_long = end - start == LONGEST_RUN || is_full(decoder.code);
            if is_long || memory.decoded.contains(&end) || obstacle(end, &decoder).is_some() {
                break;
            }
        }
        core.counts.guards.resize(code.counters.len(), 0);
        if code.roles.len() > code.slots() {
            self.drop_runs();
            return Err(format!("this written code needs more than {} constants and temporaries", SPARE_SLOTS / 2));
        }
        for (slot, role) in code.roles.iter().enumerate().skip(first_slot) {
            if let Role::Constant(value) = *role {
                core.state.slots[slot] = value;
            }
        }
        let mut packed = std::mem::take(&mut code.packed);
        packed.add(code, start..end);
        code.packed = packed;
        jit.iter_mut().for_each(|jit| jit.adopt(code, start));
        memory.decoded.extend(start..end);
        runs.insert(start, end);
        Ok(())
    }

    /// The counts must be settled. The JIT's regions reach across runs, so one that is compiled takes all with it.
    fn drop_run_at(&mut self, address: u32) {
        let Self { written: Some(written), code, core, jit, .. } = self else { return };
        let before = written.runs.range(..=address).next_back().map(|(&start, &end)| start..end);
        let Some(run) = before.filter(|run| run.contains(&address)) else { return };
        if written.runs.len() == 1 || jit.as_ref().is_some_and(|jit| jit.has_compiled(&run)) {
            return self.drop_runs();
        }
        written.runs.remove(&run.start);
        code.packed.vacate(run.clone());
        run.clone().for_each(|address| _ = core.host.instructions.decoded.remove(&address));
        jit.iter_mut().for_each(|jit| jit.forget(core, code, run.clone()));
    }

    /// Takes away the steps of all written code.
    fn drop_runs(&mut self) {
        let Self { written: Some(written), code, core, jit, .. } = self else { return };
        jit.iter().for_each(|jit| jit.settle(core));
        let (runs, fixed) = (std::mem::take(&mut written.runs), written.fixed);
        let runs = runs.iter().map(|(&start, &end)| start..end);
        runs.clone().for_each(|run| code.packed.vacate(run));
        code.packed.free_vacated();
        code.steps.truncate(fixed.steps);
        code.roles.truncate(fixed.slots);
        code.calls.truncate(fixed.calls);
        code.limbs.truncate(fixed.limbs);
        written.memo.free_slots(fixed.slots as Slot);
        core.host.instructions.decoded.clear();
        jit.iter_mut().for_each(|jit| jit.forget(core, code, runs.clone().flatten()));
    }

    /// Follows the debugger, which has put back an earlier state in place of one with so many changes.
    pub(crate) fn rewind_written(&mut self, changes: u64) {
        let Self { written: Some(written), program, code, core, .. } = self else { return };
        core.counts.guards.resize(code.counters.len(), 0);
        if core.host.instructions.changes != changes {
            written.flaws.clear();
            program.instructions.truncate(code.end() as usize);
            Vec::from_iter(core.host.instructions.addresses()).into_iter().for_each(|address| self.list_word(address));
        }
        self.drop_runs();
        self.keep_up_with_writes();
    }
}
