//! Small controls that the views share. Each has a name, which screen readers and the tests go by.

use std::ops::RangeInclusive;

use egui::containers::menu::{MenuButton, MenuConfig};
use egui::text::{CCursor, CCursorRange, LayoutJob};
use egui::{Align, Button, Color32, ComboBox, DragValue, Grid, Layout, Response, RichText, TextEdit, Ui, vec2};

use crate::theme;

/// Whether the window is so narrow that things have to close up.
pub(crate) fn is_narrow(ui: &Ui) -> bool {
    ui.content_rect().width() < 1280.0
}

/// A small heading, with controls at its right end.
pub(crate) fn section_with(ui: &mut Ui, title: &str, controls: impl FnOnce(&mut Ui)) {
    section_of(ui, title, "", controls);
}

/// The same, ending in a name that keeps its case.
pub(crate) fn section_of(ui: &mut Ui, title: &str, name: &str, controls: impl FnOnce(&mut Ui)) {
    let text = format!("{} {name}", title.to_uppercase());
    ui.add_space(8.0);
    ui.horizontal(|ui| {
        ui.label(RichText::new(text.trim_end()).small().weak().extra_letter_spacing(0.8));
        ui.with_layout(Layout::right_to_left(Align::Center), controls);
    });
}

pub(crate) fn section(ui: &mut Ui, title: &str) {
    section_with(ui, title, |_| {});
}

/// A table of labels and controls; see [`field`].
pub(crate) fn form(ui: &mut Ui, id: &str, rows: impl FnOnce(&mut Ui)) {
    Grid::new(id).num_columns(2).min_col_width(118.0).spacing([8.0, 5.0]).show(ui, rows);
}

pub(crate) fn field(ui: &mut Ui, label: &str, control: impl FnOnce(&mut Ui, &str)) {
    ui.label(label);
    ui.horizontal(|ui| control(ui, label));
    ui.end_row();
}

pub(crate) fn number(ui: &mut Ui, name: &str, value: &mut u32, range: RangeInclusive<u32>) {
    let control = DragValue::new(value).range(range).clamp_existing_to_range(false).speed(0.1);
    ui.add(control.update_while_editing(false)).accessible_name(name);
}

/// A row of a [`form`] that holds a number.
pub(crate) fn number_field(ui: &mut Ui, label: &str, value: &mut u32, range: RangeInclusive<u32>, unit: &str) {
    field(ui, label, |ui, name| {
        number(ui, name, value, range);
        ui.weak(unit);
    });
}

/// A drop-down list. The options are only worked out while it is open.
pub(crate) fn choice<T: PartialEq>(
    ui: &mut Ui,
    name: &str,
    value: &mut T,
    options: impl IntoIterator<Item = T>,
    label: impl Fn(&T) -> String,
) {
    let list = ComboBox::from_id_salt(name).selected_text(label(value)).width(ui.spacing().combo_width).truncate();
    let shown = ui.scope(|ui| {
        ui.set_max_width(ui.spacing().combo_width + 30.0);
        list.show_ui(ui, |ui| {
            crate::menu::keyed(ui, |ui| {
                for option in options {
                    let text = label(&option);
                    ui.selectable_value(value, option, text);
                }
            });
        })
    });
    shown.inner.response.accessible_name(name);
}

/// A line of text that is handed over, trimmed, only when the user has finished changing it.
pub(crate) fn text(ui: &mut Ui, name: &str, value: &str, width: f32) -> Option<String> {
    hinted_text(ui, name, value, width, "")
}

/// Like [`text`], with words that show while it is empty.
pub(crate) fn hinted_text(ui: &mut Ui, name: &str, value: &str, width: f32, hint: &'static str) -> Option<String> {
    deferred(ui, name, value, |draft| line(draft, width).hint_text(RichText::new(hint).italics()))
        .map(|text| text.replace('\n', " "))
}

