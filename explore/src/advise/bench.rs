//! Runs a program on edited machines, for the same work as on the first, and checks what it puts out.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tram_adf::Machine;
use tram_compiler::{Compiled, Options};
use tram_hdl_gen::{Additions, Processor, estimate};
use tram_osal::Opset;
use tram_program::Program;
use tram_sim::{Profile, Simulator, Statistics};
use tram_support::{Diagnostic, Diagnostics, Scratch, grouped};

use super::{Candidate, Effect, extended};
use crate::Monitor;
use crate::compare::{HotLoop, Measurement};
use crate::evaluate::Digest;

const CYCLES_BETWEEN_CHECKS: u64 = 2_000_000;
/// An endless program is measured over at least so many cycles, if it may run that long.
const LEAST_WINDOW: u64 = 4_000_000;
/// The cycle at which an endless program has put out enough is found to one part in so many.
const PRECISION: u64 = 2000;
/// An edit with which the program takes this many times the cycles is given up.
const SLOWEST: u64 = 3;

/// A program, and how it is compiled and run on any machine.
pub trait Bench: Sync {
    /// What to compile.
    fn options(&self, machine: &Machine, opset: &Opset) -> Result<Options, Diagnostics>;

    /// A simulator at the start of the program, with its arguments, input and devices. All files that
    /// appear in `streams` then are its output. Several run at once, so one with folders must be a rehearsal.
    fn load(
        &self,
        machine: &Machine,
        opset: &Opset,
        program: &Program,
        streams: &Path,
    ) -> Result<Simulator, Diagnostics>;
}

/// How much of a program is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// All of it.
    Whole,
    /// It does not end, so each machine runs it until it has put out as much as the first.
    Output {
        /// What it prints, streams and stores to devices, together.
        bytes: u64,
    },
    /// It neither ends nor goes on putting out anything, so nothing says when another machine has done as much. No edit
    /// is measured.
    Silent {
        /// How long it ran.
        cycles: u64,
    },
}

/// A sentence on what the figures are of, which is empty for a whole run.
impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Whole => Ok(()),
            Self::Output { bytes } => {
                write!(
                    f,
                    "The program did not end, so all figures are for its first {} bytes of output.",
                    grouped(bytes)
                )
            }
            Self::Silent { cycles } => write!(
                f,
                "After {} cycles the program had not ended and had no more output, so no edit can be timed. \
                 Let it end, or print as it goes.",
                grouped(cycles)
            ),
        }
    }
}

/// How many bytes have been printed, under no name, and written to each file.
type Amounts = BTreeMap<String, u64>;

/// All that is compared of two runs.
#[derive(PartialEq)]
struct Behaviour {
    status: Option<i32>,
    digests: BTreeMap<String, String>,
}

/// Counts what is written, and digests it up to a length.
struct Tally {
    count: u64,
    most: u64,
    digest: Digest,
}

impl Tally {
    fn up_to(most: u64) -> Self {
        Self { count: 0, most, digest: Digest::default() }
    }
}

impl Write for Tally {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = usize::try_from(self.most.saturating_sub(self.count)).unwrap_or(usize::MAX);
        self.count += bytes.len() as u64;
        self.digest.write_all(&bytes[..bytes.len().min(room)]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A program on its way.
struct Run<'a> {
    simulator: Simulator,
    printed: Tally,
    /// Where it stops. Without one it goes to its end.
    goal: Option<&'a Amounts>,
    monitor: &'a Monitor,
    /// What streams and devices write, each under a name that does not depend on the machine.
    files: Vec<(String, PathBuf)>,
    _folder: Scratch,
}

impl Run<'_> {
    fn amounts(&self) -> Amounts {
        let streamed = self.files.iter().map(|(name, path)| (name.clone(), path.metadata().map_or(0, |it| it.len())));
        streamed.chain([(String::new(), self.printed.count)]).collect()
    }

    fn is_done(&self) -> bool {
        let has_reached = |goal: &Amounts| {
            let amounts = self.amounts();
            goal.iter().all(|(name, wanted)| amounts.get(name).unwrap_or(&0) >= wanted)
        };
        self.simulator.is_finished() || self.goal.is_some_and(has_reached)
    }

