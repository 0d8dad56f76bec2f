//! Plain C on machines with operations on lanes: the results are the host's, and the loops are vectorised.

use rayon::prelude::*;
use serde_json::Value;

use crate::harness::{Outcome, Sandbox, assert_says, repository};

const PROGRAMS: [&str; 4] = ["maps", "sums", "nests", "explicit"];

/// Runs a program on the host and on tram. Gives tram's report and its statistics.
fn run(sandbox: &Sandbox, source: &str, options: &[&str]) -> (String, Value) {
    Outcome::of(sandbox.command("clang-22").args(["-w", "-ffp-contract=off", "-o", "host", source])).success();
    let host = Outcome::of(&mut sandbox.command(sandbox.path("host"))).success();
    let tram =
        sandbox.tram(&[&["run", source, "--quick", "--report", "--stats", "stats.json"], options].concat()).success();
    let differs = tram.stdout.lines().zip(host.stdout.lines()).find(|(ours, theirs)| ours != theirs);
    assert!(tram.stdout == host.stdout, "{source} {options:?}: {differs:?}");
    (tram.stderr, serde_json::from_str(&sandbox.read("stats.json")).unwrap())
}

fn source(name: &str) -> String {
    repository(&format!("cli/tests/vectors/{name}.c")).to_str().unwrap().to_owned()
}

fn count(statistics: &Value, operation: &str) -> u64 {
    statistics["operation_counts"][operation].as_u64().unwrap_or(0)
}

/// Writes `machine.adf`: a shipped machine with one more unit.
fn with_operations(sandbox: &Sandbox, machine: &str, opp: &str, names: &[&str]) {
    sandbox.write("mine.opp", format!("<osal version=\"0.1\">{opp}</osal>"));
    let (module, _) = tram_osal::Module::parse("mine.opp", &sandbox.read("mine.opp")).unwrap();
    let (opset, mut machine) = (tram_osal::Opset::shipped().with_module(module), tram_adf::shipped(machine).unwrap());
    for name in names {
        tram_explore::install(&mut machine, &opset, opset.operation(opset.find(name).unwrap()), "MINE").unwrap();
    }
    sandbox.write("machine.adf", machine.to_xml());
}

