//! A command line of `tram run`, without the processor and without the files of results.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser};
use tram_adf::Machine;
use tram_compiler::{Compiled, Executable, Options, Sources};
use tram_isa::Isa;
use tram_osal::Opset;
use tram_sim::{DeviceKind, Engine, Simulator, Streams};
use tram_support::{Diagnostic, Diagnostics, Files};

use crate::sources::{is_stream, read_once};
use crate::spelling::respelled_for;
use crate::{CompilerArgs, LoadArgs, Subject, SurroundingArgs, usage};

#[derive(Clone, Parser)]
#[command(no_binary_name = true, disable_help_flag = true, args_override_self = true)]
struct Line {
    #[command(flatten)]
    compiler: CompilerArgs,
    #[arg(long, value_name = "N", value_parser = crate::parse_cycles)]
    max_cycles: Option<u64>,
    #[command(flatten)]
    loads: LoadArgs,
    #[command(flatten)]
    surroundings: SurroundingArgs,
}

/// A program, how it is compiled, and what is around it when it runs.
#[derive(Clone)]
pub struct Launch {
    line: Line,
    sources: Sources,
    warnings: Diagnostics,
}

impl Launch {
    /// Reads the words that would follow `tram run -a MACHINE`.
    pub fn parse(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Self, Diagnostic> {
        let (words, warnings) = respelled_for(&Line::command(), words.into_iter().map(Into::into).collect())?;
        let line = Line::try_parse_from(words).map_err(|error| misuse(&error))?;
        if let Some(pipe) = line.compiler.source.named_files().find(|file| is_stream(file)) {
            return Err(read_once(pipe));
        }
        let mut sources = line.compiler.sources()?;
        sources.keep.extend(line.loads.symbols());
        Ok(Self { line, sources, warnings })
    }

    /// The program's files, with the options for clang and for linking.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The same with one more option for clang.
    #[must_use]
    pub fn with_clang_option(mut self, option: &str) -> Self {
        self.sources.clang_options.push(option.into());
        self
    }

    /// Whether `--load` puts data into memory.
    pub fn has_loads(&self) -> bool {
        self.line.loads.paths().next().is_some()
    }

    /// The same with memory as the program alone fills it, which is how hardware starts.
    #[must_use]
    pub fn without_loads(mut self) -> Self {
        self.line.loads = LoadArgs::default();
        self
    }

    /// About the options.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// The compiler's options as they were given.
    pub fn compiler(&self) -> &CompilerArgs {
        &self.line.compiler
    }

    /// After how many cycles the run is to stop.
    pub fn max_cycles(&self) -> Option<u64> {
        self.line.max_cycles
    }

    /// What `main` gets.
    pub fn arguments(&self) -> &[OsString] {
        &self.line.surroundings.arguments
    }

    /// The file that is the standard input.
    pub fn standard_input(&self) -> Option<&PathBuf> {
        self.line.surroundings.stdin.as_ref()
    }

    /// The files that are named to be read, and that the run does not change. Only compiling finds the headers.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let Line { compiler, loads, surroundings, .. } = &self.line;
        let data = loads.paths().chain(surroundings.inputs()).cloned();
        self.sources.files.iter().cloned().chain(compiler.inputs()).chain(data).collect()
    }

    /// The files to which `output` devices add what the program stores.
    pub fn device_outputs(&self) -> BTreeSet<&PathBuf> {
        let devices = self.line.surroundings.devices.specs.iter();
        devices.filter(|spec| spec.kind == DeviceKind::Output).map(|spec| &spec.path).collect()
    }

    /// All that the compiler is told for a machine.
    pub fn options(&self, machine: &Machine, opset: &Opset) -> Result<Options, Diagnostics> {
        self.line.compiler.options(machine, opset, self.sources.clone())
    }

    /// Compiles for a machine. The inputs join `files`.
    pub fn compile(&self, machine: &Machine, opset: &Opset, files: &mut Files) -> Result<Compiled, Diagnostics> {
        files.read(self.inputs())?;
        self.line.compiler.compile(machine, opset, self.sources.clone(), files)
    }

    /// Compiles for an instruction table. The inputs join `files`.
    pub fn compile_for_table(&self, isa: &Isa, files: &mut Files) -> Result<Executable, Diagnostics> {
        files.read(self.inputs())?;
        self.line.compiler.compile_for_table(isa, self.sources.clone(), files)
    }

    /// As [`SurroundingArgs::simulator`], with the files of `--load` in memory.
    pub fn simulator(
        &self,
        subject: &Subject,
        engine: Engine,
        streams: Streams,
        errors: Option<Box<dyn Write + Send>>,
    ) -> Result<Simulator, Diagnostic> {
        let mut simulator = self.line.surroundings.simulator(subject, engine, streams, errors)?;
        self.line.loads.apply(&mut simulator)?;
        Ok(simulator)
    }
}

/// What clap says, without its advice on a command's usage.
fn misuse(error: &clap::Error) -> Diagnostic {
    if let (ErrorKind::UnknownArgument, Some(option)) = (error.kind(), error.get(ContextKind::InvalidArg)) {
        let remedy = match error.get(ContextKind::SuggestedArg) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => "use those of `tram run --help` that say how to compile, or what is around the program".into(),
        };
        return usage(format!("there is no option {option} here"), &remedy);
    }
    let text = error.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    usage(Vec::from_iter(cause.split_whitespace()).join(" "), "`tram run --help` describes the options")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Launch, Diagnostic> {
        Launch::parse(line.split(' '))
    }

    #[test]
    fn a_c_compilers_spellings_are_understood() {
        let launch = parse("a.c -O2 -isystem inc -std=c99 -Wl,--wrap=f -Os --load data=in.bin -H -- -x").unwrap();
        let sources = launch.sources();
        assert_eq!(sources.level, tram_compiler::OptLevel::Os);
        assert_eq!(sources.clang_options, ["-isysteminc", "-std=c99"]);
        assert_eq!((&*sources.linking.renamed["f"], &*sources.keep[0]), ("__wrap_f", "data"));
        assert_eq!(launch.inputs(), ["a.c", "in.bin"].map(PathBuf::from));
        assert_eq!(launch.warnings()[0].code, "option-idle");
    }

    #[test]
    fn a_wrong_option_has_a_cause_and_a_remedy() {
        for (line, cause, remedy) in [
            ("a.c --quik", "no option --quik", "`--quick`"),
            ("a.c --stack-size lots", "`lots` is not a number", "--help"),
            ("a.c --device 16,4=scrip:x", "did you mean `script`", "--help"),
            ("a.c -fopenmp", "one thread", "remove it"),
            ("-", "a pipe", "name a file"),
        ] {
            let problem = parse(line).err().unwrap();
            assert!(problem.message.contains(cause) && problem.remedy.as_ref().unwrap().contains(remedy), "{problem}");
        }
    }
}
