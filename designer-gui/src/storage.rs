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

use crate::Setup;
use crate::document::{Design, Document, Stamps, absolute};
use crate::run::Bookmarks;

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
    /// The last programs, since a design that was never saved has no entry to keep its options in.
    pub programs: Vec<Program>,
    /// None follows the desktop.
    pub dark: Option<bool>,
}

/// A machine's file, with the program that was last chosen for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recent {
    pub path: PathBuf,
    sources: Vec<PathBuf>,
    #[serde(default)]
    program: Option<Program>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Program {
    setup: Setup,
    /// The working folder, at which the paths in its options start.
    folder: PathBuf,
    #[serde(default)]
    bookmarks: Bookmarks,
    /// The design that was pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    baseline: Option<StoredDesign>,
}

impl Program {
    fn here(&self) -> Setup {
        let mut setup = self.setup.clone();
        if std::env::current_dir().unwrap_or_default() != self.folder {
            setup.anchor(&self.folder);
        }
        setup
    }
}

impl Settings {
    pub fn remember(&mut self, path: Option<&Path>, setup: &Setup, bookmarks: Bookmarks, baseline: Option<&Design>) {
        let (folder, baseline) = (std::env::current_dir().unwrap_or_default(), baseline.map(StoredDesign::of));
        let program = Program { setup: setup.absolute(), folder, bookmarks, baseline };
        let sources = program.setup.files.clone();
        if !sources.is_empty() {
            self.programs.retain(|known| known.setup.files != sources);
            let baseline = program.baseline.clone().filter(|_| path.is_none());
            self.programs.insert(0, Program { baseline, ..program.clone() });
            self.programs.truncate(MOST_RECENT);
        }
        if let Some(path) = path.map(absolute) {
            self.recent.retain(|known| known.path != path);
            self.recent.insert(0, Recent { path, sources, program: Some(program) });
            self.recent.truncate(MOST_RECENT);
        }
    }

    /// The setup that these files last had, in which what is `given` replaces only its own fields. Without files, it is
    /// that of the machine's last program.
    pub fn recall(&self, path: Option<&Path>, given: &Setup) -> Option<Setup> {
        if given.files.is_empty() {
            // Without any of its sources, the options would go to whatever program is added next.
            let recent = self.entry(path?)?;
            let files = Vec::from_iter(recent.sources.iter().filter(|source| source.exists()).cloned());
            files.first()?;
            let known = recent.program.as_ref().map(Program::here).unwrap_or_default();
            let table = given.table.clone().or(known.table.clone());
            return Some(Setup { files, table, ..given.filled_from(known) });
        }
        Some(given.filled_from(self.program(path, given)?.here()))
    }

    pub fn bookmarks(&self, path: Option<&Path>, setup: &Setup) -> Option<&Bookmarks> {
        Some(&self.program(path, setup)?.bookmarks)
    }

    /// It is kept with the design's file, or else with the program.
    pub fn baseline(&self, path: Option<&Path>, setup: &Setup) -> Option<Design> {
        let program = match path {
            Some(path) => self.entry(path)?.program.as_ref(),
            None => self.program(None, setup),
        };
        program?.baseline.as_ref()?.design()
    }

    fn entry(&self, path: &Path) -> Option<&Recent> {
        self.recent.iter().find(|known| known.path == absolute(path))
    }

    /// The setup's files as they last ran on this design, or else on any.
    fn program(&self, path: Option<&Path>, setup: &Setup) -> Option<&Program> {
        let (own, files) = (path.and_then(|path| self.entry(path)?.program.as_ref()), setup.absolute().files);
        own.into_iter().chain(&self.programs).find(|known| known.setup.files == files)
    }
}

#[derive(Serialize, Deserialize)]
struct Snapshot {
    path: Option<PathBuf>,
    #[serde(flatten)]
    design: StoredDesign,
    /// Without these, every file counts as changed since.
    #[serde(default)]
    stamps: Stamps,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredDesign {
    machine: String,
    modules: Vec<(Option<PathBuf>, String)>,
}

impl StoredDesign {
    fn of(design: &Design) -> Self {
        let modules = design.modules.iter().map(|module| (module.path().map(absolute), module.to_xml())).collect();
        Self { machine: design.machine.to_xml(), modules }
    }

    fn design(&self) -> Option<Design> {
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
        let machine = Arc::new(Machine::parse("recovered", &self.machine).ok()?.0);
        let mut modules: Vec<Arc<Module>> = Vec::new();
        for recovered in self.modules.iter().cloned().map(module) {
            let recovered = recovered?;
            // A set whose file is gone is saved as the companion, of which there can be only one.
            match modules.iter_mut().find(|other| other.path().is_none() && recovered.path().is_none()) {
                Some(companion) => {
                    recovered.operations().iter().for_each(|it| Arc::make_mut(companion).push(it.clone()))
                }
                None => modules.push(recovered),
            }
        }
        Some(Design { machine, modules })
    }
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
        Some(Document::unsaved(snapshot.design.design()?, snapshot.path, snapshot.stamps))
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
        let (path, stamps) = (document.path().map(absolute), document.stamps().clone());
        write(&recovery.file, Snapshot { path, design: StoredDesign::of(document.design()), stamps })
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
