//! Straight-line sequences of the machine's operations.

use tram_osal::{Flat, OpId, Primitive, signed};

use crate::node::Vocabulary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Input(usize),
    Constant(u64),
    /// An earlier step, and which of its outputs.
    Step(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Run(OpId),
    /// The choice by a condition of 0 or 1, which the compiler can make on any machine.
    Select,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub action: Action,
    pub inputs: Vec<Value>,
}

/// No two steps are the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Expansion {
    pub steps: Vec<Step>,
    pub results: Vec<Value>,
}

impl Expansion {
    /// One operation of the machine.
    pub fn single(op: OpId, inputs: Vec<Value>, outputs: usize) -> Self {
        let results = (0..outputs).map(|output| Value::Step(0, output)).collect();
        Self { steps: vec![Step { action: Action::Run(op), inputs }], results }
    }

    /// Operations, with a choice counted as the two guarded moves that it usually is.
    pub fn cost(&self) -> usize {
        self.steps.iter().map(|step| if step.action == Action::Select { 2 } else { 1 }).sum()
    }

    /// The index of the step, which is added unless it is there.
    pub fn push(&mut self, step: Step) -> usize {
        self.steps.iter().position(|earlier| *earlier == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        })
    }

    /// Adds the steps of `other`, applied to `inputs`, and gives its results.
    pub fn append(&mut self, other: &Self, inputs: &[Value]) -> Vec<Value> {
        let mut places = Vec::new();
        let moved = |value: &Value, places: &[usize]| match *value {
            Value::Input(index) => inputs[index],
            Value::Step(step, output) => Value::Step(places[step], output),
            constant => constant,
        };
        for step in &other.steps {
            let inputs = step.inputs.iter().map(|input| moved(input, &places)).collect();
            places.push(self.push(Step { action: step.action, inputs }));
        }
        other.results.iter().map(|result| moved(result, &places)).collect()
    }

    /// The one operation that this is, with its results as outputs. `None` if there are more steps.
    pub fn flatten_single(&self, vocabulary: &Vocabulary) -> Option<Flat> {
        let [Step { action: Action::Run(op), inputs }] = &self.steps[..] else { return None };
        let mut flat = Flat::default();
        let mut node = |value: &Value| match *value {
            Value::Input(index) => Some(vocabulary.add_word(&mut flat, Primitive::Input(index))),
            Value::Constant(constant) => Some(vocabulary.add_word(&mut flat, Primitive::Constant(constant))),
            Value::Step(..) => None,
        };
        let inputs = inputs.iter().map(&mut node).collect::<Option<Vec<_>>>()?;
        let outputs = flat.add_call(&*vocabulary.flatten(*op)?, &inputs);
        let result = |value: &Value| if let Value::Step(_, output) = *value { Some(outputs[output]) } else { None };
        flat.outputs = self.results.iter().map(result).collect::<Option<_>>()?;
        Some(flat)
    }

    /// For people: `t0 = EQ(a, b); XOR(t0, 1)`.
    pub fn describe(&self, vocabulary: &Vocabulary) -> String {
        let value = |value: &Value| match *value {
            Value::Input(index) => char::from(b'a' + index as u8).to_string(),
            Value::Constant(constant) if signed(constant, vocabulary.bits).unsigned_abs() < 256 => {
                signed(constant, vocabulary.bits).to_string()
            }
            Value::Constant(constant) => format!("{constant:#x}"),
            Value::Step(step, 0) => format!("t{step}"),
            Value::Step(step, output) => format!("t{step}.{output}"),
        };
        let mut parts = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let name = match step.action {
                Action::Run(op) => &vocabulary.opset.operation(op).name,
                Action::Select => "select",
            };
            let call = format!("{name}({})", step.inputs.iter().map(value).collect::<Vec<_>>().join(", "));
            let is_result = self.results.first().is_none_or(|&result| result == Value::Step(index, 0));
            if is_result && index + 1 == self.steps.len() {
                parts.push(call);
                return parts.join("; ");
            }
            parts.push(format!("t{index} = {call}"));
        }
        parts.extend(self.results.iter().map(value));
        parts.join("; ")
    }
}
