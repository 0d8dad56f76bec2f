//! The machine's accumulators, with each of their operations seen as a pure function.
//!
//! An *accumulator* is some declared state of a unit, and the operations that touch nothing else. The state is cut into
//! *words*. An operation's *view* takes them as further inputs, and gives their new values as further outputs:
//!
//! ```text
//! MAC(a, b): acc += a * b       with 64 bits of state       (a, b, low, high) -> (low', high')
//! ```
//!
//! An array whose entry an input selects is several accumulators with the same views.

use smallvec::SmallVec;
use tram_adf::UnitId;
use tram_ir::{Inst, Op, Placement};
use tram_osal::prove::{Claim, Proof};
use tram_osal::{BinaryOp, BitAnalysis, Flat, Node, NodeId, OpId, Primitive, Storage};
use tram_target::Target;

use crate::catalogue::is_on_words;
use crate::expression::{needed_for, slice};
use crate::tuning::{MOST_ENTRIES, MOST_STATE_WORDS, SPELLING_CONFLICTS};
use crate::word::{Word, add, add_with_constant, resized};

/// Some state, and what can be done to it.
pub(crate) struct Accumulator {
    /// In the order of their operations' ids.
    pub views: Vec<View>,
    /// From words to what they are once the state has held them.
    pub held: Flat,
    /// Where the machine has it.
    pub homes: Vec<Home>,
}

/// One copy of an accumulator.
#[derive(Clone)]
pub(crate) struct Home {
    pub unit: UnitId,
    /// What selects it from an array.
    pub entry: u64,
    pub cells: Vec<Cell>,
}

#[derive(PartialEq)]
pub(crate) struct View {
    pub op: OpId,
    pub role: Role,
    /// Of the operation itself.
    pub input_count: usize,
    pub output_count: usize,
    /// The inputs that select an entry. The view does not read them.
    pub selectors: Vec<usize>,
    /// Whether it leaves all words as they were.
    pub keeps: bool,
    pub flat: Flat,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It computes new state from the old.
    Step,
    /// Otherwise, an output depends on the state.
    Reader,
    Setter,
}

/// A register, or one entry of an array.
type Cell = (Storage, u64);

/// Whether all that a flat form does, beyond arithmetic that cannot fail, is to use declared state.
pub(crate) fn only_accumulates(flat: &Flat) -> bool {
    let is_plain = |node: &Node| node.primitive.is_pure() && !node.primitive.is_division();
    flat.nodes.iter().any(|node| access(node).is_some())
        && flat.nodes.iter().all(|it| is_plain(it) || access(it).is_some())
}

/// The state that a node reads or writes, and the node of its index.
fn access(node: &Node) -> Option<(Storage, Option<NodeId>)> {
    match node.primitive {
        Primitive::ReadStorage(storage) => Some((storage, node.operands.first().copied())),
        Primitive::WriteStorage(storage) => Some((storage, node.operands.get(1).copied())),
        _ => None,
    }
}

pub(crate) fn storage_of(flat: &Flat) -> impl Iterator<Item = Storage> {
    flat.nodes.iter().filter_map(|node| Some(access(node)?.0))
}

