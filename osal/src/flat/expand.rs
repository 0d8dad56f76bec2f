//! Expands an operation's definition, and those of the operations that it calls, into a flat form.
//!
//! Between calls a value is 64 bits wide, whatever the operands declare. Only ports cut it: inputs are zero-extended
//! from theirs and outputs are cut to theirs. Each intrinsic then takes the low bits that it needs. Only functions
//! look at declared types.

use petgraph::graph::NodeIndex;
use smallvec::{SmallVec, smallvec};

use super::builder::Builder;
use super::functions::Argument;
use super::value::{Value, Word};
use super::{Flat, NodeId, Ports};
use crate::dag::{Callee, Element, FloatWidth, Meaning, Shape};
use crate::opset::Definition;
use crate::{
    Access, Dag, DagNode, Intrinsic, OpError, OpId, Operand, Operation, Opset, Primitive, Storage, limb_count,
    limb_widths, limits, plugin,
};

pub(super) type Values = SmallVec<[Value; 2]>;

/// What to expand.
#[derive(Clone, Copy)]
pub(crate) enum Root<'a> {
    /// The definition of an operation of the set.
    Definition(OpId),
    /// Any DAG for the operation's operands.
    Dag(&'a Dag),
    /// The same, as the meaning of a row of an instruction table.
    Row(&'a Dag),
}

pub(crate) fn expand(opset: &Opset, operation: &Operation, root: Root, ports: &Ports) -> Result<Flat, OpError> {
    refuse_wider(operation)?;
    let counts_match = ports.inputs.len() == operation.inputs.len() && ports.outputs.len() == operation.outputs.len();
    let widths_fit = ports.inputs.iter().chain(&ports.outputs).all(|width| (1..=limits::PORT_BITS).contains(width));
    if !counts_match || !widths_fit || !(1..=64).contains(&ports.mau_bits) {
        return Err(OpError::Ports { operation: operation.name.clone() });
    }

    let builder = Builder::default();
    let mut expander =
        Expander { opset, operation, mau_bits: ports.mau_bits, builder, path: Vec::new(), depth: 0, size: 0 };
    let (mut inputs, mut first) = (Values::new(), 0);
    for (operand, &width) in operation.inputs.iter().zip(&ports.inputs) {
        inputs.push(expander.input(operand, width, first));
        first += limb_widths(width).len();
    }
    let results = match root {
        Root::Definition(id) => expander.call(id, &inputs)?,
        Root::Dag(dag) | Root::Row(dag) => expander.dag(operation, dag, &inputs)?,
    };
    let mut builder = expander.builder;
    let mut outputs = Vec::new();
    for ((result, operand), &port) in results.iter().zip(&operation.outputs).zip(&ports.outputs) {
        let used = used_bits(operand, port);
        let mut limbs = builder.limbs(result, used).into_iter().zip(limb_widths(used));
        for width in limb_widths(port) {
            let limb = limbs.next().map(|(limb, used)| builder.resize(limb, used));
            let limb = limb.unwrap_or_else(|| builder.constant(0, width));
            outputs.push(builder.resize(limb, width));
        }
    }
    let flat = builder.finish(&outputs);
    if !matches!(root, Root::Row(_)) && flat.nodes.iter().any(|node| node.primitive == Primitive::FloatMulAdd) {
        return Err(OpError::Fused { operation: operation.name.clone() });
    }
    match Storage::clash(flat.storage()) {
        Some(shapes) => Err(OpError::StateClash { operation: operation.name.clone(), shapes }),
        None => Ok(flat),
    }
}

/// How many bits of its port an operand uses. One that is wider than a node is shared with vectors.
fn used_bits(operand: &Operand, port: u32) -> u32 {
    if port <= 64 { port } else { port.min(operand.width().next_multiple_of(32)) }
}

fn refuse_wider(operation: &Operation) -> Result<(), OpError> {
    let most = limits::PORT_BITS;
    if operation.operands().any(|operand| operand.width() > most) {
        return Err(OpError::TooWide { operation: operation.name.clone(), most });
    }
    Ok(())
}

pub(super) struct Expander<'a> {
    pub opset: &'a Opset,
    pub operation: &'a Operation,
    pub mau_bits: u32,
    pub builder: Builder,
    /// The operations being expanded, outermost first.
    path: Vec<OpId>,
    /// How many DAGs are being expanded.
    depth: usize,
    /// DAG nodes visited so far.
    size: usize,
}

