//! TableGen's tokens.

use std::ops::Range;

use tram_support::{Diagnostic, Source};

const KEYWORDS: &str = "assert bit bits class code dag def defm defset deftype defvar dump else false field foreach if \
    in include int let list multiclass string then true";

const DIRECTIVES: [&str; 5] = ["#define", "#ifdef", "#ifndef", "#else", "#endif"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, an operator such as `!add`, or punctuation.
    Language,
    Name,
    /// A number, a string, a piece of code or the `$name` of an operand.
    Literal,
    /// A whole line for the preprocessor.
    Directive,
}

/// Whether TableGen takes this as the name of a class or a parameter.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_word) && word_kind(text) == Kind::Name
}

fn is_word(each: char) -> bool {
    each.is_ascii_alphanumeric() || each == '_'
}

fn word_kind(word: &str) -> Kind {
    let is_number = |prefix, radix| {
        word.strip_prefix(prefix)
            .is_some_and(|digits| !digits.is_empty() && digits.chars().all(|it| it.is_digit(radix)))
    };
    match word {
        _ if is_number("", 10) || is_number("0x", 16) || is_number("0b", 2) => Kind::Literal,
        _ if KEYWORDS.split(' ').any(|keyword| keyword == word) => Kind::Language,
        _ => Kind::Name,
    }
}

fn is_directive(line: &str) -> bool {
    let rest = |directive| line.trim_start().strip_prefix(directive);
    DIRECTIVES.into_iter().filter_map(rest).any(|rest| !rest.starts_with(is_word))
}

pub struct Lexer<'a> {
    source: &'a Source,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, at: 0 }
    }

    fn rest(&self) -> &'a str {
        &self.source.text()[self.at..]
    }

    fn unclosed(&self, what: &str, end: &str) -> Diagnostic {
        Diagnostic::error("td-syntax", format!("{what} has no end"))
            .with_label(self.source.span(self.at..self.at + 1), "it starts here")
            .with_remedy(format!("close it with `{end}`"))
    }

    /// Passes over lines that a condition leaves out.
    pub fn skip_to_directive(&mut self) {
        self.at +=
            self.rest().split_inclusive('\n').take_while(|line| !is_directive(line)).map(str::len).sum::<usize>();
    }

    /// Such comments nest.
    fn comment_length(&self) -> Option<usize> {
        let (bytes, mut depth, mut at) = (self.rest().as_bytes(), 1, 2);
        while depth > 0 {
            match bytes.get(at..at + 2)? {
                b"/*" => (depth, at) = (depth + 1, at + 2),
                b"*/" => (depth, at) = (depth - 1, at + 2),
                _ => at += 1,
            }
        }
        Some(at)
    }

    fn string_length(&self) -> Option<usize> {
        let (bytes, mut at) = (self.rest().as_bytes(), 1);
        loop {
            match bytes.get(at)? {
                b'"' => return Some(at + 1),
                b'\n' => return None,
                b'\\' => at += 2,
                _ => at += 1,
            }
        }
    }

    pub fn next(&mut self) -> Result<Option<(Kind, Range<usize>)>, Diagnostic> {
        loop {
            let rest = self.rest();
            let line = || rest.find('\n').unwrap_or(rest.len());
            let word = || 1 + rest[1..].find(|each| !is_word(each)).unwrap_or(rest.len() - 1);
            let starts_line = || {
                matches!(self.source.text()[..self.at].trim_end_matches([' ', '\t']).chars().last(), None | Some('\n'))
            };
            let Some(first) = rest.chars().next() else { return Ok(None) };
            let (kind, length) = match first {
                _ if first.is_whitespace() => (None, first.len_utf8()),
                '/' if rest.starts_with("//") => (None, line()),
                '/' if rest.starts_with("/*") => {
                    (None, self.comment_length().ok_or_else(|| self.unclosed("a comment", "*/"))?)
                }
                '"' => (Some(Kind::Literal), self.string_length().ok_or_else(|| self.unclosed("a string", "\""))?),
                '[' if rest.starts_with("[{") => {
                    (Some(Kind::Literal), rest.find("}]").ok_or_else(|| self.unclosed("a piece of code", "}]"))? + 2)
                }
                '#' if is_directive(rest) && starts_line() => (Some(Kind::Directive), line()),
                '$' => (Some(Kind::Literal), word()),
                '!' => (Some(Kind::Language), word()),
                _ if is_word(first) => (Some(word_kind(&rest[..word()])), word()),
                _ => (Some(Kind::Language), first.len_utf8()),
            };
            self.at += length;
            if let Some(kind) = kind {
                return Ok(Some((kind, self.at - length..self.at)));
            }
        }
    }
}
