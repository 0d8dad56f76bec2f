//! The classes and `def`s of a target as they are written, with their values left as tokens.
//!
//! `llvm-tblgen` has accepted the text by now, so nothing here reports errors.

use rustc_hash::FxHashMap;

use super::files::File;
use super::lexer::Kind;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub line: usize,
    /// The rest of its file.
    after: &'a str,
}

impl<'a> Token<'a> {
    /// The comment at the end of its line.
    pub fn comment(&self) -> &'a str {
        self.after.lines().next().and_then(|line| line.split_once("//")).map_or("", |(_, text)| text.trim())
    }
}

pub type Tokens<'a> = &'a [Token<'a>];

/// A `let`, or a field that is declared.
#[derive(Clone, Copy)]
pub struct Set<'a> {
    pub field: Token<'a>,
    /// What stands between the braces, if it sets only some bits.
    pub bits: Tokens<'a>,
    pub value: Tokens<'a>,
    pub is_declaration: bool,
}

/// A class or a `def`.
pub struct Statement<'a> {
    /// The first token of it.
    pub name: &'a str,
    pub parameters: Vec<&'a str>,
    /// With their arguments.
    pub parents: Vec<(&'a str, Vec<Tokens<'a>>)>,
    /// Those of any `let … in` around it, and then its own.
    pub sets: Vec<Set<'a>>,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub classes: FxHashMap<&'a str, Statement<'a>>,
    /// By the number of the file, and the line.
    pub defs: FxHashMap<(usize, usize), Vec<Statement<'a>>>,
}

pub fn tokens(file: &File) -> Vec<Token<'_>> {
    let (text, mut line, mut counted) = (file.source.text(), 1, 0);
    let tokens = file.tokens.iter().map(|(kind, range)| {
        line += text[counted..range.start].matches('\n').count();
        counted = range.start;
        Token { kind: *kind, text: &text[range.clone()], line, after: &text[range.end..] }
    });
    tokens.collect()
}

/// The tokens before the first of `stops` that is in no brackets, or before a bracket that closes none of them.
fn before<'a>(tokens: Tokens<'a>, stops: &[&str]) -> Tokens<'a> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        let is_stop = depth == 0 && stops.contains(&token.text);
        match token.text {
            "(" | "[" | "{" | "<" => depth += 1,
            ")" | "]" | "}" | ">" => depth -= 1,
            _ => {}
        }
        is_stop || depth < 0
    });
    &tokens[..end.unwrap_or(tokens.len())]
}

/// The parts between a separator, up to a closing bracket.
pub fn separated<'a>(mut tokens: Tokens<'a>, separator: &str) -> Vec<Tokens<'a>> {
    let mut parts = Vec::new();
    loop {
        let part = before(tokens, &[separator]);
        parts.extend((!part.is_empty()).then_some(part));
        match tokens[part.len()..].split_first() {
            Some((next, rest)) if next.text == separator => tokens = rest,
            _ => return parts,
        }
    }
}

/// From `field{bits} = value`.
fn assignment<'a>(tokens: Tokens<'a>) -> Option<Set<'a>> {
    let (field, bits) = before(tokens, &["="]).split_first()?;
    Some(Set { field: *field, bits, value: tokens.get(bits.len() + 2..)?, is_declaration: false })
}

/// From `type field = value`, or `type field`.
fn declaration<'a>(tokens: Tokens<'a>) -> Option<Set<'a>> {
    let head = before(tokens, &["="]);
    let value = tokens.get(head.len() + 1..).unwrap_or_default();
    Some(Set { field: *head.last()?, bits: &[], value, is_declaration: true })
}

impl<'a> Outline<'a> {
    pub fn new(files: &'a [Vec<Token<'a>>]) -> Self {
        let mut outline = Self::default();
        for (file, tokens) in files.iter().enumerate() {
            let mut parser = Parser { outline: &mut outline, file, rest: tokens, lets: Vec::new() };
            while !parser.rest.is_empty() {
                parser.statement();
            }
        }
        outline
    }
}

struct Parser<'a, 'b> {
    outline: &'b mut Outline<'a>,
    file: usize,
    rest: Tokens<'a>,
    lets: Vec<Set<'a>>,
}

impl<'a> Parser<'a, '_> {
    fn take(&mut self, stops: &[&str]) -> Tokens<'a> {
        let taken = before(self.rest, stops);
        self.rest = &self.rest[taken.len()..];
        taken
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest.first().is_some_and(|token| token.text == text);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    /// Takes at least one token, if there is one.
    fn statement(&mut self) {
        let Some((first, rest)) = self.rest.split_first() else { return };
        self.rest = rest;
        match first.text {
            "class" => {
                let class = self.record();
                self.outline.classes.insert(class.name, class);
            }
            "def" => {
                let line = rest.first().filter(|name| name.kind == Kind::Name).unwrap_or(first).line;
                let def = self.record();
                self.outline.defs.entry((self.file, line)).or_default().push(def);
            }
            "let" => {
                let (outer, own) = (self.lets.len(), self.take(&["in"]));
                self.lets.extend(separated(own, ",").into_iter().filter_map(assignment));
                self.eat("in");
                self.statement();
                self.lets.truncate(outer);
            }
            "{" => {
                while !self.rest.is_empty() && !self.eat("}") {
                    self.statement();
                }
            }
            "foreach" | "if" => {
                self.take(&["in", "then"]);
                _ = self.eat("in") || self.eat("then");
                self.statement();
                if first.text == "if" && self.eat("else") {
                    self.statement();
                }
            }
            "multiclass" | "defset" => {
                self.take(&["{", ";"]);
                self.statement();
            }
            "include" => self.rest = rest.get(1..).unwrap_or_default(),
            ";" | "}" => {}
            _ => {
                self.take(&[";"]);
                self.eat(";");
            }
        }
    }

    fn record(&mut self) -> Statement<'a> {
        let angled = |tokens: Tokens<'a>| match tokens {
            [_, open, inside @ ..] if open.text == "<" => separated(inside, ","),
            _ => Vec::new(),
        };
        let head = self.take(&[":", "{", ";"]);
        let parents = if self.eat(":") { separated(self.take(&["{", ";"]), ",") } else { Vec::new() };
        let mut sets = self.lets.clone();
        if self.eat("{") {
            sets.extend(separated(self.take(&[]), ";").into_iter().filter_map(|item| match item[0].text {
                "let" => assignment(&item[1..]),
                "defvar" | "assert" | "dump" => None,
                _ => declaration(item),
            }));
        }
        _ = self.eat("}") || self.eat(";");
        Statement {
            name: head.first().map_or("", |name| name.text),
            parameters: angled(head).into_iter().filter_map(declaration).map(|it| it.field.text).collect(),
            parents: parents.into_iter().map(|parent| (parent[0].text, angled(parent))).collect(),
            sets,
        }
    }
}
