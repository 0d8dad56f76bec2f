//! Fits the estimate to synthesis, and measures its error. This is a tool for whoever changes the generator:
//!
//! ```text
//! cargo test --release -p tram-hdl-gen --lib -- --ignored --nocapture
//! ```
//!
//! It takes a few minutes, and keeps each result in tram's cache. Copy the prices and scales
//! that it prints to `tally.rs`, and the errors to `docs/figures.md`.

use rayon::prelude::*;
use tram_adf::{Machine, Signature};
use tram_osal::{Opset, Ports};
use tram_support::{Cache, CacheKey, Diagnostic, write_atomic};

use super::tally::{DEPTH_SCALES, PRICES, Tally};
use super::{Cost, tally_parts, tally_unit};
use crate::{Design, Processor};

/// The samples. Cores are shipped machines first, and then random ones; each takes Yosys up to half a minute.
const UNITS: usize = 30;
const CORES: usize = 2;

/// Random machines and units that are estimated larger take too long to synthesise.
const MOST_LUTS: f64 = 5000.0;

const OPERATIONS: &str = "add sub addsub and ior xor andn eq ne gt gtu ge min maxu abs neg shl shr shru rotl rotr sxqw \
    sxhw select shl2add mul mac mulhi divu ld32 ld16 ldu8 st32 st8 addf mulf gtf cif cfi";

/// How strongly a price is held to what its logic would cost by counting, against a squared relative error.
const STIFFNESS: f64 = 0.02;

/// Those prices, in the order of the terms.
const COUNTED: [f64; PRICES.len()] = [0.5, 1.0, 1.0, 0.3, 2.5, 0.33, 0.8, 0.8, 0.8, 0.8, 0.8, 1.5, 2.0, 2.0];

struct Sample {
    name: String,
    is_core: bool,
    tally: Tally,
    measured: Cost,
}

fn synthesise(design: &Design) -> Cost {
    let key = design.files().filter(|file| design.synthesised_files().contains(&file.0));
    let key = key.fold(CacheKey::new(), |key, (_, text)| key.with(text));
    let entry = Cache::open().unwrap().get_or_build("synthesis", &key, |entry| -> Result<(), Diagnostic> {
        let folder = tempfile::tempdir().unwrap();
        design.write(&folder)?;
        let synthesis = design.synthesise(&mut crate::design_folder(&folder)?)?;
        assert_eq!(synthesis.latches, 0);
        let Cost { luts, flip_flops, depth } = synthesis.cost;
        write_atomic(entry.join("cost.json"), serde_json::to_string(&(luts, flip_flops, depth)).unwrap())
    });
    let text = std::fs::read(entry.unwrap().join("cost.json")).unwrap();
    let (luts, flip_flops, depth) = serde_json::from_slice(&text).unwrap();
    Cost { luts, flip_flops, depth }
}

fn core(name: String, machine: &Machine, opset: &Opset) -> (String, bool, Tally, Design) {
    let processor = Processor::new(machine, opset, &[]).unwrap();
    let parts = tally_parts(machine, &processor.units.raw, &processor.encoding);
    (name, true, parts.into_iter().map(|part| part.1).sum(), processor.design(None).unwrap())
}

/// One to six operations. Synthesis sees neither moves nor memory, so the depth counts only where they shape no stage.
fn unit(seed: u64, opset: &Opset) -> (String, bool, Tally, Design) {
    let (mut rng, mut machine) = (fastrand::Rng::with_seed(seed), tram_adf::shipped("minimal").unwrap());
    let id = machine.add_unit("unit");
    machine.units[id].space = machine.data_space(0);
    let names: Vec<_> = OPERATIONS.split_whitespace().collect();
    let (count, latency) = (1 + seed as usize % 6, if rng.bool() { 1 } else { rng.u32(2..=4) });
    let chosen = rng.choose_multiple(names, count);
    for &name in &chosen {
        let ports = Ports::words(opset.operation(opset.find(name).unwrap()));
        machine.add_operation(id, &Signature::new(name, &ports.inputs, &ports.outputs, latency)).unwrap();
    }
    let processor = Processor::new(&machine, opset, &[]).unwrap();
    let mut tally = tally_unit(&machine.units[id], &processor.units[id]);
    let is_timed = latency == 1 && processor.units[id].datapath.outputs.is_empty();
    tally.delays = if is_timed { [0.0, tally.delays[1]] } else { [0.0; 2] };
    (format!("{} at {latency}", chosen.join(" ")), false, tally, processor.unit_design(id))
}

