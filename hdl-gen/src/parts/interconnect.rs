//! The interconnect: guards, an AND-OR for each bus, and a multiplexer for each port that buses write.
//!
//! A bus's value never waits for a guard: only the selects of the sockets do, which are found meanwhile. Where several
//! moves write one port, the later bus wins, as in the simulator.

use std::collections::BTreeMap;

use tram_adf::{BusId, Direction, Endpoint, Extension, Part};
use tram_program::encoding::Terminal;

use super::decoder::ReadIndex;
use super::{CORE_RESET, Clocking, Generator, Role, owner_of};
use crate::netlist::Bits;
use crate::rtl::{Module, ModuleBuilder, Pin};

impl Generator<'_> {
    pub(super) fn interconnect(&self) -> Module {
        let module = ModuleBuilder::new("tram_interconnect", "The buses, with their guards and sockets.", None);
        let clocking = Clocking::of(&module, CORE_RESET);
        let mut interconnect = Interconnect { generator: self, module: &module, guards: BTreeMap::new() };
        self.guard_sources.iter().for_each(|&source| interconnect.guard(source, clocking));
        self.machine.buses.indices().for_each(|bus| interconnect.bus(bus));
        for port in Terminal::all(self.machine) {
            interconnect.read_index(port);
            interconnect.socket(port);
        }
        drop(interconnect);
        module.finish()
    }
}

struct Interconnect<'m> {
    generator: &'m Generator<'m>,
    module: &'m ModuleBuilder,
    /// What a guard sees of each value.
    guards: BTreeMap<Endpoint, Bits<'m>>,
}

impl<'m> Interconnect<'m> {
    /// The signal at another module's pin.
    fn facing(&self, pin: &Pin) -> Bits<'m> {
        self.module.port(&pin.facing())
    }

    fn port(&self, port: Terminal, role: Role) -> Bits<'m> {
        self.facing(&self.generator.port_pin(port, role))
    }

    fn guard(&mut self, source: Endpoint, Clocking { reset, running }: Clocking<'m>) {
        let (generator, name) = (self.generator, self.generator.machine.endpoint_name(source));
        self.module.section_for(format!("The latency of guard {name}"), Some(source.owner()));
        let mut seen = match source {
            Endpoint::Register(file, index) => self.facing(&generator.guard_pin(file, index)),
            Endpoint::Port(unit, port) => self.port(Terminal::Unit(unit, port), Role::Data(Direction::Output)).bit(0),
        };
        for cycles in 1..=generator.machine.guard_delay(source) {
            seen = self.module.register(format!("{name}_delayed_{cycles}"), seen, running, reset);
        }
        self.guards.insert(source, seen);
    }

    fn bus(&self, id: BusId) {
        let Self { generator, module, .. } = *self;
        let bus = &generator.machine.buses[id];
        module.section_for(format!("Bus {}", bus.name), Some(Part::Bus(id)));
        let [value, active] = generator.bus_pins(id).map(|pin| module.port(&pin));

        let mut passes = Vec::new();
        for (source, flags) in generator.guard_flags(id) {
            let [if_set, if_clear] = flags.map(|flag| self.facing(&flag));
            match source.map(|source| self.guards[&source]) {
                Some(guard) => passes.extend([(if_set, guard), (if_clear, !guard)]),
                None => passes.push((module.bit(true), if_set)),
            }
        }
        module.assign(active, module.and_or(&passes, 1));

        let immediate = generator.immediate_pin(id).map(|pin| match bus.immediate_extension {
            Extension::Sign => (module.bit(true), self.facing(&pin).sign_extend(bus.width)),
            Extension::Zero => (module.bit(true), self.facing(&pin).resize(bus.width)),
        });
        let ports = generator.processor.encoding.slots[id].source.alternatives.iter().filter_map(|it| it.meaning);
        let sources = ports.map(|port| {
            let flag = self.facing(&generator.connection_flag(id, port, Direction::Output));
            (flag, self.port(port, Role::Data(Direction::Output)).resize(bus.width))
        });
        module.assign(value, module.and_or(&sources.chain(immediate).collect::<Vec<_>>(), bus.width));
    }

    fn section(&self, port: Terminal) {
        let title = format!("Port {}", port.names(self.generator.machine).join("."));
        self.module.section_for(title, Some(owner_of(port)));
    }

    fn read_index(&self, port: Terminal) {
        let Some(ReadIndex { usual, guarded }) = self.generator.read_index(port) else { return };
        self.section(port);
        let mut index = self.facing(&usual);
        if let Some((other, flags)) = guarded {
            let passes: Vec<_> = flags.iter().map(|(source, flag)| (self.facing(flag), self.guards[source])).collect();
            index = self.module.and_or(&passes, 1).named("guard_passes").mux(self.facing(&other), index);
        }
        self.module.assign(self.port(port, Role::Payload(Direction::Output)), index);
    }

    fn socket(&self, port: Terminal) {
        let Self { generator, module, .. } = *self;
        let buses = port.buses(generator.machine, Direction::Input);
        let is_written = match port {
            Terminal::Unit(unit, port) => generator.processor.units[unit].ports[port].written,
            Terminal::File(..) => !buses.is_empty(),
        };
        if !is_written {
            return;
        }
        self.section(port);
        let writes = |&bus: &BusId| {
            let [_, active] = generator.bus_pins(bus);
            let name =
                format!("{}_writes_{}", generator.machine.buses[bus].name, port.names(generator.machine).join("_"));
            (module.port(&active) & self.facing(&generator.connection_flag(bus, port, Direction::Input))).named(name)
        };
        let writes: Vec<_> = buses.iter().map(writes).collect();
        module.assign(self.port(port, Role::Load), module.any_of(writes.iter().copied()));

        let choose = |role, value: &dyn Fn(BusId) -> Bits<'m>| {
            let target = self.port(port, role);
            let cases: Vec<_> =
                writes.iter().zip(&buses).map(|(&writes, &bus)| (writes, value(bus).resize(target.width))).collect();
            module.assign(target, if cases.is_empty() { target.like(0) } else { module.last_of(&cases) });
        };
        if port.payload_bits(generator.machine, Direction::Input) > 0 {
            let payload = |bus| self.facing(&generator.destination_pin(bus).expect("the port's is in the field"));
            choose(Role::Payload(Direction::Input), &payload);
        }
        choose(Role::Data(Direction::Input), &|bus| module.port(&generator.bus_pins(bus)[0]));
    }
}
