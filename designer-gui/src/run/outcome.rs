//! One run of a program on a design.

use std::io::{self, Write};

use tram_adf::{Machine, Part};
use tram_compiler::{Options, Sources};
use tram_hdl_gen::Estimate;
use tram_osal::Opset;
use tram_program::{Location, Program};
use tram_sim::{Engine, Profile, Simulator, SourceLines, Statistics, Stop};

use crate::document::Design;
use crate::job::Progress;
use crate::machine::Overlay;
use crate::widgets::{file_name, grouped};

/// The cycles between two looks at the cancel flag.
const SLICE: u64 = 2_000_000;
const MOST_OUTPUT_BYTES: usize = 256 << 10;

pub(crate) struct Outcome {
    pub design: Design,
    pub opset: Opset,
    pub sources: Sources,
    pub program: Program,
    pub statistics: Statistics,
    pub profile: Profile,
    pub estimate: Estimate,
    pub utilisation: Overlay,
    pub output: String,
    pub fault: Option<String>,
    /// The compiler's warnings and its report.
    pub messages: String,
    /// The lines of each source file as it was compiled.
    listings: SourceLines,
}

impl Outcome {
    pub fn of(design: Design, opset: Opset, sources: Sources, progress: &Progress) -> Result<Self, String> {
        let machine = &*design.machine;
        progress.report("Compiling…")?;
        let compiled = tram_compiler::compile(machine, &opset, &Options::new(sources.clone()));
        let compiled = compiled.map_err(|problems| problems.to_string())?;
        let messages = format!("{}\n\n{}", compiled.warnings, compiled.account()).trim().to_owned();
        let program = compiled.program;
        let listings = SourceLines::read(&program);

        let mut simulator =
            Simulator::new(machine, &opset, &program, Engine::Jit).map_err(|error| error.to_string())?;
        let mut output = Transcript::default();
        let fault = loop {
            progress.report(format!("Simulating… {} cycles", grouped(simulator.cycles())))?;
            match simulator.run(simulator.cycles() + SLICE, &mut output) {
                Ok(Stop::Finished) => break None,
                Ok(_) => {}
                Err(fault) => break Some(fault.to_string()),
            }
        };
        let (statistics, profile) = (simulator.statistics(), simulator.profile());
        let utilisation = utilisation(machine, &statistics, &profile);
        let (estimate, output) = (tram_hdl_gen::estimate(machine, &opset), output.text());
        Ok(Self {
            design,
            opset,
            sources,
            program,
            statistics,
            profile,
            estimate,
            utilisation,
            output,
            fault,
            messages,
            listings,
        })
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

    /// Takes out the connections that no instruction of the program needs.
    pub fn prune(&self, design: &mut Design) -> Result<Option<Part>, String> {
        design.machine_mut().keep_connections(|socket, bus| self.profile.connections.contains_key(&(socket, bus)));
        if *design == self.design { Err("the program uses every connection".into()) } else { Ok(None) }
    }
}

fn utilisation(machine: &Machine, statistics: &Statistics, profile: &Profile) -> Overlay {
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
    pub fn text(&self) -> String {
        let start = if self.is_cut { "(earlier output is left out)\n" } else { "" };
        let text = String::from_utf8_lossy(&self.bytes);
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
