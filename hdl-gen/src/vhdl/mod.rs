//! Writes the VHDL. Each module makes one kind of design unit; fixed text lives in the crate's `vhdl` folder.
//!
//! GHDL 2.0 writes wrong Verilog for `case` statements and for signed shifts and divisions, so none is ever written.
//! Data is `unsigned` throughout. Logic that only feeds registers is computed in variables of a clocked process,
//! which a simulator runs once, and only in cycles that use it.

mod decoder;
mod interconnect;
mod logic;
mod names;
mod plugin;
mod register_file;
mod testbench;
mod top;
mod unit;
mod unit_testbench;
mod writer;

use std::collections::BTreeSet;
use std::fmt;

use tram_adf::{BusId, Direction, Endpoint, FileId, Machine, Part, UnitId};
use tram_program::encoding::Terminal;

pub(crate) use names::identifier;
pub(crate) use plugin::{check_entity_names, plugin_skeleton};
pub(crate) use testbench::INSTRUCTION_IMAGE;
pub(crate) use top::ENTITY as CORE_ENTITY;

use crate::Processor;
use crate::control::guard_sources;
use crate::datapath::Wire;
use names::Names;

const HELPERS: &str = "tram_pkg.all";

/// The one name that is used of the decoder's package. All of it would bring an `=` for each bus's record, and an
/// analyser would try them all at each comparison in the decoder.
const MOVES: &str = "tram_core_pkg.moves_t";

/// The type of a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Bit,
    Unsigned(u32),
    /// An instruction word of this many bits.
    Instruction(u32),
    /// The decoder's record.
    Moves,
}

impl Type {
    fn of_wire(wire: Wire, width: u32) -> Self {
        if wire.is_bit() { Self::Bit } else { Self::Unsigned(width) }
    }

    /// Its bits; none for a record.
    pub fn width(self) -> u32 {
        match self {
            Self::Bit => 1,
            Self::Unsigned(width) | Self::Instruction(width) => width,
            Self::Moves => 0,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bit => out.write_str("std_logic"),
            Self::Unsigned(width) => write!(out, "unsigned({} downto 0)", width - 1),
            Self::Instruction(width) => write!(out, "std_logic_vector({} downto 0)", width - 1),
            Self::Moves => out.write_str("moves_t"),
        }
    }
}

/// A file's name and text.
pub(crate) type File = (String, String);

/// What a pin is joined to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// The clock, the reset or the stall.
    Global,
    Interconnect,
    /// The fetch logic or the decoder.
    Control,
    /// A port of the core.
    Outside,
}

/// A port of an entity, and the signal of the core that it is joined to.
#[derive(Clone, Debug)]
pub(crate) struct Pin {
    pub formal: String,
    pub actual: String,
    pub output: bool,
    pub ty: Type,
    pub link: Link,
}

impl Pin {
    /// A pin that has the name of its signal.
    fn same(name: impl Into<String>, output: bool, ty: Type, link: Link) -> Self {
        let name = name.into();
        Self { formal: name.clone(), actual: name, output, ty, link }
    }

    /// The clock, the reset, and the stall that `stall` drives.
    fn globals(stall: &str) -> Vec<Self> {
        let pin = |name| Self::same(name, false, Type::Bit, Link::Global);
        vec![pin("clk"), pin("rst"), Self { actual: stall.into(), ..pin("stall") }]
    }
}

/// `value`, of `from` bits, cut or filled with zeros to `to`.
fn fitted(value: &str, from: u32, to: u32) -> String {
    match from.cmp(&to) {
        std::cmp::Ordering::Equal => value.into(),
        std::cmp::Ordering::Greater => format!("{value}({} downto 0)", to - 1),
        std::cmp::Ordering::Less => format!("zero_extend({value}, {to})"),
    }
}

/// The signals of a port, named by what they do.
#[derive(Clone, Copy)]
enum Role {
    Load,
    Data(Direction),
    /// A register's index, or an opcode.
    Payload(Direction),
}

