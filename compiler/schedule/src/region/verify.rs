//! What the scheduler and the checker take for granted about a region.

use index_vec::{IndexVec, index_vec};
use tram_ir::Type;
use tram_target::{CellId, ClassId, Target, members};

use super::{Backing, Exit, NodeId, Region, Val, ValueInfo, Work};

type Verdict = Result<(), String>;

fn demand(holds: bool, cause: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(cause()) }
}

impl Region {
    /// Says what is malformed, starting with the value, node or exit that is.
    pub fn verify(&self, target: &Target) -> Result<(), String> {
        demand(!self.exits.is_empty(), || "the region has no exit".into())?;
        let mut verifier = Verifier {
            region: self,
            target,
            defined: self.values.iter().map(|info| info.has_source().then_some(0)).collect(),
            past_exits: IndexVec::new(),
            is_awaited: index_vec![false; self.nodes.len()],
        };
        for (value, info) in self.values.iter_enumerated() {
            verifier.value(info).map_err(|cause| format!("{}: {cause}", self.value_name(value)))?;
        }
        verifier.cells(&self.entry).map_err(|cause| format!("entry: {cause}"))?;
        self.entry.iter().for_each(|&(_, value)| verifier.defined[value] = Some(0));
        for id in self.nodes.indices() {
            verifier.node(id).map_err(|cause| format!("n{}: {cause}", id.raw()))?;
        }
        for (index, exit) in self.exits.iter().enumerate() {
            verifier.exit(index, exit).map_err(|cause| format!("exit {index}: {cause}"))?;
        }
        let is_lost = |&id: &NodeId| !verifier.is_awaited[id] && verifier.has_effect(id);
        match self.nodes.indices().find(is_lost) {
            Some(id) => Err(format!("n{}: it has an effect, but no exit lists it", id.raw())),
            None => Ok(()),
        }
    }
}

struct Verifier<'a> {
    region: &'a Region,
    target: &'a Target<'a>,
    /// For each value that exists so far, how many exits must be behind it.
    defined: IndexVec<Val, Option<usize>>,
    /// The same for each node so far, counting what it reads.
    past_exits: IndexVec<NodeId, usize>,
    /// Whether an exit lists the node.
    is_awaited: IndexVec<NodeId, bool>,
}

