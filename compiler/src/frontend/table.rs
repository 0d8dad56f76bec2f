//! From C to a static ELF file, for an instruction table.
//!
//! Up to `opt` this is the way of any program. Then `llc`, with the table's plugin, writes assembly, and `tram-isa`
//! assembles and links that with the routines of the library that turn out to be called.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tram_compilette::stencil::CODE_BOUNDS;
use tram_isa::{AssemblyOptions, Behaviour, Isa, OUT_OF_REACH, Object};
use tram_lanes::Compound;
use tram_osal::Samples;
use tram_support::{Cache, CacheKey, Diagnostic, Diagnostics, Source, demangle, write_atomic};
use tram_tgen::table::Backend;
use tram_tgen::{Llvm, Selection, in_parallel};

use super::clang::{self, Clang};
use super::inputs::{self, Translation};
use super::library::{Library, PLAIN};
use super::tools::{self, Tools};
use super::{OptLevel, Platform, Sources, Tuning, link, macros};
use crate::stencils;

/// See `runtime/system/entry.c`.
const ENTRY: &str = "__tram_entry";
/// By this, a later output may replace a file that holds the assembly.
const MARK: &str = "/* Compiled by tram. */\n";
/// Linux gives pages only to the part that is used.
const HEAP_BYTES: u32 = 256 << 20;
const HEAP: [&str; 2] = ["__tram_heap_start", "__tram_heap_end"];

/// A program for an instruction table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Executable {
    /// The static ELF file.
    pub elf: Vec<u8>,
    /// What `llc` wrote: the program, with the part of the library that its sources name.
    pub assembly: String,
    /// About the sources.
    pub warnings: Diagnostics,
    /// The program's own sources and headers.
    pub inputs: Vec<PathBuf>,
}

impl Platform {
    /// For an instruction table.
    pub fn of_table(isa: &Isa) -> Result<Self, Diagnostic> {
        Ok(Self::of_backend(isa, &Backend::generate(isa)?))
    }

    fn of_backend(isa: &Isa, backend: &Backend) -> Self {
        // No row prints.
        let printing = "#undef __TRAM_OP_STDOUT\nvoid __tram_put_by_service(int, int) __asm__(\"__tram_put_by_service\");\n\
                        #define __TRAM_OP_STDOUT(place, x) __tram_put_by_service(1, x)\n";
        let header = macros::header_for(&isa.opset, &backend.operations().iter().copied().collect(), 32);
        let flush = isa.rows.iter().find(|row| matches!(row.behaviour, Behaviour::Flush) && row.operands.is_empty());
        let flush = flush.map_or(String::new(), |row| format!("#define __TRAM_FLUSH {:?}\n", row.mnemonic));
        let mut platform = Self::new(isa.order.into(), header + printing + &flush);
        platform.name = platform.name.replace("machine", "instruction table");
        platform.argument_registers = isa.calls.as_ref().map_or(0, |calls| calls.arguments.len());
        platform.options.push("-D__TRAM_ISA__".into());
        platform
    }
}

/// What a table lacks for programs in C. If there is nothing, they can be compiled.
pub fn check_table(isa: &Isa) -> Diagnostics {
    Backend::generate(isa).map_or_else(Diagnostics::from, |backend| lacks(isa, &backend))
}

fn lacks(isa: &Isa, backend: &Backend) -> Diagnostics {
    let mut lacks = backend.errors().clone();
    lacks.extend(isa.elf.is_none().then(|| isa.missing_section("elf", "a program")));
    match &isa.system {
        None => lacks.push(isa.missing_section("system", "a program")),
        Some(system) if ["exit", "exit_group"].iter().all(|name| !system.calls.contains_key(*name)) => {
            let message = format!("the table `{}` has no system call that ends a program", isa.name);
            lacks.push(Diagnostic::error("isa-c", message).with_remedy("give the number of `exit` in [system.calls]"));
        }
        Some(_) => {}
    }
    lacks
}

