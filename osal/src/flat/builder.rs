//! Builds a flat form, simplifying each node as it is added.
//!
//! The DAG language passes 64-bit values, so every call widens its result and the next one cuts it again. The rules
//! here cancel those pairs and fold the idioms by which operations are derived from one another (a negated comparison,
//! a mask that changes nothing). They never reassociate: the result keeps the shape that the author wrote.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Flat, Node, NodeId};
use crate::{BinaryOp, Comparison, FloatComparison, KnownBits, Primitive, StateRegister, Storage, mask};

#[derive(Default)]
pub(super) struct Builder {
    nodes: IndexVec<NodeId, Node>,
    /// For each node, how many low bits may be set.
    significant: IndexVec<NodeId, u32>,
    existing: FxHashMap<Node, NodeId>,
    /// What each state register is to hold. Writes are held back, so that all reads come first.
    state: [Option<NodeId>; StateRegister::ALL.len()],
    /// Likewise the writes to declared state, in order, each with its index as a word and its value.
    writes: Vec<(Storage, NodeId, NodeId)>,
    /// Whether to [narrow](Self::narrow). Only functions do, so `OP` statements keep the widths that they name.
    pub narrows: bool,
    /// What is known of the first nodes. It is worked out only when asked for.
    known: IndexVec<NodeId, KnownBits>,
}

impl Builder {
    pub(super) fn width(&self, id: NodeId) -> u32 {
        self.nodes[id].width
    }

    pub(super) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn known(&mut self, id: NodeId) -> KnownBits {
        while self.known.len() <= id.index() {
            let node = &self.nodes[self.known.next_idx()];
            let second = node.operands.get(1).and_then(|&second| self.bits(second));
            self.known.push(KnownBits::of_node(node, |operand| self.known[operand], second));
        }
        self.known[id]
    }

    /// A node whose low `width` bits are those of one of two others.
    pub(super) fn select(&mut self, condition: NodeId, if_set: NodeId, if_clear: NodeId, width: u32) -> NodeId {
        let width = width.next_multiple_of(32);
        let operands = [condition, self.resize(if_set, width), self.resize(if_clear, width)];
        self.add(Primitive::Select, &operands, width)
    }

    pub(super) fn pending_writes(&self) -> usize {
        self.writes.len()
    }

    /// An entry as the writes so far leave it. The index is a word, and in range.
    pub(super) fn read_storage(&mut self, storage: Storage, index: NodeId) -> NodeId {
        let operands = self.storage_index(storage, index);
        let mut entry = self.intern(Primitive::ReadStorage(storage), operands.as_slice(), storage.width());
        for write in 0..self.writes.len() {
            let (written, place, value) = self.writes[write];
            if written == storage && place == index {
                entry = value;
            } else if written == storage && self.bits(place).and(self.bits(index)).is_none() {
                let is_same = self.add(Primitive::Compare(Comparison::Eq), &[index, place], 1);
                let chosen = self.select(is_same, value, entry, storage.width());
                entry = self.resize(chosen, storage.width());
            }
        }
        entry
    }

    pub(super) fn write_storage(&mut self, storage: Storage, index: NodeId, value: NodeId) {
        let value = self.resize(value, storage.width());
        self.writes.retain(|&(written, place, _)| (written, place) != (storage, index));
        self.writes.push((storage, index, value));
    }

    fn storage_index(&mut self, storage: Storage, index: NodeId) -> Option<NodeId> {
        (storage.entries() > 1).then(|| self.resize(index, storage.index_width()))
    }

    pub(super) fn constant(&mut self, bits: u64, width: u32) -> NodeId {
        self.intern(Primitive::Constant(bits & mask(width)), &[], width)
    }

    /// Cuts or zero-extends a value.
    pub(super) fn resize(&mut self, id: NodeId, width: u32) -> NodeId {
        self.convert(id, width, Primitive::ZeroExtend)
    }

    /// Cuts or sign-extends a value.
    pub(super) fn resize_signed(&mut self, id: NodeId, width: u32) -> NodeId {
        self.convert(id, width, Primitive::SignExtend)
    }

    /// A 64-bit value as an address: 32 bits wide, unless it really has more.
    pub(super) fn address(&mut self, id: NodeId) -> NodeId {
        let from_word = matches!(self.view(id), (Primitive::SignExtend, &[inner]) if self.width(inner) <= 32);
        if from_word || self.significant[id] <= 32 { self.resize(id, 32) } else { id }
    }

    /// Adds a primitive whose operands already have the right widths, or finds a node that equals it.
    pub(super) fn add(&mut self, primitive: Primitive, operands: &[NodeId], width: u32) -> NodeId {
        if matches!(primitive, Primitive::StreamRead | Primitive::Receive) {
            // Hardware sees the status as it was before the read, so any later query must be this one.
            self.intern(Primitive::StreamAvailable, &[], 1);
        }
        self.fold(primitive, operands, width)
            .or_else(|| self.simplify(primitive, operands, width))
            .or_else(|| if self.narrows { self.narrow(primitive, operands) } else { None })
            .unwrap_or_else(|| self.intern(primitive, operands, width))
    }

