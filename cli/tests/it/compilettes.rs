//! Code that is generated while the program runs.

use rayon::prelude::*;

use crate::harness::{Outcome, Sandbox, assert_says, repository};

const TARGETS: [(&str, &str); 4] =
    [("rv32im", "qemu-riscv32"), ("rv32gc", "qemu-riscv32"), ("or1k", "qemu-or1k"), ("quad-writable", "")];

/// Runs a source on a machine's engines, or for a table under QEMU and in the simulator.
fn assert_agrees(sandbox: &Sandbox, (target, emulator): (&str, &str), options: &[&str]) {
    let target = [if emulator.is_empty() { "-a" } else { "--isa" }, target];
    sandbox.tram(&[&["cc", "-o", "program", "-fwrapv", "main.hl"], &target[..], options].concat()).success();
    let simulated = |engine| sandbox.tram(&[&["sim", "program", "--engine", engine], &target[..]].concat());
    let other =
        if emulator.is_empty() { simulated("interp") } else { Outcome::of(sandbox.command(emulator).arg("./program")) };
    for outcome in [other, simulated("eager-jit")] {
        assert_eq!(outcome.stdout, "all agree\n", "{target:?}: {}\n{}", outcome.stderr, sandbox.read("main.hl"));
    }
}

#[test]
fn the_language_means_the_same_on_every_target() {
    let cases = TARGETS.map(|target| (target, "-O3")).into_iter().chain([(TARGETS[2], "-O0"), (TARGETS[3], "-O0")]);
    cases.collect::<Vec<_>>().par_iter().for_each(|&(target, level)| {
        let sandbox = Sandbox::new();
        sandbox.write("main.hl", std::fs::read(repository("cli/tests/compilettes/language.hl")).unwrap());
        assert_agrees(&sandbox, target, &[level]);
    });
}

/// The second file's stencils pass an unsigned byte where the first's pass a signed one.
#[test]
fn corners_of_the_language_hold_in_a_program_of_two_files() {
    [TARGETS[0], TARGETS[3]].par_iter().for_each(|&target| {
        let sandbox = Sandbox::new();
        sandbox.write("main.hl", std::fs::read(repository("cli/tests/compilettes/corners.hl")).unwrap());
        sandbox.write(
            "other.hl",
            "void *unsigned_steps(void *ptr, int count) {
               #[ int 32 1 f(uint 8 1 x) { x++; unroll for (int 32 1 i = 0; i < #(count); i++) x++; return x; } ]#
               return ptr;
             }",
        );
        assert_agrees(&sandbox, target, &["other.hl"]);
    });
}

/// `COMPILETTES=N` tries more.
#[test]
fn random_compilettes_agree_with_plain_c() {
    let count = std::env::var("COMPILETTES").map_or(8, |count| count.parse().unwrap());
    (0..count).into_par_iter().for_each(|seed: u64| {
        let sandbox = Sandbox::new();
        sandbox.write("main.hl", tram_fuzz::compilette(seed));
        assert_agrees(&sandbox, TARGETS[seed as usize % TARGETS.len()], &[]);
    });
}

#[test]
fn lanes_use_the_operations_of_the_machine() {
    let sandbox = Sandbox::new();
    sandbox.write("own.adf", std::fs::read(repository("machines/vector.adf")).unwrap());
    sandbox.tram(&["adf", "edit", "own.adf", "add", "unit", "CODE", "write_instruction"]).success();
    sandbox.write(
        "main.hl",
        "volatile int lanes = 16;
        unsigned char a[16] = {200, 1}, b[16] = {100, 3};
        int main(void) {
          void *ptr = h2_malloc(1024);
          #[ void add(suint[] 8 #(lanes) x, suint[] 8 #(lanes) y) { x[0] += y[0]; } ]#
          ((void (*)(void *, void *))ptr)(a, b);
          return a[0] != 255 || a[1] != 4;
        }",
    );
    sandbox.tram(&["run", "-a", "own.adf", "main.hl", "--stats", "stats.json"]).success();
    assert_says(&sandbox.read("stats.json"), &["ADDSU8X16"]);
}

#[test]
fn errors_point_into_the_source() {
    let cases = [
        ("int 32 1 f(int 32 1 a) {\n return a + b; }", "main.hl:3:13", "no variable `b`"),
        ("int 32 1 f(int 32 1 a) {\n return a + #(nowhere); }", "main.hl:3:15", "undeclared identifier 'nowhere'"),
        ("int 32 1 f(int 32 1 a) {\n return a * #(0.5); }", "main.hl:3", "is used as an integer"),
        ("int 32 1 f(\nint 24 1 a) { return a; }", "main.hl:3:5", "a width (8, 16, 32, 64)"),
        ("int 32 1 f(int[] 32 4 a) {\n return a[0]; }", "main.hl:3:2", "one lane is wanted"),
        (
            "void f(int[] 32 1 a, int 32 1 n) { int 32 1 i;\n for (i = 0; i < n; i++) a[i] = #(i); }",
            "main.hl:3",
            "known at generation",
        ),
        ("int 32 1 f(int 32 1 a) {\n return abs(a); }", "main.hl:3:9", "calls nothing"),
        ("void f() {\n int 32 1 t[4]; }", "main.hl:3:13", "has no length"),
        ("void f() {\n", "main.hl:4", "expected a value"),
    ];
    cases.par_iter().for_each(|(compilette, place, cause)| {
        let sandbox = Sandbox::new();
        sandbox.write(
            "main.hl",
            format!("int main(void) {{ void *ptr = h2_malloc(64); /* #[ */\n#[ {compilette}\n]#\n}}"),
        );
        assert_says(&sandbox.tram(&["cc", "-a", "quad", "-c", "main.hl"]).expect_status(1).stderr, &[place, cause]);
    });
}

#[test]
fn a_machine_that_cannot_write_code_is_told_what_to_add() {
    let sandbox = Sandbox::new();
    sandbox.write("main.hl", "int main(void) { void *ptr = h2_malloc(64);\n#[ void f() {} ]#\nreturn !ptr;\n}");
    assert_says(
        &sandbox.tram(&["cc", "-a", "quad", "main.hl"]).expect_status(1).stderr,
        &["main.hl:2:", "add WRITE_INSTRUCTION"],
    );
    sandbox.write("main.c", sandbox.tram(&["cc", "-a", "quad", "--generator", "main.hl"]).success().stdout);
    sandbox.tram(&["run", "-a", "quad-writable", "main.c"]).success();
}

#[test]
fn a_generator_is_charged_to_the_lines_of_its_compilette() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p.hl",
        "__attribute__((noinline)) void *generate(void *ptr, int k) {
          #[ int 32 1 scale(int 32 1 x) { return x * #(k +
              1); } ]#
          return ptr;
        }
        int main(int count, char **words) { return ((int (*)(int))generate(h2_malloc(1024), count + 4))(2) != 12; }",
    );
    for level in ["-O0", "-O3"] {
        sandbox.tram(&["run", "--isa=rv32im", level, "p.hl", "--callgrind", "out"]).success();
        let profile = sandbox.read("out");
        let mut is_own = false;
        let costs = profile.lines().filter_map(|line| {
            if ["fl=", "fi=", "fe="].iter().any(|file| line.starts_with(file)) {
                is_own = line.ends_with("p.hl");
            }
            line.split(' ').next()?.parse::<u32>().ok().filter(|_| is_own)
        });
        let lines = std::collections::BTreeSet::from_iter(costs);
        assert!(lines.contains(&2) && lines.last() == Some(&6), "{lines:?}");
    }
}
