//! Random integer expressions, written both as C and in the DAG language.
//!
//! Each knows the range of its value. So the C is what a person would write, in `int`, wherever that cannot overflow,
//! and goes through `unsigned` only where it could.

use std::fmt;

use fastrand::Rng;

use crate::pick;

/// The type of a lane. It has the same name in C and in a DAG.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub bits: u32,
    pub is_signed: bool,
}

impl Type {
    pub const S32: Self = Self { bits: 32, is_signed: true };
    pub const U32: Self = Self { bits: 32, is_signed: false };

    pub fn draw(rng: &mut Rng) -> Self {
        Self { bits: pick(rng, &[8, 8, 16, 16, 32]), is_signed: rng.bool() }
    }

    fn range(self) -> (i64, i64) {
        if self.is_signed { (-1 << (self.bits - 1), (1 << (self.bits - 1)) - 1) } else { (0, (1 << self.bits) - 1) }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_signed { 's' } else { 'u' }, self.bits)
    }
}

/// Constants that C calls `table`, and a DAG `T`. Their number is a power of two.
pub struct Table {
    ty: Type,
    entries: Vec<i64>,
}

impl Table {
    pub fn draw(rng: &mut Rng) -> Self {
        let ty = Type::draw(rng);
        let (low, high) = ty.range();
        Self { ty, entries: (0..pick(rng, &[2, 16, 16, 64, 256])).map(|_| rng.i64(low..=high)).collect() }
    }

    fn list(&self) -> String {
        self.entries.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")
    }

    pub fn c(&self) -> String {
        format!("static const {} table[] = {{{}}};\n", self.ty, self.list())
    }

    pub fn dag(&self) -> String {
        format!("Table {} T = {{{}}};\n", self.ty, self.list())
    }

    pub fn at(&self, index: &Expression) -> Expression {
        let index = index.bitwise("&", "AND", &Expression::constant(self.entries.len() as i64 - 1));
        Expression::of(self.ty, format!("table[{}]", index.c), format!("T[{}]", index.dag))
    }
}

/// Its type in C is `unsigned` if its range exceeds that of `int`, and is otherwise promoted to `int`.
#[derive(Clone)]
pub struct Expression {
    pub c: String,
    pub dag: String,
    low: i64,
    high: i64,
}

/// What expressions are made of.
pub struct Leaves<'a> {
    /// Values that differ from lane to lane. Every expression holds one.
    pub lanes: Vec<Expression>,
    /// A value that is the same in all, and not constant.
    pub scalar: Option<Expression>,
    pub table: Option<&'a Table>,
}

impl Leaves<'_> {
    pub fn draw(&self, depth: u32, rng: &mut Rng) -> Expression {
        self.grow(self.lanes[rng.usize(..self.lanes.len())].clone(), depth, rng)
    }

    /// So many steps on top of `a`.
    pub fn grow(&self, a: Expression, depth: u32, rng: &mut Rng) -> Expression {
        let Some(depth) = depth.checked_sub(1) else { return a };
        let (a, b) = (self.grow(a, depth, rng), self.operand(depth, rng));
        let count = Expression::constant(pick(rng, &[1, 1, 2, 3, 4, 7, 8, 15]));
        match rng.u32(..25) {
            0..=2 => a.add(&b),
            3 | 4 => a.subtract(&b),
            5..=7 => a.multiply(&b),
            8 => {
                let (c, dag) = pick(rng, &[("&", "AND"), ("|", "IOR"), ("^", "XOR")]);
                a.bitwise(c, dag, &b)
            }
            9 => a.extreme("MIN", &b),
            10 => a.extreme("MAX", &b),
            11 => a.subtract(&b).magnitude(),
            12 => a.add(&b).add(&Expression::constant(rng.i64(0..=1))).shift_right(&Expression::constant(1)),
            13 => a.shift_left(&count),
            14 => a.shift_right(&count),
            15 => {
                let count = b.bitwise("&", "AND", &Expression::constant(7));
                if rng.bool() { a.shift_left(&count) } else { a.shift_right(&count) }
            }
            16 => a.divide(rng.u32(..4) == 0, pick(rng, &[2, 3, 4, 5, 7, 9, 10, 16, 255, 1000])),
            17 => a.cast(Type::draw(rng)),
            18 => a.saturated(pick(rng, &[("+", "ADD64"), ("-", "SUB64")]), &b, Type::draw(rng)),
            19 => a.compare(&b, rng),
            20 | 21 => a.compare(&b, rng).select(&self.draw(0, rng), &self.operand(depth, rng)),
            22 => a.high_product(&b, pick(rng, &[15, 16, 31, 32])),
            23 => a.magnitude(),
            _ => self.table.map_or_else(|| a.add(&b), |table| table.at(&a)),
        }
    }

    fn operand(&self, depth: u32, rng: &mut Rng) -> Expression {
        match (rng.u32(..8), &self.scalar) {
            (0, Some(scalar)) => scalar.clone(),
            (0 | 1, _) => {
                let any = rng.i64(-300..=300);
                Expression::constant(pick(rng, &[0, 1, 3, 127, 128, 255, -128, 32767, any, any]))
            }
            _ => self.draw(rng.u32(..=depth) / 2, rng),
        }
    }
}

