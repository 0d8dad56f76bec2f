//! Checks the IR's invariants, so that a faulty pass is named at once.

use index_vec::{IndexVec, index_vec};
use tram_osal::Opset;

use super::{BlockId, Cfg, Function, Inst, Module, Op, Operand, Value};

/// Where a value is defined: its block, and how many instructions of the block run before it can be used.
type Definitions = IndexVec<Value, Option<(BlockId, usize)>>;

pub fn verify(module: &Module, opset: &Opset) -> Result<(), String> {
    module.functions().try_for_each(|(id, function)| {
        verify_function(function, opset).map_err(|cause| format!("in `{}`: {cause}", module.symbols[id].name))
    })
}

fn verify_function(function: &Function, opset: &Opset) -> Result<(), String> {
    verify_edges(function)?;
    let cfg = Cfg::new(function);
    let definitions = definitions(function, &cfg)?;
    for &id in &cfg.order {
        let block = &function.blocks[id];
        let check = |operand, position| {
            let available =
                match operand {
                    Operand::Value(value) => definitions.get(value).copied().flatten().is_some_and(|(home, ready)| {
                        if home == id { ready <= position } else { cfg.dominates(home, id) }
                    }),
                    Operand::Local(local, _) => local < function.locals.len(),
                    _ => true,
                };
            available.then_some(()).ok_or_else(|| format!("b{} uses {operand:?} where it is not defined", id.raw()))
        };
        for (position, inst) in block.insts.iter().enumerate() {
            inst.operands().try_for_each(|operand| check(operand, position))?;
            if !has_right_arity(inst, opset) {
                return Err(format!("instruction {position} of b{} has the wrong number of operands", id.raw()));
            }
        }
        block.end.operands().try_for_each(|operand| check(operand, block.insts.len()))?;
    }
    Ok(())
}

fn verify_edges(function: &Function) -> Result<(), String> {
    if function.blocks.is_empty() {
        return Err("there is no block".into());
    }
    for (id, block) in function.blocks.iter_enumerated() {
        for edge in block.end.edges() {
            let fits = function.blocks.get(edge.target).is_some_and(|target| target.params.len() == edge.args.len());
            if !fits || edge.target == Function::ENTRY {
                return Err(format!("the edge from b{} does not fit b{}", id.raw(), edge.target.raw()));
            }
        }
    }
    Ok(())
}

fn definitions(function: &Function, cfg: &Cfg) -> Result<Definitions, String> {
    let mut definitions: Definitions = index_vec![None; function.value_count as usize];
    for &id in &cfg.order {
        let block = &function.blocks[id];
        let groups = std::iter::once(&block.params[..]).chain(block.insts.iter().map(|inst| &inst.outputs[..]));
        for (ready, values) in groups.enumerate() {
            for &value in values {
                if definitions.get_mut(value).is_none_or(|entry| entry.replace((id, ready)).is_some()) {
                    return Err(format!("v{} is out of range or defined twice", value.raw()));
                }
            }
        }
    }
    Ok(definitions)
}

fn has_right_arity(inst: &Inst, opset: &Opset) -> bool {
    let expected = match inst.op {
        Op::Machine(id) | Op::Requested(id, _) => (opset.operation(id).inputs.len(), opset.operation(id).outputs.len()),
        Op::Copy | Op::Allocate => (1, 1),
        Op::Select => (3, 1),
        Op::Call | Op::CallReturningTwice => return !inst.inputs.is_empty(),
        Op::ReturnAddress | Op::SaveStack => (0, 1),
        Op::RestoreStack | Op::StartLoop => (1, 0),
        Op::Barrier => (0, 0),
        Op::Keep => return inst.outputs.is_empty(),
    };
    expected == (inst.inputs.len(), inst.outputs.len())
}
