//! Makes one module of a command's sources, objects and archives, and of the members of the library that they need.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tram_support::{Diagnostic, Diagnostics, demangle, write_atomic};
use tram_tgen::{Llvm, in_parallel};

use super::archive::{self, Candidate};
use super::clang::{Clang, Remarks, SourceFile};
use super::inputs::Inputs;
use super::library::Symbols;
use super::parts::{self, Contents, Part};
use super::{Language, module_text, platform};

/// With `-ffreestanding`, C++ mangles `main` like any other function: here with 0, 2 and 3 parameters.
const MANGLED_MAINS: [&str; 3] = ["_Z4mainv", "_Z4mainiPPc", "_Z4mainiPPcS0_"];

/// A module that several were linked into.
pub(super) struct Linked {
    pub module: PathBuf,
    /// clang's warnings, as it wrote them.
    pub messages: String,
    pub inputs: Inputs,
}

/// Which functions of `math.h` a module is to call: those that set `errno`, or those that may be one operation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MathErrors {
    /// Only if the files that are linked now can read `errno`.
    IfSeen,
    /// Files that are linked later may.
    Always,
}

/// A part as a module in the scratch folder. That of an object is written only if it is linked.
struct Unit<'a> {
    part: &'a Part,
    module: PathBuf,
    /// As they will be once the module is finished.
    symbols: Symbols,
    /// What the module calls `main`, if not that.
    mangled_main: Option<&'static str>,
    remarks: Option<Remarks>,
}

/// The whole program, with the library's part of it.
pub(super) fn program(clang: &Clang) -> Result<Linked, Diagnostics> {
    let (mut own, symbols) = own_files(clang, MathErrors::IfSeen)?;
    let main = called_as_main(clang);
    if !symbols.iter().any(|symbols| symbols.defined.contains(main) || symbols.defined.contains("_start")) {
        let remedy = "name all of the program's files in one command, or make an object with -c";
        return Err(Diagnostic::error("symbol-undefined", format!("the program has no function `{main}`"))
            .with_remedy(remedy)
            .into());
    }
    // The start-up code knows only the one name.
    if main != "main" {
        let names = [("main", "__real_main"), (main, "main")].into();
        let text = module_text::renamed(&module_text::read(clang.llvm, &own.module)?, &names);
        own.module = clang.scratch().join("started.ll");
        write_atomic(&own.module, text)?;
    }
    let members = clang.library.modules_for(&symbols, &clang.sources.clang_options, clang.scratch())?;
    Ok(Linked { module: join(clang, &members, Some(&own.module), "linked.bc")?, ..own })
}

/// `main`, unless the linker's options send its callers elsewhere.
fn called_as_main<'a>(clang: &Clang<'a>) -> &'a str {
    clang.sources.linking.renamed.get("main").map_or("main", String::as_str)
}

/// The command's files without the library, and the names of each that was linked.
pub(super) fn own_files(clang: &Clang, math_errors: MathErrors) -> Result<(Linked, Vec<Symbols>), Diagnostics> {
    let sources = clang.sources;
    let parts = parts::read(sources)?;
    let guessed = clang.library.options_for(&[], &sources.clang_options);
    let new = |(index, part)| Unit {
        part,
        module: clang.scratch().join(format!("{index}.bc")),
        symbols: Symbols::default(),
        mangled_main: None,
        remarks: None,
    };
    let units = translate(clang, parts.iter().enumerate().map(new).collect(), &guessed, |_| true)?;
    let mut units = needed(clang, units);
    if units.is_empty() {
        let error = Diagnostic::error("no-sources", "there is no source file to compile, and no object to link");
        return Err(error.into());
    }
    let messages = units.iter().flat_map(|unit| &unit.remarks).map(|remarks| remarks.messages.as_str()).collect();

    let mut symbols = Vec::from_iter(units.iter_mut().map(|unit| std::mem::take(&mut unit.symbols)));
    symbols.extend((math_errors == MathErrors::Always).then(errno_reader));
    let options = clang.library.options_for(&symbols, &sources.clang_options);
    units.iter_mut().zip(symbols).for_each(|(unit, symbols)| unit.symbols = symbols);
    if options != guessed {
        units = translate(clang, units, &options, |contents| !matches!(contents, Contents::Source(Language::Ir)))?;
    }
    check_duplicates(&units)?;

    let modules = in_parallel(&units, |unit| unit.finish(clang, &options));
    let mut module = match &modules.into_iter().collect::<Result<Vec<_>, _>>()?[..] {
        [only] => only.clone(),
        modules => join(clang, modules, None, "own.bc")?,
    };
    // Objects were compiled before it was known which of the library's names the program defines.
    let replaced = Vec::from_iter(options.iter().filter_map(|option| option.strip_prefix("-fno-builtin-")));
    if !replaced.is_empty() && units.iter().any(|unit| matches!(unit.part.contents, Contents::Object(_))) {
        let text = module_text::without_builtins(&module_text::read(clang.llvm, &module)?, &replaced);
        module = clang.scratch().join("own.ll");
        write_atomic(&module, text)?;
    }
    let inputs = inputs(clang, &parts, &units);
    Ok((Linked { module, messages, inputs }, units.into_iter().map(|unit| unit.symbols).collect()))
}

