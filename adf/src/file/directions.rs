//! The direction of a socket without connections, which the format cannot state.
//!
//! tram writes it in a comment before the socket. For other files it is guessed from the socket's ports; the guess
//! matters only once somebody connects the socket.

use crate::model::*;

pub(super) fn note(direction: Direction) -> &'static str {
    match direction {
        Direction::Input => "unconnected input socket",
        Direction::Output => "unconnected output socket",
    }
}

pub(super) fn from_note(comment: &str) -> Option<Direction> {
    [Direction::Input, Direction::Output].into_iter().find(|&direction| note(direction) == comment)
}

/// Settles the direction of each socket whose entry in `known` is false.
pub(super) fn guess(machine: &mut Machine, known: &mut [bool]) {
    let mut settle = |sockets: &[SocketId], is_source: &dyn Fn() -> bool| {
        for (index, &socket) in sockets.iter().enumerate() {
            if known[socket.index()] {
                continue;
            }
            let is_output = match *sockets {
                [a, b] if known[[b, a][index].index()] => machine.sockets[[b, a][index]].direction == Direction::Input,
                [_] => is_source(),
                _ => index > 0,
            };
            machine.sockets[socket].direction = if is_output { Direction::Output } else { Direction::Input };
            known[socket.index()] = true;
        }
    };
    for unit in &machine.units {
        for (id, port) in unit.ports.iter_enumerated() {
            let writes = |operation: &Operation| operation.operand_at(id).and_then(|n| operation.latency(n)).is_some();
            settle(&port.sockets, &|| !port.triggers && unit.operations.iter().any(writes));
        }
    }
    for file in &machine.files {
        for port in &file.ports {
            settle(&port.sockets, &|| file.is_immediate() || port.name.starts_with(['r', 'R', 'o', 'O']));
        }
    }
}
