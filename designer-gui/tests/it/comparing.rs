//! The baseline, the Compare tab and the Advice tab.

use std::path::PathBuf;

use egui::{Key, Modifiers};
use tempfile::TempDir;

use crate::robot::{Robot, from_template};

const PROGRAM: &str = r#"#include <stdio.h>
#include "rounds.h"
volatile unsigned seed = 7;
int main(void) {
    unsigned word = seed;
#pragma nounroll
    for (int i = 0; i < ROUNDS; i++)
        word = ((word + i) >> 1) ^ (-(word & 1) & 0x8408);
    putchar('a' + (word & 15));
}
"#;

struct Program(TempDir);

impl Program {
    fn run_on(template: &str) -> (Self, Robot) {
        let program = Self(tempfile::tempdir().unwrap());
        program.set_rounds(200);
        std::fs::write(program.path("main.c"), PROGRAM).unwrap();
        let mut start = from_template(template);
        start.sources.files.push(program.path("main.c"));
        (program, Robot::new(start))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn set_rounds(&self, rounds: u32) {
        std::fs::write(self.path("rounds.h"), format!("#define ROUNDS {rounds}\n")).unwrap();
    }
}

fn numbers_after(robot: &Robot, name: &str) -> Vec<u64> {
    robot.expect(name);
    let rest = robot.texts().into_iter().skip_while(|text| text != name).skip(1);
    rest.filter_map(|text| text.replace(',', "").parse().ok()).collect()
}

/// The baseline's figure and this design's, in the row that starts with `name`.
fn pair(robot: &Robot, name: &str) -> [u64; 2] {
    *numbers_after(robot, name).first_chunk().unwrap()
}

#[test]
fn designs_outlast_a_change_of_the_program_and_their_figures_do_not() {
    let (program, mut robot) = Program::run_on("quad");
    let first = robot.cycles();
    robot.click_all(&["Bus B4", "Delete", "Bus B3", "Delete", "Run view", "Pin design 1", "Compare"]);
    let narrow = robot.cycles();
    assert_eq!(pair(&robot, "Cycles"), [first, narrow]);
    robot.expect("Bus B3");
    robot.expect("removed");
    let ([all, now], rest) = (pair(&robot, "Estimated LUTs"), pair(&robot, "All other parts"));
    let buses = ["B3", "B4"].map(|bus| numbers_after(&robot, &format!("Bus {bus}, removed"))[0]);
    assert_eq!([rest[0] + buses[0] + buses[1], rest[1]], [all, now]);
    robot.expect(&format!("about {} LUTs", tram_support::grouped(now)));
    let [before, after] = pair(&robot, "main.c:7 in main");
    assert!(before > first * 9 / 10 && before <= first && after > narrow * 9 / 10 && after <= narrow);

    program.set_rounds(2000);
    robot.press(Modifiers::NONE, Key::F5);
    let [again, longer] = pair(&robot, "Cycles");
    assert!(longer == robot.cycles() && again > 8 * first, "{again} after {first}");
    robot.click("Overview");
    assert!(robot.sees("Design 2") && robot.sees("Point of Design 1") && !robot.sees("Point of Design 2"));
    assert_eq!(numbers_after(&robot, "Estimated LUTs")[0], now);
    robot.click("Measure 1 again");
    robot.expect("Point of Design 2");
    robot.click("Design 1");
    assert_eq!(robot.cycles(), again);

    // Without a pin, nothing is held against the design that ran the old program.
    robot.click_all(&["Unpin design 1", "Design 2"]);
    robot.expect("Changes are from design 1");
    program.set_rounds(200);
    robot.press(Modifiers::NONE, Key::F5);
    assert!(!robot.sees("Changes are from"));
}

#[test]
fn going_back_keeps_the_operations_that_were_written_since() {
    let (_program, mut robot) = Program::run_on("quad");
    let quad = robot.machine();
    robot.click_all(&["Bus B4", "Delete", "Operations view", "New operation", "Run view", "Design 1"]);
    assert!(robot.machine() == quad && !robot.sees("Design 3"));
    let saved = robot.save_as("mine.adf").with_extension("opp");
    assert_eq!(tram_osal::Module::load(saved).unwrap().0.operations().len(), 1);
}

#[test]
fn a_shipped_machine_or_a_file_can_be_the_baseline() {
    let (program, mut robot) = Program::run_on("quad");
    robot.click_all(&["Run view", "Compare", "Choose the baseline", "minimal"]);
    let [slow, own] = pair(&robot, "Cycles");
    assert!(own == robot.cycles() && slow > 2 * own);
    robot.expect("Function unit MUL");

    let mut machine = robot.machine();
    machine.files.first_mut().unwrap().size = 12;
    machine.save(program.path("small.adf")).unwrap();
    robot.click_all(&["Choose the baseline", "A machine's file…"]);
    robot.choose(&program.path("small.adf"));
    robot.expect("registers 12 → 32");
    let [promised, _] = pair(&robot, "Cycles");
    robot.click("Go back to the baseline");
    assert_eq!((robot.machine(), robot.cycles()), (machine, promised));
}

#[test]
fn a_partial_run_is_compared_by_its_hardware_alone() {
    let (_program, mut robot) = Program::run_on("quad");
    robot.click_all(&["Run view", "Compare", "Choose the baseline", "minimal"]);
    robot.expect("main.c:7 in main");
    robot.enter("Cycle limit", "500");
    robot.expect("cycles and times are not compared");
    assert!(robot.sees("Estimated LUTs") && !robot.sees("Estimated µs") && !robot.sees("main.c:7 in main"));
    robot.click("Overview");
    assert!(!robot.sees("Changes are from"));
    robot.click("Advice");
    assert!(robot.sees("main.c:7 in main") && robot.sees("no edit can be timed") && !robot.sees("Apply"));
}

#[test]
fn a_click_gives_what_the_advice_has_measured() {
    let (_program, mut robot) = Program::run_on("minimal");
    let start = robot.machine();
    robot.click_all(&["Run view", "Advice"]);
    robot.expect("Limited by the buses");
    let offers: Vec<_> =
        robot.texts().iter().filter_map(|text| text.strip_prefix("Apply: ")).map(String::from).collect();
    for kind in ["bus", "new operation"] {
        let title = offers.iter().find(|title| title.contains(kind)).unwrap_or_else(|| panic!("{offers:?}"));
        let promised = numbers_after(&robot, &format!("A{}", &title[1..]))[0];
        robot.start_click(&format!("Apply: {title}"));
        robot.click("Compare");
        let [before, after] = pair(&robot, "main.c:7 in main");
        assert!(after == promised && after < before, "{title}: {before} to {after}, not {promised}");
        robot.undo();
        assert_eq!(robot.machine(), start);
        robot.click("Advice");
    }
}

#[test]
fn an_edit_cancels_the_advice() {
    let (_program, mut robot) = Program::run_on("quad");
    robot.click("Run view");
    robot.start_click("Advice");
    robot.expect("Stop the advice");
    robot.start_click("Machine view");
    robot.start_click("Bus B4");
    robot.click("Delete");
    robot.undo();
    robot.start_click("Run view");
    robot.start_click("Stop the advice");
    robot.expect("Stopped before every edit was tried");
    assert!(!robot.harness.state().is_busy());
}

#[test]
fn firmware_is_timed_by_what_it_stores_to_a_device_whose_file_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (source, port) = (folder.path().join("main.c"), folder.path().join("port.bin"));
    std::fs::write(&source, "int main(void) { for (unsigned n = 0;; n += 3) *(volatile unsigned *)0x40000000 = n; }")
        .unwrap();
    let mut start = from_template("minimal");
    start.sources.files.push(source);
    start.sources.devices.push(format!("0x40000000,4=output:{}", port.display()));
    start.sources.max_cycles = Some(5000);
    let mut robot = Robot::new(start);
    let stored = std::fs::read(&port).unwrap();
    robot.click_all(&["Run view", "Advice"]);
    robot.expect(&format!("its first {} bytes of output", tram_support::grouped(stored.len() as u64)));
    assert!(
        robot.texts().iter().any(|text| text.starts_with("Apply: ") && text.contains("bus")),
        "{:?}",
        robot.texts()
    );
    assert_eq!(std::fs::read(&port).unwrap(), stored);
}
