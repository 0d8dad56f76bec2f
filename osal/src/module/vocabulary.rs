//! Which attributes and children each element of an `.opp` file may have.
//!
//! The reader reports whatever is not listed here, and the writer copies it back.

use tram_support::xml::{Attribute, Element};

/// What an element is, which its name alone does not say: `<in>` and `<operation>` each have two uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Root,
    Operation,
    NameList,
    Name,
    Input,
    Output,
    SwapList,
    Swap,
    /// Means something by being there.
    Flag,
    /// Holds text alone.
    Leaf,
}

impl Kind {
    pub(super) fn attributes(self) -> &'static [&'static str] {
        match self {
            Self::Root => &["version", "required-version"],
            Self::Input | Self::Output => &["id", "type", "element-width", "element-count"],
            Self::Name => &["name"],
            Self::Swap => &["id"],
            Self::Operation | Self::NameList | Self::SwapList | Self::Flag | Self::Leaf => &[],
        }
    }

    pub(super) fn children(self) -> &'static [(&'static str, Kind)] {
        use Kind::*;
        match self {
            Root => &[("operation", Operation)],
            Operation => &[
                ("name", Leaf),
                ("description", Leaf),
                ("inputs", Leaf),
                ("outputs", Leaf),
                ("reads-memory", Flag),
                ("writes-memory", Flag),
                ("trap", Flag),
                ("side-effects", Flag),
                ("clocked", Flag),
                ("control-flow", Flag),
                ("is-call", Flag),
                ("is-branch", Flag),
                ("affected-by", NameList),
                ("affects", NameList),
                ("in", Input),
                ("out", Output),
                ("trigger-semantics", Leaf),
            ],
            NameList => &[("operation", Name)],
            Input => &[("mem-address", Flag), ("mem-data", Flag), ("mem-units", Leaf), ("can-swap", SwapList)],
            Output => &[("mem-data", Flag)],
            SwapList => &[("in", Swap)],
            Name | Swap | Flag | Leaf => &[],
        }
    }

    pub(super) fn child(self, name: &str) -> Option<Kind> {
        self.children().iter().find(|(known, _)| *known == name).map(|&(_, kind)| kind)
    }

    pub(super) fn unknown_attributes(self, element: &Element) -> impl Iterator<Item = &Attribute> {
        element.attributes().iter().filter(move |attribute| !self.attributes().contains(&attribute.name()))
    }
}
