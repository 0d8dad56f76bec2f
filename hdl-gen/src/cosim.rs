//! Runs `tram_tb` under GHDL in step with the simulator, and compares every bus in every cycle.
//!
//! The testbench prints a line for each cycle into a pipe, so a run of any length needs no trace file, and it is
//! stopped at the first difference.

use std::ffi::OsString;
use std::fmt;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use tram_sim::{Fault, Simulator};
use tram_support::{Diagnostic, OutputFolder, Scratch, Source, is_same_file, read_bytes};

use crate::folder::{CYCLES, FILE_LIST, PRINTED};
use crate::tool;

const TESTBENCH: &str = "tram_tb.vhd";
/// The first row of a trace. Users keep the VHDL that they have edited, and its testbench with it.
const TRACE_VERSION: &str = "version 1";

/// How a program is run on both sides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CosimOptions {
    /// The share of clock cycles in which the core is stalled, at most [`MAX_STALL_PERCENT`](Self::MAX_STALL_PERCENT).
    pub stall_percent: u8,
    /// Decides which cycles those are.
    pub seed: u32,
}

impl CosimOptions {
    /// A core that is always stalled would never end.
    pub const MAX_STALL_PERCENT: u8 = 99;

    /// Stalls at random.
    pub fn with_stalls(stall_percent: u8, seed: u32) -> Self {
        Self { stall_percent, seed }
    }
}

/// The first thing in which the VHDL and the simulator differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The cycle, counted from 0 and without stalls.
    pub cycle: u64,
    /// What differs, such as `bus B2`.
    pub subject: String,
    /// What it is in the VHDL.
    pub hardware: String,
    /// What it is in the simulator.
    pub simulator: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { cycle, subject, hardware, simulator } = self;
        write!(out, "in cycle {cycle}, {subject} is {hardware} in the VHDL, but {simulator} in the simulator")
    }
}

/// Why the VHDL was not shown to agree with the simulator.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CosimError {
    /// They differ. The simulator is left before the cycle that does.
    #[error("{0}")]
    Differs(Difference),
    /// The program is at fault. They agreed until then.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// GHDL failed, or a file could not be read.
    #[error(transparent)]
    Tool(#[from] Diagnostic),
}

/// Fails if the testbench cannot run in this folder without replacing something of the user's or the simulator's.
pub fn check_cosim_folder(simulator: &Simulator, folder: &OutputFolder) -> Result<(), Diagnostic> {
    let is_shared = |(simulated, name): &(&Path, String)| is_same_file(simulated, &folder.path().join(name));
    if let Some((path, _)) = streams(simulator, 1).find(is_shared) {
        let message =
            format!("the simulator and the VHDL would both write {}, so it cannot be compared", path.display());
        let error = Diagnostic::error("hdl-cosim", message);
        return Err(error.with_remedy("keep the VHDL in another folder than the working one"));
    }
    let inputs = inputs_to_copy(simulator, folder)?.into_iter().map(|(name, _)| name);
    let names: Vec<_> = results(simulator).chain(inputs).collect();
    folder.check(names.iter().map(String::as_str))
}

/// Compares a new simulator with the design of its machine and program, which [was written](crate::Design::write_to) to
/// the folder and may have been edited since. At the end it also compares what they printed and streamed.
///
/// Before each cycle it asks `goes_on`, with the number of cycles that agreed. It returns what the program printed.
pub fn cosimulate(
    simulator: &mut Simulator,
    folder: &mut OutputFolder,
    options: CosimOptions,
    goes_on: impl FnMut(u64) -> bool,
) -> Result<Vec<u8>, CosimError> {
    check_cosim_folder(simulator, folder)?;
    let inputs = inputs_to_copy(simulator, folder)?;
    folder.write(inputs.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice())))?;
    let outcome = compare_run(simulator, folder.path(), options, goes_on);
    // The results go with the design, when another takes its place.
    let streamed: Vec<_> = streams(simulator, 1).map(|(_, name)| name).collect();
    for name in results(simulator) {
        let is_of_this_run = |bytes: &Vec<u8>| bytes.is_empty() || !name.ends_with(".out") || streamed.contains(&name);
        if let Some(bytes) = read_bytes(folder.path().join(&name)).ok().filter(is_of_this_run) {
            folder.recognise(&name, &bytes);
            folder.write([(name.as_str(), bytes.as_slice())])?;
        }
    }
    outcome
}

