//! Reads one function of a listing into the IR.
//!
//! Instructions that only name something (constants, addresses, arguments, copies) vanish: their uses get the operand
//! itself. Phi nodes become the parameters of blocks. Blocks that nothing leads to are left out.

use std::collections::HashMap;

use index_vec::IndexVec;
use smallvec::SmallVec;
use tram_support::Diagnostic;

use super::accesses::{Extension, Lowering, whole_accesses};
use super::listing::{Instruction, number, unescape, unexpected, with_offset};
use super::notes;
use super::program::Linker;
use super::{moves, requests};
use crate::Profiling;
use tram_ir::{
    Access, Block, BlockId, Condition, Edge, End, Function, Inst, Line, Local, LocalId, LoopHints, Object, Op, Operand,
    Placement, Type, Value,
};
use tram_target::Memory;

/// How the text of the plugin's probes begins. A number follows.
const PROBE: &str = ".probe ";

type Result<T> = std::result::Result<T, Diagnostic>;

struct ListedBlock<'a> {
    label: &'a str,
    frequency: f32,
    hints: LoopHints,
    instructions: Vec<Instruction<'a>>,
    notes: notes::Listed<'a>,
}

struct Reader<'a, 'l, 'r> {
    linker: &'l mut Linker<'r>,
    function: Function,
    arguments: Vec<Value>,
    locals: HashMap<&'a str, LocalId>,
    labels: HashMap<&'a str, BlockId>,
    /// The word that each vanishing register stands for.
    aliases: HashMap<&'a str, &'a str>,
    values: HashMap<&'a str, Value>,
    /// The words that pass from one block, by label, to the parameters of another.
    passed: HashMap<(&'a str, &'a str), Vec<&'a str>>,
    line: Line,
}

pub(super) fn read(text: &str, linker: &mut Linker) -> Result<Function> {
    let mut reader = Reader {
        linker,
        function: Function::default(),
        arguments: Vec::new(),
        locals: HashMap::new(),
        labels: HashMap::new(),
        aliases: HashMap::new(),
        values: HashMap::new(),
        passed: HashMap::new(),
        line: Line::default(),
    };
    let mut blocks = reachable(reader.split(text)?);
    for (id, block) in blocks.iter_enumerated() {
        reader.labels.insert(block.label, id);
        block.instructions.iter().try_for_each(|instruction| reader.survey(block.label, instruction))?;
    }
    for block in &mut blocks {
        let block = reader.block(block)?;
        reader.function.blocks.push(block);
    }
    if blocks.iter().any(|block| !block.notes.lines.is_empty()) {
        for (id, listed) in blocks.iter_enumerated() {
            let (block, target) = (&reader.function.blocks[id], reader.linker.request.target);
            let (notes, slots) = listed.notes.weave(block, target, |word| reader.known_operand(word))?;
            reader.function.blocks[id].notes = notes;
            reader.function.slot_count = reader.function.slot_count.max(slots);
        }
    }
    reader.function.blocks[Function::ENTRY].params = reader.arguments;
    Ok(reader.function)
}

fn type_of(register: &str) -> Type {
    register.split_once(':').and_then(|(_, bits)| bits.parse().ok()).map_or(Type::WORD, Type::holding)
}

fn reachable(blocks: Vec<ListedBlock>) -> IndexVec<BlockId, ListedBlock> {
    let places: HashMap<_, _> = blocks.iter().enumerate().map(|(index, block)| (block.label, index)).collect();
    let (mut is_reached, mut pending) = (vec![false; blocks.len()], vec![0]);
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut is_reached[index], true) {
            let jumps = blocks[index].instructions.iter().filter(|instruction| instruction.opcode != "PHI");
            pending
                .extend(jumps.flat_map(|jump| &jump.operands).filter_map(|word| places.get(word.strip_prefix('^')?)));
        }
    }
    blocks.into_iter().zip(is_reached).filter_map(|(block, is_reached)| is_reached.then_some(block)).collect()
}

