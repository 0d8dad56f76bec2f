//! The quick estimate.

use tram_adf::{Machine, Part, Place};
use tram_hdl_gen::{
    Device, Fit, FitOptions, Language, Scope, design_folder, estimate, estimate_operation, fitting_memories,
};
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
    assert!(estimate(&Machine::default(), &opset).total.luts < 400, "only the host's port is left");
}

#[test]
fn operations_rank_as_a_designer_expects() {
    let opset = Opset::shipped();
    let costs = ["xor", "add", "mul", "div"].map(|name| estimate_operation(&opset, opset.find(name).unwrap()).unwrap());
    assert!(costs.is_sorted_by(|a, b| a.depth < b.depth), "{costs:?}");
    assert!(costs[0].luts < costs[1].luts && costs[2..].iter().all(|it| it.area(0) > 10 * costs[1].luts), "{costs:?}");
}

#[test]
fn synthesis_finds_no_latch() {
    let (machine, opset, folder) = (shipped("minimal"), Opset::shipped(), tempfile::tempdir().unwrap());
    let synthesis = processor(&machine, &opset)
        .synthesise(Scope::Core(None), Language::Vhdl, &mut design_folder(&folder).unwrap())
        .unwrap();
    assert!(synthesis.latches == 0 && synthesis.cost.luts > 300, "{synthesis:?}");
}

fn small(data: &str) -> Machine {
    let mut machine = shipped("minimal");
    [data, "instructions=512"].iter().for_each(|size| machine.shrink_memory(&size.parse().unwrap()).unwrap());
    machine
}

/// The path is found in the machine, and enters and leaves a bus only where the machine has a connection.
fn assert_is_in_the_machine(fit: &Fit, machine: &Machine) {
    assert!(fit.critical_path.iter().any(|step| step.site.is_some()), "{fit:?}");
    for step in &fit.critical_path {
        for (port, socket) in step.ends.into_iter().flatten() {
            let Some(Place::Part(Part::Bus(bus))) = step.site else { panic!("{step:?}") };
            assert!(machine.part_sockets(port.part()).contains(&socket) && machine.sockets[socket].touches(bus));
        }
    }
}

#[test]
fn memories_are_shrunk_until_they_fit_any_device() {
    let (machine, opset) = (tram_adf::shipped("quad").unwrap(), Opset::shipped());
    for device in Device::ALL {
        let (sizes, mut small) =
            (fitting_memories(&machine, &opset, Default::default(), device, None), machine.clone());
        sizes.unwrap().iter().for_each(|size| small.shrink_memory(size).unwrap());
        assert_eq!(processor(&machine, &opset).check_fit(device).unwrap_err().code, "hdl-fit");
        processor(&small, &opset).check_fit(device).unwrap();
    }
}

#[test]
fn it_is_close_to_the_placed_and_routed_system() {
    let (machine, opset, folder) = (small("data=8K"), Opset::shipped(), tempfile::tempdir().unwrap());
    let (fit, _) =
        processor(&machine, &opset).fit(FitOptions::default(), &mut design_folder(&folder).unwrap(), |_| {}).unwrap();
    let expected = estimate(&machine, &opset);
    let pairs = [
        (expected.total.luts, fit.luts),
        (expected.total.flip_flops, fit.flip_flops),
        (expected.total.megahertz() as u32, fit.megahertz as u32),
    ];
    assert!(pairs.iter().all(|&(a, b)| (0.75..1.33).contains(&(f64::from(a) / f64::from(b)))), "{expected:?} {fit:?}");
    assert_eq!([expected.total.dsps, expected.total.block_rams], [fit.dsps, fit.block_rams]);
    let path: f64 = fit.critical_path.iter().map(|step| step.nanoseconds).sum();
    assert!((path * fit.megahertz / 1000.0 - 1.0).abs() < 0.05 && !fit.advice.is_empty(), "{fit:?}");
    assert_is_in_the_machine(&fit, &machine);
}

#[test]
fn a_small_ice40_takes_a_small_system_and_names_what_a_larger_one_lacks() {
    let (opset, device) = (Opset::shipped(), Device::ALL.into_iter().find(|it| it.name == "ice40-up5k").unwrap());
    let fit = |machine: &Machine| {
        let folder = tempfile::tempdir().unwrap();
        processor(machine, &opset).fit(FitOptions { device, seed: 1 }, &mut design_folder(&folder).unwrap(), |_| {})
    };
    let (fitted, _) = fit(&small("data=4K")).unwrap();
    assert!(fitted.block_rams >= 8 + 5 && fitted.flip_flops > 200 && fitted.megahertz > 10.0, "{fitted:?}");
    assert_is_in_the_machine(&fitted, &small("data=4K"));
    let error = fit(&small("data=32K")).unwrap_err().to_string();
    assert!(error.contains("block RAM is short") && error.contains("--memory data="), "{error}");

    let mut machine = small("data=4K");
    for name in ["A", "B", "C"] {
        add_unit(&mut machine, &opset, name, &[("mul", 3)]);
    }
    let error = fit(&machine).unwrap_err().to_string();
    assert!(error.contains("DSP blocks are short"), "{error}");
}
