//! The plugin states of one function unit, and the calls between them and a simulator.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::Arc;

use tram_support::Diagnostic;

use super::{Behaviour, PluginOp, abi};
use crate::{Access, ByteOrder, Flags, OpId};

/// What a simulator offers the plugins of one unit. An `Err` is the cause of a run-time error.
pub trait Host {
    /// The current cycle.
    fn cycle(&self) -> u64;
    /// Bits in a minimum addressable unit of the unit's address space.
    fn mau_bits(&self) -> u32;
    /// As [`Primitive::Load`](crate::Primitive::Load).
    fn load(&mut self, address: u64, access: Access) -> Result<u64, String>;
    /// As [`Primitive::Store`](crate::Primitive::Store).
    fn store(&mut self, address: u64, access: Access, value: u64) -> Result<(), String>;
    /// Writes to the simulated program's standard output.
    fn print(&mut self, bytes: &[u8]);
}

/// The states that one function unit holds: one for each plugin that any of its operations is in.
#[derive(Default)]
pub struct PluginUnit {
    states: Vec<State>,
    /// Each operation, with its place in `states`.
    operations: Vec<(PluginOp, usize)>,
}

/// The states of a [`PluginUnit`] at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PluginSnapshot(Vec<Vec<u8>>);

struct State {
    behaviour: Arc<Behaviour>,
    /// Null if the plugin keeps none.
    data: *mut c_void,
}

// SAFETY: the interface ties a state to no thread.
unsafe impl Send for State {}

impl State {
    fn table(&self) -> &abi::Table {
        self.behaviour.library.table()
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(destroy) = self.table().destroy {
            // SAFETY: `data` came from this plugin's `create`, and is not used again.
            unsafe { destroy(self.data) }
        }
    }
}

impl PluginUnit {
    /// Starts the plugins of `operations` for the unit of this name.
    pub fn new(unit_name: &str, operations: impl IntoIterator<Item = PluginOp>) -> Result<Self, Diagnostic> {
        let mut unit = Self::default();
        operations.into_iter().try_for_each(|operation| unit.add(unit_name, operation))?;
        Ok(unit)
    }

    /// Adds an operation unless the unit has it, and starts its plugin unless that is running.
    pub(crate) fn add(&mut self, unit_name: &str, operation: PluginOp) -> Result<(), Diagnostic> {
        if self.operations.iter().any(|it| it.0.id == operation.id) {
            return Ok(());
        }
        let behaviour = operation.behaviour.clone();
        let running = self.states.iter().position(|state| Arc::ptr_eq(&state.behaviour, &behaviour));
        if running.is_none() {
            let name = CString::new(unit_name.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the name is valid for the call.
            let data = behaviour.library.table().create.map(|create| unsafe { create(name.as_ptr()) });
            if data.is_some_and(<*mut c_void>::is_null) {
                let message = format!("{} could not make the state of unit {unit_name}", behaviour.path.display());
                return Err(Diagnostic::error("plugin-state", message).with_remedy("see why its `create` returns null"));
            }
            self.states.push(State { behaviour, data: data.unwrap_or_default() });
        }
        self.operations.push((operation, running.unwrap_or(self.states.len() - 1)));
        Ok(())
    }

    /// Runs an operation. An `Err` is the cause of a run-time error.
    ///
    /// Panics unless the unit was made with that operation and the slices have its numbers of operands.
    pub fn trigger(
        &mut self,
        id: OpId,
        inputs: &[u64],
        outputs: &mut [u64],
        host: &mut dyn Host,
    ) -> Result<(), String> {
        let (operation, state) = self.operations.iter().find(|it| it.0.id == id).expect("an operation of this unit");
        let state = &self.states[*state];
        let entry = &state.behaviour.operations()[operation.index];
        assert_eq!((inputs.len(), outputs.len()), (entry.input_count as usize, entry.output_count as usize));
        let trigger = entry.trigger.expect("checked on loading");
        outputs.fill(0);
        // SAFETY: no name is null, which was checked on loading.
        let name = unsafe { CStr::from_ptr(entry.name) };
        let host = &mut Declared { host, name, flags: operation.flags };
        // SAFETY: the state is this plugin's, and the operand counts were just checked.
        Bridge::run(host, |host| unsafe { trigger(state.data, host, inputs.as_ptr(), outputs.as_mut_ptr()) })
    }

    /// Whether [`clock`](Self::clock) does anything.
    pub fn is_clocked(&self) -> bool {
        self.states.iter().any(|state| state.table().clock.is_some())
    }

    /// Runs the clock hooks. Call it at the end of every cycle, after any trigger.
    pub fn clock(&mut self, host: &mut dyn Host) -> Result<(), String> {
        for state in &self.states {
            if let Some(clock) = state.table().clock {
                // SAFETY: the state is this plugin's.
                Bridge::run(host, |host| unsafe { clock(state.data, host) })?;
            }
        }
        Ok(())
    }

    /// The states as they are now.
    pub fn save(&self) -> PluginSnapshot {
        let save = |state: &State| {
            let mut bytes = Vec::new();
            while let Some(save) = state.table().save {
                // SAFETY: the state is this plugin's, and the buffer has the stated capacity.
                let size = unsafe { save(state.data, bytes.as_mut_ptr(), bytes.len()) };
                let fitted = size <= bytes.len();
                bytes.resize(size, 0);
                if fitted {
                    break;
                }
            }
            bytes
        };
        PluginSnapshot(self.states.iter().map(save).collect())
    }

    /// Goes back to a snapshot, which must come from a unit made with the same operations.
    pub fn restore(&mut self, snapshot: &PluginSnapshot) {
        for (state, bytes) in self.states.iter().zip(&snapshot.0) {
            if let Some(restore) = state.table().restore {
                // SAFETY: the state is this plugin's, and so are the bytes.
                unsafe { restore(state.data, bytes.as_ptr(), bytes.len()) }
            }
        }
    }
}

/// A [`Host`] that refuses the accesses that an operation's flags do not declare. A compiler will have moved other
/// accesses past those, so the results could be wrong.
struct Declared<'a> {
    host: &'a mut dyn Host,
    name: &'a CStr,
    flags: Flags,
}