fn compare_run(
    simulator: &mut Simulator,
    folder: &Path,
    options: CosimOptions,
    mut goes_on: impl FnMut(u64) -> bool,
) -> Result<Vec<u8>, CosimError> {
    let mut testbench = Testbench::start(folder, options)?;

    let mut printed = Vec::new();
    loop {
        if !simulator.is_finished() && !goes_on(simulator.cycles()) {
            return Ok(printed);
        }
        let row = testbench.next_row()?;
        if let Some(difference) = compare_cycle(simulator, row.as_deref()) {
            return Err(CosimError::Differs(difference));
        }
        if row.is_none() {
            break;
        }
        simulator.step(&mut printed)?;
    }

    let compare = |subject: &str, built: &Path, expected: &[u8]| {
        let difference = compare_bytes(simulator.cycles(), subject, &read_bytes(built)?, expected);
        difference.map_or(Ok(()), |difference| Err(CosimError::Differs(difference)))
    };
    compare("the output", &folder.join(PRINTED), &printed)?;
    for (simulated, name) in streams(simulator, 1).filter(|(simulated, _)| simulated.is_file()) {
        compare(&simulated.display().to_string(), &folder.join(name), &read_bytes(simulated)?)?;
    }
    Ok(printed)
}

/// For each input (0) or output (1) stream: the simulator's file, and the name of the testbench's.
fn streams(simulator: &Simulator, side: usize) -> impl Iterator<Item = (&Path, String)> {
    simulator.machine().units.iter_enumerated().filter_map(move |(id, unit)| {
        Some((simulator.stream_files(id)[side]?, format!("{}.{}", unit.name, ["in", "out"][side])))
    })
}

/// The files that the testbench may write. It makes one for each unit that can stream, whether the program does or not.
fn results(simulator: &Simulator) -> impl Iterator<Item = String> {
    let streams = simulator.machine().units.iter().map(|unit| format!("{}.out", unit.name));
    streams.chain([PRINTED, CYCLES].map(String::from))
}

/// The simulator's input streams that the folder does not hold yet, by the testbench's names.
fn inputs_to_copy(simulator: &Simulator, folder: &OutputFolder) -> Result<Vec<(String, Vec<u8>)>, Diagnostic> {
    let mut inputs = Vec::new();
    for (simulated, name) in streams(simulator, 0) {
        let bytes = if simulated.is_file() { read_bytes(simulated)? } else { Vec::new() };
        // A missing file is an empty stream.
        let is_there = folder.holds(&name, &bytes) || bytes.is_empty() && !folder.path().join(&name).exists();
        inputs.extend((!is_there).then_some((name, bytes)));
    }
    Ok(inputs)
}

/// `row` holds the address and each bus's value; there is none after the VHDL's last cycle.
fn compare_cycle(simulator: &Simulator, row: Option<&str>) -> Option<Difference> {
    let differ = |subject: &str, hardware: String, expected: String| Difference {
        cycle: simulator.cycles(),
        subject: subject.into(),
        hardware,
        simulator: expected,
    };
    let state = |over| String::from(if over { "over" } else { "still going" });
    if row.is_none() != simulator.is_finished() {
        return Some(differ("the run", state(row.is_none()), state(simulator.is_finished())));
    }
    let mut fields = row?.split_whitespace();
    let address = fields.next().unwrap_or_default();
    if address.parse() != Ok(simulator.pc()) {
        return Some(differ("the instruction's address", address.into(), simulator.pc().to_string()));
    }
    let describe = |value: Option<u64>| value.map_or("idle".into(), |value| format!("{value:#x}"));
    simulator.machine().buses.iter().zip(simulator.bus_values()).find_map(|(bus, expected)| {
        let field = fields.next().unwrap_or("missing");
        // No unit reads more than 64 bits, so the simulator keeps no more, though a wider bus extends a sign further.
        let low_digits = field.get(field.len().saturating_sub(16)..).unwrap_or(field);
        let found = if field == "-" { Ok(None) } else { u64::from_str_radix(low_digits, 16).map(Some) };
        (found != Ok(expected)).then(|| {
            let found = found.map_or_else(|_| format!("undefined ({field})"), describe);
            differ(&format!("bus {}", bus.name), found, describe(expected))
        })
    })
}

