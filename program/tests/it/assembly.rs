//! The assembly language and tram's notes in it.

use tram_adf::Machine;
use tram_osal::Opset;
use tram_program::{Program, Source, Symbol, parse_endpoint};

use crate::quad;

const NOTES: &str = include_str!("../data/notes-1.tceasm");

fn parse(text: &str, machine: &Machine) -> Program {
    Program::parse("test.tceasm", text, machine).unwrap_or_else(|errors| panic!("{errors}"))
}

#[test]
fn notes_of_version_1_are_read_and_written() {
    let machine = quad();
    let program = parse(NOTES, &machine);
    assert_eq!(program.source_files.raw, ["dir/a \"b\".c"]);
    assert_eq!(program.exit_status, parse_endpoint("RF.1", &machine).ok());
    assert_eq!(program.stack.unwrap().lowest, 4096);
    assert_eq!(program.procedure_at(3).unwrap().name, "f.cold");
    let address = |name: &str| program.symbols.iter().find(|symbol| symbol.name == name).unwrap().address;
    assert_eq!(["f.cold", "text", "_end"].map(address), [3, 16, 4096]);
    let lines: Vec<_> = program.instructions[0].moves.iter().map(|it| it.location.map(|it| it.line)).collect();
    assert_eq!(lines, [Some(3), None]);
    assert!(program.instructions[3].moves[0].marked_return);
    assert_eq!(program.to_assembly(&machine), NOTES);
}

#[test]
fn notes_count_only_after_their_version() {
    assert_eq!(parse("#: status nonsense\nCODE ;\n. . . ;", &quad()).exit_status, None);
}

#[test]
fn an_immediate_that_would_become_negative_in_a_wide_field_is_refused() {
    let mut machine = quad();
    let text = "CODE ; 0x8000000000000000 -> RF.0 ;";
    for (field, is_read) in [(64, true), (65, false)] {
        machine.buses.iter_mut().for_each(|bus| (bus.width, bus.immediate_width) = (128, field));
        assert_eq!(Program::parse("test.tceasm", text, &machine).is_ok(), is_read);
    }
}

#[test]
fn every_spelling_means_the_same() {
    let machine = quad();
    let plain = parse("CODE ; 10 -> ALU1.t.add, RF.3 -> ALU1.in1 ; ALU1.out1 -> RF.0 ; . . . ;", &machine);
    for text in [
        "CODE 77 ;010->ALU1.ADD.1,RF.rd1.3->ALU1.add.2;ALU1.sub.3->RF.wr0.0;...;",
        "CODE;\n0xA -> ALU1.t.Add {0x1 2:7 3},# a ; comment\n\tRF.3\n->\nALU1.in1.add, ..., ... ;\nDATA data ;\
         CODE ; ALU1.out1 -> RF.0 ; ..., ... ; # no newline",
        "CODE ; 0b1010 -> ALU1.add.1, RF.3 -> ALU1.in1 ; ALU1.out1 -> RF.0 ; . . . ;",
        "CODE ; +10 -> ALU1.add.1, RF.3 -> ALU1.in1 ; ALU1.out1 -> RF.0 ; .\u{a0}.  . ;",
    ] {
        assert_eq!(parse(text, &machine).instructions, plain.instructions, "{text}");
    }
}

#[test]
fn files_may_have_any_encoding_and_line_ends() {
    let (machine, opset) = (quad(), Opset::shipped());
    let utf16 = |text: &str| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let windows = NOTES.replace('\n', "\r\n");
    for bytes in [format!("\u{feff}{windows}").into_bytes(), NOTES.replace('\n', "\r").into_bytes(), utf16(&windows)] {
        assert_eq!(Program::load_bytes("test", &bytes, &machine, &opset).unwrap().0, parse(NOTES, &machine));
    }
}

#[test]
fn labels_take_offsets_and_come_before_or_after_their_use() {
    let program =
        parse("CODE ; a: b: b+1 -> RF.0, d-2 -> RF.1, d=40 -> RF.2 ; . . . ; DATA data 40 ; d: DA 1 ;", &quad());
    let values = program.instructions[0].moves.iter().map(|transport| match transport.source {
        Source::Immediate(immediate) => immediate.value,
        Source::Endpoint(_) => panic!("not a constant"),
    });
    assert_eq!(values.collect::<Vec<_>>(), [1, 38, 40]);
}

#[test]
fn a_colon_in_a_name_of_the_machine_ends_no_label() {
    let mut machine = quad();
    machine.files[0].name = "a:b".into();
    let labels: String = (0..50_000).map(|number| format!("l{number}:")).collect();
    let program = parse(&format!("CODE ; {labels}a:a:b.1 -> a:b.2 ;"), &machine);
    assert_eq!(program.symbols.len(), 50_001);
    assert_eq!(program.disassemble(&program.instructions[0], &machine), "a:b.1 -> a:b.2");
}

