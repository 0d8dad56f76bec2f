//! `tram_system`, driven over Wishbone as `system.md` says.

use std::fmt::Write;

use rayon::prelude::*;
use tram_adf::Machine;
use tram_hdl_gen::{Additions, Design, HostBus, Language, Processor, Scope};
use tram_osal::Opset;
use tram_program::Program;
use tram_sim::Area;

use crate::common::*;

/// A cycle of the host's: a byte address, and what it does there.
enum Step {
    Write(u32, u32),
    Expect(u32, u32),
    /// Reads until it gets this.
    Await(u32, u32),
    /// Writes 1, which must end with an error.
    Refused(u32),
}

const COMMAND: u32 = 4;
const STATUS: u32 = 8;
const END: u32 = 12;
const RUNNING: u32 = 1;
const DONE: u32 = 2;
const ASLEEP: u32 = 8;

/// The first address and the stride of a memory, from the table of `system.md`.
fn region(design: &Design, name: &str) -> (u32, u32) {
    let row = file(design, "system.md").lines().find(|row| row.contains(&format!("| `{name}` |"))).unwrap();
    let cells: Vec<_> = row.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
    (u32::from_str_radix(&cells[1][2..], 16).unwrap(), cells[5].parse().unwrap())
}

/// Loads every image, and reads the last piece of each back.
fn loading(design: &Design) -> Vec<Step> {
    let mut steps = Vec::new();
    for (name, image) in design.files().filter_map(|(name, text)| Some((name.strip_suffix(".hex")?, text))) {
        let ((start, stride), mut word) = (region(design, name), 0);
        for line in image.lines() {
            if let Some(address) = line.strip_prefix('@') {
                word = u32::from_str_radix(address, 16).unwrap();
                continue;
            }
            for (digits, piece) in line.as_bytes().rchunks(8).zip(0..) {
                let value = u32::from_str_radix(str::from_utf8(digits).unwrap(), 16).unwrap();
                steps.push(Step::Write(start + word * stride + 4 * piece, value));
            }
            word += 1;
        }
        if let Some(&Step::Write(address, value)) = steps.last() {
            steps.push(Step::Expect(address, value));
        }
    }
    let (_, end) = file(design, "system.md").split_once("END is `0x").unwrap();
    steps.push(Step::Write(END, u32::from_str_radix(&end[..8], 16).unwrap()));
    steps
}

/// Returns what the program printed.
fn play(design: &Design, language: Language, steps: &[Step]) -> String {
    let template = if language == Language::Vhdl { include_str!("host.vhd") } else { include_str!("host.sv") };
    play_with(design, language, template, steps)
}

fn play_with(design: &Design, language: Language, template: &str, steps: &[Step]) -> String {
    let (name, system) =
        if language == Language::Vhdl { ("host.vhd", "tram_system.vhd") } else { ("host.sv", "tram_system.v") };
    let port = file(design, system).lines().find(|line| line.contains("wb_adr")).unwrap();
    let top: String =
        port.chars().skip_while(|c| !"([".contains(*c)).skip(1).take_while(char::is_ascii_digit).collect();
    let mut lines = String::new();
    for step in steps {
        let (kind, address, value) = match *step {
            Step::Write(address, value) => (0, address, value),
            Step::Expect(address, value) => (1, address, value),
            Step::Await(address, value) => (2, address, value),
            Step::Refused(address) => (3, address, 1),
        };
        writeln!(lines, "{kind:08X} {:08X} {value:08X}", address / 4).unwrap();
    }
    let folder = written(design);
    std::fs::write(folder.path().join("steps.txt"), lines).unwrap();
    std::fs::write(folder.path().join(name), template.replace("@top@", &top)).unwrap();
    edit(&folder.path().join("files.txt"), system, &format!("{system}\n{name}"));
    run_testbench(folder.path(), "host").unwrap_or_else(|log| panic!("{log}"))
}

