//! The kinds of loop that people write for signals and images. Each function gives the body of a [`Kernel`].

use std::fmt::Write;

use fastrand::Rng;

use super::expression::{Expression, Leaves, Table, Type};
use super::kernel::{Kernel, each};
use crate::pick;

fn depth(rng: &mut Rng) -> u32 {
    pick(rng, &[1, 1, 1, 2, 2, 3])
}

/// Most arrays of a loop have one type.
fn akin(ty: Type, rng: &mut Rng) -> Type {
    if rng.u32(..4) == 0 { Type::draw(rng) } else { ty }
}

fn leaves<'a>(kernel: &mut Kernel, ty: Type, table: &'a Table, rng: &mut Rng) -> Leaves<'a> {
    let mut lanes = kernel.input(ty, rng);
    for _ in 0..pick(rng, &[0, 1, 1, 1, 2]) {
        lanes.extend(kernel.input(akin(ty, rng), rng));
    }
    if rng.u32(..12) == 0 {
        lanes.push(Expression::in_c(Type { bits: 16, is_signed: true }, "(int)i".into()));
    }
    let scalar = Some(Expression::in_c(Type { bits: 8, is_signed: true }, "s".into()));
    Leaves { lanes, scalar, table: Some(table) }
}

/// A value on its way into an element: cut, saturated, or rounded and saturated.
fn fitted(value: Expression, ty: Type, rng: &mut Rng) -> String {
    let shift = rng.i64(1..=8);
    match rng.u32(..6) {
        0 => value.saturate(ty).c,
        1 => {
            value.add(&Expression::constant(1 << (shift - 1))).shift_right(&Expression::constant(shift)).saturate(ty).c
        }
        _ => value.c,
    }
}

/// A statement or two that store into a new array, which they may also read.
fn stores(kernel: &mut Kernel, ty: Type, leaves: &mut Leaves, rng: &mut Rng) -> String {
    let array = kernel.array(ty, true);
    if rng.u32(..4) == 0 {
        leaves.lanes.push(Expression::in_c(ty, kernel.element(array, rng)));
    }
    let places = match rng.u32(..12) {
        0 => vec![kernel.strided(array, 2, 0), kernel.strided(array, 2, 1)],
        _ => vec![kernel.element(array, rng)],
    };
    let store = |place| {
        let value = fitted(leaves.draw(depth(rng), rng), ty, rng);
        format!("{}{place} = {value};\n", condition(leaves, 10, rng))
    };
    places.into_iter().map(store).collect()
}

/// An `if`, once in so many times.
fn condition(leaves: &Leaves, rarity: u32, rng: &mut Rng) -> String {
    let other = if rng.bool() { leaves.draw(0, rng) } else { Expression::constant(rng.i64(0..100)) };
    if rng.u32(..rarity) == 0 { format!("if {} ", leaves.draw(0, rng).compare(&other, rng).c) } else { String::new() }
}

pub fn map(kernel: &mut Kernel, table: &Table, rng: &mut Rng) -> String {
    let ty = Type::draw(rng);
    let mut leaves = leaves(kernel, ty, table, rng);
    let count = pick(rng, &[1, 1, 1, 2]);
    let stores: String = (0..count).map(|_| stores(kernel, akin(ty, rng), &mut leaves, rng)).collect();
    format!("{}\n{stores}}}\nreturn 0;\n", each(rng))
}

/// What a reduction takes in: a product, a distance, an element or anything.
fn term(leaves: &Leaves, rng: &mut Rng) -> Expression {
    let (a, b) = (&leaves.lanes[0], &leaves.lanes[leaves.lanes.len() - 1]);
    match rng.u32(..8) {
        0..=2 => a.multiply(b),
        3 => a.subtract(b).magnitude(),
        4 => a.subtract(b).multiply(&a.subtract(b)),
        5 => a.clone(),
        _ => leaves.draw(depth(rng), rng),
    }
}

/// The type of a variable that sums so many terms, and one more, without undefined overflow.
pub fn sum_type(term: &Expression, count: u32, rng: &mut Rng) -> &'static str {
    match rng.u32(..8) {
        0 => "s64",
        1 if term.can_sum(2 * count + 2) => pick(rng, &["s16", "u16", "u8"]),
        2..=6 if term.can_sum(2 * count + 2) => "s32",
        _ => "u32",
    }
}

