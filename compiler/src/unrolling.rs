//! LLVM does the unrolling. So the interface is shown the loops of a translation in which none is unrolled, and its
//! answers go into the real one as if they were pragmas in the source.

use rustc_hash::{FxHashMap, FxHashSet};

use tram_backend::iterations;
use tram_interface::{Hooks, LoopFacts, Stage};
use tram_ir::{BlockId, Cfg, Module};
use tram_target::Target;

/// The options for `opt` that carry the interface's answers about the loops of `rolled`.
pub(crate) fn unrolling_options(mut rolled: Module, target: &Target, hooks: &Hooks) -> Vec<String> {
    let (mut asked, mut answers) = (FxHashSet::default(), Vec::new());
    hooks.visit_all(&mut rolled, Stage::Unrolling, |function| {
        let cfg = Cfg::new(function);
        let outer: FxHashSet<_> = cfg.outer.iter().flatten().collect();
        let mut sizes: FxHashMap<BlockId, usize> = FxHashMap::default();
        for (block, header) in function.blocks.iter().zip(&cfg.header) {
            header.iter().for_each(|&header| *sizes.entry(header).or_default() += block.insts.len());
        }
        for &header in cfg.order.iter().filter(|header| sizes.contains_key(header) && !outer.contains(header)) {
            let latches = cfg.predecessors[header].iter().filter(|&&from| cfg.header[from] == Some(header));
            let line = latches.map(|&latch| function.blocks[latch].line).find(|line| line.line > 0);
            if let Some(line) = line.filter(|&line| asked.insert((line.file, line.line))) {
                let facts =
                    LoopFacts { line, operations: sizes[&header], iterations: iterations(function, header, target) };
                answers.extend(hooks.copies(&facts).map(|copies| (line, copies)));
            }
        }
    });
    let file = |index: u32| &rolled.files[index as usize];
    answers.into_iter().map(|(at, copies)| format!("-tram-unroll-at={copies},{},{}", at.line, file(at.file))).collect()
}
