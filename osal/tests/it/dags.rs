//! The DAG language, overriding, cycles, limits and `check`.

use proptest::prelude::*;
use tram_osal::{OpError, Operation, Opset, limits};

use crate::{evaluate, operation, opset_with, seeded};

#[test]
fn the_language_means_what_the_manual_says() {
    let cases = [
        ("EXEC_OPERATION(sub, IO(1), IO(2), IO(3))", 7),
        ("SimValue a, b; OP(ADDSUB, IO(1), IO(2), a, b); OP(mul, a, b, IO(3));", 91),
        ("OP(ADDSUB, IO(1), IO(2), IO(3));", 13),
        ("Var t; OP(ADD, IO(1), -3, t); OP(ADD, t, t, t); ;; IO(3) = t", 14),
        ("OP(ADD, IO(1), 0x10, IO(3)); /* read back */ OP(ADD, IO(3), +010, IO(3)); // ten", 36),
        ("old = IO(1); IO(1) = IO(2); OP(SUB, old, IO(1), IO(3));", 7),
        ("Var unused; OP(NEG, IO(1), unused); IO(3) = 5;", 5),
        ("OP(SHL, IO(2), 33, IO(3));", 6),
        ("OP($add32, IO(1), IO(2), IO(3));", 13),
    ];
    for (text, expected) in cases {
        assert_eq!(evaluate(&opset_with([operation("X", 2, 1, &[text])]), "x", &[10, 3]), [expected], "{text}");
    }
}

