//! A function's vector values.
//!
//! A node is an instruction of the text, or is *derived*: a constant, or part of another way to compute one. Derived
//! nodes are shared. Operands come before their users, but for a phi's.

use std::rc::Rc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_osal::{BinaryOp, mask};

use crate::lane::LaneOp;
use crate::llvm::Typed;
use crate::range::Range;

index_vec::define_index_type! {
    pub struct Id = u32;
}

/// For each lane, which lane of the operands it copies, counting through them all. None may be anything.
pub type Mask = Rc<[Option<u32>]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind<'a> {
    Lane(LaneOp),
    Constant(Rc<[u64]>),
    /// A scalar in every lane.
    Splat(Typed<'a>),
    /// A scalar in one lane and zero in the others, which is how a sum starts.
    Single(Typed<'a>),
    Shuffle(Mask),
    Bitcast,
    Load,
    /// With the block that each operand comes from.
    Phi(Rc<[&'a str]>),
    /// Anything else, and whether it is in a register of its size already.
    Foreign {
        in_register: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub kind: Kind<'a>,
    pub operands: SmallVec<[Id; 3]>,
    /// Of a lane.
    pub bits: u32,
    pub lanes: u32,
    pub range: Range,
    /// How often it changes.
    pub weight: f32,
    /// The value in the text, unless it is derived.
    pub value: Option<Typed<'a>>,
    /// The line that defines that value, unless it is an argument or a constant expression.
    pub line: Option<usize>,
    /// How many operands of the text name it.
    pub uses: u32,
}

/// A use of vectors that gives none.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    pub kind: RootKind,
    pub operand: Id,
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootKind {
    Store,
    /// Combines all lanes.
    Reduce(LaneOp),
    /// Anything else, and whether it takes a whole register.
    Foreign {
        in_register: bool,
    },
}

/// A derived node's kind, operands, bits and lanes.
type Key<'a> = (Kind<'a>, SmallVec<[Id; 3]>, u32, u32);

#[derive(Default)]
pub struct Graph<'a> {
    pub nodes: IndexVec<Id, Node<'a>>,
    derived: FxHashMap<Key<'a>, Id>,
}

impl Node<'_> {
    pub fn size(&self) -> u32 {
        self.bits * self.lanes
    }

    pub fn op(&self) -> Option<LaneOp> {
        if let Kind::Lane(op) = self.kind { Some(op) } else { None }
    }

    /// The value of all lanes, if they are one constant.
    pub fn uniform_constant(&self) -> Option<u64> {
        let Kind::Constant(lanes) = &self.kind else { return None };
        lanes.iter().all(|&lane| lane == lanes[0]).then(|| lanes[0])
    }
}

impl<'a> Graph<'a> {
    /// Adds a node that is shared with none.
    pub fn push(&mut self, kind: Kind<'a>, operands: &[Id], bits: u32, lanes: u32) -> Id {
        let ranges: SmallVec<[Range; 3]> = operands.iter().map(|&id| self[id].range).collect();
        let range = match &kind {
            Kind::Lane(op) => Range::of(*op, &ranges, bits),
            Kind::Constant(lanes) => Range::of_constants(lanes, bits),
            Kind::Shuffle(_) => ranges.into_iter().reduce(Range::either).unwrap_or(Range::full(bits)),
            _ => Range::full(bits),
        };
        let weight = operands.iter().map(|&id| self[id].weight).fold(1.0, f32::max);
        let operands = operands.into();
        self.nodes.push(Node { kind, operands, bits, lanes, range, weight, value: None, line: None, uses: 0 })
    }

    pub fn derive(&mut self, kind: Kind<'a>, operands: &[Id], bits: u32, lanes: u32) -> Id {
        let key = (kind, SmallVec::from(operands), bits, lanes);
        if let Some(&id) = self.derived.get(&key) {
            return id;
        }
        let id = self.push(key.0.clone(), operands, bits, lanes);
        self.derived.insert(key, id);
        id
    }

    pub fn constants(&mut self, lanes: impl IntoIterator<Item = u64>, bits: u32) -> Id {
        let lanes: Rc<[u64]> = lanes.into_iter().map(|lane| lane & mask(bits)).collect();
        let count = lanes.len() as u32;
        self.derive(Kind::Constant(lanes), &[], bits, count)
    }

    /// A constant of the same type as a node.
    pub fn constant_like(&mut self, like: Id, value: u64) -> Id {
        self.constants(std::iter::repeat_n(value, self[like].lanes as usize), self[like].bits)
    }

    /// An operation whose result has the type of its last operand, or is a comparison's.
    pub fn lane(&mut self, op: LaneOp, operands: &[Id]) -> Id {
        let last = &self[operands[operands.len() - 1]];
        let bits = if matches!(op, LaneOp::Compare(_) | LaneOp::FloatCompare(_)) { 1 } else { last.bits };
        self.derive(Kind::Lane(op), operands, bits, last.lanes)
    }

    pub fn binary(&mut self, op: BinaryOp, a: Id, b: Id) -> Id {
        self.lane(LaneOp::Binary(op), &[a, b])
    }

    pub fn with_constant(&mut self, op: LaneOp, a: Id, b: u64) -> Id {
        let b = self.constant_like(a, b);
        self.lane(op, &[a, b])
    }

    pub fn not(&mut self, a: Id) -> Id {
        self.with_constant(LaneOp::Binary(BinaryOp::Xor), a, u64::MAX)
    }

    pub fn resize(&mut self, a: Id, bits: u32, signed: bool) -> Id {
        let op = match bits.cmp(&self[a].bits) {
            std::cmp::Ordering::Equal => return a,
            std::cmp::Ordering::Less => LaneOp::Truncate,
            std::cmp::Ordering::Greater => LaneOp::Extend { signed },
        };
        self.derive(Kind::Lane(op), &[a], bits, self[a].lanes)
    }

    /// The same bits in lanes of another width.
    pub fn bitcast(&mut self, a: Id, bits: u32) -> Id {
        self.derive(Kind::Bitcast, &[a], bits, self[a].size() / bits)
    }

    /// Some lanes of one node.
    pub fn pick(&mut self, a: Id, lanes: impl IntoIterator<Item = u32>) -> Id {
        self.shuffle(&[a], lanes.into_iter().map(Some).collect())
    }

    /// A shuffle of a shuffle becomes one, and one that changes nothing goes.
    pub fn shuffle(&mut self, operands: &[Id], mask: Mask) -> Id {
        let (first, lanes) = (self[operands[0]].clone(), mask.len() as u32);
        let is_identity = lanes == first.lanes && (0..).zip(mask.iter()).all(|(lane, &from)| from == Some(lane));
        match (&first.kind, operands.len()) {
            _ if is_identity => operands[0],
            (Kind::Shuffle(inner), 1) => {
                self.shuffle(&first.operands, mask.iter().map(|&from| inner[from? as usize]).collect())
            }
            (Kind::Constant(values), 1) => {
                self.constants(mask.iter().map(|from| values[from.unwrap_or(0) as usize]), first.bits)
            }
            (Kind::Splat(_), 1) if lanes == first.lanes => operands[0],
            _ => self.derive(Kind::Shuffle(mask), operands, first.bits, lanes),
        }
    }
}

impl<'a> std::ops::Index<Id> for Graph<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id]
    }
}
