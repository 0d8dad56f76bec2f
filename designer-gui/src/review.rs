//! What the tools think of a design: its problems, the compiler's verdict and its cost.

use tram_adf::{Machine, Part, Place};
use tram_hdl_gen::Estimate;
use tram_osal::Opset;
use tram_support::Diagnostic;

use crate::document::Design;
use crate::job::Derived;
use crate::widgets::{Tone, capitalised};

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub tone: Tone,
    pub message: String,
    pub remedy: String,
    pub place: Option<Place>,
}

impl Finding {
    fn new(diagnostic: Diagnostic, place: Option<Place>) -> Self {
        let tone = if diagnostic.is_error() { Tone::Bad } else { Tone::Doubtful };
        let remedy = capitalised(&diagnostic.remedy.unwrap_or_default());
        Self { tone, message: capitalised(&diagnostic.message), remedy, place }
    }
}

#[derive(Default)]
pub(crate) struct Review {
    opinion: Derived<Design, Opinion>,
    /// The opinion is of an earlier design, whose ids mean nothing now.
    is_stale: bool,
}

struct Opinion {
    /// The verdict first, then the worst.
    findings: Vec<Finding>,
    estimate: Estimate,
}

impl Review {
    pub fn update(&mut self, context: &egui::Context, design: &Design, opset: &Opset) {
        self.opinion.update(context, design, || {
            let (machine, opset) = (design.machine.clone(), opset.clone());
            move || Opinion { findings: findings(&machine, &opset), estimate: tram_hdl_gen::estimate(&machine, &opset) }
        });
        self.is_stale = !self.opinion.is_for(design);
    }

    pub fn is_busy(&self) -> bool {
        self.opinion.is_busy()
    }

    /// Whether C can be compiled.
    pub fn verdict(&self) -> Option<&Finding> {
        self.opinion.latest()?.findings.first()
    }

    /// The problems, the worst first. Ask [`place`](Self::place) where one lies.
    pub fn findings(&self) -> &[Finding] {
        self.opinion.latest().map_or(&[], |opinion| &opinion.findings[1..])
    }

    pub fn place(&self, finding: &Finding) -> Option<Place> {
        finding.place.filter(|_| !self.is_stale)
    }

    pub fn estimate(&self) -> Option<&Estimate> {
        self.opinion.latest().map(|opinion| &opinion.estimate)
    }

    pub fn area_of(&self, part: Part) -> Option<u32> {
        self.estimate()?.parts.iter().find(|(owner, _)| *owner == part).map(|(_, cost)| cost.luts)
    }
}

fn findings(machine: &Machine, opset: &Opset) -> Vec<Finding> {
    let compiler = tram_compiler::check_machine(machine, opset);
    let is_fit = compiler.iter().all(|finding| !finding.diagnostic.is_error());
    let mut findings: Vec<Finding> =
        compiler.into_iter().map(|finding| Finding::new(finding.diagnostic, finding.part.map(Place::Part))).collect();
    let llvm = tram_tgen::Llvm::find().err();
    let (tone, message) = match (is_fit, &llvm) {
        (false, _) => (Tone::Bad, "The compiler cannot use this machine"),
        (true, Some(_)) => (Tone::Doubtful, "The machine suits the compiler, but LLVM is missing"),
        (true, None) => (Tone::Good, "The compiler can use this machine"),
    };
    findings.extend(llvm.map(|problem| Finding::new(problem, None)));
    findings.extend(machine.validate().into_iter().map(|problem| Finding::new(problem.diagnostic, problem.place)));
    findings.sort_by_key(|finding| finding.tone);
    findings.insert(0, Finding { tone, message: message.into(), remedy: String::new(), place: None });
    findings
}
