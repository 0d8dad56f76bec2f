//! Carries out a plan.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use tram_ir::{BlockId, Function, Inst, Line, Op, Operand, Placement, Type, Value};

use super::plan::{Plan, Planner, Point, before};
use super::recipes::Call;
use super::steps::Version;
use crate::expression::Arg;
use crate::word::Word;

/// A function with one more thread in the state.
pub(crate) struct Rewritten {
    pub function: Function,
    /// The blocks whose instructions have changed, and the new ones.
    pub blocks: BTreeSet<BlockId>,
    /// Each value that is read from the state, and the one that it stands for.
    pub heirs: Vec<(Value, Value)>,
}

impl Planner<'_> {
    pub fn rewrite(&self, plan: &Plan, line: Line) -> Rewritten {
        let (mut function, mut heirs) = (self.function.clone(), Vec::new());
        let mut added = BTreeMap::<Point, Vec<Inst>>::new();
        let mut names = FxHashMap::<Point, Vec<(Value, Value)>>::default();
        let mut last: Option<(Point, &Call)> = None;
        for (point, value, reading, uses) in &plan.readings {
            let insts = added.entry(*point).or_default();
            // One operation may give several words.
            if last.replace((*point, &reading.call)) != Some((*point, &reading.call)) {
                insts.push(self.call(&reading.call, &Version::new(), line, &mut function));
            }
            let heir = insts[insts.len() - 1].outputs[reading.output];
            heirs.push((heir, *value));
            uses.iter().for_each(|&user| names.entry(user).or_default().push((*value, heir)));
        }
        let rename = |point: Point, operand: &mut Operand| {
            let heir = names.get(&point).and_then(|names| names.iter().find(|(old, _)| *operand == (*old).into()));
            *operand = heir.map_or(*operand, |&(_, heir)| heir.into());
        };
        for (point, version, calls) in &plan.settings {
            let mut version = version.clone();
            version.iter_mut().for_each(|word| rename(*point, word));
            added
                .entry(*point)
                .or_default()
                .extend(calls.iter().map(|it| self.call(it, &version, line, &mut function)));
        }
        for step in &plan.thread.steps {
            let inputs = step.inputs.iter().copied().map(|mut input| {
                rename(before(step), &mut input);
                input
            });
            let mut inst = self.instruction(step.view, inputs.collect(), step.line, &mut function);
            inst.outputs.iter_mut().zip(&step.outputs).for_each(|(output, own)| *output = own.unwrap_or(*output));
            added.entry(before(step)).or_default().push(inst);
        }

        let points: BTreeSet<Point> = added.keys().chain(names.keys()).copied().collect();
        let mut blocks = BTreeSet::new();
        // A block's edges are split before its arguments are renamed, while they are still equal as they were.
        for &point in &points {
            match point {
                Point::Before(id, _) => blocks.insert(id),
                Point::Edge(from, at) if !added.contains_key(&point) => {
                    let edges = function.blocks[from].end.edges_mut();
                    let old = edges[at].clone();
                    let args = edges.iter_mut().filter(|edge| **edge == old).flat_map(|edge| &mut edge.args);
                    args.for_each(|operand| rename(point, operand));
                    blocks.insert(from)
                }
                Point::Edge(from, at) => {
                    let id = function.split_edge(from, at);
                    function.blocks[id].insts = added.remove(&point).unwrap_or_default();
                    function.blocks[id].end.rewrite_operands(|operand| rename(point, operand));
                    blocks.insert(id)
                }
            };
        }
        for &id in blocks.iter().filter(|&&id| id < self.function.blocks.next_idx()) {
            let block = &mut function.blocks[id];
            let old = std::mem::take(&mut block.insts);
            let end = Point::Before(id, old.len());
            for (at, mut inst) in old.into_iter().enumerate() {
                block.insts.extend(added.remove(&Point::Before(id, at)).into_iter().flatten());
                inst.operands_mut().for_each(|operand| rename(Point::Before(id, at), operand));
                block.insts.extend((!plan.removed.contains(&(id, at))).then_some(inst));
            }
            block.insts.extend(added.remove(&end).into_iter().flatten());
            block.end.rewrite_operands(|operand| rename(end, operand));
        }
        for (id, params) in &plan.thread.merges {
            remove_params(&mut function, *id, params);
        }
        Rewritten { function, blocks, heirs }
    }

    fn call(&self, call: &Call, words: &Version, line: Line, function: &mut Function) -> Inst {
        let operand = |&arg: &Arg| match arg {
            Arg::Input(index) => words[index],
            Arg::Constant(bits) => Word::of(self.target).operand(bits),
            Arg::Result(..) => unreachable!("a recipe passes nothing on but the state"),
        };
        self.instruction(call.view, call.args.iter().map(operand).collect(), line, function)
    }

    /// It is requested, as by a macro, so that it keeps its unit and its place among the others.
    fn instruction(&self, view: usize, mut inputs: Vec<Operand>, line: Line, function: &mut Function) -> Inst {
        let view = &self.accumulator.views[view];
        view.selectors.iter().for_each(|&at| inputs[at] = Word::of(self.target).operand(self.home.entry));
        let outputs: Vec<_> = (0..view.output_count).map(|_| function.new_value(Type::WORD)).collect();
        let placement = Placement::Unit(self.target.machine.units[self.home.unit].name.clone());
        Inst::new(Op::Requested(view.op, placement), &inputs, &outputs, line)
    }
}

fn remove_params(function: &mut Function, id: BlockId, params: &Version) {
    let stays: Vec<_> = function.blocks[id].params.iter().map(|&param| !params.contains(&param.into())).collect();
    function.blocks[id].params.retain(|&param| !params.contains(&param.into()));
    for edge in function.blocks.iter_mut().flat_map(|block| block.end.edges_mut()).filter(|edge| edge.target == id) {
        let mut stays = stays.iter();
        edge.args.retain(|_| stays.next() == Some(&true));
    }
}
