//! The quick estimate.

use tram_adf::{Machine, Part};
use tram_hdl_gen::{estimate, estimate_operation};
use tram_osal::Opset;

use crate::common::*;

#[test]
fn it_survives_a_machine_being_taken_apart() {
    let opset = Opset::shipped();
    for seed in 0..10 {
        let (mut machine, mut rng) = (tram_adf::random_machine(seed), fastrand::Rng::with_seed(seed));
        while let Some(part) = rng.choice(machine.parts().collect::<Vec<_>>()) {
            let odd = [0, 1, 128, u32::MAX][rng.usize(..4)];
            match part {
                Part::Unit(unit) if rng.bool() => {
                    let unit = &mut machine.units[unit];
                    rng.choice(unit.ports.iter_mut()).into_iter().for_each(|port| port.width = odd);
                    rng.choice(unit.operations.iter_mut()).into_iter().for_each(|it| it.set_latency(3, odd));
                    rng.choice(unit.operations.iter_mut()).into_iter().for_each(|it| it.name = "undefined".into());
                    rng.choice(unit.operations.iter_mut()).into_iter().for_each(|it| _ = it.bindings.pop());
                }
                Part::File(file) if rng.bool() => machine.files[file].size = odd,
                Part::Bus(bus) if rng.bool() => machine.buses[bus].immediate_width = odd,
                Part::Space(space) if rng.bool() => machine.spaces[space].max_address = odd.into(),
                _ => machine.remove(part),
            }
            let estimate = estimate(&machine, &opset);
            assert!(estimate.instruction_bits > 0 && estimate.total.depth.is_finite());
        }
    }
    assert_eq!(estimate(&Machine::default(), &opset).total.luts, 0);
}

#[test]
fn operations_rank_as_a_designer_expects() {
    let opset = Opset::shipped();
    let costs = ["xor", "add", "mul", "div"].map(|name| estimate_operation(&opset, opset.find(name).unwrap()).unwrap());
    assert!(costs.is_sorted_by(|a, b| a.depth < b.depth), "{costs:?}");
    assert!(costs[0].luts < costs[1].luts && costs[2..].iter().all(|it| it.luts > 10 * costs[1].luts), "{costs:?}");
}

#[test]
fn it_is_close_to_synthesis_which_finds_no_latch() {
    let (machine, opset) = (shipped("minimal"), Opset::shipped());
    let design = tram_hdl_gen::Processor::new(&machine, &opset, &[]).unwrap().design(None).unwrap();
    let folder = written(&design);
    let synthesis = design.synthesise(&mut tram_hdl_gen::design_folder(&folder).unwrap()).unwrap();
    let expected = estimate(&machine, &opset).total;
    assert_eq!(synthesis.latches, 0);
    let is_close = |a: f64, b: f64| (0.75..1.33).contains(&(a / b));
    let found = synthesis.cost;
    assert!(is_close(expected.luts.into(), found.luts.into()), "{expected:?} {found:?}");
    assert!(is_close(expected.flip_flops.into(), found.flip_flops.into()), "{expected:?} {found:?}");
    assert!(is_close(expected.depth, found.depth), "{expected:?} {found:?}");
}
