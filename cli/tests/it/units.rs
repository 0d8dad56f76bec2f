//! What a unit adds to an operation: state of its own, and ports that may be narrower than a word.

use tram_adf::{Part, Signature};

use crate::harness::{Outcome, Sandbox, assert_says, repository};

/// An operation, with the widths of its inputs and outputs.
type Listed<'a> = (&'a str, &'a [u32], &'a [u32]);

const MAC: Listed = ("acc_mac", &[32, 32], &[]);
const TAKE: Listed = ("acc_take", &[32], &[32]);

/// A sandbox whose `machine.adf` is `quad` with these units.
fn with_units(units: &[(&str, &[Listed])]) -> Sandbox {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    for &(name, operations) in units {
        let unit = machine.add_unit(name);
        for &(name, inputs, outputs) in operations {
            machine.add_operation(unit, &Signature::new(name, inputs, outputs, 1)).unwrap();
        }
        machine.connect_part(Part::Unit(unit));
    }
    sandbox.write("machine.adf", machine.to_xml());
    sandbox
}

fn run(sandbox: &Sandbox, options: &[&str], body: &str) -> Outcome {
    sandbox.write("main.c", format!("#include <stdio.h>\nvolatile int three = 3;\nint main(void) {{\n{body}\n}}"));
    sandbox.write("input", b"ab\xffd");
    let mut command = sandbox.tram_command(&["run", "-a", "machine.adf", "main.c", "--stats=stats.json"]);
    Outcome::of(command.args(options).env("TTASIM_STREAM_IN_FILE", "input"))
}

fn count(sandbox: &Sandbox, operation: &str) -> u64 {
    let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    statistics["operation_counts"][operation].as_u64().unwrap_or(0)
}

