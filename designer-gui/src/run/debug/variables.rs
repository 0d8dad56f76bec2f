//! The frames, and the variables of the selected one.

use egui::{Color32, Rect, RichText, ScrollArea, Sense, Shape, Stroke, Ui, WidgetInfo, vec2};
use tram_adf::diagram::Ink;

use super::DebugContext;
use super::debuggee::Order;
use super::tree::Row;
use super::wishes::Place;
use crate::menu::{self, Entry};
use crate::run::schedule::paint_text;
use crate::theme;
use crate::widgets::{self, grouped, section, section_with};

const ROW: f32 = 19.0;
const INDENT: f32 = 12.0;

pub(super) fn frames(ui: &mut Ui, dx: &mut DebugContext) {
    let snapshot = dx.snapshot;
    section(ui, "Frames");
    ScrollArea::vertical().id_salt("frames").min_scrolled_height(0.0).auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.spacing_mut().interact_size.y = ROW;
        ui.spacing_mut().button_padding = vec2(4.0, 2.0);
        if snapshot.frames.is_empty() {
            ui.weak("None");
        }
        for (level, frame) in snapshot.frames.iter().enumerate() {
            let address = format!("instruction {}", dx.outcome.address_text(frame.address));
            let place = frame.line.as_ref().map_or(address.clone(), ToString::to_string);
            let detail = if frame.is_inlined { format!("inlined, {place}") } else { place };
            let name = frame.function.as_ref().unwrap_or(&address);
            let text = format!("{name} {}", frame.arguments);
            let row = widgets::list_row(ui, level == snapshot.selected, RichText::new(&text).monospace(), &detail);
            if row.accessible_name(format!("Frame {level}: {name}, {detail}")).clicked() {
                dx.orders.push(Order::Select(level));
            }
        }
        if snapshot.frame_count > snapshot.frames.len() {
            ui.weak(format!("and {} more", grouped((snapshot.frame_count - snapshot.frames.len()) as u64)));
        }
    });
}

#[derive(Default)]
pub(super) struct VariablesPane {
    /// The key of the row whose value is being typed, and that text.
    edited: Option<(String, String)>,
}

impl VariablesPane {
    pub fn ui(&mut self, ui: &mut Ui, dx: &mut DebugContext) {
        let variables = &dx.snapshot.variables;
        section_with(ui, "Locals", |ui| _ = ui.checkbox(&mut dx.wishes.is_hexadecimal, "Hexadecimal"));
        self.rows(ui, dx, &variables.locals, false);
        if let Some(lack) = &dx.snapshot.lack {
            ui.add(egui::Label::new(RichText::new(lack).weak()).wrap());
        } else if variables.locals.is_empty() {
            ui.weak("None here");
        }

        section(ui, "Watches");
        self.rows(ui, dx, &variables.watches, true);
        if let Some(text) = widgets::hinted_text(ui, "Expression to watch", "", f32::INFINITY, "Add an expression") {
            dx.wishes.watch(&text);
        }

        section_with(ui, "Globals", |ui| {
            ui.checkbox(&mut dx.wishes.hides_globals, "Hide").accessible_name("Hide globals");
        });
        self.rows(ui, dx, &variables.globals, false);
    }

    fn rows(&mut self, ui: &mut Ui, dx: &mut DebugContext, rows: &[Row], are_watches: bool) {
        if rows.is_empty() {
            return;
        }
        let (id, all) = ui.allocate_space(vec2(ui.available_width(), ROW * rows.len() as f32));
        for (index, row) in rows.iter().enumerate() {
            let area = Rect::from_min_size(all.min + vec2(0.0, ROW * index as f32), vec2(all.width(), ROW));
            if ui.is_rect_visible(area) {
                self.row(ui, dx, row, area, id.with(index), are_watches && row.depth == 0);
            }
        }
    }

