//! Immediates, branch targets and addressing modes.

use std::collections::BTreeMap;

use tram_isa::{Immediate, Isa, Kind, KindId};

use super::record::{Item, Record, string};
use super::registers::class_of;
use crate::table::instruction::{Instr, Range, Slot, Takes};
use crate::table::names;
use crate::table::plan::Plan;

/// The record for what an operand takes.
pub(in crate::table) fn operand_name(plan: &Plan, slot: &Slot) -> String {
    let (kind, is_target) = match &slot.takes {
        Takes::Named(name) => return name.clone(),
        Takes::Kind(kind) => (&plan.isa.kinds[*kind], false),
        Takes::Target(kind) => (&plan.isa.kinds[*kind], true),
    };
    match &kind.kind {
        Kind::Register(class) => class_of(plan, class),
        Kind::Immediate(_) if is_target => format!("{}_address", names::identifier(&kind.name)),
        Kind::Immediate(immediate) if Range::of(immediate).is_none() || immediate.plus != 0 => {
            format!("{}_operand", names::identifier(&kind.name))
        }
        Kind::Immediate(Immediate { bits, is_signed, zeros, .. }) => {
            let scale = if *zeros > 0 { format!("x{}", 1u64 << zeros) } else { String::new() };
            format!("{}imm{bits}{scale}", if *is_signed { 's' } else { 'u' })
        }
    }
}

/// The pattern for the address of an access that has an offset.
pub(in crate::table) fn address_name(plan: &Plan, instr: &Instr) -> Option<String> {
    Some(format!("addr_{}", operand_name(plan, instr.slots().nth(instr.address?.offset?)?)))
}

/// The operands that are written as words, in the order in which the plugin numbers them.
pub(in crate::table) fn named_kinds(isa: &Isa) -> impl Iterator<Item = (KindId, &Immediate)> {
    isa.kinds.iter_enumerated().filter_map(|(id, kind)| Some((id, kind.immediate().filter(|it| it.is_named_only)?)))
}

/// The C++ that tests `Imm`.
fn predicate(immediate: &Immediate, Range { min, max, step }: Range) -> String {
    let Immediate { bits, zeros, is_signed, plus, .. } = *immediate;
    let sign = if is_signed || bits == 32 { "Int" } else { "UInt" };
    let test = match (plus, zeros) {
        (0, 0) => format!("is{sign}<{bits}>(Imm)"),
        (0, _) => format!("isShifted{sign}<{}, {zeros}>(Imm)", bits - zeros),
        _ => format!("Imm >= {min} && Imm <= {max} && Imm % {step} == 0"),
    };
    format!("[{{ return {test}; }}]")
}

pub(super) fn items(plan: &Plan) -> Vec<Item> {
    let used = || plan.instrs.iter().filter(|instr| instr.is_used);
    let immediates = used()
        .flat_map(Instr::slots)
        .filter_map(|slot| Some((operand_name(plan, slot), (slot, slot.immediate(plan.isa)?))));
    let mut items = Vec::new();
    for (name, (slot, immediate)) in BTreeMap::from_iter(immediates) {
        let word = |word: &str| word.get(..1).map(|first| first.to_ascii_uppercase() + &word[1..]).unwrap_or_default();
        let camel: String = name.split('_').map(word).collect();
        let is_target = matches!(slot.takes, Takes::Target(_));
        let class = Record::def(format!("{camel}AsmOperand")).plain("AsmOperandClass");
        items.push(class.set("Name", string(&camel)).set("RenderMethod", string("addImmOperands")).into());

        let mut record = Record::def(&name).of("Operand", [if is_target { "OtherVT" } else { "i32" }]);
        if let Some(range) = Range::of(immediate).filter(|_| !is_target) {
            record = record.of("ImmLeaf", ["i32".into(), predicate(immediate, range)]);
        }
        record = record.set("OperandType", string(if is_target { "OPERAND_PCREL" } else { "OPERAND_IMMEDIATE" }));
        record = record.set("ParserMatchClass", format!("{camel}AsmOperand"));
        if is_target || immediate.plus != 0 {
            record = record.set("EncoderMethod", string(&format!("encode{camel}")));
        }
        record = record.set("DecoderMethod", string(&format!("decode{camel}")));
        if let Some(index) = named_kinds(plan.isa).position(|(kind, _)| slot.takes == Takes::Kind(kind)) {
            record = record.set("PrintMethod", string(&format!("printName<{index}>")));
        }
        items.push(record.into());
    }
    items.push(Item::Comment("The targets of pseudo-instructions".into()));
    for (name, ty) in [("block_target", "OtherVT"), ("function_target", "i32")] {
        items.push(Record::def(name).of("Operand", [ty]).into());
    }

    items.push(Item::Comment(
        "A base and an offset. The arguments are the least and the greatest offset, what it is a multiple of, and \
         whether it can be the low part of a symbol's address."
            .into(),
    ));
    let addresses = used().filter_map(|instr| Some((address_name(plan, instr)?, instr.address?)));
    for (name, address) in BTreeMap::from_iter(addresses) {
        let Range { min, max, step } = address.offsets;
        let select = format!("selectOffset<{min}, {max}, {step}, {}>", address.takes_low);
        items.push(Record::def(name).of("ComplexPattern", ["i32".into(), "2".into(), string(&select)]).into());
    }
    if plan.sections.iter().flat_map(|(_, all)| all).any(|pattern| pattern.source.contains("addr_indexed")) {
        items.push(Record::def("addr_indexed").of("ComplexPattern", ["i32", "2", "\"selectIndexed\"", "[add]"]).into());
    }
    items
}
