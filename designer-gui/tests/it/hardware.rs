//! Ready-made units, pruning, and the Hardware view.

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
