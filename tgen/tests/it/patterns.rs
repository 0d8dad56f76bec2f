//! Which operations LLVM selects, and for which patterns.

use tram_osal::{ByteOrder, Opset};
use tram_tgen::{Backend, Selection};

use crate::{BASE, backend, opset_with};

fn selection(opset: &Opset, name: &str) -> Selection {
    let backend = backend(opset, &format!("{BASE} EQ GT GTU SHL SHRU {name}"));
    backend.instructions().iter().find(|each| Some(each.op) == opset.find(name)).unwrap().selection.clone()
}

/// The patterns, without their types.
fn patterns(opset: &Opset, name: &str) -> Vec<String> {
    let Selection::Automatic(patterns) = selection(opset, name) else { panic!("{:?}", selection(opset, name)) };
    let words = |pattern: &String| {
        let words =
            pattern.split(['(', ')', ',', ' ']).map(|word| word.trim_start_matches("i32").trim_start_matches(":$"));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    patterns.iter().map(words).collect()
}

#[test]
fn nested_dags_are_expanded_with_their_operands() {
    assert_eq!(patterns(&Opset::shipped(), "XOR4"), ["xor xor xor in0 in1 in2 in3"]);
    let opset = opset_with(&[
        ("INNER", 2, 1, "{Var t; OP(SHL, IO(1), 3, t); OP(SUB, t, IO(2), IO(3));}"),
        ("OUTER", 2, 1, "{Var t; OP(INNER, IO(2), IO(1), t); OP(SUB, t, 5, IO(3));}"),
    ]);
    assert_eq!(patterns(&opset, "OUTER"), ["add sub shl in1 3 in0 -5"]);
}

#[test]
fn meaning_decides_and_names_do_not() {
    let opset = opset_with(&[
        ("PLUS", 2, 1, "{OP(ADD, IO(1), IO(2), IO(3));}"),
        ("MUL", 2, 1, "{Var t; OP(XOR, IO(1), IO(2), t); OP(AND, t, IO(1), IO(3));}"),
    ]);
    assert_eq!(patterns(&opset, "PLUS"), ["add in0 in1"]);
    assert_eq!(patterns(&opset, "MUL"), ["and xor in0 in1 in0"]);
}

#[test]
fn a_later_dag_that_means_something_else_is_no_pattern() {
    let dags = "{Var t; OP(AND, IO(1), IO(2), t); OP(XOR, t, IO(1), IO(3));}\
                {Var t; OP(XOR, IO(2), -1, t); OP(AND, t, IO(1), IO(3));}\
                {Var t; OP(XOR, IO(1), -1, t); OP(AND, t, IO(2), IO(3));}";
    let found = patterns(&opset_with(&[("CLEAR", 2, 1, dags)]), "CLEAR");
    assert_eq!(found, ["xor and in0 in1 in0", "and xor in1 -1 in0"]);
}

#[test]
fn an_operation_without_a_pattern_says_why() {
    let opset = opset_with(&[
        ("BOTH", 2, 2, "{OP(ADD, IO(1), IO(2), IO(3)); OP(SUB, IO(1), IO(2), IO(4));}"),
        ("NOISY", 2, 1, "<side-effects/>{OP(ADD, IO(1), IO(2), IO(3));}"),
        ("CUBE", 1, 1, "{Var t; OP(MUL, IO(1), IO(1), t); OP(MUL, t, IO(1), IO(2));}"),
        ("PING", 1, 1, "{OP(PONG, IO(1), IO(2));}"),
        ("PONG", 1, 1, "{OP(PING, IO(1), IO(2));}"),
    ]);
    let reasons = [
        ("BOTH", "several results"),
        ("NOISY", "side effects"),
        ("CUBE", "MUL, which the machine lacks"),
        ("PING", "PONG"),
        ("JUMP", "flow of control"),
        ("ADD64", "wider than 32 bits"),
    ];
    for (name, reason) in reasons {
        let found = selection(&opset, name);
        assert!(matches!(&found, Selection::NoPattern(text) if text.contains(reason)), "{name}: {found:?}");
    }
}

#[test]
fn the_sources_depend_on_the_set_of_operations_and_the_layout_alone() {
    let opset = Opset::shipped();
    let plain = backend(&opset, "ADD XOR EQ");
    assert_eq!(plain.sources(), backend(&opset, "EQ ADD XOR ADD").sources());
    assert_eq!(plain.sources(), backend(&opset_with(&[("UNUSED", 1, 1, "{IO(2) = IO(1);}")]), "ADD XOR EQ").sources());
    assert_ne!(plain.sources(), backend(&opset, "ADD XOR EQ XOR3").sources());
    let operations: Vec<_> = plain.instructions().iter().map(|each| each.op).collect();
    assert_ne!(plain.sources(), Backend::generate(&opset, &operations, ByteOrder::Big).sources());
}

#[test]
fn a_dag_that_differs_on_one_input_is_no_pattern() {
    let nearly = "{Var s, c; OP(ADD, IO(1), IO(2), s); OP(EQ, IO(1), 0x7654321, c); OP(XOR, s, c, IO(3));}";
    let opset = opset_with(&[("SUM", 2, 1, &format!("{nearly}{{OP(ADD, IO(1), IO(2), IO(3));}}"))]);
    assert_eq!(patterns(&opset, "SUM"), ["xor add in0 in1 seteq in0 124076833"]);
    assert!(backend(&opset, "SUM EQ").missing().contains(&"ADD"));

    // The definition calls a primitive, so the first DAG that could be a pattern is a recipe.
    let load =
        "{Var t; OP($loadu_le4, IO(1), t); OP(ADD, t, 1, IO(2));}{Var t; OP(LD32, IO(1), t); OP(ADD, t, 2, IO(2));}";
    let found = selection(&opset_with(&[("NEXT", 1, 1, load)]), "NEXT");
    assert!(matches!(&found, Selection::NoPattern(text) if text.contains("not proved")), "{found:?}");
}