pub(crate) fn compile(isa: &Isa, sources: &Sources, tuning: &Tuning) -> Result<Executable, Diagnostics> {
    let backend = Backend::generate(isa)?;
    lacks(isa, &backend).into_result(())?;
    let (llvm, cache) = (Llvm::find()?, Cache::open()?);
    let platform = Platform::of_backend(isa, &backend);
    let library = Library::open(&llvm, &cache, &platform.layout)?.on_linux();
    let tools = Tools::new(&llvm, &cache, &backend);

    // Assembly sources are linked as they are, so what they name must stay.
    let is_assembly = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "s");
    let (written, files): (Vec<_>, _) = sources.files.iter().cloned().partition(is_assembly);
    let assemble =
        |file| tram_isa::assemble(isa, &Source::read(file)?, AssemblyOptions { compress: false, lines: true });
    let objects = written.iter().map(assemble).collect::<Result<Vec<_>, _>>()?;
    let mut sources = Sources { files, ..sources.clone() };
    sources.dumped.extend(objects.iter().flat_map(Object::undefined).map(String::from));

    let effects = backend.operations().iter().map(|&op| isa.opset.derived(op)).filter(|operation| !operation.is_pure());
    let effects = effects.map(|operation| {
        let accesses = operation.flags.reads_memory || operation.flags.writes_memory;
        format!("-tram-{}={}", if accesses { "accessing" } else { "impure" }, operation.name.to_uppercase())
    });
    let mut tuning = tuning.clone();
    tuning.opt_options.extend(effects.chain(sampled_instructions(isa, &backend)));
    let compound = |it: &tram_tgen::table::Compound| Compound {
        statement: it.statement.clone(),
        flat: it.flat.clone(),
        inputs: it.inputs,
        latency: it.latency,
    };
    let compounds = &Vec::from_iter(backend.compounds().iter().map(compound));
    let mut job = Job {
        isa,
        sources: &sources,
        tuning,
        compounds,
        platform: &platform,
        library: &library,
        tools: &tools,
        cache: &cache,
    };
    let outcome = job.link(&objects).or_else(|problems| {
        if !problems.iter().any(|problem| problem.code == OUT_OF_REACH) {
            return Err(problems);
        }
        log::info!("a call does not reach its function: compiling again, with calls through registers");
        job.tuning.llc_options.push("-tram-far-calls".into());
        job.link(&objects)
    });
    outcome.map(|executable| Executable { inputs: [executable.inputs, written].concat(), ..executable })
}

/// Tells `Iterations.cpp` what the custom instructions compute that have patterns.
fn sampled_instructions<'a>(isa: &'a Isa, backend: &'a Backend) -> impl Iterator<Item = String> {
    const RUNS: usize = 8;
    let chosen = backend.selections().iter().filter(|(_, selection)| matches!(selection, Selection::Automatic(_)));
    chosen.filter_map(|&(row, _)| {
        let op = isa.rows[row].operation.filter(|&op| !isa.opset.is_as_shipped(op))?;
        let operation = Some(isa.opset.derived(op)).filter(|it| it.is_pure() && it.outputs.len() == 1)?;
        let (flat, mut samples) = (isa.opset.flatten(op).ok()?, Samples::new(1));
        let mut option = format!("-tram-instruction={}", operation.inputs.len());
        for _ in 0..RUNS {
            let inputs: Vec<_> = operation.inputs.iter().map(|_| samples.uniform(32)).collect();
            let outputs = flat.evaluate(&inputs).ok()?;
            option.extend(inputs.iter().chain(&outputs[..1]).map(|&number| format!(",{}", number as u32)));
        }
        operation.operands().all(|operand| operand.width() <= 32).then_some(option)
    })
}

struct Job<'a> {
    isa: &'a Isa,
    sources: &'a Sources,
    tuning: Tuning,
    compounds: &'a [Compound],
    platform: &'a Platform,
    library: &'a Library<'a>,
    tools: &'a Tools<'a>,
    cache: &'a Cache,
}

