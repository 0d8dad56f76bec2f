//! Builds the plugin, in three kinds of cache entry: the precompiled header, each fixed C++ file, and the plugin itself.
//! Only the last depends on the operations.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tram_osal::ByteOrder;
use tram_support::{Cache, CacheKey, Diagnostic, Diagnostics, OutputFolder, read_bytes, write_atomic};

use crate::{Backend, Llvm, in_parallel};

macro_rules! source {
    ($name:literal) => {
        ($name, include_str!(concat!("../plugin/", $name)))
    };
}

pub(crate) type Source<'a> = (&'a str, &'a str);

pub(crate) const HEADERS: [Source; 2] = [source!("Tram.h"), source!("Tram.td")];
/// Not precompiled: only the few files that include one wait for its headers.
pub(crate) const INCLUDED: [Source; 2] = [source!("Vectorise.h"), source!("Debug.h")];
const TABLES: Source = source!("Tables.cpp");
/// For machines alone. Here and below, the slowest to compile come first.
const GLUE: &[Source] = &[
    source!("Costs.cpp"),
    source!("Target.cpp"),
    source!("Vectorise.cpp"),
    source!("VectoriseNests.cpp"),
    source!("VectoriseRemainders.cpp"),
    source!("Wide.cpp"),
    source!("Lowering.cpp"),
    source!("Calls.cpp"),
    source!("Selector.cpp"),
];
/// The passes on the IR and what they call, which the plugin of an instruction table has too.
pub(crate) const PASSES: &[Source] = &[
    source!("Program.cpp"),
    source!("Spaces.cpp"),
    source!("Prepare.cpp"),
    source!("Loops.cpp"),
    source!("Profile.cpp"),
    source!("Marks.cpp"),
    source!("Audit.cpp"),
    source!("Notes.cpp"),
    source!("SourceTables.cpp"),
    source!("Unsettled.cpp"),
    source!("Printer.cpp"),
    source!("Assembly.cpp"),
    source!("Numbers.cpp"),
    source!("Operations.cpp"),
    source!("Startup.cpp"),
    source!("Placement.cpp"),
    source!("Formats.cpp"),
    source!("Recursion.cpp"),
    source!("Steps.cpp"),
    source!("Virtual.cpp"),
];

const OPERATIONS: &str = "Operations.td";
pub(crate) const PLUGIN: &str = "plugin.so";
const PRECOMPILED: &str = "Tram.pch";

const CXX_FLAGS: [&str; 7] =
    ["-std=c++17", "-fno-exceptions", "-fPIC", "-fvisibility-inlines-hidden", "-DNDEBUG", "-O0", "-w"];

/// What `opt` and `llc` load.
pub trait Plugin: Sync {
    /// The cache key of the plugin, and so the start of one for whatever is made with it.
    fn key(&self, llvm: &Llvm) -> CacheKey;

    /// The path of the plugin, which is built unless the cache has it. Any number of processes may ask at once.
    fn build(&self, llvm: &Llvm, cache: &Cache) -> Result<PathBuf, Diagnostic>;

    /// The value of `-mtriple` under which the tools use it.
    fn triple(&self) -> &'static str;
}

impl Backend {
    /// Every source file of the plugin, by name. `Operations.td` and `Operations.inc` are the generated ones.
    pub fn sources(&self) -> Vec<(&str, &str)> {
        self.own_sources().into_iter().chain(HEADERS).chain(INCLUDED).chain([GLUE, PASSES].concat()).collect()
    }

    /// Opens a folder to [write](Self::write) to. It need not exist.
    pub fn folder(path: &Path) -> Result<OutputFolder, Diagnostic> {
        let mut folder = OutputFolder::open(path, "tgen")?;
        if !folder.has_manifest() && path.join(OPERATIONS).exists() {
            folder.suspect(PLUGIN);
        }
        Ok(folder)
    }