fn compare_bytes(cycle: u64, subject: &str, found: &[u8], expected: &[u8]) -> Option<Difference> {
    let at = (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at))?;
    let describe = |bytes: &[u8]| bytes.get(at).map_or("missing".into(), |byte| format!("{byte:#04x}"));
    let subject = format!("byte {at} of {subject}");
    Some(Difference { cycle, subject, hardware: describe(found), simulator: describe(expected) })
}

/// GHDL, running. Dropping it ends the run.
struct Testbench {
    ghdl: Child,
    trace: BufReader<ChildStdout>,
    errors: std::fs::File,
    /// What it last printed that was not a row of the trace.
    message: String,
    _library: Scratch,
}

impl Testbench {
    fn start(folder: &Path, options: CosimOptions) -> Result<Self, Diagnostic> {
        let files = Source::read(folder.join(FILE_LIST))?;
        let files: Vec<_> = files.text().lines().map(str::trim).filter(|name| !name.is_empty()).collect();
        if !files.contains(&TESTBENCH) {
            return Err(Diagnostic::error("hdl-cosim", format!("{} holds no testbench", folder.display()))
                .with_remedy("write it with tram hdl --program"));
        }
        // A new library holds no unit of an earlier design. The user's other libraries are still found.
        let library = Scratch::new()?;
        let ghdl = |action| {
            let (mut command, mut option) = (tool::ghdl(action, folder), OsString::from("--workdir="));
            option.push(library.path());
            command.arg(option).arg("-P.");
            command
        };
        // The prefix keeps a name from being taken for an option.
        tool::run(ghdl("-a").args(files.iter().map(|name| Path::new(".").join(name))))?;

        let scratch = |error| Diagnostic::io("write in", &std::env::temp_dir(), &error);
        let errors = tempfile::tempfile().map_err(scratch)?;
        let mut command = ghdl("--elab-run");
        command.args(["tram_tb", "--unbuffered", "-gTRACE=true"]);
        command.arg(format!("-gSTALL_PERCENT={}", options.stall_percent.min(CosimOptions::MAX_STALL_PERCENT)));
        // The generator of ieee.math_real takes seeds of a little less than 31 bits.
        command.arg(format!("-gSEED={}", options.seed % (1 << 30) + 1));
        command.stdout(Stdio::piped()).stderr(errors.try_clone().map_err(scratch)?);
        let mut ghdl = command.spawn().map_err(|error| tool::cannot_start(&command, &error))?;
        let trace = BufReader::new(ghdl.stdout.take().expect("it is piped"));
        let mut testbench = Self { ghdl, trace, errors, message: String::new(), _library: library };
        if testbench.next_row()?.is_none_or(|row| row.trim_end() != TRACE_VERSION) {
            let file = folder.join(TESTBENCH);
            let message = format!("the trace that {} prints does not start with `{TRACE_VERSION}`", file.display());
            return Err(Diagnostic::error("hdl-cosim", message)
                .with_remedy("use the tram that wrote it, or take that file from a new tram hdl --program"));
        }
        Ok(testbench)
    }

    /// The next cycle's row; none once the testbench has ended normally.
    fn next_row(&mut self) -> Result<Option<String>, Diagnostic> {
        let mut line = Vec::new();
        while self.trace.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            let text = String::from_utf8_lossy(&line);
            match text.strip_prefix("trace ") {
                Some(row) => return Ok(Some(row.into())),
                None if text.contains("failure") || self.message.is_empty() => self.message = text.into_owned(),
                None => {}
            }
            line.clear();
        }
        if self.ghdl.wait().is_ok_and(|status| status.success()) {
            return Ok(None);
        }
        let _ = self.errors.rewind().and_then(|()| self.errors.read_to_string(&mut self.message));
        Err(tool::failed("ghdl", &self.message))
    }
}

impl Drop for Testbench {
    fn drop(&mut self) {
        let _ = self.ghdl.kill().and_then(|()| self.ghdl.wait());
    }
}
