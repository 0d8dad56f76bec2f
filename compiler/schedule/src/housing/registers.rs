//! Which registers are taken, and which of the others a value should get.

use tram_target::{CellId, ClassId, MOST_CLASSES, Registers, Target, members};

use super::segments::LiveSegments;

/// Summaries of the pins. They are small, so undoing restores a copy of the whole.
#[derive(Clone, Copy)]
pub(super) struct RegisterPool {
    /// The registers with a pin.
    held: Registers,
    /// The registers that the function overwrites anyway. Each other one that it takes is one fewer
    /// in which its callers can keep a value.
    cheap: Registers,
    /// By class, how many values are pinned to result ports. Each may need a register at any time.
    in_ports: [i16; MOST_CLASSES],
}

impl RegisterPool {
    pub fn new(cheap: Registers) -> Self {
        Self { held: 0, cheap, in_ports: [0; MOST_CLASSES] }
    }

    pub fn held(&self) -> Registers {
        self.held
    }

    pub fn cheap(&self) -> Registers {
        self.cheap
    }

    pub fn room(&self, target: &Target, class: ClassId) -> i32 {
        let unpinned = target.classes[class].registers & !self.held;
        unpinned.count_ones() as i32 - i32::from(self.in_ports[class.index()])
    }

    pub fn note_written(&mut self, target: &Target, cell: CellId) {
        self.cheap |= target.register_set(cell);
    }

    /// Notes that a value of this class was pinned to a cell, or that it no longer is.
    pub fn note_pin(&mut self, target: &Target, cell: CellId, class: ClassId, is_pinned: bool) {
        self.held ^= target.register_set(cell);
        if is_result_port(target, cell) {
            self.in_ports[class.index()] += if is_pinned { 1 } else { -1 };
        }
    }

    /// The best of `candidates` that is free from this cycle on. `bound` are those that some exit
    /// gives a value: they come last, because whoever takes one may have to leave again.
    pub fn choose(
        &self,
        target: &Target,
        segments: &LiveSegments,
        candidates: Registers,
        bound: Registers,
        from: i32,
    ) -> Option<CellId> {
        let free = |set| cells(target, set).filter(|&cell| segments.last_use(cell) < from);
        // Best fit: taking the one that came free last keeps the longer gaps for earlier writes.
        let tightest = |set| free(set).min_by_key(|&cell| -segments.last_use(cell));
        let unpinned = candidates & !self.held;
        let unbound = unpinned & !bound;
        if let Some(cell) = tightest(unbound & self.cheap) {
            return Some(cell);
        }
        free(unbound & !self.cheap).next().or_else(|| tightest(unpinned & bound))
    }
}

/// The cells of a set of registers, in order of preference.
pub(super) fn cells(target: &Target, set: Registers) -> impl Iterator<Item = CellId> {
    members(set).map(|register| target.registers[register])
}

/// Whether a value that is pinned to this cell can be pushed out by the unit's next result. The
/// return address is a port too, but keeps its value like a register.
pub(crate) fn is_result_port(target: &Target, cell: CellId) -> bool {
    target.bank_of(cell).is_port && Some(cell) != target.control.return_address
}
