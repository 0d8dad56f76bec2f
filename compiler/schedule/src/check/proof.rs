//! Follows the path that takes no exit, and asks at each exit whether it could be taken.
//!
//! Invariant: every [`Claim`] is true, for all inputs. Claims come from the entry, from immediates, and from operations
//! and guarded moves that *fit* a node: they read what it reads, under its guard, at a time when it may run.
//!
//! Each operation must be accounted for. It fits a node, or it is [one that a scheduler may add](super::inserted).
//!
//! An operation under the opposite of the next exit's guard is *sheltered*: it runs just where that exit is not taken.
//! So it counts as lying behind the exit, may be in flight across it, and gives claims that the exit cannot use. That
//! is what lets one pass stand for all paths.

use index_vec::{IndexVec, index_vec};

use smallvec::{SmallVec, smallvec};
use tram_target::{CellId, Target};

use super::claims::{Claim, ClaimSet, Claims, Fact};
use super::inserted::Inserted;
use super::order::{Order, Run};
use super::processor::{Condition, Domain, Processor, Results, Symbol, Trigger};
use super::{Checker, Flaw};
use crate::code::{Code, SpillSlot};
use crate::region::{Backing, Guard, Immediate, Node, NodeId, Region, Val, Work};

/// What the proof has learnt on the way, for the debugger.
#[derive(Default)]
pub struct Observations {
    /// For each value, by rising cycle.
    pub sightings: IndexVec<Val, Vec<Sighting>>,
    /// The cycle in which each operation starts.
    pub starts: IndexVec<NodeId, Option<usize>>,
}

/// A move in this cycle would read all of a value from this cell, on the paths that pass so many exits.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub cycle: usize,
    pub cell: CellId,
    pub past_exits: usize,
}

pub(super) fn prove(
    checker: &Checker,
    region: &Region,
    code: &Code,
    spill_slots: &[SpillSlot],
    mut seen: Option<&mut Observations>,
) -> Result<(), Flaw> {
    let mut proof = Proof::new(checker.target, region, &code.ends, spill_slots);
    let mut processor = Processor::new(checker);
    for &(cell, value) in &region.entry {
        let symbol = proof.claims.add(smallvec![Claim::whole(Fact::Value(value), 0)]);
        processor.preset(cell, symbol, &mut proof);
    }
    for &end in &code.ends {
        for bundle in code.bundles[processor.cycle..end].chunks(1) {
            seen.iter_mut().for_each(|seen| proof.look(&processor, seen));
            processor.run(bundle, &mut proof)?;
        }
        proof.check_exit(&processor).map_err(|cause| Flaw::at(end, format!("at exit {}, {cause}", proof.passed)))?;
        proof.passed += 1;
    }
    if let Some(seen) = seen {
        proof.look(&processor, seen);
        seen.starts = region.nodes.indices().map(|node| Some(proof.order.run_of(node)?.cycle)).collect();
    }
    Ok(())
}

struct Proof<'a> {
    target: &'a Target<'a>,
    region: &'a Region,
    ends: &'a [usize],

    /// The nodes that read each value, as an input or as their guard.
    readers: IndexVec<Val, SmallVec<[NodeId; 4]>>,
    /// Those that read a value for which any symbol will do.
    indifferent: Vec<NodeId>,

    /// How many exits are behind the current cycle, which is also the index of the next.
    passed: usize,
    claims: Claims<'a>,
    order: Order<'a>,
    inserted: Inserted<'a>,
}

/// Why an operation does not fit a node. The later ones are nearer misses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Misfit {
    Operation,
    Inputs { right: usize },
    Repeated,
    Unit,
    Guard,
    AboveExit,
    Overtaken(NodeId),
    Awaits(NodeId),
}

impl<'a> Proof<'a> {
    fn new(target: &'a Target<'a>, region: &'a Region, ends: &'a [usize], spill_slots: &[SpillSlot]) -> Self {
        let mut claims = Claims::new(region, target.word_bits);
        let inserted = Inserted::new(target, region, spill_slots, &mut claims);
        let (mut readers, mut indifferent) = (index_vec![SmallVec::new(); region.values.len()], Vec::new());
        for (id, node) in region.nodes.iter_enumerated() {
            node.reads().for_each(|value| readers[value].push(id));
            if node.reads().any(|value| matches!(region.values[value].backing, Some(Backing::Anything))) {
                indifferent.push(id);
            }
        }
        Self { target, region, ends, readers, indifferent, passed: 0, claims, order: Order::new(region), inserted }
    }