impl<'a> Reader<'a, '_, '_> {
    fn split(&mut self, text: &'a str) -> Result<Vec<ListedBlock<'a>>> {
        let mut blocks: Vec<ListedBlock> = Vec::new();
        for line in text.lines() {
            if let (true, Some(block)) = (line.starts_with(' '), blocks.last_mut()) {
                block.instructions.push(Instruction::parse(line));
                continue;
            }
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["function", _, count, ref calls @ ..] => {
                    self.function.calls = calls.first().map(|calls| number(calls)).transpose()?;
                    self.arguments = (0..number(count)?).map(|_: u32| self.function.new_value(Type::WORD)).collect()
                }
                ["local", name, size, align] => {
                    let local = Local { size: number(size)?, align: number(align)? };
                    self.locals.insert(name, self.function.locals.push(local));
                }
                ["block", label, frequency, ref words @ ..] => {
                    let mut hints = LoopHints::default();
                    hints.named().into_iter().for_each(|(word, hint)| *hint = words.contains(&word));
                    blocks.push(ListedBlock {
                        label,
                        frequency: number(frequency)?,
                        hints,
                        instructions: Vec::new(),
                        notes: Default::default(),
                    });
                }
                ["scope", scope] => self.linker.name_scope(number(scope)?),
                ["note", ref words @ ..] if let Some(block) = blocks.last_mut() => {
                    self.function.is_stepwise |= words == ["stepwise"];
                    block.notes.lines.push(words.to_vec());
                }
                _ => return Err(unexpected(line)),
            }
        }
        if blocks.is_empty() { Err(unexpected(text)) } else { Ok(blocks) }
    }

    /// Notes what must be known before any instruction is read, since a use may be listed before its definition.
    fn survey(&mut self, label: &'a str, instruction: &Instruction<'a>) -> Result<()> {
        match (instruction.opcode, &instruction.outputs[..], &instruction.operands[..]) {
            ("OPERAND" | "COPY", &[output], &[word]) => self.aliases.extend([(output, word)]),
            ("IMPLICIT_DEF", &[output], []) => self.aliases.extend([(output, "?")]),
            ("ARGUMENT", &[output], &[index]) => {
                let argument = self.arguments.get(number::<usize>(&index[1..])?).ok_or_else(|| unexpected(index))?;
                self.values.insert(output, *argument);
            }
            ("INLINEASM", outputs, ["\"", tied @ ..]) => {
                self.aliases.extend(outputs.iter().copied().zip(tied.iter().copied()));
            }
            ("PHI", _, operands) => {
                let words: HashMap<_, _> = operands.chunks_exact(2).map(|pair| (&pair[1][1..], pair[0])).collect();
                words.into_iter().for_each(|(from, word)| self.passed.entry((from, label)).or_default().push(word));
            }
            _ => {}
        }
        Ok(())
    }

    fn block(&mut self, listed: &mut ListedBlock<'a>) -> Result<Block> {
        let mut block = Block { frequency: listed.frequency, hints: listed.hints, ..Block::default() };
        let (mut branch, mut order) = (None, None);
        for instruction in &listed.instructions {
            listed.notes.orders.resize(block.insts.len(), order);
            order = instruction.note("order").and_then(|fields| fields.first()?.parse().ok());
            self.line = match instruction.note("line").as_deref() {
                Some([file, line, scope]) => self.linker.line(number(file)?, number(line)?, number(scope)?),
                _ => Line::default(),
            };
            if self.line.line > 0 {
                block.line = self.line;
            }
            let operands = &instruction.operands[..];
            let op = match (instruction.opcode, operands) {
                ("OPERAND" | "COPY" | "IMPLICIT_DEF" | "ARGUMENT", _) => continue,
                ("PHI", _) => {
                    block.params.extend(self.outputs(instruction));
                    continue;
                }
                ("RESULT", _) => {
                    let call = block.insts.last_mut().filter(|last| last.is_call());
                    call.ok_or_else(|| unexpected("RESULT"))?.outputs.extend(self.outputs(instruction));
                    continue;
                }
                ("INLINEASM", _) => match self.assembly(instruction, &mut block)? {
                    true => break,
                    false => continue,
                },
                ("BRANCH", &[condition, target]) => {
                    let taken = instruction.note("taken").and_then(|fields| fields.first()?.parse().ok());
                    let edge = self.edge(listed.label, target)?;
                    block.end = End::Jump(edge.clone());
                    branch = Some((self.operand(condition)?, taken.unwrap_or(0.5), edge));
                    continue;
                }
                ("JUMP", &[target]) => {
                    let otherwise = self.edge(listed.label, target)?;
                    block.end = match branch.take().filter(|(_, _, edge)| edge.target != otherwise.target) {
                        Some((operand, taken, edge)) => {
                            End::Branch(Condition { operand, inverted: false }, taken, [edge, otherwise])
                        }
                        None => End::Jump(otherwise),
                    };
                    continue;
                }
                ("SWITCH", [index, targets @ ..]) => {
                    let edges = targets.iter().map(|target| self.edge(listed.label, target)).collect::<Result<_>>()?;
                    block.end = End::Switch(self.operand(index)?, edges);
                    continue;
                }
                ("RETURN", _) => {
                    block.end = End::Return(self.operands(operands)?.to_vec());
                    continue;
                }
                ("SPACE_LOAD" | "SPACE_STORE", _) => {
                    self.access_in_space(instruction, &mut block)?;
                    continue;
                }
                ("SELECT" | "WIDE_SELECT", _) => Op::Select,
                ("WIDE_LOAD" | "WIDE_STORE" | "EXTRACT_WORD" | "INSERT_WORD", _) => self.wide_move(instruction)?,
                ("CALL", _) => Op::Call,
                ("CALL_RETURNING_TWICE", _) => Op::CallReturningTwice,
                ("RETURN_ADDRESS", _) => Op::ReturnAddress,
                ("SAVE_STACK", _) => Op::SaveStack,
                ("RESTORE_STACK", _) => Op::RestoreStack,
                ("ALLOCATE", _) => Op::Allocate,
                ("MEMBARRIER", _) => Op::Barrier,
                (name, _) => self.operation(name)?,
            };
            let mut inst = Inst::new(op, &self.operands(operands)?, &self.outputs(instruction), self.line);
            inst.access = instruction.note("access").map(|fields| self.access(&fields)).transpose()?;
            block.insts.push(inst);
        }
        listed.notes.orders.resize(block.insts.len(), order);
        Ok(block)
    }

