//! Finding what a script names.

use tram_adf::{Endpoint, Machine, Part, Place, SocketId};
use tram_support::Diagnostic;

/// `PART`, `PART.PORT` or `UNIT.OPERATION`. Where names are shared, `KIND/NAME` says which is meant.
pub(super) fn place(machine: &Machine, text: &str) -> Result<Place, Diagnostic> {
    let Some((owner, member)) = text.split_once('.') else { return part(machine, text).map(Place::Part) };
    let owner = part(machine, owner)?;
    let members: Vec<(&str, Place)> = match owner {
        Part::Unit(id) => {
            let unit = &machine.units[id];
            let ports = unit.ports.iter_enumerated().map(|(port, it)| (&*it.name, Place::Port(owner, port)));
            let operations = unit.operations.iter_enumerated().map(|(op, it)| (&*it.name, Place::Operation(id, op)));
            operations.chain(ports).collect()
        }
        Part::File(id) => {
            machine.files[id].ports.iter_enumerated().map(|(port, it)| (&*it.name, Place::Port(owner, port))).collect()
        }
        _ => Vec::new(),
    };
    let is_meant = |&&(name, place): &&(&str, Place)| {
        name == member || matches!(place, Place::Operation(..)) && name.eq_ignore_ascii_case(member)
    };
    members.iter().find(is_meant).map(|&(_, place)| place).ok_or_else(|| {
        let message = format!("{} has no port or operation `{member}`", machine.describe(Place::Part(owner)));
        unknown(message).with_suggestion(member, members.iter().map(|&(name, _)| name))
    })
}

pub(super) fn part(machine: &Machine, text: &str) -> Result<Part, Diagnostic> {
    let qualified = |part| format!("{}/{}", machine.kind_name(part).replace(' ', "-"), machine.name(part));
    let found: Vec<_> = machine.parts().filter(|&part| machine.name(part) == text || qualified(part) == text).collect();
    match found[..] {
        [part] => Ok(part),
        [] => Err(unknown(format!("the machine has no part `{text}`"))
            .with_suggestion(text, machine.parts().map(|part| machine.name(part)))),
        _ => {
            let names: Vec<_> = found.into_iter().map(qualified).collect();
            Err(Diagnostic::error("edit-name", format!("several parts are named `{text}`"))
                .with_remedy(format!("write {}", names.join(" or "))))
        }
    }
}

/// A register, as in `BOOL.0`, or a unit's port.
pub(super) fn endpoint(machine: &Machine, text: &str) -> Result<Endpoint, Diagnostic> {
    tram_program::parse_endpoint(text, machine)
}

pub(super) fn sockets(machine: &Machine, place: Place) -> Vec<SocketId> {
    match place {
        Place::Part(part) => machine.part_sockets(part),
        Place::Port(Part::Unit(unit), port) => machine.units[unit].ports[port].sockets.clone(),
        Place::Port(Part::File(file), port) => machine.files[file].ports[port].sockets.clone(),
        Place::Port(..) | Place::Operation(..) => Vec::new(),
    }
}

fn unknown(message: String) -> Diagnostic {
    Diagnostic::error("edit-name", message).with_remedy("`tram adf show` lists the parts")
}
