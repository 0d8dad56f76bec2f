//! From tokens to a tree, by the precedence of C's operators.

use tram_support::{Diagnostic, c_precedence};

use super::Node;
use super::tokens::{Token, split};
use crate::types::Ty;
use crate::value::{Scalar, error};
use crate::{Context, Encoding};

/// This bounds the depth of the tree, and so the stack that reading and evaluating it take.
const MOST_TOKENS: usize = 256;

/// C's, with room for gdb's `@` between the shifts and the sums.
fn level(sign: &str) -> Option<usize> {
    if sign == "@" { Some(level("+")? - 1) } else { Some(2 * c_precedence(sign)?) }
}

type Parsed = Result<Node, Diagnostic>;

struct Parser<'a> {
    tokens: &'a [(Token<'a>, &'a str)],
    context: &'a Context<'a>,
}

pub(super) fn whole(text: &str, context: &Context) -> Parsed {
    let tokens = split(text, context.target.word_bytes())?;
    if tokens.len() > MOST_TOKENS {
        return Err(error(format!("an expression has at most {MOST_TOKENS} names, numbers and signs")));
    }
    let mut parser = Parser { tokens: &tokens, context };
    let node = match parser.ty() {
        Some(ty) => Node::Type(ty),
        None => parser.assignment()?,
    };
    if parser.tokens.is_empty() { Ok(node) } else { Err(parser.expected("an operator")) }
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Diagnostic {
        match self.tokens.first() {
            Some((_, text)) => error(format!("expected {what} before `{text}`")),
            None => error(format!("expected {what} at the end of the expression")),
        }
    }

    /// Takes the next token if it is a sign that suits.
    fn sign(&mut self, suits: impl Fn(&str) -> bool) -> Option<&'static str> {
        let [(Token::Sign(sign), _), rest @ ..] = self.tokens else { return None };
        suits(sign).then(|| self.tokens = rest).map(|()| *sign)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.sign(|sign| sign == wanted).is_some()
    }

    fn expect(&mut self, wanted: &str) -> Result<(), Diagnostic> {
        if self.eat(wanted) { Ok(()) } else { Err(self.expected(&format!("`{wanted}`"))) }
    }

    fn name(&mut self) -> Option<&'a str> {
        let [(Token::Name(name), _), rest @ ..] = self.tokens else { return None };
        self.tokens = rest;
        Some(name)
    }

    /// Takes a type, if one is next and ends before a `)` or with the text.
    fn ty(&mut self) -> Option<Ty> {
        let mut ahead = Self { ..*self };
        let name = std::iter::from_fn(|| ahead.name()).collect::<Vec<_>>().join(" ");
        let mut ty = self.context.find_type(&name).filter(|_| self.context.find_variable(&name).is_none())?;
        while ahead.eat("*") {
            ty = ty.pointer();
        }
        matches!(ahead.tokens, [] | [(Token::Sign(")"), _), ..]).then(|| self.tokens = ahead.tokens).map(|()| ty)
    }

    fn assignment(&mut self) -> Parsed {
        let mut node = self.binary(0)?;
        if self.eat("?") {
            let holds = self.assignment()?;
            self.expect(":")?;
            node = Node::Choice(Box::new([node, holds, self.assignment()?]));
        }
        // The comparisons that end so have been taken by now.
        let Some(sign) = self.sign(|sign| sign.ends_with('=')) else { return Ok(node) };
        Ok(Node::Assignment(sign.strip_suffix('=').filter(|it| !it.is_empty()), Box::new([node, self.assignment()?])))
    }

    /// With no operators that bind less than those of a level.
    fn binary(&mut self, least: usize) -> Parsed {
        let mut node = self.unary()?;
        while let Some(sign) = self.sign(|sign| level(sign) >= Some(least)) {
            node = Node::Binary(sign, Box::new([node, self.binary(level(sign).unwrap_or(0) + 1)?]));
        }
        Ok(node)
    }

    fn unary(&mut self) -> Parsed {
        if let Some(sign) = self.sign(|sign| ["-", "+", "~", "!", "*", "&"].contains(&sign)) {
            return Ok(Node::Unary(sign, Box::new(self.unary()?)));
        }
        if let [(Token::Name("sizeof"), _), rest @ ..] = self.tokens {
            self.tokens = rest;
            let operand = self.type_in_brackets().map_or_else(|| self.unary(), |ty| Ok(Node::Type(ty)))?;
            return Ok(Node::Unary("sizeof", Box::new(operand)));
        }
        if let Some(ty) = self.type_in_brackets() {
            return Ok(Node::Cast(ty, Box::new(self.unary()?)));
        }
        let mut node = self.primary()?;
        while let Some(sign) = self.sign(|sign| ["[", ".", "->", "("].contains(&sign)) {
            node = match sign {
                "[" => {
                    let index = self.assignment()?;
                    self.expect("]")?;
                    Node::Binary("[", Box::new([node, index]))
                }
                "(" => return Err(error("an expression cannot call the program's functions")),
                _ => Node::Member(Box::new(node), self.name().ok_or_else(|| self.expected("a member"))?.into()),
            };
        }
        Ok(node)
    }

    fn type_in_brackets(&mut self) -> Option<Ty> {
        let mut ahead = Self { ..*self };
        let ty = ahead.eat("(").then(|| ahead.ty())??;
        ahead.eat(")").then(|| self.tokens = ahead.tokens).map(|()| ty)
    }

    fn primary(&mut self) -> Parsed {
        if self.eat("(") {
            let inner = self.assignment()?;
            return self.expect(")").map(|()| inner);
        }
        let truth = |number| Node::Number(Scalar::Integer(number), Ty::Plain(Encoding::Bool, 1));
        let node = match self.tokens.first().map(|it| &it.0) {
            Some(Token::Number(number, ty)) => Node::Number(*number, ty.clone()),
            Some(Token::Name("true")) => truth(1),
            Some(Token::Name("false")) => truth(0),
            Some(Token::Name("NULL" | "nullptr")) => Node::Number(Scalar::Integer(0), Ty::Void.pointer()),
            Some(Token::Name(name)) => Node::Name((*name).into()),
            _ => return Err(self.expected("a name or a number")),
        };
        self.tokens = &self.tokens[1..];
        Ok(node)
    }
}
