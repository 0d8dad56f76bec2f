//! Setting and removing breakpoints, by the names that a user gives.

use std::collections::BTreeMap;

use tram_adf::{Endpoint, UnitId};
use tram_osal::Storage;
use tram_program::parse_endpoint;
use tram_support::Diagnostic;

use super::Debugger;
use crate::{Area, Number, Simulator};

/// The largest area that can be watched, since it is compared after every cycle.
const LARGEST_WATCH: u64 = 1 << 16;

/// The size of a watched area that is named by its address alone, in minimum addressable units.
const WORD: u64 = 4;

/// A reason to pause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breakpoint {
    /// One of these instructions is next.
    Code(Vec<u32>),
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
        if let Self::Code(addresses) = self { addresses } else { &[] }
    }

    /// What it looks at: its first instruction, or a register, a port or an area as a user would name it.
    pub fn subject(&self, simulator: &Simulator) -> String {
        let machine = simulator.machine();
        match self {
            Self::Code(addresses) => addresses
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
            Self::Code(_) => None,
            Self::Value(endpoint) => Some(simulator.number(endpoint)),
            Self::Memory(area) => simulator.read_number(area).ok()?,
            Self::State(_, storage, None) if storage.entries() > 1 => None,
            Self::State(unit, storage, entry) => simulator.entries(unit, storage).nth(entry.unwrap_or(0)),
        }
    }

    /// The debugger keeps addresses sorted.
    pub(super) fn is_at(&self, address: u32) -> bool {
        self.addresses().binary_search(&address).is_ok()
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

impl Debugger {
    /// Sets a breakpoint, and gives its number.
    pub fn add(&mut self, mut breakpoint: Breakpoint) -> Result<u32, Diagnostic> {
        match &mut breakpoint {
            Breakpoint::Code(addresses) => addresses.sort_unstable(),
            Breakpoint::Memory(area) if area.size > LARGEST_WATCH => {
                let message = format!("an area of more than {LARGEST_WATCH} addressable units cannot be watched");
                return Err(Diagnostic::error("watch-size", message).with_remedy("watch a part of it, as in table+8,4"));
            }
            Breakpoint::Memory(area) => _ = self.simulator.read_memory(*area)?,
            Breakpoint::Value(_) | Breakpoint::State(..) => {}
        }
        self.last_number += 1;
        self.breakpoints.insert(self.last_number, breakpoint);
        self.mark_pauses();
        Ok(self.last_number)
    }

    /// Sets one on the code that a text [names](Simulator::find_code).
    pub fn break_at(&mut self, text: &str) -> Result<u32, Diagnostic> {
        self.add(Breakpoint::Code(self.simulator.find_code(text)?))
    }

    /// Removes the first breakpoint that pauses at an instruction, or else sets one there.
    pub fn toggle(&mut self, address: u32) -> Result<(), Diagnostic> {
        match self.breakpoints.iter().find(|(_, breakpoint)| breakpoint.is_at(address)) {
            Some((&number, _)) => self.remove(&[number]),
            None => self.add(Breakpoint::Code(vec![address])).map(drop),
        }
    }

    /// Removes these breakpoints; none, if one of them does not exist.
    pub fn remove(&mut self, numbers: &[u32]) -> Result<(), Diagnostic> {
        if let Some(number) = numbers.iter().find(|number| !self.breakpoints.contains_key(number)) {
            return Err(Diagnostic::error("no-breakpoint", format!("there is no breakpoint {number}")));
        }
        self.breakpoints.retain(|number, _| !numbers.contains(number));
        self.mark_pauses();
        Ok(())
    }

    /// Removes all breakpoints.
    pub fn clear(&mut self) {
        self.breakpoints.clear();
        self.mark_pauses();
    }

    /// The breakpoints, by number. No number is used twice.
    pub fn breakpoints(&self) -> &BTreeMap<u32, Breakpoint> {
        &self.breakpoints
    }

    fn mark_pauses(&mut self) {
        self.simulator.code.packed.pause_at(|address| self.breakpoints.values().any(|it| it.is_at(address)));
    }
}
