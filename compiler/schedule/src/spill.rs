//! The placement that cannot be refused: it reloads what a node needs, and spills until there is room.
//!
//! Past the frontier every bus and unit is free, so only a want of registers can stop a node there. The victim is the
//! value whose next use is furthest away. Spill slots have fixed addresses, because no call happens inside a region.

use index_vec::IndexVec;

use super::region::{Backing, Guard, Immediate, Node, NodeId, Val, ValueInfo, Work};
use super::timeline::{FOREVER, Timeline};
use tram_ir::Line;
use tram_target::{Range, Source, WORD_BITS};

/// How far behind the latest trigger a node may still fill a gap.
pub(super) const LOOK_BACK: i32 = 24;

/// What spilling needs to know of the run that it is part of.
pub(super) struct Pressure<'a> {
    /// For each node, about when it will be placed; for each exit, when its segment ends.
    pub positions: &'a IndexVec<NodeId, u32>,
    pub exit_positions: &'a [u32],
    /// How many values beyond the number of registers may be live, waiting in result ports.
    pub allowance: i32,
    pub slot_address: &'a (dyn Fn(usize) -> u32 + Sync),
}

impl Timeline<'_> {
    pub fn is_available(&self, value: Val) -> bool {
        self.values[value].pin.is_some() || self.values[value].info.immediate.is_some()
    }

    /// How many more values are live after a node than before it.
    pub fn growth(&self, node: &Node) -> i32 {
        let dies = |&value: &Val| self.values[value].uses == 1 && self.values[value].pin.is_some();
        node.outputs.len() as i32 - node.reads().filter(dies).count() as i32
    }

    /// The first cycle in which all that a node reads could be there.
    pub fn operands_ready(&self, node: &Node) -> i32 {
        node.reads().map(|value| self.values[value].born).max().unwrap_or(0)
    }

    /// The cycle by which a placement must have worked, if it ever will.
    pub fn patience(&self, moves: usize) -> i32 {
        let relays = 1 + self.target.relays.count_ones() as i32;
        let guards = self.target.control.guard_registers.iter().chain(&self.target.control.guard_ports);
        let guard_delay = guards.map(|&cell| self.target.cells[cell].guard_delay).max().unwrap_or(0);
        self.totals.frontier + (2 * moves as i32 + 3) * relays + guard_delay
    }

    /// Places a node in the first cycle from `floor` on that works.
    fn place_soon(&mut self, node: &Node, floor: i32) -> Option<i32> {
        let first = floor.max(self.operands_ready(node));
        let last = self.patience(node.inputs.len() + 1) + (first - self.totals.frontier).max(0);
        let soonest = |timeline: &mut Self| (first..=last).find(|&cycle| timeline.place(node, cycle, 0).is_some());
        soonest(self).or_else(|| {
            // Reading an old copy keeps a relay or an immediate register busy, and another input may need that one.
            self.totals.stale = self.stays.len();
            let cycle = soonest(self);
            self.totals.stale = 0;
            cycle
        })
    }

    /// Places a node from `floor` on, whatever it takes. It fails only if the node needs more registers than exist.
    pub fn force(&mut self, node: &Node, floor: i32, pressure: &Pressure) -> Option<i32> {
        let needed: Vec<_> = node.reads().collect();
        self.insist(&needed, pressure, |timeline| {
            timeline.make_room(timeline.growth(node), &needed, pressure);
            (timeline.place_soon(node, floor))
                .or_else(|| timeline.attempt(|it| it.place_refreshed(node, floor)))
                .or_else(|| timeline.place_staged(node, floor))
        })
    }

    /// Repeats a step, with `needed` at hand, spilling one more value each time it fails.
    pub fn insist<T>(
        &mut self,
        needed: &[Val],
        pressure: &Pressure,
        step: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<T> {
        loop {
            let done = self.attempt(|timeline| {
                // A reload may push out a needed value that has a backing, so this can go round again.
                for _ in 0..2 * needed.len() {
                    let Some(&missing) = needed.iter().find(|&&value| !timeline.is_available(value)) else { break };
                    timeline.make_room(1, needed, pressure);
                    timeline.reload(missing)?;
                }
                needed.iter().all(|&value| timeline.is_available(value)).then(|| step(timeline))?
            });
            if done.is_some() {
                return done;
            }
            self.spill_one(needed, pressure).or_else(|| {
                // With a backing, a value that is needed again later may be overwritten once it has been read.
                let is_bare =
                    |&&value: &&Val| self.values[value].pin.is_some() && self.values[value].info.backing.is_none();
                let &value = needed.iter().find(is_bare)?;
                self.attempt(|timeline| timeline.back_up(value, pressure))
            })?;
        }
    }

    /// Where ports without a register need their operands all at once, gathers them in one file first.
    fn place_staged(&mut self, node: &Node, floor: i32) -> Option<i32> {
        let target = self.target;
        let Work::Operation(op, _) = node.work else { return None };
        let ports = target.operations[&op].bindings.iter().flat_map(|binding| &binding.inputs);
        ports.into_iter().find(|port| target.bank_of(port.cell).transient)?;
        target.files.iter().find_map(|&file| {
            self.attempt(|timeline| {
                let mut staged = node.clone();
                for input in &mut staged.inputs {
                    let cell = timeline.free_register(&target.banks[file], timeline.totals.frontier + 1)?;
                    let stay = timeline.commit(cell, *input, FOREVER)?;
                    timeline.read(stay, 0);
                    timeline.consume(*input);
                    // A second stay under a new name keeps the operand from coming by any other way.
                    let from = timeline.totals.frontier + 1;
                    timeline.stay_mut(stay).until = from - 1;
                    *input = timeline.add_value(ValueInfo::computed(timeline.stays[stay].bits), 1);
                    let renamed = timeline.open_stay(*input, cell, from, from, from)?;
                    timeline.pin(*input, Some(renamed));
                }
                timeline.place_soon(&staged, floor.max(timeline.totals.frontier + 1))
            })
        })
    }

    /// Where only a result port can guard, passes the guard through that unit again.
    fn place_refreshed(&mut self, node: &Node, floor: i32) -> Option<i32> {
        let ((op, bindings), guard) = (self.target.control.refresh?, node.guard?);
        let (zero, copy) = (self.word(0), self.add_value(ValueInfo::computed(WORD_BITS), 1));
        let refresh = Node::new(Work::Operation(op, bindings), &[guard.value, zero], &[copy], node.line);
        let guarded = Node { guard: Some(Guard { value: copy, ..guard }), ..node.clone() };
        // Only past the frontier is it certain that no later result overwrites the port.
        [self.totals.frontier - LOOK_BACK / 3, self.totals.frontier].into_iter().find_map(|first| {
            self.attempt(|timeline| {
                timeline.place_soon(&refresh, first.max(floor - 2))?;
                timeline.place_soon(&guarded, floor)
            })
        })
    }

    fn make_room(&mut self, growth: i32, needed: &[Val], pressure: &Pressure) {
        while growth > 0 && self.room() + pressure.allowance < growth && self.spill_one(needed, pressure).is_some() {}
    }

    fn next_use(&self, value: Val, pressure: &Pressure) -> Option<u32> {
        let demand = self.demand(value)?;
        let readers =
            demand.readers.iter().filter(|&&node| self.times[node].is_none()).map(|&node| pressure.positions[node]);
        let exit = demand.exits.iter().find(|&&exit| exit as usize >= self.ends.len());
        readers.chain(exit.map(|&exit| pressure.exit_positions[exit as usize])).min()
    }

    fn spill_one(&mut self, needed: &[Val], pressure: &Pressure) -> Option<()> {
        let target = self.target;
        let candidates = self.pinned.iter_enumerated().filter_map(|(cell, &value)| {
            let value = value.filter(|value| !needed.contains(value) && self.last_use(cell) != FOREVER)?;
            let info = self.values[value].info;
            let is_in_the_way = target.cells[cell].register.is_some()
                || (target.bank_of(cell).is_port && Some(cell) != target.control.return_address);
            let is_free_to_drop = info.backing.is_some() || info.immediate.is_some();
            Some((value, is_in_the_way, is_free_to_drop, self.next_use(value, pressure)?))
        });
        let mut candidates: Vec<_> = candidates.collect();
        let soonest = candidates.iter().map(|&(.., next)| next).min()?;
        candidates.sort_by_key(|&(_, is_in_the_way, is_free_to_drop, next)| {
            std::cmp::Reverse((is_in_the_way, (next - soonest + 2) << u8::from(is_free_to_drop)))
        });
        candidates.into_iter().find_map(|(value, _, is_free_to_drop, _)| {
            self.attempt(|timeline| {
                if !is_free_to_drop {
                    timeline.back_up(value, pressure)?;
                }
                timeline.release(value);
                Some(())
            })
        })
    }

    fn back_up(&mut self, value: Val, pressure: &Pressure) -> Option<()> {
        let (slot, floor) = self.take_slot(value);
        let address = (pressure.slot_address)(slot);
        let inputs = [self.compute(address, None)?, value];
        self.value_mut(value).uses += 1;
        let store = Node::new(crate::Work::chosen(self.target, self.target.store_word), &inputs, &[], Line::default());
        let ready = self.place_soon(&store, floor.max(self.totals.progress - LOOK_BACK))? + 1;
        let state = self.value_mut(value);
        (state.info.backing, state.reloaded) = (Some(Backing::Memory { address, ready }), ready);
        Some(())
    }

    fn reload(&mut self, value: Val) -> Option<()> {
        match self.values[value].info.backing? {
            Backing::Computed(word) => _ = self.compute(word, Some(value))?,
            Backing::Memory { address, ready } => {
                let inputs = [self.compute(address, None)?];
                let load = Node::new(
                    crate::Work::chosen(self.target, self.target.load_word),
                    &inputs,
                    &[value],
                    Line::default(),
                );
                let lead = super::graph::latency(self.target, load.work) + 2;
                let cycle = self.place_soon(&load, ready.max(self.totals.progress - lead))?;
                let state = self.value_mut(value);
                state.reloaded = state.reloaded.max(cycle);
            }
        }
        Some(())
    }

    fn word(&mut self, word: u32) -> Val {
        self.add_value(ValueInfo::immediate(Immediate::Word(word), Range::only(word)), 1)
    }

    /// Makes a word, as `result` or as a new value with one use.
    fn compute(&mut self, word: u32, result: Option<Val>) -> Option<Val> {
        let mut previous = self.word(word);
        if self.target.can_carry(word) {
            return Some(previous);
        }
        let recipe = self.target.recipe(word);
        let floor = (self.totals.progress - 2 * recipe.len() as i32).max(0);
        for (index, (op, sources)) in recipe.iter().enumerate() {
            let input = |source: &Source| if let Source::Word(word) = *source { self.word(word) } else { previous };
            let inputs: Vec<_> = sources.iter().map(input).collect();
            let uses = recipe.get(index + 1).map(|(_, next)| next.iter().filter(|&&it| it == Source::Previous).count());
            previous = match result.filter(|_| uses.is_none()) {
                Some(result) => result,
                None => self.add_value(ValueInfo::computed(WORD_BITS), uses.unwrap_or(1) as u32),
            };
            self.place_soon(
                &Node::new(crate::Work::chosen(self.target, *op), &inputs, &[previous], Line::default()),
                floor,
            )?;
        }
        Some(previous)
    }
}
