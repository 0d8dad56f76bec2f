//! `tram op`, the search path, and which plugins are trusted.

use std::fs::File;

use crate::harness::{Outcome, Sandbox, repository};

/// A file whose one operation, WHO, gives `value`.
fn giving(value: u32) -> String {
    format!(
        "<osal version=\"0.1\"><operation><name>who</name><inputs>0</inputs><outputs>1</outputs>\
         <trigger-semantics>IO(1) = {value};</trigger-semantics></operation></osal>"
    )
}

fn eval(sandbox: &Sandbox, options: &[&str], lines: &str) -> Outcome {
    sandbox.write("lines", lines);
    Outcome::of(sandbox.tram_command(&["op", "eval"]).args(options).stdin(File::open(sandbox.path("lines")).unwrap()))
}

#[test]
fn vectors_families_and_state_work_from_the_command_line() {
    let sandbox = Sandbox::new();
    let accumulator = repository("opsets/examples/accumulator.opp");
    let lines = "ADDS8X4 [1, 2, 100, -100] 0x9c640101\nWIDENHI16X8 0xfffe0000000000070000000000000000\n\
                 ACC_MAC 6 7\nACC_MAC 1 1\nACC_READ 0\n";
    let outcome = eval(&sandbox, &["-d", "--opset", accumulator.to_str().unwrap()], lines).success();
    assert_eq!(outcome.stdout, "[2,3,127,-128]\n[7,0,0,-2]\n\n\n43\n");
    assert!(outcome.stderr.contains("ACC_MAC sets sum to 0x2b"), "{}", outcome.stderr);
    assert_eq!(eval(&sandbox, &[], "BCAST32X4 10").success().stdout, format!("0x{}\n", "0000000a".repeat(4)));

    let listed = |args: &[&str]| sandbox.tram(&[&["op", "list"], args].concat()).success().stdout.contains("DOT16X8");
    assert!(!listed(&["dot"]) && listed(&["dot", "--all"]) && listed(&["16x8"]));
    assert!(sandbox.tram(&["op", "show", "dot16x8"]).success().stdout.contains("DOT32X32"));
}

#[test]
fn eval_prints_outputs_at_their_declared_widths() {
    let sandbox = Sandbox::new();
    let lines = "\u{feff}ADD 0x1 0x2\r\n\n# comment\naddsub 1 -2\nEQ 5 5\nCFH 1.5\nST16 4 0x1234\nLDU8 5";
    let expected = "0x00000003\n0xffffffff 0x00000003\n0x1\n0x3e00\n\n0x00000012\n";
    assert_eq!(eval(&sandbox, &[], lines).success().stdout, expected);
    assert_eq!(sandbox.tram(&["op", "eval", "--decimal", "MULF", "-1.5", "3"]).success().stdout, "-4.5\n");

    let faults =
        [("DIV 1 0", "division by zero"), ("SHL 1 32", "5-bit"), ("ADD 1", "takes 2"), ("ADDX 1 2", "did you mean")];
    for (line, cause) in faults {
        let stderr = eval(&sandbox, &[], &format!("NEG 1\n{line}\n")).expect_status(1).stderr;
        assert!(stderr.contains("line 2") && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn the_first_file_on_the_search_path_wins() {
    let sandbox = Sandbox::new();
    let places = [
        "named/z.opp",
        "env/z.opp",
        "a.opp",
        "data/a.opp",
        "home/.local/share/tram/opsets/a.opp",
        "home/.openasip/opset/custom/a.opp",
    ];
    for (rank, place) in places.into_iter().enumerate().rev() {
        sandbox.write(place, giving(rank as u32));
        let run = |arguments: &[&str]| {
            let mut command = sandbox.tram_command(arguments);
            command.env("HOME", sandbox.path("home")).env_remove("XDG_DATA_HOME").env("TCE_OSAL_PATH", "env");
            Outcome::of(command.args((rank == 0).then_some("--opset=named/z.opp"))).success().stdout
        };
        assert_eq!(run(&["op", "eval", "-d", "WHO"]), format!("{rank}\n"));
        let shown = run(&["op", "show", "who"]);
        assert!(shown.lines().any(|line| line.starts_with("Defined in") && line.ends_with(place)), "{shown}");
        assert_eq!(shown.matches("Overrides").count(), places.len() - 1 - rank);
    }
}

#[test]
fn a_broken_file_is_an_error_only_when_named() {
    let sandbox = Sandbox::new();
    sandbox.write("broken.opp", "<osal><operation></osal>");
    assert!(sandbox.tram(&["op", "eval", "NEG", "1"]).success().stderr.contains("broken.opp is left out"));
    assert!(sandbox.tram(&["op", "list", "--opset", "broken.opp"]).expect_status(1).stderr.contains("broken.opp:1:"));
}

#[test]
fn check_shows_the_wrong_dag_with_inputs_that_prove_it() {
    let sandbox = Sandbox::new();
    sandbox.write("sets/good.opp", giving(1));
    sandbox.write(
        "sets/bad.opp",
        giving(1).replace("</operation>", "\n<trigger-semantics>IO(1) = 2;</trigger-semantics></operation>"),
    );
    assert_eq!(
        sandbox.tram(&["op", "check", "sets/good.opp", "MAC"]).success().stdout,
        "2 operations checked, no errors\n"
    );
    let stderr = sandbox.tram(&["op", "check", "sets/good.opp", "sets/bad.opp"]).expect_status(1).stderr;
    assert!(
        stderr.contains("DAG 2 of WHO") && stderr.contains("gives 0x2") && stderr.contains("bad.opp:2:"),
        "{stderr}"
    );
}

#[test]
fn show_draws_by_extension_or_format() {
    let sandbox = Sandbox::new();
    sandbox.tram(&["op", "show", "xor4", "--expand", "-o", "xor4.svg"]).success();
    assert!(sandbox.read("xor4.svg").contains(">XOR3</text>"));
    assert!(sandbox.tram(&["op", "show", "ABS", "--dag", "4", "-f", "dot"]).success().stdout.contains("label=\"MAX\""));
    sandbox.tram(&["op", "show", "ABS", "--dag", "9", "-f", "dot"]).expect_status(1);
}

#[test]
fn a_plugin_in_the_working_directory_is_loaded_only_when_its_set_is_named() {
    let sandbox = Sandbox::new();
    let example = |name| std::fs::read_to_string(repository("opsets/examples/plugins").join(name)).unwrap();
    let telltale =
        "#include <stdio.h>\n__attribute__((constructor)) static void tell(void) { fclose(fopen(\"loaded\", \"w\")); }";
    sandbox.write("accumulator.opp", example("accumulator.opp"));
    sandbox.tram(&["op", "new-plugin", "accumulator.opp"]).success();
    assert!(sandbox.read("accumulator.c").contains("ACC_TAKE"));
    sandbox.write("accumulator.c", example("accumulator.c") + telltale);
    sandbox.tram(&["op", "build-plugin", "accumulator.c"]).success();

    let lines = "ACC_MAC 6 7\nACC_TAKE 0\n";
    assert!(eval(&sandbox, &[], lines).expect_status(1).stderr.contains("--opset"));
    sandbox.tram(&["op", "show", "ACC_MAC"]).success();
    assert!(!sandbox.path("loaded").exists());
    assert_eq!(eval(&sandbox, &["--opset", "accumulator.opp"], lines).success().stdout, "\n0x0000002a\n");
    assert!(sandbox.path("loaded").exists());
}
