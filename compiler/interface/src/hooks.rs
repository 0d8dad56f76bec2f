//! The compiler's side of a target interface. Without one, every decision is the one proposed.

use std::ffi::{CString, c_void};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use tram_osal::OpId;
use tram_osal::plugin::library::{Library, beside};
use tram_support::{Diagnostic, Diagnostics};

use super::abi::{self, Constant, FunctionHook, Place, RawCompiler, Stage, Table, Text, c_text};
use super::services::Services;
use super::{TARGET, TargetInterface};
use tram_ir::{Definition, Function, Line, Module, Symbol};
use tram_target::Target;

const MOST_COPIES: u32 = 64;

/// Code that one operation could replace.
pub struct MatchFacts {
    pub op: OpId,
    pub line: Line,
    pub replaced: u32,
    pub moves_saved: f32,
    pub cycles_saved: f32,
    pub in_loop: bool,
}

/// An innermost loop.
pub struct LoopFacts {
    pub line: Line,
    pub operations: usize,
    pub iterations: Option<u32>,
}

/// What a plugin added to the report.
#[derive(Clone, Debug)]
pub struct Remarks {
    pub library: PathBuf,
    pub lines: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Hooks(Option<Arc<Mutex<Session>>>);

/// A plugin that has been started.
struct Session {
    path: PathBuf,
    names: FxHashMap<OpId, CString>,
    files: Vec<CString>,
    services: Box<Services>,
    /// Nothing once it has ended.
    state: Option<*mut c_void>,
    /// The answers about constants in the current function.
    constants: FxHashMap<u32, bool>,
    library: Library<Table>,
}

// SAFETY: the interface lets any thread use the state, one at a time.
unsafe impl Send for Session {}

impl Hooks {
    pub fn start(interface: Option<&TargetInterface>, target: &Target) -> Result<Self, Diagnostic> {
        let Some(interface) = interface else { return Ok(Self::default()) };
        let path = interface.library.clone();
        if path.extension().is_some_and(|extension| extension == "c" || extension == "rs") {
            let problem = Diagnostic::error("plugin-load", format!("{} is a source, not a library", path.display()));
            let remedy = format!("run `tram interface build {}`, and name {}", path.display(), beside(&path).display());
            return Err(problem.with_remedy(remedy));
        }
        // SAFETY: the user named the library, and `Table` is the layout of this version.
        let library: Library<Table> = unsafe { TARGET.open(&path) }?;
        let mut services = Box::new(Services::new(interface, target));
        // SAFETY: the call keeps to `tram_target.h`, as do those below.
        let state = library.table().start.map_or(std::ptr::null_mut(), |start| unsafe { start(services.as_raw()) });
        let files = Vec::new();
        let names = target.operations.keys().map(|&op| (op, c_text(&target.opset.operation(op).name))).collect();
        let session =
            Session { path, names, files, services, state: Some(state), constants: FxHashMap::default(), library };
        session.failure()?;
        Ok(Self(Some(Arc::new(Mutex::new(session)))))
    }

    /// Ends the plugin. Gives what it added to the report, if anything.
    pub fn end(&self, warnings: &mut Diagnostics) -> Result<Option<Remarks>, Diagnostic> {
        let Some(mut session) = self.session() else { return Ok(None) };
        session.end();
        session.failure()?;
        let path = session.path.display();
        for name in session.services.unread_options() {
            let message = format!("the target interface {path} never read the option `{name}`");
            warnings.push(Diagnostic::warning("interface-option", message).with_remedy("check its spelling"));
        }
        let lines = session.services.report.clone();
        Ok((!lines.is_empty()).then(|| Remarks { library: session.path.clone(), lines }))
    }

    /// Does one stage of the work on every function.
    pub fn visit_all(&self, module: &mut Module, stage: Stage, mut work: impl FnMut(&mut Function)) {
        if let Some(mut session) = self.session() {
            session.files = module.files.iter().map(|file| c_text(file)).collect();
        }
        for Symbol { name, definition } in &mut module.symbols {
            if let Definition::Function(function) = definition {
                self.visit(name, stage, || work(function));
            }
        }
    }

