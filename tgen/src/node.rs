//! The nodes of LLVM's selection graph that patterns can name, each with the shipped operation that means the same.
//!
//! An operation stands for a node when it flattens to the same primitives as that shipped one. So its name plays no
//! part: a user's own `ADD` that does something else is not `add`, and a renamed copy of the shipped one is.
//!
//! The graph has one integer type, the machine's word. So a node has a shipped operation for each width of word.

use std::collections::HashMap;
use std::sync::Arc;

use tram_osal::{ByteOrder, Flat, NodeId, OpId, Opset, Ports, Primitive, mask};

/// The type of a value in the selection graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Word,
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
    Commutative(Option<i64>),
    /// It gives 0 or 1.
    Test,
    Load,
    Store,
}

#[derive(Debug)]
pub(crate) struct Node {
    /// What TGen calls it.
    key: &'static str,
    /// The shipped operation for words of 32 and of 64 bits, each for a little-endian and for a big-endian machine.
    /// Where it is empty, there is no such node.
    names: [[&'static str; 2]; 2],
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
        self.key == other.key
    }
}

impl Eq for Node {}

impl std::hash::Hash for Node {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl Node {
    const fn new(
        [key, long]: [&'static str; 2],
        spellings: &'static [&'static str],
        capabilities: &'static [&'static str],
    ) -> Self {
        let (input, output) = (Type::Word, Type::Word);
        let (kind, fallback) = (Kind::Plain, Fallback::None);
        Self {
            key,
            names: [[key; 2], [long; 2]],
            spellings,
            input,
            output,
            kind,
            capabilities,
            fallback,
            step_limit: 64,
        }
    }

    const fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    const fn or_else(self, fallback: Fallback, step_limit: usize) -> Self {
        Self { fallback, step_limit, ..self }
    }

    const fn long(self, names: [&'static str; 2]) -> Self {
        Self { names: [self.names[0], names], ..self }
    }

    const fn only_short(self) -> Self {
        self.long([""; 2])
    }

    const fn only_long(self) -> Self {
        Self { names: [[""; 2], self.names[1]], ..self }
    }

    const fn float(self, input: Type, output: Type) -> Self {
        Self { input, output, ..self.only_short().or_else(Fallback::Library, 24) }
    }

    const fn memory(self, kind: Kind, big_endian: &'static str, fallback: Fallback) -> Self {
        Self { names: [[self.names[1][0], big_endian]; 2], ..self.kind(kind).or_else(fallback, 1) }
    }

    /// The node that TGen calls so.
    pub fn named(name: &str) -> &'static Self {
        NODES.iter().find(|node| node.key == name).expect("the name is in the table of nodes")
    }

    pub fn is(&self, name: &str) -> bool {
        self.key == name
    }

    pub fn input_count(&self) -> usize {
        self.spellings[0].matches('{').count()
    }

    pub fn is_float(&self) -> bool {
        self.input == Type::F32 || self.output == Type::F32
    }

    /// Whether [`builtins`](crate::builtins) says what it means, and no shipped operation.
    pub fn is_builtin(&self) -> bool {
        self.key.starts_with(crate::builtins::PREFIX)
    }

    pub fn is_shift(&self) -> bool {
        ["SHL", "SHR", "SHRU"].contains(&self.key)
    }

