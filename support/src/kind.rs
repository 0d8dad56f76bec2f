//! Tells what an existing file is, so that an output replaces no source file and nothing of another kind.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// How much of a file is looked at.
const SAMPLE_BYTES: u64 = 1 << 20;

/// What an output is, as far as that decides which files it may replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// Assembly text that tram generates. It may replace a compiled program.
    Program,
    /// An object, a module, preprocessed text or a dependency file. It may replace what a compiler makes on the way.
    Intermediate,
    /// An ADF file. It may replace another.
    Machine,
    /// Statistics, traces, pictures, memory and the like. It may replace only a file that is no source and no program.
    Result,
}

/// What a file is that not every output may replace.
#[derive(Clone, Copy, PartialEq)]
enum Found {
    Source(&'static str),
    Machine,
    Program,
}

const HAND_WRITTEN: Found = Found::Source("hand-written assembly");
const OPERATION_SET: Found = Found::Source("an operation set");

/// Extensions, and whole names of files that have none, in lower case.
const BY_NAME: [(&str, Found); 11] = [
    ("c i hl cc cpp cxx c++ cl", Found::Source("a source file")),
    ("h hh hpp hxx inc def", Found::Source("a header")),
    ("ll bc td", Found::Source("an LLVM module")),
    ("rs py sh tcl mk cmake ld makefile gnumakefile", Found::Source("a source file")),
    ("vhd vhdl v sv vh svh", Found::Source("a hardware description")),
    ("so opb", Found::Source("a plugin")),
    ("s asm", HAND_WRITTEN),
    ("opp", OPERATION_SET),
    ("idf bem hdb", Found::Source("a part of a processor's design")),
    ("adf", Found::Machine),
    ("tceasm tpef", Found::Program),
];

impl OutputKind {
    /// What the regular file at `path` is, such as `a header`, if an output of this kind must not replace it.
    pub(crate) fn obstacle(self, path: &Path) -> Option<&'static str> {
        let mut sample = Vec::new();
        let read = File::open(path).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut sample));
        if read.is_ok_and(|length| length == 0) {
            return None;
        }
        if self == Self::Intermediate && is_intermediate(path, &sample) {
            return None;
        }
        // A link's name and its target's may each tell.
        let named = || by_name(path).or_else(|| by_name(&path.canonicalize().ok()?));
        match (by_contents(&sample).or_else(named)?, self) {
            (Found::Machine, Self::Machine) | (Found::Program, Self::Program) => None,
            (Found::Machine, _) => Some("a machine"),
            (Found::Program, _) => Some("a program"),
            (Found::Source(what), _) => Some(what),
        }
    }
}

/// Whether a compiler seems to have made a file that is named like a source. Preprocessed text may bear no mark.
fn is_intermediate(path: &Path, sample: &[u8]) -> bool {
    let marks: [&[u8]; 5] =
        [b"BC\xc0\xde", b"/* Compiled by tram", b"; ModuleID = '<stdin>'", b"# 1 \"", b"\x7fELF\x01\x01\x01"];
    let is_marked = marks.iter().any(|mark| sample.starts_with(mark));
    let target = path.canonicalize().unwrap_or_default();
    match target.extension().and_then(|extension| extension.to_str()) {
        Some("i" | "ld") => true,
        Some("bc" | "ll" | "s") => is_marked,
        _ => false,
    }
}

fn by_name(path: &Path) -> Option<Found> {
    let word = path.extension().or(path.file_name())?.to_str()?.to_lowercase();
    // A file that is called just `s` or `c` is nobody's source.
    let is_telling = path.extension().is_some() || word.ends_with("makefile");
    BY_NAME.iter().find(|(words, _)| is_telling && words.split(' ').any(|each| each == word)).map(|entry| entry.1)
}

/// tram's own formats, which it reads under any name.
fn by_contents(sample: &[u8]) -> Option<Found> {
    if sample.starts_with(b"\x7fTTA-PF\0") {
        return Some(Found::Program);
    }
    // What is looked for is ASCII, and this leaves that of every encoding, without a byte-order mark.
    let text: String = sample.iter().filter(|byte| (1..0x80).contains(*byte)).copied().map(char::from).collect();
    let lines = || text.split(['\n', '\r']).map(str::trim);
    let is_code = |line: &str| line.strip_prefix("CODE").is_some_and(|rest| rest.trim_start().starts_with(';'));
    // tram starts with the version of its notes, and writes no other comments than notes.
    let is_comment = |line: &str| line.split_once('#').is_some_and(|(_, rest)| !rest.starts_with(':'));
    match root_element(&text) {
        Some("adf") => Some(Found::Machine),
        Some("osal") => Some(OPERATION_SET),
        _ if text.starts_with("#: tram ") && !lines().any(is_comment) => Some(Found::Program),
        _ => lines().any(is_code).then_some(HAND_WRITTEN),
    }
}

/// The name of the first element, if the text starts as XML does.
fn root_element(mut text: &str) -> Option<&str> {
    loop {
        let tag = text.trim_start().strip_prefix('<')?;
        text = match tag.chars().next()? {
            '!' if tag.starts_with("!--") => tag.split_once("-->")?.1,
            '!' | '?' => tag.split_once('>')?.1,
            _ => return tag.split(|character: char| !character.is_ascii_alphanumeric()).next(),
        };
    }
}
