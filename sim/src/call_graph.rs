//! The cycles of a run by function of the source, inlined ones included, and who has called each.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashMap;
use tram_adf::Endpoint;
use tram_program::{Location, Move, Source};
use tram_source::ScopeId;
use tram_support::demangle;

use crate::Simulator;
use crate::step::Departure;

/// The functions that have run, and the calls between them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CallGraph {
    /// In no order. The cycles of all add up to those of the run.
    pub functions: Vec<FunctionCost>,
    /// One for each line that calls a function, or has it inlined.
    pub calls: Vec<CallCost>,
}

/// One function, with all its copies.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FunctionCost {
    /// Its name.
    pub name: String,
    /// Where it is defined.
    pub at: Option<Location>,
    /// Its own cycles, without those of what it calls or has inlined.
    pub cycles: u64,
    /// The same, by line.
    pub lines: BTreeMap<Option<Location>, u64>,
    /// With those, if calls have been [followed](Simulator::follow_calls).
    pub total: Option<u64>,
    /// How often its first instruction has run, if it has code of its own.
    pub entries: Option<u64>,
}

/// The calls from one line to one function.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CallCost {
    /// By its index.
    pub caller: usize,
    /// Unless calls have been followed, a call through a register has none.
    pub callee: Option<usize>,
    /// The line.
    pub at: Option<Location>,
    /// Whether the callee's code is in the caller's.
    pub is_inlined: bool,
    /// How many they were. For an inlined function, how often its rarest instruction has run.
    pub count: u64,
    /// The cycles until they returned; a recursion counts once. Unless calls have been followed, real ones count 0.
    pub cycles: u64,
}

/// What makes two copies one function.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Source(&'a str, Option<Location>),
    Procedure(Option<u32>),
}

struct Builder<'a> {
    simulator: &'a Simulator,
    roots: FxHashMap<&'a str, ScopeId>,
    numbers: FxHashMap<Identity<'a>, usize>,
    /// The cycles within each inlined copy, and the least count of an instruction that has run there.
    copies: BTreeMap<ScopeId, (u64, u64)>,
    graph: CallGraph,
}

impl<'a> Builder<'a> {
    fn number(&mut self, identity: Identity<'a>, name: &str, at: Option<Location>) -> usize {
        let functions = &mut self.graph.functions;
        *self.numbers.entry(identity).or_insert_with(|| {
            functions.push(FunctionCost { name: name.into(), at, ..FunctionCost::default() });
            functions.len() - 1
        })
    }

    fn of_scope(&mut self, scope: ScopeId) -> usize {
        let info = &self.simulator.program.source;
        let (name, at) = (info.function_name(scope), info.scopes[info.function_of(scope)].at);
        self.number(Identity::Source(name, at), name, at)
    }

    /// The function that an instruction works for.
    fn function(&mut self, address: u32, inlined: Option<ScopeId>) -> usize {
        let procedure = self.simulator.program.procedure_at(address);
        match inlined.or_else(|| self.roots.get(procedure?.name.as_str()).copied()) {
            Some(scope) => self.of_scope(scope),
            None => self.number(
                Identity::Procedure(procedure.map(|it| it.start)),
                procedure.map_or("(no function)", |it| &it.name),
                None,
            ),
        }
    }

    fn charge_copies(&mut self, inlined: Option<ScopeId>, cycles: u64, count: u64) {
        let info = &self.simulator.program.source;
        for scope in
            inlined.into_iter().flat_map(|it| info.functions_round(it)).filter(|&it| info.scopes[it].parent.is_some())
        {
            let (all, least) = self.copies.entry(scope).or_insert((0, u64::MAX));
            (*all, *least) = (*all + cycles, count.min(*least));
        }
    }

    fn add_call(&mut self, site: u32, target: Option<u32>, count: u64, cycles: u64) {
        let transport = self.simulator.calling_move(site);
        let (at, inlined) = transport.map_or((None, None), |it| (it.location, it.inlined));
        let (caller, callee) = (self.function(site, inlined), target.map(|target| self.function(target, None)));
        self.charge_copies(inlined, cycles, count);
        self.graph.calls.push(CallCost { caller, callee, at, is_inlined: false, count, cycles });
    }

    fn add_inlined_calls(&mut self) {
        let info = &self.simulator.program.source;
        for (scope, (cycles, count)) in std::mem::take(&mut self.copies) {
            let (callee, callers) =
                (self.of_scope(scope), Vec::from_iter(info.functions_round(scope).skip(1).map(|it| self.of_scope(it))));
            let (at, cycles) = (info.scopes[scope].call, if callers.contains(&callee) { 0 } else { cycles });
            self.graph.calls.push(CallCost {
                caller: callers[0],
                callee: Some(callee),
                at,
                is_inlined: true,
                count,
                cycles,
            });
        }
    }
}

