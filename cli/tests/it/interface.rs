//! Target interfaces change the decisions that they are asked about, and never the result.

use crate::harness::{Outcome, Sandbox};

const PROGRAM: &str = "\
volatile unsigned seed = 3, limit = 40;
unsigned table[40];
__attribute__((noinline)) static unsigned mix(unsigned a, unsigned b, unsigned c) {
    return ((a & b) | (c & (a | b))) + (a ^ b ^ c) * 0xf000000f + 0x12345678;
}
int main(void) {
    unsigned sum = seed;
    for (int i = 0; i < 40; i++)
        table[i] = sum = sum * 5 + i;
    return mix(sum, table[limit - 2], seed) % 101 + 1;
}
";

fn expected_status() -> i32 {
    let entry = |index: u32| (0..=index).fold(3_u32, |sum, i| sum.wrapping_mul(5).wrapping_add(i));
    let (a, b, c) = (entry(39), entry(38), 3);
    let sum = ((a & b) | (c & (a | b))).wrapping_add((a ^ b ^ c).wrapping_mul(0xf000_000f)).wrapping_add(0x1234_5678);
    (sum % 101 + 1) as i32
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", PROGRAM);
    sandbox
}

/// Builds `mine.so` from the default, with pieces of its text replaced.
fn build(sandbox: &Sandbox, source: &str, changes: &[(&str, &str)]) {
    sandbox.tram(&["interface", "new", source]).success();
    let changed = changes.iter().fold(sandbox.read(source), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replacen(old, new, 1)
    });
    sandbox.write(source, changed);
    let built = sandbox.tram(&["interface", "build", source]).success();
    assert!(!built.stderr.contains("warning"), "{}", built.stderr);
}

/// Builds `mine.so` from the default in C, with statements at the start of some hooks.
fn build_hooks(sandbox: &Sandbox, hooks: &[(&str, &str)]) {
    sandbox.tram(&["interface", "new", "mine.c"]).success();
    let mut text = format!("#include <stdio.h>\n#include <string.h>\n{}", sandbox.read("mine.c"));
    for (hook, statements) in hooks {
        let start = [" ", "*"].iter().find_map(|before| text.find(&format!("{before}{hook}("))).unwrap();
        text.insert_str(start + text[start..].find('{').unwrap() + 1, statements);
    }
    sandbox.write("mine.c", text);
    sandbox.tram(&["interface", "build", "mine.c"]).success();
}

/// The program's text, and the compiler's messages. It must give the right result.
fn compile(sandbox: &Sandbox, machine: &str, options: &[&str]) -> (String, String) {
    let arguments = [&["cc", "-a", machine, "main.c", "--quick", "--report"], options].concat();
    let messages = sandbox.tram(&arguments).success().stderr;
    sandbox.tram(&["sim", "-a", machine, "main.tceasm"]).expect_status(expected_status());
    (sandbox.read("main.tceasm").to_lowercase(), messages)
}

const MINE: [&str; 2] = ["--interface", "mine.so"];

#[test]
fn the_default_changes_nothing() {
    let sandbox = sandbox();
    let plain = compile(&sandbox, "quad-logic", &[]).0;
    for source in ["mine.c", "mine.rs"] {
        build(&sandbox, source, &[]);
        assert_eq!(compile(&sandbox, "quad-logic", &MINE).0, plain, "{source}");
    }
    assert!(sandbox.tram(&["interface", "new", "mine.c"]).expect_status(1).stderr.contains("exists already"));
}

