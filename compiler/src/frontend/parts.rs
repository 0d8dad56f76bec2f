//! Tells what the files of a command are, and takes archives apart.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use tram_support::{Diagnostic, Diagnostics};

use super::object::{self as object_file, Object};
use super::{Language, OptLevel, Sources};

/// What `-l` may name without a file: these are parts of tram's own library, or have nothing to do on a bare machine.
const BUILT_IN: &str = "c m g c_nano g_nano gcc gcc_eh nosys atomic stdc++ stdc++_nano supc++ c++ c++abi lwpr \
    pthread dl rt";

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// A file, or a member of an archive.
pub(super) struct Part {
    /// For messages.
    pub name: String,
    /// Which of the command's files it is, or is in.
    pub file: usize,
    /// Whether it is linked only if it is needed.
    pub is_lazy: bool,
    /// The file that a thin archive refers to for it.
    pub outside: Option<PathBuf>,
    pub contents: Contents,
}

pub(super) enum Contents {
    Source(Language),
    Object(Object),
    /// An archive's member that is a bare module.
    Bitcode(Vec<u8>),
}

/// What a file is, by its language or its first bytes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Source(Language),
    Object,
    Archive,
    Unknown,
}

pub(super) fn kind(sources: &Sources, file: &Path) -> Result<Kind, Diagnostic> {
    if let Some(language) = sources.language(file) {
        return Ok(Kind::Source(language));
    } else if sources.is_standard_input(file) {
        return Ok(Kind::Unknown);
    }
    let mut start = Vec::new();
    let read = File::open(file).and_then(|opened| opened.take(16).read_to_end(&mut start));
    read.map_err(|error| Diagnostic::io("read", file, &error))?;
    let starts = |magic: &[u8]| start.starts_with(magic);
    Ok(match file.extension().and_then(OsStr::to_str) {
        _ if starts(object_file::MAGIC) => Kind::Object,
        _ if starts(&object::archive::MAGIC) || starts(&object::archive::THIN_MAGIC) => Kind::Archive,
        _ if starts(BITCODE_MAGIC) || starts(b"; ModuleID") => Kind::Source(Language::Ir),
        Some("bc") => Kind::Source(Language::Ir),
        Some("s" | "S" | "sx" | "asm" | "tceasm") => Kind::Source(Language::Assembly),
        _ => Kind::Unknown,
    })
}

/// Why a file of unknown kind, or of assembly, cannot be compiled.
pub(super) fn refusal(file: &Path, kind: Kind) -> Diagnostic {
    let name = file.display();
    let (message, remedy) = match (kind, file.extension().and_then(OsStr::to_str)) {
        (Kind::Source(_), _) => (
            format!("{name} is assembly, which cannot be linked with C"),
            "write it in C, with `asm` statements; tram sim runs a whole program in assembly as it is",
        ),
        (Kind::Object | Kind::Archive, _) => {
            (format!("{name} is compiled already"), "name it only in the command that links")
        }
        _ if file.as_os_str() == "-" => ("standard input is in no known language".into(), "put -x c before the -"),
        (_, Some("o" | "obj" | "a")) => {
            (format!("{name} is not an object or an archive"), "delete it and build it again")
        }
        (_, Some("h" | "hh" | "hpp" | "hxx")) => {
            (format!("{name} is a header, and headers are not precompiled"), "include it in a source")
        }
        _ => (
            format!("{name} is not a C or C++ file, an LLVM module, an object or an archive"),
            "name it *.c or *.cpp, or put -x c before it",
        ),
    };
    Diagnostic::error("source-kind", message).with_remedy(remedy)
}

/// The parts of all files, in order.
pub(super) fn read(sources: &Sources) -> Result<Vec<Part>, Diagnostics> {
    let mut problems = Diagnostics::new();
    let parts = (0..sources.files.len()).filter_map(|file| problems.collect(read_file(sources, file)));
    let parts = parts.flatten().collect();
    problems.into_result(parts).map(|(parts, _)| parts)
}

