//! Where the host finds the system's memories, and `system.md`, which tells people.

use std::fmt::Write;

use tram_adf::SpaceId;
use tram_program::Program;
use tram_program::encoding::index_bits;
use tram_support::Diagnostic;

use super::{ENDS_BEFORE, HOST_BITS};
use crate::parts::Generator;

/// The most that a memory may take of the host's addresses, in bits of a word's: 256 MiB.
const MOST_REGION_BITS: u32 = 26;

/// A memory as the host sees it. All regions are equally far apart, and region 0 has the registers.
pub(crate) struct Region {
    pub number: usize,
    pub name: String,
    pub space: Option<SpaceId>,
    pub width: u32,
    pub address_bits: u32,
    /// The equal parts of a word that have addresses of their own.
    pub banks: u32,
}

impl Region {
    /// The low bits of the host's address, which choose a piece of a word.
    pub(super) fn piece_bits(&self) -> u32 {
        index_bits(self.width.div_ceil(HOST_BITS).into())
    }

    pub(super) fn host_bits(&self) -> u32 {
        self.address_bits + self.piece_bits()
    }
}

/// The bits of an address within a region.
pub(super) fn region_bits(regions: &[Region]) -> u32 {
    regions.iter().map(Region::host_bits).max().unwrap_or(1)
}

impl Generator<'_> {
    /// The memories of code, and then those of data.
    pub fn regions(&self) -> Vec<Region> {
        let code = self.code_ports().into_iter().enumerate().map(|(index, port)| {
            let space = self.machine.instruction_space().filter(|_| index == 0);
            (port.name, space, port.data.ty.width(), port.address.ty.width(), 1)
        });
        let data = self.processor.memories().map(|(id, shape)| {
            // A range of addresses that starts anywhere still differs in its low bits.
            let (space, lanes) = (&self.machine.spaces[id], u64::from(shape.lanes));
            let words = (space.max_address / lanes).saturating_sub(space.min_address / lanes).saturating_add(1);
            let banks = if shape.is_banked { shape.lanes } else { 1 };
            (self.data_name(id), Some(id), shape.word_bits(), index_bits(words).clamp(1, shape.address_bits), banks)
        });
        let region = |((name, space, width, address_bits, banks), number)| Region {
            number,
            name,
            space,
            width,
            address_bits,
            banks,
        };
        code.chain(data).zip(1..).map(region).collect()
    }

    /// Fails if a memory is too large to be given to a host.
    pub fn check_system(&self) -> Result<(), Diagnostic> {
        let regions = self.regions();
        let too_large = regions.iter().filter(|region| region.host_bits() > MOST_REGION_BITS).find_map(|it| it.space);
        let Some(name) = too_large.map(|space| &self.machine.spaces[space].name) else { return Ok(()) };
        let message = format!("the memory of address space {name} would be larger than 256 MiB");
        Err(Diagnostic::error("hdl-system", message).with_remedy(format!("shrink it, as with --memory {name}=32K")))
    }

    /// The host's addresses, in Markdown. It fails for a program whose end the system cannot see.
    pub fn system_map(&self, program: Option<&Program>) -> Result<String, Diagnostic> {
        let (regions, mut text) = (self.regions(), String::from(include_str!("map.md")));
        let layout =
            |region: &Region| ((region.number as u64) << (region_bits(&regions) + 2), 4u64 << region.piece_bits());
        for region @ Region { name, width, address_bits, .. } in &regions {
            let (start, stride) = layout(region);
            let _ = writeln!(text, "| `{start:#010x}` | `{name}` | {} | {width} | {stride} |", 1u64 << address_bits);
        }
        let Some(program) = program else { return Ok(text) };

        let _ = write!(text, "\n## This program\n\nEND is `{:#010x}`.\n", self.end_register(program)?);
        let mut rows = String::new();
        for (space, shape) in self.processor.memories() {
            let Some(region) = regions.iter().find(|region| region.space == Some(space)) else { continue };
            let ((start, stride), lanes) = (layout(region), u64::from(shape.lanes));
            for symbol in program.symbols.iter().filter(|symbol| symbol.space == Some(space)) {
                let word = symbol.address / lanes % (1 << region.address_bits);
                let address = start + word * stride + symbol.address % lanes * u64::from(shape.mau_bits) / 8;
                let name = symbol.name.replace(|c: char| c.is_control() || "`|".contains(c), "?");
                let _ = writeln!(rows, "| `{address:#010x}` | `{name}` | {} |", symbol.size);
            }
        }
        if !rows.is_empty() {
            let _ = write!(text, "\n| Address | Variable | Size |\n|---|---|---|\n{rows}");
        }
        Ok(text)
    }

    fn end_register(&self, program: &Program) -> Result<u32, Diagnostic> {
        match tram_program::final_addresses(program, self.machine, self.processor.opset)[..] {
            [] => Ok(program.instructions.len() as u32 | 1 << ENDS_BEFORE),
            [only] => Ok(only),
            [first, second, ..] => {
                let message =
                    format!("the program can end at instruction {first} or {second}, and tram_system watches one");
                Err(Diagnostic::error("hdl-system", message)
                    .with_remedy("make every end a jump to one procedure `_exit`"))
            }
        }
    }
}
