//! Says whether C can be compiled for a machine, and what hinders it, without running LLVM.

use tram_adf::{Machine, Part};
use tram_osal::Opset;
use tram_support::{Diagnostic, Need};
use tram_target::{Finding, Rejection, Shortfall, Target, inadequate, with_overrides};
use tram_tgen::Backend;

pub(crate) fn findings(machine: &Machine, opset: &Opset) -> Vec<Finding> {
    let target = match Target::new(machine, opset) {
        Ok(target) => target,
        Err(findings) => return findings.0,
    };
    let lacking = enough_operations(&target, &crate::frontend::backend(&target)).err();
    let warnings = target.warnings.iter().cloned().map(Finding::from);
    lacking.into_iter().chain(warnings).chain(hindered_operations(&target)).collect()
}

/// One warning for each unit and remedy, since one unconnected or narrow port hinders many operations.
fn hindered_operations(target: &Target) -> Vec<Finding> {
    let mut groups: Vec<(&Rejection, Vec<&str>)> = Vec::new();
    for rejected in target.rejected.iter().filter(|it| is_worth_a_warning(target, it)) {
        let name = &target.opset.operation(rejected.op).name;
        let remedy = &rejected.reason.diagnostic.remedy;
        match groups
            .iter_mut()
            .find(|(first, _)| first.unit == rejected.unit && first.reason.diagnostic.remedy == *remedy)
        {
            Some((_, names)) => names.push(name),
            None => groups.push((rejected, vec![name])),
        }
    }
    let warn = |(first, names): (&Rejection, Vec<&str>)| {
        let extent = if first.shortfall == Shortfall::NarrowPort { " for whole words" } else { "" };
        let (unit, reason) = (&target.machine.units[first.unit].name, &first.reason.diagnostic);
        let message = format!("the compiler cannot use {} on `{unit}`{extent}: {}", names.join(", "), reason.message);
        let warning = Diagnostic::warning("unusable-operation", message);
        let diagnostic = warning.with_remedy_of(reason);
        Finding { diagnostic, part: Some(Part::Unit(first.unit)) }
    };
    groups.into_iter().map(warn).collect()
}

fn is_worth_a_warning(target: &Target, rejected: &Rejection) -> bool {
    match rejected.shortfall {
        Shortfall::WideOperand => false,
        // Narrow ports are usual for streams and devices, which only macros reach anyway.
        Shortfall::NarrowPort => tram_select::can_choose(target.opset, rejected.op).is_ok(),
        Shortfall::Unusable => true,
    }
}

pub(crate) fn enough_operations(target: &Target, backend: &Backend) -> Result<(), Finding> {
    let missing = backend.missing();
    if missing.is_empty() {
        return Ok(());
    }
    let name = |rejected: &Rejection| target.opset.operation(rejected.op).name.as_str();
    if let Some(rejected) = target.rejected.iter().find(|rejected| missing.contains(&name(rejected))) {
        let Finding { diagnostic: reason, part } = rejected.reason.clone();
        let cause = format!("C needs {}, but {}", name(rejected), reason.message);
        return Err(Finding { diagnostic: inadequate(cause, "").with_remedy_of(&reason), part });
    }
    let cause = format!("C needs {}, which the machine neither has nor can emulate", missing.join(", "));
    let problem = inadequate(cause, "add the first of these to a function unit; others may follow from it");
    let problem = problem.with_need(Need::Operation { name: missing[0].to_string(), unit: None, space: None });
    Err(with_overrides(problem, target.machine, target.opset).into())
}
