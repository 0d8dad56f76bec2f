//! Instructions and their formats.
//!
//! Rows whose operands lie in the same bits share a format class, whose parameters are the fixed fields in which they
//! differ. Rows that also agree in their operands, syntax and properties share a second class, so that each of them is
//! one line.

use std::collections::HashMap;
use std::ops::Range;

use tram_isa::{Argument, Encoding, Row};
use tram_osal::mask;

use super::record::{Item, Record, dag, list, string};
use super::{latency_name, operand_name};
use crate::table::instruction::{Instr, Slot, Step, Term};
use crate::table::names::{self, Namer};
use crate::table::plan::Plan;

/// Rows, with what they have in common.
type Groups<'a, K> = Vec<(K, Vec<(&'a Row, &'a Instr)>)>;

fn grouped<'a, K: PartialEq>(rows: &[(&'a Row, &'a Instr)], key: impl Fn(&Row, &Instr) -> K) -> Groups<'a, K> {
    let mut groups: Groups<K> = Vec::new();
    for &(row, instr) in rows {
        let key = key(row, instr);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push((row, instr)),
            None => groups.push((key, vec![(row, instr)])),
        }
    }
    groups
}

/// Consecutive fixed bits.
struct Run {
    name: String,
    bits: Range<u32>,
}

impl Run {
    fn of(&self, row: &Row) -> String {
        let width = self.bits.len();
        format!("0b{:0width$b}", row.encoding.bits >> self.bits.start & mask(width as u32))
    }

    fn parameter(&self) -> String {
        format!("bits<{}> {}", self.bits.len(), self.name)
    }

    fn varies(&self, rows: &[(&Row, &Instr)]) -> bool {
        rows.len() == 1 || rows.iter().any(|(row, _)| self.of(row) != self.of(rows[0].0))
    }
}

fn span(bits: &Range<u32>) -> String {
    if bits.len() == 1 { format!("{{{}}}", bits.start) } else { format!("{{{}-{}}}", bits.end - 1, bits.start) }
}

/// From the highest down. The opcode is the one at the end of the word where every row has fixed bits.
fn runs(plan: &Plan, encoding: &Encoding) -> Vec<Run> {
    let mut all: Vec<Range<u32>> = Vec::new();
    for bit in (0..8 * encoding.size).rev().filter(|bit| encoding.mask >> bit & 1 == 1) {
        match all.last_mut() {
            Some(run) if run.start == bit + 1 => run.start = bit,
            _ => all.push(bit..bit + 1),
        }
    }
    let is_low = plan.isa.rows.iter().all(|row| row.encoding.mask & 1 == 1);
    let opcode = if is_low { all.len().saturating_sub(1) } else { 0 };
    let name = |index: usize, bits: &Range<u32>| match all
        .iter()
        .enumerate()
        .any(|(other, it)| ![index, opcode].contains(&other) && it.len() == bits.len())
    {
        _ if index == opcode => "opcode".into(),
        true => format!("funct{}_at{}", bits.len(), bits.start),
        false => format!("funct{}", bits.len()),
    };
    all.iter().enumerate().map(|(index, bits)| Run { name: name(index, bits), bits: bits.clone() }).collect()
}

fn field_name(plan: &Plan, row: &Row, operand: usize) -> String {
    names::field(&plan.isa.kinds[row.operands[operand]].name)
}

