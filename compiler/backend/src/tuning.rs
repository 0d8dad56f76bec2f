//! The back end's tuned constants. None affects what a program computes. `benchmarks/recorded.json` shows what a change
//! to one does.

/// The small passes.
pub(crate) mod passes {
    /// Each round of simplifying can expose more for the next, but few programs gain after these.
    pub const SIMPLIFY_ROUNDS: usize = 6;
    /// How often a block that was just given a copy of its successor may get another.
    pub const DUPLICATE_ROUNDS: usize = 2;
    /// The most blocks that may need a new parameter for one value of a duplicated block.
    pub const WIDEST_RANGE: usize = 16;
    /// Jumps that run less often than this, for each call, are not worth the size.
    pub const COLD_JUMP: f32 = 0.2;
    /// A branch gets a copy of the end of its loop if it brings this share of the runs there.
    pub const USUAL_PATH: f32 = 0.5;
    /// Reordering a longer sum would keep too many of its terms alive at once.
    pub const MOST_TERMS: usize = 8;
    /// A block whose resource bound is this many times its critical path has its sums in order, however long.
    pub const BUSY: f32 = 5.0;
    pub const MOST_TERMS_IN_ORDER: usize = 64;
    /// More cycles than any chain within one iteration takes.
    pub const CARRIED_DELAY: i32 = 1 << 16;
    /// For one base address. The first few vouch for nearly all that more would.
    pub const MOST_WITNESSES: usize = 8;
    /// A sum further back than this many instructions is not worth the register that would keep it.
    pub const OFFSET_REACH: usize = 32;
}

/// If-conversion.
pub(crate) mod if_conversion {
    /// How deeply branches may nest and still be converted.
    pub const ROUNDS: usize = 10;
    /// A longer arm never pays, and pricing it takes time.
    pub const LARGEST_ARM: usize = 64;
    /// How many instructions on each side of a branch are weighed with it.
    pub const CONTEXT: usize = 24;
    /// The share of delay slots that branchy code leaves idle.
    pub const IDLE_SLOTS: f32 = 0.7;
    /// A join ends a region, so nothing is bypassed across it.
    pub const JOIN_CYCLES: f32 = 1.0;
}

/// Unrolling, software pipelining and hardware loops.
pub(crate) mod loops {
    /// The size of all the loops that are tried, hottest first, which bounds the time.
    pub const TRIED_OPERATIONS: usize = 1200;
    /// A small loop is tried in many copies, so it counts as this large.
    pub const LEAST_CHARGE: usize = 40;
    /// The same for loops with branches, and the largest such loop.
    pub const FLATTENED_OPERATIONS: usize = 400;
    pub const LARGEST_FLATTENED: usize = 80;
    /// One block must take less than this share of the cycles, since the chances of the branches are only guessed.
    pub const FLATTENING_GAIN: f32 = 0.97;
    pub const MOST_COPIES: u32 = 8;
    /// A larger form must bring the loop down to this share of its cycles. Trials are not more exact than that.
    pub const WORTHWHILE: f32 = 0.98;
    /// And each instruction that it adds must save this many cycles in a run, which leaves cold loops alone.
    pub const SAVED_BY_INSTRUCTION: f32 = 1.0;
    /// No cut is tried of a kernel whose bound is this share of its cycles.
    pub const WORTH_A_CUT: f32 = 0.92;
    /// The lengths of the first stages that are tried, as shares of the kernel's idle cycles.
    pub const STAGE_SHARES: [f32; 3] = [0.3, 0.6, 1.0];
    /// A rough schedule goes at this share of the resource bound, and starts this many cycles ahead of that.
    pub const PACE: f32 = 0.8;
    pub const PACE_LEAD: f32 = 2.0;
    /// A load passes the stores that start no more than its latency and this many cycles before it.
    pub const LOAD_LEAD: f32 = 2.0;
    /// How many iterations a test before the loop lets a load go ahead, and how many such tests a loop may have.
    pub const GAP_REACH: u32 = 8;
    pub const MOST_GAPS: usize = 6;
    /// The chance that they all pass.
    pub const GAP_HOLDS: f32 = 0.97;
    /// A word is kept in a register, in place of a load, over at most this many other accesses.
    pub const REUSE_WINDOW: usize = 16;

