//! Lays the scheduled functions end to end, gives every label its address, and writes the program.

mod stencils;

use std::ops::Range;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use tram_adf::{Condition, Endpoint, Extension, SpaceId};
use tram_program::{
    DataBlock, Instruction, Location, LongImmediate, Procedure, Program, SourceFileId, StackCheck, Symbol,
};
use tram_support::Diagnostic;

use super::function::Generated;
use super::memory::Memory;
use super::pool::Pool;
use super::stencils::is_stencil;
use super::{Shared, actions, areas, exit_symbol};
use crate::error::Error;
use crate::map::Map;
use crate::record::record;
use tram_ir::{Data, Definition};
use tram_schedule::{Bundle, Immediate, Label, Move, Source};

const HEAP_BOUNDS: [&str; 2] = ["__tram_heap_start", "__tram_heap_end"];

/// An instruction that runs as often as each block.
pub(crate) type BlockAddresses = FxHashMap<(tram_ir::SymbolId, tram_ir::BlockId), u32>;

/// The instructions before each exit of each region, back to the exit before.
pub(super) type Spans = FxHashMap<(Label, usize), Range<u32>>;

pub(super) struct Linker<'a> {
    shared: &'a Shared<'a>,
    memory: &'a Memory,
    pool: Pool,
    functions: Vec<Generated>,
    addresses: IndexVec<Label, u32>,
    names: FxHashMap<Label, tram_program::SymbolId>,
    length: u64,
    program: Program,
}

