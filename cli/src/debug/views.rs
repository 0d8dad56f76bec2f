//! The state of a simulation as text. Each view ends with a newline, unless it is part of a line.

use anyhow::{Context, bail};
use tram_adf::{Endpoint, Extension};
use tram_program::Location;
use tram_sim::{Area, Breakpoint, Debugger, InFlight, Simulator};

use crate::sources::Sources;

/// The most minimum addressable units that are shown at once.
pub const MOST_SHOWN: u64 = 4096;

/// The source lines shown on either side of the present one.
const CONTEXT: u32 = 5;

pub fn hexadecimal(value: u64, width: u32) -> String {
    format!("0x{value:0digits$x}", digits = width.min(64).div_ceil(4) as usize)
}

/// In hexadecimal and in decimal, signed from 8 bits up.
fn number(value: u64, width: u32) -> String {
    let extension = if width < 8 { Extension::Zero } else { Extension::Sign };
    format!("{} ({})", hexadecimal(value, width), extension.extend(value, width) as i64)
}

fn location(simulator: &Simulator) -> Option<Location> {
    simulator.program().location_at(simulator.pc())
}

pub fn position(simulator: &Simulator, sources: &mut Sources) -> String {
    if let Some(status) = simulator.exit_code() {
        return format!("the program has ended with status {status}, after {} cycles\n", simulator.cycles());
    }
    let heading = format!("cycle {} {}", simulator.cycles(), simulator.place(simulator.pc()));
    let source =
        location(simulator).and_then(|it| Some(format!("   {:>5}| {}\n", it.line, sources.line(simulator, it)?)));
    format!("{}\n{}{}", heading.trim_end(), source.unwrap_or_default(), instruction(simulator, simulator.pc()))
}

fn instruction(simulator: &Simulator, address: u32) -> String {
    let (program, mark) = (simulator.program(), if address == simulator.pc() { "=>" } else { "  " });
    let text = program.disassemble(&program.instructions[address as usize], simulator.machine());
    format!("{mark} {address:>5}: {text} ;\n")
}

pub fn disassembly(simulator: &Simulator, first: u32, count: u32) -> String {
    let program = simulator.program();
    let mut text = String::new();
    for address in first..first.saturating_add(count).min(program.instructions.len() as u32) {
        let procedures = program.procedures.iter().filter(|it| it.start == address).map(|it| &it.name);
        let labels = program.symbols.iter().filter(|it| it.space.is_none() && it.address == u64::from(address));
        let mut names: Vec<_> = procedures.chain(labels.map(|it| &it.name)).collect();
        names.dedup();
        text.extend(names.iter().map(|name| format!("{name}:\n")));
        text += &instruction(simulator, address);
    }
    text
}

/// A run of calls from one place, as in a recursion, takes one line.
pub fn backtrace(debugger: &Debugger) -> String {
    let simulator = debugger.simulator();
    let addresses: Vec<u32> = std::iter::once(simulator.pc()).chain(debugger.calls()).collect();
    let (mut text, mut level) = (String::new(), 0);
    for run in addresses.chunk_by(|a, b| a == b) {
        let repeats = if run.len() > 1 { format!(" ({} times)", run.len()) } else { String::new() };
        text += format!("#{level} instruction {} {}", run[0], simulator.place(run[0])).trim_end();
        text += &(repeats + "\n");
        level += run.len();
    }
    text
}

/// The source around a line, by default the present one; and the middle of the lines that follow.
pub fn listing(simulator: &Simulator, sources: &mut Sources, middle: Option<u32>) -> anyhow::Result<(String, u32)> {
    let here = location(simulator).context("the next instruction has no source line")?;
    let path = &simulator.program().source_files[here.file];
    sources.line(simulator, here).with_context(|| format!("cannot read line {} of {path}", here.line))?;
    let show = |line| {
        let mark = if line == here.line { "=>" } else { "  " };
        Some(format!("{mark} {line:>5}| {}\n", sources.line(simulator, Location { line, ..here })?))
    };
    let middle = middle.unwrap_or(here.line);
    let lines = middle.saturating_sub(CONTEXT)..=middle.saturating_add(CONTEXT);
    Ok((lines.filter_map(show).collect(), middle.saturating_add(2 * CONTEXT + 1)))
}

pub fn breakpoint(simulator: &Simulator, number: u32, breakpoint: &Breakpoint) -> String {
    let Breakpoint::Code(addresses) = breakpoint else { return hit(simulator, number, breakpoint) };
    let others = if addresses.len() > 1 { format!("and {} more", addresses.len() - 1) } else { String::new() };
    let words = [format!("breakpoint {number}: instruction {}", addresses[0]), simulator.place(addresses[0]), others];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ") + "\n"
}

pub fn hit(simulator: &Simulator, number: u32, breakpoint: &Breakpoint) -> String {
    let machine = simulator.machine();
    let name = match *breakpoint {
        Breakpoint::Value(endpoint) => machine.endpoint_name(endpoint),
        Breakpoint::Memory(Area { space, address, size }) => {
            format!("{}:{address:#x},{size}", machine.spaces[space].name)
        }
        _ => return format!("breakpoint {number}\n"),
    };
    format!("watch {number}: {name} = {}\n", watched(simulator, breakpoint))
}

