//! `tram cc`, and the compilation that `tram run` shares with it.

mod answers;
mod compilation;
mod dependencies;
mod setup;
mod stages;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tram_adf::Machine;
use tram_compiler::{Compiled, Driver, Platform, Sources, Stage};
use tram_isa::Isa;
use tram_osal::Opset;
use tram_support::{Diagnostics, Files, OutputKind, write_atomic};

use crate::isa::args::ISA_HELP;
use crate::machine_args::MachineArgs;
use crate::{output_args, report};
pub use compilation::{CompileArgs, list_passes};
use setup::Setup;
use stages::{Job, StageArgs, Staged, named_after};

/// Compile C and C++ to a program or to objects
///
/// A program for a machine is assembly text, and one for an instruction table is an ELF file.
#[derive(clap::Args)]
#[command(
    after_help = "It takes the options of other C compilers, such as -MMD, -isystem, -Wl,--gc-sections and @FILE, and \
                  those of OpenASIP's oacc.\n\n\
                  Examples:\n  tram cc -a quad -Iinclude -DTAPS=64 main.c fir.c -o fir.tceasm\n  \
                  make CC='tram cc -a quad'\n  tram cc -a quad --print cmake > quad.cmake\n  tram cc --isa rv32im hello.c -o hello\n  tram cc --list-passes",
    mut_arg("machine", |machine| machine.required(false).group("processor")),
    mut_arg("sources", |sources| sources.required(false))
)]
pub struct Args {
    #[command(flatten)]
    target: Option<MachineArgs>,
    #[arg(long, value_name = "TABLE", help = ISA_HELP, group = "processor", conflicts_with = "memories")]
    isa: Option<PathBuf>,
    /// Write the result to this file; - is standard output [default: the first source, as .tceasm, .elf or .o]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print a file that sets another tool up for the machine
    #[arg(long, value_name = "WHAT", requires = "processor")]
    print: Option<Setup>,
    /// Print the versions of tram and clang
    #[arg(long = "version")]
    shows_version: bool,
    #[arg(long, hide = true)]
    ask: Vec<String>,
    /// Ends the program with the strings of its data, as comments, for CMake's checks.
    #[arg(long, hide = true)]
    show_strings: bool,
    #[command(flatten)]
    stages: StageArgs,
    #[command(flatten)]
    compilation: CompileArgs,
}

/// What a program is linked for.
#[derive(Clone, Copy)]
enum Processor<'a> {
    Machine(&'a Machine, &'a Opset),
    Table(&'a Isa),
}

