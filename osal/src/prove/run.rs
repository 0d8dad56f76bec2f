//! A flat form run on symbolic inputs, and when two such runs agree.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use super::Accesses;
use super::circuit::{Bit, FALSE, TRUE};
use super::sweep::Sweep;
use super::unknown::Unknown;
use super::words::{Word, Words, constant, resized, value};
use crate::{Access, BinaryOp, ByteOrder, Flat, NodeId, Primitive, Storage};

/// All that a flat form does.
#[derive(Default)]
pub(super) struct Run {
    /// Its outputs. One that is a store has no bits.
    outputs: Vec<Word>,
    /// What must be true, or the run stops.
    pub requirements: Vec<Bit>,
    /// The kind and address of each load that is taken as a whole.
    loads: Vec<(Access, Word)>,
    /// The address and contents of each unit written, for the stores that are taken apart.
    written: Vec<(Word, Word)>,
    /// The index and value of each write to declared state, in order. A register's index has no bits.
    writes: BTreeMap<Storage, Vec<(Word, Word)>>,
    /// Every other effect, in order, with its operands.
    effects: Vec<(Primitive, Vec<Word>)>,
}

impl Run {
    pub fn of(words: &mut Words, flat: &Flat, inputs: &[Word], accesses: Accesses, sweep: &mut Option<Sweep>) -> Self {
        let mut run = Self::default();
        let mut values: IndexVec<NodeId, Word> = IndexVec::new();
        for node in &flat.nodes {
            let operands: Vec<_> = node.operands.iter().map(|&operand| values[operand].clone()).collect();
            let value = match node.primitive {
                Primitive::Input(index) => resized(&inputs[index], node.width as usize, false),
                primitive => run.perform(words, primitive, operands, node.width as usize, accesses),
            };
            values.push(match sweep {
                Some(sweep) => sweep.merge(&mut words.circuit, value),
                None => value,
            });
        }
        run.outputs = flat.outputs.iter().map(|&output| values[output].clone()).collect();
        run
    }

    fn perform(
        &mut self,
        words: &mut Words,
        primitive: Primitive,
        operands: Vec<Word>,
        width: usize,
        accesses: Accesses,
    ) -> Word {
        let by_units = |access: Access, width: usize| accesses == Accesses::Any && width == 8 * access.maus as usize;
        match primitive {
            Primitive::Require => self.requirements.push(operands[0][0]),
            Primitive::Load(access) if by_units(access, width) => {
                let addresses = self.byte_addresses(words, access, &operands[0]);
                let bytes = addresses.into_iter().map(|address| words.unknown(Unknown::Memory, vec![address], 8));
                return bytes.collect::<Vec<_>>().concat().into();
            }
            Primitive::Store(access) if by_units(access, operands[1].len()) => {
                let addresses = self.byte_addresses(words, access, &operands[0]);
                self.written.extend(addresses.into_iter().zip(operands[1].chunks(8).map(Word::from)));
            }
            Primitive::ReadStorage(storage) => return entry_before(words, storage, &operands.concat().into()),
            Primitive::WriteStorage(storage) => {
                self.writes.entry(storage).or_default().push((operands[1..].concat().into(), operands[0].clone()));
            }
            Primitive::StreamRead | Primitive::Receive | Primitive::ReceivedLast => {
                let earlier = self.effects.iter().filter(|(effect, _)| *effect == primitive).count();
                self.effects.push((primitive, operands));
                return words.unknown(Unknown::Primitive(primitive), vec![constant(earlier as u64, 32)], width);
            }
            _ if primitive.has_effect() => self.effects.push((primitive, operands)),
            _ => {
                if let Primitive::Load(access) = primitive {
                    self.loads.push((access, operands[0].clone()));
                } else if primitive.is_division() {
                    self.requirements.push(words.circuit.any(&operands[1]));
                }
                return words.apply(primitive, &operands, width);
            }
        }
        Word::default()
    }

    /// Where the bytes of an access lie, the least significant first. Requires the address to be aligned.
    fn byte_addresses(&mut self, words: &mut Words, access: Access, address: &Word) -> Vec<Word> {
        self.requirements.push(!words.circuit.any(&address[..access.alignment.ilog2() as usize]));
        let byte = |place: u32| {
            let offset = if access.order == ByteOrder::Little { place } else { access.maus - 1 - place };
            resized(&words.binary(BinaryOp::Add, address, &constant(offset.into(), address.len())), 64, false)
        };
        (0..access.maus).map(byte).collect()
    }

