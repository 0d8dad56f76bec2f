//! Builds the plugin, in three kinds of cache entry: the precompiled header, each fixed C++ file, and the plugin itself.
//! Only the last depends on the operations.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tram_support::{Cache, CacheKey, Diagnostic, Diagnostics, OutputFolder, read_bytes, write_atomic};

use crate::{Backend, Llvm, in_parallel};

macro_rules! source {
    ($name:literal) => {
        ($name, include_str!(concat!("../plugin/", $name)))
    };
}

type Source<'a> = (&'static str, &'a str);

const HEADERS: [Source; 2] = [source!("Tram.h"), source!("Tram.td")];
/// Not precompiled: only the few files that include it wait for its headers.
const VECTORISE: Source = source!("Vectorise.h");
const TABLES: Source = source!("Tables.cpp");
/// The slowest to compile come first.
const GLUE: &[Source] = &[
    source!("Costs.cpp"),
    source!("Target.cpp"),
    source!("Vectorise.cpp"),
    source!("VectoriseNests.cpp"),
    source!("VectoriseRemainders.cpp"),
    source!("Program.cpp"),
    source!("Spaces.cpp"),
    source!("Prepare.cpp"),
    source!("Loops.cpp"),
    source!("Profile.cpp"),
    source!("Printer.cpp"),
    source!("Assembly.cpp"),
    source!("Numbers.cpp"),
    source!("Operations.cpp"),
    source!("Startup.cpp"),
    source!("Placement.cpp"),
    source!("Wide.cpp"),
    source!("Lowering.cpp"),
    source!("Calls.cpp"),
    source!("Selector.cpp"),
    source!("Formats.cpp"),
    source!("Recursion.cpp"),
    source!("Steps.cpp"),
    source!("Virtual.cpp"),
];

const OPERATIONS: &str = "Operations.td";
const PLUGIN: &str = "plugin.so";

const CXX_FLAGS: [&str; 7] =
    ["-std=c++17", "-fno-exceptions", "-fPIC", "-fvisibility-inlines-hidden", "-DNDEBUG", "-O0", "-w"];

impl Backend {
    /// Every source file of the plugin, by name. `Operations.td` and `Operations.inc` are the generated ones.
    pub fn sources(&self) -> Vec<(&'static str, &str)> {
        self.own_sources().into_iter().chain(HEADERS).chain([VECTORISE]).chain(GLUE.iter().copied()).collect()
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

    /// The cache key of the plugin, and so the start of one for whatever is made with it.
    pub fn key(&self, llvm: &Llvm) -> CacheKey {
        key(llvm, &self.sources())
    }

    /// The path of the plugin, which is built unless the cache has it. Any number of processes may ask at once.
    pub fn build(&self, llvm: &Llvm, cache: &Cache) -> Result<PathBuf, Diagnostic> {
        let entry = cache.get_or_build("plugin", &self.key(llvm), |folder| {
            // A precompiled header names its sources by absolute path, so it does not survive a move of the cache.
            let header = key(llvm, &HEADERS).with(cache.root().as_os_str().as_encoded_bytes());
            let header = cache.get_or_build("plugin-header", &header, |folder| precompile(llvm, folder))?;
            let tools = Tools { llvm, header: &header };
            let objects = in_parallel(GLUE, |&source| {
                let included = source.1.contains(VECTORISE.0).then_some(VECTORISE);
                let files = Vec::from_iter([source].into_iter().chain(included));
                let key = key(llvm, &[&HEADERS[..], &files].concat());
                let entry = cache.get_or_build("plugin-glue", &key, |folder| {
                    write(folder, &files)?;
                    tools.compile(folder, source.0)
                })?;
                Ok(entry.join("object.o"))
            });
            let objects = objects.into_iter().collect::<Result<Vec<_>, Diagnostic>>()?;

            write(folder, &self.own_sources())?;
            let tables = [("-gen-dag-isel", "Matcher.inc"), ("-gen-instr-info", "Instructions.inc")];
            tools.generate(folder, OPERATIONS, &tables)?;
            tools.compile(folder, TABLES.0)?;
            let mut link = llvm.tool("ld.lld");
            link.current_dir(folder).args(["-shared", "--eh-frame-hdr", "-Bsymbolic", "-x", "-o", PLUGIN]);
            Llvm::run(link.arg("object.o").args(objects))?;
            for name in ["object.o", "Matcher.inc", "Instructions.inc"] {
                let _ = fs::remove_file(folder.join(name));
            }
            Ok::<_, Diagnostic>(())
        })?;
        Ok(entry.join(PLUGIN))
    }
}

fn key(llvm: &Llvm, sources: &[Source]) -> CacheKey {
    sources.iter().fold(llvm.key().with(CXX_FLAGS.join(" ")), |key, (name, text)| key.with(name).with(text))
}

fn write(folder: &Path, sources: &[Source]) -> Result<(), Diagnostic> {
    sources.iter().try_for_each(|(name, text)| write_atomic(folder.join(name), text))
}

fn precompile(llvm: &Llvm, folder: &Path) -> Result<(), Diagnostic> {
    write(folder, &HEADERS)?;
    // Reading the intrinsics of LLVM's own targets would take nine tenths of TableGen's time.
    let original = llvm.prefix().join("include/llvm/IR/Intrinsics.td");
    let text = fs::read_to_string(&original).map_err(|error| Diagnostic::io("read", &original, &error))?;
    let kept: Vec<_> = text.lines().filter(|line| !line.starts_with("include \"llvm/IR/Intrinsics")).collect();
    let trimmed = folder.join("llvm/IR");
    fs::create_dir_all(&trimmed).map_err(|error| Diagnostic::io("create", &trimmed, &error))?;
    write_atomic(trimmed.join("Intrinsics.td"), kept.join("\n"))?;

    let tools = Tools { llvm, header: folder };
    let tables = [("-gen-register-info", "Registers.inc"), ("-gen-instr-info", "FixedInstructions.inc")];
    tools.generate(folder, "Tram.td", &tables)?;
    let mut compile = tools.command("clang++", folder);
    compile.args(CXX_FLAGS).args(["-fpch-instantiate-templates", "-x", "c++-header", "Tram.h", "-o", "Tram.pch"]);
    Llvm::run(&mut compile).map(drop)
}

struct Tools<'a> {
    llvm: &'a Llvm,
    /// The cache entry of the precompiled header.
    header: &'a Path,
}

impl Tools<'_> {
    fn command(&self, tool: &str, folder: &Path) -> Command {
        let mut command = self.llvm.tool(tool);
        command.current_dir(folder).arg("-I").arg(self.header).arg("-I").arg(self.llvm.prefix().join("include"));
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
        command
            .args(CXX_FLAGS)
            .args(["-Xclang", "-fno-validate-pch", "-include-pch"])
            .arg(self.header.join("Tram.pch"));
        Llvm::run(command.args(["-c", source, "-o", "object.o"])).map(drop)
    }
}