    fn row(&mut self, ui: &mut Ui, dx: &mut DebugContext, row: &Row, mut area: Rect, id: egui::Id, is_watch: bool) {
        let response = ui.interact(area, id, Sense::click());
        let words = if row.value.is_empty() { row.name.clone() } else { format!("{} = {}", row.name, row.value) };
        let words = if row.kind.is_empty() { words } else { format!("{words} ({})", row.kind) };
        response.widget_info(|| WidgetInfo::labeled(egui::Role::TreeItem, true, &words));
        if response.contains_pointer() || response.has_focus() {
            ui.painter().rect_filled(area, 3.0, ui.visuals().widgets.inactive.bg_fill);
        }
        let faint = theme::ink(ui, Ink::Faint);
        if is_watch {
            let cross = area.with_min_x(area.right() - 14.0);
            let button = ui.interact(cross, id.with("remove"), Sense::click());
            let name = format!("Remove watch {}", row.name);
            button.widget_info(|| WidgetInfo::labeled(egui::Role::Button, true, &name));
            let colour = if button.hovered() || button.has_focus() { ui.visuals().text_color() } else { faint };
            paint_text(ui.painter(), cross.shrink2(vec2(2.0, 0.0)), "×", colour, true);
            if button.on_hover_text(name).clicked() {
                dx.wishes.watches.retain(|text| *text != row.name);
            }
            area.max.x = cross.left();
        }
        // Deep in a list, the names matter more than the depth.
        area.min.x += (INDENT * (row.depth + 1) as f32).min(area.width() * 0.4);
        if row.has_children {
            let centre = area.left_center() - vec2(INDENT / 2.0, 0.0);
            let corners = [vec2(-2.0, -4.0), vec2(3.0, 0.0), vec2(-2.0, 4.0)];
            let is_open = dx.wishes.unfolded.contains(&row.key);
            let points = corners.map(|it| centre + if is_open { vec2(-it.y, it.x) } else { it });
            ui.painter().add(Shape::convex_polygon(points.to_vec(), faint, Stroke::NONE));
            if response.clicked() && !dx.wishes.unfolded.remove(&row.key) {
                dx.wishes.unfolded.insert(row.key.clone());
            }
        }
        let name = area.with_max_x(area.left() + area.width() * 0.6);
        area.min.x += paint_text(ui.painter(), name, &row.name, theme::accent(ui), false);
        area.min.x += paint_text(ui.painter(), area, if row.value.is_empty() { "" } else { " = " }, faint, false);
        if self.edited.as_ref().is_some_and(|(key, _)| *key == row.key) {
            return self.edit(ui, dx, row, area, id.with("value"));
        }
        // The type has what the value leaves, and a part in any case.
        let wanted = (row.value.chars().count() + 1) as f32 * super::character_width(ui);
        let kind = area.with_min_x(area.left() + wanted.min(area.width() * 0.6));
        area.max.x -= paint_text(ui.painter(), kind, &row.kind, faint, true) + 8.0;
        paint_text(ui.painter(), area, &row.value, value_colour(ui, row), false);

        let Some(path) = &row.path else {
            response.on_hover_text(RichText::new(words).monospace());
            return;
        };
        let mut is_edited = response.double_clicked() && !row.has_children;
        let entries = |ui: &mut Ui| {
            if Entry::new("Stop when it &changes").show(ui) {
                dx.wishes.stop_at(Place::change(path, dx.snapshot.function()), "");
            }
            // The memory of a number or a pointer is where it points, as for the console's `x`.
            let is_aggregate = row.has_children && !row.kind.contains('*');
            if Entry::new("Show in &memory").enabled(row.is_in_memory).show(ui) {
                dx.show_memory(if is_aggregate { path.clone() } else { format!("&({path})") });
            }
            if Entry::new("Add to the &watches").enabled(!is_watch).show(ui) {
                dx.wishes.watch(path);
            }
            is_edited |= Entry::new("&Set the value…").enabled(!is_aggregate).show(ui);
            if Entry::new("C&opy the value").show(ui) {
                ui.copy_text(row.value.clone());
            }
        };
        response.context_menu(|ui| menu::keyed(ui, entries));
        if is_edited {
            self.edited = Some((row.key.clone(), String::new()));
            ui.memory_mut(|memory| memory.request_focus(id.with("value")));
        }
        response.on_hover_text(RichText::new(words).monospace());
    }

    fn edit(&mut self, ui: &mut Ui, dx: &mut DebugContext, row: &Row, area: Rect, id: egui::Id) {
        let Some((_, text)) = &mut self.edited else { return };
        let field = egui::TextEdit::singleline(text).id(id).hint_text(&row.value).font(egui::TextStyle::Monospace);
        let field = ui.place(area, field.margin(vec2(3.0, 1.0))).accessible_name("New value");
        if !field.has_focus() {
            let is_entered = !text.trim().is_empty() && ui.input(|input| input.key_pressed(egui::Key::Enter));
            dx.orders
                .extend(row.path.iter().filter(|_| is_entered).map(|path| Order::Assign(format!("{path} = {text}"))));
            self.edited = None;
        }
    }
}

fn value_colour(ui: &Ui, row: &Row) -> Color32 {
    match row {
        Row { is_missing: true, .. } => theme::ink(ui, Ink::Faint),
        Row { is_changed: true, .. } => super::changed_colour(ui),
        _ => ui.visuals().text_color(),
    }
}
