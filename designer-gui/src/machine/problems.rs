//! The Problems pane: all that stands between the design and a good run, each with a way to its place.

use egui::{Align, Button, Layout, RichText, ScrollArea, Ui};
use tram_adf::{Part, Place};
use tram_support::{Diagnostic, Need};

use super::Selection;
use super::fixes::Fix;
use super::selection::counted;
use crate::review::{Finding, Lead, UNDEFINED};
use crate::run::Runner;
use crate::view_context::{Command, View, ViewContext};
use crate::widgets::{self, Tone};

/// The rest are counted. They are the least bad.
const MOST_SHOWN: usize = 200;
/// Buttons that would leave an entry's text less room go below it.
const LEAST_TEXT: f32 = 210.0;
/// The width of a character on a button, with its share of the padding.
const CHARACTER: f32 = 7.0;

pub(super) fn ui(ui: &mut Ui, cx: &mut ViewContext, runner: &Runner) {
    let (review, of_run) = (cx.review, run_findings(cx, runner));
    let of_design = review.findings().iter().map(|finding| (finding, !review.is_stale()));
    let mut entries: Vec<(&Finding, bool)> = of_run.iter().map(|finding| (finding, true)).chain(of_design).collect();
    entries.sort_by_key(|(finding, _)| finding.tone);

    let errors = entries.iter().filter(|(finding, _)| finding.tone == Tone::Bad).count();
    widgets::section_with(ui, "Problems", |ui| {
        for (count, noun, tone) in [(entries.len() - errors, "warning", Tone::Doubtful), (errors, "error", Tone::Bad)] {
            if count > 0 {
                ui.label(RichText::new(counted(count, noun)).small().color(tone.colour(ui)));
            }
        }
    });
    ui.spacing_mut().item_spacing.y = 2.0;
    // It fills the pane even when empty, or the pane would spring back when it is dragged larger.
    ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
        if entries.is_empty() {
            ui.weak(match (review.is_stale(), runner.is_busy()) {
                (false, false) => "None.",
                (_, true) => "None so far. The program is being compiled and run.",
                (true, false) => "None so far.",
            });
        }
        for (index, &(finding, is_fresh)) in entries.iter().enumerate().take(MOST_SHOWN) {
            ui.push_id(index, |ui| entry(ui, cx, finding, is_fresh));
        }
        if entries.len() > MOST_SHOWN {
            ui.weak(format!("And {} more.", entries.len() - MOST_SHOWN));
        }
    });
}

/// What compiling and running the present design has found, beyond what its review says.
fn run_findings(cx: &ViewContext, runner: &Runner) -> Vec<Finding> {
    let outcome = runner.current(cx.design).filter(|_| runner.failure().is_none());
    let problems = runner.failure().or(outcome.map(|outcome| &outcome.warnings)).into_iter().flatten();
    let mut findings: Vec<Finding> = problems.filter(|it| it.code != UNDEFINED).map(|it| of_compiler(cx, it)).collect();
    findings.retain(|finding| cx.review.findings().iter().all(|known| known.message != finding.message));
    let Some(outcome) = outcome else { return findings };
    if let Some(fault) = &outcome.fault {
        let mut finding = Finding::new(&fault.problem, Lead::Cycle(fault.cycle), Vec::new());
        finding.message =
            format!("Run-time error {}: {}", whereabouts(&fault.problem, fault.cycle), fault.problem.message);
        findings.insert(0, finding);
    } else if let Some(status) = outcome.statistics.exit_code.filter(|&status| status != 0) {
        let problem = Diagnostic::warning("exit-status", format!("the program ends with exit status {status}"));
        findings.push(Finding::new(&problem.with_remedy("see what it printed"), Lead::Run, Vec::new()));
    }
    findings
}

fn whereabouts(problem: &Diagnostic, cycle: u64) -> String {
    let line = |span: &tram_support::Span| {
        format!("at {}:{}, ", widgets::file_name(span.source().name().as_ref()), span.line())
    };
    format!(
        "{}in cycle {}",
        problem.labels.first().map(|it| line(&it.span)).unwrap_or_default(),
        widgets::grouped(cycle)
    )
}

