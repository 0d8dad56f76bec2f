//! The options that say how a program is compiled.

use std::path::{Path, PathBuf};

use tram_adf::Machine;
use tram_compiler::{
    Compiled, Driver, Effort, Executable, OptLevel, Options, Pass, Platform, Profile, Profiling, Sources,
};
use tram_isa::Isa;
use tram_osal::{ByteOrder, Opset};
use tram_support::{Diagnostic, Diagnostics, Files, OutputKind, write_atomic};

use crate::SourceArgs;
use crate::interface::InterfaceArgs;
use crate::placement::PlacementArgs;

/// The heading of these options in a command's help.
pub const COMPILER: &str = "Compiler";

/// A program, and how to compile it.
#[derive(Clone, clap::Args)]
pub struct CompilerArgs {
    /// The files, and the options that every C compiler has.
    #[command(flatten)]
    pub source: SourceArgs,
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
    pub verbose: bool,
    #[arg(long, hide = true)]
    assume: Vec<Assumption>,
    /// Schedule with less effort: the compiler is quicker and the program slower
    #[arg(long, help_heading = COMPILER)]
    quick: bool,
    /// Optimise for the counts in this file from `tram run --profile-out`; may be repeated, to add them up
    #[arg(long, value_name = "FILE.json", help_heading = COMPILER)]
    profile_use: Vec<PathBuf>,
    /// Show what the compiler made of each function and loop
    #[arg(long, help_heading = COMPILER)]
    pub report: bool,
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

impl CompilerArgs {
    /// The platform of a machine. Without one it is what the options say, or else big-endian, as for OpenASIP.
    pub fn platform(&self, machine: Option<&Machine>, opset: &Opset) -> Result<Platform, Diagnostics> {
        let says = |assumption| self.assume.contains(&assumption);
        let platform = match machine {
            Some(machine) => Platform::of(machine, opset)?,
            None if says(Assumption::Wide) => Platform::any(ByteOrder::Little, 64, opset),
            None => Platform::any(if says(Assumption::Little) { ByteOrder::Little } else { ByteOrder::Big }, 32, opset),
        };
        self.check_assumptions(&platform)?;
        Ok(platform)
    }

    /// The platform of an instruction table.
    pub fn table_platform(&self, isa: &Isa) -> Result<Platform, Diagnostics> {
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

    /// The files that the options name, other than the program's own.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        self.profile_use.iter().cloned().chain(self.interface.interface().map(|interface| interface.library))
    }

    /// All that the compiler is told for a machine.
    pub fn options(&self, machine: &Machine, opset: &Opset, sources: Sources) -> Result<Options, Diagnostics> {
        let mut options = self.common_options(sources, || self.platform(Some(machine), opset))?;
        if !self.profile_use.is_empty() {
            options.sources.profiling = Profiling::Use(Profile::read(&self.profile_use)?);
        }
        if options.sources.profiling != Profiling::None && options.sources.level == OptLevel::O0 {
            let refusal = Diagnostic::error("unsupported", "profiles are neither made nor used at -O0");
            return Err(refusal.with_remedy("use -O1 or more").into());
        }
        options.settings.effort = if self.quick { Effort::Quick } else { Effort::Normal };
        options.settings.skipped = self.skip_pass.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        options.settings.dumped = self.dump_after.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        options.settings.skipped.extend((self.unroll_threshold == Some(0)).then_some(Pass::Unroll));
        options.interface = self.interface.interface();
        options.settings.placement = self.placement.placement();
        Ok(options)
    }

    /// Compiles for a machine. The sources and their headers join `files`, and so does the file of `--map`.
    pub fn compile(
        &self,
        machine: &Machine,
        opset: &Opset,
        sources: Sources,
        files: &mut Files,
    ) -> Result<Compiled, Diagnostics> {
        files.read(&sources.files)?;
        let options = self.options(machine, opset, sources)?;
        self.map_file().iter().try_for_each(|map| files.claim(map, OutputKind::Result))?;
        let compiled = tram_compiler::compile(machine, opset, &options)?;
        files.read(&compiled.inputs)?;
        Ok(compiled)
    }

    fn map_file(&self) -> Option<&Path> {
        self.placement.map.as_deref().filter(|map| *map != Path::new("-"))
    }

    /// Writes the file of `--map`. Gives the map instead if it is to be shown.
    pub fn write_map(&self, compiled: &Compiled) -> Result<Option<String>, Diagnostic> {
        match self.map_file() {
            Some(map) => write_atomic(map, compiled.report.map.to_string()).map(|()| None),
            None => Ok(self.placement.map.as_ref().map(|_| compiled.report.map.to_string())),
        }
    }

    /// Compiles for an instruction table. The sources and their headers join `files`.
    pub fn compile_for_table(&self, isa: &Isa, sources: Sources, files: &mut Files) -> Result<Executable, Diagnostics> {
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
        let options = self.common_options(sources, || self.table_platform(isa))?;
        let executable = tram_compiler::compile_for_table(isa, &options)?;
        files.read(&executable.inputs)?;
        Ok(executable)
    }

    /// What applies to machines and tables alike. The platform takes clang, and is made only if an option needs it.
    fn common_options(
        &self,
        sources: Sources,
        platform: impl FnOnce() -> Result<Platform, Diagnostics>,
    ) -> Result<Options, Diagnostics> {
        let mut options = Options::new(sources);
        (options.inline_threshold, options.unroll_threshold) = (self.inline_threshold, self.unroll_threshold);
        if self.disable_internalize || !self.assume.is_empty() {
            let platform = platform()?;
            if self.disable_internalize {
                let globals = Driver::new(&platform, &options.sources)?.globals()?;
                options.sources.dumped.extend(globals);
            }
        }
        Ok(options)
    }
}
