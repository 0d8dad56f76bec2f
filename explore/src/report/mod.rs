//! The outcome of a search: the Pareto front as machine files, as JSON and as a page.

mod html;
mod plot;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tram_support::{Diagnostic, write_atomic};

use crate::evaluate::Archive;
use crate::{ExploreOptions, Figures, Task, stored};

const SUMMARY: &str = "front.json";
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
    /// It is within the area budget, and no other is as good in cycles, LUTs and instruction bits alike.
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
        front.sort_by_key(|(_, figures)| (figures.luts, figures.cycles));
        front
    }

    pub(crate) fn write(
        archive: &Archive,
        task: &Task,
        options: &ExploreOptions,
        seconds: f64,
        folder: &Path,
    ) -> Result<Self, Diagnostic> {
        let (front, earlier) = (front(archive, options.max_luts), Self::load(folder).unwrap_or_default());
        stored::create_folder(&folder.join(MACHINES))?;
        let mut points = Vec::new();
        for (number, entry) in archive.entries.iter().enumerate().filter(|(_, entry)| entry.outcome.is_some()) {
            let (proposal, on_front) = (&entry.proposal, front.contains(&number));
            let figures = entry.passed().map(|(figures, _)| *figures);
            // A number means another machine once evaluations have been deleted.
            let is_same = |old: &Point| (old.number, old.figures, &old.change) == (number, figures, &proposal.change);
            let export = |extension: &str, text: String| {
                let path = machine_file(number, extension);
                // A file is left alone once written, since the user may have it open.
                if folder.join(&path).exists() && earlier.points.iter().any(|old| old.on_front && is_same(old)) {
                    Ok(path)
                } else {
                    write_atomic(folder.join(&path), text).map(|()| path)
                }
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
                adf: on_front.then(|| export("adf", proposal.machine.to_xml())).transpose()?,
                opp: operations.map(|module| export("opp", module.to_xml())).transpose()?,
            });
        }
        let programs = task.programs.iter().filter_map(|sources| sources.files.first().cloned()).collect();
        let exploration =
            Self { programs, seed: options.seed, max_luts: options.max_luts, seconds: seconds as u64, points };
        stored::write(&folder.join(SUMMARY), &exploration)?;
        write_atomic(folder.join("report.html"), html::page(&exploration, archive))?;
        for point in earlier.points.iter().filter(|point| point.on_front && !front.contains(&point.number)) {
            ["adf", "opp"]
                .iter()
                .for_each(|it| drop(std::fs::remove_file(folder.join(machine_file(point.number, it)))));
        }
        Ok(exploration)
    }
}

fn machine_file(number: usize, extension: &str) -> PathBuf {
    Path::new(MACHINES).join(format!("{number:04}.{extension}"))
}

/// The entries within the budget that no other matches or beats. Of equal ones, the first.
pub(crate) fn front(archive: &Archive, max_luts: Option<u32>) -> Vec<usize> {
    let affordable = archive.passed().filter(|(_, figures, _)| max_luts.is_none_or(|most| figures.luts <= most));
    pareto(affordable.map(|(number, figures, _)| (number, *figures)).collect())
}

fn pareto(mut points: Vec<(usize, Figures)>) -> Vec<usize> {
    points.sort_by_key(|(_, figures)| (figures.cycles, figures.luts, figures.instruction_bits));
    let mut front: Vec<(usize, Figures)> = Vec::new();
    for point in points {
        if !front.iter().any(|(_, better)| better.matches_or_beats(&point.1)) {
            front.push(point);
        }
    }
    front.into_iter().map(|(number, _)| number).collect()
}
