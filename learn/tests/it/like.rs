use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;
use tram_learn::{Lessons, Rewritten, Target};
use tram_tgen::Llvm;
use tram_tgen::table::{File, MAIN};

use crate::{assert_says, table, wren, write};

fn lessons() -> Lessons {
    let mut lessons = Lessons::default();
    lessons.learn(&wren()).unwrap();
    lessons
}

/// On one line.
fn text(rewritten: &Rewritten) -> String {
    let all: String = rewritten.files.iter().map(File::to_string).collect();
    Vec::from_iter(all.split_whitespace()).join(" ")
}

fn tablegen(files: &[File], action: &str) -> Vec<u8> {
    let (llvm, folder) = (Llvm::find().unwrap(), tempfile::tempdir().unwrap());
    write(folder.path(), files);
    let mut command = llvm.tool("llvm-tblgen");
    command.current_dir(folder.path()).arg("-I").arg(llvm.prefix().join("include")).args([MAIN, action]);
    let output = Llvm::run(&mut command).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    output.stdout
}

/// The fields of each instruction, but for where it is written and what it derives from.
fn instructions(files: &[File]) -> BTreeMap<String, Value> {
    let mut all: BTreeMap<String, Value> = serde_json::from_slice(&tablegen(files, "--dump-json")).unwrap();
    all.retain(|_, record| record.get("OutOperandList").is_some());
    all.values_mut().for_each(|record| record.as_object_mut().unwrap().retain(|field, _| !field.starts_with('!')));
    all
}

#[test]
fn tokens_are_sorted_and_properties_listed() {
    let folder = tempfile::tempdir().unwrap();
    let example = "class Op<bits<8> op> : Instruction {\n\
                   bits<8> Inst = op; let AsmString = \"x\";\n\
                   bit isHot = 1; // Needs a pause.\n}\ndef X : Op<7>;";
    fs::write(folder.path().join("x.td"), example).unwrap();
    let mut lessons = Lessons::default();
    let (instructions, tokens) = lessons.learn(&Target::read(&folder.path().join("x.td"), &[]).unwrap()).unwrap();
    // 8 8 "x" 1 X 7, and Op op Instruction Inst op AsmString isHot Op.
    assert_eq!((instructions, tokens.target, tokens.programmer, tokens.language), (1, 6, 8, 25));
    let properties = lessons.properties();
    assert_eq!(Vec::from_iter(properties.keys()), ["AsmString", "Inst", "isHot"]);
    assert!(properties["Inst"].carriers.contains("op") && properties["Inst"].values.contains("7"));
    assert_eq!(properties["isHot"].comment, "Needs a pause.");
}

#[test]
fn rows_take_the_layout_of_their_nearest_instruction_and_resolve_as_before() {
    let backend = table("rv32gc").1;
    let rewritten = lessons().rewrite(backend.tablegen());
    assert_says(
        &text(&rewritten),
        &[
            "class RV32GCInst<dag results, dag inputs, string text> : Instruction {",
            "class Binary<string name, DAGOperand bank> : RV32GCInst<(outs bank:$rd), (ins bank:$rs1, bank:$rs2), \
             !strconcat(name, \"\\t$rd, $rs1, $rs2\")>, Sched<[WriteLatency1]>;",
            "def SUB : Binary<\"sub\", XRegs>, ADD_Bits<0b0110011, 0b000, 0b0100000>;",
            "class Jumps { bit isBranch = 1; bit isTerminator = 1; }",
            "def BNE : BEQ_Text<\"bne\">, BNE_Code,",
        ],
    );
    let like = |name: &str| rewritten.choices.iter().find(|choice| choice.record == name).unwrap().like.clone();
    assert_eq!(like("SUB"), Some(("SUB".into(), 0.0)));
    assert_eq!(like("LB"), Some(("LDANY".into(), 0.0)));
    assert_eq!(like("C_J"), None);
    assert_eq!(instructions(&rewritten.files), instructions(backend.tablegen()));
}

#[test]
fn tablegen_makes_the_same_tables() {
    let backend = table("or1k").1;
    let rewritten = lessons().rewrite(backend.tablegen());
    // Comments say on which line a record is.
    let tables = |files: &[File], action: &str| {
        let text = String::from_utf8(tablegen(files, action)).unwrap();
        Vec::from_iter(text.lines().map(|line| line.split(".td:").next().unwrap_or_default().to_owned()))
    };
    for action in ["-gen-instr-info", "-gen-dag-isel", "-gen-emitter", "-gen-asm-writer", "-gen-disassembler"] {
        assert!(tables(&rewritten.files, action) == tables(backend.tablegen(), action), "{action}");
    }
}

#[test]
fn an_example_adds_a_template_and_the_file_keeps_it() {
    let (folder, backend, mut lessons) = (tempfile::tempdir().unwrap(), table("rv32gc").1, lessons());
    // Its parameters are named like operands of the table, and one is set by a class that `Instruction` overrides.
    let example = "class Early { int Size = 2; }\n\
        class Hop<bits<3> cjump, string XRegs, dag ins> : Early, Instruction {\n\
          bits<13> to; bits<16> Inst = {cjump, to};\n\
          let OutOperandList = (outs); let InOperandList = ins; let AsmString = XRegs; let isBranch = 1;\n}\n\
        def label : Operand<OtherVT>;\ndef HOP : Hop<5, \"hop $to\", (ins label:$to)>;\n";
    let (source, file, before) = (folder.path().join("hop.td"), folder.path().join("l.json"), lessons.template_count());
    fs::write(&source, example).unwrap();
    lessons.learn(&Target::read(&source, &[]).unwrap()).unwrap();
    assert_eq!(lessons.template_count(), before + 1);
    lessons.save(&file).unwrap();
    assert_eq!(Lessons::read(&file).unwrap(), lessons);

    let rewritten = lessons.rewrite(backend.tablegen());
    assert_eq!(rewritten.choices.iter().find(|it| it.record == "C_J").unwrap().like, Some(("HOP".into(), 0.0)));
    assert_eq!(instructions(&rewritten.files), instructions(backend.tablegen()));
}

#[test]
fn a_damaged_file_of_lessons_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("l.json");
    lessons().save(&path).unwrap();
    let good = fs::read_to_string(&path).unwrap();
    for (from, to, cause) in [
        ("\"version\": 1", "\"version\": 9", "its version is 9"),
        ("\"root\": ", "\"root\": 90", "template 1 names a record that it does not have"),
        ("\"parent_of\": 1", "\"parent_of\": 7", "out of order"),
        ("\"Binary\"", "\"B; def X\"", "`B; def X`, which is not a name"),
        ("\"templates\"", "\"template\"", "missing field `templates`"),
    ] {
        fs::write(&path, good.replace(from, to)).unwrap();
        assert_says(&Lessons::read(&path).unwrap_err().to_string(), &["isa-lessons", cause]);
    }
}
