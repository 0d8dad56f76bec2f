//! Function units against their own testbenches.

use rayon::prelude::*;
use tram_adf::{Machine, UnitId, Usage};
use tram_hdl_gen::{Language, Obstacle, estimate_operation};
use tram_osal::{OpId, Opset, Primitive};

use crate::common::*;

/// Passes the unit's testbench in both languages without a warning, and returns the vectors that ran. To save time those are the first
/// eighth, unless `TRAM_THOROUGH` is set.
pub fn check(machine: &Machine, opset: &Opset, unit: UnitId) -> String {
    let [vectors, _] = LANGUAGES.map(|language| {
        let design = unit_design(machine, opset, unit, language);
        let testbench = format!("{}_tb", design.top());
        let operations: Vec<_> = machine.units[unit].operations.iter().map(|it| (&it.name, it.length())).collect();
        let (folder, name) = (written(&design), format!("{}.vec", testbench.to_lowercase()));
        let lines: Vec<_> = file(&design, &name).split_inclusive('\n').collect();
        let vectors = lines[..lines.len() / if is_thorough() { 1 } else { 8 }].concat();
        std::fs::write(folder.path().join(name), &vectors).unwrap();
        let log = run_testbench(folder.path(), &testbench).unwrap_or_else(|log| panic!("{operations:?}: {log}"));
        assert!(log.contains("passed") && log.lines().count() == 1, "{operations:?}: {log}");
        vectors
    });
    vectors
}

/// Whether a function unit can have the operation.
fn is_ordinary(opset: &Opset, id: OpId) -> bool {
    !is_control(opset, id) && estimate_operation(opset, id) != Err(Obstacle::StandIn)
}

fn is_control(opset: &Opset, id: OpId) -> bool {
    let nodes = &opset.flatten(id).unwrap().nodes;
    nodes
        .iter()
        .any(|it| matches!(it.primitive, Primitive::Jump { .. } | Primitive::HardwareLoop | Primitive::ProgramCounter))
}

/// A unit has one input stream, of one width, so two such operations need not go together.
fn receives(opset: &Opset, name: &str) -> bool {
    opset.flatten(opset.find(name).unwrap()).unwrap().nodes.iter().any(|node| node.primitive == Primitive::Receive)
}

/// Whether a run of the operation shows in the pins, so that the vectors name it.
fn is_visible(opset: &Opset, name: &str) -> bool {
    let flat = opset.flatten(opset.find(name).unwrap()).unwrap();
    let acts = |primitive: Primitive| primitive.has_effect() && !matches!(primitive, Primitive::WriteState(_));
    !flat.outputs.is_empty() || flat.nodes.iter().any(|node| acts(node.primitive))
}

#[test]
fn every_shipped_operation_passes_at_latencies_1_to_4() {
    let opset = Opset::shipped();
    let names: Vec<_> = opset.ids().filter(|&id| is_ordinary(&opset, id)).map(|id| &opset.operation(id).name).collect();
    assert!(names.len() > 280);
    let (alone, names): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| receives(&opset, name));
    let by_module = names.chunk_by(|a, b| {
        opset.module_of(opset.find(a).unwrap()).name() == opset.module_of(opset.find(b).unwrap()).name()
    });
    let groups = by_module.flat_map(|module| module.chunks(12)).chain(alone.chunks(1));
    let cases = groups.flat_map(|group| (1..=4).map(move |latency| (group, latency)));
    cases.collect::<Vec<_>>().into_par_iter().for_each(|(group, latency)| {
        let mut machine = shipped("minimal");
        let operations: Vec<_> = group.iter().map(|name| (name.as_str(), latency)).collect();
        let unit = add_unit(&mut machine, &opset, "dut", &operations);
        let vectors = check(&machine, &opset, unit);
        for name in group.iter().filter(|name| is_visible(&opset, name)) {
            assert!(vectors.matches(&format!(" {}(", name.to_lowercase())).count() >= 5, "{name} is hardly tested");
        }
    });
}

#[test]
fn a_received_word_goes_to_results_and_state_but_to_no_effect() {
    let opset = opset_with(&[
        ("GATHER", 1, 2, "State u32 sum; sum = ADD(sum, RECEIVE16(0)); IO(2) = sum; OP(RECEIVED_LAST, 0, IO(3));"),
        ("RELAY", 1, 0, "OP(SEND16, RECEIVE16(0), 0);"),
    ]);
    for latency in [1, 3] {
        let mut machine = shipped("minimal");
        let operations = ["gather", "receive16", "stream_in_status", "send16"].map(|name| (name, latency));
        let unit = add_unit(&mut machine, &opset, "dut", &operations);
        assert!(check(&machine, &opset, unit).matches(" gather(").count() >= 5);

        add_operations(&mut machine, &opset, unit, &[("relay", 1), ("receive32", 2), ("stream_in", 2)]);
        let warnings = processor(&machine, &opset).warnings(Some(unit)).to_string();
        assert!(warnings.contains("needs a received word"), "{warnings}");
        assert_eq!(warnings.matches("another way or width than gather").count(), 2, "{warnings}");
    }
}