/// Stands for a file that is yet to be linked, and that reads `errno`.
pub(super) fn errno_reader() -> Symbols {
    Symbols { needed: ["__errno".into()].into(), ..Symbols::default() }
}

pub(super) fn join(
    clang: &Clang,
    modules: &[PathBuf],
    overriding: Option<&Path>,
    name: &str,
) -> Result<PathBuf, Diagnostic> {
    let (mut command, linked) = (clang.llvm.tool("llvm-link"), clang.scratch().join(name));
    command.args(["--disable-verify", "--suppress-warnings", "-o"]).arg(&linked).args(modules);
    command.args(overriding.iter().flat_map(|&program| [Path::new("--override"), program]));
    Llvm::run(&mut command).map(|_| linked)
}

/// Finds the names of the units that are `due`, by compiling those that are no objects with these further options.
fn translate<'a>(
    clang: &Clang,
    mut units: Vec<Unit<'a>>,
    options: &[String],
    is_due: impl Fn(&Contents) -> bool + Sync,
) -> Result<Vec<Unit<'a>>, Diagnostics> {
    let results = in_parallel(&units, |unit| is_due(&unit.part.contents).then(|| unit.translate(clang, options)));
    let mut problems = Diagnostics::new();
    for (unit, result) in units.iter_mut().zip(results) {
        if let Some((list, remarks)) = result.and_then(|result| problems.collect(result)) {
            let mut symbols = Symbols::parse(&list);
            unit.mangled_main = unmangle_main(&mut symbols);
            let renamed = |name: String| clang.sources.linking.renamed.get(&name).cloned().unwrap_or(name);
            symbols.needed = symbols.needed.into_iter().map(renamed).collect();
            (unit.symbols, unit.remarks) = (symbols, remarks);
        }
    }
    problems.into_result(units).map(|(units, _)| units)
}

/// Gives the name that `main` had.
fn unmangle_main(Symbols { defined, weak, functions, needed }: &mut Symbols) -> Option<&'static str> {
    let mangled = MANGLED_MAINS.into_iter().find(|&name| defined.contains(name) || needed.contains(name))?;
    for names in [defined, weak, functions, needed] {
        if names.remove(mangled) {
            names.insert("main".into());
        }
    }
    Some(mangled)
}

fn needed<'a>(clang: &Clang, units: Vec<Unit<'a>>) -> Vec<Unit<'a>> {
    let linking = &clang.sources.linking;
    let candidates =
        units.iter().map(|Unit { part, symbols, .. }| Candidate { file: part.file, is_lazy: part.is_lazy, symbols });
    let candidates = Vec::from_iter(candidates);
    let wanted = clang.sources.observed().chain(&linking.wanted).map(String::as_str).chain([called_as_main(clang)]);
    let chosen = archive::choose(&candidates, &linking.groups, wanted);
    units.into_iter().enumerate().filter(|(index, _)| chosen.contains(index)).map(|(_, unit)| unit).collect()
}

