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
    Leaf,
}

impl Kind {
    pub(super) fn attributes(self) -> &'static [&'static str] {
        match self {
            Self::Root => &["version", "required-version"],
            Self::Input | Self::Output => &["id", "type", "element-width", "element-count"],
            Self::Name => &["name"],
            Self::Swap => &["id"],
            Self::Operation | Self::NameList | Self::SwapList | Self::Leaf => &[],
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
                ("reads-memory", Leaf),
                ("writes-memory", Leaf),
                ("trap", Leaf),
                ("side-effects", Leaf),
                ("clocked", Leaf),
                ("control-flow", Leaf),
                ("is-call", Leaf),
                ("is-branch", Leaf),
                ("affected-by", NameList),
                ("affects", NameList),
                ("in", Input),
                ("out", Output),
                ("trigger-semantics", Leaf),
            ],
            NameList => &[("operation", Name)],
            Input => &[("mem-address", Leaf), ("mem-data", Leaf), ("mem-units", Leaf), ("can-swap", SwapList)],
            Output => &[("mem-data", Leaf)],
            SwapList => &[("in", Swap)],
            Name | Swap | Leaf => &[],
        }
    }

    pub(super) fn child(self, name: &str) -> Option<Kind> {
        self.children().iter().find(|(known, _)| *known == name).map(|&(_, kind)| kind)
    }

    pub(super) fn unknown_attributes(self, element: &Element) -> impl Iterator<Item = &Attribute> {
        element.attributes().iter().filter(move |attribute| !self.attributes().contains(&attribute.name()))
    }
}
