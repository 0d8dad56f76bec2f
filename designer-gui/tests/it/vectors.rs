//! Vectors and declared state, in every view.

use tram_designer_gui::Start;

use crate::robot::{Robot, from_template, repository};

fn brightening(template: &str) -> Start {
    let mut start = from_template(template);
    start.sources.files.push(repository("designer-gui/tests/data/brighten.c"));
    start
}

fn add_vector_unit(robot: &mut Robot, width: &str) {
    robot.click("Add");
    let entry = robot.texts().into_iter().find(|text| text.starts_with("Vector unit")).unwrap();
    robot.click_all(&[&entry, width]);
}

#[test]
fn a_vector_unit_is_one_step() {
    let mut robot = Robot::on("quad");
    let quad = robot.machine();
    for (entry, width, load) in
        [("32 bits, in ordinary registers", None, "ld8x4"), ("1024 bits", Some(1024), "ld8x128")]
    {
        add_vector_unit(&mut robot, entry);
        let machine = robot.machine();
        assert_eq!((machine.vector_width(), machine.units_with(load).count()), (width, 1));
        assert_eq!(machine.validate().len(), 0);
        robot.find("None.");
        robot.undo();
        assert_eq!(robot.machine(), quad);
    }
}

#[test]
fn the_lanes_of_all_vector_parts_change_together() {
    let mut robot = Robot::on("vector");
    robot.click_all(&["Vector width", "256 bits"]);
    let machine = robot.machine();
    assert_eq!((machine.vector_width(), machine.units_with("dot16x16").count()), (Some(256), 1));
    assert!(machine.buses.iter().all(|bus| bus.width != 128));
}

#[test]
fn a_loop_gains_from_a_new_vector_unit_and_its_registers_show_by_lanes() {
    let mut robot = Robot::new(brightening("quad"));
    let before = robot.cycles();
    add_vector_unit(&mut robot, "128 bits");
    assert!(robot.cycles() * 3 < before, "{} of {before}", robot.cycles());
    robot.click_all(&["Run view", "Output"]);
    robot.expect("brighten.c:7");

    robot.click_all(&["Debug", "Registers"]);
    robot.enter("Break at", "brighten.c:7");
    robot.click("Ports of units");
    let glow = "afaeadacabaaa9a8a7a6a5a4a3a2a1a0";
    let is_seen = (0..100).any(|_| {
        robot.click("Continue");
        robot.sees(&format!(" is {glow}"))
    });
    assert!(is_seen, "{:?}", robot.texts());
    robot.click_all(&["Lanes", "16-bit lanes"]);
    robot.expect(" is a1a0 a3a2 a5a4 a7a6 a9a8 abaa adac afae");
}

#[test]
fn the_debugger_shows_declared_state() {
    let mut start = from_template("quad");
    start.opsets.push(repository("opsets/examples/accumulator.opp"));
    let mut robot = Robot::new(start);
    robot.click_all(&["Operations view", "ACC_MAC", "Add to unit"]);
    let source = robot.path("sum.c");
    std::fs::write(&source, "#include <tceops.h>\nint main(void) { _OA_ACC_MAC(0x10000, 0x30000); }").unwrap();
    robot.click_all(&["Run view", "Add sources"]);
    robot.choose(&source);
    robot.click_all(&["Debug", "Registers"]);
    robot.expect("ACC_MAC.sum is 0000000000000000");
    robot.click("Continue");
    robot.expect("ACC_MAC.sum is 0000000300000000");
}

#[test]
fn a_member_of_a_family_is_found_tried_and_brings_its_registers() {
    let mut robot = Robot::on("quad");
    robot.click("Operations view");
    robot.fill("Search operations", "adds");
    assert!(robot.sees("ADDS8X4") && !robot.sees("ADDS16X16"));
    robot.fill("Search operations", "adds32");
    robot.click("ADDS32X4");
    robot.expect("IO(3) = [3,5,7,9]");
    robot.fill("Value of operand 1", "[2147483647, -1, 0, 0]");
    robot.expect("IO(3) = [2147483647,2,4,5]");
    robot.click("Add to unit");
    let machine = robot.machine();
    assert_eq!((machine.vector_width(), machine.units_with("st8x16").count()), (Some(128), 1));
    assert_eq!(machine.validate().len(), 0);
}

#[test]
fn a_copied_family_stays_one_and_its_members_follow_its_name() {
    let mut robot = Robot::on("vector");
    robot.click("Operations view");
    robot.fill("Search operations", "avgu");
    robot.click_all(&["AVGU16X8", "Written as AVGU8X4", "Copy and edit"]);
    robot.fill("Search operations", "my_avgu");
    robot.click_all(&["MY_AVGU16X8", "Add to unit", "Written as MY_AVGU8X4"]);
    robot.enter("Operation name", "mean8x4");
    assert_eq!(robot.machine().units_with("mean16x8").count(), 1);
}

#[test]
fn a_definition_with_a_table_and_state_is_drawn_and_tried() {
    let mut robot = Robot::on("quad");
    robot.click_all(&["Operations view", "New operation"]);
    robot.fill("DAG text", "Table u8 T = {5, 6, 7, 8};\nState u8 last;\nIO(3) = ADD(T[IO(1)], last);\nlast = IO(2);");
    robot.click("Expand all");
    robot.expect("IO(3) = 6 ");
    robot.expect("Hardware can be made");
    assert!(!robot.sees("The graph waits"));
}
