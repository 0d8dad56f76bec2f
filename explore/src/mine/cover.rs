//! A rough model of what a set of candidates would save. It only decides which sets get compiled and simulated.
//!
//! Candidates claim their sites in turn. A block then takes about as long as the worst of its bounds: moves over
//! buses, register accesses over ports, operations over units, and its chain of dependences.

use std::borrow::Cow;

use smallvec::SmallVec;
use tram_adf::{Direction, Endpoint, Machine};
use tram_ir::Operand;

use super::graph::{Graph, Role, Source};
use super::{Candidate, Mine};
use crate::install::touches_memory;

const SHORTLIST: usize = 32;

/// What a plan assumes and prefers. Different tastes give different sets, and the trials tell which was right.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Taste {
    /// The share of a block's longest path that overlapping it with other blocks does not hide.
    pub path: f32,
    /// Profits count times an operation's steps to this power. Small, common operations otherwise go first, and leave
    /// only scraps for the others.
    pub size: f64,
    pub outputs: usize,
    pub latency: u32,
    pub memory: bool,
    /// Whether a site may compute again what other instructions still need.
    pub recomputes: bool,
}

/// What has become of a node.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Swallowed,
    /// A result of this candidate at this site.
    Replaced(usize, usize),
}

/// The fate of each node of each graph, and the cycles of each graph.
struct Cover {
    fates: Vec<Vec<Fate>>,
    cycles: Vec<f64>,
}

/// The sites that a candidate could take in one graph, and the moves that it would save there.
struct Claim {
    graph: usize,
    fates: Vec<Fate>,
    moves: usize,
}

pub(crate) struct Planner<'a> {
    mine: &'a Mine,
    buses: f32,
    reads: f32,
    writes: f32,
    unit_count: usize,
    jump: f32,
    /// The share of the cycles that a LUT must save to earn its place.
    lut_price: f64,
}

/// One instruction of a covered block.
struct Instruction<'a> {
    sources: &'a [Source],
    results: &'a [usize],
    moves: usize,
    latency: f32,
}

impl<'a> Planner<'a> {
    pub fn new(mine: &'a Mine, machine: &Machine, lut_price: f64) -> Self {
        let word_files = machine.files.iter_enumerated().filter(|(_, file)| !file.is_immediate() && file.width >= 32);
        let ports = |direction| {
            let count = |(id, _)| machine.sockets_of(Endpoint::Register(id, 0), direction).count();
            word_files.clone().map(count).sum::<usize>().max(1) as f32
        };
        Self {
            mine,
            buses: machine.buses.len().max(1) as f32,
            reads: ports(Direction::Output),
            writes: ports(Direction::Input),
            unit_count: machine.units.len(),
            jump: machine.delay_slots() as f32 + 1.0,
            lut_price,
        }
    }

    /// Up to `count` candidates that pay when added to `set`, each the best given those before it.
    pub fn extend(&self, set: &[usize], count: usize, taste: Taste, allowed: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let mut cover = self.cover(set, taste);
        let fits = |candidate: &Candidate| {
            let operation = &candidate.operation;
            operation.outputs.len() <= taste.outputs
                && candidate.latency <= taste.latency
                && (taste.memory || !touches_memory(operation))
        };
        let candidates = &self.mine.candidates;
        let mut open: Vec<_> =
            (0..candidates.len()).filter(|&index| fits(&candidates[index]) && allowed(index)).collect();
        let mut added = Vec::new();
        while added.len() < count {
            let price = self.lut_price * cover.cycles.iter().sum::<f64>();
            let profit = |&index: &usize| {
                let changes = self.changes(&cover, index, taste);
                let saved: f64 = changes.iter().map(|(graph, _, cycles)| cover.cycles[*graph] - cycles).sum();
                let Candidate { luts, steps, .. } = candidates[index];
                (index, (saved - price * f64::from(luts.max(1))) * (steps as f64).powf(taste.size))
            };
            let best =
                self.shortlist(&cover, &mut open, taste).iter().rev().map(profit).max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((index, _)) = best.filter(|&(_, profit)| profit > 0.0) else { break };
            self.apply(&mut cover, index, taste);
            added.push(index);
        }
        added
    }

