//! What is being designed, its history and its files.
//!
//! A [`Design`] is a value that shares its parts, so undo is a list of old designs. Its machine never has an error: an
//! edit that would bring one is refused. That is why a design, however unfinished, can always be saved and read back.

mod files;
mod search_path;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use files::{File, OpenSets, Outcome, Stamp, Stamps, absolute, stamp};
use files::{companion_path, real};
pub(crate) use search_path::SearchPath;
use tram_adf::Machine;
use tram_osal::{Module, Operation, Opset};
use tram_support::{Diagnostic, Diagnostics};

const MOST_UNDO_STEPS: usize = 1000;

/// A machine with the operation sets that the user edits along with it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Design {
    pub machine: Arc<Machine>,
    /// The first wins. One without a path is the machine's companion, which is saved beside it under its name.
    pub modules: Vec<Arc<Module>>,
}

impl Design {
    pub fn machine_mut(&mut self) -> &mut Machine {
        Arc::make_mut(&mut self.machine)
    }

    /// The user's modules in front of `base`.
    pub fn opset(&self, base: &Opset) -> Opset {
        self.modules.iter().rev().fold(base.clone(), |opset, module| opset.with_module(Module::clone(module)))
    }

    /// The module and the index of the user's operation of that name.
    pub fn find_operation(&self, name: &str) -> Option<(usize, usize)> {
        self.modules.iter().enumerate().find_map(|(index, module)| {
            Some((index, module.operations().iter().position(|operation| operation.name.eq_ignore_ascii_case(name))?))
        })
    }

    /// Adds the operation to the first module, or replaces the user's operation of that name.
    pub fn define(&mut self, operation: Operation) {
        if let Some((module, index)) = self.find_operation(&operation.name) {
            Arc::make_mut(&mut self.modules[module]).operations_mut()[index] = operation;
            return;
        }
        if self.modules.is_empty() {
            self.modules.push(Arc::new(Module::new("this design")));
        }
        Arc::make_mut(&mut self.modules[0]).push(operation);
    }

    /// Removes the user's operation of that name. Units keep it, since another set may define it.
    pub fn undefine(&mut self, name: &str) -> Result<(), String> {
        let (module, index) = self.find_operation(name).ok_or(format!("{name} is not an operation of this design"))?;
        Arc::make_mut(&mut self.modules[module]).remove(index);
        Ok(())
    }

    /// Renames the user's operation and the rest of its family, in the units and in the user's DAGs too.
    pub fn rename_operation(&mut self, old: &str, new: &str) {
        let Some((module, index)) = self.find_operation(old) else { return };
        let module = Arc::make_mut(&mut self.modules[module]);
        let before = module.names();
        new.clone_into(&mut module.operations_mut()[index].name);
        match module.names() {
            after if after.len() == before.len() => {
                before
                    .iter()
                    .zip(&after)
                    .filter(|(old, new)| old != new)
                    .for_each(|(old, new)| self.rename_uses(old, new));
            }
            _ => self.rename_uses(old, new),
        }
    }

    fn rename_uses(&mut self, old: &str, new: &str) {
        for module in &mut self.modules {
            for operation in Arc::make_mut(module).operations_mut() {
                let names = operation.affects.iter_mut().chain(&mut operation.affected_by);
                names.filter(|name| *name == old).for_each(|name| *name = new.to_owned());
                operation.dags.iter_mut().for_each(|dag| *dag = with_callee_renamed(dag, old, new));
            }
        }
        let placed = self.machine_mut().units.iter_mut().flat_map(|unit| &mut unit.operations);
        placed.filter(|it| it.name.eq_ignore_ascii_case(old)).for_each(|it| it.name = new.to_ascii_lowercase());
    }

    /// Becomes an earlier design, but keeps the operation sets that have been opened since, and the operations that
    /// have been written since: the next save would take those out of the user's files.
    pub fn go_back_to(&mut self, earlier: Design) {
        let later = std::mem::replace(self, earlier).modules;
        let is_new = |module: &Arc<Module>| {
            module.path().is_some_and(|path| !self.modules.iter().any(|known| is_file_of(known, path)))
        };
        let (opened, others): (Vec<_>, Vec<_>) = later.into_iter().partition(is_new);
        self.modules.splice(..0, opened);
        for module in others {
            let is_known = |name: &str| {
                self.modules.iter().flat_map(|it| it.operations()).any(|it| it.name.eq_ignore_ascii_case(name))
            };
            let written = Vec::from_iter(module.operations().iter().filter(|it| !is_known(&it.name)).cloned());
            let is_same =
                |known: &Arc<Module>| module.path().map_or(known.path().is_none(), |it| is_file_of(known, it));
            let home = self.modules.iter().position(is_same);
            for operation in written {
                match home {
                    Some(index) => Arc::make_mut(&mut self.modules[index]).push(operation),
                    None => self.define(operation),
                }
            }
        }
    }

    fn companion(&self) -> Option<&Arc<Module>> {
        self.modules.iter().find(|module| module.path().is_none())
    }
}

/// The files of a document. When they change, so does its [base](Document::base).
#[derive(PartialEq)]
pub(crate) struct Whereabouts {
    machine: Option<PathBuf>,
    sets: Vec<PathBuf>,
}

struct Step {
    label: String,
    design: Design,
}

