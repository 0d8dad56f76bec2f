//! C on machines with 64-bit words or wider registers, and with operations on halves and doubles.

use rayon::prelude::*;
use tram_adf::{Machine, Part, Signature};
use tram_osal::{Operand, Opset};

use crate::conformance::{children, compare, compare_on_host};
use crate::harness::{Sandbox, assert_says, repository};

const LONG_ALU: &str = "add64 sub64 and64 ior64 xor64 eq64 gt64 gtu64 shl64 shr64 shru64";
const LONG_MEMORY: &str = "ld8 ldu16 ldu32 ld64 st8 st16 st32 st64";
const HALVES: &str = "addh mulh mach divh sqrth negh eqh gth cih chi chf cfh";
const FLOATS: &str = "addf subf mulf divf eqf gtf gef cif cfi";
const DOUBLES: &str = "addd muld msud divd sqrtd negd absd eqd gtd cld cdl cfd cdf";
const LANES: &str = "add8x16 add16x8 add32x4 dot16x8 bcast32x4";

/// Each operand's port is as wide as it is declared, or has `least` bits.
fn signatures(names: &str, least: u32) -> Vec<Signature> {
    let opset = Opset::shipped();
    let width = |operand: &Operand| if operand.is_address { least } else { operand.width().max(least) };
    let signature = |name| {
        let operation = opset.operation(opset.find(name).expect(name));
        let widths = |operands: &[Operand]| Vec::from_iter(operands.iter().map(width));
        Signature::new(name, &widths(&operation.inputs), &widths(&operation.outputs), 2)
    };
    names.split_whitespace().map(signature).collect()
}

fn with_unit(mut machine: Machine, names: &str, bits: u32) -> Machine {
    let unit = machine.add_unit("OWN");
    for signature in signatures(names, bits) {
        machine.add_operation(unit, &signature).unwrap();
    }
    machine.units[unit].space = machine.data_space(0).filter(|_| names.starts_with("ld"));
    machine.connect_part(Part::Unit(unit));
    machine
}

/// `quad` with words of 64 bits, and these operations in place of its own.
fn long(arithmetic: &str, memory: &str) -> Machine {
    let mut machine = tram_adf::shipped("quad").unwrap();
    while let Some(unit) = machine.units.position(|unit| unit.control.is_none() && unit.name != "IO") {
        machine.remove(Part::Unit(unit));
    }
    machine.bitness64 = true;
    machine.buses.iter_mut().for_each(|bus| (bus.width, bus.immediate_width) = (64, 64));
    let ports = machine.units.iter_mut().flat_map(|unit| &mut unit.ports).map(|port| &mut port.width);
    ports
        .chain(machine.files.iter_mut().map(|file| &mut file.width))
        .filter(|width| **width == 32)
        .for_each(|width| *width = 64);
    with_unit(with_unit(machine, arithmetic, 64), memory, 64)
}

fn with_wide_unit(mut machine: Machine, operations: &str, accesses: &str) -> Machine {
    let bits = machine.word_width();
    machine.add_vector_unit("WIDE", &signatures(operations, bits), &signatures(accesses, bits)).unwrap();
    machine
}

fn shipped(name: &str) -> Machine {
    tram_adf::shipped(name).unwrap()
}

/// Runs each of the programs under `cli/tests/c` at one level. The levels go round.
#[track_caller]
fn assert_like_host(machine: &Machine, programs: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.write("own.adf", machine.to_xml());
    let path = sandbox.path("own.adf");
    let differences = |(index, program): (usize, &&str)| {
        let settings = [(path.to_str().unwrap(), ["-O2", "-O3", "-Os", "-O0", "-O1"][index % 5])];
        let program = repository(&format!("cli/tests/c/{program}"));
        if machine.bitness64 { compare_on_host(&["-m64"], &program, &settings) } else { compare(&program, &settings) }
    };
    assert_eq!(programs.par_iter().enumerate().flat_map(differences).collect::<Vec<_>>(), [""; 0]);
}

