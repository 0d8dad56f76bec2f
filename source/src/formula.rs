//! How the debugger computes a number from what it can see. The text form is postfix, as in `s3 4 add32 load4`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tram_osal::{BinaryOp, Comparison};

/// Terms in postfix order. One without terms stands for a number that is not known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formula<L = Leaf>(pub Vec<Term<L>>);

/// A step of a [`Formula`]. Numbers have 64 bits, of which a narrower one uses the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term<L = Leaf> {
    /// Something that is looked up.
    Leaf(L),
    /// A constant.
    Number(u64),
    /// An operator on numbers of so many bits.
    Binary(Operator, u8),
    /// Keeps so many low bits.
    Cut(u8),
    /// Extends the sign of a number of so many bits.
    Extend(u8),
    /// So many bytes at an address of the default space.
    Load(u8),
}

/// What a finished formula looks up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaf {
    /// `s3`: a slot of the present call.
    Slot(u32),
    /// `r3`: one of [`SourceInfo::registers`](crate::SourceInfo::registers).
    Register(u32),
    /// `g3`: the address of one of [`SourceInfo::symbols`](crate::SourceInfo::symbols).
    Symbol(u32),
}

/// An operator of two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// Gives a number of their width.
    Binary(BinaryOp),
    /// Gives 0 or 1.
    Compare(Comparison),
}

impl From<BinaryOp> for Operator {
    fn from(operator: BinaryOp) -> Self {
        Self::Binary(operator)
    }
}

fn cut(number: u64, bits: u8) -> u64 {
    number & !u64::MAX.unbounded_shl(bits.into())
}

fn extend(number: u64, bits: u8) -> i64 {
    let unused = 64 - u32::from(bits.clamp(1, 64));
    (number << unused) as i64 >> unused
}

impl Operator {
    fn named(name: &str) -> Option<Self> {
        use {BinaryOp::*, Comparison::*};
        let binary = [Add, Sub, Mul, Div, DivU, Rem, RemU, And, Or, Xor, Shl, Shr, ShrU].map(Self::Binary);
        binary.into_iter().chain([Eq, Ne, Gt, GtU, Ge, GeU].map(Self::Compare)).find(|it| it.name() == name)
    }

    fn name(self) -> String {
        match self {
            Self::Binary(operator) => format!("{operator:?}").to_lowercase(),
            Self::Compare(comparison) => format!("{comparison:?}").to_lowercase(),
        }
    }

    /// Nothing where processors differ: for a division by zero, or a shift by the width or more.
    fn apply(self, bits: u8, left: u64, right: u64) -> Option<u64> {
        use BinaryOp::{Div, Rem, Shl, Shr, ShrU};
        let (width, right) = (bits.clamp(1, 64), cut(right, bits));
        // An operation's shifts have widths that are powers of two, so all is computed in 64 bits.
        let [a, b] = match self {
            Self::Binary(Shl | Shr | ShrU) if right >= width.into() => return None,
            Self::Binary(Shr) => [extend(left, bits) as u64, right],
            Self::Binary(Div | Rem) => [left, right].map(|it| extend(it, bits) as u64),
            _ => [cut(left, bits), right],
        };
        match self {
            Self::Binary(operator) => operator.compute(64, a, b).map(|result| cut(result, bits)),
            Self::Compare(comparison) => Some(comparison.holds(width.into(), a, b).into()),
        }
    }
}

impl<L> Default for Formula<L> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<L> From<Term<L>> for Formula<L> {
    fn from(term: Term<L>) -> Self {
        Self(vec![term])
    }
}

impl<L: Copy> Formula<L> {
    /// Just the leaf.
    pub fn of(leaf: L) -> Self {
        Term::Leaf(leaf).into()
    }

