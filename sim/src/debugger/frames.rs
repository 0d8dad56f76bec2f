//! The calls that have not returned, as the debugger and the profile see them happen. No calling convention is assumed.

use std::collections::{BTreeMap, VecDeque};

use tram_source::Action;

use crate::Simulator;
use crate::step::{Code, Departure};

/// Of more calls than this, the outermost are forgotten. It bounds the size of a checkpoint.
const MOST_FRAMES: usize = 1 << 14;

/// By the address of a call and its target: how often it was made, and the cycles until it returned.
pub(crate) type Arcs = BTreeMap<(u32, u32), (u64, u64)>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Frames {
    /// The address of each call, the innermost last.
    pub calls: VecDeque<u32>,
    forgotten: u64,
    /// The cycle after the last transfer.
    landing: Option<u64>,
    arcs: Arcs,
    /// Only the outermost call of each function is timed, so that a recursion counts once.
    timed: Vec<Timed>,
}

#[derive(Clone, Copy, Debug)]
struct Timed {
    arc: (u32, u32),
    depth: u64,
    start: u64,
}

impl Frames {
    fn depth(&self) -> u64 {
        self.forgotten + self.calls.len() as u64
    }

    /// Notes a transfer as it lands, before the cycle `next`. A computed jump to where a call returns ends that call,
    /// and any within it.
    #[inline(never)]
    pub fn follow(&mut self, code: &Code, origin: u32, target: u32, next: u64) {
        self.landing = Some(next);
        match code.departures[origin as usize] {
            Departure::Call => {
                if self.calls.len() == MOST_FRAMES {
                    self.calls.pop_front();
                    self.forgotten += 1;
                }
                self.calls.push_back(origin);
                self.arcs.entry((origin, target)).or_default().0 += 1;
                if self.timed.iter().all(|open| open.arc.1 != target) {
                    self.timed.push(Timed { arc: (origin, target), depth: self.depth(), start: next });
                }
            }
            Departure::Computed => {
                let call = target.wrapping_sub(code.delay_slots + 1);
                if code.departures.get(call as usize) == Some(&Departure::Call) {
                    match self.calls.iter().rposition(|&address| address == call) {
                        Some(index) => self.calls.truncate(index),
                        None if self.calls.is_empty() => self.forgotten = self.forgotten.saturating_sub(1),
                        None => {}
                    }
                    let depth = self.depth();
                    while let Some(ended) = self.timed.pop_if(|open| open.depth > depth) {
                        self.arcs.entry(ended.arc).or_default().1 += next - ended.start;
                    }
                }
            }
            Departure::Other => {}
        }
    }

    /// With the calls that are still open.
    pub fn arcs(&self, now: u64) -> Arcs {
        let mut arcs = self.arcs.clone();
        self.timed.iter().for_each(|open| arcs.entry(open.arc).or_default().1 += now.saturating_sub(open.start));
        arcs
    }
}

impl Simulator {
    /// From now on the run is interpreted, and the [call graph](Self::call_graph) has the cycles of each call.
    pub fn follow_calls(&mut self) {
        self.jit = None;
        self.core.state.frames.get_or_insert_default();
        let calls = self.program.source.actions.iter().filter(|(_, actions)| actions.contains(&Action::Call));
        for jump in calls.filter_map(|(&(last, _), _)| last.checked_sub(self.code.delay_slots.into())) {
            self.code.departures.get_mut(jump as usize).into_iter().for_each(|it| *it = Departure::Call);
        }
    }

    /// How many calls are open.
    pub(super) fn depth(&self) -> u64 {
        self.core.state.frames.as_ref().map_or(0, Frames::depth)
    }

    /// Whether the last cycle has ended with a transfer.
    pub(super) fn has_landed(&self) -> bool {
        self.core.state.frames.as_ref().is_some_and(|frames| frames.landing == Some(self.cycles()))
    }
}
