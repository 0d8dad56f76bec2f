//! Problems as data: what is wrong, where, and what to do about it. Libraries return these; only programs print them.

use std::fmt;
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use crate::{Span, did_you_mean};

/// A report shows this many diagnostics and counts the rest.
const MOST_SHOWN: usize = 50;

/// Whether a problem stops the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The work goes on.
    Warning,
    /// The work cannot be done.
    Error,
}

/// A place that takes part in a problem.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The place.
    pub span: Span,
    /// What to say about it, if anything.
    pub message: String,
}

/// What a machine lacks, for a tool that can supply it. Parts are given by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// An operation.
    Operation {
        /// Its name.
        name: String,
        /// The unit that must have it, if that matters.
        unit: Option<String>,
        /// The address space that it must reach, if that matters.
        space: Option<String>,
    },
    /// A connection between a socket and a bus.
    Connection(String, String),
    /// One of what every machine has: a bus and registers for words, a control unit with its memory, and guards.
    Core,
    /// A data memory.
    Memory,
    /// A template without slots.
    PlainTemplate,
}

/// One problem. It displays as a report with source snippets, starting with `error[code]: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the work.
    pub severity: Severity,
    /// A stable name for this kind of problem, such as `xml-syntax`.
    pub code: &'static str,
    /// The cause, in lower case and without a full stop.
    pub message: String,
    /// The places involved, the main one first.
    pub labels: Vec<Label>,
    /// What the user can do about it.
    pub remedy: Option<String>,
    /// The remedy as data, where it is to add something to a machine.
    pub need: Option<Box<Need>>,
}

impl Diagnostic {
    /// A problem that stops the work.
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, code, message: message.into(), labels: Vec::new(), remedy: None, need: None }
    }

    /// A problem that does not stop the work.
    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    /// A failure to do `verb` ("read", "create") to a file or folder.
    pub fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        let text = error.to_string();
        let cause = text.split(" (os error").next().unwrap_or_default().to_lowercase();
        let remedy = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Some("check the path and that its folder exists"),
            io::ErrorKind::PermissionDenied => Some("check the permissions of the file and its folder"),
            io::ErrorKind::IsADirectory => Some("name a file, not a folder"),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Some("free some disk space and try again"),
            _ => None,
        };
        let message = format!("cannot {verb} {}: {cause}", path.display());
        Self { remedy: remedy.map(String::from), ..Self::error("file-access", message) }
    }

    /// Adds a place, given as a `Span` or an `Option<Span>`. The first is the main one. `message` may be empty.
    #[must_use]
    pub fn with_label(mut self, span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        self.labels.extend(span.into().map(|span| Label { span, message: message.into() }));
        self
    }

    /// Sets the remedy.
    #[must_use]
    pub fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// Says what the remedy adds, as a `Need` or an `Option<Need>`.
    #[must_use]
    pub fn with_need(self, need: impl Into<Option<Need>>) -> Self {
        Self { need: need.into().map(Box::new), ..self }
    }

    /// Takes over the remedy of the problem that causes this one.
    #[must_use]
    pub fn with_remedy_of(self, cause: &Diagnostic) -> Self {
        Self { remedy: cause.remedy.clone(), need: cause.need.clone(), ..self }
    }

    /// Replaces the remedy with "did you mean …?" if one of `candidates` is close to `name`.
    #[must_use]
    pub fn with_suggestion<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match did_you_mean(name, candidates) {
            Some(meant) => self.with_remedy(format!("did you mean `{}`?", meant.as_ref())),
            None => self,
        }
    }

    /// The same, for a case in which the work can go on.
    #[must_use]
    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    /// Whether it stops the work.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The report, with terminal colours if asked for, and no final newline.
    pub fn render(&self, colour: bool) -> String {
        crate::render::render(self, colour)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}

/// Problems found together, in the order found. It dereferences to a slice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a problem.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Keeps the problem of a failed step so that the work can go on to find more.
    pub fn collect<T>(&mut self, result: Result<T, impl Into<Diagnostics>>) -> Option<T> {
        result.map_err(|problems| self.extend(problems.into())).ok()
    }

    /// Whether any problem stops the work.
    pub fn has_errors(&self) -> bool {
        self.iter().any(Diagnostic::is_error)
    }

    /// `value` with the warnings if there are no errors, and otherwise all the problems.
    pub fn into_result<T>(self, value: T) -> Result<(T, Self), Self> {
        if self.has_errors() { Err(self) } else { Ok((value, self)) }
    }

    /// The reports, with terminal colours if asked for, and no final newline. A long list is cut short, warnings first.
    pub fn render(&self, colour: bool) -> String {
        let errors = self.iter().filter(|diagnostic| diagnostic.is_error()).count();
        let mut warnings_left = MOST_SHOWN.saturating_sub(errors);
        let mut is_shown = |diagnostic: &&Diagnostic| {
            diagnostic.is_error() || warnings_left.checked_sub(1).map(|left| warnings_left = left).is_some()
        };
        let mut reports: Vec<_> =
            self.iter().filter(&mut is_shown).take(MOST_SHOWN).map(|diagnostic| diagnostic.render(colour)).collect();
        if self.len() > reports.len() {
            reports.push(format!("and {} more", self.len() - reports.len()));
        }
        reports.join("\n\n")
    }
}

impl Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl DerefMut for Diagnostics {
    fn deref_mut(&mut self) -> &mut [Diagnostic] {
        &mut self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(diagnostics.into_iter().collect())
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Diagnostics {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostics {}
