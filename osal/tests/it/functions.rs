//! The functions of the DAG language: lanes, tables and wide accesses.

use fastrand::Rng;
use proptest::prelude::*;
use tram_osal::drawing::Drawing;
use tram_osal::{OpError, Opset, Ports, Samples, limits};

use crate::{opset_with, seeded, session, typed};

#[test]
fn functions_mean_what_the_manual_says() {
    let cases = [
        ("4xs8 s32 -> 4xs8", "IO(3) = ADD(IO(1), IO(2));", "[1,2,-3,127] 1", "[2,3,-2,-128]"),
        ("4xs8 4xu8 -> s32", "IO(3) = reduce(ADD, MUL(IO(1), IO(2)));", "[1,-1,2,0] [255,128,1,9]", "129"),
        ("5xs8 -> s32", "IO(2) = reduce(SUB, IO(1));", "[16,8,4,2,1]", "5"),
        (
            "2xs8 2xs8 -> 2xs8 2xs16",
            "each(ADDSUB, IO(1), IO(2), IO(3), IO(4));",
            "[1,-128] [2,1]",
            "[3,-127] [-1,-129]",
        ),
        ("2xs8 -> 2xs16", "IO(2) = cast(s16, IO(1));", "[-1,2]", "[-1,2]"),
        ("2xs8 -> 2xs16", "IO(2) = cast(u8, IO(1));", "[-1,2]", "[255,2]"),
        ("3xs32 -> 3xu8", "IO(2) = saturate(u8, IO(1));", "[-1,77,256]", "[0,77,255]"),
        ("2xu64 -> 2xs64", "IO(2) = saturate(s64, IO(1));", "[1,0xffffffffffffffff]", "[1,9223372036854775807]"),
        ("2xs64 -> 2xu64", "IO(2) = saturate(u64, IO(1));", "[1,-1]", "[1,0]"),
        ("4xu8 -> 4xu8", "IO(2) = IO(1)[{3, 0, 0, 1}];", "[1,2,3,4]", "[4,1,1,2]"),
        ("4xu8 -> 4xu8", "IO(2) = IO(1)[XOR(indices(count(IO(1))), 1)];", "[1,2,3,4]", "[2,1,4,3]"),
        ("4xu8 -> 4xu8", "IO(2) = reverse(IO(1));", "[1,2,3,4]", "[4,3,2,1]"),
        ("4xu8 -> 4xu8", "IO(2) = {odd(IO(1)), even(IO(1))};", "[1,2,3,4]", "[2,4,1,3]"),
        ("4xu8 -> 4xu8", "IO(2) = zip(high(IO(1)), low(IO(1)));", "[1,2,3,4]", "[3,1,4,2]"),
        ("3xs8 4xu8 -> 4xs16", "IO(3) = IO(1)[IO(2)];", "[-1,2,3] [2,3,4,1]", "[3,0,-1,2]"),
        ("3xs24 4xu8 -> 4xs24", "IO(3) = NEG(IO(1))[IO(2)];", "[-1,2,3] [2,3,4,1]", "[-3,0,1,-2]"),
        ("3xs8 u32 -> 3xs8", "Var v; v = IO(1); v[IO(2)] = 9; v[0] = -2; IO(3) = v;", "[1,2,3] 6", "[-2,2,9]"),
        ("3xs8 u32 -> 3xs8", "IO(3) = IO(1); IO(3)[IO(2)] = 9;", "[1,2,3] 3", "[1,2,3]"),
        ("4xs8 -> u32", "IO(2) = pack(cast(u1, LT(IO(1), 0)));", "[-1,2,-3,-4]", "13"),
        ("u32 -> s32", "IO(2) = reduce(MIN, split(s8, IO(1)));", "0x01fe7f00", "-2"),
        ("u128 -> u128", "IO(2) = pack(reverse(split(u64, IO(1))));", "0x5", "0x00000000000000050000000000000000"),
        ("u32 -> 3xu32", "IO(2) = broadcast(bits(IO(1)), 3);", "0", "[32,32,32]"),
        ("2xf32 -> 2xf32", "IO(2) = SQRTF(IO(1));", "[4,2.25]", "[2.0,1.5]"),
        ("2xu8 -> 2xu8", "IO(2) = $shl32(IO(1), 1);", "[4,129]", "[8,2]"),
        ("4xu8 -> 4xs32", "Table s8 T = {-1, 5, 0x80,}; IO(2) = T[IO(1)];", "[0,2,3,5]", "[-1,-128,0,5]"),
        ("3xs8 -> s32", "IO(2) = reduce(ADD, ADD(GT(IO(1), 0), NE(IO(1), 5)));", "[5,-1,2]", "4"),
        // Vector operations are called with lanes or with bits.
        ("4xs32 -> s32", "IO(2) = DOT32X4(IO(1), ADD(IO(1), 1));", "[1,2,3,4]", "40"),
        ("4xs32 -> 4xs32", "Var t; OP(ADD8X16, IO(1), IO(1), t); IO(2) = t;", "[128,1,0,-1]", "[0,2,0,-16843010]"),
        ("4xs16 -> s32", "OP(SUM8X4, ADD(IO(1), 0), IO(2));", "[257,1,1,-1]", "2"),
        // An operand that is passed on as it is keeps its bits.
        ("4xs8 4xs8 -> 4xs8", "OP(ADD, IO(1), IO(2), IO(3));", "[-1,0,0,0] [1,0,0,0]", "[0,1,0,0]"),
        ("2xs8 -> 2xs16", "IO(2) = IO(1);", "[1,2]", "[513,0]"),
        ("s32 -> s32", "Var State, low; State = IO(1); low = State; OP(NEG, low, IO(2));", "4", "-4"),
    ];
    for (signature, text, inputs, expected) in cases {
        let opset = opset_with([typed("X", signature, &[text])]);
        assert_eq!(session(&opset, &[&format!("X {inputs}")]), [expected], "{text}");

        let id = opset.require("X").unwrap();
        let (operation, dag) = (opset.operation(id), opset.dag(id, 0).unwrap());
        assert!(Drawing::new(&opset, &dag, |_| true).unwrap().to_svg("X").contains("IO(1)"));
        let again = opset.parse_dag(operation, &dag.to_text(&opset)).unwrap();
        assert_eq!(
            opset.flatten_dag(operation, &again, &Ports::words(operation)).unwrap(),
            *opset.flatten(id).unwrap()
        );
    }
}

