//! What the user has asked of the debugger. It is all by line or by name, and so outlasts the program that it was
//! asked of.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tram_program::{Location, Program};

use crate::document::absolute;
use crate::run::outcome::Outcome;
use crate::widgets::file_name;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Wishes {
    /// No two have one place.
    pub stops: Vec<Stop>,
    pub watches: Vec<String>,
    /// The keys of the rows of variables that are open.
    pub unfolded: BTreeSet<String>,
    pub hides_globals: bool,
    pub is_hexadecimal: bool,
    pub memory: String,
    /// The expression under the pointer.
    pub hovered: Option<String>,
}

/// The wishes that outlast the window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Bookmarks {
    pub(super) stops: Vec<Stop>,
    pub(super) watches: Vec<String>,
}

/// A breakpoint or a watchpoint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stop {
    pub place: Place,
    /// Empty if it has none.
    pub condition: String,
    pub is_enabled: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(super) enum Place {
    Line(Line),
    Instruction(u32),
    /// A function, a label or an address.
    Named(String),
    /// A change of what a text names: as for the console's `watch`, or with `is_area` for its `x`.
    Change {
        text: String,
        is_area: bool,
        /// Where the text was written, and so where its locals and pointers mean what they meant.
        function: Option<String>,
    },
}

/// A line by the path of its file, since the numbers of files differ between builds.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(super) struct Line {
    pub path: String,
    pub number: u32,
}

impl Line {
    pub fn of(program: &Program, location: Location) -> Self {
        Self { path: program.source_files[location.file].clone(), number: location.line }
    }

    pub fn within(&self, program: &Program) -> Option<Location> {
        Some(Location { file: program.source_files.position(|path| *path == self.path)?, line: self.number })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", file_name(self.path.as_ref()), self.number)
    }
}

impl Place {
    /// What a user has typed: a place, or `watch` and an expression.
    pub fn typed(text: &str, program: &Program, function: Option<&str>) -> Self {
        if let Some(watched) = text.strip_prefix("watch ") {
            return Self::change(watched.trim(), function);
        }
        let line = text.rsplit_once(':').and_then(|(file, number)| {
            let mut paths = program.source_files.iter().filter(|path| Path::new(path).ends_with(file));
            Some(Line { path: paths.next().filter(|_| paths.next().is_none())?.clone(), number: number.parse().ok()? })
        });
        line.map_or_else(|| Self::Named(text.to_owned()), Self::Line)
    }

    pub fn change(text: &str, function: Option<&str>) -> Self {
        Self::Change { text: text.to_owned(), is_area: false, function: function.map(String::from) }
    }

    /// To follow "at".
    pub fn name(&self, outcome: &Outcome) -> String {
        match self {
            Self::Line(line) => line.to_string(),
            Self::Instruction(address) => format!("instruction {}", outcome.address_text(*address)),
            Self::Named(text) => text.clone(),
            Self::Change { text, .. } => format!("a change of {text}"),
        }
    }
}

impl Wishes {
    /// Sets a breakpoint, in the place of any that is there.
    pub fn stop_at(&mut self, place: Place, condition: &str) {
        let stop = Stop { place, condition: condition.to_owned(), is_enabled: true };
        match self.stops.iter_mut().find(|old| old.place == stop.place) {
            Some(old) => *old = stop,
            None => self.stops.push(stop),
        }
    }

    /// Removes the breakpoints that are `there`, or else sets one.
    pub fn toggle(&mut self, place: Place, is_there: impl Fn(&Place) -> bool) {
        let count = self.stops.len();
        self.stops.retain(|stop| stop.place != place && !is_there(&stop.place));
        if self.stops.len() == count {
            self.stop_at(place, "");
        }
    }

    pub fn watch(&mut self, text: &str) {
        if !text.is_empty() && !self.watches.iter().any(|old| old == text) {
            self.watches.push(text.to_owned());
        }
    }

    /// Moves the breakpoints to a new run. One on a line stays with its text. One on an instruction goes to that
    /// instruction's line or function if the code has changed.
    pub fn carry_over(&mut self, old: &Outcome, new: &Outcome) {
        let is_same_code = old.program.instructions == new.program.instructions && old.disassembly == new.disassembly;
        self.carry(old, new, is_same_code);
    }

