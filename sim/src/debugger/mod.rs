//! The debugger: breakpoints, watches, and running in both directions.
//!
//! The console, the adapter and the designer only turn their input into calls of this module, and lay out its answers.
//! What has to do with the source alone is in `tram_source`; [`index`] shows it the machine.
//!
//! A run is deterministic, so going back is restoring an earlier checkpoint and running forwards from it. A position
//! is a cycle and, where that cycle has passed marks of the source, one of their *views*.

mod breakpoints;
mod control;
mod frames;
mod history;
mod index;
mod inspect;
mod motion;
mod places;
mod scene;
mod sentry;
mod sources;
mod timeline;

use std::collections::BTreeMap;

use tram_adf::BusId;
use tram_source::{Stride, Tracker};

use crate::{Fault, Simulator};
pub use breakpoints::Breakpoint;
use control::Terms;
pub use control::with_condition;
pub(crate) use frames::Frames;
use history::History;
use index::Index;
pub use inspect::NextMove;
pub use scene::Scene;
pub use sources::SourceLines;
use timeline::Edit;

/// Where to go from the present position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// This many cycles on, or to a breakpoint.
    Forward(u64),
    /// This many cycles back, or to a breakpoint.
    Backward(u64),
    /// One step of the source on from the selected frame, or to a breakpoint.
    Step(Stride),
    /// The same, backwards.
    StepBack(Stride),
    /// To just before this cycle, ignoring breakpoints.
    GoTo(u64),
    /// To the first breakpoint from the start, or else the end. What has been set is forgotten.
    Rerun,
}

impl Motion {
    /// To the next breakpoint, or else the end.
    pub const CONTINUE: Self = Self::Forward(u64::MAX);
    /// To the last breakpoint, or else the start.
    pub const REVERSE: Self = Self::Backward(u64::MAX);
    /// To the next source line, over calls.
    pub const NEXT: Self = Self::Step(Stride::Over);
    /// Until the selected frame has returned.
    pub const FINISH: Self = Self::Step(Stride::Out);
}

/// Why the debugger has paused.
#[derive(Debug)]
#[non_exhaustive]
pub enum Pause {
    /// It has reached the position that was asked for.
    Arrived,
    /// At the breakpoint with this number. A temporary one has gone by now.
    Breakpoint(u32),
    /// The program has ended.
    Finished,
    /// Going backwards has reached the first cycle.
    Start,
    /// The cancel flag was set.
    Cancelled,
    /// The next cycle fails. The machine is left as it was before that cycle.
    Fault(Fault),
}

/// A simulation under control.
pub struct Debugger {
    simulator: Simulator,
    index: Index,
    tracker: Tracker,
    history: History,
    /// What the user has set, by rising cycle. It is done again whenever the run comes by.
    edits: Vec<Edit>,
    breakpoints: BTreeMap<u32, Breakpoint>,
    terms: BTreeMap<u32, Terms>,
    last_number: u32,
    /// Among those of this cycle. Without one, the position is after them all.
    view: Option<usize>,
    selected: usize,
    /// The move that is about to fail, with the address of its instruction, if the last motion has ended at one.
    failing: Option<(u32, BusId)>,
}

impl Debugger {
    /// Takes over a simulation, which is interpreted from now on. Its present cycle is as far as it can go back.
    pub fn new(mut simulator: Simulator) -> Self {
        simulator.follow_calls();
        let (index, mut tracker) = (Index::new(&simulator), Tracker::default());
        index.enter(&mut tracker, &simulator);
        let mut debugger = Self {
            history: History::new(&mut simulator, &tracker),
            simulator,
            index,
            tracker,
            edits: Vec::new(),
            breakpoints: BTreeMap::new(),
            terms: BTreeMap::new(),
            last_number: 0,
            view: None,
            selected: 0,
            failing: None,
        };
        debugger.mark_pauses();
        debugger
    }

    /// The simulation, for looking at.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// The earliest cycle that it can go back to.
    pub fn first_cycle(&self) -> u64 {
        self.history.start()
    }

    /// The addresses of the calls that have not returned, the innermost first; at most 16,384 of them.
    pub fn calls(&self) -> impl Iterator<Item = u32> {
        self.simulator.core.state.frames.iter().flat_map(|frames| frames.calls.iter().rev().copied())
    }
}
