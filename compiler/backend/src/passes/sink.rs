//! Moves each wide load, with the sum that is its address, down to its first reader.
//!
//! The vectoriser puts a statement's loads ahead of all its arithmetic, in any order. Plans and cuts start from the
//! order of the instructions, and so would park in registers what could go straight from unit to unit.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{Inst, Op, Operand, Value};
use tram_osal::BinaryOp;
use tram_target::{Meaning, Target};

/// `uses` counts the readers of each value in the whole function.
pub(super) fn run(insts: Vec<Inst>, uses: &IndexVec<Value, u32>, target: &Target) -> Vec<Inst> {
    let is_wide_load = |inst: &Inst| {
        let is_wide = matches!(target.meaning(&inst.op), Meaning::Load(size) if size > target.words().bytes());
        is_wide && inst.access.is_none_or(|access| !access.volatile)
    };
    let addresses: FxHashSet<_> = insts.iter().filter(|it| is_wide_load(it)).map(|load| load.inputs[0]).collect();
    if addresses.is_empty() {
        return insts;
    }
    let is_address = |inst: &Inst| {
        target.meaning(&inst.op) == Meaning::Binary(BinaryOp::Add)
            && uses[inst.outputs[0]] == 1
            && addresses.contains(&inst.outputs[0].into())
    };
    let lets_loads_pass = |inst: &Inst| match inst.op {
        Op::Machine(op) => !target.operations[&op].effects.is_observable() && inst.access.is_none_or(|it| !it.volatile),
        _ => matches!(inst.op, Op::Copy | Op::Select),
    };
    let mut sinker = Sinker::default();
    for inst in insts {
        if is_wide_load(&inst) || is_address(&inst) {
            sinker.order.push(inst.outputs[0]);
            sinker.waiting.insert(inst.outputs[0], inst);
            continue;
        }
        if !lets_loads_pass(&inst) {
            sinker.release_all();
        }
        sinker.push(inst);
    }
    sinker.release_all();
    sinker.insts
}

#[derive(Default)]
struct Sinker {
    insts: Vec<Inst>,
    /// The instructions that are held back, by their results, and the order in which they came.
    waiting: FxHashMap<Value, Inst>,
    order: Vec<Value>,
}

impl Sinker {
    /// Appends an instruction, after those held back that it reads.
    fn push(&mut self, inst: Inst) {
        inst.operands().filter_map(Operand::value).for_each(|value| self.release(value));
        self.insts.push(inst);
    }

    fn release(&mut self, value: Value) {
        if let Some(inst) = self.waiting.remove(&value) {
            self.push(inst);
        }
    }

    fn release_all(&mut self) {
        std::mem::take(&mut self.order).into_iter().for_each(|value| self.release(value));
    }
}