    /// The candidates that save the most moves, outright or for their latency or area. Timing all would take too long.
    /// Those that have no site left are taken off `open`.
    fn shortlist(&self, cover: &Cover, open: &mut Vec<usize>, taste: Taste) -> Vec<usize> {
        let moves = |&index: &usize| {
            let claims = self.claims(cover, index, taste);
            (index, claims.iter().map(|claim| claim.moves as f64 * self.mine.graphs[claim.graph].count as f64).sum())
        };
        let mut scored: Vec<(usize, f64)> = open.iter().map(moves).filter(|&(_, moves)| moves > 0.0).collect();
        *open = scored.iter().map(|it| it.0).collect();
        let costs: [fn(&Candidate) -> f64; 3] = [|_| 1.0, |it| it.latency.into(), |it| f64::from(it.luts + 100).sqrt()];
        let mut list = Vec::new();
        for cost in costs {
            let merit = |&(index, moves): &(usize, f64)| moves / cost(&self.mine.candidates[index]);
            scored.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
            list.extend(scored.iter().take(SHORTLIST).map(|it| it.0));
        }
        list.sort_unstable();
        list.dedup();
        list
    }

    /// How often each candidate of the set would run.
    pub fn uses(&self, set: &[usize], taste: Taste) -> Vec<u64> {
        let cover = self.cover(set, taste);
        let uses = |&candidate: &usize| {
            let sites = self.mine.candidates[candidate].sites.iter().map(|&site| (site, &self.mine.sites[site]));
            let claimed = sites
                .filter(|(site, (graph, it))| cover.fates[*graph][it.roots[0]] == Fate::Replaced(candidate, *site));
            claimed.map(|(_, (graph, _))| self.mine.graphs[*graph].count).sum()
        };
        set.iter().map(uses).collect()
    }

    fn cover(&self, set: &[usize], taste: Taste) -> Cover {
        let graphs = &self.mine.graphs;
        let fates: Vec<_> = graphs.iter().map(|graph| vec![Fate::Kept; graph.nodes.len()]).collect();
        let cycles = graphs.iter().zip(&fates).map(|(graph, fates)| self.cycles(graph, fates, taste)).collect();
        let mut cover = Cover { fates, cycles };
        set.iter().for_each(|&candidate| self.apply(&mut cover, candidate, taste));
        cover
    }

    fn apply(&self, cover: &mut Cover, candidate: usize, taste: Taste) {
        for (graph, fates, cycles) in self.changes(cover, candidate, taste) {
            (cover.fates[graph], cover.cycles[graph]) = (fates, cycles);
        }
    }

    /// The graphs that the candidate makes faster, with their new fates and cycles.
    fn changes(&self, cover: &Cover, candidate: usize, taste: Taste) -> Vec<(usize, Vec<Fate>, f64)> {
        let change = |Claim { graph, fates, .. }| {
            let cycles = self.cycles(&self.mine.graphs[graph], &fates, taste);
            (cycles < cover.cycles[graph]).then_some((graph, fates, cycles))
        };
        self.claims(cover, candidate, taste).into_iter().filter_map(change).collect()
    }

    fn claims(&self, cover: &Cover, candidate: usize, taste: Taste) -> Vec<Claim> {
        let all = &self.mine.sites;
        let mut claims = Vec::new();
        for sites in self.mine.candidates[candidate].sites.chunk_by(|&a, &b| all[a].0 == all[b].0) {
            let graph = all[sites[0]].0;
            let (mut fates, mut moves) = (Cow::Borrowed(&cover.fates[graph][..]), 0);
            for &site in sites.iter().rev() {
                let subgraph = &all[site].1;
                let is_free = (taste.recomputes || subgraph.freed.len() == subgraph.members.len())
                    && subgraph.freed.iter().all(|&node| fates[node] == Fate::Kept)
                    && subgraph.leaves.iter().filter_map(|leaf| leaf.node()).all(|node| fates[node] != Fate::Swallowed);
                if is_free {
                    let fates = fates.to_mut();
                    subgraph.freed.iter().for_each(|&node| fates[node] = Fate::Swallowed);
                    subgraph.roots.iter().for_each(|&node| fates[node] = Fate::Replaced(candidate, site));
                    moves += subgraph.moves_saved.max(1);
                }
            }
            if let Cow::Owned(fates) = fates {
                claims.push(Claim { graph, fates, moves });
            }
        }
        claims
    }

