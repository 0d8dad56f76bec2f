//! Loads from constant arrays, seen as pure functions of their index.
//!
//! `LD32(ADD(@table, x))` becomes one step that reads `x` and means "the entry at byte `x`, which must lie within the
//! array". C promises that, so a match need hold only for those indices. The array's address plays no part.

use std::collections::BTreeSet;

use smallvec::{SmallVec, smallvec};
use tram_ir::{Definition, Inst, Module, Object, Op, Operand, SymbolId};
use tram_osal::{BinaryOp, ByteOrder, Comparison, Flat, Node, NodeId, OpId, Primitive, Table};
use tram_target::{Meaning, Target};

use crate::expression::Action;
use crate::graph::{Graph, may_rewrite};
use crate::tuning::LARGEST_TABLE;
use crate::word::{Word, add, add_with_constant, resized};

/// How one load of a [`Graph`] reads its array.
#[derive(Clone)]
pub(crate) struct Lookup {
    pub action: Action,
    /// Their sum is the offset in bytes.
    pub args: SmallVec<[Operand; 3]>,
    /// The node that adds the array's address.
    pub address: usize,
}

/// The operation and the variable of a plain load.
fn load_of(inst: &Inst, target: &Target) -> Option<(OpId, SymbolId)> {
    let (Op::Machine(op), Object::Symbol(symbol)) = (&inst.op, inst.access?.object) else { return None };
    (matches!(target.meaning(&inst.op), Meaning::Load(_)) && may_rewrite(inst)).then_some((*op, symbol))
}

impl Lookup {
    /// For an instruction whose operands are in the graph. Whether the variable is constant, the catalogue says.
    pub fn of(graph: &Graph, inst: &Inst) -> Option<Self> {
        let (op, array) = load_of(inst, graph.target)?;
        let (address, _) = graph.transparent_source(inst.inputs[0])?;
        let sum = &graph.nodes[address].inst;
        let (Meaning::Binary(BinaryOp::Add), &[left, right]) = (graph.target.meaning(&sum.op), &sum.inputs[..]) else {
            return None;
        };
        [(left, right), (right, left)].into_iter().find_map(|terms| match terms {
            (Operand::Symbol(symbol, offset), index @ Operand::Value(_)) if symbol == array => {
                let args = smallvec![index, Operand::Const(offset as u32)];
                Some(Self { action: Action::Lookup(op, array), args, address })
            }
            _ => None,
        })
    }
}

/// The meaning of each plain load from each constant array that the program reads.
pub(crate) fn meanings(module: &Module, target: &Target) -> Vec<(Action, Flat)> {
    let insts = module.functions().flat_map(|(_, function)| function.insts());
    let reads = |inst: &&Inst| inst.op.operation().is_some_and(|op| target.operations[&op].effects.reads_memory);
    let variable = |inst: &Inst| if let Object::Symbol(symbol) = inst.access?.object { Some(symbol) } else { None };
    let arrays: BTreeSet<_> = insts.filter(reads).filter_map(variable).collect();
    // A compound load may be taken apart into any of them.
    let plain = target.operations.iter().filter(|(_, it)| matches!(it.meaning, Meaning::Load(_))).map(|(&op, _)| op);
    let loads = plain.flat_map(|op| arrays.iter().map(move |&array| (op, array)));
    let meaning = |(op, symbol): (OpId, SymbolId)| {
        let Definition::Data(data) = &module.symbols[symbol].definition else { return None };
        let load = target.operations[&op].flat.as_deref().filter(|_| data.constant && !data.kept)?;
        let flat = data.pointers.is_empty().then(|| from_bytes(load, &data.bytes, data.size, Word::of(target)))??;
        Some((Action::Lookup(op, symbol), flat))
    };
    loads.filter_map(meaning).collect()
}

/// What `load` gives at the sum of two inputs, counted from the start of `size` bytes that begin with `bytes`.
fn from_bytes(load: &Flat, bytes: &[u8], size: u32, word: Word) -> Option<Flat> {
    let access =
        load.nodes.iter().find_map(|it| if let Primitive::Load(it) = it.primitive { Some(it) } else { None })?;
    let count = size / access.maus;
    if access.alignment < access.maus || !(2..=LARGEST_TABLE).contains(&count) {
        return None;
    }
    let entry = |index: u32| {
        let byte = |at: u32| u64::from(bytes.get((index * access.maus + at) as usize).copied().unwrap_or(0));
        let place = |at: u32| if access.order == ByteOrder::Little { at } else { access.maus - 1 - at };
        (0..access.maus).fold(0, |entry, at| entry | byte(at) << (8 * place(at)))
    };
    let table = Table::new(8 * access.maus, &Vec::from_iter((0..count).map(entry)));

    let mut flat = Flat::default();
    let terms = [0, 1].map(|input| word.add_input(&mut flat, input));
    let offset = add(&mut flat, Primitive::Binary(BinaryOp::Add), &terms, word.bits);
    let odd = add_with_constant(&mut flat, BinaryOp::And, offset, (access.maus - 1).into());
    for (node, bound) in [(offset, count * access.maus), (odd, 1)] {
        let bound = word.add_constant(&mut flat, bound.into());
        let is_below = add(&mut flat, Primitive::Compare(Comparison::GtU), &[bound, node], 1);
        add(&mut flat, Primitive::Require, &[is_below], 0);
    }
    let index = add_with_constant(&mut flat, BinaryOp::ShrU, offset, access.maus.ilog2().into());
    let index = resized(&mut flat, index, table.index_width(), Primitive::ZeroExtend);

    let mut renamed: Vec<NodeId> = Vec::new();
    for node in &load.nodes {
        renamed.push(match node.primitive {
            Primitive::Input(_) => offset,
            Primitive::Load(_) => add(&mut flat, Primitive::Lookup(table), &[index], node.width),
            _ => flat
                .nodes
                .push(Node { operands: node.operands.iter().map(|it| renamed[it.index()]).collect(), ..*node }),
        });
    }
    flat.outputs = vec![renamed[load.outputs[0].index()]];
    Some(flat)
}
