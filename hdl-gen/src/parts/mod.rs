//! The parts of a processor as [modules](crate::rtl), and the names of the signals between them.
//!
//! From the reset until `executing`, the decoder's outputs are zero. So every bus is zero and idle then, which the
//! register files rely on to clear themselves.

mod decoder;
mod fetch;
mod interconnect;
mod plugin;
mod register_file;
pub(crate) mod system;
mod top;
mod unit;

use std::collections::BTreeSet;

use tram_adf::{BusId, Direction, Endpoint, FileId, Machine, Part, SpaceId, UnitId};
use tram_program::encoding::Terminal;

pub(crate) use plugin::{check_entity_names, plugin_interface};
pub(crate) use register_file::is_in_ram;
pub use system::HostBus;
pub(crate) use system::Region;
pub(crate) use top::Core;

use crate::Processor;
use crate::control::guard_sources;
use crate::datapath::Wire;
use crate::netlist::Bits;
use crate::rtl::{ModuleBuilder, Names, Pin, Type};

/// The signals of a port, named by what they do.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Load,
    Data(Direction),
    /// A register's index, or an opcode.
    Payload(Direction),
}

/// The core's pins for reading the instruction memory, or a dictionary.
pub(crate) struct CodePort {
    /// Also that of its image.
    pub name: String,
    pub enable: Pin,
    pub address: Pin,
    pub data: Pin,
    pub writers: Vec<CodeWriter>,
}

/// The core's pins of one port that writes the instruction memory, 32 bits at a time.
pub(crate) struct CodeWriter {
    pub enable: Pin,
    pub address: Pin,
    pub part: Pin,
    pub data: Pin,
}

/// The core's pins of one port to a data memory.
pub(crate) struct DataPort {
    pub enable: Pin,
    pub address: Pin,
    /// The address of the following word, and the mask of the lanes that are there.
    pub wrap: Option<(Pin, Pin)>,
    pub read: Option<Pin>,
    /// The lanes that a load reads, in a space that has a master port.
    pub read_mask: Option<Pin>,
    /// The mask and the data.
    pub write: Option<(Pin, Pin)>,
}

/// The reset of a module, and whether its registers advance in this cycle.
#[derive(Clone, Copy)]
struct Clocking<'a> {
    reset: Bits<'a>,
    running: Bits<'a>,
}

impl<'a> Clocking<'a> {
    /// Declares `rst`, which is joined to the signal of this name, and `stall`.
    fn of(module: &'a ModuleBuilder, reset: &str) -> Self {
        let reset = module.port(&Pin { actual: reset.into(), ..Pin::input("rst", Type::Bit) });
        Self { reset, running: !module.port(&Pin::input("stall", Type::Bit)) }
    }
}

/// The reset of everything behind the decoder. It lasts until the first instruction is there.
const CORE_RESET: &str = "core_reset";

/// Builds the modules of one processor, with one set of names.
pub(crate) struct Generator<'a> {
    pub processor: &'a Processor<'a>,
    pub machine: &'a Machine,
    pub names: Names,
    guard_sources: BTreeSet<Endpoint>,
}

impl<'a> Generator<'a> {
    pub fn new(processor: &'a Processor<'a>) -> Self {
        let names = Names::of_design();
        for module in processor.plugin_modules() {
            names.fresh(module);
        }
        Self { processor, machine: processor.machine, names, guard_sources: guard_sources(processor.machine) }
    }

    /// The label of a unit's or a register file's instance in the core.
    pub fn label(&self, part: Part) -> String {
        self.names.of(part, &["u", self.machine.name(part)])
    }

    fn bus_name(&self, bus: BusId, suffix: &[&str]) -> String {
        self.names.of(Part::Bus(bus), &[&[self.machine.buses[bus].name.as_str()], suffix].concat())
    }

