//! What the scheduler gives back: moves, cycle by cycle.

use tram_adf::{BusId, OperationId};
use tram_ir::Line;
use tram_target::{CellId, ClassId, MOST_CLASSES, Registers};

use crate::region::{Immediate, NodeId};
use crate::wiring::Wiring;

/// A scheduled region.
#[derive(Clone, Default)]
pub struct Code {
    pub bundles: Vec<Bundle>,
    /// The first cycle after each exit.
    pub ends: Vec<usize>,
    /// The nodes that each exit was the first to need.
    pub blocks: Vec<Vec<NodeId>>,
    pub written: Registers,
    /// How many each register class takes.
    pub spill_slots: [usize; MOST_CLASSES],
    /// Whether some of its loads are volatile. The moves do not say which.
    pub has_volatile_loads: bool,
}

/// The class of a spill slot, which holds one register of it, and its address.
pub type SpillSlot = (ClassId, u32);

impl Code {
    /// The spill slots that it takes, given the address of each of a class's.
    pub fn slots(&self, address: impl Fn(ClassId, usize) -> u32) -> Vec<SpillSlot> {
        let classes = self.spill_slots.iter().enumerate().map(|(class, &count)| (ClassId::new(class), count));
        let slots = classes.flat_map(|(class, count)| (0..count).map(move |slot| (class, slot)));
        slots.map(|(class, slot)| (class, address(class, slot))).collect()
    }

    /// Puts an empty instruction first.
    pub fn pad(&mut self) {
        self.bundles.insert(0, Bundle::default());
        self.ends.iter_mut().for_each(|end| *end += 1);
    }
}

/// The moves of one cycle.
#[derive(Clone, Default)]
pub struct Bundle {
    pub moves: Vec<Move>,
    /// With its destination and the index of its template.
    pub long_immediate: Option<(Immediate, CellId, usize)>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub bus: BusId,
    pub source: Source,
    pub destination: CellId,
    /// The cell that it tests, and whether inverted.
    pub guard: Option<(CellId, bool)>,
    pub trigger: Option<OperationId>,
    pub line: Line,
    /// Made by [`crate::Filler`] from a move of a jump's target.
    pub is_copy: bool,
    pub(crate) wiring: Wiring,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Cell(CellId),
    Immediate(Immediate),
}

impl Source {
    pub(crate) fn cell(self) -> Option<CellId> {
        match self {
            Self::Cell(cell) => Some(cell),
            Self::Immediate(_) => None,
        }
    }
}
