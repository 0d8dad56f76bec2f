//! The records as one choice of features sees them: which predicates hold, and what types and register classes are.

use rustc_hash::FxHashSet;

use super::records::{Name, Record, Records, Value};
use crate::features::Role;

/// Sets, and features that imply others, are followed this far.
const DEEPEST: u32 = 32;
const LONGEST_SEQUENCE: usize = 4096;

/// The type of a value that a meaning can compute with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub bits: u32,
    pub is_float: bool,
}

impl Scalar {
    pub const WORD: Self = Self { bits: 32, is_float: false };
}

pub struct Subtarget<'a> {
    pub records: &'a Records,
    features: FxHashSet<Name>,
    /// The `HwMode`, unless it is the default one.
    mode: Option<Name>,
}

impl<'a> Subtarget<'a> {
    /// With these features and all that they imply.
    pub fn new(records: &'a Records, mut wanted: Vec<&'a Record>) -> Self {
        let mut subtarget = Self { records, features: FxHashSet::default(), mode: None };
        while let Some(feature) = wanted.pop() {
            if subtarget.features.insert(feature.name.clone()) {
                wanted.extend(records.each(feature, "Implies"));
            }
        }
        let is_decided = |mode| records.each(mode, "Predicates").all(|it| it.has("AssemblerCondDag"));
        let mode =
            records.all("HwMode").find(|mode| mode.has("Predicates") && is_decided(mode) && subtarget.allows(mode));
        subtarget.mode = mode.map(|mode| mode.name.clone());
        subtarget
    }

    /// Whether its predicates hold. One that only C++ can decide counts as true.
    pub fn allows(&self, record: &Record) -> bool {
        self.records.each(record, "Predicates").all(|predicate| self.holds(predicate.get("AssemblerCondDag")))
    }

    fn holds(&self, condition: &Value) -> bool {
        let Some(dag) = condition.dag() else { return condition.def().is_none_or(|it| self.features.contains(it)) };
        let mut parts = dag.arguments.iter().map(|(part, _)| self.holds(part));
        match &*dag.operator {
            "not" => !parts.any(|holds| holds),
            "any_of" => parts.any(|holds| holds),
            _ => parts.all(|holds| holds),
        }
    }

    /// What a record that depends on the mode stands for, and any other itself.
    fn in_mode(&self, record: &'a Record) -> Option<&'a Record> {
        if !record.is("HwModeSelect") {
            return Some(record);
        }
        let place = |mode: &str| record.list("Modes").iter().position(|it| it.def() == Some(mode));
        let index = self.mode.as_deref().and_then(place).or_else(|| place("DefaultMode"))?;
        self.records.of(record.list("Objects").get(index)?)
    }

    /// The register class that an operand takes.
    pub fn class(&self, operand: &'a Record) -> Option<&'a Record> {
        let operand =
            if let [(part, _)] = operand.arguments("MIOperandInfo") { self.records.of(part)? } else { operand };
        self.in_mode(self.records.of(operand.get("RegClass")).unwrap_or(operand)).filter(|it| it.is("RegisterClass"))
    }

    /// The types of a register class, the usual one first.
    pub fn types(&self, class: &'a Record) -> impl Iterator<Item = &'a Record> {
        self.records.each(class, "RegTypes").filter_map(|ty| self.in_mode(ty))
    }

    pub fn scalar(&self, ty: &'a Record) -> Option<Scalar> {
        match &*self.in_mode(ty)?.name {
            "i1" | "i32" | "iPTR" => Some(Scalar::WORD),
            "i64" => Some(Scalar { bits: 64, is_float: false }),
            "f32" => Some(Scalar { bits: 32, is_float: true }),
            "f64" => Some(Scalar { bits: 64, is_float: true }),
            _ => None,
        }
    }

    /// What an operand is, or each part of it.
    pub fn roles(&self, operand: &'a Record) -> Vec<Role> {
        let role = |operand: &'a Record| match self.class(operand) {
            Some(class) if self.types(class).next().is_some_and(|ty| ty.has("isFP")) => Role::Float,
            Some(_) => Role::Register,
            None if operand.is("RegisterOperand") || operand.is("RegisterClassLike") => Role::Register,
            None if operand.get("Type").def() == Some("OtherVT") => Role::Target,
            None if operand.text("OperandType") == "OPERAND_PCREL" => Role::Target,
            None => Role::Immediate,
        };
        match operand.arguments("MIOperandInfo") {
            [] | [_] => vec![role(operand)],
            parts => parts.iter().filter_map(|(part, _)| self.records.of(part)).map(role).collect(),
        }
    }

    /// The registers of a set, in its order. A set of tuples has none.
    pub fn members(&self, set: &Value) -> Vec<&'a Record> {
        self.members_within(set, DEEPEST).unwrap_or_default()
    }

    fn members_within(&self, set: &Value, depth: u32) -> Option<Vec<&'a Record>> {
        let inner = |set: &Value| self.members_within(set, depth.checked_sub(1)?);
        let mut all = match set {
            Value::List(sets) => sets.iter().map(inner).collect::<Option<Vec<_>>>()?.concat(),
            Value::Dag(dag) => {
                let sets = || dag.arguments.iter().map(|(set, _)| inner(set)).collect::<Option<Vec<_>>>();
                let number = |index: usize| usize::try_from(dag.arguments.get(index)?.0.number()?).ok();
                let first = || inner(&dag.arguments.first()?.0);
                match &*dag.operator {
                    "add" => sets()?.concat(),
                    operator @ ("sub" | "and") => {
                        let sets = sets()?;
                        let (first, others) = sets.split_first()?;
                        let is_shared = |it: &Record| others.iter().flatten().any(|other| other.name == it.name);
                        first.iter().copied().filter(|it| is_shared(it) == (operator == "and")).collect()
                    }
                    "shl" => first()?.into_iter().skip(number(1)?).collect(),
                    "trunc" => first()?.into_iter().take(number(1)?).collect(),
                    "decimate" => first()?.into_iter().step_by(number(1)?.max(1)).collect(),
                    operator @ ("rotl" | "rotr") => {
                        let mut all = first()?;
                        let by = number(1)?.checked_rem(all.len())?;
                        if operator == "rotl" {
                            all.rotate_left(by)
                        } else {
                            all.rotate_right(by)
                        }
                        all
                    }
                    "interleave" => {
                        let sets = sets()?;
                        let across = |index| sets.iter().filter_map(move |set: &Vec<_>| set.get(index).copied());
                        (0..sets.iter().map(Vec::len).max()?).flat_map(across).collect()
                    }
                    "sequence" => {
                        let (pattern, from, to) = (dag.arguments.first()?.0.text()?, number(1)?, number(2)?);
                        let steps = (0..=from.abs_diff(to)).step_by(number(3).unwrap_or(1).max(1));
                        let numbers = steps.map(|step| if from <= to { from + step } else { from - step });
                        let register = |number: usize| self.records.get(&pattern.replace("%u", &number.to_string()));
                        numbers.take(LONGEST_SEQUENCE).map(register).collect::<Option<_>>()?
                    }
                    _ => return None,
                }
            }
            _ => match self.records.of(set)? {
                class if class.is("RegisterClass") => inner(class.get("MemberList"))?,
                register if register.is("Register") => vec![register],
                _ => return None,
            },
        };
        let mut seen = FxHashSet::default();
        all.retain(|register| seen.insert(register.name.clone()));
        Some(all)
    }
}
