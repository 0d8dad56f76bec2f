//! Families of operations.

use tram_osal::{Module, Opset};

use crate::{opset_with, session, typed};

const PAIRS: &str = "// Sums of neighbours.\nFamily 8, 16; IO(3) = ADD(ADD(even(IO(1)), odd(IO(1))), IO(2));";

#[test]
fn one_operation_stands_for_every_width() {
    let opset = opset_with([typed("PAIRS8X4", "4xs8 s32 -> 2xs16", &[PAIRS])]);
    let lines = ["pairs8x4 [127,127,-1,-2] 1", "PAIRS16X2 [32767,1] 0", "PAIRS16X4 [1,2,3,4] 10"];
    assert_eq!(session(&opset, &lines), ["[255,-2]", "32768", "[13,17]"]);
    let widest = opset.require("PAIRS16X64").unwrap();
    assert_eq!(opset.operation(widest).signature(), "64xs16 s32 -> 32xs32");
    assert_eq!(opset.family(widest).unwrap().name, "PAIRS8X4");
    assert_eq!(opset.all_ids().len(), Opset::shipped().all_ids().len() + 12);
    assert_eq!(opset.ids().len(), Opset::shipped().ids().len());
    for absent in ["PAIRS32X4", "PAIRS8X2", "PAIRS8X256", "PAIRS8X12"] {
        assert_eq!(opset.find(absent), None);
    }
    assert!(opset.require("PAIRS32X4").unwrap_err().remedy.unwrap().contains("lanes of 8 or 16 bits"));
}

#[test]
fn members_are_overridden_like_other_operations() {
    let special = typed("ADD16X2", "2xs16 2xs16 -> 2xs16", &["IO(3) = IO(2);"]);
    let family = typed("ADD16X4", "4xs16 4xs16 -> 4xs16", &["Family 16; IO(3) = IO(1);"]);
    let opset = opset_with([family, special]);
    let lines = ["ADD16X2 [1,1] [2,2]", "ADD16X8 0x1 0x2", "ADD8X4 0x1 0x2"];
    assert_eq!(session(&opset, &lines), ["[2,2]", "[1,0,0,0,0,0,0,0]", "[3,0,0,0]"]);
    assert!(opset.admit(["ADD16X2", "ADD16X8"]).is_ok());
    assert_eq!(opset.find("ADD16X8"), Opset::shipped().find("ADD16X8"));
}

#[test]
fn two_families_that_differ_put_their_common_members_in_doubt() {
    let family = |name, lanes: &str| typed(name, &format!("{lanes} -> s32"), &["Family 8; IO(2) = IO(1)[0];"]);
    let opset = opset_with([family("F8X4", "4xs8"), family("F8X8", "8xu8")]);
    assert!(opset.admit(["F8X32"]).unwrap_err().to_string().contains("F8X32"));
}

#[test]
fn a_family_that_is_declared_wrongly_says_why() {
    let cases = [
        ("F8X4", "s32 -> s32", "Family 8;", "no vector operand"),
        ("F8X4", "4xs8 -> s32", "Family 12;", "lanes of 12 bits"),
        ("F8X4", "4xs8 -> s32", "Family;", "expected a width"),
        ("F8X4", "4xs8 -> s32", "Family 8 16;", "expected `;`"),
        ("F8X4", "4xs8 -> 2xs16", "Family 8, 64;", "cannot be scaled"),
        ("F32X2", "2xf32 -> s32", "Family 16;", "cannot be scaled"),
    ];
    for (name, signature, text, cause) in cases {
        let opset = opset_with([typed(name, signature, &[text])]);
        assert!(opset.check(opset.require(name).unwrap()).to_string().contains(cause), "{text}");
        assert_eq!(opset.all_ids().len(), Opset::shipped().all_ids().len() + 1);
    }
    let opset = opset_with([typed("F8X4", "4xs8 -> s32", &["IO(2) = 0;", "Family 8; IO(2) = 0;"])]);
    assert!(opset.check(opset.require("F8X4").unwrap()).to_string().contains("first DAG"));
}

#[test]
fn the_examples_are_sound() {
    let (module, warnings) = Module::parse("lanes.opp", include_str!("../../../opsets/examples/lanes.opp")).unwrap();
    let opset = Opset::shipped().with_module(module.clone());
    for name in module.names() {
        let problems = opset.check(opset.require(&name).unwrap());
        assert!(problems.is_empty() && warnings.is_empty(), "{problems}");
    }
    let lines =
        ["MULQ16X2 [16384,-32768] [-3,-32768]", "POPCOUNT8X4 [0,7,255,129]", "FIR4 1 [1,2,3,4]", "FIR4 10 [1,2,3,4]"];
    assert_eq!(session(&opset, &lines), ["[-1,32767]", "[0,3,8,2]", "1", "12"]);
}
