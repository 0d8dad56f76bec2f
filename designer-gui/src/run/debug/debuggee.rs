//! The other thread's side of a session: the library's debugger, moved by orders.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tram_program::Program;
use tram_sim::{Breakpoint, Debugger, Engine, Motion, Pause, SourceLines, Stop};
use tram_source::Stride;
use tram_support::Activity;

use super::snapshot::{Changes, Snapshot};
use super::stops::{self, Stops};
use super::wishes::{Line, Place, Wishes};
use super::writer::writers;
use crate::run::outcome::{Outcome, Transcript, explain};
use crate::widgets::{Tone, grouped, sentence};

/// A long motion comes back this often, to be shown and to take new breakpoints. It looks at the time after each slice.
const GLIMPSE: Duration = Duration::from_millis(400);
const SLICE: u64 = 1 << 16;
/// How long a pause waits for the start of a line.
const SETTLING: Duration = Duration::from_millis(20);
/// A jump of more cycles than this leaves all but the last few to the JIT.
const LONGEST_WALK: u64 = 30_000_000;
const RUN_UP: u64 = 2_000_000;
/// The bytes of output that are shown.
const MOST_OUTPUT: usize = 16 << 10;

#[derive(Clone, PartialEq)]
pub(super) enum Order {
    Go(Motion),
    /// To `main`, as the program was loaded.
    Start,
    RunTo(Line),
    /// To a cycle by the quickest way, which may lose the calls that are open there.
    Jump(u64),
    /// Ends a motion that is under way.
    Pause,
    Select(usize),
    Assign(String),
}

type News = Option<(Tone, String)>;

pub(super) struct Debuggee {
    outcome: Arc<Outcome>,
    /// The run's code, with its variables if they can be had. A table has none.
    program: Option<Program>,
    /// Why it has none.
    lack: Option<String>,
    debugger: Debugger,
    output: Transcript,
    stops: Stops,
    changes: Changes,
    news: News,
    /// Counts the times that it has come to rest, or selected a frame.
    position: u64,
    is_under_way: bool,
    /// Going back has stopped one cycle before a watch has changed.
    is_before_change: bool,
}

/// The run's program with its variables. `-g` changes no code, so the run itself was spared that work.
fn with_variables(outcome: &Outcome, plain: &Program) -> Result<Program, String> {
    if plain.source.has_marks() {
        return Ok(plain.clone());
    } else if outcome.sources.clang_options.iter().any(|option| option == "-gline-tables-only") {
        return Err("The compiler's options leave the variables out.".into());
    }
    let compiled = outcome.compile_with("-g");
    let now = SourceLines::read(plain);
    let is_edited = plain.source_files.indices().any(|file| now.file(file) != outcome.listings.file(file));
    let code = |program: &Program| {
        Vec::from_iter(
            program.instructions.iter().map(|instruction| program.disassemble(instruction, &outcome.machine)),
        )
    };
    match compiled {
        Err(problems) if !is_edited => Err(format!("The program was not compiled with -g: {problems}")),
        Ok(program) if is_edited || code(&program) != code(plain) => Err(EDITED.into()),
        Ok(program) if !program.source.has_marks() => Err("No part of the program has its variables.".into()),
        other => other.map_err(|_| EDITED.into()),
    }
}

const EDITED: &str = "The sources have changed since this run. Press F5 to see the variables.";

fn report_progress(now: u64, goal: u64) {
    let percent = 100.0 * now as f64 / goal.max(1) as f64;
    Activity::current().enter(format!("Running again: {} of {} cycles, {percent:.0}%", grouped(now), grouped(goal)));
}

/// A debugger that starts after so many cycles, with what has been printed by then.
fn launch(
    outcome: &Outcome,
    mut program: Option<Program>,
    skipped: u64,
    cancel: &AtomicBool,
) -> Result<(Debugger, Transcript), String> {
    if let Some(program) = program.as_mut().filter(|_| skipped > 0) {
        // The calls that are open were never seen to start, so no breakpoint on one of their marks would pause.
        program.source.actions.clear();
    }
    let engine = if skipped > 0 { Engine::Jit } else { Engine::Interpreter };
    let simulator = program.map_or_else(|| outcome.simulator(engine), |it| outcome.simulator_for(it, engine));
    let (mut simulator, mut output) = (simulator.map_err(|problems| problems.to_string())?, Transcript::default());
    while simulator.cycles() < skipped && !cancel.load(Ordering::Relaxed) {
        report_progress(simulator.cycles(), skipped + RUN_UP);
        let limit = skipped.min(simulator.cycles() + RUN_UP);
        if simulator.run(limit, &mut output).map_err(|fault| explain(&fault))? == Stop::Finished {
            break;
        }
    }
    Ok((Debugger::new(simulator), output))
}

