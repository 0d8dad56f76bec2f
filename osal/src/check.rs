//! Checks that an operation does what its file claims.
//!
//! Alternative DAGs and can-swap marks are claims. A false one is an error, shown by inputs on which both sides were
//! really run: samples, or what the prover found. One that is neither proved nor refuted is a warning.

use std::ops::Range;

use tram_support::{Diagnostic, Diagnostics};

use crate::claims::Groups;
use crate::prove::{Accesses, Claim, Example, Proof};
use crate::{
    EvalError, Flat, OpError, OpId, Operand, Operation, Opset, Outcome, Ports, Primitive, Samples, Storage, Testbed,
    format_limbs, limb_field, limb_ranges,
};

/// Inputs tried for each claim that the prover leaves open.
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
            checker.state(&definition);
            checker.swaps(&definition, &declared);
            let is_alternative = |&index: &usize| Some(index) != self.defining_dag(id) && !self.calls_itself(id, index);
            self.written_dags(id).filter(is_alternative).for_each(|index| checker.alternative(index));
        }
        checker.problems
    }
}

enum Verdict {
    True,
    /// With words for a case that shows it.
    False(String),
    /// With the reason why it is undecided.
    Open(&'static str),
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
        let problem = Diagnostic::from(error);
        self.report(if is_only_unusable { problem.into_warning() } else { problem });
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
                Primitive::Print
                | Primitive::StreamRead
                | Primitive::StreamWrite
                | Primitive::Receive
                | Primitive::WriteInstruction
                | Primitive::WriteState(_)
                    if !flags.side_effects =>
                {
                    ("changes state", "side-effects")
                }
                _ => continue,
            };
            let problem = Diagnostic::warning("op-flag", format!("{name} {action}, but is not marked <{flag}/>"));
            self.report(problem.with_remedy(format!("add <{flag}/>, which tram assumes and other tools do not")));
        }
    }

    /// Operations of one file are meant to share a name. Those of two files need never meet in a unit.
    fn state(&mut self, definition: &Flat) {
        let (opset, name) = (self.opset, &self.operation.name);
        let is_near = |other: OpId| std::ptr::eq(opset.module_of(other), opset.module_of(self.id));
        // The members of families may size their state by their lanes.
        let is_kin = |other: OpId| opset.family(other).is_some() && opset.family(self.id).is_some();
        let clash = |own: Storage| {
            let first = *opset.sharers(own.name()).iter().find(|&&other| is_near(other) && !is_kin(other))?;
            let theirs = opset.flatten(first).ok()?.storage().into_iter().find(|it| it.name() == own.name())?;
            (theirs != own).then_some((own, first, theirs))
        };
        if let Some((own, other, theirs)) = definition.storage().into_iter().find_map(clash) {
            let (own, theirs) = (own.describe(), theirs.describe());
            let message = format!("{name} declares state as {own}, but {} as {theirs}", opset.operation(other).name);
            let problem = Diagnostic::error("op-state", message).with_label(opset.span_of(self.id), "");
            let problem = problem.with_label(opset.span_of(other), "");
            self.report(problem.with_remedy("declare it alike, or rename one: a unit cannot hold both"));
        }
    }

    fn swaps(&mut self, definition: &Flat, ports: &Ports) {
        let operation = self.operation;
        let pairs = (0..operation.inputs.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let mut groups = Groups::new(operation.inputs.len());
        for (first, second) in pairs.filter(|&(first, second)| operation.can_swap(first, second)) {
            if groups.are_joined(first, second) {
                continue;
            }
            let subject = format!("inputs {} and {} of {}", first + 1, second + 1, operation.name);
            let verdict = match definition.with_operands_swapped(ports, first, second) {
                Some(swapped) => self.judge(Claim::new(definition, &swapped), ports),
                None => Verdict::False("they differ in width".to_owned()),
            };
            let problem = match verdict {
                Verdict::True => {
                    groups.join(first, second);
                    continue;
                }
                Verdict::False(difference) => {
                    Diagnostic::error("op-swap", format!("{subject} cannot swap: {difference}"))
                        .with_remedy("remove the <can-swap> mark")
                }
                Verdict::Open(reason) => {
                    Diagnostic::warning("op-unproved", format!("cannot prove that {subject} can swap: {reason}"))
                        .with_remedy("the compiler does not swap them; remove the <can-swap> mark")
                }
            };
            return self.report(problem);
        }
    }

    fn alternative(&mut self, index: usize) {
        let Ok(dag) = self.opset.dag(self.id, index) else { return };
        let (declared, words) = (Ports::declared(self.operation), Ports::words(self.operation));
        let subject = format!("DAG {} of {}", index + 1, self.operation.name);
        for ports in [Some(&declared), (words != declared).then_some(&words)].into_iter().flatten() {
            let Some(definition) = self.keep(self.opset.flatten_on(self.id, ports)) else { return };
            let Some(alternative) = self.keep(self.opset.flatten_dag(self.operation, &dag, ports)) else { return };
            let claim = Claim { accesses: Accesses::Any, ..Claim::new(&definition, &alternative) };
            let problem = match self.judge(claim, ports) {
                Verdict::True => continue,
                Verdict::False(difference) if *ports == declared => Diagnostic::error(
                    "op-disagreement",
                    format!("{subject} disagrees with its definition: {difference}"),
                ),
                Verdict::False(difference) => Diagnostic::warning(
                    "op-disagreement",
                    format!("{subject} disagrees with its definition on ports wider than declared: {difference}"),
                ),
                Verdict::Open(reason) => Diagnostic::warning(
                    "op-unproved",
                    format!("cannot prove that {subject} agrees with its definition: {reason}"),
                ),
            };
            let remedy = "the compiler does not use it; correct or remove it";
            return self.report(problem.with_label(self.opset.span_of_dag(self.id, index), "").with_remedy(remedy));
        }
    }

    fn judge(&self, claim: Claim, ports: &Ports) -> Verdict {
        let proof = claim.decide();
        let found = match &proof {
            Proof::Holds => return Verdict::True,
            Proof::Fails(example) => self.difference_in(claim, example, ports),
            Proof::TooHard => None,
        };
        let mut nodes = claim.old.nodes.iter().chain(&claim.new.nodes);
        match found.or_else(|| self.difference_in_samples(claim, ports)) {
            Some(difference) => Verdict::False(difference),
            None if nodes.any(|node| matches!(node.primitive, Primitive::PluginCall(_))) => {
                Verdict::Open("nothing can be proved of a plugin")
            }
            None => Verdict::Open("it is too hard for the prover, or differs only in which NaN it gives"),
        }
    }

    fn difference_in(&self, claim: Claim, example: &Example, ports: &Ports) -> Option<String> {
        let mut inputs = example.inputs.clone();
        inputs.resize(ports.all_input_limbs().count(), 0);
        let [expected, found] =
            [claim.old, claim.new].map(|flat| Testbed::with_noise(self.opset, example).run(flat, &inputs));
        let difference = self.difference(ports, &inputs, expected.ok()?, found)?;
        let bytes = example.memory.iter().map(|(address, byte)| format!("{byte:#04x} at {address:#x}"));
        let memory = bytes.collect::<Vec<_>>().join(", ");
        let entries = example.state.iter().map(|&(it, index, value)| format!("{} is {value:#x}", it.entry_name(index)));
        let facts: Vec<_> =
            (!memory.is_empty()).then(|| format!("memory holds {memory}")).into_iter().chain(entries).collect();
        Some(if facts.is_empty() { difference } else { format!("{difference}, if {}", facts.join(" and ")) })
    }

    fn difference_in_samples(&self, Claim { old, new, .. }: Claim, ports: &Ports) -> Option<String> {
        let mut samples = Samples::new(0);
        let fresh = || {
            (Testbed::with_noise(self.opset, &Example::default()), Testbed::with_noise(self.opset, &Example::default()))
        };
        let (mut left, mut right) = fresh();
        for _ in 0..TRIALS.min(NODES_PER_CLAIM / (1 + old.nodes.len() + new.nodes.len())) {
            let inputs = samples.inputs(self.opset.derived(self.id), ports);
            // Where the operation itself fails, anything goes.
            let Ok(expected) = left.run(old, &inputs) else {
                (left, right) = fresh();
                continue;
            };
            if let Some(difference) = self.difference(ports, &inputs, expected, right.run(new, &inputs)) {
                return Some(difference);
            }
        }
        None
    }

    /// Words for how the two outcomes differ, if they do.
    fn difference(
        &self,
        ports: &Ports,
        inputs: &[u64],
        expected: Outcome,
        found: Result<Outcome, EvalError>,
    ) -> Option<String> {
        if found.as_ref().is_ok_and(|found| self.is_same(ports, &expected, found)) {
            return None;
        }
        let (inputs, found, expected) =
            (hex(inputs, &ports.inputs), describe(found, ports), describe(Ok(expected), ports));
        Some(format!("for inputs {inputs} it {found}, but the operation {expected}"))
    }

    /// Another NaN is no error, although it keeps a claim from being proved.
    fn is_same(&self, ports: &Ports, expected: &Outcome, found: &Outcome) -> bool {
        let agrees = |(output, limbs): (&Operand, Range<usize>)| {
            let (a, b) = (&expected.outputs[limbs.clone()], &found.outputs[limbs]);
            let lane = output.lane().unwrap_or_else(|| output.clone());
            let lanes_agree = |index| {
                let [a, b] = [a, b].map(|limbs| limb_field(limbs, index * lane.width(), lane.width()));
                a == b || lane.is_nan(a) && lane.is_nan(b)
            };
            a == b || lane.is_scalar_float() && (0..output.element_count).all(lanes_agree)
        };
        expected.effects == found.effects && self.operation.outputs.iter().zip(limb_ranges(&ports.outputs)).all(agrees)
    }
}

/// The values on ports of these widths.
fn hex(limbs: &[u64], widths: &[u32]) -> String {
    let value = |(range, &width): (Range<usize>, &u32)| match limbs[range] {
        [value] => format!("{value:#x}"),
        ref wide => format_limbs(wide, width),
    };
    limb_ranges(widths).zip(widths).map(value).collect::<Vec<_>>().join(" ")
}

fn describe(outcome: Result<Outcome, EvalError>, ports: &Ports) -> String {
    let Outcome { outputs, effects } = match outcome {
        Ok(outcome) => outcome,
        Err(error) => return format!("fails ({error})"),
    };
    let gives = (!outputs.is_empty()).then(|| format!("gives {}", hex(&outputs, &ports.outputs)));
    let parts: Vec<_> = gives.into_iter().chain(effects.iter().map(ToString::to_string)).collect();
    if parts.is_empty() { "does nothing".to_owned() } else { parts.join(" and ") }
}
