//! Compound operations are chosen from unchanged C, and the results are the host's. `selection/kernel.h` says how a
//! case is written.

use tram_adf::{Machine, Part, Signature};
use tram_osal::{Module, Opset};

use crate::harness::{Outcome, Sandbox, repository};

const SHIPPED: [&str; 10] = ["ABS", "MIN", "MAX", "MAC", "MULHI", "SHL1ADD", "SHL2ADD", "ANDN", "ADDSUB", "ALDU8"];

fn case(name: &str) -> String {
    repository("cli/tests/selection").join(name).to_str().unwrap().to_owned()
}

/// One machine for all cases, so that they share one LLVM plugin.
fn machine() -> Machine {
    let mut machine = tram_adf::shipped("quad-logic").unwrap();
    let custom = Module::parse("custom.opp", &std::fs::read_to_string(case("custom.opp")).unwrap()).unwrap().0;
    let opset = Opset::shipped().with_module(custom);
    let own = opset.ids().filter(|&op| opset.module_of(op).name().starts_with("custom"));
    let (arithmetic, memory) = (machine.add_unit("CUSTOM"), machine.add_unit("CUSTOM_LSU"));
    machine.units[memory].space = machine.units.iter().find_map(|unit| unit.space);
    for op in own.chain(SHIPPED.map(|name| opset.find(name).unwrap())) {
        let operation = opset.operation(op);
        let (unit, latency) = match operation.is_pure() {
            true => (arithmetic, if operation.name.starts_with("SLOW") { 12 } else { 1 }),
            false => (memory, 3),
        };
        let (inputs, outputs) = (vec![32; operation.inputs.len()], vec![32; operation.outputs.len()]);
        machine
            .add_operation(unit, &Signature::new(&operation.name.to_lowercase(), &inputs, &outputs, latency))
            .unwrap();
    }
    [arithmetic, memory].into_iter().for_each(|unit| machine.connect_part(Part::Unit(unit)));
    machine
}

fn quad() -> Machine {
    tram_adf::shipped("quad").unwrap()
}

/// `quad` with words of 64 bits.
fn long_quad() -> Machine {
    let xml = quad().to_xml().replace("<width>32</width>", "<width>64</width>");
    let (mut machine, opset) = (Machine::parse("long.adf", &xml).unwrap().0, Opset::shipped());
    machine.bitness64 = true;
    for operation in machine.units.iter_mut().flat_map(|unit| &mut unit.operations) {
        operation.name += opset.find(&format!("{}64", operation.name)).map_or("", |_| "64");
    }
    let memory = machine.units_with("ld32").next().unwrap().0;
    for signature in [Signature::new("ld64", &[64], &[64], 3), Signature::new("st64", &[64, 64], &[], 1)] {
        machine.add_operation(memory, &signature).unwrap();
    }
    machine
}

/// The machine with the operations of `state.opp`.
fn with_state(mut machine: Machine) -> Machine {
    for operation in Module::load(case("state.opp")).unwrap().0.operations() {
        let name = format!("{}_UNIT", operation.name.split('_').next().unwrap());
        let unit = machine.find_unit(&name).unwrap_or_else(|| machine.add_unit(&name));
        let (inputs, outputs) = (vec![32; operation.inputs.len()], vec![32; operation.outputs.len()]);
        let latency = if name.starts_with("BOX") { 1 } else { 3 };
        machine.add_connected_operation(unit, &Signature::new(&operation.name, &inputs, &outputs, latency)).unwrap();
    }
    machine
}

fn reason<'a>(report: &'a str, operation: &str) -> &'a str {
    report.lines().find(|line| line.starts_with(&format!("  {operation} "))).unwrap()
}

fn check(file: &str) -> String {
    check_on(&machine(), "custom.opp", file)
}

