//! The option shared by every command that uses operations.

use std::path::{Path, PathBuf};

use tram_osal::{Opset, Search};

use crate::report;

#[derive(clap::Args, Clone, Default)]
pub struct OpsetArgs {
    /// Use this operation set, ahead of the search path and the shipped sets; may be repeated
    #[arg(long = "opset", value_name = "FILE.opp", global = true)]
    pub files: Vec<PathBuf>,
}

impl OpsetArgs {
    /// The named sets, then the search path, then the shipped sets. Prints any warnings.
    pub fn load(&self) -> anyhow::Result<Opset> {
        self.load_beside(None)
    }

    /// The same, with the folder of the machine of this name on the search path, if it is a file.
    pub fn load_beside(&self, machine: Option<&Path>) -> anyhow::Result<Opset> {
        let machine = machine.filter(|path| path.is_file());
        let (opset, warnings) = Search { files: &self.files, machine, ..Search::default() }.load()?;
        report::diagnostics(&warnings);
        Ok(opset)
    }
}
