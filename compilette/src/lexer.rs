//! Finds compilettes in C, and cuts them into tokens.

use std::ops::Range;

use tram_support::{Diagnostic, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    Word(&'a str),
    Number(&'a str),
    /// The C within `#(` and `)`.
    Late(&'a str),
    Mark(&'static str),
    End,
}

/// Longer ones come first.
const MARKS: [&str; 43] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=",
    "^=", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=", "?", ":", ";", ",", "(", ")", "[", "]", "{",
    "}",
];

/// The length of the comment or the literal that C has here, or else of one character.
fn skipped(text: &str) -> usize {
    let through = |closer: &str| text[2..].find(closer).map_or(text.len(), |at| at + 2 + closer.len());
    match text.as_bytes() {
        [b'/', b'*', ..] => through("*/"),
        [b'/', b'/', ..] => through("\n"),
        [quote @ (b'"' | b'\''), rest @ ..] => {
            let mut is_escaped = false;
            let ends = |&byte: &u8| {
                let was_escaped = std::mem::replace(&mut is_escaped, false);
                is_escaped = !was_escaped && byte == b'\\';
                !was_escaped && (byte == *quote || byte == b'\n')
            };
            rest.iter().position(ends).map_or(text.len(), |at| at + 2)
        }
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}

/// Where the next `#[` is, from `at` on.
pub(crate) fn next_compilette(text: &str, mut at: usize) -> Option<usize> {
    while at < text.len() && !text[at..].starts_with("#[") {
        at += skipped(&text[at..]);
    }
    (at < text.len()).then_some(at)
}

/// Whether C mentions a variable of this name.
pub(crate) fn mentions(text: &str, name: &str) -> bool {
    let (mut at, mut is_member) = (0, false);
    while at < text.len() {
        let word = word_length(&text[at..]);
        if !is_member && &text[at..at + word] == name {
            return true;
        }
        let length = if word > 0 { word } else { skipped(&text[at..]) };
        is_member = text[..at + length].trim_end().ends_with('.') || text[..at + length].trim_end().ends_with("->");
        at += length;
    }
    false
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

/// The tokens of the compilette that starts there. The last is [`Token::End`], for its `]#`.
pub(crate) fn tokens(source: &Source, start: usize) -> Result<Vec<(Token<'_>, Range<usize>)>, Diagnostic> {
    let (text, mut at, mut tokens) = (source.text(), start + 2, Vec::new());
    let error = |range: Range<usize>, message: &str, remedy: &str| {
        Diagnostic::error("compilette-syntax", message).with_label(source.span(range), "").with_remedy(remedy)
    };
    let unended = || error(start..start + 2, "this compilette does not end", "end it with `]#`");
    let own = text[at..].split("#[").next().unwrap_or_default();
    loop {
        let rest = &text[at..];
        let (token, length) = match rest.as_bytes() {
            [] => return Err(unended()),
            [b'/', b'*' | b'/', ..] | [b' ' | b'\t' | b'\r' | b'\n' | 0x0c, ..] => {
                at += skipped(rest);
                continue;
            }
            // In `int[]#(width)`, it ends nothing.
            [b']', b'#', ..] if !matches!(tokens.last(), Some((Token::Mark("["), _))) => {
                tokens.push((Token::End, at..at + 2));
                return Ok(tokens);
            }
            [b'#', b'(', ..] => {
                let length = late_length(rest).filter(|&length| !rest[2..length - 1].trim().is_empty());
                let length =
                    length.ok_or_else(|| error(at..at + 2, "`#(` needs C and a `)`", "write #(expression)"))?;
                (Token::Late(&rest[2..length - 1]), length)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                (Token::Number(&rest[..number_length(rest)]), number_length(rest))
            }
            _ if word_length(rest) > 0 => (Token::Word(&rest[..word_length(rest)]), word_length(rest)),
            _ => {
                let mark = MARKS.into_iter().find(|mark| rest.starts_with(mark)).ok_or_else(|| {
                    if !own.contains("]#") {
                        return unended();
                    }
                    let remedy = "C, macros and characters included, goes within #( and )";
                    error(at..at + skipped(rest), "a compilette cannot hold this", remedy)
                })?;
                (Token::Mark(mark), mark.len())
            }
        };
        tokens.push((token, at..at + length));
        at += length;
    }
}

fn late_length(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        depth += match text.as_bytes()[at..] {
            [] | [b']', b'#', ..] => return None,
            [b'(', ..] => 1,
            [b')', ..] => -1,
            _ => 0,
        };
        at += skipped(&text[at..]);
    }
    Some(at)
}

fn number_length(text: &str) -> usize {
    let exponents: &[u8] = if text.starts_with("0x") || text.starts_with("0X") { b"pP" } else { b"eE" };
    let goes_on = |pair: &&[u8]| {
        pair[1].is_ascii_alphanumeric() || pair[1] == b'.' || b"+-".contains(&pair[1]) && exponents.contains(&pair[0])
    };
    1 + text.as_bytes().windows(2).take_while(goes_on).count()
}
