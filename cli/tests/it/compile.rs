//! `tram cc`, `tram run`, `tram tgen` and `tram doctor`: options, operations called from C, the cache, and errors.

use tram_adf::{Part, Signature};

use crate::harness::{Outcome, Sandbox, assert_says, repository};

#[test]
fn stock_llc_loads_the_plugin_and_selects_custom_and_emulated_operations() {
    let sandbox = Sandbox::new();
    let account = sandbox.tram(&["tgen", "-a", "quad-logic", "-o", "backend", "--build"]).success().stdout;
    assert_says(&account, &["Selected automatically", "XOR4", "Lacking, and emulated", "GTU(b, a)", "STDOUT", "DIVU"]);
    assert_says(&sandbox.read("backend/Operations.td"), &["def OP_XOR3", "def EMULATE_NE"]);

    let function = "define i1 @f(i32 %a, i32 %b, i32 %c, i32 %d) {\n%x = xor i32 %a, %b\n%y = xor i32 %x, %c\n\
                    %z = icmp sge i32 %y, %d\nret i1 %z\n}";
    sandbox.write("f.ll", function);
    let llc = ["-load=backend/plugin.so", "-mtriple=tcele-tut-llvm", "f.ll", "-o", "-"];
    let listing = Outcome::of(sandbox.command("llc-22").args(llc)).success().stdout;
    let operations: Vec<_> = listing.split_whitespace().filter_map(|word| word.strip_prefix("OP_")).collect();
    assert_eq!(operations, ["XOR3", "GT", "XOR"], "{listing}");
}

#[test]
fn cc_writes_what_sim_runs_and_takes_the_usual_options() {
    let sandbox = Sandbox::new();
    sandbox.write("headers/base.h", "#define BASE 30");
    let text = "#include <base.h>\n#if __STDC_VERSION__ == 199901L && !defined GONE\n\
                int main(void) { int unused; return BASE + MORE + ((char)-1 > 0); }\n#endif";
    sandbox.write("src/-odd name.c", text);
    let options = ["-Iheaders", "-DMORE=11", "-DGONE", "-UGONE", "-std=c99", "-Wall", "-funsigned-char", "-O0", "-Os"];
    let cc = sandbox.tram(&[&["cc", "-a", "quad", "-g", "src/-odd name.c", "-lm"], &options[..]].concat()).success();
    assert_says(&cc.stderr, &["warning[c]: unused variable", "-odd name.c:3"]);
    sandbox.tram(&["sim", "-a", "quad", "./-odd name.tceasm"]).expect_status(42);

    let clash = sandbox.tram(&["cc", "-a", "quad", "src/-odd name.c", "-o", "src/../src/-odd name.c"]).expect_status(1);
    assert_says(&clash.stderr, &["is also an input"]);
    assert_eq!(sandbox.read("src/-odd name.c"), text);
}

#[test]
fn passes_can_be_listed_shown_and_skipped() {
    let sandbox = Sandbox::new();
    let list = sandbox.tram(&["cc", "--list-passes"]).success().stdout;
    assert_eq!(list, sandbox.tram(&["run", "--list-passes"]).success().stdout);
    let first = list.split_whitespace().next().unwrap();
    let text = "volatile int n = 9; int main(void) { int sum = 0; for (int i = 0; i < n; i++) sum += i; return sum; }";
    let shown = sandbox.run_c(&["--dump-after", first, "--report", "--quick"], text).expect_status(36);
    assert_says(&shown.stderr, &[&format!("after {first}"), "function @main"]);
    sandbox.run_c(&["--skip-pass", first], text).expect_status(36);
    assert_says(&sandbox.run_c(&["--skip-pass", "nothing"], text).expect_status(125).stderr, &["nothing"]);
}

#[test]
fn the_schedulers_passes_each_show_their_own_result() {
    let (sandbox, source) = (Sandbox::new(), repository("benchmarks/chstone/adpcm.c"));
    let dump = |pass| {
        let mut command =
            sandbox.tram_command(&["cc", "-a", "quad", "--quick", "-o", "out.tceasm", "--dump-after", pass]);
        Outcome::of(command.arg(&source)).success().stderr.replacen(pass, "", 1)
    };
    let [shared, searched, filled] = ["share-operands", "search", "fill-slots"].map(dump);
    assert!(shared != searched && searched != filled && shared != filled);
}

