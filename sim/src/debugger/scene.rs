//! The source's view of a position: frames, and what the user's texts mean in them.

use tram_source::{Context, Expression, Frame, OPTIMISED_OUT, Stack, Style, Value, View};
use tram_support::Diagnostic;

use super::index::Paused;
use super::{Breakpoint, Debugger};
use crate::Area;

/// The frames at the debugger's position.
pub struct Scene<'a> {
    pub(super) target: Paused<'a>,
    stack: Stack,
    selected: usize,
}

impl Debugger {
    /// The marks that the last cycle has passed.
    pub(super) fn views(&self) -> &[View] {
        self.tracker.views(self.simulator.cycles())
    }

    /// The frames now.
    pub fn scene(&self) -> Scene<'_> {
        Scene { selected: self.selected, ..self.scene_at(self.view, usize::MAX) }
    }

    /// With the frames of so many real calls.
    pub(super) fn scene_at(&self, view: Option<usize>, most: usize) -> Scene<'_> {
        let (simulator, mut view) = (&self.simulator, view.and_then(|index| self.views().get(index)));
        let failing = self.failing.and_then(|(address, bus)| simulator.move_on(address, bus));
        let failing = failing.and_then(|it| Some((it.location?, it.inlined)));
        let mut cycle = simulator.cycles();
        if let Some((line, _)) = failing {
            // Marks of other lines may have been passed in this cycle too, and must not stand for the position.
            let is_own =
                |it: &&View| simulator.program.source.marks[it.mark].at == line && it.moment.depth == simulator.depth();
            (view, cycle) = (self.views().iter().rfind(is_own), u64::MAX);
        }
        let (target, pc, depth) = (Paused { simulator, index: &self.index }, simulator.pc(), simulator.depth());
        // A view may be of a function that the machine has just left, by a call or a return.
        let (address, own) = view.map_or((pc, depth), |it| (it.moment.address as u32, it.moment.depth));
        let returned = (own > depth).then(|| (pc.saturating_sub(simulator.code.delay_slots + 1), depth));
        let outer = returned.into_iter().chain(self.calls().zip((0..depth).rev())).filter(|it| it.1 < own);
        let mut innermost = target.call(address, own, false);
        failing.into_iter().for_each(|line| innermost.lines = vec![line]);
        let calls = std::iter::once(innermost).chain(outer.map(|(at, depth)| target.call(at, depth, true)));
        let stack = Stack::new(calls.take(most), (&self.tracker, view, cycle), &simulator.program.source, &target);
        Scene { target, stack, selected: 0 }
    }

    /// The index of the frame in which names are looked up, and from which steps start. Any motion selects frame 0.
    pub fn selected(&self) -> usize {
        self.selected
    }

    /// Selects another.
    pub fn select(&mut self, frame: usize) -> Result<(), Diagnostic> {
        let count = self.scene().frames().len();
        if frame >= count {
            return Err(Diagnostic::error(
                "no-frame",
                format!("there is no frame {frame}; the outermost is {}", count - 1),
            ));
        }
        self.selected = frame;
        Ok(())
    }
}

impl Scene<'_> {
    /// The innermost first. There is at least one.
    pub fn frames(&self) -> &[Frame] {
        &self.stack.frames
    }

    /// The selected one.
    pub fn frame(&self) -> &Frame {
        &self.stack.frames[self.selected]
    }

    /// For evaluating in that.
    pub fn context(&self) -> Context<'_> {
        self.context_of(self.selected)
    }

    /// For evaluating in any frame.
    pub fn context_of(&self, frame: usize) -> Context<'_> {
        Context { info: &self.target.simulator.program.source, target: &self.target, stack: &self.stack, frame }
    }

    /// The variable with which a text starts, and whether that is a local.
    fn first_variable(&self, text: &str) -> Option<(Value, bool)> {
        let (context, name) = (self.context(), Area::symbol_in(text)?.split(['.', '[']).next()?.trim());
        Some((context.find_variable(name)?, context.is_local(name)))
    }

    /// The register, port, state or area that a text names, unless it is better read as C. That is so for the name of a
    /// variable, and for a sum that starts with a local or a scalar. `ARRAY+N` counts addressable units.
    pub fn machine_place(&self, text: &str) -> Option<Breakpoint> {
        let is_area = |(value, is_local): (Value, bool)| {
            !is_local && (text.contains(',') || text.contains('+') && !self.context().is_scalar(&value))
        };
        self.target.simulator.find_watch(text).ok().filter(|_| self.first_variable(text).is_none_or(is_area))
    }

    /// The value of an expression. A text that is more like a place of the machine gets the error for that.
    pub fn value_of(&self, text: &str) -> Result<Value, Diagnostic> {
        self.context().value_of(text).map_err(|problem| {
            let (simulator, owner) = (self.target.simulator, text.split('.').next().unwrap_or_default());
            let is_part = simulator.machine.find_file(owner).is_some()
                || simulator.machine.units.iter().any(|it| it.name == owner);
            let is_area = text.contains(',') && !text.contains('(')
                || problem.code == "no-variable" && simulator.program.record.is_none();
            simulator.find_watch(text).err().filter(|_| is_part || is_area).unwrap_or(problem)
        })
    }

    /// The same, as `print` shows it.
    pub fn print(&self, text: &str, style: Option<Style>) -> Result<String, Diagnostic> {
        match self.value_of(text) {
            Err(problem) if problem.code == Value::OPTIMISED_OUT => Ok(OPTIMISED_OUT.into()),
            value => self.context().show_typed(&value?, style),
        }
    }

    /// The memory that `x` shows: an area, or else where an expression points.
    pub fn find_area(&self, text: &str) -> Result<Area, Diagnostic> {
        let (context, simulator) = (self.context(), self.target.simulator);
        let points = self.first_variable(text).is_some_and(|(value, is_local)| is_local || context.is_pointer(&value));
        let area = simulator.find_area(text);
        let is_plain =
            text.chars().all(|c| c.is_alphanumeric() || "_+".contains(c)) && !simulator.program.source.has_marks();
        if area.is_ok() && !points
            || text.contains(',')
            || is_plain
            || text.contains(':') && !text.contains("::") && !text.contains('?')
        {
            return area;
        }
        let value = self.value_of(text)?;
        let size = if context.is_scalar(&value) { 0 } else { context.extent(&value) };
        self.target.area(context.as_address(value)?, size)
    }

    /// Whether a condition holds in a frame.
    pub(super) fn holds(&self, condition: &Expression, frame: usize) -> Result<bool, Diagnostic> {
        let context = self.context_of(frame);
        context.is_true(context.evaluate(condition)?)
    }
}