    /// Writes the [sources](Self::sources) in place of an earlier backend, and gives warnings about what stays of that.
    /// If asked, it adds `plugin.so`, built with the installed LLVM and the user's cache.
    pub fn write(&self, folder: &mut OutputFolder, with_plugin: bool) -> Result<Diagnostics, Diagnostic> {
        folder.check(with_plugin.then_some(PLUGIN))?;
        folder.write(self.sources().into_iter().map(|(name, text)| (name, text.as_bytes())))?;
        let warnings = folder.remove_stale()?;
        if with_plugin {
            let cache = Cache::open()?;
            folder.write([(PLUGIN, read_bytes(self.build(&Llvm::find()?, &cache)?)?.as_slice())])?;
        }
        Ok(warnings)
    }

    fn own_sources(&self) -> [Source<'_>; 3] {
        [(OPERATIONS, &self.tablegen), ("Operations.inc", &self.cpp), TABLES]
    }
}

impl Plugin for Backend {
    fn key(&self, llvm: &Llvm) -> CacheKey {
        key(llvm, &self.sources())
    }

    fn build(&self, llvm: &Llvm, cache: &Cache) -> Result<PathBuf, Diagnostic> {
        let entry = cache.get_or_build("plugin", &self.key(llvm), |folder| {
            let tools = Tools::new(llvm, cache)?;
            let objects = tools.objects(&[GLUE, PASSES].concat())?;
            write(folder, &self.own_sources())?;
            let tables = [("-gen-dag-isel", "Matcher.inc"), ("-gen-instr-info", "Instructions.inc")];
            tools.link(folder, OPERATIONS, &tables, TABLES.0, &objects)
        })?;
        Ok(entry.join(PLUGIN))
    }

    fn triple(&self) -> &'static str {
        triple(self.order)
    }
}

/// Stock LLVM parses only the triples that it knows. These two have no back end in it.
pub(crate) fn triple(order: ByteOrder) -> &'static str {
    if order == ByteOrder::Big { "tce-tut-llvm" } else { "tcele-tut-llvm" }
}

pub(crate) fn key(llvm: &Llvm, sources: &[Source]) -> CacheKey {
    sources.iter().fold(llvm.key().with(CXX_FLAGS.join(" ")), |key, (name, text)| key.with(name).with(text))
}

pub(crate) fn write(folder: &Path, sources: &[Source]) -> Result<(), Diagnostic> {
    sources.iter().try_for_each(|(name, text)| write_atomic(folder.join(name), text))
}

/// Reading the intrinsics of LLVM's own targets would take nine tenths of TableGen's time.
fn trim_intrinsics(llvm: &Llvm, folder: &Path) -> Result<(), Diagnostic> {
    let original = llvm.prefix().join("include/llvm/IR/Intrinsics.td");
    let text = fs::read_to_string(&original).map_err(|error| Diagnostic::io("read", &original, &error))?;
    let kept: Vec<_> = text.lines().filter(|line| !line.starts_with("include \"llvm/IR/Intrinsics")).collect();
    let trimmed = folder.join("llvm/IR");
    fs::create_dir_all(&trimmed).map_err(|error| Diagnostic::io("create", &trimmed, &error))?;
    write_atomic(trimmed.join("Intrinsics.td"), kept.join("\n"))
}

/// Compiles with a precompiled header.
#[derive(Clone)]
pub(crate) struct Tools<'a> {
    llvm: &'a Llvm,
    cache: &'a Cache,
    /// What the header is made of.
    headers: Vec<Source<'static>>,
    /// The cache entries that hold those. The last has the precompiled one.
    folders: Vec<PathBuf>,
}

impl<'a> Tools<'a> {
    pub fn new(llvm: &'a Llvm, cache: &'a Cache) -> Result<Self, Diagnostic> {
        Self { llvm, cache, headers: Vec::new(), folders: Vec::new() }.with_headers(&HEADERS, |tools, folder| {
            trim_intrinsics(llvm, folder)?;
            let tables = [("-gen-register-info", "Registers.inc"), ("-gen-instr-info", "FixedInstructions.inc")];
            tools.generate(folder, "Tram.td", &tables)
        })
    }

