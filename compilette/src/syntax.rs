//! A compilette as it is written, with its names resolved.

use index_vec::IndexVec;
use tram_support::Span;

use crate::types::{Kind, Scalar};

index_vec::define_index_type! {
    pub(crate) struct VariableId = u32;
}

pub(crate) struct Function {
    pub name: String,
    pub span: Span,
    pub result: Option<Declared>,
    /// The parameters come first.
    pub variables: IndexVec<VariableId, Variable>,
    pub parameters: usize,
    /// The widths and numbers of lanes that are late. Those with one text are one.
    pub late_counts: Vec<Late>,
    pub body: Vec<Statement>,
}

pub(crate) struct Variable {
    pub name: String,
    pub ty: Declared,
}

#[derive(Clone)]
pub(crate) struct Declared {
    pub kind: Kind,
    pub is_array: bool,
    pub bits: Count,
    pub lanes: Count,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    Fixed(u32),
    /// One of [`Function::late_counts`].
    Late(usize),
}

/// C that the generator evaluates.
#[derive(Clone)]
pub(crate) struct Late {
    pub text: String,
    pub span: Span,
    /// If it is an unrolled loop's.
    pub counter: Option<VariableId>,
}

#[derive(Clone)]
pub(crate) struct Expression {
    pub form: Form,
    pub operands: Vec<Expression>,
    pub span: Span,
    /// The most operators on a way down.
    pub depth: usize,
}

#[derive(Clone)]
pub(crate) enum Form {
    Number(String, Scalar),
    Late(Late),
    Variable(VariableId),
    Index,
    Cast(Declared),
    Unary(&'static str),
    Binary(&'static str),
    /// C's `?:`.
    Choice,
}

pub(crate) enum Statement {
    Assign(Expression, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    While(Expression, Vec<Statement>),
    /// A loop that the generator runs. Within it, the counter is the generator's.
    Unrolled {
        counter: VariableId,
        start: Expression,
        test: Expression,
        step: Expression,
        body: Vec<Statement>,
    },
    Return(Option<Expression>, Span),
}

impl Expression {
    pub fn new(form: Form, operands: Vec<Expression>, span: Span) -> Self {
        let depth = operands.iter().map(|operand| operand.depth + 1).max().unwrap_or(0);
        Self { form, operands, span, depth }
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Expression)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.visit(visit));
    }

    pub fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut Expression)) {
        visit(self);
        self.operands.iter_mut().for_each(|operand| operand.visit_mut(visit));
    }

    /// Whether it reads none of the compilette's variables, so that the generator can evaluate it.
    pub fn is_late(&self) -> bool {
        !matches!(self.form, Form::Variable(_) | Form::Index | Form::Cast(_)) && self.operands.iter().all(Self::is_late)
    }

    pub fn variable(&self) -> Option<VariableId> {
        if let Form::Variable(variable) = self.form { Some(variable) } else { None }
    }
}

impl Statement {
    /// Its own expressions, and the lists of statements within it.
    pub fn parts(&self) -> (Vec<&Expression>, Vec<&[Statement]>) {
        match self {
            Self::Assign(place, value) => (vec![value, place], Vec::new()),
            Self::If(test, then, otherwise) => (vec![test], vec![then, otherwise]),
            Self::While(test, body) => (vec![test], vec![body]),
            Self::Unrolled { start, test, step, body, .. } => (vec![start, test, step], vec![body]),
            Self::Return(value, _) => (value.iter().collect(), Vec::new()),
        }
    }

    /// It and all within it.
    pub fn visit(&self, visit: &mut dyn FnMut(&Statement)) {
        visit(self);
        self.parts().1.into_iter().flatten().for_each(|inner| inner.visit(visit));
    }

    pub fn visit_expressions(&self, visit: &mut dyn FnMut(&Expression)) {
        self.visit(&mut |statement| statement.parts().0.into_iter().for_each(|expression| expression.visit(visit)));
    }

    pub fn rewrite_expressions(&mut self, rewrite: &mut dyn FnMut(&mut Expression)) {
        let (expressions, lists): (Vec<_>, Vec<_>) = match self {
            Self::Assign(place, value) => (vec![place, value], Vec::new()),
            Self::If(test, then, otherwise) => (vec![test], vec![then, otherwise]),
            Self::While(test, body) => (vec![test], vec![body]),
            Self::Unrolled { start, test, step, body, .. } => (vec![start, test, step], vec![body]),
            Self::Return(value, _) => (value.iter_mut().collect(), Vec::new()),
        };
        expressions.into_iter().for_each(|expression| expression.visit_mut(rewrite));
        lists.into_iter().flatten().for_each(|inner| inner.rewrite_expressions(rewrite));
    }
}
