//! Gives every variable its address, before code is generated, so that each address is a constant of known cost.
//!
//! From the bottom, the default space holds the null word, the start of the [`Pool`], global variables from small to
//! large, the locals of functions that are not recursive, the rest of the pool, the heap, and the stack. Those locals
//! need no stack: a function's lie above those of everything that it can call.

use crate::tuning::regions::{LOW_POOL_BYTES, ROOM_FOR_MARGIN};
use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use tram_adf::SpaceId;
use tram_support::Diagnostic;

use super::calls::{CallGraph, GroupId};
use super::pool::Pool;
use tram_ir::{Definition, Function, LocalId, MARGIN, Module, Operand, SymbolId};
use tram_target::{Target, last_address};

pub(crate) struct Memory {
    /// The space and the address of each global variable.
    pub(super) variables: FxHashMap<SymbolId, (SpaceId, u32)>,
    pub(super) pool: Pool,
    /// The bytes at the top of the default space that nothing uses, so that a load may run ahead into them.
    pub(super) margin: u32,
}

/// Offsets for a function's locals from `start` on, and where they end.
pub(super) fn place_locals(function: &Function, start: u64) -> (IndexVec<LocalId, u64>, u64) {
    let mut end = start;
    let place = |local: &tram_ir::Local| {
        let offset = end.next_multiple_of(local.align.max(1).into());
        end = offset + u64::from(local.size.max(1));
        offset
    };
    (function.locals.iter().map(place).collect(), end)
}

pub(super) fn check_fits(target: &Target, space: SpaceId, end: u64) -> Result<(), Diagnostic> {
    let (details, last) = (&target.machine.spaces[space], last_address(target.machine, target.opset, space));
    if end <= u64::from(last) + 1 {
        return Ok(());
    }
    let (name, needed, room) =
        (&details.name, end - details.min_address, (u64::from(last) + 1).saturating_sub(details.min_address));
    let remedy =
        match u64::from(last) < details.max_address.min((u32::MAX >> u8::from(target.machine.bitness64)).into()) {
            true => "widen the address ports of its load-store units, or use less memory".to_owned(),
            false => format!("raise its max-address to {} or more, or use less memory", end - 1),
        };
    let message = format!("the program's data takes {needed} bytes, but address space `{name}` holds {room}");
    Err(Diagnostic::error("data-too-large", message).with_remedy(remedy))
}

impl Memory {
    /// Also rewrites the module's operands that name a variable with a fixed address as constants.
    pub fn lay_out(module: &mut Module, target: &Target) -> Result<Self, Diagnostic> {
        drop_unread_constants(module);
        let word = u64::from(target.words().bytes());
        let start = |space: SpaceId| target.machine.spaces[space].min_address.clamp(1, 1 << 32).next_multiple_of(word);
        let low = start(target.data_space);
        let low =
            low..low + (LOW_POOL_BYTES.min(u64::from(target.last_address).saturating_sub(low) / 16) & !(word - 1));
        let mut ends: IndexVec<SpaceId, u64> = target.machine.spaces.indices().map(start).collect();
        ends[target.data_space] = low.end;

        let data = |(id, symbol): (_, &'_ tram_ir::Symbol)| match &symbol.definition {
            Definition::Data(data) => Some((data.size, id, data.align, data.space)),
            _ => None,
        };
        let mut globals: Vec<_> = module.symbols.iter_enumerated().filter_map(data).collect();
        globals.sort_unstable();
        let mut variables = FxHashMap::default();
        for (size, id, align, number) in globals {
            let space = target.space(number)?;
            // Arrays of bytes that start on a word can be copied and filled by words.
            let address = ends[space].next_multiple_of(u64::from(align).max(if size >= 16 { word } else { 1 }));
            ends[space] = address + u64::from(size.max(1));
            variables.insert(id, (space, address as u32));
        }
        ends[target.data_space] = fix_addresses(module, &variables, ends[target.data_space]).next_multiple_of(word);
        let is_used = |space| space == target.data_space || variables.values().any(|&(used, _)| used == space);
        for (space, &end) in ends.iter_enumerated().filter(|&(space, _)| is_used(space)) {
            check_fits(target, space, end)?;
        }
        // The pool is the margin at the bottom. Where memory is tight, the top is better left to the program.
        let free = (u64::from(target.last_address) + 1).saturating_sub(ends[target.data_space]);
        let has_room = low.end - low.start >= MARGIN.into() && free >= ROOM_FOR_MARGIN;
        let insts = module.functions_mut().flat_map(|function| &mut function.blocks).flat_map(|block| &mut block.insts);
        insts.flat_map(|inst| &mut inst.access).for_each(|access| access.padded &= has_room);
        Ok(Self {
            variables,
            pool: Pool::new(target, low, ends[target.data_space]),
            margin: if has_room { MARGIN } else { 0 },
        })
    }

    /// Places the locals of functions that are no longer recursive, and so get no frame. That happens where a known
    /// address decides the branch that led to the call.
    pub fn place_stranded_locals(&mut self, module: &mut Module, target: &Target) {
        self.pool.end =
            fix_addresses(module, &self.variables, self.pool.end).next_multiple_of(target.words().bytes().into());
    }
}

/// A table loses its last load where an operation holds the same one.
fn drop_unread_constants(module: &mut Module) {
    let mut named = FxHashSet::default();
    for symbol in &module.symbols {
        match &symbol.definition {
            Definition::Data(data) => named.extend(data.pointers.iter().map(|&(_, symbol, _)| symbol)),
            Definition::Function(function) => {
                let operands = function.blocks.iter().flat_map(|block| block.operands());
                named.extend(operands.filter_map(|it| if let Operand::Symbol(id, _) = it { Some(id) } else { None }));
            }
            Definition::External => {}
        }
    }
    for (id, symbol) in module.symbols.iter_mut_enumerated() {
        if matches!(&symbol.definition, Definition::Data(data) if data.constant && !data.kept && !named.contains(&id)) {
            symbol.definition = Definition::External;
        }
    }
}

/// Places the locals that need no stack from `start` on, and gives their end.
fn fix_addresses(module: &mut Module, variables: &FxHashMap<SymbolId, (SpaceId, u32)>, start: u64) -> u64 {
    let (calls, has_long_words) = (CallGraph::new(module), module.has_long_words);
    let mut ends: IndexVec<GroupId, u64> = index_vec![start; calls.groups.len()];
    for (id, group) in calls.groups.iter_enumerated() {
        ends[id] = group.callees.iter().map(|&callee| ends[callee]).fold(start, u64::max);
        for &symbol in &group.functions {
            let Definition::Function(function) = &mut module.symbols[symbol].definition else { continue };
            let (locals, end) = place_locals(function, ends[id]);
            if !group.is_recursive {
                ends[id] = end;
                function.locals.clear();
            }
            let fix = |operand: &mut Operand| {
                let (address, offset) = match *operand {
                    Operand::Symbol(symbol, offset) if variables.contains_key(&symbol) => {
                        (variables[&symbol].1, offset)
                    }
                    Operand::Local(local, offset) if !group.is_recursive => (locals[local] as u32, offset),
                    _ => return,
                };
                *operand = if has_long_words {
                    Operand::number(i64::from(address) + i64::from(offset))
                } else {
                    Operand::Const(address.wrapping_add_signed(offset))
                };
            };
            function.blocks.iter_mut().for_each(|block| block.rewrite_operands(fix));
        }
    }
    ends.into_iter().fold(start, u64::max)
}