impl Expander<'_> {
    /// An input on a port of this width, whose limbs are numbered from `first`.
    fn input(&mut self, operand: &Operand, port: u32, first: usize) -> Value {
        let limb = |((used, width), index)| {
            let whole = self.builder.add(Primitive::Input(index), &[], width);
            let port = self.builder.resize(whole, used);
            Word { node: self.builder.resize(port, 64), port: Some(port) }
        };
        let limbs: SmallVec<[Word; 2]> =
            limb_widths(used_bits(operand, port)).zip(limb_widths(port)).zip(first..).map(limb).collect();
        if let [word] = limbs[..] { Value::Word(word) } else { Value::Limbs(limbs.iter().map(|it| it.node).collect()) }
    }

    /// Counts work, and refuses a definition that takes too much.
    pub(super) fn spend(&mut self, nodes: usize) -> Result<(), OpError> {
        self.size += nodes;
        if self.size > limits::DAG_SIZE || self.builder.node_count() > 8 * limits::DAG_SIZE {
            return Err(OpError::TooLarge { operation: self.operation.name.clone() });
        }
        Ok(())
    }

    pub(super) fn invoke(&mut self, callee: Callee, inputs: &[Value]) -> Result<Values, OpError> {
        match callee {
            Callee::Operation(id) => self.call(id, inputs),
            Callee::Intrinsic(intrinsic) => Ok(self.intrinsic(intrinsic.meaning, inputs).into_iter().collect()),
        }
    }

    fn call(&mut self, id: OpId, inputs: &[Value]) -> Result<Values, OpError> {
        let operation = self.opset.operation(id);
        let is_cycle = self.path.contains(&id);
        self.path.push(id);
        if is_cycle {
            return Err(OpError::Cycle { path: self.path_names() });
        }
        refuse_wider(operation)?;
        let outputs = match self.opset.definition(id)? {
            Some(Definition::Dag(dag)) => self.dag(operation, &dag, inputs)?,
            Some(Definition::Plugin) => self.plugin(id, inputs),
            None => {
                return Err(OpError::NoBehaviour { path: self.path_names(), help: self.opset.behaviour_remedy(id) });
            }
        };
        self.path.pop();
        Ok(outputs)
    }

    fn plugin(&mut self, id: OpId, inputs: &[Value]) -> Values {
        let (operation, builder) = (self.opset.operation(id), &mut self.builder);
        let mut arguments = Vec::new();
        for (input, operand) in inputs.iter().zip(&operation.inputs) {
            if operand.width() > 64 {
                arguments.extend(builder.limbs(input, operand.width()));
            } else {
                let word = builder.word(input);
                arguments.push(word.port.unwrap_or(word.node));
            }
        }
        let call = builder.add(Primitive::PluginCall(id), &arguments, 0);
        let result = |index| builder.add(Primitive::PluginResult(index), &[call], 64);
        let mut results = Vec::from_iter((0..plugin::result_count(operation)).map(result)).into_iter();
        let output = |operand: &Operand| match *Vec::from_iter(results.by_ref().take(limb_count(operand.width()))) {
            [word] => word.into(),
            ref limbs => Value::Limbs(limbs.into()),
        };
        let outputs = operation.outputs.iter().map(output).collect();
        if let [target, is_taken] = *results.as_slice() {
            let operands = [builder.resize(target, 32), builder.resize(is_taken, 1)];
            builder.add(Primitive::Jump { link: operation.flags.is_call }, &operands, 0);
        }
        outputs
    }

    fn path_names(&self) -> Vec<String> {
        self.path.iter().map(|&id| self.opset.operation(id).name.clone()).collect()
    }

    fn dag(&mut self, operation: &Operation, dag: &Dag, inputs: &[Value]) -> Result<Values, OpError> {
        let graph = dag.graph();
        self.depth += 1;
        if self.depth > limits::DAG_DEPTH {
            return Err(OpError::TooDeep { operation: self.operation.name.clone() });
        }
        self.spend(graph.node_count())?;
        let mut results: Vec<Values> = Vec::with_capacity(graph.node_count());
        let mut outputs = Values::new();
        for node in graph.node_indices() {
            let argument = |source @ (from, output): (NodeIndex, usize)| {
                (results[from.index()][output].clone(), dag.shape(source))
            };
            let arguments: SmallVec<[Argument; 3]> = dag.arguments(node).into_iter().map(argument).collect();
            results.push(match graph[node] {
                DagNode::Input(index) => smallvec![inputs[index].clone()],
                DagNode::Constant(bits) => smallvec![self.builder.constant(bits, 64).into()],
                DagNode::Call(id) => {
                    let inputs = self.fit(&arguments, self.opset.operation(id).inputs.iter().map(Shape::of));
                    self.call(id, &inputs)?
                }
                DagNode::Intrinsic(Intrinsic { meaning: Meaning::Function(function), .. }) => {
                    self.function(function, &arguments, dag.shapes(node))?
                }
                DagNode::Intrinsic(intrinsic) => {
                    let inputs = self.fit(&arguments, std::iter::repeat(Shape::scalar(Element::LONG)));
                    self.intrinsic(intrinsic.meaning, &inputs).into_iter().collect()
                }
                DagNode::Output(index) => {
                    outputs.extend(self.fit(&arguments, [Shape::of(&operation.outputs[index])]));
                    Values::new()
                }
            });
        }
        self.depth -= 1;
        Ok(outputs)
    }

    fn fit(&mut self, arguments: &[Argument], places: impl IntoIterator<Item = Shape>) -> Values {
        arguments.iter().zip(places).map(|((value, shape), place)| self.builder.fit(value, *shape, place)).collect()
    }

    fn intrinsic(&mut self, meaning: Meaning, inputs: &[Value]) -> Option<Value> {
        let inputs: &SmallVec<[Word; 3]> = &inputs.iter().map(|input| self.builder.word(input)).collect();
        match meaning {
            Meaning::Plain(primitive, widths, result) => self.apply(primitive, inputs, widths, result),
            Meaning::Float(primitive, width) => {
                let on_wide_port = |input: &Word| input.port.is_some_and(|port| self.builder.width(port) == 64);
                let width = match width {
                    FloatWidth::Fixed(width) => width,
                    FloatWidth::ByPort if self.depth == 1 && inputs.iter().all(on_wide_port) => 64,
                    FloatWidth::ByPort => 32,
                };
                let result = if matches!(primitive, Primitive::FloatCompare(_)) { 1 } else { width };
                self.apply(primitive, inputs, &[width; 2], result)
            }
            Meaning::SignExtend(width) => {
                let low = self.builder.resize(inputs[0].node, width);
                Some(self.widen_signed(low))
            }
            Meaning::Signed => Some(self.widen_signed(inputs[0].port.unwrap_or(inputs[0].node))),
            Meaning::Load { access, signed } => {
                let address = self.builder.address(inputs[0].node);
                let loaded = self.builder.add(Primitive::Load(access), &[address], self.access_width(access));
                Some(if signed { self.widen_signed(loaded) } else { self.widen(loaded) })
            }
            Meaning::Store(access) => {
                let address = self.builder.address(inputs[0].node);
                let value = self.builder.resize(inputs[1].node, self.access_width(access));
                self.builder.add(Primitive::Store(access), &[address, value], 0);
                None
            }
            Meaning::Nothing | Meaning::Function(_) => None,
        }
    }

    fn apply(&mut self, primitive: Primitive, inputs: &[Word], widths: &[u32], result: u32) -> Option<Value> {
        let operands: SmallVec<[NodeId; 3]> =
            inputs.iter().zip(widths).map(|(input, &width)| self.builder.resize(input.node, width)).collect();
        let node = self.builder.add(primitive, &operands, result);
        (result != 0).then(|| self.widen(node))
    }

    fn access_width(&self, access: Access) -> u32 {
        (access.maus * self.mau_bits).min(64)
    }

    fn widen(&mut self, node: NodeId) -> Value {
        self.builder.resize(node, 64).into()
    }

    fn widen_signed(&mut self, node: NodeId) -> Value {
        self.builder.resize_signed(node, 64).into()
    }
}
