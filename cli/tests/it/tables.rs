//! Instruction tables on the command line: the manual's chapter, and programs from other compilers.

use crate::harness::{Outcome, Sandbox, assert_says, repository};
use crate::manual::{follow, shell};

#[test]
fn the_manual_goes_from_an_empty_table_to_a_running_program() {
    let sandbox = Sandbox::new();
    follow("docs/tables.md", &sandbox, |command| shell(&sandbox, command));
}

/// Integers of every width, a switch, calls through pointers, floats if there are any, and a loop that gets hot.
const PROGRAM: &str = r#"
typedef unsigned long long wide;
static long call(long number, long a, long b, long c) {
#if __riscv
  register long n __asm__("a7") = number, x __asm__("a0") = a, y __asm__("a1") = b, z __asm__("a2") = c;
  __asm__ volatile("ecall" : "+r"(x) : "r"(n), "r"(y), "r"(z) : "memory");
  return x;
#elif __mips__
  register long n __asm__("$2") = number == 64 ? 4004 : 4001, x __asm__("$4") = a, y __asm__("$5") = b, z __asm__("$6") = c;
  __asm__ volatile("syscall" : "+r"(n) : "r"(x), "r"(y), "r"(z) : "memory", "$7");
  return n;
#else
  register long n __asm__("r11") = number, x __asm__("r3") = a, y __asm__("r4") = b, z __asm__("r5") = c;
  __asm__ volatile("l.sys 1" : "+r"(n) : "r"(x), "r"(y), "r"(z) : "memory");
  return n;
#endif
}
static int twice(int x) { return 2 * (x >> 2); }
static int third(int x) { return x / 3 + x % 7; }
int (*volatile steps[2])(int) = {twice, third};
short halves[64];
signed char bytes[64];
char text[17];
__attribute__((noinline)) static wide mix(wide hash, int i) {
  switch (i % 7) {
  case 0: return hash * 0x9e3779b97f4a7c15 + 1;
  case 1: return hash ^ hash >> 29;
  case 2: return hash + steps[i & 1](hash);
  case 3: return hash + (halves[i & 63] += hash) * bytes[hash & 63];
  case 4: return hash - (bytes[i & 63] ^= hash >> 40);
  case 5: return hash + (unsigned)hash / (i + 1u) + ((int)hash < i);
#ifdef FLOAT
  case 6: return hash + (int)((FLOAT)(short)hash * (FLOAT)0.3 + (FLOAT)i / 7);
#endif
  }
  return ~hash;
}
void _start(void) {
  wide hash = 1;
  for (int i = 0; i < 20000; i++) hash = mix(hash, i);
  for (int i = 0; i < 16; i++, hash >>= 4) text[i] = "0123456789abcdef"[hash & 15];
  call(64, 1, (long)text, 16);
  call(93, 7, 0, 0);
}
"#;

#[test]
fn programs_from_other_compilers_run_as_under_qemu() {
    let (sandbox, mips) = (Sandbox::new(), repository("isa/tests/data/mips.csv"));
    sandbox.write("main.c", PROGRAM);
    let clang = |target| format!("clang-22 -fuse-ld=lld --target={target}");
    let builds = [
        ("rv32im", "qemu-riscv32", clang("riscv32 -march=rv32im")),
        ("rv32gc", "qemu-riscv32", clang("riscv32 -march=rv32gc -mabi=ilp32d -DFLOAT=double")),
        ("rv32gc", "qemu-riscv32", clang("riscv32 -march=rv32gc -mabi=ilp32d -DFLOAT=float -gdwarf-4")),
        (
            "or1k",
            "qemu-or1k",
            "or1k-elf-gcc -mhard-mul -mhard-div -mcmov -msext -mhard-float -DFLOAT=float -Wl,-Ttext=0x10000,-u,__muldi3 -lgcc".into(),
        ),
        (mips.to_str().unwrap(), "qemu-mips", clang("mips-linux-gnu -march=mips2 -mno-abicalls -fno-pic -msoft-float -G0")),
    ];
    for (table, emulator, compiler) in builds {
        shell(&sandbox, &format!("{compiler} -O2 -g -w -nostdlib -static -Wl,-e,_start main.c -o main"));
        let wanted = Outcome::of(sandbox.command(emulator).arg("main")).expect_status(7).stdout;
        let statistics = ["jit", "interp"].map(|engine| {
            let run = sandbox.tram(&[
                "sim",
                "--isa",
                table,
                "main",
                "--engine",
                engine,
                "--profile",
                "--stats",
                "stats.json",
            ]);
            assert_says(&run.stderr, &["\nmix ", "main.c:40", "hash = mix(hash, i)"]);
            assert_eq!(run.expect_status(7).stdout, wanted, "{compiler}");
            sandbox.read("stats.json")
        });
        assert_eq!(statistics[0], statistics[1], "{compiler}");
        let commands = ["break third", "continue", "backtrace", "finish", "watch halves", "delete 1", "continue"];
        let commands = commands.into_iter().flat_map(|command| ["-e", command]);
        let arguments: Vec<_> = ["debug", "--isa", table, "main", "--batch"].into_iter().chain(commands).collect();
        assert_says(
            &sandbox.tram(&arguments).success().stdout,
            &["in third at", "in mix at", "in _start at", "watch 2"],
        );
    }
}

