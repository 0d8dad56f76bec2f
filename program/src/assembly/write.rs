//! The assembly writer, which is also the disassembler.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use rustc_hash::FxHashSet;
use tram_adf::{Endpoint, IndexVec, Machine, SpaceId};

use super::record::{write_record, write_slots};
use super::source::{write_actions, write_entries};
use super::{KEYWORDS, NOTES_VERSION};
use crate::{DataBlock, Immediate, Instruction, Move, Program, RETURN_ANNOTATION, Source, SymbolId};

/// How many data fields stand on one line.
const FIELDS_PER_LINE: usize = 8;

impl Program {
    /// The text of the whole program. Reading it gives the program back, and it means the same to OpenASIP.
    pub fn to_assembly(&self, machine: &Machine) -> String {
        let mut text = String::new();
        Writer::new(self, machine).write(&mut text).expect("writing to a string cannot fail");
        text
    }

    /// The text of one instruction, without its `;`.
    pub fn disassemble(&self, instruction: &Instruction, machine: &Machine) -> String {
        fmt::from_fn(|f| Syntax::plain(self, machine).instruction(f, instruction)).to_string()
    }

    /// The text of one move.
    pub fn disassemble_move(&self, transport: &Move, machine: &Machine) -> String {
        fmt::from_fn(|f| Syntax::plain(self, machine).transport(f, transport)).to_string()
    }
}

/// Spells instructions.
struct Syntax<'a> {
    program: &'a Program,
    machine: &'a Machine,
    /// The label of each symbol that has one. Without this table, every symbol goes by its name.
    labels: Option<IndexVec<SymbolId, Option<String>>>,
}

impl<'a> Syntax<'a> {
    fn plain(program: &'a Program, machine: &'a Machine) -> Self {
        Self { program, machine, labels: None }
    }

    fn label(&self, id: SymbolId) -> Option<&str> {
        self.labels.as_ref().map_or(Some(&self.program.symbols[id].name), |labels| labels[id].as_deref())
    }

    fn instruction(&self, out: &mut impl Write, instruction: &Instruction) -> fmt::Result {
        let slots = instruction.moves.iter().map(|transport| transport.bus.index() + 1).max();
        if slots.is_none() {
            out.write_str(if instruction.long_immediates.is_empty() { ". . ." } else { "..." })?;
        }
        for slot in 0..slots.unwrap_or(0) {
            out.write_str(if slot == 0 { "" } else { ", " })?;
            match instruction.moves.iter().find(|transport| transport.bus == slot) {
                Some(transport) => self.transport(out, transport)?,
                None => out.write_str("...")?,
            }
        }
        for long in &instruction.long_immediates {
            write!(out, " [{}.{}=", self.machine.files[long.unit].name, long.index)?;
            self.immediate(out, long.value)?;
            out.write_char(']')?;
        }
        Ok(())
    }

    fn transport(&self, out: &mut impl Write, transport: &Move) -> fmt::Result {
        if let Some(guard) = transport.guard {
            write!(out, "{}{} ", if guard.inverted { '!' } else { '?' }, self.machine.endpoint_name(guard.source))?;
        }
        match transport.source {
            Source::Endpoint(source) => self.source(out, source)?,
            Source::Immediate(immediate) => self.immediate(out, immediate)?,
        }
        write!(out, " -> {}", self.machine.endpoint_name(transport.destination))?;
        if let Some((unit, operation)) = transport.trigger() {
            write!(out, ".{}", self.machine.units[unit].operations[operation].name)?;
        }
        if transport.marked_return {
            write!(out, " {{{RETURN_ANNOTATION:#x}}}")?;
        }
        Ok(())
    }

    /// An immediate unit that has the name of a register file is told apart by one of its ports.
    fn source(&self, out: &mut impl Write, source: Endpoint) -> fmt::Result {
        if let Endpoint::Register(id, index) = source
            && let file = &self.machine.files[id]
            && self.machine.find_file(&file.name) != Some(id)
            && let Some(port) = file.ports.first()
        {
            return write!(out, "{}.{}.{index}", file.name, port.name);
        }
        out.write_str(&self.machine.endpoint_name(source))
    }

