//! The interface between tram's compiler and a target interface, in Rust. tram rewrites this file when it builds one.
//!
//! Implement [`Target`] and pass the type to `export!`. No answer can make the program wrong.

#![allow(dead_code, unused_macros, reason = "tram and a plugin each use their own half")]

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_void};

/// The version of this interface.
pub const VERSION: u32 = 1;

/// The state of one compilation. Each decision is passed the compiler's own answer as `proposed`.
pub trait Target: Sized + Send {
    /// Whether to call [`unroll`](Self::unroll), which makes the optimiser run twice.
    const UNROLLS: bool = false;

    fn start(compiler: &Compiler) -> Self;

    /// Always follows `start`, even if the compilation fails.
    fn end(self, _compiler: &Compiler) {}

    fn start_function(&mut self, _compiler: &Compiler, _name: &str, _stage: Stage) {}

    fn end_function(&mut self, _compiler: &Compiler, _name: &str, _stage: Stage) {}

    /// How many copies of the body to make, up to 64. 1 keeps the loop rolled, and 0, which is what is proposed,
    /// leaves it to the optimiser. It is asked once for each line of the source.
    fn unroll(&mut self, _compiler: &Compiler, _found: &Loop, proposed: u32) -> u32 {
        proposed
    }

    fn fuse(&mut self, _compiler: &Compiler, _found: &Match, proposed: bool) -> bool {
        proposed
    }

    /// Asked only about a loop that the control unit can repeat.
    fn hardware_loop(&mut self, _compiler: &Compiler, _found: &Loop, proposed: bool) -> bool {
        proposed
    }

    fn constant_in_table(&mut self, _compiler: &Compiler, _found: &Constant, proposed: bool) -> bool {
        proposed
    }
}

/// The compiler takes the whole program through one stage before the next, so it visits a function in each. It may
/// repeat the last stage. It skips the first unless [`Target::UNROLLS`], and any whose pass does not run.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Unrolling,
    Matches,
    HardwareLoops,
    Constants,
}

/// A text that is valid during the call that it is passed to.
#[repr(transparent)]
pub struct Text<'a>(*const c_char, std::marker::PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    pub fn new(text: &'a CStr) -> Self {
        Self(text.as_ptr(), std::marker::PhantomData)
    }

    pub fn get(&self) -> Cow<'a, str> {
        // SAFETY: it was made from a `CStr` of this lifetime, or by C code that promises as much.
        unsafe { CStr::from_ptr(self.0) }.to_string_lossy()
    }
}

/// A place in the source. The line is 0 if there is none.
#[repr(C)]
pub struct Place<'a> {
    pub file: Text<'a>,
    pub line: u32,
}

/// Code that one operation could replace. A block is tried in several forms, so a match may be put more than once,
/// and one that is accepted may lose to a better form.
#[repr(C)]
pub struct Match<'a> {
    /// In upper case.
    pub operation: Text<'a>,
    pub place: Place<'a>,
    /// How many operations it would remove.
    pub replaced: u32,
    /// The compiler's estimates for one run of the block. Negative for a loss.
    pub moves_saved: f32,
    pub cycles_saved: f32,
    pub in_loop: bool,
}

/// An innermost loop.
#[repr(C)]
pub struct Loop<'a> {
    pub place: Place<'a>,
    /// In one iteration.
    pub operations: u32,
    /// 0 if it is not a constant.
    pub iterations: u32,
}

/// A word that no immediate can carry. It is put once for each visit to a function.
#[repr(C)]
pub struct Constant {
    pub word: u32,
    /// How many operations it takes to compute it, and to load it.
    pub operations_to_compute: u32,
    pub operations_to_load: u32,
}

#[repr(C)]
pub struct RawCompiler {
    pub option: unsafe extern "C" fn(*mut RawCompiler, *const c_char) -> *const c_char,
    pub has_operation: unsafe extern "C" fn(*mut RawCompiler, *const c_char) -> bool,
    pub report: unsafe extern "C" fn(*mut RawCompiler, *const c_char),
    pub fail: unsafe extern "C" fn(*mut RawCompiler, *const c_char),
}

/// A safe handle on one compilation. Only tram makes one.
pub struct Compiler(*mut RawCompiler);

/// The text with a space for each zero byte.
pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

// SAFETY, throughout: tram passes a pointer that is valid for the call, and a plugin cannot keep the handle.
impl Compiler {
    /// The value of `--interface-option NAME=VALUE`. An option that is never asked for gets a warning.
    pub fn option(&self, name: &str) -> Option<String> {
        let value = unsafe { ((*self.0).option)(self.0, c_text(name).as_ptr()) };
        (!value.is_null()).then(|| unsafe { CStr::from_ptr(value) }.to_string_lossy().into_owned())
    }

    /// Whether the compiler can use this operation on the machine. Case is ignored.
    pub fn has_operation(&self, name: &str) -> bool {
        unsafe { ((*self.0).has_operation)(self.0, c_text(name).as_ptr()) }
    }

