//! The search: for each block in turn, tries many plans and keeps the best schedule.
//!
//! A trial is a run of the list scheduler that is then undone. A few classic plans come first, then
//! hill climbing by seeded mutations. The budget counts work, never time, so the result is the same
//! on every host.
//!
//! # Two kinds of run
//!
//! A transfer should go some cycles before the end of its block, so that work fills its delay
//! slots. But the end is known only afterwards, and by then those cycles may have no bus left.
//!
//! So plans are compared by *loose* runs, which place the transfer last and tell how the block
//! could ideally end. A good plan is then *tightened*: run again with the transfer fixed first.
//!
//! Say that the work takes cycles 0 to 9, and that there are three delay slots. A loose run finds
//! no bus for the jump before cycle 8, and ends at 12 where 10 is ideal. Tightening fixes the jump in
//! cycle 6. If the work no longer fits in ten cycles, it tries cycle 7.
//!
//! # Loops
//!
//! Where a jump goes back to the region's start, the [`Filler`] will lay the first instructions over
//! the last, and an iteration takes that many cycles less. Results are then in flight across the
//! back edge, and operands wait in their ports. So a last stretch of the search climbs on that
//! *interval*, with the transfer fixed.

mod bind;
mod list;
mod plan;

use fastrand::Rng;
use log::{debug, trace};
use tram_target::Target;

use crate::agenda::Agenda;
use crate::code::{Bundle, Code};
use crate::draft::Draft;
use crate::exits::ClosedExits;
use crate::fill::Filler;
use crate::graph::Graph;
use crate::housing::Housing;
use crate::region::{Outlook, Region};
use crate::spill::SlotAddress;
use crate::timing::transfer_cycle;
use crate::tuning::{CLASSIC_PLANS, EXIT_WEIGHT, INTERVAL_SHARE, INTERVAL_STEPS, MOST_TRIALS, TRIALS_PER_NODE};
use crate::uses::RegionUses;
use list::{ListScheduler, Outcome, Problem};
use plan::{Plan, Planner};

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub slot_address: SlotAddress<'a>,
    /// Registers kept free for computing the addresses of spill slots.
    pub headroom: i32,
    /// How many steps the search may take for each node, for each time that it runs.
    pub effort: f32,
}

/// Gives nothing if one operation needs more registers than the machine has.
pub fn schedule(target: &Target, region: &Region, setting: Setting) -> Option<Code> {
    let Setting { slot_address, headroom, effort } = setting;
    let graph = Graph::new(target, region);
    let region_uses = RegionUses::new(target, region, &graph);
    let mut search = Search {
        problem: Problem { target, region, graph: &graph, slot_address, headroom },
        effort,
        draft: Draft::new(target, Housing::new(target, region, &region_uses)),
        exits: ClosedExits::default(),
        agenda: Agenda::new(region, &graph),
        random: Rng::with_seed(1),
    };
    for block in 0..region.exits.len() {
        if search.schedule_block(block).is_none() {
            debug!("block {block} cannot be scheduled: the registers do not suffice");
            return None;
        }
    }
    let code = search.code(search.exits.ends().iter().copied());
    drop(search);
    Some(Code { blocks: graph.into_blocks(), has_volatile_loads: region.awaits_load(target), ..code })
}

struct Search<'a> {
    problem: Problem<'a>,
    effort: f32,
    draft: Draft<'a>,
    exits: ClosedExits,
    agenda: Agenda,
    random: Rng,
}

/// A run that worked, and can be made again.
#[derive(Clone)]
struct Trial {
    plan: Plan,
    transfer_at: Option<i32>,
    outcome: Outcome,
}

impl Trial {
    /// What is climbed on. Less is better.
    fn promise(&self) -> (i32, i32) {
        (self.outcome.ideal_end, self.outcome.cost)
    }

    /// What counts in the end. Less is better.
    fn result(&self) -> (i32, i32) {
        (self.outcome.end, self.outcome.cost)
    }
}