    /// A bus's value, and whether it carries a move that is not squashed.
    pub fn bus_pins(&self, bus: BusId) -> [Pin; 2] {
        let pin = |suffix, ty| Pin::output(self.bus_name(bus, &[suffix]), ty);
        [pin("value", Type::Unsigned(self.machine.buses[bus].width)), pin("active", Type::Bit)]
    }

    /// A signal of a port, as its unit or register file sees it.
    pub fn port_pin(&self, terminal: Terminal, role: Role) -> Pin {
        let [owner_name, port] = terminal.names(self.machine);
        let suffix = match role {
            Role::Load => "load",
            Role::Data(Direction::Input) => "in",
            Role::Data(Direction::Output) => "out",
            Role::Payload(Direction::Input) => "write_index",
            Role::Payload(Direction::Output) => "read_index",
        };
        let owner = owner_of(terminal);
        let (formal, actual) = match (terminal, role) {
            (Terminal::Unit(..), Role::Payload(_)) => ("opcode".into(), self.names.of(owner, &[owner_name, "opcode"])),
            _ => (self.names.of(None, &[port, suffix]), self.names.of(owner, &[owner_name, port, suffix])),
        };
        let ty = match role {
            Role::Load => Type::Bit,
            Role::Data(_) => Type::Unsigned(terminal.width(self.machine)),
            Role::Payload(direction) => Type::Unsigned(terminal.payload_bits(self.machine, direction)),
        };
        Pin { formal, actual, output: matches!(role, Role::Data(Direction::Output)), ty }
    }

    /// The pins through which moves write or read a port.
    pub fn port_pins(&self, terminal: Terminal, direction: Direction) -> impl Iterator<Item = Pin> {
        let load = (direction == Direction::Input).then_some(Role::Load);
        let payload = (terminal.payload_bits(self.machine, direction) > 0).then_some(Role::Payload(direction));
        [load, payload, Some(Role::Data(direction))]
            .into_iter()
            .flatten()
            .map(move |role| self.port_pin(terminal, role))
    }

    /// The ports of a register file that some bus writes (`Input`) or reads (`Output`).
    fn file_ports(&self, file: FileId, direction: Direction) -> impl Iterator<Item = Terminal> {
        let ports = self.machine.files[file].ports.indices().map(move |port| Terminal::File(file, port));
        ports.filter(move |port| !port.buses(self.machine, direction).is_empty())
    }

    /// The register files that can hold a program's exit code.
    fn scalar_files(&self) -> impl Iterator<Item = FileId> {
        let files = self.machine.files.iter_enumerated();
        files.filter(|(_, file)| !file.is_immediate() && (2..=64).contains(&file.width)).map(|(id, _)| id)
    }

    /// The core's outputs that show each write port of such a file: whether it writes, the index, and the value.
    fn write_pins(&self, file: FileId) -> impl Iterator<Item = (Pin, Option<Pin>, Pin)> {
        self.file_ports(file, Direction::Input).map(|port| {
            let pin = |role| self.port_pin(port, role).facing();
            let index =
                (port.payload_bits(self.machine, Direction::Input) > 0).then_some(Role::Payload(Direction::Input));
            (pin(Role::Load), index.map(pin), pin(Role::Data(Direction::Input)))
        })
    }

    /// A wire as its unit sees it.
    pub fn wire_pin(&self, unit: UnitId, wire: Wire, width: u32) -> Pin {
        let pin = Pin { output: !wire.is_input(), ..Pin::input(wire.name(), wire_type(wire, width)) };
        if wire.is_control() {
            return pin;
        }
        let actual = self.names.of(Part::Unit(unit), &[&self.machine.units[unit].name, &wire.name()]);
        Pin { formal: self.names.of(None, &[&wire.name()]), actual, ..pin }
    }

