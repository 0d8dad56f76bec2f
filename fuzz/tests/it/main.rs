//! A quick, seeded version of what libFuzzer does to the parsers.

use std::panic::catch_unwind;
use std::path::Path;

use fastrand::Rng;
use tram_fuzz::parsers;

const MUTANTS: u64 = 1500;

const SPLINTERS: [&str; 14] = [
    "0",
    "-1",
    "65",
    "4294967295",
    "4294967296",
    "18446744073709551615",
    "99999999999999999999999",
    "é",
    "\n",
    "<",
    "\"",
    "\0",
    "\u{7f}\u{7f}\u{7f}\u{7f}",
    "",
];

fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let start = rng.usize(..=bytes.len());
    let end = bytes.len().min(start + (1 << rng.u32(..8)));
    match rng.u32(..5) {
        0 => drop(bytes.drain(start..end)),
        1 => {
            let (copy, at) = (bytes[start..end].to_vec(), rng.usize(..=bytes.len()));
            bytes.splice(at..at, copy);
        }
        2 => bytes[start..].iter_mut().take(1).for_each(|byte| *byte ^= 1 << rng.u32(..8)),
        // Changing a number keeps the syntax whole, and so gets furthest.
        _ => {
            let start = (start..bytes.len()).find(|&at| bytes[at].is_ascii_digit()).unwrap_or(start);
            let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            bytes.splice(start..start + digits, SPLINTERS[rng.usize(..SPLINTERS.len())].bytes());
        }
    }
}

fn mutate_samples(name: &str, parser: fn(&[u8]) -> bool) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples").join(name);
    let mut samples: Vec<_> =
        folder.read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    samples.sort();
    assert!(!samples.is_empty() && samples.iter().all(|sample| parser(sample)), "a sample is refused");
    for seed in 0..MUTANTS {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = samples[rng.usize(..samples.len())].clone();
        (0..rng.u32(1..=3)).for_each(|_| mutate(&mut bytes, &mut rng));
        if catch_unwind(|| parser(&bytes)).is_err() {
            let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mutant-{seed}.{name}"));
            std::fs::write(&kept, bytes).unwrap();
            panic!("the input is kept in {}", kept.display());
        }
    }
}

#[test]
fn adf() {
    mutate_samples("adf", parsers::adf);
}

#[test]
fn opp() {
    mutate_samples("opp", parsers::opp);
}

#[test]
fn dag() {
    mutate_samples("dag", parsers::dag);
}

#[test]
fn assembly() {
    mutate_samples("assembly", parsers::program);
}

#[test]
fn tpef() {
    mutate_samples("tpef", parsers::program);
}
