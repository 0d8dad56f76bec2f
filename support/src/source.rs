//! Input text and places in it.
//!
//! A [`Source`] always holds UTF-8 with `\n` line ends and no byte-order mark, whatever the file had, so parsers
//! see one form and offsets mean the same everywhere.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::str::Utf8Chunk;
use std::sync::{Arc, OnceLock};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::Diagnostic;

/// The size of the largest input file that tram reads.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Reads a binary file of at most 64 MiB.
pub fn read_bytes(path: impl AsRef<Path>) -> Result<Vec<u8>, Diagnostic> {
    let path = path.as_ref();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::io("read", path, &error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let message = format!("{} is larger than the limit of {} MiB", path.display(), MAX_FILE_BYTES >> 20);
        return Err(Diagnostic::error("file-too-large", message).with_remedy("check that this is the file you meant"));
    }
    Ok(bytes)
}

/// A named text. Clones share it.
#[derive(Clone)]
pub struct Source(Arc<Contents>);

struct Contents {
    name: String,
    text: String,
    /// The number of line ends before each block of the text.
    lines_before: OnceLock<Vec<usize>>,
}

impl Source {
    /// Text that is already in memory. `name` stands for the file in messages.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self(Arc::new(Contents { name: name.into(), text, lines_before: OnceLock::new() }))
    }

    /// Reads and [decodes](Self::decode) a file of at most 64 MiB.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        Self::decode(path.display().to_string(), &read_bytes(path)?)
    }

    /// Decodes UTF-16 (either byte order, with or without a mark), UTF-8 or, failing those, ISO-8859-1.
    ///
    /// The bytes decide, not an XML declaration: editors change a file's encoding without touching its first line.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let name = name.into();
        let encoding = encoding_of(bytes);
        let mut decoder = encoding.new_decoder_without_bom_handling();
        // No byte becomes more than three. Decoding stops at the first fault, which leaves the text before it.
        let mut text = String::with_capacity(3 * bytes.len() + 4);
        let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);
        text.shrink_to_fit();
        let (end, cause) = match (text.find('\0'), result) {
            (None, DecoderResult::InputEmpty) => return Ok(Self::new(name, text)),
            (None, _) => (text.len(), format!("it starts as {} but does not go on so", encoding.name())),
            (Some(end), _) => (end, "a zero byte shows that it is UTF-32, or not a text file".into()),
        };
        let line = text[..end].matches('\n').count() + 1;
        Err(Diagnostic::error("file-encoding", format!("cannot decode {name} at line {line}: {cause}"))
            .with_remedy("check that this is the file you meant, and save it as UTF-8"))
    }

    /// The name used in messages.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The decoded text.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The place at a range of bytes in [`text`](Self::text), clipped to the text and widened to whole characters.
    pub fn span(&self, range: Range<usize>) -> Span {
        let start = self.text().floor_char_boundary(range.start);
        let end = self.text().ceil_char_boundary(range.end.min(self.text().len())).max(start);
        Span { source: self.clone(), start, end }
    }

    /// The line, counted from 1, that holds a byte offset.
    fn line_at(&self, offset: usize) -> usize {
        // A table of every line would take eight times the memory of a file of empty lines.
        const BLOCK: usize = 512;
        let bytes = self.text().as_bytes();
        let line_ends = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'\n').count();
        let before = self.0.lines_before.get_or_init(|| {
            let totals = bytes.chunks(BLOCK).scan(0, |total, block| {
                *total += line_ends(block);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        });
        1 + before[offset / BLOCK] + line_ends(&bytes[offset / BLOCK * BLOCK..offset])
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.name() == other.name() && self.text() == other.text())
    }
}

impl Eq for Source {}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// The encoding that a file starts in.
fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    let is_never_utf8 = |start: Utf8Chunk| start.valid().is_ascii() && !start.invalid().is_empty();
    match bytes {
        // A byte-order mark, or an ASCII character.
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => UTF_16BE,
        // This is ISO-8859-1 with printable characters in place of its second set of control codes.
        _ if bytes.utf8_chunks().next().is_some_and(is_never_utf8) => WINDOWS_1252,
        _ => UTF_8,
    }
}

/// A stretch of a [`Source`]. It displays as `file:line:column`.
#[derive(Clone, PartialEq, Eq)]
pub struct Span {
    source: Source,
    start: usize,
    end: usize,
}

impl Span {
    /// The text that this is a part of.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Byte offsets into the source's text.
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The text covered.
    pub fn text(&self) -> &str {
        &self.source.text()[self.range()]
    }

    /// The line of the start, counted from 1.
    pub fn line(&self) -> usize {
        self.source.line_at(self.start)
    }

    /// The column of the start, in characters counted from 1.
    pub fn column(&self) -> usize {
        self.source.text()[..self.start].rsplit('\n').next().map_or(0, |line| line.chars().count()) + 1
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name(), self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