fn small(name: &str) -> Machine {
    let mut machine = shipped(name);
    for size in ["data=1K", "instructions=64"] {
        machine.shrink_memory(&size.parse().unwrap()).unwrap();
    }
    machine
}

fn each_design(machine: &Machine, code: &str, dictionary: Option<u32>, check: impl Fn(&Design, Language) + Sync) {
    let (opset, program) = (Opset::shipped(), Program::parse("system.tceasm", code, machine).unwrap());
    let processor = Processor::new(machine, &opset, Additions { dictionary, ..Additions::default() }).unwrap();
    let designs =
        LANGUAGES.map(|language| (processor.design(Scope::System(Some(&program)), language).unwrap(), language));
    designs.par_iter().for_each(|(design, language)| check(design, *language));
}

/// Prints a letter from memory plus a register, which it then spoils, and stores one byte.
const LETTER: &str = "DATA data 256 ;\nletter: DA 4 4:104 ;\nDA 4 4:0x11223344 ;\nCODE ;\n\
    letter -> LSU.ld32.1 ;\n... ;\n... ;\nLSU.ld32.2 -> ALU1.add.2, RF.17 -> ALU1.add.1 ;\n\
    ALU1.add.3 -> IO.stdout.1, 1 -> RF.17 ;\n261 -> LSU.st8.1, ALU1.add.3 -> LSU.st8.2 ;\n";

#[test]
fn a_host_loads_a_program_runs_it_twice_and_reads_its_result() {
    for dictionary in [None, Some(8)] {
        each_design(&small("quad"), LETTER, dictionary, |design, language| {
            let (data, _) = region(design, "dmem_data");
            assert!(file(design, "system.md").contains(&format!("| `{:#010x}` | `letter` | 4 |", data + 256)));
            let mut steps = vec![Step::Refused(COMMAND)];
            steps.extend(loading(design));
            // Neither the word after the registers nor that after a memory is another name for the first.
            steps.extend([Step::Refused(44), Step::Refused(region(design, "imem").0 - 4)]);
            steps.extend(dictionary.map(|_| Step::Refused(region(design, "dictionary_b1").0 + 8 * 8)));
            steps.extend([
                Step::Expect(STATUS, 0),
                Step::Write(COMMAND, 1),
                Step::Await(STATUS, RUNNING),
                Step::Refused(region(design, "imem").0),
            ]);
            steps.extend([Step::Await(STATUS, DONE), Step::Expect(data + 260, 0x1122_6844)]);
            // A start that is stopped does nothing, and the next finds every register clear.
            steps.extend([Step::Write(data + 256, 105), Step::Write(COMMAND, 1), Step::Write(COMMAND, 0)]);
            steps.extend([Step::Await(STATUS, 0), Step::Write(COMMAND, 1), Step::Await(STATUS, DONE)]);
            steps.push(Step::Expect(data + 260, 0x1122_6944));
            assert_eq!(play(design, language, &steps), "hi");
        });
    }
}

#[test]
fn a_program_that_writes_code_runs_alike_each_time() {
    let mut machine = shipped("quad-writable");
    for size in ["data=1K", "instructions=256"] {
        machine.shrink_memory(&size.parse().unwrap()).unwrap();
    }
    let code = code_that_writes_code(&mut machine);
    each_design(&machine, &code, None, |design, language| {
        let mut steps = loading(design);
        for _ in 0..2 {
            steps.extend([Step::Write(COMMAND, 1), Step::Await(STATUS, RUNNING), Step::Await(STATUS, DONE)]);
        }
        assert_eq!(play(design, language, &steps), "abab");
    });
}

