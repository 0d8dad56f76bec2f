//! `tram cc`, and the compilation that `tram run` shares with it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tram_adf::Machine;
use tram_compiler::{Compiled, Effort, OptLevel, Options, Pass, Profile, Profiling, Sources};
use tram_osal::Opset;
use tram_support::{Diagnostic, Files, OutputKind, write_atomic};

use crate::interface::InterfaceArgs;
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::{output_args, report};

/// Compile C to a scheduled program in assembly text
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tram cc -a quad -Iinclude -DTAPS=64 main.c fir.c -o fir.tceasm\n  tram cc --list-passes",
    mut_arg("machine", |machine| machine.required(false).required_unless_present("list_passes"))
)]
pub struct Args {
    #[command(flatten)]
    target: Option<MachineArgs>,
    /// Where to write the program; - is standard output [default: the first source's name, with .tceasm]
    #[arg(short, long, value_name = "FILE.tceasm")]
    output: Option<PathBuf>,
    #[command(flatten)]
    compilation: CompileArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("sources", |sources| sources.required(false).required_unless_present("list_passes")))]
pub struct CompileArgs {
    #[command(flatten)]
    pub opsets: OpsetArgs,
    #[command(flatten)]
    source: SourceArgs,
    /// Schedule with less effort: the compiler is quicker and the program slower
    #[arg(long, help_heading = COMPILER)]
    quick: bool,
    /// Optimise for the counts in this file from `tram run --profile-out`; may be repeated, to add them up
    #[arg(long, value_name = "FILE.json", help_heading = COMPILER)]
    pub profile_use: Vec<PathBuf>,
    /// Show what the compiler made of each function and loop
    #[arg(long, help_heading = COMPILER)]
    report: bool,
    /// List the compiler's passes, and stop
    #[arg(long, help_heading = COMPILER)]
    pub list_passes: bool,
    /// Leave out a pass; may be repeated
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = COMPILER)]
    skip_pass: Vec<String>,
    /// Show the program after a pass; may be repeated
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = COMPILER)]
    dump_after: Vec<String>,
    #[command(flatten)]
    interface: InterfaceArgs,
}

pub const COMPILER: &str = "Compiler";
const LANGUAGE: &str = "C";

/// A program, and the options that every C compiler has.
#[derive(clap::Args)]
pub struct SourceArgs {
    /// The whole program: C files, and LLVM modules (.ll or .bc)
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// Optimise for speed (1 to 3), for size (s) or not at all (0)
    #[arg(short = 'O', value_name = "LEVEL", default_value = "3", overrides_with = "level", help_heading = LANGUAGE)]
    level: OptLevel,
    /// Keep this global variable in memory, to be loaded or dumped; may be repeated
    #[arg(long, value_name = "NAME", help_heading = LANGUAGE)]
    keep: Vec<String>,
    /// Look for headers in this folder
    #[arg(short = 'I', value_name = "DIR", help_heading = LANGUAGE)]
    include: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = LANGUAGE)]
    define: Vec<String>,
    /// Undefine a macro, after all -D
    #[arg(short = 'U', value_name = "NAME", help_heading = LANGUAGE)]
    undefine: Vec<String>,
    /// The dialect, such as c99 or gnu23; -std=c99 works too [default: gnu17]
    #[arg(long, value_name = "DIALECT", help_heading = LANGUAGE)]
    std: Option<String>,
    #[arg(short = 's', hide = true, value_name = "td=DIALECT", value_parser = rest_of_std, conflicts_with = "std")]
    short_std: Option<String>,
    /// One of clang's -W options, as in -Wall
    #[arg(short = 'W', value_name = "WARNING", help_heading = LANGUAGE)]
    warn: Vec<String>,
    /// Show no warnings about the C source
    #[arg(short = 'w', overrides_with = "no_warnings", help_heading = LANGUAGE)]
    no_warnings: bool,
    /// One of clang's -f options, as in -fwrapv
    #[arg(short = 'f', value_name = "FEATURE", help_heading = LANGUAGE)]
    feature: Vec<String>,
    /// Pass any other option to clang
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, help_heading = LANGUAGE)]
    clang: Vec<String>,
    // Makefiles pass these. Source lines and the whole C library are always there.
    #[arg(short = 'g', hide = true, overrides_with = "debug")]
    debug: bool,
    #[arg(short = 'l', hide = true, value_name = "LIBRARY", value_parser = ["m", "c"])]
    library: Vec<String>,
}

