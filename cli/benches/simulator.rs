//! The simulator's speed on the workloads, with the same C built for the host as the baseline.
//!
//!     cargo bench -p tram --bench simulator [-- MACHINE [WORKLOADS]]
//!
//! The workloads are a folder of `benchmarks`, or any other by its absolute path. The default is `quad chstone`.
//!
//! Every time is that of a whole process, loading and compiling to host code included. It is the least CPU time of a
//! few runs, which other work on the computer disturbs less than it does the clock.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

const TRAM: &str = env!("CARGO_BIN_EXE_tram");

/// Each workload gets as many rounds as take the host this long.
const HOST_SECONDS: f64 = 0.1;

/// The engines, each with the factor by which it runs fewer rounds than the host.
const ENGINES: [(&str, u64); 2] = [("jit", 1), ("interp", 10)];

const RUNS: usize = 3;

struct Usage {
    seconds: f64,
    megabytes: f64,
}

/// Runs the command, which must succeed. A workload fails if its result is wrong.
fn run(command: &mut Command) -> Result<Usage> {
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // SAFETY: zeros are a valid `rusage`, and the pointers are to locals. The child is not waited for again.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (-1, std::mem::zeroed::<libc::rusage>());
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        (status, usage)
    };
    ensure!(status == 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage { seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime), megabytes: usage.ru_maxrss as f64 / 1e3 })
}

fn fastest(command: &mut Command) -> Result<Usage> {
    (1..RUNS).try_fold(run(command)?, |best, _| {
        Ok(std::cmp::min_by(best, run(command)?, |a, b| a.seconds.total_cmp(&b.seconds)))
    })
}

struct Workload<'a> {
    source: &'a Path,
    machine: &'a str,
    folder: &'a Path,
}

impl Workload<'_> {
    fn build(&self, compiler: &mut Command, rounds: u64, output: &str) -> Result<std::path::PathBuf> {
        let output = self.folder.join(output);
        run(compiler.arg(format!("-DROUNDS={rounds}")).arg(self.source).arg("-o").arg(&output))?;
        Ok(output)
    }

    /// The seconds that one round takes.
    fn on_host(&self, rounds: u64) -> Result<f64> {
        let program = self.build(Command::new("cc").arg("-O2"), rounds, "host")?;
        Ok(fastest(&mut Command::new(program))?.seconds / rounds as f64)
    }

    /// With the cycles that were simulated.
    fn simulated(&self, engine: &str, rounds: u64) -> Result<(Usage, u64)> {
        let program = self.build(Command::new(TRAM).args(["cc", "-a", self.machine]), rounds, "program.tceasm")?;
        let (mut command, statistics) = (Command::new(TRAM), self.folder.join("statistics.json"));
        command.args(["sim", "-a", self.machine, "--engine", engine, "--stats"]).arg(&statistics).arg(program);
        let usage = fastest(&mut command)?;
        Ok((usage, serde_json::from_slice::<tram_sim::Statistics>(&std::fs::read(statistics)?)?.cycles))
    }
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with('-'));
    let [machine, workloads] = ["quad", "chstone"].map(|default| arguments.next().unwrap_or(default.into()));
    let workloads = Path::new(env!("CARGO_MANIFEST_DIR")).join("../benchmarks").join(workloads).read_dir()?;
    let mut sources = workloads.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    sources.sort();
    let folder = tempfile::tempdir()?;

    println!("{:12}{:>28}{:>28}{:>20}", machine, "JIT", "Interpreter", "One round");
    let mut logarithms = [0.0; ENGINES.len()];
    for source in &sources {
        let workload = Workload { source, machine: &machine, folder: folder.path() };
        let rounds = (HOST_SECONDS / workload.on_host(200)?) as u64;
        let host = workload.on_host(rounds.max(1))?;
        print!("{:12}", source.file_stem().unwrap_or_default().to_string_lossy());
        for ((engine, fewer), logarithm) in ENGINES.into_iter().zip(&mut logarithms) {
            let rounds = (rounds / fewer).max(1);
            let (Usage { seconds, .. }, cycles) = workload.simulated(engine, rounds)?;
            let ratio = seconds / rounds as f64 / host;
            *logarithm += ratio.ln();
            print!("{ratio:8.1}x {:7.0} M cycles/s", cycles as f64 / seconds / 1e6);
        }
        let (Usage { seconds, megabytes }, _) = workload.simulated("jit", 1)?;
        println!("{seconds:10.3} s {megabytes:4.0} MB");
    }
    let [jit, interpreter] = logarithms.map(|sum| (sum / sources.len() as f64).exp());
    println!("Geometric mean of times the host: JIT {jit:.1}, interpreter {interpreter:.0}");
    Ok(())
}