#[test]
fn errors_point_at_the_offending_text() {
    let cases = [
        ("OP(ADDD2, IO(1), IO(2), IO(3));", "ADDD2", "unknown operation"),
        ("OP(NEG, IO(1), IO(2), IO(3));", "NEG, IO(1), IO(2), IO(3)", "has 2 operands, but the call gives 3"),
        ("OP(ADD, IO(1));", "ADD, IO(1)", "the call gives 1"),
        ("Var a, a;", "a", "declared twice"),
        ("OP(NEG, IO(1), t);", "t", "not declared"),
        ("Var t; OP(NEG, t, IO(3));", "t", "read before it is written"),
        ("OP(NEG, IO(3), IO(3));", "IO(3)", "read before it is written"),
        ("OP(NEG, IO(1), IO(4));", "IO(4)", "no operand 4"),
        ("OP(NEG, IO(1), -5);", "-5", "cannot be a constant"),
        ("OP(NEG, IO(1), IO(2));", "", "never written"),
        ("IO(3) = 16u;", "16u", "not a constant"),
        ("IO(3) = 1.5;", "1.5", "not a constant"),
        ("IO(3) = 0x10000000000000000;", "0x10000000000000000", "not a constant"),
        ("IO(3) = IO(1) + 1;", "+", "expected `;`"),
        ("IO(3) += 1;", "+", "expected `=`"),
        ("IO(3) = é;", "é", "expected a variable"),
        ("IO(3) = 1; /* open", "/*", "never ends"),
    ];
    for (text, culprit, cause) in cases {
        let error = Opset::shipped().parse_dag(&operation("X", 2, 1, &[]), text).unwrap_err();
        assert_eq!(&text[error.span.clone()], culprit, "{text}");
        assert!(error.message.contains(cause) && !error.help.is_empty(), "{text}: {error}");
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_text_breaks_the_parser(text in r"(OP\(|ADD|\$sext8|IO\([0-4]\)|Var |[ab]|[,,;;)=-]|0x|1|/\*|\*/|//|\n| |é){0,24}") {
        if let Err(error) = Opset::shipped().parse_dag(&operation("X", 2, 1, &[]), &text) {
            prop_assert!(text.get(error.span).is_some());
        }
    }
}

#[test]
fn overriding_changes_callers_and_keeps_ids() {
    let opset = opset_with([operation("ADD", 2, 1, &["OP(XOR, IO(1), IO(2), IO(3));"])]);
    assert_eq!(evaluate(&opset, "MAC", &[3, 2, 3]), [5]);
    assert_eq!(evaluate(&Opset::shipped(), "MAC", &[3, 2, 3]), [9]);
    assert_eq!(opset.find("add"), Opset::shipped().find("ADD"));
}

fn calling(name: &str, callee: &str, times: usize) -> Operation {
    operation(name, 1, 1, &[&(format!("OP({callee}, IO(1), IO(1));").repeat(times) + "IO(2) = IO(1);")])
}

fn flatten_error(opset: &Opset, name: &str) -> OpError {
    opset.flatten(opset.require(name).unwrap()).unwrap_err()
}

#[test]
fn a_cycle_of_definitions_fails_only_its_users_and_names_the_path() {
    let mut fine = calling("FINE", "NEG", 1);
    fine.dags.push("OP(FINE, IO(1), IO(2));".to_owned());
    let blank = operation("BLANK", 1, 1, &[" "]);
    let opset = opset_with([
        calling("A", "B", 1),
        calling("B", "C", 1),
        calling("C", "B", 1),
        calling("D", "BLANK", 1),
        blank,
        fine,
    ]);
    assert_eq!(flatten_error(&opset, "A").to_string(), "A is defined in a cycle: A -> B -> C -> B");
    assert!(flatten_error(&opset, "D").to_string().starts_with("D needs BLANK, which has no behaviour"));
    let id = |name| opset.require(name).unwrap();
    assert!(opset.check(id("A")).has_errors());
    assert!(opset.check(id("FINE")).is_empty());
    assert_eq!(opset.recipes(id("FINE")).len(), 1);
}

#[test]
fn depth_and_expanded_size_are_limited() {
    let tower = |height: usize, times| {
        let floor = |level| calling(&format!("L{level}"), &format!("L{}", level - 1), times);
        opset_with([operation("L0", 1, 1, &["OP(ADD, IO(1), 1, IO(2));"])].into_iter().chain((1..=height).map(floor)))
    };
    let doubling = tower(40, 2);
    assert_eq!(evaluate(&doubling, "L12", &[0]), [4096]);
    assert!(matches!(flatten_error(&doubling, "L40"), OpError::TooLarge { .. }));
    let deep = tower(10_000, 1);
    assert_eq!(evaluate(&deep, &format!("L{}", limits::DAG_DEPTH - 2), &[0]), [1]);
    assert!(matches!(flatten_error(&deep, "L10000"), OpError::TooDeep { .. }));
    let long = opset_with([calling("LONG", "NEG", limits::DAG_SIZE + 1)]);
    assert!(flatten_error(&long, "LONG").to_string().contains("limit"));
}

#[test]
fn check_finds_false_claims() {
    let codes = |operation: Operation| {
        let opset = opset_with([operation]);
        opset.check(opset.require("X").unwrap()).iter().map(|problem| problem.code).collect::<Vec<_>>()
    };
    let pair = |first, second| codes(operation("X", 2, 1, &[first, second]));
    // Each of these is wrong only for a few inputs: an overflow, equal values, NaN.
    let sign_of_difference = "Var d; OP(SUB, IO(1), IO(2), d); OP(SHRU, d, 31, IO(3));";
    assert_eq!(pair("OP(LT, IO(1), IO(2), IO(3));", sign_of_difference), ["op-disagreement"]);
    assert_eq!(pair("OP(GT, IO(1), IO(2), IO(3));", "OP(GE, IO(1), IO(2), IO(3));"), ["op-disagreement"]);
    assert_eq!(pair("OP(GTF, IO(1), IO(2), IO(3));", "OP(GTUF, IO(1), IO(2), IO(3));"), ["op-disagreement"]);
    assert_eq!(pair("OP(GT, IO(1), IO(2), IO(3));", "OP(LT, IO(2), IO(1), IO(3));"), [""; 0]);
    assert_eq!(pair("IO(3) = 0;", "OP(NOPE, IO(3));"), ["dag-text"]);

    let mut store = operation("X", 2, 0, &["OP(ST16, IO(1), IO(2));", "OP(STH, IO(1), IO(2));"]);
    assert_eq!(codes(store.clone()), ["op-flag", "op-disagreement"]);
    store.flags.writes_memory = true;
    store.dags.pop();
    assert_eq!(codes(store), [""; 0]);

    let mut difference = operation("X", 2, 1, &["OP(SUB, IO(1), IO(2), IO(3));"]);
    difference.inputs[1].can_swap = vec![0, 1, 9];
    assert_eq!(codes(difference), ["op-swap"]);
}
