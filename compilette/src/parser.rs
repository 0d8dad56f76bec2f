//! From tokens to a [`Function`].

use std::collections::HashMap;
use std::ops::Range;

use index_vec::IndexVec;
use tram_support::{Diagnostic, Source, Span, c_precedence};

use crate::lexer::{Token, mentions, tokens};
use crate::syntax::{Count, Declared, Expression, Form, Function, Late, Statement, Variable, VariableId};
use crate::types::{Kind, MOST_LANES, Scalar};

/// How deep statements and expressions may nest.
const DEEPEST: usize = 200;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The compilette that starts there, and where it ends.
pub(crate) fn parse(source: &Source, start: usize) -> Result<(Function, usize)> {
    let tokens = tokens(source, start)?;
    let end = tokens.last().map_or(start, |(_, range)| range.end);
    let scopes = vec![HashMap::new()];
    let (variables, late_counts) = Default::default();
    let mut parser = Parser { source, tokens, at: 0, depth: 0, loops: 0, scopes, variables, late_counts };
    Ok((parser.function()?, end))
}

struct Parser<'a> {
    source: &'a Source,
    tokens: Vec<(Token<'a>, Range<usize>)>,
    at: usize,
    depth: usize,
    /// How many loops are around the next token.
    loops: usize,
    scopes: Vec<HashMap<&'a str, VariableId>>,
    variables: IndexVec<VariableId, Variable>,
    late_counts: Vec<Late>,
}

