//! Vector units against their own testbenches, and what they share.

use rayon::prelude::*;
use tram_adf::Part;
use tram_hdl_gen::Cost;
use tram_osal::Opset;

use crate::common::*;
use crate::units::check;

/// The names of the shipped vector operations of this width, but for those of streams.
fn of_width(opset: &Opset, width: u32) -> Vec<&str> {
    let operations = opset.all_ids().filter(|&id| opset.family(id).is_some()).map(|id| opset.operation(id));
    let widest = |it: &&tram_osal::Operation| {
        let vectors = it.inputs.iter().chain(&it.outputs).filter(|operand| operand.element_count > 1);
        vectors.map(|operand| operand.width()).max() == Some(width)
    };
    operations.filter(|it| !it.flags.side_effects).filter(widest).map(|operation| operation.name.as_str()).collect()
}

fn check_unit(opset: &Opset, operations: &[(&str, u32)]) {
    let mut machine = shipped("minimal");
    let unit = add_unit(&mut machine, opset, "dut", operations);
    let vectors = check(&machine, opset, unit);
    for (name, _) in operations {
        assert!(vectors.matches(&format!(" {}(", name.to_lowercase())).count() >= 5, "{name} is hardly tested");
    }
}

/// Neighbours in the set are the same operation on other lanes, so they share their operators.
#[test]
fn every_shipped_vector_operation_passes() {
    let opset = Opset::shipped();
    let names = of_width(&opset, if is_thorough() { 128 } else { 64 });
    assert!(names.len() > 150);
    names.par_chunks(12).enumerate().for_each(|(turn, group)| {
        check_unit(&opset, &group.iter().map(|&name| (name, 1 + turn as u32 % 4)).collect::<Vec<_>>());
    });
}

#[test]
fn random_mixes_of_vectors_and_scalars_pass() {
    let opset = Opset::shipped();
    let mut names = [32, 64, 128].map(|width| of_width(&opset, width)).concat();
    names.retain(|name| !name.contains("DIVF"));
    names.extend(["add", "gt", "shr", "mul", "ld16", "st32", "ldw", "stw", "ld8x8", "st8x16"].repeat(8));
    (0..if is_thorough() { 200 } else { 6 }).into_par_iter().for_each(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let operations: Vec<_> = (0..8).map(|_| (names[rng.usize(..names.len())], rng.u32(2..=3))).collect();
        check_unit(&opset, &operations);
    });
}

#[test]
fn the_widest_vectors_and_accesses_of_every_size_pass() {
    let opset = Opset::shipped();
    let units: [&[(&str, u32)]; 5] = [
        &[("adds16x64", 2), ("maxu32x32", 2), ("rmin32x32", 3)],
        &[("ld8x128", 4), ("st8x128", 1), ("ld32", 3)],
        &[("ld8x4", 1), ("ld8x32", 2), ("st8x8", 1), ("st16", 1), ("stw", 1), ("ldh", 1), ("ald8", 2)],
        &[("ld8x16", 4), ("st32", 1), ("st8", 1)],
        &[("receive8x32", 2), ("received_last", 1), ("send8x32", 1), ("send16", 1)],
    ];
    units.into_par_iter().for_each(|operations| check_unit(&opset, operations));
}

#[test]
fn lanes_of_all_widths_share_their_operators_and_moving_them_is_free() {
    let opset = Opset::shipped();
    let cost = |names: &[&str]| -> Cost {
        let mut machine = shipped("minimal");
        let operations: Vec<_> = names.iter().map(|&name| (name, 3)).collect();
        let unit = Part::Unit(add_unit(&mut machine, &opset, "dut", &operations));
        machine.buses.iter_mut().for_each(|bus| bus.width = 128);
        let sink = add_unit(&mut machine, &opset, "sink", &[("st8x16", 1), ("ld8x16", 4)]);
        machine.connect_part(Part::Unit(sink));
        tram_hdl_gen::estimate(&machine, &opset).parts.into_iter().find(|part| part.0 == unit).unwrap().1
    };
    for family in [&["shr32x4", "shru32x4", "shr16x8", "shru16x8"][..], &["sub8x16", "sub16x8", "sub32x4"]] {
        assert!(cost(family).luts < cost(&family[..1]).luts * 2, "{family:?}");
    }
    assert!(cost(&["narrow16x8"]).luts < 20);
    assert_eq!(cost(&["dot8x16", "dotu8x16", "dotus8x16", "mulwlou8x16", "mulwhi8x16"]).dsps, 16);
}