    /// Tells whether it is done by that cycle.
    fn go_to(&mut self, limit: u64) -> Result<bool, Diagnostic> {
        while !self.is_done() && self.simulator.cycles() < limit {
            self.monitor.check()?;
            let now = self.simulator.cycles();
            let step = if self.goal.is_some() { now / PRECISION } else { u64::MAX }.clamp(1, CYCLES_BETWEEN_CHECKS);
            self.simulator.run(limit.min(now + step), &mut self.printed).map_err(|fault| {
                Diagnostic::error("evaluation", format!("the program stopped: {}; {fault}", fault.cause))
            })?;
        }
        self.simulator.finish_devices()?;
        Ok(self.is_done())
    }

    fn behaviour(&self) -> Behaviour {
        // Only streams have a length to stop at, so the files of a program that is stopped say nothing.
        let written = self.simulator.files_rehearsed().into_iter().filter(|_| self.simulator.is_finished());
        let written = written.map(|(path, copy)| (path.display().to_string(), copy));
        let streamed = self.files.iter().cloned().chain(written).map(|(name, path)| {
            let (most, mut digest) = (self.goal.and_then(|goal| goal.get(&name)), Digest::default());
            let _ = File::open(path).and_then(|it| io::copy(&mut it.take(*most.unwrap_or(&u64::MAX)), &mut digest));
            (name, digest.text())
        });
        let digests = streamed.chain([(String::new(), self.printed.digest.text())]).collect();
        Behaviour { status: self.simulator.exit_code(), digests }
    }

    /// Runs to the end if that comes by `limit`. Else it gives an amount of output by which to stop other runs, if the
    /// output does not dry up.
    fn scout(&mut self, limit: u64) -> Result<Option<Amounts>, Diagnostic> {
        let (mut last, mut goal, mut is_flowing) = (self.amounts(), None, false);
        for mark in (0..u64::BITS).rev().map(|halvings| limit >> halvings) {
            if self.go_to(mark)? {
                return Ok(None);
            }
            let amounts = self.amounts();
            is_flowing = amounts != last;
            goal = goal.or_else(|| (is_flowing && mark >= LEAST_WINDOW.min(limit)).then(|| amounts.clone()));
            last = amounts;
        }
        Ok(goal.filter(|_| is_flowing))
    }
}

/// The program on the machine as it is, which every edit is held against.
pub(super) struct Reference<'a> {
    pub machine: &'a Machine,
    pub opset: &'a Opset,
    pub bench: &'a dyn Bench,
    pub monitor: &'a Monitor,
    pub compiled: Compiled,
    pub profile: Profile,
    pub measurement: Arc<Measurement>,
    pub extent: Extent,
    goal: Option<Amounts>,
    behaviour: Behaviour,
    /// The same while the program cannot tell the time.
    timeless: OnceLock<Option<Behaviour>>,
    has_hardware: bool,
}

fn start<'a>(
    bench: &dyn Bench,
    (machine, opset): (&Machine, &Opset),
    compiled: &Compiled,
    goal: Option<&'a Amounts>,
    monitor: &'a Monitor,
) -> Result<Run<'a>, Diagnostics> {
    let (streams, most) = (Scratch::new()?, goal.and_then(|goal| goal.get("")).copied());
    let simulator = bench.load(machine, opset, &compiled.program, streams.path())?;
    let named = |path: PathBuf| {
        let unit = machine.units.indices().find(|&unit| simulator.stream_files(unit)[1] == Some(&*path));
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        (unit.map_or(name, |unit| format!("unit {}", machine.units[unit].name)), path)
    };
    let entries = streams.path().read_dir().map_err(|error| Diagnostic::io("read", streams.path(), &error))?;
    let files = entries.flatten().map(|entry| named(entry.path())).collect();
    Ok(Run { simulator, printed: Tally::up_to(most.unwrap_or(u64::MAX)), goal, monitor, files, _folder: streams })
}

fn check_hardware(machine: &Machine, opset: &Opset, compiled: &Compiled) -> Result<(), Diagnostics> {
    Ok(Processor::new(machine, opset, Additions::default())?.code(&compiled.program).map(drop)?)
}

