//! Asking for paths: with the desktop's dialog where there is one, and otherwise with a plain one of our own.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::{Context, Key, ScrollArea, Ui};

use super::Purpose;
use super::prompts::{buttons, modal};
use crate::job::Job;
use crate::view_context::Command;
use crate::widgets::{self, Tone};

/// rfd gives the same answer for a cancelled dialog as for a desktop without dialogs. Nobody cancels this quickly.
const QUICKEST_ANSWER: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    File,
    Files,
    NewFile,
    Folder,
}

pub(super) struct Question {
    title: &'static str,
    wanted: Wanted,
    /// The first is given to a new file that has none.
    extensions: &'static [&'static str],
}

impl Purpose {
    pub(super) fn question(self) -> Question {
        let (title, wanted, extensions): (_, _, &[_]) = match self {
            Purpose::Open => ("Open a machine", Wanted::File, &["adf"]),
            Purpose::SaveAs => ("Save the machine", Wanted::NewFile, &["adf"]),
            Purpose::OpenOperations => ("Open an operation set", Wanted::Files, &["opp"]),
            Purpose::AddSources => ("Add sources", Wanted::Files, crate::Setup::EXTENSIONS),
            Purpose::ChooseBaseline => ("Choose a machine as the baseline", Wanted::File, &["adf"]),
            Purpose::ChooseTable => ("Choose an instruction table", Wanted::File, &["csv"]),
            Purpose::ChooseInput => ("Choose the program's standard input", Wanted::File, &[]),
            Purpose::AddFolder => ("Choose a folder that the program may use", Wanted::Folder, &[]),
            Purpose::ExportSvg => ("Export the diagram", Wanted::NewFile, &["svg"]),
            Purpose::GenerateHardware(_) => ("Choose a folder for the hardware", Wanted::Folder, &[]),
            Purpose::GenerateBitstream => ("Choose a folder for the bitstream", Wanted::Folder, &[]),
            Purpose::OpenBoard => ("Open a board", Wanted::File, &["toml"]),
            Purpose::AddHardware => ("Add your VHDL or Verilog", Wanted::Files, &["vhd", "vhdl", "v", "sv"]),
            Purpose::SearchFolder => ("Choose a folder for the search", Wanted::Folder, &[]),
            Purpose::GeneratePlugin => ("Choose a folder for the LLVM plugin", Wanted::Folder, &[]),
        };
        Question { title, wanted, extensions }
    }
}

impl Question {
    pub fn accepts(&self, path: &Path) -> bool {
        let is_known = |own: &std::ffi::OsStr| self.extensions.iter().any(|known| own.eq_ignore_ascii_case(known));
        path.extension().is_some_and(is_known) || self.extensions.is_empty() && self.wanted == Wanted::File
    }

    /// The chosen paths, or nothing if the desktop has no dialog.
    fn ask_desktop(&self, folder: &Path, name: &str) -> Option<Vec<PathBuf>> {
        let mut dialog = rfd::FileDialog::new().set_title(self.title).set_directory(folder);
        if let Some(extension) = self.extensions.first() {
            dialog = dialog.add_filter(format!("*.{extension}"), self.extensions).add_filter("All files", &["*"]);
        }
        let start = Instant::now();
        let paths = match self.wanted {
            Wanted::File => Vec::from_iter(dialog.pick_file()),
            Wanted::Files => dialog.pick_files().unwrap_or_default(),
            Wanted::NewFile => Vec::from_iter(dialog.set_file_name(name).save_file()),
            Wanted::Folder => Vec::from_iter(dialog.pick_folder()),
        };
        Some(paths).filter(|paths| !paths.is_empty() || start.elapsed() > QUICKEST_ANSWER)
    }
}

#[derive(Default)]
pub(super) struct Chooser {
    pub is_native: bool,
    /// Where the last choice was made.
    folder: Option<PathBuf>,
    dialog: Option<Dialog>,
}

