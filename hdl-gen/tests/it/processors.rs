//! Whole processors against the simulator.

use std::path::Path;

use rayon::prelude::*;
use tram_adf::{Direction, Endpoint, Machine, Part};
use tram_hdl_gen::{
    Additions, CosimError, CosimOptions, Difference, HdlSimulator, Language, Processor, Scope, cosimulate,
    design_folder,
};
use tram_osal::Opset;
use tram_program::Program;
use tram_sim::{Conduct, Engine, Simulator, random_program};

use crate::common::*;

/// Enough for a random program to reach most of its code.
const MOST_CYCLES: u64 = 600;

/// Returns the number of cycles that agree.
fn compare(machine: &Machine, program: &Program, folder: &Path, options: CosimOptions) -> Result<u64, CosimError> {
    let mut simulator = Simulator::new(machine, &Opset::shipped(), program, Engine::Interpreter).unwrap();
    cosimulate(
        &mut simulator,
        &mut design_folder(folder)?,
        options,
        |warning| panic!("{warning}"),
        |cycles| cycles < MOST_CYCLES,
    )
    .map(|_| simulator.cycles())
}

fn check(machine: &Machine, seed: u64) -> u64 {
    check_with(machine, &Additions::default(), seed)
}

/// In both languages. Verilator, which is slow to build with, only lints.
fn check_with(machine: &Machine, additions: &Additions, seed: u64) -> u64 {
    let opset = Opset::shipped();
    let (program, processor) =
        (random_program(machine, &opset, seed, Conduct::Ending), Processor::new(machine, &opset, *additions).unwrap());
    let cycles = [HdlSimulator::Ghdl, HdlSimulator::Icarus].map(|simulator| {
        let folder = written(&processor.design(Scope::Core(Some(&program)), simulator.language()).unwrap());
        if simulator.language() == Language::Verilog {
            lint(folder.path(), "tram_core");
        }
        let options = CosimOptions {
            stall_percent: [25, 10, 60][seed as usize % 3],
            seed: seed as u32,
            simulator: Some(simulator),
        };
        compare(machine, &program, folder.path(), options).unwrap_or_else(|error| panic!("seed {seed}: {error}"))
    });
    cycles[0].min(cycles[1])
}

#[test]
fn random_programs_agree_on_random_machines_under_random_stalls() {
    let seeds = if is_thorough() { 300 } else { 24 };
    let cycles: u64 = (0..seeds).into_par_iter().map(|seed| check(&tram_adf::random_machine(seed), seed)).sum();
    assert!(cycles > 50 * seeds, "only {cycles} cycles ran");
}

#[test]
fn of_two_writes_to_a_register_the_later_bus_wins_but_a_socket_takes_one() {
    let (mut machine, opset) = (shipped("quad"), Opset::shipped());
    let file = machine.files.position(|file| file.name == "RF").unwrap();
    machine.add_file_port(file, Direction::Input);
    machine.connect_fully();
    let parse = |code: &str| Program::parse("twice.tceasm", &format!("CODE ;\n{code}"), &machine).unwrap();
    let program = parse("1 -> RF.1, 2 -> RF.1 ;\nRF.1 -> IO.stdout.1 ;\n");
    let folder = written(&core_design(&machine, &opset, &program, Language::Vhdl));
    assert_eq!(compare(&machine, &program, folder.path(), CosimOptions::default()).unwrap(), 2);

    let program = parse("1 -> ALU1.add.2, 2 -> ALU1.add.2 ;\n");
    let error = processor(&machine, &opset).code(&program).unwrap_err();
    assert!(error.to_string().contains("instruction 0") && error.to_string().contains("socket"), "{error}");
}

#[test]
fn random_programs_agree_on_the_shipped_machines() {
    let names = ["minimal", "fast", "quad-logic", "big-endian", "clustered", "wide", "vector"];
    names.into_par_iter().enumerate().for_each(|(seed, name)| assert!(check(&shipped(name), seed as u64) > 20));
}

