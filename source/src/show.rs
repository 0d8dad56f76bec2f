//! Values and types as text, much as gdb has them.

use std::ops::Range;

use tram_support::{Diagnostic, demangle};

use crate::types::{Shape, Ty};
use crate::value::{Scalar, Storage};
use crate::{Address, Context, Encoding, Enumeration, Stack, Type, Value};

/// What is shown for a value that the compiler has not kept.
pub const OPTIMISED_OUT: &str = "<optimised out>";

/// One value shows at most so many numbers and characters, and looks at so many to count repeats.
const MOST_SHOWN: u64 = 200;
const MOST_READ: u64 = 1 << 16;

/// The same for a preview.
const PREVIEWED: u64 = 32;
const PREVIEW_READ: u64 = 1 << 10;

/// More equal elements in a row than this are shown once.
const MOST_REPEATS: usize = 10;

const DEEPEST_SHOWN: usize = 20;

/// One of gdb's formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Style {
    Hexadecimal,
    /// Hexadecimal, with all its digits.
    Padded,
    Signed,
    Unsigned,
    Octal,
    Binary,
    Character,
    Float,
    Address,
    String,
    Instruction,
}

impl Style {
    /// By its letter.
    pub fn of(letter: char) -> Option<Self> {
        use Style::*;
        let all =
            [Hexadecimal, Padded, Signed, Unsigned, Octal, Binary, Character, Float, Address, String, Instruction];
        "xzduotcfasi".find(letter).map(|index| all[index])
    }
}

fn bracketed(problem: Diagnostic) -> String {
    format!("<{}>", problem.message)
}

fn escaped(byte: u8, quote: u8) -> String {
    match byte {
        b'\n' | b'\t' | b'\r' | b'\\' => byte.escape_ascii().to_string(),
        _ if byte == quote => format!("\\{}", char::from(quote)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    }
}

fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|&byte| escaped(byte, b'"')).collect::<String>())
}

/// The shortest digits that give the number back.
fn float(number: f64, size: u64) -> String {
    let text = if size <= 4 { format!("{:?}", number as f32) } else { format!("{number:?}") };
    text.strip_suffix(".0").unwrap_or(&text).to_lowercase()
}

fn enumerator(enumeration: &Enumeration, number: i128) -> String {
    if let Some((name, _)) = enumeration.values.iter().find(|it| it.1 == number as i64) {
        return name.clone();
    }
    let flags = enumeration.values.iter().filter(|it| it.1.count_ones() == 1 && it.1 & number as i64 != 0);
    let are_flags = enumeration.values.iter().all(|it| it.1.count_ones() <= 1);
    match are_flags && number != 0 && flags.clone().fold(0, |all, it| all | it.1) == number as i64 {
        true => format!("({})", flags.map(|it| it.0.as_str()).collect::<Vec<_>>().join(" | ")),
        false => number.to_string(),
    }
}

struct Printer<'a> {
    context: &'a Context<'a>,
    style: Option<Style>,
    /// How many more numbers may be shown, and read.
    room: u64,
    work: u64,
}

