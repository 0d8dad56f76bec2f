//! Runs clang on one source at a time, and reads what it says.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tram_osal::ByteOrder;
use tram_support::{Cache, CacheKey, Diagnostic, Diagnostics, Scratch, Source, Span, prerequisites, write_atomic};
use tram_tgen::{LLVM_VERSION, Layout, Llvm};

use super::library::{CXX_OPTIONS, Library, Symbols};
use super::{Language, OptLevel, Platform, Sources, compilettes, halves, keep, registers};

/// clang's own `tce` target has no 64-bit types. SPARC has them, and passes structures plainly, but is not
/// little-endian with 64-bit words.
pub(super) fn target_options(layout: &Layout) -> Vec<&'static str> {
    const SPARC: &str = "-mcpu=v9 -Usparc -U__sparc -U__sparc__ -U__sparc_v9__";
    const RISC_V: &str = "-march=rv64ia -mabi=lp64 -fsigned-char -U__riscv -U__riscv_xlen -D__TCE64__";
    let by_word = match (layout.word_bits, layout.order) {
        (64, _) => ["--target=riscv64-none-elf", RISC_V],
        (_, ByteOrder::Little) => ["--target=sparcel-none-elf", SPARC],
        (_, ByteOrder::Big) => ["--target=sparc-none-elf", SPARC],
    };
    let by_order = match layout.order {
        ByteOrder::Little => "-D__IEEE_LITTLE_ENDIAN -D__TCELE__ -D__TCELE_V1__ -D__tcele__",
        ByteOrder::Big => "-D__IEEE_BIG_ENDIAN",
    };
    let common = "-Xclang -mlong-double-64 -D__TRAM__ -D__TCE__ -D__TCE_V1__ -D__STDC_NO_THREADS__ -fno-math-errno \
                  -ffp-contract=off -Xclang -ffloat16-excess-precision=none -nostdlibinc -Xclang -disable-llvm-passes \
                  -emit-llvm -c";
    by_word.into_iter().chain([by_order, common]).flat_map(str::split_whitespace).collect()
}

const PROGRAM_OPTIONS: &str = "-gline-tables-only -fno-caret-diagnostics -fno-color-diagnostics -Wno-override-module \
    -Wno-atomic-alignment -fstandalone-debug -Qunused-arguments";

/// Old C that clang has come to reject gets a warning, as it did for decades.
const C_OPTIONS: &str = "-Wno-error=implicit-function-declaration -Wno-error=implicit-int -Wno-error=int-conversion \
    -Wno-error=incompatible-pointer-types -Wno-error=incompatible-function-pointer-types -Wno-error=return-mismatch";

/// What clang refuses only because it compiles for another target: how to tell, and an edit of the preprocessed text.
type Mend = (fn(&Diagnostics) -> bool, fn(&[u8]) -> Vec<u8>);
const MENDS: &[Mend] =
    &[(halves::is_about_literals, halves::cast_literals), (registers::is_about_names, registers::edit)];

/// The header that every source starts with.
const FIRST_HEADER: &str = "tceops.h";

/// clang, set up for one platform and one command line.
pub(super) struct Clang<'a> {
    pub platform: &'a Platform,
    pub sources: &'a Sources,
    pub llvm: &'a Llvm,
    pub library: &'a Library<'a>,
    /// Whether the files that a source has read include the system's headers.
    pub lists_system_headers: bool,
    /// Whether the result may be linked in another folder, so that its debugging information must name this one.
    pub names_folder: bool,
    cache: &'a Cache,
    /// It is in the cache, so that editors can read it too.
    first_header: PathBuf,
    scratch: Scratch,
}

/// A file, or `-`, and how to read it.
#[derive(Clone, Copy)]
pub(super) struct SourceFile<'a> {
    pub path: &'a Path,
    pub language: Language,
}

/// What clang tells of a source beside its result.
pub(super) struct Remarks {
    /// The warnings, as it wrote them.
    pub messages: String,
    /// The source, and then its headers.
    pub files: Vec<PathBuf>,
}

