//! The Hardware view: what the design takes on an FPGA and how fast it is there, and all that can be generated of it.

mod build;
mod controls;
mod results;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{CentralPanel, Context, Panel, ScrollArea, Ui};
use tram_hdl_gen::{Board, Fit, Language};
use tram_osal::Opset;
use tram_support::{Activity, Diagnostics};

use crate::document::{Design, stamp};
use crate::job::{Derived, Job, Progress};
use crate::machine::canvas::Canvas;
use crate::machine::{CriticalPath, Overlay};
use crate::run::Outcome;
use crate::theme;
use crate::view_context::ViewContext;
use crate::widgets::{Tone, grouped};
pub(crate) use build::Written;
use build::{Build, Extent, Measured, Options, Plan, Target};

/// So many measurements are kept, so that going back to a design shows its own again.
const MOST_FITS: usize = 32;

#[derive(Default)]
pub(crate) struct HardwareView {
    options: Options,
    extent: Extent,
    /// The boards that were read from files.
    boards: Vec<Board>,
    /// Of a design, the options, and the fingerprint of the program.
    plan: Derived<(Design, Options, Option<String>), Plan>,
    fitting: Work<Fitted>,
    /// The newest last.
    fits: Vec<Fitted>,
    checking: Work<Checked>,
    checked: Option<Checked>,
    canvas: Canvas,
}

/// A design that has been placed and routed.
struct Fitted {
    design: Design,
    opset: Opset,
    options: Options,
    measured: Measured,
    overlay: Overlay,
    /// Those of the program's last whole run on this design.
    cycles: Option<u64>,
}

/// The outcome of a co-simulation.
struct Checked {
    run: Arc<Outcome>,
    options: Options,
    verdict: (Tone, String),
}

/// Long work of the tools, which can be cancelled.
struct Work<T> {
    job: Option<Job<Option<T>>>,
    started: Instant,
    failure: Option<String>,
}

impl<T> Default for Work<T> {
    fn default() -> Self {
        Self { job: None, started: Instant::now(), failure: None }
    }
}

impl<T: Send + 'static> Work<T> {
    fn start(&mut self, context: &Context, task: impl FnOnce(&Progress) -> Result<T, Diagnostics> + Send + 'static) {
        let job = Job::spawn(context, |progress| match task(progress) {
            Err(_) if Activity::current().is_cancelled() => Ok(None),
            outcome => outcome.map(Some).map_err(|problems| problems.to_string()),
        });
        *self = Self { job: Some(job), ..Self::default() };
    }

    fn finished(&mut self) -> Option<T> {
        Job::finished(&mut self.job)?.map_err(|problem| self.failure = Some(problem)).ok()?
    }

    /// Shows its progress and a button that cancels it, and says whether it runs.
    fn show_progress(&self, ui: &mut Ui, name: &str) -> bool {
        let Some(job) = &self.job else { return false };
        if ui.add_sized([ui.available_width(), 28.0], egui::Button::new("Cancel")).accessible_name(name).clicked() {
            job.cancel();
        }
        let (stage, seconds) = (job.progress(), self.started.elapsed().as_secs());
        let stage = if stage.is_empty() { "Starting" } else { &stage };
        ui.weak(format!("{}:{:02}  {stage}", seconds / 60, seconds % 60));
        ui.ctx().request_repaint_after(Duration::from_secs(1));
        true
    }
}

/// The design as it stands, with the program's run on it.
#[derive(Clone, Copy)]
pub(crate) struct Present<'a> {
    pub design: &'a Design,
    pub opset: &'a Opset,
    pub run: Option<&'a Arc<Outcome>>,
}

impl HardwareView {
    /// Takes in what the tools have finished, whichever view is shown. Gives the news, if there is any.
    pub fn update(&mut self, present: Present) -> Option<(Tone, String)> {
        let (was_fitting, mut news) = (self.fitting.job.is_some(), None);
        if let Some(fitted) = self.fitting.finished() {
            let Fit { device, luts, megahertz, .. } = fitted.measured.fit;
            news = Some((Tone::Good, format!("On {device}: {} LUTs, {megahertz:.1} MHz", grouped(luts))));
            self.fits.retain(|old| (&old.design, &old.options) != (&fitted.design, &fitted.options));
            self.fits.drain(..(self.fits.len() + 1).saturating_sub(MOST_FITS));
            self.fits.push(fitted);
        } else if was_fitting && self.fitting.failure.is_some() {
            news = Some((Tone::Bad, "Placing and routing failed; the Hardware view says why".into()));
        }
        for fitted in self.fits.iter_mut().filter(|fitted| fitted.design == *present.design) {
            fitted.cycles = results::cycles(present);
        }
        self.checked = self.checking.finished().or(self.checked.take());
        news
    }