/// The value of what a watch looks at. An area is a number in the machine's byte order, if it is small enough.
pub fn watched(simulator: &Simulator, breakpoint: &Breakpoint) -> String {
    let machine = simulator.machine();
    match *breakpoint {
        Breakpoint::Value(endpoint) => number(simulator.value(endpoint), machine.width(endpoint)),
        Breakpoint::Memory(area) => match as_number(simulator, area) {
            Ok(Some((value, width))) => number(value, width),
            _ => format!("\n{}", memory(simulator, area).trim_end()),
        },
        _ => String::new(),
    }
}

/// The area's value in the machine's byte order, with its width, unless that is more than 64 bits.
pub fn as_number(simulator: &Simulator, area: Area) -> anyhow::Result<Option<(u64, u32)>> {
    let machine = simulator.machine();
    let mau_bits = machine.spaces[area.space].width;
    if area.size.saturating_mul(mau_bits.into()) > 64 {
        return Ok(None);
    }
    let mut maus: Vec<u32> = simulator.read_memory(area)?.collect();
    if machine.little_endian {
        maus.reverse();
    }
    let value = maus.iter().fold(0, |value: u64, &mau| value.unbounded_shl(mau_bits) | u64::from(mau));
    Ok(Some((value, area.size as u32 * mau_bits)))
}

pub fn memory(simulator: &Simulator, area: Area) -> String {
    let mau_bits = simulator.machine().spaces[area.space].width.min(32);
    let shown = Area { size: area.size.min(MOST_SHOWN), ..area };
    let maus: Vec<u32> = simulator.read_memory(shown).into_iter().flatten().collect();
    let per_line = if mau_bits <= 8 { 16 } else { 8 };
    let mut text = String::new();
    for (line, maus) in maus.chunks(per_line).enumerate() {
        text += &format!("{:#010x}:", area.address + (line * per_line) as u64);
        text.extend(maus.iter().map(|&mau| format!(" {}", &hexadecimal(mau.into(), mau_bits)[2..])));
        text.push('\n');
    }
    if shown != area {
        text += &format!("and {} more, which `dump` can write to a file\n", area.size - shown.size);
    }
    text
}

/// Places with their values, several to a line.
fn grid(simulator: &Simulator, places: impl Iterator<Item = Endpoint>) -> String {
    let machine = simulator.machine();
    let cell = |place| (machine.endpoint_name(place), hexadecimal(simulator.value(place), machine.width(place)));
    let cells: Vec<_> = places.map(cell).collect();
    let width = cells.iter().map(|cell| cell.0.chars().count()).max().unwrap_or(0);
    let line = |cells: &[(String, String)]| {
        cells.iter().map(|(name, value)| format!("{name:width$} {value}")).collect::<Vec<_>>().join("   ") + "\n"
    };
    cells.chunks(4).map(line).collect()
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

/// The text, unless a name has matched nothing.
fn or_list<'a>(text: String, kind: &str, names: impl Iterator<Item = &'a str>) -> anyhow::Result<String> {
    if text.is_empty() {
        bail!("the machine's {kind} are {}", names.collect::<Vec<_>>().join(", "));
    }
    Ok(text)
}

pub fn buses(simulator: &Simulator) -> String {
    let (machine, program) = (simulator.machine(), simulator.program());
    let next = program.instructions.get(simulator.pc() as usize).filter(|_| !simulator.is_finished());
    let width = machine.buses.iter().map(|bus| bus.name.chars().count()).max().unwrap_or(0);
    let line = |((id, bus), value): ((_, &tram_adf::Bus), Option<u64>)| {
        let transport = next.and_then(|instruction| instruction.moves.iter().find(|transport| transport.bus == id));
        let text = transport.map_or("idle".into(), |transport| {
            let value = value.map_or("squashed".into(), |value| number(value, bus.width));
            format!("{}: {value}", program.disassemble_move(transport, machine))
        });
        format!("{:width$}  {text}\n", bus.name)
    };
    machine.buses.iter_enumerated().zip(simulator.bus_values()).map(line).collect()
}

pub fn flight(simulator: &Simulator) -> String {
    let machine = simulator.machine();
    let line = |flight| match flight {
        InFlight::Result { cycle, port, value } => {
            format!("cycle {cycle}: {} = {}\n", machine.endpoint_name(port), number(value, machine.width(port)))
        }
        InFlight::Jump { cycle, target } => format!("cycle {cycle}: jump to {target}\n"),
        InFlight::Loop { cycle, length, owed } => {
            format!("cycle {cycle}: loop back by {length}, {owed} times in all\n")
        }
        other => format!("{other:?}\n"),
    };
    let text: String = simulator.in_flight().into_iter().map(line).collect();
    if text.is_empty() { "nothing is in flight\n".into() } else { text }
}
