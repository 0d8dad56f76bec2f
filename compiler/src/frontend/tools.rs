//! Runs `opt` and `llc` with the plugin.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tram_support::{Activity, Cache, CacheKey, Diagnostic, Source, write_atomic};
use tram_target::Target;
use tram_tgen::{Llvm, Plugin};

use super::accesses::whole_accesses;
use super::library::Member;
use super::vectors::Vectoriser;
use super::{OptLevel, Request, Sources, Tuning, clang};
use crate::{Profiling, VectorReport};

const OPT_OPTIONS: [&str; 8] = [
    // The plugin runs it, where it should run.
    "-vectorize-slp=false",
    // Most such loops are quicker where they stand. The plugin picks the copying ones that are not.
    "-disable-loop-idiom-memcpy",
    "-disable-loop-idiom-strlen",
    // The library has none of these, and what is linked late cannot reach the heap.
    "-disable-builtin=iprintf",
    "-disable-builtin=siprintf",
    "-disable-builtin=fiprintf",
    "-disable-builtin=calloc",
    "-disable-builtin=strdup",
];

pub(super) const NO_VECTORS: &str = "-vectorize-loops=false";
pub(super) const LAST_PASS: &str = "tram-loops,tram-addresses";

/// Closes the program. Then, while the library's functions still have their names, calls of them are made simpler.
/// Arms that start alike are merged this early so that the idiom of a short loop is seen before the loop is unrolled.
const FIRST_PASSES: &str = "tram-close,tram-marks,function(ee-instrument),internalize,tram-virtual,globaldce,\
                            function(lower-expect),tram-profile,function(sroa),tram-spaces,tram-snapshots,\
                            function(early-cse),tram-steps,\
                            function(instcombine<no-verify-fixpoint>,simplifycfg<hoist-common-insts>),tram-hide-library";

pub(super) struct Tools<'a> {
    pub llvm: &'a Llvm,
    cache: &'a Cache,
    backend: &'a dyn Plugin,
    plugin: OnceLock<Result<PathBuf, Diagnostic>>,
}

impl<'a> Tools<'a> {
    pub fn new(llvm: &'a Llvm, cache: &'a Cache, backend: &'a dyn Plugin) -> Self {
        Self { llvm, cache, backend, plugin: OnceLock::new() }
    }

    /// The start of a cache key for what the tools write. This file holds their options.
    pub fn key(&self) -> CacheKey {
        self.backend.key(self.llvm).with(include_str!("tools.rs"))
    }

    /// The plugin is built, or even looked at, only if a tool must run.
    pub fn plugin(&self) -> Result<PathBuf, Diagnostic> {
        self.plugin.get_or_init(|| self.backend.build(self.llvm, self.cache)).clone()
    }

    /// Runs clang, by `translate`, while another thread builds the plugin.
    pub fn beside_plugin<T>(&self, translate: impl FnOnce() -> T) -> T {
        let activity = Activity::current();
        let translated = std::thread::scope(|scope| {
            let building = scope.spawn(|| activity.during(|| self.plugin()));
            let translated = translate();
            if !building.is_finished() {
                activity.enter("Building the LLVM plugin");
            }
            translated
        });
        activity.enter("Optimising");
        translated
    }

    /// The listing of the linked program.
    pub fn select_program(&self, linked: &Path, request: Request, scratch: &Path) -> Result<String, Diagnostic> {
        let (passes, mut options) = whole_program(request.sources, request.tuning, "_start");
        options.extend(machine_options(request.target));
        match &request.sources.profiling {
            Profiling::None => {}
            Profiling::Probe => options.push("-tram-probes".into()),
            Profiling::Use(profile) => {
                let counts = scratch.join("counts.txt");
                write_atomic(&counts, profile.to_lines())?;
                options.push(format!("-tram-counts={}", counts.display()));
                // LLVM would not inline the calls that run once, though that frees their variables from memory.
                options.push("-profile-summary-cold-count=0".into());
            }
        }
        let (optimised, listing) = (scratch.join("optimised.bc"), scratch.join("program.txt"));
        let mut report = VectorReport::default();
        match Vectoriser::new(request, self) {
            Some(vectoriser) => report = vectoriser.optimise(linked, &passes, &options, &optimised)?,
            None => {
                options.push(NO_VECTORS.into());
                self.optimise(linked, &format!("{passes},{LAST_PASS}"), &options, &optimised)?;
            }
        }
        self.select(
            &optimised,
            &[machine_options(request.target), request.tuning.llc_options.clone()].concat(),
            &listing,
        )?;
        Ok(report.to_line() + &read(&listing)?)
    }

    /// The listing of one member of the library.
    pub fn select_member(&self, member: &Member) -> Result<String, Diagnostic> {
        self.compile_member(member, &format!(",{LAST_PASS}"), &[])
    }

    /// What `llc`, with these options, makes of one member of the library, after the usual passes and `later` ones.
    pub fn compile_member(&self, member: &Member, later: &str, options: &[String]) -> Result<String, Diagnostic> {
        let key = self.key().with(member.bitcode.as_os_str().as_encoded_bytes()).with(options.join(" "));
        let select = |folder: &Path| {
            let (passes, optimised) = (format!("tram-answer,default<O2>{later}"), folder.join("member.bc"));
            self.optimise(&member.bitcode, &passes, &[NO_VECTORS.into()], &optimised)?;
            self.select(&optimised, options, &folder.join("member.txt"))
        };
        read(&self.cache.get_or_build("library-listing", &key, select)?.join("member.txt"))
    }

