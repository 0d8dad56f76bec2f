//! Decides where a motion pauses: at a breakpoint, or where its step ends.

use tram_program::Location;
use tram_source::Goal;

use super::{Breakpoint, Debugger, Pause};

/// Where a step ends. By default it never does.
#[derive(Clone, Default)]
pub(super) struct Aim {
    pub view: Option<Goal>,
    /// Wherever fewer calls than this are open.
    pub below: Option<u64>,
    /// In a program without marks: at an instruction of another line than this, with at most so many calls open.
    pub line: Option<(Option<Location>, u64)>,
}

/// Tests the breakpoints after each cycle in which one may have come to hold.
#[derive(Default)]
pub(super) struct Sentry {
    /// Each breakpoint, with its number and the values that it last saw.
    posts: Vec<(u32, Breakpoint, Vec<u64>)>,
    present: Vec<u64>,
    aim: Aim,
}

/// A reason to pause, and the view at which it holds.
pub(super) type Event = (Pause, Option<usize>);

impl Aim {
    pub fn is_set(&self) -> bool {
        self.view.is_some() || self.below.is_some() || self.line.is_some()
    }
}

impl Sentry {
    pub fn new(debugger: &Debugger, aim: Aim) -> Self {
        let posts = debugger.breakpoints.iter().map(|(&number, breakpoint)| (number, breakpoint.clone(), Vec::new()));
        let mut sentry = Self { posts: posts.collect(), present: Vec::new(), aim };
        sentry.check_machine(debugger);
        sentry
    }

    /// Whether it must look after every cycle, and not only where the interpreter pauses.
    pub fn is_restless(&self) -> bool {
        self.aim.below.is_some() || self.aim.line.is_some() || self.posts.iter().any(|post| post.1.is_watch())
    }

    /// The first event of the cycle that has just run. What the machine has done is told first, and at that event's view.
    pub fn check(&mut self, debugger: &Debugger) -> Option<Event> {
        match (self.check_machine(debugger), self.check_from(0, debugger)) {
            (Some(number), other) => Some((Pause::Breakpoint(number), other.and_then(|event| event.1))),
            (None, other) => other,
        }
    }

    /// The first event at this view or after it.
    pub fn check_from(&self, first: usize, debugger: &Debugger) -> Option<Event> {
        let (simulator, Aim { below, line, .. }) = (&debugger.simulator, &self.aim);
        let is_elsewhere = |&(start, depth): &(Option<Location>, u64)| {
            let here = simulator.next_instruction().and_then(|instruction| instruction.location());
            simulator.depth() <= depth && here.is_some() && here != start
        };
        let has_arrived =
            below.is_some_and(|depth| simulator.depth() < depth) || line.as_ref().is_some_and(is_elsewhere);
        let at_view = (first..debugger.views().len()).find_map(|index| self.check_view(index, debugger));
        at_view.or(has_arrived.then_some((Pause::Arrived, None)))
    }

    pub fn check_view(&self, index: usize, debugger: &Debugger) -> Option<Event> {
        let view = &debugger.views()[index];
        let mut set = self.posts.iter().filter(|post| post.1.is_on(view.mark));
        let hit = set.find(|post| debugger.admits(post.0, Some(index))).map(|post| Pause::Breakpoint(post.0));
        let has_arrived =
            || self.aim.view.as_ref().is_some_and(|goal| goal.is_at(view, &debugger.simulator.program.source));
        Some((hit.or_else(|| has_arrived().then_some(Pause::Arrived))?, Some(index)))
    }

    /// The first breakpoint on an instruction, or watch, that holds now.
    fn check_machine(&mut self, debugger: &Debugger) -> Option<u32> {
        let (simulator, mut first) = (&debugger.simulator, None);
        for (number, breakpoint, seen) in &mut self.posts {
            self.present.clear();
            let mut holds = false;
            match breakpoint {
                Breakpoint::Statement { .. } => {}
                Breakpoint::Code(_) => {
                    holds = !simulator.is_finished() && !simulator.is_waiting() && breakpoint.is_at(simulator.pc())
                }
                Breakpoint::Value(place) => self.present.extend_from_slice(simulator.limbs(*place)),
                Breakpoint::State(unit, storage, entry) => {
                    let entries = simulator.entries(*unit, *storage).enumerate();
                    let watched = entries.filter(|&(index, _)| entry.is_none_or(|entry| entry == index));
                    self.present.extend(watched.map(|(_, number)| number.low()))
                }
                Breakpoint::Memory(area) | Breakpoint::Variable { area, .. } => {
                    self.present.extend(simulator.read_memory(*area).into_iter().flatten().map(u64::from))
                }
            }
            std::mem::swap(seen, &mut self.present);
            if first.is_none() && (holds || *seen != self.present) && debugger.admits(*number, None) {
                first = Some(*number);
            }
        }
        first
    }
}
