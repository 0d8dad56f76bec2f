//! What a user can say about the back end.

use std::collections::BTreeSet;

use crate::pass::Pass;
use crate::placement::Placement;

/// Which passes run, and how hard they try.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Whether passes may buy speed with size.
    pub may_grow: bool,
    /// How long to search for schedules.
    pub effort: Effort,
    /// The passes to leave out.
    pub skipped: BTreeSet<Pass>,
    /// The passes whose results to keep as text.
    pub dumped: BTreeSet<Pass>,
    /// Where data lies.
    pub placement: Placement,
}

/// How long to search for schedules. The result never depends on the host's speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// A fifth of the search, for comparing many machines.
    Quick,
    /// The default.
    #[default]
    Normal,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            may_grow: true,
            effort: Effort::default(),
            skipped: BTreeSet::new(),
            dumped: BTreeSet::new(),
            placement: Placement::default(),
        }
    }
}

impl Settings {
    /// Whether a pass is to run.
    pub fn runs(&self, pass: Pass) -> bool {
        !self.skipped.contains(&pass)
    }

    /// The same settings, less some passes.
    pub fn without(&self, passes: &[Pass]) -> Self {
        Self { skipped: self.skipped.iter().chain(passes).copied().collect(), ..self.clone() }
    }
}
