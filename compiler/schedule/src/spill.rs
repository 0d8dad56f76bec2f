//! The spiller: frees registers by sending values to memory, and brings them back.
//!
//! The victim is the value whose next use is furthest away, as in Belady's rule. Stores, loads and
//! the computing of constants are ordinary nodes, made up on the spot and handed to the placer.
//!
//! # Invariants
//!
//! - A value is stored at most once. It never changes, so its *backing* stays good, and evicting it
//!   again is free.
//! - Each register class runs short by itself, and has its own slots and its own way to them: at once, or a
//!   word at a time through the load-store unit of words.
//! - Slots have fixed addresses, even in a recursive function, because no call happens inside a
//!   region. A slot is reused only from the cycle of its last load.
//! - Each round of [`Spiller::insist`] takes a pin away or gives a value a backing, so it ends.
//!
//! # Example
//!
//! Three registers hold `a`, `b` and `c`, whose next uses are 1, 9 and 4 nodes away, and a node
//! needs one more. `b` is stored and loses its pin. When its reader comes up, `b` is not available,
//! so it is loaded first, and then waits in the port of the load unit like any result.

use std::cmp::Reverse;

use log::trace;
use tram_ir::Line;
use tram_osal::OpId;
use tram_target::{ClassId, Memory, Range, Source};

use crate::agenda::Agenda;
use crate::draft::Draft;

use crate::housing::is_result_port;
use crate::place::Placer;
use crate::region::{Backing, Immediate, Node, Val, ValueInfo, Work};
use crate::timing::{FOREVER, Span};
use crate::tuning::{
    CLEAN_VICTIM_WEIGHT, LAST_REGISTERS, LOOK_BACK, RECIPE_STEP_CYCLES, RELOAD_SLACK, VICTIM_DISTANCE_BIAS,
};

/// Gives the address of one of a class's spill slots, which holds a register of it.
pub type SlotAddress<'a> = &'a (dyn Fn(ClassId, usize) -> u32 + Sync);

pub(crate) struct Spiller<'s> {
    placer: Placer<'s>,
    agenda: &'s Agenda,
    slot_address: SlotAddress<'s>,
    /// How many more values than registers may be live, the extra ones waiting in result ports. If
    /// it is negative, registers are kept free.
    allowance: i32,
}

/// A pinned value that could give up its cell.
struct Victim {
    value: Val,
    /// Whether it takes a register, or will. Dropping one in a guard makes no room.
    makes_room: bool,
    /// Whether it can be had again without a store.
    is_clean: bool,
    next_use: u32,
}

impl<'s> Spiller<'s> {
    pub fn new(placer: Placer<'s>, agenda: &'s Agenda, slot_address: SlotAddress<'s>, allowance: i32) -> Self {
        Self { placer, agenda, slot_address, allowance }
    }

    /// Repeats a step, with the `needed` values available, and spills one more value each time that
    /// it fails. It gives up only when nothing is left to spill.
    pub fn insist<'a, T>(
        &self,
        draft: &mut Draft<'a>,
        needed: &[Val],
        step: impl Fn(&mut Draft<'a>) -> Option<T>,
    ) -> Option<T> {
        loop {
            let done = draft.attempt(|draft| {
                self.reload_all(draft, needed)?;
                step(draft)
            });
            if done.is_some() {
                return done;
            }
            // The step does not say which class it lacked.
            self.spill_one(draft, None, needed).or_else(|| self.store_needed(draft, needed))?;
        }
    }

    /// Whether placing a node takes a reload, or more registers than are left.
    pub fn is_needed_for(&self, draft: &Draft, node: &Node) -> bool {
        let overflows = |&result: &Val| {
            let class = draft.housing[result].class;
            let growth = growth(draft, node, class);
            growth > 0 && growth > self.room(draft, class)
        };
        node.outputs.iter().any(overflows) || !draft.has_operands(node)
    }

    /// The classes that are down to their last few registers.
    pub fn scarce_classes(&self, draft: &Draft) -> impl Iterator<Item = ClassId> {
        draft.target.classes.indices().filter(|&class| self.room(draft, class) < LAST_REGISTERS)
    }

    /// Spills until the node's results have room, as far as that can be done.
    pub fn make_room_for(&self, draft: &mut Draft, node: &Node, needed: &[Val]) {
        for class in draft.target.classes.indices() {
            let growth = growth(draft, node, class);
            self.make_room(draft, class, growth, needed);
        }
    }

    fn room(&self, draft: &Draft, class: ClassId) -> i32 {
        draft.housing.room(class) + self.allowance
    }

    fn make_room(&self, draft: &mut Draft, class: ClassId, growth: i32, needed: &[Val]) {
        while growth > 0 && self.room(draft, class) < growth {
            if self.spill_one(draft, Some(class), needed).is_none() {
                break;
            }
        }
    }