    /// Adds those that are not there yet.
    pub fn restore(&mut self, bookmarks: &Bookmarks) {
        bookmarks.stops.iter().cloned().for_each(|stop| self.add(stop));
        bookmarks.watches.iter().for_each(|text| self.watch(text));
    }

    /// `runs` are the one that the breakpoints were set in, and the last.
    pub fn lasting(mut self, runs: Option<[&Outcome; 2]>) -> Bookmarks {
        runs.into_iter().for_each(|[old, new]| self.carry(old, new, false));
        self.rename_files(|path| Some(absolute(path).to_str()?.to_owned()));
        Bookmarks { stops: self.stops, watches: self.watches }
    }

    /// Gives each file the name that it has in this program.
    pub fn match_files(&mut self, program: &Program) {
        let files = &program.source_files;
        self.rename_files(|path| files.iter().find(|it| tram_support::is_same_file(it.as_ref(), path)).cloned());
    }

    fn rename_files(&mut self, name: impl Fn(&Path) -> Option<String>) {
        for mut stop in std::mem::take(&mut self.stops) {
            if let Place::Line(line) = &mut stop.place
                && let Some(path) = name(line.path.as_ref())
            {
                line.path = path;
            }
            self.add(stop);
        }
    }

    fn add(&mut self, stop: Stop) {
        if self.stops.iter().all(|other| other.place != stop.place) {
            self.stops.push(stop);
        }
    }

    fn carry(&mut self, old: &Outcome, new: &Outcome, is_same_code: bool) {
        for mut stop in std::mem::take(&mut self.stops) {
            if let (Place::Instruction(address), false) = (&stop.place, is_same_code) {
                stop.place = match (old.program.location_at(*address), old.program.procedure_at(*address)) {
                    (Some(location), _) => Place::Line(Line::of(&old.program, location)),
                    (_, Some(procedure)) => Place::Named(procedure.name.clone()),
                    _ => Place::Named(old.address_text(*address)),
                };
            }
            if let Place::Line(line) = &mut stop.place
                && let Some((before, after)) = line.within(&old.program).zip(line.within(&new.program))
            {
                line.number = follow(old.listings.file(before.file), new.listings.file(after.file), line.number);
            }
            self.add(stop);
        }
    }
}

/// Where a line is once its file has been edited.
fn follow(old: &[String], new: &[String], number: u32) -> u32 {
    let Some(index) = (number as usize).checked_sub(1).filter(|&index| index < old.len() && old != new) else {
        return number;
    };
    let is_same = |(a, b): &(&String, &String)| a.trim() == b.trim();
    let agreement = |candidate: usize| {
        let before = old[..index].iter().rev().zip(new[..candidate].iter().rev());
        let after = old[index + 1..].iter().zip(&new[candidate + 1..]);
        before.take(NEIGHBOURS).take_while(is_same).count() + after.take(NEIGHBOURS).take_while(is_same).count()
    };
    let rank = |&candidate: &usize| (agreement(candidate), std::cmp::Reverse(candidate.abs_diff(index)));
    let same_text = (0..new.len()).filter(|&candidate| is_same(&(&old[index], &new[candidate]))).max_by_key(rank);
    // A line that has itself been edited is known by its neighbours alone.
    let same_place = || (0..new.len()).max_by_key(rank);
    same_text.or_else(same_place).map_or(number, |index| index as u32 + 1)
}

/// The lines on either side that tell equal lines apart.
const NEIGHBOURS: usize = 8;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_followed_through_an_edit() {
        let lines = |text: &str| Vec::from_iter(text.split(' ').map(String::from));
        let old = lines("f x } g x } h");
        for (new, from, to) in [
            ("new new f x } g x } h", 5, 7),
            ("new new new f x } g x } h", 5, 8),
            ("f x } g x } h new", 2, 2),
            ("g x } h", 5, 2),
            ("new f x } edited x } h", 4, 5),
            ("all is new here now", 3, 3),
            ("f", 99, 99),
        ] {
            assert_eq!(follow(&old, &lines(new), from), to, "{new}");
        }
    }
}
