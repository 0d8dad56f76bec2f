//! The source of a selection pattern, with its fragments expanded.
//!
//! A pattern says that an instruction will do for some nodes, which is less than what it does. So whatever leaves
//! something open, or depends on C++, has no term: a load that may extend in any way, or a fragment with a predicate.

use crate::target::records::{Name, Record, Value};
use crate::target::subtarget::{Scalar, Subtarget};

/// One pattern is given up after this many steps.
const MOST_STEPS: u32 = 500;

#[derive(Clone)]
pub enum Term<'a> {
    /// A named operand, and what it must be.
    Leaf(Name, Option<&'a Record>),
    Number(i64),
    /// Such as a condition code.
    Record(&'a Record),
    Cast(Scalar, Box<Term<'a>>),
    /// An `SDNode` or a `ComplexPattern`.
    Node(&'a Record, Vec<Term<'a>>, Access),
}

/// What the fragments around a load or a store say of it.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub bits: Option<u32>,
    pub is_signed: bool,
}

impl<'a> Term<'a> {
    pub fn new(subtarget: &Subtarget<'a>, value: &Value, name: &Name) -> Option<Self> {
        Expander { subtarget, steps: MOST_STEPS }.term(value, name, &[], Access::default())
    }

    pub fn uncast(&self) -> &Self {
        if let Self::Cast(_, inner) = self { inner.uncast() } else { self }
    }

    /// What the leaf of this name must be.
    pub fn leaf(&self, name: &str) -> Option<&'a Record> {
        match self {
            Self::Leaf(own, record) => record.filter(|_| **own == *name),
            Self::Cast(_, inner) => inner.leaf(name),
            Self::Node(_, terms, _) => terms.iter().find_map(|term| term.leaf(name)),
            _ => None,
        }
    }
}

struct Expander<'a, 'b> {
    subtarget: &'b Subtarget<'a>,
    steps: u32,
}

impl<'a> Expander<'a, '_> {
    /// `bound` has the arguments of the fragment that this is in.
    fn term(&mut self, value: &Value, name: &Name, bound: &[(Name, Term<'a>)], access: Access) -> Option<Term<'a>> {
        let records = self.subtarget.records;
        self.steps = self.steps.checked_sub(1)?;
        if let Some((_, term)) = bound.iter().find(|(own, _)| own == name) {
            return Some(term.clone());
        }
        let is_plain = |record: &Record| record.get("OperandTransform").def().is_none_or(|it| it == "NOOP_SDNodeXForm");
        let dag = match value {
            Value::Number(number) => return Some(Term::Number(*number)),
            Value::Dag(dag) => dag,
            _ if name.is_empty() => return records.of(value).map(Term::Record),
            _ => return records.of(value).is_none_or(is_plain).then(|| Term::Leaf(name.clone(), records.of(value))),
        };
        let operator = records.get(&dag.operator)?;
        let terms = dag.arguments.iter().map(|(value, name)| self.term(value, name, bound, Access::default()));
        let mut terms: Vec<_> = terms.collect::<Option<_>>()?;
        if operator.is("ValueType") {
            return Some(Term::Cast(self.subtarget.scalar(operator)?, Box::new(terms.pop()?)));
        } else if !operator.is("PatFrags") {
            return (!operator.text("Opcode").starts_with("ISD::STRICT_"))
                .then_some(Term::Node(operator, terms, access));
        }
        let is_open = ["PredicateCode", "IsAnyExtLoad", "IsAtomic", "ScalarMemoryVT"].iter().any(|it| operator.has(it));
        let memory = records.of(operator.get("MemoryVT"));
        if is_open || !is_plain(operator) || memory.is_some_and(|ty| !ty.has("isInteger") || ty.has("isVector")) {
            return None;
        }
        let bits = memory.map(|ty| ty.number("Size") as u32).or(access.bits);
        let access = Access { bits, is_signed: access.is_signed || operator.has("IsSignExtLoad") };
        let bound: Vec<_> = operator.arguments("Operands").iter().map(|(_, name)| name.clone()).zip(terms).collect();
        operator.list("Fragments").iter().find_map(|fragment| self.term(fragment, &"".into(), &bound, access))
    }
}