impl Job<'_> {
    fn link(&self, written: &[Object]) -> Result<Executable, Diagnostics> {
        let Translation { listing: assembly, messages, files } =
            inputs::remembered(self.cache, self.key(), self.sources, || self.translate())?;
        let mut objects = vec![self.assemble("program.s", &assembly)?];
        objects.extend_from_slice(written);
        let mut warnings = Diagnostics::from_iter(clang::diagnostics(&messages));
        let linked = self.add_routines(&mut objects).and_then(|()| tram_isa::link(self.isa, &objects, ENTRY));
        match warnings.collect(linked) {
            Some(elf) => Ok(Executable { elf, assembly: MARK.to_owned() + &assembly, warnings, inputs: files }),
            None => Err(warnings),
        }
    }

    fn key(&self) -> CacheKey {
        let key = super::sources_key(self.sources, &self.tuning, self.tools, self.library);
        stencils::SOURCES
            .into_iter()
            .fold(key, CacheKey::with)
            .with(include_str!("table.rs"))
            .with(&self.platform.header)
            .with(tram_lanes::SOURCES)
            .with(format!("{:?}", self.compounds))
    }

    fn translate(&self) -> Result<(Translation, inputs::Inputs), Diagnostics> {
        let clang = Clang::new(self.platform, self.sources, self.tools.llvm, self.cache, self.library)?;
        let linked = self.tools.beside_plugin(|| link::program(&clang))?;
        let (passes, mut options) = tools::whole_program(self.sources, &self.tuning, ENTRY);
        options.push(tools::NO_VECTORS.into());
        let (optimised, assembly) = (clang.scratch().join("optimised.bc"), clang.scratch().join("program.s"));
        let fuses = !self.compounds.is_empty() && self.sources.level != OptLevel::O0;
        options.extend(fuses.then(|| "-S".into()));
        self.tools.optimise(&linked.module, &passes, &options, &optimised)?;
        if fuses {
            write_atomic(&optimised, tram_lanes::fuse(&tools::read(&optimised)?, self.compounds, &self.isa.opset))?;
        }
        self.tools.select(&optimised, &self.tuning.llc_options, &assembly)?;
        let listing = stencils::link(self.isa, &tools::read(&assembly)?, |module| {
            let path = clang.scratch().join("copiers.ll");
            write_atomic(&path, module)?;
            self.tools.select(&path, &self.tuning.llc_options, &assembly)?;
            tools::read(&assembly)
        })?;
        let files = linked.inputs.own.iter().chain(&linked.inputs.linked).cloned().collect();
        Ok((Translation { listing, messages: linked.messages, files }, linked.inputs))
    }

    fn assemble(&self, name: &str, text: &str) -> Result<Object, Diagnostics> {
        // A call's link lies a fixed distance on, past its delay slots.
        let compress = self.isa.rows.iter().all(|row| row.delay_slots == 0);
        // The program's own function of such a name has been renamed, so the plain one is the library's.
        let plain = |line: &str| if line.contains("\t.asci") { line.to_owned() } else { line.replace(PLAIN, "") };
        tram_isa::assemble(
            self.isa,
            &Source::new(name, String::from_iter(text.split_inclusive('\n').map(plain))),
            AssemblyOptions { compress, lines: false },
        )
    }

    /// Adds the members of the library that define what the objects lack, and so on, and the heap.
    fn add_routines(&self, objects: &mut Vec<Object>) -> Result<(), Diagnostics> {
        let options = [&self.tuning.llc_options[..], &["-function-sections".into(), "-data-sections".into()]].concat();
        let (own, mut sought, mut members) = (objects.len(), BTreeSet::new(), BTreeSet::new());
        let mut problems = Diagnostics::new();
        loop {
            let defined: BTreeSet<_> = objects.iter().flat_map(Object::defined).collect();
            let is_open = |name: &&str| !defined.contains(name) && sought.insert(name.to_string());
            let open: Vec<_> = objects.iter().flat_map(Object::undefined).filter(is_open).map(String::from).collect();
            if open.is_empty() {
                return problems.into_result(()).map(drop);
            }
            let mut wanted = Vec::new();
            for (name, member) in open.iter().zip(in_parallel(&open, |name| self.library.routine(name))) {
                match member? {
                    Some(member) => wanted.extend(members.insert(member.bitcode.clone()).then_some(member)),
                    None if name == HEAP[0] => objects.push(self.assemble("heap.s", &heap())?),
                    None if name == CODE_BOUNDS[0] => objects.push(self.assemble("code.s", &stencils::code_memory())?),
                    None if name == CODE_BOUNDS[1] || tram_isa::linker_defines(name) => {}
                    // The linker tells of what a routine lacks, if that routine is reached.
                    None if name == HEAP[1] || !objects[..own].iter().any(|it| it.undefined().any(|it| it == name)) => {
                    }
                    None => problems.push(self.undefined(name)),
                }
            }
            for text in in_parallel(&wanted, |member| self.tools.compile_member(member, "", &options)) {
                // The program may have kept its own copy of a name.
                objects.push(self.assemble("library.s", &text?.replace("\n\t.globl\t", "\n\t.weak\t"))?);
            }
        }
    }

    fn undefined(&self, name: &str) -> Diagnostic {
        self.library.lack(name).unwrap_or_else(|| {
            Diagnostic::error("symbol-undefined", format!("`{}` is used but defined nowhere", demangle(name)))
                .with_remedy("define it, or name the source file that does in the same command")
        })
    }
}

fn heap() -> String {
    let [start, end] = HEAP;
    format!(
        ".section .bss.heap,\"aw\",@nobits\n.globl {start}\n.globl {end}\n.p2align 4\n{start}:\n.zero {HEAP_BYTES}\n{end}:\n"
    )
}
