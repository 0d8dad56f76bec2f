//! One edit, from its words.

use tram_adf::{BusId, Direction, EditError, Field, Guard, Kind, Machine, Part, Place, TemplateSlot, UnitId};
use tram_compiler::{Options, Sources};
use tram_osal::Opset;
use tram_support::{Diagnostic, parse_size};

use super::places::{endpoint, part, place, sockets};
use super::properties::set;
use super::prune::traffic_of;
use super::{ReadyUnit, VECTOR_WIDTHS, add_operation, add_ready_unit, add_vector_units, prune};

/// The forms of an edit, one to a line.
pub const USAGE: &str = "\
add core|alu|load-store|multiplier|divider|float|stream [NAME] [PROPERTY=VALUE…]
add operation UNIT OPERATION… [PROPERTY=VALUE…]
add unit NAME [OPERATION…] [PROPERTY=VALUE…]
add bus|register-file|immediate-unit|control-unit|address-space|immediate-slot NAME [PROPERTY=VALUE…]
add read-port|write-port FILE
add guard REGISTER [BUS…]
add template NAME IMMEDIATE-UNIT BUS=BITS…
add vectors BITS
copy PART NAME [PROPERTY=VALUE…]
remove PART|PART.PORT|UNIT.OPERATION…
remove guard REGISTER [BUS…]
connect|disconnect PART|PART.PORT [BUS…]
prune SOURCE…
set [PART|PART.PORT|UNIT.OPERATION] PROPERTY=VALUE…";

const KINDS: [(&str, Kind); 6] = [
    ("bus", Kind::Bus),
    ("register-file", Kind::File),
    ("immediate-unit", Kind::ImmediateUnit),
    ("control-unit", Kind::Control),
    ("address-space", Kind::Space),
    ("immediate-slot", Kind::Slot),
];

/// Makes one of the edits of [`USAGE`]. One that fails, or that would leave an invalid machine, changes nothing.
pub fn apply(machine: &mut Machine, opset: &Opset, words: &[impl AsRef<str>]) -> Result<(), Diagnostic> {
    let mut editor = Editor { machine: machine.clone(), opset };
    editor.edit(&Vec::from_iter(words.iter().map(AsRef::as_ref)))?;
    editor.machine.normalize();
    match editor.machine.validate().into_iter().next().filter(|problem| problem.diagnostic.is_error()) {
        Some(problem) => return Err(problem.diagnostic),
        None => *machine = editor.machine,
    }
    Ok(())
}

pub(super) fn refused(error: EditError) -> Diagnostic {
    let text = error.to_string();
    match text.rsplit_once(": ") {
        Some((cause, remedy)) => Diagnostic::error("edit", cause).with_remedy(remedy),
        None => Diagnostic::error("edit", text),
    }
}

struct Editor<'a> {
    machine: Machine,
    opset: &'a Opset,
}

