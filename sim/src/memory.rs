//! Data memories. Each is one anonymous mapping, so the host supplies pages only where they are touched.
//!
//! A MAU takes 1, 2 or 4 bytes. The mapping has room for a power of two of them and [`SLACK`] more, so that compiled
//! code can make any address safe with a mask and look for errors later.

use std::ops::Range;

use memmap2::{MmapMut, MmapOptions};
use rustc_hash::FxHashMap;
use tram_adf::{AddressSpace, IndexVec, Machine, SpaceId};
use tram_osal::{Access, ByteOrder};
use tram_program::Program;

use crate::step::mask;
use crate::{Cause, LoadError};

/// The widest access to one limb, in MAUs, and so the strictest alignment.
const WIDEST: u64 = 8;

/// The longest access to a run of limbs.
pub(crate) const LONGEST: u64 = tram_osal::limits::PORT_BITS as u64 / 8;

/// Room for an access at the last masked address, and then for a squashed store to go to.
const SLACK: u64 = 2 * LONGEST;

/// Addresses beyond this many in one space are out of range.
pub(crate) const MOST_MAUS: u64 = 1 << 32;

pub(crate) type Memories = IndexVec<SpaceId, Memory>;

pub(crate) struct Memory {
    name: String,
    pub geometry: Geometry,
    pub bytes: MmapMut,
    /// While this is present, the interpreter's stores save what they are about to change.
    pub journal: Option<Journal>,
    /// The addresses that devices have.
    pub windows: Vec<Range<u64>>,
}

/// The former contents of each page that has been written, by its offset.
pub(crate) type Journal = FxHashMap<usize, Box<[u8]>>;

/// The bytes that a journal saves at a time.
const PAGE: usize = 256;

/// How addresses map to the bytes of a memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub first: u64,
    pub last: u64,
    /// The address at the start of the mapping: `first`, rounded down so that alignment is kept.
    pub origin: u64,
    /// MAUs in the mapping, without the slack.
    pub capacity: u64,
    pub mau_bits: u8,
    /// The base-two logarithm of the bytes in a MAU.
    pub mau_shift: u8,
    pub interior: Option<Interior>,
}

/// Nearly all of a memory, in a form that compiled code can test for quickly. It leaves the rest to the interpreter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interior {
    pub start: u32,
    /// A power of two.
    pub size: u32,
    /// An access that starts at most this far from an address of the interior is in range.
    pub margin: u32,
}

/// The memories of the machine, holding the program's data.
pub(crate) fn load(machine: &Machine, program: &Program) -> Result<Memories, LoadError> {
    let mut memories = Memories::new();
    for (id, space) in machine.spaces.iter_enumerated() {
        let holds_data = Some(id) != machine.instruction_space();
        memories.push(Memory::new(space, holds_data)?);
    }
    for block in program.data.iter().filter(|block| !block.contents.is_empty()) {
        let memory = &mut memories[block.space];
        memory
            .check_range(block.address, block.contents.len() as u64)
            .map_err(|cause| LoadError::Limit(cause.to_string()))?;
        for (address, &mau) in (block.address..).zip(&block.contents).filter(|(_, mau)| **mau != 0) {
            memory.set_mau(address, mau.into());
        }
    }
    Ok(memories)
}

impl Memory {
    /// A memory that holds no data has no valid address.
    pub fn new(space: &AddressSpace, holds_data: bool) -> Result<Self, LoadError> {
        let (first, last) = if holds_data { (space.min_address, space.max_address) } else { (1, 0) };
        let origin = first / WIDEST * WIDEST;
        let last = last.min(origin.saturating_add(MOST_MAUS - 1));
        let mau_bits = space.width.clamp(1, 32) as u8;
        let mau_shift = mau_bits.div_ceil(8).next_power_of_two().ilog2() as u8;
        let capacity = (last.saturating_sub(origin) + 1).next_power_of_two().max(WIDEST);
        let length = usize::try_from((capacity + SLACK) << mau_shift).unwrap_or(usize::MAX);
        let bytes = MmapOptions::new().len(length).no_reserve_swap().map_anon();
        let bytes = bytes.map_err(|cause| LoadError::Memory { space: space.name.clone(), cause })?;
        // A huge page would make one touched byte cost megabytes. This is only advice, so a refusal is no error.
        #[cfg(target_os = "linux")]
        let _ = bytes.advise(memmap2::Advice::NoHugePage);
        Ok(Self {
            name: space.name.clone(),
            geometry: Geometry { first, last, origin, capacity, mau_bits, mau_shift, interior: None },
            bytes,
            journal: None,
            windows: Vec::new(),
        })
    }

    /// Whether the access is aligned and in range.
    #[inline(always)]
    pub fn check(&self, address: u64, access: Access) -> Result<(), Cause> {
        let is_legal = self.holds(address, access.maus.into()) & (address & u64::from(access.alignment - 1) == 0);
        if is_legal { Ok(()) } else { Err(self.refusal(address, access.maus.into(), access.alignment)) }
    }

    /// For those who reach memory other than by the program's loads and stores, and so reach no device.
    pub fn check_range(&self, address: u64, size: u64) -> Result<(), Cause> {
        let end = address.saturating_add(size.max(1));
        if let Some(window) = self.windows.iter().find(|window| window.start < end && address < window.end) {
            let first = window.start.max(address);
            return Err(Cause::Device(format!("{first:#x} is a device's, which only loads and stores reach")));
        }
        if self.holds(address, size.max(1)) { Ok(()) } else { Err(self.refusal(address, size, 1)) }
    }

