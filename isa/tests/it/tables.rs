//! Reading and checking tables.

use tram_isa::{Isa, Place, Table};
use tram_osal::Opset;
use tram_support::{Diagnostics, Source};

use crate::{assemble, assert_says, load};

const HEADER: &str = "mnemonic,operands,encoding,latency,delay,meaning,expansion\n";

fn extend(base: &str, rows: &str, companion: &str) -> Result<Isa, Diagnostics> {
    let mut table = Table::new("mine");
    let rows = Source::new("mine.csv", format!("{HEADER}include,{base}\n{rows}"));
    table.add(&rows, Some(&Source::new("mine.toml", companion)))?;
    Ok(table.build(&Opset::shipped())?.0)
}

/// All that a table says, without where it says it.
fn essence(isa: &Isa) -> String {
    let row = |row: &tram_isa::Row| {
        format!("{:?}", (&row.mnemonic, &row.syntax, &row.encoding, row.latency, &row.behaviour, row.origin.number))
    };
    isa.rows.iter().map(row).chain(isa.aliases.iter().map(|alias| alias.mnemonic.clone())).collect()
}

#[test]
fn the_tables_have_no_doubts() {
    for name in tram_isa::shipped_names().chain(["mips", "sparc"]) {
        let doubts = load(name).doubts();
        assert!(doubts.is_empty(), "{doubts}");
    }
}

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    let files: Vec<_> = tram_isa::shipped_files("rv32im").map(|(_, text)| text).collect();
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(files[0].as_bytes());
    let rows: Vec<Vec<String>> = reader.records().map(|row| row.unwrap().iter().map(String::from).collect()).collect();
    let save = |separator, quoting, change: &dyn Fn(usize, Vec<String>) -> Vec<String>| {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator)
            .quote_style(quoting)
            .terminator(csv::Terminator::CRLF)
            .from_writer(Vec::new());
        rows.iter().enumerate().for_each(|(index, row)| writer.write_record(change(index, row.clone())).unwrap());
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    };
    let (always, needed) = (csv::QuoteStyle::Always, csv::QuoteStyle::Necessary);
    let prettified = |_, mut row: Vec<String>| {
        row[0] = row[0][..1].to_uppercase() + &row[0][1..];
        row[2] = format!("'{}", row[2].replace(' ', "\u{a0}"));
        row[3] = row[3].parse::<u32>().map_or(row[3].clone(), |latency| format!("{latency},00"));
        row[4] = row[4].replace('-', "–").replace("; ", ";\n");
        row
    };
    let rearranged = |index, mut row: Vec<String>| {
        row.reverse();
        row.extend([if index == 0 { "Notes" } else { "a \"note\"; µ,\non two lines" }.into(), String::new()]);
        row
    };
    let tabs = save(b'\t', needed, &|_, row| row);
    let variants = [
        ["\u{feff}", &save(b',', always, &|_, row| row), ",,,,,\r\n\r\n"].concat().into_bytes(),
        ["sep=;\r\n", &save(b';', needed, &prettified)].concat().into_bytes(),
        save(b';', needed, &rearranged).replace("\r\n", "\r").chars().map(|latin| latin as u8).collect(),
        [0xfeff].into_iter().chain(tabs.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
    ];
    let (folder, wanted) = (tempfile::tempdir().unwrap(), essence(&load("rv32im")));
    std::fs::write(folder.path().join("saved.toml"), files[1]).unwrap();
    for (index, bytes) in variants.iter().enumerate() {
        std::fs::write(folder.path().join("saved.csv"), bytes).unwrap();
        let (isa, warnings) =
            Isa::load(folder.path().join("saved"), &Opset::shipped()).unwrap_or_else(|it| panic!("{it}"));
        assert!(warnings.is_empty() && essence(&isa) == wanted, "variant {index}: {warnings}");
    }
}

