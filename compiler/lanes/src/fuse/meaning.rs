//! LLVM's instructions on integers as flat forms.
//!
//! A value of up to 32 bits is held in a node of 32, and a wider one in a node of 64, with zeros above it. Where LLVM's
//! result would be poison, any will do.

use rustc_hash::FxHashMap;
use tram_osal::{BinaryOp, Comparison, Flat, Node, NodeId, Primitive, mask};

use crate::llvm::{Instruction, Type, Typed};

const BINARY: [(&str, BinaryOp); 9] = [
    ("add", BinaryOp::Add),
    ("sub", BinaryOp::Sub),
    ("mul", BinaryOp::Mul),
    ("and", BinaryOp::And),
    ("or", BinaryOp::Or),
    ("xor", BinaryOp::Xor),
    ("shl", BinaryOp::Shl),
    ("lshr", BinaryOp::ShrU),
    ("ashr", BinaryOp::Shr),
];

/// The intrinsics that are understood, each with the operands that count and the instructions that it usually takes.
const INTRINSICS: [(&str, usize, u32); 12] = [
    ("smin", 2, 2),
    ("smax", 2, 2),
    ("umin", 2, 2),
    ("umax", 2, 2),
    ("abs", 1, 3),
    ("fshl", 3, 3),
    ("fshr", 3, 3),
    ("bswap", 1, 4),
    ("uadd.sat", 2, 3),
    ("usub.sat", 2, 3),
    ("sadd.sat", 2, 5),
    ("ssub.sat", 2, 5),
];

/// One instruction on integers.
pub(super) struct Step<'a> {
    pub name: &'a str,
    /// Of its result.
    pub bits: u32,
    /// Its place in the source, as that ends a line.
    pub place: String,
    /// The opcode, the intrinsic, or for a comparison the predicate.
    action: &'a str,
    operands: Vec<Typed<'a>>,
    /// Whether it is an `or` that adds.
    is_disjoint: bool,
}

impl<'a> Step<'a> {
    pub fn read(instruction: Instruction<'a>) -> Option<Self> {
        let same = |operands: Vec<Typed<'a>>| Some((operands.last()?.ty, instruction.opcode, operands));
        let (ty, action, operands) = match instruction.opcode {
            "icmp" => (Type::scalar(1), *instruction.flags.last()?, instruction.pair()?.into()),
            "select" => same((0..3).map(|index| instruction.operand(index)).collect::<Option<_>>()?)?,
            "freeze" => same(vec![instruction.operand(0)?])?,
            "zext" | "sext" | "trunc" => instruction.cast().map(|(from, to)| (to, instruction.opcode, vec![from]))?,
            "call" => {
                let (ty, name, mut operands) = instruction.intrinsic()?;
                operands.truncate(INTRINSICS.iter().find(|(known, ..)| *known == name)?.1);
                [8, 16, 32].contains(&ty.element.bits).then_some((ty, name, operands))?
            }
            opcode if BINARY.iter().any(|(known, _)| *known == opcode) => same(instruction.pair()?.into())?,
            _ => return None,
        };
        let is_integer = |ty: Type| ty.lanes.is_none() && !ty.element.is_float;
        let is_plain =
            |operand: &Typed| is_integer(operand.ty) && (operand.text.starts_with('%') || literal(*operand).is_some());
        (is_integer(ty) && operands.iter().all(is_plain)).then_some(())?;
        let (place, is_disjoint) = (instruction.tail(&["dbg"]), instruction.flags.contains(&"disjoint"));
        Some(Self { name: instruction.result?, bits: ty.element.bits, place, action, operands, is_disjoint })
    }

