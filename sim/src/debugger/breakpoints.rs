//! The kinds of breakpoint, and the names of what can be watched.

use tram_adf::{Endpoint, UnitId};
use tram_osal::Storage;
use tram_program::{Location, parse_endpoint};
use tram_source::{MarkId, Value};
use tram_support::Diagnostic;

use crate::{Area, Number, Simulator};

/// The size of a watched area that is named by its address alone, in minimum addressable units.
const WORD: u64 = 4;

/// A reason to pause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breakpoint {
    /// One of these instructions is next.
    Code(Vec<u32>),
    /// The source has come to one of these marks.
    Statement {
        /// The marks.
        marks: Vec<MarkId>,
        /// Instructions near them, for showing.
        addresses: Vec<u32>,
    },
    /// The last cycle has changed the memory that an expression named.
    Variable {
        /// The expression.
        text: String,
        /// What it named.
        value: Value,
        /// The memory.
        area: Area,
        /// For a local: the calls that are open round its function, and where that starts.
        owner: Option<(u64, u32)>,
    },
    /// The last cycle has changed a register or a port.
    Value(Endpoint),
    /// The last cycle has changed something in this area.
    Memory(Area),
    /// The last cycle has changed a unit's declared state: this entry of it, or else any.
    State(UnitId, Storage, Option<usize>),
}

impl Breakpoint {
    /// The instructions at which it pauses.
    pub fn addresses(&self) -> &[u32] {
        if let Self::Code(addresses) | Self::Statement { addresses, .. } = self { addresses } else { &[] }
    }

    /// Whether it waits for a change, and not for a place.
    pub fn is_watch(&self) -> bool {
        !matches!(self, Self::Code(_) | Self::Statement { .. })
    }

    /// The line at which it pauses.
    pub fn location(&self, simulator: &Simulator) -> Option<Location> {
        match self {
            Self::Statement { marks, .. } => Some(simulator.program.source.marks.get(*marks.first()?)?.at),
            _ => simulator.program.location_at(*self.addresses().first()?),
        }
    }

    /// What it looks at: its first instruction, or a register, a port or an area as a user would name it.
    pub fn subject(&self, simulator: &Simulator) -> String {
        let machine = simulator.machine();
        match self {
            Self::Variable { text, .. } => text.clone(),
            Self::Code(addresses) | Self::Statement { addresses, .. } => addresses
                .first()
                .map(|first| format!("instruction {}", simulator.address_text(*first)))
                .unwrap_or_default(),
            Self::Value(endpoint) => simulator.endpoint_name(*endpoint),
            Self::Memory(Area { space, address, size }) => {
                format!("{}:{address:#x},{size}", machine.spaces[*space].name)
            }
            Self::State(unit, storage, entry) => {
                let index = entry.map(|entry| format!("[{entry}]")).unwrap_or_default();
                format!("{}.{}{index}", machine.units[*unit].name, storage.name())
            }
        }
    }

    /// The present value of what it watches, if that is one number.
    pub fn value(&self, simulator: &Simulator) -> Option<Number> {
        match *self {
            Self::Code(_) | Self::Statement { .. } => None,
            Self::Value(endpoint) => Some(simulator.number(endpoint)),
            Self::Memory(area) | Self::Variable { area, .. } => simulator.read_number(area).ok()?,
            Self::State(_, storage, None) if storage.entries() > 1 => None,
            Self::State(unit, storage, entry) => simulator.entries(unit, storage).nth(entry.unwrap_or(0)),
        }
    }

    /// The debugger keeps addresses sorted.
    pub(super) fn is_at(&self, address: u32) -> bool {
        self.addresses().binary_search(&address).is_ok()
    }

    /// And marks too.
    pub(super) fn is_on(&self, mark: MarkId) -> bool {
        matches!(self, Self::Statement { marks, .. } if marks.binary_search(&mark).is_ok())
    }
}

impl Simulator {
    /// The watch on the register, port, declared state or area that a text names.
    pub fn find_watch(&self, text: &str) -> Result<Breakpoint, Diagnostic> {
        // A symbol of the program may have a dot in its name too, so both readings are tried.
        match (parse_endpoint(text, &self.machine), self.find_sized_area(text, WORD)) {
            (Ok(endpoint), _) => Ok(Breakpoint::Value(endpoint)),
            // A variable wins over a register of its name, which can still be had after a `$`.
            (_, Err(_)) if let Some(register) = self.table_register(text) => Ok(Breakpoint::Value(register)),
            _ if let Some(state) = self.find_state(text) => state,
            (_, Ok(area)) => Ok(Breakpoint::Memory(area)),
            (Err(error), _) if text.contains('.') => Err(error),
            (_, Err(error)) => Err(error),
        }
    }

    /// `UNIT.name` or `UNIT.name[index]`, if the program's operations have such state.
    fn find_state(&self, text: &str) -> Option<Result<Breakpoint, Diagnostic>> {
        let (name, index) = text.split_once('[').map_or((text, None), |(name, index)| (name, Some(index)));
        let is_named = |&(unit, storage): &_| Breakpoint::State(unit, storage, None).subject(self) == name;
        let (unit, storage) = self.storage().find(is_named)?;
        let entries = storage.declared_entries();
        let entry = index.map(|index| {
            let entry = index.strip_suffix(']').and_then(|index| index.parse().ok()).filter(|&entry| entry < entries);
            let message = format!("`{text}` is no entry: those of `{name}` are 0 to {}", entries - 1);
            entry.ok_or_else(|| Diagnostic::error("state-entry", message))
        });
        Some(entry.transpose().map(|entry| Breakpoint::State(unit, storage, entry)))
    }
}
