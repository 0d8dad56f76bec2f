//! Recognises rotations. They are no primitive, but hosts have an instruction for them and hardware a single shifter.
//!
//! A rotation is spelled `x << l | x >> r`, with the operands of `|` in either order, where `l + r` is a multiple of
//! the width. Shifts take their counts modulo the width, so that also holds for a count of 0.

use crate::{BinaryOp, Flat, NodeId, Primitive};

/// A rotation in an expression graph whose nodes are named by `Id`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rotation<Id = NodeId> {
    /// What is rotated.
    pub value: Id,
    /// By how much, if it is taken to go left.
    pub left_count: Id,
    /// By how much, if it is taken to go right.
    pub right_count: Id,
    /// Whether it is written as going left: the right count is not what the left one is computed from.
    pub goes_left: bool,
}

/// As much of a node as [`Rotation::of_halves`] needs to see.
#[derive(Clone, Copy, Debug)]
pub enum Term<Id> {
    /// These bits.
    Constant(u64),
    /// An operator at the width of the rotation, and its operands.
    Binary(BinaryOp, Id, Id),
    /// Anything else.
    Other,
}

impl<Id: Copy + Eq> Rotation<Id> {
    /// The rotation that the `or` of these two nodes is, if it is one. The width is a power of two.
    pub fn of_halves([a, b]: [Id; 2], width: u32, term: impl Fn(Id) -> Term<Id>) -> Option<Self> {
        use BinaryOp::{Shl, ShrU, Sub};

        let (value, left_count, right_count) = match (term(a), term(b)) {
            (Term::Binary(Shl, value, left), Term::Binary(ShrU, same, right))
            | (Term::Binary(ShrU, same, right), Term::Binary(Shl, value, left))
                if value == same =>
            {
                (value, left, right)
            }
            _ => return None,
        };
        let is_whole_turns = |count: u64| count.is_multiple_of(width.into());
        let complements = |count: Id, other: Id| match (term(count), term(other)) {
            (Term::Constant(count), Term::Constant(other)) => is_whole_turns(count.wrapping_add(other)),
            (Term::Binary(Sub, whole, part), _) if part == other => {
                matches!(term(whole), Term::Constant(whole) if is_whole_turns(whole))
            }
            _ => false,
        };
        let goes_left = complements(right_count, left_count);
        (goes_left || complements(left_count, right_count)).then_some(Self {
            value,
            left_count,
            right_count,
            goes_left,
        })
    }

    /// The count in the direction in which it is written.
    pub fn count(self) -> Id {
        if self.goes_left { self.left_count } else { self.right_count }
    }
}

impl Flat {
    /// The rotation that this node completes, if it does.
    pub fn rotation(&self, id: NodeId) -> Option<Rotation> {
        let term = |id: NodeId| match (self.nodes[id].primitive, &self.nodes[id].operands[..]) {
            (Primitive::Constant(bits), _) => Term::Constant(bits),
            (Primitive::Binary(operator), &[a, b]) => Term::Binary(operator, a, b),
            _ => Term::Other,
        };
        let Term::Binary(BinaryOp::Or, a, b) = term(id) else { return None };
        Rotation::of_halves([a, b], self.nodes[id].width, term)
    }
}
