//! Selection's constants. Every bound is a count and none is a time, so the result does not depend on the host, and
//! the work is linear in the size of the program.

// What is looked at.

/// How many instructions deep a block looks into earlier ones.
pub(crate) const EARLIER_DEPTH: u32 = 2;
/// Longer DAGs are not matched step by step.
pub(crate) const MOST_STEPS: usize = 256;
/// An operation of more steps always beats them, and searching them again would take seconds for each use.
pub(crate) const LONGEST_SPLIT: usize = 24;
/// LLVM makes a choice of a branch with this many steps, such as a minimum or a magnitude, whatever its threshold.
pub(crate) const SHORT_OPERATION: usize = 3;

/// The entries of the largest constant array that is seen into.
pub(crate) const LARGEST_TABLE: u32 = 4096;
/// How often bits are followed round a function's loops before the rest is taken as unknown.
pub(crate) const EXACT_ROUNDS: usize = 4;

// Cuts.

/// Wider operations are found only as their DAG spells them.
pub(crate) const MOST_LEAVES: usize = 8;
/// At one node.
pub(crate) const MOST_CUTS_OF_A_WIDTH: usize = 40;
/// For accumulators, which are to take in whole emulations of long arithmetic, so many deep cuts are kept too.
pub(crate) const DEEPEST_CUTS: usize = 10;
/// A step of more instructions than this is such a deep one.
pub(crate) const PLAIN_STEP: usize = 12;
/// In instructions.
pub(crate) const LARGEST_CONE: usize = 256;

/// How many instructions LLVM or an emulation may have made of an expression of this size.
pub(crate) fn largest_cone(size: usize) -> usize {
    2 * size + 3
}

/// How many cuts of each width a node needs for cones of this size to be among them.
pub(crate) fn cuts_of_a_width(size: usize) -> usize {
    (size + 4).min(MOST_CUTS_OF_A_WIDTH)
}

// Matching by spelling.

/// The exchanges of operands that are tried at one root. The order as written comes first.
pub(crate) const MOST_BRANCHES: u32 = 200;
/// The solver's budget for showing that a DAG means the same when it is spelled in the machine's operations.
pub(crate) const SPELLING_CONFLICTS: u32 = 2000;

// Matching by meaning: the limits on one cone and one result of one operation.

/// The inputs on which an assignment must agree with the cone before it goes to the prover.
pub(crate) const SAMPLES: usize = 64;
/// Of the cone's own constants, nearest the root first.
pub(crate) const MOST_CONSTANTS: usize = 8;
pub(crate) const MOST_ASSIGNMENTS: u32 = 4000;
pub(crate) const MOST_FAILED_PROOFS: u32 = 4;
pub(crate) const MOST_SOLUTIONS: usize = 24;
pub(crate) const MOST_ADAPTERS: usize = 6;
/// The solver's budget. It is halved for an operation each time that it runs out.
pub(crate) const CONFLICTS: u32 = 16_000;
pub(crate) const FEWEST_CONFLICTS: u32 = 100;
/// Over the whole program, an operation's failed proofs times the square of its size. One whose result is nearly always
/// the same passes the samples everywhere, and past this it is matched only by its spelling.
pub(crate) const MOST_REFUTED: usize = 100_000;

// Joining the results of one operation.

/// How many partners are tried for each further result, nearest first.
pub(crate) const MOST_PARTNERS: usize = 6;
/// How far back the partners are sought among the matches that share an operand.
pub(crate) const PARTNERS_SEARCHED: usize = 96;
/// How many joins are kept at one root.
pub(crate) const MOST_JOINS: usize = 24;
/// Joining work from further apart would hold its values in registers for too long.
pub(crate) const LONGEST_SPAN: usize = 1024;

// Regrouping chains.

/// A longer tree is taken as several.
pub(crate) const MOST_TERMS: usize = 64;
pub(crate) const WIDEST_GROUP: usize = 8;
/// The combinations that are tried for one term.
pub(crate) const MOST_COMBINATIONS: u32 = 96;
/// Of two groups that gain alike, the better uses up terms that could head no match of their own.
pub(crate) const BARE_TERM_BONUS: f32 = 0.1;

// Accumulators.

/// State of more words than this is left to macros.
pub(crate) const MOST_STATE_WORDS: usize = 4;
/// Of an array of accumulators, so many are used.
pub(crate) const MOST_ENTRIES: u64 = 8;
/// The choices of arguments that a recipe tries for one operation.
pub(crate) const MOST_CALLS: usize = 256;
/// The sequences that are tried to set the state.
pub(crate) const MOST_SEQUENCES: usize = 5000;
/// About what it takes to set the state.
pub(crate) const SETTING_MOVES: f32 = 1.0;
/// A thread is tried only from a step that saves more moves than this, with those that lead to it.
pub(crate) const LEAST_SCORE: f32 = 1.0;
/// The same for a step that has its state set just for it. The model overlooks that it keeps others from the state.
pub(crate) const LEAST_LONE_SCORE: f32 = 5.0;
/// The instructions from which a loop's value is proved never to be negative.
pub(crate) const LARGEST_INDUCTION: usize = 24;
/// The instructions that may be priced and matched again for the threads of one function.
pub(crate) const MOST_PRICED: usize = 100_000;

// Choosing.

/// Gains below this many cycles are rounding errors.
pub(crate) const NOISE: f32 = 1e-3;
/// By how many cycles a later form of a block must beat an earlier one.
pub(crate) const MARGIN: f32 = 0.01;
