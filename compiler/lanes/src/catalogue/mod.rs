//! What a machine's operations do to the lanes of registers of one width.
//!
//! Nothing is known of an operation but its flat form. Each way in which its operands might be cut into lanes is a
//! [`Layout`]. A layout says what the operation does in one lane, and so predicts the whole. If samples bear that out,
//! the two make a [`View`], and it is proved when it is first wanted.

mod layout;
mod whole;

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tram_osal::{BinaryOp, ByteOrder, Flat, OpId, Operand, Opset, Ports, Primitive, Samples};

use crate::lane::{Builder, LaneOp};
use crate::tuning::{MISSING, MOST_LEAVES, SAMPLES, VECTOR_INPUT, VECTOR_SAMPLES};
pub use layout::{Layout, Role, Shape, Slot};
pub use whole::{Argument, Byte, Call};

/// The widths that a lane can have.
pub const ELEMENTS: [u32; 4] = [8, 16, 32, 64];

/// The width at which operations add up lanes.
pub const TOTAL: u32 = 32;

/// A register that holds lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// Its width.
    pub bits: u32,
    /// Whether it is an ordinary one, on which scalar operations work too.
    pub is_word: bool,
    /// The multiple of bytes at which it is loaded and stored in one access. None if it never is.
    pub alignment: Option<u32>,
    /// That of memory, which decides where the first lane of an array comes to lie.
    pub order: ByteOrder,
}

/// A pure operation whose operands are registers and scalars.
pub struct Operation {
    pub name: String,
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Operand>,
    /// The machine does not have it, but could.
    pub is_missing: bool,
    flat: Arc<Flat>,
    ports: Ports,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// An output of one of the catalogue's operations.
    Operation { index: usize, output: usize },
    /// A bitwise instruction of LLVM, on an ordinary register.
    Instruction(&'static str),
    /// The input, as it is.
    Copy,
}

pub struct View {
    /// One for each part of its inputs if it widens them, and otherwise just one. They differ only in that part.
    pub members: Vec<(Callee, Layout)>,
    /// From a value for each role, to one lane of the result or one term of the sum.
    pub function: Flat,
    pub cost: f32,
    is_proved: OnceCell<bool>,
}

pub struct Catalogue<'a> {
    pub register: Register,
    pub operations: Vec<Operation>,
    /// Those that only copy come before the operations.
    pub views: Vec<View>,
    opset: &'a Opset,
    permutations: RefCell<FxHashMap<Vec<Byte>, Option<Call>>>,
    folds: RefCell<FxHashMap<(LaneOp, u32), Option<Call>>>,
}

impl Register {
    /// The lowest bit of a lane.
    pub fn offset(self, lane: u32, element: u32) -> u32 {
        match self.order {
            ByteOrder::Little => lane * element,
            ByteOrder::Big => self.bits - (lane + 1) * element,
        }
    }

    /// How many registers so many lanes fill, if they fill whole ones.
    pub fn parts(self, lanes: u32, element: u32) -> Option<u32> {
        (element < self.bits && (lanes * element).is_multiple_of(self.bits)).then(|| lanes * element / self.bits)
    }
}

impl Operation {
    fn new(opset: &Opset, id: OpId, register: Register, is_missing: bool) -> Option<Self> {
        let definition = opset.operation(id);
        let is_register = |operand: &Operand| operand.width() == register.bits;
        let is_scalar = |operand: &Operand| operand.element_count == 1 && operand.width() <= 32;
        let suits = definition.operands().any(is_register)
            && definition.operands().all(|operand| is_register(operand) || is_scalar(operand))
            && (1..=MOST_LEAVES + 1).contains(&definition.inputs.len());
        let flat = suits.then(|| opset.flatten(id).ok())??;
        // Lanes that a program never needs are computed too, so they must not be able to stop it.
        if !flat.is_pure() || flat.nodes.iter().any(|node| node.primitive.is_division()) {
            return None;
        }
        let (inputs, outputs, ports) =
            (definition.inputs.clone(), definition.outputs.clone(), Ports::words(definition));
        Some(Self { name: definition.name.to_uppercase(), inputs, outputs, is_missing, flat, ports })
    }

    fn declares_lanes(&self) -> bool {
        self.inputs.iter().chain(&self.outputs).any(|operand| operand.element_count > 1 || operand.width() > 64)
    }

    fn cost(&self, register: Register) -> f32 {
        let vectors = self.inputs.iter().filter(|input| input.width() == register.bits).count();
        (1.0 + VECTOR_INPUT * vectors as f32) * if self.is_missing { MISSING } else { 1.0 }
    }
}

impl View {
    pub fn layout(&self) -> &Layout {
        &self.members[0].1
    }

    fn is_bitwise(&self) -> bool {
        use BinaryOp::{And, Or, Xor};
        use Primitive::*;
        let is_plain =
            |primitive| matches!(primitive, Input(_) | Constant(_) | Truncate | ZeroExtend | Binary(And | Or | Xor));
        self.function.nodes.iter().all(|node| is_plain(node.primitive))
    }
}

impl<'a> Catalogue<'a> {
    /// The machine has the first operations, and the others are to be considered at a higher price.
    pub fn new(opset: &'a Opset, register: Register, present: &[OpId], missing: &[OpId]) -> Self {
        let marked = present.iter().map(|&id| (id, false)).chain(missing.iter().map(|&id| (id, true)));
        let operations =
            marked.filter_map(|(id, is_missing)| Operation::new(opset, id, register, is_missing)).collect();
        let (permutations, folds) = Default::default();
        let mut catalogue = Self { register, operations, views: Vec::new(), opset, permutations, folds };
        catalogue.add_instructions();
        catalogue.add_operations();
        catalogue
    }