/// Runs a file of cases, and gives the report.
fn check_on(machine: &Machine, opset: &str, file: &str) -> String {
    let (sandbox, source) = (Sandbox::new(), case(file));
    sandbox.write("custom.adf", machine.to_xml());
    let options = ["--opset", &case(opset), "--quick", "--dump-after", "fuse", "--report", &source];
    let run = sandbox.tram(&[&["run", "-a", "custom.adf"], &options[..]].concat()).success();

    Outcome::of(sandbox.command("cc").args(["-w", "-o", "host", &source])).success();
    let host = Outcome::of(&mut sandbox.command(sandbox.path("host"))).success();
    assert_eq!(run.stdout, host.stdout);

    let mut wrong = Vec::new();
    for name in host.stdout.lines().map(|line| &line[9..]) {
        let [verb, operation, _] = name.split("__").collect::<Vec<_>>()[..] else { panic!("{name} is no kernel") };
        let function = run.stderr.split("\n\n").find(|text| text.starts_with(&format!("function @{name} "))).unwrap();
        if function.split([' ', '(']).any(|word| word == operation) != (verb == "uses") {
            wrong.push(function);
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    run.stderr
}

#[test]
fn bitwise_operations_are_found_in_any_form() {
    check("bitwise.c");
}

#[test]
fn sums_and_products_are_found_in_any_association() {
    check("chains.c");
}

#[test]
fn operations_with_several_outputs_are_found() {
    check("outputs.c");
}

#[test]
fn choices_are_found_in_any_form() {
    check("choices.c");
}

#[test]
fn operations_with_constants_are_found() {
    check("constants.c");
}

#[test]
fn operations_that_load_or_store_are_found() {
    check("memory.c");
}

#[test]
fn shipped_operations_are_found() {
    check("shipped.c");
}

#[test]
fn running_values_stay_in_declared_state() {
    let mut machine = with_state(quad());
    let unit = machine.units_with("mul").next().unwrap().0;
    machine.add_operation(unit, &Signature::new("MULHI", &[32, 32], &[32], 3)).unwrap();
    let report = check_on(&machine, "state.opp", "accumulators.c");
    for (name, words) in [
        ("UNREAD_STEP", "no operation of the unit can read the value"),
        ("TAKEN_STEP", "the program's own macros use the state"),
    ] {
        assert!(reason(&report, name).contains(words), "{}", reason(&report, name));
    }
}

#[test]
fn the_shipped_accumulator_holds_ints_and_long_longs() {
    let mut machine = quad();
    let unit = machine.add_unit("ACC");
    for (name, inputs, outputs) in [("ACC_MAC", 2, 0), ("ACC_READ", 1, 1), ("ACC_TAKE", 1, 1)] {
        let signature = Signature::new(name, &vec![32; inputs], &vec![32; outputs], 3);
        machine.add_connected_operation(unit, &signature).unwrap();
    }
    check_on(&machine, "../../../opsets/examples/accumulator.opp", "sums.c");
}

#[test]
fn constant_arrays_match_the_tables_of_operations() {
    check_on(&with_state(quad()), "state.opp", "arrays.c");
    // There LLVM has made one operation of each sum and load.
    let mut indexing = with_state(quad());
    let memory = indexing.units_with("ld32").next().unwrap().0;
    for name in ["ALDU8", "ALD16", "ALD32"] {
        indexing.add_connected_operation(memory, &Signature::new(name, &[32, 32], &[32], 3)).unwrap();
    }
    check_on(&indexing, "state.opp", "arrays.c");
}

#[test]
fn operations_on_32_and_64_bits_are_found_in_words_of_64() {
    let mut machine = with_state(long_quad());
    let unit = machine.add_unit("MORE");
    for (name, inputs, width) in [("XOR3", 3, 32), ("MAJ3", 3, 32), ("MIN64", 2, 64), ("MAC64", 3, 64)] {
        machine.add_connected_operation(unit, &Signature::new(name, &vec![width; inputs], &[width], 1)).unwrap();
    }
    check_on(&machine, "state.opp", "long_words.c");
}

#[test]
fn the_report_says_why_an_operation_was_not_chosen() {
    let report = check("costs.c");
    for (name, words) in [
        ("SLOW_SUBSHR", "costs.c:4, but its latency of 12 would lengthen a critical path"),
        ("IOR3", "costs.c:6, but other code needs its intermediate values"),
        ("ACCUMULATE", "costs.c:7, but other code needs the value that it would load"),
        ("REVERSE", "never chosen: no code within one basic block computes what it does"),
        ("STDOUT", " place"),
    ] {
        assert!(reason(&report, name).contains(words), "{}", reason(&report, name));
    }
}

/// Unrolled, eight steps of one operation beat the table on one bus. Rolled, as at `-O1`, they do not.
#[test]
fn a_loop_becomes_a_table_unless_an_operation_makes_it_quicker() {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("minimal").unwrap());
    let alu = machine.find_unit("ALU").unwrap();
    machine.add_operation(alu, &Signature::new("CRC_BIT", &[32], &[32], 1)).unwrap();
    sandbox.write("crc.adf", machine.to_xml());
    for (level, has_table) in [("-O3", false), ("-O1", true)] {
        let options = ["--opset", &case("custom.opp"), level, "--dump-after", "fuse", &case("tables.c")];
        let dump = sandbox.tram(&[&["run", "-a", "crc.adf"], &options[..]].concat()).success().stderr;
        assert_eq!((dump.contains("@.crctable"), dump.contains(" CRC_BIT(")), (has_table, !has_table), "{dump}");
    }
}

#[test]
fn steps_that_llvm_would_merge_are_each_found() {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    let alu = machine.find_unit("ALU1").unwrap();
    machine.add_operation(alu, &Signature::new("CRC_BIT", &[32], &[32], 1)).unwrap();
    sandbox.write("m.adf", machine.to_xml());
    let source = "volatile char text[] = \"123456789\";
        int main(void) {
            unsigned crc = -1;
            for (int i = 0; i < 9; i++) {
                crc ^= text[i];
                for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (-(crc & 1) & 0xedb88320);
            }
            return ~crc != 0xcbf43926;
        }";
    assert_eq!(uses(&sandbox, source, "CRC_BIT"), 9 * 8);
}

#[test]
fn builtins_use_an_operation_that_computes_them() {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    let alu = machine.find_unit("ALU1").unwrap();
    machine.add_operation(alu, &Signature::new("LMBD", &[32, 32], &[32], 1)).unwrap();
    machine.add_operation(alu, &Signature::new("REVERSE", &[32], &[32], 1)).unwrap();
    sandbox.write("m.adf", machine.to_xml());
    let source = "volatile unsigned x = 0x1234, zeros, reversed;
        int main(void) {
            zeros = __builtin_clz(x), reversed = __builtin_bitreverse32(x);
            return zeros != 19 || reversed != 0x2c480000;
        }";
    assert_eq!(["LMBD", "REVERSE"].map(|operation| uses(&sandbox, source, operation)), [1, 1]);
}

/// It differs from a minimum for one input in four billion, so every minimum in the program passes the samples.
#[test]
fn an_operation_whose_proofs_keep_failing_is_given_up() {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    let alu = machine.find_unit("ALU1").unwrap();
    machine.add_operation(alu, &Signature::new("ALMOST_MIN", &[32, 32], &[32], 1)).unwrap();
    sandbox.write("m.adf", machine.to_xml());
    let mixing =
        "OP(SHRU, hash, 7, x); OP(XOR, hash, x, hash); OP(SHL, hash, 9, x); OP(XOR, hash, x, hash);".repeat(10);
    let opset = format!(
        "<osal version='0.1'><operation><name>ALMOST_MIN</name><inputs>2</inputs><outputs>1</outputs>
        <trigger-semantics>
            Var hash, x; OP(XOR, IO(1), IO(2), hash); {mixing} OP(EQ, hash, 0x12345678, hash);
            OP(MINU, IO(1), IO(2), x); OP(XOR, x, hash, IO(3));
        </trigger-semantics></operation></osal>"
    );
    sandbox.write("almost.opp", opset);
    for (count, reason) in [(3, "no code within one basic block"), (100, "some code seems to compute what it does")] {
        let minima = String::from_iter((1..=count).map(|n| format!("y = x; sum += y < {n}000 ? y : {n}000;")));
        let main = format!("int main(void) {{ unsigned y; {minima} return sum != 5 * {count}; }}");
        sandbox.write("p.c", format!("volatile unsigned x = 5, sum; {main}"));
        let report = sandbox.tram(&["run", "-a", "m.adf", "--report", "p.c"]).success().stderr;
        assert!(report.contains(&format!("never chosen: {reason}")), "{report}");
    }
}

/// How often an operation runs in a program that must return 0 on `m.adf`.
fn uses(sandbox: &Sandbox, source: &str, operation: &str) -> u64 {
    sandbox.write("p.c", source);
    sandbox.tram(&["run", "-a", "m.adf", "--opset", &case("custom.opp"), "p.c", "--stats", "s.json"]).success();
    let stats: serde_json::Value = serde_json::from_str(&sandbox.read("s.json")).unwrap();
    stats["operation_counts"][operation].as_u64().unwrap_or(0)
}
