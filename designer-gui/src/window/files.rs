//! Opening, saving and exporting, and leaving a document behind.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{Context, ViewportCommand};
use tram_adf::Machine;
use tram_hdl_gen::Language;
use tram_support::{Diagnostic, Files, OutputKind, write_atomic};

use super::conflicts::Conflict;
use super::{Designer, Prompt};
use crate::document::{Document, File, OpenSets};
use crate::storage::Settings;
use crate::view_context::{Command, View};
use crate::widgets::{Tone, cause_and_remedy};

/// What takes the place of the document.
#[derive(Clone)]
pub(crate) enum Departure {
    New(Arc<Machine>),
    Open(PathBuf),
    Quit,
}

/// What a path is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Open,
    SaveAs,
    OpenOperations,
    AddSources,
    ChooseBaseline,
    ChooseTable,
    ChooseInput,
    AddFolder,
    ExportSvg,
    GenerateHardware(Language),
    GeneratePlugin,
    GenerateBitstream,
    OpenBoard,
    AddHardware,
    SearchFolder,
}

/// What to do with a file that is dropped on the window.
pub(super) fn dropped(path: &Path) -> Command {
    let fits = |purpose: &Purpose| purpose.question().accepts(path);
    let purpose = [Purpose::OpenOperations, Purpose::AddSources, Purpose::ChooseTable]
        .into_iter()
        .find(fits)
        .unwrap_or(Purpose::Open);
    Command::Chosen(purpose, vec![path.to_owned()])
}

impl Designer {
    pub(super) fn leave(&mut self, context: &Context, departure: Departure) {
        self.follow_disk();
        if self.document.is_modified() {
            self.prompt = Some(Prompt::Unsaved(departure));
        } else {
            self.depart(context, departure);
        }
    }

    pub(super) fn depart(&mut self, context: &Context, departure: Departure) {
        self.remember();
        match departure {
            Departure::New(machine) => self.replace_document(Document::untitled(machine, self.document.open_sets())),
            Departure::Open(path) => match Document::open(&path, self.document.open_sets()) {
                Ok(document) => self.replace_document(document),
                Err(problems) => self.fail("The machine cannot be opened", problems),
            },
            Departure::Quit => {
                self.storage.release();
                self.is_closing = true;
                context.send_viewport_cmd(ViewportCommand::Close);
            }
        }
    }

    pub(super) fn replace_document(&mut self, document: Document) {
        // Files of the search path may have been saved or moved while the last document had them open.
        (self.document, self.base.1) = (document, None);
        (self.selection, self.notice, self.view) = (Default::default(), None, View::Machine);
        self.views = super::Views::default();
        self.runner.forget();
        self.take_up_program();
        self.remember();
    }

    pub(super) fn remember(&mut self) {
        // Another window may have opened files meanwhile.
        if let Some(stored) = self.storage.settings() {
            self.settings = Settings { dark: self.settings.dark, ..stored };
        }
        let (run, baseline) = (&self.views.run, self.runner.history.pinned_design());
        self.remembered = (run.bookmarks(), baseline.cloned());
        let bookmarks = run.lasting_bookmarks(&self.runner);
        self.settings.remember(self.document.path(), &self.runner.setup, bookmarks, baseline);
        if let Err(problem) = self.storage.store_settings(&self.settings) {
            self.notice = Some((Tone::Doubtful, format!("Settings are not kept: {}", cause_and_remedy(&problem))));
        }
    }

    pub(super) fn save(&mut self, context: &Context) {
        match self.document.path().map(Path::to_owned) {
            Some(path) => self.use_chosen(context, Purpose::SaveAs, vec![path]),
            None => self.ask(context, Purpose::SaveAs),
        }
    }

    /// Asks first if that would replace a change on disk, other than those that the user has given up.
    pub(super) fn save_to(&mut self, context: &Context, path: &Path, given_up: &[File]) {
        self.follow_disk();
        let files = self.document.conflicts(path);
        if files.iter().any(|file| !given_up.contains(file)) {
            self.prompt = Some(Prompt::Conflict(Conflict { path: path.to_owned(), files }));
            return;
        }
        let departure = self.after_saving.take();
        if let Err(problem) = self.document.save(path) {
            return self.fail("The design was not saved", problem);
        }
        self.notice = Some((Tone::Good, format!("Saved {}", path.display())));
        self.remember();
        departure.into_iter().for_each(|departure| self.depart(context, departure));
    }

    pub(super) fn ask(&mut self, context: &Context, purpose: Purpose) {
        self.chooser.open(context, purpose, self.document.path());
    }

    /// No paths means that the user gave up.
    pub(super) fn use_chosen(&mut self, context: &Context, purpose: Purpose, paths: Vec<PathBuf>) {
        let Some(path) = paths.first().cloned() else {
            self.after_saving = None;
            return;
        };
        match purpose {
            Purpose::Open => self.leave(context, Departure::Open(path)),
            Purpose::SaveAs => {
                let path = self.document.as_known(path);
                self.document.join_companion(&path);
                match self.document.foreign_companion(&path) {
                    Some(companion) => self.prompt = Some(Prompt::Replace { companion, path }),
                    None => self.save_to(context, &path, &[]),
                }
            }
            Purpose::OpenOperations => paths.iter().for_each(|path| self.attach(path)),
            Purpose::AddSources => self.add_sources(paths),
            Purpose::ChooseBaseline => self.pin_file(&path),
            Purpose::ChooseTable => self.runner.setup.table = Some(path),
            Purpose::ChooseInput => self.runner.setup.input = Some(path),
            Purpose::AddFolder => super::program::add_new(&mut self.runner.setup.folders, paths),
            Purpose::SearchFolder => self.views.explore.use_folder(path),
            Purpose::ExportSvg => match export(&path, self.machine().to_svg()) {
                Ok(()) => self.notice = Some((Tone::Good, format!("Wrote the diagram to {}", path.display()))),
                Err(problem) => self.fail("The diagram was not exported", problem),
            },
            Purpose::GenerateHardware(language) => self.generate(context, Some(language), path),
            Purpose::GeneratePlugin => self.generate(context, None, path),
            Purpose::GenerateBitstream => self.generate_bitstream(context, path),
            Purpose::OpenBoard => self.open_board(path),
            Purpose::AddHardware => self.views.hardware.add_user_units(paths),
        }
    }

    /// The baseline gets the operations that the file would have if it were opened.
    fn pin_file(&mut self, path: &Path) {
        match Document::open(path, self.document.open_sets()).and_then(|other| Ok((other.base()?.0, other))) {
            Ok((base, other)) => {
                let origin = format!("the file {}", other.title());
                self.runner.history.pin_design(other.design(), &other.design().opset(&base), &origin);
            }
            Err(problems) => self.fail("The machine cannot be opened", problems),
        }
    }

    fn attach(&mut self, path: &Path) {
        match OpenSets::load(&[path.to_owned()]) {
            Ok(sets) => {
                let (operations, shown) = (sets.modules[0].operations(), self.views.operations.selected(&self.opset.0));
                let is_shown = |name: &str| shown.is_some() && self.opset.0.find(name) == shown;
                if let Some(first) = operations.iter().find(|it| is_shown(&it.name)).or(operations.first()) {
                    self.views.operations.select(&first.name);
                }
                self.document.attach(sets);
                self.view = View::Operations;
            }
            Err(problems) => self.fail("The operation set cannot be opened", problems),
        }
    }
}

fn export(path: &Path, text: String) -> Result<(), Diagnostic> {
    Files::new().claim(path, OutputKind::Result)?;
    write_atomic(path, text)
}
