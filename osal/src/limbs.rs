//! Values wider than a node, as runs of 64-bit *limbs*: the lowest first, and the last perhaps narrower.

use std::ops::Range;

use crate::mask;

/// How many limbs hold a value of this width.
pub const fn limb_count(width: u32) -> usize {
    if width <= 64 { 1 } else { width.div_ceil(64) as usize }
}

/// The width of each limb of a value of this width.
pub fn limb_widths(width: u32) -> impl ExactSizeIterator<Item = u32> + Clone {
    (0..limb_count(width) as u32).map(move |limb| (width - 64 * limb).min(64))
}

/// Where the limbs of each value stand when values of these widths follow one another.
pub fn limb_ranges(widths: &[u32]) -> impl Iterator<Item = Range<usize>> + Clone {
    widths.iter().scan(0, |next, &width| {
        let start = std::mem::replace(next, *next + limb_count(width));
        Some(start..*next)
    })
}

/// The `width` bits (1 to 64) from bit `offset` on. Bits past the last limb are 0.
pub fn limb_field(limbs: &[u64], offset: u32, width: u32) -> u64 {
    let limb = |index: u32| u128::from(limbs.get(index as usize).copied().unwrap_or(0));
    ((limb(offset / 64) | limb(offset / 64 + 1) << 64) >> (offset % 64)) as u64 & mask(width)
}

/// Replaces the `width` bits (1 to 64) from bit `offset` on, which must lie within the limbs.
pub fn set_limb_field(limbs: &mut [u64], offset: u32, width: u32, value: u64) {
    let (index, shift) = (offset as usize / 64, offset % 64);
    let (field, bits) = (u128::from(mask(width)) << shift, u128::from(value & mask(width)) << shift);
    limbs[index] = limbs[index] & !field as u64 | bits as u64;
    if shift + width > 64 {
        limbs[index + 1] = limbs[index + 1] & !(field >> 64) as u64 | (bits >> 64) as u64;
    }
}

/// The limbs of a value of this width that hexadecimal `digits` spell, if they do and it fits.
pub fn parse_limbs(digits: &str, width: u32) -> Option<Vec<u64>> {
    let mut limbs = vec![0; limb_count(width)];
    for (place, digit) in digits.trim_start_matches('0').chars().rev().enumerate() {
        *limbs.get_mut(place / 16)? |= u64::from(digit.to_digit(16)?) << (place % 16 * 4);
    }
    let fits = limbs.iter().zip(limb_widths(width)).all(|(limb, width)| limb & !mask(width) == 0);
    (fits && !digits.is_empty()).then_some(limbs)
}

/// A value as `0x` and one digit for every four bits of its width.
pub fn format_limbs(limbs: &[u64], width: u32) -> String {
    let digit = |place: u32| format!("{:x}", limb_field(limbs, 4 * place, (width - 4 * place).min(4)));
    std::iter::once("0x".to_owned()).chain((0..width.div_ceil(4)).rev().map(digit)).collect()
}
