//! Moving through a run, in either direction. Nothing here knows what an instruction is made of.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use tram_source::{Goal, Stride};

use super::sentry::{Aim, Event, Sentry};
use super::{Debugger, Motion, Pause};

/// With nothing to watch, this many cycles run between looks at the cancel flag.
const STRIDE: u64 = 4096;

impl Debugger {
    /// Moves, and tells why it has paused. Another thread may set `cancel`. Only what the program has never printed
    /// before goes to `output`.
    pub fn go(&mut self, motion: Motion, output: &mut dyn Write, cancel: &AtomicBool) -> Pause {
        let aim = if let Motion::Step(stride) | Motion::StepBack(stride) = motion {
            self.aim(stride)
        } else {
            Aim::default()
        };
        self.failing = None;
        let pause = match motion {
            Motion::Forward(cycles) => self.onwards(cycles, aim, output, cancel),
            Motion::Backward(cycles) => self.backwards(cycles, aim, cancel),
            Motion::Step(_) => self.onwards(u64::MAX, aim, output, cancel),
            Motion::StepBack(_) => self.backwards(u64::MAX, aim, cancel),
            Motion::GoTo(cycle) => self.seek(cycle, output, cancel),
            Motion::Rerun => {
                self.start_afresh();
                self.onwards(u64::MAX, aim, output, cancel)
            }
        };
        self.selected = 0;
        match &pause {
            Pause::Breakpoint(number) => self.spend(*number),
            Pause::Fault(fault) => self.failing = fault.bus().map(|bus| (fault.number, bus)),
            _ => {}
        }
        pause
    }

    fn aim(&self, stride: Stride) -> Aim {
        let scene = self.scene();
        let (frame, has_marks) = (scene.frame(), self.simulator.program.source.has_marks());
        let below = (stride == Stride::Out).then_some(frame.depth);
        if has_marks {
            let is_to_view = stride != Stride::Out || frame.is_inlined;
            return Aim {
                view: is_to_view.then(|| Goal::new(stride, scene.frames(), self.selected)),
                below,
                line: None,
            };
        }
        let own = self.simulator.next_instruction().and_then(|instruction| instruction.location());
        let start = if frame.depth == self.simulator.depth() { own } else { frame.location };
        let line =
            (stride != Stride::Out).then_some((start, if stride == Stride::Into { u64::MAX } else { frame.depth }));
        Aim { view: None, below, line }
    }

    fn onwards(&mut self, cycles: u64, aim: Aim, output: &mut dyn Write, cancel: &AtomicBool) -> Pause {
        let (end, mut sentry) = (self.simulator.cycles().saturating_add(cycles), Sentry::new(self, aim));
        self.advance(end, output, cancel, &mut sentry).map_or_else(|pause| pause, |event| event.0)
    }

    /// Goes back this many cycles, or to the last position before the present one at which going on would have paused.
    fn backwards(&mut self, cycles: u64, aim: Aim, cancel: &AtomicBool) -> Pause {
        let (now, sentry) = (self.simulator.cycles(), Sentry::new(self, aim.clone()));
        if let Some((pause, view)) = (0..self.view.unwrap_or(0)).rev().find_map(|index| sentry.check_view(index, self))
        {
            self.view = view;
            return pause;
        }
        let goal = now.saturating_sub(cycles).max(self.history.start());
        // Search one stretch between checkpoints at a time, the latest first, for its last pause.
        let mut end = now.saturating_sub(1);
        while (aim.is_set() || !self.breakpoints.is_empty()) && end >= goal && now > goal {
            self.restore(end.saturating_sub(1));
            let start = self.simulator.cycles();
            let mut sentry = Sentry::new(self, aim.clone());
            let mut last = sentry.check(self).map(|event| (start, event));
            self.view = last.as_ref().and_then(|(_, event)| event.1);
            loop {
                match self.advance(end, &mut io::sink(), cancel, &mut sentry) {
                    Ok(event) => last = Some((self.simulator.cycles(), event)),
                    Err(Pause::Cancelled) => return Pause::Cancelled,
                    Err(_) => break,
                }
            }
            if let Some((cycle, (pause, view))) = last.filter(|&(cycle, _)| cycle >= goal) {
                let arrival = self.seek(cycle, &mut io::sink(), cancel);
                self.view = view.filter(|_| self.simulator.cycles() == cycle);
                return arrival.or(pause);
            } else if start < goal || start == self.history.start() {
                break;
            }
            end = start;
        }
        self.seek(goal, &mut io::sink(), cancel).or(if now - goal < cycles { Pause::Start } else { Pause::Arrived })
    }

    /// Goes to just before the cycle, in either direction, ignoring breakpoints.
    fn seek(&mut self, cycle: u64, output: &mut dyn Write, cancel: &AtomicBool) -> Pause {
        if cycle < self.simulator.cycles() {
            self.restore(cycle);
        }
        self.advance(cycle, output, cancel, &mut Sentry::default()).map_or_else(|pause| pause, |event| event.0)
    }

    /// Runs to the sentry's next event. If something else comes first, such as the cycle `end`, that is the error.
    fn advance(
        &mut self,
        end: u64,
        output: &mut dyn Write,
        cancel: &AtomicBool,
        sentry: &mut Sentry,
    ) -> Result<Event, Pause> {
        let stride = if sentry.is_restless() { 1 } else { STRIDE };
        let mut event = self.view.and_then(|view| sentry.check_from(view + 1, self));
        loop {
            self.view = event.as_ref().and_then(|event| event.1);
            let now = self.simulator.cycles();
            match event {
                Some(event) if !self.simulator.is_finished() || matches!(event.0, Pause::Breakpoint(_)) => {
                    return Ok(event);
                }
                _ if self.simulator.is_finished() => return Err(Pause::Finished),
                _ if now >= end => return Err(Pause::Arrived),
                _ if cancel.load(Ordering::Relaxed) => return Err(Pause::Cancelled),
                _ => {}
            }
            self.history.keep_up(&mut self.simulator, &self.tracker);
            if let Err(fault) = self.run_slice(end.min(now + stride), output) {
                // Most faults come in the middle of their cycle, but a jump out of the program comes at its end.
                let before = fault.cycle - u64::from(fault.cause.ends_cycle());
                self.restore(before);
                // These cycles have run without a fault before.
                while self.simulator.cycles() < before && self.run_slice(before, &mut io::sink()).is_ok() {}
                return Err(Pause::Fault(fault));
            }
            event = sentry.check(self);
        }
    }
}

impl Pause {
    /// The other pause, if this one says no more than that the cycle was reached.
    fn or(self, other: Pause) -> Pause {
        if matches!(self, Pause::Arrived) { other } else { self }
    }
}
