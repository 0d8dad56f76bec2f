//! Threads: steps that hand the state on to one another, within blocks and through their parameters.

use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::{BlockId, Cfg, Edge, Function, Operand, Value};

use super::steps::{Step, Version};

/// The versions that are to live in the state.
#[derive(Default)]
pub(crate) struct Thread<'a> {
    pub steps: Vec<&'a Step>,
    /// Blocks whose parameters arrive in the state, and those parameters.
    pub merges: Vec<(BlockId, Version)>,
}

impl PartialEq for Thread<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.merges == other.merges
            && self.steps.iter().map(|&it| &raw const *it).eq(other.steps.iter().map(|&it| &raw const *it))
    }
}

/// How the steps and the parameters of a function are linked.
pub(crate) struct Links<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    defining: FxHashMap<&'a Version, &'a Step>,
    needing: FxHashMap<&'a Version, Vec<&'a Step>>,
    blocks: FxHashMap<Value, BlockId>,
    /// The edges that pass each value.
    passing: FxHashMap<Operand, Vec<&'a Edge>>,
}

/// What an edge passes to these parameters of its target.
pub(crate) fn passed(function: &Function, edge: &Edge, params: &Version) -> Version {
    let place = |word: Operand| function.blocks[edge.target].params.iter().position(|&param| word == param.into());
    params.iter().map(|&word| place(word).map_or(Operand::Undefined, |place| edge.args[place])).collect()
}

/// The edges into a block, each as its block and its index there. Of equal ones only the first is given.
pub(crate) fn edges_into(function: &Function, cfg: &Cfg, id: BlockId) -> Vec<(BlockId, usize)> {
    let mut sources = cfg.predecessors[id].clone();
    sources.dedup();
    let of = |from: BlockId| {
        let edges = function.blocks[from].end.edges();
        (0..edges.len())
            .filter(move |&at| edges[at].target == id && !edges[..at].contains(&edges[at]))
            .map(move |at| (from, at))
    };
    sources.into_iter().flat_map(of).collect()
}

impl<'a> Links<'a> {
    pub fn new(function: &'a Function, cfg: &'a Cfg, steps: impl Iterator<Item = &'a Step>) -> Self {
        let (defining, needing, blocks, passing) = Default::default();
        let mut links = Self { function, cfg, defining, needing, blocks, passing };
        for step in steps {
            links.defining.extend(step.defines.as_ref().map(|version| (version, step)));
            links.needing.entry(&step.needs).or_default().push(step);
        }
        for &id in &cfg.order {
            let block = &function.blocks[id];
            links.blocks.extend(block.params.iter().filter(|_| id != Function::ENTRY).map(|&param| (param, id)));
            for edge in block.end.edges() {
                edge.args.iter().for_each(|&arg| links.passing.entry(arg).or_default().push(edge));
            }
        }
        links
    }

    /// The threads through a step that are worth pricing: within each loop around it and within the function, and each
    /// with and without what comes after it.
    pub fn threads(&self, seed: &'a Step) -> Vec<Thread<'a>> {
        let mut threads = Vec::new();
        for header in self.cfg.loops_around(seed.block).map(Some).chain([None]) {
            let is_within = |block| header.is_none() || self.cfg.loops_around(block).any(|it| Some(it) == header);
            for thread in [false, true].map(|goes_on| self.grow(seed, goes_on, is_within)) {
                threads.extend((!threads.contains(&thread)).then_some(thread));
            }
        }
        threads
    }

    fn grow(&self, seed: &'a Step, goes_on: bool, is_within: impl Fn(BlockId) -> bool) -> Thread<'a> {
        let (mut thread, mut replaced, mut seen) = (Thread::default(), FxHashSet::default(), FxHashSet::default());
        let (mut steps, mut versions) = (vec![seed], Vec::<(Version, bool)>::new());
        loop {
            // The flag says that the version is in the state.
            let (version, is_held) = if let Some(step) = steps.pop() {
                if is_within(step.block) && step.roots.iter().all(|&root| !replaced.contains(&(step.block, root))) {
                    replaced.extend(step.roots.iter().map(|&root| (step.block, root)));
                    versions.extend(
                        step.defines.clone().map(|it| (it, true)).into_iter().chain([(step.needs.clone(), false)]),
                    );
                    thread.steps.push(step);
                }
                continue;
            } else if let Some(next) = versions.pop() {
                next
            } else {
                break;
            };
            if !seen.insert((version.clone(), is_held)) {
                continue;
            }
            if is_held {
                let onward = self.needing.get(&version).into_iter().flatten().filter(|step| step.saving > 0.0);
                steps.extend(onward.filter(|step| goes_on || step.defines.is_none()));
                versions.extend(self.receivers(&version).filter(|_| goes_on).map(|params| (params, false)));
            } else if let Some(step) = self.defining.get(&version) {
                steps.extend(step.is_worth_following().then_some(step));
            } else if let Some(id) = self.block_of(&version).filter(|&id| is_within(id))
                && thread.merges.iter().all(|merge| merge.0 != id)
            {
                let edges = edges_into(self.function, self.cfg, id).into_iter();
                let edges = edges.map(|(from, at)| &self.function.blocks[from].end.edges()[at]);
                versions.extend(edges.map(|edge| (passed(self.function, edge, &version), false)));
                versions.push((version.clone(), true));
                thread.merges.push((id, version));
            }
        }
        thread.steps.sort_by_key(|step| (step.block, step.anchor()));
        thread.merges.sort();
        thread
    }

    /// The block of which all the words are different parameters.
    fn block_of(&self, version: &Version) -> Option<BlockId> {
        let words: Vec<_> = version.iter().filter(|&&word| word != Operand::Undefined).collect();
        let block = |word: &Operand| self.blocks.get(&word.value()?).copied();
        let is_own = |at: usize| block(words[at]) == block(words[0]) && !words[..at].contains(&words[at]);
        block(words.first()?).filter(|_| (0..words.len()).all(is_own))
    }

    /// The parameters that all the words of a version are passed to.
    fn receivers(&self, version: &Version) -> impl Iterator<Item = Version> {
        let first = version.iter().find(|&&word| word != Operand::Undefined);
        first.and_then(|word| self.passing.get(word)).into_iter().flatten().filter_map(|edge| {
            let param = |&word: &Operand| match word {
                Operand::Undefined => Some(word),
                _ => Some(
                    self.function.blocks[edge.target].params[edge.args.iter().position(|&arg| arg == word)?].into(),
                ),
            };
            version.iter().map(param).collect()
        })
    }
}
