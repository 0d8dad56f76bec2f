use crate::harness::Sandbox;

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
