//! Where a thread's state is set and read.
//!
//! The state is one register that cannot be spilled for free. A version *holds* at a point if nothing on any path from
//! its origin to there changes the state. Where a step or an edge needs a version that does not hold, the state is set.
//! Where plain code needs one of its words, the state is read, at the coldest point above where it still holds.
//!
//! # Invariants
//!
//! - A setting is followed at once by the step or the merge that needs it, so only those count as changes.
//! - At one point, readings come before the setting.
//! - The state is never set where an earlier thread has a use of it ahead.

use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{BlockId, Cfg, End, Function, Inst, Operand, Value};
use tram_target::Target;

use super::recipes::{Call, Reading, Recipes, Wanted};
use super::steps::{Step, Version};
use super::thread::{Thread, edges_into, passed};
use super::views::{Accumulator, Home, Role};
use crate::flow::Flow;
use crate::reason::Obstacle;
use crate::word::Word;

/// A place where instructions can be put.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Point {
    /// Before the instruction with this index, or at the block's end.
    Before(BlockId, usize),
    /// On the edges of a branch that equal the one with this index.
    Edge(BlockId, usize),
}

/// All that is to change.
pub(crate) struct Plan<'a> {
    pub thread: Thread<'a>,
    /// The instructions that go, the steps' roots among them.
    pub removed: FxHashSet<(BlockId, usize)>,
    pub settings: Vec<(Point, Version, Vec<Call>)>,
    /// Each with the value that it gives, and the points that use it.
    pub readings: Vec<(Point, Value, Reading, Vec<Point>)>,
    /// What forced a version out of the state between two of its uses.
    pub interruption: Option<Obstacle>,
}

/// What a plan is made for.
pub(crate) struct Planner<'a> {
    pub target: &'a Target<'a>,
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub flow: &'a Flow,
    pub accumulator: &'a Accumulator,
    pub home: &'a Home,
    /// Whether an instruction is a call that may use the accumulator.
    pub may_disturb: &'a dyn Fn(&Inst) -> bool,
}

/// Where the versions of one thread begin and end.
struct Changes {
    origins: FxHashMap<Version, Point>,
    /// The points just after a change.
    points: FxHashSet<Point>,
}

