//! Random machines with words of 64 bits, made from those with 32.

use fastrand::Rng;
use tram_adf::{Machine, Part, Signature};
use tram_osal::Opset;

/// Like [`tram_adf::random_machine`], which also draws all but its operations.
pub fn random_machine(rng: &mut Rng) -> Machine {
    let mut drawn = std::iter::repeat_with(|| tram_adf::random_machine(rng.u64(..)));
    let mut machine = drawn.find(|machine| machine.little_endian).expect("there is no end to them");
    machine.bitness64 = true;
    let opset = Opset::shipped();
    // Float operations follow their ports, so theirs stay narrow. So may those of other units that C can do without.
    let mut stays_narrow = |name: &str| name == "FPU" || matches!(name, "MUL" | "DIV") && rng.u32(..4) == 0;
    let units = machine.units.iter_mut().filter(|unit| !stays_narrow(&unit.name)).collect::<Vec<_>>();
    let mut widths = Vec::new();
    for unit in units {
        let mut added = Vec::new();
        for operation in &mut unit.operations {
            let others: &[&str] = match operation.name.as_str() {
                "ld32" => [&["ld64", "ldu32"][..], &["ld64"]][usize::from(rng.u32(..4) == 0)],
                "st32" => &["st64"],
                "sxhw" => &["sxw64"],
                _ => &[],
            };
            added.extend(others.iter().map(|&name| tram_adf::Operation { name: name.into(), ..operation.clone() }));
            if let Some(name) = Some(long_name(&operation.name)).filter(|name| opset.find(name).is_some()) {
                operation.name = name;
            }
        }
        unit.operations.extend(added);
        widths.extend(unit.ports.iter_mut().map(|port| &mut port.width));
    }
    widths.extend(machine.buses.iter_mut().map(|bus| &mut bus.width));
    widths.extend(machine.files.iter_mut().map(|file| &mut file.width));
    widths.into_iter().filter(|width| **width == 32).for_each(|width| *width = 64);

    if rng.u32(..4) == 0 {
        let unit = machine.add_unit("SHORT");
        for name in ["add", "sub", "shl", "shr", "shru", "gt", "gtu", "rotl"].into_iter().filter(|_| rng.bool()) {
            let signature = Signature::new(name, &[32, 32], &[32], 1);
            machine.add_connected_operation(unit, &signature).expect("the unit is new");
        }
        if machine.units[unit].operations.is_empty() {
            machine.remove(Part::Unit(unit));
        }
    }
    machine
}

/// What the operation's counterpart on 64 bits would be called.
fn long_name(name: &str) -> String {
    match name {
        "sxqw" => "sxq64".into(),
        "sxhw" => "sxh64".into(),
        _ => name.strip_suffix("_32").map_or_else(|| format!("{name}64"), |stem| format!("{stem}_64")),
    }
}
