//! Types an expression and writes it as a stencil's C. That of a vector computes the lane `h2_lane`.
//!
//! Scalars and lanes follow C, but that signed integers wrap. An operator with a saturating operand gives that type.

use tram_support::{Diagnostic, Span};

use crate::generator::line_marker;
use crate::syntax::{Expression, Form, Late};
use crate::trace::{Step, Trace, identity, in_place, spelled};
use crate::types::{Lanes, Scalar, Type};

type Result<T> = std::result::Result<T, Diagnostic>;

const COMPARISONS: [&str; 6] = ["==", "!=", "<", ">", "<=", ">="];

pub(crate) struct Value {
    pub code: String,
    pub ty: Type,
    /// A float that takes the width of the other operand.
    is_literal: bool,
}

pub(crate) enum Operand {
    Run(Value),
    /// A variable of the generator's. It takes the type of its use, unless its own ranks higher.
    Late(String, Span, Scalar),
}

/// An operand in the type that its operator computes in.
pub(crate) enum Term {
    Run(String),
    Late(String),
}

/// What the generator knows of a condition, or else its C and its lanes.
type Truth = std::result::Result<bool, (String, Lanes)>;

fn as_c(truth: Truth) -> (String, Lanes) {
    truth.map_or_else(|it| it, |it| (u8::from(it).to_string(), Lanes::Known(1)))
}

pub(crate) fn mistyped(span: &Span, message: impl Into<String>, remedy: &str) -> Diagnostic {
    Diagnostic::error("compilette-type", message).with_label(span.clone(), "").with_remedy(remedy)
}

fn run(code: String, scalar: Scalar, lanes: Lanes) -> Operand {
    Operand::Run(Value { code, ty: Type { scalar, lanes, is_array: false }, is_literal: false })
}

/// The C for a value in another type.
pub(crate) fn converted(code: &str, from: Scalar, to: Scalar) -> String {
    let name = to.c();
    if !to.saturates() {
        return if from.c() == name { code.into() } else { format!("({name}){code}") };
    }
    let (least, most) = to.range();
    let bound = |bound: i128| if bound < 0 { format!("({}ll - 1)", bound + 1) } else { format!("{bound}ull") };
    let mut code = code.to_owned();
    if from.is_float() {
        return format!("H2_SATURATE({name}, {code}, {}, {})", bound(least), bound(most));
    }
    let (source, is_wide) = (from.c(), from.bits > 64);
    let is_below = from.is_signed() && (is_wide || from.range().0 < least);
    for (needed, name, limit) in [(is_below, "max", least), (is_wide || from.range().1 > most, "min", most)] {
        if needed {
            code = format!("__builtin_elementwise_{name}(({source}){code}, ({source}){})", bound(limit));
        }
    }
    format!("({name}){code}")
}

impl Operand {
    fn ty(&self) -> Option<Type> {
        if let Self::Run(value) = self { Some(value.ty) } else { None }
    }

    pub fn lanes(&self) -> Lanes {
        self.ty().map_or(Lanes::Known(1), |ty| ty.lanes)
    }

    fn is_array(&self) -> bool {
        self.ty().is_some_and(|ty| ty.is_array)
    }
}

/// A scalar serves every lane.
pub(crate) fn joined(a: Lanes, b: Lanes, span: &Span) -> Result<Lanes> {
    match (a, b) {
        (Lanes::Known(1), lanes) | (lanes, Lanes::Known(1)) => Ok(lanes),
        _ if a == b => Ok(a),
        _ => Err(mistyped(span, "these vectors have different numbers of lanes", "give them the same number")),
    }
}

/// The types of two operands. A late one takes the other's, and so does a float literal that meets a float.
fn scalars(a: &Operand, b: &Operand) -> [Scalar; 2] {
    let of = |own: &Operand, other: &Operand| match (own, other.ty()) {
        (Operand::Run(own), Some(other)) if own.is_literal && other.scalar.is_float() => other.scalar,
        (Operand::Run(own), _) => own.ty.scalar,
        (&Operand::Late(.., own), other) => other.map_or(own, |other| other.scalar.common(own)),
    };
    match (a, b) {
        (Operand::Run(a), Operand::Run(b)) if a.is_literal && b.is_literal => [a.ty.scalar, b.ty.scalar],
        _ => [of(a, b), of(b, a)],
    }
}

