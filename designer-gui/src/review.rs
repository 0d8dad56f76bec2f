//! What the tools think of a design: its problems, the compiler's verdict and its cost.

use std::path::PathBuf;

use tram_adf::{Machine, Part, Place};
use tram_hdl_gen::Estimate;
use tram_osal::Opset;
use tram_support::Diagnostic;

use crate::document::Design;
use crate::job::Derived;
use crate::machine::fixes::Fix;
use crate::widgets::{Tone, capitalised};

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub tone: Tone,
    pub message: String,
    pub remedy: String,
    pub lead: Lead,
    /// The edits that would carry out the remedy.
    pub fixes: Vec<Fix>,
}

/// Where a finding takes the user.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Lead {
    Place(Place),
    WholeMachine,
    /// The definition of the operation of this name.
    Operation(String),
    /// A file and a line.
    Source(PathBuf, u32),
    /// The debugger, at this cycle.
    Cycle(u64),
    Run,
}

impl Finding {
    pub fn new(diagnostic: &Diagnostic, lead: Lead, fixes: Vec<Fix>) -> Self {
        let tone = if diagnostic.is_error() { Tone::Bad } else { Tone::Doubtful };
        let remedy = capitalised(diagnostic.remedy.as_deref().unwrap_or_default());
        Self { tone, message: capitalised(&diagnostic.message), remedy, lead, fixes }
    }
}

#[derive(Default)]
pub(crate) struct Review {
    opinion: Derived<Design, Opinion>,
    /// The opinion is of an earlier design, whose ids mean nothing now.
    is_stale: bool,
}

struct Opinion {
    verdict: Finding,
    /// The worst first.
    findings: Vec<Finding>,
    /// None for what is no processor yet.
    estimate: Option<Estimate>,
}

impl Review {
    pub fn update(&mut self, context: &egui::Context, design: &Design, opset: &Opset) {
        self.opinion.update(context, design, || {
            let (design, opset) = (design.clone(), opset.clone());
            move || Opinion::of(&design, &opset)
        });
        self.is_stale = !self.opinion.is_for(design);
    }

    pub fn is_busy(&self) -> bool {
        self.opinion.is_busy()
    }

    /// Whether the findings are of an earlier design, so that their places and fixes must not be used.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// Whether C can be compiled.
    pub fn verdict(&self) -> Option<&Finding> {
        self.opinion.latest().map(|opinion| &opinion.verdict)
    }

    /// The problems, the worst first.
    pub fn findings(&self) -> &[Finding] {
        self.opinion.latest().map_or(&[], |opinion| &opinion.findings)
    }

    pub fn place(&self, finding: &Finding) -> Option<Place> {
        match finding.lead {
            Lead::Place(place) if !self.is_stale => Some(place),
            _ => None,
        }
    }

    pub fn estimate(&self) -> Option<&Estimate> {
        self.opinion.latest()?.estimate.as_ref()
    }

    pub fn area_of(&self, part: Part) -> Option<u32> {
        self.estimate()?.parts.iter().find(|(owner, _)| *owner == part).map(|(_, cost)| cost.luts)
    }
}

