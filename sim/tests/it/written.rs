//! Programs that write instructions, and then run them.

use std::sync::atomic::AtomicBool;

use tram_adf::Machine;
use tram_osal::Opset;
use tram_program::encoding::{Encoding, Word};
use tram_sim::{Debugger, Engine, Motion, Pause, Simulator};

use crate::lab::{self, ENGINES, add_operation, program, run_on, value};

/// The time that a write takes.
const WAIT: &str = ". . .\n. . .\n";

/// With two delay slots, after which nothing is in flight.
const RETURN: &str = "GCU.ra -> GCU.pc.jump\n. . .\n. . .\n";

fn machine() -> Machine {
    let mut machine = lab::machine();
    let unit = machine.add_unit("W");
    add_operation(&mut machine, &Opset::shipped(), unit, "write_instruction", 1);
    machine.connect_fully();
    machine
}

fn words(text: &str) -> Vec<Word> {
    let machine = machine();
    Encoding::new(&machine).encode_all(&machine, &program(&machine, text).instructions).unwrap()
}

fn parts(word: &Word) -> impl Iterator<Item = (u32, u64)> {
    (0..word.width().div_ceil(32)).map(|part| (part, word.get(32 * part, (word.width() - 32 * part).min(32))))
}

fn write_part(address: u32, part: u32, bits: u64) -> String {
    format!("{bits} -> W.in2, {part} -> W.in1, {address} -> W.t.write_instruction\n")
}

fn write_words(start: u32, words: &[Word]) -> String {
    let each = |(address, word)| parts(word).map(move |(part, bits)| write_part(address, part, bits));
    (start..).zip(words).flat_map(each).collect()
}

/// The instructions that put a text at an address.
fn write(start: u32, text: &str) -> String {
    write_words(start, &words(text))
}

fn call(address: u32) -> String {
    format!("{WAIT}{address} -> GCU.pc.call\n. . .\n. . .\n")
}

/// Adds a number to `RF.0` so many times, with an operation and a guard that no other code here has.
fn adder(start: u32, number: u32, times: u32) -> String {
    format!(
        "{times} -> RF.1
         {number} -> DIV.t.neg
         DIV.out1 -> ALU1.in1, RF.0 -> ALU1.t.sub
         ALU1.out1 -> RF.0, 1 -> ALU2.in1, RF.1 -> ALU2.t.sub
         ALU2.out1 -> RF.1, 1 -> ALU1.in1, RF.1 -> ALU1.t.eq
         ALU1.out1 -> BOOL.1
         !BOOL.1 {} -> GCU.pc.jump
         . . .
         . . .
         {RETURN}",
        start + 1
    )
}

/// Runs the body so many times. It must come first in its program.
fn repeat(times: u32, body: &str) -> String {
    format!(
        "{times} -> RF.9
         {body}
         1 -> ALU1.in1, RF.9 -> ALU1.t.sub
         ALU1.out1 -> RF.9, 0 -> ALU2.in1, ALU1.out1 -> ALU2.t.eq
         ALU2.out1 -> BOOL.0
         !BOOL.0 1 -> GCU.pc.jump
         . . .
         . . ."
    )
}

/// Two versions take turns at the end of the memory, beside code that stays.
fn taking_turns(rounds: u32, times: u32) -> String {
    let (start, other) = (262_144 - 12, 1000);
    let turns = [3, 500].map(|number| write(start, &adder(start, number, times)) + &call(start));
    repeat(rounds, &(write(other, &adder(other, 70_000, 1)) + &call(other) + &turns.concat()))
}

#[test]
fn overwritten_code_is_forgotten_and_stays_counted() {
    let (machine, opset) = (machine(), Opset::shipped());
    // The default JIT compiles only the writing in the first, and also what is written in the second.
    for (rounds, times) in [(300, 2), (4, 2000)] {
        let text = taking_turns(rounds, times);
        let run = run_on(&machine, &opset, &text);
        assert!(run.fault.is_none(), "{:?}", run.fault);
        assert_eq!(run.registers(), [u64::from(rounds * (70_000 + 503 * times))]);

        let (statistics, passes) = (run.simulator.statistics(), u64::from(rounds * (2 * times + 1)));
        assert_eq!(statistics.operation_counts["NEG"], passes);
        // Each call's last pass returns, in place of jumping back.
        assert_eq!(statistics.operation_counts["JUMP"], passes + u64::from(rounds) - 1);
        assert_eq!(statistics.instructions, program(&machine, &text).instructions.len() as u64);
        let profile = run.simulator.profile();
        assert_eq!(profile.instructions.iter().sum::<u64>(), statistics.cycles);
        let written = profile.functions.iter().find(|it| it.name == "(code written at run time)");
        assert_eq!(written.map(|it| it.cycles), Some(8 * passes + 4 * 3 * u64::from(rounds)));
        for engine in ENGINES {
            let mut simulator = Simulator::new(&machine, &opset, &program(&machine, &text), engine).unwrap();
            while !simulator.is_finished() {
                simulator.run(simulator.cycles() + 9973, &mut Vec::new()).unwrap();
            }
            assert!(simulator.profile() == profile, "{engine:?}");
        }
    }
}