#[test]
fn stores_of_one_cycle_take_turns_after_its_loads() {
    let (mut machine, opset) = (small("quad"), Opset::shipped());
    add_unit(&mut machine, &opset, "LSU2", &[("ld32", 3), ("st32", 1), ("st8", 1)]);
    let code = "DATA data 0 ;\nDA 4 4:65 ;\nDA 4 4:0 ;\nDA 4 4:0 ;\nCODE ;\n\
        0 -> LSU.st32.1, 66 -> LSU.st32.2, 0 -> LSU2.ld32.1 ;\n\
        4 -> LSU.st32.1, 0x4344 -> LSU.st32.2, 4 -> LSU2.st8.1, 69 -> LSU2.st8.2 ;\n\
        4 -> LSU.ld32.1 ;\nLSU2.ld32.2 -> IO.stdout.1 ;\n... ;\nLSU.ld32.2 -> IO.stdout.1 ;\n\
        8 -> LSU.st8.1, 1 -> LSU.st8.2, 9 -> LSU2.st8.1, 2 -> LSU2.st8.2 ;\n";
    each_design(&machine, code, None, |design, language| {
        let (data, _) = region(design, "dmem_data");
        let mut steps = loading(design);
        steps.extend([Step::Write(COMMAND, 1), Step::Await(STATUS, DONE)]);
        steps.extend([(0, 66), (4, 0x4345), (8, 0x201)].map(|(address, word)| Step::Expect(data + address, word)));
        assert_eq!(play(design, language, &steps), "AE");
    });
}

#[test]
fn vectors_straddle_words_and_their_stores_take_turns() {
    let (mut machine, opset) = (small("quad"), Opset::shipped());
    machine.buses.iter_mut().for_each(|bus| bus.width = 128);
    add_unit(&mut machine, &opset, "VLSU", &[("ld8x16", 4), ("st8x16", 1), ("st8x4", 1)]);
    let words: String = (0..16u32).map(|word| format!("DA 4 4:{} ;\n", 0x4342_4140 + word * 0x0404_0404)).collect();
    let code = format!(
        "DATA data 0 ;\n{words}CODE ;\n5 -> VLSU.ld8x16.1 ;\n... ;\n... ;\n... ;\n\
        VLSU.ld8x16.2 -> VLSU.st8x16.2, 43 -> VLSU.st8x16.1, 32 -> LSU.st8.1, 33 -> LSU.st8.2 ;\n\
        14 -> VLSU.st8x4.1, 0x01020304 -> VLSU.st8x4.2, 48 -> LSU.ld32.1 ;\n... ;\n... ;\nLSU.ld32.2 -> IO.stdout.1 ;\n"
    );
    let mut bytes: Vec<u8> = (0x40..0x80).collect();
    bytes.copy_within(5..21, 43);
    bytes[14..18].copy_from_slice(&[4, 3, 2, 1]);
    bytes[32] = 33;
    each_design(&machine, &code, None, |design, language| {
        let (data, _) = region(design, "dmem_data");
        let mut steps = loading(design);
        steps.extend([Step::Write(COMMAND, 1), Step::Await(STATUS, DONE)]);
        let words = bytes.as_chunks().0.iter().zip((data..).step_by(4));
        steps.extend(words.map(|(word, address)| Step::Expect(address, u32::from_le_bytes(*word))));
        assert_eq!(play(design, language, &steps), "J");
    });
}

#[test]
fn a_program_that_ends_in_a_loop_runs_every_pass() {
    let code = "CODE ;\n65 -> RF.1 ;\nagain: RF.1 -> IO.stdout.1, RF.1 -> ALU1.add.2, 1 -> ALU1.add.1 ;\n\
        ALU1.add.3 -> RF.1, ALU1.add.3 -> ALU2.gt.2, 68 -> ALU2.gt.1 ;\nALU2.gt.3 -> BOOL.0 ;\n\
        ?BOOL.0 again -> GCU.jump.1 ;\n... ;\n... ;\n";
    each_design(&small("quad"), code, None, |design, language| {
        let mut steps = loading(design);
        // The second start comes while the first run still clears the registers.
        steps.extend([Step::Write(COMMAND, 1), Step::Write(COMMAND, 1), Step::Await(STATUS, DONE)]);
        assert_eq!(play(design, language, &steps), "ABC");
    });
}

