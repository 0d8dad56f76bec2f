//! The Operations view.

use egui::{Key, Modifiers};
use tram_osal::Module;

use crate::robot::{Robot, from_template};

fn with_new_operation() -> Robot {
    let mut robot = Robot::on("quad");
    robot.click_all(&["Operations view", "New operation"]);
    robot
}

#[test]
fn an_error_is_placed_and_a_definition_can_be_tried() {
    let mut robot = with_new_operation();
    robot.fill("DAG text", "Var t;\nOP(SUBB, IO(1), IO(2), IO(3));");
    robot.expect("Line 2: unknown operation `SUBB`");
    robot.fill("DAG text", "OP(SUB, IO(1), IO(2), IO(3));");
    robot.fill("Value of operand 1", "0x20");
    robot.expect("IO(3) = 30 (0x0000001e)");
    robot.expect(" LUTs, in ");
}

#[test]
fn nested_operations_expand_in_the_graph() {
    let mut robot = Robot::on("quad");
    robot.click("Operations view");
    robot.fill("Search operations", "xor4");
    robot.click_all(&["XOR4", "Expand XOR3"]);
    robot.expect("Collapse XOR3");
}

#[test]
fn a_load_in_a_second_unit_is_no_quicker_than_in_the_first() {
    let mut robot = Robot::on("quad");
    robot.click("Operations view");
    robot.fill("Search operations", "ld32");
    robot.click_all(&["LD32", "Add to unit"]);
    let machine = robot.machine();
    let latencies = machine.units_with("ld32").map(|(unit, id)| machine.units[unit].operations[id].latency(2));
    assert_eq!(Vec::from_iter(latencies), [Some(3); 2]);
}

#[test]
fn renaming_follows_into_units_and_other_definitions() {
    let mut robot = with_new_operation();
    robot.click_all(&["Add to unit", "New operation"]);
    robot.fill("DAG text", "Var custom; OP( custom , IO(2), IO(1), custom); IO(3) = CUSTOM(custom, 1);");
    robot.click("CUSTOM");
    robot.enter("Operation name", "mean");
    assert_eq!(robot.machine().units_with("mean").count(), 1);
    let (module, _) = Module::load(robot.save_as("mine.adf").with_extension("opp")).unwrap();
    assert_eq!(module.operations()[1].dags, ["Var custom; OP( MEAN , IO(2), IO(1), custom); IO(3) = MEAN(custom, 1);"]);
}

#[test]
fn an_opened_set_is_saved_to_its_own_file_and_keeps_its_comments() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.opp");
    let operation = "<name>TWICE</name><inputs>1</inputs><outputs>1</outputs>";
    std::fs::write(&path, format!("<osal version=\"0.1\"><!-- kept --><operation>{operation}</operation></osal>"))
        .unwrap();
    let mut start = from_template("quad");
    start.opsets.push(path.clone());
    let mut robot = Robot::new(start);
    robot.click_all(&["Operations view", "TWICE", "Add a DAG"]);
    robot.fill("DAG text", "OP(ADD, IO(1), IO(1), IO(2));");
    robot.press(Modifiers::COMMAND, Key::S);
    robot.choose(&robot.path("machine.adf"));
    let text = std::fs::read_to_string(path).unwrap();
    assert!(text.contains("kept") && text.contains("OP(ADD"), "{text}");
    assert!(!robot.path("machine.opp").exists());
}

#[test]
fn deleting_an_operation_offers_to_take_it_out_of_the_units_in_one_step() {
    let mut robot = with_new_operation();
    robot.click_all(&["Add to unit", "Operations view", "Unit", "ALU1", "Add to unit", "Operations view"]);
    let before = robot.machine();
    assert_eq!(before.units_with("custom").count(), 2);
    robot.click("Delete");
    ["Unit ALU1 has CUSTOM.", "has nothing but CUSTOM"].into_iter().for_each(|text| robot.expect(text));
    robot.click("Cancel");
    robot.expect("DAG text");

    robot.click_all(&["Delete", "Remove it too"]);
    let after = robot.machine();
    assert!(after.units_with("custom").count() == 0 && after.units.len() == before.units.len() - 1);
    robot.undo();
    assert!(robot.machine() == before && robot.sees("DAG text"));

    robot.click_all(&["Delete", "Keep the name"]);
    assert!(robot.machine() == before && !robot.sees("DAG text"));
}
