//! Ties the debugger's actions to the instructions of the linked program.

use rustc_hash::FxHashMap;
use tram_schedule::{Label, NodeId, Work};
use tram_source::{Action, Formula, Leaf, SourceInfo, Term, When};
use tram_target::{CellId, Meaning};

use super::Shared;
use super::build::Piece;
use super::function::Generated;
use super::sightings::{Timed, Timetable};

/// A region in its place.
struct Placed<'a> {
    piece: &'a Piece,
    timetable: &'a Timetable,
    start: u64,
    /// With the moves of an `asm` that follow it.
    is_empty: bool,
}

impl Placed<'_> {
    /// The address of the instruction after a boundary.
    fn address(&self, boundary: usize) -> u64 {
        self.start + (boundary + self.piece.code.bundles.len() - self.timetable.length) as u64
    }

    /// The address of the last instruction before an exit.
    fn last(&self, exit: usize) -> u64 {
        self.start + self.piece.code.ends[exit] as u64 - 1
    }

    fn is_dead_end(&self) -> bool {
        self.piece.built.remarks.as_ref().is_some_and(|remarks| remarks.is_dead_end)
    }
}

/// The program's description, with its actions.
pub(super) fn describe(shared: &Shared, functions: &[Generated], address: impl Fn(Label) -> u32) -> SourceInfo {
    let mut info = shared.module.source.clone();
    for function in functions.iter().filter(|function| !function.timetables.is_empty()) {
        let placed = function.pieces.iter().zip(&function.timetables).map(|(piece, timetable)| {
            let sequel = piece.built.sequel.map_or(0, |(symbol, _)| shared.sequences[&symbol].length());
            Placed {
                piece,
                timetable,
                start: address(piece.label).into(),
                is_empty: piece.code.bundles.len() + sequel == 0,
            }
        });
        let is_stepwise = shared.module.function(function.symbol).is_some_and(|it| it.is_stepwise);
        tie(&placed.collect::<Vec<_>>(), is_stepwise, shared, &mut info);
    }
    name_leaves(&mut info, shared);
    info
}

fn tie(all: &[Placed], is_stepwise: bool, shared: &Shared, info: &mut SourceInfo) {
    let indices: FxHashMap<_, _> = all.iter().enumerate().map(|(index, it)| (it.piece.label, index)).collect();
    let mut add = |address: u64, when: When, actions: Vec<Action>| {
        if !actions.is_empty() || when == When::Taken {
            info.actions.entry((address, when)).or_default().extend(actions);
        }
    };
    // What is due on coming to a region's start: its first actions, and those of any that it is too short to keep apart.
    let arrival = |index: usize| {
        let count = all[index..]
            .iter()
            .position(|it| !it.is_empty || it.is_dead_end())
            .map_or(all.len() - index, |last| last + 1);
        let first = all[index..index + count]
            .iter()
            .flat_map(|it| it.timetable.actions.iter().filter(move |own| it.address(own.boundary) == it.start));
        first.map(|timed| timed.action.clone()).collect::<Vec<_>>()
    };
    // A call, a return or a switch that comes to an address means the first region there.
    let is_first = |index: usize| index == 0 || !all[index - 1].is_empty || all[index - 1].is_dead_end();

    add(all[0].start, When::Entering, vec![Action::Enter { is_stepwise }]);
    for (index, own) in all.iter().enumerate() {
        let (built, ends) = (&own.piece.built, &own.piece.code.ends);
        let Some(remarks) = &built.remarks else { continue };
        let is_at_end = own.is_empty && all[index..].iter().take_while(|it| it.is_empty).any(Placed::is_dead_end);
        if is_first(index) && !is_at_end {
            add(own.start, When::Entering, arrival(index));
            if index > 0 && falls_out(&all[index - 1], shared) {
                add(own.start - 1, When::Onward, arrival(index));
            }
        }
        let leaves =
            |exit: usize| built.region.exits[exit].transfer.is_some() || remarks.repeats.iter().any(|it| it.0 == exit);
        for Timed { boundary, exits, action, .. } in
            own.timetable.actions.iter().filter(|it| own.address(it.boundary) > own.start)
        {
            let before = own.address(*boundary) - 1;
            let is_common = (*exits..ends.len()).any(|exit| leaves(exit) && own.last(exit) == before);
            add(before, if is_common { When::After } else { When::Onward }, vec![action.clone()]);
        }
        for &(exit, label) in &remarks.repeats {
            add(own.last(exit), When::Taken, arrival(indices[&label]));
        }
        if let (Some(exit), None) = (remarks.call, shared.target.control.call) {
            add(own.last(exit), When::After, vec![Action::Call]);
        }
        for jump in &built.jumps {
            let (to, last) = (indices[&jump.to], own.last(jump.exit));
            if jump.skipped == 0 {
                if !is_first(to) {
                    add(last, When::Taken, arrival(to));
                }
                continue;
            }
            let mut landing = Vec::new();
            for timed in all[to].timetable.actions.iter().take_while(|it| it.boundary <= jump.skipped) {
                match &timed.action {
                    // The copy of the move reads the value, while this region may still need the slot.
                    Action::Let(slot, cell) if timed.follows_move && timed.boundary < jump.skipped => {
                        add(
                            last - (jump.skipped - timed.boundary) as u64,
                            When::Onward,
                            vec![Action::Let(slot + SPARE, cell.clone())],
                        );
                        landing.push(Action::Let(*slot, Formula::of(Leaf::Slot(slot + SPARE))));
                    }
                    other => landing.push(other.clone()),
                }
            }
            add(last, When::Taken, landing);
        }
    }
}

/// How far from the slot of a sighting its spare one is.
const SPARE: u32 = 1;

/// Whether control runs on from a region's end.
fn falls_out(placed: &Placed, shared: &Shared) -> bool {
    let region = &placed.piece.built.region;
    let starts_loop = |node: NodeId| matches!(region.nodes[node].work, Work::Operation(op, _) if Some(op) == shared.target.find(Meaning::HardwareLoop));
    !placed.is_dead_end() && region.exits.last().is_some_and(|exit| exit.transfer.is_none_or(starts_loop))
}

/// Turns the cells and the symbols that the actions read into entries of the description.
fn name_leaves(info: &mut SourceInfo, shared: &Shared) {
    let SourceInfo { actions, registers, symbols, .. } = info;
    let (target, mut cells, mut variables) = (shared.target, FxHashMap::default(), FxHashMap::default());
    let enter = |names: &mut Vec<String>, name: String| {
        names.push(name);
        names.len() as u32 - 1
    };
    for action in actions.values_mut().flatten() {
        let formulas = match action {
            Action::Let(_, formula) => vec![formula],
            Action::Pass { unsettled, .. } => unsettled.iter_mut().map(|it| &mut it.start).collect(),
            _ => Vec::new(),
        };
        for term in formulas.into_iter().flat_map(|formula| &mut formula.0) {
            match term {
                Term::Leaf(Leaf::Register(cell)) => {
                    let endpoint = target.cells[CellId::new(*cell as usize)].endpoint;
                    *cell =
                        *cells.entry(*cell).or_insert_with(|| enter(registers, target.machine.endpoint_name(endpoint)));
                }
                Term::Leaf(Leaf::Symbol(symbol)) => {
                    let name = &shared.module.symbols[*symbol as usize].name;
                    *symbol = *variables.entry(*symbol).or_insert_with(|| enter(symbols, name.clone()));
                }
                _ => {}
            }
        }
    }
}
