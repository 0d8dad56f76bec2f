//! Takes the facts about the parts of a machine that a program uses. Their spellings are part of the file format.

use std::collections::BTreeSet;
use std::fmt::Display;

use tram_adf::{BusId, Endpoint, Extension, FileId, Machine, OperationId, PortId, SpaceId, UnitId, Usage};
use tram_osal::{Flat, Operation, Opset, Primitive};
use tram_support::CacheKey;

use super::{EMPTY_LIST, Facts, Kind, Property};
use crate::encoding::Encoding;
use crate::{Program, Source};

/// How many hexadecimal digits of a definition's hash are kept.
const HASH_DIGITS: usize = 16;

pub(super) fn survey(program: &Program, machine: &Machine, opset: &Opset) -> Facts {
    let uses = Uses::of(program, machine, opset);
    let mut survey = Survey { machine, opset, uses: &uses, facts: Facts::new() };
    survey.whole_machine();
    uses.spaces.iter().for_each(|&space| survey.space(space));
    uses.buses.iter().for_each(|&bus| survey.bus(bus));
    for &endpoint in &uses.endpoints {
        match endpoint {
            Endpoint::Port(unit, port) => survey.port(unit, port),
            Endpoint::Register(file, index) => survey.register(file, index),
        }
    }
    uses.operations.iter().for_each(|&(unit, operation)| survey.operation(unit, operation));
    survey.facts
}

/// The parts that a program uses.
#[derive(Default)]
struct Uses {
    spaces: BTreeSet<SpaceId>,
    buses: BTreeSet<BusId>,
    /// The buses that carry short immediates.
    immediates: BTreeSet<BusId>,
    endpoints: BTreeSet<Endpoint>,
    /// The endpoints that guards test.
    guards: BTreeSet<Endpoint>,
    operations: BTreeSet<(UnitId, OperationId)>,
    has_control_flow: bool,
    writes_instructions: bool,
}

impl Uses {
    fn of(program: &Program, machine: &Machine, opset: &Opset) -> Self {
        let mut uses = if program.writes_instructions(machine, opset) { Self::all(machine) } else { Self::default() };
        for instruction in &program.instructions {
            let loaded = instruction.long_immediates.iter().map(|long| Endpoint::Register(long.unit, long.index));
            uses.endpoints.extend(loaded);
            for transport in &instruction.moves {
                uses.buses.insert(transport.bus);
                match transport.source {
                    Source::Endpoint(source) => uses.endpoints.insert(source),
                    Source::Immediate(_) => uses.immediates.insert(transport.bus),
                };
                uses.endpoints.insert(transport.destination);
                uses.guards.extend(transport.guard.map(|guard| guard.source));
                uses.operations.extend(transport.trigger());
            }
        }
        uses.endpoints.extend(uses.guards.iter().copied().chain(program.exit_status));
        uses.spaces.extend(program.data.iter().map(|block| block.space).chain(machine.instruction_space()));
        for &(id, operation) in &uses.operations {
            let unit = &machine.units[id];
            let bindings = unit.operations[operation].bindings.iter();
            uses.endpoints.extend(bindings.map(|binding| Endpoint::Port(id, binding.port)));
            uses.spaces.extend(unit.space);
            uses.has_control_flow |= unit.control.is_some();
        }
        uses
    }

    /// What written instructions may use. The first register of a file stands for all.
    fn all(machine: &Machine) -> Self {
        let units = || machine.units.iter_enumerated();
        let ports = units().flat_map(|(id, unit)| unit.ports.indices().map(move |port| Endpoint::Port(id, port)));
        Self {
            buses: machine.buses.indices().collect(),
            immediates: machine.buses.indices().collect(),
            endpoints: ports.chain(machine.files.indices().map(|file| Endpoint::Register(file, 0))).collect(),
            guards: machine.buses.iter().flat_map(|bus| bus.conditions()).map(|guard| guard.source).collect(),
            operations: units().flat_map(|(id, unit)| unit.operations.indices().map(move |it| (id, it))).collect(),
            writes_instructions: true,
            ..Self::default()
        }
    }
}

struct Survey<'a> {
    machine: &'a Machine,
    opset: &'a Opset,
    uses: &'a Uses,
    facts: Facts,
}

