//! Back ends from instruction tables. QEMU runs what they compile, and LLVM's TableGen reads their descriptions.

use std::path::Path;

use rayon::prelude::*;
use tram_fuzz::Kind;

use crate::conformance::{compare, compare_all};
use crate::harness::{Outcome, Sandbox, assert_says, repository};

const SHIPPED: [&str; 3] = ["rv32im", "rv32gc", "or1k"];

/// Each table, where it is if it is not shipped, and its emulator.
const TABLES: [(&str, &str, &str); 9] = [
    ("rv32im", "", "qemu-riscv32"),
    ("rv32gc", "", "qemu-riscv32"),
    ("or1k", "", "qemu-or1k"),
    ("mips", "isa/tests/data", "qemu-mips"),
    ("mips_singles", "cli/tests/tables", "qemu-mips"),
    ("sparc", "isa/tests/data", "qemu-sparc"),
    ("nios2", "cli/tests/tables", "qemu-nios2"),
    ("microblaze", "cli/tests/tables", "qemu-microblaze"),
    ("bare", "cli/tests/tables", "qemu-riscv32"),
];

/// The option that names a table, and its emulator.
fn table(name: &str) -> Option<(String, &'static str)> {
    let &(_, folder, emulator) = TABLES.iter().find(|(known, ..)| *known == name)?;
    let path = if folder.is_empty() { name.into() } else { repository(&format!("{folder}/{name}.csv")) };
    Some((format!("--isa={}", path.display()), emulator))
}

/// Compiles and runs a program, if the name is a table's.
pub fn emulate(sandbox: &Sandbox, name: &str, options: &[&str], sources: &[impl AsRef<Path>]) -> Option<Outcome> {
    let (isa, emulator) = table(name)?;
    let mut command = sandbox.tram_command(&[&["cc", &isa, "-o", name], options].concat());
    Outcome::of(command.args(sources.iter().map(AsRef::as_ref))).success();
    Some(Outcome::of(sandbox.command(emulator).arg(name)))
}

fn run(sandbox: &Sandbox, name: &str, text: &str) -> Outcome {
    sandbox.write("main.c", text);
    emulate(sandbox, name, &[], &["main.c"]).unwrap()
}

#[test]
fn language() {
    compare_all("cli/tests/c/language", &SHIPPED);
}

#[test]
fn library() {
    compare_all("cli/tests/c/library", &SHIPPED);
}

