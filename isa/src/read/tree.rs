//! A companion file as a tree that knows its places, so that those of several tables can be merged before they are read.

use std::ops::{Range, RangeInclusive};

use toml_edit::{ImDocument, Item, TableLike};
use tram_support::{Diagnostic, Diagnostics, Source, Span};

/// A list of names, with its ranges spelled out, has at most this many.
const LONGEST_LIST: usize = 1024;

/// A key and its value.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub key: String,
    /// With the keys above it, as in `calls.stack`.
    path: String,
    span: Option<Span>,
    value: Value,
}

#[derive(Clone, Debug)]
enum Value {
    Text(String),
    Number(i64),
    Flag(bool),
    List(Vec<Node>),
    Table(Vec<Node>),
    Other,
}

impl Node {
    pub fn empty() -> Self {
        Self { key: String::new(), path: String::new(), span: None, value: Value::Table(Vec::new()) }
    }

    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let document = ImDocument::parse(source.text()).map_err(|error| {
            Diagnostic::error(
                "isa-companion",
                format!("{} is not TOML: {}", source.name(), error.message().replace('\n', ", ")),
            )
            .with_label(error.span().map(|range| source.span(range)), "")
        })?;
        Ok(Self { value: Self::table(source, "", document.as_table()), ..Self::empty() })
    }

    fn table(source: &Source, path: &str, table: &dyn TableLike) -> Value {
        let entry = |(key, item): (&str, &Item)| {
            let path = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
            let place = table.key(key).and_then(toml_edit::Key::span);
            match (item.as_table_like(), item.as_value()) {
                (Some(table), _) => Self::new(source, key, &path, place, Self::table(source, &path, table)),
                (_, Some(value)) => Self::of_value(source, key, &path, value),
                _ => Self::new(source, key, &path, place, Value::Other),
            }
        };
        Value::Table(table.iter().map(entry).collect())
    }

    fn of_value(source: &Source, key: &str, path: &str, written: &toml_edit::Value) -> Self {
        let value = match written {
            toml_edit::Value::String(text) => Value::Text(text.value().clone()),
            toml_edit::Value::Integer(number) => Value::Number(*number.value()),
            toml_edit::Value::Boolean(flag) => Value::Flag(*flag.value()),
            toml_edit::Value::Array(items) => {
                Value::List(items.iter().map(|it| Self::of_value(source, key, path, it)).collect())
            }
            _ => Value::Other,
        };
        Self::new(source, key, path, written.span(), value)
    }

    fn new(source: &Source, key: &str, path: &str, place: Option<Range<usize>>, value: Value) -> Self {
        Self { key: key.to_owned(), path: path.to_owned(), span: place.map(|range| source.span(range)), value }
    }

    /// Takes in a later file, whose values win key by key.
    pub fn merge(&mut self, later: Self) {
        match (&mut self.value, later.value) {
            (Value::Table(own), Value::Table(others)) => {
                for other in others {
                    match own.iter_mut().find(|node| node.key == other.key) {
                        Some(node) => node.merge(other),
                        None => own.push(other),
                    }
                }
            }
            (_, value) => (self.value, self.span) = (value, later.span),
        }
    }

    pub fn error(&self, message: impl AsRef<str>) -> Diagnostic {
        let subject = if self.path.is_empty() { "the companion file".into() } else { format!("`{}`", self.path) };
        Diagnostic::error("isa-companion", format!("{subject} {}", message.as_ref())).with_label(self.span.clone(), "")
    }

    pub fn entries(&self) -> Result<&[Self], Diagnostic> {
        match &self.value {
            Value::Table(entries) if entries.len() > LONGEST_LIST => {
                Err(self.error(format!("has more than the limit of {LONGEST_LIST} keys")))
            }
            Value::Table(entries) => Ok(entries),
            _ => Err(self.error("must be a table").with_remedy(format!("write `{} = {{ key = value }}`", self.key))),
        }
    }

    /// Refuses anything but a table with some of these keys.
    pub fn check_keys(&self, known: &[&str]) -> Result<(), Diagnostics> {
        let unknown = self.entries()?.iter().filter(|entry| !known.contains(&&*entry.key));
        let error = |entry: &Self| {
            let error =
                entry.error("is not a known key").with_remedy(format!("the keys here are {}", known.join(", ")));
            error.with_suggestion(&entry.key, known)
        };
        unknown.map(error).collect::<Diagnostics>().into_result(()).map(drop)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().ok()?.iter().find(|entry| entry.key == key)
    }

    pub fn require(&self, key: &str) -> Result<&Self, Diagnostic> {
        self.get(key).ok_or_else(|| self.error(format!("has no `{key}`")).with_remedy("add that key"))
    }

    /// What `read` makes of a key, if it is there.
    pub fn optional<'a, T>(
        &'a self,
        key: &str,
        read: impl FnOnce(&'a Self) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        self.get(key).map(read).transpose()
    }

    pub fn text(&self) -> Result<&str, Diagnostic> {
        if let Value::Text(text) = &self.value { Ok(text) } else { Err(self.error("must be text in double quotes")) }
    }

    pub fn flag(&self) -> Result<bool, Diagnostic> {
        if let Value::Flag(flag) = self.value { Ok(flag) } else { Err(self.error("must be `true` or `false`")) }
    }

    pub fn integer(&self, range: RangeInclusive<i64>) -> Result<i64, Diagnostic> {
        match self.value {
            Value::Number(number) if range.contains(&number) => Ok(number),
            _ => Err(self.error(format!("must be a number from {} to {}", range.start(), range.end()))),
        }
    }

    pub fn number(&self, range: RangeInclusive<u32>) -> Result<u32, Diagnostic> {
        self.integer((*range.start()).into()..=(*range.end()).into()).map(|number| number as u32)
    }

    pub fn power_of_two(&self) -> Result<u32, Diagnostic> {
        self.number(1..=1 << 30)
            .ok()
            .filter(|it| it.is_power_of_two())
            .ok_or_else(|| self.error("must be a power of two"))
    }

    /// The value that goes with one of some words.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Diagnostic> {
        let text = self.text().unwrap_or_default();
        choices.iter().find(|(word, _)| *word == text).map(|&(_, value)| value).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
            self.error(format!("must be {}", words.join(" or ")))
        })
    }

    /// The items of a list. One value is a list of one.
    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// The words of a text or a list of texts, in which `a0..a2` stands for `a0 a1 a2`.
    pub fn words(&self) -> Result<Vec<String>, Diagnostic> {
        let mut words = Vec::new();
        for item in self.items() {
            for word in item.text()?.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()) {
                match word.split_once("..").map(|(first, last)| (numbered(first), numbered(last))) {
                    None => words.push(word.to_owned()),
                    Some((Some((stem, first)), Some((other, last))))
                        if first <= last && ["", stem].contains(&other) =>
                    {
                        words.extend((first..=last).take(LONGEST_LIST + 1).map(|number| format!("{stem}{number}")));
                    }
                    Some(_) => return Err(item.error(format!("has `{word}`, which is not a range such as `a0..a7`"))),
                }
                if words.len() > LONGEST_LIST {
                    return Err(self.error(format!("has more than the limit of {LONGEST_LIST} names")));
                }
            }
        }
        Ok(words)
    }
}

/// A name's stem, and the number that it ends in.
fn numbered(name: &str) -> Option<(&str, u32)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((stem, name[stem.len()..].parse().ok()?))
}
