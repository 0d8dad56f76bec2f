//! Programs for an instruction table: a second decoder to the same steps, so that the engines and the debugger are
//! the ones that a transport-triggered machine has.
//!
//! The engines number instructions from 0 and fall through to the next number. So the code is *listed*: each entry
//! has an address, and a *gap* ends each run of consecutive ones. A jump to a constant address is linked when it is
//! decoded. Any other looks its target up in a map, which is a memory of its own.
//!
//! The program's own code is listed at the start, and is *fixed*. Other code is listed when control first comes to it,
//! and is dropped again when it is overwritten; see [`written`]. To notice that, every store tests a *mark*.

mod decode;
mod linux;
mod mappings;
mod stand_in;
mod written;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use tram_adf::{Endpoint, SpaceId};
use tram_isa::{Behaviour, Executable, Instruction, Isa, RegisterId};
use tram_osal::{Access, ByteOrder};
use tram_support::Files;

use crate::host::{Host, Streams};
use crate::interpreter::{Core, Failure};
use crate::jit::Jit;
use crate::memory::Memory;
use crate::state::{Counts, State};
use crate::{Area, Cause, Engine, LoadError, Simulator, Statistics};
use decode::Decoder;
use mappings::{Mappings, PAGE, Permissions, Plan};
use written::Run;

/// The program's memory.
const MEMORY: SpaceId = SpaceId::from_raw_unchecked(0);

/// For each address that an instruction can have, the number of the one that is listed there, or else 0.
const MAP: SpaceId = SpaceId::from_raw_unchecked(1);

/// For each granule of memory, 1 if a store there must be looked into: it may hit code, or what is read-only.
const MARKS: SpaceId = SpaceId::from_raw_unchecked(2);

/// A granule has 2 to this power bytes.
const GRANULE: u32 = 4;

/// The bytes of code that a file may have. Each instruction is listed and decoded before the run.
const MOST_CODE: usize = 8 << 20;

/// One entry of the map or the marks.
const ENTRY: Access = Access { maus: 1, alignment: 1, order: ByteOrder::Little };

/// An entry of the listed code.
#[derive(Clone, Debug)]
struct Listed {
    address: u32,
    contents: Contents,
}

#[derive(Clone, Debug)]
enum Contents {
    Instruction(Instruction),
    /// A word of the least size that is no instruction.
    Illegal(u64),
    /// Control that comes here goes on with whatever is listed at this address.
    Gap,
}

/// What a simulation of a table has beyond that of a machine.
pub(crate) struct Table {
    isa: Isa,
    executable: Executable,
    /// What `argv[0]` is.
    name: String,
    plan: Plan,
    /// By number. The fixed ones are in the order of their addresses.
    listed: Vec<Listed>,
    /// How many are fixed.
    fixed: u32,
    /// The runs of the others. After going back in the debugger, those of the [`Process`] must be listed instead.
    runs: Vec<Arc<Run>>,
    decoder: Decoder,
}

/// The part of that which changes as the program runs, and which a checkpoint keeps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Process {
    /// The address and the size of each store of this cycle that has met a mark.
    pub suspects: Vec<(u32, u32)>,
    mappings: Mappings,
    /// The end of the heap.
    heap_end: u32,
    runs: Vec<Arc<Run>>,
    /// Whether the program has overwritten its fixed code, none of which runs from then on.
    has_left_fixed: bool,
    /// By row, how often instructions ran that are no longer listed.
    dropped: Vec<u64>,
}

impl Listed {
    /// What the bytes at an address start with. There must be some.
    fn decode(isa: &Isa, address: u32, bytes: &[u8]) -> Self {
        let illegal = || Contents::Illegal(isa.number_in(&bytes[..bytes.len().min(isa.sizes[0] as usize)]));
        Self { address, contents: isa.decode(bytes).map_or_else(illegal, Contents::Instruction) }
    }

    fn gap(address: u32) -> Self {
        Self { address, contents: Contents::Gap }
    }

    fn instruction(&self) -> Option<&Instruction> {
        if let Contents::Instruction(instruction) = &self.contents { Some(instruction) } else { None }
    }

    fn is_gap(&self) -> bool {
        matches!(self.contents, Contents::Gap)
    }

    fn end(&self, isa: &Isa) -> u32 {
        self.address.saturating_add(match &self.contents {
            Contents::Instruction(instruction) => isa.size(instruction),
            Contents::Illegal(_) => isa.sizes[0],
            Contents::Gap => 0,
        })
    }
}