    fn look(&self, processor: &Processor, seen: &mut Observations) {
        seen.sightings.resize(self.region.values.len(), Vec::new());
        for (cell, &symbol) in processor.cells.iter_enumerated() {
            for Claim { fact, past_exits, .. } in self.claims.whole(symbol) {
                if let Fact::Value(value) = fact {
                    seen.sightings[value].push(Sighting { cycle: processor.cycle, cell, past_exits });
                }
            }
        }
    }

    /// Whether the next exit could be taken, now that its delay slots are over.
    fn check_exit(&self, processor: &Processor) -> Result<(), String> {
        let exit = &self.region.exits[self.passed];
        for &node in exit.effects.iter().chain(&exit.transfer) {
            let has_run = self.order.run_of(node).is_some_and(|run| run.past_exits <= self.passed);
            if !has_run && self.region.nodes[node].work != Work::Fence {
                return Err(format!("`{}` has not run", self.node_text(node)));
            }
        }
        if let Some(run) = exit.transfer.and_then(|transfer| self.order.run_of(transfer)) {
            let taken = run.cycle + self.target.control.delay_slots as usize + 1;
            if taken != processor.cycle {
                return Err(format!("the transfer of cycle {} takes effect in cycle {taken}", run.cycle));
            }
        }
        for &(cell, value) in &exit.bindings {
            let symbol = processor.cells[cell];
            let past_exits = self.claims.equals(symbol, value, self.target.bank_of(cell).width);
            if past_exits.is_none_or(|exits| exits > self.passed) {
                let (cell, value) = (self.target.cell_name(cell), self.region.value_name(value));
                return Err(format!("{cell} must hold {value}, but holds {}", self.describe(symbol)));
            }
        }
        Ok(())
    }

    /// If a condition is this guard: after how many exits it is.
    fn tests(&self, condition: Condition, guard: Guard) -> Option<usize> {
        self.claims.equals(condition.symbol, guard.value, 1).filter(|_| condition.inverted == guard.inverted)
    }

    fn is_sheltered(&self, trigger: &Trigger) -> bool {
        let transfer = self.region.exits[self.passed].transfer;
        let (Some(condition), Some(taken)) = (trigger.guard, transfer.and_then(|it| self.region.nodes[it].guard))
        else {
            return false;
        };
        let not_taken = Guard { inverted: !taken.inverted, ..taken };
        self.tests(condition, not_taken).is_some_and(|exits| exits <= self.passed)
    }

