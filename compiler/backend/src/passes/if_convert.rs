//! Replaces branches by guards and selections, innermost first, wherever an estimate of cycles favours it.
//!
//! Only what has an effect or can fault is guarded. Everything else runs on both paths, on whatever its inputs hold.

use crate::tuning::if_conversion::{CONTEXT, IDLE_SLOTS, JOIN_CYCLES, LARGEST_ARM, ROUNDS};
use index_vec::index_vec;
use rustc_hash::{FxHashMap, FxHashSet};
use tram_osal::BinaryOp;

use super::emit::{Emitter, has_logic};
use super::fold::Flags;
use super::witnesses::Witnesses;
use tram_ir::{Block, BlockId, Cfg, Condition, Edge, End, Function, Inst, Op, Operand, Value};
use tram_target::cost::{Demand, dependence_bound};
use tram_target::{ClassId, Target};

/// One way out of a branch: a block that only the branch leads to, or nothing.
#[derive(Clone)]
struct Arm {
    block: Option<BlockId>,
    insts: Vec<Inst>,
    end: End,
    condition: Condition,
    probability: f32,
    /// The results of its loads that have a witness before the branch.
    vouched: Vec<Value>,
}

struct Converter<'a> {
    target: &'a Target<'a>,
    cfg: Cfg,
    flags: Flags,
    /// The headers of the loops whose branches go whatever they cost. If there are any, no other branch does.
    flattened: &'a [BlockId],
}

pub(crate) fn run(function: &mut Function, target: &Target) {
    flatten(function, &[], target);
}

/// Converts all that can be converted within some loops, early exits included.
pub(super) fn flatten(function: &mut Function, flattened: &[BlockId], target: &Target) {
    if target.control.predicated_buses == 0 && !has_logic(target) {
        return;
    }
    for _ in 0..ROUNDS {
        let cfg = Cfg::new(function);
        let converter = Converter { target, flags: Flags::new(function, &cfg, target), cfg, flattened };
        // What is known of predecessors goes stale where a conversion has been.
        let mut is_touched = index_vec![false; function.blocks.len()];
        for &head in converter.cfg.order.iter().rev() {
            let targets: Vec<_> = function.blocks[head].end.edges().iter().map(|edge| edge.target).collect();
            let is_stale =
                |&next: &BlockId| is_touched.get(next) == Some(&true) && converter.cfg.predecessors[next].len() == 1;
            if !targets.iter().any(is_stale) && converter.convert(function, head).is_some() {
                is_touched[head] = true;
            }
        }
        if !is_touched.iter().any(|&is_touched| is_touched) {
            break;
        }
        super::simplify::run(function, target);
    }
    super::selects::merge(function, target);
}

