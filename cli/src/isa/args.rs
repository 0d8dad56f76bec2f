//! The `--isa` option, shared by every command that works on an instruction table.

use std::path::{Path, PathBuf};

use tram_isa::{Isa, Table};
use tram_support::Files;

use crate::opset_args::OpsetArgs;
use crate::{output_args, report};

pub const ISA_HELP: &str = "An instruction table: a CSV file, or rv32im, rv32gc or or1k";

#[derive(clap::Args)]
pub struct IsaArgs {
    #[arg(long, value_name = "TABLE", help = ISA_HELP)]
    pub isa: PathBuf,
    #[command(flatten)]
    pub opsets: OpsetArgs,
}

impl IsaArgs {
    pub fn load(&self) -> anyhow::Result<(Isa, Files)> {
        load(&self.isa, &self.opsets)
    }
}

/// The instruction set, and the files that it comes from, which no output may replace. Prints any warnings.
pub fn load(name: &Path, opsets: &OpsetArgs) -> anyhow::Result<(Isa, Files)> {
    let (table, opset) = (Table::read(name)?, opsets.load()?);
    let (isa, warnings) = table.build(&opset)?;
    report::diagnostics(&warnings);
    let mut files = Files::new();
    files.read(output_args::opset_files(&opset).chain(table.paths().iter().map(PathBuf::as_path)))?;
    Ok((isa, files))
}
