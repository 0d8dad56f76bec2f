//! The decoded program: for each instruction, a run of steps that does its cycle when taken in order.
//!
//! Steps work on *slots*, one flat array of values that are held zero-extended. An instruction's steps come in three
//! phases: its moves; then all that can fail, writing only to temporaries; then its results and stores, which cannot.
//! So a fault leaves the machine as it was just after the moves.
//!
//! A register or a port of more than 64 bits has a slot for each limb, and a wide move is a copy of each.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tram_adf::{BusId, Endpoint, FileId, IndexVec, OperationId, PortId, SpaceId, UnitId};
use tram_osal::{Access, BinaryOp, Comparison, OpId, Primitive, Storage};
use tram_program::Pipelines;

use crate::Area;
use crate::interpreter::Packed;
use crate::lanes::LaneForm;
use crate::services::request::Request;

/// An index into the array of values.
pub(crate) type Slot = u32;

/// A slot that nothing reads.
pub(crate) const NOWHERE: Slot = 0;

/// A test of one bit of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Test {
    pub slot: Slot,
    pub bit: u8,
    pub inverted: bool,
}

impl Test {
    pub fn of(slot: Slot) -> Self {
        Self { slot, bit: 0, inverted: false }
    }

    #[inline]
    pub fn passes(self, value: u64) -> bool {
        (value >> self.bit & 1 != 0) != self.inverted
    }
}

/// The low `bits` bits, which are 1 to 64.
#[inline]
pub(crate) fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// `bits` is 32 or 64.
pub(crate) fn rotate_left(bits: u8, value: u64, count: u64) -> u64 {
    if bits == 32 { (value as u32).rotate_left(count as u32).into() } else { value.rotate_left(count as u32) }
}

#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Step {
    /// Copies a value that is known to fit.
    Copy {
        to: Slot,
        from: Slot,
    },
    /// Copies the low bits of a value.
    Cut {
        bits: u8,
        to: Slot,
        from: Slot,
    },
    CutIf {
        bits: u8,
        to: Slot,
        from: Slot,
        test: Test,
    },
    /// Shifts bit 0 of `from` into a guard's delay line.
    Remember {
        line: Slot,
        from: Slot,
    },
    /// Skips `steps` steps unless the test passes.
    Only {
        test: Test,
        steps: u32,
    },
    /// Adds 1 to a counter of [`Counts::guards`](crate::state::Counts) if the test passes.
    Count {
        test: Test,
        counter: u32,
    },

    Binary {
        op: BinaryOp,
        bits: u8,
        to: Slot,
        a: Slot,
        b: Slot,
    },
    /// To the left.
    Rotate {
        bits: u8,
        to: Slot,
        a: Slot,
        count: Slot,
    },
    Compare {
        op: Comparison,
        bits: u8,
        to: Slot,
        a: Slot,
        b: Slot,
    },
    SignExtend {
        from_bits: u8,
        bits: u8,
        to: Slot,
        from: Slot,
    },
    Select {
        to: Slot,
        condition: Slot,
        set: Slot,
        clear: Slot,
    },
    /// A fused multiply-add of floats.
    MulAdd {
        bits: u8,
        to: Slot,
        operands: [Slot; 3],
    },
    /// Any other pure primitive, by its index in [`Code::functions`].
    Compute {
        function: u32,
        to: Slot,
        a: Slot,
        b: Slot,
    },
    /// Takes the steps of an entry of [`Code::routines`].
    Routine {
        index: u32,
    },
    /// Fails unless the slot is 1.
    Require {
        condition: Slot,
    },

    /// `kind` is an index into [`Code::accesses`].
    Load {
        kind: u32,
        to: Slot,
        address: Slot,
    },
    /// Fails if the store would.
    Probe {
        kind: u32,
        address: Slot,
    },
    Store {
        kind: u32,
        address: Slot,
        value: Slot,
    },
    /// Loads consecutive limbs, into the slots that [`Code::run`] gives.
    LoadRun {
        kind: u32,
        address: Slot,
        limbs: u32,
    },
    StoreRun {
        kind: u32,
        address: Slot,
        limbs: u32,
    },
    /// Reads the slot that lies `index` past `first`, in an [indexed](Stored::is_indexed) array.
    ReadEntry {
        to: Slot,
        first: Slot,
        index: Slot,
    },
    WriteEntry {
        first: Slot,
        index: Slot,
        from: Slot,
    },

    /// Fails if the operation conflicts with one in flight; otherwise it is in flight.
    Reserve {
        unit: UnitId,
        operation: OperationId,
    },
    /// Sets a result to land at the end of the cycle that comes `wait` after this one.
    Send {
        wait: u32,
        to: Slot,
        from: Slot,
    },
    /// Takes effect after `wait` more cycles.
    Jump {
        target: Slot,
        wait: u32,
    },
    Loop {
        iterations: Slot,
        length: Slot,
    },
    /// Fails if the stack pointer lies outside [`Code::stack`].
    CheckStack {
        pointer: Slot,
    },
    /// Runs an entry of [`Code::calls`].
    Host {
        call: u32,
    },
    /// Makes the stores that the unit's plugin has asked for in this cycle.
    HostStores {
        unit: UnitId,
    },
    /// Asks for a service, which is given once the cycle has ended. The slot holds the address of its operands.
    Ask {
        request: Request,
        operands: Slot,
    },
    /// Makes a table's system call, once the cycle has ended.
    SystemCall,
    /// Has a store of so many bytes looked into, once the cycle has ended.
    Suspect {
        address: Slot,
        size: u32,
    },
    /// Has the engines return once the cycle has ended, because it has overwritten decoded instructions.
    Hold,
    /// Fails, because no instruction of a table is listed at this address. On a machine: because the instruction at
    /// hand has not been decoded.
    Lack {
        address: Slot,
    },

    /// Ends the cycle, and the run too if the instruction is a final one.
    End {
        is_final: bool,
    },
}

