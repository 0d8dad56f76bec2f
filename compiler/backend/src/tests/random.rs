//! Random programs in the IR, made of whatever operations a machine has. Every one ends, and none faults.

use fastrand::Rng;
use tram_osal::{BinaryOp, Comparison, OpId};

use tram_ir::*;
use tram_target::{Meaning, Target};

pub const ARRAY: SymbolId = SymbolId::from_raw_unchecked(0);
pub const MAIN: SymbolId = SymbolId::from_raw_unchecked(3);
const EXIT: SymbolId = SymbolId::from_raw_unchecked(1);
const WORDS: u32 = 32;

/// How many words each function takes and gives. Its first argument says how often it may still call itself.
type Signature = (usize, usize);

struct Writer<'a> {
    target: &'a Target<'a>,
    rng: &'a mut Rng,
    signatures: &'a [Signature],
    own: usize,
    function: Function,
    block: BlockId,
    /// What each of the program's variables holds here.
    variables: Vec<Operand>,
    /// Addresses within the array, and of words that have been written.
    pointers: Vec<(Operand, Object)>,
    calls_left: u32,
}

pub fn program(target: &Target, rng: &mut Rng) -> Module {
    let mut signatures = vec![(1, 1)];
    signatures.extend((0..rng.usize(..4)).map(|_| (rng.usize(1..12), rng.usize(..4))).collect::<Vec<_>>());
    let call = |callee, arg, outputs: &[Value]| {
        Inst::new(Op::Call, &[Operand::Symbol(callee, 0), arg], outputs, Line::default())
    };
    let insts = vec![call(MAIN, Operand::Const(0), &[Value::new(0)]), call(EXIT, Value::new(0).into(), &[])];
    let blocks = index_vec::index_vec![Block { insts, frequency: 1.0, ..Block::default() }];
    let mut definitions = vec![
        ("array".to_owned(), Definition::Data(Data { size: 4 * WORDS, align: 4, ..Data::default() })),
        ("_exit".to_owned(), Definition::External),
        (
            "_start".to_owned(),
            Definition::Function(Function { blocks, types: vec![tram_ir::Type::WORD].into(), ..Function::default() }),
        ),
    ];
    for own in 0..signatures.len() {
        let (function, block, calls_left) = (Function::default(), Function::ENTRY, 3);
        let writer = Writer {
            target,
            rng,
            signatures: &signatures,
            own,
            function,
            block,
            variables: Vec::new(),
            pointers: Vec::new(),
            calls_left,
        };
        definitions.push((format!("f{own}"), Definition::Function(writer.write())));
    }
    Module {
        symbols: definitions.into_iter().map(|(name, definition)| Symbol { name, definition }).collect(),
        ..Module::default()
    }
}

