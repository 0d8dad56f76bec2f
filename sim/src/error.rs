//! Why a program cannot start, and why it stopped.

use std::ops::Range;
use std::{fmt, io};

use thiserror::Error;
use tram_adf::BusId;

/// Why a simulation cannot start.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The program cannot run on the machine.
    #[error("{}; {}", .0, .0.remedy)]
    Illegal(tram_program::Problem),
    /// The machine or the program is beyond a limit of the simulator.
    #[error("{0}")]
    Limit(String),
    /// The host would not reserve addresses for a memory.
    #[error("cannot reserve address space `{space}` ({cause}); make it smaller, or raise the limit of `ulimit -v`")]
    Memory {
        /// The name of the address space.
        space: String,
        /// The host's answer.
        cause: io::Error,
    },
    /// A behaviour plugin did not start, or a stream's file did not open.
    #[error(transparent)]
    Host(#[from] tram_support::Diagnostic),
}

/// A run-time error. The cycle in which it happened is not counted: its moves are done, and its operations are not.
#[derive(Debug, Error)]
#[non_exhaustive]
pub struct Fault {
    /// The cycle, counted from 0.
    pub cycle: u64,
    /// The address of the instruction at fault.
    pub address: u32,
    /// Whether that counts bytes, as a table's do, and not instructions.
    pub counts_bytes: bool,
    /// Its place in the [program](crate::Simulator::program), whatever its address counts.
    pub number: u32,
    /// In few bits, since every result of a run has room for a fault.
    pub(crate) bus: Option<u16>,
    /// That instruction's text.
    pub instruction: Box<str>,
    /// Its procedure and the source line of that move, as far as they are known.
    pub place: Box<str>,
    /// What went wrong.
    #[source]
    pub cause: Cause,
}

impl Fault {
    /// The bus of the move that has failed, if that is known.
    pub fn bus(&self) -> Option<BusId> {
        self.bus.map(|bus| BusId::new(bus.into()))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.place.is_empty() { "" } else { " " };
        let address = if self.counts_bytes { format!("{:#x}", self.address) } else { self.address.to_string() };
        write!(f, "cycle {}, instruction {address}{gap}{}", self.cycle, self.place)
    }
}

/// What a [`Fault`] is about.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum Cause {
    /// Two operations need one resource or port of a unit in the same cycle.
    #[error("unit conflict: `{later}` collides on `{unit}` with the `{earlier}` triggered in cycle {since}")]
    Conflict {
        /// The unit.
        unit: Box<str>,
        /// The operation in flight.
        earlier: Box<str>,
        /// The cycle of its trigger.
        since: u64,
        /// The operation that was to start.
        later: Box<str>,
    },
    /// A memory access lies outside its address space.
    #[error(
        "access out of range: address {address:#x} (size {size}) is outside `{space}`, {first:#x} to {last:#x}; \
         if a device is there, model it with --device"
    )]
    OutOfRange {
        /// The address space.
        space: String,
        /// The address.
        address: u64,
        /// The size, in minimum addressable units.
        size: u64,
        /// The first valid address.
        first: u64,
        /// The last valid address.
        last: u64,
    },
    /// A memory access is not aligned.
    #[error("misaligned access: address {address:#x} of `{space}` is not a multiple of {alignment}")]
    Misaligned {
        /// The address space.
        space: String,
        /// The address.
        address: u64,
        /// What it must be a multiple of.
        alignment: u32,
    },
    /// An integer division has the divisor 0.
    #[error("division by zero")]
    DivisionByZero,
    /// An operation does not accept an operand.
    #[error("an operand is out of range")]
    BadOperand,
    /// A transfer was taken while another was under way.
    #[error("a transfer is taken in a delay slot of the one in instruction {0}")]
    JumpInDelaySlot(u32),
    /// Control left the program.
    #[error("control goes to {0}, outside the program")]
    JumpOutside(i64),
    /// Control went to an address at which a table's program may run nothing.
    #[error("control goes to {0:#x}, where the program has no code")]
    NoCode(u32),
    /// An instruction was to be written where none may be.
    #[error("instruction {address} cannot be written: {}", writable_addresses(.writable))]
    Unwritable {
        /// Its address.
        address: u32,
        /// Those that can be.
        writable: Range<u32>,
    },
    /// Control went to a written instruction that cannot run, for this reason.
    #[error("{0}")]
    WrittenCode(String),
    /// A hardware loop cannot start.
    #[error("bad hardware loop: {0}")]
    HardwareLoop(&'static str),
    /// The stack pointer left the stack.
    #[error(
        "stack overflow: the stack pointer becomes {pointer:#x} and the stack ends at {lowest:#x}; \
         recurse less deeply, or enlarge the data memory"
    )]
    StackOverflow {
        /// The stack pointer's new value.
        pointer: u64,
        /// Its lowest legal value.
        lowest: u64,
    },
    /// A byte was taken from a stream whose file does not exist.
    #[error("the program reads a stream, but there is no file {}; create it, or set TTASIM_STREAM_IN_FILE", .0.display())]
    NoStream(std::path::PathBuf),
    /// A device refused an access.
    #[error("{0}")]
    Device(String),
    /// A service or a store to a device has failed, after its cycle was complete and counted.
    #[error("{0}")]
    AfterCycle(Box<Cause>),
    /// A behaviour plugin or a stream file reported an error.
    #[error("{0}")]
    Host(String),
    /// The program's output could not be written.
    #[error("cannot write the program's output")]
    Output(#[source] io::Error),
    /// The simulation was asked to go on after a fault.
    #[error("the run has already stopped with an error")]
    AlreadyFaulted,
}

fn writable_addresses(writable: &Range<u32>) -> String {
    let end = writable.start - 1;
    match writable.clone().last() {
        Some(last) => format!("the program ends at {end}, and only {} to {last} are free", writable.start),
        None => format!("the program ends at {end}, which leaves no room; enlarge the instruction memory"),
    }
}

impl Cause {
    /// Whether the cycle in which this happens is complete and counted.
    pub(crate) fn ends_cycle(&self) -> bool {
        matches!(self, Self::JumpOutside(_) | Self::AfterCycle(_))
    }

    /// A failure to write stays what it is, so that a closed pipe is known as one.
    pub(crate) fn after_cycle(self) -> Self {
        if matches!(self, Self::Output(_)) { self } else { Self::AfterCycle(Box::new(self)) }
    }
}