impl Opinion {
    fn of(design: &Design, opset: &Opset) -> Self {
        let machine = &*design.machine;
        let compiler = tram_compiler::check_machine(machine, opset);
        let is_fit = compiler.iter().all(|finding| !finding.diagnostic.is_error());
        let llvm = tram_tgen::Llvm::find().err();
        let (tone, message) = match (is_fit, &llvm) {
            (false, _) => (Tone::Bad, "The compiler cannot use this machine"),
            (true, Some(_)) => (Tone::Doubtful, "The machine suits the compiler, but LLVM is missing"),
            (true, None) => (Tone::Good, "The compiler can use this machine"),
        };
        let (remedy, lead) = (String::new(), Lead::WholeMachine);
        let verdict = Finding { tone, message: message.into(), remedy, lead, fixes: Vec::new() };

        let of_machine = |problem: &Diagnostic, place: Option<Place>| {
            let lead = place.map_or(Lead::WholeMachine, Lead::Place);
            Finding::new(problem, lead, Fix::all(machine, opset, problem, place))
        };
        let mut findings = broken_operations(design, opset);
        let said = compiler.iter().filter(|finding| finding.diagnostic.code != UNDEFINED);
        findings.extend(said.map(|finding| of_machine(&finding.diagnostic, finding.part.map(Place::Part))));
        findings.extend(llvm.map(|problem| Finding::new(&problem, Lead::Run, Vec::new())));
        findings.extend(undefined_operations(machine, opset).map(|(problem, place)| of_machine(&problem, Some(place))));
        // What the whole machine lacks, the compiler has said in its own words.
        let is_news = |problem: &tram_adf::Problem| {
            is_fit
                || problem.place.is_some()
                || !["adf-incomplete", "adf-byte-order"].contains(&problem.diagnostic.code)
        };
        findings.extend(machine.validate().into_iter().filter(is_news).map(|it| of_machine(&it.diagnostic, it.place)));
        let is_processor = machine.control_unit().is_some() && !machine.buses.is_empty();
        let estimate = is_processor.then(|| tram_hdl_gen::estimate(machine, opset));
        Self { verdict, findings: in_order(findings), estimate }
    }
}

/// The worst first, and of those that say the same only the first.
fn in_order(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut said = std::collections::HashSet::new();
    findings.retain(|finding| said.insert(finding.message.clone()));
    findings.sort_by_key(|finding| finding.tone);
    findings
}

/// The code of the compiler's one warning about all the operations that nothing defines.
pub(crate) const UNDEFINED: &str = "undefined-operation";

/// In its place, one warning for each.
fn undefined_operations<'a>(machine: &'a Machine, opset: &'a Opset) -> impl Iterator<Item = (Diagnostic, Place)> + 'a {
    machine.units.iter_enumerated().flat_map(move |(unit, details)| {
        details.operations.iter_enumerated().filter(|(_, it)| opset.find(&it.name).is_none()).map(move |(id, _)| {
            let place = Place::Operation(unit, id);
            let message =
                format!("{} is defined by no operation set, so the tools leave it out", machine.describe(place));
            (Diagnostic::warning(UNDEFINED, message).with_remedy("open the file that defines it, or remove it"), place)
        })
    })
}

/// The faults in the definitions of the machine's operations and of the user's own. One that no unit has stops nothing.
fn broken_operations(design: &Design, opset: &Opset) -> Vec<Finding> {
    let own = design.modules.iter().flat_map(|module| module.operations()).map(|it| (it.name.as_str(), false));
    let mut findings = Vec::new();
    for (name, is_used) in design.machine.operation_names().map(|name| (name, true)).chain(own) {
        let lead = match opset.find(name) {
            Some(id) => Lead::Operation(opset.operation(id).name.clone()),
            None => design
                .machine
                .units_with(name)
                .next()
                .map_or(Lead::Run, |(unit, id)| Lead::Place(Place::Operation(unit, id))),
        };
        let mut problems = opset.admit([name]).unwrap_or_else(|problems| problems);
        // An alternative DAG is no part of the definition, but the compiler would have used it.
        if let Some(operation) = design.find_operation(name).and(opset.find(name)).map(|id| opset.operation(id)) {
            for (error, number) in operation
                .dags
                .iter()
                .zip(0..)
                .skip(1)
                .filter_map(|(dag, number)| Some((opset.parse_dag(operation, dag).err()?, number)))
            {
                let message = format!("alternative {number} of {} cannot be read: {}", operation.name, error.message);
                problems.push(Diagnostic::warning("dag", message).with_remedy(error.help));
            }
        }
        for problem in problems {
            findings.push(Finding::new(
                &if is_used { problem } else { problem.into_warning() },
                lead.clone(),
                Vec::new(),
            ));
        }
    }
    findings
}