impl Writer<'_> {
    fn write(mut self) -> Function {
        let (arguments, results) = self.signatures[self.own];
        self.variables = vec![Operand::Undefined; arguments];
        let entry = self.new_block(1.0);
        self.enter(entry);
        let depth = self.variables[0];
        let most = [3, 8, 24][self.rng.usize(..3)];
        for _ in 0..self.rng.usize(1..most) {
            let word = self.constant();
            self.variables.push(word);
        }
        self.add_local();
        self.statements(3);
        if self.own > 0 && self.rng.u8(..3) == 0 {
            let condition = self.equals(depth, Operand::Const(0));
            self.branch(!condition, |writer| {
                let deeper = writer.binary(BinaryOp::Add, depth, Operand::Const(u32::MAX));
                writer.call(writer.own, deeper);
            });
        }
        for variable in self.variables.clone() {
            self.store(variable);
        }
        self.function.blocks[self.block].end = End::Return((0..results).map(|_| self.operand()).collect());
        self.function
    }

    fn add_local(&mut self) {
        let address = match self.rng.u8(..6) {
            0 | 1 => Operand::Local(self.function.locals.push(Local { size: 8, align: 4 }), 4),
            2 if self.target.binary(BinaryOp::Sub).is_some() => self.push(Op::Allocate, &[Operand::Const(16)], 1)[0],
            _ => return,
        };
        let value = self.operand();
        self.push(Op::Machine(self.target.store_word), &[address, value], 0);
        self.pointers.push((address, Object::Unknown));
    }

    /// A block with a parameter for each variable.
    fn new_block(&mut self, frequency: f32) -> BlockId {
        let params = (0..self.variables.len()).map(|_| self.function.new_value(tram_ir::Type::WORD)).collect();
        self.function.blocks.push(Block { params, frequency, ..Block::default() })
    }

    fn enter(&mut self, block: BlockId) {
        self.block = block;
        self.variables = self.function.blocks[block].params.iter().map(|&param| param.into()).collect();
    }

    fn edge(&self, target: BlockId) -> Edge {
        Edge { target, args: self.variables.clone() }
    }

    fn frequency(&self) -> f32 {
        self.function.blocks[self.block].frequency
    }

    fn push(&mut self, op: Op, inputs: &[Operand], outputs: usize) -> Vec<Operand> {
        let outputs: Vec<_> = (0..outputs).map(|_| self.function.new_value(tram_ir::Type::WORD)).collect();
        self.function.blocks[self.block].insts.push(Inst::new(op, inputs, &outputs, Line::default()));
        outputs.into_iter().map(Operand::from).collect()
    }

    fn binary(&mut self, operator: BinaryOp, left: Operand, right: Operand) -> Operand {
        self.push(Op::Machine(self.target.binary(operator).expect("the machine has it")), &[left, right], 1)[0]
    }

    fn equals(&mut self, left: Operand, right: Operand) -> Condition {
        let find =
            |comparison| Some((self.target.find(Meaning::Compare(comparison, false))?, comparison == Comparison::Ne));
        let (op, inverted) = find(Comparison::Eq).or_else(|| find(Comparison::Ne)).expect("the machine tests equality");
        Condition { operand: self.push(Op::Machine(op), &[left, right], 1)[0], inverted }
    }

    fn constant(&mut self) -> Operand {
        let word = self.rng.u32(..) >> self.rng.u32(..32);
        Operand::Const(if self.rng.u8(..4) == 0 { !word } else { word })
    }

    fn operand(&mut self) -> Operand {
        if self.rng.u8(..4) == 0 { self.constant() } else { self.variables[self.rng.usize(..self.variables.len())] }
    }

    fn assign(&mut self, results: Vec<Operand>) {
        for result in results {
            let index = self.rng.usize(..self.variables.len());
            self.variables[index] = result;
        }
    }

    fn operate(&mut self, suits: impl Fn(Meaning) -> bool) -> Vec<Operand> {
        let is_plain = |op: &OpId| {
            let operation = &self.target.operations[op];
            let is_float = self.target.opset.operation(*op).operands().any(|operand| operand.ty.is_float());
            let (effects, is_control) = (operation.effects, self.target.opset.operation(*op).flags.control_flow);
            suits(operation.meaning) && effects.is_harmless() && !is_float && !is_control
        };
        let choices: Vec<_> = self.target.selectable().filter(is_plain).collect();
        let op = choices[self.rng.usize(..choices.len())];
        let definition = self.target.opset.operation(op);
        let inputs: Vec<_> = definition.inputs.iter().map(|_| self.operand()).collect();
        self.push(Op::Machine(op), &inputs, definition.outputs.len())
    }

    fn condition(&mut self) -> Condition {
        Condition {
            operand: self.operate(|meaning| matches!(meaning, Meaning::Compare(..)))[0],
            inverted: self.rng.bool(),
        }
    }

    fn access(&mut self, op: OpId, stored: Option<Operand>) -> Vec<Operand> {
        let (address, object) = match self.rng.u8(..3) {
            0 if self.target.binary(BinaryOp::And).is_some() => {
                let index = self.operand();
                let offset = self.binary(BinaryOp::And, index, Operand::Const(4 * (WORDS - 1)));
                (self.binary(BinaryOp::Add, offset, Operand::Symbol(ARRAY, 0)), Object::Symbol(ARRAY))
            }
            1 if !self.pointers.is_empty() => self.pointers[self.rng.usize(..self.pointers.len())],
            _ => (Operand::Symbol(ARRAY, 4 * self.rng.i32(0..WORDS as i32)), Object::Symbol(ARRAY)),
        };
        let inputs: Vec<_> = std::iter::once(address).chain(stored).collect();
        let (results, safe) = (self.push(Op::Machine(op), &inputs, usize::from(stored.is_none())), self.rng.bool());
        let inst = self.function.blocks[self.block].insts.last_mut().expect("it was pushed");
        inst.access = Some(Access { object, safe: safe && stored.is_none(), ..Access::default() });
        results
    }

    fn store(&mut self, value: Operand) {
        self.access(self.target.store_word, Some(value));
    }

    fn statements(&mut self, depth: u32) {
        let most = [3, 8, 16][self.rng.usize(..3)];
        for _ in 0..self.rng.usize(..most) + depth as usize {
            let results = match self.rng.u8(..if depth == 0 { 16 } else { 22 }) {
                0..9 => self.operate(|_| true),
                9..12 => self.access(self.target.load_word, None),
                12..14 => {
                    let inputs = [self.operand(), self.operand(), self.condition().operand];
                    self.push(Op::Select, &inputs, 1)
                }
                kind => {
                    self.structure(kind, depth);
                    Vec::new()
                }
            };
            self.assign(results);
        }
    }

    fn structure(&mut self, kind: u8, depth: u32) {
        let inner = self.rng.u32(..depth.max(1));
        match kind {
            16 | 17 => {
                let condition = self.condition();
                self.branch(condition, |writer| writer.statements(inner));
            }
            18 | 19 => self.repeat(inner),
            20 if self.target.binary(BinaryOp::And).is_some() => self.switch(),
            21 if self.own + 1 < self.signatures.len() && self.calls_left > 0 && self.frequency() < 10.0 => {
                self.calls_left -= 1;
                let (callee, depth) = (self.rng.usize(self.own + 1..self.signatures.len()), self.rng.u32(..3));
                self.call(callee, Operand::Const(depth));
            }
            _ => {
                let value = self.operand();
                self.store(value);
            }
        }
    }

    fn call(&mut self, callee: usize, depth: Operand) {
        let (arguments, results) = self.signatures[callee];
        let mut inputs = vec![Operand::Symbol(MAIN + callee, 0), depth];
        inputs.extend((1..arguments).map(|_| self.operand()));
        let results = self.push(Op::Call, &inputs, results);
        self.assign(results);
    }

    /// Writes an arm that ends at `join`, and gives the edge into it.
    fn arm(&mut self, share: f32, join: BlockId, body: impl FnOnce(&mut Self)) -> Edge {
        let (head, variables, arm) = (self.block, self.variables.clone(), self.new_block(share * self.frequency()));
        let edge = self.edge(arm);
        self.enter(arm);
        body(self);
        self.function.blocks[self.block].end = End::Jump(self.edge(join));
        (self.block, self.variables) = (head, variables);
        edge
    }

    fn branch(&mut self, condition: Condition, body: impl FnOnce(&mut Self)) {
        let (taken, join) = ([0.03, 0.5, 0.5, 0.9][self.rng.usize(..4)], self.new_block(self.frequency()));
        let first = self.arm(taken, join, body);
        let second =
            if self.rng.bool() { self.edge(join) } else { self.arm(1.0 - taken, join, |writer| writer.statements(0)) };
        self.function.blocks[self.block].end = End::Branch(condition, taken, [first, second]);
        self.enter(join);
    }

    fn switch(&mut self) {
        let (value, join) = (self.operand(), self.new_block(self.frequency()));
        let index = self.binary(BinaryOp::And, value, Operand::Const(3));
        let ways =
            [self.edge(join), self.arm(0.3, join, |it| it.statements(0)), self.arm(0.3, join, |it| it.statements(0))];
        self.function.blocks[self.block].end =
            End::Switch(index, (0..4).map(|_| ways[self.rng.usize(..3)].clone()).collect());
        self.enter(join);
    }

    /// A loop that steps a pointer through the array.
    fn repeat(&mut self, depth: u32) {
        let (body, after) = (self.new_block(8.0 * self.frequency()), self.new_block(self.frequency()));
        let (mut entering, pointer) = (self.edge(body), self.function.new_value(tram_ir::Type::WORD));
        entering.args.push(Operand::Symbol(ARRAY, 0));
        self.function.blocks[self.block].end = End::Jump(entering);
        self.enter(body);
        self.function.blocks[body].params.push(pointer);
        let next = self.binary(BinaryOp::Add, pointer.into(), Operand::Const(4));
        self.pointers.extend([pointer.into(), next].map(|address| (address, Object::Symbol(ARRAY))));
        self.statements(depth);
        self.pointers.truncate(self.pointers.len() - 2);
        let last = Operand::Symbol(ARRAY, 4 * self.rng.i32(1..6));
        let (is_done, mut back) = (self.equals(next, last), self.edge(body));
        back.args.push(next);
        self.function.blocks[self.block].end = End::Branch(!is_done, 0.875, [back, self.edge(after)]);
        self.enter(after);
    }
}
