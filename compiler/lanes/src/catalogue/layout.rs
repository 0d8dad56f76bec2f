//! Guesses at how an operation's operands are cut into lanes, and what each guess predicts.

use tram_osal::{BinaryOp, Flat, NodeId, Operand, Primitive, limb_widths};

use super::{ELEMENTS, Operation, Register, TOTAL, agree};
use crate::lane::Builder;
use crate::tuning::VECTOR_SAMPLES;

/// An operation on words with fewer primitives than this does nothing to lanes that a bitwise instruction would not.
const FEWEST_PRIMITIVES: usize = 9;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub shape: Shape,
    /// One for each input of the operation.
    pub slots: Vec<Slot>,
    /// One for each input of the lane's function.
    pub roles: Vec<Role>,
    /// The width of a lane of the result.
    pub element: u32,
    register: Register,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Each lane of the result comes from one lane of each role. Of narrower lanes it takes only one part.
    Map { part: u32 },
    /// The result is a scalar: the sum of the function over all lanes.
    Total,
    /// The lanes of the result add up to that sum, however it is spread over them.
    Partial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Role(usize),
    /// One of the consecutive registers of the only role with lanes, which are wider than the result's.
    Piece(u32),
    /// It is added to the sum.
    Accumulator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    pub bits: u32,
    /// One value serves all lanes.
    pub is_scalar: bool,
}

/// An operand's limbs.
pub type Limbs = Vec<NodeId>;

impl Layout {
    pub fn plain(register: Register, element: u32, inputs: usize) -> Self {
        let (slots, roles) =
            (0..inputs).map(|role| (Slot::Role(role), Role { bits: element, is_scalar: false })).unzip();
        Self { shape: Shape::Map { part: 0 }, slots, roles, element, register }
    }

    /// The lanes that the file declares, and lanes of any one width. A word that is declared whole may be either.
    pub fn candidates(operation: &Operation, output: usize, register: Register) -> Vec<Self> {
        if !operation.declares_lanes() && operation.flat.nodes.len() < FEWEST_PRIMITIVES {
            return Vec::new();
        }
        let operands = Vec::from_iter(operation.inputs.iter().chain([&operation.outputs[output]]));
        let declared = |operand: &&Operand| Some(operand.element_width).filter(|_| operand.element_count > 1);
        let mut cuts = vec![Vec::from_iter(operands.iter().map(declared))];
        let may_be_whole =
            |operand: &Operand| operand.element_count == 1 && (operand.width() <= 32 || register.is_word);
        for element in ELEMENTS.into_iter().filter(|&element| element < register.bits) {
            for whole in 0..1 << operands.len() {
                let cut = |(at, operand): (usize, &&Operand)| match whole >> at & 1 {
                    0 => (operand.width() == register.bits).then_some(Some(element)),
                    _ => may_be_whole(operand).then_some(None),
                };
                let cut: Option<Vec<_>> = operands.iter().enumerate().map(cut).collect();
                cuts.extend(cut.filter(|cut| !cuts.contains(cut)));
            }
        }
        let is_valid = |cut: &&Vec<Option<u32>>| {
            let suits = |(element, operand): (&Option<u32>, &&Operand)| {
                element.map_or_else(|| may_be_whole(operand), |element| ELEMENTS.contains(&element))
            };
            cut.iter().zip(&operands).all(suits)
        };
        let layouts = cuts.iter().filter(is_valid).flat_map(|cut| Self::for_cut(operation, cut, register));
        layouts.collect()
    }

