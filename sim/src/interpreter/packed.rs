//! The steps again, packed for speed.
//!
//! The interpreter's time goes into choosing what to do next, so the commonest runs of steps become one *action*, and
//! each common operator gets its own. Slots are named in 16 bits, which halves the size and needs no bounds check.
//! Whatever has no packed form is left to the plain interpreter.

use std::ops::Range;

use rustc_hash::FxHashSet;
use tram_osal::{BinaryOp, Comparison};

use crate::step::{Code, NOWHERE, Slot, Step, Test};

/// One of the first [`NEAR`](crate::state::NEAR) slots.
pub(super) type Near = u16;

/// Copies that are made in order, each as `[to, from]`.
pub(super) type Copies = [[Near; 2]; 4];

/// Fills the unused places among the copies. It does not read what it writes, so none waits for another.
const NO_COPY: [Near; 2] = [NOWHERE as Near, NOWHERE as Near + 1];

/// `[to, a, b]`
pub(super) type Operands = [Near; 3];

#[derive(Clone, Copy)]
pub(super) struct NearTest {
    pub slot: Near,
    pub bit: u8,
    pub inverted: bool,
}

/// Most are like the [`Step`] of their name. An operator that depends on the width has 32 bits.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Ends a cycle and starts the next instruction, with the copies that it begins with.
    Next(Copies),
    /// The same, but the interpreter returns before that instruction.
    Pause(Copies),
    /// Ends a cycle after which the run may end too.
    End {
        is_final: bool,
    },
    Copy(Copies),
    Cut {
        to: Near,
        from: Near,
        bits: u8,
    },
    CutIf {
        to: Near,
        from: Near,
        test: NearTest,
        bits: u8,
    },
    /// Each as `[line, from]`.
    Remember(Copies),
    Only {
        test: NearTest,
        actions: u32,
    },
    Count {
        test: NearTest,
        counter: u32,
    },
    Add(Operands),
    Sub(Operands),
    Mul(Operands),
    And(Operands),
    Or(Operands),
    Xor(Operands),
    Shl(Operands),
    Shr(Operands),
    ShrU(Operands),
    Rotate(Operands),
    Eq(Operands),
    Gt(Operands),
    GtU(Operands),
    Binary {
        op: BinaryOp,
        bits: u8,
        operands: Operands,
    },
    Compare {
        op: Comparison,
        bits: u8,
        operands: Operands,
    },
    SignExtend {
        from_bits: u8,
        bits: u8,
        to: Near,
        from: Near,
    },
    Select {
        operands: Operands,
        condition: Near,
    },
    Load {
        kind: u32,
        to: Near,
        address: Near,
    },
    /// A load, and the `Send` of its value.
    LoadAndSend {
        kind: u32,
        to: Near,
        address: Near,
        port: Near,
        wait: u16,
    },
    /// A store, and its `Probe`.
    Store {
        kind: u32,
        address: Near,
        value: Near,
    },
    Send {
        wait: u32,
        to: Near,
        from: Near,
    },
    Jump {
        target: Near,
        wait: u32,
    },
    JumpIf {
        target: Near,
        wait: u32,
        test: NearTest,
    },
    Call {
        routine: u32,
    },
    Return,
    /// This one of the [plain](Packed::plain) steps. If it is an `Only` whose test fails, this many actions are skipped.
    Plain {
        step: u32,
        actions: u32,
    },
}

#[derive(Default)]
pub(crate) struct Packed {
    pub(super) actions: Vec<Action>,
    /// The `Next` of each instruction.
    pub(super) starts: Vec<u32>,
    /// The actions of each routine, which end with a `Return`.
    pub(super) routines: Vec<Vec<Action>>,
    /// The steps that have no packed form.
    pub(super) plain: Vec<Step>,
    /// For each kind of access, whether it may reach a device, which only a plain step does.
    reaches_devices: Vec<bool>,
    /// The start that all addresses share at which written code has not been decoded. It pauses, and then fails.
    vacant: Option<u32>,
    /// The addresses of written code that pause whenever they are decoded.
    pauses: FxHashSet<u32>,
}

impl Packed {
    pub fn new(code: &Code) -> Self {
        let has_devices = |&(space, _): &_| code.windows.iter().any(|window| window.space == space);
        let mut packed = Self { reaches_devices: code.accesses.iter().map(has_devices).collect(), ..Self::default() };
        for routine in &code.routines {
            packed.pack(&routine.steps, 0);
            packed.actions.push(Action::Return);
            packed.routines.push(std::mem::take(&mut packed.actions));
        }
        packed.starts.resize(code.starts.len(), 0);
        packed.add(code, 0..code.end().min(code.starts.len() as u32));
        if let Some(room) = code.room {
            packed.vacant = Some(packed.actions.len() as u32);
            packed.actions.push(Action::Pause([NO_COPY; _]));
            packed.pack(&[Step::Lack { address: NOWHERE }], 0);
            packed.vacate(room.end..code.len());
        }
        packed
    }

