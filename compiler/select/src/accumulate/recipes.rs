//! How to get words into an accumulator and out of it, with whatever operations it has.
//!
//! Short sequences are tried on samples, and the first that passes is proved. So a unit that can only be cleared is set
//! by `CLEAR(); MAC(x, 1)`, and one whose step gives the new sum is read by `MAC(0, 0)`.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_osal::prove::{Claim, Proof};
use tram_osal::{BinaryOp, Flat, NodeId, Samples};

use super::views::{Accumulator, Role, View};
use crate::expression::{Arg, Evaluator};
use crate::tuning::{MOST_CALLS, MOST_SEQUENCES, SPELLING_CONFLICTS};
use crate::word::{Word, add_with_constant};

/// One operation of a recipe. An [`Arg::Input`] is the word that is wanted in that place of the state.
#[derive(Clone, PartialEq)]
pub(crate) struct Call {
    pub view: usize,
    pub args: SmallVec<[Arg; 3]>,
}

#[derive(Clone)]
pub(crate) struct Reading {
    pub call: Call,
    pub output: usize,
    /// Whether the state is the same afterwards.
    pub keeps: bool,
}

/// What one word of the state is to hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Wanted {
    pub constant: Option<u64>,
    /// The bits that matter.
    pub bits: u64,
}

pub(crate) struct Recipes<'a> {
    accumulator: &'a Accumulator,
    word: Word,
    settings: FxHashMap<Vec<Wanted>, Option<Vec<Call>>>,
    readings: FxHashMap<(usize, u64), Option<Reading>>,
}

impl<'a> Recipes<'a> {
    pub fn new(accumulator: &'a Accumulator, word: Word) -> Self {
        Self { accumulator, word, settings: FxHashMap::default(), readings: FxHashMap::default() }
    }

    pub fn setting(&mut self, wanted: Vec<Wanted>) -> Option<Vec<Call>> {
        if !self.settings.contains_key(&wanted) {
            self.settings.insert(wanted.clone(), self.find_setting(&wanted));
        }
        self.settings[&wanted].clone()
    }

    /// For these bits of one word.
    pub fn reading(&mut self, index: usize, bits: u64) -> Option<Reading> {
        if !self.readings.contains_key(&(index, bits)) {
            self.readings.insert((index, bits), self.find_reading(index, bits));
        }
        self.readings[&(index, bits)].clone()
    }

    pub fn reads_all(&self) -> bool {
        (0..self.accumulator.word_count()).all(|index| self.find_reading(index, self.word.ones()).is_some())
    }

    /// Every operation on every choice of these arguments. Those that are no steps come first, as they are cheaper.
    fn calls(&self, choices: &[Arg]) -> Vec<Call> {
        let mut calls = Vec::new();
        for (index, view) in self.accumulator.views.iter().enumerate() {
            let mut own = vec![Call { view: index, args: SmallVec::new() }];
            for input in 0..view.input_count {
                let choices = if view.selectors.contains(&input) { &[Arg::Constant(0)] } else { choices };
                let with =
                    |call: &Call, &arg| Call { view: index, args: call.args.iter().copied().chain([arg]).collect() };
                own = own.iter().flat_map(|call| choices.iter().map(|arg| with(call, arg))).take(MOST_CALLS).collect();
            }
            calls.extend(own);
        }
        calls.sort_by_key(|call| (self.view(call).role == Role::Step, !self.view(call).keeps, call.args.len()));
        calls
    }

