//! The designer: one window in which to draw a machine, define operations and run a program on the result.
//!
//! Views only read the design and queue commands, which the window applies once the frame is drawn. Whatever can take
//! long runs on another thread. [`run`] opens a window; a [`Designer`] can also be shown in any egui context.
//!
//! ```
//! use tram_designer_gui::{Designer, Start};
//!
//! let mut start = Start::default();
//! start.template = tram_adf::shipped("quad");
//! let mut designer = Designer::new(start)?;
//!
//! let context = egui::Context::default();
//! let mut frame = context.run_ui(egui::RawInput::default(), |ui| designer.ui(ui));
//! frame.textures_delta.clear();
//! assert_eq!(designer.machine().buses.len(), 4);
//! # Ok::<(), tram_support::Diagnostics>(())
//! ```

#![warn(missing_docs)]

mod document;
mod explore;
mod hardware;
mod job;
mod machine;
mod menu;
mod native;
mod operations;
mod plot;
mod review;
mod run;
mod storage;
mod theme;
mod view_context;
mod widgets;
mod window;

use std::path::PathBuf;

pub use run::Setup;
use tram_adf::Machine;
use tram_support::Diagnostics;
pub use window::Designer;

/// What a window starts with. Without a file or a template, it offers the templates.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Start {
    /// The ADF file to open.
    pub file: Option<PathBuf>,
    /// The machine to start an untitled design from, if there is no file.
    pub template: Option<Machine>,
    /// Operation sets to edit along with the machine. The first wins.
    pub opsets: Vec<PathBuf>,
    /// The program to run.
    pub sources: Setup,
    /// Where settings and the copy of unsaved work are kept. Without it, nothing is; [`run`] takes the user's.
    pub state_folder: Option<PathBuf>,
}

/// Opens a window, and returns when it has been closed. Call it on the main thread.
pub fn run(mut start: Start) -> Result<(), Diagnostics> {
    start.state_folder = start.state_folder.or_else(|| tram_support::user_folder("XDG_STATE_HOME", ".local/state"));
    native::show(Designer::new(start)?.with_native_dialogs()).map_err(Diagnostics::from)
}
