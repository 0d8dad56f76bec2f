//! `tram bench`, and with it the recorded cycles of the project's workloads.

use crate::harness::{Sandbox, machines_for_c, repository};

#[test]
fn the_workloads_are_right_and_no_worse_than_recorded_on_every_shipped_machine() {
    let (workloads, record) = (repository("benchmarks/chstone"), repository("benchmarks/recorded.json"));
    let mut args = vec!["bench", workloads.to_str().unwrap()];
    args.extend(machines_for_c().flat_map(|name| ["-a", name]));
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        args.extend(["--json", record.to_str().unwrap()]);
    } else {
        args.extend(["--baseline", record.to_str().unwrap(), "--tolerance", "2"]);
    }
    let outcome = Sandbox::new().tram(&args);
    assert_eq!(outcome.status, 0, "{}\nIf the change is meant, run ./x record", outcome.stderr);
}

#[test]
fn the_demo_shows_what_the_custom_operations_gain() {
    let sha = repository("benchmarks/chstone/sha.c");
    let table = Sandbox::new().tram(&["bench", sha.to_str().unwrap(), "-a", "quad", "-a", "quad-logic", "--details"]);
    let table = table.success().stdout;
    let lines: Vec<Vec<&str>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    let number = |cell: &str| cell.replace([',', '%'], "").parse::<f64>().unwrap();
    let (plain, custom, change) = (number(lines[1][2]), number(lines[2][2]), number(lines[2][3]));
    assert!(custom < plain && (100.0 * (custom / plain - 1.0) - change).abs() < 0.051, "{table}");
    assert!(lines.iter().any(|line| line.get(2) == Some(&"XOR3") && number(line[3]) > 0.0), "{table}");
}

#[test]
fn a_failure_is_recorded_and_does_not_stop_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.write("programs/broken.c", "int main(void) { return missing; }");
    sandbox.write("programs/order.c", "int putchar(int); int word = 'a'; int main(void) { putchar(*(char *)&word); }");
    sandbox.write("programs/parts/main.c", "int part(void); int main(void) { return part(); }");
    sandbox.write("programs/parts/part.c", "int part(void) { return STATUS; }");
    let args = ["bench", "programs", "-a", "quad", "-a", "big-endian", "--json", "out.json", "--", "-DSTATUS=0"];
    let stderr = sandbox.tram(&args).expect_status(1).stderr;
    assert!(stderr.contains("broken on quad failed") && stderr.contains("missing"), "{stderr}");
    assert!(stderr.contains("order on big-endian failed: its output differs"), "{stderr}");

    let json: serde_json::Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
    let has_cycles: Vec<bool> =
        json["results"].as_array().unwrap().iter().map(|each| each["cycles"].is_u64()).collect();
    assert_eq!(has_cycles, [false, false, true, false, true, true]);
}

#[test]
fn a_baseline_of_version_1_catches_a_regression() {
    let sandbox = Sandbox::new();
    sandbox.write("spin.c", "int main(void) { for (volatile int i = 0; i < 100; i++); }");
    let measurement = r#"{"program":"spin","machine":"quad","cycles":50,"operations":9,"instructions":9000}"#;
    sandbox.write("old.json", format!(r#"{{"version":1,"results":[{measurement}]}}"#));
    let bench = |tolerance| {
        sandbox.tram(&["bench", "spin.c", "-a", "quad", "--baseline", "old.json", "--tolerance", tolerance])
    };
    assert!(bench("5").expect_status(1).stderr.contains("cycles, and the baseline 50"));
    bench("100000").success();
    bench("NaN").expect_status(2);
}
