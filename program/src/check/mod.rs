//! The legality checker. It sees only the machine and the finished program, so it is an independent judge of any
//! scheduler, and it takes time in proportion to the program.
//!
//! A *fatal* problem means that the program cannot be loaded. The others are what OpenASIP lets pass in silence, or
//! would only meet while running. They are warnings for a program written by hand, and bugs in a compiled one.

mod assign;
mod instruction;
mod sequence;

use std::fmt;

use rustc_hash::FxHashMap;
use tram_adf::{Machine, OperationId, UnitId};
use tram_osal::Opset;

pub use assign::{Assignment, MoveSockets, assign};

use crate::{Behaviour, Move, Program};

/// The checker stops after this many fatal problems: a program for another machine has one in every instruction.
const MOST_FATAL: usize = 100;

/// One way in which a program is illegal or doubtful.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The instruction, unless the problem concerns data or the whole program.
    pub address: Option<u32>,
    /// Whether the program cannot run at all.
    pub fatal: bool,
    /// A stable name for this kind of problem, such as `move-unconnected`.
    pub code: &'static str,
    /// The cause.
    pub message: String,
    /// What to do about it.
    pub remedy: &'static str,
}

impl Problem {
    fn fatal(code: &'static str, message: String, remedy: &'static str) -> Self {
        Self { address: None, fatal: true, code, message, remedy }
    }

    fn doubt(code: &'static str, message: String, remedy: &'static str) -> Self {
        Self { address: None, fatal: false, code, message, remedy }
    }

    fn at(self, address: usize) -> Self {
        Self { address: Some(address as u32), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address {
            Some(address) => write!(f, "instruction {address}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Problem {}

/// Everything that is wrong with the program on this machine, in order of address.
pub fn check(program: &Program, machine: &Machine, opset: &Opset) -> Vec<Problem> {
    let mut problems = Vec::new();
    if program.instructions.is_empty() {
        let message = "the program has no instructions".into();
        problems.push(Problem::fatal("program-empty", message, "add a `CODE` section"));
    }
    check_data(program, machine, &mut problems);
    let behaviours = Behaviours::bind(program, machine, opset, &mut problems);
    let mut fatal = 0;
    for (address, instruction) in program.instructions.iter().enumerate() {
        for problem in instruction::check(instruction, machine, &behaviours) {
            fatal += usize::from(problem.fatal);
            problems.push(problem.at(address));
        }
        if fatal >= MOST_FATAL {
            break;
        }
    }
    sequence::check(program, machine, &behaviours, &mut problems);
    problems.sort_by_key(|problem| problem.address);
    problems
}

/// The behaviour of each operation that a program uses; none where it cannot be bound.
struct Behaviours(FxHashMap<(UnitId, OperationId), Option<Behaviour>>);

impl Behaviours {
    /// An operation that cannot be bound is reported at its first use.
    fn bind(program: &Program, machine: &Machine, opset: &Opset, problems: &mut Vec<Problem>) -> Self {
        const REMEDY: &str = "name the operation's `.opp` file with --opset, or correct its unit in the machine";
        let mut bound = FxHashMap::default();
        for (address, instruction) in program.instructions.iter().enumerate() {
            for (unit, operation) in instruction.moves.iter().filter_map(Move::trigger) {
                bound.entry((unit, operation)).or_insert_with(|| {
                    let report =
                        |message| problems.push(Problem::fatal("operation-unusable", message, REMEDY).at(address));
                    Behaviour::new(machine, opset, unit, operation).map_err(report).ok()
                });
            }
        }
        Self(bound)
    }

    fn of(&self, transport: &Move) -> Option<&Behaviour> {
        self.0.get(&transport.trigger()?)?.as_ref()
    }
}

fn check_data(program: &Program, machine: &Machine, problems: &mut Vec<Problem>) {
    let mut blocks: Vec<_> = program.data.iter().filter(|block| block.size > 0).collect();
    blocks.sort_by_key(|block| (block.space, block.address));
    for blocks in blocks.chunk_by(|a, b| a.space == b.space) {
        let space = &machine.spaces[blocks[0].space];
        let mut free = 0;
        for block in blocks {
            let last = block.address.saturating_add(block.size - 1);
            let (cause, remedy) = if Some(block.space) == machine.instruction_space() {
                ("lies in the instruction space".into(), "put it into a data space")
            } else if block.address < space.min_address || last > space.max_address {
                let cause = format!("lies outside its addresses, {} to {}", space.min_address, space.max_address);
                (cause, "move the data, or enlarge the address space")
            } else if block.address < free {
                ("overlaps other data".into(), "move one of the two")
            } else if block.contents.len() as u64 > block.size {
                ("has more contents than room".into(), "reserve more")
            } else {
                free = last.saturating_add(1);
                continue;
            };
            let message = format!("data at {} to {last} of `{}` {cause}", block.address, space.name);
            problems.push(Problem::fatal("data-misplaced", message, remedy));
            break;
        }
    }
}
