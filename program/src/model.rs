//! A program as plain data: scheduled moves, initialised memory, and what a debugger wants to know about them.
//!
//! A program belongs to one machine, and every id in it must be in range there. Whether it is *legal* on that machine
//! is a separate question, which [`check`](crate::check) answers.

use index_vec::{IndexVec, define_index_type};
use tram_adf::{BusId, Condition, Endpoint, Extension, FileId, OperationId, SpaceId, UnitId};
pub use tram_source::{Location, SourceFileId};
use tram_source::{ScopeId, SourceInfo};

use crate::Record;

define_index_type! {
    /// A label of a program.
    pub struct SymbolId = u32;
}

/// A program for one machine. Execution starts at address 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The instructions; an instruction's address is its index.
    pub instructions: Vec<Instruction>,
    /// The procedures, by rising address. Each extends to the next. A run ends with the first instruction of one
    /// named `_exit`, or after a return from the one at address 0.
    pub procedures: Vec<Procedure>,
    /// Code and data labels. Any text is a valid name: the assembly writer makes up a spelling where it must.
    pub symbols: IndexVec<SymbolId, Symbol>,
    /// Reserved memory. The blocks of one address space do not overlap.
    pub data: Vec<DataBlock>,
    /// The paths that [`Location`]s refer to.
    pub source_files: IndexVec<SourceFileId, String>,
    /// Its inlined functions and, if it was compiled with them, its variables.
    pub source: SourceInfo,
    /// The register or port that holds the exit status when the run ends. Without one the status is 0.
    pub exit_status: Option<Endpoint>,
    /// Makes a stack overflow an error.
    pub stack: Option<StackCheck>,
    /// What its compiler took for granted. A program that was written by hand has none.
    pub record: Option<Record>,
}

/// What happens in one cycle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    /// At most one per bus, in any order.
    pub moves: Vec<Move>,
    /// At most one per immediate unit. The template is not named: it is the first that fits.
    pub long_immediates: Vec<LongImmediate>,
}

/// One transport on one bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// The bus that carries it.
    pub bus: BusId,
    /// It is squashed unless this holds.
    pub guard: Option<Condition>,
    /// What it reads.
    pub source: Source,
    /// What it writes.
    pub destination: Endpoint,
    /// The operation that it starts: present exactly if the destination is a trigger port.
    pub operation: Option<OperationId>,
    /// The line of C that it comes from.
    pub location: Option<Location>,
    /// The copy of an inlined function that the line is in.
    pub inlined: Option<ScopeId>,
    /// Marks a jump as a return although it does not read the return-address port (annotation 0x11060).
    pub marked_return: bool,
}

/// The id of the annotation that [`Move::marked_return`] stands for.
pub(crate) const RETURN_ANNOTATION: u32 = 0x11060;

/// What a move reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A register, a register of an immediate unit, a result port or the return address.
    Endpoint(Endpoint),
    /// A short immediate.
    Immediate(Immediate),
}

/// A constant of the instruction word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Immediate {
    /// The final value. A 32-bit constant may be given as signed or as unsigned.
    pub value: i64,
    /// The label that the value is, or lies a little way from. It only makes the text readable.
    pub symbol: Option<SymbolId>,
}

/// Loads a register of an immediate unit, for the next cycle to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LongImmediate {
    /// The immediate unit.
    pub unit: FileId,
    /// Its register.
    pub index: u32,
    /// The constant.
    pub value: Immediate,
}

/// A named run of instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Procedure {
    /// Its name. It is not a label.
    pub name: String,
    /// The address of its first instruction.
    pub start: u32,
}

/// A name for an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// The data space that it lies in; none for a code label.
    pub space: Option<SpaceId>,
    /// An instruction's index, or an address in minimum addressable units (MAUs).
    pub address: u64,
    /// The MAUs of the object that it names; 0 for a code label.
    pub size: u64,
    /// Declared with `:global`.
    pub global: bool,
}

/// A run of reserved memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataBlock {
    /// Its address space.
    pub space: SpaceId,
    /// Its first address.
    pub address: u64,
    /// Its length in MAUs.
    pub size: u64,
    /// Its first MAUs, one per element and in address order. The rest is zero.
    pub contents: Vec<u32>,
}

/// The bound of a stack that grows downwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackCheck {
    /// The stack pointer. It must never hold anything else.
    pub pointer: Endpoint,
    /// A move that writes a lower value to it, or one that has wrapped round zero, is a stack overflow.
    pub lowest: u64,
}

impl Program {
    /// The procedure that holds the instruction.
    pub fn procedure_at(&self, address: u32) -> Option<&Procedure> {
        self.procedures[..self.procedures.partition_point(|procedure| procedure.start <= address)].last()
    }

    /// The instruction's source line, or else the last one before it in its procedure.
    pub fn location_at(&self, address: u32) -> Option<Location> {
        let start = self.procedure_at(address).map_or(0, |procedure| procedure.start);
        self.instructions.get(start as usize..=address as usize)?.iter().rev().find_map(Instruction::location)
    }
}

impl Instruction {
    /// The source line that best stands for it: that of its first trigger that has one, or else of any move.
    pub fn location(&self) -> Option<Location> {
        let located = self.moves.iter().filter(|transport| transport.location.is_some());
        located.min_by_key(|transport| (transport.operation.is_none(), transport.bus))?.location
    }
}

impl Move {
    /// An unguarded move that starts no operation.
    pub fn new(bus: BusId, source: Source, destination: Endpoint) -> Self {
        Self {
            bus,
            guard: None,
            source,
            destination,
            operation: None,
            location: None,
            inlined: None,
            marked_return: false,
        }
    }

    /// The operation that it starts, with its unit.
    pub fn trigger(&self) -> Option<(UnitId, OperationId)> {
        match self.destination {
            Endpoint::Port(unit, _) => Some((unit, self.operation?)),
            Endpoint::Register(..) => None,
        }
    }

    /// Whether the two have opposite guards, so that exactly one of them happens.
    pub fn excludes(&self, other: &Move) -> bool {
        self.guard.zip(other.guard).is_some_and(|(a, b)| a.source == b.source && a.inverted != b.inverted)
    }
}

impl From<i64> for Immediate {
    fn from(value: i64) -> Self {
        Self { value, symbol: None }
    }
}

impl Immediate {
    /// Whether a field of `field_width` bits, once extended to a bus or a register of `width` bits, gives this value.
    pub fn fits(self, field_width: u32, extension: Extension, width: u32) -> bool {
        let value = self.value as u64;
        let width = width.max(field_width);
        let low = |bits| Extension::Zero.extend(bits, width);
        let representable = low(value) == value || Extension::Sign.extend(value, width) == value;
        representable && low(extension.extend(value, field_width)) == low(value)
    }
}