impl Converter<'_> {
    fn convert(&self, function: &mut Function, head: BlockId) -> Option<()> {
        let End::Branch(condition, taken, edges) = &function.blocks[head].end else { return None };
        let sides = [(&edges[0], *condition, *taken), (&edges[1], !*condition, 1.0 - taken)];
        let direct = sides.map(|(edge, condition, probability)| Arm {
            block: None,
            insts: Vec::new(),
            end: End::Jump(edge.clone()),
            condition,
            probability,
            vouched: Vec::new(),
        });
        let entered = [0, 1].map(|side| self.enter(function, head, &direct[side]));
        let [first, second] = [0, 1].map(|side| std::iter::once(&direct[side]).chain(&entered[side]));
        let pairs = first.flat_map(|first| second.clone().map(move |second| (first, second)));
        let mut ordered = pairs.map(|(a, b)| if matches!(a.end, End::Jump(_)) { [b, a] } else { [a, b] });
        let arms = match self.cfg.header[head].filter(|header| self.flattened.contains(header)) {
            None if !self.flattened.is_empty() => return None,
            None => ordered.find(|&arms| {
                self.selections(function, arms).is_some_and(|count| self.pays(function, head, arms, count))
            })?,
            Some(header) => {
                let is_within = |block: BlockId| self.cfg.header[block] == Some(header);
                let mut within = ordered.filter(|arms| arms.iter().flat_map(|arm| arm.block).all(is_within));
                match within.clone().find(|&arms| self.selections(function, arms).is_some()) {
                    Some(arms) => arms,
                    None => return within.find_map(|arms| self.merge_exits(function, head, arms, is_within)),
                }
            }
        };
        log::debug!("converting the branch of b{} at line {}", head.raw(), function.blocks[head].line.line);
        self.merge(function, head, arms);
        Some(())
    }

    /// Makes one exit of two that follow each other. A block behind it tells them apart.
    fn merge_exits(
        &self,
        function: &mut Function,
        head: BlockId,
        [stays, leaves]: [&Arm; 2],
        is_within: impl Fn(BlockId) -> bool,
    ) -> Option<()> {
        let (End::Branch(inner, taken, edges), End::Jump(early), true) =
            (&stays.end, &leaves.end, has_logic(self.target))
        else {
            return None;
        };
        let late = edges.iter().position(|edge| !is_within(edge.target)).filter(|_| !is_within(early.target))?;
        let shares = [leaves.probability, stays.probability * stays.end.probability(late)];
        let end = End::Branch(
            leaves.condition,
            shares[0] / (shares[0] + shares[1]).max(f32::MIN_POSITIVE),
            [early.clone(), edges[late].clone()],
        );
        let Block { frequency, line, .. } = function.blocks[head];
        let behind = function.blocks.push(Block {
            end,
            frequency: frequency * (shares[0] + shares[1]),
            line,
            ..Block::default()
        });
        let (mut edges, exit) = (edges.clone(), Edge::passing(behind, &[]));
        edges[late] = exit.clone();
        let stays = Arm { end: End::Branch(*inner, *taken, edges), ..stays.clone() };
        self.merge(function, head, [&stays, &Arm { end: End::Jump(exit), ..leaves.clone() }]);
        Some(())
    }

    /// The arm that takes in the block that a direct arm leads to.
    fn enter(&self, function: &Function, head: BlockId, direct: &Arm) -> Option<Arm> {
        let id = direct.end.edges()[0].target;
        let block = &function.blocks[id];
        let is_own = self.cfg.predecessors[id].len() == 1 && block.params.is_empty();
        let can_run = |inst: &Inst| match inst.op {
            Op::Machine(op) | Op::Requested(op, _) => {
                let can_guard = matches!(inst.op, Op::Machine(_)) && self.target.guardable(op, inst.access) != 0;
                !self.is_risky(inst) || (can_guard && (inst.guard.is_none() || has_logic(self.target)))
            }
            _ => matches!(inst.op, Op::Copy | Op::Select),
        };
        (is_own && block.insts.len() <= LARGEST_ARM && block.insts.iter().all(can_run)).then(|| Arm {
            block: Some(id),
            insts: block.insts.clone(),
            end: block.end.clone(),
            vouched: self.vouched(&function.blocks[head].insts, &block.insts),
            ..direct.clone()
        })
    }

    fn vouched(&self, before: &[Inst], arm: &[Inst]) -> Vec<Value> {
        let mut witnesses = Witnesses::default();
        before[before.len().saturating_sub(CONTEXT)..]
            .iter()
            .for_each(|inst| _ = witnesses.visit(inst, true, self.target));
        let loads = arm.iter().filter(|inst| witnesses.visit(inst, false, self.target) == Some(true));
        loads.flat_map(|inst| &inst.outputs).copied().collect()
    }

    fn needs_guard(&self, arm: &Arm, inst: &Inst) -> bool {
        let is_vouched = inst.outputs.first().is_some_and(|output| arm.vouched.contains(output));
        self.is_risky(inst) && !self.target.can_speculate(inst) && !is_vouched
    }

    fn is_risky(&self, inst: &Inst) -> bool {
        inst.op.operation().is_some_and(|op| !self.target.operations[&op].effects.is_harmless())
    }

    /// How many selections join the arms, if they can be joined: the second must jump to where the first can go.
    fn selections(&self, function: &Function, [first, second]: [&Arm; 2]) -> Option<usize> {
        // A choice between wide values that no guard can make would become a branch again.
        let can_choose = |operand: &Operand| {
            let class = function.type_of(*operand).map_or(ClassId::WORDS, |ty| self.target.class_id(ty));
            class == ClassId::WORDS || self.target.classes[class].can_select
        };
        let differences = |a: &[Operand], b: &[Operand]| {
            let differing = a.iter().zip(b).filter(|(a, b)| a != b);
            differing.clone().all(|(a, b)| can_choose(a) && can_choose(b)).then(|| differing.count())
        };
        match (&first.end, &second.end) {
            (End::Return(a), End::Return(b)) if a.len() == b.len() && !function.has_continuations => differences(a, b),
            (End::Jump(_) | End::Branch(..), End::Jump(join)) => {
                let shared = first.end.edges().iter().find(|edge| edge.target == join.target)?;
                let is_chain = matches!(first.end, End::Branch(..));
                (!is_chain || has_logic(self.target)).then(|| differences(&shared.args, &join.args))?
            }
            _ => None,
        }
    }

    /// Compares both forms together with the code around them, which may hide the arms' latency or leave it exposed.
    fn pays(&self, function: &Function, head: BlockId, arms: [&Arm; 2], selections: usize) -> bool {
        let (target, is_chain) = (self.target, matches!(arms[0].end, End::Branch(..)));
        let before = &function.blocks[head].insts;
        let before = &before[before.len().saturating_sub(CONTEXT)..];
        let join = arms[1].end.edges().first().map(|edge| edge.target).filter(|_| !is_chain);
        let join = join.filter(|&join| self.cfg.predecessors[join].len() == 2).map(|join| &function.blocks[join]);
        let after = join.map_or(&[][..], |join| &join.insts[..join.insts.len().min(CONTEXT)]);

        let transfer = IDLE_SLOTS * target.control.delay_slots as f32 + 1.0;
        let control = match (is_chain, arms.iter().all(|arm| arm.block.is_some())) {
            (true, _) => transfer * arms[0].probability,
            (false, false) => transfer + JOIN_CYCLES,
            (false, true) => transfer * (1.0 + arms[0].probability.min(arms[1].probability)) + JOIN_CYCLES,
        };
        let demand = |insts: &[Inst]| Demand::of(target, insts, self.cfg.header[head].is_some());
        let cycles = |insts: &[Inst]| demand(insts).cycles(dependence_bound(target, insts, &[]));
        let in_arms: f32 = arms.iter().map(|arm| arm.probability * cycles(&arm.insts)).sum();
        let branching = cycles(before) + in_arms + control + cycles(after);

        let guard = |arm: &Arm, inst: &Inst| {
            let needs_guard = self.needs_guard(arm, inst) && inst.guard.is_none();
            Inst { guard: needs_guard.then_some(arm.condition).or(inst.guard), ..inst.clone() }
        };
        let mut merged = before.to_vec();
        merged.extend(arms.iter().flat_map(|arm| arm.insts.iter().map(|inst| guard(arm, inst))));
        if let (Some(join), [ours], [theirs]) = (join, arms[0].end.edges(), arms[1].end.edges()) {
            let differing = join.params.iter().zip(ours.args.iter().zip(&theirs.args)).filter(|(_, (a, b))| a != b);
            let select =
                |(&param, (&a, &b))| Inst::new(Op::Select, &[a, b, arms[0].condition.operand], &[param], join.line);
            merged.extend(differing.map(select));
        }
        merged.extend_from_slice(after);

        // Choices without a join of their own, and the logic that joins two conditions, count as work alone.
        let (mut work, any) = (demand(&merged), Operand::Undefined);
        if join.is_none() {
            work.add(&Op::Select, &[any; 3], 1, selections as f32);
        }
        if is_chain && let Some(and) = target.binary(BinaryOp::And) {
            work.add(&Op::Machine(and), &[any; 2], 1, 1.0);
        }
        work.cycles(dependence_bound(target, &merged, &[])) <= branching
    }

    fn merge(&self, function: &mut Function, head: BlockId, [first, second]: [&Arm; 2]) {
        let (insts, line) = (std::mem::take(&mut function.blocks[head].insts), function.blocks[head].line);
        let mut emitter = Emitter { target: self.target, function, insts, line };
        let mut arms = [first, second];
        arms.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        arms.into_iter().for_each(|arm| self.predicate(&mut emitter, arm));
        let mut join = |ours: &[Operand], theirs: &[Operand]| -> Vec<_> {
            ours.iter().zip(theirs).map(|(&ours, &theirs)| emitter.select(first.condition, ours, theirs)).collect()
        };
        let end = match (&first.end, &second.end) {
            (End::Return(ours), End::Return(theirs)) => End::Return(join(ours, theirs)),
            (End::Jump(ours), End::Jump(theirs)) => {
                End::Jump(Edge { target: ours.target, args: join(&ours.args, &theirs.args) })
            }
            (End::Branch(inner, _, edges), End::Jump(theirs)) => {
                let shared = usize::from(edges[0].target != theirs.target);
                let joined = Edge { target: theirs.target, args: join(&edges[shared].args, &theirs.args) };
                let onward = self.both(&mut emitter, first.condition, if shared == 0 { !*inner } else { *inner });
                let probability = first.probability * first.end.probability(1 - shared);
                End::Branch(onward, probability, [edges[1 - shared].clone(), joined])
            }
            _ => unreachable!("the arms were found to join"),
        };
        let insts = emitter.insts;
        (function.blocks[head].insts, function.blocks[head].end) = (insts, end);
        for (block, condition) in arms.into_iter().filter_map(|arm| Some((arm.block?, arm.condition))) {
            let notes = std::mem::take(&mut function.blocks[block]).notes;
            function.blocks[head].notes.extend(notes.into_iter().map(|note| note.under(condition)));
        }
    }

    fn predicate(&self, emitter: &mut Emitter, arm: &Arm) {
        let mut combined: FxHashMap<Condition, Condition> = FxHashMap::default();
        // A squashed operation gives any word, which voids what was proved of the addresses made from it.
        let mut tainted: FxHashSet<Value> = FxHashSet::default();
        for inst in &arm.insts {
            let mut inst = inst.clone();
            let is_tainted = inst.operands().filter_map(Operand::value).any(|value| tainted.contains(&value));
            inst.access.iter_mut().for_each(|access| access.safe &= !is_tainted);
            if self.needs_guard(arm, &inst) || (is_tainted && self.is_risky(&inst)) {
                inst.guard = Some(inst.guard.map_or(arm.condition, |inner| {
                    *combined.entry(inner).or_insert_with(|| self.both(emitter, arm.condition, inner))
                }));
            } else {
                // It now runs where it may lie beyond its variable.
                inst.access.iter_mut().for_each(|access| access.padded = false);
            }
            tainted.extend(inst.outputs.iter().filter(|_| is_tainted || inst.guard.is_some()));
            emitter.insts.push(inst);
        }
    }

    /// The inner condition may be any word where the outer one fails.
    fn both(&self, emitter: &mut Emitter, outer: Condition, mut inner: Condition) -> Condition {
        if !self.flags.contains(inner.operand) {
            inner.operand = emitter.binary(BinaryOp::And, inner.operand, Operand::Const(1));
        }
        emitter.both(outer, inner)
    }
}
