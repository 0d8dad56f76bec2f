//! For each loop, the cycles that its schedule takes beside the least that each resource would allow.
//!
//! Code counts for the innermost loop around it. A function counts as the outermost loop, which has no header.

use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Piece;
use super::link::Spans;
use super::plan::Plan;
use crate::report::{Limit, LoopReport, Resource};
use tram_ir::{BlockId, Line, Module, SymbolId};
use tram_schedule::{Bundle, Label, Source, demand_of};
use tram_target::cost::{Arrivals, Recurrences, bus_cycles};
use tram_target::{BankId, Target};

/// A bound explains the cycles if it reaches this share of them.
const EXPLAINS: f32 = 0.85;
/// The chain of one iteration does so at less, since the jump and the moves into registers come on top of it.
const LATENCY_EXPLAINS: f32 = 0.7;

pub(super) struct Loop {
    pub header: Option<BlockId>,
    pub is_innermost: bool,
    closing: Option<Line>,
    lines: Vec<Line>,
    exits: Vec<(Label, usize)>,
    /// Estimated iterations in one run.
    iterations: f32,
    pub cycles: f32,
    operations: f32,
    /// The busiest units, the buses, the busiest register ports and the recurrence.
    bounds: [(f32, Resource); 4],
    depth: f32,
    has_call: bool,
}

/// What one iteration uses, with each path weighted by its estimated probability.
#[derive(Default)]
struct Usage {
    cycles: f32,
    operations: f32,
    slots: f32,
    /// Those of them that carry more than a word.
    wide_slots: f32,
    units: FxHashMap<Vec<tram_adf::UnitId>, f32>,
    /// By file, and by whether it is written.
    ports: FxHashMap<(BankId, bool), f32>,
    /// The regions' exits that its code comes before.
    exits: Vec<(Label, usize)>,
}

pub(super) fn measure(plan: &Plan, pieces: &[Piece], target: &Target) -> Vec<Loop> {
    let (function, cfg) = (plan.function, &plan.traces.cfg);
    let iterations = |header: Option<BlockId>| header.map_or(1.0, |header| function.blocks[header].frequency);
    let mut usages: FxHashMap<Option<BlockId>, Usage> = FxHashMap::default();
    for Piece { label, built, code } in pieces {
        for (index, &(block, frequency)) in built.origins.iter().enumerate() {
            let header = cfg.header[block];
            let (usage, share) = (usages.entry(header).or_default(), frequency / iterations(header).max(1e-9));
            usage.exits.push((*label, index));
            let bundles = &code.bundles[index.checked_sub(1).map_or(0, |before| code.ends[before])..code.ends[index]];
            bundles.iter().for_each(|bundle| usage.add(bundle, share, target));
            let nodes = code.blocks[index].iter().map(|&node| &built.region.nodes[node]);
            let (cycles, units) = demand_of(target, nodes).busiest_units();
            *usage.units.entry(units.to_vec()).or_default() += share * cycles;
        }
    }
    for (piece, jump) in pieces.iter().flat_map(|piece| piece.built.jumps.iter().map(move |jump| (piece, jump))) {
        let (from, frequency) = piece.built.origins[jump.exit];
        let Some(header) = cfg.header[from].filter(|&header| jump.to == plan.labels[plan.traces.trace_of[header]])
        else {
            continue;
        };
        usages.entry(Some(header)).or_default().cycles -=
            jump.skipped as f32 * frequency / function.blocks[header].frequency.max(1e-9);
    }
    let outer: FxHashSet<BlockId> = cfg.outer.iter().flatten().copied().collect();
    let mut members: FxHashMap<Option<BlockId>, Vec<BlockId>> = FxHashMap::default();
    cfg.order.iter().for_each(|&block| members.entry(cfg.header[block]).or_default().push(block));
    let describe = |header: Option<BlockId>| {
        let usage = usages.get(&header)?;
        let blocks = members.get(&header)?.iter().map(|&block| &function.blocks[block]);
        let insts: Vec<_> = blocks.clone().flat_map(|block| &block.insts).collect();
        let latch = blocks
            .rev()
            .find_map(|block| Some((block, block.end.edges().iter().find(|edge| Some(edge.target) == header)?)));
        let carried: Vec<_> = latch
            .iter()
            .flat_map(|(_, edge)| function.blocks[edge.target].params.iter().copied().zip(edge.args.iter().copied()))
            .collect();
        let recurrence = Recurrences::new(target, insts.iter().copied(), &carried).period();
        let buses = (bus_cycles(target, usage.slots, usage.wide_slots), Resource::Buses);
        Some(Loop {
            header,
            is_innermost: latch.is_some() && header.is_some_and(|header| !outer.contains(&header)),
            closing: header.map(|header| latch.map_or(function.blocks[header].line, |(latch, _)| latch.line)),
            lines: insts.iter().map(|inst| inst.line).filter(|line| line.line > 0).collect(),
            exits: usage.exits.clone(),
            iterations: plan.frequency * iterations(header),
            cycles: usage.cycles,
            operations: usage.operations,
            bounds: [
                usage.busiest_units(target),
                buses,
                usage.busiest_ports(target),
                (recurrence, Resource::Recurrence),
            ],
            depth: Arrivals::new(target, insts.iter().copied()).critical_path() as f32,
            has_call: insts.iter().any(|inst| inst.is_call()),
        })
    };
    cfg.order.iter().copied().map(Some).chain([None]).filter_map(describe).collect()
}

