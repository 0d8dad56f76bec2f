//! Where a process has its heap and its stack, and what it may do with each part of its memory.

use std::collections::BTreeMap;
use std::ops::Range;

use tram_isa::Executable;

use crate::LoadError;
use crate::memory::Interior;

pub(super) const PAGE: u32 = 4096;

/// As Linux gives a process.
const STACK: u32 = 8 << 20;

/// Below the stack. A store there is a stack overflow.
const GUARD: u32 = 1 << 20;

/// The least that a process has for its segments, its heap and its stack together, where the addresses allow. With the
/// usual base its memory then ends well below 0x4000_0000, so an access to a device there that has no model fails.
const USUAL: u32 = 1 << 29;

/// Of that, at least this much lies above the segments, which for compiled C include the 256 MiB of `malloc`.
const SPARE: u32 = 128 << 20;

/// Devices start at round addresses. The stack and its guard lie between two multiples of this, and touch neither.
const ROUND: u32 = 16 << 20;

/// Memory reaches this much further at both ends, though never near address 0.
const RIM: u32 = 1 << 15;

/// The parts of memory, which follow the program's segments in this order.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    /// Loads and stores elsewhere fail.
    pub all: Range<u32>,
    pub interior: Option<Interior>,
    /// For `brk`, as far as nothing is mapped.
    pub heap: Range<u32>,
    /// The upper half of that, which `mmap` uses first.
    pub mapped: Range<u32>,
    pub guard: Range<u32>,
    pub stack: Range<u32>,
}

impl Plan {
    pub fn new(executable: &Executable) -> Result<Self, LoadError> {
        let lowest = executable.segments.first().map_or(0, |segment| segment.address / PAGE * PAGE);
        let end = executable.segments.last().and_then(|last| (last.address + last.size).checked_next_multiple_of(PAGE));
        let most = u32::MAX - 2 * RIM + 1;
        let Some(end) = end.filter(|&end| end < most - STACK - GUARD - PAGE) else {
            return Err(LoadError::Limit("the program leaves no room for a stack above it; link it lower".into()));
        };
        let rim = RIM.min(lowest / 2);
        let start = lowest - rim / 2;
        let size = (end - start).checked_add(SPARE).and_then(|it| it.max(USUAL).checked_next_power_of_two());
        let size = size.filter(|&size| size <= most - start);
        let top = size.map_or(most, |size| (start + size) / PAGE * PAGE);
        let stack_end = size.map_or(top, |_| top / ROUND * ROUND - GUARD);
        let (stack, guard) = (stack_end - STACK, stack_end - STACK - GUARD);
        let mapped = end + (guard - end) / 2 / PAGE * PAGE;
        Ok(Self {
            all: lowest - rim..top + RIM,
            interior: size.map(|size| Interior { start, size, margin: rim / 2 }),
            heap: end..guard,
            mapped: mapped..guard,
            guard: guard..stack,
            stack: stack..stack_end,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Permissions {
    pub may_write: bool,
    pub may_run: bool,
}

/// Ranges that do not overlap, by their starts. An address that is in none may be written, but not run.
#[derive(Clone, Debug, Default)]
pub(super) struct Mappings(BTreeMap<u32, (u32, Permissions)>);

impl Mappings {
    fn meeting(&self, addresses: Range<u32>) -> impl Iterator<Item = (Range<u32>, Permissions)> {
        let before_end =
            self.0.range(..addresses.end).rev().map(|(&start, &(end, permissions))| (start..end, permissions));
        before_end.take_while(move |(range, _)| range.end > addresses.start && !addresses.is_empty())
    }

    /// Maps a range, or unmaps it.
    pub fn set(&mut self, addresses: Range<u32>, permissions: Option<Permissions>) {
        for (range, earlier) in self.meeting(addresses.clone()).collect::<Vec<_>>() {
            self.0.remove(&range.start);
            let rests = [range.start..addresses.start, addresses.end..range.end];
            self.0.extend(
                rests.into_iter().filter(|rest| !rest.is_empty()).map(|rest| (rest.start, (rest.end, earlier))),
            );
        }
        self.0.extend(permissions.filter(|_| !addresses.is_empty()).map(|it| (addresses.start, (addresses.end, it))));
    }

    pub fn is_free(&self, addresses: Range<u32>) -> bool {
        self.meeting(addresses).next().is_none()
    }

    pub fn may_write(&self, addresses: Range<u32>) -> bool {
        self.meeting(addresses).all(|(_, permissions)| permissions.may_write)
    }

    /// Where the code that goes on from an address ends, or an address at least `enough` bytes further.
    pub fn end_of_code(&self, address: u32, enough: u32) -> u32 {
        let mut end = address;
        while end - address < enough
            && let Some((range, _)) = self.meeting(end..end.saturating_add(1)).find(|(_, it)| it.may_run)
        {
            end = range.end;
        }
        end
    }

    /// The lowest start of so many free bytes within a range.
    pub fn find_room(&self, within: Range<u32>, size: u32) -> Option<u32> {
        let straddling = self.meeting(within.start..within.start + 1).next();
        let mut start = straddling.map_or(within.start, |(range, _)| range.end).min(within.end);
        for (&next, &(end, _)) in self.0.range(start..within.end) {
            if next - start >= size {
                break;
            }
            start = end;
        }
        (within.end.saturating_sub(start) >= size).then_some(start)
    }
}
