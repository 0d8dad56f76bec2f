//! The constants that tune the choice of vector operations. Costs count operations, times how often they run.

/// The iterations that each loop is taken to have.
pub const TRIPS: f32 = 8.0;
/// Deeper loops weigh no more.
pub const DEEPEST_LOOP: i32 = 8;

/// What each vector input adds to the cost of an operation: a move on a wide bus.
pub const VECTOR_INPUT: f32 = 0.2;
/// A scalar operation beside vector code, which mostly runs in its shadow.
pub const SCALAR_STEP: f32 = 0.3;
/// Taking one lane out of a register, or putting it in.
pub const LANE_MOVE: f32 = 1.5;
/// One byte of an access that is not aligned as the machine needs.
pub const UNALIGNED_BYTE: f32 = 2.5;
/// How much dearer an operation is that the machine lacks, so that few are advised.
pub const MISSING: f32 = 2.5;
/// Vector code is kept if it costs at most this share of the scalar code.
pub const WORTHWHILE: f32 = 0.9;

/// The most leaves of a cone, nodes in it, and cones of one root.
pub const MOST_LEAVES: usize = 4;
pub const LARGEST_CONE: usize = 24;
pub const MOST_CUTS: usize = 40;
/// Those of a node that an identity has made, which is meant to be covered nearly as it stands.
pub const DERIVED_CUTS: usize = 4;
/// A cone is tried against an operation if it has at most so many times its steps.
pub const SPELLING: usize = 3;
/// The most ways to give one operation the leaves of one cone.
pub const MOST_MATCHES: usize = 8;
/// The most constants that are tried as inputs, and that one operation is given.
pub const MOST_CONSTANTS: usize = 16;
pub const CONSTANT_INPUTS: usize = 2;
/// Inputs on which two functions must agree before a proof is tried.
pub const SAMPLES: usize = 48;
/// The same for an operation and a guess at its lanes, where each sample tests every lane.
pub const VECTOR_SAMPLES: usize = 6;
/// The new cones that a web may ask about, and what a proof that is given up counts as. After that, each node gets
/// only its smallest cone, and no identity is applied to another's result.
pub const QUESTIONS_PER_WEB: usize = 1_500;
pub const QUESTIONS_PER_NODE: usize = 30;
pub const HARD_PROOF: usize = 400;
/// The solver's budget for one match, and what it is from then on.
pub const CONFLICTS: u32 = 2_000;
pub const LAST_CONFLICTS: u32 = 100;
/// How many identities may be applied to each other's results.
pub const GENERATIONS: u8 = 3;
/// A larger web is left to LLVM. The search is recursive, and has a stack for this many nodes.
pub const LARGEST_WEB: usize = 20_000;
pub const STACK_BYTES: usize = 512 << 20;
