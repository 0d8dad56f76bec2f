//! A run's statistics and profile as text.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use tram_program::Location;
use tram_sim::{Simulator, SourceLines, Statistics};
use tram_support::grouped;

use crate::table::table;

/// A profile shows this many functions, and this many lines.
const MOST_ROWS: usize = 20;

/// And so many of the lines that call a function.
const MOST_CALLERS: usize = 4;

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

fn share(count: u64, total: u64) -> String {
    format!("{:.1}%", 100.0 * count as f64 / total.max(1) as f64)
}

/// Rows of a name, a count with its share of the total, and a remark.
fn shares(heading: [&str; 3], total: u64, rows: impl IntoIterator<Item = (String, u64, String)>) -> String {
    let [name, count, remark] = heading.map(String::from);
    let mut lines = vec![[name, count, " ".repeat("100.0%".len()), remark]];
    for (name, count, remark) in rows {
        lines.push([name, grouped(count), share(count, total), remark]);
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

fn line_name(simulator: &Simulator, location: Location) -> String {
    let path = std::path::Path::new(&simulator.program().source_files[location.file]);
    format!("{}:{}", path.file_name().unwrap_or_default().display(), location.line)
}

/// The costliest functions, and then the callers of each.
fn functions(simulator: &Simulator) -> String {
    let (graph, cycles) = (simulator.call_graph(), simulator.cycles());
    let mut order = Vec::from_iter(0..graph.functions.len());
    order.sort_by_key(|&index| Reverse(graph.functions[index].cycles));
    order.truncate(MOST_ROWS);
    let is_timed = graph.functions.iter().any(|it| it.total.is_some());
    let timed = |text: String| if is_timed { text } else { String::new() };
    let mut own = vec![[
        "Function".into(),
        "Cycles".into(),
        " ".repeat("100.0%".len()),
        timed("With callees".into()),
        "Entries".into(),
    ]];
    let inlined: BTreeSet<_> =
        graph.calls.iter().filter(|call| call.is_inlined).filter_map(|call| call.callee).collect();
    for (index, function) in order.iter().map(|index| (index, &graph.functions[*index])) {
        // Code that the program has written has no one entry either.
        let unentered = if inlined.contains(index) { "inlined" } else { "" };
        let (total, entries) =
            (function.total.map(grouped).unwrap_or_default(), function.entries.map_or(unentered.into(), grouped));
        own.push([function.name.clone(), grouped(function.cycles), share(function.cycles, cycles), total, entries]);
    }
    let mut calls = vec![["Function".into(), "Called by".into(), "At".into(), "Calls".into(), timed("Cycles".into())]];
    for callee in order.into_iter().map(Some).chain([None]) {
        let mut callers = Vec::from_iter(graph.calls.iter().filter(|call| call.callee == callee));
        callers.sort_by_key(|call| Reverse((if is_timed { call.cycles } else { 0 }, call.count)));
        let mut name = callee.map_or("(through a register)".into(), |it| graph.functions[it].name.clone());
        for call in callers.into_iter().take(MOST_CALLERS) {
            let (at, caller) = (
                call.at.map(|at| line_name(simulator, at)).unwrap_or_default(),
                graph.functions[call.caller].name.clone(),
            );
            let count = if call.is_inlined { "inlined".into() } else { grouped(call.count) };
            calls.push([std::mem::take(&mut name), caller, at, count, timed(grouped(call.cycles))]);
        }
    }
    table(&own, 1..) + &if calls.len() > 1 { format!("\n{}", table(&calls, 3..)) } else { String::new() }
}

pub fn profile(simulator: &Simulator) -> String {
    let (profile, cycles) = (simulator.profile(), simulator.cycles());
    let mut text = functions(simulator);
    if !profile.lines.is_empty() {
        let sources = SourceLines::read(simulator.program());
        let lines = profile.lines.iter().take(MOST_ROWS).map(|line| {
            let source = sources.line(line.location).unwrap_or_default();
            (line_name(simulator, line.location), line.cycles, source.trim().chars().take(LONGEST_LINE).collect())
        });
        text = text + "\n" + &shares(["Line", "Cycles", "Source"], cycles, lines);
    }
    text
}