/// Like [`hinted_text`], for a line that may be longer than the field is wide.
pub(crate) fn wrapping_text(ui: &mut Ui, name: &str, value: &str, hint: &'static str) -> Option<String> {
    let text = deferred(ui, name, value, |draft| {
        let field = TextEdit::multiline(draft).desired_rows(1).desired_width(f32::INFINITY).margin(vec2(6.0, 3.0));
        field.return_key(None).hint_text(RichText::new(hint).italics())
    });
    let id = ui.make_persistent_id(name);
    if ui.memory(|memory| memory.has_focus(id)) && ui.input(|input| input.key_pressed(egui::Key::Enter)) {
        ui.memory_mut(|memory| memory.surrender_focus(id));
        ui.ctx().request_repaint();
    }
    text.map(|text| text.replace('\n', " "))
}

/// Like [`text`], for several lines.
pub(crate) fn paragraph(ui: &mut Ui, name: &str, value: &str) -> Option<String> {
    deferred(ui, name, value, |draft| {
        TextEdit::multiline(draft).desired_rows(2).desired_width(f32::INFINITY).margin(vec2(6.0, 3.0))
    })
}

fn deferred(ui: &mut Ui, name: &str, value: &str, editor: impl FnOnce(&mut String) -> TextEdit) -> Option<String> {
    let id = ui.make_persistent_id(name);
    let (now, stored) = (ui.cumulative_pass_nr(), ui.data_mut(|data| data.remove_temp::<(u64, String)>(id)));
    // A draft whose field went out of sight in between is given up.
    let mut draft = stored.filter(|(pass, _)| pass + 1 >= now).map_or_else(|| value.to_owned(), |(_, draft)| draft);
    if ui.add(editor(&mut draft).id(id)).accessible_name(name).has_focus() {
        ui.data_mut(|data| data.insert_temp(id, (now, draft)));
        return None;
    }
    let is_abandoned = ui.input(|input| input.key_pressed(egui::Key::Escape));
    let printable = |character: char| character == '\n' || !character.is_control();
    (draft != value && !is_abandoned).then(|| draft.replace(|character| !printable(character), " ").trim().to_owned())
}

pub(crate) fn line(text: &mut String, width: f32) -> TextEdit<'_> {
    TextEdit::singleline(text).desired_width(width).margin(vec2(6.0, 3.0))
}

/// A field to search with, and whether Enter was pressed in it. It keeps the keyboard, for the next search.
pub(crate) fn search(ui: &mut Ui, name: &str, text: &mut String, hint: &str) -> (Response, bool) {
    // Its id must not depend on the controls above it, which what is found may add to.
    let response =
        ui.add(line(text, f32::INFINITY).id_salt(name).hint_text(hint).return_key(None)).accessible_name(name);
    ui.data_mut(|data| data.insert_temp(response.id.with("search"), true));
    let is_entered = response.has_focus() && ui.input_mut(|it| it.consume_key(egui::Modifiers::NONE, egui::Key::Enter));
    (response, is_entered)
}

/// Whether a field is a [`search`], whose text is no part of the design.
pub(crate) fn is_search(context: &egui::Context, field: egui::Id) -> bool {
    context.data(|data| data.get_temp(field.with("search"))).unwrap_or(false)
}

/// Gives a text field the keyboard, with these characters selected.
pub(crate) fn focus_with_selection(ui: &Ui, field: egui::Id, characters: std::ops::Range<usize>) {
    let mut state = TextEdit::load_state(ui, field).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(characters.start), CCursor::new(characters.end))));
    state.store(ui, field);
    ui.memory_mut(|memory| memory.request_focus(field));
}

/// Makes Tab go on from the control that was clicked last, which egui does not focus. Call it first in a frame.
pub(crate) fn tab_from_click(context: &egui::Context) {
    let slot = egui::Id::unique("last clicked");
    if let Some(clicked) = context.interaction_snapshot(|snapshot| snapshot.clicked) {
        context.data_mut(|data| data.insert_temp(slot, Some(clicked)));
    }
    if context.input(|input| input.key_pressed(egui::Key::Tab))
        && let Some(clicked) = context.data_mut(|data| data.remove_temp::<Option<egui::Id>>(slot)).flatten()
        && context.memory(|memory| memory.focused().is_none())
        && context.read_response(clicked).is_some()
    {
        context.memory_mut(|memory| memory.request_focus(clicked));
    }
}

