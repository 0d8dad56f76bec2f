//! What the fetch logic, the guards and the timing of units take from the machine.

use std::collections::BTreeSet;

use tram_adf::{Direction, Endpoint, Machine};
use tram_program::encoding::{Terminal, index_bits};

use crate::netlist::{and_or_delay, mux_delay};

/// Where the registers lie on the way from a jump to its target's moves.
///
/// The instruction memory has one of its own, and each delay slot buys one more. They are spent in this order: on the
/// dictionaries, the jump's operands, the decoder's outputs, the instruction word, and then copies of the address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fetch {
    /// Those that the dictionaries leave.
    slots: u32,
    has_dictionaries: bool,
}

impl Fetch {
    /// Dictionaries need a delay slot.
    pub fn new(machine: &Machine, has_dictionaries: bool) -> Self {
        Self { slots: machine.delay_slots().saturating_sub(has_dictionaries.into()), has_dictionaries }
    }

    pub fn slots(self) -> u32 {
        self.slots
    }

    /// The stage of the control unit whose jump drives the address.
    pub fn jump_stage(self) -> u32 {
        self.slots.min(1)
    }

    pub fn is_decoder_registered(self) -> bool {
        self.slots >= 2
    }

    pub fn is_word_registered(self) -> bool {
        self.slots >= 3
    }

    /// The registers between the address and the memory.
    pub fn address_delay(self) -> u32 {
        self.slots.saturating_sub(3)
    }

    /// The cycles from an address to its instruction's moves.
    pub fn depth(self) -> u32 {
        self.slots.max(1) + u32::from(self.has_dictionaries)
    }
}

/// Bits of an instruction address.
pub(crate) fn address_bits(machine: &Machine) -> u32 {
    let last = machine.instruction_space().map_or(u16::MAX.into(), |space| machine.spaces[space].max_address);
    // A VHDL integer must hold an address.
    index_bits(last.saturating_add(1)).clamp(1, 30)
}

/// What the guards of all buses test.
pub(crate) fn guard_sources(machine: &Machine) -> BTreeSet<Endpoint> {
    machine.buses.iter().flat_map(|bus| bus.conditions()).map(|condition| condition.source).collect()
}

/// How long the slowest move takes, from its source through a bus and a socket.
pub(crate) fn transport_delay(machine: &Machine) -> f64 {
    let mut sources = vec![1; machine.buses.len()];
    let mut writers = 1;
    for terminal in Terminal::all(machine) {
        terminal.buses(machine, Direction::Output).iter().for_each(|bus| sources[bus.index()] += 1);
        writers = writers.max(terminal.buses(machine, Direction::Input).len());
    }
    and_or_delay(sources.into_iter().max().unwrap_or(1)) + mux_delay(writers)
}
