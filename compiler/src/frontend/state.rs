//! Sends the operations that share state to one unit, since each unit has a state of its own.
//!
//! A macro that names no unit gets the first one in the machine that has all the operations of its group.

use std::collections::{BTreeMap, BTreeSet};

use tram_adf::{SpaceId, UnitId};
use tram_osal::{OpId, Primitive};
use tram_support::Diagnostic;

use tram_ir::{Line, Module, Op, Placement};
use tram_target::Target;

/// An operation with state, as some macro asks for it.
struct Use {
    op: OpId,
    placement: Placement,
    line: Line,
}

type Problem = (Diagnostic, Line);

pub(super) fn pin(module: &mut Module, target: &Target) -> Result<(), Problem> {
    let mut uses: Vec<Use> = Vec::new();
    for inst in module.functions().flat_map(|(_, function)| function.insts()) {
        if let Op::Requested(op, placement) = &inst.op
            && target.operations[op].effects.stateful
            && !uses.iter().any(|known| known.op == *op && known.placement == *placement)
        {
            uses.push(Use { op: *op, placement: placement.clone(), line: inst.line });
        }
    }
    let mut homes = Vec::new();
    for group in groups(target, &uses) {
        homes.extend(choose_units(target, &group)?);
    }
    for inst in module.functions_mut().flat_map(|function| &mut function.blocks).flat_map(|block| &mut block.insts) {
        if let Op::Requested(op, placement) = &mut inst.op
            && let Some(&(_, unit)) = homes.iter().find(|(it, _)| it.op == *op && it.placement == *placement)
        {
            *placement = Placement::Unit(target.machine.units[unit].name.clone());
        }
    }
    Ok(())
}

/// Operations that are known to share state are one group. Those that only may are too, if some unit has them all.
fn groups<'u>(target: &Target, uses: &'u [Use]) -> Vec<Vec<&'u Use>> {
    let mut groups: Vec<Vec<&Use>> = uses.iter().map(|only| vec![only]).collect();
    for least in [Sharing::Certain, Sharing::Possible] {
        let belong_together = |first: &[&Use], second: &[&Use]| {
            let shares = |a: &&Use| second.iter().any(|b| sharing(target, a.op, b.op) >= least);
            let unnamed: Vec<_> =
                first.iter().chain(second).copied().filter(|it| named_unit(target, it).is_none()).collect();
            first.iter().any(shares) && (least == Sharing::Certain || common_unit(target, &unnamed).is_some())
        };
        let pairs = |count: usize| (0..count).flat_map(|second| (0..second).map(move |first| (first, second)));
        while let Some((first, second)) = pairs(groups.len()).find(|&(a, b)| belong_together(&groups[a], &groups[b])) {
            let merged = groups.remove(second);
            groups[first].extend(merged);
        }
    }
    groups
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sharing {
    None,
    Possible,
    Certain,
}

fn sharing(target: &Target, first: OpId, second: OpId) -> Sharing {
    let opset = target.opset;
    let names = |from: OpId, to: OpId| {
        let operation = opset.derived(from);
        operation.affects.iter().chain(&operation.affected_by).any(|name| opset.find(name) == Some(to))
    };
    let of_parts = |ours: Primitive, theirs: Primitive| match (ours, theirs) {
        _ if ours == theirs => Sharing::Certain,
        (Primitive::PluginCall(a), Primitive::PluginCall(b)) if names(a, b) || names(b, a) => Sharing::Certain,
        (Primitive::PluginCall(a), Primitive::PluginCall(b))
            if std::ptr::eq(opset.module_of(a), opset.module_of(b)) =>
        {
            // A plugin has one state for all its operations, whether or not their file links them.
            let uses_state = |op| opset.operation(op).has_state() && opset.plugin(op).is_some_and(|it| it.has_state());
            if uses_state(a) && uses_state(b) { Sharing::Certain } else { Sharing::Possible }
        }
        _ => Sharing::None,
    };
    let declared = match first == second {
        true => Sharing::Certain,
        false if names(first, second) || names(second, first) => Sharing::Possible,
        false => Sharing::None,
    };
    let (ours, theirs) = (state_of(target, first), state_of(target, second));
    ours.iter().flat_map(|&a| theirs.iter().map(move |&b| of_parts(a, b))).fold(declared, Sharing::max)
}

