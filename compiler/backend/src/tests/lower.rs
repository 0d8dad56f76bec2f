//! Turns a [random program](super::random) into IR, with whatever operations a machine has. Every one ends, and none
//! faults.

use tram_ir::{
    Access, Block, BlockId, Condition, Data, Definition, Edge, End, Function, Inst, Line, Local, Module, Object, Op,
    Operand, Symbol, SymbolId, Type,
};
use tram_osal::{BinaryOp, Comparison, OpId};
use tram_target::{Meaning, Target};

use super::random::{self, Address, Call, Input, Operation, Statement, Test};

pub const ARRAY: SymbolId = SymbolId::from_raw_unchecked(0);
const EXIT: SymbolId = SymbolId::from_raw_unchecked(1);
pub const MAIN: SymbolId = SymbolId::from_raw_unchecked(3);
const WORDS: usize = 32;
/// The bytes after those that a vector may reach into.
const OVERHANG: u32 = 32;

/// Calls in loops within calls would make a run too long.
const MOST_CALLS: u32 = 3;
const MOST_FREQUENT_CALL: f32 = 40.0;

struct Writer<'a> {
    target: &'a Target<'a>,
    program: &'a [random::Function],
    own: usize,
    function: Function,
    block: BlockId,
    /// What each of the program's variables holds here.
    variables: Vec<Operand>,
    /// The same for those that are wider than a word.
    vectors: Vec<Operand>,
    /// Addresses within the array, and of words that have been written.
    pointers: Vec<(Operand, Object)>,
    calls: u32,
}

/// The operation that tests for equality, and whether it gives the opposite. Every program may need it.
pub fn equality(target: &Target) -> Option<(OpId, bool)> {
    let find = |comparison| Some((target.find(Meaning::Compare(comparison, false))?, comparison == Comparison::Ne));
    find(Comparison::Eq).or_else(|| find(Comparison::Ne))
}

pub fn module(program: &[random::Function], target: &Target) -> Module {
    let mut start = Function::default();
    let status = start.new_value(Type::WORD);
    let call = |callee, argument, outputs: &[_]| {
        Inst::new(Op::Call, &[Operand::Symbol(callee, 0), argument], outputs, Line::default())
    };
    let insts = vec![call(MAIN, Operand::Const(0), &[status]), call(EXIT, status.into(), &[])];
    start.blocks.push(Block { insts, frequency: 1.0, ..Block::default() });

    let word = target.words().bytes();
    let mut definitions = vec![
        (
            "array".to_owned(),
            Definition::Data(Data { size: word * WORDS as u32 + OVERHANG, align: word, ..Data::default() }),
        ),
        ("_exit".to_owned(), Definition::External),
        ("_start".to_owned(), Definition::Function(start)),
    ];
    for own in 0..program.len() {
        let (function, block) = (Function::default(), Function::ENTRY);
        let writer = Writer {
            target,
            program,
            own,
            function,
            block,
            variables: vec![],
            vectors: vec![],
            pointers: vec![],
            calls: 0,
        };
        definitions.push((format!("f{own}"), Definition::Function(writer.write())));
    }
    let symbols = definitions.into_iter().map(|(name, definition)| Symbol { name, definition }).collect();
    Module { symbols, has_long_words: target.word_bits == 64, ..Module::default() }
}

/// On a 64-bit machine, one constant in three takes all the bits.
fn constant(word: u32, target: &Target) -> Operand {
    match target.word_bits == 64 && word % 3 == 2 {
        true => Operand::number((u64::from(word) << (word % 33)) as i64),
        false => Operand::Const(word),
    }
}

fn nth<T: Copy>(items: &[T], pick: usize) -> T {
    items[pick % items.len()]
}

