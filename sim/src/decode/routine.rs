//! Vector operations. Each has hundreds of primitives, so it is decoded once, as a routine that its triggers call.

use tram_osal::{NodeId, Primitive};

use super::Decoder;
use super::operation::{Bound, Phases, cannot_fail};
use crate::lanes::{LaneForm, Origin};
use crate::step::{Routine, Slot, Step};

/// An operation with fewer nodes is inlined, whatever its ports.
const FEWEST_NODES: usize = 12;

impl Decoder<'_> {
    /// Makes the operation a routine, if it should be one and can: if all that it does is to compute slots from slots.
    pub(super) fn routine(&mut self, bound: &Bound) -> Option<u32> {
        let flat = &bound.behaviour.flat;
        let is_wide =
            bound.inputs.len() > bound.behaviour.inputs.len() || bound.outputs.len() > bound.behaviour.outputs.len();
        let is_function =
            flat.nodes.iter().all(|it| cannot_fail(it) || self.entry_slot(bound.unit, flat, it).is_some());
        if flat.nodes.len() < FEWEST_NODES || !is_function {
            return None;
        }
        let lanes = self.lane_form(bound);
        if lanes.is_none() && !is_wide {
            return None;
        }
        std::mem::swap(&mut self.memo.temporaries, &mut self.memo.routine_temporaries);
        self.memo.temporaries.used = 0;
        let mut phases = Phases::default();
        let values = self.nodes(bound, None, &mut phases);
        let (mut steps, mut results) = (phases.work, Vec::new());
        for (_, _, node) in self.results(bound) {
            let (to, from) = (self.temporary(), node.map_or_else(|| self.constant(0), |node| values[node]));
            steps.push(Step::Copy { to, from });
            results.push(to);
        }
        std::mem::swap(&mut self.memo.temporaries, &mut self.memo.routine_temporaries);
        self.code.routines.push(Routine { steps, results, lanes });
        Some(self.code.routines.len() as u32 - 1)
    }

    fn lane_form(&self, bound: &Bound) -> Option<LaneForm> {
        let (flat, ports) = (&bound.behaviour.flat, &self.code.layout.ports[bound.unit]);
        let port_of = |slot: Slot| ports.iter().find(|port| port.contains(&slot)).cloned().unwrap_or(slot..slot + 1);
        let results = self.results(bound);
        let results = results.chunk_by(|a, b| b.0 == a.0 + 1 && port_of(a.0).contains(&b.0));
        let results: Vec<_> = results.map(|limbs| limbs.iter().map(|&(_, _, node)| node).collect()).collect();
        LaneForm::recover(flat, &results, |node| {
            let slot = match node.primitive {
                Primitive::Input(index) => bound.inputs[index],
                _ => self.entry_slot(bound.unit, flat, node)?,
            };
            Some(Origin { slot, port: port_of(slot) })
        })
    }

    pub(super) fn call_routine(&mut self, bound: &Bound, index: u32, phases: &mut Phases) {
        phases.work.push(Step::Routine { index });
        for (place, (to, latency, _)) in self.results(bound).into_iter().enumerate() {
            let kept = self.temporary();
            phases.work.push(Step::Copy { to: kept, from: self.code.routines[index as usize].results[place] });
            phases.deliver(to, latency, kept);
        }
    }

    /// The limbs of the outputs and then the writes to storage, each as its slot, its latency and its node.
    fn results(&self, bound: &Bound) -> Vec<(Slot, u32, Option<NodeId>)> {
        let flat = &bound.behaviour.flat;
        let writes = flat.nodes.iter().filter(|node| matches!(node.primitive, Primitive::WriteStorage(_)));
        let writes = writes.filter_map(|it| Some((self.entry_slot(bound.unit, flat, it)?, 1, Some(it.operands[0]))));
        bound.outputs.iter().copied().chain(writes).collect()
    }
}