fn operation(name: &str, inputs: &[&str], output: &str, dag: &str) -> String {
    let operand = |tag: &str, id: usize, ty: &str| {
        let (count, element) = ty.split_once('x').unwrap_or(("1", ty));
        let (kind, width) = (if element.starts_with('s') { "SIntWord" } else { "UIntWord" }, &element[1..]);
        format!(r#"<{tag} id="{id}" type="{kind}" element-count="{count}" element-width="{width}"/>"#)
    };
    let operands: String = (1..).zip(inputs).map(|(id, ty)| operand("in", id, ty)).collect();
    let (count, output) = (inputs.len(), operand("out", inputs.len() + 1, output));
    let counts = format!("<inputs>{count}</inputs><outputs>1</outputs>");
    format!(
        "<operation><name>{name}</name>{counts}{operands}{output}<trigger-semantics>{dag}</trigger-semantics></operation>"
    )
}

fn assert_vectorised(name: &str, mark: &str, report: &str) {
    let text = std::fs::read_to_string(source(name)).unwrap();
    for (line, _) in (1..).zip(text.lines()).filter(|(_, text)| text.ends_with(&format!("// {mark}"))) {
        let verdict = report.lines().find_map(|it| it.strip_prefix(&format!("{name}.c:{line} ")));
        assert!(
            verdict.is_some_and(|it| it.contains("lanes, with") && !it.contains("but")),
            "{name}.c:{line}\n{report}"
        );
    }
}

#[test]
fn marked_loops_are_vectorised() {
    PROGRAMS
        .par_iter()
        .for_each(|name| assert_vectorised(name, "lanes", &run(&Sandbox::new(), &source(name), &["-a", "vector"]).0));
}

#[test]
fn a_shuffle_reverses_and_strides() {
    let sandbox = Sandbox::new();
    with_operations(&sandbox, "vector", "", &["SHUFFLE8X16"]);
    assert_vectorised("maps", "shuffled", &run(&sandbox, &source("maps"), &["-a", "machine.adf"]).0);
}

#[test]
fn the_sources_own_vectors_work_without_the_optimiser() {
    let (_, statistics) = run(&Sandbox::new(), &source("explicit"), &["-a", "vector", "-O0"]);
    assert!(count(&statistics, "GTU8X16") > 0);
}

#[test]
fn packed_operations_work_in_both_byte_orders() {
    let names =
        ["DOT8X4", "SADU8X4", "ADD8X4", "ADDS16X2", "MAXU8X4", "WIDENLO8X4", "WIDENHI8X4", "NARROW16X2", "MUL16X2"];
    [("quad", "sums"), ("big-endian", "sums"), ("big-endian", "maps")].par_iter().for_each(|(machine, program)| {
        let sandbox = Sandbox::new();
        with_operations(&sandbox, machine, "", &names);
        let (_, statistics) = run(&sandbox, &source(program), &["-a", "machine.adf"]);
        let wanted = if *program == "sums" { ["DOT8X4", "SADU8X4"] } else { ["ADDS16X2", "MUL16X2"] };
        assert!(wanted.iter().all(|name| count(&statistics, name) > 0), "{machine} {program}: {statistics}");
    });
}

#[test]
fn a_dot_product_that_is_spelled_in_shifts_is_found_through_pointers() {
    let term = |at: u32| {
        format!(
            "OP(SHR, IO(1), {at}, a); OP(SXQW, a, a); OP(SHR, IO(2), {at}, b); OP(SXQW, b, b); OP(MAC, sum, a, b, sum);"
        )
    };
    let dag = format!("Var a, b, sum; sum = IO(3); {} IO(4) = sum;", [0, 8, 16, 24].map(term).concat());
    let sandbox = Sandbox::new();
    with_operations(&sandbox, "quad", &operation("FOUR", &["s32"; 3], "s32", &dag), &["FOUR"]);
    let kernel = "KERNEL int dot(const int8_t *a, const int8_t *b, int n) { int sum = 0; while (n--) sum += *a++ * *b++; return sum; }";
    let main = "int main(void) { fill_all(); for (int at = 0; at < 8; at++) SHOW(dot(s8a + at, s8b + at / 2 * 4, 200 + at)); }";
    sandbox.write(
        "main.c",
        format!("#include \"{}\"\n{kernel}\n{main}", repository("cli/tests/vectors/data.h").display()),
    );
    let (_, statistics) = run(&sandbox, "main.c", &["-a", "machine.adf", "--opset", "mine.opp"]);
    assert_eq!(count(&statistics, "FOUR"), 200 / 4 + 204 / 4, "only the aligned calls have it");

    // The same name for something else must not find the last translation in the cache.
    let other = dag.replace("OP(SHR, IO(2), 24, b)", "OP(SHR, IO(2), 23, b)");
    with_operations(&sandbox, "quad", &operation("FOUR", &["s32"; 3], "s32", &other), &["FOUR"]);
    let (_, statistics) = run(&sandbox, "main.c", &["-a", "machine.adf", "--opset", "mine.opp"]);
    assert_eq!(count(&statistics, "FOUR"), 0);
}

#[test]
fn a_users_own_operations_are_chosen_by_what_they_compute() {
    let opp = [
        operation(
            "MIX",
            &["16xu8"; 3],
            "16xu8",
            "IO(4) = SHRU(ADD(MUL(IO(1), IO(3)), MUL(IO(2), XOR(IO(3), 255))), 8);",
        ),
        operation("SSD", &["16xu8"; 2], "s32", "Var d; d = SUB(IO(1), IO(2)); IO(3) = reduce(ADD, MUL(d, d));"),
    ];
    let sandbox = Sandbox::new();
    with_operations(&sandbox, "vector", &opp.concat(), &["MIX", "SSD"]);
    let mix = "for (int i = 0; i < N; i++) u8r[i] = (u8b[i] * (255 - u8a[i + 9]) + u8a[i + 9] * u8a[i]) / 256;";
    let error = "for (int i = 0; i < N; i++) sum += (u8b[i] - u8r[i]) * (u8b[i] - u8r[i]);";
    let main = format!("int main(void) {{ fill_all(); int sum = 0;\n{mix}\n{error}\nSHOW(sum); }}");
    sandbox.write("main.c", format!("#include \"{}\"\n{main}", repository("cli/tests/vectors/data.h").display()));
    let (report, statistics) = run(&sandbox, "main.c", &["-a", "machine.adf", "--opset", "mine.opp"]);
    assert_eq!([count(&statistics, "MIX"), count(&statistics, "SSD")], [16, 16], "{report}");
}

#[test]
fn a_saturating_product_is_found_though_llvm_drops_one_bound() {
    let opp =
        operation("QMUL", &["8xs16"; 2], "8xs16", "IO(3) = saturate(s16, SHR(ADD(MUL(IO(1), IO(2)), 16384), 15));");
    let sandbox = Sandbox::new();
    with_operations(&sandbox, "vector", &opp, &["QMUL"]);
    let product = "for (int i = 0; i < N; i++) s16r[i] = clamp((s16a[i] * s16b[i] + 16384) >> 15, -32768, 32767);";
    let main =
        format!("KERNEL void scale(void) {{ {product} }}\nint main(void) {{ fill_all(); CHECK(scale(), s16r); }}");
    sandbox.write("main.c", format!("#include \"{}\"\n{main}", repository("cli/tests/vectors/data.h").display()));
    let (report, statistics) = run(&sandbox, "main.c", &["-a", "machine.adf", "--opset", "mine.opp"]);
    assert_eq!(count(&statistics, "QMUL"), 32, "{report}");
}

#[test]
fn the_report_says_why_a_loop_is_scalar_and_what_to_add() {
    let loops = [
        ("for (int i = 0; i < 64; i++) y[i] = x[i] * y[i];", "no operation does fmul on 32-bit lanes; add MULF32X4"),
        ("for (int i = 0; i < 64; i++) sum += x[i];", "it would add floats in another order"),
        ("for (int i = 0; i < 60; i++) n[i + 1] = n[i] * 3 + m[i];", "an iteration uses what an earlier one stores"),
        ("_Pragma(\"clang loop vectorize(disable)\") for (int i = 0; i < 64; i++) m[i] += 5;", "a pragma says so"),
    ];
    let body: String = loops.iter().map(|(code, _)| format!("{code} asm volatile(\"\" ::: \"memory\");\n")).collect();
    let sandbox = Sandbox::new();
    sandbox.write("main.c", format!("__attribute__((used)) float x[64], y[64], sum; __attribute__((used)) int m[64], n[64]; int main(void) {{\n{body}}}"));
    let (report, _) = run(&sandbox, "main.c", &["-a", "vector", "--skip-pass", "unroll"]);
    for (line, (_, reason)) in (2..).zip(loops) {
        assert_says(&report, &[&format!("main.c:{line}  scalar: {reason}")]);
    }
}

#[test]
fn a_declined_loop_leaves_one_at_the_same_place_of_another_file_alone() {
    let sandbox = Sandbox::new();
    let file = |name: &str, sign: char| {
        format!(
            "__attribute__((used)) static int a[64], b[64]; void {name}(void) {{\nfor (int i = 0; i < 64; i++) a[i] {sign}= b[i]; }}"
        )
    };
    sandbox.write("süm.c", file("sum", '+'));
    sandbox.write("quötient.c", file("quotient", '/'));
    sandbox.write("main.c", "void sum(void), quotient(void); int main(void) { sum(); quotient(); }");
    let arguments =
        ["cc", "-a", "vector", "--report", "--skip-pass", "unroll", "main.c", "süm.c", "quötient.c", "-o", "a.tceasm"];
    assert_says(
        &sandbox.tram(&arguments).success().stderr,
        &["4 lanes, with ADD32X4", "quötient.c:2  scalar: no operation does sdiv"],
    );
}

#[test]
fn one_splat_serves_two_macros() {
    let text = "typedef int v4 __attribute__((vector_size(16))); volatile int k = 5; volatile v4 x = {1, 2, 3, 4}, y = {9, 8, 7, 6};
        int main(void) { int n = k; v4 s = {n, n, n, n}, r, t; _OA_ADD32X4(x, s, r); _OA_SUB32X4(y, s, t); return r[3] * 10 + t[1]; }";
    let sandbox = Sandbox::new();
    sandbox.write("main.c", text);
    sandbox.tram(&["run", "-a", "vector", "main.c"]).expect_status(93);
}