pub fn reduction(kernel: &mut Kernel, table: &Table, rng: &mut Rng) -> String {
    let ty = Type::draw(rng);
    let mut leaves = leaves(kernel, ty, table, rng);
    let (mut start, mut steps, mut result) = (String::new(), String::new(), Vec::new());
    for name in ["first", "second"].into_iter().take(pick(rng, &[1, 1, 2])) {
        let (term, guard) = (term(&leaves, rng), condition(&leaves, 5, rng));
        let (own, step) = match rng.u32(..8) {
            0 | 1 => {
                let value = if rng.bool() { leaves.lanes[0].c.clone() } else { term.cast(ty).c };
                (ty.to_string(), format!("= {}({name}, {value})", pick(rng, &["MIN", "MAX"])))
            }
            2 => (akin(ty, rng).to_string(), format!("{} {}", pick(rng, &["^=", "|=", "&="]), term.c)),
            _ => {
                let sign = pick(rng, &["+=", "+=", "+=", "-="]);
                (sum_type(&term, kernel.most, rng).into(), format!("{sign} {}", term.c))
            }
        };
        let _ = writeln!(start, "{own} {name} = {};", pick(rng, &["0", "0", "s", "-1"]));
        let _ = writeln!(steps, "{guard}{name} {step};");
        result.push(format!("(u64){name}"));
    }
    if rng.u32(..6) == 0 {
        steps += &stores(kernel, ty, &mut leaves, rng);
    }
    format!("{start}{}\n{steps}}}\nreturn {};\n", each(rng), result.join(" * 2 + "))
}

/// A filter, or a matrix times a vector by rows or by columns. Some vectorise only along the outer loop.
pub fn nest(kernel: &mut Kernel, table: &Table, rng: &mut Rng) -> String {
    let (ty, most, taps) = (Type::draw(rng), kernel.most, pick(rng, &[2, 3, 3, 5, 8, 9, 16, 19, 32]));
    let (weight_type, result_type) = (akin(ty, rng), akin(ty, rng));
    let (data, weights, results) =
        (kernel.array(ty, false), kernel.array(weight_type, false), kernel.array(result_type, true));
    let (index, limit) = match rng.u32(..6) {
        0 | 1 => ("i + t".into(), most + taps),
        2 => (format!("i + {taps} - t"), most + taps + 1),
        3 => (format!("i * {taps} + t"), most * taps),
        4 => ("t * n + i".into(), most * taps),
        _ => ("2 * i + t".into(), 2 * most + taps),
    };
    let sample = Expression::in_c(ty, kernel.at(data, &index, limit));
    let weight = Expression::in_c(weight_type, kernel.at(weights, "t", taps));
    let term = term(&Leaves { lanes: vec![sample, weight], scalar: None, table: Some(table) }, rng);
    let bound = if rng.u32(..4) == 0 { format!("{taps} - (s & 1)") } else { taps.to_string() };
    let (outer, inner, place) =
        (each(rng), format!("for (int t = 0; t < {bound}; t++) {{"), kernel.strided(results, 1, 0));
    if rng.u32(..5) == 0 {
        let sum = Expression::in_c(result_type, place.clone()).add(&term);
        return format!("{inner}\n{outer}\n{place} = {};\n}}\n}}\nreturn 0;\n", sum.c);
    }
    let own = sum_type(&term, taps, rng);
    let sum = Expression::in_c(Type::S32, if own == "s32" { "sum" } else { "(s32)sum" }.into());
    let result = fitted(sum, result_type, rng);
    format!("{outer}\n{own} sum = 0;\n{inner}\nsum += {};\n}}\n{place} = {result};\n}}\nreturn 0;\n", term.c)
}

/// Elements are below 328 in magnitude. Three steps stay finite, and far from any NaN.
pub fn floats(kernel: &mut Kernel, rng: &mut Rng) -> String {
    let arrays = [(); 2].map(|()| kernel.array("float", false));
    let mut value = match rng.u32(..4) {
        0 => format!("(float){}", kernel.input(Type { bits: 16, is_signed: rng.bool() }, rng)[0].c),
        _ => kernel.element(arrays[0], rng),
    };
    for _ in 0..depth(rng) {
        let other = match rng.u32(..6) {
            0 => pick(rng, &["0.5f", "3.3f", "0.0f", "(float)s"]).into(),
            _ => kernel.element(pick(rng, &arrays), rng),
        };
        value = match rng.u32(..9) {
            0..=4 => format!("({value} {} {other})", pick(rng, &['+', '-', '*'])),
            5 => format!("({value} / (__builtin_fabsf({other}) + 1))"),
            6 | 7 => format!("{}({value}, {other})", pick(rng, &["MIN", "MAX"])),
            _ => format!("({other} >= 1 ? -{value} : 2)"),
        };
    }
    let (ty, value) = match rng.u32(..6) {
        // The order of these additions shows in the result, so it must be kept.
        0 => return format!("float sum = 0;\n{}\nsum += {value};\n}}\nreturn bits_of(sum);\n", each(rng)),
        1 => ("s32", format!("CLAMP({value}, -1e9f, 1e9f)")),
        _ => ("float", value),
    };
    let results = kernel.array(ty, true);
    format!("{}\n{} = {value};\n}}\nreturn 0;\n", each(rng), kernel.element(results, rng))
}

