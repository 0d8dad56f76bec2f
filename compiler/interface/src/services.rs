//! What a target interface can ask of the compiler.

use std::ffi::{CStr, CString, c_char};

use super::TargetInterface;
use super::abi::{RawCompiler, c_text};
use tram_target::Target;

/// The plugin gets a pointer to the first field, through which the callbacks find the rest.
#[repr(C)]
pub(super) struct Services {
    raw: RawCompiler,
    /// Each name and value, and whether the plugin has asked for it.
    options: Vec<(String, CString, bool)>,
    operations: Vec<String>,
    pub report: Vec<String>,
    pub failure: Option<String>,
}

impl Services {
    pub fn new(interface: &TargetInterface, target: &Target) -> Self {
        Self {
            raw: RawCompiler { option, has_operation, report, fail },
            options: interface.options.iter().map(|(name, value)| (name.clone(), c_text(value), false)).collect(),
            operations: target.selectable().map(|op| target.opset.operation(op).name.clone()).collect(),
            report: Vec::new(),
            failure: None,
        }
    }

    pub fn as_raw(&mut self) -> *mut RawCompiler {
        std::ptr::from_mut(self).cast()
    }

    pub fn unread_options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().filter(|(.., is_read)| !is_read).map(|(name, ..)| name.as_str())
    }
}

/// # Safety
///
/// `raw` came from [`Services::as_raw`] for the current call of a hook, and `text` is null or a C string.
unsafe fn open<'a>(raw: *mut RawCompiler, text: *const c_char) -> (&'a mut Services, String) {
    // SAFETY: as the caller promises.
    let text = if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } };
    // SAFETY: as above.
    (unsafe { &mut *raw.cast() }, text.to_string_lossy().into_owned())
}

unsafe extern "C" fn option(raw: *mut RawCompiler, name: *const c_char) -> *const c_char {
    // SAFETY: the interface demands it of the plugin.
    let (services, name) = unsafe { open(raw, name) };
    let mut found = std::ptr::null();
    for (_, value, is_read) in services.options.iter_mut().filter(|(other, ..)| *other == name) {
        (found, *is_read) = (value.as_ptr(), true);
    }
    found
}

unsafe extern "C" fn has_operation(raw: *mut RawCompiler, name: *const c_char) -> bool {
    // SAFETY: the interface demands it of the plugin.
    let (services, name) = unsafe { open(raw, name) };
    services.operations.iter().any(|operation| operation.eq_ignore_ascii_case(&name))
}

unsafe extern "C" fn report(raw: *mut RawCompiler, line: *const c_char) {
    // SAFETY: the interface demands it of the plugin.
    let (services, line) = unsafe { open(raw, line) };
    services.report.push(line);
}

unsafe extern "C" fn fail(raw: *mut RawCompiler, message: *const c_char) {
    // SAFETY: the interface demands it of the plugin.
    let (services, message) = unsafe { open(raw, message) };
    services.failure.get_or_insert(message);
}
