//! A pattern as an operation that a person can read: its name, its formula and its DAG.

use tram_osal::{Operand, OperandType, Operation, Opset};

use super::pattern::{Pattern, Term};

const NAME_PARTS: usize = 3;

impl Pattern {
    /// The operations that it calls, as in `ROTL_XOR_ADD`.
    fn stem(&self, opset: &Opset) -> String {
        let mut parts = Vec::new();
        for name in self.steps.iter().map(|step| opset.operation(step.op).name.as_str()) {
            if !parts.contains(&name) {
                parts.push(name);
            }
        }
        match parts[..] {
            [only] => format!("{only}_X{}", self.steps.len()),
            [.., last] if parts.len() > NAME_PARTS => format!("{}_{last}", parts[..NAME_PARTS - 1].join("_")),
            _ => parts.join("_"),
        }
    }

    /// Its name need not be unique.
    pub fn operation(&self, opset: &Opset) -> Operation {
        let word = |declared: Option<&Operand>| match declared {
            Some(operand) if operand.ty == OperandType::FloatWord => Operand::new(operand.ty),
            _ => Operand::new(OperandType::UIntWord),
        };
        let input = |index| {
            let mut uses = self.steps.iter().flat_map(|step| step.terms.iter().zip(&opset.operation(step.op).inputs));
            word(uses.find(|(term, _)| **term == Term::Input(index)).map(|(_, declared)| declared))
        };
        let output = |&step: &usize| word(opset.operation(self.steps[step].op).outputs.first());
        Operation {
            name: self.stem(opset),
            description: self.formula(opset),
            inputs: (0..self.inputs).map(input).collect(),
            outputs: self.outputs.iter().map(output).collect(),
            flags: self.access.map(|step| opset.derived(self.steps[step].op).flags).unwrap_or_default(),
            dags: vec![self.dag(opset)],
            ..Operation::default()
        }
    }

    fn dag(&self, opset: &Opset) -> String {
        let mut temporaries = Vec::new();
        let mut results = Vec::new();
        let mut calls = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let operation = opset.operation(step.op);
            let mut words = vec![operation.name.clone()];
            words.extend(step.terms.iter().map(|&term| spell(term, |at| format!("IO({})", at + 1), &results)));
            let result = match self.outputs.iter().position(|&output| output == index) {
                Some(output) => format!("IO({})", self.inputs + output + 1),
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
    fn formula(&self, opset: &Opset) -> String {
        let mut temporaries = Vec::new();
        let mut results = Vec::new();
        let mut statements = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let letter = |at: usize| char::from(b'a' + at as u8).to_string();
            let arguments: Vec<_> = step.terms.iter().map(|&term| spell(term, letter, &results)).collect();
            let call = format!("{}({})", opset.operation(step.op).name.to_lowercase(), arguments.join(", "));
            let uses = self.steps.iter().flat_map(|it| &it.terms).filter(|&&term| term == Term::Step(index)).count();
            let name = match (self.outputs.iter().position(|&output| output == index), uses) {
                (Some(_), _) if self.outputs.len() == 1 => None,
                (Some(output), _) => Some(format!("out{}", output + 1)),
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
}

fn temporary(temporaries: &mut Vec<String>) -> String {
    let name = format!("t{}", temporaries.len() + 1);
    temporaries.push(name.clone());
    name
}

fn spell(term: Term, input: impl Fn(usize) -> String, results: &[String]) -> String {
    match term {
        Term::Input(index) => input(index),
        Term::Step(index) => results[index].clone(),
        Term::Constant(word) if (-65536..=64).contains(&(word as i32)) => (word as i32).to_string(),
        Term::Constant(word) => format!("{word:#x}"),
    }
}
