//! The core: an instance of everything, and the signals between them.

use tram_adf::Part;

use super::writer::Writer;
use super::{File, Generator, Link, MOVES, Pin, Type, file_of};
use crate::control::address_bits;
use crate::datapath::Wire;

pub(crate) const ENTITY: &str = "tram_core";

const SUMMARY: &str = "The processor, without its memories. Every memory is synchronous: it takes an address in a \
    cycle in which its enable is 1, and holds the word from the next cycle until the next enable. The reset is \
    synchronous, and nothing changes while stall is 1. The ports from executing on show what the core does in each \
    cycle, and may be left open.";

impl Generator<'_> {
    fn memory_pins(&self) -> [Pin; 3] {
        let word = Type::Instruction(self.processor.encoding.width);
        [
            Pin::same("imem_enable", true, Type::Bit, Link::Outside),
            Pin::same("imem_address", true, Type::Unsigned(address_bits(self.machine)), Link::Outside),
            Pin::same("imem_data", false, word, Link::Outside),
        ]
    }

    fn progress_pins(&self) -> [Pin; 2] {
        let address = Type::Unsigned(address_bits(self.machine));
        [
            Pin::same("executing", true, Type::Bit, Link::Outside),
            Pin::same("execute_address", true, address, Link::Outside),
        ]
    }

    pub(super) fn core_pins(&self) -> Vec<Pin> {
        let mut pins = Pin::globals("stall");
        pins.extend(self.memory_pins());
        let wires = self.machine.units.indices().flat_map(|unit| self.unit_pins(unit));
        pins.extend(wires.filter(|pin| pin.link == Link::Outside).map(|pin| Pin { formal: pin.actual.clone(), ..pin }));
        pins.extend(self.progress_pins());
        pins.extend(self.machine.buses.indices().flat_map(|bus| self.bus_pins(bus)));
        pins
    }

    pub(super) fn top(&self) -> File {
        let mut out = Writer::file(SUMMARY, &[MOVES]);
        out.entity(ENTITY, &self.core_pins());

        let control = self.machine.control_unit().map(|unit| self.unit_pins(unit)).unwrap_or_default();
        let requests: Vec<_> = control.into_iter().filter(|pin| pin.link == Link::Control && pin.output).collect();
        let has_loop = requests.iter().any(|pin| pin.formal == Wire::LoopStart.name());
        let generics = [
            ("ADDRESS_BITS", address_bits(self.machine).to_string()),
            ("INSTRUCTION_BITS", self.processor.encoding.width.to_string()),
            ("DELAY_SLOTS", self.machine.delay_slots().to_string()),
            ("HARDWARE_LOOP", has_loop.to_string()),
        ];
        let mut fetch = Pin::globals("stall");
        fetch.extend(self.memory_pins().into_iter().chain(requests.clone()).chain(self.progress_pins()));
        fetch.push(Pin::same("instruction", true, Type::Instruction(self.processor.encoding.width), Link::Control));

        let interconnect = self.interconnect_pins();
        let mut signals = vec![Pin::same("core_stall", true, Type::Bit, Link::Global)];
        signals.extend(self.decoder_pins().into_iter().filter(|pin| pin.link == Link::Control).chain(requests));
        signals.extend(interconnect.iter().filter(|pin| pin.link == Link::Interconnect).cloned());

        let declarations =
            |out: &mut Writer| out.declare("signal", signals.into_iter().map(|pin| (pin.actual, pin.ty)));
        out.architecture(ENTITY, declarations, |out| {
            out.comment("After a reset, everything waits for the first instruction.");
            out.line("core_stall <= stall or not executing;");
            out.instance("u_fetch", "tram_fetch", &generics.map(|(name, value)| (name.into(), value)), &fetch);
            out.instance("u_decoder", "tram_decoder", &[], &self.decoder_pins());
            out.instance("u_interconnect", "tram_interconnect", &[], &interconnect);
            for (id, unit) in self.machine.units.iter_enumerated() {
                let label = self.names.of(Part::Unit(id), &["u", &unit.name]);
                out.instance(&label, &self.unit_entity(id), &[], &self.unit_pins(id));
            }
            for (id, file) in self.machine.files.iter_enumerated() {
                let label = self.names.of(Part::File(id), &["u", &file.name]);
                out.instance(&label, &self.file_entity(id), &[], &self.file_pins(id));
            }
        });
        file_of(ENTITY, out.finish())
    }
}
