//! `tram isa`

pub mod adf;
pub mod args;
mod custom;
mod learn;
mod td;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use args::{ISA_HELP, IsaArgs};
use clap::builder::PossibleValuesParser;
use tram_isa::{AssemblyOptions, Executable};
use tram_support::{Diagnostic, Diagnostics, OutputKind, Source, read_bytes, write_atomic};

use crate::opset_args::OpsetArgs;
use crate::report;

/// Check the table of a conventional instruction set, assemble for it, or convert it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa asm --isa rv32im hello.s --elf -o hello")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(CheckArgs),
    Asm(AsmArgs),
    Disasm(DisasmArgs),
    Copy(CopyArgs),
    Custom(custom::Args),
    Td(td::Args),
    Learn(learn::LearnArgs),
    Import(learn::ImportArgs),
}

/// Find overlapping encodings, unused bits, and what C still needs
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa check mine.csv")]
struct CheckArgs {
    /// CSV files or shipped tables
    #[arg(value_name = "TABLE", required_unless_present = "isa")]
    tables: Vec<PathBuf>,
    #[arg(long, value_name = "TABLE", help = ISA_HELP)]
    isa: Option<PathBuf>,
    #[command(flatten)]
    opsets: OpsetArgs,
}

/// Assemble and link, to bare bytes or to a static ELF file
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa asm --isa rv32im hello.s --elf -o hello")]
struct AsmArgs {
    #[command(flatten)]
    isa: IsaArgs,
    /// Assembly files
    #[arg(value_name = "FILE.s", required = true)]
    sources: Vec<PathBuf>,
    /// Write the result to this file
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Write a program that can be run, without the sections that it does not reach
    #[arg(long)]
    elf: bool,
    /// Start that program here
    #[arg(long, value_name = "SYMBOL", default_value = "_start", requires = "elf")]
    entry: String,
    /// Put the first of the bare bytes at this address
    #[arg(long, value_name = "ADDRESS", default_value = "0", value_parser = address, conflicts_with = "elf")]
    base: u32,
    /// Use a compressed instruction wherever one does the same
    #[arg(long)]
    compress: bool,
}

/// Write bare bytes, or the code of an ELF file, as assembly
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa disasm --isa rv32im hello")]
struct DisasmArgs {
    #[command(flatten)]
    isa: IsaArgs,
    /// An ELF file, or bare bytes
    file: PathBuf,
    /// Take the file as bare bytes, even if it starts as an ELF file does
    #[arg(long)]
    bare: bool,
}

/// Write the files of a shipped table, as a start for your own
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram isa copy rv32im -o mine.csv")]
struct CopyArgs {
    /// A shipped table
    #[arg(value_parser = PossibleValuesParser::new(tram_isa::shipped_names()))]
    table: String,
    /// Write the table to this file, and its companion beside it
    #[arg(short, long, value_name = "FILE.csv")]
    output: PathBuf,
}

fn address(text: &str) -> Result<u32, &'static str> {
    tram_support::parse_size(text)
        .and_then(|it| it.try_into().ok())
        .ok_or("expected an address below 4G, such as 0x1000")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::Check(args) => return check(&args),
        Command::Asm(args) => assemble(&args)?,
        Command::Disasm(args) => disassemble(&args)?,
        Command::Copy(args) => copy(&args)?,
        Command::Custom(args) => custom::run(&args)?,
        Command::Td(args) => td::run(&args)?,
        Command::Learn(args) => learn::learn(&args)?,
        Command::Import(args) => learn::import(&args)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn check(args: &CheckArgs) -> anyhow::Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for name in args.tables.iter().chain(&args.isa) {
        let checked = args::load(name, &args.opsets).and_then(|(isa, _)| {
            let mut problems = isa.doubts();
            // A table without a calling convention may be meant for assembly alone.
            let lack = |lack: &Diagnostic| if isa.calls.is_some() { lack.clone() } else { lack.clone().into_warning() };
            problems.extend(tram_compiler::check_table(&isa).iter().map(lack));
            let (isa, warnings) = problems.into_result(isa)?;
            report::diagnostics(&warnings);
            Ok(isa)
        });
        match checked {
            Ok(isa) => {
                let (rows, aliases) = (isa.rows.len(), isa.aliases.len());
                writeln!(io::stdout(), "{}: {rows} instructions and {aliases} aliases", name.display())?;
            }
            Err(error) => {
                report::error(&error);
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn assemble(args: &AsmArgs) -> anyhow::Result<()> {
    let (isa, mut files) = args.isa.load()?;
    files.read(&args.sources)?;
    files.claim(&args.output, OutputKind::Program)?;
    let (options, mut problems) = (AssemblyOptions { compress: args.compress, lines: args.elf }, Diagnostics::new());
    let assemble = |path| tram_isa::assemble(&isa, &Source::read(path)?, options);
    let objects: Vec<_> = args.sources.iter().filter_map(|path| problems.collect(assemble(path))).collect();
    problems.into_result(())?;
    if args.elf {
        Ok(tram_isa::save_program(&args.output, &tram_isa::link(&isa, &objects, &args.entry)?)?)
    } else {
        Ok(write_atomic(&args.output, tram_isa::link_bare(&isa, &objects, args.base)?)?)
    }
}

fn disassemble(args: &DisasmArgs) -> anyhow::Result<()> {
    let (isa, bytes) = (args.isa.load()?.0, read_bytes(&args.file)?);
    let text = match Executable::is_elf(&bytes) && !args.bare {
        true => isa.disassemble_program(&Executable::parse(&isa, &args.file.display().to_string(), &bytes)?),
        false => isa.disassemble(&bytes),
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}

fn copy(args: &CopyArgs) -> anyhow::Result<()> {
    let beside = |name: &str| args.output.with_extension(name.rsplit('.').next().unwrap_or_default());
    let files: Vec<_> = tram_isa::shipped_files(&args.table).map(|(name, text)| (beside(name), text)).collect();
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let error = Diagnostic::error("file-exists", format!("{} exists already", path.display()));
        return Err(error.with_remedy("choose another name, or remove it").into());
    }
    for (path, text) in files {
        write_atomic(&path, text)?;
        report::note(format!("wrote {}", path.display()));
    }
    Ok(())
}
