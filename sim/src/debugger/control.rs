//! Setting and removing breakpoints, and their conditions.

use std::collections::BTreeMap;

use tram_source::{Context, Expression, MarkId, Stack, Target};
use tram_support::Diagnostic;

use super::{Breakpoint, Debugger};

/// The largest area that can be watched, since it is compared after every cycle.
const LARGEST_WATCH: u64 = 1 << 16;

/// When a breakpoint counts.
#[derive(Default)]
pub(super) struct Terms {
    condition: Option<(String, Expression)>,
    is_temporary: bool,
}

/// Parts `WHAT if CONDITION`.
pub fn with_condition(text: &str) -> (&str, Option<&str>) {
    let word = text.match_indices(" if").find(|(at, _)| text[at + " if".len()..].starts_with([' ', '(']));
    word.map_or((text, None), |(at, word)| (text[..at].trim(), Some(text[at + word.len()..].trim())))
}

fn missing(number: u32) -> Diagnostic {
    Diagnostic::error("no-breakpoint", format!("there is no breakpoint {number}"))
}

impl Debugger {
    /// Sets a breakpoint, and gives its number.
    pub fn add(&mut self, mut breakpoint: Breakpoint) -> Result<u32, Diagnostic> {
        match &mut breakpoint {
            Breakpoint::Code(addresses) => addresses.sort_unstable(),
            Breakpoint::Statement { marks, addresses } => {
                marks.sort_unstable();
                addresses.sort_unstable();
            }
            Breakpoint::Memory(area) | Breakpoint::Variable { area, .. } if area.size > LARGEST_WATCH => {
                let message = format!("an area of more than {LARGEST_WATCH} addressable units cannot be watched");
                return Err(Diagnostic::error("watch-size", message).with_remedy("watch a part of it, as in table+8,4"));
            }
            Breakpoint::Memory(area) | Breakpoint::Variable { area, .. } => _ = self.simulator.read_memory(*area)?,
            Breakpoint::Value(_) | Breakpoint::State(..) => {}
        }
        self.last_number += 1;
        self.breakpoints.insert(self.last_number, breakpoint);
        self.mark_pauses();
        Ok(self.last_number)
    }

    /// The same, with a [condition](Self::set_condition) if there is one. If that is refused, nothing is set.
    pub fn add_if(&mut self, breakpoint: Breakpoint, condition: Option<&str>) -> Result<u32, Diagnostic> {
        condition.map(|text| self.read_condition(&breakpoint, text)).transpose()?;
        let number = self.add(breakpoint)?;
        self.set_condition(number, condition).map(|()| number)
    }

    /// The breakpoint on a line or a function of the source, or else on the code that a text
    /// [names](crate::Simulator::find_code).
    pub fn find_place(&self, text: &str) -> Result<Breakpoint, Diagnostic> {
        let info = &self.simulator.program.source;
        let marks = match self.simulator.find_line(text) {
            Some((_, files, line)) => info.marks_from_line(|file| files.contains(&file), line),
            None => info.marks_of_function(text),
        };
        if marks.is_empty() {
            return self.simulator.find_code(text).map(Breakpoint::Code);
        }
        let placed = info.placed_marks();
        let mut addresses: Vec<_> = marks.iter().map(|mark| placed[mark] as u32).collect();
        addresses.sort_unstable();
        addresses.dedup();
        Ok(Breakpoint::Statement { marks, addresses })
    }

    /// Sets that.
    pub fn break_at(&mut self, text: &str) -> Result<u32, Diagnostic> {
        self.add(self.find_place(text)?)
    }

    /// Sets a temporary one on `main`.
    pub fn break_at_main(&mut self) -> Result<u32, Diagnostic> {
        let (mut place, program) = (self.find_place("main")?, &self.simulator.program);
        // On a table, a function's prologue has no line, so the pause is at whichever line comes first.
        if let (Breakpoint::Code(addresses), Some(_)) = (&mut place, self.simulator.isa()) {
            let main = program.procedure_at(addresses[0]);
            let own =
                (addresses[0]..program.instructions.len() as u32).take_while(|&it| program.procedure_at(it) == main);
            let located = Vec::from_iter(own.filter(|&it| program.instructions[it as usize].location().is_some()));
            if !located.is_empty() {
                *addresses = located;
            }
        }
        self.add(place).inspect(|&number| self.make_temporary(number))
    }

    /// The watch on a place of the machine, or on the memory that an expression names in the selected frame.
    pub fn find_watch(&self, text: &str) -> Result<Breakpoint, Diagnostic> {
        let scene = self.scene();
        if let Some(place) = scene.machine_place(text) {
            return Ok(place);
        }
        let (context, value) = (scene.context(), scene.value_of(text)?);
        let Some(address) = value.address().filter(|_| context.extent(&value) > 0) else {
            let problem =
                Diagnostic::error("watch-place", format!("`{text}` is not in memory, and so cannot be watched"));
            return Err(problem.with_remedy("compile with -O0, or give a breakpoint a condition"));
        };
        // The memory of a local is another function's once its own has returned.
        let frame = scene.frame();
        let is_local = context.is_local(text.split(['.', '[']).next().unwrap_or(text).trim());
        let procedure = self.simulator.program.procedure_at(frame.address as u32).map(|it| it.start);
        let owner =
            procedure.filter(|_| is_local && scene.target.object_at(address).is_none()).map(|it| (frame.depth, it));
        Ok(Breakpoint::Variable {
            text: text.into(),
            area: scene.target.area(address, context.extent(&value))?,
            value,
            owner,
        })
    }

