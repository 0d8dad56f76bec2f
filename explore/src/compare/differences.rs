//! What differs between two machines. Parts are matched by name, which edits keep, and ids never count.

use std::collections::{BTreeMap, BTreeSet};

use tram_adf::{Bus, BusId, Condition, Direction, Extension, Guard, Machine, Part, RegisterFile, SocketId, Unit};
use tram_osal::Opset;
use tram_support::grouped;

/// A longer list of names ends with their number.
const MOST_NAMES: usize = 8;

/// A part that was added, removed or changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// It in the first machine and in the second. What concerns the whole machine is in neither.
    pub parts: [Option<Part>; 2],
    /// Such as `bus B3`.
    pub name: String,
    /// What has changed in it, or what it is like if only one machine has it.
    pub details: Vec<String>,
}

enum Property {
    Value(String),
    Members(BTreeMap<String, Member>),
}

/// What is compared of an operation, a port or the like. An aspect's value is shown only if it is short.
type Member = Vec<(&'static str, String, Shown)>;

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    Yes,
    No,
}

type Properties = Vec<(&'static str, Property)>;

/// The differences, in the order of the parts. It is empty only if the machines and their operations are equal.
pub fn differences(before: (&Machine, &Opset), after: (&Machine, &Opset)) -> Vec<Difference> {
    let sides = [Side::new(before, after.0), Side::new(after, before.0)];
    let [old, new] = &sides;
    let mut all = Vec::new();
    let details = changes(old.whole(), new.whole());
    all.extend((!details.is_empty()).then(|| Difference { parts: [None; 2], name: "machine".into(), details }));
    let kept = new.parts().map(|part| (new, part, [old.machine.counterpart(new.machine, part), Some(part)]));
    let lost = old.parts().filter(|&part| new.machine.counterpart(old.machine, part).is_none());
    for (side, part, parts) in kept.chain(lost.map(|part| (old, part, [Some(part), None]))) {
        let details = match parts {
            [Some(first), Some(second)] => changes(old.properties(first), new.properties(second)),
            _ => Vec::from_iter(side.summary(part)),
        };
        if !details.is_empty() || parts.contains(&None) {
            let name = format!("{} {}", side.machine.kind_name(part), side.machine.name(part));
            all.push(Difference { parts, name, details });
        }
    }
    if all.is_empty() && before.0 != after.0 {
        let details = vec!["the order of parts, comments, or something else that is not listed".into()];
        all.push(Difference { parts: [None; 2], name: "machine".into(), details });
    }
    all
}

struct Side<'a> {
    machine: &'a Machine,
    opset: &'a Opset,
    /// The names of the sockets that the other machine has too. The rest come and go with their ports.
    shared_sockets: BTreeSet<&'a str>,
}

impl<'a> Side<'a> {
    fn new((machine, opset): (&'a Machine, &'a Opset), other: &'a Machine) -> Self {
        Self { machine, opset, shared_sockets: other.sockets.iter().map(|socket| socket.name.as_str()).collect() }
    }

    fn parts(&self) -> impl Iterator<Item = Part> + use<> {
        self.machine.parts().filter(|part| !matches!(part, Part::Socket(_)))
    }

    fn whole(&self) -> Properties {
        let machine = self.machine;
        vec![
            ("word", bits(machine.word_width())),
            ("byte order", value(if machine.little_endian { "little-endian" } else { "big-endian" })),
            ("trigger invalidates results", flag(machine.trigger_invalidates_results)),
            ("always write back results", flag(machine.always_write_back_results)),
            ("ordered units", flag(machine.fu_ordered)),
        ]
    }

    fn summary(&self, part: Part) -> Option<String> {
        let machine = self.machine;
        Some(match part {
            Part::Bus(bus) => {
                let reached = machine.sockets.iter().filter(|socket| socket.touches(bus)).count();
                format!("{} bits, on {reached} of {} sockets", machine.buses[bus].width, machine.sockets.len())
            }
            Part::Unit(unit) => listed(machine.units[unit].operations.iter().map(|it| it.name.to_uppercase())),
            Part::File(file) => format!("{} × {} bits", machine.files[file].size, machine.files[file].width),
            _ => return None,
        })
    }

