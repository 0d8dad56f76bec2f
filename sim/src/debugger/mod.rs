//! The debugger: breakpoints, watches, and running in both directions.
//!
//! A run is deterministic, so going back is restoring an earlier checkpoint and running forwards from it.

mod frames;
mod history;
mod places;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use tram_adf::Endpoint;
use tram_support::Diagnostic;

use crate::{Area, Fault, Simulator};
pub(crate) use frames::Frames;
use history::History;

/// With nothing to watch, this many cycles run between looks at the cancel flag.
const STRIDE: u64 = 4096;

/// The largest area that can be watched, since it is compared after every cycle.
const LARGEST_WATCH: u64 = 1 << 16;

/// A reason to pause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breakpoint {
    /// One of these instructions is next.
    Code(Vec<u32>),
    /// The last cycle has changed a register or a port.
    Value(Endpoint),
    /// The last cycle has changed something in this area.
    Memory(Area),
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

    /// Sets a breakpoint, and gives its number.
    pub fn add(&mut self, mut breakpoint: Breakpoint) -> Result<u32, Diagnostic> {
        match &mut breakpoint {
            Breakpoint::Code(addresses) => addresses.sort_unstable(),
            Breakpoint::Memory(area) if area.size > LARGEST_WATCH => {
                let message = format!("an area of more than {LARGEST_WATCH} addressable units cannot be watched");
                return Err(Diagnostic::error("watch-size", message).with_remedy("watch a part of it, as in table+8,4"));
            }
            Breakpoint::Memory(area) => _ = self.simulator.read_memory(*area)?,
            Breakpoint::Value(_) => {}
        }
        self.last_number += 1;
        self.breakpoints.insert(self.last_number, breakpoint);
        self.mark_pauses();
        Ok(self.last_number)
    }

    /// Removes a breakpoint, if there is one with that number.
    pub fn remove(&mut self, number: u32) -> Option<Breakpoint> {
        self.breakpoints.remove(&number).inspect(|_| self.mark_pauses())
    }

    fn mark_pauses(&mut self) {
        self.simulator.code.packed.pause_at(|address| self.breakpoints.values().any(|it| it.is_at(address)));
    }

    /// The breakpoints, by number.
    pub fn breakpoints(&self) -> &BTreeMap<u32, Breakpoint> {
        &self.breakpoints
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

impl Breakpoint {
    fn is_at(&self, address: u32) -> bool {
        matches!(self, Self::Code(addresses) if addresses.binary_search(&address).is_ok())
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
            let holds = !simulator.is_finished() && breakpoint.is_at(simulator.pc());
            match breakpoint {
                Breakpoint::Code(_) => {}
                Breakpoint::Value(place) => self.present.push(simulator.value(*place)),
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
