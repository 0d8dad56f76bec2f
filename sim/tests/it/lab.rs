//! A machine for directed tests, and running a program on every engine.

use tram_adf::{Machine, Signature, UnitId, Usage};
use tram_osal::Opset;
use tram_program::{Program, parse_endpoint};
use tram_sim::{Engine, Fault, Simulator, Stop};

pub const ENGINES: [Engine; 3] = [Engine::Interpreter, Engine::EagerJit, Engine::Jit];

/// Adds an operation with the operand widths that it declares, or 32 bits if that is more.
pub fn add_operation(machine: &mut Machine, opset: &Opset, unit: UnitId, name: &str, latency: u32) {
    let ports = tram_osal::Ports::words(opset.operation(opset.find(name).unwrap()));
    machine.add_operation(unit, &Signature::new(name, &ports.inputs, &ports.outputs, latency)).unwrap();
}

/// `quad`, which has two delay slots and a latency of 3 for `MUL` and `LSU`, and more:
/// - `DIV` has `div`, which takes 4 cycles and holds a resource for 3, and `neg` and `ecc`, which take 1;
/// - `GCU` also has `hwloop` and `jumpr`;
/// - `RF` has a port for every bus.
pub fn machine() -> Machine {
    let (mut machine, opset) = (tram_adf::shipped("quad").unwrap(), Opset::shipped());
    let (divider, control) = (machine.add_unit("DIV"), machine.control_unit().unwrap());
    for (name, latency) in [("div", 4), ("neg", 1), ("ecc", 1)] {
        add_operation(&mut machine, &opset, divider, name, latency);
    }
    machine.units[divider].operations[0].resources.push(Usage { of: "array".into(), start: 0, cycles: 3 });
    ["hwloop", "jumpr"].into_iter().for_each(|name| add_operation(&mut machine, &opset, control, name, 1));
    let file = machine.find_file("RF").unwrap();
    for direction in [[tram_adf::Direction::Input; 3], [tram_adf::Direction::Output; 3]].concat() {
        machine.add_file_port(file, direction);
    }
    machine.connect_fully();
    machine
}

/// The text has one instruction on each line, without its `;`. A line that starts with `#` is left as it is.
pub fn program(machine: &Machine, text: &str) -> Program {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let end = |line: &str| if line.contains('#') { format!("{line}\n") } else { format!("{line} ;\n") };
    let text = format!("#: tram 1\nCODE ;\n{}", lines.map(end).collect::<String>());
    Program::parse("test.tceasm", &text, machine).unwrap_or_else(|errors| panic!("{errors}"))
}

pub fn load(text: &str) -> Simulator {
    let machine = machine();
    Simulator::new(&machine, &Opset::shipped(), &program(&machine, text), Engine::Interpreter).unwrap()
}

pub fn value(simulator: &Simulator, name: &str) -> u64 {
    simulator.value(parse_endpoint(name, simulator.machine()).unwrap())
}

pub struct Run {
    pub simulator: Simulator,
    pub output: Vec<u8>,
    pub fault: Option<Fault>,
}

impl Run {
    /// The first registers of `RF`.
    pub fn registers<const N: usize>(&self) -> [u64; N] {
        std::array::from_fn(|index| value(&self.simulator, &format!("RF.{index}")))
    }
}

pub fn run(text: &str) -> Run {
    run_on(&machine(), &Opset::shipped(), text)
}

/// Runs the program to its end or its fault on every engine, which must agree.
pub fn run_on(machine: &Machine, opset: &Opset, text: &str) -> Run {
    let program = program(machine, text);
    let [first, others @ ..] = ENGINES.map(|engine| {
        let (mut simulator, mut output) = (Simulator::new(machine, opset, &program, engine).unwrap(), Vec::new());
        let outcome = simulator.run(10_000_000, &mut output);
        assert!(!matches!(outcome, Ok(Stop::Limit)), "the program does not end on {engine:?}");
        Run { simulator, output, fault: outcome.err() }
    });
    for other in others {
        assert_eq!(format!("{:?}", other.fault), format!("{:?}", first.fault));
        assert_eq!((other.simulator.statistics(), &other.output), (first.simulator.statistics(), &first.output));
    }
    first
}
