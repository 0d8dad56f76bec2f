//! Programs of loops that can be vectorised, which Csmith's seldom can, and operations for them.
//!
//! The loops are well defined by construction. Each kernel is one paragraph of the source, owes nothing to the others,
//! and prints a checksum of its own before `main` starts.

mod custom;
mod expression;
mod kernel;
mod shapes;

use fastrand::Rng;
use tram_adf::Machine;
use tram_osal::Module;

use crate::pick;
use crate::vectors::{self, Vectors};
use custom::Custom;
use expression::Table;
use kernel::Kernel;

/// The name and text of the header that the source includes.
pub const PRELUDE: (&str, &str) = ("loops.h", include_str!("prelude.h"));

pub struct Loops {
    /// The `.opp` file.
    pub opset: String,
    pub c: String,
}

/// Gives the machine up to three operations with lanes, tables or state. The source has loops for those, and
/// `count` others.
pub fn add_random(machine: &mut Machine, vectors: Option<Vectors>, count: usize, rng: &mut Rng) -> Loops {
    let (table, width) = (Table::draw(rng), vectors.map(|it| it.width));
    let (bytes, mut module) = (width.unwrap_or(128) / 8, Module::new("loops.opp"));
    let mut paragraphs = vec![format!("#include \"{}\"\n{}", PRELUDE.0, table.c())];
    let mut add = |title: &str, body: &dyn Fn(&mut Kernel, &mut Rng) -> String, rng: &mut Rng| {
        let mut kernel = Kernel::draw(paragraphs.len(), bytes, rng);
        let body = body(&mut kernel, rng);
        paragraphs.push(kernel.finish(title, &body, rng));
    };
    for number in 0..rng.usize(..=3) {
        let custom = Custom::draw(number, width, &table, rng);
        let operations = custom.operations(&table);
        vectors::add_unit(machine, &operations[0].name, &operations, rng);
        operations.into_iter().for_each(|operation| module.push(operation));
        add("plain", &|kernel, rng| custom.plain_loop(kernel, rng), rng);
        // Not always, since a macro takes the unit's state away from plain C.
        if rng.bool() && (!custom.has_lanes() || vectors.is_some_and(|it| it.take_macros)) {
            add("by_macro", &|kernel, _| custom.macro_loop(kernel), rng);
        }
    }
    let floats = if vectors.is_some_and(|it| it.have_floats) { "floats" } else { "map" };
    for _ in 0..count {
        let title = match rng.u32(..30) {
            0 => "floats",
            _ => pick(rng, &["map", "map", "map", floats, floats, "reduction", "reduction", "nest", "nest", "typed"]),
        };
        let body = |kernel: &mut Kernel, rng: &mut Rng| match title {
            "map" => shapes::map(kernel, &table, rng),
            "reduction" => shapes::reduction(kernel, &table, rng),
            "nest" => shapes::nest(kernel, &table, rng),
            "floats" => shapes::floats(kernel, rng),
            _ => shapes::vector_types(kernel, bytes, rng),
        };
        add(title, &body, rng);
    }
    Loops { opset: module.to_xml(), c: paragraphs.join("\n") }
}
