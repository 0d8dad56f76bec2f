//! What tram 0.1.0 stored still opens. That release wrote `data/0.1.0` from the tour's `crc.c`, so never refresh it.

use serde_json::Value;

use crate::harness::{Outcome, Sandbox, assert_says, repository};

fn stored() -> Sandbox {
    let sandbox = Sandbox::new();
    Outcome::of(sandbox.command("cp").arg("-R").arg(repository("cli/tests/data/0.1.0/.")).arg(".")).success();
    sandbox
}

fn tram(sandbox: &Sandbox, command: &str) -> Outcome {
    sandbox.tram(&Vec::from_iter(command.split(' ')))
}

fn json(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sandbox.read(name)).unwrap()
}

#[test]
fn a_program_keeps_its_notes_and_gives_the_same_statistics() {
    let sandbox = stored();
    assert_eq!(tram(&sandbox, "sim -a mine.adf crc.tceasm --stats new.json").success().stdout, "right\n");
    let new = json(&sandbox, "new.json");
    for (field, value) in json(&sandbox, "stats.json").as_object().unwrap() {
        assert_eq!(&new[field], value, "{field}");
    }
    assert_eq!(tram(&sandbox, "disasm -a minimal crc.tceasm").success().stdout, sandbox.read("crc.tceasm"));
    sandbox.write("script", "break crc.c:10\ncontinue\nmemory message\n");
    let shown = tram(&sandbox, "debug -a mine.adf crc.tceasm --batch -x script").success().stdout;
    assert_says(&shown, &["cycle 10 in main at crc.c:10", "54 68 65"]);
}

#[test]
fn a_program_has_the_same_image_and_its_testbench_is_understood() {
    let sandbox = stored();
    tram(&sandbox, "hdl -a mine.adf --program crc.tceasm -o new").success();
    assert_eq!(sandbox.read("new/imem.hex"), sandbox.read("rtl/imem.hex"));

    let cosim = || tram(&sandbox, "cosim -a mine.adf crc.tceasm --rtl rtl");
    assert_says(&cosim().success().stdout, &["cycles, and in the 6 bytes"]);
    sandbox.write("rtl/tram_tb.vhd", sandbox.read("rtl/tram_tb.vhd").replace("version 1", "version 3"));
    assert_says(&cosim().expect_status(1).stderr, &["tram_tb.vhd", "`version 1`"]);
}

#[test]
fn results_serve_as_a_baseline() {
    let slower = tram(&stored(), "bench crc.c -a mine.adf --baseline bench.json -- -O0");
    assert_says(&slower.expect_status(1).stderr, &["cycles, and the baseline 4815"]);
}

#[test]
fn suggestions_compile_and_run() {
    let sandbox = stored();
    tram(&sandbox, "op check found/suggested.opp").success();
    let outcome = tram(&sandbox, "run -a found/suggested.adf --opset found/suggested.opp crc.c").success();
    assert_eq!(outcome.stdout, "right\n");
}

#[test]
fn a_search_is_resumed_and_keeps_its_results() {
    let sandbox = stored();
    let old = sandbox.read("search/evaluations/0000.result.json");
    tram(&sandbox, "explore -a mine.adf crc.c -o search --evaluations 1 --no-custom").success();
    assert_eq!(sandbox.read("search/evaluations/superseded-1/0000.result.json"), old);
    assert_eq!(json(&sandbox, "search/front.json")["points"][0]["on_front"], true);
}

/// `tram op build-plugin` would bring the headers up to date, so the host's compiler builds these.
#[test]
fn plugins_that_were_built_with_its_headers_load() {
    let sandbox = stored();
    for name in ["accumulator", "rotated"] {
        let files = [format!("{name}.c"), format!("-o{name}.so")];
        Outcome::of(sandbox.command("cc").args(["-shared", "-fPIC"]).args(files)).success();
    }
    tram(&sandbox, "adf edit mine.adf -o acc.adf add unit ACC acc_mac acc_take").success();
    sandbox.write("acc.c", "int main(void) { int sum; _OA_ACC_MAC(6, 7); _OA_ACC_TAKE(0, sum); return sum; }");
    tram(&sandbox, "run -a acc.adf --opset accumulator.opp acc.c").expect_status(42);

    let mut machine = tram_adf::shipped("quad").unwrap();
    machine.buses.iter_mut().for_each(|bus| bus.immediate_width = 12);
    sandbox.write("short.adf", machine.to_xml());
    sandbox.write("word.c", "volatile unsigned word; int main(void) { word = 0xf000000f; }");
    let report = tram(&sandbox, "cc -a short.adf word.c --interface rotated.so --report").success().stderr;
    assert_says(&report, &["main: 1 kept out of the table"]);
}