    fn reload_all(&self, draft: &mut Draft, needed: &[Val]) -> Option<()> {
        let missing = |draft: &Draft| needed.iter().copied().find(|&it| !draft.housing[it].is_available());
        // A reload may evict another needed value for its backing, so each gets a second chance.
        for _ in 0..2 * needed.len() {
            let Some(value) = missing(draft) else { return Some(()) };
            self.make_room(draft, draft.housing[value].class, 1, needed);
            self.reload(draft, value)?;
        }
        missing(draft).is_none().then_some(())
    }

    /// Takes the pin from the best victim, of one class or of any, that is not `needed`.
    fn spill_one(&self, draft: &mut Draft, class: Option<ClassId>, needed: &[Val]) -> Option<()> {
        let mut victims = self.victims(draft, needed);
        if let Some(class) = class {
            victims.retain(|victim| draft.housing[victim.value].class == class);
        }
        let now = victims.iter().map(|victim| victim.next_use).min()?;
        victims.sort_by_key(|victim| {
            let distance = victim.next_use - now + VICTIM_DISTANCE_BIAS;
            let weight = if victim.is_clean { CLEAN_VICTIM_WEIGHT } else { 1 };
            Reverse((victim.makes_room, distance * weight))
        });
        for Victim { value, is_clean, next_use, .. } in victims {
            if is_clean || draft.attempt(|draft| self.store(draft, value)).is_some() {
                trace!("v{} is spilled, {} nodes before its next use", value.raw(), next_use - now);
                draft.release(value);
                return Some(());
            }
        }
        None
    }

    fn victims(&self, draft: &Draft, needed: &[Val]) -> Vec<Victim> {
        let (target, housing) = (draft.target, &draft.housing);
        let mut victims = Vec::new();
        for (cell, value) in housing.pins() {
            // A value that is bound for the exit keeps its register whatever becomes of its pin.
            if needed.contains(&value) || housing.segments().last_use(cell) == FOREVER {
                continue;
            }
            let next_use = housing.uses_of(value).and_then(|it| self.agenda.next_use(it));
            let Some(next_use) = next_use else { continue };
            let info = &housing[value].info;
            victims.push(Victim {
                value,
                makes_room: target.cells[cell].register.is_some() || is_result_port(target, cell),
                is_clean: info.backing.is_some() || info.immediate.is_some(),
                next_use,
            });
        }
        victims
    }

    /// The last resort. With a backing, a value that the step reads and that is needed again later
    /// may be overwritten once it has been read.
    fn store_needed(&self, draft: &mut Draft, needed: &[Val]) -> Option<()> {
        let value = needed.iter().copied().find(|&value| {
            let state = &draft.housing[value];
            state.pin.is_some() && state.info.backing.is_none()
        })?;
        draft.attempt(|draft| self.store(draft, value))
    }

    /// Gives a value a backing in a spill slot.
    fn store(&self, draft: &mut Draft, value: Val) -> Option<()> {
        let (target, id) = (draft.target, draft.housing[value].class);
        let class = &target.classes[id];
        let (slot, slot_free) = draft.housing.take_slot(value);
        let address = (self.slot_address)(id, slot);
        let floor = slot_free.max(self.agenda.latest_trigger() - LOOK_BACK);
        let store = |draft: &mut Draft, address: u32, value| {
            let pointer = self.constant(draft, target.wrap(address.into()), None)?;
            self.placer.place_earliest(draft, &made_up(draft, class.store, &[pointer, value], &[]), floor)
        };
        // Each store, or each extraction for one, is one more reader.
        let add_reader = |draft: &mut Draft| draft.housing.set_uses(value, draft.housing[value].uses + 1);
        let mut cycle = 0;
        if let Memory::ByWords { extract, .. } = class.memory {
            for (index, address) in target.words_of(class, address) {
                add_reader(draft);
                let (index, word) = (self.constant(draft, index.into(), None)?, new_word(draft));
                self.placer.place_earliest(draft, &made_up(draft, extract, &[value, index], &[word]), floor)?;
                cycle = cycle.max(store(draft, address, word)?);
            }
        } else {
            add_reader(draft);
            cycle = store(draft, address, value)?;
        }
        trace!("v{} is stored to slot {slot} in cycle {cycle}", value.raw());
        draft.housing.note_stored(value, address, cycle + 1);
        Some(())
    }

    fn reload(&self, draft: &mut Draft, value: Val) -> Option<()> {
        match draft.housing[value].info.backing? {
            Backing::Computed(word) => {
                self.constant(draft, word, Some(value))?;
                trace!("v{} is computed again", value.raw());
            }
            Backing::Memory { address, ready } => {
                let cycle = self.load(draft, value, address, ready)?;
                trace!("v{} is reloaded in cycle {cycle}", value.raw());
                draft.housing.note_reload(value, cycle);
            }
            Backing::Anything => self.adopt_register(draft, value)?,
        }
        Some(())
    }

