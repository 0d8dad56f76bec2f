//! The cycle model's constants. They come from measuring compiled programs, not from first principles.

// Resources.

/// About half of all results go to a register, and the rest straight to their reader.
pub(super) const RESULT_MOVES: f32 = 0.5;
/// A constant that fits no bus takes the slots of a long immediate.
pub(super) const LONG_CONSTANT_MOVES: f32 = 1.0;
/// In a loop it often gets a register instead.
pub(super) const LONG_CONSTANT_MOVES_IN_LOOP: f32 = 0.5;
/// Moves that are not the bottleneck still take slots that the scheduler could use.
pub(super) const MOVE_WEIGHT: f32 = 0.25;
/// Likewise operations.
pub(super) const OPERATION_WEIGHT: f32 = 0.02;
/// The bitwise operations that stand for a choice on a machine without guards.
pub(super) const BLEND_OPERATIONS: f32 = 4.0;

// Dependences.

/// How many of those operations lie on one path.
pub(super) const BLEND_LATENCY: i32 = 3;
/// Iterations overlap, so a path that is on no recurrence counts for less in a loop.
pub(super) const LOOP_PATH_WEIGHT: f32 = 0.5;
/// A longer loop loses too little at its ends to be worth a trial, so its iterations do not overlap.
pub const LARGEST_LOOP: usize = 320;
/// Enough to find the period of recurrences that span a few iterations.
pub(super) const ITERATIONS: usize = 6;

// Slack.

/// A schedule never fills every slot, so only this part of the resource bound can hide latency.
pub(super) const HIDDEN_BY_RESOURCES: f32 = 0.8;
/// Less where there is no next iteration to fill the gaps.
pub(super) const HIDDEN_IN_STRAIGHT_CODE: f32 = 0.5;
/// There a path beside the critical one also waits about this many cycles for buses, which is no slack to spend.
pub(super) const CONTENTION: f32 = 2.0;
/// A value with less slack than this is critical.
pub(super) const CRITICAL_SLACK: f32 = 0.5;
/// A shorter path gains only if no other is as long.
pub(super) const RELIEF_WEIGHT: f32 = 0.5;
/// Latency within the slack still takes freedom from the scheduler.
pub(super) const SLACK_WEIGHT: f32 = 0.03;

// The width of a machine, for code that is not at hand.

/// What an operation of scheduled code takes on average.
pub(super) const MOVES_PER_OPERATION: f32 = 2.4;
/// Adders do about two thirds of the work.
pub(super) const OPERATIONS_PER_ADDITION: f32 = 1.4;
/// The operations in a cycle from which a machine counts as wide.
pub(super) const WIDE: f32 = 2.5;
