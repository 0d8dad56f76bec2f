//! One way through the generator's decisions, and the stencil that it leads to.
//!
//! Writing a stencil asks for decisions as it goes. All variants are found by writing it again and again, each time with
//! other answers, and their steps merge into the generator's tree of `if`s.

use std::collections::HashMap;

use index_vec::IndexVec;
use tram_support::Diagnostic;

use crate::generator::{USERS_END, USERS_START, line_marker};
use crate::stencil::{FIRST_VALUE, WIDE};
use crate::syntax::{Count, Declared, Expression, Form, Function, Late, VariableId};
use crate::types::{Lanes, Scalar, Type};

/// A compilette with its late widths and lanes settled.
pub(crate) struct Instance<'a> {
    pub function: &'a Function,
    /// Each of [`Function::late_counts`]; none for lanes that are [counted](Lanes::Counted).
    pub counts: Vec<Option<u32>>,
    /// What each variable is called in C.
    pub names: IndexVec<VariableId, String>,
}

/// What the generator does.
#[derive(Clone, PartialEq)]
pub(crate) enum Step {
    Do(String),
    Decide(String, bool),
}

pub(crate) struct Trace<'a> {
    pub instance: &'a Instance<'a>,
    pub steps: Vec<Step>,
    /// The statements of the stencil.
    pub code: String,
    /// The first that is not in use.
    pub next_hole: usize,
    /// How many more operators may have variants.
    pub allowance: usize,
    /// Whether a `return` is certain to have run by now.
    pub has_returned: bool,
    answers: Vec<bool>,
    decided: Vec<(String, bool)>,
    /// The generator's variable for each expression that has one.
    known: HashMap<String, String>,
}

impl Instance<'_> {
    pub fn resolve(&self, ty: &Declared) -> Type {
        let known = |count| match count {
            Count::Fixed(count) => Ok(count),
            Count::Late(index) => self.counts[index].ok_or(index),
        };
        let bits = known(ty.bits).expect("a width is never counted");
        let lanes = known(ty.lanes).map_or_else(Lanes::Counted, Lanes::Known);
        Type { scalar: Scalar { kind: ty.kind, bits }, lanes, is_array: ty.is_array }
    }

    pub fn type_of(&self, variable: VariableId) -> Type {
        self.resolve(&self.function.variables[variable].ty)
    }

    pub fn result(&self) -> Option<Type> {
        self.function.result.as_ref().map(|ty| self.resolve(ty))
    }

    fn trace(&self, allowance: usize, answers: Vec<bool>) -> Trace<'_> {
        let (steps, code, has_returned, decided, known) = Default::default();
        Trace { instance: self, steps, code, next_hole: FIRST_VALUE, allowance, has_returned, answers, decided, known }
    }

    /// Every variant of what `write` writes, or nothing if there are more than `most`.
    pub fn variants(
        &self,
        allowance: usize,
        most: usize,
        write: impl Fn(&mut Trace) -> Result<(), Diagnostic>,
    ) -> Result<Option<Vec<Trace<'_>>>, Diagnostic> {
        let (mut traces, mut answers) = (Vec::new(), Vec::new());
        while traces.len() < most {
            let mut trace = self.trace(allowance, answers);
            write(&mut trace)?;
            answers = trace.decided.iter().map(|&(_, answer)| answer).collect();
            traces.push(trace);
            let Some(last) = answers.iter().rposition(|&answer| answer) else { return Ok(Some(traces)) };
            answers.splice(last.., [false]);
        }
        Ok(None)
    }
}

/// A [late](Expression::is_late) expression as the generator's C. `late` spells a late value.
pub(crate) fn spelled(expression: &Expression, late: fn(&Late) -> String) -> String {
    let operands: Vec<_> = expression.operands.iter().map(|operand| spelled(operand, late)).collect();
    match (&expression.form, &operands[..]) {
        (Form::Late(value), _) => late(value),
        (Form::Number(text, _), _) => text.clone(),
        (Form::Unary(operator), [only]) => format!("({operator}{only})"),
        (Form::Binary(operator), [left, right]) => format!("({left} {operator} {right})"),
        _ => format!("({} ? {} : {})", operands[0], operands[1], operands[2]),
    }
}

/// C's errors in it point into the `.hl` file. The comma makes a value of a bit-field, which `__auto_type` would refuse.
pub(crate) fn in_place(late: &Late) -> String {
    format!("((void)0, ({USERS_START}{}{}\n{USERS_END}))", line_marker(&late.span), late.text)
}

