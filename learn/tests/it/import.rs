use tram_isa::{Isa, Table};
use tram_learn::{Draft, ImportOptions, Target};
use tram_osal::{ByteOrder, Opset};
use tram_support::Source;

use crate::{assert_says, table, wren, write};

fn options(cpu: Option<&str>, features: &[&str], order: ByteOrder) -> ImportOptions {
    ImportOptions { cpu: cpu.map(String::from), features: features.iter().map(|&it| it.into()).collect(), order }
}

fn built(draft: &Draft) -> Isa {
    let mut table = Table::new("draft");
    table.add(&Source::new("rows", &*draft.rows), Some(&Source::new("companion", &*draft.companion))).unwrap();
    table.build(&Opset::shipped()).unwrap().0
}

#[test]
fn a_draft_has_encodings_and_the_meanings_that_patterns_settle() {
    let draft = Draft::new(&wren(), &options(Some("full"), &[], ByteOrder::Big)).unwrap();
    assert_says(
        &draft.rows,
        &[
            "add,\"d, a, b\",00000000 d a b 000000010000,1,,\"d = ADD(a, b)\",,ADD,",
            "addi,\"d, a, k\",00010000 d a k,,,\"d = ADD(a, k)\",",
            "\"d = AND(a, mask)\"",
            "\"d = LTU(a, b)\"",
            "4,,\"d_floats = ADDF(a_floats, b_floats)\"",
            "ldh,\"d, offset(base)\",00100001 d base offset,,,\"d = LDH(ADD(base, offset))\"",
            "\"OP(STQ, ADD(base, offset), d)\"",
            "\"OP(BEQ, d, a, near)\"",
            // What these do is more than their patterns say.
            ",,,JOIN,",
            ",,,LDANY,",
            "c.sub,\"a_high, b_high\",111100000 a_high 0 b_high,,,,\"sub a_high, a_high, b_high\"",
            "rest,,,,,,\"add nil, nil, nil\"",
            "neg,\"d, b\",,,,,\"sub d, nil, b\"",
            "# skip$k,,,,,,,SKIP,Left out: its mnemonic holds an operand",
        ],
    );
    assert_says(
        &draft.companion,
        &[
            "instruction-bits = [16, 32]",
            "r = { count = 16, bits = 32, names = \"nil r1..r15\", zero = \"r0\" }",
            "k = { type = \"s16\" }\n",
            "mask = { type = \"u16\" }\n",
            "the scale is a guess",
            "a_high = { registers = \"r8..r15\", except = \"r10\" }",
            "# CC_Wren assigns \"r1..r3\"",
        ],
    );
    assert_eq!((draft.instructions, draft.meanings, draft.aliases, draft.left_out), (15, 13, 2, 1));
    let isa = built(&draft);
    assert_eq!(isa.print(&isa.decode(&[0x20, 0x34, 0xff, 0xfc]).unwrap()), "ldw r3, -4(r4)");
}

#[test]
fn features_choose_the_instructions() {
    let target = wren();
    let draft = |features| Draft::new(&target, &options(None, features, ByteOrder::Little));
    let unavailable = |features| draft(features).unwrap().unavailable;
    assert_eq!([unavailable(&[]), unavailable(&["+mul"]), unavailable(&["float"])], [2, 1, 0]);
    assert_says(&draft(&[]).unwrap().rows, &["d = LD16(ADD(base, offset))"]);
    assert_says(&draft(&["flaot"]).unwrap_err().to_string(), &["no feature `flaot`", "did you mean `float`?"]);
}

#[test]
fn a_table_survives_the_way_through_tablegen() {
    for name in ["rv32im", "or1k"] {
        let (folder, (isa, backend)) = (tempfile::tempdir().unwrap(), table(name));
        let target = Target::read(&write(folder.path(), backend.tablegen()), &[]).unwrap();
        let draft = Draft::new(&target, &options(None, &[], isa.order)).unwrap();
        let again = built(&draft);
        assert_eq!(again.rows.len(), isa.rows.len(), "{}", draft.rows);
        for (row, other) in isa.rows.iter().zip(&again.rows) {
            assert_eq!((&row.mnemonic, &row.encoding, row.latency), (&other.mnemonic, &other.encoding, other.latency));
        }
        assert!(3 * draft.meanings > draft.instructions, "{}", draft.rows);
    }
}
