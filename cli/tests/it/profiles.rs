//! `tram run --profile-out` and `--profile-use`.

use crate::harness::{Sandbox, assert_says};

/// The rare branch looks as likely as the other, and is worth its guards only if it is.
const PROGRAM: &str = r#"#include <stdio.h>
    volatile int limit = 990;
    int data[1000];
    __attribute__((noinline)) void never(int n) { for (int i = 0; i < 24; i++) data[i] += data[i + 1] * n; }
    int main(void) {
        unsigned sum = 0, big = limit;
        for (int i = 0; i < 1000; i++) data[i] = i * limit % 1009;
        for (int i = 0; i < 1000; i++)
            if (data[i] > big) sum = (sum * sum + 7) * data[i] ^ sum >> 3, data[i] = sum;
        if (big < 5) never(big);
        printf("%u\n", sum);
    }"#;

/// The output, the cycles and the instructions.
fn run(sandbox: &Sandbox, options: &[&str]) -> (String, u64, u64) {
    let outcome = sandbox.tram(&[&["run", "-a", "quad", "p.c", "--stats", "s.json"], options].concat()).success();
    let stats: serde_json::Value = serde_json::from_str(&sandbox.read("s.json")).unwrap();
    (outcome.stdout, stats["cycles"].as_u64().unwrap(), stats["instructions"].as_u64().unwrap())
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", PROGRAM);
    sandbox
}

fn counts(sandbox: &Sandbox, file: &str, function: &str) -> Vec<u64> {
    let json: serde_json::Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    serde_json::from_value(json["functions"][function]["counts"].clone()).unwrap()
}

#[test]
fn counts_are_exact_on_any_machine_and_make_the_program_faster_and_smaller() {
    let sandbox = sandbox();
    let (output, cycles, instructions) = run(&sandbox, &[]);
    assert_eq!(run(&sandbox, &["--profile-out", "p.json"]).0, output);
    let rare = (0..1000).filter(|i| i * 990 % 1009 > 990).count() as u64;
    assert_eq!(counts(&sandbox, "p.json", "main"), [1, 1000, 1, 1000, 1, rare, 1000 - rare, 0, 1]);
    assert_eq!(counts(&sandbox, "p.json", "never"), [0, 0, 0]);
    sandbox.tram(&["run", "-a", "clustered", "-O1", "p.c", "--profile-out", "other.json"]).success();
    assert_eq!(sandbox.read("other.json"), sandbox.read("p.json"));

    let guided = run(&sandbox, &["--profile-use", "p.json", "--profile-use", "other.json"]);
    assert_eq!(guided.0, output);
    assert!(guided.1 < cycles && guided.2 < instructions, "{guided:?} against {cycles} and {instructions}");
}

#[test]
fn a_stale_or_false_profile_changes_no_result() {
    let sandbox = sandbox();
    let output = run(&sandbox, &["--profile-out", "p.json"]).0;
    let mut json: serde_json::Value = serde_json::from_str(&sandbox.read("p.json")).unwrap();
    json["functions"]["main"]["counts"] = serde_json::json!([0, 0, u64::MAX, 0, 0, u64::MAX, 0, 5, 0]);
    json["functions"]["never"]["counts"] = serde_json::json!([3]);
    sandbox.write("false.json", json.to_string());
    assert_eq!(run(&sandbox, &["--profile-use", "false.json"]).0, output);

    sandbox.write("p.c", PROGRAM.replace("if (big < 5)", "if (big < 5 && sum)"));
    let outcome = sandbox.tram(&["run", "-a", "quad", "p.c", "--profile-use", "p.json"]).success();
    assert_eq!(outcome.stdout, output);
    assert_says(&outcome.stderr, &["profile-stale", "`main`"]);
}

#[test]
fn like_named_functions_keep_their_counts_in_any_order_of_the_sources() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let work = "static volatile int v; static void work(int n) { while (n--) v++; }";
        sandbox.write(&format!("{name}/u.c"), format!("{work} void {name}(int n) {{ work(n); }}"));
    }
    sandbox.write("m.c", "void a(int), b(int); int main(void) { a(70); b(2); }");
    sandbox.tram(&["run", "-a", "quad", "m.c", "a/u.c", "b/u.c", "--profile-out", "1.json"]).success();
    let absolute = sandbox.path("a/u.c").display().to_string();
    sandbox.tram(&["run", "-a", "quad", "./b/u.c", &absolute, "m.c", "--profile-out", "2.json"]).success();
    assert_eq!(["a/u.c:work", "b/u.c:work"].map(|name| counts(&sandbox, "1.json", name)), [[1, 70, 1], [1, 2, 1]]);
    assert_eq!(sandbox.read("1.json"), sandbox.read("2.json"));
}

#[test]
fn a_program_that_never_ends_gives_its_counts_so_far() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", "volatile int flag; int main(void) { while (!flag) {} }");
    let outcome = sandbox.tram(&["run", "-a", "quad", "p.c", "--max-cycles", "5000", "--profile-out", "p.json"]);
    assert_says(&outcome.stderr, &["cycle-limit"]);
    assert!(matches!(counts(&sandbox, "p.json", "main")[..], [1, 100..=5000, 0]));
}

#[test]
fn what_is_no_profile_is_refused_and_no_source_is_overwritten() {
    let sandbox = sandbox();
    for (text, cause) in [("", "line 1"), (r#"{"version": 1}"#, "functions"), (r#"{"version": 9}"#, "version is 9")] {
        sandbox.write("bad.json", text);
        let error = sandbox.tram(&["cc", "-a", "quad", "p.c", "--profile-use", "bad.json"]).expect_status(1).stderr;
        assert_says(&error, &["bad.json", cause]);
    }
    assert_ne!(sandbox.tram(&["run", "-a", "quad", "p.c", "--profile-out", "p.c"]).status, 0);
    assert_eq!(sandbox.read("p.c"), PROGRAM);
}