#[test]
fn matches_can_be_declined_even_if_llvm_chose_them() {
    let sandbox = sandbox();
    let plain = compile(&sandbox, "quad-logic", &[]).0;
    assert!(plain.contains(".maj3") && plain.contains(".xor3"));
    build_hooks(
        &sandbox,
        &[("fuse", r#"if (strstr(compiler->option(compiler, "never"), match->operation)) return 0;"#)],
    );
    let (program, report) =
        compile(&sandbox, "quad-logic", &[&MINE[..], &["--interface-option", "never=MAJ3,XOR3"]].concat());
    assert!(!program.contains(".maj3") && !program.contains(".xor3"));
    assert!(report.contains("main.c:4, but the target interface declined it"), "{report}");
}

#[test]
fn a_match_that_does_not_pay_can_be_demanded() {
    let sandbox = sandbox();
    let mut machine = tram_adf::shipped("quad-logic").unwrap();
    let operations = machine.units.iter_mut().flat_map(|unit| &mut unit.operations);
    operations.filter(|operation| operation.name == "maj3").for_each(|operation| operation.set_latency(4, 20));
    sandbox.write("slow.adf", machine.to_xml());
    assert!(!compile(&sandbox, "slow.adf", &[]).0.contains(".maj3"));
    build_hooks(&sandbox, &[("fuse", r#"return !strcmp(match->operation, "MAJ3") && match->replaced > 1;"#)]);
    assert!(compile(&sandbox, "slow.adf", &MINE).0.contains(".maj3"));
}

#[test]
fn loops_are_unrolled_and_repeated_as_told() {
    let sandbox = sandbox();
    let unroll =
        r#"if (loop->place.line == 8 && loop->iterations == 40) return atoi(compiler->option(compiler, "n"));"#;
    let hardware = r#"return !compiler->option(compiler, "software");"#;
    build_hooks(&sandbox, &[("unroll", unroll), ("hardware_loop", hardware)]);
    for (copies, is_hardware) in [(1, true), (5, false), (40, false)] {
        let count = format!("--interface-option=n={copies}");
        let mut options = vec![MINE[0], MINE[1], "--dump-after=simplify", &count];
        options.extend((copies == 5).then_some("--interface-option=software"));
        let (program, dump) = compile(&sandbox, "wide", &options);
        assert_eq!(dump.lines().filter(|line| line.contains("ST32(") && line.contains("@table")).count(), copies);
        assert_eq!(program.contains(".hwloop"), is_hardware, "{copies}");
    }
    let many = sandbox.tram(&["cc", "-a", "wide", "main.c", MINE[0], MINE[1], "--interface-option=n=65"]);
    assert!(many.expect_status(1).stderr.contains("it asks for 65 copies of a loop"));
}

#[test]
fn the_example_keeps_rotated_bytes_out_of_the_table() {
    let sandbox = sandbox();
    let mut machine = tram_adf::shipped("quad-logic").unwrap();
    machine.buses.iter_mut().for_each(|bus| bus.immediate_width = 12);
    sandbox.write("short.adf", machine.to_xml());
    sandbox.tram(&["interface", "new", "--example", "mine.c"]).success();
    sandbox.tram(&["interface", "build", "mine.c"]).success();

    let in_table = |options: &[&str]| {
        let (text, report) = compile(&sandbox, "short.adf", options);
        (["0xf000000f", "0x12345678"].map(|word| text.contains(&format!("da 4 4:{word}"))), report)
    };
    assert_eq!(in_table(&[]).0, [true, true]);
    let (found, report) = in_table(&MINE);
    assert_eq!(found, [false, true]);
    assert!(report.contains("  mix: 1 kept out of the table"), "{report}");
    assert_eq!(in_table(&[MINE[0], MINE[1], "--interface-option", "bits=7"]).0, [true, true]);
}

#[test]
fn hooks_run_in_order_and_share_their_state() {
    let sandbox = sandbox();
    let say = |format: &str, values: &str| {
        format!(r#"char line[99]; snprintf(line, 99, "<{format}>", {values}); compiler->report(compiler, line);"#)
    };
    let about_main = |event| format!(r#"if (!strcmp(name, "main")) {{ {} }}"#, say(event, "stage"));
    let start =
        say("start %d %d", r#"compiler->has_operation(compiler, "mul"), compiler->has_operation(compiler, "LMBD")"#);
    let end = say("end %d", "((interface_state *)state)->functions > 1");
    let (enter, leave) = (about_main("in %u"), about_main("out %u"));
    build_hooks(&sandbox, &[("start", &start), ("end", &end), ("start_function", &enter), ("end_function", &leave)]);
    let report = compile(&sandbox, "wide", &[MINE[0], MINE[1], "--interface-option", "colour=red"]).1;
    let events: String = report.lines().map(str::trim).filter(|line| line.starts_with('<')).collect();
    assert_eq!(events, "<start 1 0><in 0><out 0><in 1><out 1><in 2><out 2><in 3><out 3><end 1>");
    assert!(report.contains("never read the option `colour`"), "{report}");
}

#[test]
fn a_faulty_interface_fails_the_compilation_clearly() {
    let sandbox = sandbox();
    let fails = |library: &str, words: &str| {
        let outcome = sandbox.tram(&["cc", "-a", "quad-logic", "main.c", "--quick", "--interface", library]);
        let Outcome { stderr, .. } = outcome.expect_status(1);
        assert!(stderr.contains(words), "{stderr}");
        assert!(!sandbox.path("main.tceasm").exists());
    };
    build(&sandbox, "old.c", &[("= TRAM_TARGET_VERSION", "= 0")]);
    build(&sandbox, "gives_up.c", &[("/* Read options", r#"compiler->fail(compiler, "no licence"); /*"#)]);
    build(&sandbox, "panics.rs", &[("_stage: Stage) {}", "_stage: Stage) { panic!() }")]);
    sandbox.write("text.so", "not a library");
    fails("old.so", "uses version 0 of the target interface");
    fails("gives_up.so", "gives_up.so failed: no licence");
    fails("panics.so", "panics.so failed: it panicked");
    fails("text.so", "cannot load the target interface text.so");
    fails("missing.so", "missing.so");
    fails("old.c", "tram interface build old.c");
}
