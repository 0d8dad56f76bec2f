//! Sorts the subgraphs of all blocks by what they compute, and keeps the shapes that could save the most.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_osal::Opset;
use tram_select::{Catalogue, Graph};

use super::Limits;
use super::blocks::HotBlock;
use super::enumerate::Subgraph;
use super::pattern::Pattern;

/// The most shapes that are compared and costed.
const MAX_SHAPES: usize = 3000;

/// A subgraph, and the index of its block.
pub(super) type Located = (usize, Subgraph);

/// A pattern, and where it occurs, in the order of the subgraphs.
pub(super) struct Shape {
    pub pattern: Pattern,
    pub occurrences: Vec<Occurrence>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Occurrence {
    pub subgraph: usize,
    /// The constants there that the pattern takes as inputs.
    pub constants: SmallVec<[u64; 2]>,
}

/// Where subgraphs differ only in constants, a shape that takes one or all of those as inputs joins them.
pub(super) fn shapes(graphs: &[Graph], subgraphs: &[Located], limits: &Limits) -> Vec<Shape> {
    let pattern_at = |index: usize, constants: &[u64]| {
        let (block, subgraph) = &subgraphs[index];
        Pattern::of(&graphs[*block], subgraph, constants)
    };
    let mut exact = FxHashMap::<Pattern, Vec<Occurrence>>::default();
    for subgraph in 0..subgraphs.len() {
        exact.entry(pattern_at(subgraph, &[])).or_default().push(Occurrence { subgraph, constants: SmallVec::new() });
    }

    let mut general = FxHashMap::<Pattern, Vec<Vec<Occurrence>>>::default();
    for (pattern, occurrences) in &exact {
        let constants = pattern.constants();
        let all = Some(&constants[..]).filter(|all| all.len() > 1);
        for chosen in constants.chunks(1).chain(all).filter(|chosen| pattern.inputs + chosen.len() <= limits.inputs) {
            let group = occurrences.iter().map(|it| Occurrence { subgraph: it.subgraph, constants: chosen.into() });
            general.entry(pattern_at(occurrences[0].subgraph, chosen)).or_default().push(group.collect());
        }
    }
    // An input for a constant is of use only if it takes several values, or stands where others have a variable.
    for (pattern, groups) in general {
        if groups.len() > 1 || exact.contains_key(&pattern) {
            exact.entry(pattern).or_default().extend(groups.concat());
        }
    }
    exact.values_mut().for_each(|occurrences| occurrences.sort_unstable());
    exact.into_iter().map(|(pattern, occurrences)| Shape { pattern, occurrences }).collect()
}

/// The shapes that save the most moves. Each size in each block gets its turn, or the many large subgraphs of the
/// hottest block would crowd out all that has to fill the gaps between them.
pub(super) fn most_promising(shapes: Vec<Shape>, blocks: &[HotBlock], subgraphs: &[Located]) -> Vec<Shape> {
    let moves_saved = |occurrence: &Occurrence| {
        let (block, subgraph) = &subgraphs[occurrence.subgraph];
        blocks[*block].count as f64 * f64::from(subgraph.moves_saved)
    };
    let with_saving = |shape: Shape| (shape.occurrences.iter().map(moves_saved).sum::<f64>() as u64, shape);
    let mut shapes: Vec<_> = shapes.into_iter().map(with_saving).collect();
    shapes.sort_by_cached_key(|(saved, shape)| (Reverse(*saved), shape.occurrences[0].clone()));

    let mut seen = FxHashMap::<_, u64>::default();
    let mut ranked = Vec::new();
    for (saved, shape) in shapes {
        let (block, expression) = (subgraphs[shape.occurrences[0].subgraph].0, &shape.pattern.expression);
        let rank = seen.entry((block, expression.steps.len(), expression.results.len())).or_default();
        *rank += 1;
        ranked.push((Reverse(saved / (*rank + 3) / expression.steps.len() as u64), shape));
    }
    ranked.sort_by_key(|(merit, _)| *merit);
    ranked.into_iter().take(MAX_SHAPES).map(|(_, shape)| shape).collect()
}

/// Joins the shapes that compute the same. The pattern with the fewest steps stands for them.
pub(super) fn merge_equivalents(shapes: Vec<Shape>, catalogue: &Catalogue, opset: &Opset) -> Vec<Shape> {
    let fingerprints: Vec<_> = shapes.par_iter().map(|shape| shape.pattern.fingerprint(catalogue, opset)).collect();
    let (mut classes, mut known) = (Vec::<Shape>::new(), FxHashMap::default());
    for (shape, fingerprint) in shapes.into_iter().zip(fingerprints) {
        let index = *known.entry(fingerprint).or_insert(classes.len());
        let Some(class) = classes.get_mut(index) else {
            classes.push(shape);
            continue;
        };
        if shape.pattern.expression.steps.len() < class.pattern.expression.steps.len() {
            class.pattern = shape.pattern;
        }
        class.occurrences.extend(shape.occurrences);
        class.occurrences.sort_unstable();
        class.occurrences.dedup_by_key(|occurrence| occurrence.subgraph);
    }
    classes
}
