//! One test: its files, and the command that runs them.

use std::path::Path;
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Result, ensure};
use fastrand::Rng;
use tram_adf::Machine;

use crate::{long_words, loops, operations, pick, process, spaces, vectors};

const SOURCES: [&str; 4] = ["program.c", "custom.c", "spaces.c", "loops.c"];
/// Where the loops are among the sources.
pub(crate) const LOOPS: usize = 3;
const OPSETS: [&str; 2] = ["custom.opp", "loops.opp"];
const ENGINES: [&str; 2] = ["--engine=jit", "--engine=interp"];
pub(crate) const EMPTY_PROGRAM: &str = "int main(void) { return 0; }\n";
pub(crate) const INCLUDE_CSMITH: &str = "-I/usr/include/csmith";

/// The host stops a program after a million basic blocks, which the slowest machine runs well within this.
const MAX_CYCLES: &str = "--max-cycles=20000000000";

/// What a case is about. One seed gives unrelated cases of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    /// A Csmith program on a 32-bit machine with no vectors and no state
    Scalar,
    /// Loops on a machine with vectors, and perhaps with state, tables and 64-bit words
    Vector,
    /// A Csmith program and a few loops on a 64-bit machine, perhaps with state, tables and vectors
    #[value(name = "64-bit")]
    LongWords,
    /// A Csmith program for a shipped instruction table, under QEMU
    Table,
}

/// The shipped tables, each with the program that runs its code and a machine of its byte order.
const TABLES: [[&str; 3]; 3] =
    [["rv32im", "qemu-riscv32", "quad"], ["rv32gc", "qemu-riscv32", "quad"], ["or1k", "qemu-or1k", "big-endian"]];
/// What a table's case is compiled to.
const PROGRAM: &str = "./program";

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(clap::ValueEnum::to_possible_value(self).expect("none is hidden").get_name())
    }
}

/// A program and what it is compiled for.
#[derive(Clone, PartialEq)]
pub struct Case {
    /// The texts of [`SOURCES`]: Csmith's program, code that exercises the custom operations and the spaces, and loops.
    pub(crate) sources: [String; 4],
    pub(crate) machine: Machine,
    /// The texts of [`OPSETS`].
    pub(crate) opsets: [String; 2],
    pub(crate) level: &'static str,
    pub(crate) engine: &'static str,
    /// An instruction table and its emulator, which take the place of the machine and the engine.
    pub(crate) table: Option<[&'static str; 2]>,
}

impl Case {
    /// A case drawn from `rng`. Csmith's program may still be undefined or endless: only the host can tell.
    pub(crate) fn draw(kind: Kind, rng: &mut Rng) -> Result<Self> {
        let (mut case, has_vectors, loops) = match kind {
            Kind::Scalar => return Self::with_csmith(tram_adf::random_machine(rng.u64(..)), rng),
            Kind::Table => return Self::for_table(rng),
            Kind::LongWords => (Self::with_csmith(long_words::random_machine(rng), rng)?, rng.u32(..4) == 0, 3),
            Kind::Vector if rng.u32(..6) == 0 => (Self::with_csmith(vector_host(rng), rng)?, true, 4),
            Kind::Vector => (Self::empty(vector_host(rng), rng), true, 8),
        };
        let vectors = has_vectors.then(|| vectors::add_random(&mut case.machine, rng));
        let loops = loops::add_random(&mut case.machine, vectors, loops, rng);
        (case.sources[LOOPS], case.opsets[1]) = (loops.c, loops.opset);
        Ok(case)
    }

    fn empty(machine: Machine, rng: &mut Rng) -> Self {
        Self {
            sources: [EMPTY_PROGRAM, "", "", ""].map(String::from),
            machine,
            opsets: Default::default(),
            level: pick(rng, &["-O0", "-O1", "-Os", "-O2", "-O2", "-O2", "-O2", "-O3", "-O3", "-O3", "-O3", "-O3"]),
            engine: pick(rng, &ENGINES),
            table: None,
        }
    }

