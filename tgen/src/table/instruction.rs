//! Instructions as LLVM will see them: the rows, and pseudo-instructions that stand for some.

use std::collections::BTreeSet;

use tram_isa::{Base, Behaviour, Immediate, Isa, KindId, Meaning, Place, RegisterId, RowId};
use tram_osal::{Primitive, mask};

use super::names;

index_vec::define_index_type! {
    /// The rows come first, with the numbers that they have in the table.
    pub(super) struct InstrId = u32;
}

#[derive(Clone, Debug, Default)]
pub(super) struct Instr {
    pub name: String,
    pub row: Option<RowId>,
    /// A pseudo-instruction that nothing has used is not printed.
    pub is_used: bool,
    pub outputs: Vec<Slot>,
    pub inputs: Vec<Slot>,
    /// The registers that it uses without naming them.
    pub reads: BTreeSet<RegisterId>,
    pub writes: BTreeSet<RegisterId>,
    /// TableGen's bits that are set, such as `mayLoad`.
    pub flags: BTreeSet<&'static str>,
    pub latency: u32,
    /// What a pseudo-instruction becomes. Its own operands are given, the outputs first.
    pub steps: Vec<Step>,
    /// Whether what it does depends on its address.
    pub is_anchored: bool,
    pub address: Option<Address>,
    /// How far it can branch.
    pub reach: Option<Range>,
    /// The branch with the same operands that is taken when this one is not.
    pub opposite: Option<InstrId>,
    /// Of a choice: the branch that picks the first value.
    pub test: Option<InstrId>,
}

/// An operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    pub name: String,
    pub takes: Takes,
    /// The row's operand.
    pub operand: usize,
    /// The output that must be the same register.
    pub tied: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Takes {
    Kind(KindId),
    /// An immediate that is an address of code.
    Target(KindId),
    /// A class or an operand that no row has, by its name in TableGen.
    Named(String),
}

/// How an access finds its address. The operands are counted with the outputs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub base: usize,
    pub offset: Option<usize>,
    pub offsets: Range,
    /// Whether the offset can be the last piece of a symbol's address.
    pub takes_low: bool,
}

/// An instruction with all its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub instr: InstrId,
    pub terms: Vec<Term>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    Given(usize),
    /// The result of the step with this index.
    Temporary(usize),
    Register(RegisterId),
    Number(i64),
    /// This piece of the last thing given.
    Piece(usize),
}

/// The multiples of `step` from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Range {
    pub min: i64,
    pub max: i64,
    pub step: i64,
}

impl Range {
    pub const ZERO: Self = Self { min: 0, max: 0, step: 1 };
    pub const WORDS: Self = Self { min: i32::MIN as i64, max: i32::MAX as i64, step: 1 };

    /// The constants that an operand can be, unless they are not so regular. LLVM's constants are signed.
    pub fn of(immediate: &Immediate) -> Option<Self> {
        // A whole word may be written with either sign.
        let range = if immediate.bits == 32 { Self::WORDS.min..=Self::WORDS.max } else { immediate.range() };
        let step = 1 << immediate.zeros;
        let is_plain = immediate.base == Base::Absolute && immediate.wrap.is_none() && immediate.except.is_empty();
        (is_plain && !immediate.is_named_only && immediate.plus % step == 0).then(|| Self {
            min: *range.start(),
            max: *range.end().min(&(Self::WORDS.max / step * step)),
            step,
        })
    }

    pub fn holds(self, number: i64) -> bool {
        (self.min..=self.max).contains(&number) && number % self.step == 0
    }

    pub fn covers(self, other: Self) -> bool {
        self.holds(other.min) && self.holds(other.max) && other.step % self.step == 0
    }

    /// The number of the range that stands for any bits. Those in it stand for themselves.
    pub fn fold(self, bits: u64) -> i64 {
        let count = (self.max - self.min) / self.step + 1;
        self.min + ((i64::from(bits as i32) - self.min) / self.step).rem_euclid(count) * self.step
    }
}

impl Slot {
    pub fn named(name: &str, takes: &str) -> Self {
        Self { name: name.into(), takes: Takes::Named(takes.into()), operand: 0, tied: None }
    }

    pub fn operand<'a>(&self, isa: &'a Isa) -> Option<&'a tram_isa::Operand> {
        match self.takes {
            Takes::Kind(kind) | Takes::Target(kind) => Some(&isa.kinds[kind]),
            Takes::Named(_) => None,
        }
    }

    pub fn immediate<'a>(&self, isa: &'a Isa) -> Option<&'a Immediate> {
        self.operand(isa)?.immediate()
    }

    /// The distances that a target can have. An absolute one is taken to reach as far as from the program's start.
    pub fn reach(&self, isa: &Isa) -> Option<Range> {
        let immediate = self.immediate(isa).filter(|_| matches!(self.takes, Takes::Target(_)))?;
        let range = immediate.range();
        if immediate.base == Base::Relative {
            return Some(Range { min: *range.start(), max: *range.end(), step: 1 });
        }
        let start = isa.elf.map_or(0, |elf| u64::from(elf.base));
        let start = if immediate.base == Base::Absolute { start } else { start & mask(immediate.bits) };
        let room = (range.end() - start as i64).max(0);
        Some(Range { min: -room, max: room, step: 1 })
    }
}

