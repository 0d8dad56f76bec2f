//! Keeps the debugger's breakpoints as the user wishes them.

use std::collections::HashMap;

use tram_sim::{Breakpoint, Debugger, Simulator};
use tram_support::Diagnostic;

use super::memory::area_of;
use super::wishes::{Line, Place, Wishes};
use crate::widgets::sentence;

/// What has become of a breakpoint that is enabled.
pub(super) enum Binding {
    /// Where it pauses. A watch has neither a line nor instructions.
    Set(Option<Line>, Vec<u32>),
    /// It is set at the first pause in this function.
    Waiting(String),
    Refused(String),
}

/// The number that the debugger has given each.
#[derive(Default)]
pub(super) struct Stops(HashMap<Place, u32>);

impl Stops {
    pub fn place(&self, number: u32) -> Option<&Place> {
        self.0.iter().find(|it| *it.1 == number).map(|it| it.0)
    }

    /// Removes those that are not wanted, and tries again to set all that are.
    pub fn bind(&mut self, debugger: &mut Debugger, wishes: &Wishes) -> HashMap<Place, Binding> {
        let wanted = || wishes.stops.iter().filter(|stop| stop.is_enabled);
        for (_, number) in self.0.extract_if(|place, _| wanted().all(|stop| stop.place != *place)) {
            _ = debugger.remove(&[number]);
        }
        let mut bindings = HashMap::new();
        for stop in wanted() {
            let condition = Some(stop.condition.as_str()).filter(|text| !text.is_empty());
            let binding = self.set(debugger, &stop.place, condition);
            bindings.insert(stop.place.clone(), binding.unwrap_or_else(|it| Binding::Refused(sentence(&it))));
        }
        bindings
    }

    fn set(&mut self, debugger: &mut Debugger, place: &Place, condition: Option<&str>) -> Result<Binding, Diagnostic> {
        let number = match self.0.remove(place) {
            Some(number) if debugger.condition(number) == condition => number,
            Some(number) => {
                debugger.set_condition(number, condition).inspect_err(|_| _ = debugger.remove(&[number]))?;
                number
            }
            None => match find(debugger, place) {
                found if let Some(function) = awaited(debugger, place, &found) => {
                    return Ok(Binding::Waiting(function.to_owned()));
                }
                found => debugger.add_if(found?, condition)?,
            },
        };
        self.0.insert(place.clone(), number);
        let breakpoint = &debugger.breakpoints()[&number];
        Ok(Binding::Set(line_of(debugger.simulator(), place, breakpoint), breakpoint.addresses().to_vec()))
    }
}

/// The line at which a breakpoint pauses. An instruction may work for several, of which one was meant.
pub(super) fn line_of(simulator: &Simulator, place: &Place, breakpoint: &Breakpoint) -> Option<Line> {
    let (program, mut location) = (simulator.program(), breakpoint.location(simulator));
    if let (Place::Line(line), Breakpoint::Code(addresses)) = (place, breakpoint) {
        let (wished, moves) = (line.within(program)?, &program.instructions.get(*addresses.first()? as usize)?.moves);
        location = moves.iter().filter_map(|it| it.location).filter(|it| it.file == wished.file && *it >= wished).min();
    }
    location.map(|location| Line::of(program, location))
}

/// Optimised code may have no pause at a line that still has instructions, and cycles beside it. A user who points at
/// that line means those, and not a later line.
fn find_line(debugger: &Debugger, place: &Place, line: &Line) -> Result<Breakpoint, Diagnostic> {
    let (simulator, text) = (debugger.simulator(), format!("{}:{}", line.path, line.number));
    let is_there = |breakpoint: &Breakpoint| line_of(simulator, place, breakpoint).as_ref() == Some(line);
    match debugger.find_place(&text)? {
        found if is_there(&found) => Ok(found),
        later => Ok(simulator.find_code(&text).map(Breakpoint::Code).ok().filter(is_there).unwrap_or(later)),
    }
}

pub(super) fn find(debugger: &Debugger, place: &Place) -> Result<Breakpoint, Diagnostic> {
    match place {
        Place::Line(line) => find_line(debugger, place, line),
        Place::Instruction(address) => Ok(Breakpoint::Code(vec![*address])),
        Place::Named(text) => debugger.find_place(text),
        Place::Change { text, is_area: false, .. } => debugger.find_watch(text),
        Place::Change { text, .. } => area_of(debugger, text).map(Breakpoint::Memory),
    }
}

/// The function that a watch must wait for. Outside its own, only a text that names a register or global memory
/// still means what it did.
fn awaited<'a>(debugger: &Debugger, place: &'a Place, found: &Result<Breakpoint, Diagnostic>) -> Option<&'a str> {
    let Place::Change { text, function: Some(function), .. } = place else { return None };
    let scene = debugger.scene();
    let context = scene.context();
    let mut names = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty());
    let is_global = match found {
        _ if names.any(|name| context.is_local(name)) => false,
        Ok(Breakpoint::Variable { value, .. }) => value.address().and_then(|it| context.target.object_at(it)).is_some(),
        Ok(Breakpoint::Memory(area)) => area.address != 0,
        other => other.is_ok(),
    };
    (!is_global && scene.frame().function.as_ref() != Some(function)).then_some(function.as_str())
}
