//! The source pane and the debugger.

use std::path::PathBuf;

use egui::{Key, Modifiers};

use crate::robot::{Robot, repository};

const PLAIN: Modifiers = Modifiers::NONE;
const SHIFT: Modifiers = Modifiers::SHIFT;

fn filter() -> String {
    std::fs::read_to_string(repository("cli/tests/debug/filter.c")).unwrap()
}

/// In the Run view, with a program that is starting to run.
fn starting(name: &str, text: &str, level: &str) -> (Robot, PathBuf) {
    let mut robot = Robot::on("quad");
    let source = robot.path(name);
    std::fs::write(&source, text).unwrap();
    robot.click_all(&["Run view", "Optimisation", level, "Add sources"]);
    robot.fill("Path", source.to_str().unwrap());
    robot.harness.key_press(Key::Enter);
    robot.glance();
    (robot, source)
}

fn debugging(name: &str, text: &str, level: &str) -> (Robot, PathBuf) {
    let (mut robot, source) = starting(name, text, level);
    robot.settle();
    robot.click("Debug");
    (robot, source)
}

impl Robot {
    fn cycle(&self) -> u64 {
        self.find("Cycle").value().unwrap().replace(',', "").parse().unwrap()
    }

    #[track_caller]
    fn starting_with(&self, start: &str) -> String {
        let texts = self.texts();
        texts.iter().find(|it| it.starts_with(start)).unwrap_or_else(|| panic!("no {start:?} in {texts:?}")).clone()
    }

    #[track_caller]
    fn click_row(&mut self, start: &str) {
        self.click(&self.starting_with(start));
    }

    #[track_caller]
    fn step_to(&mut self, modifiers: Modifiers, key: Key, line: u32) {
        self.press(modifiers, key);
        self.expect(&format!("Line {line}, current"));
    }

    fn glance_until(&mut self, is_so: impl Fn(&Self) -> bool) {
        while !is_so(self) {
            assert!(self.harness.state().is_busy(), "{:?}", self.texts());
            std::thread::sleep(std::time::Duration::from_millis(50));
            self.glance();
        }
    }
}

#[test]
fn the_keys_step_by_lines_both_ways_and_variables_unfold() {
    let (mut robot, _) = debugging("filter.c", &filter(), "-O0");
    robot.expect("Line 40, current");
    robot.click("Margin of line 43");
    robot.step_to(PLAIN, Key::F8, 43);
    robot.step_to(PLAIN, Key::F10, 44);
    robot.step_to(SHIFT, Key::F10, 43);
    robot.step_to(PLAIN, Key::F11, 24);
    robot.expect("sample = 1 (int)");
    robot.click_row("f = ");
    robot.click_row("taps = {3, -5, 7, 11} (short [4])");
    robot.expect("[1] = -5 (short)");
    robot.expect("mode = LOW_PASS (enum mode)");

    robot.click("Frame 1: main, filter.c:43");
    robot.expect("Line 43, current");
    robot.expect("total = 0 (int)");
    robot.click("Frame 0: apply, filter.c:24");
    robot.step_to(SHIFT, Key::F11, 43);
    robot.step_to(Modifiers::COMMAND, Key::F11, 28);
    robot.expect("sum = 16 (int)");
    robot.step_to(Modifiers::COMMAND | SHIFT, Key::F11, 43);

    robot.enter("Condition at filter.c:43", "j == 2");
    robot.expect("here is no variable `j` here");
    robot.enter("Condition at filter.c:43", "i == 2");
    robot.step_to(PLAIN, Key::F8, 43);
    robot.enter("Expression to watch", "total * gain");
    robot.expect("total * gain = 72 (double)");
    robot.expect("history = {16, 32, 0, 0");

    robot.find("total = 48 (int)").click_secondary();
    robot.settle();
    robot.click("Set the value…");
    robot.enter("New value", "1000");
    robot.click_row("Line 47,");
    robot.step_to(PLAIN, Key::F4, 47);
    robot.expect("total = 1051 (int)");
    robot.click_all(&["Continue", "Printed"]);
    robot.expect("1051 hi");
}

#[test]
fn optimised_code_has_variables_inlined_frames_and_its_own_cycles() {
    let text = "volatile int n = 9, sink;\nstatic void put(int x) {\nsink = x * x;\n}\n\
                int main(void) {\nfor (int k = 0; k < n; k++)\nput(k + 3);\n}";
    let (mut robot, _) = debugging("put.c", text, "-O3");
    let total = robot.cycles();
    robot.enter("Break at", "put if x == 5");
    robot.click("Continue");
    robot.expect("Frame 0: put, inlined, put.c:3");
    robot.expect("x = 5 (int)");
    robot.click("Frame 1: main, put.c:7");
    robot.expect("k = 2 (int)");
    robot.click_all(&["Pause at put", "Continue"]);
    robot.expect("The program has ended with status 0");
    assert_eq!(robot.cycle(), total);
    robot.click_all(&["Use -O0", "Pause at put", "Continue"]);
    robot.expect("Frame 0: put, put.c:3");
}

