//! Shrinking an address space to the memory that a design really has.

use std::str::FromStr;

use tram_support::{Diagnostic, parse_size};

use crate::Machine;

/// A size for an address space, written `SPACE=SIZE` with an optional `K`, `M` or `G` for powers of 1,024.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemorySize {
    /// The space's name.
    pub space: String,
    /// Its addresses: bytes in the usual data space, and instructions in the control unit's.
    pub size: u64,
}

impl FromStr for MemorySize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (space, size) = text.rsplit_once('=').ok_or("expected an address space, `=` and a size, as in data=32K")?;
        let size = parse_size(size).filter(|&size| size > 0);
        let size = size.ok_or("the size must be a number above 0, with K, M or G if you like")?;
        Ok(Self { space: space.into(), size })
    }
}

impl Machine {
    /// Lowers the last address of a space. Its first stays.
    pub fn shrink_memory(&mut self, MemorySize { space, size }: &MemorySize) -> Result<(), Diagnostic> {
        let Some(id) = self.find_space(space) else {
            let names: Vec<_> = self.spaces.iter().map(|space| space.name.as_str()).collect();
            let error = Diagnostic::error("memory-size", format!("--memory: the machine has no address space {space}"));
            return Err(error
                .with_remedy(format!("its spaces are {}", names.join(", ")))
                .with_suggestion(space, names));
        };
        let found = &mut self.spaces[id];
        let Some(last) =
            found.min_address.checked_add(size.saturating_sub(1)).filter(|&last| last <= found.max_address)
        else {
            let has = u128::from(found.max_address.saturating_sub(found.min_address)) + 1;
            let message = format!("--memory: {space} has {has} addresses, so it cannot shrink to {size}");
            return Err(Diagnostic::error("memory-size", message).with_remedy("raise its max-address in the machine"));
        };
        found.max_address = last;
        Ok(())
    }
}
