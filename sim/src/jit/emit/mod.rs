//! From a region to Cranelift's IR: the control flow between its blocks, and each block's transaction.
//!
//! Between blocks all state is in the slots, and only the fuel is in a register. That keeps Cranelift's register
//! allocation local and quick, and lets any block be entered from outside.

mod float;
mod operators;
mod vector;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, JumpTableData};
use cranelift_frontend::{FunctionBuilder, Switch, Variable};
use tram_adf::{IndexVec, SpaceId};

use super::block::{self, Block, Edge};
use super::flight::{Scratch, Shape};
use super::region::Region;
use super::values::{Op, Truth, Value, ZERO};
use super::{Destination, Exit, Retreat, Sites, Tally, Undo, calls};
use crate::step::Code;
use operators::{Operators, call, holder, load_slot, slot_offset, store_slot};

/// What a region's code refers to, and the tables that it adds to.
pub(super) struct Target<'a> {
    pub code: &'a Code,
    /// The start of each memory's mapping.
    pub bases: IndexVec<SpaceId, *mut u8>,
    pub sites: &'a Sites,
    pub scratch: &'a mut Scratch,
    pub exits: &'a mut Vec<Exit>,
    pub tallies: &'a mut Vec<Tally>,
}

pub(super) fn region(builder: &mut FunctionBuilder, region: &Region, target: Target) {
    let [start, leave] = [(); 2].map(|()| builder.create_block());
    builder.append_block_params_for_function_params(start);
    let exit = builder.append_block_param(leave, I32);
    builder.set_cold_block(leave);
    builder.switch_to_block(start);
    let (slots, entry) = (builder.block_params(start)[0], builder.block_params(start)[1]);
    let fuel = builder.declare_var(I64);
    let given = load_slot(builder, slots, target.scratch.fuel, I64);
    builder.def_var(fuel, given);

    let labels: Vec<_> = region.blocks.iter().map(|_| builder.create_block()).collect();
    let cases: Vec<_> = labels.iter().map(|&label| builder.func.dfg.block_call(label, &[])).collect();
    let never = builder.func.dfg.block_call(labels[0], &[]);
    let table = builder.create_jump_table(JumpTableData::new(never, &cases));
    builder.ins().br_table(entry, table);

    let mut emitter = Emitter { region, target, slots, fuel, labels, leave, address: 0 };
    for (index, block) in region.blocks.iter().enumerate() {
        builder.switch_to_block(emitter.labels[index]);
        emitter.address = block.address;
        emitter.block(builder, block);
    }

    builder.switch_to_block(leave);
    let left = builder.use_var(fuel);
    store_slot(builder, slots, emitter.target.scratch.fuel, left);
    builder.ins().return_(&[exit]);
}

struct Emitter<'a> {
    region: &'a Region,
    target: Target<'a>,
    slots: ir::Value,
    fuel: Variable,
    labels: Vec<ir::Block>,
    /// Takes the index of an exit.
    leave: ir::Block,
    /// That of the block at hand.
    address: u32,
}

