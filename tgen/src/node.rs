//! The nodes of LLVM's selection graph that patterns can name, each with the shipped operation that means the same.
//!
//! An operation stands for a node when it flattens to the same primitives as that shipped one. So its name plays no
//! part: a user's own `ADD` that does something else is not `add`, and a renamed copy of the shipped one is.

use std::collections::HashMap;
use std::sync::Arc;

use tram_osal::{ByteOrder, Flat, OpId, Opset};

/// The type of a value in the selection graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    I32,
    F32,
}

/// What becomes of a node that the machine neither has nor can emulate in few enough steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fallback {
    /// C cannot be compiled.
    None,
    /// LLVM or the plugin rewrites it in other nodes.
    Rewrite,
    /// A routine of the runtime is called.
    Library,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    /// Its operands can trade places; where given, the constant leaves the other operand as it is.
    Commutative(Option<u32>),
    /// It gives 0 or 1.
    Test,
    Load,
    Store,
}

#[derive(Debug)]
pub(crate) struct Node {
    /// The shipped operation, for a little-endian and for a big-endian machine.
    names: [&'static str; 2],
    /// Spellings in TableGen, with `{0}` and so on for the operation's inputs.
    pub spellings: &'static [&'static str],
    pub input: Type,
    pub output: Type,
    pub kind: Kind,
    /// The bits of the plugin's `Capabilities` that say that it can be selected.
    pub capabilities: &'static [&'static str],
    pub fallback: Fallback,
    /// The longest emulation that is better than the fallback.
    pub step_limit: usize,
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}

impl Eq for Node {}

impl std::hash::Hash for Node {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.names[0].hash(state);
    }
}

impl Node {
    const fn new(
        name: &'static str,
        spellings: &'static [&'static str],
        capabilities: &'static [&'static str],
    ) -> Self {
        let (input, output) = (Type::I32, Type::I32);
        let (kind, fallback) = (Kind::Plain, Fallback::None);
        Self { names: [name; 2], spellings, input, output, kind, capabilities, fallback, step_limit: 64 }
    }

    const fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    const fn or_else(self, fallback: Fallback, step_limit: usize) -> Self {
        Self { fallback, step_limit, ..self }
    }

    const fn float(self, input: Type, output: Type) -> Self {
        Self { input, output, ..self.or_else(Fallback::Library, 24) }
    }

    const fn memory(self, kind: Kind, big_endian: &'static str, fallback: Fallback) -> Self {
        Self { names: [self.names[0], big_endian], ..self.kind(kind).or_else(fallback, 1) }
    }

    /// The node that the shipped operation with this (little-endian) name stands for.
    pub fn named(name: &str) -> &'static Self {
        NODES.iter().find(|node| node.names[0] == name).expect("the name is in the table of nodes")
    }

    pub fn name(&self, order: ByteOrder) -> &'static str {
        self.names[usize::from(order == ByteOrder::Big)]
    }

    pub fn is(&self, name: &str) -> bool {
        self.names[0] == name
    }

    pub fn input_count(&self) -> usize {
        self.spellings[0].matches('{').count()
    }

    pub fn is_float(&self) -> bool {
        self.input == Type::F32 || self.output == Type::F32
    }

    /// Whether [`builtins`](crate::builtins) says what it means, and no shipped operation.
    pub fn is_builtin(&self) -> bool {
        self.names[0].starts_with(crate::builtins::PREFIX)
    }

    pub fn is_shift(&self) -> bool {
        ["SHL", "SHR", "SHRU"].contains(&self.names[0])
    }

    pub fn touches_memory(&self) -> bool {
        matches!(self.kind, Kind::Load | Kind::Store)
    }
}

macro_rules! unary {
    ($name:literal, $llvm:literal, $isd:literal) => {
        Node::new($name, &[concat!("(", $llvm, " {0})")], &[concat!("Nodes[ISD::", $isd, "]")])
    };
}
macro_rules! binary {
    ($name:literal, $llvm:literal, $isd:literal) => {
        Node::new($name, &[concat!("(", $llvm, " {0}, {1})")], &[concat!("Nodes[ISD::", $isd, "]")])
    };
}
macro_rules! test {
    ($name:literal, $llvm:literal) => {
        Node::new($name, &[concat!("(", $llvm, " {0}, {1})")], &[]).kind(Kind::Test)
    };
}
macro_rules! float_test {
    ($name:literal, $($llvm:literal $isd:literal),+) => {
        Node::new($name, &[$(concat!("(", $llvm, " {0}, {1})")),+], &[$(concat!("FloatTests[ISD::", $isd, "]")),+])
            .kind(Kind::Test)
            .float(Type::F32, Type::I32)
    };
}