    /// Has a breakpoint pause only where an expression is not 0, or cannot be evaluated. Without one it always does.
    pub fn set_condition(&mut self, number: u32, text: Option<&str>) -> Result<(), Diagnostic> {
        let breakpoint = self.breakpoints.get(&number).ok_or_else(|| missing(number))?;
        let condition =
            text.map(|text| self.read_condition(breakpoint, text).map(|it| (text.to_owned(), it))).transpose()?;
        self.terms.entry(number).or_default().condition = condition;
        Ok(())
    }

    fn read_condition(&self, breakpoint: &Breakpoint, text: &str) -> Result<Expression, Diagnostic> {
        let scene = self.scene();
        let read = |context: &Context| Expression::parse(text, context).and_then(|it| it.check(context).map(|()| it));
        let read_at = |&mark: &MarkId| {
            let stack = Stack::at_mark(mark, &self.simulator.program.source);
            read(&Context { stack: &stack, ..scene.context_of(0) })
        };
        match breakpoint {
            // Its names need only mean something at one of the places.
            Breakpoint::Statement { marks, .. } => {
                marks.iter().map(read_at).reduce(Result::or).unwrap_or_else(|| read(&scene.context()))
            }
            Breakpoint::Code(_) if self.simulator.program.source.has_marks() => {
                Expression::parse(text, &scene.context())
            }
            _ => read(&scene.context()),
        }
    }

    /// A breakpoint's condition, as it was typed.
    pub fn condition(&self, number: u32) -> Option<&str> {
        Some(&self.terms.get(&number)?.condition.as_ref()?.0)
    }

    /// Why that cannot be evaluated at the present position, if it cannot.
    pub fn condition_problem(&self, number: u32) -> Option<Diagnostic> {
        self.test_condition(number, self.view).err()
    }

    fn test_condition(&self, number: u32, view: Option<usize>) -> Result<bool, Diagnostic> {
        let Some((_, condition)) = self.terms.get(&number).and_then(|terms| terms.condition.as_ref()) else {
            return Ok(true);
        };
        match self.breakpoints.get(&number) {
            // The names are those of the local's own frame, wherever it is written.
            Some(&Breakpoint::Variable { owner: Some((depth, _)), .. }) => {
                let scene = self.scene_at(view, usize::MAX);
                scene.holds(condition, scene.frames().iter().position(|frame| frame.depth == depth).unwrap_or(0))
            }
            _ => self.scene_at(view, 1).holds(condition, 0),
        }
    }

    /// Whether a breakpoint that has been reached pauses.
    pub(super) fn admits(&self, number: u32, view: Option<usize>) -> bool {
        if let Some(&Breakpoint::Variable { owner: Some((depth, start)), .. }) = self.breakpoints.get(&number) {
            let mut addresses = std::iter::once(self.simulator.pc()).chain(self.calls());
            let address = self.simulator.depth().checked_sub(depth).and_then(|level| addresses.nth(level as usize));
            if address.and_then(|it| self.simulator.program.procedure_at(it)).is_none_or(|it| it.start != start) {
                return false;
            }
        }
        self.test_condition(number, view).unwrap_or(true)
    }

    /// Has a breakpoint go once it has paused.
    pub fn make_temporary(&mut self, number: u32) {
        self.terms.entry(number).or_default().is_temporary = true;
    }

    pub(super) fn spend(&mut self, number: u32) {
        if self.terms.get(&number).is_some_and(|terms| terms.is_temporary) {
            self.keep(|other| other != number);
        }
    }

    /// Removes these breakpoints; none, if one of them does not exist.
    pub fn remove(&mut self, numbers: &[u32]) -> Result<(), Diagnostic> {
        if let Some(&number) = numbers.iter().find(|number| !self.breakpoints.contains_key(number)) {
            return Err(missing(number));
        }
        self.keep(|number| !numbers.contains(&number));
        Ok(())
    }

    /// Removes all breakpoints.
    pub fn clear(&mut self) {
        self.keep(|_| false);
    }

    fn keep(&mut self, stays: impl Fn(u32) -> bool) {
        self.breakpoints.retain(|&number, _| stays(number));
        self.terms.retain(|&number, _| stays(number));
        self.mark_pauses();
    }

    /// What a watch sees now, if that is a variable or one number.
    pub fn watched_value(&self, number: u32) -> Option<String> {
        match self.breakpoints.get(&number)? {
            Breakpoint::Variable { value, .. } => Some(self.scene().context().show_stored(value)),
            other => other.value(&self.simulator).map(|number| number.to_string()),
        }
    }

    /// The breakpoints, by number. No number is used twice.
    pub fn breakpoints(&self) -> &BTreeMap<u32, Breakpoint> {
        &self.breakpoints
    }

    pub(super) fn mark_pauses(&mut self) {
        let is_marked =
            |address| self.index.has_actions(address) || self.breakpoints.values().any(|it| it.is_at(address));
        self.simulator.code.packed.pause_at(is_marked);
    }
}
