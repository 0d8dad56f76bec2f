//! The options that name a compiled program with its machine, or with its instruction table.

use std::path::PathBuf;

use tram_isa::Executable;
use tram_program::Program;
use tram_run::Subject;
use tram_support::Files;

use crate::isa::args::ISA_HELP;
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::{isa, output_args, report};

#[derive(clap::Args)]
#[command(mut_arg("machine", |machine| machine.required(false).required_unless_present("isa")))]
pub struct SubjectArgs {
    #[command(flatten)]
    machine: Option<MachineArgs>,
    #[arg(long, value_name = "TABLE", help = ISA_HELP, conflicts_with_all = ["machine", "memories"])]
    isa: Option<PathBuf>,
    #[command(flatten)]
    opsets: OpsetArgs,
    /// Assembly text (.tceasm) or TPEF; with --isa, a static ELF file
    #[arg(value_name = "PROGRAM")]
    path: PathBuf,
}

impl SubjectArgs {
    /// Whether a machine or a table is named.
    pub fn is_given(&self) -> bool {
        self.machine.is_some() || self.isa.is_some()
    }

    /// The subject, and the files that it comes from, its sources included. Prints any warnings.
    pub fn load(&self) -> anyhow::Result<(Subject, Files)> {
        let (subject, mut files) = match (&self.machine, isa::args::named(self.machine.as_ref(), self.isa.as_deref())) {
            (Some(target), None) => {
                let (machine, opset) = target.load(&self.opsets)?;
                let (program, warnings) = Program::load(&self.path, &machine, &opset)?;
                report::diagnostics(&warnings);
                let mut files = output_args::inputs(&target.machine, &opset)?;
                files.read(&program.source_files)?;
                (Subject::Machine(Box::new((machine, opset, program))), files)
            }
            (_, table) => {
                let (isa, mut files) =
                    isa::args::load(table.as_ref().expect("clap requires one of them"), &self.opsets)?;
                let executable = Executable::load(&isa, &self.path)?;
                files.read(&executable.files)?;
                (Subject::Table(Box::new((isa, executable, self.path.display().to_string()))), files)
            }
        };
        files.read([&self.path])?;
        Ok((subject, files))
    }
}
