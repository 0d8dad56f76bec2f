//! What is known of a value when a DAG is read: the type of its lanes, how many there are, and whether they are packed.

use std::fmt;

use crate::{Operand, mask};

/// The type of a scalar or of a lane, such as `s8`. A float is its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Element {
    pub width: u32,
    pub is_signed: bool,
}

impl Element {
    /// The type of a constant.
    pub const LONG: Self = Self { width: 64, is_signed: true };

    pub fn unsigned(width: u32) -> Self {
        Self { width, is_signed: false }
    }

    /// The type that a word such as `u16` names.
    pub fn named(word: &str) -> Option<Self> {
        let width = word.strip_prefix(['s', 'u'])?.parse().ok().filter(|width| (1..=64).contains(width))?;
        Some(Self { width, is_signed: word.starts_with('s') })
    }

    /// Its least and greatest value.
    pub fn range(self) -> (i128, i128) {
        let most = i128::from(mask(self.width - u32::from(self.is_signed)));
        (if self.is_signed { -most - 1 } else { 0 }, most)
    }

    /// Whether a constant is one of its values.
    pub fn holds(self, bits: u64) -> bool {
        let (least, most) = self.range();
        self.width == 64 || (least..=most).contains(&(bits as i64).into())
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_signed { 's' } else { 'u' }, self.width)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Scalar,
    /// A vector operand, or a scalar of more than 64 bits. It goes into another operand as its bits.
    Packed,
    /// What a function gives. It goes into an operand lane by lane.
    Lanes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub element: Element,
    pub count: u32,
    pub form: Form,
}

impl Shape {
    pub fn scalar(element: Element) -> Self {
        Self { element, count: 1, form: Form::Scalar }
    }

    pub fn lanes(element: Element, count: u32) -> Self {
        Self { element, count, form: Form::Lanes }
    }

    pub fn of(operand: &Operand) -> Self {
        // One bit is a truth value, although some comparisons declare it with a signed type.
        let is_signed = operand.ty.is_signed() && operand.element_width > 1;
        let element = Element { width: operand.element_width, is_signed };
        let form = if operand.element_count == 1 && element.width <= 64 { Form::Scalar } else { Form::Packed };
        Self { element, count: operand.element_count, form }
    }

    /// As many values as this has, of another type.
    pub fn with(self, element: Element) -> Self {
        if self.is_scalar() { Self::scalar(element) } else { Self::lanes(element, self.count) }
    }

    pub fn is_scalar(self) -> bool {
        self.form == Form::Scalar
    }

    pub fn width(self) -> u32 {
        self.element.width.saturating_mul(self.count)
    }

    /// Why such a value cannot go into an operand of the shape `place`, as a remedy.
    pub fn misfit(self, place: Self) -> Option<&'static str> {
        match self.form {
            Form::Lanes if self.count == place.count && place.element.width <= 64 => None,
            Form::Lanes if place.count == 1 => {
                Some("make one value of the lanes, with `reduce(ADD, v)`, `v[0]` or `pack(v)`")
            }
            Form::Lanes => Some(
                "match the lanes with `low(v)`, `high(v)` or `{a, b}`, or pass their bits with `pack(cast(TYPE, v))`",
            ),
            _ if self.width().max(place.width()) <= 64 || self.width() == place.width() => None,
            Form::Scalar => Some("`broadcast(x, COUNT)` puts a scalar in every lane"),
            Form::Packed if place.is_scalar() => Some(
                "to apply an operation to each lane, write it as a function, as in `IO(3) = ADD(IO(1), IO(2));`; \
                 `reduce(ADD, v)` and `v[0]` give scalars",
            ),
            Form::Packed => Some("`cast(TYPE, v)` widens or narrows each lane; `low(v)` and `{a, b}` change the count"),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.form, self.count) {
            (Form::Lanes, 1) => write!(f, "1 lane of {}", self.element),
            (_, 1) => write!(f, "a scalar {}", self.element),
            (_, count) => write!(f, "{count} lanes of {}", self.element),
        }
    }
}
