//! The compiler's one intermediate form: a whole program of machine operations on typed values, in SSA.
//!
//! Blocks take parameters in place of phi nodes. Constants and addresses are operands, never instructions. Nothing
//! here knows of registers, buses or a calling convention: a call passes any number of values each way.
//!
//! The back end defines these symbols when the program leaves them [`Definition::External`]: the function `_exit`
//! (status), and the bounds of the heap, `__tram_heap_start` and `__tram_heap_end`. Execution begins at the function
//! `_start`, which takes nothing and never returns.

mod alias;
mod cfg;
mod linking;
mod notes;
mod parse;
mod print;
mod sums;
mod types;
mod verify;

use index_vec::IndexVec;
use smallvec::SmallVec;
use tram_osal::OpId;
use tram_source::{ScopeId, SourceInfo};

pub use alias::{Extent, Footprint, MARGIN, Shape, is_neighbour};
pub use cfg::Cfg;
pub use linking::{ConstantAccess, Linking, Moves, Section};
pub use notes::{Event, Input, Note};
pub use parse::parse;
pub use print::print;
pub use sums::{Sum, Sums};
pub use types::{Element, Type};
pub use verify::verify;

index_vec::define_index_type! {
    /// A value that is defined once, by an instruction or as a block's parameter.
    pub struct Value = u32;
}
index_vec::define_index_type! {
    /// A basic block of one function. Block 0 is the entry, and nothing jumps to it.
    pub struct BlockId = u32;
}
index_vec::define_index_type! {
    /// A function or a global variable.
    pub struct SymbolId = u32;
}
index_vec::define_index_type! {
    /// A local variable that lives in memory.
    pub struct LocalId = u32;
}

/// A whole program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub symbols: IndexVec<SymbolId, Symbol>,
    /// The source files that [`Line::file`] counts.
    pub files: Vec<String>,
    /// The scopes, variables and marks that lines and notes refer to. The text form leaves these and the notes out.
    pub source: SourceInfo,
    /// Whether the program makes pointers from integers, which it may have come by in any way.
    pub forges_pointers: bool,
    /// Whether it has pointers that are constants, or that come from outside.
    pub has_absolute_pointers: bool,
    /// Whether words and pointers have 64 bits, and not 32.
    pub has_long_words: bool,
    pub linking: Linking,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Symbol {
    /// Unique in the module; any text.
    pub name: String,
    pub definition: Definition,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// An error if reachable code uses it, unless the back end provides it.
    External,
    Function(Function),
    Data(Data),
}

/// A global variable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    pub size: u32,
    pub align: u32,
    /// The `N` of C's `address_space(N)`.
    pub space: u32,
    /// Never written.
    pub constant: bool,
    /// Nothing is assumed about its contents and no store to it is dropped, so a simulation may load and dump it.
    pub kept: bool,
    /// The first bytes in memory order; the rest is zero.
    pub bytes: Vec<u8>,
    /// Words that hold an address: the byte offset of each, and the symbol and addend that it points to.
    pub pointers: Vec<(u32, SymbolId, i32)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// The entry block's parameters are the arguments. Callers of a variadic function pack the extra arguments into
    /// a local and pass its address last. A call may pass or expect more or fewer words than the function has.
    pub blocks: IndexVec<BlockId, Block>,
    pub locals: IndexVec<LocalId, Local>,
    /// The type of every value. A value that a pass has removed keeps its entry.
    pub types: IndexVec<Value, Type>,
    /// How often a profile has seen it called.
    pub calls: Option<f32>,
    /// How many of the debugger's slots its notes use.
    pub slot_count: u32,
    /// Whether a region must end at each barrier, so that no work of one line is done in another.
    pub is_stepwise: bool,
    /// Whether some of its returns name a stencil to go on with, so that no two can become one.
    pub has_continuations: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Local {
    pub size: u32,
    pub align: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub end: End,
    /// The source line of `end`.
    pub line: Line,
    /// Estimated executions for each call of the function.
    pub frequency: f32,
    /// For the header of a loop.
    pub hints: LoopHints,
    pub notes: Vec<Note>,
}

/// What the source says of a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoopHints {
    /// It is to be unrolled no further.
    pub rolled: bool,
    pub unpipelined: bool,
    /// No iteration loads what another stores. Whatever gives the header another loop's back edge must clear this.
    pub independent: bool,
}

