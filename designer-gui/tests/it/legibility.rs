//! Large machines on the diagram.

use std::collections::HashSet;

use egui::{Event, Key, Modifiers, Rect, Shape, vec2};
use tram_adf::Part;
use tram_designer_gui::Start;

use crate::robot::Robot;

/// The texts that are painted within an area, unclipped.
fn painted(robot: &Robot, area: Rect) -> Vec<String> {
    let texts = robot.harness.output().shapes.iter().filter_map(|clipped| match &clipped.shape {
        Shape::Text(text) if clipped.clip_rect.intersect(area).contains(text.visual_bounding_rect().center()) => {
            Some(text.galley.text().to_owned())
        }
        _ => None,
    });
    texts.collect()
}

#[test]
fn names_stay_in_view_and_distinct_at_any_zoom() {
    let (mut start, mut machine) = (Start::default(), tram_adf::shipped("quad").unwrap());
    (4..40).for_each(|_| _ = machine.duplicate(Part::Bus(0usize.into())).unwrap());
    for (index, bus) in machine.buses.iter_mut().enumerate() {
        bus.name = format!("cluster_interconnect_{}_transport_bus_{}", ["north", "south"][index / 20], index % 20);
    }
    start.template = Some(machine.clone());
    let mut robot = Robot::new(start);
    let diagram = robot.find("Diagram").rect();
    let labels: HashSet<String> =
        painted(&robot, diagram).into_iter().filter(|it| it.contains("north") || it.contains("south")).collect();
    assert_eq!(labels.len(), 40, "{labels:?}");

    robot.harness.hover_at(diagram.center());
    robot.harness.event(Event::Zoom(5.0));
    robot.press(Modifiers::NONE, Key::ArrowUp);
    robot.click("GCU");
    let bus = &machine.buses.last().unwrap().name;
    let texts = painted(&robot, diagram);
    assert!(texts.iter().any(|it| it == "GCU") && texts.iter().any(|it| it.ends_with("19")), "{texts:?}");
    assert!(!texts.iter().any(|it| it == "ALU1"), "it is not zoomed");

    // A click on the head does not reach the crossing that is scrolled beneath it.
    robot.click("Control unit GCU");
    assert_eq!(robot.machine(), machine);
    let socket = machine.part_sockets(Part::Unit(machine.control_unit().unwrap()))[0];
    let crossing = robot.crossing(&machine.sockets[socket].name, bus);
    robot.drag(&[crossing + vec2(1.0, 1.0)]);
    assert!(!robot.machine().sockets[socket].touches(machine.find_bus(bus).unwrap()));
}

#[test]
fn a_small_machine_keeps_its_operations_in_a_small_window() {
    let mut robot = Robot::on("minimal");
    robot.harness.set_size(vec2(1024.0, 700.0));
    robot.settle();
    let texts = painted(&robot, robot.find("Diagram").rect());
    assert!(texts.iter().any(|it| it == "stdout"), "{texts:?}");
}

#[test]
fn an_input_that_leads_nowhere_says_why() {
    let mut robot = Robot::on("minimal");
    robot.click_all(&["Operations view", "New operation"]);
    let is_noted = |robot: &Robot| painted(robot, Rect::EVERYTHING).iter().any(|it| it == "not read");
    assert!(!is_noted(&robot));
    robot.fill("DAG text", "OP(NEG, IO(1), IO(3));");
    assert!(is_noted(&robot));
}

#[test]
fn an_idle_connection_is_a_ring_in_the_colour_of_a_used_one() {
    let robot = Robot::running("scramble.c");
    let (machine, shapes) = (robot.machine(), &robot.harness.output().shapes);
    let mut looks = HashSet::new();
    for socket in machine.sockets.iter().filter(|socket| socket.direction == tram_adf::Direction::Input) {
        for connection in &socket.connections {
            let centre = robot.crossing(&socket.name, &machine.buses[connection.bus].name);
            let discs: Vec<_> = (shapes.iter())
                .filter_map(|it| match it.shape {
                    Shape::Circle(disc) if disc.center.distance(centre) < 1.0 => Some(disc.fill),
                    _ => None,
                })
                .collect();
            looks.insert((discs[0], discs.len()));
        }
    }
    assert_eq!(looks.len(), 2, "{looks:?}");
    assert_eq!(looks.iter().map(|look| look.0).collect::<HashSet<_>>().len(), 1);
}
