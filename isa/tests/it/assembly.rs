//! The assembler and the disassembler.

use std::process::Command;

use tram_isa::{Base, Instruction, Isa};

use crate::{assemble, assemble_with, assert_says, load};

/// Each table, with another assembler and its linker. SPARC is linked as version 9, which has the same encodings.
const ORACLES: [(&str, &str, &str); 4] = [
    ("rv32gc", "llvm-mc-22 -filetype=obj -triple=riscv32 -mattr=+m,+a,+f,+d,+c", "ld.lld-22"),
    ("or1k", "or1k-elf-as", "or1k-elf-ld"),
    ("mips", "llvm-mc-22 -filetype=obj -triple=mips -mcpu=mips32", "ld.lld-22"),
    ("sparc", "llvm-mc-22 -filetype=obj -triple=sparcv9", "ld.lld-22"),
];

/// The code that another assembler makes of a text, linked at address 0.
fn oracle(table: &str, text: &str) -> Vec<u8> {
    let (_, assembler, linker) = ORACLES.into_iter().find(|oracle| oracle.0 == table).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), text).unwrap();
    std::fs::write(
        folder.path().join("a.ld"),
        "SECTIONS { .text 0 : { *(.text) } /DISCARD/ : { *(.MIPS.* .reginfo) } }",
    )
    .unwrap();
    let script = format!(
        "{assembler} a.s -o a.o && {linker} -e 0 -T a.ld a.o -o a && llvm-objcopy-22 -O binary -j .text a a.bin"
    );
    let done = Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr).chars().take(3000).collect::<String>());
    std::fs::read(folder.path().join("a.bin")).unwrap()
}

fn random_instructions(isa: &Isa, each: usize) -> Vec<Instruction> {
    let mut random = fastrand::Rng::with_seed(2);
    let instruction = |row| {
        let argument = |&kind| loop {
            let operand: &tram_isa::Operand = &isa.kinds[kind];
            let bits = operand.code_bits();
            if let Some(argument) = operand.argument(random.u64(..1 << bits.len()) << bits.start) {
                break argument;
            }
        };
        Instruction { row, arguments: isa.rows[row].operands.iter().map(argument).collect() }
    };
    isa.rows.indices().flat_map(|row| std::iter::repeat_n(row, each)).map(instruction).collect()
}

#[test]
fn every_row_is_encoded_as_other_assemblers_do() {
    for (table, ..) in ORACLES {
        let isa = load(table);
        let mut instructions = random_instructions(&isa, 12);
        // Others refuse these: a link to the register of its own target, and the hints among compressed instructions.
        instructions.retain(|it| {
            let text = isa.print(it);
            let is_hint = text.starts_with("c.") && (text.contains("zero") || text.ends_with(" 0"));
            !(is_hint || table == "mips" && text.starts_with("jalr") && it.arguments[0] == it.arguments[1])
        });
        let line = |instruction: &Instruction| {
            isa.print_with(instruction, |kind, number| match kind.base {
                Base::Relative => Some(format!(". + {number}")),
                _ => None,
            }) + "\n"
        };
        let start = match table {
            "rv32gc" => ".option exact\n",
            "mips" => ".set noreorder\n.set noat\n",
            _ => "",
        };
        let text = start.to_owned() + &instructions.iter().map(line).collect::<String>();
        let (own, wanted, mut at) = (assemble(&isa, &text), oracle(table, &text), 0);
        for instruction in &instructions {
            let place = at..at + isa.size(instruction) as usize;
            assert_eq!(own[place.clone()], wanted[place.clone()], "{table}: {}", line(instruction));
            assert_eq!(isa.decode(&wanted[at..]).as_ref(), Some(instruction));
            at = place.end;
        }
    }
}

#[test]
fn any_bytes_are_assembled_again_from_their_disassembly() {
    let mut random = fastrand::Rng::with_seed(3);
    for table in ["rv32im", "rv32gc", "or1k", "mips", "sparc"] {
        let (isa, bytes) = (load(table), (0..40_003).map(|_| random.u8(..) & random.u8(..)).collect::<Vec<_>>());
        assert!(assemble(&isa, &isa.disassemble(&bytes)) == bytes, "{table}");
    }
}

#[test]
fn labels_expressions_data_and_relocations_agree_with_other_assemblers() {
    let data = r#"
        .set seven, 1 + 2 * 3
        .balign 4, 0
        .byte 'a', -1, seven << 2 | 1, 010, 0b11, 1 + 6 & 3 ; .2byte end - start, ~0x0f
        .ascii "a\tb\"\\\101;#" /* a
        comment */ ; .asciz "", "x"
        .balign 8, 0x55
        .4byte start + 4, ., (end - start) / 4 % 7
        .8byte -2
        .float 1.5e-3
        .double -0.1
        .uleb128 end - start, 300
        .sleb128 -129
        .fill 3, 2, 0x1234
        .space 0x9000, 7
        .balign 4, 0
        end: .4byte 0
    "#;
    let programs = [
        (
            "rv32gc",
            ".option exact\nstart: 1: lui a0, %hi(end+0x800); lw a1, %lo(end)(a0); sw a1, (a0); beq a0, a1, 1f; bne a0, a1, 1b\n\
                    1: auipc s1, %pcrel_hi(end); addi s1, s1, %pcrel_lo(1b); lla a2, end; jal end; c.j 1b; c.nop\n\
                    fadd.s f1, fa0, fa1; fcvt.w.d a0, ft0, rtz; csrrs a0, frm, x0; fence; amoor.w.aq a0, a1, (fp)",
        ),
        (
            "or1k",
            "start: l.movhi r3, ha(end); l.lwz r4, lo(end)(r3); l.movhi r3, hi(end); l.ori r3, r3, lo(end)\n\
                  1: l.bf 1b; l.nop; l.jal end; l.sw -4(sp), lr",
        ),
        (
            "mips",
            ".set noreorder\nstart: lui $2, %hi(end); lw $a0, %lo(end)($v0); 1: bne $4, $0, 1b; nop; jal end; b end; la $t0, end",
        ),
        (
            "sparc",
            "start: sethi %hi(end), %o0; ld [%o0+%lo(end)], %o1; st %o1, [%sp-4]; ld [%o0], %g1 ! a comment\n\
                   1: cmp %o1, -3; bleu 1b; call end; retl; set end, %l0",
        ),
    ];
    for (table, code) in programs {
        let text = format!("{code}\n{data}");
        let (own, wanted) = (assemble(&load(table), &text), oracle(table, &text));
        assert_eq!(own[..200], wanted[..200], "{table}");
        assert!(wanted.starts_with(&own), "{table}");
    }
}

