//! The compilation of a program, which `tram cc` and `tram run` share.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tram_adf::Machine;
use tram_compiler::{
    Compiled, Driver, Effort, Executable, OptLevel, Options, Pass, Platform, Profile, Profiling, Sources,
};
use tram_isa::Isa;
use tram_osal::{ByteOrder, Opset};
use tram_support::{Diagnostic, Files, OutputKind, write_atomic};

use super::SourceArgs;
use crate::interface::InterfaceArgs;
use crate::opset_args::OpsetArgs;
use crate::placement::PlacementArgs;
use crate::{output_args, report};

pub const COMPILER: &str = "Compiler";

#[derive(clap::Args)]
pub struct CompileArgs {
    #[command(flatten)]
    pub opsets: OpsetArgs,
    #[command(flatten)]
    pub(super) source: SourceArgs,
    /// Keep these functions and variables, even if nothing uses them; may be repeated
    #[arg(short = 'k', long, value_name = "NAME,…", value_delimiter = ',', help_heading = COMPILER)]
    keep_symbols: Vec<String>,
    /// Keep all global functions and variables
    #[arg(long, help_heading = COMPILER)]
    disable_internalize: bool,
    /// Inline a call up to this cost, at about 5 for an instruction [default: by the machine's registers]
    #[arg(long, value_name = "COST", overrides_with = "inline_threshold", help_heading = COMPILER)]
    inline_threshold: Option<u32>,
    /// Unroll a loop completely up to this size; 0 unrolls none [default: by the machine's registers]
    #[arg(long, value_name = "SIZE", overrides_with = "unroll_threshold", help_heading = COMPILER)]
    unroll_threshold: Option<u32>,
    /// Show the versions and, with -c or -E, all that clang says
    #[arg(short, long, overrides_with = "verbose", help_heading = COMPILER)]
    pub(super) verbose: bool,
    #[arg(long, hide = true)]
    assume: Vec<Assumption>,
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
    /// Leave out this pass; may be repeated
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = COMPILER)]
    skip_pass: Vec<String>,
    /// Show the program after a pass; may be repeated
    #[arg(long, value_name = "PASS", value_delimiter = ',', help_heading = COMPILER)]
    dump_after: Vec<String>,
    #[command(flatten)]
    interface: InterfaceArgs,
    #[command(flatten)]
    placement: PlacementArgs,
}

/// What an option such as `-m32` says of the machine.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Assumption {
    Little,
    Big,
    #[value(name = "32")]
    Narrow,
    #[value(name = "64")]
    Wide,
}

impl CompileArgs {
    /// The platform of a machine. Without one it is what the options say, or else big-endian, as for OpenASIP.
    pub(super) fn platform(&self, machine: Option<&Machine>, opset: &Opset) -> anyhow::Result<Platform> {
        let says = |assumption| self.assume.contains(&assumption);
        let platform = match machine {
            Some(machine) => Platform::of(machine, opset)?,
            None if says(Assumption::Wide) => Platform::any(ByteOrder::Little, 64, opset),
            None => Platform::any(if says(Assumption::Little) { ByteOrder::Little } else { ByteOrder::Big }, 32, opset),
        };
        self.check_assumptions(&platform)?;
        Ok(platform)
    }

    pub(super) fn table_platform(&self, isa: &Isa) -> anyhow::Result<Platform> {
        let platform = Platform::of_table(isa)?;
        self.check_assumptions(&platform)?;
        Ok(platform)
    }

    fn check_assumptions(&self, platform: &Platform) -> Result<(), Diagnostic> {
        let failed = self.assume.iter().find_map(|assumption| match assumption {
            Assumption::Little => (platform.byte_order() != ByteOrder::Little).then_some("little-endian"),
            Assumption::Big => (platform.byte_order() != ByteOrder::Big).then_some("big-endian"),
            Assumption::Narrow => (platform.word_bits() != 32).then_some("32-bit"),
            Assumption::Wide => (platform.word_bits() != 64).then_some("64-bit"),
        });
        failed.map_or(Ok(()), |kind| {
            Err(Diagnostic::error("option", format!("an option asks for {kind} code, but this is {platform}"))
                .with_remedy("remove the option, or name another machine"))
        })
    }

    /// The program's files. This reads standard input if that is one of them.
    pub fn sources(&self) -> Result<Sources, Diagnostic> {
        Ok(Sources { dumped: self.keep_symbols.clone(), ..self.source.sources()? })
    }

