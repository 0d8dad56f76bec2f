//! Selection patterns: an operation's DAGs as trees of LLVM's nodes, with nested DAGs expanded.
//!
//! DAGs only propose trees. A tree becomes a pattern once the operation is proved to do what the tree means.

use tram_osal::{Dag, DagNode, Flat, NodeId, OpId, Primitive, signed};

use crate::node::{Kind, Node, Type, Vocabulary};

/// TableGen writes out every commuted form of a pattern, so their number doubles with each such node.
pub(crate) const MAX_COMMUTATIVE_NODES: usize = 6;
pub(crate) const MAX_NODES: usize = 24;
const MAX_ALTERNATIVES: usize = 4;
const MAX_DEPTH: usize = 16;
/// How many DAGs may be opened for one operation, which bounds the work on sets that nest deeply.
const MAX_VISITS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tree {
    Input(usize),
    Constant(u64),
    Node(&'static Node, Vec<Tree>),
}

impl Tree {
    /// The node applied to the inputs in order.
    pub fn of(node: &'static Node) -> Self {
        Self::Node(node, (0..node.input_count()).map(Self::Input).collect())
    }

    /// The node in the form that LLVM's combiner gives it.
    pub fn canonical(node: &'static Node, mut operands: Vec<Self>, vocabulary: &Vocabulary) -> Self {
        if matches!((node.kind, &operands[0]), (Kind::Commutative(_), Self::Constant(_))) {
            operands.swap(0, 1);
        }
        let with = |name, constant| Self::Node(Node::named(name), vec![operands[0].clone(), Self::Constant(constant)]);
        match operands.get(1) {
            Some(&Self::Constant(constant)) if node.is("SUB") => with("ADD", vocabulary.word(constant.wrapping_neg())),
            Some(&Self::Constant(factor)) if node.is("MUL") && factor.is_power_of_two() => {
                with("SHL", factor.ilog2().into())
            }
            _ => Self::Node(node, operands),
        }
    }

    /// The tree itself and all below it.
    pub fn parts(&self) -> Vec<&Self> {
        let below = if let Self::Node(_, operands) = self { operands.as_slice() } else { &[] };
        std::iter::once(self).chain(below.iter().flat_map(Self::parts)).collect()
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> {
        self.parts().into_iter().filter_map(|part| if let Self::Node(node, _) = part { Some(*node) } else { None })
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.nodes().filter(|node| node.kind == kind).count()
    }

    /// What LLVM means by the tree.
    pub fn flatten(&self, vocabulary: &Vocabulary) -> Flat {
        let mut flat = Flat::default();
        flat.outputs = self.add_to(&mut flat, vocabulary);
        flat
    }

    /// Gives its value; a store has none.
    fn add_to(&self, flat: &mut Flat, vocabulary: &Vocabulary) -> Vec<NodeId> {
        match self {
            Self::Input(index) => vec![vocabulary.add_word(flat, Primitive::Input(*index))],
            Self::Constant(constant) => vec![vocabulary.add_word(flat, Primitive::Constant(*constant))],
            Self::Node(node, operands) => {
                let inputs: Vec<_> = operands.iter().flat_map(|tree| tree.add_to(flat, vocabulary)).collect();
                flat.add_call(vocabulary.meaning(node), &inputs)
            }
        }
    }

    /// The simpler trees that result from giving inputs a neutral value, each with the inputs and values concerned:
    /// `a + b * c` gives `b * c` where `a` is 0.
    pub fn specialisations(&self) -> Vec<(Self, Vec<(usize, i64)>)> {
        let Self::Node(node, operands) = self else { return vec![(self.clone(), Vec::new())] };
        let mut found = vec![(self.clone(), Vec::new())];
        for (index, operand) in operands.iter().enumerate() {
            for (simpler, fixed) in operand.specialisations().into_iter().skip(1) {
                let mut operands = operands.clone();
                operands[index] = simpler;
                found.push((Self::Node(node, operands), fixed));
            }
            if let (Kind::Commutative(Some(neutral)), Self::Input(input)) = (node.kind, operand) {
                let rest = operands[1 - index].specialisations().into_iter();
                found.extend(rest.map(|(tree, fixed)| (tree, [fixed, vec![(*input, neutral)]].concat())));
            }
        }
        found.truncate(32);
        found
    }
}

/// Finds the patterns of operations, given which nodes reach instruction selection.
pub(crate) struct Expander<'a> {
    vocabulary: &'a Vocabulary<'a>,
    survives: &'a dyn Fn(&'static Node) -> bool,
    open: Vec<OpId>,
    visits: usize,
    /// Why a DAG last failed to expand.
    obstacle: Option<String>,
}

