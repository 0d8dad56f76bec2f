//! Declared state and constant tables, against a unit's testbench and the simulator.

use rayon::prelude::*;
use tram_hdl_gen::{CosimOptions, HdlSimulator, Language, cosimulate, design_folder};
use tram_osal::Opset;
use tram_program::Program;
use tram_sim::{Engine, Simulator};

use crate::common::*;
use crate::units::check;

fn opset() -> Opset {
    opset_with(&[
        ("ACC", 2, 0, "State s64 sum; sum = MAC64(sum, IO(1), IO(2));"),
        ("TAKE", 1, 1, "State s64 sum; IO(2) = SHR64(sum, IO(1)); sum = 0;"),
        ("SCALED", 1, 1, "State s64 sum; IO(2) = MUL(sum, IO(1));"),
        ("PUSH", 1, 1, "State u16 ring[6]; State u8 at; IO(2) = ring[at]; ring[at] = IO(1); at = ADD(at, 1);"),
        ("SWAP", 2, 1, "State u16 ring[6]; IO(3) = ring[0]; ring[IO(1)] = IO(2); ring[1] = IO(1);"),
        ("SUMS", 1, 0, "State s64 sum; Var v; OP(LD32, IO(1), v); sum = ADD64(sum, v);"),
        ("NEXT", 1, 1, "State u32 from; OP(LDU8, from, IO(2)); from = ADD(from, IO(1));"),
        (
            "BOX",
            1,
            1,
            "Table u8 T = {99, 124, 119, 123, 242, 107, 111, 197, 48}; IO(2) = XOR(T[IO(1)], T[SHRU(IO(1), 4)]);",
        ),
        ("FLAG", 1, 1, "Table u8 T = {1, 0}; State u8 seen; seen = T[XOR(seen, IO(1))]; IO(2) = seen;"),
    ])
}

#[test]
fn operations_see_the_state_that_the_last_one_left_at_any_latencies() {
    let opset = opset();
    let cases: [&[(&str, u32)]; 7] = [
        &[("acc", 1), ("take", 1), ("mul", 1)],
        &[("acc", 1), ("take", 4), ("scaled", 5), ("mul", 2)],
        &[("acc", 1), ("take", 3), ("sums", 1), ("ld32", 3)],
        &[("push", 1), ("swap", 3), ("flag", 2)],
        &[("push", 4), ("swap", 3), ("box", 2)],
        &[("next", 1), ("box", 1)],
        &[("next", 3), ("acc", 1), ("take", 6)],
    ];
    cases.into_par_iter().for_each(|operations| {
        let mut machine = shipped("quad");
        let unit = add_unit(&mut machine, &opset, "dut", operations);
        let vectors = check(&machine, &opset, unit);
        for (name, _) in operations.iter().filter(|it| it.0 != "acc") {
            assert!(vectors.matches(&format!(" {name}(")).count() >= 5, "{name} is hardly tested");
        }
        lint(written(&unit_design(&machine, &opset, unit, Language::Verilog)).path(), "fu_dut");
    });
}

#[test]
fn a_longer_latency_takes_the_multiplier_out_of_an_accumulators_loop() {
    let opset = opset();
    let depth = |latency| {
        let mut machine = shipped("minimal");
        let unit = add_unit(&mut machine, &opset, "dut", &[("acc", 1), ("take", latency)]);
        tram_hdl_gen::unit_depth(&machine, &opset, unit)
    };
    assert!(depth(5) < depth(2) / 2.0, "{} and {}", depth(5), depth(2));
}

#[test]
fn a_load_cannot_reach_state_that_is_needed_before_it() {
    let (mut machine, opset) = (shipped("quad"), opset());
    let unit = add_unit(&mut machine, &opset, "dut", &[("take", 1), ("sums", 1)]);
    let warnings = processor(&machine, &opset).warnings(Some(unit)).to_string();
    assert!(warnings.contains("sums of dut is left out") && !warnings.contains("take"), "{warnings}");
}

#[test]
fn triggers_in_consecutive_cycles_agree_with_the_simulator() {
    let (mut machine, opset) = (shipped("quad"), opset());
    add_unit(&mut machine, &opset, "A", &[("acc", 1), ("take", 4), ("box", 2)]);
    add_unit(&mut machine, &opset, "B", &[("acc", 1), ("take", 1)]);
    let code = "CODE ;\n\
        5 -> A.acc.2, 10 -> A.acc.1, 3 -> B.acc.2, 11 -> B.acc.1 ;\n\
        4 -> A.acc.1, 0 -> B.take.1 ;\n\
        -1 -> A.acc.1, B.take.2 -> IO.stdout.1 ;\n\
        0 -> A.take.1 ;\n20 -> A.acc.1 ;\n1 -> A.take.1 ;\n... ;\n\
        A.take.2 -> IO.stdout.1 ;\n18 -> A.box.1 ;\nA.take.2 -> IO.stdout.1 ;\nA.box.2 -> IO.stdout.1 ;\n";
    let program = Program::parse("state.tceasm", code, &machine).unwrap();
    for simulator in [HdlSimulator::Ghdl, HdlSimulator::Icarus] {
        let folder = written(&core_design(&machine, &opset, &program, simulator.language()));
        let printed = cosimulate(
            &mut Simulator::new(&machine, &opset, &program, Engine::Interpreter).unwrap(),
            &mut design_folder(folder.path()).unwrap(),
            CosimOptions { stall_percent: 30, seed: 1, simulator: Some(simulator) },
            |warning| panic!("{warning}"),
            |_| true,
        );
        assert_eq!(printed.unwrap(), [33, 65, 50, 119 ^ 124]);
    }
}
