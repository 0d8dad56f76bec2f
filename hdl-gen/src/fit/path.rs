//! The critical path, in the machine's names.
//!
//! Synthesis keeps the names of registers, of memories and of some signals, and names everything else after any
//! neighbour. So only the former say where the path is, and each stretch is told by its ends.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tram_adf::{Machine, Part};

use crate::parts::Generator;

/// What only a name that synthesis has made up holds.
const MADE_UP: [&str; 7] = ["_LUT4_", "_CCU2C_", "_TRELLIS_", "_SB_", "_MULT18X18D_", "_DO", "$"];

/// The nanoseconds that a place must take before changing it is proposed.
const WORTH_ADVICE: f64 = 0.5;

/// What `nextpnr --report` writes.
#[derive(Deserialize)]
pub(super) struct Report {
    pub fmax: FxHashMap<String, Frequency>,
    critical_paths: Vec<Path>,
}

#[derive(Deserialize)]
pub(super) struct Frequency {
    pub achieved: f64,
}

#[derive(Deserialize)]
struct Path {
    from: String,
    to: String,
    path: Vec<Segment>,
}

#[derive(Deserialize)]
struct Segment {
    delay: f64,
    net: Option<String>,
    to: End,
}

#[derive(Deserialize)]
struct End {
    cell: String,
}

/// A stretch of the critical path that lies in one place.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PathStep {
    /// Such as `bus B2` or `the decoder`.
    pub place: String,
    /// Its delay, wires included.
    pub nanoseconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    Part(Part),
    /// The multiplexer in front of a part's port.
    Socket(Part),
    Fetch,
    Decoder,
    CodeMemory,
    Host,
}

/// The steps of the path, and what would shorten it.
pub(super) fn describe(report: &Report, generator: &Generator) -> (Vec<PathStep>, Vec<String>) {
    let (machine, owners) = (generator.machine, generator.names.owners());
    let owners: FxHashMap<_, _> = owners.into_iter().map(|(name, part)| (name.to_ascii_lowercase(), part)).collect();
    let clocked = report.critical_paths.iter().filter(|path| path.from.contains("edge") && path.to.contains("edge"));
    let segments = clocked.map(|path| &path.path[..]).next().unwrap_or_default();
    let mut start = segments.first().and_then(|first| place_of(&first.to.cell, &owners)).unwrap_or(Place::Host);
    let (mut steps, mut shares, mut delay) = (Vec::<PathStep>::new(), Vec::<(Place, f64)>::new(), 0.0);
    for (index, segment) in segments.iter().enumerate() {
        delay += segment.delay;
        let known = segment.net.as_ref().filter(|net| !MADE_UP.iter().any(|mark| net.contains(mark)));
        let end = match known.and_then(|net| place_of(net, &owners)) {
            Some(place) if index > 1 => place,
            None if index + 1 == segments.len() => place_of(&segment.to.cell, &owners).unwrap_or(start),
            _ => continue,
        };
        let (place, involved) = stretch(start, end, machine);
        match steps.last_mut().filter(|last| last.place == place) {
            Some(last) => last.nanoseconds += delay,
            None => steps.push(PathStep { place, nanoseconds: delay }),
        }
        shares.extend(involved.iter().map(|&place| (place, delay / involved.len() as f64)));
        (start, delay) = (end, 0.0);
    }

    let total = |place: Place| shares.iter().filter(|share| share.0 == place).map(|share| share.1).sum::<f64>();
    let mut places: Vec<_> = shares.iter().map(|share| share.0).collect();
    places.sort_by(|&a, &b| total(b).total_cmp(&total(a)));
    let mut advice = Vec::new();
    for remedy in
        places.into_iter().filter(|&place| total(place) >= WORTH_ADVICE).filter_map(|it| remedy(it, generator))
    {
        if !advice.contains(&remedy) {
            advice.push(remedy);
        }
    }
    (steps, advice)
}