impl LoopHints {
    /// Each with its word in the text form.
    pub fn named(&mut self) -> [(&'static str, &mut bool); 3] {
        [("rolled", &mut self.rolled), ("unpipelined", &mut self.unpipelined), ("independent", &mut self.independent)]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    Value(Value),
    /// A number of 32 bits, sign-extended to a word. Where something wider is wanted, it must be 0.
    Const(u32),
    /// A word of 64 bits that no `Const` gives.
    Long(i64),
    /// The address of a symbol, plus an offset.
    Symbol(SymbolId, i32),
    /// The address of a local, plus an offset.
    Local(LocalId, i32),
    /// Any bits will do.
    Undefined,
}

/// A test of an operand that is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub operand: Operand,
    /// Holds on 0 in place of 1.
    pub inverted: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub inputs: SmallVec<[Operand; 3]>,
    pub outputs: SmallVec<[Value; 2]>,
    /// Set by if-conversion. Where it fails, the instruction does nothing and its outputs hold any word.
    pub guard: Option<Condition>,
    /// What a memory operation touches. `None` on one means anything in address space 0.
    pub access: Option<Access>,
    pub line: Line,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An operation of the machine, with operands in its own order.
    Machine(OpId),
    /// An operation that the source asked for through a macro. It is never rewritten.
    Requested(OpId, Placement),
    /// The one input.
    Copy,
    /// Input 0 where input 2, which is 0 or 1, is 1; otherwise input 1.
    Select,
    /// Calls input 0 with the other inputs.
    Call,
    /// A call of `setjmp` or its like, to which [`End::Resume`] may come back.
    CallReturningTwice,
    /// The address that the current function returns to.
    ReturnAddress,
    /// A token for the current extent of the stack, for `RestoreStack`.
    SaveStack,
    /// Cuts the stack back to a token, which an outer function may have saved if `End::Resume` follows.
    RestoreStack,
    /// Takes input 0 bytes, a multiple of 8, from the stack until the function returns; gives their address, which
    /// is a multiple of 8.
    Allocate,
    /// No memory access or side effect moves across it.
    Barrier,
    /// Does nothing, but its inputs must be computed.
    Keep,
    /// Has the control unit run the next block input 0 times. It ends its own block, and the next branches to itself
    /// on an undefined condition.
    StartLoop,
}

/// Where a requested operation may run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    Anywhere,
    /// On the unit of this name.
    Unit(String),
    /// On a unit of the address space with this name, or `#N` for a numerical id.
    Space(String),
}

/// What is known of a memory access. The default knows nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// The `N` of C's `address_space(N)`.
    pub space: u32,
    pub object: Object,
    /// Accesses with different classes, neither 0, never overlap: C's type-based rule.
    pub class: u32,
    /// Accesses whose sets share no bit, neither being empty, never overlap: the variables that it may be in.
    pub reach: u64,
    pub volatile: bool,
    /// A load that cannot fault wherever its address is available, so it may run speculatively.
    pub safe: bool,
    /// It is within a variable, the heap or the stack, so the [`MARGIN`] on both sides of it is memory too.
    pub padded: bool,
}

/// The variable that an access stays within. Different ones, neither unknown, never overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Object {
    #[default]
    Unknown,
    Symbol(SymbolId),
    Local(LocalId),
    /// What a `restrict` parameter or an allocation points to, numbered within the function.
    Distinct(u32),
}

/// A place in the source. Line 0 means none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line {
    pub file: u32,
    pub line: u32,
    /// One more than the number of the inlined function that it is in, or 0.
    pub inlined: u32,
}

impl Line {
    /// No instruction has it.
    pub const NOWHERE: Self = Self::new(u32::MAX, 0);

    pub const fn new(file: u32, line: u32) -> Self {
        Self { file, line, inlined: 0 }
    }

    pub fn scope(self) -> Option<ScopeId> {
        self.inlined.checked_sub(1).map(ScopeId::from_raw)
    }
}

