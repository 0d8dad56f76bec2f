//! What is worked out once about the machine's operations: their meanings, and which are worth looking for.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tram_ir::{Module, Operand};
use tram_osal::prove::{Claim, Proof};
use tram_osal::{BinaryOp, DagNode, Flat, OpId, Primitive};
use tram_target::{Meaning, Target};

use crate::expression::{Action, Arg, Expression, select_flat, slice, with_stores};
use crate::lookups;
use crate::tuning::{MOST_STEPS, SPELLING_CONFLICTS};
use crate::word::Word;

/// What selection knows of a machine's operations.
pub struct Catalogue {
    /// The machine's word.
    pub word: Word,
    meanings: FxHashMap<Action, Flat>,
    /// The operations that do more than one primitive, in the order of their ids.
    pub(crate) patterns: Vec<Pattern>,
}

/// A compound operation, as it is looked for.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub op: OpId,
    pub input_count: usize,
    pub output_count: usize,
    /// One for each output, then for each store.
    pub parts: Vec<Part>,
    /// The DAG in terms of the machine's other operations, proved to mean the same.
    pub spelling: Option<Expression>,
    /// Its last inputs stand for state, so every binding counts, however little code it takes in.
    pub has_state: bool,
    /// The first of those inputs.
    pub first_word: usize,
    /// It only reads the state, so no constant is tried for that.
    pub only_reads: bool,
}

/// One result of a pattern.
#[derive(Clone)]
pub(crate) struct Part {
    pub flat: Flat,
    /// The inputs that it reads.
    pub support: SmallVec<[usize; 4]>,
    pub traits: Traits,
    /// Whether it is always 0 or 1.
    pub gives_flag: bool,
}

/// Coarse features of a flat form, which rule out most pairs before anything is evaluated.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub loads: usize,
    pub stores: bool,
    pub divides: bool,
    pub floats: bool,
    /// It has a comparison or a choice.
    pub decides: bool,
    /// A bit can change a higher one.
    pub carries_up: bool,
    /// A bit can change a lower one.
    pub carries_down: bool,
    /// About how many instructions it takes on a plain machine.
    pub size: usize,
}

impl Traits {
    pub fn of(flat: &Flat) -> Self {
        use BinaryOp::*;
        let mut traits = Self::default();
        for node in &flat.nodes {
            let (size, up, down) = match node.primitive {
                Primitive::Input(_) | Primitive::Constant(_) | Primitive::Require => (0, false, false),
                Primitive::ZeroExtend => (0, false, false),
                Primitive::Truncate => ((2..32).contains(&node.width).into(), false, false),
                Primitive::Binary(And | Or | Xor) => (1, false, false),
                Primitive::Binary(Mul) if node.width == 64 => (16, true, false),
                Primitive::Binary(Add | Sub | Mul) | Primitive::SignExtend => (1, true, false),
                Primitive::Binary(Shl) if matches!(flat.nodes[node.operands[1]].primitive, Primitive::Constant(_)) => {
                    (1, true, false)
                }
                _ => (1, true, true),
            };
            traits.size += size;
            traits.carries_up |= up;
            traits.carries_down |= down;
            traits.divides |= node.primitive.is_division();
            match node.primitive {
                Primitive::Load(_) => traits.loads += 1,
                Primitive::Store(_) => traits.stores = true,
                Primitive::Compare(_) | Primitive::Select => traits.decides = true,
                Primitive::Float(tram_osal::FloatOp::Neg | tram_osal::FloatOp::Abs) => {}
                Primitive::Float(_) | Primitive::FloatCompare(_) | Primitive::FloatConvert => traits.floats = true,
                Primitive::IntToFloat { .. } | Primitive::FloatToInt { .. } => traits.floats = true,
                _ => {}
            }
        }
        traits
    }

    /// Whether each bit of the result depends on the same bit of the inputs alone.
    pub fn is_bitwise(self) -> bool {
        !self.carries_up && !self.carries_down
    }
}

impl Catalogue {
    /// Works it out, which takes a proof for each compound operation.
    pub fn new(target: &Target) -> Self {
        let word = Word::of(target);
        let mut meanings = FxHashMap::from_iter([(Action::Select, select_flat(word))]);
        for (&op, operation) in &target.operations {
            let is_plain = !operation.effects.stateful && !target.opset.derived(op).flags.control_flow;
            let flat =
                operation.flat.as_deref().and_then(with_stores).filter(|flat| is_plain && is_on_words(flat, word));
            meanings.extend(flat.map(|flat| (Action::Machine(op), flat)));
        }
        let mut catalogue = Self { word, meanings, patterns: Vec::new() };
        let compound = target.operations.iter().filter(|(_, it)| it.meaning == Meaning::Other).map(|(&op, _)| op);
        catalogue.patterns = compound.filter_map(|op| catalogue.make_pattern(target, op)).collect();
        catalogue
    }