    /// The operands that are no constants.
    pub fn variables(&self) -> impl Iterator<Item = Typed<'a>> {
        self.operands.iter().copied().filter(|operand| operand.text.starts_with('%'))
    }

    /// About how many cycles it takes by itself.
    pub fn work(&self) -> u32 {
        let own = match self.action {
            "trunc" | "freeze" => 0,
            "mul" => 3,
            action => INTRINSICS.iter().find(|(known, ..)| *known == action).map_or(1, |&(.., work)| work),
        };
        own * self.bits.div_ceil(32)
    }

    pub fn is_polynomial(&self) -> bool {
        self.bits == 32 && (self.is_disjoint || ["add", "sub", "mul", "shl"].contains(&self.action))
    }
}

fn literal(operand: Typed) -> Option<u64> {
    *operand.constant()?.first()?
}

fn container(bits: u32) -> u32 {
    bits.next_multiple_of(32)
}

#[derive(Default)]
pub(super) struct Builder(Flat);

impl Builder {
    /// The steps, each after its operands, as a function of the leaves.
    pub fn cone(steps: &[&Step], leaves: &[Typed]) -> Flat {
        let mut builder = Self::default();
        let leaf =
            |(index, leaf): (usize, &Typed)| (leaf.text.to_owned(), builder.input(index, leaf.ty.element.bits, false));
        let mut values: FxHashMap<_, _> = leaves.iter().enumerate().map(leaf).collect();
        for step in steps {
            let operand = |operand: &Typed| match literal(*operand) {
                Some(bits) => builder.constant(bits, operand.ty.element.bits),
                None => values[operand.text],
            };
            let operands: Vec<_> = step.operands.iter().map(operand).collect();
            let result = builder.perform(step, &operands);
            builder.0.outputs = vec![builder.cut(result, step.bits)];
            values.insert(step.name.to_owned(), builder.0.outputs[0]);
        }
        builder.0
    }

    /// The low bits of an instruction's result, given for each input a leaf and its width.
    pub fn call(callee: &Flat, inputs: impl Iterator<Item = (usize, u32)>, is_signed: bool, bits: u32) -> Flat {
        let mut builder = Self::default();
        let inputs: Vec<_> = inputs.map(|(leaf, width)| builder.input(leaf, width, is_signed)).collect();
        let result = builder.0.add_call(callee, &inputs)[0];
        builder.0.outputs = vec![builder.cut(result, bits)];
        builder.0
    }

    fn node(&mut self, primitive: Primitive, operands: &[NodeId], width: u32) -> NodeId {
        self.0.nodes.push(Node { primitive, operands: operands.into(), width })
    }

    fn input(&mut self, index: usize, bits: u32, is_signed: bool) -> NodeId {
        let input = self.node(Primitive::Input(index), &[], bits);
        self.resize(input, 32, is_signed)
    }

    fn constant(&mut self, number: u64, bits: u32) -> NodeId {
        self.node(Primitive::Constant(number & mask(container(bits))), &[], container(bits))
    }

