//! Builds a table's plugin. It shares the passes for `opt` with the plugins of machines, and has its own fixed C++ for
//! `llc`. Both are compiled once; a changed table costs TableGen and one file.

use std::path::PathBuf;

use tram_support::{Cache, CacheKey, Diagnostic, Diagnostics, OutputFolder, read_bytes};

use super::{Backend, MAIN};
use crate::plugin::{self, HEADERS, INCLUDED, PASSES, PLUGIN, Source, Tools};
use crate::{Llvm, Plugin};

macro_rules! source {
    ($name:literal) => {
        ($name, include_str!(concat!("../../plugin/table/", $name)))
    };
}

const HEADER: Source = source!("Table.h");
const TABLES: Source = source!("Tables.cpp");
/// The slowest to compile come first.
const GLUE: &[Source] = &[
    source!("Target.cpp"),
    source!("Costs.cpp"),
    source!("Printer.cpp"),
    source!("Iterations.cpp"),
    source!("Prepare.cpp"),
    source!("Calls.cpp"),
    source!("Lowering.cpp"),
    source!("Selector.cpp"),
    source!("Instructions.cpp"),
    source!("Frames.cpp"),
    source!("Recipes.cpp"),
    source!("Slots.cpp"),
];

const GENERATORS: [(&str, &str); 6] = [
    ("-gen-dag-isel", "Matcher.inc"),
    ("-gen-instr-info", "Instructions.inc"),
    ("-gen-register-info", "Registers.inc"),
    ("-gen-subtarget", "Subtarget.inc"),
    ("-gen-asm-writer", "Writer.inc"),
    ("-gen-callingconv", "Convention.inc"),
];

/// Where the files that every plugin has are written.
const SHARED: &str = "shared";

impl Backend {
    fn own_sources(&self) -> impl Iterator<Item = Source<'_>> {
        self.generated.iter().map(|(name, text)| (name.as_str(), text.as_str())).chain([TABLES])
    }

    /// Writes the [target description](Self::tablegen) alone, in place of an earlier one.
    pub fn write_tablegen(&self, folder: &mut OutputFolder) -> Result<Diagnostics, Diagnostic> {
        let files = self.own_sources().take(self.tablegen.len());
        folder.write(files.map(|(name, text)| (name, text.as_bytes())))?;
        folder.remove_stale()
    }

    /// Writes every source of the plugin in place of an earlier one, and gives warnings about what stays of that. If
    /// asked, it adds `plugin.so`, built with the installed LLVM and the user's cache.
    pub fn write(&self, folder: &mut OutputFolder, with_plugin: bool) -> Result<Diagnostics, Diagnostic> {
        folder.check(with_plugin.then_some(PLUGIN))?;
        let own =
            self.own_sources().chain([HEADER]).chain(GLUE.iter().copied()).map(|(name, text)| (name.into(), text));
        let shared =
            HEADERS.iter().chain(&INCLUDED).chain(PASSES).map(|&(name, text)| (format!("{SHARED}/{name}"), text));
        let files: Vec<(String, _)> = own.chain(shared).collect();
        folder.write(files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())))?;
        let warnings = folder.remove_stale()?;
        if with_plugin {
            folder.write([(PLUGIN, read_bytes(self.build(&Llvm::find()?, &Cache::open()?)?)?.as_slice())])?;
        }
        Ok(warnings)
    }
}

impl Plugin for Backend {
    fn key(&self, llvm: &Llvm) -> CacheKey {
        let fixed = [&HEADERS[..], &INCLUDED, PASSES, &[HEADER], GLUE].concat();
        plugin::key(llvm, &Vec::from_iter(self.own_sources().chain(fixed)))
    }

    fn build(&self, llvm: &Llvm, cache: &Cache) -> Result<PathBuf, Diagnostic> {
        if let Some(error) = self.errors.iter().next() {
            return Err(error.clone());
        }
        let entry = cache.get_or_build("plugin", &self.key(llvm), |folder| {
            let shared = Tools::new(llvm, cache)?;
            let tools = shared.extended(HEADER)?;
            let objects = [shared.objects(PASSES)?, tools.objects(GLUE)?].concat();
            plugin::write(folder, &Vec::from_iter(self.own_sources()))?;
            tools.link(folder, MAIN, &GENERATORS, TABLES.0, &objects)
        })?;
        Ok(entry.join(PLUGIN))
    }

    fn triple(&self) -> &'static str {
        plugin::triple(self.order)
    }
}
