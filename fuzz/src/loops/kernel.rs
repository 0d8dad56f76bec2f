//! The frame of one generated function: its arrays, its count, and the code that calls it and prints a checksum.
//!
//! A body may use `n` and the scalar `s`. It asks for each element that it touches, and the array grows to hold it.

use std::fmt::Write;

use fastrand::Rng;

use super::expression::{Expression, Type};
use crate::pick;

/// How the function gets at its arrays, which decides what the compiler can know of them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    Globals,
    Restricted,
    /// Plain pointers. The first that is written points into another of its type, if there is one.
    Overlapping,
}

struct Array {
    ty: String,
    length: u32,
    is_written: bool,
}

pub struct Kernel {
    number: usize,
    /// The greatest `n`.
    pub most: u32,
    is_count_constant: bool,
    passing: Passing,
    /// The lanes of the machine's vectors, if they are bytes.
    bytes: u32,
    arrays: Vec<Array>,
    /// What stands before the function.
    pub declarations: String,
}

impl Kernel {
    pub fn draw(number: usize, bytes: u32, rng: &mut Rng) -> Self {
        let is_count_constant = rng.u32(..3) == 0;
        let whole = bytes.max(8) * pick(rng, &[1, 2, 2, 3, 5]).min(256 / bytes);
        let most = if is_count_constant && rng.bool() { whole >> rng.u32(..2) } else { whole + rng.u32(..bytes) };
        let passing = pick(rng, &[Passing::Globals, Passing::Restricted, Passing::Overlapping]);
        Self { number, most, is_count_constant, passing, bytes, arrays: Vec::new(), declarations: String::new() }
    }

    /// For a body that reads several elements before it writes any, unlike the host's.
    pub fn forbid_overlap(&mut self) {
        self.passing = Passing::Restricted;
    }

    /// A name that no other kernel has.
    pub fn own(&self, stem: &str) -> String {
        format!("{stem}{}", self.number)
    }

    pub fn array(&mut self, ty: impl ToString, is_written: bool) -> usize {
        self.arrays.push(Array { ty: ty.to_string(), length: 1, is_written });
        self.arrays.len() - 1
    }

    fn name(&self, array: usize) -> String {
        self.own(&char::from(b'a' + array as u8).to_string())
    }

    /// The element at an index that stays below `limit`.
    pub fn at(&mut self, array: usize, index: &str, limit: u32) -> String {
        self.arrays[array].length = self.arrays[array].length.max(limit);
        format!("{}[{index}]", self.name(array))
    }

    /// The element `stride * i + offset`.
    pub fn strided(&mut self, array: usize, stride: u32, offset: u32) -> String {
        let scaled = if stride == 1 { "i".into() } else { format!("{stride} * i") };
        let index = if offset == 0 { scaled } else { format!("{scaled} + {offset}") };
        self.at(array, &index, stride * self.most + offset)
    }

    /// An element for iteration `i`, most often the `i`th.
    pub fn element(&mut self, array: usize, rng: &mut Rng) -> String {
        match rng.u32(..16) {
            0 => self.at(array, "n - 1 - i", self.most),
            1 => {
                let stride = rng.u32(2..=4);
                self.strided(array, stride, rng.u32(..stride))
            }
            2..=4 => self.strided(array, 1, pick(rng, &[1, 1, 2, 3, self.bytes / 2, self.bytes, self.bytes + 1])),
            _ => self.strided(array, 1, 0),
        }
    }

    /// Elements of a new array.
    pub fn input(&mut self, ty: Type, rng: &mut Rng) -> Vec<Expression> {
        let array = self.array(ty, false);
        (0..pick(rng, &[1, 1, 1, 2, 3])).map(|_| Expression::in_c(ty, self.element(array, rng))).collect()
    }