#[test]
fn the_machine_goes_both_ways_and_a_wrong_name_shows_no_memory() {
    let mut robot = Robot::running("scramble.c");
    let registers = |robot: &Robot| {
        Vec::from_iter(robot.texts().into_iter().filter(|text| text.starts_with("RF.") && text.contains(" is ")))
    };
    robot.click_all(&["Run view", "Debug", "Registers"]);
    assert!(robot.starting_with("Line 8, ").contains(" cycles: state = "));
    robot.enter("Break at", "scramble.c:8");
    robot.click_all(&["Diagram", "Continue"]);
    robot.expect("Stopped at scramble.c:8");
    let (first, state) = (robot.cycle(), registers(&robot));
    assert_eq!(state.len(), 32, "{state:?}");
    robot.press(PLAIN, Key::F7);
    assert_eq!(robot.cycle(), first + 1);
    robot.click("Step back one cycle");
    assert_eq!((robot.cycle(), registers(&robot)), (first, state));

    robot.click_all(&["Remove breakpoint at scramble.c:8", "Continue", "Memory"]);
    robot.enter("Memory to show", "done");
    robot.expect("78 56 34 12");
    robot.enter("Memory to show", "dome");
    robot.expect("`done`");
    assert!(!robot.sees("78 56 34 12"));
    robot.enter("Memory to show", "done");
    robot.click_all(&["Watch", "Run backwards"]);
    robot.expect("Stopped just before a change of done");
    robot.expect("00 00 00 00");
    robot.click("Step one cycle");
    robot.expect("78 56 34 12");
}

#[test]
fn breakpoints_watches_and_memory_outlast_an_edit() {
    let (mut robot, source) = debugging("filter.c", &filter(), "-O0");
    robot.enter("Break at", "filter.c:44 if i == 1");
    robot.enter("Expression to watch", "history[1]");
    robot.click_all(&["Memory", "Continue"]);
    robot.enter("Memory to show", "history");
    robot.enter("Break at", "watch i");
    robot.expect("10 00 00 00 20 00 00 00");

    std::fs::write(&source, format!("int moved[9] = {{1}};\n\n{}", filter().replace("i + 1", "i + moved[0] + 1")))
        .unwrap();
    robot.press(PLAIN, Key::F5);
    robot.expect("Line 46, breakpoint");
    robot.step_to(PLAIN, Key::F8, 46);
    robot.expect("history[1] = 48 (int)");
    robot.expect("20 00 00 00 30 00 00 00");
    robot.click("Continue");
    robot.expect("Stopped at a change of i, to 2");
}

#[test]
fn a_watch_names_the_line_that_writes_and_going_back_stops_on_it() {
    let text = "volatile int n[2], m;\nint main(void) {\nm = 1;\nn[0] = 5;\nn[1] = 6;\nm = 2;\nm = 3;\n}\n";
    for level in ["-O0", "-O3"] {
        let (mut robot, _) = debugging("w.c", text, level);
        robot.enter("Break at", "watch n");
        for (way, news, line) in [
            ("Continue", "at a change of n, to {5, 0}", 4),
            ("Continue", "at a change of n, to {5, 6}", 5),
            ("Run backwards", "just before a change of n, to {5, 0}", 4),
        ] {
            robot.click(way);
            robot.expect(&format!("Stopped {news}, by w.c:{line}"));
        }
        robot.click_all(&["Continue", "Continue", "Continue"]);
        for line in [5, 4] {
            robot.click("Run backwards");
            robot.expect(&format!("by w.c:{line}"));
            robot.expect(&format!("Line {line}, current"));
        }
        assert_eq!(robot.find("Options").value().unwrap_or_default(), "");
    }
}

#[test]
fn a_long_file_and_a_long_array_show_only_a_part() {
    let text =
        format!("int big[30000];\n{}int main(void) {{ big[20102] = 7;\nreturn 0; }}", "/* é */\n".repeat(50_000));
    let (mut robot, _) = debugging("long.c", &text, "-O0");
    robot.step_to(PLAIN, Key::F10, 50_003);
    assert!(robot.texts().iter().filter(|text| text.starts_with("Line ")).count() < 60);
    robot.enter("Expression to watch", "big");
    for row in ["big = ", "[20000…29999]", "[20100…20199]"] {
        robot.click_row(row);
    }
    robot.expect("[20102] = 7 (int)");
    robot.enter("Find in the source", "BIG[3");
    robot.expect("Line 1: int big");
}