/// A way from the end of one block into another.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    pub target: BlockId,
    pub args: Vec<Operand>,
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum End {
    Jump(Edge),
    /// Takes the first edge, with the given probability, where the condition holds.
    Branch(Condition, f32, [Edge; 2]),
    /// Takes the edge that the operand, which is in range, counts. Edges to one block have the same arguments.
    Switch(Operand, Vec<Edge>),
    Return(Vec<Operand>),
    /// Returns `result` from the `CallReturningTwice` whose callee saw `address` as its return address.
    Resume {
        address: Operand,
        result: Operand,
    },
    #[default]
    Unreachable,
}

impl Module {
    pub fn word_bits(&self) -> u32 {
        if self.has_long_words { 64 } else { 32 }
    }

    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.symbols.position(|symbol| symbol.name == name)
    }

    pub fn function(&self, id: SymbolId) -> Option<&Function> {
        match &self.symbols[id].definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The function that a call names.
    pub fn callee(&self, call: &Inst) -> Option<SymbolId> {
        match call.inputs.first() {
            Some(&Operand::Symbol(symbol, 0)) if call.is_call() && self.function(symbol).is_some() => Some(symbol),
            _ => None,
        }
    }

    /// The functions that an unknown call may reach, in rising order.
    pub fn address_taken(&self) -> Vec<SymbolId> {
        let mut taken = Vec::new();
        for symbol in &self.symbols {
            match &symbol.definition {
                Definition::Data(data) => taken.extend(data.pointers.iter().map(|&(_, symbol, _)| symbol)),
                Definition::Function(function) => {
                    let passed = function.insts().flat_map(|it| it.operands().skip(self.callee(it).iter().len()));
                    let all = passed.chain(function.blocks.iter().flat_map(|block| block.end.operands()));
                    taken.extend(
                        all.filter_map(|it| if let Operand::Symbol(symbol, _) = it { Some(symbol) } else { None }),
                    );
                }
                Definition::External => {}
            }
        }
        taken.retain(|&symbol| self.function(symbol).is_some());
        taken.sort_unstable();
        taken.dedup();
        taken
    }

    pub fn functions(&self) -> impl Iterator<Item = (SymbolId, &Function)> {
        self.symbols.indices().filter_map(|id| Some((id, self.function(id)?)))
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.symbols.iter_mut().filter_map(|symbol| match &mut symbol.definition {
            Definition::Function(function) => Some(function),
            _ => None,
        })
    }
}

impl Function {
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

    pub fn new_value(&mut self, ty: Type) -> Value {
        self.types.push(ty)
    }

    /// A new value of the same type, to stand for `old` in a copy of some code.
    pub fn new_value_like(&mut self, old: Value) -> Value {
        self.new_value(self.types[old])
    }

    /// Nothing for a constant or an undefined operand, which take the type that their place wants.
    pub fn type_of(&self, operand: Operand) -> Option<Type> {
        match operand {
            Operand::Value(value) => Some(self.types[value]),
            Operand::Symbol(..) | Operand::Local(..) => Some(Type::WORD),
            Operand::Const(_) | Operand::Long(_) | Operand::Undefined => None,
        }
    }

    /// How many operands name each value.
    pub fn use_counts(&self) -> IndexVec<Value, u32> {
        let mut counts = index_vec::index_vec![0; self.types.len()];
        for block in &self.blocks {
            block.operands().filter_map(Operand::value).for_each(|value| counts[value] += 1);
        }
        counts
    }

    /// For a block that jumps to itself, each parameter and its next value.
    pub fn carried(&self, id: BlockId) -> Vec<(Value, Operand)> {
        let block = &self.blocks[id];
        let back_edges = block.end.edges().iter().filter(|edge| edge.target == id);
        back_edges.flat_map(|edge| block.params.iter().copied().zip(edge.args.iter().copied())).collect()
    }

    /// Puts an empty block on the edges of `from` that equal the one with this index.
    pub fn split_edge(&mut self, from: BlockId, index: usize) -> BlockId {
        let (id, block) = (self.blocks.next_idx(), &mut self.blocks[from]);
        let (onward, probability) = (block.end.edges()[index].clone(), block.end.probability(index));
        let mut frequency = 0.0;
        for edge in block.end.edges_mut().iter_mut().filter(|edge| **edge == onward) {
            *edge = Edge { target: id, args: Vec::new() };
            frequency += block.frequency * probability;
        }
        let line = block.line;
        self.blocks.push(Block { end: End::Jump(onward), frequency, line, ..Block::default() })
    }