/// Rings the control that Tab or an arrow key has reached. Call it last in a frame.
pub(crate) fn ring_focus(context: &egui::Context) {
    let (focused, via) = context.memory(|memory| (memory.focused(), memory.focused_via()));
    let Some(control) = focused.and_then(|id| context.read_response(id)) else { return };
    if via != Some(egui::FocusDirection::None) && !egui::Popup::is_any_open(context) {
        let stroke = egui::Stroke::new(1.5, context.global_style().visuals.hyperlink_color);
        let painter = context.layer_painter(control.layer_id).with_clip_rect(control.interact_rect.expand(3.0));
        painter.rect_stroke(control.rect, 5.0, stroke, egui::StrokeKind::Outside);
    }
}

/// Scrolls to the control that the keyboard has just reached. Call it last in the contents of a scroll area.
pub(crate) fn follow_focus(ui: &Ui) {
    let focused = ui.memory(|memory| memory.focused()).and_then(|id| ui.read_response(id));
    let is_inside = |it: &Response| it.layer_id == ui.layer_id() && ui.min_rect().contains(it.rect.center());
    let Some(control) = focused.filter(|it| it.focused_via() != Some(egui::FocusDirection::None)) else { return };
    let followed = ui.data_mut(|data| data.get_temp(ui.unique_id().with("followed")));
    if followed != Some(control.id) && is_inside(&control) {
        ui.data_mut(|data| data.insert_temp(ui.unique_id().with("followed"), control.id));
        ui.scroll_to_rect(control.rect, None);
    }
}

/// A frameless button that shows a symbol and explains itself on hover.
pub(crate) fn icon(ui: &mut Ui, symbol: &str, name: &str) -> Response {
    let button = Button::new(symbol).frame_when_inactive(false).min_size(vec2(22.0, 22.0));
    let response = ui.scope(|ui| {
        ui.spacing_mut().button_padding.x = 6.0;
        ui.add(button)
    });
    response.inner.accessible_name(name).on_hover_text(name)
}

/// A button for a menu of rarer properties, which stays open while they are changed.
pub(crate) fn more(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui)) {
    let stays_open = MenuConfig::new().close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
    let button = MenuButton::from_button(Button::new("…").frame_when_inactive(false)).config(stays_open);
    button.ui(ui, contents).0.accessible_name(name).on_hover_text(name);
}

/// A row of controls above a canvas.
pub(crate) fn toolbar(ui: &mut Ui, id: &str, controls: impl FnOnce(&mut Ui)) {
    let frame = theme::paper(ui, 0).inner_margin(egui::Margin::symmetric(10, 6));
    egui::Panel::top(id).frame(frame).show_separator_line(false).show(ui, |ui| ui.horizontal(controls));
}

/// Texts of different styles as one.
pub(crate) fn joined(ui: &Ui, pieces: impl IntoIterator<Item = RichText>) -> LayoutJob {
    let mut job = LayoutJob::default();
    for piece in pieces {
        piece.append_to(&mut job, ui.style(), egui::FontSelection::Default, Align::Center);
    }
    job
}

/// The button that a view or a prompt most wants pressed.
pub(crate) fn primary(text: &str) -> Button<'static> {
    Button::new(RichText::new(text).color(Color32::WHITE))
        .fill(Color32::from_rgb(0x1f, 0x6f, 0xeb))
        .stroke(egui::Stroke::new(1.0, Color32::TRANSPARENT))
}

/// A selectable row of a list, with a detail at its right end.
pub(crate) fn list_row(ui: &mut Ui, selected: bool, text: impl Into<RichText>, detail: &str) -> Response {
    let text = text.into();
    let name = text.text().to_owned();
    ui.add(list_button(ui, selected, text, detail)).accessible_name(name)
}

/// The same, before it is added.
pub(crate) fn list_button(ui: &Ui, selected: bool, text: impl Into<RichText>, detail: &str) -> Button<'static> {
    let button = Button::selectable(selected, text.into()).right_text(RichText::new(detail).small().weak());
    button.truncate().min_size(vec2(ui.available_width(), 0.0))
}