/// To clap, `-std=c99` is the option `-s` with the value `td=c99`.
fn rest_of_std(text: &str) -> Result<String, &'static str> {
    text.strip_prefix("td=").map(String::from).ok_or("there is no such option; is -std=DIALECT meant?")
}

impl SourceArgs {
    pub fn sources(&self) -> Sources {
        Sources {
            files: self.sources.clone(),
            level: self.level,
            clang_options: self.clang_options(),
            keep: self.keep.clone(),
            ..Sources::default()
        }
    }

    fn clang_options(&self) -> Vec<String> {
        let dialect = self.std.as_ref().or(self.short_std.as_ref()).map(|dialect| format!("-std={dialect}"));
        let lists = [
            ("-I", &self.include),
            ("-D", &self.define),
            ("-U", &self.undefine),
            ("-W", &self.warn),
            ("-f", &self.feature),
        ];
        // Alone, `-I` or `-D` would swallow the option after it.
        let joined = lists.into_iter().flat_map(|(option, values)| {
            values.iter().filter(|value| !value.is_empty()).map(move |value| format!("{option}{value}"))
        });
        joined.chain(dialect).chain(self.no_warnings.then(|| "-w".into())).chain(self.clang.iter().cloned()).collect()
    }
}

impl CompileArgs {
    /// The inputs that are known before compiling.
    pub fn inputs(&self, machine: &Path, opset: &Opset) -> Result<Files, Diagnostic> {
        let mut files = output_args::inputs(machine, opset)?;
        files.read(self.source.sources.iter().chain(&self.profile_use))?;
        files.read(self.interface.interface().map(|interface| interface.library))?;
        Ok(files)
    }

    /// Prints warnings, dumps and the report. It keeps the variables that a simulation names. The headers join `files`.
    pub fn compile(
        &self,
        machine: &Machine,
        opset: &Opset,
        [loaded, dumped]: [Vec<String>; 2],
        has_probes: bool,
        files: &mut Files,
    ) -> anyhow::Result<Compiled> {
        let mut options = Options::new(self.source.sources());
        options.sources.profiling = match &self.profile_use[..] {
            _ if has_probes => Profiling::Probe,
            [] => Profiling::None,
            paths => Profiling::Use(Profile::read(paths)?),
        };
        if options.sources.profiling != Profiling::None && options.sources.level == OptLevel::O0 {
            let refusal = Diagnostic::error("unsupported", "profiles are neither made nor used at -O0");
            return Err(refusal.with_remedy("use -O1 or more").into());
        }
        options.sources.keep.extend(loaded);
        options.sources.dumped = dumped;
        options.settings.effort = if self.quick { Effort::Quick } else { Effort::Normal };
        options.settings.skipped = self.skip_pass.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        options.settings.dumped = self.dump_after.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        options.interface = self.interface.interface();

        let compiled = tram_compiler::compile(machine, opset, &options)?;
        files.read(&compiled.inputs)?;
        report::diagnostics(&compiled.warnings);
        for (pass, text) in &compiled.dumps {
            report::note(format_args!("; after {pass}\n{text}"));
        }
        if self.report {
            report::note(compiled.account());
        }
        Ok(compiled)
    }
}

pub fn list_passes() -> anyhow::Result<ExitCode> {
    let width = Pass::ALL.iter().map(|pass| pass.name().len()).max().unwrap_or(0);
    Pass::ALL.iter().try_for_each(|pass| writeln!(io::stdout(), "{pass:width$}  {}", pass.purpose()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(target) = args.target.filter(|_| !args.compilation.list_passes) else { return list_passes() };
    let sources = &args.compilation.source.sources;
    let output = args
        .output
        .unwrap_or_else(|| PathBuf::from(sources[0].file_name().unwrap_or_default()).with_extension("tceasm"));
    let (machine, opset) = target.load(&args.compilation.opsets)?;
    let mut files = args.compilation.inputs(&target.machine, &opset)?;
    let is_printed = output.as_os_str() == "-";
    if !is_printed {
        files.claim(&output, OutputKind::Program)?;
    }
    let program = args.compilation.compile(&machine, &opset, Default::default(), false, &mut files)?.program;
    let text = program.to_assembly(&machine);
    if is_printed {
        io::stdout().write_all(text.as_bytes())?;
    } else {
        write_atomic(&output, text)?;
        report::note(format_args!("Wrote {} instructions to {}", program.instructions.len(), output.display()));
    }
    Ok(ExitCode::SUCCESS)
}