impl Editor<'_> {
    fn edit(&mut self, words: &[&str]) -> Result<(), Diagnostic> {
        let machine = &mut self.machine;
        match *words {
            ["add", "operation", unit, ref rest @ ..] if rest.iter().any(|word| !word.contains('=')) => {
                match part(machine, unit)? {
                    Part::Unit(unit) => self.fill_unit(unit, rest)?,
                    _ => return Err(mistaken(unit, "a unit")),
                }
            }
            ["add", "unit", name, ref rest @ ..] => {
                let unit = machine.add_unit(name);
                machine.rename(Part::Unit(unit), name).map_err(refused)?;
                self.fill_unit(unit, rest)?;
            }
            ["add", word, ref rest @ ..]
                if let Some(kind) = ReadyUnit::ALL.into_iter().find(|it| it.word() == word) =>
            {
                let added = add_ready_unit(machine, self.opset, kind)?;
                let own = machine.name(added).to_owned();
                match rest.split_first().filter(|(name, _)| !name.contains('=')) {
                    Some((name, settings)) => self.name_and_set(added, name, settings)?,
                    None => self.name_and_set(added, &own, rest)?,
                }
            }
            ["add", port @ ("read-port" | "write-port"), file] => {
                let Part::File(id) = part(machine, file)? else { return Err(mistaken(file, "a register file")) };
                machine.add_file_port(id, if port == "read-port" { Direction::Output } else { Direction::Input });
            }
            [verb @ ("add" | "remove"), "guard", name, ref buses @ ..] => {
                let (source, buses) = (endpoint(machine, name)?, named_buses(machine, buses)?);
                let is_other = |guard: &Guard| !matches!(guard, Guard::Test(test) if test.source == source);
                if verb == "add" {
                    buses.into_iter().for_each(|bus| machine.add_guards(bus, source))
                } else if buses.iter().all(|&bus| machine.buses[bus].guards.iter().all(is_other)) {
                    return Err(mistaken(name, "a guard of those buses"));
                } else {
                    buses.into_iter().for_each(|bus| machine.buses[bus].guards.retain(is_other))
                }
            }
            ["add", "template", name, unit, ref slots @ ..] if !slots.is_empty() => {
                self.add_template(name, unit, slots)?
            }
            ["add", "vectors", bits] => {
                let suits = |width: &u32| {
                    VECTOR_WIDTHS.contains(width) && machine.vector_width().is_none_or(|own| own == *width)
                };
                let width = bits.parse().ok().filter(suits);
                let width = width
                    .ok_or_else(|| mistaken(bits, "a power of two from 32 to 1024 that suits the machine's vectors"))?;
                add_vector_units(machine, self.opset, width).map_err(refused)?;
            }
            ["add", kind, name, ref settings @ ..] if KINDS.iter().any(|&(word, _)| word == kind) => {
                let (_, kind) = KINDS.into_iter().find(|&(word, _)| word == kind).expect("it was just found");
                let added = kind.add_to(machine).map_err(refused)?;
                self.name_and_set(added, name, settings)?;
                self.machine.connect_alike(added);
            }
            ["copy", original, name, ref settings @ ..] => {
                let copy = machine.duplicate(part(machine, original)?).map_err(refused)?;
                self.name_and_set(copy, name, settings)?;
            }
            ["remove", ref names @ ..] if !names.is_empty() => {
                for name in names {
                    match place(machine, name)? {
                        Place::Port(Part::Unit(unit), port) => machine.remove_port(unit, port),
                        Place::Port(Part::File(file), port) => machine.remove_file_port(file, port),
                        Place::Operation(unit, id) => drop(machine.units[unit].operations.remove(id)),
                        Place::Part(part) | Place::Port(part, _) => machine.remove(part),
                    }
                }
            }
            [verb @ ("connect" | "disconnect"), name, ref buses @ ..] => self.wire(verb == "connect", name, buses)?,
            ["prune", ref files @ ..] if !files.is_empty() => {
                let options =
                    Options::new(Sources { files: files.iter().map(Into::into).collect(), ..Sources::default() });
                let traffic = traffic_of(machine, self.opset, &options);
                let pruned = traffic.and_then(|traffic| prune(machine, self.opset, &options, &traffic));
                *machine = pruned.map_err(|problems| {
                    problems.into_iter().find(Diagnostic::is_error).expect("a failure has an error")
                })?;
            }
            ["set", first, ref rest @ ..] if first.contains('=') || !rest.is_empty() => {
                let (place, settings) =
                    if first.contains('=') { (None, &words[1..]) } else { (Some(place(machine, first)?), rest) };
                settings.iter().try_for_each(|setting| set(machine, self.opset, place, setting))?;
            }
            _ => {
                let verb = words.first().copied().unwrap_or_default();
                let is_about =
                    |form: &&str| form.split(' ').next().is_some_and(|verbs| verbs.split('|').any(|it| it == verb));
                let mut forms: Vec<_> = USAGE.lines().filter(is_about).collect();
                forms.extend(forms.is_empty().then_some(USAGE));
                return Err(Diagnostic::error("edit-syntax", format!("`{}` is not an edit", words.join(" ")))
                    .with_remedy(format!("write one of\n{}", forms.join("\n"))));
            }
        }
        Ok(())
    }

    /// The sockets that the part brought along follow its name.
    fn name_and_set(&mut self, part: Part, name: &str, settings: &[&str]) -> Result<(), Diagnostic> {
        let stem = format!("{}_", self.machine.name(part));
        self.machine.rename(part, name).map_err(refused)?;
        for socket in self.machine.part_sockets(part) {
            let renamed = self.machine.sockets[socket].name.strip_prefix(&stem).map(|port| format!("{name}_{port}"));
            // Where that name is taken, the old one does as well.
            _ = renamed.map(|renamed| self.machine.rename(Part::Socket(socket), &renamed));
        }
        settings.iter().try_for_each(|setting| set(&mut self.machine, self.opset, Some(Place::Part(part)), setting))
    }

    /// Adds operations. Timing applies to those of them that have results, and other settings to the unit.
    fn fill_unit(&mut self, unit: UnitId, words: &[&str]) -> Result<(), Diagnostic> {
        let (machine, opset) = (&mut self.machine, self.opset);
        let (settings, names): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.contains('='));
        let is_timing = |setting: &&str| setting.starts_with("latency=") || setting.starts_with("interval=");
        let (timing, own): (Vec<&str>, Vec<&str>) =
            settings.into_iter().partition(|it| !names.is_empty() && is_timing(it));
        own.iter().try_for_each(|setting| set(machine, opset, Some(Place::Part(Part::Unit(unit))), setting))?;
        // A given latency is set below, and saves the search for one.
        let latency = timing.iter().any(|setting| setting.starts_with("latency=")).then_some(1);
        for name in names {
            let declared = opset.find(name).map(|op| opset.derived(op)).ok_or_else(|| {
                Diagnostic::error("edit-name", format!("no operation set defines `{name}`"))
                    .with_remedy("give its file with --opset")
                    .with_suggestion(&name.to_uppercase(), opset.ids().map(|op| &opset.operation(op).name))
            })?;
            if machine.units[unit].find_operation(name).is_some() {
                return Err(refused(EditError::OperationExists {
                    unit: machine.units[unit].name.clone(),
                    operation: name.into(),
                }));
            }
            add_operation(machine, opset, declared, Some(unit), latency).map_err(refused)?;
            let added = Place::Operation(unit, machine.units[unit].operations.last_idx());
            let mut timing = timing.iter().filter(|it| !declared.outputs.is_empty() || it.starts_with("interval="));
            timing.try_for_each(|setting| set(machine, opset, Some(added), setting))?;
        }
        Ok(())
    }

    fn add_template(&mut self, name: &str, unit: &str, slots: &[&str]) -> Result<(), Diagnostic> {
        let machine = &mut self.machine;
        let destination = match part(machine, unit)? {
            Part::File(file) if machine.files[file].is_immediate() => Some(file),
            _ => return Err(mistaken(unit, "an immediate unit")),
        };
        let slot = |text: &&str| {
            let parsed =
                text.split_once('=').and_then(|(field, bits)| Some((field, parse_size(bits)?.try_into().ok()?)));
            let (field, width) = parsed.ok_or_else(|| mistaken(text, "a bus, `=` and a number of bits"))?;
            match part(machine, field)? {
                Part::Bus(bus) => Ok(TemplateSlot { field: Field::Bus(bus), width, destination }),
                Part::Slot(slot) => Ok(TemplateSlot { field: Field::Slot(slot), width, destination }),
                _ => Err(mistaken(field, "a bus or an immediate slot")),
            }
        };
        let slots = slots.iter().map(slot).collect::<Result<_, _>>()?;
        let template = machine.add_template(name, slots);
        machine.rename(Part::Template(template), name).map_err(refused)
    }

    fn wire(&mut self, connects: bool, name: &str, buses: &[&str]) -> Result<(), Diagnostic> {
        let machine = &mut self.machine;
        let place = place(machine, name)?;
        let sockets = sockets(machine, place);
        let whole = match place {
            Place::Part(bus @ Part::Bus(_)) if buses.is_empty() => vec![bus],
            _ if sockets.is_empty() => return Err(mistaken(name, "a unit, a register file, a port or a socket")),
            _ if buses.is_empty() => sockets.iter().map(|&socket| Part::Socket(socket)).collect(),
            _ => Vec::new(),
        };
        for part in whole {
            if connects { machine.connect_alike(part) } else { machine.disconnect_part(part) }
        }
        for bus in if buses.is_empty() { Vec::new() } else { named_buses(machine, buses)? } {
            for &socket in &sockets {
                if connects { machine.connect(socket, bus) } else { machine.disconnect(socket, bus) }
            }
        }
        Ok(())
    }
}

/// With no names, all of them.
fn named_buses(machine: &Machine, names: &[&str]) -> Result<Vec<BusId>, Diagnostic> {
    let bus = |name: &&str| match machine.find_bus(name) {
        Some(bus) => Ok(bus),
        None => Err(part(machine, name).err().unwrap_or_else(|| mistaken(name, "a bus"))),
    };
    if names.is_empty() { Ok(machine.buses.indices().collect()) } else { names.iter().map(bus).collect() }
}

fn mistaken(word: &str, wanted: &str) -> Diagnostic {
    Diagnostic::error("edit-value", format!("`{word}` is not {wanted}"))
        .with_remedy("`tram adf edit --help` lists the edits")
}
