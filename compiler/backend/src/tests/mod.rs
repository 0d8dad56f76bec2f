//! The back end against an interpreter of the IR, on random programs and random machines. It needs no LLVM.
//!
//! `TRAM_SEEDS=100..5000 cargo test --release -p tram-backend --lib` tries more. A range of one seed shows its code.

mod interpret;
mod quirks;
mod random;

use rayon::prelude::*;
use tram_osal::{Comparison, Opset};
use tram_sim::{Engine, Simulator, Stop};

use tram_ir as ir;
use tram_target::{Meaning, Target};

use crate::{Effort, Error, Output, Pass, Settings, compile, prepare};

/// Says whether the machine had what random programs need.
fn try_seed(seed: u64, opset: &Opset, is_shown: bool) -> Result<bool, String> {
    let (mut machine, mut rng) = (tram_adf::random_machine(seed), fastrand::Rng::with_seed(seed));
    let is_quirky = seed % 2 == 1;
    if is_quirky {
        quirks::add(&mut machine, &mut rng);
    }
    let target = match Target::new(&machine, opset) {
        Err(_) if is_quirky => return Ok(false),
        target => target.map_err(|findings| format!("{findings:?}"))?,
    };
    if [Comparison::Eq, Comparison::Ne].iter().all(|&it| target.find(Meaning::Compare(it, false)).is_none()) {
        return Ok(false);
    }
    let mut module = random::program(&target, &mut rng);
    assert_eq!(ir::parse(&ir::print(&module, opset), opset).as_ref().ok(), Some(&module));
    let mut interpreter = interpret::Interpreter::new(&module, &target);
    let expected = (Some(interpreter.call(random::MAIN, vec![0])[0] as i32), interpreter.variable(random::ARRAY));

    let is_cramped = is_quirky && target.registers.len() <= 4;
    let is_skipped = |&pass: &Pass| (rng.u8(..10) == 0) != (pass == Pass::Search);
    let skipped = Pass::ALL.iter().copied().filter(is_skipped).collect();
    let settings = Settings {
        effort: Effort::Quick,
        skipped,
        dumped: is_shown.then_some(Pass::HoistConstants).into_iter().collect(),
    };
    prepare(&mut module, &target, &settings).map_err(|error| error.to_string())?;
    let Output { program, dumps, .. } = match compile(module, target, &settings, Default::default()) {
        Err(Error::TooLarge { .. }) => return Ok(false),
        Err(Error::Refused(problem)) if is_cramped && problem.code == "inadequate-machine" => return Ok(false),
        compiled => compiled.map_err(|error| error.to_string())?,
    };
    dumps.iter().for_each(|(_, text)| println!("{text}{}", program.to_assembly(&machine)));

    let mut simulator =
        Simulator::new(&machine, opset, &program, Engine::Interpreter).map_err(|error| error.to_string())?;
    let stop = simulator.run(20_000_000, &mut std::io::sink()).map_err(|fault| format!("{fault}: {}", fault.cause))?;
    let bytes = simulator.dump(simulator.find_area("array").unwrap()).unwrap();
    let word =
        |&bytes: &[u8; 4]| if machine.little_endian { u32::from_le_bytes(bytes) } else { u32::from_be_bytes(bytes) };
    let found = (simulator.exit_code(), bytes.as_chunks().0.iter().map(word).collect());
    (stop == Stop::Finished && found == expected)
        .then_some(true)
        .ok_or(format!("{stop:?} without {:?}: {found:?}, not {expected:?}", settings.skipped))
}

#[test]
fn random_programs_compute_what_their_ir_says_on_random_machines() {
    let seeds = std::env::var("TRAM_SEEDS").unwrap_or("0..150".into());
    let [first, end] = <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|text| text.parse::<u64>().unwrap());
    let opset = Opset::shipped();
    let attempt = |seed| {
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| try_seed(seed, &opset, end == first + 1)));
        outcome.unwrap_or(Err("panic".into())).map_err(|cause| format!("seed {seed}: {cause}"))
    };
    let outcomes: Vec<_> = (first..end).into_par_iter().map(attempt).collect();
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(2 * outcomes.iter().filter(|&outcome| *outcome == Ok(true)).count() > outcomes.len());
}

#[test]
fn a_function_keeps_its_locals_when_an_address_rules_out_its_recursion() {
    let text = "data @byte size 1
        external @_exit
        function @_start
        block b0()
          v0 = call(@f, 5)
          call(@_exit, v0)
          unreachable
        function @f
        local size 4
        block b0(v0)
          ST32(l0, v0)
          v1 = EQ(@byte, 2)
          branch if v1 b1() b2()
        block b1()
          call(@f, 1)
          jump b2()
        block b2()
          v2 = LD32(l0)
          return (v2)";
    let (machine, opset) = (tram_adf::shipped("quad").unwrap(), Opset::shipped());
    let (target, module) = (Target::new(&machine, &opset).unwrap(), ir::parse(text, &opset).unwrap());
    let settings = Settings { effort: Effort::Quick, ..Settings::default() };
    let program = compile(module, target, &settings, Default::default()).unwrap().program;
    let mut simulator = Simulator::new(&machine, &opset, &program, Engine::Interpreter).unwrap();
    assert!(matches!(simulator.run(1000, &mut std::io::sink()), Ok(Stop::Finished)));
    assert_eq!(simulator.exit_code(), Some(5));
}
