//! A table's custom instructions as a custom function unit (CFU), with the ports that VexRiscv's plugin has.
//!
//! The logic is an ordinary function unit, of a machine that has nothing else. Around it lies the handshake: a command
//! triggers the unit, and the response is its result port once the latency has passed. One command runs at a time,
//! so the port holds the result for as long as the processor lets the response wait.

use tram_adf::{Direction, EditError, Machine, PortId, Signature, UnitId, Usage};
use tram_isa::{CustomInstruction, Isa};
use tram_osal::{OpId, Opset};
use tram_program::encoding::Terminal;
use tram_support::{Diagnostic, Diagnostics};

use crate::estimate::cost_of;
use crate::netlist::Bits;
use crate::parts::{Generator, Role};
use crate::rtl::{Module, ModuleBuilder, Pin, Type};
use crate::{Additions, Cost, Design, Language, Processor, estimate_operation, unit_depth};

/// The LUT levels of an operation's logic that are put into one cycle: about two additions.
const CYCLE_DEPTH: f64 = 10.0;
const MORE_TRIES: u32 = 4;
/// How much deeper than the best a stage may be, to save a cycle.
const TOLERANCE: f64 = 1.1;
const WORD: u32 = 32;
const UNIT: UnitId = UnitId::from_raw_unchecked(0);

/// The cycles that the logic of each operation needs in a [`Cfu`]. All that have state get the same, since a unit keeps
/// its state in one stage.
pub fn cfu_cycles(opset: &Opset, operations: &[OpId]) -> Vec<u32> {
    let with_state: Vec<_> = operations.iter().copied().filter(|&op| opset.derived(op).has_state()).collect();
    let shared = cycles_together(opset, &with_state);
    operations.iter().map(|&op| if with_state.contains(&op) { shared } else { cycles_together(opset, &[op]) }).collect()
}

/// Logic cannot be cut just anywhere, so some more cycles are tried. It gives the fewest that do about as well as any.
fn cycles_together(opset: &Opset, operations: &[OpId]) -> u32 {
    let depth = |&op: &OpId| estimate_operation(opset, op).map_or(0.0, |cost| cost.depth);
    let least = (operations.iter().map(depth).fold(0.0, f64::max) / CYCLE_DEPTH).ceil().max(1.0) as u32;
    let mut tried = Vec::new();
    for cycles in (0..=MORE_TRIES).map(|more| least + more * least.div_ceil(MORE_TRIES)).filter(|_| least > 1) {
        let Ok(machine) = machine_of(opset, operations.iter().map(|&op| (op, cycles))) else { break };
        tried.push((cycles, unit_depth(&machine, opset, UNIT).max(CYCLE_DEPTH)));
        if tried.last().is_some_and(|&(_, depth)| depth <= CYCLE_DEPTH) {
            break;
        }
    }
    let shortest = tried.iter().map(|it| it.1).fold(f64::INFINITY, f64::min);
    tried.iter().find(|(_, depth)| *depth <= TOLERANCE * shortest).map_or(least, |it| it.0)
}

/// A machine whose one unit has these operations, each with its cycles.
fn machine_of(opset: &Opset, operations: impl Iterator<Item = (OpId, u32)>) -> Result<Machine, EditError> {
    let mut machine = Machine::default();
    machine.add_unit("custom");
    for (op, cycles) in operations {
        let operation = opset.operation(op);
        let [inputs, outputs] = [&operation.inputs, &operation.outputs].map(|all| vec![WORD; all.len()]);
        let id = machine.add_operation(UNIT, &Signature::new(&operation.name, &inputs, &outputs, cycles))?;
        // That lets a divider be a loop.
        machine.units[UNIT].operations[id].resources.push(Usage { of: "unit".into(), start: 0, cycles });
    }
    Ok(machine)
}

/// The hardware of all the rows in a table's custom space.
pub struct Cfu {
    instructions: Vec<CustomInstruction>,
    /// The unit, and then the top.
    modules: [Module; 2],
}

impl Cfu {
    /// Fails if there are no such rows, or if one cannot be built.
    pub fn new(isa: &Isa) -> Result<Self, Diagnostics> {
        let (instructions, opset) = isa.custom_instructions()?;
        let Some(space) = isa.custom.as_ref().filter(|_| !instructions.is_empty()) else {
            let error = Diagnostic::error("hdl-cfu", format!("{} has no custom instructions to build", isa.name));
            return Err(error
                .with_remedy("name their operations with --opset; tram builds no processor for a table")
                .into());
        };
        let machine = machine_of(&opset, instructions.iter().map(|it| (it.operation, it.cycles)))
            .map_err(|error| Diagnostic::error("hdl-cfu", error.to_string()))?;
        let processor = Processor::plan(&machine, &opset, Additions::default(), &|_| false);
        let refusal = |(id, obstacle): &(tram_adf::OperationId, _)| {
            let row = &isa.rows[instructions[id.index()].row];
            Diagnostic::error("hdl-cfu", format!("`{}` cannot be built: {obstacle}", row.mnemonic))
        };
        processor.units[UNIT].left_out.iter().map(refusal).collect::<Diagnostics>().into_result(())?;

        let generator = Generator::new(&processor);
        let unit = generator.unit(UNIT);
        let listed = instructions.iter().map(|it| format!("{} is {}", it.function, isa.rows[it.row].mnemonic));
        let summary = format!(
            "Custom instructions for {}. Function {}. Any other is answered, and does nothing.",
            isa.name,
            listed.collect::<Vec<_>>().join(", ")
        );
        let top = ModuleBuilder::new("Cfu", summary, None);
        handshake(&top, &generator, &unit, &instructions, space.function_bits, space.inputs.len() as u32);
        Ok(Self { instructions, modules: [unit, top.finish()] })
    }

