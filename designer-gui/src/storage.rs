//! What the designer keeps between runs: its settings, and a copy of unsaved work.
//!
//! Each window has its own recovery file and holds a lock beside it. A recovery file whose lock is free was left by a
//! window that did not close properly.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tram_adf::Machine;
use tram_osal::Module;
use tram_support::{Diagnostic, write_atomic};

use crate::document::{Design, Document, Stamps, absolute};

const VERSION: u32 = 1;
const MOST_RECENT: usize = 10;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    contents: T,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub recent: Vec<Recent>,
    /// None follows the desktop.
    pub dark: Option<bool>,
}

/// A machine's file, with the program that was last chosen for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recent {
    pub path: PathBuf,
    sources: Vec<PathBuf>,
}

impl Settings {
    pub fn remember(&mut self, path: &Path, sources: &[PathBuf]) {
        let path = absolute(path);
        self.recent.retain(|known| known.path != path);
        self.recent.insert(0, Recent { path, sources: sources.iter().map(|source| absolute(source)).collect() });
        self.recent.truncate(MOST_RECENT);
    }

    pub fn sources_of(&self, path: &Path) -> Vec<PathBuf> {
        let known = self.recent.iter().filter(|known| known.path == absolute(path));
        known.flat_map(|known| &known.sources).filter(|source| source.exists()).cloned().collect()
    }
}

#[derive(Serialize, Deserialize)]
struct Snapshot {
    path: Option<PathBuf>,
    machine: String,
    modules: Vec<(Option<PathBuf>, String)>,
    /// Without these, every file counts as changed since.
    #[serde(default)]
    stamps: Stamps,
}

/// A recovery file that this window has locked.
pub(crate) struct Recovery {
    file: PathBuf,
    _lock: File,
}

impl Recovery {
    fn claim(file: PathBuf) -> Option<Self> {
        let lock = File::create(file.with_extension("lock")).ok()?;
        lock.try_lock().ok().map(|()| Self { file, _lock: lock })
    }

    /// Removes the files, for work that has been saved or given up.
    pub fn discard(self) {
        let _ = fs::remove_file(&self.file);
        let _ = fs::remove_file(self.file.with_extension("lock"));
    }

    fn document(&self) -> Option<Document> {
        let snapshot: Snapshot = read(&self.file)?;
        let module = |(path, text): (Option<PathBuf>, String)| {
            let edited = Module::parse("this design", &text).ok()?.0;
            // Only loading gives a module its path, so the recovered operations go into the module on disk.
            let Some((mut module, _)) = path.and_then(|path| Module::load(path).ok()) else {
                return Some(Arc::new(edited));
            };
            if module != edited {
                (0..module.operations().len()).rev().for_each(|index| drop(module.remove(index)));
                edited.operations().iter().for_each(|operation| module.push(operation.clone()));
            }
            Some(Arc::new(module))
        };
        let machine = Arc::new(Machine::parse("recovered", &snapshot.machine).ok()?.0);
        let mut modules: Vec<Arc<Module>> = Vec::new();
        for recovered in snapshot.modules.into_iter().map(module) {
            let recovered = recovered?;
            // A set whose file is gone is saved as the companion, of which there can be only one.
            match modules.iter_mut().find(|other| other.path().is_none() && recovered.path().is_none()) {
                Some(companion) => {
                    recovered.operations().iter().for_each(|it| Arc::make_mut(companion).push(it.clone()))
                }
                None => modules.push(recovered),
            }
        }
        Some(Document::unsaved(Design { machine, modules }, snapshot.path, snapshot.stamps))
    }
}

pub(crate) struct Storage {
    folder: Option<PathBuf>,
    recovery: Option<Recovery>,
}

impl Storage {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, recovery: None }
    }

    pub fn settings(&self) -> Option<Settings> {
        read(&self.folder.as_ref()?.join("designer.json"))
    }

    pub fn store_settings(&self, settings: &Settings) -> Result<(), Diagnostic> {
        self.made_folder()?.map_or(Ok(()), |folder| write(&folder.join("designer.json"), settings))
    }

    /// Keeps a copy of the document for as long as it has unsaved changes.
    pub fn protect(&mut self, document: &Document) -> Result<(), Diagnostic> {
        if !document.is_modified() {
            self.release();
            return Ok(());
        }
        if let (None, Some(folder)) = (&self.recovery, self.made_folder()?) {
            let mut files = (1..100).map(|number| folder.join(format!("recovery-{number}.json")));
            self.recovery = files.find_map(|file| Recovery::claim(file).filter(|claimed| !claimed.file.exists()));
        }
        let Some(recovery) = &self.recovery else { return Ok(()) };
        let design = document.design();
        let modules = design.modules.iter().map(|module| (module.path().map(absolute), module.to_xml())).collect();
        let (path, stamps) = (document.path().map(absolute), document.stamps().clone());
        write(&recovery.file, Snapshot { path, machine: design.machine.to_xml(), modules, stamps })
    }

    /// Gives up the copy.
    pub fn release(&mut self) {
        self.recovery.take().into_iter().for_each(Recovery::discard);
    }

    /// Takes over a copy that was found, so that it stays until its work is saved.
    pub fn adopt(&mut self, recovery: Recovery) {
        self.release();
        self.recovery = Some(recovery);
    }

    /// Unsaved work that a crashed window left behind.
    pub fn abandoned(&self) -> Option<(Document, Recovery)> {
        let files = self.folder.as_ref()?.read_dir().ok()?.flatten().map(|entry| entry.path());
        let is_recovery = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("recovery-") && name.ends_with(".json")
        };
        files.filter(is_recovery).filter_map(Recovery::claim).find_map(|found| Some((found.document()?, found)))
    }

    fn made_folder(&self) -> Result<Option<PathBuf>, Diagnostic> {
        let make =
            |folder: &PathBuf| fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder, &error));
        self.folder.iter().try_for_each(make).map(|()| self.folder.clone())
    }
}

/// A file that is damaged, or from a later version, counts as absent.
fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let stored: Versioned<T> = serde_json::from_slice(&tram_support::read_bytes(path).ok()?).ok()?;
    (stored.version <= VERSION).then_some(stored.contents)
}

fn write(path: &Path, contents: impl Serialize) -> Result<(), Diagnostic> {
    let text = serde_json::to_vec_pretty(&Versioned { version: VERSION, contents })
        .map_err(|error| Diagnostic::error("designer-state", format!("cannot write {}: {error}", path.display())))?;
    write_atomic(path, text)
}