impl Expression {
    /// Any value of a type.
    pub fn of(ty: Type, c: String, dag: String) -> Self {
        let (low, high) = ty.range();
        Self { c, dag, low, high }
    }

    /// A value that no DAG sees.
    pub fn in_c(ty: Type, c: String) -> Self {
        Self::of(ty, c, String::new())
    }

    pub fn constant(number: i64) -> Self {
        Self { c: number.to_string(), dag: number.to_string(), low: number, high: number }
    }

    /// The result of an operation on words. Without a range it is `unsigned`.
    fn call(c: String, name: &str, inputs: &[&Self], range: Option<(i64, i64)>) -> Self {
        let ty = if range.is_some() { Type::S32 } else { Type::U32 };
        let inputs: Vec<&str> = inputs.iter().map(|input| input.dag.as_str()).collect();
        let (low, high) = range.unwrap_or(ty.range());
        Self { c, dag: format!("cast({ty}, {name}({}))", inputs.join(", ")), low, high }
    }

    fn is_unsigned(&self) -> bool {
        self.high > i32::MAX.into()
    }

    pub fn ty(&self) -> Type {
        if self.is_unsigned() { Type::U32 } else { Type::S32 }
    }

    /// The range, if C computes on these two in `int`.
    fn if_signed(&self, other: &Self, range: (i64, i64)) -> Option<(i64, i64)> {
        (!self.is_unsigned() && !other.is_unsigned()).then_some(range)
    }

    /// Whether an `int` holds the sum of so many such values.
    pub fn can_sum(&self, count: u32) -> bool {
        self.high.max(-self.low) * i64::from(count) <= i32::MAX.into()
    }

    /// `exact` must be greatest and least at the ends of the operands' ranges.
    fn arithmetic(&self, c: &str, name: &str, other: &Self, exact: fn(i64, i64) -> i64) -> Self {
        let corners = [self.low, self.high].map(|a| [other.low, other.high].map(|b| exact(a, b)));
        let range = corners.as_flattened().iter().fold((i64::MAX, i64::MIN), |it, &x| (it.0.min(x), it.1.max(x)));
        let fits = i32::try_from(range.0).is_ok() && i32::try_from(range.1).is_ok();
        let (range, inputs) = (self.if_signed(other, range), [self, other]);
        match range {
            // Shifting a negative number left is undefined.
            Some(_) if !fits || c == "<<" && self.low < 0 => {
                let wrapped = Self::call(format!("((u32){} {c} {})", self.c, other.c), name, &inputs, None);
                let (low, high) = range.filter(|_| fits).unwrap_or(Type::S32.range());
                Self { low, high, ..wrapped.cast(Type::S32) }
            }
            _ => Self::call(format!("({} {c} {})", self.c, other.c), name, &inputs, range),
        }
    }

    pub fn add(&self, other: &Self) -> Self {
        self.arithmetic("+", "ADD", other, i64::saturating_add)
    }

    pub fn subtract(&self, other: &Self) -> Self {
        self.arithmetic("-", "SUB", other, i64::saturating_sub)
    }

    pub fn multiply(&self, other: &Self) -> Self {
        self.arithmetic("*", "MUL", other, i64::saturating_mul)
    }

    fn shift_left(&self, count: &Self) -> Self {
        self.arithmetic("<<", "SHL", count, |value, count| value << count)
    }

    pub fn shift_right(&self, count: &Self) -> Self {
        self.arithmetic(">>", if self.is_unsigned() { "SHRU" } else { "SHR" }, count, |value, count| value >> count)
    }