    /// Completes the flat form, leaving out what neither an output nor an effect needs.
    pub(super) fn finish(mut self, outputs: &[NodeId]) -> Flat {
        for (register, value) in StateRegister::ALL.into_iter().zip(self.state) {
            if let Some(value) = value {
                self.intern(Primitive::WriteState(register), &[value], 0);
            }
        }
        for (storage, index, value) in std::mem::take(&mut self.writes) {
            let operands: SmallVec<[NodeId; 2]> =
                [value].into_iter().chain(self.storage_index(storage, index)).collect();
            self.intern(Primitive::WriteStorage(storage), &operands, 0);
        }
        let mut live: IndexVec<NodeId, bool> = self.nodes.iter().map(|node| node.primitive.has_effect()).collect();
        outputs.iter().for_each(|&id| live[id] = true);
        for (id, node) in self.nodes.iter_enumerated().rev() {
            if live[id] {
                node.operands.iter().for_each(|&operand| live[operand] = true);
            }
        }
        let mut renamed: IndexVec<NodeId, NodeId> = index_vec![NodeId::new(0); self.nodes.len()];
        let mut nodes = IndexVec::new();
        for (id, mut node) in self.nodes.into_iter_enumerated().filter(|(id, _)| live[*id]) {
            node.operands.iter_mut().for_each(|operand| *operand = renamed[*operand]);
            renamed[id] = nodes.push(node);
        }
        Flat { nodes, outputs: outputs.iter().map(|&id| renamed[id]).collect() }
    }

    fn view(&self, id: NodeId) -> (Primitive, &[NodeId]) {
        (self.nodes[id].primitive, &self.nodes[id].operands)
    }

    pub(super) fn bits(&self, id: NodeId) -> Option<u64> {
        if let Primitive::Constant(bits) = self.nodes[id].primitive { Some(bits) } else { None }
    }

    fn convert(&mut self, id: NodeId, width: u32, extension: Primitive) -> NodeId {
        use Primitive::{SignExtend, Truncate, ZeroExtend};
        let from = self.width(id);
        if from == width {
            return id;
        }
        let narrowing = width < from;
        let top_bit_clear = |inner: NodeId| self.significant[inner] < from;
        let keeps_all = |kept: NodeId| self.bits(kept).is_some_and(|bits| bits & mask(width) == mask(width));
        match self.view(id) {
            (kind @ (ZeroExtend | SignExtend | Truncate), &[inner]) if narrowing => self.convert(inner, width, kind),
            (Primitive::Binary(BinaryOp::And), &[inner, kept]) if narrowing && keeps_all(kept) => {
                self.resize(inner, width)
            }
            (ZeroExtend, &[inner]) => self.resize(inner, width),
            (SignExtend, &[inner]) if extension == SignExtend => self.resize_signed(inner, width),
            (Truncate, &[inner])
                if top_bit_clear(inner) || extension == ZeroExtend && self.significant[inner] <= from =>
            {
                self.resize(inner, width)
            }
            _ => self.add(if narrowing { Truncate } else { extension }, &[id], width),
        }
    }

    fn fold(&mut self, primitive: Primitive, operands: &[NodeId], width: u32) -> Option<NodeId> {
        if !primitive.is_pure() {
            return None;
        }
        let mut values = [0; 3];
        for (value, &operand) in values.iter_mut().zip(operands) {
            *value = self.bits(operand)?;
        }
        let bits = primitive.compute(width, self.width(*operands.first()?), values)?;
        Some(self.constant(bits, width))
    }

    fn simplify(&mut self, primitive: Primitive, operands: &[NodeId], width: u32) -> Option<NodeId> {
        match (primitive, operands) {
            (Primitive::Binary(op), &[a, b]) => self.simplify_binary(op, a, b, width),
            (Primitive::Compare(comparison @ (Comparison::Eq | Comparison::Ne)), &[a, b]) => {
                if self.bits(a).is_some() {
                    return Some(self.add(primitive, &[b, a], 1));
                }
                let (truth, bits) = (self.truth(a)?, self.bits(b).filter(|&bits| bits <= 1)?);
                if (bits == 1) == (comparison == Comparison::Eq) { Some(truth) } else { self.negate(truth) }
            }
            (Primitive::Select, &[_, if_set, if_clear]) if if_set == if_clear => Some(if_set),
            (Primitive::Select, &[condition, if_set, if_clear]) => {
                Some(if self.bits(condition)? == 1 { if_set } else { if_clear })
            }
            (Primitive::Jump { .. }, &[target, condition]) if self.bits(condition) == Some(1) => {
                Some(self.intern(primitive, &[target], 0))
            }
            (Primitive::Require, &[condition]) if self.bits(condition) == Some(1) => Some(condition),
            (Primitive::ReadState(register), _) => self.state[register as usize],
            (Primitive::WriteState(register), &[value]) => {
                self.state[register as usize] = Some(value);
                Some(value)
            }
            _ => None,
        }
    }

