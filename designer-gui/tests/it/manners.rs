//! Nothing that the user has made gets lost.

use std::path::Path;

use egui::{Key, Modifiers, ViewportCommand, ViewportEvent, ViewportId};
use tram_adf::Machine;
use tram_designer_gui::Start;

use crate::robot::{Robot, from_template, repository};

fn keeping_state_in(folder: &Path) -> Robot {
    let mut start = from_template("minimal");
    start.state_folder = Some(folder.to_owned());
    Robot::new(start)
}

#[test]
fn unsaved_work_is_dropped_only_after_a_prompt() {
    let mut robot = Robot::on("minimal");
    robot.click("Add bus");
    let edited = robot.machine();
    let leave = |robot: &mut Robot, answer| {
        robot.press(Modifiers::COMMAND, Key::N);
        robot.click_all(&["quad", answer]);
    };
    leave(&mut robot, "Cancel");
    leave(&mut robot, "Save");
    robot.click("Cancel");
    assert_eq!(robot.machine(), edited);

    leave(&mut robot, "Save");
    robot.choose(&robot.path("missing/mine.adf"));
    robot.expect("The design was not saved");
    robot.click("Close");
    assert_eq!(robot.machine(), edited);

    leave(&mut robot, "Save");
    robot.choose(&robot.path("mine.adf"));
    assert_eq!(Machine::load(robot.path("mine.adf")).unwrap().0, edited);
    assert_eq!(robot.machine(), tram_adf::shipped("quad").unwrap());
}

#[test]
fn closing_the_window_asks_first() {
    let mut robot = Robot::on("minimal");
    robot.click("Add bus");
    robot.harness.input_mut().viewports.entry(ViewportId::ROOT).or_default().events.push(ViewportEvent::Close);
    robot.harness.step();
    assert!(robot.harness.output().viewport_output[&ViewportId::ROOT].commands.contains(&ViewportCommand::CancelClose));
    robot.settle();
    robot.expect("Save your changes?");
}

#[test]
fn work_is_recovered_after_a_crash_but_not_from_a_living_window() {
    let state = tempfile::tempdir().unwrap();
    let mut first = keeping_state_in(state.path());
    first.click_all(&["Add bus", "Operations view", "New operation", "Add to unit"]);
    first.harness.run_steps(8);
    let edited = first.machine();
    assert!(!keeping_state_in(state.path()).sees("Recover"));
    drop(first);

    let mut second = keeping_state_in(state.path());
    second.click("Recover");
    assert_eq!(second.machine(), edited);
    assert!(second.save_as("mine.adf").with_extension("opp").exists());
    drop(second);
    assert!(!keeping_state_in(state.path()).sees("Recover"));
}

#[test]
fn recovered_operations_are_saved_although_their_file_is_gone() {
    let state = tempfile::tempdir().unwrap();
    let set = |name: &str| {
        format!(
            "<osal version=\"0.1\"><operation><name>{name}</name><inputs>1</inputs><outputs>1</outputs></operation></osal>"
        )
    };
    let modules = [(Some(state.path().join("gone.opp")), set("OPENED")), (None, set("OWN"))];
    let machine = tram_adf::shipped("minimal").unwrap().to_xml();
    let recovery = serde_json::json!({ "version": 1, "path": null, "machine": machine, "modules": modules });
    std::fs::write(state.path().join("recovery-1.json"), recovery.to_string()).unwrap();

    let mut robot = keeping_state_in(state.path());
    robot.click("Recover");
    let saved = std::fs::read_to_string(robot.save_as("mine.adf").with_extension("opp")).unwrap();
    assert!(saved.contains("OPENED") && saved.contains("OWN"), "{saved}");
}

#[test]
fn the_state_files_of_version_1_still_open() {
    let state = tempfile::tempdir().unwrap();
    for name in ["designer.json", "recovery-1.json"] {
        std::fs::copy(repository("designer-gui/tests/data/state-1").join(name), state.path().join(name)).unwrap();
    }
    let mut robot = keeping_state_in(state.path());
    robot.click_all(&["Recover", "Operations view", "KEPT", "File", "Open recent"]);
    robot.expect("earlier.adf");
    assert!(robot.machine().find_bus("rescued").is_some());
    assert_eq!(robot.harness.ctx.theme(), egui::Theme::Light);
}

#[test]
fn opening_and_saving_loses_nothing_and_takes_in_a_field_being_typed() {
    let mut start = Start::default();
    start.file = Some(repository("adf/tests/data/everything.adf"));
    let mut original = Machine::load(start.file.as_ref().unwrap()).unwrap().0;
    let mut robot = Robot::new(start);
    // Looking at a part must not change it.
    for part in original.parts() {
        let kind = original.kind_name(part);
        robot.click(&format!("{}{} {}", kind[..1].to_uppercase(), &kind[1..], original.name(part)));
    }
    let saved = robot.save_as("copy.adf");
    assert_eq!(Machine::load(&saved).unwrap().0, original);

    robot.fill("Name", "typed");
    robot.press(Modifiers::COMMAND, Key::S);
    original.rename(original.parts().last().unwrap(), "typed").unwrap();
    assert_eq!(Machine::load(&saved).unwrap().0, original);
}

#[test]
fn files_are_replaced_only_with_consent() {
    let mut robot = Robot::on("minimal");
    robot.click_all(&["Operations view", "New operation"]);
    let files = ["mine.adf", "mine.opp"].map(|name| robot.path(name));
    files.iter().for_each(|file| std::fs::write(file, "precious").unwrap());
    robot.save_as("mine.adf");
    robot.click("Replace");
    robot.expect("Replace the operation set?");
    robot.click("Cancel");
    assert_eq!(files.map(|file| std::fs::read_to_string(file).unwrap()), ["precious"; 2]);
}

#[test]
fn a_faulty_file_is_explained_and_the_design_stays() {
    let mut robot = Robot::on("minimal");
    std::fs::write(robot.path("bad.adf"), "<adf>\n<bus></adf>").unwrap();
    robot.press(Modifiers::COMMAND, Key::O);
    robot.choose(&robot.path("bad.adf"));
    robot.expect("bad.adf:2");
    assert_eq!(robot.machine(), tram_adf::shipped("minimal").unwrap());
}
