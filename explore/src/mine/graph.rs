//! The data-flow graph of one hot block, with what the machine charges for each node.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_adf::{Machine, UnitId};
use tram_ir::{self as ir, BlockId, Inst, Op, Operand, SymbolId, Value};
use tram_osal::{OpId, Opset, Primitive};

/// How often each block of a program ran.
pub type BlockCounts = FxHashMap<(SymbolId, BlockId), u64>;

/// A comparison's result takes this long to guard the moves that make a choice.
const SELECT_LATENCY: f32 = 2.0;

/// Where a node takes an input from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    Node(usize),
    /// A word that is only known when the program is linked or run.
    Outside(Operand),
    Constant(u32),
}

/// What part a node can play in a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Pure(OpId),
    Load(OpId),
    Store(OpId),
    Fixed,
}

pub struct Node {
    pub role: Role,
    pub sources: SmallVec<[Source; 3]>,
    pub users: SmallVec<[usize; 2]>,
    /// Its result is needed after the block's last instruction.
    pub escapes: bool,
    /// It lies on a dependence cycle of a loop that is this block alone.
    pub recurs: bool,
    /// The units that can run it; none for what moves alone perform.
    pub units: SmallVec<[UnitId; 2]>,
    pub latency: f32,
    pub line: ir::Line,
}

/// Nodes come after their sources.
pub struct Graph {
    pub nodes: Vec<Node>,
    pub count: u64,
    pub is_loop: bool,
    /// Which of the task's programs it belongs to.
    pub program: usize,
}

impl Role {
    pub fn operation(self) -> Option<OpId> {
        match self {
            Self::Pure(op) | Self::Load(op) | Self::Store(op) => Some(op),
            Self::Fixed => None,
        }
    }

    pub fn touches_memory(self) -> bool {
        matches!(self, Self::Load(_) | Self::Store(_))
    }

    fn of(inst: &Inst, opset: &Opset) -> Option<Self> {
        let op = match inst.op {
            Op::Machine(op) if inst.guard.is_none() => op,
            Op::Select => opset.find("SELECT")?,
            _ => return None,
        };
        let (operation, flat) = (opset.derived(op), opset.flatten(op).ok()?);
        let is_ordinary = inst.access.is_none_or(|access| access.space == 0 && !access.volatile);
        let effects: Vec<_> = flat.nodes.iter().map(|node| node.primitive).filter(|it| !it.is_pure()).collect();
        match (&effects[..], inst.outputs.len()) {
            _ if operation.has_state() => None,
            ([], 1) => Some(Self::Pure(op)),
            ([Primitive::Load(_)], 1) if is_ordinary => Some(Self::Load(op)),
            ([Primitive::Store(_)], 0) if is_ordinary => Some(Self::Store(op)),
            _ => None,
        }
    }
}

impl Graph {
    /// The graph of every block that ran.
    pub fn all(
        module: &ir::Module,
        counts: &BlockCounts,
        program: usize,
        machine: &Machine,
        opset: &Opset,
    ) -> Vec<Self> {
        let mut graphs = Vec::new();
        for (symbol, function) in module.functions() {
            let uses = function.use_counts();
            for (id, block) in function.blocks.iter_enumerated() {
                let Some(&count) = counts.get(&(symbol, id)).filter(|&&count| count > 0) else { continue };
                let mut graph = Self { nodes: Vec::new(), count, is_loop: false, program };
                let mut defined = FxHashMap::default();
                block.insts.iter().for_each(|inst| graph.add(inst, &mut defined, machine, opset));
                for (&value, &index) in &defined {
                    let node = &mut graph.nodes[index];
                    node.escapes = uses[value] as usize > node.users.len();
                }
                for edge in block.end.edges().iter().filter(|edge| edge.target == id) {
                    graph.is_loop = true;
                    for (&param, argument) in block.params.iter().zip(&edge.args) {
                        if let Some(&last) = argument.value().and_then(|value| defined.get(&value)) {
                            graph.mark_recurrence(param, last);
                        }
                    }
                }
                graphs.push(graph);
            }
        }
        graphs
    }

    /// The operations that it ran, as a measure of its share in the run.
    pub fn weight(&self) -> f64 {
        self.count as f64 * self.nodes.len() as f64
    }

    fn add(&mut self, inst: &Inst, defined: &mut FxHashMap<Value, usize>, machine: &Machine, opset: &Opset) {
        let index = self.nodes.len();
        let source = |operand: Operand| match operand {
            Operand::Const(word) => Source::Constant(word),
            _ => {
                operand.value().and_then(|it| defined.get(&it)).map_or(Source::Outside(operand), |&at| Source::Node(at))
            }
        };
        let sources: SmallVec<_> = inst.operands().map(source).collect();
        for &source in &sources {
            if let Source::Node(producer) = source {
                self.nodes[producer].users.push(index);
            }
        }
        // One of several results cannot be named by its node, so it counts as coming from outside.
        if let [value] = inst.outputs[..] {
            defined.insert(value, index);
        }

        let name = inst.op.operation().map_or("", |op| &opset.operation(op).name);
        let latency = |(unit, operation): (UnitId, _)| {
            machine.units[unit]
                .operations
                .get(operation)
                .and_then(|it: &tram_adf::Operation| it.latency(inst.inputs.len() as u32 + 1))
        };
        let fastest = machine.units_with(name).filter_map(latency).min().unwrap_or(1);
        self.nodes.push(Node {
            role: Role::of(inst, opset).unwrap_or(Role::Fixed),
            sources,
            users: SmallVec::new(),
            escapes: false,
            recurs: false,
            units: machine.units_with(name).map(|(unit, _)| unit).collect(),
            latency: if inst.op == Op::Select { SELECT_LATENCY } else { fastest as f32 },
            line: inst.line,
        });
    }

    /// Marks the paths from a parameter to the node that gives its next value.
    fn mark_recurrence(&mut self, param: Value, last: usize) {
        let mut follows = Vec::new();
        for node in &self.nodes[..=last] {
            follows.push(node.sources.iter().any(|&source| match source {
                Source::Node(producer) => follows[producer],
                _ => source == Source::Outside(param.into()),
            }));
        }
        let mut stack = vec![last];
        while let Some(index) = stack.pop() {
            if std::mem::take(&mut follows[index]) {
                self.nodes[index].recurs = true;
                stack.extend(self.nodes[index].sources.iter().filter_map(|source| source.node()));
            }
        }
    }
}

impl Source {
    pub fn node(self) -> Option<usize> {
        if let Self::Node(index) = self { Some(index) } else { None }
    }
}
