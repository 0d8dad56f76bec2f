//! Boolean circuits in which equal gates are shared, and a SAT solver for what sharing does not settle.

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use rustc_hash::FxHashMap;

use crate::samples::scramble;

/// The solver's budget counts conflicts, which bounds its time only if the circuit is bounded too.
const MOST_GATES: usize = 400_000;

/// A gate's number, doubled, plus one if its output is inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Bit(u32);

pub(super) const FALSE: Bit = Bit(0);
pub(super) const TRUE: Bit = Bit(1);

impl std::ops::Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

impl Bit {
    pub fn of(value: bool) -> Self {
        Self(value.into())
    }

    fn gate(self) -> usize {
        self.0 as usize / 2
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Gate {
    False,
    Free,
    And(Bit, Bit),
    Xor(Bit, Bit),
}

pub(super) struct Circuit {
    gates: Vec<Gate>,
    existing: FxHashMap<Gate, Bit>,
}

pub(super) enum Answer {
    Never,
    When(Assignment),
    Unknown,
}

/// A value for every gate.
pub(super) struct Assignment(Vec<bool>);

impl Assignment {
    fn bit(&self, bit: Bit) -> bool {
        self.0[bit.gate()] != (bit.0 & 1 == 1)
    }

    /// The number that these bits make, lowest first.
    pub fn number(&self, bits: &[Bit]) -> u64 {
        bits.iter().rev().fold(0, |number, &bit| number << 1 | u64::from(self.bit(bit)))
    }
}

/// Stops the solver after so many conflicts, so that the outcome does not depend on the computer's speed.
struct Budget(u32);

impl Callbacks for Budget {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.0 = self.0.saturating_sub(matches!(kind, ClauseKind::Learnt).into());
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

impl Circuit {
    pub fn new() -> Self {
        Self { gates: vec![Gate::False], existing: FxHashMap::default() }
    }

    pub fn free(&mut self) -> Bit {
        self.gates.push(Gate::Free);
        Bit(2 * (self.gates.len() as u32 - 1))
    }

    fn shared(&mut self, gate: Gate) -> Bit {
        *self.existing.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            Bit(2 * (self.gates.len() as u32 - 1))
        })
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (FALSE, _) => FALSE,
            (low, high) if low == TRUE || low == high => high,
            (low, high) if low == !high => FALSE,
            (low, high) => self.shared(Gate::And(low, high)),
        }
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let plain = match (Bit(a.min(b).0 & !1), Bit(a.max(b).0 & !1)) {
            (FALSE, other) => other,
            (low, high) if low == high => FALSE,
            (low, high) => self.shared(Gate::Xor(low, high)),
        };
        Bit(plain.0 ^ (a.0 ^ b.0) & 1)
    }

    pub fn choose(&mut self, condition: Bit, yes: Bit, no: Bit) -> Bit {
        if yes == no {
            return yes;
        }
        let (yes, no) = (self.and(condition, yes), self.and(!condition, no));
        self.or(yes, no)
    }

    pub fn majority(&mut self, a: Bit, b: Bit, c: Bit) -> Bit {
        let (both, differ) = (self.and(a, b), self.xor(a, b));
        let decided = self.and(differ, c);
        self.or(both, decided)
    }

    pub fn equal(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        a.iter().zip(b).fold(TRUE, |all, (&a, &b)| {
            let differ = self.xor(a, b);
            self.and(all, !differ)
        })
    }

    pub fn implies(&mut self, premise: Bit, conclusion: Bit) -> Bit {
        self.or(!premise, conclusion)
    }

    pub fn all(&mut self, bits: &[Bit]) -> Bit {
        bits.iter().fold(TRUE, |all, &bit| self.and(all, bit))
    }

    pub fn any(&mut self, bits: &[Bit]) -> Bit {
        bits.iter().fold(FALSE, |any, &bit| self.or(any, bit))
    }

    /// What each of `bits` gives in 64 seeded trials. `trials` keeps that for every gate from call to call.
    pub fn simulate(&self, trials: &mut Vec<u64>, bits: &[Bit]) -> Vec<u64> {
        let value = |trials: &[u64], bit: Bit| if bit.0 & 1 == 1 { !trials[bit.gate()] } else { trials[bit.gate()] };
        for (index, &gate) in self.gates.iter().enumerate().skip(trials.len()) {
            trials.push(match gate {
                Gate::False => 0,
                Gate::Free => scramble(index as u64),
                Gate::And(a, b) => value(trials, a) & value(trials, b),
                Gate::Xor(a, b) => value(trials, a) ^ value(trials, b),
            });
        }
        bits.iter().map(|&bit| value(trials, bit)).collect()
    }

    /// Whether all of `claims` can be true at once.
    pub fn solve(&self, claims: &[Bit], conflicts: u32) -> Answer {
        if self.gates.len() > MOST_GATES {
            return Answer::Unknown;
        }
        let mut needed = vec![false; self.gates.len()];
        claims.iter().for_each(|claim| needed[claim.gate()] = true);
        for (index, gate) in self.gates.iter().enumerate().rev() {
            if let (true, Gate::And(a, b) | Gate::Xor(a, b)) = (needed[index], gate) {
                (needed[a.gate()], needed[b.gate()]) = (true, true);
            }
        }
        let mut solver = Solver::new(SolverOpts::default(), Budget(conflicts));
        let variables: Vec<_> = needed.iter().map(|needed| needed.then(|| solver.new_var_default())).collect();
        let literal = |bit: Bit| variables[bit.gate()].map(|variable| Lit::new(variable, bit.0 & 1 == 0));
        let mut buffer = Vec::new();
        let mut clause = |bits: &[Bit]| {
            buffer.clear();
            buffer.extend(bits.iter().filter_map(|&bit| literal(bit)));
            solver.add_clause_reuse(&mut buffer);
        };
        for (index, &gate) in self.gates.iter().enumerate().filter(|(index, _)| needed[*index]) {
            let out = Bit(2 * index as u32);
            match gate {
                Gate::False => clause(&[!out]),
                Gate::Free => {}
                Gate::And(a, b) => [&[!out, a][..], &[!out, b], &[out, !a, !b]].into_iter().for_each(&mut clause),
                Gate::Xor(a, b) => {
                    [[!out, a, b], [!out, !a, !b], [out, !a, b], [out, a, !b]].iter().for_each(|it| clause(it));
                }
            }
        }
        claims.iter().for_each(|&claim| clause(&[claim]));
        let answer = solver.solve_limited(&[]);
        if answer == lbool::TRUE {
            // The solver saw only the gates that the claims need. The others follow from the free ones.
            let mut values = Assignment(Vec::with_capacity(self.gates.len()));
            for (gate, variable) in self.gates.iter().zip(&variables) {
                values.0.push(match *gate {
                    Gate::False => false,
                    Gate::Free => variable.is_some_and(|variable| solver.value_var(variable) == lbool::TRUE),
                    Gate::And(a, b) => values.bit(a) && values.bit(b),
                    Gate::Xor(a, b) => values.bit(a) != values.bit(b),
                });
            }
            Answer::When(values)
        } else if answer == lbool::FALSE {
            Answer::Never
        } else {
            Answer::Unknown
        }
    }
}
