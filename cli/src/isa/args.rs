//! The `--isa` option, shared by every command that works on an instruction table.

use std::path::{Path, PathBuf};

use tram_adf::Machine;
use tram_isa::{Extended, Isa, Table};
use tram_osal::Opset;
use tram_support::{Files, is_same_file};

use super::adf;
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::{output_args, report};

pub const ISA_HELP: &str = "Use this instruction table: a CSV file, or rv32im, rv32gc or or1k";

#[derive(clap::Args)]
pub struct IsaArgs {
    #[arg(long, value_name = "TABLE", help = ISA_HELP)]
    pub isa: PathBuf,
    #[command(flatten)]
    pub opsets: OpsetArgs,
}

impl IsaArgs {
    pub fn load(&self) -> anyhow::Result<(Isa, Files)> {
        load(&self.isa, &self.opsets)
    }
}

/// The instruction set, and the files that it comes from, which no output may replace. Prints any warnings.
pub fn load(name: &Path, opsets: &OpsetArgs) -> anyhow::Result<(Isa, Files)> {
    let request = Request::read(name, opsets)?;
    Ok((request.build()?.isa, request.files()?))
}

/// The table that a command is given: by `--isa`, or by `-a` if that names an ADF which stands for one.
pub fn named(machine: Option<&MachineArgs>, isa: Option<&Path>) -> Option<PathBuf> {
    let adf = || machine.map(|it| it.machine.as_path()).filter(|path| adf::recognise(path).is_some());
    isa.or_else(adf).map(PathBuf::from)
}

/// The files that a table is read from.
pub fn paths(name: &Path) -> anyhow::Result<Vec<PathBuf>> {
    Ok(if adf::recognise(name).is_some() { vec![name.into()] } else { Table::read(name)?.paths().to_vec() })
}

/// A table, and the operations that are to be its custom instructions.
pub struct Request {
    /// What another table would include.
    pub name: PathBuf,
    pub table: Table,
    pub opset: Opset,
    pub wanted: Vec<String>,
    /// The ADF that stands for all this, and its machine.
    adf: Option<(PathBuf, Machine)>,
}

impl Request {
    /// Those are the operations of `--opset`. For an ADF they are the instructions in its formats that the table lacks.
    pub fn read(name: &Path, opsets: &OpsetArgs) -> anyhow::Result<Self> {
        let Some((machine, shipped, finding)) = adf::recognise(name) else {
            let (table, opset) = (Table::read(name)?, opsets.load()?);
            let modules = opsets.files.iter().filter_map(|file| {
                opset.modules().map(|it| it.0).find(|module| module.path().is_some_and(|it| is_same_file(it, file)))
            });
            let wanted = modules.flat_map(|module| module.operations()).map(|it| it.name.clone()).collect();
            return Ok(Self { name: name.into(), table, opset, wanted, adf: None });
        };
        let (table, opset) = (Table::read(shipped)?, opsets.load_beside(Some(name))?);
        let (isa, mut wanted) = (table.build(&opset)?.0, Vec::new());
        for listed in machine.formats.iter().flat_map(|format| &format.operations).filter(|it| !isa.has_mnemonic(it)) {
            let listed = listed.to_ascii_uppercase();
            wanted.extend((!wanted.contains(&listed)).then_some(listed));
        }
        let custom = if wanted.is_empty() { "none".into() } else { wanted.join(", ") };
        report::note(format_args!("note: {finding}. Its custom operations: {custom}"));
        Ok(Self { name: shipped.into(), table, opset, wanted, adf: Some((name.into(), machine)) })
    }

    /// Prints any warnings.
    pub fn build(&self) -> anyhow::Result<Extended> {
        // An ADF states its latencies.
        let stated = |name: &str| {
            let (_, machine) = self.adf.as_ref()?;
            machine.units_with(name).map(|(unit, id)| machine.units[unit].operations[id].length()).max()
        };
        let extended = tram_run::extend_table(&self.table, &self.opset, &self.wanted, stated)?;
        report::diagnostics(&extended.warnings);
        Ok(extended)
    }

    pub fn files(&self) -> anyhow::Result<Files> {
        let own = self.table.paths().iter().chain(self.adf.as_ref().map(|(path, _)| path));
        let mut files = Files::new();
        files.read(output_args::opset_files(&self.opset).chain(own.map(PathBuf::as_path)))?;
        Ok(files)
    }
}
