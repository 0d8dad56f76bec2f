//! The types of the operands that C does not evaluate: that of `sizeof`, and the branch of `?:` that is not taken.
//!
//! The operators are applied as ever, but to *specimens*: harmless values of the right types. So the rules of types
//! are written once, and nothing of the program is read.

use tram_support::Diagnostic;

use super::Node;
use crate::types::{Shape, Ty};
use crate::value::{Scalar, Storage};
use crate::{Context, Value};

impl Context<'_> {
    /// A value that has the node's type.
    pub(super) fn specimen(&self, node: &Node) -> Result<Value, Diagnostic> {
        let value = match node {
            Node::Number(..) | Node::Name(_) | Node::Type(_) | Node::Unary("sizeof", _) => self.node(node)?,
            Node::Unary("&", of) => self.in_memory(self.specimen(of)?.ty.pointer()),
            Node::Unary(sign, of) => self.unary(sign, self.specimen(of)?)?,
            // The count is part of the type.
            Node::Binary("@", sides) => {
                self.binary("@", &self.in_memory(self.specimen(&sides[0])?.ty), &self.operand(&sides[1])?)?
            }
            Node::Binary(sign, sides) => match (*sign, self.specimen(&sides[0])?, self.specimen(&sides[1])?) {
                ("&&" | "||", ..) => self.in_memory(Ty::INT),
                (_, left, right) => self.binary(sign, &left, &right)?,
            },
            Node::Choice(parts) => {
                self.specimen(&parts[0])?;
                self.choose(self.specimen(&parts[1])?, &parts[1], &parts[2])?
            }
            Node::Cast(ty, of) => self.convert(self.scalar(&self.specimen(of)?)?, ty.clone())?,
            Node::Member(of, name) => match self.dotted_register(of, name) {
                Some(register) => register,
                None => self.member(self.specimen(of)?, name)?,
            },
            Node::Assignment(_, sides) => self.specimen(&sides[1]).and(self.specimen(&sides[0]))?,
        };
        let ty = match self.shape(&value.ty) {
            Shape::Reference(to) => to,
            _ if value.field.is_some() => self.promoted(&value).into(),
            _ => value.ty,
        };
        // Anything can be divided or shifted by 1, and no variable of any space is at the last address.
        let number = if matches!(self.shape(&ty), Shape::Pointer(_)) { -1 } else { 1 };
        Ok(self.convert(Scalar::Integer(number), ty.clone()).unwrap_or_else(|_| self.in_memory(ty)))
    }

    fn in_memory(&self, ty: Ty) -> Value {
        Value::new(ty, Storage::Memory(self.target.in_default_space(0)))
    }

    /// The value of `?:`, given that of the branch that is `taken`. It has the type that both branches have in common.
    pub(super) fn choose(&self, value: Value, taken: &Node, other: &Node) -> Result<Value, Diagnostic> {
        let rival = self.specimen(other)?;
        let is_number = |value: &Value| matches!(self.shape(&value.ty), Shape::Scalar(..) | Shape::Enum(_));
        let pointee = |value: &Value| match self.shape(&value.ty) {
            Shape::Pointer(to) | Shape::Array(to, _) => Some(to),
            Shape::Function => Some(value.ty.clone()),
            _ => None,
        };
        let is_void = |ty: &Ty| matches!(self.shape(ty), Shape::Void);
        let is_null = |node: &Node| matches!(node, Node::Number(..));
        let ty = match (pointee(&value), pointee(&rival)) {
            (Some(own), Some(its)) if is_null(taken) || is_void(&its) && !is_null(other) && !is_void(&own) => {
                its.pointer()
            }
            (Some(to), _) | (_, Some(to)) => to.pointer(),
            _ if is_number(&value) && is_number(&rival) => self.in_common(&value, &rival).into(),
            _ => return Ok(value),
        };
        self.convert(self.scalar(&value)?, ty)
    }
}
