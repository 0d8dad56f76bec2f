//! Programs for instruction tables, against QEMU.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicBool;

use tram_isa::{Argument, AssemblyOptions, Executable, Instruction, Isa, Piece, RowId};
use tram_osal::{Opset, Primitive};
use tram_sim::{Debugger, Engine, Motion, Pause, Simulator};
use tram_support::Source;

const ENGINES: [Engine; 3] = [Engine::Interpreter, Engine::Jit, Engine::EagerJit];

fn load(name: &str) -> Isa {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("../isa/tests/data").join(name).with_extension("csv");
    Isa::load(if own.exists() { &own } else { Path::new(name) }, &Opset::shipped()).unwrap().0
}

fn build(isa: &Isa, text: &str) -> Vec<u8> {
    let object =
        tram_isa::assemble(isa, &Source::new("test.s", text), AssemblyOptions { compress: false, lines: true });
    object.and_then(|object| tram_isa::link(isa, &[object], "_start")).unwrap_or_else(|problems| panic!("{problems}"))
}

fn start(isa: &Isa, elf: &[u8], engine: Engine) -> Simulator {
    Simulator::for_table(isa, &Executable::parse(isa, "test", elf).unwrap(), "test", engine).unwrap()
}

/// What a program prints under QEMU, and its status.
fn emulate(emulator: &str, elf: &[u8]) -> (Vec<u8>, Option<i32>) {
    let folder = tempfile::tempdir().unwrap();
    tram_isa::save_program(folder.path().join("test"), elf).unwrap();
    let done = Command::new(emulator).arg(folder.path().join("test")).current_dir(&folder).output().unwrap();
    (done.stdout, done.status.code())
}

fn simulate(simulator: &mut Simulator) -> (Vec<u8>, Option<i32>) {
    let mut output = Vec::new();
    simulator
        .run(50_000_000, &mut output)
        .unwrap_or_else(|fault| panic!("{fault}: {} in `{}`", fault.cause, fault.instruction));
    (output, simulator.exit_code().map(|status| status & 0xff))
}

/// Runs a program on every engine, which must agree with QEMU and in their statistics. Gives its status.
fn agree(table: &str, emulator: &str, text: &str) -> i32 {
    let isa = load(table);
    let elf = build(&isa, text);
    let wanted = emulate(emulator, &elf);
    let statistics = ENGINES.map(|engine| {
        let mut simulator = start(&isa, &elf, engine);
        assert_eq!(simulate(&mut simulator), wanted, "{engine:?}");
        simulator.statistics()
    });
    assert!(statistics.iter().all(|it| *it == statistics[0] && it.operations == it.cycles), "{statistics:?}");
    wanted.1.unwrap()
}

