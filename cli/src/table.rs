//! Rows of cells, set in columns. Every table of the command line is made here.

use std::ops::{Range, RangeBounds};

/// For a table whose columns are all words.
pub const NO_NUMBERS: Range<usize> = 0..0;

/// A longer cell pushes the rest of its own row along, and not that of every row.
const WIDEST_COLUMN: usize = 40;

/// The columns in `numbers` are set to the right, and the others to the left. An empty column takes no room.
pub fn table(rows: &[impl AsRef<[String]>], numbers: impl RangeBounds<usize>) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.as_ref().get(column));
        cells.map(|cell| cell.chars().count().min(WIDEST_COLUMN)).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for (column, (cell, &width)) in row.as_ref().iter().zip(&widths).enumerate() {
            line += &match width {
                0 => continue,
                _ if numbers.contains(&column) => format!("{cell:>width$}  "),
                _ => format!("{cell:width$}  "),
            };
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}
