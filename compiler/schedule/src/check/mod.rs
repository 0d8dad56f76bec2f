//! Proves that finished moves compute their region.
//!
//! The checker is given the machine, the region and the moves, and nothing of how the scheduler chose them. It runs the
//! moves once, cycle by cycle, on *symbols* in place of words, and so covers every input.
//!
//! - [`processor`] is the machine's timing: when a result lands, what a guard sees, what a narrow bus cuts off.
//! - [`proof`] says which of the region's values each symbol equals, and demands the right ones at each exit.
//! - [`inserted`] accounts for the operations that a scheduler adds: spills, reloads and constants.
//! - [`order`] keeps the order of effects.
//! - [`filling`] proves that code with filled delay slots does what it did with empty ones.
//!
//! It takes the moves to be legal: `tram_program::check` judges connections, sockets and conflicts within units.
//!
//! # Example
//!
//! ```text
//! entry RF.0=v0 RF.1=v1            cycle  moves                                then
//! n0: v2 = ADD(v0, 4)              0      RF.0 -> ALU.b, 4 -> ALU.t.add        ALU.r is v2 from cycle 1
//! n1: v3 = SUB(v2, v1)             1      RF.1 -> ALU.b, ALU.r -> ALU.t.sub    ALU.r is v3 from cycle 2
//! exit with RF.0=v3                2      ALU.r -> RF.0                        RF.0 is v3, as the exit wants
//! ```
//!
//! In cycle 0 an addition starts on 4 and `v0`. No move says which node that is, but it fits `n0` with its operands
//! swapped, which `ADD` is proved to allow. If the last move came a cycle early, `RF.0` would get `v2`, and the exit
//! would be refused. If cycle 1 read `RF.0`, the subtraction would fit no node, and that move would be refused.
//!
//! # Other schedulers
//!
//! Nothing here depends on the order in which nodes were placed, or on where a value waits. To the checker a pipelined
//! loop, written out as prologue, kernels and epilogue, is just a schedule of a region of that many iterations. To go
//! from there to any number, compare the [`processor::Processor`]s at two back edges, results in flight included, as
//! [`filling`] does at a jump.

mod claims;
mod filling;
mod inserted;
mod order;
mod processor;
mod proof;

use std::fmt;

use rustc_hash::FxHashMap;
use tram_adf::OperationId;
use tram_osal::OpId;
use tram_target::{Binding, CellId, Operation, Target};

pub use filling::{Filled, Skip};
pub use proof::{Observations, Sighting};

use crate::code::{Code, Move, SpillSlot};
use crate::region::Region;

/// Checks schedules for one machine.
pub struct Checker<'a> {
    target: &'a Target<'a>,
    /// What a move starts, by its destination and its opcode.
    opcodes: FxHashMap<(CellId, OperationId), Opcode<'a>>,
    /// No value has more bits.
    widest: u32,
}

/// An operation on one unit.
#[derive(Clone, Copy)]
struct Opcode<'a> {
    op: OpId,
    operation: &'a Operation,
    binding: &'a Binding,
    /// The binding's place among the operation's.
    index: usize,
}

/// The first place at which a schedule departs from its region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// Counted from the region's entry.
    pub cycle: usize,
    /// The move that is wrong, as text, unless the flaw is that something is missing.
    pub culprit: Option<String>,
    /// What was found, and what was expected.
    pub cause: String,
}

impl<'a> Checker<'a> {
    pub fn new(target: &'a Target<'a>) -> Self {
        let mut opcodes = FxHashMap::default();
        for (&op, operation) in &target.operations {
            for (index, binding) in operation.bindings.iter().enumerate() {
                let port = binding.inputs[binding.trigger].cell;
                opcodes.insert((port, binding.operation), Opcode { op, operation, binding, index });
            }
        }
        Self { target, opcodes, widest: target.classes.iter().map(|class| class.ty.bits()).fold(0, u32::max) }
    }

    /// Proves that the code, before its delay slots are filled, computes a [verified](Region::verify) region. It may
    /// keep values in `spill_slots`.
    pub fn check(&self, region: &Region, code: &Code, spill_slots: &[SpillSlot]) -> Result<(), Flaw> {
        let is_in_order = code.ends.is_sorted() && code.ends.last() == Some(&code.bundles.len());
        if code.ends.len() != region.exits.len() || !is_in_order {
            let (ends, exits, length) = (&code.ends, region.exits.len(), code.bundles.len());
            return Err(Flaw::at(0, format!("{exits} exits of {length} instructions cannot end at {ends:?}")));
        }
        proof::prove(self, region, code, spill_slots, None)?;
        self.check_written(code)
    }

    /// Follows code that has passed the [check](Self::check) once more, and tells where the region's values are.
    pub fn observe(&self, region: &Region, code: &Code, spill_slots: &[SpillSlot]) -> Result<Observations, Flaw> {
        let mut seen = Observations::default();
        proof::prove(self, region, code, spill_slots, Some(&mut seen)).map(|()| seen)
    }

    /// Callers keep values in the registers that the code does not own up to writing.
    fn check_written(&self, code: &Code) -> Result<(), Flaw> {
        for (cycle, bundle) in code.bundles.iter().enumerate() {
            let is_secret = |it: &&Move| self.target.register_set(it.destination) & !code.written != 0;
            if let Some(culprit) = bundle.moves.iter().find(is_secret) {
                return Err(self.blame(cycle, culprit, "the register is not among those listed as written".into()));
            }
        }
        Ok(())
    }

    fn opcode(&self, transport: &Move) -> Option<Opcode<'a>> {
        self.opcodes.get(&(transport.destination, transport.trigger?)).copied()
    }

    fn blame(&self, cycle: usize, culprit: &Move, cause: String) -> Flaw {
        Flaw { cycle, culprit: Some(culprit.text(self.target)), cause }
    }
}

impl Flaw {
    fn at(cycle: usize, cause: String) -> Self {
        Self { cycle, culprit: None, cause }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.culprit {
            Some(culprit) => write!(f, "cycle {}, `{culprit}`: {}", self.cycle, self.cause),
            None => write!(f, "cycle {}: {}", self.cycle, self.cause),
        }
    }
}

impl std::error::Error for Flaw {}
