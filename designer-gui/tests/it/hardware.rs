//! Ready-made units, pruning, and the Hardware view.

use tram_adf::Signature;
use tram_designer_gui::Setup;

use crate::robot::{Robot, from_template, repository};

fn running(template: &str, program: &str) -> Robot {
    let mut start = from_template(template);
    start.sources.files.push(repository("designer-gui/tests/data").join(program));
    Robot::new(start)
}

fn connections(robot: &Robot) -> usize {
    robot.machine().sockets.iter().map(|socket| socket.connections.len()).sum()
}

#[test]
fn three_ready_made_units_take_an_empty_machine_to_c() {
    let mut robot = Robot::new(Default::default());
    robot.click("Start from nothing");
    for unit in ["ALU", "Load-store unit", "Control and registers"] {
        robot.expect("The compiler cannot use this machine");
        robot.click_all(&["Add", unit]);
    }
    robot.expect("The compiler can use this machine");
    robot.undo();
    assert!(robot.machine().control_unit().is_none());
}

#[test]
fn a_machine_without_its_unused_connections_runs_the_program() {
    for template in ["quad", "clustered"] {
        let mut robot = running(template, "crc.c");
        let before = connections(&robot);
        robot.click("Remove unused connections");
        robot.expect(&format!("Removed {} of {before} connections", before - connections(&robot)));
        robot.expect("The compiler can use this machine");
        robot.click_all(&["Run view", "Output"]);
        robot.expect("right");
        assert!(connections(&robot) < before && robot.cycles() > 0);
    }
}

#[test]
fn the_options_reach_the_generated_system() {
    let mut robot = running("quad", "crc.c");
    robot.click_all(&["Hardware view", "Shrink the memories", "Host's bus", "AXI4-Lite", "Dictionary"]);
    assert!(!robot.sees("Block RAM is short"));
    robot.click_all(&["What", "System and host's files", "Verilog…"]);
    robot.choose(&robot.path("rtl"));
    robot.expect("Wrote Verilog, with a testbench");
    let system = std::fs::read_to_string(robot.path("rtl/tram_system.v")).unwrap();
    assert!(system.contains("awvalid") && system.contains("dictionary") && robot.path("rtl/tram_image.bin").is_file());

    robot.enter("Master port", "nowhere");
    robot.expect("nowhere");
}

#[test]
fn a_design_is_measured_and_checked_and_an_edit_outdates_that() {
    let mut robot = running("minimal", "crc.c");
    robot.click_all(&["Hardware view", "Device", "ice40-hx8k", "Shrink the memories"]);
    robot.start_click("Place and route");
    robot.click("Cancel placing and routing");
    assert!(!robot.sees("Measured") && !robot.sees("was not placed"));

    robot.click("Place and route");
    ["Measured on ice40-hx8k", " µs", "One cycle"].into_iter().for_each(|text| robot.expect(text));
    robot.click("Machine view");
    robot.expect("Critical path, ");
    robot.click("Utilisation");
    assert!(!robot.sees("Critical path, "));
    robot.click_all(&["Hardware view", "Check VHDL"]);
    robot.expect("The VHDL agrees with the simulator in all");

    robot.click_all(&["Add", "Multiplier", "Hardware view"]);
    robot.expect("Outdated");
    assert!(!robot.sees("agrees"));
    robot.undo();
    assert!(!robot.sees("Outdated"));
}

#[test]
fn a_space_behind_the_master_port_is_not_shrunk() {
    let mut robot = Robot::on("quad");
    let data = |robot: &Robot| robot.machine().spaces[robot.machine().data_space(0).unwrap()].clone();
    let before = data(&robot);
    robot.click("Hardware view");
    robot.enter("Master port", &before.name);
    robot.click("Shrink the memories");
    assert!(data(&robot) == before && !robot.sees("Block RAM is short"));
}

