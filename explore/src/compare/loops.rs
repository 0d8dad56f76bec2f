//! Divides the cycles of a run among the loops of the source.
//!
//! Designs compile one loop differently: unrolled into its parent, pipelined with a prologue outside it, as a vector
//! loop with a scalar remainder, or with a call where another has an operation. So a loop is not its instructions but
//! its *lines*. Each cycle goes to the narrowest [`Site`] that holds its line. Where none does, it goes to its
//! function if that is a site, and else to the lines that call it. That is the way of inlined helpers, whose cycles are
//! known for each call, and of the runtime's routines, whose cycles are shared out by the number of calls.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use rustc_hash::FxHashMap;
use tram_compiler::{Compiled, LoopReport};
use tram_ir::Line;
use tram_program::{Location, Program, SourceFileId};
use tram_sim::CallGraph;

use super::HotLoop;

/// A loop belongs to the innermost inlined function that holds this share of its operations. The optimiser moves a few
/// in from elsewhere.
const OWN_SHARE: f64 = 0.75;

/// Cycles are handed up through so many calls. Only routines that call each other in a circle need more.
const DEEPEST_CALL: usize = 64;

/// A loop of the source, or what a function does outside its loops.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Site {
    /// The file, and the line of the loop's closing branch or of the function's definition.
    pub place: Option<(String, u32)>,
    /// The first and the last line of a loop.
    pub lines: Option<[u32; 2]>,
    /// The function that it is written in.
    pub function: String,
}

impl Site {
    /// Whether they are one thing of the source, as two compilations or two copies have it.
    fn is(&self, other: &Self) -> bool {
        match (&self.place, &other.place) {
            (Some((file, line)), Some((other_file, other_line))) => {
                let is_alike = self.lines.is_some() == other.lines.is_some() && file == other_file;
                is_alike && (line == other_line || self.lines.is_some() && self.lines == other.lines)
            }
            (None, None) => self.function == other.function,
            _ => false,
        }
    }

    /// Whether it is a loop that holds this line.
    pub(crate) fn holds(&self, file: &str, line: u32) -> bool {
        self.lines.is_some_and(|[first, last]| (first..=last).contains(&line))
            && self.place.as_ref().is_some_and(|place| place.0 == file)
    }
}

/// Such as `crc.c:7 in main`, or `compress (sha.c:8)` for a function.
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some((file, line)) = &self.place else { return f.write_str(&self.function) };
        let file = Path::new(file).file_name().unwrap_or_default().display();
        match self.lines {
            Some(_) => write!(f, "{file}:{line} in {}", self.function),
            None => write!(f, "{} ({file}:{line})", self.function),
        }
    }
}

/// Each site once, with all the lines that any compilation gave it.
pub(super) fn merged<'a>(sites: impl Iterator<Item = &'a Site>) -> Vec<Site> {
    let mut sorted: Vec<_> = sites.collect();
    sorted.sort();
    let mut all: Vec<Site> = Vec::new();
    for site in sorted {
        match all.iter_mut().rfind(|known| known.is(site)) {
            Some(known) => known.lines = known.lines.zip(site.lines).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]),
            None => all.push(site.clone()),
        }
    }
    all
}

/// The profile of a run in terms of the source, so that it can be divided among any sites.
#[derive(Clone, Debug)]
pub(crate) struct Breakdown {
    files: Vec<String>,
    functions: Vec<Function>,
    /// Those that ran, the costliest first.
    bodies: Vec<Body>,
}

#[derive(Clone, Debug)]
struct Function {
    site: Site,
    /// Whether it keeps its cycles when no other run has a say.
    is_site: bool,
    lines: BTreeMap<Option<Location>, u64>,
    /// Each with its line, and the share of the function's cycles that it causes.
    callers: Vec<(usize, Option<Location>, f64)>,
}

/// A loop or a function as it was scheduled.
#[derive(Clone, Debug)]
struct Body {
    site: Site,
    report: LoopReport,
    cycles: u64,
}