impl Declared<'_> {
    fn require(&self, is_declared: bool, action: &str, flag: &str) -> Result<(), String> {
        if is_declared {
            return Ok(());
        }
        let name = self.name.to_string_lossy().to_ascii_uppercase();
        Err(format!("the plugin of {name} {action}, but {name} is not marked <{flag}/>; mark it, and compile again"))
    }
}

impl Host for Declared<'_> {
    fn cycle(&self) -> u64 {
        self.host.cycle()
    }

    fn mau_bits(&self) -> u32 {
        self.host.mau_bits()
    }

    fn load(&mut self, address: u64, access: Access) -> Result<u64, String> {
        // A store keeps its order with every other access, which covers a load too.
        self.require(self.flags.reads_memory || self.flags.writes_memory, "loads", "reads-memory")?;
        self.host.load(address, access)
    }

    fn store(&mut self, address: u64, access: Access, value: u64) -> Result<(), String> {
        self.require(self.flags.writes_memory, "stores", "writes-memory")?;
        self.host.store(address, access, value)
    }

    fn print(&mut self, bytes: &[u8]) {
        self.host.print(bytes);
    }
}

/// A [`Host`] behind the C interface. `raw` comes first, so the pointer that a plugin hands back leads to the rest.
#[repr(C)]
struct Bridge<'a> {
    raw: abi::RawHost,
    host: &'a mut dyn Host,
    /// The first failure. After it, the plugin's requests are ignored.
    outcome: Result<(), String>,
}

impl Bridge<'_> {
    fn run(host: &mut dyn Host, call: impl FnOnce(*mut abi::RawHost)) -> Result<(), String> {
        let raw = abi::RawHost { cycle: host.cycle(), mau_bits: host.mau_bits(), load, store, print, fail };
        let mut bridge = Bridge { raw, host, outcome: Ok(()) };
        call((&raw mut bridge).cast());
        bridge.outcome
    }

    /// # Safety
    ///
    /// `raw` is the pointer that [`run`](Self::run) passed to the call in progress.
    unsafe fn serve(raw: *mut abi::RawHost, request: impl FnOnce(&mut dyn Host) -> Result<(), String>) {
        // SAFETY: `raw` is the first field of a live bridge.
        let bridge = unsafe { &mut *raw.cast::<Bridge>() };
        if bridge.outcome.is_ok() {
            bridge.outcome = request(bridge.host);
        }
    }
}

fn access(maus: u32, big_endian: c_int) -> Result<Access, String> {
    let order = if big_endian != 0 && maus > 1 { ByteOrder::Big } else { ByteOrder::Little };
    match maus {
        1 | 2 | 4 | 8 => Ok(Access { maus, alignment: maus, order }),
        _ => Err(format!("the plugin accessed {maus} MAUs at once, not 1, 2, 4 or 8")),
    }
}

// SAFETY, in these four: the interface requires a plugin to hand back the host that it was given, and valid buffers.

unsafe extern "C" fn load(raw: *mut abi::RawHost, address: u64, maus: u32, big_endian: c_int) -> u64 {
    let mut value = 0;
    unsafe { Bridge::serve(raw, |host| host.load(address, access(maus, big_endian)?).map(|loaded| value = loaded)) };
    value
}

unsafe extern "C" fn store(raw: *mut abi::RawHost, address: u64, maus: u32, big_endian: c_int, value: u64) {
    unsafe { Bridge::serve(raw, |host| host.store(address, access(maus, big_endian)?, value)) }
}

unsafe extern "C" fn print(raw: *mut abi::RawHost, bytes: *const u8, length: usize) {
    let request = |host: &mut dyn Host| {
        if !bytes.is_null() {
            host.print(unsafe { std::slice::from_raw_parts(bytes, length) });
        }
        Ok(())
    };
    unsafe { Bridge::serve(raw, request) }
}

unsafe extern "C" fn fail(raw: *mut abi::RawHost, message: *const c_char) {
    let message = if message.is_null() { c"the plugin failed" } else { unsafe { CStr::from_ptr(message) } };
    unsafe { Bridge::serve(raw, |_| Err(message.to_string_lossy().into_owned())) }
}
