//! The stencils of compilettes: functions that are scheduled like any other, but linked as tables of bits.

use tram_compilette::stencil::{self, BRANCH, NEXT, hole_named};
use tram_ir::{End, Inst, Module, Operand, SymbolId};

use crate::Error;

pub(super) fn is_stencil(module: &Module, symbol: SymbolId) -> bool {
    module.symbols[symbol].name.starts_with(stencil::PREFIX)
}

pub(super) fn hole(module: &Module, symbol: SymbolId) -> Option<usize> {
    hole_named(&module.symbols[symbol].name)
}

/// The hole that a stencil leaves for, if an operand is one.
pub(super) fn continuation(module: &Module, operand: Operand) -> Option<usize> {
    let Operand::Symbol(symbol, _) = operand else { return None };
    hole(module, symbol).filter(|hole| [NEXT, BRANCH].contains(hole))
}

/// A call of a continuation is always a tail call. It becomes a return of its arguments and then of the continuation,
/// since results are passed as arguments are.
pub(crate) fn end_at_continuations(module: &mut Module) {
    let leaves = |symbol| continuation(module, Operand::Symbol(symbol, 0)).is_some();
    let continuations: Vec<_> =
        module.symbols.indices().filter(|&it| leaves(it)).map(|it| Operand::Symbol(it, 0)).collect();
    for function in module.functions_mut().filter(|_| !continuations.is_empty()) {
        for block in &mut function.blocks {
            let leaves = |inst: &Inst| inst.is_call() && continuations.contains(&inst.inputs[0]);
            let Some(index) = block.insts.iter().position(leaves) else { continue };
            let mut operands = block.insts.drain(index..).next().expect("it was found").inputs.to_vec();
            operands.rotate_left(1);
            block.end = End::Return(operands);
            function.has_continuations = true;
        }
    }
}

/// A continuation that a pass has made a value of would be taken for a result.
pub(crate) fn check_continuations(module: &Module) -> Result<(), Error> {
    for (symbol, function) in module.functions().filter(|&(symbol, _)| is_stencil(module, symbol)) {
        let mut operands = function.blocks.iter().flat_map(|block| {
            let passed = block.end.edges().iter().flat_map(|edge| edge.args.iter().copied());
            block.insts.iter().flat_map(Inst::operands).chain(passed)
        });
        if operands.any(|operand| continuation(module, operand).is_some()) {
            return Err(Error::Bug(format!("`{}` computes where it goes on", module.symbols[symbol].name)));
        }
    }
    Ok(())
}