/// Nothing was written for these, so all that C needs of them is found from what their rows compute.
#[test]
fn other_instruction_sets() {
    let programs = ["integers", "long_long", "calls", "setjmp", "stack", "control_flow", "structs", "narrow_integers"];
    let others = TABLES.iter().map(|&(name, ..)| name).filter(|name| !SHIPPED.contains(name));
    let cases: Vec<_> = others.flat_map(|name| [name; 3]).zip(programs.iter().cycle()).collect();
    let compare = |&(name, program): &(&str, &&str)| {
        compare(&repository(&format!("cli/tests/c/language/{program}.c")), &[(name, "-O2")])
    };
    assert_eq!(cases.par_iter().flat_map(compare).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn floats_with_a_flag_and_few_rows() {
    assert_eq!(compare(&repository("cli/tests/c/language/float.c"), &[("mips_singles", "-O2")]), [""; 0]);
}

#[test]
fn random_programs() {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let judge = tram_fuzz::Judge::new(env!("CARGO_BIN_EXE_tram").as_ref(), &cache).unwrap();
    (0..6).into_par_iter().for_each(|seed| {
        if let (_, Some(failure)) = judge.try_seed(Kind::Table, seed).unwrap() {
            panic!("{failure}\nTo keep and reduce it: ./x fuzz --only table --seed {seed} --cases 1");
        }
    });
}

#[test]
fn tablegen_takes_the_descriptions_without_a_warning() {
    let generators =
        ["instr-info", "register-info", "dag-isel", "emitter", "asm-writer", "asm-matcher", "disassembler"];
    ["rv32gc", "or1k", "mips"].par_iter().for_each(|name| {
        let sandbox = Sandbox::new();
        sandbox.tram(&["isa", "td", &table(name).unwrap().0, "-o", "td"]).success();
        for generator in generators {
            let mut command = sandbox.command("llvm-tblgen-22");
            command.args(["-I/usr/lib/llvm-22/include", "-Itd", "td/Main.td", &format!("-gen-{generator}")]);
            let outcome = Outcome::of(&mut command).success();
            assert!(outcome.stderr.is_empty() && outcome.stdout.len() > 1000, "{name} {generator}: {}", outcome.stderr);
        }
    });
}

#[test]
fn stock_llc_loads_the_plugin_and_verifies_its_code() {
    let sandbox = Sandbox::new();
    let account = sandbox.tram(&["tgen", "--isa", "or1k", "-o", "back", "--build"]).success().stdout;
    assert_says(&account, &["l.ror", "(rotr i32:$a, i32:$b)", "Lacking, and rewritten by LLVM"]);
    let function = "define i32 @f(i32 %a, i32 %b) {\n%less = icmp ult i32 %a, %b\nbr i1 %less, label %yes, label %no\n\
                    yes:\n%c = call i32 @f(i32 %b, i32 7)\n%d = xor i32 %c, %a\nret i32 %d\nno:\nret i32 %b\n}\n";
    sandbox.write("f.ll", function);
    let options = ["-load=back/plugin.so", "-mtriple=tce-tut-llvm", "-verify-machineinstrs", "f.ll", "-o", "f.s"];
    Outcome::of(sandbox.command("llc-22").args(options)).success();
    // The call's last argument is set in its delay slot.
    let text = sandbox.read("f.s");
    assert!(text.split_once("l.jal\tf\n").is_some_and(|(_, slot)| !slot.starts_with("\tl.nop")), "{text}");
    // The GNU assembler reads it too.
    Outcome::of(sandbox.command("or1k-elf-as").args(["f.s", "-o", "f.o"])).success();
    // Nothing of tram's is left for LLVM to supply.
    let undefined = Outcome::of(sandbox.command("llvm-nm-22").args(["-uC", "back/plugin.so"])).success().stdout;
    assert!(undefined.contains("llvm::") && !undefined.contains(" tram::"), "{undefined}");
}

/// The gap is beyond the reach of a branch on all three. It is beyond that of a jump and a call too on some.
#[test]
fn branches_jumps_and_calls_reach_any_distance() {
    let text = r#"#include <stdio.h>
        volatile int never, rounds = 3;
        __attribute__((noinline)) static int before(int n) { return n * rounds; }
        __attribute__((noinline)) static int across(void) {
          int sum = 0;
          for (int i = 0; i < rounds; i++) {
            if (__builtin_expect(never, 1)) __asm__ volatile(".space 2200000");
            sum += before(i + 1);
          }
          return sum;
        }
        int main(void) { printf("%d %d\n", across(), before(5)); }"#;
    ["rv32gc", "mips", "microblaze"].par_iter().for_each(|name| {
        assert_eq!(run(&Sandbox::new(), name, text).success().stdout, "18 15\n", "{name}");
    });
}

#[test]
fn a_program_has_arguments_files_and_a_status() {
    let text = r#"#include <errno.h>
        #include <stdio.h>
        int main(int count, char **words) {
          FILE *file = fopen("note.txt", "w+");
          fprintf(file, "%d %s", count, words[0]);
          fseek(file, 2, SEEK_SET);
          printf("%c %d", getc(file), !fopen("missing", "r") && errno == ENOENT);
          fputs("done", stderr);
          return 7;
        }"#;
    ["or1k", "mips"].par_iter().for_each(|name| {
        let sandbox = Sandbox::new();
        let outcome = run(&sandbox, name, text).expect_status(7);
        assert_eq!((&*outcome.stdout, &*outcome.stderr), (&*format!("{} 1", &name[..1]), "done"));
        assert_eq!(sandbox.read("note.txt"), format!("1 {name}"));
    });
}

#[test]
fn assembly_is_linked_and_inlined() {
    let sandbox = Sandbox::new();
    sandbox.write("twice.s", ".globl twice\ntwice: add a0, a0, a0\n j report\n");
    let text = r#"#include <stdio.h>
        int twice(int);
        int report(int n) { printf("%d\n", n); return n; }
        int numbers[] = {5, 20}, more;
        int main(int n, char **words) {
          __asm__("lw %0, %2(%1)" : "=r"(more) : "r"(numbers), "i"(sizeof(int)) : "memory");
          return twice(n + more);
        }"#;
    sandbox.write("main.c", text);
    let outcome = emulate(&sandbox, "rv32im", &[], &["main.c", "twice.s"]).unwrap();
    assert_eq!(outcome.expect_status(42).stdout, "42\n");
}

/// These rows have the encodings of standard extensions, so that QEMU can tell whether they were used rightly.
#[test]
fn added_rows_are_chosen_from_plain_c_and_called_by_macros() {
    let sandbox = Sandbox::new();
    let operation = |name: &str, dag: &str| {
        format!(
            "<operation><name>{name}</name><inputs>2</inputs><outputs>1</outputs><trigger-semantics>{dag}</trigger-semantics></operation>"
        )
    };
    let operations = [
        operation("SCALE8", "Var t; OP(SHL, IO(1), 3, t); OP(ADD, t, IO(2), IO(3));"),
        operation("SAME_BITS", "IO(3) = NOT(XOR(IO(1), IO(2)));"),
    ];
    sandbox.write("mine.opp", format!("<osal version=\"0.1\">{}</osal>", operations.concat()));
    sandbox.write(
        "mine.csv",
        r#"mnemonic,operands,encoding,meaning
include,rv32im
sh3add,"rd, rs1, rs2",0010000 rs2 rs1 110 rd 0110011,SCALE8
xnor,"rd, rs1, rs2",0100000 rs2 rs1 100 rd 0110011,SAME_BITS
andn,"rd, rs1, rs2",0100000 rs2 rs1 111 rd 0110011,"rd = AND(rs1, NOT(rs2))"
maxu,"rd, rs1, rs2",0000101 rs2 rs1 111 rd 0110011,"rd = SELECT(rs2, rs1, LTU(rs1, rs2))"
rori,"rd, rs1, shamt",0110000 shamt rs1 101 rd 0010011,ROTR
clz,"rd, rs1",0110000 00000 rs1 001 rd 0010011,"rd = LMBD(rs1, 1)"
"#,
    );
    let text = r#"#include <stdio.h>
        volatile unsigned a = 0x1234, b = 0xff00;
        int main(void) {
          unsigned by_macro, x = a, y = b;
          _OA_SAME_BITS(x, y, by_macro);
          printf("%x %x %x %x %d %x\n", x * 8 + y, x & ~y, x > y ? x : y, x << 24 | x >> 8, __builtin_clz(x), by_macro);
        }"#;
    sandbox.write("main.c", text);
    for output in ["main.s", "main.s", "main"] {
        sandbox.tram(&["cc", "--isa", "mine.csv", "main.c", "-o", output]).success();
    }
    assert_says(&sandbox.read("main.s"), &["\tsh3add", "\txnor", "\tandn", "\tmaxu", "\trori", "\tclz"]);
    let outcome = Outcome::of(sandbox.command("qemu-riscv32").arg("main"));
    assert_eq!(outcome.success().stdout, "190a0 34 ff00 34000012 19 ffff12cb\n");
}

/// LLVM's optimiser spells each of these in its own way, which no tree of the row's matches.
#[test]
fn compound_rows_are_found_by_their_meaning() {
    let cases = [
        ("MIN(MAX(ADD(rs1, rs2), 0), 255)", "(int)(a + b) < 0 ? 0 : (int)(a + b) > 255 ? 255 : a + b"),
        ("XOR(rs2, SELECT(XOR(SHRU(rs1, 1), 0xa001), SHRU(rs1, 1), rs1))", "b ^ (a & 1 ? a >> 1 ^ 0xa001 : a >> 1)"),
        ("ADD(rs1, SHL(AND(SHRU(rs2, 8), 255), 2))", "a + (b >> 8 & 255) * 4"),
        ("SHR64(MUL64(cast(s32, rs1), cast(s32, rs2)), 31)", "(long long)(int)a * (int)b >> 31"),
    ];
    let sandbox = Sandbox::new();
    let row = |(index, (meaning, _)): (usize, &(&str, &str))| {
        format!("own{index},\"rd, rs1, rs2\",0000000 rs2 rs1 {index:03b} rd 0001011,\"rd = {meaning}\"\n")
    };
    let rows = String::from_iter(cases.iter().enumerate().map(row));
    sandbox.write("mine.csv", format!("mnemonic,operands,encoding,meaning\ninclude,rv32im\n{rows}"));
    let line = |(_, expression): &(&str, &str)| format!("a = x, b = y, printf(\"%x\\n\", (unsigned)({expression}));");
    let lines = String::from_iter(cases.iter().map(line));
    let body = format!("for (unsigned a, b, i = 0; i < 40; i++, x = x * 69069 + 1, y = x >> i % 32) {{ {lines} }}");
    let text = format!("#include <stdio.h>\nvolatile unsigned x = 3, y = 90;\nint main(void) {{ {body} }}");
    let plain = run(&sandbox, "rv32im", &text).success().stdout;
    assert_eq!(sandbox.tram(&["run", "--isa", "mine.csv", "main.c", "--stats", "stats.json"]).success().stdout, plain);
    assert_says(&sandbox.read("stats.json"), &["\"OWN0\": 40", "\"OWN1\": 40", "\"OWN2\": 40", "\"OWN3\": 40"]);
}

#[test]
fn macros_reach_state_memory_and_several_results() {
    let operations = [
        ("TOTAL", 1, "State s32 sum; sum = MAC(sum, IO(1), IO(2)); IO(3) = sum;", "rd, rs1, rs2"),
        ("BOTH", 2, "IO(3) = ADD(IO(1), IO(2)); IO(4) = SUB(IO(1), IO(2));", "rd, re, rs1, rs2"),
        ("FETCH", 1, "IO(3) = LD32(ADD(IO(1), SHL(IO(2), 2)));", "rd, rs1, rs2"),
        ("PUT_TWICE", 0, "OP(ST16, IO(1), IO(2)); OP(ST16, ADD(IO(1), 2), IO(2));", "rs1, rs2"),
    ];
    let (mut opset, mut rows) = (String::new(), String::new());
    for (index, (name, outputs, dag, operands)) in operations.into_iter().enumerate() {
        opset += &format!(
            "<operation><name>{name}</name><inputs>2</inputs><outputs>{outputs}</outputs>\
             <trigger-semantics>{dag}</trigger-semantics></operation>"
        );
        let [first, second] =
            [(1, "rd"), (2, "re")].map(|(count, field)| if outputs < count { "00000" } else { field });
        rows += &format!("{name},\"{operands}\",{second} 00 rs2 rs1 {index:03b} {first} 0001011,{name}\n");
    }
    let sandbox = Sandbox::new();
    sandbox.write("mine.opp", format!("<osal version=\"0.1\">{opset}</osal>"));
    sandbox.write("mine.csv", format!("mnemonic,operands,encoding,meaning\ninclude,rv32im\n{rows}"));
    sandbox.write("mine.toml", "[operands]\nre = { registers = \"x\" }\n");
    let text = r#"#include <stdio.h>
        int numbers[] = {1, 2, 3, 4, 5};
        volatile int three = 3;
        int main(void) {
          int total, sum, difference, fetched, halves = 0;
          _OA_TOTAL(three, 2, total);
          _OA_TOTAL(three, 5, total);
          _OAFU_BOTH("any", total, three, sum, difference);
          _OA_FETCH(numbers, three, fetched);
          _OA_PUT_TWICE(&halves, 0x1234);
          _OA_STDOUT('>');
          printf("%d %d %d %d %x\n", total, sum, difference, fetched, halves);
        }"#;
    sandbox.write("main.c", text);
    assert_eq!(sandbox.tram(&["run", "--isa", "mine.csv", "main.c"]).success().stdout, ">21 24 18 4 12341234\n");
}

#[test]
fn cxx() {
    let sandbox = Sandbox::new();
    let source = repository("cli/tests/cxx/classes.cc");
    let machine = Outcome::of(sandbox.tram_command(&["run", "-a", "quad", "--quick"]).arg(&source)).success();
    assert_eq!(emulate(&sandbox, "rv32gc", &[], &[source]).unwrap().success().stdout, machine.stdout);
}

#[test]
fn what_c_needs_is_named() {
    let sandbox = Sandbox::new();
    let rows =
        "mnemonic,operands,meaning\ninclude,rv32im\nsb,\"rs2, imm12(rs1)\",removed\njalr,\"rd, imm12(rs1)\",removed\n";
    let aliases =
        ["jr,rs1", "jr,imm12(rs1)", "jalr,rs1", "jalr,imm12(rs1)", "jalr,\"rd, rs1\"", "jalr,\"rd, rs1, imm12\""];
    let aliases = aliases.into_iter().chain(["ret,", "call,word", "tail,word"]).map(|row| format!("{row},removed\n"));
    sandbox.write("less.csv", rows.to_owned() + &String::from_iter(aliases));
    sandbox.write("main.c", "int main(void) {}");
    for command in [&["isa", "check", "less.csv"][..], &["cc", "--isa", "less.csv", "main.c"]] {
        let said = sandbox.tram(command).expect_status(1).stderr;
        assert_says(&said, &["C needs a store of a byte", "ST8", "C needs a call of the address in a register"]);
    }
    // What there is can still be described.
    sandbox.tram(&["isa", "td", "--isa", "less.csv", "-o", "td"]).success();
}

#[test]
fn faults_of_a_program_are_named() {
    let sandbox = Sandbox::new();
    let compile = |text: &str, options: &[&str]| {
        sandbox.write("main.c", text);
        sandbox.tram(&[&["cc", "--isa", "rv32im", "main.c"], options].concat()).expect_status(1).stderr
    };
    assert_says(
        &compile("int absent(void); int main(void) { return absent(); }", &[]),
        &["`absent` is used but defined nowhere"],
    );
    assert_says(&compile("int main(void) { __asm__(\"nop\" ::: \"r10\"); }", &[]), &["cannot name a register"]);
    assert_says(
        &compile("int main(int n, char **v) { __asm__(\"nop\" :: \"r\"(n + 1ll)); }", &[]),
        &["wider than a register"],
    );
    assert_says(&compile("int main(void) { __asm__(\"jump away\"); }", &[]), &["jump"]);
    let lacking = compile("int main(int n, char **words) {\n _OA_XOR3(n, n, 1, n); return n; }", &[]);
    assert_says(&lacking, &["main.c:2", "XOR3, but no row"]);
    assert_says(&compile("int main(void) {}", &["--stack-size=4K"]), &["transport-triggered"]);
}

#[test]
fn the_debugger_starts_at_a_line_and_says_why_an_inlined_function_has_no_name() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p.c",
        "#include <stdio.h>
        static int twice(int x) { return 2 * x; }
        int main(int count, char **words) { printf(\"%d\\n\", twice(count)); return printf(\"%d\\n\", count); }",
    );
    sandbox.tram(&["cc", "--isa=rv32im", "p.c", "-o", "p"]).success();
    let debug = |commands: &str| {
        sandbox.write("commands", commands);
        let input = std::fs::File::open(sandbox.path("commands")).unwrap();
        Outcome::of(sandbox.tram_command(&["debug", "--isa=rv32im", "p"]).stdin(input))
    };
    assert_says(&debug("start\nbreak printf\ncontinue\n").success().stdout, &[" at p.c:", " in printf\n"]);
    assert_says(&debug("break twice\n").stderr, &["inlined", "FILE:LINE"]);
}
