//! The tokens of assembly text. Which token is wanted depends on the grammar, so the reader asks for each in turn.

use std::ops::Range;

use tram_support::{Diagnostic, Source};

pub(super) type Result<T> = std::result::Result<T, Diagnostic>;

/// A number, and whether it was written with a sign.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: i128,
    pub signed: bool,
}

pub(super) struct Scanner<'a> {
    source: &'a Source,
    text: &'a str,
    pub position: usize,
    /// The notes that were passed, without their `#:`.
    pub notes: Vec<Range<usize>>,
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Source, range: Range<usize>) -> Self {
        Self { source, text: &source.text()[..range.end], position: range.start, notes: Vec::new() }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// Passes blanks and comments, and gives the position of the next token.
    pub fn skip(&mut self) -> usize {
        loop {
            let rest = self.rest().trim_start();
            self.position = self.text.len() - rest.len();
            if !rest.starts_with('#') {
                return self.position;
            }
            let end = self.position + rest.find('\n').unwrap_or(rest.len());
            if rest.starts_with("#:") {
                self.notes.push(self.position + 2..end);
            }
            self.position = end;
        }
    }

    pub fn at_end(&mut self) -> bool {
        self.skip() == self.text.len()
    }

    pub fn sees(&mut self, token: &str) -> bool {
        self.skip();
        self.rest().starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        self.position += if found { token.len() } else { 0 };
        found
    }

    /// `. . .`, with any blanks between its dots.
    pub fn eat_spaced_dots(&mut self) -> bool {
        self.skip();
        let spaced = |text: &'a str| Some(text.strip_prefix('.')?.strip_prefix(char::is_whitespace)?.trim_start());
        let rest = spaced(self.rest()).and_then(spaced).and_then(|text| text.strip_prefix('.'));
        rest.inspect(|rest| self.position = self.text.len() - rest.len()).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The next run of characters that pass the test, without taking it.
    pub fn peek_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        self.skip();
        let rest = self.rest();
        &rest[..rest.find(|c| !test(c)).unwrap_or(rest.len())]
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let run = self.peek_while(test);
        self.position += run.len();
        run
    }

    /// The next name, or nothing, without taking it.
    pub fn peek_name(&mut self) -> &'a str {
        let word = self.peek_while(is_name_char);
        if word.starts_with(|c: char| c.is_ascii_digit()) { "" } else { word }
    }

    pub fn name(&mut self, what: &str) -> Result<&'a str> {
        let name = self.peek_name();
        self.position += name.len();
        if name.is_empty() { Err(self.expected(what)) } else { Ok(name) }
    }

    pub fn keyword(&mut self, word: &str) -> bool {
        self.peek_name() == word && self.eat(word)
    }

    pub fn sees_number(&mut self) -> bool {
        self.skip();
        self.rest().starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') && !self.sees("->")
    }

    pub fn number(&mut self) -> Result<Number> {
        let start = self.skip();
        if !self.sees_number() {
            return Err(self.expected("a number"));
        }
        let negative = self.eat("-");
        let signed = negative || self.eat("+");
        let word = self.take_while(is_name_char);
        let (digits, radix) = match word.split_at_checked(2) {
            Some(("0x", digits)) => (digits, 16),
            Some(("0b", digits)) => (digits, 2),
            _ => (word, 10),
        };
        match u64::from_str_radix(digits, radix) {
            Ok(magnitude) if !negative => Ok(Number { value: magnitude.into(), signed }),
            Ok(magnitude) if magnitude <= 1 << 63 => Ok(Number { value: -i128::from(magnitude), signed }),
            _ => Err(self
                .error("asm-number", start, "this is not an integer of at most 64 bits")
                .with_remedy("write it as 42, -42, 0x2a or 0b101010")),
        }
    }

    pub fn unsigned<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let start = self.skip();
        T::try_from(self.number()?.value).map_err(|_| self.error("asm-number", start, "this number is out of range"))
    }

    /// A text in double quotes, with the escapes of JSON.
    pub fn quoted(&mut self) -> Result<String> {
        self.skip();
        let mut strings = serde_json::Deserializer::from_str(self.rest()).into_iter::<String>();
        let text = strings.next().and_then(|text| text.ok()).ok_or_else(|| self.expected("a text in quotes"))?;
        self.position += strings.byte_offset();
        Ok(text)
    }

    /// An error about the text from `start` to here.
    pub fn error(&self, code: &'static str, start: usize, message: impl Into<String>) -> Diagnostic {
        self.error_at(code, start..self.position, message)
    }

    pub fn error_at(&self, code: &'static str, range: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, message).with_label(self.source.span(range), "")
    }

    pub fn expected(&mut self, what: &str) -> Diagnostic {
        let length = self.peek_while(is_name_char).len().max(1);
        let end = if self.at_end() { " before the end" } else { "" };
        self.error_at("asm-syntax", self.position..self.position + length, format!("expected {what}{end}"))
    }

    /// Passes the rest of a statement that has an error.
    pub fn recover(&mut self) {
        while !self.at_end() && !self.eat(";") {
            self.take_while(|c| c != ';' && c != '#');
        }
    }
}
