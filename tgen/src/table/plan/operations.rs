//! Which operations of the table's set each row computes. Samples propose that, and the prover decides.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use tram_isa::Place;
use tram_osal::{Flat, OpId, Primitive, Samples};

use super::Plan;
use crate::table::instruction::{InstrId, Slot};

/// A row with more inputs must have them in the operation's order.
const MOST_PERMUTED: usize = 4;
const SAMPLES: usize = 6;

/// A row that computes an operation.
#[derive(Clone, Debug)]
pub(super) struct Computed {
    pub op: OpId,
    pub instr: InstrId,
    /// For each input of the operation, its place among the instruction's.
    pub places: Vec<usize>,
}

impl Plan<'_> {
    /// A row's meaning on the instruction's inputs and outputs, unless it reads any other register.
    pub(super) fn flat_of(&self, id: InstrId) -> Option<Flat> {
        let instr = &self.instrs[id];
        let meaning = self.isa.rows[instr.row?].meaning()?;
        let mut flat = meaning.flat.clone();
        for node in &mut flat.nodes {
            if let Primitive::Input(index) = &mut node.primitive {
                *index = instr.inputs.iter().position(|slot| meaning.inputs[*index] == Place::Operand(slot.operand))?;
            }
        }
        let is_named = |(_, place): &(_, &Place)| matches!(place, Place::Operand(_));
        flat.outputs =
            flat.outputs.iter().copied().zip(&meaning.outputs).filter(is_named).map(|(node, _)| node).collect();
        instr.writes.iter().all(|&register| !self.registers.is_data(register)).then_some(flat)
    }

    pub(super) fn computed(&self) -> Vec<Computed> {
        let opset = &self.isa.opset;
        let mut rows: HashMap<_, Vec<_>> = HashMap::new();
        for (id, instr) in
            self.instrs.iter_enumerated().filter(|(_, it)| !it.is_anchored && !it.flags.contains("isBranch"))
        {
            let Some(flat) = self.flat_of(id) else { continue };
            for places in permutations(instr.inputs.len()) {
                let mut flat = flat.clone();
                for node in &mut flat.nodes {
                    if let Primitive::Input(index) = &mut node.primitive {
                        *index = places.iter().position(|place| place == index).expect("it is a permutation");
                    }
                }
                rows.entry(fingerprint(&flat, places.len())).or_default().push((id, places, flat));
            }
        }
        // A row that is given as an operation needs no proof, which state or a product would be too much for.
        let named = self.instrs.iter_enumerated().filter_map(|(id, instr)| {
            let op = self.isa.rows[instr.row?].operation.filter(|&op| !opset.is_as_shipped(op))?;
            let (operation, places) = (opset.operation(op), Vec::from_iter(0..instr.inputs.len()));
            let is_word =
                |slot: &Slot| slot.operand(self.isa).and_then(|it| it.class()).is_some_and(|it| it.bits == 32);
            let is_plain = (instr.inputs.len(), instr.outputs.len())
                == (operation.inputs.len(), operation.outputs.len())
                && instr.slots().all(|slot| slot.tied.is_none() && is_word(slot))
                && operation.operands().all(|operand| operand.width() <= 32)
                && !opset.derived(op).flags.control_flow;
            is_plain.then_some(Computed { op, instr: id, places })
        });
        let mut computed: Vec<Computed> = named.collect();
        for op in opset.ids().filter(|&op| opset.operation(op).operands().all(|operand| operand.width() <= 64)) {
            let Ok(own) = opset.flatten(op) else { continue };
            for (instr, places, flat) in
                rows.get(&fingerprint(&own, opset.operation(op).inputs.len())).into_iter().flatten()
            {
                let is_known = computed.iter().any(|known| (known.op, known.instr) == (op, *instr));
                if !is_known && (*own == *flat || opset.proves(&own, flat)) {
                    computed.push(Computed { op, instr: *instr, places: places.clone() });
                }
            }
        }
        computed
    }
}

/// The usual order first.
fn permutations(count: usize) -> Vec<Vec<usize>> {
    if count > MOST_PERMUTED {
        return vec![(0..count).collect()];
    }
    (0..count).fold(vec![Vec::new()], |all, _| {
        let longer = |known: &Vec<usize>| {
            Vec::from_iter((0..count).filter(|it| !known.contains(it)).map(|it| [&known[..], &[it]].concat()))
        };
        all.iter().flat_map(longer).collect()
    })
}

/// Equal for two forms that do the same, on inputs of the same widths.
fn fingerprint(flat: &Flat, inputs: usize) -> u64 {
    let (mut samples, mut hasher) = (Samples::new(1), DefaultHasher::new());
    inputs.hash(&mut hasher);
    for _ in 0..SAMPLES {
        let values: Vec<_> = (0..inputs).map(|_| samples.uniform(64) | 1).collect();
        let mut effects = 0u64;
        let outputs = flat.evaluate_in(&values, |node, operands| {
            let mut hasher = DefaultHasher::new();
            (node.primitive, operands).hash(&mut hasher);
            effects = effects.wrapping_add(hasher.finish());
            Ok(hasher.finish())
        });
        (outputs.ok(), effects).hash(&mut hasher);
    }
    hasher.finish()
}
