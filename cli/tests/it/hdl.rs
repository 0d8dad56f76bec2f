//! `tram hdl` and `tram cosim`.

use tram_adf::{Extension, Part, Signature};

use crate::harness::{Outcome, Sandbox, repository};

const GREETING: &str = "CODE ;\n104 -> RF.1 ;\nRF.1 -> IO.stdout.1 ;\n105 -> IO.stdout.1 ;\n";

fn run_testbench(sandbox: &Sandbox, entity: &str) -> Outcome {
    let ghdl = |action, rest: Vec<&str>| {
        Outcome::of(sandbox.command("ghdl").current_dir(sandbox.path("rtl")).args([action, "--std=08"]).args(rest))
    };
    ghdl("-a", sandbox.read("rtl/files.txt").lines().collect()).success();
    ghdl("--elab-run", vec![entity]).success()
}

/// Writes `extra.adf`: `minimal`, with more units that each have the operations.
fn write_machine(sandbox: &Sandbox, units: &[&str], operations: &[Signature]) {
    let mut machine = tram_adf::shipped("minimal").unwrap();
    for name in units {
        let unit = machine.add_unit("EXTRA");
        operations.iter().for_each(|operation| _ = machine.add_operation(unit, operation).unwrap());
        machine.connect_part(Part::Unit(unit));
        // Editing allows fewer names than a file does.
        machine.units[unit].name = (*name).into();
    }
    machine.save(sandbox.path("extra.adf")).unwrap();
}

fn streaming() -> [Signature; 2] {
    [Signature::new("stream_in", &[32], &[32], 1), Signature::new("stream_out", &[32], &[], 1)]
}

/// Each of two units writes the byte that the other reads.
const CROSSING: &str = "CODE ;\n0 -> Ä1.stream_in.1 ;\n0 -> Ö1.stream_in.1 ;\n\
    Ä1.stream_in.2 -> Ö1.stream_out.1 ;\nÖ1.stream_in.2 -> Ä1.stream_out.1 ;\n";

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
    assert!(cosim(&["-o", "rtl"]).expect_status(1).stderr.contains("rf_rf.vhd"));
    cosim(&["-o", "rtl", "--force"]).success();
    sandbox.tram(&["hdl", "-a", "minimal", "-o", "rtl"]).success();
    assert!(["imem.hex", "tram_tb.vhd", "stdout.bin"].iter().all(|name| !sandbox.path("rtl").join(name).exists()));

    let without_ghdl = Outcome::of(sandbox.tram_command(&["cosim", "-a", "minimal", "hi.tceasm"]).env("PATH", ""));
    assert!(without_ghdl.expect_status(1).stderr.contains("apt install ghdl"));
}

#[test]
fn verilator_runs_the_verilog_and_names_a_fault_in_it() {
    let sandbox = Sandbox::new();
    write_machine(&sandbox, &["EXTRA"], &streaming());
    let copy = "0 -> EXTRA.stream_in.1 ;\nEXTRA.stream_in.2 -> EXTRA.stream_out.1 ;\n".repeat(3);
    sandbox.write("hi.tceasm", format!("{GREETING}{copy}0 -> IO.stdout.1 ;\n200 -> IO.stdout.1 ;\n"));
    sandbox.write("EXTRA.in", b"\xff\0");
    let cosim =
        |options: &[&str]| Outcome::of(sandbox.tram_command(&["cosim", "-a", "extra.adf", "hi.tceasm"]).args(options));
    for simulator in ["verilator", "icarus"] {
        let said = cosim(&["--simulator", simulator, "--stalls", "30", "-o", "rtl"]).success().stdout;
        assert!(said.contains("The Verilog agrees") && said.contains("4 bytes of output"), "{said}");
        assert_eq!(std::fs::read(sandbox.path("rtl/EXTRA.out")).unwrap(), b"\xff\0\0");
    }
    sandbox.write("rtl/rf_rf.v", sandbox.read("rtl/rf_rf.v").replace("<= wr0_in", "<= wr0_in + 1"));
    let error = cosim(&["--rtl", "rtl", "--simulator", "icarus"]).expect_status(1).stderr;
    assert!(error.contains("in cycle 1, bus B1 is 0x69 in the Verilog"), "{error}");
    assert!(cosim(&["--rtl", "rtl", "--simulator", "ghdl"]).expect_status(1).stderr.contains("not in VHDL"));
}