#[test]
fn written_code_can_rewrite_the_run_that_it_is_in() {
    let rewriter = write(1020, "7 -> RF.0");
    let filler = ". . .\n".repeat(20 - rewriter.lines().count());
    let text = write(1000, &format!("{rewriter}{filler}1 -> RF.0\n{RETURN}")) + &call(1000);
    assert_eq!(run_on(&machine(), &Opset::shipped(), &text).registers(), [7]);
}

#[test]
fn what_hardware_would_get_wrong_is_a_fault() {
    let machine = machine();
    let encoding = Encoding::new(&machine);
    // Each of these moves has taken the first port that reads `RF`.
    let [mut contested, second] = ["RF.1 -> ALU1.in1", "..., RF.2 -> ALU2.in1"].map(|text| words(text).remove(0));
    let (offset, width) = (encoding.slots[1].destination.offset, encoding.slots[1].width);
    contested.copy_from(offset, &second.slice(offset, width));
    let mut unknown = words("0 -> DIV.t.div").remove(0);
    unknown.set(encoding.slots[0].destination.offset, 2, 3);

    let cases = [
        (write_part(0, 0, 0), "instruction 0 cannot be written: the program ends at 1, and only 2 to 262143 are free"),
        (write_part(1, 0, 0), "instruction 1 cannot be written"),
        (write_part(262_144, 0, 0), "instruction 262144 cannot be written"),
        (write(1000, RETURN) + &call(2000), "no instruction has been written"),
        (write(1000, ". . .") + &call(1000), "no instruction has been written"),
        (write(262_143, ". . .") + &call(262_143), "control goes to 262144, outside"),
        (write_part(1000, 0, 0) + &call(1000), "part 1 of this instruction has not been written"),
        (write_words(1000, &[contested]) + &call(1000), "the moves on `B1` and `B2` compete for a port"),
        (write_words(1000, &[unknown]) + &call(1000), "`DIV` has no opcode 3"),
        (write(1000, ". . .") + "1000 -> GCU.pc.jump\n. . .\n. . .", "changed 4 cycles ago"),
    ];
    for (text, cause) in cases {
        let fault = run_on(&machine, &Opset::shipped(), &text).fault.expect(cause);
        assert!(fault.cause.to_string().contains(cause), "{}", fault.cause);
    }
    let beyond = write(1000, RETURN) + &write_part(1000, 1000, 1) + &call(1000);
    assert!(run_on(&machine, &Opset::shipped(), &beyond).fault.is_none());
}

#[test]
fn the_debugger_breaks_in_written_code_and_goes_back_over_it() {
    let (machine, opset) = (machine(), Opset::shipped());
    let program = program(&machine, &taking_turns(3, 3000));
    let load = || Simulator::new(&machine, &opset, &program, Engine::Interpreter).unwrap();
    let (mut debugger, start) = (Debugger::new(load()), 262_144 - 12);
    let go = |debugger: &mut Debugger, motion| debugger.go(motion, &mut Vec::new(), &AtomicBool::new(false));
    debugger.break_at(&start.to_string()).unwrap();
    let view = |simulator: &Simulator| {
        (simulator.pc(), value(simulator, "RF.0"), simulator.instruction_text(start + 1), simulator.statistics())
    };
    let mut stops = Vec::new();
    while let Pause::Breakpoint(_) = go(&mut debugger, Motion::CONTINUE) {
        assert_eq!(debugger.calls().count(), 1);
        stops.push(view(debugger.simulator()));
    }
    assert_eq!(stops.len(), 6);
    assert!(stops[4].2.contains("3 -> DIV") && stops[5].2.contains("500 -> DIV"), "{}", stops[4].2);
    let mut straight = load();
    straight.run(u64::MAX, &mut Vec::new()).unwrap();
    assert_eq!(view(debugger.simulator()), view(&straight));
    for stop in stops.iter().rev() {
        assert!(matches!(go(&mut debugger, Motion::REVERSE), Pause::Breakpoint(_)));
        assert_eq!(view(debugger.simulator()), *stop);
    }
    go(&mut debugger, Motion::GoTo(0));
    assert_eq!(debugger.simulator().instruction_text(start), "");
}
