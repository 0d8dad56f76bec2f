//! Instructions as bits, and back.
//!
//! The word has one slot per bus, then the immediate slots, then the template. A slot has a destination, a source and
//! a guard field, from its low end, and each field is a [prefix code](Code) over what the bus can reach.
//!
//! Invariants: the encoding depends on the machine alone, never on operation sets or programs; a word of zeros does
//! nothing; and [decoding](Encoding::decode) a word gives the moves that it was [encoded](Encoding::encode) from.
//!
//! ```
//! use tram_program::Program;
//! use tram_program::encoding::Encoding;
//!
//! let machine = tram_adf::shipped("minimal").unwrap();
//! let program = Program::parse("one.tceasm", "CODE ;\n 72 -> RF.1 ;\n", &machine)?;
//! let encoding = Encoding::new(&machine);
//! let word = encoding.encode(&machine, &program.instructions[0])?;
//! assert_eq!(encoding.decode(&machine, &word)?, program.instructions[0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod code;
mod compression;
mod decode;
mod encode;
mod table;
mod word;

use std::fmt;

pub use code::{Alternative, Code};
pub use compression::{Compressed, Compression, Piece};
use index_vec::{IndexVec, index_vec};
use tram_adf::{
    BusId, Condition, Direction, Field, FileId, Machine, PortId, SlotId, SocketId, TemplateId, Unit, UnitId,
};
pub use word::Word;

/// Why an instruction has no word, or a word no instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncodingError(String);

impl fmt::Display for EncodingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for EncodingError {}

/// The bits that tell this many things apart.
pub fn index_bits(count: u64) -> u32 {
    u64::BITS - count.saturating_sub(1).leading_zeros()
}

/// Bits of a unit's opcode, which is the operation's place in the ADF.
pub fn opcode_bits(unit: &Unit) -> u32 {
    index_bits(unit.operations.len() as u64)
}

/// Bits of a register's index.
pub fn register_bits(machine: &Machine, file: FileId) -> u32 {
    index_bits(machine.files[file].size.into())
}

/// A port that a bus can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Terminal {
    /// Of a function unit.
    Unit(UnitId, PortId),
    /// Of a register file or an immediate unit.
    File(FileId, PortId),
}

impl Terminal {
    /// The name of its unit or register file, and its own.
    pub fn names(self, machine: &Machine) -> [&str; 2] {
        match self {
            Self::Unit(unit, port) => [&machine.units[unit].name, &machine.units[unit].ports[port].name],
            Self::File(file, port) => [&machine.files[file].name, &machine.files[file].ports[port].name],
        }
    }

    /// The bits that it carries.
    pub fn width(self, machine: &Machine) -> u32 {
        match self {
            Self::Unit(unit, port) => machine.units[unit].ports[port].width,
            Self::File(file, _) => machine.files[file].width,
        }
    }

    /// The socket through which it is written (`Input`) or read (`Output`).
    pub fn socket(self, machine: &Machine, direction: Direction) -> Option<SocketId> {
        let sockets = match self {
            Self::Unit(unit, port) => &machine.units[unit].ports[port].sockets,
            Self::File(file, port) => &machine.files[file].ports[port].sockets,
        };
        sockets.iter().copied().find(|&socket| machine.sockets[socket].direction == direction)
    }

    /// The buses that write (`Input`) or read (`Output`) it, in order.
    pub fn buses(self, machine: &Machine, direction: Direction) -> Vec<BusId> {
        let Some(socket) = self.socket(machine, direction) else { return Vec::new() };
        let mut buses: Vec<_> = machine.sockets[socket].connections.iter().map(|connection| connection.bus).collect();
        buses.sort_unstable();
        buses.dedup();
        buses
    }

    /// Those of all units, and then of all register files.
    pub fn all(machine: &Machine) -> impl Iterator<Item = Self> + '_ {
        let units = machine.units.iter_enumerated();
        let files = machine.files.iter_enumerated();
        let unit_ports = units.flat_map(|(id, unit)| unit.ports.indices().map(move |port| Self::Unit(id, port)));
        unit_ports.chain(files.flat_map(|(id, file)| file.ports.indices().map(move |port| Self::File(id, port))))
    }

    /// The bits of the register index or the opcode that a move adds to it.
    pub fn payload_bits(self, machine: &Machine, direction: Direction) -> u32 {
        match self {
            Self::File(file, _) => register_bits(machine, file),
            Self::Unit(unit, port) if direction == Direction::Input && machine.units[unit].ports[port].triggers => {
                opcode_bits(&machine.units[unit])
            }
            Self::Unit(..) => 0,
        }
    }
}

