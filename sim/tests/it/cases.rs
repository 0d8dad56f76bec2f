//! Random programs on random machines. A failing case shrinks: its moves are taken out while it still fails.
//!
//! `PROPTEST_CASES=50000` tries more than the usual ones.

use std::fmt;
use std::sync::LazyLock;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use tram_adf::{Machine, Signature, random_machine};
use tram_osal::{Module, Opset, Ports};
use tram_program::Program;
use tram_sim::{Conduct, random_program};

/// The shipped operations, and some with state.
pub static OPSET: LazyLock<Opset> = LazyLock::new(|| {
    Opset::shipped().with_module(Module::parse("stateful.opp", include_str!("../data/stateful.opp")).unwrap().0)
});

/// Operations that chance alone would seldom put together, or that the JIT treats specially.
const FAVOURITES: &str =
    "tally swap_tally scramble gather_dot gather_lanes ld8x16 st8x16 ld8x32 st8x32 dot16x8 sadu8x16";

#[derive(Clone)]
pub struct Case {
    /// What the machine is made from.
    pub seed: u64,
    pub machine: Machine,
    pub program: Program,
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on the machine of seed {}:\n{}", self.seed, self.program.to_assembly(&self.machine))
    }
}

/// Runs a test, which fails by panicking, on the same few hundred cases every time.
pub fn for_all(test: impl Fn(&Case)) {
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 4096,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&cases(), |case| {
        test(&case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

fn cases() -> impl Strategy<Value = Case> {
    any::<u64>().no_shrink().prop_flat_map(|seed| {
        let machine = machine(seed, &OPSET);
        let conduct = if seed.is_multiple_of(3) { Conduct::Wild } else { Conduct::Looping };
        let whole = Case { seed, program: random_program(&machine, &OPSET, seed, conduct), machine };
        let moves: usize = whole.program.instructions.iter().map(|instruction| instruction.moves.len()).sum();
        // Each flag starts as true, and shrinks to false.
        prop::collection::vec(prop::bool::weighted(1.0), moves).prop_map(move |is_kept| {
            let (mut case, mut is_kept) = (whole.clone(), is_kept.into_iter());
            for instruction in &mut case.program.instructions {
                instruction.moves.retain(|_| is_kept.next() == Some(true));
            }
            case
        })
    })
}

/// A machine that can run C, with a small memory, and for odd seeds with oddities that C has no use for: any of the
/// operations, vectors, any widths, long latencies, and memory that is not addressed in bytes.
pub fn machine(seed: u64, opset: &Opset) -> Machine {
    let (mut machine, mut rng) = (random_machine(seed), Rng::with_seed(!seed));
    let space = machine.data_space(0).unwrap();
    machine.spaces[space].min_address = rng.choice([0, 0, 0, 3, 24, 4096]).unwrap();
    machine.spaces[space].max_address = machine.spaces[space].min_address + rng.choice([255, 255, 200, 97]).unwrap();
    if seed.is_multiple_of(2) {
        return machine;
    }
    machine.spaces[space].width = rng.choice([8, 8, 8, 4, 12, 16, 32]).unwrap();
    let units = [machine.add_unit("X1"), machine.add_unit("X2")];
    let control = machine.control_unit().unwrap();
    units.iter().for_each(|&unit| machine.units[unit].space = Some(space));
    let has_vectors = seed % 4 == 1;
    let favourites: Vec<_> = FAVOURITES.split(' ').map(|name| opset.find(name).unwrap()).collect();
    let (scalars, all): (Vec<_>, Vec<_>) = (opset.ids().collect(), opset.all_ids().collect());
    for _ in 0..40 {
        let choice = if has_vectors { rng.choice([&scalars, &all, &favourites]).unwrap() } else { &scalars };
        let operation = opset.operation(*rng.choice(choice).unwrap());
        let Ports { inputs, outputs, .. } = Ports::words(operation);
        let latency = rng.choice([1, 1, 1, 2, 3, 7, 40]).unwrap();
        let unit = if operation.flags.control_flow { control } else { units[rng.usize(..2)] };
        // The unit may have it already.
        let _ =
            machine.add_operation(unit, &Signature::new(&operation.name.to_lowercase(), &inputs, &outputs, latency));
    }
    let (is_wide, widest) =
        (has_vectors || rng.bool(), if has_vectors { rng.choice([128, 128, 200, 256, 1024]).unwrap() } else { 64 });
    let mut vary = |width: &mut u32| match rng.u32(..16) {
        0 => *width = rng.u32(1..=widest),
        _ if is_wide && *width == 32 => *width = widest,
        _ => {}
    };
    machine.files.iter_mut().filter(|file| !file.is_immediate()).for_each(|file| vary(&mut file.width));
    for unit in machine.units.iter_mut().filter(|unit| unit.control.is_none()) {
        unit.ports.iter_mut().for_each(|port| vary(&mut port.width));
    }
    machine.buses.iter_mut().filter(|bus| is_wide && bus.width == 32).for_each(|bus| bus.width = widest);
    machine.units[control].control.as_mut().unwrap().guard_latency += rng.u32(..3);
    machine.connect_fully();
    machine
}
