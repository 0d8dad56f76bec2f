//! Statistics, profiles, traces, and memory by name.

use std::io::sink;

use tram_sim::{BusTrace, Simulator, Statistics, Waveform};
use vcd::{Command, Value};

use crate::lab::{load, run};

/// `main` calls `twice` 1000 times.
const CALLS: &str = r#"
    #: file "calls.c"
    :procedure main
    1000 -> RF.1 ; #: at 0:10
    again: twice -> GCU.call.1, RF.1 -> ALU1.sub.1, 1 -> ALU1.sub.2 ; #: at 0:11
    ALU1.out1 -> RF.1, ALU1.out1 -> ALU1.eq.1, 0 -> ALU1.eq.2 ; #: at 0:11
    ALU1.out1 -> BOOL.0 ; #: at 0:11
    !BOOL.0 again -> GCU.jump.1 ; #: at 0:11
    . . .
    . . .
    GCU.ra -> GCU.jump.1 ; #: at 0:12
    . . .
    . . .
    :procedure twice
    twice: GCU.ra -> GCU.jump.1, RF.0 -> ALU2.add.1, 2 -> ALU2.add.2 ; #: at 0:3 0:2
    ALU2.out1 -> RF.0 ; #: at 0:2
    . . ."#;

#[test]
fn statistics_leave_out_what_is_squashed() {
    let statistics = run(CALLS).simulator.statistics();
    let counts: Vec<_> = statistics.operation_counts.iter().map(|(name, &count)| (name.as_str(), count)).collect();
    assert_eq!(counts, [("ADD", 1000), ("CALL", 1000), ("EQ", 1000), ("JUMP", 2000), ("SUB", 1000)]);
    assert_eq!((statistics.cycles, statistics.operations, statistics.moves), (9004, 6000, 12001));
    assert_eq!(["B1", "B2", "B3", "B4"].map(|bus| statistics.bus_moves[bus]), [6001, 3000, 3000, 0]);
    assert_eq!(["ALU1", "ALU2", "MUL"].map(|unit| statistics.unit_operations[unit]), [2000, 1000, 0]);
    assert_eq!((statistics.instructions, statistics.registers["RF"][0].to_u64()), (13, Some(2000)));
}

#[test]
fn statistics_of_version_1_still_open() {
    let text = r#"{"version": 1, "cycles": 2, "operations": 1, "moves": 1, "instructions": 2, "exit_code": 0,
        "operation_counts": {"STDOUT": 1}, "bus_moves": {"B1": 1}, "unit_operations": {"IO": 1}, "registers": {"RF": [0]}}"#;
    let statistics: Statistics = serde_json::from_str(text).unwrap();
    assert_eq!((statistics.cycles, statistics.operation_counts["STDOUT"]), (2, 1));
}

#[test]
fn a_profile_accounts_for_every_cycle() {
    let simulator = run(CALLS).simulator;
    let profile = simulator.profile();
    let functions: Vec<_> = profile.functions.iter().map(|it| (it.name.as_str(), it.cycles, it.entries)).collect();
    assert_eq!(functions, [("main", 6004, 1), ("twice", 3000, 1000)]);
    let lines: Vec<_> = profile.lines.iter().map(|it| (it.location.line, it.cycles, it.operations)).collect();
    assert_eq!(lines, [(11, 6000, 3999), (2, 2666, 1000), (3, 334, 1000), (12, 3, 1), (10, 1, 0)]);

    let file = simulator.machine().find_file("RF").unwrap();
    let uses: u64 = profile.register_ports.iter().filter(|(port, _)| port.0 == file).map(|(_, count)| count).sum();
    assert_eq!(uses, 4001);
}

const TRACED: &str = "
    5 -> RF.0, ..., ?BOOL.0 9 -> RF.1
    RF.0 -> ALU1.add.1, -1 -> ALU1.add.2";

fn trace(simulator: &mut Simulator, mut record: impl FnMut(&Simulator)) {
    while !simulator.is_finished() {
        record(simulator);
        simulator.step(&mut sink()).unwrap();
    }
}

#[test]
fn a_bus_trace_has_a_row_for_each_cycle() {
    let (mut simulator, mut text) = (load(TRACED), Vec::new());
    let mut buses = BusTrace::new(simulator.machine(), &mut text).unwrap();
    trace(&mut simulator, |simulator| buses.record(simulator).unwrap());
    assert_eq!(String::from_utf8(text).unwrap(), "cycle,address,B1,B2,B3,B4\n0,0,0x5,,,\n1,1,0x5,0xffffffff,,\n");
}