    /// The wires of a unit that are ports of the core, each with its pin there.
    pub fn outside_wires(&self, unit: UnitId) -> impl Iterator<Item = (Wire, Pin)> {
        let wires = self.processor.units[unit].datapath.wires().into_iter();
        let outside = wires.filter(|(wire, _)| !wire.is_control() && wire.plugin().is_none());
        outside.map(move |(wire, width)| (wire, self.wire_pin(unit, wire, width).outer()))
    }

    /// The core's port for a wire of a unit, if it has that wire.
    pub fn outside(&self, unit: UnitId, wanted: Wire) -> Option<Pin> {
        self.outside_wires(unit).find(|(wire, _)| *wire == wanted).map(|(_, pin)| pin)
    }

    /// The instruction memory, and then the dictionaries.
    pub fn code_ports(&self) -> Vec<CodePort> {
        let compression = &self.processor.compression;
        let port = |name: String, pins: [String; 3], address_bits, width| {
            let [enable, address, data] = pins;
            CodePort {
                name,
                enable: Pin::output(enable, Type::Bit),
                address: Pin::output(address, Type::Unsigned(address_bits)),
                data: Pin::input(data, Type::Word(width)),
                writers: Vec::new(),
            }
        };
        const SIGNALS: [&str; 3] = ["enable", "address", "data"];
        let address_bits = crate::control::address_bits(self.machine);
        let imem = port("imem".into(), SIGNALS.map(|it| format!("imem_{it}")), address_bits, compression.width);
        let dictionaries = compression.dictionaries().map(|(bus, piece)| {
            let name =
                self.names.of(Part::Bus(bus), &["dictionary", &self.machine.buses[bus].name]).to_ascii_lowercase();
            port(name, SIGNALS.map(|it| self.bus_name(bus, &["dictionary", it])), piece.stored_width, piece.width)
        });
        [CodePort { writers: self.code_writers(), ..imem }].into_iter().chain(dictionaries).collect()
    }

    /// In the order in which they write.
    pub fn code_writers(&self) -> Vec<CodeWriter> {
        let writer = |unit, port| {
            Some(CodeWriter {
                enable: self.outside(unit, Wire::CodeEnable(port))?,
                address: self.outside(unit, Wire::CodeAddress(port))?,
                part: self.outside(unit, Wire::CodePart(port))?,
                data: self.outside(unit, Wire::CodeData(port))?,
            })
        };
        self.processor.code_writing_units().flat_map(|unit| (0..).map_while(move |port| writer(unit, port))).collect()
    }

    /// The name of a data memory and of its image.
    pub fn data_name(&self, space: SpaceId) -> String {
        self.names.of(Part::Space(space), &["dmem", &self.machine.spaces[space].name]).to_ascii_lowercase()
    }

    /// The ports to a data memory, in the order in which they write.
    pub fn data_ports(&self, space: SpaceId) -> Vec<DataPort> {
        let units = self.machine.units.indices().filter(|&unit| self.machine.units[unit].space == Some(space));
        let port = |unit, port| {
            Some(DataPort {
                enable: self.outside(unit, Wire::MemoryEnable(port))?,
                address: self.outside(unit, Wire::MemoryAddress(port))?,
                wrap: self.outside(unit, Wire::NextAddress(port)).zip(self.outside(unit, Wire::WrapMask(port))),
                read: self.outside(unit, Wire::ReadData(port)),
                read_mask: self.outside(unit, Wire::ReadMask(port)),
                write: self.outside(unit, Wire::WriteMask(port)).zip(self.outside(unit, Wire::WriteData(port))),
            })
        };
        units.flat_map(|unit| (0..).map_while(move |index| port(unit, index))).collect()
    }
}

pub(crate) fn owner_of(terminal: Terminal) -> Part {
    match terminal {
        Terminal::Unit(unit, _) => Part::Unit(unit),
        Terminal::File(file, _) => Part::File(file),
    }
}

fn wire_type(wire: Wire, width: u32) -> Type {
    if wire.is_bit() { Type::Bit } else { Type::Unsigned(width) }
}
