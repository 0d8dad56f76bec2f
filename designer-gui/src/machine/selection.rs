//! The parts that the inspector shows and the commands act on.

use std::collections::HashSet;

use tram_adf::{Machine, Part, Place};

/// Parts without repeats, in the order in which they were chosen. With none, the whole machine is meant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Selection(Vec<Part>);

impl Selection {
    /// Every part but the sockets of ports, which go with their units and files.
    pub fn all(machine: &Machine) -> Self {
        let users = machine.socket_users();
        machine.parts().filter(|&part| !matches!(part, Part::Socket(socket) if !users[socket].is_empty())).collect()
    }

    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The part, if there is exactly one.
    pub fn single(&self) -> Option<Part> {
        self.last().filter(|_| self.0.len() == 1)
    }

    /// The part that was chosen last.
    pub fn last(&self) -> Option<Part> {
        self.0.last().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, part: Part) -> bool {
        self.0.contains(&part)
    }

    pub fn and(&self, more: impl IntoIterator<Item = Part>) -> Self {
        self.0.iter().copied().chain(more).collect()
    }

    pub fn toggled(&self, part: Part) -> Self {
        if self.contains(part) { self.0.iter().copied().filter(|&it| it != part).collect() } else { self.and([part]) }
    }

    /// A step onwards adds the part, and a step back to it drops the last one.
    pub fn extended_to(&self, part: Part) -> Self {
        match self.0[..] {
            [.., before, last] if before == part => self.toggled(last),
            _ => self.0.iter().copied().filter(|&it| it != part).chain([part]).collect(),
        }
    }

    /// Those of its parts that the machine has.
    pub fn within(&self, machine: &Machine) -> Self {
        self.0.iter().copied().filter(|&part| machine.parts().any(|known| known == part)).collect()
    }

    /// The same parts after a change, which may have renumbered or renamed them.
    pub fn carried_over(&self, old: &Machine, new: &Machine) -> Self {
        let is_renamed = |&part: &Part| new.parts().any(|it| it == part) && old.counterpart(new, part).is_none();
        let follow = |&part: &Part| new.counterpart(old, part).or(Some(part).filter(is_renamed));
        self.within(old).0.iter().filter_map(follow).collect()
    }

    /// "bus B1", "3 buses" or "5 parts".
    pub fn describe(&self, machine: &Machine) -> String {
        match self.0[..] {
            [part] => machine.describe(Place::Part(part)),
            [first, ..] if self.0.iter().all(|&part| machine.kind_name(part) == machine.kind_name(first)) => {
                counted(self.0.len(), machine.kind_name(first))
            }
            _ => counted(self.0.len(), "part"),
        }
    }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

impl FromIterator<Part> for Selection {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let mut seen = HashSet::new();
        Self(parts.into_iter().filter(|&part| seen.insert(part)).collect())
    }
}

impl From<Part> for Selection {
    fn from(part: Part) -> Self {
        Self(vec![part])
    }
}

impl From<Option<Part>> for Selection {
    fn from(part: Option<Part>) -> Self {
        part.into_iter().collect()
    }
}
