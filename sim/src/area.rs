//! Naming, reading and writing stretches of data memory from outside the program.

use std::ops::Range;

use tram_adf::{Machine, SpaceId};
use tram_program::Symbol;
use tram_support::{Diagnostic, parse_size};

use crate::Simulator;

/// A stretch of a data space. Addresses and sizes count minimum addressable units (MAUs).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    /// The address space.
    pub space: SpaceId,
    /// The first address.
    pub address: u64,
    /// How many MAUs; 0 where that is not known.
    pub size: u64,
}

impl Area {
    /// The range that a text names: `[SPACE:]ADDRESS,SIZE`, or a whole `SPACE`. It may lie beyond the space's own
    /// addresses.
    pub fn range(machine: &Machine, text: &str) -> Result<Self, Diagnostic> {
        let error = |message| error(message).with_remedy("write [SPACE:]ADDRESS,SIZE, as in 0x40000000,4K, or a SPACE");
        let names = || machine.data_spaces().map(|space| &machine.spaces[space].name);
        let find = |name: &str| machine.data_spaces().find(|&space| machine.spaces[space].name == name);
        let unknown = |name| error(format!("the machine has no data space `{name}`")).with_suggestion(name, names());
        if let Some(space) = find(text) {
            let (address, last) = (machine.spaces[space].min_address, machine.spaces[space].max_address);
            return Ok(Self { space, address, size: last.saturating_add(1).saturating_sub(address).max(1) });
        }
        let (space, numbers) = match text.rsplit_once(':') {
            Some((name, numbers)) => (find(name).ok_or_else(|| unknown(name))?, numbers),
            None if !text.starts_with(|first: char| first.is_ascii_digit()) => return Err(unknown(text)),
            None => (machine.data_space(0).ok_or_else(|| error("the machine has no default data space".into()))?, text),
        };
        let (address, size) = numbers.split_once(',').ok_or_else(|| error(format!("`{text}` has no size")))?;
        let number = |text: &str| parse_size(text.trim()).ok_or_else(|| error(format!("`{text}` is not a number")));
        let (address, size) = (number(address)?, number(size)?);
        let end = if machine.bitness64 { u64::MAX } else { machine.spaces[space].max_address.saturating_add(1) };
        match address.checked_add(size) {
            _ if size == 0 => Err(error(format!("`{text}` is empty"))),
            Some(own) if own <= end.max(1 << 32) => Ok(Self { space, address, size }),
            _ => Err(error(format!("`{text}` reaches beyond the addresses that the machine can name"))),
        }
    }

    /// Its addresses.
    pub fn addresses(self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }

    /// Whether it has any of these addresses.
    pub fn meets(self, address: u64, size: u64) -> bool {
        address.max(self.address) < address.saturating_add(size).min(self.addresses().end)
    }

    /// The symbol in a text for [`Simulator::find_area`], if it has one.
    pub fn symbol_in(text: &str) -> Option<&str> {
        let place = text.split([',', '+']).next()?;
        (parse_number(place).is_none() && !place.contains(':')).then_some(place)
    }
}

/// A decimal or hexadecimal number.
pub(crate) fn parse_number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}

fn error(message: impl ToString) -> Diagnostic {
    Diagnostic::error("memory-area", message.to_string())
}

/// For a variable that the compiler was free to optimise.
fn not_kept(variable: &Symbol, danger: &str) -> Diagnostic {
    let name = &variable.name;
    Diagnostic::error("variable-not-kept", format!("`{name}` was compiled without --keep, so {danger}"))
        .with_remedy(format!("compile the program with `--keep {name}`"))
}

impl Simulator {
    /// The area that a text names: `symbol`, `symbol+offset`, `address` or `space:address`, and then `,size` if wanted.
    /// A symbol's area runs to the end of its object.
    pub fn find_area(&self, text: &str) -> Result<Area, Diagnostic> {
        let number = |text: &str| parse_number(text.trim()).ok_or_else(|| error(format!("`{text}` is not a number")));
        let (place, size) = text.split_once(',').map_or((text, None), |(place, size)| (place, Some(size)));
        let mut area = if let Some(address) = parse_number(place) {
            let space = self.machine.data_space(0).ok_or_else(|| error("the machine has no default data space"))?;
            Area { space, address, size: 0 }
        } else if let Some((name, address)) = place.rsplit_once(':') {
            let space = self.machine.data_spaces().find(|&space| self.machine.spaces[space].name == name);
            let space = space.ok_or_else(|| error(format!("the machine has no data space `{name}`")))?;
            Area { space, address: number(address)?, size: 0 }
        } else {
            let (name, offset) = place.split_once('+').unwrap_or((place, "0"));
            let data = || self.program.symbols.iter().filter_map(|symbol| Some((symbol, symbol.space?)));
            let (symbol, space) = data().find(|(symbol, _)| symbol.name == name).ok_or_else(|| {
                error(format!("the program has no data symbol `{name}`"))
                    .with_remedy(format!("if it is a global variable in C, compile with `--keep {name}`"))
                    .with_suggestion(name, data().map(|(symbol, _)| &symbol.name))
            })?;
            let offset = number(offset)?;
            // Its size would be 0, which stands for an unknown one and so would let any file be loaded there.
            if size.is_none() && (1..=offset).contains(&symbol.size) {
                let message = format!("offset {offset} is outside `{name}`, whose size is {}", symbol.size);
                return Err(error(message).with_remedy("to reach past its end, give a size after a comma"));
            }
            Area { space, address: symbol.address.saturating_add(offset), size: symbol.size.saturating_sub(offset) }
        };
        area.size = size.map_or(Ok(area.size), number)?;
        self.core.memories[self.holder(area)].check_range(area.address, area.size).map_err(error)?;
        Ok(area)
    }

