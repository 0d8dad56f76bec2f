//! Expressions in assembly, with the operators and the precedence of the GNU assembler.

use super::lexer::{Token, unescape};
use crate::{Isa, Operand, RegisterId};

/// An expression has at most this many parts, which bounds every recursion over one.
const MOST_PARTS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Expression {
    Number(i64),
    /// By the number that the scope gave it.
    Symbol(u32),
    /// The address of the instruction or the datum at hand.
    Here,
    /// In an expansion, the operand of its row with this index.
    Operand(usize),
    /// `<` and `>` stand for the shifts. Unary operators are spelled with binary ones.
    Binary(char, Box<[Expression; 2]>),
    /// A relocation operator, by its index.
    Field(usize, Box<Expression>),
}

impl Expression {
    /// Shows `see` every part, this one included.
    pub fn visit(&self, see: &mut impl FnMut(&Self)) {
        see(self);
        match self {
            Self::Binary(_, parts) => parts.iter().for_each(|part| part.visit(see)),
            Self::Field(_, inner) => inner.visit(see),
            _ => {}
        }
    }

    /// Puts a symbol in place of each `.`.
    pub fn replace_here(&mut self, symbol: u32) {
        match self {
            Self::Here => *self = Self::Symbol(symbol),
            Self::Binary(_, parts) => parts.iter_mut().for_each(|part| part.replace_here(symbol)),
            Self::Field(_, inner) => inner.replace_here(symbol),
            _ => {}
        }
    }
}

/// What an expression comes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Value {
    pub number: i64,
    /// The labels added less those subtracted: 1 for an address, and 0 for a plain number.
    pub labels: i32,
    /// Its width, if it is the result of a relocation operator.
    pub field: Option<u32>,
}

impl Value {
    pub fn plain(number: i64) -> Self {
        Self { number, ..Self::default() }
    }

    /// None for a division by zero.
    pub fn binary(operator: char, a: Self, b: Self) -> Option<Self> {
        let (x, y) = (a.number, b.number);
        let count = u32::try_from(y).unwrap_or(u32::MAX);
        let (number, labels) = match operator {
            '+' => (x.wrapping_add(y), a.labels.saturating_add(b.labels)),
            '-' => (x.wrapping_sub(y), a.labels.saturating_sub(b.labels)),
            '*' => (x.wrapping_mul(y), 0),
            '/' | '%' if y == 0 => return None,
            '/' => (x.wrapping_div(y), 0),
            '%' => (x.wrapping_rem(y), 0),
            '<' => (x.checked_shl(count).unwrap_or(0), 0),
            '>' => ((x as u64).checked_shr(count).unwrap_or(0) as i64, 0),
            '&' => (x & y, a.labels.max(b.labels)),
            '|' => (x | y, a.labels.max(b.labels)),
            _ => (x ^ y, 0),
        };
        Some(Self { number, labels, field: None })
    }
}

/// What the names in an expression mean.
pub(crate) trait Scope {
    /// A symbol, or a reference to a numbered label such as `1f`.
    fn symbol(&mut self, name: &str) -> Result<Expression, String>;

    /// In an expansion, the operand of its row with this name.
    fn operand(&self, _name: &str) -> Option<(usize, &Operand)> {
        None
    }
}

/// Reads the tokens of one statement. An error is its cause.
pub(crate) struct Parser<'a, 't> {
    pub isa: &'a Isa,
    pub tokens: &'a [Token<'t>],
    pub at: usize,
    pub scope: &'a mut dyn Scope,
    /// Whether a symbol may be named like a register.
    pub allows_register_names: bool,
}

