//! Slack: when each value of a block is ready and when it is due, and so what a delay of it costs.
//!
//! Times are kept on two clocks. The *path* clock runs through one execution of the block. The *recurrence* clock runs
//! only along the [`Recurrences`] of a block that is its own loop, in the steady state: there a parameter is ready one
//! period before its next value is due.
//!
//! # Invariants
//!
//! - A value has a time on the recurrence clock only as a member of the same recurrence sees it. To all others it is
//!   ready at [`Moment::UNRELATED`], before any real time.
//! - Ready times never change. Due times only get earlier, as [`Timing::spend_slack`] is told of slower instructions.
//! - Nothing is due before the resource bound has hidden what it can, so a block that is short of buses has slack
//!   even on its critical path.
//!
//! # Example
//!
//! In the loop at the head of the [model](super), the resources hide 0.8 × 3.75 = 3 cycles. `p` is ready in cycle 3
//! and due in 3, so each cycle more of its latency costs half a cycle, as all paths off the recurrences do. `i'` is
//! ready in 1 and due in 3 on the recurrence clock, so it may take two cycles more almost for nothing.

use rustc_hash::FxHashMap;
use tram_ir::{Inst, Operand, Value};

use super::paths::{Arrivals, Carried, RecurrenceId, Recurrences, operand_latencies, path_weight};
use super::tuning::{
    CONTENTION, CRITICAL_SLACK, HIDDEN_BY_RESOURCES, HIDDEN_IN_STRAIGHT_CODE, RELIEF_WEIGHT, SLACK_WEIGHT,
};
use crate::Target;

/// A cycle on each clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// From the start of the block.
    pub path: f32,
    /// From the start of the iteration, along one recurrence.
    pub recurrence: f32,
}

impl Moment {
    /// The time on the recurrence clock of what is not on the recurrence.
    pub const UNRELATED: f32 = f32::NEG_INFINITY;
    /// When a constant, or a value from outside the loop, is ready.
    pub const START: Self = Self { path: 0.0, recurrence: Self::UNRELATED };
    const NO_DEADLINE: Self = Self { path: f32::INFINITY, recurrence: f32::INFINITY };

    /// The later on each clock.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self { path: self.path.max(other.path), recurrence: self.recurrence.max(other.recurrence) }
    }

    fn min(self, other: Self) -> Self {
        Self { path: self.path.min(other.path), recurrence: self.recurrence.min(other.recurrence) }
    }

    /// So many cycles later on both clocks.
    #[must_use]
    pub fn after(self, cycles: f32) -> Self {
        Self { path: self.path + cycles, recurrence: self.recurrence + cycles }
    }
}

/// The window of one value. Its slack is the time between the two moments.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    /// As soon as possible.
    pub ready: Moment,
    /// As late as the block can bear.
    pub due: Moment,
    /// The recurrence that it is a member of.
    pub recurrence: Option<RecurrenceId>,
}

/// The [`Time`] of each value of a block.
#[derive(Clone)]
pub struct Timing<'a> {
    target: &'a Target<'a>,
    arrivals: Arrivals,
    recurrences: Recurrences,
    /// For each member of a recurrence, when it is ready on that clock.
    steady_state: Vec<f32>,
    due: FxHashMap<Value, Moment>,
    period: f32,
    path_weight: f32,
    /// The length up to which neither a path nor a recurrence matters.
    hidden: f32,
    /// The slack that a path loses in waiting for buses.
    contention: f32,
}

impl<'a> Timing<'a> {
    /// `carried` is empty unless the block is its own loop.
    pub fn new(target: &'a Target, insts: &[Inst], carried: &[Carried], resource_bound: f32) -> Self {
        let recurrences = Recurrences::new(target, insts, carried);
        let (share, contention) =
            if carried.is_empty() { (HIDDEN_IN_STRAIGHT_CODE, CONTENTION) } else { (HIDDEN_BY_RESOURCES, 0.0) };
        let (period, hidden) = (recurrences.period(), share * resource_bound);
        let interval = period.max(hidden);
        let mut timing = Self {
            target,
            arrivals: Arrivals::new(target, insts),
            steady_state: recurrences.steady_state(interval),
            recurrences,
            due: FxHashMap::with_capacity_and_hasher(insts.len(), Default::default()),
            period,
            path_weight: path_weight(carried),
            hidden,
            contention,
        };
        for &(param, next) in carried {
            let start = timing.of(param.into());
            if start.recurrence.is_some() && start.recurrence == timing.of(next).recurrence {
                timing.require(next, Moment { recurrence: start.ready.recurrence + interval, ..Moment::NO_DEADLINE });
            }
        }
        insts.iter().rev().for_each(|inst| timing.spend_slack(inst));
        timing
    }

