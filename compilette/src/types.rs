//! Types, and how C spells them.

/// The most lanes of a vector.
pub(crate) const MOST_LANES: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Integer { is_signed: bool, saturates: bool },
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub kind: Kind,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    Known(u32),
    /// A late count for which there is no variant of its own, so that it is a loop's.
    Counted(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub scalar: Scalar,
    pub lanes: Lanes,
    pub is_array: bool,
}

impl Kind {
    pub fn named(word: &str) -> Option<Self> {
        let integer = |is_signed, saturates| Some(Self::Integer { is_signed, saturates });
        match word {
            "int" => integer(true, false),
            "uint" => integer(false, false),
            "sint" => integer(true, true),
            "suint" => integer(false, true),
            _ => (word == "flt").then_some(Self::Float),
        }
    }

    pub fn widths(self) -> &'static [u32] {
        if self == Self::Float { &[16, 32, 64] } else { &[8, 16, 32, 64] }
    }
}

impl Scalar {
    pub const INT: Self = Self::integer(true, 32);

    /// One that wraps.
    pub const fn integer(is_signed: bool, bits: u32) -> Self {
        Self { kind: Kind::Integer { is_signed, saturates: false }, bits }
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn is_signed(self) -> bool {
        !matches!(self.kind, Kind::Integer { is_signed: false, .. })
    }

    pub fn saturates(self) -> bool {
        matches!(self.kind, Kind::Integer { saturates: true, .. })
    }

    /// What C computes it in.
    pub fn promoted(self) -> Self {
        match self.kind {
            Kind::Float => self,
            _ if self.bits < 32 => Self::INT,
            _ => Self::integer(self.is_signed(), self.bits),
        }
    }

    /// C's usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        let rank = |ty: &Self| (ty.is_float(), ty.bits, !ty.is_signed());
        std::cmp::max_by_key(self.promoted(), other.promoted(), rank)
    }

    /// The bits of a signed integer that holds all its values.
    pub fn signed_bits(self) -> u32 {
        self.bits + u32::from(!self.is_signed())
    }

    pub fn range(self) -> (i128, i128) {
        let largest = (1 << (self.signed_bits() - 1)) - 1;
        (if self.is_signed() { -largest - 1 } else { 0 }, largest)
    }

    pub fn unsigned(self) -> Self {
        Self::integer(false, self.bits)
    }

    pub fn c(self) -> String {
        let integer = match (self.kind, self.bits) {
            (Kind::Float, 16) => return "_Float16".into(),
            (Kind::Float, 32) => return "float".into(),
            (Kind::Float, _) => return "double".into(),
            (_, 8) if self.is_signed() => "signed char".into(),
            (_, 8) => "char".into(),
            (_, 16) => "short".into(),
            (_, 32) => "int".into(),
            (_, 64) => "long long".into(),
            (_, bits) => format!("_BitInt({bits})"),
        };
        if self.is_signed() { integer } else { format!("unsigned {integer}") }
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, lanes: Lanes::Known(1), is_array: false }
    }
}

impl Type {
    pub fn is_vector(self) -> bool {
        !self.is_array && self.lanes != Lanes::Known(1)
    }

    /// The words of a call that a value may take. A pair of registers may have to start at an even one.
    pub fn most_registers(self) -> usize {
        match self.scalar.bits {
            _ if self.is_vector() => MOST_LANES as usize,
            64 if !self.is_array => 3,
            _ => 1,
        }
    }

    /// The declaration of a variable. An array is a pointer to its first lane.
    pub fn declare(self, name: &str) -> String {
        let scalar = self.scalar.c();
        match self.lanes {
            _ if self.is_array => format!("{scalar} *{name}"),
            Lanes::Known(1) => format!("{scalar} {name}"),
            Lanes::Known(lanes) => format!("H2_VECTOR({scalar}, {lanes}) {name}"),
            Lanes::Counted(_) => format!("{scalar} {name}[{MOST_LANES}]"),
        }
    }
}