#[test]
fn dictionaries_shrink_the_code_or_say_how_large_they_must_be() {
    let sandbox = Sandbox::new();
    sandbox.write("hi.tceasm", GREETING.to_owned() + &"33 -> IO.stdout.1 ;\n".repeat(20));
    let tram = |command, options: &[&str]| {
        Outcome::of(sandbox.tram_command(&[command, "-a", "quad", "hi.tceasm"]).args(options))
    };
    let bytes = |options: &[&str]| {
        tram("sim", &[&["--stats", "stats.json"], options].concat()).success();
        serde_json::from_str::<serde_json::Value>(&sandbox.read("stats.json")).unwrap()["code_bytes"].as_u64().unwrap()
    };
    // Each of the four slots has 43 bits. One holds four different moves, and each has the entry of zeros.
    assert_eq!(bytes(&[]), (23 * 172u64).div_ceil(8));
    assert_eq!(bytes(&["--dictionary", "8"]), (23 * 4 * 3 + (4 + 4) * 43u64).div_ceil(8));
    tram("cosim", &["--dictionary", "8", "--stalls", "30"]).success();
    let error = tram("cosim", &["--dictionary", "4"]).expect_status(1).stderr;
    assert!(error.contains("needs 5 entries") && error.contains("--dictionary 8"), "{error}");
}

#[test]
fn memories_shrink_for_every_command_and_fit_names_those_that_must() {
    let sandbox = Sandbox::new();
    sandbox
        .write("stack.c", "volatile int n = 1; int main(void) { int on_stack[n]; return (unsigned)on_stack >> 10; }");
    sandbox.tram(&["run", "-a", "quad", "--memory", "data=8K", "stack.c"]).expect_status(7);
    assert!(
        sandbox.tram(&["adf", "fmt", "quad", "--memory", "data=1.5K"]).expect_status(2).stderr.contains("a number")
    );
    assert!(sandbox.tram(&["adf", "fmt", "quad", "--memory", "data=1KiB"]).success().stdout.contains(">1023<"));
    for (size, words) in [("dada=8K", "did you mean `data`"), ("data=1G", "cannot shrink")] {
        let error = sandbox.tram(&["hdl", "-a", "quad", "--memory", size, "-o", "rtl"]).expect_status(1).stderr;
        assert!(error.contains(words), "{error}");
    }
    let error = sandbox.tram(&["fit", "-a", "quad", "-o", "rtl"]).expect_status(1).stderr;
    assert!(error.contains("block RAM is short") && error.contains("--memory instructions="), "{error}");
    assert!(!sandbox.path("rtl").exists());
}

#[test]
fn a_users_latch_is_counted_or_refused() {
    let sandbox = Sandbox::new();
    for name in ["accumulator.opp", "accumulator.c"] {
        sandbox.write(name, std::fs::read(repository("opsets/examples/plugins").join(name)).unwrap());
    }
    sandbox.tram(&["op", "build-plugin", "accumulator.c"]).success();
    write_machine(&sandbox, &["EXTRA"], &[Signature::new("acc_take", &[32], &[32], 1)]);
    let hdl = |options: &[&str]| {
        let mut command =
            sandbox.tram_command(&["hdl", "-a", "extra.adf", "--opset", "accumulator.opp", "--fu", "EXTRA"]);
        Outcome::of(command.args(["-o", "rtl"]).args(options))
    };
    hdl(&[]).success();
    let skeleton = sandbox.read("rtl/accumulator.vhd.skeleton");
    let synthesise = |body: &str| {
        sandbox.write(
            "accumulator.vhd",
            skeleton.replace("is\nbegin\n", &format!("is\nsignal kept : unsigned(31 downto 0);\nbegin\n{body}\n")),
        );
        hdl(&["--vhdl", "accumulator.vhd", "--synth"])
    };
    let outcome = synthesise("acc_take_out1 <= acc_take_in1 when acc_take_start;").success();
    assert!(outcome.stdout.ends_with(" 32 latches\n") && outcome.stderr.contains("leaves out"), "{}", outcome.stdout);
    let error = synthesise("kept <= acc_take_in1 when acc_take_start else kept; acc_take_out1 <= kept;")
        .expect_status(1)
        .stderr;
    assert!(error.contains("the signal kept"), "{error}");
}

