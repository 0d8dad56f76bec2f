//! The Problems pane.

use egui::vec2;
use tram_adf::Signature;
use tram_designer_gui::Start;

use crate::robot::{Robot, from_template};

fn with_source(text: &str) -> (Robot, tempfile::TempDir) {
    let (mut start, folder) = (from_template("quad"), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("main.c"), text).unwrap();
    start.sources.files.push(folder.path().join("main.c"));
    (Robot::new(start), folder)
}

#[test]
fn its_buttons_take_an_empty_machine_to_one_for_c() {
    let mut robot = Robot::new(Start::default());
    robot.click_all(&["Start from nothing", "Add buses, control and registers", "Add load-store unit", "Add ALU"]);
    robot.expect("The compiler can use this machine");
    robot.click_all(&["Add bus", "Connect bus B3"]);
    robot.expect("None.");
}

#[test]
fn a_compile_error_is_listed_and_leads_to_its_line() {
    let (mut robot, _folder) = with_source("int main(void) {\n  return nowhere;\n}\n");
    assert!(robot.sees("Not compiled") && robot.sees("1 error") && !robot.sees("None."));
    robot.click("Use of undeclared identifier 'nowhere'");
    robot.expect("return nowhere;");
}

#[test]
fn an_operation_that_the_program_asks_for_is_offered() {
    let (mut robot, _folder) = with_source("int main(void) { int sum; _OA_MAC(-6, 2, 3, sum); return sum; }\n");
    robot.click("Add a unit for MAC");
    assert!(robot.cycles() > 0 && robot.sees("None."));
}

#[test]
fn a_run_time_error_is_listed_and_leads_to_the_debugger() {
    let (mut robot, _folder) = with_source("int main(void) {\n  return *(volatile int *)0x7ffffff0;\n}\n");
    let entry = robot.texts().into_iter().find(|text| text.starts_with("Run-time error at main.c:2")).unwrap();
    robot.click(&entry);
    robot.expect("0x7ffffff0;");
}

#[test]
fn a_broken_operation_leads_to_its_definition_and_is_an_error_once_a_unit_has_it() {
    let mut robot = Robot::on("minimal");
    robot.click_all(&["Operations view", "New operation", "Add to unit", "Operations view"]);
    robot.fill("DAG text", "OP(SUBB, IO(1), IO(2), IO(3));");
    robot.click("Machine view");
    robot.expect("1 error");
    robot.click("Delete");
    robot.expect("1 warning");
    let entry = robot.texts().into_iter().find(|text| text.contains("SUBB")).unwrap();
    robot.click(&entry);
    robot.expect("DAG text");
}

#[test]
fn a_scalar_operation_is_not_offered_to_a_vector_unit() {
    let (mut start, mut machine) = (Start::default(), tram_adf::shipped("vector").unwrap());
    machine.units.iter_mut().for_each(|unit| unit.operations.retain(|operation| operation.name != "add"));
    start.template = Some(machine);
    let mut robot = Robot::new(start);
    let offer = robot.texts().into_iter().find(|text| text.starts_with("Add ADD to")).unwrap();
    assert!(!offer.contains("to V"), "{offer}");
    robot.click(&offer);
    robot.expect("The compiler can use this machine");
}

#[test]
fn an_undefined_operation_leads_to_its_unit_and_can_be_removed() {
    let (mut start, mut machine) = (Start::default(), tram_adf::shipped("minimal").unwrap());
    let unit = machine.find_unit("ALU").unwrap();
    machine.add_operation(unit, &Signature::new("unheard", &[32], &[32], 1)).unwrap();
    start.template = Some(machine);
    let mut robot = Robot::new(start);
    robot.click("Operation ALU.unheard is defined by no operation set, so the tools leave it out");
    robot.expect("PIPELINE OF UNHEARD");
    robot.click("Remove operation ALU.unheard");
    assert_eq!(robot.machine(), tram_adf::shipped("minimal").unwrap());
}

#[test]
fn the_pane_keeps_the_size_that_it_is_dragged_to_and_wraps_its_text() {
    let mut robot = Robot::on("minimal");
    let floor = |robot: &Robot| robot.find("Diagram").rect().center_bottom() + vec2(0.0, 2.0);
    for distance in [-200.0, 240.0, -100.0] {
        let edge = floor(&robot);
        robot.drag(&[edge, edge + vec2(0.0, distance / 2.0), edge + vec2(0.0, distance)]);
        assert!((floor(&robot).y - edge.y - distance).abs() < 4.0, "{distance}");
    }
    robot.harness.set_size(vec2(1024.0, 700.0));
    robot.settle();
    robot.click_all(&["Register file BOOL", "Delete"]);
    let (entry, diagram) = (robot.find("No jump can depend on a condition").rect(), robot.find("Diagram").rect());
    assert!(entry.height() > 30.0 && entry.right() <= diagram.right() + 5.0, "{entry:?}");
}