impl Context<'_> {
    /// A value on one line. It is an error if its own memory cannot be read, but not if that behind a pointer cannot.
    pub fn show(&self, value: &Value, style: Option<Style>) -> Result<String, Diagnostic> {
        Printer { context: self, style, room: MOST_SHOWN, work: MOST_READ }.value(value, 0)
    }

    /// The same, with any problem in angle brackets.
    pub fn show_anyway(&self, value: &Value, style: Option<Style>) -> String {
        self.show(value, style).unwrap_or_else(bracketed)
    }

    /// The same with only the start of an array, for a row of a tree. That takes little time whatever the array's size.
    pub fn preview(&self, value: &Value, style: Option<Style>) -> String {
        Printer { context: self, style, room: PREVIEWED, work: PREVIEW_READ }.value(value, 0).unwrap_or_else(bracketed)
    }

    /// The same as [`show`](Self::show), but a pointer has its type before it, as for gdb's `print`.
    pub fn show_typed(&self, value: &Value, style: Option<Style>) -> Result<String, Diagnostic> {
        let text = self.show(value, style)?;
        let is_text = matches!(self.shape(&value.ty), Shape::Pointer(to) if self.is_character(&to));
        let is_plain = !self.is_pointer(value) || is_text || style.is_some() || text == OPTIMISED_OUT;
        Ok(if is_plain { text } else { format!("({}) {text}", self.type_name(value)) })
    }

    /// What its memory holds, even if the source has another value there for now.
    pub fn show_stored(&self, value: &Value) -> String {
        let stack = Stack::default();
        Context { stack: &stack, ..*self }.show_anyway(value, None)
    }

    /// As in a list of arguments, where an array or a record is only `...`.
    pub fn show_briefly(&self, value: &Value) -> String {
        let is_simple = self.referent(value.clone()).is_ok_and(|it| self.is_scalar(&it));
        match self.show(value, None) {
            Ok(text) if is_simple || text == OPTIMISED_OUT => text,
            _ => "...".into(),
        }
    }

    /// As a cast has it.
    pub fn type_name(&self, value: &Value) -> String {
        self.declare(&value.ty, String::new(), 0)
    }

    /// The definition of its type, behind any aliases, pointers and arrays.
    pub fn type_definition(&self, value: &Value) -> String {
        let (mut ty, mut suffix) = (value.ty.clone(), String::new());
        for _ in 0..DEEPEST_SHOWN {
            let bound = if suffix.starts_with(['*', '&']) { format!("({suffix})") } else { suffix.clone() };
            (ty, suffix) = match self.shape(&ty) {
                Shape::Pointer(to) => (to, format!("*{suffix}")),
                Shape::Reference(to) => (to, format!("&{suffix}")),
                Shape::Array(of, count) => {
                    (of, format!("{bound}[{}]", count.map(|it| it.to_string()).unwrap_or_default()))
                }
                _ => break,
            };
        }
        let text = match self.shape(&ty) {
            Shape::Record(record) => {
                let name = |member: &crate::Member| self.declare(&Ty::Declared(member.ty), member.name.clone(), 0);
                let bases: Vec<_> = record.members.iter().filter(|it| it.is_base).map(name).collect();
                let bases = if bases.is_empty() { String::new() } else { format!(": {}", bases.join(", ")) };
                let head =
                    [if record.keyword.is_empty() { "class" } else { &record.keyword }, &record.name, &bases, "{\n"];
                let member = |it: &crate::Member| {
                    format!("    {}{};\n", name(it), it.bits.map(|bits| format!(" : {bits}")).unwrap_or_default())
                };
                let head = head.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
                format!("{head}{}}}", record.members.iter().filter(|it| !it.is_base).map(member).collect::<String>())
            }
            Shape::Enum(enumeration) => {
                let values: Vec<_> =
                    enumeration.values.iter().map(|(name, value)| format!("{name} = {value}")).collect();
                format!("{} {{{}}}", format!("enum {}", enumeration.name).trim_end(), values.join(", "))
            }
            Shape::Scalar(encoding, size) => self.declare(&Ty::Plain(encoding, size), String::new(), 0),
            _ => return self.type_name(value),
        };
        format!("{text} {suffix}").trim_end().into()
    }

    /// How many elements it has, if it is an array.
    pub fn length(&self, value: &Value) -> Option<u64> {
        if let Shape::Array(_, count) = self.shape(&value.ty) { count } else { None }
    }

    /// Some of what a tree shows under a value: elements, members, or what it points to.
    pub fn children(&self, value: &Value, range: Range<u64>) -> Vec<(String, Value)> {
        let mut value = value.clone();
        if self.is_pointer(&value) {
            match self
                .dereference(&value)
                .ok()
                .filter(|it| it.address().is_some_and(|at| at.offset != 0 && at.space.is_some()))
            {
                Some(inner) if matches!(self.shape(&inner.ty), Shape::Record(_)) => value = inner,
                inner => return inner.filter(|_| range.contains(&0)).map(|it| ("*".into(), it)).into_iter().collect(),
            }
        }
        match self.shape(&value.ty) {
            Shape::Array(of, Some(count)) => {
                let element = |index: u64| value.part(index.saturating_mul(self.size(&of)), of.clone());
                (range.start..range.end.min(count))
                    .take(MOST_READ as usize)
                    .map(|it| (format!("[{it}]"), element(it)))
                    .collect()
            }
            Shape::Record(record) => {
                let named = |member: &crate::Member| {
                    let part = value.member(member);
                    (
                        if member.name.is_empty() {
                            format!("<{}>", self.type_name(&part))
                        } else {
                            member.name.clone()
                        },
                        part,
                    )
                };
                (0..).zip(&record.members).filter(|it| range.contains(&it.0)).map(|it| named(it.1)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Only a plain `char` makes text. Arrays of the others are samples and bytes.
    fn is_character(&self, ty: &Ty) -> bool {
        let Ty::Declared(id) = ty else { return *ty == Ty::Plain(Encoding::SignedChar, 1) };
        let behind = |id: &crate::TypeId| match self.info.types[*id] {
            Type::Alias(_, of) | Type::Qualified(_, of) => Some(of),
            _ => None,
        };
        let last = std::iter::successors(Some(*id), behind).take(DEEPEST_SHOWN).last().unwrap_or(*id);
        matches!(&self.info.types[last], Type::Base { name, .. } if name == "char")
    }
}

impl Printer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<String, Diagnostic> {
        self.work = self.work.saturating_sub(1);
        match self.known(value, depth) {
            Err(problem) if problem.code == Value::OPTIMISED_OUT => Ok(OPTIMISED_OUT.into()),
            outcome => outcome,
        }
    }

    fn known(&mut self, value: &Value, depth: usize) -> Result<String, Diagnostic> {
        let context = self.context;
        Ok(match context.shape(&value.ty) {
            Shape::Void => "void".into(),
            _ if value.storage == Storage::Bytes(Vec::new()) => OPTIMISED_OUT.into(),
            Shape::Array(..) | Shape::Record(_) | Shape::Reference(_) if depth > DEEPEST_SHOWN || self.work == 0 => {
                "{...}".into()
            }
            Shape::Array(of, Some(count)) => self.array(value, &of, count, depth)?,
            Shape::Array(_, None) | Shape::Function => self.pointer(context.address_of(value)?),
            Shape::Scalar(Encoding::Complex, size) => {
                let [real, imaginary] = [0, size / 2].map(|at| value.part(at, Ty::Plain(Encoding::Float, size / 2)));
                format!("{} + {}i", self.value(&real, depth + 1)?, self.value(&imaginary, depth + 1)?)
            }
            Shape::Record(record) if record.size == 0 && record.members.is_empty() => "<incomplete type>".into(),
            Shape::Record(record) => {
                let mut parts = Vec::new();
                for member in &record.members {
                    let part = value.member(member);
                    let name =
                        if member.is_base { format!("<{}>", context.type_name(&part)) } else { member.name.clone() };
                    let text = self.value(&part, depth + 1)?;
                    parts.push(if name.is_empty() { text } else { format!("{name} = {text}") });
                }
                format!("{{{}}}", parts.join(", "))
            }
            Shape::Reference(_) => {
                let referent = context.dereference(value)?;
                let text = self.value(&referent, depth + DEEPEST_SHOWN / 4).unwrap_or_else(|_| "<unreadable>".into());
                format!("@{:#x}: {text}", context.address_of(&referent)?.offset)
            }
            shape => {
                self.room = self.room.saturating_sub(1);
                self.number(value, shape)?
            }
        })
    }

    fn number(&self, value: &Value, shape: Shape) -> Result<String, Diagnostic> {
        let (context, scalar) = (self.context, self.context.scalar(value)?);
        let (mut bits, width) = context.bits(value)?;
        // As in gdb, a format for integers converts a float.
        if let Scalar::Float(number) = scalar {
            bits = number as i128 as u128 & u128::MAX >> (128 - width);
        }
        let (signed, digits) = ((bits << (128 - width)) as i128 >> (128 - width), width.div_ceil(4) as usize);
        let character = |number: i128| format!("{number} '{}'", escaped(number as u8, b'\''));
        Ok(match (self.style, shape, scalar) {
            (Some(Style::Hexadecimal), ..) => format!("{bits:#x}"),
            (Some(Style::Padded), ..) => format!("0x{bits:0digits$x}"),
            (Some(Style::Signed), ..) => signed.to_string(),
            (Some(Style::Unsigned), ..) => bits.to_string(),
            (Some(Style::Octal), ..) if bits == 0 => "0".into(),
            (Some(Style::Octal), ..) => format!("0{bits:o}"),
            (Some(Style::Binary), ..) => format!("{bits:b}"),
            (Some(Style::Address), ..) => self.pointer(context.target.in_default_space(bits as u64)),
            (_, Shape::Scalar(Encoding::SignedChar | Encoding::UnsignedChar, _), Scalar::Integer(it))
                if self.style != Some(Style::Float) =>
            {
                character(it)
            }
            (Some(Style::Character), ..) => character((bits as i8).into()),
            (_, _, Scalar::Float(number)) => float(number, context.size(&value.ty)),
            (Some(Style::Float), _, Scalar::Integer(number)) => number.to_string(),
            (_, Shape::Scalar(Encoding::Bool, _), _) if bits <= 1 => (bits == 1).to_string(),
            (_, Shape::Scalar(Encoding::Unsigned, _), _) => bits.to_string(),
            (_, Shape::Enum(enumeration), _) => enumerator(enumeration, scalar.integer()),
            (_, Shape::Pointer(to), _) => {
                let pointee = context.dereference(value).ok().and_then(|it| it.address());
                let Some(address) = pointee.or(context.target.pointee(bits as u64).ok()).filter(|_| bits != 0) else {
                    return Ok(format!("{bits:#x}"));
                };
                let is_text = context.is_character(&to) || self.style == Some(Style::String) && context.size(&to) == 1;
                if is_text { format!("{bits:#x} {}", self.string(address)) } else { self.pointer(address) }
            }
            _ => scalar.integer().to_string(),
        })
    }

    fn pointer(&self, address: Address) -> String {
        let Some(object) = self.context.target.object_at(address) else { return format!("{:#x}", address.offset) };
        match address.offset - object.address.offset {
            0 => format!("{:#x} <{}>", address.offset, demangle(object.name)),
            within => format!("{:#x} <{}+{within}>", address.offset, demangle(object.name)),
        }
    }

    fn string(&self, start: Address) -> String {
        let mut bytes = Vec::new();
        for index in 0..MOST_SHOWN {
            match self
                .context
                .bits(&Value::new(Ty::Plain(Encoding::UnsignedChar, 1), Storage::Memory(start.plus(index))))
            {
                Ok((0, _)) => return quoted(&bytes),
                Ok((byte, _)) => bytes.push(byte as u8),
                Err(problem) if index == 0 && problem.code == Value::OPTIMISED_OUT => return OPTIMISED_OUT.into(),
                Err(_) if index == 0 => return "<unreadable>".into(),
                Err(_) => break,
            }
        }
        quoted(&bytes) + "..."
    }

    fn array(&mut self, value: &Value, of: &Ty, count: u64, depth: usize) -> Result<String, Diagnostic> {
        let (context, size) = (self.context, self.context.size(of));
        let element = |index: u64| value.part(index.saturating_mul(size), of.clone());
        let is_text = match self.style {
            None => context.is_character(of),
            Some(style) => style == Style::String && size == 1,
        };
        let bytes =
            || (0..count.min(MOST_READ)).map(|index| Some(context.bits(&element(index)).ok()?.0 as u8)).collect();
        if let Some(bytes) = is_text.then(bytes).and_then(|bytes: Option<Vec<u8>>| bytes) {
            let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            let shown = length.min(MOST_SHOWN as usize);
            return Ok(quoted(&bytes[..shown]) + if shown < length { "..." } else { "" });
        }
        let (mut runs, mut index) = (Vec::<(String, usize)>::new(), 0);
        while index < count && self.room > 0 && self.work > 0 {
            let room = self.room;
            let text = self.value(&element(index), depth + 1)?;
            match runs.last_mut() {
                Some((last, repeats)) if *last == text => {
                    *repeats += 1;
                    self.room = if *repeats > MOST_REPEATS { room } else { self.room };
                }
                _ => runs.push((text, 1)),
            }
            index += 1;
        }
        if index == count && matches!(&runs[..], [(only, _)] if only == OPTIMISED_OUT) {
            return Ok(OPTIMISED_OUT.into());
        }
        let run = |(text, repeats): (String, usize)| match repeats > MOST_REPEATS {
            true => format!("{text} <repeats {repeats} times>"),
            false => vec![text; repeats].join(", "),
        };
        let parts: Vec<_> = runs.into_iter().map(run).collect();
        Ok(format!("{{{}{}}}", parts.join(", "), if index < count { "..." } else { "" }))
    }
}