fn samples() -> Vec<Sample> {
    let opset = Opset::shipped();
    let is_small = |case: &(_, _, Tally, _)| dot(&case.2.terms, &COUNTED) <= MOST_LUTS;
    let shipped = ["minimal", "quad", "big-endian", "clustered"].into_iter();
    let shipped = shipped.map(|name| core(name.into(), &tram_adf::shipped(name).unwrap(), &opset));
    let random = (0..).map(|seed| core(format!("random {seed}"), &tram_adf::random_machine(seed), &opset));
    let units = (0..).map(|seed| unit(seed, &opset)).filter(is_small).take(UNITS);
    let cases: Vec<_> = units.chain(shipped.chain(random.filter(is_small)).take(CORES)).collect();
    let measure = |(name, is_core, tally, design)| Sample { name, is_core, tally, measured: synthesise(&design) };
    cases.into_par_iter().map(measure).collect()
}

/// The weights, none negative, with the least squared relative error. It descends one weight at a time.
fn least_squares<const N: usize>(rows: &[([f64; N], f64)], prior: [f64; N]) -> [f64; N] {
    let mut weights = prior;
    for term in (0..N).cycle().take(1000 * N) {
        let pull = STIFFNESS / prior[term].powi(2);
        let (mut slope, mut curvature) = (pull * (weights[term] - prior[term]), pull);
        for (amounts, measured) in rows {
            slope += (dot(amounts, &weights) / measured - 1.0) * amounts[term] / measured;
            curvature += (amounts[term] / measured).powi(2);
        }
        weights[term] = (weights[term] - slope / curvature).max(0.0);
    }
    weights
}

fn dot(amounts: &[f64], weights: &[f64]) -> f64 {
    amounts.iter().zip(weights).map(|(amount, weight)| amount * weight).sum()
}

/// Fits all rows, and reports the error of each under a fit that leaves it out.
fn fit<const N: usize>(title: &str, rows: Vec<(&Sample, ([f64; N], f64))>, prior: [f64; N]) -> [f64; N] {
    let without = |left_out| {
        let others = rows.iter().enumerate().filter(|(index, _)| Some(*index) != left_out);
        least_squares(&others.map(|(_, row)| row.1).collect::<Vec<_>>(), prior)
    };
    let errors = rows
        .iter()
        .enumerate()
        .map(|(index, (sample, (amounts, measured)))| (*sample, dot(amounts, &without(Some(index))) / measured - 1.0));
    report(title, errors.collect());
    without(None)
}

fn report(title: &str, errors: Vec<(&Sample, f64)>) {
    for (kind, is_core) in [("cores", true), ("units", false)] {
        let of_kind = errors.iter().filter(|(sample, _)| sample.is_core == is_core);
        let sizes: Vec<_> = of_kind.map(|(sample, error)| (100.0 * error.abs(), &sample.name)).collect();
        let mean = sizes.iter().map(|size| size.0).sum::<f64>() / sizes.len() as f64;
        let (worst, name) = sizes.iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{title} of {} {kind}: mean error {mean:.1}%, largest {worst:.1}% ({name})", sizes.len());
    }
}

#[test]
#[ignore = "a tool that synthesises for minutes"]
fn the_prices_in_use_are_the_fitted_ones() {
    let samples = samples();
    for Sample { name, tally, measured, .. } in &samples {
        println!("{name}: {measured:?}, estimated {:?} from {tally:?}", tally.cost());
    }
    let area = samples.iter().map(|it| (it, (it.tally.terms, it.measured.luts.into())));
    let prices = fit("LUTs", area.collect(), COUNTED);
    let timed = samples.iter().filter(|it| it.tally.delays != [0.0; 2]);
    let scales = fit("Depth", timed.map(|it| (it, (it.tally.delays, it.measured.depth))).collect(), [1.0; 2]);
    let flip_flops = samples.iter().map(|it| (it, it.tally.flip_flops / f64::from(it.measured.flip_flops) - 1.0));
    report("Flip-flops", flip_flops.filter(|(_, error)| error.is_finite()).collect());

    PRICES.iter().zip(prices).for_each(|((term, _), price)| println!("    (Term::{term:?}, {price:.2}),"));
    println!("DEPTH_SCALES: {scales:.2?}");
    let in_use = PRICES.map(|price| price.1).into_iter().chain(DEPTH_SCALES);
    assert!(in_use.zip(prices.into_iter().chain(scales)).all(|(used, fitted)| (used - fitted).abs() < 0.03));
}
