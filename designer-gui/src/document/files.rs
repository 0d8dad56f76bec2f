//! A document's files: reading them, saving them, and following what other programs do to them.
//!
//! The document remembers a hash of each file as it last read or wrote it. A file whose hash is another now is read
//! again if its part of the design has no edits. Otherwise it is a conflict, and is not saved over without consent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tram_adf::Machine;
use tram_osal::{Module, Operation};
use tram_support::{CacheKey, Diagnostic, Diagnostics, Source, read_bytes, write_atomic};

use super::{Design, Document, Whereabouts, is_file_of};
use crate::operations::name_of_copy;
use crate::widgets::file_name;

/// Puts what has been read into a design.
type Insertion<'a> = Box<dyn Fn(&mut Design) + 'a>;

/// The hash of a file's contents; none if there is no file.
pub(crate) type Stamp = Option<String>;

/// The hashes of some files, by their absolute paths. A file that is not listed did not exist.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stamps(BTreeMap<PathBuf, String>);

impl Stamps {
    fn get(&self, path: &Path) -> Stamp {
        self.0.get(&absolute(path)).cloned()
    }

    fn set(&mut self, path: &Path, stamp: Stamp) {
        match stamp {
            Some(hash) => self.0.insert(absolute(path), hash),
            None => self.0.remove(&absolute(path)),
        };
    }
}

pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

/// One spelling for all the ways to name a file, even one that is gone.
pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| in_real_folder(path))
}

/// The same, but a link keeps its own name.
fn in_real_folder(path: &Path) -> PathBuf {
    let path = absolute(path);
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(path.file_name()).map_or_else(|| path.clone(), |(folder, name)| folder.join(name))
}

fn hash(contents: impl AsRef<[u8]>) -> String {
    CacheKey::new().with(contents).to_string()
}

/// Take it before reading the file, so that a change in between is seen later.
pub(crate) fn stamp(path: &Path) -> Stamp {
    path.is_file().then(|| read_bytes(path).map_or("unreadable".into(), hash))
}

/// Operation sets that the user has opened, as they were read. They stay open from one document to the next.
#[derive(Default)]
pub(crate) struct OpenSets {
    pub modules: Vec<Arc<Module>>,
    stamps: Stamps,
}

impl OpenSets {
    pub fn load(paths: &[PathBuf]) -> Result<Self, Diagnostics> {
        let mut sets = Self::default();
        for path in paths {
            if sets.modules.iter().any(|module| is_file_of(module, path)) {
                continue;
            }
            sets.stamps.set(path, stamp(path));
            sets.modules.push(Arc::new(Module::load(path)?.0));
        }
        Ok(sets)
    }
}

/// Which part of a design a file holds.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Machine,
    Companion,
    OpenSet,
}

/// A file of the document, as it is on disk at one moment.
#[derive(Clone, PartialEq)]
pub(crate) struct File {
    pub path: PathBuf,
    role: Role,
    stamp: Stamp,
}

impl File {
    pub fn is_gone(&self) -> bool {
        self.stamp.is_none()
    }

    /// Where its operations are among those of the design.
    fn position(&self, design: &Design) -> Option<usize> {
        design.modules.iter().position(|module| match self.role {
            Role::Machine => false,
            Role::Companion => module.path().is_none(),
            Role::OpenSet => module.path() == Some(&self.path),
        })
    }

    fn module<'a>(&self, design: &'a Design) -> Option<&'a Arc<Module>> {
        Some(&design.modules[self.position(design)?])
    }

    /// Reads it, and gives the change that puts its contents into a design.
    fn read(&self) -> Result<Insertion<'_>, Diagnostics> {
        let module = Arc::new(match self.role {
            Role::Machine => {
                let machine = Arc::new(Machine::load(&self.path)?.0);
                return Ok(Box::new(move |design| design.machine = machine.clone()));
            }
            Role::Companion => read_companion(&self.path)?,
            Role::OpenSet => Module::load(&self.path)?.0,
        });
        Ok(Box::new(move |design| match self.position(design) {
            Some(index) => design.modules[index] = module.clone(),
            None => design.modules.push(module.clone()),
        }))
    }
}

/// Reads it as text: the user did not name this file, so a plugin that lies beside it must not be loaded.
fn read_companion(path: &Path) -> Result<Module, Diagnostics> {
    let source = Source::read(path)?;
    Ok(Module::parse(source.name(), source.text())?.0)
}

/// Adds a copy of the operation, under another name if the module has its own of that name.
fn add_beside(module: &mut Module, operation: &Operation) {
    let names = module.names();
    let name = name_of_copy(&operation.name, |name| names.iter().any(|known| known == name));
    module.push(Operation { name, ..operation.clone() });
}