#[rustfmt::skip]
pub(crate) static NODES: &[Node] = {
    use Fallback::{Library, Rewrite};
    use Kind::{Commutative, Load, Store};
    use Type::{F32, I32};
    &[
        binary!("ADD", "add", "ADD").kind(Commutative(Some(0))),
        binary!("SUB", "sub", "SUB"),
        binary!("AND", "and", "AND").kind(Commutative(Some(u32::MAX))),
        binary!("IOR", "or", "OR").kind(Commutative(Some(0))),
        binary!("XOR", "xor", "XOR").kind(Commutative(Some(0))),
        binary!("MUL", "mul", "MUL").kind(Commutative(Some(1))).or_else(Library, 16),
        binary!("MULHI", "mulhs", "MULHS").kind(Commutative(None)).or_else(Rewrite, 8),
        binary!("MULHIU", "mulhu", "MULHU").kind(Commutative(None)).or_else(Rewrite, 8),
        binary!("DIV", "sdiv", "SDIV").or_else(Library, 16),
        binary!("DIVU", "udiv", "UDIV").or_else(Library, 16),
        binary!("MOD", "srem", "SREM").or_else(Library, 16),
        binary!("MODU", "urem", "UREM").or_else(Library, 16),
        binary!("SHL", "shl", "SHL").or_else(Library, 12),
        binary!("SHR", "sra", "SRA").or_else(Library, 12),
        binary!("SHRU", "srl", "SRL").or_else(Library, 12),
        binary!("ROTL", "rotl", "ROTL").or_else(Rewrite, 1),
        binary!("ROTR", "rotr", "ROTR").or_else(Rewrite, 1),
        binary!("MIN", "smin", "SMIN").kind(Commutative(None)).or_else(Rewrite, 1),
        binary!("MAX", "smax", "SMAX").kind(Commutative(None)).or_else(Rewrite, 1),
        binary!("MINU", "umin", "UMIN").kind(Commutative(None)).or_else(Rewrite, 1),
        binary!("MAXU", "umax", "UMAX").kind(Commutative(None)).or_else(Rewrite, 1),
        unary!("ABS", "abs", "ABS").or_else(Rewrite, 2),
        unary!("__builtin_clz", "ctlz_zero_undef", "CTLZ_ZERO_UNDEF").or_else(Rewrite, 1),
        unary!("__builtin_ctz", "cttz_zero_undef", "CTTZ_ZERO_UNDEF").or_else(Rewrite, 1),
        unary!("__builtin_stdc_leading_zeros", "ctlz", "CTLZ").or_else(Rewrite, 1),
        unary!("__builtin_stdc_trailing_zeros", "cttz", "CTTZ").or_else(Rewrite, 1),
        unary!("__builtin_popcount", "ctpop", "CTPOP").or_else(Rewrite, 1),
        unary!("__builtin_bswap32", "bswap", "BSWAP").or_else(Rewrite, 1),
        unary!("__builtin_bitreverse32", "bitreverse", "BITREVERSE").or_else(Rewrite, 1),
        Node::new("SXQW", &["(sext_inreg {0}, i8)"], &["SignExtensions[8]"]).or_else(Rewrite, 8),
        Node::new("SXHW", &["(sext_inreg {0}, i16)"], &["SignExtensions[16]"]).or_else(Rewrite, 8),
        Node::new("SELECT", &["(select {2}, {0}, {1})"], &[]),

        test!("EQ", "seteq"), test!("NE", "setne"),
        test!("GT", "setgt"), test!("GE", "setge"), test!("LT", "setlt"), test!("LE", "setle"),
        test!("GTU", "setugt"), test!("GEU", "setuge"), test!("LTU", "setult"), test!("LEU", "setule"),

        Node::new("LD32", &["(load {0})"], &[]).memory(Load, "LDW", Fallback::None),
        Node::new("LDU16", &["(zextloadi16 {0})", "(extloadi16 {0})"], &["UnsignedLoads[16]"]).memory(Load, "LDHU", Rewrite),
        Node::new("LD16", &["(sextloadi16 {0})", "(extloadi16 {0})"], &["SignedLoads[16]"]).memory(Load, "LDH", Rewrite),
        Node::new("LDU8", &["(zextloadi8 {0})", "(extloadi8 {0})"], &["UnsignedLoads[8]"]).memory(Load, "LDQU", Rewrite),
        Node::new("LD8", &["(sextloadi8 {0})", "(extloadi8 {0})"], &["SignedLoads[8]"]).memory(Load, "LDQ", Rewrite),
        Node::new("ST32", &["(store {1}, {0})"], &[]).memory(Store, "STW", Fallback::None),
        Node::new("ST16", &["(truncstorei16 {1}, {0})"], &["Stores[16]"]).memory(Store, "STH", Rewrite),
        Node::new("ST8", &["(truncstorei8 {1}, {0})"], &["Stores[8]"]).memory(Store, "STQ", Library),

        binary!("ADDF", "fadd", "FADD").kind(Commutative(None)).float(F32, F32),
        binary!("SUBF", "fsub", "FSUB").float(F32, F32),
        binary!("MULF", "fmul", "FMUL").kind(Commutative(None)).float(F32, F32),
        binary!("DIVF", "fdiv", "FDIV").float(F32, F32),
        unary!("SQRTF", "fsqrt", "FSQRT").float(F32, F32),
        unary!("NEGF", "fneg", "FNEG").float(F32, F32).or_else(Rewrite, 1),
        unary!("ABSF", "fabs", "FABS").float(F32, F32).or_else(Rewrite, 1),
        unary!("CIF", "sint_to_fp", "SINT_TO_FP").float(I32, F32),
        unary!("CIFU", "uint_to_fp", "UINT_TO_FP").float(I32, F32),
        unary!("CFI", "fp_to_sint", "FP_TO_SINT").float(F32, I32),
        unary!("CFIU", "fp_to_uint", "FP_TO_UINT").float(F32, I32),
        float_test!("EQF", "setoeq" "SETOEQ", "seteq" "SETEQ"),
        float_test!("GTF", "setogt" "SETOGT", "setgt" "SETGT"),
        float_test!("GEF", "setoge" "SETOGE", "setge" "SETGE"),
        float_test!("LTF", "setolt" "SETOLT", "setlt" "SETLT"),
        float_test!("LEF", "setole" "SETOLE", "setle" "SETLE"),
        float_test!("NEUF", "setune" "SETUNE", "setne" "SETNE"),
        float_test!("NEF", "setone" "SETONE"), float_test!("EQUF", "setueq" "SETUEQ"),
        float_test!("GTUF", "setugt" "SETUGT"), float_test!("GEUF", "setuge" "SETUGE"),
        float_test!("LTUF", "setult" "SETULT"), float_test!("LEUF", "setule" "SETULE"),
        float_test!("ORDF", "seto" "SETO"), float_test!("UORDF", "setuo" "SETUO"),
    ]
};