impl<'a> Clang<'a> {
    pub fn new(
        platform: &'a Platform,
        sources: &'a Sources,
        llvm: &'a Llvm,
        cache: &'a Cache,
        library: &'a Library<'a>,
    ) -> Result<Self, Diagnostic> {
        check_options(&sources.clang_options)?;
        let write = |folder: &Path| write_atomic(folder.join(FIRST_HEADER), &platform.header);
        let first_header =
            cache.get_or_build("macros", &CacheKey::new().with(&platform.header), write)?.join(FIRST_HEADER);
        let scratch = Scratch::new()?;
        sources.standard_input.as_ref().map(|text| write_atomic(scratch.path().join("stdin"), text)).transpose()?;
        let (lists_system_headers, names_folder) = (true, false);
        Ok(Self { platform, sources, llvm, library, lists_system_headers, names_folder, cache, first_header, scratch })
    }

    /// A folder for intermediate files.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The options that come before the user's, all but the one for the first header.
    pub fn defaults(&self, language: Language) -> Result<Vec<OsString>, Diagnostic> {
        let mut options = Vec::from_iter(self.platform.options.iter().map(OsString::from));
        let is_given = |names: &[&str]| self.sources.clang_options.iter().any(|it| names.contains(&it.as_str()));
        let has_library = !is_given(&["-nostdinc", "-nostdlibinc"]);
        match language {
            Language::Cxx => {
                // As on Linux, C++ sees all of the C library in any dialect.
                options.extend(["-std=gnu++20", "-fno-exceptions", "-D_GNU_SOURCE"].map(OsString::from));
                if has_library && !is_given(&["-nostdinc++"]) {
                    options.extend(self.library.cxx_headers()?);
                }
            }
            _ if are_warnings_errors(&self.sources.clang_options) => {}
            _ => options.extend(C_OPTIONS.split_whitespace().map(OsString::from)),
        }
        for folder in
            has_library.then(|| self.library.headers()).into_iter().chain([self.first_header.with_file_name("")])
        {
            options.extend(["-idirafter".into(), folder.into()]);
        }
        Ok(options)
    }

    /// The user's options. A dialect is for the sources of its own language.
    pub fn given(&self, language: Language) -> impl Iterator<Item = &String> {
        let applies = move |it: &&String| !it.starts_with("-std=") || it.contains("++") == (language == Language::Cxx);
        self.sources.clang_options.iter().filter(applies)
    }

    pub fn first_header(&self) -> &Path {
        &self.first_header
    }

    /// Whether tram wrote this header, which may then be gone another day.
    pub fn is_cached(&self, header: &Path) -> bool {
        header.starts_with(self.cache.root())
    }

    /// The names by which a source could have included a header of tram's or clang's, if this is one.
    pub fn fixed_names(&self, header: &Path) -> Option<Vec<PathBuf>> {
        let builtin = self.llvm.prefix().join(format!("lib/clang/{LLVM_VERSION}/include"));
        if let Some(name) = [self.library.headers(), builtin].iter().find_map(|it| header.strip_prefix(it).ok()) {
            return Some(vec![name.into()]);
        }
        // Within an entry of the cache, any folder may be on the search path.
        let parts = Vec::from_iter(header.strip_prefix(self.cache.root()).ok()?.iter().skip(2));
        Some((0..parts.len()).map(|start| parts[start..].iter().collect()).collect())
    }

    /// `inclusion` is the option by which the first header is read.
    fn command(&self, language: Language, inclusion: &str) -> Result<Command, Diagnostic> {
        let mut command = self.llvm.tool("clang");
        command.env_remove("CPLUS_INCLUDE_PATH");
        command.args(self.defaults(language)?).args(PROGRAM_OPTIONS.split_whitespace());
        command.args((!self.names_folder).then_some("-fdebug-compilation-dir=."));
        command.arg(match self.sources.level {
            OptLevel::O0 => "-O0",
            OptLevel::O1 | OptLevel::O2 | OptLevel::O3 => "-O2",
            OptLevel::Os => "-Os",
        });
        command.args((self.sources.level == OptLevel::O0).then_some("-g"));
        command.arg(inclusion).arg(&self.first_header).args(self.given(language));
        command.arg("-fno-align-functions");
        command.args(CXX_OPTIONS.split_whitespace().filter(|_| language == Language::Cxx));
        Ok(command)
    }

