//! What each step does to the values of a block.

use tram_osal::{BinaryOp, Comparison, Primitive};

use super::Translator;
use crate::jit::flight::Pending;
use crate::jit::values::{Bank, Op, Truth, Value, ZERO};
use crate::jit::vectors::instantiate;
use crate::lanes::Instruction;
use crate::step::{NOWHERE, Role, Routine, Service, Slot, Step, Test};

impl Translator<'_> {
    pub(super) fn instruction(&mut self, address: u32) {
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
                    if Primitive::Binary(op).is_division() {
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
            Step::MulAdd { bits, to, operands } => {
                let op = Op::MulAdd(operands.map(|operand| self.read(operand)), bits);
                (to, self.values.pure(op, bits))
            }
            Step::Compute { function, to, a, b } => {
                let op = Op::Function { index: function, a: self.read(a), b: self.read(b) };
                (to, self.values.pure(op, self.code.functions[function as usize].bits))
            }
            Step::Load { kind, to, address } => {
                let address = self.check_access(kind, address);
                (to, self.accessors[kind as usize].load(&mut self.values, address))
            }
            Step::LoadRun { kind, address, limbs } => {
                let address = self.check_access(kind, address);
                let run = self.accessors[kind as usize].load_run(&mut self.values, address);
                return self.code.run(kind, limbs).iter().zip(run).for_each(|(&to, limb)| self.write(to, limb));
            }
            Step::ReadEntry { to, first, index } => {
                let offset = self.entry(Truth::ALWAYS, first, index);
                let Role::State(bits) = self.code.roles[first as usize] else { unreachable!("storage is state") };
                (to, self.values.access(Op::Read { bank: Bank::Slots, bytes: 8, offset }, bits))
            }
            Step::Routine { index } => {
                return self.routine(&self.code.routines[index as usize], address);
            }
            _ => return self.effect(step, address),
        };
        self.write(to, value);
    }

    fn routine(&mut self, routine: &Routine, address: u32) {
        let Some(form) = &routine.lanes else { return routine.steps.iter().for_each(|&step| self.step(step, address)) };
        let slots =
            form.instructions.iter().filter_map(|it| if let Instruction::Slot(slot) = *it { Some(slot) } else { None });
        let slots: Vec<_> = slots.map(|slot| self.read(slot)).collect();
        let results = instantiate(&mut self.values, form, &slots, &self.code.functions);
        routine.results.iter().zip(results).for_each(|(&to, value)| self.write(to, value));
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
            Step::StoreRun { kind, address, limbs } => {
                let (when, address) = (self.active(), self.read(address));
                let run: Vec<_> = self.code.run(kind, limbs).iter().map(|&from| self.read(from)).collect();
                self.accessors[kind as usize].store_run(&mut self.values, when, address, &run);
            }
            Step::WriteEntry { first, index, from } => {
                let (offset, value) = (self.entry(self.active(), first, index), self.read(from));
                self.values.access(Op::Write { bank: Bank::Slots, bytes: 8, offset, value }, 0);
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
            Step::Jump { target, wait } => {
                self.forbid(|pending| matches!(pending, Pending::Jump { .. }));
                let value = self.read(target);
                let target = self.values.as_constant(value).map(|target| target as u32);
                self.launch(Pending::Jump { wait, origin: address, target }, Truth::ALWAYS, value);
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
                Service::StreamAvailable | Service::ReceivedLast | Service::WriteInstruction => 1,
                Service::Print
                | Service::PrintError
                | Service::StreamRead
                | Service::StreamWrite
                | Service::Receive => 8,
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
        let (code, (space, access)) = (self.code, self.code.accesses[kind as usize]);
        for window in code.windows.iter().filter(|window| window.space == space) {
            let first = window.address.saturating_sub(u64::from(access.maus) - 1);
            let distance = self.values.with(BinaryOp::Sub, 64, address, first);
            let is_clear = self.values.holds(Comparison::GtU, distance, window.addresses().end - 1 - first);
            self.give_up_if(!is_clear);
        }
        address
    }

    /// The offset of an array's entry among the slots if `when` is true, and otherwise that of [`NOWHERE`].
    fn entry(&mut self, when: Truth, first: Slot, index: Slot) -> Value {
        let stored = self.code.storage.iter().find(|(_, stored)| stored.first == first);
        let ((_, storage), _) = stored.expect("it is the first entry of an array");
        let index = self.read(index);
        // Whatever a block that will give up has computed, it must stay within the array.
        let index = self.values.cut(index, storage.index_width() as u8);
        let (entry, nowhere) =
            (self.values.with(BinaryOp::Add, 32, index, first.into()), self.values.constant(NOWHERE.into()));
        let slot = self.values.select(when, entry, nowhere);
        self.values.with(BinaryOp::Shl, 64, slot, 3)
    }

    /// Launches a loop-back if more than one iteration is left.
    pub(super) fn owe(&mut self, pending: Pending, when: Truth, iterations: Value) {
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
}