impl Verifier<'_> {
    fn value(&self, info: &ValueInfo) -> Verdict {
        let (ty, most) = (info.ty, self.target.bits_of(info.ty));
        demand(self.target.find_class(ty).is_some(), || format!("no register of the machine holds an {ty}"))?;
        demand((1..=most).contains(&info.bits), || format!("an {ty} has 1 to {most} bits"))?;
        demand(info.immediate.is_none_or(|(_, range)| self.target.immediates.can_carry(range)), || {
            "no immediate of the machine carries it; declare a value that is `computed` or in `memory`".into()
        })?;
        demand(!matches!(info.backing, Some(Backing::Memory { ready: 1.., .. })), || {
            "its backing must be there from the entry on".into()
        })
    }

    fn cells(&self, bindings: &[(CellId, Val)]) -> Verdict {
        let mut is_taken: IndexVec<CellId, bool> = index_vec![false; self.target.cells.len()];
        for &(cell, value) in bindings {
            let name = || self.target.cell_name(cell);
            let class = self.target.bank_of(cell).class.unwrap_or(ClassId::WORDS);
            demand(self.target.find_class(self.region.values[value].ty) == Some(class), || {
                format!("{} is not of the class of {}", name(), self.region.value_name(value))
            })?;
            demand(self.target.outlives_region(cell), || format!("{} keeps nothing between regions", name()))?;
            demand(!std::mem::replace(&mut is_taken[cell], true), || format!("{} is given two values", name()))?;
        }
        Ok(())
    }

    /// How many exits must be behind a value.
    fn read(&self, value: Val) -> Result<usize, String> {
        self.defined[value].ok_or_else(|| format!("nothing before it defines {}", self.region.value_name(value)))
    }

    fn node(&mut self, id: NodeId) -> Verdict {
        let node = &self.region.nodes[id];
        let (inputs, outputs) = match node.work {
            Work::Fence => (0, 0),
            Work::Select => (2, 1),
            Work::Operation(op, bindings) => {
                let offered = self.target.operations.get(&op).map_or(&[][..], |operation| &operation.bindings);
                let last = members(bindings).last().and_then(|index| offered.get(index));
                let binding = last.ok_or("no unit may run it")?;
                (binding.inputs.len(), binding.outputs.len())
            }
        };
        demand((node.inputs.len(), node.outputs.len()) == (inputs, outputs), || {
            format!("it must have {inputs} inputs and {outputs} outputs")
        })?;
        if let Work::Operation(op, _) = node.work {
            let operands = self.target.opset.derived(op).operands();
            for (&value, operand) in node.inputs.iter().chain(&node.outputs).zip(operands) {
                // A transfer may declare a wide address, but takes as much of it as the program needs.
                let (found, wanted) = (self.region.values[value].ty, Type::of(operand));
                let fits = self.target.find_class(found) == self.target.find_class(wanted);
                demand(fits || self.target.opset.derived(op).flags.control_flow, || {
                    format!("{} is an {found}, where an {wanted} is wanted", self.region.value_name(value))
                })?;
            }
        }
        if node.work == Work::Select {
            demand(node.guard.is_some(), || "a selection needs a guard".into())?;
            let class = |value: Val| self.target.find_class(self.region.values[value].ty);
            demand(node.inputs.iter().all(|&input| class(input) == class(node.outputs[0])), || {
                "it mixes values of different widths".into()
            })?;
        }
        demand(node.past_exits < self.region.exits.len(), || "it lies behind the last exit".into())?;
        for &(earlier, delay) in &node.after {
            demand(earlier < id && delay >= 0, || format!("it cannot follow n{} by {delay}", earlier.raw()))?;
        }

        let mut past_exits = node.past_exits;
        for value in node.reads() {
            past_exits = past_exits.max(self.read(value)?);
        }
        let is_confined = past_exits == node.past_exits || node.work.is_harmless(self.target);
        demand(is_confined, || format!("it may fault, so it must be `past {past_exits}` as its inputs are"))?;
        self.past_exits.push(past_exits);
        for &value in node.outputs.iter().filter(|&&value| !self.region.values[value].has_source()) {
            let is_new = self.defined[value].replace(past_exits).is_none();
            demand(is_new, || format!("{} is defined twice", self.region.value_name(value)))?;
        }
        Ok(())
    }

    fn exit(&mut self, index: usize, exit: &Exit) -> Verdict {
        for &id in exit.effects.iter().chain(&exit.transfer) {
            let past_exits = *self.past_exits.get(id).ok_or_else(|| format!("there is no n{}", id.raw()))?;
            demand(past_exits <= index, || format!("it needs n{}, which lies behind it", id.raw()))?;
            self.is_awaited[id] = true;
        }
        self.cells(&exit.bindings)?;
        for &(_, value) in &exit.bindings {
            let name = || self.region.value_name(value);
            demand(self.read(value)? <= index, || format!("it needs {}, which lies behind it", name()))?;
        }
        demand(exit.frequency.is_finite() && exit.frequency >= 0.0, || "its frequency is no count".into())?;

        let Some(id) = exit.transfer else { return Ok(()) };
        let node = &self.region.nodes[id];
        demand(self.has_effect(id) && node.outputs.is_empty(), || format!("n{} is no transfer", id.raw()))?;
        demand(node.past_exits == index, || format!("its transfer must be `past {index}`"))?;
        let is_last = index + 1 == self.region.exits.len();
        demand(node.guard.is_none() || !is_last, || "the last exit cannot have a guard".into())
    }

    fn has_effect(&self, id: NodeId) -> bool {
        match self.region.nodes[id].work {
            Work::Operation(op, _) => self.target.operations[&op].effects.is_observable(),
            Work::Select | Work::Fence => false,
        }
    }
}
