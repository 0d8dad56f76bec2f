//! The interface between tram and a device plugin, in Rust. tram rewrites this file when it builds a plugin.
//!
//! A plugin exports `tram_device()`, which returns a [`Table`] that never changes. tram makes one state for each range
//! that the plugin is put on, and calls it once for each access. The debugger goes back without it, from a record.

#![allow(dead_code, reason = "tram and a plugin each use their own half")]

use std::ffi::{CStr, c_char, c_void};

/// The version of this interface.
pub const VERSION: u32 = 1;

/// A load or a store of at most 64 bits. A vector is several.
#[repr(C)]
pub struct Access {
    /// The cycle of the trigger, counted from 0 and with all wait states.
    pub cycle: u64,
    /// From the range's first address, in minimum addressable units, as is the size.
    pub offset: u64,
    /// What is stored. For a load it starts as 0, and is cut to the size afterwards.
    pub value: u64,
    pub size: u32,
    /// The cycles for which the machine then stands still. It starts as the option `wait=N` says.
    pub waits: u32,
    pub error: *const c_char,
}

impl Access {
    /// Stops the simulation with this message.
    pub fn fail(&mut self, message: &'static CStr) {
        self.error = message.as_ptr();
    }
}

/// All that a plugin offers.
#[repr(C)]
pub struct Table {
    pub version: u32,
    pub create: Option<unsafe extern "C" fn(*const c_char, u64) -> *mut c_void>,
    pub destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    pub load: Option<unsafe extern "C" fn(*mut c_void, *mut Access)>,
    pub store: Option<unsafe extern "C" fn(*mut c_void, *mut Access)>,
}

/// The state of one range.
pub trait Device: Sized {
    /// For a range of this size, with the text of the option `arg=TEXT`.
    fn create(argument: &str, size: u64) -> Option<Self>;
    fn load(&mut self, access: &mut Access);
    fn store(&mut self, access: &mut Access);
}

impl Table {
    /// The table of a device.
    pub const fn of<D: Device>() -> Self {
        // SAFETY, throughout: tram passes valid pointers, and only states that `create` has made.
        unsafe extern "C" fn create<D: Device>(argument: *const c_char, size: u64) -> *mut c_void {
            let device = D::create(&unsafe { CStr::from_ptr(argument) }.to_string_lossy(), size);
            device.map_or(std::ptr::null_mut(), |device| Box::into_raw(Box::new(device)).cast())
        }
        unsafe extern "C" fn destroy<D>(state: *mut c_void) {
            drop(unsafe { Box::from_raw(state.cast::<D>()) });
        }
        unsafe extern "C" fn load<D: Device>(state: *mut c_void, access: *mut Access) {
            unsafe { (*state.cast::<D>()).load(&mut *access) }
        }
        unsafe extern "C" fn store<D: Device>(state: *mut c_void, access: *mut Access) {
            unsafe { (*state.cast::<D>()).store(&mut *access) }
        }
        Self {
            version: VERSION,
            create: Some(create::<D>),
            destroy: Some(destroy::<D>),
            load: Some(load::<D>),
            store: Some(store::<D>),
        }
    }
}