#[test]
fn memory_is_reached_by_whole_vectors_or_lane_by_lane() {
    let opset = opset_with([
        typed("PUT", "u32 5xs24 ->", &["store(IO(1), IO(2));"]),
        typed("GET", "u32 -> 5xs24 s32", &["IO(2) = load(s24, IO(1), 5); IO(3) = load(s16, IO(1), 1);"]),
        typed("GATHER", "3xu32 -> 3xu8", &["IO(2) = LDU8(IO(1));"]),
        typed("SCATTER", "2xu32 u32 ->", &["each(ST8, IO(1), IO(2));"]),
    ]);
    let lines = ["PUT 3 [-2,2,0x30201,4,5]", "GET 3", "SCATTER [0,18] 7", "GATHER [11,10,18]"];
    assert_eq!(session(&opset, &lines), ["", "[-2,2,197121,4,5] -2", "", "[3,2,7]"]);

    let (load, words) =
        (opset.require("LD8X16").unwrap(), |mau_bits| Ports { inputs: vec![32], outputs: vec![128], mau_bits });
    assert!(opset.flatten_on(load, &words(32)).unwrap().to_string().contains("Load(2, Little)"));
    assert!(matches!(opset.flatten_on(load, &words(12)), Err(OpError::Units { .. })));
}