impl Search<'_> {
    /// Schedules the next block for good.
    fn schedule_block(&mut self, block: usize) -> Option<()> {
        let Problem { target, region, graph, .. } = self.problem;
        let (exit, size) = (&region.exits[block], graph.block(block).len());
        let planner = Planner::new(target, region, graph, block);
        let budget = (exit.frequency * self.effort * (size + EXIT_WEIGHT) as f32) as u64;
        let repeats = exit.outlook == Outlook::Repeats && target.control.delay_slots > 0;
        let last_limit = self.work() + budget;
        let work_limit = last_limit - if repeats { (INTERVAL_SHARE * budget as f32) as u64 } else { 0 };

        let mut current = self.best_classic(&planner, work_limit)?;
        let mut best = current.clone();
        self.tighten(&current, &mut best);
        let classic_end = best.outcome.end;

        let mut mutations = 0;
        while mutations < MOST_TRIALS.min(TRIALS_PER_NODE * size) && self.work() < work_limit {
            mutations += 1;
            let plan = planner.mutate(&current.plan, &mut self.random);
            // A plan that is only as good is taken too, so that the search can cross plateaus.
            if let Some(mutant) = self.try_loose(plan)
                && mutant.promise() <= current.promise()
            {
                current = mutant;
                self.tighten(&current, &mut best);
            }
        }

        if repeats {
            best = self.shorten_interval(&planner, best, size, last_limit);
        }

        let Outcome { end, cost, .. } = self.run(&best.plan, best.transfer_at)?;
        debug!(
            "block {block}: {size} nodes end at cycle {end}, at cost {cost}; \
             {classic_end} before {mutations} mutations"
        );
        self.exits.close(&self.draft, exit, end);
        self.agenda.close_block();
        if exit.outlook != Outlook::Stays {
            self.draft.table.seal(transfer_cycle(target, end) + 1..end);
        }
        Some(())
    }

    /// Climbs on the cycles from one iteration to the next.
    fn shorten_interval(&mut self, planner: &Planner, mut best: Trial, size: usize, work_limit: u64) -> Trial {
        let (target, filler) = (self.problem.target, Filler::new(self.problem.target));
        let Some((mut least, _)) = self.try_interval(&filler, &best.plan, best.transfer_at) else { return best };
        let last_end = self.exits.ends().last().copied().unwrap_or(0);
        for _ in 0..MOST_TRIALS.min(TRIALS_PER_NODE * size) {
            if self.work() >= work_limit {
                break;
            }
            let plan = planner.mutate(&best.plan, &mut self.random);
            // A longer schedule can overlap more.
            let end = best.outcome.end + INTERVAL_STEPS[self.random.usize(..INTERVAL_STEPS.len())];
            let transfer_at = Some(transfer_cycle(target, end)).filter(|&cycle| cycle >= last_end);
            if let Some((interval, outcome)) = self.try_interval(&filler, &plan, transfer_at)
                && (interval, outcome.cost) <= (least, best.outcome.cost)
            {
                (least, best) = (interval, Trial { plan, transfer_at, outcome });
            }
        }
        best
    }

    fn try_interval(&mut self, filler: &Filler, plan: &Plan, transfer_at: Option<i32>) -> Option<(i32, Outcome)> {
        let mark = self.draft.mark();
        let measured = self.run(plan, transfer_at).map(|outcome| {
            let mut code = self.code(self.exits.ends().iter().copied().chain([outcome.end]));
            let head = filler.head(&code).to_vec();
            (outcome.end - filler.fill(&mut code, self.agenda.block(), &head) as i32, outcome)
        });
        self.draft.undo(mark);
        measured
    }

    /// Tries classic plans until the budget is spent, and beyond that until one works.
    fn best_classic(&mut self, planner: &Planner, work_limit: u64) -> Option<Trial> {
        let mut best: Option<Trial> = None;
        for heuristic in CLASSIC_PLANS {
            if best.is_some() && self.work() >= work_limit {
                break;
            }
            trace!("trying {heuristic:?}");
            if let Some(trial) = self.try_loose(planner.plan(heuristic))
                && best.as_ref().is_none_or(|best| trial.promise() <= best.promise())
            {
                best = Some(trial);
            }
        }
        best
    }

    /// Improves on `best` with a loose trial, as it is or with the transfer fixed.
    fn tighten(&mut self, loose: &Trial, best: &mut Trial) {
        if loose.result() < best.result() {
            *best = loose.clone();
        }
        for end in loose.outcome.ideal_end..best.outcome.end {
            let transfer_at = Some(transfer_cycle(self.problem.target, end));
            if let Some(outcome) = self.try_run(&loose.plan, transfer_at) {
                *best = Trial { plan: loose.plan.clone(), transfer_at, outcome };
                break;
            }
        }
    }

    fn try_loose(&mut self, plan: Plan) -> Option<Trial> {
        let outcome = self.try_run(&plan, None)?;
        Some(Trial { plan, transfer_at: None, outcome })
    }

    fn try_run(&mut self, plan: &Plan, transfer_at: Option<i32>) -> Option<Outcome> {
        let mark = self.draft.mark();
        let outcome = self.run(plan, transfer_at);
        self.draft.undo(mark);
        trace!("undoing a trial with the transfer at {transfer_at:?}: {outcome:?}");
        outcome
    }

    fn run(&mut self, plan: &Plan, transfer_at: Option<i32>) -> Option<Outcome> {
        let Self { problem, exits, agenda, draft, .. } = self;
        ListScheduler::new(problem, exits, agenda, plan, transfer_at).run(draft)
    }

    /// The steps taken so far.
    fn work(&self) -> u64 {
        self.draft.segments().opened()
    }

    /// All of the code up to the last of these ends, but its blocks.
    fn code(&self, ends: impl Iterator<Item = i32>) -> Code {
        let ends: Vec<_> = ends.map(|end| end as usize).collect();
        let length = ends.last().copied().unwrap_or(0) as i32;
        let bundles: Vec<Bundle> = (0..length).map(|cycle| self.draft.table.bundle(cycle)).collect();
        let mut written = 0;
        for it in bundles.iter().flat_map(|bundle| &bundle.moves) {
            written |= self.problem.target.register_set(it.destination);
        }
        Code { bundles, ends, written, spill_slots: self.draft.housing.slot_counts(), ..Code::default() }
    }
}