/// The parts of a unit's state that an operation touches, each named by a primitive that reads it.
fn state_of(target: &Target, op: OpId) -> Vec<Primitive> {
    let Some(flat) = target.operations[&op].definition() else { return vec![Primitive::PluginCall(op)] };
    let part = |node: &tram_osal::Node| match node.primitive {
        Primitive::ReadState(register) | Primitive::WriteState(register) => Some(Primitive::ReadState(register)),
        Primitive::ReadStorage(storage) | Primitive::WriteStorage(storage) => Some(Primitive::ReadStorage(storage)),
        Primitive::StreamRead | Primitive::StreamAvailable => Some(Primitive::StreamRead),
        Primitive::Receive | Primitive::ReceivedLast => Some(Primitive::StreamRead),
        Primitive::StreamWrite | Primitive::PluginCall(_) => Some(node.primitive),
        _ => None,
    };
    flat.nodes.iter().filter_map(part).collect()
}

fn named_unit(target: &Target, named: &Use) -> Option<UnitId> {
    let Placement::Unit(name) = &named.placement else { return None };
    target.machine.units.position(|unit| unit.name == *name)
}

fn named_space(target: &Target, named: &Use) -> Option<SpaceId> {
    if let Placement::Space(name) = &named.placement { target.named_space(name) } else { None }
}

/// The first unit on which all the uses can run. For those that touch memory, units of space 0 come first.
fn common_unit(target: &Target, uses: &[&Use]) -> Option<UnitId> {
    let machine = target.machine;
    let runs = |unit: UnitId, it: &Use| {
        target.operations[&it.op].bindings.iter().any(|binding| binding.unit == unit)
            && named_space(target, it).is_none_or(|space| machine.units[unit].space == Some(space))
    };
    let touches_memory = uses.iter().any(|it| target.operations[&it.op].effects.touches_memory());
    let able = machine.units.indices().filter(|&unit| uses.iter().all(|it| runs(unit, it)));
    able.min_by_key(|&unit| touches_memory && machine.units[unit].space != Some(target.data_space))
}

fn choose_units<'u>(target: &Target, group: &[&'u Use]) -> Result<Vec<(&'u Use, UnitId)>, Problem> {
    // Each address space has units, and so state, of its own. With only one named, the other macros go there too.
    let spaces: BTreeSet<_> = group.iter().filter_map(|it| named_space(target, it)).collect();
    let only_space = spaces.first().copied().filter(|_| spaces.len() == 1);
    let (mut homes, mut unnamed) = (Vec::new(), BTreeMap::<_, Vec<&Use>>::new());
    for &it in group {
        match named_unit(target, it) {
            Some(unit) => homes.push((it, unit)),
            None => unnamed.entry(named_space(target, it).or(only_space)).or_default().push(it),
        }
    }
    for uses in unnamed.values() {
        let unit = common_unit(target, uses).ok_or_else(|| {
            let names = names(target, uses.iter().map(|it| it.op).collect());
            let problem = Diagnostic::error("state-split", format!("{names} share state, but no unit has them all"));
            (problem.with_remedy("put them on one unit, or name a unit for each with its _OAFU_ macro"), uses[0].line)
        })?;
        homes.extend(uses.iter().map(|&it| (it, unit)));
    }
    check_unambiguous(target, &homes)?;
    Ok(homes)
}

/// Where two units do different things to their state, a macro that names neither may be meant to complete either.
fn check_unambiguous(target: &Target, homes: &[(&Use, UnitId)]) -> Result<(), Problem> {
    let operations_on = |unit| homes.iter().filter(|home| home.1 == unit).map(|(it, _)| it.op).collect::<BTreeSet<_>>();
    for &(plain, unit) in homes.iter().filter(|(it, _)| it.placement == Placement::Anywhere) {
        let could_join = |rival: &Use, other: UnitId| match sharing(target, plain.op, rival.op) {
            Sharing::Possible => target.operations[&plain.op].bindings.iter().any(|binding| binding.unit == other),
            sharing => sharing == Sharing::Certain,
        };
        let mut rivals =
            homes.iter().filter(|&&(it, other)| operations_on(other) != operations_on(unit) && could_join(it, other));
        if let Some(&(rival, other)) = rivals.next() {
            let [name, rival] = [plain.op, rival.op].map(|op| &target.opset.operation(op).name);
            let [unit, other] = [unit, other].map(|unit| &target.machine.units[unit].name);
            let message = format!("{name} would use the state of unit `{unit}`, but {rival} is sent to unit `{other}`");
            let remedy = format!("say which is meant, as in _OAFU_{name}(\"{unit}\", …)");
            return Err((Diagnostic::error("state-split", message).with_remedy(remedy), plain.line));
        }
    }
    Ok(())
}

fn names(target: &Target, operations: BTreeSet<OpId>) -> String {
    operations.into_iter().map(|op| target.opset.operation(op).name.as_str()).collect::<Vec<_>>().join(" and ")
}
