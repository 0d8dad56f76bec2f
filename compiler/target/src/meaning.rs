//! What an operation computes, read from its flat form. The back end knows no operation by name.

use index_vec::IndexVec;
use smallvec::smallvec;
use tram_osal::{
    BinaryOp, BitAnalysis, ByteOrder, Comparison, Flat, KnownBits, Node, NodeId, OpId, Operation, Opset, Ports,
    Primitive,
};

use super::WORD_BITS;

/// The shapes of operation that passes rewrite or emit. Operands are words, in the operation's own order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Binary(BinaryOp),
    /// The one input is the left operand.
    WithConstant(BinaryOp, u32),
    /// The flag says that input 1 is the left operand.
    Compare(Comparison, bool),
    /// Of this many bytes, at input 0: a scalar in the machine's byte order, or a vector's bytes from the lowest up.
    Load(u32),
    /// Of this many bytes of input 1, at input 0, in the same order.
    Store(u32),
    /// Repeats, input 0 times, the number of instructions in input 1.
    HardwareLoop,
    Other,
}

/// What limits the movement of an operation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    pub reads_memory: bool,
    pub writes_memory: bool,
    /// Reads or writes anything else; all such operations keep their order.
    pub stateful: bool,
    /// Stops the run on some inputs.
    pub traps: bool,
}

impl Effects {
    /// `operation` is the [derived](tram_osal::Opset::derived) one.
    pub fn of(operation: &Operation, flat: Option<&Flat>) -> Self {
        let flags = operation.flags;
        // An operation without results is there for something that it does.
        let acts = operation.outputs.is_empty() && !flags.writes_memory;
        let calls_plugin = |flat: &Flat| flat.nodes.iter().any(|it| matches!(it.primitive, Primitive::PluginCall(_)));
        Self {
            reads_memory: flags.reads_memory,
            writes_memory: flags.writes_memory,
            stateful: operation.has_state() || flags.control_flow || acts,
            traps: flags.trap || flat.is_none_or(calls_plugin),
        }
    }

    /// Whether it must run even if its results are unused.
    pub fn is_observable(self) -> bool {
        self.writes_memory || self.stateful
    }

    pub fn touches_memory(self) -> bool {
        self.reads_memory || self.writes_memory
    }

    /// Whether its results depend on its inputs alone. It may still trap.
    pub fn is_pure(self) -> bool {
        !self.touches_memory() && !self.stateful
    }

    /// Whether it may run anywhere, on any inputs.
    pub fn is_harmless(self) -> bool {
        self.is_pure() && !self.traps
    }
}

/// The input of which a node has at least so many low bits.
pub(super) fn input_index(flat: &Flat, node: NodeId, bits: u32) -> Option<usize> {
    let node = &flat.nodes[node];
    match node.primitive {
        Primitive::Input(index) => Some(index),
        Primitive::Truncate | Primitive::ZeroExtend if node.width >= bits => input_index(flat, node.operands[0], bits),
        _ => None,
    }
}

/// The input that is an address. No address has more than 32 bits, whatever the word.
pub(super) fn address_index(flat: &Flat, node: NodeId) -> Option<usize> {
    input_index(flat, node, WORD_BITS)
}

/// What a comparison of two [inputs](input_index) is on words. Zero-extended beyond a word, no input is negative.
pub(super) fn on_words(flat: &Flat, node: &tram_osal::Node, comparison: Comparison) -> Comparison {
    let is_extended = flat.nodes[node.operands[0]].primitive == Primitive::ZeroExtend;
    match comparison {
        Comparison::Gt if is_extended => Comparison::GtU,
        Comparison::Ge if is_extended => Comparison::GeU,
        _ => comparison,
    }
}

/// The node beneath any changes of width.
fn unconverted(flat: &Flat, node: NodeId) -> NodeId {
    match flat.nodes[node].primitive {
        Primitive::Truncate | Primitive::ZeroExtend | Primitive::SignExtend => {
            unconverted(flat, flat.nodes[node].operands[0])
        }
        _ => node,
    }
}

impl Meaning {
    /// On words of 32 bits.
    pub fn of(flat: &Flat, input_count: usize, little_endian: bool) -> Self {
        Self::on_words(flat, input_count, little_endian, WORD_BITS)
    }

