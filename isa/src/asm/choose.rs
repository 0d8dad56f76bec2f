//! From the forms that a statement may be, and the values of its symbols, to bytes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::Form;
use crate::syntax::{Expression, Given, Givens, Misfit, Value};
use crate::{Argument, Base, Instruction, Isa, KindId, RowId};

type Bytes = SmallVec<[u8; 16]>;

/// What is known of where things are.
pub(crate) trait Addresses {
    fn symbol(&self, id: u32) -> Value;

    /// Notes the distance that a relative operator has found at an address.
    fn note_distance(&mut self, address: u32, distance: u32);

    fn distance(&self, address: u32) -> Option<u32>;
}

/// For statements that [are constant](Isa::is_constant).
impl Addresses for () {
    fn symbol(&self, _: u32) -> Value {
        Value::default()
    }

    fn note_distance(&mut self, _: u32, _: u32) {}

    fn distance(&self, _: u32) -> Option<u32> {
        None
    }
}

/// Why a statement cannot be encoded.
pub(crate) struct Refusal {
    pub misfit: Misfit,
    /// Whether it is because a label is too far away.
    pub is_out_of_reach: bool,
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self { misfit: cause.into(), is_out_of_reach: false }
    }
}

/// Where a statement is.
pub(crate) struct Site<'a> {
    pub isa: &'a Isa,
    pub shorts: &'a FxHashMap<RowId, Vec<RowId>>,
    pub address: u32,
    pub addresses: &'a mut dyn Addresses,
}

/// An argument that has been worked out, but not yet for a particular operand.
#[derive(Clone, Copy)]
enum Evaluated {
    Register(crate::RegisterId),
    Value(Value),
}

impl Isa {
    /// Whether a statement's bytes are the same at any address.
    pub(super) fn is_constant(&self, form: Form, arguments: &Givens) -> bool {
        let calls = if let Form::Alias(alias) = form { &self.aliases[alias].expansion[..] } else { &[] };
        let mut is_constant = true;
        for given in arguments.iter().chain(calls.iter().flat_map(|call| &call.arguments)) {
            let Given::Expression(expression) = given else { continue };
            expression.visit(&mut |part| {
                is_constant &= match *part {
                    Expression::Symbol(_) | Expression::Here => false,
                    Expression::Field(index, _) => {
                        !self.operators[index].is_relative && !self.operators[index].is_paired
                    }
                    _ => true,
                }
            });
        }
        is_constant
    }

    /// The bytes of a form, when it is not compressed.
    pub(crate) fn full_size(&self, form: Form) -> u32 {
        match form {
            Form::Row(row) => self.rows[row].encoding.size,
            Form::Alias(alias) => {
                self.aliases[alias].expansion.iter().map(|call| self.rows[call.row].encoding.size).sum()
            }
        }
    }
}

