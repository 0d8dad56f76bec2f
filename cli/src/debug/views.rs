//! The state of a simulation as text. Each view ends with a newline, unless it is part of a line.

use anyhow::bail;
use tram_adf::Endpoint;
use tram_sim::{Area, Breakpoint, Number, Simulator};
use tram_source::Style;

use super::format::show_all;
use crate::table::{NO_NUMBERS, table};

/// The most minimum addressable units that are shown at once.
pub const MOST_SHOWN: u64 = 4096;

/// A line of values holds four of 64 bits, and fewer of wider ones.
const DIGITS_PER_LINE: usize = 64;

pub fn instruction(simulator: &Simulator, address: u32) -> String {
    let mark = if address == simulator.pc() { "=>" } else { "  " };
    match (simulator.instruction_text(address), simulator.isa()) {
        (text, None) => format!("{mark} {address:>5}: {text} ;\n"),
        (text, Some(_)) if text.is_empty() => text,
        (text, Some(_)) => format!("{mark} {}: {text}\n", simulator.address_text(address)),
    }
}

pub fn disassembly(simulator: &Simulator, first: u32, count: u32) -> String {
    let program = simulator.program();
    let mut text = String::new();
    for address in first..first.saturating_add(count).min(program.instructions.len() as u32) {
        text.extend(simulator.names_at(address).iter().map(|name| format!("{name}:\n")));
        text += &instruction(simulator, address);
    }
    text
}

/// The value of what a watch looks at: a number, if it is small enough.
pub fn watched(simulator: &Simulator, watch: &Breakpoint) -> String {
    match (watch.value(simulator), watch) {
        (Some(number), _) => number.to_string(),
        (None, &Breakpoint::Memory(area)) => format!("\n{}", memory(simulator, area).trim_end()),
        (None, &Breakpoint::State(unit, storage, _)) => {
            show_all(Style::Hexadecimal, simulator.entries(unit, storage)).unwrap_or_default()
        }
        (None, _) => String::new(),
    }
}

pub fn memory(simulator: &Simulator, area: Area) -> String {
    let shown = Area { size: area.size.min(MOST_SHOWN), ..area };
    let per_row = if simulator.machine().spaces[area.space].width <= 8 { 16 } else { 8 };
    let rows = simulator.read_rows(shown, per_row).unwrap_or_default();
    let mut text: String = rows.iter().map(|(address, maus)| format!("{address:#010x}: {maus}\n")).collect();
    if shown != area {
        text += &format!("and {} more, which `dump` can write to a file\n", area.size - shown.size);
    }
    text
}

/// Places with their values, several to a line.
fn grid(simulator: &Simulator, places: impl Iterator<Item = Endpoint>) -> String {
    let cell = |place| (simulator.endpoint_name(place), simulator.number(place).digits());
    let cells: Vec<_> = places.map(cell).collect();
    let width = cells.iter().map(|cell| cell.0.chars().count()).max().unwrap_or(0);
    let line = |cells: &[(String, String)]| {
        cells.iter().map(|(name, value)| format!("{name:width$} 0x{value}")).collect::<Vec<_>>().join("   ") + "\n"
    };
    let digits = cells.iter().map(|cell| cell.1.len()).max().unwrap_or(0);
    cells.chunks((DIGITS_PER_LINE / digits.max(1)).clamp(1, 4)).map(line).collect()
}

pub fn registers(simulator: &Simulator, name: Option<&str>) -> anyhow::Result<String> {
    let files = &simulator.machine().files;
    let chosen = files.iter_enumerated().filter(|(_, file)| name.is_none_or(|name| name == file.name));
    let grids = chosen.map(|(id, file)| grid(simulator, (0..file.size).map(|index| Endpoint::Register(id, index))));
    or_list(grids.collect(), "register files", files.iter().map(|file| file.name.as_str()))
}

pub fn ports(simulator: &Simulator, name: Option<&str>) -> anyhow::Result<String> {
    let units = &simulator.machine().units;
    let chosen = units.iter_enumerated().filter(|(_, unit)| name.is_none_or(|name| name == unit.name));
    let grids = chosen.map(|(id, unit)| grid(simulator, unit.ports.indices().map(|port| Endpoint::Port(id, port))));
    or_list(grids.collect(), "units", units.iter().map(|unit| unit.name.as_str()))
}

pub fn state(simulator: &Simulator, name: Option<&str>) -> anyhow::Result<String> {
    let units = &simulator.machine().units;
    let chosen = simulator.storage().filter(|&(unit, _)| name.is_none_or(|name| name == units[unit].name));
    let places = chosen.map(|(unit, storage)| Breakpoint::State(unit, storage, None));
    let text: String = places.map(|it| format!("{} = {}\n", it.subject(simulator), watched(simulator, &it))).collect();
    match name {
        _ if !text.is_empty() => Ok(text),
        Some(name) if units.iter().all(|unit| unit.name != name) => {
            or_list(text, "units", units.iter().map(|unit| unit.name.as_str()))
        }
        _ => Ok("the program starts no operation there that declares state\n".into()),
    }
}

/// The text, unless a name has matched nothing.
fn or_list<'a>(text: String, kind: &str, names: impl Iterator<Item = &'a str>) -> anyhow::Result<String> {
    if text.is_empty() {
        bail!("the machine's {kind} are {}", names.collect::<Vec<_>>().join(", "));
    }
    Ok(text)
}

pub fn buses(simulator: &Simulator) -> String {
    let (machine, moves) = (simulator.machine(), simulator.next_moves());
    let mut rows = Vec::new();
    for (id, bus) in machine.buses.iter_enumerated() {
        let text = moves.iter().find(|next| next.transport.bus == id).map_or("idle".into(), |next| {
            let value = next.value.as_ref().map_or("squashed".into(), Number::to_string);
            format!("{}: {value}", simulator.program().disassemble_move(next.transport, machine))
        });
        rows.push([bus.name.clone(), text]);
    }
    table(&rows, NO_NUMBERS)
}

pub fn flight(simulator: &Simulator) -> String {
    let text: String = simulator.in_flight().iter().map(|it| simulator.describe_flight(it) + "\n").collect();
    if text.is_empty() { "nothing is in flight\n".into() } else { text }
}
