//! The back end against an interpreter of the IR, on random programs and random machines. It needs no LLVM.
//!
//! `TRAM_SEEDS=100..5000 cargo test --release -p tram-backend --lib` tries more. The first failure is shrunk, and
//! reported as a module, a machine and the passes to skip.

mod generate;
mod interpret;
mod lower;
mod machines;
mod passes;
mod random;
mod widths;

use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use rayon::prelude::*;
use tram_ir as ir;
use tram_osal::Opset;
use tram_sim::{Engine, Simulator, Stop};
use tram_target::Target;

use crate::{Effort, Error, Pass, Settings, compile, prepare};

const MOST_CYCLES: u64 = 20_000_000;
/// Shrinking stops after so many compilations, which take a minute or two.
const MOST_SHRINKS: u32 = 10_000;

#[derive(Clone, Debug)]
struct Case {
    machine: machines::Choice,
    program: Vec<random::Function>,
    skipped: Vec<Pass>,
}

#[derive(PartialEq)]
enum Outcome {
    Agrees,
    /// The machine lacks what the program needs.
    Unfit,
}

fn case() -> impl Strategy<Value = Case> {
    // The search is slow, so it is the one pass that mostly does not run.
    let skips = |&pass: &Pass| prop::option::weighted(if pass == Pass::Search { 0.9 } else { 0.1 }, Just(pass));
    let skipped: Vec<_> = Pass::ALL.iter().map(skips).collect();
    (random::program(), machines::choice(), skipped).prop_map(|(program, machine, skipped)| Case {
        machine,
        program,
        skipped: skipped.into_iter().flatten().collect(),
    })
}

impl Case {
    fn run(&self, opset: &Opset) -> Result<Outcome, String> {
        let machine = self.machine.build();
        let target = match Target::new(&machine, opset) {
            Err(_) if self.machine.is_quirky() => return Ok(Outcome::Unfit),
            target => target.map_err(|findings| format!("{findings:?}"))?,
        };
        let lacks_vectors = self.machine.has_vectors() && target.wide_classes().is_empty();
        if lacks_vectors && !self.machine.is_quirky() {
            return Err(target.rejected.iter().map(|it| format!("{}\n", it.reason.diagnostic.message)).collect());
        }
        if lower::equality(&target).is_none() {
            return Ok(Outcome::Unfit);
        }
        let mut module = lower::module(&self.program, &target);
        assert_eq!(ir::parse(&ir::print(&module, opset), opset).as_ref().ok(), Some(&module));
        let mut interpreter = interpret::Interpreter::new(&module, &target);
        let expected = (Some(interpreter.call(lower::MAIN, vec![0])[0] as i32), interpreter.variable(lower::ARRAY));

        let is_cramped = self.machine.is_quirky() && target.words().count() <= 4;
        let skipped = self.skipped.iter().copied().collect();
        let settings = Settings { effort: Effort::Quick, skipped, ..Settings::default() };
        prepare(&mut module, &target, &settings).map_err(|error| error.to_string())?;
        let program = match compile(module, target, &settings, Default::default()) {
            Err(Error::TooLarge { .. }) => return Ok(Outcome::Unfit),
            Err(Error::Refused(problem)) if is_cramped && problem.code == "inadequate-machine" => {
                return Ok(Outcome::Unfit);
            }
            compiled => compiled.map_err(|error| error.to_string())?.program,
        };

        let mut simulator =
            Simulator::new(&machine, opset, &program, Engine::Interpreter).map_err(|error| error.to_string())?;
        let stop =
            simulator.run(MOST_CYCLES, &mut std::io::sink()).map_err(|fault| format!("{fault}: {}", fault.cause))?;
        let found = (simulator.exit_code(), simulator.dump(simulator.find_area("array").unwrap()).unwrap());
        if stop != Stop::Finished || found != expected {
            return Err(format!("{stop:?} with the status and the array {found:?}, not {expected:?}"));
        }
        Ok(Outcome::Agrees)
    }

    fn describe(&self, opset: &Opset) -> String {
        let machine = self.machine.build();
        let module =
            Target::new(&machine, opset).map(|target| ir::print(&lower::module(&self.program, &target), opset));
        format!("machine: {:?}\nskipped: {:?}\n\n{}", self.machine, self.skipped, module.unwrap_or_default())
    }
}

/// The case of a seed, and the runner that can shrink it.
fn draw(seed: u64) -> (impl ValueTree<Value = Case>, TestRunner) {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: MOST_SHRINKS,
        ..Config::default()
    });
    (case().new_tree(&mut runner).expect("no case is rejected"), runner)
}

#[test]
fn random_programs_compute_what_their_ir_says_on_random_machines() {
    let seeds = std::env::var("TRAM_SEEDS").unwrap_or("0..150".into());
    let [first, end] = <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|text| text.parse::<u64>().unwrap());
    let opset = Opset::shipped();

    // proptest's own loop would try the cases one by one, so it is called in only to shrink.
    let attempt = |seed| catch_unwind(AssertUnwindSafe(|| draw(seed).0.current().run(&opset))).ok()?.ok();
    let outcomes: Vec<_> = (first..end).into_par_iter().map(attempt).collect();
    let failed: Vec<_> = (first..).zip(&outcomes).filter(|(_, it)| it.is_none()).map(|(seed, _)| seed).collect();
    if let Some(&seed) = failed.first() {
        let (tree, mut runner) = draw(seed);
        match runner.run_one(tree, |case| case.run(&opset).map(drop).map_err(TestCaseError::fail)) {
            Err(TestError::Fail(cause, case)) => {
                panic!("the seeds {failed:?} fail. The first, shrunk:\n\n{}\n{cause}", case.describe(&opset))
            }
            other => panic!("the seeds {failed:?} fail, but the first then gives {other:?}"),
        }
    }
    assert!(2 * outcomes.iter().filter(|&outcome| *outcome == Some(Outcome::Agrees)).count() > outcomes.len());
}
