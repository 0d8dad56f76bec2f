//! The tables that `tram bench` prints. A row of measurements is one program on each machine.

use tram_adf::Machine;
use tram_support::{grouped, microseconds};

use super::results::{Figures, Measurement};
use crate::table::table;

/// Each measurement, with its difference from the first machine, and the geometric means of those differences.
pub fn comparison(rows: &[Vec<Measurement>]) -> String {
    let mut lines = vec![
        ["program", "machine", "cycles", "", "operations", "", "instructions", "", "µs", "", "area", ""]
            .map(String::from)
            .into(),
    ];
    for row in rows {
        for (column, each) in row.iter().enumerate() {
            let mut line = vec![each.program.clone(), each.machine.clone()];
            let changes = ratios(row, column).filter(|_| column > 0).map(|ratios| ratios.map(percent));
            match each.figures.as_ref().map(shown) {
                Some(counts) => {
                    let cells = counts.into_iter().zip(changes.unwrap_or_default());
                    line.extend(cells.flat_map(|(count, change)| [count, change]));
                }
                None => line.push("failed".into()),
            }
            lines.push(line);
        }
    }
    for (column, each) in rows[0].iter().enumerate().skip(1).filter(|_| rows.len() > 1) {
        let Some(all) = rows.iter().map(|row| ratios(row, column)).collect::<Option<Vec<_>>>() else { continue };
        let mean = |figure: usize| (all.iter().map(|ratios| ratios[figure].ln()).sum::<f64>() / all.len() as f64).exp();
        let means = (0..COMPARED).flat_map(|figure| [String::new(), percent(mean(figure))]);
        lines.push(["mean".into(), each.machine.clone()].into_iter().chain(means).collect());
    }
    table(&lines, 2..)
}

/// How often each operation ran that a machine has and the first machine lacks.
pub fn added_operations(rows: &[Vec<Measurement>], machines: &[Machine]) -> String {
    let names = |machine: &Machine| -> std::collections::BTreeSet<String> {
        machine.units.iter().flat_map(|unit| &unit.operations).map(|operation| operation.name.to_uppercase()).collect()
    };
    let mut lines = vec![["program", "machine", "added operation", "ran"].map(String::from).into()];
    for (each, machine) in rows.iter().flat_map(|row| row.iter().zip(machines)) {
        let Some(figures) = &each.figures else { continue };
        for name in &names(machine) - &names(&machines[0]) {
            let count = grouped(figures.operation_counts.get(&name).copied().unwrap_or(0));
            lines.push(vec![each.program.clone(), each.machine.clone(), name, count]);
        }
    }
    if lines.len() == 1 { String::new() } else { format!("\n{}", table(&lines, 3..)) }
}

const COMPARED: usize = 5;

fn compared(figures: &Figures) -> [f64; COMPARED] {
    let Figures { cycles, operations, instructions, microseconds, area, .. } = *figures;
    [cycles as f64, operations as f64, instructions as f64, microseconds, area as f64]
}

fn shown(figures: &Figures) -> [String; COMPARED] {
    let Figures { cycles, operations, instructions, area, .. } = *figures;
    [grouped(cycles), grouped(operations), grouped(instructions), microseconds(figures.microseconds), grouped(area)]
}

fn ratios(row: &[Measurement], column: usize) -> Option<[f64; COMPARED]> {
    let (first, this) = (compared(row[0].figures.as_ref()?), compared(row[column].figures.as_ref()?));
    Some(std::array::from_fn(|figure| this[figure].max(0.01) / first[figure].max(0.01)))
}

fn percent(ratio: f64) -> String {
    format!("{:+.1}%", (ratio - 1.0) * 100.0)
}
