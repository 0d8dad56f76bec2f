//! A source file, made ready to be drawn a line at a time.

use std::collections::HashMap;
use std::path::Path;

use tram_support::Source;

use super::highlight;
use crate::run::outcome::Outcome;

const TAB: usize = 4;
/// Of a longer line, such as a generated table has, only the start is shown.
const MOST_COLUMNS: usize = 1000;

pub(super) struct Listing {
    pub path: String,
    /// Each with spaces for its tabs, and whether it starts within a comment.
    pub lines: Vec<(String, bool)>,
    pub columns: usize,
    /// The cycles and the operations of the run, by line.
    pub costs: HashMap<u32, (u64, u64)>,
}

impl Listing {
    /// The file as it was compiled for the run, or else as it is now.
    pub fn of(path: &str, outcome: Option<&Outcome>) -> Self {
        let file = outcome.and_then(|outcome| outcome.program.source_files.position(|known| known == path));
        let Some((outcome, file)) = outcome.zip(file) else {
            // The path may name a pipe, and reading that would never end.
            let source = Path::new(path).is_file().then(|| Source::read(path).ok()).flatten();
            return Self::new(path, source.iter().flat_map(|source| source.text().lines()));
        };
        let own = outcome.profile.lines.iter().filter(|line| line.location.file == file);
        let costs = own.map(|line| (line.location.line, (line.cycles, line.operations))).collect();
        Self { costs, ..Self::new(path, outcome.listings.file(file).iter().map(String::as_str)) }
    }

    fn new<'a>(path: &str, lines: impl Iterator<Item = &'a str>) -> Self {
        let (mut is_in_comment, mut columns) = (false, 0);
        let prepared = |line: &str| {
            let (mut text, mut column) = (String::new(), 0);
            for character in line.chars() {
                if column >= MOST_COLUMNS {
                    text.push('…');
                    break;
                }
                let width = if character == '\t' { TAB - column % TAB } else { 1 };
                text.extend(std::iter::repeat_n(if character.is_control() { ' ' } else { character }, width));
                column += width;
            }
            columns = columns.max(column + 1);
            let next = highlight::split(line, is_in_comment, |_, _| {});
            (text, std::mem::replace(&mut is_in_comment, next))
        };
        let lines = lines.map(prepared).collect();
        Self { path: path.to_owned(), lines, columns, costs: HashMap::new() }
    }

    /// The line with this number, or else the next after `line` that has the text in any case, from the top again if need be.
    pub fn find(&self, text: &str, line: u32) -> Option<u32> {
        let (count, wanted) = (self.lines.len() as u32, text.to_lowercase());
        if let Some(number) = text.strip_prefix(':').and_then(|digits| digits.parse::<u32>().ok()) {
            return Some(number.min(count)).filter(|&number| number > 0);
        }
        let mut numbers = (line + 1..=count).chain(1..=line.min(count));
        numbers.find(|&number| self.lines[number as usize - 1].0.to_lowercase().contains(&wanted))
    }
}
