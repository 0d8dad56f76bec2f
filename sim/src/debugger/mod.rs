//! The debugger: breakpoints, watches, and running in both directions.
//!
//! The console and the designer only turn their input into calls of this module, and lay out its answers.
//!
//! A run is deterministic, so going back is restoring an earlier checkpoint and running forwards from it.

mod breakpoints;
mod frames;
mod history;
mod inspect;
mod places;
mod sources;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Fault, Simulator};
pub use breakpoints::Breakpoint;
pub(crate) use frames::Frames;
use history::History;
pub use inspect::NextMove;
pub use sources::SourceLines;

/// With nothing to watch, this many cycles run between looks at the cancel flag.
const STRIDE: u64 = 4096;

/// Where to go from the present cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// This many cycles on, or to a breakpoint.
    Forward(u64),
    /// This many cycles back, or to a breakpoint.
    Backward(u64),
    /// To the next source line, over calls.
    NextLine,
    /// Until the innermost call has returned.
    Finish,
    /// To just before this cycle, ignoring breakpoints.
    GoTo(u64),
    /// To the first breakpoint from the start, or else the end.
    Rerun,
}

impl Motion {
    /// To the next breakpoint, or else the end.
    pub const CONTINUE: Self = Self::Forward(u64::MAX);
    /// To the last breakpoint, or else the start.
    pub const REVERSE: Self = Self::Backward(u64::MAX);
}

/// A run of calls from one place, as a recursion makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// How many frames lie within it.
    pub level: usize,
    /// The instruction that has made the call; for level 0, the next instruction.
    pub address: u32,
    /// How many frames in a row have this address.
    pub repeats: usize,
}

/// Why the debugger has paused.
#[derive(Debug)]
#[non_exhaustive]
pub enum Pause {
    /// It has reached the cycle that was asked for.
    Arrived,
    /// At the breakpoint with this number.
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
    history: History,
    breakpoints: BTreeMap<u32, Breakpoint>,
    last_number: u32,
}

impl Debugger {
    /// Takes over a simulation, which is interpreted from now on. Its present cycle is as far as it can go back.
    pub fn new(mut simulator: Simulator) -> Self {
        simulator.jit = None;
        simulator.core.state.frames = Some(Frames::default());
        Self { history: History::new(&mut simulator), simulator, breakpoints: BTreeMap::new(), last_number: 0 }
    }

    /// The simulation, for looking at.
    pub fn simulator(&self) -> &Simulator {
        &self.simulator
    }

    /// Moves, and tells why it has paused. Another thread may set `cancel`. Only what the program has never printed
    /// before goes to `output`.
    pub fn go(&mut self, motion: Motion, output: &mut dyn Write, cancel: &AtomicBool) -> Pause {
        match motion {
            Motion::Forward(cycles) => self.forward(cycles, output, cancel),
            Motion::Backward(cycles) => self.backward(cycles, cancel),
            Motion::NextLine => self.next_line(output, cancel),
            Motion::Finish => self.finish(output, cancel),
            Motion::GoTo(cycle) => self.go_to(cycle, output, cancel),
            Motion::Rerun => match self.go_to(0, output, cancel) {
                Pause::Cancelled => Pause::Cancelled,
                _ => self.go(Motion::CONTINUE, output, cancel),
            },
        }
    }

    /// Runs this many cycles, or until a breakpoint, the end, or another thread sets `cancel`. Only what the program
    /// has never printed before goes to `output`.
    pub fn forward(&mut self, cycles: u64, output: &mut dyn Write, cancel: &AtomicBool) -> Pause {
        let mut sentry = Sentry::new(&self.breakpoints, &self.simulator);
        let end = self.simulator.cycles().saturating_add(cycles);
        self.advance(end, output, cancel, &mut sentry)
    }

    /// Like [`forward`](Self::forward), until the next instruction belongs to another source line, and to no call that
    /// has been made since.
    pub fn next_line(&mut self, output: &mut dyn Write, cancel: &AtomicBool) -> Pause {
        let line = |this: &Self| this.simulator.program.instructions.get(this.simulator.pc() as usize)?.location();
        let (first, depth) = (line(self), self.depth());
        self.until(output, cancel, |this| this.depth() <= depth && line(this).is_some_and(|line| Some(line) != first))
    }

    /// Like [`forward`](Self::forward), until the innermost call has returned.
    pub fn finish(&mut self, output: &mut dyn Write, cancel: &AtomicBool) -> Pause {
        let depth = self.depth();
        self.until(output, cancel, |this| this.depth() < depth)
    }

    /// The addresses of the calls that have not returned, the innermost first; at most 16,384 of them.
    pub fn calls(&self) -> impl Iterator<Item = u32> {
        self.simulator.core.state.frames.iter().flat_map(|frames| frames.calls.iter().rev().copied())
    }

    /// The next instruction, and then the [calls](Self::calls).
    pub fn backtrace(&self) -> Vec<Frame> {
        let addresses: Vec<u32> = std::iter::once(self.simulator.pc()).chain(self.calls()).collect();
        let (mut frames, mut level) = (Vec::new(), 0);
        for run in addresses.chunk_by(|a, b| a == b) {
            frames.push(Frame { level, address: run[0], repeats: run.len() });
            level += run.len();
        }
        frames
    }

    fn depth(&self) -> u64 {
        self.simulator.core.state.frames.as_ref().map_or(0, Frames::depth)
    }