#[test]
fn written_code_agrees_with_any_number_of_delay_slots() {
    let opset = Opset::shipped();
    (0..=4).into_par_iter().for_each(|slots| {
        let mut machine = shipped("quad-writable");
        machine.units.iter_mut().filter_map(|unit| unit.control.as_mut()).for_each(|it| it.delay_slots = slots);
        let code = code_that_writes_code(&mut machine);
        let program = Program::parse("writes.tceasm", &code, &machine).unwrap();
        for simulator in [HdlSimulator::Ghdl, HdlSimulator::Icarus] {
            let folder = written(&core_design(&machine, &opset, &program, simulator.language()));
            let options = CosimOptions { stall_percent: 20 * (slots % 2) as u8, seed: 1, simulator: Some(simulator) };
            compare(&machine, &program, folder.path(), options).unwrap_or_else(|error| panic!("{slots}: {error}"));
            assert_eq!(std::fs::read(folder.path().join("stdout.bin")).unwrap(), b"ab");
        }
    });
    let compressed = Additions { dictionary: Some(1024), ..Additions::default() };
    let error = Processor::new(&shipped("quad-writable"), &opset, compressed).err().unwrap();
    assert!(error.to_string().contains("unit WRITER writes them"), "{error}");
}

#[test]
fn compressed_programs_agree_with_any_number_of_delay_slots() {
    let compressed = Additions { dictionary: Some(1024), ..Additions::default() };
    let with_slots = |slots| {
        let mut machine = shipped("clustered");
        machine
            .units
            .iter_mut()
            .filter_map(|unit| unit.control.as_mut())
            .for_each(|control| control.delay_slots = slots);
        machine
    };
    (1..=5).into_par_iter().for_each(|slots| assert!(check_with(&with_slots(slots), &compressed, slots.into()) > 20));
    let error = Processor::new(&with_slots(0), &Opset::shipped(), compressed).err().unwrap();
    assert!(error.to_string().contains("delay slot"), "{error}");
}

#[test]
fn register_files_with_many_write_ports_agree() {
    (0..4).into_par_iter().for_each(|seed| {
        let mut machine = shipped("quad");
        let file = machine.find_file("RF").unwrap();
        (machine.files[file].size, machine.files[file].zero_register) = ([3, 5, 8, 33][seed], seed % 2 == 1);
        (0..=seed).for_each(|_| _ = machine.add_file_port(file, Direction::Input));
        machine.connect_fully();
        machine.buses.indices().for_each(|bus| machine.add_guards(bus, Endpoint::Register(file, 2)));
        assert!(check(&machine, seed as u64) > 20);
    });
}

#[test]
fn the_shortest_timings_are_built_with_a_note() {
    let (mut machine, opset) = (shipped("quad"), Opset::shipped());
    assert_eq!(processor(&machine, &opset).long_paths(), [""; 0]);
    for unit in &mut machine.units {
        unit.control.iter_mut().for_each(|control| (control.delay_slots, control.guard_latency) = (0, 0));
        unit.operations.iter_mut().filter(|it| it.name.starts_with("ld")).for_each(|load| load.set_latency(2, 1));
    }
    machine.files.iter_mut().for_each(|file| file.guard_latency = 1);
    let notes = processor(&machine, &opset).long_paths();
    assert!(matches!(&notes[..], [fetch, load] if fetch.contains("no delay slots") && load.contains("load of LSU")));
    (0..3).into_par_iter().for_each(|seed| assert!(check(&machine, seed) > 20));
}

#[test]
fn a_divider_in_one_cycle_is_named_as_the_long_path() {
    let (mut machine, opset) = (shipped("quad"), Opset::shipped());
    add_unit(&mut machine, &opset, "FAST", &[("divu", 1)]);
    add_unit(&mut machine, &opset, "SLOW", &[("divu", 16)]);
    let notes = processor(&machine, &opset).long_paths();
    assert!(matches!(&notes[..], [only] if only.contains("FAST")), "{notes:?}");
}

