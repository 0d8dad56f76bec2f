//! The Explore view.

use tram_explore::{ExploreOptions, Monitor, Task};

use crate::robot::{Robot, repository};

#[test]
fn an_adopted_suggestion_saves_cycles() {
    let mut robot = Robot::running("scramble.c");
    let (quad, before) = (robot.machine(), robot.cycles());
    robot.click("Explore view");
    robot.enter("Sets to try", "2");
    robot.enter("Operations", "1");
    robot.click("Suggest operations");
    assert!(robot.sees("Estimated MHz") && !robot.sees("the others"));
    let adopt = robot.texts().into_iter().find(|text| text.starts_with("Adopt ") && text != "Adopt all");
    let number = |robot: &Robot, start: &str| -> u32 {
        let text = robot.texts().into_iter().find_map(|text| Some(text.strip_prefix(start)?.replace(',', "")));
        text.unwrap().split(' ').next().unwrap().parse().unwrap()
    };
    let (luts, promised) = (number(&robot, "about "), number(&robot, "Adopting it now: +"));
    robot.click(&adopt.unwrap_or_else(|| panic!("nothing to adopt in {:?}", robot.texts())));
    assert!(robot.cycles() < before);
    assert_eq!(number(&robot, "about "), luts + promised);
    robot.undo();
    assert_eq!(robot.machine(), quad);
    robot.click("Adopt all");
    assert!(robot.cycles() < before);
}

#[test]
fn a_point_of_the_front_opens() {
    let mut robot = Robot::running("scramble.c");
    let files = vec![repository("designer-gui/tests/data/scramble.c")];
    let task = Task::new(
        robot.machine(),
        tram_osal::Opset::shipped(),
        vec![tram_compiler::Sources { files, ..Default::default() }],
    );
    let mut options = ExploreOptions::default();
    (options.evaluations, options.limits, options.round) = (Some(5), None, Some(4));
    let folder = robot.path("search");
    let exploration = tram_explore::explore(&task, &options, &folder, &Monitor::default()).unwrap();
    let (point, figures) = exploration.front().into_iter().find(|(point, _)| point.parent.is_some()).unwrap();

    robot.click_all(&["Explore view", "Machines", "Folder…"]);
    robot.choose(&folder);
    robot.click(&format!("Point of Machine {}: {}", point.number, point.change));
    assert_eq!(robot.machine(), tram_adf::Machine::load(folder.join(point.adf.as_ref().unwrap())).unwrap().0);
    assert_eq!(robot.cycles(), figures.cycles);
}