    fn until(&mut self, output: &mut dyn Write, cancel: &AtomicBool, has_arrived: impl Fn(&Self) -> bool) -> Pause {
        let mut sentry = Sentry::new(&self.breakpoints, &self.simulator);
        loop {
            let pause = self.advance(self.simulator.cycles() + 1, output, cancel, &mut sentry);
            if !matches!(pause, Pause::Arrived) || has_arrived(self) {
                return pause;
            }
        }
    }

    /// Goes back this many cycles, or to the last place before the present one where a breakpoint would have paused.
    pub fn backward(&mut self, cycles: u64, cancel: &AtomicBool) -> Pause {
        let now = self.simulator.cycles();
        let goal = now.saturating_sub(cycles).max(self.history.start());
        // Search one stretch between checkpoints at a time, the latest first, for its last pause.
        let mut end = now.saturating_sub(1);
        while !self.breakpoints.is_empty() && end >= goal && now > goal {
            self.history.restore(&mut self.simulator, end.saturating_sub(1));
            let start = self.simulator.cycles();
            let mut sentry = Sentry::new(&self.breakpoints, &self.simulator);
            let mut last = sentry.check(&self.simulator).map(|number| (start, number));
            loop {
                match self.advance(end, &mut io::sink(), cancel, &mut sentry) {
                    Pause::Breakpoint(number) => last = Some((self.simulator.cycles(), number)),
                    Pause::Cancelled => return Pause::Cancelled,
                    _ => break,
                }
            }
            if let Some((cycle, number)) = last.filter(|&(cycle, _)| cycle >= goal) {
                return self.go_to(cycle, &mut io::sink(), cancel).or(Pause::Breakpoint(number));
            } else if start < goal || start == self.history.start() {
                break;
            }
            end = start;
        }
        self.go_to(goal, &mut io::sink(), cancel).or(if now - goal < cycles { Pause::Start } else { Pause::Arrived })
    }

    /// Goes to just before the cycle, in either direction, ignoring breakpoints.
    pub fn go_to(&mut self, cycle: u64, output: &mut dyn Write, cancel: &AtomicBool) -> Pause {
        if cycle < self.simulator.cycles() {
            self.history.restore(&mut self.simulator, cycle);
        }
        self.advance(cycle, output, cancel, &mut Sentry::default())
    }

    fn advance(&mut self, end: u64, output: &mut dyn Write, cancel: &AtomicBool, sentry: &mut Sentry) -> Pause {
        let is_watching = sentry.posts.iter().any(|post| !matches!(post.1, Breakpoint::Code(_)));
        let stride = if is_watching { 1 } else { STRIDE };
        while !self.simulator.is_finished() {
            let now = self.simulator.cycles();
            if now >= end {
                return Pause::Arrived;
            } else if cancel.load(Ordering::Relaxed) {
                return Pause::Cancelled;
            }
            self.history.keep_up(&mut self.simulator);
            if let Err(fault) = self.simulator.run_slice(end.min(now + stride), output) {
                // Most faults come in the middle of their cycle, but a jump out of the program comes at its end.
                let before = fault.cycle - u64::from(fault.cause.ends_cycle());
                self.history.restore(&mut self.simulator, before);
                // These cycles have run without a fault before.
                let _ = self.simulator.run(before, &mut io::sink());
                return Pause::Fault(fault);
            }
            if let Some(number) = sentry.check(&self.simulator) {
                return Pause::Breakpoint(number);
            }
        }
        Pause::Finished
    }
}

impl Pause {
    /// The other pause, if this one says no more than that the cycle was reached.
    fn or(self, other: Pause) -> Pause {
        if matches!(self, Pause::Arrived) { other } else { self }
    }
}

/// Tests the breakpoints after each cycle in which one may have come to hold.
#[derive(Default)]
struct Sentry {
    /// Each breakpoint, with its number and the values that it last saw.
    posts: Vec<(u32, Breakpoint, Vec<u64>)>,
    present: Vec<u64>,
}

impl Sentry {
    fn new(breakpoints: &BTreeMap<u32, Breakpoint>, simulator: &Simulator) -> Self {
        let posts = breakpoints.iter().map(|(&number, breakpoint)| (number, breakpoint.clone(), Vec::new()));
        let mut sentry = Self { posts: posts.collect(), present: Vec::new() };
        sentry.check(simulator);
        sentry
    }

    /// The first breakpoint that holds now.
    fn check(&mut self, simulator: &Simulator) -> Option<u32> {
        let mut first = None;
        for (number, breakpoint, seen) in &mut self.posts {
            self.present.clear();
            let holds = !simulator.is_finished() && !simulator.is_waiting() && breakpoint.is_at(simulator.pc());
            match breakpoint {
                Breakpoint::Code(_) => {}
                Breakpoint::Value(place) => self.present.extend_from_slice(simulator.limbs(*place)),
                Breakpoint::State(unit, storage, entry) => {
                    let entries = simulator.entries(*unit, *storage).enumerate();
                    let watched = entries.filter(|&(index, _)| entry.is_none_or(|entry| entry == index));
                    self.present.extend(watched.map(|(_, number)| number.low()))
                }
                Breakpoint::Memory(area) => {
                    self.present.extend(simulator.read_memory(*area).into_iter().flatten().map(u64::from))
                }
            }
            std::mem::swap(seen, &mut self.present);
            if holds || *seen != self.present {
                first = first.or(Some(*number));
            }
        }
        first
    }
}
