//! `tram isa learn` and `tram isa import`

use std::io::{self, Write};
use std::path::PathBuf;

use tram_learn::{Draft, ImportOptions, Lessons, Target, TokenCounts};
use tram_osal::ByteOrder;
use tram_support::{Diagnostic, Files, OutputKind, grouped, write_atomic};

use crate::report;

#[derive(clap::Args)]
struct TargetArgs {
    /// The main file of a target of LLVM, or a file with some instructions
    #[arg(value_name = "TARGET.td")]
    target: PathBuf,
    /// Look for included .td files in this folder
    #[arg(short = 'I', value_name = "DIR")]
    folders: Vec<PathBuf>,
}

impl TargetArgs {
    /// The outputs are checked before the work, and against the included files after it.
    fn read(&self, outputs: &[&PathBuf]) -> Result<Target, Diagnostic> {
        let mut files = Files::new();
        files.read([&self.target])?;
        outputs.iter().try_for_each(|output| files.claim(output, OutputKind::Result))?;
        let target = Target::read(&self.target, &self.folders)?;
        files.read(target.paths())?;
        Ok(target)
    }
}

/// Learn from a target of LLVM how its instructions are laid out, for `tram isa td --like`
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa learn Mips/Mips.td -o mips.json")]
pub struct LearnArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Add to what was learnt before, in this file unless there is an -o
    #[arg(long, value_name = "FILE.json")]
    add_to: Option<PathBuf>,
    /// Write the properties and the templates to this file
    #[arg(short, long, value_name = "FILE.json", required_unless_present = "add_to")]
    output: Option<PathBuf>,
}

/// Draft a table from a target of LLVM
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa import Mips/Mips.td --cpu mips32r2 --byte-order big -o mips.csv")]
pub struct ImportArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Take the instructions and latencies of this processor [default: the generic one]
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Also take the instructions of these features
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    features: Vec<String>,
    /// Assume this byte order, which .td files do not give [default: little]
    #[arg(long, value_name = "ORDER", value_parser = ["little", "big"])]
    byte_order: Option<String>,
    /// Write the table to this file, and its companion beside it
    #[arg(short, long, value_name = "FILE.csv")]
    output: PathBuf,
    /// Replace what is in the way, even files that were edited or that tram did not write
    #[arg(long)]
    force: bool,
}

pub fn learn(args: &LearnArgs) -> anyhow::Result<()> {
    let output = args.output.as_ref().or(args.add_to.as_ref()).expect("one of the two is required");
    let mut lessons = args.add_to.as_deref().map(Lessons::read).transpose()?.unwrap_or_default();
    let (instructions, TokenCounts { language, programmer, target }) = lessons.learn(&args.target.read(&[output])?)?;
    lessons.save(output)?;
    let [language, programmer, target] = [language, programmer, target].map(|count| grouped(count as u64));
    let (properties, templates) = (lessons.properties().len(), lessons.template_count());
    let mut out = io::stdout();
    writeln!(out, "{instructions} instructions")?;
    writeln!(out, "{target} target-specific tokens, {programmer} of the programmer and {language} of the language")?;
    Ok(writeln!(out, "{} has {properties} properties and {templates} templates", output.display())?)
}

pub fn import(args: &ImportArgs) -> anyhow::Result<()> {
    let table = if args.output.extension().is_some() { args.output.clone() } else { args.output.with_extension("csv") };
    let outputs = [&table, &table.with_extension("toml")];
    if let Some(path) = outputs.iter().find(|path| !args.force && path.symlink_metadata().is_ok()) {
        let error = Diagnostic::error("file-exists", format!("{} exists already", path.display()));
        return Err(error.with_remedy("choose another name, or replace it with --force").into());
    }
    let order = if args.byte_order.as_deref() == Some("big") { ByteOrder::Big } else { ByteOrder::Little };
    let options = ImportOptions { cpu: args.cpu.clone(), features: args.features.clone(), order };
    let draft = Draft::new(&args.target.read(&outputs)?, &options)?;
    write_atomic(outputs[1], &draft.companion)?;
    write_atomic(outputs[0], &draft.rows)?;

    let (mut out, Draft { instructions, meanings, aliases, left_out, unavailable, .. }) = (io::stdout(), draft);
    writeln!(out, "{}: {instructions} instructions, {meanings} with meanings, and {aliases} aliases", table.display())?;
    if left_out > 0 {
        writeln!(out, "{left_out} are left out as comments, with the reasons")?;
    }
    if unavailable > 0 {
        writeln!(out, "{unavailable} need another --cpu or more --features")?;
    }
    if args.byte_order.is_none() {
        report::note("The table is little-endian. If the target is not, import it with --byte-order big");
    }
    Ok(())
}