/// A row of a list over a bar that fills `share` of it.
pub(crate) fn bar_row(ui: &mut Ui, text: impl Into<RichText>, detail: &str, share: f32, colour: Color32) -> Response {
    let size = vec2((ui.available_width() * share).max(2.0), ui.spacing().interact_size.y);
    ui.painter().rect_filled(egui::Rect::from_min_size(ui.cursor().min, size), 4.0, colour.gamma_multiply(0.25));
    list_row(ui, false, text, detail)
}

/// Removes the entry whose row, made by `row`, returns true.
pub(crate) fn rows<T>(ui: &mut Ui, entries: &mut Vec<T>, mut row: impl FnMut(&mut Ui, usize, &mut T) -> bool) {
    let mut doomed = None;
    for (index, entry) in entries.iter_mut().enumerate() {
        if ui.push_id(index, |ui| ui.horizontal(|ui| row(ui, index, entry)).inner).inner {
            doomed = Some(index);
        }
    }
    doomed.into_iter().for_each(|index| drop(entries.remove(index)));
}

/// How good a piece of news is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tone {
    Bad,
    Doubtful,
    Good,
}

impl Tone {
    pub fn colour(self, ui: &Ui) -> Color32 {
        match self {
            Tone::Bad => ui.visuals().error_fg_color,
            Tone::Doubtful => ui.visuals().warn_fg_color,
            Tone::Good => theme::good(ui),
        }
    }

    pub fn symbol(self, ui: &Ui) -> RichText {
        let symbol = match self {
            Tone::Bad => "■",
            Tone::Doubtful => "▲",
            Tone::Good => "●",
        };
        RichText::new(symbol).small().color(self.colour(ui))
    }
}

/// A sentence behind a coloured mark.
pub(crate) fn verdict(ui: &mut Ui, tone: Tone, text: &str) {
    ui.horizontal_top(|ui| {
        ui.label(tone.symbol(ui));
        ui.add(egui::Label::new(text).wrap());
    });
}

/// A message from a tool, which may hold source snippets and can be copied.
pub(crate) fn report(ui: &mut Ui, text: &str) {
    ui.add(egui::Label::new(RichText::new(text).monospace()).selectable(true).wrap());
}

/// Contents that fill what is left, and scroll with the keyboard's focus.
pub(crate) fn scrolling<T>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> T) -> T {
    let shown = egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let inner = contents(ui);
        follow_focus(ui);
        inner
    });
    shown.inner
}

/// The same, in the middle of a view.
pub(crate) fn page(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    scrolling(ui, |ui| theme::paper(ui, 16).show(ui, contents));
}

pub(crate) fn failure(ui: &mut Ui, title: &str, text: &str) {
    page(ui, |ui| {
        ui.heading(title);
        report(ui, text);
    });
}

/// What a view shows while it has nothing to show.
pub(crate) fn placeholder(ui: &mut Ui, title: &str, hint: &str) {
    ui.vertical_centered(|ui| {
        ui.add_space((ui.available_height() * 0.35).min(260.0));
        ui.heading(title);
        ui.weak(hint);
    });
}

/// A spinner and what it stands for. It turns in steps, since each frame takes time from the work.
pub(crate) fn busy(ui: &mut Ui, activity: &str) {
    let (area, _) = ui.allocate_exact_size(vec2(16.0, 16.0), egui::Sense::hover());
    let phase = (ui.input(|input| input.time) * 6.0) as usize;
    for spoke in 0..8 {
        let centre = area.center() + 6.0 * egui::Vec2::angled(spoke as f32 * std::f32::consts::FRAC_PI_4);
        let age = (phase + 8 - spoke) % 8;
        ui.painter().circle_filled(centre, 1.6, theme::accent(ui).gamma_multiply(1.0 - age as f32 / 9.0));
    }
    ui.ctx().request_repaint_after(std::time::Duration::from_millis(166));
    ui.add(egui::Label::new(RichText::new(activity).weak()).truncate());
}

