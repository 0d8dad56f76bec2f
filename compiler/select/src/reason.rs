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
    /// An operand is wider than a word.
    WideOperand,
    /// A behaviour plugin defines it.
    Plugin,
    /// Its results are its inputs or constants.
    Trivial,
    /// It has state, or an effect other than on memory.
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
            Self::WideOperand => "it has an operand wider than 32 bits",
            Self::Plugin => "it is defined by a plugin, which the compiler cannot see into; give it a DAG",
            Self::Trivial => "it computes nothing",
            Self::SideEffects => "it has state or side effects",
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
        })
    }
}
