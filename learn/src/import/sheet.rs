//! The text of a draft, and its correction until the reader of tables takes it.
//!
//! That reader is the one judge of what a table can say. Whatever it refuses becomes a comment, with its reason.

use std::collections::BTreeSet;

use tram_isa::{Isa, Table};
use tram_osal::{ByteOrder, Opset};
use tram_support::{Diagnostic, Diagnostics, Source, Span};

use super::registers::ranges;
use super::{Importer, Line};
use crate::target::records::{Record, Value};

const HEADER: [&str; 9] =
    ["mnemonic", "operands", "encoding", "latency", "delay", "meaning", "expansion", "record", "notes"];
const ROWS: &str = "the draft's table";

/// Text that a spreadsheet would take for a formula gets a space, which the reader passes over.
fn cell(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@']) { " " } else { "" };
    format!("{guard}{}", text.replace(char::is_control, " "))
}

/// A line of text for the header, and one for each line.
pub fn rows(lines: &[Line]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let cells = lines.iter().map(|line| {
        let mnemonic = format!("{}{}", if line.is_left_out { "# " } else { "" }, line.mnemonic);
        let (latency, delay) =
            (line.latency.map(|it| it.to_string()).unwrap_or_default(), if line.has_delay { "1" } else { "" });
        [
            &*mnemonic,
            &line.operands,
            &line.encoding,
            &latency,
            delay,
            &line.meaning,
            &line.expansion,
            &line.record,
            &line.notes.join("; "),
        ]
        .map(cell)
    });
    for cells in [HEADER.map(String::from)].into_iter().chain(cells) {
        writer.write_record(cells).expect("memory takes rows of one length");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("memory needs no flush")).into_owned()
}

