//! Files that another program changes while the window has them open.

use std::fs;
use std::path::PathBuf;

use egui::{Key, Modifiers};
use tempfile::TempDir;
use tram_adf::{Machine, Part};
use tram_designer_gui::Start;

use crate::robot::{Robot, from_template};

const QUESTION: &str = "Which version do you want?";

/// A folder with `mine.adf`, and the window's state.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        tram_adf::shipped("minimal").unwrap().save(project.path("mine.adf")).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn open(&self, opsets: &[&str]) -> Robot {
        let mut start = Start::default();
        (start.file, start.state_folder) = (Some(self.path("mine.adf")), Some(self.path("state")));
        start.opsets = opsets.iter().map(|name| self.path(name)).collect();
        Robot::new(start)
    }

    fn machine(&self) -> Machine {
        Machine::load(self.path("mine.adf")).unwrap().0
    }

    fn add_bus(&self, name: &str) -> Machine {
        let mut machine = self.machine();
        machine.add_bus(name);
        machine.save(self.path("mine.adf")).unwrap();
        machine
    }

    fn define(&self, file: &str, name: &str) {
        let operation = format!("<operation><name>{name}</name><inputs>1</inputs><outputs>1</outputs></operation>");
        fs::write(self.path(file), format!("<osal version=\"0.1\">{operation}</osal>")).unwrap();
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }
}

/// Long enough for the window to look at its files.
fn wait(robot: &mut Robot) {
    robot.harness.run_steps(8);
    robot.settle();
}

fn save(robot: &mut Robot) {
    robot.press(Modifiers::COMMAND, Key::S);
}

#[test]
fn a_file_without_edits_is_reloaded() {
    let project = Project::new();
    let mut robot = project.open(&[]);
    let theirs = project.add_bus("theirs");
    wait(&mut robot);
    assert_eq!(robot.machine(), theirs);
    robot.expect("Reloaded mine.adf");

    // Edits to the machine do not hold up the operations, and Save does not wait for the next look.
    robot.click("Add bus");
    project.define("mine.opp", "THEIRS");
    save(&mut robot);
    assert_eq!(project.machine(), robot.machine());
    assert!(project.read("mine.opp").contains("THEIRS"));
    robot.click_all(&["Operations view", "THEIRS"]);
}

#[test]
fn edits_on_both_sides_are_a_question() {
    let project = Project::new();
    let mut robot = project.open(&[]);
    robot.click("Add bus");
    let (mine, theirs) = (robot.machine(), project.add_bus("theirs"));
    wait(&mut robot);
    robot.expect("changed on disk too");
    save(&mut robot);
    robot.click("Cancel");
    assert_eq!((robot.machine(), project.machine()), (mine.clone(), theirs.clone()));

    save(&mut robot);
    robot.click("Reload");
    assert_eq!((robot.machine(), project.machine()), (theirs.clone(), theirs));
    robot.undo();
    assert_eq!(robot.machine(), mine);

    // Consent holds for the version that was asked about.
    project.add_bus("second");
    save(&mut robot);
    let third = project.add_bus("third");
    robot.click("Overwrite");
    assert_eq!(project.machine(), third);
    robot.click("Overwrite");
    assert_eq!(project.machine(), mine);
    assert!(!robot.sees(QUESTION));
}

#[test]
fn operation_sets_are_asked_about_even_on_leaving() {
    for (file, opsets, exists) in
        [("mine.opp", &[][..], true), ("mine.opp", &[], false), ("lib.opp", &["lib.opp"], true)]
    {
        let project = Project::new();
        if exists {
            project.define(file, "FIRST");
        }
        let mut robot = project.open(opsets);
        robot.click_all(&["Add bus", "Operations view", "New operation"]);
        project.define(file, "THEIRS");
        let mine = robot.machine();
        robot.press(Modifiers::COMMAND, Key::N);
        robot.click_all(&["quad", "Save"]);
        robot.expect(&format!("{file} has changed on disk"));
        assert!(project.read(file).contains("THEIRS") && project.machine() != mine);

        robot.click("Overwrite");
        assert!(!project.read(file).contains("THEIRS") && project.machine() == mine);
        assert_eq!(robot.machine(), tram_adf::shipped("quad").unwrap());
    }
}