/// How far a cost has moved, in green if it fell.
pub(crate) fn change(ui: &Ui, before: impl Into<u64>, after: impl Into<u64>) -> RichText {
    let (before, after) = (before.into(), after.into());
    let percent = before.abs_diff(after) as f64 * 100.0 / before.max(1) as f64;
    let amount = if percent < 0.05 || before == 0 { grouped(before.abs_diff(after)) } else { format!("{percent:.1}%") };
    match after.cmp(&before) {
        std::cmp::Ordering::Less => RichText::new(format!("−{amount}")).color(Tone::Good.colour(ui)),
        std::cmp::Ordering::Equal => RichText::new("same").weak(),
        std::cmp::Ordering::Greater => RichText::new(format!("+{amount}")).color(Tone::Bad.colour(ui)),
    }
}

/// The same for an estimated time, to a thousandth.
pub(crate) fn change_in_time(ui: &Ui, before: f64, after: f64) -> RichText {
    change(ui, 1000u64, (1000.0 * after / before).round() as u64)
}

/// The same for a clock, which is better the higher it is.
pub(crate) fn change_in_clock(ui: &Ui, before: f64, after: f64) -> RichText {
    let (change, tone) = (change_in_time(ui, before, after), if after > before { Tone::Good } else { Tone::Bad });
    if (1000.0 * after / before).round() == 1000.0 { change } else { change.color(tone.colour(ui)) }
}

/// A large figure under its name, with a remark beside it.
pub(crate) fn figure(ui: &mut Ui, name: &str, value: &str, remark: Option<RichText>) {
    let (margin, least_width) = if is_narrow(ui) { (9.0, 60.0) } else { (14.0, 96.0) };
    egui::Frame::new().fill(ui.visuals().panel_fill).corner_radius(8).inner_margin(vec2(margin, 9.0)).show(ui, |ui| {
        ui.vertical(|ui| {
            ui.set_min_width(least_width);
            ui.spacing_mut().item_spacing.y = 1.0;
            ui.add(egui::Label::new(RichText::new(name).small().weak()).extend());
            ui.horizontal(|ui| {
                ui.label(RichText::new(value).size(21.0));
                remark.map(|remark| ui.label(remark));
            });
        });
    });
}

/// A row of tabs.
pub(crate) fn tabs<T: Copy + PartialEq>(ui: &mut Ui, current: &mut T, tabs: &[(T, &str)]) {
    for &(tab, text) in tabs {
        let text = if tab == *current { RichText::new(text) } else { RichText::new(text).weak() };
        let response = ui.add(Button::new(text).frame_when_inactive(false));
        if tab == *current {
            let stroke = egui::Stroke::new(2.0, theme::accent(ui));
            ui.painter().hline(response.rect.shrink(6.0).x_range(), response.rect.bottom() + 2.0, stroke);
        }
        if response.clicked() {
            *current = tab;
            ui.ctx().request_repaint();
        }
    }
}

pub(crate) fn file_name(path: &std::path::Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// A number with its thousands set off.
pub(crate) fn grouped(number: impl Into<u64>) -> String {
    tram_support::grouped(number.into())
}

/// A problem's cause and its remedy, for where there is no room for a report.
pub(crate) fn sentence(problem: &tram_support::Diagnostic) -> String {
    capitalised(&cause_and_remedy(problem))
}

/// The same, to follow other words.
pub(crate) fn cause_and_remedy(problem: &tram_support::Diagnostic) -> String {
    problem.remedy.as_ref().map_or_else(|| problem.message.clone(), |remedy| format!("{}; {remedy}", problem.message))
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().map(|first| first.to_uppercase().chain(characters).collect()).unwrap_or_default()
}

/// A whole number in decimal or, after `0x`, in hexadecimal. A negative one wraps round.
pub(crate) fn parse_number(text: &str) -> Option<u64> {
    let text = text.trim().replace([',', '_'], "");
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok().or_else(|| text.parse::<i64>().ok().map(i64::cast_unsigned)),
    }
}
