//! Optimised programs under the debugger, with `-O0` as the oracle.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use rayon::prelude::*;
use tram_osal::Opset;
use tram_program::Program;
use tram_sim::{Debugger, Engine, Motion, Pause, Simulator};
use tram_source::{Context, OPTIMISED_OUT, Stride, Value};

use crate::harness::{Sandbox, repository};

/// A line's start, and every number that the frames and the globals hold there. None stands for optimised out.
#[derive(Debug, PartialEq)]
struct Stop {
    line: u32,
    numbers: BTreeMap<String, Option<String>>,
}

fn compile(source: &str, machine: &str, options: &[&str]) -> Program {
    let (sandbox, source) = (Sandbox::new(), repository(source));
    sandbox.tram(&[&["cc", "-a", machine, source.to_str().unwrap(), "-o", "p"], options].concat()).success();
    Program::parse("p", &sandbox.read("p"), &tram_adf::shipped(machine).unwrap()).unwrap()
}

/// Pointers differ between builds.
fn add_numbers(context: &Context, name: String, value: &Value, numbers: &mut BTreeMap<String, Option<String>>) {
    if !context.is_scalar(value) {
        context
            .children(value, 0..u64::MAX)
            .iter()
            .for_each(|(own, part)| add_numbers(context, format!("{name}.{own}"), part, numbers));
    } else if !context.is_pointer(value) {
        numbers.insert(name, Some(context.show(value, None).unwrap()).filter(|text| text != OPTIMISED_OUT));
    }
}

fn stop(debugger: &Debugger) -> Stop {
    let (scene, mut numbers) = (debugger.scene(), BTreeMap::new());
    for (level, frame) in scene.frames().iter().enumerate() {
        let (context, function) = (scene.context_of(level), frame.function.as_deref().unwrap());
        for (name, value) in [context.arguments(), context.locals()].concat() {
            add_numbers(&context, format!("{level} {function} {name}"), &value, &mut numbers);
        }
    }
    let context = scene.context();
    context
        .globals()
        .iter()
        .for_each(|(name, value)| add_numbers(&context, format!("global {name}"), value, &mut numbers));
    Stop { line: scene.frame().location.unwrap().line, numbers }
}

/// Steps through a whole run, and a little way back.
fn stops(program: &Program, machine: &str) -> Vec<Stop> {
    let simulator =
        Simulator::new(&tram_adf::shipped(machine).unwrap(), &Opset::shipped(), program, Engine::Interpreter);
    let mut debugger = Debugger::new(simulator.unwrap());
    let mut step = |motion| {
        matches!(debugger.go(motion, &mut std::io::sink(), &AtomicBool::new(false)), Pause::Arrived)
            .then(|| stop(&debugger))
    };
    let stops: Vec<_> = std::iter::from_fn(|| step(Motion::Step(Stride::Into))).collect();
    stops.iter().rev().take(30).for_each(|stop| assert_eq!(step(Motion::StepBack(Stride::Into)).as_ref(), Some(stop)));
    stops
}

/// The optimised run's stops must be some of the plain one's, in order, and agree with them in all that they show.
fn assert_among(optimised: &[Stop], plain: &[Stop], source: &str, setting: &str) {
    let text = std::fs::read_to_string(repository(source)).unwrap();
    // clang ends the lives of variables at a brace, but only if it optimises.
    let is_statement = |stop: &&Stop| text.lines().nth(stop.line as usize - 1).unwrap().trim() != "}";
    let mut rest = plain.iter();
    for stop in optimised.iter().filter(is_statement) {
        let agrees =
            |other: &Stop| stop.numbers.iter().all(|(name, it)| it.is_none() || other.numbers.get(name) == Some(it));
        let next = rest.clone().find(|other| other.line == stop.line);
        assert!(
            rest.any(|other| other.line == stop.line && agrees(other)),
            "{setting}: {stop:?}\nis not like\n{next:?}"
        );
    }
}