    /// Like [`find_area`](Self::find_area), with a size for an area whose own is not known.
    pub fn find_sized_area(&self, text: &str, usual_size: u64) -> Result<Area, Diagnostic> {
        Ok(self.sized(self.find_area(text)?, usual_size))
    }

    /// The area, with this size if its own is not known.
    pub fn sized(&self, area: Area, usual_size: u64) -> Area {
        if area.size == 0 { self.clip(Area { size: usual_size, ..area }) } else { area }
    }

    /// The memory that an area starts in: that of its space, or of a device that is a file.
    pub(crate) fn holder(&self, area: Area) -> SpaceId {
        self.core.host.devices.memory_at(area.space, area.address).unwrap_or(area.space)
    }

    /// The area without what lies past the end of its memory.
    pub(crate) fn clip(&self, area: Area) -> Area {
        let room = self.core.memories[self.holder(area)].geometry.last.saturating_sub(area.address).saturating_add(1);
        Area { size: area.size.min(room), ..area }
    }

    /// The MAUs of the area.
    pub fn read_memory(&self, area: Area) -> Result<impl Iterator<Item = u32> + use<'_>, Diagnostic> {
        let memory = &self.core.memories[self.holder(area)];
        memory.check_range(area.address, area.size).map_err(error)?;
        Ok((0..area.size).map(move |index| memory.mau(area.address + index) as u32))
    }

    /// The area as the contents of a file: each MAU in as few bytes as hold it, in the machine's byte order.
    pub fn dump(&self, area: Area) -> Result<Vec<u8>, Diagnostic> {
        if area.size == 0 {
            return Err(error("the size of the area is not known").with_remedy("give it after a comma, as in 0x100,64"));
        }
        let shifts = self.byte_shifts(area.space);
        Ok(self.read_memory(area)?.flat_map(|mau| shifts.iter().map(move |shift| (mau >> shift) as u8)).collect())
    }

    /// Refuses an area that stands for a variable, if that need not hold what the source code stored in it. An area
    /// that spans several variables is an image of the memory, which is what it is.
    pub fn check_dump(&self, area: Area) -> Result<(), Diagnostic> {
        match self.variables_in(area).collect::<Vec<_>>()[..] {
            [variable] if !self.program.can_dump(variable) => {
                Err(not_kept(variable, "stores to it may have been dropped"))
            }
            _ => Ok(()),
        }
    }

    fn variables_in(&self, area: Area) -> impl Iterator<Item = &Symbol> {
        let overlaps = move |symbol: &&Symbol| {
            let end = symbol.address.saturating_add(symbol.size).min(area.address.saturating_add(area.size));
            symbol.space == Some(area.space) && symbol.address.max(area.address) < end
        };
        self.program.symbols.iter().filter(overlaps)
    }

    /// Fills the start of the area from the contents of a file, laid out as by [`dump`](Self::dump). A variable that
    /// the program might not read is refused.
    pub fn load(&mut self, area: Area, bytes: &[u8]) -> Result<(), Diagnostic> {
        let size = (bytes.len() / self.byte_shifts(area.space).len()) as u64;
        let filled = Area { size: if area.size == 0 { size } else { size.min(area.size) }, ..area };
        if let Some(variable) = self.variables_in(filled).find(|it| !self.program.can_load(it)) {
            return Err(not_kept(variable, "its first value may be built into the code"));
        }
        self.fill(Area { space: self.holder(area), ..area }, bytes)
    }

    /// The same for any variable. The area's space is the memory itself.
    pub(crate) fn fill(&mut self, area: Area, bytes: &[u8]) -> Result<(), Diagnostic> {
        let shifts = self.byte_shifts(area.space);
        let size = (bytes.len() / shifts.len()) as u64;
        if !bytes.len().is_multiple_of(shifts.len()) {
            return Err(error(format!("{} bytes are no whole number of {}-byte units", bytes.len(), shifts.len())));
        } else if area.size != 0 && size > area.size {
            return Err(error(format!("{size} addressable units do not fit an area of {}", area.size)));
        }
        let memory = &mut self.core.memories[area.space];
        memory.check_range(area.address, size).map_err(error)?;
        let mau = |bytes: &[u8]| bytes.iter().zip(&shifts).map(|(&byte, shift)| u64::from(byte) << shift).sum::<u64>();
        let (maus, bits) = (bytes.chunks(shifts.len()).map(mau), memory.geometry.mau_bits);
        // A negative number may fill its bytes with its sign.
        let signs = (1u64 << (8 * shifts.len() as u32 - u32::from(bits) + 1)) - 1;
        if let Some(index) = maus.clone().position(|value| value >> bits != 0 && value >> (bits - 1) != signs) {
            return Err(error(format!("the value at byte {} has more than {bits} bits", index * shifts.len())));
        }
        (area.address..).zip(maus).for_each(|(address, value)| memory.set_mau(address, value));
        self.note_written(area.address as u32..(area.address + size) as u32).map_err(error)
    }

    /// Where each byte of a MAU in a file lies in its value.
    pub(crate) fn byte_shifts(&self, space: SpaceId) -> Vec<u32> {
        let shifts = (0..u32::from(self.core.memories[space].geometry.mau_bits).div_ceil(8)).map(|byte| 8 * byte);
        if self.machine.little_endian { shifts.collect() } else { shifts.rev().collect() }
    }
}