fn read_file(sources: &Sources, file: usize) -> Result<Vec<Part>, Diagnostic> {
    let path = &sources.files[file];
    let name = path.display().to_string();
    let contents = match kind(sources, path)? {
        kind @ (Kind::Source(Language::Assembly) | Kind::Unknown) => return Err(refusal(path, kind)),
        Kind::Source(language) => Contents::Source(language),
        Kind::Object => Contents::Object(Object::parse(&name, &bytes(path)?)?),
        Kind::Archive => {
            // Build tools name an archive again for what depends on it, and its members must not be linked twice.
            let is_whole = sources.linking.whole.contains(path) && !sources.files[..file].contains(path);
            return members(path, file, !is_whole);
        }
    };
    Ok(vec![Part { name, file, is_lazy: false, outside: None, contents }])
}

fn bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))
}

/// The archive's own index is not needed, so it may be missing or stale.
fn members(path: &Path, file: usize, is_lazy: bool) -> Result<Vec<Part>, Diagnostic> {
    let damaged = |error: object::Error| {
        let message = format!("the archive {} is damaged: {}", path.display(), error.to_string().to_lowercase());
        Diagnostic::error("archive", message).with_remedy("delete it and build it again")
    };
    let (archive, mut parts) = (bytes(path)?, Vec::new());
    for member in ArchiveFile::parse(&archive[..]).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let own_name = Path::new(OsStr::from_bytes(member.name()));
        let name = format!("{}({})", path.display(), own_name.display());
        let outside = member.is_thin().then(|| path.with_file_name("").join(own_name));
        let bytes = match &outside {
            Some(outside) => bytes(outside)?,
            None => member.data(&archive[..]).map_err(damaged)?.to_vec(),
        };
        let contents = if bytes.starts_with(object_file::MAGIC) {
            Contents::Object(Object::parse(&name, &bytes)?)
        } else if bytes.starts_with(BITCODE_MAGIC) {
            Contents::Bitcode(bytes)
        } else if own_name.extension().is_some_and(|extension| extension == "o" || extension == "obj") {
            let refusal = Diagnostic::error("object", format!("{name} is not an object"));
            return Err(refusal.with_remedy("compile its source with tram cc -c"));
        } else {
            continue;
        };
        parts.push(Part { name, file, is_lazy, outside, contents });
    }
    Ok(parts)
}

/// The archive that `-lNAME` or `-l:FILE` stands for. There is none for a library that is built in.
pub fn find_library(name: &str, folders: &[PathBuf]) -> Result<Option<PathBuf>, Diagnostic> {
    let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), String::from);
    let found = folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file());
    if found.is_some() || BUILT_IN.split_whitespace().any(|each| each == name) {
        return Ok(found);
    }
    let searched = Vec::from_iter(folders.iter().map(|folder| folder.display().to_string()));
    let cause = match &searched[..] {
        [] => format!("no folder was given in which to look for {file}"),
        _ => format!("there is no {file} in {}", searched.join(", ")),
    };
    Err(Diagnostic::error("library-missing", format!("cannot find -l{name}: {cause}"))
        .with_remedy("give its folder with -L; only archives of tram's own objects can be linked"))
}

/// The level for a command that only links and names none: the highest of its objects, or else of its archives.
pub fn level_of_objects(sources: &Sources) -> Option<OptLevel> {
    const RISING: [OptLevel; 5] = [OptLevel::O0, OptLevel::O1, OptLevel::Os, OptLevel::O2, OptLevel::O3];
    if sources.files.iter().any(|file| sources.language(file).is_some()) {
        return None;
    }
    let parts = read(sources).ok()?;
    let levels = parts.iter().filter_map(|part| match &part.contents {
        Contents::Object(object) => Some((part.is_lazy, object.level)),
        _ => None,
    });
    // Unoptimised objects are marked so, and must not hold an optimised archive back.
    let weight = |&(is_lazy, level): &(bool, OptLevel)| {
        (!is_lazy && level != OptLevel::O0, RISING.iter().position(|each| *each == level))
    };
    levels.max_by_key(weight).map(|(_, level)| level)
}