impl Writer<'_> {
    fn write(mut self) -> Function {
        let (source, is_main) = (&self.program[self.own], self.own == 0);
        self.variables = vec![Operand::Undefined; if is_main { 1 } else { 1 + source.arguments }];
        self.vectors.extend(self.vector_type().filter(|_| !is_main).map(|_| Operand::Undefined));
        let entry = self.new_block(1.0);
        self.enter(entry);
        let depth = self.variables[0];
        self.variables.extend(source.constants.iter().map(|&word| constant(word, self.target)));
        if self.vector_type().is_some() {
            (0..=source.vectors).for_each(|index| self.add_vector(index));
        }
        if let Some((local, value)) = source.local {
            self.add_local(local, value);
        }

        self.statements(&source.body);
        if let Some(call) = source.recursion.as_ref().filter(|_| !is_main) {
            let is_deepest = self.equals(depth, Operand::Const(0));
            let recurse = |writer: &mut Self| {
                let deeper = writer.binary(BinaryOp::Add, depth, Operand::Const(u32::MAX));
                writer.call(writer.own, deeper, call);
            };
            self.branch(!is_deepest, 0.5, recurse, None);
        }

        // The array is what the test looks at, so each function leaves its variables in a different stretch of it.
        for (index, variable) in self.variables.clone().into_iter().enumerate() {
            self.store(Address::Fixed(11 * self.own + index), variable);
        }
        for (index, vector) in self.vectors.clone().into_iter().enumerate() {
            let sum = self.sum_of_lanes(vector);
            self.store(Address::Fixed(11 * self.own + 31 * (index + 1)), sum);
        }
        let mut results: Vec<_> = source.results.iter().map(|&result| self.operand(result)).collect();
        results.extend(self.vectors.last().filter(|_| !is_main));
        if is_main {
            results.resize(1, Operand::Const(0));
        }
        self.function.blocks[self.block].end = End::Return(results);
        self.function
    }

    fn word(&self) -> u32 {
        self.target.words().bytes()
    }

    fn vector_type(&self) -> Option<Type> {
        self.target
            .wide_classes()
            .first()
            .map(|class| class.ty)
            .filter(|_| ["EXTRACT", "INSERT"].iter().all(|base| self.on_lanes(base).is_some()))
    }

    /// The operation on lanes of 32 bits whose name starts so.
    fn on_lanes(&self, base: &str) -> Option<Op> {
        self.target
            .vector_operations()
            .find(|&op| self.target.opset.operation(op).name.starts_with(base))
            .map(Op::Machine)
    }

    /// Adds a variable that is zeros, or else made of other variables.
    fn add_vector(&mut self, index: usize) {
        let (ty, insert) = self.vector_type().zip(self.on_lanes("INSERT")).expect("there are vectors");
        let mut vector = if index == 3 { Operand::Const(0) } else { Operand::Undefined };
        for lane in if index == 3 { 1..2 } else { 0..ty.bits() / 32 } {
            let word = nth(&self.variables, index + lane as usize);
            vector = self.push_typed(insert.clone(), &[vector, Operand::Const(lane), word], &[ty])[0];
        }
        self.vectors.push(vector);
    }

    fn sum_of_lanes(&mut self, vector: Operand) -> Operand {
        let (ty, extract) = self.vector_type().zip(self.on_lanes("EXTRACT")).expect("there are vectors");
        (0..ty.bits() / 32).fold(Operand::Const(0), |sum, lane| {
            let (word, twice) = (
                self.push(extract.clone(), &[vector, Operand::Const(lane)], 1)[0],
                self.binary(BinaryOp::Add, sum, sum),
            );
            self.binary(BinaryOp::Add, twice, word)
        })
    }

    fn operate_on_vectors(&mut self, operation: &Operation, address: Address, result: usize) {
        let target = self.target;
        let op = nth(&target.vector_operations().collect::<Vec<_>>(), operation.op);
        let definition = target.opset.operation(op);
        let types: Vec<_> = definition.operands().map(|operand| target.operand_type(operand)).collect();
        let (inputs, outputs) = types.split_at(definition.inputs.len());
        let input = |(at, ty): (usize, &Type)| match (nth(&operation.inputs, at), ty.bits() > target.word_bits) {
            (input, false) => self.operand(input),
            (Input::Variable(pick), true) => nth(&self.vectors, pick),
            (Input::Constant(_), true) => Operand::Const(0),
        };
        let mut inputs: Vec<_> = inputs.iter().enumerate().map(input).collect();
        let touches_memory = target.operations[&op].effects.touches_memory();
        if touches_memory {
            let (address, Object::Symbol(_)) = self.address(address) else { return };
            inputs[0] = self.binary(BinaryOp::Add, address, Operand::Const(result as u32 % 7));
        }
        let results = self.push_typed(Op::Machine(op), &inputs, outputs);
        if touches_memory {
            self.note_access(Object::Symbol(ARRAY), false);
        }
        self.assign(result, results);
    }

    fn add_local(&mut self, local: random::Local, value: Input) {
        let address = match local {
            random::Local::Allocated if self.has(BinaryOp::Sub) => self.push(Op::Allocate, &[Operand::Const(16)], 1)[0],
            _ => Operand::Local(self.function.locals.push(Local { size: 16, align: self.word() }), 8),
        };
        self.push(Op::Machine(self.target.words().store), &[address, self.operand(value)], 0);
        self.pointers.push((address, Object::Unknown));
    }

    /// A block with a parameter for each variable.
    fn new_block(&mut self, frequency: f32) -> BlockId {
        let types =
            self.variables.iter().map(|_| Type::WORD).chain(self.vectors.iter().filter_map(|_| self.vector_type()));
        let params = types.collect::<Vec<_>>().into_iter().map(|ty| self.function.new_value(ty)).collect();
        self.function.blocks.push(Block { params, frequency, ..Block::default() })
    }

    fn enter(&mut self, block: BlockId) {
        self.block = block;
        let params = self.function.blocks[block].params.iter().map(|&param| Operand::from(param));
        (self.vectors, self.variables) = params.partition(|&param| self.is_vector(param));
    }

    fn edge(&self, target: BlockId) -> Edge {
        Edge { target, args: [&self.variables[..], &self.vectors].concat() }
    }

    fn is_vector(&self, operand: Operand) -> bool {
        self.function.type_of(operand).is_some_and(|ty| ty.bits() > self.target.word_bits)
    }

    fn frequency(&self) -> f32 {
        self.function.blocks[self.block].frequency
    }

    fn push(&mut self, op: Op, inputs: &[Operand], outputs: usize) -> Vec<Operand> {
        self.push_typed(op, inputs, &vec![Type::WORD; outputs])
    }

    fn push_typed(&mut self, op: Op, inputs: &[Operand], outputs: &[Type]) -> Vec<Operand> {
        let outputs: Vec<_> = outputs.iter().map(|&ty| self.function.new_value(ty)).collect();
        self.function.blocks[self.block].insts.push(Inst::new(op, inputs, &outputs, Line::default()));
        outputs.into_iter().map(Operand::from).collect()
    }

    fn has(&self, operator: BinaryOp) -> bool {
        self.target.binary(operator).is_some()
    }

    fn binary(&mut self, operator: BinaryOp, left: Operand, right: Operand) -> Operand {
        self.push(Op::Machine(self.target.binary(operator).expect("the machine has it")), &[left, right], 1)[0]
    }

    fn equals(&mut self, left: Operand, right: Operand) -> Condition {
        let (op, inverted) = equality(self.target).expect("the machine tests equality");
        Condition { operand: self.push(Op::Machine(op), &[left, right], 1)[0], inverted }
    }

    fn operand(&self, input: Input) -> Operand {
        match input {
            Input::Variable(pick) => nth(&self.variables, pick),
            Input::Constant(word) => constant(word, self.target),
        }
    }

    fn assign(&mut self, first: usize, results: Vec<Operand>) {
        for (pick, result) in (first..).zip(results) {
            let variables = if self.is_vector(result) { &mut self.vectors } else { &mut self.variables };
            let count = variables.len();
            variables[pick % count] = result;
        }
    }

    fn operate(&mut self, operation: &Operation, suits: impl Fn(Meaning) -> bool) -> Vec<Operand> {
        let is_plain = |op: &OpId| {
            let (operation, definition) = (&self.target.operations[op], self.target.opset.operation(*op));
            let is_float = definition.operands().any(|operand| operand.ty.is_float());
            suits(operation.meaning) && operation.effects.is_harmless() && !is_float && !definition.flags.control_flow
        };
        let op = nth(&self.target.selectable().filter(is_plain).collect::<Vec<_>>(), operation.op);
        let definition = self.target.opset.operation(op);
        let inputs: Vec<_> = (0..definition.inputs.len()).map(|at| self.operand(nth(&operation.inputs, at))).collect();
        self.push(Op::Machine(op), &inputs, definition.outputs.len())
    }

    fn condition(&mut self, test: &Test) -> Condition {
        let operand = self.operate(&test.comparison, |meaning| matches!(meaning, Meaning::Compare(..)))[0];
        Condition { operand, inverted: test.inverted }
    }

    fn address(&mut self, address: Address) -> (Operand, Object) {
        let size = self.word();
        let word = |index: usize| Operand::Symbol(ARRAY, (size * (index % WORDS) as u32) as i32);
        let within_array = match address {
            Address::Pointer(pick) if !self.pointers.is_empty() => return nth(&self.pointers, pick),
            Address::Indexed(index) if self.has(BinaryOp::And) => {
                let offset = self.binary(BinaryOp::And, self.operand(index), Operand::Const(size * (WORDS as u32 - 1)));
                self.binary(BinaryOp::Add, offset, word(0))
            }
            Address::Indexed(_) => word(0),
            Address::Fixed(index) | Address::Pointer(index) => word(index),
        };
        (within_array, Object::Symbol(ARRAY))
    }

    fn note_access(&mut self, object: Object, safe: bool) {
        let inst = self.function.blocks[self.block].insts.last_mut().expect("an access was pushed");
        inst.access = Some(Access { object, safe, ..Access::default() });
    }

    fn store(&mut self, address: Address, value: Operand) {
        let (address, object) = self.address(address);
        self.push(Op::Machine(self.target.words().store), &[address, value], 0);
        self.note_access(object, false);
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Operate { ref operation, result } => {
                let results = self.operate(operation, |_| true);
                self.assign(result, results);
            }
            Statement::Load { address, is_safe, result } => {
                let (address, object) = self.address(address);
                let results = self.push(Op::Machine(self.target.words().load), &[address], 1);
                self.note_access(object, is_safe);
                self.assign(result, results);
            }
            Statement::Store { address, value } => self.store(address, self.operand(value)),
            Statement::Select { ref test, inputs: [set, clear], result } => {
                let inputs = [self.operand(set), self.operand(clear), self.condition(test).operand];
                let results = self.push(Op::Select, &inputs, 1);
                self.assign(result, results);
            }
            Statement::Vector { .. } | Statement::SelectVector { .. } if self.vectors.is_empty() => {}
            Statement::Vector { ref operation, address, result } => self.operate_on_vectors(operation, address, result),
            Statement::SelectVector { ref test, inputs: [set, clear], result } => {
                let inputs = [nth(&self.vectors, set), nth(&self.vectors, clear), self.condition(test).operand];
                let results = self.push_typed(Op::Select, &inputs, self.vector_type().as_slice());
                self.assign(result, results);
            }
            Statement::Call { callee, depth, ref call } => {
                let callees: Vec<_> = (self.own + 1..self.program.len()).collect();
                if !callees.is_empty() && self.calls < MOST_CALLS && self.frequency() < MOST_FREQUENT_CALL {
                    self.calls += 1;
                    self.call(nth(&callees, callee), Operand::Const(depth), call);
                }
            }
            Statement::If { ref test, taken, ref then, ref otherwise } => {
                let condition = self.condition(test);
                self.branch(condition, taken, |writer| writer.statements(then), otherwise.as_deref());
            }
            Statement::Loop { iterations, ref body } => {
                self.repeat(Operand::Symbol(ARRAY, self.word() as i32 * iterations), Operand::Const(0), body)
            }
            Statement::Stream { inputs: [count, distance], ref body } if self.has(BinaryOp::And) => {
                let length = self.binary(BinaryOp::And, self.operand(count), Operand::Const(15 * self.word()));
                let end = self.binary(BinaryOp::Add, length, Operand::Symbol(ARRAY, self.word() as i32));
                let distance = self.binary(BinaryOp::And, self.operand(distance), Operand::Const(15 * self.word()));
                self.repeat(end, distance, body);
            }
            Statement::Switch { index, ref arms, ways } if self.has(BinaryOp::And) => self.switch(index, arms, ways),
            Statement::Dispatch { index, ref arms, ways } if self.has(BinaryOp::And) => {
                self.dispatch(index, arms, ways)
            }
            Statement::Switch { .. } | Statement::Dispatch { .. } | Statement::Stream { .. } => {}
        }
    }

    fn call(&mut self, callee: usize, depth: Operand, call: &Call) {
        let signature = &self.program[callee];
        let mut inputs = vec![Operand::Symbol(MAIN + callee, 0), depth];
        inputs.extend((0..signature.arguments).map(|at| self.operand(nth(&call.arguments, at))));
        inputs.extend(self.vectors.first());
        let types: Vec<_> = signature.results.iter().map(|_| Type::WORD).chain(self.vector_type()).collect();
        let results = self.push_typed(Op::Call, &inputs, &types);
        self.assign(call.result, results);
    }

    /// Writes an arm that ends at `join`, and gives the edge into it.
    fn arm(&mut self, share: f32, join: BlockId, body: impl FnOnce(&mut Self)) -> Edge {
        let (before, arm) =
            ((self.block, self.variables.clone(), self.vectors.clone()), self.new_block(share * self.frequency()));
        let edge = self.edge(arm);
        self.enter(arm);
        body(self);
        self.function.blocks[self.block].end = End::Jump(self.edge(join));
        (self.block, self.variables, self.vectors) = before;
        edge
    }

    fn branch(
        &mut self,
        condition: Condition,
        taken: f32,
        then: impl FnOnce(&mut Self),
        otherwise: Option<&[Statement]>,
    ) {
        let join = self.new_block(self.frequency());
        let first = self.arm(taken, join, then);
        let second = match otherwise {
            None => self.edge(join),
            Some(statements) => self.arm(1.0 - taken, join, |writer| writer.statements(statements)),
        };
        self.function.blocks[self.block].end = End::Branch(condition, taken, [first, second]);
        self.enter(join);
    }

    fn switch(&mut self, index: Input, arms: &[Vec<Statement>], ways: [usize; 4]) {
        let join = self.new_block(self.frequency());
        let index = self.binary(BinaryOp::And, self.operand(index), Operand::Const(3));
        let mut edges = vec![self.edge(join)];
        edges.extend(arms.iter().map(|arm| self.arm(0.3, join, |writer| writer.statements(arm))));
        self.function.blocks[self.block].end = End::Switch(index, ways.iter().map(|&way| edges[way].clone()).collect());
        self.enter(join);
    }

    fn dispatch(&mut self, index: Input, arms: &[Vec<Statement>], ways: [usize; 4]) {
        const ROUNDS: u32 = 7;
        let often = ROUNDS as f32 * self.frequency();
        let [header, table, after] = [often, often, self.frequency()].map(|frequency| self.new_block(frequency));
        let (mut entering, count) = (self.edge(header), self.function.new_value(Type::WORD));
        entering.args.push(Operand::Const(0));
        self.function.blocks[self.block].end = End::Jump(entering);
        self.enter(header);
        self.function.blocks[header].params.push(count);
        let next = self.binary(BinaryOp::Add, count.into(), Operand::Const(1));
        let is_done = self.equals(next, Operand::Const(ROUNDS));
        self.function.blocks[header].end = End::Branch(is_done, 0.1, [self.edge(after), self.edge(table)]);

        self.enter(table);
        let sum = self.binary(BinaryOp::Add, self.operand(index), next);
        let index = self.binary(BinaryOp::And, sum, Operand::Const(3));
        let mut edges = Vec::new();
        for arm in arms.iter().map(Vec::as_slice).chain([&[][..]]) {
            let mut last = table;
            edges.push(self.arm(0.3, header, |writer| {
                writer.statements(arm);
                last = writer.block;
            }));
            self.function.blocks[last].end.edges_mut()[0].args.push(next);
        }
        self.function.blocks[table].end = End::Switch(index, ways.iter().map(|&way| edges[way].clone()).collect());
        self.enter(after);
    }

    /// A loop that steps a pointer through the array up to `end`, with another at some distance.
    fn repeat(&mut self, end: Operand, distance: Operand, statements: &[Statement]) {
        let (body, after) = (self.new_block(32.0 * self.frequency()), self.new_block(self.frequency()));
        let (mut entering, pointer) = (self.edge(body), self.function.new_value(Type::WORD));
        entering.args.push(Operand::Symbol(ARRAY, 0));
        self.function.blocks[self.block].end = End::Jump(entering);
        self.enter(body);
        self.function.blocks[body].params.push(pointer);

        let next = self.binary(BinaryOp::Add, pointer.into(), Operand::Const(self.word()));
        let other = self.binary(BinaryOp::Add, pointer.into(), distance);
        self.pointers.extend([pointer.into(), next, other].map(|address| (address, Object::Symbol(ARRAY))));
        self.statements(statements);
        self.pointers.truncate(self.pointers.len() - 3);

        let (is_done, mut back) = (self.equals(next, end), self.edge(body));
        back.args.push(next);
        self.function.blocks[self.block].end = End::Branch(!is_done, 0.96875, [back, self.edge(after)]);
        self.enter(after);
    }
}
