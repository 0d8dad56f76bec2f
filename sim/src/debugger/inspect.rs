//! What a paused simulation is asked: its next moves, what is under way, and memory as numbers and strings.

use tram_adf::{Machine, UnitId};
use tram_osal::Storage;
use tram_program::{Instruction, Location, Move, MoveSockets};
use tram_support::Diagnostic;

use crate::{Area, InFlight, Number, Simulator};

/// A move of the next cycle.
#[derive(Clone, Debug)]
pub struct NextMove<'a> {
    /// The move.
    pub transport: &'a Move,
    /// What it carries; nothing if it is squashed.
    pub value: Option<Number>,
    /// The sockets at its ends; none in an instruction that only the simulator can run, since two moves share one.
    pub sockets: Option<MoveSockets>,
}

impl InFlight {
    /// One line, such as `cycle 12: jump to 40`.
    pub fn describe(&self, machine: &Machine) -> String {
        match *self {
            Self::Result { cycle, port, ref value } => {
                format!("cycle {cycle}: {} = {value}", machine.endpoint_name(port))
            }
            Self::Jump { cycle, target } => format!("cycle {cycle}: jump to {target}"),
            Self::Loop { cycle, length, owed } => format!("cycle {cycle}: loop back by {length}, {owed} times in all"),
        }
    }
}

impl Simulator {
    /// Like [`InFlight::describe`], with a table's addresses as its users know them.
    pub fn describe_flight(&self, flight: &InFlight) -> String {
        match *flight {
            InFlight::Jump { cycle, target } => format!("cycle {cycle}: jump to {}", self.address_text(target)),
            _ => flight.describe(&self.machine),
        }
    }

    /// The instruction of the next cycle, unless the program has ended.
    pub fn next_instruction(&self) -> Option<&Instruction> {
        self.program.instructions.get(self.pc() as usize).filter(|_| !self.is_finished())
    }

    /// Its moves.
    pub fn next_moves(&self) -> Vec<NextMove<'_>> {
        let Some(instruction) = self.next_instruction() else { return Vec::new() };
        let (mut values, assignment) = (self.bus_numbers(), tram_program::assign(instruction, &self.machine).ok());
        let mut moves = Vec::new();
        for (index, transport) in instruction.moves.iter().enumerate() {
            let sockets = assignment.as_ref().map(|assignment| assignment.sockets[index]);
            moves.push(NextMove { transport, value: values[transport.bus].take(), sockets });
        }
        moves
    }

    /// The source line that is being run.
    pub fn location(&self) -> Option<Location> {
        self.program.location_at(self.pc())
    }

    /// The state that the program's operations declare, by unit and then by name.
    pub fn storage(&self) -> impl Iterator<Item = (UnitId, Storage)> {
        self.code.storage.keys().copied()
    }

    /// The entries of a unit's declared state. They are 0 if no operation of the program uses it.
    pub fn entries(&self, unit: UnitId, storage: Storage) -> impl Iterator<Item = Number> {
        let first = self.code.storage.get(&(unit, storage)).map(|stored| stored.first as usize);
        let entry = move |index| first.map_or(0, |first| self.core.state.slots[first + index]);
        (0..storage.declared_entries()).map(move |index| Number::new(entry(index), storage.width()))
    }

    /// The area as one number in the machine's byte order, unless it has more than 64 bits.
    pub fn read_number(&self, area: Area) -> Result<Option<Number>, Diagnostic> {
        let mau_bits = self.machine.spaces[area.space].width;
        if area.size.saturating_mul(mau_bits.into()) > 64 {
            return Ok(None);
        }
        let mut maus: Vec<u32> = self.read_memory(area)?.collect();
        if self.machine.little_endian {
            maus.reverse();
        }
        let value = maus.iter().fold(0, |value: u64, &mau| value.unbounded_shl(mau_bits) | u64::from(mau));
        Ok(Some(Number::new(value, area.size as u32 * mau_bits)))
    }

    /// The bytes of the area before its first zero, and whether it has one. The area may reach past the end of memory.
    pub fn read_string(&self, area: Area) -> Result<(Vec<u8>, bool), Diagnostic> {
        let area = self.clip(area);
        let bytes: Vec<u8> = self.read_memory(area)?.take_while(|&mau| mau != 0).map(|mau| mau as u8).collect();
        let is_ended = (bytes.len() as u64) < area.size;
        Ok((bytes, is_ended))
    }

    /// The area in rows of so many MAUs: the address of each row, and its MAUs in hexadecimal.
    pub fn read_rows(&self, area: Area, per_row: usize) -> Result<Vec<(u64, String)>, Diagnostic> {
        let width = self.machine.spaces[area.space].width.min(32);
        let maus: Vec<_> = self.read_memory(area)?.map(|mau| Number::new(mau.into(), width).digits()).collect();
        let addresses = (area.address..).step_by(per_row);
        Ok(addresses.zip(maus.chunks(per_row).map(|row| row.join(" "))).collect())
    }
}