    #[inline(always)]
    fn holds(&self, address: u64, size: u64) -> bool {
        let Geometry { first, last, .. } = self.geometry;
        address >= first && last.checked_sub(address).is_some_and(|rest| rest >= size - 1)
    }

    #[cold]
    fn refusal(&self, address: u64, size: u64, alignment: u32) -> Cause {
        let (space, Geometry { first, last, .. }) = (self.name.clone(), self.geometry);
        match self.holds(address, size.max(1)) {
            true => Cause::Misaligned { space, address, alignment },
            false => Cause::OutOfRange { space, address, size, first, last },
        }
    }

    /// Where the address lies in the mapping.
    #[inline]
    pub fn offset(&self, address: u64) -> usize {
        ((address - self.geometry.origin) << self.geometry.mau_shift) as usize
    }

    /// The eight bytes at an offset, as a little-endian number. The slack makes them exist for any valid address.
    #[inline]
    fn window(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.bytes[offset..offset + 8].try_into().expect("the range has eight bytes"))
    }

    /// Writes the low `length` bytes of a little-endian number.
    #[inline]
    pub fn put(&mut self, offset: usize, length: usize, value: u64) {
        if self.journal.is_some() {
            self.save_pages([offset, offset + length - 1]);
        }
        let bytes = value.to_le_bytes();
        match length {
            1 => self.bytes[offset] = bytes[0],
            2 => self.bytes[offset..offset + 2].copy_from_slice(&bytes[..2]),
            4 => self.bytes[offset..offset + 4].copy_from_slice(&bytes[..4]),
            _ => self.bytes[offset..offset + 8].copy_from_slice(&bytes),
        }
    }

    #[inline(never)]
    fn save_pages(&mut self, offsets: [usize; 2]) {
        let Self { journal: Some(journal), bytes, .. } = self else { return };
        for page in offsets.map(|offset| offset / PAGE * PAGE) {
            journal.entry(page).or_insert_with(|| bytes[page..bytes.len().min(page + PAGE)].into());
        }
    }

    /// Puts back the pages of a journal.
    pub fn roll_back(&mut self, journal: Journal) {
        journal.into_iter().for_each(|(page, bytes)| self.bytes[page..][..bytes.len()].copy_from_slice(&bytes));
    }

    pub fn mau(&self, address: u64) -> u64 {
        self.window(self.offset(address)) & mask(self.geometry.mau_bits)
    }

    pub fn set_mau(&mut self, address: u64, value: u64) {
        self.put(self.offset(address), 1 << self.geometry.mau_shift, value & mask(self.geometry.mau_bits));
    }

    #[inline(always)]
    pub fn load(&self, address: u64, access: Access) -> Result<u64, Cause> {
        self.check(address, access)?;
        if self.geometry.mau_bits != 8 {
            return Ok(self.read_parts(address, access));
        }
        let (window, unused) = (self.window(self.offset(address)), 64 - 8 * access.maus);
        Ok(match access.order {
            ByteOrder::Little => window << unused >> unused,
            ByteOrder::Big => window.swap_bytes() >> unused,
        })
    }

    /// The limbs of a run, which must have passed [`check`](Self::check).
    pub fn read_run(&self, address: u64, access: Access) -> impl Iterator<Item = u64> {
        (self.offset(address)..).step_by(8).take(access.maus as usize / 8).map(|offset| self.window(offset))
    }

    pub fn write_run(&mut self, address: u64, limbs: impl Iterator<Item = u64>) {
        (self.offset(address)..).step_by(8).zip(limbs).for_each(|(offset, limb)| self.put(offset, 8, limb));
    }

    #[inline(never)]
    fn read_parts(&self, address: u64, access: Access) -> u64 {
        self.geometry.parts(access).fold(0, |value, (index, shift)| value | self.mau(address + index) << shift)
    }

    #[inline(never)]
    fn write_parts(&mut self, address: u64, access: Access, value: u64) {
        (0..access.maus).for_each(|index| self.set_mau(address + u64::from(index), 0));
        self.geometry.parts(access).for_each(|(index, shift)| self.set_mau(address + index, value >> shift));
    }

    /// The access must have passed [`check`](Self::check).
    #[inline(always)]
    pub fn write(&mut self, address: u64, access: Access, value: u64) {
        if self.geometry.mau_bits != 8 {
            return self.write_parts(address, access, value);
        }
        let value = match access.order {
            ByteOrder::Little => value,
            ByteOrder::Big => value.swap_bytes() >> (64 - 8 * access.maus),
        };
        self.put(self.offset(address), access.maus as usize, value);
    }
}

impl Geometry {
    /// Each MAU of an access that holds some of the value's 64 bits: its distance from the address, and its lowest bit.
    pub fn parts(self, access: Access) -> impl Iterator<Item = (u64, u32)> {
        let part = move |significance: u32| {
            let index = if access.order == ByteOrder::Little { significance } else { access.maus - 1 - significance };
            (index.into(), significance * u32::from(self.mau_bits))
        };
        (0..access.maus).map(part).filter(|&(_, shift)| shift < 64)
    }
}