impl<'a> Expander<'a> {
    pub fn new(vocabulary: &'a Vocabulary<'a>, survives: &'a dyn Fn(&'static Node) -> bool) -> Self {
        Self { vocabulary, survives, open: Vec::new(), visits: 0, obstacle: None }
    }

    /// The trees that `op` may replace, or why there are none.
    pub fn patterns(&mut self, op: OpId) -> Result<Vec<Tree>, String> {
        let opset = self.vocabulary.opset;
        if opset.operation(op).outputs.len() > 1 {
            return Err("it has several results".into());
        }
        let mut trees = self.trees(op, 0)?;
        // Such an operation is the node's own flat form.
        if self.vocabulary.node(op).is_none() {
            let flat = self.vocabulary.flatten(op);
            trees.retain(|tree| flat.as_ref().is_some_and(|flat| opset.proves(&tree.flatten(self.vocabulary), flat)));
        }
        if trees.is_empty() {
            Err(format!("its DAG is not proved to compute the same on {}-bit values", self.vocabulary.bits))
        } else {
            Ok(trees)
        }
    }

    /// The trees that the DAGs of `op` claim for one of its outputs.
    pub fn trees(&mut self, op: OpId, output: usize) -> Result<Vec<Tree>, String> {
        let opset = self.vocabulary.opset;
        if opset.operation(op).operands().any(|operand| operand.element_count > 1) {
            return Err("it works on vectors".into());
        }
        let operation = opset.derived(op);
        let flat = opset.flatten(op).map_err(|error| error.to_string())?;
        if operation.flags.control_flow {
            return Err("it changes the flow of control".into());
        }
        if operation.has_state() {
            return Err("it has state or side effects".into());
        }
        if operation.operands().any(|operand| operand.width() > self.vocabulary.bits) {
            return Err(format!("it has an operand wider than {} bits", self.vocabulary.bits));
        }
        if !self.vocabulary.is_on_words(op) {
            return Err("it is narrower than a word".into());
        }
        if let Some(node) = self.vocabulary.node(op) {
            return Ok(vec![Tree::of(node)]);
        }

        (self.visits, self.obstacle) = (0, None);
        let inputs: Vec<_> = (0..operation.inputs.len()).map(|index| vec![Tree::Input(index)]).collect();
        // The other DAGs of an access to memory make other accesses, which no pattern may stand for.
        let mut trees = self.expand(op, &inputs, output, !flat.is_pure());
        trees.retain(|tree| {
            let (loads, stores) = (tree.count(Kind::Load), tree.count(Kind::Store));
            let commutative = tree.nodes().filter(|node| matches!(node.kind, Kind::Commutative(_))).count();
            let effects = flat.nodes.iter().filter(|node| !node.primitive.is_pure()).count();
            let obstacle = match tree {
                Tree::Input(_) | Tree::Constant(_) => "it computes nothing",
                _ if commutative > MAX_COMMUTATIVE_NODES => "its DAG is too large for a pattern",
                _ if effects > 1 || effects != loads + stores => "it does more than one access to memory or to state",
                _ => return true,
            };
            self.obstacle = Some(obstacle.into());
            false
        });
        if trees.is_empty() { Err(self.obstacle.take().unwrap_or_else(|| "it has no DAG".into())) } else { Ok(trees) }
    }

    /// The trees for one output of `op`, or for its store if it has none, given the alternatives for each input.
    fn expand(&mut self, op: OpId, inputs: &[Vec<Tree>], output: usize, first_only: bool) -> Vec<Tree> {
        self.visits += 1;
        if self.open.contains(&op) {
            return Vec::new();
        }
        if self.open.len() > MAX_DEPTH || self.visits > MAX_VISITS {
            self.obstacle = Some("its DAG is too large for a pattern".into());
            return Vec::new();
        }
        self.open.push(op);
        let recipes = self.vocabulary.opset.recipes(op);
        let mut trees = Vec::new();
        for dag in recipes.iter().take(if first_only { 1 } else { usize::MAX }) {
            let Some((root, port)) = root(dag, output) else { continue };
            for tree in self.value(dag, root, port, inputs, first_only) {
                if !trees.contains(&tree) && trees.len() < MAX_ALTERNATIVES {
                    trees.push(tree);
                }
            }
        }
        self.open.pop();
        let name = &self.vocabulary.opset.operation(op).name;
        if trees.is_empty() && self.vocabulary.node(op).is_some() {
            self.obstacle = Some(format!("it is built on {name}, which the machine lacks"));
        } else if trees.is_empty() && self.obstacle.is_none() {
            self.obstacle = Some(format!("LLVM has no counterpart of {name}"));
        }
        trees
    }

    fn value(&mut self, dag: &Dag, at: NodeIndex, port: usize, inputs: &[Vec<Tree>], first_only: bool) -> Vec<Tree> {
        let op = match dag.graph()[at] {
            DagNode::Input(index) => return inputs[index].clone(),
            DagNode::Constant(constant) => return vec![Tree::Constant(self.vocabulary.word(constant))],
            DagNode::Call(op) if self.visits <= MAX_VISITS => op,
            _ => {
                self.obstacle = Some("its DAG is too large for a pattern".into());
                return Vec::new();
            }
        };
        self.visits += 1;
        let arguments = dag.arguments(at).into_iter();
        let arguments: Vec<_> = arguments.map(|(from, port)| self.value(dag, from, port, inputs, first_only)).collect();
        if arguments.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        let by_constant = |node: &Node| node.is_shift() && matches!(arguments[1][0], Tree::Constant(_));
        let Some(node) = self.vocabulary.node(op).filter(|&node| (self.survives)(node) || by_constant(node)) else {
            return self.expand(op, &arguments, port, first_only);
        };
        let alternative = |index: usize| {
            let operands = arguments.iter().map(|each| each[index.min(each.len() - 1)].clone());
            Tree::canonical(node, operands.collect(), self.vocabulary)
        };
        let count = arguments.iter().map(Vec::len).max().unwrap_or(1);
        let trees: Vec<_> = (0..count).map(alternative).filter(|tree| tree.nodes().count() <= MAX_NODES).collect();
        if trees.is_empty() {
            self.obstacle = Some("its DAG is too large for a pattern".into());
        }
        trees
    }
}

