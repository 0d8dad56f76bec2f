//! Register housing: where each value lives, which cells are spoken for, and who has a spill slot.
//!
//! It keeps the books and answers questions. It makes no moves: the router, the allocator and the
//! spiller do, and record here what came of them.
//!
//! # Invariants
//!
//! - A value with uses still to come is *pinned* to one of its live segments, unless it can be had
//!   again as an immediate or from its backing.
//! - A pinned segment is the last in its cell, so the value can be read there however late.
//! - Whoever opens a segment after a pinned one *evicts* that value, and must pin it elsewhere
//!   before the placement is over. Meanwhile the value's pin says where it can be fetched from.
//! - A value's type gives it a register class, and it gets registers of that class only.
//! - Every change since a [`Mark`] can be undone.
//!
//! # Example
//!
//! `a` has two readers, and the second is not placed yet. Capitals are pinned.
//!
//! ```text
//! cycle    1 2 3 4             1 2 3 4
//! ALU.out  A A - - ...   =>    a a B - ...
//! RF.3                           A - - ...
//! ```
//!
//! The result `b` claims the port in cycle 3 and evicts `a`, which the allocator copies to `RF.3` in
//! cycle 1. If the second reader then fits in cycle 2 and bypasses, that copy is taken out again.

mod registers;
mod segments;

use std::ops::Index;

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_target::{Bank, Buses, CellId, ClassId, MOST_CLASSES, Registers, Target, members};

use crate::region::{Backing, Region, Val, ValueInfo};
use crate::timing::Span;
use crate::tuning::RECENT_COPIES;
use crate::uses::{RegionUses, ValueUses};
use registers::RegisterPool;
pub(crate) use registers::is_result_port;
pub(crate) use segments::{LiveSegments, Segment, SegmentId, Writer, is_visible};

#[derive(Clone, Copy)]
pub(crate) struct ValueState {
    pub info: ValueInfo,
    pub class: ClassId,
    /// The reads and exit bindings that are not placed yet.
    pub uses: u32,
    pub pin: Option<SegmentId>,
    /// The first cycle in which it can be read.
    pub ready: i32,
    /// The last cycle in which its backing is needed.
    last_reload: i32,
}

impl ValueState {
    fn new(target: &Target, info: ValueInfo, uses: u32) -> Self {
        let class = target.find_class(info.ty).expect("a region's types have register classes");
        Self { info, class, uses, pin: None, ready: 0, last_reload: 0 }
    }

    /// Whether it can be read without a reload.
    pub fn is_available(&self) -> bool {
        self.pin.is_some() || self.info.immediate.is_some()
    }
}

pub(crate) struct Housing<'a> {
    target: &'a Target<'a>,
    region_uses: &'a RegionUses,
    segments: LiveSegments<'a>,
    values: IndexVec<Val, ValueState>,
    pinned: IndexVec<CellId, Option<Val>>,
    pool: RegisterPool,
    /// The value that each spill slot last received.
    slots: Vec<Val>,
    trail: Vec<Change>,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark {
    trail: usize,
    segments: segments::Mark,
    pool: RegisterPool,
}

/// Each holds what was there before.
enum Change {
    ValueAdded,
    Uses(Val, u32),
    Pin(Val, Option<SegmentId>),
    Ready(Val, i32),
    BackedUp(Val),
    LastReload(Val, i32),
    Pinned(CellId, Option<Val>),
    SlotAdded,
    Slot(u32, Val),
}

impl Index<Val> for Housing<'_> {
    type Output = ValueState;

    fn index(&self, value: Val) -> &ValueState {
        &self.values[value]
    }
}

impl Index<SegmentId> for Housing<'_> {
    type Output = Segment;

    fn index(&self, id: SegmentId) -> &Segment {
        &self.segments[id]
    }
}

impl<'a> Housing<'a> {
    /// The housing at the region's entry.
    pub fn new(target: &'a Target<'a>, region: &Region, region_uses: &'a RegionUses) -> Self {
        let state = |(value, &info)| {
            let uses = region_uses.of(value).map_or(0, ValueUses::count);
            ValueState::new(target, info, uses)
        };
        let mut housing = Self {
            target,
            region_uses,
            segments: LiveSegments::new(target, region.values.len()),
            values: region.values.iter_enumerated().map(state).collect(),
            pinned: index_vec![None; target.cells.len()],
            pool: RegisterPool::new(region.cheap_registers),
            slots: Vec::new(),
            trail: Vec::new(),
        };
        for &(cell, value) in &region.entry {
            let segment = housing.open(value, cell, Span::at(0));
            let segment = segment.expect("a register holds one value at the entry");
            if housing[value].uses > 0 {
                housing.pin(value, segment);
            }
        }
        housing
    }