/// Tells which node an operation of one set stands for.
pub(crate) struct Vocabulary<'a> {
    pub opset: &'a Opset,
    pub order: ByteOrder,
    meanings: HashMap<&'static Node, Arc<Flat>>,
    nodes: HashMap<Arc<Flat>, &'static Node>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(opset: &'a Opset, order: ByteOrder) -> Self {
        let shipped = Opset::shipped();
        let flat = |name| shipped.find(name).and_then(|op| shipped.flatten(op).ok());
        let meaning = |node: &'static Node| (node, flat(node.name(order)).expect("every node's operation is shipped"));
        let meanings: HashMap<_, _> = NODES.iter().filter(|node| !node.is_builtin()).map(meaning).collect();
        let mut nodes: HashMap<_, _> = meanings.iter().map(|(&node, flat)| (flat.clone(), node)).collect();
        // A single byte has no order, so the other order's operations do as well.
        for node in ["LD8", "LDU8", "ST8"].map(Node::named) {
            nodes.extend(node.names.into_iter().filter_map(flat).map(|flat| (flat, node)));
        }
        Self { opset, order, meanings, nodes }
    }

    pub fn node(&self, op: OpId) -> Option<&'static Node> {
        let node = *self.nodes.get(&self.opset.flatten(op).ok()?)?;
        (self.opset.operation(op).inputs.len() == node.input_count()).then_some(node)
    }

    pub fn meaning(&self, node: &'static Node) -> &Flat {
        &self.meanings[node]
    }
}
