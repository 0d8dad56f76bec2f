//! Tells a program what the compiler has taken for granted, so that it is not run where that does not hold.

use rustc_hash::FxHashSet;
use tram_osal::OpId;
use tram_program::{OutsideAccess, Program, Record};

use tram_ir::{ConstantAccess, Definition, Module, Op};
use tram_target::{Meaning, Target};

/// `last_address` is the last of the default data space that the program may use.
pub(crate) fn record(program: &Program, module: &Module, target: &Target, last_address: u64) -> Record {
    let opaque = opaque_operations(module, target);
    let memory = (target.data_space, last_address);
    let mut record = Record::new(program, target.machine, target.opset, memory, |op| opaque.contains(&op));
    for symbol in &module.symbols {
        match &symbol.definition {
            Definition::Data(data) if data.kept => _ = record.kept.insert(symbol.name.clone()),
            Definition::Data(data) if data.constant => _ = record.constant.insert(symbol.name.clone()),
            _ => {}
        }
    }
    record.outside = outside_accesses(module, target);
    record
}

fn outside_accesses(module: &Module, target: &Target) -> Vec<OutsideAccess> {
    let outside = |access: &ConstantAccess| {
        let space = &target.machine.spaces[target.machine.data_space(access.space)?];
        let (first, last) = (access.address, access.address.saturating_add(access.size.unwrap_or(1).max(1) - 1));
        // C's `(void *)-1` says that there is no memory. It may be among a pointer's origins, and is tested for first.
        let is_sentinel = access.size.is_none() && target.wrap(first as i64) == target.wrap(-1);
        let is_outside = first < space.min_address || last > space.max_address;
        (is_outside && !is_sentinel).then(|| OutsideAccess {
            space: space.name.clone(),
            addresses: first..=last,
            place: access.place.clone(),
        })
    };
    module.linking.constant_accesses.iter().filter_map(outside).collect()
}

/// The operations that only macros ask for, and from whose DAGs the scheduler has learnt nothing but their effects.
fn opaque_operations(module: &Module, target: &Target) -> FxHashSet<OpId> {
    let (mut requested, mut chosen) = (FxHashSet::default(), FxHashSet::default());
    for inst in module.functions().flat_map(|(_, function)| &function.blocks).flat_map(|block| &block.insts) {
        match inst.op {
            Op::Requested(op, _) => _ = requested.insert(op),
            Op::Machine(op) => _ = chosen.insert(op),
            _ => {}
        }
    }
    // An operand of which few bits matter may have gone through a bus or a register that is narrower than a word.
    let machine = target.machine;
    let widths = machine.buses.iter().map(|bus| bus.width).chain(machine.files.iter().map(|file| file.width));
    let narrow = widths.filter(|&width| width < target.word_bits).max().unwrap_or(0);
    requested.retain(|op| {
        let operation = &target.operations[op];
        let may_be_cut = operation.bindings.iter().any(|binding| {
            let inputs = binding.inputs.iter().map(|input| input.bits);
            inputs.chain(binding.outputs.iter().map(|output| output.bits)).any(|bits| bits <= narrow)
        });
        let is_known = chosen.contains(op) || operation.meaning != Meaning::Other || !operation.swaps.is_empty();
        operation.definition().is_none() || !(is_known || may_be_cut)
    });
    requested
}
