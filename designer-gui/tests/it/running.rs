//! The Run view and the debugger.

use egui::{Key, Modifiers};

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
    robot.expect("Schedule grid");
    robot.click_all(&["Utilisation", "Output"]);
    robot.expect("scrambled");
}

#[test]
fn the_debugger_goes_both_ways() {
    let mut robot = Robot::running("scramble.c");
    let total = robot.cycles();
    let cycle = |robot: &Robot| robot.find("Cycle").value().unwrap().replace(',', "").parse::<u64>().unwrap();
    let registers = |robot: &Robot| {
        Vec::from_iter(robot.texts().into_iter().filter(|text| text.starts_with("RF.") && text.contains(" is ")))
    };
    robot.click_all(&["Run view", "Debug"]);
    robot.enter("Break at", "scramble.c:8");
    robot.click("Continue");
    robot.expect("Stopped at scramble.c:8");
    let (first, state) = (cycle(&robot), registers(&robot));
    assert_eq!(state.len(), 32, "{state:?}");

    robot.press(Modifiers::NONE, Key::F10);
    assert_eq!(cycle(&robot), first + 1);
    robot.click("Step back");
    assert_eq!((cycle(&robot), registers(&robot)), (first, state));

    robot.click_all(&["Remove breakpoint at scramble.c:8", "Continue"]);
    robot.expect("The program has ended with status 0");
    assert_eq!(cycle(&robot), total);
    robot.enter("Memory to show", "done");
    robot.expect("78 56 34 12");
    robot.click_all(&["Watch", "Run backwards"]);
    robot.expect("Stopped at a change of done");
    robot.click("Step back");
    robot.expect("00 00 00 00");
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
