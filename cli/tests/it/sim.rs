//! `tram sim` and `tram debug`.

use std::io::Read;
use std::process::Stdio;

use crate::harness::{Outcome, Sandbox, assert_says, repository};

/// Prints `text`, one character in nine cycles, and exits with its length.
const PRINTER: &str = r#"#: tram 1
#: file "print.c"
#: status RF.1
CODE ;
:procedure main ;
again: RF.1 -> ALU1.add.1, text -> ALU1.add.2 ; #: at 0:2
    ALU1.out1 -> LSU.ldu8.1, RF.1 -> ALU2.add.1, 1 -> ALU2.add.2 ; #: at 0:2
    . . . ;
    . . . ;
    LSU.out1 -> ALU1.eq.1, 0 -> ALU1.eq.2 ; #: at 0:2
    ALU1.out1 -> BOOL.0 ; #: at 0:2
    !BOOL.0 again -> GCU.jump.1, !BOOL.0 LSU.out1 -> IO.stdout.1 ; #: at 0:3
    !BOOL.0 ALU2.out1 -> RF.1 ; #: at 0:3
    last -> LSU.st8.1, RF.1 -> LSU.st8.2 ; #: at 0:4
DATA data 16 ;
text: DA 8 104 105 ;
last: DA 1 ;
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.tceasm", PRINTER);
    sandbox.write("print.c", "int main() {\n    while (text[i]) {\n        putchar(text[i++]);\n        last = i;\n");
    sandbox
}

fn sim(sandbox: &Sandbox, options: &[&str]) -> Outcome {
    sandbox.tram(&[&["sim", "-a", "quad", "p.tceasm"], options].concat())
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let squeezed = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = squeezed.as_str();
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("`{part}` is missing, or out of order:\n{text}")).1;
    }
}

