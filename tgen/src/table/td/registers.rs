//! Registers, their classes and the calling convention.

use std::collections::BTreeSet;

use tram_isa::{Class, FileId, RegisterId};

use super::record::{Item, Record, dag, list, string};
use crate::table::instruction::Takes;
use crate::table::names;
use crate::table::plan::Plan;
use crate::table::registers::Ty;

fn members(class: &Class) -> BTreeSet<RegisterId> {
    class.members.iter().flatten().copied().collect()
}

/// The class of the registers that an operand can name. Operands that name the same share one.
pub(super) fn class_of(plan: &Plan, class: &Class) -> String {
    let (whole, own) = (plan.class_name(class.file), members(class));
    let first = plan.isa.kinds.iter().find(|kind| kind.class().is_some_and(|other| members(other) == own));
    match first.filter(|_| own.len() < plan.isa.files[class.file].registers.len()) {
        Some(kind) => format!("{whole}_{}", names::identifier(&kind.name)),
        None => whole,
    }
}

pub(super) fn items(plan: &Plan) -> Vec<Item> {
    let (isa, namespace) = (plan.isa, string(&plan.name));
    let base = format!("{}Reg", plan.name);
    let class = Record::class(&base, ["bits<16> number", "string name"]).of("Register", ["name"]);
    let mut items = vec![class.set("Namespace", &namespace).set("HWEncoding", "number").into()];
    for (id, file) in isa.files.iter_enumerated() {
        items.push(Item::Comment(format!("The file {}, of {} bits", file.name, file.bits)));
        for &id in &file.registers {
            let register = &isa.registers[id];
            let record = Record::def(&plan.register_names[id])
                .of(&base, [register.number.to_string(), string(&register.spelling)]);
            items.push(if register.is_zero { record.set("isConstant", 1) } else { record }.into());
        }
        items.extend(classes(plan, id));
    }
    items
}

fn classes(plan: &Plan, file: FileId) -> Vec<Item> {
    let (isa, registers) = (plan.isa, &plan.registers);
    let kinds: Vec<_> = isa.kinds.iter().filter_map(|kind| kind.class()).filter(|class| class.file == file).collect();
    let (types, whole) = (registers.types(file), plan.class_name(file));
    if kinds.is_empty() && types.is_empty() {
        return Vec::new();
    }
    let mut order = registers.free(file);
    order.extend(Vec::from_iter(isa.files[file].registers.iter().filter(|it| !order.contains(it))));
    let class = |name: &str, has: &dyn Fn(&RegisterId) -> bool| {
        let members = dag("add", order.iter().filter(|it| has(it)).map(|&it| &plan.register_names[it]));
        let bits = types.first().map_or(isa.files[file].bits.next_power_of_two().max(8), |ty| ty.bits());
        let names = if types.is_empty() { list(["untyped"]) } else { list(types.iter().map(|ty| ty.name())) };
        let record = Record::def(name).of("RegisterClass", [string(&plan.name), names, bits.to_string(), members]);
        match (types.is_empty(), name == whole) {
            (true, _) => record.set("Size", bits).set("isAllocatable", 0),
            (false, true) => record,
            (false, false) => record.set("GeneratePressureSet", 0),
        }
    };
    let mut items = vec![Item::Comment("In the order of allocation".into()), class(&whole, &|_| true).into()];
    let mut seen = BTreeSet::from([whole.clone()]);
    for kind in kinds.into_iter().filter(|kind| seen.insert(class_of(plan, kind))) {
        items.push(class(&class_of(plan, kind), &|register| kind.members.contains(&Some(*register))).into());
    }

    let without = |all: Vec<RegisterId>, one| Vec::from_iter(all.into_iter().filter(|&it| Some(it) != one));
    let targets = without(registers.free(file), isa.calls.as_ref().map(|calls| calls.link));
    let special = [
        ("Target", "A call may write its link before it reads its target.", targets),
        ("Tail", "These outlast an epilogue.", without(registers.temporaries(file), registers.scratch())),
    ];
    for (suffix, reason, members) in special {
        let name = format!("{whole}{suffix}");
        if plan.instrs.iter().flat_map(|instr| &instr.inputs).any(|slot| slot.takes == Takes::Named(name.clone())) {
            items.extend([Item::Comment(reason.into()), class(&name, &|it| members.contains(it)).into()]);
        }
    }
    items
}

pub(super) fn convention(plan: &Plan) -> Vec<Item> {
    let registers = &plan.registers;
    if plan.isa.calls.is_none() {
        return Vec::new();
    }
    let names = |all: Vec<RegisterId>| all.into_iter().map(|register| &plan.register_names[register]);
    let in_registers = |chosen: &dyn Fn(FileId) -> Vec<RegisterId>| {
        let rule = |file| {
            let types = list(registers.types(file).into_iter().map(Ty::name));
            format!("CCIfType<{types}, CCAssignToReg<{}>>", list(names(chosen(file))))
        };
        Vec::from_iter(registers.files().into_iter().filter(|&file| !chosen(file).is_empty()).map(rule))
    };
    let mut arguments = in_registers(&|file| registers.arguments(file));
    arguments.extend(registers.homes[Ty::Double as usize].map(|_| "CCIfType<[f64], CCAssignToStack<8, 8>>".into()));
    arguments.push("CCAssignToStack<4, 4>".into());
    vec![
        Item::Comment("A structure is passed as the address of a copy, and a 64-bit integer as two words.".into()),
        Record::def(format!("CC_{}", plan.name)).of("CallingConv", [list(arguments)]).into(),
        Record::def(format!("RetCC_{}", plan.name))
            .of("CallingConv", [list(in_registers(&|file| registers.results(file)))])
            .into(),
        Item::Comment("The link is saved like the others, by a function whose calls change it.".into()),
        Record::def("CSR_Saved").of("CalleeSavedRegs", [dag("add", names(registers.saved()))]).into(),
        Record::def("CSR_None").of("CalleeSavedRegs", ["(add)"]).into(),
    ]
}
