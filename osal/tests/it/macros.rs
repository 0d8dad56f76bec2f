//! Behaviours that are written with the macros of `OSAL.hh`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tram_osal::{Effect, Module, Opset, PluginUnit};

use crate::plugins::{At, build, runner};

fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("macros.opp"), include_str!("../osal/macros.opp")).unwrap();
    fs::write(folder.join("macros.cc"), include_str!("../osal/macros.cc")).unwrap();
    folder
}

static OPSET: LazyLock<Opset> = LazyLock::new(|| {
    let (opset, warnings) = build(&folder("osal macros").join("macros.cc"));
    assert_eq!(warnings, "");
    opset
});

fn outputs(name: &str, inputs: &[u64]) -> Result<Vec<u64>, String> {
    runner(&OPSET)(name, inputs).map(|outcome| outcome.outputs).map_err(|error| error.to_string())
}

#[test]
fn operands_are_read_and_written_as_their_types() {
    assert_eq!(outputs("WIDEN", &[0xffff_fffe]).unwrap(), [0xffff_fffe, -2i64 as u64, 0xffff_ffff, 32_064]);
    let floats = |single: f32| outputs("FLOATS", &[0xc100, single.to_bits().into(), 4f64.to_bits()]).unwrap();
    assert_eq!(floats(3.0), [0x4200, 1.5f32.to_bits().into(), 1.5f64.to_bits()]);
    let halves =
        [(2049.0, 0x6800), (2051.0, 0x6802), (65519.0, 0x7bff), (-65520.0, 0xfc00), (6e-8, 1), (6.1e-5, 0x3ff)];
    halves.into_iter().for_each(|(single, half)| assert_eq!(floats(single)[0], half, "{single}"));
    assert_eq!((outputs("QUOTIENT", &[9, 1]).unwrap(), outputs("QUOTIENT", &[9, 2]).unwrap()), (vec![9], vec![4]));
    assert_eq!(outputs("QUOTIENT", &[9, 0]).unwrap_err(), "no quotient in testbed");
}

#[test]
fn lanes_reach_beyond_64_bits() {
    let (low, high) = (0x0807_0605_0403_0301u64, 0x100f_0e0d_0c0b_0a09u64);
    let wanted = [high.swap_bytes(), low.swap_bytes(), 0x0c0b_0a09_8301_100f, 0x8000_0000_8403_0301, high ^ 1 << 63];
    assert_eq!(outputs("LANES", &[low, high, 2]).unwrap(), wanted);
    assert_eq!(outputs("LANES", &[low, high, 4]).unwrap_err(), "a value of 128 bits has no lane 4 of 32 bits");
}

#[test]
fn memory_takes_any_alignment_and_either_order() {
    let mut run = runner(&OPSET);
    let stores = (1..).zip([0x33, 0x22, 0x11, 0x22, 0x33, 0x33, 0x22]).map(|(at, byte)| Effect::Store(at, byte));
    assert_eq!(run("POKE", &[1, 0x11_2233]).unwrap().effects, Vec::from_iter(stores));
    assert_eq!(run("PEEK", &[1]).unwrap().outputs, [0x2211_2233, 0x2233_2233]);
}

#[test]
fn a_behaviour_runs_other_operations_and_jumps() {
    assert_eq!(outputs("COMPOSED", &[11]).unwrap(), [14]);
    let mut run = runner(&OPSET);
    assert_eq!(run("SKIP", &[0]).unwrap().effects, []);
    assert!(matches!(run("SKIP", &[7]).unwrap().effects[..], [Effect::Call(_)]));
}

#[test]
fn going_back_replays_a_state_that_cannot_be_saved_unless_the_past_changes() {
    let [put, take, device] = ["PUT", "TAKE", "DEVICE"].map(|name| OPSET.require(name).unwrap());
    let refusal = PluginUnit::new("io", OPSET.plugin(device)).err().unwrap();
    assert_eq!(refusal.message, "DEVICE cannot start in unit io: the device is absent");

    let mut unit = PluginUnit::new("queue", [put, take].map(|id| OPSET.plugin(id).unwrap())).unwrap();
    let pass = |unit: &mut PluginUnit, cycle, value| {
        let mut taken = [0];
        unit.trigger(put, &[value], &mut [], &mut At(cycle))?;
        unit.clock(&mut At(cycle))?;
        unit.trigger(take, &[0], &mut taken, &mut At(cycle + 1)).map(|()| taken[0])
    };
    let start = unit.save();
    assert_eq!((pass(&mut unit, 0, 5), pass(&mut unit, 2, 6)), (Ok(105), Ok(206)));
    unit.restore(&start);
    assert_eq!((pass(&mut unit, 0, 5), pass(&mut unit, 2, 6), pass(&mut unit, 4, 7)), (Ok(105), Ok(206), Ok(307)));
    unit.restore(&start);
    assert!(pass(&mut unit, 0, 9).unwrap_err().contains("a past that has been changed"));
}

#[test]
fn a_source_that_is_not_built_or_has_changed_says_how_to_build_it() {
    LazyLock::force(&OPSET);
    let other = folder("osal macros changed");
    let problem = || {
        let opset = Opset::shipped().with_module(Module::load(other.join("macros.opp")).unwrap().0);
        opset.flatten(opset.require("WIDEN").unwrap()).unwrap_err().to_string()
    };
    let _ = fs::remove_file(other.join("macros.so"));
    assert!(problem().contains("tram op build-plugin"), "{}", problem());
    fs::copy(other.with_file_name("osal macros").join("macros.so"), other.join("macros.so")).unwrap();
    fs::write(other.join("macros.cc"), "#include \"OSAL.hh\"\n").unwrap();
    assert!(problem().contains("out of date"), "{}", problem());
}
