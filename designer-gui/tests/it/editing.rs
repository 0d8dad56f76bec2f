//! The Machine view.

use egui::{Event, Key, Modifiers, OutputCommand, PointerButton};
use tram_adf::{Machine, SocketId};

use crate::robot::Robot;

fn socket_name(machine: &Machine, index: usize) -> String {
    machine.sockets[SocketId::new(index)].name.clone()
}

fn connections(machine: &Machine, bus: &str) -> usize {
    machine.sockets.iter().filter(|socket| socket.touches(machine.find_bus(bus).unwrap())).count()
}

#[test]
fn clicks_and_drags_connect_and_a_whole_drag_is_one_step() {
    let mut robot = Robot::on("minimal");
    robot.click("Add bus");
    let bare = robot.machine();
    let mut crossings: Vec<_> = bare.sockets.iter().map(|socket| robot.crossing(&socket.name, "B2")).collect();
    crossings.sort_by(|a, b| a.x.total_cmp(&b.x));
    robot.drag(&crossings[..1]);
    assert_eq!(connections(&robot.machine(), "B2"), 1);
    robot.drag(&crossings[..1]);
    assert_eq!(robot.machine(), bare);

    robot.drag(&[crossings[0], crossings[1], crossings[3], crossings[5]]);
    assert_eq!(connections(&robot.machine(), "B2"), 6);
    robot.undo();
    assert_eq!(robot.machine(), bare);

    let name = socket_name(&bare, 2);
    let (head, target) = (robot.find(&format!("Socket {name}")).rect().center(), robot.crossing(&name, "B2"));
    robot.drag(&[head, head.lerp(target, 0.5), target]);
    assert!(robot.machine().sockets[SocketId::new(2)].touches(bare.find_bus("B2").unwrap()));
    assert_eq!(connections(&robot.machine(), "B2"), 1);
}

#[test]
fn a_problem_leads_to_its_part_and_the_compiler_gives_a_verdict() {
    let mut robot = Robot::on("minimal");
    robot.expect("The compiler can use this machine");
    robot.click_all(&["Add bus", "Whole machine", "Bus B2 reaches no port"]);
    assert_eq!(robot.find("Name").value().as_deref(), Some("B2"));
    robot.click_all(&["Function unit ALU", "Delete"]);
    robot.expect("The compiler cannot use this machine");
}

#[test]
fn an_edit_that_would_make_the_file_invalid_is_refused() {
    let mut robot = Robot::on("quad");
    let before = robot.machine();
    robot.click("Bus B1");
    robot.enter("Name", "B2");
    robot.expect("Not changed");
    assert_eq!(robot.machine(), before);
}

#[test]
fn a_picked_operation_gets_ports_and_its_pipeline_can_be_edited() {
    let mut robot = Robot::on("minimal");
    robot.click("Function unit ALU");
    robot.enter("Operation to add", "mac");
    robot.enter("Latency", "4");
    robot.enter("New resource", "array");
    robot.click("Resource array in cycle 1");
    let machine = robot.machine();
    let (unit, operation) = machine.units_with("mac").next().unwrap();
    let operation = &machine.units[unit].operations[operation];
    assert_eq!((operation.bindings.len(), operation.latency(4)), (4, Some(4)));
    assert_eq!(operation.resources, [tram_adf::Usage { of: "array".into(), start: 0, cycles: 2 }]);
    assert_eq!(machine.validate(), []);
}

#[test]
fn an_operation_can_be_removed_while_its_pipeline_is_being_typed_in() {
    let mut robot = Robot::on("minimal");
    robot.click("Function unit ALU");
    robot.enter("Operation to add", "mac");
    robot.fill("New resource", "array");
    let pos = robot.find("Remove operation mac").rect().center();
    robot.harness.hover_at(pos);
    robot.glance();
    // A tap on a touchpad can press and release within one frame.
    let button =
        |pressed| Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers: Modifiers::NONE };
    robot.harness.input_mut().events.extend([true, false].map(button));
    robot.settle();
    assert_eq!(robot.machine().units_with("mac").count(), 0);
}

#[test]
fn every_kind_of_part_can_be_added_to_nothing_duplicated_and_deleted() {
    let mut robot = Robot::new(Default::default());
    robot.click_all(&["Start from nothing", "Add bus", "Add bus", "Add control unit"]);
    let kinds = "bus,function unit,register file,address space,immediate unit,template,immediate slot,socket,format";
    for kind in kinds.split(',') {
        let count = |robot: &Robot| {
            let machine = robot.machine();
            machine.parts().filter(|&part| machine.kind_name(part) == kind).count()
        };
        robot.click(&format!("Add {kind}"));
        if kind == "function unit" {
            robot.click("Empty unit");
        }
        robot.enter("Name", &kind.replace(' ', "_").to_uppercase());
        robot.expect(&kind.replace(' ', "_").to_uppercase());
        let added = count(&robot);
        robot.click("Duplicate");
        assert_eq!(count(&robot), added + 1, "{kind}");
        robot.click("Delete");
        assert_eq!(count(&robot), added, "{kind}");
    }
    robot.click("Add bridge");
    assert_eq!(robot.machine().bridges.len(), 1);
    let saved = robot.save_as("unfinished");
    assert_eq!(Machine::load(saved.with_extension("adf")).unwrap().0, robot.machine());
}

#[test]
fn a_part_is_pasted_into_another_window() {
    let mut source = Robot::on("quad");
    source.click("Function unit MUL");
    source.harness.event(Event::Copy);
    source.harness.step();
    let [OutputCommand::CopyText(text)] = &source.harness.output().platform_output.commands[..] else {
        panic!("nothing was copied");
    };
    let mut target = Robot::on("minimal");
    target.harness.event(Event::Paste(text.clone()));
    target.settle();
    assert_eq!(target.machine().units_with("mul").count(), 1);
    target.press(Modifiers::NONE, Key::Delete);
    assert_eq!(target.machine(), tram_adf::shipped("minimal").unwrap());
}

#[test]
fn the_diagram_zooms_fits_and_is_exported() {
    let mut robot = Robot::on("quad");
    let width = |robot: &Robot| robot.find("Function unit MUL").rect().width();
    let fitted = width(&robot);
    robot.click("Zoom in");
    assert!(width(&robot) > fitted * 1.1);
    robot.press(Modifiers::NONE, Key::F);
    assert_eq!(width(&robot), fitted);
    robot.click_all(&["File", "Export diagram as SVG…"]);
    robot.choose(&robot.path("quad.svg"));
    assert_eq!(std::fs::read_to_string(robot.path("quad.svg")).unwrap(), robot.machine().to_svg());
}
