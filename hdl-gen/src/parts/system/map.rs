//! Where the host finds the system's memories, what it writes there to load a program, and `system.md`.

use std::collections::BTreeMap;
use std::fmt::Write;

use tram_adf::{Endpoint, SpaceId};
use tram_program::Program;
use tram_program::encoding::{Word, index_bits};
use tram_support::{CacheKey, Diagnostic};

use super::HOST_BITS;
use super::registers::{ADDRESS_BITS, CLEAR, ENDS_BEFORE, FILE_SHIFT, REGISTERS, Register};
use crate::parts::Generator;

/// The most that a memory may take of the host's addresses, in bits of a word's: 256 MiB.
const MOST_REGION_BITS: u32 = 26;

const MEMORIES: &str = "\
The memories of code answer only while the program is not running. A word has its lowest 32 bits at its lowest address.
The word that an image has at address *a* is number *a* modulo the memory's words.

| Address | Memory | Words | Bits in a word | Bytes from one word to the next |
|---|---|---|---|---|
";

/// A memory as the host sees it. All regions are equally far apart, and region 0 has the registers.
pub(crate) struct Region {
    pub number: usize,
    pub name: String,
    pub space: Option<SpaceId>,
    pub width: u32,
    pub address_bits: u32,
    /// The equal parts of a word that have addresses of their own.
    pub banks: u32,
    /// Whether there is a second memory, from which a start restores it.
    pub has_copy: bool,
    /// The host's byte address of its first word, and the bytes from one word to the next.
    pub start: u32,
    pub stride: u32,
}

impl Region {
    /// The low bits of the host's address, which choose a piece of a word.
    pub(super) fn piece_bits(&self) -> u32 {
        index_bits(self.width.div_ceil(HOST_BITS).into())
    }

    pub(super) fn host_bits(&self) -> u32 {
        self.address_bits + self.piece_bits()
    }

    /// The host's address of the word that the core knows by this one.
    pub fn word(&self, address: u64) -> u32 {
        self.start + (address % (1 << self.address_bits)) as u32 * self.stride
    }

    /// The names of its memories in the system's module.
    pub fn bank_name(&self, bank: u32) -> String {
        if self.banks == 1 { self.name.clone() } else { format!("{}_bank_{bank}", self.name) }
    }

    pub fn copy_name(&self) -> String {
        format!("{}_initial", self.name)
    }
}

/// The bits of the host's word address: those within a region, and all of them.
pub(super) fn address_bits(regions: &[Region]) -> (u32, u32) {
    let within = regions.iter().map(Region::host_bits).fold(ADDRESS_BITS, u32::max);
    (within, within + index_bits(regions.len() as u64 + 1))
}

fn error(message: String) -> Diagnostic {
    Diagnostic::error("hdl-system", message)
}

