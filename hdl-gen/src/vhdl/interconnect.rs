//! The interconnect: guards, a multiplexer for each bus, and one for each port that buses write.
//!
//! Where several moves write one port, the later bus wins, as in the simulator.

use tram_adf::{BusId, Direction, Endpoint, Extension};
use tram_program::encoding::Terminal;

use super::writer::Writer;
use super::{File, Generator, HELPERS, Link, MOVES, Pin, Role, Type, file_of, fitted};

const ENTITY: &str = "tram_interconnect";

impl Generator<'_> {
    /// A bus's value, and whether it carries a move that is not squashed.
    pub(super) fn bus_pins(&self, bus: BusId) -> [Pin; 2] {
        let pin = |suffix, ty: Type| Pin::same(self.bus_name(bus, &[suffix]), true, ty, Link::Outside);
        [pin("value", Type::Unsigned(self.machine.buses[bus].width)), pin("active", Type::Bit)]
    }

    pub(super) fn interconnect_pins(&self) -> Vec<Pin> {
        let mut pins = Pin::globals("core_stall");
        pins.push(Pin::same("moves", false, Type::Moves, Link::Control));
        pins.extend(self.machine.buses.indices().flat_map(|bus| self.bus_pins(bus)));
        let units = self.machine.units.indices().flat_map(|unit| self.unit_pins(unit));
        let files = self.machine.files.indices().flat_map(|file| self.file_pins(file));
        let facing = units.chain(files).filter(|pin| pin.link == Link::Interconnect);
        pins.extend(facing.map(|pin| Pin::same(pin.actual, !pin.output, pin.ty, Link::Interconnect)));
        pins
    }

    fn signal(&self, terminal: Terminal, role: Role) -> String {
        let [_, actual] = self.port_signal(terminal, role);
        actual
    }

    fn field(&self, bus: BusId, field: &str) -> String {
        format!("moves.{}.{field}", self.bus_name(bus, &[]))
    }

    /// The tested bit, then the same after each register of its delay line.
    fn guard_line(&self, source: Endpoint) -> Vec<String> {
        let now = match source {
            Endpoint::Register(file, index) => self.guard_pin(file, index).actual,
            Endpoint::Port(unit, port) => {
                format!("{}(0)", self.signal(Terminal::Unit(unit, port), Role::Data(Direction::Output)))
            }
        };
        let delayed = |cycles: u32| self.names.of(None, &[&now, "delayed", &cycles.to_string()]);
        [now.clone()].into_iter().chain((1..=self.machine.guard_delay(source)).map(delayed)).collect()
    }

    pub(super) fn interconnect(&self) -> File {
        let mut out = Writer::file("The buses, with their guards and sockets.", &[HELPERS, MOVES]);
        out.entity(ENTITY, &self.interconnect_pins());
        let lines: Vec<_> = self.guard_sources.iter().map(|&source| self.guard_line(source)).collect();
        let delays: Vec<_> = lines.iter().flat_map(|line| line.windows(2)).collect();
        out.architecture(
            ENTITY,
            |out| out.declare("signal", delays.iter().map(|step| (step[1].clone(), Type::Bit))),
            |out| {
                if !delays.is_empty() {
                    let reset: Vec<_> = delays.iter().map(|step| format!("{} <= '0';", step[1])).collect();
                    out.registers(&self.names.of(None, &["guard_latency"]), &[], &reset, |out| {
                        delays.iter().for_each(|step| out.line(format!("{} <= {};", step[1], step[0])));
                    });
                }
                self.machine.buses.indices().for_each(|bus| self.bus(out, bus));
                Terminal::all(self.machine).for_each(|terminal| self.sockets(out, terminal));
            },
        );
        file_of(ENTITY, out.finish())
    }

    fn bus(&self, out: &mut Writer, id: BusId) {
        let (bus, slot) = (&self.machine.buses[id], &self.processor.encoding.slots[id]);
        let [value, active] = self.bus_pins(id).map(|pin| format!("{} <=", pin.actual));
        out.section(format!("Bus {}", bus.name));

        let moving = self.field(id, "moving");
        let guards = bus.conditions().map(|condition| {
            let tested = self.guard_line(condition.source).pop().unwrap_or_default();
            let negation = if condition.inverted { "not " } else { "" };
            (format!("{moving} and {negation}{tested}"), self.field(id, &self.guard_flag(condition)))
        });
        out.choice(&active, &guards.collect::<Vec<_>>(), &moving);

        let sources = slot.source.alternatives.iter().filter_map(|source| source.meaning).map(|terminal| {
            let value =
                fitted(&self.signal(terminal, Role::Data(Direction::Output)), terminal.width(self.machine), bus.width);
            (value, self.field(id, &self.connection_flag(terminal, Direction::Output)))
        });
        let payload = self.field(id, &self.payload_field(Direction::Output));
        let immediate = match (bus.immediate_width, bus.immediate_extension) {
            (0, _) => "(others => '0')".into(),
            (bits, _) if bits >= bus.width => fitted(&payload, slot.source.payload_bits(), bus.width),
            (bits, extension) => {
                let extend = if extension == Extension::Sign { "sign_extend" } else { "zero_extend" };
                format!("{extend}({}, {})", fitted(&payload, slot.source.payload_bits(), bits), bus.width)
            }
        };
        out.choice(&value, &sources.collect::<Vec<_>>(), &immediate);
    }

    fn sockets(&self, out: &mut Writer, terminal: Terminal) {
        for direction in [Direction::Input, Direction::Output] {
            let mut buses = terminal.buses(self.machine, direction);
            buses.reverse();
            let payload_bits = terminal.payload_bits(self.machine, direction);
            let is_needed = match terminal {
                Terminal::Unit(unit, port) => {
                    direction == Direction::Input && self.processor.units[unit].ports[port].written
                }
                Terminal::File(..) => !buses.is_empty() && (direction == Direction::Input || payload_bits > 0),
            };
            if !is_needed {
                continue;
            }
            let flag = self.connection_flag(terminal, direction);
            let uses = |bus: BusId| format!("{} and {}", self.bus_name(bus, &["active"]), self.field(bus, &flag));
            let choose = |out: &mut Writer, role, value: &dyn Fn(BusId) -> String| {
                let mut cases: Vec<_> = buses.iter().map(|&bus| (value(bus), uses(bus))).collect();
                let otherwise = cases.pop().map_or("(others => '0')".into(), |(value, _)| value);
                out.choice(&format!("{} <=", self.signal(terminal, role)), &cases, &otherwise);
            };
            out.section(format!("Port {}", terminal.names(self.machine).join(".")));
            if direction == Direction::Input {
                let loads: Vec<_> = buses.iter().map(|&bus| uses(bus)).collect();
                out.any(&format!("{} <=", self.signal(terminal, Role::Load)), &loads);
                choose(out, Role::Data(direction), &|bus| {
                    fitted(&self.bus_name(bus, &["value"]), self.machine.buses[bus].width, terminal.width(self.machine))
                });
            }
            if payload_bits > 0 {
                choose(out, Role::Payload(direction), &|bus| {
                    let slot = &self.processor.encoding.slots[bus];
                    let code = if direction == Direction::Input { &slot.destination } else { &slot.source };
                    fitted(&self.field(bus, &self.payload_field(direction)), code.payload_bits(), payload_bits)
                });
            }
        }
    }
}
