//! The CSV file, as any spreadsheet saves it: with any separator, quoting, line ends and order of columns, and with
//! the marks that autocorrection leaves.

use std::ops::Range;

use tram_support::{Diagnostic, Diagnostics, Source, did_you_mean};

use super::MOST_ROWS;
use crate::{Column, Origin};

/// The header is within this many lines of the top.
const LAST_HEADER: usize = 50;

/// A row as it is written.
#[derive(Clone, Debug)]
pub(super) struct Record {
    pub origin: Origin,
    /// As in [`Row`](crate::Row).
    pub known_files: usize,
    texts: [String; Column::ALL.len()],
}

impl Record {
    pub fn text(&self, column: Column) -> &str {
        &self.texts[column as usize]
    }

    /// What a row has in common with an included one that it replaces.
    pub fn key(&self) -> (String, String) {
        (self.text(Column::Mnemonic).to_ascii_lowercase(), self.text(Column::Operands).replace(char::is_whitespace, ""))
    }
}

/// A line of the file, with its number in a spreadsheet.
struct Line {
    number: usize,
    range: Range<usize>,
    cells: Vec<(String, Range<usize>)>,
}

impl Line {
    fn position(&self, column: Column) -> Option<usize> {
        self.cells.iter().position(|(text, _)| text.eq_ignore_ascii_case(column.name()))
    }
}

/// The header, and the rows that are neither empty nor comments.
pub(super) fn read(source: &Source, warnings: &mut Diagnostics) -> Result<(Origin, Vec<Record>), Diagnostics> {
    let found = [b',', b';', b'\t', b'|'].into_iter().find_map(|separator| {
        let mut lines = lines(source.text(), separator);
        let header = lines.by_ref().take(LAST_HEADER).find(|line| line.position(Column::Mnemonic).is_some())?;
        Some((header, lines))
    });
    let Some((header, lines)) = found else {
        let headings = Column::ALL.map(Column::name).join(",");
        return Err(Diagnostic::error("isa-header", format!("{} has no column `mnemonic`", source.name()))
            .with_label(source.span(0..0), "")
            .with_remedy(format!("save the table as CSV, with the first row `{headings}`"))
            .into());
    };
    let mut problems = Diagnostics::new();
    let positions = Column::ALL.map(|column| header.position(column));
    for (index, (heading, range)) in
        header.cells.iter().enumerate().filter(|(index, _)| !positions.contains(&Some(*index)))
    {
        let lacking = Column::ALL.into_iter().filter(|&it| positions[it as usize].is_none()).map(Column::name);
        let at = |problem: Diagnostic| problem.with_label(source.span(range.clone()), format!("column {}", index + 1));
        if Column::ALL.iter().any(|column| column.name().eq_ignore_ascii_case(heading)) {
            let error = Diagnostic::error("isa-header", format!("two columns are headed `{heading}`"));
            problems.push(at(error).with_remedy("remove one, or give it another heading"));
        } else if let Some(meant) = did_you_mean(heading, lacking) {
            let warning = Diagnostic::warning("isa-header", format!("the column `{heading}` is ignored"));
            warnings.push(at(warning).with_remedy(format!("did you mean `{meant}`?")));
        }
    }
    let origin = |line: &Line| Origin {
        number: line.number,
        span: source.span(line.range.clone()),
        cells: positions.map(|position| {
            let end = line.range.end..line.range.end;
            position.map(|index| (index, source.span(line.cells.get(index).map_or(end, |cell| cell.1.clone()))))
        }),
    };

    let mut records = Vec::new();
    for line in lines {
        let error = |message: &str, range: &Range<usize>| {
            Diagnostic::error("isa-row", format!("row {}: {message}", line.number))
                .with_label(source.span(range.clone()), "")
        };
        let is_open = |written: &str| written.starts_with('"') && written.matches('"').count() % 2 == 1;
        if let Some((_, range)) = line.cells.iter().find(|(_, range)| is_open(&source.text()[range.clone()])) {
            problems
                .push(error("a quotation mark is never closed", range).with_remedy("add one at the end of the cell"));
            continue;
        }
        let texts = positions.map(|position| Some(line.cells.get(position?)?.0.clone())).map(Option::unwrap_or_default);
        if texts[Column::Mnemonic as usize].starts_with('#') || texts.iter().all(String::is_empty) {
            continue;
        } else if let Some((_, range)) = line.cells.iter().skip(header.cells.len()).find(|(text, _)| !text.is_empty()) {
            let remedy = "put double quotes round each cell that holds the separator, with no space before them";
            problems.push(error("it has more cells than the header", range).with_remedy(remedy));
        } else if records.len() == MOST_ROWS {
            return Err(error(&format!("a table has at most {MOST_ROWS} rows"), &line.range).into());
        }
        records.push(Record { origin: origin(&line), known_files: 0, texts });
    }
    problems.into_result((origin(&header), records)).map(|(read, _)| read)
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // A spreadsheet obeys such a line, and does not show it.
    let mut number = if text.trim_start_matches('"').starts_with("sep=") { 0 } else { 1 };
    let mut record = csv::StringRecord::new();
    std::iter::from_fn(move || {
        let after_last = reader.position().byte() as usize;
        // Neither reading from memory nor splitting UTF-8 at ASCII can fail.
        reader.read_record(&mut record).ok().filter(|&is_read| is_read)?;
        let written = &text[after_last..reader.position().byte() as usize];
        let blank_lines = written.len() - written.trim_start_matches('\n').len();
        let range = after_last + blank_lines..after_last + written.trim_end_matches('\n').len().max(blank_lines);
        let mut start = range.start;
        let cell = |contents: &str| {
            let quotes = if text[start..range.end].starts_with('"') { 2 + contents.matches('"').count() } else { 0 };
            let place = start..text.ceil_char_boundary((start + contents.len() + quotes).min(range.end));
            start = text.ceil_char_boundary((place.end + 1).min(range.end));
            (clean(contents), place)
        };
        let cells = record.iter().map(cell).collect();
        number += blank_lines + 1;
        Some(Line { number: number - 1, range, cells })
    })
}

/// A cell without what a spreadsheet adds to keep it as text, or to make it pretty.
fn clean(cell: &str) -> String {
    let cell = cell.trim();
    let formula = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    let cell = formula.or_else(|| cell.strip_prefix(['\'', '‘', '’'])).unwrap_or(cell);
    cell.replace(['\u{a0}', '\u{202f}'], " ").replace(['–', '—', '−'], "-").replace('\u{200b}', "").trim().to_owned()
}
