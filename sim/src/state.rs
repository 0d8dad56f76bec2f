//! All that changes as a program runs, apart from its memories and the world outside.

use std::collections::BTreeMap;

use tram_adf::{OperationId, UnitId};

use crate::attend::Errand;
use crate::debugger::Frames;
use crate::step::{Code, NOWHERE, Role, Slot};
use crate::table::Process;
use crate::written::Replaced;

/// There are at least this many slots, so that any 16-bit number names one. The host supplies only those in use.
pub(crate) const NEAR: usize = 1 << 16;

/// The cycles ahead for which a result can be put on the wheel.
const WHEEL: usize = 16;

/// The processor between two cycles. A cycle that something is `due` in is the one at whose end it takes effect.
#[derive(Clone, Debug)]
pub(crate) struct State {
    /// The slots of the code, followed by any that the JIT has added for itself.
    pub slots: Vec<u64>,
    /// The address of the next instruction.
    pub pc: u32,
    /// The number of the next cycle, which is how many have run.
    pub cycle: u64,
    pub finished: bool,
    pub results: Results,
    /// Operations that may still conflict with later ones, oldest first. Some may have run out.
    pub reservations: Vec<Reservation>,
    pub jump: Option<PendingJump>,
    pub hardware_loop: Option<HardwareLoop>,
    /// Set by an instruction, to its own address, to make the engines return after its cycle.
    pub held: Option<u32>,
    pub errand: Option<Errand>,
    /// The wait states that come before the next instruction, and the instruction that they are for.
    pub waits: u64,
    pub waiter: u32,
    /// Empty unless the program is a table's.
    pub process: Process,
    /// Kept only under the debugger.
    pub frames: Option<Frames>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reservation {
    /// The cycle of the trigger.
    pub since: u64,
    pub unit: UnitId,
    pub operation: OperationId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PendingJump {
    pub due: u64,
    pub target: u32,
    /// The address of the instruction that triggered it.
    pub origin: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HardwareLoop {
    pub due: u64,
    pub length: u32,
    /// How many loop-backs are still owed; never 0.
    pub owed: u32,
}

impl State {
    pub fn new(code: &Code) -> Self {
        let mut slots = vec![0; code.slots().max(NEAR)];
        for (slot, role) in slots.iter_mut().zip(&code.roles) {
            if let Role::Constant(value) = *role {
                *slot = value;
            }
        }
        Self {
            slots,
            pc: 0,
            cycle: 0,
            finished: false,
            results: Results::default(),
            reservations: Vec::new(),
            jump: None,
            hardware_loop: None,
            held: None,
            errand: None,
            waits: 0,
            waiter: 0,
            process: Process::default(),
            frames: None,
        }
    }

    /// Lets some of the wait states pass. All that is in flight stands still.
    pub fn wait(&mut self, cycles: u64) {
        (self.cycle, self.waits) = (self.cycle + cycles, self.waits - cycles);
        self.results.wheel.rotate_right(cycles as usize % WHEEL);
        let results = self.results.others.iter_mut().map(|(due, ..)| due);
        let transfers =
            self.jump.iter_mut().map(|it| &mut it.due).chain(self.hardware_loop.as_mut().map(|it| &mut it.due));
        let reservations = self.reservations.iter_mut().map(|it| &mut it.since);
        results.chain(transfers).chain(reservations).for_each(|cycle| *cycle += cycles);
    }

    /// The first cycle in which anything is due other than a result on the wheel.
    #[inline]
    pub fn first_due(&self) -> u64 {
        let transfer = self.jump.map_or(u64::MAX, |it| it.due).min(self.hardware_loop.map_or(u64::MAX, |it| it.due));
        self.results.others.iter().fold(transfer, |first, &(due, ..)| first.min(due))
    }
}

/// The results in flight. Of two that are due on one port in one cycle, the later wins.
#[derive(Clone, Debug, Default)]
pub(crate) struct Results {
    /// For each of the next cycles, the ports and the values of the first two results that are due in it. Where there
    /// is none the port is [`NOWHERE`], so landing needs no test.
    wheel: [[(u16, u64); 2]; WHEEL],
    /// The rest, with the cycles that they are due in, oldest first.
    others: Vec<(u64, Slot, u64)>,
}

impl Results {
    /// Starts a result on its way. Gives its cycle if it needs [`land`](Self::land), and otherwise `u64::MAX`.
    #[inline(always)]
    pub fn send(&mut self, now: u64, wait: u32, port: Slot, value: u64) -> u64 {
        let due = now + u64::from(wait);
        let places = &mut self.wheel[due as usize % WHEEL];
        let place = &mut places[usize::from(Slot::from(places[0].0) != NOWHERE)];
        if Slot::from(place.0) == NOWHERE
            && (wait as usize) < WHEEL
            && let Ok(port) = u16::try_from(port)
            && self.others.iter().all(|other| other.0 != due)
        {
            *place = (port, value);
            return u64::MAX;
        }
        self.others.push((due, port, value));
        due
    }

    /// Takes the cycle's results off the wheel.
    #[inline(always)]
    pub fn take_first(&mut self, cycle: u64) -> [(u16, u64); 2] {
        let places = self.wheel[cycle as usize % WHEEL].each_mut();
        places.map(|(port, value)| (std::mem::replace(port, NOWHERE as u16), *value))
    }

    /// Puts all that is due in the cycle into its ports.
    #[inline(always)]
    pub fn land(&mut self, cycle: u64, slots: &mut [u64]) {
        self.take_first(cycle).into_iter().for_each(|(port, value)| slots[usize::from(port)] = value);
        if !self.others.is_empty() {
            self.others.retain(|&(due, port, value)| {
                if due == cycle {
                    slots[port as usize] = value;
                }
                due != cycle
            });
        }
    }

    /// Each result as its wait, its port and its value. Of two that land together, the winner comes last.
    pub fn iter(&self, now: u64) -> impl Iterator<Item = (u32, Slot, u64)> {
        let first = (0..WHEEL as u32).flat_map(move |wait| {
            self.wheel[(now + u64::from(wait)) as usize % WHEEL].map(|(port, value)| (wait, port.into(), value))
        });
        let others = self.others.iter().map(move |&(due, port, value)| ((due - now) as u32, port, value));
        first.filter(|result| result.1 != NOWHERE).chain(others)
    }

    pub fn clear(&mut self) {
        self.wheel = Default::default();
        self.others.clear();
    }
}

/// The counts from which every statistic is derived.
#[derive(Clone, Debug)]
pub(crate) struct Counts {
    /// How often each instruction ran.
    pub instructions: Vec<u64>,
    /// How often each of [`Code::counters`] found its bit set.
    pub guards: Vec<u64>,
    /// The wait states of each instruction that has had any.
    pub waits: BTreeMap<u32, u64>,
    /// What instructions did that have been overwritten since. The other counts leave that out.
    pub replaced: Replaced,
}

impl Counts {
    pub fn new(code: &Code) -> Self {
        Self {
            instructions: vec![0; code.len() as usize],
            guards: vec![0; code.counters.len()],
            waits: BTreeMap::new(),
            replaced: Replaced::default(),
        }
    }

    /// How often whatever was at the address has run.
    pub fn runs_at(&self, address: u32) -> u64 {
        self.instructions[address as usize] + self.replaced.runs.get(&address).unwrap_or(&0)
    }
}
