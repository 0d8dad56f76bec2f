//! Runs `opt` for a machine with operations on lanes.
//!
//! LLVM's vectorisers run first, and `tram-lanes` finds operations for what they make. Where it finds none that pay,
//! `opt` runs again and leaves those accesses scalar, so that trying vectors costs a loop nothing.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use tram_lanes::{Register, Selector};
use tram_osal::{ByteOrder, OpId};
use tram_support::{CacheKey, Diagnostic, write_atomic};
use tram_target::{Memory, Target};

use super::tools::{LAST_PASS, NO_VECTORS, Tools, read};
use super::{OptLevel, Request};
use crate::VectorReport;

/// Leaving one loop scalar can offer the vectorisers another. What the last run leaves, `llc` does by lanes.
const MOST_RUNS: usize = 3;

const VECTOR_OPTIONS: [&str; 6] = [
    "-vectorizer-min-trip-count=2",
    // This would carry a loaded element to the next iteration, which takes a shuffle where a load is cheaper.
    "-enable-load-in-loop-pre=false",
    "-disable-loop-idiom-memset",
    "-pass-remarks=loop-vectorize",
    "-pass-remarks-missed=loop-vectorize",
    "-pass-remarks-analysis=loop-vectorize",
];
const STATEMENT_PASSES: &str = ",function(tram-slp,early-cse)";
/// Merges and hoists the operations, and removes the instructions that they replace.
const TIDYING_PASSES: &str = "function(adce,instsimplify,early-cse,loop-mssa(licm),early-cse,adce)";

pub(super) struct Vectoriser<'a> {
    tools: &'a Tools<'a>,
    selector: Selector<'a>,
    /// Whether plain C is vectorised, beside the source's own vectors.
    is_automatic: bool,
    /// The operations that compute on lanes and belong to no family, which a report accounts for.
    own: BTreeSet<String>,
}

/// Adds what decides the choice of vector operations. An operation on words may have lanes too.
pub(super) fn key(request: Request, key: CacheKey) -> CacheKey {
    let (target, mut text) = (request.target, format!("{:?}", registers(request)));
    for op in operations(target) {
        let (operation, flat) = (target.opset.operation(op), target.opset.flatten(op).unwrap_or_default());
        let _ = writeln!(text, "{} {}\n{flat}", operation.name, operation.signature());
    }
    key.with(text).with(include_str!("vectors.rs")).with(include_str!("../vector_report.rs")).with(tram_lanes::SOURCES)
}

/// Ordinary registers, their low halves if they have 64 bits, and the wide ones.
fn registers(request: Request) -> Vec<Register> {
    let (target, order) = (request.target, request.target.byte_order());
    let word = |bits| Register { bits, is_word: true, alignment: Some(bits / 8), order };
    // A wide access puts the first byte lowest, which on a big-endian machine is not where any other element has it.
    let wide = target.wide_classes().iter().filter(|_| order == ByteOrder::Little).map(|class| {
        let alignment = matches!(class.memory, Memory::Whole { .. }).then_some(class.align);
        Register { bits: class.ty.bits(), is_word: false, alignment, order }
    });
    BTreeSet::from([32, target.word_bits]).into_iter().map(word).chain(wide).collect()
}

fn operations(target: &Target) -> Vec<OpId> {
    let scalar = target.selectable().filter(|op| target.operations[op].is_whole);
    target.vector_operations().chain(scalar).collect()
}

impl<'a> Vectoriser<'a> {
    /// None for a machine that can do nothing to lanes.
    pub fn new(request: Request<'a>, tools: &'a Tools<'a>) -> Option<Self> {
        let target = request.target;
        let selector = Selector::new(target.opset, &operations(target), &registers(request))?;
        let is_automatic = request.tuning.vectorises && matches!(request.sources.level, OptLevel::O2 | OptLevel::O3);
        let is_own = |op: &OpId| target.opset.family(*op).is_none() && !target.operations[op].effects.touches_memory();
        let own = target.vector_operations().filter(is_own).map(|op| target.opset.operation(op));
        let own =
            own.filter(|it| it.operands().any(|operand| operand.element_count > 1)).map(|it| it.name.to_uppercase());
        Some(Self { tools, selector, is_automatic, own: own.collect() })
    }

    /// Runs these passes and those for vectors.
    pub fn optimise(
        mut self,
        module: &Path,
        passes: &str,
        options: &[String],
        to: &Path,
    ) -> Result<VectorReport, Diagnostic> {
        let (text, register) = (to.with_extension("ll"), self.selector.widest());
        let passes = format!("{passes}{},function(tram-names)", if self.is_automatic { STATEMENT_PASSES } else { "" });
        let mut options = [options, &["-S".to_owned()]].concat();
        if self.is_automatic {
            options.extend(VECTOR_OPTIONS.map(String::from));
            options.push(format!("-tram-vector-bits={}", register.bits));
            options.push(format!("-tram-vector-align={}", register.alignment.unwrap_or(4)));
        } else {
            options.push(NO_VECTORS.into());
        }
        let (mut scalar, mut declined) = (BTreeSet::new(), Vec::new());
        for run in 1.. {
            let remarks = self.tools.optimise(module, &passes, &options, &text)?;
            let selection = self.selector.select(&read(&text)?);
            let (selected, others): (Vec<_>, Vec<_>) = selection.outcomes.into_iter().partition(|it| it.is_selected);
            let named = others.iter().flat_map(|web| [("at", &web.accesses), ("code-at", &web.code)]);
            let named =
                named.flat_map(|(kind, places)| places.iter().map(move |it| format!("-tram-scalar-{kind}={it}")));
            let new = Vec::from_iter(named.filter(|option| scalar.insert(option.clone())));
            let is_last = new.is_empty() || !self.is_automatic || run == MOST_RUNS;
            options.extend(new);
            declined.extend(others);
            if is_last {
                log::trace!("with vector operations:\n{}", selection.text.as_deref().unwrap_or("no change"));
                selection.text.map(|edited| write_atomic(&text, edited)).transpose()?;
                self.tools.optimise(&text, &format!("{TIDYING_PASSES},{LAST_PASS}"), &[], to)?;
                return Ok(VectorReport::new(&remarks, &selected, &declined, self.own));
            }
            log::info!("running opt again, with {} places kept scalar", scalar.len());
        }
        unreachable!("the last run returns")
    }
}
