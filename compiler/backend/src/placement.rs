//! What a user can say about where data lies.

/// Addresses and sizes, in bytes. The default leaves everything to the compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The lowest address that the compiler chooses in an address space. Without a name it is the default space.
    pub data_starts: Vec<(Option<String>, u64)>,
    /// The stack lies just below this, and the compiler chooses no address above it unless the data starts there.
    pub initial_stack_pointer: Option<u64>,
    /// The stack's size, if the program needs one.
    pub stack_size: Option<u64>,
    /// The heap's size, if the program needs one.
    pub heap_size: Option<u64>,
    /// Variables and their addresses. One that the program only declares takes no memory.
    pub variables: Vec<(String, u64)>,
    /// Sections and their first addresses.
    pub sections: Vec<(String, u64)>,
}