#[test]
fn a_broken_or_deleted_file_leaves_the_design_as_it_is() {
    let project = Project::new();
    let (mut robot, original) = (project.open(&[]), project.machine());
    fs::write(project.path("mine.adf"), "<adf half typed").unwrap();
    wait(&mut robot);
    robot.expect("has errors");
    save(&mut robot);
    robot.click("Reload");
    robot.expect("mine.adf:1");
    robot.click("Close");
    assert_eq!((robot.machine(), project.read("mine.adf")), (original.clone(), "<adf half typed".into()));

    fs::remove_file(project.path("mine.adf")).unwrap();
    robot.press(Modifiers::COMMAND, Key::N);
    robot.click_all(&["quad", "Save"]);
    robot.expect("has been deleted");
    robot.click("Save");
    assert_eq!(project.machine(), original);
}

#[test]
fn the_last_edit_is_recovered_and_does_not_overwrite_later_work() {
    for changes_meanwhile in [false, true] {
        let project = Project::new();
        let mut robot = project.open(&[]);
        for _ in 0..3 {
            robot.find("Add bus").click();
            robot.harness.step();
        }
        let mine = robot.machine();
        assert_eq!(mine.buses.len(), 4);
        drop(robot);

        let expected = if changes_meanwhile { project.add_bus("theirs") } else { mine.clone() };
        let mut robot = project.open(&[]);
        robot.click("Recover");
        assert_eq!(robot.machine(), mine);
        save(&mut robot);
        assert_eq!((robot.sees(QUESTION), project.machine()), (changes_meanwhile, expected));
    }
}

#[test]
fn a_changed_source_runs_again() {
    let project = Project::new();
    let write = |word: &str| {
        fs::write(project.path("p.c"), format!("#include <stdio.h>\nint main(void) {{ puts(\"{word}\"); }}")).unwrap();
    };
    write("before");
    let mut start = from_template("quad");
    start.sources.files.push(project.path("p.c"));
    let mut robot = Robot::new(start);
    robot.click_all(&["Run view", "Output"]);
    robot.expect("before");
    write("afterwards");
    wait(&mut robot);
    robot.expect("afterwards");
}

#[test]
fn the_selection_follows_its_part_through_a_reload() {
    let project = Project::new();
    let mut robot = project.open(&[]);
    robot.click("Function unit ALU");
    let mut theirs = project.machine();
    let alu = Part::Unit(theirs.find_unit("ALU").unwrap());
    let moved = theirs.shift(alu, alu == Part::Unit(theirs.units.indices().next().unwrap()));
    assert_ne!(moved, alu);
    theirs.save(project.path("mine.adf")).unwrap();
    wait(&mut robot);
    robot.press(Modifiers::NONE, Key::Delete);
    assert_eq!((robot.machine().find_unit("ALU"), robot.machine().units.len()), (None, theirs.units.len() - 1));
}

#[test]
fn an_idle_window_sleeps_until_a_file_changes() {
    let project = Project::new();
    let mut robot = project.open(&[]);
    let is_asleep = (0..20).any(|_| {
        robot.harness.step();
        !robot.harness.ctx.has_requested_repaint()
    });
    assert!(is_asleep);
    let theirs = project.add_bus("theirs");
    for _ in 0..6000 {
        if robot.machine() == theirs {
            return;
        } else if robot.harness.ctx.has_requested_repaint() {
            robot.harness.step();
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("nothing has woken the window");
}

#[test]
fn a_new_folder_brings_its_operations_to_the_review() {
    let (project, mut start) = (Project::new(), from_template("minimal"));
    project.define("others.opp", "THEIRS");
    let machine = start.template.as_mut().unwrap();
    let alu = machine.find_unit("ALU").unwrap();
    machine.add_operation(alu, &tram_adf::Signature::new("theirs", &[32], &[32], 1)).unwrap();
    let mut robot = Robot::new(start);
    robot.expect("is defined by no operation set");
    robot.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
    robot.choose(&project.path("new.adf.old"));
    assert!(project.path("new.adf.old").is_file() && !robot.sees("is defined by no operation set"));
}
