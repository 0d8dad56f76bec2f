//! Finds the cheapest way to do each of LLVM's nodes with the machine's operations.
//!
//! The machine's own operations cost one step. Every DAG of the operation set is then tried with the best that is known
//! for what it calls, again and again until nothing improves. That reaches any depth, and cycles among the DAGs do no
//! harm, since going round one never makes anything cheaper.
//!
//! Invariant: what is known for a goal does all that the goal means. A DAG is used only once it is proved to keep that,
//! given that its calls do. The proof is on words, as the machine will run it, and not on a DAG's own 64-bit values.

use std::collections::HashMap;
use std::sync::Arc;

use tram_osal::{Dag, DagNode, Flat, NodeId, OpId, Opset, Primitive};

use crate::expansion::{Action, Expansion, Step, Value};
use crate::node::{Kind, Node, Vocabulary};
use crate::pattern::{Expander, Tree};
use crate::{builtins, shifts};

/// No fallback is worth a longer expansion of a DAG.
const MAX_STEPS: usize = 160;

/// Something to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    Node(&'static Node),
    /// A shift or a rotation by this count.
    Shift(&'static Node, u32),
    /// An operation that is no node.
    Operation(OpId),
}

pub(crate) struct Emulator<'a> {
    vocabulary: &'a Vocabulary<'a>,
    best: HashMap<Goal, Expansion>,
    goals: HashMap<OpId, Goal>,
    /// The shifts that single operations of the machine make.
    pub fixed_shifts: Vec<(&'static Node, u32)>,
}

impl<'a> Emulator<'a> {
    pub fn search(vocabulary: &'a Vocabulary<'a>, operations: &[OpId]) -> Self {
        let operations = &Vec::from_iter(operations.iter().copied().filter(|&op| vocabulary.is_on_words(op)));
        let mut emulator = Self { vocabulary, best: HashMap::new(), goals: HashMap::new(), fixed_shifts: Vec::new() };
        operations.iter().for_each(|&op| emulator.add_operation(op));
        for &op in operations {
            let outputs = vocabulary.opset.operation(op).outputs.len();
            (0..outputs.max(1)).for_each(|output| emulator.add_specialisations(op, output));
        }
        let shipped = Opset::shipped();
        for node in vocabulary.all().filter(|node| node.is_builtin()) {
            let found = builtins::find(vocabulary.name(node), operations, vocabulary, &shipped);
            emulator.best.extend(found.map(|expansion| (Goal::Node(node), expansion)));
        }
        let recipes = emulator.useful_recipes();
        loop {
            while recipes.iter().filter(|(op, dag)| emulator.try_recipe(*op, dag)).count() > 0 {}
            if !shifts::improve(&mut emulator) {
                return emulator;
            }
        }
    }

    pub fn bits(&self) -> u32 {
        self.vocabulary.bits
    }

    pub fn best(&self, goal: Goal) -> Option<&Expansion> {
        self.best.get(&goal)
    }

    /// Keeps `candidate` if it is the cheapest so far, and says whether it is.
    pub fn offer(&mut self, goal: Goal, candidate: Expansion) -> bool {
        let is_better = self.is_better(goal, &candidate);
        if is_better {
            self.best.insert(goal, candidate);
        }
        is_better
    }

    fn is_better(&self, goal: Goal, candidate: &Expansion) -> bool {
        self.best(goal).is_none_or(|known| candidate.cost() < known.cost())
    }

    fn goal(&mut self, op: OpId) -> Goal {
        *self.goals.entry(op).or_insert_with(|| self.vocabulary.node(op).map_or(Goal::Operation(op), Goal::Node))
    }

    fn add_operation(&mut self, op: OpId) {
        let operation = self.vocabulary.opset.derived(op);
        let goal = self.goal(op);
        let is_pure = !operation.has_state() && self.vocabulary.opset.flatten(op).is_ok_and(|flat| flat.is_pure());
        if is_pure || matches!(goal, Goal::Node(_)) {
            let inputs = (0..operation.inputs.len()).map(Value::Input).collect();
            self.offer(goal, Expansion::single(op, inputs, operation.outputs.len()));
        }
    }