    /// The cycle by which the block should be over.
    fn deadline(&self) -> f32 {
        (self.arrivals.critical_path() as f32).max(self.hidden)
    }

    fn of(&self, operand: Operand) -> Time {
        let recurrence = self.recurrences.member(operand).map(|(_, id)| id);
        let due = operand.value().and_then(|value| self.due.get(&value)).copied();
        Time { ready: self.ready(operand, recurrence), due: due.unwrap_or(Moment::NO_DEADLINE), recurrence }
    }

    /// The time of an instruction's first result, or for a store of its end.
    pub fn of_inst(&self, inst: &Inst) -> Time {
        let mut time = self.of(inst.outputs.first().map_or(Operand::Undefined, |&output| output.into()));
        if inst.outputs.is_empty() {
            time.ready.path = self.arrivals.end_of(self.target, inst) as f32;
        }
        time.due.path = time.due.path.min(self.deadline());
        time
    }

    /// When an operand is ready, as a member of this recurrence sees it.
    pub fn ready(&self, operand: Operand, recurrence: Option<RecurrenceId>) -> Moment {
        let member = self.recurrences.member(operand).filter(|&(_, id)| Some(id) == recurrence);
        Moment {
            path: self.arrivals.of(operand) as f32,
            recurrence: member.map_or(Moment::UNRELATED, |(member, _)| self.steady_state[member]),
        }
    }

    /// Makes an instruction's operands due in time for its results. Readers must have been told of before it.
    pub fn spend_slack(&mut self, inst: &Inst) {
        for (operand, latency) in operand_latencies(self.target, inst) {
            let recurrence = self.recurrences.member(operand).map(|(_, id)| id);
            let mut due = Moment { path: self.deadline(), ..Moment::NO_DEADLINE };
            for &output in &inst.outputs {
                let result = self.of(output.into());
                due.path = due.path.min(result.due.path);
                if result.recurrence == recurrence {
                    due.recurrence = due.recurrence.min(result.due.recurrence);
                }
            }
            self.require(operand, due.after(-latency as f32));
        }
    }

    fn require(&mut self, operand: Operand, due: Moment) {
        if let Some(value) = operand.value() {
            let known = self.due.entry(value).or_insert(due);
            *known = known.min(due);
        }
    }

    /// The cycles that the block loses, or if negative gains, when a value with this `time` is `ready` instead.
    pub fn delay(&self, time: Time, ready: Moment) -> f32 {
        let critical_path = self.arrivals.critical_path() as f32;
        let on_path = self.delay_on_clock(critical_path, time.ready.path, time.due.path - self.contention, ready.path);
        let on_recurrence =
            self.delay_on_clock(self.period, time.ready.recurrence, time.due.recurrence, ready.recurrence);
        self.path_weight * on_path + on_recurrence
    }

    /// `length` is that of the longest path on the clock.
    fn delay_on_clock(&self, length: f32, old: f32, due: f32, new: f32) -> f32 {
        if old == Moment::UNRELATED || new == Moment::UNRELATED {
            return 0.0;
        }
        let slack = (due - old).max(0.0);
        let lateness = (new - due.max(old)).max(0.0);
        // Being early helps only on a critical path, and only down to what the resources take anyway.
        let exposed = (length - self.hidden - slack).max(0.0);
        let relief = if slack < CRITICAL_SLACK { (old - new).clamp(0.0, exposed) } else { 0.0 };
        lateness - RELIEF_WEIGHT * relief + SLACK_WEIGHT * (new - old)
    }
}
