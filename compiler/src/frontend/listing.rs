//! The syntax of what `llc` writes with the plugin. `tgen/plugin/Printer.cpp` describes it.

use std::collections::HashMap;
use std::str::FromStr;

use tram_support::Diagnostic;

use crate::profile::Probed;

/// One module's listing, cut into its definitions.
#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<String>,
    pub forges_pointers: bool,
    pub has_absolute_pointers: bool,
    pub notes: ProfileNotes,
    /// What belongs in the program even if nothing refers to it.
    pub used: Vec<String>,
    /// The lines that start with `link`, without that word.
    pub linking: Vec<String>,
    /// The entries of the description of the source.
    pub source: Vec<String>,
    /// The lines of each function and variable, by name.
    pub definitions: HashMap<String, String>,
}

/// What the plugin has done about a profile.
#[derive(Clone, Default)]
pub(crate) struct ProfileNotes {
    pub probed: Vec<Probed>,
    /// The functions that the profile does not fit.
    pub stale: Vec<String>,
}

impl Listing {
    pub fn parse(text: &str) -> Self {
        let mut listing = Self::default();
        let mut definitions: Vec<(String, String)> = Vec::new();
        for line in text.split_inclusive('\n') {
            let mut words = line.split_ascii_whitespace();
            match (words.next(), words.next().unwrap_or_default()) {
                (Some("file"), path) => listing.files.push(unescape(path)),
                (Some("used"), name) => listing.used.push(unescape(name)),
                (Some("link"), _) => listing.linking.push(line["link ".len()..].trim_end().into()),
                (Some("source"), _) => listing.source.push(line["source ".len()..].into()),
                (Some("forges"), _) => listing.forges_pointers = true,
                (Some("absolute"), _) => listing.has_absolute_pointers = true,
                (Some("stale"), name) => listing.notes.stale.push(unescape(name)),
                (Some("probes"), name) => {
                    let shape = words.next().unwrap_or_default().into();
                    let probes = words.next().and_then(|count| count.parse().ok()).unwrap_or(0);
                    listing.notes.probed.push(Probed { name: unescape(name), shape, probes });
                }
                (Some("function" | "data"), name) => definitions.push((unescape(name), line.into())),
                _ => definitions.last_mut().into_iter().for_each(|(_, lines)| lines.push_str(line)),
            }
        }
        listing.definitions.extend(definitions);
        listing
    }
}

/// One line of a block.
pub(super) struct Instruction<'a> {
    pub outputs: Vec<&'a str>,
    pub opcode: &'a str,
    pub operands: Vec<&'a str>,
    notes: Vec<&'a str>,
}

impl<'a> Instruction<'a> {
    pub fn parse(line: &'a str) -> Self {
        let mut words = line.split_ascii_whitespace();
        let outputs = words.by_ref().take_while(|&word| word != "=").collect();
        let opcode = words.next().unwrap_or_default();
        let (notes, operands) = words.partition(|word| word.starts_with('!'));
        Self { outputs, opcode, operands, notes }
    }

    /// The fields of the note with this name.
    pub fn note(&self, name: &str) -> Option<Vec<&'a str>> {
        self.notes.iter().find_map(|note| {
            let mut fields = note[1..].split(',');
            (fields.next() == Some(name)).then(|| fields.collect())
        })
    }
}

pub(super) fn unescape(word: &str) -> String {
    let mut parts = word.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for (code, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(code, 16).into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn number<T: FromStr>(word: &str) -> Result<T, Diagnostic> {
    word.parse().map_err(|_| unexpected(word))
}

/// The name and the offset of `name,offset`.
pub(super) fn with_offset(word: &str) -> Result<(&str, i32), Diagnostic> {
    let (name, offset) = word.split_once(',').ok_or_else(|| unexpected(word))?;
    Ok((name, number(offset)?))
}

pub(super) fn unexpected(text: &str) -> Diagnostic {
    Diagnostic::error("internal", format!("llc wrote `{}`, which tram cannot read", text.trim()))
        .with_remedy("this is a bug in tram; please report it with the program and the machine")
}