/// The operations that a program runs on the machine, in upper case.
fn operations_run(machine: &Machine, program: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("own.adf", machine.to_xml());
    sandbox.write("main.c", program);
    sandbox.tram(&["run", "-a", "own.adf", "main.c", "--stats", "stats.json"]).success();
    let stats: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    let counts = stats["operation_counts"].as_object().unwrap();
    counts.iter().filter(|(_, count)| **count != 0).map(|(name, _)| format!(" {name} ")).collect()
}

#[test]
fn the_language_and_the_library_with_64_bit_words() {
    let named = |folder: &'static str| {
        let files = children(&repository(&format!("cli/tests/c/{folder}")));
        files.into_iter().map(move |file| format!("{folder}/{}", file.file_name().unwrap().display()))
    };
    let programs = Vec::from_iter(named("language").chain(named("library")).chain(["wide/long.c".into()]));
    let machine = long(&format!("{LONG_ALU} mul64 sxw64 min64 shl2add64"), LONG_MEMORY);
    assert_like_host(&machine, &Vec::from_iter(programs.iter().map(String::as_str)));
}

#[test]
fn a_64_bit_machine_with_few_operations() {
    let programs = ["language/integers.c", "language/long_long.c", "language/packed.c", "language/narrow_integers.c"];
    assert_like_host(&long("add64 sub64 and64 ior64 xor64 eq64 gtu64 shru1_64", "ld64 st64"), &programs);
}

#[test]
fn a_64_bit_machine_uses_its_operations_on_fewer_bits() {
    let machine = with_unit(long(LONG_ALU, LONG_MEMORY), &format!("mul divu div {FLOATS} {HALVES}"), 32);
    let machine = with_unit(machine, DOUBLES, 64);
    let programs = ["integers", "long_long", "float", "double", "half"].map(|name| format!("language/{name}.c"));
    assert_like_host(&machine, &programs.each_ref().map(String::as_str));
    let program = "volatile int i = 7; volatile float f = 2; volatile double d = 3; volatile _Float16 h = 4;\n\
                   int main(void) { i = i * i % i; f = f * f; d = d / d; h = h + h; return sizeof(long) - 8; }";
    assert_says(&operations_run(&machine, program), &[" MUL ", " DIV ", " MULF ", " DIVD ", " ADDH "]);
}

#[test]
fn a_division_stays_behind_the_test_that_guards_it() {
    let program = "volatile int n = 7, zero, flags[8]; int main(void) { int a = n, b = zero;\n\
                   for (int i = 0; i < n; i++) if (flags[i]) flags[0] = a / b;\n\
                   if (flags[1]) flags[2] = n + b / (a - 7); if (flags[3]) flags[4] = b / (a - 7); n = a / n; }";
    for machine in [shipped("quad"), long(LONG_ALU, LONG_MEMORY)] {
        assert_says(&operations_run(&with_unit(machine, "div", 32), program), &[" DIV "]);
    }
}

#[test]
fn halves_use_whichever_operations_there_are() {
    for operations in [HALVES, "subh leh chf", &format!("{FLOATS} cfh")] {
        assert_like_host(&with_unit(shipped("quad"), operations, 32), &["language/half.c"]);
    }
    let program = "volatile _Float16 a = 1.5f16, b = 2; int main(void) { return !(a * b + a > b / a); }";
    assert_says(&operations_run(&with_unit(shipped("quad"), HALVES, 32), program), &[" MACH ", " DIVH ", " GTH "]);
}

#[test]
fn doubles_use_registers_of_64_bits() {
    let machine = with_wide_unit(shipped("quad"), DOUBLES, "ld64 st64");
    assert_like_host(&machine, &["language/double.c", "wide/registers.c", "language/varargs.c", "language/complex.c"]);
    let program = "volatile double x = 2; int main(void) { double sum = x; while (!(sum > x * x)) sum += x; x = sum; }";
    assert_says(&operations_run(&machine, program), &[" ADDD ", " MULD ", " GTD ", " LD64 "]);
}

