//! The interface between tram and a behaviour plugin, in Rust. tram rewrites this file when it builds a plugin.
//!
//! A plugin exports `tram_behaviour()`, which returns a [`Table`] that never changes. tram makes one state for each
//! function unit that has any of the plugin's operations. Different states may be used from different threads at once.

#![allow(dead_code, reason = "tram and a plugin each use their own half")]

use std::ffi::{CString, c_char, c_int, c_void};

/// The version of this interface.
pub const VERSION: u32 = 1;

/// For an [`Operation`]'s counts: it takes whatever operands the `.opp` file declares.
pub const ANY_COUNT: u32 = u32::MAX;
/// From `save`: the state cannot be saved. The debugger then records the plugin's answers, and replays them.
pub const NO_SNAPSHOT: usize = usize::MAX;

/// An operand is passed as limbs of 64 bits, the lowest first: one, unless it is declared wider.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Operand {
    /// The width of its port.
    pub bits: u32,
    pub limbs: u32,
}

/// An argument of `execute`.
#[repr(C)]
pub struct Value {
    pub limbs: [u64; 16],
    pub bits: u32,
}

/// The simulator, as one unit sees it. Valid only during the call that it is passed to.
#[repr(C)]
pub struct RawHost {
    pub cycle: u64,
    pub mau_bits: u32,
    pub load: unsafe extern "C" fn(*mut RawHost, u64, u32, c_int) -> u64,
    pub store: unsafe extern "C" fn(*mut RawHost, u64, u32, c_int, u64),
    pub print: unsafe extern "C" fn(*mut RawHost, *const u8, usize),
    pub fail: unsafe extern "C" fn(*mut RawHost, *const c_char),
    pub big_endian: c_int,
    pub input_count: u32,
    pub output_count: u32,
    pub operands: *const Operand,
    pub program_counter: u64,
    pub return_address: u64,
    pub jump: unsafe extern "C" fn(*mut RawHost, u64),
    pub execute: unsafe extern "C" fn(*mut RawHost, *const c_char, *mut Value, u32),
}

/// A safe handle on the simulator. Only tram makes one.
#[repr(transparent)]
pub struct Host(*mut RawHost);

// SAFETY, throughout: tram passes a pointer that is valid for the call, and a plugin must not keep it.
impl Host {
    /// The current cycle, counted from 0.
    pub fn cycle(&self) -> u64 {
        unsafe { (*self.0).cycle }
    }

    /// Bits in a minimum addressable unit (MAU) of the unit's address space.
    pub fn mau_bits(&self) -> u32 {
        unsafe { (*self.0).mau_bits }
    }

    /// Reads 1, 2, 4 or 8 MAUs as they were at the start of the cycle. A bad access gives 0 and stops the simulation.
    pub fn load(&self, address: u64, maus: u32, big_endian: bool) -> u64 {
        unsafe { ((*self.0).load)(self.0, address, maus, big_endian.into()) }
    }

    /// Writes 1, 2, 4 or 8 MAUs. A bad access stops the simulation.
    pub fn store(&self, address: u64, maus: u32, big_endian: bool, value: u64) {
        unsafe { ((*self.0).store)(self.0, address, maus, big_endian.into(), value) }
    }

    /// Writes to the simulated program's standard output.
    pub fn print(&self, bytes: &[u8]) {
        unsafe { ((*self.0).print)(self.0, bytes.as_ptr(), bytes.len()) }
    }

    /// Jumps after the delay slots. The operation must be marked `is-branch` or `is-call`.
    pub fn jump(&self, target: u64) {
        unsafe { ((*self.0).jump)(self.0, target) }
    }

    /// Stops the simulation with this message when the plugin returns.
    pub fn fail(&self, message: &str) {
        let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
        unsafe { ((*self.0).fail)(self.0, message.as_ptr()) }
    }
}

/// One operation.
#[repr(C)]
pub struct Operation {
    /// As in the `.opp` file; case is ignored.
    pub name: *const c_char,
    /// In limbs.
    pub input_count: u32,
    pub output_count: u32,
    /// `(state, host, inputs, outputs)`. Inputs are zero-extended from their ports; outputs start as 0.
    pub trigger: Option<unsafe extern "C" fn(*mut c_void, *mut RawHost, *const u64, *mut u64)>,
}

/// All that a plugin offers. Without state the five hooks are `None`; with state at least the first four are set.
#[repr(C)]
pub struct Table {
    /// [`VERSION`].
    pub version: u32,
    pub operation_count: u32,
    pub operations: *const Operation,
    /// Makes the state of the unit with this name. Null means failure.
    pub create: Option<unsafe extern "C" fn(*const c_char) -> *mut c_void>,
    pub destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    /// `(state, bytes, capacity)`: returns the size of a snapshot, and writes it if it fits.
    pub save: Option<unsafe extern "C" fn(*const c_void, *mut u8, usize) -> usize>,
    /// `(state, bytes, length)`: goes back to a snapshot.
    pub restore: Option<unsafe extern "C" fn(*mut c_void, *const u8, usize)>,
    /// Runs at the end of every cycle, after any trigger.
    pub clock: Option<unsafe extern "C" fn(*mut c_void, *mut RawHost)>,
}