    /// The nodes that could fit something that reads these symbols, in the region's order.
    fn candidates(&self, symbols: &[Symbol]) -> SmallVec<[NodeId; 8]> {
        let readers = |symbol: Symbol| self.claims.values(symbol).map(|value| &self.readers[value]);
        // A node that fits reads every one of the symbols, so the one with the fewest readers will do.
        let rarest = symbols.iter().min_by_key(|&&symbol| readers(symbol).map(|nodes| nodes.len()).sum::<usize>());
        let mut nodes: SmallVec<_> = rarest.into_iter().flat_map(|&it| readers(it)).flatten().copied().collect();
        nodes.extend_from_slice(&self.indifferent);
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// If the operation fits the node: after how many exits its results are the node's. The operation runs only on
    /// paths that pass `behind` exits.
    fn fit(&mut self, id: NodeId, trigger: &Trigger, behind: usize) -> Result<usize, Misfit> {
        let (node, opcode) = (&self.region.nodes[id], trigger.opcode);
        let bindings = match node.work {
            Work::Operation(op, bindings) if op == opcode.op => bindings,
            _ => return Err(Misfit::Operation),
        };
        let inputs_past = self.fit_inputs(node, trigger)?;
        let is_observable = opcode.operation.effects.is_observable();
        if is_observable && self.order.run_of(id).is_some() {
            return Err(Misfit::Repeated);
        }
        if bindings & 1 << opcode.index == 0 {
            return Err(Misfit::Unit);
        }
        let guard_past = match (trigger.guard, node.guard) {
            (None, None) => 0,
            (Some(condition), Some(guard)) => self.tests(condition, guard).ok_or(Misfit::Guard)?,
            (Some(_), None) if behind > self.passed => behind,
            _ => return Err(Misfit::Guard),
        };
        let past_exits = inputs_past.max(guard_past);
        // What could do harm must have the right inputs on every path on which it runs.
        if node.past_exits > behind || (past_exits > behind && !opcode.operation.effects.is_harmless()) {
            return Err(Misfit::AboveExit);
        }
        if let Some(follower) = self.order.overtaker(id, trigger.cycle) {
            return Err(Misfit::Overtaken(follower));
        }
        match self.order.awaited(id, trigger.cycle) {
            Some(predecessor) => Err(Misfit::Awaits(predecessor)),
            None => Ok(past_exits),
        }
    }

    /// If the ports hold the node's inputs, as they come or with two that may trade places swapped: after how many exits.
    fn fit_inputs(&self, node: &Node, trigger: &Trigger) -> Result<usize, Misfit> {
        let (operation, binding) = (trigger.opcode.operation, trigger.opcode.binding);
        let swaps = if binding.exact { &operation.swaps[..] } else { &[] };
        let mut most_right = 0;
        for &(first, second) in [(0, 0)].iter().chain(swaps) {
            let mut values: SmallVec<[Val; 3]> = SmallVec::from_slice(&node.inputs);
            values.swap(first, second);
            let (mut right, mut past_exits) = (0, 0);
            for ((&symbol, &value), port) in trigger.inputs.iter().zip(&values).zip(&binding.inputs) {
                if let Some(exits) = self.claims.equals(symbol, value, port.bits) {
                    right += 1;
                    past_exits = past_exits.max(exits);
                }
            }
            if right == values.len() {
                return Ok(past_exits);
            }
            most_right = most_right.max(right);
        }
        Err(Misfit::Inputs { right: most_right })
    }

    /// Runs the nodes that the operation fits, adds their outputs to `results`, and says whether there were any.
    fn run_nodes(&mut self, trigger: &Trigger, behind: usize, results: &mut [ClaimSet]) -> bool {
        let mut has_fit = false;
        for id in self.candidates(&trigger.inputs) {
            let Ok(past_exits) = self.fit(id, trigger, behind) else { continue };
            has_fit = true;
            self.order.note_run(id, Run { cycle: trigger.cycle, past_exits });
            for (result, &value) in results.iter_mut().zip(&self.region.nodes[id].outputs) {
                result.push(Claim::whole(Fact::Value(value), past_exits));
            }
            // Two like stores take two operations.
            if trigger.opcode.operation.effects.is_observable() {
                self.order.close_before(id, trigger.cycle);
                break;
            }
        }
        has_fit
    }

    /// If the operation is one that a scheduler may add, what is known of its result. A spill has none.
    fn run_inserted(&mut self, trigger: &Trigger, behind: usize) -> Option<ClaimSet> {
        let past_exits = match trigger.guard {
            None => 0,
            Some(_) if behind > self.passed => behind,
            Some(_) => return None,
        };
        self.inserted.run(&mut self.claims, trigger, behind, past_exits)
    }

    /// Says why an operation fits no node, by the one that it misses most narrowly.
    fn explain(&mut self, trigger: &Trigger, behind: usize) -> String {
        let name = &self.target.opset.operation(trigger.opcode.op).name;
        let inputs: Vec<_> = trigger.inputs.iter().map(|&symbol| self.describe(symbol)).collect();
        let found = format!("this is {name}({}){}", inputs.join(", "), self.describe_guard(trigger.guard));

        let nodes = self.region.nodes.indices();
        let nearness = |id| Some((self.fit(id, trigger, behind).err()?, self.order.run_of(id).is_none(), id));
        let misses = nodes.rev().filter_map(nearness);
        let Some((misfit, _, id)) = misses.max_by_key(|&(misfit, is_to_come, _)| (misfit, is_to_come)) else {
            return format!("{found}, but the region has no nodes");
        };
        let objection = match misfit {
            Misfit::Operation => return format!("{found}, but the region has no {name}"),
            Misfit::Inputs { .. } => "has other inputs".into(),
            Misfit::Repeated => "has already run".into(),
            Misfit::Unit => "may not run on this unit".into(),
            Misfit::Guard => "has another guard".into(),
            Misfit::AboveExit => format!("may not run where exit {} is taken", self.passed),
            Misfit::Overtaken(follower) => format!("had to run before `{}`", self.node_text(follower)),
            Misfit::Awaits(predecessor) => format!("must wait for `{}`", self.node_text(predecessor)),
        };
        format!("{found}, but `{}` {objection}", self.node_text(id))
    }

    fn describe(&self, symbol: Symbol) -> String {
        self.claims.describe(symbol, self.passed)
    }

    fn describe_guard(&self, guard: Option<Condition>) -> String {
        let word = |guard: Condition| if guard.inverted { "unless" } else { "if" };
        guard.map_or(String::new(), |guard| format!(" {} {}", word(guard), self.describe(guard.symbol)))
    }

    fn node_text(&self, node: NodeId) -> String {
        self.region.node_text(node, self.target)
    }
}

impl Domain for Proof<'_> {
    fn immediate(&mut self, immediate: Immediate) -> Symbol {
        self.claims.add(self.inserted.constant(immediate))
    }