    fn cycles(&self, graph: &Graph, fates: &[Fate], taste: Taste) -> f64 {
        let indices: Vec<usize> = (0..graph.nodes.len()).collect();
        let mut readers = vec![0; indices.len()];
        let mut turns: SmallVec<[f32; 16]> = smallvec::smallvec![0.0; self.unit_count + 1];
        let mut live = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate().rev() {
            let instruction = match fates[index] {
                Fate::Replaced(candidate, site) => {
                    let (Candidate { operation, latency, .. }, site) =
                        (&self.mine.candidates[candidate], &self.mine.sites[site].1);
                    if site.roots.last() != Some(&index) {
                        continue;
                    }
                    match site.members.iter().map(|&at| &graph.nodes[at]).find(|it| it.role.touches_memory()) {
                        Some(access) => {
                            access.units.iter().for_each(|it| turns[it.index()] += 1.0 / access.units.len() as f32)
                        }
                        None => turns[self.unit_count] += 1.0,
                    }
                    Instruction {
                        sources: &site.leaves,
                        results: &site.roots,
                        moves: operation.inputs.len(),
                        latency: *latency as f32,
                    }
                }
                _ if matches!(node.role, Role::Pure(_) | Role::Load(_)) && readers[index] == 0 && !node.escapes => {
                    continue;
                }
                _ => {
                    node.units.iter().for_each(|unit| turns[unit.index()] += 1.0 / node.units.len() as f32);
                    Instruction {
                        sources: &node.sources,
                        results: &indices[index..=index],
                        moves: node.sources.len(),
                        latency: node.latency,
                    }
                }
            };
            instruction.sources.iter().filter_map(|source| source.node()).for_each(|producer| readers[producer] += 1);
            live.push(instruction);
        }

        // A result with one reader is bypassed. Any other is written to a register, and bypassed to one reader.
        let (mut moves, mut reads, mut writes) = (1.0, 0.0, 0.0);
        let (mut ready, mut longest, mut recurrence) = (vec![(0.0, 0.0); indices.len()], self.jump, 0f32);
        for instruction in live.iter().rev() {
            moves += instruction.moves as f32;
            let (mut start, mut cyclic) = (0f32, 0f32);
            for source in instruction.sources {
                match *source {
                    Source::Node(at) => (start, cyclic) = (start.max(ready[at].0), cyclic.max(ready[at].1)),
                    Source::Outside(Operand::Value(_) | Operand::Local(..)) => reads += 1.0,
                    _ => {}
                }
            }
            for &result in instruction.results {
                let node = &graph.nodes[result];
                let is_written = node.escapes || readers[result] > 1;
                writes += if is_written { 1.0 } else { 0.15 };
                reads += (readers[result] as f32 - 0.85).max(0.0);
                ready[result] =
                    (start + instruction.latency, if node.recurs { cyclic + instruction.latency } else { 0.0 });
                (longest, recurrence) = (longest.max(ready[result].0), recurrence.max(ready[result].1));
            }
        }
        let busiest = turns.iter().copied().fold(0.0, f32::max);
        let chain = if graph.is_loop { recurrence.max(self.jump) } else { longest };
        let bounds = [(moves + writes) / self.buses, reads / self.reads, writes / self.writes, busiest, chain];
        // Unlike a maximum, this norm also rewards easing a bound that is nearly the worst.
        let bound = bounds.iter().map(|bound| bound.powi(3)).sum::<f32>().cbrt();
        graph.count as f64 * f64::from(bound + taste.path * longest)
    }
}
