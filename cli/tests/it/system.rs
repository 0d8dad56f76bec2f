//! `tram_system` among the bus models of cocotbext-axi. The scenarios are in `tests/system`.

use crate::harness::*;

/// A machine of the test's own, and what is built around it.
struct Case<'a> {
    /// The name of the C program, and of the cocotb test that drives it.
    scenario: &'a str,
    /// A shipped machine, and the edits to it.
    machine: &'a str,
    edits: &'a [&'a str],
    /// For `tram cc`, and for `tram hdl`.
    compiling: &'a [&'a str],
    building: &'a [&'a str],
}

const AXI_VERILOG: &[&str] = &["--bus", "axi-lite", "--lang", "verilog"];
const AXI_VHDL: &[&str] = &["--bus", "axi-lite", "--lang", "vhdl"];

const WORK: Case = Case { scenario: "work", machine: "fast", edits: &[], compiling: &[], building: AXI_VERILOG };

impl Case<'_> {
    /// Leaves `m.adf` and `p.tceasm`.
    fn compile(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        let edits =
            ["set data size=1K", "set instructions size=512"].iter().chain(self.edits).flat_map(|it| ["-e", it]);
        sandbox
            .tram(&["adf", "edit", self.machine, "-o", "m.adf"].into_iter().chain(edits).collect::<Vec<_>>())
            .success();
        let source = repository(&format!("cli/tests/system/{}.c", self.scenario));
        let command = ["cc", "-a", "m.adf", source.to_str().unwrap(), "-o", "p.tceasm"];
        sandbox.tram(&[&command, self.compiling].concat()).success();
        sandbox
    }

    fn drive(&self, sandbox: &Sandbox) {
        let command = ["hdl", "-a", "m.adf", "--system", "--program", "p.tceasm", "-o", "rtl"];
        sandbox.tram(&[&command, self.building].concat()).success();
        let mut python = sandbox.command("python3");
        python.env("PYTHONDONTWRITEBYTECODE", "1");
        Outcome::of(python.arg(repository("cli/tests/system/run.py")).arg(self.scenario)).success();
    }

    /// The simulator's statistics are what the hardware is held to.
    fn run_beside_the_simulator(&self) {
        let sandbox = self.compile();
        sandbox.tram(&["sim", "-a", "m.adf", "p.tceasm", "--stats", "stats.json"]).expect_status(42);
        self.drive(&sandbox);
    }
}

#[test]
fn a_host_runs_steps_and_restarts_a_program_over_axi() {
    WORK.run_beside_the_simulator();
}

#[test]
fn a_host_shares_a_memory_that_two_units_reach_in_the_cycle_of_their_triggers() {
    let edits = ["set LSU.ld32 latency=2", "copy LSU LSU2"];
    Case { machine: "quad", edits: &edits, building: &["--bus", "wishbone"], ..WORK }.run_beside_the_simulator();
}

#[test]
fn a_host_shares_a_memory_of_vectors() {
    Case { machine: "vector", building: &["--lang", "verilog"], ..WORK }.run_beside_the_simulator();
}

const STREAMS: Case = Case {
    scenario: "streams",
    edits: &["add unit S receive32 received_last send32 send8"],
    compiling: &["-DBYTES=4"],
    building: AXI_VHDL,
    ..WORK
};

const WIDE_STREAMS: Case = Case {
    machine: "vector",
    edits: &["add unit S receive8x16 received_last send8x16 send8 latency=1"],
    compiling: &["-DBYTES=16"],
    building: AXI_VERILOG,
    ..STREAMS
};

#[test]
fn streams_lose_nothing_under_pauses_on_both_sides() {
    [STREAMS, WIDE_STREAMS].iter().for_each(|case| case.drive(&case.compile()));
}

#[test]
fn a_question_leaves_before_the_core_waits_for_its_answer() {
    let case = Case { scenario: "dialogue", edits: &["add unit S receive32", "add unit T send32"], ..WORK };
    case.drive(&case.compile());
}

