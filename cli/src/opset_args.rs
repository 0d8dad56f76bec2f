//! The option shared by every command that uses operations.

use std::path::PathBuf;

use tram_osal::Opset;

use crate::report;

#[derive(clap::Args, Clone, Default)]
pub struct OpsetArgs {
    /// An operation set that comes before the search path and the shipped sets; may be repeated
    #[arg(long = "opset", value_name = "FILE.opp", global = true)]
    pub files: Vec<PathBuf>,
}

impl OpsetArgs {
    /// The named sets, then the search path, then the shipped sets. Prints any warnings.
    pub fn load(&self) -> anyhow::Result<Opset> {
        let (opset, warnings) = Opset::load(&self.files)?;
        report::diagnostics(&warnings);
        Ok(opset)
    }
}