    fn immediate(&self, out: &mut impl Write, immediate: Immediate) -> fmt::Result {
        if let Some(id) = immediate.symbol
            && let Some(label) = self.label(id)
        {
            let symbol = &self.program.symbols[id];
            match (immediate.value as u64).wrapping_sub(symbol.address) {
                0 => return out.write_str(label),
                offset if offset < symbol.size => return write!(out, "{label}+{offset}"),
                _ => {}
            }
        }
        match immediate.value {
            value @ 0x10_0000.. => write!(out, "{value:#x}"),
            value => write!(out, "{value}"),
        }
    }
}

/// Turns any names into distinct identifiers, keeping those that already are.
fn spell<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let starts_well = |name: &str| name.starts_with(|c: char| !c.is_ascii_digit());
    let reserved: FxHashSet<&str> = names.clone().collect();
    let mut used: FxHashSet<&str> = KEYWORDS.into_iter().collect();
    let mut serial = 0;
    let spell_one = |name: &'a str| {
        if starts_well(name) && name.chars().all(is_name_char) && used.insert(name) {
            return name.to_owned();
        }
        let stem = format!("{}{}", if starts_well(name) { "" } else { "_" }, name.replace(|c| !is_name_char(c), "_"));
        loop {
            serial += 1;
            let spelling = format!("{stem}_{serial}");
            if !reserved.contains(spelling.as_str()) {
                return spelling;
            }
        }
    };
    names.map(spell_one).collect()
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

