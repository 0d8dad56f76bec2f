//! Gives every variable its address, before code is generated, so that each address is a constant of known cost.
//!
//! From the bottom, the default space holds the null word, the start of the [`Pool`], global variables from small to
//! large, the locals of functions that are not recursive, the rest of the pool, the heap, and the stack. Those locals
//! need no stack: a function's lie above those of everything that it can call. Where the user has [placed](Fixed)
//! variables, all up to the heap goes into the first stretch between those that has room.

use std::ops::Range;

use crate::tuning::regions::{LOW_POOL_BYTES, POOL_ALLOWANCE, ROOM_FOR_MARGIN};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use tram_adf::SpaceId;
use tram_support::Diagnostic;

use super::calls::{CallGraph, GroupId};
use super::fixed::{Addresses, Fixed, Group, misplaced, reach, without};
use super::free::{Free, constant_ranges, stretches};
use super::pool::Pool;
use crate::Placement;
use tram_ir::{Definition, Function, LocalId, MARGIN, Module, Operand, SymbolId};
use tram_target::{Target, last_address};

pub(crate) struct Memory {
    /// The space and the address of each global variable.
    pub(super) variables: Addresses,
    /// Those whose addresses the user chose.
    pub(super) placed: FxHashSet<SymbolId>,
    /// The stretch that the other variables of the default space, the locals and the pool must keep within.
    pub(super) stretch: Range<u64>,
    pub(super) locals: Range<u64>,
    pub(super) free: Free,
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

fn check_fits(target: &Target, space: SpaceId, end: u64) -> Result<(), Diagnostic> {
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
    pub fn lay_out(module: &mut Module, target: &Target, placement: &Placement) -> Result<Self, Diagnostic> {
        let (word, data_space) = (u64::from(target.words().bytes()), target.data_space);
        let fixed = Fixed::new(module, target, placement)?;
        drop_unread_constants(module, &fixed);
        let mut stretches = stretches(target, &fixed, placement)?;
        let groups = loose_groups(module, target, &fixed)?;
        let own = groups.iter().filter(|group| group.space == data_space).map(|group| group.size + group.align);
        let locals = module.functions().map(|(_, function)| place_locals(function, 0).1);
        let (wanted, size) = (own.chain(locals).sum::<u64>() + POOL_ALLOWANCE, |it: &Range<u64>| it.end - it.start);
        let largest = stretches.iter().map(size).max().unwrap_or(0);
        let chosen = stretches.iter().position(|it| size(it) >= wanted.min(largest)).expect("one is the largest");
        let stretch = stretches[chosen].start.next_multiple_of(word)..stretches[chosen].end;

        let low_size = LOW_POOL_BYTES.min(stretch.end.saturating_sub(stretch.start + 1) / 16) & !(word - 1);
        let low = stretch.start..stretch.start + low_size;
        let (mut variables, mut ends) = (fixed.addresses.clone(), fixed.starts.clone());
        ends[data_space] = low.end;
        for group in &groups {
            // Arrays of bytes that start on a word can be copied and filled by words.
            let align = group.align.max(if group.size >= 16 { word } else { 1 });
            let holes = fixed.taken_in(group.space).filter(|_| group.space != data_space);
            let mut gaps = without(ends[group.space]..u64::MAX, holes).into_iter();
            let gap = gaps.find(|gap| gap.start.next_multiple_of(align) + group.size <= gap.end);
            let address = gap.expect("the last gap has no end").start.next_multiple_of(align);
            ends[group.space] = address + group.size;
            group.put(module, address, &mut variables);
        }
        let others = Vec::from_iter(groups.iter().map(|group| group.space).filter(|&space| space != data_space));
        others.into_iter().try_for_each(|space| check_fits(target, space, ends[space]))?;
        let locals = ends[data_space]..fix_addresses(module, &variables, ends[data_space]);
        let end = locals.end.next_multiple_of(word);

        stretches[chosen].start = end.min(stretch.end);
        let free = Free::new(module, target, &fixed, placement, &stretches);
        // The pool is the margin at the bottom. Where memory is tight, the top is better left to the program. What lies
        // beside an address of the user's may be a device, which even a load disturbs.
        let is_undisturbed = fixed.addresses.is_empty()
            && placement.initial_stack_pointer.is_none()
            && constant_ranges(module, target, stretch.start).is_empty();
        let has_room = is_undisturbed && low_size >= MARGIN.into() && size(&free.area) >= ROOM_FOR_MARGIN;
        let insts = module.functions_mut().flat_map(|function| &mut function.blocks).flat_map(|block| &mut block.insts);
        insts.flat_map(|inst| &mut inst.access).for_each(|access| access.padded &= has_room);
        let (placed, margin) = (fixed.addresses.into_keys().collect(), if has_room { MARGIN } else { 0 });
        let memory = Self { variables, placed, stretch, locals, free, pool: Pool::new(target, low, end), margin };
        memory.check_fits(target, end).map(|()| memory)
    }

    /// Whether the default space has room for the variables, the locals and the pool, if they end there.
    pub(super) fn check_fits(&self, target: &Target, end: u64) -> Result<(), Diagnostic> {
        let Range { start, end: limit } = self.stretch;
        if end <= limit || limit == reach(target, target.data_space).end && self.placed.is_empty() {
            return check_fits(target, target.data_space, end);
        }
        let cause = format!(
            "the program's data takes {} bytes from {start:#x} on, but must end before {limit:#x}",
            end - start
        );
        Err(misplaced(cause, "put the placed variables together at one end of the memory, or raise --init-sp"))
    }

    /// Places the locals of functions that are no longer recursive, and so get no frame. That happens where a known
    /// address decides the branch that led to the call.
    pub fn place_stranded_locals(&mut self, module: &mut Module, target: &Target) {
        self.pool.end =
            fix_addresses(module, &self.variables, self.pool.end).next_multiple_of(target.words().bytes().into());
    }
}

/// The variables that have no address yet, from small to large.
fn loose_groups<'a>(module: &'a Module, target: &Target, fixed: &Fixed) -> Result<Vec<Group<'a>>, Diagnostic> {
    let sections = &module.linking.sections;
    let members: FxHashSet<_> = sections.iter().flat_map(|section| &section.members).collect();
    let alone =
        module.symbols.indices().filter(|id| !members.contains(id)).map(|id| Group::new(module, target, &[id], None));
    let together = sections.iter().map(|section| Group::new(module, target, &section.members, Some(section)));
    let mut groups = alone.chain(together).collect::<Result<Vec<_>, _>>()?;
    groups.retain(|group| group.members.first().is_some_and(|(first, _)| !fixed.addresses.contains_key(first)));
    groups.sort_by_key(|group| group.size);
    Ok(groups)
}

/// A table loses its last load where an operation holds the same one. One that is placed may be read by its address.
fn drop_unread_constants(module: &mut Module, fixed: &Fixed) {
    let mut named = FxHashSet::from_iter(fixed.addresses.keys().copied());
    named.extend(module.linking.sections.iter().flat_map(|section| &section.members));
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
fn fix_addresses(module: &mut Module, variables: &Addresses, start: u64) -> u64 {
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
