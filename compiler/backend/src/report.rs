//! What `tram cc --report` prints, as data.

use std::fmt;
use std::ops::Range;

use tram_interface::Remarks;
use tram_ir::Line;
use tram_select::OperationUses;

/// How many loops are printed.
const MOST_LOOPS: usize = 24;

/// An account of a compilation for the designer of the machine. Print it to read it.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The innermost loops, hottest first by estimate.
    pub loops: Vec<LoopReport>,
    /// The same for all other code, which is not printed: each outer loop and each function, less the loops in it.
    pub outer: Vec<LoopReport>,
    /// Which compound operations were chosen, and why the others were not.
    pub operations: OperationUses,
    /// What a target interface had to say.
    pub interface: Option<Remarks>,
    /// Where everything lies. It is printed apart.
    pub map: crate::Map,
}

/// One iteration of a loop after unrolling, or one call of a function, with each path weighted by its estimated probability.
#[derive(Clone, Debug)]
pub struct LoopReport {
    /// The function that it is in.
    pub function: String,
    /// The file and the line of its closing branch.
    pub place: Option<(String, u32)>,
    /// That branch's line, with the inlined function that it is in. Only a function has none.
    pub closing: Option<Line>,
    /// The line of each of its operations that has one.
    pub lines: Vec<Line>,
    /// Its instructions.
    pub addresses: Vec<Range<u32>>,
    /// How many operations start.
    pub operations: f32,
    /// How long the schedule takes.
    pub cycles: f32,
    /// The least cycles that the busiest units, the buses, the busiest register ports and the recurrence each allow.
    pub bounds: [f32; 4],
    /// What sets each of those.
    pub resources: [Resource; 4],
    /// The longest chain of dependent operations.
    pub latency: f32,
    /// What best explains the cycles.
    pub limit: Limit,
}

/// What keeps a loop from being quicker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    /// One of the bounds, which nearly reaches the cycles.
    Bound(Resource),
    /// The highest of the bounds, which explains only a part.
    Partly(Resource),
    /// It calls a function.
    Calls,
    /// The chain of one iteration.
    Latency,
}

/// What sets a lower bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    /// A group of like function units, by name.
    Units(Vec<String>),
    /// All the buses.
    Buses,
    /// The read ports of the register file of this name.
    ReadPorts(String),
    /// Its write ports.
    WritePorts(String),
    /// The values that go round the loop.
    Recurrence,
}

impl Report {
    fn write_loops(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let label = |it: &LoopReport| match &it.place {
            Some((file, line)) => format!("{} {}:{line}", it.function, file.rsplit('/').next().unwrap_or(file)),
            None => it.function.clone(),
        };
        let labels: Vec<_> = self.loops.iter().take(MOST_LOOPS).map(label).collect();
        let Some(width) = labels.iter().map(|label| label.chars().count().max("loop".len())).max() else {
            return writeln!(f, "The program has no loops.");
        };
        writeln!(
            f,
            "Innermost loops, hottest first by estimate or profile: cycles of one iteration after unrolling, and lower bounds"
        )?;
        writeln!(f, "{:width$}  operations  cycles   units   buses   ports  recurrence  latency  limited by", "loop")?;
        for (label, LoopReport { operations, cycles, bounds, latency, limit, .. }) in labels.iter().zip(&self.loops) {
            let [units, buses, ports, recurrence] = bounds;
            write!(f, "{label:width$}  {operations:10.0}  {cycles:6.1}  {units:6.1}  {buses:6.1}  {ports:6.1}")?;
            writeln!(f, "  {recurrence:10.1}  {latency:7.0}  {limit}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_loops(f)?;
        if !self.operations.0.is_empty() {
            write!(f, "\n{}", self.operations)?;
        }
        if let Some(Remarks { library, lines }) = &self.interface {
            writeln!(f, "\nTarget interface {}", library.display())?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bound(resource) => write!(f, "{resource}"),
            Self::Partly(resource) => write!(f, "{resource}, with latency and jumps"),
            Self::Calls => f.write_str("calls, whose own cycles are not counted"),
            Self::Latency => f.write_str("latency"),
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Units(names) if names.len() > 3 => write!(f, "{}, …", names[..3].join(", ")),
            Self::Units(names) => f.write_str(&names.join(", ")),
            Self::Buses => f.write_str("buses"),
            Self::ReadPorts(file) => write!(f, "read ports of {file}"),
            Self::WritePorts(file) => write!(f, "write ports of {file}"),
            Self::Recurrence => f.write_str("recurrence"),
        }
    }
}
