//! Instruction selection for compound operations, in code that LLVM's tree patterns have been over.
//!
//! Selection works on one block at a time, in three steps:
//!
//! 1. The block becomes a [`Graph`], within its [`BlockContext`].
//! 2. [`Match`]es are found by an operation's spelling (`spelled`), and by its meaning: each node gets its [`Cuts`],
//!    and the [`Expression`] of each cone is bound to the operations of the [`Catalogue`] (`bind`). Every match rests
//!    on a proof.
//! 3. `cover` chooses among the matches by the [cycle model](tram_target::cost).
//!
//! `selector` does this for two forms of each block and keeps the better. Before that, `accumulate` moves running values
//! into declared state, and a round with constant arrays seen as functions (`lookups`) places the operations that hold
//! a table. The explorer takes the same graph and cuts,
//! supplies the matches of operations that do not exist yet, and learns from a [`Preview`] what step 3 makes of them.
//!
//! `TRAM_LOG=tram_select=debug` traces the matches that are taken, and `trace` those that are declined.
//! `docs/selection.md` has the user's view.

#![warn(missing_docs)]

mod account;
mod accumulate;
mod adapter;
mod appraise;
mod bind;
mod catalogue;
mod chains;
mod context;
mod cover;
mod cuts;
mod estimate;
mod expression;
mod flow;
mod graph;
mod lookups;
mod matcher;
mod needs;
mod place;
mod preview;
mod reason;
mod regroup;
mod selector;
mod site;
mod spelled;
mod split;
#[cfg(test)]
mod tests;
mod tuning;
mod values;
mod word;

pub use account::{Account, OperationUse, OperationUses, can_choose};
pub use catalogue::Catalogue;
pub use context::BlockContext;
pub use cuts::{Cone, CutLimits, Cuts};
pub use estimate::{Estimate, estimate};
pub use expression::{Action, Arg, Evaluator, Expression, Step};
pub use graph::{Graph, Node, State};
pub use needs::Needs;
pub use preview::{Prediction, Preview, Previewer};
pub use reason::{Ineligible, Obstacle, Reason};
pub use selector::{run, run_on, spelled_out};
pub use site::{Match, Nodes, Operands, Site};
pub use word::Word;
