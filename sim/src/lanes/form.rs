//! The instructions of a lane form, and what they cost.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use tram_osal::{BinaryOp, Comparison, FloatComparison, FloatOp, mask};

use super::LaneForm;
use crate::step::{Function, Slot};

define_index_type! {
    /// An instruction, and its value: a vector, or a scalar that is held zero-extended.
    pub(crate) struct Place = u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Instruction {
    Slot(Slot),
    Constant(u64),
    /// `bits` is 32 or 64, and it is no division.
    Binary {
        op: BinaryOp,
        bits: u8,
        a: Place,
        b: Place,
    },
    Compare {
        op: Comparison,
        bits: u8,
        a: Place,
        b: Place,
    },
    Select {
        condition: Place,
        set: Place,
        clear: Place,
    },
    SignExtend {
        from_bits: u8,
        bits: u8,
        a: Place,
    },
    Function {
        function: Function,
        a: Place,
        b: Place,
    },
    /// The vector of two limbs.
    Join {
        low: Place,
        high: Place,
    },
    Limb {
        vector: Place,
        is_high: bool,
    },
    /// On lanes of `bits` bits. An operator with fewer than three operands repeats its first.
    Lanes {
        op: LaneOp,
        bits: u8,
        operands: [Place; 3],
    },
}

/// A vector operator. Its operands are listed here as `[a, b]`, and are vectors unless they are called otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LaneOp {
    Add,
    Sub,
    /// Of at least 16 bits.
    Mul,
    And,
    Or,
    Xor,
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    Abs,
    /// Of 8 or 16 bits, as are the next two.
    SaturatingAdd {
        signed: bool,
    },
    SaturatingSub {
        signed: bool,
    },
    /// Unsigned, and rounding up.
    Average,
    /// A comparison gives a *mask*, whose lanes are all ones or all zeros.
    Equal,
    Greater {
        signed: bool,
    },
    /// `[mask, if_set, if_clear]`
    Blend,
    /// `[a, count]`, by a scalar that is less than the width.
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    /// `[scalar]`
    Splat,
    /// `[a, b, indices]`: bytes of `a` (0 to 15) and `b` (16 to 31). The indices are constant.
    Shuffle,
    /// `[a, indices]`: bytes of `a`, or 0 for an index above 15.
    Swizzle,
    /// `[a]`: half of its lanes, at twice the width.
    Widen {
        signed: bool,
        is_high: bool,
    },
    /// Signed lanes of 16 or 32 bits, saturated to half the width. Those of `a` come first.
    Narrow {
        signed: bool,
    },
    /// `[a]`: the sums of neighbours of 8 or 16 bits, at twice the width.
    PairSum {
        signed: bool,
    },
    /// The products of signed lanes of 16 bits, with neighbours added, at 32 bits.
    PairProduct,
    /// `[a]`: the scalar sum of lanes of 32 or 64 bits, at that width.
    Sum,
    /// `[a]`: its first lane, as a scalar.
    First,
    /// These are the primitives of their names, on 32 or 64 bits. Conversions are on 32.
    Float(FloatOp),
    FloatCompare(FloatComparison),
    IntToFloat {
        signed: bool,
    },
    FloatToInt {
        signed: bool,
    },
}

impl LaneOp {
    pub fn gives_scalar(self) -> bool {
        matches!(self, Self::Sum | Self::First)
    }
}

impl Instruction {
    fn operands(&mut self) -> SmallVec<[&mut Place; 3]> {
        match self {
            Self::Slot(_) | Self::Constant(_) => smallvec![],
            Self::SignExtend { a, .. } | Self::Limb { vector: a, .. } => smallvec![a],
            Self::Binary { a, b, .. }
            | Self::Compare { a, b, .. }
            | Self::Function { a, b, .. }
            | Self::Join { low: a, high: b } => smallvec![a, b],
            Self::Select { condition, set, clear } => smallvec![condition, set, clear],
            Self::Lanes { operands, .. } => operands.iter_mut().collect(),
        }
    }
}

/// The instructions of all ways that have been tried, each once.
#[derive(Default)]
pub(super) struct Instructions {
    all: IndexVec<Place, Instruction>,
    known: FxHashMap<Instruction, Place>,
    /// Those of the ways that have been chosen.
    kept: FxHashSet<Place>,
}

impl Instructions {
    pub fn add(&mut self, instruction: Instruction) -> Place {
        *self.known.entry(instruction).or_insert_with(|| self.all.push(instruction))
    }

    pub fn constant(&mut self, value: u64) -> Place {
        self.add(Instruction::Constant(value))
    }

    pub fn binary(&mut self, op: BinaryOp, bits: u32, a: Place, b: Place) -> Place {
        self.add(Instruction::Binary { op, bits: bits as u8, a, b })
    }

