//! What the names of the generated hardware stand for in the machine.

use rustc_hash::FxHashMap;
use tram_adf::{BusId, Direction, Machine, Part};
use tram_program::encoding::Terminal;

use crate::parts::{Generator, Role, owner_of};
use crate::rtl::{Pin, identifier};

/// Where some logic lies. Of the places that share a register's output, the first has the register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// The host's port, with the reset and the stall.
    Host,
    CodeMemory,
    Fetch,
    /// With the bus whose slot it decodes, if that is known.
    Decoder(Option<BusId>),
    Part(Part),
    /// The multiplexer in front of a part's port.
    Socket(Part),
    /// It cannot be told from its neighbours.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Signal {
    /// The decoder's output for a move on the bus: the flag of a source, or else a guard, an immediate or an opcode.
    Selects(BusId, Option<Terminal>),
    /// The decoder's flag for a destination.
    Writes(BusId, Terminal),
    /// What a port gives to its buses.
    Output(Terminal),
    /// What a bus carries.
    Value(BusId),
    /// What a socket gives to its port.
    Input(Terminal),
    /// The register of a unit's port.
    Held(Terminal),
    Inside(Place),
}

impl Signal {
    /// A wire has a name in each module that it passes. The least of them is at its source.
    pub fn rank(self) -> (u8, Place) {
        let rank = match self {
            Self::Selects(..) | Self::Writes(..) => 0,
            Self::Output(_) => 1,
            Self::Value(_) => 2,
            Self::Input(_) => 3,
            Self::Held(_) => 4,
            Self::Inside(_) => 5,
        };
        (rank, self.place())
    }

    /// Where it is computed.
    pub fn place(self) -> Place {
        match self {
            Self::Selects(bus, _) | Self::Writes(bus, _) => Place::Decoder(Some(bus)),
            Self::Output(port) | Self::Held(port) => Place::Part(owner_of(port)),
            Self::Value(bus) => Place::Part(Part::Bus(bus)),
            Self::Input(port) => Place::Socket(owner_of(port)),
            Self::Inside(place) => place,
        }
    }
}

pub(super) struct Signals {
    /// By their names within the core.
    known: FxHashMap<String, Signal>,
    owners: FxHashMap<String, Part>,
}

impl Signals {
    /// `generator` has made the system, and so has given all its names.
    pub fn new(generator: &Generator) -> Self {
        let machine: &Machine = generator.machine;
        let (mut known, owners) = (FxHashMap::default(), generator.names.owners());
        let mut add = |pin: Pin, signal| _ = known.insert(pin.actual, signal);
        for bus in machine.buses.indices() {
            generator.bus_pins(bus).into_iter().for_each(|pin| add(pin, Signal::Value(bus)));
            let guards = generator.guard_flags(bus).into_iter().flat_map(|(_, flags)| flags);
            let fields = generator.immediate_pin(bus).into_iter().chain(generator.destination_pin(bus));
            guards.chain(fields).for_each(|pin| add(pin, Signal::Selects(bus, None)));
        }
        for port in Terminal::all(machine) {
            for bus in port.buses(machine, Direction::Output) {
                add(generator.connection_flag(bus, port, Direction::Output), Signal::Selects(bus, Some(port)));
                add(generator.port_pin(port, Role::Data(Direction::Output)), Signal::Output(port));
            }
            for bus in port.buses(machine, Direction::Input) {
                add(generator.connection_flag(bus, port, Direction::Input), Signal::Writes(bus, port));
                generator.port_pins(port, Direction::Input).for_each(|pin| add(pin, Signal::Input(port)));
            }
        }
        for port in Terminal::all(machine).filter(|port| matches!(port, Terminal::Unit(..))) {
            let register = identifier(&format!("{}_reg", port.names(machine)[1]));
            known.insert(format!("{}.{register}", generator.label(owner_of(port))), Signal::Held(port));
        }
        let owners = owners.into_iter().map(|(name, part)| (name.to_ascii_lowercase(), part)).collect();
        Self { known, owners }
    }

    /// `name` is the path of a signal or a memory from the top level.
    pub fn find(&self, name: &str) -> Option<Signal> {
        let name = name.strip_prefix("u_system.").unwrap_or(name);
        let known = name.strip_prefix("u_core.").and_then(|inner| self.known.get(inner).copied());
        known.or_else(|| self.place(&name.to_ascii_lowercase()).map(Signal::Inside))
    }

    fn place(&self, name: &str) -> Option<Place> {
        // The longest start of the text that is an identifier of the design, and ends where a word does.
        let owner = |text: &str| {
            let ends = text.rmatch_indices(['_', '.']).map(|(at, _)| at);
            [text.len()].into_iter().chain(ends).find_map(|end| self.owners.get(&text[..end])).copied().map(Place::Part)
        };
        let Some(inner) = name.strip_prefix("u_core.") else {
            return match name.strip_prefix("core_").unwrap_or(name) {
                name if name.starts_with("u_loader.") || name.starts_with("u_uart.") => Some(Place::Host),
                name if name.starts_with("imem") || name.starts_with("dictionary") => Some(Place::CodeMemory),
                name => owner(name),
            };
        };
        match inner.split_once('.').filter(|it| it.0.starts_with("u_")).unwrap_or(("", inner)) {
            (_, "stall" | "rst") => Some(Place::Host),
            ("u_fetch", _) => Some(Place::Fetch),
            ("u_decoder", _) => Some(Place::Decoder(None)),
            ("" | "u_interconnect", signal) => owner(signal),
            (instance, _) => owner(instance),
        }
    }
}
