//! Colours, type and spacing, for the light and the dark theme.

use egui::{Color32, CornerRadius, FontFamily, FontId, Margin, Stroke, TextStyle, Theme, Ui, vec2};
use tram_adf::diagram::Ink;

/// What is current: the moves of this cycle, the design in a plot.
pub(crate) const HIGHLIGHT: Color32 = Color32::from_rgb(0xff, 0x8c, 0x1a);

pub(crate) fn install(context: &egui::Context) {
    // The proportional font has no arrows or shapes; the monospace one has.
    let mut fonts = egui::FontDefinitions::default();
    let monospace = fonts.families[&FontFamily::Monospace].clone();
    fonts.families.entry(FontFamily::Proportional).or_default().extend(monospace.into_iter().take(1));
    context.set_fonts(fonts);
    context.options_mut(|options| options.input_options.surrender_focus_on = egui::SurrenderFocusOn::Presses);
    for theme in [Theme::Light, Theme::Dark] {
        context.style_mut_of(theme, |style| restyle(style, theme == Theme::Dark));
    }
}

fn restyle(style: &mut egui::Style, dark: bool) {
    let pick = |light: u32, on_dark: u32| {
        let [_, red, green, blue] = if dark { on_dark } else { light }.to_be_bytes();
        Color32::from_rgb(red, green, blue)
    };
    style.text_styles = [
        (TextStyle::Small, FontId::proportional(11.5)),
        (TextStyle::Body, FontId::proportional(13.5)),
        (TextStyle::Button, FontId::proportional(13.5)),
        (TextStyle::Heading, FontId::proportional(19.0)),
        (TextStyle::Monospace, FontId::monospace(12.0)),
    ]
    .into();
    style.interaction.selectable_labels = false;
    style.spacing.item_spacing = vec2(8.0, 5.0);
    style.spacing.button_padding = vec2(8.0, 3.0);
    style.spacing.interact_size = vec2(44.0, 22.0);
    style.spacing.window_margin = Margin::same(18);
    style.spacing.combo_height = 360.0;
    style.spacing.indent = 14.0;
    // Without this, nothing shows that a pane has more than fits.
    style.spacing.scroll.dormant_handle_opacity = 0.35;
    style.spacing.scroll.floating_width = 3.0;
    style.spacing.scroll.floating_allocated_width = 7.0;

    let (text, line, accent) = (colour(Ink::Text, dark), pick(0xd9dee5, 0x2d333d), colour(Ink::Input, dark));
    let visuals = &mut style.visuals;
    visuals.panel_fill = pick(0xf5f6f8, 0x1b1f26);
    visuals.window_fill = pick(0xffffff, 0x22272f);
    visuals.window_stroke = Stroke::new(1.0, line);
    visuals.extreme_bg_color = colour(Ink::Paper, dark);
    visuals.faint_bg_color = pick(0xf0f2f5, 0x1f242c);
    visuals.weak_text_color = Some(colour(Ink::Faint, dark));
    visuals.hyperlink_color = accent;
    visuals.warn_fg_color = pick(0x9a6700, 0xe8b34b);
    visuals.error_fg_color = pick(0xcf222e, 0xff7b72);
    visuals.selection.bg_fill = pick(0xd3e3fd, 0x27456f);
    visuals.selection.stroke = Stroke::new(1.0, pick(0x0b3d91, 0xdceaff));
    visuals.indent_has_left_vline = false;
    let widgets = &mut visuals.widgets;
    for (state, fill, outline) in [
        (&mut widgets.noninteractive, visuals.panel_fill, line),
        (&mut widgets.inactive, pick(0xe9ecf0, 0x2b313b), pick(0xd3d9e1, 0x353c48)),
        (&mut widgets.hovered, pick(0xd9dee6, 0x38404d), pick(0xbcc4d0, 0x4a5464)),
        (&mut widgets.active, pick(0xccd3dd, 0x434d5d), accent),
        (&mut widgets.open, pick(0xd9dee6, 0x38404d), Color32::TRANSPARENT),
    ] {
        (state.bg_fill, state.weak_bg_fill, state.bg_stroke) = (fill, fill, Stroke::new(1.0, outline));
        (state.fg_stroke.color, state.corner_radius, state.expansion) = (text, CornerRadius::same(5), 0.0);
    }
}

fn colour(ink: Ink, dark: bool) -> Color32 {
    let [red, green, blue] = ink.colour(dark);
    Color32::from_rgb(red, green, blue)
}

pub(crate) fn ink(ui: &Ui, ink: Ink) -> Color32 {
    colour(ink, ui.visuals().dark_mode)
}

pub(crate) fn tint(ui: &Ui, ink: Ink) -> Color32 {
    let [red, green, blue] = ink.tint(ui.visuals().dark_mode);
    Color32::from_rgb(red, green, blue)
}

pub(crate) fn accent(ui: &Ui) -> Color32 {
    ink(ui, Ink::Input)
}

pub(crate) fn good(ui: &Ui) -> Color32 {
    ink(ui, Ink::Memory)
}

/// The colour of something that is busy for this share of the time: from idle blue-grey through amber to red.
pub(crate) fn heat(ui: &Ui, share: f32) -> Color32 {
    let (idle, warm, hot) =
        (ink(ui, Ink::Bus), Color32::from_rgb(0xf0, 0xb0, 0x30), Color32::from_rgb(0xe8, 0x48, 0x3c));
    let share = share.clamp(0.0, 1.0) * 2.0;
    if share < 1.0 { idle.lerp_to_gamma(warm, share.sqrt()) } else { warm.lerp_to_gamma(hot, share - 1.0) }
}

/// The frame of a panel at the side of a view.
pub(crate) fn panel(ui: &Ui) -> egui::Frame {
    egui::Frame::new().fill(ui.visuals().panel_fill).inner_margin(Margin::symmetric(12, 10))
}

/// The frame of the area in the middle of a view.
pub(crate) fn paper(ui: &Ui, margin: i8) -> egui::Frame {
    egui::Frame::new().fill(ink(ui, Ink::Paper)).inner_margin(margin)
}
