//! Builds `tram_tb` with an HDL simulator, runs it, and reads its trace.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use tram_adf::Machine;
use tram_support::{Diagnostic, Scratch, Source};

use super::{CosimError, CosimOptions};
use crate::folder::FILE_LIST;
use crate::testbench::TESTBENCH;
use crate::{Language, tool};

/// A program that simulates hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HdlSimulator {
    /// GHDL, for VHDL.
    Ghdl,
    /// Verilator, which compiles for seconds and then runs fastest.
    Verilator,
    /// Icarus Verilog, which starts at once and sees undefined values.
    Icarus,
}

impl HdlSimulator {
    /// What it simulates.
    pub fn language(self) -> Language {
        if self == Self::Ghdl { Language::Vhdl } else { Language::Verilog }
    }

    /// Compiles the files in `build`, and returns the command that runs them.
    fn build(
        self,
        folder: &Path,
        files: &[PathBuf],
        build: &Path,
        options: CosimOptions,
        has_devices: bool,
        warn: &mut dyn FnMut(Diagnostic),
    ) -> Result<Command, Diagnostic> {
        let stalls = options.stall_percent.min(CosimOptions::MAX_STALL_PERCENT);
        // The generator of ieee.math_real takes seeds of a little less than 31 bits.
        let (seed, trace) = (options.seed % (1 << 30) + 1, self.language().pick("true", "1"));
        let mut parameters = vec![format!("TRACE={trace}"), format!("STALL_PERCENT={stalls}"), format!("SEED={seed}")];
        parameters.extend(has_devices.then(|| format!("DEVICES={trace}")));
        let parameters = |flag: &str| Vec::from_iter(parameters.iter().map(|parameter| format!("{flag}{parameter}")));
        let program = build.join(TESTBENCH);
        Ok(match self {
            Self::Ghdl => {
                // A new library holds no unit of an earlier design. The user's other libraries are still found.
                let ghdl = |action| {
                    let (mut command, mut option) = (tool::ghdl(action, folder), OsString::from("--workdir="));
                    option.push(build);
                    command.arg(option).arg("-P.");
                    command
                };
                tool::run_noting(ghdl("-a").args(files), warn)?;
                let mut command = ghdl("--elab-run");
                command.args([TESTBENCH, "--unbuffered"]).args(parameters("-g"));
                command
            }
            Self::Verilator => {
                let mut verilator = tool::command("verilator", folder);
                verilator.args("--binary -j 0 -O3 -Wno-fatal --x-initial unique -MAKEFLAGS OPT_FAST=-O2".split(' '));
                verilator.args(["--top-module", TESTBENCH, "-o", TESTBENCH]).args(parameters("-G"));
                tool::run_noting(verilator.arg("--Mdir").arg(build).args(files), warn)?;
                // Registers start with random values, so that a missing reset shows.
                let mut command = tool::command(program, folder);
                command.args(["+verilator+rand+reset+2".into(), format!("+verilator+seed+{seed}")]);
                command
            }
            Self::Icarus => {
                let mut iverilog = tool::command("iverilog", folder);
                iverilog.args(["-g2012", "-s", TESTBENCH]).args(parameters(&format!("-P{TESTBENCH}.")));
                tool::run_noting(iverilog.arg("-o").arg(&program).args(files), warn)?;
                let mut command = tool::command("vvp", folder);
                command.arg("-n").arg(program);
                command
            }
        })
    }
}

/// The files of the design in a folder, and the language of its testbench.
pub(super) fn listed_design(folder: &Path) -> Result<(Vec<PathBuf>, Language), Diagnostic> {
    let list = Source::read(folder.join(FILE_LIST))?;
    // The prefix keeps a name from being taken for an option.
    let files: Vec<_> = list
        .text()
        .lines()
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .map(|name| Path::new(".").join(name))
        .collect();
    let language =
        files.iter().find(|file| file.file_stem().is_some_and(|stem| stem == TESTBENCH)).map(Language::of_file);
    let Some(language) = language else {
        let error = Diagnostic::error("hdl-cosim", format!("{} holds no testbench", folder.display()));
        return Err(error.with_remedy("write it with tram hdl --program"));
    };
    Ok((files, language))
}

/// What the hardware did in one cycle, as digits.
pub(super) struct Row<'a> {
    pub address: &'a str,
    pub address_radix: u32,
    rest: &'a str,
    is_packed: bool,
}

impl<'a> Row<'a> {
    /// Each bus's value in hexadecimal; none where it is idle.
    pub fn buses(&self, machine: &Machine) -> impl Iterator<Item = Option<&'a str>> {
        let (mut rest, is_packed) = (self.rest, self.is_packed);
        machine.buses.iter().map(move |bus| {
            let field;
            if is_packed {
                (field, rest) = rest.split_at_checked(1 + bus.width.div_ceil(4) as usize).unwrap_or(("missing", ""));
                field.strip_prefix('1').or((!field.starts_with('0')).then_some(field))
            } else {
                (field, rest) = rest.split_once(' ').unwrap_or((rest, ""));
                (field != "-").then_some(if field.is_empty() { "missing" } else { field })
            }
        })
    }
}