    /// One with state is as if a macro had asked for it, so that it goes to the unit that has the state.
    fn operation(&self, name: &str) -> Result<Op> {
        let op = *self.linker.operations.get(name).ok_or_else(|| unexpected(name))?;
        let is_stateful = self.linker.request.target.operations[&op].effects.stateful;
        Ok(if is_stateful { Op::Requested(op, Placement::Anywhere) } else { Op::Machine(op) })
    }

    /// The operation that moves a wide register, or a word of it, on its way to or from memory.
    fn wide_move(&self, instruction: &Instruction) -> Result<Op> {
        let types = instruction.outputs.iter().chain(&instruction.operands).map(|word| type_of(word));
        let target = self.linker.request.target;
        let class = target.class_of(types.max_by_key(|ty| ty.bits()).unwrap_or(Type::WORD));
        let op = match (instruction.opcode, class.memory, instruction.note("access")) {
            ("EXTRACT_WORD", Memory::ByWords { extract: op, .. }, _)
            | ("INSERT_WORD", Memory::ByWords { insert: op, .. }, _) => Some(op),
            (name, _, Some(access)) => whole_accesses(target, number(access[0])?, class.bytes())
                .map(|([load, store], _)| if name == "WIDE_LOAD" { load } else { store }),
            _ => None,
        };
        op.map(Op::Machine).ok_or_else(|| unexpected(instruction.opcode))
    }

    fn access_in_space(&mut self, instruction: &Instruction<'a>, block: &mut Block) -> Result<()> {
        let [Operand::Const(space), Operand::Const(bytes), address, last] = self.operands(&instruction.operands)?[..]
        else {
            return Err(unexpected(instruction.opcode));
        };
        let known = instruction.note("access").map(|fields| self.access(&fields)).transpose()?;
        let (access, output) = (Access { space, ..known.unwrap_or_default() }, self.outputs(instruction).pop());
        let mut lowering = Lowering {
            linker: self.linker,
            function: &mut self.function,
            insts: &mut block.insts,
            access,
            line: self.line,
        };
        let lowered = match output {
            Some(output) => lowering.load_into(output, bytes, address, Extension::from_listing(last)),
            None => lowering.store(bytes, address, last),
        };
        lowered.unwrap_or_else(|problem| self.linker.report(problem, self.line));
        Ok(())
    }

