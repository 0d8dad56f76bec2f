//! A random vector half for a machine.

use fastrand::Rng;
use tram_adf::{Direction, Guard, Machine, Part, Signature};
use tram_osal::{Operand, Operation, Opset};

use crate::pick;

/// What a program needs to know of a machine's vectors.
#[derive(Clone, Copy)]
pub struct Vectors {
    pub width: u32,
    pub have_floats: bool,
    /// Whether they can get to memory, and lie there as on the host.
    pub take_macros: bool,
}

/// Adds a random share of the shipped operations of one width, with registers and buses if that is more than a word.
pub fn add_random(machine: &mut Machine, rng: &mut Rng) -> Vectors {
    let width = pick(rng, &[32, 32, 64, 64, 128, 128, 128, 128, 128, 256, 256, 256, 512, 512, 1024]);
    let (is_wide, have_floats, opset) = (width > machine.word_width(), rng.u32(..4) == 0, Opset::shipped());
    if is_wide {
        add_storage(machine, width, rng);
    }
    let is_of_width = |it: &&Operation| it.operands().map(Operand::width).max() == Some(width);
    let members = opset.all_ids().filter(|&id| opset.family(id).is_some()).map(|id| opset.operation(id));
    let members = members.filter(|it| !it.flags.side_effects);
    let (accesses, mut others): (Vec<_>, Vec<_>) =
        members.filter(is_of_width).cloned().partition(|it| it.operands().any(|operand| operand.is_address));

    // Without accesses of their own, vectors go to memory a word at a time. The share is mostly high, because one
    // missing operation keeps a whole loop scalar.
    let (has_accesses, percent) = (rng.u32(..5) > 0, pick(rng, &[100, 100, 100, 95, 70, 25]));
    let moves_words = |it: &Operation| ["EXTRACT32X", "INSERT32X"].iter().any(|stem| it.name.starts_with(stem));
    others.retain(|it| {
        let is_allowed = have_floats || !it.operands().any(|operand| operand.ty.is_float());
        is_allowed && rng.u32(..100) < percent || !has_accesses && moves_words(it)
    });
    let mut groups = vec![Vec::new(); rng.usize(1..=3)];
    for operation in others {
        let (group, copy) = (rng.usize(..groups.len()), rng.usize(..groups.len() * 8));
        groups.get_mut(copy).filter(|_| copy != group).into_iter().for_each(|it| it.push(operation.clone()));
        groups[group].push(operation);
    }
    for group in groups {
        // A unit's trigger port is wide or narrow, not both.
        let (wide, narrow): (Vec<_>, Vec<_>) = group.into_iter().partition(|it| takes_wide(machine, it));
        [wide, narrow].iter().filter(|it| !it.is_empty()).for_each(|it| add_unit(machine, "VEC1", it, rng));
    }
    if has_accesses {
        let (space, latency) = (machine.data_space(0), rng.u32(1..=4));
        let shared = machine.units.position(|unit| unit.space == space).filter(|_| rng.bool());
        let unit = shared.unwrap_or_else(|| machine.add_unit("VLSU"));
        machine.units[unit].space = space;
        for access in &accesses {
            let signature = signature(access, machine.word_width(), latency);
            machine.add_connected_operation(unit, &signature).expect("an address suits the trigger");
        }
    }
    if is_wide {
        vary_connections(machine, rng);
    }
    let reach_memory = !is_wide || has_accesses || !machine.bitness64;
    Vectors { width, have_floats, take_macros: reach_memory && machine.little_endian }
}

/// Adds a connected unit. If the first operation has a wide input, the others may still lack one.
pub fn add_unit(machine: &mut Machine, name: &str, operations: &[Operation], rng: &mut Rng) {
    let (unit, latency, scalar) = (machine.add_unit(name), rng.u32(1..=3), pick(rng, &[32, machine.word_width()]));
    let shares_trigger = operations.iter().any(|it| takes_wide(machine, it) != takes_wide(machine, &operations[0]));
    for operation in operations {
        let signature = signature(operation, scalar, if rng.u32(..4) == 0 { rng.u32(1..=4) } else { latency });
        let added = match shares_trigger {
            true => machine.add_operation(unit, &signature),
            false => machine.add_connected_operation(unit, &signature),
        };
        added.expect("the unit is new");
    }
    if shares_trigger {
        machine.connect_part(Part::Unit(unit));
    }
}

fn takes_wide(machine: &Machine, operation: &Operation) -> bool {
    operation.inputs.iter().any(|input| machine.is_wide(input.width()))
}

/// `scalar` is the width of the ports of operands without lanes.
fn signature(operation: &Operation, scalar: u32, latency: u32) -> Signature {
    let width = |it: &Operand| if it.element_count > 1 { it.width() } else { scalar.max(it.width()) };
    let [inputs, outputs] = [&operation.inputs, &operation.outputs].map(|it| it.iter().map(width).collect::<Vec<_>>());
    Signature::new(&operation.name, &inputs, &outputs, latency)
}

fn add_storage(machine: &mut Machine, width: u32, rng: &mut Rng) {
    for _ in 0..pick(rng, &[1, 1, 2, 3, 3, 5]) {
        let bus = machine.add_bus("V1");
        let bus = &mut machine.buses[bus];
        (bus.width, bus.immediate_width) = (width, pick(rng, &[0, 0, bus.immediate_width]));
        if rng.u32(..3) == 0 {
            bus.guards = vec![Guard::Always];
        }
    }
    for _ in 0..pick(rng, &[1, 1, 1, 2]) {
        let file = machine.add_register_file("VRF1", pick(rng, &[3, 4, 6, 8, 16, 16, 32]), width);
        for direction in [Direction::Input, Direction::Output, Direction::Output] {
            if rng.u32(..3) == 0 {
                machine.add_file_port(file, direction);
            }
        }
        machine.connect_alike(Part::File(file));
    }
}

/// Lets the last wide bus carry words too, or thins out all but the first.
fn vary_connections(machine: &mut Machine, rng: &mut Rng) {
    let wide: Vec<_> = machine.buses.indices().filter(|&bus| machine.is_wide(machine.buses[bus].width)).collect();
    match rng.u32(..4) {
        0 => machine.connect_part(Part::Bus(wide[wide.len() - 1])),
        1 => machine.keep_connections(|_, bus| !wide[1..].contains(&bus) || rng.bool()),
        _ => {}
    }
}