    /// Gives the cycle of the last load that it takes.
    fn load(&self, draft: &mut Draft, value: Val, address: u32, ready: i32) -> Option<i32> {
        let target = draft.target;
        let class = &target.classes[draft.housing[value].class];
        let lead = target.operations[&class.load].latency + RELOAD_SLACK;
        let floor = ready.max(self.agenda.latest_trigger() - lead);
        let load = |draft: &mut Draft, address: u32, value| {
            let pointer = self.constant(draft, target.wrap(address.into()), None)?;
            self.placer.place_earliest(draft, &made_up(draft, class.load, &[pointer], &[value]), floor)
        };
        let Memory::ByWords { insert, .. } = class.memory else { return load(draft, address, value) };

        let (mut vector, mut cycle) = (draft.housing.add_value(ValueInfo::anything(target, class.ty), 1), 0);
        self.adopt_register(draft, vector)?;
        let mut words = target.words_of(class, address).peekable();
        while let Some((index, address)) = words.next() {
            let word = new_word(draft);
            cycle = cycle.max(load(draft, address, word)?);
            let inputs = [vector, self.constant(draft, index.into(), None)?, word];
            vector = match words.peek() {
                Some(_) => draft.housing.add_value(ValueInfo::of_type(target, class.ty), 1),
                None => value,
            };
            self.placer.place_earliest(draft, &made_up(draft, insert, &inputs, &[vector]), floor)?;
        }
        Some(cycle)
    }

    /// Takes whatever a free register holds for a value whose bits do not matter.
    fn adopt_register(&self, draft: &mut Draft, value: Val) -> Option<()> {
        let housing = &mut draft.housing;
        let free_from = |cycle| housing.files_for(value).find_map(|(_, file)| housing.free_register(file, cycle));
        let cell = free_from(self.agenda.latest_trigger() - RELOAD_SLACK).or_else(|| free_from(FOREVER))?;
        let from = housing.segments().last_use(cell) + 1;
        let segment = housing.open(value, cell, Span::at(from))?;
        housing.pin(value, segment);
        housing.set_ready(value, from);
        Some(())
    }

    /// Makes a word available as a new value with one use. If it has to be computed, `result` can
    /// name the value instead.
    fn constant(&self, draft: &mut Draft, word: i64, result: Option<Val>) -> Option<Val> {
        let mut previous = immediate(draft, word);
        if draft.target.can_carry(word) {
            return Some(previous);
        }
        let recipe = draft.target.recipe(word);
        let lead = RECIPE_STEP_CYCLES * recipe.len() as i32;
        let floor = (self.agenda.latest_trigger() - lead).max(0);
        for (index, (op, sources)) in recipe.iter().enumerate() {
            let input = |source: &Source| match *source {
                Source::Word(word) => immediate(draft, word),
                Source::Previous => previous,
            };
            let inputs: Vec<_> = sources.iter().map(input).collect();
            let info = ValueInfo::computed(draft.target.word_bits);
            let output = match (recipe.get(index + 1), result) {
                (Some((_, next)), _) => {
                    let uses = next.iter().filter(|&&source| source == Source::Previous).count();
                    draft.housing.add_value(info, uses as u32)
                }
                (None, Some(result)) => result,
                (None, None) => draft.housing.add_value(info, 1),
            };
            let step = made_up(draft, *op, &inputs, &[output]);
            self.placer.place_earliest(draft, &step, floor)?;
            previous = output;
        }
        Some(previous)
    }
}

/// Whether a node leaves fewer registers of a class, by its results or by a reload.
pub(crate) fn takes_registers(draft: &Draft, node: &Node, class: ClassId) -> bool {
    let is_missing = |value: Val| {
        let state = &draft.housing[value];
        !state.is_available() && state.class == class
    };
    growth(draft, node, class) > 0 || node.reads().any(is_missing)
}

/// How many more values of a class are pinned after a node than before it.
fn growth(draft: &Draft, node: &Node, class: ClassId) -> i32 {
    let is_born = |&&value: &&Val| draft.housing[value].class == class;
    let dies = |&value: &Val| {
        let state = &draft.housing[value];
        state.uses == 1 && state.pin.is_some() && state.class == class
    };
    node.outputs.iter().filter(is_born).count() as i32 - node.reads().filter(dies).count() as i32
}

/// A new value with one use, for a word that immediates can carry.
pub(crate) fn immediate(draft: &mut Draft, word: i64) -> Val {
    let info = ValueInfo::immediate(draft.target, Immediate::Word(word), Range::only(word));
    draft.housing.add_value(info, 1)
}

/// A new word with one use, for a node to make.
fn new_word(draft: &mut Draft) -> Val {
    draft.housing.add_value(ValueInfo::computed(draft.target.word_bits), 1)
}

fn made_up(draft: &Draft, op: OpId, inputs: &[Val], outputs: &[Val]) -> Node {
    Node::new(Work::chosen(draft.target, op), inputs, outputs, Line::default())
}
