//! All that clang needs to know of a machine.

use std::collections::BTreeSet;

use tram_adf::Machine;
use tram_osal::{ByteOrder, Opset};
use tram_support::Diagnostics;
use tram_target::Target;
use tram_tgen::Layout;

use super::{clang, layout, macros};

/// A machine with fewer registers passes the others in memory, even in a tail call.
const ARGUMENT_REGISTERS: usize = 8;

/// What a source is compiled for. An object serves every platform of the same name: whether the machine has the
/// operations that it calls is seen when it is linked.
#[derive(Clone, Debug)]
pub struct Platform {
    /// Such as `a 32-bit little-endian machine`.
    pub(crate) name: String,
    pub(crate) triple: String,
    pub(crate) layout: Layout,
    /// clang's target and the predefined macros.
    pub(crate) options: Vec<String>,
    /// The text of `tceops.h`.
    pub(crate) header: String,
    /// How many words a tail call can pass.
    pub(crate) argument_registers: usize,
}

impl Platform {
    /// For a valid machine.
    pub fn of(machine: &Machine, opset: &Opset) -> Result<Self, Diagnostics> {
        Ok(Self::of_target(&Target::new(machine, opset)?))
    }

    /// For a machine that is yet to be chosen. Operations on vectors have no macros there.
    pub fn any(order: ByteOrder, word_bits: u32, opset: &Opset) -> Self {
        Self::new(Layout { word_bits, ..order.into() }, macros::header_for(opset, &BTreeSet::new(), word_bits))
    }

    pub(super) fn of_target(target: &Target) -> Self {
        Self::new(layout(target), macros::header(target))
    }

    pub(crate) fn new(layout: Layout, header: String) -> Self {
        let architecture = match (layout.order, layout.word_bits) {
            (ByteOrder::Big, _) => "tce",
            (_, 64) => "tcele64",
            _ => "tcele",
        };
        let options = clang::target_options(&layout).into_iter().map(String::from).collect();
        let name = name(layout.order, layout.word_bits);
        Self {
            name,
            triple: format!("{architecture}-tut-llvm"),
            layout,
            options,
            header,
            argument_registers: ARGUMENT_REGISTERS,
        }
    }

    /// What a compiler answers to `-dumpmachine`.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// The order of bytes in memory.
    pub fn byte_order(&self) -> ByteOrder {
        self.layout.order
    }

    /// The width of a pointer.
    pub fn word_bits(&self) -> u32 {
        self.layout.word_bits
    }
}

impl std::fmt::Display for Platform {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.name)
    }
}

pub(super) fn name(order: ByteOrder, word_bits: u32) -> String {
    format!("a {word_bits}-bit {}-endian machine", if order == ByteOrder::Big { "big" } else { "little" })
}
