//! `tram isa td`

use std::io::{self, Write};
use std::path::PathBuf;

use tram_learn::{Choice, Lessons};
use tram_support::OutputFolder;
use tram_tgen::table::{Backend, MAIN};

use super::args::IsaArgs;
use crate::output_args::ForceArgs;
use crate::report;

/// Write the table as a target description for LLVM's TableGen
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa td --isa or1k -o or1k\n  \
                        llvm-tblgen-22 -I/usr/lib/llvm-22/include -Ior1k or1k/Main.td -gen-dag-isel")]
pub struct Args {
    #[command(flatten)]
    isa: IsaArgs,
    /// Lay out the instructions as `tram isa learn` found them in another target
    #[arg(long, value_name = "FILE.json")]
    like: Option<PathBuf>,
    /// Write Main.td and the files that it includes into this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (isa, mut files) = args.isa.load()?;
    files.read(&args.like)?;
    let lessons = args.like.as_deref().map(Lessons::read).transpose()?;
    let backend = Backend::generate(&isa)?;
    let mut folder = args.force.apply(OutputFolder::open(&args.output, "isa td")?, &files);
    match lessons.map(|lessons| lessons.rewrite(backend.tablegen())) {
        None => report::diagnostics(&backend.write_tablegen(&mut folder)?),
        Some(rewritten) => {
            report::diagnostics(&rewritten.write(&mut folder)?);
            print_choices(&rewritten.choices)?;
        }
    }
    report::note(format_args!("Wrote {} and what it includes", args.output.join(MAIN).display()));
    if !backend.errors().is_empty() {
        report::note("Its patterns are not enough for C; `tram isa check` says why");
    }
    Ok(())
}

fn print_choices(choices: &[Choice]) -> io::Result<()> {
    let auxiliary = Vec::from_iter(choices.iter().filter(|it| it.like.is_none()).map(|it| &*it.record));
    let equal = choices.iter().filter(|it| it.like.as_ref().is_some_and(|&(_, distance)| distance == 0.0)).count();
    let (mut out, all, others) = (io::stdout(), choices.len(), auxiliary.len());
    writeln!(out, "{all} rows: {} in learnt templates, {others} in the auxiliary one", all - others)?;
    writeln!(out, "{equal} have all the features of an instruction that was learnt from")?;
    if auxiliary.is_empty() { Ok(()) } else { writeln!(out, "Auxiliary: {}", auxiliary.join(" ")) }
}