    /// `cut` has the width of the lanes of each input, and then of the output.
    fn for_cut(operation: &Operation, cut: &[Option<u32>], register: Register) -> Vec<Self> {
        let (&out, inputs) = cut.split_last().expect("the output is there");
        let role = |at: usize| Role {
            bits: inputs[at].unwrap_or(operation.ports.inputs[at]),
            is_scalar: inputs[at].is_none(),
        };
        let layout = |shape, element, accumulator: Option<usize>| {
            let slot = |at| {
                if Some(at) == accumulator {
                    Slot::Accumulator
                } else {
                    Slot::Role(at - usize::from(accumulator.is_some_and(|it| it < at)))
                }
            };
            let roles = (0..inputs.len()).filter(|&at| Some(at) != accumulator).map(role).collect();
            Self { shape, slots: (0..inputs.len()).map(slot).collect(), roles, element, register }
        };
        let lanes = Vec::from_iter(inputs.iter().flatten().copied());
        let (narrowest, widest) = (lanes.iter().min().copied(), lanes.iter().max().copied());
        let accumulators = || [None].into_iter().chain((0..inputs.len()).filter(|&at| inputs[at] == out).map(Some));
        let sums = |shape| {
            let has_one_width = |sum: &Self| {
                let widths = Vec::from_iter(sum.roles.iter().filter(|role| !role.is_scalar).map(|role| role.bits));
                // Counting bits, say, is a sum over lanes too, but no reason to vectorise.
                widths.len() > usize::from(!operation.declares_lanes())
                    && widths.iter().all(|&it| Some(it) == narrowest)
            };
            accumulators().map(move |accumulator| layout(shape, TOTAL, accumulator)).filter(has_one_width)
        };
        let Some(out) = out else { return sums(Shape::Total).collect() };
        let narrowest = narrowest.unwrap_or(out);
        if let Some(wide) = widest.filter(|&widest| widest > out) {
            let is_whole = wide == narrowest && lanes.len() as u32 == wide / out;
            let narrowing = |is_reversed| Self::narrowing(&layout(Shape::Map { part: 0 }, out, None), is_reversed);
            return [false, true].into_iter().filter(|_| is_whole).map(narrowing).collect();
        }
        let parts = if lanes.iter().all(|&it| it == out || it == narrowest) { out / narrowest } else { 0 };
        let maps = (0..parts).map(|part| layout(Shape::Map { part }, out, None));
        maps.chain(sums(Shape::Partial).filter(|_| out == TOTAL && narrowest < out)).collect()
    }

    /// Makes the inputs with lanes the pieces of one role, the first.
    fn narrowing(separate: &Self, is_reversed: bool) -> Self {
        let (scalars, vectors): (Vec<Role>, Vec<Role>) = separate.roles.iter().partition(|role| role.is_scalar);
        let slot = |(at, role): (usize, &Role)| {
            let rank = separate.roles[..at].iter().filter(|earlier| earlier.is_scalar == role.is_scalar).count();
            let piece = if is_reversed { vectors.len().wrapping_sub(rank + 1) } else { rank };
            if role.is_scalar { Slot::Role(1 + rank) } else { Slot::Piece(piece as u32) }
        };
        let slots = separate.roles.iter().enumerate().map(slot).collect();
        Self { slots, roles: [vectors[0]].into_iter().chain(scalars).collect(), ..*separate }
    }

    pub fn part(&self) -> u32 {
        if let Shape::Map { part } = self.shape { part } else { 0 }
    }

    /// How many results it takes to widen all of a register.
    pub fn parts(&self) -> u32 {
        if matches!(self.shape, Shape::Map { .. }) { (self.element / self.narrowest()).max(1) } else { 1 }
    }

    pub fn with_part(&self, part: u32) -> Self {
        Self { shape: if part > 0 { Shape::Map { part } } else { self.shape }, ..self.clone() }
    }

    /// The narrowest lanes of an input.
    pub fn narrowest(&self) -> u32 {
        self.roles.iter().filter(|role| !role.is_scalar).map(|role| role.bits).min().unwrap_or(self.element)
    }

    /// How often one run applies the function.
    fn terms(&self) -> u32 {
        self.register.bits / if matches!(self.shape, Shape::Map { .. }) { self.element } else { self.narrowest() }
    }

    /// The input from which one application takes a role, and the lowest bit there.
    fn source(&self, term: u32, role: usize) -> (usize, u32) {
        let Role { bits, is_scalar } = self.roles[role];
        let lanes = (self.register.bits / bits).max(1);
        let lane = term + if bits < self.element { self.part() * self.terms() } else { 0 };
        let is_source = |slot: &Slot| *slot == Slot::Role(role) || role == 0 && *slot == Slot::Piece(lane / lanes);
        let input = self.slots.iter().position(is_source).expect("each role has a slot");
        (input, if is_scalar { 0 } else { self.register.offset(lane % lanes, bits) })
    }

    /// What the operation gives for its first lane, when all other lanes are zero.
    pub fn function(&self, operation: &Operation, output: usize) -> Flat {
        let mut builder = Builder::default();
        let roles = self.roles.iter().enumerate();
        let fields = Vec::from_iter(roles.map(|(at, role)| (builder.input(at, role.bits), self.source(0, at))));
        let mut inputs = Vec::new();
        for (input, &port) in operation.ports.inputs.iter().enumerate() {
            let own = fields.iter().filter(|(_, source)| source.0 == input).map(|&(value, source)| (value, source.1));
            inputs.push(pack(&mut builder, &Vec::from_iter(own), port));
        }
        let result = operation.call(&mut builder, &inputs, output);
        let result = match self.shape {
            Shape::Map { .. } => field(&mut builder, &result, self.register.offset(0, self.element), self.element),
            _ => self.sum_of(&mut builder, &result),
        };
        builder.finish_pruned(&[result])
    }