#[test]
fn output_status_and_statistics_are_the_same_on_both_engines() {
    let sandbox = sandbox();
    for engine in ["jit", "interp"] {
        let outcome = sim(&sandbox, &["--engine", engine, "--stats", engine]).expect_status(2);
        assert_eq!(outcome.stdout, "hi");
        assert_has(&outcome.stderr, &["27 cycles, 19 operations"]);
    }
    assert_eq!(sandbox.read("jit"), sandbox.read("interp"));
    assert_has(&sandbox.read("jit"), &[r#""cycles": 27"#, r#""instructions": 9"#, r#""exit_code": 2"#, r#""LDU8": 3"#]);
}

#[test]
fn reports_and_traces() {
    let sandbox = sandbox();
    let options = ["--utilisation", "--profile", "--bus-trace", "b.csv", "--waveform", "w.vcd"];
    let outcome = sim(&sandbox, &options).expect_status(2);
    let parts =
        ["B4 0 0.0%", "LSU 6 22.2%", "ADD 6", "RF.wr0 2", "main 27 100.0%", "print.c:2 18 66.7% while (text[i])"];
    assert_has(&outcome.stderr, &parts);
    assert_eq!(sandbox.read("b.csv").lines().nth(7), Some("6,6,0x0,0x68,,"));
    assert_has(&sandbox.read("w.vcd"), &["$enddefinitions", "#27"]);
}

#[test]
fn memory_is_loaded_and_dumped() {
    let sandbox = sandbox();
    sandbox.write("in", "howdy");
    let outcome = sim(&sandbox, &["-q", "--load", "text=in", "--dump", "last=out"]).expect_status(5);
    assert_eq!([outcome.stdout, outcome.stderr, sandbox.read("out")], ["howdy", "", "\x05"]);
    let outcome = sim(&sandbox, &["--dump", "lost=out"]).expect_status(125);
    assert_eq!(outcome.stdout, "");
    assert_has(&outcome.stderr, &["no data symbol `lost`", "`last`"]);
    assert_has(&sim(&sandbox, &["--load", "last=in"]).expect_status(125).stderr, &["cannot load in into `last`"]);
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_the_run() {
    for option in [["--stats", "nowhere/out"], ["--dump", "last=nowhere/out"]] {
        let outcome = sim(&sandbox(), &option).expect_status(125);
        assert_has(&outcome.stderr, &["cannot write", "nowhere/out"]);
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn a_fault_and_a_runaway_say_where_they_are_and_leave_statistics() {
    let sandbox = sandbox();
    let outcome = sim(&sandbox, &["--max-cycles", "10", "--stats", "s"]).expect_status(125);
    assert_has(&outcome.stderr, &["not ended after 10 cycles", "in main at print.c:2", "--max-cycles"]);
    assert_has(&sandbox.read("s"), &[r#""cycles": 10"#, r#""exit_code": null"#]);
    sim(&sandbox, &["--max-cycles", "27"]).expect_status(2);

    sandbox.write("p.tceasm", PRINTER.replace("ldu8", "ldu16"));
    let outcome = sim(&sandbox, &["--stats", "s"]).expect_status(125);
    assert_has(
        &outcome.stderr,
        &["misaligned access", "0x11", "cycle 10, instruction 1 in main at print.c:2", "ldu16"],
    );
    assert_has(&sandbox.read("s"), &[r#""cycles": 10"#]);
}

#[test]
fn a_doubtful_program_runs_with_a_warning() {
    let sandbox = sandbox();
    sandbox.write("p.tceasm", "CODE ;\n65 -> IO.stdout.1, 66 -> IO.stdout.1 ;\n");
    let outcome = sim(&sandbox, &[]).success();
    assert_eq!(outcome.stdout, "B");
    assert_has(&outcome.stderr, &["warning[move-overwritten]", "p.tceasm:2"]);
}

#[test]
fn ctrl_c_stops_with_statistics() {
    let sandbox = sandbox();
    sandbox.write("p.tceasm", "CODE ;\n33 -> IO.stdout.1 ;\nl: l -> GCU.jump.1 ;\n. . . ;\n. . . ;\n");
    let mut command = sandbox.tram_command(&["sim", "-a", "quad", "p.tceasm", "--stats", "s"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // Output shows that the run has started.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    Outcome::of(sandbox.command("sh").args(["-c", &format!("kill -INT {}", child.id())])).success();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_has(&String::from_utf8_lossy(&output.stderr), &["cycles", "interrupted at instruction"]);
    assert_has(&sandbox.read("s"), &[r#""STDOUT": 1"#]);
}

#[test]
fn streams_are_files_named_after_their_unit() {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    let unit = machine.add_unit("PIPE");
    for (name, outputs) in [("stream_in", &[32][..]), ("stream_out", &[])] {
        machine.add_operation(unit, &tram_adf::Signature::new(name, &[32], outputs, 1)).unwrap();
    }
    machine.connect_fully();
    sandbox.write("m.adf", machine.to_xml());
    let copy = "0 -> PIPE.stream_in.1 ; PIPE.stream_in.2 -> PIPE.stream_out.1 ;";
    sandbox.write("p.tceasm", format!("CODE ; {}", copy.repeat(3)));
    sandbox.write("PIPE.in", "ab");
    sandbox.tram(&["sim", "-a", "m.adf", "p.tceasm"]).success();
    assert_eq!(sandbox.read("PIPE.out"), "ab\0");
    sandbox.tram(&["debug", "-a", "m.adf", "p.tceasm", "-e", "step 4", "-e", "back 3", "-e", "c"]).success();
    assert_eq!(sandbox.read("PIPE.out"), "ab\0");

    let refusal = |variables: &[(&str, &str)]| {
        let mut command = sandbox.tram_command(&["sim", "-a", "m.adf", "p.tceasm"]);
        Outcome::of(command.envs(variables.iter().copied())).expect_status(125).stderr
    };
    assert_has(&refusal(&[("TTASIM_STREAM_IN_FILE", "typo.in")]), &["typo.in"]);
    assert_has(&refusal(&[("TTASIM_STREAM_OUT_FILE", "./PIPE.in")]), &["also an input"]);
    assert_eq!([sandbox.read("PIPE.in"), sandbox.read("PIPE.out")], ["ab", "ab\0"]);
    std::fs::remove_file(sandbox.path("PIPE.in")).unwrap();
    assert_has(&refusal(&[]), &["there is no file PIPE.in", "cycle 0"]);
}

#[test]
fn a_clock_or_a_loaded_value_that_makes_no_sense_is_refused() {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    machine
        .add_operation(machine.find_unit("MUL").unwrap(), &tram_adf::Signature::new("rtc", &[32], &[32], 1))
        .unwrap();
    machine.spaces[0].width = 12;
    sandbox.write("m.adf", machine.to_xml());
    sandbox.write("p.tceasm", "CODE ; 1 -> MUL.rtc.1 ;");
    let mut command = sandbox.tram_command(&["sim", "-a", "m.adf", "p.tceasm", "--load", "0=in"]);
    sandbox.write("in", [4095i16, -2048].map(i16::to_le_bytes).concat());
    Outcome::of(command.env("TCE_RTIMER_CLOCK", "50")).success();
    assert_has(&Outcome::of(command.env("TCE_RTIMER_CLOCK", "33.3")).expect_status(125).stderr, &["\"33.3\""]);
    sandbox.write("in", [1i16, 4096].map(i16::to_le_bytes).concat());
    assert_has(&Outcome::of(command.env_remove("TCE_RTIMER_CLOCK")).expect_status(125).stderr, &["byte 2", "12 bits"]);
}

#[test]
fn a_tpef_file_runs_and_so_does_its_disassembly() {
    let (sandbox, tpef) = (Sandbox::new(), repository("fuzz/samples/tpef/letter-v2.tpef"));
    sandbox.tram(&["disasm", "-a", "quad", tpef.to_str().unwrap(), "-o", "p.tceasm"]).success();
    assert_has(&sandbox.read("p.tceasm"), &["CODE 0 ;", "-> IO.t.stdout"]);
    for program in [tpef.to_str().unwrap(), "p.tceasm"] {
        assert_eq!(sandbox.tram(&["sim", "-a", "quad", program]).success().stdout, "A");
    }
}

#[test]
fn compiled_c_has_lines_frames_and_a_bounded_stack() {
    let sandbox = Sandbox::new();
    let source = "volatile int limit = 3, sink;
        __attribute__((noinline)) void dive(int depth) {
            if (depth < limit) dive(depth + 1);
            sink = depth;
        }
        int main(void) { dive(0); return 7; }";
    sandbox.write("dive.c", source);
    sandbox.tram(&["cc", "-a", "quad", "dive.c", "--keep", "limit", "-o", "p.tceasm"]).success();
    assert_has(&sim(&sandbox, &["--profile"]).expect_status(7).stderr, &["dive ", "dive.c:3", "if (depth < limit)"]);

    let debug = |commands: &[&str]| {
        let options = commands.iter().flat_map(|command| ["-e", command]);
        sandbox.tram(&["debug", "-a", "quad", "p.tceasm"].into_iter().chain(options).collect::<Vec<_>>()).success()
    };
    let outcome = debug(&["break dive", "c", "c", "c", "delete", "bt", "finish", "print sink"]);
    assert_has(&outcome.stdout, &["#0", "in dive", "#1", "dive.c:3 (2 times)", "#3", "in main", "sink = 0x00000002"]);

    sandbox.write("deep", i32::MAX.to_le_bytes());
    for engine in ["jit", "interp"] {
        let outcome = sim(&sandbox, &["--engine", engine, "--load", "limit=deep"]).expect_status(125);
        assert_has(&outcome.stderr, &["stack overflow", "in dive"]);
    }
}

#[test]
fn a_debugging_script() {
    let sandbox = sandbox();
    let exchanges = [
        ("break print.c:3", "breakpoint 1: instruction 6 in main at print.c:3"),
        ("c # a comment", "breakpoint 1 cycle 6 in main at print.c:3 3| putchar(text[i++]); => 6:"),
        ("buses", "B2 !BOOL.0 LSU.out1 -> IO.t.stdout: 0x00000068 (104) B3 idle"),
        ("step", "h cycle 7"),
        ("flight", "cycle 9: jump to 0"),
        ("back 5", "breakpoint 1 cycle 6"),
        ("delete", ""),
        ("goto 2", "cycle 2"),
        ("flight", "cycle 4: LSU.out1 = 0x00000068"),
        ("watch last", "watch 2: data:0x18,1 = 0x00 (0)"),
        ("continue", "watch 2: data:0x18,1 = 0x01 (1) cycle 9"),
        ("bt", "#0 instruction 0 in main at print.c:2"),
        ("info registers RF", "RF.1 0x00000001"),
        ("ports ALU2", "ALU2.out1 0x00000001"),
        ("x text", "0x00000010: 68 69 00"),
        ("print RF.1", "RF.1 = 0x00000001 (1)"),
        ("disassemble main 2", "main: again: => 0: RF.1 -> ALU1.t.add, text -> ALU1.in1 ; 1:"),
        ("list", "=> 2| while"),
        ("c", "i watch 2"),
        ("c", "ended with status 2, after 27 cycles"),
        ("reverse-continue", "cycle 18"),
    ];
    sandbox.write("script", exchanges.map(|(command, _)| format!("{command}\n")).concat());
    let outcome = sandbox.tram(&["debug", "-a", "quad", "p.tceasm", "-x", "script", "--batch"]).success();
    assert_has(&outcome.stdout, &exchanges.map(|(_, answer)| answer));
    assert_eq!(outcome.stdout.lines().filter(|line| line.starts_with(['h', 'i'])).collect::<Vec<_>>(), ["h", "i"]);
}

#[test]
fn a_bad_debugger_command_fails_a_script_at_its_line() {
    let sandbox = sandbox();
    for (command, cause) in [("brake 1", "break"), ("break mian", "`main`"), ("p RF.99", "32"), ("source s", "deep")] {
        sandbox.write("s", format!("step\n{command}\n"));
        let outcome = sandbox.tram(&["debug", "-a", "quad", "p.tceasm", "-x", "s"]).expect_status(1);
        assert_has(&outcome.stderr, &["in s, line 2", cause]);
    }
}

#[test]
fn a_limit_of_cycles_may_have_a_unit() {
    let sandbox = Sandbox::new();
    sandbox.write("p.tceasm", "CODE ;\nagain: again -> GCU.jump.1 ;\n. . . ;\n. . . ;\n");
    let limited = |cycles| sandbox.tram(&["sim", "-a", "quad", "p.tceasm", "--max-cycles", cycles]).stderr;
    for cycles in ["2500", "2,500", "2.5k", "25e2", "0.0025M"] {
        assert_says(&limited(cycles), &["after 2500 cycles"]);
    }
    for cycles in ["5X", "inf", "nan", "1e30"] {
        assert_says(&limited(cycles), &["expected a number of cycles"]);
    }
}
