//! What a compiler took for granted when it made a program.
//!
//! A schedule is right only for the timing, the widths and the operations that it was made for, and on another machine
//! it still runs, with other results. So a compiled program carries *facts*, such as the latency of `LSU.ld32`, about
//! the parts that it uses. Before it runs, the same facts are taken from the machine at hand and compared.
//!
//! Only facts that both sides have are compared. That is why a machine may gain parts, and why moves may be added and
//! removed by hand without touching the record. But a program that writes instructions has some among its data, as
//! bits. It uses all parts, and relies on the encoding as well.

mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use tram_adf::{Machine, SpaceId};
use tram_osal::{OpId, Opset};

use crate::{Program, Symbol};

/// What a compiled program relies on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub(crate) facts: Facts,
    /// The variables that stay in memory as written, with no assumption about their contents.
    pub kept: BTreeSet<String>,
    /// The other variables that the program never writes.
    pub constant: BTreeSet<String>,
    /// The constant addresses that it reaches beyond its address spaces, where a device must answer.
    pub outside: Vec<OutsideAccess>,
}

/// Addresses that a program reaches, and that are not all within their space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideAccess {
    /// The name of the space.
    pub space: String,
    /// Where an index is added, only the first is known.
    pub addresses: RangeInclusive<u64>,
    /// The line that reaches them, or the option that puts a variable there.
    pub place: String,
}

/// The value of each property of each part, which goes by its kind and its name.
pub(crate) type Facts = BTreeMap<(Kind, String), BTreeMap<Property, String>>;

/// A kind of part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// The whole machine, which has no name.
    Machine,
    Space,
    Bus,
    File,
    ImmediateUnit,
    Port,
    Operation,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Machine, Self::Space, Self::Bus, Self::File, Self::ImmediateUnit, Self::Port, Self::Operation];

    /// Its word in notes.
    pub fn key(self) -> &'static str {
        match self {
            Self::Machine => "machine",
            Self::Space => "address-space",
            Self::Bus => "bus",
            Self::File => "register-file",
            Self::ImmediateUnit => "immediate-unit",
            Self::Port => "port",
            Self::Operation => "operation",
        }
    }
}

/// Something about a part that a program can rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Property {
    /// Its word in notes.
    pub key: &'static str,
    /// Its name in messages.
    title: &'static str,
    tolerance: Tolerance,
}

/// Which changes of a property do no harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tolerance {
    None,
    Higher,
    Lower,
    /// The value is a list, which may lose items.
    Fewer,
}

