//! Splits assembly into statements, and those into tokens.

use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    /// A name, which may hold `.` and `$`, and may start with `%`.
    Word(&'a str),
    /// Anything that starts with a digit, floats and references such as `1f` included.
    Number(&'a str),
    /// What stands between double quotes, with its escapes.
    Text(&'a str),
    /// What follows a single quote, with its escape.
    Character(&'a str),
    Mark(char),
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) => write!(f, "{text}"),
            Self::Text(text) => write!(f, "\"{text}\""),
            Self::Character(text) => write!(f, "'{text}'"),
            Self::Mark(mark) => write!(f, "{}", mark.escape_debug()),
        }
    }
}

/// The statements of a text. Each ends with its line or at a `;`.
pub(crate) struct Tokens<'a> {
    text: &'a str,
    at: usize,
    comment: &'a str,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

impl<'a> Tokens<'a> {
    /// `comment` may be empty, for text that has only C's comments.
    pub fn new(text: &'a str, comment: &'a str) -> Self {
        Self { text, at: 0, comment }
    }

    /// Replaces `tokens` by those of the next statement that has any. Gives its place, and whether it is well formed.
    pub fn next_statement(&mut self, tokens: &mut Vec<Token<'a>>) -> Option<(Range<usize>, Result<(), &'static str>)> {
        tokens.clear();
        let mut place = self.at..self.at;
        while let Some(first) = self.text[self.at..].chars().next() {
            let (start, rest) = (self.at, &self.text[self.at..]);
            let line = || &rest[..rest.find('\n').unwrap_or(rest.len())];
            // A line that starts with `#` is a preprocessor's note, whatever the table's comments are.
            let is_note = first == '#' && tokens.is_empty() && !self.comment.is_empty();
            if is_note || rest.starts_with("//") || !self.comment.is_empty() && rest.starts_with(self.comment) {
                self.at += line().len();
                continue;
            } else if let Some(inside) = rest.strip_prefix("/*") {
                let Some(length) = inside.find("*/") else {
                    self.at = self.text.len();
                    return Some((start..start + 2, Err("this comment never ends")));
                };
                self.at += length + 4;
                continue;
            } else if first == ';' || first.is_whitespace() {
                self.at += first.len_utf8();
                if matches!(first, ';' | '\n') && !tokens.is_empty() {
                    break;
                }
                continue;
            }
            let Some((token, length)) = token(rest, first, tokens.last()) else {
                self.at += line().len();
                return Some((start..self.at, Err("this quotation never ends")));
            };
            self.at += length;
            place = if tokens.is_empty() { start } else { place.start }..self.at;
            tokens.push(token);
        }
        (!tokens.is_empty()).then_some((place, Ok(())))
    }
}

/// The token at the start of `text`, and its length.
fn token<'a>(text: &'a str, first: char, last: Option<&Token>) -> Option<(Token<'a>, usize)> {
    let after = &text[first.len_utf8()..];
    let word_end = || first.len_utf8() + after.find(|c| !is_word(c)).unwrap_or(after.len());
    Some(match first {
        '"' => {
            let mut is_escaped = false;
            let length = after.find(|c| {
                let is_end = c == '\n' || c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                is_end
            })?;
            after[length..].starts_with('"').then_some((Token::Text(&after[..length]), length + 2))?
        }
        '\'' => {
            let length = match after.strip_prefix('\\') {
                Some(escape) => 1 + escape.char_indices().skip(1).take(3).find(|it| it.1 == '\'').map_or(1, |it| it.0),
                None => after.chars().next().filter(|&c| c != '\n')?.len_utf8(),
            };
            (Token::Character(after.get(..length)?), 1 + length + usize::from(after[length..].starts_with('\'')))
        }
        '0'..='9' => {
            let mut end = word_end();
            if text[..end].ends_with(['e', 'E']) && !text.starts_with("0x") && text[end..].starts_with(['+', '-']) {
                end += 1 + text[end + 1..].find(|c| !is_word(c)).unwrap_or(text.len() - end - 1);
            }
            (Token::Number(&text[..end]), end)
        }
        '%' if after.starts_with(is_word) && !matches!(last, Some(Token::Number(_) | Token::Mark(')'))) => {
            let is_remainder = after.starts_with(|c: char| c.is_ascii_digit()) && matches!(last, Some(Token::Word(_)));
            if is_remainder { (Token::Mark('%'), 1) } else { (Token::Word(&text[..word_end()]), word_end()) }
        }
        _ if is_word(first) => (Token::Word(&text[..word_end()]), word_end()),
        _ => (Token::Mark(first), first.len_utf8()),
    })
}

/// The bytes of quoted text.
pub(crate) fn unescape(text: &str) -> Result<Vec<u8>, String> {
    let (mut bytes, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let number = |digits: &'_ str, radix, most| {
            let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
            u32::from_str_radix(&digits[..length], radix).ok().map(|number| (number as u8, length))
        };
        let known = match escape.chars().next() {
            Some('0'..='7') => number(escape, 8, 3),
            Some('x') => number(&escape[1..], 16, 2).map(|(byte, length)| (byte, length + 1)),
            Some(letter) => "abfnrtv\\\"'?".find(letter).map(|index| (b"\x07\x08\x0c\n\r\t\x0b\\\"'?"[index], 1)),
            None => None,
        };
        let (byte, length) =
            known.ok_or_else(|| format!("`\\{}` is not an escape", escape.chars().take(1).collect::<String>()))?;
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend_from_slice(rest.as_bytes());
    Ok(bytes)
}