#[test]
fn an_endless_program_pauses_and_takes_breakpoints_while_it_runs() {
    let text = "volatile int ticks;\nint main(void) {\nfor (int n = 1;; n++) {\nticks = n;\n}\n}";
    let (mut robot, _) = starting("firmware.c", text, "-O0");
    robot.glance_until(|robot| robot.sees("Stop run"));
    robot.glance_until(|robot| robot.sees("Simulating"));
    robot.click_all(&["Stop run", "Debug"]);
    robot.start_click("Continue");
    robot.glance_until(|robot| robot.sees("Running…") && robot.cycle() > 1000);
    robot.click("Pause");
    robot.expect("Paused");
    let (paused, counter) = (robot.cycle(), robot.starting_with("n = "));
    assert!(!counter.contains('<'), "{counter}");

    robot.start_click("Continue");
    robot.glance_until(|robot| robot.sees("Running…") && robot.cycle() > paused);
    robot.click("Margin of line 4");
    robot.expect("Stopped at firmware.c:4");
}

#[test]
fn a_long_way_to_a_cycle_shows_how_far_it_has_come() {
    let (mut robot, _) = starting("for ever.c", "volatile int n;\nint main(void) { for (;;) n++; }", "-O3");
    robot.glance_until(|robot| robot.sees("Stop run"));
    robot.click_all(&["Stop run", "Debug"]);
    robot.enter("Cycle", "far");
    robot.expect("`far` is no count of cycles");
    robot.fill("Cycle", "9000G");
    robot.harness.key_press(Key::Enter);
    robot.glance();
    robot.glance_until(|robot| robot.sees(" of 9,000,000,000,000 cycles"));
    robot.click("Pause");
    assert!(robot.cycle() > 0 && !robot.sees("Running again"));
}

#[test]
fn a_fault_leads_to_its_line_even_if_it_comes_late() {
    for (rounds, is_late) in [(10, false), (20_000_000, true)] {
        let text = format!(
            "volatile int n, zero;\nint main(void) {{\nwhile (n < {rounds}) n++;\nreturn *(int *)(zero - 16);\n}}"
        );
        let (mut robot, _) = starting("fault.c", &text, "-O3");
        robot.settle();
        robot.click("Debug there");
        robot.expect("Line 4, current");
        robot.expect(&format!("n = {rounds} (volatile int)"));
        assert_eq!(robot.sees("ran without the debugger"), is_late);
        robot.click("Restart");
        robot.expect("Line 3, current");
        assert!(!robot.sees("ran without the debugger"));
    }
}

#[test]
fn a_table_is_debugged_by_its_lines_and_registers() {
    let mut start = crate::robot::from_template("quad");
    start.sources.files.push(repository("designer-gui/tests/data/scramble.c"));
    start.sources.table = Some("rv32im".into());
    let mut robot = Robot::new(start);
    robot.click_all(&["Run view", "Schedule", "Debug", "Margin of line 13", "Continue"]);
    robot.expect("Line 13, current, breakpoint");
    robot.expect("Disassembly");
    robot.expect("$sp is ");
    assert!(!robot.sees("Next moves") && !robot.sees("Diagram"));
    robot.click_all(&["Continue", "Variables"]);
    robot.expect(&format!("done = {}", 0x12345678));
}

#[test]
fn an_error_leads_to_its_line_and_costs_no_breakpoint() {
    let (mut robot, source) = debugging("mine.c", "int main(void) {\nreturn 0;\n}", "-O0");
    robot.click("Margin of line 2");
    std::fs::write(&source, "int main(void) {\nint x = missing;\nreturn 0;\n}").unwrap();
    robot.press(PLAIN, Key::F5);
    robot.click("Machine view");
    let texts = robot.texts();
    robot.click(texts.iter().find(|text| text.contains("undeclared")).unwrap_or_else(|| panic!("{texts:?}")));
    robot.expect("Line 2: int x = missing;");
    std::fs::write(&source, "int main(void) {\nint x = 1;\nreturn 0;\n}").unwrap();
    robot.press(PLAIN, Key::F5);
    robot.expect("Line 3, breakpoint");
}

#[test]
fn a_breakpoint_stays_with_a_line_that_has_cycles_and_leaves_one_that_has_none() {
    let text = "volatile int in[4], out;\nint main(void) {\nint sum = 0;\nfor (int k = 0; k < 4; k++)\n\
                sum = sum * 7 ^ in[k];\n\nout = sum;\n}";
    let (mut robot, _) = debugging("unrolled.c", text, "-O3");
    robot.click_all(&["Margin of line 5", "Margin of line 6"]);
    assert!(robot.starting_with("Line 5, ").contains("breakpoint"));
    robot.expect("That line has no code, so it is at line 7");
    robot.click("Continue");
    assert!(robot.starting_with("Stopped at ").ends_with("unrolled.c:5"));
    robot.click_all(&["Margin of line 5", "Continue"]);
    robot.expect("Stopped at unrolled.c:7");
    robot.click("Margin of line 7");
    robot.expect("Click in the margin");

    let name = robot.find(&robot.starting_with("Line 7, ")).rect().left_center() + egui::vec2(16.0, 0.0);
    robot.harness.hover_at(name);
    robot.settle();
    robot.harness.run_steps(5);
    assert!(robot.texts().contains(&"out = 0".to_owned()), "{:?}", robot.texts());
}