    /// Whether it can do more than scalar code does to the same register.
    pub fn is_useful(&self) -> bool {
        let computes = |view: &View| !view.is_bitwise() && view.layout().roles.iter().any(|role| !role.is_scalar);
        !self.register.is_word || self.views.iter().any(computes)
    }

    fn add_operations(&mut self) {
        let mut found = Vec::new();
        for (index, operation) in self.operations.iter().enumerate() {
            for output in 0..operation.outputs.len() {
                for layout in Layout::candidates(operation, output, self.register) {
                    let function = layout.function(operation, output);
                    if layout.is_plausible(operation, output, &function) {
                        found.push((
                            Callee::Operation { index, output },
                            layout,
                            function,
                            operation.cost(self.register),
                        ));
                    }
                }
            }
        }
        for (_, layout, function, _) in found.iter().filter(|(_, layout, ..)| layout.part() == 0) {
            let like = |part| {
                let is_like = |other: &Layout, does| *other == layout.with_part(part) && agree(function, does, SAMPLES);
                let members = found.iter().filter(|(_, other, does, _)| is_like(other, does));
                members.min_by(|a, b| a.3.total_cmp(&b.3))
            };
            let Some(members) = (0..layout.parts()).map(like).collect::<Option<Vec<_>>>() else { continue };
            let cost = members.iter().map(|member| member.3).fold(0.0, f32::max);
            let members: Vec<_> = members.into_iter().map(|(callee, layout, ..)| (*callee, layout.clone())).collect();
            if self.views.iter().all(|view| view.members != members) {
                self.views.push(View { members, function: function.clone(), cost, is_proved: OnceCell::new() });
            }
        }
    }

    fn add_instructions(&mut self) {
        let bitwise = [("and", BinaryOp::And), ("or", BinaryOp::Or), ("xor", BinaryOp::Xor)];
        for element in ELEMENTS.into_iter().filter(|&element| element < self.register.bits) {
            let mut add = |callee, op: Option<BinaryOp>, cost| {
                let mut builder = Builder::default();
                let inputs =
                    Vec::from_iter((0..1 + usize::from(op.is_some())).map(|index| builder.input(index, element)));
                let result = op.map_or(inputs[0], |op| builder.binary(op, inputs[0], inputs[1]));
                let members = vec![(callee, Layout::plain(self.register, element, inputs.len()))];
                self.views.push(View { members, function: builder.finish(vec![result]), cost, is_proved: true.into() });
            };
            add(Callee::Copy, None, 0.0);
            for (name, op) in bitwise.into_iter().filter(|_| self.register.is_word) {
                add(Callee::Instruction(name), Some(op), 1.0);
            }
        }
    }

    pub fn is_proved(&self, view: &View) -> bool {
        let holds = |(callee, layout): &(Callee, Layout)| {
            let Callee::Operation { index, output } = *callee else { return true };
            let claims = layout.claims(&self.operations[index], output, &view.function);
            let holds = claims.iter().all(|(predicted, real)| self.opset.proves(predicted, real));
            log::trace!("{} as {layout:?}: {}", self.operations[index].name, if holds { "proved" } else { "unproved" });
            holds
        };
        *view.is_proved.get_or_init(|| view.members.iter().all(holds))
    }

    /// The cheapest view that puts a scalar in each lane of this width.
    pub fn broadcast(&self, element: u32) -> Option<&View> {
        let is_broadcast = |view: &&View| {
            let Layout { roles, element: out, shape, .. } = view.layout();
            let [Role { bits, is_scalar: true }] = roles[..] else { return false };
            let mut builder = Builder::default();
            let scalar = builder.input(0, bits);
            let lane = builder.resize(scalar, element, false);
            (*out, *shape) == (element, Shape::Map { part: 0 })
                && element <= bits
                && self.equal(&builder.finish(vec![lane]), &view.function)
                && self.is_proved(view)
        };
        self.views.iter().filter(is_broadcast).min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// The cheapest view that is just this operator, on lanes of this width.
    pub fn binary(&self, op: BinaryOp, element: u32) -> Option<&View> {
        let mut builder = Builder::default();
        let [a, b] = [0, 1].map(|index| builder.input(index, element));
        let result = builder.binary(op, a, b);
        let (wanted, layout) = (builder.finish(vec![result]), Layout::plain(self.register, element, 2));
        let is_it =
            |view: &&View| *view.layout() == layout && self.equal(&wanted, &view.function) && self.is_proved(view);
        self.views.iter().filter(is_it).min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    fn equal(&self, wanted: &Flat, offered: &Flat) -> bool {
        agree(wanted, offered, VECTOR_SAMPLES) && self.opset.proves(wanted, offered)
    }
}

/// Whether two forms give the same on samples. Half of those are uniform, and come first since they refute the most.
fn agree(first: &Flat, second: &Flat, count: usize) -> bool {
    let mut widths = Vec::new();
    for node in first.nodes.iter().chain(&second.nodes) {
        if let Primitive::Input(index) = node.primitive {
            widths.resize(widths.len().max(index + 1), 1);
            widths[index] = node.width.max(widths[index]);
        }
    }
    let mut samples = Samples::new(0);
    (0..count).all(|round| {
        let draw = |&width| if round < count / 2 { samples.uniform(width) } else { samples.integer(width) };
        let inputs: Vec<_> = widths.iter().map(draw).collect();
        first.evaluate(&inputs) == second.evaluate(&inputs)
    })
}
