//! Operations that work across lanes. Each is sought when it is wanted, by comparing whole registers.

use tram_osal::prove::{Claim, Proof};
use tram_osal::{Flat, NodeId, Samples, limb_widths};

use super::layout::{field, pack};
use super::{Callee, Catalogue, Operation};
use crate::lane::{Builder, LaneOp};
use crate::tuning::VECTOR_SAMPLES;

/// As an index, the highest bit asks most shuffles for a zero.
const NO_LANE: u64 = 0x80;

/// Where a byte of a register comes from. Bytes count from the lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Byte {
    Any,
    Zero,
    From { register: usize, byte: u32 },
}

/// A use of an operation on one or two registers.
#[derive(Clone, Debug)]
pub struct Call {
    pub callee: Callee,
    pub arguments: Vec<Argument>,
    pub cost: f32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Register(usize),
    /// A constant register, from its lowest byte.
    Bytes(Vec<u64>),
    Scalar(u64),
}

impl Argument {
    /// Its value, given the limbs of both registers.
    fn limbs(&self, registers: &[u64]) -> Vec<u64> {
        match self {
            Self::Register(index) => registers[index * registers.len() / 2..][..registers.len() / 2].to_vec(),
            Self::Bytes(bytes) => {
                bytes.chunks(8).map(|limb| limb.iter().rfold(0, |limb, byte| limb << 8 | byte)).collect()
            }
            Self::Scalar(value) => vec![*value],
        }
    }
}