#[test]
fn streams_are_files_in_the_simulator_and_its_testbench() {
    let input: Vec<u8> = (0..48).map(|byte| byte * 5).collect();
    let wanted: Vec<u8> = input.iter().map(|byte| byte ^ 0x5a).chain([48]).collect();
    for (case, language) in [(STREAMS, "vhdl"), (WIDE_STREAMS, "verilog")] {
        let sandbox = case.compile();
        sandbox.write("S.in", &input);
        for engine in ["jit", "interp"] {
            sandbox.tram(&["sim", "-a", "m.adf", "p.tceasm", "--engine", engine]).success();
            assert_eq!(std::fs::read(sandbox.path("S.out")).unwrap(), wanted);
        }
        let simulator = if language == "vhdl" { "ghdl" } else { "icarus" };
        sandbox.tram(&["cosim", "-a", "m.adf", "p.tceasm", "--simulator", simulator, "--stalls", "30"]).success();

        sandbox.write("S.in", &input[..47]);
        let cut_short = sandbox.tram(&["sim", "-a", "m.adf", "p.tceasm"]).expect_status(125);
        assert_says(&cut_short.stderr, &["S.in ends after 47 bytes"]);
    }
}

#[test]
fn a_sleeping_core_is_woken_by_the_host_a_pin_or_a_stream() {
    let edits = ["add unit S sleep interrupt stream_in stream_in_status stream_out"];
    let case = Case { scenario: "sleep", edits: &edits, ..WORK };
    case.drive(&case.compile());
}

#[test]
fn c_reaches_devices_and_memory_through_the_master_port() {
    let ranges = ["--master", "0x40000000,4K", "--master", "0x50000002,5", "--master", "0x202,2"];
    let wishbone: &[&str] = &["--lang", "verilog"];
    for (machine, building) in [("fast", AXI_VHDL), ("vector", AXI_VERILOG), ("big-endian", wishbone)] {
        let case = Case { scenario: "master", machine, building: &[building, &ranges].concat(), ..WORK };
        case.drive(&case.compile());
    }
}

#[test]
fn a_stack_behind_the_master_port_and_a_variable_that_wraps_round_its_memory_are_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox
        .tram(&["adf", "edit", "fast", "-o", "m.adf", "set", "data", "min-address=512", "max-address=1535"])
        .success();
    let text = "volatile char wraps[600]; volatile int n = 3;
                __attribute__((noinline)) int depth(int n) { volatile int own = n; return n ? depth(n - 1) + own : 0; }
                int main(void) { return depth(n) + wraps[n]; }";
    sandbox.write("p.c", text);
    sandbox.tram(&["cc", "-a", "m.adf", "p.c", "-o", "p.tceasm"]).success();
    let command = ["hdl", "-a", "m.adf", "--system", "--program", "p.tceasm", "-o", "rtl", "--master"];
    let warnings = |range| sandbox.tram(&[&command[..], &[range]].concat()).success().stderr;
    assert_says(&warnings("0x5f0,16"), &["its stack behind the master port of data, from 0x5f0 on"]);
    assert!(!warnings("0x600,16").contains("behind the master port"));
    let header = sandbox.read("rtl/tram_system.h");
    let marked: Vec<_> = header.lines().filter(|line| line.contains("Not plain bytes")).collect();
    assert!(matches!(marked[..], [line] if line.contains("TRAM_VARIABLE_wraps")), "{header}");
}

#[test]
fn a_whole_space_can_lie_outside() {
    let case = Case { scenario: "outside", building: &[AXI_VERILOG, &["--master", "data"]].concat(), ..WORK };
    let sandbox = case.compile();
    case.drive(&sandbox);
    let command = ["hdl", "-a", "m.adf", "--program", "p.tceasm", "-o", "rtl", "--master"];
    let written = sandbox.tram(&[&command[..], &["data", "--system"]].concat()).success();
    assert_says(&written.stderr, &["has data behind the master port of data"]);
    sandbox.tram(&[&command[..], &["data"]].concat()).expect_status(2);
    let refused = sandbox.tram(&[&command[..], &["date", "--system"]].concat()).expect_status(1);
    assert_says(&refused.stderr, &["no data space `date`"]);
}
