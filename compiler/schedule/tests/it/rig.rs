//! Runs the code of a [random](crate::random) region in the simulator, whatever has been done to it.
//!
//! The program is a prologue that loads the entry's registers, the code, and for each exit an epilogue that stores the
//! exit's number and registers.

use tram_adf::{Condition, Endpoint, Extension};
use tram_program::{Instruction, LongImmediate, Program};
use tram_schedule::{Bundle, Code, Immediate, Region, Source};
use tram_sim::{Area, Engine, Simulator, Stop};
use tram_target::{Range, Target};

use crate::schedule;

/// How many registers the entry and each exit bind.
pub const PASSED: usize = 3;
/// All code and data lie here.
pub const ADDRESSES: Range = Range { min: 0, max: 1023 };

/// So short that accesses often meet.
pub const ARRAY_WORDS: u32 = 4;
pub const ARRAY: u32 = 256;
/// The words for the registers follow the array, and then the number of the exit.
const REGISTERS: u32 = ARRAY + 4 * ARRAY_WORDS;
const EXIT: u32 = REGISTERS + 4 * PASSED as u32;
const END: u32 = EXIT + 4;

const RUNS: u64 = 8;

/// What a run leaves in memory and prints, or how it fails.
pub type Behaviour = Result<(Vec<u8>, Vec<u8>), String>;

pub struct Rig<'a> {
    target: &'a Target<'a>,
    prologue: Code,
    pub epilogues: Vec<(Region, Code)>,
}

impl<'a> Rig<'a> {
    pub fn new(target: &'a Target<'a>, exits: usize) -> Self {
        let [load, store, jump] =
            [target.words().load, target.words().store, target.control.jump].map(|op| &target.opset.operation(op).name);
        let scheduled = |text: String| {
            let region = Region::parse(&text, target).unwrap();
            let code = schedule(target, &region, 0.0).unwrap();
            (region, code)
        };
        let [first, second, third] = [0, 4, 8].map(|offset| REGISTERS + offset);
        let (_, prologue) = scheduled(format!(
            "v0 = {load}({first})
             v1 = {load}({second})
             v2 = {load}({third})
             exit with $0=v0 $1=v1 $2=v2"
        ));
        let epilogue = |exit| {
            scheduled(format!(
                "entry $0=v0 $1=v1 $2=v2
                 value v3 immediate @{exits} within 0 {}
                 n0: {store}({EXIT}, {exit})
                 n1: {store}({first}, v0)
                 n2: {store}({second}, v1)
                 n3: {store}({third}, v2)
                 n4: {jump}(v3)
                 exit by n4 effects(n0, n1, n2, n3)",
                ADDRESSES.max
            ))
        };
        Self { target, prologue, epilogues: (0..exits).map(epilogue).collect() }
    }

    /// What the code does on some random inputs, if each exit skips so much of its epilogue. Nothing if it is illegal.
    pub fn run(&self, code: &Code, skipped: &[usize]) -> Option<Vec<Behaviour>> {
        let Target { machine, opset, .. } = *self.target;
        let program = self.link(code, skipped);
        if !tram_program::check(&program, machine, opset).is_empty() {
            return None;
        }
        let area = Area { space: self.target.data_space, address: ARRAY.into(), size: (END - ARRAY).into() };
        let run = |seed| {
            let mut simulator = Simulator::new(machine, opset, &program, Engine::Interpreter).unwrap();
            let mut rng = fastrand::Rng::with_seed(seed);
            // Small words make tests of equality go both ways.
            let mut byte = || if seed % 3 == 0 { u8::from(rng.u8(..8) == 0) } else { rng.u8(..) };
            simulator.load(area, &(ARRAY..END).map(|_| byte()).collect::<Vec<_>>()).unwrap();
            let mut printed = Vec::new();
            match simulator.run(2 * program.instructions.len() as u64, &mut printed) {
                Ok(Stop::Finished) => Ok((simulator.dump(area).unwrap(), printed)),
                other => Err(format!("{other:?}")),
            }
        };
        Some((0..RUNS).map(run).collect())
    }

    fn link(&self, code: &Code, skipped: &[usize]) -> Program {
        let mut bundles: Vec<_> = self.prologue.bundles.iter().chain(&code.bundles).collect();
        let mut labels = Vec::new();
        for (exit, (_, epilogue)) in self.epilogues.iter().enumerate() {
            labels.push(bundles.len() + skipped.get(exit).unwrap_or(&0));
            bundles.extend(&epilogue.bundles);
        }
        // A jump to just past the last instruction ends the run.
        labels.push(bundles.len());
        let instructions = bundles.into_iter().map(|bundle| self.instruction(bundle, &labels)).collect();
        Program { instructions, ..Program::default() }
    }

    fn instruction(&self, bundle: &Bundle, labels: &[usize]) -> Instruction {
        let (target, machine) = (self.target, self.target.machine);
        let field = |immediate, extension| {
            let word = match immediate {
                Immediate::Word(word) => word,
                Immediate::Address(label) => labels[label.index()] as i64,
                Immediate::Distance { .. } => unreachable!("random regions have no relative branches"),
            };
            let value = if extension == Extension::Sign { word } else { target.unsigned(word) as i64 };
            tram_program::Immediate { value, symbol: None }
        };
        let mut instruction = Instruction::default();
        for transport in &bundle.moves {
            let source = match transport.source {
                Source::Cell(cell) => tram_program::Source::Endpoint(target.cells[cell].endpoint),
                Source::Immediate(immediate) => {
                    tram_program::Source::Immediate(field(immediate, machine.buses[transport.bus].immediate_extension))
                }
            };
            instruction.moves.push(tram_program::Move {
                guard: transport
                    .guard
                    .map(|(cell, inverted)| Condition { source: target.cells[cell].endpoint, inverted }),
                operation: transport.trigger,
                ..tram_program::Move::new(transport.bus, source, target.cells[transport.destination].endpoint)
            });
        }
        if let Some((immediate, cell, template)) = bundle.long_immediate
            && let Endpoint::Register(unit, index) = target.cells[cell].endpoint
        {
            let value = field(immediate, machine.files[unit].immediate.unwrap());
            instruction.long_immediates.push(LongImmediate { unit, index, value });
            let bystanders = target.immediates.templates[template].bystanders.iter();
            instruction.long_immediates.extend(bystanders.map(|&unit| LongImmediate {
                unit,
                index: 0,
                value: 0.into(),
            }));
        }
        instruction
    }
}
