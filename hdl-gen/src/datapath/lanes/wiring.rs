//! Sees through wires: the pieces that a value is joined from, and the narrow number that it extends.

use crate::netlist::{Bits, Gate};

/// The value's pieces, the lowest first. Each is a constant, copies of one bit, or bits of one gate or input.
pub(super) fn pieces(value: Bits) -> Vec<Bits> {
    let mut pieces = Vec::new();
    split(value, 0, value.width, &mut pieces);
    pieces
}

fn split<'a>(value: Bits<'a>, low: u32, width: u32, pieces: &mut Vec<Bits<'a>>) {
    let end = low + width;
    match value.driver() {
        (Gate::Slice(offset), whole) => split(whole[0], offset + low, width, pieces),
        (Gate::Concatenate, parts) => {
            let mut start = 0;
            for &part in parts.iter().rev() {
                let (from, to) = (low.max(start), end.min(start + part.width));
                if from < to {
                    split(part, from - start, to - from, pieces);
                }
                start += part.width;
            }
        }
        (gate @ (Gate::ZeroExtend | Gate::SignExtend), inner) if gate == Gate::ZeroExtend || inner[0].width > 1 => {
            let middle = inner[0].width.clamp(low, end);
            if low < middle {
                split(inner[0], low, middle - low, pieces);
            }
            pieces.extend((middle < end).then(|| value.slice(middle, end - middle)));
        }
        _ => pieces.push(value.slice(low, width)),
    }
}

/// What the value is a slice of, and where it starts there.
pub(super) fn source(value: Bits) -> (Bits, u32) {
    match value.driver() {
        (Gate::Slice(low), whole) => (whole[0], low),
        _ => (value, 0),
    }
}

/// The bit that the piece is all copies of.
pub(super) fn repeated_bit(piece: Bits) -> Option<Bits> {
    match piece.driver() {
        (Gate::SignExtend, inner) if inner[0].width == 1 => Some(inner[0]),
        _ => (piece.width == 1).then_some(piece),
    }
}

/// The value of these pieces, the lowest first. Neighbours in one source become one slice of it again.
pub(in crate::datapath) fn join<'a>(pieces: impl IntoIterator<Item = Bits<'a>>) -> Bits<'a> {
    let mut joined: Vec<Bits> = Vec::new();
    for piece in pieces {
        let merged = joined.last().and_then(|&last| {
            let ((whole, low), width) = (source(last), last.width + piece.width);
            if last.value() == Some(0) && piece.value() == Some(0) {
                return Some(last.resize(width));
            }
            (source(piece) == (whole, low + last.width)).then(|| whole.slice(low, width))
        });
        joined.truncate(joined.len() - usize::from(merged.is_some()));
        joined.push(merged.unwrap_or(piece));
    }
    joined.reverse();
    joined[0].builder().concatenate(&joined)
}

/// The ranges between neighbours among these places, each as its start and its width.
pub(in crate::datapath) fn segments(cuts: impl IntoIterator<Item = u32>) -> Vec<(u32, u32)> {
    let mut cuts: Vec<_> = cuts.into_iter().collect();
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| (pair[0], pair[1] - pair[0])).collect()
}

/// The places at which a constant's bits change.
pub(super) fn changes(constant: u128, width: u32) -> impl Iterator<Item = u32> {
    (1..width.min(u128::BITS)).filter(move |bit| (constant >> bit ^ constant >> (bit - 1)) & 1 == 1)
}

/// An integer in no more bits than it needs.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Number<'a> {
    pub bits: Bits<'a>,
    pub signed: bool,
}

impl<'a> Number<'a> {
    /// The integer that a value of at most 64 bits stands for, when it is read as signed or as unsigned.
    pub fn new(value: Bits<'a>, signed: bool) -> Self {
        if value.value().is_some() {
            let integer = Self { bits: value, signed }.constant().unwrap_or_default();
            let width = match integer {
                ..0 => i128::BITS + 1 - integer.leading_ones(),
                _ => (i128::BITS - integer.leading_zeros()).max(1),
            };
            return Self { bits: value.resize(width), signed: integer < 0 };
        }
        let mut pieces = pieces(value);
        let has_zeros = pieces.last().is_some_and(|top| top.value() == Some(0));
        let signed = signed && !has_zeros;
        while let [.., below, top] = pieces[..] {
            let is_extension = if signed { repeated_bit(top) == Some(below.sign()) } else { top.value() == Some(0) };
            if !is_extension {
                break;
            }
            pieces.pop();
        }
        if let Some(top) = pieces.last_mut().filter(|_| signed) {
            *top = repeated_bit(*top).unwrap_or(*top);
        }
        Self { bits: join(pieces), signed }
    }

    pub fn constant(self) -> Option<i128> {
        let (value, width) = (self.bits.value()? as i128, self.bits.width);
        Some(if self.signed { value - (value >> (width - 1) << width) } else { value })
    }

    /// Its low bits, or all of it and its extension.
    pub fn at(self, width: u32) -> Bits<'a> {
        if self.signed { self.bits.sign_extend(width) } else { self.bits.resize(width) }
    }

    /// The bit that extends it.
    pub fn extension(self) -> Bits<'a> {
        self.at(self.bits.width + 1).sign()
    }

    /// The width of the narrowest type that holds both, and whether that is signed.
    pub fn common(self, other: Self) -> (u32, bool) {
        let signed = self.signed || other.signed;
        let width = |it: Self| it.bits.width + u32::from(signed && !it.signed && it.constant() != Some(0));
        (width(self).max(width(other)), signed)
    }

    /// The input of the netlist that it is a field of, and where it starts there.
    pub fn field(self) -> Option<(Bits<'a>, u32)> {
        Some(source(self.bits)).filter(|(whole, _)| matches!(whole.driver().0, Gate::Input(_)))
    }
}
