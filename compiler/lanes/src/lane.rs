//! What an instruction does to one lane, and that as a flat form for the prover.

use smallvec::SmallVec;
use tram_osal::{
    BinaryOp, BitAnalysis, Comparison, Flat, FloatComparison, FloatOp, KnownBits, Node, NodeId, Primitive, mask,
};

/// Where LLVM leaves a result open, as for a long shift, this takes the one that an operation is likely to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneOp {
    Binary(BinaryOp),
    Compare(Comparison),
    Select,
    Truncate,
    Extend { signed: bool },
    Min { signed: bool },
    Max { signed: bool },
    Abs,
    Saturating { subtracts: bool, signed: bool },
    Float(FloatOp),
    FloatCompare(FloatComparison),
    FloatConvert,
    IntToFloat { signed: bool },
    FloatToInt { signed: bool },
}

/// Builds a flat form from values of any width up to 64 bits.
#[derive(Default)]
pub struct Builder(Flat);

impl LaneOp {
    pub fn is_resize(self) -> bool {
        matches!(self, Self::Truncate | Self::Extend { .. })
    }

    pub fn greater(signed: bool) -> Self {
        Self::Compare(if signed { Comparison::Gt } else { Comparison::GtU })
    }
}

impl Builder {
    fn push(&mut self, primitive: Primitive, operands: &[NodeId], width: u32) -> NodeId {
        self.0.nodes.push(Node { primitive, operands: operands.into(), width })
    }

    fn width(&self, id: NodeId) -> u32 {
        self.0.nodes[id].width
    }

    pub fn input(&mut self, index: usize, width: u32) -> NodeId {
        self.push(Primitive::Input(index), &[], width)
    }

    pub fn constant(&mut self, bits: u64, width: u32) -> NodeId {
        self.push(Primitive::Constant(bits & mask(width)), &[], width)
    }