fn accumulate(units: &[(&str, &[Listed])], body: &str) -> Outcome {
    let sandbox = with_units(units);
    for name in ["accumulator.c", "accumulator.opp"] {
        // The state is shared whether or not the file says so.
        let text = std::fs::read_to_string(repository("opsets/examples/plugins").join(name)).unwrap();
        sandbox.write(name, text.replace(r#"<operation name="ACC_TAKE"/>"#, ""));
    }
    sandbox.tram(&["op", "build-plugin", "accumulator.c"]).success();
    run(&sandbox, &["--opset=accumulator.opp"], body)
}

#[test]
fn operations_that_share_state_go_to_one_unit() {
    let plain = "int x = three, sum; _OA_ACC_MAC(x, 2); _OA_ACC_MAC(x, x); _OA_ACC_MAC(5, 1); _OA_ACC_TAKE(0, sum); return sum;";
    accumulate(&[("HALF", &[MAC]), ("ONE", &[MAC, TAKE]), ("TWO", &[MAC, TAKE])], plain).expect_status(20);

    let both: &[(&str, &[Listed])] = &[("ONE", &[MAC, TAKE]), ("TWO", &[MAC, TAKE])];
    let side_by_side = r#"int a, b; _OA_ACC_MAC(three, 2); _OAFU_ACC_MAC("TWO", three, 10);
                          _OA_ACC_TAKE(0, a); _OAFU_ACC_TAKE("TWO", 0, b); return b - a;"#;
    accumulate(both, side_by_side).expect_status(24);

    let unclear = r#"int sum; _OAFU_ACC_MAC("TWO", three, 2); _OA_ACC_TAKE(0, sum); return sum;"#;
    assert_says(&accumulate(both, unclear).expect_status(125).stderr, &["state-split", "`TWO`", "main.c:4"]);
    let apart = accumulate(&[("ONE", &[MAC]), ("TWO", &[TAKE])], plain).expect_status(125);
    assert_says(&apart.stderr, &["ACC_MAC and ACC_TAKE share state, but no unit has them all"]);
}

#[test]
fn a_stream_is_read_through_one_unit_of_any_width() {
    let body = r#"int c[4], more; for (int i = 0; i < 4; i++) _OA_STREAM_IN(0, c[i]);
                  _OA_STREAM_IN_STATUS(0, more); printf("%d %d %d %d %d", c[0], c[1], c[2], c[3], more);"#;
    for (width, expected) in [(32, "97 98 -1 100 0"), (8, "97 98 255 100 0")] {
        let operations: &[Listed] = &[("stream_in", &[width], &[width]), ("stream_in_status", &[width], &[width])];
        assert_eq!(run(&with_units(&[("ONE", operations), ("TWO", operations)]), &[], body).success().stdout, expected);
    }
}

#[test]
fn a_port_need_hold_only_the_bits_that_matter() {
    let sandbox = with_units(&[("ROTATOR", &[("rotl", &[32, 5], &[32])]), ("CHOOSER", &[("pick", &[32, 2], &[8])])]);
    let dag = "Var n; OP(AND, IO(2), 3, n); OP(SHL, n, 3, n); OP(SHRU, IO(1), n, n); OP(AND, n, 255, IO(3));";
    let operation = format!("<name>PICK</name><inputs>2</inputs><outputs>1</outputs><trigger-semantics>{dag}");
    sandbox.write(
        "pick.opp",
        format!("<osal version='0.1'><operation>{operation}</trigger-semantics></operation></osal>"),
    );
    let body = r#"unsigned n = three + 36, x = 0x12345670 + three;
                  printf("%x %x", x << (n & 31) | x >> (-n & 31), x >> (n & 3) * 8 & 255);"#;
    assert_eq!(run(&sandbox, &[], body).success().stdout, "1a2b3989 12");
    assert!(count(&sandbox, "ROTL") > 0 && count(&sandbox, "PICK") > 0);
    assert!(!sandbox.tram(&["adf", "check", "machine.adf"]).success().stderr.contains("cannot use"));
}

#[test]
fn a_narrow_unit_serves_plain_c_only_where_the_values_fit() {
    let operations: &[Listed] = &[("maxu", &[8, 8], &[8]), ("minu", &[8, 8], &[8])];
    let sandbox = with_units(&[("BYTES", operations)]);
    let larger = |kind: &str| {
        format!(
            "static {kind} v[] = {{297, 100, 1}}; {kind} a = v[three - 3], b = v[three - 2]; return (a > b ? a : b) / 2;"
        )
    };
    run(&sandbox, &["-w"], &larger("unsigned")).expect_status(148);
    assert_eq!(count(&sandbox, "MAXU"), 0);
    run(&sandbox, &["-w"], &larger("unsigned char")).expect_status(50);
    assert_eq!(count(&sandbox, "MAXU"), 1);
    run(&sandbox, &[], "return _tce_maxu(294 + three, 100);").expect_status(100);

    let warning = sandbox.tram(&["adf", "check", "machine.adf"]).success().stderr;
    assert_says(&warning, &["cannot use MAXU, MINU on `BYTES` for whole words", "has 8 bits at `BYTES.t`"]);
}

#[test]
fn a_macro_that_cannot_run_names_the_cause() {
    let sandbox = with_units(&[("ODD", &[("negf", &[64], &[64])])]);
    let cases: [(&str, &[&str], &[&str]); 4] = [
        ("return _tce_negf(three);", &[], &["NEGF on unit `ODD` has a float on a port wider"]),
        ("_OA_LOGWORD(three);", &[], &["LOGWORD, which no operation set defines", "--opset", "main.c:4"]),
        ("_OA_LOGWORD(three);", &["-std=c23"], &["--opset", "main.c:4"]),
        (r#"int x; _OAAS_ADD("data", 1, 2, x);"#, &[], &["ADD has no macro `_OAAS_ADD`"]),
    ];
    for (body, options, parts) in cases {
        assert_says(&run(&sandbox, options, body).expect_status(125).stderr, parts);
    }
}
