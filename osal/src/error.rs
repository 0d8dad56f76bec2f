//! Why an operation cannot be used. Loading never looks inside DAGs, so these arise only when one is needed.

use tram_support::{Diagnostic, Span};

use crate::{DagError, Storage, limits};

/// Why an operation has no flat form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpError {
    /// A DAG's text is wrong.
    #[error("{}in DAG {} of {operation}: {error}; {}", place(span), index + 1, error.help)]
    Dag {
        /// The operation that it belongs to.
        operation: String,
        /// Which of its DAGs, counted from 0.
        index: usize,
        /// The fault, with its place in the text.
        error: Box<DagError>,
        /// Its place in the file, if the text came from one.
        span: Option<Span>,
    },
    /// Definitions call one another in a circle.
    #[error("{} is defined in a cycle: {}", path[0], path.join(" -> "))]
    Cycle {
        /// The calls that lead to the cycle and once around it.
        path: Vec<String>,
    },
    /// An operation has neither a DAG nor a plugin.
    #[error("{}; {help}", no_behaviour(path))]
    NoBehaviour {
        /// The calls that lead to it.
        path: Vec<String>,
        /// A remedy.
        help: String,
    },
    /// Definitions nest beyond [`limits::DAG_DEPTH`].
    #[error("the definition of {operation} nests more than {} calls deep, which is the limit", limits::DAG_DEPTH)]
    TooDeep {
        /// The outermost operation.
        operation: String,
    },
    /// The expanded definition is beyond [`limits::DAG_SIZE`].
    #[error("the definition of {operation} expands to more than {} nodes, which is the limit", limits::DAG_SIZE)]
    TooLarge {
        /// The outermost operation.
        operation: String,
    },
    /// An operand is wider than a port can be.
    #[error("{operation} has an operand of more than {most} bits, which tram cannot run")]
    TooWide {
        /// The operation.
        operation: String,
        /// The limit.
        most: u32,
    },
    /// A `load` or `store` does not suit the memory.
    #[error("{operation} accesses {width} bits as bytes, which a memory with units of {mau_bits} bits cannot do")]
    Units {
        /// The outermost operation.
        operation: String,
        /// The bits accessed.
        width: u32,
        /// Bits in an addressable unit.
        mau_bits: u32,
    },
    /// A definition and what it calls declare one state in two ways.
    #[error("the definition of {operation} declares state both as {} and as {}", shapes[0].describe(), shapes[1].describe())]
    StateClash {
        /// The outermost operation.
        operation: String,
        /// The two declarations.
        shapes: [Storage; 2],
    },
    /// A definition has a fused multiply-add, for which a machine has no hardware.
    #[error("{operation} uses `$fma32` or `$fma64`, which only a row of an instruction table can")]
    Fused {
        /// The outermost operation.
        operation: String,
    },
    /// The [`Ports`](crate::Ports) do not fit the operation.
    #[error("{operation} needs one port of 1 to {} bits for each operand", limits::PORT_BITS)]
    Ports {
        /// The operation.
        operation: String,
    },
    /// The behaviour plugin cannot be loaded, or does not fit the operation.
    #[error("{}", with_remedy(.0))]
    Plugin(Box<Diagnostic>),
    /// Two files define it differently, or a faulty file may define it.
    #[error("{}", with_remedy(.0))]
    InDoubt(Box<Diagnostic>),
}

impl OpError {
    /// Whether an operation set is wrong, and does not just leave the behaviour to a plugin or to other tools.
    pub(crate) fn is_fault(&self) -> bool {
        match self {
            // A first DAG that calls its own operation marks one that has a plugin, or had one in OpenASIP.
            Self::Cycle { path } => !matches!(&path[..], [.., caller, callee] if caller == callee),
            Self::Dag { .. } | Self::TooDeep { .. } | Self::TooLarge { .. } | Self::InDoubt(_) => true,
            Self::StateClash { .. } | Self::Fused { .. } => true,
            Self::Units { .. } => false,
            Self::NoBehaviour { .. } | Self::TooWide { .. } | Self::Ports { .. } | Self::Plugin(_) => false,
        }
    }
}

fn with_remedy(problem: &Diagnostic) -> String {
    problem.remedy.as_ref().map_or_else(|| problem.message.clone(), |remedy| format!("{}; {remedy}", problem.message))
}

fn place(span: &Option<Span>) -> String {
    span.as_ref().map_or(String::new(), |span| format!("{span}: "))
}

fn no_behaviour(path: &[String]) -> String {
    match path {
        [first, .., last] => format!("{first} needs {last}, which has no behaviour: {}", path.join(" -> ")),
        _ => format!("{} has no behaviour", path.concat()),
    }
}

impl From<OpError> for Diagnostic {
    fn from(error: OpError) -> Self {
        let plain = |code, remedy: &str| Diagnostic::error(code, error.to_string()).with_remedy(remedy);
        match &error {
            OpError::Dag { operation, index, error, span } => {
                let message = format!("in DAG {} of {operation}: {error}", index + 1);
                Diagnostic::error("dag-text", message).with_label(span.clone(), "").with_remedy(&error.help)
            }
            OpError::Cycle { path } if matches!(&path[..], [.., caller, callee] if caller == callee) => plain(
                "op-cycle",
                "a first DAG that calls its own operation defines nothing: replace it, or see `tram op new-plugin`",
            ),
            OpError::Cycle { .. } => plain(
                "op-cycle",
                "an operation's first DAG defines it: give one of these a first DAG that leaves the cycle",
            ),
            OpError::NoBehaviour { path, help } => {
                Diagnostic::error("op-behaviour", no_behaviour(path)).with_remedy(help)
            }
            OpError::TooDeep { .. } | OpError::TooLarge { .. } => plain("op-limit", "split it into smaller operations"),
            OpError::TooWide { .. } => plain("op-width", "split the operand into several"),
            OpError::Units { .. } => plain("op-ports", "give its unit an address space of 8-bit units"),
            OpError::StateClash { .. } => plain("op-state", "declare it alike everywhere, or rename one"),
            OpError::Fused { .. } => plain("op-fused", "use MACF or MACD, which round twice"),
            OpError::Ports { .. } => plain("op-ports", "check the operation's bindings in the machine"),
            OpError::Plugin(diagnostic) | OpError::InDoubt(diagnostic) => (**diagnostic).clone(),
        }
    }
}
