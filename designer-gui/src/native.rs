//! The designer in a window of the desktop, on Wayland or X11.

use egui::{Vec2, ViewportBuilder, ViewportCommand, vec2};
use tram_support::Diagnostic;

use crate::Designer;

const FIRST_SIZE: Vec2 = vec2(1440.0, 900.0);

/// With its title bar, and beside a desktop's panels, this fits a screen of 1024 by 700.
const LEAST_SIZE: Vec2 = vec2(960.0, 600.0);

/// What a title bar and a desktop's panels may take from a screen.
const SURROUNDINGS: Vec2 = vec2(0.0, 80.0);

/// The variables that name a display, in the order in which winit heeds them.
const DISPLAYS: [&str; 3] = ["WAYLAND_DISPLAY", "WAYLAND_SOCKET", "DISPLAY"];

/// Returns when the window has been closed.
pub(crate) fn show(designer: Designer) -> Result<(), Diagnostic> {
    let no_window = |cause: String| Diagnostic::error("no-display", format!("cannot open a window: {cause}"));
    let setting = |name| Some((name, std::env::var(name).ok().filter(|value| !value.is_empty())?));
    let Some((variable, display)) = DISPLAYS.into_iter().find_map(setting) else {
        let remedy = "run it on a desktop or through `ssh -X`; `tram adf show -o FILE.svg` draws a machine without one";
        let cause = "there is no display (neither WAYLAND_DISPLAY nor DISPLAY is set)";
        return Err(no_window(cause.into()).with_remedy(remedy));
    };
    let viewport = ViewportBuilder::default().with_inner_size(FIRST_SIZE).with_min_inner_size(LEAST_SIZE);
    let options = eframe::NativeOptions { viewport: viewport.with_app_id("tram"), ..Default::default() };
    let window = Window { designer, knows_screen: false };
    eframe::run_native("tram", options, Box::new(|_| Ok(Box::new(window)))).map_err(|error| {
        // winit puts a place in its own source before the cause.
        let cause = error.to_string().rsplit(": ").next().unwrap_or_default().to_owned();
        let remedy = match variable {
            "DISPLAY" => "check DISPLAY; the designer needs OpenGL, and the libraries in docs/files.md".to_owned(),
            _ => format!("check {variable}, or unset it to use X11; the designer needs OpenGL and libwayland"),
        };
        no_window(format!("{cause} ({variable} is `{display}`)")).with_remedy(remedy)
    })
}

/// Keeps eframe out of the public interface.
struct Window {
    designer: Designer,
    /// Wayland tells which screen a window is on only once it is shown.
    knows_screen: bool,
}

impl eframe::App for Window {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        if let Some(screen) = ui.input(|input| input.viewport().monitor_size).filter(|_| !self.knows_screen) {
            self.knows_screen = true;
            // eframe cuts the first size to the whole screen. Only the desktop knows how much of that is free.
            if (screen - FIRST_SIZE - SURROUNDINGS).min_elem() < 0.0 {
                ui.send_viewport_cmd(ViewportCommand::Maximized(true));
            }
        }
        self.designer.ui(ui);
    }
}