    /// The most operations in an unrolled loop. Wider machines and longer jumps need more to hide its ends, and few
    /// registers cannot hold what more keep alive.
    pub fn unrolled_size(target: &tram_target::Target) -> usize {
        let idle_operations = target.operations_per_cycle() * (target.control.delay_slots + 3) as f32;
        (220 + 5 * idle_operations.min(32.0) as usize) / if target.words().count() < 8 { 4 } else { 1 }
    }

    /// The most instructions that one operation of a loop is assumed to take, for the port that takes the loop's length.
    pub const INSTRUCTIONS_PER_OPERATION: usize = 64;
    /// The search steps for each node of a trial's hottest block: enough for a few plans.
    pub const TRIAL_EFFORT: f32 = 110.0;
}

/// Copying a switch into its cases.
pub(crate) mod threading {
    /// With fewer, the values that every case must now have in place go through memory, which costs more than the jump.
    pub const FEWEST_REGISTERS: usize = 8;
    /// The most blocks and instructions from a loop's header to its switch.
    pub const LONGEST_DISPATCH: usize = 3;
    pub const LARGEST_DISPATCH: usize = 10;
    /// A case gets a copy if it runs at least this often, for each run of an average one.
    pub const LEAST_SHARE: f32 = 0.2;
    /// Each copy has an edge to every case. So many in a function keep the time short.
    pub const MOST_EDGES: usize = 80_000;
}

/// Traces, regions and memory.
pub(crate) mod regions {
    /// How many steps the search may take in all, beyond one plan for each region.
    pub const SEARCH_STEPS: f32 = 1_500_000.0;
    /// How often a recursive function is assumed to run for each call from outside.
    pub const RECURSION_FACTOR: f32 = 16.0;
    /// Exits less likely than this get a stub.
    pub const UNLIKELY_EXIT: f32 = 0.3;
    /// The delay slots of a jump that is this likely are kept for its target.
    pub const LIKELY_JUMP: f32 = 0.7;
    /// What laying out an edge in line gains, as a share of its frequency, where the next block then joins the trace.
    pub const EXTENDS_TRACE: f32 = 0.6;
    /// The same where other blocks lead there too, so that a new trace starts anyway.
    pub const FALLS_INTO_JOIN: f32 = 0.05;
    /// Each access is compared with at most this many before it, which keeps the time linear. A fence stands for the rest.
    pub const ALIAS_WINDOW: usize = 128;
    /// The pool's first words lie where short immediates reach them.
    pub const LOW_POOL_BYTES: u64 = 192;
    /// With less free memory than this, none is set aside for loads that run ahead.
    pub const ROOM_FOR_MARGIN: u64 = 2048;
    /// What the pool is expected to need, when a stretch of memory is chosen for it and the variables.
    pub const POOL_ALLOWANCE: u64 = 4096;
}

/// Register allocation between regions.
pub(crate) mod allocation {
    /// Fetching a value from memory. The unit of these costs is about one operation.
    pub const LOAD: f32 = 1.5;
    /// Putting a value in memory.
    pub const STORE: f32 = 1.0;
    /// Making a constant again that an immediate can carry.
    pub const LONG_IMMEDIATE: f32 = 0.3;
    /// The share of a fetch that each further read in a trace costs, since the value may still be at hand.
    pub const LATER_READ: f32 = 0.4;
    /// A copy between registers.
    pub const COPY: f32 = 0.45;
    /// Sharing a register with a value at another exit of the same trace, which the scheduler may have to move aside.
    pub const CROWDING: f32 = 0.15;
    /// A read from a file that cannot feed the operation directly.
    pub const DETOUR: f32 = 0.5;
    /// A range that saves less than this for each run of its hottest entry only passes through.
    pub const PASSING: f32 = 0.7;
    /// The chance that a neighbour which has not chosen yet gets a register.
    pub const UNDECIDED_NEIGHBOUR: f32 = 0.25;
    /// Taking a register that the function did not overwrite so far, which its callers could have kept.
    pub const NEW_REGISTER: f32 = 0.02;
    /// A tie goes to a register that another range of the web has.
    pub const SAME_AS_WEB: f32 = 0.01;
    /// Each read that competes with another for the ports of one file.
    pub const PORT_CONTENTION: f32 = 0.1;
    /// A block of a trace needs registers kept free for it if it runs at least this often for each entry.
    pub const HOT_SHARE: f32 = 0.25;
    /// A copy among a stub's moves, where a load or a store counts 1.
    pub const COPY_IN_STUB: f32 = 0.35;
}