    fn resize(&mut self, value: NodeId, width: u32, is_signed: bool) -> NodeId {
        match width.cmp(&self.0.nodes[value].width) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.node(Primitive::Truncate, &[value], width),
            _ => self.node(if is_signed { Primitive::SignExtend } else { Primitive::ZeroExtend }, &[value], width),
        }
    }

    /// The low bits, in their container.
    fn cut(&mut self, value: NodeId, bits: u32) -> NodeId {
        let low = self.resize(value, bits, false);
        self.resize(low, container(bits), false)
    }

    /// A value of so many bits, with its sign in all the rest of `width`.
    fn signed(&mut self, value: NodeId, bits: u32, width: u32) -> NodeId {
        let low = self.resize(value, bits, false);
        self.resize(low, width, true)
    }

    fn binary(&mut self, op: BinaryOp, left: NodeId, right: NodeId) -> NodeId {
        self.node(Primitive::Binary(op), &[left, right], self.0.nodes[left].width)
    }

    fn with(&mut self, op: BinaryOp, left: NodeId, right: u64) -> NodeId {
        let right = self.constant(right, self.0.nodes[left].width);
        self.binary(op, left, right)
    }

    /// The greater or the lesser.
    fn extreme(&mut self, comparison: Comparison, is_greater: bool, [left, right]: [NodeId; 2]) -> NodeId {
        let holds = self.node(Primitive::Compare(comparison), &[left, right], 1);
        let operands = if is_greater { [holds, left, right] } else { [holds, right, left] };
        self.node(Primitive::Select, &operands, self.0.nodes[left].width)
    }

    /// The result, with anything above its bits.
    fn perform(&mut self, step: &Step, operands: &[NodeId]) -> NodeId {
        use BinaryOp::{Add, And, Or, Shl, Shr, ShrU, Sub};
        let (action, bits) = (step.action, step.operands[0].ty.element.bits);
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        let pair = |builder: &mut Self, is_signed: bool, width: u32| {
            [first, last].map(|value| {
                if is_signed { builder.signed(value, bits, width) } else { builder.resize(value, width, false) }
            })
        };
        if let Some(&(_, op)) = BINARY.iter().find(|(known, _)| *known == action) {
            let [left, _] = pair(self, op == Shr, container(bits));
            return self.binary(op, left, last);
        }
        match action {
            "freeze" | "zext" | "trunc" => first,
            "sext" => self.signed(first, bits, container(step.bits)),
            "select" => {
                let holds = self.resize(first, 1, false);
                self.node(Primitive::Select, &[holds, operands[1], last], container(step.bits))
            }
            "smin" | "smax" | "umin" | "umax" => {
                let is_signed = action.starts_with('s');
                let both = pair(self, is_signed, 32);
                self.extreme(if is_signed { Comparison::Gt } else { Comparison::GtU }, action.ends_with("max"), both)
            }
            "abs" => {
                let (value, zero) = (self.signed(first, bits, 32), self.constant(0, 32));
                let negated = self.binary(Sub, zero, value);
                self.extreme(Comparison::Gt, true, [value, negated])
            }
            "fshl" | "fshr" => {
                let [high, low, count] = [first, operands[1], last].map(|value| self.resize(value, 64, false));
                let (high, count) = (self.with(Shl, high, bits.into()), self.with(And, count, u64::from(bits) - 1));
                let both = self.binary(Or, high, low);
                let moved = self.binary(if action == "fshl" { Shl } else { ShrU }, both, count);
                self.with(ShrU, moved, if action == "fshl" { bits.into() } else { 0 })
            }
            "bswap" => (0..bits).step_by(8).fold(self.constant(0, 32), |swapped, at| {
                let (room, byte) = (self.with(Shl, swapped, 8), self.with(ShrU, first, at.into()));
                let byte = self.with(And, byte, 255);
                self.binary(Or, room, byte)
            }),
            "uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" => {
                let is_signed = action.starts_with('s');
                let [left, right] = pair(self, is_signed, 64);
                let exact = self.binary(if action.contains("add") { Add } else { Sub }, left, right);
                let most = mask(bits - u32::from(is_signed));
                let [least, most] = [if is_signed { !most } else { 0 }, most].map(|bound| self.constant(bound, 64));
                let above = self.extreme(Comparison::Gt, true, [exact, least]);
                self.extreme(Comparison::Gt, false, [above, most])
            }
            predicate => {
                let is_signed = predicate.starts_with('s');
                let mut both = pair(self, is_signed, container(bits));
                if predicate.contains('l') {
                    both.reverse();
                }
                let comparison = match (predicate, predicate.ends_with('t'), is_signed) {
                    ("eq", ..) => Comparison::Eq,
                    ("ne", ..) => Comparison::Ne,
                    (_, true, true) => Comparison::Gt,
                    (_, true, false) => Comparison::GtU,
                    (_, false, true) => Comparison::Ge,
                    (_, false, false) => Comparison::GeU,
                };
                self.node(Primitive::Compare(comparison), &both, 1)
            }
        }
    }
}
