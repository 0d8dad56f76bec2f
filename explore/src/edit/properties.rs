//! The properties that a script can set, by the names that an ADF gives them.

use tram_adf::{Extension, FileKind, Machine, Operation, Part, Place, SpaceId, Usage};
use tram_osal::Opset;
use tram_support::{Diagnostic, parse_size};

use super::script::refused;
use crate::resize_vectors;

/// Where a property's value goes.
enum Slot<'a> {
    Number(&'a mut u32),
    Address(&'a mut u64),
    Flag(&'a mut bool),
    Numbers(&'a mut Vec<u32>),
    Extension(&'a mut Extension),
    Kind(&'a mut FileKind),
    Space(&'a mut Option<SpaceId>),
    /// It takes more than an assignment.
    Derived,
}

/// Applies `PROPERTY=VALUE` to a place, or to the machine as a whole.
pub(super) fn set(machine: &mut Machine, opset: &Opset, place: Option<Place>, setting: &str) -> Result<(), Diagnostic> {
    let (name, value) = setting.split_once('=').ok_or_else(|| {
        Diagnostic::error("edit-syntax", format!("`{setting}` has no value")).with_remedy("write PROPERTY=VALUE")
    })?;
    let wrong = |wanted: &str| {
        Diagnostic::error("edit-value", format!("`{value}` is no value for `{name}`"))
            .with_remedy(format!("give {wanted}"))
    };
    let number = |text| parse_size(text).and_then(|it| u32::try_from(it).ok()).ok_or_else(|| wrong("a whole number"));
    let positive = || number(value).ok().filter(|&it| it > 0).ok_or_else(|| wrong("a number above 0"));
    let space = machine.find_space(value);
    let described = place.map_or("the machine".into(), |place| machine.describe(place));
    let (names, slots): (Vec<_>, Vec<_>) = slots(machine, place).into_iter().unzip();
    let slot = names.iter().zip(slots).find(|&(&known, _)| known == name).map(|(_, slot)| slot).ok_or_else(|| {
        Diagnostic::error("edit-name", format!("{described} has no property `{name}`"))
            .with_remedy(format!("its properties are {}", names.join(", ")))
    })?;
    match (slot, value) {
        (Slot::Number(slot), _) => *slot = number(value)?,
        (Slot::Address(slot), _) => *slot = parse_size(value).ok_or_else(|| wrong("an address"))?,
        (Slot::Flag(slot), _) => *slot = value.parse().map_err(|_| wrong("true or false"))?,
        (Slot::Numbers(slot), _) => *slot = value.split_terminator(',').map(number).collect::<Result<_, _>>()?,
        (Slot::Extension(slot), "sign") => *slot = Extension::Sign,
        (Slot::Extension(slot), "zero") => *slot = Extension::Zero,
        (Slot::Extension(_), _) => return Err(wrong("sign or zero")),
        (Slot::Kind(slot), "normal") => *slot = FileKind::Normal,
        (Slot::Kind(slot), "reserved") => *slot = FileKind::Reserved,
        (Slot::Kind(slot), "volatile") => *slot = FileKind::Volatile,
        (Slot::Kind(_), _) => return Err(wrong("normal, reserved or volatile")),
        (Slot::Space(slot), "") => *slot = None,
        (Slot::Space(slot), _) => *slot = Some(space.ok_or_else(|| wrong("the name of an address space"))?),
        (Slot::Derived, _) => match (place, name) {
            (Some(Place::Part(part)), "name") => machine.rename(part, value).map_err(refused)?,
            (Some(Place::Part(Part::Space(id))), _) => {
                let (space, size) = (&mut machine.spaces[id], parse_size(value).filter(|&size| size > 0));
                let last = size.and_then(|size| space.min_address.checked_add(size - 1));
                space.max_address = last.ok_or_else(|| wrong("a number of addresses, such as 32K"))?;
            }
            (Some(Place::Operation(unit, id)), "latency") => {
                let operation = &mut machine.units[unit].operations[id];
                if operation.writes.is_empty() {
                    return Err(Diagnostic::error(
                        "edit-value",
                        format!("{described} has no result, and so no latency"),
                    )
                    .with_remedy("leave it out"));
                }
                for operand in Vec::from_iter(operation.writes.iter().map(|usage| usage.of)) {
                    operation.set_latency(operand, positive()?);
                }
            }
            (Some(Place::Operation(unit, id)), _) => set_interval(&mut machine.units[unit].operations[id], positive()?),
            (Some(Place::Port(Part::Unit(unit), port)), _) => machine.units[unit].ports[port].name = value.into(),
            (Some(Place::Port(Part::File(file), port)), _) => machine.files[file].ports[port].name = value.into(),
            _ => resize_vectors(machine, opset, positive()?).map_err(refused)?,
        },
    }
    Ok(())
}

/// Has the operation hold its resources for so many cycles. One that has none gets the resource `busy`.
fn set_interval(operation: &mut Operation, cycles: u32) {
    if operation.resources.is_empty() && cycles > 1 {
        operation.resources.push(Usage { of: "busy".into(), start: 0, cycles });
    }
    operation.resources.iter_mut().for_each(|usage| usage.cycles = cycles);
}

fn slots(machine: &mut Machine, place: Option<Place>) -> Vec<(&'static str, Slot<'_>)> {
    use Slot::{Address, Derived, Flag, Number};
    let mut slots = match place {
        None => {
            return vec![
                ("little-endian", Flag(&mut machine.little_endian)),
                ("bitness64", Flag(&mut machine.bitness64)),
                ("vector-width", Derived),
            ];
        }
        Some(Place::Operation(..)) => return vec![("latency", Derived), ("interval", Derived)],
        Some(Place::Port(Part::Unit(unit), port)) => {
            let port = &mut machine.units[unit].ports[port];
            vec![("width", Number(&mut port.width)), ("no-register", Flag(&mut port.no_register))]
        }
        Some(Place::Part(Part::Bus(bus))) => {
            let bus = &mut machine.buses[bus];
            vec![
                ("width", Number(&mut bus.width)),
                ("immediate-width", Number(&mut bus.immediate_width)),
                ("extension", Slot::Extension(&mut bus.immediate_extension)),
            ]
        }
        Some(Place::Part(Part::Unit(unit))) => {
            let unit = &mut machine.units[unit];
            let mut slots = vec![("address-space", Slot::Space(&mut unit.space))];
            if let Some(control) = &mut unit.control {
                slots.push(("delay-slots", Number(&mut control.delay_slots)));
                slots.push(("guard-latency", Number(&mut control.guard_latency)));
            }
            slots
        }
        Some(Place::Part(Part::File(file))) => {
            let file = &mut machine.files[file];
            let mut slots = vec![("size", Number(&mut file.size)), ("width", Number(&mut file.width))];
            match &mut file.immediate {
                Some(extension) => slots.push(("extension", Slot::Extension(extension))),
                None => slots.extend([
                    ("type", Slot::Kind(&mut file.kind)),
                    ("guard-latency", Number(&mut file.guard_latency)),
                    ("zero-register", Flag(&mut file.zero_register)),
                ]),
            }
            slots
        }
        Some(Place::Part(Part::Space(space))) => {
            let space = &mut machine.spaces[space];
            vec![
                ("size", Derived),
                ("width", Number(&mut space.width)),
                ("min-address", Address(&mut space.min_address)),
                ("max-address", Address(&mut space.max_address)),
                ("numerical-id", Slot::Numbers(&mut space.numerical_ids)),
                ("shared-memory", Flag(&mut space.shared)),
            ]
        }
        Some(_) => Vec::new(),
    };
    slots.push(("name", Derived));
    slots
}
