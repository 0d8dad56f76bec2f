//! Checkpoints of a run.
//!
//! A checkpoint copies the processor, but of memory only the pages that are written before the next one. Their number
//! is bounded: they thin out with age, so a short way back is quick and any way back is possible.

use tram_source::Tracker;

use crate::Simulator;
use crate::host::HostSnapshot;
use crate::memory::Journal;
use crate::state::{Counts, State};

/// The cycles between the latest checkpoints.
const INTERVAL: u64 = 1 << 16;

const MOST_CHECKPOINTS: usize = 32;

pub(super) struct History {
    /// By rising cycle, and never empty. The journals of the last are still with the memories.
    checkpoints: Vec<Checkpoint>,
}

struct Checkpoint {
    state: State,
    counts: Counts,
    host: HostSnapshot,
    tracker: Tracker,
    /// For each memory, what the pages that were written before the next checkpoint held at this one.
    journals: Vec<Journal>,
}

/// Takes the memories' journals, and starts new ones.
fn swap_journals(simulator: &mut Simulator) -> Vec<Journal> {
    simulator
        .core
        .memories
        .iter_mut()
        .map(|memory| memory.journal.replace(Journal::default()).unwrap_or_default())
        .collect()
}

impl Checkpoint {
    fn of(simulator: &Simulator, tracker: &Tracker) -> Self {
        let core = &simulator.core;
        Self {
            state: core.state.clone(),
            counts: core.counts.clone(),
            host: core.host.save(),
            tracker: tracker.clone(),
            journals: Vec::new(),
        }
    }
}

impl History {
    pub fn new(simulator: &mut Simulator, tracker: &Tracker) -> Self {
        swap_journals(simulator);
        Self { checkpoints: vec![Checkpoint::of(simulator, tracker)] }
    }

    /// The earliest cycle that can be gone back to.
    pub fn start(&self) -> u64 {
        self.checkpoints[0].state.cycle
    }

    /// Makes a checkpoint if one is due.
    #[inline]
    pub fn keep_up(&mut self, simulator: &mut Simulator, tracker: &Tracker) {
        let (now, last) = (simulator.cycles(), self.checkpoints.len() - 1);
        if now - self.checkpoints[last].state.cycle >= INTERVAL {
            self.checkpoints[last].journals = swap_journals(simulator);
            self.checkpoints.push(Checkpoint::of(simulator, tracker));
            if self.checkpoints.len() > MOST_CHECKPOINTS {
                self.thin_out(now);
            }
        }
    }

    /// Drops the checkpoint that leaves the smallest gap for its age.
    fn thin_out(&mut self, now: u64) {
        let cycle = |index: usize| self.checkpoints[index].state.cycle;
        let loss = |index: usize| (cycle(index + 1) - cycle(index - 1)) as f64 / (now - cycle(index)) as f64;
        let Some(index) = (1..self.checkpoints.len() - 1).min_by(|&a, &b| loss(a).total_cmp(&loss(b))) else { return };
        let dropped = self.checkpoints.remove(index);
        for (earlier, later) in self.checkpoints[index - 1].journals.iter_mut().zip(dropped.journals) {
            later.into_iter().for_each(|(page, bytes)| _ = earlier.entry(page).or_insert(bytes));
        }
    }

    /// Goes back to the last checkpoint that is not after the cycle, or else to the first, and forgets later ones.
    pub fn restore(&mut self, simulator: &mut Simulator, cycle: u64) -> Tracker {
        let kept = self.checkpoints.partition_point(|checkpoint| checkpoint.state.cycle <= cycle).max(1);
        let latest = swap_journals(simulator);
        let earlier =
            self.checkpoints[kept - 1..].iter_mut().rev().map(|checkpoint| std::mem::take(&mut checkpoint.journals));
        for journals in std::iter::once(latest).chain(earlier) {
            simulator.core.memories.iter_mut().zip(journals).for_each(|(memory, journal)| memory.roll_back(journal));
        }
        self.checkpoints.truncate(kept);
        let (checkpoint, core) = (&self.checkpoints[kept - 1], &mut simulator.core);
        core.state.clone_from(&checkpoint.state);
        core.counts.clone_from(&checkpoint.counts);
        let writes = core.host.instructions.changes;
        core.host.restore(&checkpoint.host);
        simulator.has_faulted = false;
        simulator.relist();
        simulator.rewind_written(writes);
        checkpoint.tracker.clone()
    }
}
