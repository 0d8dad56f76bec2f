//! `tram adf edit`.

use std::io::{self, Write};
use std::path::PathBuf;

use tram_adf::MemorySize;
use tram_explore::edit::{USAGE, apply};
use tram_support::{Diagnostic, Diagnostics, OutputKind, Source, Span, is_same_file};

use crate::opset_args::OpsetArgs;
use crate::{machine_args, output_args, report};

#[derive(clap::Args)]
#[command(after_help = help(), group = clap::ArgGroup::new("edits").required(true).multiple(true))]
pub struct Args {
    /// An ADF file, or a shipped machine if there is an -o
    machine: PathBuf,
    /// The words of one edit
    #[arg(value_name = "EDIT", group = "edits")]
    words: Vec<String>,
    /// Carry out this line, as if it stood in a script; may be repeated
    #[arg(short, long, value_name = "LINE", group = "edits")]
    execute: Vec<String>,
    /// Carry out the lines of this file; may be repeated
    #[arg(short = 'x', long, value_name = "FILE", group = "edits")]
    script: Vec<PathBuf>,
    /// Write the result to this file, and leave the machine as it is; - is standard output
    #[arg(short, long, value_name = "FILE.adf")]
    output: Option<PathBuf>,
    #[command(flatten)]
    opsets: OpsetArgs,
}

fn help() -> String {
    format!(
        "The words are carried out first, then each -e, and then each script, in which # starts a comment.\n\n\
         Edits:\n  {}\n\nExamples:\n  tram adf edit mine.adf add operation ALU1 xor3\n  \
         tram adf edit quad -o mine.adf -e 'add bus B5' -e 'set RF size=16'",
        USAGE.replace('\n', "\n  ")
    )
}

/// Nothing is written unless every edit succeeds.
pub fn run(args: Args, memories: &[MemorySize]) -> anyhow::Result<()> {
    let (mut machine, warnings) = machine_args::load(&args.machine, memories)?;
    let opset = args.opsets.load_beside(Some(&args.machine))?;
    let output = args.output.as_ref().unwrap_or(&args.machine);
    if args.output.is_none() && !args.machine.is_file() {
        let message = format!("{} is a shipped machine, which cannot be changed", args.machine.display());
        return Err(Diagnostic::error("edit", message).with_remedy("name a file for the result with -o").into());
    }
    let is_printed = output.as_os_str() == "-";
    if !is_printed && !is_same_file(output, &args.machine) {
        let mut files = output_args::inputs(&args.machine, &opset)?;
        files.read(&args.script)?;
        files.claim(output, OutputKind::Machine)?;
    }

    let before = machine.validate();
    if !args.words.is_empty() {
        apply(&mut machine, &opset, &args.words)?;
    }
    let mut sources = Vec::from_iter(args.execute.iter().map(|edit| Source::new("-e", edit)));
    for script in &args.script {
        sources.push(Source::read(script)?);
    }
    for (line, span) in sources.iter().flat_map(edits) {
        let words: Vec<_> = line.split_whitespace().collect();
        apply(&mut machine, &opset, &words).map_err(|problem| problem.with_label(span, ""))?;
    }

    // The file's own warnings that are not about the machine tell what saving leaves out.
    let remaining = machine.validate().into_iter().map(|problem| problem.diagnostic);
    let is_lost = |warning: &&Diagnostic| before.iter().all(|problem| problem.diagnostic.message != warning.message);
    report::diagnostics(&Diagnostics::from_iter(warnings.iter().filter(is_lost).cloned().chain(remaining)));
    if is_printed {
        return Ok(io::stdout().write_all(machine.to_xml().as_bytes())?);
    }
    Ok(machine.save(output)?)
}

/// The lines that hold more than a comment.
fn edits(source: &Source) -> impl Iterator<Item = (&str, Span)> {
    let mut start = 0;
    source.text().split_inclusive('\n').filter_map(move |line| {
        let (at, edit) = (start, line.split('#').next().unwrap_or_default().trim_end());
        start += line.len();
        (!edit.is_empty()).then(|| (edit, source.span(at..at + edit.len())))
    })
}
