//! The types of the source, and those that expressions make of them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Context, TypeId};

/// Types are followed this far, so that one that contains itself is no endless work.
pub(crate) const DEEPEST_TYPE: usize = 64;

/// A type as it was declared. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// No value.
    Void,
    /// A number.
    Base {
        /// Such as `unsigned short`.
        name: String,
        /// How its bits are read.
        encoding: Encoding,
        /// Its size.
        size: u64,
    },
    /// To this type.
    Pointer(TypeId),
    /// To this type.
    Reference(TypeId),
    /// A `typedef`.
    Alias(String, TypeId),
    /// With a word such as `const`.
    Qualified(String, TypeId),
    /// An array or a vector of this type.
    Array(TypeId, Length),
    /// A structure, a union or a class.
    Record(Record),
    /// An enumeration.
    Enum(Enumeration),
    /// The result, and then the parameters.
    Function(Vec<TypeId>),
}

/// How the bits of a number are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Encoding {
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    Bool,
    Float,
    Complex,
}

/// How many elements an array has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Length {
    /// So many.
    Fixed(u64),
    /// As many as the local with this name says.
    Variable(String),
    /// The type does not say.
    Unknown,
}

/// A structure, a union or a class.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// It may be empty.
    pub name: String,
    /// What comes before the name, as `struct` does in C.
    pub keyword: String,
    /// Its size.
    pub size: u64,
    /// Its base classes and its data.
    pub members: Vec<Member>,
}

/// A part of a [`Record`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Without one, its own members are found through it.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: TypeId,
    /// In bits, in the order of memory.
    pub offset: u64,
    /// The width of a bit-field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<u8>,
    /// Whether it is a base class.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_base: bool,
}

/// An `enum`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enumeration {
    /// It may be empty.
    pub name: String,
    /// Its size.
    pub size: u64,
    /// Whether its numbers have a sign.
    pub is_signed: bool,
    /// Its constants.
    pub values: Vec<(String, i64)>,
}

impl Type {
    /// The types that it names.
    pub(crate) fn parts(&self) -> Vec<TypeId> {
        match self {
            Self::Void | Self::Base { .. } | Self::Enum(_) => Vec::new(),
            Self::Pointer(of) | Self::Reference(of) | Self::Array(of, _) => vec![*of],
            Self::Alias(_, of) | Self::Qualified(_, of) => vec![*of],
            Self::Record(record) => record.members.iter().map(|member| member.ty).collect(),
            Self::Function(parts) => parts.clone(),
        }
    }
}

/// The type of a value, which the source need not have declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ty {
    Declared(TypeId),
    Void,
    Plain(Encoding, u64),
    Pointer(Arc<Ty>),
    Array(Arc<Ty>, u64),
    /// Of a symbol of code.
    Code,
}

impl Ty {
    pub const INT: Self = Self::Plain(Encoding::Signed, 4);

    pub fn pointer(self) -> Self {
        Self::Pointer(Arc::new(self))
    }
}

impl From<(Encoding, u64)> for Ty {
    fn from((encoding, size): (Encoding, u64)) -> Self {
        Self::Plain(encoding, size)
    }
}

