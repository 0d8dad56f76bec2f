//! The `-a` option, shared by every command that works on a machine.

use std::path::{Path, PathBuf};

use tram_adf::{Machine, MemorySize};
use tram_osal::Opset;
use tram_support::{Diagnostic, Diagnostics};

use crate::opset_args::OpsetArgs;
use crate::report;

#[derive(clap::Args)]
pub struct MachineArgs {
    #[arg(short = 'a', long = "adf", value_name = "MACHINE", help = MACHINE_HELP)]
    pub machine: PathBuf,
    #[arg(long = "memory", value_name = "SPACE=SIZE", help = MEMORY_HELP)]
    memories: Vec<MemorySize>,
}

/// The same option, for a command that names its machines in another way. Clap cannot nest it in an optional group.
#[derive(clap::Args)]
pub struct MemoryArgs {
    #[arg(long = "memory", value_name = "SPACE=SIZE", help = MEMORY_HELP, global = true)]
    pub sizes: Vec<MemorySize>,
}

pub const MACHINE_HELP: &str = "Use this machine: an ADF file, or minimal, fast, quad, quad-logic, quad-writable, big-endian, clustered, wide or vector";
const MEMORY_HELP: &str = "Shrink an address space to this many addresses, as in data=32K; may be repeated";

impl MachineArgs {
    /// The same options again, for a command that runs in any folder.
    pub fn options(&self) -> std::io::Result<Vec<String>> {
        let machine = if self.machine.is_file() { std::path::absolute(&self.machine)? } else { self.machine.clone() };
        let memories = self.memories.iter().map(|MemorySize { space, size }| format!("--memory={space}={size}"));
        Ok([format!("--adf={}", machine.display())].into_iter().chain(memories).collect())
    }

    /// The machine and its operations. Prints warnings about those, and leaves the machine's own to `tram adf check`.
    pub fn load(&self, opsets: &OpsetArgs) -> anyhow::Result<(Machine, Opset)> {
        let machine = load(&self.machine, &self.memories)?.0;
        crate::isa::adf::refuse(&self.machine, &machine)?;
        let opset = opsets.load_beside(Some(&self.machine))?;
        report::diagnostics(&opset.admit(machine.operation_names())?);
        Ok((machine, opset))
    }
}

/// The machine in that file or, if there is no such file, the shipped machine of that name; and its warnings.
pub fn load(name: &Path, memories: &[MemorySize]) -> Result<(Machine, Diagnostics), Diagnostics> {
    let (mut machine, warnings) = find(name)?;
    memories.iter().try_for_each(|size| machine.shrink_memory(size))?;
    Ok((machine, warnings))
}

fn find(name: &Path) -> Result<(Machine, Diagnostics), Diagnostics> {
    let is_bare = name.extension().is_none() && name.components().count() == 1;
    let Some(word) = name.to_str().filter(|_| is_bare && !name.is_file()) else {
        return Machine::load(name);
    };
    let machine = tram_adf::shipped(word).ok_or_else(|| {
        let names: Vec<&str> = tram_adf::shipped_names().collect();
        Diagnostic::error("unknown-machine", format!("{word} is neither a file nor a shipped machine"))
            .with_remedy(format!("name an ADF file, or one of {}", names.join(", ")))
            .with_suggestion(word, names)
    })?;
    Ok((machine, Diagnostics::new()))
}