pub(super) fn companion_path(machine: &Path) -> PathBuf {
    if machine.extension().is_some_and(|extension| extension == "opp") {
        machine.with_added_extension("opp")
    } else {
        machine.with_extension("opp")
    }
}

/// What came of a file's change on disk.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Reloaded,
    /// The design has edits of its own there.
    Conflict,
    /// It is gone, or has errors.
    Unreadable,
}

impl Document {
    /// A design that has no file yet.
    pub fn untitled(machine: Arc<Machine>, sets: OpenSets) -> Self {
        Self::new(Design { machine, modules: sets.modules }, None, sets.stamps)
    }

    /// Reads a machine with its companion, and puts `sets` in front of that.
    pub fn open(path: &Path, sets: OpenSets) -> Result<Self, Diagnostics> {
        let OpenSets { mut modules, mut stamps } = sets;
        stamps.set(path, stamp(path));
        let machine = Arc::new(Machine::load(path)?.0);
        let companion = companion_path(path);
        if !modules.iter().any(|module| is_file_of(module, &companion)) {
            stamps.set(&companion, stamp(&companion));
            if companion.is_file() {
                modules.push(Arc::new(read_companion(&companion)?));
            }
        }
        Ok(Self::new(Design { machine, modules }, Some(path.to_owned()), stamps))
    }

    /// Adds operation sets. That is no edit, so they join every design of the history.
    pub fn attach(&mut self, sets: OpenSets) {
        for module in sets.modules {
            let Some(path) = module.path() else { continue };
            let companion = self.path().filter(|_| self.design.companion().is_some()).map(companion_path);
            let is_open = |design: &Design| design.modules.iter().any(|known| is_file_of(known, path));
            if is_open(&self.design) || companion.is_some_and(|companion| is_file_of(&module, &companion)) {
                continue;
            }
            self.stamps.set(path, sets.stamps.get(path));
            let steps = self.past.iter_mut().chain(&mut self.future).map(|step| &mut step.design);
            for design in steps.chain(&mut self.saved).chain([&mut self.design]).filter(|design| !is_open(design)) {
                design.modules.insert(0, module.clone());
            }
        }
    }

    /// The opened operation sets, without any edits.
    pub fn open_sets(&self) -> OpenSets {
        let modules = self.saved.iter().flat_map(|saved| &saved.modules);
        OpenSets { modules: modules.filter(|it| it.path().is_some()).cloned().collect(), stamps: self.stamps.clone() }
    }

    pub fn stamps(&self) -> &Stamps {
        &self.stamps
    }