/// A type without its aliases and qualifiers.
#[derive(Clone)]
pub(crate) enum Shape<'a> {
    Void,
    Scalar(Encoding, u64),
    Enum(&'a Enumeration),
    Pointer(Ty),
    Reference(Ty),
    Array(Ty, Option<u64>),
    Record(&'a Record),
    Function,
}

impl<'a> Context<'a> {
    pub(crate) fn shape(&self, ty: &Ty) -> Shape<'a> {
        let mut id = match ty {
            Ty::Declared(id) => *id,
            Ty::Void => return Shape::Void,
            Ty::Plain(encoding, size) => return Shape::Scalar(*encoding, *size),
            Ty::Pointer(to) => return Shape::Pointer(Ty::clone(to)),
            Ty::Array(of, count) => return Shape::Array(Ty::clone(of), Some(*count)),
            Ty::Code => return Shape::Function,
        };
        for _ in 0..DEEPEST_TYPE {
            return match &self.info.types[id] {
                Type::Alias(_, of) | Type::Qualified(_, of) => {
                    id = *of;
                    continue;
                }
                Type::Void => Shape::Void,
                Type::Base { encoding, size, .. } => Shape::Scalar(*encoding, *size),
                Type::Pointer(to) => Shape::Pointer(Ty::Declared(*to)),
                Type::Reference(to) => Shape::Reference(Ty::Declared(*to)),
                Type::Array(of, Length::Fixed(count)) => Shape::Array(Ty::Declared(*of), Some(*count)),
                Type::Array(of, _) => Shape::Array(Ty::Declared(*of), None),
                Type::Record(record) => Shape::Record(self.completed(record)),
                Type::Enum(enumeration) => Shape::Enum(enumeration),
                Type::Function(_) => Shape::Function,
            };
        }
        Shape::Void
    }

    /// A file that only declares a record may be linked with one that defines it.
    fn completed(&self, record: &'a Record) -> &'a Record {
        let definition = |ty: &'a Type| match ty {
            Type::Record(other) if other.size > 0 && other.name == record.name => Some(other),
            _ => None,
        };
        let is_declaration = record.size == 0 && !record.name.is_empty();
        is_declaration.then(|| self.info.types.iter().find_map(definition)).flatten().unwrap_or(record)
    }

    /// In bytes; 0 if it has none, or that is not known.
    pub(crate) fn size(&self, ty: &Ty) -> u64 {
        let (mut shape, mut count) = (self.shape(ty), 1u64);
        for _ in 0..DEEPEST_TYPE {
            return count.saturating_mul(match shape {
                Shape::Array(of, length) => {
                    (shape, count) = (self.shape(&of), count.saturating_mul(length.unwrap_or(0)));
                    continue;
                }
                Shape::Void | Shape::Function => 0,
                Shape::Scalar(_, size) | Shape::Enum(&Enumeration { size, .. }) => size,
                Shape::Record(record) => record.size,
                Shape::Pointer(_) | Shape::Reference(_) => self.target.word_bytes(),
            });
        }
        0
    }

    /// As C declares a name of the type, or with an empty name as a cast has it.
    pub(crate) fn declare(&self, ty: &Ty, name: String, depth: usize) -> String {
        let before = |word: &str| format!("{word} {name}").trim_end().to_owned();
        let inner = |id: &TypeId, name| self.declare(&Ty::Declared(*id), name, depth + 1);
        let bound = || if name.starts_with(['*', '&']) { format!("({name})") } else { name.clone() };
        let declared = match ty {
            _ if depth > DEEPEST_TYPE / 4 => return before("?"),
            Ty::Declared(id) => &self.info.types[*id],
            Ty::Void => return before("void"),
            Ty::Code => return format!("void {}()", bound()),
            Ty::Plain(encoding, size) => return before(&plain_name(*encoding, *size)),
            Ty::Pointer(to) => return self.declare(to, format!("*{name}"), depth + 1),
            Ty::Array(of, count) => return self.declare(of, format!("{}[{count}]", bound()), depth + 1),
        };
        let tagged = |keyword: &str, tag: &str| {
            before(format!("{keyword} {}", if tag.is_empty() { "{...}" } else { tag }).trim_start())
        };
        match declared {
            Type::Void => before("void"),
            Type::Base { name, .. } | Type::Alias(name, _) => before(name),
            Type::Record(record) => tagged(&record.keyword, &record.name),
            Type::Enum(enumeration) => tagged("enum", &enumeration.name),
            Type::Pointer(to) => inner(to, format!("*{name}")),
            Type::Reference(to) => inner(to, format!("&{name}")),
            Type::Qualified(word, of) if matches!(self.info.types[*of], Type::Pointer(_)) => {
                inner(of, format!(" {}", before(word)))
            }
            Type::Qualified(word, of) => format!("{word} {}", inner(of, name)),
            Type::Array(of, Length::Fixed(count)) => inner(of, format!("{}[{count}]", bound())),
            Type::Array(of, _) => inner(of, format!("{}[]", bound())),
            Type::Function(parts) => {
                let parameters =
                    parts.iter().skip(1).map(|part| self.declare(&Ty::Declared(*part), String::new(), depth + 4));
                // A variadic function has `void` as its last parameter.
                let parameters: Vec<_> = parameters.map(|it| if it == "void" { "...".into() } else { it }).collect();
                let list = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
                self.declare(
                    &parts.first().map_or(Ty::Void, |it| Ty::Declared(*it)),
                    format!("{}({list})", bound()),
                    depth + 1,
                )
            }
        }
    }

    /// The type with a name such as `unsigned char`, `struct filter` or `dsp::Biquad`.
    pub(crate) fn find_type(&self, name: &str) -> Option<Ty> {
        let words: Vec<_> = name.split(' ').filter(|word| !matches!(*word, "const" | "volatile")).collect();
        let wanted = match words[..] {
            ["struct" | "union" | "class" | "enum", tag] => tag,
            [only] if self.built_in(&words).is_none() => only,
            _ => return self.built_in(&words),
        };
        let is_named = |ty: &Type| match ty {
            Type::Alias(name, _) => words.len() == 1 && name == wanted,
            Type::Record(Record { name, .. }) | Type::Enum(Enumeration { name, .. }) => name == wanted,
            _ => false,
        };
        let standard = || {
            let (encoding, rest) =
                wanted.strip_prefix('u').map_or((Encoding::Signed, wanted), |it| (Encoding::Unsigned, it));
            let bits = ["int8_t", "int16_t", "int32_t", "int64_t"].iter().position(|it| *it == rest)?;
            Some(Ty::Plain(encoding, 1 << bits))
        };
        self.info.types.position(is_named).map(Ty::Declared).or_else(standard)
    }

    fn built_in(&self, words: &[&str]) -> Option<Ty> {
        let count = |wanted: &str| words.iter().filter(|word| **word == wanted).count();
        let by_sign = |signed, unsigned| if count("unsigned") > 0 { unsigned } else { signed };
        let is_integer = |word: &&str| matches!(*word, "signed" | "unsigned" | "char" | "short" | "int" | "long");
        Some(match words {
            ["void"] => Ty::Void,
            ["bool" | "_Bool"] => Ty::Plain(Encoding::Bool, 1),
            ["float"] => Ty::Plain(Encoding::Float, 4),
            ["double"] | ["long", "double"] => Ty::Plain(Encoding::Float, 8),
            _ if words.is_empty() || !words.iter().all(is_integer) => return None,
            _ if count("char") > 0 => Ty::Plain(by_sign(Encoding::SignedChar, Encoding::UnsignedChar), 1),
            _ => {
                let size = if count("short") > 0 { 2 } else { [4, self.target.word_bytes(), 8][count("long").min(2)] };
                Ty::Plain(by_sign(Encoding::Signed, Encoding::Unsigned), size)
            }
        })
    }
}

fn plain_name(encoding: Encoding, size: u64) -> String {
    let integer = ["char", "short", "int", "long long"].get(size.max(1).ilog2() as usize).unwrap_or(&"__int128");
    match encoding {
        Encoding::Signed | Encoding::SignedChar => (*integer).into(),
        Encoding::Unsigned | Encoding::UnsignedChar => format!("unsigned {integer}"),
        Encoding::Bool => "bool".into(),
        Encoding::Float | Encoding::Complex => if size == 4 { "float" } else { "double" }.into(),
    }
}