macro_rules! properties {
    ($($name:ident: $key:literal, $title:literal, $tolerance:ident;)*) => {
        impl Property {
            $(const $name: Self = Self { key: $key, title: $title, tolerance: Tolerance::$tolerance };)*
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

properties! {
    BYTE_ORDER: "byte-order", "byte order", None;
    DELAY_SLOTS: "delay-slots", "number of delay slots", None;
    EFFECTS: "effects", "list of effects", Fewer;
    ENCODING: "encoding", "instruction encoding", None;
    EXTENSION: "extension", "immediate extension", None;
    FIRST: "first", "first address", Lower;
    FLAGS: "flags", "list of scheduling flags", Fewer;
    GUARD_LATENCY: "guard-latency", "guard latency", None;
    IMMEDIATE: "immediate", "short immediate width", Higher;
    INPUTS: "inputs", "number of inputs", None;
    LAST: "last", "last address", Higher;
    LATENCY: "latency", "latency", None;
    MEANING: "meaning", "definition", None;
    NO_REGISTER: "no-register", "no-register flag", Lower;
    PORTS: "ports", "binding to ports", None;
    READS: "reads", "timing of the operands", None;
    RESOURCES: "resources", "use of pipeline resources", Fewer;
    RETURN_ADDRESS: "return-address", "return address port", None;
    SPACE: "space", "address space", None;
    TRIGGERS: "triggers", "trigger flag", None;
    WIDTH: "width", "width", None;
    ZERO_REGISTER: "zero-register", "zero-register flag", None;
}

/// The value of a list without items.
const EMPTY_LIST: &str = "none";

impl Record {
    /// The record of a program that has just been compiled.
    ///
    /// `memory` is the default data space, with the last address of it that the data, the heap or the stack may take.
    /// `is_opaque` tells the operations whose results the compiler knew nothing about, so that their definitions are
    /// free to change.
    pub fn new(
        program: &Program,
        machine: &Machine,
        opset: &Opset,
        memory: (SpaceId, u64),
        is_opaque: impl Fn(OpId) -> bool,
    ) -> Self {
        let mut facts = survey::survey(program, machine, opset);
        let last = |space: SpaceId| match program.writes_instructions(machine, opset) {
            true => machine.spaces[space].max_address,
            false => program.instructions.len().saturating_sub(1) as u64,
        };
        let code = machine.instruction_space().map(|space| (space, last(space)));
        for ((kind, name), values) in &mut facts {
            match kind {
                Kind::Space => {
                    // Other spaces hold only variables, whose addresses the legality checker sees.
                    let used = code.into_iter().chain([memory]).find(|&(space, _)| machine.spaces[space].name == *name);
                    match used {
                        Some((_, last)) => _ = values.insert(Property::LAST, last.to_string()),
                        None => values.retain(|&property, _| property == Property::WIDTH),
                    }
                }
                Kind::Operation => {
                    let operation = name.rsplit('.').next().and_then(|name| opset.find(name));
                    if operation.is_none_or(&is_opaque) {
                        values.remove(&Property::MEANING);
                    } else {
                        values.retain(|property, _| ![Property::EFFECTS, Property::INPUTS].contains(property));
                    }
                }
                _ => {}
            }
        }
        Self { facts, ..Self::default() }
    }

    /// A sentence for each fact that does not hold on this machine.
    pub(crate) fn changes(&self, program: &Program, machine: &Machine, opset: &Opset) -> Vec<String> {
        let mut changes = Vec::new();
        for (part, values) in survey::survey(program, machine, opset) {
            let Some(recorded) = self.facts.get(&part) else { continue };
            for (property, now) in values {
                let then = recorded.get(&property).filter(|then| !property.tolerance.allows(then, &now));
                changes.extend(then.map(|then| describe(&part, property, then, &now)));
            }
        }
        changes
    }
}

impl Program {
    /// The last address of the space with this name that a compiled program's data, heap or stack may take.
    pub fn last_address(&self, space: &str) -> Option<u64> {
        self.record.as_ref()?.facts.get(&(Kind::Space, space.into()))?.get(&Property::LAST)?.parse().ok()
    }

    /// What a compiled program takes of the default space for itself, from its stack or the first variable that it does
    /// not share with others, to the [last address](Self::last_address).
    pub fn working_memory(&self, machine: &Machine) -> Option<(SpaceId, RangeInclusive<u64>)> {
        let space = machine.data_space(0)?;
        let own = self.symbols.iter().filter(|symbol| symbol.space == Some(space) && !self.can_load(symbol));
        let first = own.map(|variable| variable.address).chain(self.stack.map(|stack| stack.lowest)).min()?;
        let last = self.last_address(&machine.spaces[space].name)?;
        (first <= last).then_some((space, first..=last))
    }

    /// Whether the program is sure to read what is put into this variable before it starts.
    pub fn can_load(&self, variable: &Symbol) -> bool {
        // A compiler's variables are all global, so any other label was added by hand.
        self.record.as_ref().is_none_or(|record| !variable.global || record.kept.contains(&variable.name))
    }

    /// Whether this variable is sure to hold what the source code last stored in it.
    pub fn can_dump(&self, variable: &Symbol) -> bool {
        self.can_load(variable) || self.record.as_ref().is_some_and(|record| record.constant.contains(&variable.name))
    }
}

impl Tolerance {
    fn allows(self, then: &str, now: &str) -> bool {
        let numbers = then.parse::<u64>().ok().zip(now.parse::<u64>().ok());
        match self {
            Self::None => then == now,
            Self::Higher => numbers.is_some_and(|(then, now)| now >= then),
            Self::Lower => numbers.is_some_and(|(then, now)| now <= then),
            Self::Fewer => now == EMPTY_LIST || now.split(',').all(|item| then.split(',').any(|known| known == item)),
        }
    }
}

fn describe((kind, name): &(Kind, String), property: Property, then: &str, now: &str) -> String {
    let part = match kind {
        Kind::Machine => "the machine".to_owned(),
        _ => format!("{} `{name}`", kind.key().replace('-', " ")),
    };
    match property {
        Property::MEANING => format!("the definition of {part} has changed"),
        Property::ENCODING => "the instruction encoding has changed, and the program writes instructions".into(),
        Property::LAST => format!("{part} now ends at {now}, and the program uses it up to {then}"),
        _ => format!("the {} of {part} was {then}, and is now {now}", property.title),
    }
}
