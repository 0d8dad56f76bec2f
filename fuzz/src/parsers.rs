//! What must hold for any bytes given to a parser: no panic, messages that can be rendered, and, if the input is
//! accepted, that writing it and reading that back changes nothing.
//!
//! libFuzzer calls these functions from `fuzz/parsers`, and the tests call them on mutated samples.

use std::fmt::Display;
use std::sync::LazyLock;

use tram_adf::Machine;
use tram_osal::{Module, Opset, Ports};
use tram_program::Program;
use tram_support::{Diagnostics, Source};

static OPSET: LazyLock<Opset> = LazyLock::new(Opset::shipped);
static QUAD: LazyLock<Machine> = LazyLock::new(|| tram_adf::shipped("quad").expect("it is shipped"));

/// Reads a machine, and says whether it was accepted.
pub fn adf(bytes: &[u8]) -> bool {
    let Some(machine) = with_text(bytes, |text| Machine::parse("input", text)) else { return false };
    let written = machine.to_xml();
    assert_eq!(read_back(Machine::parse("written", &written)).0.to_xml(), written);
    true
}

/// Reads an operation set and expands its operations, and says whether it was accepted.
pub fn opp(bytes: &[u8]) -> bool {
    let Some(module) = with_text(bytes, |text| Module::parse("input", text)) else { return false };
    let written = module.to_xml();
    assert_eq!(read_back(Module::parse("written", &written)).0.to_xml(), written);
    let opset = OPSET.with_module(module.clone());
    for id in module.operations().iter().filter_map(|operation| opset.find(&operation.name)) {
        accepted(opset.flatten(id));
    }
    true
}

/// Reads and evaluates a DAG with two inputs and two outputs, and says whether it was accepted.
pub fn dag(bytes: &[u8]) -> bool {
    let operation = OPSET.operation(OPSET.find("ADDSUB").expect("it is shipped"));
    let text = String::from_utf8_lossy(bytes);
    let dag = match OPSET.parse_dag(operation, &text) {
        Ok(dag) => dag,
        Err(error) => {
            assert!(text.get(error.span).is_some(), "the error's place is not in the text");
            return false;
        }
    };
    let value = |dag| {
        let flat = accepted(OPSET.flatten_dag(operation, dag, &Ports::declared(operation)))?;
        accepted(flat.evaluate(&[0x8765_4321, 7]))
    };
    let again = OPSET.parse_dag(operation, &dag.to_text(&OPSET)).expect("what was written can be read");
    assert_eq!(value(&again), value(&dag));
    true
}

/// Reads and checks assembly or TPEF for the shipped `quad`, and says whether it was accepted.
pub fn program(bytes: &[u8]) -> bool {
    let Some(program) = rendered(Program::load_bytes("input", bytes, &QUAD, &OPSET)) else { return false };
    let again = read_back(Program::parse("written", &program.to_assembly(&QUAD), &QUAD));
    assert_eq!(again.instructions.len(), program.instructions.len());
    true
}

type Parsed<T> = Result<(T, Diagnostics), Diagnostics>;

fn with_text<T>(bytes: &[u8], parse: impl Fn(&str) -> Parsed<T>) -> Option<T> {
    rendered(parse(accepted(Source::decode("input", bytes))?.text()))
}

fn rendered<T>(parsed: Parsed<T>) -> Option<T> {
    let (value, warnings) = accepted(parsed)?;
    assert_eq!(warnings.to_string().is_empty(), warnings.is_empty());
    Some(value)
}

fn accepted<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|error| assert!(!error.to_string().is_empty(), "a refusal gives no reason")).ok()
}

fn read_back<T>(result: Result<T, Diagnostics>) -> T {
    result.unwrap_or_else(|problems| panic!("what was written cannot be read:\n{problems}"))
}
