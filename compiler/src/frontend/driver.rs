//! The steps short of a program: preprocessing, objects and modules.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tram_support::{Cache, Diagnostic, Diagnostics, read_bytes};
use tram_tgen::{Llvm, in_parallel};

use super::clang::{self, Clang, Remarks, SourceFile};
use super::library::{Library, Symbols};
use super::link::{self, Linked, MathErrors};
use super::object::{MATH_ERRNO, Module, Object};
use super::parts::{self, Kind};
use super::{Language, Platform, Sources, compilettes, module_text};

/// Runs the front end for a platform, as a Makefile or an editor asks.
pub struct Driver<'a> {
    platform: &'a Platform,
    sources: &'a Sources,
    llvm: Llvm,
    cache: Cache,
    /// Whether [`Product::inputs`] has the system's headers. By default it has.
    pub lists_system_headers: bool,
}

/// Where to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// When it is known which files a source reads.
    Headers {
        /// Whether a header that is missing is taken for one that is yet to be generated.
        may_be_missing: bool,
    },
    /// At the C that a source with compilettes becomes.
    Generator,
    /// At preprocessed text.
    Preprocessed,
    /// At an LLVM module as text, before it is optimised.
    Text,
    /// At the same as bitcode.
    Bitcode,
    /// At an object.
    Object,
}

/// What was made of one source, or of all.
#[derive(Debug)]
#[non_exhaustive]
pub struct Product {
    /// The contents of the output file.
    pub bytes: Vec<u8>,
    /// About the source.
    pub warnings: Diagnostics,
    /// All that clang said, as it said it.
    pub transcript: String,
    /// The files that were read, a single source before its headers.
    pub inputs: Vec<PathBuf>,
    /// The headers of tram's library that were read. They lie in the cache, and so may be gone another day.
    pub cached_inputs: Vec<PathBuf>,
}

impl<'a> Driver<'a> {
    /// Finds LLVM.
    pub fn new(platform: &'a Platform, sources: &'a Sources) -> Result<Self, Diagnostic> {
        Ok(Self { platform, sources, llvm: Llvm::find()?, cache: Cache::open()?, lists_system_headers: true })
    }

    fn with_clang<T>(
        &self,
        sources: &Sources,
        work: impl FnOnce(&Clang) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let library = Library::open(&self.llvm, &self.cache, &self.platform.layout)?;
        let mut clang = Clang::new(self.platform, sources, &self.llvm, &self.cache, &library)?;
        (clang.lists_system_headers, clang.names_folder) = (self.lists_system_headers, true);
        work(&clang)
    }

    /// Whether a file is an object or an archive.
    pub fn is_compiled(&self, file: &Path) -> bool {
        matches!(parts::kind(self.sources, file), Ok(Kind::Object | Kind::Archive))
    }

    /// Takes each of these sources to a stage by itself.
    pub fn translate(&self, files: &[&PathBuf], stage: Stage) -> Vec<Result<Product, Diagnostics>> {
        in_parallel(files, |&file| {
            let alone = Sources { files: vec![file.clone()], ..self.sources.clone() };
            self.with_clang(&alone, |clang| translate(clang, file, stage))
        })
    }

    /// Links all the files, without the library, into an object or a module.
    pub fn combine(&self, stage: Stage) -> Result<Product, Diagnostics> {
        self.with_clang(self.sources, |clang| combine(clang, stage))
    }

    /// The global functions and variables of the program, but for the weak ones.
    pub fn globals(&self) -> Result<Vec<String>, Diagnostics> {
        let (_, symbols) = self.with_clang(self.sources, |clang| link::own_files(clang, MathErrors::IfSeen))?;
        Ok(symbols.iter().flat_map(|symbols| symbols.defined.difference(&symbols.weak)).cloned().collect())
    }

    /// The options with which any clang of this version, or a tool built on it, reads a source as tram does.
    pub fn flags(&self, language: Language) -> Result<Vec<OsString>, Diagnostics> {
        self.with_clang(self.sources, |clang| {
            let mut flags = clang.defaults(language)?;
            flags.retain(|flag| flag != "-emit-llvm" && flag != "-c");
            flags.extend(["-include".into(), clang.first_header().into()]);
            let given = &self.sources.clang_options;
            flags.extend(
                clang.given(language).cloned().chain(clang.library.options_for(&[], given)).map(OsString::from),
            );
            Ok(flags)
        })
    }
}

