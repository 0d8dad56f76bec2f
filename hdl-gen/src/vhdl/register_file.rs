//! The entity of a register file or an immediate unit.

use tram_adf::{Direction, Endpoint, FileId, Part};
use tram_program::encoding::{Terminal, register_bits};

use super::writer::Writer;
use super::{File, Generator, HELPERS, Link, Pin, Role, Type, file_of};

/// The pins through which the decoder loads an immediate unit, as fields of its part of `moves`.
pub(super) const LONG_IMMEDIATE_FIELDS: [&str; 3] = ["load", "index", "value"];

impl Generator<'_> {
    /// The ports that some bus writes (`Input`) or reads (`Output`).
    fn file_ports(&self, file: FileId, direction: Direction) -> impl Iterator<Item = Terminal> {
        let ports = self.machine.files[file].ports.indices().map(move |port| Terminal::File(file, port));
        ports.filter(move |port| !port.buses(self.machine, direction).is_empty())
    }

    /// The registers that guards test.
    fn guard_registers(&self, file: FileId) -> impl Iterator<Item = u32> {
        let registers = Endpoint::Register(file, 0)..=Endpoint::Register(file, u32::MAX);
        self.guard_sources.range(registers).filter_map(|source| match *source {
            Endpoint::Register(_, index) => Some(index),
            Endpoint::Port(..) => None,
        })
    }

    pub(super) fn guard_pin(&self, file: FileId, index: u32) -> Pin {
        let (name, index) = (&self.machine.files[file].name, index.to_string());
        let actual = self.names.of(Part::File(file), &[name, &index, "guard"]);
        Pin {
            formal: self.names.of(None, &["guard", &index]),
            ..Pin::same(actual, true, Type::Bit, Link::Interconnect)
        }
    }

    /// The load, the index and the value of a long immediate, for a unit that some template loads.
    pub(super) fn long_immediate_pins(&self, file: FileId) -> Option<[Pin; 3]> {
        self.machine.templates.iter().find(|template| template.width(file) > 0)?;
        let types = [
            Type::Bit,
            Type::Unsigned(register_bits(self.machine, file).max(1)),
            Type::Unsigned(self.machine.files[file].width),
        ];
        Some(std::array::from_fn(|index| {
            let field = LONG_IMMEDIATE_FIELDS[index];
            let actual = self.names.of(Part::File(file), &[&self.machine.files[file].name, "immediate", field]);
            let pin = Pin::same(format!("moves.{actual}"), false, types[index], Link::Global);
            Pin { formal: self.names.of(None, &["immediate", field]), ..pin }
        }))
    }

    pub(super) fn file_pins(&self, file: FileId) -> Vec<Pin> {
        let mut pins = Pin::globals("core_stall");
        pins.extend(self.long_immediate_pins(file).into_iter().flatten());
        for direction in [Direction::Input, Direction::Output] {
            pins.extend(self.file_ports(file, direction).flat_map(|port| self.port_pins(port, direction)));
        }
        pins.extend(self.guard_registers(file).map(|index| self.guard_pin(file, index)));
        pins
    }

    pub(super) fn register_file(&self, id: FileId) -> File {
        let (file, entity, index_bits) =
            (&self.machine.files[id], self.file_entity(id), register_bits(self.machine, id));
        let kind = if file.is_immediate() { "Immediate unit" } else { "Register file" };
        let summary =
            format!("{kind} {}: {} x {} bits. A write is seen from the next cycle.", file.name, file.size, file.width);
        let mut out = Writer::file(&summary, &[HELPERS]);
        out.entity(&entity, &self.file_pins(id));

        let (contents, contents_type) = (self.names.of(None, &["contents"]), self.names.of(None, &["contents_t"]));
        let pin = |port, role| self.port_pin(port, role).formal;
        let register = |port, direction| match index_bits {
            0 => format!("{contents}(0)"),
            _ => format!("{contents}(to_index({}))", pin(port, Role::Payload(direction))),
        };
        let last = (1u64 << index_bits) - 1;
        let declarations = |out: &mut Writer| {
            out.line(format!("type {contents_type} is array (0 to {last}) of {};", Type::Unsigned(file.width)));
            out.line(format!("signal {contents} : {contents_type};"));
        };
        let writes = |out: &mut Writer| {
            for port in self.file_ports(id, Direction::Input) {
                let data = pin(port, Role::Data(Direction::Input));
                out.when(Some(pin(port, Role::Load)), |out| {
                    out.line(format!("{} <= {data};", register(port, Direction::Input)))
                });
            }
            if let Some([load, index, value]) = self.long_immediate_pins(id).map(|pins| pins.map(|pin| pin.formal)) {
                let index = if index_bits == 0 { "0".into() } else { format!("to_index({index})") };
                out.when(Some(load), |out| out.line(format!("{contents}({index}) <= {value};")));
            }
            if file.zero_register {
                out.line(format!("{contents}(0) <= (others => '0');"));
            }
            if last >= file.size.into() {
                out.comment("These only keep every index in range. Synthesis removes them.");
                out.line(format!("{contents}({} to {last}) <= (others => (others => '0'));", file.size));
            }
        };
        out.architecture(&entity, declarations, |out| {
            for port in self.file_ports(id, Direction::Output) {
                out.line(format!(
                    "{} <= {};",
                    pin(port, Role::Data(Direction::Output)),
                    register(port, Direction::Output)
                ));
            }
            for index in self.guard_registers(id) {
                out.line(format!("{} <= {contents}({index})(0);", self.guard_pin(id, index).formal));
            }
            out.registers("registers", &[], &[format!("{contents} <= (others => (others => '0'));")], writes);
        });
        file_of(&entity, out.finish())
    }
}
