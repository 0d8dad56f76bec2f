//! Live segments: which value is in which cell, and when.
//!
//! # Invariants
//!
//! - The segments of a cell are sorted by time, and their spans do not overlap.
//! - A span ends at the last read so far. A later read stretches it, at most up to its *deadline*,
//!   the cycle before the next segment claims the cell. So a value can be read for as long as it
//!   happens to survive, without anybody having planned for that.
//! - Ids count up, so a greater id is a newer segment.
//!
//! # Example
//!
//! ```text
//! cycle    0 1 2 3 4 5 6 7 8
//! ALU.out    a a - - b - - - ...
//! ```
//!
//! `a` arrives in cycle 1 and is read in cycle 2. Its deadline is 4, and that of `b` is
//! [`FOREVER`]. A new result can arrive in cycle 3, which brings the deadline of `a` down to 2.

use std::ops::Index;

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;
use tram_target::{CellId, Target};

use crate::region::Val;
use crate::table::MoveId;
use crate::timing::{FOREVER, Span};

index_vec::define_index_type! {
    pub(crate) struct SegmentId = u32;
}

/// A value in a cell.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub value: Val,
    pub cell: CellId,
    pub span: Span,
    /// How many of the value's low bits arrived.
    pub bits: u32,
    pub reads: u32,
    /// Set for a copy in a register, which can be taken out again if nothing reads it.
    pub writer: Option<Writer>,
}

/// A move, with the segment that it reads unless it carries a short immediate.
#[derive(Clone, Copy)]
pub(crate) struct Writer {
    pub id: MoveId,
    pub source: Option<SegmentId>,
}

pub(crate) struct LiveSegments<'a> {
    target: &'a Target<'a>,
    /// A removed segment stays here, but in neither of the indexes below.
    all: IndexVec<SegmentId, Segment>,
    by_cell: IndexVec<CellId, SmallVec<[SegmentId; 4]>>,
    /// Only those that a move or a guard can read, oldest first.
    by_value: IndexVec<Val, SmallVec<[SegmentId; 4]>>,
    opened: u64,
    trail: Vec<Change>,
}

#[derive(Clone, Copy)]
pub(super) struct Mark(usize);

enum Change {
    ValueAdded,
    Opened,
    Removed(SegmentId),
    Written(SegmentId),
    /// With the figures from before.
    Used {
        id: SegmentId,
        until: i32,
        reads: u32,
    },
}

/// Nearly every question is about the last few segments of a cell, so these are scanned from the
/// end before the rest is bisected.
const SCANNED: usize = 12;

impl Index<SegmentId> for LiveSegments<'_> {
    type Output = Segment;

    fn index(&self, id: SegmentId) -> &Segment {
        &self.all[id]
    }
}

/// Anybody may ask.
impl LiveSegments<'_> {
    /// The id that the next segment will get.
    pub fn next_id(&self) -> SegmentId {
        self.all.next_idx()
    }

    /// How often a segment was asked for, undone or not. It measures the work done.
    pub fn opened(&self) -> u64 {
        self.opened
    }

    /// The segments from which a value can be read or tested, oldest first.
    pub fn copies(&self, value: Val) -> &[SegmentId] {
        &self.by_value[value]
    }

    pub fn last(&self, cell: CellId) -> Option<SegmentId> {
        self.by_cell[cell].last().copied()
    }

    /// The last cycle in which the cell is needed, or -1.
    pub fn last_use(&self, cell: CellId) -> i32 {
        self.last(cell).map_or(-1, |id| self.all[id].span.until)
    }

    /// The segment that has the cell in this cycle, needed or not.
    pub fn occupant(&self, cell: CellId, cycle: i32) -> Option<SegmentId> {
        let index = self.rank(cell, cycle).checked_sub(1)?;
        Some(self.by_cell[cell][index])
    }

    /// Whether the span would disturb no read.
    pub fn is_vacant(&self, cell: CellId, span: Span) -> bool {
        let before = self.occupant(cell, span.until);
        before.is_none_or(|id| self.all[id].span.ends_before(span))
    }

    /// The last cycle to which a segment could be stretched.
    pub fn deadline(&self, id: SegmentId) -> i32 {
        let Segment { cell, span, .. } = self.all[id];
        if self.target.bank_of(cell).transient {
            return span.until;
        }
        match self.by_cell[cell].get(self.rank(cell, span.claim)) {
            Some(&next) => self.all[next].span.claim - 1,
            None => FOREVER,
        }
    }

    pub fn is_readable(&self, id: SegmentId, cycle: i32) -> bool {
        let span = &self.all[id].span;
        span.from <= cycle && (cycle <= span.until || cycle <= self.deadline(id))
    }

    /// How many of the cell's segments have claimed it by this cycle.
    fn rank(&self, cell: CellId, cycle: i32) -> usize {
        let segments = &self.by_cell[cell];
        let has_claimed = |id: &SegmentId| self.all[*id].span.claim <= cycle;
        let (older, newer) = segments.split_at(segments.len().saturating_sub(SCANNED));
        match newer.iter().rposition(has_claimed) {
            Some(index) => older.len() + index + 1,
            None => older.partition_point(has_claimed),
        }
    }

    fn is_in_order(&self, cell: CellId) -> bool {
        let spans = self.by_cell[cell].iter().map(|&id| self.all[id].span);
        spans.is_sorted_by(|earlier, &later| earlier.ends_before(later))
    }
}