    fn for_table(rng: &mut Rng) -> Result<Self> {
        let [table, emulator, machine] = pick(rng, &TABLES);
        let mut case = Self::empty(tram_adf::shipped(machine).expect("it is shipped"), rng);
        case.sources[0] = csmith(rng, &case.machine)?;
        Ok(Self { table: Some([table, emulator]), ..case })
    }

    fn with_csmith(mut machine: Machine, rng: &mut Rng) -> Result<Self> {
        // Memories and ports have a stream of their own, so that a seed that once failed keeps its machine and program.
        let hardware = &mut Rng::with_seed(!rng.get_seed());
        let ids = spaces::add_random(&mut machine, hardware);
        let custom = operations::add_random(&mut machine, &ids, rng, hardware);
        let program = spaces::scatter(&csmith(rng, &machine)?, &ids, hardware);
        Ok(Self {
            sources: [program, custom.c, spaces::c(&ids, hardware), String::new()],
            machine,
            opsets: [custom.opset, String::new()],
            level: pick(rng, &["-O0", "-O1", "-O2", "-O2", "-O3", "-O3", "-Os"]),
            engine: pick(rng, &ENGINES),
            table: None,
        })
    }

    /// The names of the C files.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &'static str> {
        present(&SOURCES, &self.sources).map(|(name, _)| name)
    }

    /// What runs the program, if tram only compiles it.
    pub(crate) fn emulation(&self) -> Option<[&'static str; 2]> {
        self.table.map(|[_, emulator]| [emulator, PROGRAM])
    }

    /// The arguments that make tram run the [written](Self::write) case, or compile it for a table.
    pub(crate) fn arguments(&self) -> Vec<&'static str> {
        if let Some([table, _]) = self.table {
            let options = ["cc", "--isa", table, self.level, INCLUDE_CSMITH, "-w", "-o", PROGRAM];
            return options.into_iter().chain(self.sources()).collect();
        }
        let options = ["run", "-a", "machine.adf", self.level, self.engine, MAX_CYCLES, INCLUDE_CSMITH, "-DUSE_MACROS"];
        let opsets = present(&OPSETS, &self.opsets).flat_map(|(name, _)| ["--opset", name]);
        options.into_iter().chain(opsets).chain(self.sources()).collect()
    }

    /// Writes the case's files, and in `command` the line that runs them.
    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let header = (!self.sources[LOOPS].is_empty()).then_some(loops::PRELUDE);
        for (name, text) in present(&SOURCES, &self.sources).chain(present(&OPSETS, &self.opsets)).chain(header) {
            fs::write(folder.join(name), text)?;
        }
        if self.table.is_none() {
            fs::write(folder.join("machine.adf"), self.machine.to_xml())?;
        }
        let emulation = self.emulation().map(|words| format!(" && {}", words.join(" "))).unwrap_or_default();
        Ok(fs::write(folder.join("command"), format!("tram {}{emulation}\n", self.arguments().join(" ")))?)
    }
}

/// The files that are not empty, with their texts.
fn present<'a>(names: &'static [&str], texts: &'a [String]) -> impl Iterator<Item = (&'static str, &'a str)> {
    names.iter().copied().zip(texts.iter().map(String::as_str)).filter(|(_, text)| !text.is_empty())
}

/// A machine to add vectors to. It is seldom big-endian, since lanes then lie otherwise in memory than in a register.
fn vector_host(rng: &mut Rng) -> Machine {
    if rng.u32(..6) == 0 {
        return long_words::random_machine(rng);
    }
    let [first, second] = [(); 2].map(|()| tram_adf::random_machine(rng.u64(..)));
    if first.little_endian { first } else { second }
}

fn csmith(rng: &mut Rng, machine: &Machine) -> Result<String> {
    // Csmith takes the target's sizes from a file in its working folder.
    let folder = tempfile::tempdir()?;
    let sizes = format!("integer size = 4\npointer size = {}\n", machine.word_width() / 8);
    fs::write(folder.path().join("platform.info"), sizes)?;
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
    command.args((!machine.little_endian).then_some("--no-unions"));
    let finished = process::run(&mut command)?;
    ensure!(finished.succeeded(), "csmith failed: {}{}", finished.stdout, finished.stderr);
    Ok(finished.stdout)
}