impl Accumulator {
    /// Those of a machine that have a step.
    pub fn all(target: &Target) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for unit in target.machine.units.indices() {
            for group in groups(target, unit) {
                let is_indexed = group.iter().any(|member| !member.selectors.is_empty());
                let entries = group.iter().flat_map(|it| storage_of(it.flat)).map(|it| it.entries() as u64).max();
                for entry in 0..entries.filter(|_| is_indexed).unwrap_or(1).min(MOST_ENTRIES) {
                    let Some(found) = Self::new(&group, is_indexed, unit, entry, Word::of(target)) else { continue };
                    // Two indices may select one entry, or the entries may have a register in common.
                    let mut earlier = all.iter().flat_map(|it| &it.homes).filter(|it| it.unit == unit);
                    if earlier.any(|home| home.cells.iter().any(|cell| found.homes[0].cells.contains(cell))) {
                        continue;
                    }
                    match all.iter_mut().find(|known| known.views == found.views && known.held == found.held) {
                        Some(known) => known.homes.extend(found.homes),
                        None => all.push(found),
                    }
                }
            }
        }
        all
    }

    fn new(group: &[Member], is_indexed: bool, unit: UnitId, entry: u64, word: Word) -> Option<Self> {
        let mut cells: Vec<Cell> = Vec::new();
        let telling = group.iter().filter(|member| member.selectors.is_empty() != is_indexed);
        for cell in telling.filter_map(|member| member.cells(entry)).flatten().flatten() {
            cells.extend((!cells.contains(&cell)).then_some(cell));
        }
        let home = Home { unit, entry, cells: cells.clone() };
        let extended_by = |extension| {
            let layout = Layout { cells: &cells, extension, word };
            let held = Some(layout.held()).filter(|held| held.outputs.len() <= MOST_STATE_WORDS)?;
            let views: Vec<_> = group.iter().filter_map(|member| layout.view(member, entry, &held)).collect();
            views.iter().any(|it| it.role == Role::Step).then(|| Self { views, held, homes: vec![home.clone()] })
        };
        // Narrow state is taken to be extended as its readers extend it.
        let is_narrow = cells.iter().any(|cell| cell.0.width() % word.bits != 0);
        let signed = is_narrow.then(|| extended_by(Primitive::SignExtend)).flatten();
        signed
            .filter(|signed| super::recipes::Recipes::new(signed, word).reads_all())
            .or_else(|| extended_by(Primitive::ZeroExtend))
    }

    pub fn word_count(&self) -> usize {
        self.held.outputs.len()
    }

    /// The view of an instruction that uses the accumulator in this home.
    pub fn view_of(&self, inst: &Inst, home: &Home, target: &Target) -> Option<&View> {
        let Op::Requested(op, Placement::Unit(unit)) = &inst.op else { return None };
        let view = self.views.iter().find(|view| view.op == *op && *unit == target.machine.units[home.unit].name)?;
        view.selectors.iter().all(|&at| Word::of(target).constant(inst.inputs[at]) == Some(home.entry)).then_some(view)
    }
}

impl View {
    /// What is looked for in code: the new words of a step, and the outputs of a reader.
    pub fn sought(&self) -> Option<Flat> {
        let (outputs, words) = self.flat.outputs.split_at(self.output_count);
        (self.role != Role::Setter)
            .then(|| needed_for(&self.flat, if self.role == Role::Step { words } else { outputs }))
    }
}

/// An operation with state, on some unit.
struct Member<'a> {
    op: OpId,
    flat: &'a Flat,
    input_count: usize,
    selectors: Vec<usize>,
}

impl Member<'_> {
    /// For each node, the cell that it uses. Nothing if an index depends on the state.
    fn cells(&self, entry: u64) -> Option<Vec<Option<Cell>>> {
        let analysis = BitAnalysis::new(self.flat, |input| self.selectors.contains(&input).then_some(entry));
        let cell = |node| match access(node) {
            Some((storage, index)) => Some(Some((storage, index.map_or(Some(0), |it| analysis.constant(it))?))),
            None => Some(None),
        };
        self.flat.nodes.iter().map(cell).collect()
    }
}

/// A unit's accumulating operations, sorted by the state that they share.
fn groups<'a>(target: &'a Target, unit: UnitId) -> Vec<Vec<Member<'a>>> {
    let mut groups: Vec<Vec<Member>> = Vec::new();
    for (&op, operation) in &target.operations {
        let is_here = operation.bindings.iter().any(|binding| binding.unit == unit && binding.exact);
        let flat = operation.flat.as_deref().filter(|it| is_here && only_accumulates(it));
        let Some(flat) = flat.filter(|flat| is_on_words(flat, Word::of(target))) else { continue };
        let indices: Vec<_> = flat.nodes.iter().filter_map(|node| access(node)?.1).collect();
        let input = |node: &Node| if let Primitive::Input(index) = node.primitive { Some(index) } else { None };
        let selectors = needed_for(flat, &indices).nodes.iter().filter_map(input).collect();

        let shares = |other: &Member| storage_of(other.flat).any(|theirs| storage_of(flat).any(|ours| ours == theirs));
        let mut group: Vec<_> = groups.extract_if(.., |group| group.iter().any(shares)).flatten().collect();
        group.push(Member { op, flat, input_count: target.opset.operation(op).inputs.len(), selectors });
        group.sort_by_key(|member| member.op);
        groups.push(group);
    }
    groups
}