    /// The sum that a result or an accumulator holds.
    fn sum_of(&self, builder: &mut Builder, limbs: &Limbs) -> NodeId {
        let lanes = if self.shape == Shape::Partial { self.register.bits / TOTAL } else { 1 };
        let lanes = Vec::from_iter((0..lanes).map(|lane| field(builder, limbs, lane * TOTAL, TOTAL)));
        lanes.into_iter().reduce(|a, b| builder.binary(BinaryOp::Add, a, b)).expect("a register has a lane")
    }

    /// What the function predicts for all lanes, and what the operation gives.
    fn outcomes(&self, operation: &Operation, output: usize, function: &Flat) -> (Flat, Flat) {
        let (mut predicted, mut real) = (Builder::default(), Builder::default());
        let inputs = operation.symbolic_inputs(&mut real);
        let result = operation.call(&mut real, &inputs, output);
        let inputs = operation.symbolic_inputs(&mut predicted);
        let apply = |term| {
            let value = |(role, Role { bits, .. }): (usize, &Role)| {
                let (input, offset) = self.source(term, role);
                field(&mut predicted, &inputs[input], offset, *bits)
            };
            let values = Vec::from_iter(self.roles.iter().enumerate().map(value));
            predicted.call(function, &values)[0]
        };
        let mut terms = Vec::from_iter((0..self.terms()).map(apply));
        if let Shape::Map { .. } = self.shape {
            let placed = (0..).zip(terms).map(|(lane, value)| (value, self.register.offset(lane, self.element)));
            let limbs = pack(&mut predicted, &Vec::from_iter(placed), self.register.bits);
            return (predicted.finish(limbs), real.finish(result));
        }
        if let Some(input) = self.slots.iter().position(|slot| *slot == Slot::Accumulator) {
            terms.push(self.sum_of(&mut predicted, &inputs[input]));
        }
        let sum = terms.into_iter().reduce(|a, b| predicted.binary(BinaryOp::Add, a, b));
        let result = self.sum_of(&mut real, &result);
        (predicted.finish(Vec::from_iter(sum)), real.finish(vec![result]))
    }

    pub fn is_plausible(&self, operation: &Operation, output: usize, function: &Flat) -> bool {
        let read = function.nodes.iter().filter(|node| matches!(node.primitive, Primitive::Input(_)));
        read.count() == self.roles.len() && {
            let (predicted, real) = self.outcomes(operation, output, function);
            agree(&predicted, &real, VECTOR_SAMPLES)
        }
    }

    /// The pairs of forms that are equal if the layout is true. A limb at a time keeps each proof small.
    pub fn claims(&self, operation: &Operation, output: usize, function: &Flat) -> Vec<(Flat, Flat)> {
        let (predicted, real) = self.outcomes(operation, output, function);
        let limb = |flat: &Flat, at: usize| Builder::from(flat.clone()).finish_pruned(&[flat.outputs[at]]);
        (0..real.outputs.len()).map(|at| (limb(&predicted, at), limb(&real, at))).collect()
    }
}

impl Operation {
    pub(super) fn symbolic_inputs(&self, builder: &mut Builder) -> Vec<Limbs> {
        let limbs = |(input, &port): (usize, &u32)| {
            self.ports.input_limbs(input).zip(limb_widths(port)).map(|(at, width)| builder.input(at, width)).collect()
        };
        self.ports.inputs.iter().enumerate().map(limbs).collect()
    }

    pub(super) fn call(&self, builder: &mut Builder, inputs: &[Limbs], output: usize) -> Limbs {
        builder.call(&self.flat, &inputs.concat())[self.ports.output_limbs(output)].to_vec()
    }
}

pub fn field(builder: &mut Builder, limbs: &Limbs, offset: u32, width: u32) -> NodeId {
    builder.field(limbs[offset as usize / 64], offset % 64, width)
}

/// A value of so many bits that holds each field at its offset.
pub fn pack(builder: &mut Builder, fields: &[(NodeId, u32)], bits: u32) -> Limbs {
    let limb = |(at, width)| {
        let within = fields.iter().filter(|(_, offset)| offset / 64 == at).map(|&(value, offset)| (value, offset % 64));
        builder.pack(within, width)
    };
    (0..).zip(limb_widths(bits)).map(limb).collect()
}