/// How to try one instruction of a table. Each try has a record of 64 bytes, to which `@` points: four operands of
/// eight bytes, some flags, and then memory for loads and stores.
struct Rig {
    table: &'static str,
    emulator: &'static str,
    /// The register `@`, and those that operands may be.
    base: &'static str,
    registers: &'static str,
    /// By the bits of an operand and whether it is a float: how to load `R` from the offset `N`, and how to store it.
    moves: &'static [(u32, bool, &'static str, &'static str)],
    /// Sets `R` to `@` and `N`.
    point: &'static str,
    /// Before and after the instruction: sets the flags from the record, and stores them.
    flags: [&'static str; 2],
    /// Sets `@` to the first record; and writes `N` bytes of records, and exits.
    ends: [&'static str; 2],
}

const RIGS: [Rig; 3] = [
    Rig {
        table: "rv32gc",
        emulator: "qemu-riscv32",
        base: "t0",
        registers: "zero s0 s1 a0 a1 fs0 fs1 fa0 fa1",
        moves: &[
            (32, false, "lw R, N(@)", "sw R, N(@)"),
            (32, true, "flw R, N(@)", "fsd R, N(@)"),
            (64, true, "fld R, N(@)", "fsd R, N(@)"),
        ],
        point: "addi R, @, N",
        flags: ["", ""],
        ends: ["la @, records", "li a0, 1; la a1, records; li a2, N; li a7, 64; ecall; li a0, 0; li a7, 93; ecall"],
    },
    Rig {
        table: "or1k",
        emulator: "qemu-or1k",
        base: "r20",
        registers: "r3 r4 r5 r6",
        moves: &[(32, false, "l.lwz R, N(@)", "l.sw N(@), R")],
        point: "l.addi R, @, N",
        flags: [
            "l.lwz r7, 32(@); l.lwz r8, 36(@); l.mac r7, r8; l.sfltu r7, r8; l.add r7, r7, r8",
            "l.addc r7, r0, r0; l.sw 32(@), r7; l.cmov r7, @, r0; l.sw 36(@), r7; l.macrc r7; l.sw 24(@), r7",
        ],
        ends: [
            "l.movhi @, hi(records); l.ori @, @, lo(records)",
            "l.ori r3, r0, 1; l.movhi r4, hi(records); l.ori r4, r4, lo(records); l.movhi r5, hi(N); l.ori r5, r5, lo(N)\n\
             l.ori r11, r0, 64; l.sys 1; l.ori r3, r0, 0; l.ori r11, r0, 93; l.sys 1",
        ],
    },
    Rig {
        table: "mips",
        emulator: "qemu-mips",
        base: "$s0",
        registers: "$zero $t0 $t1 $t2",
        moves: &[(32, false, "lw R, N(@)", "sw R, N(@)")],
        point: "addiu R, @, N",
        flags: ["lw $v0, 32(@); mthi $v0; mtlo $v0", "mfhi $v0; sw $v0, 32(@); mflo $v0; sw $v0, 36(@)"],
        ends: [
            "la @, records",
            "li $a0, 1; la $a1, records; la $a2, N; li $v0, 4004; syscall; li $a0, 0; li $v0, 4001; syscall",
        ],
    },
];

/// A value that is likely to meet a corner, as an integer or as a float of this width.
fn corner(random: &mut fastrand::Rng, bits: u32) -> u64 {
    let edges = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        2147483647.5,
        2147483648.0,
        4294967295.5,
        3.5e38,
        1e-40,
        1e-310,
        f64::INFINITY,
        f64::NAN,
    ];
    let float = match random.u8(..8) {
        0 => return [0, 1, 31, 32, u64::MAX, 1 << (bits - 1), (1 << (bits - 1)) - 1][random.usize(..7)],
        1 | 2 => return random.u64(..) >> random.choice([0, 0, 7, 40, 56]).unwrap(),
        3..=5 => edges[random.usize(..edges.len())],
        _ => random.f64() * 2f64.powi(random.i32(-4..34)),
    };
    let float = if random.bool() { -float } else { float };
    if bits == 32 { (float as f32).to_bits().into() } else { float.to_bits() }
}

impl Rig {
    fn fill(&self, template: &str, register: &str, number: usize) -> String {
        template.replace('N', &number.to_string()).replace('R', register).replace('@', self.base) + "\n"
    }