/// What to call the logic between two known places, and the places that make it.
fn stretch(start: Place, end: Place, machine: &Machine) -> (String, Vec<Place>) {
    match (start, end) {
        (Place::Socket(_) | Place::Part(Part::Bus(_)), _) | (_, Place::Part(Part::Bus(_))) => {
            (name(end, machine), vec![end])
        }
        (Place::Part(from), Place::Part(to @ (Part::Unit(_) | Part::File(_))))
            if from != to && !matches!(from, Part::Space(_)) =>
        {
            stretch(start, Place::Socket(to), machine)
        }
        (_, Place::Socket(_)) => {
            (format!("from {} over a bus to {}", name(start, machine), name(end, machine)), vec![start, end])
        }
        _ if start == end => (name(end, machine), vec![end]),
        _ => (format!("from {} to {}", name(start, machine), name(end, machine)), vec![start, end]),
    }
}

fn place_of(name: &str, owners: &FxHashMap<String, Part>) -> Option<Place> {
    let name = name.to_ascii_lowercase();
    if name.starts_with("u_loader.") || name.starts_with("u_uart.") {
        return Some(Place::Host);
    }
    let name = name.strip_prefix("u_system.").unwrap_or(&name);
    // The longest start of the text that is an identifier of the design, and ends where a word does.
    let owner = |text: &str| {
        let ends = text.rmatch_indices(['_', '.', '[', '$']).map(|(at, _)| at);
        [text.len()].into_iter().chain(ends).find_map(|end| owners.get(&text[..end]).copied())
    };
    let Some(inner) = name.strip_prefix("u_core.") else {
        let name = name.strip_prefix("core_").unwrap_or(name);
        return Some(match owner(name) {
            _ if name.starts_with("imem") || name.starts_with("dictionary") => Place::CodeMemory,
            Some(part) => Place::Part(part),
            None if name.starts_with("execut") => Place::Fetch,
            None => return None,
        });
    };
    let (instance, signal) = inner.split_once('.').filter(|it| it.0.starts_with("u_")).unwrap_or(("", inner));
    let is_moved = ["_in", "_load", "_opcode", "_write_index"].iter().any(|end| {
        signal.match_indices(end).any(|(at, _)| !signal[at + end.len()..].starts_with(char::is_alphanumeric))
    });
    match instance {
        "u_fetch" => Some(Place::Fetch),
        "u_decoder" => Some(Place::Decoder),
        "" | "u_interconnect" => owner(signal).map(|part| match part {
            Part::Unit(_) | Part::File(_) if is_moved => Place::Socket(part),
            _ => Place::Part(part),
        }),
        _ => owner(instance).map(Place::Part),
    }
}

fn name(place: Place, machine: &Machine) -> String {
    match place {
        Place::Part(Part::Space(space)) => format!("the memory of {}", machine.spaces[space].name),
        Place::Part(part) => format!("{} {}", machine.kind_name(part), machine.name(part)),
        Place::Socket(part) => format!("a socket of {}", machine.name(part)),
        Place::Fetch => "instruction fetch".into(),
        Place::Decoder => "the decoder".into(),
        Place::CodeMemory => "the instruction memory".into(),
        Place::Host => "the host's port".into(),
    }
}

fn remedy(place: Place, generator: &Generator) -> Option<String> {
    let (machine, fetch) = (generator.machine, generator.processor.fetch);
    Some(match place {
        Place::Part(Part::Unit(unit)) if machine.units[unit].control.is_none() => {
            format!(
                "give the slowest operations of {} a longer latency, or a unit of their own",
                machine.units[unit].name
            )
        }
        Place::Part(Part::File(file)) => {
            format!(
                "give {} fewer registers or write ports, or each of its read ports one bus",
                machine.files[file].name
            )
        }
        Place::Part(Part::Bus(bus)) => format!("connect fewer sources to {}", machine.buses[bus].name),
        Place::Socket(part) => format!("connect the inputs of {} to fewer buses", machine.name(part)),
        Place::Part(Part::Space(space)) => {
            format!("give the loads from {} a longer latency, or make it smaller", machine.spaces[space].name)
        }
        Place::Part(_) | Place::Fetch | Place::Decoder | Place::CodeMemory if fetch.slots() < 4 => {
            format!("give the control unit {} delay slots", machine.delay_slots() + 1)
        }
        _ => return None,
    })
}