#[test]
fn the_bits_that_a_program_does_not_need_are_not_made_up() {
    const SOURCE: &str = "cli/tests/debug/widths.c";
    let plain = stops(&compile(SOURCE, "quad", &["-O0"]), "quad");
    [("quad", "-O3"), ("big-endian", "-Os"), ("wide", "-O2")].par_iter().for_each(|&(machine, level)| {
        let optimised = stops(&compile(SOURCE, machine, &[level, "-g"]), machine);
        assert!(2 * optimised.len() > plain.len(), "{machine} {level}");
        assert_among(&optimised, &plain, SOURCE, &format!("{machine} {level}"));
    });
}

#[test]
fn memory_is_not_shown_stale_after_its_stores_are_dropped() {
    const SOURCE: &str = "cli/tests/debug/stores.c";
    let plain = stops(&compile(SOURCE, "quad", &["-O0"]), "quad");
    [("quad", "-O3"), ("quad", "-O1"), ("minimal", "-Os")].par_iter().for_each(|&(machine, level)| {
        let optimised = stops(&compile(SOURCE, machine, &[level, "-g"]), machine);
        assert_among(&optimised, &plain, SOURCE, &format!("{machine} {level}"));
        assert!(optimised.last().unwrap().numbers["global counted"].is_some(), "{machine} {level}");
    });
}

#[test]
fn values_that_passes_rewrite_or_copy_are_right_or_left_out() {
    const SOURCE: &str = "cli/tests/debug/rewritten.c";
    let [plain, optimised] = ["-O0", "-O3"].map(|level| stops(&compile(SOURCE, "quad", &[level, "-g"]), "quad"));
    assert!(2 * optimised.len() > plain.len());
    assert_among(&optimised, &plain, SOURCE, "quad -O3");
}

#[test]
fn a_value_is_right_or_optimised_out_and_mostly_there() {
    const SOURCE: &str = "cli/tests/debug/loops.c";
    let plain = stops(&compile(SOURCE, "quad", &["-O0"]), "quad");
    assert!(plain.iter().flat_map(|stop| stop.numbers.values()).all(Option::is_some));
    let settings = [
        ("quad", "-O3"),
        ("quad", "-O1"),
        ("big-endian", "-O2"),
        ("minimal", "-O3"),
        ("wide", "-O3"),
        ("vector", "-O3"),
    ];
    settings.par_iter().for_each(|&(machine, level)| {
        let optimised = stops(&compile(SOURCE, machine, &[level, "-g"]), machine);
        assert_among(&optimised, &plain, SOURCE, &format!("{machine} {level}"));
        let own = || optimised.iter().flat_map(|stop| &stop.numbers).filter(|(name, _)| name.starts_with("0 "));
        let (shown, all) = (own().filter(|(_, it)| it.is_some()).count(), own().count());
        println!("{machine} {level}: {} of {} stops, {shown} of {all} locals", optimised.len(), plain.len());
        // Locals that have become lanes of a vector are not shown.
        let share = if machine == "vector" { 3 } else { 2 };
        assert!(2 * optimised.len() > plain.len() && share * shown > all, "{machine} {level}");
    });
}

#[test]
fn debug_information_changes_no_code() {
    let settings = [
        ("cli/tests/debug/loops.c", "quad", "-O3"),
        ("cli/tests/debug/loops.c", "minimal", "-O1"),
        ("cli/tests/debug/filter.c", "wide", "-O2"),
        ("cli/tests/vectors/sums.c", "vector", "-O3"),
    ];
    settings.par_iter().for_each(|&(source, machine, level)| {
        let [plain, described] = [&[level][..], &[level, "-g"]].map(|options| {
            let mut program = compile(source, machine, options);
            program
                .instructions
                .iter_mut()
                .flat_map(|it| &mut it.moves)
                .for_each(|it| (it.location, it.inlined) = (None, None));
            (program.instructions, program.data)
        });
        assert!(plain == described, "{source} on {machine} at {level}");
    });
}
