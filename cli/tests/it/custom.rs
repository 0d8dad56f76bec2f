//! Custom instructions of a table, from their encodings to VexRiscv.

use tram_adf::{Format, Signature};

use crate::harness::{Sandbox, assert_says, repository};
use crate::manual::{QUICKLY, follow, shell};
use crate::simulated_board::lint;

const CHAPTER: &str = "docs/custom-instructions.md";

fn sandbox_with(folders: &[&str]) -> Sandbox {
    let sandbox = Sandbox::without_space();
    let files = folders.iter().flat_map(|folder| repository(folder).read_dir().unwrap().map(Result::unwrap));
    for file in files.filter(|file| file.path().is_file()) {
        sandbox.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    sandbox
}

/// What a program has printed on VexRiscv, and its cycles.
fn printed_and_cycles(output: &str) -> (&str, u64) {
    let (printed, last) = output.trim_end().rsplit_once('\n').unwrap();
    (printed, last.strip_suffix(" cycles").unwrap().parse().unwrap())
}

/// An `.opp` file of operations, each with its name, inputs, outputs and DAG.
fn opp(operations: &[(&str, u32, u32, &str)]) -> String {
    let each = operations.iter().map(|(name, inputs, outputs, dag)| {
        format!(
            "<operation><name>{name}</name><inputs>{inputs}</inputs><outputs>{outputs}</outputs>\
             <trigger-semantics>{dag}</trigger-semantics></operation>"
        )
    });
    format!("<osal version=\"0.1\">{}</osal>", each.collect::<String>())
}

const AND_NOT: (&str, u32, u32, &str) = ("AND_NOT", 2, 1, "IO(3) = AND(IO(1), NOT(IO(2)));");

#[test]
fn the_chapter_works_and_vexriscv_prints_what_the_host_does_in_fewer_cycles() {
    let (sandbox, mut runs) = (sandbox_with(&["docs/custom-instructions"]), Vec::new());
    follow(CHAPTER, &sandbox, |command| {
        let output = shell(&sandbox, &format!("{QUICKLY}; {command}"));
        runs.extend((command.starts_with("obj_dir") || command.starts_with("tram run")).then(|| output.clone()));
        output
    });
    let host = shell(&sandbox, "cc crc.c -o host && ./host");
    let [(plain, before), (custom, after)] = [0, 1].map(|run| printed_and_cycles(&runs[run]));
    assert_eq!([plain, custom], [host.trim_end(); 2]);
    assert!(after < before, "{after} cycles with the instruction, and {before} without");
    lint(&sandbox, "soc.cpp", "obj_dir");

    let found: serde_json::Value = serde_json::from_str(&sandbox.read("found/suggested.json")).unwrap();
    let [before, after] = ["before", "after"].map(|it| found[it]["cycles"].as_u64().unwrap());
    assert_eq!(found["ranked"][0]["cycles_saved"], before - after);
    let (counted, _) = runs[2].strip_prefix(&host).unwrap().split_once(" cycles").unwrap();
    assert!(counted.replace(',', "").parse::<u64>().unwrap() <= after && after < before, "{found}");
}

#[test]
fn state_lanes_and_long_operations_agree_in_the_simulator_in_vhdl_and_on_vexriscv() {
    let sandbox = sandbox_with(&["docs/custom-instructions", "cli/tests/custom", "opsets/examples"]);
    let host = shell(&sandbox, "cc -DON_HOST more.c -o host && ./host 2>commands.txt");
    let table = "--isa rv32im --opset accumulator.opp --opset lanes.opp --opset more.opp";
    shell(&sandbox, &format!("tram cc {table} more.c -o more && tram hdl {table} --lang verilog -o rtl"));
    assert_eq!(shell(&sandbox, &format!("tram sim {table} more 2>/dev/null")), host);

    let (listing, mut commands) = (shell(&sandbox, &format!("tram hdl {table} -o vhdl")), sandbox.read("commands.txt"));
    for (function, rest) in listing.lines().filter_map(|line| line.strip_prefix("Function ")?.split_once(" is ")) {
        commands =
            commands.replace(rest.split_once(',').unwrap().0, &format!("{:03x}", function.parse::<u32>().unwrap()));
    }
    // No operation has the function 0, which must be answered and change nothing.
    commands = commands.replacen('\n', "\n000 00000005 00000007\n", 50);
    sandbox.write("vhdl/commands.txt", &commands);
    let run = "ghdl -a --std=08 $(cat files.txt) ../cfu_tb.vhd && ghdl --elab-run --std=08 cfu_tb --stop-time=1ms";
    assert_says(&shell(&sandbox, &format!("cd vhdl && {run}")), &[&format!(" {} responses", commands.lines().count())]);

    let chapter = std::fs::read_to_string(repository(CHAPTER)).unwrap().replace("\\\n", "");
    let builds = |line: &&str| ["cp ", "verilator ", "clang-22 "].iter().any(|start| line.starts_with(start));
    for command in chapter.lines().filter_map(|line| line.strip_prefix("$ ")).filter(builds) {
        shell(&sandbox, &format!("{QUICKLY}; {command}"));
    }
    assert_eq!(printed_and_cycles(&shell(&sandbox, "obj_dir/Vsoc monitor more")).0, host.trim_end());
}

#[test]
fn numbers_stay_as_the_set_changes_and_written_rows_are_the_same_table() {
    let sandbox = Sandbox::new();
    let other = ("TWICE", 1, 1, "IO(2) = ADD(IO(1), IO(1));");
    sandbox.write("one.opp", opp(&[AND_NOT]));
    sandbox.write("two.opp", opp(&[other, AND_NOT]));
    sandbox.write("a.s", "and_not a0, a1, a2");
    let bytes = |table: &str| shell(&sandbox, &format!("tram isa asm {table} a.s -o a.bin && od -An -tx4 a.bin"));
    let word = bytes("--isa rv32im --opset one.opp");
    assert_eq!(u32::from_str_radix(word.trim(), 16).unwrap() & 0x01ff_8fff, 0x00c5_850b, "custom-0 on a0, a1, a2");
    assert_eq!(bytes("--isa rv32gc --opset two.opp"), word);
    shell(&sandbox, "tram isa custom --isa rv32im --opset two.opp -o two.csv");
    assert_eq!([bytes("--isa two"), bytes("--isa two --opset two.opp")], [&*word; 2]);
    shell(&sandbox, "tram hdl --isa two -o written && tram hdl --isa rv32im --opset two.opp -o made");
    assert_eq!(sandbox.read("written/fu_custom.vhd"), sandbox.read("made/fu_custom.vhd"));
    assert_says(&shell(&sandbox, "tram isa custom --isa or1k --opset one.opp"), &["\"rd, ra, rb\",111100 rd ra rb "]);

    // With two numbers, of which a row has one, there is room for one operation.
    sandbox
        .write("small.csv", "mnemonic,operands,encoding,meaning\ninclude,rv32im\nown,rd,0x00000 rd 0001011,rd = 7\n");
    let space = "[custom]\nfunction-bits = 1\nencoding = \"0000000 rs2 rs1 00 function rd 0001011\"";
    sandbox.write("small.toml", space);
    let rows = shell(&sandbox, "tram isa custom --isa small --opset two.opp");
    assert_says(&rows, &["00000 rs1 00 1 rd 0001011,2,TWICE", "AND_NOT is no instruction", "numbers", "are taken"]);
    assert_says(&shell(&sandbox, "tram hdl --isa small --opset one.opp -o small"), &["0 is own", "1 is and_not"]);
}

#[test]
fn what_does_not_fit_is_explained() {
    let sandbox = Sandbox::new();
    let misfits = [
        ("THREE", 3, 1, "IO(4) = ADD(IO(1), ADD(IO(2), IO(3)));"),
        ("BOTH", 1, 2, "IO(2) = NEG(IO(1)); IO(3) = NOT(IO(1));"),
        ("FETCH", 2, 1, "IO(3) = LD32(ADD(IO(1), IO(2)));"),
        ("SHOW", 1, 0, "OP(STDOUT, IO(1));"),
    ];
    sandbox.write("bad.opp", opp(&misfits));
    let outcome = sandbox.tram(&["hdl", "--isa", "rv32im", "--opset", "bad.opp", "-o", "rtl"]).expect_status(1);
    let causes =
        ["THREE is no", "has 3 inputs", "has 2 outputs", "accesses memory", "a stream", "no custom instructions"];
    assert_says(&outcome.stderr, &causes);
    assert!(!sandbox.path("rtl").exists());

    let row = "peek,\"rd, rs1\",0x000 rs1 000 rd 0001011,rd = LD32(rs1)";
    sandbox.write("peek.csv", format!("mnemonic,operands,encoding,meaning\ninclude,rv32im\n{row}\n"));
    let outcome = sandbox.tram(&["hdl", "--isa", "peek", "-o", "rtl"]).expect_status(1);
    assert_says(&outcome.stderr, &["row 3", "`peek` lies in the custom space", "accesses memory"]);
    sandbox.write("peek.toml", "[custom]\noutput = \"imm12\"");
    assert_says(&sandbox.tram(&["isa", "check", "peek"]).expect_status(1).stderr, &["`custom.output` names `imm12`"]);
}

#[test]
fn an_adf_with_risc_v_formats_is_a_table_or_is_refused() {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    let unit = machine.find_unit("MUL").unwrap();
    machine.add_operation(unit, &Signature::new("and_not", &[32, 32], &[32], 3)).unwrap();
    let operations = ["add", "sltu", "and_not"].map(String::from).into();
    machine.formats.push(Format { name: "riscv_r_type".into(), operations, ..Format::default() });
    machine.save(sandbox.path("core.adf")).unwrap();
    sandbox.write("beside.opp", opp(&[AND_NOT]));
    sandbox.write("main.c", "int main(void) { return 0; }");

    let says = |command: &str, parts: &[&str]| assert_says(&shell(&sandbox, command), parts);
    says("tram hdl -a core.adf -o rtl", &["riscv_r_type", "AND_NOT", "Wrote Cfu", "is and_not, in 3 cycles"]);
    says("tram tgen -a core.adf", &["table rv32im", "and_not"]);
    says("tram cc -a core.adf -c main.c", &["table rv32im"]);
    sandbox.write("a.s", "_start: li a1, 15; li a2, 6; and_not a0, a1, a2; li a7, 93; ecall");
    shell(&sandbox, "tram isa asm --isa core.adf a.s --elf -o a");
    sandbox.tram(&["sim", "-a", "core.adf", "a"]).expect_status(9);
    says("tram adf check core.adf", &["adf-conventional"]);
    for command in
        ["explore -a core.adf main.c", "cosim -a core.adf a", "fit -a core.adf -o f", "bench -a core.adf main.c"]
    {
        says(&format!("! tram {command}"), &["error[adf-conventional]", "riscv_r_type"]);
    }
}