#[test]
fn a_sleeping_core_waits_to_be_woken_and_its_leds_outlast_it() {
    let (mut machine, opset) = (small("quad"), Opset::shipped());
    add_unit(&mut machine, &opset, "BOARD", &[("sleep", 1), ("leds", 1)]);
    let code = "CODE ;\n33 -> BOARD.leds.1 ;\n0 -> BOARD.sleep.1 ;\n119 -> IO.stdout.1 ;\n46 -> BOARD.leds.1 ;\n";
    let program = Program::parse("board.tceasm", code, &machine).unwrap();
    let design = processor(&machine, &opset).design(Scope::System(Some(&program)), Language::Verilog).unwrap();
    let mut steps = loading(&design);
    steps.extend([
        Step::Write(COMMAND, 1),
        Step::Await(STATUS, RUNNING | ASLEEP),
        Step::Await(STATUS, DONE),
        Step::Expect(STATUS, DONE),
    ]);
    // This host wakes the core in its 900th cycle. It prints the LEDs just before, and at the end.
    let host =
        include_str!("host.sv").replace("(letter)\n", "(letter), .BOARD_wake(cycles == 900), .BOARD_leds(leds)\n");
    let host = host
        .replace("wire [31:0] read;", "wire [31:0] read, leds;")
        .replace("$finish", "$write(\"%c\", leds[7:0]); $finish");
    let host = host.replace("if (prints)", "if (cycles == 899) $write(\"%c\", leds[7:0]);\nif (prints)");
    assert_eq!(play_with(&design, Language::Verilog, &host, &steps), "!w.");
}

#[test]
fn a_memory_beyond_a_hosts_reach_is_to_be_shrunk() {
    let (mut machine, opset) = (shipped("minimal"), Opset::shipped());
    let data = machine.data_space(0).unwrap();
    machine.spaces[data].max_address = u32::MAX.into();
    let error = processor(&machine, &opset).design(Scope::System(None), Language::Verilog).unwrap_err();
    assert!(error.to_string().contains("--memory data="), "{error}");
}

#[test]
fn without_a_copy_of_the_data_each_start_needs_a_new_load() {
    let (machine, opset) = (small("quad"), Opset::shipped());
    let program = Program::parse("system.tceasm", LETTER, &machine).unwrap();
    let processor =
        Processor::new(&machine, &opset, Additions { host_restores: true, ..Additions::default() }).unwrap();
    assert!(processor.estimate().total.block_rams < tram_hdl_gen::estimate(&machine, &opset).total.block_rams);
    let design = processor.design(Scope::System(Some(&program)), Language::Vhdl).unwrap();
    let run = || {
        loading(&design).into_iter().chain([Step::Write(COMMAND, 1), Step::Await(STATUS, DONE), Step::Refused(COMMAND)])
    };
    assert_eq!(play(&design, Language::Vhdl, &run().chain(run()).collect::<Vec<_>>()), "hh");
}

#[test]
fn the_id_tells_cores_apart_but_not_buses_or_languages() {
    let opset = Opset::shipped();
    let id = |machine: &Machine, additions, language| {
        let design = Processor::new(machine, &opset, additions).unwrap().design(Scope::System(None), language).unwrap();
        file(&design, "system.md").lines().find(|line| line.starts_with("ID is")).unwrap().to_owned()
    };
    let (machine, plain) = (small("minimal"), Additions::default());
    let own = id(&machine, plain, Language::Vhdl);
    assert_eq!(own, id(&machine, Additions { bus: HostBus::AxiLite, ..plain }, Language::Verilog));

    let mut slower = machine.clone();
    slower
        .units
        .iter_mut()
        .flat_map(|unit| &mut unit.operations)
        .filter(|it| it.name == "add")
        .for_each(|it| it.set_latency(3, 2));
    let masters = [Area::range(&machine, "0x8000,16").unwrap()];
    for (other, additions) in
        [(&slower, plain), (&shipped("minimal"), plain), (&machine, Additions { masters: &masters, ..plain })]
    {
        assert_ne!(own, id(other, additions, Language::Vhdl));
    }
}
