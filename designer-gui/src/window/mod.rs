//! The window: it owns the document, shows one view of it, and carries out the commands of each frame.

mod bars;
mod chooser;
mod clipboard;
mod conflicts;
mod deletion;
mod files;
mod generate;
mod help;
mod keys;
mod menus;
mod program;
mod prompts;
mod prune;
mod templates;
mod watcher;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use bars::{connect_button, interconnect_buttons, prune_button};
use egui::{CentralPanel, Context, Id, ThemePreference, Ui, ViewportCommand};
pub(crate) use files::{Departure, Purpose};
use tram_adf::{Machine, Place};
use tram_osal::{Module, Opset};
use tram_support::Diagnostics;

use crate::document::{Design, Document, OpenSets, SearchPath, Whereabouts};
use crate::explore::ExploreView;
use crate::hardware::{HardwareView, Written};
use crate::job::Job;
use crate::machine::{MachineView, Selection};
use crate::operations::OperationsView;
use crate::review::Review;
use crate::run::{Bookmarks, RunView, Runner};
use crate::storage::{Settings, Storage};
use crate::view_context::{Change, Command, View, ViewContext};
use crate::widgets::{Tone, cause_and_remedy, sentence};
use crate::{Start, menu, theme, widgets};
use chooser::Chooser;
use prompts::Prompt;

/// During a drag, the copy of unsaved work is at most this many seconds old. Any other edit is copied in its own frame,
/// so no way of ending the process can lose it.
const PROTECTION_INTERVAL: f64 = 1.0;

/// The contents of a designer window.
pub struct Designer {
    document: Document,
    /// The operations of the search path and the shipped ones, and what they were found for.
    base: (Opset, Option<Whereabouts>),
    /// The files that `base` was read from.
    search_path: SearchPath,
    /// `base` behind the document's modules, and those modules.
    opset: (Opset, Vec<Arc<Module>>),
    review: Review,
    runner: Runner,
    selection: Selection,
    view: View,
    views: Views,
    prompt: Option<Prompt>,
    chooser: Chooser,
    /// What to do once the document has been saved.
    after_saving: Option<Departure>,
    /// The writing of VHDL or a plugin.
    export: Option<Job<Written>>,
    pruning: Option<prune::Pruning>,
    notice: Option<(Tone, String)>,
    storage: Storage,
    settings: Settings,
    /// The breakpoints and the baseline as they were when those were stored.
    remembered: (Bookmarks, Option<Design>),
    /// The design that the recovery file holds, and when it was written.
    protected: (Option<Design>, f64),
    /// When the files were last looked at.
    watched: f64,
    watcher: watcher::Watcher,
    /// The text field that had the keyboard in the last frame.
    typing_in: Option<Id>,
    /// None before the first frame.
    title: Option<String>,
    is_closing: bool,
}

#[derive(Default)]
struct Views {
    machine: MachineView,
    operations: OperationsView,
    run: RunView,
    explore: ExploreView,
    hardware: HardwareView,
}

impl Designer {
    /// Reads the files that `start` names.
    pub fn new(start: Start) -> Result<Self, Diagnostics> {
        let sets = OpenSets::load(&start.opsets)?;
        let offers_templates = start.file.is_none() && start.template.is_none() && start.sources.table.is_none();
        let view = if start.sources.table.is_some() { View::Run } else { View::default() };
        let document = match &start.file {
            Some(path) => Document::open(path, sets)?,
            None => {
                let smallest = || tram_adf::shipped_names().find_map(tram_adf::shipped).unwrap_or_default();
                Document::untitled(Arc::new(start.template.unwrap_or_else(smallest)), sets)
            }
        };
        let search_path = document.search_path();
        let (base, warnings) = document.base()?;
        let storage = Storage::new(start.state_folder);
        let abandoned = storage.abandoned().map(|found| Prompt::Recover(Box::new(found)));
        let mut designer = Self {
            opset: (base.clone(), Vec::new()),
            base: (base, Some(document.whereabouts())),
            search_path,
            document,
            review: Review::default(),
            runner: Runner::new(start.sources),
            selection: Selection::default(),
            view,
            views: Views::default(),
            prompt: abandoned.or_else(|| offers_templates.then(Prompt::templates)),
            chooser: Chooser::default(),
            after_saving: None,
            export: None,
            pruning: None,
            notice: warnings.first().map(|warning| (Tone::Doubtful, sentence(warning))),
            settings: storage.settings().unwrap_or_default(),
            storage,
            remembered: Default::default(),
            protected: (None, f64::NEG_INFINITY),
            watched: f64::NEG_INFINITY,
            watcher: watcher::Watcher::default(),
            typing_in: None,
            title: None,
            is_closing: false,
        };
        designer.recall_program();
        designer.recall_baseline();
        designer.remember();
        Ok(designer)
    }