    pub fn mark(&self) -> Mark {
        Mark { trail: self.trail.len(), segments: self.segments.mark(), pool: self.pool }
    }

    #[inline]
    pub fn undo(&mut self, mark: Mark) {
        if self.trail.len() > mark.trail {
            self.unwind(mark.trail);
        }
        self.segments.undo(mark.segments);
        self.pool = mark.pool;
    }

    fn unwind(&mut self, length: usize) {
        while self.trail.len() > length {
            match self.trail.pop().expect("the trail is longer than the mark") {
                Change::ValueAdded => _ = self.values.pop(),
                Change::Uses(value, old) => self.values[value].uses = old,
                Change::Pin(value, old) => self.values[value].pin = old,
                Change::Ready(value, old) => self.values[value].ready = old,
                Change::BackedUp(value) => self.values[value].info.backing = None,
                Change::LastReload(value, old) => self.values[value].last_reload = old,
                Change::Pinned(cell, old) => self.pinned[cell] = old,
                Change::SlotAdded => _ = self.slots.pop(),
                Change::Slot(slot, old) => self.slots[slot as usize] = old,
            }
        }
    }

    /// Whether the invariants on pins hold, as they must between placements.
    pub fn is_settled(&self) -> bool {
        let is_housed = |(value, state): (Val, &ValueState)| {
            let Some(pin) = state.pin else { return true };
            let cell = self[pin].cell;
            self.pinned[cell] == Some(value) && self.segments.last(cell) == Some(pin)
        };
        let is_mutual = |(cell, value): (CellId, Val)| self.pinned_cell(value) == Some(cell);
        self.values.iter_enumerated().all(is_housed) && self.pins().all(is_mutual)
    }
}

/// Values.
impl<'a> Housing<'a> {
    /// Makes up a value that the region does not have, such as the address of a spill slot.
    pub fn add_value(&mut self, info: ValueInfo, uses: u32) -> Val {
        self.trail.push(Change::ValueAdded);
        self.segments.add_value();
        self.values.push(ValueState::new(self.target, info, uses))
    }

    /// What the region wants of a value; nothing for one that was made up.
    pub fn uses_of(&self, value: Val) -> Option<&'a ValueUses> {
        self.region_uses.of(value)
    }

    /// Where the first exit that needs the value wants it.
    pub fn home(&self, value: Val) -> Option<CellId> {
        self.uses_of(value)?.home
    }

    pub fn set_ready(&mut self, value: Val, cycle: i32) {
        let old = std::mem::replace(&mut self.values[value].ready, cycle);
        self.trail.push(Change::Ready(value, old));
    }

    pub fn set_uses(&mut self, value: Val, uses: u32) {
        let old = std::mem::replace(&mut self.values[value].uses, uses);
        self.trail.push(Change::Uses(value, old));
    }

    /// The buses that a value can be put on from its pin, or as an immediate.
    pub fn source_buses(&self, value: Val) -> Buses {
        let info = &self[value].info;
        let mut buses = 0;
        if let Some(cell) = self.pinned_cell(value) {
            buses |= self.target.bank_of(cell).read_buses;
        }
        if let Some((_, range)) = info.immediate {
            buses |= self.target.immediates.buses_for(range);
        }
        buses & self.target.buses_carrying(info.bits)
    }
}