/// The place in sorted code of what is listed at an address.
fn position(code: &[Listed], address: u32) -> Option<u32> {
    let index = code.partition_point(|listed| listed.address <= address);
    code[..index]
        .iter()
        .rev()
        .take_while(|it| it.address == address)
        .position(|it| !it.is_gap())
        .map(|back| (index - 1 - back) as u32)
}

/// The fixed code. It starts with a gap, so that no instruction has the number 0, and ends with one more that stands
/// for all dropped code in a profile. Writable code is usually there to be written, and so is not fixed.
fn list_fixed(isa: &Isa, executable: &Executable) -> Vec<Listed> {
    let mut listed = vec![Listed::gap(0)];
    let is_writable = |address: u32| {
        executable.segments.iter().any(|it| it.is_writable && address.wrapping_sub(it.address) < it.size)
    };
    for range in executable.code.iter().filter(|range| !is_writable(range.start) || range.contains(&executable.entry)) {
        let mut address = range.start.checked_next_multiple_of(isa.sizes[0]).unwrap_or(range.end);
        let later = &executable.symbols[executable.symbols.partition_point(|symbol| symbol.address < address)..];
        let labels = later.iter().map(|it| it.address).filter(|it| it.is_multiple_of(isa.sizes[0]));
        let mut labels = labels.chain([range.end]).peekable();
        while address < range.end {
            while labels.next_if(|&label| label <= address).is_some() {}
            let (next, limit) = (Listed::decode(isa, address, executable.bytes_at(address)), labels.peek().copied());
            // Data among the code must not put the listing out of step with what follows a label.
            match limit.map(|limit| limit.min(range.end)).filter(|&limit| next.end(isa) > limit) {
                Some(limit) => listed.push(Listed::gap(std::mem::replace(&mut address, limit))),
                None => {
                    address = next.end(isa);
                    listed.push(next);
                }
            }
        }
        listed.push(Listed::gap(address));
    }
    let end = listed.last().map_or(0, |last| last.address);
    listed.extend([Listed::gap(end), Listed::gap(end)]);
    listed
}

impl Memory {
    /// Marks every granule in which a store that reaches these addresses can start.
    fn mark(&mut self, addresses: Range<u32>) {
        (addresses.start.saturating_sub(7) >> GRANULE..=addresses.end.saturating_sub(1) >> GRANULE)
            .for_each(|granule| self.set_mau(granule.into(), 1));
    }
}

impl Simulator {
    /// Loads a program for an instruction table, as Linux would. The program is told that it is called `name`.
    ///
    /// Each instruction takes one cycle. The [machine](Self::machine) and the [program](Self::program) are stand-ins
    /// that have the registers, the memory, the symbols and the source lines. Wherever a simulator gives or takes the
    /// "address" of an instruction, that is its number; [`address_text`](Self::address_text) shows the real one.
    pub fn for_table(isa: &Isa, executable: &Executable, name: &str, engine: Engine) -> Result<Self, LoadError> {
        if executable.code.iter().map(|range| range.len()).sum::<usize>() > MOST_CODE {
            return Err(LoadError::Limit(format!(
                "the program has more than the limit of {} MiB of code",
                MOST_CODE >> 20
            )));
        }
        let plan = Plan::new(executable)?;
        let listed = list_fixed(isa, executable);
        let machine = stand_in::machine(isa, &plan);
        let program = stand_in::program(isa, executable, &listed);
        let (decoder, code) = Decoder::start(isa, &machine, &listed)?;
        let mut state = State::new(&code);
        state.process.heap_end = plan.heap.start;
        let mut memories = stand_in::memories(isa, &plan)?;
        for segment in &executable.segments {
            let (start, addresses) =
                (memories[MEMORY].offset(segment.address.into()), segment.address..segment.address + segment.size);
            memories[MEMORY].bytes[start..][..segment.bytes.len()].copy_from_slice(&segment.bytes);
            if !segment.is_writable {
                memories[MARKS].mark(addresses.clone());
            }
            state
                .process
                .mappings
                .set(addresses, Some(Permissions { may_write: segment.is_writable, may_run: segment.is_code }));
        }
        memories[MARKS].mark(plan.guard.clone());
        state.process.mappings.set(plan.guard.clone(), Some(Permissions { may_write: false, may_run: false }));
        state.process.mappings.set(plan.stack.clone(), Some(Permissions { may_write: true, may_run: true }));

        let host = Host::new(&machine, &isa.opset, &code, Streams::Among(&mut Files::new()))?;
        let core = Core { state, memories, counts: Counts::new(&code), host };
        let jit = (engine != Engine::Interpreter).then(|| Jit::new(&code, engine == Engine::EagerJit)).flatten();
        let (isa, executable, name, fixed) = (isa.clone(), executable.clone(), name.to_owned(), listed.len() as u32);
        let table = Some(Box::new(Table { isa, executable, name, plan, listed, fixed, runs: Vec::new(), decoder }));
        let mut simulator = Self { machine, program, code, core, has_faulted: false, jit, table, written: None };
        simulator.enter(0..fixed);
        let entry = simulator.table().executable.entry;
        simulator.core.state.pc = simulator.number_at(entry).map_err(|cause| LoadError::Limit(cause.to_string()))?;
        simulator.place_arguments()?;
        Ok(simulator)
    }

