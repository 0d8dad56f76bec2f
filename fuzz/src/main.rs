//! The fuzzer's command line, run as `./x fuzz`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use rayon::prelude::*;
use tram_fuzz::{Judge, reduce};

/// Run Csmith programs on random machines with random custom operations, and compare with the host
#[derive(Parser)]
struct Args {
    /// The binary to test
    #[arg(long)]
    tram: PathBuf,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many consecutive seeds to try
    #[arg(long, default_value_t = 1000)]
    cases: u64,
    /// Cases to run at once [default: one for each core]
    #[arg(short, long)]
    jobs: Option<usize>,
    /// Time to spend on reducing the first failure of each kind
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    reduce: u64,
    /// Where failures are kept, each in a folder named after its seed
    #[arg(short, long, value_name = "DIR", default_value = "target/fuzz")]
    output: PathBuf,
}

/// The seeds that failed, by kind of failure.
type Failures = BTreeMap<String, Vec<u64>>;

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let judge = Judge::new(&args.tram, &args.output.join("cache"))?;
    let failures = Mutex::new(Failures::new());
    rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0)).build_global()?;
    (args.seed..args.seed + args.cases).par_bridge().try_for_each(|seed| try_seed(&args, &judge, seed, &failures))?;

    let failures = failures.into_inner()?;
    for (kind, seeds) in &failures {
        println!("{kind}: seeds {seeds:?}");
    }
    let failed = failures.values().map(Vec::len).sum::<usize>() as u64;
    println!("{} passed, {failed} failed", args.cases - failed);
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn try_seed(args: &Args, judge: &Judge, seed: u64, failures: &Mutex<Failures>) -> Result<()> {
    let (case, Some(failure)) = judge.try_seed(seed)? else {
        println!("{seed}: ok");
        return Ok(());
    };
    let folder = args.output.join(seed.to_string());
    case.write(&folder)?;
    std::fs::write(folder.join("failure"), failure.to_string())?;
    println!("{seed}: {} (kept in {})", failure.kind(), folder.display());

    let is_first_of_its_kind = {
        let mut failures = failures.lock().expect("a worker panicked");
        let seeds = failures.entry(failure.kind()).or_default();
        seeds.push(seed);
        seeds.len() == 1
    };
    if is_first_of_its_kind && args.reduce > 0 {
        reduce(judge, case, &failure, Duration::from_secs(args.reduce))?.write(&folder.join("reduced"))?;
    }
    Ok(())
}