fn translate(clang: &Clang, path: &Path, stage: Stage) -> Result<Product, Diagnostics> {
    let kind = parts::kind(clang.sources, path)?;
    let mut options = clang.library.options_for(&[], &clang.sources.clang_options);
    match (stage, kind) {
        (Stage::Generator, _) => {
            let remarks = Remarks { messages: String::new(), files: vec![path.into()] };
            Ok(product(clang, compilettes::as_c(path, clang.platform)?.into(), remarks))
        }
        (Stage::Headers { .. }, Kind::Source(Language::Ir)) => {
            Ok(product(clang, Vec::new(), Remarks { messages: String::new(), files: vec![path.into()] }))
        }
        (Stage::Headers { .. } | Stage::Preprocessed, Kind::Source(_) | Kind::Unknown) => {
            let is_cxx_header = path.extension().is_some_and(|it| ["hh", "hpp", "hxx"].iter().any(|each| it == *each));
            let language = match kind {
                Kind::Source(language) => language,
                _ if is_cxx_header => Language::Cxx,
                _ => Language::C,
            };
            if let Stage::Headers { may_be_missing } = stage {
                options.push(if clang.lists_system_headers { "-M" } else { "-MM" }.into());
                options.extend(may_be_missing.then(|| "-MG".into()));
            }
            let (text, remarks) = clang.preprocess(SourceFile { path, language }, &options)?;
            Ok(product(clang, text, remarks))
        }
        (Stage::Object, Kind::Source(language @ (Language::C | Language::Cxx))) => {
            object(clang, SourceFile { path, language }, options)
        }
        (_, Kind::Source(Language::C | Language::Cxx | Language::Ir)) => combine(clang, stage),
        _ => Err(parts::refusal(path, kind).into()),
    }
}

/// Nobody knows yet whether the program will read `errno`. Most sources compile to the same either way, and one that
/// calls `math.h` is compiled both ways.
fn object(clang: &Clang, source: SourceFile, guessed: Vec<String>) -> Result<Product, Diagnostics> {
    let (path, given) = (clang.scratch().join("unit.bc"), &clang.sources.clang_options);
    let compile = |options: &[String], sets_errno: bool| {
        let mut options = options.to_vec();
        options.extend(sets_errno.then(|| MATH_ERRNO.into()));
        let (symbols, remarks) = clang.compile(source, &options, &path)?;
        Ok::<_, Diagnostics>((Module { bitcode: read_bytes(&path)?, symbols }, remarks))
    };
    let may_set_errno = clang.library.options_for(&[link::errno_reader()], given).iter().any(|it| it == MATH_ERRNO);
    let (mut module, remarks) = compile(&guessed, may_set_errno)?;

    let Symbols { functions, needed, .. } = Symbols::parse(&module.symbols);
    let options = clang.library.options_for(&[Symbols { functions, ..Symbols::default() }], given);
    if options != guessed {
        module = compile(&options, may_set_errno)?.0;
    }
    let differs = may_set_errno && needed.iter().any(|name| clang.library.is_mathematical(name));
    let usual = differs.then(|| compile(&options, false)).transpose()?.map(|(module, _)| module);
    let kept = if source.language == Language::C { clang.sources.keep.clone() } else { Vec::new() };
    let bytes = wrap(clang, kept, usual.into_iter().chain([module]).collect())?;
    Ok(product(clang, bytes, remarks))
}

fn wrap(clang: &Clang, kept: Vec<String>, modules: Vec<Module>) -> Result<Vec<u8>, Diagnostic> {
    Object { platform: clang.platform.name.clone(), level: clang.sources.level, kept, modules }.to_bytes()
}

fn combine(clang: &Clang, stage: Stage) -> Result<Product, Diagnostics> {
    let (Linked { module, messages, inputs }, _) = link::own_files(clang, MathErrors::Always)?;
    // An edited module is text.
    let is_text = module.extension().is_some_and(|extension| extension == "ll");
    let module = if is_text { link::join(clang, &[module], None, "combined.bc")? } else { module };
    let bytes = match stage {
        Stage::Text => module_text::read(clang.llvm, &module)?.into_bytes(),
        Stage::Object => {
            let module = Module { bitcode: read_bytes(&module)?, symbols: Symbols::list(clang.llvm, &module)? };
            wrap(clang, clang.sources.keep.clone(), vec![module])?
        }
        _ => read_bytes(&module)?,
    };
    let mut files = Vec::from_iter(inputs.own.into_iter().chain(inputs.linked));
    files.sort_by_key(|file| !clang.sources.files.contains(file));
    Ok(product(clang, bytes, Remarks { messages, files }))
}

fn product(clang: &Clang, bytes: Vec<u8>, Remarks { messages, files }: Remarks) -> Product {
    let files = files.into_iter().filter(|file| file != clang.first_header());
    let (cached_inputs, inputs) = files.partition(|file| clang.is_cached(file));
    let warnings = Diagnostics::from_iter(clang::diagnostics(&messages));
    Product { bytes, warnings, transcript: messages, inputs, cached_inputs }
}