impl Unit<'_> {
    fn translate(&self, clang: &Clang, options: &[String]) -> Result<(String, Option<Remarks>), Diagnostics> {
        match &self.part.contents {
            Contents::Object(object) => {
                self.check_platform(clang, &object.platform, &clang.platform.name)?;
                Ok((object.module(options).symbols.clone(), None))
            }
            Contents::Bitcode(bitcode) => {
                write_atomic(&self.module, bitcode)?;
                self.check_layout(clang, &self.module)?;
                Ok((Symbols::list(clang.llvm, &self.module)?, None))
            }
            &Contents::Source(language) => {
                let source = SourceFile { path: &clang.sources.files[self.part.file], language };
                let (list, remarks) = clang.compile(source, options, &self.module)?;
                if language == Language::Ir && source.path.is_file() {
                    self.check_layout(clang, source.path)?;
                }
                Ok((list, Some(remarks)))
            }
        }
    }

    fn check_layout(&self, clang: &Clang, module: &Path) -> Result<(), Diagnostic> {
        let Some((order, bits)) = module_text::layout(&module_text::read(clang.llvm, module)?) else { return Ok(()) };
        let wanted = platform::name(clang.platform.byte_order(), clang.platform.word_bits());
        self.check_platform(clang, &platform::name(order, bits), &wanted)
    }

    fn check_platform(&self, clang: &Clang, found: &str, wanted: &str) -> Result<(), Diagnostic> {
        if found == wanted {
            return Ok(());
        }
        let message = format!("{} was compiled for {found}, but the program is for {}", self.part.name, clang.platform);
        Err(Diagnostic::error("object-machine", message)
            .with_remedy("compile it again for this machine, as after `make clean`"))
    }

    /// Gives the module as it is to be linked.
    fn finish(&self, clang: &Clang, options: &[String]) -> Result<PathBuf, Diagnostic> {
        let sources = clang.sources;
        let mut unguarded = Vec::from_iter(&sources.keep);
        match &self.part.contents {
            Contents::Object(object) => {
                write_atomic(&self.module, &object.module(options).bitcode)?;
                unguarded.retain(|name| !object.kept.contains(name));
            }
            Contents::Source(Language::Cxx) => {}
            _ => unguarded.clear(),
        }
        let renamed = sources.linking.renamed.iter().filter(|(_, new)| self.symbols.needed.contains(*new));
        let renamed = renamed.filter(|(old, _)| !self.symbols.defined.contains(*old));
        let mut renamed = BTreeMap::from_iter(renamed.map(|(old, new)| (old.as_str(), new.as_str())));
        let main = renamed.get("main").copied().unwrap_or("main");
        renamed.extend(self.mangled_main.map(|mangled| (mangled, main)));
        if unguarded.is_empty() && renamed.is_empty() {
            return Ok(self.module.clone());
        }
        let text = module_text::read(clang.llvm, &self.module)?;
        if let Some(name) = unguarded.iter().find(|name| module_text::has_constant(&text, name)) {
            let message =
                format!("the constant `{name}` cannot be kept, since {} has its value built in", self.part.name);
            let remedy = format!("remove its `const`; in C, it is enough to compile that file with --keep {name}");
            return Err(Diagnostic::error("unsupported", message).with_remedy(remedy));
        }
        let edited = self.module.with_extension("ll");
        write_atomic(&edited, module_text::renamed(&text, &renamed)).map(|()| edited)
    }
}

/// What was read, beside the command's objects and archives themselves.
fn inputs(clang: &Clang, parts: &[Part], units: &[Unit]) -> Inputs {
    let mut inputs =
        Inputs { linked: parts.iter().filter_map(|part| part.outside.clone()).collect(), ..Inputs::default() };
    for file in units.iter().flat_map(|unit| &unit.remarks).flat_map(|remarks| &remarks.files) {
        match clang.fixed_names(file) {
            Some(names) => inputs.fixed.extend(names),
            None => inputs.own.extend([file.clone()]),
        }
    }
    let options = clang.sources.clang_options.iter();
    inputs.own.extend(options.filter_map(|option| option.strip_prefix('@')).map(PathBuf::from));
    inputs
}

fn check_duplicates(units: &[Unit]) -> Result<(), Diagnostics> {
    let mut problems = Diagnostics::new();
    let mut definers = BTreeMap::new();
    for Unit { part, symbols, .. } in units {
        for name in symbols.defined.difference(&symbols.weak) {
            if let Some(first) = definers.insert(name, &part.name) {
                let message = format!("`{}` is defined in both {first} and {}", demangle(name), part.name);
                let remedy = "keep one definition and declare it `extern` elsewhere, or make both `static`";
                problems.push(Diagnostic::error("symbol-duplicate", message).with_remedy(remedy));
            }
        }
    }
    problems.into_result(()).map(drop)
}