struct Dialog {
    purpose: Purpose,
    native: Option<Job<Option<Vec<PathBuf>>>>,
    folder: PathBuf,
    /// The names in the folder, each with whether it is a folder.
    entries: Vec<(String, bool)>,
    /// A name in the folder, or a whole path.
    name: String,
    complaint: Option<String>,
    /// The existing file that the user has been warned of.
    doomed: Option<PathBuf>,
    wants_focus: bool,
}

impl Chooser {
    pub fn is_open(&self) -> bool {
        self.dialog.is_some()
    }

    pub fn open(&mut self, context: &Context, purpose: Purpose, document: Option<&Path>) {
        let question = purpose.question();
        let beside = document.and_then(|path| Some(std::path::absolute(path).ok()?.parent()?.to_owned()));
        let folder = beside.or(self.folder.clone()).or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let stem = document.and_then(Path::file_stem).map_or("machine".into(), |stem| stem.to_string_lossy());
        let is_new = question.wanted == Wanted::NewFile;
        let name = if is_new { format!("{stem}.{}", question.extensions[0]) } else { String::new() };
        let start = (folder.clone(), name.clone());
        let native = self.is_native.then(|| Job::spawn(context, move |_| Ok(question.ask_desktop(&start.0, &start.1))));
        let (entries, complaint, doomed) = (Vec::new(), None, None);
        let dialog = Dialog { purpose, native, folder, entries, name, complaint, doomed, wants_focus: true };
        self.dialog.insert(dialog).list();
    }

    pub fn ui(&mut self, context: &Context) -> Option<Command> {
        let dialog = self.dialog.as_mut()?;
        let title = dialog.purpose.question().title;
        let paths = match Job::finished(&mut dialog.native) {
            Some(Ok(Some(paths))) => Some(paths),
            _ if dialog.native.is_some() => {
                let (pressed, _) = modal(context, title, 380.0, |ui| {
                    ui.label("The file dialog is open in another window.");
                    buttons(ui, &["Choose here instead"])
                });
                dialog.native.take_if(|_| pressed.is_some());
                None
            }
            _ => {
                let (paths, is_dismissed) = modal(context, title, 560.0, |ui| dialog.ui(ui));
                paths.or(is_dismissed.then(Vec::new))
            }
        }?;
        self.folder = paths.first().and_then(|path| path.parent()).map(Path::to_owned).or(self.folder.take());
        Some(Command::Chosen(self.dialog.take()?.purpose, paths))
    }
}

impl Dialog {
    fn list(&mut self) {
        let question = self.purpose.question();
        let paths = self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let named = |path: PathBuf| Some((path.file_name()?.to_str()?.to_owned(), path.is_dir()));
        self.entries = paths.filter(|path| path.is_dir() || question.accepts(path)).filter_map(named).collect();
        self.entries.retain(|(name, _)| !name.starts_with('.'));
        self.entries.sort_by_key(|(name, is_folder)| (!is_folder, name.to_lowercase()));
        if self.folder.parent().is_some() {
            self.entries.insert(0, ("..".into(), true));
        }
    }

    fn enter(&mut self, folder: &Path) {
        self.folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        (self.complaint, self.doomed, self.wants_focus) = (None, None, true);
        self.list();
    }

