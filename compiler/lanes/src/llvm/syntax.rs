//! Types, constants and single instructions.

use std::fmt;

use tram_osal::{Primitive, mask};

/// The type of a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub bits: u32,
    pub is_float: bool,
}

/// A number of at most 64 bits, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub element: Element,
    /// None for a scalar.
    pub lanes: Option<u32>,
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Typed<'a> {
    pub ty: Type,
    pub text: &'a str,
}

/// One line, cut at its outermost commas.
pub struct Instruction<'a> {
    pub result: Option<&'a str>,
    pub opcode: &'a str,
    /// The words between the opcode and the first type, such as `nsw` or a predicate.
    pub flags: Vec<&'a str>,
    /// What follows them, but for the metadata.
    pub fields: Vec<&'a str>,
    /// Each as `!kind !number`.
    pub metadata: Vec<&'a str>,
}

impl Element {
    pub fn integer(bits: u32) -> Self {
        Self { bits, is_float: false }
    }

    fn parse(text: &str) -> Option<Self> {
        let float = |bits| Some(Self { bits, is_float: true });
        match text {
            "half" => float(16),
            "float" => float(32),
            "double" => float(64),
            _ => text.strip_prefix('i')?.parse().ok().filter(|bits| (1..=64).contains(bits)).map(Self::integer),
        }
    }

    /// The bits of a literal. A single float is spelled as the double of the same value.
    fn literal(self, text: &str) -> Option<u64> {
        if !self.is_float {
            let number = text.parse::<i64>().ok().or_else(|| text.parse::<bool>().ok().map(i64::from))?;
            return Some(number as u64 & mask(self.bits));
        }
        if let Some(digits) = text.strip_prefix("0xH") {
            return u64::from_str_radix(digits, 16).ok();
        }
        let double = match text.strip_prefix("0x") {
            Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
            None => text.parse().ok()?,
        };
        // Converting would lose a NaN's payload.
        Primitive::FloatConvert.compute(self.bits, 64, [double.to_bits(), 0, 0]).filter(|_| !double.is_nan())
    }
}

impl Type {
    pub fn vector(bits: u32, lanes: u32) -> Self {
        Self { element: Element::integer(bits), lanes: Some(lanes) }
    }

    pub fn scalar(bits: u32) -> Self {
        Self { element: Element::integer(bits), lanes: None }
    }

    /// The type at the start of the text, and what follows it.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let Some(inner) = text.strip_prefix('<') else {
            let (element, rest) = text.split_once(' ').unwrap_or((text, ""));
            return Some((Self { element: Element::parse(element)?, lanes: None }, rest));
        };
        let (inner, rest) = inner.split_once('>')?;
        let (lanes, element) = inner.split_once(" x ")?;
        Some((Self { element: Element::parse(element)?, lanes: Some(lanes.parse().ok()?) }, rest.trim_start()))
    }
}

impl<'a> Typed<'a> {
    /// Reads a type and a value. An argument's attributes between them are skipped.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (ty, rest) = Type::split(text)?;
        let words = split(rest, ' ');
        let count = if words.len() > 1 && words[words.len() - 2] == "splat" { 2 } else { 1 };
        let is_expression = count == 1 && words.last()?.starts_with('(');
        let start = if is_expression { 0 } else { offset(rest, words[words.len() - count]) };
        Some(Self { ty, text: &rest[start..] })
    }

    /// The lanes of a constant, with none for one that may be anything. A scalar has one.
    pub fn constant(self) -> Option<Vec<Option<u64>>> {
        let lane = |text: &str| match text {
            "poison" | "undef" => Some(None),
            "zeroinitializer" => Some(Some(0)),
            _ => self.ty.element.literal(text).map(Some),
        };
        let typed = |text: &str| lane(text.split_once(' ')?.1);
        if let Some(list) = self.text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
            return split(list, ',').into_iter().map(typed).collect();
        }
        let splat = self.text.strip_prefix("splat (").and_then(|rest| rest.strip_suffix(')'));
        Some(vec![splat.map_or_else(|| lane(self.text), typed)?; self.ty.lanes.unwrap_or(1) as usize])
    }
}

