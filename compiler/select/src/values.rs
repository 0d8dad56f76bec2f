//! New values for a form of a block that may be thrown away.

use tram_ir::{Function, Inst, Operand, Type, Value};

use crate::context::BlockContext;

/// The function's count of values, as it would be if this form were kept.
#[derive(Clone, Copy)]
pub(crate) struct Values(u32);

impl Values {
    pub fn of(function: &Function) -> Self {
        Self(function.types.next_idx().raw())
    }

    /// Keeps the form. Its new values are words, since only instructions on words are matched.
    pub fn declare_in(self, function: &mut Function) {
        function.types.resize(self.0 as usize, Type::WORD);
    }

    /// For a form that is certain to be thrown away: its values need differ only from those that the block can see.
    pub fn unused_in(insts: &[Inst], context: &BlockContext) -> Self {
        let in_insts = context.earlier.iter().chain(insts).flat_map(|inst| {
            let read = inst.operands().filter_map(Operand::value);
            read.chain(inst.outputs.iter().copied())
        });
        let carried = context.carried.iter().flat_map(|&(param, next)| next.value().into_iter().chain([param]));
        Self(in_insts.chain(carried).max().map_or(0, |last| last.raw() + 1))
    }

    pub fn fresh(&mut self) -> Value {
        self.0 += 1;
        Value::from_raw(self.0 - 1)
    }
}
