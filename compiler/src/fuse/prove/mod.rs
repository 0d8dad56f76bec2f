//! Proves that one flat form may stand for another. Samples only ever propose a match; this decides it.

mod circuit;
mod words;

use index_vec::IndexVec;
use tram_osal::{Access, Flat, NodeId, Primitive};

use super::bits::Known;
use super::expression::is_division;
use circuit::{Answer, Bit, FALSE, TRUE};
use words::{Word, Words};

/// That `new` has the first result of `old`, and can fault only where `old` can.
pub(super) struct Claim<'a> {
    pub old: &'a Flat,
    pub new: &'a Flat,
    /// What is known of each input, which both share.
    pub inputs: &'a [Known],
    /// The bits of the result that must agree.
    pub demanded: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Proof {
    Holds,
    /// These inputs may tell the two apart.
    Fails(Vec<u32>),
    TooHard,
}

/// What a flat form does.
struct Run {
    result: Word,
    /// The kind and address of the result, if it is a store.
    store: Option<(Access, Word)>,
    /// The address of each load, and with no access each divisor.
    risks: Vec<(Option<Access>, Word)>,
    requirements: Vec<Bit>,
}

impl Claim<'_> {
    /// Gives up after this many conflicts of the solver.
    pub fn prove(&self, conflicts: u32) -> Proof {
        let mut words = Words::new();
        let inputs: Vec<_> = self.inputs.iter().map(|&known| input(&mut words, known)).collect();
        let (old, new) = (run(&mut words, self.old, &inputs), run(&mut words, self.new, &inputs));
        let holds = self.agreement(&mut words, &old, &new);
        if holds == TRUE {
            return Proof::Holds;
        }
        let mut claims = words.axioms();
        claims.push(!holds);
        claims.extend(old.requirements);
        match words.circuit.solve(&claims, &inputs.concat(), conflicts) {
            Answer::Never => Proof::Holds,
            Answer::When(bits) => {
                let word = |bits: &[bool]| bits.iter().rev().fold(0, |word, &bit| word << 1 | u32::from(bit));
                Proof::Fails(bits.chunks(32).map(word).collect())
            }
            Answer::Unknown => Proof::TooHard,
        }
    }

    fn agreement(&self, words: &mut Words, old: &Run, new: &Run) -> Bit {
        let circuit = &mut words.circuit;
        let mut duties = new.requirements.clone();
        match (&old.store, &new.store) {
            (None, None) => {
                let demanded = (0..32).filter(|index| self.demanded >> index & 1 == 1);
                let (old, new): (Vec<_>, Vec<_>) = demanded.map(|it| (old.result[it], new.result[it])).unzip();
                duties.push(circuit.equal(&old, &new));
            }
            (Some((access, address)), Some((other, elsewhere))) if access == other => {
                duties.extend([circuit.equal(address, elsewhere), circuit.equal(&old.result, &new.result)]);
            }
            _ => return FALSE,
        }
        for (kind, word) in &new.risks {
            let taken = old.risks.iter().filter(|(other, known)| other == kind && known.len() == word.len());
            duties.push(taken.fold(FALSE, |any, (_, known)| {
                let same = circuit.equal(word, known);
                circuit.or(any, same)
            }));
        }
        duties.into_iter().fold(TRUE, |all, duty| circuit.and(all, duty))
    }
}

fn input(words: &mut Words, known: Known) -> Word {
    let sign = 31 - known.copies as usize;
    let free: Vec<_> = (0..=sign).map(|_| words.circuit.free()).collect();
    (0..32).map(|index| if known.zeros >> index & 1 == 1 { FALSE } else { free[sign.min(index)] }).collect()
}

fn run(words: &mut Words, flat: &Flat, inputs: &[Word]) -> Run {
    let (mut store, mut risks, mut requirements) = (None, Vec::new(), Vec::new());
    let mut values: IndexVec<NodeId, Word> = IndexVec::new();
    for (id, node) in flat.nodes.iter_enumerated() {
        let operands: Vec<_> = node.operands.iter().map(|&operand| values[operand].clone()).collect();
        match node.primitive {
            Primitive::Load(access) => risks.push((Some(access), operands[0].clone())),
            Primitive::Store(access) if id == flat.outputs[0] => store = Some((access, operands[0].clone())),
            Primitive::Require => requirements.push(operands[0][0]),
            primitive if is_division(primitive) => risks.push((None, operands[1].clone())),
            _ => {}
        }
        values.push(match node.primitive {
            Primitive::Input(index) => inputs[index].clone(),
            Primitive::Store(_) | Primitive::Require => operands[operands.len() - 1].clone(),
            primitive => words.apply(primitive, &operands, node.width as usize),
        });
    }
    Run { result: values[flat.outputs[0]].clone(), store, risks, requirements }
}