fn of_compiler(cx: &ViewContext, problem: &Diagnostic) -> Finding {
    let socket = match problem.need.as_deref() {
        Some(Need::Connection(name, _)) => cx.machine.sockets.position(|socket| socket.name == *name),
        _ => None,
    };
    let lead = match (problem.labels.first(), socket) {
        (Some(label), _) => Lead::Source(label.span.source().name().into(), label.span.line() as u32),
        (None, Some(socket)) => Lead::Place(Place::Part(Part::Socket(socket))),
        (None, None) => Lead::Run,
    };
    let mut finding = Finding::new(problem, lead, Fix::all(cx.machine, cx.opset, problem, None));
    // These remedies speak of the command line, where the buttons do the same.
    if matches!(finding.fixes.first(), Some(Fix::Install(..) | Fix::Ready(_))) {
        finding.remedy.clear();
    } else if matches!(finding.fixes.first(), Some(Fix::OpenOperations)) && finding.remedy.contains("--opset") {
        finding.remedy = "Open the file that defines it".into();
    }
    finding
}

/// The places and fixes of an entry that is not `is_fresh` are of an earlier machine.
fn entry(ui: &mut Ui, cx: &mut ViewContext, finding: &Finding, is_fresh: bool) {
    let fixes = if is_fresh { &finding.fixes[..] } else { &[] };
    let button = |ui: &mut Ui, cx: &mut ViewContext, fix: &Fix| {
        if ui.add(Button::new(fix.text(cx.machine, cx.opset)).wrap_mode(egui::TextWrapMode::Extend)).clicked() {
            fix.apply(cx);
        }
    };
    ui.spacing_mut().item_spacing.x = 4.0;
    let room: usize = fixes.iter().map(|fix| fix.text(cx.machine, cx.opset).len()).sum();
    if room <= 48 && ui.available_width() - room as f32 * CHARACTER >= LEAST_TEXT {
        let size = egui::vec2(ui.available_width(), ui.spacing().interact_size.y);
        ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Min), |ui| {
            fixes.iter().rev().for_each(|fix| button(ui, cx, fix));
            ui.vertical(|ui| sentence(ui, cx, finding, is_fresh));
        });
        return;
    }
    sentence(ui, cx, finding, is_fresh);
    if !fixes.is_empty() {
        ui.horizontal_wrapped(|ui| {
            ui.add_space(22.0);
            fixes.iter().for_each(|fix| button(ui, cx, fix));
        });
    }
}

/// The cause and the remedy in full, on as many lines as they take.
fn sentence(ui: &mut Ui, cx: &mut ViewContext, finding: &Finding, is_fresh: bool) {
    let mut pieces = Vec::new();
    if let Lead::Source(path, line) = &finding.lead {
        pieces
            .push(RichText::new(format!("{}:{line}  ", widgets::file_name(path))).color(ui.visuals().hyperlink_color));
    }
    for (text, colour) in
        [(&finding.message, ui.visuals().text_color()), (&finding.remedy, ui.visuals().weak_text_color())]
    {
        let end = if text.is_empty() {
            ""
        } else if text.ends_with(['.', '?']) {
            "  "
        } else {
            ".  "
        };
        for (index, piece) in format!("{text}{end}").split('`').enumerate() {
            let piece = RichText::new(piece).color(colour);
            pieces.push(if index % 2 == 1 { piece.monospace() } else { piece });
        }
    }
    let row = ui.horizontal_top(|ui| {
        let (mark, _) = ui.allocate_exact_size(egui::vec2(10.0, ui.spacing().interact_size.y), egui::Sense::hover());
        let font = egui::TextStyle::Small.resolve(ui.style());
        ui.painter().text(
            mark.center(),
            egui::Align2::CENTER_CENTER,
            finding.tone.symbol(ui).text(),
            font,
            finding.tone.colour(ui),
        );
        ui.add(Button::selectable(false, widgets::joined(ui, pieces)).wrap())
    });
    let row = row.inner.accessible_name(&finding.message).on_hover_cursor(egui::CursorIcon::PointingHand);
    row.context_menu(|ui| {
        if ui.button("Copy text").clicked() {
            ui.ctx().copy_text(format!("{}\n{}", finding.message, finding.remedy).trim_end().to_owned());
        }
    });
    if row.clicked() && is_fresh {
        cx.send(match finding.lead.clone() {
            Lead::Place(place) => Command::Reveal(place),
            Lead::WholeMachine => Command::Select(Selection::default()),
            Lead::Operation(name) => Command::Inspect(name),
            Lead::Source(path, line) => Command::ShowSource(path, line),
            Lead::Cycle(cycle) => Command::DebugAt(cycle),
            Lead::Run => Command::Show(View::Run),
        });
    }
}
