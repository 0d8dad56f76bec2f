//! C++ programs, against the host's compiler and library, and OpenASIP's library for printing.

use rayon::prelude::*;

use crate::conformance::compare_on_host;
use crate::harness::{Outcome, Sandbox, assert_says, repository};

#[test]
fn programs_print_what_they_do_on_the_host() {
    let cases = [
        ("classes.cc", "quad", "-O2"),
        ("classes.cc", "wide", "-O0"),
        ("containers.cc", "big-endian", "-Os"),
        ("objects.cc", "big-endian", "-O0"),
        ("objects.cc", "wide", "-O2"),
        ("several_files", "quad", "-O2"),
        ("streams.cc", "quad", "-Os"),
        ("utilities.cc", "wide", "-Os"),
    ];
    let compare = |&(name, machine, level): &(&str, &str, &str)| {
        let host = ["--driver-mode=g++", "-std=gnu++20"];
        compare_on_host(&host, &repository(&format!("cli/tests/cxx/{name}")), &[(machine, level)])
    };
    assert_eq!(cases.par_iter().flat_map(compare).collect::<Vec<_>>(), [""; 0]);
}

fn run(sandbox: &Sandbox, options: &[&str], text: &str) -> Outcome {
    sandbox.write("main.cc", text);
    sandbox.tram(&[&["run", "-a", "quad", "main.cc"], options].concat())
}

#[test]
fn what_is_never_reached_is_not_linked() {
    let text = r#"
        #include <iostream>
        struct Base { virtual int used() { return 1; } virtual int unused(); };
        struct Other : Base { int used() override { return 2; } };
        int missing();
        int Base::unused() { return missing(); }
        Base base; Other other;
        Base *volatile which[] = {&base, &other};
        int main() { return which[1]->used(); }"#;
    let sandbox = Sandbox::new();
    run(&sandbox, &["--stats", "stats.json"], text).expect_status(2);
    let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    assert!(statistics["instructions"].as_u64().unwrap() < 60, "{statistics}");
}

#[test]
fn errors_and_profiles_spell_names_as_the_source_does() {
    let sandbox = Sandbox::new();
    let text = "namespace dsp { int gain(int); }\nint main() { return dsp::gain(1); }\n";
    assert_says(&run(&sandbox, &[], text).expect_status(125).stderr, &["`dsp::gain(int)` is used", "main.cc:2"]);
    let defined = format!("{text}volatile int by; [[gnu::noinline]] int dsp::gain(int x) {{ return x * by; }}");
    let told = run(&sandbox, &["--profile", "--report", "--map", "map.txt"], &defined).success().stderr;
    for text in [told, sandbox.read("map.txt")] {
        assert!(text.contains("dsp::gain(int)") && !text.contains("_ZN"), "{text}");
    }
    let faulty = format!("{text}int *volatile odd = (int *)1; [[gnu::noinline]] int dsp::gain(int) {{ return *odd; }}");
    assert_says(&run(&sandbox, &[], &faulty).expect_status(125).stderr, &["in dsp::gain(int)"]);
}

#[test]
fn exceptions_are_refused_and_the_library_aborts_in_their_place() {
    let sandbox = Sandbox::new();
    for body in ["throw 1;", "try {} catch (...) {}"] {
        let outcome = run(&sandbox, &["-fexceptions"], &format!("int main() {{ {body} }}")).expect_status(125);
        assert_says(&outcome.stderr, &["main.cc:1", "tram has no exceptions"]);
    }
    run(&sandbox, &[], "#include <array>\nvolatile int i = 2; int main() { return std::array{1, 2}.at(i); }")
        .expect_status(134);
}

#[test]
fn operations_are_called_from_templates() {
    let text = "template <class T> T mac(T a) { T sum; _OA_ADD(a, 2, sum); return sum + _tce_mul(a, a); }
                volatile short three = 3; int main() { return mac(+three); }";
    run(&Sandbox::new(), &["-Wall", "-Wextra", "-Werror"], text).expect_status(14);
}

#[test]
fn lwpr_prints_without_a_formatter() {
    let text = r#"
        #include <lwpr.h>
        volatile int numbers[] = {0, 7, -12, 1000000000, 2147483647, -2147483647 - 1};
        int main(void) {
            for (int i = 0; i < 6; i++)
                lwpr_print_int(numbers[i]), lwpr_print_str("="), lwpr_print_hex(numbers[i]), lwpr_newline();
        }"#;
    let wanted = [0, 7, -12, 1_000_000_000, i32::MAX, i32::MIN].map(|number| format!("{number}={number:x}\n"));
    assert_eq!(Sandbox::new().run_c(&["-llwpr"], text).success().stdout, wanted.concat());
}