impl Generator<'_> {
    /// The memories of code, and then those of data. A space that lies wholly behind its master port has none.
    pub fn regions(&self) -> Vec<Region> {
        let region = |name, space, width, address_bits| Region {
            number: 0,
            name,
            space,
            width,
            address_bits,
            banks: 1,
            has_copy: false,
            start: 0,
            stride: 0,
        };
        let code = self.code_ports().into_iter().enumerate().map(|(index, port)| {
            let space = self.machine.instruction_space().filter(|_| index == 0);
            region(port.name, space, port.data.ty.width(), port.address.ty.width())
        });
        let data = self.processor.memories().filter(|&(id, _)| !self.is_outside(id)).map(|(id, shape)| {
            // A range of addresses that starts anywhere still differs in its low bits.
            let (space, lanes) = (&self.machine.spaces[id], u64::from(shape.lanes));
            let words = (space.max_address / lanes).saturating_sub(space.min_address / lanes).saturating_add(1);
            Region {
                banks: if shape.is_banked { shape.lanes } else { 1 },
                has_copy: !self.processor.host_restores,
                ..region(
                    self.data_name(id),
                    Some(id),
                    shape.word_bits(),
                    index_bits(words).clamp(1, shape.address_bits),
                )
            }
        });
        let mut regions: Vec<_> = code.chain(data).collect();
        let (within, _) = address_bits(&regions);
        for (region, number) in regions.iter_mut().zip(1..) {
            // `check_system` refuses what does not fit.
            (region.number, region.start) = (number, ((number as u128) << (within + 2)) as u32);
            region.stride = 4 << region.piece_bits();
        }
        regions
    }

    /// Whether the master port has all of a space.
    fn is_outside(&self, id: SpaceId) -> bool {
        let (space, mut ranges) = (&self.machine.spaces[id], Vec::from_iter(self.processor.master_ranges(id)));
        ranges.sort_by_key(|range| *range.start());
        let mut first_left = space.min_address;
        for range in &ranges {
            first_left = if range.contains(&first_left) { range.end().saturating_add(1) } else { first_left };
        }
        !ranges.is_empty() && first_left > space.max_address
    }

    /// Fails if a memory is too large to be given to a host, or a master port cannot serve its range.
    pub fn check_system(&self) -> Result<(), Diagnostic> {
        for area in self.processor.masters {
            let space = &self.machine.spaces[area.space];
            let cause = if self.processor.memories().all(|(id, _)| id != area.space) {
                "no unit loads or stores there"
            } else if ![8, 16, 32].contains(&space.width) {
                "its addresses must count units of 8, 16 or 32 bits"
            } else if area.address.saturating_add(area.size) > (1 << 32) / u64::from(space.width / 8) {
                "the range ends above 4 GiB, and the port has 32 bits of address"
            } else {
                continue;
            };
            return Err(error(format!("address space {} cannot have a master port: {cause}", space.name))
                .with_remedy("give --master a range below 4 GiB, in a space of bytes that a unit uses"));
        }
        let regions = self.regions();
        let (within, all) = address_bits(&regions);
        let most = MOST_REGION_BITS.min(HOST_BITS - 2 - (all - within));
        let too_large = regions.iter().filter(|region| region.host_bits() > most).find_map(|region| region.space);
        let Some(name) = too_large.map(|space| &self.machine.spaces[space].name) else { return Ok(()) };
        let message = format!("the memory of address space {name} would be larger than {} MiB", (4u64 << most) >> 20);
        Err(error(message).with_remedy(format!("shrink it, as with --memory {name}=32K")))
    }

    /// A hash of all that an image depends on: the machine, what its operations do, the encoding and the memories.
    pub fn identity(&self) -> u32 {
        let Self { machine, processor, .. } = self;
        let mut text = machine.to_xml() + &processor.encoding.table(machine) + &processor.compression.table(machine);
        for behaviour in processor.units.iter().flat_map(|plan| &plan.behaviours) {
            let _ = writeln!(text, "{} {}", behaviour.name, behaviour.flat);
        }
        for Region { start, stride, address_bits, .. } in self.regions() {
            let _ = writeln!(text, "{start} {stride} {address_bits}");
        }
        let mut ranges: Vec<_> = processor.masters.iter().map(|it| (it.space.index(), it.address, it.size)).collect();
        ranges.sort_unstable();
        let digits = CacheKey::new().with(format!("{text}{ranges:?}")).to_string();
        u32::from_str_radix(&digits[..8], 16).expect("a key is hexadecimal")
    }

    /// The host's byte address of one of the core's addresses of data. One behind a master port has none.
    pub fn host_address(&self, space: SpaceId, address: u64) -> Option<u32> {
        let (_, shape) = self.processor.memories().find(|&(id, _)| id == space)?;
        let region = self.regions().into_iter().find(|region| region.space == Some(space))?;
        let (word, lane) = (address / u64::from(shape.lanes), (address % u64::from(shape.lanes)) as u32);
        (!self.processor.is_behind_master(space, address)).then(|| region.word(word) + lane * shape.mau_bits / 8)
    }

    /// All that a host writes to load the program, in order: each run of words with its byte address. It begins with
    /// the command CLEAR, and ends with END, without which nothing starts.
    pub fn upload(&self, program: &Program) -> Result<Vec<(u32, Vec<u32>)>, Diagnostic> {
        let (code, regions, mut words) = (self.processor.code(program)?, self.regions(), BTreeMap::new());
        let contents = [code.words].into_iter().chain(code.dictionaries.into_iter().map(|(_, entries)| entries));
        for (region, contents) in regions.iter().zip(contents) {
            words.extend((0..).zip(contents).map(|(address, word)| (region.word(address), (word, region.stride))));
        }
        for (space, shape) in self.processor.memories() {
            let Some(region) = regions.iter().find(|region| region.space == Some(space)) else { continue };
            let (blocks, lanes) = (program.data.iter().filter(|block| block.space == space), u64::from(shape.lanes));
            let maus = blocks.flat_map(|block| (block.address..).zip(&block.contents));
            for (address, &mau) in maus.filter(|&(address, _)| !self.processor.is_behind_master(space, address)) {
                let zero = || (Word::zero(region.width), region.stride);
                let (word, _) = words.entry(region.word(address / lanes)).or_insert_with(zero);
                word.set((address % lanes) as u32 * shape.mau_bits, shape.mau_bits, mau.into());
            }
        }

        let mut runs = vec![(Register::COMMAND.offset, vec![CLEAR])];
        for (address, (word, stride)) in words {
            let pieces = (0..stride / 4).map(|piece| match word.width().saturating_sub(piece * HOST_BITS) {
                0 => 0,
                left => word.get(piece * HOST_BITS, left.min(HOST_BITS)) as u32,
            });
            match runs.last_mut().filter(|(start, run)| start + 4 * run.len() as u32 == address) {
                Some((_, run)) => run.extend(pieces),
                None => runs.push((address, pieces.collect())),
            }
        }
        runs.push((Register::EXIT_FROM.offset, vec![self.exit_register(program)?]));
        runs.push((Register::END.offset, vec![self.end_register(program)?]));
        Ok(runs)
    }

    /// The host's addresses, in Markdown. It fails for a program whose end the system cannot see.
    pub fn system_map(&self, program: Option<&Program>) -> Result<String, Diagnostic> {
        let mut text = String::from(include_str!("map.md")) + "| Address | Register | Meaning |\n|---|---|---|\n";
        for Register { name, offset, meaning, values } in REGISTERS {
            let _ = writeln!(text, "| `{offset:#010x}` | {name} | {meaning} |");
            values.iter().for_each(|(name, value, meaning)| _ = writeln!(text, "| | {value}: {name} | {meaning} |"));
        }
        let order = if self.machine.little_endian { "little-endian" } else { "big-endian" };
        let _ = write!(text, "\nID is `{:#010x}`. The core's variables are {order}.\n\n{MEMORIES}", self.identity());
        for Region { name, width, address_bits, start, stride, .. } in self.regions() {
            let _ = writeln!(text, "| `{start:#010x}` | `{name}` | {} | {width} | {stride} |", 1u64 << address_bits);
        }
        for area in self.processor.masters {
            let (name, last) = (printable(&self.machine.spaces[area.space].name), area.address + area.size - 1);
            let _ = write!(text, "\nThe master port of `{name}` has `{:#x}` to `{last:#x}`.\n", area.address);
        }
        let Some(program) = program else { return Ok(text) };

        let (end, exit) = (self.end_register(program)?, self.exit_register(program)?);
        let _ = write!(text, "\n## This program\n\nEND is `{end:#010x}`, and EXIT_FROM is `{exit:#010x}`.\n");
        let mut rows = String::new();
        for symbol in &program.symbols {
            let Some(address) = symbol.space.and_then(|space| self.host_address(space, symbol.address)) else {
                continue;
            };
            let _ = writeln!(rows, "| `{address:#010x}` | `{}` | {} |", printable(&symbol.name), symbol.size);
        }
        if !rows.is_empty() {
            let _ = write!(text, "\n| Address | Variable | Size |\n|---|---|---|\n{rows}");
        }
        Ok(text)
    }

    fn exit_register(&self, program: &Program) -> Result<u32, Diagnostic> {
        let Some(status) = program.exit_status else { return Ok(0) };
        if let Endpoint::Register(file, index) = status
            && let Some((_, number)) = self.scalar_files().zip(1..).find(|it| it.0 == file)
            && index >> FILE_SHIFT == 0
        {
            let is_zero = index == 0 && self.machine.files[file].zero_register;
            return Ok(if is_zero { 0 } else { number << FILE_SHIFT | index });
        }
        let name = self.machine.endpoint_name(status);
        Err(error(format!("the program's exit status is in {name}, which tram_system cannot read"))
            .with_remedy("keep it in a register of 2 to 64 bits"))
    }

    fn end_register(&self, program: &Program) -> Result<u32, Diagnostic> {
        match tram_program::final_addresses(program, self.machine, self.processor.opset)[..] {
            [] => Ok(program.instructions.len() as u32 | 1 << ENDS_BEFORE),
            [only] => Ok(only),
            [first, second, ..] => {
                let message =
                    format!("the program can end at instruction {first} or {second}, and tram_system watches one");
                Err(error(message).with_remedy("make every end a jump to one procedure `_exit`"))
            }
        }
    }
}

/// A user's name, fit for a cell of a table.
fn printable(name: &str) -> String {
    name.replace(|c: char| c.is_control() || "`|".contains(c), "?")
}