#[test]
fn a_waveform_reads_back() {
    let (mut simulator, mut text) = (load(TRACED), Vec::new());
    let mut waveform = Waveform::new(simulator.machine(), &mut text).unwrap();
    trace(&mut simulator, |simulator| waveform.record(simulator).unwrap());
    waveform.record(&simulator).unwrap();

    let changes = |path: &[&str]| {
        let mut parser = vcd::Parser::new(text.as_slice());
        let wanted = parser.parse_header().unwrap().find_var(path).unwrap().code;
        let (mut now, mut changes) = (0, Vec::new());
        for command in parser {
            match command.unwrap() {
                Command::Timestamp(time) => now = time,
                Command::ChangeVector(code, bits) if code == wanted => {
                    let append = |value: u64, bit| (bit != Value::Z).then_some(2 * value + u64::from(bit == Value::V1));
                    changes.push((now, bits.iter().try_fold(0, append)));
                }
                _ => {}
            }
        }
        changes
    };
    assert_eq!(changes(&["tta", "buses", "B2"]), [(0, None), (1, Some(0xffff_ffff)), (2, None)]);
    assert_eq!(changes(&["tta", "registers", "RF", "r0"]), [(0, Some(0)), (1, Some(5))]);
    assert_eq!(changes(&["tta", "units", "ALU1", "out1"]), [(0, Some(0)), (2, Some(4))]);
}

#[test]
fn memory_is_loaded_and_dumped_by_name() {
    let mut simulator = load(
        "
        input+1 -> LSU.ldu8.1
        . . .
        . . .
        output -> LSU.st8.1, LSU.out1 -> LSU.st8.2
        DATA data 16
        input: DA 3
        output: DA 2 1:1 1:2",
    );
    let input = simulator.find_area("input").unwrap();
    assert!(simulator.load(input, b"abcd").unwrap_err().message.contains("do not fit"));
    assert!(simulator.find_area("input+3").unwrap_err().message.contains("outside `input`"));
    assert_eq!(simulator.find_area("input+3,2").unwrap(), simulator.find_area("output").unwrap());
    simulator.load(input, b"abc").unwrap();
    simulator.run(9, &mut sink()).unwrap();
    let dump = |text| simulator.find_area(text).and_then(|area| simulator.dump(area)).map_err(|error| error.message);
    for (text, bytes) in [("output", &b"b\x02"[..]), ("input+2", b"c"), ("0x11,3", b"bcb"), ("data:16,1", b"a")] {
        assert_eq!(dump(text).unwrap(), bytes, "{text}");
    }
    let refused =
        [("inptu", "no data symbol"), ("16", "size"), ("0xfffff,2", "outside"), ("code:0,1", "no data space")];
    for (text, cause) in refused {
        assert!(dump(text).unwrap_err().contains(cause), "{text}");
    }
}

/// Line 8 has a squashed move in the loop of line 5, and line 9 a product that only the last pass needs.
#[test]
fn a_line_is_not_charged_for_a_loop_that_it_only_rides_in() {
    let run = run(r#"#: file "p.c"
        1000 -> RF.1
        again: RF.1 -> ALU1.sub.1, 1 -> ALU1.sub.2, RF.1 -> MUL.mul.1, 3 -> MUL.mul.2 ; #: at 0:5 0:5 0:9 0:9
        ALU1.out1 -> RF.1, ALU1.out1 -> ALU1.eq.1, 0 -> ALU1.eq.2 ; #: at 0:5 0:5 0:5
        ALU1.out1 -> BOOL.0 ; #: at 0:5
        !BOOL.0 again -> GCU.jump.1, ?BOOL.0 0 -> LSU.st32.1 ; #: at 0:5 0:8
        MUL.out1 -> RF.2 ; #: at 0:9
        . . .
        RF.2 -> IO.stdout.1 ; #: at 0:9"#);
    let lines = run.simulator.profile().lines;
    assert_eq!((lines[0].location.line, lines.iter().map(|it| it.cycles).sum::<u64>()), (5, 6001));
    assert!(lines[0].cycles > 5990, "{lines:?}");
}