/// The formats, and then the instructions.
pub(super) fn items(plan: &Plan) -> (Vec<Item>, Vec<Item>) {
    let base = format!("{}Inst", plan.name);
    let mut formats = base_classes(plan, &base);
    let rows: Vec<_> = plan.isa.rows.iter().zip(&plan.instrs).collect();
    let layout = |row: &Row, _: &Instr| {
        let mut names: Vec<_> = row.operands.clone();
        names.sort();
        let fields = row.encoding.fields.iter().map(|it| (row.operands[it.operand], it.from, it.at, it.width));
        (row.encoding.size, row.encoding.mask, names, fields.collect::<Vec<_>>())
    };
    let (mut namer, mut classes, mut records) = (Namer::new(), Vec::new(), HashMap::new());
    let tables = decoder_tables(plan);
    for (_, members) in grouped(&rows, layout) {
        let row = members[0].0;
        let operands = (0..row.operands.len()).map(|operand| format!("_{}", field_name(plan, row, operand)));
        let name = namer.unique(format!("Format{}{}", 8 * row.encoding.size, operands.collect::<String>()));
        let (varying, fixed): (Vec<_>, Vec<_>) =
            runs(plan, &row.encoding).into_iter().partition(|run| run.varies(&members));
        formats.push(format_class(plan, &name, &base, row, &varying, &fixed).into());

        let shape = |row: &Row, instr: &Instr| (operand_lists(plan, instr), syntax(plan, row), properties(plan, instr));
        for ((lists, syntax, properties), members) in grouped(&members, shape) {
            let is_shared = members.len() > 1;
            let own: Vec<_> = varying.iter().filter(|run| !is_shared || run.varies(&members)).collect();
            let derived = |record: Record, row: &Row, assembly: String, is_class: bool| {
                let value = |run: &Run| if is_class && run.varies(&members) { run.name.clone() } else { run.of(row) };
                let arguments = varying.iter().map(value).chain(lists.clone()).chain([assembly]);
                Record { lets: properties.clone(), ..record.of(&name, arguments) }
            };
            let class = is_shared.then(|| namer.unique(format!("Like{}", members[0].1.name)));
            if let Some(class) = &class {
                let parameters = own.iter().map(|run| run.parameter()).chain(["string mnemonic".into()]);
                let assembly =
                    if syntax.is_empty() { "mnemonic".into() } else { format!("mnemonic # {}", string(&syntax)) };
                classes.push(derived(Record::class(class, parameters), members[0].0, assembly, true).into());
            }
            for &(row, instr) in &members {
                let (record, mnemonic) =
                    (Record { row: instr.row, ..Record::def(&instr.name) }, escaped(&row.mnemonic));
                let record = match &class {
                    Some(class) => record.of(class, own.iter().map(|run| run.of(row)).chain([string(&mnemonic)])),
                    None => derived(record, row, string(&(mnemonic + &syntax)), false),
                };
                let mut record = record.of("Sched", [list([latency_name(instr.latency)])]);
                if let Some(table) = instr.row.map(|id| tables[id.index()]).filter(|&table| table > 0) {
                    record = record.set("DecoderNamespace", string(&format!("Fallback{table}_")));
                }
                records.insert(instr.row, record);
            }
        }
    }

    let mut items = vec![Item::Comment("What several instructions share".into())];
    items.append(&mut classes);
    items.push(Item::Comment("The rows of the table".into()));
    items.extend(rows.iter().filter_map(|(_, instr)| records.remove(&instr.row)).map(Item::from));
    let compressions: Vec<Item> =
        rows.iter().filter_map(|&(row, instr)| compression(plan, row, instr)).map(Item::from).collect();
    items.extend(compressions.first().map(|_| Item::Comment("Compressed forms".into())));
    items.extend(compressions);
    items.push(Item::Comment("Pseudo-instructions".into()));
    items.extend(
        plan.instrs.iter().filter(|instr| instr.row.is_none() && instr.is_used).map(|it| pseudo(plan, it).into()),
    );
    (formats, items)
}

fn base_classes(plan: &Plan, base: &str) -> Vec<Item> {
    let instruction = Record::class(base, ["dag oops", "dag iops", "string asm"]).plain("Instruction");
    let instruction =
        instruction.set("Namespace", string(&plan.name)).set("OutOperandList", "oops").set("InOperandList", "iops");
    let instruction = ["hasSideEffects", "mayLoad", "mayStore"]
        .into_iter()
        .fold(instruction.set("AsmString", "asm"), |it, flag| it.set(flag, 0));
    let pseudo =
        Record::class("Pseudo", ["dag oops", "dag iops", "list<dag> steps = []"]).of(base, ["oops", "iops", "\"\""]);
    let pseudo = Record { fields: vec!["list<dag> Steps = steps".into()], ..pseudo };
    vec![
        instruction.into(),
        Item::Comment(
            "It becomes its steps after selection if it has a custom inserter, and otherwise when it is printed."
                .into(),
        ),
        pseudo.set("isPseudo", 1).set("isCodeGenOnly", 1).into(),
    ]
}

fn format_class(plan: &Plan, name: &str, base: &str, row: &Row, varying: &[Run], fixed: &[Run]) -> Record {
    let parameters = varying.iter().map(Run::parameter).chain(["dag oops", "dag iops", "string asm"].map(String::from));
    let mut class = Record::class(name, parameters).of(base, ["oops", "iops", "asm"]).set("Size", row.encoding.size);
    class.fields.push(format!("bits<{}> Inst", 8 * row.encoding.size));
    let width = |operand: usize| plan.isa.kinds[row.operands[operand]].code_bits().end;
    class.fields.extend((0..row.operands.len()).map(|it| format!("bits<{}> {}", width(it), field_name(plan, row, it))));
    let operands = row.encoding.fields.iter().map(|field| {
        let part = if field.width == width(field.operand) {
            String::new()
        } else {
            span(&(field.from..field.from + field.width))
        };
        (field.at..field.at + field.width, field_name(plan, row, field.operand) + &part)
    });
    let runs = varying
        .iter()
        .map(|run| (run.bits.clone(), run.name.clone()))
        .chain(fixed.iter().map(|run| (run.bits.clone(), run.of(row))));
    let mut parts: Vec<_> = operands.chain(runs).collect();
    parts.sort_by_key(|(bits, _)| std::cmp::Reverse(bits.start));
    parts.into_iter().fold(class, |class, (bits, value)| class.set(format!("Inst{}", span(&bits)), value))
}