#[test]
fn a_part_may_have_the_name_of_a_keyword() {
    for keyword in ["CODE", "DATA", "DA"] {
        let mut machine = quad();
        machine.files[0].name = keyword.into();
        let program = parse(&format!("CODE ; {keyword}.1 -> {keyword}.2 ; DATA data ; DA 1 7 ;"), &machine);
        assert_eq!((program.instructions.len(), program.data.len()), (1, 1));
        assert_eq!(parse(&program.to_assembly(&machine), &machine), program);
    }
}

#[test]
fn a_symbol_of_an_unknown_space_is_not_taken_for_code() {
    let text = |space: &str| format!("#: tram 1\n#: symbol \"end\" 9 0 {space}\nCODE ; . . . ;");
    assert_eq!(parse(&text("-"), &quad()).symbols[0].space, None);
    let errors = Program::parse("bad.tceasm", &text("ram"), &quad()).unwrap_err();
    assert_eq!(errors[0].message, "the machine has no data space `ram`");
}

#[test]
fn fields_follow_the_byte_order_and_the_addressable_unit() {
    let cases: [(bool, u32, &[u32]); 3] = [
        (true, 8, &[0x34, 0x12, 0, 0xfe, 0xff, 200, 0x38, 0xff, 9]),
        (false, 8, &[0, 0x12, 0x34, 0xff, 0xfe, 200, 0xff, 0x38, 9]),
        (false, 16, &[0, 0, 0x1234, 0xffff, 0xfffe, 200, 0xff38, 9]),
    ];
    for (little_endian, width, expected) in cases {
        let mut machine = Machine { little_endian, ..quad() };
        let space = machine.data_space(0).unwrap();
        machine.spaces[space].width = width;
        let program = parse("DATA data 9 ; here: DA 20 3:0x1234 2:-2 200 -200 here ; next: DA 1 ;", &machine);
        assert_eq!((program.data[0].contents.as_slice(), program.data[1].address), (expected, 29));

        let reread = parse(&program.to_assembly(&machine), &machine);
        assert_eq!(reread.data[0].contents[..expected.len()], *expected);
    }
}

#[test]
fn any_name_survives_writing() {
    let machine = quad();
    let mut program = parse("CODE ; . . . ;", &machine);
    for name in ["DA", "a.b", "a_b_1", "1st", "", "x\n; 1 -> RF.0 ;", "größe", "same", "same"] {
        program.symbols.push(Symbol { name: name.into(), space: None, address: 0, size: 0, global: false });
    }
    assert_eq!(parse(&program.to_assembly(&machine), &machine), program);
}

#[test]
fn each_error_names_its_line_and_cause() {
    for (statement, cause) in [
        ("1 -> RG.0 ;", "`RG`"),
        ("1 -> RF.32 ;", "only 32 registers"),
        ("1 -> ALU1.div.1 ;", "no operation `div`"),
        ("1 -> ALU1.add.4 ;", "no operand 4"),
        ("1 -> ALU1.in9 ;", "no port `in9`"),
        ("1.5 -> RF.0 ;", "expected `->`"),
        ("0x1g -> RF.0 ;", "not an integer"),
        ("..., ..., ..., ..., ... ;", "no further slot"),
        ("{prev} -> RF.0 ;", "expected a move"),
        (";", "expected a move"),
        ("... [RF.0=1] ;", "`RF`"),
        ("nowhere -> RF.0 ;", "not defined"),
        ("a: a: . . . ;", "defined twice"),
        ("a: a=1 -> RF.0 ;", "this is 0, not 1"),
        (":global g ;", "not defined"),
        ("DATA instructions ;", "no data space"),
        ("DATA data 1048575 ; DA 2 ;", "outside"),
        ("DATA data ; DA 2 1:256 ;", "needs 2"),
        ("DATA data ; DA 2 4:1 ;", "more than the area's 2"),
        ("DATA data ; DA 8 ; DATA data 4 ;", "before the end of earlier data"),
        ("#: tram 2", "version 2"),
    ] {
        let errors = Program::parse("bad.tceasm", &format!("CODE ;\n{statement}\n"), &quad()).unwrap_err();
        assert_eq!(errors.len(), 1, "{statement}: {errors}");
        assert!(errors[0].message.contains(cause), "{statement}: {errors}");
        assert_eq!(errors[0].labels[0].span.line(), 2, "{statement}");
    }
}

#[test]
fn errors_are_reported_together() {
    let errors = Program::parse("bad.tceasm", "CODE ;\n1 -> A.0 ;\n. . . ;\n-> RF.0 ; # ;\n1 -> B.0", &quad());
    assert_eq!(errors.unwrap_err().len(), 3);
}

#[test]
fn a_huge_program_is_refused() {
    let errors = Program::parse("huge.tceasm", &format!("CODE ;{}", "...;".repeat((1 << 20) + 1)), &quad());
    assert_eq!(errors.unwrap_err()[0].message, "huge.tceasm: the program has more than 1048576 instructions");
}

#[test]
fn c_is_not_taken_for_assembly() {
    assert_eq!(Program::load("fir.c", &quad(), &Opset::shipped()).unwrap_err()[0].code, "program-source");
}