    /// Packs the instructions that it does not have yet.
    pub fn extend(&mut self, code: &Code) {
        let first = self.starts.len() as u32;
        self.starts.resize(code.starts.len(), 0);
        self.add(code, first..code.starts.len() as u32);
    }

    /// Packs the instructions at these addresses, whose steps are the code's last.
    pub fn add(&mut self, code: &Code, addresses: Range<u32>) {
        let starts = &code.starts[addresses.start as usize..addresses.end as usize];
        let ends = starts.iter().skip(1).map(|&start| start as usize).chain([code.steps.len()]);
        for (address, (&start, end)) in addresses.zip(starts.iter().zip(ends)) {
            self.starts[address as usize] = self.actions.len() as u32;
            let (copies, taken) = leading(&code.steps[start as usize..end], as_copy);
            self.actions.push(if self.pauses.contains(&address) {
                Action::Pause(copies)
            } else {
                Action::Next(copies)
            });
            self.pack(&code.steps[..end - 1], start as usize + taken);
            let is_final = matches!(code.steps[end - 1], Step::End { is_final: true });
            if is_final || end == code.steps.len() {
                self.actions.push(Action::End { is_final });
            }
        }
    }

    /// Keeps only so many instructions, which must be fewer than it has.
    pub fn truncate(&mut self, count: u32) {
        let mut dropped = self.actions.drain(self.starts[count as usize] as usize..);
        let first = dropped.find_map(|action| if let Action::Plain { step, .. } = action { Some(step) } else { None });
        self.plain.truncate(first.map_or(usize::MAX, |step| step as usize));
        self.starts.truncate(count as usize);
    }

    /// Has these addresses of written code hold nothing.
    pub fn vacate(&mut self, addresses: Range<u32>) {
        let vacant = self.vacant.expect("the program writes instructions");
        self.starts[addresses.start as usize..addresses.end as usize].fill(vacant);
    }

    pub fn is_vacant(&self, address: u32) -> bool {
        Some(self.starts[address as usize]) == self.vacant
    }

    /// Frees the actions of written code, all of which must have been vacated.
    pub fn free_vacated(&mut self) {
        let Some(vacant) = self.vacant.map(|start| start as usize) else { return };
        self.actions.truncate(vacant + 2);
        if let Action::Plain { step, .. } = self.actions[vacant + 1] {
            self.plain.truncate(step as usize + 1);
        }
    }

    /// Makes the interpreter return before these instructions, and no others.
    pub fn pause_at(&mut self, is_marked: impl Fn(u32) -> bool) {
        let is_written = |start: u32| self.vacant.is_some_and(|vacant| start >= vacant);
        self.pauses =
            (0..).zip(&self.starts).filter(|it| is_written(*it.1) && is_marked(it.0)).map(|it| it.0).collect();
        for (address, &start) in (0..).zip(&self.starts).filter(|it| Some(*it.1) != self.vacant) {
            let action = &mut self.actions[start as usize];
            if let Action::Next(copies) | Action::Pause(copies) = *action {
                *action = if is_marked(address) { Action::Pause(copies) } else { Action::Next(copies) };
            }
        }
    }

    #[inline]
    pub fn pauses_at(&self, address: u32) -> bool {
        self.starts.get(address as usize).is_some_and(|&start| matches!(self.actions[start as usize], Action::Pause(_)))
    }

    /// Packs the steps from `next` on.
    fn pack(&mut self, steps: &[Step], mut next: usize) {
        while next < steps.len() {
            let index = self.actions.len();
            let is_plain = matches!(steps[next], Step::Load { kind, .. } | Step::Probe { kind, .. } | Step::Store { kind, .. } if self.reaches_devices[kind as usize]);
            let (action, taken) = leading_action(&steps[next..]).filter(|_| !is_plain).unwrap_or_else(|| {
                self.plain.push(steps[next]);
                (Action::Plain { step: self.plain.len() as u32 - 1, actions: 0 }, 1)
            });
            self.actions.push(action);
            if let (Step::Only { steps: guarded, .. }, 1) = (steps[next], taken) {
                self.pack(&steps[..next + 1 + guarded as usize], next + 1);
                let skipped = (self.actions.len() - index - 1) as u32;
                if let Action::Only { actions, .. } | Action::Plain { actions, .. } = &mut self.actions[index] {
                    *actions = skipped;
                }
                next += guarded as usize;
            }
            next += taken;
        }
    }
}

fn near(slot: Slot) -> Option<Near> {
    slot.try_into().ok()
}

