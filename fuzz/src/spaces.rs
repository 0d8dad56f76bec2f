//! More address spaces for a machine, and C that moves data within and between them.
//!
//! The host has one memory and ignores `SPACE(n)`, so it is the oracle here too. Each space gets its own choice of
//! loads and stores, since what space 0 has must say nothing about the others.

use std::fmt::Write;

use fastrand::Rng;
use tram_adf::{Machine, Part, Signature};

/// Defines `SPACE(n)` for a source.
pub const DEFINITION: &str = "#ifdef __TRAM__\n#define SPACE(n) __attribute__((address_space(n)))\n\
                              #else\n#define SPACE(n)\n#endif\n";

const TYPES: [&str; 6] = ["int8_t", "uint8_t", "int16_t", "uint16_t", "uint32_t", "int64_t"];
const STATEMENTS: usize = 14;

/// Adds up to two spaces. Gives the numerical ids of all, 0 first.
pub fn add_random(machine: &mut Machine, rng: &mut Rng) -> Vec<u32> {
    let (bytes, halves, word) = (["ld8", "ldu8", "st8"], ["ld16", "ldu16", "st16"], machine.word_width());
    let names = match (machine.little_endian, machine.bitness64) {
        (_, true) => vec![bytes, halves, ["ld32", "ldu32", "st32"], ["ld64", "ld64", "st64"]],
        (true, _) => vec![bytes, halves, ["ld32", "ld32", "st32"]],
        (false, _) => vec![["ldq", "ldqu", "stq"], ["ldh", "ldhu", "sth"], ["ldw", "ldw", "stw"]],
    };
    let all = (1 << names.len()) - 1;
    let data = machine.data_space(0).expect("a random machine has data");
    machine.spaces[data].numerical_ids = vec![0];
    let mut ids = vec![0];
    for _ in 0..[0, 1, 1, 2][rng.usize(..4)] {
        let (id, address_bits) = (ids[ids.len() - 1] + rng.u32(1..=3), rng.u32(18..=20));
        let (space, unit) = (machine.add_space("far", (1 << address_bits) - 1), machine.add_unit("FAR"));
        machine.spaces[space].numerical_ids.push(id);
        machine.units[unit].space = Some(space);
        let (address, latency) = (if rng.bool() { address_bits } else { word }, rng.u32(1..=3));
        let (sizes, has_narrow_ports) = ([all, all, all, rng.u32(1..all + 1)][rng.usize(..4)], rng.bool());
        for (size, &[signed, unsigned, store]) in names.iter().enumerate().filter(|(size, _)| sizes >> size & 1 == 1) {
            let data = if has_narrow_ports { 8 << size } else { word };
            let loads = [vec![(signed, data)], vec![(unsigned, data)], vec![(signed, word), (unsigned, data)]];
            for &(load, width) in &loads[if signed == unsigned { 0 } else { rng.usize(..3) }] {
                machine.add_operation(unit, &Signature::new(load, &[address], &[width], latency)).expect("it is new");
            }
            machine.add_operation(unit, &Signature::new(store, &[address, data], &[], 1)).expect("it is new");
        }
        machine.connect_part(Part::Unit(unit));
        ids.push(id);
    }
    ids
}

/// Scatters the global variables of a Csmith program over the spaces, if it takes the address of none.
pub fn scatter(program: &str, ids: &[u32], rng: &mut Rng) -> String {
    if program.contains("&g_") {
        return program.to_owned();
    }
    let mut text = String::from(DEFINITION);
    for line in program.lines() {
        let declares_global = line.split('=').next().is_some_and(|start| start.contains(" g_") && !start.contains('*'));
        let _ = match line.strip_prefix("static ").filter(|_| declares_global) {
            Some(rest) => writeln!(text, "static SPACE({}) {rest}", ids[rng.usize(..ids.len())]),
            None => writeln!(text, "{line}"),
        };
    }
    text
}

/// A source file that prints a checksum for each space before `main` starts.
pub fn c(ids: &[u32], rng: &mut Rng) -> String {
    if ids.len() == 1 {
        return String::new();
    }
    let mut text = format!("{DEFINITION}{}\n", include_str!("spaces_prelude.c"));
    ids.iter().for_each(|id| _ = writeln!(text, "VARIABLES({id})"));
    text += "\n__attribute__((constructor(101))) static void move_data(void) {\n";
    ids.iter().for_each(|id| _ = writeln!(text, "    start_{id}();"));
    (0..STATEMENTS).for_each(|_| _ = writeln!(text, "    {}", statement(ids, rng)));
    ids.iter().for_each(|id| _ = writeln!(text, "    show_{id}();"));
    text + "}\n"
}

fn statement(ids: &[u32], rng: &mut Rng) -> String {
    let [to, from] = [(); 2].map(|()| ids[rng.usize(..ids.len())]);
    let [kind, other] = [(); 2].map(|()| TYPES[rng.usize(..TYPES.len())]);
    // Arrays have 32 elements. A number is either a literal or hidden from the optimiser.
    let mut number = |most: u32| match (rng.u32(..=most), rng.bool()) {
        (number, true) => format!("({number} + zero)"),
        (number, false) => number.to_string(),
    };
    let (start, source, count, value) = (number(7), number(7), number(24), number(255));
    let (a, b) = (format!("{kind}_{to}"), format!("{kind}_{from}"));
    let each = format!("for (int i = 0, n = {count}; i < n; i++)");
    match rng.u32(..14) {
        0 => format!("{each} {a}[{start} + i] = {b}[i];"),
        1 => format!("{each} {a}[i] = {};", ["0", "-1", &value][rng.usize(..3)]),
        2 => format!("{each} {a}[i] = {other}_{from}[i] ^ {a}[{start}];"),
        3 => format!("__builtin_memmove({a} + {start}, {b} + {source}, {count} * sizeof *{a});"),
        4 => format!("__builtin_memset({a} + {start}, {value}, {count} * sizeof *{a});"),
        5 => format!("memmove((void *)(uint8_t_{to} + {start}), (void *)(int8_t_{from} + {source}), {count});"),
        6 => format!("records_{to}[{start} & 1] = records_{from}[{source} & 1];"),
        7 => format!("records_{to}[{start} & 1] = changed(records_{from}[{source} & 1]);"),
        8 => format!(
            "packed_{to}.word += packed_{from}.half, packed_{to}.half ^= packed_{from}.word, packed_{to}.bits++;"
        ),
        9 => format!("first_{to} += second_{from}, second_{to} ^= {value}, first_{from}--;"),
        10 => format!("{a}[{start}] = strnlen((char *)int8_t_{from} + {source}, {count});"),
        11 => format!("{a}[{start}] = memcmp((void *)int8_t_{to}, (void *)uint8_t_{from}, {count}) > 0;"),
        12 => format!("bump_word((char *)uint32_t_{to} + {count});"),
        _ => format!("*largest((uint16_t *)uint16_t_{to}, {count}) -= *largest((uint16_t *)uint16_t_{from}, 9) / 2;"),
    }
}
