//! Lines of cells, set in columns.

/// The first `words` columns are set to the left, and the rest, which are numbers, to the right.
pub fn aligned(lines: &[Vec<String>], words: usize) -> String {
    let width =
        |column| lines.iter().filter_map(|line| line.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let mut text = String::new();
    for line in lines {
        let cells = line.iter().zip(&widths).enumerate().filter(|(_, (_, width))| **width > 0);
        let pad = |(column, (cell, &width))| {
            if column < words { format!("{cell:width$}  ") } else { format!("{cell:>width$}  ") }
        };
        text += cells.map(pad).collect::<String>().trim_end();
        text.push('\n');
    }
    text
}
