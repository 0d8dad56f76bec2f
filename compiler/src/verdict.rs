//! Says whether C can be compiled for a machine, and what hinders it, without running LLVM.

use tram_adf::{Machine, Part};
use tram_osal::Opset;
use tram_support::Diagnostic;
use tram_target::verdict::inadequate;
use tram_target::{Rejection, Target};
use tram_tgen::Backend;

/// Something that stops, or hinders, compiling C for a machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// An error if C cannot be compiled.
    pub diagnostic: Diagnostic,
    /// The part to change, where there is one.
    pub part: Option<Part>,
}

pub(crate) fn findings(machine: &Machine, opset: &Opset) -> Vec<Finding> {
    let target = match Target::new(machine, opset) {
        Ok(target) => target,
        Err(problems) => return problems.iter().map(|problem| finding(machine, problem)).collect(),
    };
    let selectable: Vec<_> = target.selectable().collect();
    let lacking = enough_operations(&target, &Backend::generate(opset, &selectable, target.byte_order())).err();
    // One unconnected or narrow port hinders many operations for the same reason.
    let mut reasons: Vec<(&Rejection, Vec<&str>)> = Vec::new();
    for rejected in target.rejected.iter().filter(|it| is_worth_a_warning(&target, it)) {
        let name = &opset.operation(rejected.op).name;
        let is_alike = |first: &Rejection| first.unit == rejected.unit && first.reason.remedy == rejected.reason.remedy;
        match reasons.iter_mut().find(|(first, _)| is_alike(first)) {
            Some((_, names)) => names.push(name),
            None => reasons.push((rejected, vec![name])),
        }
    }
    let unusable = reasons.into_iter().map(|(Rejection { unit, reason, .. }, names)| {
        let extent = if reason.code == "port-narrow" { " for whole words" } else { "" };
        let (names, place) = (names.join(", "), &machine.units[*unit].name);
        let message = format!("the compiler cannot use {names} on `{place}`{extent}: {}", reason.message);
        let diagnostic =
            Diagnostic::warning("unusable-operation", message).with_remedy(reason.remedy.clone().unwrap_or_default());
        Finding { diagnostic, part: Some(Part::Unit(*unit)) }
    });
    lacking.iter().chain(target.warnings.iter()).map(|it| finding(machine, it)).chain(unusable).collect()
}

/// Narrow ports are usual for streams and devices, which only macros reach anyway.
fn is_worth_a_warning(target: &Target, rejected: &Rejection) -> bool {
    match rejected.reason.code {
        "operand-too-wide" => false,
        "port-narrow" => tram_select::can_choose(target.opset, rejected.op).is_ok(),
        _ => true,
    }
}

/// The part at fault is the first that the remedy, or else the cause, quotes.
fn finding(machine: &Machine, diagnostic: &Diagnostic) -> Finding {
    let texts = diagnostic.remedy.iter().chain([&diagnostic.message]);
    let mut quoted = texts.flat_map(|text| text.split('`').skip(1).step_by(2));
    let part = quoted.find_map(|name| machine.parts().find(|&part| name.split('.').next() == Some(machine.name(part))));
    Finding { diagnostic: diagnostic.clone(), part }
}

pub(crate) fn enough_operations(target: &Target, backend: &Backend) -> Result<(), Diagnostic> {
    let missing = backend.missing();
    if missing.is_empty() {
        return Ok(());
    }
    let is_missing = |rejected: &&Rejection| missing.contains(&target.opset.operation(rejected.op).name.as_str());
    if let Some(Rejection { op, reason, .. }) = target.rejected.iter().find(is_missing) {
        let cause = format!("C needs {}, but {}", target.opset.operation(*op).name, reason.message);
        return Err(inadequate(cause, reason.remedy.clone().unwrap_or_default()));
    }
    Err(inadequate(
        format!("C needs {}, which the machine neither has nor can emulate", missing.join(", ")),
        "add the first of these to a function unit; others may follow from it",
    ))
}