impl<'a> Linker<'a> {
    pub fn new(shared: &'a Shared<'a>, memory: &'a Memory, mut functions: Vec<Generated>) -> Result<Self, Error> {
        functions.sort_by_key(|function| (function.symbol != shared.start, function.symbol));
        let stencils = Vec::from_iter(functions.extract_if(.., |it| is_stencil(shared.module, it.symbol)));
        let addresses = index_vec![0; shared.label_count];
        let mut linker = Self {
            shared,
            memory,
            pool: shared.pool.clone(),
            functions,
            addresses,
            names: FxHashMap::default(),
            length: 0,
            program: Program::default(),
        };
        linker.place_code();
        linker.aim_jumps();
        let capacity = shared.target.control.capacity;
        if linker.length >= capacity {
            return Err(Error::TooLarge { needed: linker.length + 1, capacity });
        }
        linker.link_stencils(stencils)?;
        Ok(linker)
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn spans(&self) -> Spans {
        let mut spans = Spans::default();
        for piece in self.functions.iter().flat_map(|function| &function.pieces) {
            let (base, ends) = (self.addresses[piece.label], &piece.code.ends);
            for (exit, (&start, &end)) in [0].iter().chain(ends).zip(ends).enumerate() {
                spans.insert((piece.label, exit), base + start as u32..base + end as u32);
            }
        }
        spans
    }

    fn place_code(&mut self) {
        let exit = exit_symbol(self.shared.module);
        for function in &mut self.functions {
            let name = &self.shared.module.symbols[function.symbol].name;
            // The first instruction of `_exit` must leave the status alone, and no two procedures start together.
            let is_empty = function.pieces.iter().all(|piece| piece.code.bundles.is_empty());
            if Some(function.symbol) == exit || is_empty && !is_stencil(self.shared.module, function.symbol) {
                function.pieces[0].code.pad();
            }
            if self.shared.module.linking.even.contains(&function.symbol) {
                self.length = self.length.next_multiple_of(2);
            }
            self.program.procedures.push(Procedure { name: name.clone(), start: self.length as u32 });
            for (index, piece) in function.pieces.iter_mut().enumerate() {
                // A hardware loop cannot be empty.
                if piece.built.marks.iter().any(|mark| piece.code.ends[mark.exit] == 0) {
                    piece.code.pad();
                }
                let start = self.length as u32;
                self.addresses[piece.label] = start;
                for mark in &piece.built.marks {
                    self.addresses[mark.label] = start + (piece.code.ends[mark.exit] - mark.before) as u32;
                }
                let name = if index == 0 { name.clone() } else { format!("{name}_{index}") };
                let sequel = piece.built.sequel.map_or(0, |(symbol, _)| self.shared.sequences[&symbol].length());
                if piece.code.bundles.len() + sequel > 0 || index == 0 {
                    let symbol = Symbol { name, space: None, address: start.into(), size: 0, global: index == 0 };
                    self.names.insert(piece.label, self.program.symbols.push(symbol));
                }
                self.length += (piece.code.bundles.len() + sequel) as u64;
            }
        }
    }

    fn aim_jumps(&mut self) {
        let mut inner = FxHashMap::default();
        for jump in self.functions.iter().flat_map(|function| &function.pieces).flat_map(|piece| &piece.built.jumps) {
            let address = self.addresses[jump.to] + jump.skipped as u32;
            self.addresses[jump.label] = address;
            let Some(mut name) = self.names.get(&jump.to).copied() else { continue };
            if jump.skipped > 0 {
                name = *inner.entry(address).or_insert_with(|| {
                    let name = format!("{}_{}", self.program.symbols[name].name, jump.skipped);
                    self.program.symbols.push(Symbol {
                        name,
                        space: None,
                        address: address.into(),
                        size: 0,
                        global: false,
                    })
                });
            }
            self.names.insert(jump.label, name);
        }
    }

    pub fn finish(mut self) -> Result<(Program, Map, BlockAddresses), Diagnostic> {
        let (target, convention) = (self.shared.target, self.shared.convention);
        let margin = u64::from(self.memory.margin);
        self.memory.check_fits(target, self.pool.end + margin)?;
        let (free, end) = self.share_free_memory()?;
        let (data, end) = (areas::list(self.shared, self.memory, &self.pool, free), end + margin);
        areas::check_constant_addresses(self.shared.module, target, &data)?;
        self.write_data();
        self.program.source_files = self.shared.module.files.iter().cloned().collect();
        self.program.source = actions::describe(self.shared, &self.functions, |label| self.addresses[label]);
        self.program.exit_status = Some(target.cells[convention.arguments[0]].endpoint);
        let (mut block_addresses, mut instructions) = (FxHashMap::default(), Vec::new());
        for function in &self.functions {
            instructions.resize(self.addresses[function.pieces[0].label] as usize, Instruction::default());
            for piece in &function.pieces {
                for &(block, exits) in &piece.built.blocks {
                    // A jump may skip the first instructions before an exit, but never the last.
                    let end = piece.code.ends[exits];
                    if end > exits.checked_sub(1).map_or(0, |exit| piece.code.ends[exit]) {
                        block_addresses.insert((function.symbol, block), (instructions.len() + end - 1) as u32);
                    }
                }
                instructions.extend(piece.code.bundles.iter().map(|bundle| self.instruction(bundle)));
                if let Some((symbol, line)) = piece.built.sequel {
                    instructions.extend(self.shared.sequences[&symbol].at(
                        instructions.len(),
                        location(line),
                        target,
                    )?);
                }
            }
        }
        let mut program = Program { instructions, ..self.program };
        program.record = Some(record(&program, self.shared.module, target, end.saturating_sub(1)));
        let ends = program.procedures.iter().skip(1).map(|next| next.start).chain([program.instructions.len() as u32]);
        let code = program.procedures.iter().zip(ends).map(|(it, end)| (it.name.clone(), it.start..end)).collect();
        let frames = self.functions.into_iter().map(|function| function.frame);
        let frames = frames.filter(|frame| frame.allocates || frame.recursive_size.is_some()).collect();
        Ok((program, Map { data, code, frames }, block_addresses))
    }

    /// Gives the heap and the stack, which may be empty, and the end of the memory in use.
    fn share_free_memory(&mut self) -> Result<([Range<u64>; 2], u64), Diagnostic> {
        let (Shared { target, module, convention, stack, .. }, free, pool) =
            (self.shared, &self.memory.free, &self.pool);
        let (bounds, ceiling) = (HEAP_BOUNDS.map(|name| module.find(name)), u64::from(stack.ceiling));
        let follows_pool = free.area.start >= self.memory.stretch.start;
        let start = if follows_pool { free.area.start.max(pool.end) } else { free.area.start };
        let (has_heap, top) = (bounds != [None, None], convention.stack_pointer.map(|_| stack.top.into()));
        let [heap, stack] = free.share(start.min(ceiling)..ceiling, has_heap, top)?;
        for (symbol, address) in bounds.into_iter().zip([heap.start, heap.end]) {
            symbol.into_iter().for_each(|symbol| self.addresses[symbol.index()] = address as u32);
        }
        let check =
            |cell: tram_target::CellId| StackCheck { pointer: target.cells[cell].endpoint, lowest: stack.start };
        self.program.stack = convention.stack_pointer.map(check);
        let end = pool.end.max(if has_heap { heap.end } else { 0 }).max(top.unwrap_or(0));
        Ok(([heap, stack], end))
    }

    fn word(&self, immediate: Immediate) -> i64 {
        let address = |label: Label| i64::from(self.addresses[label]);
        self.shared.target.wrap(match immediate {
            Immediate::Word(word) => word,
            Immediate::Address(label) => address(label),
            Immediate::Distance { to, from } => address(to) - address(from),
        })
    }

    fn bytes(&self, word: i64) -> Vec<u8> {
        let mut bytes = word.to_le_bytes()[..self.shared.target.words().bytes() as usize].to_vec();
        if !self.shared.target.machine.little_endian {
            bytes.reverse();
        }
        bytes
    }

    fn write_data(&mut self) {
        for (id, symbol) in self.shared.module.symbols.iter_enumerated() {
            let (Definition::Data(data), Some(&(space, address))) =
                (&symbol.definition, self.memory.variables.get(&id))
            else {
                continue;
            };
            let (name, size) = (symbol.name.clone(), data.size.max(1).into());
            self.program.symbols.push(Symbol { name, space: Some(space), address: address.into(), size, global: true });
            self.add_block(space, address, size, &self.contents(data));
        }
        for (address, immediate) in std::mem::take(&mut self.pool.contents) {
            let bytes = self.bytes(self.word(immediate));
            self.add_block(self.shared.target.data_space, address, bytes.len() as u64, &bytes);
        }
        self.program.data.sort_by_key(|block| (block.space, block.address));
    }

    fn contents(&self, data: &Data) -> Vec<u8> {
        let mut bytes = data.bytes.clone();
        for &(offset, symbol, addend) in &data.pointers {
            let address =
                self.memory.variables.get(&symbol).map_or(self.addresses[symbol.index()], |&(_, address)| address);
            let word = self.bytes(i64::from(address) + i64::from(addend));
            let (start, end) = (offset as usize, offset as usize + word.len());
            bytes.resize(bytes.len().max(end), 0);
            bytes[start..end].copy_from_slice(&word);
        }
        bytes
    }

    fn add_block(&mut self, space: SpaceId, address: u32, size: u64, bytes: &[u8]) {
        self.program.data.push(DataBlock {
            space,
            address: address.into(),
            size,
            contents: bytes.iter().map(|&byte| byte.into()).collect(),
        });
    }

    fn immediate(&self, immediate: Immediate, extension: Extension) -> tram_program::Immediate {
        let word = self.word(immediate);
        let symbol = if let Immediate::Address(label) = immediate { self.names.get(&label).copied() } else { None };
        tram_program::Immediate {
            value: if extension == Extension::Sign { word } else { self.shared.target.unsigned(word) as i64 },
            symbol,
        }
    }

    fn instruction(&self, bundle: &Bundle) -> Instruction {
        let target = self.shared.target;
        let mut long_immediates = Vec::new();
        if let Some((immediate, cell, template)) = bundle.long_immediate
            && let Endpoint::Register(unit, index) = target.cells[cell].endpoint
        {
            let value = self.immediate(immediate, target.machine.files[unit].immediate.unwrap_or(Extension::Zero));
            long_immediates.push(LongImmediate { unit, index, value });
            let bystanders = target.immediates.templates[template].bystanders.iter();
            long_immediates.extend(bystanders.map(|&unit| LongImmediate { unit, index: 0, value: 0.into() }));
        }
        Instruction { moves: bundle.moves.iter().map(|scheduled| self.transport(scheduled)).collect(), long_immediates }
    }

    fn transport(&self, scheduled: &Move) -> tram_program::Move {
        let (target, Move { bus, source, destination, guard, trigger, line, .. }) = (self.shared.target, *scheduled);
        let source = match source {
            Source::Cell(cell) => tram_program::Source::Endpoint(target.cells[cell].endpoint),
            Source::Immediate(it) => {
                tram_program::Source::Immediate(self.immediate(it, target.machine.buses[bus].immediate_extension))
            }
        };
        tram_program::Move {
            guard: guard.map(|(cell, inverted)| Condition { source: target.cells[cell].endpoint, inverted }),
            operation: trigger,
            location: location(line),
            inlined: line.scope(),
            ..tram_program::Move::new(bus, source, target.cells[destination].endpoint)
        }
    }
}

fn location(line: tram_ir::Line) -> Option<Location> {
    (line.line > 0).then_some(Location { file: SourceFileId::from_raw(line.file), line: line.line })
}