    /// Adds the source to a command and runs it, whether or not that succeeds. `listing` is a free path.
    fn run(&self, mut command: Command, source: SourceFile, listing: &Path) -> Result<(Output, Remarks), Diagnostic> {
        let opened = |path: &Path| File::open(path).map_err(|error| Diagnostic::io("read", path, &error));
        command.args([if self.lists_system_headers { "-MD" } else { "-MMD" }, "-MT", "object", "-MF"]).arg(listing);
        command.args(["-x", source.language.name()]);
        let is_piped = self.sources.is_standard_input(source.path);
        let generated = listing.with_extension("generated");
        if is_piped {
            command.stdin(opened(&self.scratch().join("stdin"))?).arg("-");
        } else if compilettes::has_compilettes(source.path) {
            write_atomic(&generated, compilettes::as_c(source.path, self.platform)?)?;
            command.args(compilettes::options(source.path, &generated)).arg(&generated);
        } else {
            opened(source.path)?;
            command.arg(as_argument(source.path));
        }
        let output = output(&mut command)?;
        let mut files = prerequisites(&String::from_utf8_lossy(&std::fs::read(listing).unwrap_or_default()));
        files.iter_mut().filter(|file| **file == generated).for_each(|file| *file = source.path.into());
        // A module has no list.
        files.extend((files.is_empty() && !is_piped).then(|| source.path.to_owned()));
        let messages = String::from_utf8_lossy(&output.stderr).into_owned();
        Ok((output, Remarks { messages, files }))
    }

    /// Preprocesses a source for the user, who does not want to see the first header's declarations.
    pub fn preprocess(&self, source: SourceFile, options: &[String]) -> Result<(Vec<u8>, Remarks), Diagnostics> {
        let mut command = self.command(source.language, "-imacros")?;
        command.arg("-E").args(options);
        let folder = Scratch::within(self.scratch())?;
        let (output, remarks) = self.run(command, source, &folder.path().join("headers.d"))?;
        succeeded(&output, source)?;
        Ok((output.stdout, remarks))
    }

    /// Compiles a source with these further options. It gives the names of the module as [`Symbols::parse`] reads them.
    pub fn compile(&self, source: SourceFile, options: &[String], to: &Path) -> Result<(String, Remarks), Diagnostics> {
        let command = || {
            let mut command = self.command(source.language, "-include")?;
            command.args(options);
            Ok::<_, Diagnostic>(command)
        };
        let run = |more: &[&std::ffi::OsStr]| {
            let mut command = command()?;
            command.args(more);
            self.run(command, source, &to.with_extension("d"))
        };
        let (first, mut remarks) = run(&["-o".as_ref(), to.as_ref()])?;
        let mut outcome = succeeded(&first, source);
        let Some(preprocessed) = source.language.preprocessed() else {
            return outcome.and_then(|()| Ok((Symbols::list(self.llvm, to)?, remarks)));
        };

        let mut edited = None;
        let mut text = |edited: Option<Vec<u8>>| match edited {
            Some(text) => Ok(text),
            None => {
                let (output, Remarks { files, .. }) = run(&["-w".as_ref(), "-E".as_ref()])?;
                remarks.files = files;
                succeeded(&output, source).map(|()| output.stdout)
            }
        };
        let compile_text = |text: &[u8], more: &[&str]| {
            let path = to.with_extension("edited");
            write_atomic(&path, text)?;
            let output = output(command()?.args(more).args(["-x", preprocessed]).arg(&path).arg("-o").arg(to))?;
            succeeded(&output, source).map(|()| String::from_utf8_lossy(&output.stderr).into_owned())
        };
        // Each mend is tried once, and one may bring the need for another to light.
        let mut mends = MENDS.to_vec();
        while let Some(index) = mends.iter().position(|(is_about, _)| outcome.as_ref().is_err_and(is_about)) {
            let mended = mends.remove(index).1(&text(edited)?);
            outcome = compile_text(&mended, &[]).map(|messages| remarks.messages = messages);
            edited = Some(mended);
        }
        outcome?;
        let symbols = Symbols::list(self.llvm, to)?;
        if !self.sources.keep.is_empty() && source.language == Language::C {
            let text = text(edited)?;
            let weakened = keep::weaken(&text, &self.sources.keep);
            (weakened != text).then(|| compile_text(&weakened, &["-w"])).transpose().map_err(keep::explain)?;
        }
        Ok((symbols, remarks))
    }
}

fn output(command: &mut Command) -> Result<Output, Diagnostic> {
    tram_support::output_of(command).map_err(|error| Diagnostic::io("run", Path::new(command.get_program()), &error))
}

fn succeeded(output: &Output, source: SourceFile) -> Result<(), Diagnostics> {
    if output.status.success() {
        return Ok(());
    }
    let mut problems = Diagnostics::from_iter(diagnostics(&String::from_utf8_lossy(&output.stderr)));
    if !problems.has_errors() {
        problems.push(Diagnostic::error("c", format!("clang failed on {} ({})", source.path.display(), output.status)));
    }
    Err(problems)
}

