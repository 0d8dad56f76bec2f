//! Running a case on the host and on tram.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use fastrand::Rng;

use crate::case::{Case, EMPTY_PROGRAM, INCLUDE_CSMITH, Kind};
use crate::process;

/// ILP32 with tram's alignment, and floats that are rounded at each step.
const HOST_32_BITS: &str = "-m32 -malign-double -msse2 -mfpmath=sse";
/// LP64, with variables at addresses that fit 32 bits, as tram's do.
const HOST_64_BITS: &str = "-m64 -fno-pie -no-pie";
/// Undefined behaviour traps, and so do the mistakes that reduction tends to make.
const HOST_FLAGS: &str = "-fsanitize=undefined -fsanitize-undefined-trap-on-error \
                          -fsanitize-coverage=trace-pc -Werror=return-type -Werror=implicit -Werror=int-conversion";

/// A way in which tram does not do what the host does.
#[derive(Debug)]
pub enum Failure {
    /// The program ran to its end, but printed something else.
    WrongOutput { expected: String, actual: String },
    /// tram refused the case, crashed or stopped the program, with this on standard error.
    Error(String),
    /// tram ran out of time.
    Hang,
    /// The host cannot run the fuzzer's own loops, which is the fuzzer's fault.
    UndefinedLoops,
}

impl Failure {
    /// Equal for failures that probably have the same cause.
    pub fn kind(&self) -> String {
        match self {
            Self::WrongOutput { .. } => "wrong output".into(),
            Self::Hang => "hang".into(),
            Self::UndefinedLoops => "undefined loops".into(),
            Self::Error(stderr) => {
                let line = stderr.lines().find(|line| line.starts_with("error") || line.contains("panicked"));
                line.unwrap_or("crash").chars().filter(|character| !character.is_ascii_digit()).take(100).collect()
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongOutput { expected, actual } => write!(f, "the host prints\n{expected}but tram prints\n{actual}"),
            Self::Error(stderr) => f.write_str(stderr),
            Self::Hang => f.write_str("tram did not finish"),
            Self::UndefinedLoops => f.write_str("the host cannot compile the loops, or finds them undefined"),
        }
    }
}

/// Compares a `tram` binary with the host's gcc.
pub struct Judge {
    tram: PathBuf,
    cache: PathBuf,
}

impl Judge {
    /// Every case adds a plugin to the cache, so `cache` had better not be the user's.
    pub fn new(tram: &Path, cache: &Path) -> Result<Self> {
        Ok(Self { tram: std::path::absolute(tram)?, cache: std::path::absolute(cache)? })
    }

    /// The case of this kind and seed, and how tram fails on it, if it does.
    pub fn try_seed(&self, kind: Kind, seed: u64) -> Result<(Case, Option<Failure>)> {
        let mut rng = Rng::with_seed(seed ^ ((kind as u64) << 48));
        for _ in 0..20 {
            let case = Case::draw(kind, &mut rng)?;
            if let Some(expected) = host_output(&case, "zero")? {
                let failure = self.compare(&case, expected)?;
                return Ok((case, failure));
            }
            if case.sources[0] == EMPTY_PROGRAM {
                return Ok((case, Some(Failure::UndefinedLoops)));
            }
        }
        bail!("no Csmith program runs on this host: install gcc-multilib and libcsmith-dev")
    }

    /// Whether the case is a well-defined program on which tram fails in this way.
    pub(crate) fn fails_with(&self, case: &Case, kind: &str) -> Result<bool> {
        let Some(expected) = host_output(case, "zero")? else { return Ok(false) };
        let fails = self.compare(case, expected.clone())?.is_some_and(|failure| failure.kind() == kind);
        // The sanitizer does not see reads of uninitialised variables, but filling them differently shows them.
        Ok(fails && host_output(case, "pattern")? == Some(expected))
    }

    fn compare(&self, case: &Case, expected: String) -> Result<Option<Failure>> {
        let folder = tempfile::tempdir()?;
        case.write(folder.path())?;
        let mut command = Command::new(&self.tram);
        let mut run =
            process::run(command.current_dir(&folder).env("TRAM_CACHE_DIR", &self.cache).args(case.arguments()))?;
        if let Some([emulator, program]) = case.emulation().filter(|_| run.succeeded()) {
            run = process::run(Command::new(emulator).current_dir(&folder).arg(program))?;
        }
        Ok(match run.status {
            None => Some(Failure::Hang),
            Some(status) if !status.success() => Some(Failure::Error(format!("{}{status}\n", run.stderr))),
            Some(_) => (run.stdout != expected).then_some(Failure::WrongOutput { expected, actual: run.stdout }),
        })
    }
}

/// What the program prints, or `None` if it is invalid, undefined or too long-running. `fill` is what uninitialised
/// variables hold.
fn host_output(case: &Case, fill: &str) -> Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    case.write(folder.path())?;
    std::fs::write(folder.path().join("block_limit.c"), include_str!("block_limit.c"))?;
    let mut gcc = Command::new("gcc");
    gcc.args(if case.machine.bitness64 { HOST_64_BITS } else { HOST_32_BITS }.split(' '));
    gcc.current_dir(&folder).args(HOST_FLAGS.split(' ')).arg(format!("-ftrivial-auto-var-init={fill}"));
    if !process::run(gcc.args([INCLUDE_CSMITH, "block_limit.c", "-o", "host"]).args(case.sources()))?.succeeded() {
        return Ok(None);
    }
    let run = process::run(Command::new(folder.path().join("host")).current_dir(&folder))?;
    Ok(run.succeeded().then_some(run.stdout))
}

#[cfg(test)]
mod tests {
    use tram_osal::{Module, Opset};

    use super::*;

    /// The judge would draw another Csmith program in place of a faulty one, and so hide a fault of the loops beside it.
    #[test]
    fn loops_are_well_defined_and_their_operations_and_machines_valid() {
        let cases = (0..).map(|seed| (seed, Case::draw(Kind::Vector, &mut Rng::with_seed(seed)).unwrap()));
        for (seed, case) in cases.filter(|(_, case)| case.sources[0] == EMPTY_PROGRAM).take(12) {
            let output = host_output(&case, "zero").unwrap().unwrap_or_else(|| panic!("seed {seed} is undefined"));
            assert_eq!(output.lines().count(), case.sources.concat().matches("TRY(").count());
            assert!(!case.machine.validate().iter().any(|problem| problem.diagnostic.is_error()), "seed {seed}");
            let opset = Opset::shipped().with_module(Module::parse("loops.opp", &case.opsets[1]).unwrap().0);
            for name in case.machine.operation_names().filter(|name| name.starts_with("own")) {
                opset.flatten(opset.find(name).unwrap()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            }
        }
    }
}
