//! A part of a block that one instruction could replace, and the operation that would.

use smallvec::{SmallVec, smallvec};
use tram_ir::Operand;
use tram_osal::OpId;
use tram_target::Target;

use crate::adapter::Adapter;
use crate::graph::{Graph, State};
use crate::reason::Obstacle;

/// A few operands.
pub type Operands = SmallVec<[Operand; 4]>;
/// Nodes of a [`Graph`], in rising order.
pub type Nodes = SmallVec<[usize; 8]>;
/// The operand of each input of an operation that some matched result reads.
pub(crate) type Inputs = SmallVec<[Option<Operand>; 4]>;

/// Some nodes of a [`Graph`], with what goes into them and what comes out.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub(crate) inputs: Inputs,
    /// For each result of the operation, the node that it replaces. One that nothing needs has none.
    pub(crate) roots: SmallVec<[Option<usize>; 2]>,
    pub(crate) nodes: Nodes,
}

/// An operation at a site.
#[derive(Clone, PartialEq)]
pub struct Match {
    pub(crate) op: OpId,
    /// How many of the operation's results are outputs. The others are stores.
    pub(crate) output_count: usize,
    pub(crate) site: Site,
    /// Only for an operation with one result.
    pub(crate) adapter: Option<Adapter>,
}

impl Site {
    /// `nodes` holds the roots, and all between them and the inputs.
    pub fn new(roots: &[usize], nodes: Nodes, inputs: &[Operand]) -> Self {
        let (roots, inputs) = (roots.iter().copied().map(Some), inputs.iter().copied().map(Some));
        Self { inputs: inputs.collect(), roots: roots.collect(), nodes }
    }

    /// The nodes whose results or stores the instruction takes over.
    pub fn roots(&self) -> impl Iterator<Item = usize> {
        self.roots.iter().flatten().copied()
    }

    /// The roots, and all between them and the inputs.
    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// What the instruction reads. An input that no matched result depends on gets 0.
    pub fn operands(&self) -> Operands {
        self.inputs.iter().map(|input| input.unwrap_or(Operand::Const(0))).collect()
    }

    pub(crate) fn is_root(&self, node: usize) -> bool {
        self.roots.contains(&Some(node))
    }

    /// The last root, which becomes the instruction.
    pub(crate) fn anchor(&self) -> usize {
        self.roots().max().expect("a site has a root")
    }

    /// The nodes that go away if the site is replaced. The others are needed elsewhere, and so are computed twice.
    pub fn freed(&self, graph: &Graph) -> Result<Nodes, Obstacle> {
        let shares = self.freed_shares(graph, |_| false)?;
        Ok(self.nodes.iter().zip(shares).filter(|&(_, share)| share == 1.0).map(|(&node, _)| node).collect())
    }

    /// For each node, how much of its cost goes away with the site.
    ///
    /// A node goes away whole if all its readers do. One that has other readers stays; but if `is_shareable` says that
    /// each of those can absorb it too, it will go in the end, and each reader is credited with its part. Technology
    /// mappers call that *area flow*.
    pub(crate) fn freed_shares(
        &self,
        graph: &Graph,
        is_shareable: impl Fn(usize) -> bool,
    ) -> Result<SmallVec<[f32; 8]>, Obstacle> {
        let mut shares: SmallVec<[f32; 8]> = smallvec![0.0; self.nodes.len()];
        // Readers come after what they read, so their shares are known first.
        for (index, &id) in self.nodes.iter().enumerate().rev() {
            let node = &graph.nodes[id];
            let readers = self.nodes.iter().zip(&shares).skip(index + 1);
            let absorbed: f32 = readers.map(|(&reader, share)| share * graph.reads(reader, id) as f32).sum();
            let uses = graph.uses(id) as f32;
            let is_input = self.inputs.iter().flatten().any(|&input| node.defines(input));
            shares[index] = match node.state {
                State::Fused | State::Removed => return Err(Obstacle::Overlap),
                _ if self.is_root(id) && is_input => return Err(Obstacle::Order),
                _ if self.is_root(id) => 1.0,
                State::Original if !is_input && absorbed >= uses => 1.0,
                State::Original if node.effects.touches_memory() => return Err(Obstacle::SharedLoad),
                State::Original if !is_input && is_shareable(id) => absorbed / uses,
                State::Original | State::Earlier => 0.0,
            };
        }
        Ok(shares)
    }
}

impl Match {
    /// Claims, without a proof, that an operation with so many outputs computes what the site does. Only a
    /// [`Preview`](crate::Preview) takes such a match.
    pub fn assumed(op: OpId, output_count: usize, site: Site) -> Self {
        Self { op, output_count, site, adapter: None }
    }

    /// Where it is.
    pub fn site(&self) -> &Site {
        &self.site
    }

    pub(crate) fn latency(&self, target: &Target) -> f32 {
        let ops = self.adapter.map(|adapter| adapter.op).into_iter().chain([self.op]);
        ops.map(|op| target.operations[&op].latency).sum::<i32>() as f32
    }

    /// Whether the operation only stands in for something simpler here, and does not do what it was made for.
    pub(crate) fn is_degenerate(&self) -> bool {
        let operands = self.site.operands();
        let is_neutral = |input: &Operand| matches!(input, Operand::Const(0 | 1 | u32::MAX));
        let is_idle = |(at, input): (usize, &Operand)| is_neutral(input) || operands[..at].contains(input);
        self.adapter.is_some() || self.site.nodes.len() == 1 || operands.iter().enumerate().any(is_idle)
    }
}