impl Site<'_> {
    /// The bytes of the first form that fits and has at least `least` of them. Sizes that only grow must settle.
    pub fn choose(mut self, forms: &[(Form, Givens)], least: u32) -> Result<Bytes, Refusal> {
        let (mut refusal, start) = (None, self.address);
        for (form, arguments) in forms.iter().filter(|(form, _)| self.isa.full_size(*form) >= least) {
            self.address = start;
            match self.encode(*form, arguments, least) {
                Ok(bytes) => return Ok(bytes),
                // The last form is the most general, and so says best what the limit is.
                Err(last) => refusal = Some(last),
            }
        }
        Err(refusal.expect("the size comes from one of the forms"))
    }

    fn encode(&mut self, form: Form, given: &Givens, least: u32) -> Result<Bytes, Refusal> {
        let (isa, mut bytes) = (self.isa, Bytes::new());
        let values = self.evaluate_all(given, &[])?;
        let arguments = self.arguments(isa.form(form).0, &values)?;
        match form {
            Form::Row(row) => self.emit(Instruction { row, arguments }, &values, Some(least), &mut bytes),
            Form::Alias(alias) => {
                let calls = &isa.aliases[alias].expansion;
                for call in calls {
                    let inner = self.evaluate_all(&call.arguments, &values)?;
                    let arguments = self.arguments(&isa.rows[call.row].operands, &inner)?;
                    // The instructions of a longer expansion may count on one another's places.
                    self.emit(
                        Instruction { row: call.row, arguments },
                        &inner,
                        (calls.len() == 1).then_some(least),
                        &mut bytes,
                    );
                }
            }
        }
        Ok(bytes)
    }

    /// Appends an instruction that fits, or a compressed one of at least `least` bytes.
    fn emit(&mut self, instruction: Instruction, values: &[Evaluated], least: Option<u32>, bytes: &mut Bytes) {
        let isa = self.isa;
        // A field of an address changes by leaps as code moves, and would soon stop fitting.
        let has_field =
            values.iter().any(|it| matches!(it, Evaluated::Value(Value { field: Some(_), labels: 1.., .. })));
        let shorts = self.shorts.get(&instruction.row).into_iter().flatten().filter(|_| !has_field);
        let shorts = shorts.filter(|&&short| least.is_some_and(|least| isa.rows[short].encoding.size >= least));
        let commuted = shorts.clone().next().and_then(|_| isa.commuted(&instruction));
        let short = shorts
            .filter_map(|&short| isa.compress(&instruction, short).or_else(|| isa.compress(commuted.as_ref()?, short)))
            .min_by_key(|short| isa.size(short));
        let chosen = short.filter(|short| isa.size(short) < isa.size(&instruction)).unwrap_or(instruction);
        bytes.extend(isa.bytes_of(isa.encode(&chosen).expect("its arguments fit"), isa.size(&chosen)));
        self.address = self.address.wrapping_add(isa.size(&chosen));
    }

    fn evaluate_all(&mut self, given: &Givens, outer: &[Evaluated]) -> Result<SmallVec<[Evaluated; 4]>, String> {
        let evaluate = |given: &Given| match given {
            Given::Register(register) => Ok(Evaluated::Register(*register)),
            Given::Expression(Expression::Operand(index)) => Ok(outer[*index]),
            Given::Expression(expression) => self.evaluate_with(expression, outer).map(Evaluated::Value),
        };
        given.iter().map(evaluate).collect()
    }

    fn arguments(&self, kinds: &[KindId], values: &[Evaluated]) -> Result<SmallVec<[Argument; 4]>, Refusal> {
        let isa = self.isa;
        let argument = |(&kind, &value): (&KindId, &Evaluated)| {
            let operand = &isa.kinds[kind];
            let (argument, is_label) = match (value, operand.immediate()) {
                (Evaluated::Value(value), Some(immediate)) => {
                    let is_label = value.labels != 0 && value.field.is_none() && immediate.base != Base::Absolute;
                    (Argument::Number(Isa::number(immediate, value, self.address)), is_label)
                }
                (Evaluated::Register(register), _) => (Argument::Register(register), false),
                (Evaluated::Value(_), None) => unreachable!("only a register is parsed for a register"),
            };
            operand.code(argument).and_then(|code| operand.argument(code)).ok_or_else(|| {
                let given = match argument {
                    Argument::Register(register) => isa.registers[register].spelling.clone(),
                    Argument::Number(number) => number.to_string(),
                };
                let cause = format!("`{}` must be {}, but is {given}", operand.name, isa.describe(operand));
                let remedy = if is_label { "bring the label nearer, or jump through a register" } else { "" };
                Refusal { misfit: Misfit::new(cause, remedy), is_out_of_reach: is_label }
            })
        };
        kinds.iter().zip(values).map(argument).collect()
    }

    pub fn evaluate(&mut self, expression: &Expression) -> Result<Value, String> {
        self.evaluate_with(expression, &[])
    }

    fn evaluate_with(&mut self, expression: &Expression, outer: &[Evaluated]) -> Result<Value, String> {
        Ok(match expression {
            Expression::Number(number) => Value::plain(*number),
            Expression::Symbol(id) => self.addresses.symbol(*id),
            Expression::Here => Value { number: self.address.into(), labels: 1, field: None },
            Expression::Operand(index) => match outer[*index] {
                Evaluated::Value(value) => value,
                Evaluated::Register(_) => unreachable!("a register is not parsed as part of an expression"),
            },
            Expression::Binary(operator, parts) => {
                let (a, b) = (self.evaluate_with(&parts[0], outer)?, self.evaluate_with(&parts[1], outer)?);
                Value::binary(*operator, a, b).ok_or("the expression divides by zero")?
            }
            Expression::Field(index, inner) => {
                let (operator, value) = (&self.isa.operators[*index], self.evaluate_with(inner, outer)?);
                let mut word = value.number as u32;
                if i64::from(word) != value.number && i64::from(word as i32) != value.number {
                    return Err(format!("`{}` is given {}, which has more than 32 bits", operator.name, value.number));
                } else if operator.is_paired {
                    let unpaired =
                        || format!("`{}` must name an instruction that has a relative operator", operator.name);
                    word = self.addresses.distance(word).ok_or_else(unpaired)?;
                } else if operator.is_relative {
                    word = word.wrapping_sub(self.address);
                    self.addresses.note_distance(self.address, word);
                }
                Value { number: operator.field(word).into(), labels: value.labels, field: Some(operator.bits) }
            }
        })
    }
}
