//! No output replaces an input or a source, and no folder loses the user's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::harness::{Sandbox, repository};

/// Every file below the folder, with its contents.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        match std::fs::read(&path) {
            Ok(contents) => _ = files.insert(path, contents),
            Err(_) => files.extend(snapshot(&path)),
        }
    }
    files
}

fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, command: &str, code: &str) {
    let before = snapshot(&sandbox.path("."));
    let outcome = sandbox.tram(&words(command));
    assert!(outcome.status != 0 && outcome.stderr.contains(&format!("error[{code}]")), "{command}: {}", outcome.stderr);
    assert!(snapshot(&sandbox.path(".")) == before, "{command} has changed a file");
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", "int data = \n#include \"value.txt\"\n;\nint main(void) { return data; }");
    sandbox.write("value.txt", "0");
    sandbox.write("lib.c", "int f(void) { return 1; }");
    sandbox.write("lib.tceasm", "CODE ;\n. . . ;\n");
    sandbox.write("in.bin", [0; 4]);
    sandbox.write("script", "step\n");
    sandbox.write("old.json", r#"{"version":1,"results":[]}"#);
    sandbox.write("tram_target.h", "/* Mine. */");
    sandbox.write("sets/own.opp", std::fs::read(repository("opsets/examples/plugins/accumulator.opp")).unwrap());
    std::os::unix::fs::symlink("lib.c", sandbox.path("link.json")).unwrap();
    sandbox.tram(&words("adf new m.adf --from quad")).success();
    sandbox.tram(&words("cc -a m.adf p.c --keep data")).success();
    sandbox
}

#[test]
fn no_output_replaces_an_input_a_source_or_another_output() {
    let sandbox = project();
    for command in [
        "run -a quad p.c --stats ./p.c",
        "run -a m.adf p.c --waveform m.adf",
        "run -a quad p.c --bus-trace value.txt",
        "cc -a quad p.c -o value.txt",
        "cc -a quad --opset sets/own.opp p.c -o sets/own.opp",
        "sim -a quad p.tceasm --load data=in.bin --dump data=in.bin",
        "disasm -a quad p.tceasm -o p.tceasm",
        "debug -a quad p.tceasm --batch -x script --execute=dump\tdata\tscript",
        "bench -a quad p.c --baseline old.json --json old.json",
        "bench -a quad p.c --json value.txt",
        "bench -a quad p.c --json in.bin -- --load data=in.bin",
        "adf show m.adf -o m.adf",
        "op show ADD --opset sets/own.opp -o sets/own.opp",
    ] {
        assert_refused(&sandbox, command, "output-is-input");
    }
    for command in [
        "run -a quad --stats lib.c p.c",
        "run -a quad p.c --stats link.json",
        "run -a quad p.c --stats p.tceasm",
        "cc -a quad lib.c p.c",
        "cc -a quad p.c -o m.adf",
        "adf new lib.c --force",
    ] {
        assert_refused(&sandbox, command, "output-is-source");
    }
    assert_refused(&sandbox, "sim -a quad p.tceasm --stats new --dump data=./new", "output-twice");
    assert_refused(&sandbox, "interface new mine.c", "plugin-exists");
}

#[test]
fn an_earlier_output_is_rewritten() {
    let sandbox = project();
    for command in [
        "cc -a quad p.c --keep data",
        "sim -a quad p.tceasm --stats s --bus-trace b.csv --waveform w.vcd --dump data=d.bin",
        "sim -a quad p.tceasm --stats /dev/null --bus-trace /dev/null",
        "disasm -a quad p.tceasm -o q.s",
        "bench -a quad p.c --json old.json",
        "adf show m.adf -o m.svg",
        "adf fmt --write m.adf",
        "adf new m.adf --force",
    ] {
        (0..2).for_each(|_| _ = sandbox.tram(&words(command)).success());
    }
}

#[test]
fn every_folder_keeps_the_users_files() {
    let sandbox = project();
    for (command, file) in [
        ("hdl -a minimal -o .", "files.txt"),
        ("hdl -a minimal --synth -o .", "yosys.log"),
        ("cosim -a quad p.tceasm -o .", "cycles.txt"),
        ("tgen -a minimal -o .", "Target.cpp"),
        ("tgen -a minimal --build -o .", "plugin.so"),
        ("suggest -a quad p.c -o .", "suggested.adf"),
    ] {
        sandbox.write(file, "mine");
        assert_refused(&sandbox, command, "file-edited");
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
    sandbox.write("out/report.html", "mine");
    sandbox.tram(&words("explore -a quad p.c --evaluations 1 -o out")).expect_status(1);
    assert_eq!(sandbox.read("out/report.html"), "mine");
    sandbox.tram(&words("explore -a quad p.c --evaluations 1 -o out --force")).success();
}

#[test]
fn a_design_without_a_manifest_is_kept_until_forced_and_then_leaves_nothing_stale() {
    let sandbox = project();
    sandbox.tram(&words("hdl -a quad --program p.tceasm -o old")).success();
    std::fs::remove_file(sandbox.path("old/.tram.hdl.manifest")).unwrap();
    sandbox.write("old/fu_mine.vhd", "-- Mine.");
    assert_refused(&sandbox, "hdl -a minimal -o old", "file-edited");

    sandbox.tram(&words("hdl -a minimal -o old --force")).success();
    sandbox.write("new/fu_mine.vhd", "-- Mine.");
    sandbox.tram(&words("hdl -a minimal -o new")).success();
    let [old, new] = ["old", "new"].map(|name| snapshot(&sandbox.path(name)).into_values().collect::<Vec<_>>());
    assert!(old == new);
}