pub fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    args.isa = crate::isa::args::named(args.target.as_ref(), args.isa.as_deref());
    args.target.take_if(|_| args.isa.is_some());
    let (opsets, source) = (&args.compilation.opsets, &args.compilation.compiler.source);
    if args.compilation.list_passes {
        return list_passes();
    }
    let isa = args.isa.as_ref().map(|name| crate::isa::args::load(name, opsets)).transpose()?.map(|(isa, _)| isa);
    let (machine, opset) = match (&args.target, &isa) {
        (Some(target), _) => target.load(opsets).map(|(machine, opset)| (Some(machine), opset))?,
        (None, Some(isa)) => (None, isa.opset.clone()),
        (None, None) => (None, opsets.load()?),
    };
    let platform = || match &isa {
        Some(isa) => args.compilation.compiler.table_platform(isa),
        None => args.compilation.compiler.platform(machine.as_ref(), &opset),
    };
    let is_question = args.shows_version || !args.ask.is_empty() || args.print.is_some();
    if is_question || args.compilation.compiler.verbose && source.named_files().next().is_none() {
        return args.answer(&platform()?).map(|()| ExitCode::SUCCESS);
    }

    let job = args.stages.job(machine.is_some() || isa.is_some(), args.output.as_deref());
    let mut sources = match job {
        Some(Job::Each(_) | Job::Check) => source.unlinked_sources()?,
        _ => args.compilation.compiler.sources()?,
    };
    let machine_file = args.target.as_ref().map_or(Path::new(""), |target| &target.machine);
    let mut files = args.compilation.inputs(machine_file, &opset)?;
    let table = args.isa.as_deref().map(crate::isa::args::paths).transpose()?;
    let table_files = table.iter().flatten().map(PathBuf::as_path);
    files.read(table_files.clone())?;
    let design =
        output_args::opset_files(&opset).chain([machine_file]).chain(table_files).filter(|file| file.is_file());
    let design = Vec::from_iter(design.map(PathBuf::from));
    match (job, &machine, &isa) {
        _ if sources.files.is_empty() => {
            return Ok(wrong_usage("there is no SOURCE", "name a file to compile or link"));
        }
        (None, None, None) => return Ok(wrong_usage("a program needs a machine", "name one with -a, as in -a quad")),
        (None, None, Some(isa)) => args.link(Processor::Table(isa), platform, sources, &design, files)?,
        (None, Some(machine), _) => {
            args.link(Processor::Machine(machine, &opset), platform, sources, &design, files)?
        }
        (Some(job), ..) => {
            let (platform, is_verbose) = (platform()?, args.compilation.compiler.verbose);
            sources.clang_options.extend(is_verbose.then(|| "-v".into()));
            let (driver, output) = (args.driver(&platform, &sources)?, args.output.as_deref());
            Staged { args: &args.stages, driver, sources: &sources, output, design: &design, files, is_verbose }
                .run(job)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn wrong_usage(message: &str, remedy: &str) -> ExitCode {
    report::diagnostics(&tram_run::usage(message.into(), remedy).into());
    ExitCode::from(2)
}

impl Args {
    fn driver<'a>(&self, platform: &'a Platform, sources: &'a Sources) -> anyhow::Result<Driver<'a>> {
        let mut driver = Driver::new(platform, sources)?;
        driver.lists_system_headers = self.stages.dependencies.lists_system_headers();
        Ok(driver)
    }

    fn answer(&self, platform: &Platform) -> anyhow::Result<()> {
        let version = || answers::version((self.target.is_some() || self.isa.is_some()).then_some(platform));
        match (self.print, self.ask.last()) {
            (Some(setup), _) => {
                let sources = self.compilation.compiler.source.unlinked_sources()?;
                let mut design = self.target.as_ref().map(MachineArgs::options).transpose()?.unwrap_or_default();
                if let Some(name) = &self.isa {
                    let name = if name.is_file() { std::path::absolute(name)? } else { name.clone() };
                    design.push(format!("--isa={}", name.display()));
                }
                for file in &self.compilation.opsets.files {
                    design.push(format!("--opset={}", std::path::absolute(file)?.display()));
                }
                let text = setup::text(setup, platform, &self.driver(platform, &sources)?, &design)?;
                io::stdout().write_all(text.as_bytes())?;
            }
            (_, Some(question)) => writeln!(io::stdout(), "{}", answers::answer(question, platform)?)?,
            _ if self.shows_version => writeln!(io::stdout(), "{}", version()?)?,
            _ => report::note(version()?),
        }
        Ok(())
    }

    /// A table's program is an ELF file, but assembly on standard output or in a file that ends in `.s`.
    fn link(
        &self,
        processor: Processor,
        platform: impl FnOnce() -> Result<Platform, Diagnostics>,
        sources: Sources,
        design: &[PathBuf],
        mut files: Files,
    ) -> anyhow::Result<()> {
        let is_table = matches!(processor, Processor::Table(_));
        let usual = || named_after(&sources.files[0], if is_table { "elf" } else { "tceasm" });
        let output = self.output.clone().unwrap_or_else(usual);
        let is_printed = output.as_os_str() == "-";
        let is_intermediate = is_table && output.extension().is_some_and(|extension| extension == "s");
        if !is_printed {
            files.claim(&output, if is_intermediate { OutputKind::Intermediate } else { OutputKind::Program })?;
        }
        let (assembly, elf, size) = match processor {
            Processor::Machine(machine, opset) => {
                let Compiled { program, .. } = self.compilation.compile(machine, opset, sources.clone(), &mut files)?;
                let mut text = program.to_assembly(machine);
                text.extend(self.show_strings.then(|| setup::strings(&program)));
                (text, None, format!("{} instructions to ", program.instructions.len()))
            }
            Processor::Table(isa) => {
                let executable = self.compilation.compile_for_table(isa, sources.clone(), &mut files)?;
                (executable.assembly, (!is_intermediate).then_some(executable.elf), String::new())
            }
        };
        if let Some(file) = self.stages.dependencies.file(&output) {
            let rule = self.rule(&platform()?, &sources, &output, design)?;
            stages::write(&mut files, &[(file, rule.into_bytes())])?;
        }
        match elf {
            _ if is_printed => return Ok(io::stdout().write_all(assembly.as_bytes())?),
            Some(elf) => tram_isa::save_program(&output, &elf)?,
            None => write_atomic(&output, assembly)?,
        }
        report::note(format_args!("Wrote {size}{}", output.display()));
        Ok(())
    }

    /// One rule for all the sources of a program. They are preprocessed for it, since the cache may hold the rest.
    fn rule(
        &self,
        platform: &Platform,
        sources: &Sources,
        output: &Path,
        design: &[PathBuf],
    ) -> anyhow::Result<String> {
        let driver = self.driver(platform, sources)?;
        let texts = Vec::from_iter(sources.files.iter().filter(|file| !driver.is_compiled(file)));
        let products = driver.translate(&texts, Stage::Headers { may_be_missing: false });
        let products = products.into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(self.stages.dependencies.rule(output, &Vec::from_iter(&products), design))
    }
}
