//! A debugger on another thread. The window sends it orders and wishes, and shows the snapshot that each leaves.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::debuggee::{Debuggee, Order};
use super::snapshot::Snapshot;
use super::wishes::Wishes;
use crate::job::Job;
use crate::run::outcome::Outcome;

/// A shorter wait is not shown, so that steps do not flicker.
const LONG_WAIT: Duration = Duration::from_millis(250);
/// A key that is held down gets no further ahead of the debugger than this.
const MOST_WAITING: usize = 16;

pub(super) struct Session {
    pub outcome: Arc<Outcome>,
    pub snapshot: Snapshot,
    /// Why there is no debugger.
    pub failure: Option<String>,
    debuggee: Option<Debuggee>,
    job: Option<Job<(Debuggee, Snapshot)>>,
    orders: VecDeque<Order>,
    /// Those that the last job was given.
    wishes: Option<Wishes>,
    is_started: bool,
    /// Since when an order is being carried out.
    since: Option<Instant>,
}

impl Session {
    pub fn new(outcome: &Arc<Outcome>) -> Self {
        Self {
            outcome: outcome.clone(),
            snapshot: Snapshot::default(),
            failure: None,
            debuggee: None,
            job: None,
            orders: VecDeque::from([Order::Start]),
            wishes: None,
            is_started: false,
            since: None,
        }
    }

    /// It is ignored while the program runs.
    pub fn order(&mut self, order: Order) {
        if !self.is_running() && self.orders.len() < MOST_WAITING {
            self.orders.push_back(order);
        }
    }

    /// Gives up all other orders for this one.
    pub fn interrupt(&mut self, order: Order) {
        if self.is_started {
            self.job.iter().for_each(Job::cancel);
        } else if order == Order::Pause {
            return;
        }
        self.orders = VecDeque::from([order]);
        self.since = None;
    }

    /// Stops the debugger and frees it.
    pub fn end(&mut self) {
        (self.job, self.debuggee) = (None, None);
        self.orders.clear();
    }

    /// Whether the program is still being made ready.
    pub fn is_starting(&self) -> bool {
        !self.is_started && self.failure.is_none()
    }

    /// Whether a motion has lasted long enough to be seen.
    pub fn is_running(&self) -> bool {
        self.since.is_some_and(|since| since.elapsed() >= LONG_WAIT)
    }

    /// How far a motion with a goal has come.
    pub fn progress(&self) -> Option<String> {
        self.job.as_ref().map(Job::progress).filter(|text| !text.is_empty())
    }

    pub fn is_busy(&self) -> bool {
        self.failure.is_none() && (self.job.is_some() || !self.orders.is_empty())
    }

    /// Takes in a finished job. Says whether that has brought the debugger to rest somewhere else.
    pub fn receive(&mut self) -> bool {
        match Job::finished(&mut self.job) {
            Some(Ok((debuggee, mut snapshot))) => {
                // An order that has interrupted this one has taken the time away.
                match snapshot.sequel.take().filter(|_| self.since.is_some()) {
                    Some(sequel) => self.orders = VecDeque::from([sequel]),
                    None => self.since = None,
                }
                let has_moved = snapshot.position != self.snapshot.position && self.since.is_none();
                (self.debuggee, self.snapshot, self.is_started) = (Some(debuggee), snapshot, true);
                has_moved
            }
            Some(Err(problem)) => {
                (self.failure, self.since) = (Some(problem), None);
                false
            }
            None => false,
        }
    }

    /// Starts the next job, if there is anything to do.
    pub fn dispatch(&mut self, context: &egui::Context, wishes: &Wishes) {
        let is_due = !self.orders.is_empty() || self.wishes.as_ref() != Some(wishes);
        if is_due && self.job.is_none() && self.failure.is_none() {
            // Starting is a job of its own, which Pause leaves alone.
            let order = self.is_started.then(|| self.orders.pop_front()).flatten();
            self.since = order.as_ref().map(|_| self.since.unwrap_or_else(Instant::now));
            let (debuggee, outcome, wishes) =
                (self.debuggee.take(), self.outcome.clone(), self.wishes.insert(wishes.clone()).clone());
            self.job = Some(Job::spawn(context, move |progress| {
                let mut debuggee = debuggee.map_or_else(|| Debuggee::new(outcome), Ok)?;
                let snapshot = debuggee.serve(order, &wishes, progress.flag());
                Ok((debuggee, snapshot))
            }));
        }
        if self.since.is_some() && !self.is_running() {
            context.request_repaint_after(LONG_WAIT);
        }
    }
}
