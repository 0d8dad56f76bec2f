//! What a paused simulation is asked: its next moves, what is under way, and memory as numbers and strings.

use std::fmt;

use tram_adf::{Endpoint, Extension, Machine};
use tram_program::{Instruction, Location, Move, MoveSockets};
use tram_support::Diagnostic;

use crate::{Area, InFlight, Simulator};

/// A move of the next cycle.
#[derive(Clone, Copy, Debug)]
pub struct NextMove<'a> {
    /// The move.
    pub transport: &'a Move,
    /// What it carries; nothing if it is squashed.
    pub value: Option<u64>,
    /// The sockets at its ends; none in an instruction that only the simulator can run, since two moves share one.
    pub sockets: Option<MoveSockets>,
}

/// A value with its width. It displays in hexadecimal, and then in decimal, signed from 8 bits up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// The bits, zero-extended.
    pub value: u64,
    /// How many there are.
    pub width: u32,
}

impl Number {
    /// As many hexadecimal digits as the width needs, without a prefix.
    pub fn digits(self) -> String {
        format!("{:01$x}", self.value, self.width.min(64).div_ceil(4) as usize)
    }

    /// Read as two's complement. A single bit is a truth value, and so is 0 or 1.
    pub fn signed(self) -> i64 {
        let extension = if self.width > 1 { Extension::Sign } else { Extension::Zero };
        extension.extend(self.value, self.width) as i64
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimal = if self.width < 8 { self.value as i64 } else { self.signed() };
        write!(f, "0x{} ({decimal})", self.digits())
    }
}

impl InFlight {
    /// One line, such as `cycle 12: jump to 40`.
    pub fn describe(&self, machine: &Machine) -> String {
        match *self {
            Self::Result { cycle, port, value } => {
                let number = Number { value, width: machine.width(port) };
                format!("cycle {cycle}: {} = {number}", machine.endpoint_name(port))
            }
            Self::Jump { cycle, target } => format!("cycle {cycle}: jump to {target}"),
            Self::Loop { cycle, length, owed } => format!("cycle {cycle}: loop back by {length}, {owed} times in all"),
        }
    }
}

impl Simulator {
    /// The instruction of the next cycle, unless the program has ended.
    pub fn next_instruction(&self) -> Option<&Instruction> {
        self.program.instructions.get(self.pc() as usize).filter(|_| !self.is_finished())
    }

    /// Its moves.
    pub fn next_moves(&self) -> Vec<NextMove<'_>> {
        let Some(instruction) = self.next_instruction() else { return Vec::new() };
        let (values, assignment) = (self.bus_values(), tram_program::assign(instruction, &self.machine).ok());
        let mut moves = Vec::new();
        for (index, transport) in instruction.moves.iter().enumerate() {
            let sockets = assignment.as_ref().map(|assignment| assignment.sockets[index]);
            moves.push(NextMove { transport, value: values[transport.bus], sockets });
        }
        moves
    }

    /// The source line that is being run.
    pub fn location(&self) -> Option<Location> {
        self.program.location_at(self.pc())
    }

    /// The contents of a register or a port, with its width.
    pub fn number(&self, endpoint: Endpoint) -> Number {
        Number { value: self.value(endpoint), width: self.machine.width(endpoint) }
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
        Ok(Some(Number { value, width: area.size as u32 * mau_bits }))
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
        let maus: Vec<_> = self.read_memory(area)?.map(|mau| Number { value: mau.into(), width }.digits()).collect();
        let addresses = (area.address..).step_by(per_row);
        Ok(addresses.zip(maus.chunks(per_row).map(|row| row.join(" "))).collect())
    }
}
