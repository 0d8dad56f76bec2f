//! The moves of an `asm` statement, which go into the program as they are written.
//!
//! To the rest of the back end a sequence is a call with a convention of its own. So nothing is in flight when it
//! starts, and it ends with as many empty instructions as leave nothing in flight.

use rustc_hash::FxHashMap;
use tram_adf::{Endpoint, OperationId, UnitId};
use tram_ir::{Module, Moves, SymbolId};
use tram_program::{Instruction, Location, Move, Program, Source, parse_endpoint};
use tram_support::Diagnostic;
use tram_target::{CellId, Registers, Target};

/// By the function that stands for each.
pub(crate) type Sequences = FxHashMap<SymbolId, Sequence>;

/// Moves that are legal on a machine.
pub struct Sequence {
    /// Their labels count from the first.
    instructions: Vec<Instruction>,
    pub(super) inputs: Vec<CellId>,
    pub(super) outputs: Vec<CellId>,
    /// What holds nothing of the compiler's afterwards, but for the outputs.
    pub(crate) clobbers: Registers,
}

pub(crate) fn of_module(module: &Module, target: &Target) -> Result<Sequences, Diagnostic> {
    module.linking.sequences.iter().map(|(symbol, moves)| Ok((*symbol, Sequence::new(moves, target)?))).collect()
}

fn refused(cause: impl Into<String>, remedy: &str) -> Diagnostic {
    Diagnostic::error("asm-moves", cause).with_remedy(remedy)
}

impl Sequence {
    /// Assembles and checks the text.
    pub fn new(moves: &Moves, target: &Target) -> Result<Self, Diagnostic> {
        let (machine, text) = (target.machine, &moves.text);
        let statements = text.lines().map(|line| line.split('#').next().unwrap_or_default());
        let ending = match statements.flat_map(str::chars).rfind(|c| !c.is_whitespace()) {
            None | Some(';') => "",
            Some(':') => ". . . ;",
            Some(_) => ";",
        };
        let parsed = Program::parse("asm", &format!("CODE ;\n{text}\n{ending}"), machine);
        let mut program = parsed.map_err(|problems| problems.into_iter().next().expect("a failure has a cause"))?;
        if !program.data.is_empty() {
            return Err(refused("an `asm` cannot define data", "define it in C, and pass its address"));
        }
        let cell = |endpoint: Endpoint| target.cells.position(|cell| cell.endpoint == endpoint);
        let operands = |names: &[String]| {
            let operand = |name: &String| {
                cell(parse_endpoint(name, machine)?).filter(|&cell| target.register_set(cell) != 0).ok_or_else(|| {
                    refused(
                        format!("the compiler keeps no values in {name}"),
                        "name another register, and copy it there by a move",
                    )
                })
            };
            names.iter().map(operand).collect::<Result<Vec<_>, _>>()
        };
        let (inputs, outputs) = (operands(&moves.inputs)?, operands(&moves.outputs)?);
        let named = moves.clobbered.iter().map(|name| parse_endpoint(name, machine)).collect::<Result<Vec<_>, _>>()?;
        let written = program.instructions.iter().flat_map(|it| &it.moves).map(|transport| transport.destination);
        let cells = written.chain(named).filter_map(cell).chain(inputs.iter().chain(&outputs).copied());
        let clobbers = cells.fold(0, |set, cell| set | target.register_set(cell));

        let guard_delay = outputs.iter().map(|&cell| target.cells[cell].guard_delay as usize).max().unwrap_or(0);
        let length = settled_length(&program.instructions, target)? + guard_delay;
        program.instructions.resize(length, Instruction::default());
        let problems = if length == 0 { Vec::new() } else { tram_program::check(&program, machine, target.opset) };
        if let Some(problem) = problems.first() {
            return Err(refused(format!("in this `asm`, {problem}"), &problem.remedy));
        }
        Ok(Self { instructions: program.instructions, inputs, outputs, clobbers })
    }

    /// The operations that it starts.
    pub fn triggers(&self) -> impl Iterator<Item = (UnitId, OperationId)> {
        self.instructions.iter().flat_map(|instruction| &instruction.moves).filter_map(Move::trigger)
    }

    pub(super) fn length(&self) -> usize {
        self.instructions.len()
    }

    /// The instructions as they are at an address.
    pub(super) fn at(
        &self,
        address: usize,
        location: Option<Location>,
        target: &Target,
    ) -> Result<Vec<Instruction>, Diagnostic> {
        let relocate = |immediate: &mut tram_program::Immediate| {
            immediate.symbol.take().inspect(|_| immediate.value += address as i64).is_some()
        };
        let mut instructions = self.instructions.clone();
        for instruction in &mut instructions {
            instruction.long_immediates.iter_mut().for_each(|long| _ = relocate(&mut long.value));
            for transport in &mut instruction.moves {
                transport.location = location;
                let bus = &target.machine.buses[transport.bus];
                if let Source::Immediate(immediate) = &mut transport.source
                    && relocate(immediate)
                    && !immediate.fits(bus.immediate_width, bus.immediate_extension, bus.width)
                {
                    let cause = format!(
                        "a label of an `asm` lies at {}, which no immediate of bus {} holds",
                        immediate.value, bus.name
                    );
                    return Err(refused(cause, "load it as a long immediate, or write the loop in C"));
                }
            }
        }
        Ok(instructions)
    }
}

/// How many instructions it takes until every operation has ended, whichever way the jumps go.
fn settled_length(instructions: &[Instruction], target: &Target) -> Result<usize, Diagnostic> {
    let (machine, mut length, mut longest, mut jumps) = (target.machine, instructions.len(), 0, false);
    for (cycle, transport) in
        instructions.iter().enumerate().flat_map(|(cycle, it)| it.moves.iter().map(move |it| (cycle, it)))
    {
        let Some((unit, id)) = transport.trigger() else { continue };
        let operation = &machine.units[unit].operations[id];
        let flags = target.opset.find(&operation.name).map(|op| target.opset.derived(op).flags).unwrap_or_default();
        let returns = machine.return_address().is_some_and(|link| transport.source == Source::Endpoint(link));
        if flags.is_call || flags.control_flow && returns {
            return Err(refused("an `asm` cannot call or return", "write that in C; it may jump to its own labels"));
        }
        let cycles = if flags.control_flow { machine.delay_slots() + 1 } else { operation.length() } as usize;
        length = length.max(cycle + cycles);
        longest = longest.max(operation.length() as usize);
        jumps |= flags.control_flow;
    }
    Ok(if jumps { length + longest.saturating_sub(1) } else { length })
}