fn error(span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Diagnostic {
    Diagnostic::error("compilette-syntax", message).with_label(span, "").with_remedy(remedy)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.at].0
    }

    /// Of the next token.
    fn span(&self) -> Span {
        self.source.span(self.tokens[self.at].1.clone())
    }

    fn advance(&mut self) {
        self.at = (self.at + 1).min(self.tokens.len() - 1);
    }

    /// Takes the mark or the keyword, if it is next.
    fn takes(&mut self, text: &str) -> bool {
        let is_next = matches!(self.peek(), Token::Mark(next) | Token::Word(next) if next == text);
        is_next.then(|| self.advance()).is_some()
    }

    fn expected(&self, wanted: &str) -> Diagnostic {
        let found = &self.source.text()[self.tokens[self.at].1.clone()];
        error(self.span(), format!("expected {wanted}, but found `{found}`"), format!("write {wanted} here"))
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        if self.takes(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let result = if self.depth > DEEPEST { Err(self.too_deep()) } else { read(self) };
        self.depth -= 1;
        result
    }

    fn too_deep(&self) -> Diagnostic {
        error(self.span(), format!("this nests more than {DEEPEST} deep"), "split it into several statements")
    }

    fn function(&mut self) -> Result<Function> {
        let result = if self.takes("void") { None } else { Some(self.declared()?) };
        let (span, name) = (self.span(), self.name()?.to_owned());
        self.expect("(")?;
        if !self.takes("void") && self.peek() != Token::Mark(")") {
            loop {
                let ty = self.declared()?;
                self.declare(ty)?;
                if !self.takes(",") {
                    break;
                }
            }
        }
        self.expect(")")?;
        let (parameters, mut body) = (self.variables.len(), Vec::new());
        if self.peek() != Token::Mark("{") {
            return Err(self.expected("`{`"));
        }
        self.statement(&mut body)?;
        self.takes(";");
        if self.peek() != Token::End {
            return Err(error(self.span(), "a compilette is one function", "end it with `]#`"));
        }
        let (variables, late_counts) = (std::mem::take(&mut self.variables), std::mem::take(&mut self.late_counts));
        Ok(Function { name, span, result, variables, parameters, late_counts, body })
    }

    fn name(&mut self) -> Result<&'a str> {
        let Token::Word(name) = self.peek() else { return Err(self.expected("a name")) };
        self.advance();
        Ok(name)
    }

    fn sees_type(&self) -> bool {
        matches!(self.peek(), Token::Word(word) if Kind::named(word).is_some())
    }

    fn declared(&mut self) -> Result<Declared> {
        let span = self.span();
        let kind = if let Token::Word(word) = self.peek() { Kind::named(word) } else { None };
        let kind = kind.ok_or_else(|| self.expected("a type such as `int 32 1` or `flt 32 1`"))?;
        self.advance();
        let is_array = self.brackets()?;
        let widths = kind.widths().iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
        let bits = self.count(&format!("a width ({widths})"), |bits| kind.widths().contains(&bits))?;
        let lanes =
            self.count(&format!("a number of lanes (1 to {MOST_LANES})"), |lanes| (1..=MOST_LANES).contains(&lanes))?;
        Ok(Declared { kind, is_array, bits, lanes, span })
    }

    fn brackets(&mut self) -> Result<bool> {
        let is_array = self.takes("[");
        if is_array && !self.takes("]") {
            let remedy = "write `[]`, and pass the array in or assign it #(pointer)";
            return Err(error(self.span(), "an array is only a pointer, and has no length", remedy));
        }
        Ok(is_array)
    }

    fn count(&mut self, wanted: &str, exists: impl Fn(u32) -> bool) -> Result<Count> {
        let count = match self.peek() {
            Token::Number(digits) => digits.parse().ok().filter(|&count| exists(count)).map(Count::Fixed),
            Token::Late(text) => {
                let known = self.late_counts.iter().position(|late| late.text.trim() == text.trim());
                let late = self.late(text);
                self.late_counts.extend(known.is_none().then_some(late));
                Some(Count::Late(known.unwrap_or(self.late_counts.len() - 1)))
            }
            _ => None,
        };
        count.ok_or_else(|| self.expected(wanted)).inspect(|_| self.advance())
    }

    /// The next token's.
    fn late(&self, text: &str) -> Late {
        let range = &self.tokens[self.at].1;
        Late { text: text.into(), span: self.source.span(range.start + 2..range.end - 1), counter: None }
    }

    fn declare(&mut self, mut ty: Declared) -> Result<Expression> {
        if self.peek() == Token::Mark("*") {
            return Err(error(
                self.span(),
                "a compilette has no `*` for pointers",
                "write an array, as in `int[] 32 1 a`",
            ));
        }
        let (span, name) = (self.span(), self.name()?);
        ty.is_array |= self.brackets()?;
        let id = self.variables.push(Variable { name: name.into(), ty });
        match self.scopes.last_mut().and_then(|scope| scope.insert(name, id)) {
            Some(_) => Err(error(span, format!("`{name}` is declared twice"), "rename one of them")),
            None => Ok(Expression::new(Form::Variable(id), Vec::new(), span)),
        }
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(HashMap::new());
        self.nested(read).inspect(|_| _ = self.scopes.pop())
    }

    fn body(&mut self) -> Result<Vec<Statement>> {
        let mut body = Vec::new();
        self.scoped(|parser| parser.statement(&mut body)).map(|()| body)
    }

    fn loop_body(&mut self) -> Result<Vec<Statement>> {
        self.loops += 1;
        self.body().inspect(|_| self.loops -= 1)
    }

    fn test(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let test = self.expression()?;
        self.expect(")").map(|()| test)
    }

    fn statement(&mut self, list: &mut Vec<Statement>) -> Result<()> {
        let span = self.span();
        if self.takes("{") {
            return self.scoped(|parser| {
                while !parser.takes("}") {
                    parser.statement(list)?;
                }
                Ok(())
            });
        } else if self.takes("if") {
            let (test, then) = (self.test()?, self.body()?);
            list.push(Statement::If(test, then, if self.takes("else") { self.body()? } else { Vec::new() }));
        } else if self.takes("while") {
            list.push(Statement::While(self.test()?, self.loop_body()?));
        } else if self.peek() == Token::Word("for")
            || self.peek() == Token::Word("unroll") && self.find("unroll").is_none()
        {
            self.scoped(|parser| parser.counted_loop(list))?;
        } else if let Token::Word(word @ ("break" | "continue" | "do" | "goto" | "switch")) = self.peek() {
            return Err(error(span, format!("a compilette has no `{word}`"), "use `if`, `while`, `for` and `return`"));
        } else if self.takes("return") {
            let value = if self.peek() == Token::Mark(";") { None } else { Some(self.expression()?) };
            list.push(Statement::Return(value, span));
            self.expect(";")?;
        } else {
            self.simple(";", list)?;
        }
        Ok(())
    }

    /// A declaration, or assignments, or nothing, and then the closer.
    fn simple(&mut self, closer: &str, list: &mut Vec<Statement>) -> Result<()> {
        let ty = if self.sees_type() { Some(self.declared()?) } else { None };
        if ty.is_none() && self.takes(closer) {
            return Ok(());
        }
        loop {
            match &ty {
                Some(ty) => {
                    let variable = self.declare(ty.clone())?;
                    if self.takes("=") {
                        list.push(Statement::Assign(variable, self.expression()?));
                    } else if self.loops > 0 {
                        list.push(self.reset(variable));
                    }
                }
                None => list.push(self.assignment()?),
            }
            if !self.takes(",") {
                return self.expect(closer);
            }
        }
    }

    /// A variable in a loop starts at 0 in each pass. Only a late value can be assigned to an array.
    fn reset(&self, variable: Expression) -> Statement {
        let (span, is_array) =
            (variable.span.clone(), variable.variable().is_some_and(|it| self.variables[it].ty.is_array));
        let zero = match is_array {
            true => Form::Late(Late { text: "0".into(), span: span.clone(), counter: None }),
            false => Form::Number("0".into(), Scalar::INT),
        };
        Statement::Assign(variable, Expression::new(zero, Vec::new(), span))
    }

    fn assignment(&mut self) -> Result<Statement> {
        let prefix = ["++", "--"].into_iter().find(|mark| self.takes(mark));
        let (place, span) = (self.postfix()?, self.span());
        if !matches!(place.form, Form::Variable(_) | Form::Index) {
            return Err(error(place.span, "this cannot be assigned to", "name a variable or an element of an array"));
        }
        let mark = match (prefix, self.peek()) {
            (Some(mark), _) => mark,
            (_, Token::Mark(mark))
                if mark == "++" || mark == "--" || mark.ends_with('=') && c_precedence(mark).is_none() =>
            {
                self.advance();
                mark
            }
            _ => return Err(self.expected("`=`")),
        };
        let value = if mark.ends_with('=') { self.expression()? } else { number("1", span.clone())? };
        Ok(match &mark[..mark.len() - 1] {
            "" => Statement::Assign(place, value),
            operator => {
                Statement::Assign(place.clone(), Expression::new(Form::Binary(operator), vec![place, value], span))
            }
        })
    }

    /// It is unrolled if it says so, or if the generator needs its counter.
    fn counted_loop(&mut self, list: &mut Vec<Statement>) -> Result<()> {
        let (span, is_marked) = (self.span(), self.takes("unroll"));
        let (mut starts, mut steps) = (Vec::new(), Vec::new());
        self.expect("for")?;
        self.expect("(")?;
        self.simple(";", &mut starts)?;
        let mut test = if self.peek() == Token::Mark(";") { number("1", self.span())? } else { self.expression()? };
        self.expect(";")?;
        self.simple(")", &mut steps)?;
        let mut body = self.loop_body()?;

        let assigned =
            |statement: &Statement| if let Statement::Assign(place, _) = statement { place.variable() } else { None };
        let mut is_unrolled = is_marked;
        for counter in steps.iter().filter_map(assigned) {
            let name = &self.variables[counter].name;
            let mut look =
                |it: &Expression| is_unrolled |= matches!(&it.form, Form::Late(late) if mentions(&late.text, name));
            body.iter().for_each(|statement| statement.visit_expressions(&mut look));
        }
        if !is_unrolled {
            body.extend(steps);
            list.extend(starts.into_iter().chain([Statement::While(test, body)]));
            return Ok(());
        }
        let counter =
            steps.first().and_then(assigned).filter(|&it| starts.len() == 1 && assigned(&starts[0]) == Some(it));
        let mut is_changed = steps.len() != 1;
        body.iter().for_each(|outer| outer.visit(&mut |statement| is_changed |= assigned(statement) == counter));
        let (Some(counter), Some(Statement::Assign(_, start)), Some(Statement::Assign(_, mut step)), false) =
            (counter, starts.pop(), steps.pop(), is_changed)
        else {
            let remedy = "give it one counter, which its head starts and steps and its body leaves alone";
            return Err(error(span, "this loop cannot be unrolled at generation", remedy));
        };
        let mut make_late = |it: &mut Expression| {
            if it.variable() == Some(counter) {
                let text = self.variables[counter].name.clone();
                it.form = Form::Late(Late { text, span: it.span.clone(), counter: Some(counter) });
            }
        };
        body.iter_mut().for_each(|statement| statement.rewrite_expressions(&mut make_late));
        [&mut test, &mut step].into_iter().for_each(|it| it.visit_mut(&mut make_late));
        list.push(Statement::Unrolled { counter, start, test, step, body });
        Ok(())
    }

    fn node(&self, form: Form, operands: Vec<Expression>, span: Span) -> Result<Expression> {
        Some(Expression::new(form, operands, span)).filter(|it| it.depth <= DEEPEST).ok_or_else(|| self.too_deep())
    }

    fn expression(&mut self) -> Result<Expression> {
        self.nested(|parser| {
            let (test, span) = (parser.binary(0)?, parser.span());
            if !parser.takes("?") {
                return Ok(test);
            }
            let (then, (), otherwise) = (parser.expression()?, parser.expect(":")?, parser.expression()?);
            parser.node(Form::Choice, vec![test, then, otherwise], span)
        })
    }

    /// With operators of this precedence or more.
    fn binary(&mut self, least: usize) -> Result<Expression> {
        let mut left = self.unary()?;
        while let Token::Mark(mark) = self.peek()
            && let Some(level) = c_precedence(mark).filter(|&level| level >= least)
        {
            let span = self.span();
            self.advance();
            let right = self.binary(level + 1)?;
            left = self.node(Form::Binary(mark), vec![left, right], span)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        let span = self.span();
        let form = match (self.peek(), self.tokens.get(self.at + 1)) {
            (Token::Mark(mark @ ("-" | "+" | "~" | "!")), _) => Form::Unary(mark),
            (Token::Mark("("), Some((Token::Word(word), _))) if Kind::named(word).is_some() => {
                self.advance();
                let ty = self.declared()?;
                if self.peek() != Token::Mark(")") {
                    return Err(self.expected("`)`"));
                }
                Form::Cast(ty)
            }
            _ => return self.postfix(),
        };
        self.advance();
        let operand = self.nested(Self::unary)?;
        self.node(form, vec![operand], span)
    }

    fn postfix(&mut self) -> Result<Expression> {
        let mut value = self.primary()?;
        while self.takes("[") {
            let (span, index) = (value.span.clone(), self.expression()?);
            self.expect("]")?;
            value = self.node(Form::Index, vec![value, index], span)?;
        }
        Ok(value)
    }

    fn find(&self, name: &str) -> Option<VariableId> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name).copied())
    }

    fn primary(&mut self) -> Result<Expression> {
        let span = self.span();
        let form = match self.peek() {
            Token::Mark("(") => return self.test(),
            Token::Number(text) => number(text, span.clone())?.form,
            Token::Late(text) => Form::Late(self.late(text)),
            Token::Word(name) if self.tokens[self.at + 1].0 == Token::Mark("(") => {
                let remedy =
                    format!("write out what `{name}` does, or put the call within #( and ) to make it at generation");
                return Err(error(span, "a compilette calls nothing", remedy));
            }
            Token::Word(name) => Form::Variable(self.find(name).ok_or_else(|| {
                let remedy = format!("declare it, or write #({name}) for a value of the C around it");
                error(span.clone(), format!("the compilette has no variable `{name}`"), remedy)
            })?),
            _ => return Err(self.expected("a value")),
        };
        self.advance();
        Ok(Expression::new(form, Vec::new(), span))
    }
}