#[test]
fn a_program_has_arguments_input_and_files() {
    let sandbox = Sandbox::new();
    sandbox.write("input.txt", "from the input\n");
    sandbox.write(
        "copy.c",
        r#"#include <stdio.h>
        int main(int count, char **arguments) {
          char line[80];
          FILE *file = fopen(arguments[1], "w+");
          if (!file) return perror("fopen"), 9;
          fputs(fgets(line, sizeof line, stdin), file);
          fseek(file, -6, SEEK_END);
          printf("%d %s", count, fgets(line, sizeof line, file));
          return fclose(file) || rename(arguments[1], arguments[2]);
        }"#,
    );
    sandbox.tram(&["cc", "--isa", "or1k", "copy.c", "-o", "copy"]).success();
    let run = |folders: &[&str]| {
        sandbox.tram(
            &[&["sim", "--isa", "or1k", "copy", "--stdin", "input.txt"], folders, &["--", "a.txt", "b.txt"]].concat(),
        )
    };
    assert_says(&run(&[]).expect_status(9).stderr, &["fopen: ", "--dir"]);
    assert_eq!(run(&["--dir", "."]).success().stdout, "3 input\n");
    assert_eq!(sandbox.read("b.txt"), "from the input\n");
}

#[test]
fn faults_are_reported_and_nothing_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.tram(&["isa", "copy", "rv32im", "-o", "mine.csv"]).success();
    assert_says(&sandbox.tram(&["isa", "copy", "or1k", "-o", "mine.csv"]).expect_status(1).stderr, &["exists already"]);
    sandbox.write("a.s", "_start: lw a0, (zero)\n");
    for output in ["a.s", "mine.csv", "mine.toml"] {
        sandbox.tram(&["isa", "asm", "--isa", "mine.csv", "a.s", "-o", output]).expect_status(1);
    }
    sandbox.tram(&["isa", "asm", "--isa", "mine.csv", "a.s", "--elf", "-o", "a"]).success();
    let refusal = |table, program| sandbox.tram(&["sim", "--isa", table, program]).expect_status(125).stderr;
    assert_says(&refusal("mine", "a"), &["address 0x0", "in _start at a.s:1", "lw a0, 0(zero)"]);
    assert_says(&refusal("or1k", "a"), &["ELF machine 243"]);
    assert_says(&refusal("rv32im", "a.s"), &["not an ELF file"]);
    assert_says(&refusal("rv32mi", "a"), &["did you mean `rv32im`?"]);

    sandbox.write("mine.csv", sandbox.read("mine.csv").replace("0100000 rs2 rs1 000", "0000000 rs2 rs1 000"));
    let report = sandbox.tram(&["isa", "check", "mine.csv"]).expect_status(1).stderr;
    assert_says(&report, &["row 31, column C (encoding)", "`sub` overlaps that of `add` in row 30"]);
}

#[test]
fn c_may_name_functions_like_registers_and_use_the_linkers_symbols() {
    let text = r#"__attribute__((section("list"), used)) const int first = 1, second = 20;
        extern const int __start_list[], __stop_list[];
        __attribute__((noinline)) int t1(volatile int n) { return n + n; }
        int main(void) {
          int sum = 0;
          for (const int *each = __start_list; each < __stop_list; each++) sum += t1(*each);
          return sum;
        }"#;
    let sandbox = Sandbox::new();
    sandbox.write("main.c", text);
    sandbox.tram(&["run", "--isa", "rv32im", "main.c"]).expect_status(42);

    // Here one mnemonic takes a label or a register.
    let rows = "mnemonic,operands,expansion\ninclude,rv32im\ncall,rs1,\"jalr ra, 0(rs1)\"\njal,\"rd, rs1\",\"jalr rd, 0(rs1)\"";
    sandbox.write("either.csv", rows);
    sandbox.tram(&["run", "--isa", "either.csv", "main.c"]).expect_status(42);
}
