//! `tram isa custom`

use std::io::{self, Write};
use std::path::PathBuf;

use tram_isa::CUSTOM_HEADER;
use tram_support::{Diagnostic, write_atomic};

use super::args::{IsaArgs, Request};
use crate::report;

/// Show the rows that the operations of --opset get in a table's custom space
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa custom --isa rv32im --opset mine.opp -o mine.csv")]
pub struct Args {
    #[command(flatten)]
    isa: IsaArgs,
    /// Write the rows to this file, as a table; beside NAME.opp, NAME.csv needs no --opset
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let request = Request::read(&args.isa.isa, &args.isa.opsets)?;
    let extended = request.build()?;
    if extended.rows.is_empty() {
        let error = Diagnostic::error("isa-custom", format!("no operation gets a row in {}", extended.isa.name));
        return Err(error.with_remedy("name a file with --opset whose operations fit, and have no row yet").into());
    }
    let is_elsewhere = args.output.as_ref().is_some_and(|path| path.components().count() > 1);
    let is_shipped = tram_isa::shipped_names().any(|name| request.name.as_os_str() == name);
    let name = if is_elsewhere && !is_shipped { std::path::absolute(&request.name)? } else { request.name };
    let name = name.display().to_string();
    let cell = if name.contains([',', '"', '\n']) { format!("\"{}\"", name.replace('"', "\"\"")) } else { name };
    let text = format!("{CUSTOM_HEADER}include,{cell},,,\n{}", extended.rows);
    let Some(path) = &args.output else { return Ok(io::stdout().write_all(text.as_bytes())?) };
    if path.symlink_metadata().is_ok() {
        let error = Diagnostic::error("file-exists", format!("{} exists already", path.display()));
        return Err(error.with_remedy("choose another name, or remove it").into());
    }
    write_atomic(path, text)?;
    report::note(format!("wrote {}", path.display()));
    Ok(())
}
