//! Fits the estimate to placed and routed systems, and measures its error. This is a tool for whoever changes the
//! generator:
//!
//! ```text
//! cargo test --release -p tram-hdl-gen --lib -- --ignored --nocapture
//! ```
//!
//! It takes about half an hour of CPU time, and keeps each result in tram's cache. Copy the prices that it prints to
//! `tally.rs`, and the errors to `docs/figures.md`.

use rayon::prelude::*;
use tram_adf::{Machine, MemorySize};
use tram_osal::Opset;
use tram_support::{Cache, CacheKey, Diagnostic, Scratch, write_atomic};

use super::tally::{PERIOD_PRICES, PRICES, Tally, period_terms};
use crate::{Additions, FitOptions, Language, Processor, Scope, design_folder};

/// The samples: the shipped machines, and then random ones.
const CORES: usize = 30;

/// Machines that are estimated larger take too long to route.
const MOST_LUTS: f64 = 7000.0;

/// How strongly a price is held to what its logic would cost by counting, against a squared relative error.
const STIFFNESS: f64 = 0.01;

/// A larger error counts in proportion, and not by its square. Synthesis finds much of some random cores to be useless.
const USUAL_ERROR: f64 = 0.05;

/// Those prices, in the order of the terms.
const COUNTED: [f64; PRICES.len()] = [0.5, 0.25, 1.0, 0.3, 1.0, 0.8, 6.0];
const GUESSED_PERIOD: [f64; PERIOD_PRICES.len()] = [2.0, 0.4, 0.2];

struct Sample {
    name: String,
    tally: Tally,
    luts: f64,
    flip_flops: f64,
    megahertz: f64,
}

fn processor<'a>(machine: &'a Machine, opset: &'a Opset) -> Processor<'a> {
    Processor::new(machine, opset, Additions::default()).unwrap()
}

fn measure(name: String, processor: &Processor) -> Sample {
    let design = processor.design(Scope::System(None), Language::Verilog).unwrap();
    let key = design.synthesised_files().fold(CacheKey::new(), |key, (_, text)| key.with(text));
    let entry = Cache::open().unwrap().get_or_build("calibration", &key, |entry| -> Result<(), Diagnostic> {
        let scratch = Scratch::new()?;
        let (fit, _) = processor.fit(FitOptions::default(), &mut design_folder(&scratch)?, |_| {})?;
        write_atomic(
            entry.join("figures.json"),
            serde_json::to_string(&(fit.luts, fit.flip_flops, fit.megahertz)).unwrap(),
        )
    });
    let text = std::fs::read(entry.unwrap_or_else(|error| panic!("{name}: {error}")).join("figures.json")).unwrap();
    let (luts, flip_flops, megahertz) = serde_json::from_slice(&text).unwrap();
    let tally = Tally::total(processor.tallies().values());
    println!("{name}: {luts} LUTs at {megahertz:.1} MHz, from {tally:.0?}");
    Sample { name, tally, luts, flip_flops, megahertz }
}

/// Each has at most 32 KiB of data and 2,048 instructions, or the memories of `fast`.
fn samples() -> Vec<Sample> {
    let opset = Opset::shipped();
    let shrunk = |(name, mut machine): (String, Machine)| {
        for space in machine.spaces.indices() {
            let size = if machine.instruction_space() == Some(space) { 2 << 10 } else { 32 << 10 };
            if machine.spaces[space].max_address > 2 * size {
                machine.shrink_memory(&MemorySize { space: machine.spaces[space].name.clone(), size }).unwrap();
            }
        }
        (name, machine)
    };
    let is_small = |(_, machine): &(_, Machine)| {
        dot(&Tally::total(processor(machine, &opset).tallies().values()).terms, &COUNTED) <= MOST_LUTS
    };
    let shipped = tram_adf::shipped_names().map(|name| (name.into(), tram_adf::shipped(name).unwrap())).map(shrunk);
    let random = (0..).map(|seed| (format!("random {seed}"), tram_adf::random_machine(seed))).map(shrunk);
    let machines: Vec<_> = shipped.chain(random).filter(is_small).take(CORES).collect();
    machines
        .into_par_iter()
        .with_max_len(1)
        .map(|(name, machine)| measure(name, &processor(&machine, &opset)))
        .collect()
}