    /// One that sees into the program's constant arrays, and looks for nothing yet.
    pub(crate) fn with_arrays(&self, module: &Module, target: &Target) -> Self {
        let mut meanings = self.meanings.clone();
        meanings.extend(lookups::meanings(module, target));
        Self { word: self.word, meanings, patterns: Vec::new() }
    }

    /// The one that looks only for the operations that hold a table. Nothing if there are none.
    pub(crate) fn for_tables(&self, module: &Module, target: &Target) -> Option<Self> {
        let is_lookup = |node: &tram_osal::Node| matches!(node.primitive, Primitive::Lookup(_));
        let holds_table = |pattern: &&Pattern| pattern.parts.iter().any(|part| part.flat.nodes.iter().any(is_lookup));
        let patterns: Vec<_> = self.patterns.iter().filter(holds_table).cloned().collect();
        (!patterns.is_empty()).then(|| Self { patterns, ..self.with_arrays(module, target) })
    }

    /// Looks also for an operation with state, as a pure function whose last inputs are `words`. Ids must rise.
    pub(crate) fn add_view(&mut self, op: OpId, words: Range<usize>, only_reads: bool, flat: Flat) {
        let parts: Vec<_> = (0..flat.outputs.len()).map(|result| Part::new(slice(&flat, result), self.word)).collect();
        let (input_count, first_word, output_count) = (words.end, words.start, parts.len());
        self.patterns.push(Pattern {
            op,
            input_count,
            output_count,
            parts,
            spelling: None,
            has_state: true,
            first_word,
            only_reads,
        });
        self.meanings.insert(Action::Machine(op), flat);
    }

    /// The flat form, if the pass can see into the action.
    pub(crate) fn meaning(&self, action: Action) -> Option<&Flat> {
        self.meanings.get(&action)
    }

    /// What an expression computes. Its stores count as results.
    pub fn flatten(&self, expression: &Expression) -> Flat {
        expression.flatten(self.word, |action| &self.meanings[&action])
    }

    /// Its first result, as the prover is to see these bits of it.
    pub(crate) fn result(&self, expression: &Expression, demanded: u64) -> Flat {
        self.word.narrowed(slice(&self.flatten(expression), 0), demanded)
    }

    pub(crate) fn pattern(&self, op: OpId) -> &Pattern {
        let index = self.patterns.binary_search_by_key(&op, |pattern| pattern.op);
        &self.patterns[index.expect("only patterns are matched")]
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.patterns.iter().flat_map(|pattern| &pattern.parts)
    }

    fn make_pattern(&self, target: &Target, op: OpId) -> Option<Pattern> {
        let (flat, operation) = (self.meaning(Action::Machine(op))?, target.opset.operation(op));
        let input_count = operation.inputs.len();
        let parts: Vec<_> = (0..flat.outputs.len()).map(|result| Part::new(slice(flat, result), self.word)).collect();
        let inputs: Vec<_> = (0..input_count).map(Arg::Input).collect();
        let mut spelling = Expression::default();
        let outputs = match self.is_select(flat) {
            true => Some(smallvec::smallvec![Arg::Result(spelling.push(Action::Select, inputs[..3].into()), 0)]),
            false => self.spell(target, op, &inputs, &mut spelling),
        };
        let spelling = outputs.map(|mut results| {
            results.extend(self.stores(&spelling));
            Expression { results, ..spelling }
        });
        let spelling = spelling.filter(|spelling| self.agrees(spelling, &parts));
        Some(Pattern {
            op,
            input_count,
            output_count: operation.outputs.len(),
            parts,
            spelling,
            has_state: false,
            first_word: input_count,
            only_reads: false,
        })
    }