#[test]
fn vectors_and_their_macros() {
    let whole = |machine| with_wide_unit(machine, LANES, "ld8x16 st8x16");
    let by_words = |machine| with_wide_unit(machine, &format!("insert32x4 extract32x4 {LANES}"), "");
    let machines = ["quad", "big-endian"].into_iter().flat_map(|name| [whole(shipped(name)), by_words(shipped(name))]);
    for machine in machines.chain([whole(long(&format!("{LONG_ALU} mul64"), LONG_MEMORY))]) {
        assert_like_host(&machine, &["wide/macros.c", "wide/registers.c"]);
    }
}

#[test]
fn vectors_that_fit_a_word_are_passed_with_the_first_lane_lowest() {
    let program = "typedef unsigned char bytes __attribute__((vector_size(4))); volatile bytes a = {1, 2, 3, 250};\n\
                   int main(void) { bytes sum; int third; _OA_ADD8X4(a, 0x0a000000, sum); _OA_EXTRACT8X4(sum, 2, third);\n\
                   return 10 * third + sum[3]; }";
    let sandbox = Sandbox::new();
    sandbox.write("main.c", program);
    for name in ["quad", "big-endian"] {
        sandbox.write("own.adf", with_unit(shipped(name), "add8x4 extract8x4", 32).to_xml());
        sandbox.tram(&["run", "-a", "own.adf", "main.c"]).expect_status(34);
    }
}

#[test]
fn macros_take_64_bit_operands() {
    let program = "volatile long long a = 1ll << 40; int main(void) { long long sum; double half;\n\
                   _OA_ADD64(a, -1, sum); _OA_DIVD(9, 2, half); return (sum >> 36) + (int)(10 * half); }";
    let sandbox = Sandbox::new();
    sandbox.write("main.c", program);
    let short = with_wide_unit(shipped("quad"), "add64 divd", "ld64 st64");
    for machine in [short, long(&format!("{LONG_ALU} divd"), LONG_MEMORY)] {
        sandbox.write("own.adf", machine.to_xml());
        sandbox.tram(&["run", "-a", "own.adf", "main.c"]).expect_status(60);
    }
}

#[test]
fn a_wide_operand_that_does_not_fit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("own.adf", with_wide_unit(shipped("quad"), LANES, "ld8x16 st8x16").to_xml());
    let cases = [
        ("_OA_ADD8X16(v, 1, v)", "operand 2 of ADD8X16 must have 16 bytes"),
        ("__asm__(\"BCAST32X4\" : \"=r\"(v) : \"r\"(v))", "operand 1 of BCAST32X4 has 32 bits"),
        ("_OA_SUB8X16(v, v, v)", "add SUB8X16 to a function unit"),
        ("__asm__(\"ADD8X32\" : \"=r\"(v) : \"r\"(v), \"r\"(v))", "a register file of 256 bits"),
    ];
    for (statement, message) in cases {
        let program = format!("volatile char v __attribute__((vector_size(16))); int main(void) {{ {statement}; }}");
        sandbox.write("main.c", program);
        assert_says(&sandbox.tram(&["cc", "-a", "own.adf", "main.c"]).expect_status(1).stderr, &[message]);
    }
}

#[test]
fn wide_registers_move_whole_in_copies_fills_and_other_spaces() {
    let mut machine = with_wide_unit(shipped("quad"), LANES, "ld8x16 st8x16");
    assert_like_host(&machine, &["library/strings.c"]);
    let program = "#include <string.h>\nchar a[99], b[99]; volatile int n = 70;\n\
                   int main(void) { memset(a + 1, 5, n); memcpy(b + 2, a, n); return b[2] + b[71] + b[72] - 5; }";
    assert_says(&operations_run(&machine, program), &[" LD8X16 ", " ST8X16 "]);

    // The space has no other access, so nothing could go by words.
    let (space, unit) = (machine.add_space("far", 4095), machine.add_unit("FAR"));
    machine.spaces[space].numerical_ids.push(2);
    machine.units[unit].space = Some(space);
    for signature in signatures("ld8x16 st8x16", 32) {
        machine.add_connected_operation(unit, &signature).unwrap();
    }
    let program = "typedef int ints __attribute__((vector_size(16))); volatile ints near;\n\
                   volatile __attribute__((address_space(2))) ints far[2] = {{1, 2, 3, 4}};\n\
                   int main(void) { far[1] = far[0]; near = far[1]; return near[2] - 3; }";
    assert_says(&operations_run(&machine, program), &[" LD8X16 ", " ST8X16 "]);
}