/// Cycles, by the routine of the runtime that they were spent in.
type Cycles = BTreeMap<Option<usize>, f64>;

impl Breakdown {
    /// `runs` says how often each instruction ran.
    pub fn new(compiled: &Compiled, graph: &CallGraph, runs: &[u64]) -> Self {
        let program = &compiled.program;
        let definitions: FxHashMap<_, _> =
            program.source.scopes.iter().filter_map(|scope| Some((scope.symbol.as_deref()?, scope.at?))).collect();
        let body = |report: &LoopReport| {
            let addresses = report.addresses.iter().cloned().flatten();
            let cycles = addresses.filter_map(|address| runs.get(address as usize)).sum();
            let name = tram_support::demangle(&report.function);
            let function = || function_site(program, &name, definitions.get(report.function.as_str()).copied());
            (cycles > 0).then(|| Body {
                site: loop_site(program, report, &name).unwrap_or_else(function),
                report: LoopReport { lines: Vec::new(), ..report.clone() },
                cycles,
            })
        };
        let mut bodies: Vec<_> = compiled.report.loops.iter().chain(&compiled.report.outer).filter_map(body).collect();
        bodies.sort_by_key(|body| std::cmp::Reverse(body.cycles));

        let has_source = graph.functions.iter().any(|function| function.at.is_some());
        let functions = graph.functions.iter().zip(callers(graph)).map(|(function, callers)| Function {
            site: function_site(program, &function.name, function.at),
            is_site: callers.is_empty() || function.entries.is_some() && (function.at.is_some() || !has_source),
            lines: function.lines.clone(),
            callers,
        });
        Self { files: program.source_files.iter().cloned().collect(), functions: functions.collect(), bodies }
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        let loops = self.bodies.iter().map(|body| &body.site).filter(|site| site.lines.is_some());
        loops.chain(self.functions.iter().filter(|function| function.is_site).map(|function| &function.site))
    }

    /// The scheduled code of a site, the costliest first.
    pub fn reports<'a>(&'a self, site: &'a Site) -> impl Iterator<Item = &'a LoopReport> {
        self.bodies.iter().filter(|body| body.site.is(site)).map(|body| &body.report)
    }

    /// The same for a routine of the runtime.
    pub fn reports_of_routine<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a LoopReport> {
        let is_its = move |body: &&Body| body.site.place.is_none() && body.site.function == name;
        self.bodies.iter().filter(is_its).map(|body| &body.report)
    }

    /// What each of these sites took. They may be those of another run.
    pub fn divide(&self, sites: &[Site]) -> Vec<HotLoop> {
        let loop_at = |at: Option<Location>| {
            let (file, line) = (&self.files[at?.file.index()], at?.line);
            let holders = sites.iter().enumerate().filter(|(_, site)| site.holds(file, line));
            holders.min_by_key(|(_, site)| site.lines.map(|[first, last]| last - first)).map(|(index, _)| index)
        };
        let (mut placed, mut waiting) = (vec![Cycles::new(); sites.len()], vec![Cycles::new(); self.functions.len()]);
        for (index, function) in self.functions.iter().enumerate() {
            for (&at, &cycles) in &function.lines {
                let account = loop_at(at).map_or(&mut waiting[index], |site| &mut placed[site]);
                *account.entry(None).or_default() += cycles as f64;
            }
        }
        for _ in 0..DEEPEST_CALL {
            let round = std::mem::replace(&mut waiting, vec![Cycles::new(); self.functions.len()]);
            for (index, all) in round.into_iter().enumerate().filter(|(_, all)| !all.is_empty()) {
                let function = &self.functions[index];
                let own = sites.iter().position(|site| site.is(&function.site));
                for (routine, cycles) in all {
                    if let Some(site) = own {
                        *placed[site].entry(routine).or_default() += cycles;
                        continue;
                    }
                    let routine = if function.site.place.is_none() { Some(index) } else { routine };
                    for &(caller, at, share) in &function.callers {
                        let account = loop_at(at).map_or(&mut waiting[caller], |site| &mut placed[site]);
                        *account.entry(routine).or_default() += cycles * share;
                    }
                }
            }
        }
        sites.iter().zip(placed).map(|(site, cycles)| self.hot_loop(site, &cycles)).collect()
    }

