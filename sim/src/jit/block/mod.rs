//! One block: the steps of a run of cycles, executed symbolically.
//!
//! A guard becomes a choice between values, never a branch, so a block is straight-line code with all its branches at
//! the end. Delay slots belong to the block of their jump and are translated once, for both of its ways.

mod steps;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tram_osal::{BinaryOp, Comparison};

use super::Sites;
use super::access::Accessor;
use super::flight::{Pending, Scratch, Shape};
use super::values::{Op, Truth, Value, Values, ZERO};
use super::vectors::VECTOR;
use crate::memory::Memories;
use crate::step::{Code, Role, Slot, Test};

/// Straight code is cut at multiples of this, so that blocks which enter it at different places soon fall into step.
const LONGEST_BLOCK: u32 = 256;

pub(super) struct Block {
    pub address: u32,
    /// What it expects in flight.
    pub shape: Shape,
    /// It runs this many instructions, at consecutive addresses.
    pub cycles: u32,
    pub values: Values,
    /// Not zero if the interpreter must run these cycles instead.
    pub trouble: Value,
    /// The slots that it changes, with their new values and their widths. A vector changes two.
    pub commits: Vec<(Slot, Value, u8)>,
    /// The guard counters to which each one-bit value is added.
    pub counts: BTreeMap<Value, Vec<u32>>,
    /// The first whose condition holds is taken. The last always is.
    pub edges: Vec<Edge>,
}

pub(super) struct Edge {
    pub when: Truth,
    pub target: Target,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Fixed(u32),
    /// Where the jump that starts at `origin` goes: at most the address past the end.
    Computed {
        address: Value,
        origin: u32,
    },
}

/// Whether something is in flight, and its value if so.
#[derive(Clone, Copy)]
struct Flight {
    when: Truth,
    value: Value,
}

struct Translator<'a> {
    code: &'a Code,
    /// The address of the block.
    first: u32,
    values: Values,
    /// The slots that have been written.
    slots: FxHashMap<Slot, Value>,
    flights: BTreeMap<Pending, Flight>,
    /// The conditions of the steps at hand, each with the step at which it ends. The last implies the others.
    conditions: Vec<(Truth, usize)>,
    accessors: Vec<Accessor>,
    /// Reasons other than memory accesses for handing the block to the interpreter.
    doubt: Truth,
    trouble: Value,
    counts: BTreeMap<Value, Vec<u32>>,
}

impl Block {
    /// The instruction at the address must be one that can be compiled.
    pub fn translate(
        address: u32,
        shape: Shape,
        code: &Code,
        memories: &Memories,
        sites: &Sites,
        scratch: &mut Scratch,
    ) -> Self {
        let accessors =
            code.accesses.iter().map(|&(space, access)| Accessor::new(space, access, memories[space].geometry));
        let mut translator = Translator {
            code,
            first: address,
            values: Values::new(),
            slots: FxHashMap::default(),
            flights: BTreeMap::new(),
            conditions: Vec::new(),
            accessors: accessors.collect(),
            doubt: Truth::NEVER,
            trouble: ZERO,
            counts: BTreeMap::new(),
        };
        translator.take_off(&shape, scratch);
        let mut next = address;
        let transfers = loop {
            translator.instruction(next);
            next += 1;
            let transfers = translator.end_cycle(next);
            let is_jumping = translator.flights.keys().any(|pending| matches!(pending, Pending::Jump { .. }));
            let is_cut =
                sites.starts_block(next) || next.is_multiple_of(LONGEST_BLOCK) && next - address > LONGEST_BLOCK / 4;
            if !transfers.is_empty() || sites.all[next as usize].is_interpreted || is_cut && !is_jumping {
                break transfers;
            }
        };
        let edges = translator.edges(transfers, next);
        let commits = translator.commits(&edges, scratch);
        let Translator { values, trouble, counts, .. } = translator;
        Self { address, shape, cycles: next - address, values, trouble, commits, counts, edges }
    }
}