impl Debuggee {
    pub fn new(outcome: Arc<Outcome>) -> Result<Self, String> {
        let (program, lack) = match outcome.compiled.as_ref().map(|it| (with_variables(&outcome, &it.program), it)) {
            Some((Ok(program), _)) => (Some(program), None),
            Some((Err(reason), compiled)) => (Some(compiled.program.clone()), Some(reason)),
            None => (None, Some("A table's program has only its global variables, without their types.".into())),
        };
        let (debugger, output) = launch(&outcome, program.clone(), 0, &AtomicBool::new(false))?;
        let (stops, changes) = Default::default();
        Ok(Self {
            outcome,
            program,
            lack,
            debugger,
            output,
            stops,
            changes,
            news: None,
            position: 0,
            is_under_way: false,
            is_before_change: false,
        })
    }

    pub fn serve(&mut self, order: Option<Order>, wishes: &Wishes, cancel: &AtomicBool) -> Snapshot {
        let mut sequel = None;
        if let Some(order) = order {
            if !matches!(order, Order::Select(_)) && !self.is_under_way {
                self.changes.start_over();
            }
            sequel = self.obey(order, wishes, cancel).unwrap_or_else(|problem| {
                (self.news, self.is_under_way) = (Some((Tone::Doubtful, problem)), false);
                None
            });
            self.position += 1;
        }
        let bindings = self.stops.bind(&mut self.debugger, wishes);
        let skipped = Some(self.debugger.first_cycle()).filter(|&cycle| cycle > 0).map(|cycle| {
            let cycle = grouped(cycle);
            format!("The first {cycle} cycles ran without the debugger, so it has no locals and no earlier calls.")
        });
        Snapshot {
            position: self.position,
            sequel,
            news: self.news.clone(),
            lack: skipped.or_else(|| self.lack.clone()),
            bindings,
            output: self.output.end(MOST_OUTPUT),
            ..Snapshot::of(&self.debugger, wishes, &mut self.changes)
        }
    }

    /// Gives the order that goes on with this one, if it is not done yet.
    fn obey(&mut self, order: Order, wishes: &Wishes, cancel: &AtomicBool) -> Result<Option<Order>, String> {
        let (first, now) = (self.debugger.first_cycle(), self.debugger.simulator().cycles());
        let skipped = match order {
            Order::Start if first > 0 => Some(0),
            Order::Go(Motion::GoTo(cycle)) if cycle < first => Some(0),
            Order::Jump(cycle) if cycle < first || cycle > now.saturating_add(LONGEST_WALK) => {
                Some(if cycle > LONGEST_WALK { cycle - RUN_UP } else { 0 })
            }
            _ => None,
        };
        if let Some(skipped) = skipped {
            (self.debugger, self.output) = launch(&self.outcome, self.program.clone(), skipped, cancel)?;
            self.stops = Stops::default();
        }
        self.stops.bind(&mut self.debugger, wishes);
        let (motion, goal) = match &order {
            Order::Go(motion) => (*motion, None),
            Order::Jump(cycle) => (Motion::GoTo(*cycle), None),
            Order::Start => match self.debugger.break_at_main() {
                Ok(number) => (Motion::Rerun, Some(number)),
                Err(_) => (Motion::GoTo(0), None),
            },
            Order::RunTo(line) => {
                let found = stops::find(&self.debugger, &Place::Line(line.clone()));
                let number = found.and_then(|breakpoint| self.debugger.add(breakpoint));
                (Motion::CONTINUE, Some(number.map_err(|problem| sentence(&problem))?))
            }
            Order::Pause => {
                if std::mem::take(&mut self.is_under_way) {
                    self.settle();
                }
                return Ok(None);
            }
            Order::Select(frame) => return self.debugger.select(*frame).map(|()| None).map_err(|it| sentence(&it)),
            Order::Assign(text) => {
                self.news = None;
                return self.debugger.assign(text).map(|_| None).map_err(|problem| sentence(&problem));
            }
        };
        let pause = match (motion, std::mem::take(&mut self.is_before_change)) {
            (Motion::REVERSE, true) => Some(self.reverse_from_change(cancel)),
            _ => self.go(motion, cancel),
        };
        // The one on `main` is gone already if it has paused.
        goal.into_iter().for_each(|number| _ = self.debugger.remove(&[number]));
        self.is_under_way = matches!(pause, None | Some(Pause::Cancelled));
        let sequel = pause.is_none().then_some(order);
        let is_backwards = matches!(motion, Motion::Backward(2..) | Motion::StepBack(_));
        self.news = pause.and_then(|pause| self.news_with_writer(pause, is_backwards));
        Ok(sequel)
    }

    /// The debugger takes a change in the cycle that has just run for the one that it is at, and would pass over it.
    fn reverse_from_change(&mut self, cancel: &AtomicBool) -> Pause {
        let after = self.debugger.simulator().cycles() + 1;
        self.go_briefly(Motion::GoTo(after));
        loop {
            let pause = self.debugger.go(Motion::REVERSE, &mut self.output, cancel);
            if !matches!(pause, Pause::Breakpoint(_)) || self.debugger.simulator().cycles() < after {
                return pause;
            }
        }
    }

