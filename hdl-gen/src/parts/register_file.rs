//! A register file or an immediate unit, in flip-flops if it is tiny and else in LUT RAM.
//!
//! LUT RAM has one write port, so each writer gets a bank of its own. A table says which bank has a register's newest
//! value. That table is a narrow RAM for each writer too: a writer stores its number XORed with the others' entries, so
//! the XOR of all entries is the number of the last writer.
//!
//! RAM has no reset. While fetch counts through the indices, every writer stores the zero that is on its bus.

use tram_adf::{Direction, Endpoint, FileId, Machine, Part};
use tram_program::encoding::{Terminal, index_bits, register_bits};

use super::{CORE_RESET, Clocking, Generator, Role};
use crate::netlist::Bits;
use crate::rtl::{Module, ModuleBuilder, Pin, Type};

/// Whether a file lies in RAM. A smaller one takes fewer LUTs in flip-flops.
pub(crate) fn is_in_ram(machine: &Machine, file: FileId) -> bool {
    let file = &machine.files[file];
    file.size > 2 && u64::from(file.size) * u64::from(file.width) > 32
}

/// One write port. Of two writes to one register, the later port's counts.
#[derive(Clone, Copy)]
struct Writer<'m> {
    load: Bits<'m>,
    index: Bits<'m>,
    data: Bits<'m>,
}

impl<'m> Writer<'m> {
    fn writes(self, register: u32) -> Bits<'m> {
        self.load & self.index.equals(self.index.like(register.into()))
    }
}

impl Generator<'_> {
    pub(super) fn guard_pin(&self, file: FileId, index: u32) -> Pin {
        let (name, index) = (&self.machine.files[file].name, index.to_string());
        let actual = self.names.of(Part::File(file), &[name, &index, "guard"]);
        Pin { actual, ..Pin::output(self.names.of(None, &["guard", &index]), Type::Bit) }
    }

    pub(super) fn register_file(&self, id: FileId) -> Module {
        let file = &self.machine.files[id];
        let (prefix, kind) = if file.is_immediate() { ("iu", "Immediate unit") } else { ("rf", "Register file") };
        let summary =
            format!("{kind} {}: {} x {} bits. A write is seen from the next cycle.", file.name, file.size, file.width);
        let module =
            ModuleBuilder::new(self.names.of(Part::File(id), &[prefix, &file.name]), summary, Some(Part::File(id)));
        let clocking = Clocking::of(&module, CORE_RESET);

        let port = |port, role| module.port(&self.port_pin(port, role));
        let index = |terminal: Terminal, direction| match register_bits(self.machine, id) {
            0 => module.bit(false),
            _ => port(terminal, Role::Payload(direction)),
        };
        let moved = self.file_ports(id, Direction::Input).map(|each| Writer {
            load: port(each, Role::Load),
            index: index(each, Direction::Input),
            data: port(each, Role::Data(Direction::Input)),
        });
        let mut writers: Vec<_> = moved.collect();
        let loaded = self.long_immediate_pins(id).map(|pins| pins.map(|pin| module.port(&pin)));
        writers.extend(loaded.map(|[load, index, data]| Writer { load, index, data }));
        for writer in &mut writers {
            let is_lost = if file.zero_register { !writer.index.any() } else { module.bit(false) };
            writer.load = writer.load & !is_lost & clocking.running;
        }
        let readers = self.file_ports(id, Direction::Output);
        let readers: Vec<_> =
            readers.map(|each| (index(each, Direction::Output), port(each, Role::Data(Direction::Output)))).collect();

        let mut registers = Vec::new();
        match self.clearing_pins().filter(|_| is_in_ram(self.machine, id)) {
            _ if writers.is_empty() => readers.iter().for_each(|&(_, data)| module.assign(data, data.like(0))),
            Some(pins) => in_ram(&module, &writers, &readers, pins.map(|pin| module.port(&pin.facing()))),
            None => {
                registers
                    .extend((0..file.size).map(|index| flip_flops(&module, &writers, index, file.width, clocking)));
                readers.iter().for_each(|&(index, data)| module.assign(data, index.pick(&registers)));
            }
        }

        module.section("What guards test");
        for source in self.guard_sources.range(Endpoint::Register(id, 0)..=Endpoint::Register(id, u32::MAX)) {
            let &Endpoint::Register(_, index) = source else { continue };
            let register = registers.get(index as usize).copied();
            let tested = register.unwrap_or_else(|| flip_flops(&module, &writers, index, 1, clocking));
            module.assign(module.port(&self.guard_pin(id, index)), tested.bit(0));
        }
        module.finish()
    }
}

/// The low `width` bits of one register.
fn flip_flops<'m>(
    module: &'m ModuleBuilder,
    writers: &[Writer<'m>],
    index: u32,
    width: u32,
    clocking: Clocking,
) -> Bits<'m> {
    let cases: Vec<_> = writers.iter().map(|writer| (writer.writes(index), writer.data.resize(width))).collect();
    if cases.is_empty() {
        return module.constant(0, width);
    }
    let enable = module.any_of(cases.iter().map(|case| case.0));
    module.register(format!("register_{index}"), module.last_of(&cases), enable, clocking.reset)
}

/// Each reader is an index, and the port that gets the data.
fn in_ram<'m>(
    module: &'m ModuleBuilder,
    writers: &[Writer<'m>],
    readers: &[(Bits<'m>, Bits<'m>)],
    clear: [Bits<'m>; 2],
) {
    let ([clearing, clear_index], first) = (clear, writers[0]);
    let memory = |name: &str, writer, width| module.memory(format!("{name}_{writer}"), width, first.index.width, false);
    let banks: Vec<_> = (0..writers.len()).map(|writer| memory("bank", writer, first.data.width)).collect();
    let tag_bits = index_bits(writers.len() as u64);
    let tables: Vec<_> =
        (0..writers.len()).filter(|_| tag_bits > 0).map(|writer| memory("tags", writer, tag_bits)).collect();
    let tags = |index: Bits<'m>, left_out: Option<usize>| {
        let others = tables.iter().enumerate().filter(|&(writer, _)| Some(writer) != left_out);
        others.map(|(_, &table)| module.word(table, index)).reduce(|all, tag| all ^ tag)
    };

    for (number, writer) in writers.iter().enumerate() {
        module.section(format!(
            "Writer {number}. While `clearing` is 1, the buses give it zero for its index and its data."
        ));
        let index = (writer.index | clear_index.resize(writer.index.width)).named(format!("index_{number}"));
        module.write(banks[number], writer.load | clearing, index, 0, writer.data);
        let Some(others) = tags(writer.index, Some(number)) else { continue };
        let overruled =
            module.any_of(writers[number + 1..].iter().map(|later| later.load & later.index.equals(writer.index)));
        let tag = (others ^ others.like(number as u128)).masked(!clearing).named(format!("tag_{number}"));
        module.write(tables[number], (writer.load & !overruled) | clearing, index, 0, tag);
    }
    module.section("Readers");
    for &(index, data) in readers {
        let words: Vec<_> = banks.iter().map(|&bank| module.word(bank, index)).collect();
        module.assign(data, tags(index, None).map_or(words[0], |newest| newest.named("last_writer").pick(&words)));
    }
}