    /// An operation also does what remains of it when inputs are neutral, or other outputs ignored: a multiply-add
    /// multiplies.
    fn add_specialisations(&mut self, op: OpId, output: usize) {
        let (vocabulary, opset) = (self.vocabulary, self.vocabulary.opset);
        let operation = opset.operation(op);
        let has_several = operation.outputs.len() > 1;
        if has_several && !opset.flatten(op).is_ok_and(|flat| flat.is_pure()) {
            return;
        }
        let trees = Expander::new(self.vocabulary, &|_| true).trees(op, output).unwrap_or_default();
        for (tree, fixed) in trees.iter().flat_map(Tree::specialisations) {
            let Tree::Node(node, operands) = &tree else { continue };
            let (goal, operands) = match operands[..] {
                [_, Tree::Constant(count)] if node.is_shift() && (1..self.bits().into()).contains(&count) => {
                    (Goal::Shift(node, count as u32), &operands[..1])
                }
                _ => (Goal::Node(node), &operands[..]),
            };
            let position = |input| operands.iter().position(|operand| *operand == Tree::Input(input));
            let neutral = |input| {
                fixed.iter().filter(move |(index, _)| *index == input).map(|&(_, value)| vocabulary.word(value as u64))
            };
            let inputs = 0..operation.inputs.len();
            let roles = |input| usize::from(position(input).is_some()) + neutral(input).count();
            if inputs.clone().filter_map(position).count() < operands.len() || inputs.clone().any(|i| roles(i) > 1) {
                continue;
            }
            let value = |input| position(input).map_or(Value::Constant(neutral(input).sum()), Value::Input);
            let mut candidate = Expansion::single(op, inputs.map(value).collect(), operation.outputs.len());
            if has_several {
                candidate.results = vec![Value::Step(0, output)];
            }
            let is_new = self.is_better(goal, &candidate)
                && self.is_proved(goal, candidate.flatten_single(vocabulary))
                && self.offer(goal, candidate);
            if let (true, Goal::Shift(node, count)) = (is_new, goal) {
                self.fixed_shifts.push((node, count));
            }
        }
    }

    /// The DAGs of the nodes that the machine lacks, and of all that those call.
    fn useful_recipes(&mut self) -> Vec<(OpId, Arc<Dag>)> {
        let (vocabulary, opset) = (self.vocabulary, self.vocabulary.opset);
        let has_floats = self.has_floats();
        let wanted = vocabulary.all().filter(|node| !node.touches_memory() && (has_floats || !node.is_float()));
        let mut pending: Vec<_> = wanted.filter_map(|node| opset.find(vocabulary.name(node))).collect();
        let (mut seen, mut recipes) = (std::collections::HashSet::new(), Vec::new());
        while let Some(op) = pending.pop() {
            let goal = self.goal(op);
            if seen.insert(op) && vocabulary.is_on_words(op) && self.best(goal).is_none() {
                for dag in opset.recipes(op).iter() {
                    pending.extend(dag.calls());
                    recipes.push((op, dag.clone()));
                }
            }
        }
        recipes
    }

    /// Whether one operation of the machine is a node on floats.
    pub fn has_floats(&self) -> bool {
        let is_native = |node| self.best(Goal::Node(node)).is_some_and(|expansion| expansion.steps.len() == 1);
        self.vocabulary.all().any(|node| node.is_float() && is_native(node))
    }

    fn try_recipe(&mut self, op: OpId, dag: &Dag) -> bool {
        let goal = self.goal(op);
        let Some(candidate) = self.expand(dag).filter(|candidate| self.is_better(goal, candidate)) else {
            return false;
        };
        (self.is_proved_by_test(op, dag) || self.is_proved(goal, self.on_words(dag))) && self.offer(goal, candidate)
    }

    /// The test below proves the shipped recipes, so that not every compilation has to. That holds for as long as no
    /// file changes an operation in them.
    fn is_proved_by_test(&self, op: OpId, dag: &Dag) -> bool {
        let opset = self.vocabulary.opset;
        dag.calls().chain([op]).all(|op| opset.is_as_shipped(op) && self.is_pure_on_words(op))
    }

    fn is_pure_on_words(&self, op: OpId) -> bool {
        self.vocabulary.is_on_words(op) && self.vocabulary.opset.flatten(op).is_ok_and(|it| it.is_pure())
    }

    /// Whether there is a candidate, and it is proved to do what the goal means.
    fn is_proved(&self, goal: Goal, candidate: Option<Flat>) -> bool {
        let (vocabulary, Some(candidate)) = (self.vocabulary, candidate) else { return false };
        let stands_for = |meaning: &Flat| vocabulary.opset.proves(meaning, &candidate);
        match goal {
            Goal::Node(node) => stands_for(vocabulary.meaning(node)),
            Goal::Shift(node, count) => {
                stands_for(&Tree::Node(node, vec![Tree::Input(0), Tree::Constant(count.into())]).flatten(vocabulary))
            }
            Goal::Operation(op) => vocabulary.flatten(op).is_some_and(|meaning| stands_for(&meaning)),
        }
    }