    fn view(&self, call: &Call) -> &'a View {
        &self.accumulator.views[call.view]
    }

    fn find_setting(&self, wanted: &[Wanted]) -> Option<Vec<Call>> {
        let own = wanted.iter().enumerate().filter(|(_, it)| it.bits != 0);
        let mut choices = vec![Arg::Constant(0), Arg::Constant(1)];
        for arg in own.map(|(index, it)| it.constant.map_or(Arg::Input(index), Arg::Constant)) {
            choices.extend((!choices.contains(&arg)).then_some(arg));
        }
        let calls = self.calls(&choices);
        let openers: Vec<_> =
            calls.iter().filter(|it| self.view(it).role != Role::Step && !self.view(it).keeps).collect();

        let (mut goal, new, _) = self.start();
        let constant =
            |(it, input): (&Wanted, NodeId)| it.constant.map_or(input, |it| self.word.add_constant(&mut goal, it));
        let new: Vec<_> = wanted.iter().zip(new).map(constant).collect();
        let held = goal.add_call(&self.accumulator.held, &new);
        let masked = |flat: &mut Flat, words: Vec<NodeId>| {
            let words =
                words.into_iter().zip(wanted).map(|(word, it)| add_with_constant(flat, BinaryOp::And, word, it.bits));
            flat.outputs = Vec::from_iter(words);
        };
        masked(&mut goal, held);

        let (mut prefixes, mut tried) = (vec![Vec::new()], 0);
        for _ in 0..wanted.len().max(2) {
            for (prefix, last) in prefixes.iter().flat_map(|prefix| calls.iter().map(move |last| (prefix, last))) {
                tried += 1;
                let sequence: Vec<Call> = prefix.iter().chain([last]).cloned().collect();
                let (mut flat, new, old) = self.start();
                let state = sequence.iter().fold(old, |state, call| self.append(&mut flat, call, &new, &state).1);
                masked(&mut flat, state);
                if tried > MOST_SEQUENCES || self.agree(&goal, &flat) {
                    return (tried <= MOST_SEQUENCES).then_some(sequence);
                }
            }
            let longer = prefixes
                .iter()
                .flat_map(|it| openers.iter().map(|&next| [&it[..], std::slice::from_ref(next)].concat()));
            prefixes = longer.take(MOST_SEQUENCES).collect();
        }
        None
    }

    fn find_reading(&self, index: usize, bits: u64) -> Option<Reading> {
        let (mut held, _, old) = self.start();
        held.outputs = held.add_call(&self.accumulator.held, &old);
        let only = |flat: &Flat, node| {
            let mut flat = flat.clone();
            flat.outputs = vec![add_with_constant(&mut flat, BinaryOp::And, node, bits)];
            flat
        };
        let (goal, mut spoiling) = (only(&held, held.outputs[index]), None);
        // A half may be chosen by its number, or by a shift.
        for call in self.calls(&[0, 1, self.word.bits.into()].map(Arg::Constant)) {
            let (mut flat, new, old) = self.start();
            let (outputs, state) = self.append(&mut flat, &call, &new, &old);
            let Some(output) = outputs.iter().position(|&it| self.agree(&goal, &only(&flat, it))) else { continue };
            match self.agree(&held, &Flat { outputs: state, ..flat }) {
                true => return Some(Reading { call, output, keeps: true }),
                false => _ = spoiling.get_or_insert(Reading { call, output, keeps: false }),
            }
        }
        spoiling
    }

    /// A flat form with inputs for the words that are wanted, and for those of the old state.
    fn start(&self) -> (Flat, Vec<NodeId>, Vec<NodeId>) {
        let (mut flat, count) = (Flat::default(), self.accumulator.word_count());
        let mut new: Vec<_> = (0..2 * count).map(|input| self.word.add_input(&mut flat, input)).collect();
        let old = new.split_off(count);
        (flat, new, old)
    }

    /// Gives the call's outputs, and the state after it.
    fn append(&self, flat: &mut Flat, call: &Call, new: &[NodeId], state: &[NodeId]) -> (Vec<NodeId>, Vec<NodeId>) {
        let node = |&arg: &Arg| match arg {
            Arg::Input(index) => new[index],
            Arg::Constant(bits) => self.word.add_constant(flat, bits),
            Arg::Result(..) => unreachable!("a recipe passes nothing on but the state"),
        };
        let inputs: Vec<_> = call.args.iter().map(node).chain(state.iter().copied()).collect();
        let mut outputs = flat.add_call(&self.view(call).flat, &inputs);
        let state = outputs.split_off(self.view(call).output_count);
        (outputs, state)
    }

    fn agree(&self, old: &Flat, new: &Flat) -> bool {
        let (mut random, [mut ours, mut theirs]) = (Samples::new(1), [(); 2].map(|()| Evaluator::default()));
        let agree_on_a_sample = |_| {
            let inputs: Vec<_> =
                (0..2 * self.accumulator.word_count()).map(|_| random.uniform(self.word.bits)).collect();
            ours.results(old, &inputs).eq(theirs.results(new, &inputs))
        };
        (0..4).all(agree_on_a_sample) && Claim::new(old, new).prove(SPELLING_CONFLICTS) == Proof::Holds
    }
}
