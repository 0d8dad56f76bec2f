//! Where a process has its heap and its stack, and what it may do with each part of its memory.

use std::collections::BTreeMap;
use std::ops::Range;

use tram_isa::Executable;

use crate::LoadError;

pub(super) const PAGE: u32 = 4096;

/// As Linux gives a process.
const STACK: u32 = 8 << 20;

/// Below the stack. A store there is a stack overflow.
const GUARD: u32 = 1 << 20;

/// For `brk`, and as much again for `mmap`.
const HEAP: u32 = 512 << 20;

/// The parts of memory, which follow the program's segments in this order.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    /// The lowest address. Loads and stores below it fail, and so do those above the stack.
    pub first: u32,
    pub heap: Range<u32>,
    pub mapped: Range<u32>,
    pub guard: Range<u32>,
    pub stack: Range<u32>,
}

impl Plan {
    pub fn new(executable: &Executable) -> Result<Self, LoadError> {
        let first = executable.segments.first().map_or(0, |segment| segment.address / PAGE * PAGE);
        let end = executable.segments.last().and_then(|last| (last.address + last.size).checked_next_multiple_of(PAGE));
        let room = end.and_then(|end| (u32::MAX - end).checked_sub(STACK + GUARD + 2 * PAGE));
        let (Some(end), Some(room)) = (end, room) else {
            return Err(LoadError::Limit("the program leaves no room for a stack above it; link it lower".into()));
        };
        let size = (room / 2 / PAGE * PAGE).min(HEAP);
        let [mapped, guard, stack] = [end + size, end + 2 * size, end + 2 * size + GUARD];
        Ok(Self { first, heap: end..mapped, mapped: mapped..guard, guard: guard..stack, stack: stack..stack + STACK })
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
        let mut start = within.start;
        for (&next, &(end, _)) in self.0.range(within.clone()) {
            if next - start >= size {
                break;
            }
            start = end;
        }
        (within.end.saturating_sub(start) >= size).then_some(start)
    }
}