#[test]
fn a_timing_that_cannot_be_built_names_its_value() {
    let (mut machine, opset) = (shipped("minimal"), Opset::shipped());
    machine.units.iter_mut().filter_map(|unit| unit.control.as_mut()).for_each(|control| control.delay_slots = 5000);
    let error = Processor::new(&machine, &opset, Additions::default()).err().unwrap();
    assert!(error.to_string().contains("delay"), "{error}");
}

#[test]
fn awkward_names_are_made_safe() {
    let mut machine = shipped("clustered");
    let groups = [
        ["signal", "SIGNAL", "moves", "a__b_", "a:b", "clk", "tram_core", "end"],
        ["in", "In", "module", "stall", "work", "resize", "u", "fu"],
        ["register", "Register", "unsigned", "contents", "wire", "imem", "x_", "x"],
    ];
    let mut names = groups.map(IntoIterator::into_iter);
    for part in machine.parts() {
        let group = match part {
            Part::Bus(_) => 0,
            Part::Unit(_) => 1,
            Part::File(_) | Part::Space(_) => 2,
            _ => continue,
        };
        machine.rename(part, names[group].next().unwrap()).unwrap();
    }
    for unit in &mut machine.units {
        let ports = unit.ports.iter_mut().zip(["opcode", "Opcode", "bool", "valid", "mem"]);
        ports.for_each(|(port, name)| port.name = name.into());
    }
    for file in machine.files.iter_mut().filter(|file| file.is_immediate()) {
        (file.size, file.ports.raw[0].name) = (2, "immediate".into());
    }
    assert!(check(&machine, 0) > 20);
    let opset = Opset::shipped();
    for language in LANGUAGES {
        let folder = written(&processor(&machine, &opset).design(Scope::System(None), language).unwrap());
        if language == Language::Verilog {
            lint(folder.path(), "tram_system");
        }
    }
}

#[test]
fn a_machine_whose_names_hold_syntax_is_refused() {
    let places: [fn(&mut Machine) -> &mut String; 8] = [
        |machine| &mut machine.buses.raw[0].name,
        |machine| &mut machine.units.raw[0].name,
        |machine| &mut machine.units.raw[0].ports.raw[0].name,
        |machine| &mut machine.units.raw[0].operations.raw[0].name,
        |machine| &mut machine.files.raw[0].name,
        |machine| &mut machine.files.raw[0].ports.raw[0].name,
        |machine| &mut machine.spaces.raw[0].name,
        |machine| &mut machine.templates.raw[0].name,
    ];
    let (valid, opset) = (shipped("clustered"), Opset::shipped());
    for place in places {
        for name in ["a\"b", "a'b", "a\nb", "a--b", "a*/b", "a|b", "a;b"] {
            let mut machine = valid.clone();
            *place(&mut machine) = name.into();
            let errors = Processor::new(&machine, &opset, Additions::default()).err().expect(name);
            assert!(errors.into_iter().any(|error| error.code == "adf-name"), "{name}");
        }
    }
}

#[test]
fn underscores_are_no_emphasis_in_the_encoding_table() {
    let mut machine = shipped("minimal");
    machine.buses.raw[0].name = "b:_c_".into();
    machine.units.raw[0].operations.raw[0].name = "__add__".into();
    let design = processor(&machine, &Opset::shipped()).design(Scope::Core(None), Language::Vhdl).unwrap();
    let table = file(&design, "encoding.md");
    assert!(table.contains(r"## Bus b:\_c_:") && table.contains(r"| 0 \_\_add_\_, 1 sub"), "{table}");
}

/// Stores and loads at the top of memory, adds, and prints "hi".
const GREETING: &str = "DATA data 256 ;\nletter: DA 4 4:104 ;\nCODE ;\n\
    letter -> LSU.ld32.1 ;\n... ;\n... ;\nLSU.ld32.2 -> RF.1 ;\nRF.1 -> IO.stdout.1 ;\n\
    RF.1 -> LSU.st32.2 ;\n-4 -> LSU.st32.1 ;\n-4 -> LSU.ld32.1 ;\n1 -> ALU.add.2 ;\n... ;\n\
    LSU.ld32.2 -> ALU.add.1 ;\nALU.add.3 -> IO.stdout.1 ;\n";