    /// The text of it all. `body` has a statement or a brace on each line, and returns a number.
    pub fn finish(mut self, title: &str, body: &str, rng: &mut Rng) -> String {
        let (name, arrays) = (self.own(title), 0..self.arrays.len());
        let mut homes: Vec<_> = arrays.clone().map(|array| (array, pick(rng, &[0, 0, 1, 3]))).collect();
        if let Some([written, read]) = self.overlap() {
            let near = [1, 2, self.bytes / 4, self.bytes / 2, self.bytes - 1, self.bytes, 2 * self.bytes, 0];
            let gap = pick(rng, &near);
            [homes[written], homes[read]] =
                if rng.bool() { [(read, gap), (read, 0)] } else { [(read, 0), (read, gap)] };
        }
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (array, &(home, offset)) in homes.iter().enumerate().filter(|_| self.passing != Passing::Globals) {
            let Array { ty, is_written, .. } = &self.arrays[array];
            let (constness, promise) = (if *is_written { "" } else { "const " }, self.passing == Passing::Restricted);
            parameters.push(format!("{constness}{ty} *{}{}", if promise { "restrict " } else { "" }, self.name(array)));
            arguments.push(format!("{} + {offset} + zero", self.name(home)));
        }
        // Room past the end shows a store that goes too far.
        let room = |home| homes.iter().zip(&self.arrays).filter(move |(it, _)| it.0 == home);
        let lengths = arrays.clone().map(|home| room(home).map(|(it, array)| it.1 + array.length).max());
        let (mut text, mut fills, mut mixes) =
            (std::mem::take(&mut self.declarations), [const { String::new() }; 2], String::new());
        for (home, length) in lengths.enumerate().filter_map(|(home, length)| Some((home, length?))) {
            let (ty, array) = (&self.arrays[home].ty, self.name(home));
            let is_written = room(home).any(|(_, it)| it.is_written);
            let _ = writeln!(text, "static {ty} {array}[{}];", length + 2 * u32::from(is_written));
            let _ = writeln!(fills[usize::from(is_written)], "FILL({ty}, {array});");
            if is_written {
                let _ = writeln!(mixes, "MIX({ty}, {array});");
            }
        }

        let (count, runs) = if self.is_count_constant {
            (format!("const int n = {};\n", self.most), "for (int run = zero; run < 3; run++)".into())
        } else {
            parameters.push("int n".into());
            arguments.push("n".into());
            // An odd step meets many remainders of any power of two.
            (String::new(), format!("for (int n = zero; n <= {}; n += {})", self.most, (self.most / 40) | 1))
        };
        parameters.push("int s".into());
        arguments.push("(s8)draw(0x80)".into());
        let (parameters, arguments, seed) = (parameters.join(", "), arguments.join(", "), rng.u16(..));
        let [once, each_time] = fills;
        let _ = write!(
            text,
            "KERNEL u64 {name}({parameters}) {{\n{count}{body}}}\n\
             TRY({}) {{\nstart({seed});\n{once}{runs} {{\n{each_time}mix_long({name}({arguments}));\n{mixes}}}\n\
             show(\"{name}\");\n}}\n",
            self.number
        );
        indented(&text)
    }

    /// An array that is written, and another that it may lie in.
    fn overlap(&self) -> Option<[usize; 2]> {
        let written = self.arrays.iter().position(|it| it.is_written)?;
        // A float that went round and round could leave the range of an integer.
        let suits = |it: &Array| !it.is_written && it.ty == self.arrays[written].ty && it.ty != "float";
        Some([written, self.arrays.iter().position(suits)?]).filter(|_| self.passing == Passing::Overlapping)
    }
}

/// The head of a loop in which `i` takes each value below `n`.
pub fn each(rng: &mut Rng) -> &'static str {
    match rng.u32(..10) {
        0 => "for (int i = n - 1; i >= 0; i--) {",
        1 => "for (unsigned i = 0; i < (unsigned)n; i++) {",
        2 => "for (size_t i = 0; i != (size_t)n; i++) {",
        _ => "for (int i = 0; i < n; i++) {",
    }
}

fn indented(text: &str) -> String {
    let (mut all, mut depth) = (String::new(), 0);
    for line in text.lines() {
        depth -= usize::from(line.starts_with('}'));
        let _ = writeln!(all, "{}{line}", if line.starts_with('#') { String::new() } else { "    ".repeat(depth) });
        depth += usize::from(line.ends_with('{'));
    }
    all
}
