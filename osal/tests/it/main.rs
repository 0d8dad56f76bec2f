//! Tests of the public interface.

mod bits;
mod claims;
mod dags;
mod drawing;
mod files;
mod flat;
mod plugins;
mod prove;
mod shipped;
mod vectors;

use proptest::test_runner::{Config, RngSeed};
use tram_osal::{Module, Operand, Operation, Opset, Ports};

/// An operation on 32-bit words.
fn operation(name: &str, inputs: usize, outputs: usize, dags: &[&str]) -> Operation {
    Operation {
        name: name.to_owned(),
        inputs: vec![Operand::default(); inputs],
        outputs: vec![Operand::default(); outputs],
        dags: dags.iter().map(ToString::to_string).collect(),
        ..Operation::default()
    }
}

/// The shipped operations behind these.
fn opset_with(operations: impl IntoIterator<Item = Operation>) -> Opset {
    let mut module = Module::new("test.opp");
    operations.into_iter().for_each(|operation| module.push(operation));
    Opset::shipped().with_module(module)
}

/// Runs a pure operation on ports of its declared widths.
fn evaluate(opset: &Opset, name: &str, inputs: &[u64]) -> Vec<u64> {
    let id = opset.require(name).unwrap();
    opset.flatten_on(id, &Ports::declared(opset.operation(id))).unwrap().evaluate(inputs).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
