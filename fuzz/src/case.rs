//! One test: its files, and the command that runs them.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use fastrand::Rng;
use tram_adf::Machine;

use crate::{operations, process, spaces};

pub(crate) const SOURCES: [&str; 3] = ["program.c", "custom.c", "spaces.c"];
pub(crate) const INCLUDE_CSMITH: &str = "-I/usr/include/csmith";

/// The host stops a program after a million basic blocks, which the slowest machine runs well within this.
const MAX_CYCLES: &str = "--max-cycles=20000000000";

/// A program and what it is compiled for.
#[derive(Clone)]
pub struct Case {
    /// The texts of [`SOURCES`]: Csmith's program, and code that exercises the custom operations and the spaces.
    pub(crate) sources: [String; 3],
    pub(crate) machine: Machine,
    pub(crate) opset: String,
    pub(crate) level: &'static str,
    pub(crate) engine: &'static str,
}

impl Case {
    /// A case drawn from `rng`. Its program may still be undefined or endless: only the host can tell.
    pub(crate) fn draw(rng: &mut Rng) -> Result<Self> {
        let mut machine = tram_adf::random_machine(rng.u64(..));
        // Memories and ports have a stream of their own, so that a seed that once failed keeps its machine and program.
        let hardware = &mut Rng::with_seed(!rng.get_seed());
        let ids = spaces::add_random(&mut machine, hardware);
        let custom = operations::add_random(&mut machine, &ids, rng, hardware);
        let program = spaces::scatter(&csmith(rng, machine.little_endian)?, &ids, hardware);
        Ok(Self {
            sources: [program, custom.c, spaces::c(&ids, hardware)],
            machine,
            opset: custom.opset,
            level: ["-O0", "-O1", "-O2", "-O2", "-O3", "-O3", "-Os"][rng.usize(..7)],
            engine: ["--engine=jit", "--engine=interp"][rng.usize(..2)],
        })
    }

    /// The arguments that make tram run the [written](Self::write) case.
    pub(crate) fn arguments(&self) -> Vec<&'static str> {
        let options = ["run", "-a", "machine.adf", "--opset", "custom.opp", self.level, self.engine, MAX_CYCLES];
        options.into_iter().chain([INCLUDE_CSMITH, "-DUSE_MACROS"]).chain(SOURCES).collect()
    }

    /// Writes the case's files, and in `command` the line that runs them.
    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        for (name, text) in SOURCES.iter().zip(&self.sources) {
            fs::write(folder.join(name), text)?;
        }
        fs::write(folder.join("machine.adf"), self.machine.to_xml())?;
        fs::write(folder.join("custom.opp"), &self.opset)?;
        Ok(fs::write(folder.join("command"), format!("tram {}\n", self.arguments().join(" ")))?)
    }
}

fn csmith(rng: &mut Rng, little_endian: bool) -> Result<String> {
    // Csmith takes the target's sizes from a file in its working folder.
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("platform.info"), "integer size = 4\npointer size = 4\n")?;
    let mut command = Command::new("csmith");
    command.current_dir(&folder).args(["--no-argc", "--concise", "--seed", &rng.u32(..).to_string()]);
    for (limit, range) in [("funcs", 2..=6), ("block-depth", 2..=4), ("array-len-per-dim", 3..=8)] {
        command.args([format!("--max-{limit}"), rng.u32(range).to_string()]);
    }
    // Programs that each lack some features reach more of a compiler than programs that all have every one.
    for feature in ["bitfields", "packed-struct", "pointers", "structs", "volatiles", "math64", "divs", "jumps"] {
        command.args((rng.u32(..5) == 0).then(|| format!("--no-{feature}")));
    }
    // A union shows the byte order, and the host's is little-endian.
    command.args((!little_endian).then_some("--no-unions"));
    let finished = process::run(&mut command)?;
    ensure!(finished.succeeded(), "csmith failed: {}{}", finished.stdout, finished.stderr);
    Ok(finished.stdout)
}