#[test]
fn data_that_only_the_simulator_loads_is_no_difference() {
    let (folder, mut start) = (tempfile::tempdir().unwrap(), from_template("minimal"));
    let [source, data] = ["main.c", "data.bin"].map(|name| folder.path().join(name));
    std::fs::write(&source, "volatile int given = 1;\nint main(int count, char **words) { return given + count; }")
        .unwrap();
    std::fs::write(&data, [7; 4]).unwrap();
    start.sources.files.push(source);
    start.sources.options = Setup::join(&["--load".into(), format!("given={}", data.display())]);
    let mut robot = Robot::new(start);
    robot.click_all(&["Hardware view", "Shrink the memories", "Check VHDL"]);
    robot.expect("The VHDL agrees with the simulator in all");
    robot.expect("without the data of --load");
    robot.expect("reads its arguments, and gets none");
}

#[test]
fn a_board_comes_from_a_file() {
    let mut robot = Robot::on("minimal");
    let (board, text) = (robot.path("bench.toml"), std::fs::read_to_string(repository("boards/icebreaker.toml")));
    std::fs::write(&board, "clock 35").unwrap();
    robot.click_all(&["Hardware view", "Board file…"]);
    robot.choose(&board);
    robot.expect("cannot read the board");

    std::fs::write(&board, text.unwrap().replace("clock = 35", "clock = 44")).unwrap();
    robot.click_all(&["Close", "Board file…"]);
    robot.choose(&board);
    robot.click_all(&["Shrink the memories", "What", "The board's top level", "Verilog…"]);
    robot.choose(&robot.path("rtl"));
    assert!(std::fs::read_to_string(robot.path("rtl/tram_board.pcf")).unwrap().contains(" 44"));
}

#[test]
fn an_own_unit_is_built_in_and_an_edit_to_it_outdates_the_check() {
    let (folder, mut start) = (tempfile::tempdir().unwrap(), from_template("minimal"));
    let [set, behaviour, unit] = ["opp", "c", "vhd"].map(|extension| {
        let name = format!("accumulator.{extension}");
        std::fs::copy(repository("opsets/examples/plugins").join(&name), folder.path().join(&name)).unwrap();
        folder.path().join(name)
    });
    tram_osal::plugin::BEHAVIOUR.build(&behaviour).unwrap();
    let (machine, source) = (start.template.as_mut().unwrap(), folder.path().join("main.c"));
    let extra = machine.add_unit("EXTRA");
    for signature in [Signature::new("acc_mac", &[32, 32], &[], 1), Signature::new("acc_take", &[32], &[32], 1)] {
        machine.add_connected_operation(extra, &signature).unwrap();
    }
    let program = "int main(void) { int sum; _OA_ACC_MAC(6, 7); _OA_ACC_TAKE(0, sum); return sum - 42; }";
    std::fs::write(&source, program).unwrap();
    (start.opsets, start.sources.files) = (vec![set], vec![source]);
    let mut robot = Robot::new(start);
    robot.click_all(&["Hardware view", "Shrink the memories", "Check VHDL"]);
    robot.expect("which has no hardware");

    robot.click_all(&["Close", "Own unit…"]);
    robot.choose(&unit);
    robot.click("Check VHDL");
    robot.expect("The VHDL agrees with the simulator in all");

    std::fs::write(&unit, std::fs::read_to_string(&unit).unwrap() + "-- changed\n").unwrap();
    robot.harness.run_steps(8);
    assert!(!robot.sees("agrees"));
    robot.click("Remove accumulator.vhd");
    assert!(!robot.sees("Remove accumulator.vhd"));
}

#[test]
fn another_language_in_the_same_folder_says_what_it_removed() {
    let mut robot = Robot::on("minimal");
    robot.click_all(&["Hardware view", "VHDL…"]);
    robot.choose(&robot.path("rtl"));
    assert!(!robot.sees("Removed"));
    robot.click("Verilog…");
    robot.choose(&robot.path("rtl"));
    ["files that tram wrote there earlier", ".vhd"].into_iter().for_each(|text| robot.expect(text));
}

#[test]
fn the_notes_name_no_options_of_the_command_line() {
    let mut start = from_template("minimal");
    let machine = start.template.as_mut().unwrap();
    machine.add_operation(machine.find_unit("ALU").unwrap(), &Signature::new("unheard", &[32], &[32], 1)).unwrap();
    let mut robot = Robot::new(start);
    robot.click("Hardware view");
    robot.expect("unheard of ALU is left out");
    assert!(!robot.sees(" --"), "{:?}", robot.texts());
}