    /// The instruction, the code that tries it, and its record; none for a row that jumps or that may refuse to run.
    fn trial(&self, isa: &Isa, row: RowId, random: &mut fastrand::Rng) -> Option<(Instruction, String, Vec<u8>)> {
        let (own, long) = (&isa.rows[row], &isa.rows[isa.rows[row].short_for().map_or(row, |short| short.row)]);
        let has = |is_such: fn(Primitive) -> bool| {
            long.meaning().map(|it| it.flat.nodes.iter().any(|node| is_such(node.primitive)))
        };
        let names_register =
            own.syntax.iter().any(|piece| matches!(piece, Piece::Register(it) if !isa.registers[*it].is_zero));
        if has(|it| matches!(it, Primitive::Jump { .. }))? || names_register {
            return None;
        }
        let accesses = has(|it| matches!(it, Primitive::Load(_) | Primitive::Store(_)))?;
        let base = own
            .syntax
            .windows(2)
            .find_map(|pair| if let [Piece::Mark('('), Piece::Operand(it)] = pair { Some(*it) } else { None });
        let usable: Vec<_> =
            self.registers.split(' ').map(|name| Argument::Register(isa.register(name).unwrap())).collect();
        let mut record: Vec<_> = (0..16).flat_map(|_| isa.bytes_of(corner(random, 32), 4)).collect();
        let (mut arguments, mut loads, mut stores, mut pointing) =
            (Vec::new(), String::new(), String::new(), String::new());
        let mut is_refusable = has(|it| it == Primitive::Require)?;
        for (index, operand) in own.operands.iter().map(|&kind| &isa.kinds[kind]).enumerate() {
            let bits = operand.code_bits();
            let argument = match operand.immediate() {
                Some(kind) if is_refusable && kind.is_named_only => {
                    is_refusable = false;
                    Argument::Number(kind.default?)
                }
                Some(_) if accesses => Argument::Number(8 * random.i64(0..2)),
                Some(_) => std::iter::repeat_with(|| operand.argument(random.u64(..1 << bits.len()) << bits.start))
                    .flatten()
                    .next()?,
                None => {
                    let is_free = |it: &&Argument| {
                        let is_zero = matches!(**it, Argument::Register(it) if isa.registers[it].is_zero);
                        // Loads of two widths into one register would leave a single that is not boxed.
                        operand.code(**it).is_some() && !(is_zero && base == Some(index)) && !arguments.contains(*it)
                    };
                    *random.choice(usable.iter().filter(is_free).collect::<Vec<_>>())?
                }
            };
            if let (Argument::Register(register), Some(class)) = (argument, operand.class()) {
                let (name, kind) = (&isa.registers[register].spelling, (class.bits, isa.files[class.file].is_float));
                let (.., load, store) = self.moves.iter().find(|it| (it.0, it.1) == kind).unwrap();
                let value = corner(random, class.bits);
                // QEMU itself dies of this instruction's overflow.
                let value = if own.mnemonic == "l.div" && value as u32 == 1 << 31 { value + 1 } else { value };
                record.splice(8 * index..8 * index + class.bits as usize / 8, isa.bytes_of(value, class.bits / 8));
                loads += &self.fill(load, name, 8 * index);
                stores += &self.fill(store, name, 8 * index);
                pointing.extend((base == Some(index)).then(|| self.fill(self.point, name, 48)));
            }
            arguments.push(argument);
        }
        let instruction = Instruction { row, arguments: arguments.into() };
        let [before, after] = self.flags.map(|text| self.fill(text, "", 0));
        let code = [
            loads,
            pointing,
            before,
            isa.print(&instruction) + "\n",
            stores,
            after,
            self.fill(self.point, self.base, 64),
        ];
        (!is_refusable).then(|| (instruction, code.concat(), record))
    }
}

#[test]
fn every_row_computes_what_qemu_does() {
    let tries = std::env::var("TRAM_TRIES").map_or(24, |text| text.parse().unwrap());
    for rig in RIGS {
        let (isa, mut random) = (load(rig.table), fastrand::Rng::with_seed(5));
        // Whether these succeed depends on the try before.
        let is_conditional = |row: &RowId| ["sc.w", "l.swa"].iter().any(|it| isa.rows[*row].mnemonic.starts_with(it));
        let rows =
            isa.rows.indices().filter(|row| !is_conditional(row)).flat_map(|row| std::iter::repeat_n(row, tries));
        let trials: Vec<_> = rows.filter_map(|row| rig.trial(&isa, row, &mut random)).collect();
        assert!(trials.len() > isa.rows.len() * tries * 2 / 3, "{}: {}", rig.table, trials.len());
        let mut text = "_start: ".to_owned() + &rig.fill(rig.ends[0], "", 0);
        text.extend(trials.iter().map(|trial| &*trial.1));
        text += &(rig.fill(rig.ends[1], "", 64 * trials.len()) + ".data; .balign 8; records:\n");
        trials
            .iter()
            .flat_map(|trial| trial.2.chunks(8))
            .for_each(|bytes| _ = writeln!(text, ".8byte {}", isa.number_in(bytes)));
        let elf = build(&isa, &text);
        let (wanted, status) = emulate(rig.emulator, &elf);
        assert_eq!((wanted.len(), status), (64 * trials.len(), Some(0)), "{}", rig.table);
        for engine in [Engine::Interpreter, Engine::EagerJit].into_iter().take(if tries > 100 { 1 } else { 2 }) {
            let got = simulate(&mut start(&isa, &elf, engine)).0;
            let mut wrong = std::collections::BTreeMap::new();
            for ((instruction, _, record), (got, wanted)) in trials.iter().zip(got.chunks(64).zip(wanted.chunks(64))) {
                let [given, got, wanted] =
                    [record, got, wanted].map(|it| it.chunks(4).map(|it| isa.number_in(it)).collect::<Vec<_>>());
                // OpenRISC leaves the bits of a NaN open.
                let is_nan = |&word: &u64| {
                    isa.rows[instruction.row].mnemonic.starts_with("lf.") && f32::from_bits(word as u32).is_nan()
                };
                if got.iter().zip(&wanted).any(|(got, wanted)| got != wanted && !(is_nan(got) && is_nan(wanted))) {
                    wrong.insert(
                        instruction.row,
                        format!("{}\n given {given:x?}\n got {got:x?}\n not {wanted:x?}\n", isa.print(instruction)),
                    );
                }
            }
            assert!(
                got.len() == wanted.len() && wrong.is_empty(),
                "{engine:?}\n{}",
                wrong.into_values().collect::<String>()
            );
        }
    }
}

#[test]
fn a_conditional_store_needs_a_reservation() {
    let text = "_start: la s0, word; li t0, 5; sc.w a0, t0, (s0); lr.w t1, (s0); sc.w t2, t0, (s0); lw t3, (s0); sc.w t4, t1, (s0)
                add a0, a0, t1; add a0, a0, t2; add a0, a0, t3; add a0, a0, t4; li a7, 93; ecall; .data; word: .word 30";
    assert_eq!(agree("rv32gc", "qemu-riscv32", text), 37);
}

#[test]
fn delay_slots_flags_and_failed_calls_work_as_on_qemu() {
    let mips = "_start: li $s0, 600; 1: jal add; addiu $s0, $s0, -1; bgtz $s0, 1b; nop
                li $a0, 77; li $v0, 4006; syscall; addu $s1, $s1, $v0; addu $s1, $s1, $a3
                li $a0, 0; li $a1, 4096; li $a2, 3; li $a3, 0x802; li $v0, 4210; syscall; sw $s1, 4092($v0); lw $a0, 4092($v0)
                addu $a0, $a0, $a3; li $v0, 4001; syscall
                add: jr $ra; addiu $s1, $s1, 3";
    assert_eq!(agree("mips", "qemu-mips", mips), (1800 + 9 + 1) % 256);
    let sparc = "_start: mov -300, %l0; mov 0, %l1; 1: call add; add %l0, 1, %l0; cmp %l0, 300; bl 1b; nop
                 mov 77, %o0; mov 4, %g1; ta 0x10; bcc 2f; nop; add %l1, %o0, %l1
                 2: mov %l1, %o0; mov 1, %g1; ta 0x10
                 add: retl; add %l1, 3, %l1";
    assert_eq!(agree("sparc", "qemu-sparc", sparc), (1800 + 9) % 256);
}

/// Writes a loop that adds `s1` a thousand times, and runs it, for each `s1` from 20 down.
const GENERATOR: &str = "
_start:
    li a0, 0; li a1, 8192; li a2, 7; li a3, 0x22; li a4, -1; li a5, 0; li a7, 222; ecall
    mv s0, a0; li s1, 20; li s2, 0
again:
    la t0, template; li t1, 0
1:  add t2, t0, t1; lw t2, (t2); add t3, s0, t1; sw t2, (t3); addi t1, t1, 4; li t2, 24; bne t1, t2, 1b
    lw t2, 4(s0); slli t3, s1, 20; or t2, t2, t3; sw t2, 4(s0)
    fence.i
    la s3, helper
    jalr s0
    addi s1, s1, -1; bnez s1, again
done:
    li t0, 1000; divu a0, s2, t0; li a7, 93; ecall
helper: jr t6
template:
    li t0, 1000
1:  addi s2, s2, 0
    jalr t6, s3
    addi t0, t0, -1; bnez t0, 1b
    ret";

#[test]
fn code_that_a_program_writes_runs_as_written() {
    assert_eq!(agree("rv32im", "qemu-riscv32", GENERATOR), 210);
    // This patches its own loop in its file's code, and then an instruction just ahead, both across a `mprotect`.
    let patcher = "
        _start: la a0, _start; srli a0, a0, 12; slli a0, a0, 12; li a1, 4096; li a2, 7; li a7, 226; ecall
        li s0, 2; la s1, 1f; li s2, 0
        2: li t0, 500
        1: addi s2, s2, 1; c.addi t0, -1; bnez t0, 1b
        li t1, 0x39; sh t1, 2(s1); fence.i; c.addi s0, -1; bnez s0, 2b
        la t0, 3f; li t1, 0x4505; sh t1, (t0); fence.i
        3: c.li a0, 7; add a0, a0, s2; li a7, 93; ecall";
    assert_eq!(agree("rv32gc", "qemu-riscv32", patcher), (500 + 1500 + 1) % 256);
    // More code than there is room to list, in a section that may be written, with delay slots at every edge.
    let long = format!(
        "_start: l.ori r4, r0, 2; 1: l.jal long; l.addi r4, r4, -1; l.sfne r4, r0; l.bf 1b; l.ori r11, r0, 93; l.sys 1
         .section .code, \"awx\"; long: {} l.jr r9; l.nop",
        "l.addi r3, r3, 1; l.j 8; l.addi r3, r3, 2\n".repeat(12_001)
    );
    let isa = load("or1k");
    assert_eq!(simulate(&mut start(&isa, &build(&isa, &long), Engine::Jit)).1, Some(2 * 3 * 12_001 % 256));
}

#[test]
fn the_debugger_goes_back_through_written_code() {
    let (isa, cancel) = (load("rv32im"), AtomicBool::new(false));
    let mut debugger = Debugger::new(start(&isa, &build(&isa, GENERATOR), Engine::Interpreter));
    let go = |debugger: &mut Debugger, motion| debugger.go(motion, &mut std::io::sink(), &cancel);
    let look = |debugger: &Debugger| {
        let simulator = debugger.simulator();
        (simulator.address_text(simulator.pc()), simulator.instruction_text(simulator.pc()), simulator.statistics())
    };
    let cycles = (66_000..100_000).step_by(3_331);
    let seen: Vec<_> =
        cycles.clone().map(|cycle| (go(&mut debugger, Motion::GoTo(cycle)), look(&debugger)).1).collect();
    debugger.break_at("done").unwrap();
    assert!(matches!(go(&mut debugger, Motion::CONTINUE), Pause::Breakpoint(1)));
    assert_eq!(debugger.simulator().place(debugger.simulator().pc()), "in done at test.s:14");
    for (cycle, seen) in cycles.zip(&seen).collect::<Vec<_>>().into_iter().rev() {
        go(&mut debugger, Motion::GoTo(cycle));
        assert_eq!(look(&debugger), *seen);
    }
    debugger.clear();
    assert!(matches!(go(&mut debugger, Motion::CONTINUE), Pause::Finished));
    assert_eq!(debugger.simulator().exit_code(), Some(210));
}

#[test]
fn faults_say_what_went_wrong_and_where() {
    let cases = [
        ("rv32im", "lw a0, 0(zero)", "access out of range: address 0x0"),
        ("rv32im", "la a0, _start; sw a0, (a0)", "read-only"),
        ("rv32im", "1: addi sp, sp, -64; sw ra, (sp); j 1b", "stack overflow"),
        ("rv32im", "la a0, data; jr a0; .data; data: .word 0x13", "where the program has no code"),
        ("rv32im", "la a0, _start; jr 2(a0)", "where the program has no code"),
        ("rv32im", "nop; .word 0", "illegal instruction"),
        ("rv32im", "ebreak", "trapped"),
        ("rv32gc", "fsrmi 2; fadd.d fa0, fa0, fa0", "this mode"),
        ("mips", "lw $a0, 1($sp)", "misaligned"),
        ("or1k", "l.j _start; l.j _start", "delay slot"),
    ];
    for (table, text, cause) in cases {
        let isa = load(table);
        let elf = build(&isa, &format!("_start: {text}"));
        let faults = ENGINES.map(|engine| start(&isa, &elf, engine).run(1 << 20, &mut Vec::new()).unwrap_err());
        let faults = faults.map(|fault| format!("{}: {fault}", fault.cause));
        let is_right = |fault: &String| fault.contains(cause) && fault.ends_with("in _start at test.s:1");
        assert!(faults.iter().all(|fault| is_right(fault) && *fault == faults[0]), "{text}: {faults:?}");
    }
}

#[test]
fn a_damaged_program_is_refused_or_runs_alike_on_both_engines() {
    let isa = load("rv32gc");
    let (good, mut random, mut loaded) = (build(&isa, GENERATOR), fastrand::Rng::with_seed(6), 0);
    let code = 0x180..0x220;
    for round in 0..150 {
        let mut bytes = good.clone();
        let places = [0..0x74, code.clone(), 0..good.len()];
        (0..2).for_each(|_| bytes[random.usize(places[round % 3].clone())] ^= 1 << random.u8(..8));
        let Ok(executable) = Executable::parse(&isa, "test", &bytes) else { continue };
        let outcomes = [Engine::Interpreter, Engine::Jit].map(|engine| {
            let mut simulator = Simulator::for_table(&isa, &executable, "test", engine).ok()?;
            let fault = simulator.run(20_000, &mut std::io::sink()).err().map(|it| format!("{it}: {}", it.cause));
            Some((fault, simulator.statistics(), simulator.profile().instructions))
        });
        loaded += usize::from(outcomes[0].is_some());
        assert!(outcomes[0] == outcomes[1], "round {round}");
    }
    assert!(loaded > 75, "{loaded}");
}

#[test]
fn brk_and_mmap_share_their_room_and_avoid_a_device() {
    let isa = load("rv32im");
    let brk = |end: u32| format!("li a0, {end}; li a7, 214; ecall");
    let mmap = |size: u32| format!("li a0, 0; li a1, {size}; li a2, 3; li a3, 0x22; li a7, 222; ecall");
    let folder = tempfile::tempdir().unwrap();
    let device = format!("0x10000000,4=output:{}", folder.path().join("out").display());
    // The status is the top byte of what the last call gives.
    for (calls, has_device, top) in [
        (brk(0x1800_0000), false, 0x18),
        (brk(0x1800_0000), true, 0),
        (mmap(400 << 20), false, 0),
        (mmap(400 << 20), true, 0xff),
        (mmap(100 << 20), true, 0x10),
        (format!("{}; {}", brk(0x1800_0000), mmap(4096)), false, 0x18),
        (format!("{}; {}", mmap(400 << 20), mmap(4096)), false, 0x19),
        (format!("{}; {}", mmap(4096), brk(0x1800_0000)), false, 0),
    ] {
        let elf = build(&isa, &format!(".globl _start\n_start: {calls}; srli a0, a0, 24; li a7, 93; ecall"));
        let mut simulator = start(&isa, &elf, Engine::Interpreter);
        let devices = Vec::from_iter(has_device.then(|| device.parse().unwrap()));
        simulator.attach(&devices, &mut tram_support::Files::new()).unwrap();
        assert_eq!(simulate(&mut simulator).1, Some(top), "{calls}");
    }
}