fn greeting() -> (Machine, Program) {
    let mut machine = shipped("minimal");
    let data = machine.data_space(0).unwrap();
    machine.spaces[data].max_address = u32::MAX.into();
    let program = Program::parse("greeting.tceasm", GREETING, &machine).unwrap();
    (machine, program)
}

#[test]
fn the_testbench_ends_by_itself_in_a_memory_of_four_gigabytes() {
    let (machine, program) = greeting();
    let [design, _] = LANGUAGES.map(|language| {
        let design = core_design(&machine, &Opset::shipped(), &program, language);
        let folder = written(&design);
        assert_eq!(run_testbench(folder.path(), "tram_tb").unwrap(), "");
        let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!([read("stdout.bin"), read("cycles.txt")], ["hi", "12\n"]);
        design
    });

    assert_eq!(file(&design, "dmem_data.hex"), "@00000040\n00000068\n");
    let contents = "CONTENT BEGIN\n  [0..3F] : 0;\n  40 : 00000068;\n  [41..3FFFFFFF] : 0;\nEND;\n";
    assert!(file(&design, "dmem_data.mif").ends_with(contents));
    expect_test::expect_file!["snapshots/encoding.md"].assert_eq(file(&design, "encoding.md"));
}

#[test]
fn data_above_four_gigabytes_lies_where_the_core_looks_for_it() {
    let (mut machine, mut program) = greeting();
    let data = machine.data_space(0).unwrap();
    (machine.spaces[data].min_address, machine.spaces[data].max_address) = (1 << 40, (1 << 40) + 4095);
    program.data[0].address += 1 << 40;
    let design = core_design(&machine, &Opset::shipped(), &program, Language::Vhdl);
    assert_eq!(file(&design, "dmem_data.hex"), "@00000040\n00000068\n");
}

#[test]
fn cosimulation_names_the_first_effect_of_a_fault_in_the_vhdl() {
    let (machine, program) = greeting();
    let design = core_design(&machine, &Opset::shipped(), &program, Language::Vhdl);
    let with_fault = |name: &str, from: &str, to: &str| {
        let folder = written(&design);
        edit(&folder.path().join(name), from, to);
        compare(&machine, &program, folder.path(), CosimOptions { stall_percent: 50, seed: 1, simulator: None })
            .unwrap_err()
    };
    let difference = |name, from, to| match with_fault(name, from, to) {
        CosimError::Differs(Difference { cycle, subject, hardware, simulator, .. }) => {
            format!("{cycle} {subject}: {hardware}, {simulator}")
        }
        other => panic!("{other}"),
    };
    assert_eq!(difference("rf_rf.vhd", "<= wr0_in", "<= not wr0_in"), "4 bus B1: 0xffffff97, 0x68");
    assert_eq!(difference("rf_rf.vhd", "<= wr0_in", "<= (others => 'X')"), "4 bus B1: undefined (XXXXXXXX), 0x68");
    assert_eq!(difference("tram_fetch.vhd", "address_1 + ", "address_1 - "), "1 the instruction's address: 262143, 1");
    assert_eq!(
        difference("fu_io.vhd", "stdout_data <= ", "stdout_data <= not "),
        "12 byte 0 of the output: 0x97, 0x68"
    );
    assert_eq!(difference("tram_tb.vhd", "natural := 12", "natural := 11"), "11 the run: over, still going");
    // Only stalls bring this one out.
    assert!(matches!(with_fault("tram_decoder.vhd", "if not stall", "if true"), CosimError::Differs(_)));
    let dead = with_fault("tram_fetch.vhd", "<= filled_1;", "<= '0';");
    assert!(dead.to_string().contains("the core does not execute"), "{dead}");
}