    pub fn has_notes(&self) -> bool {
        self.blocks.iter().any(|block| !block.notes.is_empty())
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }
}

impl Block {
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        self.insts.iter().flat_map(Inst::operands).chain(self.end.operands())
    }

    /// Those of its notes too, which [`operands`](Self::operands) leaves out.
    pub fn rewrite_operands(&mut self, mut rewrite: impl FnMut(&mut Operand)) {
        self.insts.iter_mut().flat_map(Inst::operands_mut).for_each(&mut rewrite);
        self.notes.iter_mut().for_each(|note| note.rewrite_operands(&mut rewrite));
        self.end.rewrite_operands(rewrite);
    }
}

impl Operand {
    /// The one form of a constant word, which is given as a signed number.
    pub fn number(number: i64) -> Self {
        i32::try_from(number).map_or(Self::Long(number), |short| Self::Const(short as u32))
    }

    pub fn as_number(self) -> Option<i64> {
        match self {
            Self::Const(short) => Some((short as i32).into()),
            Self::Long(number) => Some(number),
            _ => None,
        }
    }

    pub fn value(self) -> Option<Value> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl std::ops::Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self { inverted: !self.inverted, ..self }
    }
}

impl Inst {
    pub fn new(op: Op, inputs: &[Operand], outputs: &[Value], line: Line) -> Self {
        Self { op, inputs: inputs.into(), outputs: outputs.into(), guard: None, access: None, line }
    }

    /// The inputs, then the guard.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        self.inputs.iter().copied().chain(self.guard.map(|guard| guard.operand))
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Operand> {
        self.inputs.iter_mut().chain(self.guard.as_mut().map(|guard| &mut guard.operand))
    }

    /// Whether, wherever it is reached, a load of a [neighbour](is_neighbour) cannot fault.
    pub fn vouches_for_neighbours(&self) -> bool {
        self.guard.is_none() && self.access.is_some_and(|access| access.padded && !access.volatile && !access.safe)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.op, Op::Call | Op::CallReturningTwice)
    }
}

impl Edge {
    pub fn passing(target: BlockId, values: &[Value]) -> Self {
        Self { target, args: values.iter().map(|&value| value.into()).collect() }
    }
}

impl Op {
    /// The machine operation, whether selected or requested.
    pub fn operation(&self) -> Option<OpId> {
        match self {
            Self::Machine(id) | Self::Requested(id, _) => Some(*id),
            _ => None,
        }
    }

    /// Whether it has no part in calls, the stack or control, so that it may be copied to another block.
    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Machine(_) | Self::Requested(..) | Self::Select | Self::Copy)
    }
}

impl End {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, _, edges) => edges,
            Self::Switch(_, edges) => edges,
            Self::Return(_) | Self::Resume { .. } | Self::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, _, edges) => edges,
            Self::Switch(_, edges) => edges,
            Self::Return(_) | Self::Resume { .. } | Self::Unreachable => &mut [],
        }
    }

    /// The probability that the edge with this index is taken.
    pub fn probability(&self, edge: usize) -> f32 {
        match self {
            Self::Branch(_, taken, _) => [*taken, 1.0 - taken][edge],
            _ => 1.0 / self.edges().len() as f32,
        }
    }

    /// The operands other than the edges' arguments.
    pub fn own_operands(&self) -> SmallVec<[Operand; 2]> {
        match self {
            Self::Branch(Condition { operand, .. }, ..) | Self::Switch(operand, _) => smallvec::smallvec![*operand],
            Self::Return(results) => results.as_slice().into(),
            Self::Resume { address, result } => smallvec::smallvec![*address, *result],
            Self::Jump(_) | Self::Unreachable => SmallVec::new(),
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        self.own_operands().into_iter().chain(self.edges().iter().flat_map(|edge| edge.args.iter().copied()))
    }

    pub fn rewrite_operands(&mut self, mut rewrite: impl FnMut(&mut Operand)) {
        match self {
            Self::Branch(Condition { operand, .. }, ..) | Self::Switch(operand, _) => rewrite(operand),
            Self::Return(results) => results.iter_mut().for_each(&mut rewrite),
            Self::Resume { address, result } => [address, result].into_iter().for_each(&mut rewrite),
            Self::Jump(_) | Self::Unreachable => {}
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(rewrite);
    }
}
