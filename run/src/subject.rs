//! What is simulated: a program with its machine, or with its instruction table.

use tram_adf::Machine;
use tram_hdl_gen::cfu_cycles;
use tram_isa::{Executable, Extended, Isa, Table};
use tram_osal::Opset;
use tram_program::Program;
use tram_sim::{Engine, Fault, LoadError, Simulator, Streams};
use tram_support::{Diagnostics, Files};

/// A program and what it runs on.
pub enum Subject {
    /// A transport-triggered machine.
    Machine(Box<(Machine, Opset, Program)>),
    /// An instruction table, with the name that the program is told.
    Table(Box<(Isa, Executable, String)>),
}

impl Subject {
    /// A program for a machine.
    pub fn on_machine(machine: &Machine, opset: &Opset, program: Program) -> Self {
        Self::Machine(Box::new((machine.clone(), opset.clone(), program)))
    }

    /// A program that has just been compiled for a table.
    pub fn compiled_for_table(isa: Isa, elf: &[u8]) -> Result<Self, Diagnostics> {
        let executable = Executable::parse(&isa, "the compiled program", elf)?;
        Ok(Self::Table(Box::new((isa, executable, "main".into()))))
    }

    /// Any files that the program's streams write join `files`.
    pub fn simulator(&self, engine: Engine, files: &mut Files) -> Result<Simulator, LoadError> {
        self.simulator_with(engine, Streams::Among(files))
    }

    pub(crate) fn simulator_with(&self, engine: Engine, streams: Streams) -> Result<Simulator, LoadError> {
        match self {
            Self::Machine(all) => Simulator::with_streams(&all.0, &all.1, &all.2, engine, streams),
            Self::Table(all) => Simulator::for_table(&all.0, &all.1, &all.2, engine),
        }
    }
}

/// A table with the `wanted` operations as custom instructions. Each takes the cycles that are `stated` for its name, or
/// else those of its logic.
pub fn extend_table(
    table: &Table,
    opset: &Opset,
    wanted: &[String],
    stated: impl Fn(&str) -> Option<u32>,
) -> Result<Extended, Diagnostics> {
    table.build_with(opset, wanted, |opset, operations| {
        let estimated = operations.iter().zip(cfu_cycles(opset, operations));
        estimated.map(|(&op, cycles)| stated(&opset.operation(op).name).unwrap_or(cycles).max(1)).collect()
    })
}

/// A run-time error's cause, then its place, then its instruction, each on a line.
pub fn explain(fault: &Fault) -> String {
    let end = if fault.counts_bytes { "" } else { " ;" };
    format!("{}\n  {fault}\n    {}{end}", fault.cause, fault.instruction)
}