/// If so, [`C_OPTIONS`] must be left out: clang obeys them even after `-Werror`.
fn are_warnings_errors(options: &[String]) -> bool {
    let has = |name: &str| options.iter().any(|option| option == name);
    let last = options.iter().rfind(|option| ["-Werror", "-Wno-error"].contains(&option.as_str()));
    !has("-w") && (has("-pedantic-errors") || last.is_some_and(|option| option == "-Werror"))
}

/// Refuses the options that clang accepts but that take another library.
fn check_options(options: &[String]) -> Result<(), Diagnostic> {
    const PROFILE: &str = "use tram run --profile-out FILE, and then --profile-use FILE";
    const REFUSED: [(&str, &str); 5] = [
        ("-fshort-wchar", "remove it, and use char16_t where 16 bits are needed"),
        ("-fprofile-instr-generate", PROFILE),
        ("-fprofile-generate", PROFILE),
        ("-fprofile-instr-use", PROFILE),
        ("-fprofile-use", PROFILE),
    ];
    match REFUSED.iter().find(|(name, _)| options.iter().any(|option| option.starts_with(name))) {
        Some((name, remedy)) => {
            Err(Diagnostic::error("unsupported", format!("the C library does not support {name}")).with_remedy(*remedy))
        }
        None => Ok(()),
    }
}

/// clang would read a name that starts with `-` as an option, and one with `@` as a file of options.
fn as_argument(source: &Path) -> PathBuf {
    let is_odd = source.as_os_str().as_encoded_bytes().first().is_some_and(|first| b"-@".contains(first));
    if is_odd { Path::new(".").join(source) } else { source.to_owned() }
}

/// Reads lines of the form `file:line:column: severity: message`. A note becomes a label of what it follows.
pub(super) fn diagnostics(text: &str) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = Vec::new();
    let mut sources = BTreeMap::new();
    for line in text.lines() {
        let line = format!(": {line}");
        let severities = ["fatal error", "error", "warning", "note"].into_iter();
        let splits = severities.filter_map(|severity| Some((severity, line.split_once(&format!(": {severity}: "))?)));
        let Some((severity, (place, message))) = splits.min_by_key(|(_, (place, _))| place.len()) else { continue };
        let mut parts = place.trim_start_matches(": ").rsplitn(3, ':');
        let mut number = || parts.next().and_then(|part| part.parse().ok());
        let span = number().zip(number()).zip(parts.next()).and_then(|((column, line), file)| {
            let source = sources.entry(file.to_owned()).or_insert_with(|| Source::read(file).ok());
            span(source.as_ref()?, line, Some(column))
        });
        // Standard input, and a file that cannot be read again, are named in words.
        let place = place.trim_start_matches(": ");
        let is_unseen = span.is_none() && place.ends_with(|last: char| last.is_ascii_digit()) && place.contains(':');
        let message = if is_unseen && !place.starts_with("<command") && !place.starts_with("<built-in") {
            &format!("{place}: {message}")
        } else {
            message
        };
        let diagnostic = match severity {
            "note" => found.pop().map(|last| last.with_label(span, message)),
            "warning" => Some(Diagnostic::warning("c", message).with_label(span, "")),
            _ if message.ends_with("with exceptions disabled") => {
                let remedy = "tram has no exceptions: return an error code or a `std::optional`, or call `std::abort`";
                Some(Diagnostic::error("unsupported", message).with_label(span, "").with_remedy(remedy))
            }
            _ => Some(Diagnostic::error("c", message).with_label(span, "")),
        };
        found.extend(diagnostic);
    }
    found
}

/// The word at a column of a line, or with no column the line's text. Both count from 1.
pub(super) fn span(source: &Source, line: usize, column: Option<usize>) -> Option<Span> {
    let mut lines = source.text().split_inclusive('\n');
    let start: usize = lines.by_ref().take(line.checked_sub(1)?).map(str::len).sum();
    let text = lines.next()?.trim_end();
    let Some(column) = column else {
        return Some(source.span(start + text.len() - text.trim_start().len()..start + text.len()));
    };
    let offset = column.saturating_sub(1).min(text.len());
    let word = text.bytes().skip(offset).take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    Some(source.span(start + offset..start + offset + word.max(1)))
}