impl Planner<'_> {
    pub fn plan<'t>(&self, thread: &Thread<'t>, recipes: &mut Recipes) -> Result<Plan<'t>, Obstacle> {
        let changes = self.changes(thread);
        let holds = |version: &Version, point| match changes.origins.get(version) {
            Some(&origin) => self.holds(origin, point, &changes, &[]).map_err(Some),
            None => Err(None),
        };
        let is_fed = |step: &&Step| step.defines.is_some() || holds(&step.needs, before(step)).is_ok();
        let thread =
            Thread { steps: thread.steps.iter().copied().filter(is_fed).collect(), merges: thread.merges.clone() };
        if thread.steps.iter().any(|step| self.is_conditional(step.block)) {
            return Err(Obstacle::Conditional);
        }

        let (mut settings, mut kept, mut interruption) = (Vec::new(), Vec::new(), None);
        for (point, version, bits) in self.needs(&thread) {
            let Err(cause) = holds(&version, point) else {
                kept.push((changes.origins[&version], point));
                continue;
            };
            interruption = interruption.or(cause);
            if self.closes_loop(point) {
                return Err(cause.unwrap_or(Obstacle::Upkeep));
            }
            self.check_free(point)?;
            let wanted = version.iter().zip(bits).map(|(&word, bits)| Wanted {
                constant: Word::of(self.target).constant(word),
                bits: if word == Operand::Undefined { 0 } else { bits },
            });
            let calls = recipes.setting(wanted.collect()).ok_or(cause.unwrap_or(Obstacle::NoSetter))?;
            settings.push((point, version, calls));
        }
        let mut plan = Plan { thread, removed: FxHashSet::default(), settings, readings: Vec::new(), interruption };
        self.remove_needless(&mut plan);
        self.place_readings(&mut plan, &changes, recipes)?;

        // A reading that clears the state must be the last use of its version.
        let spoilers: Vec<_> = plan.readings.iter().filter(|(_, _, reading, _)| !reading.keeps).collect();
        let spoiled: Vec<_> = spoilers.iter().map(|(point, ..)| *point).collect();
        let origin = |value: Value| changes.origins.iter().find(|it| it.0.contains(&value.into())).map(|it| *it.1);
        let read = plan.readings.iter().filter_map(|&(point, value, ..)| Some((origin(value)?, point)));
        let is_sound = || {
            spoilers.iter().all(|a| spoilers.iter().all(|b| a.0 != b.0 || a.2.call == b.2.call))
                && kept.iter().all(|(_, point)| !spoiled.contains(point))
                && read
                    .chain(kept.iter().copied())
                    .all(|(origin, point)| self.holds(origin, point, &changes, &spoiled).is_ok())
        };
        if spoiled.is_empty() || is_sound() { Ok(plan) } else { Err(Obstacle::NoReader) }
    }

    fn demanded(&self, operand: Operand) -> u64 {
        operand.value().map_or(Word::of(self.target).ones(), |value| self.flow.demanded(value))
    }

    fn changes(&self, thread: &Thread) -> Changes {
        let after = |step: &Step| Point::Before(step.block, step.anchor() + 1);
        let steps = thread.steps.iter().filter_map(|step| Some((step.defines.clone()?, after(step))));
        let merges = thread.merges.iter().map(|(id, params)| (params.clone(), Point::Before(*id, 0)));
        let origins: FxHashMap<_, _> = steps.chain(merges).collect();
        let spoiling = thread.steps.iter().filter(|step| !self.accumulator.views[step.view].keeps);
        Changes { points: origins.values().copied().chain(spoiling.map(|step| after(step))).collect(), origins }
    }

    /// Each point where the state must hold a version, and the bits of each word that matter.
    fn needs(&self, thread: &Thread) -> Vec<(Point, Version, Vec<u64>)> {
        let bits =
            |step: &Step| step.needs.iter().zip(&step.relied_on).map(|(&it, bits)| self.demanded(it) | bits).collect();
        let mut needs: Vec<_> = thread.steps.iter().map(|it| (before(it), it.needs.clone(), bits(it))).collect();
        for (id, params) in &thread.merges {
            for (from, at) in edges_into(self.function, self.cfg, *id) {
                let version = passed(self.function, &self.function.blocks[from].end.edges()[at], params);
                needs.push((self.on_edge(from, at), version, params.iter().map(|&it| self.demanded(it)).collect()));
            }
        }
        needs
    }

    fn on_edge(&self, from: BlockId, at: usize) -> Point {
        let block = &self.function.blocks[from];
        if let End::Jump(_) = block.end { Point::Before(from, block.insts.len()) } else { Point::Edge(from, at) }
    }

    /// Code on such an edge would make two blocks of a loop of one, which could then not be pipelined.
    fn closes_loop(&self, point: Point) -> bool {
        matches!(point, Point::Edge(from, at) if self.function.blocks[from].end.edges()[at].target == from)
    }

    /// Whether only some iterations of its loop run a block. State cannot be guarded, so the branch would have to stay.
    fn is_conditional(&self, id: BlockId) -> bool {
        let latches = |header: BlockId| {
            self.cfg.predecessors[header].iter().filter(move |&&from| self.cfg.dominates(header, from))
        };
        self.target.control.predicated_buses != 0
            && self.cfg.header[id].is_some_and(|header| latches(header).any(|&latch| !self.cfg.dominates(id, latch)))
    }

    /// Walks back from a point to an origin that dominates it. The state is lost just after each `spoiled` point.
    fn holds(&self, origin: Point, point: Point, changes: &Changes, spoiled: &[Point]) -> Result<(), Obstacle> {
        let (mut pending, mut entered) = (vec![point], FxHashSet::default());
        while let Some(point) = pending.pop() {
            let waiting = pending.len();
            match point {
                _ if point == origin => {}
                _ if changes.points.contains(&point) => return Err(Obstacle::StateInUse),
                Point::Edge(from, _) => pending.push(Point::Before(from, self.function.blocks[from].insts.len())),
                Point::Before(id, 0) => {
                    let edges = if entered.insert(id) { edges_into(self.function, self.cfg, id) } else { Vec::new() };
                    pending.extend(edges.into_iter().map(|(from, at)| self.on_edge(from, at)));
                }
                Point::Before(id, at) => match &self.function.blocks[id].insts[at - 1] {
                    inst if (self.may_disturb)(inst) => return Err(Obstacle::Call),
                    inst if self.accumulator.view_of(inst, self.home, self.target).is_some() => {
                        return Err(Obstacle::StateInUse);
                    }
                    _ => pending.push(Point::Before(id, at - 1)),
                },
            }
            if pending[waiting..].iter().any(|point| spoiled.contains(point)) {
                return Err(Obstacle::StateInUse);
            }
        }
        Ok(())
    }

    /// Fails if what an earlier thread has put in the state is yet to be used.
    fn check_free(&self, point: Point) -> Result<(), Obstacle> {
        let (function, mut entered) = (self.function, FxHashSet::default());
        let mut pending = vec![match point {
            Point::Before(id, at) => (id, at),
            Point::Edge(from, at) => (function.blocks[from].end.edges()[at].target, 0),
        }];
        let is_read =
            |value: &Value| function.blocks.iter().any(|block| block.operands().any(|it| it == (*value).into()));
        while let Some((id, at)) = pending.pop() {
            let block = &function.blocks[id];
            let view = |inst| Some((inst, self.accumulator.view_of(inst, self.home, self.target)?));
            match block.insts[at..].iter().find_map(view) {
                // Each thread begins with an operation that is there only to write the state.
                Some((inst, view)) if view.role != Role::Step && !inst.outputs.iter().any(is_read) && !view.keeps => {}
                Some(_) => return Err(Obstacle::StateInUse),
                None => pending
                    .extend(block.end.edges().iter().filter(|it| entered.insert(it.target)).map(|it| (it.target, 0))),
            }
        }
        Ok(())
    }

    /// Each operand that is read from a register once the plan is carried out, and where.
    fn register_uses(&self, plan: &Plan) -> Vec<(Point, Operand)> {
        let (mut uses, merges) = (Vec::new(), FxHashMap::from_iter(plan.thread.merges.iter().cloned()));
        for &id in &self.cfg.order {
            let block = &self.function.blocks[id];
            for (at, inst) in block.insts.iter().enumerate().filter(|(at, _)| !plan.removed.contains(&(id, *at))) {
                uses.extend(inst.operands().map(|operand| (Point::Before(id, at), operand)));
            }
            uses.extend(block.end.own_operands().into_iter().map(|it| (Point::Before(id, block.insts.len()), it)));
            let edges = block.end.edges();
            for (at, edge) in edges.iter().enumerate().filter(|(at, edge)| !edges[..*at].contains(edge)) {
                let is_in_state = |param: Value| merges.get(&edge.target).is_some_and(|it| it.contains(&param.into()));
                let args = self.function.blocks[edge.target].params.iter().zip(&edge.args);
                uses.extend(
                    args.filter(|(param, _)| !is_in_state(**param)).map(|(_, &arg)| (self.on_edge(id, at), arg)),
                );
            }
        }
        uses.extend(plan.thread.steps.iter().flat_map(|step| step.inputs.iter().map(|&input| (before(step), input))));
        uses.extend(plan.settings.iter().flat_map(|(point, version, _)| version.iter().map(|&word| (*point, word))));
        uses
    }

    fn remove_needless(&self, plan: &mut Plan) {
        let steps = &plan.thread.steps;
        plan.removed = steps.iter().flat_map(|step| step.roots.iter().map(|&root| (step.block, root))).collect();
        let mut counts = FxHashMap::<Operand, u32>::default();
        self.register_uses(plan).into_iter().for_each(|(_, operand)| *counts.entry(operand).or_default() += 1);
        let mut inner: Vec<_> = steps.iter().flat_map(|step| step.nodes.iter().map(|&at| (step.block, at))).collect();
        inner.sort_unstable();
        for &(id, at) in inner.iter().rev() {
            let inst = &self.function.blocks[id].insts[at];
            let is_read = inst.outputs.iter().any(|&output| counts.get(&output.into()).is_some_and(|&count| count > 0));
            if !is_read && plan.removed.insert((id, at)) {
                inst.operands().for_each(|operand| *counts.entry(operand).or_default() -= 1);
            }
        }
    }

    fn place_readings(&self, plan: &mut Plan, changes: &Changes, recipes: &mut Recipes) -> Result<(), Obstacle> {
        let mut uses = FxHashMap::<Operand, Vec<Point>>::default();
        self.register_uses(plan).into_iter().for_each(|(point, operand)| uses.entry(operand).or_default().push(point));
        for step in &plan.thread.steps {
            let results = step.roots.iter().map(|&root| self.function.blocks[step.block].insts[root].outputs[0].into());
            let is_early = |point: &Point| (Point::Before(step.block, 0)..=before(step)).contains(point);
            if results.filter_map(|result| uses.get(&result)).flatten().any(is_early) {
                return Err(Obstacle::Order);
            }
        }

        let mut origins: Vec<_> = changes.origins.iter().collect();
        origins.sort();
        for (version, &origin) in origins {
            let words =
                version.iter().enumerate().filter_map(|(index, word)| Some((index, word.value()?, uses.get(word)?)));
            for (index, value, points) in words {
                let reading = recipes.reading(index, self.flow.demanded(value)).ok_or(Obstacle::NoReader)?;
                if matches!(origin, Point::Before(_, 0)) && !self.fits(value, index) {
                    return Err(Obstacle::NarrowState);
                }
                let mut places: Vec<_> = points.iter().map(|&it| (self.coldest(origin, it, changes), it)).collect();
                places.sort_unstable();
                // One reading at the origin serves all.
                let is_shared = places.iter().any(|&(place, _)| place == origin);
                for group in places.chunk_by(|a, b| is_shared || a.0 == b.0) {
                    let place = if is_shared { origin } else { group[0].0 };
                    plan.readings.push((place, value, reading.clone(), group.iter().map(|it| it.1).collect()));
                }
            }
        }
        plan.readings.sort_by_key(|(point, _, reading, _)| (*point, !reading.keeps));
        Ok(())
    }

    /// Whether a parameter comes out of this word of the state as it went in.
    fn fits(&self, param: Value, index: usize) -> bool {
        let word = Word::of(self.target);
        let (held, known) =
            (word.known(&self.accumulator.held, &[], |_| word.unknown())[index], self.flow.known(param));
        let changed = match held.zeros() {
            0 if known.sign_copies() >= held.sign_copies() => 0,
            0 => word.ones() & !(word.ones() >> held.sign_copies()),
            zeros => zeros & !known.zeros(),
        };
        changed & self.flow.demanded(param) == 0
    }

    /// Of the points that lie on every path from an origin to a use, the one that runs least often and has the version.
    fn coldest(&self, origin: Point, point: Point, changes: &Changes) -> Point {
        let frequency = |point| match point {
            Point::Before(id, _) => self.function.blocks[id].frequency,
            Point::Edge(from, at) => {
                self.function.blocks[from].frequency * self.function.blocks[from].end.probability(at)
            }
        };
        let [home, user] = [origin, point].map(|(Point::Before(id, _) | Point::Edge(id, _))| id);
        let above = std::iter::successors(Some(user), |&id| Some(self.cfg.dominator[id]).filter(|&up| up != id));
        let starts = above.take_while(|&id| id != home).map(|id| Point::Before(id, 0));
        let mut places: Vec<_> = matches!(point, Point::Edge(..)).then_some(point).into_iter().chain(starts).collect();
        places.retain(|&place| frequency(place) < frequency(origin) && !self.closes_loop(place));
        places.reverse();
        places.sort_by(|&a, &b| frequency(a).total_cmp(&frequency(b)));
        places.into_iter().find(|&place| self.holds(origin, place, changes, &[]).is_ok()).unwrap_or(origin)
    }
}

pub(crate) fn before(step: &Step) -> Point {
    Point::Before(step.block, step.anchor())
}
