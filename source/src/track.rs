//! Keeps up with a running program, by performing its actions.
//!
//! What is finished is shared and never changed, so a copy of the tracker is cheap enough for a checkpoint.

use std::sync::Arc;

use crate::target::number_in;
use crate::{Action, Formula, FrameId, Leaf, Mark, MarkId, SourceInfo, Target};

/// One passing of a mark.
#[derive(Debug)]
pub(crate) struct Visit {
    pub mark: MarkId,
    /// What the slots that the mark reads held then.
    slots: Vec<(u32, u64)>,
    /// The start and the size of what the schedule had unsettled.
    pub unsettled: Vec<(Option<u64>, u64)>,
    /// The last in a function into which this one is inlined.
    pub outer: Option<Arc<Visit>>,
}

impl Visit {
    pub fn slot(&self, slot: u32) -> Option<u64> {
        self.slots.iter().find(|it| it.0 == slot).map(|it| it.1)
    }

    /// This and the outer ones.
    pub fn chain(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |it| it.outer.as_ref())
    }
}

/// A call of a function that has marks.
#[derive(Clone, Debug)]
pub(crate) struct Activation {
    /// When and where it started.
    pub start: Moment,
    pub is_stepwise: bool,
    pub slots: Vec<Option<u64>>,
    pub visit: Option<Arc<Visit>>,
    pub caller: Option<Arc<Activation>>,
}

impl Activation {
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |it| it.caller.as_deref())
    }
}

/// A recursion may be deeper than the host's stack.
impl Drop for Activation {
    fn drop(&mut self) {
        let mut next = self.caller.take();
        while let Some(mut last) = next.and_then(Arc::into_inner) {
            next = last.caller.take();
        }
    }
}

/// When some actions are performed.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// The cycles that have run.
    pub cycle: u64,
    /// The instruction that has the actions.
    pub address: u64,
    /// The calls that are open round that instruction.
    pub depth: u64,
}

/// The source at a mark. Optimised code may pass several between two instructions, even in two functions.
#[derive(Clone, Debug)]
pub struct View {
    /// The mark.
    pub mark: MarkId,
    /// When it was passed.
    pub moment: Moment,
    /// Without its slots.
    pub(crate) activation: Activation,
}

impl View {
    pub(crate) fn frame(&self, info: &SourceInfo) -> FrameId {
        FrameId {
            born: Some(self.activation.start.cycle),
            function: Some(info.function_of(info.marks[self.mark].scope)),
        }
    }
}

/// The open calls with their slots, and the marks that were passed last.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    /// It may have returned since.
    pub(crate) top: Option<Activation>,
    views: Vec<View>,
}

/// Computes a formula, given the slots.
pub(crate) fn compute(
    formula: &Formula,
    info: &SourceInfo,
    target: &dyn Target,
    slot: impl Fn(u32) -> Option<u64>,
) -> Option<u64> {
    let leaf = |leaf| match leaf {
        Leaf::Slot(number) => slot(number),
        Leaf::Register(index) => target.register(index),
        Leaf::Symbol(index) => Some(target.object(info.symbols.get(index as usize)?)?.address.offset),
    };
    let load = |address, size: u8| {
        Some(number_in(&target.read(target.in_default_space(address), size.into()).ok()?, target) as u64)
    };
    formula.evaluate(leaf, load)
}

impl Tracker {
    /// The marks that were passed after the last of so many cycles, in order.
    pub fn views(&self, cycle: u64) -> &[View] {
        if self.views.first().is_some_and(|view| view.moment.cycle == cycle) { &self.views } else { &[] }
    }

    /// Performs the actions of an instruction.
    pub fn perform(&mut self, actions: &[Action], moment: Moment, info: &SourceInfo, target: &dyn Target) {
        if self.views(moment.cycle).is_empty() {
            self.views.clear();
        }
        self.unwind(moment.depth + 1);
        for action in actions {
            if let Action::Enter { is_stepwise } = *action {
                self.unwind(moment.depth);
                let caller = self.top.take().map(Arc::new);
                self.top = Some(Activation { start: moment, is_stepwise, slots: Vec::new(), visit: None, caller });
            }
            let Some(top) = self.top.as_mut().filter(|top| top.start.depth == moment.depth) else { continue };
            let slot = |slot: u32| top.slots.get(slot as usize).copied().flatten();
            let value = |formula| compute(formula, info, target, slot);
            let holds = |only| if Formula::is_empty(only) { Some(true) } else { value(only).map(|it| it & 1 == 1) };
            let (filled, contents) = match action {
                Action::Let(slot, formula) => (*slot as usize, value(formula)),
                Action::LetIf(only, slot, formula) if holds(only) != Some(false) => {
                    (*slot as usize, holds(only).and(value(formula)))
                }
                Action::Pass { mark, only, unsettled } => {
                    let own = &info.marks[*mark];
                    if holds(only) == Some(true) && holds(&own.only) != Some(false) {
                        let slots = slots_of(own).filter_map(|it| Some((it, slot(it)?))).collect();
                        let unsettled = unsettled.iter().map(|it| (value(&it.start), it.size)).collect();
                        let outer = top.visit.as_ref().and_then(|last| enclosing(last, own, info));
                        top.visit = Some(Arc::new(Visit { mark: *mark, slots, unsettled, outer }));
                        let (visit, caller) = (top.visit.clone(), top.caller.clone());
                        let (start, is_stepwise) = (top.start, top.is_stepwise);
                        let activation = Activation { start, is_stepwise, slots: Vec::new(), visit, caller };
                        self.views.push(View { mark: *mark, moment, activation });
                    }
                    continue;
                }
                _ => continue,
            };
            if top.slots.len() <= filled {
                top.slots.resize(filled + 1, None);
            }
            top.slots[filled] = contents;
        }
    }

    /// Forgets the calls that are this deep, or deeper.
    fn unwind(&mut self, depth: u64) {
        while let Some(mut ended) = self.top.take_if(|top| top.start.depth >= depth) {
            self.top = ended.caller.take().map(Arc::unwrap_or_clone);
        }
    }
}

fn slots_of(mark: &Mark) -> impl Iterator<Item = u32> {
    let formulas = mark.values.iter().map(|it| &it.1.formula).chain(mark.unsettled.iter().map(|it| &it.start));
    formulas.flat_map(Formula::leaves).filter_map(|leaf| if let Leaf::Slot(slot) = leaf { Some(slot) } else { None })
}

fn enclosing(last: &Arc<Visit>, mark: &Mark, info: &SourceInfo) -> Option<Arc<Visit>> {
    let is_outer = |visit: &&Arc<Visit>| {
        let function = info.function_of(info.marks[visit.mark].scope);
        info.functions_round(mark.scope).skip(1).any(|it| it == function)
    };
    last.chain().find(is_outer).cloned()
}
