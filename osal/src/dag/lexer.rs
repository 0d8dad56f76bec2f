//! Splits a DAG's text into words, numbers and punctuation.

use std::ops::Range;

use super::DagError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Number(u64),
    Mark(char),
    End,
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    pub(super) fn next(&mut self) -> Result<(Token<'a>, Range<usize>), DagError> {
        self.skip_blanks()?;
        let start = self.offset;
        let rest = &self.text[start..];
        let Some(first) = rest.chars().next() else {
            let end = self.text.trim_end().len();
            return Ok((Token::End, end..end));
        };
        if !is_word_char(first) {
            self.offset += first.len_utf8();
            return Ok((Token::Mark(first), start..self.offset));
        }
        let is_number = first.is_ascii_digit();
        let length = rest.find(|c| !(is_word_char(c) || is_number && c == '.')).unwrap_or(rest.len());
        self.offset += length;
        let (word, span) = (&rest[..length], start..self.offset);
        if !is_number {
            return Ok((Token::Word(word), span));
        }
        let number = match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => word.parse(),
        };
        match number {
            Ok(number) => Ok((Token::Number(number), span)),
            Err(_) => Err(DagError::new(
                span,
                format!("`{word}` is not a constant"),
                "write an integer of at most 64 bits, in decimal or after `0x`, with no suffix",
            )),
        }
    }

    fn skip_blanks(&mut self) -> Result<(), DagError> {
        loop {
            let rest = self.text[self.offset..].trim_start();
            self.offset = self.text.len() - rest.len();
            if rest.starts_with("//") {
                self.offset += rest.find('\n').unwrap_or(rest.len());
            } else if let Some(comment) = rest.strip_prefix("/*") {
                let unclosed = || DagError::new(self.offset..self.offset + 2, "this comment never ends", "add `*/`");
                self.offset += comment.find("*/").ok_or_else(unclosed)? + "/**/".len();
            } else {
                return Ok(());
            }
        }
    }
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}
