//! The Run view.

use crate::robot::Robot;

#[test]
fn a_run_is_profiled_and_the_history_leads_back() {
    let mut robot = Robot::running("scramble.c");
    let (quad, cycles) = (robot.machine(), robot.cycles());
    robot.click_all(&["Bus B4", "Delete", "Bus B3", "Delete", "Run view"]);
    assert!(robot.cycles() > cycles);
    robot.expect("Design 3");
    robot.click("Point of Design 1");
    assert_eq!((robot.machine(), robot.cycles()), (quad, cycles));
    robot.click("scramble.c:8");
    robot.expect("Line 8, ");
    robot.expect("Source pane");
    robot.click_all(&["Utilisation", "Output"]);
    robot.expect("scrambled");
}

#[test]
fn a_compilers_errors_are_shown() {
    let mut robot = Robot::on("quad");
    let source = robot.path("mine.c");
    std::fs::write(&source, "int main(void) { return missing; }").unwrap();
    robot.click_all(&["Run view", "Add sources"]);
    robot.choose(&source);
    robot.expect("Not compiled");
    robot.expect("mine.c:1");
}

#[test]
fn the_llvm_plugin_is_generated() {
    let mut robot = Robot::on("quad");
    robot.click_all(&["Hardware view", "LLVM plugin…"]);
    robot.choose(&robot.path("backend"));
    assert!(std::fs::read_to_string(robot.path("backend/Operations.td")).unwrap().contains("MUL"));
    assert!(std::fs::read(robot.path("backend/plugin.so")).unwrap().starts_with(b"\x7fELF"));
}