    pub(crate) fn with_native_dialogs(mut self) -> Self {
        self.chooser.is_native = true;
        self
    }

    /// The machine as it stands.
    pub fn machine(&self) -> &Machine {
        &self.document.design().machine
    }

    /// Whether work is going on in the background, so that a later frame will show something new.
    pub fn is_busy(&self) -> bool {
        let Views { operations, run, explore, hardware, .. } = &self.views;
        let in_view = match self.view {
            View::Operations => operations.is_busy(),
            View::Run => run.is_busy() || self.runner.is_measuring(),
            View::Explore => explore.is_pricing(),
            View::Hardware => hardware.is_planning(),
            View::Machine => false,
        };
        let has_job = self.export.is_some() || self.pruning.is_some();
        in_view
            || has_job
            || explore.is_busy()
            || hardware.activity().is_some()
            || self.review.is_busy()
            || self.runner.is_busy()
    }

    /// Shows one frame, which fills `ui`.
    pub fn ui(&mut self, ui: &mut Ui) {
        let context = ui.ctx().clone();
        if self.title.is_none() {
            // Fonts take effect with the next frame.
            theme::install(&context);
            self.apply_theme(&context);
            self.title = Some(String::new());
            return context.request_repaint();
        }
        self.watch_files(&context);
        self.keep_up(&context);

        widgets::tab_from_click(&context);
        let is_modal = self.prompt.is_some() || self.chooser.is_open();
        let keyed = if is_modal { Vec::new() } else { keys::commands(&context, self.view, self.typing_in) };
        let design = self.document.design();
        let mut cx =
            ViewContext { selection: self.selection.clone(), ..ViewContext::of(design, &self.opset.0, &self.review) };
        cx.critical_path = self.views.hardware.critical_path(design);
        self.top_bar(ui, &mut cx);
        self.status_bar(ui, &mut cx);
        CentralPanel::no_frame().show(ui, |ui| match self.view {
            View::Machine => {
                self.views.machine.ui(ui, &mut cx, &self.runner);
            }
            View::Operations => self.views.operations.ui(ui, &mut cx, self.document.companion_file().as_deref()),
            View::Run => self.views.run.ui(ui, &mut cx, &mut self.runner),
            View::Hardware => self.views.hardware.ui(ui, &mut cx, self.runner.outcome_for(design)),
            View::Explore => {
                crate::run::search_caveat(ui, &self.runner.setup);
                let (sources, stimulus) = (self.runner.sources().clone(), self.runner.stimulus().clone());
                self.views.explore.ui(ui, &mut cx, &crate::explore::Program { sources, stimulus });
            }
        });

        if !is_modal {
            menu::answer_f10(&context);
        }

        // A field hands over its text in the frame of the shortcut, which must come after it.
        let mut commands = cx.commands;
        commands.extend(keyed);
        commands.extend(self.show_prompt(&context));
        commands.extend(self.chooser.ui(&context));
        commands.extend(
            context.input(|input| {
                input.raw.dropped_files.iter().map(|file| files::dropped(file.path())).collect::<Vec<_>>()
            }),
        );
        if context.input(|input| input.viewport().close_requested()) && !self.is_closing {
            context.send_viewport_cmd(ViewportCommand::CancelClose);
            commands.push(Command::Leave(Departure::Quit));
        }
        widgets::ring_focus(&context);
        self.carry_out(&context, commands);
        self.protect(&context);
        self.update_watcher(&context);
    }

