//! The outcome of a search: the Pareto front as machine files, as JSON and as a page.

mod confirm;
mod html;
mod plot;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tram_support::{Diagnostic, Diagnostics, Files, OutputFolder};

use crate::evaluate::Archive;
use crate::search::STATE;
use crate::{ExploreOptions, Figures, Job, Task, stored};

const SUMMARY: &str = "front.json";
const PAGE: &str = "report.html";
const MACHINES: &str = "front";

/// Every machine that a search has evaluated. As JSON, this is `front.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exploration {
    /// The first source file of each program.
    pub programs: Vec<PathBuf>,
    /// The seed of the last run.
    pub seed: u64,
    /// The area budget of the last run.
    pub max_luts: Option<u32>,
    /// How long all runs together have taken.
    pub seconds: u64,
    /// In the order in which they were tried. The first is the machine at the start.
    pub points: Vec<Point>,
    /// About edited files that were left in the folder.
    #[serde(skip)]
    pub warnings: Diagnostics,
}

/// One machine. It has either figures or a failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Point {
    /// The number of its evaluation.
    pub number: usize,
    /// The number of the machine that it was made from.
    pub parent: Option<usize>,
    /// How it was made from that.
    pub change: String,
    /// Present if every program gave the right output.
    pub figures: Option<Figures>,
    /// Why it failed.
    pub failure: Option<String>,
    /// It is within the area budget, and no other is as good in both time and area.
    pub on_front: bool,
    /// On the front, its machine file, relative to the search's folder.
    pub adf: Option<PathBuf>,
    /// Likewise the file of its custom operations, if it has any.
    pub opp: Option<PathBuf>,
}

impl Exploration {
    /// Reads what a search has written to this folder. It may still be running.
    pub fn load(folder: &Path) -> Result<Self, Diagnostic> {
        stored::read(&folder.join(SUMMARY))
    }

    /// The points of the front with their figures, the smallest machine first.
    pub fn front(&self) -> Vec<(&Point, Figures)> {
        let mut front: Vec<_> =
            self.points.iter().filter(|it| it.on_front).filter_map(|it| Some((it, it.figures?))).collect();
        front.sort_by_key(|(_, figures)| (figures.area(), figures.cycles));
        front
    }

    pub(crate) fn write(
        archive: &Archive,
        task: &Task,
        options: &ExploreOptions,
        seconds: f64,
        folder: &mut OutputFolder,
    ) -> Result<Self, Diagnostic> {
        let front = front(archive, options);
        let (mut points, mut files) = (Vec::new(), Vec::new());
        for (number, entry) in archive.entries.iter().enumerate().filter(|(_, entry)| entry.outcome.is_some()) {
            let (proposal, on_front) = (&entry.proposal, front.contains(&number));
            let figures = entry.passed().map(|(figures, _)| *figures);
            let mut export = |extension: &str, text: String| {
                let name = machine_file(folder, number, extension, &text);
                files.push((name.clone(), text));
                PathBuf::from(name)
            };
            let operations =
                on_front.then(|| archive.operations_of(&proposal.machine)).filter(|it| !it.operations().is_empty());
            points.push(Point {
                number,
                parent: proposal.parent,
                change: proposal.change.clone(),
                figures,
                failure: entry.failure().map(String::from),
                on_front,
                adf: on_front.then(|| export("adf", proposal.machine.to_xml())),
                opp: operations.map(|module| export("opp", module.to_xml())),
            });
        }
        let programs = task.programs.iter().filter_map(|sources| sources.files.first().cloned()).collect();
        let (seed, max_luts, warnings) = (options.seed, options.max_luts, Diagnostics::new());
        let exploration = Self { programs, seed, max_luts, seconds: seconds as u64, points, warnings };
        files.push((SUMMARY.into(), stored::text(SUMMARY.as_ref(), &exploration)?));
        files.push((PAGE.into(), html::page(&exploration, archive)));
        folder.write(files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())))?;
        Ok(Self { warnings: folder.remove_stale()?, ..exploration })
    }
}

/// The name for a file of the front: `front/0042.adf` or, if the user has edited that, `front/0042-2.adf`.
fn machine_file(folder: &OutputFolder, number: usize, extension: &str, text: &str) -> String {
    let suffixes = std::iter::once(String::new()).chain((2..).map(|copy| format!("-{copy}")));
    let mut names = suffixes.map(|suffix| format!("{MACHINES}/{number:04}{suffix}.{extension}"));
    let is_usable = |name: &String| folder.holds(name, text.as_bytes()) || folder.check([name.as_str()]).is_ok();
    names.find(is_usable).expect("the names are endless")
}

/// Opens the folder for the report and the front, unless the report would replace a file of the user's.
pub(crate) fn open_folder(path: &Path, force: bool, inputs: &Files) -> Result<OutputFolder, Diagnostic> {
    let folder = OutputFolder::open(path, "explore")?.forced(force).sparing(inputs);
    if folder.has_manifest() || !path.join(STATE).exists() {
        folder.check([SUMMARY, PAGE])?;
    }
    Ok(folder)
}

/// Finds out which files are the search's own in a folder that has no manifest, by making them again from the archive.
/// A report that comes out differently may have been edited, and is renamed.
pub(crate) fn adopt(folder: &mut OutputFolder, archive: &Archive) -> Result<(), Diagnostic> {
    if folder.has_manifest() {
        return Ok(());
    }
    let is_known = |earlier: &Exploration| earlier.points.iter().all(|point| point.number < archive.entries.len());
    if let Some(earlier) = Exploration::load(folder.path()).ok().filter(is_known) {
        folder.recognise(SUMMARY, stored::text(SUMMARY.as_ref(), &earlier)?.as_bytes());
        folder.recognise(PAGE, html::page(&earlier, archive).as_bytes());
        for point in earlier.points.iter().filter(|point| point.on_front) {
            let job = Job::load(&archive.job_path(point.number))?;
            for (extension, text) in [("adf", job.machine), ("opp", job.operations)] {
                folder.recognise(&format!("{MACHINES}/{:04}.{extension}", point.number), text.as_bytes());
            }
        }
    }
    for name in [SUMMARY, PAGE].into_iter().filter(|name| folder.check([*name]).is_err()) {
        let mut asides = (1..).map(|number| folder.path().join(format!("earlier-{number}-{name}")));
        let (path, aside) = (folder.path().join(name), asides.find(|it| !it.exists()).expect("the names are endless"));
        std::fs::rename(&path, aside).map_err(|error| Diagnostic::io("rename", &path, &error))?;
    }
    // The manifest is saved now, before any job is written anew.
    folder.write([])
}

/// The entries within the budget and the limits that no other matches or beats. Of equal ones, the first.
pub(crate) fn front(archive: &Archive, options: &ExploreOptions) -> Vec<usize> {
    let is_allowed = |(number, figures): &(usize, Figures)| {
        options.max_luts.is_none_or(|most| figures.luts <= most)
            && archive.obeys(&archive.entries[*number].proposal.machine, options.limits.as_ref())
    };
    pareto(archive.passed().map(|(number, figures, _)| (number, *figures)).filter(is_allowed).collect())
}

fn pareto(mut points: Vec<(usize, Figures)>) -> Vec<usize> {
    points.sort_by(|(_, a), (_, b)| a.microseconds().total_cmp(&b.microseconds()).then(a.area().cmp(&b.area())));
    let mut front: Vec<(usize, Figures)> = Vec::new();
    for point in points {
        if !front.iter().any(|(_, better)| better.matches_or_beats(&point.1)) {
            front.push(point);
        }
    }
    front.into_iter().map(|(number, _)| number).collect()
}
