//! Menus that work by keyboard.
//!
//! egui moves through an open menu and its submenus with the arrow keys. This adds the rest: opening one, going to its
//! neighbours in the bar, access letters, and closing it once an entry is chosen. In a title, `&` marks the access letter.

use egui::containers::menu::{MenuState, SubMenu};
use egui::text::LayoutJob;
use egui::{Button, Context, Event, FocusDirection, Id, Key, KeyboardShortcut, MenuBar, Modifiers, Order};
use egui::{Popup, RichText, Ui};

use crate::widgets;

/// A title without its mark.
pub(crate) fn plain(title: &str) -> String {
    title.replacen('&', "", 1)
}

/// The text before the access letter, the letter, and the rest.
fn split(title: &str) -> Option<[&str; 3]> {
    let (before, rest) = title.split_once('&')?;
    rest.split_at_checked(1).map(|(letter, after)| [before, letter, after])
}

fn access_key(title: &str) -> Option<Key> {
    Key::from_name(split(title)?[1])
}

fn underlined(ui: &Ui, title: &str) -> LayoutJob {
    let [before, letter, after] = split(title).unwrap_or([title, "", ""]);
    let piece = |text: &str| RichText::new(text).color(ui.visuals().text_color());
    widgets::joined(ui, [piece(before), piece(letter).underline(), piece(after)])
}

/// One line of a menu.
pub(crate) struct Entry<'a> {
    title: &'a str,
    detail: &'a str,
    shortcut: Option<KeyboardShortcut>,
    is_enabled: bool,
    is_selected: bool,
}

impl<'a> Entry<'a> {
    pub fn new(title: &'a str) -> Self {
        Self { title, detail: "", shortcut: None, is_enabled: true, is_selected: false }
    }

    /// Words that follow the title, and are no part of the entry's name.
    pub fn detail(self, detail: &'a str) -> Self {
        Self { detail, ..self }
    }

    /// Only shows the keys: whoever owns them reads them.
    pub fn shortcut(self, shortcut: KeyboardShortcut) -> Self {
        Self { shortcut: Some(shortcut), ..self }
    }

    pub fn enabled(self, is_enabled: bool) -> Self {
        Self { is_enabled, ..self }
    }

    pub fn selected(self, is_selected: bool) -> Self {
        Self { is_selected, ..self }
    }

    /// Whether it is chosen.
    pub fn show(self, ui: &mut Ui) -> bool {
        let text = underlined(ui, format!("{} {}", self.title, self.detail).trim_end());
        let keys = self.shortcut.map(|shortcut| ui.ctx().format_shortcut(&shortcut)).unwrap_or_default();
        let button = Button::new(text).shortcut_text(keys).selected(self.is_selected);
        let response = ui.add_enabled(self.is_enabled, button).accessible_name(plain(self.title));
        let is_typed = |key| ui.input_mut(|input| !input.modifiers.command && input.consume_key(Modifiers::NONE, key));
        let is_chosen = response.clicked() || response.enabled() && access_key(self.title).is_some_and(is_typed);
        if is_chosen {
            ui.close();
        }
        is_chosen
    }
}

/// The contents of a menu. If a key opened it, its first entry gets the focus; Enter on any entry closes it.
pub(crate) fn keyed<T>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> T) -> T {
    let inner = contents(ui);
    let awaits_focus = ui.layer_id().id.with("awaits focus");
    // A menu is measured, unseen, in the frame in which it opens.
    if ui.is_sizing_pass() {
        let is_key = |event: &Event| matches!(event, Event::Key { pressed: true, .. });
        if ui.input(|input| input.raw.events.iter().any(is_key)) {
            ui.data_mut(|data| data.insert_temp(awaits_focus, true));
        }
    } else if ui.data_mut(|data| data.remove_temp::<bool>(awaits_focus)).is_some() {
        ui.memory_mut(|memory| {
            memory.stop_text_input();
            memory.move_focus(FocusDirection::Down);
        });
    } else if let Some(entry) = focused_entry(ui)
        && entry.clicked()
        && !has_submenu(ui, entry.id)
    {
        ui.close();
    }
    inner
}

fn focused_entry(context: &Context) -> Option<egui::Response> {
    let focused = context.read_response(context.memory(|memory| memory.focused())?)?;
    (focused.layer_id.order == Order::Foreground).then_some(focused)
}

