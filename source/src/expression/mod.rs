//! Expressions of C, with `::` in names, gdb's `@`, and the names of registers.

mod evaluate;
mod parse;
mod tokens;
mod unevaluated;

use tram_support::Diagnostic;

use crate::types::Ty;
use crate::value::Scalar;
use crate::{Context, Value};

/// An expression that has been read once, to be evaluated in any frame.
#[derive(Clone, Debug)]
pub struct Expression(Node);

#[derive(Clone, Debug)]
enum Node {
    Number(Scalar, Ty),
    Name(String),
    /// It has no value, but `sizeof` and a question about its type take it.
    Type(Ty),
    Unary(&'static str, Box<Node>),
    /// An index is the operator `[`.
    Binary(&'static str, Box<[Node; 2]>),
    Choice(Box<[Node; 3]>),
    Member(Box<Node>, String),
    Cast(Ty, Box<Node>),
    /// With the operator of a compound assignment.
    Assignment(Option<&'static str>, Box<[Node; 2]>),
}

impl Expression {
    /// Reads a text. The context tells the names of types from those of variables.
    pub fn parse(text: &str, context: &Context) -> Result<Self, Diagnostic> {
        parse::whole(text, context).map(Self)
    }

    /// Refuses it if it assigns, or has a name that means nothing in the context.
    pub fn check(&self, context: &Context) -> Result<(), Diagnostic> {
        let mut pending = vec![&self.0];
        while let Some(node) = pending.pop() {
            match node {
                Node::Name(name) => _ = context.lookup(name)?,
                Node::Member(of, name) if context.dotted_register(of, name).is_some() => {}
                Node::Unary(_, of) | Node::Member(of, _) | Node::Cast(_, of) => pending.push(of),
                Node::Binary(_, both) => pending.extend(&**both),
                Node::Assignment(..) => _ = context.evaluate(self)?,
                Node::Choice(all) => pending.extend(&**all),
                Node::Number(..) | Node::Type(_) => {}
            }
        }
        Ok(())
    }
}

/// The left side of a text that is an assignment.
pub fn assigned_place(text: &str) -> Option<&str> {
    let tokens = tokens::split(text, 8).ok()?;
    let is_assignment = |sign: &str| sign.ends_with('=') && !["==", "!=", "<=", ">="].contains(&sign);
    let offset = |word: &str| word.as_ptr() as usize - text.as_ptr() as usize;
    let mut words = Vec::new();
    let mut depth = 0;
    for &(_, word) in &tokens {
        depth -= i32::from(matches!(word, ")" | "]"));
        words.push((word, depth));
        depth += i32::from(matches!(word, "(" | "["));
    }
    // Brackets round the whole change nothing.
    let mut words = &words[..];
    while let [("(", outer), inner @ .., (")", _)] = words
        && inner.iter().all(|(_, depth)| depth > outer)
    {
        words = inner;
    }
    let &(first, least) = words.first()?;
    // What follows a `?` is a part of the choice.
    let mut outermost = words.iter().filter(|it| it.1 == least).map(|it| it.0).take_while(|&word| word != "?");
    let sign = outermost.find(|word| is_assignment(word))?;
    Some(text[offset(first)..offset(sign)].trim())
}

impl Context<'_> {
    /// Reads an expression and evaluates it.
    pub fn value_of(&self, text: &str) -> Result<Value, Diagnostic> {
        self.evaluate(&Expression::parse(text, self)?)
    }
}

#[cfg(test)]
mod tests {
    use super::assigned_place;

    #[test]
    fn only_the_outermost_sign_makes_an_assignment() {
        for (text, place) in [
            ("a[i] <<= 2", Some("a[i]")),
            ("((n = 5))", Some("n")),
            ("(*p).x = (y)", Some("(*p).x")),
            ("a[i = 1] = 2", Some("a[i = 1]")),
            ("a[i = 1]", None),
            ("sizeof(n = 1)", None),
            ("(n = 1) + (m)", None),
            ("c ? n = 1 : m", None),
            ("n <= '='", None),
            ("()", None),
        ] {
            assert_eq!(assigned_place(text), place, "{text}");
        }
    }
}
