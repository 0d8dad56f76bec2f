//! One run of a program on a design.

use std::io::{self, Write};
use std::sync::Arc;

use tram_adf::{Machine, Part};
use tram_compiler::{Compiled, Sources};
use tram_explore::Measurement;
use tram_isa::Isa;
use tram_osal::Opset;
use tram_program::{Location, Program};
use tram_run::{Launch, Subject};
use tram_sim::{Engine, Fault, Profile, Simulator, SourceLines, Statistics, Streams};
use tram_support::{Diagnostic, Diagnostics, Files, Scratch, Source, Span};

use super::Setup;
use super::execute::Order;
use super::live::Live;
use crate::document::Design;
use crate::machine::Overlay;
use crate::widgets::{capitalised, file_name};

const MOST_OUTPUT_BYTES: usize = 256 << 10;

/// Why a run is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Finished,
    /// It has had the cycles that it was allowed.
    Limit,
    /// The user has stopped it.
    Stopped,
    Fault,
}

/// A run-time error.
pub(crate) struct Failure {
    /// Its cause and remedy, with the line of the source.
    pub problem: Diagnostic,
    pub cycle: u64,
    /// The number of the instruction in [`Outcome::program`].
    pub address: u32,
    /// The cycle, the instruction's address, its function and its line.
    pub place: String,
    pub instruction: String,
}

pub(crate) struct Outcome {
    pub design: Design,
    pub opset: Opset,
    pub setup: Setup,
    /// What the setup's words mean.
    pub launch: Launch,
    pub sources: Sources,
    /// Equal for runs of one program: a hash of its setup, and of the contents of its sources, headers and inputs.
    pub fingerprint: String,
    /// None for a table.
    pub compiled: Option<Compiled>,
    /// The design's machine, or the simulator's stand-in for a table.
    pub machine: Arc<Machine>,
    /// For that machine, with any instructions that the run has written.
    pub program: Program,
    /// The address and the text of each instruction of a table.
    pub disassembly: Option<Vec<(String, String)>>,
    pub statistics: Statistics,
    pub profile: Profile,
    /// Its time, area and loops. None for a table.
    pub measurement: Option<Arc<Measurement>>,
    pub utilisation: Overlay,
    pub ending: Ending,
    pub fault: Option<Failure>,
    /// The function and the line at which it ended.
    pub place: String,
    pub output: String,
    pub errors: String,
    /// The name and the end of the file, for each `output` device.
    pub ports: Vec<(String, String)>,
    pub warnings: Diagnostics,
    /// The warnings and the compiler's report.
    pub messages: String,
    /// The lines of each source file as it was compiled.
    pub listings: SourceLines,
    pub(super) subject: Subject,
    /// Where further simulators of this run write.
    pub(super) scratch: Scratch,
}

/// The remedies that name an option of the command line, with the window's field for it.
fn with_fields(message: &str) -> String {
    message.replace("model it with --device", "add it under Devices in the setup")
}

/// A run-time error with its place.
pub(crate) fn explain(fault: &Fault) -> String {
    capitalised(&with_fields(&tram_run::explain(fault)))
}

impl Failure {
    pub(super) fn of(fault: &Fault, simulator: &Simulator) -> Self {
        let (program, address) = (simulator.program(), fault.number);
        let line = simulator.fault_location(fault).and_then(|at| line_span(&program.source_files[at.file], at.line));
        let problem = Diagnostic::error("run-time", with_fields(&fault.cause.to_string())).with_label(line, "");
        Self {
            problem,
            cycle: fault.cycle,
            address,
            place: briefly(fault.to_string(), simulator),
            instruction: fault.instruction.to_string(),
        }
    }

    /// What the devices have found wrong once the run was over.
    pub(super) fn at_end(problem: Diagnostic, simulator: &Simulator) -> Self {
        let (cycle, address) = (simulator.cycles(), simulator.pc());
        Self {
            problem,
            cycle,
            address,
            place: format!("cycle {cycle}, the end of the run"),
            instruction: String::new(),
        }
    }
}

/// A place without the folder of its file, which would push the line's number out of sight.
pub(super) fn briefly(place: String, simulator: &Simulator) -> String {
    let shorten = |place: String, path: &String| {
        place.replace(&format!("at {path}:"), &format!("at {}:", file_name(path.as_ref())))
    };
    simulator.program().source_files.iter().fold(place, shorten)
}

fn line_span(path: &str, line: u32) -> Option<Span> {
    let source = Source::read(Some(path).filter(|path| std::path::Path::new(path).is_file())?).ok()?;
    let mut lines = source.text().split_inclusive('\n');
    let start: usize = lines.by_ref().take((line as usize).checked_sub(1)?).map(str::len).sum();
    let text = lines.next()?.trim_end();
    Some(source.span(start + text.len() - text.trim_start().len()..start + text.len()))
}

impl Outcome {
    /// Whether the program has run to its end.
    pub fn is_whole(&self) -> bool {
        self.ending == Ending::Finished
    }

    /// Whether its figures are those of the whole program on the design's machine.
    pub fn is_comparable(&self) -> bool {
        self.is_whole() && self.isa().is_none()
    }

