//! Proves that one flat form may stand for another. Samples only ever propose that; this decides it.
//!
//! Both forms are run on symbolic inputs (`run`), which makes each value a word of gates (`words`, `floats`) in one
//! circuit that shares equal gates (`circuit`). Often the outputs are then the very same gates. Otherwise a SAT solver
//! looks for inputs that tell them apart, and if there are none the claim holds; `sweep` splits that search into easy
//! ones. Products, quotients, rounding and the world outside the operation are unknown functions (`unknown`).
//!
//! The solver's budget is a count of conflicts, so an answer does not depend on the computer.
//!
//! ```
//! use tram_osal::Opset;
//! use tram_osal::prove::{Claim, Proof};
//!
//! let opset = Opset::shipped();
//! let [above, not_below] = ["GT", "GE"].map(|name| opset.flatten(opset.find(name).unwrap()).unwrap());
//! let Proof::Fails(example) = Claim::new(&above, &not_below).decide() else { panic!() };
//! assert_eq!(example.inputs[0], example.inputs[1]);
//! ```

mod circuit;
mod floats;
mod run;
mod sweep;
mod unknown;
mod words;

use circuit::{Answer, Assignment, Bit, FALSE, TRUE};
use run::Run;
use sweep::Sweep;
use unknown::{Application, Unknown};
use words::{Word, Words};

use crate::{Flat, KnownBits, Primitive, Storage};

/// The budgets of the three attempts of [`Claim::decide`]. The last has far larger circuits.
const QUICK_CONFLICTS: u32 = 500;
const CONFLICTS: u32 = 20_000;
const CONFLICTS_WITH_ARITHMETIC: u32 = 2_000;

/// All that decides an answer besides the claim, for a cache's key.
pub(crate) const SOURCES: [&str; 7] = [
    include_str!("mod.rs"),
    include_str!("circuit.rs"),
    include_str!("floats.rs"),
    include_str!("run.rs"),
    include_str!("sweep.rs"),
    include_str!("unknown.rs"),
    include_str!("words.rs"),
];

/// Larger forms are not tried, unless their nodes are spread over the limbs of vectors, whose lanes are easy one by one.
const MOST_NODES: usize = 4_000;
const NODES_PER_LIMB: usize = 250;
const MOST_NODES_OF_VECTORS: usize = 16_000;

/// That `new` may stand for `old`: wherever `old` runs without an error so does `new`, with the same outputs and effects.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    /// What is wanted.
    pub old: &'a Flat,
    /// What is to be done in its place.
    pub new: &'a Flat,
    /// What is known of the first inputs. The others may be anything.
    pub inputs: &'a [KnownBits],
    /// The bits of each output that must agree.
    pub demanded: u64,
    /// How `new` may use memory.
    pub accesses: Accesses,
}

/// How the new form of a [`Claim`] may use memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accesses {
    /// It makes the old form's stores, and no load that the old form does not make.
    Same,
    /// It may load anything, and must leave the same bytes written. Addressable units have 8 bits.
    Any,
}

/// What came of a [`Claim`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    /// It is true.
    Holds,
    /// This may tell the two forms apart. Run them to be sure: the solver chooses what an unknown function gives.
    Fails(Example),
    /// The budget ran out, or a form calls a plugin, which may do anything.
    TooHard,
}

/// A situation in which to run a flat form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Example {
    /// The inputs, up to the last that is known of or read.
    pub inputs: Vec<u64>,
    /// Addresses and their bytes, under [`Accesses::Any`].
    pub memory: Vec<(u64, u8)>,
    /// Entries of declared state, by index, and what they hold.
    pub state: Vec<(Storage, usize, u64)>,
}

/// A claim as a circuit.
struct Problem {
    words: Words,
    inputs: Vec<Word>,
    /// What is true of every counter-example.
    conditions: Vec<Bit>,
}

impl<'a> Claim<'a> {
    /// The claim for all inputs and all bits, with the same accesses to memory.
    pub fn new(old: &'a Flat, new: &'a Flat) -> Self {
        Self { old, new, inputs: &[], demanded: u64::MAX, accesses: Accesses::Same }
    }

    /// One attempt, which gives up after this many conflicts of the solver.
    pub fn prove(&self, conflicts: u32) -> Proof {
        self.problem(None).map_or_else(|proof| proof, |problem| problem.solve(conflicts))
    }

    /// The best attempt: the quick one, then with equal intermediate values merged, then with the real circuits of
    /// products and quotients. It can take a second.
    pub fn decide(&self) -> Proof {
        self.decide_quickly().unwrap_or_else(|| self.decide_slowly())
    }

    /// The answer, if a short attempt settles it.
    pub(crate) fn decide_quickly(&self) -> Option<Proof> {
        match self.problem(None) {
            Ok(problem) => Some(problem.solve(QUICK_CONFLICTS)).filter(|proof| self.is_final(proof)),
            Err(proof) => Some(proof),
        }
    }

