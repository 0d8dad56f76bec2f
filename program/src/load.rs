//! From a file to a checked program.

use std::collections::BTreeSet;
use std::path::Path;

use tram_adf::Machine;
use tram_osal::Opset;
use tram_support::{Diagnostic, Diagnostics, Source, read_bytes};

use crate::{Program, assembly, check, tpef};

/// Of more warnings than this about instructions, only the number is given.
const MOST_WARNINGS: usize = 50;

impl Program {
    /// Reads a file of assembly text or TPEF, whichever its contents are, and checks that it can run on the machine.
    /// The program comes with its warnings.
    pub fn load(path: impl AsRef<Path>, machine: &Machine, opset: &Opset) -> Result<(Self, Diagnostics), Diagnostics> {
        let path = path.as_ref();
        if path.extension().is_some_and(|extension| ["c", "h", "ll", "bc"].iter().any(|source| extension == *source)) {
            let message = format!("{} is source code, not a compiled program", path.display());
            let remedy = "compile it with `tram cc`, or simulate it at once with `tram run`";
            return Err(Diagnostic::error("program-source", message).with_remedy(remedy).into());
        }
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
        let (mut diagnostics, mut warnings) = (Diagnostics::new(), 0);
        for problem in check(&program, machine, opset) {
            warnings += usize::from(!problem.fatal);
            if !problem.fatal && warnings > MOST_WARNINGS {
                continue;
            }
            let span = problem.address.and_then(|address| spans.get(address as usize)).cloned();
            let message = if span.is_some() { problem.message.clone() } else { format!("{name}: {problem}") };
            let new = if problem.fatal { Diagnostic::error } else { Diagnostic::warning };
            diagnostics.push(new(problem.code, message).with_label(span, "").with_remedy(problem.remedy));
        }
        if warnings > MOST_WARNINGS {
            let message = format!("{name}: {} more warnings are not shown", warnings - MOST_WARNINGS);
            diagnostics.push(Diagnostic::warning("more-warnings", message));
        }
        diagnostics.extend(undefined_operations(machine, opset).filter(|_| !diagnostics.has_errors()));
        diagnostics.into_result(program)
    }

    /// Reads assembly text without checking its legality. `name` stands for the file in messages.
    pub fn parse(name: &str, text: &str, machine: &Machine) -> Result<Self, Diagnostics> {
        Ok(assembly::read(&Source::new(name, text), machine)?.0)
    }
}

fn undefined_operations(machine: &Machine, opset: &Opset) -> Option<Diagnostic> {
    let listed = machine.units.iter().flat_map(|unit| &unit.operations).map(|operation| operation.name.as_str());
    let names = Vec::from_iter(listed.filter(|name| opset.find(name).is_none()).collect::<BTreeSet<_>>());
    let message = format!("no operation set defines {}, which the program does not use", names.join(", "));
    let remedy = "pass the file that defines them with --opset, or remove them from the machine";
    (!names.is_empty()).then(|| Diagnostic::warning("undefined-operation", message).with_remedy(remedy))
}