    fn simplify_binary(&mut self, op: BinaryOp, a: NodeId, b: NodeId, width: u32) -> Option<NodeId> {
        use BinaryOp::*;
        let primitive = Primitive::Binary(op);
        let count_mask = u64::from(width - 1);
        let used = mask(self.significant[a]);
        match (op, self.bits(b)) {
            (_, None) if op.is_commutative() && self.bits(a).is_some() => Some(self.add(primitive, &[b, a], width)),
            (And | Or, _) if a == b => Some(a),
            (Sub | Xor, _) if a == b => Some(self.constant(0, width)),
            (Add | Sub | Or | Xor | Shl | Shr | ShrU, Some(0)) | (Mul | Div | DivU, Some(1)) => Some(a),
            (Mul | And, Some(0)) => Some(b),
            (And, Some(bits)) if bits & used == used => Some(a),
            (Xor, Some(1)) => {
                let negated = self.negate(self.truth(a)?)?;
                Some(self.resize(negated, width))
            }
            (Shl | Shr | ShrU, Some(count)) if count > count_mask => {
                let count = self.constant(count & count_mask, width);
                Some(self.add(primitive, &[a, count], width))
            }
            (Shl | Shr | ShrU, None) => match self.view(b) {
                (Primitive::Binary(And), &[count, kept]) if self.bits(kept)? & count_mask == count_mask => {
                    Some(self.add(primitive, &[a, count], width))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The one-bit value that `id` widens.
    fn truth(&self, id: NodeId) -> Option<NodeId> {
        match self.view(id) {
            (Primitive::ZeroExtend, &[inner]) if self.width(inner) == 1 => Some(inner),
            _ => None,
        }
    }

    /// The opposite of a comparison.
    fn negate(&mut self, id: NodeId) -> Option<NodeId> {
        use Comparison::*;
        let (primitive, &[a, b]) = self.view(id) else { return None };
        let (primitive, operands) = match primitive {
            Primitive::Compare(Eq) => (Primitive::Compare(Ne), [a, b]),
            Primitive::Compare(Ne) => (Primitive::Compare(Eq), [a, b]),
            Primitive::Compare(Gt) => (Primitive::Compare(Ge), [b, a]),
            Primitive::Compare(Ge) => (Primitive::Compare(Gt), [b, a]),
            Primitive::Compare(GtU) => (Primitive::Compare(GeU), [b, a]),
            Primitive::Compare(GeU) => (Primitive::Compare(GtU), [b, a]),
            Primitive::FloatCompare(FloatComparison { less, equal, greater, unordered }) => {
                let opposite = FloatComparison { less: !less, equal: !equal, greater: !greater, unordered: !unordered };
                (Primitive::FloatCompare(opposite), [a, b])
            }
            _ => return None,
        };
        Some(self.add(primitive, &operands, 1))
    }

    fn intern(&mut self, primitive: Primitive, operands: &[NodeId], width: u32) -> NodeId {
        let node = Node { primitive, operands: SmallVec::from_slice(operands), width };
        if let Some(&id) = self.existing.get(&node) {
            return id;
        }
        let id = self.nodes.next_idx();
        if !primitive.has_effect() {
            let commutes = match primitive {
                Primitive::Binary(op) => op.is_commutative(),
                _ => matches!(primitive, Primitive::Compare(Comparison::Eq | Comparison::Ne)),
            };
            if commutes {
                self.existing.insert(Node { operands: operands.iter().rev().copied().collect(), ..node }, id);
            }
            self.existing.insert(node.clone(), id);
        }
        self.significant.push(self.significant_bits(&node));
        self.nodes.push(node)
    }

    /// Only what selects bits is followed, and no arithmetic. Compiled programs record a hash of the flat form of each
    /// operation that a user has defined, so simplifying more would make stored programs look out of date.
    fn significant_bits(&self, node: &Node) -> u32 {
        use BinaryOp::{And, Or, ShrU, Xor};
        use Primitive::{Binary, Constant, Select, Truncate, ZeroExtend};

        if !matches!(node.primitive, Constant(_) | ZeroExtend | Truncate | Select | Binary(And | Or | Xor | ShrU)) {
            return node.width;
        }
        let known = |id: NodeId| KnownBits::unsigned(self.significant[id], self.width(id));
        let second = node.operands.get(1).and_then(|&second| self.bits(second));
        KnownBits::of_node(node, known, second).significant()
    }
}
