//! Menus, prompts and searches without a pointer.

use egui::{Event, Key, Modifiers};
use egui_kittest::kittest::{NodeT, Queryable};
use tram_adf::Machine;

use crate::robot::{Robot, words};

fn keys(robot: &mut Robot, keys: &[Key]) {
    keys.iter().for_each(|&key| robot.press(Modifiers::NONE, key));
}

fn write(robot: &mut Robot, text: &str) {
    robot.harness.event(Event::Text(text.into()));
    robot.settle();
}

#[track_caller]
fn focused(robot: &Robot) -> String {
    let mut nodes = robot.harness.query_all_by(|node| node.is_focused());
    nodes.next().map(|node| words(&node.accesskit_node())).unwrap_or_default()
}

#[test]
fn menus_open_move_choose_and_close() {
    let mut robot = Robot::on("minimal");
    keys(&mut robot, &[Key::F10]);
    assert_eq!(focused(&robot), "New…");
    keys(&mut robot, &[Key::ArrowDown]);
    assert_eq!(focused(&robot), "Open…");
    keys(&mut robot, &[Key::ArrowLeft]);
    assert_eq!(focused(&robot), "Keys and gestures");
    keys(&mut robot, &[Key::ArrowRight, Key::Escape]);
    assert!(!robot.sees("Save as…"));

    // Into a submenu, out of it, and into it again.
    robot.press(Modifiers::ALT, Key::A);
    keys(&mut robot, &[Key::ArrowUp, Key::ArrowRight, Key::ArrowLeft, Key::Enter, Key::ArrowDown]);
    assert_eq!(focused(&robot), "Lane by lane");
    keys(&mut robot, &[Key::Enter]);
    assert!(robot.sees("MEAN8X4") && !robot.sees("Shuffling"));

    robot.press(Modifiers::ALT, Key::E);
    keys(&mut robot, &[Key::U]);
    robot.expect("Undone: new operation");
    assert!(!robot.sees("Paste"));
    robot.press(Modifiers::COMMAND, Key::PageUp);
    robot.expect("Function unit ALU");
}

#[test]
fn the_letter_of_a_menu_is_not_typed_into_a_field() {
    let mut robot = Robot::on("minimal");
    robot.click("Function unit ALU");
    robot.fill("Name", "typed");
    let key = Event::Key { key: Key::F, physical_key: None, pressed: true, repeat: false, modifiers: Modifiers::ALT };
    robot.harness.input_mut().events.extend([key, Event::Text("f".into())]);
    robot.settle();
    robot.expect("Save as…");
    assert!(robot.machine().find_unit("typed").is_some());
}

#[test]
fn enter_answers_a_prompt_and_escape_cancels_it() {
    let mut robot = Robot::on("minimal");
    robot.click("Add bus");
    let (edited, path) = (robot.machine(), robot.save_as("first.adf"));
    robot.click("Add bus");
    let leave = |robot: &mut Robot, answer: &[Key]| {
        robot.press(Modifiers::COMMAND, Key::N);
        keys(robot, &[Key::Enter]);
        robot.expect("Save your changes?");
        keys(robot, answer);
        assert!(!robot.sees("Save your changes?"));
    };
    for answer in [&[Key::Escape][..], &[Key::Tab, Key::Enter]] {
        leave(&mut robot, answer);
        assert_eq!(robot.machine().buses.len(), edited.buses.len() + 1);
        assert_eq!(Machine::load(&path).unwrap().0, edited);
    }
    let unsaved = robot.machine();
    leave(&mut robot, &[Key::Enter]);
    assert_eq!(Machine::load(&path).unwrap().0, unsaved);
    assert_ne!(robot.machine(), unsaved);
}

#[test]
fn typing_replaces_the_name_in_the_save_dialog() {
    let mut robot = Robot::on("minimal");
    robot.save_as("first.adf");
    for (typed, file) in [("second", "second.adf"), ("third.adf", "third.adf")] {
        robot.press(Modifiers::COMMAND | Modifiers::SHIFT, Key::S);
        write(&mut robot, typed);
        keys(&mut robot, &[Key::Enter]);
        assert!(robot.path(file).exists(), "{:?}", robot.texts());
    }
    robot.press(Modifiers::COMMAND, Key::O);
    keys(&mut robot, &[Key::ArrowDown, Key::ArrowDown, Key::ArrowDown, Key::Enter]);
    robot.find("second.adf");
    assert!(!robot.sees("Open a machine"));
}

#[test]
fn a_unit_gets_one_operation_after_another() {
    let mut robot = Robot::on("minimal");
    robot.click("Function unit ALU");
    robot.enter("Operation to add", "mac");
    write(&mut robot, "rotl");
    keys(&mut robot, &[Key::Enter]);
    let has = |robot: &Robot| ["mac", "rotl"].map(|name| robot.machine().units_with(name).count());
    assert_eq!(has(&robot), [1, 1]);
    robot.undo();
    assert_eq!(has(&robot), [1, 0]);
}

#[test]
fn the_list_of_operations_is_worked_from_its_search() {
    let mut robot = Robot::on("minimal");
    robot.press(Modifiers::COMMAND, Key::Num2);
    robot.press(Modifiers::COMMAND, Key::F);
    for (text, result) in [("sub", "IO(3) = -1 "), ("shl", "IO(3) = 4 ")] {
        write(&mut robot, text);
        keys(&mut robot, &[Key::Enter]);
        robot.expect(result);
        assert_eq!(focused(&robot), "Search operations");
    }
    keys(&mut robot, &[Key::ArrowDown, Key::Enter]);
    robot.expect("IO(2) = 65536 ");
    // Tab passes over the rows, and stops only at the edges of the two panels.
    keys(&mut robot, &[Key::Tab; 3]);
    assert_eq!(focused(&robot), "Copy and edit");
}

#[test]
fn tab_goes_on_from_a_click() {
    let mut robot = Robot::on("minimal");
    robot.click("Operations view");
    keys(&mut robot, &[Key::Tab]);
    assert_eq!(focused(&robot), "Run view");
}
