//! Programs that never end or that fail, their options and surroundings, and tables as targets.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use egui::Key;
use tempfile::TempDir;
use tram_designer_gui::Start;

use crate::robot::{Robot, from_template};

const FIRMWARE: &str = r#"#include <stdio.h>
volatile unsigned ticks;
int main(void) {
    puts("booted");
    for (;;) ticks++;
}
"#;

struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::Builder::new().prefix("tram test ").tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn start(&self, source: &str) -> Start {
        let mut start = from_template("quad");
        start.sources.files.push(self.path(source));
        start
    }

    /// In the Run view, with the source on its way.
    fn begin(&self, source: &str) -> Robot {
        let mut robot = Robot::on("quad");
        robot.click_all(&["Run view", "Add sources"]);
        robot.fill("Path", self.path(source).to_str().unwrap());
        robot.harness.key_press(Key::Enter);
        robot.glance();
        robot
    }
}

#[track_caller]
fn wait_for(robot: &mut Robot, text: &str) {
    let start = Instant::now();
    while !robot.sees(text) {
        assert!(robot.harness.state().is_busy() && start.elapsed().as_secs() < 900, "{:?}", robot.texts());
        std::thread::sleep(Duration::from_millis(100));
        robot.harness.step();
    }
}

fn debugged_cycle(robot: &Robot) -> u64 {
    robot.find("Cycle").value().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn an_endless_run_shows_its_progress_and_is_kept_when_stopped() {
    let project = Project::new(&[("firmware.c", FIRMWARE)]);
    let mut robot = project.begin("firmware.c");
    wait_for(&mut robot, "booted");
    robot.expect("Cycles so far");
    assert!(!robot.sees("Compiling"));

    robot.click("Stop run");
    robot.expect("Partial run: stopped after");
    robot.expect("firmware.c:5");
    assert!(robot.cycles() > 0 && !robot.sees("Point of Design"));
    robot.click("Output");
    robot.expect("booted");
    robot.click("Set a cycle limit");
    robot.expect("Partial run: stopped at the limit");
}

#[test]
fn a_limit_gives_each_edit_a_partial_run_that_is_not_compared() {
    let project = Project::new(&[("firmware.c", FIRMWARE)]);
    let mut start = project.start("firmware.c");
    start.sources.max_cycles = Some(30_000);
    let mut robot = Robot::new(start);
    robot.click_all(&["Bus B4", "Delete", "Run view"]);
    assert_eq!(robot.cycles(), 30_000);
    assert!(
        !["Point of Design", "same", "From before"]
            .iter()
            .any(|text| robot.texts().iter().any(|it| it.starts_with(text)))
    );
    robot.enter("Cycle limit", "2.5k");
    assert_eq!(robot.cycles(), 2_500);
    robot.click("Debug there");
    assert_eq!(debugged_cycle(&robot), 2_500);
}

#[test]
fn a_changed_header_ends_an_endless_run_and_starts_the_next() {
    let source =
        "#include <stdio.h>\n#include \"mode.h\"\nint main(void) { puts(WORD); for (volatile int i = FOREVER; i;); }";
    let project = Project::new(&[("p.c", source), ("mode.h", "#define WORD \"first\"\n#define FOREVER 1\n")]);
    let mut robot = project.begin("p.c");
    wait_for(&mut robot, "first");
    for (header, sign) in
        [("#error broken\n", "mode.h:1"), ("#define WORD \"last\"\n#define FOREVER 0\n", "Point of Design 1")]
    {
        project.write("mode.h", header);
        robot.harness.run_steps(8);
        robot.settle();
        robot.expect(sign);
    }
}

/// clang waits for ever for the end of a header that is a pipe, and a write to that fails once clang has gone.
#[test]
fn cancelling_and_editing_end_the_compiler() {
    let project = Project::new(&[("p.c", "#include \"slow.h\"\nint main(void) { return STATUS; }")]);
    let header = project.path("slow.h");
    assert!(std::process::Command::new("mkfifo").arg(&header).status().unwrap().success());
    let open = || fs::File::options().write(true).open(&header).unwrap();
    let until_closed = |mut pipe: fs::File| {
        let start = Instant::now();
        while pipe.write_all(b" ").is_ok() {
            assert!(start.elapsed().as_secs() < 900, "clang still runs");
            std::thread::sleep(Duration::from_millis(10));
        }
    };

    let mut robot = project.begin("p.c");
    let pipe = open();
    robot.click("Cancel run");
    robot.expect("Not run yet");
    until_closed(pipe);

    robot.harness.key_press(Key::F5);
    robot.glance();
    let pipe = open();
    fs::remove_file(&header).unwrap();
    project.write("slow.h", "#define STATUS 7\n");
    robot.start_click("Machine view");
    robot.start_click("Bus B4");
    robot.click("Delete");
    robot.expect("exit status 7");
    until_closed(pipe);
}

#[test]
fn a_run_time_error_gives_its_cause_and_leads_to_its_cycle() {
    let source = "int main(void) {\n    *(volatile int *)0x40000000 = 'A';\n}\n";
    let project = Project::new(&[("poke.c", source)]);
    let mut robot = Robot::new(project.start("poke.c"));
    robot.click("Run-time error");
    for part in ["Access out of range: address 0x40000000", "add it under Devices", "in main at poke.c:2"] {
        robot.expect(part);
    }
    let texts = robot.texts();
    let cycle = texts.iter().find_map(|text| text.strip_prefix("Cycle ")?.split_once(", ")?.0.parse().ok());
    robot.click("Debug there");
    assert_eq!(Some(debugged_cycle(&robot)), cycle);
    assert_eq!(robot.texts().iter().filter(|text| text.contains("out of range")).count(), 1);
    robot.click("Overview");
    robot.click(texts.iter().find(|text| text.contains("LSU.t.st32")).unwrap());
    robot.expect("Schedule grid");

    // The debugger has the device too, and leaves its file alone.
    let port = project.path("port.bin");
    robot.enter("New device", &format!("0x40000000,4=output:{}", port.display()));
    assert!(!robot.sees("Run-time error"));
    assert_eq!(fs::read(&port).unwrap(), b"A\0\0\0");
    project.write("port.bin", "mine");
    robot.click_all(&["Debug", "Restart", "Continue"]);
    assert_eq!((debugged_cycle(&robot), fs::read(&port).unwrap()), (robot.cycles(), b"mine".into()));
    robot.click("Output");
    robot.expect("A···");
    robot.expect("DEVICE OF port.bin");
}

#[test]
fn a_cxx_program_gets_its_arguments_input_and_folder() {
    let source = r#"#include <stdio.h>
template <class T> T next(T it) { return it + 1; }
int main(int count, char **words) {
    fputs(words[1], stderr);
    FILE *file = fopen("data.txt", "r");
    if (!file) return 1;
    putchar(next(getchar())), putchar(fgetc(file)), puts(words[count - 1]);
}"#;
    let project = Project::new(&[("p.cpp", source), ("input", "a"), ("data.txt", "#")]);
    let mut start = project.start("p.cpp");
    start.sources.arguments = "'to errors' -last".into();
    let mut robot = Robot::new(start);
    robot.click_all(&["Run view", "Output"]);
    for part in ["STANDARD ERROR", "to errors", "could not use \"data.txt\""] {
        robot.expect(part);
    }
    robot.click("Choose standard input");
    robot.choose(&project.path("input"));
    robot.click("Add a folder whose files the program may use");
    robot.choose(project.0.path());
    robot.expect("b#-last");
    robot.click("Explore view");
    robot.expect("without its folders");
}

const LOGGER: &str = r#"#include <stdio.h>
int main(void) {
    FILE *data = fopen("data", "r"), *log = fopen("log", "a");
    for (int c; (c = fgetc(data)) != EOF;) fputc(c, log);
    return fclose(log);
}"#;

#[test]
fn only_the_run_itself_writes_in_its_folders_and_what_it_reads_there_is_an_input() {
    let project = Project::new(&[("p.c", LOGGER), ("data", "x")]);
    let mut start = project.start("p.c");
    start.sources.folders.push(project.path(""));
    start.sources.options = "--quick".into();
    let mut robot = Robot::new(start);
    let log = || fs::read_to_string(project.path("log")).unwrap();
    robot.click_all(&["Run view", "Compare", "Choose the baseline", "minimal"]);
    robot.expect("Estimated µs");
    robot.click_all(&["Debug", "Continue"]);
    robot.expect("ended with status 0");
    assert_eq!(log(), "x");

    robot.click_all(&["Overview", "Unpin design 2"]);
    robot.expect("Point of Design 2");
    project.write("data", "longer");
    robot.harness.run_steps(8);
    robot.settle();
    assert_eq!(log(), "xlonger");
    assert!(!robot.sees("Point of Design 2"));
}

#[test]
fn a_program_that_writes_to_its_input_does_not_start_itself_again() {
    let project = Project::new(&[("p.c", LOGGER), ("data", "x"), ("log", "")]);
    let mut start = project.start("p.c");
    (start.sources.folders, start.sources.input) = (vec![project.path("")], Some(project.path("log")));
    start.sources.options = "--quick".into();
    let mut robot = Robot::new(start);
    robot.harness.run_steps(8);
    assert!(!robot.harness.state().is_busy());
    assert_eq!(fs::read_to_string(project.path("log")).unwrap(), "x");
}

#[test]
fn a_search_gives_the_program_its_arguments_and_input() {
    let source = "#include <stdio.h>\nint main(int count, char **words) {\n\
                  if (count != 2 || getchar() != *words[1]) *(volatile int *)0x40000000 = 0;\n}";
    let project = Project::new(&[("p.c", source), ("input", "k")]);
    let mut task = tram_explore::Task::new(
        tram_adf::shipped("quad").unwrap(),
        tram_osal::Opset::shipped(),
        vec![tram_compiler::Sources { files: vec![project.path("p.c")], ..Default::default() }],
    );
    let mut start = project.start("p.c");
    (start.sources.arguments, start.sources.input) = ("k".into(), Some(project.path("input")));
    let mut robot = Robot::new(start);
    robot.click("Explore view");
    robot.enter("Sets to try", "1");
    robot.click("Suggest operations");
    assert!(!robot.sees("The search failed"), "{:?}", robot.texts());

    let mut options = tram_explore::ExploreOptions::default();
    (options.evaluations, options.limits, options.round) = (Some(2), None, Some(1));
    let explore = |task: &_| tram_explore::explore(task, &options, &project.path("search"), &Default::default());
    assert!(explore(&task).is_err());
    task.stimulus = tram_explore::Stimulus { arguments: vec!["k".into()], input: Some(project.path("input")) };
    assert!(!explore(&task).unwrap().front().is_empty());
    let job = fs::read_to_string(project.path("search/evaluations/0000.job.json")).unwrap();
    assert!(job.contains("stimulus"), "{job}");
}

fn with_state(mut start: Start, folder: &Path) -> Robot {
    start.state_folder = Some(folder.join("state"));
    let mut robot = Robot::new(start);
    robot.click("Run view");
    robot
}

#[test]
fn options_are_those_of_tram_run_and_are_remembered() {
    let project = Project::new(&[("p.c", "int main(void) { return N; }")]);
    let mut robot = with_state(project.start("p.c"), project.0.path());
    robot.enter("Options", "-DN=3 --quik");
    robot.expect("did you mean `--quick`?");
    robot.enter("Options", "-DN='3");
    robot.expect("a quote that is not closed");
    robot.enter("Options", "-D N=3 --stack-size 4K --map - -O1");
    robot.click_all(&["Optimisation", "-Os", "Output"]);
    robot.expect("exit status 3");
    robot.expect("stack");
    let options = Some("-D N=3 --stack-size 4K --map -".to_owned());
    assert_eq!(robot.find("Optimisation").value().as_deref(), Some("-Os"));
    assert_eq!(robot.find("Options").value(), options);
    drop(robot);

    // They come back with the program, and once that is saved, with the design.
    let mut robot = with_state(project.start("p.c"), project.0.path());
    assert_eq!(robot.find("Options").value(), options);
    let mut start = Start::default();
    start.file = Some(robot.save_as("mine.adf"));
    let again = with_state(start, project.0.path());
    again.expect("exit status 3");
    assert_eq!(again.find("Options").value(), options);
}

#[test]
fn the_command_line_replaces_only_what_it_gives() {
    let project = Project::new(&[("p.c", "int main(int count, char **words) { return N + count; }")]);
    let start = |change: &dyn Fn(&mut tram_designer_gui::Setup)| {
        let mut start = project.start("p.c");
        change(&mut start.sources);
        with_state(start, project.0.path())
    };
    let mut robot = start(&|setup| (setup.options, setup.arguments) = ("-DN=10".into(), "a b".into()));
    let device = format!("0x40000000,4=output:{}", project.path("port.bin").display());
    robot.enter("New device", &device);
    robot.enter("Cycle limit", "5M");
    robot.enter("Cycle limit", "1.5x");
    robot.expect("`1.5x` is no count of cycles");
    drop(robot);

    let robot = start(&|setup| setup.options = "-DN=20".into());
    robot.expect("exit status 23");
    assert_eq!(["Device 1", "Cycle limit"].map(|it| robot.find(it).value().unwrap()), [&device, "5,000,000"]);
    start(&|setup| setup.arguments = "a".into()).expect("exit status 22");
    start(&|setup| setup.options = "-DN=30 --max-cycles=9000 -- a b c".into()).expect("exit status 34");
}

#[test]
fn the_baseline_and_the_breakpoints_outlast_the_window() {
    let project = Project::new(&[("p.c", "volatile int n;\nint main(void) {\nn = 1;\nn = 2;\n}\n")]);
    let mut robot = with_state(project.start("p.c"), project.0.path());
    robot.click_all(&["Compare", "Choose the baseline", "minimal", "Debug"]);
    let field = robot.find("Break at").rect();
    robot.enter("Break at", "p.c:4 if n == 1");
    assert_eq!(robot.find("Break at").rect(), field);
    let check = |start: Start| {
        let mut robot = with_state(start, project.0.path());
        robot.click("Compare");
        robot.expect("Function unit MUL, added");
        robot.click_all(&["Debug", "Continue"]);
        robot.expect("Stopped at p.c:4");
        assert_eq!(robot.find("Condition at p.c:4").value().as_deref(), Some("n == 1"));
    };
    check(project.start("p.c"));
    let mut start = Start::default();
    start.file = Some(robot.save_as("mine.adf"));
    check(start.clone());

    let file = project.path("state/designer.json");
    let mut state: serde_json::Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    state["recent"][0]["program"].as_object_mut().unwrap().retain(|key, _| key == "setup" || key == "folder");
    fs::write(file, state.to_string()).unwrap();
    assert_eq!(with_state(start, project.0.path()).cycles(), robot.cycles());
}

#[test]
fn one_programs_options_do_not_reach_the_next() {
    let program = "int main(void) { return 0; }";
    let project = Project::new(&[("p.c", program), ("q.c", program)]);
    let options = |robot: &Robot| robot.find("Options").value().unwrap_or_default();
    let add = |robot: &mut Robot, name: &str| {
        robot.click("Add sources");
        robot.choose(&project.path(name));
    };
    let mut robot = with_state(project.start("p.c"), project.0.path());
    robot.enter("Options", "-DP");
    robot.click("Remove p.c");
    add(&mut robot, "q.c");
    assert_eq!(options(&robot), "");
    robot.click("Remove q.c");
    add(&mut robot, "p.c");
    assert_eq!(options(&robot), "-DP");

    let mut start = Start::default();
    start.file = Some(robot.save_as("mine.adf"));
    fs::remove_file(project.path("p.c")).unwrap();
    assert_eq!(options(&with_state(start, project.0.path())), "");
}

#[test]
fn a_table_is_a_target_to_run_and_debug_on() {
    let mut robot = Robot::running("scramble.c");
    let on_machine = robot.cycles();
    robot.click_all(&["Run view", "Target", "rv32im"]);
    robot.expect("on rv32im");
    robot.expect("scramble.c:8");
    let on_table = robot.cycles();
    assert!(on_table != on_machine && !robot.sees("Design 2") && !robot.sees("LUTs"));
    robot.click_all(&["Utilisation", "Schedule", "Output"]);
    robot.expect("scrambled");
    robot.click_all(&["Debug", "Continue"]);
    assert_eq!(debugged_cycle(&robot), on_table);
    robot.click_all(&["Target", "This machine"]);
    assert_eq!(robot.cycles(), on_machine);
}

#[test]
fn the_designs_operations_are_custom_instructions_of_a_users_table() {
    let chapter = fs::read_to_string(crate::robot::repository("docs/custom-instructions.md")).unwrap();
    let block =
        |language: &str| chapter.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap();
    let table = "mnemonic,operands,encoding,latency,meaning\ninclude,rv32im,,,\n";
    let operation = |name: &str, inputs: u32, dag: &str| {
        let counts = format!("<inputs>{inputs}</inputs><outputs>1</outputs>");
        format!("<operation><name>{name}</name>{counts}<trigger-semantics>{dag}</trigger-semantics></operation>")
    };
    let wide = "Var a, b; OP(ADD, IO(1), IO(2), a); OP(MUL, IO(3), IO(4), b); OP(XOR, a, b, IO(5));";
    let idle = "Var a; OP(XOR, IO(1), 12345, a); OP(MUL, a, a, IO(2));";
    let more = operation("WIDE", 4, wide) + &operation("IDLE", 1, idle) + "</osal>";
    let set = block("xml").replace("</osal>", &more);
    let project = Project::new(&[("crc.c", block("c")), ("mine.opp", &set), ("own.csv", table)]);
    let mut start = Start::default();
    start.opsets.push(project.path("mine.opp"));
    start.sources.files.push(project.path("crc.c"));
    start.sources.table = Some(project.path("own.csv"));
    let robot = Robot::new(start);
    robot.expect("on own");
    ["CRC_BIT ran ", "WIDE is no instruction of own: ", "IDLE did not run: "].iter().for_each(|it| robot.expect(it));
}

#[test]
fn dropped_files_find_their_places() {
    #[derive(Debug)]
    struct Dropped(PathBuf);
    impl egui::DroppedFile for Dropped {
        fn path(&self) -> &Path {
            &self.0
        }

        fn bytes(&self) -> Result<Vec<u8>, String> {
            fs::read(&self.0).map_err(|error| error.to_string())
        }
    }

    let project = Project::new(&[("own.csv", "no table")]);
    let mut robot = Robot::on("quad");
    robot.click("Run view");
    let sources = ["a.cpp", "b.cc", "c.hl", "d.o", "libe.a", "f.S"];
    for name in ["own.csv"].into_iter().chain(sources) {
        robot.harness.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(project.path(name))));
    }
    robot.settle();
    sources.iter().for_each(|name| robot.expect(&format!("Remove {name}")));
    robot.expect("own.csv:1");
}
