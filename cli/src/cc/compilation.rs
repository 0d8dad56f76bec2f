//! The compilation of a program, which `tram cc` and `tram run` share.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use tram_adf::Machine;
use tram_compiler::{Compiled, Executable, Pass, Sources};
use tram_isa::Isa;
use tram_osal::Opset;
use tram_run::{COMPILER, CompilerArgs};
use tram_support::{Diagnostic, Files};

use super::answers::version;
use crate::opset_args::OpsetArgs;
use crate::{output_args, report};

#[derive(clap::Args)]
pub struct CompileArgs {
    #[command(flatten)]
    pub opsets: OpsetArgs,
    #[command(flatten)]
    pub compiler: CompilerArgs,
    /// List the compiler's passes, and stop
    #[arg(long, help_heading = COMPILER)]
    pub list_passes: bool,
}

impl CompileArgs {
    /// The inputs that are known before compiling.
    pub fn inputs(&self, machine: &Path, opset: &Opset) -> Result<Files, Diagnostic> {
        let mut files = output_args::inputs(machine, opset)?;
        files.read(self.compiler.source.named_files())?;
        files.read(self.compiler.inputs())?;
        Ok(files)
    }

    /// Prints warnings, dumps and the report. The headers join `files`.
    pub fn compile(
        &self,
        machine: &Machine,
        opset: &Opset,
        sources: Sources,
        files: &mut Files,
    ) -> anyhow::Result<Compiled> {
        if self.compiler.verbose {
            report::note(version(Some(&self.compiler.platform(Some(machine), opset)?))?);
        }
        let compiled = self.compiler.compile(machine, opset, sources, files)?;
        report::diagnostics(&compiled.warnings);
        if let Some(map) = self.compiler.write_map(&compiled)? {
            write!(io::stdout(), "{map}")?;
        }
        for (pass, text) in &compiled.dumps {
            report::note(format_args!("; after {pass}\n{text}"));
        }
        if self.compiler.report {
            report::note(compiled.account());
        }
        Ok(compiled)
    }

    /// The same for an instruction table.
    pub fn compile_for_table(&self, isa: &Isa, sources: Sources, files: &mut Files) -> anyhow::Result<Executable> {
        if self.compiler.verbose {
            report::note(version(Some(&self.compiler.table_platform(isa)?))?);
        }
        let executable = self.compiler.compile_for_table(isa, sources, files)?;
        report::diagnostics(&executable.warnings);
        Ok(executable)
    }
}

pub fn list_passes() -> anyhow::Result<ExitCode> {
    let width = Pass::ALL.iter().map(|pass| pass.name().len()).max().unwrap_or(0);
    Pass::ALL.iter().try_for_each(|pass| writeln!(io::stdout(), "{pass:width$}  {}", pass.purpose()))?;
    Ok(ExitCode::SUCCESS)
}