    fn truncate(&mut self, symbol: Symbol, bits: u32) -> Symbol {
        self.claims.truncate(symbol, bits)
    }

    fn decide(&self, _: Condition) -> Option<bool> {
        None
    }

    /// A guarded move that starts nothing is a selection, either way round.
    fn choose(&mut self, guard: Condition, written: Symbol, kept: Symbol) -> Result<Symbol, String> {
        let mut result = ClaimSet::new();
        for id in self.candidates(&[guard.symbol, written, kept]) {
            let node = &self.region.nodes[id];
            let (Work::Select, Some(own)) = (node.work, node.guard) else { continue };
            let [if_holds, otherwise] = if own.inverted == guard.inverted { [written, kept] } else { [kept, written] };
            let parts = [
                self.claims.equals(guard.symbol, own.value, 1),
                self.claims.equals(if_holds, node.inputs[0], u32::MAX),
                self.claims.equals(otherwise, node.inputs[1], u32::MAX),
            ];
            if let [Some(a), Some(b), Some(c)] = parts {
                let past_exits = a.max(b).max(c);
                result.push(Claim::whole(Fact::Value(node.outputs[0]), past_exits));
                // Nothing is ordered after a selection, so its cycle does not matter.
                self.order.note_run(id, Run { cycle: 0, past_exits });
            }
        }
        if result.is_empty() {
            let (written, kept, guard) =
                (self.describe(written), self.describe(kept), self.describe_guard(Some(guard)));
            return Err(format!("this is select({written}, {kept}){guard}, which no node asks for"));
        }
        Ok(self.claims.add(result))
    }

    fn start(&mut self, trigger: &Trigger) -> Result<Results, String> {
        let binding = trigger.opcode.binding;
        let behind = self.passed + usize::from(self.is_sheltered(trigger));
        if self.ends.get(behind).is_none_or(|&end| trigger.cycle + binding.reservations.len() > end) {
            return Err(format!("the operation is still under way when exit {behind} is taken"));
        }

        let mut results: SmallVec<[ClaimSet; 2]> = smallvec![ClaimSet::new(); binding.outputs.len()];
        let fits_node = self.run_nodes(trigger, behind, &mut results);
        // Both may be so: the first step towards a spill slot's address can also be a node.
        match (self.run_inserted(trigger, behind), results.first_mut()) {
            (None, _) if !fits_node => return Err(self.explain(trigger, behind)),
            (Some(claims), Some(result)) => result.extend(claims),
            _ => {}
        }
        Ok(results.into_iter().map(|set| self.claims.add(set)).collect())
    }

    fn end_cycle(&mut self) {
        self.inserted.end_cycle();
    }
}
