//! A table and its program as the rest of the simulator sees them: a machine with the same registers and memory, and
//! with one bus that carries the address of each instruction to a unit that fetches it. So symbols, source lines,
//! watches, devices, profiles and traces need no second version. Nothing ever runs these moves.

use tram_adf::{
    AddressSpace, Bus, BusId, Endpoint, Extension, FileId, Machine, Port, PortId, RegisterFile, Unit, UnitId,
};
use tram_isa::{Executable, Isa, RegisterId, SymbolKind};
use tram_osal::ByteOrder;
use tram_program::{DataBlock, Instruction, Location, Move, Procedure, Program, Source, SourceFileId, Symbol};

use super::mappings::Plan;
use super::{GRANULE, Listed, MEMORY, position};
use crate::LoadError;
use crate::memory::{Memories, Memory};
use crate::written::WRITTEN_CODE;

pub(super) const UNIT: UnitId = UnitId::from_raw_unchecked(0);

fn space(name: &str, width: u32, min_address: u32, max_address: u32) -> AddressSpace {
    let (name, min_address, max_address) = (name.to_owned(), min_address.into(), max_address.into());
    AddressSpace { name, width, min_address, max_address, shared: false, numerical_ids: Vec::new() }
}

pub(super) fn machine(isa: &Isa, plan: &Plan) -> Machine {
    let mut machine = Machine { little_endian: isa.order == ByteOrder::Little, ..Machine::default() };
    let (guards, segments, immediate_extension) = (Vec::new(), Vec::new(), Extension::Zero);
    machine.buses.push(Bus {
        name: "fetched".into(),
        width: 32,
        guards,
        segments,
        immediate_width: 32,
        immediate_extension,
    });
    let ports = [Port { name: "address".into(), width: 32, ..Port::default() }].into_iter().collect();
    machine.units.push(Unit { name: "fetch".into(), ports, space: Some(MEMORY), ..Unit::default() });
    for file in &isa.files {
        let (name, size, zero_register) =
            (file.name.clone(), file.registers.len() as u32, isa.registers[file.registers[0]].is_zero);
        machine.files.push(RegisterFile { name, size, width: file.bits, zero_register, ..RegisterFile::default() });
    }
    machine.spaces.push(space("memory", 8, plan.all.start, plan.all.end - 1));
    machine
}

/// The program's memory, the map and the marks. Each is mapped for all 32-bit addresses, so that compiled code has no
/// need to mask one.
pub(super) fn memories(isa: &Isa, plan: &Plan) -> Result<Memories, LoadError> {
    let spaces = [("memory", 8, 0), ("code map", 32, isa.sizes[0].ilog2()), ("code marks", 8, GRANULE)];
    let memories = spaces.map(|(name, width, shift)| Memory::new(&space(name, width, 0, u32::MAX >> shift), true));
    let mut memories: Memories = memories.into_iter().collect::<Result<_, _>>()?;
    let geometry = &mut memories[MEMORY].geometry;
    (geometry.first, geometry.last) = (plan.all.start.into(), (plan.all.end - 1).into());
    geometry.interior = plan.interior;
    Ok(memories)
}

pub(super) fn endpoint(isa: &Isa, register: RegisterId) -> Endpoint {
    Endpoint::Register(FileId::new(isa.registers[register].file.index()), isa.registers[register].number)
}

pub(super) fn instruction(listed: &Listed, location: Option<Location>) -> Instruction {
    let (address, port) = (Source::Immediate(i64::from(listed.address).into()), Endpoint::Port(UNIT, PortId::new(0)));
    Instruction {
        moves: vec![Move { location, ..Move::new(BusId::new(0), address, port) }],
        long_immediates: Vec::new(),
    }
}

pub(super) fn program(isa: &Isa, executable: &Executable, code: &[Listed]) -> Program {
    let location = |listed: &Listed| {
        let line =
            executable.lines[..executable.lines.partition_point(|line| line.address <= listed.address)].last()?;
        (line.number > 0 && !listed.is_gap())
            .then(|| Location { file: SourceFileId::new(line.file), line: line.number })
    };
    let mut program = Program {
        instructions: code.iter().map(|listed| instruction(listed, location(listed))).collect(),
        source_files: executable.files.iter().cloned().collect(),
        exit_status: isa.system.as_ref().and_then(|system| system.arguments.first()).map(|&it| endpoint(isa, it)),
        ..Program::default()
    };
    let mut function_end = 0;
    for symbol in &executable.symbols {
        // The compiler gives this ending to the library's functions, which their users know without it.
        let name = symbol.name.strip_suffix(".linked").unwrap_or(&symbol.name).to_owned();
        let (address, size) = (symbol.address, symbol.size);
        let Some(start) = position(code, address).filter(|_| symbol.kind != SymbolKind::Data) else {
            program.symbols.push(Symbol {
                name,
                space: Some(MEMORY),
                address: address.into(),
                size: size.into(),
                global: false,
            });
            continue;
        };
        // In assembly, a label that lies in no function is as near to one as there is.
        let is_new = program.procedures.last().is_none_or(|last| last.start < start);
        if is_new && (symbol.kind == SymbolKind::Function || address >= function_end) {
            function_end = address.saturating_add(size);
            program.procedures.push(Procedure { name: name.clone(), start });
        }
        program.symbols.push(Symbol { name, space: None, address: start.into(), size: 0, global: false });
    }
    program.procedures.push(Procedure { name: WRITTEN_CODE.into(), start: code.len() as u32 - 2 });
    for segment in &executable.segments {
        let (address, size) = (segment.address.into(), segment.size.into());
        let contents = segment.bytes.iter().map(|&byte| byte.into()).collect();
        program.data.push(DataBlock { space: MEMORY, address, size, contents });
    }
    program
}
