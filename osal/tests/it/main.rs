//! Tests of the public interface.

mod bits;
mod claims;
mod dags;
mod drawing;
mod families;
mod files;
mod flat;
mod functions;
mod macros;
mod plugins;
mod prove;
mod shipped;
mod state;
mod vectors;

use proptest::test_runner::{Config, RngSeed};
use tram_osal::{Module, Operand, OperandType, Operation, Opset, Ports};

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

/// An operation with a signature such as `4xs8 u32 -> s32`.
fn typed(name: &str, signature: &str, dags: &[&str]) -> Operation {
    let operand = |text: &str| {
        let (count, element) = text.split_once('x').unwrap_or(("1", text));
        let ty = match &element[..1] {
            "s" => OperandType::SIntWord,
            "u" => OperandType::UIntWord,
            _ => OperandType::FloatWord,
        };
        Operand {
            element_width: element[1..].parse().unwrap(),
            element_count: count.parse().unwrap(),
            ..Operand::new(ty)
        }
    };
    let (inputs, outputs) = signature.split_once("->").unwrap();
    let [inputs, outputs] = [inputs, outputs].map(|list| list.split_whitespace().map(operand).collect());
    Operation { inputs, outputs, ..operation(name, 0, 0, dags) }
}

/// Runs lines such as `ADD8X4 [1,2,3,4] 0` on one testbed, and gives the outputs of each in decimal.
fn session(opset: &Opset, lines: &[&str]) -> Vec<String> {
    let mut testbed = tram_osal::Testbed::new(opset);
    let run = |line: &&str| {
        let mut words = line.split(' ');
        let id = opset.require(words.next().unwrap()).unwrap();
        let (operation, ports) = (opset.operation(id), Ports::declared(opset.operation(id)));
        let flat = opset.flatten_on(id, &ports).unwrap_or_else(|error| panic!("{error}"));
        flat::assert_invariants(&flat);
        let inputs: Vec<_> =
            operation.inputs.iter().zip(words).flat_map(|(it, word)| it.parse_limbs(word).unwrap()).collect();
        let limbs = testbed.run(&flat, &inputs).unwrap().outputs;
        let outputs = operation.outputs.iter().enumerate();
        outputs.map(|(index, it)| it.format_numbers(&limbs[ports.output_limbs(index)])).collect::<Vec<_>>().join(" ")
    };
    lines.iter().map(run).collect()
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
