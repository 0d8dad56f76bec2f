//! What a block tells the debugger.
//!
//! Notes are no instructions. Nothing that decides on code reads them, and they keep no value alive. A pass that moves
//! or copies instructions does the same to their notes. One that removes a value need do nothing: a note that names a
//! value which its region does not have says that the value is not known.

use tram_osal::BinaryOp;
use tram_source::{Formula, MarkId, Term};

use crate::{Block, Condition, Inst, Line, Object, Op, Operand};

/// Something that happens in the source's order, whatever the order of the instructions.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub event: Event,
    /// It happens only where this is odd. Branches that have gone leave it.
    pub only: Option<Formula<Input>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A slot of the debugger's gets a value. Marks read slots, so no note looks at another block's values.
    Bind(u32, Formula<Input>),
    Mark(MarkId),
    /// The next store of this line.
    Store(Line, Object),
    /// The next instruction that [cuts](Inst::is_cut) the block.
    Cut,
}

/// What the formula of a note reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Operand(Operand),
    Slot(u32),
}

impl From<Event> for Note {
    fn from(event: Event) -> Self {
        Self { event, only: None }
    }
}

impl Note {
    pub fn formulas_mut(&mut self) -> impl Iterator<Item = &mut Formula<Input>> {
        let bound = if let Event::Bind(_, formula) = &mut self.event { Some(formula) } else { None };
        bound.into_iter().chain(&mut self.only)
    }

    pub fn rewrite_operands(&mut self, mut rewrite: impl FnMut(&mut Operand)) {
        for term in self.formulas_mut().flat_map(|formula| &mut formula.0) {
            if let Term::Leaf(Input::Operand(operand)) = term {
                rewrite(operand);
            }
        }
    }

    /// The same note, for where a condition holds too.
    #[must_use]
    pub fn under(self, condition: Condition) -> Self {
        let mut test = Formula::of(Input::Operand(condition.operand));
        if condition.inverted {
            test = test.with(BinaryOp::Xor, 1, Term::Number(1).into());
        }
        let only = self.only.into_iter().fold(test, |test, inner| test.with(BinaryOp::And, 1, inner));
        Self { only: Some(only), ..self }
    }
}

impl Inst {
    /// Whether a region may end with it.
    pub fn is_cut(&self) -> bool {
        self.is_call() || self.op == Op::Barrier
    }
}

impl Block {
    /// For a block that has lost its last instructions to a new one: takes the notes that go with those.
    pub fn split_notes(&mut self) -> Vec<Note> {
        if self.notes.is_empty() {
            return Vec::new();
        }
        let cuts = self.insts.iter().filter(|inst| inst.is_cut()).count();
        let ends = (1..).zip(&self.notes).filter(|(_, note)| note.event == Event::Cut).map(|(end, _)| end);
        let end = ends.take(cuts).last().unwrap_or(0);
        self.notes.split_off(end)
    }
}