impl Usage {
    fn add(&mut self, bundle: &Bundle, share: f32, target: &Target) {
        let long =
            bundle.long_immediate.map_or(0, |(.., template)| target.immediates.templates[template].slots.count_ones());
        let moves = || bundle.moves.iter().filter(|it| !it.is_copy);
        self.cycles += share;
        self.slots += share * (moves().count() as f32 + long as f32);
        let is_wide = |cell| target.bank_of(cell).width > target.word_bits && !target.wide_classes().is_empty();
        let wide =
            moves().filter(|it| is_wide(it.destination) && matches!(it.source, Source::Cell(cell) if is_wide(cell)));
        self.wide_slots += share * wide.count() as f32;
        self.operations += share * moves().filter(|it| it.trigger.is_some()).count() as f32;
        let read = moves().filter_map(|it| if let Source::Cell(cell) = it.source { Some((cell, false)) } else { None });
        let mut cells: Vec<_> = read.chain(moves().map(|it| (it.destination, true))).collect();
        cells.sort_unstable();
        cells.dedup();
        for (cell, is_written) in cells.into_iter().filter(|&(cell, _)| !target.bank_of(cell).is_port) {
            *self.ports.entry((target.cells[cell].bank, is_written)).or_default() += share;
        }
    }

    fn busiest_units(&self, target: &Target) -> (f32, Resource) {
        let busiest = self.units.iter().max_by(|a, b| a.1.total_cmp(b.1).then(a.0.cmp(b.0)));
        let names = busiest.iter().flat_map(|(units, _)| *units).map(|&unit| target.machine.units[unit].name.clone());
        (busiest.map_or(0.0, |(_, &cycles)| cycles), Resource::Units(names.collect()))
    }

    fn busiest_ports(&self, target: &Target) -> (f32, Resource) {
        let cycles = |(&(bank, is_written), &uses): (&(BankId, bool), &f32)| {
            let sockets = if is_written { &target.banks[bank].writes } else { &target.banks[bank].reads };
            (uses / sockets.len().max(1) as f32, is_written, bank)
        };
        let busiest =
            self.ports.iter().map(cycles).max_by(|a, b| a.0.total_cmp(&b.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        let (cycles, is_written, bank) = busiest.unwrap_or((0.0, false, target.files[0]));
        let file = target.machine.files[bank.index()].name.clone();
        (cycles, if is_written { Resource::WritePorts(file) } else { Resource::ReadPorts(file) })
    }
}

impl Loop {
    /// The highest of the lower bounds.
    pub fn bound(&self) -> f32 {
        self.bounds.iter().map(|&(cycles, _)| cycles).fold(0.0, f32::max)
    }

    fn limit(&self) -> Limit {
        let (bound, resource) =
            self.bounds.iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are bounds").clone();
        if bound >= EXPLAINS * self.cycles {
            Limit::Bound(resource)
        } else if self.has_call {
            Limit::Calls
        } else if self.depth > bound && self.depth >= LATENCY_EXPLAINS * self.cycles {
            Limit::Latency
        } else {
            Limit::Partly(resource)
        }
    }
}

/// The innermost loops that do any work, and the other code that does, each hottest first.
pub(super) fn report(functions: Vec<(SymbolId, Vec<Loop>)>, module: &Module, spans: &Spans) -> [Vec<LoopReport>; 2] {
    let all = functions.into_iter().flat_map(|(symbol, loops)| loops.into_iter().map(move |it| (symbol, it)));
    let mut loops: Vec<_> = all.filter(|(_, it)| it.operations > 0.0).collect();
    loops.sort_by(|(_, a), (_, b)| (b.iterations * b.cycles).total_cmp(&(a.iterations * a.cycles)));
    let describe = |(symbol, it): (SymbolId, Loop)| {
        let place = |line: Line| Some((module.files.get(line.file as usize)?.clone(), line.line));
        LoopReport {
            function: module.symbols[symbol].name.clone(),
            place: it.closing.filter(|line| line.line > 0).and_then(place),
            closing: it.closing,
            addresses: it.exits.iter().filter_map(|exit| spans.get(exit).cloned()).collect(),
            operations: it.operations,
            cycles: it.cycles,
            bounds: it.bounds.each_ref().map(|&(cycles, _)| cycles),
            latency: it.depth,
            limit: it.limit(),
            resources: it.bounds.map(|(_, resource)| resource),
            lines: it.lines,
        }
    };
    let (innermost, outer): (Vec<_>, Vec<_>) = loops.into_iter().partition(|(_, it)| it.is_innermost);
    [innermost, outer].map(|loops| loops.into_iter().map(describe).collect())
}
