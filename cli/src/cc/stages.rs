//! `-c`, `-S`, `-E` and the other options that stop short of a program.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tram_compiler::{Driver, Product, Sources, Stage};
use tram_run::usage;
use tram_support::{Diagnostic, Diagnostics, Files, OutputKind, write_atomic};

use super::dependencies::DependencyArgs;
use crate::report;

const STAGES: &str = "Stages";

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct StageArgs {
    /// Make an object of each source, to be linked later
    #[arg(short = 'c', long, help_heading = STAGES)]
    compile_only: bool,
    /// Write each source as an LLVM module in text, which can be linked like an object
    #[arg(short = 'S', help_heading = STAGES)]
    as_text: bool,
    /// Only preprocess; -M, -MMD and the like write rules for make
    #[arg(short = 'E', help_heading = STAGES)]
    preprocess: bool,
    /// Only write the C that a .hl file becomes: its stencils and generators
    #[arg(long, help_heading = STAGES)]
    generator: bool,
    /// Link the files, without the C library, into one object
    #[arg(short = 'r', help_heading = STAGES)]
    relocatable: bool,
    /// Write bare LLVM bitcode: of all the files, or with -c of each
    #[arg(long, help_heading = STAGES)]
    emit_llvm: bool,
    #[arg(long, hide = true)]
    syntax_only: bool,
    #[command(flatten)]
    pub dependencies: DependencyArgs,
}

/// What a command does if it makes no program.
#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Each(Stage),
    /// Each source is compiled, and nothing is written.
    Check,
    Combined(Stage),
}

impl StageArgs {
    /// The earliest stage wins. Without a machine, an output named `*.bc` asks for bitcode, as of OpenASIP's compiler.
    pub fn job(&self, has_machine: bool, output: Option<&Path>) -> Option<Job> {
        let is_bitcode =
            self.emit_llvm || !has_machine && output.and_then(Path::extension).is_some_and(|it| it == "bc");
        let jobs = [
            (self.generator, Job::Each(Stage::Generator)),
            (self.preprocess, Job::Each(Stage::Preprocessed)),
            (self.syntax_only, Job::Check),
            (self.as_text, Job::Each(Stage::Text)),
            (self.compile_only, Job::Each(if self.emit_llvm { Stage::Bitcode } else { Stage::Object })),
            (self.relocatable, Job::Combined(Stage::Object)),
            (is_bitcode, Job::Combined(Stage::Bitcode)),
        ];
        self.dependencies
            .stage()
            .map(Job::Each)
            .or(jobs.into_iter().find(|(is_asked, _)| *is_asked).map(|(_, job)| job))
    }

    /// The extension of an output that is not named. There is none for standard output.
    fn extension(&self, stage: Stage) -> Option<&'static str> {
        match stage {
            Stage::Headers { .. } | Stage::Generator | Stage::Preprocessed => None,
            Stage::Text => Some(if self.emit_llvm { "ll" } else { "s" }),
            Stage::Bitcode => Some("bc"),
            Stage::Object => Some("o"),
        }
    }
}

/// One such command.
pub struct Staged<'a> {
    pub args: &'a StageArgs,
    pub driver: Driver<'a>,
    pub sources: &'a Sources,
    pub output: Option<&'a Path>,
    /// The machine's file and its operation sets.
    pub design: &'a [PathBuf],
    pub files: Files,
    pub is_verbose: bool,
}

impl Staged<'_> {
    pub fn run(mut self, job: Job) -> anyhow::Result<()> {
        let stage = match job {
            Job::Each(stage) => stage,
            Job::Check => Stage::Bitcode,
            Job::Combined(stage) => return self.combine(stage),
        };
        let (unused, sources): (Vec<_>, Vec<_>) = self.sources.files.iter().partition(|it| self.driver.is_compiled(it));
        let warn = |file: &PathBuf| Diagnostic::warning("file-unused", format!("{} is not linked", file.display()));
        report::diagnostics(&unused.into_iter().map(warn).collect());
        if sources.len() > 1 && self.output.is_some() && job != Job::Check && self.args.extension(stage).is_some() {
            let remedy = "leave -o out, or link the sources into one object with -r";
            return Err(usage(format!("-o names one file, but there are {} sources", sources.len()), remedy).into());
        }

        // What goes to one file is gathered, so that the last source's does not replace the others'.
        let (mut outputs, mut problems) = (Vec::<(PathBuf, Vec<u8>)>::new(), Diagnostics::new());
        for (source, product) in sources.iter().zip(self.driver.translate(&sources, stage)) {
            let Some(product) = problems.collect(product) else { continue };
            self.note(&product)?;
            let extension = self.args.extension(stage).filter(|_| job != Job::Check);
            let output = self.output.map(PathBuf::from).or(extension.map(|extension| named_after(source, extension)));
            let dependencies = &self.args.dependencies;
            let target = output.clone().filter(|_| extension.is_some()).unwrap_or_else(|| named_after(source, "o"));
            let rule = dependencies.rule(&target, &[&product], self.design);
            let mut add = |path: PathBuf, bytes, may_share: bool| match outputs
                .iter_mut()
                .find(|(known, _)| may_share && *known == path)
            {
                Some((_, earlier)) => earlier.extend(bytes),
                None => outputs.push((path, bytes)),
            };
            if matches!(stage, Stage::Headers { .. }) {
                add(dependencies.named_file().or(output).unwrap_or("-".into()), rule.into_bytes(), true);
                continue;
            }
            if let Some(file) = dependencies.file(output.as_ref().unwrap_or(&target)) {
                add(file, rule.into_bytes(), true);
            }
            if job != Job::Check {
                add(output.unwrap_or("-".into()), product.bytes, extension.is_none());
            }
        }
        write(&mut self.files, &outputs)?;
        Ok(problems.into_result(()).map(drop)?)
    }

    fn combine(mut self, stage: Stage) -> anyhow::Result<()> {
        let product = self.driver.combine(stage)?;
        self.note(&product)?;
        let extension = self.args.extension(stage).unwrap_or_default();
        let output = self.output.map_or_else(|| named_after(&self.sources.files[0], extension), PathBuf::from);
        let rule = self.args.dependencies.rule(&output, &[&product], self.design).into_bytes();
        let rules = self.args.dependencies.file(&output).map(|file| (file, rule));
        write(&mut self.files, &Vec::from_iter(rules.into_iter().chain([(output, product.bytes)])))
    }

    fn note(&mut self, product: &Product) -> Result<(), Diagnostic> {
        if self.is_verbose {
            report::note(product.transcript.trim_end());
        } else {
            report::diagnostics(&product.warnings);
        }
        self.files.read(&product.inputs)
    }
}

/// A file in the working folder.
pub fn named_after(source: &Path, extension: &str) -> PathBuf {
    let name = source.file_name().filter(|&name| name != "-").unwrap_or("a".as_ref());
    Path::new(name).with_extension(extension)
}

/// Writes all or, if one would replace what it must not, none. `-` is standard output.
pub fn write(files: &mut Files, outputs: &[(PathBuf, Vec<u8>)]) -> anyhow::Result<()> {
    let is_printed = |path: &Path| path.as_os_str() == "-";
    let mut named = outputs.iter().filter(|(path, _)| !is_printed(path));
    named.try_for_each(|(path, _)| files.claim(path, OutputKind::Intermediate))?;
    for (path, bytes) in outputs {
        if is_printed(path) { io::stdout().write_all(bytes)? } else { write_atomic(path, bytes)? }
    }
    Ok(io::stdout().flush()?)
}
