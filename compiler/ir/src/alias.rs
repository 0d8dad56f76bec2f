//! Whether two memory accesses can touch the same bytes.

use super::{Access, Object};

/// How many bytes on each side of a [padded](Access::padded) access can be loaded without a fault.
pub const MARGIN: u32 = 64;

/// How many bytes an access takes, and what its address must be a multiple of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub size: u32,
    pub align: u32,
}

/// Whether a load, at this distance from a `known` access, is aligned and within its margin.
pub fn is_neighbour(known: Shape, distance: i64, load: Shape) -> bool {
    let is_aligned = known.align.is_multiple_of(load.align) && distance % i64::from(load.align) == 0;
    let last = MARGIN.min((MARGIN + known.size).saturating_sub(load.size));
    is_aligned && load.size <= MARGIN + known.size && (-i64::from(MARGIN)..=last.into()).contains(&distance)
}

/// The bytes that an operation touches. `Base` names a value.
#[derive(Clone, Copy)]
pub struct Footprint<Base> {
    pub writes: bool,
    pub access: Access,
    pub extent: Option<Extent<Base>>,
}

/// An address that is a constant away from a value, or from nothing, and a size.
#[derive(Clone, Copy)]
pub struct Extent<Base> {
    pub base: Option<Base>,
    pub offset: u32,
    pub size: u32,
}

impl<Base: Copy + PartialEq> Footprint<Base> {
    pub fn anywhere(writes: bool) -> Self {
        Self { writes, access: Access::default(), extent: None }
    }

    /// Whether the two must keep their order.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.access, other.access);
        match (self.extent, other.extent) {
            _ if !self.writes && !other.writes => false,
            (Some(a), Some(b)) if a.base == b.base => {
                b.offset.wrapping_sub(a.offset) < a.size || a.offset.wrapping_sub(b.offset) < b.size
            }
            _ => {
                let may_be_one =
                    ours.object == theirs.object || [ours.object, theirs.object].contains(&Object::Unknown);
                let may_meet = ours.reach & theirs.reach != 0 || ours.reach == 0 || theirs.reach == 0;
                may_be_one && may_meet && (ours.class == theirs.class || ours.class == 0 || theirs.class == 0)
            }
        }
    }
}
