//! Declared state.

use fastrand::Rng;
use tram_osal::{Module, OpError, Opset, Primitive, Testbed};

use crate::{opset_with, session, typed};

fn accumulator() -> Opset {
    let (module, _) =
        Module::parse("accumulator.opp", include_str!("../../../opsets/examples/accumulator.opp")).unwrap();
    Opset::shipped().with_module(module)
}

#[test]
fn the_accumulator_needs_only_its_dags() {
    let opset = accumulator();
    let lines = [
        "ACC_MAC -6 7",
        "ACC_READ 0",
        "ACC_MAC 1 2",
        "ACC_TAKE 1",
        "ACC_MAC 2000000000 -9",
        "ACC_TAKE 0",
        "ACC_TAKE 0",
    ];
    assert_eq!(session(&opset, &lines), ["", "-42", "", "-20", "", "-2147483648", "0"]);
    for (name, others) in [("ACC_MAC", ["ACC_READ", "ACC_TAKE"]), ("ACC_READ", ["ACC_MAC", "ACC_TAKE"])] {
        let id = opset.require(name).unwrap();
        assert!(opset.check(id).is_empty(), "{}", opset.check(id));
        assert!(opset.derived(id).flags.side_effects && opset.derived(id).affects == others);
    }
    assert_eq!(opset.swaps(opset.require("ACC_MAC").unwrap()), [(0, 1)]);
}

#[test]
fn an_array_is_a_vector_and_callers_share_their_callees_state() {
    let opset = opset_with([
        typed("PUSH", "s32 ->", &["State s8 line[3]; line = {IO(1), line[indices(2)]};"]),
        typed("PEEK", "s32 -> 3xs16", &["State s8 line[3]; IO(2) = line;"]),
        typed("FILTER", "s32 -> s32", &["OP(PUSH, IO(1)); IO(2) = reduce(ADD, MUL(PEEK(0), {100, 10, 1}));"]),
        typed("FILL", "s32 ->", &["State s8 line[3]; line = IO(1);"]),
        typed("OTHER", "s32 ->", &["State s8 Line; Line = 1;"]),
    ]);
    let lines = ["PUSH 1", "FILTER 2", "FILTER 259", "FILTER -1", "PEEK 0", "FILL -4", "PEEK 0"];
    assert_eq!(session(&opset, &lines), ["", "210", "321", "-68", "[-1,3,2]", "", "[-4,-4,-4]"]);
    // A reader keeps its place among the writers.
    let peek = opset.derived(opset.require("PEEK").unwrap());
    assert!(peek.flags.side_effects && peek.affects == ["PUSH", "FILTER", "FILL"]);
}

#[test]
fn reads_see_earlier_writes_as_an_array_in_rust_does() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..300 {
        let length = rng.usize(2..7);
        // Each step is `a[to] = a[from] + step`. An index is an input, or else a constant.
        let steps: Vec<[usize; 2]> = (0..rng.usize(1..6)).map(|_| [(); 2].map(|()| rng.usize(..2 + length))).collect();
        let index = |pick: usize| if pick < 2 { format!("IO({})", pick + 1) } else { (pick - 2).to_string() };
        let step =
            |(&[to, from], step): (&[usize; 2], u8)| format!("a[{}] = ADD(a[{}], {step});", index(to), index(from));
        let body: String = steps.iter().zip(100..).map(step).collect();
        let text = format!("State u8 a[{length}]; {body} IO(3) = a;");
        let opset = opset_with([typed("X", &format!("u32 u32 -> {length}xu8"), &[&text])]);
        let flat = opset.flatten(opset.require("X").unwrap()).unwrap();
        let is_write = |node: &&tram_osal::Node| matches!(node.primitive, Primitive::WriteStorage(_));
        assert!(
            !flat
                .nodes
                .iter()
                .skip_while(|it| !is_write(it))
                .any(|it| matches!(it.primitive, Primitive::ReadStorage(_)))
        );

        let (mut testbed, mut array) = (Testbed::new(&opset), vec![0u8; length]);
        for _ in 0..20 {
            let inputs = [rng.u64(..20), rng.u64(..20)];
            let index =
                |pick: usize| if pick < 2 { inputs[pick] as usize % length.next_power_of_two() } else { pick - 2 };
            for (&[to, from], step) in steps.iter().zip(100..) {
                let value = array.get(index(from)).unwrap_or(&0).wrapping_add(step);
                array.get_mut(index(to)).into_iter().for_each(|entry| *entry = value);
            }
            assert_eq!(testbed.run(&flat, &inputs).unwrap().outputs[0].to_le_bytes()[..length], array, "{text}");
        }
    }
}

#[test]
fn one_name_has_one_shape() {
    let opset = opset_with([
        typed("A", "s32 ->", &["State s32 sum; sum = IO(1);"]),
        typed("B", "s32 ->", &["State s32 sum[2]; sum = IO(1);"]),
        typed("BOTH", "s32 ->", &["OP(A, 1); OP(B, 2);"]),
    ]);
    let problems = opset.check(opset.require("B").unwrap()).to_string();
    assert!(problems.contains("B declares state as sum (2 × 32 bits), but A as sum (32 bits)"), "{problems}");
    assert!(matches!(opset.flatten(opset.require("BOTH").unwrap()), Err(OpError::StateClash { .. })));
}

#[test]
fn claims_are_about_the_state_that_is_left() {
    let problems = |first: &str, second: &str| {
        let dags = [first, second].map(|text| format!("State u32 r, a[4]; {text}"));
        let opset = opset_with([typed("X", "u32 u32 ->", &[&dags[0], &dags[1]])]);
        opset.check(opset.require("X").unwrap()).to_string()
    };
    assert_eq!(problems("r = 1; a[0] = IO(1); a[1] = 2;", "a[1] = 2; a[0] = IO(1); a[3] = a[3]; r = 1;"), "");
    assert_eq!(problems("a[IO(1)] = IO(2);", "a = SELECT(IO(2), a, EQ(indices(4), AND(IO(1), 3)));"), "");
    assert!(problems("a[IO(1)] = 1; a[IO(2)] = 2;", "a[IO(2)] = 2; a[IO(1)] = 1;").contains("disagrees"));
    let needle = problems("r = ADD(r, 1);", "r = ADD(r, NE(r, 0x12345));");
    assert!(needle.contains("if r is 0x12345"), "{needle}");
}
