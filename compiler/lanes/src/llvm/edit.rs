//! Lines to add to a module, and to take from it.

use std::collections::BTreeSet;

use super::Text;

/// A gap between two lines. Several positions can share one, and then stand in their own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    follows: usize,
    side: Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Side {
    AmongPhis,
    After,
    BeforeNext,
}

#[derive(Default)]
pub struct Edits {
    added: Vec<(Position, String)>,
    removed: BTreeSet<usize>,
    declarations: BTreeSet<String>,
}

impl Position {
    pub fn beside_phi(line: usize) -> Self {
        Self { follows: line, side: Side::AmongPhis }
    }

    pub fn after(line: usize) -> Self {
        Self { follows: line, side: Side::After }
    }

    pub fn before(line: usize) -> Self {
        Self { follows: line - 1, side: Side::BeforeNext }
    }

    /// The line that code here belongs with.
    pub fn line(self) -> usize {
        self.follows + usize::from(self.side == Side::BeforeNext)
    }
}

impl Edits {
    /// Lines at one position stand in the order in which they are added.
    pub fn add(&mut self, at: Position, line: String) {
        self.added.push((at, line));
    }

    pub fn remove(&mut self, line: usize) {
        self.removed.insert(line);
    }

    pub fn declare(&mut self, declaration: String) {
        self.declarations.insert(declaration);
    }

    pub fn append(&mut self, mut other: Self) {
        self.added.append(&mut other.added);
        self.removed.extend(other.removed);
        self.declarations.extend(other.declarations);
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty()
    }

    pub fn apply(mut self, text: &Text) -> String {
        self.added.sort_by_key(|(at, _)| *at);
        let (mut added, mut edited) = (self.added.into_iter().peekable(), String::new());
        for (number, line) in text.lines.iter().enumerate() {
            if !self.removed.contains(&number) {
                edited.extend([line, "\n"]);
            }
            while let Some((_, line)) = added.next_if(|(at, _)| at.follows == number) {
                edited.extend(["  ", &line, "\n"]);
            }
        }
        edited.extend(self.declarations.iter().flat_map(|declaration| [declaration, "\n"]));
        edited
    }
}
