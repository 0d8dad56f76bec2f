//! A schedule in the making: a reservation table and a housing that change, and are undone,
//! together.
//!
//! Nothing above this predicts whether a choice will work. It makes the choice, and undoes it if it
//! fails or loses. A step that gives `None` may leave the draft half changed, unless it says
//! otherwise: whoever wants to go on wraps it in [`Draft::attempt`].

use tram_target::Target;

use crate::housing::{self, Housing, LiveSegments};
use crate::region::{Node, Val};
use crate::table::{self, ReservationTable};
use crate::tuning::PLACEMENT_CHOICES;

pub(crate) struct Draft<'a> {
    pub target: &'a Target<'a>,
    pub table: ReservationTable<'a>,
    pub housing: Housing<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark(table::Mark, housing::Mark);

impl<'a> Draft<'a> {
    pub fn new(target: &'a Target<'a>, housing: Housing<'a>) -> Self {
        Self { target, table: ReservationTable::new(target), housing }
    }

    pub fn segments(&self) -> &LiveSegments<'a> {
        self.housing.segments()
    }

    pub fn mark(&self) -> Mark {
        Mark(self.table.mark(), self.housing.mark())
    }

    pub fn undo(&mut self, Mark(table, housing): Mark) {
        self.table.undo(table);
        self.housing.undo(housing);
    }

    /// Runs a step, and undoes it if it fails.
    pub fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mark = self.mark();
        let result = step(self);
        if result.is_none() {
            self.undo(mark);
        }
        result
    }

    /// Takes the cheapest of the first few choices for which the step works, or changes nothing.
    pub fn cheapest<C: Copy>(&mut self, choices: &[C], step: impl Fn(&mut Self, C) -> Option<()>) -> Option<()> {
        let mark = self.mark();
        let mut best: Option<(i32, C)> = None;
        let mut working = 0;
        for (index, &choice) in choices.iter().enumerate() {
            if step(self, choice).is_some() {
                working += 1;
                let cost = self.table.cost();
                if best.is_none_or(|(least, _)| cost < least) {
                    // A winner that comes last need not be undone and made again.
                    if working == PLACEMENT_CHOICES || index + 1 == choices.len() {
                        return Some(());
                    }
                    best = Some((cost, choice));
                }
            }
            self.undo(mark);
            if working == PLACEMENT_CHOICES {
                break;
            }
        }
        let (_, choice) = best?;
        self.attempt(|draft| step(draft, choice))
    }

    /// Whether all that a node reads can be had without a reload.
    pub fn has_operands(&self, node: &Node) -> bool {
        node.reads().all(|value| self.housing[value].is_available())
    }

    /// The first cycle in which all that a node reads could be there.
    pub fn operands_ready(&self, node: &Node) -> i32 {
        node.reads().map(|value| self.housing[value].ready).max().unwrap_or(0)
    }

    /// Notes that one use of a value is placed.
    pub fn consume(&mut self, value: Val) {
        let uses = self.housing[value].uses - 1;
        self.housing.set_uses(value, uses);
        if uses == 0 {
            self.release(value);
        }
    }

    /// Drops a value's pin, and with it the copies that are dead because every reader bypassed
    /// them.
    pub fn release(&mut self, value: Val) {
        self.housing.unpin(value);
        if self.target.machine.always_write_back_results {
            return;
        }
        // Newest first, because taking out a copy may kill the one that it was made from.
        for index in (0..self.segments().copies(value).len()).rev() {
            let copy = self.segments().copies(value)[index];
            if self.housing[copy].reads == 0
                && let Some(writer) = self.housing[copy].writer
            {
                self.housing.remove(copy);
                self.table.remove_move(writer.id);
            }
        }
    }
}
