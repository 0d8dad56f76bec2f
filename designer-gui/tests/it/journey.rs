//! A whole session, from the smallest template to VHDL.

use std::path::PathBuf;
use std::process::Command;

use egui::{Key, Modifiers};
use tram_designer_gui::Start;

use crate::robot::{Robot, repository};

/// Cargo builds the binary for the workspace's tests, but names it only to those of its own package.
fn tram() -> Command {
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or("target".into(), PathBuf::from);
    let binary =
        repository("").join(target).join(if cfg!(debug_assertions) { "debug" } else { "release" }).join("tram");
    assert!(binary.exists(), "{} is missing: run the tests with --workspace", binary.display());
    Command::new(binary)
}

#[test]
fn a_machine_grows_from_the_smallest_template_and_the_command_line_agrees() {
    let sha = repository("benchmarks/chstone/sha.c");
    let mut robot = Robot::new(Start::default());
    robot.click_all(&["minimal", "Choose a program…"]);
    robot.choose(&sha);
    let smallest = robot.cycles();

    robot.click_all(&["Run view", "Run after each edit", "Machine view"]);
    robot.click_all(&["Add bus", "Add bus", "Add bus", "Add register file"]);
    robot.expect("Bus B4 reaches no port");
    robot.click("Connect fully");
    robot.press(Modifiers::NONE, Key::F5);
    let (wider, without_xor) = (robot.cycles(), robot.machine());
    assert!(wider < smallest, "{wider} cycles on four buses, {smallest} on one");

    robot.click_all(&["Operations view", "New operation"]);
    robot.enter("Operation name", "parity");
    robot.click("Add input");
    robot.fill("DAG text", "Var t;\nOP(XOR, IO(1), IO(2), t);\nOP(XOR, t, IO(3), IO(4));");
    robot.expect("The compiler can choose it");
    robot.click_all(&["Run view", "Run after each edit", "Operations view", "Add to unit"]);
    let (fastest, finished) = (robot.cycles(), robot.machine());
    assert!(fastest < wider, "{fastest} cycles with the operation, {wider} without");

    robot.undo();
    assert_eq!((robot.machine(), robot.cycles()), (without_xor, wider));
    robot.redo();
    assert_eq!((robot.machine(), robot.cycles()), (finished.clone(), fastest));

    let saved = robot.save_as("mine.adf");
    let mut reopened = Robot::on("quad");
    reopened.press(Modifiers::COMMAND, Key::O);
    reopened.choose(&saved);
    reopened.click("Choose a program…");
    reopened.choose(&sha);
    assert_eq!((reopened.machine(), reopened.cycles()), (finished, fastest));

    reopened.click_all(&["Hardware view", "VHDL…"]);
    reopened.choose(&robot.path("rtl"));
    reopened.expect("Wrote VHDL, with a testbench");
    let files = std::fs::read_to_string(robot.path("rtl/files.txt")).unwrap();
    assert!(files.to_lowercase().contains("parity") && files.contains("tram_tb"), "{files}");

    let mut run = tram();
    run.args(["run", "-a", "mine.adf", "--opset", "mine.opp", "--stats", "stats.json"]).arg(&sha);
    let output = run.current_dir(robot.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let statistics: serde_json::Value =
        serde_json::from_slice(&std::fs::read(robot.path("stats.json")).unwrap()).unwrap();
    assert_eq!(statistics["cycles"], fastest);
    assert!(statistics["operation_counts"]["PARITY"].as_u64().unwrap() > 0);
}

/// The steps that the tour offers in the designer give the cycles that it shows for the command line.
#[test]
fn the_tour_can_be_taken_in_the_window() {
    let tour = std::fs::read_to_string(repository("docs/tour.md")).unwrap();
    let listing = |language| tour.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0;
    let stated = tour.lines().filter_map(|line| line.split_once(" cycles, ")?.0.replace(',', "").parse::<u64>().ok());

    let folder = tempfile::tempdir().unwrap();
    let [machine, source, opset] = ["mine.adf", "crc.c", "crc.opp"].map(|name| folder.path().join(name));
    tram_adf::shipped("minimal").unwrap().save(&machine).unwrap();
    std::fs::write(&source, listing("c")).unwrap();
    let mut start = Start::default();
    (start.file, start.sources.files) = (Some(machine), vec![source]);

    let mut robot = Robot::new(start.clone());
    let smallest = robot.cycles();
    robot.click_all(&["Add bus", "Add bus", "Connect fully"]);
    let wider = robot.cycles();
    robot.press(Modifiers::COMMAND, Key::S);

    std::fs::write(opset, listing("xml")).unwrap();
    let mut robot = Robot::new(start);
    robot.click("Function unit ALU");
    robot.enter("Operation to add", "CRC_BIT");

    let (stated, shown) = (Vec::from_iter(stated.take(3)), [smallest, wider, robot.cycles()]);
    let is_near = |(&stated, shown): (&u64, u64)| stated.abs_diff(shown) <= stated / 10;
    assert!(stated.len() == 3 && stated.iter().zip(shown).all(is_near), "{shown:?} cycles, and not {stated:?}");
}
