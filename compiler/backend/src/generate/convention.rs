//! Where arguments, results, the return address and the stack pointer are when one function passes to another.

use super::pool::{Pool, Purpose};
use tram_target::{CellId, ClassId, Registers, Target};

const MOST_ARGUMENT_REGISTERS: usize = 8;

/// Memory that holds a value between regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum MemorySlot {
    Fixed(u32),
    /// At this offset in the frame of a recursive function.
    Frame(u32),
}

/// Where a value is. It may be in both, and a constant may be in neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Place {
    pub cell: Option<CellId>,
    pub slot: Option<MemorySlot>,
}

pub(super) struct Convention {
    /// The registers of the first arguments, and of the first results.
    pub arguments: Vec<CellId>,
    pub link: CellId,
    /// Only a program with recursion or variable-length arrays has one.
    pub stack_pointer: Option<CellId>,
}

impl Convention {
    pub fn new(target: &Target, stack_pointer: Option<CellId>) -> Self {
        let others = 2 + usize::from(target.control.return_address.is_none());
        let count = target.words().count().saturating_sub(others).clamp(1, MOST_ARGUMENT_REGISTERS);
        let link = target.control.return_address.unwrap_or(target.registers[count]);
        Self { arguments: target.registers[..count].to_vec(), link, stack_pointer }
    }

    /// Of an argument or a result. A callee takes overflowing arguments away before it calls anything. What is wider than a word
    /// always overflows.
    pub fn place(&self, index: usize, class: ClassId, pool: &mut Pool) -> Place {
        match self.arguments.get(index).filter(|_| class == ClassId::WORDS) {
            Some(&cell) => Place { cell: Some(cell), slot: None },
            None => Place { cell: None, slot: Some(MemorySlot::Fixed(pool.address(Purpose::Overflow(class, index)))) },
        }
    }

    /// The registers that a call with this many arguments or results takes.
    pub fn taken(&self, target: &Target, count: usize) -> Registers {
        let cells = self.arguments.iter().take(count).chain([&self.link]);
        cells.fold(0, |set, &cell| set | target.register_set(cell))
    }
}