    /// Brings all that is derived from the document up to date.
    fn keep_up(&mut self, context: &Context) {
        if self.has_new_choices() {
            self.remember();
        }
        self.follow_pruning();
        let whereabouts = Some(self.document.whereabouts());
        let has_moved = self.base.1 != whereabouts;
        if has_moved {
            let earlier = std::mem::replace(&mut self.search_path, self.document.search_path());
            if self.search_path.news_since(&earlier).is_some() {
                self.runner.outdate();
            }
        }
        if has_moved && let Ok((base, warnings)) = self.document.base() {
            self.base = (base, whereabouts);
            // What was worked out holds the ids and the verdicts of the earlier operations.
            self.review = Review::default();
            self.views.operations.forget();
            self.views.hardware.forget();
            self.notice = warnings.first().map(|it| (Tone::Doubtful, sentence(it))).or(self.notice.take());
        }
        let design = self.document.design();
        if has_moved || self.opset.1 != design.modules {
            self.opset = (design.opset(&self.base.0), design.modules.clone());
        }
        self.review.update(context, design, &self.opset.0);
        let change = Some(self.document.undo_label().unwrap_or("the start")).filter(|_| !self.document.is_in_gesture());
        self.runner.update(context, design, &self.opset.0, change);
        self.views.run.update(&self.runner);
        self.views.explore.update(context);
        let (hardware, present) = self.hardware();
        self.notice = hardware.update(present).or(self.notice.take());
        match Job::finished(&mut self.export) {
            Some(Ok(Written { news, removal })) => {
                // The bottom bar would cut it off.
                let told = removal.map(|removal| Prompt::Removed(format!("{news}.\n\n{removal}.")));
                (self.notice, self.prompt) = (Some((Tone::Good, news)), self.prompt.take().or(told));
            }
            Some(Err(problem)) => self.fail("Nothing was generated", problem),
            None => {}
        }
        let title = format!("{} – tram", self.caption());
        if self.title.as_ref() != Some(&title) {
            context.send_viewport_cmd(ViewportCommand::Title(self.title.insert(title).clone()));
        }
    }

    /// The document's name, marked if it has unsaved changes.
    fn caption(&self) -> String {
        format!("{}{}", if self.document.is_modified() { "• " } else { "" }, self.document.title())
    }

    fn protect(&mut self, context: &Context) {
        let unsaved = Some(self.document.design()).filter(|_| self.document.is_modified());
        if unsaved == self.protected.0.as_ref() || self.is_closing {
            return;
        }
        let (now, is_dragging) = context.input(|input| (input.time, input.pointer.any_down()));
        let wait = self.protected.1 + PROTECTION_INTERVAL - now;
        if wait > 0.0 && unsaved.is_some() && is_dragging {
            return context.request_repaint_after(Duration::from_secs_f64(wait));
        }
        self.protected = (unsaved.cloned(), now);
        if let Err(problem) = self.storage.protect(&self.document) {
            self.notice = Some((Tone::Doubtful, format!("Unsaved work has no copy: {}", cause_and_remedy(&problem))));
        }
    }

    fn carry_out(&mut self, context: &Context, commands: Vec<Command>) {
        let typing_in = context.memory(|memory| memory.focused()).filter(|_| context.text_edit_focused());
        if typing_in != self.typing_in {
            self.document.end_gesture();
        }
        self.typing_in = typing_in;
        let is_typing = typing_in.is_some_and(|field| !widgets::is_search(context, field));
        let in_gesture = is_typing || context.input(|input| input.pointer.any_down());
        let part_count = self.machine().parts().count();
        for command in commands {
            // The ids in a command are those of the machine that the frame showed.
            let has_ids = matches!(command, Command::Edit(..) | Command::Select(_) | Command::Reveal(_));
            if !has_ids || self.machine().parts().count() == part_count {
                self.apply(context, command, in_gesture);
            }
            self.selection = self.selection.within(self.machine());
            context.request_repaint();
        }
        if !in_gesture && self.document.is_in_gesture() {
            self.document.end_gesture();
            context.request_repaint();
        }
    }