#[test]
fn misuse_is_shown_in_place_with_a_remedy() {
    // The operands are 16 lanes of s8, 4 of s32, a scalar, 128 plain bits, and then the outputs.
    let cases = [
        ("OP(ADD, IO(1), IO(1), IO(5));", "IO(1)", "takes a scalar s32, but is given 16 lanes", "as a function"),
        ("IO(5) = ADD(IO(1), IO(2));", "IO(2)", "4 lanes, but an earlier argument has 16", "low(v)"),
        ("IO(6) = NEG(IO(1));", "IO(6)", "is a scalar s32, but is given 16 lanes", "reduce"),
        ("IO(5) = NEG(IO(2));", "IO(5)", "is given 4 lanes", "pack"),
        ("IO(5) = IO(3);", "IO(5)", "is given a scalar", "broadcast"),
        ("IO(5) = ADD8X8(IO(1), IO(1));", "IO(1)", "takes 8 lanes of s8", "low(v)"),
        ("IO(6) = NEG(IO(4));", "IO(4)", "at most 64 bits", "split"),
        ("IO(6) = reduce(NEG, IO(1));", "NEG", "cannot combine", "ADD"),
        ("IO(6) = reduce(ADD, IO(3));", "IO(3)", "expected a vector", "element-count"),
        ("IO(6) = reduce(IO(1), ADD);", "IO(1)", "an operation's name", "reduce(ADD, v)"),
        ("IO(6) = reduce(IO(1));", "reduce(IO(1))", "wrong number", "reduce(OPERATION, v)"),
        ("IO(6) = REDUCE(ADD, IO(1));", "REDUCE", "unknown operation or function", "`reduce`"),
        ("IO(6) = MULHII(IO(3), IO(3));", "MULHII", "unknown operation or function", "`MULHI"),
        ("reduce(ADD, IO(1), IO(6));", "reduce(ADD, IO(1), IO(6))", "gives a value", "a = reduce"),
        ("ADD(IO(3), 1, IO(6));", "ADD(IO(3), 1, IO(6))", "not a statement", "OP(ADD"),
        ("OP(NEG, OP(NEG, IO(3)), IO(6));", "OP(NEG, IO(3))", "do not nest", "function"),
        ("IO(6) = ADD(IO(3));", "ADD(IO(3))", "2 inputs", "inputs alone"),
        ("IO(6) = ADDSUB(1, 2);", "ADDSUB(1, 2)", "2 outputs", "each(ADDSUB"),
        ("IO(6) = store(0, IO(1));", "store(0, IO(1))", "no value", "statement"),
        ("IO(6) = IO(2)[4];", "4", "out of range", "0 to 3"),
        ("IO(5) = IO(2)[{0, -1}];", "-1", "out of range", "0 to 3"),
        ("IO(6) = IO(2)[IO(3) + 1];", "+", "expected `]`", "ADD(i, 1)"),
        ("IO(1)[0] = IO(2);", "IO(1)", "one lane is given 4 lanes", "scalar"),
        ("IO(1)[IO(2)] = 0;", "IO(2)", "expected a scalar", "v[0]"),
        ("IO(5) = cast(int, IO(1));", "int", "type of a lane", "`s16`"),
        ("IO(5) = cast(s65, IO(1));", "s65", "type of a lane", "1 to 64"),
        ("IO(5) = split(u24, IO(1));", "IO(1)", "do not split", "divides"),
        ("IO(5) = low({1, 2, 3});", "{1, 2, 3}", "cannot be halved", "list the lanes"),
        ("IO(5) = {};", "{}", "0 lanes", "1 to 1024"),
        ("IO(5) = broadcast(1, IO(3));", "IO(3)", "fixed number", "count(v)"),
        ("IO(5) = indices(5000);", "5000", "5000 lanes", "1 to 1024"),
        ("IO(5) = pack(indices(33));", "indices(33)", "limit of 1024 bits", "fewer"),
        ("store(0, cast(u1, IO(2)));", "cast(u1, IO(2))", "not whole bytes", "wider"),
        ("State sum;", "sum", "type of a lane", "State s32 sum"),
        ("State s8 a = 1;", "=", "starts at 0", "remove"),
        ("State s8 a[257];", "257", "257 entries", "1 to 256"),
        ("State s8 a[2]; a = IO(2);", "a", "is 2 lanes of s8, but is given 4", "a[i] = x"),
        ("State s8 a; IO(6) = a[0];", "a", "expected a vector", "split"),
        ("Table u8 T = {1, 256};", "256", "does not fit u8", "wider"),
        ("Table u8 T = {-1};", "-1", "does not fit u8", "wider"),
        ("Table u8 T[3] = {1, 2};", "{1, 2}", "declared with 3 entries, but has 2", "leave"),
        ("Table u8 T = {IO(3)};", "IO(3)", "is an integer", "{a, b}[i]"),
        ("Table u8 T = {1}; T[0] = 2;", "T", "is constant", "State"),
        ("Table u8 T = {1}; IO(6) = T;", "T", "without an index", "T[i]"),
        ("Family 8;", "Family", "ends in the lanes", "8X16"),
        ("Var a; Family 8;", "Family", "not the first", "move"),
    ];
    let (opset, operation) = (Opset::shipped(), typed("X", "16xs8 4xs32 s32 u128 -> 16xs8 s32", &[]));
    for (text, culprit, cause, remedy) in cases {
        let error = opset.parse_dag(&operation, text).unwrap_err();
        assert_eq!(&text[error.span.clone()], culprit, "{text}: {error}");
        assert!(error.message.contains(cause) && error.help.contains(remedy), "{text}: {error}; {}", error.help);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let flatten = |signature, text: &str| {
        let opset = opset_with([typed("X", signature, &[text])]);
        opset.flatten(opset.require("X").unwrap()).unwrap_err().to_string()
    };
    for deep in ["NEG(".repeat(100_000), "{".repeat(100_000), "IO(1)".to_owned() + &"[0]".repeat(100_000)] {
        assert!(flatten("s32 -> s32", &format!("IO(2) = {deep};")).contains("nests more"));
    }
    let table = format!("Table u8 T = {{{}}};", "1,".repeat(limits::TABLE_ENTRIES + 1));
    assert!(flatten("s32 -> s32", &table).contains("4097 entries"));
    let state = "State u8 a[256]; v = IO(1);".to_owned() + &"a[v[0]] = 1; v = a[v];".repeat(2000);
    for text in ["v = ADD(IO(1), indices(1024));".to_owned() + &"v = v[v];".repeat(100), state] {
        assert!(flatten("1024xu1 -> s32", &(text + "IO(2) = v[0];")).contains("which is the limit"));
    }
    assert!(flatten("129xu8 -> s32", "IO(2) = 0;").contains("more than 1024 bits"));
}

/// Functions compute in 32 bits where they can, and `OP` statements never do.
#[test]
fn narrowing_changes_no_result() {
    const CALLEES: [&str; 16] = [
        "ADD64", "SUB64", "MUL64", "AND64", "IOR64", "XOR64", "SHL64", "SHR64", "SHRU64", "MIN64", "MAXU64", "GT64",
        "GEU64", "EQ64", "LE64", "MINU64",
    ];
    const CONSTANTS: [&str; 9] = ["1", "-1", "7", "16", "31", "32", "0x7fffffff", "0xffffffff", "-0x80000000"];
    let (opset, mut rng, mut samples) = (Opset::shipped(), Rng::with_seed(2), Samples::new(2));
    for _ in 0..3000 {
        let types =
            [(); 2].map(|()| rng.choice(["s8", "u8", "s16", "u16", "s31", "u31", "s32", "u32", "s33"]).unwrap());
        let operation = typed("X", &format!("{} -> s64", types.join(" ")), &[]);
        let start = "Var v2, v3, v4, v5; v0 = cast(s64, IO(1)); v1 = cast(s64, IO(2));";
        let (mut functions, mut statements) = (start.to_owned(), start.to_owned());
        let last = rng.usize(2..6);
        for index in 2..=last {
            let name = rng.choice(CALLEES).unwrap();
            let other =
                if rng.bool() { format!("v{}", rng.usize(..index)) } else { rng.choice(CONSTANTS).unwrap().into() };
            let mut operands = [format!("v{}", index - 1), other];
            rng.shuffle(&mut operands);
            functions += &format!("v{index} = {name}({});", operands.join(", "));
            statements += &format!("OP({name}, {}, v{index});", operands.join(", "));
        }
        let ports = Ports::declared(&operation);
        let [narrow, wide] = [&functions, &statements].map(|text| {
            let dag = opset.parse_dag(&operation, &format!("{text} IO(3) = v{last};")).unwrap();
            opset.flatten_dag(&operation, &dag, &ports).unwrap()
        });
        crate::flat::assert_invariants(&narrow);
        for _ in 0..30 {
            let inputs = samples.inputs(&operation, &ports);
            assert_eq!(narrow.evaluate(&inputs), wide.evaluate(&inputs), "{types:?} {functions} {inputs:x?}");
        }
    }
}

#[test]
fn claims_about_tables_and_wide_operands_are_proved_or_refuted() {
    let problems = |signature, dags: &[&str], swaps: bool| {
        let mut operation = typed("X", signature, dags);
        operation.inputs[0].can_swap.extend(swaps.then_some(1));
        let opset = opset_with([operation]);
        (opset.check(opset.require("X").unwrap()).to_string(), opset.swaps(opset.require("X").unwrap()).len())
    };
    let table = |wrong: u32| {
        let entries: Vec<_> = (0..256u32).map(|it| (it ^ it >> 1 ^ u32::from(it == wrong)).to_string()).collect();
        format!("Table u8 gray = {{{}}}; IO(2) = gray[IO(1)];", entries.join(", "))
    };
    let computed = "IO(2) = XOR(IO(1), SHRU(IO(1), 1));";
    assert_eq!(problems("u8 -> u8", &[&table(256), computed], false).0, "");
    assert!(problems("u8 -> u8", &[&table(77), computed], false).0.contains("for inputs 0x4d"));

    let (pair, by_halves) =
        ("8xs16 8xs16 -> 8xs16", "IO(3) = {ADD16X4(low(IO(1)), low(IO(2))), ADD(high(IO(1)), high(IO(2)))};");
    assert_eq!(problems(pair, &["OP(ADD16X8, IO(1), IO(2), IO(3));", by_halves], true), (String::new(), 1));
    assert!(problems(pair, &[by_halves, "OP(ADD32X4, IO(1), IO(2), IO(3));"], false).0.contains("disagrees"));
    let (text, swaps) = problems(pair, &["IO(3) = {ADD(low(IO(1)), low(IO(2))), high(IO(1))};"], true);
    assert!(text.contains("cannot swap") && swaps == 0, "{text}");
    assert!(problems("4xs32 s32 -> s32", &["IO(3) = 0;"], true).0.contains("differ in width"));
}

/// The text of any expression, most often one that is wrong.
fn expression() -> impl Strategy<Value = String> {
    let leaf = r"IO\([1-4]\)|IO\([12]\)|a|r|T|[0-4]|-1|1024";
    leaf.prop_map(String::from).prop_recursive(4, 12, 2, |inner| {
        let one = r"low|high|even|odd|reverse|pack|count|bits|indices|NEG|LD8|SUM8X4|WIDENLO8X4";
        let two = r"zip|broadcast|ADD|MUL64|DIV|ADD8X4|SHR16X8|\$select32|store";
        let with_type = r"(cast|saturate|split)\([su](1|3|8|24|64)|reduce\((ADD|MAXU64)|load\([su](4|24|64), 1";
        prop_oneof![
            (one, inner.clone()).prop_map(|(name, a)| format!("{name}({a})")),
            (two, inner.clone(), inner.clone()).prop_map(|(name, a, b)| format!("{name}({a}, {b})")),
            (with_type, inner.clone()).prop_map(|(start, a)| format!("{start}, {a})")),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("{a}[{b}]")),
            (inner.clone(), inner).prop_map(|(a, b)| format!("{{{a}, {b}}}")),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn what_the_parser_takes_can_be_expanded_and_run(place in r"v|a|r|a\[IO\(3\)\]|IO\(2\)\[1\]", value in expression()) {
        let (opset, operation) = (Opset::shipped(), typed("X", "4xs8 3xu24 s32 u128 -> s32", &[]));
        let declarations = "State s7 a[3], r; Table s8 T = {1, -2, 3};";
        let text = format!("{declarations} v = 0; {place} = {value}; IO(5) = reduce(XOR, {{v, a, r, IO(2)}});");
        match opset.parse_dag(&operation, &text) {
            Err(error) => prop_assert!(text.get(error.span).is_some() && !error.help.is_empty()),
            Ok(dag) => if let Ok(flat) = opset.flatten_dag(&operation, &dag, &Ports::words(&operation)) {
                crate::flat::assert_invariants(&flat);
                let inputs = Samples::new(0).inputs(&operation, &Ports::words(&operation));
                let outcome = tram_osal::Testbed::new(&opset).run(&flat, &inputs);
                prop_assert!(outcome.is_ok() || text.contains("DIV"));
            },
        }
    }
}