    /// The inputs that are known before compiling.
    pub fn inputs(&self, machine: &Path, opset: &Opset) -> Result<Files, Diagnostic> {
        let mut files = output_args::inputs(machine, opset)?;
        files.read(self.source.named_files())?;
        files.read(&self.profile_use)?;
        files.read(self.interface.interface().map(|interface| interface.library))?;
        Ok(files)
    }

    /// Prints warnings, dumps and the report. It keeps the variables that a simulation names. The headers join `files`.
    pub fn compile(
        &self,
        machine: &Machine,
        opset: &Opset,
        sources: Sources,
        [loaded, dumped]: [Vec<String>; 2],
        has_probes: bool,
        files: &mut Files,
    ) -> anyhow::Result<Compiled> {
        files.read(&sources.files)?;
        let mut options = Options::new(sources);
        if self.verbose || self.disable_internalize || !self.assume.is_empty() {
            self.apply_platform(&self.platform(Some(machine), opset)?, &mut options.sources)?;
        }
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
        options.sources.dumped.extend(dumped);
        options.settings.effort = if self.quick { Effort::Quick } else { Effort::Normal };
        options.settings.skipped = self.skip_pass.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        options.settings.dumped = self.dump_after.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        options.settings.skipped.extend((self.unroll_threshold == Some(0)).then_some(Pass::Unroll));
        (options.inline_threshold, options.unroll_threshold) = (self.inline_threshold, self.unroll_threshold);
        options.interface = self.interface.interface();
        options.settings.placement = self.placement.placement();
        let map_file = self.placement.map.as_ref().filter(|map| *map != Path::new("-"));
        map_file.iter().try_for_each(|map| files.claim(map, OutputKind::Result))?;

        let compiled = tram_compiler::compile(machine, opset, &options)?;
        files.read(&compiled.inputs)?;
        report::diagnostics(&compiled.warnings);
        match map_file {
            Some(map) => write_atomic(map, compiled.report.map.to_string())?,
            None if self.placement.map.is_some() => write!(io::stdout(), "{}", compiled.report.map)?,
            None => {}
        }
        for (pass, text) in &compiled.dumps {
            report::note(format_args!("; after {pass}\n{text}"));
        }
        if self.report {
            report::note(compiled.account());
        }
        Ok(compiled)
    }

    /// The same for an instruction table.
    pub fn compile_for_table(&self, isa: &Isa, sources: Sources, files: &mut Files) -> anyhow::Result<Executable> {
        let for_machines = [
            ("--profile-use", !self.profile_use.is_empty()),
            ("--report", self.report),
            ("--skip-pass", !self.skip_pass.is_empty()),
            ("--dump-after", !self.dump_after.is_empty()),
            ("--interface", self.interface.interface().is_some()),
            ("--map", self.placement.map.is_some()),
            ("placing data", self.placement.placement() != Default::default()),
        ];
        if let Some((option, _)) = for_machines.iter().find(|(_, is_given)| *is_given) {
            let refusal = Diagnostic::error("unsupported", format!("{option} is for transport-triggered machines"));
            return Err(refusal.with_remedy("leave it out with --isa").into());
        }
        files.read(&sources.files)?;
        let mut options = Options::new(sources);
        if self.verbose || self.disable_internalize || !self.assume.is_empty() {
            self.apply_platform(&self.table_platform(isa)?, &mut options.sources)?;
        }
        (options.inline_threshold, options.unroll_threshold) = (self.inline_threshold, self.unroll_threshold);
        let executable = tram_compiler::compile_for_table(isa, &options)?;
        files.read(&executable.inputs)?;
        report::diagnostics(&executable.warnings);
        Ok(executable)
    }

    /// Does what the options ask that needs clang.
    fn apply_platform(&self, platform: &Platform, sources: &mut Sources) -> anyhow::Result<()> {
        self.verbose.then(|| super::answers::version(Some(platform)).map(report::note)).transpose()?;
        if self.disable_internalize {
            let globals = Driver::new(platform, sources)?.globals()?;
            sources.dumped.extend(globals);
        }
        Ok(())
    }
}

pub fn list_passes() -> anyhow::Result<ExitCode> {
    let width = Pass::ALL.iter().map(|pass| pass.name().len()).max().unwrap_or(0);
    Pass::ALL.iter().try_for_each(|pass| writeln!(io::stdout(), "{pass:width$}  {}", pass.purpose()))?;
    Ok(ExitCode::SUCCESS)
}