    /// What it performs.
    pub fn instructions(&self) -> &[CustomInstruction] {
        &self.instructions
    }

    /// Its files.
    pub fn design(&self, language: Language) -> Design {
        Design::of_modules(language, &self.modules)
    }

    /// The quick estimate of its size and depth.
    pub fn estimate(&self) -> Cost {
        let [unit, top] = &self.modules;
        cost_of(top, &[unit])
    }
}

fn handshake(
    module: &ModuleBuilder,
    generator: &Generator,
    unit: &Module,
    instructions: &[CustomInstruction],
    function_bits: u32,
    inputs: u32,
) {
    let input = |name: &str, ty| module.port(&Pin::input(name, ty));
    let output = |name: &str, ty| module.port(&Pin::output(name, ty));
    let (reset, is_asked, is_ready) =
        (input("reset", Type::Bit), input("cmd_valid", Type::Bit), output("cmd_ready", Type::Bit));
    let function = input("cmd_payload_function_id", Type::Word(function_bits));
    let operands: Vec<_> = (0..inputs).map(|it| input(&format!("cmd_payload_inputs_{it}"), Type::Word(WORD))).collect();
    let (answers, is_heard) = (output("rsp_valid", Type::Bit), input("rsp_ready", Type::Bit));
    let result = output("rsp_payload_outputs_0", Type::Word(WORD));

    module.section("The command");
    let longest = instructions.iter().map(|it| it.cycles).max().unwrap_or(1);
    let (is_busy, wait_bits) = (module.signal("busy", 1), longest.next_power_of_two().ilog2());
    let wait = (wait_bits > 0).then(|| module.signal("cycles_left", wait_bits));
    let is_done = wait.map_or(is_busy, |wait| is_busy & !wait.any()).named("done");
    let is_free = (!is_busy | (is_done & is_heard)).named("free");
    let is_taken = (is_asked & is_free).named("accepted");
    let matches = |it: &CustomInstruction| {
        function.equals(function.like(it.function.into())).named(format!("is_{}", it.function))
    };
    let is_chosen: Vec<_> = instructions.iter().map(matches).collect();
    let starts = (is_taken & module.any_of(is_chosen.iter().copied())).named("starts");
    let by_function = |width: u32, value: &dyn Fn(usize) -> u32| {
        let term = |(index, &bit)| (bit, module.constant(value(index).into(), width));
        module.and_or(&Vec::from_iter(is_chosen.iter().enumerate().map(term)), width)
    };

    module.section("The response");
    module.load(is_busy, is_taken, is_free, reset);
    if let Some(wait) = wait {
        let first = by_function(wait_bits, &|index| instructions[index].cycles - 1);
        module.load(wait, is_taken.mux(first, wait - wait.like(1)), is_taken | wait.any(), reset);
    }
    module.assign(is_ready, is_free);
    module.assign(answers, is_done);

    // Every operation has the same ports for the same operands.
    let operations = &generator.machine.units[UNIT].operations;
    let port = |operand: u32| operations.iter().find_map(|operation| operation.port(operand));
    let formal = |port: PortId, role| generator.port_pin(Terminal::Unit(UNIT, port), role).formal;
    let mut joined: Vec<(String, Bits)> =
        vec![("clk".into(), input("clk", Type::Bit)), ("rst".into(), reset), ("stall".into(), module.bit(false))];
    for (port, &value) in (1..=inputs).filter_map(port).zip(&operands) {
        joined.extend([(formal(port, Role::Load), starts), (formal(port, Role::Data(Direction::Input)), value)]);
    }
    let shown =
        port(inputs + 1).map(|port| (formal(port, Role::Data(Direction::Output)), module.signal("result", WORD)));
    module.assign(result, shown.as_ref().map_or(module.constant(0, WORD), |it| it.1));
    joined.extend(shown);
    let connect = |pin: &Pin| {
        let value = joined.iter().find(|(formal, _)| *formal == pin.formal).map(|it| it.1);
        // The one input that is left is the opcode.
        let opcode = || (!pin.output).then(|| by_function(pin.ty.width(), &|index| index as u32).named("opcode"));
        (pin.clone(), value.or_else(opcode))
    };
    module.instance_of("u_custom", &unit.name, None, Vec::new(), unit.pins().map(connect).collect());
}