#[test]
fn a_symbol_may_be_named_like_a_register() {
    let isa = load("rv32gc");
    let text = |name: &str| {
        format!(
            "lui a0, %hi({name}); lw a0, %lo({name})(a0); jal {name}; j {name}; beqz a0, {name}; {name}: .word {name}"
        )
    };
    for name in ["a0", "sp", "f1", "frm", "\"odd name\""] {
        assert_eq!(assemble(&isa, &text(name)), assemble(&isa, &text("plain")), "{name}");
    }
}

#[test]
fn compression_keeps_every_instruction() {
    let isa = load("rv32gc");
    let shorts: Vec<_> =
        random_instructions(&isa, 20).into_iter().filter(|it| isa.rows[it.row].short_for().is_some()).collect();
    let text: String = shorts.iter().map(|short| isa.print(&isa.expand(short)) + "\n").collect();
    let bytes = assemble_with(&isa, &text, true).unwrap();
    assert_eq!(bytes.len(), 2 * shorts.len());
    for (bytes, short) in bytes.chunks(2).zip(&shorts) {
        assert_eq!(isa.expand(&isa.decode(bytes).unwrap()), isa.expand(short));
    }
    assert_eq!(
        assemble_with(&isa, "add a0, a1, a0; sub a0, a1, a0", true).unwrap(),
        assemble(&isa, "c.add a0, a1; sub a0, a1, a0")
    );
}

#[test]
fn instructions_grow_until_their_labels_are_in_reach() {
    let isa = load("rv32gc");
    let first = |text: String| isa.print(&isa.decode(&assemble_with(&isa, &text, true).unwrap()).unwrap());
    // The second branch is just too far, and its growth puts the first out of reach too.
    let chain = |gap| format!("beqz a0, 1f; beqz a0, 2f; .zero 250; 1: .zero {gap}; 2:");
    assert_eq!([first(chain(2)), first(chain(4))], ["c.beqz a0, 254", "beq a0, zero, 258"]);
    let call = |gap| format!("call 1f; .zero {gap}; 1:");
    assert_eq!([0, 4000, 1 << 20].map(|gap| first(call(gap))), ["c.jal 2", "jal ra, 4004", "auipc ra, 256"]);
    assert_eq!(assemble(&isa, "li a0, 5; li a0, 0x5000; li a0, 0xfffff800; li a0, 0x12345fff").len(), 20);
}

#[test]
fn code_is_padded_with_no_operations() {
    let isa = load("rv32gc");
    assert_eq!(assemble(&isa, "c.ebreak; .p2align 3; ret"), assemble(&isa, "c.ebreak; c.nop; nop; ret"));
}

#[test]
fn errors_have_a_place_and_a_cause() {
    let isa = load("rv32gc");
    let deep = format!(".word {}1", "(".repeat(100_000));
    let cases = [
        ("adddi a0, a0, 1", "did you mean `addi`?"),
        ("add a0, a1", "write `add rd, rs1, rs2`"),
        ("addi a0, a0, 2048", "from -2048 to 2047, but is 2048"),
        ("addi a0, a0, 0x100000001", "but is 4294967297"),
        ("c.lw a0, 2(a1)", "a multiple of 4 from 0 to 124"),
        ("c.lw t0, 0(a1)", "one of s0, s1, a0"),
        ("beq a0, a1, 1f; .zero 5000; 1:", "error[link-reach]"),
        ("j nowhere", "nothing defines `nowhere`"),
        ("j 2f", "nothing defines `2f`"),
        ("j 2b", "no label `2:`"),
        ("a: a:", "defined twice"),
        ("a = b; b = a; .word a", "defined by itself"),
        (".byte 256", "does not fit 8 bits"),
        (".word 1 / 0", "divides by zero"),
        ("lui a0, %high(x)", "nor a relocation operator"),
        ("addi a0, a0, %pcrel_lo(.)", "must name an instruction"),
        (".bss; .word 1", "only zeros"),
        (".ascii \"open", "never ends"),
        (".macro x", "not a directive"),
        (&deep, "limit of 256"),
    ];
    for (text, part) in cases {
        assert_says(
            assemble_with(&isa, &format!("\n{text}"), false).err().unwrap_or_else(|| panic!("{text}")),
            &[part, "test.s:2"],
        );
    }
    assert_says(assemble_with(&isa, ".zero 0x7fffffff", false).unwrap_err(), &["256 MiB"]);
}

#[test]
fn a_label_named_like_a_register_makes_no_other_register_a_symbol() {
    let text = "a0: jal ra, a0; jal zero, t1; .word datum; alias = other";
    let object = tram_isa::assemble(&load("rv32im"), &tram_support::Source::new("test.s", text), Default::default());
    assert_eq!(Vec::from_iter(object.unwrap().undefined()), ["t1", "datum", "other"]);
}
