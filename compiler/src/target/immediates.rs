//! Which constants the instruction word can carry, and how the others are computed.

use smallvec::SmallVec;
use tram_adf::{Endpoint, Extension, Field, FileId, Machine};
use tram_osal::{BinaryOp, OpId};

use super::storage::Storage;
use super::{Buses, CellId, Meaning, Target, WORD_BITS};

/// Words, read as signed, from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub min: i32,
    pub max: i32,
}

impl Range {
    pub fn only(word: u32) -> Self {
        Self { min: word as i32, max: word as i32 }
    }

    /// What a field gives when it is extended into a bus or register of `width` bits and then to a word.
    fn of_field(bits: u32, extension: Extension, width: u32) -> Self {
        let low = |bits: u32| if bits >= WORD_BITS - 1 { i32::MAX } else { (1 << bits) - 1 };
        match (bits.min(width), extension) {
            (WORD_BITS.., _) => Self { min: i32::MIN, max: i32::MAX },
            (bits, Extension::Sign) if width >= WORD_BITS => Self { min: !low(bits - 1), max: low(bits - 1) },
            (bits, Extension::Sign) => Self { min: 0, max: low(bits - 1) },
            (bits, Extension::Zero) => Self { min: 0, max: low(bits) },
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    /// How many low bits can be set.
    pub fn bits(self) -> u32 {
        if self.min < 0 { WORD_BITS } else { self.max.max(1).ilog2() + 1 }
    }
}

/// One way to load an immediate unit.
pub(crate) struct Template {
    pub range: Range,
    pub cells: Vec<CellId>,
    /// The buses whose slots it takes.
    pub slots: Buses,
    pub read_buses: Buses,
    /// Units that it loads as well. Nothing else uses them.
    pub bystanders: Vec<FileId>,
}

pub(crate) struct Immediates {
    short: Vec<(Range, Buses)>,
    /// Cheapest first.
    pub templates: Vec<Template>,
    to_core: Buses,
    wide: Buses,
}

impl Immediates {
    pub(super) fn new(machine: &Machine, storage: &Storage) -> Self {
        let mut short: Vec<(Range, Buses)> = Vec::new();
        let buses = machine.buses.iter().take(Buses::BITS as usize).enumerate();
        for (index, bus) in buses.filter(|(_, bus)| bus.immediate_width > 0) {
            let range = Range::of_field(bus.immediate_width, bus.immediate_extension, bus.width);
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
        Self { short, templates, to_core: storage.to_core, wide: storage.wide() }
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
    pub fn highest(&self) -> u32 {
        self.ranges().filter(|&range| self.can_carry(range)).map(|range| range.max as u32).max().unwrap_or(0)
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
            range: Range::of_field(template.width(unit), file.immediate?, file.width),
            cells: (0..file.size).map_while(|index| storage.cell(Endpoint::Register(unit, index))).collect(),
            slots,
            read_buses: storage.file_bank(unit).read_buses,
            bystanders,
        })
    })
}

/// An input of a step of a recipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// The result of the step before.
    Previous,
    /// A word that immediates can carry.
    Word(u32),
}

/// Operations that compute a word with one temporary. It is empty for a word that immediates can carry.
pub(crate) type Recipe = Vec<(OpId, SmallVec<[Source; 2]>)>;

impl Target<'_> {
    pub fn can_carry(&self, word: u32) -> bool {
        self.immediates.can_carry(Range::only(word))
    }

    /// The shortest computation found for a word.
    pub fn recipe(&self, word: u32) -> Recipe {
        let complement = |operator, left: u32, right: u32| {
            let op = self.binary(operator).filter(|_| self.can_carry(left))?;
            let (mut recipe, source) = self.recipe_by_digits(right)?;
            recipe.push((op, [Source::Word(left), source].into()));
            Some((recipe, Source::Previous))
        };
        let negated = complement(BinaryOp::Sub, 0, word.wrapping_neg());
        let inverted = complement(BinaryOp::Xor, u32::MAX, !word);
        let found = [self.recipe_by_digits(word), negated, inverted].into_iter().flatten();
        found.map(|(recipe, _)| recipe).min_by_key(Vec::len).expect("the verdict demands immediates and addition")
    }

    /// Builds the high digits, shifts them up and adds the lowest.
    fn recipe_by_digits(&self, word: u32) -> Option<(Recipe, Source)> {
        if self.can_carry(word) {
            return Some((Recipe::new(), Source::Word(word)));
        }
        let highest = self.immediates.highest();
        let digit = if word - highest.min(word) <= highest { highest } else { word & highest };
        let rest = word - digit;
        let count = if self.can_carry(rest) { 0 } else { rest.trailing_zeros() };
        let signed = (rest as i32 >> count) as u32;
        let (mut recipe, mut source) =
            self.recipe_by_digits(if self.can_carry(signed) { signed } else { rest >> count })?;
        self.shift_left(&mut recipe, &mut source, count)?;
        if digit != 0 {
            self.add(&mut recipe, source, digit)?;
        }
        Some((recipe, Source::Previous))
    }

    fn add(&self, recipe: &mut Recipe, source: Source, word: u32) -> Option<()> {
        recipe.push((self.binary(BinaryOp::Add)?, [source, Source::Word(word)].into()));
        Some(())
    }

    /// Appends the fewest steps that shift `source` left.
    pub fn shift_left(&self, recipe: &mut Recipe, source: &mut Source, mut count: u32) -> Option<()> {
        while count > 0 {
            let variable = self.binary(BinaryOp::Shl).map(|op| {
                let by = count.min(self.immediates.highest());
                (by, op, SmallVec::from([*source, Source::Word(by)]))
            });
            let fixed = (1..=count).rev().find_map(|by| {
                Some((by, self.find(Meaning::WithConstant(BinaryOp::Shl, by))?, SmallVec::from_slice(&[*source])))
            });
            let doubling = self.binary(BinaryOp::Add).map(|op| (1, op, SmallVec::from([*source; 2])));
            let (by, op, inputs) = [doubling, variable, fixed].into_iter().flatten().max_by_key(|&(by, ..)| by)?;
            recipe.push((op, inputs));
            (*source, count) = (Source::Previous, count - by);
        }
        Some(())
    }
}
