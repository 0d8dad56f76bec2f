//! Compiles the sources and links them with the members of the library that they need.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tram_osal::ByteOrder;
use tram_support::{Diagnostic, Diagnostics, Source, Span, prerequisites, write_atomic};
use tram_tgen::{LLVM_VERSION, Layout, Llvm, in_parallel};

use super::inputs::Inputs;
use super::library::{Library, Symbols};
use super::{OptLevel, Request, halves, keep, layout, macros};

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

/// Old C that clang has come to reject gets a warning, as it did for decades.
const PROGRAM_OPTIONS: &str = "-gline-tables-only -fdebug-compilation-dir=. -fno-caret-diagnostics \
    -fno-color-diagnostics -Wno-error=implicit-function-declaration -Wno-error=implicit-int -Wno-error=int-conversion \
    -Wno-error=incompatible-pointer-types -Wno-error=incompatible-function-pointer-types -Wno-error=return-mismatch \
    -Wno-override-module -Wno-atomic-alignment -Qunused-arguments";

/// The program with the library's part of it.
pub(super) struct Linked {
    pub module: PathBuf,
    /// clang's warnings, as it wrote them.
    pub messages: String,
    pub inputs: Inputs,
}

pub(super) fn compile_and_link(
    request: Request,
    macros: &str,
    llvm: &Llvm,
    library: &Library,
    scratch: &Path,
) -> Result<Linked, Diagnostics> {
    if request.sources.files.is_empty() {
        return Err(Diagnostic::error("no-sources", "there is no source file to compile").into());
    }
    check_options(&request.sources.clang_options)?;
    write_atomic(scratch.join("tceops.h"), macros)?;
    let files = request.sources.files.iter().enumerate();
    let units: Vec<_> = files.map(|(index, file)| (file.as_path(), scratch.join(format!("{index}.bc")))).collect();
    let compile = |options: &[String]| {
        let each = |(source, object): &(&Path, PathBuf)| {
            let command = || {
                let mut command = command(request, llvm, library, scratch);
                command.args(options);
                command
            };
            let (mut compiled, mut source) = (compile(&mut command(), llvm, source, object), source.to_path_buf());
            if compiled.as_ref().is_err_and(halves::is_about_literals) {
                source = halves::cast_literals(command(), &source, object)?;
                compiled = compile(&mut command(), llvm, &source, object);
            }
            let compiled = compiled.map_err(|problems| explain_macros(&problems, request))?;
            if let Some(edited) = keep::hide_values(command(), &source, object, &request.sources.keep)? {
                compile(command().arg("-w"), llvm, &edited, &edited.with_extension("bc")).map_err(keep::explain)?;
                std::fs::rename(edited.with_extension("bc"), object)
                    .map_err(|error| Diagnostic::io("write", object, &error))?;
            }
            Ok::<_, Diagnostics>(compiled)
        };
        let mut problems = Diagnostics::new();
        let compiled = in_parallel(&units, each).into_iter().filter_map(|unit| problems.collect(unit));
        let compiled: (Vec<Symbols>, String) = compiled.unzip();
        problems.into_result(compiled).map(|(compiled, _)| compiled)
    };
    let given = &request.sources.clang_options;
    let guessed = library.options_for(&[], given);
    let (mut symbols, messages) = compile(&guessed)?;
    let needed = library.options_for(&symbols, given);
    if needed != guessed {
        symbols = compile(&needed)?.0;
    }
    check_definitions(&request.sources.files, &symbols)?;

    let link = |objects: &[&Path], overriding: Option<&Path>, name: &str| {
        let (mut command, linked) = (llvm.tool("llvm-link"), scratch.join(name));
        command.args(["--disable-verify", "--suppress-warnings", "-o"]).arg(&linked).args(objects);
        command.args(overriding.iter().flat_map(|&program| [Path::new("--override"), program]));
        Llvm::run(&mut command).map(|_| linked)
    };
    let program = match &units[..] {
        [(_, only)] => only.clone(),
        _ => link(&units.iter().map(|(_, object)| object.as_path()).collect::<Vec<_>>(), None, "own.bc")?,
    };
    let members = library.modules_for(&symbols, given, scratch)?;
    let members: Vec<_> = members.iter().map(PathBuf::as_path).collect();
    let module = link(&members, Some(&program), "linked.bc")?;
    let mut inputs = inputs(&units, &[&library.headers(), scratch], llvm);
    inputs.own.extend(given.iter().filter_map(|option| option.strip_prefix('@')).map(PathBuf::from));
    Ok(Linked { module, messages, inputs })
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

/// What clang read for these sources and objects. `fixed` are the folders of tram's own headers.
fn inputs(units: &[(&Path, PathBuf)], fixed: &[&Path], llvm: &Llvm) -> Inputs {
    let mut inputs = Inputs::default();
    let builtin = llvm.prefix().join(format!("lib/clang/{LLVM_VERSION}/include"));
    for (source, object) in units {
        let rule = std::fs::read(object.with_extension("d")).unwrap_or_default();
        for file in prerequisites(&String::from_utf8_lossy(&rule)).into_iter().chain([source.into()]) {
            match fixed.iter().chain([&&*builtin]).find_map(|folder| file.strip_prefix(folder).ok()) {
                Some(name) => inputs.fixed.insert(name.into()),
                None => inputs.own.insert(file),
            };
        }
    }
    inputs
}

fn command(request: Request, llvm: &Llvm, library: &Library, scratch: &Path) -> Command {
    let mut command = llvm.tool("clang");
    command.args(target_options(&layout(request.target))).args(PROGRAM_OPTIONS.split_whitespace());
    command.arg(match request.sources.level {
        OptLevel::O0 => "-O0",
        OptLevel::O1 | OptLevel::O2 | OptLevel::O3 => "-O2",
        OptLevel::Os => "-Os",
    });
    command.arg("-idirafter").arg(library.headers()).arg("-idirafter").arg(scratch);
    command.arg("-include").arg(scratch.join("tceops.h")).args(&request.sources.clang_options);
    command.arg("-fno-align-functions");
    command
}

/// The symbols of the object, and clang's warnings.
fn compile(command: &mut Command, llvm: &Llvm, source: &Path, object: &Path) -> Result<(Symbols, String), Diagnostics> {
    std::fs::File::open(source).map_err(|error| Diagnostic::io("read", source, &error))?;
    let language = match source.extension().and_then(|extension| extension.to_str()) {
        Some("ll" | "bc") => "ir",
        Some("c" | "i") => "c",
        Some(keep::EDITED | halves::EDITED) => "cpp-output",
        _ => {
            let message = format!("{} is not a C file or an LLVM module", source.display());
            return Err(Diagnostic::error("source-kind", message).with_remedy("name it *.c, *.ll or *.bc").into());
        }
    };
    let source = as_argument(source);
    if language != "cpp-output" {
        list_headers(command, object);
    }
    let output = command.args(["-x", language]).arg(&source).arg("-o").arg(object).output();
    let output = output.map_err(|error| Diagnostic::io("run", Path::new(command.get_program()), &error))?;
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() {
        return Ok((Symbols::parse(&Symbols::list(llvm, object)?), said));
    }
    let mut problems = Diagnostics::from_iter(diagnostics(&said));
    if !problems.has_errors() {
        problems.push(Diagnostic::error("c", format!("clang failed on {} ({})", source.display(), output.status)));
    }
    Err(problems)
}

/// Has clang write which files it reads, beside the object.
pub(super) fn list_headers(command: &mut Command, object: &Path) {
    command.args(["-MD", "-MT", "object", "-MF"]).arg(object.with_extension("d"));
}

/// clang would read a name that starts with `-` as an option, and one with `@` as a file of options.
pub(super) fn as_argument(source: &Path) -> PathBuf {
    let is_odd = source.as_os_str().as_encoded_bytes().first().is_some_and(|first| b"-@".contains(first));
    if is_odd { Path::new(".").join(source) } else { source.to_owned() }
}

/// Where clang misses a name that looks like the macro of an operation, says why there is none.
fn explain_macros(problems: &Diagnostics, request: Request) -> Diagnostics {
    let explain = |problem: &Diagnostic| {
        let name = problem.message.split('\'').nth(1).filter(|_| problem.message.contains("undeclared"));
        let remedy = name.and_then(|name| macros::undefined(name, request.target)?.remedy);
        remedy.into_iter().fold(problem.clone(), Diagnostic::with_remedy)
    };
    problems.iter().map(explain).collect()
}

fn check_definitions(files: &[PathBuf], symbols: &[Symbols]) -> Result<(), Diagnostics> {
    let mut problems = Diagnostics::new();
    let mut definers = BTreeMap::new();
    for (file, symbols) in files.iter().zip(symbols) {
        for name in symbols.defined.difference(&symbols.weak) {
            if let Some(first) = definers.insert(name, file) {
                let message = format!("`{name}` is defined in both {} and {}", first.display(), file.display());
                let remedy = "keep one definition and declare it `extern` elsewhere, or make both `static`";
                problems.push(Diagnostic::error("symbol-duplicate", message).with_remedy(remedy));
            }
        }
    }
    if !symbols.iter().any(|symbols| symbols.defined.contains("main") || symbols.defined.contains("_start")) {
        let remedy = "name all of the program's source files in one command";
        problems.push(Diagnostic::error("symbol-undefined", "the program has no function `main`").with_remedy(remedy));
    }
    problems.into_result(()).map(drop)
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
        let diagnostic = match severity {
            "note" => found.pop().map(|last| last.with_label(span, message)),
            "warning" => Some(Diagnostic::warning("c", message).with_label(span, "")),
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
