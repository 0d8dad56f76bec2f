//! One block: the steps of a run of cycles, executed symbolically.
//!
//! A guard becomes a choice between values, never a branch, so a block is straight-line code with all its branches at
//! the end. Delay slots belong to the block of their jump and are translated once, for both of its ways.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tram_osal::{BinaryOp, Comparison, Primitive};

use super::Sites;
use super::access::Accessor;
use super::flight::{Pending, Scratch, Shape};
use super::values::{Op, Truth, Value, Values, ZERO};
use crate::decode::divides;
use crate::memory::Memories;
use crate::step::{Code, Role, Service, Slot, Step, Test};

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
    /// The slots that it changes, with their new values and their widths.
    pub commits: Vec<(Slot, Value, u8)>,
    /// The guard counters to which each one-bit value is added.
    pub counts: BTreeMap<Value, Vec<u32>>,
    /// The first whose condition holds is taken. The last always is.
    pub edges: Vec<Edge>,
    /// Where the transfers that it starts would return to, if they are calls.
    pub return_points: Vec<u32>,
}

pub(super) struct Edge {
    pub when: Truth,
    pub target: Target,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Fixed(u32),
    /// At most the address past the end.
    Computed(Value),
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
    return_points: Vec<u32>,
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
            return_points: Vec::new(),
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
        let Translator { values, trouble, counts, return_points, .. } = translator;
        Self { address, shape, cycles: next - address, values, trouble, commits, counts, edges, return_points }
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
            let flag = self.values.pure(Op::Slot(berth.flag), 1);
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

    fn instruction(&mut self, address: u32) {
        for index in self.code.starts[address as usize] as usize.. {
            while self.conditions.pop_if(|(_, end)| *end == index).is_some() {}
            match self.code.steps[index] {
                Step::End { .. } => return,
                Step::Only { test, steps } => {
                    let truth = self.test(test);
                    let truth = self.values.both(self.active(), truth);
                    self.conditions.push((truth, index + 1 + steps as usize));
                }
                _ if self.active() == Truth::NEVER => {}
                step => self.step(step, address),
            }
        }
    }

    fn step(&mut self, step: Step, address: u32) {
        let (to, value) = match step {
            Step::Copy { to, from } => (to, self.read(from)),
            Step::Cut { bits, to, from } => {
                let value = self.read(from);
                (to, self.values.cut(value, bits))
            }
            Step::CutIf { bits, to, from, test } => {
                let (when, value) = (self.test(test), self.read(from));
                let value = self.values.cut(self.values.assuming(when, value), bits);
                return self.write_if(when, to, value);
            }
            Step::Remember { line, from } => {
                let (history, value) = (self.read(line), self.read(from));
                let (history, bit) = (self.values.with(BinaryOp::Shl, 64, history, 1), self.values.cut(value, 1));
                (line, self.values.or(history, bit))
            }
            Step::Count { test, counter } => {
                let truth = self.test(test);
                return self.counts.entry(self.values.number(truth)).or_default().push(counter);
            }
            Step::Binary { op, bits, to, a, b } => {
                let (a, b) = (self.read(a), self.read(b));
                (
                    to,
                    if divides(Primitive::Binary(op)) {
                        self.divide(op, bits, a, b)
                    } else {
                        self.values.binary(op, bits, a, b)
                    },
                )
            }
            Step::Rotate { bits, to, a, count } => {
                let op = Op::RotateLeft { wide: bits > 32, a: self.read(a), count: self.read(count) };
                (to, self.values.pure(op, bits))
            }
            Step::Compare { op, bits, to, a, b } => {
                let (a, b) = (self.read(a), self.read(b));
                (to, self.values.compare(op, bits, a, b))
            }
            Step::SignExtend { from_bits, bits, to, from } => {
                let value = self.read(from);
                (to, self.values.sign_extend(value, from_bits, bits))
            }
            Step::Select { to, condition, set, clear } => {
                let (truth, set, clear) = (self.test(Test::of(condition)), self.read(set), self.read(clear));
                (to, self.values.select(truth, set, clear))
            }
            Step::Compute { function, to, a, b } => {
                let op = Op::Function { index: function, a: self.read(a), b: self.read(b) };
                (to, self.values.pure(op, self.code.functions[function as usize].bits))
            }
            Step::Load { kind, to, address } => {
                let address = self.check_access(kind, address);
                (to, self.accessors[kind as usize].load(&mut self.values, address))
            }
            _ => return self.effect(step, address),
        };
        self.write(to, value);
    }