    /// What the tools are doing, for the other views.
    pub fn activity(&self) -> Option<&'static str> {
        let checking = self.checking.job.as_ref().map(|_| "Co-simulating…");
        self.fitting.job.as_ref().map(|_| "Placing and routing…").or(checking)
    }

    /// Whether the view has more to show soon.
    pub fn is_planning(&self) -> bool {
        self.plan.is_busy()
    }

    fn fit_of(&self, design: &Design) -> Option<&Fitted> {
        self.fits.iter().rfind(|fitted| fitted.design == *design && fitted.options == self.options)
    }

    /// If this very design has been placed and routed.
    pub fn critical_path(&self, design: &Design) -> Option<Arc<CriticalPath>> {
        self.fit_of(design)?.overlay.path.clone()
    }

    pub fn ui(&mut self, ui: &mut Ui, cx: &mut ViewContext, run: Option<&Arc<Outcome>>) {
        let present = Present { design: cx.design, opset: cx.opset, run };
        let key = (cx.design.clone(), self.options.clone(), run.map(|run| run.fingerprint.clone()));
        let build = self.build(present);
        self.plan.update(ui.ctx(), &key, || move || build.plan());
        let is_planned = self.plan.is_for(&key);
        Panel::left("hardware").frame(theme::panel(ui)).exact_size(288.0).resizable(false).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).show(ui, |ui| self.controls(ui, cx, present, is_planned));
        });
        if self.options != key.1 {
            self.fitting.failure = None;
            ui.ctx().request_repaint();
        }
        CentralPanel::no_frame().frame(theme::paper(ui, 0)).show(ui, |ui| self.results(ui, cx, present));
    }

    fn build(&self, Present { design, opset, run }: Present) -> Build {
        Build { design: design.clone(), opset: opset.clone(), options: self.options.clone(), run: run.cloned() }
    }

    /// With a folder, the tools' files and a board's bitstream stay there.
    pub fn fit(&mut self, context: &Context, present: Present, kept_in: Option<PathBuf>) {
        let (build, cycles) = (self.build(present), results::cycles(present));
        self.checking.failure = None;
        self.fitting.start(context, move |progress| {
            let measured = build.fit(kept_in.as_deref(), progress)?;
            let (Build { design, opset, options, .. }, path) = (build, results::critical_path(&measured.fit));
            Ok(Fitted { design, opset, options, measured, overlay: Overlay::of_path(path), cycles })
        });
    }

    fn cosimulate(&mut self, context: &Context, present: Present, run: Arc<Outcome>, language: Language) {
        let build = self.build(present);
        (self.checked, self.fitting.failure) = (None, None);
        self.checking.start(context, move |progress| {
            Ok(Checked { verdict: build.cosimulate(&run, language, progress)?, run, options: build.options })
        });
    }

    /// Writes the hardware in a language, or else the LLVM plugin.
    pub fn generate(
        &self,
        context: &Context,
        present: Present,
        language: Option<Language>,
        path: PathBuf,
    ) -> Job<Written> {
        let (build, extent) = (self.build(present), self.extent.clone());
        Job::spawn(context, move |progress| {
            progress.report(if language.is_some() {
                "Generating the hardware…"
            } else {
                "Building the LLVM plugin…"
            })?;
            let written = language.map_or_else(|| build.write_plugin(&path), |it| build.write(&extent, it, &path));
            written.map_err(|problems| problems.to_string())
        })
    }

    pub fn use_board(&mut self, board: Board) {
        self.boards.retain(|known| known.name != board.name);
        self.boards.push(board.clone());
        self.options.target = Target::Board(board.into());
    }

    pub fn add_user_units(&mut self, paths: Vec<PathBuf>) {
        self.options.user_units.retain(|(known, _)| !paths.contains(known));
        self.options.user_units.extend(paths.into_iter().map(|path| (path, None)));
        self.follow_disk();
    }

    /// The files that [`follow_disk`](Self::follow_disk) looks at.
    pub fn watched_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.options.user_files().cloned()
    }

    pub fn follow_disk(&mut self) {
        self.options.user_units.iter_mut().for_each(|(path, known)| *known = stamp(path));
    }

    /// Drops the plan, which takes no account of changes to the search path.
    pub fn forget(&mut self) {
        self.plan = Derived::default();
    }
}
