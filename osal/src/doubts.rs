//! Names whose definition is in doubt, and the refusal of a machine that depends on one.
//!
//! A name is in doubt if two definitions of equal rank differ, or if a file that cannot be read may have given the one
//! that wins. That is no fault until somebody needs the operation.

use std::fs;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_support::{Diagnostic, Diagnostics, Source};

use crate::dag::Family;
use crate::plugin::library;
use crate::{Module, OpError, Operation, Opset, limits};

/// What is unsure about the definitions of an operation set. Names are in upper case.
#[derive(Clone, Default)]
pub(crate) struct Doubts {
    /// The error for each name that cannot be used.
    pub errors: FxHashMap<String, Diagnostic>,
    /// A warning for each name that means something else from another working folder.
    pub warnings: FxHashMap<String, Diagnostic>,
    /// The fault of a file in which not even a name can be made out.
    pub illegible: Option<Diagnostic>,
}

/// One operation of one module, by its index.
pub(crate) type Place<'a> = (&'a Module, usize);

impl Doubts {
    /// Settles the names of a module that is put in front, unless it has one twice itself.
    pub fn put_in_front(&mut self, module: &Module) {
        let mut first_of_name = FxHashMap::default();
        for (name, index, _) in module.definitions() {
            let first = *first_of_name.entry(name.clone()).or_insert(index);
            if first == index {
                self.errors.remove(&name);
                self.warnings.remove(&name);
            } else if differ((module, first), (module, index)) {
                let error = ambiguity(&name, (module, first), (module, index));
                self.errors.entry(name).or_insert(error);
            }
        }
    }
}

/// Whether two definitions differ in more than descriptions and white space, or in the plugins that they need.
pub(crate) fn differ((module, index): Place, (other, other_index): Place) -> bool {
    let essence = |operation: &Operation| {
        let dags = operation.dags.iter().map(|dag| without_layout(dag)).collect();
        Operation { description: String::new(), dags, ..operation.clone() }
    };
    let operation = &module.operations()[index];
    if essence(operation) != essence(&other.operations()[other_index]) {
        return true;
    }
    let plugin = |module: &Module| fs::read(library::beside(module.path()?)).ok();
    let needs_plugin = || {
        let mut alone = Module::new("");
        alone.push(operation.clone());
        let opset = Opset::shipped().with_module(alone);
        opset.find(&operation.name).is_some_and(|id| opset.defining_dag(id).is_none())
    };
    plugin(module).zip(plugin(other)).is_some_and(|(one, another)| one != another && needs_plugin())
}

/// A DAG's text with only the white space that means something: between words, and the end of a `//` comment.
fn without_layout(text: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut plain = String::new();
    for line in text.lines() {
        for piece in line.split_whitespace() {
            plain.extend((plain.ends_with(is_word) && piece.starts_with(is_word)).then_some(' '));
            plain += piece;
        }
        plain.extend(line.contains("//").then_some('\n'));
    }
    plain
}

pub(crate) fn ambiguity(name: &str, (module, index): Place, (other, other_index): Place) -> Diagnostic {
    let (file, other_file) = (module.name(), other.name());
    let problem = if file == other_file {
        Diagnostic::error("op-ambiguous", format!("{file} defines {name} twice, and differently"))
            .with_remedy("rename or remove one; names ignore case")
    } else {
        Diagnostic::error("op-ambiguous", format!("{file} and {other_file} define {name} differently"))
            .with_remedy("remove one, give it another extension, or choose with `--opset FILE.opp`")
    };
    problem.with_label(module.name_span(index), "").with_label(other.name_span(other_index), "")
}

/// The names that a faulty file may have been meant to define: each word that is the whole text of an element,
/// and all that could be of its family.
pub(crate) fn names_in_faulty(path: &Path) -> Vec<String> {
    let lossy = || String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    let text = Source::read(path).map_or_else(|_| lossy(), |source| source.text().to_owned());
    let elements = text.split('<').filter_map(|piece| piece.split_once('>'));
    let texts = elements.filter(|(tag, _)| !tag.starts_with(['/', '!', '?']) && *tag != "description");
    let is_name = |text: &&str| !text.contains(char::is_whitespace) && text.contains(char::is_alphabetic);
    let mut names: Vec<_> = texts.map(|(_, text)| text.trim()).filter(is_name).map(str::to_ascii_uppercase).collect();
    if text.contains("Family") {
        let kin: Vec<_> =
            names.iter().filter_map(|name| Family::possible_names(name)).take(limits::FILE_FAMILIES).collect();
        names.extend(kin.into_iter().flatten());
    }
    names
}

/// The error for a name that a file with this fault may define.
pub(crate) fn lost_in(fault: &Diagnostic, name: &str) -> Diagnostic {
    let mut problem = fault.clone();
    problem.message = format!("{name} may be defined by a faulty file: {}", fault.message);
    problem
}

impl Opset {
    /// Refuses the operations that a machine lists if a fault in an operation set would take one out or change it: a
    /// broken definition, two definitions, or a faulty file. Gives warnings otherwise.
    ///
    /// It is no fault that nothing defines a name, or that an operation has no behaviour.
    pub fn admit<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Diagnostics, Diagnostics> {
        let (mut problems, mut seen, doubts) = (Diagnostics::new(), FxHashSet::default(), self.doubts());
        let mut report =
            |problem: Option<Diagnostic>| problems.extend(problem.filter(|it| seen.insert(it.message.clone())));
        for name in names {
            let Some(id) = self.find(name) else {
                let name = name.to_ascii_uppercase();
                let unknown = || doubts.illegible.as_ref().map(|fault| lost_in(fault, &name));
                report(doubts.errors.get(&name).cloned().or_else(unknown));
                continue;
            };
            // Flattening stops at the first part without a behaviour, which would hide a broken one behind it.
            for part in self.parts(id) {
                let doubt = self.doubt(part).cloned();
                let is_defined = self.defining_dag(part).is_some();
                let error = || self.flatten(part).err().filter(OpError::is_fault).map(Diagnostic::from);
                report(doubt.or_else(|| is_defined.then(error)?));
                report(doubts.warnings.get(&self.operation(part).name).cloned());
            }
        }
        problems.into_result(()).map(|((), warnings)| warnings)
    }
}
