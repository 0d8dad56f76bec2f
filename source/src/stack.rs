//! The frames of a paused program, inlined ones included.

use std::ops::Range;
use std::sync::Arc;

use crate::track::{Activation, Visit, compute};
use crate::{Address, Location, MarkId, MarkKind, ScopeId, SourceInfo, Target, Tracker, View};

/// A call that the processor has really made.
#[derive(Clone, Debug)]
pub struct Call {
    /// The instruction at which it is: the next, or the one that has called on.
    pub address: u64,
    /// How many calls are open round it.
    pub depth: u64,
    /// Where its function starts, and the function's name.
    pub procedure: Option<(u64, String)>,
    /// The scope of that function.
    pub scope: Option<ScopeId>,
    /// The lines that the instruction works for, the main one first, each with its function if that is inlined.
    pub lines: Vec<(Location, Option<ScopeId>)>,
}

/// Tells a frame from all others of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameId {
    pub(crate) born: Option<u64>,
    pub(crate) function: Option<ScopeId>,
}

/// One function that has not returned.
#[derive(Clone, Debug)]
pub struct Frame {
    /// Its name, if it has one.
    pub function: Option<String>,
    /// The line at which it is.
    pub location: Option<Location>,
    /// That of its [`Call`].
    pub address: u64,
    /// That of its [`Call`].
    pub depth: u64,
    /// Whether it shares that with the next frame.
    pub is_inlined: bool,
    /// Its identity.
    pub id: FrameId,
    /// The innermost that is known.
    pub(crate) scope: Option<ScopeId>,
    /// The mark at which it is.
    pub(crate) visit: Option<Arc<Visit>>,
    /// The slots that the homes of its variables read.
    pub(crate) slots: Vec<Option<u64>>,
}

/// The frames, and what their functions have done to memory.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// The innermost first.
    pub frames: Vec<Frame>,
    unsettled: Vec<Range<u64>>,
    /// A pointer to the stack or the heap does not say how far its object reaches.
    doubts_unnamed: bool,
    doubts_all: bool,
}

impl Stack {
    /// As at a view, or else after all views of this cycle. The calls come innermost first, and may stop early.
    pub fn new(
        calls: impl Iterator<Item = Call>,
        (tracker, view, cycle): (&Tracker, Option<&View>, u64),
        info: &SourceInfo,
        target: &dyn Target,
    ) -> Self {
        let mut stack = Self::default();
        let top = view.map(|view| &view.activation).or(tracker.top.as_ref());
        let mut activations = top.into_iter().flat_map(Activation::chain).peekable();
        let fresh = view.or(tracker.views(cycle).last()).and_then(|view| view.activation.visit.as_ref());
        for call in calls {
            while activations.next_if(|it| it.start.depth > call.depth).is_some() {}
            let entry = call.procedure.as_ref().map(|procedure| procedure.0);
            let own = activations.next_if(|it| it.start.depth == call.depth);
            // One that has returned stays until something else happens at its depth.
            let own = own.filter(|it| Some(it.start.address) == entry);
            own.into_iter().for_each(|own| stack.unsettle(own, info, target));
            let is_current = |visit: &&Arc<Visit>| {
                let mark = &info.marks[visit.mark];
                let function = Some(info.function_of(mark.scope));
                own.is_some_and(|own| own.is_stepwise)
                    || fresh.is_some_and(|fresh| Arc::ptr_eq(fresh, visit))
                    || call.lines.iter().any(|&(line, scope)| line == mark.at && scope.or(call.scope) == function)
            };
            let latest = own.and_then(|own| own.visit.as_ref());
            let visits = [latest.filter(is_current), latest];
            // A view leaves its slots with the tracker.
            let is_live = |top: &&Activation| own.is_some_and(|own| own.start.cycle == top.start.cycle);
            let own = tracker.top.as_ref().filter(is_live).or(own);
            stack.add_frames(&call, own, visits, info);
        }
        activations.for_each(|outer| stack.unsettle(outer, info, target));
        stack
    }

