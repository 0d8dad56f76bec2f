//! Running cycles with all that goes along: the source's actions, and what the user has set.

use std::io::Write;

use tram_adf::Endpoint;
use tram_source::{Change, Expression};
use tram_support::Diagnostic;

use super::Debugger;
use crate::{Area, Fault, Number};

/// Something that the user has set after so many cycles. Doing it twice is the same as doing it once.
pub(super) struct Edit {
    cycle: u64,
    write: Writing,
}

enum Writing {
    Memory(Area, Vec<u8>),
    Register(Endpoint, u64),
}

impl Debugger {
    /// Carries out an assignment in the selected frame, and says whether the text was one.
    ///
    /// It becomes part of the run: going back undoes it, and going on from there does it again.
    pub fn assign(&mut self, text: &str) -> Result<bool, Diagnostic> {
        let scene = self.scene();
        let (context, error) = (scene.context(), |message: String| Diagnostic::error("expression", message));
        let Some(change) = context.assignment(&Expression::parse(text, &context)?).transpose()? else {
            return Ok(false);
        };
        let write = match change {
            Change::Memory(address, bytes) => {
                let area = scene.target.area(address, bytes.len() as u64)?;
                self.simulator.read_memory(area).map(|_| Writing::Memory(area, bytes))?
            }
            Change::Register(name, value) => {
                let endpoint =
                    self.simulator.find_register(&name).ok_or_else(|| error(format!("`{name}` cannot be set")))?;
                Writing::Register(endpoint, value)
            }
        };
        let cycle = self.simulator.cycles();
        self.edits.retain(|edit| edit.cycle <= cycle);
        self.edits.push(Edit { cycle, write });
        self.redo_edits();
        self.simulator.core.host.forget_future();
        Ok(true)
    }

    fn redo_edits(&mut self) {
        let (now, simulator) = (self.simulator.cycles(), &mut self.simulator);
        for edit in self.edits.iter().filter(|edit| edit.cycle == now) {
            match edit.write {
                Writing::Memory(area, ref bytes) => {
                    let holder = simulator.holder(area);
                    let memory = &mut simulator.core.memories[holder];
                    (area.address..).zip(bytes).for_each(|(address, &byte)| memory.set_mau(address, byte.into()));
                    // If that leaves control where there is no code, the next cycle says so.
                    _ = simulator.note_written(area.address as u32..(area.address + bytes.len() as u64) as u32);
                }
                Writing::Register(endpoint, value) => {
                    let number = Number::new(value, simulator.machine.width(endpoint));
                    for (slot, &limb) in simulator.code.layout.limbs(endpoint).zip(number.limbs()) {
                        simulator.core.state.slots[slot as usize] = limb;
                    }
                }
            }
        }
    }

    /// Runs at least one cycle, and at most up to the limit.
    pub(super) fn run_slice(&mut self, limit: u64, output: &mut dyn Write) -> Result<(), Fault> {
        let (now, pc) = (self.simulator.cycles(), self.simulator.pc());
        let followed =
            (self.index.is_followed(pc) && !self.simulator.is_waiting()).then(|| (pc, self.simulator.depth()));
        let next_edit = self.edits.iter().map(|edit| edit.cycle).find(|&cycle| cycle > now).unwrap_or(limit);
        self.simulator.run_slice(if followed.is_some() { now + 1 } else { limit.min(next_edit) }, output)?;
        self.index.follow(followed, &mut self.tracker, &self.simulator);
        self.redo_edits();
        Ok(())
    }

    /// Goes back to the last checkpoint that is not after the cycle.
    pub(super) fn restore(&mut self, cycle: u64) {
        self.tracker = self.history.restore(&mut self.simulator, cycle);
        self.view = None;
        self.redo_edits();
    }

    /// Goes back to the start, as the program was loaded.
    pub(super) fn start_afresh(&mut self) {
        let was_changed = !std::mem::take(&mut self.edits).is_empty();
        self.restore(0);
        if was_changed {
            self.simulator.core.host.forget_future();
        }
    }
}
