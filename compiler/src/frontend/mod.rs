//! From C to the IR, with stock LLVM tools and the plugin that TGen makes for the machine's operations.
//!
//! The library is linked at two points. What the sources name is linked before `opt`, which can then inline and
//! specialise it. What `opt` and `llc` call of their own accord, such as a division routine, is compiled on its own,
//! once for each plugin, and joined in as the IR is read. Those routines keep their own names whatever the program
//! defines, and must have no state.

mod clang;
mod function;
mod index;
mod library;
mod listing;
mod macros;
mod options;
mod program;
mod tools;

use std::path::PathBuf;

use tram_osal::{ByteOrder, OpId, Opset};
use tram_support::{Cache, Diagnostic, Diagnostics};
use tram_tgen::{Backend, Llvm};

use crate::ir;
use library::Library;
pub use library::find_newlib;
pub use options::{OptLevel, Sources, Tuning};
use tools::Tools;

/// What to translate, and for which operations.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub sources: &'a Sources,
    pub tuning: &'a Tuning,
    pub opset: &'a Opset,
    /// The operations that may stand for plain C. Only these and the byte order decide the plugin.
    pub selectable: &'a [OpId],
    /// The operations that a macro may ask for.
    pub available: &'a [OpId],
    pub order: ByteOrder,
}

/// The whole program, with only what `_start` can reach, and clang's warnings.
pub fn translate(request: Request) -> Result<(ir::Module, Diagnostics), Diagnostics> {
    let (llvm, cache) = (Llvm::find()?, Cache::open()?);
    let scratch = tempfile::tempdir().map_err(|error| Diagnostic::io("write to", &std::env::temp_dir(), &error))?;
    let (backend, compiled) = std::thread::scope(|scope| {
        let backend = scope.spawn(|| build_backend(request, &llvm, &cache));
        let compiled = Library::open(&llvm, &cache, request.order).map_err(Diagnostics::from).and_then(|library| {
            let (linked, warnings) = clang::compile_and_link(request, &llvm, &library, scratch.path())?;
            Ok((library, linked, warnings))
        });
        (backend.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), compiled)
    });
    let ((backend, plugin), (library, linked, mut warnings)) = (backend?, compiled?);

    let tools = Tools { llvm: &llvm, cache: &cache, plugin: &plugin, triple: backend.triple() };
    let module =
        tools.select_program(&linked, request, scratch.path()).map_err(Diagnostics::from).and_then(|listing| {
            let routine = |name: &str| library.find(name)?.map(|member| tools.select_member(&member)).transpose();
            program::read(listing, request, &backend, &routine)
        });
    match warnings.collect(module) {
        Some(module) => Ok((module, warnings)),
        None => Err(warnings),
    }
}

fn build_backend(request: Request, llvm: &Llvm, cache: &Cache) -> Result<(Backend, PathBuf), Diagnostic> {
    let backend = Backend::generate(request.opset, request.selectable, request.order);
    if let missing @ [_, ..] = &backend.missing()[..] {
        let message = format!("C needs {}, which the machine neither has nor can emulate", missing.join(", "));
        let remedy = "add the first of these to a function unit; others may follow from it";
        return Err(Diagnostic::error("operation-missing", message).with_remedy(remedy));
    }
    let plugin = backend.build(llvm, cache)?;
    Ok((backend, plugin))
}