#[test]
fn llvm_modules_are_sources() {
    let sandbox = Sandbox::new();
    sandbox.write("twice.ll", "define i32 @twice(i32 %x) {\n%y = add i32 %x, %x\nret i32 %y\n}");
    sandbox.write("next.c", "int next(int x) { return x + 1; }");
    let clang = ["--target=sparcel-none-elf", "-O1", "-emit-llvm", "-c", "next.c"];
    Outcome::of(sandbox.command("clang-22").args(clang)).success();
    let text = "int twice(int), next(int); int main(void) { return twice(next(20)); }";
    sandbox.run_c(&["twice.ll", "next.bc"], text).expect_status(42);

    sandbox.write("twice.ll", "define i32 @twice(i32 %x) {\nret i32 %y\n}");
    assert_says(&sandbox.run_c(&["twice.ll", "next.bc"], text).expect_status(125).stderr, &["twice.ll:2", "%y"]);
}

#[test]
fn variables_that_are_loaded_or_dumped_stay_in_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("in.bin", "HAL");
    let text = "static char input[3], output[3];\n\
                int main(void) { for (int i = 0; i < 3; i++) output[i] = input[i] + 1; }";
    sandbox.run_c(&["--load", "input=in.bin", "--dump", "output=out.bin"], text).success();
    assert_eq!(sandbox.read("out.bin"), "IBM");
}

#[test]
fn macros_reach_operations_units_and_address_spaces() {
    let mut machine = tram_adf::shipped("quad").unwrap();
    let mut add_unit = |name: &str, operations: &[(&str, &[u32], &[u32])]| {
        let unit = machine.add_unit(name);
        for &(name, inputs, outputs) in operations {
            machine.add_operation(unit, &Signature::new(name, inputs, outputs, 2)).unwrap();
        }
        machine.connect_part(Part::Unit(unit));
        unit
    };
    add_unit("EXTRA", &[("addsub", &[32, 32], &[32, 32]), ("add", &[32, 32], &[32])]);
    let side = add_unit("SIDE", &[("ld32", &[32], &[32]), ("st32", &[32, 32], &[])]);
    let mut space = machine.spaces[machine.data_space(0).unwrap()].clone();
    (space.name, space.numerical_ids) = ("side".into(), vec![2]);
    machine.units[side].space = Some(machine.spaces.push(space));

    let sandbox = Sandbox::new();
    sandbox.write("machine.adf", machine.to_xml());
    let text = r##"
        #include <stdio.h>
        #include "tceops.h"
        __attribute__((address_space(2))) int far[2] = {500, 6000};
        volatile int a = 30, b = 12, one = 1;
        int main(void) {
            int sum, difference, total, by_name, by_number;
            _OA_ADDSUB(a, b, sum, difference);
            _TCEFU_ADD("EXTRA", sum, difference, total);
            far[one]++;
            _OAAS_LD32("side", (unsigned)&far[0], by_name);
            _TCEAS_LD32("#2", (unsigned)&far[1], by_number);
            _TCE_STDOUT('>');
            printf("%d %d %d %d %d %d", sum, difference, total, by_name, by_number, _tce_xor(a, b));
        }"##;
    sandbox.write("main.c", text);
    let run = sandbox.tram(&["run", "-a", "machine.adf", "main.c", "--stats", "stats.json"]).success();
    assert_eq!(run.stdout, ">42 18 60 500 6001 18");
    let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    assert!(statistics["unit_operations"]["EXTRA"].as_u64() >= Some(2), "{statistics}");
    assert_eq!(statistics["unit_operations"]["SIDE"], 4);
}

#[test]
fn a_cached_translation_follows_every_change_to_the_headers() {
    let sandbox = Sandbox::new();
    let expect = |status| drop(sandbox.tram(&["run", "-a", "quad", "-Ia #$", "-Ib", "main.c"]).expect_status(status));
    sandbox.write("main.c", "#include <value.h>\nint main(void) { return VALUE; }");
    sandbox.write("b/value.h", "#define VALUE 1");
    expect(1);
    sandbox.write("b/value.h", "#include \"more.h\"");
    sandbox.write("b/more.h", "#define VALUE 2");
    expect(2);
    sandbox.write("b/more.h", "#define VALUE 3");
    expect(3);
    sandbox.write("a #$/value.h", "#if __has_include(<late.h>)\n#define VALUE 5\n#else\n#define VALUE 4\n#endif");
    expect(4);
    sandbox.write("b/late.h", "");
    expect(5);
}