    /// Does one stage of the work on a function.
    pub fn visit<T>(&self, name: &str, stage: Stage, work: impl FnOnce() -> T) -> T {
        let notify = |hook: fn(&Table) -> Option<FunctionHook>| {
            self.ask(|session, state, raw| {
                session.constants.clear();
                // SAFETY: see `start`.
                hook(session.library.table()).map(|hook| unsafe { hook(state, raw, Text::new(&c_text(name)), stage) })
            })
        };
        notify(|table| table.start_function);
        let result = work();
        notify(|table| table.end_function);
        result
    }

    pub fn fuses(&self, facts: &MatchFacts, proposed: bool) -> bool {
        let answer = self.ask(|session, state, raw| {
            let &MatchFacts { op, line, replaced, moves_saved, cycles_saved, in_loop } = facts;
            let (operation, place) = (Text::new(&session.names[&op]), session.place(line));
            let found = abi::Match { operation, place, replaced, moves_saved, cycles_saved, in_loop };
            // SAFETY: see `start`.
            session.library.table().fuse.map(|hook| unsafe { hook(state, raw, &found, proposed) })
        });
        answer.unwrap_or(proposed)
    }

    /// Whether the interface has a say in which operations are chosen.
    pub fn decides_matches(&self) -> bool {
        self.session().is_some_and(|session| session.library.table().fuse.is_some())
    }

    /// Whether the interface has a say in unrolling.
    pub fn unrolls(&self) -> bool {
        self.session().is_some_and(|session| session.library.table().unroll.is_some())
    }

    /// The copies to make of a loop, unless that is left to the optimiser.
    pub fn copies(&self, facts: &LoopFacts) -> Option<u32> {
        let answer = self.ask(|session, state, raw| {
            // SAFETY: see `start`.
            let copies = unsafe { session.library.table().unroll?(state, raw, &session.describe(facts), 0) };
            if copies > MOST_COPIES {
                session.services.failure =
                    Some(format!("it asks for {copies} copies of a loop; the most is {MOST_COPIES}"));
            }
            Some(copies)
        });
        answer.filter(|copies| (1..=MOST_COPIES).contains(copies))
    }

    pub fn hardware_loop(&self, facts: &LoopFacts, proposed: bool) -> bool {
        let answer = self.ask(|session, state, raw| {
            // SAFETY: see `start`.
            Some(unsafe { session.library.table().hardware_loop?(state, raw, &session.describe(facts), proposed) })
        });
        answer.unwrap_or(proposed)
    }

    pub fn constant_in_table(&self, constant: &Constant, proposed: bool) -> bool {
        let answer = self.ask(|session, state, raw| {
            let hook = session.library.table().constant_in_table?;
            // SAFETY: see `start`.
            Some(
                *session
                    .constants
                    .entry(constant.word)
                    .or_insert_with(|| unsafe { hook(state, raw, constant, proposed) }),
            )
        });
        answer.unwrap_or(proposed)
    }

    fn session(&self) -> Option<MutexGuard<'_, Session>> {
        Some(self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs `call` unless there is no plugin, or it has failed.
    fn ask<T>(&self, call: impl FnOnce(&mut Session, *mut c_void, *mut RawCompiler) -> Option<T>) -> Option<T> {
        let session = &mut *self.session()?;
        let state = session.state.filter(|_| session.services.failure.is_none())?;
        let raw = session.services.as_raw();
        call(session, state, raw)
    }
}

impl Session {
    fn place(&self, line: Line) -> Place<'_> {
        let file = self.files.get(line.file as usize).filter(|_| line.line > 0);
        Place { file: Text::new(file.map_or(c"", CString::as_c_str)), line: line.line }
    }

    fn describe(&self, facts: &LoopFacts) -> abi::Loop<'_> {
        let (operations, iterations) = (facts.operations as u32, facts.iterations.unwrap_or(0));
        abi::Loop { place: self.place(facts.line), operations, iterations }
    }

    fn failure(&self) -> Result<(), Diagnostic> {
        self.services.failure.as_ref().map_or(Ok(()), |cause| {
            let message = format!("the target interface {} failed: {cause}", self.path.display());
            Err(Diagnostic::error("interface-failed", message))
        })
    }

    fn end(&mut self) {
        if let (Some(state), Some(end)) = (self.state.take(), self.library.table().end) {
            // SAFETY: see `Hooks::start`.
            unsafe { end(state, self.services.as_raw()) }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}