/// A pure primitive with its widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function {
    pub primitive: Primitive,
    pub bits: u8,
    pub operand_bits: u8,
}

impl Function {
    pub fn apply(self, operands: [u64; 3]) -> Option<u64> {
        self.primitive.compute(self.bits.into(), self.operand_bits.into(), operands)
    }
}

/// The computing of a vector operation, which all its triggers on one unit share. It cannot fail.
pub(crate) struct Routine {
    /// They write only temporaries, and the last ones write the results.
    pub steps: Vec<Step>,
    /// Temporaries that last until the next routine.
    pub results: Vec<Slot>,
    /// The same in the host's vector instructions, for the JIT.
    pub lanes: Option<LaneForm>,
}

/// Where a unit's declared state lies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored {
    pub first: Slot,
    /// Some operation computes an index into it. Then only `ReadEntry` and `WriteEntry` touch it, since the JIT must
    /// treat it as memory.
    pub is_indexed: bool,
}

/// Something that only the host can do for a unit.
#[derive(Clone, Debug)]
pub(crate) struct HostCall {
    pub unit: UnitId,
    pub service: Service,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
}

impl HostCall {
    /// The size of an array that holds first its inputs, and then its outputs in their place.
    pub fn width(&self) -> usize {
        self.inputs.len().max(self.outputs.len())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Service {
    Cycle,
    Print,
    PrintError,
    StreamRead,
    StreamAvailable,
    StreamWrite,
    Receive,
    ReceivedLast,
    /// Its output tells whether it has changed an instruction that is decoded.
    WriteInstruction,
    /// Its inputs end with the instruction's address and the return address.
    Plugin(OpId),
    /// The clock hooks of the unit's plugins.
    Clock,
}

/// The kind of transfer that an instruction may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Departure {
    Call,
    /// A jump that is given no constant, as a return is not.
    Computed,
    Other,
}

/// What a slot is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It lasts from cycle to cycle, and has this many bits.
    State(u8),
    /// It means nothing after its cycle.
    Temporary,
    Constant(u64),
}

/// Where the registers and ports lie among the slots. They come first, after [`NOWHERE`].
#[derive(Debug)]
pub(crate) struct Layout {
    /// The limbs of each file's first register. The others follow.
    pub files: IndexVec<FileId, Range<Slot>>,
    pub ports: IndexVec<UnitId, IndexVec<PortId, Range<Slot>>>,
    /// The slot after the last register.
    pub end: Slot,
}

impl Layout {
    pub fn limbs(&self, endpoint: Endpoint) -> Range<Slot> {
        match endpoint {
            Endpoint::Port(unit, port) => self.ports[unit][port].clone(),
            Endpoint::Register(file, index) => {
                let Range { start, end } = self.files[file];
                start + index * (end - start)..end + index * (end - start)
            }
        }
    }

    /// The lowest limb.
    pub fn slot(&self, endpoint: Endpoint) -> Slot {
        self.limbs(endpoint).start
    }