    /// The part of a table's program that a device there would hide. A variable may stand for a device's registers.
    pub(crate) fn part_under(&self, area: Area) -> Option<(&'static str, Range<u32>)> {
        let Table { plan, executable, .. } = self.table.as_deref()?;
        let mut variables = self.program.symbols.iter().filter(|it| it.space.is_some());
        let is_variable =
            variables.any(|it| it.address <= area.address && area.addresses().end <= it.address + it.size);
        let segments = executable.segments.iter().filter(|_| !is_variable);
        let segments = segments.map(|it| (if it.is_code { "code" } else { "data" }, it.address..it.address + it.size));
        let mut parts = segments.chain([("stack", plan.guard.start..plan.stack.end)]);
        parts.find(|(_, range)| area.meets(range.start.into(), range.len() as u64))
    }

    /// Keeps `brk` and `mmap` from giving out a device's addresses.
    pub(crate) fn keep_heap_from(&mut self, area: Area) {
        let Some(heap) = self.table.as_ref().map(|table| &table.plan.heap) else { return };
        let within = |address: u64| address.clamp(heap.start.into(), heap.end.into()) as u32;
        let pages = within(area.address) / PAGE * PAGE..within(area.addresses().end).next_multiple_of(PAGE);
        self.core.state.process.mappings.set(pages, Some(Permissions { may_write: true, may_run: false }));
    }

    /// The instruction set, if the simulation is of a table.
    pub fn isa(&self) -> Option<&Isa> {
        self.table.as_ref().map(|table| &table.isa)
    }

    fn table(&self) -> &Table {
        self.table.as_ref().expect("only a table's decoder makes the steps that lead here")
    }

    /// An instruction's address as its users know it: its number on a machine, and in hexadecimal for a table.
    pub fn address_text(&self, number: u32) -> String {
        self.table_address(number).map_or_else(|| number.to_string(), |address| format!("{address:#x}"))
    }

    /// The address of the next instruction as the processor has it.
    pub(crate) fn address(&self) -> u32 {
        self.table_address(self.pc()).unwrap_or(self.pc())
    }

    pub(crate) fn table_address(&self, number: u32) -> Option<u32> {
        Some(self.table.as_ref()?.listed.get(number as usize)?.address)
    }

    /// An instruction as assembly; empty if there is none of this number.
    pub fn instruction_text(&self, number: u32) -> String {
        let Some(Table { isa, executable, listed, .. }) = self.table.as_deref() else {
            let instruction = self.program.instructions.get(number as usize);
            return instruction.map(|it| self.program.disassemble(it, &self.machine)).unwrap_or_default();
        };
        match listed.get(number as usize) {
            Some(Listed { address, contents: Contents::Instruction(instruction) }) => {
                isa.print_with(instruction, |kind, it| {
                    (kind.base != tram_isa::Base::Absolute).then(|| executable.describe(kind.value(it, *address)))
                })
            }
            Some(Listed { contents: Contents::Illegal(word), .. }) => format!(".{}byte {word:#x}", isa.sizes[0]),
            _ => String::new(),
        }
    }

    /// The number of the fixed instruction at an address, if the simulation is of a table.
    pub(crate) fn fixed_at(&self, address: u64) -> Option<Option<u32>> {
        let table = self.table.as_ref()?;
        Some(u32::try_from(address).ok().and_then(|address| position(&table.listed[..table.fixed as usize], address)))
    }

