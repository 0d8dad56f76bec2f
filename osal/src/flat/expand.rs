//! Expands an operation's definition, and those of the operations that it calls, into a flat form.
//!
//! Between calls a value is 64 bits wide, whatever the operands declare. Only ports cut it: inputs are zero-extended
//! from theirs and outputs are cut to theirs. Each intrinsic then takes the low bits that it needs.

use smallvec::SmallVec;

use super::builder::Builder;
use super::{Flat, NodeId, Ports};
use crate::dag::{FloatWidth, Meaning};
use crate::opset::Definition;
use crate::{Access, Dag, DagNode, OpError, OpId, Operation, Opset, Primitive, limits};

/// A value between two calls.
#[derive(Clone, Copy)]
struct Value {
    /// Its 64 bits.
    node: NodeId,
    /// The input node, if it comes straight from a port.
    port: Option<NodeId>,
}

type Values = SmallVec<[Value; 2]>;

/// What to expand.
#[derive(Clone, Copy)]
pub(crate) enum Root<'a> {
    /// The definition of an operation of the set.
    Definition(OpId),
    /// Any DAG for the operation's operands.
    Dag(&'a Dag),
}

pub(crate) fn expand(opset: &Opset, operation: &Operation, root: Root, ports: &Ports) -> Result<Flat, OpError> {
    refuse_vectors(operation)?;
    let counts_match = ports.inputs.len() == operation.inputs.len() && ports.outputs.len() == operation.outputs.len();
    let widths = ports.inputs.iter().chain(&ports.outputs).chain([&ports.mau_bits]);
    if !counts_match || widths.into_iter().any(|width| !(1..=64).contains(width)) {
        return Err(OpError::Ports { operation: operation.name.clone() });
    }

    let builder = Builder::default();
    let mut expander =
        Expander { opset, operation, mau_bits: ports.mau_bits, builder, path: Vec::new(), depth: 0, size: 0 };
    let mut inputs = Values::new();
    for (index, &width) in ports.inputs.iter().enumerate() {
        let port = expander.builder.add(Primitive::Input(index), &[], width);
        inputs.push(Value { port: Some(port), ..expander.widen(port) });
    }
    let results = match root {
        Root::Definition(id) => expander.call(id, &inputs)?,
        Root::Dag(dag) => expander.dag(dag, &inputs)?,
    };
    let mut builder = expander.builder;
    let outputs: Vec<_> =
        results.iter().zip(&ports.outputs).map(|(it, &width)| builder.resize(it.node, width)).collect();
    Ok(builder.finish(&outputs))
}

fn refuse_vectors(operation: &Operation) -> Result<(), OpError> {
    if operation.operands().any(|operand| operand.width() > 64) {
        return Err(OpError::TooWide { operation: operation.name.clone() });
    }
    Ok(())
}

struct Expander<'a> {
    opset: &'a Opset,
    operation: &'a Operation,
    mau_bits: u32,
    builder: Builder,
    /// The operations being expanded, outermost first.
    path: Vec<OpId>,
    /// How many DAGs are being expanded.
    depth: usize,
    /// DAG nodes visited so far.
    size: usize,
}

impl Expander<'_> {
    fn call(&mut self, id: OpId, inputs: &[Value]) -> Result<Values, OpError> {
        let operation = self.opset.operation(id);
        let is_cycle = self.path.contains(&id);
        self.path.push(id);
        if is_cycle {
            return Err(OpError::Cycle { path: self.path_names() });
        }
        refuse_vectors(operation)?;
        let outputs = match self.opset.definition(id)? {
            Some(Definition::Dag(dag)) => self.dag(&dag, inputs)?,
            Some(Definition::Plugin) => {
                let arguments: Vec<_> = inputs.iter().map(|input| input.port.unwrap_or(input.node)).collect();
                let call = self.builder.add(Primitive::PluginCall(id), &arguments, 0);
                let result =
                    |index| Value { node: self.builder.add(Primitive::PluginResult(index), &[call], 64), port: None };
                (0..operation.outputs.len()).map(result).collect()
            }
            None => {
                return Err(OpError::NoBehaviour { path: self.path_names(), help: self.opset.behaviour_remedy(id) });
            }
        };
        self.path.pop();
        Ok(outputs)
    }

    fn path_names(&self) -> Vec<String> {
        self.path.iter().map(|&id| self.opset.operation(id).name.clone()).collect()
    }

    fn dag(&mut self, dag: &Dag, inputs: &[Value]) -> Result<Values, OpError> {
        let graph = dag.graph();
        self.depth += 1;
        self.size += graph.node_count();
        if self.depth > limits::DAG_DEPTH {
            return Err(OpError::TooDeep { operation: self.operation.name.clone() });
        }
        if self.size > limits::DAG_SIZE {
            return Err(OpError::TooLarge { operation: self.operation.name.clone() });
        }
        let mut results: Vec<Values> = Vec::with_capacity(graph.node_count());
        let mut outputs = Values::new();
        for node in graph.node_indices() {
            let arguments: Values =
                dag.arguments(node).iter().map(|&(from, output)| results[from.index()][output]).collect();
            results.push(match graph[node] {
                DagNode::Input(index) => Values::from_slice(&[inputs[index]]),
                DagNode::Constant(bits) => {
                    Values::from_slice(&[Value { node: self.builder.constant(bits, 64), port: None }])
                }
                DagNode::Call(id) => self.call(id, &arguments)?,
                DagNode::Intrinsic(intrinsic) => self.intrinsic(intrinsic.meaning, &arguments).into_iter().collect(),
                DagNode::Output(_) => {
                    outputs.push(arguments[0]);
                    Values::new()
                }
            });
        }
        self.depth -= 1;
        Ok(outputs)
    }

    fn intrinsic(&mut self, meaning: Meaning, inputs: &[Value]) -> Option<Value> {
        match meaning {
            Meaning::Plain(primitive, widths, result) => self.apply(primitive, inputs, widths, result),
            Meaning::Float(primitive, width) => {
                let on_wide_port = |input: &Value| input.port.is_some_and(|port| self.builder.width(port) == 64);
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
            Meaning::Nothing => None,
        }
    }

    fn apply(&mut self, primitive: Primitive, inputs: &[Value], widths: &[u32], result: u32) -> Option<Value> {
        let operands: SmallVec<[NodeId; 3]> =
            inputs.iter().zip(widths).map(|(input, &width)| self.builder.resize(input.node, width)).collect();
        let node = self.builder.add(primitive, &operands, result);
        (result != 0).then(|| self.widen(node))
    }

    fn access_width(&self, access: Access) -> u32 {
        (access.maus * self.mau_bits).min(64)
    }

    fn widen(&mut self, node: NodeId) -> Value {
        Value { node: self.builder.resize(node, 64), port: None }
    }

    fn widen_signed(&mut self, node: NodeId) -> Value {
        Value { node: self.builder.resize_signed(node, 64), port: None }
    }
}
