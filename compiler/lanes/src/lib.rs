//! Chooses a machine's vector operations for LLVM's vector instructions.
//!
//! LLVM's vectorisers decide what may run in lanes, and write that with vectors of any size. This crate runs between
//! `opt` and `llc`. It reads those instructions (`read`), learns what the machine's operations do to lanes
//! (`catalogue`), finds the cheapest that are proved to compute the same (`cover`), and writes calls of them on whole
//! registers (`emit`). Code that would be no quicker so is left as it was, and is reported, so that the vectorisers can
//! run again without it. `docs/design/vectors.md` has the design.
//!
//! At the same point, [`fuse`] finds the compound instructions of an instruction table.

mod catalogue;
mod cover;
mod emit;
mod fuse;
mod graph;
mod lane;
mod llvm;
mod place;
mod range;
mod read;
mod tuning;

use std::collections::BTreeSet;

use tram_osal::{OpId, Opset};

pub use catalogue::Register;
use catalogue::{Catalogue, Shape};
use cover::{Cover, Matcher, Sums};
use emit::Code;
pub use fuse::{Compound, fuse};
use graph::{Graph, Kind, Node, RootKind};
use lane::LaneOp;
use llvm::{Edits, Function, Text};
pub use place::Place;
use read::Web;
use tuning::{LANE_MOVE, LARGEST_WEB, STACK_BYTES, WORTHWHILE};

/// All that decides a selection besides its inputs, for a cache's key.
pub const SOURCES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sources"));

/// The vector operations of one machine.
pub struct Selector<'a> {
    opset: &'a Opset,
    operations: Vec<OpId>,
    /// For each width of register with which something can be done, the widest first.
    matchers: Vec<Matcher<'a>>,
    /// For the widest, with every operation of the vector families too.
    adviser: Option<Matcher<'a>>,
}

/// What became of a module.
#[derive(Default)]
pub struct Selection {
    /// The new module, unless nothing changed.
    pub text: Option<String>,
    /// For each web of vector instructions.
    pub outcomes: Vec<Outcome>,
}

/// What became of instructions that pass vectors to one another.
pub struct Outcome {
    /// Where their loads and stores come from.
    pub accesses: BTreeSet<Place>,
    /// Where the others come from, if there are no loads or stores.
    pub code: BTreeSet<Place>,
    /// If not, they would be no quicker than scalar code, and were left as they were.
    pub is_selected: bool,
    /// The machine's operations that they use, or would.
    pub operations: Vec<String>,
    /// The instructions that no operation does, such as `fmul on 32-bit lanes`.
    pub lacks: Vec<String>,
    /// Whether an access is not known to be aligned as the machine needs.
    pub is_unaligned: bool,
    /// Operations that would make up for what is lacking, if any were found.
    pub advice: Vec<String>,
}

impl<'a> Selector<'a> {
    /// `operations` are those that the machine can run on whole operands. Registers with which they can do nothing to
    /// lanes are left out.
    pub fn new(opset: &'a Opset, operations: &[OpId], registers: &[Register]) -> Option<Self> {
        let mut catalogues = Vec::from_iter(registers.iter().map(|&it| Catalogue::new(opset, it, operations, &[])));
        catalogues.retain(Catalogue::is_useful);
        catalogues.sort_by_key(|catalogue| std::cmp::Reverse(catalogue.register.bits));
        let matchers = Vec::from_iter(catalogues.into_iter().map(Matcher::new));
        (!matchers.is_empty()).then(|| Self { opset, operations: operations.to_vec(), matchers, adviser: None })
    }

    /// The widest register with which the machine can do something to lanes.
    pub fn widest(&self) -> Register {
        self.matchers[0].catalogue.register
    }