pub(crate) struct Document {
    design: Design,
    path: Option<PathBuf>,
    /// The design as it is on disk, or as the template had it.
    saved: Option<Design>,
    /// The files as they were last read or written.
    stamps: Stamps,
    /// The files that have changed since, and have not been read again.
    unsettled: Vec<(File, Outcome)>,
    past: Vec<Step>,
    future: Vec<Step>,
    /// The next edit continues the last one, as part of a drag or a run of typing.
    gesture_is_open: bool,
}

impl Document {
    fn new(design: Design, path: Option<PathBuf>, stamps: Stamps) -> Self {
        let saved = Some(design.clone());
        let (unsettled, past, future) = (Vec::new(), Vec::new(), Vec::new());
        Self { design, path, saved, stamps, unsettled, past, future, gesture_is_open: false }
    }

    /// A design that is not on disk as it stands. It was made from the files that `stamps` describes.
    pub fn unsaved(design: Design, path: Option<PathBuf>, stamps: Stamps) -> Self {
        Self { saved: None, ..Self::new(design, path, stamps) }
    }

    pub fn design(&self) -> &Design {
        &self.design
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn whereabouts(&self) -> Whereabouts {
        let opened = self.design.modules.iter().filter_map(|module| module.path().map(PathBuf::from));
        Whereabouts { machine: self.path.clone(), sets: opened.chain(self.companion_file()).collect() }
    }

    /// Where the operations that belong to no opened set are saved.
    pub fn companion_file(&self) -> Option<PathBuf> {
        self.path().map(companion_path)
    }

    /// The operations of the search path, which has the machine's folder, and the shipped ones. The design's own files
    /// are left out, lest an operation that the user removes or renames come back from the disk.
    pub fn base(&self) -> Result<(Opset, Diagnostics), Diagnostics> {
        let Whereabouts { machine, sets } = self.whereabouts();
        tram_osal::Search { files: &[], machine: machine.as_deref(), skipped: &sets }.load()
    }

    pub fn title(&self) -> String {
        self.path().map_or("Untitled".into(), crate::widgets::file_name)
    }

    /// Whether the design is not on disk as it stands.
    pub fn is_modified(&self) -> bool {
        self.saved.as_ref() != Some(&self.design) || !self.unsettled.is_empty()
    }

    /// Makes `design` the current one, unless it could not be read back from its files.
    pub fn edit(&mut self, label: &str, mut design: Design, in_gesture: bool) -> Result<(), Diagnostic> {
        if design.machine != self.design.machine {
            design.machine_mut().normalize();
            if let Some(problem) = design.machine.validate().into_iter().find(|problem| problem.diagnostic.is_error()) {
                return Err(problem.diagnostic);
            }
        }
        for module in design.modules.iter().filter(|module| !self.design.modules.contains(module)) {
            let problems = Module::parse(module.name(), &module.to_xml()).err().unwrap_or_default();
            problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)?;
        }
        if design == self.design {
            return Ok(());
        }
        let before = std::mem::replace(&mut self.design, design);
        if !(self.gesture_is_open && self.undo_label() == Some(label)) {
            self.push_step(label, before);
        }
        self.gesture_is_open = in_gesture;
        Ok(())
    }

    fn push_step(&mut self, label: &str, before: Design) {
        self.past.drain(..self.past.len().saturating_sub(MOST_UNDO_STEPS - 1));
        self.past.push(Step { label: label.to_owned(), design: before });
        self.future.clear();
    }

    pub fn is_in_gesture(&self) -> bool {
        self.gesture_is_open
    }

    pub fn end_gesture(&mut self) {
        self.gesture_is_open = false;
    }

    pub fn undo_label(&self) -> Option<&str> {
        self.past.last().map(|step| step.label.as_str())
    }

    pub fn redo_label(&self) -> Option<&str> {
        self.future.last().map(|step| step.label.as_str())
    }

    pub fn undo(&mut self) {
        self.end_gesture();
        travel(&mut self.design, &mut self.past, &mut self.future);
    }

    pub fn redo(&mut self) {
        self.end_gesture();
        travel(&mut self.design, &mut self.future, &mut self.past);
    }
}

/// A callee's name stands between an opening bracket and a comma, and nothing else does.
fn with_callee_renamed(dag: &str, old: &str, new: &str) -> String {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let (mut renamed, mut rest) = (String::new(), dag);
    while let Some(start) = rest.find(is_word) {
        let end = rest[start..].find(|character| !is_word(character)).map_or(rest.len(), |length| start + length);
        renamed += &rest[..start];
        let (word, opening) = (&rest[start..end], renamed.trim_end().strip_suffix('(').map(str::trim_end));
        let is_named = opening.and_then(|it| it.rsplit(|it| !is_word(it)).next());
        let is_named = is_named.is_some_and(|caller| ["OP", "EXEC_OPERATION", "reduce", "each"].contains(&caller));
        // The language's own functions are in lower case.
        let is_called = rest[end..].trim_start().starts_with('(') && word.contains(char::is_uppercase);
        renamed += if (is_named || is_called) && word.eq_ignore_ascii_case(old) { new } else { word };
        rest = &rest[end..];
    }
    renamed + rest
}

fn travel(design: &mut Design, from: &mut Vec<Step>, to: &mut Vec<Step>) {
    if let Some(step) = from.pop() {
        to.push(Step { design: std::mem::replace(design, step.design), ..step });
    }
}

fn is_file_of(module: &Module, path: &Path) -> bool {
    module.path().is_some_and(|own| real(own) == real(path))
}
