//! The fuzzer's command line, run as `./x fuzz`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use rayon::prelude::*;
use tram_fuzz::{Judge, Kind, reduce};

/// Run random programs on random machines with random custom operations, and compare with the host
#[derive(Parser)]
struct Args {
    /// The binary to test
    #[arg(long)]
    tram: PathBuf,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The kinds of case. Each seed gives one of each
    #[arg(long, value_name = "KIND,…", value_delimiter = ',', default_value = "scalar,vector,64-bit,table")]
    only: Vec<Kind>,
    /// How many cases to try, from consecutive seeds
    #[arg(long, default_value_t = 1000)]
    cases: usize,
    /// Cases to run at once [default: one for each core]
    #[arg(short, long)]
    jobs: Option<usize>,
    /// Time to spend on reducing the first failure of each kind
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    reduce: u64,
    /// Where failures are kept, each in a folder named after its kind and seed
    #[arg(short, long, value_name = "DIR", default_value = "target/fuzz")]
    output: PathBuf,
}

/// The cases that failed, by kind of failure.
type Failures = BTreeMap<String, Vec<String>>;

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let judge = Judge::new(&args.tram, &args.output.join("cache"))?;
    let failures = Mutex::new(Failures::new());
    rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0)).build_global()?;
    let cases = (args.seed..).flat_map(|seed| args.only.iter().map(move |&kind| (kind, seed))).take(args.cases);
    cases.par_bridge().try_for_each(|(kind, seed)| try_seed(&args, &judge, kind, seed, &failures))?;

    let failures = failures.into_inner()?;
    for (kind, cases) in &failures {
        println!("{kind}: {}", cases.join(" "));
    }
    let failed = failures.values().map(Vec::len).sum::<usize>();
    println!("{} passed, {failed} failed", args.cases - failed);
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn try_seed(args: &Args, judge: &Judge, kind: Kind, seed: u64, failures: &Mutex<Failures>) -> Result<()> {
    let name = if kind == Kind::Scalar { seed.to_string() } else { format!("{kind}-{seed}") };
    let (case, Some(failure)) = judge.try_seed(kind, seed)? else {
        println!("{name}: ok");
        return Ok(());
    };
    let folder = args.output.join(&name);
    case.write(&folder)?;
    std::fs::write(folder.join("failure"), failure.to_string())?;
    println!("{name}: {} (kept in {})", failure.kind(), folder.display());

    let is_first_of_its_kind = {
        let mut failures = failures.lock().expect("a worker panicked");
        let cases = failures.entry(failure.kind()).or_default();
        cases.push(name);
        cases.len() == 1
    };
    if is_first_of_its_kind && args.reduce > 0 {
        reduce(judge, case, &failure, Duration::from_secs(args.reduce))?.write(&folder.join("reduced"))?;
    }
    Ok(())
}