#[test]
fn cosim_accepts_a_negative_number_on_a_bus_of_over_64_bits() {
    let sandbox = Sandbox::new();
    let mut machine = tram_adf::shipped("minimal").unwrap();
    machine.buses.iter_mut().for_each(|bus| (bus.width, bus.immediate_extension) = (96, Extension::Sign));
    machine.save(sandbox.path("wide.adf")).unwrap();
    sandbox.write("minus.tceasm", GREETING.replace("104", "-2"));
    sandbox.tram(&["cosim", "-a", "wide.adf", "minus.tceasm"]).success();
}

#[test]
fn cosim_feeds_and_compares_streams() {
    let sandbox = Sandbox::new();
    write_machine(&sandbox, &["EXTRA"], &streaming());
    let copy = "0 -> EXTRA.stream_in.1 ;\nEXTRA.stream_in.2 -> EXTRA.stream_out.1 ;\n";
    sandbox.write("copy.tceasm", format!("CODE ;\n{}", copy.repeat(3)));
    sandbox.write("EXTRA.in", "ok");
    sandbox.tram(&["cosim", "-a", "extra.adf", "copy.tceasm", "--stalls", "50", "-o", "rtl"]).success();
    assert_eq!(sandbox.read("rtl/EXTRA.out"), "ok\0");

    let error = sandbox.tram(&["cosim", "-a", "extra.adf", "copy.tceasm", "-o", "."]).expect_status(1).stderr;
    assert!(error.contains("would both write EXTRA.out"), "{error}");
}

#[test]
fn a_stream_replaces_no_input_and_no_source() {
    let sandbox = Sandbox::new();
    write_machine(&sandbox, &["Ä1", "Ö1"], &streaming());
    sandbox.write("cross", format!("#: tram 1\n{CROSSING}"));
    sandbox.write("Ö1.in", "o");
    sandbox.write("lib.c", "int x;");
    for (file, options) in [("Ö1.in", &[][..]), ("lib.c", &[]), ("cross", &[]), ("new", &["--stats", "new"])] {
        let before = std::fs::read(sandbox.path(file)).ok();
        let mut command = sandbox.tram_command(&["sim", "-a", "extra.adf", "cross"]);
        let error = Outcome::of(command.args(options).env("TTASIM_STREAM_OUT_FILE", file)).expect_status(125).stderr;
        assert!(error.contains("error[output-"), "{error}");
        assert_eq!(std::fs::read(sandbox.path(file)).ok(), before);
    }
}

#[test]
fn streams_of_units_with_accented_names_keep_their_files() {
    let sandbox = Sandbox::new();
    write_machine(&sandbox, &["Ä1", "Ö1"], &streaming());
    sandbox.write("cross.tceasm", CROSSING);
    sandbox.write("Ä1.in", "a");
    sandbox.write("Ö1.in", "o");
    sandbox.tram(&["cosim", "-a", "extra.adf", "cross.tceasm", "-o", "rtl"]).success();
    assert_eq!([sandbox.read("rtl/Ä1.out"), sandbox.read("rtl/Ö1.out")], ["o", "a"]);
}

#[test]
fn units_that_stream_to_one_file_lose_no_byte() {
    let sandbox = Sandbox::new();
    write_machine(&sandbox, &["P", "Q"], &streaming());
    sandbox.write("abc.tceasm", "CODE ;\n97 -> Q.stream_out.1 ;\n98 -> P.stream_out.1 ;\n99 -> Q.stream_out.1 ;\n");
    let mut command = sandbox.tram_command(&["sim", "-a", "extra.adf", "abc.tceasm"]);
    Outcome::of(command.env("TTASIM_STREAM_OUT_FILE", "all.out")).success();
    assert_eq!(sandbox.read("all.out"), "abc");
}

