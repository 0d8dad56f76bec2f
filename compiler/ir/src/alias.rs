//! Whether two memory accesses can touch the same bytes.

use super::{Access, Object};

/// How many bytes on each side of a [padded](Access::padded) access can be loaded without a fault.
pub const MARGIN: u32 = 64;

/// Whether a load of `size` bytes, at this distance from an access of `known_size`, is aligned and within its margin.
pub fn is_neighbour(known_size: u32, distance: u32, size: u32) -> bool {
    let is_aligned = size.is_power_of_two() && known_size.is_multiple_of(size) && distance.is_multiple_of(size);
    is_aligned && known_size.is_power_of_two() && (distance as i32).unsigned_abs() <= MARGIN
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