/// The weights, none negative, with the least relative error by Huber's loss. It descends one weight at a time.
fn least_squares<const N: usize>(rows: &[([f64; N], f64)], prior: [f64; N]) -> [f64; N] {
    let mut weights = prior;
    for term in (0..N).cycle().take(1000 * N) {
        let pull = STIFFNESS / prior[term].powi(2);
        let (mut slope, mut curvature) = (pull * (weights[term] - prior[term]), pull);
        for (amounts, measured) in rows {
            let (error, share) = (dot(amounts, &weights) / measured - 1.0, amounts[term] / measured);
            let trust = USUAL_ERROR / error.abs().max(USUAL_ERROR);
            slope += trust * error * share;
            curvature += trust * share.powi(2);
        }
        weights[term] = (weights[term] - slope / curvature).max(0.0);
    }
    weights
}

fn dot(amounts: &[f64], weights: &[f64]) -> f64 {
    amounts.iter().zip(weights).map(|(amount, weight)| amount * weight).sum()
}

/// The prices of LUTs and of the period. As in use, the period follows from the estimated LUTs.
fn prices(samples: &[&Sample]) -> ([f64; PRICES.len()], [f64; PERIOD_PRICES.len()]) {
    let area = least_squares(&samples.iter().map(|it| (it.tally.terms, it.luts)).collect::<Vec<_>>(), COUNTED);
    let period =
        |it: &&Sample| (period_terms(it.tally.cost().depth, dot(&it.tally.terms, &area)), 1000.0 / it.megahertz);
    (area, least_squares(&samples.iter().map(period).collect::<Vec<_>>(), GUESSED_PERIOD))
}

#[test]
#[ignore = "a tool that places and routes for many minutes"]
fn the_prices_in_use_are_the_fitted_ones() {
    let samples = samples();
    // Each sample is judged by the prices of the others.
    let errors = samples.iter().map(|sample| {
        let (area, period) = prices(&samples.iter().filter(|it| it.name != sample.name).collect::<Vec<_>>());
        let (luts, cost) = (dot(&sample.tally.terms, &area), sample.tally.cost());
        let megahertz = 1000.0 / dot(&period_terms(cost.depth, luts), &period);
        let ratios = [luts / sample.luts, f64::from(cost.flip_flops) / sample.flip_flops, megahertz / sample.megahertz];
        (&sample.name, ratios.map(|ratio| 100.0 * (ratio - 1.0)))
    });
    let errors: Vec<_> = errors.inspect(|(name, errors)| println!("{name}: {errors:+.0?}")).collect();
    for (column, title) in ["LUTs", "Flip-flops", "Clock"].into_iter().enumerate() {
        let sizes = || errors.iter().map(|(name, errors)| (errors[column].abs(), name));
        let (worst, name) = sizes().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let mean = sizes().map(|size| size.0).sum::<f64>() / errors.len() as f64;
        println!("{title} of {} cores: mean error {mean:.1}%, largest {worst:.1}% ({name})", errors.len());
    }

    let (area, period) = prices(&samples.iter().collect::<Vec<_>>());
    PRICES.iter().zip(area).for_each(|((term, _), price)| println!("    (Term::{term:?}, {price:.2}),"));
    println!("PERIOD_PRICES: {period:.3?}");
    let in_use = PRICES.map(|price| price.1).into_iter().chain(PERIOD_PRICES);
    assert!(in_use.zip(area.into_iter().chain(period)).all(|(used, fitted)| (used - fitted).abs() < 0.03));
}