fn near_test(Test { slot, bit, inverted }: Test) -> Option<NearTest> {
    Some(NearTest { slot: near(slot)?, bit, inverted })
}

fn operands(to: Slot, a: Slot, b: Slot) -> Option<Operands> {
    Some([near(to)?, near(a)?, near(b)?])
}

/// The pairs of slots of the steps of one kind that come first, and how many they are.
fn leading(steps: &[Step], pair: fn(Step) -> Option<[Slot; 2]>) -> (Copies, usize) {
    let mut pairs = [NO_COPY; _];
    let found = steps.iter().map_while(|&step| pair(step).and_then(|[to, from]| Some([near(to)?, near(from)?])));
    let count = pairs.iter_mut().zip(found).map(|(place, pair)| *place = pair).count();
    (pairs, count)
}

fn as_copy(step: Step) -> Option<[Slot; 2]> {
    if let Step::Copy { to, from } = step { Some([to, from]) } else { None }
}

fn as_remember(step: Step) -> Option<[Slot; 2]> {
    if let Step::Remember { line, from } = step { Some([line, from]) } else { None }
}

/// The action that the steps begin with, and how many of them it stands for.
fn leading_action(steps: &[Step]) -> Option<(Action, usize)> {
    Some(match *steps {
        _ if let (copies, count @ 1..) = leading(steps, as_copy) => (Action::Copy(copies), count),
        _ if let (lines, count @ 1..) = leading(steps, as_remember) => (Action::Remember(lines), count),
        [Step::Only { test, steps: 1 }, Step::Jump { target, wait }, ..] => {
            (Action::JumpIf { target: near(target)?, wait, test: near_test(test)? }, 2)
        }
        [Step::Load { kind, to, address }, Step::Send { wait, to: port, from }, ..] if from == to => {
            let ([to, address, port], wait) = (operands(to, address, port)?, wait.try_into().ok()?);
            (Action::LoadAndSend { kind, to, address, port, wait }, 2)
        }
        [Step::Probe { kind: probed, address: at }, store @ Step::Store { kind, address, .. }, ..]
            if (probed, at) == (kind, address) =>
        {
            (single_action(store)?, 2)
        }
        _ => (single_action(steps[0])?, 1),
    })
}

fn single_action(step: Step) -> Option<Action> {
    Some(match step {
        Step::Cut { bits, to, from } => Action::Cut { to: near(to)?, from: near(from)?, bits },
        Step::CutIf { bits, to, from, test } => {
            Action::CutIf { to: near(to)?, from: near(from)?, test: near_test(test)?, bits }
        }
        Step::Only { test, .. } => Action::Only { test: near_test(test)?, actions: 0 },
        Step::Count { test, counter } => Action::Count { test: near_test(test)?, counter },
        Step::Binary { op, bits, to, a, b } => {
            let operands = operands(to, a, b)?;
            match (op, bits) {
                (BinaryOp::Add, 32) => Action::Add(operands),
                (BinaryOp::Sub, 32) => Action::Sub(operands),
                (BinaryOp::Mul, 32) => Action::Mul(operands),
                (BinaryOp::And, _) => Action::And(operands),
                (BinaryOp::Or, _) => Action::Or(operands),
                (BinaryOp::Xor, _) => Action::Xor(operands),
                (BinaryOp::Shl, 32) => Action::Shl(operands),
                (BinaryOp::Shr, 32) => Action::Shr(operands),
                (BinaryOp::ShrU, 32) => Action::ShrU(operands),
                _ => Action::Binary { op, bits, operands },
            }
        }
        Step::Rotate { bits: 32, to, a, count } => Action::Rotate(operands(to, a, count)?),
        Step::Compare { op, bits, to, a, b } => {
            let operands = operands(to, a, b)?;
            match (op, bits) {
                (Comparison::Eq, _) => Action::Eq(operands),
                (Comparison::Gt, 32) => Action::Gt(operands),
                (Comparison::GtU, _) => Action::GtU(operands),
                _ => Action::Compare { op, bits, operands },
            }
        }
        Step::SignExtend { from_bits, bits, to, from } => {
            Action::SignExtend { from_bits, bits, to: near(to)?, from: near(from)? }
        }
        Step::Select { to, condition, set, clear } => {
            Action::Select { operands: operands(to, set, clear)?, condition: near(condition)? }
        }
        Step::Load { kind, to, address } => Action::Load { kind, to: near(to)?, address: near(address)? },
        Step::Store { kind, address, value } => Action::Store { kind, address: near(address)?, value: near(value)? },
        Step::Send { wait, to, from } => Action::Send { wait, to: near(to)?, from: near(from)? },
        Step::Jump { target, wait } => Action::Jump { target: near(target)?, wait },
        Step::Routine { index } => Action::Call { routine: index },
        _ => return None,
    })
}