    /// The bit that says that `new` does what this run does, in the `demanded` bits of each output.
    pub fn is_matched_by(&self, new: &Self, demanded: u64, words: &mut Words) -> Bit {
        let is_alike = self.outputs.iter().map(|it| it.len()).eq(new.outputs.iter().map(|it| it.len()));
        if !is_alike || self.effects.len() != new.effects.len() {
            return FALSE;
        }
        // A requirement that the old run shares is assumed.
        let mut duties: Vec<_> =
            new.requirements.iter().copied().filter(|it| !self.requirements.contains(it)).collect();
        for (old, new) in self.outputs.iter().zip(&new.outputs) {
            let places = (0..old.len()).filter(|place| demanded >> place & 1 == 1);
            let (old, new): (Vec<_>, Vec<_>) = places.map(|place| (old[place], new[place])).unzip();
            duties.push(words.circuit.equal(&old, &new));
        }
        duties.extend(self.effects.iter().zip(&new.effects).map(|(old, new)| is_same_effect(words, old, new)));
        for (access, address) in &new.loads {
            let alike = self.loads.iter().filter(|(other, known)| other == access && known.len() == address.len());
            let same: Vec<_> = alike.map(|(_, known)| words.circuit.equal(address, known)).collect();
            duties.push(words.circuit.any(&same));
        }
        if !self.written.is_empty() || !new.written.is_empty() {
            // The solver may choose this address, so it stands for all.
            let address = words.free(64);
            let (old, new) = (self.written_at(words, &address), new.written_at(words, &address));
            duties.push(words.circuit.equal(&old, &new));
        }
        for &storage in self.writes.keys().chain(new.writes.keys()).collect::<BTreeSet<_>>() {
            let writes = [self, new].into_iter().filter_map(|run| run.writes.get(&storage)).flatten();
            let mut indices: BTreeSet<_> = writes.map(|(index, _)| index.clone()).collect();
            if indices.len() > 1 && indices.iter().any(|index| value(index).is_none()) {
                indices = [words.free(storage.index_width() as usize)].into();
            }
            for index in &indices {
                let [old, new] = [self, new].map(|run| run.entry_after(words, storage, index));
                duties.push(words.circuit.equal(&old, &new));
            }
        }
        words.circuit.all(&duties)
    }

    fn entry_after(&self, words: &mut Words, storage: Storage, index: &Word) -> Word {
        let before = entry_before(words, storage, index);
        self.writes.get(&storage).into_iter().flatten().fold(before, |earlier, (place, value)| {
            let is_here = words.circuit.equal(place, index);
            words.choose(is_here, value, &earlier)
        })
    }

    /// The last byte written at an address with a ninth bit set, or zero if there is none.
    fn written_at(&self, words: &mut Words, address: &Word) -> Word {
        self.written.iter().fold(constant(0, 9), |earlier, (place, byte)| {
            let is_here = words.circuit.equal(place, address);
            words.choose(is_here, &[&byte[..], &[TRUE]].concat(), &earlier)
        })
    }
}

fn entry_before(words: &mut Words, storage: Storage, index: &Word) -> Word {
    words.unknown(Unknown::Storage(storage), vec![index.clone()], storage.width() as usize)
}

fn is_same_effect(words: &mut Words, old: &(Primitive, Vec<Word>), new: &(Primitive, Vec<Word>)) -> Bit {
    let circuit = &mut words.circuit;
    match (old, new) {
        ((effect, _), (other, _)) if effect != other => FALSE,
        // The target of a jump that is not taken does not matter.
        ((Primitive::Jump { .. }, old), (_, new)) => {
            let [taken, also_taken] = [old, new].map(|operands| operands.get(1).map_or(TRUE, |condition| condition[0]));
            let same_target = circuit.equal(&old[0], &new[0]);
            let duties = [!circuit.xor(taken, also_taken), circuit.implies(taken, same_target)];
            circuit.all(&duties)
        }
        ((_, old), (_, new)) => {
            let same = |(a, b): (&Word, &Word)| if a.len() == b.len() { circuit.equal(a, b) } else { FALSE };
            let duties: Vec<_> = old.iter().zip(new).map(same).collect();
            circuit.all(&duties)
        }
    }
}