/// Live segments.
impl<'a> Housing<'a> {
    pub fn segments(&self) -> &LiveSegments<'a> {
        &self.segments
    }

    /// The segments of a value that are worth a look, newest first. Its pin is always among them.
    pub fn recent_copies(&self, value: Val) -> SmallVec<[SegmentId; 8]> {
        let all = self.segments.copies(value);
        let mut recent = SmallVec::new();
        for &copy in all.iter().rev().take(RECENT_COPIES) {
            recent.push(copy);
        }
        if all.len() > RECENT_COPIES
            && let Some(pin) = self[value].pin
            && !recent.contains(&pin)
        {
            recent.push(pin);
        }
        recent
    }

    /// How many of the value's bits the cell can hold.
    pub fn bits_in(&self, value: Val, cell: CellId) -> u32 {
        self[value].info.bits.min(self.target.bank_of(cell).width)
    }

    /// The last segment of the cell, if it holds as much of this value as fits.
    pub fn resident(&self, value: Val, cell: CellId) -> Option<SegmentId> {
        let last = self.segments.last(cell)?;
        let is_resident = self[last].value == value && self[last].bits >= self.bits_in(value, cell);
        is_resident.then_some(last)
    }

    /// Puts a value in a cell, if that disturbs no read. If another is pinned there earlier, the
    /// caller must evict it.
    pub fn open(&mut self, value: Val, cell: CellId, span: Span) -> Option<SegmentId> {
        self.open_part(value, cell, span, self.bits_in(value, cell))
    }

    /// The same, for only so many of its low bits.
    pub fn open_part(&mut self, value: Val, cell: CellId, span: Span, bits: u32) -> Option<SegmentId> {
        let segment = self.segments.open(value, cell, span, bits)?;
        self.pool.note_written(self.target, cell);
        Some(segment)
    }

    pub fn set_writer(&mut self, segment: SegmentId, writer: Writer) {
        self.segments.set_writer(segment, writer);
    }

    /// Counts a read, and stretches the segment to it.
    pub fn read(&mut self, segment: SegmentId, cycle: i32) {
        self.segments.read(segment, cycle);
    }

    /// Gives an end to a segment that was kept for ever.
    pub fn end_at(&mut self, segment: SegmentId, until: i32) {
        self.segments.end_at(segment, until);
    }

    /// Takes out a copy that nothing reads. The caller takes out its move.
    pub fn remove(&mut self, segment: SegmentId) {
        self.segments.remove(segment);
    }
}

/// Pins.
impl Housing<'_> {
    pub fn pinned(&self, cell: CellId) -> Option<Val> {
        self.pinned[cell]
    }

    pub fn pinned_cell(&self, value: Val) -> Option<CellId> {
        self[value].pin.map(|pin| self[pin].cell)
    }

    pub fn pins(&self) -> impl Iterator<Item = (CellId, Val)> {
        self.pinned.iter_enumerated().filter_map(|(cell, &value)| Some((cell, value?)))
    }

    /// Moves a value's pin to a segment that is the last in a cell without a pin.
    pub fn pin(&mut self, value: Val, segment: SegmentId) {
        self.replace_pin(value, Some(segment));
        let cell = self[segment].cell;
        debug_assert_eq!(self.segments.last(cell), Some(segment), "a pin is last in its cell");
        self.set_pinned(cell, Some(value));
    }

    pub fn unpin(&mut self, value: Val) {
        self.replace_pin(value, None);
    }

    /// Takes the pin off a cell, and gives the value that now needs another.
    pub fn evict(&mut self, cell: CellId) -> Option<Val> {
        let value = self.pinned[cell]?;
        self.set_pinned(cell, None);
        Some(value)
    }

    /// Records a value as evicted from a segment that is not the last in its cell, so that it could
    /// never be pinned there.
    pub fn arrive_evicted(&mut self, value: Val, segment: SegmentId) {
        self.replace_pin(value, Some(segment));
    }

    /// Whether the cell is an allocatable register of the value's class.
    pub fn is_register_for(&self, value: Val, cell: CellId) -> bool {
        self.target.classes[self[value].class].registers & self.target.register_set(cell) != 0
    }

    /// Whether a value may wait in the cell for as long as it likes.
    pub fn can_keep(&self, value: Val, cell: CellId) -> bool {
        let target = self.target;
        let is_guard = target.control.guard_registers.contains(&cell);
        let suits = self.is_register_for(value, cell)
            || (is_guard && self.uses_of(value).is_some_and(ValueUses::is_only_tested))
            || self.home(value) == Some(cell);
        let fits = target.bank_of(cell).width >= self[value].info.bits;
        suits && fits && target.cells[cell].returns
    }

    fn replace_pin(&mut self, value: Val, pin: Option<SegmentId>) {
        // If the value was evicted, its old cell may have a new pin, which stays.
        if let Some(cell) = self.pinned_cell(value)
            && self.pinned[cell] == Some(value)
        {
            self.set_pinned(cell, None);
        }
        let old = std::mem::replace(&mut self.values[value].pin, pin);
        self.trail.push(Change::Pin(value, old));
    }

    fn set_pinned(&mut self, cell: CellId, value: Option<Val>) {
        let old = std::mem::replace(&mut self.pinned[cell], value);
        self.trail.push(Change::Pinned(cell, old));
        debug_assert!(old.is_some() != value.is_some(), "a cell has one pin");
        if let Some(changed) = old.or(value) {
            self.pool.note_pin(self.target, cell, self[changed].class, value.is_some());
        }
    }
}

