//! The linker, and ELF files written and read.

use std::process::Command;

use tram_isa::{AssemblyOptions, Executable, Isa};
use tram_support::{Diagnostics, Source};

use crate::{assert_says, load};

fn link(isa: &Isa, texts: &[&str]) -> Result<Vec<u8>, Diagnostics> {
    let options = AssemblyOptions { compress: true, lines: true };
    let assemble =
        |(index, text): (usize, &&str)| tram_isa::assemble(isa, &Source::new(format!("{index}.s"), *text), options);
    tram_isa::link(isa, &texts.iter().enumerate().map(assemble).collect::<Result<Vec<_>, _>>()?, "_start")
}

const FIRST: &str = r#"
    .globl _start
    .weak chosen, absent
_start:
    la s0, __init_array_start
    la s1, __init_array_end
    li a0, 0
1:  lw t0, (s0)
    jalr t0
    addi s0, s0, 4
    bne s0, s1, 1b
    call chosen
    lui t0, %hi(heap + 0xfffffc); sw a0, %lo(heap + 0xfffffc)(t0); lw a0, %lo(heap + 0xfffffc)(t0)
    lui t0, %hi(absent); add a0, a0, t0
    li a7, 93
    ecall
    .section .text.chosen, "ax"
chosen: li a0, 1; ret
    .section .text.unused, "ax", @progbits
unused: call undefined
    .text
own: slli a0, a0, 3; ret
    .section .init_array, "aw"
    .word own
    .comm heap, 0x1000000, 16
"#;

const SECOND: &str = r#"
    .file 1 "/folder" "second.c"
    .globl chosen
    .type chosen, @function
    .loc 1 20
chosen: lui t0, %hi(two); lw t0, %lo(two)(t0)
    .loc 1 7
    add a0, a0, t0; ret
    .size chosen, . - chosen
own: addi a0, a0, 5; ret
    .section .init_array.101, "aw"
    .word own
    .section .rodata
two: .word 2
"#;

#[test]
fn a_linked_program_runs_under_qemu() {
    let (isa, folder) = (load("rv32gc"), tempfile::tempdir().unwrap());
    let (bytes, path) =
        (link(&isa, &[FIRST, SECOND]).unwrap_or_else(|it| panic!("{it}")), folder.path().join("program"));
    tram_isa::save_program(&path, &bytes).unwrap();
    assert_eq!(Command::new("qemu-riscv32").arg(&path).status().unwrap().code(), Some(42));
    assert!(bytes.len() < 4096);

    let program = Executable::load(&isa, &path).unwrap();
    let symbol = |name: &str| program.symbols.iter().find(|symbol| symbol.name == name);
    assert_eq!((symbol("unused"), symbol("chosen").map(|it| it.size)), (None, Some(12)));
    let addresses = [program.entry, symbol("chosen").unwrap().address, symbol("chosen").unwrap().address + 8];
    let ours = addresses.map(|address| {
        let line = program.lines.iter().rfind(|line| line.address <= address).unwrap();
        format!("{}:{}", program.files[line.file], line.number)
    });
    assert_eq!(ours, ["0.s:5", "/folder/second.c:20", "/folder/second.c:7"]);
    let theirs = Command::new("llvm-dwarfdump-22").arg("--debug-line").arg(&path).output().unwrap();
    assert_says(String::from_utf8_lossy(&theirs.stdout), &[&format!("{:#018x}      7", addresses[2])]);
    assert!(theirs.stderr.is_empty(), "{}", String::from_utf8_lossy(&theirs.stderr));

    let listing = isa.disassemble_program(&program);
    assert_says(&listing, &["chosen:\n", "-> chosen"]);
    assert_eq!(crate::assemble(&isa, &listing), program.bytes_at(program.code[0].start)[..program.code[0].len()]);
}

#[test]
fn the_linker_names_what_is_missing_or_doubled() {
    let isa = load("rv32im");
    assert_says(link(&isa, &["nop"]).unwrap_err(), &["nothing defines `_start`"]);
    assert_says(link(&isa, &["_start: j own", "own: ret"]).unwrap_err(), &["add `.globl own`", "0.s:1"]);
    assert_says(link(&isa, &[".globl _start; _start:"; 2]).unwrap_err(), &["defined twice", "0.s:1", "1.s:1"]);
}

#[test]
fn a_file_that_cannot_run_gets_its_cause() {
    let isa = load("rv32gc");
    let good = link(&isa, &[FIRST, SECOND]).unwrap();
    let patched = |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    let cases = [
        (b"#!/bin/sh".to_vec(), "is not an ELF file"),
        (good[..30].to_vec(), "its header cannot be read"),
        (good[..400].to_vec(), "past the end of the file"),
        (good[..good.len() - 1].to_vec(), "section headers"),
        (patched(4, &[2]), "64-bit"),
        (patched(16, &[1]), "is an object"),
        (patched(18, &[92]), "ELF machine 92"),
        (patched(24, &[0, 0, 0, 0]), "starts at 0x0"),
        (patched(52, &[3]), "dynamic linker"),
        (patched(72, &[1, 0, 0, 0]), "more bytes than it is long"),
        (patched(72, &[255; 4]), "past 4 GiB"),
        (patched(72, &[0, 0, 0, 1]), "overlaps"),
    ];
    for (bytes, cause) in cases {
        assert_says(Executable::parse(&isa, "p", &bytes).err().unwrap_or_else(|| panic!("{cause}")), &[cause]);
    }
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..5000 {
        let mut bytes = good.clone();
        (0..3).for_each(|_| bytes[random.usize(..good.len())] = [0, 0xff, 0x80, random.u8(..)][random.usize(..4)]);
        accepted +=
            Executable::parse(&isa, "p", &bytes).map_or(0, |it| usize::from(!isa.disassemble_program(&it).is_empty()));
    }
    assert!((1000..5000).contains(&accepted), "{accepted}");
}

#[test]
fn damaged_assembly_is_refused_or_makes_a_file_that_can_be_read() {
    let (isa, mut random, mut linked) = (load("rv32gc"), fastrand::Rng::with_seed(7), 0);
    let pieces = [
        "",
        "'",
        "\"",
        "\\",
        "(",
        ":",
        ";",
        "=",
        ".",
        "-",
        "%",
        "é",
        "/*",
        "1f",
        "9999999999",
        "\n.bss\n",
        "\n.p2align 13\n",
    ];
    for _ in 0..3000 {
        let mut texts = [FIRST.to_owned(), SECOND.to_owned()];
        let text = &mut texts[random.usize(..2)];
        let at = random.usize(..text.len() - 3);
        text.replace_range(at..at + random.usize(..3), pieces[random.usize(..pieces.len())]);
        if let Ok(bytes) = link(&isa, &[&texts[0], &texts[1]]) {
            // The entry may have been moved out of the code.
            let read = Executable::parse(&isa, "p", &bytes);
            assert!(read.as_ref().err().is_none_or(|it| it.message.contains("starts at")), "{read:?}\n{texts:?}");
            linked += 1;
        }
    }
    assert!((300..2700).contains(&linked), "{linked}");
}