    /// A frame that has the names of a mark, and no values.
    pub fn at_mark(mark: MarkId, info: &SourceInfo) -> Self {
        let (mark, mut stack) = (&info.marks[mark], Self::default());
        let procedure = Some((0, info.function_name(mark.scope).to_owned()));
        stack.add_frames(
            &Call { address: 0, depth: 0, procedure, scope: None, lines: vec![(mark.at, Some(mark.scope))] },
            None,
            [None; 2],
            info,
        );
        stack
    }

    /// `last` is the `latest` mark of the call, if the call is still at it.
    fn add_frames(
        &mut self,
        call: &Call,
        activation: Option<&Activation>,
        [last, latest]: [Option<&Arc<Visit>>; 2],
        info: &SourceInfo,
    ) {
        let (mut location, mut scope) = match last.map(|visit| &info.marks[visit.mark]) {
            Some(mark) => (Some(mark.at), Some(mark.scope)),
            None => (call.lines.first().map(|it| it.0), call.lines.first().and_then(|it| it.1).or(call.scope)),
        };
        let mut visit = last;
        loop {
            let function = scope.map(|scope| info.function_of(scope));
            let caller = function.and_then(|it| info.scopes[it].parent);
            let symbol = || call.procedure.as_ref().map(|procedure| procedure.1.clone());
            let slots = activation.filter(|it| it.is_stepwise && last.is_some()).map(|it| it.slots.clone());
            self.frames.push(Frame {
                // Without variables, a function's name lacks its namespaces, which the symbol has.
                function: match function {
                    Some(function) if caller.is_some() || activation.is_some() => {
                        info.scopes[function].function.clone()
                    }
                    _ => symbol(),
                },
                location,
                address: call.address,
                depth: call.depth,
                is_inlined: caller.is_some(),
                id: FrameId { born: activation.map(|it| it.start.cycle), function },
                scope,
                visit: visit.cloned(),
                slots: slots.unwrap_or_default(),
            });
            let (Some(function), Some(caller)) = (function, caller) else { return };
            (location, scope) = (info.scopes[function].call, Some(caller));
            visit = latest.into_iter().flat_map(Visit::chain).find(|visit| {
                let mark = &info.marks[visit.mark];
                mark.kind == MarkKind::Call && Some(mark.at) == location && mark.scope == caller
            });
        }
    }

    fn unsettle(&mut self, activation: &Activation, info: &SourceInfo, target: &dyn Target) {
        // A function that keeps to the order of its source is never behind it or ahead of it.
        let Some(visit) = activation.visit.as_ref().filter(|_| !activation.is_stepwise) else { return };
        let own = info.marks[visit.mark].unsettled.iter();
        let own = own.map(|it| (compute(&it.start, info, target, |slot| visit.slot(slot)), it.size));
        for (start, size) in own.chain(visit.unsettled.iter().copied()) {
            let Some(start) = start else {
                self.doubts_all = true;
                continue;
            };
            match (size, target.pointee(start).map(|address| target.object_at(address))) {
                (1.., _) => self.unsettled.push(start..start.saturating_add(size)),
                (0, Ok(Some(it))) => self.unsettled.push(it.address.offset..it.address.offset.saturating_add(it.size)),
                (0, Ok(None)) => self.doubts_unnamed = true,
                (0, Err(_)) => self.doubts_all = true,
            }
        }
    }

    /// Whether these bytes hold what the source says.
    pub(crate) fn is_settled(&self, address: Address, size: u64, target: &dyn Target) -> bool {
        let is_doubted = (self.doubts_all || self.doubts_unnamed)
            && target.object_at(address).is_none_or(|object| self.doubts_all && !object.is_constant);
        let overlaps =
            |range: &Range<u64>| range.start < address.offset.saturating_add(size) && address.offset < range.end;
        !is_doubted && !self.unsettled.iter().any(overlaps)
    }
}