    /// The instruction set, if it has run on a table.
    pub fn isa(&self) -> Option<&Isa> {
        if let Subject::Table(all) = &self.subject { Some(&all.0) } else { None }
    }

    /// Runs the same setup on another design, for at most `limit` cycles. None of the user's files is written.
    pub fn again_on(&self, design: Design, opset: Opset, limit: Option<u64>) -> Result<Self, Diagnostics> {
        let (setup, launch) = (self.setup.clone(), self.launch.clone());
        Order { design, opset, setup, launch, limit, is_aside: true }.execute(&Live::default())
    }

    /// A simulator at the first cycle, with the run's surroundings. Standard error goes with standard output, and
    /// none of the user's files is written.
    pub fn simulator(&self, engine: Engine) -> Result<Simulator, Diagnostics> {
        Ok(self.launch.simulator(&self.subject, engine, Streams::Aside(self.scratch.path()), None)?)
    }

    /// The same for another build of the program for the design's machine.
    pub fn simulator_for(&self, program: Program, engine: Engine) -> Result<Simulator, Diagnostics> {
        let subject = Subject::on_machine(&self.design.machine, &self.opset, program);
        Ok(self.launch.simulator(&subject, engine, Streams::Aside(self.scratch.path()), None)?)
    }

    /// Compiles the sources, as they are now, for the design's machine with one more option for clang.
    pub fn compile_with(&self, option: &str) -> Result<Program, Diagnostics> {
        let launch = self.launch.clone().with_clang_option(option);
        Ok(launch.compile(&self.design.machine, &self.opset, &mut Files::new())?.program)
    }

    pub fn address_text(&self, number: u32) -> String {
        let row = self.disassembly.as_ref().and_then(|rows| rows.get(number as usize));
        row.map_or_else(|| number.to_string(), |row| row.0.clone())
    }

    pub fn instruction_text(&self, number: u32) -> String {
        let text = match &self.disassembly {
            Some(rows) => rows.get(number as usize).map(|row| row.1.clone()),
            None => {
                self.program.instructions.get(number as usize).map(|it| self.program.disassemble(it, &self.machine))
            }
        };
        text.unwrap_or_default()
    }

    /// Such as `sha.c:12`.
    pub fn line_name(&self, location: Location) -> String {
        format!("{}:{}", file_name(self.program.source_files[location.file].as_ref()), location.line)
    }

    pub fn line_text(&self, location: Location) -> &str {
        self.listings.line(location).unwrap_or_default().trim()
    }

    /// The first of the most often run instructions among those that `is_wanted`.
    pub fn hottest(&self, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
        let addresses = (0..self.program.instructions.len() as u32).rev().filter(|&address| is_wanted(address));
        addresses.max_by_key(|&address| self.profile.instructions[address as usize])
    }
}

pub(super) fn utilisation(machine: &Machine, statistics: &Statistics, profile: &Profile) -> Overlay {
    let share = |count: u64| count as f32 / statistics.cycles.max(1) as f32;
    let busy = |part| {
        let count = match part {
            Part::Bus(_) => statistics.bus_moves.get(machine.name(part)).copied(),
            Part::Unit(_) => statistics.unit_operations.get(machine.name(part)).copied(),
            // A register file is as busy as its busiest port.
            Part::File(file) => profile.register_ports.iter().filter(|(port, _)| port.0 == file).map(|it| *it.1).max(),
            _ => return None,
        };
        Some((part, share(count.unwrap_or(0))))
    };
    let used = profile.connections.keys().copied().collect();
    Overlay { busy: machine.parts().filter_map(busy).collect(), used, ..Overlay::default() }
}

/// The end of what a program has printed.
#[derive(Default)]
pub(super) struct Transcript {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Transcript {
    /// It does not depend on the pieces in which the output came, so that two runs can be compared by it.
    pub fn text(&self) -> String {
        self.end(if self.is_cut { MOST_OUTPUT_BYTES / 2 } else { usize::MAX })
    }

    /// At most so many of the last bytes.
    pub fn end(&self, bytes: usize) -> String {
        let skipped = self.bytes.len().saturating_sub(bytes);
        let start = if self.is_cut || skipped > 0 { "(earlier output is left out)\n" } else { "" };
        // Firmware often ends its lines as a terminal wants them.
        let text = String::from_utf8_lossy(&self.bytes[skipped..]).replace("\r\n", "\n");
        start.to_owned() + &text.replace(|it: char| it.is_control() && !matches!(it, '\n' | '\t'), "·")
    }
}

impl Write for Transcript {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > MOST_OUTPUT_BYTES {
            self.bytes.drain(..self.bytes.len() - MOST_OUTPUT_BYTES / 2);
            self.is_cut = true;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_output_reads_the_same_however_it_came() {
        let output = String::from_iter((0..100_000).map(|number| format!("{number}\n")));
        let [small, large] = [7, 50_000].map(|size| {
            let mut transcript = Transcript::default();
            output.as_bytes().chunks(size).for_each(|piece| transcript.write_all(piece).unwrap());
            transcript.text()
        });
        assert!(small == large && small.ends_with("\n99999\n"));
    }
}