/// What a late value shares with those that need no evaluation of their own. One that may have an effect goes by its
/// place, since `a[#(k++)] += 1` holds the same one twice.
pub(crate) fn identity(late: &Late) -> String {
    match ["(", "=", "++", "--"].iter().any(|mark| late.text.contains(mark)) {
        true => format!("@{}", late.span.range().start),
        false => format!("({})", late.text.trim()),
    }
}

impl Trace<'_> {
    /// Whether a condition of the generator's holds, in this variant.
    pub fn decide(&mut self, condition: String) -> bool {
        if let Some(&(_, answer)) = self.decided.iter().find(|(earlier, _)| *earlier == condition) {
            return answer;
        }
        let answer = self.answers.get(self.decided.len()).copied().unwrap_or(true);
        self.decided.push((condition.clone(), answer));
        self.steps.push(Step::Decide(condition, answer));
        answer
    }

    /// Writes what the generator leaves out, only to learn its type.
    pub fn aside<T>(&self, write: impl FnOnce(&mut Self) -> T) -> T {
        write(&mut self.instance.trace(0, Vec::new()))
    }

    /// Takes an operator's share of the allowance, if there is any.
    pub fn may_decide(&mut self) -> bool {
        self.allowance.checked_sub(1).map(|rest| self.allowance = rest).is_some()
    }

    /// Generation fails unless this holds. The steps after it still run.
    pub fn require(&mut self, condition: &str) {
        self.steps.push(Step::Do(format!("if (!({condition})) h2_at = 0;")));
    }

    /// A variable of the generator's with this value. Equal keys share one, and so share their decisions.
    pub fn bind(&mut self, key: String, value: &str) -> String {
        if let Some(name) = self.known.get(&key) {
            return name.clone();
        }
        let name = format!("h2_{}", self.steps.len());
        self.steps.push(Step::Do(format!("__auto_type {name} = {value};")));
        self.known.insert(key, name.clone());
        name
    }

    /// The same, for C that has no effects.
    pub fn derive(&mut self, value: String) -> String {
        self.bind(value.clone(), &value)
    }

    /// The stencil's C for 32 bits that the generator computes.
    pub fn hole(&mut self, value: &str) -> String {
        self.named_hole(value, "")
    }

    /// The same, for bits that are seldom a small number.
    pub fn wide_hole(&mut self, value: &str) -> String {
        self.named_hole(value, WIDE)
    }

    fn named_hole(&mut self, value: &str, suffix: &str) -> String {
        let key = format!("hole {value}");
        if !self.known.contains_key(&key) {
            self.steps.push(Step::Do(format!("h2_holes[{}] = {value};", self.next_hole)));
            self.known.insert(key.clone(), format!("H2_HOLE({}{suffix})", self.next_hole));
            self.next_hole += 1;
        }
        self.known[&key].clone()
    }

    /// The same for a value of any type.
    pub fn typed_hole(&mut self, value: &str, ty: Scalar) -> String {
        let (name, bits) = (ty.c(), ty.unsigned().c());
        let value =
            if ty.is_float() { format!("__builtin_bit_cast({bits}, {value})") } else { format!("({bits}){value}") };
        let suffix = if ty.is_float() { WIDE } else { "" };
        let mut hole = self.named_hole(&value, suffix);
        if ty.bits == 64 {
            hole = format!("(({bits}){} << 32 | {hole})", self.named_hole(&format!("{value} >> 32"), suffix));
        }
        if ty.is_float() { format!("__builtin_bit_cast({name}, ({bits}){hole})") } else { format!("({name}){hole}") }
    }
}

/// The generator's C for traces that agree in their first steps. `leaf` ends each.
pub(crate) fn tree(traces: &[Trace], mut at: usize, leaf: &mut dyn FnMut(&Trace) -> String) -> String {
    let mut text = String::new();
    while let Some(Step::Do(step)) = traces[0].steps.get(at) {
        text += &format!("{step}\n");
        at += 1;
    }
    let Some(step @ Step::Decide(condition, _)) = traces[0].steps.get(at) else { return text + &leaf(&traces[0]) };
    let (then, otherwise) = traces.split_at(traces.partition_point(|trace| trace.steps[at] == *step));
    text + &format!(
        "if ({condition}) {{\n{}}} else {{\n{}}}\n",
        tree(then, at + 1, leaf),
        tree(otherwise, at + 1, leaf)
    )
}
