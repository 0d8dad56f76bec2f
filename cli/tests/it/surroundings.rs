//! A simulated program's arguments, streams, files and clocks.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::symlink;

use rayon::prelude::*;

use crate::harness::{Outcome, Sandbox, assert_says, repository};

/// It opens each argument, and prints whether that worked.
const OPENER: &str = r#"#include <stdio.h>
    int main(int argc, char **argv) {
        for (int i = 2; i < argc; i++)
            putchar((*argv[1] == 'm' ? !rename("in", argv[i]) : *argv[1] == 'x' ? !remove(argv[i]) : !!fopen(argv[i], argv[1])) + '0');
    }"#;

/// `quad` without the STDOUT operation.
fn write_mute_machine(sandbox: &Sandbox) {
    let mut machine = tram_adf::shipped("quad").unwrap();
    let (unit, _) = machine.units_with("stdout").next().unwrap();
    machine.remove(tram_adf::Part::Unit(unit));
    sandbox.write("mute.adf", machine.to_xml());
}

fn compile(sandbox: &Sandbox, text: &str) {
    sandbox.write("main.c", text);
    sandbox.tram(&["cc", "-a", "quad", "-O1", "--quick", "main.c", "-o", "p.tceasm"]).success();
}

/// The status, both streams and the files must be the host's, on each of the machines.
fn compare_with_host(name: &str, machines: &[(&str, &str)], input: &str, arguments: &[&str]) {
    let (sandbox, source) = (Sandbox::new(), repository(&format!("cli/tests/c/surroundings/{name}.c")));
    sandbox.write("input", input);
    write_mute_machine(&sandbox);
    Outcome::of(sandbox.command("clang-22").args(["-m32", "-w", "-o", "program"]).arg(&source)).success();
    let run = |folder: &str, command: &mut std::process::Command| {
        let folder = sandbox.path(folder);
        fs::create_dir(&folder).unwrap();
        command.args(arguments).current_dir(&folder).stdin(File::open(sandbox.path("input")).unwrap());
        let Outcome { status, stdout, stderr } = Outcome::of(command);
        let files = folder.read_dir().unwrap().flatten().map(|it| (it.file_name(), fs::read_to_string(it.path()).ok()));
        (status, stdout, stderr, BTreeMap::from_iter(files))
    };
    let host = run("host", &mut sandbox.command(sandbox.path("program")));
    machines.par_iter().enumerate().for_each(|(index, (machine, level))| {
        let mut tram = sandbox.tram_command(&["run", "-q", "-w", "--quick", "-a", machine, level, "--dir", "."]);
        assert_eq!(run(&index.to_string(), tram.arg(&source).arg("--")), host, "on {machine}");
    });
}

#[test]
fn files_are_as_on_the_host() {
    compare_with_host("files", &[("quad", "-O3"), ("big-endian", "-O0")], "", &[]);
}

#[test]
fn arguments_input_and_errors_are_as_on_the_host_even_without_stdout() {
    let input = format!("raw -12,0x1f word\n1.5e3 -.25 a b;7 taken 100% 1234x\n-y{}5", "10,".repeat(400));
    compare_with_host("input", &[("big-endian", "-O2"), ("../mute.adf", "-Os")], &input, &["-x", "", "a b", "--"]);
}

#[test]
fn there_is_no_way_out_of_a_folder() {
    let sandbox = Sandbox::new();
    compile(&sandbox, OPENER);
    ["secret", "box/in", "box/sub/deep", "other/in"].iter().for_each(|name| sandbox.write(name, "kept"));
    let secret = sandbox.path("secret").display().to_string();
    for (target, link) in [("../secret", "up"), (&secret, "absolute"), ("..", "parent"), ("../new", "dangling")] {
        symlink(target, sandbox.path("box").join(link)).unwrap();
    }
    symlink("sub/deep", sandbox.path("box/inner")).unwrap();
    let run = |folders: &[&str], mode: &str, names: &[&str]| {
        let folders = folders.iter().flat_map(|folder| ["--dir", folder]);
        let mut command = sandbox.tram_command(&["sim", "-a", "quad", "p.tceasm"]);
        Outcome::of(command.args(folders).args(["--", mode]).args(names)).success()
    };

    let inside = sandbox.path("box/in").display().to_string();
    assert_eq!(run(&["box"], "r", &["in", "box/in", "./box/sub/../in", "inner", &inside]).stdout, "11111");
    assert_eq!(run(&["box", "other/"], "r", &["other/in", "secret"]).stdout, "10");
    let outside = ["../secret", "box/../secret", "sub/../../secret", &secret, "parent/secret", "parent/new", "../new"];
    for mode in ["r", "w", "a", "m", "x"] {
        assert_eq!(run(&["box"], mode, &outside).stdout, "0000000", "{mode}");
    }
    for mode in ["r", "w"] {
        assert_eq!(run(&["box"], mode, &["up", "absolute", "dangling"]).stdout, "000", "{mode}");
    }
    let refused = run(&[], "w", &["secret", "new"]);
    assert_eq!(refused.stdout, "00");
    assert_says(&refused.stderr, &["\"secret\"", "--dir"]);
    assert_eq!([sandbox.read("secret"), sandbox.read("box/in")], ["kept"; 2]);
    assert!(!sandbox.path("new").exists());

    let fails =
        |options: &[&str]| sandbox.tram(&[&["sim", "-a", "quad", "p.tceasm"], options].concat()).expect_status(125);
    assert_says(&fails(&["--dir", "missing"]).stderr, &["missing"]);
    assert_says(&fails(&["--", &"x".repeat(2000)]).stderr, &["arguments take", "1024"]);
}