fn has_submenu(context: &Context, entry: Id) -> bool {
    context.data(|data| data.get_temp::<MenuState>(SubMenu::id_from_widget_id(entry).with(MenuState::ID)).is_some())
}

/// The ids of a bar's menus, each with that of its button.
type Menus = Vec<(Id, Id)>;

fn bar_id() -> Id {
    Id::unique("menu bar")
}

/// A row of menus. `contents` gets the index of the one that is open.
pub(crate) fn bar(ui: &mut Ui, titles: &[&str], mut contents: impl FnMut(&mut Ui, usize)) {
    let menus: Menus = ui.data(|data| data.get_temp(bar_id())).unwrap_or_default();
    let open = menus.iter().position(|&(menu, _)| Popup::is_id_open(ui, menu));
    if let Some(&menu) = wanted(ui, titles, &menus, open).and_then(|index| menus.get(index)) {
        open_by_key(ui, menu);
    }
    // A `MenuBar` takes all the width that it is offered, and grows beyond that as needed.
    let shown = ui.allocate_ui(egui::vec2(0.0, ui.spacing().interact_size.y), |ui| {
        MenuBar::new().ui(ui, |ui| {
            ui.spacing_mut().button_padding.x = 6.0;
            ui.spacing_mut().item_spacing.x = 2.0;
            let mut menus = Menus::new();
            for (index, title) in titles.iter().enumerate() {
                let button = ui.menu_button(underlined(ui, title), |ui| keyed(ui, |ui| contents(ui, index))).response;
                menus.push((Popup::default_response_id(&button), button.id));
            }
            menus
        })
    });
    ui.data_mut(|data| data.insert_temp(bar_id(), shown.inner.inner));
    if open.is_some() {
        // The view below must not act on the keys too.
        if ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::F10)) {
            Popup::close_all(ui);
        }
        drop_keys(ui);
    }
}

/// Opens the bar's first menu on F10. Call it after the views, since the debugger has a better use for that key.
pub(crate) fn answer_f10(context: &Context) {
    let first = context.data(|data| data.get_temp::<Menus>(bar_id())?.first().copied());
    let is_pressed = context.input_mut(|it| it.modifiers.is_none() && it.consume_key(Modifiers::NONE, Key::F10));
    if let Some(first) = first.filter(|_| is_pressed) {
        open_by_key(context, first);
    }
}

/// The menu that a key asks for.
fn wanted(ui: &Ui, titles: &[&str], menus: &Menus, open: Option<usize>) -> Option<usize> {
    if !ui.memory(|memory| memory.allows_interaction(ui.layer_id())) {
        return None;
    }
    let take = |modifiers, key| ui.input_mut(|input| input.consume_key(modifiers, key));
    if let Some(index) = titles.iter().position(|it| access_key(it).is_some_and(|key| take(Modifiers::ALT, key))) {
        // The letter comes as text too.
        drop_keys(ui);
        return Some(index);
    }
    let (open, entry) = (open?, focused_entry(ui));
    let is_in_submenu = entry.as_ref().is_some_and(|entry| entry.layer_id.id != menus[open].0);
    if !is_in_submenu && take(Modifiers::NONE, Key::ArrowLeft) {
        Some((open + menus.len() - 1) % menus.len())
    } else if !entry.is_some_and(|entry| has_submenu(ui, entry.id)) && take(Modifiers::NONE, Key::ArrowRight) {
        Some((open + 1) % menus.len())
    } else {
        None
    }
}

/// Gives the focus to the first entry of a menu that is opening.
pub(crate) fn await_focus(context: &Context, menu: Id) {
    context.data_mut(|data| data.insert_temp(menu.with("awaits focus"), true));
}

fn open_by_key(context: &Context, (menu, button): (Id, Id)) {
    Popup::open_id(context, menu);
    await_focus(context, menu);
    context.memory_mut(|memory| {
        memory.move_focus(FocusDirection::None);
        memory.request_focus(button);
    });
    context.request_repaint();
}

/// Keeps this frame's keys from whatever is shown later in it.
pub(crate) fn drop_keys(context: &Context) {
    context.input_mut(|input| input.events.retain(|event| !matches!(event, Event::Key { .. } | Event::Text(_))));
}