#[test]
fn a_fault_in_a_row_has_its_row_and_column() {
    let cases: [(&str, &[&str]); 17] = [
        (
            r#"two,"rd, rs1, rs2",0000000 rs2 rs1 000 rd 0110011,,,ADD"#,
            &["column C", "overlaps that of `add` in row", "0x00000033"],
        ),
        (r#"some,"rd",0000000 00001 00010 000 rd 0110011,,,rd = 1"#, &["overlaps that of `add`"]),
        (r#"short,"rd, rs1",000000 00000 rs1 000 rd 0001011,,,NEG"#, &["column C", "leaves 1 of 32 unused"]),
        (r#"lost,"rd, imm12",imm12[11:2] 0000000000 rd 0001011,,,rd = imm12"#, &["does not hold bits 1:0 of `imm12`"]),
        (r#"over,"rd, imm12",imm12[12:1] 00000000 rd 0001011,,,rd = imm12"#, &["no bits `12:1`"]),
        (r#"other,rd,0000000 rs2 00000000 rd 0001011,,,rd = 1"#, &["`rs2` is not among"]),
        ("number,,1.01E+03,,,nop", &["a spreadsheet has turned"]),
        ("zeros,,1011,,,nop", &["leading zeros"]),
        ("slow,,0x0000000b,many,,nop", &["column D (latency)"]),
        ("late,rd,0x00000 rd 0001011,,1,rd = 1", &["column E (delay)", "does not jump"]),
        ("typo,rd,0x00000 rd 0001011,,,rdd = 1", &["column F (meaning)", "`rdd` is neither"]),
        ("abi,,0x0000000b,,,ra = next", &["calls that register `x1`"]),
        (r#"op,"rd, rs1",0x000 rs1 000 rd 0001011,,,ADDD"#, &["has 3 operands, but the row has 2"]),
        (r#"dag,rd,0x00000 rd 0001011,,,"rd = ADDX(rd, 1)""#, &["unknown operation or function `ADDX`", "character 6"]),
        (r#"alias,rd,,,,,"addi rd, rd, 5000""#, &["column G (expansion)", "from -2048 to 2047"]),
        ("commas,rd, rs1, rs2, rs3, rs4,,,,1", &["more cells than the header"]),
        ("open,\"rd,,,,\nnext,,,,,", &["never closed"]),
    ];
    for (row, parts) in cases {
        let problems = extend("rv32im", &format!("\n{row}\n"), "").err().unwrap_or_else(|| panic!("{row}"));
        assert_says(&problems, parts);
        assert_says(&problems, &["row 4", "mine.csv:4"]);
    }
}

#[test]
fn a_fault_in_the_companion_has_its_place() {
    let cases = [
        ("byte-oder = 1", "did you mean `byte-order`?"),
        ("byte-order = \"middle\"", "must be \"little\" or \"big\""),
        ("calls.stack = \"spp\"", "did you mean `sp`?"),
        ("operands.wide = { type = \"s40\" }", "1 to 32 bits"),
        ("registers.v = { names = \"a0..b3\" }", "not a range"),
        ("registers.v = { names = \"v0..v999999999\" }", "limit of 1024"),
        ("system.instruction = \"ebreak\"", "does not make a system call"),
        ("[elf", "is not TOML"),
    ];
    for (text, part) in cases {
        assert_says(extend("rv32im", "", &format!("\n{text}")).err().unwrap(), &[part, "mine.toml:2"]);
    }
}

#[test]
fn operands_with_gaps_overlap_only_where_both_have_an_argument() {
    let rows = "low,lower,0x00000 lower 0001011,,,lower = 0\nhigh,higher,0x00000 higher 0001011,,,higher = 1";
    let companion = |first| {
        format!(
            "[operands]\nlower = {{ registers = \"x\", except = \"x16..x31\" }}\nhigher = {{ registers = \"x\", except = \"x0..x{first}\" }}"
        )
    };
    assert!(extend("rv32im", rows, &companion(15)).is_ok());
    assert_says(extend("rv32im", rows, &companion(14)).err().unwrap(), &["0x0000078b"]);
    // A long instruction must not start as a short one does.
    assert_says(extend("rv32gc", "long,,0x12340001,,,nop", "").err().unwrap(), &["`c.addi`"]);
}

#[test]
fn doubts_name_bits_and_operands_that_go_unused() {
    let rows = "a,\"rd, rs1\",??00000 0000? rs1 000 rd 0001011,,,rd = 1\nb,rd,0x00001 rd 0001011,,,rd = LDW(rd)";
    assert_says(
        extend("rv32im", rows, "").unwrap().doubts(),
        &["bits 31:30, 20 unused", "does not use `rs1`", "byte order"],
    );
}

#[test]
fn an_including_table_adds_replaces_and_removes_rows() {
    let rows = "MUL,\"rd,rs1,rs2\",0000001 rs2 rs1 000 rd 0110011,7,,MUL\ndiv,\"rd, rs1, rs2\",,,,removed\n\
                big,\"rd, word\",0x00000 rd 0001011 / word,,,rd = word\ninclude,rv32im";
    let isa = extend("rv32im", rows, "instruction-bits = [32, 64]").unwrap_or_else(|it| panic!("{it}"));
    assert_eq!((isa.rows[isa.row("mul").unwrap()].latency, isa.row("div")), (7, None));
    assert_eq!(assemble(&isa, "big ra, 0x12345678"), [0x8b, 0, 0, 0, 0x78, 0x56, 0x34, 0x12]);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.csv"), "mnemonic,operands\ninclude,b").unwrap();
    std::fs::write(folder.path().join("b.csv"), "mnemonic,operands\ninclude,./a.csv").unwrap();
    assert_says(Table::read(folder.path().join("a.csv")).unwrap_err(), &["includes itself", "b.csv:2"]);
}

#[test]
fn a_meaning_says_what_is_read_and_written() {
    let isa = load("mips");
    let places =
        |name| isa.rows[isa.row(name).unwrap()].meaning().map(|it| (it.inputs.clone(), it.outputs.clone())).unwrap();
    let [hi, lo] = ["hi", "lo"].map(|name| Place::Register(isa.register(name).unwrap()));
    assert_eq!(places("mult"), (vec![Place::Operand(0), Place::Operand(1)], vec![hi, lo]));
    assert_eq!(places("movz"), ((0..3).map(Place::Operand).collect(), vec![Place::Operand(0)]));
}

#[test]
fn damaged_tables_are_refused_or_work() {
    let mut random = fastrand::Rng::with_seed(1);
    let files: Vec<_> = tram_isa::shipped_files("rv32im").map(|(_, text)| text).collect();
    let mut refused = 0;
    for _ in 0..300 {
        let mut texts: Vec<Vec<char>> = files.iter().map(|text| text.chars().collect()).collect();
        let text = &mut texts[random.usize(..2)];
        let at = random.usize(..text.len() - 4);
        text.splice(at..at + random.usize(..4), random.choice("019,;\"'[]{}|/:=(?%$é\n ".chars().collect::<Vec<_>>()));
        let [rows, companion] = [0, 1].map(|index| Source::new("damaged", texts[index].iter().collect::<String>()));
        let mut table = Table::new("damaged");
        match table.add(&rows, Some(&companion)).and_then(|()| table.build(&Opset::shipped())) {
            Ok((isa, _)) => {
                let bytes: Vec<_> = (0..400).map(|index| random.u8(..) | if index % 4 == 0 { 3 } else { 0 }).collect();
                assert_eq!(assemble(&isa, &isa.disassemble(&bytes)), bytes);
            }
            Err(problems) => refused += usize::from(!problems.to_string().is_empty()),
        }
    }
    assert!(refused > 150, "{refused}");
}

#[test]
fn a_removal_of_no_row_is_pointed_out() {
    let mut table = Table::read("rv32im").unwrap();
    let rows = "mnemonic,operands,meaning\ndiv,,removed\nrem,\"rd,rs1,rs2\",removed\n";
    table.add(&Source::new("less.csv", rows), None).unwrap();
    let (isa, warnings) = table.build(&Opset::shipped()).unwrap();
    assert_eq!((isa.row("div").is_some(), isa.row("rem"), warnings.len()), (true, None, 1));
    assert_says(warnings, &["row 2", "none is removed"]);
}

#[test]
fn an_added_register_does_not_capture_a_variable_of_an_included_row() {
    let row =
        |name, funct| format!("{name},\"rd, rs1\",0x000 rs1 {funct} rd 0001011,,,\"acc = ADD(rs1, 1); rd = acc\"\n");
    let mut table = Table::read("rv32im").unwrap();
    table.add(&Source::new("inner.csv", format!("{HEADER}{}", row("inner", "000"))), None).unwrap();
    let companion = Source::new("outer.toml", "[registers]\nacc = {}");
    table.add(&Source::new("outer.csv", format!("{HEADER}{}", row("outer", "001"))), Some(&companion)).unwrap();
    let isa = table.build(&Opset::shipped()).unwrap_or_else(|it| panic!("{it}")).0;
    let outputs = |name| isa.rows[isa.row(name).unwrap()].meaning().unwrap().outputs.clone();
    assert_eq!(outputs("inner"), [Place::Operand(0)]);
    assert_eq!(outputs("outer"), [Place::Operand(0), Place::Register(isa.register("acc").unwrap())]);
}