    /// The files that [`follow_disk`](Self::follow_disk) looks at.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let Whereabouts { machine, sets } = self.whereabouts();
        sets.into_iter().chain(machine)
    }

    /// The operation sets and then the machine, if the machine is at `path`.
    fn files(&self, path: Option<&Path>) -> Vec<File> {
        let modules = &self.design.modules;
        let is_own =
            |file: &PathBuf| self.design.companion().is_some() || !modules.iter().any(|it| is_file_of(it, file));
        let sets = modules.iter().filter_map(|module| Some((module.path()?.to_owned(), Role::OpenSet)));
        let companion = path.map(companion_path).filter(is_own).map(|path| (path, Role::Companion));
        let files = sets.chain(companion).chain(path.map(|path| (path.to_owned(), Role::Machine)));
        files.map(|(path, role)| File { stamp: stamp(&path), path, role }).collect()
    }

    fn has_edits_in(&self, file: &File) -> bool {
        self.saved.as_ref().is_none_or(|saved| match file.role {
            Role::Machine => saved.machine != self.design.machine,
            _ => file.module(saved) != file.module(&self.design),
        })
    }

    fn has_changed(&self, file: &File) -> bool {
        file.stamp != self.stamps.get(&file.path)
    }

    /// Reads the files that have changed and have no edits. Tells what has happened since the last call.
    pub fn follow_disk(&mut self) -> Vec<(File, Outcome)> {
        let (earlier, mut news) = (std::mem::take(&mut self.unsettled), Vec::new());
        for file in self.files(self.path()) {
            if !self.has_changed(&file) {
                continue;
            } else if file.role == Role::Companion && file.is_gone() && self.design.companion().is_none() {
                self.stamps.set(&file.path, None);
                continue;
            }
            let was_unreadable = earlier.contains(&(file.clone(), Outcome::Unreadable));
            let outcome = if self.has_edits_in(&file) {
                Outcome::Conflict
            } else if !was_unreadable && self.reload(&file).is_ok() {
                Outcome::Reloaded
            } else {
                Outcome::Unreadable
            };
            let event = (file, outcome);
            self.unsettled.extend((outcome != Outcome::Reloaded).then(|| event.clone()));
            news.extend((!earlier.contains(&event)).then_some(event));
        }
        news
    }

    /// Takes the file's contents in place of its part of the design, as a step that can be undone.
    pub fn reload(&mut self, file: &File) -> Result<(), Diagnostics> {
        let put_into = file.read()?;
        let before = self.design.clone();
        self.saved.iter_mut().chain([&mut self.design]).for_each(put_into);
        self.stamps.set(&file.path, file.stamp.clone());
        self.unsettled.retain(|(other, _)| other.path != file.path);
        if before != self.design {
            self.end_gesture();
            self.push_step(&format!("reload {}", file_name(&file.path)), before);
        }
        Ok(())
    }

    /// What saving to `path` writes: the operation sets that need it, then the machine.
    fn to_write(&self, path: &Path) -> Vec<(File, String)> {
        let in_place = self.path() == Some(path);
        let contents = |file: &File| match (file.role, file.module(&self.design)) {
            (Role::Machine, _) => Some(self.design.machine.to_xml()),
            (role, Some(module)) => {
                let moves = role == Role::Companion && !in_place;
                (moves || self.has_edits_in(file) || self.has_changed(file)).then(|| module.to_xml())
            }
            // Undo can go back to before there was a companion. Its operations must not return with the next opening.
            (_, None) => (in_place && self.saved.as_ref()?.companion().is_some()).then(|| Module::new("").to_xml()),
        };
        self.files(Some(path)).into_iter().filter_map(|file| contents(&file).map(|text| (file, text))).collect()
    }

    /// The document's own files that saving to `path` would replace, although they have changed on disk.
    pub fn conflicts(&self, path: &Path) -> Vec<File> {
        let is_own = |file: &File| file.role == Role::OpenSet || self.path() == Some(path);
        let replaced = self.to_write(path).into_iter().filter(|(file, text)| file.stamp != Some(hash(text)));
        let files = replaced.map(|(file, _)| file);
        files.filter(|file| is_own(file) && self.has_changed(file)).collect()
    }

    /// The document's own path, if `path` is another way to write it.
    pub fn as_known(&self, path: PathBuf) -> PathBuf {
        self.path.clone().filter(|own| in_real_folder(own) == in_real_folder(&path)).unwrap_or(path)
    }

    /// If the companion of a machine at `path` is an opened set, moves the companion's operations into that set. One
    /// file cannot be saved from two modules.
    pub fn join_companion(&mut self, path: &Path) {
        let (file, before) = (companion_path(path), self.design.clone());
        let set = before.modules.iter().position(|module| is_file_of(module, &file));
        let (Some(set), Some(companion)) = (set, before.companion()) else { return };
        let joined = Arc::make_mut(&mut self.design.modules[set]);
        companion.operations().iter().for_each(|operation| add_beside(joined, operation));
        self.design.modules.retain(|module| module.path().is_some());
        self.end_gesture();
        self.push_step(&format!("move operations to {}", file_name(&file)), before);
    }

    /// A file besides `path` that saving there would replace, and that this document's companion did not come from.
    pub fn foreign_companion(&self, path: &Path) -> Option<PathBuf> {
        let file = companion_path(path);
        let is_followed = self.path() == Some(path) && !self.design.modules.iter().any(|it| is_file_of(it, &file));
        Some(file).filter(|file| self.design.companion().is_some() && !is_followed && file.exists())
    }

    /// Takes up the operations that already lie under a machine's new name. They join every design of the history, so
    /// that no Undo and Save can empty their file.
    fn adopt_companion(&mut self, file: &Path) {
        let (stamp, is_open) = (stamp(file), self.design.modules.iter().any(|module| is_file_of(module, file)));
        let Some(found) = read_companion(file).ok().filter(|_| !is_open).map(Arc::new) else { return };
        self.stamps.set(file, stamp);
        let steps = self.past.iter_mut().chain(&mut self.future).map(|step| &mut step.design);
        for design in steps.chain([&mut self.design]) {
            let own = design.modules.iter().position(|module| module.path().is_none());
            let (own, mut companion) = (own.map(|index| design.modules.remove(index)), found.clone());
            for operation in own.iter().flat_map(|own| own.operations()) {
                add_beside(Arc::make_mut(&mut companion), operation);
            }
            design.modules.push(companion);
        }
    }

    /// Writes the design, whatever is on disk.
    pub fn save(&mut self, path: &Path) -> Result<(), Diagnostic> {
        for (file, text) in self.to_write(path) {
            write_atomic(&file.path, &text)?;
            self.stamps.set(&file.path, Some(hash(text)));
        }
        if self.path() != Some(path) && self.design.companion().is_none() {
            self.adopt_companion(&companion_path(path));
        }
        self.end_gesture();
        self.unsettled.clear();
        (self.path, self.saved) = (Some(path.to_owned()), Some(self.design.clone()));
        Ok(())
    }
}
