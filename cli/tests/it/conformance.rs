//! C programs must print the same and exit the same on tram as on the host.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tram_fuzz::Kind;

use crate::harness::{Outcome, Sandbox, machines_for_c, repository};
use crate::table_programs::emulate;

const LEVELS: [&str; 5] = ["-O0", "-O1", "-O2", "-O3", "-Os"];

#[test]
fn language() {
    compare_all("cli/tests/c/language", &Vec::from_iter(machines_for_c()));
}

#[test]
fn library() {
    // The library's loops are not vectorised.
    let is_scalar = |name: &&str| tram_adf::shipped(name).unwrap().vector_width().is_none();
    compare_all("cli/tests/c/library", &Vec::from_iter(machines_for_c().filter(is_scalar)));
}

/// A program gets only the parts of `printf` that its formats name, so each of these builds another one.
#[test]
fn printf_with_few_conversions() {
    let calls = [
        r#""%d|%d\n", INT_MIN, 0"#,
        r#""%08x|%c\n", 0xbeefu, 'c'"#,
        r#""%hhi|%#o|%#o\n", 200, 8, 0"#,
        r#""%*s|%jd|%%\n", -4, "ab", (intmax_t)-1 << 40"#,
        r#""%2$s|%1$'lld\n", 1ll << 40, "ab""#,
        r#""%#B|%lc|%S\n", 5, 'a', L"b""#,
        r#""%y|%[|%x\n", 255"#,
        r#"argc ? "%.2f\n" : "%s\n", 2.675"#,
    ];
    let sandbox = Sandbox::new();
    let compare = |(index, call)| {
        let name = format!("{index}.c");
        let headers = "#include <limits.h>\n#include <stdint.h>\n#include <stdio.h>";
        sandbox.write(&name, format!("{headers}\nint main(int argc, char **argv) {{ return printf({call}); }}"));
        compare(&sandbox.path(&name), &[("quad", "-O2")])
    };
    assert_eq!(calls.par_iter().enumerate().flat_map(compare).collect::<Vec<_>>(), [""; 0]);
}

/// clang passes `long double`, complex numbers and extra arguments differently in the two byte orders.
#[test]
fn calls_in_both_byte_orders() {
    let settings = [("quad", "-O2"), ("big-endian", "-O0"), ("big-endian", "-O2")];
    let compare = |name| compare(&repository(&format!("cli/tests/c/{name}.c")), &settings);
    let programs = ["language/varargs", "language/complex", "library/long_double"];
    assert_eq!(programs.par_iter().flat_map(compare).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn arithmetic_routines_agree_with_the_hosts_hardware() {
    let (sandbox, runtime) = (Sandbox::new(), repository("compiler/runtime/arithmetic"));
    // The routines have a way for each of these machines: whether it has a multiplier, a shifter, a right shift and clz.
    let machines = [[0, 0, 0, 0], [0, 0, 1, 0], [1, 1, 1, 0], [1, 1, 1, 1]];
    for (format, machine) in ["float", "double"].into_iter().flat_map(|format| machines.map(|it| (format, it))) {
        let mut gcc = sandbox.command("gcc");
        let features = ["multiplier", "shifter", "right_shift", "clz"].into_iter().zip(machine);
        gcc.arg("-DHAS(feature)=HAS_##feature").args(features.map(|(name, has)| format!("-DHAS_{name}={has}")));
        gcc.args(["-O1", "-fwrapv", "-DROUNDS=100000", &format!("-DFORMAT_SOURCE=\"{format}.c\""), "-o", "host", "-I"]);
        gcc.arg(&runtime).args(["convert.c", "integer.c", "integer64.c"].map(|name| runtime.join(name)));
        Outcome::of(gcc.arg(repository("cli/tests/runtime/arithmetic.c"))).success();
        assert!(Outcome::of(&mut sandbox.command(sandbox.path("host"))).success().stdout.contains("comparisons"));
    }
}

#[test]
fn random_programs_on_random_machines() {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let judge = tram_fuzz::Judge::new(env!("CARGO_BIN_EXE_tram").as_ref(), &cache).unwrap();
    // In the last one, the only guard is a result port that other operations overwrite.
    let scalar = (0..8).chain([176]).map(|seed| (Kind::Scalar, seed));
    // The last of these rounds an address of another space by a mask of 32 bits.
    let others =
        [(Kind::Vector, 1), (Kind::Vector, 3), (Kind::Vector, 5), (Kind::LongWords, 0), (Kind::LongWords, 101)];
    scalar.chain(others).collect::<Vec<_>>().into_par_iter().for_each(|(kind, seed)| {
        if let (_, Some(failure)) = judge.try_seed(kind, seed).unwrap() {
            panic!("{failure}\nTo keep and reduce it: ./x fuzz --only {kind} --seed {seed} --cases 1");
        }
    });
}

pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> = folder.read_dir().unwrap().map(|child| child.unwrap().path()).collect();
    children.sort();
    children
}

/// Each file or folder runs on two of the machines, at two levels, which go round. With `TRAM_TEST_ALL` set, it runs
/// in every combination.
pub fn compare_all(folder: &str, machines: &[&str]) {
    let setting = |turn: usize| (machines[turn % machines.len()], LEVELS[turn % LEVELS.len()]);
    let each = if std::env::var_os("TRAM_TEST_ALL").is_some() { machines.len() * LEVELS.len() } else { 2 };
    let compare = |(index, program): (usize, &PathBuf)| {
        compare(program, &(index * each..(index + 1) * each).map(setting).collect::<Vec<_>>())
    };
    let programs = children(&repository(folder));
    let differences: Vec<_> = programs.par_iter().enumerate().flat_map(compare).collect();
    assert!(!programs.is_empty() && differences.is_empty(), "{}", differences.join("\n"));
}

/// The differences from the host, for each machine or instruction table, and level.
pub fn compare(program: &Path, settings: &[(&str, &str)]) -> Vec<String> {
    compare_on_host(&["-m32", "-msse2"], program, settings)
}

/// The same, where these options give the host the machines' types.
pub fn compare_on_host(options: &[&str], program: &Path, settings: &[(&str, &str)]) -> Vec<String> {
    let sandbox = Sandbox::new();
    let sources = if program.is_dir() { children(program) } else { vec![program.to_owned()] };
    let mut clang = sandbox.command("clang-22");
    Outcome::of(clang.args(options).args(["-o", "host"]).args(&sources).args(["-lm", "-latomic"])).success();
    let host = Outcome::of(&mut sandbox.command(sandbox.path("host")));
    assert!(!host.stdout.is_empty(), "{} prints nothing", program.display());

    let difference = |&(machine, level): &(&str, &str)| {
        let mut command = sandbox.tram_command(&["run", "-a", machine, level, "--max-cycles=2000000000"]);
        let tram =
            emulate(&sandbox, machine, &[level], &sources).unwrap_or_else(|| Outcome::of(command.args(&sources)));
        let case = format!("{} on {machine} with {level}", program.display());
        if tram.status != host.status {
            return Some(format!("{case}: status {}, not {}\n{}", tram.status, host.status, tram.stderr));
        }
        let first = tram.stdout.lines().zip(host.stdout.lines()).find(|(ours, theirs)| ours != theirs);
        let (ours, theirs) = first.unwrap_or((&tram.stdout, &host.stdout));
        (ours != theirs).then(|| format!("{case}: printed {ours:?}, not {theirs:?}"))
    };
    settings.iter().filter_map(difference).collect()
}