    /// Adds a line to what `--report` prints.
    pub fn report(&self, line: &str) {
        unsafe { ((*self.0).report)(self.0, c_text(line).as_ptr()) }
    }

    /// Makes the compilation fail with this message. No hook but `end` is called afterwards.
    pub fn fail(&self, message: &str) {
        unsafe { ((*self.0).fail)(self.0, c_text(message).as_ptr()) }
    }
}

pub type FunctionHook = unsafe extern "C" fn(*mut c_void, *mut RawCompiler, Text, Stage);

/// All that a plugin offers, as `tram_target.h` describes it.
#[repr(C)]
pub struct Table {
    pub version: u32,
    pub start: Option<unsafe extern "C" fn(*mut RawCompiler) -> *mut c_void>,
    pub end: Option<unsafe extern "C" fn(*mut c_void, *mut RawCompiler)>,
    pub start_function: Option<FunctionHook>,
    pub end_function: Option<FunctionHook>,
    pub unroll: Option<unsafe extern "C" fn(*mut c_void, *mut RawCompiler, &Loop, u32) -> u32>,
    pub fuse: Option<unsafe extern "C" fn(*mut c_void, *mut RawCompiler, &Match, bool) -> bool>,
    pub hardware_loop: Option<unsafe extern "C" fn(*mut c_void, *mut RawCompiler, &Loop, bool) -> bool>,
    pub constant_in_table: Option<unsafe extern "C" fn(*mut c_void, *mut RawCompiler, &Constant, bool) -> bool>,
}

/// Runs `work`, turning a panic into a failed compilation.
fn enter<R>(raw: *mut RawCompiler, work: impl FnOnce(&Compiler) -> R) -> Option<R> {
    let compiler = Compiler(raw);
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&compiler)));
    result.map_err(|_| compiler.fail("it panicked")).ok()
}

impl Table {
    // SAFETY, throughout: the state is what `start` returned. That is null only if it failed, and then only `end` runs.
    pub const fn of<T: Target>() -> Self {
        type State = *mut c_void;
        type Raw = *mut RawCompiler;
        extern "C" fn start<T: Target>(raw: Raw) -> State {
            enter(raw, |it| Box::into_raw(Box::new(T::start(it))).cast()).unwrap_or(std::ptr::null_mut())
        }
        unsafe extern "C" fn end<T: Target>(state: State, raw: Raw) {
            if !state.is_null() {
                enter(raw, |it| unsafe { Box::from_raw(state.cast::<T>()) }.end(it));
            }
        }
        unsafe extern "C" fn start_function<T: Target>(state: State, raw: Raw, name: Text, stage: Stage) {
            enter(raw, |it| unsafe { &mut *state.cast::<T>() }.start_function(it, &name.get(), stage));
        }
        unsafe extern "C" fn end_function<T: Target>(state: State, raw: Raw, name: Text, stage: Stage) {
            enter(raw, |it| unsafe { &mut *state.cast::<T>() }.end_function(it, &name.get(), stage));
        }
        unsafe extern "C" fn unroll<T: Target>(state: State, raw: Raw, found: &Loop, proposed: u32) -> u32 {
            enter(raw, |it| unsafe { &mut *state.cast::<T>() }.unroll(it, found, proposed)).unwrap_or(proposed)
        }
        unsafe extern "C" fn fuse<T: Target>(state: State, raw: Raw, found: &Match, proposed: bool) -> bool {
            enter(raw, |it| unsafe { &mut *state.cast::<T>() }.fuse(it, found, proposed)).unwrap_or(proposed)
        }
        unsafe extern "C" fn hardware<T: Target>(state: State, raw: Raw, found: &Loop, proposed: bool) -> bool {
            enter(raw, |it| unsafe { &mut *state.cast::<T>() }.hardware_loop(it, found, proposed)).unwrap_or(proposed)
        }
        unsafe extern "C" fn in_table<T: Target>(state: State, raw: Raw, found: &Constant, proposed: bool) -> bool {
            let decide = |it: &Compiler| unsafe { &mut *state.cast::<T>() }.constant_in_table(it, found, proposed);
            enter(raw, decide).unwrap_or(proposed)
        }
        Self {
            version: VERSION,
            start: Some(start::<T>),
            end: Some(end::<T>),
            start_function: Some(start_function::<T>),
            end_function: Some(end_function::<T>),
            unroll: if T::UNROLLS { Some(unroll::<T>) } else { None },
            fuse: Some(fuse::<T>),
            hardware_loop: Some(hardware::<T>),
            constant_in_table: Some(in_table::<T>),
        }
    }
}

/// Makes a type that implements [`Target`] the library's target interface.
macro_rules! export {
    ($target:ty) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn tram_target() -> &'static tram_target::Table {
            static TABLE: tram_target::Table = tram_target::Table::of::<$target>();
            &TABLE
        }
    };
}
