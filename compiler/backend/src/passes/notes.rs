//! Keeps the debugger's notes true, and as full as can be, where a pass removes or moves values.

use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{Event, Function, Input, Inst, Line, Note, Op, Operand, Value};
use tram_osal::Primitive;
use tram_source::{Formula, Operator, Term};
use tram_target::{Meaning, Target};

/// A value that would take more terms to compute is given up.
const MOST_TERMS: usize = 48;

/// How the debugger could compute the values that a function has now.
pub(crate) struct Salvage(FxHashMap<Value, Formula<Input>>);

fn operator(meaning: Meaning) -> Option<Operator> {
    match meaning {
        Meaning::Binary(operator) | Meaning::WithConstant(operator, _) => {
            Some(operator.into()).filter(|_| !Primitive::Binary(operator).is_division())
        }
        Meaning::Compare(comparison, _) => Some(Operator::Compare(comparison)),
        _ => None,
    }
}

fn formula(inst: &Inst, target: &Target) -> Option<Formula<Input>> {
    let (input, meaning) = (|index: usize| Formula::of(Input::Operand(inst.inputs[index])), target.meaning(&inst.op));
    let (left, right) = match meaning {
        _ if inst.op == Op::Copy => return Some(input(0)),
        Meaning::WithConstant(_, constant) => (input(0), Term::Number(constant.into()).into()),
        Meaning::Binary(_) | Meaning::Compare(_, false) => (input(0), input(1)),
        Meaning::Compare(_, true) => (input(1), input(0)),
        _ => return None,
    };
    Some(left.with(operator(meaning)?, target.word_bits, right))
}

impl Salvage {
    /// Before a pass.
    pub fn new(function: &Function, target: &Target) -> Self {
        let insts = function.has_notes().then(|| function.insts()).into_iter().flatten();
        let plain = insts.filter(|inst| inst.guard.is_none() && inst.outputs.len() == 1);
        Self(plain.filter_map(|inst| Some((inst.outputs[0], formula(inst, target)?))).collect())
    }

    /// After it: has the notes compute what it has removed.
    pub fn apply(mut self, function: &mut Function) {
        if self.0.is_empty() {
            return;
        }
        for block in &function.blocks {
            let defined = block.params.iter().chain(block.insts.iter().flat_map(|inst| &inst.outputs));
            defined.for_each(|value| _ = self.0.remove(value));
        }
        let lost = |input| if let Input::Operand(Operand::Value(value)) = input { self.0.get(&value) } else { None };
        for formula in function.blocks.iter_mut().flat_map(|block| &mut block.notes).flat_map(Note::formulas_mut) {
            while formula.leaves().any(|input| lost(input).is_some()) {
                *formula = formula.substitute(|input| lost(input).cloned().unwrap_or_else(|| Formula::of(input)));
                if formula.0.len() > MOST_TERMS {
                    *formula = Formula::default();
                }
            }
        }
    }
}

/// For a loop whose `first` instructions are to run an iteration ahead, with its parameters. Has the notes of the
/// iteration read those values from new slots, and gives the notes that fill the slots.
pub(crate) fn run_ahead(notes: &mut [Note], params: &[Value], first: &[Inst], slot_count: &mut u32) -> Vec<Note> {
    let early: FxHashSet<_> = params.iter().chain(first.iter().flat_map(|inst| &inst.outputs)).collect();
    let (mut slots, mut binds) = (FxHashMap::default(), Vec::new());
    for note in notes {
        for term in note.formulas_mut().flat_map(|formula| &mut formula.0) {
            if let Term::Leaf(input @ Input::Operand(Operand::Value(value))) = *term
                && early.contains(&value)
            {
                *term = Term::Leaf(Input::Slot(*slots.entry(value).or_insert_with(|| {
                    binds.push(Event::Bind(*slot_count, Formula::of(input)).into());
                    *slot_count += 1;
                    *slot_count - 1
                })));
            }
        }
        // A store that has gone ahead is not the one that this block will have.
        if let Event::Store(line, _) = &mut note.event
            && first.iter().any(|inst| inst.line == *line && inst.outputs.is_empty())
        {
            *line = Line::NOWHERE;
        }
    }
    binds
}