    /// The low bits of a scalar.
    pub fn cut(&mut self, a: Place, bits: u32) -> Place {
        let kept = self.constant(mask(bits));
        match bits {
            0 => kept,
            64.. => a,
            _ => self.binary(BinaryOp::And, 64, a, kept),
        }
    }

    pub fn sign_extend(&mut self, a: Place, from_bits: u32, bits: u32) -> Place {
        let extension = Instruction::SignExtend { from_bits: from_bits as u8, bits: bits as u8, a };
        if from_bits < bits { self.add(extension) } else { a }
    }

    pub fn lanes(&mut self, op: LaneOp, bits: u32, operands: &[Place]) -> Place {
        let constants: SmallVec<[_; 3]> = operands.iter().map(|&operand| self.as_vector(operand)).collect();
        match (op, &constants[..], self.all[operands[0]]) {
            (LaneOp::Blend, [_, Some(u128::MAX), Some(0)], _) => operands[0],
            (
                LaneOp::Widen { signed, is_high: false },
                _,
                Instruction::Lanes { op: LaneOp::Shuffle, operands: [whole, _, indices], .. },
            ) if self.as_vector(indices).is_some_and(|it| it.to_le_bytes().into_iter().take(8).eq(8..16)) => {
                self.lanes(LaneOp::Widen { signed, is_high: true }, bits, &[whole])
            }
            _ => {
                let operands = [0, 1, 2].map(|index| *operands.get(index).unwrap_or(&operands[0]));
                self.add(Instruction::Lanes { op, bits: bits as u8, operands })
            }
        }
    }

    /// A constant vector. Lanes that are not given are 0.
    pub fn vector(&mut self, bits: u32, lanes: impl IntoIterator<Item = i64>) -> Place {
        let starts = (0..u128::BITS).step_by(bits as usize);
        let whole: u128 = starts.zip(lanes).map(|(start, lane)| u128::from(lane as u64 & mask(bits)) << start).sum();
        let [low, high] = [whole, whole >> 64].map(|limb| self.constant(limb as u64));
        self.add(Instruction::Join { low, high })
    }

    fn as_vector(&self, place: Place) -> Option<u128> {
        let Instruction::Join { low, high } = self.all[place] else { return None };
        let [Instruction::Constant(low), Instruction::Constant(high)] = [self.all[low], self.all[high]] else {
            return None;
        };
        Some(u128::from(high) << 64 | u128::from(low))
    }

    /// Bytes of two vectors. After those that are given come any.
    pub fn shuffle(&mut self, a: Place, b: Place, indices: &[u32]) -> Place {
        if indices.iter().copied().eq(0..indices.len() as u32) {
            return a;
        }
        // The host has quicker ways to shuffle one vector, and to rotate it.
        let (modulus, last) = (if a == b { 16 } else { 32 }, indices[indices.len() - 1]);
        let indices = self.vector(8, indices.iter().copied().chain(last + 1..).map(|it| (it % modulus).into()));
        self.lanes(LaneOp::Shuffle, 8, &[a, b, indices])
    }

    /// What the places need, apart from what is kept.
    fn cone(&self, places: &[Place]) -> FxHashSet<Place> {
        let (mut cone, mut open) = (FxHashSet::default(), places.to_vec());
        while let Some(place) = open.pop() {
            if !self.kept.contains(&place) && cone.insert(place) {
                open.extend({ self.all[place] }.operands().into_iter().map(|operand| *operand));
            }
        }
        cone
    }

    /// About how many instructions of the host it takes.
    fn cost(&self, place: Place) -> usize {
        match self.all[place] {
            Instruction::Slot(_) | Instruction::Constant(_) | Instruction::Join { .. } | Instruction::Limb { .. } => 0,
            Instruction::Lanes { op: LaneOp::Sum, .. } => 3,
            Instruction::Lanes { op: LaneOp::Splat | LaneOp::Shuffle, .. } => 2,
            _ => 1,
        }
    }

    pub fn extra_cost(&self, places: &[Place]) -> usize {
        self.cone(places).into_iter().map(|place| self.cost(place)).sum()
    }

    pub fn keep(&mut self, places: &[Place]) {
        self.kept.extend(self.cone(places));
    }

    pub fn kept_cost(&self) -> usize {
        self.kept.iter().map(|&place| self.cost(place)).sum()
    }

    /// The form of the kept instructions.
    pub fn finish(self, results: &[Place]) -> LaneForm {
        let (mut instructions, mut renamed) = (IndexVec::new(), FxHashMap::default());
        for (place, mut instruction) in self.all.into_iter_enumerated().filter(|(it, _)| self.kept.contains(it)) {
            instruction.operands().into_iter().for_each(|operand| *operand = renamed[&*operand]);
            renamed.insert(place, instructions.push(instruction));
        }
        LaneForm { instructions, results: results.iter().map(|result| renamed[result]).collect() }
    }
}
