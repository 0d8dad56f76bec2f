//! Cuts an expression into tokens.

use tram_support::Diagnostic;

use crate::Encoding;
use crate::types::Ty;
use crate::value::{Scalar, error};

/// Those that start another come after it.
const SIGNS: [&str; 41] = [
    "<<=", ">>=", "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
    "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "<", ">", "=", "?", ":", ".", "@", "(", ")", "[", "]", ",",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Number(Scalar, Ty),
    Sign(&'static str),
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The length of the name at the start of a text, with its namespaces.
fn name_length(text: &str) -> usize {
    let mut rest = text.trim_start_matches(is_name_char);
    while let Some(inner) = rest.strip_prefix("::").filter(|it| it.starts_with(is_name_char)) {
        rest = inner.trim_start_matches(is_name_char);
    }
    text.len() - rest.len()
}

/// Each token with its text.
pub(super) fn split(text: &str, long_bytes: u64) -> Result<Vec<(Token<'_>, &str)>, Diagnostic> {
    let (mut tokens, mut rest) = (Vec::<(Token, &str)>::new(), text.trim_start());
    while !rest.is_empty() {
        // `RF.3` is a register, and `.3` a number.
        let follows_name = matches!(tokens.last(), Some((Token::Name(_), _)));
        let digits = if follows_name { rest } else { rest.strip_prefix('.').unwrap_or(rest) };
        let is_member = matches!(tokens.last(), Some((Token::Sign("."), _)));
        let (token, length) = if digits.starts_with(|c: char| c.is_ascii_digit()) && !is_member {
            let is_exponent = |at: usize| !rest.starts_with("0x") && rest[..at].ends_with(['e', 'E']);
            let goes_on =
                |&(at, c): &(usize, char)| c.is_ascii_alphanumeric() || c == '.' || "+-".contains(c) && is_exponent(at);
            let word = &rest[..rest.char_indices().take_while(goes_on).count()];
            (
                number(&word.to_lowercase(), long_bytes).ok_or_else(|| error(format!("`{word}` is no number")))?,
                word.len(),
            )
        } else if let length @ 1.. = name_length(rest) {
            (Token::Name(&rest[..length]), length)
        } else if let Some(quoted) = rest.strip_prefix('\'') {
            let end = quoted.match_indices('\'').map(|it| it.0).find(|&at| at > 0 && &quoted[..at] != "\\");
            let inside = &quoted[..end.ok_or_else(|| error("a quotation is not closed"))?];
            let ty = Ty::Plain(Encoding::SignedChar, 1);
            // As in gdb, quotes make a name of any text.
            (
                character(inside).map_or(Token::Name(inside), |it| Token::Number(Scalar::Integer(it.into()), ty)),
                inside.len() + 2,
            )
        } else {
            let sign = SIGNS.into_iter().find(|sign| rest.starts_with(sign));
            let sign = sign.ok_or_else(|| error(format!("an expression cannot go on with `{rest}`")))?;
            (Token::Sign(sign), sign.len())
        };
        tokens.push((token, &rest[..length]));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn character(text: &str) -> Option<u8> {
    match text.as_bytes() {
        [only] => Some(*only),
        [b'\\', b'x', ..] => u8::from_str_radix(&text[2..], 16).ok(),
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&text[1..], 8).ok(),
        [b'\\', letter] => Some(b"abtnvfr".iter().position(|it| it == letter).map_or(*letter, |index| 7 + index as u8)),
        _ => None,
    }
}

/// A literal in lower case, with the type that C gives it.
fn number(word: &str, long_bytes: u64) -> Option<Token<'static>> {
    if !word.starts_with("0x") && word.contains(['.', 'e']) {
        let (digits, size) = word.strip_suffix('f').map_or((word, 8), |digits| (digits, 4));
        return Some(Token::Number(Scalar::Float(digits.parse().ok()?), Ty::Plain(Encoding::Float, size)));
    }
    let digits = word.trim_end_matches(['u', 'l']);
    let (radix, number) = [("0x", 16), ("0b", 2), ("0", 8), ("", 10)].into_iter().find_map(|(prefix, radix)| {
        let rest = digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?;
        Some((radix, u64::from_str_radix(rest, radix)))
    })?;
    let (number, suffix) = (number.ok()?, &word[digits.len()..]);
    let least = [4, long_bytes, 8][suffix.matches('l').count().min(2)];
    let fits = |&(encoding, size): &(Encoding, u64)| {
        let is_allowed = if encoding == Encoding::Signed {
            !suffix.contains('u')
        } else {
            radix != 10 || suffix.contains('u') || size == 8
        };
        is_allowed && size >= least && u128::from(number) >> (8 * size - u64::from(encoding == Encoding::Signed)) == 0
    };
    let (encoding, size) =
        [4, 8].into_iter().flat_map(|size| [(Encoding::Signed, size), (Encoding::Unsigned, size)]).find(fits)?;
    Some(Token::Number(Scalar::Integer(number.into()), Ty::Plain(encoding, size)))
}
