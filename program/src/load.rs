//! From a file to a checked program.

use std::collections::BTreeSet;
use std::path::Path;

use tram_adf::Machine;
use tram_osal::Opset;
use tram_support::{Diagnostic, Diagnostics, Source, Span, read_bytes};

use crate::check::{MOST_SLIPS, OTHER_MACHINE, check_record, or_recompile};
use crate::{Problem, Program, assembly, check, check_to_run, tpef};

/// Of more warnings than this about instructions, only the number is given.
const MOST_WARNINGS: usize = 50;

impl Program {
    /// Reads a file of assembly text or TPEF, whichever its contents are, and checks that it can run on the machine.
    /// The program comes with its warnings.
    pub fn load(path: impl AsRef<Path>, machine: &Machine, opset: &Opset) -> Result<(Self, Diagnostics), Diagnostics> {
        let path = path.as_ref();
        Self::load_bytes(&path.display().to_string(), &read_file(path)?, machine, opset)
    }

    /// Reads a file in order to list it. What only keeps the program from running is no error.
    pub fn load_to_list(path: &Path, machine: &Machine, opset: &Opset) -> Result<(Self, Diagnostics), Diagnostics> {
        let name = path.display().to_string();
        let (program, spans) = decode(&name, &read_file(path)?, machine)?;
        let mut problems = Vec::from_iter(check_record(&program, machine, opset));
        problems.extend(check(&program, machine, opset));
        for problem in &mut problems {
            problem.fatal &= problem.code != "program-stale" && !problem.is_about_definition();
        }
        report(&name, problems, &spans).into_result(program)
    }

    /// Like [`load`](Self::load), for contents that are in memory. `name` stands for the file in messages.
    pub fn load_bytes(
        name: &str,
        bytes: &[u8],
        machine: &Machine,
        opset: &Opset,
    ) -> Result<(Self, Diagnostics), Diagnostics> {
        let (program, spans) = decode(name, bytes, machine)?;
        let mut problems = check_to_run(&program, machine, opset);
        // A compiled program was legal on its own machine.
        let is_about_wiring = |it: &&mut Problem| it.fatal && !it.is_about_definition() && it.address.is_some();
        for problem in problems.iter_mut().filter(|_| program.record.is_some()).filter(is_about_wiring) {
            problem.remedy = or_recompile(Some(&problem.remedy));
        }
        if program.record.is_some() && problems.iter_mut().filter(is_about_wiring).count() > MOST_SLIPS {
            let mut is_first = true;
            problems.retain_mut(|it| !is_about_wiring(&it) || std::mem::take(&mut is_first));
            for problem in problems.iter_mut().filter(is_about_wiring) {
                problem.message = format!("{OTHER_MACHINE}: {}", problem.message);
            }
        }
        let mut diagnostics = report(name, problems, &spans);
        diagnostics.extend(undefined_operations(machine, opset).filter(|_| !diagnostics.has_errors()));
        diagnostics.into_result(program)
    }

    /// Reads assembly text without checking its legality. `name` stands for the file in messages.
    pub fn parse(name: &str, text: &str, machine: &Machine) -> Result<Self, Diagnostics> {
        Ok(assembly::read(&Source::new(name, text), machine)?.0)
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    if path.extension().is_some_and(|extension| ["c", "h", "ll", "bc"].iter().any(|source| extension == *source)) {
        let message = format!("{} is source code, not a compiled program", path.display());
        let remedy = "compile it with `tram cc`, or simulate it at once with `tram run`";
        return Err(Diagnostic::error("program-source", message).with_remedy(remedy));
    }
    read_bytes(path)
}

/// The program, and the text of each instruction if it has any.
fn decode(name: &str, bytes: &[u8], machine: &Machine) -> Result<(Program, Vec<Span>), Diagnostics> {
    if bytes.starts_with(tpef::MAGIC) {
        return Ok((Program::from_tpef(name, bytes, machine)?, Vec::new()));
    }
    assembly::read(&Source::decode(name, bytes)?, machine)
}

fn report(name: &str, problems: Vec<Problem>, spans: &[Span]) -> Diagnostics {
    let (mut diagnostics, mut warnings) = (Diagnostics::new(), 0);
    for problem in problems {
        warnings += usize::from(!problem.fatal);
        if !problem.fatal && warnings > MOST_WARNINGS {
            continue;
        }
        let span = problem.address.and_then(|address| spans.get(address as usize)).cloned();
        let message = if span.is_some() { problem.message.clone() } else { format!("{name}: {problem}") };
        let mut diagnostic = Diagnostic::from(problem).with_label(span, "");
        diagnostic.message = message;
        diagnostics.push(diagnostic);
    }
    if warnings > MOST_WARNINGS {
        let message = format!("{name}: {} more warnings are not shown", warnings - MOST_WARNINGS);
        diagnostics.push(Diagnostic::warning("more-warnings", message));
    }
    diagnostics
}

fn undefined_operations(machine: &Machine, opset: &Opset) -> Option<Diagnostic> {
    let listed = machine.units.iter().flat_map(|unit| &unit.operations).map(|operation| operation.name.as_str());
    let names = Vec::from_iter(listed.filter(|name| opset.find(name).is_none()).collect::<BTreeSet<_>>());
    let message = format!("no operation set defines {}, which the program does not use", names.join(", "));
    let them = if names.len() == 1 { "it" } else { "them" };
    let remedy = format!("pass the file that defines {them} with --opset, or remove {them} from the machine");
    (!names.is_empty()).then(|| Diagnostic::warning("undefined-operation", message).with_remedy(remedy))
}
