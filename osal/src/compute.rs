//! What each pure primitive computes: the reference that constant folding uses and that every engine must match.

use half::f16;

use crate::{BinaryOp, Comparison, FloatComparison, FloatOp, Primitive};

/// The value whose low `width` bits are set, for a width of 0 to 64.
#[inline]
pub const fn mask(width: u32) -> u64 {
    if width >= 64 { u64::MAX } else { (1 << width) - 1 }
}

/// The low `width` bits (1 to 64) read as a two's complement number.
#[inline]
pub const fn signed(bits: u64, width: u32) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}

impl Primitive {
    /// The result of a pure primitive in a node of this `width`, whose first operand is `operand_width` bits wide.
    /// Operands that it does not have are ignored.
    ///
    /// `None` for a division by zero, and for an input or a primitive that is not [pure](Self::is_pure).
    #[inline]
    pub fn compute(self, width: u32, operand_width: u32, [a, b, c]: [u64; 3]) -> Option<u64> {
        let bits = match self {
            Self::Constant(bits) => bits,
            Self::Binary(op) => op.compute(width, a, b)?,
            Self::Compare(comparison) => comparison.holds(operand_width, a, b).into(),
            Self::Select if a == 0 => c,
            Self::Select => b,
            Self::Truncate | Self::ZeroExtend => a,
            Self::SignExtend => signed(a, operand_width) as u64,
            Self::Lookup(table) => table.entries()[(a & mask(table.index_width())) as usize],
            Self::Float(op) => op.compute(width, a, b),
            Self::FloatMulAdd if width == 32 => {
                let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
                float_bits(a.mul_add(b, c).into(), 32)
            }
            Self::FloatMulAdd => float_bits(f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(c)), 64),
            Self::FloatCompare(comparison) => comparison.holds(operand_width, a, b).into(),
            Self::FloatConvert => float_bits(float_value(a, operand_width), width),
            Self::IntToFloat { signed: true } if width == 32 => (a as i32 as f32).to_bits().into(),
            Self::IntToFloat { signed: false } if width == 32 => (a as u32 as f32).to_bits().into(),
            Self::IntToFloat { signed: true } => (a as i64 as f64).to_bits(),
            Self::IntToFloat { signed: false } => (a as f64).to_bits(),
            Self::FloatToInt { signed: true } if width == 32 => float_value(a, 32) as i32 as u64,
            Self::FloatToInt { signed: false } if width == 32 => (float_value(a, 32) as u32).into(),
            Self::FloatToInt { signed: true } => float_value(a, 64) as i64 as u64,
            Self::FloatToInt { signed: false } => float_value(a, 64) as u64,
            _ => return None,
        };
        Some(bits & mask(width))
    }
}

impl BinaryOp {
    /// The result at this width, or `None` for a division by zero.
    #[inline]
    pub fn compute(self, width: u32, a: u64, b: u64) -> Option<u64> {
        let count = || b & u64::from(width - 1);
        let bits = match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Div | Self::DivU | Self::Rem | Self::RemU if b == 0 => return None,
            Self::Div => signed(a, width).wrapping_div(signed(b, width)) as u64,
            Self::DivU => a / b,
            Self::Rem => signed(a, width).wrapping_rem(signed(b, width)) as u64,
            Self::RemU => a % b,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl => a << count(),
            Self::Shr => (signed(a, width) >> count()) as u64,
            Self::ShrU => a >> count(),
        };
        Some(bits & mask(width))
    }
}

impl Comparison {
    /// Whether it is true of two values of this width.
    #[inline]
    pub fn holds(self, width: u32, a: u64, b: u64) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Gt => signed(a, width) > signed(b, width),
            Self::Ge => signed(a, width) >= signed(b, width),
            Self::GtU => a > b,
            Self::GeU => a >= b,
        }
    }
}

impl FloatOp {
    /// The result at a width of 32 or 64. An operator with one operand ignores `b`.
    #[inline]
    pub fn compute(self, width: u32, a: u64, b: u64) -> u64 {
        // A double has more than twice a single's precision, so computing in it and narrowing rounds correctly.
        let (x, y) = (float_value(a, width), float_value(b, width));
        let sign = 1 << (width - 1);
        match self {
            Self::Add => float_bits(x + y, width),
            Self::Sub => float_bits(x - y, width),
            Self::Mul => float_bits(x * y, width),
            Self::Div => float_bits(x / y, width),
            Self::Sqrt => float_bits(x.sqrt(), width),
            Self::Neg => a ^ sign,
            Self::Abs => a & !sign,
        }
    }
}

impl FloatComparison {
    /// Whether it is true of two floats of this width.
    #[inline]
    pub fn holds(self, width: u32, a: u64, b: u64) -> bool {
        match float_value(a, width).partial_cmp(&float_value(b, width)) {
            Some(std::cmp::Ordering::Less) => self.less,
            Some(std::cmp::Ordering::Equal) => self.equal,
            Some(std::cmp::Ordering::Greater) => self.greater,
            None => self.unordered,
        }
    }
}

/// The float of 16, 32 or 64 bits with this pattern.
#[inline]
pub(crate) fn float_value(bits: u64, width: u32) -> f64 {
    match width {
        16 => f16::from_bits(bits as u16).to_f64(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The pattern of the nearest float of 16, 32 or 64 bits. A half is reached by way of a single.
#[inline]
pub(crate) fn float_bits(value: f64, width: u32) -> u64 {
    match (width, value.is_nan()) {
        (16, true) => 0x7e00,
        (16, false) => f16::from_f32(value as f32).to_bits().into(),
        (32, true) => 0x7fc0_0000,
        (32, false) => (value as f32).to_bits().into(),
        (_, true) => 0x7ff8_0000_0000_0000,
        (_, false) => value.to_bits(),
    }
}