    pub fn resize(&mut self, id: NodeId, width: u32, signed: bool) -> NodeId {
        match width.cmp(&self.width(id)) {
            std::cmp::Ordering::Equal => id,
            std::cmp::Ordering::Less => self.push(Primitive::Truncate, &[id], width),
            _ => self.push(if signed { Primitive::SignExtend } else { Primitive::ZeroExtend }, &[id], width),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        self.lane(LaneOp::Binary(op), &[a, b], self.width(a))
    }

    /// Leaves the inputs for which a signed value is out of bounds out of every claim about the form.
    pub fn assume_within(&mut self, id: NodeId, (low, high): (i128, i128)) {
        let [low, high] = [low, high].map(|bound| self.constant(bound as u64, self.width(id)));
        for pair in [[id, low], [high, id]] {
            let holds = self.lane(LaneOp::Compare(Comparison::Ge), &pair, 1);
            self.push(Primitive::Require, &[holds], 0);
        }
    }

    /// So many bits of a value, from an offset.
    pub fn field(&mut self, id: NodeId, offset: u32, width: u32) -> NodeId {
        let offset = self.constant(offset.into(), self.width(id));
        let shifted = self.binary(BinaryOp::ShrU, id, offset);
        self.resize(shifted, width, false)
    }

    /// A value of this width that holds each field at its offset, and zeros elsewhere.
    pub fn pack(&mut self, fields: impl IntoIterator<Item = (NodeId, u32)>, width: u32) -> NodeId {
        let zero = self.constant(0, width);
        fields.into_iter().fold(zero, |packed, (field, offset)| {
            let (field, offset) = (self.resize(field, width, false), self.constant(offset.into(), width));
            let placed = self.binary(BinaryOp::Shl, field, offset);
            self.binary(BinaryOp::Or, packed, placed)
        })
    }

    /// The outputs of a function, whose inputs are cut or zero-extended as it needs.
    pub fn call(&mut self, callee: &Flat, inputs: &[NodeId]) -> Vec<NodeId> {
        let mut inputs = inputs.to_vec();
        for node in &callee.nodes {
            if let Primitive::Input(index) = node.primitive {
                inputs[index] = self.resize(inputs[index], node.width, false);
            }
        }
        self.0.add_call(callee, &inputs)
    }

    /// The primitives compute at 32 or 64 bits.
    fn widen(&mut self, operands: &[NodeId], signed: bool) -> SmallVec<[NodeId; 2]> {
        operands.iter().map(|&id| self.resize(id, self.width(id).next_multiple_of(32), signed)).collect()
    }

    fn widen_floats(&mut self, operands: &[NodeId]) -> SmallVec<[NodeId; 2]> {
        operands.iter().map(|&id| self.convert_float(id, self.width(id).max(32))).collect()
    }

    fn convert_float(&mut self, id: NodeId, width: u32) -> NodeId {
        if self.width(id) == width { id } else { self.push(Primitive::FloatConvert, &[id], width) }
    }

    /// A result of so many bits.
    pub fn lane(&mut self, op: LaneOp, operands: &[NodeId], bits: u32) -> NodeId {
        use BinaryOp::*;
        let (a, wide) = (operands[0], bits.next_multiple_of(32));
        match op {
            LaneOp::Binary(op) => {
                let mut operands = self.widen(operands, matches!(op, Shr | Div | Rem));
                if matches!(op, Shl | Shr | ShrU) && bits < wide {
                    let counts = self.constant(u64::from(bits.next_power_of_two() - 1), wide);
                    operands[1] = self.push(Primitive::Binary(And), &[operands[1], counts], wide);
                }
                let result = self.push(Primitive::Binary(op), &operands, wide);
                self.resize(result, bits, false)
            }
            LaneOp::Compare(comparison) => {
                let operands = self.widen(operands, matches!(comparison, Comparison::Gt | Comparison::Ge));
                self.push(Primitive::Compare(comparison), &operands, 1)
            }
            LaneOp::Select => self.push(Primitive::Select, operands, bits),
            LaneOp::Truncate => self.resize(a, bits, false),
            LaneOp::Extend { signed } => self.resize(a, bits, signed),
            LaneOp::Min { signed } | LaneOp::Max { signed } => {
                let (is_greater, b) = (self.lane(LaneOp::greater(signed), operands, 1), operands[1]);
                let [yes, no] = if matches!(op, LaneOp::Max { .. }) { [a, b] } else { [b, a] };
                self.push(Primitive::Select, &[is_greater, yes, no], bits)
            }
            LaneOp::Abs => {
                let zero = self.constant(0, bits);
                let (is_negative, negated) =
                    (self.lane(LaneOp::greater(true), &[zero, a], 1), self.binary(Sub, zero, a));
                self.push(Primitive::Select, &[is_negative, negated, a], bits)
            }
            LaneOp::Saturating { subtracts, signed } => {
                let room = 2 * bits;
                let [a, b] = [a, operands[1]].map(|id| self.resize(id, room, signed));
                let exact = self.binary(if subtracts { Sub } else { Add }, a, b);
                let most = mask(bits - u32::from(signed));
                let [least, most] = [if signed { !most } else { 0 }, most].map(|bound| self.constant(bound, room));
                let raised = self.lane(LaneOp::Max { signed: true }, &[exact, least], room);
                let clamped = self.lane(LaneOp::Min { signed: true }, &[raised, most], room);
                self.resize(clamped, bits, false)
            }
            LaneOp::Float(op @ (FloatOp::Neg | FloatOp::Abs)) => {
                let sign = 1 << (bits - 1);
                let (op, operand) = if op == FloatOp::Neg { (Xor, sign) } else { (And, !sign) };
                let operand = self.constant(operand, bits);
                self.binary(op, a, operand)
            }
            LaneOp::Float(op) => {
                let operands = self.widen_floats(operands);
                let result = self.push(Primitive::Float(op), &operands, wide);
                self.convert_float(result, bits)
            }
            LaneOp::FloatCompare(comparison) => {
                let operands = self.widen_floats(operands);
                self.push(Primitive::FloatCompare(comparison), &operands, 1)
            }
            LaneOp::FloatConvert => self.convert_float(a, bits),
            LaneOp::IntToFloat { signed } => {
                let integer = self.resize(a, wide, signed);
                let result = self.push(Primitive::IntToFloat { signed }, &[integer], wide);
                self.convert_float(result, bits)
            }
            LaneOp::FloatToInt { signed } => {
                let float = self.widen_floats(operands)[0];
                // A narrower result that is in range at all is in that of a signed word.
                let signed = signed || bits < self.width(float);
                let result = self.push(Primitive::FloatToInt { signed }, &[float], self.width(float));
                self.resize(result, bits, false)
            }
        }
    }

    pub fn finish(self, outputs: Vec<NodeId>) -> Flat {
        Flat { outputs, ..self.0 }
    }

    /// Like [`finish`](Self::finish), without what is constant or unused. That leaves one lane of an operation whose
    /// other lanes are given zeros.
    pub fn finish_pruned(mut self, outputs: &[NodeId]) -> Flat {
        self.0.outputs = self.0.nodes.indices().collect();
        let known = BitAnalysis::new(&self.0, |_| None).known(|_| KnownBits::unknown(64));
        let (mut folded, mut renamed) = (Self::default(), Vec::<NodeId>::new());
        for (node, known) in self.0.nodes.iter().zip(known) {
            let operands: SmallVec<[NodeId; 3]> = node.operands.iter().map(|id| renamed[id.index()]).collect();
            let is_zero = known.zeros() == mask(node.width);
            renamed.push(if is_zero { folded.constant(0, node.width) } else { folded.fold(node, &operands) });
        }
        folded.without_unused(outputs.iter().map(|id| renamed[id.index()]).collect())
    }

    fn fold(&mut self, node: &Node, operands: &[NodeId]) -> NodeId {
        use BinaryOp::*;
        let value =
            |id: NodeId| if let Primitive::Constant(bits) = self.0.nodes[id].primitive { Some(bits) } else { None };
        let values = [0, 1, 2].map(|index| operands.get(index).map_or(Some(0), |&id| value(id)));
        match (node.primitive, values) {
            (Primitive::Binary(Add | Sub | Or | Xor | Shl | Shr | ShrU), [_, Some(0), _]) => operands[0],
            (Primitive::Binary(Add | Or | Xor), [Some(0), ..]) => operands[1],
            (primitive, [Some(a), Some(b), Some(c)]) if !operands.is_empty() => {
                match primitive.compute(node.width, self.width(operands[0]), [a, b, c]) {
                    Some(bits) => self.constant(bits, node.width),
                    None => self.push(primitive, operands, node.width),
                }
            }
            (primitive, _) => self.push(primitive, operands, node.width),
        }
    }

    fn without_unused(self, outputs: Vec<NodeId>) -> Flat {
        let mut is_used = vec![false; self.0.nodes.len()];
        outputs.iter().for_each(|id| is_used[id.index()] = true);
        for (id, node) in self.0.nodes.iter_enumerated().rev() {
            if is_used[id.index()] {
                node.operands.iter().for_each(|operand| is_used[operand.index()] = true);
            }
        }
        let (mut kept, mut renamed) = (Self::default(), vec![NodeId::new(0); is_used.len()]);
        for (id, node) in self.0.nodes.iter_enumerated().filter(|(id, _)| is_used[id.index()]) {
            let operands: SmallVec<[NodeId; 3]> = node.operands.iter().map(|id| renamed[id.index()]).collect();
            renamed[id.index()] = kept.push(node.primitive, &operands, node.width);
        }
        kept.finish(outputs.iter().map(|id| renamed[id.index()]).collect())
    }
}

impl From<Flat> for Builder {
    fn from(flat: Flat) -> Self {
        Self(flat)
    }
}
