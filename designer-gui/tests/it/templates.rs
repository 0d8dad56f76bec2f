//! Making and trying operations with lanes, state and tables.

use egui::{Key, Modifiers};
use tram_osal::Module;

use crate::robot::{Robot, from_template, repository};

fn making(kind: &str) -> Robot {
    let mut robot = Robot::on("quad");
    robot.click_all(&["Operations view", kind]);
    robot
}

#[test]
fn every_template_works_as_it_comes() {
    let mut robot = Robot::on("quad");
    for (kind, name, input, result) in [
        ("Lane by lane", "mean8x4", "[255,254,0,9]", "IO(3) = [128,128,2,7]"),
        ("Reducing", "distance8x4", "[0,3,4,8]", "IO(3) = 13 "),
        ("Shuffling", "trade8x4", "[5,6,7,8]", "IO(2) = [6,5,8,7]"),
        ("With state", "tally", "-3", "IO(2) = -3 "),
        ("With an array of state", "window", "-3", "It sets recent to [-3,0,0,0]"),
        ("With a table", "segments", "8", "IO(2) = 127 "),
    ] {
        robot.click_all(&["Operations view", "New operation from a template"]);
        robot.click(kind);
        robot.fill("Value of operand 1", input);
        robot.expect(result);
        robot.expect("Hardware can be made");
        assert!(!robot.sees("is not marked") && !robot.sees("overrides"), "{:?}", robot.texts());
        robot.click("Add to unit");
        assert_eq!(robot.machine().units_with(name).count(), 1);
    }
}

#[test]
fn state_lasts_from_run_to_run_until_it_is_reset() {
    let mut robot = making("With an array of state");
    for value in ["1", "-20", "300"] {
        robot.fill("Value of operand 1", value);
        robot.press(Modifiers::COMMAND, Key::Enter);
    }
    robot.expect("recent is [300,-20,1,0]");
    robot.expect("3. WINDOW(300) → 281");
    robot.expect("IO(2) = 581 ");
    robot.click("Reset");
    robot.expect("recent is [0,0,0,0]");
}

#[test]
fn operations_share_state_and_memory() {
    let mut start = from_template("quad");
    start.opsets.push(repository("opsets/examples/accumulator.opp"));
    let mut robot = Robot::new(start);
    robot.click_all(&["Operations view", "ACC_MAC"]);
    robot.fill("Value of operand 1", "-50");
    robot.click_all(&["Run the operation", "Run the operation", "ACC_TAKE"]);
    robot.expect("sum is -200");
    robot.expect("IO(2) = -100 ");
    robot.expect("It sets sum to 0");

    robot.enter("Search operations", "st32");
    robot.click("Run the operation");
    robot.enter("Search operations", "ld32");
    robot.expect("IO(2) = 2 ");
}

#[test]
fn a_plain_operation_becomes_a_family_whose_name_follows_its_lanes() {
    let mut robot = making("Define an operation");
    for operand in 1..=3 {
        robot.enter(&format!("Bits of operand {operand}"), "16");
        robot.enter(&format!("Lanes of operand {operand}"), "2");
    }
    robot.fill("DAG text", "// Sums\nIO(3) = ADD(IO(1), IO(2));");
    robot.click_all(&["Lanes of 16 bits", "Lanes of 8 bits", "Member of the family", "CUSTOM8X8"]);
    robot.expect("IO(3) = [3,5,7,9,11,13,15,17]");
    robot.click("Written as CUSTOM16X2");
    (1..=3).for_each(|operand| robot.enter(&format!("Lanes of operand {operand}"), "4"));
    robot.click_all(&["Rename to CUSTOM16X4", "Lanes of 8 bits"]);
    let (module, _) = Module::load(robot.save_as("mine.adf").with_extension("opp")).unwrap();
    assert_eq!(module.operations()[0].name, "CUSTOM16X4");
    assert_eq!(module.operations()[0].dags, ["Family 16;\n// Sums\nIO(3) = ADD(IO(1), IO(2));"]);
}

#[test]
fn declarations_are_inserted_after_the_family_and_flags_can_follow() {
    let mut robot = making("Reducing");
    robot.click_all(&["Insert", "Declare", "State s32 sum;"]);
    let path = robot.save_as("mine.adf").with_extension("opp");
    assert!(Module::load(&path).unwrap().0.operations()[0].dags[0].starts_with("Family 8, 16;\nState s32 sum;\nd = "));
    robot.fill("DAG text", "State s32 sum; sum = ADD(sum, IO(1)[0]); IO(3) = sum;");
    robot.click("Mark as side-effects");
    robot.press(Modifiers::COMMAND, Key::S);
    assert!(Module::load(&path).unwrap().0.operations()[0].flags.side_effects);
}

#[test]
fn a_function_is_inserted_round_the_selection_or_as_a_statement() {
    let mut robot = making("Shuffling");
    robot.fill("DAG text", "IO(2) = IO(1);");
    robot.click_all(&["Insert", "Choose lanes", "low(v)"]);
    robot.press(Modifiers::CTRL, Key::Home);
    robot.press(Modifiers::NONE, Key::End);
    robot.press(Modifiers::NONE, Key::ArrowLeft);
    (0.."IO(1)".len()).for_each(|_| robot.press(Modifiers::SHIFT, Key::ArrowLeft));
    robot.click_all(&["Insert", "Choose lanes", "reverse(v)"]);
    robot.expect("IO(2) = [4,3,2,1]");
    let (module, _) = Module::load(robot.save_as("mine.adf").with_extension("opp")).unwrap();
    assert_eq!(module.operations()[0].dags, ["IO(2) = reverse(IO(1));\nvalue = low(IO(1));"]);
}
