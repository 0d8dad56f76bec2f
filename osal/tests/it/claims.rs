//! What a file claims or leaves out, against what tram derives and proves.

use tram_osal::{Operation, Opset};

use crate::{operation, opset_with};

fn swapping(text: &str) -> Operation {
    let mut operation = operation("X", 2, 1, &[text]);
    operation.inputs[0].can_swap = vec![1];
    operation
}

fn report(opset: &Opset) -> String {
    opset.check(opset.require("X").unwrap()).to_string()
}

#[test]
fn a_swap_is_used_only_if_it_is_proved() {
    let cases = [
        ("Var t; OP(SUB, IO(1), IO(2), t); OP(ABS, t, IO(3));", true, ""),
        ("Var t; OP(MULF, IO(1), IO(2), t); OP(SQRTF, t, IO(3));", true, ""),
        ("Var s, c; OP(ADD, IO(1), IO(2), s); OP(EQ, IO(1), 0x1234567, c); OP(XOR, s, c, IO(3));", false, "0x1234567"),
        ("Var a; OP(LD32, IO(1), a); OP(ADD, a, IO(2), IO(3));", false, "cannot swap"),
        ("", false, "no behaviour"),
    ];
    for (text, swaps, words) in cases {
        let opset = opset_with([swapping(text)]);
        assert_eq!(opset.swaps(opset.require("X").unwrap()) == [(0, 1)], swaps, "{text}");
        assert!(report(&opset).contains(words) && report(&opset).is_empty() == swaps, "{text}: {}", report(&opset));
    }
}

#[test]
fn check_finds_the_one_input_or_says_that_it_cannot_tell() {
    let pair = |first, second| report(&opset_with([operation("X", 1, 1, &[first, second])]));
    let nearly = "Var c; OP(EQ, IO(1), 0x31415926, c); OP(ADD, IO(1), c, IO(2));";
    assert!(pair("IO(2) = IO(1);", nearly).contains("for inputs 0x31415926 it gives 0x31415927"));
    let loaded = format!("OP(LD32, IO(1), IO(1)); {nearly}");
    let found = pair("OP(LD32, IO(1), IO(2));", &loaded);
    assert!(found.contains("it gives 0x31415927") && found.contains("memory holds 0x26 at"), "{found}");
    let found = pair("OP(ADDF, IO(1), IO(1), IO(2));", "OP(MULF, IO(1), 0x40000000, IO(2));");
    assert!(found.contains("cannot prove that DAG 2") && !found.contains("disagrees"), "{found}");
}

#[test]
fn flags_come_from_the_definition_and_from_all_that_it_calls() {
    let cases = [
        ("OP(LD32, IO(1), IO(2));", "reads-memory"),
        ("OP($store_1, IO(1), 0); IO(2) = 0;", "writes-memory"),
        ("OP(DIVU, 7, IO(1), IO(2));", "trap"),
        ("OP(DIVU, IO(1), 7, IO(2));", ""),
        ("OP($cycle, IO(2));", "side-effects"),
        ("OP(READ_SWITCH_STATE, IO(1), IO(2));", "side-effects"),
        ("OP(OPAQUE, IO(1), IO(2));", "side-effects"),
        ("OP($jump, IO(1)); IO(2) = 0;", "control-flow is-branch"),
    ];
    for (text, flags) in cases {
        let opset = opset_with([operation("X", 1, 1, &[text]), operation("OPAQUE", 1, 1, &[])]);
        assert_eq!(opset.derived(opset.require("X").unwrap()).flags.names().join(" "), flags, "{text}");
    }
    let opset = opset_with([operation("X", 1, 1, &["OP(STREAM_IN_STATUS, IO(1), IO(2));"])]);
    assert_eq!(opset.derived(opset.require("X").unwrap()).affected_by, ["STREAM_IN"]);
}

#[test]
fn an_input_is_an_address_only_if_it_is_nothing_else() {
    let cases = [
        ("OP(LD16, IO(1), IO(2));", Some(2)),
        ("Var a, b; OP(LDW2, IO(1), a, b); OP(ADD, a, b, IO(2));", Some(8)),
        ("Var a; OP(LD32, IO(1), a); OP(ADD, a, IO(1), IO(2));", None),
        ("OP(ST32, IO(1), IO(1)); IO(2) = 0;", None),
        ("OP(NEG, IO(1), IO(2));", None),
    ];
    for ((text, units), is_marked) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let mut marked = operation("X", 1, 1, &[text]);
        marked.inputs[0].is_address = is_marked;
        let opset = opset_with([marked]);
        let input = &opset.derived(opset.require("X").unwrap()).inputs[0];
        assert_eq!(input.is_address.then_some(input.memory_units), units, "{text}");
    }
}

#[test]
fn every_shipped_address_and_swap_holds() {
    let opset = Opset::shipped();
    for id in opset.ids() {
        let (declared, derived, flat) = (opset.operation(id), opset.derived(id), opset.flatten(id).unwrap());
        for (index, input) in declared.inputs.iter().enumerate() {
            assert!(!input.is_address || derived.inputs[index].is_address, "{}", declared.name);
            let swapped = |other| flat.with_operands_swapped(&tram_osal::Ports::words(declared), index, other).unwrap();
            let is_proved = |&other: &usize| opset.proves(&flat, &swapped(other));
            assert!(input.can_swap.iter().all(is_proved), "{}", declared.name);
        }
    }
}

#[test]
fn a_machine_is_refused_for_a_fault_in_what_it_lists_and_not_for_a_missing_behaviour() {
    let unary = |name, text| operation(name, 1, 1, &[text]);
    let opset = opset_with([
        unary("TYPO", "OP(NEGG, IO(1), IO(2));"),
        unary("TWICE", "IO(2) = 1;"),
        unary("TWICE", "IO(2) = 2;"),
        unary("COPY", "IO(2) = 1;"),
        unary("COPY", "IO(2)=1;\n"),
        unary("BLANK", ""),
        unary("MARKED", "OP(MARKED, IO(1), IO(2));"),
        unary("PING", "OP(PONG, IO(1), IO(2));"),
        unary("PONG", "OP(PING, IO(1), IO(2));"),
        unary("BEHIND", "Var t; OP(BLANK, IO(1), t); OP(TYPO, t, IO(2));"),
        unary("CALLER", "OP(TWICE, IO(1), IO(2));"),
    ]);
    assert!(opset.admit(["add", "copy", "blank", "marked", "unknown"]).unwrap().is_empty());
    let faults = [
        ("TYPO", "dag-text"),
        ("BEHIND", "dag-text"),
        ("PING", "op-cycle"),
        ("TWICE", "op-ambiguous"),
        ("CALLER", "op-ambiguous"),
    ];
    for (name, code) in faults {
        assert_eq!(opset.admit([name]).unwrap_err()[0].code, code, "{name}");
    }
}