impl Translator<'_> {
    fn value_bits(&self, pending: Pending) -> u8 {
        match pending {
            Pending::Result { port, .. } if let Role::State(bits) = self.code.roles[port as usize] => bits,
            _ => 32,
        }
    }

    fn take_off(&mut self, shape: &Shape, scratch: &mut Scratch) {
        for (&pending, &is_certain) in &shape.0 {
            let berth = scratch.berth(pending);
            // The limbs of a vector travel together, and must be seen to.
            let flag = match pending {
                Pending::Result { wait, port } if scratch.starts_pair(port - 1) => {
                    scratch.berth(Pending::Result { wait, port: port - 1 }).flag
                }
                _ => berth.flag,
            };
            let flag = self.values.pure(Op::Slot(flag), 1);
            let when = if is_certain { Truth::ALWAYS } else { self.values.truth(flag) };
            let value = self.values.pure(Op::Slot(berth.value), self.value_bits(pending));
            self.flights.insert(pending, Flight { when, value });
        }
    }

    /// The condition under which the step at hand is taken.
    fn active(&self) -> Truth {
        self.conditions.last().map_or(Truth::ALWAYS, |&(truth, _)| truth)
    }

    fn contents(&mut self, slot: Slot) -> Value {
        match (self.slots.get(&slot), self.code.roles[slot as usize]) {
            (Some(&value), _) => value,
            (None, Role::State(bits)) => self.values.pure(Op::Slot(slot), bits),
            (None, Role::Constant(number)) => self.values.constant(number),
            (None, Role::Temporary) => ZERO,
        }
    }

    fn read(&mut self, slot: Slot) -> Value {
        let value = self.contents(slot);
        self.values.assuming(self.active(), value)
    }

    fn write(&mut self, slot: Slot, value: Value) {
        // A temporary is read only under the condition that it was written under.
        let when = if self.code.roles[slot as usize] == Role::Temporary { Truth::ALWAYS } else { self.active() };
        self.write_if(when, slot, value);
    }

    fn write_if(&mut self, when: Truth, slot: Slot, value: Value) {
        let old = if when == Truth::ALWAYS { value } else { self.contents(slot) };
        let value = self.values.select(when, value, old);
        self.slots.insert(slot, value);
    }

    fn test(&mut self, Test { slot, bit, inverted }: Test) -> Truth {
        let value = self.read(slot);
        let shifted = self.values.with(BinaryOp::ShrU, 64, value, bit.into());
        let bit = self.values.cut(shifted, 1);
        if inverted { !self.values.truth(bit) } else { self.values.truth(bit) }
    }

    /// Leaves the block to the interpreter if this is true when the step at hand is taken.
    fn give_up_if(&mut self, truth: Truth) {
        let truth = self.values.both(self.active(), truth);
        self.doubt = self.values.either(self.doubt, truth);
        self.gather_trouble();
    }

    /// This is done anew after each check, so that the block's one test comes as early as it can: stores after it need
    /// not be undone.
    fn gather_trouble(&mut self) {
        let doubt = self.values.number(self.doubt);
        self.trouble = self.accessors.iter().fold(doubt, |trouble, accessor| self.values.or(trouble, accessor.trouble));
    }

    /// Gives up if any such thing is in flight.
    fn forbid(&mut self, is_such: impl Fn(Pending) -> bool) {
        let such: Vec<_> =
            self.flights.iter().filter(|(pending, _)| is_such(**pending)).map(|(_, flight)| flight.when).collect();
        such.into_iter().for_each(|when| self.give_up_if(when));
    }

    fn launch(&mut self, pending: Pending, when: Truth, value: Value) {
        let when = self.values.both(self.active(), when);
        let earlier = self.flights.get(&pending).copied().unwrap_or(Flight { when: Truth::NEVER, value });
        let flight = Flight {
            when: self.values.either(earlier.when, when),
            value: self.values.select(when, value, earlier.value),
        };
        if flight.when != Truth::NEVER {
            self.flights.insert(pending, flight);
        }
    }

    /// Lands what is due, and gives the transfers that may: each one's condition, its target, and whether it is a jump.
    fn end_cycle(&mut self, next: u32) -> Vec<(Truth, Target, bool)> {
        let mut transfers = Vec::new();
        let mut repeats = Vec::new();
        for (pending, flight @ Flight { when, value }) in std::mem::take(&mut self.flights) {
            match (pending.later(self.code), pending) {
                (Some(later), _) => _ = self.flights.insert(later, flight),
                (None, Pending::Result { port, .. }) => self.write_if(when, port, value),
                (None, Pending::Busy { .. }) => {}
                (None, Pending::Jump { target, origin, .. }) => {
                    let computed = Target::Computed { address: value, origin };
                    transfers.push((when, target.map_or(computed, Target::Fixed), true))
                }
                (None, Pending::Loop { length, .. }) => {
                    transfers.push((when, Target::Fixed(next.checked_sub(length).unwrap_or(u32::MAX)), false));
                    repeats.push((Pending::Loop { wait: length - 1, length }, flight));
                }
            }
        }
        repeats.into_iter().for_each(|(pending, flight)| self.owe(pending, flight.when, flight.value));

        // The interpreter deals with a target outside the program, and with a jump and a loop-back that meet.
        let mut any = Truth::NEVER;
        for (when, target, _) in &mut transfers {
            let is_outside = match *target {
                Target::Fixed(address) if address <= self.code.last() => Truth::NEVER,
                Target::Fixed(_) => {
                    *target = Target::Fixed(next);
                    Truth::ALWAYS
                }
                Target::Computed { address, .. } => {
                    self.values.holds(Comparison::GtU, address, self.code.last().into())
                }
            };
            let is_odd = self.values.either(is_outside, any);
            let is_odd = self.values.both(*when, is_odd);
            self.give_up_if(is_odd);
            any = self.values.either(any, *when);
        }
        transfers
    }

    fn edges(&mut self, mut transfers: Vec<(Truth, Target, bool)>, next: u32) -> Vec<Edge> {
        transfers.push((Truth::ALWAYS, Target::Fixed(next), false));
        let (mut edges, mut facts) = (Vec::new(), Vec::new());
        for (when, target, is_jump) in transfers {
            let given =
                |truth, facts: &[Truth]| facts.iter().fold(truth, |truth, &fact| self.values.given(fact, truth));
            let when = given(when, &facts);
            // A second jump under way would have been an error.
            let possible =
                self.flights.iter().filter(|(pending, _)| !(is_jump && matches!(pending, Pending::Jump { .. })));
            let flights =
                possible.map(|(&pending, flight)| (pending, self.values.given(when, given(flight.when, &facts))));
            let shape = flights
                .filter(|&(_, when)| when != Truth::NEVER)
                .map(|(pending, when)| (pending, when == Truth::ALWAYS));
            if when != Truth::NEVER {
                edges.push(Edge { when, target, shape: Shape(shape.collect()) });
            }
            if when == Truth::ALWAYS {
                break;
            }
            facts.push(!when);
        }
        edges
    }

    fn commits(&mut self, edges: &[Edge], scratch: &mut Scratch) -> Vec<(Slot, Value, u8)> {
        let mut commits = Vec::new();
        for (&slot, &value) in &self.slots {
            if let Role::State(bits) = self.code.roles[slot as usize] {
                commits.push((slot, value, bits));
            }
        }
        for (&pending, flight) in &self.flights {
            let certainties: Vec<bool> = edges.iter().filter_map(|edge| edge.shape.0.get(&pending).copied()).collect();
            let berth = scratch.berth(pending);
            if !certainties.is_empty() && pending.has_value() {
                commits.push((berth.value, flight.value, self.value_bits(pending)));
            }
            if certainties.contains(&false) {
                commits.push((berth.flag, self.values.number(flight.when), 1));
            }
        }
        commits.retain(|&(slot, value, _)| self.values.nodes[value].op != Op::Slot(slot));
        // The host is slow to load a vector that has just been stored in halves.
        commits.sort_unstable();
        commits.dedup_by(|&mut (next, high, _), (slot, low, bits)| {
            let is_pair = next == *slot + 1 && scratch.starts_pair(*slot);
            let vector = is_pair.then(|| self.values.as_joined(*low, high)).flatten();
            vector.inspect(|&vector| (*low, *bits) = (vector, VECTOR)).is_some()
        });
        commits.sort_unstable_by_key(|&(slot, value, _)| (value, slot));
        commits
    }
}
