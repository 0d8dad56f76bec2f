//! Gives each remark of a scheduled region its cycle, and finds where the values that it reads can be seen.
//!
//! A *boundary* `n` lies before instruction `n`. Remarks keep their order, and each comes as early as its values and
//! the stores before it allow. So a mark sees a state of the source, although the schedule has mixed its lines. The
//! checker says which cell holds which value when, and the debugger copies each value to a slot at its first sighting.
//! So a value that is only ever bypassed can still be shown.
//!
//! The checker sees the code before its delay slots are filled. A jump that skips the *head* of a region has run
//! copies of those instructions early, and the head's remarks wait until it has landed. There, and among the copies,
//! only two kinds of sighting hold: in a register that nothing overwrites meanwhile, and by a move that reads the value.

use rustc_hash::FxHashMap;
use tram_ir::SymbolId;
use tram_schedule::{Observations, Sighting, Source, Val};
use tram_source::{Action, Formula, Leaf, Stretch, Term};
use tram_target::{CellId, Target};

use super::build::{Known, Matter, Piece, Remark, Remarks};

/// An action at a boundary. Its formulas have cells for registers, and the module's symbols.
pub(super) struct Timed {
    pub boundary: usize,
    /// The exits before it.
    pub exits: usize,
    pub action: Action,
    /// It copies what a move reads, so where that move is copied, it must be too.
    pub follows_move: bool,
}

/// The actions of a region, in order.
pub(super) struct Timetable {
    pub actions: Vec<Timed>,
    /// The instructions that the region had, since linking may put an empty one first.
    pub length: usize,
}

/// `seen` is what the checker has observed in each piece.
pub(super) fn time(pieces: &[Piece], seen: &[Observations], target: &Target) -> Vec<Timetable> {
    let (mut heads, mut first_stores) = (FxHashMap::default(), FxHashMap::default());
    for (piece, seen) in pieces.iter().zip(seen) {
        for jump in &piece.built.jumps {
            heads.entry(jump.to).and_modify(|head: &mut usize| *head = jump.skipped.max(*head)).or_insert(jump.skipped);
        }
        let stores = piece.built.remarks.iter().flat_map(|remarks| &remarks.stores);
        first_stores.insert(piece.label, stores.filter_map(|store| seen.starts[store.node]).min());
    }
    let timetable = |(piece, seen): (&Piece, &Observations)| {
        let mut actions = Vec::new();
        if let Some(remarks) = &piece.built.remarks {
            let copied_stores = piece.built.jumps.iter().filter_map(|jump| {
                let store = first_stores[&jump.to].filter(|&cycle| cycle < jump.skipped)?;
                Some((jump.exit, piece.code.ends[jump.exit] - jump.skipped + store))
            });
            let timer = Timer {
                target,
                piece,
                remarks,
                seen,
                head: heads.get(&piece.label).copied().unwrap_or(0),
                copied_stores: copied_stores.collect(),
                copies: FxHashMap::default(),
                actions: Vec::new(),
                now: 0,
                exit: 0,
            };
            actions = timer.run();
        }
        Timetable { actions, length: piece.code.bundles.len() }
    };
    pieces.iter().zip(seen).map(timetable).collect()
}

struct Timer<'a> {
    target: &'a Target<'a>,
    piece: &'a Piece,
    remarks: &'a Remarks,
    seen: &'a Observations,
    /// The most instructions that any jump skips.
    head: usize,
    /// The exits whose delay slots store for their targets, each with the first cycle in which they do.
    copied_stores: Vec<(usize, usize)>,
    /// The slot of each value that has been sighted, and the boundary.
    copies: FxHashMap<Val, (u32, usize)>,
    actions: Vec<Timed>,
    /// The boundary of the last remark, and the next exit.
    now: usize,
    exit: usize,
}

fn whole(variable: Option<SymbolId>) -> Stretch {
    Stretch { start: variable.map(|it| Formula::of(Leaf::Symbol(it.raw()))).unwrap_or_default(), size: 0 }
}

