//! Checks that an operation does what its file claims.
//!
//! Alternative DAGs and can-swap marks are promises that a compiler acts on, so a wrong one gives wrong programs. They
//! are tested by running both sides on the same seeded inputs and comparing outputs and effects.

use tram_support::{Diagnostic, Diagnostics};

use crate::{EvalError, Flat, OpError, OpId, Operation, Opset, Outcome, Ports, Primitive, Samples, Testbed};

/// Inputs tried for each claim.
const TRIALS: usize = 2000;

/// Fewer are tried once a claim would cost this many nodes in all.
const NODES_PER_CLAIM: usize = 2_000_000;

impl Opset {
    /// All that is wrong with an operation: in the text of a DAG, in its definition, in the agreement of its other DAGs
    /// and can-swap marks with that definition, and in its flags. Having no behaviour is only a warning.
    pub fn check(&self, id: OpId) -> Diagnostics {
        let mut checker = Checker { opset: self, id, operation: self.operation(id), problems: Diagnostics::new() };
        checker.name();
        for index in self.written_dags(id) {
            checker.keep(self.dag(id, index));
        }
        let declared = Ports::declared(checker.operation);
        if let Some(definition) = checker.keep(self.flatten_on(id, &declared)) {
            checker.flags(&definition);
            checker.swaps(&definition, &declared);
            let is_alternative = |&index: &usize| Some(index) != self.defining_dag(id) && !self.calls_itself(id, index);
            self.written_dags(id).filter(is_alternative).for_each(|index| checker.alternative(index));
        }
        checker.problems
    }
}

struct Checker<'a> {
    opset: &'a Opset,
    id: OpId,
    operation: &'a Operation,
    problems: Diagnostics,
}

