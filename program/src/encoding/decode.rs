//! Turns a word back into its instruction.

use tram_adf::{BusId, Direction, Endpoint, Extension, FileId, Machine, OperationId};

use super::{Encoding, EncodingError, LongImmediateField, Terminal, Word, register_bits};
use crate::{Immediate, Instruction, LongImmediate, Move, Source};

impl Encoding {
    /// The instruction that hardware would carry out for a word, with its moves in the order of their buses.
    ///
    /// A word holds no labels, source lines or marks, and an immediate comes back as its field extends it. Any word
    /// of the right width has a meaning unless it names a register or an opcode that does not exist, but the
    /// instruction need not be [legal](crate::check): two of its moves may want one port.
    pub fn decode(&self, machine: &Machine, word: &Word) -> Result<Instruction, EncodingError> {
        if word.width() != self.width {
            return Err(EncodingError(format!("it has {} bits, and the machine's have {}", word.width(), self.width)));
        }
        let mut instruction = Instruction::default();
        let (template, _) = self.template.read(word);
        for field in template.iter().flat_map(|&template| self.long_immediates(machine, template)) {
            instruction.long_immediates.push(long_immediate(machine, &field, word)?);
        }
        for bus in machine.buses.indices() {
            let holds_immediate = template.is_some_and(|template| machine.templates[template].occupies(bus));
            if !holds_immediate {
                instruction.moves.extend(self.decode_slot(machine, bus, word)?);
            }
        }
        Ok(instruction)
    }

    /// The same for a word that a program has made, which is refused unless hardware does just what its moves say.
    pub fn decode_legal(&self, machine: &Machine, word: &Word) -> Result<Instruction, EncodingError> {
        let instruction = self.decode(machine, word)?;
        let terminals = |each: &Move| {
            let slot = &self.slots[each.bus];
            [slot.source.read(word).0, slot.destination.read(word).0]
        };
        let moves: Vec<_> = instruction.moves.iter().map(|each| (each, terminals(each))).collect();
        for (index, &(later, [read, written])) in moves.iter().enumerate() {
            if let Some((unit, operation)) = later.trigger()
                && machine.units[unit].trigger_operand(operation).is_none()
            {
                let (port, name) =
                    (machine.endpoint_name(later.destination), &machine.units[unit].operations[operation].name);
                return Err(EncodingError(format!("`{port}` is no operand of `{name}`")));
            }
            for &(earlier, [other_read, other_written]) in moves[..index].iter().filter(|it| !it.0.excludes(later)) {
                let share = |a: Option<Terminal>, b: Option<Terminal>, direction| {
                    a.zip(b).is_some_and(|(a, b)| a.socket(machine, direction) == b.socket(machine, direction))
                };
                let clash_in_writing = match (earlier.destination == later.destination, other_written.zip(written)) {
                    // A register file prefers its later port, and a port its later bus.
                    (true, Some((Terminal::File(_, first), Terminal::File(_, second)))) => first > second,
                    (is_same, _) => !is_same && share(other_written, written, Direction::Input),
                };
                if clash_in_writing || earlier.source != later.source && share(other_read, read, Direction::Output) {
                    let [first, second] = [earlier, later].map(|each| &machine.buses[each.bus].name);
                    return Err(EncodingError(format!("the moves on `{first}` and `{second}` compete for a port")));
                }
            }
        }
        Ok(instruction)
    }

    fn decode_slot(&self, machine: &Machine, id: BusId, word: &Word) -> Result<Option<Move>, EncodingError> {
        let (slot, bus) = (&self.slots[id], &machine.buses[id]);
        let (Some(written), payload) = slot.destination.read(word) else { return Ok(None) };
        let source = match slot.source.read(word) {
            (Some(read), index) => Source::Endpoint(endpoint(machine, read, index)?),
            (None, bits) => Source::Immediate(immediate(bits, bus.immediate_width, bus.immediate_extension)),
        };
        Ok(Some(Move {
            guard: slot.guard.read(word).0,
            operation: operation(machine, written, payload)?,
            ..Move::new(id, source, endpoint(machine, written, payload)?)
        }))
    }
}

fn long_immediate(machine: &Machine, field: &LongImmediateField, word: &Word) -> Result<LongImmediate, EncodingError> {
    let (mut bits, mut total_width) = (0u64, 0);
    for &(offset, width) in &field.parts {
        bits = bits.unbounded_shl(width) | word.get(offset, width);
        total_width += width;
    }
    let index = word.get(field.index_offset, register_bits(machine, field.unit));
    let extension = machine.files[field.unit].immediate.unwrap_or(Extension::Zero);
    Ok(LongImmediate {
        unit: field.unit,
        index: register(machine, field.unit, index)?,
        value: immediate(bits, total_width, extension),
    })
}

fn immediate(bits: u64, width: u32, extension: Extension) -> Immediate {
    Immediate::from(extension.extend(bits, width) as i64)
}

/// What a move reaches through a port. The payload matters only for a register file, where it is the index.
fn endpoint(machine: &Machine, terminal: Terminal, payload: u64) -> Result<Endpoint, EncodingError> {
    Ok(match terminal {
        Terminal::Unit(unit, port) => Endpoint::Port(unit, port),
        Terminal::File(file, _) => Endpoint::Register(file, register(machine, file, payload)?),
    })
}

fn register(machine: &Machine, file: FileId, index: u64) -> Result<u32, EncodingError> {
    let file = &machine.files[file];
    if index >= file.size.into() {
        return Err(EncodingError(format!("`{}` has no register {index}", file.name)));
    }
    Ok(index as u32)
}

/// The operation that a write to this port starts, if it is a trigger.
fn operation(machine: &Machine, terminal: Terminal, opcode: u64) -> Result<Option<OperationId>, EncodingError> {
    let Terminal::Unit(unit, port) = terminal else { return Ok(None) };
    let unit = &machine.units[unit];
    if !unit.ports[port].triggers {
        Ok(None)
    } else if opcode < unit.operations.len() as u64 {
        Ok(Some(OperationId::new(opcode as usize)))
    } else {
        Err(EncodingError(format!("`{}` has no opcode {opcode}", unit.name)))
    }
}