    pub(super) fn on_words(flat: &Flat, input_count: usize, little_endian: bool, word_bits: u32) -> Self {
        let mut effects = flat.nodes.indices().filter(|&node| flat.nodes[node].primitive.has_effect());
        let root = match (&flat.outputs[..], effects.next(), effects.next()) {
            (&[output], None, _) => output,
            (&[], Some(effect), None) => effect,
            _ => return Self::Other,
        };
        let node = &flat.nodes[unconverted(flat, root)];
        let inputs: Vec<_> = node.operands.iter().map(|&operand| input_index(flat, operand, word_bits)).collect();
        let is_addressed = || address_index(flat, node.operands[0]) == Some(0);
        let is_word = flat.nodes[root].width == word_bits;
        let is_whole = is_word && unconverted(flat, root) == root;
        let is_native = |order, maus| maus == 1 || (order == ByteOrder::Little) == little_endian;
        match (node.primitive, &inputs[..], input_count) {
            (Primitive::Binary(operator), [Some(0), Some(1)], 2) if is_whole => Self::Binary(operator),
            (Primitive::Binary(operator), [Some(1), Some(0)], 2) if is_whole && operator.is_commutative() => {
                Self::Binary(operator)
            }
            (Primitive::Binary(operator), [Some(0), None], 1) if is_whole => {
                match flat.nodes[node.operands[1]].primitive {
                    Primitive::Constant(constant) => {
                        u32::try_from(constant).map_or(Self::Other, |it| Self::WithConstant(operator, it))
                    }
                    _ => Self::Other,
                }
            }
            (Primitive::Compare(comparison), &[Some(left), Some(right)], 2)
                if left != right && is_word && result_bits(flat, root, word_bits) == 1 =>
            {
                Self::Compare(on_words(flat, node, comparison), left == 1)
            }
            (Primitive::Load(access), _, 1)
                if is_addressed()
                    && is_word
                    && (is_whole || node.width < word_bits)
                    && is_native(access.order, access.maus) =>
            {
                Self::Load(access.maus)
            }
            (Primitive::Store(access), [_, value], 2) if is_addressed() && is_native(access.order, access.maus) => {
                let stored = input_index(flat, unconverted(flat, node.operands[1]), word_bits);
                let is_plain = value.is_some() || access.maus * 8 < word_bits;
                if stored == Some(1) && is_plain { Self::Store(access.maus) } else { Self::Other }
            }
            (Primitive::HardwareLoop, [Some(0), Some(1)], 2) => Self::HardwareLoop,
            _ => Self::Other,
        }
    }

    /// The bytes that a load or a store touches.
    pub fn access_size(self) -> Option<u32> {
        match self {
            Self::Load(size) | Self::Store(size) => Some(size),
            _ => None,
        }
    }
}

/// How many low bits of a result can be set.
pub(super) fn result_bits(flat: &Flat, node: NodeId, word_bits: u32) -> u32 {
    let node = &flat.nodes[node];
    let bits = if node.primitive == Primitive::ZeroExtend { flat.nodes[node.operands[0]].width } else { node.width };
    bits.min(word_bits)
}

/// Like [`result_bits`], but it follows masks, shifts and sums, to tell whether a narrow port loses anything.
pub(super) fn significant_bits(flat: &Flat, output: usize, input_bits: u32, word_bits: u32) -> u32 {
    let known = BitAnalysis::new(flat, |_| None).known(|_| KnownBits::unknown(input_bits));
    known[output].resize(word_bits).significant()
}

/// How many low bits of an input can change what the operation does to so many bits of each output.
pub(super) fn demanded_bits(flat: &Flat, input: usize, output_bits: u32, word_bits: u32) -> u32 {
    let read =
        flat.nodes.iter().filter_map(|it| if let Primitive::Input(index) = it.primitive { Some(index) } else { None });
    let count = read.fold(input, usize::max) + 1;
    let demanded = BitAnalysis::new(flat, |_| None).demanded(count, |_| u64::MAX >> (u64::BITS - output_bits));
    (u64::BITS - (demanded[input] & u64::MAX >> (u64::BITS - word_bits)).leading_zeros()).max(1)
}

/// The ports on which the compiler reads an operation's definition: words, or what is wider at its own width. A float
/// keeps to 32 bits, since on a wider port it would be a double.
pub(super) fn word_ports(operation: &Operation, word_bits: u32) -> Ports {
    let mut ports = Ports::words(operation);
    for (width, operand) in ports.inputs.iter_mut().chain(&mut ports.outputs).zip(operation.operands()) {
        if !operand.ty.is_float() {
            *width = word_bits.max(*width);
        }
    }
    ports
}

/// What an operation does to words on ports of at most a word. Inputs are cut to them, and results zero-extended.
pub(super) fn on_ports(opset: &Opset, op: OpId, ports: &Ports, word_bits: u32) -> Option<Flat> {
    let narrow = opset.flatten_on(op, ports).ok()?;
    let mut nodes: IndexVec<NodeId, Node> = IndexVec::new();
    let mut renamed: IndexVec<NodeId, NodeId> = IndexVec::new();
    let converted = |primitive, from, width| Node { primitive, operands: smallvec![from], width };
    for node in &narrow.nodes {
        let mut copy = Node { operands: node.operands.iter().map(|&it| renamed[it]).collect(), ..*node };
        if matches!(node.primitive, Primitive::Input(_)) && node.width < word_bits {
            copy = converted(Primitive::Truncate, nodes.push(Node { width: word_bits, ..copy }), node.width);
        }
        renamed.push(nodes.push(copy));
    }
    let widened = |&output: &NodeId| match narrow.nodes[output].width {
        width if width == word_bits => renamed[output],
        _ => nodes.push(converted(Primitive::ZeroExtend, renamed[output], word_bits)),
    };
    let outputs = narrow.outputs.iter().map(widened).collect();
    Some(Flat { nodes, outputs })
}
