//! An operation set that the window has open is not also read from the search path.

use std::fs;
use std::path::{Path, PathBuf};

use egui::{Key, Modifiers};
use tram_designer_gui::Start;
use tram_osal::Module;

use crate::robot::Robot;

/// A machine's file, beside a set of this name that defines TWICE and SPARE.
fn project(folder: &Path, set: &str) -> PathBuf {
    let operation = |name| format!("<operation><name>{name}</name><inputs>1</inputs><outputs>1</outputs></operation>");
    let text = format!("<osal version=\"0.1\">{}{}</osal>", operation("TWICE"), operation("SPARE"));
    fs::write(folder.join(set), text).unwrap();
    tram_adf::shipped("minimal").unwrap().save(folder.join("mine.adf")).unwrap();
    folder.join("mine.adf")
}

fn open(machine: &Path, opsets: &[PathBuf]) -> Robot {
    let mut start = Start::default();
    (start.file, start.opsets) = (Some(machine.to_owned()), opsets.to_vec());
    let mut robot = Robot::new(start);
    robot.click("Operations view");
    robot
}

fn attach(robot: &mut Robot, path: &Path) {
    robot.click("Open an operation set");
    robot.choose(path);
}

/// The headings of the list that stand for a set of these tests.
fn sets(robot: &Robot) -> Vec<String> {
    let is_set = |text: &String| ["mine", "lib", "link", "other", "This design"].iter().any(|it| text.starts_with(it));
    robot.texts().into_iter().filter(|text| is_set(text) && text.contains("  ")).collect()
}

fn names_in(path: &Path) -> Vec<String> {
    Module::load(path).unwrap().0.names()
}

#[test]
fn a_set_is_listed_once_however_it_is_named() {
    for (set, spelling) in [("mine.opp", "mine.opp"), ("lib.opp", "sub/../lib.opp"), ("lib.opp", "sub/link.opp")] {
        for is_named_at_start in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let (machine, file) = (project(folder.path(), set), folder.path().join(set));
            fs::create_dir(folder.path().join("sub")).unwrap();
            std::os::unix::fs::symlink(&file, folder.path().join("sub/link.opp")).unwrap();
            let spellings = [folder.path().join(spelling), file.clone()];
            let mut robot = open(&machine, if is_named_at_start { &spellings } else { &[] });
            spellings.iter().for_each(|path| attach(&mut robot, path));
            assert_eq!(sets(&robot).len(), 1, "{spelling}: {:?}", sets(&robot));

            robot.click_all(&["TWICE", "Delete", "SPARE"]);
            robot.enter("Operation name", "kept");
            robot.fill("Search operations", "twice");
            assert!(!robot.sees("TWICE"), "{spelling}");
            robot.fill("Search operations", "spare");
            assert!(!robot.sees("SPARE"), "{spelling}");
            robot.press(Modifiers::COMMAND, Key::S);
            assert_eq!(names_in(&file), ["KEPT"]);
        }
    }
}

#[test]
fn a_set_of_the_search_path_is_opened_from_its_operation() {
    let folder = tempfile::tempdir().unwrap();
    let mut robot = open(&project(folder.path(), "lib.opp"), &[]);
    robot.enter("Search operations", "spare");
    robot.click_all(&["Edit that file", "Delete"]);
    robot.press(Modifiers::COMMAND, Key::S);
    assert_eq!(names_in(&folder.path().join("lib.opp")), ["TWICE"]);
}

#[test]
fn a_copy_beside_the_original_says_whose_operations_are_whose() {
    let folder = tempfile::tempdir().unwrap();
    let mut robot = open(&project(folder.path(), "mine.opp"), &[]);
    robot.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
    robot.choose(&folder.path().join("other.adf"));
    assert_eq!(sets(&robot), ["other.opp  2"]);
    robot.click("TWICE");
    robot.expect("mine.opp defines TWICE too");
    robot.click("Delete");
    robot.expect("From mine.opp, on the search path");
}

#[test]
fn saving_under_the_name_of_an_opened_set_keeps_the_operations_of_both() {
    let folder = tempfile::tempdir().unwrap();
    project(folder.path(), "lib.opp");
    let mut robot = Robot::on("minimal");
    robot.click_all(&["Operations view", "New operation"]);
    attach(&mut robot, &folder.path().join("lib.opp"));
    robot.press(Modifiers::COMMAND, Key::S);
    robot.choose(&folder.path().join("lib.adf"));
    assert_eq!(sets(&robot), ["lib.opp  3"]);
    assert_eq!(names_in(&folder.path().join("lib.opp")), ["TWICE", "SPARE", "CUSTOM"]);
}

#[test]
fn saving_as_the_same_file_by_another_path_is_saving() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    let mut robot = open(&project(folder.path(), "mine.opp"), &[]);
    robot.click_all(&["TWICE", "Delete"]);
    robot.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
    robot.choose(&folder.path().join("sub/../mine.adf"));
    robot.press(Modifiers::NONE, Key::Enter);
    assert_eq!(names_in(&folder.path().join("mine.opp")), ["SPARE"]);
}

#[test]
fn a_set_that_lies_under_the_new_name_is_taken_up_and_outlasts_undo() {
    let folder = tempfile::tempdir().unwrap();
    project(folder.path(), "lib.opp");
    let mut robot = Robot::on("minimal");
    robot.click_all(&["Add bus", "Operations view"]);
    robot.press(Modifiers::COMMAND, Key::S);
    robot.choose(&folder.path().join("lib.adf"));
    assert_eq!(sets(&robot), ["lib.opp  2"]);
    robot.undo();
    robot.press(Modifiers::COMMAND, Key::S);
    assert_eq!(robot.machine(), tram_adf::shipped("minimal").unwrap());
    assert_eq!(names_in(&folder.path().join("lib.opp")), ["TWICE", "SPARE"]);
}

#[test]
fn a_set_that_comes_changes_or_goes_beside_the_machine_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    let (mut start, mut machine) = (Start::default(), tram_adf::shipped("minimal").unwrap());
    let [adf, set, source] = ["mine.adf", "late.opp", "main.c"].map(|name| folder.path().join(name));
    let unit = machine.find_unit("ALU").unwrap();
    machine.add_operation(unit, &tram_adf::Signature::new("late", &[32], &[32], 1)).unwrap();
    machine.save(&adf).unwrap();
    fs::write(&source, "int main(void) { int sum; _OA_LATE(3, sum); return sum; }").unwrap();
    (start.file, start.sources.files) = (Some(adf), vec![source]);
    let mut robot = Robot::new(start);
    let mut expect = |texts: [&str; 2]| {
        robot.harness.run_steps(8);
        robot.settle();
        texts.into_iter().for_each(|text| robot.expect(text));
    };
    expect(["Not compiled", "ALU.late is defined by no operation set"]);
    for (addend, news, status) in [(4, "Read late.opp", "exit status 7"), (5, "Reloaded late.opp", "exit status 8")] {
        let dag = format!("<trigger-semantics>OP(ADD, IO(1), {addend}, IO(2));</trigger-semantics>");
        let operation = format!("<operation><name>LATE</name><inputs>1</inputs><outputs>1</outputs>{dag}</operation>");
        fs::write(&set, format!("<osal version=\"0.1\">{operation}</osal>")).unwrap();
        expect([news, status]);
    }
    fs::remove_file(&set).unwrap();
    expect(["late.opp is no longer on disk", "Not compiled"]);
}