    pub(crate) fn decide_slowly(&self) -> Proof {
        let mut problem = match self.problem(Some(Sweep::default())) {
            Ok(problem) => problem,
            Err(proof) => return proof,
        };
        let first = problem.solve(CONFLICTS);
        if self.is_final(&first) {
            return first;
        }
        let definitions = problem.words.definitions();
        if definitions.is_empty() {
            return first;
        }
        problem.conditions.extend(definitions);
        match problem.solve(CONFLICTS_WITH_ARITHMETIC) {
            Proof::TooHard => first,
            second => second,
        }
    }

    fn is_final(&self, proof: &Proof) -> bool {
        match proof {
            Proof::Holds => true,
            Proof::Fails(example) => self.is_refuted_by(example),
            Proof::TooHard => false,
        }
    }

    /// Whether evaluation confirms the example. It cannot for forms that need a machine.
    fn is_refuted_by(&self, example: &Example) -> bool {
        let demanded = |flat: &Flat| {
            let outputs = flat.evaluate(&example.inputs).ok()?;
            Some(outputs.into_iter().map(|output| output & self.demanded).collect::<Vec<_>>())
        };
        self.new.is_pure() && demanded(self.old).is_some_and(|old| demanded(self.new) != Some(old))
    }

    /// The circuit, or the answer if that takes no solver.
    fn problem(&self, mut sweep: Option<Sweep>) -> Result<Problem, Proof> {
        let nodes = || self.old.nodes.iter().chain(&self.new.nodes);
        if nodes().any(|node| matches!(node.primitive, Primitive::PluginCall(_))) {
            return Err(Proof::TooHard);
        }
        if self.old == self.new {
            return Err(Proof::Holds);
        }
        let limbs = nodes().filter(|node| matches!(node.primitive, Primitive::Input(_)) && node.width == 64).count();
        if nodes().count() > (limbs * NODES_PER_LIMB).clamp(MOST_NODES, MOST_NODES_OF_VECTORS) {
            return Err(Proof::TooHard);
        }
        let mut words = Words::new();
        let inputs = self.symbolic_inputs(&mut words);
        let [old, new] = [self.old, self.new].map(|flat| Run::of(&mut words, flat, &inputs, self.accesses, &mut sweep));
        let agree = old.is_matched_by(&new, self.demanded, &mut words);
        if agree == TRUE {
            return Err(Proof::Holds);
        }
        let mut conditions = words.axioms();
        conditions.push(!agree);
        conditions.extend(old.requirements);
        Ok(Problem { words, inputs, conditions })
    }

    /// Each input, as wide as the forms read it; a word if they do not.
    fn symbolic_inputs(&self, words: &mut Words) -> Vec<Word> {
        let mut widths = vec![None; self.inputs.len()];
        for node in self.old.nodes.iter().chain(&self.new.nodes) {
            if let Primitive::Input(index) = node.primitive {
                widths.resize(widths.len().max(index + 1), None);
                widths[index] = widths[index].max(Some(node.width));
            }
        }
        let input = |(index, width): (usize, Option<u32>)| {
            let width = width.unwrap_or(32);
            let known = self.inputs.get(index).map_or(KnownBits::unknown(width), |known| known.read_as(width));
            // The copies of the sign are one and the same free bit.
            let free = words.free((width - known.sign_copies()) as usize);
            let bit = |place: u32| match known.zeros() >> place & 1 {
                1 => FALSE,
                _ => free[(place as usize).min(free.len() - 1)],
            };
            (0..width).map(bit).collect()
        };
        widths.into_iter().enumerate().map(input).collect()
    }
}

impl Problem {
    fn solve(&self, conflicts: u32) -> Proof {
        match self.words.circuit.solve(&self.conditions, conflicts) {
            Answer::Never => Proof::Holds,
            Answer::When(values) => Proof::Fails(self.example(&values)),
            Answer::Unknown => Proof::TooHard,
        }
    }

    fn example(&self, values: &Assignment) -> Example {
        let loaded = self.words.applications.iter().filter(|it| it.function == Unknown::Memory);
        let entry = |it: &Application| match it.function {
            Unknown::Storage(storage) => {
                Some((storage, values.number(&it.operands[0]) as usize, values.number(&it.result)))
            }
            _ => None,
        };
        let mut state: Vec<_> = self.words.applications.iter().filter_map(entry).collect();
        state.sort();
        state.dedup_by_key(|&mut (storage, index, _)| (storage, index));
        Example {
            state,
            inputs: self.inputs.iter().map(|input| values.number(input)).collect(),
            memory: loaded.map(|it| (values.number(&it.operands[0]), values.number(&it.result) as u8)).collect(),
        }
    }
}