/// The slot of one bus. A long immediate that takes its place lies at its low end.
#[derive(Debug)]
pub struct Slot {
    /// Its bits, which may be more than those of its fields.
    pub width: u32,
    /// None is no move.
    pub destination: Code<Option<Terminal>>,
    /// None is the short immediate.
    pub source: Code<Option<Terminal>>,
    /// None is no guard.
    pub guard: Code<Option<Condition>>,
}

/// The layout of the instruction word.
#[derive(Debug)]
pub struct Encoding {
    /// The bits of a word.
    pub width: u32,
    /// The slot of each bus.
    pub slots: IndexVec<BusId, Slot>,
    immediate_offsets: IndexVec<SlotId, u32>,
    /// None is the template without long immediates. The payload is the index in each unit that is loaded.
    pub template: Code<Option<TemplateId>>,
}

impl Encoding {
    /// It accepts any half-finished machine.
    pub fn new(machine: &Machine) -> Self {
        let mut offset = 0u32;
        let mut slots = IndexVec::new();
        let [written, read] = [Direction::Input, Direction::Output].map(|direction| reached(machine, direction));
        for (id, bus) in machine.buses.iter_enumerated() {
            let destination = Code::new(offset, [(None, 0)].into_iter().chain(written[id].iter().copied()));
            // Even a bus without immediate bits can carry the immediate 0.
            let immediate = (None, bus.immediate_width);
            let source = Code::new(destination.end(), [immediate].into_iter().chain(read[id].iter().copied()));
            let guard = Code::new(source.end(), [None].into_iter().chain(bus.conditions().map(Some)).map(|it| (it, 0)));
            let width = (guard.end() - offset).max(machine.long_immediate_width(Field::Bus(id)));
            slots.push(Slot { width, destination, source, guard });
            offset = offset.saturating_add(width);
        }
        let mut immediate_offsets = IndexVec::new();
        for slot in machine.immediate_slots.indices() {
            immediate_offsets.push(offset);
            offset = offset.saturating_add(machine.long_immediate_width(Field::Slot(slot)));
        }
        let filled = machine.templates.iter_enumerated().filter(|(_, template)| !template.slots.is_empty());
        let indices = |units: Vec<FileId>| units.into_iter().map(|unit| register_bits(machine, unit)).sum();
        let templates = filled.map(|(id, template)| (Some(id), indices(template.destinations())));
        let template = Code::new(offset, [(None, 0)].into_iter().chain(templates));
        Self { width: template.end().max(1), slots, immediate_offsets, template }
    }

    /// Where a template keeps the long immediate for each unit that it loads.
    pub fn long_immediates(&self, machine: &Machine, template: TemplateId) -> Vec<LongImmediateField> {
        let template = &machine.templates[template];
        let mut fields = Vec::new();
        let mut index_offset = self.template.offset;
        for unit in template.destinations() {
            let slots = template.slots.iter().filter(|slot| slot.destination == Some(unit));
            let parts = slots.map(|slot| match slot.field {
                Field::Bus(bus) => (self.slots[bus].destination.offset, slot.width),
                Field::Slot(id) => (self.immediate_offsets[id], slot.width),
            });
            fields.push(LongImmediateField { unit, index_offset, parts: parts.collect() });
            index_offset += register_bits(machine, unit);
        }
        fields
    }
}

/// The ports that each bus writes (`Input`) or reads (`Output`), as meanings of a [`Code`] with their payloads' bits.
fn reached(machine: &Machine, direction: Direction) -> IndexVec<BusId, Vec<(Option<Terminal>, u32)>> {
    let mut reached: IndexVec<BusId, Vec<_>> = index_vec![Vec::new(); machine.buses.len()];
    for terminal in Terminal::all(machine) {
        for bus in terminal.buses(machine, direction) {
            reached[bus].push((Some(terminal), terminal.payload_bits(machine, direction)));
        }
    }
    reached
}

/// The bits of one long immediate.
pub struct LongImmediateField {
    /// The immediate unit that it loads.
    pub unit: FileId,
    /// Where the register's index lies.
    pub index_offset: u32,
    /// The offset and the width of each part of the value, the most significant first.
    pub parts: Vec<(u32, u32)>,
}
