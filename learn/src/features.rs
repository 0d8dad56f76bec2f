//! What makes two instructions alike, whichever targets they are of.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Register,
    Float,
    Immediate,
    /// Of a jump.
    Target,
}

impl Role {
    pub fn is_register(self) -> bool {
        matches!(self, Self::Register | Self::Float)
    }
}

const NAMES: [&str; 9] =
    ["bytes", "results", "registers", "immediates", "targets", "floats", "control", "memory", "tied"];

/// An instruction's feature vector. Two values of a feature are either equal or not; none is nearer than another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Features {
    bytes: usize,
    results: usize,
    /// These three count inputs.
    registers: usize,
    immediates: usize,
    targets: usize,
    floats: bool,
    /// 1 for a jump and 2 for a call.
    control: usize,
    /// 1 for a load, 2 for a store and 3 for both.
    memory: usize,
    tied: bool,
}

impl Features {
    /// `has` tells whether one of LLVM's fields is set.
    pub fn new(bytes: usize, outputs: &[Role], inputs: &[Role], has: impl Fn(&str) -> bool) -> Self {
        let count = |wanted: Role| inputs.iter().filter(|&&role| role == wanted).count();
        let is_jump = ["isBranch", "isIndirectBranch", "isReturn"].into_iter().any(&has);
        Self {
            bytes,
            results: outputs.len(),
            registers: count(Role::Register) + count(Role::Float),
            immediates: count(Role::Immediate),
            targets: count(Role::Target),
            floats: outputs.contains(&Role::Float) || inputs.contains(&Role::Float),
            control: if has("isCall") { 2 } else { is_jump.into() },
            memory: usize::from(has("mayLoad")) + 2 * usize::from(has("mayStore")),
            tied: has("Constraints"),
        }
    }

    fn values(&self) -> [usize; NAMES.len()] {
        let Self { bytes, results, registers, immediates, targets, floats, control, memory, tied } = *self;
        [bytes, results, registers, immediates, targets, floats.into(), control, memory, tied.into()]
    }
}

/// How much each feature counts, by its name. They add up to 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weights(BTreeMap<String, f64>);

impl Weights {
    /// The weight of a feature is how much more often two peers agree in it than any two instructions do, as a share
    /// of what is possible.
    pub fn tune(groups: &[Vec<Features>]) -> Self {
        let weight = |feature: usize| {
            // Of the ordered pairs in a group, those that agree and all.
            let pairs = |group: &[Features]| {
                let mut counts = BTreeMap::<usize, f64>::new();
                group.iter().for_each(|it| *counts.entry(it.values()[feature]).or_default() += 1.0);
                let total: f64 = counts.values().sum();
                (counts.values().map(|count| count * (count - 1.0)).sum::<f64>(), total * (total - 1.0))
            };
            let share = |(agreeing, all): (f64, f64)| if all > 0.0 { agreeing / all } else { 1.0 };
            let peers = groups.iter().map(|group| pairs(group)).fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
            let (peers, chance) = (share(peers), share(pairs(&groups.concat())));
            // No feature counts for nothing, so that a distance of 0 means equal features.
            if chance < 1.0 { ((peers - chance) / (1.0 - chance)).max(0.05) } else { 1.0 }
        };
        let weights: [f64; NAMES.len()] = std::array::from_fn(weight);
        let total: f64 = weights.iter().sum();
        let rounded = weights.map(|weight| (weight / total * 1e4).round() / 1e4);
        Self(NAMES.map(String::from).into_iter().zip(rounded).collect())
    }

    /// The weight of the features in which they differ.
    pub fn distance(&self, a: &Features, b: &Features) -> f64 {
        let differing = NAMES.into_iter().zip(a.values().into_iter().zip(b.values())).filter(|(_, (a, b))| a != b);
        differing.filter_map(|(name, _)| self.0.get(name)).fold(0.0, |sum, weight| sum + weight)
    }
}
