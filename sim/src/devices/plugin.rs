//! Devices that are written in C or Rust. `interface/tram_device.h` is the contract.

#[path = "../../interface/tram_device.rs"]
mod abi;

use std::ffi::{CStr, CString, c_void};
use std::path::{Path, PathBuf};

use tram_osal::plugin::library::{Interface, Library};
use tram_support::Diagnostic;

use super::Exchange;
use super::spec::MOST_WAITS;
use crate::replay::Replay;

const DEVICE: Interface = Interface {
    title: "device plugin",
    symbol: "tram_device",
    build_command: "tram device build",
    version: abi::VERSION,
    c_header: ("tram_device.h", include_str!("../../interface/tram_device.h")),
    rust_module: ("tram_device.rs", include_str!("../../interface/tram_device.rs")),
    cxx_headers: &[],
};

/// Writes a small device as a new `.c` or `.rs` file, with the interface's declarations beside it.
pub fn write_example_device(source: &Path) -> Result<(), Diagnostic> {
    let is_rust = source.extension().is_some_and(|extension| extension == "rs");
    let examples = [include_str!("../../interface/example.c"), include_str!("../../interface/example.rs.in")];
    DEVICE.write_skeleton(source, examples[usize::from(is_rust)])
}

/// Compiles a device to the library beside its source. Gives that path and the compiler's warnings.
pub fn build_device(source: &Path) -> Result<(PathBuf, String), Diagnostic> {
    DEVICE.build(source)
}

pub(super) struct Plugin {
    instance: Instance,
    /// Each access as it was asked, and as it was answered.
    pub replay: Replay<(Exchange, Result<Exchange, String>)>,
}

struct Instance {
    library: Library<abi::Table>,
    argument: CString,
    size: u64,
    /// Null if the plugin keeps none, or could not make it.
    state: *mut c_void,
}

// SAFETY: the interface ties a state to no thread.
unsafe impl Send for Instance {}

impl Plugin {
    pub fn start(path: &Path, argument: &str, size: u64) -> Result<Self, Diagnostic> {
        if path.extension().is_some_and(|it| it == "c" || it == "rs") {
            let error = Diagnostic::error("plugin-load", format!("{} is a device's source", path.display()));
            return Err(error.with_remedy(format!(
                "run `tram device build {}`, and name the library that it makes",
                path.display()
            )));
        }
        // SAFETY: the user has named this library, and `abi::Table` is the interface's table.
        let library = unsafe { DEVICE.open(path) }?;
        let argument = CString::new(argument.replace('\0', " ")).unwrap_or_default();
        let mut instance = Instance { library, argument, size, state: std::ptr::null_mut() };
        instance.reset();
        if !instance.is_ready() {
            let error = Diagnostic::error("plugin-state", format!("{} could not make its state", path.display()));
            return Err(error.with_remedy("see why its `create` returns null, perhaps for its arg=TEXT"));
        }
        Ok(Self { instance, replay: Replay::default() })
    }

    pub fn exchange(&mut self, exchange: &mut Exchange) -> Result<(), String> {
        *exchange = self.replay.once(|| (*exchange, self.instance.exchange(*exchange))).1?;
        Ok(())
    }

    /// The plugin has seen that future, so a new one is brought to the present.
    pub fn forget_future(&mut self) {
        if !self.replay.take_future().is_empty() {
            self.instance.reset();
            self.replay.past().iter().for_each(|&(asked, _)| _ = self.instance.exchange(asked));
        }
    }
}

impl Instance {
    fn is_ready(&self) -> bool {
        self.library.table().create.is_none() || !self.state.is_null()
    }

    fn reset(&mut self) {
        self.destroy();
        // SAFETY: the argument is valid for the call.
        let state = self.library.table().create.map(|create| unsafe { create(self.argument.as_ptr(), self.size) });
        self.state = state.unwrap_or_default();
    }

    fn destroy(&mut self) {
        let state = std::mem::take(&mut self.state);
        if let Some(destroy) = self.library.table().destroy.filter(|_| !state.is_null()) {
            // SAFETY: the state came from this plugin's `create`, and is not used again.
            unsafe { destroy(state) }
        }
    }

    fn exchange(&mut self, exchange: Exchange) -> Result<Exchange, String> {
        let (Exchange { cycle, offset, value, maus, waits, .. }, table) = (exchange, self.library.table());
        let hook = if exchange.is_store { table.store } else { table.load };
        let hook = hook.filter(|_| self.is_ready()).ok_or("the plugin takes no such access")?;
        let mut access = abi::Access { cycle, offset, value, size: maus, waits, error: std::ptr::null() };
        // SAFETY: the state is this plugin's.
        unsafe { hook(self.state, &raw mut access) };
        if !access.error.is_null() {
            // SAFETY: the interface requires a text that outlasts the call.
            return Err(unsafe { CStr::from_ptr(access.error) }.to_string_lossy().into());
        } else if access.waits > MOST_WAITS {
            return Err(format!("the plugin asks for {} wait states, and the most are {MOST_WAITS}", access.waits));
        }
        Ok(Exchange { value: if exchange.is_store { value } else { access.value }, waits: access.waits, ..exchange })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.destroy();
    }
}