    /// A step that writes no slot.
    fn effect(&mut self, step: Step, address: u32) {
        match step {
            Step::Require { condition } => {
                let truth = self.test(Test::of(condition));
                self.give_up_if(!truth);
            }
            Step::Probe { kind, address } => _ = self.check_access(kind, address),
            Step::Store { kind, address, value } => {
                let (when, address, value) = (self.active(), self.read(address), self.read(value));
                self.accessors[kind as usize].store(&mut self.values, when, address, value);
            }
            Step::Reserve { unit, operation } => {
                let pipelines = &self.code.pipelines[unit];
                self.forbid(|pending| match pending {
                    Pending::Busy { age, unit: other, operation: earlier } => {
                        other == unit && pipelines.conflict(earlier, operation, age)
                    }
                    _ => false,
                });
                self.launch(Pending::Busy { age: 0, unit, operation }, Truth::ALWAYS, ZERO);
            }
            Step::Send { wait, to, from } => {
                let value = self.read(from);
                self.launch(Pending::Result { wait, port: to }, Truth::ALWAYS, value);
            }
            Step::Jump { target } => {
                self.forbid(|pending| matches!(pending, Pending::Jump { .. }));
                let (wait, value) = (self.code.delay_slots, self.read(target));
                let target = self.values.as_constant(value).map(|target| target as u32);
                self.launch(Pending::Jump { wait, origin: address, target }, Truth::ALWAYS, value);
                self.return_points.push(address.saturating_add(wait).saturating_add(1));
            }
            Step::Loop { iterations, length } => {
                self.forbid(|pending| matches!(pending, Pending::Loop { .. }));
                let (iterations, length) = (self.read(iterations), self.read(length));
                let length =
                    self.values.as_constant(length).filter(|length| (1..=self.code.len().into()).contains(length));
                let Some(length) = length.map(|length| length as u32) else { return self.give_up_if(Truth::ALWAYS) };
                let is_empty = self.values.holds(Comparison::Eq, iterations, 0);
                self.give_up_if(is_empty);
                self.owe(Pending::Loop { wait: self.code.delay_slots + length, length }, Truth::ALWAYS, iterations);
            }
            Step::CheckStack { pointer } => {
                let ((lowest, highest), pointer) = (self.code.stack, self.read(pointer));
                let height = self.values.with(BinaryOp::Sub, 64, pointer, lowest);
                let room = highest.checked_sub(lowest);
                let is_outside = room.map_or(Truth::ALWAYS, |room| self.values.holds(Comparison::GtU, height, room));
                self.give_up_if(is_outside);
            }
            Step::Host { call } => self.call_host(call, address),
            // A call that wants to store has given up.
            Step::HostStores { .. } => {}
            _ => self.give_up_if(Truth::ALWAYS),
        }
    }

    fn call_host(&mut self, index: u32, address: u32) {
        let call = &self.code.calls[index as usize];
        for (index, &slot) in (0..).zip(&call.inputs) {
            let value = self.read(slot);
            self.values.access(Op::Argument { index, value }, 0);
        }
        let when = self.values.number(self.active());
        let op = Op::Call { index, cycle: address - self.first, when, trouble: self.trouble };
        let has_failed = self.values.access(op, 1);
        for (index, &slot) in (0..).zip(&call.outputs) {
            let bits = match call.service {
                Service::Cycle | Service::Plugin(_) | Service::Clock => 64,
                Service::StreamAvailable => 1,
                Service::Print | Service::StreamRead | Service::StreamWrite => 8,
            };
            let answer = self.values.access(Op::Answer { index }, bits);
            // A squashed call leaves anything there, which may not have those bounds.
            let answer = self.values.select(self.active(), answer, ZERO);
            self.write(slot, answer);
        }
        self.give_up_if(self.values.truth(has_failed));
    }

    fn check_access(&mut self, kind: u32, address: Slot) -> Value {
        let (when, address) = (self.active(), self.read(address));
        self.accessors[kind as usize].check(&mut self.values, when, address);
        self.gather_trouble();
        address
    }

    /// Launches a loop-back if more than one iteration is left.
    fn owe(&mut self, pending: Pending, when: Truth, iterations: Value) {
        let owed = self.values.with(BinaryOp::Sub, 32, iterations, 1);
        let is_owed = self.values.holds(Comparison::Ne, owed, 0);
        let when = self.values.both(when, is_owed);
        self.launch(pending, when, owed);
    }

    /// The host traps on a divisor of 0, and perhaps of -1, so both are replaced by 1.
    fn divide(&mut self, op: BinaryOp, bits: u8, mut a: Value, mut b: Value) -> Value {
        let is_zero = self.values.holds(Comparison::Eq, b, 0);
        self.give_up_if(is_zero);
        let (values, full) = (&mut self.values, if bits > 32 { 64 } else { 32 });
        let mut is_minus_one = Truth::NEVER;
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            is_minus_one = values.holds(Comparison::Eq, b, crate::step::mask(bits));
            [a, b] = [a, b].map(|operand| values.sign_extend(operand, bits, full));
        }
        let (is_special, one) = (values.either(is_zero, is_minus_one), values.constant(1));
        let divisor = values.select(is_special, one, b);
        let mut result = values.binary(op, full, a, divisor);
        if op == BinaryOp::Div {
            let negated = values.binary(BinaryOp::Sub, full, ZERO, a);
            result = values.select(is_minus_one, negated, result);
        }
        values.cut(result, bits)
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
                (None, Pending::Jump { target, .. }) => {
                    transfers.push((when, target.map_or(Target::Computed(value), Target::Fixed), true))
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
                Target::Fixed(address) if address <= self.code.len() => Truth::NEVER,
                Target::Fixed(_) => {
                    *target = Target::Fixed(next);
                    Truth::ALWAYS
                }
                Target::Computed(address) => self.values.holds(Comparison::GtU, address, self.code.len().into()),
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
        commits.sort_unstable_by_key(|&(slot, value, _)| (value, slot));
        commits
    }
}
