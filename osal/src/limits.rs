//! Bounds on operations, far above real use. Past one, the operation or its file is refused with a message.

/// Inputs of one operation, and likewise outputs.
pub const OPERANDS: usize = 256;

/// Operands of all the operations of one file, together.
pub const FILE_OPERANDS: usize = 1_000_000;

/// Bits in one operand, over all its elements.
pub const OPERAND_BITS: u32 = 4096;

/// Bits in a port, and in an operand of an operation that is to run.
pub const PORT_BITS: u32 = 1024;

/// Lanes in a value of a DAG.
pub const LANES: usize = 1024;

/// Families in one file.
pub const FILE_FAMILIES: usize = 1000;

/// How deeply the functions, lists and indices of one expression may nest.
pub const EXPRESSION_DEPTH: usize = 64;

/// Entries in one array of state.
pub const STORAGE_ENTRIES: usize = 256;

/// Entries in one constant table.
pub const TABLE_ENTRIES: usize = 4096;

/// How deeply definitions may call one another.
pub const DAG_DEPTH: usize = 200;

/// Nodes and variables in one DAG, and also nodes in a definition with all that it calls expanded.
pub const DAG_SIZE: usize = 200_000;