impl Timer<'_> {
    fn run(mut self) -> Vec<Timed> {
        let (remarks, ends) = (self.remarks, &self.piece.code.ends);
        let mut is_due = vec![true; remarks.stores.len()];
        // Work goes below the exits that do not need it, so a value may turn up after its note.
        let mut late: Vec<&Remark> = Vec::new();
        let mut list = remarks.list.iter().peekable();
        for exit in 0..ends.len() {
            (self.exit, self.now) = (exit, exit.checked_sub(1).map_or(0, |last| ends[last]));
            late.retain(|remark| !self.bind(remark, false));
            while let Some(remark) = list.next_if(|remark| remark.exits == exit) {
                match &remark.matter {
                    Matter::Bind(slot, formula) => {
                        late.retain(|earlier| !matches!(earlier.matter, Matter::Bind(other, _) if other == *slot));
                        let can_wait =
                            remark.only.is_none() && formula.leaves().all(|it| matches!(it, Known::Value(_)));
                        if !self.bind(remark, true) && can_wait && !formula.is_empty() {
                            late.push(remark);
                        }
                    }
                    &Matter::Store(index) => {
                        is_due[index] = false;
                        let done = self.seen.starts[remarks.stores[index].node].map_or(0, |cycle| cycle + 1);
                        self.now = self.now.max(done).min(ends[exit]);
                    }
                    Matter::Mark(mark, doubts) => {
                        let only = remark.only.as_ref().map(|only| self.read(only));
                        if !only.as_ref().is_some_and(Formula::is_empty) {
                            let unsettled =
                                doubts.iter().copied().map(whole).chain(self.early_stores(&is_due)).collect();
                            self.add(Action::Pass { mark: *mark, only: only.unwrap_or_default(), unsettled });
                        }
                    }
                }
            }
        }
        // A sighting comes before the remarks of its boundary. It has no exits, and was added before what reads it.
        self.actions.sort_by_key(|timed| (timed.boundary, timed.exits));
        self.actions
    }

    fn add(&mut self, action: Action) {
        self.actions.push(Timed { boundary: self.now, exits: self.exit, action, follows_move: false });
    }

    /// Says whether the value is known. If not, the slot is emptied only where that is `required`.
    fn bind(&mut self, remark: &Remark, required: bool) -> bool {
        let Matter::Bind(slot, formula) = &remark.matter else { return false };
        let value = self.read(formula);
        let is_known = !value.is_empty();
        match remark.only.as_ref().filter(|_| is_known).map(|only| self.read(only)) {
            Some(only) if only.is_empty() => self.add(Action::Let(*slot, only)),
            Some(only) => self.add(Action::LetIf(only, *slot, value)),
            None if is_known || required => self.add(Action::Let(*slot, value)),
            None => {}
        }
        is_known
    }

    /// What has been written by now, although the source has not come to it.
    fn early_stores(&mut self, is_due: &[bool]) -> Vec<Stretch> {
        let (horizon, remarks) = (self.now.max(self.head), self.remarks);
        let mut stretches = Vec::new();
        for (store, _) in remarks.stores.iter().zip(is_due).filter(|(_, is_due)| **is_due) {
            if self.seen.starts[store.node].is_some_and(|cycle| cycle < horizon) {
                let is_in_time =
                    |(address, _): &&(Formula<Known>, u64)| self.ready(address).is_some_and(|at| at <= horizon);
                let bytes = store.bytes.as_ref().filter(is_in_time);
                stretches.push(bytes.map_or(whole(store.variable), |(address, size)| Stretch {
                    start: self.read(address),
                    size: *size,
                }));
            }
        }
        let is_copied = |&(exit, cycle): &(usize, usize)| exit == self.exit && cycle < self.now;
        stretches.extend(self.copied_stores.iter().any(is_copied).then(Stretch::default));
        stretches
    }

    /// The first boundary at which all of a formula's values have been seen, if that is before the next exit.
    fn ready(&self, formula: &Formula<Known>) -> Option<usize> {
        formula.leaves().try_fold(0, |latest: usize, known| match known {
            Known::Slot(_) => Some(latest),
            Known::Value(value) if let Some(&(_, boundary)) = self.copies.get(&value) => Some(latest.max(boundary)),
            Known::Value(value) => Some(latest.max(self.sighting(value)?.0.cycle)),
        })
    }

    /// A formula over slots. Time passes until its values have been seen.
    fn read(&mut self, formula: &Formula<Known>) -> Formula {
        let Some(ready) = self.ready(formula) else { return Formula::default() };
        self.now = self.now.max(ready);
        formula.substitute(|known| match known {
            Known::Slot(slot) => Formula::of(Leaf::Slot(slot)),
            Known::Value(value) => self.copy(value).map(|slot| Formula::of(Leaf::Slot(slot))).unwrap_or_default(),
        })
    }

    fn copy(&mut self, value: Val) -> Option<u32> {
        if let Some(&(slot, _)) = self.copies.get(&value) {
            return Some(slot);
        }
        let (Sighting { cycle, cell, .. }, follows_move) = self.sighting(value)?;
        // The slot after it takes the value for the copy of a move.
        let slot = self.remarks.slot_count + 2 * self.copies.len() as u32;
        let action = Action::Let(slot, Term::Leaf(Leaf::Register(cell.index() as u32)).into());
        self.actions.push(Timed { boundary: cycle, exits: 0, action, follows_move });
        self.copies.insert(value, (slot, cycle));
        Some(slot)
    }

    /// The first that holds on all paths to the next exit, and whether that is only because a move reads it.
    fn sighting(&self, value: Val) -> Option<(Sighting, bool)> {
        let (bundles, end) = (&self.piece.code.bundles, self.piece.code.ends[self.exit]);
        let timely = self.seen.sightings[value].iter().take_while(|it| it.cycle <= end);
        timely.filter(|it| it.past_exits <= self.exit).find_map(|&it| {
            let is_read =
                || bundles[it.cycle].moves.iter().any(|own| !own.is_copy && own.source == Source::Cell(it.cell));
            if self.is_undisturbed(it.cell, it.cycle) {
                Some((it, false))
            } else {
                (it.cycle < end && is_read()).then_some((it, true))
            }
        })
    }

    /// Whether the filled code has in a cell what the plain code has, whenever a boundary's actions are performed.
    fn is_undisturbed(&self, cell: CellId, boundary: usize) -> bool {
        let (code, bank) = (&self.piece.code, self.target.bank_of(cell));
        let is_register = self.target.register_set(cell) != 0 || (!bank.is_port && bank.write_buses != 0);
        let is_written = |cycles: std::ops::Range<usize>, only_copies: bool| {
            let mut moves = code.bundles[cycles].iter().flat_map(|bundle| &bundle.moves);
            moves.any(|it| it.destination == cell && (it.is_copy || !only_copies))
        };
        let mut filled =
            self.piece.built.jumps.iter().map(|jump| code.ends[jump.exit] - jump.skipped..code.ends[jump.exit]);
        match filled.find(|slots| slots.start < boundary && boundary <= slots.end) {
            Some(slots) => is_register && !is_written(slots.start..boundary, true),
            None if boundary < self.head => is_register && !is_written(boundary..self.head, false),
            // Copies write operands and long immediates whether or not their jump is taken.
            None => is_register || (bank.is_port && bank.read_buses != 0 && bank.write_buses == 0),
        }
    }
}
