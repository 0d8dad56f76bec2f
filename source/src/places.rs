//! From the names of lines and functions to the marks at which a breakpoint pauses.

use std::collections::BTreeMap;

use crate::context::is_called;
use crate::{Action, MarkId, MarkKind, SourceFileId, SourceInfo, When};

impl SourceInfo {
    /// The marks that are in the program, each with the first instruction that follows it.
    pub fn placed_marks(&self) -> BTreeMap<MarkId, u64> {
        let mut placed = BTreeMap::new();
        for (&(address, when), actions) in &self.actions {
            for action in actions {
                if let Action::Pass { mark, .. } = *action {
                    placed.entry(mark).or_insert(address + u64::from(when == When::Onward));
                }
            }
        }
        placed
    }

    /// The marks of a line in the chosen files. A line that has none stands for the next one that has.
    pub fn marks_from_line(&self, is_meant: impl Fn(SourceFileId) -> bool, line: u32) -> Vec<MarkId> {
        let rank = |id: MarkId| {
            let mark = &self.marks[id];
            let starts = matches!(mark.kind, MarkKind::First | MarkKind::Line | MarkKind::Again);
            (starts && mark.at.line >= line && is_meant(mark.at.file))
                .then_some((mark.at.line, mark.kind == MarkKind::Again))
        };
        let ranked: Vec<_> = self.placed_marks().into_keys().filter_map(|id| Some((rank(id)?, id))).collect();
        let best = ranked.iter().map(|it| it.0).min();
        ranked.iter().filter(|it| Some(it.0) == best).map(|it| it.1).collect()
    }

    /// The first marks of the functions with this name or symbol, and of their inlined copies. A name may leave out
    /// the outer namespaces, and the arguments of a template.
    pub fn marks_of_function(&self, name: &str) -> Vec<MarkId> {
        let is_meant = |&id: &MarkId| {
            let (mark, function) = (&self.marks[id], &self.scopes[self.function_of(self.marks[id].scope)]);
            let is_named = is_called(self.function_name(mark.scope), name) || function.symbol.as_deref() == Some(name);
            mark.kind == MarkKind::First && is_named
        };
        self.placed_marks().into_keys().filter(is_meant).collect()
    }
}
