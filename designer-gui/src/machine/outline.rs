//! The list of parts.

use egui::{CollapsingHeader, Popup, Pos2, Response, RichText, Sense, Ui};
use tram_adf::diagram::distinct_labels;
use tram_adf::{Kind, Machine, Part, Place};

use super::menu::Opening;
use super::parts::{KINDS, request};
use super::{Selection, ready};
use crate::view_context::{Command, ViewContext};
use crate::{menu, theme, widgets};

/// A list longer than this starts closed, so that the others stay in sight.
const LONG_LIST: usize = 12;
/// The widths of a character of a name and of a detail, with some to spare.
const CHARACTER: [f32; 2] = [7.0, 6.0];
/// The room for the button at the end of a heading.
const PLUS: f32 = 22.0;

/// What the list leaves to the view.
#[derive(Default)]
pub(super) struct Outline {
    pub opening: Option<Opening>,
    /// The row that has the keyboard: its part, and a point on it.
    pub focused: Option<(Option<Part>, Pos2)>,
    /// The parts in sight, from the top.
    listed: Vec<Part>,
    clicked: Option<Part>,
}

impl Outline {
    pub fn show(ui: &mut Ui, cx: &mut ViewContext) -> Self {
        let mut outline = Self::default();
        let ground = ui.interact(ui.clip_rect(), ui.make_persistent_id("ground"), Sense::CLICK);
        outline.offer_menu(cx, &ground, None);
        ui.spacing_mut().item_spacing.y = 1.0;
        let whole = widgets::list_row(ui, cx.selection.is_empty(), "Whole machine", "");
        outline.offer_menu(cx, &whole, None);
        if whole.clicked() {
            cx.send(Command::Select(Selection::default()));
        }
        KINDS.into_iter().for_each(|kind| outline.group(ui, cx, kind));
        if let Some(part) = outline.clicked {
            cx.send(outline.choice(&cx.selection, part, ui.input(|input| input.modifiers)));
        }
        outline
    }

    fn group(&mut self, ui: &mut Ui, cx: &mut ViewContext, (kind, heading, name): (Kind, &str, &str)) {
        let machine = cx.machine;
        let parts: Vec<Part> = machine.parts().filter(|&part| machine.kind_name(part) == name).collect();
        let is_short = parts.len() <= LONG_LIST && kind != Kind::Socket;
        let counted = format!("{heading}  {}", parts.len());
        let font = egui::TextStyle::Button.resolve(ui.style());
        let width = ui.painter().layout_no_wrap(counted.clone(), font, egui::Color32::PLACEHOLDER).size().x;
        let has_room = ui.spacing().indent + width + PLUS <= ui.available_width() + 4.0;
        let title = if parts.is_empty() || !has_room { heading.to_owned() } else { counted };
        let header =
            CollapsingHeader::new(RichText::new(title).weak()).id_salt((name, is_short)).default_open(is_short);
        ui.add_space(2.0);
        let right = ui.max_rect().right();
        let list = header.show(ui, |ui| self.rows(ui, cx, &parts));
        if let Some(at) =
            list.header_response.interact_pointer_pos().filter(|_| list.header_response.secondary_clicked())
        {
            cx.send(Command::Select(parts.into_iter().collect()));
            self.opening = Some(Opening { at, crossing: None, by_keyboard: false });
        }
        if !kind.can_add(machine) {
            return;
        }
        let corner = egui::Rect::from_x_y_ranges(right - PLUS..=right, list.header_response.rect.y_range());
        let mut corner = ui.new_child(egui::UiBuilder::new().max_rect(corner).id_salt(name));
        let plus = widgets::icon(&mut corner, "+", &format!("Add {name}"));
        if kind == Kind::Unit {
            Popup::menu(&plus).show(|ui| {
                menu::keyed(ui, |ui| {
                    ready::menu(ui, cx);
                    ui.separator();
                    if ui.button("Empty unit").clicked() {
                        request(cx, kind, name);
                    }
                });
            });
        } else if plus.clicked() {
            request(cx, kind, name);
        }
    }

    fn rows(&mut self, ui: &mut Ui, cx: &mut ViewContext, parts: &[Part]) {
        let (machine, width) = (cx.machine, ui.available_width() - 18.0);
        let mut details: Vec<String> = parts.iter().map(|&part| detail(machine, part)).collect();
        let room = |detail: &str| ((width - detail.chars().count() as f32 * CHARACTER[1]) / CHARACTER[0]) as usize;
        // A name matters more than its detail.
        let rows = parts.iter().zip(&mut details).map(|(&part, detail)| {
            if machine.name(part).chars().count() > room(detail) {
                detail.clear();
            }
            (machine.name(part), room(detail))
        });
        let labels = distinct_labels(&rows.collect::<Vec<_>>());
        for ((&part, label), detail) in parts.iter().zip(&labels).zip(&details) {
            let mut row = widgets::list_row(ui, cx.selection.contains(part), label, detail);
            if label != machine.name(part) {
                row = row.accessible_name(machine.name(part)).on_hover_text(machine.name(part));
            }
            let mark = row.rect.left_center() - egui::vec2(6.0, 0.0);
            ui.painter().circle_filled(mark, 3.0, theme::ink(ui, machine.ink(part)));
            self.offer_menu(cx, &row, Some(part));
            self.listed.push(part);
            self.clicked = self.clicked.or(row.clicked().then_some(part));
        }
    }

    fn offer_menu(&mut self, cx: &mut ViewContext, row: &Response, part: Option<Part>) {
        if row.has_focus() {
            self.focused = Some((part, row.rect.center_bottom()));
        }
        let Some(at) = row.interact_pointer_pos().filter(|_| row.secondary_clicked()) else { return };
        self.opening = Some(Opening { at, crossing: None, by_keyboard: false });
        match part {
            Some(part) if cx.selection.contains(part) => {}
            Some(part) => cx.send(Command::Reveal(Place::Part(part))),
            None => cx.send(Command::Select(Selection::default())),
        }
    }

    /// Ctrl adds or drops one row. Shift adds the rows from the last choice to this one.
    fn choice(&self, selection: &Selection, part: Part, modifiers: egui::Modifiers) -> Command {
        let place = |part| self.listed.iter().position(|&listed| listed == part);
        match (selection.last().and_then(place), place(part)) {
            (Some(from), Some(to)) if modifiers.shift => {
                Command::Select(selection.and(self.listed[from.min(to)..=from.max(to)].iter().copied()))
            }
            _ if modifiers.shift || modifiers.command => Command::Select(selection.toggled(part)),
            _ => Command::Reveal(Place::Part(part)),
        }
    }
}

fn detail(machine: &Machine, part: Part) -> String {
    match part {
        Part::Unit(unit) => format!("{} op.", machine.units[unit].operations.len()),
        Part::Bus(bus) => format!("{} bits", machine.buses[bus].width),
        Part::Template(template) if machine.templates[template].slots.is_empty() => String::new(),
        Part::Space(space) if machine.instruction_space() == Some(space) => "code".to_owned(),
        _ => machine.caption(part),
    }
}
