//! Variables as the roots of trees, for the windows and editors that unfold them.

use std::ops::Range;

use crate::{Context, Value};

/// A variable, or a part of one.
#[derive(Clone, Debug)]
pub struct Item {
    /// What it is called under its parent: `taps`, `[3]`, `*` for what a pointer points to, or `<Base>`.
    pub name: String,
    /// The expression that gives it in its frame. A variable that another of its name hides has none.
    pub path: Option<String>,
    /// Its value.
    pub value: Value,
}

fn is_simple(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "_.[]:".contains(c))
}

/// The expression for the [`Item`] of this name under another. A base class or an unnamed member has its parent's.
pub fn child_path(parent: &str, child: &str) -> String {
    let parent = if is_simple(parent) { parent.to_owned() } else { format!("({parent})") };
    match child.chars().next() {
        Some('[') => format!("{parent}{child}"),
        Some('*') => format!("*{parent}"),
        Some('<') => parent,
        _ => format!("{parent}.{child}"),
    }
}

impl Context<'_> {
    /// The frame's arguments, and then its other variables.
    pub fn local_items(&self) -> Vec<Item> {
        self.items([self.arguments(), self.locals()].concat(), |_| false)
    }

    /// The program's global variables.
    pub fn global_items(&self) -> Vec<Item> {
        let locals = [self.arguments(), self.locals()].concat();
        self.items(self.globals(), |name| locals.iter().any(|local| local.0 == name))
    }

    fn items(&self, variables: Vec<(&str, Value)>, is_hidden: impl Fn(&str) -> bool) -> Vec<Item> {
        let mut counts = rustc_hash::FxHashMap::<_, u32>::default();
        variables.iter().for_each(|(name, _)| *counts.entry(*name).or_default() += 1);
        let item = |(name, value): (&str, Value)| {
            let path = match name {
                _ if is_hidden(name) => format!("'::{name}'"),
                _ if is_simple(name) => name.to_owned(),
                _ => format!("'{name}'"),
            };
            let is_named = counts[name] == 1 || self.value_of(&path).is_ok_and(|named| named == value);
            Item { name: name.to_owned(), path: is_named.then_some(path), value }
        };
        variables.into_iter().map(item).collect()
    }

    /// Some of an item's [children](Self::children).
    pub fn items_in(&self, item: &Item, range: Range<u64>) -> Vec<Item> {
        let child = |(name, value): (String, Value)| Item {
            path: item.path.as_deref().map(|parent| child_path(parent, &name)),
            name,
            value,
        };
        self.children(&item.value, range).into_iter().map(child).collect()
    }

    /// Whether a value can be unfolded.
    pub fn has_children(&self, value: &Value) -> bool {
        !self.children(value, 0..1).is_empty()
    }

    /// The frame's arguments with their values, as in `(x=3, by=7)`; empty if it has none.
    pub fn argument_list(&self) -> String {
        let shown = |(name, value): &(&str, Value)| format!("{name}={}", self.show_briefly(value));
        let arguments = Vec::from_iter(self.arguments().iter().map(shown));
        if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) }
    }
}
