//! Reads tokens and expressions. What they mean is for the parser to say.

use std::ops::Range;

use super::DagError;
use super::lexer::{Lexer, Token};
use crate::limits;

pub(super) const STATEMENTS: &str = "a statement is `Var a, b;`, `OP(NAME, inputs..., outputs...);` or `a = b;`";

pub(super) const ARGUMENTS: &str = "arguments are variables, `IO(k)`, integers or functions such as `ADD(a, b)`, with \
                                    commas between them; there are no operators";

pub(super) struct Expression<'a> {
    pub term: Term<'a>,
    pub span: Range<usize>,
}

pub(super) enum Term<'a> {
    Number(u64),
    Name(&'a str),
    /// `IO(k)`, with its number.
    Operand(u64),
    Call(&'a str, Vec<Expression<'a>>),
    /// `a[b]`.
    Index(Box<[Expression<'a>; 2]>),
    /// `{a, b}`.
    List(Vec<Expression<'a>>),
}

impl Expression<'_> {
    pub fn error(&self, message: impl Into<String>, help: impl Into<String>) -> DagError {
        DagError::new(self.span.clone(), message, help)
    }
}

#[derive(Clone)]
pub(super) struct Reader<'a> {
    lexer: Lexer<'a>,
    pub token: Token<'a>,
    pub span: Range<usize>,
    /// Where the token before the current one ended.
    pub last_end: usize,
    /// Expressions read since the last `;`.
    terms: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Result<Self, DagError> {
        let mut lexer = Lexer::new(text);
        let (token, span) = lexer.next()?;
        Ok(Self { lexer, token, span, last_end: 0, terms: 0 })
    }

    /// The token after the current one.
    pub fn peek(&self) -> Result<Token<'a>, DagError> {
        Ok(self.lexer.clone().next()?.0)
    }

    pub fn expression(&mut self) -> Result<Expression<'a>, DagError> {
        self.nested(0)
    }

    fn nested(&mut self, mut depth: usize) -> Result<Expression<'a>, DagError> {
        let start = self.span.start;
        self.count(depth)?;
        let term = match self.token {
            Token::Word("IO") => {
                const HELP: &str = "operand k of the operation being defined is `IO(k)`";
                self.advance()?;
                self.expect('(', HELP)?;
                let number = self.number("an operand number")?;
                self.expect(')', HELP)?;
                Term::Operand(number)
            }
            Token::Word(name) => {
                self.advance()?;
                if self.eat('(')? { Term::Call(name, self.list(')', depth)?) } else { Term::Name(name) }
            }
            Token::Mark('{') => {
                self.advance()?;
                Term::List(self.list('}', depth)?)
            }
            _ => {
                let negative = !self.eat('+')? && self.eat('-')?;
                let number = self.number("a variable, `IO(k)` or an integer")?;
                Term::Number(if negative { number.wrapping_neg() } else { number })
            }
        };
        let mut expression = Expression { term, span: start..self.last_end };
        while self.eat('[')? {
            depth += 1;
            let index = self.nested(depth)?;
            self.expect(']', "an index is one value; there are no operators, so write `v[ADD(i, 1)]`")?;
            expression = Expression { term: Term::Index(Box::new([expression, index])), span: start..self.last_end };
        }
        Ok(expression)
    }

    /// Expressions up to a closing mark. A list in braces may end with a comma, as in C.
    fn list(&mut self, close: char, depth: usize) -> Result<Vec<Expression<'a>>, DagError> {
        let mut items = Vec::new();
        while self.token != Token::Mark(close) || close == ')' && !items.is_empty() {
            items.push(self.nested(depth + 1)?);
            if !self.eat(',')? {
                break;
            }
        }
        self.expect(close, ARGUMENTS)?;
        Ok(items)
    }

    fn count(&mut self, depth: usize) -> Result<(), DagError> {
        self.terms += 1;
        let message = if depth > limits::EXPRESSION_DEPTH {
            format!("the expression nests more than the limit of {} deep", limits::EXPRESSION_DEPTH)
        } else if self.terms > limits::DAG_SIZE {
            format!("the statement has more than the limit of {} values", limits::DAG_SIZE)
        } else {
            return Ok(());
        };
        Err(DagError::new(self.span.clone(), message, "split it, and keep the parts in variables"))
    }

    pub fn advance(&mut self) -> Result<(), DagError> {
        if self.token == Token::Mark(';') {
            self.terms = 0;
        }
        self.last_end = self.span.end;
        (self.token, self.span) = self.lexer.next()?;
        Ok(())
    }

    pub fn eat(&mut self, mark: char) -> Result<bool, DagError> {
        let found = self.token == Token::Mark(mark);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, mark: char, help: &str) -> Result<(), DagError> {
        if self.eat(mark)? { Ok(()) } else { Err(self.unexpected(&format!("`{mark}`"), help)) }
    }

    pub fn word(&mut self, what: &str, help: &str) -> Result<(&'a str, Range<usize>), DagError> {
        let Token::Word(word) = self.token else { return Err(self.unexpected(what, help)) };
        let span = self.span.clone();
        self.advance()?;
        Ok((word, span))
    }

    fn number(&mut self, what: &str) -> Result<u64, DagError> {
        let Token::Number(number) = self.token else { return Err(self.unexpected(what, STATEMENTS)) };
        self.advance()?;
        Ok(number)
    }

    pub fn unexpected(&self, wanted: &str, help: &str) -> DagError {
        let found = match self.token {
            Token::Word(word) => format!("`{word}`"),
            Token::Number(number) => format!("the number {number}"),
            Token::Mark(mark) => format!("`{}`", mark.escape_debug()),
            Token::End => "the end of the DAG".to_owned(),
        };
        DagError::new(self.span.clone(), format!("expected {wanted}, found {found}"), help)
    }
}