    fn ui(&mut self, ui: &mut Ui) -> Option<Vec<PathBuf>> {
        ui.add(egui::Label::new(egui::RichText::new(self.folder.display().to_string()).weak()).truncate());
        let (mut clicked, id) = (None, ui.make_persistent_id("path"));
        let stepped = self.step(ui);
        egui::Frame::group(ui.style()).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let area = ScrollArea::vertical()
                .id_salt(&self.folder)
                .auto_shrink(false)
                .max_height(264.0)
                .min_scrolled_height(264.0);
            let height = ui.spacing().interact_size.y;
            let area = match stepped {
                Some(index) => area.vertical_scroll_offset((index.saturating_sub(6) as f32) * height),
                None => area,
            };
            area.show_rows(ui, height, self.entries.len(), |ui, visible| {
                for (name, is_folder) in &self.entries[visible] {
                    let text = if *is_folder { format!("{name}/") } else { name.clone() };
                    let row = widgets::list_button(ui, *name == self.name, &text, "").sense(egui::Sense::CLICK);
                    let row = ui.add(row).accessible_name(text);
                    if row.clicked() {
                        clicked = Some((name.clone(), *is_folder, row.double_clicked()));
                    }
                }
            });
        });
        let mut is_entered = false;
        match clicked {
            Some((name, true, _)) => self.enter(&self.folder.join(name)),
            Some((name, false, twice)) => (self.name, is_entered, self.wants_focus) = (name, twice, true),
            None => {}
        }
        if !ui.is_sizing_pass() && std::mem::take(&mut self.wants_focus) {
            widgets::focus_with_selection(ui, id, replaceable(&self.name));
        }
        let field = widgets::line(&mut self.name, f32::INFINITY).hint_text("A name in this folder, or a path");
        let field = ui.add(field.id(id).return_key(None)).accessible_name("Path");
        is_entered |= field.has_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        if field.changed() {
            (self.complaint, self.doomed) = (None, None);
        }
        if let Some(complaint) = &self.complaint {
            widgets::verdict(ui, Tone::Doubtful, complaint);
        }
        let verb = match self.purpose.question().wanted {
            _ if self.doomed.is_some() => "Replace",
            Wanted::NewFile => "Save",
            Wanted::File | Wanted::Files => "Open",
            Wanted::Folder => "Choose",
        };
        match buttons(ui, &[verb, "Cancel"]) {
            Some(1) => Some(Vec::new()),
            None if !is_entered => None,
            _ => self.accept().map(|path| vec![path]),
        }
    }

    /// Up and Down take the name of a neighbouring entry. Gives its index.
    fn step(&mut self, ui: &Ui) -> Option<usize> {
        let count = |key| ui.input_mut(|input| input.count_and_consume_key(egui::Modifiers::NONE, key)) as isize;
        let steps = count(Key::ArrowDown) - count(Key::ArrowUp);
        let last = self.entries.len().checked_sub(1).filter(|_| steps != 0)?;
        let index = self.entries.iter().position(|(name, _)| *name == self.name);
        let index = index.map_or(0, |index| index.saturating_add_signed(steps).min(last));
        ui.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
        (self.name, self.wants_focus) = (self.entries[index].0.clone(), true);
        (self.complaint, self.doomed) = (None, None);
        Some(index)
    }

    fn accept(&mut self) -> Option<PathBuf> {
        let question = self.purpose.question();
        let in_home = self.name.trim().strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let mut path = in_home.unwrap_or_else(|| self.folder.join(self.name.trim()));
        self.wants_focus = true;
        if path.is_dir() && question.wanted != Wanted::Folder {
            self.name.clear();
            self.enter(&path);
            return None;
        }
        if question.wanted == Wanted::NewFile && path.extension().is_none() {
            path.set_extension(question.extensions[0]);
        } else if question.wanted == Wanted::NewFile
            && question.accepts(&path)
            && question.accepts(&path.with_extension(""))
        {
            // A whole name was typed over the selected stem, so that the extension is there twice.
            path.set_extension("");
        }
        let complaint = match question.wanted {
            Wanted::File | Wanted::Files if !path.exists() => "does not exist",
            Wanted::NewFile if path.exists() && self.doomed.replace(path.clone()).as_ref() != Some(&path) => "exists",
            _ => return Some(path),
        };
        self.complaint = Some(format!("{} {complaint}.", path.display()));
        None
    }
}

/// The characters of a path that typing should replace: its file's name, without the extension.
fn replaceable(path: &str) -> std::ops::Range<usize> {
    let start = path.rfind('/').map_or(0, |slash| slash + 1);
    let end = path[start..].rfind('.').filter(|&dot| dot > 0).map_or(path.len(), |dot| start + dot);
    path[..start].chars().count()..path[..end].chars().count()
}