    fn go_briefly(&mut self, motion: Motion) {
        self.debugger.go(motion, &mut self.output, &AtomicBool::new(false));
    }

    /// A watch pauses after its change, and the line to blame is found one cycle earlier. Going back stays there.
    fn news_with_writer(&mut self, pause: Pause, is_backwards: bool) -> News {
        let watch = if let Pause::Breakpoint(number) = pause { self.debugger.breakpoints().get(&number) } else { None };
        let now = self.debugger.simulator().cycles();
        let watch = watch.filter(|it| it.is_watch() && now > self.debugger.first_cycle()).cloned();
        let (Some((Tone::Good, mut text)), Some(watch)) = (self.news_of(&pause), watch) else {
            return self.news_of(&pause);
        };
        self.go_briefly(Motion::GoTo(now - 1));
        let lines = writers(self.debugger.simulator(), &self.outcome.opset, &watch);
        if !lines.is_empty() {
            text += &format!(", by {}", Vec::from_iter(lines.iter().map(Line::to_string)).join(" or "));
        }
        self.is_before_change = is_backwards;
        if is_backwards {
            text = text.replacen("Stopped at", "Stopped just before", 1);
        } else {
            self.go_briefly(Motion::Forward(1));
        }
        Some((Tone::Good, text))
    }

    /// Gives nothing if it has only stopped for a glimpse. Only a motion that can go on as if it had not does that.
    fn go(&mut self, motion: Motion, cancel: &AtomicBool) -> Option<Pause> {
        let start = Instant::now();
        while start.elapsed() < GLIMPSE {
            let next = self.debugger.simulator().cycles() + SLICE;
            let slice = match motion {
                Motion::CONTINUE => Motion::Forward(SLICE),
                Motion::GoTo(cycle) if cycle > next => {
                    report_progress(next - SLICE, cycle);
                    Motion::GoTo(next)
                }
                _ => return Some(self.debugger.go(motion, &mut self.output, cancel)),
            };
            match self.debugger.go(slice, &mut self.output, cancel) {
                Pause::Arrived => {}
                pause => return Some(pause),
            }
        }
        None
    }

    /// Goes on to the start of a line, where the variables are known, unless none comes soon.
    fn settle(&mut self) {
        let (is_late, mut pause) = (AtomicBool::new(false), Pause::Cancelled);
        if self.debugger.simulator().program().source.has_marks() {
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    std::thread::sleep(SETTLING);
                    is_late.store(true, Ordering::Relaxed);
                });
                pause = self.debugger.go(Motion::Step(Stride::Into), &mut self.output, &is_late);
            });
        }
        self.news = self.news_with_writer(pause, false).or(Some((Tone::Good, "Paused".into())));
    }

    /// Of one of the user's breakpoints, to follow "at".
    fn name(&self, number: u32) -> Option<String> {
        let (place, breakpoint) = (self.stops.place(number)?, self.debugger.breakpoints().get(&number)?);
        Some(match (place, stops::line_of(self.debugger.simulator(), place, breakpoint)) {
            (Place::Line(_), Some(line)) if matches!(breakpoint, Breakpoint::Code(_)) => {
                format!("an instruction of {line}")
            }
            (Place::Line(_), Some(line)) => line.to_string(),
            _ => place.name(&self.outcome),
        })
    }

    fn news_of(&self, pause: &Pause) -> News {
        match *pause {
            Pause::Breakpoint(number) => {
                let text = format!("Stopped at {}", self.name(number)?);
                Some(match (self.debugger.condition_problem(number), self.debugger.watched_value(number)) {
                    (Some(problem), _) => {
                        (Tone::Doubtful, format!("{text}, where its condition cannot be tested: {}", problem.message))
                    }
                    (_, Some(value)) => (Tone::Good, format!("{text}, to {value}")),
                    _ => (Tone::Good, text),
                })
            }
            Pause::Finished => {
                let status = self.debugger.simulator().exit_code().unwrap_or(0);
                Some((Tone::Good, format!("The program has ended with status {status}")))
            }
            Pause::Start if self.debugger.first_cycle() > 0 => Some((
                Tone::Doubtful,
                "The debugger took over here. To go further back, type a cycle or restart".into(),
            )),
            Pause::Start => Some((Tone::Good, "At the start of the program".into())),
            // The banner above has the cause of the run's own error.
            Pause::Fault(ref fault) => Some(match self.outcome.fault.as_ref().filter(|own| own.cycle == fault.cycle) {
                Some(own) => (Tone::Bad, format!("Just before the error: {}", own.place)),
                None => (Tone::Bad, explain(fault)),
            }),
            _ => None,
        }
    }
}