/// Writes the files of one processor, with one set of names.
pub(crate) struct Generator<'a> {
    processor: &'a Processor<'a>,
    machine: &'a Machine,
    names: Names<'static>,
    guard_sources: BTreeSet<Endpoint>,
}

impl<'a> Generator<'a> {
    pub fn new(processor: &'a Processor<'a>) -> Self {
        let names = Names::new();
        for module in processor.plugin_modules() {
            names.fresh(module);
        }
        Self { processor, machine: processor.machine, names, guard_sources: guard_sources(processor.machine) }
    }

    pub fn helpers() -> File {
        ("tram_pkg.vhd".into(), include_str!("../../vhdl/tram_pkg.vhd").into())
    }

    /// Everything that is synthesised, but for the helpers and the user's entities, in compile order.
    pub fn core(&self) -> Vec<File> {
        let mut files = vec![self.core_package()];
        files.extend(self.machine.units.indices().map(|unit| self.unit(unit)));
        files.extend(self.machine.files.indices().map(|file| self.register_file(file)));
        files.push(("tram_fetch.vhd".into(), include_str!("../../vhdl/tram_fetch.vhd").into()));
        files.extend([self.decoder(), self.interconnect(), self.top()]);
        files
    }

    pub fn unit_entity(&self, unit: UnitId) -> String {
        self.names.of(Part::Unit(unit), &["fu", &self.machine.units[unit].name])
    }

    fn file_entity(&self, file: FileId) -> String {
        let kind = if self.machine.files[file].is_immediate() { "iu" } else { "rf" };
        self.names.of(Part::File(file), &[kind, &self.machine.files[file].name])
    }

    fn bus_name(&self, bus: BusId, suffix: &[&str]) -> String {
        self.names.of(Part::Bus(bus), &[&[self.machine.buses[bus].name.as_str()], suffix].concat())
    }

    /// A signal of a port: its name in the owner's entity, and in the core.
    fn port_signal(&self, terminal: Terminal, role: Role) -> [String; 2] {
        let [owner_name, port] = terminal.names(self.machine);
        let (owner, suffix) = match (terminal, role) {
            (Terminal::Unit(unit, _), Role::Payload(_)) => {
                return ["opcode".into(), self.names.of(Part::Unit(unit), &[owner_name, "opcode"])];
            }
            (Terminal::Unit(unit, _), _) => (Part::Unit(unit), role),
            (Terminal::File(file, _), _) => (Part::File(file), role),
        };
        let suffix = match suffix {
            Role::Load => "load",
            Role::Data(Direction::Input) => "in",
            Role::Data(Direction::Output) => "out",
            Role::Payload(Direction::Input) => "write_index",
            Role::Payload(Direction::Output) => "read_index",
        };
        [self.names.of(None, &[port, suffix]), self.names.of(owner, &[owner_name, port, suffix])]
    }

    fn port_pin(&self, terminal: Terminal, role: Role) -> Pin {
        let [formal, actual] = self.port_signal(terminal, role);
        let ty = match role {
            Role::Load => Type::Bit,
            Role::Data(_) => Type::Unsigned(terminal.width(self.machine)),
            Role::Payload(direction) => Type::Unsigned(terminal.payload_bits(self.machine, direction)),
        };
        Pin { formal, actual, output: matches!(role, Role::Data(Direction::Output)), ty, link: Link::Interconnect }
    }

    /// The pins through which moves write or read a port.
    fn port_pins(&self, terminal: Terminal, direction: Direction) -> Vec<Pin> {
        let load = (direction == Direction::Input).then_some(Role::Load);
        let payload = (terminal.payload_bits(self.machine, direction) > 0).then_some(Role::Payload(direction));
        [load, payload, Some(Role::Data(direction))]
            .into_iter()
            .flatten()
            .map(|it| self.port_pin(terminal, it))
            .collect()
    }
}

fn file_of(entity: &str, text: String) -> File {
    (format!("{}.vhd", entity.to_ascii_lowercase()), text)
}
