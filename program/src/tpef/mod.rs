//! The reader of TPEF, OpenASIP's binary format for scheduled programs.
//!
//! The file names buses, units and operations by strings, which are matched against the machine. Relocations are
//! skipped, because the values in a scheduled program are final.

mod code;
mod container;

use rustc_hash::FxHashMap;
use tram_adf::{Machine, SpaceId};
use tram_support::Diagnostic;

use crate::limits::Gauge;
use crate::{DataBlock, Procedure, Program, Symbol};
use container::{Container, Cursor, Kind, Result, Section};

/// The first bytes of every TPEF file.
pub(crate) const MAGIC: &[u8] = b"\x7fTTA-PF\0";

impl Program {
    /// Reads a TPEF file of version 1 or 2 without checking its legality. `name` stands for the file in messages.
    pub fn from_tpef(name: &str, bytes: &[u8], machine: &Machine) -> std::result::Result<Self, Diagnostic> {
        read(bytes, machine).map_err(|cause| {
            Diagnostic::error("tpef", format!("{name}: {cause}"))
                .with_remedy("check that the file is whole, and that it was scheduled for this machine")
        })
    }
}

fn read(bytes: &[u8], machine: &Machine) -> Result<Program> {
    let container = Container::parse(bytes)?;
    let mut program = Program::default();
    let code = container.only(Kind::Code)?;
    let offsets = code::read(&container, code, machine, &mut program)?;

    let spaces = read_spaces(&container)?;
    let mut blocks = FxHashMap::default();
    for section in container.sections.iter().filter(|section| matches!(section.kind, Kind::Data | Kind::Reserved)) {
        if section.size > 0 {
            let block = read_data(section, &spaces, machine)?;
            blocks.insert(section.id, program.data.len());
            program.data.push(block);
        }
    }
    let mut gauge = Gauge::default();
    for section in container.sections.iter().filter(|section| section.kind == Kind::Symbols) {
        for entry in section.body.chunks_exact(16) {
            let mut entry = Cursor::new(entry);
            let (name, value, size) = (entry.u32()?, entry.u32()?, entry.u32()?);
            let (info, _, home) = (entry.u8()?, entry.u8()?, entry.u16()?);
            let name = container.string(section.link, name)?;
            let global = info >> 4 != 0;
            let instruction = offsets.binary_search(&value).ok().filter(|_| home == code.id);
            match (info & 0xf, instruction, blocks.get(&home)) {
                (1, _, Some(&block)) => {
                    let block = &program.data[block];
                    let address = block.address + u64::from(value) / mau_bytes(machine, block.space);
                    program.symbols.push(Symbol { name, space: Some(block.space), address, size: size.into(), global });
                }
                (2, Some(address), _) => {
                    program.symbols.push(Symbol { name, space: None, address: address as u64, size: 0, global });
                }
                (5, Some(start), _) => program.procedures.push(Procedure { name, start: start as u32 }),
                _ => {}
            }
            gauge.check(&program)?;
        }
    }
    program.procedures.sort_by_key(|procedure| procedure.start);
    Ok(program)
}

/// The name and the MAU width of each address space, by its id.
fn read_spaces(container: &Container) -> Result<FxHashMap<u8, (String, u8)>> {
    let section = container.only(Kind::Spaces)?;
    let read_entry = |entry| {
        let mut entry = Cursor::new(entry);
        let (id, mau_bits, _) = (entry.u8()?, entry.u8()?, entry.u16()?);
        Ok((id, (container.string(section.link, entry.u32()?)?, mau_bits)))
    };
    section.body.chunks_exact(8).map(read_entry).collect()
}

fn mau_bytes(machine: &Machine, space: SpaceId) -> u64 {
    machine.spaces[space].width.div_ceil(8).max(1).into()
}

fn read_data(section: &Section, spaces: &FxHashMap<u8, (String, u8)>, machine: &Machine) -> Result<DataBlock> {
    let (name, mau_bits) = spaces.get(&section.space).ok_or("a data section has no address space")?;
    let space = machine.find_space(name).ok_or_else(|| format!("the machine has no address space `{name}`"))?;
    let width = machine.spaces[space].width;
    if width != u32::from(*mau_bits) {
        return Err(format!("the addressable unit of `{name}` has {mau_bits} bits here, and {width} in the machine"));
    }
    let bytes = mau_bytes(machine, space);
    let mau = |bytes: &[u8]| bytes.iter().fold(0, |value: u32, &byte| value << 8 | u32::from(byte));
    let contents =
        section.body.chunks_exact(bytes as usize).map(|bytes| mau(bytes) & u32::MAX >> (32 - width.clamp(1, 32)));
    Ok(DataBlock {
        space,
        address: section.start.into(),
        size: u64::from(section.size) / bytes,
        contents: contents.collect(),
    })
}
