//! The reference evaluator: runs a flat form node by node.

use smallvec::SmallVec;

use super::{Flat, Node};
use crate::{Primitive, mask};

/// Why an evaluation stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EvalError {
    /// A divisor was zero.
    #[error("division by zero")]
    DivisionByZero,
    /// A [`Require`](Primitive::Require) failed.
    #[error("operand out of range")]
    OutOfRange,
    /// The operation uses memory, control flow, state or a plugin.
    #[error("its result depends on a machine, so it can only be simulated")]
    NeedsMachine,
    /// The machine refused, for this reason.
    #[error("{0}")]
    Failed(String),
}

impl Flat {
    /// The outputs for these inputs, which are cut to their ports. Panics if an input is missing.
    pub fn evaluate(&self, inputs: &[u64]) -> Result<Vec<u64>, EvalError> {
        self.evaluate_in(inputs, |_, _| Err(EvalError::NeedsMachine))
    }

    /// Like [`evaluate`](Self::evaluate), but `perform` does each node that needs a machine, given the values
    /// of its operands. What it returns is cut to the node's width, if it has one, so the value of a plugin call can
    /// tell its results where to look.
    pub fn evaluate_in(
        &self,
        inputs: &[u64],
        mut perform: impl FnMut(&Node, &[u64]) -> Result<u64, EvalError>,
    ) -> Result<Vec<u64>, EvalError> {
        let mut values: SmallVec<[u64; 32]> = SmallVec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let operand = |index: usize| node.operands.get(index).map_or(0, |id| values[id.index()]);
            let value = match node.primitive {
                Primitive::Input(index) => inputs[index],
                Primitive::Require if operand(0) == 0 => return Err(EvalError::OutOfRange),
                Primitive::Require => 0,
                primitive if primitive.is_pure() => {
                    let operand_width = node.operands.first().map_or(0, |&id| self.nodes[id].width);
                    primitive
                        .compute(node.width, operand_width, [0, 1, 2].map(operand))
                        .ok_or(EvalError::DivisionByZero)?
                }
                _ => perform(node, &(0..node.operands.len()).map(operand).collect::<SmallVec<[u64; 4]>>())?,
            };
            values.push(if node.width == 0 { value } else { value & mask(node.width) });
        }
        Ok(self.outputs.iter().map(|id| values[id.index()]).collect())
    }
}
