//! The scheduler's tuned constants. They trade cycles against compile time, and were chosen on the
//! project's own workloads. No schedule is wrong for another choice of them.

use std::ops::Range;

use crate::order::Order;

// Costs decide between placements in one cycle, and between schedules of one length.

/// A bus slot, which every move needs.
pub(crate) const SLOT_COST: i32 = 16;
/// A read port of a register file, so that a bypass wins a tie.
pub(crate) const FILE_READ_COST: i32 = 5;
/// A write port. Files have fewer of them than of read ports.
pub(crate) const FILE_WRITE_COST: i32 = 8;
/// A result on a unit that none of its readers can bypass from will need one more move.
pub(crate) const STRANDED_RESULT_COST: i32 = SLOT_COST;
/// A selection outside its value's home will need a copy, just where the exit is waiting for it.
pub(crate) const AWAY_FROM_HOME_COST: i32 = 2 * SLOT_COST;

// Leads say how many cycles before its use a value may be moved. An early move finds a free bus
// more often, but takes its cell for longer.

/// Into an operand port, a guard or an immediate register.
pub(crate) const LEAD: i32 = 4;
/// The same, where going early lets the value come straight from the unit that made it. That saves
/// a register and a move, so it is worth a longer wait.
pub(crate) const BYPASS_LEAD: i32 = 10;
/// How many cycles of that lead are tried, latest first.
pub(crate) const BYPASS_TRIES: usize = 4;
/// Into a file on the way. Hops multiply the cycles to try, so each gets few.
pub(crate) const RELAY_LEAD: i32 = 2;
/// Any lead stretches back over empty cycles, where a route is sure to be found, but only so far.
pub(crate) const LONGEST_LEAD: i32 = 32;

// How many alternatives one placement looks at. Without these, wide machines compile slowly.

/// Constants collect many copies. Only the newest are likely to be still there.
pub(crate) const RECENT_COPIES: usize = 6;
/// Units, operand orders, and placements that work. Like units differ little.
pub(crate) const PLACEMENT_CHOICES: usize = 4;
/// With no more units than this, trying them all is quicker than ranking them.
pub(crate) const UNRANKED_UNITS: usize = 2;
/// Files for a copy to pass through, nearest first, besides the first relay.
pub(crate) const RELAY_CHOICES: usize = 2;
/// Guard registers for a condition that is in none yet.
pub(crate) const GUARD_CHOICES: usize = 3;
/// Files for the result of a selection, besides its home.
pub(crate) const SELECT_CHOICES: usize = 3;

// The list scheduler and the spiller.

/// How far behind the latest trigger a node may still fill a gap. Older gaps have been refused by
/// many nodes, and trying them all would take quadratic time.
pub(crate) const LOOK_BACK: i32 = 24;
/// The same for a forced node, whose every try may involve spill code. It is also how long before
/// its cycle a transfer takes its bus.
pub(crate) const SHORT_LOOK_BACK: i32 = 8;
/// This many free registers are kept for the oldest node, so that running ahead causes no spill.
pub(crate) const LAST_REGISTERS: i32 = 3;
/// A reload starts this many cycles more than its latency before the latest trigger, which leaves
/// time to move its result.
pub(crate) const RELOAD_SLACK: i32 = 2;
/// Each step of computing a constant starts this many cycles early, for the same reason.
pub(crate) const RECIPE_STEP_CYCLES: i32 = 2;
/// A guard is passed through its unit this many cycles before the node that needs it may go.
pub(crate) const REFRESH_LEAD: i32 = 2;
/// Added to each distance to a next use, so that [`CLEAN_VICTIM_WEIGHT`] tells at distance 0 too.
pub(crate) const VICTIM_DISTANCE_BIAS: u32 = 2;
/// A victim that needs no store costs half as much, so it counts as twice as far from its use.
pub(crate) const CLEAN_VICTIM_WEIGHT: u32 = 2;

// The search.

/// A plan before it is applied to the nodes of a block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heuristic {
    pub order: Order,
    /// How many of the first unplaced nodes compete.
    pub window: usize,
    /// How much a node's place in the order holds it back, and how much its height urges it on.
    pub place_weight: f32,
    pub height_weight: f32,
}

const fn heuristic(order: Order, window: usize, place: f32, height: f32) -> Heuristic {
    Heuristic { order, window, place_weight: place, height_weight: height }
}

/// The plans tried first. Cold code gets only the first, so that is a middle way. The rest range
/// from wide windows, for machines with many units, to none, for machines with few registers.
pub(crate) const CLASSIC_PLANS: [Heuristic; 8] = [
    heuristic(Order::DepthFirst, 24, 0.1, 0.2),
    heuristic(Order::Source, 24, 0.1, 0.2),
    heuristic(Order::Critical, 48, 0.0, 0.3),
    heuristic(Order::DepthFirst, 8, 1.0, 0.0),
    heuristic(Order::DepthFirst, 64, 0.2, 0.1),
    heuristic(Order::Source, 6, 1.0, 0.0),
    heuristic(Order::Source, 64, 0.5, 1.0),
    heuristic(Order::DepthFirst, 1, 0.0, 0.0),
];
/// Under a cycle, so that freeing a result port breaks ties but delays nothing.
pub(crate) const BYPASS_BONUS: f32 = 0.5;

/// An exit is as much work as this many nodes, so that an empty block gets a budget too.
pub(crate) const EXIT_WEIGHT: usize = 2;
/// However hot a block is, mutations stop after so many: small blocks soon run out of schedules.
pub(crate) const TRIALS_PER_NODE: usize = 12;
pub(crate) const MOST_TRIALS: usize = 600;
/// The share of a loop's budget that goes to overlapping its ends, and by how much each trial changes its length.
pub(crate) const INTERVAL_SHARE: f32 = 0.35;
pub(crate) const INTERVAL_STEPS: [i32; 5] = [-1, 0, 0, 0, 1];
/// Three mutations in four only nudge a few nodes, which keeps most of a good plan. The window, the
/// bonus, the allowance and a new heuristic get one in this many each.
pub(crate) const MUTATION_KINDS: u8 = 16;
/// Of this many nudges, two pick another unit, one toggles a delay, and the rest shift a priority.
pub(crate) const NUDGE_KINDS: u8 = 8;
/// A mutation may nudge one more node for every so many, so that large blocks converge too.
pub(crate) const NODES_PER_NUDGE: usize = 24;
/// The spread of a shift of priority, and the delays, in cycles: about an operation's latency.
pub(crate) const NUDGE_SPREAD: f32 = 6.0;
pub(crate) const NUDGE_DELAYS: Range<u8> = 1..4;
pub(crate) const MOST_BYPASS_BONUS: f32 = 3.0;
/// Base-2 logarithms of a mutated window, and of that of a new heuristic. They cover what the
/// classic plans do.
pub(crate) const WINDOW_EXPONENTS: Range<u8> = 0..7;
pub(crate) const NEW_WINDOW_EXPONENTS: Range<u8> = 2..7;
