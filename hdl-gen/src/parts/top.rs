//! The core: an instance of everything, and the signals between them.

use tram_adf::Part;

use super::{CORE_RESET, Clocking, Generator};
use crate::rtl::{Module, ModuleBuilder, Pin, Type};

const CORE: &str = "tram_core";

const SUMMARY: &str = "The processor, without its memories. Every memory is synchronous: it takes an address in a \
    cycle in which its enable is 1, and holds the word from the next cycle until the next enable. The reset is \
    synchronous, and nothing changes while stall is 1. The ports from executing on show what the core does in each \
    cycle, and may be left open.";

/// The modules of a core.
pub(crate) struct Core {
    /// In the order of the top's instances.
    pub parts: Vec<Module>,
    pub top: Module,
}

impl Generator<'_> {
    pub fn core(&self) -> Core {
        let module = ModuleBuilder::new(CORE, SUMMARY, None);
        let Clocking { reset, .. } = Clocking::of(&module, "rst");
        let code = self.code_ports().into_iter().flat_map(|port| [port.enable, port.address, port.data]);
        let wires = self.machine.units.indices().flat_map(|unit| self.outside_wires(unit)).map(|(_, pin)| pin);
        let buses = self.machine.buses.indices().flat_map(|bus| self.bus_pins(bus));
        let writes = self.scalar_files().flat_map(|file| self.write_pins(file));
        let writes = writes.flat_map(|(load, index, data)| [Some(load), index, Some(data)]).flatten();
        code.chain(wires).chain(self.progress_pins()).chain(buses).chain(writes).for_each(|pin| _ = module.port(&pin));

        module.section("After a reset, everything waits for the first instruction.");
        let executing = module.port(&self.progress_pins()[0]);
        module.assign(module.actual(&Pin::input(CORE_RESET, Type::Bit)), reset | !executing);

        let mut parts = vec![
            ("u_fetch".into(), self.fetch()),
            ("u_decoder".into(), self.decoder()),
            ("u_interconnect".into(), self.interconnect()),
        ];
        parts.extend(self.machine.units.indices().map(|unit| (self.label(Part::Unit(unit)), self.unit(unit))));
        parts.extend(self.machine.files.indices().map(|file| (self.label(Part::File(file)), self.register_file(file))));
        parts.iter().for_each(|(label, part)| module.instance(label, part));
        Core { parts: parts.into_iter().map(|(_, part)| part).collect(), top: module.finish() }
    }
}