    pub fn touches_memory(&self) -> bool {
        matches!(self.kind, Kind::Load | Kind::Store)
    }
}

macro_rules! unary {
    ($name:literal, $llvm:literal, $isd:literal) => {
        Node::new([$name, concat!($name, "64")], &[concat!("(", $llvm, " {0})")], &[concat!("Nodes[ISD::", $isd, "]")])
    };
}
macro_rules! binary {
    ($name:literal, $llvm:literal, $isd:literal) => {
        Node::new(
            [$name, concat!($name, "64")],
            &[concat!("(", $llvm, " {0}, {1})")],
            &[concat!("Nodes[ISD::", $isd, "]")],
        )
    };
}
macro_rules! test {
    ($name:literal, $llvm:literal) => {
        Node::new([$name, concat!($name, "64")], &[concat!("(", $llvm, " {0}, {1})")], &[]).kind(Kind::Test)
    };
}
macro_rules! access {
    ($name:literal, $($spelling:literal),+; $($capability:literal)?) => {
        Node::new([$name; 2], &[$($spelling),+], &[$($capability)?])
    };
}
macro_rules! float_test {
    ($name:literal, $($llvm:literal $isd:literal),+) => {
        Node::new([$name, concat!($name, "64")], &[$(concat!("(", $llvm, " {0}, {1})")),+], &[$(concat!("FloatTests[ISD::", $isd, "]")),+])
            .kind(Kind::Test)
            .float(Type::F32, Type::Word)
    };
}

#[rustfmt::skip]
static NODES: &[Node] = {
    use Fallback::{Library, Rewrite};
    use Kind::{Commutative, Load, Store};
    use Type::{F32, Word};
    &[
        binary!("ADD", "add", "ADD").kind(Commutative(Some(0))),
        binary!("SUB", "sub", "SUB"),
        binary!("AND", "and", "AND").kind(Commutative(Some(-1))),
        binary!("IOR", "or", "OR").kind(Commutative(Some(0))),
        binary!("XOR", "xor", "XOR").kind(Commutative(Some(0))),
        binary!("MUL", "mul", "MUL").kind(Commutative(Some(1))).or_else(Library, 16),
        binary!("MULHI", "mulhs", "MULHS").kind(Commutative(None)).or_else(Rewrite, 8).only_short(),
        binary!("MULHIU", "mulhu", "MULHU").kind(Commutative(None)).or_else(Rewrite, 8).only_short(),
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
        unary!("__builtin_clz", "ctlz_zero_undef", "CTLZ_ZERO_UNDEF").or_else(Rewrite, 1).only_short(),
        unary!("__builtin_ctz", "cttz_zero_undef", "CTTZ_ZERO_UNDEF").or_else(Rewrite, 1).only_short(),
        unary!("__builtin_stdc_leading_zeros", "ctlz", "CTLZ").or_else(Rewrite, 1).only_short(),
        unary!("__builtin_stdc_trailing_zeros", "cttz", "CTTZ").or_else(Rewrite, 1).only_short(),
        unary!("__builtin_popcount", "ctpop", "CTPOP").or_else(Rewrite, 1).only_short(),
        unary!("__builtin_bswap32", "bswap", "BSWAP").or_else(Rewrite, 1).only_short(),
        unary!("__builtin_bitreverse32", "bitreverse", "BITREVERSE").or_else(Rewrite, 1).only_short(),
        Node::new(["SXQW", "SXQ64"], &["(sext_inreg {0}, i8)"], &["SignExtensions[8]"]).or_else(Rewrite, 8),
        Node::new(["SXHW", "SXH64"], &["(sext_inreg {0}, i16)"], &["SignExtensions[16]"]).or_else(Rewrite, 8),
        Node::new(["SXW64"; 2], &["(sext_inreg {0}, i32)"], &["SignExtensions[32]"]).or_else(Rewrite, 1).only_long(),
        Node::new(["SELECT", "SELECT64"], &["(select {2}, {0}, {1})"], &[]),

        test!("EQ", "seteq"), test!("NE", "setne"),
        test!("GT", "setgt"), test!("GE", "setge"), test!("LT", "setlt"), test!("LE", "setle"),
        test!("GTU", "setugt"), test!("GEU", "setuge"), test!("LTU", "setult"), test!("LEU", "setule"),

        access!("LD32", "(load {0})";).memory(Load, "LDW", Fallback::None).long(["LD64", "LDD"]),
        access!("LDU32", "(zextloadi32 {0})", "(extloadi32 {0})"; "UnsignedLoads[32]").memory(Load, "", Rewrite).only_long(),
        Node::new(["LDS32", "LD32"], &["(sextloadi32 {0})", "(extloadi32 {0})"], &["SignedLoads[32]"]).memory(Load, "LDW", Rewrite).only_long(),
        access!("LDU16", "(zextloadi16 {0})", "(extloadi16 {0})"; "UnsignedLoads[16]").memory(Load, "LDHU", Rewrite),
        access!("LD16", "(sextloadi16 {0})", "(extloadi16 {0})"; "SignedLoads[16]").memory(Load, "LDH", Rewrite),
        access!("LDU8", "(zextloadi8 {0})", "(extloadi8 {0})"; "UnsignedLoads[8]").memory(Load, "LDQU", Rewrite),
        access!("LD8", "(sextloadi8 {0})", "(extloadi8 {0})"; "SignedLoads[8]").memory(Load, "LDQ", Rewrite),
        access!("ST32", "(store {1}, {0})";).memory(Store, "STW", Fallback::None).long(["ST64", "STD"]),
        Node::new(["STT32", "ST32"], &["(truncstorei32 {1}, {0})"], &["Stores[32]"]).memory(Store, "STW", Rewrite).only_long(),
        access!("ST16", "(truncstorei16 {1}, {0})"; "Stores[16]").memory(Store, "STH", Rewrite),
        access!("ST8", "(truncstorei8 {1}, {0})"; "Stores[8]").memory(Store, "STQ", Library),

        binary!("ADDF", "fadd", "FADD").kind(Commutative(None)).float(F32, F32),
        binary!("SUBF", "fsub", "FSUB").float(F32, F32),
        binary!("MULF", "fmul", "FMUL").kind(Commutative(None)).float(F32, F32),
        binary!("DIVF", "fdiv", "FDIV").float(F32, F32),
        unary!("SQRTF", "fsqrt", "FSQRT").float(F32, F32),
        unary!("NEGF", "fneg", "FNEG").float(F32, F32).or_else(Rewrite, 1),
        unary!("ABSF", "fabs", "FABS").float(F32, F32).or_else(Rewrite, 1),
        unary!("CIF", "sint_to_fp", "SINT_TO_FP").float(Word, F32),
        unary!("CIFU", "uint_to_fp", "UINT_TO_FP").float(Word, F32),
        unary!("CFI", "fp_to_sint", "FP_TO_SINT").float(F32, Word),
        unary!("CFIU", "fp_to_uint", "FP_TO_UINT").float(F32, Word),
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

/// Tells which node an operation of one set stands for, on words of one width.
pub(crate) struct Vocabulary<'a> {
    pub opset: &'a Opset,
    pub order: ByteOrder,
    pub bits: u32,
    meanings: HashMap<&'static Node, Arc<Flat>>,
    nodes: HashMap<Arc<Flat>, &'static Node>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(opset: &'a Opset, order: ByteOrder, bits: u32) -> Self {
        let mut vocabulary = Self { opset, order, bits, meanings: HashMap::new(), nodes: HashMap::new() };
        let shipped = Opset::shipped();
        let flat = |name| shipped.find(name).and_then(|op| on_words(&shipped, op, bits));
        for node in vocabulary.all().filter(|node| !node.is_builtin()) {
            let meaning = flat(vocabulary.name(node)).expect("every node's operation is shipped");
            vocabulary.nodes.insert(meaning.clone(), node);
            vocabulary.meanings.insert(node, meaning);
        }
        // A single byte has no order, so the other order's operations do as well.
        for node in ["LD8", "LDU8", "ST8"].map(Node::named) {
            vocabulary.nodes.extend(node.names[0].into_iter().filter_map(flat).map(|flat| (flat, node)));
        }
        vocabulary
    }

    /// The nodes that there are.
    pub fn all(&self) -> impl Iterator<Item = &'static Node> + use<> {
        let (long, big) = (usize::from(self.bits == 64), usize::from(self.order == ByteOrder::Big));
        NODES.iter().filter(move |node| !node.names[long][big].is_empty())
    }

