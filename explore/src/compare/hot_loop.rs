//! One loop in one run, and what limits it in words.

use tram_compiler::{Limit, LoopReport, Resource};

use super::Site;

/// Routines of the runtime are what limits a loop if they take this share of its cycles.
const ROUTINES_LIMIT: f64 = 0.4;

/// A bound matters if it reaches this share of the loop's cycles.
pub(crate) const TIGHT: f32 = 0.6;

/// What a loop of the source took in a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HotLoop {
    /// Where it is.
    pub site: Site,
    /// With the functions that are inlined in it and the runtime's routines, but not with the loops in it.
    pub cycles: u64,
    /// Those routines with their cycles, the costliest first.
    pub routines: Vec<(String, u64)>,
    /// The compiler's bounds for its costliest copy. None if it was unrolled or inlined into other code.
    pub report: Option<LoopReport>,
}

impl HotLoop {
    pub(crate) fn is_limited_by_routines(&self) -> bool {
        self.share_of_routines() >= ROUTINES_LIMIT
    }

    fn share_of_routines(&self) -> f64 {
        self.routines.iter().map(|(_, cycles)| cycles).sum::<u64>() as f64 / self.cycles.max(1) as f64
    }

    fn has_tight_bound(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.bounds.iter().any(|&bound| bound >= TIGHT * report.cycles))
    }

    fn calls(&self) -> String {
        let names: Vec<_> = self.routines.iter().take(2).map(|(name, _)| name.as_str()).collect();
        format!("calls of {}{}", names.join(", "), if self.routines.len() > names.len() { ", …" } else { "" })
    }

    /// What limits it, in a few words.
    pub fn limit(&self) -> String {
        match self.report.as_ref().map(|report| &report.limit) {
            _ if self.is_limited_by_routines() => self.calls(),
            Some(Limit::Bound(resource)) => resource.to_string(),
            Some(Limit::Partly(resource)) if self.has_tight_bound() => format!("partly {resource}"),
            Some(Limit::Partly(_)) => "latency and jumps".into(),
            Some(Limit::Latency) => "latency".into(),
            Some(Limit::Calls) => "calls".into(),
            None if self.cycles == 0 => "not run".into(),
            None if self.site.lines.is_some() => "unrolled".into(),
            None => "inlined".into(),
        }
    }

    /// The same in a sentence or two, with the bounds.
    pub fn explanation(&self) -> String {
        if self.is_limited_by_routines() {
            return format!("Limited by {}: {:.0}% of its cycles.", self.calls(), 100.0 * self.share_of_routines());
        }
        let Some(report) = &self.report else { return "The compiler has no bounds for it.".into() };
        let mut bounds: Vec<_> = report.resources.iter().zip(report.bounds).filter(|it| it.1 >= 0.5).collect();
        bounds.sort_by(|a, b| b.1.total_cmp(&a.1));
        let cause = match &report.limit {
            Limit::Bound(resource) => with_article(resource),
            Limit::Latency => format!("a chain of dependent operations, {:.0} cycles long", report.latency),
            Limit::Partly(resource) if self.has_tight_bound() => {
                format!("{}, with latency and jumps", with_article(resource))
            }
            Limit::Partly(_) => "latency and jumps".into(),
            Limit::Calls => "its calls".into(),
        };
        let needs: Vec<_> =
            bounds.iter().map(|&(resource, cycles)| format!("{} {cycles:.0}", name(resource))).collect();
        let step = if report.closing.is_some() { "An iteration, as unrolled," } else { "A call, outside its loops," };
        format!("Limited by {cause}. {step} takes {:.0} cycles. Lower bounds: {}.", report.cycles, needs.join(", "))
    }
}

fn with_article(resource: &Resource) -> String {
    format!("{}{}", if matches!(resource, Resource::Units(_)) { "" } else { "the " }, name(resource))
}

fn name(resource: &Resource) -> String {
    match resource {
        Resource::Units(names) => names.join("/"),
        _ => resource.to_string(),
    }
}