type NodeIndex = petgraph::graph::NodeIndex;

/// What feeds an output; for a DAG with no outputs, its last call.
fn root(dag: &Dag, output: usize) -> Option<(NodeIndex, usize)> {
    let graph = dag.graph();
    match graph.node_indices().find(|&node| graph[node] == DagNode::Output(output)) {
        Some(sink) => dag.arguments(sink).first().copied(),
        None => graph.node_indices().rfind(|&node| matches!(graph[node], DagNode::Call(_))).map(|node| (node, 0)),
    }
}

/// A tree in TableGen, and the type that it gives each input that it reads.
pub(crate) struct Spelling {
    pub text: String,
    pub inputs: Vec<Option<Type>>,
}

impl Tree {
    /// Every way to spell the tree. There is none if it reads one input both as a float and as an integer.
    pub fn spellings(&self, input_count: usize, result: Type, bits: u32) -> Vec<Spelling> {
        let variants = self.nodes().map(|node| node.spellings.len()).max().unwrap_or(0);
        let spell = |variant| {
            let mut inputs = vec![None; input_count];
            let wanted = match self {
                Self::Node(node, _) if !node.is("SELECT") => node.output,
                _ => result,
            };
            Some(Spelling { text: self.spell(wanted, (variant, bits), true, &mut inputs)?, inputs })
        };
        (0..variants).filter_map(spell).collect()
    }

    fn spell(&self, wanted: Type, style: (usize, u32), is_root: bool, inputs: &mut [Option<Type>]) -> Option<String> {
        let (variant, bits) = style;
        let name = wanted.name(bits);
        let (node, operands) = match self {
            Self::Input(index) => {
                let agreed = *inputs[*index].get_or_insert(wanted) == wanted;
                return agreed.then(|| format!("{name}:$in{index}"));
            }
            Self::Constant(constant) => {
                return (wanted == Type::Word).then(|| format!("({name} {})", signed(*constant, bits)));
            }
            Self::Node(node, operands) => (node, operands),
        };
        let (input, output) = if node.is("SELECT") { (wanted, wanted) } else { (node.input, node.output) };
        let mut text = node.spellings[variant.min(node.spellings.len() - 1)].to_owned();
        let is_costly = ["MUL", "DIV", "DIVU", "MOD", "MODU", "ADDF", "SUBF", "MULF", "DIVF"].map(|name| node.is(name));
        if !is_root && is_costly.contains(&true) {
            text.insert_str(1, "unshared_");
        }
        for (index, operand) in operands.iter().enumerate() {
            let wanted = if index == 2 { Type::Word } else { input };
            text = text.replace(&format!("{{{index}}}"), &operand.spell(wanted, style, false, inputs)?);
        }
        Some(match node.kind {
            Kind::Store => text,
            _ if output == wanted => format!("({name} {text})"),
            _ => format!("({name} (bitconvert ({} {text})))", output.name(bits)),
        })
    }
}

impl Type {
    /// In TableGen, with words of so many bits.
    pub fn name(self, bits: u32) -> &'static str {
        match (self, bits) {
            (Self::F32, _) => "f32",
            (Self::Word, 32) => "i32",
            (Self::Word, _) => "i64",
        }
    }
}
