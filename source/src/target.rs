//! All that the debugger asks of a paused processor.

use tram_support::Diagnostic;

/// A byte of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The target's number for an address space; none for code that is in no data space.
    pub space: Option<u32>,
    /// Within that.
    pub offset: u64,
}

impl Address {
    /// So many bytes further on.
    #[must_use]
    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// A symbol of the program: a global variable, a function or a label.
#[derive(Clone, Copy, Debug)]
pub struct Object<'a> {
    /// Its name.
    pub name: &'a str,
    /// Where it starts.
    pub address: Address,
    /// Its bytes, or 0 if that is not known.
    pub size: u64,
    /// It is never written.
    pub is_constant: bool,
}

/// A processor between two instructions.
pub trait Target {
    /// Whether the lowest byte of a number comes first.
    fn is_little_endian(&self) -> bool;

    /// The size of a pointer.
    fn word_bytes(&self) -> u64;

    /// What one of [`SourceInfo::registers`](crate::SourceInfo::registers) holds.
    fn register(&self, index: u32) -> Option<u64>;

    /// The contents and the bits of what a user calls so, such as `RF.3` or `pc`.
    fn named_register(&self, name: &str) -> Option<(u64, u32)>;

    /// The symbol with this name.
    fn object(&self, name: &str) -> Option<Object<'_>>;

    /// The variable that holds this byte, or the function that starts here.
    fn object_at(&self, address: Address) -> Option<Object<'_>>;

    /// An address in the space that has the stack and the heap.
    fn in_default_space(&self, offset: u64) -> Address;

    /// What a pointer to data points to. That may be in doubt where there are several spaces.
    fn pointee(&self, pointer: u64) -> Result<Address, Diagnostic> {
        Ok(self.in_default_space(pointer))
    }

    /// Memory, without the effects that the program's own load may have.
    fn read(&self, address: Address, size: u64) -> Result<Vec<u8>, Diagnostic>;
}

/// The number in up to 16 bytes.
pub(crate) fn number_in(bytes: &[u8], target: &dyn Target) -> u128 {
    let append = |number: u128, &byte: &u8| number << 8 | u128::from(byte);
    if target.is_little_endian() { bytes.iter().rfold(0, append) } else { bytes.iter().fold(0, append) }
}

/// A number as up to 16 bytes.
pub(crate) fn bytes_of(number: u128, size: u64, target: &dyn Target) -> Vec<u8> {
    let lowest_first = number.to_le_bytes().into_iter().take(size as usize);
    if target.is_little_endian() { lowest_first.collect() } else { lowest_first.rev().collect() }
}
