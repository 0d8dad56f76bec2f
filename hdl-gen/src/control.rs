//! What the fetch and guard logic take from the machine.

use std::collections::BTreeSet;

use tram_adf::{Endpoint, Machine};
use tram_program::encoding::index_bits;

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
