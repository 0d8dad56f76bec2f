//! TPEF files, built here byte by byte, against the assembly that they stand for.

use tram_adf::{Extension, Machine};
use tram_program::Program;

const NAMES: [&str; 15] = [
    "",
    "B1",
    "B2",
    "RF",
    "BOOL",
    "IU",
    "ALU1",
    "GCU",
    "add.1",
    "jump.1",
    "out1",
    "return-address",
    "data",
    "main",
    "table",
];

const SAME: &str = r#"
    #: tram 1
    #: file "a.c"
    CODE ;
    -2 -> ALU1.add.1, !BOOL.1 IU.0 -> RF.7 [IU.0=-128] ; #: at 0:12 -
    . . . ;
    :procedure main ;
    main: ALU1.out1 -> RF.1, GCU.ra -> GCU.jump.1 {0x11060} ;
    DATA data 32 ; DA 3 1 2 3 ; DATA data 64 ; DA 100 ;"#;

fn machine() -> Machine {
    let mut machine = crate::quad();
    let unit = machine.add_immediate_unit("IU", 1, 32);
    machine.files[unit].immediate = Some(Extension::Sign);
    machine
}

/// Big-endian integers, each with its size in bytes.
fn pack(fields: &[(usize, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(bytes, value)| (value as u64).to_be_bytes().into_iter().skip(8 - bytes)).collect()
}

/// The name's offset in the string table.
fn name(wanted: &str) -> usize {
    NAMES.iter().take_while(|&&name| name != wanted).map(|name| name.len() + 1).sum()
}

fn file(version: usize) -> Vec<u8> {
    let transport = |attributes, bus, kinds, places: [(usize, usize); 3]| {
        let places = places.into_iter().flat_map(|(unit, index)| [(version, unit), (2, index)]);
        pack(&[(1, attributes), (version, bus), (1, kinds)].into_iter().chain(places).collect::<Vec<_>>())
    };
    let mut code = [
        transport(0x10, 2, 0xd8, [(1, 0), (1, 7), (2, 1)]),
        transport(0x04, 1, 0x38, [(0, 5), (1, 1), (9, 9)]),
        b"\x83\x00\x00\x04a.c\x02\x01\x00\x0412".to_vec(),
        pack(&[(1, 0x41), (1, 0), (1, 5), (4, 0xffff_fffe)]),
        pack(&[(1, 0x13), (1, 1), (1, 0), (1, 0x80)]),
        transport(0x0a, 0, 0, [(0, 0); 3]),
    ]
    .concat();
    let main = code.len();
    code.extend(transport(0x00, 1, 0x1c, [(1, 3), (1, 1), (0, 0)]));
    code.extend(transport(0x06, 2, 0x3c, [(2, 4), (2, 2), (0, 0)]));
    code.extend(b"\x00\x60\x10\x01");

    let ids = [(1, 1), (2, 1), (1, 3), (2, 3), (1, 5), (1, 2), (2, 2), (1, 4), (2, 4), (3, 7), (4, 6)];
    let resource = |((id, kind), text)| pack(&[(2, id), (1, kind), (4, name(text)), (4, 0)]);
    let symbol =
        |text, value, size, info, home| pack(&[(4, name(text)), (4, value), (4, size), (1, info), (1, 0), (2, home)]);
    let symbols = [
        symbol("", 0, 0, 0, 0),
        symbol("main", main, 0, 5, 5),
        symbol("main", main, 0, 2, 5),
        symbol("table", 1, 2, 0x11, 6),
    ];
    // Each has a type, a start address, a link and a body. Its id is its place, from 1.
    let sections: [(usize, usize, usize, Vec<u8>); 7] = [
        (0x01, 0, 0, (NAMES.join("\0") + "\0").into_bytes()),
        (0x07, 0, 1, pack(&[(8, 0), (1, 1), (1, 8), (2, 0), (4, name("data"))])),
        (0x0a, 0, 1, ids.into_iter().zip(NAMES[1..].iter().copied()).flat_map(resource).collect()),
        (0x02, 0, 1, symbols.concat()),
        (0x81, 0, 3, code),
        (0x84, 32, 0, vec![1, 2, 3]),
        (0x83, 64, 0, Vec::new()),
    ];
    let mut file = b"\x7fTTA-PF\0".to_vec();
    file.extend(pack(&[(1, version), (1, 0x0a), (1, 2), (1, 0x0d), (4, 26), (2, 26), (2, 32), (2, 7), (4, 0)]));
    let mut offset = 26 + 32 * sections.len();
    for (id, (kind, start, link, body)) in (1..).zip(&sections) {
        let (flags, size) = if body.is_empty() { (0x80, 100) } else { (0, body.len()) };
        file.extend(pack(&[(4, 0), (1, *kind), (1, flags), (4, *start), (4, offset), (4, size)]));
        file.extend(pack(&[(2, id), (1, 1), (1, 0), (2, *link), (8, 0)]));
        offset += body.len();
    }
    file.extend(sections.into_iter().flat_map(|section| section.3));
    file
}

#[test]
fn both_versions_give_the_program_of_their_assembly() {
    let machine = machine();
    let mut expected = Program::parse("same.tceasm", SAME, &machine).unwrap();
    let space = machine.data_space(0);
    expected.symbols.push(tram_program::Symbol { name: "table".into(), space, address: 33, size: 2, global: true });
    for version in [1, 2] {
        assert_eq!(Program::from_tpef("test.tpef", &file(version), &machine).unwrap(), expected);
    }
}

#[test]
fn a_short_immediate_gets_a_warning_only_if_it_is_cut() {
    for (width, extension, is_cut) in
        [(6, Extension::Sign, false), (32, Extension::Zero, false), (6, Extension::Zero, true)]
    {
        let mut machine = machine();
        (machine.buses[0].immediate_width, machine.buses[0].immediate_extension) = (width, extension);
        let program = Program::from_tpef("test.tpef", &file(2), &machine).unwrap();
        let problems = tram_program::check(&program, &machine, &tram_osal::Opset::shipped());
        assert_eq!(problems.iter().any(|problem| problem.code == "immediate-truncated"), is_cut, "{width} bits");
    }
}

#[test]
fn a_file_that_cannot_run_says_why() {
    let cause = |bytes: &[u8], machine| Program::from_tpef("test.tpef", bytes, machine).unwrap_err().message;
    let changed = |offset: usize, byte| [&file(2)[..offset], &[byte], &file(2)[offset + 1..]].concat();
    let (machine, minimal) = (machine(), tram_adf::shipped("minimal").unwrap());
    assert!(cause(&changed(8, 3), &machine).contains("version 3"));
    assert!(cause(&changed(11, 4), &machine).contains("sequential"));
    assert!(cause(&file(2), &minimal).starts_with("test.tpef: instruction 0: "));
}

#[test]
fn a_small_file_cannot_ask_for_much_memory() {
    let strings = [vec![0], vec![b'x'; 1000]].concat();
    let resources = pack(&[(2, 1), (1, 1), (4, 1), (4, 0)]).repeat(70_000);
    let mut bytes = file(2);
    for (section, body) in [(0, strings), (2, resources)] {
        let (at, place) = (26 + 32 * section + 10, pack(&[(4, bytes.len()), (4, body.len())]));
        bytes[at..at + place.len()].copy_from_slice(&place);
        bytes.extend(body);
    }
    let problem = Program::from_tpef("names.tpef", &bytes, &machine()).unwrap_err();
    assert!(problem.message.contains("limit of 64 MiB"), "{problem}");
}

#[test]
fn a_damaged_file_is_refused_or_read_as_something_that_can_be_checked() {
    let (machine, opset, whole) = (machine(), tram_osal::Opset::shipped(), file(2));
    for offset in 0..whole.len() {
        assert!(Program::from_tpef("cut.tpef", &whole[..offset], &machine).is_err(), "cut at {offset}");
        for flipped in [0x01, 0x80, 0xff] {
            let mut bytes = whole.clone();
            bytes[offset] ^= flipped;
            if let Ok(program) = Program::from_tpef("damaged.tpef", &bytes, &machine) {
                tram_program::check(&program, &machine, &opset);
            }
        }
    }
}