    /// What the DAG does if each call is an operation on word-sized ports. None of them may have a wider operand.
    fn on_words(&self, dag: &Dag) -> Option<Flat> {
        let mut flat = Flat::default();
        let mut values: Vec<Vec<NodeId>> = Vec::new();
        let mut outputs = Vec::new();
        for node in dag.graph().node_indices() {
            let arguments = dag.arguments(node).into_iter();
            let inputs: Vec<_> = arguments.map(|(from, output)| values[from.index()][output]).collect();
            values.push(match dag.graph()[node] {
                DagNode::Input(index) => vec![self.vocabulary.add_word(&mut flat, Primitive::Input(index))],
                DagNode::Constant(constant) => {
                    vec![self.vocabulary.add_word(&mut flat, Primitive::Constant(self.vocabulary.word(constant)))]
                }
                DagNode::Call(op) => flat.add_call(&*self.vocabulary.flatten(op)?, &inputs),
                DagNode::Intrinsic(_) => return None,
                DagNode::Output(index) => {
                    outputs.push((index, inputs[0]));
                    Vec::new()
                }
            });
        }
        outputs.sort_unstable();
        flat.outputs = outputs.into_iter().map(|(_, node)| node).collect();
        Some(flat)
    }

    fn expand(&self, dag: &Dag) -> Option<Expansion> {
        let graph = dag.graph();
        let mut builder = Builder::new(self);
        let mut values: Vec<Vec<Value>> = Vec::new();
        let mut results = Vec::new();
        for node in graph.node_indices() {
            let arguments = dag.arguments(node).into_iter();
            let inputs: Vec<_> = arguments.map(|(from, output)| values[from.index()][output]).collect();
            values.push(match graph[node] {
                DagNode::Input(index) => vec![Value::Input(index)],
                DagNode::Constant(constant) => vec![Value::Constant(self.vocabulary.word(constant))],
                DagNode::Call(op) => builder.call(*self.goals.get(&op)?, &inputs)?,
                DagNode::Intrinsic(_) => return None,
                DagNode::Output(index) => {
                    results.push((index, inputs[0]));
                    Vec::new()
                }
            });
        }
        results.sort_by_key(|&(index, _)| index);
        Some(builder.finish(results.into_iter().map(|(_, value)| value).collect()))
    }
}

/// Puts an expansion together from the best that is known for its parts.
pub(crate) struct Builder<'a> {
    emulator: &'a Emulator<'a>,
    expansion: Expansion,
    /// Values that are 0 or 1.
    tests: Vec<Value>,
}

impl<'a> Builder<'a> {
    pub fn new(emulator: &'a Emulator<'a>) -> Self {
        Self { emulator, expansion: Expansion::default(), tests: Vec::new() }
    }

    fn call(&mut self, goal: Goal, inputs: &[Value]) -> Option<Vec<Value>> {
        let known = match (goal, inputs) {
            (Goal::Node(node), &[yes, no, condition]) if node.is("SELECT") => {
                let is_test = self.tests.contains(&condition);
                let condition = if is_test { condition } else { self.with("AND", condition, 1)? };
                let step = Step { action: Action::Select, inputs: vec![yes, no, condition] };
                return Some(vec![Value::Step(self.expansion.push(step), 0)]);
            }
            (Goal::Node(node), &[_, Value::Constant(count)]) if node.is_shift() => {
                self.emulator.best(Goal::Shift(node, count as u32)).or(self.emulator.best(goal))?
            }
            _ => self.emulator.best(goal)?,
        };
        let results = self.expansion.append(known, inputs);
        if matches!(goal, Goal::Node(node) if node.kind == Kind::Test) {
            self.tests.extend(&results);
        }
        (self.expansion.steps.len() <= MAX_STEPS).then_some(results)
    }

    /// The node of this name.
    pub fn node(&mut self, name: &str, left: Value, right: Value) -> Option<Value> {
        Some(self.call(Goal::Node(Node::named(name)), &[left, right])?[0])
    }

    pub fn with(&mut self, name: &str, left: Value, right: u64) -> Option<Value> {
        self.node(name, left, Value::Constant(self.emulator.vocabulary.word(right)))
    }

    pub fn shift(&mut self, name: &str, left: Value, count: u32) -> Option<Value> {
        self.with(name, left, count.into())
    }

    pub fn finish(self, results: Vec<Value>) -> Expansion {
        Expansion { results, ..self.expansion }
    }
}

#[cfg(test)]
mod tests {
    use tram_osal::ByteOrder;

    use super::*;

    #[test]
    fn every_shipped_recipe_that_is_taken_as_proved_is_proved() {
        assert!(prove_recipes(32) > 200 && prove_recipes(64) > 100);
    }

    fn prove_recipes(bits: u32) -> usize {
        let opset = Opset::shipped();
        let vocabulary = Vocabulary::new(&opset, ByteOrder::Little, bits);
        let (emulator, mut proved) = (Emulator::search(&vocabulary, &[]), 0);
        for op in opset.ids().filter(|&op| vocabulary.is_on_words(op)) {
            for dag in opset.recipes(op).iter().filter(|dag| emulator.is_proved_by_test(op, dag)) {
                let name = &opset.operation(op).name;
                assert!(
                    emulator.is_proved(Goal::Operation(op), emulator.on_words(dag)),
                    "{name}:\n{}",
                    dag.to_text(&opset)
                );
                proved += 1;
            }
        }
        proved
    }
}