impl Trace<'_> {
    pub fn value(&mut self, expression: &Expression) -> Result<Operand> {
        let Expression { form, operands, span, .. } = expression;
        let mut has_late = false;
        expression.visit(&mut |it| has_late |= matches!(it.form, Form::Late(_)));
        if has_late && expression.is_late() {
            let name = self.bind(spelled(expression, identity), &spelled(expression, in_place));
            return Ok(Operand::Late(name, span.clone(), self.late_type(expression)));
        }
        Ok(match form {
            Form::Number(text, scalar) => {
                Operand::Run(Value { code: text.clone(), ty: (*scalar).into(), is_literal: scalar.is_float() })
            }
            &Form::Variable(variable) => {
                let (ty, name) = (self.instance.type_of(variable), &self.instance.names[variable]);
                let code = if ty.is_vector() { format!("{name}[h2_lane]") } else { name.clone() };
                Operand::Run(Value { code, ty, is_literal: false })
            }
            Form::Index => {
                let Value { code, ty, .. } = self.element(expression)?;
                run(
                    format!("{code}[{}]", if ty.lanes == Lanes::Known(1) { "0" } else { "h2_lane" }),
                    ty.scalar,
                    ty.lanes,
                )
            }
            Form::Cast(declared) => {
                let ty = self.instance.resolve(declared);
                let operand = self.value_for(&operands[0], ty)?;
                Operand::Run(Value { code: self.assigned(operand, ty, span)?, ty, is_literal: false })
            }
            Form::Unary(operator) => self.unary(operator, &operands[0], span)?,
            Form::Binary(operator @ ("&&" | "||")) => {
                let (code, lanes) = as_c(self.logical(operator, operands, span)?);
                run(code, Scalar::INT, lanes)
            }
            Form::Binary(operator) => {
                let (a, b) = (self.value(&operands[0])?, self.value(&operands[1])?);
                self.binary(operator, a, b, span)?
            }
            Form::Choice | Form::Late(_) => self.choice(operands, None, span)?,
        })
    }

    /// A value that goes to a type, which the late arms of a `?:` then take.
    pub fn value_for(&mut self, expression: &Expression, to: Type) -> Result<Operand> {
        match expression.form {
            Form::Choice if !to.is_array && !expression.is_late() => {
                self.choice(&expression.operands, Some(to.scalar), &expression.span)
            }
            _ => self.value(expression),
        }
    }

    /// The type that its counters and integers give a late expression.
    fn late_type(&self, Expression { form, operands, .. }: &Expression) -> Scalar {
        let deciding = match form {
            &Form::Late(Late { counter: Some(counter), .. }) => {
                return self.instance.type_of(counter).scalar.promoted();
            }
            &Form::Number(_, scalar) if !scalar.is_float() => return scalar,
            Form::Binary("<<" | ">>") => &operands[..1],
            Form::Binary(operator) if COMPARISONS.contains(operator) => &[],
            Form::Binary("&&" | "||") | Form::Unary("!") => &[],
            Form::Choice => &operands[1..],
            _ => operands,
        };
        deciding.iter().map(|operand| self.late_type(operand)).fold(Scalar::INT, Scalar::common)
    }

    /// Fails the generation if a late value would change its sign in an integer type.
    fn require_sign(&mut self, operand: &Operand, ty: Scalar) {
        match operand {
            Operand::Late(..) if ty.is_float() => {}
            Operand::Late(name, ..) if ty.is_signed() => {
                self.require(&format!("H2_IS_AT_MOST({name}, {}ull)", ty.range().1))
            }
            Operand::Late(name, ..) => self.require(&format!("{name} >= 0")),
            Operand::Run(_) => {}
        }
    }

    /// The address of an array's element, as an array.
    pub fn element(&mut self, indexed: &Expression) -> Result<Value> {
        match (self.value(&indexed.operands[0])?, self.value(&indexed.operands[1])?) {
            (Operand::Run(array), index) if array.ty.is_array => self.offset(array, "+", index, &indexed.span),
            _ => Err(mistyped(
                &indexed.span,
                "this is not an array",
                "declare one, as in `int[] 32 1 a`; it may be assigned #(pointer)",
            )),
        }
    }

    /// An index counts whole vectors. A late one becomes a number of bytes at generation.
    fn offset(&mut self, array: Value, sign: &str, index: Operand, span: &Span) -> Result<Value> {
        if index.ty().is_some_and(|ty| ty.is_array || ty.is_vector() || ty.scalar.is_float()) {
            return Err(mistyped(span, "an index must be an integer with one lane", "cast it, as in (int 32 1)i"));
        }
        let Value { code, ty, .. } = array;
        let code = match (self.term(index, Scalar::INT, Scalar::INT), ty.lanes) {
            (Term::Run(index), Lanes::Known(1)) => format!("({code} {sign} {index})"),
            (Term::Run(index), lanes) => format!("({code} {sign} {index} * {})", self.lane_count(lanes)),
            (Term::Late(index), lanes) => {
                let lanes = match lanes {
                    Lanes::Known(lanes) => lanes.to_string(),
                    Lanes::Counted(count) => format!("h2_count{count}"),
                };
                let bytes = self.hole(&format!("{sign}(unsigned){index} * {lanes} * {}", ty.scalar.bits / 8));
                format!("(({} *)((char *){code} + (int){bytes}))", ty.scalar.c())
            }
        };
        Ok(Value { code, ty, is_literal: false })
    }

    pub fn lane_count(&mut self, lanes: Lanes) -> String {
        match lanes {
            Lanes::Known(lanes) => lanes.to_string(),
            Lanes::Counted(count) => format!("(int){}", self.hole(&format!("h2_count{count}"))),
        }
    }

    /// An operand that counts as being of one type, in another. A late one must not lose anything on the way.
    fn term(&mut self, operand: Operand, own: Scalar, to: Scalar) -> Term {
        match operand {
            Operand::Run(value) => Term::Run(converted(&value.code, value.ty.scalar, to)),
            Operand::Late(name, span, _) => {
                if !own.is_float() {
                    let message = "this late value is a float, but is used as an integer: cast one of the two";
                    self.steps.push(Step::Do(format!(
                        "{}_Static_assert(!H2_IS_FLOAT({name}), \"{message}\");",
                        line_marker(&span)
                    )));
                }
                if !own.is_float() && own.bits < 64 {
                    self.require(&format!("H2_FITS({name})"));
                }
                Term::Late(self.derive(converted(&format!("({}){name}", own.c()), own, to)))
            }
        }
    }

    pub fn filled(&mut self, term: Term, ty: Scalar) -> String {
        match term {
            Term::Run(code) => code,
            Term::Late(name) => self.typed_hole(&name, ty),
        }
    }

    /// The C for an operand that is assigned or cast to a type.
    pub fn assigned(&mut self, operand: Operand, to: Type, span: &Span) -> Result<String> {
        let pointer = format!("({} *)", to.scalar.c());
        match operand {
            Operand::Late(name, ..) if to.is_array => {
                Ok(format!("{pointer}(unsigned long){}", self.wide_hole(&format!("(unsigned long){name}"))))
            }
            Operand::Late(name, ..) => {
                let (float, long) = (Scalar { kind: crate::types::Kind::Float, bits: 64 }, Scalar::integer(true, 64));
                let value = match to.scalar.saturates() {
                    false => format!("({}){name}", to.scalar.c()),
                    true => format!(
                        "H2_IS_FLOAT({name}) ? {} : {name} > 0 ? {} : {}",
                        converted(&format!("(double){name}"), float, to.scalar),
                        converted(&format!("(unsigned long long){name}"), long.unsigned(), to.scalar),
                        converted(&format!("(long long){name}"), long, to.scalar)
                    ),
                };
                let value = self.derive(value);
                Ok(self.typed_hole(&value, to.scalar))
            }
            Operand::Run(value) if value.ty.is_array != to.is_array => {
                Err(mistyped(span, "an array and a number are mixed", "index the array, as in a[0]"))
            }
            Operand::Run(value) if to.is_array => Ok(format!("{pointer}{}", value.code)),
            Operand::Run(value) if joined(value.ty.lanes, to.lanes, span)? != to.lanes => Err(mistyped(
                span,
                "a vector is used where one lane is wanted",
                "store it in an array, and read its lanes from there",
            )),
            Operand::Run(value) => Ok(converted(&value.code, value.ty.scalar, to.scalar)),
        }
    }

    pub fn truth(&mut self, test: &Expression) -> Result<Truth> {
        if let Form::Binary(operator @ ("&&" | "||")) = test.form
            && !test.is_late()
        {
            return self.logical(operator, &test.operands, &test.span);
        }
        Ok(match self.value(test)? {
            Operand::Late(name, ..) if self.may_decide() => Ok(self.decide(name)),
            Operand::Late(name, ..) => Err((self.hole(&format!("!!{name}")), Lanes::Known(1))),
            Operand::Run(value) => Err((value.code, if value.ty.is_array { Lanes::Known(1) } else { value.ty.lanes })),
        })
    }

    /// An expression has no effects, so either operand can settle it.
    fn logical(&mut self, operator: &str, operands: &[Expression], span: &Span) -> Result<Truth> {
        let (settled, first) = (Ok(operator == "||"), self.truth(&operands[0])?);
        let second = if first == settled { return Ok(settled) } else { self.truth(&operands[1])? };
        if second == settled || first.is_ok() && second.is_ok() {
            return Ok(second);
        }
        let ((a, a_lanes), (b, b_lanes)) = (as_c(first), as_c(second));
        Ok(Err((format!("({a} {operator} {b})"), joined(a_lanes, b_lanes, span)?)))
    }

    /// The type is that of both arms, even where the generator leaves one out.
    fn choice(&mut self, operands: &[Expression], to: Option<Scalar>, span: &Span) -> Result<Operand> {
        let truth = self.truth(&operands[0])?;
        let arm = |trace: &mut Self, wanted: bool| match truth {
            Ok(known) if known != wanted => trace.aside(|trace| trace.value(&operands[2 - usize::from(wanted)])),
            _ => trace.value(&operands[2 - usize::from(wanted)]),
        };
        let (a, b) = (arm(self, true)?, arm(self, false)?);
        if a.is_array() || b.is_array() {
            return Err(mistyped(span, "`?:` cannot choose between arrays", "use `if`"));
        }
        let ([a_type, b_type], lanes) = (scalars(&a, &b), joined(a.lanes(), b.lanes(), span)?);
        let are_late = a.ty().is_none() && b.ty().is_none();
        let to = to.filter(|_| are_late);
        let ty = to.unwrap_or(if a_type == b_type { a_type } else { a_type.common(b_type) });
        let mut code = |operand, own| {
            if to.is_some() {
                return self.assigned(operand, ty.into(), span);
            } else if are_late {
                self.require_sign(&operand, own);
            }
            let term = self.term(operand, own, ty);
            Ok(self.filled(term, ty))
        };
        Ok(match truth {
            Ok(true) => run(code(a, a_type)?, ty, lanes),
            Ok(false) => run(code(b, b_type)?, ty, lanes),
            Err((test, own)) => {
                run(format!("({test} ? {} : {})", code(a, a_type)?, code(b, b_type)?), ty, joined(own, lanes, span)?)
            }
        })
    }

    fn unary(&mut self, operator: &str, operand: &Expression, span: &Span) -> Result<Operand> {
        let Operand::Run(Value { code, ty, is_literal }) = self.value(operand)? else {
            unreachable!("an operator on a late value is late itself")
        };
        let (scalar, lanes) = (ty.scalar, ty.lanes);
        let operand = |code| Operand::Run(Value { code, ty, is_literal });
        match operator {
            "!" => Ok(run(format!("(!{code})"), Scalar::INT, if ty.is_array { Lanes::Known(1) } else { lanes })),
            "+" => Ok(operand(code)),
            "-" if scalar.is_float() && !ty.is_array => Ok(operand(format!("(-{code})"))),
            "-" => self.binary("-", run("0".into(), Scalar::integer(true, 8), Lanes::Known(1)), operand(code), span),
            _ if scalar.is_float() || ty.is_array => Err(mistyped(span, "`~` needs an integer", "cast its operand")),
            _ => {
                let result = if scalar.saturates() { scalar } else { scalar.promoted() };
                Ok(run(format!("({})(~{code})", result.c()), result, lanes))
            }
        }
    }

    fn binary(&mut self, operator: &str, a: Operand, b: Operand, span: &Span) -> Result<Operand> {
        let compares = COMPARISONS.contains(&operator);
        match (a, b) {
            (Operand::Run(a), Operand::Run(b)) if a.ty.is_array && b.ty.is_array && compares => {
                Ok(run(format!("((char *){} {operator} (char *){})", a.code, b.code), Scalar::INT, Lanes::Known(1)))
            }
            (Operand::Run(array), index) if array.ty.is_array && ["+", "-"].contains(&operator) => {
                self.offset(array, operator, index, span).map(Operand::Run)
            }
            (a, b) if a.is_array() || b.is_array() => {
                Err(mistyped(span, format!("`{operator}` is not for arrays"), "index them, as in a[i]"))
            }
            (a, b) => {
                let (mut types, lanes) = (scalars(&a, &b), joined(a.lanes(), b.lanes(), span)?);
                let (common, shifts) = (types[0].common(types[1]), ["<<", ">>"].contains(&operator));
                if common.is_float() && (shifts || ["%", "&", "|", "^"].contains(&operator)) {
                    return Err(mistyped(span, format!("`{operator}` needs integers"), "cast its operands"));
                }
                let deciding = types[..if shifts { 1 } else { 2 }].iter().copied();
                let saturating = deciding.filter(|ty| ty.saturates()).max_by_key(|ty| (ty.bits, ty.is_signed()));
                let saturating = saturating.filter(|_| !common.is_float() && !compares);
                // Where that costs nothing, a late operand gets one bit more, and so keeps its own sign.
                for (operand, ty) in [&a, &b].into_iter().zip(&mut types) {
                    let is_free = ["+", "-"].contains(&operator) || operator == "*" && !ty.is_signed();
                    if saturating.is_some() && is_free && operand.ty().is_none() {
                        *ty = Scalar::integer(true, ty.bits + 1);
                    }
                }
                let computed = match (saturating, operator) {
                    (_, "<<" | ">>") => types[0].promoted(),
                    (Some(_), "+" | "-" | "*" | "/" | "%") => exact(operator, types),
                    _ => common,
                };
                // C makes a negative value unsigned too, but never the reverse.
                let minds_sign = compares || ["/", "%"].contains(&operator);
                let is_exact = saturating.is_some() && ["+", "-", "*", "/", "%"].contains(&operator);
                for (operand, own) in [&a, &b].into_iter().zip(types) {
                    if is_exact || minds_sign && own.is_signed() {
                        self.require_sign(operand, own);
                    }
                }
                let (a, b) = (self.term(a, types[0], computed), self.term(b, types[1], computed));
                let code = self.operate(operator, a, b, computed);
                Ok(match saturating {
                    _ if compares => run(code, Scalar::INT, lanes),
                    None => run(code, computed, lanes),
                    Some(ty) if shifts || ["&", "|", "^"].contains(&operator) => {
                        run(format!("({}){code}", ty.c()), ty, lanes)
                    }
                    Some(ty) => run(converted(&code, computed, ty), ty, lanes),
                })
            }
        }
    }
}

/// An integer in which an operator on these loses nothing that saturating would keep.
fn exact(operator: &str, [a, b]: [Scalar; 2]) -> Scalar {
    let bits = match operator {
        "*" => (a.signed_bits() + b.signed_bits()).min(65),
        "/" | "%" if !a.is_signed() && !b.is_signed() => return a.common(b),
        "/" | "%" => (a.signed_bits() + 1).max(b.signed_bits()),
        _ => a.signed_bits().max(b.signed_bits()) + 1,
    };
    Scalar::integer(true, if bits <= 64 { bits.next_power_of_two().max(32) } else { bits })
}
