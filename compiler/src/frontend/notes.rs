//! Reads the debugger's notes of a block, and puts them in order with its calls and its stores.

use std::collections::HashMap;

use tram_ir::{Block, Event, Input, Inst, Line, Note, Object, Operand};
use tram_source::{Formula, MarkId};
use tram_support::Diagnostic;
use tram_target::Target;

use super::listing::{number, unexpected};

/// What a block's notes are made from.
#[derive(Default)]
pub(super) struct Listed<'a> {
    /// The words of each line that starts with `note`, without that one.
    pub lines: Vec<Vec<&'a str>>,
    /// Where each instruction of the block stood before selection, counted along with the notes.
    pub orders: Vec<Option<u32>>,
}

impl<'a> Listed<'a> {
    /// `operand` gives nothing for what the code does not have. Gives the notes and, for the first block, how many
    /// slots the function takes.
    pub fn weave(
        &self,
        block: &Block,
        target: &Target,
        operand: impl Fn(&'a str) -> Option<Operand>,
    ) -> Result<(Vec<Note>, u32), Diagnostic> {
        let stores = |inst: &Inst| inst.op.operation().is_some_and(|op| target.operations[&op].effects.writes_memory);
        // Each with the cuts before it, and then its order. Instructions cannot leave their side of a cut.
        let (mut events, mut cuts) = (Vec::<((usize, u32), Event)>::new(), Vec::new());
        let (mut last, mut defined, mut stored) = (0, HashMap::new(), Vec::new());
        for (inst, order) in block.insts.iter().zip(&self.orders) {
            last = order.unwrap_or(last);
            if inst.is_cut() {
                events.push(((cuts.len(), u32::MAX), Event::Cut));
                cuts.push(last.max(cuts.last().copied().unwrap_or(0)));
            } else if stores(inst) {
                events.push(((cuts.len(), last), Event::Store(inst.line, inst.access.unwrap_or_default().object)));
            }
            stored.extend(order.filter(|_| inst.is_cut() || stores(inst)));
            defined.extend(inst.outputs.iter().map(|&output| (Operand::Value(output), cuts.len())));
        }
        stored.sort_unstable();

        let mut slot_count = 0;
        for words in &self.lines {
            let order: u32 = words.get(1).map_or(Ok(0), |word| number(word))?;
            let place = (cuts.partition_point(|&cut| cut < order), order);
            match words[..] {
                ["stepwise"] => {}
                ["slots", count] => slot_count = number(count)?,
                ["mark", _, mark] => events.push((place, Event::Mark(MarkId::from_raw(number(mark)?)))),
                ["store", _] if stored.binary_search(&order).is_ok() => {}
                // Selection has dropped it, or merged it with another.
                ["store", _] => events.push((place, Event::Store(Line::NOWHERE, Object::Unknown))),
                ["bind", _, slot, word, ref terms @ ..] => {
                    let (slot, value) = (number(slot)?, operand(word));
                    let formula: Formula = terms.join(" ").parse().map_err(|cause: String| unexpected(&cause))?;
                    let formula =
                        formula.substitute(|_| value.map(|it| Formula::of(Input::Operand(it))).unwrap_or_default());
                    // If selection has put it behind a call, it is unknown until then.
                    let later = value.and_then(|value| defined.get(&value)).filter(|&&cuts| cuts > place.0);
                    events.extend(later.map(|&cuts| ((cuts, 0), Event::Bind(slot, formula.clone()))));
                    events.push((place, Event::Bind(slot, formula)));
                }
                _ => return Err(unexpected(&words.join(" "))),
            }
        }
        events.sort_by_key(|&(place, _)| place);
        Ok((events.into_iter().map(|(_, event)| event.into()).collect(), slot_count))
    }
}
