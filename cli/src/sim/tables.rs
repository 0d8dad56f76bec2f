//! A run's statistics and profile as text.

use std::cmp::Reverse;

use tram_sim::{Simulator, SourceLines, Statistics};
use tram_support::grouped;

use crate::table::table;

/// A profile shows this many functions, and this many lines.
const MOST_ROWS: usize = 20;

/// The characters of a source line that are shown.
const LONGEST_LINE: usize = 80;

pub fn summary(simulator: &Simulator, statistics: &Statistics) -> String {
    let [cycles, operations, moves] = [statistics.cycles, statistics.operations, statistics.moves].map(grouped);
    let waits = if statistics.wait_cycles > 0 {
        format!(" ({} waiting)", grouped(statistics.wait_cycles))
    } else {
        String::new()
    };
    match simulator.isa() {
        Some(_) => format!("{cycles} cycles{waits}, {operations} instructions"),
        None => format!("{cycles} cycles{waits}, {operations} operations, {moves} moves"),
    }
}

/// Rows of a name, a count with its share of the total, and a remark.
fn shares(heading: [&str; 3], total: u64, rows: impl IntoIterator<Item = (String, u64, String)>) -> String {
    let [name, count, remark] = heading.map(String::from);
    let mut lines = vec![[name, count, " ".repeat("100.0%".len()), remark]];
    for (name, count, remark) in rows {
        let share = format!("{:.1}%", 100.0 * count as f64 / total.max(1) as f64);
        lines.push([name, grouped(count), share, remark]);
    }
    table(&lines, 1..3)
}

/// Shares are of all cycles, but for operations of all operations.
pub fn utilisation(simulator: &Simulator) -> String {
    let (machine, statistics, profile) = (simulator.machine(), simulator.statistics(), simulator.profile());
    let row = |name: &str, count| (name.to_owned(), count, String::new());
    let buses = machine.buses.iter().map(|bus| row(&bus.name, statistics.bus_moves[&bus.name]));
    let units = machine.units.iter().map(|unit| row(&unit.name, statistics.unit_operations[&unit.name]));
    let mut operations: Vec<_> = statistics.operation_counts.iter().map(|(name, &count)| row(name, count)).collect();
    operations.sort_by_key(|row| Reverse(row.1));
    if simulator.isa().is_some() {
        return shares(["Instruction", "Count", ""], statistics.operations, operations);
    }
    let mut ports = Vec::new();
    for (id, file) in machine.files.iter_enumerated() {
        for (port_id, port) in file.ports.iter_enumerated() {
            let count = profile.register_ports.get(&(id, port_id)).copied().unwrap_or(0);
            ports.push(row(&format!("{}.{}", file.name, port.name), count));
        }
    }
    [
        shares(["Bus", "Moves", ""], statistics.cycles, buses),
        shares(["Unit", "Triggers", ""], statistics.cycles, units),
        shares(["Operation", "Count", ""], statistics.operations, operations),
        shares(["Register port", "Cycles", ""], statistics.cycles, ports),
    ]
    .join("\n")
}

pub fn profile(simulator: &Simulator) -> String {
    let (profile, cycles) = (simulator.profile(), simulator.cycles());
    let functions =
        profile.functions.iter().take(MOST_ROWS).map(|it| (it.name.clone(), it.cycles, grouped(it.entries)));
    let mut text = shares(["Function", "Cycles", "Entries"], cycles, functions);
    if !profile.lines.is_empty() {
        let sources = SourceLines::read(simulator.program());
        let lines = profile.lines.iter().take(MOST_ROWS).map(|line| {
            let path = std::path::Path::new(&simulator.program().source_files[line.location.file]);
            let name = format!("{}:{}", path.file_name().unwrap_or_default().display(), line.location.line);
            let source = sources.line(line.location).unwrap_or_default();
            (name, line.cycles, source.trim().chars().take(LONGEST_LINE).collect())
        });
        text = text + "\n" + &shares(["Line", "Cycles", "Source"], cycles, lines);
    }
    text
}