    /// Follows the selected parts through a change, which may have given them other ids.
    fn carry_selection_over(&mut self, before: &Machine) {
        self.selection = self.selection.carried_over(before, self.machine());
    }

    fn apply(&mut self, context: &Context, command: Command, in_gesture: bool) {
        match command {
            Command::Edit(label, change) => self.edit(&label, change, in_gesture),
            Command::Undo => self.travel("Undone", self.document.undo_label().map(str::to_owned), Document::undo),
            Command::Redo => self.travel("Redone", self.document.redo_label().map(str::to_owned), Document::redo),
            Command::Select(parts) => self.selection = parts,
            Command::Reveal(place) => {
                (self.view, self.selection) = (View::Machine, place.part().into());
                self.views.machine.reveal(place);
            }
            Command::Inspect(name) => {
                self.view = View::Operations;
                self.views.operations.select(&name);
            }
            Command::Show(view) => self.view = view,
            Command::ShowSource(path, line) => {
                self.view = View::Run;
                self.views.run.show_source(path, line);
            }
            Command::ShowInstruction(address) => {
                self.view = View::Run;
                self.views.run.show_instruction(address);
            }
            Command::DebugAt(cycle) => {
                self.view = View::Run;
                self.views.run.debug_at(cycle);
            }
            Command::Copy => self.copy(context),
            Command::Paste(text) => self.paste(&text),
            Command::Duplicate => self.duplicate(),
            Command::Delete => self.delete(),
            Command::Leave(departure) => self.leave(context, departure),
            Command::Depart(departure) => self.depart(context, departure),
            Command::Save => self.save(context),
            Command::SaveTo(path, given_up) => self.save_to(context, &path, &given_up),
            Command::Ask(purpose) => self.ask(context, purpose),
            Command::Chosen(purpose, paths) => self.use_chosen(context, purpose, paths),
            Command::Templates => self.prompt = Some(Prompt::templates()),
            Command::Help => self.prompt = Some(Prompt::Help),
            Command::Run if self.runner.setup.files.is_empty() => self.ask(context, Purpose::AddSources),
            Command::Run => self.runner.request(),
            Command::CancelRun => self.runner.stop(),
            Command::PruneConnections => self.start_pruning(context),
            Command::Theme(dark) => {
                self.settings.dark = dark;
                self.apply_theme(context);
                self.remember();
            }
        }
    }

    fn edit(&mut self, label: &str, change: Change, in_gesture: bool) {
        let mut design = self.document.design().clone();
        let before = design.machine.clone();
        let outcome = change(&mut design).and_then(|part| {
            self.document.edit(label, design, in_gesture).map(|()| part).map_err(|problem| cause_and_remedy(&problem))
        });
        self.notice = outcome.as_ref().err().map(|cause| (Tone::Bad, format!("Not changed: {cause}")));
        self.carry_selection_over(&before);
        if let Ok(Some(part)) = outcome {
            self.selection = part.into();
            self.views.machine.reveal(Place::Part(part));
        }
    }

    fn travel(&mut self, verb: &str, label: Option<String>, step: fn(&mut Document)) {
        let before = self.document.design().machine.clone();
        step(&mut self.document);
        self.carry_selection_over(&before);
        self.notice = label.map(|label| (Tone::Good, format!("{verb}: {label}")));
    }

    fn apply_theme(&self, context: &Context) {
        context.set_theme(match self.settings.dark {
            Some(true) => ThemePreference::Dark,
            Some(false) => ThemePreference::Light,
            None => ThemePreference::System,
        });
    }

    fn fail(&mut self, title: &'static str, problem: impl ToString) {
        self.prompt = Some(Prompt::Failure(title, problem.to_string()));
    }
}
