//! Runs the IR as it is written, as an oracle for the back end.

use std::collections::HashMap;

use tram_ir::{Condition, Definition, End, Function, Inst, Module, Op, Operand, SymbolId, Value};
use tram_target::{Meaning, Target};

/// Symbols lie this far apart, and locals above them all.
const SPACING: u32 = 1 << 12;

pub struct Interpreter<'a> {
    module: &'a Module,
    target: &'a Target<'a>,
    words: HashMap<u32, u32>,
    free: u32,
}

struct Frame {
    values: HashMap<Value, u32>,
    locals: Vec<u32>,
}

impl Frame {
    fn get(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Value(value) => self.values[&value],
            Operand::Const(word) => word,
            Operand::Symbol(symbol, offset) => (symbol.raw() * SPACING).wrapping_add_signed(offset),
            Operand::Local(local, offset) => self.locals[local.index()].wrapping_add_signed(offset),
            Operand::Undefined => 0,
            Operand::Long(_) => panic!("it is never generated"),
        }
    }

    fn all(&self, operands: &[Operand]) -> Vec<u32> {
        operands.iter().map(|&operand| self.get(operand)).collect()
    }

    fn holds(&self, condition: Condition) -> bool {
        (self.get(condition.operand) == 1) != condition.inverted
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(module: &'a Module, target: &'a Target<'a>) -> Self {
        Self { module, target, words: HashMap::new(), free: module.symbols.len() as u32 * SPACING }
    }

    /// The words of a global variable, which starts as zeros.
    pub fn variable(&self, symbol: SymbolId) -> Vec<u32> {
        let Definition::Data(data) = &self.module.symbols[symbol].definition else { panic!("not a variable") };
        (0..data.size / 4)
            .map(|index| self.words.get(&(symbol.raw() * SPACING + 4 * index)).copied().unwrap_or(0))
            .collect()
    }

    fn reserve(&mut self, size: u32) -> u32 {
        self.free += size;
        self.free - size
    }

    pub fn call(&mut self, symbol: SymbolId, mut args: Vec<u32>) -> Vec<u32> {
        let function = self.module.function(symbol).expect("only functions are called");
        let locals = function.locals.iter().map(|local| self.reserve(local.size)).collect();
        let (mut frame, mut block) = (Frame { values: HashMap::new(), locals }, &function.blocks[Function::ENTRY]);
        loop {
            frame.values.extend(block.params.iter().copied().zip(args));
            for inst in &block.insts {
                let results = self.execute(inst, frame.all(&inst.inputs));
                frame.values.extend(inst.outputs.iter().copied().zip(results));
            }
            let edge = match &block.end {
                End::Jump(edge) => edge,
                End::Branch(condition, _, edges) => &edges[usize::from(!frame.holds(*condition))],
                End::Switch(index, edges) => &edges[frame.get(*index) as usize],
                End::Return(results) => return frame.all(results),
                other => panic!("{other:?} is never generated"),
            };
            (args, block) = (frame.all(&edge.args), &function.blocks[edge.target]);
        }
    }

    fn execute(&mut self, inst: &Inst, inputs: Vec<u32>) -> Vec<u32> {
        match (&inst.op, self.target.meaning(&inst.op)) {
            (Op::Select, _) => vec![inputs[usize::from(inputs[2] == 0)]],
            (Op::Call, _) => self.call(SymbolId::from_raw(inputs[0] / SPACING), inputs[1..].to_vec()),
            (Op::Allocate, _) => vec![self.reserve(inputs[0])],
            (_, Meaning::Load(_)) => vec![self.words.get(&inputs[0]).copied().unwrap_or(0)],
            (_, Meaning::Store(_)) => {
                self.words.insert(inputs[0], inputs[1]);
                Vec::new()
            }
            (Op::Machine(op), _) => {
                let inputs: Vec<_> = inputs.into_iter().map(u64::from).collect();
                let flat = self.target.operations[op].flat.as_ref().expect("a selectable operation has a definition");
                flat.evaluate(&inputs).expect("it cannot fail").into_iter().map(|word| word as u32).collect()
            }
            (other, _) => panic!("{other:?} is never generated"),
        }
    }
}
