//! What the commands that write files share: their inputs, which no output may replace, and `--force`.

use std::path::Path;

use tram_osal::Opset;
use tram_support::{Diagnostic, Files, OutputFolder};

#[derive(clap::Args)]
pub struct ForceArgs {
    /// Replace what is in the way, even files that were edited or that tram did not write
    #[arg(long)]
    pub force: bool,
}

impl ForceArgs {
    pub fn apply(&self, folder: OutputFolder, inputs: &Files) -> OutputFolder {
        folder.forced(self.force).sparing(inputs)
    }
}

/// The files of a command that has read this machine and these operations.
pub fn inputs(machine: &Path, opset: &Opset) -> Result<Files, Diagnostic> {
    let mut files = Files::new();
    files.read(opset_files(opset).chain([machine]))?;
    Ok(files)
}

/// The files of the operation sets, however they were found.
pub fn opset_files(opset: &Opset) -> impl Iterator<Item = &Path> {
    opset.modules().filter_map(|(module, _)| module.path())
}