    /// Appends the definition of `op`, opening those that it calls where the machine lacks them. Gives its outputs.
    fn spell(&self, target: &Target, op: OpId, inputs: &[Arg], to: &mut Expression) -> Option<SmallVec<[Arg; 2]>> {
        let opset = target.opset;
        let dag = opset.dag(op, opset.defining_dag(op)?).ok()?;
        let mut outputs = smallvec::smallvec![Arg::Constant(0); opset.operation(op).outputs.len()];
        let mut values: Vec<SmallVec<[Arg; 2]>> = Vec::new();
        for node in dag.graph().node_indices() {
            let arguments = dag.arguments(node).into_iter();
            let args: SmallVec<[Arg; 3]> = arguments.map(|(from, output)| values[from.index()][output]).collect();
            values.push(match dag.graph()[node] {
                DagNode::Input(index) => smallvec::smallvec![inputs[index]],
                DagNode::Constant(bits) => smallvec::smallvec![Arg::Constant(bits & self.word.ones())],
                DagNode::Call(callee) if to.steps.len() < MOST_STEPS => match self.action(target, callee) {
                    Some(action) => {
                        let step = to.push(action, args);
                        (0..opset.operation(callee).outputs.len() as u16).map(|it| Arg::Result(step, it)).collect()
                    }
                    None => self.spell(target, callee, &args, to)?,
                },
                DagNode::Output(index) => {
                    outputs[index] = args[0];
                    SmallVec::new()
                }
                // It widens a port's value, which leaves a word as it is.
                DagNode::Intrinsic(intrinsic) if intrinsic.name().ends_with("signed") => args[..].into(),
                DagNode::Call(_) | DagNode::Intrinsic(_) => return None,
            });
        }
        Some(outputs)
    }

    /// The instruction that does what `op` does.
    fn action(&self, target: &Target, op: OpId) -> Option<Action> {
        let flat = with_stores(&*target.opset.flatten(op).ok()?)?;
        if self.is_select(&flat) && target.opset.operation(op).inputs.len() == 3 {
            return Some(Action::Select);
        }
        Some(Action::Machine(op)).filter(|&action| target.is_selectable(op) && self.meaning(action).is_some())
    }

    fn is_select(&self, flat: &Flat) -> bool {
        *flat == self.meanings[&Action::Select]
    }

    fn stores(&self, expression: &Expression) -> Vec<Arg> {
        let mut stores = Vec::new();
        for (index, step) in expression.steps.iter().enumerate() {
            let flat = &self.meanings[&step.action];
            let results = flat.outputs.iter().enumerate();
            let storing = results.filter(|(_, node)| matches!(flat.nodes[**node].primitive, Primitive::Store(_)));
            stores.extend(storing.map(|(result, _)| Arg::Result(index as u16, result as u16)));
        }
        stores
    }

    /// Between the calls of a DAG values have 64 bits, so the same steps on words can compute something else.
    fn agrees(&self, spelling: &Expression, parts: &[Part]) -> bool {
        let whole = self.flatten(spelling);
        whole.outputs.len() == parts.len()
            && parts.iter().enumerate().all(|(result, part)| {
                let spelled = slice(&whole, result);
                [(&spelled, &part.flat), (&part.flat, &spelled)]
                    .into_iter()
                    .all(|(old, new)| Claim::new(old, new).prove(SPELLING_CONFLICTS) == Proof::Holds)
            })
    }
}

impl Pattern {
    /// Whether only something else can tell which binding is of use: the other results, or what the state holds.
    pub fn wants_every_binding(&self) -> bool {
        self.parts.len() > 1 || self.has_state
    }
}

impl Part {
    fn new(flat: Flat, word: Word) -> Self {
        let mut support: SmallVec<[usize; 4]> = flat.nodes.iter().filter_map(input_of).collect();
        let inputs = vec![Operand::Undefined; support.iter().max().map_or(0, |last| last + 1)];
        let is_flag = word.known(&flat, &inputs, |_| word.unknown())[0].is_flag();
        let traits = Traits::of(&flat);
        // The low half of a long sum is computed from the upper words too, but does not depend on them.
        let demanded = word.demanded(&flat, &inputs, &[word.ones()]);
        support.retain(|input| demanded[*input] != 0 || traits.loads > 0 || traits.divides);
        Self { support, traits, gives_flag: is_flag && !traits.stores, flat }
    }

    /// For each division, the input that it divides by, if its divisor is one.
    pub fn divisors(&self) -> impl Iterator<Item = Option<usize>> {
        let divisions = self.flat.nodes.iter().filter(|node| node.primitive.is_division());
        divisions.map(|node| input_of(&self.flat.nodes[node.operands[1]]))
    }
}

fn input_of(node: &tram_osal::Node) -> Option<usize> {
    if let Primitive::Input(index) = node.primitive { Some(index) } else { None }
}

pub(crate) fn is_on_words(flat: &Flat, word: Word) -> bool {
    let mut inputs = flat.nodes.iter().filter(|node| matches!(node.primitive, Primitive::Input(_)));
    let is_word_or_store = |width| width == word.bits || width == 0;
    inputs.all(|node| node.width == word.bits) && flat.outputs.iter().all(|&it| is_word_or_store(flat.nodes[it].width))
}
