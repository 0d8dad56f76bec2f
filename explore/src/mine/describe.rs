//! A pattern as an operation that a person can read: its name, its formula and its DAG.

use tram_osal::{Operand, OperandType, Operation, Opset};
use tram_select::{Arg, Step};

use super::pattern::Pattern;

const NAME_PARTS: usize = 3;

impl Pattern {
    /// Each step, and the operation that it calls.
    fn calls<'a>(&'a self, opset: &'a Opset) -> impl Iterator<Item = (&'a Step, &'a Operation)> {
        self.expression.steps.iter().map(|step| (step, opset.operation(self.operation_of(step, opset))))
    }

    /// The operations that it calls, as in `ROTL_XOR_ADD`.
    pub fn stem(&self, opset: &Opset) -> String {
        let mut parts = Vec::new();
        for name in self.calls(opset).map(|(_, callee)| callee.name.as_str()) {
            if !parts.contains(&name) {
                parts.push(name);
            }
        }
        match parts[..] {
            [only] => format!("{only}_X{}", self.expression.steps.len()),
            [.., last] if parts.len() > NAME_PARTS => format!("{}_{last}", parts[..NAME_PARTS - 1].join("_")),
            _ => parts.join("_"),
        }
    }

    /// An operand that is a whole word.
    pub fn integer(&self) -> Operand {
        Operand::new(if self.word.bits == u64::BITS { OperandType::ULongWord } else { OperandType::UIntWord })
    }

    /// Its name need not be unique.
    pub fn operation(&self, opset: &Opset) -> Operation {
        let word = |declared: Option<&Operand>| match declared {
            Some(operand) if operand.ty.is_float() && operand.element_count == 1 => Operand::new(operand.ty),
            _ => self.integer(),
        };
        let input = |index| {
            let mut uses = self.calls(opset).flat_map(|(step, callee)| step.args.iter().zip(&callee.inputs));
            word(uses.find(|(arg, _)| **arg == Arg::Input(index)).map(|(_, declared)| declared))
        };
        let output = |step| word(self.calls(opset).nth(step).and_then(|(_, callee)| callee.outputs.first()));
        Operation {
            name: self.stem(opset),
            description: self
                .formula_of(opset, letter, |it| (self.outputs(opset).len() > 1).then(|| format!("out{}", it + 1))),
            inputs: (0..self.inputs).map(input).collect(),
            outputs: self.outputs(opset).into_iter().map(output).collect(),
            flags: self.access(opset).map(|(_, op)| opset.derived(op).flags).unwrap_or_default(),
            dags: vec![self.dag_of(
                opset,
                |at| format!("IO({})", at + 1),
                |it| format!("IO({})", self.inputs + it + 1),
            )],
            ..Operation::default()
        }
    }

    /// With these names for its inputs and outputs.
    pub fn dag_of(&self, opset: &Opset, input: impl Fn(usize) -> String, output: impl Fn(usize) -> String) -> String {
        let outputs = self.outputs(opset);
        let mut temporaries = Vec::new();
        let mut results = Vec::new();
        let mut calls = Vec::new();
        for (index, (step, operation)) in self.calls(opset).enumerate() {
            let mut words = vec![operation.name.clone()];
            words.extend(step.args.iter().map(|&arg| self.spell(arg, &input, &results)));
            let result = match outputs.iter().position(|&output| output == index) {
                Some(place) => output(place),
                None if operation.outputs.is_empty() => String::new(),
                None => temporary(&mut temporaries),
            };
            words.extend((!result.is_empty()).then(|| result.clone()));
            results.push(result);
            calls.push(format!("OP({});", words.join(", ")));
        }
        let declaration = (!temporaries.is_empty()).then(|| format!("Var {};", temporaries.join(", ")));
        declaration.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
    }

    /// Such as `t1 = add(a, b); out1 = shr(t1, 1); out2 = and(t1, 1)`. Only what is used twice gets a name.
    pub fn formula_of(
        &self,
        opset: &Opset,
        input: impl Fn(usize) -> String,
        output: impl Fn(usize) -> Option<String>,
    ) -> String {
        let outputs = self.outputs(opset);
        let mut temporaries = Vec::new();
        let mut results = Vec::new();
        let mut statements = Vec::new();
        for (index, (step, operation)) in self.calls(opset).enumerate() {
            let arguments: Vec<_> = step.args.iter().map(|&arg| self.spell(arg, &input, &results)).collect();
            let call = format!("{}({})", operation.name.to_lowercase(), arguments.join(", "));
            let all_args = self.expression.steps.iter().flat_map(|it| &it.args);
            let uses = all_args.filter(|&&arg| arg == Arg::Result(index as u16, 0)).count();
            let name = match (outputs.iter().position(|&output| output == index), uses) {
                (Some(place), _) => output(place),
                (None, 0 | 1) => None,
                (None, _) => Some(temporary(&mut temporaries)),
            };
            match &name {
                Some(name) => statements.push(format!("{name} = {call}")),
                None if uses == 0 => statements.push(call.clone()),
                None => {}
            }
            results.push(name.unwrap_or(call));
        }
        statements.join("; ")
    }

    fn spell(&self, arg: Arg, input: impl Fn(usize) -> String, results: &[String]) -> String {
        match arg {
            Arg::Input(index) => input(index),
            Arg::Result(step, _) => results[usize::from(step)].clone(),
            Arg::Constant(bits) if (-65536..=64).contains(&self.word.signed(bits)) => {
                self.word.signed(bits).to_string()
            }
            Arg::Constant(bits) => format!("{bits:#x}"),
        }
    }
}

pub(super) fn letter(input: usize) -> String {
    char::from(b'a' + input as u8).to_string()
}

fn temporary(temporaries: &mut Vec<String>) -> String {
    let name = format!("t{}", temporaries.len() + 1);
    temporaries.push(name.clone());
    name
}
