//! Values: where they are, their parts, and reading and writing them.

use tram_support::Diagnostic;

use crate::target::{bytes_of, number_in};
use crate::types::{DEEPEST_TYPE, Shape, Ty};
use crate::{Address, Context, Encoding, Member};

/// What a variable or an expression gives. Memory is read only when the value is shown or computed with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub(crate) ty: Ty,
    pub(crate) storage: Storage,
    /// Of a bit-field: the bits before it in its first byte, and its width.
    pub(crate) field: Option<(u8, u8)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Memory(Address),
    Register(String, u64),
    /// As memory would hold it. Any that are missing are optimised out.
    Bytes(Vec<Option<u8>>),
}

/// What an assignment does to the processor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Writes these bytes.
    Memory(Address, Vec<u8>),
    /// Writes the register with this name.
    Register(String, u64),
}

/// A number to compute with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    Integer(i128),
    Float(f64),
}

impl Scalar {
    pub fn integer(self) -> i128 {
        match self {
            Self::Integer(number) => number,
            Self::Float(number) => number as i128,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }
}

pub(crate) fn error(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("expression", message.into())
}

impl Value {
    /// The code of the error for a computation with a value that is optimised out.
    pub const OPTIMISED_OUT: &str = "optimised-out";

    pub(crate) fn new(ty: Ty, storage: Storage) -> Self {
        Self { ty, storage, field: None }
    }

    /// Where it starts, if it is in memory.
    pub fn address(&self) -> Option<Address> {
        if let Storage::Memory(address) = self.storage { Some(address) } else { None }
    }

    /// The value of another type that lies so many bytes within it.
    pub(crate) fn part(&self, offset: u64, ty: Ty) -> Self {
        let storage = match &self.storage {
            Storage::Memory(address) => Storage::Memory(address.plus(offset)),
            Storage::Bytes(bytes) => Storage::Bytes(bytes.get(offset as usize..).unwrap_or_default().to_vec()),
            Storage::Register(..) => Storage::Bytes(Vec::new()),
        };
        Self::new(ty, storage)
    }

    pub(crate) fn member(&self, member: &Member) -> Self {
        let field = member.bits.map(|bits| ((member.offset % 8) as u8, bits.clamp(1, 64)));
        Self { field, ..self.part(member.offset / 8, Ty::Declared(member.ty)) }
    }
}

fn from_half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (fraction + 1024.0) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

impl Context<'_> {
    /// How many bytes it covers.
    pub fn extent(&self, value: &Value) -> u64 {
        value.field.map_or_else(|| self.size(&value.ty), |(before, bits)| u64::from(before + bits).div_ceil(8))
    }

    fn bytes(&self, value: &Value) -> Result<Vec<u8>, Diagnostic> {
        let size = self.extent(value);
        let bytes = match &value.storage {
            _ if !(1..=16).contains(&size) => {
                return Err(error(format!("a value of type `{}` is no number", self.type_name(value))));
            }
            Storage::Memory(address) if !self.stack.is_settled(*address, size, self.target) => None,
            Storage::Memory(address) => Some(self.target.read(*address, size)?),
            Storage::Register(_, contents) => Some(bytes_of((*contents).into(), size, self.target)),
            Storage::Bytes(bytes) => bytes.get(..size as usize).and_then(|bytes| bytes.iter().copied().collect()),
        };
        bytes.ok_or_else(|| Diagnostic::error(Value::OPTIMISED_OUT, "the value is optimised out"))
    }

    /// The lowest bit and the width of the value within the number that its bytes are.
    fn bit_range(&self, value: &Value) -> (u32, u32) {
        let all = 8 * self.extent(value).min(16) as u32;
        match value.field {
            Some((before, bits)) if self.target.is_little_endian() => (before.into(), bits.into()),
            Some((before, bits)) => (all - u32::from(before + bits), bits.into()),
            None => (0, all),
        }
    }

    /// The bits of a value of up to 16 bytes, and how many they are.
    pub(crate) fn bits(&self, value: &Value) -> Result<(u128, u32), Diagnostic> {
        let (number, (lowest, width)) = (number_in(&self.bytes(value)?, self.target), self.bit_range(value));
        Ok((number >> lowest & u128::MAX >> (128 - width), width))
    }

    /// What a value is in a computation. An array or a function is its address.
    pub(crate) fn scalar(&self, value: &Value) -> Result<Scalar, Diagnostic> {
        let is_signed = match self.shape(&value.ty) {
            Shape::Scalar(Encoding::Float, _) => {
                return Ok(Scalar::Float(match self.bits(value)? {
                    (bits, 16) => from_half(bits as u16),
                    (bits, 32) => f32::from_bits(bits as u32).into(),
                    (bits, 64) => f64::from_bits(bits as u64),
                    (_, width) => return Err(error(format!("a float of {width} bits cannot be read"))),
                }));
            }
            Shape::Array(..) | Shape::Function => return Ok(Scalar::Integer(self.address_of(value)?.offset.into())),
            Shape::Scalar(Encoding::Complex, _) | Shape::Record(_) | Shape::Void => {
                return Err(error(format!("a value of type `{}` is no number", self.type_name(value))));
            }
            Shape::Scalar(encoding, _) => matches!(encoding, Encoding::Signed | Encoding::SignedChar),
            Shape::Enum(enumeration) => enumeration.is_signed,
            Shape::Pointer(_) | Shape::Reference(_) => false,
        };
        let (bits, width) = self.bits(value)?;
        Ok(Scalar::Integer(if is_signed { (bits << (128 - width)) as i128 >> (128 - width) } else { bits as i128 }))
    }

