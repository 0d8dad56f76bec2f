//! Behaviour plugins: operations written in C, C++ or Rust, for what no DAG can say.
//!
//! The plugin of `x.opp` is the library `x.so` beside it. It is loaded when one of its operations is first needed, and
//! only if the user chose that module (see [`Origin`](crate::Origin)). `interface/tram_behaviour.h` is the contract.

#[path = "../../interface/tram_behaviour.rs"]
mod abi;
mod bridge;
mod journal;
pub mod library;
mod skeleton;
mod stamp;
mod unit;

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use library::{Interface, Library};
pub use skeleton::write_skeleton;
use tram_support::Diagnostic;
pub use unit::{Host, PluginSnapshot, PluginUnit};

use crate::{Flags, OpId, Operand, Operation, Opset, limb_count};

/// The interface of behaviour plugins.
pub const BEHAVIOUR: Interface = Interface {
    title: "behaviour plugin",
    symbol: "tram_behaviour",
    build_command: "tram op build-plugin",
    version: abi::VERSION,
    c_header: ("tram_behaviour.h", include_str!("../../interface/tram_behaviour.h")),
    rust_module: ("tram_behaviour.rs", include_str!("../../interface/tram_behaviour.rs")),
    cxx_headers: &[
        ("OSAL.hh", include_str!("../../interface/OSAL.hh")),
        ("osal_unit.hh", include_str!("../../interface/osal_unit.hh")),
        ("osal_value.hh", include_str!("../../interface/osal_value.hh")),
    ],
};

/// A loaded behaviour plugin whose table is known to be complete.
pub(crate) struct Behaviour {
    path: PathBuf,
    library: Library<abi::Table>,
}

/// One operation of a loaded plugin.
#[derive(Clone)]
pub struct PluginOp {
    id: OpId,
    behaviour: Arc<Behaviour>,
    /// Its place in the plugin's table.
    index: usize,
    /// What its file declares, which is all that a compiler knows of it.
    flags: Flags,
    /// The inputs, then the outputs.
    operands: Vec<abi::Operand>,
    input_count: usize,
    /// For the operations that it runs in turn.
    opset: Opset,
}

/// How many limbs a plugin's call has for these operands.
pub fn limbs_of(operands: &[Operand]) -> usize {
    operands.iter().map(|operand| limb_count(operand.width())).sum()
}

/// How many results a plugin's call has: the limbs of its outputs and, if it may jump, where to and whether it does.
pub fn result_count(operation: &Operation) -> usize {
    limbs_of(&operation.outputs) + if may_jump(operation.flags) { 2 } else { 0 }
}

pub(crate) fn may_jump(flags: Flags) -> bool {
    flags.is_branch || flags.is_call
}

/// Where a plugin's operation is triggered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// The address of the instruction.
    pub address: u64,
    /// What the return address port holds.
    pub return_address: u64,
}

impl PluginOp {
    /// The same on ports of these widths, inputs first. Otherwise they have whole words of 32 bits.
    #[must_use]
    pub fn on_ports(mut self, widths: impl IntoIterator<Item = u32>) -> Self {
        self.operands.iter_mut().zip(widths).for_each(|(operand, bits)| operand.bits = bits);
        self
    }

    /// The library that it is in.
    pub fn path(&self) -> &Path {
        &self.behaviour.path
    }

    /// Whether the library keeps a state for each unit, which all its operations can reach.
    pub fn has_state(&self) -> bool {
        self.behaviour.library.table().create.is_some()
    }
}

impl std::fmt::Debug for PluginOp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "operation {} of {}", self.index, self.path().display())
    }
}

impl Behaviour {
    pub(crate) fn load(path: &Path) -> Result<Arc<Self>, Diagnostic> {
        // SAFETY: the user chose the module that this library goes with, and `abi::Table` is the interface's table.
        let behaviour = Self { path: path.to_owned(), library: unsafe { BEHAVIOUR.open(path) }? };
        let table = behaviour.library.table();
        let hooks = [table.create.is_some(), table.destroy.is_some(), table.save.is_some(), table.restore.is_some()];
        let fault = if table.operations.is_null() && table.operation_count > 0 {
            "its list of operations is null"
        } else if behaviour.operations().iter().any(|it| it.name.is_null() || it.trigger.is_none()) {
            "an operation has no name or no trigger function"
        } else if hooks.contains(&true) && hooks.contains(&false) {
            "it sets only some of `create`, `destroy`, `save` and `restore`"
        } else {
            return Ok(Arc::new(behaviour));
        };
        let message = format!("the behaviour plugin {} is incomplete: {fault}", path.display());
        Err(Diagnostic::error("plugin-table", message).with_remedy("fill in its table as tram_behaviour.h describes"))
    }

    /// The plugin's implementation of an operation, if it has one.
    pub(crate) fn operation(self: &Arc<Self>, opset: &Opset, id: OpId) -> Result<Option<PluginOp>, Diagnostic> {
        let operation = opset.operation(id);
        // SAFETY: `load` saw that no name is null.
        let name = |entry: &abi::Operation| unsafe { CStr::from_ptr(entry.name) }.to_bytes();
        let entries = self.operations();
        let Some(index) = entries.iter().position(|it| name(it).eq_ignore_ascii_case(operation.name.as_bytes())) else {
            return Ok(None);
        };
        let (inputs, outputs) = (entries[index].input_count, entries[index].output_count);
        let wanted = (limbs_of(&operation.inputs) as u32, limbs_of(&operation.outputs) as u32);
        if (inputs, outputs) != wanted && (inputs, outputs) != (abi::ANY_COUNT, abi::ANY_COUNT) {
            let is_wide = operation.operands().any(|operand| operand.width() > 64);
            let message = format!(
                "{} has {} inputs and {} outputs{}, but {inputs} and {outputs} in {}",
                operation.name,
                wanted.0,
                wanted.1,
                if is_wide { " of 64 bits" } else { "" },
                self.path.display()
            );
            return Err(
                Diagnostic::error("plugin-operands", message).with_remedy("update the plugin and build it again")
            );
        }
        let shape = |operand: &Operand| abi::Operand {
            bits: operand.width().next_multiple_of(32),
            limbs: limb_count(operand.width()) as u32,
        };
        Ok(Some(PluginOp {
            id,
            behaviour: self.clone(),
            index,
            flags: operation.flags,
            operands: operation.operands().map(shape).collect(),
            input_count: operation.inputs.len(),
            opset: opset.clone(),
        }))
    }

    fn operations(&self) -> &[abi::Operation] {
        let table = self.library.table();
        if table.operations.is_null() {
            return &[];
        }
        // SAFETY: the interface requires this many entries, for as long as the library is loaded.
        unsafe { std::slice::from_raw_parts(table.operations, table.operation_count as usize) }
    }
}
