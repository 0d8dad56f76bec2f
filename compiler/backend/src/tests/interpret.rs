//! Runs the IR as it is written, as an oracle for the back end.

use std::collections::HashMap;

use tram_ir::{Condition, Definition, End, Function, Inst, Module, Op, Operand, SymbolId, Value};
use tram_osal::{Ports, limb_count};
use tram_target::{Meaning, Target};

/// Symbols lie this far apart, and locals above them all.
const SPACING: u32 = 1 << 12;

/// The bits of a value. No random machine has wider registers.
type Bits = u128;

pub struct Interpreter<'a> {
    module: &'a Module,
    target: &'a Target<'a>,
    bytes: HashMap<u32, u8>,
    free: u32,
}

struct Frame<'a> {
    target: &'a Target<'a>,
    values: HashMap<Value, Bits>,
    locals: Vec<u32>,
}

impl Frame<'_> {
    fn get(&self, operand: Operand) -> Bits {
        let number = match operand {
            Operand::Value(value) => return self.values[&value],
            Operand::Symbol(symbol, offset) => i64::from(symbol.raw() * SPACING) + i64::from(offset),
            Operand::Local(local, offset) => i64::from(self.locals[local.index()]) + i64::from(offset),
            other => other.as_number().unwrap_or(0),
        };
        self.target.unsigned(number).into()
    }

    fn all(&self, operands: &[Operand]) -> Vec<Bits> {
        operands.iter().map(|&operand| self.get(operand)).collect()
    }

    fn holds(&self, condition: Condition) -> bool {
        (self.get(condition.operand) == 1) != condition.inverted
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(module: &'a Module, target: &'a Target<'a>) -> Self {
        Self { module, target, bytes: HashMap::new(), free: module.symbols.len() as u32 * SPACING }
    }

    /// The bytes of a global variable, which starts as zeros.
    pub fn variable(&self, symbol: SymbolId) -> Vec<u8> {
        let Definition::Data(data) = &self.module.symbols[symbol].definition else { panic!("not a variable") };
        (0..data.size).map(|index| self.byte(symbol.raw() * SPACING + index)).collect()
    }

    fn byte(&self, address: u32) -> u8 {
        self.bytes.get(&address).copied().unwrap_or(0)
    }

    fn reserve(&mut self, size: u32) -> u32 {
        self.free += size;
        self.free - size
    }

    pub fn call(&mut self, symbol: SymbolId, mut args: Vec<Bits>) -> Vec<Bits> {
        let function = self.module.function(symbol).expect("only functions are called");
        let locals = function.locals.iter().map(|local| self.reserve(local.size)).collect();
        let (mut frame, mut block) =
            (Frame { target: self.target, values: HashMap::new(), locals }, &function.blocks[Function::ENTRY]);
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

    fn execute(&mut self, inst: &Inst, inputs: Vec<Bits>) -> Vec<Bits> {
        let target = self.target;
        // The address of each byte of an access, from the lowest bits up.
        let addresses = |size: u32| {
            let is_vector = inst.op.operation().is_some_and(|op| target.operations[&op].is_vector);
            let (first, is_rising) = (inputs[0] as u32, target.machine.little_endian || is_vector);
            (0..size).map(move |byte| first + if is_rising { byte } else { size - 1 - byte })
        };
        match (&inst.op, target.meaning(&inst.op)) {
            (Op::Select, _) => vec![inputs[usize::from(inputs[2] == 0)]],
            (Op::Call, _) => self.call(SymbolId::from_raw(inputs[0] as u32 / SPACING), inputs[1..].to_vec()),
            (Op::Allocate, _) => vec![self.reserve(inputs[0] as u32).into()],
            (_, Meaning::Load(size)) => {
                vec![addresses(size).rfold(0, |bits, at| bits << 8 | Bits::from(self.byte(at)))]
            }
            (_, Meaning::Store(size)) => {
                self.bytes.extend(addresses(size).zip(inputs[1].to_le_bytes()));
                Vec::new()
            }
            (&Op::Machine(op), _) => {
                let Ports { inputs: widths, outputs, .. } = Ports::words(target.opset.operation(op));
                let limbs =
                    |(bits, width): (Bits, u32)| (0..limb_count(width)).map(move |at| (bits >> (64 * at)) as u64);
                let inputs: Vec<_> = inputs.into_iter().zip(widths).flat_map(limbs).collect();
                let flat = target.operations[&op].definition().expect("a selectable operation has a definition");
                let mut results = flat.evaluate(&inputs).expect("it cannot fail").into_iter();
                let output = |width| {
                    (0..limb_count(width)).zip(&mut results).map(|(at, limb)| Bits::from(limb) << (64 * at)).sum()
                };
                outputs.into_iter().map(output).collect()
            }
            (other, _) => panic!("{other:?} is never generated"),
        }
    }
}
