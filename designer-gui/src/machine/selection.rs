//! The parts that the inspector shows and the commands act on.

use tram_adf::{Machine, Part};

/// Parts without repeats, in the order in which they were chosen. With none, the whole machine is meant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Selection(Vec<Part>);

impl Selection {
    pub fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The part, if there is exactly one.
    pub fn single(&self) -> Option<Part> {
        self.0.first().copied().filter(|_| self.0.len() == 1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, part: Part) -> bool {
        self.0.contains(&part)
    }

    /// Those of its parts that the machine has.
    pub fn within(&self, machine: &Machine) -> Self {
        Self(self.0.iter().copied().filter(|&part| machine.parts().any(|known| known == part)).collect())
    }
}

impl From<Part> for Selection {
    fn from(part: Part) -> Self {
        Self(vec![part])
    }
}

impl From<Option<Part>> for Selection {
    fn from(part: Option<Part>) -> Self {
        Self(part.into_iter().collect())
    }
}