/// It has the type that C gives it, with a `long` of 32 bits.
fn number(text: &str, span: Span) -> Result<Expression> {
    let lower = text.to_ascii_lowercase();
    let digits = lower.trim_end_matches(['u', 'l']);
    let (radix, figures) = match digits.split_at_checked(2) {
        Some(("0x", figures)) => (16, figures),
        Some(("0b", figures)) => (2, figures),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    let suffix = &lower[digits.len()..];
    let form = if let Ok(value) = u64::from_str_radix(figures, radix) {
        let (is_unsigned, least_bits) = (suffix.contains('u'), if suffix.contains("ll") { 64 } else { 32 });
        let types = [(true, 32), (false, 32), (true, 64), (false, 64)]
            .map(|(is_signed, bits)| Scalar::integer(is_signed, bits));
        let is_allowed =
            |ty: &Scalar| if ty.is_signed() { !is_unsigned } else { is_unsigned || radix != 10 || ty.bits == 64 };
        let ty =
            types.into_iter().filter(is_allowed).find(|ty| ty.bits >= least_bits && i128::from(value) <= ty.range().1);
        ty.map(|ty| {
            Form::Number(
                format!("{value}{}{}", if ty.is_signed() { "" } else { "u" }, if ty.bits == 64 { "ll" } else { "" }),
                ty,
            )
        })
    } else {
        let is_float = radix != 16 && lower.contains(['.', 'e']) && lower.trim_end_matches('f').parse::<f64>().is_ok();
        is_float.then(|| {
            Form::Number(lower.clone(), Scalar { kind: Kind::Float, bits: if lower.ends_with('f') { 32 } else { 64 } })
        })
    };
    let form = form
        .ok_or_else(|| error(span.clone(), format!("`{text}` is not a number"), "write one such as 12, 0xff or 0.5"))?;
    Ok(Expression::new(form, Vec::new(), span))
}