    /// Reads an `asm` statement, and says whether it ends the block. The texts with a dot are the runtime's.
    fn assembly(&mut self, instruction: &Instruction<'a>, block: &mut Block) -> Result<bool> {
        let (text, inputs) = instruction.operands.split_first().ok_or_else(|| unexpected("INLINEASM"))?;
        let types = [inputs, &instruction.outputs].map(|words| Vec::from_iter(words.iter().map(|word| type_of(word))));
        let (text, inputs, line) = (unescape(&text[1..]), self.operands(inputs)?, self.line);
        if text.is_empty() {
            let mut kept = inputs[instruction.outputs.len()..].to_vec();
            kept.retain(|input| input.value().is_some());
            block.insts.extend((!kept.is_empty()).then(|| Inst::new(Op::Keep, &kept, &[], line)));
            block.insts.extend(instruction.note("barrier").map(|_| Inst::new(Op::Barrier, &[], &[], line)));
            return Ok(false);
        }
        let outputs = self.outputs(instruction);
        match (text.trim(), &inputs[..], outputs.len()) {
            (".save_stack", [], 1) => block.insts.push(Inst::new(Op::SaveStack, &[], &outputs, line)),
            (".resume", &[stack, address, result], 0) => {
                block.insts.push(Inst::new(Op::RestoreStack, &[stack], &[], line));
                block.end = End::Resume { address, result };
                return Ok(true);
            }
            (text, [], 0) if self.linker.request.sources.profiling == Profiling::Probe && text.starts_with(PROBE) => {
                block.insts.push(self.linker.probe(number(&text[PROBE.len()..])?));
            }
            (text, ..) if text.starts_with(moves::MOVES) => {
                match moves::read(self.linker.request.target, text, &types[0], &types[1]) {
                    Ok((moves, function)) => {
                        let callee = Operand::Symbol(self.linker.sequence(moves, function), 0);
                        block.insts.push(Inst::new(Op::Call, &[&[callee], &inputs[..]].concat(), &outputs, line));
                    }
                    Err(problem) => self.linker.report(problem, line),
                }
            }
            (text, ..) => match requests::read(self.linker.request.target, text, &types[0], &types[1]) {
                Ok(op) => block.insts.push(Inst::new(op, &inputs, &outputs, line)),
                Err(problem) => self.linker.report(problem, line),
            },
        }
        Ok(false)
    }

    fn access(&mut self, fields: &[&'a str]) -> Result<Access> {
        let &[space, object, class, volatile, safe] = fields else { return Err(unexpected(&fields.join(","))) };
        let object = match object.split_at(1) {
            ("@", name) => Object::Symbol(self.linker.symbol(&unescape(name), self.line)?),
            ("$", name) => self.locals.get(name).map_or(Object::Unknown, |&local| Object::Local(local)),
            ("*", index) => Object::Distinct(number(index)?),
            _ => Object::Unknown,
        };
        Ok(Access {
            space: number(space)?,
            object,
            class: number(class)?,
            reach: 0,
            volatile: volatile == "1",
            safe: safe == "1",
            padded: false,
        })
    }

    fn edge(&mut self, from: &'a str, target: &'a str) -> Result<Edge> {
        let label = target.trim_start_matches('^');
        let words = self.passed.get(&(from, label)).cloned().unwrap_or_default();
        let target = *self.labels.get(label).ok_or_else(|| unexpected(target))?;
        Ok(Edge { target, args: self.operands(&words)?.to_vec() })
    }

    fn value(&mut self, register: &'a str) -> Value {
        *self.values.entry(register).or_insert_with(|| self.function.new_value(type_of(register)))
    }

    fn outputs(&mut self, instruction: &Instruction<'a>) -> SmallVec<[Value; 2]> {
        instruction.outputs.iter().map(|register| self.value(register)).collect()
    }

    fn operands(&mut self, words: &[&'a str]) -> Result<SmallVec<[Operand; 3]>> {
        words.iter().map(|word| self.operand(word)).collect()
    }

    /// For a note, which must not bring in a value or a symbol that the code lacks.
    fn known_operand(&self, word: &'a str) -> Option<Operand> {
        let word = std::iter::successors(Some(word), |word| self.aliases.get(word).copied()).last()?;
        match word.split_at(1) {
            ("%", _) => self.values.get(word).map(|&value| value.into()),
            ("#", constant) => Some(self.linker.request.target.constant(constant.parse().ok()?)),
            ("$", address) => {
                with_offset(address).ok().and_then(|(name, at)| Some(Operand::Local(*self.locals.get(name)?, at)))
            }
            _ => None,
        }
    }

    fn operand(&mut self, mut word: &'a str) -> Result<Operand> {
        let mut copies = 0;
        while let Some(meant) = self.aliases.get(word) {
            (word, copies) = (meant, copies + 1);
        }
        Ok(match word.split_at(1) {
            ("%", _) => Operand::Value(self.value(word)),
            ("#", constant) => self.linker.request.target.constant(number(constant)?),
            ("&", name) => Operand::Symbol(self.linker.routine(&unescape(name), self.line)?, 0),
            ("@", address) => {
                let (name, offset) = with_offset(address)?;
                Operand::Symbol(self.linker.symbol(&unescape(name), self.line)?, offset)
            }
            ("$", address) => {
                let (name, offset) = with_offset(address)?;
                Operand::Local(*self.locals.get(name).ok_or_else(|| unexpected(word))?, offset)
            }
            // A copy is how LLVM freezes an undefined value: all its uses must then see the same word.
            ("?", _) if copies > 1 => Operand::Const(0),
            ("?", _) => Operand::Undefined,
            _ => return Err(unexpected(word)),
        })
    }
}
