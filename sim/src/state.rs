//! All that changes as a program runs, apart from its memories and the world outside.

use tram_adf::{OperationId, UnitId};

use crate::step::{Code, Role, Slot};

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
        Self {
            slots: code.roles.iter().map(|role| if let Role::Constant(value) = *role { value } else { 0 }).collect(),
            pc: 0,
            cycle: 0,
            finished: false,
            results: Results { wheel: vec![Vec::new(); (code.longest_wait as usize + 1).next_power_of_two()] },
            reservations: Vec::new(),
            jump: None,
            hardware_loop: None,
        }
    }
}

/// The results in flight: a wheel with a bucket for each cycle that one can be due in.
#[derive(Clone, Debug)]
pub(crate) struct Results {
    wheel: Vec<Vec<(Slot, u64)>>,
}

impl Results {
    /// The ports and values that are due in the cycle. Of two for one port, the later wins.
    #[inline]
    pub fn due(&mut self, cycle: u64) -> &mut Vec<(Slot, u64)> {
        let index = cycle as usize & (self.wheel.len() - 1);
        &mut self.wheel[index]
    }

    /// Each result as its wait, its port and its value, in the order of landing.
    pub fn iter(&self, now: u64) -> impl Iterator<Item = (u32, Slot, u64)> {
        (0..self.wheel.len()).flat_map(move |wait| {
            let bucket = &self.wheel[(now as usize).wrapping_add(wait) & (self.wheel.len() - 1)];
            bucket.iter().map(move |&(port, value)| (wait as u32, port, value))
        })
    }

    pub fn clear(&mut self) {
        self.wheel.iter_mut().for_each(Vec::clear);
    }
}

/// The two kinds of count from which every statistic is derived.
#[derive(Clone, Debug)]
pub(crate) struct Counts {
    /// How often each instruction ran.
    pub instructions: Vec<u64>,
    /// How often each of [`Code::counters`] found its bit set.
    pub guards: Vec<u64>,
}

impl Counts {
    pub fn new(code: &Code) -> Self {
        Self { instructions: vec![0; code.starts.len()], guards: vec![0; code.counters.len()] }
    }
}
