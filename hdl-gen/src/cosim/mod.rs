//! Runs `tram_tb` in step with the simulator, and compares every bus in every cycle.
//!
//! The testbench prints a line for each cycle into a pipe, so a run of any length needs no trace file, and it is
//! stopped at the first difference.

mod devices;
mod runner;

use std::fmt;
use std::path::Path;

use tram_osal::parse_limbs;
use tram_sim::{Fault, Number, Simulator};
use tram_support::{Diagnostic, OutputFolder, is_same_file, read_bytes};

pub use runner::HdlSimulator;

use crate::Language;
use crate::folder::{CYCLES, PRINTED};
use devices::Ledger;
use runner::{Row, Runner};

/// How a program is run on both sides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CosimOptions {
    /// The share of clock cycles in which the core is stalled, at most [`MAX_STALL_PERCENT`](Self::MAX_STALL_PERCENT).
    pub stall_percent: u8,
    /// Decides which cycles those are.
    pub seed: u32,
    /// By default GHDL for VHDL, and Verilator for Verilog.
    pub simulator: Option<HdlSimulator>,
}

impl CosimOptions {
    /// A core that is always stalled would never end.
    pub const MAX_STALL_PERCENT: u8 = 99;
}

/// The first thing in which the hardware and the simulator differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The cycle, counted from 0, with wait states but without random stalls.
    pub cycle: u64,
    /// What differs, such as `bus B2`.
    pub subject: String,
    /// What it is in the hardware.
    pub hardware: String,
    /// What it is in the simulator.
    pub simulator: String,
    /// That of the hardware.
    pub language: Language,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { cycle, subject, hardware, simulator, language } = self;
        let language = language.name();
        write!(out, "in cycle {cycle}, {subject} is {hardware} in the {language}, but {simulator} in the simulator")
    }
}

/// Why the hardware was not shown to agree with the simulator.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CosimError {
    /// They differ. The simulator is left before the cycle that does.
    #[error("{0}")]
    Differs(Difference),
    /// The program is at fault. They agreed until then.
    #[error(transparent)]
    Fault(#[from] Fault),
    /// A tool failed, or a file could not be read.
    #[error(transparent)]
    Tool(#[from] Diagnostic),
}

/// The language of the testbench in a folder.
pub fn language_in(folder: &Path) -> Result<Language, Diagnostic> {
    runner::listed_design(folder).map(|(_, language)| language)
}

/// Fails if the testbench cannot run in this folder without replacing something of the user's or the simulator's.
pub fn check_cosim_folder(simulator: &Simulator, folder: &OutputFolder) -> Result<(), Diagnostic> {
    let is_shared = |(simulated, name): &(&Path, String)| is_same_file(simulated, &folder.path().join(name));
    if let Some((path, _)) = streams(simulator, 1).find(is_shared) {
        let message =
            format!("the simulator and the testbench would both write {}, so it cannot be compared", path.display());
        let error = Diagnostic::error("hdl-cosim", message);
        return Err(error.with_remedy("keep the design in another folder than the working one"));
    }
    let inputs = inputs_to_copy(simulator, folder)?.into_iter().map(|(name, _)| name);
    let names: Vec<_> = results(simulator).chain(inputs).collect();
    folder.check(names.iter().map(String::as_str))
}

/// Compares a new simulator with the design of its machine and program, which [was written](crate::Design::write_to) to
/// the folder and may have been edited since. At the end it also compares what they printed and streamed.
/// The hardware shares the simulator's devices. It has no surroundings, so the simulator's are taken away.
///
/// Before each cycle it asks `goes_on`, with the number of cycles that agreed. It returns what the program printed.
/// `warn` gets the HDL simulator's warnings about the sources.
pub fn cosimulate(
    simulator: &mut Simulator,
    folder: &mut OutputFolder,
    options: CosimOptions,
    mut warn: impl FnMut(Diagnostic),
    goes_on: impl FnMut(u64) -> bool,
) -> Result<Vec<u8>, CosimError> {
    check_cosim_folder(simulator, folder)?;
    let inputs = inputs_to_copy(simulator, folder)?;
    folder.write(inputs.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice())))?;
    simulator.isolate();
    let testbench = Runner::start(folder.path(), options, simulator.device_areas().next().is_some(), &mut warn)?;
    let outcome = compare_run(simulator, testbench, folder.path(), goes_on);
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
    mut testbench: Runner,
    folder: &Path,
    mut goes_on: impl FnMut(u64) -> bool,
) -> Result<Vec<u8>, CosimError> {
    let language = testbench.language;
    let mut ledger = Ledger::new(simulator, language);

    let mut printed = Vec::new();
    loop {
        if !simulator.is_finished() && !goes_on(simulator.cycles()) {
            return Ok(printed);
        }
        let row = testbench.next_row(|query| ledger.answer(query, simulator))?;
        if let Some(difference) = compare_cycle(simulator, language, row.as_ref()) {
            return Err(CosimError::Differs(difference));
        }
        if row.is_none() {
            break;
        }
        let cycle = simulator.cycles();
        simulator.step(&mut printed)?;
        simulator.run(simulator.cycles() + simulator.waits(), &mut printed)?;
        ledger.advance(cycle, simulator)?;
    }
    ledger.finish()?;

    let compare = |subject: &str, built: &Path, expected: &[u8]| {
        let difference = compare_bytes(simulator.cycles(), language, subject, &read_bytes(built)?, expected);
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

/// There is no row after the hardware's last cycle.
fn compare_cycle(simulator: &Simulator, language: Language, row: Option<&Row>) -> Option<Difference> {
    let differ = |subject: &str, hardware: String, expected: String| Difference {
        cycle: simulator.cycles(),
        subject: subject.into(),
        hardware,
        simulator: expected,
        language,
    };
    let state = |over| String::from(if over { "over" } else { "still going" });
    if row.is_none() != simulator.is_finished() {
        return Some(differ("the run", state(row.is_none()), state(simulator.is_finished())));
    }
    let row = row?;
    let address = u32::from_str_radix(row.address, row.address_radix);
    if address != Ok(simulator.pc()) {
        let found = address.map_or_else(|_| format!("undefined ({})", row.address), |address| address.to_string());
        return Some(differ("the instruction's address", found, simulator.pc().to_string()));
    }
    let (machine, describe) =
        (simulator.machine(), |value: Option<Number>| value.map_or("idle".into(), |it| format!("{it:#x}")));
    machine.buses.iter().zip(simulator.bus_numbers()).zip(row.buses(machine)).find_map(|((bus, expected), field)| {
        let parse = |digits| parse_limbs(digits, bus.width).map(|it| Number::from_limbs(it, bus.width)).ok_or(digits);
        let found = field.map(parse).transpose();
        (found.as_ref() != Ok(&expected)).then(|| {
            let found = found.map_or_else(|digits| format!("undefined ({digits})"), describe);
            differ(&format!("bus {}", bus.name), found, describe(expected))
        })
    })
}

fn compare_bytes(cycle: u64, language: Language, subject: &str, found: &[u8], expected: &[u8]) -> Option<Difference> {
    let at = (0..found.len().max(expected.len())).find(|&at| found.get(at) != expected.get(at))?;
    let describe = |bytes: &[u8]| bytes.get(at).map_or("missing".into(), |byte| format!("{byte:#04x}"));
    let subject = format!("byte {at} of {subject}");
    Some(Difference { cycle, subject, hardware: describe(found), simulator: describe(expected), language })
}