impl<'a> Instruction<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim();
        let result = names(line).next().filter(|name| line.starts_with(name));
        let rest = result.map_or(Some(line), |name| line[name.len()..].strip_prefix(" = "))?;
        let rest = ["tail ", "notail "].iter().find_map(|word| rest.strip_prefix(word)).unwrap_or(rest);
        let (metadata, mut fields): (Vec<_>, Vec<_>) = split(rest, ',').into_iter().partition(|it| it.starts_with('!'));
        let head = *fields.first()?;
        let words = split(head, ' ');
        let is_type = |word: &&str| word.starts_with(['<', '{', '[']) || Element::parse(word).is_some();
        let flags: Vec<_> = words[1..].iter().copied().take_while(|word| !is_type(word)).collect();
        fields[0] = words.get(1 + flags.len()).map_or("", |first| &head[offset(head, first)..]);
        Some(Self { result, opcode: words[0], flags, fields, metadata })
    }

    pub fn operand(&self, index: usize) -> Option<Typed<'a>> {
        Typed::parse(self.fields.get(index)?)
    }

    /// Both operands of an instruction that spells their type once.
    pub fn pair(&self) -> Option<[Typed<'a>; 2]> {
        let first = self.operand(0)?;
        Some([first, Typed { text: self.fields.get(1)?, ..first }])
    }

    /// The operand of a cast, and the new type.
    pub fn cast(&self) -> Option<(Typed<'a>, Type)> {
        let (from, to) = self.fields[0].rsplit_once(" to ")?;
        Some((Typed::parse(from)?, Type::split(to)?.0))
    }

    /// The type of a call of one of LLVM's intrinsics, its name without `llvm.` and the type, and its arguments.
    pub fn intrinsic(&self) -> Option<(Type, &'a str, Vec<Typed<'a>>)> {
        let (ty, rest) = Type::split(self.fields[0]).filter(|_| self.opcode == "call")?;
        let (name, rest) = rest.strip_prefix("@llvm.")?.split_once('(')?;
        let arguments = split(rest.rsplit_once(')')?.0, ',').into_iter().map(Typed::parse).collect::<Option<_>>()?;
        Some((ty, name.rsplit_once('.')?.0, arguments))
    }

    /// The type of a phi, and each value with the block that it comes from.
    pub fn incoming(&self) -> Option<(Type, Vec<(Typed<'a>, &'a str)>)> {
        let (ty, first) = Type::split(self.fields[0])?;
        let entry = |field: &'a str| match split(field.strip_prefix('[')?.strip_suffix(']')?, ',')[..] {
            [text, block] => Some((Typed { ty, text }, block)),
            _ => None,
        };
        Some((ty, [first].into_iter().chain(self.fields[1..].iter().copied()).map(entry).collect::<Option<_>>()?))
    }

    /// The pointer of a plain load or store in address space 0, and its alignment in bytes.
    pub fn address(&self) -> Option<(&'a str, u32)> {
        let [_, pointer, alignment] = self.fields[..] else { return None };
        let pointer = pointer.strip_prefix("ptr ").filter(|rest| !rest.starts_with("addrspace"))?;
        Some((pointer, alignment.strip_prefix("align ")?.parse().ok()?)).filter(|_| !self.flags.contains(&"atomic"))
    }

    /// The metadata of these kinds, as it ends a line.
    pub fn tail(&self, kinds: &[&str]) -> String {
        let is_wanted = |entry: &&&str| entry.split(' ').next().is_some_and(|kind| kinds.contains(&&kind[1..]));
        self.metadata.iter().filter(is_wanted).flat_map(|entry| [", ", entry]).collect()
    }
}

/// The local names in a line, each with its `%`.
pub fn names(line: &str) -> impl Iterator<Item = &str> {
    line.match_indices('%').map(move |(start, _)| {
        let rest = &line[start + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|end| end + 2),
            None => rest.find(|it: char| !it.is_ascii_alphanumeric() && !"-$._".contains(it)),
        };
        &line[start..=start + length.unwrap_or(rest.len())]
    })
}

/// Cuts the text at each separator that no bracket or quotation encloses.
fn split(text: &str, separator: char) -> Vec<&str> {
    let (mut depth, mut is_quoted) = (0, false);
    let is_cut = |letter: char| {
        match letter {
            '"' => is_quoted = !is_quoted,
            '(' | '<' | '[' | '{' if !is_quoted => depth += 1,
            ')' | '>' | ']' | '}' if !is_quoted => depth -= 1,
            _ => {}
        }
        letter == separator && depth == 0 && !is_quoted
    };
    text.split(is_cut).map(str::trim).collect()
}

/// Where a part of the text starts in it.
fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.is_float, self.bits) {
            (false, bits) => write!(f, "i{bits}"),
            (true, 16) => f.write_str("half"),
            (true, 32) => f.write_str("float"),
            (true, _) => f.write_str("double"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(f, "<{lanes} x {}>", self.element),
            None => write!(f, "{}", self.element),
        }
    }
}

impl fmt::Display for Typed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}