    fn bitwise(&self, c: &str, name: &str, other: &Self) -> Self {
        let text = format!("({} {c} {})", self.c, other.c);
        if name == "AND" && other.low >= 0 && !other.is_unsigned() {
            let text = if self.is_unsigned() { format!("(s32){text}") } else { text };
            return Self::call(text, name, &[self, other], Some((0, other.high)));
        }
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        let limit = (high.max(!low) as u64 + 1).next_power_of_two() as i64;
        Self::call(text, name, &[self, other], self.if_signed(other, (if low < 0 { -limit } else { 0 }, limit - 1)))
    }

    /// The range of a choice between two values.
    fn either(&self, other: &Self) -> Option<(i64, i64)> {
        self.if_signed(other, (self.low.min(other.low), self.high.max(other.high)))
    }

    fn extreme(&self, name: &str, other: &Self) -> Self {
        let range = self.either(other);
        let operation = format!("{name}{}", if range.is_some() { "" } else { "U" });
        Self::call(format!("{name}({}, {})", self.c, other.c), &operation, &[self, other], range)
    }

    pub fn magnitude(&self) -> Self {
        if self.low >= 0 {
            return self.clone();
        }
        if self.low == i64::from(i32::MIN) {
            let negated = format!("({0} < 0 ? -(u32){0} : (u32){0})", self.c);
            return Self::call(negated, "ABS", &[self], None);
        }
        Self::call(format!("ABS({})", self.c), "ABS", &[self], Some((0, self.high.max(-self.low))))
    }

    fn divide(&self, is_remainder: bool, by: i64) -> Self {
        let (c, name, range) = match is_remainder {
            true => ('%', "MOD", (if self.low < 0 { 1 - by } else { 0 }, by - 1)),
            false => ('/', "DIV", (self.low / by, self.high / by)),
        };
        let (name, by) = (format!("{name}{}", if self.is_unsigned() { "U" } else { "" }), Self::constant(by));
        Self::call(format!("({} {c} {})", self.c, by.c), &name, &[self, &by], self.if_signed(&by, range))
    }

    pub fn cast(&self, ty: Type) -> Self {
        Self::of(ty, format!("({ty}){}", self.c), format!("cast({ty}, {})", self.dag))
    }

    pub fn saturate(&self, ty: Type) -> Self {
        let is_int = !self.is_unsigned() && ty.bits < 32;
        Self::clamp(&format!("{}{}", if is_int { "" } else { "(s64)" }, self.c), &self.dag, ty)
    }

    fn saturated(&self, (c, name): (&str, &str), other: &Self, ty: Type) -> Self {
        let is_int = self.can_sum(2) && other.can_sum(2) && ty.bits < 32;
        let c = format!("{}{} {c} {}", if is_int { "" } else { "(s64)" }, self.c, other.c);
        Self::clamp(&c, &format!("cast(s64, {name}({}, {}))", self.dag, other.dag), ty)
    }

    fn clamp(c: &str, dag: &str, ty: Type) -> Self {
        let (low, high) = ty.range();
        Self::of(ty, format!("({ty})CLAMP({c}, {low}, {high})"), format!("saturate({ty}, {dag})"))
    }

    fn high_product(&self, other: &Self, shift: u32) -> Self {
        let (ty, long) = if self.either(other).is_some() { (Type::S32, "s64") } else { (Type::U32, "u64") };
        let (a, b) = (self.cast(ty), other.cast(ty));
        let dag = format!("cast({ty}, SHR64(MUL64({}, {}), {shift}))", a.dag, b.dag);
        Self::of(ty, format!("({ty})(({long}){} * {} >> {shift})", a.c, b.c), dag)
    }

    pub fn compare(&self, other: &Self, rng: &mut Rng) -> Self {
        let (c, name) = pick(rng, &[(">", "GT"), ("<", "LT"), (">=", "GE"), ("<=", "LE"), ("==", "EQ"), ("!=", "NE")]);
        let suffix = if self.either(other).is_some() || matches!(name, "EQ" | "NE") { "" } else { "U" };
        Self::call(format!("({} {c} {})", self.c, other.c), &format!("{name}{suffix}"), &[self, other], Some((0, 1)))
    }

    /// This must be a comparison.
    fn select(&self, yes: &Self, no: &Self) -> Self {
        Self::call(format!("({} ? {} : {})", self.c, yes.c, no.c), "SELECT", &[yes, no, self], yes.either(no))
    }
}