/// For each row, its decoder table. LLVM tells rows apart by their fixed bits alone, and prefers the one that fixes
/// more. Rows that differ only in what their operands allow must be in different tables.
fn decoder_tables(plan: &Plan) -> Vec<usize> {
    let mut tables: Vec<usize> = Vec::new();
    for Row { encoding: own, .. } in &plan.isa.rows {
        let clashes = |other: &Encoding| {
            let shared = own.mask & other.mask;
            let is_nested = own.mask != other.mask && [own.mask, other.mask].contains(&shared);
            own.size == other.size && (own.bits ^ other.bits) & shared == 0 && !is_nested
        };
        let taken: Vec<_> =
            plan.isa.rows.iter().zip(&tables).filter(|(row, _)| clashes(&row.encoding)).map(|(_, &it)| it).collect();
        tables.extend((0..).find(|table| !taken.contains(table)));
    }
    tables
}

fn typed(plan: &Plan, slot: &Slot) -> String {
    format!("{}:${}", operand_name(plan, slot), slot.name)
}

fn operand_lists(plan: &Plan, instr: &Instr) -> [String; 2] {
    [("outs", &instr.outputs), ("ins", &instr.inputs)]
        .map(|(name, slots)| dag(name, slots.iter().map(|it| typed(plan, it))))
}

/// In an assembly string these start operands and variants.
fn escaped(text: &str) -> String {
    let escape = |each: char| if each == '$' { Some('$') } else { "\\{|}".contains(each).then_some('\\') };
    text.chars().flat_map(|each| escape(each).into_iter().chain([each])).collect()
}

/// What follows the mnemonic.
fn syntax(plan: &Plan, row: &Row) -> String {
    let text = escaped(
        plan.isa.spell("", &row.syntax, |operand| format!("\u{1}{}\u{1}", field_name(plan, row, operand))).trim_start(),
    );
    let parts: Vec<_> = text.split('\u{1}').collect();
    let part = |(index, part): (usize, &&str)| match index % 2 {
        0 => part.to_string(),
        // LLVM's matcher splits at commas and spaces, and otherwise needs the braces.
        _ if parts[index - 1].chars().last().is_none_or(|it| it == ' ')
            && parts[index + 1].chars().next().is_none_or(|it| it == ',') =>
        {
            format!("${part}")
        }
        _ => format!("${{{part}}}"),
    };
    let text: String = parts.iter().enumerate().map(part).collect();
    if text.is_empty() { text } else { format!("\t{text}") }
}

fn properties(plan: &Plan, instr: &Instr) -> Vec<(String, String)> {
    let mut lets: Vec<_> = instr.flags.iter().map(|flag| (flag.to_string(), "1".to_owned())).collect();
    for (field, registers) in [("Uses", &instr.reads), ("Defs", &instr.writes)] {
        let names = list(registers.iter().map(|&register| &plan.register_names[register]));
        lets.extend(registers.first().map(|_| (field.into(), names)));
    }
    let ties =
        instr.inputs.iter().filter_map(|slot| Some(format!("${} = ${}", instr.outputs[slot.tied?].name, slot.name)));
    let ties: Vec<_> = ties.collect();
    lets.extend(ties.first().map(|_| ("Constraints".into(), string(&ties.join(", ")))));
    lets
}

fn compression(plan: &Plan, row: &Row, instr: &Instr) -> Option<Record> {
    let short = row.short_for()?;
    let long = &plan.instrs[short.row.index()];
    let once = |slot: &&Slot| slot.tied.is_none();
    let argument = |slot: &Slot| match short.arguments[slot.operand] {
        Ok(Argument::Register(register)) => Some(plan.register_names[register].clone()),
        Ok(Argument::Number(number)) => Some(number.to_string()),
        Err(own) => instr.slots().find(|slot| slot.operand == own).map(|slot| typed(plan, slot)),
    };
    let input = dag(&long.name, long.slots().filter(once).map(argument).collect::<Option<Vec<_>>>()?);
    Some(
        Record::def("")
            .of("CompressPat", [input, dag(&instr.name, instr.slots().filter(once).map(|it| typed(plan, it)))]),
    )
}

fn pseudo(plan: &Plan, instr: &Instr) -> Record {
    let slots: Vec<_> = instr.slots().collect();
    let step = |step: &Step| {
        let term = |term: &Term| match *term {
            Term::Given(index) => format!("${}", slots[index].name),
            Term::Temporary(index) => format!("$t{index}"),
            Term::Register(register) => plan.register_names[register].clone(),
            Term::Number(number) => number.to_string(),
            Term::Piece(_) => unreachable!("the constants of a pseudo-instruction are known"),
        };
        dag(&plan.instrs[step.instr].name, step.terms.iter().map(term))
    };
    let steps = instr.steps.first().map(|_| list(instr.steps.iter().map(step)));
    let record = Record::def(&instr.name).of("Pseudo", operand_lists(plan, instr).into_iter().chain(steps));
    Record { lets: properties(plan, instr), ..record.of("Sched", [list([latency_name(instr.latency)])]) }
}