    /// The register that a table's assembly spells so. Its prefix may be left out, and gdb's `$` may be put in.
    pub fn table_register(&self, name: &str) -> Option<Endpoint> {
        let (isa, bare) = (self.isa()?, name.trim_start_matches(['$', '%']));
        let register = ["", "$", "%"].into_iter().find_map(|prefix| isa.register(&format!("{prefix}{bare}")))?;
        Some(stand_in::endpoint(isa, register))
    }

    /// The name of a register or a port.
    pub fn endpoint_name(&self, endpoint: Endpoint) -> String {
        match (self.isa(), endpoint) {
            (Some(isa), Endpoint::Register(file, index)) => {
                isa.registers[isa.files[file.index()].registers[index as usize]].spelling.clone()
            }
            _ => self.machine.endpoint_name(endpoint),
        }
    }

    fn register(&self, register: RegisterId) -> u32 {
        self.core.state.slots[decode::slot(register) as usize] as u32
    }

    fn set_register(&mut self, register: RegisterId, value: u32) {
        let isa = &self.table().isa;
        let value =
            if isa.registers[register].is_zero { 0 } else { u64::from(value) & tram_osal::mask(isa.bits(register)) };
        self.core.state.slots[decode::slot(register) as usize] = value;
    }

    /// Deals with a cycle that has failed. It can be run again if it only lacked code that is listed now.
    pub(crate) fn recover(&mut self, failure: Failure) -> Result<(), Failure> {
        let (Some(table), (number, cause)) = (&self.table, &*failure) else { return Err(failure) };
        let cause = match cause {
            &Cause::NoCode(address) => {
                let origin = *number;
                return self.number_at(address).map(|_| self.pass_gap()).map_err(|cause| Box::new((origin, cause)));
            }
            Cause::BadOperand => table.refusal(&table.listed[*number as usize]),
            Cause::JumpInDelaySlot(other) => {
                format!("a jump is taken in a delay slot of the one at {}", self.address_text(*other))
            }
            _ => return Err(failure),
        };
        Err(Box::new((*number, Cause::Host(cause))))
    }

    /// Puts the counts of instructions in place of those of moves.
    pub(crate) fn count_instructions(&self, statistics: &mut Statistics) {
        let Some(Table { isa, executable, listed, fixed, .. }) = self.table.as_deref() else { return };
        let dropped = self.core.state.process.dropped.iter().copied().enumerate();
        let present = listed.iter().zip(&self.core.counts.instructions);
        let present = present.filter_map(|(listed, &count)| Some((listed.instruction()?.row.index(), count)));
        let mut counts = BTreeMap::new();
        for (row, count) in dropped.chain(present).filter(|&(_, count)| count > 0) {
            *counts.entry(isa.rows[row].mnemonic.to_ascii_uppercase()).or_default() += count;
        }
        (statistics.operations, statistics.operation_counts) = (counts.values().sum(), counts);
        statistics.instructions = listed[..*fixed as usize].iter().filter_map(Listed::instruction).count() as u64;
        statistics.code_bytes = executable.code.iter().map(|range| range.len() as u64).sum();
        (statistics.moves, statistics.bus_moves, statistics.unit_operations) = Default::default();
    }
}

impl Table {
    /// Why an instruction has refused to run.
    fn refusal(&self, listed: &Listed) -> String {
        let isa = &self.isa;
        let Some(instruction) = listed.instruction() else {
            return format!("illegal instruction: the table `{}` has no row for it", isa.name);
        };
        let row = &isa.rows[isa.expand(instruction).row];
        match &row.behaviour {
            Behaviour::Trap => "the program has trapped".into(),
            Behaviour::Unknown => format!("`{}` has no meaning in {}", row.mnemonic, row.origin),
            Behaviour::SystemCall => format!("the table `{}` has no [system], and so no system calls", isa.name),
            _ if row.meaning().is_some_and(|meaning| !decode::can_run(meaning)) => {
                format!("`{}` uses a plugin, a stream or a unit's registers, which only a machine has", row.mnemonic)
            }
            _ => format!(
                "the meaning of `{}` in {} does not allow these operands, or this mode",
                row.mnemonic, row.origin
            ),
        }
    }
}