/// A testbench, running. Dropping it ends the run.
pub(super) struct Runner {
    pub language: Language,
    name: String,
    child: Child,
    trace: BufReader<ChildStdout>,
    errors: std::fs::File,
    line: Vec<u8>,
    /// Version 1 of the trace has a decimal address and a word for each bus. Version 2 is one hexadecimal number, which
    /// is much quicker to print. Users keep the sources that they have edited, and their testbench with them.
    is_packed: bool,
    /// What it last printed that was not a row of the trace.
    message: String,
    _build: Scratch,
}

impl Runner {
    pub fn start(
        folder: &Path,
        options: CosimOptions,
        has_devices: bool,
        warn: &mut dyn FnMut(Diagnostic),
    ) -> Result<Self, Diagnostic> {
        let (files, language) = listed_design(folder)?;
        let simulator = options.simulator.unwrap_or(language.pick(HdlSimulator::Ghdl, HdlSimulator::Verilator));
        if let Some(other) = files.iter().find(|file| Language::of_file(file) != simulator.language()) {
            let (name, is_mixed) = (other.file_name().unwrap_or_default().display(), language == simulator.language());
            let message =
                format!("{name} is not in {}, which is all that this simulator reads", simulator.language().name());
            let remedy = if is_mixed {
                "use --lang verilog, which takes units in either language"
            } else {
                "leave out --simulator"
            };
            return Err(Diagnostic::error("hdl-cosim", message).with_remedy(remedy));
        }
        let build = Scratch::new()?;
        let mut command = simulator.build(folder, &files, build.path(), options, has_devices, warn)?;

        let scratch = |error| Diagnostic::io("write in", &std::env::temp_dir(), &error);
        let errors = tempfile::tempfile().map_err(scratch)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone().map_err(scratch)?);
        let mut child = command.spawn().map_err(|error| tool::cannot_start(&command, &error))?;
        let trace = BufReader::with_capacity(1 << 16, child.stdout.take().expect("it is piped"));
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        let (line, message) = (Vec::new(), String::new());
        let mut runner = Self { language, name, child, trace, errors, line, is_packed: false, message, _build: build };
        runner.is_packed = match runner.next_line()? {
            Some("version 1") => false,
            Some("version 2") => true,
            _ => {
                let file = folder.join(language.testbench_file(TESTBENCH, "").0);
                let message =
                    format!("the trace that {} prints does not start with `version 1` or `version 2`", file.display());
                return Err(Diagnostic::error("hdl-cosim", message)
                    .with_remedy("use the tram that wrote it, or take that file from a new tram hdl --program"));
            }
        };
        Ok(runner)
    }

    /// The next cycle's row; none once the testbench has ended normally. On the way, the testbench may ask about
    /// accesses to devices, and waits for each `answer`.
    pub fn next_row(
        &mut self,
        mut answer: impl FnMut(&str) -> Result<String, CosimError>,
    ) -> Result<Option<Row<'_>>, CosimError> {
        while let Some(query) = self.next_line()?.and_then(|line| line.strip_prefix("access ")) {
            let line = answer(query)? + "\n";
            // If the testbench is gone, reading from it will tell why.
            let _ = self.child.stdin.as_mut().expect("it is piped").write_all(line.as_bytes());
        }
        let is_packed = self.is_packed;
        Ok(self.traced().map(|line| {
            let (address, rest) =
                if is_packed { line.split_at_checked(8) } else { line.split_once(' ') }.unwrap_or((line, ""));
            Row { address, address_radix: if is_packed { 16 } else { 10 }, rest, is_packed }
        }))
    }

    /// The last line, if it is one of the trace.
    fn traced(&self) -> Option<&str> {
        Some(str::from_utf8(self.line.strip_prefix(b"trace ")?).unwrap_or_default().trim_end())
    }

    fn next_line(&mut self) -> Result<Option<&str>, Diagnostic> {
        loop {
            self.line.clear();
            if !self.trace.read_until(b'\n', &mut self.line).is_ok_and(|length| length > 0) {
                break;
            }
            if self.traced().is_some() {
                return Ok(self.traced());
            }
            let text = String::from_utf8_lossy(&self.line);
            if ["failure", "FATAL", "Assertion"].iter().any(|word| text.contains(word)) || self.message.is_empty() {
                self.message = text.into_owned();
            }
        }
        if self.child.wait().is_ok_and(|status| status.success()) {
            return Ok(None);
        }
        let _ = self.errors.rewind().and_then(|()| self.errors.read_to_string(&mut self.message));
        Err(tool::failed(&self.name, &self.message))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