impl<'a, 't> Parser<'a, 't> {
    pub fn peek(&self) -> Option<Token<'t>> {
        self.tokens.get(self.at).copied()
    }

    pub fn eat(&mut self, mark: char) -> bool {
        let is_there = self.peek() == Some(Token::Mark(mark));
        self.at += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, mark: char) -> Result<(), String> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{mark}`"))) }
    }

    pub fn unexpected(&self, wanted: &str) -> String {
        match self.peek() {
            Some(token) => format!("expected {wanted}, found `{token}`"),
            None => format!("expected {wanted}, but the statement ends"),
        }
    }

    /// The registers that the next token spells.
    pub fn registers(&self) -> &'a [RegisterId] {
        if let Some(Token::Word(word)) = self.peek() { self.isa.spelled(word) } else { &[] }
    }

    pub fn expression(&mut self) -> Result<Expression, String> {
        self.operation(0, self.at)
    }

    /// An expression whose operators bind at least as tightly as `level`, within one that began at `start`.
    fn operation(&mut self, level: u8, start: usize) -> Result<Expression, String> {
        let mut left = self.primary(start)?;
        while let Some(Token::Mark(operator)) = self.peek() {
            let (binding, length) = match operator {
                '+' | '-' => (0, 1),
                '&' | '|' | '^' => (1, 1),
                '*' | '/' | '%' => (2, 1),
                '<' | '>' if self.tokens.get(self.at + 1) == Some(&Token::Mark(operator)) => (2, 2),
                _ => break,
            };
            if binding < level {
                break;
            }
            self.at += length;
            left = binary(operator, left, self.operation(binding + 1, start)?);
        }
        Ok(left)
    }

    fn primary(&mut self, start: usize) -> Result<Expression, String> {
        if self.at - start > MOST_PARTS {
            return Err(format!("the expression has more than the limit of {MOST_PARTS} parts"));
        }
        let wanted = "a number or a symbol";
        let token = self.peek().ok_or_else(|| self.unexpected(wanted))?;
        let is_register = !self.registers().is_empty();
        self.at += 1;
        match token {
            Token::Mark('+') => self.primary(start),
            Token::Mark('-') => Ok(binary('-', Expression::Number(0), self.primary(start)?)),
            Token::Mark('~') => Ok(binary('^', Expression::Number(-1), self.primary(start)?)),
            Token::Mark('(') => self.parenthesised(start),
            Token::Number(text) => match (number(text), text.strip_suffix(['f', 'b'])) {
                (Some(number), _) => Ok(Expression::Number(number)),
                (None, Some(label)) if label.bytes().all(|digit| digit.is_ascii_digit()) => self.scope.symbol(text),
                _ => Err(format!("`{text}` is not an integer of at most 64 bits")),
            },
            Token::Character(text) => match unescape(text)?[..] {
                [byte] => Ok(Expression::Number(byte.into())),
                _ => Err(format!("`{token}` is not one byte")),
            },
            Token::Text(name) => self.scope.symbol(name),
            Token::Word(".") => Ok(Expression::Here),
            Token::Word(word)
                if self.peek() == Some(Token::Mark('('))
                    && let Some(operator) =
                        self.isa.operators.iter().position(|it| it.name.eq_ignore_ascii_case(word)) =>
            {
                self.at += 1;
                let allowed = std::mem::replace(&mut self.allows_register_names, true);
                let inner = self.parenthesised(start)?;
                self.allows_register_names = allowed;
                Ok(Expression::Field(operator, Box::new(inner)))
            }
            Token::Word(word) if let Some((index, operand)) = self.scope.operand(word) => match operand.immediate() {
                Some(_) => Ok(Expression::Operand(index)),
                None => Err(format!("expected {wanted}, found the register `{word}`")),
            },
            Token::Word(word) if word.starts_with('%') && !is_register => {
                Err(format!("`{word}` is neither a register nor a relocation operator of the table"))
            }
            Token::Word(word) if !is_register || self.allows_register_names && !word.starts_with(['%', '$']) => {
                self.scope.symbol(word)
            }
            Token::Word(_) | Token::Mark(_) => {
                self.at -= 1;
                Err(self.unexpected(wanted))
            }
        }
    }

    fn parenthesised(&mut self, start: usize) -> Result<Expression, String> {
        let inner = self.operation(0, start)?;
        self.expect(')').map(|()| inner)
    }
}

fn binary(operator: char, a: Expression, b: Expression) -> Expression {
    if let (&Expression::Number(a), &Expression::Number(b)) = (&a, &b)
        && let Some(value) = Value::binary(operator, Value::plain(a), Value::plain(b))
    {
        return Expression::Number(value.number);
    }
    Expression::Binary(operator, Box::new([a, b]))
}

/// An integer as C writes it, or in binary after `0b`.
fn number(text: &str) -> Option<i64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', _, ..] => (&text[1..], 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| number as i64)
}
