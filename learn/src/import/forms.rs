//! Aliases and compressed instructions, which stand for another row.

use super::row::{Row, Slot, pieces, spell};
use super::{Importer, Line};
use crate::target::records::{Dag, Name, Record, Value};

/// The argument that a DAG has for each slot of its instruction. It may leave out the inputs that are tied.
fn arguments<'a>(row: &Row, dag: &'a Dag) -> Option<Vec<Option<&'a (Value, Name)>>> {
    let (is_whole, mut given) = (dag.arguments.len() == row.slots.len(), dag.arguments.iter());
    let argument = |slot: &Slot| if slot.is_tied && !is_whole { Some(None) } else { given.next().map(Some) };
    row.slots.iter().map(argument).collect::<Option<_>>().filter(|_| given.next().is_none())
}

/// The slot that has the argument of this name.
fn named<'a, 'b>(row: &'b Row<'a>, arguments: &[Option<&(Value, Name)>], name: &str) -> Option<&'b Slot<'a>> {
    arguments.iter().position(|argument| argument.is_some_and(|(_, own)| **own == *name)).map(|index| &row.slots[index])
}

impl<'a> Importer<'a> {
    /// A DAG of a row as assembly. `operand` gives the text of a named argument.
    fn expansion(&self, row: &Row, dag: &Dag, operand: impl Fn(&str) -> Option<String>) -> Option<String> {
        let text = |argument: Option<&(Value, Name)>| match argument {
            None => Some(String::new()),
            Some((_, name)) if !name.is_empty() => operand(name),
            Some((value, _)) => match self.subtarget.records.of(value) {
                Some(register) => Some(self.registers.spelling(self.registers.place(register)?)),
                None => Some(value.number()?.to_string()),
            },
        };
        let texts: Vec<_> = arguments(row, dag)?.into_iter().map(text).collect::<Option<_>>()?;
        // The text of a tied input is that of its result.
        let first = |index: usize| row.slots.iter().position(|slot| slot.written == row.slots[index].written);
        let (mnemonic, operands) = row.spell(|index| texts[first(index).unwrap_or(index)].clone()).ok()?;
        Some(format!("{mnemonic} {operands}").trim_end().into())
    }

    /// The expansion of a compressed instruction.
    pub(super) fn long_form(&self, short: &Row<'a>, find: impl Fn(&str) -> Option<&'a Row<'a>>) -> Option<String> {
        let patterns = self.subtarget.records.all("CompressPat");
        patterns.filter(|it| !it.has("isCompressOnly") && self.subtarget.allows(it)).find_map(|pattern| {
            let output = pattern.get("Output").dag().filter(|dag| dag.operator == short.record.name)?;
            let (own, input) = (arguments(short, output)?, pattern.get("Input").dag()?);
            let operand = |name: &str| Some(named(short, &own, name)?.written.clone());
            let is_general =
                own.iter().flatten().zip(&short.slots).all(|((_, name), slot)| !name.is_empty() || slot.kind.is_none());
            self.expansion(find(&input.operator)?, input, operand).filter(|_| is_general)
        })
    }

    /// The operands of an alias are those of its instruction.
    pub(super) fn alias(&self, alias: &Record, find: impl Fn(&str) -> Option<&'a Row<'a>>) -> Option<Line> {
        let dag = alias.get("ResultInst").dag()?;
        let (row, mut kinds) = (find(&dag.operator)?, Vec::new());
        let (given, (mnemonic, pieces)) = (arguments(row, dag)?, pieces(alias.text("AsmString")).ok()?);
        let operands = spell(&pieces, |name, _| {
            let slot = named(row, &given, name).filter(|slot| slot.address.is_none())?;
            kinds.extend(slot.kind);
            Some(slot.written.clone())
        });
        let (operands, operand) = (operands.ok()?, |name: &str| Some(named(row, &given, name)?.written.clone()));
        Some(Line { mnemonic, operands, expansion: self.expansion(row, dag, operand)?, kinds, ..Line::default() })
    }
}