    /// Whether it has no terms.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An operator on this and another. It is unknown if either is.
    #[must_use]
    pub fn with(mut self, operator: impl Into<Operator>, bits: u32, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return Self::default();
        }
        self.0.extend(other.0.into_iter().chain([Term::Binary(operator.into(), bits as u8)]));
        self
    }

    /// What it looks up.
    pub fn leaves(&self) -> impl Iterator<Item = L> {
        self.0.iter().filter_map(|term| if let Term::Leaf(leaf) = term { Some(*leaf) } else { None })
    }

    /// Puts a formula in the place of each leaf. It is unknown if one of those is.
    pub fn substitute<M>(&self, mut meaning: impl FnMut(L) -> Formula<M>) -> Formula<M> {
        let mut terms = Vec::with_capacity(self.0.len());
        for &term in &self.0 {
            match term {
                Term::Leaf(leaf) => match meaning(leaf).0 {
                    inner if inner.is_empty() => return Formula::default(),
                    inner => terms.extend(inner),
                },
                Term::Number(number) => terms.push(Term::Number(number)),
                Term::Binary(operator, bits) => terms.push(Term::Binary(operator, bits)),
                Term::Cut(bits) => terms.push(Term::Cut(bits)),
                Term::Extend(bits) => terms.push(Term::Extend(bits)),
                Term::Load(bytes) => terms.push(Term::Load(bytes)),
            }
        }
        Formula(terms)
    }

    /// The number, unless a leaf or a load gives none, or the formula is malformed.
    pub fn evaluate(&self, leaf: impl Fn(L) -> Option<u64>, load: impl Fn(u64, u8) -> Option<u64>) -> Option<u64> {
        // Most formulas never have two numbers waiting, and so allocate nothing.
        let (mut top, mut below) = (None, Vec::new());
        for &term in &self.0 {
            if matches!(term, Term::Leaf(_) | Term::Number(_)) {
                below.extend(top);
            }
            top = Some(match term {
                Term::Leaf(it) => leaf(it)?,
                Term::Number(number) => number,
                Term::Binary(operator, bits) => operator.apply(bits, below.pop()?, top?)?,
                Term::Cut(bits) => cut(top?, bits),
                Term::Extend(bits) => extend(top?, bits) as u64,
                Term::Load(bytes) => load(top?, bytes)?,
            });
        }
        top.filter(|_| below.is_empty())
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, term) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { " " })?;
            match *term {
                Term::Leaf(Leaf::Slot(slot)) => write!(f, "s{slot}"),
                Term::Leaf(Leaf::Register(register)) => write!(f, "r{register}"),
                Term::Leaf(Leaf::Symbol(symbol)) => write!(f, "g{symbol}"),
                Term::Number(number) => write!(f, "{number}"),
                Term::Binary(operator, bits) => write!(f, "{}{bits}", operator.name()),
                Term::Cut(bits) => write!(f, "cut{bits}"),
                Term::Extend(bits) => write!(f, "extend{bits}"),
                Term::Load(bytes) => write!(f, "load{bytes}"),
            }?;
        }
        Ok(())
    }
}

impl FromStr for Formula {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let term = |word: &str| {
            let (name, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
            let size = |most: u8| digits.parse().ok().filter(|size| (1..=most).contains(size));
            Some(match name {
                "" => Term::Number(digits.parse().ok()?),
                "s" => Term::Leaf(Leaf::Slot(digits.parse().ok()?)),
                "r" => Term::Leaf(Leaf::Register(digits.parse().ok()?)),
                "g" => Term::Leaf(Leaf::Symbol(digits.parse().ok()?)),
                "cut" => Term::Cut(size(64)?),
                "extend" => Term::Extend(size(64)?),
                "load" => Term::Load(size(8)?),
                _ => Term::Binary(Operator::named(name)?, size(64)?),
            })
        };
        let terms = text.split_whitespace().map(|word| term(word).ok_or_else(|| format!("`{word}` is no term")));
        terms.collect::<Result<_, _>>().map(Self)
    }
}

impl Serialize for Formula {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_work_at_any_width() {
        let cases = [
            ("4095 3 shr12", Some(4095)),
            ("4095 11 shru12", Some(1)),
            ("1 5 shl12", Some(32)),
            ("1 12 shl12", None),
            ("250 2 div8", Some(253)),
            ("250 2 divu8", Some(125)),
            ("249 4 rem8", Some(253)),
            ("1 256 div8", None),
            ("1 255 gt8", Some(1)),
            ("1 255 gtu8", Some(0)),
            ("257 1 eq8", Some(1)),
            ("0 1 sub64", Some(u64::MAX)),
        ];
        for (text, expected) in cases {
            let formula: Formula = text.parse().unwrap();
            assert_eq!((formula.evaluate(|_| None, |_, _| None), formula.to_string()), (expected, text.to_owned()));
        }
    }
}
