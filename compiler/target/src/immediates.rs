//! Which constants the instruction word can carry.

use tram_adf::{Endpoint, Extension, Field, FileId, Machine};

use super::storage::Storage;
use super::{Buses, CellId};

/// Words, read as signed, from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: i64,
    pub max: i64,
}

impl Range {
    pub fn only(word: i64) -> Self {
        Self { min: word, max: word }
    }

    /// Every word of so many bits.
    pub fn all(word_bits: u32) -> Self {
        Self { min: i64::MIN >> (i64::BITS - word_bits), max: i64::MAX >> (i64::BITS - word_bits) }
    }

    /// What a field gives when it is extended into a bus or register of `width` bits and then to a word.
    fn of_field(bits: u32, extension: Extension, width: u32, word_bits: u32) -> Self {
        match (bits.min(width), extension) {
            (bits, _) if bits >= word_bits => Self::all(word_bits),
            (bits, Extension::Sign) if width >= word_bits => Self::all(bits),
            (bits, Extension::Sign) => Self { min: 0, ..Self::all(bits) },
            (bits, Extension::Zero) => Self { min: 0, ..Self::all(bits + 1) },
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    /// How many low bits can be set.
    pub fn bits(self, word_bits: u32) -> u32 {
        if self.min < 0 { word_bits } else { self.max.max(1).ilog2() + 1 }
    }
}

/// One way to load an immediate unit.
pub struct Template {
    pub range: Range,
    pub cells: Vec<CellId>,
    /// The buses whose slots it takes.
    pub slots: Buses,
    pub read_buses: Buses,
    /// Units that it loads as well. Nothing else uses them.
    pub bystanders: Vec<FileId>,
}

pub struct Immediates {
    short: Vec<(Range, Buses)>,
    /// Cheapest first.
    pub templates: Vec<Template>,
    to_core: Buses,
    wide: Buses,
}

impl Immediates {
    pub(super) fn new(machine: &Machine, storage: &Storage) -> Self {
        let mut short: Vec<(Range, Buses)> = Vec::new();
        for index in super::members(super::storage::bus_set(machine, |bus| machine.buses[bus].immediate_width > 0)) {
            let bus = &machine.buses[index];
            let range = Range::of_field(bus.immediate_width, bus.immediate_extension, bus.width, storage.word_bits);
            match short.iter_mut().find(|(known, _)| *known == range) {
                Some((_, buses)) => *buses |= 1 << index,
                None => short.push((range, 1 << index)),
            }
        }
        let mut templates: Vec<_> = templates(machine, storage, false).collect();
        if templates.is_empty() {
            templates.extend(self::templates(machine, storage, true).max_by_key(|template| template.range.max));
        }
        templates.sort_by_key(|template| template.slots.count_ones());
        Self { short, templates, to_core: storage.words().to, wide: storage.words().buses }
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range> {
        self.short.iter().map(|&(range, _)| range).chain(self.templates.iter().map(|template| template.range))
    }

    /// The buses whose own immediate field holds the range.
    pub fn short_buses(&self, range: Range) -> Buses {
        self.short.iter().filter(|(field, _)| field.contains(range)).fold(0, |all, (_, buses)| all | buses)
    }

    /// The buses that the range can be put on, by a short or a long immediate.
    pub fn buses_for(&self, range: Range) -> Buses {
        let fitting = self.templates.iter().filter(|template| template.range.contains(range));
        fitting.fold(self.short_buses(range), |all, template| all | template.read_buses)
    }

    /// Whether immediates can bring the range anywhere.
    pub fn can_carry(&self, range: Range) -> bool {
        self.buses_for(range) & self.to_core & self.wide != 0
    }

    /// The highest of the words from 0 up that immediates can bring anywhere.
    pub fn highest(&self) -> i64 {
        self.ranges().filter(|&range| self.can_carry(range)).map(|range| range.max).max().unwrap_or(0)
    }
}

/// The templates that load one unit, or with `shared` those that load several.
fn templates<'a>(machine: &'a Machine, storage: &'a Storage, shared: bool) -> impl Iterator<Item = Template> + 'a {
    machine.templates.iter().filter_map(move |template| {
        let mut bystanders = template.destinations();
        let unit = *bystanders.first().filter(|_| (bystanders.len() > 1) == shared)?;
        bystanders.remove(0);
        let file = &machine.files[unit];
        let mut slots: Buses = 0;
        for slot in &template.slots {
            if let Field::Bus(bus) = slot.field {
                slots |= Buses::checked_shl(1, bus.raw()).unwrap_or(0);
            }
        }
        Some(Template {
            range: Range::of_field(template.width(unit), file.immediate?, file.width, storage.word_bits),
            cells: (0..file.size).map_while(|index| storage.cell(Endpoint::Register(unit, index))).collect(),
            slots,
            read_buses: storage.file_bank(unit).read_buses,
            bystanders,
        })
    })
}