/// What one function unit remembers, for [`export!`].
pub trait Unit: Sized {
    /// Whether to call [`clock`](Self::clock), which slows simulation.
    const CLOCKED: bool = false;

    /// The state of the unit with this name, at the start.
    fn new(unit_name: &str) -> Self;

    /// A snapshot. The debugger uses it to step backwards.
    fn save(&self) -> Vec<u8>;

    /// Goes back to a snapshot.
    fn restore(&mut self, snapshot: &[u8]);

    /// Runs at the end of every cycle, after any trigger.
    fn clock(&mut self, _host: &Host) {}
}

impl Host {
    /// Runs `work`, turning a panic into a stopped simulation.
    ///
    /// # Safety
    ///
    /// `raw` is the host that tram passed to the current call.
    pub unsafe fn enter(raw: *mut RawHost, work: impl FnOnce(&Host)) {
        let host = Host(raw);
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&host))).is_err() {
            host.fail("the plugin panicked");
        }
    }
}

impl Table {
    /// The table of a plugin whose state is a `U`.
    pub const fn of<U: Unit>(operations: &'static [Operation]) -> Self {
        // SAFETY, throughout: tram passes only states that `create` made, and buffers of the stated sizes.
        unsafe extern "C" fn create<U: Unit>(name: *const c_char) -> *mut c_void {
            Box::into_raw(Box::new(U::new(&unsafe { std::ffi::CStr::from_ptr(name) }.to_string_lossy()))).cast()
        }
        unsafe extern "C" fn destroy<U: Unit>(state: *mut c_void) {
            drop(unsafe { Box::from_raw(state.cast::<U>()) });
        }
        unsafe extern "C" fn save<U: Unit>(state: *const c_void, bytes: *mut u8, capacity: usize) -> usize {
            let snapshot = unsafe { &*state.cast::<U>() }.save();
            if snapshot.len() <= capacity {
                unsafe { bytes.copy_from(snapshot.as_ptr(), snapshot.len()) };
            }
            snapshot.len()
        }
        unsafe extern "C" fn restore<U: Unit>(state: *mut c_void, bytes: *const u8, length: usize) {
            unsafe { (*state.cast::<U>()).restore(std::slice::from_raw_parts(bytes, length)) }
        }
        unsafe extern "C" fn clock<U: Unit>(state: *mut c_void, host: *mut RawHost) {
            unsafe { Host::enter(host, |host| (*state.cast::<U>()).clock(host)) }
        }
        Self {
            version: VERSION,
            operation_count: operations.len() as u32,
            operations: operations.as_ptr(),
            create: Some(create::<U>),
            destroy: Some(destroy::<U>),
            save: Some(save::<U>),
            restore: Some(restore::<U>),
            clock: if U::CLOCKED { Some(clock::<U>) } else { None },
        }
    }
}

/// Exports a plugin: `export!(State, [(c"NAME", INPUTS, OUTPUTS, State::method), …])`, where each method is
/// `fn(&mut self, &Host, [u64; INPUTS]) -> [u64; OUTPUTS]`.
#[allow(unused_macros, reason = "only a plugin uses it")]
macro_rules! export {
    ($unit:ty, [$(($name:expr, $inputs:literal, $outputs:literal, $method:path)),* $(,)?]) => {
        #[unsafe(no_mangle)]
        extern "C" fn tram_behaviour() -> *const tram_behaviour::Table {
            use tram_behaviour::{Host, Operation, RawHost, Table};
            const OPERATIONS: &[Operation] = &[$({
                unsafe extern "C" fn trigger(state: *mut std::ffi::c_void, host: *mut RawHost, i: *const u64, o: *mut u64) {
                    let (inputs, outputs) = (i.cast::<[u64; $inputs]>(), o.cast::<[u64; $outputs]>());
                    // SAFETY: tram has checked the counts against the `.opp` file.
                    unsafe { Host::enter(host, |host| *outputs = $method(&mut *state.cast::<$unit>(), host, *inputs)) }
                }
                Operation { name: $name.as_ptr(), input_count: $inputs, output_count: $outputs, trigger: Some(trigger) }
            }),*];
            const TABLE: &Table = &Table::of::<$unit>(OPERATIONS);
            TABLE
        }
    };
}
#[allow(unused_imports, reason = "only a plugin uses it")]
pub(crate) use export;
