//! Evaluates an expression, with C's conversions.

use std::sync::Arc;

use tram_support::Diagnostic;

use super::{Expression, Node};
use crate::types::{Shape, Ty};
use crate::value::{Scalar, Storage, error};
use crate::{Change, Context, Encoding, Value};

type Evaluated = Result<Value, Diagnostic>;

impl Context<'_> {
    /// The value of an expression that is no assignment. A type alone gives a value of it that holds nothing.
    pub fn evaluate(&self, expression: &Expression) -> Evaluated {
        self.node(&expression.0)
    }

    /// If it is an assignment, what it takes to carry that out.
    pub fn assignment(&self, expression: &Expression) -> Option<Result<Change, Diagnostic>> {
        let Node::Assignment(sign, sides) = &expression.0 else { return None };
        let change = || {
            let (place, mut value) = (self.operand(&sides[0])?, self.operand(&sides[1])?);
            if let Some(sign) = sign {
                value = self.binary(sign, &place, &value)?;
            }
            self.assign(place, value)
        };
        Some(change())
    }

    pub(super) fn operand(&self, node: &Node) -> Evaluated {
        self.referent(self.node(node)?)
    }

    fn truth(&self, holds: bool) -> Evaluated {
        self.convert(Scalar::Integer(holds.into()), Ty::INT)
    }

    /// `RF.3` or `ALU.out`, unless a variable has the first name.
    pub(super) fn dotted_register(&self, of: &Node, name: &str) -> Option<Value> {
        let Node::Name(owner) = of else { return None };
        self.register(&format!("{}.{name}", owner.trim_start_matches('$')))
            .filter(|_| self.find_variable(owner).is_none())
    }

    pub(super) fn node(&self, node: &Node) -> Evaluated {
        match node {
            Node::Number(number, ty) => self.convert(*number, ty.clone()),
            Node::Name(name) => self.lookup(name),
            Node::Type(ty) => Ok(Value::new(ty.clone(), Storage::Bytes(Vec::new()))),
            Node::Unary("sizeof", of) => self.convert(
                Scalar::Integer(self.size(&self.specimen(of)?.ty).into()),
                Ty::Plain(Encoding::Unsigned, self.target.word_bytes()),
            ),
            Node::Unary(sign, of) => self.unary(sign, self.operand(of)?),
            Node::Binary(sign @ ("&&" | "||"), sides) => match self.is_true(self.node(&sides[0])?)? {
                first if first == (*sign == "||") => self.truth(first),
                _ => self.truth(self.is_true(self.node(&sides[1])?)?),
            },
            Node::Binary(sign, sides) => self.binary(sign, &self.operand(&sides[0])?, &self.operand(&sides[1])?),
            Node::Choice(parts) => {
                let [condition, yes, no] = &**parts;
                let (taken, other) = if self.is_true(self.node(condition)?)? { (yes, no) } else { (no, yes) };
                self.choose(self.operand(taken)?, taken, other)
            }
            Node::Cast(ty, of) => self.convert(self.scalar(&self.operand(of)?)?, ty.clone()),
            Node::Member(of, name) => match self.dotted_register(of, name) {
                Some(register) => Ok(register),
                None => self.member(self.operand(of)?, name),
            },
            Node::Assignment(..) => {
                Err(error("an assignment is no value here").with_remedy("compare with `==`, or use `set`"))
            }
        }
    }

    /// As in gdb, `.` and `->` both follow a pointer.
    pub(super) fn member(&self, mut value: Value, name: &str) -> Evaluated {
        if self.is_pointer(&value) {
            value = self.dereference(&value)?;
        }
        self.find_member(&value, name).ok_or_else(|| {
            let members = self.children(&value, 0..if self.length(&value).is_some() { 0 } else { u64::MAX });
            error(format!("`{}` has no member `{name}`", self.type_name(&value)))
                .with_suggestion(name, members.iter().map(|it| &it.0))
        })
    }

    pub(super) fn unary(&self, sign: &str, value: Value) -> Evaluated {
        match sign {
            "*" => self.dereference(&value),
            "&" => self.convert(Scalar::Integer(self.address_of(&value)?.offset.into()), value.ty.pointer()),
            "!" => self.truth(!self.is_true(value)?),
            _ => {
                let (encoding, size) = self.promoted(&value);
                let result = match (sign, self.scalar(&value)?) {
                    ("-", Scalar::Float(number)) => Scalar::Float(-number),
                    ("-", Scalar::Integer(number)) => Scalar::Integer(number.wrapping_neg()),
                    ("~", Scalar::Integer(number)) => Scalar::Integer(!number),
                    ("~", Scalar::Float(_)) => return Err(error("`~` takes an integer")),
                    (_, number) => number,
                };
                self.convert(result, Ty::Plain(encoding, size))
            }
        }
    }

    /// The type in which C computes with a value.
    pub(super) fn promoted(&self, value: &Value) -> (Encoding, u64) {
        let size = self.size(&value.ty);
        match self.shape(&value.ty) {
            Shape::Scalar(Encoding::Float, _) => (Encoding::Float, size.max(4)),
            Shape::Pointer(_) | Shape::Array(..) | Shape::Function => (Encoding::Unsigned, self.target.word_bytes()),
            _ if size < 4 || value.field.is_some_and(|(_, bits)| bits < 32) => (Encoding::Signed, 4),
            Shape::Scalar(Encoding::Unsigned, _) => (Encoding::Unsigned, size),
            Shape::Enum(enumeration) if !enumeration.is_signed => (Encoding::Unsigned, size),
            _ => (Encoding::Signed, size),
        }
    }

    /// The type to which C's usual conversions bring two numbers.
    pub(super) fn in_common(&self, left: &Value, right: &Value) -> (Encoding, u64) {
        let rank =
            |&(encoding, size): &(Encoding, u64)| (encoding == Encoding::Float, size, encoding == Encoding::Unsigned);
        std::cmp::max_by_key(self.promoted(left), self.promoted(right), rank)
    }

    /// What a pointer points to, or an array holds, with the step from one of those to the next.
    fn element(&self, value: &Value) -> Option<(Ty, i128)> {
        let (Shape::Pointer(of) | Shape::Array(of, _)) = self.shape(&value.ty) else { return None };
        let size = self.size(&of).max(1);
        Some((of, size.into()))
    }

    pub(super) fn binary(&self, sign: &str, left: &Value, right: &Value) -> Evaluated {
        let integer = |value: &Value| self.scalar(value).map(Scalar::integer);
        match (sign, self.element(left), self.element(right)) {
            ("@", ..) => {
                let count = u64::try_from(integer(right)?).ok().filter(|&count| count > 0);
                let ty =
                    Ty::Array(Arc::new(left.ty.clone()), count.ok_or_else(|| error("`@` takes a count of 1 or more"))?);
                Ok(Value::new(ty, Storage::Memory(self.address_of(left)?)))
            }
            ("[", Some((of, size)), None) => {
                let (start, index) =
                    (if self.is_pointer(left) { self.dereference(left)? } else { left.clone() }, integer(right)?);
                if start.address().is_none()
                    && self.length(left).is_some_and(|length| !(0..length.into()).contains(&index))
                {
                    return Err(error(format!("the array has no element {index}")));
                }
                Ok(start.part(index.wrapping_mul(size) as u64, of))
            }
            ("[", ..) => Err(error(format!("a value of type `{}` is no array or pointer", self.type_name(left)))
                .with_remedy(
                    "the debugger calls no `operator[]`; print a container, and index the pointer that it holds",
                )),
            ("+", None, Some(_)) => self.binary(sign, right, left),
            ("+" | "-", Some((of, size)), None) => {
                let step = integer(right)?.wrapping_mul(if sign == "-" { -size } else { size });
                self.convert(Scalar::Integer(integer(left)?.wrapping_add(step)), of.pointer())
            }
            ("-", Some((_, size)), Some(_)) => {
                let difference = Ty::Plain(Encoding::Signed, self.target.word_bytes());
                self.convert(Scalar::Integer((integer(left)? - integer(right)?) / size), difference)
            }
            _ => self.arithmetic(sign, left, right),
        }
    }

    fn arithmetic(&self, sign: &str, left: &Value, right: &Value) -> Evaluated {
        let is_shift = matches!(sign, "<<" | ">>");
        let (encoding, size) = if is_shift { self.promoted(left) } else { self.in_common(left, right) };
        let ty = Ty::Plain(encoding, size);
        let converted = |value: &Value| self.scalar(&self.convert(self.scalar(value)?, ty.clone())?);
        let (left, right) = (converted(left)?, if is_shift { self.scalar(right)? } else { converted(right)? });
        let order = match (left, right) {
            (Scalar::Integer(a), Scalar::Integer(b)) => Some(a.cmp(&b)),
            _ => left.float().partial_cmp(&right.float()),
        };
        let result = match (sign, left, right) {
            ("==", ..) => return self.truth(order.is_some_and(|it| it.is_eq())),
            ("!=", ..) => return self.truth(order.is_none_or(|it| it.is_ne())),
            ("<", ..) => return self.truth(order.is_some_and(|it| it.is_lt())),
            (">", ..) => return self.truth(order.is_some_and(|it| it.is_gt())),
            ("<=", ..) => return self.truth(order.is_some_and(|it| it.is_le())),
            (">=", ..) => return self.truth(order.is_some_and(|it| it.is_ge())),
            ("+", Scalar::Float(a), Scalar::Float(b)) => Scalar::Float(a + b),
            ("-", Scalar::Float(a), Scalar::Float(b)) => Scalar::Float(a - b),
            ("*", Scalar::Float(a), Scalar::Float(b)) => Scalar::Float(a * b),
            ("/", Scalar::Float(a), Scalar::Float(b)) => Scalar::Float(a / b),
            ("/" | "%", _, Scalar::Integer(0)) => return Err(error("division by zero")),
            (_, _, Scalar::Integer(count)) if is_shift && !(0..(8 * size.min(16)).into()).contains(&count) => {
                return Err(error(format!("a number of {} bits cannot be shifted by {count}", 8 * size.min(16))));
            }
            (_, Scalar::Integer(a), Scalar::Integer(b)) => Scalar::Integer(match sign {
                "+" => a.wrapping_add(b),
                "-" => a.wrapping_sub(b),
                "*" => a.wrapping_mul(b),
                "/" => a.wrapping_div(b),
                "%" => a.wrapping_rem(b),
                "&" => a & b,
                "|" => a | b,
                "^" => a ^ b,
                "<<" => a << b,
                _ => a >> b,
            }),
            _ => return Err(error(format!("`{sign}` takes integers"))),
        };
        self.convert(result, ty)
    }
}