impl Simulator {
    /// The graph so far.
    pub fn call_graph(&self) -> CallGraph {
        let (program, counts) = (&self.program, &self.core.counts.instructions);
        let roots =
            program.source.scopes.iter_enumerated().filter_map(|(id, it)| Some((it.symbol.as_deref()?, id))).collect();
        let mut builder = Builder {
            simulator: self,
            roots,
            numbers: FxHashMap::default(),
            copies: BTreeMap::new(),
            graph: CallGraph::default(),
        };
        self.share_cycles(|address, owner, cycles| {
            let (at, inlined) = owner.map_or((None, None), |it| (it.location, it.inlined));
            let own = builder.function(address, inlined);
            builder.graph.functions[own].cycles += cycles;
            *builder.graph.functions[own].lines.entry(at).or_default() += cycles;
            builder.charge_copies(inlined, cycles, counts[address as usize]);
        });
        for procedure in &program.procedures {
            if let Some(&entries @ 1..) = counts.get(procedure.start as usize) {
                let own = builder.function(procedure.start, None);
                let function = &mut builder.graph.functions[own];
                // Only the symbol is sure to have a function's namespaces.
                function.name = demangle(&procedure.name).into_owned();
                *function.entries.get_or_insert(0) += entries;
            }
        }
        let frames = self.core.state.frames.as_ref();
        for ((site, target), (count, cycles)) in frames.map(|it| it.arcs(self.cycles())).unwrap_or_default() {
            builder.add_call(site, Some(target), count, cycles);
        }
        for site in (0..program.instructions.len() as u32)
            .filter(|&it| frames.is_none() && self.code.departures[it as usize] == Departure::Call)
        {
            let transport = self.calling_move(site);
            if let count @ 1.. = transport.map_or(counts[site as usize], |it| self.move_count(site, it)) {
                let is_start = |&address: &u32| program.procedure_at(address).is_some_and(|it| it.start == address);
                builder.add_call(site, transport.and_then(|it| self.constant_of(site, it)).filter(is_start), count, 0);
            }
        }
        builder.add_inlined_calls();

        let mut graph = builder.graph;
        graph.calls.sort_by_key(CallCost::key);
        graph.calls.dedup_by(|next, kept| {
            let is_same = next.key() == kept.key();
            if is_same {
                (kept.count, kept.cycles) = (kept.count + next.count, kept.cycles + next.cycles);
            }
            is_same
        });
        if frames.is_some() {
            for call in &graph.calls {
                call.callee.into_iter().for_each(|it| *graph.functions[it].total.get_or_insert(0) += call.cycles);
            }
            // A function that is inlined where there is no source has no caller, and yet is not where the run starts.
            for (index, function) in graph.functions.iter_mut().enumerate() {
                if function.total.is_none() && function.entries.is_none() && function.at.is_some() {
                    let calls = graph.calls.iter().filter(|call| call.caller == index);
                    function.total = Some(function.cycles + calls.map(|call| call.cycles).sum::<u64>());
                }
            }
            let all = self.cycles();
            graph
                .functions
                .iter_mut()
                .for_each(|it| it.total = Some(it.total.unwrap_or(all).clamp(it.cycles.min(all), all)));
        }
        graph
    }

    /// The move that makes the call of an instruction.
    pub(crate) fn calling_move(&self, site: u32) -> Option<&Move> {
        let moves = &self.program.instructions.get(site as usize)?.moves;
        let transfers = |it: &&Move| it.trigger().is_some_and(|(unit, _)| self.machine.units[unit].control.is_some());
        moves.iter().find(transfers).or(moves.first().filter(|_| self.isa().is_some()))
    }

    /// The address that a move carries, if it is an immediate, or a long one that was loaded shortly before.
    pub(crate) fn constant_of(&self, site: u32, transport: &Move) -> Option<u32> {
        const REACH: usize = 16;
        let value = match transport.source {
            _ if self.isa().is_some() => return None,
            Source::Immediate(immediate) => immediate.value,
            Source::Endpoint(source) => {
                let before = self.program.instructions[..site as usize].iter().rev().take(REACH);
                before
                    .flat_map(|it| &it.long_immediates)
                    .find(|it| Endpoint::Register(it.unit, it.index) == source)?
                    .value
                    .value
            }
        };
        u32::try_from(value).ok()
    }

    /// The graph in the format of Valgrind's callgrind, which KCachegrind and `callgrind_annotate` read.
    pub fn callgrind(&self) -> String {
        let (graph, files) = (self.call_graph(), &self.program.source_files);
        // A name has a number, so that one in brackets is not taken for one. It cannot have a line break.
        let named = |number: usize, name: &str| format!("({}) {}", number + 1, name.replace(['\n', '\r'], " "));
        let file =
            |at: Option<Location>| at.map_or(named(files.len(), "???"), |at| named(at.file.index(), &files[at.file]));
        let home = |it: &FunctionCost| it.at.or_else(|| it.lines.keys().find_map(|&at| at));
        let line = |at: Option<Location>| at.map_or(0, |at| at.line);
        let mut text = format!(
            "# callgrind format\nversion: 1\ncreator: tram\npositions: line\nevents: Cycles\nsummary: {}\n",
            self.cycles()
        );
        for (index, function) in graph.functions.iter().enumerate() {
            let own = home(function);
            let _ = writeln!(text, "\nfl={}\nfn={}", file(own), named(index, &function.name));
            let mut current = own.map(|it| it.file);
            let mut switch = |at: Option<Location>| {
                let at = at.or(own);
                let is_new = std::mem::replace(&mut current, at.map(|it| it.file)) != at.map(|it| it.file);
                if is_new { format!("fi={}\n", file(at)) } else { String::new() }
            };
            for (&at, cycles) in &function.lines {
                let _ = writeln!(text, "{}{} {cycles}", switch(at), line(at));
            }
            let calls = &graph.calls[graph.calls.partition_point(|it| it.caller < index)..];
            for call in calls.iter().take_while(|it| it.caller == index) {
                let Some(number) = call.callee else { continue };
                let (callee, CallCost { count, cycles, at, .. }) = (&graph.functions[number], *call);
                let _ = writeln!(text, "{}cfi={}\ncfn={}", switch(at), file(home(callee)), named(number, &callee.name));
                let _ = writeln!(text, "calls={count} {}\n{} {cycles}", line(home(callee)), line(at));
            }
        }
        text
    }
}

impl CallCost {
    fn key(&self) -> (usize, Option<usize>, Option<Location>, bool) {
        (self.caller, self.callee, self.at, self.is_inlined)
    }
}
