//! Register-transfer logic, in no particular language: modules of signals, gates, registers, memories and instances.
//!
//! Every printer and the estimate read this one structure. There is one clock, every register changes at its rising
//! edge, and nothing else holds state, so no module can describe a latch.

mod builder;
mod names;

use std::collections::BTreeMap;

use index_vec::IndexVec;
use tram_adf::Part;
use tram_program::encoding::Word;

pub(crate) use builder::ModuleBuilder;
pub(crate) use names::{Names, identifier};

use crate::Language;
use crate::netlist::{Net, Netlist};

index_vec::define_index_type! {
    /// A port, a register or a wire between instances. [`Gate::Input`](crate::netlist::Gate::Input) reads it.
    pub(crate) struct SignalId = u32;
}

/// The type of a signal. Only VHDL tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Bit,
    Unsigned(u32),
    /// Bits that are no number: an instruction, or a word on the host's bus.
    Word(u32),
}

impl Type {
    /// The type of a net.
    pub fn of_width(width: u32) -> Self {
        if width == 1 { Self::Bit } else { Self::Unsigned(width) }
    }

    pub fn width(self) -> u32 {
        match self {
            Self::Bit => 1,
            Self::Unsigned(width) | Self::Word(width) => width,
        }
    }
}

/// A port of a module, and the signal of its parent that it is joined to.
#[derive(Clone, Debug)]
pub(crate) struct Pin {
    pub formal: String,
    pub actual: String,
    pub output: bool,
    pub ty: Type,
}

impl Pin {
    /// An input that has the name of its signal.
    pub fn input(name: impl Into<String>, ty: Type) -> Self {
        let name = name.into();
        Self { formal: name.clone(), actual: name, output: false, ty }
    }

    /// An output that has the name of its signal.
    pub fn output(name: impl Into<String>, ty: Type) -> Self {
        Self { output: true, ..Self::input(name, ty) }
    }

    /// The pin at the other end of the signal.
    pub fn facing(&self) -> Self {
        Self { output: !self.output, ..self.outer() }
    }

    /// The pin through which the parent passes the signal on.
    pub fn outer(&self) -> Self {
        Self { formal: self.actual.clone(), ..self.clone() }
    }
}

/// At each clock edge it becomes zero if `clear` is 1, or else `next` if `enable` is 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Register {
    pub next: Net,
    pub enable: Net,
    pub clear: Net,
}

/// What gives a signal its value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Driver {
    /// The parent, or an instance.
    Elsewhere,
    Logic(Net),
    Register(Register),
    /// The constant in `tram_pkg`.
    ClockMegahertz,
}

#[derive(Clone, Debug)]
pub(crate) struct Signal {
    /// A port's is its identifier. Any other may still get a number.
    pub name: String,
    pub ty: Type,
    pub is_port: bool,
    pub driver: Driver,
    /// The section that drives it.
    pub section: usize,
}

/// A write to some bits of a memory's word, at the clock edge. Of two, the later counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Write {
    pub enable: Net,
    pub address: Net,
    pub low: u32,
    pub data: Net,
}

/// An array without a reset. [`Gate::Read`](crate::netlist::Gate::Read) reads it at once, which makes it LUT RAM, unless
/// each read only feeds a register, which lets it be block RAM.
#[derive(Clone, Debug)]
pub(crate) struct Memory {
    pub name: String,
    pub width: u32,
    pub address_bits: u32,
    pub is_block: bool,
    pub writes: Vec<Write>,
    /// The words that it has when an FPGA has been configured, by address. The others are undefined.
    pub contents: BTreeMap<u64, Word>,
    pub section: usize,
}

/// What a pin of an instance is joined to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Connection {
    In(Net),
    Out(SignalId),
    Open,
}

/// A module within another.
#[derive(Clone, Debug)]
pub(crate) struct Instance {
    pub label: String,
    pub module: String,
    /// The language of a module that the user wrote.
    pub foreign: Option<Language>,
    pub parameters: Vec<(String, u32)>,
    pub connections: Vec<(Pin, Connection)>,
    pub section: usize,
}

/// A run of a module's nets that is printed under one comment, and priced for one part of the machine.
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub title: String,
    pub part: Option<Part>,
    pub start: Net,
}

/// An entity, in VHDL's words.
#[derive(Debug, Default)]
pub(crate) struct Module {
    pub name: String,
    pub summary: String,
    pub ports: Vec<(Pin, SignalId)>,
    pub signals: IndexVec<SignalId, Signal>,
    pub netlist: Netlist,
    pub memories: Vec<Memory>,
    pub instances: Vec<Instance>,
    pub sections: Vec<Section>,
    /// What [`Gate::IsOpcode`](crate::netlist::Gate::IsOpcode) calls each opcode.
    pub opcodes: Vec<String>,
    /// Whether its registers are zero when an FPGA has been configured. Only what has no reset needs that.
    pub powers_up_zero: bool,
}

impl Module {
    pub fn pins(&self) -> impl Iterator<Item = &Pin> {
        self.ports.iter().map(|(pin, _)| pin)
    }

    pub fn section_of(&self, net: Net) -> usize {
        self.sections.partition_point(|section| section.start <= net) - 1
    }

    pub fn starts_as_zero(&self, id: SignalId) -> bool {
        self.powers_up_zero && matches!(self.signals[id].driver, Driver::Register(_))
    }

    pub fn width(&self, net: Net) -> u32 {
        self.netlist.nodes[net].width
    }
}