#[test]
fn every_control_operation_passes() {
    let (mut machine, opset) = (shipped("minimal"), Opset::shipped());
    let control = opset.ids().filter(|&id| is_control(&opset, id));
    let operations: Vec<_> = control.map(|id| (opset.operation(id).name.as_str(), 1)).collect();
    let unit = machine.control_unit().unwrap();
    add_operations(&mut machine, &opset, unit, &operations);
    assert!(check(&machine, &opset, unit).contains("bltur("));
}

#[test]
fn random_mixes_of_operations_latencies_and_widths_pass() {
    let opset = Opset::shipped();
    let names: Vec<_> = opset.ids().filter(|&id| is_ordinary(&opset, id)).map(|id| &opset.operation(id).name).collect();
    let names: Vec<_> = names.into_iter().filter(|name| !receives(&opset, name)).collect();
    (0..if is_thorough() { 200 } else { 12 }).into_par_iter().for_each(|seed| {
        let (mut rng, mut machine) = (fastrand::Rng::with_seed(seed), shipped("minimal"));
        let operations: Vec<_> = (0..6).map(|_| (names[rng.usize(..names.len())].as_str(), rng.u32(1..=6))).collect();
        let unit = add_unit(&mut machine, &opset, "dut", &operations);
        for port in machine.units[unit].ports.iter_mut().filter(|_| seed % 2 == 0) {
            port.width = [port.width, port.width, 1, 5, 16, 33, 64][rng.usize(..7)];
        }
        let space = machine.data_space(0).unwrap();
        machine.spaces[space].width = [8, 8, 9, 16, 32][rng.usize(..5)];
        check(&machine, &opset, unit);
    });
}

#[test]
fn nested_dags_with_several_outputs_pass() {
    let opset = opset_with(&[
        ("BFLY", 3, 2, "Var t; OP(MUL, IO(2), IO(3), t); OP(ADDSUB, IO(1), t, IO(4), IO(5));"),
        ("TWICE", 3, 2, "Var a, b; OP(BFLY, IO(1), IO(2), IO(3), a, b); OP(BFLY, a, b, 181, IO(4), IO(5));"),
        ("DIVMOD", 2, 2, "OP(DIV, IO(1), IO(2), IO(3)); OP(MOD, IO(1), IO(2), IO(4));"),
        ("LDMUL", 2, 2, "Var v; OP(LD16, IO(1), v); OP(MUL, v, IO(2), IO(3)); OP(ADD, IO(1), 2, IO(4));"),
        ("MULST", 2, 0, "Var v; OP(MUL, IO(1), IO(2), v); OP(ST8, v, IO(2));"),
    ]);
    let mut machine = shipped("minimal");
    let unit =
        add_unit(&mut machine, &opset, "dut", &[("bfly", 3), ("twice", 5), ("divmod", 9), ("ldmul", 3), ("mulst", 1)]);
    let ldmul = machine.units[unit].find_operation("ldmul").unwrap();
    machine.units[unit].operations[ldmul].set_latency(4, 1);
    check(&machine, &opset, unit);
}

#[test]
fn a_testbench_fails_on_a_wrong_unit() {
    let (mut machine, opset) = (shipped("minimal"), Opset::shipped());
    let unit = add_unit(&mut machine, &opset, "dut", &[("xor", 2)]);
    for (language, name, right, wrong) in
        [(Language::Vhdl, "fu_dut.vhd", " xor in", " or in"), (Language::Verilog, "fu_dut.v", " ^ in", " | in")]
    {
        let folder = written(&unit_design(&machine, &opset, unit, language));
        edit(&folder.path().join(name), right, wrong);
        assert!(run_testbench(folder.path(), "fu_dut_tb").unwrap_err().contains("xor(0x"));
    }
}

