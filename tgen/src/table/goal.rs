//! What compiled code needs done, as pure functions that have the shape of a [`Function`](super::function::Function).
//!
//! Where C leaves a result open, a goal requires that that case does not arise. So a division that gives -1 for a
//! divisor of 0 is as good as one that traps.

use tram_isa::RegisterId;
use tram_osal::{BinaryOp, Comparison, Flat, FloatComparison, Node, NodeId, Primitive};

use super::function::{Effect, LOADED, PC};
use super::registers::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum In {
    /// In any register that holds the type.
    Value(Ty),
    /// A constant, as far as the operand that takes it reaches.
    Immediate,
    /// Just this constant.
    Fixed(i64),
    /// An address of code.
    Target,
    /// What this register of so many bits holds.
    Held(RegisterId, u32),
}

pub(super) const WORD: In = In::Value(Ty::Word);

impl In {
    pub fn bits(self) -> u32 {
        match self {
            Self::Value(ty) => ty.bits(),
            Self::Held(_, bits) => bits,
            _ => 32,
        }
    }
}

#[derive(Clone)]
pub(super) struct Goal {
    pub inputs: Vec<In>,
    pub result: Option<Ty>,
    pub effect: Effect,
    pub flat: Flat,
    /// Whether the result is a call's link.
    pub links: bool,
    /// What may be put into a register for an operand. A zero register costs nothing.
    pub loadable: &'static [i64],
    /// What an immediate may be, beside 0, 1, -1 and the fixed inputs.
    pub constants: Vec<i64>,
    /// If so, it is this function of an instruction's result that must be the goal's.
    pub then: Option<Flat>,
}

/// Builds a goal's flat form.
pub(super) struct Sketch {
    flat: Flat,
    /// A node for each input.
    pub inputs: Vec<NodeId>,
}

impl Sketch {
    pub fn new(inputs: &[In]) -> Self {
        let mut sketch = Self { flat: Flat::default(), inputs: Vec::new() };
        for (index, input) in inputs.iter().enumerate() {
            let node = match *input {
                In::Fixed(number) => sketch.word(number),
                _ => sketch.node(Primitive::Input(index), &[], input.bits()),
            };
            sketch.inputs.push(node);
        }
        sketch
    }

    pub fn node(&mut self, primitive: Primitive, operands: &[NodeId], width: u32) -> NodeId {
        self.flat.nodes.push(Node { primitive, operands: operands.into(), width })
    }

    pub fn width(&self, node: NodeId) -> u32 {
        self.flat.nodes[node].width
    }

    pub fn word(&mut self, number: i64) -> NodeId {
        self.flat.add_constant(number as u32)
    }

    pub fn binary(&mut self, op: BinaryOp, left: NodeId, right: NodeId) -> NodeId {
        self.node(Primitive::Binary(op), &[left, right], self.width(left))
    }

    pub fn with(&mut self, op: BinaryOp, left: NodeId, right: i64) -> NodeId {
        let right = self.word(right);
        self.binary(op, left, right)
    }

    /// One bit.
    pub fn compare(&mut self, comparison: Comparison, left: NodeId, right: i64) -> NodeId {
        let right = self.word(right);
        self.node(Primitive::Compare(comparison), &[left, right], 1)
    }

    pub fn resize(&mut self, node: NodeId, width: u32, is_signed: bool) -> NodeId {
        match width.cmp(&self.width(node)) {
            std::cmp::Ordering::Equal => node,
            std::cmp::Ordering::Less => self.node(Primitive::Truncate, &[node], width),
            _ => self.node(if is_signed { Primitive::SignExtend } else { Primitive::ZeroExtend }, &[node], width),
        }
    }

    pub fn call(&mut self, callee: &Flat, inputs: &[NodeId]) -> Vec<NodeId> {
        self.flat.add_call(callee, inputs)
    }

    pub fn require(&mut self, bit: NodeId) {
        self.node(Primitive::Require, &[bit], 0);
    }

    pub fn require_within(&mut self, word: NodeId, min: i64, max: i64, step: i64) {
        let above = self.with(BinaryOp::Sub, word, min);
        let span = self.word(max - min);
        let fits = self.node(Primitive::Compare(Comparison::GeU), &[span, above], 1);
        self.require(fits);
        let rest = self.with(BinaryOp::And, word, step - 1);
        let is_multiple = self.compare(Comparison::Eq, rest, 0);
        self.require(is_multiple);
    }

    /// Requires that a float lies strictly between two numbers.
    pub fn require_between(&mut self, float: NodeId, low: f64, high: f64) {
        let width = self.width(float);
        let less = FloatComparison { less: true, equal: false, greater: false, unordered: false };
        let [low, high] = [low, high].map(|bound| {
            let bits = if width == 32 { (bound as f32).to_bits().into() } else { bound.to_bits() };
            self.node(Primitive::Constant(bits), &[], width)
        });
        for pair in [[low, float], [float, high]] {
            let holds = self.node(Primitive::FloatCompare(less), &pair, 1);
            self.require(holds);
        }
    }

    pub fn loaded(&mut self, bytes: u32) -> NodeId {
        self.node(Primitive::Input(self.inputs.len() + LOADED), &[], 8 * bytes)
    }

    pub fn pc(&mut self) -> NodeId {
        self.node(Primitive::Input(self.inputs.len() + PC), &[], 32)
    }

    pub fn finish(self, outputs: Vec<NodeId>) -> Flat {
        Flat { outputs, ..self.flat }
    }
}

impl Goal {
    /// `body` gives any result, and then the values of the effect.
    pub fn new(
        inputs: &[In],
        result: Option<Ty>,
        effect: Effect,
        body: impl FnOnce(&mut Sketch, &[NodeId]) -> Vec<NodeId>,
    ) -> Self {
        let mut sketch = Sketch::new(inputs);
        let nodes = sketch.inputs.clone();
        let outputs = body(&mut sketch, &nodes);
        let (inputs, flat) = (inputs.to_vec(), sketch.finish(outputs));
        Self { inputs, result, effect, flat, links: false, loadable: &[0], constants: Vec::new(), then: None }
    }

    pub fn value(inputs: &[In], result: Ty, body: impl FnOnce(&mut Sketch, &[NodeId]) -> NodeId) -> Self {
        Self::new(inputs, Some(result), Effect::None, |sketch, inputs| vec![body(sketch, inputs)])
    }

    /// Gives its one input.
    pub fn copy(input: In, ty: Ty) -> Self {
        Self::value(&[input], ty, |sketch, inputs| sketch.resize(inputs[0], ty.bits(), false)).by_itself()
    }

    /// For where no register is free for a constant.
    pub fn by_itself(self) -> Self {
        Self { loadable: &[], ..self }
    }

    /// Whether it converts between floats and integers, which the prover knows only as unknown functions.
    pub fn rounds(&self) -> bool {
        let converts =
            |node: &Node| matches!(node.primitive, Primitive::FloatToInt { .. } | Primitive::IntToFloat { .. });
        self.flat.nodes.iter().any(converts)
    }
}
