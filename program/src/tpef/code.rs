//! The code section of a TPEF file: a run of moves and immediates, grouped into instructions.

use rustc_hash::FxHashMap;
use tram_adf::{BusId, Condition, Endpoint, Extension, FileId, Machine, OperationId};

use super::container::{Container, Cursor, Kind, Result, Section};
use crate::limits::Gauge;
use crate::{Immediate, Instruction, Location, LongImmediate, Move, Program, RETURN_ANNOTATION, Source, SourceFileId};

// The bits of an element's first byte.
const IMMEDIATE: u8 = 0x01;
const LAST: u8 = 0x02;
const ANNOTATED: u8 = 0x04;
const EMPTY: u8 = 0x08;
const GUARDED: u8 = 0x10;

// The kinds of resource.
const BUS: u8 = 1;
const UNIT: u8 = 2;
const REGISTER_FILE: u8 = 3;
const OPERAND: u8 = 4;
const IMMEDIATE_UNIT: u8 = 5;
const SPECIAL_PORT: u8 = 6;
const PORT: u8 = 7;

const FILE_ANNOTATION: u32 = 0x40000;
const LINE_ANNOTATION: u32 = 0x40001;

/// Adds the instructions to the program, and gives the offset of each in the section, by which symbols refer to it.
pub(super) fn read(
    container: &Container,
    code: &Section,
    machine: &Machine,
    program: &mut Program,
) -> Result<Vec<u32>> {
    let table = container.only(Kind::Resources)?;
    let mut resources = FxHashMap::default();
    for entry in table.body.chunks_exact(11) {
        let mut entry = Cursor::new(entry);
        let (id, kind) = (entry.u16()?, entry.u8()?);
        resources.insert((kind, id), container.string(table.link, entry.u32()?)?);
    }
    let id_bytes = container.version.into();
    let mut reader =
        Reader { machine, program, resources, id_bytes, cursor: Cursor::new(code.body), files: FxHashMap::default() };
    let (mut offsets, mut gauge) = (Vec::new(), Gauge::default());
    while !reader.cursor.rest.is_empty() {
        let address = offsets.len();
        offsets.push((code.body.len() - reader.cursor.rest.len()) as u32);
        let instruction = reader.instruction().map_err(|cause| format!("instruction {address}: {cause}"))?;
        reader.program.instructions.push(instruction);
        gauge.check(reader.program)?;
    }
    Ok(offsets)
}

struct Reader<'a> {
    machine: &'a Machine,
    program: &'a mut Program,
    /// Names, by kind and id.
    resources: FxHashMap<(u8, u16), String>,
    id_bytes: usize,
    cursor: Cursor<'a>,
    files: FxHashMap<&'a [u8], SourceFileId>,
}

/// A move as it is stored. Each place is a unit and an index.
struct RawMove {
    bus: u16,
    kinds: u8,
    source: (u16, u16),
    destination: (u16, u16),
    guard: Option<(u16, u16)>,
}

#[derive(Default)]
struct Annotations {
    marks_return: bool,
    location: Option<Location>,
}

impl<'a> Reader<'a> {
    fn instruction(&mut self) -> Result<Instruction> {
        let mut instruction = Instruction::default();
        let mut moves = Vec::new();
        let mut shorts = FxHashMap::default();
        loop {
            let attributes = self.cursor.u8()?;
            let mut raw = None;
            if attributes & IMMEDIATE == 0 {
                raw = Some(self.raw_move(attributes)?).filter(|_| attributes & EMPTY == 0);
            } else {
                let (unit, index, bytes) = (self.cursor.u8()?, self.cursor.u8()?, attributes >> 4);
                let bits = self.cursor.integer(bytes.into())?;
                if unit == 0 {
                    shorts.insert(u16::from(index), (bits, bytes));
                } else {
                    let unit = self.file(IMMEDIATE_UNIT, unit.into())?;
                    let extension = self.machine.files[unit].immediate.unwrap_or(Extension::Zero);
                    let value = Immediate::from(extension.extend(bits, u32::from(bytes) * 8) as i64);
                    instruction.long_immediates.push(LongImmediate { unit, index: index.into(), value });
                }
            }
            let annotations = if attributes & ANNOTATED != 0 { self.annotations()? } else { Annotations::default() };
            moves.extend(raw.map(|raw| (raw, annotations)));
            if moves.len() > self.machine.buses.len() || instruction.long_immediates.len() > self.machine.files.len() {
                return Err("it has more moves or immediates than the machine has room for".into());
            } else if attributes & LAST != 0 {
                break;
            }
        }
        for (raw, Annotations { marks_return, location }) in moves {
            instruction.moves.push(Move { marked_return: marks_return, location, ..self.resolve(&raw, &shorts)? });
        }
        instruction.moves.sort_by_key(|transport| transport.bus);
        Ok(instruction)
    }

    fn raw_move(&mut self, attributes: u8) -> Result<RawMove> {
        let (bus, kinds) = (self.cursor.integer(self.id_bytes)? as u16, self.cursor.u8()?);
        let mut place = || Ok::<_, String>((self.cursor.integer(self.id_bytes)? as u16, self.cursor.u16()?));
        let (source, destination, guard) = (place()?, place()?, place()?);
        Ok(RawMove { bus, kinds, source, destination, guard: (attributes & GUARDED != 0).then_some(guard) })
    }