impl Emitter<'_> {
    fn exit(&mut self, builder: &mut FunctionBuilder, to: Destination, shape: &Shape, retreat: Option<Retreat>) {
        let exit = builder.ins().iconst(I32, self.target.exits.len() as i64);
        self.target.exits.push(Exit { to, shape: shape.clone(), retreat, links: Vec::new() });
        builder.ins().jump(self.leave, &[exit.into()]);
    }

    fn block(&mut self, builder: &mut FunctionBuilder, block: &Block) {
        let bases = self.target.bases.clone();
        let mut operators =
            Operators::new(&block.values, self.target.code, self.slots, self.target.scratch.operands, &bases);
        let needed = needed(block);
        let mut retreat = Retreat::default();
        let mut retreats = Vec::new();
        let mut give_up_if = |builder: &mut FunctionBuilder, condition, retreat: &Retreat| {
            let (give_up, next) = (builder.create_block(), builder.create_block());
            builder.set_cold_block(give_up);
            builder.ins().brif(condition, give_up, &[], next, &[]);
            builder.seal_block(next);
            builder.switch_to_block(next);
            retreats.push((give_up, retreat.clone()));
        };
        let fuel = builder.use_var(self.fuel);
        let is_short = builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, fuel, i64::from(block.cycles));
        give_up_if(builder, is_short, &retreat);
        for (value, node) in block.values.nodes.iter_enumerated() {
            if let Op::Write { bank, bytes, offset, .. } = node.op
                && value < block.trouble
            {
                let [noted, replaced] = self.target.scratch.log(retreat.stores.len());
                let old = operators.read(builder, bank, bytes, offset, holder(8 * bytes.max(8)));
                store_slot(builder, self.slots, replaced, old);
                let fixed = block.values.as_constant(offset);
                if fixed.is_none() {
                    let offset = operators.get(builder, offset, I64);
                    store_slot(builder, self.slots, noted, offset);
                }
                retreat.stores.push(Undo { bank, bytes, offset: fixed.ok_or(noted), replaced });
            }
            if let Op::Call { index, cycle, when, trouble } = node.op {
                if trouble != ZERO {
                    let trouble = operators.condition(builder, trouble);
                    give_up_if(builder, trouble, &retreat);
                }
                let caller = load_slot(builder, self.slots, self.target.scratch.caller, I64);
                let operands =
                    builder.ins().iadd_imm_s(self.slots, i64::from(slot_offset(self.target.scratch.operands)));
                let [index, rank] = [index, retreat.calls].map(|number| builder.ins().iconst(I64, i64::from(number)));
                let (fuel, when) =
                    (builder.ins().iadd_imm_s(fuel, -i64::from(cycle)), operators.get(builder, when, I64));
                operators
                    .set(value, call(builder, calls::call as *const (), &[caller, operands, index, rank, fuel, when]));
                retreat.calls += 1;
            } else if needed[value] {
                operators.define(builder, value);
            }
            if value == block.trouble && value != ZERO {
                let trouble = operators.condition(builder, value);
                give_up_if(builder, trouble, &retreat);
            }
        }
        self.commit(builder, &mut operators, block);
        self.edges(builder, &mut operators, &block.edges);

        for (give_up, retreat) in retreats {
            builder.switch_to_block(give_up);
            self.exit(builder, Destination::Fixed(block.address), &block.shape, Some(retreat));
        }
    }

    fn commit(&mut self, builder: &mut FunctionBuilder, operators: &mut Operators, block: &Block) {
        for &(slot, value, bits) in &block.commits {
            let value = operators.get(builder, value, holder(bits));
            store_slot(builder, self.slots, slot, value);
        }
        let mut whole =
            Tally { slot: 0, instructions: block.address..block.address + block.cycles, guards: Vec::new() };
        for (&bit, guards) in &block.counts {
            match block.values.as_constant(bit) {
                Some(0) => {}
                Some(_) => whole.guards.extend(guards),
                None => {
                    let amount = operators.get(builder, bit, I64);
                    self.tally(builder, Tally { slot: 0, instructions: 0..0, guards: guards.clone() }, amount);
                }
            }
        }
        let one = builder.ins().iconst(I64, 1);
        self.tally(builder, whole, one);
        let fuel = builder.use_var(self.fuel);
        let fuel = builder.ins().iadd_imm_s(fuel, -i64::from(block.cycles));
        builder.def_var(self.fuel, fuel);
    }

    /// Gives the tally a slot, and adds to it.
    fn tally(&mut self, builder: &mut FunctionBuilder, tally: Tally, amount: ir::Value) {
        let slot = self.target.scratch.allocate();
        self.target.tallies.push(Tally { slot, ..tally });
        let count = load_slot(builder, self.slots, slot, I64);
        let count = builder.ins().iadd(count, amount);
        store_slot(builder, self.slots, slot, count);
    }

    fn edges(&mut self, builder: &mut FunctionBuilder, operators: &mut Operators, edges: &[Edge]) {
        // The operators keep what they make, so whatever an edge needs is made where all edges can see it.
        let computed = |edge: &Edge| match edge.target {
            block::Target::Computed { address, .. } => Some(operators.get(builder, address, I32)),
            block::Target::Fixed(_) => None,
        };
        let addresses: Vec<_> = edges.iter().map(computed).collect();
        for (edge, address) in edges.iter().zip(addresses) {
            let next = (edge.when != Truth::ALWAYS).then(|| {
                let (taken, next) = (builder.create_block(), builder.create_block());
                let (set, clear) = if edge.when.inverted { (next, taken) } else { (taken, next) };
                let bit = operators.condition(builder, edge.when.bit);
                builder.ins().brif(bit, set, &[], clear, &[]);
                builder.switch_to_block(taken);
                next
            });
            match edge.target {
                block::Target::Fixed(address) => self.go_to(builder, address, &edge.shape),
                block::Target::Computed { origin, .. } => {
                    self.go_to_computed(builder, address.expect("it was just made"), origin, &edge.shape)
                }
            }
            next.inspect(|&next| builder.switch_to_block(next));
        }
    }

    fn go_to(&mut self, builder: &mut FunctionBuilder, address: u32, shape: &Shape) {
        let may_link = self.target.sites.may_link(self.address, address);
        let Some(index) = self.region.block_for(address, shape).filter(|_| may_link) else {
            return self.exit(builder, Destination::Fixed(address), shape, None);
        };
        for (slot, flag) in self.target.scratch.flags(shape, &self.region.blocks[index].shape) {
            let flag = builder.ins().iconst(I32, i64::from(flag));
            store_slot(builder, self.slots, slot, flag);
        }
        builder.ins().jump(self.labels[index], &[]);
    }

    /// Stays in the region if the jump goes where it has gone before.
    fn go_to_computed(&mut self, builder: &mut FunctionBuilder, address: ir::Value, origin: u32, shape: &Shape) {
        let seen = self.target.sites.all[origin as usize].targets.iter().copied();
        let within = seen.filter(|&target| self.region.block_for(target, shape).is_some());
        let cases: Vec<_> = within.map(|target| (target, builder.create_block())).collect();
        let (mut switch, elsewhere) = (Switch::new(), builder.create_block());
        cases.iter().for_each(|&(target, case)| switch.set_entry(target.into(), case));
        switch.emit(builder, address, elsewhere);
        for (target, case) in cases {
            builder.switch_to_block(case);
            self.go_to(builder, target, shape);
        }
        builder.switch_to_block(elsewhere);
        store_slot(builder, self.slots, self.target.scratch.target, address);
        self.exit(builder, Destination::Computed { origin }, shape, None);
    }
}

/// Which values have any effect.
fn needed(block: &Block) -> IndexVec<Value, bool> {
    let nodes = &block.values.nodes;
    let mut needed: IndexVec<Value, bool> = nodes.iter().map(|node| node.op.has_effect()).collect();
    needed[block.trouble] = true;
    block
        .commits
        .iter()
        .map(|&(_, value, _)| value)
        .chain(block.counts.keys().copied())
        .for_each(|value| needed[value] = true);
    for edge in &block.edges {
        needed[edge.when.bit] = true;
        if let block::Target::Computed { address, .. } = edge.target {
            needed[address] = true;
        }
    }
    for (value, node) in nodes.iter_enumerated().rev() {
        if needed[value] {
            node.op.operands().for_each(|operand| needed[operand] = true);
        }
    }
    needed
}