#[test]
fn dividers_and_roots_loop_where_a_resource_keeps_their_operations_apart() {
    let opset = Opset::shipped();
    let cases: [(&[&str], u32, u32); 6] = [
        (&["div", "divu", "rem", "modu"], 35, 33),
        (&["divu"], 12, 12),
        (&["div64"], 20, 19),
        (&["divf"], 18, 14),
        (&["sqrtf"], 30, 26),
        (&["sqrth", "divh"], 12, 9),
    ];
    cases.into_par_iter().for_each(|(names, latency, held)| {
        let mut machine = shipped("minimal");
        let slow: Vec<_> = names.iter().map(|&name| (name, latency)).collect();
        let unit = add_unit(&mut machine, &opset, "dut", &slow);
        let luts = |machine: &Machine| {
            let parts = tram_hdl_gen::estimate(machine, &opset).parts;
            parts.into_iter().find(|part| part.0 == tram_adf::Part::Unit(unit)).unwrap().1.luts
        };
        let array = luts(&machine);
        for operation in &mut machine.units[unit].operations {
            operation.resources.push(Usage { of: "loop".into(), start: 0, cycles: held });
        }
        assert!(luts(&machine) < array * 9 / 10, "{names:?}: {} and {array} LUTs", luts(&machine));
        add_operations(&mut machine, &opset, unit, &[("add", 1), ("mul", 3)]);
        check(&machine, &opset, unit);
    });
}

#[test]
fn a_divider_passes_at_any_latency_and_spacing() {
    let opset = Opset::shipped();
    let cases: Vec<_> = [4, 5, 6, 7, 10, 11, 18, 19, 33, 34, 36]
        .into_iter()
        .flat_map(|it| [(it, it), (it, it - 1), (it, it / 2 + 1)])
        .collect();
    cases.into_par_iter().for_each(|(latency, held)| {
        let mut machine = shipped("minimal");
        let unit = add_unit(&mut machine, &opset, "dut", &[("div", latency), ("remu", latency + 1)]);
        for operation in &mut machine.units[unit].operations {
            operation.resources.push(Usage { of: "loop".into(), start: 0, cycles: held });
        }
        add_operations(&mut machine, &opset, unit, &[("xor", 1)]);
        check(&machine, &opset, unit);
    });
}

#[test]
fn board_operations_have_ports_and_a_stand_in_is_refused() {
    let (mut machine, opset) = (shipped("minimal"), Opset::shipped());
    let operations = ["leds", "sleep", "read_button_state", "read_switch_state_all"].map(|name| (name, 1));
    let unit = add_unit(&mut machine, &opset, "dut", &operations);
    let vectors = check(&machine, &opset, unit);
    assert!(vectors.contains("read_button_state("));
    let design = processor(&machine, &opset).design(tram_hdl_gen::Scope::Core(None), Language::Verilog).unwrap();
    for port in ["dut_leds,", "dut_sleep,", "dut_buttons,", "dut_switches,"] {
        assert!(file(&design, "tram_core.v").contains(port), "{port}");
    }
    assert_eq!(estimate_operation(&opset, opset.find("stdout_riscv").unwrap()), Err(Obstacle::StandIn));
}

#[test]
fn costly_operators_are_shared_and_registers_are_spread() {
    let opset = Opset::shipped();
    let cost = |operations: &[(&str, u32)]| {
        let mut machine = shipped("minimal");
        let unit = tram_adf::Part::Unit(add_unit(&mut machine, &opset, "dut", operations));
        tram_hdl_gen::estimate(&machine, &opset).parts.into_iter().find(|part| part.0 == unit).unwrap().1
    };
    for family in
        [&["mulhi", "mul", "mulhiu", "mulhisu", "mac"][..], &["div", "divu", "mod", "modu"], &["addf", "subf"]]
    {
        let all: Vec<_> = family.iter().map(|&name| (name, 3)).collect();
        assert!(cost(&all).area(0) < cost(&all[..1]).area(0) * 5 / 4, "{family:?}");
    }
    assert!(cost(&[("divu", 8)]).depth < cost(&[("divu", 1)]).depth / 6.0);
}

#[test]
fn an_access_that_waits_for_a_load_is_refused() {
    let opset = opset_with(&[("CHASE", 1, 1, "Var p; OP(LD32, IO(1), p); OP(LD32, p, IO(2));")]);
    assert!(matches!(estimate_operation(&opset, opset.find("chase").unwrap()), Err(Obstacle::Timing(_))));
}

#[test]
fn a_small_unit_reads_as_recorded() {
    let (mut machine, opset) = (shipped("minimal"), Opset::shipped());
    let unit = add_unit(&mut machine, &opset, "dsp", &[("add", 1), ("sub", 1), ("gtu", 1), ("mul", 3), ("mac", 3)]);
    let text = |language, name| file(&unit_design(&machine, &opset, unit, language), name).to_owned();
    expect_test::expect_file!["snapshots/fu_dsp.vhd"].assert_eq(&text(Language::Vhdl, "fu_dsp.vhd"));
    expect_test::expect_file!["snapshots/fu_dsp.v"].assert_eq(&text(Language::Verilog, "fu_dsp.v"));
}