    fn annotations(&mut self) -> Result<Annotations> {
        let (mut marks_return, mut file, mut line) = (false, None, None);
        loop {
            let head = self.cursor.u8()?;
            let id = (self.cursor.integer(3)? as u32).swap_bytes() >> 8;
            let payload = self.cursor.bytes(usize::from(head & 0x7f))?;
            let text = || String::from_utf8_lossy(payload).trim_end_matches('\0').to_owned();
            match id {
                RETURN_ANNOTATION => marks_return = true,
                FILE_ANNOTATION => {
                    file = Some(*self.files.entry(payload).or_insert_with(|| self.program.source_files.push(text())))
                }
                LINE_ANNOTATION => line = text().parse().ok(),
                _ => {}
            }
            if head & 0x80 == 0 {
                return Ok(Annotations {
                    marks_return,
                    location: file.zip(line).map(|(file, line)| Location { file, line }),
                });
            }
        }
    }

    fn resolve(&self, raw: &RawMove, shorts: &FxHashMap<u16, (u64, u8)>) -> Result<Move> {
        let name = self.name(BUS, raw.bus)?;
        let bus = self.machine.find_bus(name).ok_or_else(|| format!("the machine has no bus `{name}`"))?;
        let source = match (raw.kinds & 0x0c, raw.source) {
            (0x04, place) => Source::Endpoint(self.register(REGISTER_FILE, place)?),
            (0x08, (0, index)) => {
                Source::Immediate(self.short(bus, *shorts.get(&index).ok_or("an immediate is missing")?))
            }
            (0x08, place) => Source::Endpoint(self.register(IMMEDIATE_UNIT, place)?),
            (0x0c, place) => Source::Endpoint(self.port(place)?.0),
            _ => return Err("a move has no source".into()),
        };
        let (destination, operation) = match raw.kinds & 0x30 {
            0x10 => (self.register(REGISTER_FILE, raw.destination)?, None),
            0x30 => self.port(raw.destination)?,
            _ => return Err("a move has no destination".into()),
        };
        let tested =
            |place| if raw.kinds & 0x80 != 0 { self.register(REGISTER_FILE, place) } else { Ok(self.port(place)?.0) };
        let guard =
            raw.guard.map(tested).transpose()?.map(|source| Condition { source, inverted: raw.kinds & 0x40 != 0 });
        Ok(Move { guard, operation, ..Move::new(bus, source, destination) })
    }

    /// The stored bits carry no sign, so the bus decides what they mean. A value that is too wide for it under any
    /// reading is kept, for the checker to warn of.
    fn short(&self, bus: BusId, (bits, bytes): (u64, u8)) -> Immediate {
        let (width, extension) = (self.machine.buses[bus].immediate_width, self.machine.buses[bus].immediate_extension);
        let (carried, signed) = (extension.extend(bits, width), Extension::Sign.extend(bits, u32::from(bytes) * 8));
        let is_whole = Extension::Zero.extend(bits, width) == bits || carried == signed;
        Immediate::from(if is_whole { carried } else { bits } as i64)
    }

    fn name(&self, kind: u8, id: u16) -> Result<&str> {
        let name = self.resources.get(&(kind, id)).filter(|_| id != 0 || !matches!(kind, BUS | UNIT));
        Ok(name.ok_or("a move is not assigned to a resource of the machine, so the program is not fully scheduled")?)
    }

    fn file(&self, kind: u8, id: u16) -> Result<FileId> {
        let name = self.name(kind, id)?;
        let file =
            self.machine.files.position(|file| file.name == name && file.is_immediate() == (kind == IMMEDIATE_UNIT));
        file.ok_or_else(|| format!("the machine has no register file or immediate unit `{name}`"))
    }

    fn register(&self, kind: u8, (id, index): (u16, u16)) -> Result<Endpoint> {
        let file = self.file(kind, id)?;
        let register = Endpoint::Register(file, index.into());
        if u32::from(index) >= self.machine.files[file].size {
            return Err(format!("the machine has no register `{}`", self.machine.endpoint_name(register)));
        }
        Ok(register)
    }

    /// The port, and the operation that writing it starts.
    fn port(&self, (unit, id): (u16, u16)) -> Result<(Endpoint, Option<OperationId>)> {
        let unit_name = self.name(UNIT, unit)?;
        let unit_id =
            self.machine.find_unit(unit_name).ok_or_else(|| format!("the machine has no unit `{unit_name}`"))?;
        let unit = &self.machine.units[unit_id];
        if let Ok(name) = self.name(OPERAND, id) {
            let find = || {
                let (operation, operand) = name.split_once('.')?;
                let operation = unit.find_operation(operation)?;
                let port = unit.operations[operation].port(operand.parse().ok()?)?;
                Some((Endpoint::Port(unit_id, port), unit.ports[port].triggers.then_some(operation)))
            };
            return find().ok_or_else(|| format!("`{unit_name}` has no operand `{name}`"));
        }
        let name = self.name(PORT, id).or_else(|_| self.name(SPECIAL_PORT, id))?;
        let return_address =
            unit.control.and_then(|control| control.return_address).filter(|_| name == "return-address");
        let port =
            unit.find_port(name).or(return_address).ok_or_else(|| format!("`{unit_name}` has no port `{name}`"))?;
        Ok((Endpoint::Port(unit_id, port), None))
    }
}
