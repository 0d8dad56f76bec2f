//! Why an operation or a match is not chosen. Each reason prints as a clause about "it", the operation.

use std::fmt;

/// Why an operation is nowhere in a program.
#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// The compiler cannot run it on this machine, as the message says.
    Unusable(String),
    /// It could stand for no C code on any machine.
    Ineligible(Ineligible),
    /// Selection was skipped.
    NotSearched,
    /// Some code agrees with it on all samples, but the prover gave up.
    Unproved,
    /// No code matches what it does through its narrow ports.
    NarrowPorts,
    /// No code matches it in its address space.
    OtherSpace,
    /// No code matches it.
    NoMatch,
    /// It matches. The fields describe its best match.
    Declined {
        /// What kept the match out.
        obstacle: Obstacle,
        /// The source file and the line, if they are known.
        place: Option<(String, u32)>,
        /// The match has a neutral or a repeated input, or stands for one instruction.
        is_special_case: bool,
    },
}

/// Why an operation can be used only through its macro.
#[derive(Clone, Debug, PartialEq)]
pub enum Ineligible {
    /// It has no flat form, as the message says.
    Undefined(String),
    /// It jumps or calls.
    ControlFlow,
    /// A scalar operand is wider than any word.
    WideOperand,
    /// A behaviour plugin defines it.
    Plugin,
    /// Its results are its inputs or constants.
    Trivial,
    /// It has an effect other than on memory or on declared state alone.
    SideEffects,
}

/// What keeps one match out of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It takes as many moves as what it would replace.
    NoFewerMoves,
    /// Other code reads its intermediate values, which would be computed twice.
    SharedTemporaries,
    /// Other code reads what it would load.
    SharedLoad,
    /// Some of its results are not needed.
    UnusedResults,
    /// Its unit would become the bottleneck.
    BusyUnit,
    /// Its latency, which is this many cycles, costs more than its moves save.
    Latency(i32),
    /// Its site is not convex.
    Order,
    /// Another match takes some of its nodes.
    Overlap,
    /// It was taken, but the block as a whole did better in another form.
    Block,
    /// The target interface declined it.
    Interface,
    /// Setting and reading its state, or waiting for it, costs more than its steps save.
    Upkeep,
    /// Its state holds another value meanwhile.
    StateInUse,
    /// A call that may use its state lies between two steps.
    Call,
    /// The program's macros use its state.
    Macro,
    /// Nothing puts the first value into its state.
    NoSetter,
    /// Nothing gets the value out of its state, or only by destroying it too early.
    NoReader,
    /// The value may have more bits than its state.
    NarrowState,
    /// Only some iterations of a loop take the step.
    Conditional,
    /// Other operations set and read the state.
    Spare,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unusable(message) => message,
            Self::Ineligible(cause) => return cause.fmt(f),
            Self::NotSearched => "LLVM did not select it, and the pass `fuse` did not run",
            Self::Unproved => {
                "some code seems to compute what it does, but that was too hard to prove; write its DAG as the C is"
            }
            Self::NarrowPorts => "its ports are narrower than a word, and no code is known to need only those bits",
            Self::OtherSpace => "no code computes what it does on data in its unit's address space",
            Self::NoMatch => "no code within one basic block computes what it does",
            Self::Declined { obstacle, place, is_special_case } => {
                let place = place.as_ref().map_or("in the program".into(), |(file, line)| format!("at {file}:{line}"));
                return match is_special_case {
                    true => write!(f, "it matches only as a special case, as {place}, where {obstacle}"),
                    false => write!(f, "it matches {place}, but {obstacle}"),
                };
            }
        })
    }
}

impl fmt::Display for Ineligible {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Undefined(message) => message,
            Self::ControlFlow => "it changes the flow of control",
            Self::WideOperand => "it has a scalar operand wider than 64 bits",
            Self::Plugin => "it is defined by a plugin, which the compiler cannot see into; give it a DAG",
            Self::Trivial => "it computes nothing",
            Self::SideEffects => "it has side effects",
        })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::NoFewerMoves => "it takes no fewer moves than the operations that it would replace",
            Self::SharedTemporaries => "other code needs its intermediate values, so nothing would be saved",
            Self::SharedLoad => "other code needs the value that it would load",
            Self::UnusedResults => "only some of its results are needed",
            Self::BusyUnit => "its unit would be busier than what it relieves",
            Self::Latency(cycles) => return write!(f, "its latency of {cycles} would lengthen a critical path"),
            Self::Order => "other code must run between its parts",
            Self::Overlap => "another operation covers the same code better",
            Self::Block => "the block as a whole is quicker in another form",
            Self::Interface => "the target interface declined it",
            Self::Upkeep => "keeping the value in the state would cost more cycles than it saves",
            Self::StateInUse => "the state holds another value meanwhile",
            Self::Call => "a call between two steps may use the state",
            Self::Macro => "the program's own macros use the state",
            Self::NoSetter => "no operation of the unit can put the first value into the state",
            Self::NoReader => "no operation of the unit can read the value from the state where it is needed",
            Self::NarrowState => "the value may have more bits than the state",
            Self::Conditional => "only some iterations take that step, and state cannot be changed under a guard",
            Self::Spare => "other operations set and read the state there",
        })
    }
}