/// Arithmetic on `vector_size` types of about `bytes` bytes. Lanes are unsigned wherever they could overflow.
pub fn vector_types(kernel: &mut Kernel, bytes: u32, rng: &mut Rng) -> String {
    let (ty, other) = (Type { is_signed: false, ..Type::draw(rng) }, pick(rng, &[bytes / 2, 2 * bytes, 16]).min(64));
    let lanes = (pick(rng, &[bytes, bytes, other]) * 8 / ty.bits).max(2);
    let (bits, size) = (ty.bits, lanes * ty.bits / 8);
    let [plain, signed, wide, step] = ["V", "S", "W", "step"].map(|stem| kernel.own(stem));
    let mut statements = String::new();
    for _ in 0..rng.u32(1..=4) {
        let ([a, b], count) = ([(); 2].map(|()| pick(rng, &['x', 'y', 'z'])), rng.u32(1..bits));
        let value = match rng.u32(..14) {
            0..=4 => format!("x {} {b}", pick(rng, &["+", "-", "*", "&", "|", "^", "& ~"])),
            5 => format!("y + (x {} {count})", pick(rng, &["<<", ">>", "/"])),
            6 => format!("y ^ ({plain})(({signed})x >> {count})"),
            7 => format!("x + ({plain})(({signed}){a} {} ({signed})y)", pick(rng, &[">", "<=", "=="])),
            8 => format!("(x & ({plain})(x > y)) | (y & ({plain})(x <= y))"),
            9 => format!("x * ({ty})s"),
            10 => format!("x << ({b} & 7)"),
            11 => {
                let product = format!("__builtin_convertvector(x, {wide}) * __builtin_convertvector({b}, {wide})");
                format!("__builtin_convertvector({product} >> {count}, {plain})")
            }
            _ => {
                let (style, start) = (rng.u32(..5), rng.u32(..lanes));
                let source = |lane: u32| match style {
                    0 => lanes - 1 - lane,
                    1 => start + lane,
                    2 => lane / 2 + lane % 2 * lanes,
                    3 => 2 * lane + start % 2,
                    _ => rng.u32(..2 * lanes),
                };
                let sources: Vec<_> = (0..lanes).map(source).map(|lane| lane.to_string()).collect();
                format!("__builtin_shufflevector(x, {b}, {})", sources.join(", "))
            }
        };
        let _ = writeln!(statements, "x = {value};");
    }
    if rng.u32(..4) == 0 {
        let _ = writeln!(statements, "x[{}] = y[s & {}];", rng.u32(..lanes), lanes - 1);
    }
    kernel.declarations = format!(
        "typedef {ty} {plain} VECTOR({size});\ntypedef s{bits} {signed} VECTOR({size});\n\
         typedef u{} {wide} VECTOR({});\n\
         {} {plain} {step}({plain} x, {plain} y, {plain} z, int s) {{\n{statements}return x;\n}}\n",
        2 * bits,
        2 * size,
        pick(rng, &["INLINE", "INLINE", "KERNEL"]),
    );
    let [x, y, result] = [false, false, true].map(|is_written| {
        let array = kernel.array(ty, is_written);
        kernel.strided(array, 1, 0)
    });
    format!(
        "{plain} x, y, z = {{1, 2}};\nfor (int i = 0; i + {lanes} <= n; i += {lanes}) {{\n\
         memcpy(&x, &{x}, sizeof x);\nmemcpy(&y, &{y}, sizeof y);\nx = {step}(x, y, z, s);\nz += x;\n\
         memcpy(&{result}, &x, sizeof x);\n}}\nreturn z[{}];\n",
        rng.u32(..lanes)
    )
}
