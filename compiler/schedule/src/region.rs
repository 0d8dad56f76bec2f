//! What the scheduler is given: straight-line code with one entry and several exits, as a graph of values.
//!
//! Only the ends are fixed. The entry says which register holds which value, and each exit says which must. In
//! between, where a value lives is the scheduler's choice.

mod parse;
mod print;
mod verify;

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_osal::OpId;

use tram_ir::{Line, Type};
use tram_target::{Bindings, CellId, Range, Registers, Target};

index_vec::define_index_type! {
    /// A value within one region.
    pub struct Val = u32;
}
index_vec::define_index_type! {
    /// Something to schedule. A node comes after all that it depends on.
    pub struct NodeId = u32;
}
index_vec::define_index_type! {
    /// An address in the program, known only once everything is scheduled.
    pub struct Label = u32;
}

#[derive(Default)]
pub struct Region {
    pub values: IndexVec<Val, ValueInfo>,
    pub nodes: IndexVec<NodeId, Node>,
    pub entry: Vec<(CellId, Val)>,
    /// At least one. The last leaves the region for good.
    pub exits: Vec<Exit>,
    /// Registers that cost nothing to use, because the function overwrites them anyway.
    pub cheap_registers: Registers,
    /// Whether an operand may stay in its port for another operation, and trade places with another.
    pub shares_operands: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueInfo {
    pub ty: Type,
    /// How many low bits can be set.
    pub bits: u32,
    /// Set if immediates can carry it.
    pub immediate: Option<(Immediate, Range)>,
    pub backing: Option<Backing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Immediate {
    /// As [`Target::wrap`] gives it.
    Word(i64),
    Address(Label),
    Distance {
        to: Label,
        from: Label,
    },
}

/// How to get a value again once no register holds it.
#[derive(Clone, Copy, Debug)]
pub enum Backing {
    /// Loads triggered from the cycle `ready` on find it at this address.
    Memory {
        address: u32,
        ready: i32,
    },
    Computed(i64),
    /// Any bits will do, so any register has it.
    Anything,
}

#[derive(Clone)]
pub struct Node {
    pub work: Work,
    pub inputs: SmallVec<[Val; 3]>,
    pub outputs: SmallVec<[Val; 2]>,
    pub guard: Option<Guard>,
    /// Nodes that it must follow by some cycles, although it does not read their results.
    pub after: Vec<(NodeId, i32)>,
    /// How many exits must be behind it. Otherwise it may run early, whether or not control will come to it.
    pub past_exits: usize,
    pub line: Line,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Operation(OpId, Bindings),
    /// Input 0 where the guard holds, otherwise input 1.
    Select,
    /// Takes no resource; it only passes on ordering.
    Fence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Guard {
    pub value: Val,
    pub inverted: bool,
}

#[derive(Default)]
pub struct Exit {
    /// The jump, branch or call; without one, control runs on into the next region.
    pub transfer: Option<NodeId>,
    /// The nodes with effects that must have run.
    pub effects: Vec<NodeId>,
    pub bindings: Vec<(CellId, Val)>,
    /// How often the code before this exit runs.
    pub frequency: f32,
    pub outlook: Outlook,
}

/// Which side of a jump its delay slots should serve.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Outlook {
    /// The code after it.
    #[default]
    Stays,
    /// Its target. What they have to spare is left for the [`Filler`](crate::Filler).
    Leaves,
    /// The same, and the target is the region's own start. So the search knows what will fit.
    Repeats,
}

impl Outlook {
    /// As the text form has them.
    const WORDS: [(Self, &str); 2] = [(Self::Leaves, "leaves"), (Self::Repeats, "repeats")];
}

impl Region {
    /// Keeps each node that could fault behind the exits that its inputs lie behind, since they are junk before those.
    pub fn confine_faults(&mut self, target: &Target) {
        let mut lies_behind: IndexVec<Val, usize> = index_vec![0; self.values.len()];
        for node in &mut self.nodes {
            let past_exits = node.reads().map(|value| lies_behind[value]).fold(node.past_exits, usize::max);
            // A value with an immediate or a backing can be had without its node.
            for &value in node.outputs.iter().filter(|&&value| !self.values[value].has_source()) {
                lies_behind[value] = past_exits;
            }
            if !node.work.is_harmless(target) {
                node.past_exits = past_exits;
            }
        }
    }

    /// Whether an exit waits for a load, as it does for a volatile one.
    pub(crate) fn awaits_load(&self, target: &Target) -> bool {
        self.exits.iter().flat_map(|exit| &exit.effects).any(|&node| {
            let Work::Operation(op, _) = self.nodes[node].work else { return false };
            let effects = target.operations[&op].effects;
            effects.reads_memory && !effects.is_observable()
        })
    }
}

impl Work {
    /// Whether it may run on any inputs.
    fn is_harmless(self, target: &Target) -> bool {
        match self {
            Self::Operation(op, _) => target.operations[&op].effects.is_harmless(),
            Self::Select | Self::Fence => true,
        }
    }

    /// An operation that the compiler chose for its own data, on any unit that can run it.
    pub fn chosen(target: &Target, op: OpId) -> Self {
        Self::Operation(op, target.automatic(op, None))
    }
}

impl ValueInfo {
    /// Whether a value can be had without a node. It may have a node or a register as well.
    fn has_source(&self) -> bool {
        self.immediate.is_some() || self.backing.is_some()
    }

    /// A word that some node makes.
    pub fn computed(bits: u32) -> Self {
        Self { ty: Type::WORD, bits, immediate: None, backing: None }
    }

    /// A value of any type that some node makes, and in which every bit can be set.
    pub fn of_type(target: &Target, ty: Type) -> Self {
        Self { ty, ..Self::computed(target.bits_of(ty)) }
    }

    /// A value that nothing needs to make, since its bits do not matter.
    pub fn anything(target: &Target, ty: Type) -> Self {
        Self { backing: Some(Backing::Anything), ..Self::of_type(target, ty) }
    }

    pub fn immediate(target: &Target, immediate: Immediate, range: Range) -> Self {
        Self { immediate: Some((immediate, range)), ..Self::computed(range.bits(target.word_bits)) }
    }
}

impl Node {
    pub fn new(work: Work, inputs: &[Val], outputs: &[Val], line: Line) -> Self {
        Self {
            work,
            inputs: inputs.into(),
            outputs: outputs.into(),
            guard: None,
            after: Vec::new(),
            past_exits: 0,
            line,
        }
    }

    /// The inputs, then the guard.
    pub fn reads(&self) -> impl Iterator<Item = Val> + Clone {
        self.inputs.iter().copied().chain(self.guard.map(|guard| guard.value))
    }
}
