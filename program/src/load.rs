//! From a file to a checked program.

use std::path::Path;

use tram_adf::Machine;
use tram_osal::Opset;
use tram_support::{Diagnostic, Diagnostics, Source, read_bytes};

use crate::{Program, assembly, check, tpef};

impl Program {
    /// Reads a file of assembly text or TPEF, whichever its contents are, and checks that it can run on the machine.
    /// The program comes with its warnings.
    pub fn load(path: impl AsRef<Path>, machine: &Machine, opset: &Opset) -> Result<(Self, Diagnostics), Diagnostics> {
        let path = path.as_ref();
        Self::load_bytes(&path.display().to_string(), &read_bytes(path)?, machine, opset)
    }

    /// Like [`load`](Self::load), for contents that are in memory. `name` stands for the file in messages.
    pub fn load_bytes(
        name: &str,
        bytes: &[u8],
        machine: &Machine,
        opset: &Opset,
    ) -> Result<(Self, Diagnostics), Diagnostics> {
        let (program, spans) = if bytes.starts_with(tpef::MAGIC) {
            (Self::from_tpef(name, bytes, machine)?, Vec::new())
        } else {
            assembly::read(&Source::decode(name, bytes)?, machine)?
        };
        let mut diagnostics = Diagnostics::new();
        for problem in check(&program, machine, opset) {
            let span = problem.address.and_then(|address| spans.get(address as usize)).cloned();
            let message = if span.is_some() { problem.message.clone() } else { format!("{name}: {problem}") };
            let new = if problem.fatal { Diagnostic::error } else { Diagnostic::warning };
            diagnostics.push(new(problem.code, message).with_label(span, "").with_remedy(problem.remedy));
        }
        diagnostics.into_result(program)
    }

    /// Reads assembly text without checking its legality. `name` stands for the file in messages.
    pub fn parse(name: &str, text: &str, machine: &Machine) -> Result<Self, Diagnostics> {
        Ok(assembly::read(&Source::new(name, text), machine)?.0)
    }
}
