//! Decides, as data, what the plugin for a list of operations contains.

use std::collections::HashSet;

use tram_osal::{ByteOrder, OpId, Opset};

use crate::emulate::{Emulator, Goal};
use crate::expansion::Expansion;
use crate::layout::Layout;
use crate::node::{Fallback, Node, Type, Vocabulary};
use crate::pattern::{Expander, Spelling, Tree};
use crate::{emit, numbers};

/// The generated part of an LLVM plugin, and an account of it.
#[derive(Clone, Debug)]
pub struct Backend {
    pub(crate) order: ByteOrder,
    instructions: Vec<Instruction>,
    lacks: Vec<Lack>,
    pub(crate) tablegen: String,
    pub(crate) cpp: String,
}

/// One of the machine's operations, as LLVM sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instruction {
    /// The operation.
    pub op: OpId,
    /// Its name in TableGen and in the output of `llc`.
    pub name: String,
    /// Whether LLVM chooses it.
    pub selection: Selection,
}

/// Whether LLVM chooses an operation for plain C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// It does, for these patterns, which are in TableGen's notation if they are trees of nodes.
    Automatic(Vec<String>),
    /// It does not, for this reason.
    NoPattern(String),
}

/// Something that C needs and that no operation of the machine does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lack {
    /// The shipped operation that would do it, followed by the count if it is a shift by a constant.
    pub name: String,
    /// What is done in its place.
    pub substitute: Substitute,
}

/// What stands in for an operation that the machine lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Substitute {
    /// These operations of the machine, as in `t0 = EQ(a, b); XOR(t0, 1)`.
    Emulation(String),
    /// LLVM rewrites it, with what it knows of the operands.
    Rewrite,
    /// A routine of the runtime.
    Library,
    /// Nothing, so C cannot be compiled.
    Nothing,
}

/// An instruction that exists only until selection ends.
pub(crate) struct Emulation {
    pub name: String,
    pub tree: Tree,
    pub input_count: usize,
    pub expansion: Expansion,
}

/// All that the generated files say.
pub(crate) struct Plan<'a> {
    pub vocabulary: &'a Vocabulary<'a>,
    pub layout: &'a Layout,
    pub instructions: Vec<(Instruction, Vec<(Tree, Spelling)>)>,
    pub emulations: Vec<Emulation>,
    /// The members of the plugin's `Capabilities` that are true.
    pub capabilities: Vec<&'static str>,
    /// The names by which LLVM's IR can call instructions, each with its place among those.
    pub callables: Vec<(String, usize)>,
}

impl Backend {
    /// The backend for a machine that has `operations`, in any order. A byte order stands for the layout of a plain
    /// 32-bit machine.
    pub fn generate(opset: &Opset, operations: &[OpId], layout: impl Into<Layout>) -> Self {
        let layout = &layout.into();
        let (order, bits) = (layout.order, layout.word_bits);
        let mut operations = operations.to_vec();
        operations.sort_by_key(|&op| &opset.operation(op).name);
        operations.dedup();
        let vocabulary = Vocabulary::new(opset, order, bits);
        let emulator = Emulator::search(&vocabulary, &operations);
        let has_floats = emulator.has_floats();
        let way = |node: &'static Node| {
            let expansion = emulator.best(Goal::Node(node))?;
            (expansion.cost() <= node.step_limit && (has_floats || !node.is_float())).then_some(expansion)
        };

        let survives = |node: &'static Node| way(node).is_some() || node.is("SELECT");
        let mut instructions = instructions(&vocabulary, &operations, &survives);
        let is_held = |&(op, _): &(OpId, usize)| opset.operation(op).operands().all(|operand| layout.holds(operand));
        let held = Vec::from_iter(operations.iter().copied().zip(0..).filter(is_held));
        let own_name = |&(op, index): &(OpId, usize)| (format!("op.{}", opset.operation(op).name), index);
        let mut callables = Vec::from_iter(held.iter().map(own_name));
        for (name, index) in numbers::find(opset, &held, bits, |name| way(Node::named(name)).is_some()) {
            callables.push((format!("as.{name}"), index));
            if let selection @ Selection::NoPattern(_) = &mut instructions[index].0.selection {
                *selection = Selection::Automatic(vec![format!("whatever the shipped {name} computes")]);
            }
        }
        let (vocabulary, emulations, capabilities) = (&vocabulary, Vec::new(), Vec::new());
        let mut plan = Plan { vocabulary, layout, instructions, emulations, capabilities, callables };
        let native: HashSet<_> = operations.iter().filter_map(|&op| vocabulary.node(op)).collect();
        let mut lacks = Vec::new();
        for node in vocabulary.all().filter(|node| !node.is("SELECT")) {
            plan.capabilities.extend(way(node).map_or(&[][..], |_| node.capabilities));
            // No machine is expected to have a builtin, so only one that was found is worth a line.
            if !native.contains(node) && (!node.is_builtin() || way(node).is_some()) {
                lacks.push(plan.stand_in(vocabulary.name(node).to_owned(), Tree::of(node), way(node), node.fallback));
            }
        }