#[test]
fn clocks_count_simulated_time_on_every_engine() {
    let sandbox = Sandbox::new();
    let text = r#"#include <stdio.h>
        #include <time.h>
        int main(void) {
            while (clock() < CLOCKS_PER_SEC / 500) {}
            printf("%lld", (long long)time(0));
        }"#;
    compile(&sandbox, text);
    let [interpreted, compiled] = ["interp", "eager-jit"].map(|engine| {
        let outcome = sandbox.tram(&["sim", "-a", "quad", "p.tceasm", "--engine", engine, "--stats", "s.json"]);
        assert_eq!(outcome.success().stdout, "946684800");
        serde_json::from_str::<serde_json::Value>(&sandbox.read("s.json")).unwrap()
    });
    assert_eq!(interpreted, compiled);
    assert!((200_000..220_000).contains(&compiled["cycles"].as_u64().unwrap()), "{compiled}");
}

#[test]
fn going_back_neither_reads_nor_writes_twice() {
    let sandbox = Sandbox::new();
    let text = r#"#include <stdio.h>
        int main(void) {
            for (int c; (c = getchar()) != EOF;) {
                FILE *file = fopen("log", "a");
                fputc(c, file), fputc(c, stderr), putchar('0' + ftell(file)), fclose(file);
            }
            return rename("log", "done") + 7;
        }"#;
    compile(&sandbox, text);
    sandbox.write("input", "ab\nc");
    let options = "debug -a quad p.tceasm --batch --dir . --stdin input".split(' ');
    let commands = ["continue", "goto 900", "continue", "goto 0", "continue"].map(|command| ["-e", command]);
    let outcome = Outcome::of(sandbox.tram_command(&[]).args(options).args(commands.concat())).success();
    assert_eq!((outcome.stdout.matches("1234").count(), outcome.stdout.matches("status 7").count()), (1, 3));
    assert_eq!([outcome.stderr, sandbox.read("done")], ["ab\nc"; 2]);
    assert!(!sandbox.path("log").exists());
}

#[test]
fn a_program_gets_only_the_services_that_it_uses() {
    let sandbox = Sandbox::new();
    let text = r#"#include <stdio.h>
        #include <unistd.h>
        volatile int n = 3;
        int main(int argc, char **argv) {
            printf("%d\n", n), printf("line\n"), fprintf(stdout, "text"), fflush(stdout), write(1, "raw", 3);
        }"#;
    compile(&sandbox, text);
    let assembly = sandbox.read("p.tceasm");
    assert!(["service", "stderr", "file", "stream"].iter().all(|word| {
        !assembly.lines().any(|line| (line.starts_with(":procedure") || line.contains(" DA ")) && line.contains(word))
    }));
    let hdl = sandbox.tram(&["hdl", "-a", "quad", "--program", "p.tceasm", "-o", "rtl"]).success();
    assert!(!hdl.stderr.contains("surroundings"), "{}", hdl.stderr);
}

#[test]
fn hardware_runs_without_surroundings_and_says_so() {
    let sandbox = Sandbox::new();
    let text = r#"#include <stdio.h>
        #include <time.h>
        int main(int argc, char **argv) {
            fputc('0' + argc, stderr), fputc(getchar() == EOF ? 'e' : '?', stdout), fputc(clock() == -1 ? 'c' : '?', stderr);
        }"#;
    compile(&sandbox, text);
    let options = ["cosim", "-a", "quad", "p.tceasm", "--simulator", "icarus", "-o", "rtl"];
    let hdl = ["hdl", "-a", "quad", "--program", "p.tceasm", "-o", "other"];
    for outcome in [sandbox.tram(&options), sandbox.tram(&hdl)] {
        assert_says(&outcome.success().stderr, &["needs-surroundings", "arguments", "standard input", "clock"]);
    }
    assert_eq!(sandbox.read("rtl/stdout.bin"), "1ec");
}