/// Free registers.
impl<'a> Housing<'a> {
    /// The files of the value's class, each with its index in [`Target::files`].
    pub fn files_for(&self, value: Val) -> impl Iterator<Item = (usize, &'a Bank)> + use<'a> {
        let target = self.target;
        let files = target.classes[self[value].class].files;
        members(files).map(|index| (index, &target.banks[target.files[index]]))
    }

    /// The registers with a pin.
    pub fn held(&self) -> Registers {
        self.pool.held()
    }

    /// How many more values fit in a class, if all that wait in result ports come in.
    pub fn room(&self, class: ClassId) -> i32 {
        self.pool.room(self.target, class)
    }

    /// Whether a value has a backing, and registers are so short that it should fall back on that.
    pub fn should_fall_back(&self, value: Val) -> bool {
        self[value].info.backing.is_some() && self.room(self[value].class) <= 0
    }

    /// Whether a cell can take a value from this cycle on, for as long as it may be needed.
    pub fn is_free(&self, cell: CellId, from: i32) -> bool {
        self.pinned[cell].is_none() && self.segments.last_use(cell) < from
    }

    /// The best register of a file that is free from this cycle on.
    pub fn free_register(&self, file: &Bank, from: i32) -> Option<CellId> {
        let bound = self.region_uses.bound_registers();
        self.pool.choose(self.target, &self.segments, file.registers, bound, from)
    }

    /// A register for a copy that is on its way somewhere. It evicts nobody.
    pub fn passing_register(&self, value: Val, file: &Bank, span: Span) -> Option<CellId> {
        // A copy in the value's home may save the exit a move.
        if let Some(home) = self.home(value)
            && self.target.register_set(home) & file.registers != 0
            && self.is_free(home, span.claim)
        {
            return Some(home);
        }
        // The scratch register is soon overwritten, so it is best only if nobody else will want
        // the copy.
        let scratch = file.scratch.filter(|&cell| self.segments.is_vacant(cell, span));
        if scratch.is_some() && self[value].uses <= 1 {
            return scratch;
        }
        self.free_register(file, span.claim).or(scratch).or_else(|| {
            let mut cheap = registers::cells(self.target, file.registers & self.pool.cheap());
            cheap.find(|&cell| self.has_gap(cell, span))
        })
    }

    /// Whether the span fits between a cell's segments, and ahead of its pin.
    fn has_gap(&self, cell: CellId, span: Span) -> bool {
        let is_pinned_later = |value: Val| {
            let pin = self[value].pin;
            pin.is_some_and(|pin| span.ends_before(self[pin].span))
        };
        self.pinned[cell].is_none_or(is_pinned_later) && self.segments.is_vacant(cell, span)
    }
}

/// Spill slots.
impl Housing<'_> {
    /// By class.
    pub fn slot_counts(&self) -> [usize; MOST_CLASSES] {
        let mut counts = [0; MOST_CLASSES];
        self.slots.iter().for_each(|&owner| counts[self[owner].class.index()] += 1);
        counts
    }

    /// Gives a value a slot, counted among its class's, and the cycle from which it may be written. It takes over that
    /// of a dead value, if there is one.
    pub fn take_slot(&mut self, value: Val) -> (usize, i32) {
        let own = self.slots.iter().enumerate().filter(|&(_, &owner)| self[owner].class == self[value].class);
        let Some((number, (slot, _))) = own.clone().enumerate().find(|&(_, (_, &owner))| self[owner].uses == 0) else {
            let number = own.count();
            self.trail.push(Change::SlotAdded);
            self.slots.push(value);
            return (number, 0);
        };
        let owner = std::mem::replace(&mut self.slots[slot], value);
        self.trail.push(Change::Slot(slot as u32, owner));
        (number, self[owner].last_reload)
    }

    /// Notes that loads from the cycle `ready` on find the value at this address.
    pub fn note_stored(&mut self, value: Val, address: u32, ready: i32) {
        let old = self.values[value].info.backing.replace(Backing::Memory { address, ready });
        debug_assert!(old.is_none(), "a value is stored once");
        self.trail.push(Change::BackedUp(value));
        // Even if it is never loaded, the slot's next store must come after this one.
        self.note_reload(value, ready);
    }

    pub fn note_reload(&mut self, value: Val, cycle: i32) {
        let old = self[value].last_reload;
        self.values[value].last_reload = old.max(cycle);
        self.trail.push(Change::LastReload(value, old));
    }
}
