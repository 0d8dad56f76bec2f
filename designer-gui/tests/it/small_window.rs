//! The window on a small screen.

use egui::{Key, Modifiers, Rect, Role};
use egui_kittest::kittest::{NodeT, Queryable};

use crate::robot::{Robot, from_template, repository, words};

const SIZE: egui::Vec2 = egui::vec2(1024.0, 700.0);

/// The buttons and texts in the window, with their places.
fn things(robot: &Robot) -> Vec<(String, Rect)> {
    let nodes = robot.harness.query_all_by(|node| matches!(node.role(), Role::Button | Role::Label | Role::Link));
    nodes.map(|node| (words(&node.accesskit_node()), node.rect())).filter(|(text, _)| !text.is_empty()).collect()
}

#[test]
fn the_bars_of_every_view_fit() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("a_program_with_a_name_that_is_much_too_long_for_any_bar.c");
    std::fs::copy(repository("designer-gui/tests/data/scramble.c"), &source).unwrap();
    let mut start = from_template("quad");
    start.sources.files.push(source);
    let mut robot = Robot::new(start);
    robot.harness.set_size(SIZE);
    // That brings a change of cycles to the top bar, and a long notice to the bottom one.
    robot.click_all(&["Add bus", "Name"]);
    robot.enter("Name", "a name that no bus can have, and that makes the refusal longer than the window is wide");
    let views: Vec<_> = robot.texts().into_iter().filter(|text| text.ends_with(" view")).collect();
    for view in &views {
        robot.click(view);
        let things = things(&robot);
        let verdict = robot.find("The compiler can use this machine").rect();
        for row in [robot.find(view).rect(), verdict] {
            // A panel's rows may be scrolled out of sight, behind a bar.
            let in_row = things.iter().filter(|(_, area)| (area.center().y - row.center().y).abs() < 0.6);
            let mut in_row = Vec::from_iter(in_row);
            in_row.sort_by(|a, b| a.1.left().total_cmp(&b.1.left()));
            assert!(in_row.len() >= 4 && in_row[in_row.len() - 1].1.right() <= SIZE.x, "{view}: {in_row:?}");
            assert!(in_row.is_sorted_by(|a, b| a.1.right() <= b.1.left() + 0.5), "{view}: {in_row:?}");
        }
    }
}

#[test]
fn every_prompt_has_its_title_and_its_buttons_in_sight() {
    let mut robot = Robot::on("minimal");
    robot.harness.set_size(egui::vec2(960.0, 600.0));
    for (modifiers, key, names) in [
        (Modifiers::COMMAND, Key::N, ["Start from a template", "Start from nothing"]),
        (Modifiers::COMMAND, Key::O, ["Open a machine", "Cancel"]),
        (Modifiers::NONE, Key::F1, ["Keys and gestures", "Close"]),
    ] {
        robot.press(modifiers, key);
        for name in names {
            assert!(robot.harness.ctx.content_rect().contains_rect(robot.find(name).rect()), "{name}");
        }
        robot.press(Modifiers::NONE, Key::Escape);
    }
}

#[test]
fn the_templates_fill_their_dialog_and_an_empty_machine_shows_all_its_problems() {
    let mut robot = Robot::sized(Default::default(), SIZE);
    let third = tram_adf::shipped_names().nth(2).unwrap();
    assert!((robot.find(third).rect().right() - robot.find("Start from nothing").rect().right()).abs() < 12.0);
    robot.click("Start from nothing");
    let floor = robot.find("The compiler cannot use this machine").rect().top();
    assert!(robot.find("Add load-store unit").rect().bottom() < floor);
    assert!(robot.sees("Connect fully") && !robot.sees("LUTs"));
}

#[test]
fn no_heading_of_the_list_runs_into_its_button() {
    let robot = Robot::sized(from_template("clustered"), SIZE);
    let (heading, plus) = (robot.find("Immediate units  1").rect(), robot.find("Add immediate unit").rect());
    assert!(heading.right() < plus.center().x, "{heading:?} {plus:?}");
}