#[test]
fn other_spaces_with_64_bit_words() {
    let program = "volatile __attribute__((address_space(2))) struct { long a; int b; short c; signed char d; } far = {-1};\n\
                   int main(void) { far.b = -5, far.c = -6, far.d = -7, far.a <<= 40;\n\
                   return far.a + far.b + far.c + far.d != -(1l << 40) - 18; }";
    for operations in ["ld64 st64", "ldu8 st8", LONG_MEMORY] {
        let mut machine = with_unit(long(LONG_ALU, LONG_MEMORY), operations, 64);
        let space = machine.add_space("far", 4095);
        machine.spaces[space].numerical_ids.push(2);
        machine.units.iter_mut().rfind(|unit| unit.control.is_none()).unwrap().space = Some(space);
        assert_says(&operations_run(&machine, program), &[" ST"]);
    }
}

#[test]
fn macros_that_share_declared_state_go_to_one_unit() {
    let sandbox = Sandbox::new();
    let mut machine = shipped("quad");
    let (add, take) = (Signature::new("acc_mac", &[32, 32], &[], 1), Signature::new("acc_take", &[32], &[32], 1));
    for operations in [&[&add][..], &[&add, &take]] {
        let unit = machine.add_unit("ACC");
        for signature in operations {
            machine.add_operation(unit, signature).unwrap();
        }
        machine.connect_part(Part::Unit(unit));
    }
    sandbox.write("own.adf", machine.to_xml());
    sandbox.write(
        "main.c",
        "int main(void) { int sum; _OA_ACC_MAC(3, 4); _OA_ACC_MAC(-2, 1); _OA_ACC_TAKE(1, sum); return sum; }",
    );
    let opset = repository("opsets/examples/accumulator.opp");
    sandbox.tram(&["run", "-a", "own.adf", "--opset", opset.to_str().unwrap(), "main.c"]).expect_status(5);
}

#[test]
fn an_llvm_module_calls_operations_by_name() {
    let module = "@rows = global [2 x <4 x i32>] [<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i32> splat (i32 65537)]
        declare <4 x i32> @tram.op.ADD32X4(<4 x i32>, <4 x i32>) memory(none)
        declare i32 @tram.op.DOT16X8(<4 x i32>, <4 x i32>) memory(none)
        declare {i32, i32} @tram.op.ADDSUB(i32, i32) memory(none)
        define i32 @main() {
          %row = load volatile <4 x i32>, ptr @rows
          %ones = load volatile <4 x i32>, ptr getelementptr (i8, ptr @rows, i32 16)
          %more = call <4 x i32> @tram.op.ADD32X4(<4 x i32> %row, <4 x i32> <i32 10, i32 0, i32 20, i32 0>)
          %sum = call i32 @tram.op.DOT16X8(<4 x i32> %more, <4 x i32> %ones)
          %both = call {i32, i32} @tram.op.ADDSUB(i32 %sum, i32 3)
          %less = extractvalue {i32, i32} %both, 1
          ret i32 %less
        }";
    let sandbox = Sandbox::new();
    sandbox.write("main.ll", module);
    let machine = with_wide_unit(with_unit(shipped("quad"), "addsub", 32), LANES, "ld8x16 st8x16");
    sandbox.write("own.adf", machine.to_xml());
    sandbox.tram(&["run", "-a", "own.adf", "main.ll"]).expect_status(37);
}

#[test]
fn vector_registers_that_cannot_be_spilled_do_not_displace_the_scalar_ones() {
    let sandbox = Sandbox::new();
    let copies = (1..6).map(|n| format!("copy VALU VALU{n}\n")).collect::<String>();
    sandbox.write("edits", format!("add vectors 128\n{copies}remove LSU.ld8x16 LSU.st8x16"));
    sandbox.tram(&["adf", "edit", "minimal", "-o", "m.adf", "-x", "edits"]).success();
    sandbox.write("main.c", "volatile int n = 6; int main(void) { return n + 1; }");
    sandbox.tram(&["run", "-a", "m.adf", "main.c"]).expect_status(7);
}