        let is_quick = |name| way(Node::named(name)).is_some();
        let rotates = !["ROTL", "ROTR"].into_iter().any(is_quick) && !["SHL", "SHRU"].into_iter().all(is_quick);
        for node in vocabulary.all().filter(|node| node.is_shift() || node.is("ROTL") && rotates) {
            for count in 1..bits {
                let fixed = emulator.best(Goal::Shift(node, count));
                if way(node).is_none_or(|variable| fixed.is_some_and(|fixed| fixed.cost() < variable.cost())) {
                    let tree = Tree::Node(node, vec![Tree::Input(0), Tree::Constant(count.into())]);
                    lacks.push(plan.stand_in(
                        format!("{} {count}", vocabulary.name(node)),
                        tree,
                        fixed,
                        Fallback::None,
                    ));
                }
            }
        }

        let shifts_right = |goal| emulator.best(goal).is_some_and(|expansion| expansion.cost() < 16);
        let shru = Node::named("SHRU");
        let features = [
            ("BigEndian", order == ByteOrder::Big),
            ("Floats", has_floats),
            ("ConstantRotations", rotates),
            ("RightShifter", shifts_right(Goal::Node(shru)) || shifts_right(Goal::Shift(shru, 1))),
            ("IndexedAccess", plan.instructions.iter().flat_map(|(_, trees)| trees).any(|(tree, _)| is_indexed(tree))),
        ];
        plan.capabilities.extend(features.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name));
        let (tablegen, cpp) = (emit::tablegen(&plan), emit::cpp(&plan));
        let instructions = plan.instructions.into_iter().map(|(instruction, _)| instruction).collect();
        Self { order, instructions, lacks, tablegen, cpp }
    }

    /// The machine's operations, in order of name.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// What the machine lacks, and what is done about each.
    pub fn lacks(&self) -> &[Lack] {
        &self.lacks
    }

    /// The shipped operations that C needs and that can neither be run nor derived. Empty if C can be compiled.
    pub fn missing(&self) -> Vec<&str> {
        let lacks = self.lacks.iter().filter(|lack| lack.substitute == Substitute::Nothing);
        let (shifts, others): (Vec<_>, Vec<_>) = lacks.map(|lack| &*lack.name).partition(|name| name.contains(' '));
        // Constant shifts can be made of the other operations, so those are the ones to ask for.
        if others.is_empty() { shifts } else { others }
    }
}

impl Plan<'_> {
    fn stand_in(&mut self, name: String, tree: Tree, expansion: Option<&Expansion>, fallback: Fallback) -> Lack {
        let substitute = match (expansion, fallback) {
            (Some(expansion), _) => {
                let input_count = tree.parts().iter().filter(|part| matches!(part, Tree::Input(_))).count();
                let name = format!("EMULATE_{}", name.replace(' ', "_"));
                self.emulations.push(Emulation { name, tree, input_count, expansion: expansion.clone() });
                Substitute::Emulation(expansion.describe(self.vocabulary))
            }
            (None, Fallback::None) => Substitute::Nothing,
            (None, Fallback::Rewrite) => Substitute::Rewrite,
            (None, Fallback::Library) => Substitute::Library,
        };
        Lack { name, substitute }
    }
}

fn instructions(
    vocabulary: &Vocabulary,
    operations: &[OpId],
    survives: &dyn Fn(&'static Node) -> bool,
) -> Vec<(Instruction, Vec<(Tree, Spelling)>)> {
    let mut expander = Expander::new(vocabulary, survives);
    let mut names = HashSet::new();
    let instruction = |&op: &OpId| {
        let operation = vocabulary.opset.operation(op);
        let plain = operation.name.chars().map(|each| if each.is_ascii_alphanumeric() { each } else { '_' });
        let mut name = format!("OP_{}", plain.collect::<String>());
        while !names.insert(name.clone()) {
            name.push('_');
        }
        let gives_float = operation.outputs.first().is_some_and(|output| output.ty.is_float());
        let result = if gives_float && vocabulary.all().any(|node| node.is_float() && survives(node)) {
            Type::F32
        } else {
            Type::Word
        };
        let trees = expander.patterns(op);
        let spell = |tree: &Tree| {
            let spellings = tree.spellings(operation.inputs.len(), result, vocabulary.bits);
            spellings.into_iter().map(|spelling| (tree.clone(), spelling)).collect::<Vec<_>>()
        };
        let mut patterns: Vec<_> = trees.iter().flatten().flat_map(spell).collect();
        let selection = match trees {
            Err(reason) => Selection::NoPattern(reason),
            Ok(_) if patterns.is_empty() => Selection::NoPattern("its DAG mixes floats and integers".into()),
            Ok(_) => Selection::Automatic(patterns.iter().map(|(_, spelling)| spelling.text.clone()).collect()),
        };
        // A plain choice stays one until the compiler knows whether guards make it more cheaply.
        patterns.retain(|(tree, _)| *tree != Tree::of(Node::named("SELECT")));
        (Instruction { op, name, selection }, patterns)
    };
    operations.iter().map(instruction).collect()
}

/// Whether it loads a word from the sum of two inputs.
fn is_indexed(tree: &Tree) -> bool {
    let Tree::Node(access, operands) = tree else { return false };
    access.is("LD32") && operands[0] == Tree::of(Node::named("ADD"))
}
