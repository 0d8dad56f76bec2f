//! What is in flight between blocks.
//!
//! *Which* things are in flight is static: it is a [`Shape`], and blocks are compiled for one. Their values pass
//! through scratch slots, and so does a flag for each thing that is there on some paths only.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_adf::{OperationId, UnitId};

use crate::state::{HardwareLoop, PendingJump, Reservation, State};
use crate::step::{Code, HostCall, Slot};

/// One thing in flight. With a `wait` of 0 it takes effect at the end of the next cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Pending {
    /// Its value is the result.
    Result { wait: u32, port: Slot },
    /// An operation whose trigger lies `age` cycles before the next. It has no value.
    Busy { age: u32, unit: UnitId, operation: OperationId },
    /// Its value is the target, unless that is static.
    Jump { wait: u32, origin: u32, target: Option<u32> },
    /// Its value is the number of loop-backs owed.
    Loop { wait: u32, length: u32 },
}

impl Pending {
    pub fn has_value(self) -> bool {
        !matches!(self, Self::Busy { .. } | Self::Jump { target: Some(_), .. })
    }

    /// The same thing a cycle later; none if it has landed or run out by then.
    pub fn later(mut self, code: &Code) -> Option<Self> {
        match &mut self {
            Self::Result { wait, .. } | Self::Jump { wait, .. } | Self::Loop { wait, .. } => {
                *wait = wait.checked_sub(1)?
            }
            Self::Busy { age, unit, operation } if *age < code.pipelines[*unit].reach(*operation) => *age += 1,
            Self::Busy { .. } => return None,
        }
        Some(self)
    }
}

/// The things that may be in flight, each with whether it certainly is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape(pub BTreeMap<Pending, bool>);

impl Shape {
    /// Whether code compiled for this shape is right for every state of the other.
    pub fn accepts(&self, other: &Shape) -> bool {
        other.0.keys().all(|pending| self.0.contains_key(pending))
            && self.0.iter().all(|(pending, &is_certain)| !is_certain || other.0.get(pending) == Some(&true))
    }

    /// The narrowest shape that accepts both.
    pub fn join(&self, other: &Shape) -> Shape {
        let is_certain = |pending| [self, other].iter().all(|shape| shape.0.get(pending) == Some(&true));
        Shape(self.0.keys().chain(other.0.keys()).map(|pending| (*pending, is_certain(pending))).collect())
    }
}

/// The slots of one thing in flight.
#[derive(Clone, Copy)]
pub(super) struct Berth {
    pub flag: Slot,
    pub value: Slot,
}

/// The slots that the JIT adds after those of the code.
pub(super) struct Scratch {
    /// How many more cycles compiled code may run.
    pub fuel: Slot,
    /// Where a computed jump goes.
    pub target: Slot,
    /// The address of the [`Caller`](super::calls::Caller).
    pub caller: Slot,
    /// The first of the slots for the inputs and outputs of a call to the host.
    pub operands: Slot,
    berths: FxHashMap<Pending, Berth>,
    /// The first slot of each two that hold a vector.
    pairs: FxHashSet<Slot>,
    /// Where blocks note what their stores replace. All share these.
    log: Vec<Slot>,
    end: Slot,
}

impl Scratch {
    pub fn new(code: &Code) -> Self {
        let first = code.slots() as Slot;
        let [fuel, target, caller, operands] = [0, 1, 2, 3].map(|index| first + index);
        let end = operands + code.calls.iter().map(HostCall::width).max().unwrap_or(0) as Slot;
        let (berths, pairs) = (FxHashMap::default(), code.layout.pairs().collect());
        Self { fuel, target, caller, operands, berths, pairs, log: Vec::new(), end }
    }

    /// A new slot. It exists only after [`make_room`](Self::make_room).
    pub fn allocate(&mut self) -> Slot {
        self.end += 1;
        self.end - 1
    }

    pub fn make_room(&self, state: &mut State) {
        state.slots.resize(state.slots.len().max(self.end as usize), 0);
    }