impl Survey<'_> {
    /// A function that notes facts about one part.
    fn about(&mut self, kind: Kind, name: &str) -> impl FnMut(Property, &dyn Display) {
        let values = self.facts.entry((kind, name.to_owned())).or_default();
        |property, value| _ = values.insert(property, value.to_string())
    }

    fn whole_machine(&mut self) {
        let (machine, uses) = (self.machine, self.uses);
        let mut note = self.about(Kind::Machine, "");
        note(Property::BYTE_ORDER, &if machine.little_endian { "little-endian" } else { "big-endian" });
        let flags = [
            ("trigger-invalidates-old-results", machine.trigger_invalidates_results),
            ("always-write-back-results", machine.always_write_back_results),
        ];
        note(Property::FLAGS, &names_of_set(flags));
        if uses.writes_instructions {
            note(Property::ENCODING, &encoding(machine));
        }
        if uses.has_control_flow {
            note(Property::DELAY_SLOTS, &machine.delay_slots());
            note(Property::RETURN_ADDRESS, &list(machine.return_address().map(|port| machine.endpoint_name(port))));
        }
    }

    fn space(&mut self, id: SpaceId) {
        let (space, holds_data) = (&self.machine.spaces[id], Some(id) != self.machine.instruction_space());
        let mut note = self.about(Kind::Space, &space.name);
        note(Property::LAST, &space.max_address);
        if holds_data {
            note(Property::FIRST, &space.min_address);
            note(Property::WIDTH, &space.width);
        }
    }

    fn bus(&mut self, id: BusId) {
        let (bus, carries_immediates) = (&self.machine.buses[id], self.uses.immediates.contains(&id));
        let mut note = self.about(Kind::Bus, &bus.name);
        note(Property::WIDTH, &bus.width);
        if carries_immediates {
            note(Property::IMMEDIATE, &bus.immediate_width);
            note(Property::EXTENSION, &spell(bus.immediate_extension));
        }
    }

    fn guard_latency(&self, endpoint: Endpoint) -> Option<u32> {
        self.uses.guards.contains(&endpoint).then(|| self.machine.guard_delay(endpoint).saturating_add(1))
    }

    fn register(&mut self, id: FileId, index: u32) {
        let (file, guard_latency) = (&self.machine.files[id], self.guard_latency(Endpoint::Register(id, index)));
        let mut note = self.about(if file.is_immediate() { Kind::ImmediateUnit } else { Kind::File }, &file.name);
        note(Property::WIDTH, &file.width);
        if let Some(latency) = guard_latency {
            note(Property::GUARD_LATENCY, &latency);
        }
        match file.immediate {
            Some(extension) => note(Property::EXTENSION, &spell(extension)),
            None if index == 0 => note(Property::ZERO_REGISTER, &u8::from(file.zero_register)),
            None => {}
        }
    }

    fn port(&mut self, unit: UnitId, id: PortId) {
        let (endpoint, port) = (Endpoint::Port(unit, id), &self.machine.units[unit].ports[id]);
        let (name, guard_latency) = (self.machine.endpoint_name(endpoint), self.guard_latency(endpoint));
        let mut note = self.about(Kind::Port, &name);
        note(Property::WIDTH, &port.width);
        note(Property::TRIGGERS, &u8::from(port.triggers));
        note(Property::NO_REGISTER, &u8::from(port.no_register));
        if let Some(latency) = guard_latency {
            note(Property::GUARD_LATENCY, &latency);
        }
    }

    fn operation(&mut self, unit: UnitId, id: OperationId) {
        let (machine, opset) = (self.machine, self.opset);
        let (unit, listed) = (&machine.units[unit], &machine.units[unit].operations[id]);
        let name = format!("{}.{}", unit.name, listed.name);
        let mut note = self.about(Kind::Operation, &name);
        let operands: BTreeSet<u32> = listed.bindings.iter().map(|binding| binding.operand).collect();
        let ports = operands.iter().filter_map(|&operand| listed.port(operand));
        note(Property::PORTS, &list(ports.map(|port| &unit.ports[port].name)));
        // The control unit's pipelines have no effect.
        if unit.control.is_none() {
            note(Property::LATENCY, &list(operands.iter().filter_map(|&operand| listed.latency(operand))));
            note(Property::READS, &cycles(&listed.reads));
            note(Property::RESOURCES, &cycles(&listed.resources));
            if let Some(space) = unit.space {
                note(Property::SPACE, &machine.spaces[space].name);
            }
        }
        let Some(id) = opset.find(&listed.name) else { return };
        let (operation, flat) = (opset.derived(id), opset.flatten(id).ok());
        note(Property::INPUTS, &operation.inputs.len());
        note(Property::EFFECTS, &effects(operation));
        if let Some(flat) = flat {
            note(Property::MEANING, &meaning(&operation.name, &flat));
        }
    }
}

/// Stands for what an operation does. A shipped one goes by that alone, so that a later tram may define it otherwise.
fn meaning(name: &str, flat: &Flat) -> String {
    let shipped = Opset::shipped();
    if shipped.find(name).and_then(|id| shipped.flatten(id).ok()).is_some_and(|known| *known == *flat) {
        "shipped".into()
    } else if flat.nodes.iter().any(|node| matches!(node.primitive, Primitive::PluginCall(_))) {
        "plugin".into()
    } else {
        CacheKey::new().with(flat.to_string()).to_string()[..HASH_DIGITS].into()
    }
}

/// Stands for the meaning of every word.
fn encoding(machine: &Machine) -> String {
    let opcodes = machine.units.iter().map(|unit| list(unit.operations.iter().map(|it| it.name.to_lowercase())));
    let sizes = list(machine.files.iter().map(|file| file.size));
    let text = format!("{}{} {sizes}", Encoding::new(machine).table(machine), Vec::from_iter(opcodes).join(" "));
    CacheKey::new().with(text).to_string()[..HASH_DIGITS].into()
}

/// What keeps a compiler from moving or dropping a [derived](Opset::derived) operation.
fn effects(operation: &Operation) -> String {
    let (reads, writes) = (operation.flags.reads_memory, operation.flags.writes_memory);
    let has_state = operation.has_state() || operation.flags.control_flow || operation.outputs.is_empty() && !writes;
    names_of_set([("reads-memory", reads), ("writes-memory", writes), ("state", has_state)])
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { EMPTY_LIST.into() } else { items.join(",") }
}

fn names_of_set<const N: usize>(flags: [(&str, bool); N]) -> String {
    list(flags.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)))
}

/// Such as `1@0,2@0-1`, however the file orders and splits them.
fn cycles<T: Ord + Display>(usages: &[Usage<T>]) -> String {
    let mut sorted: Vec<&Usage<T>> = usages.iter().collect();
    sorted.sort_by_key(|usage| (&usage.of, usage.start));
    list(sorted.chunk_by(|a, b| a.of == b.of && a.end() == b.start).map(|run| {
        let (first, last) = (run[0].start, run[run.len() - 1].end().saturating_sub(1));
        if first == last { format!("{}@{first}", run[0].of) } else { format!("{}@{first}-{last}", run[0].of) }
    }))
}

fn spell(extension: Extension) -> &'static str {
    if extension == Extension::Sign { "sign" } else { "zero" }
}