impl<'a> Reference<'a> {
    pub fn new(
        machine: &'a Machine,
        opset: &'a Opset,
        bench: &'a dyn Bench,
        max_cycles: u64,
        monitor: &'a Monitor,
    ) -> Result<Self, Diagnostics> {
        let compiled = tram_compiler::compile(machine, opset, &bench.options(machine, opset)?)?;
        let mut run = start(bench, (machine, opset), &compiled, None, monitor)?;
        let goal = run.scout(max_cycles)?;
        let extent = match &goal {
            Some(goal) => {
                run = start(bench, (machine, opset), &compiled, Some(goal), monitor)?;
                run.go_to(max_cycles)?;
                Extent::Output { bytes: goal.values().sum() }
            }
            None if run.is_done() => Extent::Whole,
            None => Extent::Silent { cycles: max_cycles },
        };
        let (simulator, behaviour) = (&run.simulator, run.behaviour());
        let (statistics, profile, timeless) = (simulator.statistics(), simulator.profile(), OnceLock::new());
        let measurement =
            Arc::new(Measurement::new(&compiled, simulator, &statistics, &profile, estimate(machine, opset)));
        drop(run);
        let has_hardware = check_hardware(machine, opset, &compiled).is_ok();
        Ok(Self {
            machine,
            opset,
            bench,
            monitor,
            compiled,
            profile,
            measurement,
            extent,
            goal,
            behaviour,
            timeless,
            has_hardware,
        })
    }

    fn compile(&self, machine: &Machine, opset: &Opset) -> Result<Compiled, Diagnostics> {
        let errors = machine.validate().into_iter().map(|problem| problem.diagnostic);
        errors.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)?;
        tram_compiler::compile(machine, opset, &self.bench.options(machine, opset)?)
    }

    /// Does as much of the program as the reference did.
    fn run(&self, design: (&Machine, &Opset), compiled: &Compiled, is_timeless: bool) -> Result<Run<'_>, Diagnostics> {
        let mut run = start(self.bench, design, compiled, self.goal.as_ref(), self.monitor)?;
        if is_timeless {
            run.simulator.hide_clocks();
        }
        if !run.go_to(self.measurement.cycles.saturating_mul(SLOWEST).max(CYCLES_BETWEEN_CHECKS))? {
            return Err(Diagnostic::error("evaluation", format!("it takes over {SLOWEST} times the cycles")).into());
        }
        Ok(run)
    }

    /// What the program does on another machine, unchecked.
    pub fn probe(&self, machine: &Machine) -> Result<Statistics, Diagnostics> {
        Ok(self.run((machine, self.opset), &self.compile(machine, self.opset)?, false)?.simulator.statistics())
    }

    /// A program that prints its own time differs on every machine, and is held to what it does without clocks.
    fn agrees_without_clocks(&self, design: (&Machine, &Opset), compiled: &Compiled) -> bool {
        let behaviour = |design, compiled| Some(self.run(design, compiled, true).ok()?.behaviour());
        let expected = self.timeless.get_or_init(|| behaviour((self.machine, self.opset), &self.compiled));
        expected.as_ref().is_some_and(|it| *it != self.behaviour && behaviour(design, compiled).as_ref() == Some(it))
    }

    pub fn measure(&self, candidate: &Candidate, loops: &[HotLoop]) -> Result<Effect, String> {
        let cause = |problems: Diagnostics| {
            problems.into_iter().find(Diagnostic::is_error).map(|problem| problem.message).unwrap_or_default()
        };
        let (machine, opset) = (&candidate.machine, &extended(self.opset, &candidate.operations));
        let compiled = self.compile(machine, opset).map_err(cause)?;
        let run = self.run((machine, opset), &compiled, false).map_err(cause)?;
        if run.behaviour() != self.behaviour && !self.agrees_without_clocks((machine, opset), &compiled) {
            return Err("it changes the program's output".into());
        }
        // What comes with an idle operation, such as a vector unit's buses, must not take the credit for it.
        let statistics = run.simulator.statistics();
        let is_new = |name: &&str| self.machine.units_with(name).next().is_none();
        let new: Vec<_> = machine.operation_names().filter(is_new).map(str::to_uppercase).collect();
        if !new.is_empty() && !new.iter().any(|name| statistics.operation_counts.contains_key(name)) {
            return Err("the compiler makes no use of it".into());
        }
        if self.has_hardware {
            let unbuilt = |problems| format!("it has no hardware: {}", cause(problems));
            check_hardware(machine, opset, &compiled).map_err(unbuilt)?;
        }
        let after = Measurement::new(
            &compiled,
            &run.simulator,
            &statistics,
            &run.simulator.profile(),
            estimate(machine, opset),
        );
        Ok(Effect {
            cycles: after.cycles,
            loops: after.cycles_of(loops, &self.measurement),
            megahertz: after.megahertz(),
            microseconds: after.microseconds(),
            luts: after.estimate.total.luts,
            dsps: after.estimate.total.dsps,
            code_bytes: after.code_bytes,
            area: after.area(),
        })
    }
}