    fn properties(&self, part: Part) -> Properties {
        let machine = self.machine;
        match part {
            Part::Bus(bus) => self.bus(bus, &machine.buses[bus]),
            Part::Unit(unit) => self.unit(&machine.units[unit]),
            Part::File(file) => self.file(&machine.files[file]),
            Part::Space(space) => {
                let space = &machine.spaces[space];
                vec![
                    ("addresses", value(format!("{} to {}", grouped(space.min_address), grouped(space.max_address)))),
                    ("width", bits(space.width)),
                    ("shared", flag(space.shared)),
                    ("numbers", names(space.numerical_ids.iter().map(u32::to_string))),
                ]
            }
            Part::Template(template) => {
                let slots = machine.templates[template].slots.iter().map(|slot| {
                    let unit = slot.destination.map_or("nothing", |unit| &machine.files[unit].name);
                    let member = vec![("bits", slot.width.to_string(), Shown::Yes), ("loads", unit.into(), Shown::Yes)];
                    (machine.field_name(slot.field).to_owned(), member)
                });
                vec![("slots", Property::Members(slots.collect()))]
            }
            Part::Bridge(bridge) => {
                let ends = [("from", machine.bridges[bridge].from), ("to", machine.bridges[bridge].to)];
                ends.map(|(end, bus)| (end, value(&machine.buses[bus].name))).into()
            }
            Part::Format(format) => vec![("operations", names(machine.formats[format].operations.iter().cloned()))],
            Part::Socket(_) | Part::Slot(_) => Vec::new(),
        }
    }

    fn bus(&self, id: BusId, bus: &Bus) -> Properties {
        let test =
            |it: Condition| format!("{}{}", if it.inverted { '!' } else { '?' }, self.machine.endpoint_name(it.source));
        let guards = bus.guards.iter().map(|&guard| match guard {
            Guard::Always => "always".into(),
            Guard::Never => "never".into(),
            Guard::Test(only) => test(only),
            Guard::And(a, b) => format!("{} and {}", test(a), test(b)),
            Guard::Or(a, b) => format!("{} or {}", test(a), test(b)),
        });
        let sockets =
            self.machine.sockets.iter().filter(|it| it.touches(id) && self.shared_sockets.contains(&*it.name));
        vec![
            ("width", bits(bus.width)),
            ("immediate", bits(bus.immediate_width)),
            ("extension", extension(bus.immediate_extension)),
            ("guards", names(guards)),
            ("segments", names(bus.segments.iter().cloned())),
            ("connections", names(sockets.map(|socket| socket.name.clone()))),
        ]
    }

    fn unit(&self, unit: &Unit) -> Properties {
        let operations = unit.operations.iter().map(|it| {
            let latency = it.writes.iter().map(|usage| usage.end()).max().unwrap_or(0);
            let ports: Vec<_> = it.bindings.iter().map(|it| (it.operand, &unit.ports[it.port].name)).collect();
            let definition = self.opset.find(&it.name).map(|id| self.opset.operation(id));
            let member = vec![
                ("latency", latency.to_string(), Shown::Yes),
                ("pipeline", format!("{:?}", (&it.resources, &it.reads, &it.writes)), Shown::No),
                ("ports", format!("{ports:?}"), Shown::No),
                ("definition", format!("{definition:?}"), Shown::No),
            ];
            (it.name.to_uppercase(), member)
        });
        let ports = unit.ports.iter().map(|port| {
            let role = format!("{:?}", (port.triggers, port.no_register, port.special));
            let member = vec![
                ("bits", port.width.to_string(), Shown::Yes),
                ("role", role, Shown::No),
                ("sockets", self.sockets(&port.sockets), Shown::No),
            ];
            (port.name.clone(), member)
        });
        let (slots, guard) = unit.control.as_ref().map_or((0, 0), |it| (it.delay_slots, it.guard_latency));
        vec![
            ("operations", Property::Members(operations.collect())),
            ("ports", Property::Members(ports.collect())),
            ("memory", value(unit.space.map_or("none", |space| &self.machine.spaces[space].name))),
            ("delay slots", value(slots)),
            ("guard latency", value(guard)),
        ]
    }

    fn file(&self, file: &RegisterFile) -> Properties {
        let ports = |direction: Direction| {
            let goes = |&socket: &SocketId| self.machine.sockets[socket].direction == direction;
            let ports = file.ports.iter().filter(|port| port.sockets.iter().any(goes));
            let members = ports.map(|it| (it.name.clone(), vec![("sockets", self.sockets(&it.sockets), Shown::No)]));
            Property::Members(members.collect())
        };
        vec![
            ("registers", value(file.size)),
            ("width", bits(file.width)),
            ("read ports", ports(Direction::Output)),
            ("write ports", ports(Direction::Input)),
            ("kind", value(format!("{:?}", file.kind).to_lowercase())),
            ("guard latency", value(file.guard_latency)),
            ("zero register", flag(file.zero_register)),
            ("extension", file.immediate.map_or(value("none"), extension)),
        ]
    }

    fn sockets(&self, sockets: &[SocketId]) -> String {
        format!("{:?}", Vec::from_iter(sockets.iter().map(|&socket| &self.machine.sockets[socket].name)))
    }
}