impl Catalogue<'_> {
    /// The cheapest operation that arranges the bytes of registers 0 and 1 in this way.
    pub fn permutation(&self, bytes: &[Byte]) -> Option<Call> {
        if let Some(known) = self.permutations.borrow().get(bytes) {
            return known.clone();
        }
        let wanted = || (0..).zip(bytes).filter(|(_, byte)| **byte != Byte::Any);
        let mut builder = Builder::default();
        let registers = self.registers(&mut builder);
        let copy = |(_, byte): (u32, &Byte)| match *byte {
            Byte::From { register, byte } => field(&mut builder, &registers[register], 8 * byte, 8),
            _ => builder.constant(0, 8),
        };
        let copies = wanted().map(copy).collect();
        let pick = |builder: &mut Builder, result: &Vec<NodeId>| {
            wanted().map(|(at, _)| field(builder, result, 8 * at, 8)).collect()
        };
        let indices = |element: u32| {
            let index = |(at, byte): (u32, &Byte)| match *byte {
                Byte::From { byte, .. } if at % (element / 8) == 0 => u64::from(byte / (element / 8)),
                Byte::Zero => NO_LANE,
                _ => 0,
            };
            Argument::Bytes((0..).zip(bytes).map(index).collect())
        };
        // A shift of the whole register moves the first byte that is wanted by its count, in bytes or in bits.
        let moved = wanted()
            .find_map(|(at, byte)| if let Byte::From { byte, .. } = byte { Some(byte.abs_diff(at)) } else { None });
        let counts = moved.into_iter().flat_map(|it| [it, bytes.len() as u32 - it]).flat_map(|it| [it, 8 * it]);
        let counts = Vec::from_iter(counts.map(|count| Argument::Scalar(count.into())));
        let options = |operation: &Operation, input: usize| match &operation.inputs[input] {
            it if it.width() != self.register.bits => counts.clone(),
            it if it.element_width % 8 == 0 => {
                vec![Argument::Register(0), Argument::Register(1), indices(it.element_width)]
            }
            _ => Vec::new(),
        };
        let is_register =
            |operation: &Operation, output: usize| operation.outputs[output].width() == self.register.bits;
        let call = self.seek(&[builder.finish(copies)], is_register, options, pick);
        self.permutations.borrow_mut().insert(bytes.to_vec(), call.clone());
        call
    }

    /// The cheapest operation whose scalar result combines all lanes of a register by `op`.
    pub fn fold(&self, op: LaneOp, element: u32) -> Option<Call> {
        // The solver needs the same association as the operation has: a chain, neighbours first, or halves first.
        let associations: [fn(usize) -> Vec<usize>; 3] =
            [|_| vec![1], |count| (1..count).step_by(2).collect(), |count| (count / 2..count).collect()];
        let wanted = |seconds: fn(usize) -> Vec<usize>| {
            let mut builder = Builder::default();
            let register = self.registers(&mut builder).swap_remove(0);
            let offsets = (0..self.register.bits).step_by(element as usize);
            let mut lanes = Vec::from_iter(offsets.map(|offset| field(&mut builder, &register, offset, element)));
            while lanes.len() > 1 {
                let seconds = seconds(lanes.len());
                let mut kept = Vec::from_iter((0..lanes.len()).filter(|at| !seconds.contains(at)).map(|at| lanes[at]));
                for (first, second) in kept.iter_mut().zip(seconds) {
                    *first = builder.lane(op, &[*first, lanes[second]], element);
                }
                lanes = kept;
            }
            builder.finish(lanes)
        };
        let is_scalar = |operation: &Operation, output: usize| {
            let result = &operation.outputs[output];
            operation.inputs.len() == 1 && result.element_count == 1 && (element..=32).contains(&result.width())
        };
        let seek = || {
            let options =
                |operation: &Operation, _| Vec::from_iter(operation.declares_lanes().then_some(Argument::Register(0)));
            self.seek(&associations.map(wanted), is_scalar, options, |builder, result| {
                vec![field(builder, result, 0, element)]
            })
        };
        self.folds.borrow_mut().entry((op, element)).or_insert_with(seek).clone()
    }

    fn registers(&self, builder: &mut Builder) -> Vec<Vec<NodeId>> {
        let limbs = limb_widths(self.register.bits);
        let register = |first| (first..).zip(limbs.clone()).map(|(at, width)| builder.input(at, width)).collect();
        [0, limbs.len()].map(register).into()
    }

    /// The cheapest call of which `pick` takes what the forms of `wanted` give. Those differ only in spelling.
    fn seek(
        &self,
        wanted: &[Flat],
        suits: impl Fn(&Operation, usize) -> bool,
        options: impl Fn(&Operation, usize) -> Vec<Argument>,
        pick: impl Fn(&mut Builder, &Vec<NodeId>) -> Vec<NodeId>,
    ) -> Option<Call> {
        let limbs = limb_widths(self.register.bits);
        let mut samples = Samples::new(0);
        let sample = Vec::from_iter(limbs.clone().chain(limbs.clone()).map(|width| samples.uniform(width)));
        let expected = wanted[0].evaluate(&sample);
        let mut builder = Builder::default();
        // A scalar result has fewer limbs than this, and no more of them is picked.
        let result = Vec::from_iter((0..limbs.len()).map(|at| builder.input(at, 64)));
        let picked = pick(&mut builder, &result);
        let picked = builder.finish(picked);

        let mut calls = Vec::new();
        for (index, operation) in
            self.operations.iter().enumerate().filter(|(_, it)| it.inputs.len() <= 3 && it.declares_lanes())
        {
            let extend = |lists: Vec<Vec<Argument>>, input| {
                let options = options(operation, input);
                lists
                    .iter()
                    .flat_map(|list| options.iter().map(|it| [list, std::slice::from_ref(it)].concat()))
                    .collect()
            };
            let outputs = Vec::from_iter((0..operation.outputs.len()).filter(|&output| suits(operation, output)));
            let takes_register =
                |list: &Vec<Argument>| !outputs.is_empty() && list.iter().any(|it| matches!(it, Argument::Register(_)));
            for arguments in
                (0..operation.inputs.len()).fold(vec![Vec::new()], extend).into_iter().filter(takes_register)
            {
                // One evaluation refutes nearly all, and costs far less than making a form.
                let inputs = Vec::from_iter(arguments.iter().flat_map(|argument| argument.limbs(&sample)));
                let Ok(results) = operation.flat.evaluate(&inputs) else { continue };
                for &output in outputs.iter().filter(|&&it| {
                    picked.evaluate(&[&results[operation.ports.output_limbs(it)], &sample].concat()) == expected
                }) {
                    let mut builder = Builder::default();
                    let result = self.apply(&mut builder, operation, &arguments, output);
                    let picked = pick(&mut builder, &result);
                    let (callee, cost) = (Callee::Operation { index, output }, operation.cost(self.register));
                    let call = (Call { callee, arguments: arguments.clone(), cost }, builder.finish(picked));
                    calls.extend(Some(call).filter(|(_, offered)| super::agree(&wanted[0], offered, VECTOR_SAMPLES)));
                }
            }
        }
        calls.sort_by(|a, b| a.0.cost.total_cmp(&b.0.cost));
        let is_proved = |offered: &Flat| {
            let offered = Builder::from(offered.clone()).finish_pruned(&offered.outputs);
            let quickly = |form| Claim::new(form, &offered).prove(0) == Proof::Holds;
            wanted.iter().any(quickly) || self.opset.proves(&wanted[0], &offered)
        };
        calls.into_iter().find(|(_, offered)| is_proved(offered)).map(|(call, _)| call)
    }

    fn apply(
        &self,
        builder: &mut Builder,
        operation: &Operation,
        arguments: &[Argument],
        output: usize,
    ) -> Vec<NodeId> {
        let registers = self.registers(builder);
        let limbs = |argument: &Argument| match argument {
            Argument::Register(index) => registers[*index].clone(),
            Argument::Scalar(value) => vec![builder.constant(*value, 32)],
            Argument::Bytes(bytes) => {
                let fields = Vec::from_iter((0..).zip(bytes).map(|(at, &byte)| (builder.constant(byte, 8), 8 * at)));
                pack(builder, &fields, self.register.bits)
            }
        };
        let inputs = Vec::from_iter(arguments.iter().map(limbs));
        operation.call(builder, &inputs, output)
    }
}
