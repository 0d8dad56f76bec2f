//! `osal`'s known and demanded bits, for instructions whose operands are words.
//!
//! LLVM uses both to rewrite: it drops a mask before a byte store, and compares bytes as unsigned. A match that is to
//! survive this has to hold only for the words that can occur, and only in the bits that matter.

use smallvec::SmallVec;
use tram_ir::Operand;
use tram_osal::{BinaryOp, BitAnalysis, Flat, KnownBits};

use crate::{Meaning, WORD_BITS};

/// The analysis of a flat form on these operands.
pub fn analyse<'a>(flat: &'a Flat, inputs: &[Operand]) -> BitAnalysis<'a> {
    BitAnalysis::new(flat, |input| match inputs[input] {
        Operand::Const(word) => Some(word.into()),
        _ => None,
    })
}

/// What is known of each result, as the word that a move reads from its port.
pub fn known(flat: &Flat, inputs: &[Operand], of: impl Fn(usize) -> KnownBits) -> SmallVec<[KnownBits; 2]> {
    analyse(flat, inputs).known(of).into_iter().map(|result| result.resize(WORD_BITS)).collect()
}

/// The bits of each input that can change an effect, or these bits of the outputs.
pub fn demanded(flat: &Flat, inputs: &[Operand], outputs: &[u32]) -> SmallVec<[u32; 4]> {
    let of_output = |output: usize| outputs.get(output).map_or(0, |&bits| bits.into());
    analyse(flat, inputs).demanded(inputs.len(), of_output).into_iter().map(|bits| bits as u32).collect()
}

/// For a bitwise operation: how many low bits of the result can be set, given the same of each input.
pub fn of_bitwise(meaning: Meaning, input_bits: impl Fn(usize) -> u32) -> Option<u32> {
    let Meaning::Binary(operator @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)) = meaning else { return None };
    let [left, right] = [0, 1].map(|input| KnownBits::unsigned(input_bits(input), u64::BITS));
    Some(KnownBits::binary(operator, left, right, None).significant())
}
