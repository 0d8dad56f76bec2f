//! What selection would make of a block if the machine had more operations.
//!
//! The caller [assumes](Target::assume_operation) the operations and says where they match. The choice among those
//! matches and the machine's own, and the price of the result, come from the code that the compiler runs.
//!
//! Only the block as it is written is covered. The compiler also tries it reshaped, and may find further matches by
//! their meaning or with a result to spare, so it can do better than a preview says. It does worse where it does
//! not find a match that the caller supplied.

use tram_ir::Inst;
use tram_osal::OpId;
use tram_target::Target;

use crate::catalogue::Catalogue;
use crate::context::BlockContext;
use crate::cover::Cover;
use crate::estimate::{Estimate, estimate};
use crate::graph::{Graph, State};
use crate::matcher::Matcher;
use crate::site::Match;
use crate::tuning::MARGIN;
use crate::values::Values;

/// Makes the previews for one machine. It remembers its proofs from one block to the next.
pub struct Previewer<'a>(Matcher<'a>);

impl<'a> Previewer<'a> {
    /// `catalogue` is that of `target`.
    pub fn new(target: &'a Target, catalogue: &'a Catalogue) -> Self {
        Self(Matcher::new(target, catalogue))
    }

    /// Its nodes are numbered as those of any other [`Graph`] of the same block.
    pub fn preview(&mut self, insts: &[Inst], context: &'a BlockContext) -> Preview<'a> {
        let graph = Graph::new(self.0.target, self.0.catalogue, context, insts);
        Preview {
            own_matches: self.0.matches(&graph),
            unchanged: estimate(self.0.target, insts, context),
            cover: Cover::new(graph, insts, Values::unused_in(insts, context)),
        }
    }
}

/// A block, ready to be covered any number of times.
pub struct Preview<'a> {
    cover: Cover<'a>,
    own_matches: Vec<Match>,
    unchanged: Estimate,
}

/// A block after selection.
pub struct Prediction {
    /// What one run of it takes.
    pub estimate: Estimate,
    /// What became of each node.
    pub states: Vec<State>,
    /// The operation of each match that was taken.
    pub taken: Vec<OpId>,
}

impl<'a> Preview<'a> {
    /// The block before selection.
    pub fn graph(&self) -> &Graph<'a> {
        &self.cover.graph
    }

    /// The cycles that a match would gain if it were the only one. This is quick, where [`select`](Self::select) goes
    /// over the whole block.
    pub fn gain(&self, candidate: &Match) -> f32 {
        self.cover.gain(candidate).unwrap_or(0.0)
    }

    /// Covers the block with the machine's own matches and these.
    pub fn select<'m>(&'m self, assumed: impl IntoIterator<Item = &'m Match>) -> Prediction {
        let states_of = |graph: &Graph| graph.nodes.iter().map(|node| node.state).collect();
        let covered = self.cover.clone().run(self.own_matches.iter().chain(assumed), &|_, pays| pays);
        let taken: Vec<_> = covered.decisions.iter().filter(|it| it.obstacle.is_none()).map(|it| it.op).collect();
        if !taken.is_empty() {
            let states = states_of(&covered.graph);
            let estimate = estimate(self.graph().target, &covered.graph.into_insts(), self.graph().context);
            if estimate.cycles < self.unchanged.cycles - MARGIN {
                return Prediction { estimate, states, taken };
            }
        }
        Prediction { estimate: self.unchanged, states: states_of(self.graph()), taken: Vec::new() }
    }
}