impl Instr {
    pub fn of_row(isa: &Isa, id: RowId, name: String) -> Self {
        let row = &isa.rows[id];
        let mut instr = Self { name, row: Some(id), is_used: true, latency: row.latency, ..Self::default() };
        let long = row.short_for().map_or(row, |short| &isa.rows[short.row]);
        // A compressed row reads and writes what the long one does.
        let place = |place: &Place| match (*place, row.short_for()) {
            (Place::Operand(index), Some(short)) => match short.arguments[index] {
                Ok(tram_isa::Argument::Register(register)) => Some(Place::Register(register)),
                Ok(_) => None,
                Err(own) => Some(Place::Operand(own)),
            },
            (place, _) => Some(place),
        };
        let is_real = |place: &Place| !matches!(place, Place::Register(it) if isa.registers[*it].is_zero);
        let places = |all: &[Place]| Vec::from_iter(all.iter().filter_map(place).filter(is_real));
        let (read, written) = long.meaning().map(|it| (places(&it.inputs), places(&it.outputs))).unwrap_or_default();
        let registers = |places: &[Place]| {
            let register = |place: &Place| if let Place::Register(it) = *place { Some(it) } else { None };
            places.iter().filter_map(register).collect()
        };
        (instr.reads, instr.writes) = (registers(&read), registers(&written));

        let target = long.meaning().and_then(target).and_then(|it| place(&it));
        for (operand, &kind) in row.operands.iter().enumerate() {
            let is_target = isa.kinds[kind]
                .immediate()
                .is_some_and(|immediate| immediate.base != Base::Absolute || target == Some(Place::Operand(operand)));
            let takes = if is_target { Takes::Target(kind) } else { Takes::Kind(kind) };
            let slot = Slot { name: names::field(&isa.kinds[kind].name), takes, operand, tied: None };
            if !written.contains(&Place::Operand(operand)) {
                instr.inputs.push(slot);
                continue;
            }
            if read.contains(&Place::Operand(operand)) {
                let tied = Some(instr.outputs.len());
                instr.inputs.push(Slot { name: format!("{}_in", slot.name), tied, ..slot.clone() });
            }
            instr.outputs.push(slot);
        }
        instr.reach = instr.inputs.iter().find_map(|slot| slot.reach(isa));
        instr.is_anchored = instr.reach.is_some();
        match &long.behaviour {
            Behaviour::Dag(meaning) => instr.note_effects(meaning, !written.is_empty()),
            Behaviour::Nothing => {}
            _ => _ = instr.flags.insert("hasSideEffects"),
        }
        if row.delay_slots > 0 {
            instr.flags.insert("hasDelaySlot");
        }
        instr
    }

    fn note_effects(&mut self, meaning: &Meaning, has_results: bool) {
        for node in &meaning.flat.nodes {
            self.is_anchored |= node.primitive == Primitive::ProgramCounter;
            self.flags.extend(match node.primitive {
                Primitive::Load(_) => &["mayLoad"][..],
                Primitive::Store(_) => &["mayStore"],
                Primitive::Jump { .. } if has_results => &["isCall"],
                Primitive::Jump { .. } if node.operands.len() > 1 => &["isBranch", "isTerminator"],
                Primitive::Jump { .. } if self.reach.is_some() => &["isBranch", "isTerminator", "isBarrier"],
                Primitive::Jump { .. } => &["isBranch", "isIndirectBranch", "isTerminator", "isBarrier"],
                Primitive::ProgramCounter | Primitive::Require => &[],
                primitive if primitive.is_pure() => &[],
                _ => &["hasSideEffects"],
            });
        }
        // A division that can stop the program must stay behind the test that guards it.
        let zeros = vec![0; meaning.inputs.len()];
        if meaning.flat.evaluate_in(&zeros, |_, _| Ok(0)) == Err(tram_osal::EvalError::DivisionByZero) {
            self.flags.insert("hasSideEffects");
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.outputs.iter().chain(&self.inputs)
    }

    /// The rows that run for it, with these operands. `own` is its id.
    pub fn rows(&self, own: InstrId, terms: &[Term]) -> Vec<Step> {
        if self.row.is_some() {
            return vec![Step { instr: own, terms: terms.to_vec() }];
        }
        let fill = |term: &Term| if let Term::Given(index) = *term { terms[index] } else { *term };
        self.steps.iter().map(|step| Step { instr: step.instr, terms: step.terms.iter().map(fill).collect() }).collect()
    }
}

/// The operand that a jump goes straight to.
fn target(meaning: &Meaning) -> Option<Place> {
    let jump = meaning.flat.nodes.iter().find(|node| matches!(node.primitive, Primitive::Jump { .. }))?;
    match meaning.flat.nodes[jump.operands[0]].primitive {
        Primitive::Input(index) => Some(meaning.inputs[index]),
        _ => None,
    }
}