    fn hot_loop(&self, site: &Site, cycles: &Cycles) -> HotLoop {
        let named = |(routine, cycles): (&Option<usize>, &f64)| {
            Some((self.functions[(*routine)?].site.function.clone(), cycles.round() as u64))
        };
        let mut routines: Vec<_> = cycles.iter().filter_map(named).collect();
        routines.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
        let (cycles, report) = (cycles.values().sum::<f64>().round() as u64, self.reports(site).next().cloned());
        HotLoop { site: site.clone(), cycles, routines, report }
    }
}

/// For each function, who causes what share of its cycles.
fn callers(graph: &CallGraph) -> Vec<Vec<(usize, Option<Location>, f64)>> {
    let mut calls = vec![Vec::new(); graph.functions.len()];
    // The cycles of each function's code of its own, with all that is inlined there.
    let mut apart: Vec<f64> = graph.functions.iter().map(|function| function.cycles as f64).collect();
    for call in &graph.calls {
        let Some(callee) = call.callee.filter(|&callee| callee != call.caller) else { continue };
        calls[callee].push(call);
        if call.is_inlined {
            apart[call.caller] += call.cycles as f64;
            apart[callee] -= call.cycles as f64;
        }
    }
    let shares = calls.iter().zip(apart).map(|(calls, apart)| {
        let count: u64 = calls.iter().filter(|call| !call.is_inlined).map(|call| call.count).sum();
        let each = apart.max(1.0) / count.max(1) as f64;
        let weights = calls.iter().map(|it| if it.is_inlined { it.cycles as f64 } else { it.count as f64 * each });
        let total: f64 = weights.clone().sum();
        let weighed = calls.iter().zip(weights).filter(|&(_, weight)| weight > 0.0);
        weighed.map(|(call, weight)| (call.caller, call.at, weight / total)).collect()
    });
    shares.collect()
}

fn function_site(program: &Program, name: &str, at: Option<Location>) -> Site {
    Site { place: at.map(|at| (program.source_files[at.file].clone(), at.line)), lines: None, function: name.into() }
}

/// None for a function, and for a loop that has no source.
fn loop_site(program: &Program, report: &LoopReport, symbol: &str) -> Option<Site> {
    let info = &program.source;
    // A line as each function sees it: its own, and then those that this is inlined into. The outermost is None.
    let frames = |line: Line| {
        let at = Location { file: SourceFileId::from_raw(line.file), line: line.line };
        let inlined = line.scope().into_iter().flat_map(|scope| info.functions_round(scope));
        let inlined: Vec<_> = inlined.filter(|&scope| info.scopes[scope].parent.is_some()).collect();
        let places = [Some(at)].into_iter().chain(inlined.iter().map(|&scope| info.scopes[scope].call));
        let scopes = inlined.iter().copied().map(Some).chain([None]);
        scopes.zip(places).filter_map(|(scope, at)| Some((scope, at?))).collect::<Vec<_>>()
    };
    let closing = Some(report.closing?).filter(|line| line.line > 0).or(report.lines.last().copied())?;
    let all: Vec<_> = report.lines.iter().flat_map(|&line| frames(line)).collect();
    let within = |scope| all.iter().filter(move |frame| frame.0 == scope).map(|frame| frame.1);
    let least = OWN_SHARE * report.lines.len() as f64;
    let (scope, at) = frames(closing).into_iter().find(|&(scope, _)| within(scope).count() as f64 >= least)?;
    let lines = within(scope).filter(|other| other.file == at.file && other.line > 0).map(|other| other.line);
    Some(Site {
        place: Some((program.source_files.get(at.file)?.clone(), at.line)),
        lines: Some(lines.fold([at.line; 2], |[first, last], line| [first.min(line), last.max(line)])),
        function: scope.map_or(symbol, |scope| info.function_name(scope)).into(),
    })
}
