//! The paths that the Hardware view asks for, and the work that they start.

use std::path::PathBuf;

use egui::Context;
use tram_hdl_gen::{Board, Language};

use super::Designer;
use crate::hardware::{HardwareView, Present};

impl Designer {
    pub(super) fn hardware(&mut self) -> (&mut HardwareView, Present<'_>) {
        let design = self.document.design();
        (&mut self.views.hardware, Present { design, opset: &self.opset.0, run: self.runner.outcome_for(design) })
    }

    /// The hardware in a language, or else the LLVM plugin.
    pub(super) fn generate(&mut self, context: &Context, language: Option<Language>, folder: PathBuf) {
        let (view, present) = self.hardware();
        self.export = Some(view.generate(context, present, language, folder));
    }

    pub(super) fn generate_bitstream(&mut self, context: &Context, folder: PathBuf) {
        let (view, present) = self.hardware();
        view.fit(context, present, Some(folder));
    }

    pub(super) fn open_board(&mut self, path: PathBuf) {
        match Board::find(&path) {
            Ok(board) => self.views.hardware.use_board(board),
            Err(problem) => self.fail("The board cannot be opened", problem),
        }
    }
}