fn value(value: impl ToString) -> Property {
    Property::Value(value.to_string())
}

fn bits(width: u32) -> Property {
    value(format!("{width} bits"))
}

fn flag(is_set: bool) -> Property {
    value(if is_set { "yes" } else { "no" })
}

fn extension(extension: Extension) -> Property {
    value(if extension == Extension::Sign { "sign" } else { "zero" })
}

fn names(names: impl Iterator<Item = String>) -> Property {
    Property::Members(names.map(|name| (name, Vec::new())).collect())
}

fn listed(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> = names.map(|name| name.as_ref().to_owned()).collect();
    match names.len().saturating_sub(MOST_NAMES) {
        0 | 1 => names.join(", "),
        more => format!("{} and {more} more", names[..MOST_NAMES].join(", ")),
    }
}

/// Both lists are of one kind of part, and so have the same properties.
fn changes(before: Properties, after: Properties) -> Vec<String> {
    let mut lines = Vec::new();
    for ((name, old), (_, new)) in before.iter().zip(&after) {
        match (old, new) {
            (Property::Value(old), Property::Value(new)) if old != new => lines.push(format!("{name} {old} → {new}")),
            (Property::Members(old), Property::Members(new)) => {
                for (verb, own, other) in [("gains", new, old), ("loses", old, new)] {
                    let only = listed(own.keys().filter(|member| !other.contains_key(*member)));
                    lines.extend((!only.is_empty()).then(|| format!("{verb} {name} {only}")));
                }
                // Only the first aspect that differs is told, since a new latency is a new pipeline too.
                let mut alike = BTreeMap::<String, Vec<&String>>::new();
                for (member, aspects) in old {
                    let mut pairs = aspects.iter().zip(new.get(member).into_iter().flatten());
                    let change = pairs.find(|(old, new)| old != new).map(|((aspect, old, shown), (_, new, _))| {
                        if *shown == Shown::Yes {
                            format!("{aspect} {old} → {new}")
                        } else {
                            format!("other {aspect}")
                        }
                    });
                    change.into_iter().for_each(|change| alike.entry(change).or_default().push(member));
                }
                lines.extend(alike.iter().map(|(change, members)| format!("{}: {change}", listed(members.iter()))));
            }
            _ => {}
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(before: &Machine, after: &Machine) -> Vec<String> {
        let opset = Opset::shipped();
        let line = |it: Difference| {
            let sign =
                ["*", "+", "-", "~"][usize::from(it.parts[1].is_some()) + 2 * usize::from(it.parts[0].is_some())];
            format!("{sign} {}: {}", it.name, it.details.join("; "))
        };
        differences((before, &opset), (after, &opset)).into_iter().map(line).collect()
    }

    #[test]
    fn only_what_was_edited_is_listed_although_ids_have_moved() {
        let before = tram_adf::shipped("quad").unwrap();
        let mut after = before.clone();
        after.remove(Part::Bus(after.find_bus("B1").unwrap()));
        after.remove(Part::Unit(after.find_unit("ALU1").unwrap()));
        let (unit, operation) = after.units_with("mul").next().unwrap();
        let latency = after.units[unit].operations[operation].latency(3).unwrap();
        after.units[unit].operations[operation].set_latency(3, 9);
        let (file, socket) = (after.find_file("RF").unwrap(), after.part_sockets(Part::Unit(unit))[0]);
        after.files[file].size = 16;
        after.disconnect(socket, after.find_bus("B3").unwrap());
        let lines = told(&before, &after);
        let expected = [
            format!("~ bus B3: loses connections {}", after.sockets[socket].name),
            format!("~ function unit MUL: MUL: latency {latency} → 9"),
            "~ register file RF: registers 32 → 16".into(),
            "- bus B1: 32 bits, on 21 of 21 sockets".into(),
            "- function unit ALU1: ADD, SUB, AND, IOR, XOR, EQ, GT, GTU and 6 more".into(),
        ];
        assert_eq!(lines, expected);
        assert!(told(&after, &before).contains(&"+ bus B1: 32 bits, on 21 of 21 sockets".into()));
    }

    #[test]
    fn machines_have_no_difference_only_if_they_are_equal() {
        let mut all: Vec<_> = tram_adf::shipped_names().filter_map(tram_adf::shipped).collect();
        let mut reordered = tram_adf::shipped("quad").unwrap();
        reordered.shift(Part::Bus(BusId::new(0)), true);
        all.push(reordered);
        for (before, after) in all.iter().flat_map(|before| all.iter().map(move |after| (before, after))) {
            assert_eq!(told(before, after).is_empty(), before == after);
        }
    }
}
