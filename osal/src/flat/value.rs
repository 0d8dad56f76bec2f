//! Values between calls, and the passage between bits and lanes.
//!
//! A value stays as it was made until it is needed in another way, so lanes that pass from one vector operation to the
//! next are never packed.

use std::rc::Rc;

use super::NodeId;
use super::builder::Builder;
use crate::dag::{Element, Form, Shape};
use crate::{BinaryOp, Primitive, limb_widths};

/// Bits, in nodes that are all 64 bits wide. Those past the end are 0.
#[derive(Clone)]
pub(super) enum Value {
    Word(Word),
    Limbs(Rc<[NodeId]>),
    /// The low `width` bits of each node, side by side.
    Lanes {
        lanes: Rc<[NodeId]>,
        width: u32,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Word {
    pub node: NodeId,
    /// The input node, if it comes straight from a port.
    pub port: Option<NodeId>,
}

impl From<NodeId> for Value {
    fn from(node: NodeId) -> Self {
        Self::Word(Word { node, port: None })
    }
}

impl Value {
    /// The value of this shape whose lanes are these.
    pub fn of(lanes: Vec<NodeId>, shape: Shape) -> Self {
        if shape.is_scalar() {
            lanes[0].into()
        } else {
            Self::Lanes { lanes: lanes.into(), width: shape.element.width }
        }
    }
}

impl Builder {
    /// The low 64 bits.
    pub(super) fn word(&mut self, value: &Value) -> Word {
        match value {
            Value::Word(word) => *word,
            _ => Word { node: self.limbs(value, 64)[0], port: None },
        }
    }

    /// The limbs that hold the low `width` bits, each 64 bits wide. The last may have more bits set.
    pub(super) fn limbs(&mut self, value: &Value, width: u32) -> Vec<NodeId> {
        let limb = |index: usize| match value {
            Value::Word(word) if index == 0 => word.node,
            Value::Limbs(limbs) if index < limbs.len() => limbs[index],
            Value::Lanes { lanes, width } => self.packed_limb(lanes, *width, 64 * index as u32),
            _ => self.constant(0, 64),
        };
        (0..limb_widths(width).len()).map(limb).collect()
    }

    /// Each lane of the value when it is read as having this shape.
    pub(super) fn lanes(&mut self, value: &Value, Shape { element, count, .. }: Shape) -> Vec<NodeId> {
        match value {
            Value::Word(word) if count == 1 => vec![self.cast(word.node, element)],
            Value::Lanes { lanes, width } if *width == element.width && lanes.len() >= count as usize => {
                lanes[..count as usize].iter().map(|&lane| self.cast(lane, element)).collect()
            }
            _ => {
                let total = element.width * count;
                let limbs = self.limbs(value, total);
                let lane = |index| {
                    let field = self.field(&limbs, total, index * element.width, element.width);
                    self.cast(field, element)
                };
                (0..count).map(lane).collect()
            }
        }
    }

    /// A value of the shape `given` as an operand of the shape `place` gets it.
    pub(super) fn fit(&mut self, value: &Value, given: Shape, place: Shape) -> Value {
        if given.form == Form::Lanes { Value::of(self.lanes(value, given), place) } else { value.clone() }
    }

    /// The low bits of a node as a value of this type, in 64 bits.
    pub(super) fn cast(&mut self, node: NodeId, element: Element) -> NodeId {
        let low = self.resize(node, element.width);
        if element.is_signed { self.resize_signed(low, 64) } else { self.resize(low, 64) }
    }

    /// The `width` bits from `offset` on, in limbs of which the low `total` bits matter.
    pub(super) fn field(&mut self, limbs: &[NodeId], total: u32, offset: u32, width: u32) -> NodeId {
        let (index, shift) = (offset as usize / 64, offset % 64);
        let limb = self.resize(limbs[index], if total <= 32 { 32 } else { 64 });
        let mut bits = self.with_constant(BinaryOp::ShrU, limb, shift.into());
        if shift + width > 64 {
            let upper = self.with_constant(BinaryOp::Shl, limbs[index + 1], (64 - shift).into());
            bits = self.add(Primitive::Binary(BinaryOp::Or), &[bits, upper], 64);
        }
        self.resize(bits, width)
    }

    /// The 64 bits from `start` on, of lanes that lie side by side.
    fn packed_limb(&mut self, lanes: &[NodeId], width: u32, start: u32) -> NodeId {
        let size = if lanes.len() as u32 * width <= 32 { 32 } else { 64 };
        let mut limb = self.constant(0, size);
        for index in start / width..(start + 64).div_ceil(width).min(lanes.len() as u32) {
            let low = self.resize(lanes[index as usize], width);
            let lane = self.resize(low, size);
            let placed = match (index * width).checked_sub(start) {
                Some(shift) => self.with_constant(BinaryOp::Shl, lane, shift.into()),
                None => self.with_constant(BinaryOp::ShrU, lane, (start - index * width).into()),
            };
            limb = self.add(Primitive::Binary(BinaryOp::Or), &[limb, placed], size);
        }
        self.resize(limb, 64)
    }

    pub(super) fn with_constant(&mut self, operator: BinaryOp, node: NodeId, bits: u64) -> NodeId {
        let width = self.width(node);
        let constant = self.constant(bits, width);
        self.add(Primitive::Binary(operator), &[node, constant], width)
    }
}
