use crate::harness::{Sandbox, assert_says};

#[test]
fn a_new_machine_is_valid_and_never_replaces_a_file_unasked() {
    let sandbox = Sandbox::new();
    sandbox.tram(&["adf", "new", "my machine.adf", "--from", "clustered"]).success();
    assert!(sandbox.tram(&["adf", "check", "my machine.adf"]).success().stdout.contains("valid"));
    assert_eq!(sandbox.tram(&["adf", "fmt", "my machine.adf"]).success().stdout, sandbox.read("my machine.adf"));
    assert!(sandbox.tram(&["adf", "new", "my machine.adf"]).expect_status(1).stderr.contains("--force"));
    assert!(sandbox.read("my machine.adf").contains("LINK"));
}

#[test]
fn check_reports_on_every_file_and_fails_only_for_errors() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.adf", "<adf version=\"1.20\"/>");
    sandbox.write("broken.adf", "<adf version=\"1.20\">\n<bus name=\"B1\">\n</adf>");
    assert!(sandbox.tram(&["adf", "check", "empty.adf"]).success().stderr.contains("the machine has no bus"));
    let outcome = sandbox.tram(&["adf", "check", "broken.adf", "empty.adf", "qaud"]).expect_status(1);
    assert!(outcome.stderr.contains("broken.adf:3") && outcome.stderr.contains("did you mean `quad`"));
    assert!(outcome.stdout.contains("empty.adf: valid"));
}

#[test]
fn show_lists_and_draws() {
    let sandbox = Sandbox::new();
    assert!(sandbox.tram(&["adf", "show", "quad"]).success().stdout.contains("32 × 32 bits"));
    sandbox.tram(&["adf", "show", "quad", "-o", "quad.svg"]).success();
    assert!(sandbox.read("quad.svg").contains(">ALU2</text>"));
}

#[test]
fn rewriting_a_file_says_what_it_leaves_out() {
    let sandbox = Sandbox::new();
    sandbox.write("m.adf", "<adf version=\"1.20\" xmlns:xsi=\"urn:example\"/>");
    assert!(sandbox.tram(&["adf", "fmt", "--write", "m.adf"]).success().stderr.contains("xmlns:xsi is ignored"));
    assert!(!sandbox.read("m.adf").contains("xmlns"));
}

#[test]
fn an_operation_that_an_edit_adds_is_used_at_once() {
    let sandbox = Sandbox::new();
    sandbox.write("edits", "# a multiplier\r\nadd unit MUL mul latency=3 interval=2\r\n\r\nadd bus B2 # and a bus\r\n");
    sandbox
        .tram(&["adf", "edit", "minimal", "-o", "m.adf", "-x", "edits", "-e", "add register-file X size=8"])
        .success();
    sandbox.tram(&["adf", "edit", "m.adf", "add", "operation", "MUL", "XOR3"]).success();
    assert_eq!(sandbox.tram(&["adf", "check", "m.adf"]).success().stderr, "");
    sandbox.write("main.c", "volatile int a = 3, b = 5, c = 8, d = 1; int main(void) { return a * b ^ c ^ d; }");
    sandbox.tram(&["run", "-a", "m.adf", "main.c", "--stats", "stats"]).expect_status(6);
    assert_says(&sandbox.read("stats"), &["\"MUL\": 1", "\"XOR3\": 1", "\"B2\""]);
}

#[test]
fn a_machine_of_ready_made_units_runs_c_before_and_after_pruning() {
    let sandbox = Sandbox::new();
    sandbox.write("m.adf", "<adf version=\"1.20\"><little-endian/></adf>");
    sandbox.write("edits", "add core\nadd alu\nadd load-store\nadd multiplier M\nadd divider\nadd float\n");
    sandbox.tram(&["adf", "edit", "m.adf", "-x", "edits"]).success();
    sandbox.write(
        "main.c",
        "volatile int a = 17, b = 5; volatile float c = 2.5f; int main(void) { return a / b * b + c * c; }",
    );
    sandbox.write("small.c", "int main(void) { return 0; }");
    sandbox.tram(&["adf", "edit", "m.adf", "-o", "pruned.adf", "prune", "small.c"]).success();
    assert!(sandbox.read("pruned.adf").len() < sandbox.read("m.adf").len());
    for machine in ["m.adf", "pruned.adf"] {
        sandbox.tram(&["run", "-a", machine, "main.c", "--stats", "stats"]).expect_status(21);
        assert_says(&sandbox.read("stats"), &["\"DIV\": 1", "\"MULF\": 1", "\"M\""]);
    }
}

#[test]
fn edits_that_undo_one_another_give_the_machine_back() {
    let sandbox = Sandbox::new();
    let original = sandbox.tram(&["adf", "fmt", "quad"]).success().stdout;
    for [edit, inverse] in [
        ["copy ALU1 ALU9", "remove ALU9"],
        ["add bus B9 immediate-width=8", "remove B9"],
        ["add address-space far size=1K numerical-id=2,3", "remove far"],
        ["disconnect ALU1.out1 B2 B3", "connect ALU1.out1"],
        ["disconnect B1", "connect B1"],
        ["add guard RF.3 B1", "remove guard RF.3"],
        ["set ALU1.add latency=4", "set ALU1.ADD latency=1"],
        ["set RF size=64 name=X", "set register-file/X size=32 name=RF"],
        ["set little-endian=false", "set little-endian=true"],
    ] {
        sandbox.tram(&["adf", "edit", "quad", "-o", "m.adf", "-e", edit]).success();
        assert!(sandbox.read("m.adf") != original, "{edit}");
        assert!(
            sandbox.tram(&["adf", "edit", "m.adf", "-o", "-", "-e", inverse]).success().stdout == original,
            "{edit}"
        );
    }
}

#[test]
fn a_failing_edit_says_why_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.tram(&["adf", "new", "m.adf", "--from", "quad"]).success();
    let original = sandbox.read("m.adf");
    for (edit, cause) in [
        ("add operation ALU3 add", "did you mean `ALU"),
        ("add operation ALU1 add", "already has"),
        ("add operation ALU1 xro3", "no operation set defines"),
        ("add bus B1", "is taken"),
        ("set RF sise=4", "its properties are size"),
        ("set RF size=many", "a whole number"),
        ("set B1 width=100000", "4096"),
        ("connect ALU1 RF", "not a bus"),
        ("remove guard RF.3", "not a guard"),
        ("remove", "remove guard"),
    ] {
        sandbox.write("edits", format!("add bus B7\n{edit}\n"));
        let outcome = sandbox.tram(&["adf", "edit", "m.adf", "-x", "edits"]).expect_status(1);
        assert_says(&outcome.stderr.replace(',', ""), &[cause, "edits:2"]);
        assert!(sandbox.read("m.adf") == original);
    }
    assert_says(&sandbox.tram(&["adf", "edit", "quad", "remove", "B1"]).expect_status(1).stderr, &["-o"]);
}