/// Only the housing changes them.
impl<'a> LiveSegments<'a> {
    pub(super) fn new(target: &'a Target<'a>, values: usize) -> Self {
        Self {
            target,
            all: IndexVec::new(),
            by_cell: index_vec![SmallVec::new(); target.cells.len()],
            by_value: index_vec![SmallVec::new(); values],
            opened: 0,
            trail: Vec::new(),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.trail.len())
    }

    #[inline]
    pub(super) fn undo(&mut self, Mark(length): Mark) {
        if self.trail.len() > length {
            self.unwind(length);
        }
    }

    fn unwind(&mut self, length: usize) {
        while self.trail.len() > length {
            match self.trail.pop().expect("the trail is longer than the mark") {
                Change::ValueAdded => _ = self.by_value.pop(),
                Change::Opened => {
                    self.unlist(self.all.last_idx());
                    self.all.pop();
                }
                Change::Removed(id) => self.list(id),
                Change::Written(id) => self.all[id].writer = None,
                Change::Used { id, until, reads } => {
                    let segment = &mut self.all[id];
                    segment.span.until = until;
                    segment.reads = reads;
                }
            }
        }
    }

    pub(super) fn add_value(&mut self) {
        self.by_value.push(SmallVec::new());
        self.trail.push(Change::ValueAdded);
    }

    pub(super) fn open(&mut self, value: Val, cell: CellId, span: Span, bits: u32) -> Option<SegmentId> {
        self.opened += 1;
        if !self.is_vacant(cell, span) {
            return None;
        }
        let id = self.all.push(Segment { value, cell, span, bits, reads: 0, writer: None });
        self.list(id);
        self.trail.push(Change::Opened);
        Some(id)
    }

    pub(super) fn set_writer(&mut self, id: SegmentId, writer: Writer) {
        debug_assert!(self.all[id].writer.is_none(), "a segment is written once");
        self.all[id].writer = Some(writer);
        self.trail.push(Change::Written(id));
    }

    pub(super) fn read(&mut self, id: SegmentId, cycle: i32) {
        let segment = self.save_use(id);
        segment.span.until = segment.span.until.max(cycle);
        segment.reads += 1;
        debug_assert!(self.is_in_order(self.all[id].cell), "a read comes before the deadline");
    }

    pub(super) fn end_at(&mut self, id: SegmentId, until: i32) {
        self.save_use(id).span.until = until;
        debug_assert!(self.is_in_order(self.all[id].cell), "a segment ends by its deadline");
    }

    /// Takes out a segment that nothing reads, and with it the read that its writer made.
    pub(super) fn remove(&mut self, id: SegmentId) {
        debug_assert_eq!(self.all[id].reads, 0, "only a dead segment is removed");
        self.unlist(id);
        self.trail.push(Change::Removed(id));
        if let Some(Writer { source: Some(source), .. }) = self.all[id].writer {
            self.save_use(source).reads -= 1;
        }
    }

    /// Gives the segment, of which `span.until` and `reads` may now change.
    fn save_use(&mut self, id: SegmentId) -> &mut Segment {
        let segment = &mut self.all[id];
        let (until, reads) = (segment.span.until, segment.reads);
        self.trail.push(Change::Used { id, until, reads });
        segment
    }

    fn list(&mut self, id: SegmentId) {
        let Segment { value, cell, span, .. } = self.all[id];
        let rank = self.rank(cell, span.claim);
        self.by_cell[cell].insert(rank, id);
        debug_assert!(self.is_in_order(cell), "a cell holds one value at a time");
        if is_visible(self.target, cell) {
            let copies = &mut self.by_value[value];
            copies.insert(copies.partition_point(|&other| other < id), id);
        }
    }

    fn unlist(&mut self, id: SegmentId) {
        let Segment { value, cell, .. } = self.all[id];
        for list in [&mut self.by_cell[cell], &mut self.by_value[value]] {
            if let Some(index) = list.iter().rposition(|&other| other == id) {
                list.remove(index);
            }
        }
    }
}

/// Whether a move or a guard can see what the cell holds. Most operand ports only their unit sees.
pub(crate) fn is_visible(target: &Target, cell: CellId) -> bool {
    target.bank_of(cell).read_buses != 0 || target.cells[cell].guards != [0; 2]
}
