//! Several parts at once, and the context menu.

use egui::{Event, Key, Modifiers, OutputCommand, vec2};
use tram_adf::{Machine, Part};

use crate::robot::Robot;

fn add_to_selection(robot: &mut Robot, name: &str, modifiers: Modifiers) {
    robot.find(name).click_modifiers(modifiers);
    robot.settle();
}

fn right_click(robot: &mut Robot, name: &str) {
    robot.find(name).click_secondary();
    robot.settle();
}

fn buses_of(machine: &Machine, unit: &str) -> Vec<String> {
    let sockets = machine.part_sockets(Part::Unit(machine.find_unit(unit).unwrap()));
    let buses =
        machine.buses.iter_enumerated().filter(|&(bus, _)| sockets.iter().any(|&it| machine.sockets[it].touches(bus)));
    buses.map(|(_, bus)| bus.name.clone()).collect()
}

#[test]
fn several_parts_are_changed_together_in_one_step() {
    let mut robot = Robot::on("quad");
    let before = robot.machine();
    robot.click("B2");
    add_to_selection(&mut robot, "B4", Modifiers::SHIFT);
    robot.expect("3 buses");
    robot.enter("Short immediate", "9");
    let immediates: Vec<u32> = robot.machine().buses.iter().map(|bus| bus.immediate_width).collect();
    assert_eq!(immediates, [before.buses[0].immediate_width, 9, 9, 9]);
    robot.enter("Short immediate", "many");
    robot.expect("Not changed");
    robot.undo();
    assert_eq!(robot.machine(), before);

    add_to_selection(&mut robot, "Bus B3", Modifiers::COMMAND);
    add_to_selection(&mut robot, "Function unit MUL", Modifiers::COMMAND);
    robot.click("Disconnect from each other");
    assert_eq!(buses_of(&robot.machine(), "MUL"), ["B1", "B3"]);
    assert_eq!(buses_of(&robot.machine(), "LSU").len(), 4);
    robot.click("Connect to each other");
    assert_eq!(robot.machine(), before);

    robot.press(Modifiers::NONE, Key::Delete);
    assert_eq!(
        (buses_of(&robot.machine(), "LSU"), robot.machine().find_unit("MUL")),
        (vec!["B1".into(), "B3".into()], None)
    );
    robot.undo();
    assert_eq!(robot.machine(), before);
}

#[test]
fn a_rubber_band_selects_and_the_copies_become_the_selection() {
    let mut robot = Robot::on("quad");
    let before = robot.machine();
    let [first, second] = ["ALU1", "ALU2"].map(|name| robot.find(&format!("Function unit {name}")).rect());
    robot.drag(&[first.left_top() - vec2(20.0, 8.0), first.center(), second.center()]);
    robot.expect("2 function units");
    robot.enter("Latency of add", "3");
    let machine = robot.machine();
    assert!(machine.units_with("add").all(|(unit, id)| machine.units[unit].operations[id].latency(3) == Some(3)));
    robot.press(Modifiers::COMMAND, Key::D);
    assert_eq!(robot.machine().units_with("add").count(), 4);
    robot.expect("Selected ALU4");
    (0..2).for_each(|_| robot.undo());
    assert_eq!(robot.machine(), before);
    // The copies' ids are other units' now, and those must not be what Delete takes.
    robot.press(Modifiers::NONE, Key::Delete);
    assert_eq!(robot.machine(), before);
}

#[test]
fn everything_is_pasted_into_an_empty_machine() {
    let mut source = Robot::on("clustered");
    source.press(Modifiers::COMMAND, Key::A);
    source.harness.event(Event::Copy);
    source.harness.step();
    let [OutputCommand::CopyText(text)] = &source.harness.output().platform_output.commands[..] else {
        panic!("nothing was copied");
    };
    let mut target = Robot::new(Default::default());
    target.click("Start from nothing");
    target.harness.event(Event::Paste(text.clone()));
    target.settle();
    target.expect("The compiler can use this machine");
    let (original, copy) = (source.machine(), target.machine());
    assert_eq!(copy.buses, original.buses);
    assert!(original.units.iter().all(|unit| buses_of(&copy, &unit.name) == buses_of(&original, &unit.name)));
    target.press(Modifiers::NONE, Key::Escape);
    target.expect("Byte order");

    source.press(Modifiers::COMMAND, Key::D);
    source.expect("is left out, since a machine has one control unit");
    assert_eq!(source.machine().units.len(), 2 * original.units.len() - 1);
}

#[test]
fn the_context_menu_opens_by_pointer_and_by_keys() {
    let mut robot = Robot::on("quad");
    let before = robot.machine();
    right_click(&mut robot, "Bus B4");
    robot.click("Select all of this kind");
    robot.expect("4 buses");
    right_click(&mut robot, "B2");
    robot.press(Modifiers::NONE, Key::Escape);
    assert!(robot.sees("4 buses") && !robot.sees("Select all of this kind"));

    robot.press(Modifiers::NONE, Key::Escape);
    (0..2).for_each(|_| robot.press(Modifiers::NONE, Key::ArrowDown));
    robot.press(Modifiers::SHIFT, Key::ArrowDown);
    robot.press(Modifiers::SHIFT, Key::F10);
    robot.press(Modifiers::NONE, Key::ArrowDown);
    robot.press(Modifiers::NONE, Key::Enter);
    assert_eq!(buses_of(&robot.machine(), "MUL"), ["B1", "B4"]);
    assert!(!robot.sees("Select all of this kind"));
    robot.undo();

    right_click(&mut robot, "Function unit MUL");
    robot.click("Rename");
    robot.harness.event(Event::Text("TIMES".into()));
    robot.press(Modifiers::NONE, Key::Enter);
    assert_eq!(robot.machine().find_unit("TIMES"), before.find_unit("MUL"));

    robot.press(Modifiers::NONE, Key::Escape);
    robot.press(Modifiers::NONE, Key::Menu);
    robot.click_all(&["Add ready-made unit", "Float unit"]);
    assert_eq!(robot.machine().units_with("addf").count(), 1);
}
