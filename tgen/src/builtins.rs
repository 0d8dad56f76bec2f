//! What C's builtins on the bits of a word mean, and the search for an operation that computes one.
//!
//! No shipped operation defines these, and an operation that does one may be written in any way. So each operation is
//! tried on samples, with constants for all its inputs but one, and what passes goes to the prover.

use tram_osal::{Flat, NodeId, OpId, Opset};

use crate::expansion::{Expansion, Value};
use crate::node::Vocabulary;

/// How the names of their nodes begin.
pub(crate) const PREFIX: &str = "__builtin_";

/// For the other inputs: a bit to look for, a width, a mask.
const CONSTANTS: [u64; 4] = [0, 1, 32, 0xffff_ffff];
const MOST_INPUTS: usize = 3;
const SAMPLES: [u64; 6] = [0x1234_5670, 0, 1, 0x8000_0000, 0x00f0_0f00, 0xffff_ffff];

struct Writer<'a> {
    shipped: &'a Opset,
    flat: Flat,
}

impl Writer<'_> {
    fn call(&mut self, name: &str, inputs: &[NodeId]) -> NodeId {
        let callee = self.shipped.find(name).and_then(|op| self.shipped.flatten(op).ok());
        self.flat.add_call(&callee.expect("the operation is shipped"), inputs)[0]
    }

    fn with(&mut self, name: &str, left: NodeId, right: u32) -> NodeId {
        let right = self.flat.add_constant(right);
        self.call(name, &[left, right])
    }

    /// So many bits from `from` on, moved to `to`.
    fn field(&mut self, word: NodeId, [from, width, to]: [u32; 3]) -> NodeId {
        let low = self.with("SHRU", word, from);
        let cut = self.with("AND", low, (1 << width) - 1);
        self.with("SHL", cut, to)
    }

    /// Joins the word's fields of one width, each moved to where `place` says.
    fn gather(&mut self, join: &str, word: NodeId, width: u32, place: impl Fn(u32) -> u32) -> NodeId {
        let fields: Vec<_> =
            (0..32).step_by(width as usize).map(|at| self.field(word, [at, width, place(at)])).collect();
        fields.into_iter().reduce(|all, field| self.call(join, &[all, field])).expect("a word has fields")
    }

    /// The number of clear bits that come first in this order.
    fn zeros(&mut self, word: NodeId, bit: impl Fn(u32) -> u32) -> NodeId {
        let none = self.flat.add_constant(32);
        (0..32).rev().fold(none, |later, count| {
            let (is_set, count) = (self.field(word, [bit(count), 1, 0]), self.flat.add_constant(count));
            self.call("SELECT", &[count, later, is_set])
        })
    }

    /// Adds neighbouring fields of 1, 2, 4, 8 and 16 bits.
    fn count_by_halves(&mut self, word: NodeId) -> NodeId {
        [1, 2, 4, 8, 16].into_iter().fold(word, |sums, width| {
            let mask = u32::MAX / ((1 << width) + 1);
            let high = self.with("SHRU", sums, width);
            let halves = [sums, high].map(|half| self.with("AND", half, mask));
            self.call("ADD", &halves)
        })
    }
}

/// The ways to say what a builtin gives. Sums of many bits are hard to prove equal, so counting them has two.
pub(crate) fn meanings(name: &str, shipped: &Opset) -> Vec<Flat> {
    let write = |body: &dyn Fn(&mut Writer, NodeId) -> NodeId| {
        let mut writer = Writer { shipped, flat: Flat::default() };
        let word = writer.flat.add_input(0);
        let result = body(&mut writer, word);
        writer.flat.outputs = [result].into_iter().collect();
        writer.flat
    };
    match name.strip_prefix(PREFIX) {
        Some("clz" | "stdc_leading_zeros") => vec![write(&|it, word| it.zeros(word, |count| 31 - count))],
        Some("ctz" | "stdc_trailing_zeros") => vec![write(&|it, word| it.zeros(word, |count| count))],
        Some("bswap32") => vec![write(&|it, word| it.gather("IOR", word, 8, |at| 24 - at))],
        Some("bitreverse32") => vec![write(&|it, word| it.gather("IOR", word, 1, |at| 31 - at))],
        Some("popcount") => {
            vec![write(&|it, word| it.count_by_halves(word)), write(&|it, word| it.gather("ADD", word, 1, |_| 0))]
        }
        _ => Vec::new(),
    }
}

/// The same function of a word, but that it takes 0 for 1.
fn without_zero(function: &Flat, shipped: &Opset) -> Flat {
    let mut writer = Writer { shipped, flat: Flat::default() };
    let word = writer.flat.add_input(0);
    let is_zero = writer.with("EQ", word, 0);
    let other = writer.call("IOR", &[word, is_zero]);
    writer.flat.outputs = writer.flat.add_call(function, &[other]).into_iter().collect();
    writer.flat
}

/// A use of one of the operations that is proved to give what the builtin does, wherever that is defined.
pub(crate) fn find(name: &str, operations: &[OpId], vocabulary: &Vocabulary, shipped: &Opset) -> Option<Expansion> {
    let opset = vocabulary.opset;
    let (meanings, takes_zero) = (meanings(name, shipped), !matches!(name.strip_prefix(PREFIX), Some("clz" | "ctz")));
    let where_defined = |flat: &Flat| if takes_zero { flat.clone() } else { without_zero(flat, shipped) };
    let wanted = SAMPLES.map(|sample| meanings[0].evaluate(&[sample]).ok().map(|results| results[0]));
    for &op in operations {
        let operation = opset.derived(op);
        let is_plain = !operation.has_state() && operation.outputs.len() == 1;
        let Some(flat) = vocabulary.flatten(op).filter(|_| is_plain) else { continue };
        for inputs in bindings(operation.inputs.len()) {
            let gives = |(&sample, wanted): (&u64, &Option<u64>)| {
                let word = |input: &Value| if let Value::Constant(word) = *input { word } else { sample };
                flat.evaluate(&inputs.iter().map(word).collect::<Vec<_>>()).ok().map(|results| results[0]) == *wanted
            };
            if SAMPLES.iter().zip(&wanted).filter(|&(&sample, _)| takes_zero || sample != 0).all(gives) {
                let candidate = Expansion::single(op, inputs, 1);
                let Some(computed) = candidate.flatten_single(vocabulary).map(|it| where_defined(&it)) else {
                    continue;
                };
                if meanings.iter().any(|meaning| opset.proves(&where_defined(meaning), &computed)) {
                    return Some(candidate);
                }
            }
        }
    }
    None
}

/// Every way to give one input the word, and the others constants.
fn bindings(count: usize) -> Vec<Vec<Value>> {
    let mut all = vec![Vec::new()];
    for _ in 0..if count <= MOST_INPUTS { count } else { 0 } {
        let choices = || CONSTANTS.map(Value::Constant).into_iter().chain([Value::Input(0)]);
        all = all.iter().flat_map(|given| choices().map(move |next| [&given[..], &[next]].concat())).collect();
    }
    all.retain(|inputs| inputs.iter().filter(|&&input| input == Value::Input(0)).count() == 1);
    all
}
