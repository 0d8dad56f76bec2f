//! `tram hdl` and `tram cosim`.

use tram_adf::{Part, Signature};

use crate::harness::{Outcome, Sandbox, repository};

const GREETING: &str = "CODE ;\n104 -> RF.1 ;\nRF.1 -> IO.stdout.1 ;\n105 -> IO.stdout.1 ;\n";

fn run_testbench(sandbox: &Sandbox, entity: &str) -> Outcome {
    let ghdl = |action, rest: Vec<&str>| {
        Outcome::of(sandbox.command("ghdl").current_dir(sandbox.path("rtl")).args([action, "--std=08"]).args(rest))
    };
    ghdl("-a", sandbox.read("rtl/files.txt").lines().collect()).success();
    ghdl("--elab-run", vec![entity]).success()
}

/// Writes `extra.adf`: `minimal`, with a unit EXTRA.
fn write_machine(sandbox: &Sandbox, operations: &[Signature]) {
    let mut machine = tram_adf::shipped("minimal").unwrap();
    let unit = machine.add_unit("EXTRA");
    operations.iter().for_each(|operation| _ = machine.add_operation(unit, operation).unwrap());
    machine.connect_part(Part::Unit(unit));
    machine.save(sandbox.path("extra.adf")).unwrap();
}

#[test]
fn a_unit_passes_its_testbench_and_is_synthesised() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.tram(&["hdl", "-a", "minimal", "--fu", "LSU", "--synth", "-o", "rtl"]).success();
    assert!(outcome.stdout.contains(" LUTs, ") && outcome.stdout.ends_with(" 0 latches\n"), "{}", outcome.stdout);
    assert!(sandbox.read("rtl/fu_lsu.v").contains("module fu_LSU"));
    let outcome = run_testbench(&sandbox, "fu_lsu_tb");
    assert!((outcome.stdout + &outcome.stderr).contains("passed"));

    let outcome = sandbox.tram(&["hdl", "-a", "minimal", "--fu", "LSV", "-o", "rtl"]).expect_status(1);
    assert!(outcome.stderr.contains("did you mean `LSU`"), "{}", outcome.stderr);
}

#[test]
fn cosim_accepts_the_generated_core_and_names_a_fault_in_an_edited_one() {
    let sandbox = Sandbox::new();
    sandbox.write("hi.tceasm", GREETING);
    let cosim =
        |options: &[&str]| Outcome::of(sandbox.tram_command(&["cosim", "-a", "minimal", "hi.tceasm"]).args(options));
    assert!(cosim(&["--stalls", "50"]).success().stdout.contains("all 3 cycles"));
    assert!(cosim(&["--cycles", "2"]).success().stdout.contains("first 2 cycles"));
    cosim(&["--stalls", "100"]).expect_status(2);

    sandbox.tram(&["hdl", "-a", "minimal", "--program", "hi.tceasm", "-o", "rtl"]).success();
    run_testbench(&sandbox, "tram_tb");
    assert_eq!([sandbox.read("rtl/stdout.bin"), sandbox.read("rtl/cycles.txt")], ["hi", "3\n"]);

    sandbox.write("rtl/rf_rf.vhd", sandbox.read("rtl/rf_rf.vhd").replace("<= wr0_in", "<= wr0_in + 1"));
    let error = cosim(&["--rtl", "rtl"]).expect_status(1).stderr;
    let cause = "in cycle 1, bus B1 is 0x69 in the VHDL, but 0x68 in the simulator";
    assert!(error.contains(cause) && error.contains("RF.1 -> IO"), "{error}");

    let without_ghdl = Outcome::of(sandbox.tram_command(&["cosim", "-a", "minimal", "hi.tceasm"]).env("PATH", ""));
    assert!(without_ghdl.expect_status(1).stderr.contains("apt install ghdl"));
}

#[test]
fn cosim_feeds_and_compares_streams() {
    let sandbox = Sandbox::new();
    write_machine(
        &sandbox,
        &[Signature::new("stream_in", &[32], &[32], 1), Signature::new("stream_out", &[32], &[], 1)],
    );
    let copy = "0 -> EXTRA.stream_in.1 ;\nEXTRA.stream_in.2 -> EXTRA.stream_out.1 ;\n";
    sandbox.write("copy.tceasm", format!("CODE ;\n{}", copy.repeat(3)));
    sandbox.write("EXTRA.in", "ok");
    sandbox.tram(&["cosim", "-a", "extra.adf", "copy.tceasm", "--stalls", "50", "-o", "rtl"]).success();
    assert_eq!(sandbox.read("rtl/EXTRA.out"), "ok\0");
}

#[test]
fn a_plugin_operation_needs_the_vhdl_of_its_user() {
    let sandbox = Sandbox::new();
    for name in ["accumulator.opp", "accumulator.c", "accumulator.vhd"] {
        sandbox.write(name, std::fs::read(repository("opsets/examples").join(name)).unwrap());
    }
    sandbox.tram(&["op", "build-plugin", "accumulator.c"]).success();
    let take =
        "1 -> EXTRA.acc_take.1 ;\nEXTRA.acc_take.2 -> RF.0 ;\n".to_owned() + &"EXTRA.acc_take.2 -> RF.0 ;\n".repeat(2);
    let mac = "-7 -> EXTRA.acc_mac.2 ;\n12 -> EXTRA.acc_mac.1 ;\n";
    sandbox.write("dot.tceasm", format!("CODE ;\n{mac}{mac}{take}{mac}2000000000 -> EXTRA.acc_mac.1 ;\n{take}"));
    let target = ["-a", "extra.adf", "--opset", "accumulator.opp"];
    let tram = |command, options: &[&str]| Outcome::of(sandbox.tram_command(&[command]).args(target).args(options));

    for latency in [1, 3] {
        let operations =
            [Signature::new("acc_mac", &[32, 32], &[], 1), Signature::new("acc_take", &[32], &[32], latency)];
        write_machine(&sandbox, &operations);
        tram("cosim", &["--vhdl", "accumulator.vhd", "--stalls", "40", "dot.tceasm"]).success();
    }
    let error = tram("hdl", &["--program", "dot.tceasm", "-o", "rtl"]).expect_status(1).stderr;
    assert!(
        error.contains("uses acc_mac, which has no hardware") && error.contains("--vhdl accumulator.vhd"),
        "{error}"
    );
    tram("hdl", &["-o", "rtl"]).success();
    assert!(sandbox.read("rtl/accumulator.vhd.skeleton").contains("acc_take_out1"));
}