    /// With a header that includes the present one.
    pub fn extended(&self, header: Source<'static>) -> Result<Self, Diagnostic> {
        self.with_headers(&[header], |_, _| Ok(()))
    }

    /// Precompiles the first of these, after `prepare` has made what it includes.
    fn with_headers(
        &self,
        added: &[Source<'static>],
        prepare: impl FnOnce(&Self, &Path) -> Result<(), Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let headers = [&self.headers, added].concat();
        let with = |folder: &Path| Self {
            headers: headers.clone(),
            folders: [&self.folders[..], &[folder.into()]].concat(),
            ..*self
        };
        // A precompiled header names its sources by absolute path, so it does not survive a move of the cache.
        let key = key(self.llvm, &headers).with(self.cache.root().as_os_str().as_encoded_bytes());
        let entry = self.cache.get_or_build("plugin-header", &key, |folder| {
            write(folder, added)?;
            prepare(&with(folder), folder)?;
            let mut compile = with(folder).command("clang++", folder);
            compile.args(CXX_FLAGS).args([
                "-fpch-instantiate-templates",
                "-x",
                "c++-header",
                added[0].0,
                "-o",
                PRECOMPILED,
            ]);
            Llvm::run(&mut compile).map(drop)
        })?;
        Ok(with(&entry))
    }

    /// The objects of fixed files, each from the cache if it is there.
    pub fn objects(&self, sources: &[Source]) -> Result<Vec<PathBuf>, Diagnostic> {
        let object = |&source: &Source| {
            let included = INCLUDED.into_iter().filter(|header| source.1.contains(header.0));
            let files = Vec::from_iter([source].into_iter().chain(included));
            let key = key(self.llvm, &[&self.headers[..], &files].concat());
            let entry = self.cache.get_or_build("plugin-glue", &key, |folder| {
                write(folder, &files)?;
                self.compile(folder, source.0)
            })?;
            Ok(entry.join("object.o"))
        };
        in_parallel(sources, object).into_iter().collect()
    }

    /// Makes the plugin in a folder from TableGen's `tables` of a description, the `source` that includes them, and
    /// the fixed objects.
    pub fn link(
        &self,
        folder: &Path,
        description: &str,
        tables: &[(&str, &str)],
        source: &str,
        objects: &[PathBuf],
    ) -> Result<(), Diagnostic> {
        self.generate(folder, description, tables)?;
        self.compile(folder, source)?;
        let mut link = self.llvm.tool("ld.lld");
        link.current_dir(folder).args(["-shared", "--eh-frame-hdr", "-Bsymbolic", "-x", "-o", PLUGIN]);
        Llvm::run(link.arg("object.o").args(objects))?;
        for name in tables.iter().map(|&(_, name)| name).chain(["object.o"]) {
            let _ = fs::remove_file(folder.join(name));
        }
        Ok(())
    }

    fn command(&self, tool: &str, folder: &Path) -> Command {
        let mut command = self.llvm.tool(tool);
        for include in self.folders.iter().chain([&self.llvm.prefix().join("include")]) {
            command.arg("-I").arg(include);
        }
        command.current_dir(folder);
        command
    }

    fn generate(&self, folder: &Path, source: &str, tables: &[(&str, &str)]) -> Result<(), Diagnostic> {
        let generate = |&(action, name): &(&str, &str)| {
            Llvm::run(self.command("llvm-tblgen", folder).args([action, source, "-o", name])).map(drop)
        };
        in_parallel(tables, generate).into_iter().collect()
    }

    fn compile(&self, folder: &Path, source: &str) -> Result<(), Diagnostic> {
        let mut command = self.command("clang++", folder);
        // The cache checks contents; clang would check file times, which a restored cache does not keep.
        command.args(CXX_FLAGS).args(["-Xclang", "-fno-validate-pch", "-include-pch"]);
        command.args(self.folders.last().map(|header| header.join(PRECOMPILED)));
        Llvm::run(command.args(["-c", source, "-o", "object.o"])).map(drop)
    }
}
