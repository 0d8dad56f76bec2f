//! Turns a region into moves, allocating registers as it goes. `docs/scheduler.md` gives the design.

mod bounds;
mod cycle;
mod fill;
mod graph;
mod housing;
mod place;
mod region;
mod route;
mod search;
mod segment;
mod shadow;
mod spill;
mod timeline;

use tram_adf::{BusId, OperationId};

pub use bounds::Bounds;
pub use fill::Filler;
pub use region::{Backing, Exit, Guard, Immediate, Label, Node, NodeId, Region, Val, ValueInfo, Work};

use timeline::Timeline;
use tram_ir::Line;
use tram_target::{CellId, Registers, Target};

/// A scheduled region.
#[derive(Clone, Default)]
pub struct Code {
    pub bundles: Vec<Bundle>,
    /// The first cycle after each exit.
    pub ends: Vec<usize>,
    /// The nodes that each exit was the first to need.
    pub segments: Vec<Vec<NodeId>>,
    pub written: Registers,
    pub spill_slots: usize,
}

impl Code {
    /// Puts an empty instruction first.
    pub fn pad(&mut self) {
        self.bundles.insert(0, Bundle::default());
        self.ends.iter_mut().for_each(|end| *end += 1);
    }
}

/// The moves of one cycle.
#[derive(Clone, Default)]
pub struct Bundle {
    pub moves: Vec<Move>,
    /// With its destination and the index of its template.
    pub long_immediate: Option<(Immediate, CellId, usize)>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub bus: BusId,
    pub source: Source,
    pub destination: CellId,
    pub guard: Option<(CellId, bool)>,
    pub trigger: Option<OperationId>,
    pub line: Line,
    /// Made by [`Filler`] from a move of a jump's target.
    pub is_copy: bool,
    wiring: cycle::Wiring,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Cell(CellId),
    Immediate(Immediate),
}

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub slot_address: &'a (dyn Fn(usize) -> u32 + Sync),
    /// Registers kept free for computing the addresses of spill slots.
    pub headroom: i32,
    /// How many steps the search may take for each node, for each time that it runs.
    pub effort: f32,
}

/// Gives nothing if one operation needs more registers than the machine has.
pub fn schedule(target: &Target, region: &Region, setting: Setting) -> Option<Code> {
    let graph = graph::Graph::new(target, region);
    let mut search = search::Search::new(Timeline::new(target, region, &graph), setting);
    for _ in &region.exits {
        search.schedule_segment()?;
    }
    Some(code(&search.timeline))
}

fn code(timeline: &Timeline) -> Code {
    let ends: Vec<_> = timeline.ends.iter().map(|&end| end as usize).collect();
    let bundles = vec![Bundle::default(); ends.last().copied().unwrap_or(0)];
    let mut code = Code {
        bundles,
        ends,
        segments: timeline.graph.segments.clone(),
        written: 0,
        spill_slots: timeline.slots.len(),
    };
    for (bundle, cycle) in code.bundles.iter_mut().zip(&timeline.cycles) {
        let seated = cycle.seats.iter().map(|seat| (seat.owner, seat.bus));
        for (id, bus) in seated.chain(cycle.long_immediate.map(|id| (id, 0))) {
            let timeline::Move { source, destination, guard, trigger, line, wiring, .. } = timeline.moves[id];
            let source = match source {
                timeline::Source::Stay(stay) => Source::Cell(timeline.stays[stay].cell),
                timeline::Source::Short(immediate) => Source::Immediate(immediate),
                timeline::Source::Long(immediate, template) => {
                    bundle.long_immediate = Some((immediate, destination, template));
                    continue;
                }
            };
            code.written |= timeline.target.register_set(destination);
            bundle.moves.push(Move {
                bus: BusId::from_raw(bus.into()),
                source,
                destination,
                guard,
                trigger,
                line,
                is_copy: false,
                wiring,
            });
        }
    }
    code
}