/// How cells are cut into words. The lowest word of the first cell comes first.
struct Layout<'a> {
    cells: &'a [Cell],
    extension: Primitive,
    word: Word,
}

impl Layout<'_> {
    /// Appends the value of each cell, made from the inputs from `first` on.
    fn join(&self, flat: &mut Flat, first: usize) -> Vec<NodeId> {
        let mut inputs = first..;
        let mut value_of = |width: u32| {
            let mut next = |flat: &mut Flat| self.word.add_input(flat, inputs.next().expect("the range has no end"));
            let mut value = next(flat);
            if width > self.word.bits {
                let [low, high] = [value, next(flat)].map(|it| resized(flat, it, u64::BITS, Primitive::ZeroExtend));
                let high = add_with_constant(flat, BinaryOp::Shl, high, self.word.bits.into());
                value = add(flat, Primitive::Binary(BinaryOp::Or), &[low, high], u64::BITS);
            }
            resized(flat, value, width, self.extension)
        };
        self.cells.iter().map(|cell| value_of(cell.0.width())).collect()
    }

    /// Appends the words of these values to the outputs.
    fn cut(&self, flat: &mut Flat, values: &[NodeId]) {
        for &value in values {
            let mut words: SmallVec<[NodeId; 2]> = smallvec::smallvec![value];
            if flat.nodes[value].width > self.word.bits {
                let whole = resized(flat, value, u64::BITS, self.extension);
                words.push(add_with_constant(flat, BinaryOp::ShrU, whole, self.word.bits.into()));
            }
            for word in words {
                let word = resized(flat, word, self.word.bits, self.extension);
                flat.outputs.push(word);
            }
        }
    }

    fn held(&self) -> Flat {
        let mut flat = Flat::default();
        let values = self.join(&mut flat, 0);
        self.cut(&mut flat, &values);
        flat
    }

    /// Nothing if the operation uses other cells too.
    fn view(&self, member: &Member, entry: u64, held: &Flat) -> Option<View> {
        let (mut flat, mut renamed) = (Flat::default(), Vec::<NodeId>::new());
        let old = self.join(&mut flat, member.input_count);
        let mut new = old.clone();
        for (node, cell) in member.flat.nodes.iter().zip(member.cells(entry)?) {
            let operands: SmallVec<[_; 3]> = node.operands.iter().map(|it| renamed[it.index()]).collect();
            let place = || self.cells.iter().position(|&own| Some(own) == cell);
            renamed.push(match node.primitive {
                Primitive::ReadStorage(_) => old[place()?],
                Primitive::WriteStorage(_) => std::mem::replace(&mut new[place()?], operands[0]),
                Primitive::Input(index) if member.selectors.contains(&index) => {
                    self.word.add_constant(&mut flat, entry)
                }
                _ => flat.nodes.push(Node { operands, ..*node }),
            });
        }
        flat.outputs = member.flat.outputs.iter().map(|it| renamed[it.index()]).collect();
        self.cut(&mut flat, &new);
        let flat = needed_for(&flat, &flat.outputs);

        let (input_count, output_count, count) = (member.input_count, member.flat.outputs.len(), held.outputs.len());
        let mut unchanged = Flat::default();
        let words: Vec<_> = (0..count).map(|it| self.word.add_input(&mut unchanged, input_count + it)).collect();
        unchanged.outputs = unchanged.add_call(held, &words);
        let is_kept = |word: usize| {
            Claim::new(&slice(&unchanged, word), &slice(&flat, output_count + word)).prove(SPELLING_CONFLICTS)
                == Proof::Holds
        };
        let changed: Vec<_> = (0..count).filter(|&word| !is_kept(word)).collect();
        let reads_state = |result: usize| {
            let demanded =
                BitAnalysis::new(&slice(&flat, result), |_| None).demanded(input_count + count, |_| u64::MAX);
            demanded[input_count..].iter().any(|&bits| bits != 0)
        };
        let role =
            match (changed.iter().any(|word| reads_state(output_count + word)), (0..output_count).any(reads_state)) {
                (true, _) => Role::Step,
                (false, true) => Role::Reader,
                (false, false) => Role::Setter,
            };
        let (selectors, keeps) = (member.selectors.clone(), changed.is_empty());
        Some(View { op: member.op, role, input_count, output_count, selectors, keeps, flat })
    }
}