    /// The shipped operation that means the same.
    pub fn name(&self, node: &Node) -> &'static str {
        node.names[usize::from(self.bits == 64)][usize::from(self.order == ByteOrder::Big)]
    }

    /// Whether the operation is one on whole words. With words of 64 bits, one on fewer depends on its ports.
    pub fn is_on_words(&self, op: OpId) -> bool {
        let operation = self.opset.operation(op);
        let is_long = || {
            let flags = self.opset.derived(op).flags;
            flags.reads_memory || flags.writes_memory || operation.operands().any(|operand| operand.width() > 32)
        };
        operation.operands().all(|operand| operand.width() <= self.bits && operand.element_count <= 1)
            && (self.bits == 32 || is_long())
    }

    /// What the operation does, if it is one on whole words.
    pub fn flatten(&self, op: OpId) -> Option<Arc<Flat>> {
        self.is_on_words(op).then(|| on_words(self.opset, op, self.bits))?
    }

    pub fn node(&self, op: OpId) -> Option<&'static Node> {
        let node = *self.nodes.get(&self.flatten(op)?)?;
        (self.opset.operation(op).inputs.len() == node.input_count()).then_some(node)
    }

    pub fn meaning(&self, node: &'static Node) -> &Flat {
        &self.meanings[node]
    }

    /// The low bits of a number, as many as a word has.
    pub fn word(&self, number: u64) -> u64 {
        number & mask(self.bits)
    }

    /// Adds an input or a constant of a word's width.
    pub fn add_word(&self, flat: &mut Flat, primitive: Primitive) -> NodeId {
        flat.nodes.push(tram_osal::Node { primitive, operands: Default::default(), width: self.bits })
    }
}

fn on_words(opset: &Opset, op: OpId, bits: u32) -> Option<Arc<Flat>> {
    if bits == 32 {
        return opset.flatten(op).ok();
    }
    let mut ports = Ports::words(opset.operation(op));
    ports.inputs.iter_mut().chain(&mut ports.outputs).for_each(|width| *width = bits);
    opset.flatten_on(op, &ports).ok().map(Arc::new)
}
