//! From C to the IR, with stock LLVM tools and the plugin that TGen makes for the machine's operations.
//!
//! The library is linked at two points. What the sources name is linked before `opt`, which can then inline and
//! specialise it. What `opt` and `llc` call of their own accord, such as a division routine, is compiled on its own,
//! once for each plugin, and joined in as the IR is read. Those routines keep their own names whatever the program
//! defines, and must have no state.

mod accesses;
mod archive;
mod clang;
mod compilettes;
mod driver;
mod function;
mod halves;
mod inputs;
mod keep;
mod library;
mod link;
mod listing;
mod macros;
mod module_text;
mod moves;
mod notes;
mod object;
mod options;
mod parts;
mod placement;
mod platform;
mod program;
mod registers;
mod requests;
mod state;
mod table;
mod tokens;
mod tools;
mod vectors;

use std::path::PathBuf;

use tram_support::{Cache, CacheKey, Diagnostic, Diagnostics};
use tram_tgen::{Backend, Layout, Llvm, WideRegisters};

use crate::profile::Probed;
use crate::{VectorReport, verdict};
use clang::Clang;
pub use driver::{Driver, Product, Stage};
use inputs::{Inputs, Translation};
use library::Library;
pub use library::{find_libstdcxx, find_newlib};
use listing::{Listing, ProfileNotes};
pub use options::{Language, Linking, OptLevel, Sources, Tuning};
pub use parts::{find_library, level_of_objects};
pub(crate) use placement::{placement_options, unplaced};
pub use platform::Platform;
pub(crate) use table::compile as compile_for_table;
pub use table::{Executable, check_table};
use tools::Tools;
use tram_ir as ir;
use tram_target::{Memory, RegisterClass, Target};

/// What to translate, and for which operations.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub sources: &'a Sources,
    pub tuning: &'a Tuning,
    pub target: &'a Target<'a>,
}

/// A program as the IR.
pub(crate) struct Translated {
    /// With only what `_start` can reach.
    pub module: ir::Module,
    pub warnings: Diagnostics,
    /// The sources and headers.
    pub inputs: Vec<PathBuf>,
    pub probed: Vec<Probed>,
    pub vectors: VectorReport,
}

/// The plugin for a machine.
pub(crate) fn backend(target: &Target) -> Backend {
    let operations = Vec::from_iter(target.selectable().chain(target.vector_operations()));
    Backend::generate(target.opset, &operations, layout(target))
}

/// LLVM has no type for a register whose width is no power of two.
fn layout(target: &Target) -> Layout {
    let registers = |class: &RegisterClass| WideRegisters {
        bits: class.ty.bits(),
        alignment: matches!(class.memory, Memory::Whole { .. }).then_some(class.align),
    };
    let wide = target.wide_classes().iter().map(registers).take_while(|class| class.bits.is_power_of_two());
    Layout { order: target.byte_order(), word_bits: target.word_bits, wide: wide.collect() }
}

pub(crate) fn translate(request: Request) -> Result<Translated, Diagnostics> {
    let (llvm, cache) = (Llvm::find()?, Cache::open()?);
    let (backend, layout) = (backend(request.target), layout(request.target));
    verdict::enough_operations(request.target, &backend).map_err(|finding| finding.diagnostic)?;
    let library = Library::open(&llvm, &cache, &layout)?;
    let tools = Tools::new(&llvm, &cache, &backend);
    let platform = Platform::of_target(request.target);

    let key = key(request, &tools, &library).with(&platform.header);
    let run_tools = || run_tools(request, &Clang::new(&platform, request.sources, &llvm, &cache, &library)?, &tools);
    let Translation { listing, messages, files } = inputs::remembered(&cache, key, request.sources, run_tools)?;

    let mut warnings = Diagnostics::from_iter(clang::diagnostics(&messages));
    let vectors = VectorReport::from_line(&listing);
    let listing = Listing::parse(&listing);
    let ProfileNotes { probed, stale } = listing.notes.clone();
    if !stale.is_empty() {
        let message = format!("the profile is not used for `{}`, whose source has changed", stale.join("`, `"));
        warnings.push(
            Diagnostic::warning("profile-stale", message).with_remedy("make it again with tram run --profile-out"),
        );
    }
    let routine = |name: &str| library.routine(name)?.map(|member| tools.select_member(&member)).transpose();
    match warnings.collect(program::read(listing, request, &backend, &library, &routine)) {
        Some(module) => Ok(Translated { module, warnings, inputs: files, probed, vectors }),
        None => Err(warnings),
    }
}

/// All that decides a translation, but for the macros and the contents of headers. Buses and registers do not.
fn key(request: Request, tools: &Tools, library: &Library) -> CacheKey {
    let key = sources_key(request.sources, request.tuning, tools, library);
    vectors::key(request, key.with(tools::machine_options(request.target).concat()))
}

/// The part of that which is not about a machine.
fn sources_key(sources: &Sources, tuning: &Tuning, tools: &Tools, library: &Library) -> CacheKey {
    let key = tools.key().with(library.headers().as_os_str().as_encoded_bytes());
    let key = key.with(include_str!("clang.rs")).with(include_str!("inputs.rs")).with(include_str!("keep.rs"));
    let key = key.with(include_str!("registers.rs"));
    let key = key.with(include_str!("halves.rs")).with(include_str!("link.rs")).with(include_str!("archive.rs"));
    let key = key.with(include_str!("parts.rs")).with(include_str!("module_text.rs")).with(include_str!("object.rs"));
    let key = compilettes::key(sources, key);
    let contents = sources.files.iter().filter(|file| file.is_file()).flat_map(std::fs::read);
    contents.fold(key.with(format!("{:?}", (sources, tuning))), CacheKey::with)
}

fn run_tools(request: Request, clang: &Clang, tools: &Tools) -> Result<(Translation, Inputs), Diagnostics> {
    let linked =
        tools.beside_plugin(|| link::program(clang)).map_err(|problems| explain_macros(&problems, request.target))?;
    let listing = tools.select_program(&linked.module, request, clang.scratch())?;
    let files = linked.inputs.own.iter().chain(&linked.inputs.linked).cloned().collect();
    Ok((Translation { listing, messages: linked.messages, files }, linked.inputs))
}

/// Where clang misses a name that looks like the macro of an operation, says why there is none.
fn explain_macros(problems: &Diagnostics, target: &Target) -> Diagnostics {
    let explain = |problem: &Diagnostic| {
        let name = problem.message.split('\'').nth(1).filter(|_| problem.message.contains("undeclared"));
        let remedy = name.and_then(|name| macros::undefined(name, target)?.remedy);
        remedy.into_iter().fold(problem.clone(), Diagnostic::with_remedy)
    };
    problems.iter().map(explain).collect()
}