struct Writer<'a> {
    syntax: Syntax<'a>,
    /// The data, by address.
    blocks: Vec<&'a DataBlock>,
    /// The symbols that can be labels, because an instruction or data follows them.
    labelled: BTreeMap<(Option<SpaceId>, u64), Vec<SymbolId>>,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program, machine: &'a Machine) -> Self {
        let mut blocks: Vec<_> = program.data.iter().filter(|block| block.size > 0).collect();
        blocks.sort_by_key(|block| (block.space, block.address));
        let mut labelled = BTreeMap::<_, Vec<_>>::new();
        for (id, symbol) in program.symbols.iter_enumerated() {
            let is_backed = symbol.space.map_or(symbol.address < program.instructions.len() as u64, |space| {
                let before =
                    &blocks[..blocks.partition_point(|block| (block.space, block.address) <= (space, symbol.address))];
                before.last().is_some_and(|block| block.space == space && symbol.address - block.address < block.size)
            });
            if is_backed {
                labelled.entry((symbol.space, symbol.address)).or_default().push(id);
            }
        }
        let mut labels = IndexVec::from_vec(vec![None; program.symbols.len()]);
        let ids = labelled.values().flatten();
        for (&id, spelling) in ids.clone().zip(spell(ids.map(|&id| program.symbols[id].name.as_str()))) {
            labels[id] = Some(spelling);
        }
        Self { syntax: Syntax { program, machine, labels: Some(labels) }, blocks, labelled }
    }

    fn write(&self, out: &mut String) -> fmt::Result {
        self.header(out)?;
        self.code(out)?;
        let mut next = None;
        for block in &self.blocks {
            if next != Some((block.space, block.address)) {
                writeln!(out, "\nDATA {} {} ;", self.syntax.machine.spaces[block.space].name, block.address)?;
            }
            self.data(out, block)?;
            next = Some((block.space, block.address.saturating_add(block.size)));
        }
        self.syntax.program.record.iter().try_for_each(|record| write_record(out, record))?;
        write_entries(out, &self.syntax.program.source)
    }

    fn header(&self, out: &mut String) -> fmt::Result {
        let Syntax { program, machine, .. } = self.syntax;
        writeln!(out, "#: tram {NOTES_VERSION}")?;
        if program.record.is_some() {
            write_slots(out, machine)?;
        }
        for path in &program.source_files {
            writeln!(out, "#: file {}", quoted(path))?;
        }
        if let Some(status) = program.exit_status {
            writeln!(out, "#: status {}", machine.endpoint_name(status))?;
        }
        if let Some(stack) = program.stack {
            writeln!(out, "#: stack {} {}", machine.endpoint_name(stack.pointer), stack.lowest)?;
        }
        for (_, symbol) in program.symbols.iter_enumerated().filter(|(id, _)| self.syntax.label(*id).is_none()) {
            let space = symbol.space.map_or("-", |space| &machine.spaces[space].name);
            writeln!(out, "#: symbol {} {} {} {space}", quoted(&symbol.name), symbol.address, symbol.size)?;
        }
        Ok(())
    }

    /// The labels of a place. A reader would take `implied_size` for their size.
    fn labels(&self, out: &mut String, place: (Option<SpaceId>, u64), implied_size: u64) -> fmt::Result {
        for &id in self.labelled.get(&place).into_iter().flatten() {
            let (symbol, label) = (&self.syntax.program.symbols[id], self.syntax.label(id).unwrap_or_default());
            write!(out, "{label}:")?;
            if label != symbol.name || symbol.size != implied_size {
                write!(out, " #: label {label} {} {}", quoted(&symbol.name), symbol.size)?;
            }
            out.push('\n');
        }
        Ok(())
    }

    fn code(&self, out: &mut String) -> fmt::Result {
        let program = self.syntax.program;
        writeln!(out, "\nCODE 0 ;")?;
        for &id in self.labelled.values().flatten().filter(|&&id| program.symbols[id].global) {
            writeln!(out, ":global {} ;", self.syntax.label(id).unwrap_or_default())?;
        }
        let spellings = spell(program.procedures.iter().map(|procedure| procedure.name.as_str()));
        let mut procedures = program.procedures.iter().zip(spellings).enumerate().peekable();
        for (address, instruction) in (0..).zip(&program.instructions) {
            while let Some((index, (procedure, spelling))) = procedures.next_if(|(_, (next, _))| next.start <= address)
            {
                write!(out, "\n:procedure {spelling} ;")?;
                if spelling != procedure.name {
                    write!(out, " #: procedure {index} {}", quoted(&procedure.name))?;
                }
                out.push('\n');
            }
            self.labels(out, (None, address.into()), 0)?;
            out.push_str("    ");
            self.syntax.instruction(out, instruction)?;
            out.push_str(" ;");
            locations(out, instruction)?;
            out.push('\n');
            write_actions(out, &program.source, address.into())?;
        }
        Ok(())
    }

    /// One area for each stretch of the block between labels.
    fn data(&self, out: &mut String, block: &DataBlock) -> fmt::Result {
        let space = Some(block.space);
        let end = block.address.saturating_add(block.size);
        let cuts = self.labelled.range((space, block.address)..(space, end)).map(|(&(_, address), _)| address);
        let mut start = block.address;
        for next in cuts.filter(|&address| address > block.address).chain([end]) {
            self.labels(out, (space, start), next - start)?;
            write!(out, "    DA {}", next - start)?;
            let offset = |address: u64| (address - block.address).min(block.contents.len() as u64) as usize;
            self.fields(out, block.space, &block.contents[offset(start)..offset(next)])?;
            out.push_str(" ;\n");
            start = next;
        }
        Ok(())
    }

    /// As many MAUs to a field as fit 32 bits, without the zeros at the end.
    fn fields(&self, out: &mut String, space: SpaceId, contents: &[u32]) -> fmt::Result {
        let machine = self.syntax.machine;
        let mau_bits = machine.spaces[space].width.clamp(1, 32);
        let per_field = (32 / mau_bits) as usize;
        let used = contents.iter().rposition(|&mau| mau != 0).map_or(0, |last| last / per_field + 1);
        for (index, maus) in contents.chunks(per_field).take(used).enumerate() {
            let append = |value: u64, &mau: &u32| value << mau_bits | u64::from(mau);
            let value = if machine.little_endian { maus.iter().rfold(0, append) } else { maus.iter().fold(0, append) };
            let gap = if index % FIELDS_PER_LINE == 0 && used > FIELDS_PER_LINE { "\n        " } else { " " };
            write!(out, "{gap}{}:{value:#x}", maus.len())?;
        }
        Ok(())
    }
}

/// The note with the source lines of the instruction's moves, in the order of their buses.
fn locations(out: &mut String, instruction: &Instruction) -> fmt::Result {
    let mut moves: Vec<_> =
        instruction.moves.iter().map(|it| (it.bus, it.location.map(|location| (location, it.inlined)))).collect();
    moves.sort_unstable();
    while matches!(moves[..], [.., (_, before), (_, last)] if before == last) {
        moves.pop();
    }
    if moves.iter().any(|(_, location)| location.is_some()) {
        out.push_str(" #: at");
        for (_, location) in moves {
            match location {
                Some((at, None)) => write!(out, " {}:{}", at.file.index(), at.line)?,
                Some((at, Some(scope))) => write!(out, " {}:{}@{}", at.file.index(), at.line, scope.index())?,
                None => out.push_str(" -"),
            }
        }
    }
    Ok(())
}