    pub fn starts_pair(&self, slot: Slot) -> bool {
        self.pairs.contains(&slot)
    }

    /// The two limbs of a vector get theirs together, with their values side by side.
    pub fn berth(&mut self, pending: Pending) -> Berth {
        if let Some(&berth) = self.berths.get(&pending) {
            return berth;
        }
        let together = match pending {
            Pending::Result { wait, port }
                if let Some(low) = [port, port - 1].into_iter().find(|&it| self.starts_pair(it)) =>
            {
                self.pairs.insert(self.end);
                vec![Pending::Result { wait, port: low }, Pending::Result { wait, port: low + 1 }]
            }
            _ => vec![pending],
        };
        let values: Vec<_> = together.iter().map(|_| self.allocate()).collect();
        for (pending, value) in together.into_iter().zip(values) {
            let flag = self.allocate();
            self.berths.insert(pending, Berth { flag, value });
        }
        self.berths[&pending]
    }

    /// The slots for a block's store with this number: one for its offset, and the first of two for what it replaces.
    pub fn log(&mut self, store: usize) -> [Slot; 2] {
        while self.log.len() <= store {
            self.log.push(self.end);
            self.end += 3;
        }
        [self.log[store], self.log[store] + 1]
    }

    /// The flags to set on the way from one shape to another that accepts it: those which `from` knows statically.
    pub fn flags(&self, from: &Shape, to: &Shape) -> Vec<(Slot, bool)> {
        let doubtful = to.0.iter().filter(|(pending, is_certain)| !**is_certain && from.0.get(pending) != Some(&false));
        doubtful.map(|(pending, _)| (self.berths[pending].flag, from.0.contains_key(pending))).collect()
    }

    /// Copies what the interpreter has in flight into berths, and gives its shape.
    pub fn take_over(&mut self, state: &mut State, code: &Code) -> Shape {
        let now = state.cycle;
        let mut flights: Vec<_> =
            state.results.iter(now).map(|(wait, port, value)| (Pending::Result { wait, port }, value)).collect();
        for &Reservation { since, unit, operation } in &state.reservations {
            if now - since <= code.pipelines[unit].reach(operation).into() {
                flights.push((Pending::Busy { age: (now - since) as u32, unit, operation }, 0));
            }
        }
        if let Some(PendingJump { due, target, origin }) = state.jump {
            flights.push((Pending::Jump { wait: (due - now) as u32, origin, target: None }, target.into()));
        }
        if let Some(HardwareLoop { due, length, owed }) = state.hardware_loop {
            flights.push((Pending::Loop { wait: (due - now) as u32, length }, owed.into()));
        }
        for &(pending, value) in &flights {
            let berth = self.berth(pending);
            self.make_room(state);
            state.slots[berth.value as usize] = value;
        }
        Shape(flights.into_iter().map(|(pending, _)| (pending, true)).collect())
    }

    /// Replaces what the interpreter has in flight by what compiled code has left in its berths.
    pub fn hand_back(&self, shape: &Shape, state: &mut State) {
        state.results.clear();
        state.reservations.clear();
        (state.jump, state.hardware_loop) = (None, None);
        let now = state.cycle;
        for (&pending, &is_certain) in &shape.0 {
            let berth = self.berths[&pending];
            if !is_certain && state.slots[berth.flag as usize] == 0 {
                continue;
            }
            let (value, due) = (state.slots[berth.value as usize], |wait| now + u64::from(wait));
            match pending {
                Pending::Result { wait, port } => _ = state.results.send(now, wait, port, value),
                Pending::Busy { age, unit, operation } => {
                    state.reservations.push(Reservation { since: now - u64::from(age), unit, operation });
                }
                Pending::Jump { wait, origin, target } => {
                    state.jump = Some(PendingJump { due: due(wait), target: target.unwrap_or(value as u32), origin });
                }
                Pending::Loop { wait, length } => {
                    state.hardware_loop = Some(HardwareLoop { due: due(wait), length, owed: value as u32 });
                }
            }
        }
        state.reservations.sort_unstable();
    }
}