    /// Takes a module as `opt -S` prints it after the pass `tram-names`.
    pub fn select(&mut self, module: &str) -> Selection {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let search = thread.spawn_scoped(scope, || self.select_here(module)).expect("a thread can be started");
            search.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn select_here(&mut self, module: &str) -> Selection {
        let (text, mut edits, mut outcomes) = (Text::new(module), Edits::default(), Vec::new());
        for function in text.functions() {
            let (mut graph, webs) = read::read(&function);
            for web in webs.iter().filter(|web| web.nodes.len() <= LARGEST_WEB) {
                outcomes.extend(self.select_web(&function, &mut graph, web, &mut edits));
            }
        }
        Selection { text: (!edits.is_empty()).then(|| edits.apply(&text)), outcomes }
    }

    fn select_web<'t>(
        &mut self,
        function: &Function<'t>,
        graph: &mut Graph<'t>,
        web: &Web,
        edits: &mut Edits,
    ) -> Option<Outcome> {
        let limit = WORTHWHILE * web_scalar_cost(function, graph, web);
        let tried =
            self.matchers.iter_mut().filter_map(|it| Some((best_code(function, graph, web, it)?, &it.catalogue)));
        let (code, catalogue) = tried.min_by(|a, b| a.0.cost.total_cmp(&b.0.cost))?;
        let operations = Vec::from_iter(code.operations.iter().map(|&index| catalogue.operations[index].name.clone()));
        log::debug!("{} nodes cost {} with {operations:?}, against at most {limit}", web.nodes.len(), code.cost);
        let is_selected = code.cost <= limit;
        let lacks = BTreeSet::from_iter(code.fallbacks.iter().filter_map(|&id| describe(function, &graph[id])));
        let mut advice = Vec::new();
        if !is_selected || !lacks.is_empty() {
            let adviser = self.adviser();
            let better =
                best_code(function, graph, web, adviser).filter(|it| it.cost <= limit.min(WORTHWHILE * code.cost));
            let used = better.iter().flat_map(|it| &it.operations).map(|&index| &adviser.catalogue.operations[index]);
            advice.extend(used.filter(|it| it.is_missing).map(|it| it.name.clone()));
        }
        if is_selected {
            edits.append(code.edits);
        }
        let loads = web.nodes.iter().filter(|&&id| graph[id].kind == Kind::Load).filter_map(|&id| graph[id].line);
        let stores = web.roots.iter().filter(|root| root.kind == RootKind::Store).map(|root| root.line);
        let accesses: BTreeSet<_> = loads.chain(stores).filter_map(|line| function.text.place(line)).collect();
        let others =
            web.nodes.iter().filter(|_| accesses.is_empty()).filter_map(|&id| function.text.place(graph[id].line?));
        let places = others.collect();
        let (lacks, is_unaligned) = (lacks.into_iter().collect(), code.is_unaligned);
        Some(Outcome { accesses, code: places, is_selected, operations, lacks, is_unaligned, advice })
    }

    fn adviser(&mut self) -> &mut Matcher<'a> {
        let (opset, register, present) = (self.opset, self.widest(), &self.operations);
        self.adviser.get_or_insert_with(|| {
            let missing = opset.all_ids().filter(|&id| opset.family(id).is_some() && !present.contains(&id));
            Matcher::new(Catalogue::new(opset, register, present, &Vec::from_iter(missing)))
        })
    }
}

/// The cheapest of the ways to hold a web's sums: by lanes as LLVM has them, as scalars, and as partial sums.
fn best_code<'a>(function: &Function<'a>, graph: &mut Graph<'a>, web: &Web, matcher: &mut Matcher) -> Option<Code> {
    matcher.allow(web.nodes.len());
    let mut cover = Cover::new(graph, matcher);
    let has_sum = web.roots.iter().any(|root| root.kind == RootKind::Reduce(LaneOp::Binary(tram_osal::BinaryOp::Add)));
    let shapes = [Shape::Total, Shape::Partial].into_iter().filter(|_| has_sum).map(Some).chain([None]);
    let codes = shapes.filter_map(|shape| {
        let sums = shape.map(|shape| Sums::new(&cover, web, shape));
        emit::emit(function, &mut cover, web, sums)
    });
    codes.min_by(|a, b| a.cost.total_cmp(&b.cost))
}

/// What an instruction costs a lane at a time.
fn scalar_cost(node: &Node) -> f32 {
    let steps = match node.kind {
        Kind::Lane(op) if op.is_resize() => 0.0,
        Kind::Lane(LaneOp::Min { .. } | LaneOp::Max { .. } | LaneOp::Abs) => 2.0,
        Kind::Lane(LaneOp::Saturating { .. }) => 3.0,
        Kind::Lane(_) | Kind::Load => 1.0,
        _ => 0.0,
    };
    node.weight * node.lanes as f32 * steps
}

fn web_scalar_cost(function: &Function, graph: &Graph, web: &Web) -> f32 {
    let node = |node: &Node| match node.kind {
        Kind::Foreign { in_register: true } => node.weight * node.lanes as f32 * LANE_MOVE,
        _ => scalar_cost(node),
    };
    let root = |root: &graph::Root| {
        let steps = match root.kind {
            RootKind::Foreign { in_register } => LANE_MOVE * f32::from(u8::from(in_register)),
            RootKind::Store | RootKind::Reduce(_) => 1.0,
        };
        function.weight(root.line) * graph[root.operand].lanes as f32 * steps
    };
    web.nodes.iter().map(|&id| node(&graph[id])).chain(web.roots.iter().map(root)).sum()
}

/// An instruction that computes, in the words of a report.
fn describe(function: &Function, node: &Node) -> Option<String> {
    let instruction =
        function.text.instruction(node.line.filter(|_| matches!(node.kind, Kind::Lane(_) | Kind::Shuffle(_)))?)?;
    let name = instruction.intrinsic().map_or(instruction.opcode, |(_, name, _)| name);
    let bits = instruction.operand(0).filter(|_| node.bits == 1).map_or(node.bits, |operand| operand.ty.element.bits);
    Some(format!("{name} on {bits}-bit lanes"))
}
