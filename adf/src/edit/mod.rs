//! Edits that keep a machine whole: every id stays in range and every table stays in file order.
//!
//! Adding, removing or moving a part renumbers its table, so ids taken earlier may be stale; the id that an edit
//! returns is good. A plain property, such as a width, is simply assigned. After assigning to anything that decides an
//! order or a range (a template's slots, a file's size, a bus's segments), call [`Machine::normalize`].

mod add;
mod arrange;
mod connect;
mod kinds;
mod lanes;
mod memory;
mod names;
mod operation;
mod several;

pub use kinds::Kind;
pub use lanes::with_lanes_scaled;
pub use memory::MemorySize;
pub(crate) use names::{is_name, is_operation_name};
pub use operation::Signature;

/// Why an edit was refused. The machine is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// The text is not a name.
    #[error("{0:?} is not a name: start with a letter, and go on with letters, digits and underscores")]
    BadName(String),
    /// Another part has the name.
    #[error("the name {0} is taken: choose another")]
    NameTaken(String),
    /// A machine has one control unit.
    #[error("the machine already has a control unit")]
    SecondControlUnit,
    /// The unit has the operation.
    #[error("unit {unit} already has operation {operation}")]
    OperationExists {
        /// The unit's name.
        unit: String,
        /// The operation's name.
        operation: String,
    },
    /// Nothing could trigger the operation.
    #[error("operation {0} has no input, so no move could start it: give it a dummy input")]
    NoInput(String),
    /// A bridge is defined by its two buses.
    #[error("a bridge cannot be duplicated: add one between two other buses")]
    DuplicateBridge,
    /// A bridge joins two buses.
    #[error("a bridge joins two buses: add another bus first")]
    TooFewBuses,
    /// No register file is wider than a word.
    #[error("the machine has no vector registers: add a vector unit first")]
    NoVectors,
    /// An operation does not exist with the wanted number of lanes.
    #[error("operation {operation} has no counterpart for vectors of {width} bits: define one, or remove it")]
    NoSuchLanes {
        /// The operation's name.
        operation: String,
        /// The wanted width.
        width: u32,
    },
    /// The unit's trigger port is wide and all inputs are narrow, or the reverse.
    #[error("no input of operation {operation} suits the trigger port of unit {unit}: put it into another unit")]
    NoTrigger {
        /// The unit's name.
        unit: String,
        /// The operation's name.
        operation: String,
    },
    /// Nothing could load and store vectors.
    #[error("no unit reaches the data memory: add a load-store unit first")]
    NoMemoryUnit,
}
