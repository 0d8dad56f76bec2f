//! Assembled code before it has an address, for a program that copies and links it while it runs.

use super::{Contents, Definition, Object};
use crate::model::Form;
use crate::syntax::{Expression, Given};
use crate::{Argument, Instruction, Isa, Operator};

/// An instruction that may still wait for a symbol.
#[derive(Clone, Debug)]
pub struct OpenInstruction {
    /// The labels that stand before it.
    pub labels: Vec<String>,
    /// The operand that waits is 0 here.
    pub instruction: Instruction,
    /// What that operand is to be.
    pub reference: Option<Reference>,
}

/// A symbol plus a number, or a field of that.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The operand's index in its row.
    pub operand: usize,
    /// The symbol.
    pub symbol: String,
    /// The number.
    pub addend: i64,
    /// What gives the field.
    pub operator: Option<Operator>,
}

impl Object {
    /// Its instructions, and the labels that follow the last. None unless it has only rows, and only such references.
    pub fn open_instructions(&self, isa: &Isa) -> Option<(Vec<OpenInstruction>, Vec<String>)> {
        let (mut instructions, mut labels) = (Vec::new(), Vec::new());
        for (section, contents) in self.sections.iter().enumerate().filter(|(_, section)| section.flags.is_code) {
            for index in 0..=contents.items.len() {
                let is_here = |it: &&super::Symbol| matches!(it.definition, Some(Definition::Label(own, item)) if (own, item) == (section, index));
                labels.extend(self.symbols.iter().filter(is_here).map(|symbol| symbol.name.clone()));
                let mut add = |instruction, reference| {
                    instructions.push(OpenInstruction { labels: std::mem::take(&mut labels), instruction, reference });
                };
                match contents.items.get(index).map(|item| &item.contents) {
                    None | Some(Contents::Align { .. }) => {}
                    Some(Contents::Bytes(bytes)) => {
                        let mut rest = &bytes[..];
                        while !rest.is_empty() {
                            let instruction = isa.decode(rest)?;
                            rest = &rest[isa.size(&instruction) as usize..];
                            add(instruction, None);
                        }
                    }
                    Some(Contents::Instruction(forms)) => {
                        let (instruction, reference) =
                            forms.iter().rev().find_map(|(form, given)| self.open(isa, *form, given))?;
                        add(instruction, reference);
                    }
                    Some(_) => return None,
                }
            }
        }
        Some((instructions, labels))
    }

    fn open(&self, isa: &Isa, form: Form, given: &[Given]) -> Option<(Instruction, Option<Reference>)> {
        let Form::Row(row) = form else { return None };
        let mut reference = None;
        let argument = |(operand, given): (usize, &Given)| {
            let (operator, sum) = match given {
                Given::Register(register) => return Some(Argument::Register(*register)),
                Given::Expression(Expression::Field(index, inner)) => (Some(isa.operators[*index].clone()), &**inner),
                Given::Expression(sum) => (None, sum),
            };
            match (self.sum(sum)?, operator) {
                ((None, number), None) => Some(Argument::Number(number)),
                ((Some(symbol), addend), operator) if reference.is_none() => {
                    reference = Some(Reference { operand, symbol, addend, operator });
                    Some(Argument::Number(0))
                }
                _ => None,
            }
        };
        let arguments = given.iter().enumerate().map(argument).collect::<Option<_>>()?;
        Some((Instruction { row, arguments }, reference))
    }

    fn sum(&self, expression: &Expression) -> Option<(Option<String>, i64)> {
        match expression {
            Expression::Number(number) => Some((None, *number)),
            Expression::Symbol(id) => Some((Some(self.symbols[*id as usize].name.clone()), 0)),
            Expression::Binary(operator, parts) => match (operator, self.sum(&parts[0])?, self.sum(&parts[1])?) {
                ('+', (symbol, a), (None, b)) | ('+', (None, a), (symbol, b)) => Some((symbol, a.wrapping_add(b))),
                ('-', (symbol, a), (None, b)) => Some((symbol, a.wrapping_sub(b))),
                _ => None,
            },
            _ => None,
        }
    }
}