#[test]
fn names_and_descriptions_of_operation_sets_stay_text() {
    let sandbox = Sandbox::new();
    let stem = "my \"acc\"; --\n'*";
    let example = |extension| {
        std::fs::read_to_string(repository("opsets/examples/plugins/accumulator").with_extension(extension))
    };
    // Both names come to the same identifier. A machine cannot spell them, but the entity has their ports.
    let odd = |name| format!("<operation><name>{name}</name><inputs>1</inputs><outputs>1</outputs></operation>");
    let opp = example("opp").unwrap().replace("Clears it.", "\"a\" 'b'\nend; -- */ /* @name@");
    let odd_operations = odd("X\"--") + &odd("X'*/");
    sandbox.write(&format!("{stem}.opp"), opp.replace("</osal>", &(odd_operations + "</osal>")));
    let entry = r#"{"ACC_TAKE", 1, 1, take},"#;
    let entries = format!(r#"{entry} {{"X\"--", 1, 1, take}}, {{"X'*/", 1, 1, take}},"#);
    sandbox.write(&format!("{stem}.c"), example("c").unwrap().replace(entry, &entries));
    sandbox.tram(&["op", "build-plugin", &format!("{stem}.c")]).success();
    write_machine(&sandbox, &["EXTRA"], &[Signature::new("acc_take", &[32], &[32], 1)]);
    sandbox.write("hi.tceasm", GREETING);

    // The skeleton serves as the user's entity. The temporary folder's name is no pattern either.
    let (opp, vhd) = (format!("{stem}.opp"), format!("{stem}.vhd"));
    sandbox.write("[t]mp*/keep", "");
    let hdl = |options: &[&str]| {
        let mut command = sandbox.tram_command(&["hdl", "-a", "extra.adf", "--opset", &opp, "-o", "rtl"]);
        Outcome::of(command.args(options).env("TMPDIR", sandbox.path("[t]mp*"))).success()
    };
    hdl(&[]);
    let skeleton = sandbox.read("rtl/my_acc.vhd.skeleton");
    assert!(skeleton.contains("x_start") && skeleton.contains("x_2_start"), "{skeleton}");
    sandbox.write(&vhd, skeleton);
    hdl(&["--vhdl", &vhd, "--program", "hi.tceasm"]);
    run_testbench(&sandbox, "tram_tb");
    assert_eq!(sandbox.read("rtl/stdout.bin"), "hi");
}

#[test]
fn an_operation_set_named_like_a_keyword_is_to_be_renamed() {
    let sandbox = Sandbox::new();
    for extension in ["opp", "c", "vhd"] {
        let example = repository("opsets/examples/plugins/accumulator").with_extension(extension);
        sandbox.write(&format!("buffer.{extension}"), std::fs::read(example).unwrap());
    }
    sandbox.tram(&["op", "build-plugin", "buffer.c"]).success();
    write_machine(&sandbox, &["EXTRA"], &[Signature::new("acc_take", &[32], &[32], 1)]);
    let outcome =
        sandbox.tram(&["hdl", "-a", "extra.adf", "--opset", "buffer.opp", "--vhdl", "buffer.vhd", "-o", "rtl"]);
    let error = outcome.expect_status(1).stderr;
    assert!(error.contains("buffer.opp") && error.contains("rename"), "{error}");
}

#[test]
fn a_plugin_operation_needs_the_hardware_of_its_user() {
    let sandbox = Sandbox::new();
    for name in ["accumulator.opp", "accumulator.c", "accumulator.vhd", "accumulator.v"] {
        sandbox.write(name, std::fs::read(repository("opsets/examples/plugins").join(name)).unwrap());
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
        write_machine(&sandbox, &["EXTRA"], &operations);
        tram("cosim", &["--vhdl", "accumulator.vhd", "--stalls", "40", "dot.tceasm"]).success();
        for unit in [["--vhdl", "accumulator.vhd"], ["--verilog", "accumulator.v"]] {
            tram("cosim", &[&unit[..], &["--simulator", "icarus", "--stalls", "40", "dot.tceasm"]].concat()).success();
        }
    }
    tram("hdl", &["--verilog", "accumulator.v", "-o", "mixed"]).success();
    assert!(sandbox.read("mixed/fu_extra.vhd").contains("component accumulator"));
    let error = tram("cosim", &["--verilog", "accumulator.v", "dot.tceasm"]).expect_status(1).stderr;
    assert!(error.contains("--lang verilog"), "{error}");
    let error = tram("hdl", &["--program", "dot.tceasm", "-o", "rtl"]).expect_status(1).stderr;
    assert!(
        error.contains("uses acc_mac, which has no hardware") && error.contains("--vhdl accumulator.vhd"),
        "{error}"
    );
    tram("hdl", &["-o", "rtl"]).success();
    assert!(sandbox.read("rtl/accumulator.vhd.skeleton").contains("acc_take_out1"));

    // The user's entity may lie in the folder, and is then neither rewritten nor ever removed.
    let entity = sandbox.read("accumulator.vhd").replace('\n', "\r\n");
    sandbox.write("rtl/accumulator.vhd", &entity);
    tram("hdl", &["-o", "rtl", "--vhdl", "rtl/accumulator.vhd"]).success();
    assert!(!sandbox.path("rtl/accumulator.vhd.skeleton").exists());
    tram("hdl", &["-o", "rtl", "--force"]).success();
    assert_eq!(sandbox.read("rtl/accumulator.vhd"), entity);
}
