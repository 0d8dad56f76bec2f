//! Writes statements as a stencil's C.

use tram_support::Diagnostic;

use crate::expression::mistyped;
use crate::syntax::{Expression, Statement};
use crate::trace::Trace;
use crate::types::{Lanes, MOST_LANES, Type};

/// A loop over more lanes stays a loop, or the code would outgrow its buffer.
const MOST_SPELLED_LANES: u32 = 16;

impl Trace<'_> {
    /// None of them may hold a loop that is unrolled at generation. Those after a `return` are left out.
    pub fn statements(&mut self, statements: &[Statement]) -> Result<(), Diagnostic> {
        statements.iter().try_for_each(|statement| if self.has_returned { Ok(()) } else { self.statement(statement) })
    }

    /// What the generator knows of a statement's condition, or else its C.
    pub fn condition(&mut self, test: &Expression) -> Result<Result<bool, String>, Diagnostic> {
        match self.truth(test)? {
            Ok(known) => Ok(Ok(known)),
            Err((code, Lanes::Known(1))) => Ok(Err(code)),
            Err(_) => Err(mistyped(&test.span, "a condition must have one lane", "choose for each lane with `?:`")),
        }
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Diagnostic> {
        match statement {
            Statement::Assign(place, value) => self.assign(place, value)?,
            Statement::If(test, then, otherwise) => match self.condition(test)? {
                Ok(known) => self.statements(if known { then } else { otherwise })?,
                Err(test) => {
                    self.block(&format!("if ({test})"), then)?;
                    (!otherwise.is_empty()).then(|| self.block("else", otherwise)).transpose()?;
                }
            },
            Statement::While(test, body) => match self.condition(test)? {
                Ok(false) => {}
                test => self.block(&format!("while ({})", test.err().unwrap_or("1".into())), body)?,
            },
            Statement::Return(value, span) => match (value, self.instance.result()) {
                (None, None) => self.code += "return;\n",
                (None, Some(_)) => self.code += "return h2_nothing;\n",
                (Some(_), None) => {
                    return Err(mistyped(span, "this compilette returns nothing", "give it a type in place of `void`"));
                }
                (Some(value), Some(ty)) => {
                    let value = self.value_for(value, ty)?;
                    let code = self.assigned(value, ty, span)?;
                    self.code += &format!("{{ {}; ", ty.declare("h2_result"));
                    self.set("h2_result", ty, &code);
                    self.code += "return h2_result; }\n";
                }
            },
            Statement::Unrolled { .. } => unreachable!("the plan gives such a loop no stencil"),
        }
        self.has_returned |= matches!(statement, Statement::Return(..));
        Ok(())
    }

    /// The generated code may pass it by.
    fn block(&mut self, head: &str, body: &[Statement]) -> Result<(), Diagnostic> {
        self.code += &format!("{head} {{\n");
        self.statements(body)?;
        self.code += "}\n";
        self.has_returned = false;
        Ok(())
    }

    fn assign(&mut self, place: &Expression, value: &Expression) -> Result<(), Diagnostic> {
        if let Some(variable) = place.variable() {
            let ty = self.instance.type_of(variable);
            let operand = self.value_for(value, ty)?;
            let code = self.assigned(operand, ty, &place.span)?;
            self.set(&self.instance.names[variable], ty, &code);
            return Ok(());
        }
        let element = self.element(place)?;
        let ty = Type { is_array: false, ..element.ty };
        let operand = self.value_for(value, ty)?;
        let code = self.assigned(operand, ty, &place.span)?;
        if !ty.is_vector() {
            self.code += &format!("{}[0] = {code};\n", element.code);
            return Ok(());
        }
        // All lanes are read before any is written, since arrays may overlap.
        let lanes = if let Lanes::Known(lanes) = ty.lanes { lanes } else { MOST_LANES };
        self.code += &format!("{{ {} *h2_to = {}, h2_lanes[{lanes}];\n", ty.scalar.c(), element.code);
        self.set("h2_lanes", ty, &code);
        self.set("h2_to", ty, "h2_lanes[h2_lane]");
        self.code += "}\n";
        Ok(())
    }

    fn set(&mut self, name: &str, ty: Type, code: &str) {
        let line = match ty.lanes {
            _ if !ty.is_vector() => format!("{name} = {code};\n"),
            Lanes::Known(lanes @ ..=MOST_SPELLED_LANES) => format!("H2_EACH_LANE({lanes}) {name}[h2_lane] = {code};\n"),
            lanes => format!("H2_LANE_LOOP({}) {name}[h2_lane] = {code};\n", self.lane_count(lanes)),
        };
        self.code += &line;
    }
}