impl Checker<'_> {
    fn keep<T>(&mut self, result: Result<T, OpError>) -> Option<T> {
        result.map_err(|error| self.report_error(error)).ok()
    }

    fn report_error(&mut self, error: OpError) {
        let is_only_unusable = matches!(error, OpError::NoBehaviour { .. } | OpError::TooWide { .. });
        let mut problem = Diagnostic::from(error);
        if is_only_unusable {
            problem.severity = tram_support::Severity::Warning;
        }
        self.report(problem);
    }

    fn report(&mut self, problem: Diagnostic) {
        let problem =
            if problem.labels.is_empty() { problem.with_label(self.opset.span_of(self.id), "") } else { problem };
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    fn name(&mut self) {
        let name = &self.operation.name;
        if name.starts_with(|c: char| c.is_ascii_digit())
            || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        {
            let problem = Diagnostic::warning("op-name", format!("{name:?} cannot be called from C or from a DAG"));
            self.report(problem.with_remedy("use letters, digits and underscores, and start with a letter"));
        }
    }

    fn flags(&mut self, definition: &Flat) {
        let Operation { name, flags, .. } = self.operation;
        for node in &definition.nodes {
            let (action, flag) = match node.primitive {
                Primitive::Load(_) if !flags.reads_memory => ("loads", "reads-memory"),
                Primitive::Store(_) if !flags.writes_memory => ("stores", "writes-memory"),
                Primitive::Jump { .. } | Primitive::HardwareLoop if !flags.control_flow => ("jumps", "control-flow"),
                Primitive::Print | Primitive::StreamRead | Primitive::StreamWrite | Primitive::WriteState(_)
                    if !flags.side_effects =>
                {
                    ("changes state", "side-effects")
                }
                _ => continue,
            };
            let problem = Diagnostic::warning("op-flag", format!("{name} {action}, but is not marked <{flag}/>"));
            self.report(problem.with_remedy(format!("add <{flag}/>, or a compiler may reorder or remove it")));
        }
    }

    fn swaps(&mut self, definition: &Flat, ports: &Ports) {
        let operation = self.operation;
        let pairs = (0..operation.inputs.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        // Swaps compose, so it is enough to test pairs that link inputs not linked yet.
        let mut group: Vec<usize> = (0..operation.inputs.len()).collect();
        for (first, second) in pairs.filter(|&(first, second)| operation.can_swap(first, second)) {
            let (kept, merged) = (group[first], group[second]);
            if kept == merged {
                continue;
            }
            if let Some(difference) =
                self.difference(definition, definition, ports, |inputs| inputs.swap(first, second))
            {
                let message =
                    format!("inputs {} and {} of {} cannot swap: {difference}", first + 1, second + 1, operation.name);
                return self.report(Diagnostic::error("op-swap", message).with_remedy("remove the <can-swap> mark"));
            }
            group.iter_mut().filter(|group| **group == merged).for_each(|group| *group = kept);
        }
    }

    fn alternative(&mut self, index: usize) {
        let Ok(dag) = self.opset.dag(self.id, index) else { return };
        let (declared, words) = (Ports::declared(self.operation), Ports::words(self.operation));
        for ports in [Some(&declared), (words != declared).then_some(&words)].into_iter().flatten() {
            let Some(definition) = self.keep(self.opset.flatten_on(self.id, ports)) else { return };
            let Some(alternative) = self.keep(self.opset.flatten_dag(self.operation, &dag, ports)) else { return };
            let Some(difference) = self.difference(&definition, &alternative, ports, |_| {}) else { continue };
            let subject = format!("DAG {} of {} disagrees with its definition", index + 1, self.operation.name);
            let problem = if *ports == declared {
                Diagnostic::error("op-disagreement", format!("{subject}: {difference}"))
            } else {
                Diagnostic::warning("op-disagreement", format!("{subject} on ports wider than declared: {difference}"))
            };
            let remedy = "correct or remove it: the compiler may use any DAG in place of the operation";
            return self.report(problem.with_label(self.opset.span_of_dag(self.id, index), "").with_remedy(remedy));
        }
    }

    /// Words for a case in which `other`, on inputs changed by `change`, does not do what `definition` does.
    fn difference(
        &self,
        definition: &Flat,
        other: &Flat,
        ports: &Ports,
        change: impl Fn(&mut [u64]),
    ) -> Option<String> {
        let mut samples = Samples::new(0);
        let fresh = || (Testbed::with_noise(self.opset), Testbed::with_noise(self.opset));
        let (mut left, mut right) = fresh();
        for _ in 0..TRIALS.min(NODES_PER_CLAIM / (1 + definition.nodes.len() + other.nodes.len())) {
            let inputs = samples.inputs(self.operation, ports);
            // Where the operation itself fails, anything goes.
            let Ok(expected) = left.run(definition, &inputs) else {
                (left, right) = fresh();
                continue;
            };
            let mut changed = inputs.clone();
            change(&mut changed);
            let found = right.run(other, &changed);
            if !found.as_ref().is_ok_and(|found| self.is_same(&expected, found)) {
                let (inputs, found, expected) = (hex(&inputs), describe(found), describe(Ok(expected)));
                return Some(format!("for inputs {inputs} it {found}, but the operation {expected}"));
            }
        }
        None
    }

    fn is_same(&self, expected: &Outcome, found: &Outcome) -> bool {
        let mut outputs = self.operation.outputs.iter().zip(expected.outputs.iter().zip(&found.outputs));
        expected.effects == found.effects && outputs.all(|(it, (&a, &b))| a == b || it.is_nan(a) && it.is_nan(b))
    }
}

fn hex(values: &[u64]) -> String {
    values.iter().map(|value| format!("{value:#x}")).collect::<Vec<_>>().join(" ")
}

fn describe(outcome: Result<Outcome, EvalError>) -> String {
    let Outcome { outputs, effects } = match outcome {
        Ok(outcome) => outcome,
        Err(error) => return format!("fails ({error})"),
    };
    let gives = (!outputs.is_empty()).then(|| format!("gives {}", hex(&outputs)));
    let parts: Vec<_> = gives.into_iter().chain(effects.iter().map(ToString::to_string)).collect();
    if parts.is_empty() { "does nothing".to_owned() } else { parts.join(" and ") }
}
