//! Checks the IR's invariants, so that a faulty pass is named at once.

use index_vec::{IndexVec, index_vec};
use smallvec::{SmallVec, smallvec};
use tram_osal::Opset;

use super::{Block, BlockId, Cfg, End, Function, Inst, Module, Op, Operand, Type, Value};

/// Where a value is defined: its block, and how many instructions of the block run before it can be used.
type Definitions = IndexVec<Value, Option<(BlockId, usize)>>;
type Types = SmallVec<[Type; 4]>;

pub fn verify(module: &Module, opset: &Opset) -> Result<(), String> {
    module.functions().try_for_each(|(id, function)| {
        verify_function(&Typing { function, word_bits: module.word_bits() }, opset)
            .map_err(|cause| format!("in `{}`: {cause}", module.symbols[id].name))
    })
}

fn verify_function(typing: &Typing, opset: &Opset) -> Result<(), String> {
    let function = typing.function;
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
            verify_signature(typing, inst, opset)
                .map_err(|cause| format!("instruction {position} of b{} {cause}", id.raw()))?;
        }
        block.end.operands().try_for_each(|operand| check(operand, block.insts.len()))?;
        verify_end(typing, block).map_err(|cause| format!("the end of b{} {cause}", id.raw()))?;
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
    let mut definitions: Definitions = index_vec![None; function.types.len()];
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

fn verify_end(typing: &Typing, block: &Block) -> Result<(), String> {
    let function = typing.function;
    for edge in block.end.edges() {
        let params = function.blocks[edge.target].params.iter();
        edge.args.iter().zip(params).try_for_each(|(&arg, &param)| typing.fits(arg, function.types[param]))?;
    }
    match block.end {
        End::Return(_) => Ok(()),
        _ => block.end.own_operands().into_iter().try_for_each(|operand| typing.fits(operand, Type::WORD)),
    }
}

fn verify_signature(typing: &Typing, inst: &Inst, opset: &Opset) -> Result<(), String> {
    let function = typing.function;
    const WORD: Type = Type::WORD;
    inst.guard.iter().try_for_each(|guard| typing.fits(guard.operand, WORD))?;
    let own = inst.outputs.first().map_or(WORD, |&output| function.types[output]);
    let (inputs, outputs): (Types, Types) = match inst.op {
        Op::Machine(id) | Op::Requested(id, _) => {
            let operation = opset.operation(id);
            (operation.inputs.iter().map(Type::of).collect(), operation.outputs.iter().map(Type::of).collect())
        }
        Op::Copy => (smallvec![own], smallvec![own]),
        Op::Select => (smallvec![own, own, WORD], smallvec![own]),
        Op::Allocate => (smallvec![WORD], smallvec![WORD]),
        Op::ReturnAddress | Op::SaveStack => (smallvec![], smallvec![WORD]),
        Op::RestoreStack | Op::StartLoop => (smallvec![WORD], smallvec![]),
        Op::Barrier => (smallvec![], smallvec![]),
        Op::Call | Op::CallReturningTwice => {
            return typing.fits(*inst.inputs.first().ok_or("calls nothing")?, WORD);
        }
        Op::Keep => return inst.outputs.is_empty().then_some(()).ok_or("has a result".into()),
    };
    if (inputs.len(), outputs.len()) != (inst.inputs.len(), inst.outputs.len()) {
        return Err("has the wrong number of operands".into());
    }
    let operands = inst.inputs.iter().copied().chain(inst.outputs.iter().map(|&output| output.into()));
    operands.zip(inputs.into_iter().chain(outputs)).try_for_each(|(operand, wanted)| {
        // An operation's wide operand lies in the low bits of the narrowest register that holds it.
        let is_held = |found: Type| typing.word_bits < wanted.bits() && wanted.bits() < found.bits();
        match inst.op.operation().and(function.type_of(operand)) {
            Some(found) if is_held(found) => Ok(()),
            _ => typing.fits(operand, wanted),
        }
    })
}

struct Typing<'a> {
    function: &'a Function,
    word_bits: u32,
}

impl Typing<'_> {
    fn fits(&self, operand: Operand, wanted: Type) -> Result<(), String> {
        let bits = |ty: Type| ty.bits().max(self.word_bits);
        match (operand, self.function.type_of(operand)) {
            (_, Some(found)) if bits(found) != bits(wanted) => Err(format!("has {found} where {wanted} is wanted")),
            (Operand::Long(number), _) if self.word_bits < 64 || Operand::number(number) != operand => {
                Err(format!("has {number} as a long constant"))
            }
            (Operand::Const(1..) | Operand::Long(_), _) if wanted.bits() > self.word_bits => {
                Err(format!("has a constant word where {wanted} is wanted"))
            }
            _ => Ok(()),
        }
    }
}