    /// The first slot of each two limbs of a register or a port that make up one vector of the host.
    pub fn pairs(&self) -> impl Iterator<Item = Slot> {
        let ends = self.files.iter().skip(1).map(|next| next.start).chain([self.end]);
        let wide = self.files.iter().zip(ends).filter(|(first, _)| first.len() > 1);
        let registers = wide
            .flat_map(|(first, end)| (first.start..end).step_by(first.len()).map(|it| it..it + first.len() as Slot));
        self.ports.iter().flatten().cloned().chain(registers).flat_map(|limbs| (limbs.start..limbs.end - 1).step_by(2))
    }

    /// The port that the slot is part of, and which limb of it.
    pub fn port_at(&self, slot: Slot) -> (Endpoint, usize) {
        let found = self.ports.iter_enumerated().find_map(|(unit, ports)| {
            let port = ports.position(|limbs| limbs.contains(&slot))?;
            Some((Endpoint::Port(unit, port), (slot - ports[port].start) as usize))
        });
        found.expect("results go to ports")
    }
}

/// What a machine's program has beyond its own code, if it writes instructions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    /// The address after the program, at which a run ends. Those that follow are for written code.
    pub end: u32,
    /// The most slots that the code may come to have.
    pub slots: usize,
}

/// A whole decoded program.
pub(crate) struct Code {
    pub steps: Vec<Step>,
    /// The same, as the interpreter takes them.
    pub packed: Packed,
    /// The first step of each instruction.
    pub starts: Vec<u32>,
    /// If more instructions may be added during the run, the most that there can be.
    pub capacity: u32,
    pub room: Option<Room>,
    /// By address.
    pub departures: Vec<Departure>,
    /// In the order of their steps. A table has none.
    pub works: Vec<Work>,
    /// The operations that only give results.
    pub without_effect: BTreeSet<(UnitId, OperationId)>,
    pub roles: Vec<Role>,
    pub layout: Layout,
    pub functions: Vec<Function>,
    pub accesses: Vec<(SpaceId, Access)>,
    /// The ranges that devices have.
    pub windows: Vec<Area>,
    /// The slots of all runs.
    pub limbs: Vec<Slot>,
    pub routines: Vec<Routine>,
    pub storage: BTreeMap<(UnitId, Storage), Stored>,
    pub calls: Vec<HostCall>,
    pub pipelines: IndexVec<UnitId, Pipelines>,
    pub delay_slots: u32,
    /// The lowest and the highest legal stack pointer.
    pub stack: (u64, u64),
    /// The guard counters, by the instruction and the place whose set bit they count.
    pub counters: BTreeMap<(u32, Endpoint), u32>,
    /// The delay line and its length, for each guarded place that has one.
    pub delay_lines: Vec<(Endpoint, Slot, u8)>,
}

/// The steps of a triggered operation that may fail.
pub(crate) struct Work {
    pub address: u32,
    /// That of the trigger.
    pub bus: BusId,
    pub test: Option<Test>,
    pub steps: Range<u32>,
}

impl Code {
    /// The number of instructions, with those that may yet be added.
    pub fn len(&self) -> u32 {
        self.capacity.max(self.starts.len() as u32)
    }

    /// The address at which a run ends.
    #[inline]
    pub fn end(&self) -> u32 {
        self.room.map_or(self.len(), |room| room.end)
    }

    /// The highest address that control may go to.
    #[inline]
    pub fn last(&self) -> u32 {
        self.len() - u32::from(self.room.is_some())
    }

    /// The number of slots, with those that may yet be added.
    pub fn slots(&self) -> usize {
        self.room.map_or(self.roles.len(), |room| room.slots)
    }

    /// Packs the instructions that have been added.
    pub fn pack_new(&mut self) {
        let mut packed = std::mem::take(&mut self.packed);
        packed.extend(self);
        self.packed = packed;
    }

    /// Keeps only so many instructions.
    pub fn truncate(&mut self, count: u32) {
        if let Some(&start) = self.starts.get(count as usize) {
            self.steps.truncate(start as usize);
            self.works.truncate(self.works.partition_point(|work| work.steps.start < start));
            self.starts.truncate(count as usize);
            self.packed.truncate(count);
        }
    }

    /// The slots of a `LoadRun` or a `StoreRun`.
    pub fn run(&self, kind: u32, limbs: u32) -> &[Slot] {
        &self.limbs[limbs as usize..][..self.accesses[kind as usize].1.maus as usize / 8]
    }
}
