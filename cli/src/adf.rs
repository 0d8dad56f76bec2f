//! `tram adf`.

mod edit;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tram_adf::{Machine, MemorySize, Part};
use tram_osal::Opset;
use tram_support::{Diagnostic, Diagnostics, Files, OutputKind, Severity, write_atomic};

use crate::machine_args::MemoryArgs;
use crate::opset_args::OpsetArgs;
use crate::table::{NO_NUMBERS, table};
use crate::{machine_args, report};

/// Create, edit, check, show and format machines
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram adf new mine.adf --from quad\n  tram adf check mine.adf")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    memories: MemoryArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Start a machine as a copy of another
    #[command(after_help = "Examples:\n  tram adf new mine.adf --from quad")]
    New {
        /// The file to create; without it, the machine is printed
        file: Option<PathBuf>,
        /// Copy this machine: an ADF file, or a shipped one
        #[arg(long, short = 'a', value_name = "MACHINE", default_value = "minimal")]
        from: PathBuf,
        /// Replace what is in the way, even files that were edited or that tram did not write
        #[arg(long)]
        force: bool,
    },
    /// Add, remove, connect and change parts
    Edit(edit::Args),
    /// Report what is wrong with machines, and whether C can be compiled for them
    ///
    /// It succeeds if there are only warnings.
    #[command(after_help = "Examples:\n  tram adf check mine.adf other.adf")]
    Check {
        /// ADF files or shipped machines
        #[arg(required = true, value_name = "MACHINE")]
        machines: Vec<PathBuf>,
        #[command(flatten)]
        opsets: OpsetArgs,
    },
    /// List a machine's parts, or draw it
    #[command(after_help = "Examples:\n  tram adf show clustered\n  tram adf show mine.adf -o mine.svg")]
    Show {
        /// An ADF file or a shipped machine
        machine: PathBuf,
        /// Print the diagram as SVG
        #[arg(long)]
        svg: bool,
        /// Write the diagram to this file
        #[arg(short, long, value_name = "FILE.svg")]
        output: Option<PathBuf>,
    },
    /// Print a machine as tram writes it
    #[command(after_help = "Examples:\n  tram adf fmt --write mine.adf")]
    Fmt {
        /// An ADF file or a shipped machine
        machine: PathBuf,
        /// Replace the file instead of printing it
        #[arg(short, long)]
        write: bool,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let memories = &args.memories.sizes;
    match args.action {
        Action::New { file: None, from, .. } | Action::Fmt { machine: from, write: false } => {
            io::stdout().write_all(machine_args::load(&from, memories)?.0.to_xml().as_bytes())?;
        }
        Action::New { file: Some(file), from, force } => {
            if file.exists() && !force {
                let problem = Diagnostic::error("file-exists", format!("{} exists", file.display()));
                return Err(problem.with_remedy("choose another name, or replace it with --force").into());
            }
            claim(&from, &file, OutputKind::Machine)?;
            machine_args::load(&from, memories)?.0.save(&file)?;
            report::note(format!("wrote {}", file.display()));
        }
        Action::Edit(edits) => edit::run(edits, memories)?,
        Action::Fmt { machine, write: true } => {
            // Some warnings tell what saving leaves out.
            let (mut contents, warnings) = Machine::load(&machine)?;
            memories.iter().try_for_each(|size| contents.shrink_memory(size))?;
            report::diagnostics(&warnings);
            contents.save(&machine)?;
        }
        Action::Show { machine, svg, output } => {
            output.iter().try_for_each(|file| claim(&machine, file, OutputKind::Result))?;
            let (machine, _) = machine_args::load(&machine, memories)?;
            match output {
                Some(file) => write_atomic(file, machine.to_svg())?,
                None if svg => io::stdout().write_all(machine.to_svg().as_bytes())?,
                None => list(&machine, &mut io::stdout().lock())?,
            }
        }
        Action::Check { machines, opsets } => {
            let mut status = ExitCode::SUCCESS;
            for name in &machines {
                match check(name, memories, &opsets.load_beside(Some(name))?) {
                    Ok(verdict) => writeln!(io::stdout(), "{}: {verdict}", name.display())?,
                    Err(problems) => {
                        report::diagnostics(&problems);
                        writeln!(io::stdout(), "{}: not a valid machine", name.display())?;
                        status = ExitCode::FAILURE;
                    }
                }
            }
            return Ok(status);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn claim(input: &Path, output: &Path, kind: OutputKind) -> Result<(), Diagnostic> {
    let mut files = Files::new();
    files.read([input])?;
    files.claim(output, kind)
}

/// Reports a valid machine's warnings, and returns the verdict on it.
fn check(name: &Path, memories: &[MemorySize], opset: &Opset) -> Result<String, Diagnostics> {
    let (machine, mut warnings) = machine_args::load(name, memories)?;
    let mut verdict = "C can be compiled for it";
    for mut finding in tram_compiler::check_machine(&machine, opset) {
        // A machine that is programmed in assembly alone is still a valid one.
        if std::mem::replace(&mut finding.diagnostic.severity, Severity::Warning) == Severity::Error {
            verdict = "C cannot be compiled for it";
        }
        warnings.push(finding.diagnostic);
    }
    report::diagnostics(&warnings);
    Ok(match warnings.len() {
        0 => format!("valid; {verdict}"),
        1 => format!("valid, with 1 warning; {verdict}"),
        count => format!("valid, with {count} warnings; {verdict}"),
    })
}

fn list(machine: &Machine, out: &mut impl Write) -> io::Result<()> {
    let order = if machine.little_endian { "little" } else { "big" };
    writeln!(out, "{}-bit, {order}-endian, {} delay slots", machine.word_width(), machine.delay_slots())?;
    let connections: usize = machine.sockets.iter().map(|socket| socket.connections.len()).sum();
    let possible = machine.sockets.len() * machine.buses.iter().map(|bus| bus.segments.len()).sum::<usize>();
    writeln!(out, "{} sockets, {connections} of {possible} possible connections\n", machine.sockets.len())?;
    let parts = machine.parts().filter(|part| !matches!(part, Part::Socket(_)));
    let row = |part| [format!("{:14}", machine.kind_name(part)), machine.name(part).into(), machine.caption(part)];
    write!(out, "{}", table(&parts.map(row).collect::<Vec<_>>(), NO_NUMBERS))
}