impl Importer<'_> {
    pub(super) fn companion(&self, lines: &[Line]) -> String {
        let kept = || lines.iter().filter(|line| !line.is_left_out);
        let sizes: BTreeSet<_> = kept().map(|line| 8 * line.size).filter(|&bits| bits > 0).collect();
        let least = sizes.iter().map(|bits| 1 << bits.trailing_zeros()).min().unwrap_or(32);
        let sizes = Vec::from_iter(BTreeSet::from_iter(sizes.into_iter().chain([least])));
        let mut text = vec![
            format!("# Drafted by tram from {}. The comments say what its records leave open.", self.source),
            format!("byte-order = \"{}\"", if self.order == ByteOrder::Big { "big" } else { "little" }),
            format!("instruction-bits = {sizes:?}"),
            "\n[registers]".into(),
        ];
        text.extend((0..self.registers.files.len()).map(|file| self.registers.declaration(file)));
        text.push("\n[operands]".into());
        for kind in BTreeSet::from_iter(kept().flat_map(|line| &line.kinds)).into_iter().map(|&kind| &self.kinds[kind])
        {
            text.extend(
                (!kind.doubts.is_empty()).then(|| format!("# {}.", kind.doubts.replace(char::is_control, " "))),
            );
            text.push(format!("{} = {}", kind.name, kind.declaration.text(&self.registers)));
        }
        text.push("\n# C also needs [relocations], [calls], [elf] and [system], most of which LLVM has in C++.".into());
        let records = self.subtarget.records;
        let conventions = records.all("CallingConv").map(|it| ("assigns", it, self.assigned(it, 8)));
        let saved = records.all("CalleeSavedRegs").map(|it| ("saves", it, self.subtarget.members(it.get("SaveList"))));
        for (verb, record, registers) in conventions.chain(saved) {
            let mut seen = BTreeSet::new();
            let places = registers.into_iter().filter_map(|it| self.registers.place(it)).filter(|&it| seen.insert(it));
            let list = ranges(places.map(|place| self.registers.name(place)));
            text.extend((!list.is_empty()).then(|| format!("# {} {verb} \"{list}\"", cell(&record.name))));
        }
        text.join("\n") + "\n"
    }

    /// The registers that a calling convention, or one of its rules, hands out.
    fn assigned<'a>(&'a self, rule: &'a Record, depth: u32) -> Vec<&'a Record> {
        let (records, Some(depth)) = (self.subtarget.records, depth.checked_sub(1)) else { return Vec::new() };
        let inner = rule.list("Actions").iter().chain([rule.get("SubAction")]).filter_map(|it: &Value| records.of(it));
        records.each(rule, "RegList").chain(inner.flat_map(|rule| self.assigned(rule, depth))).collect()
    }

    /// Each round takes a cell or a row away, so this ends.
    pub(super) fn settle(&self, lines: &mut [Line]) -> Result<(), Diagnostics> {
        let (opset, mut covered) = (Opset::shipped(), Vec::new());
        loop {
            let (mut table, before) = (Table::new("draft"), lines.to_vec());
            let companion = Source::new("the draft's companion", self.companion(lines));
            let built = table.add(&Source::new(ROWS, rows(lines)), Some(&companion)).and_then(|()| table.build(&opset));
            match built {
                Ok((isa, _)) => covered.drain(..).for_each(|index: usize| self.make_alias(&isa, &mut lines[index])),
                Err(problems) => {
                    for problem in problems.iter().filter(|problem| problem.is_error()) {
                        covered.extend(self.mend(problem, &before, lines));
                    }
                    if *lines == *before {
                        return Err(problems);
                    }
                }
            }
            if *lines == *before {
                return Ok(());
            }
        }
    }

    /// Gives a line that was left out because another covers its encoding.
    fn mend(&self, problem: &Diagnostic, before: &[Line], lines: &mut [Line]) -> Option<usize> {
        let index =
            |span: &Span| span.line().checked_sub(2).filter(|&it| span.source().name() == ROWS && it < before.len());
        let place = &problem.labels.first()?.span;
        let Some(own) = index(place) else {
            let name = place.source().text().lines().nth(place.line() - 1)?.split(' ').next()?;
            let kind = self.kinds.iter().position(|kind| kind.name == name)?;
            lines
                .iter_mut()
                .filter(|line| line.kinds.contains(&kind))
                .for_each(|line| line.leave_out(&problem.message));
            return None;
        };
        let cause = problem.message.split_once("): ").map_or(&*problem.message, |(_, cause)| cause);
        match (problem.code, problem.labels.get(1).and_then(|other| index(&other.span))) {
            ("isa-overlap", Some(other)) => {
                // The more general row stays.
                let is_general = before[own].fixed.0.count_ones() < before[other].fixed.0.count_ones();
                let (kept, lost) = if is_general { (own, other) } else { (other, own) };
                if lines[kept].is_left_out || lines[lost].is_left_out {
                    return None;
                }
                lines[lost].leave_out(&format!("its encoding overlaps that of {}", before[kept].record));
                return Some(lost);
            }
            (code @ ("isa-meaning" | "isa-delay" | "isa-expansion"), _) if !before[own].encoding.is_empty() => {
                let line = &mut lines[own];
                let text =
                    std::mem::take(if code == "isa-expansion" { &mut line.expansion } else { &mut line.meaning });
                line.notes.extend((!text.is_empty()).then(|| format!("LLVM suggests `{text}`, but {cause}")));
            }
            // There are too many rows, which is not the fault of this one.
            ("isa-row", _) => {}
            _ => lines[own].leave_out(cause),
        }
        None
    }

    /// An instruction without operands whose word is also that of another row is a name for it.
    fn make_alias(&self, isa: &Isa, line: &mut Line) {
        let mut bytes = line.fixed.1.to_le_bytes()[..line.size as usize].to_vec();
        if self.order == ByteOrder::Big {
            bytes.reverse();
        }
        let same =
            isa.decode(&bytes).filter(|it| line.operands.is_empty() && isa.rows[it.row].encoding.size == line.size);
        if let Some(instruction) = same {
            let (mnemonic, record) = (line.mnemonic.clone(), line.record.clone());
            *line = Line { mnemonic, record, expansion: isa.print(&instruction), ..Line::default() };
        }
    }
}