    pub(crate) fn address_of(&self, value: &Value) -> Result<Address, Diagnostic> {
        match (&value.storage, value.field) {
            (Storage::Memory(address), None) => Ok(*address),
            (Storage::Bytes(bytes), _) if bytes.is_empty() => {
                Err(Diagnostic::error(Value::OPTIMISED_OUT, "the value is optimised out"))
            }
            _ => Err(error("the value has no address, since it is not whole bytes of memory")),
        }
    }

    /// A number converted to a type, as by a cast.
    pub(crate) fn convert(&self, number: Scalar, ty: Ty) -> Result<Value, Diagnostic> {
        let bits = match self.shape(&ty) {
            Shape::Scalar(Encoding::Float, 4) => (number.float() as f32).to_bits().into(),
            Shape::Scalar(Encoding::Float, 8) => number.float().to_bits().into(),
            Shape::Scalar(Encoding::Bool, _) => (number.float() != 0.0).into(),
            Shape::Scalar(Encoding::Float | Encoding::Complex, _)
            | Shape::Array(..)
            | Shape::Record(_)
            | Shape::Function => {
                return Err(error(format!(
                    "a number cannot be converted to `{}`",
                    self.declare(&ty, String::new(), 0)
                )));
            }
            _ => number.integer() as u128,
        };
        let bytes = bytes_of(bits, self.size(&ty), self.target).into_iter().map(Some).collect();
        Ok(Value::new(ty, Storage::Bytes(bytes)))
    }

    /// What a pointer or a reference points to, or the first element of an array.
    pub(crate) fn dereference(&self, value: &Value) -> Result<Value, Diagnostic> {
        let to = match self.shape(&value.ty) {
            Shape::Array(of, _) => return Ok(value.part(0, of)),
            Shape::Function => return Ok(value.clone()),
            Shape::Pointer(to) | Shape::Reference(to) if !matches!(self.shape(&to), Shape::Void) => to,
            // As in gdb, a plain number points to an `int`.
            Shape::Scalar(Encoding::Signed | Encoding::Unsigned, _) => Ty::INT,
            _ => return Err(error(format!("a value of type `{}` points to nothing", self.type_name(value)))),
        };
        let offset = self.scalar(value)?.integer() as u64;
        let address = match self.shape(&to) {
            Shape::Function => Address { space: None, offset },
            _ => self.target.pointee(offset)?,
        };
        Ok(Value::new(to, Storage::Memory(address)))
    }

    /// The value itself, or what it refers to.
    pub(crate) fn referent(&self, value: Value) -> Result<Value, Diagnostic> {
        if matches!(self.shape(&value.ty), Shape::Reference(_)) { self.dereference(&value) } else { Ok(value) }
    }

    /// A member of a record, or of its bases and its unnamed members.
    pub(crate) fn find_member(&self, value: &Value, name: &str) -> Option<Value> {
        let mut pending = std::collections::VecDeque::from([value.clone()]);
        for _ in 0..DEEPEST_TYPE * DEEPEST_TYPE {
            let whole = pending.pop_front()?;
            let Shape::Record(record) = self.shape(&whole.ty) else { continue };
            if let Some(member) = record.members.iter().find(|member| member.name == name) {
                return Some(whole.member(member));
            }
            pending.extend(record.members.iter().filter(|it| it.name.is_empty()).map(|it| whole.member(it)));
        }
        None
    }

    /// The address that a value stands for where one is wanted: that of an array or a record, or else its number.
    pub fn as_address(&self, value: Value) -> Result<Address, Diagnostic> {
        let value = self.referent(value)?;
        match self.shape(&value.ty) {
            Shape::Array(..) | Shape::Record(_) | Shape::Function => self.address_of(&value),
            _ => self.target.pointee(self.scalar(&value)?.integer() as u64),
        }
    }

    /// Whether it is a number, a pointer or a reference, and so no array or record.
    pub fn is_scalar(&self, value: &Value) -> bool {
        !matches!(self.shape(&value.ty), Shape::Array(..) | Shape::Record(_))
    }

    /// Whether it is a pointer or a reference.
    pub fn is_pointer(&self, value: &Value) -> bool {
        matches!(self.shape(&value.ty), Shape::Pointer(_) | Shape::Reference(_))
    }

    /// Whether it is not zero.
    pub fn is_true(&self, value: Value) -> Result<bool, Diagnostic> {
        Ok(self.scalar(&self.referent(value)?)?.float() != 0.0)
    }

    /// What it takes for `place = value`.
    pub fn assign(&self, place: Value, value: Value) -> Result<Change, Diagnostic> {
        let (place, value) = (self.referent(place)?, self.referent(value)?);
        let address = match &place.storage {
            Storage::Memory(address) => *address,
            Storage::Register(name, _) => {
                return Ok(Change::Register(name.clone(), self.scalar(&value)?.integer() as u64));
            }
            Storage::Bytes(_) => {
                let refusal = error("only what is in memory or in a named register can be set");
                return Err(refusal.with_remedy("at -O0, every variable is in memory"));
            }
        };
        let size = self.extent(&place);
        if !self.stack.is_settled(address, size, self.target) {
            return Err(error("the optimised code keeps this value elsewhere for now").with_remedy("compile with -O0"));
        }
        if let (Some(from), false) = (value.address(), self.is_scalar(&place))
            && self.type_name(&place) == self.type_name(&value)
            && self.stack.is_settled(from, size, self.target)
        {
            return Ok(Change::Memory(address, self.target.read(from, size)?));
        }
        let (new, _) = self.bits(&self.convert(self.scalar(&value)?, place.ty.clone())?)?;
        let (old, (lowest, width)) = (number_in(&self.bytes(&place)?, self.target), self.bit_range(&place));
        let mask = u128::MAX >> (128 - width) << lowest;
        Ok(Change::Memory(address, bytes_of(old & !mask | new << lowest & mask, size, self.target)))
    }
}