#[test]
fn another_interconnect_runs_no_tool_again() {
    let sandbox = Sandbox::new();
    let mut machine = tram_adf::shipped("clustered").unwrap();
    machine.connect_fully();
    sandbox.write("joined.adf", machine.to_xml());
    sandbox.write("main.c", "#warning kept\nint main(void) { return 7; }");
    sandbox.tram(&["run", "-a", "clustered", "main.c"]).expect_status(7);
    // The tools cannot run without a scratch folder.
    let again = Outcome::of(sandbox.tram_command(&["run", "-a", "joined.adf", "main.c"]).env("TMPDIR", "absent"));
    assert_says(&again.expect_status(7).stderr, &["warning[c]: kept"]);
}

#[test]
fn faults_in_a_program_are_named_with_their_place() {
    let cases: [(&str, &[&str]); 8] = [
        ("int main(void) {\n  return 1 +;\n}", &["error[c]: expected expression", "main.c:2:13"]),
        ("int lost(void);\nint main(void) {\n  return lost();\n}", &["`lost` is used but defined nowhere", "main.c:3"]),
        ("int other;", &["no function `main`"]),
        (
            "int main(void) {\n  int x;\n  _OA_DIV(7, 2, x);\n  return x;\n}",
            &["add DIV to a function unit", "main.c:3"],
        ),
        ("int main(void) { __asm__ volatile(\"mov r0, r1\"); }", &["not the name of an operation"]),
        ("int main(void) { for (;;); }", &["has not ended after 100000 cycles", "--max-cycles"]),
        ("volatile char huge[1 << 30];\nint main(void) { return huge[5]; }", &["memory"]),
        (
            "int f(int n) { volatile int a[999]; a[n & 1] = n; return f(n + 1) + f(a[0]); }\nint main(void) { return f(0); }",
            &["stack"],
        ),
    ];
    let sandbox = Sandbox::new();
    for (text, parts) in cases {
        let outcome = sandbox.run_c(&["--max-cycles=100000"], text).expect_status(125);
        assert_says(&outcome.stderr, parts);
        assert!(!outcome.stderr.contains("bug"), "{}", outcome.stderr);
    }
}

#[test]
fn faults_in_a_machine_or_an_operation_set_are_named_with_their_place() {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", "int main(void) { int x; _OA_TWICE(21, x); return x; }");
    sandbox.write("broken.adf", "<adf version=\"1.20\">\n<bus name=\"B\">\n</adf>");
    assert_says(&sandbox.tram(&["cc", "-a", "broken.adf", "main.c"]).expect_status(1).stderr, &["broken.adf:3"]);

    let mut machine = tram_adf::shipped("quad").unwrap();
    let unit = machine.add_unit("OWN");
    machine.add_operation(unit, &Signature::new("twice", &[32], &[32], 1)).unwrap();
    machine.connect_part(Part::Unit(unit));
    sandbox.write("own.adf", machine.to_xml());
    let opset = "<osal version='0.1'><operation><name>TWICE</name><inputs>1</inputs><outputs>1</outputs>\n\
                 <trigger-semantics>OP(ADDD_, IO(1), IO(1), IO(2));</trigger-semantics></operation></osal>";
    sandbox.write("sets/own.opp", opset);
    let outcome = sandbox.tram(&["run", "-a", "own.adf", "--opset", "sets/own.opp", "main.c"]).expect_status(125);
    assert_says(&outcome.stderr, &["TWICE", "ADDD_"]);

    machine.bitness64 = true;
    sandbox.write("own.adf", machine.to_xml());
    assert_says(&sandbox.tram(&["cc", "-a", "own.adf", "main.c"]).expect_status(1).stderr, &["64-bit"]);
}

#[test]
fn without_llvm_only_compiling_fails() {
    let sandbox = Sandbox::new();
    assert_says(&sandbox.tram(&["doctor"]).success().stdout, &["ok       LLVM      22.", "ok       newlib"]);
    let without = |args: &[&str]| Outcome::of(sandbox.tram_command(args).env("TRAM_LLVM", "nowhere"));
    let advice = ["needs LLVM 22", "apt install clang-22 llvm-22-dev lld-22"];
    assert_says(&without(&["doctor"]).expect_status(1).stdout, &advice);
    sandbox.write("main.c", "int main(void) {}");
    assert_says(&without(&["run", "-a", "quad", "main.c"]).expect_status(125).stderr, &advice);
    without(&["tgen", "-a", "quad", "-o", "backend"]).success();
}
