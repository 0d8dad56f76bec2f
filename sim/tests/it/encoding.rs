//! Round trips through `tram-program`'s instruction encoding. They are here because the random programs are.

use std::cell::Cell;

use fastrand::Rng;
use tram_adf::{Extension, Machine};
use tram_program::encoding::{Encoding, Word};
use tram_program::{Immediate, Instruction, Source};

use crate::cases::{Case, for_all};

/// The instruction with each immediate cut to where it goes, so that -1 and 0xffffffff are equal on 32 bits.
fn canonical(instruction: &Instruction, machine: &Machine) -> Instruction {
    let cut =
        |immediate: Immediate, width| Immediate::from(Extension::Zero.extend(immediate.value as u64, width) as i64);
    let mut instruction = instruction.clone();
    for transport in &mut instruction.moves {
        if let Source::Immediate(immediate) = &mut transport.source {
            *immediate = cut(*immediate, machine.buses[transport.bus].width);
        }
    }
    for long in &mut instruction.long_immediates {
        long.value = cut(long.value, machine.files[long.unit].width);
    }
    instruction.long_immediates.sort_by_key(|long| long.unit);
    instruction
}

#[test]
fn decoding_gives_back_what_was_encoded() {
    let (total, encoded, longs) = (Cell::new(0), Cell::new(0), Cell::new(0));
    for_all(|Case { machine, program, .. }| {
        let encoding = Encoding::new(machine);
        for instruction in &program.instructions {
            total.set(total.get() + 1);
            // The simulator runs a few instructions that hardware cannot, such as two moves through one socket.
            let Ok(word) = encoding.encode(machine, instruction) else { continue };
            let decoded = encoding.decode(machine, &word).unwrap();
            assert_eq!(canonical(&decoded, machine), canonical(instruction, machine));
            assert_eq!(encoding.encode(machine, &decoded), Ok(word));
            encoded.set(encoded.get() + 1);
            longs.set(longs.get() + instruction.long_immediates.len());
        }
    });
    let (total, encoded, longs) = (total.get(), encoded.get(), longs.get());
    assert!(encoded > total * 9 / 10 && longs > 500, "{encoded} of {total} encoded, with {longs} long immediates");
}

#[test]
fn any_word_is_decoded_or_refused() {
    let (mut rng, mut refused, mut reencoded) = (Rng::with_seed(1), 0, 0);
    for seed in 0..100 {
        let machine = &tram_adf::random_machine(seed);
        let encoding = Encoding::new(machine);
        assert_eq!(encoding.decode(machine, &Word::zero(encoding.width)), Ok(Instruction::default()));
        assert!(encoding.decode(machine, &Word::zero(encoding.width + 1)).is_err());
        for _ in 0..50 {
            let mut word = Word::zero(encoding.width);
            (0..encoding.width).for_each(|bit| word.set(bit, 1, rng.bool().into()));
            let Ok(instruction) = encoding.decode(machine, &word) else {
                refused += 1;
                continue;
            };
            if let Ok(again) = encoding.encode(machine, &instruction) {
                let decoded = encoding.decode(machine, &again).unwrap();
                assert_eq!(canonical(&decoded, machine), canonical(&instruction, machine), "seed {seed}");
                reencoded += 1;
            }
        }
    }
    assert!(refused > 100 && reencoded > 100, "{refused} refused, {reencoded} encoded again");
}
