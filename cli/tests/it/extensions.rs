//! Attributes, builtins and `asm` where the host is no oracle: each does what it says on the machine, or is refused.

use rayon::prelude::*;

use crate::harness::{Sandbox, assert_says};

#[test]
fn what_cannot_work_is_refused_by_name() {
    let cases = [
        ("", "return (int)__builtin_frame_address(0);", "__builtin_frame_address"),
        ("", "return __builtin_readcyclecounter();", "_OA_ECC"),
        ("", "float s, c; __builtin_sincospif(n, &s, &c); return s + c;", "__builtin_sincospi"),
        ("", "__builtin_set_flt_rounds(0);", "__builtin_set_flt_rounds"),
        ("", r#"asm goto("JUMP" :::: out); return 1; out:;"#, "`asm goto`"),
        ("", r#"int x; asm("ADD" : "=r"(x) : "m"(n), "r"(1)); return x;"#, "is in memory"),
        (
            "",
            r#"register int x asm("r5") = n; asm volatile("STDOUT" :: "r"(x));"#,
            "a register that the machine does not have",
        ),
        (r#"asm("table: .word 1");"#, "", "outside any function"),
        (r#"__attribute__((naked, noinline)) void f(void) { asm(""); }"#, "f();", "`naked`"),
        (r#"__attribute__((aligned(64))) void f(void) {}"#, "n = (int)f;", "`aligned`"),
        (r#"void f(void) __attribute__((error("never call it")));"#, "f();", "never call it"),
        (r#"__attribute__((section(".init"))) void f(void) {}"#, "", "never run"),
        (r#"struct __attribute__((scalar_storage_order("big-endian"))) s { int x; };"#, "", "scalar_storage_order"),
        (
            "int (*volatile next)(int); int f(int x) { __attribute__((musttail)) return next(x); }",
            "next = f;",
            "musttail",
        ),
    ];
    cases.par_iter().for_each(|(declarations, body, name)| {
        let text = format!("volatile int n;\n{declarations}\nint main(void) {{ {body} }}");
        let said = Sandbox::new().run_c(&["-w"], &text).expect_status(125).stderr;
        assert_says(&said, &[name]);
        assert!(!["llvm-tool", "bug", "internal"].iter().any(|word| said.contains(word)), "{said}");
    });
}

#[test]
fn fences_and_atomics_keep_a_buffer_before_its_doorbell() {
    let rings = [
        "__sync_synchronize(); *(volatile int *)0x80010 = 1;",
        "__atomic_signal_fence(__ATOMIC_RELEASE); *(int *)0x80010 = 1;",
        "__atomic_store_n((int *)0x80010, 1, __ATOMIC_RELEASE);",
    ];
    for ring in rings {
        let sandbox = Sandbox::new();
        let slow = "int x = n; *(int *)0x80000 = x * x * x * x * x * x * x;";
        sandbox.write("main.c", format!("volatile int n = 3; int main(void) {{ {slow} {ring} }}"));
        let code = sandbox.tram(&["cc", "-a", "quad", "main.c", "-o", "-"]).success().stdout;
        let store = |address: u32| code.find(&format!("{address} -> LSU.t.st32")).unwrap();
        assert!(store(0x80000) < store(0x80010), "{ring}\n{code}");
    }
}

#[test]
fn a_value_that_an_asm_takes_is_computed() {
    let sandbox = Sandbox::new();
    let text = r#"volatile int n = 3; int main(void) { int x = n * n; asm volatile("" : : "g"(x)); }"#;
    sandbox.run_c(&["--stats=stats.json"], text).success();
    let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    assert_eq!(statistics["operation_counts"]["MUL"], 1);
}

#[test]
fn an_asm_has_the_effects_of_its_operation_and_keeps_a_named_register() {
    let text = r#"
        int cell; volatile int one = 1;
        int main(void) {
            register int kept asm("g1") = 30 + one;
            int loaded;
            asm("" : "+r"(kept));
            cell = 9; asm("ld32" : "=r"(loaded) : "r"(&cell)); cell = 1;
            return kept + loaded;
        }"#;
    Sandbox::new().run_c(&[], text).expect_status(40);
}

#[test]
fn used_and_volatile_variables_can_be_loaded_and_dumped() {
    let sandbox = Sandbox::new();
    let text = "__attribute__((used)) static char mailbox[4] = \"mail\", reply[1];\nstatic volatile char input[1];\n\
                __attribute__((used)) static int spare(int x) { return x + 1; }\n\
                static char first(volatile char *from) { return *from; }\nint main(void) { reply[0] = first(input) + 1; }";
    sandbox.write("main.c", text);
    sandbox.write("in", "x");
    sandbox.tram(&["cc", "-a", "quad", "main.c"]).success();
    assert_says(&sandbox.read("main.tceasm"), &[":procedure spare"]);
    sandbox
        .tram(&["sim", "-a", "quad", "main.tceasm", "--load=input=in", "--dump=mailbox=a", "--dump=reply=b"])
        .success();
    assert_eq!(sandbox.read("a") + &sandbox.read("b"), "maily");
}

#[test]
fn a_loaded_constant_has_its_new_value_everywhere() {
    let sandbox = Sandbox::new();
    sandbox.write("seven", [7, 0, 0, 0]);
    sandbox.write("shared.h", "static const struct { int shift; } settings = {1};\nextern const int gain;");
    sandbox.write("other.c", "const int gain = 1;\nint twice(void) { return 2 * gain; }");
    let text = r#"
        #include <stdio.h>
        #include "shared.h"
        static const int limit = 1, taps[2] = {1, 1};
        int twice(void);
        int main(void) { printf("%d %d %d %d %s", gain, twice(), limit, settings.shift, taps[0] == 1 ? "old" : "new"); }"#;
    let loads = ["gain", "limit", "taps", "settings"].map(|name| format!("--load={name}=seven"));
    let options: Vec<_> = loads.iter().map(String::as_str).chain(["other.c"]).collect();
    assert_eq!(sandbox.run_c(&options, text).success().stdout, "7 14 7 7 new");

    sandbox.write("other.c", "static int limit; int twice(void) { return limit++; } const int gain;");
    assert_says(&sandbox.run_c(&options, text).expect_status(125).stderr, &["several files", "`limit`"]);
}

#[test]
fn a_constant_that_others_depend_on_can_be_dumped_but_not_loaded() {
    let (sandbox, text) =
        (Sandbox::new(), "const char gain = 4; int limit = gain * 2; int main(void) { return limit; }");
    sandbox.run_c(&["--dump=gain=value"], text).expect_status(8);
    assert_eq!(sandbox.read("value"), "\x04");
    assert_says(&sandbox.run_c(&["--load=gain=value"], text).expect_status(125).stderr, &["until the program runs"]);
}

#[test]
fn an_array_that_does_not_fit_the_stack_stops_the_run() {
    for (element, length) in [("char", "2000000"), ("int", "0x40000001"), ("char", "-8"), ("typeof(char[n])", "65536")]
    {
        let text = format!(
            "volatile int n = {length}, i;\n\
             __attribute__((noinline)) int f(int n) {{ {element} v[n]; return ((volatile char *)v)[i] = 1; }}\n\
             int main(void) {{ return f(n); }}"
        );
        assert_says(&Sandbox::new().run_c(&[], &text).expect_status(125).stderr, &["stack overflow"]);
    }
}