    /// Runs `opt`, and gives its remarks.
    pub fn optimise(&self, module: &Path, passes: &str, options: &[String], to: &Path) -> Result<String, Diagnostic> {
        let mut command = self.command("opt")?;
        command.args(OPT_OPTIONS).arg(format!("-passes={passes}")).args(options);
        let output = Llvm::run(command.arg(module).arg("-o").arg(to)).map_err(refusal)?;
        Ok(String::from_utf8_lossy(&output.stderr).into_owned())
    }

    /// Runs `llc`, and removes its input.
    pub fn select(&self, optimised: &Path, options: &[String], to: &Path) -> Result<(), Diagnostic> {
        Llvm::run(self.command("llc")?.args(options).arg(optimised).arg("-o").arg(to)).map_err(refusal)?;
        std::fs::remove_file(optimised).map_err(|error| Diagnostic::io("remove", optimised, &error))
    }

    fn command(&self, tool: &str) -> Result<Command, Diagnostic> {
        let mut load = OsString::from("-load=");
        load.push(self.plugin()?);
        let mut command = self.llvm.tool(tool);
        command.arg(load).arg(format!("-mtriple={}", self.backend.triple())).arg("-disable-verify");
        Ok(command)
    }
}

/// The passes and the options with which `opt` optimises a linked program that starts at `entry`.
pub(super) fn whole_program(sources: &Sources, tuning: &Tuning, entry: &str) -> (String, Vec<String>) {
    let (level, thresholds) = match sources.level {
        // clang has marked the program's own functions to be left alone.
        OptLevel::O0 | OptLevel::O1 => ("O1", vec!["-disable-loop-unrolling".to_owned()]),
        OptLevel::O2 => ("O2", thresholds(tuning)),
        OptLevel::O3 => ("O3", thresholds(tuning)),
        OptLevel::Os => ("Os", Vec::new()),
    };
    let passes = format!("{FIRST_PASSES},default<{level}>");
    let public = sources.observed().map(String::as_str).chain([entry]);
    let mut options: Vec<_> = public.map(|name| format!("-internalize-public-api-list={name}")).collect();
    options.extend(sources.observed().map(|name| format!("-tram-keep={name}")));
    options.extend(thresholds.into_iter().chain(tuning.opt_options.iter().cloned()));
    (passes, options)
}

/// Tells the plugin which operations have effects, which numerical ids stand for one memory, and which other spaces
/// move wide registers whole.
pub(super) fn machine_options(target: &Target) -> Vec<String> {
    let mut options = Vec::new();
    for (&op, operation) in target.operations.iter().filter(|(_, operation)| !operation.effects.is_pure()) {
        let kind = if operation.effects.touches_memory() { "accessing" } else { "impure" };
        options.push(format!("-tram-{kind}={}", target.opset.operation(op).name.to_uppercase()));
    }
    for (space, details) in target.machine.spaces.iter_enumerated() {
        let first = if space == target.data_space { Some(&0) } else { details.numerical_ids.first() };
        let others = details.numerical_ids.iter().filter(|&id| Some(id) != first);
        options.extend(others.filter_map(|id| Some(format!("-tram-same-space={id},{}", first?))));
        for class in target.wide_classes() {
            let far =
                first.filter(|&&id| id != 0).and_then(|&id| Some((id, whole_accesses(target, id, class.bytes())?.1)));
            options.extend(far.map(|(id, align)| format!("-tram-wide-access={id},{},{align}", class.ty.bits())));
        }
    }
    options
}

/// The fault of the program for which the plugin stopped a tool (see `refuse` in `Prepare.cpp`), or else the failure.
fn refusal(failure: Diagnostic) -> Diagnostic {
    const CODES: [&str; 6] =
        ["asm-operands", "c", "operation-missing", "space-mismatch", "symbol-ambiguous", "unsupported"];
    let field =
        |name: &str| failure.message.lines().find_map(|line| line.trim_start().strip_prefix(name)?.strip_prefix(": "));
    let code = CODES.into_iter().find(|&code| field("refused") == Some(code));
    let (Some(code), Some(cause), Some(remedy)) = (code, field("cause"), field("remedy")) else { return failure };
    let place = || clang::span(&Source::read(field("file")?).ok()?, field("line")?.parse().ok()?, None);
    Diagnostic::error(code, cause).with_remedy(remedy).with_label(place(), "")
}

fn thresholds(tuning: &Tuning) -> Vec<String> {
    vec![
        format!("-tram-full-unroll={}", tuning.full_unroll),
        format!("-inline-threshold={}", tuning.inline),
        // A cost of 5 is about an instruction, and the limit is on the whole function.
        format!("-tram-inline-recursion={}", tuning.inline / 3),
        format!("-two-entry-phi-node-folding-threshold={}", tuning.select_folding),
    ]
}

pub(super) fn read(path: &Path) -> Result<String, Diagnostic> {
    std::fs::read_to_string(path).map_err(|error| Diagnostic::io("read", path, &error))
}
