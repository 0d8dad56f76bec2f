//! Turns an instruction into its word.

use tram_adf::{BusId, Direction, Endpoint, Machine, SocketId};
use tram_support::Diagnostic;

use super::{Code, Encoding, EncodingError, Terminal, Word, register_bits};
use crate::{Instruction, Move, Source, assign};

impl Encoding {
    /// The words of a program's instructions.
    pub fn encode_all(&self, machine: &Machine, instructions: &[Instruction]) -> Result<Vec<Word>, Diagnostic> {
        let encode = |(address, instruction)| {
            self.encode(machine, instruction).map_err(|cause| {
                Diagnostic::error("hdl-program", format!("instruction {address}: {cause}"))
                    .with_remedy("put one of the moves into another cycle")
            })
        };
        instructions.iter().enumerate().map(encode).collect()
    }

    /// The word of an instruction. The error says why the instruction is not legal on the machine.
    pub fn encode(&self, machine: &Machine, instruction: &Instruction) -> Result<Word, EncodingError> {
        let assignment = assign(instruction, machine).map_err(|problem| EncodingError(problem.to_string()))?;
        let mut word = Word::zero(self.width);

        let mut written: Vec<(&Move, Terminal)> = Vec::new();
        for (each, sockets) in instruction.moves.iter().zip(&assignment.sockets) {
            let slot = &self.slots[each.bus];
            put(&mut word, &slot.guard, each.guard, 0)?;
            match each.source {
                Source::Immediate(immediate) => put(&mut word, &slot.source, None, immediate.value.into())?,
                Source::Endpoint(endpoint) => {
                    let terminal = terminal(machine, endpoint, Direction::Output, sockets.source)?;
                    put(&mut word, &slot.source, Some(terminal), index(endpoint))?;
                }
            }
            written.push((each, terminal(machine, each.destination, Direction::Input, Some(sockets.destination))?));
        }
        let_later_buses_win(machine, &mut written)?;
        for (each, terminal) in written {
            let payload = each.operation.map_or(index(each.destination), |operation| operation.index() as i128);
            put(&mut word, &self.slots[each.bus].destination, Some(terminal), payload)?;
        }

        let Some(template) = assignment.template.filter(|&id| !machine.templates[id].slots.is_empty()) else {
            return Ok(word);
        };
        put(&mut word, &self.template, Some(template), 0)?;
        for field in self.long_immediates(machine, template) {
            let Some(long) = instruction.long_immediates.iter().find(|long| long.unit == field.unit) else { continue };
            word.set(field.index_offset, register_bits(machine, field.unit), long.index.into());
            let mut value = i128::from(long.value.value);
            for &(offset, width) in field.parts.iter().rev() {
                word.set(offset, width, value);
                value >>= width.min(i128::BITS - 1);
            }
        }
        Ok(word)
    }
}

fn put<T: PartialEq>(word: &mut Word, code: &Code<T>, meaning: T, payload: i128) -> Result<(), EncodingError> {
    let Some(alternative) = code.find(meaning) else {
        return Err(EncodingError("a move uses a guard or a connection that its bus lacks".into()));
    };
    word.set(code.offset, alternative.payload_bits, payload);
    alternative.pattern.iter().for_each(|&(position, value)| word.set(code.offset + position, 1, value.into()));
    Ok(())
}

fn index(endpoint: Endpoint) -> i128 {
    match endpoint {
        Endpoint::Register(_, index) => index.into(),
        Endpoint::Port(..) => 0,
    }
}

/// The port through which a move reaches an endpoint.
fn terminal(
    machine: &Machine,
    endpoint: Endpoint,
    direction: Direction,
    socket: Option<SocketId>,
) -> Result<Terminal, EncodingError> {
    match endpoint {
        Endpoint::Port(unit, port) => Ok(Terminal::Unit(unit, port)),
        Endpoint::Register(file, _) => {
            let mut ports = machine.files[file].ports.indices().map(|port| Terminal::File(file, port));
            let found = ports.find(|port| port.socket(machine, direction) == socket);
            found.ok_or_else(|| EncodingError(format!("no port reaches {}", machine.endpoint_name(endpoint))))
        }
    }
}

/// Of two writes to one register the later bus must win, whereas a register file prefers its later port. Where the
/// two orders differ, one write joins the other's port, on which the later bus wins.
fn let_later_buses_win(machine: &Machine, written: &mut [(&Move, Terminal)]) -> Result<(), EncodingError> {
    written.sort_by_key(|(each, _)| each.bus);
    let reaches = |port: Terminal, bus: BusId| port.buses(machine, Direction::Input).contains(&bus);
    for later in 0..written.len() {
        for earlier in 0..later {
            let ((first, first_port), (second, second_port)) = (written[earlier], written[later]);
            let exclusive = first.guard.zip(second.guard).is_some_and(|(a, b)| a.source == b.source && a != b);
            let inverted = matches!((first_port, second_port), (Terminal::File(_, a), Terminal::File(_, b)) if a > b);
            if first.destination != second.destination || exclusive || !inverted {
                continue;
            }
            let is_alone = |port| written.iter().all(|it| it.1 != port || it.0.destination == first.destination);
            if reaches(first_port, second.bus) && is_alone(first_port) {
                written[later].1 = first_port;
            } else if reaches(second_port, first.bus) && is_alone(second_port) {
                written[earlier].1 = second_port;
            } else {
                let register = machine.endpoint_name(first.destination);
                let cause = format!("two moves write {register}, through ports that would let the earlier bus win");
                return Err(EncodingError(cause));
            }
        }
    }
    Ok(())
}
