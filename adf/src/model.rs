//! The machine as plain data: one table per kind of part, and references by typed id.
//!
//! Every id in a machine is in range, and the tables are in the order in which a file lists them: the control unit
//! after the function units, its special ports after its other ports, and immediate units after register files.
//! Nothing else is promised. A machine may be half finished, with ports that nothing reaches or no control unit.

use index_vec::{IndexVec, define_index_type};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        $(define_index_type! { $(#[$doc])* pub struct $name = u32; })*
    };
}

ids! {
    /// A transport bus, which is also a move slot of the instruction.
    BusId,
    /// A socket.
    SocketId,
    /// A bridge.
    BridgeId,
    /// A function unit or the control unit.
    UnitId,
    /// A register file or an immediate unit.
    FileId,
    /// A port, counted within its unit or register file.
    PortId,
    /// An operation, counted within its unit.
    OperationId,
    /// An address space.
    SpaceId,
    /// An instruction template.
    TemplateId,
    /// An instruction field that carries only long-immediate bits.
    SlotId,
    /// An instruction format of an operation-triggered front end.
    FormatId,
}

/// One processor, as programs see it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Machine {
    /// Data is laid out least significant part first. False means big-endian.
    pub little_endian: bool,
    /// Pointers and words have 64 bits.
    pub bitness64: bool,
    /// A result must be read before its unit's next trigger.
    pub trigger_invalidates_results: bool,
    /// A result must reach a register even when it is bypassed.
    pub always_write_back_results: bool,
    /// The order of units decides dependences within a cycle.
    pub fu_ordered: bool,
    /// The buses, in the order of the instruction's move slots.
    pub buses: IndexVec<BusId, Bus>,
    /// The sockets that join ports to buses.
    pub sockets: IndexVec<SocketId, Socket>,
    /// Bridges between buses. No program can use them.
    pub bridges: IndexVec<BridgeId, Bridge>,
    /// The function units, in the order in which they act within a cycle, then the control unit if there is one.
    pub units: IndexVec<UnitId, Unit>,
    /// The register files, then the immediate units.
    pub files: IndexVec<FileId, RegisterFile>,
    /// The instruction space and the data spaces.
    pub spaces: IndexVec<SpaceId, AddressSpace>,
    /// The declared templates, in the order in which they are tried. With none, an empty one is implied.
    pub templates: IndexVec<TemplateId, Template>,
    /// Instruction fields for long immediates alone.
    pub immediate_slots: IndexVec<SlotId, ImmediateSlot>,
    /// Formats of an operation-triggered front end. They are kept, and have no effect.
    pub formats: IndexVec<FormatId, Format>,
    /// The file's `required-version` attribute. It is kept, and has no effect.
    pub required_version: Option<String>,
    /// The file's comments.
    pub comments: Vec<Comment>,
}

/// Any top-level part of a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// A bus.
    Bus(BusId),
    /// A socket.
    Socket(SocketId),
    /// A bridge.
    Bridge(BridgeId),
    /// A function unit or the control unit.
    Unit(UnitId),
    /// A register file or an immediate unit.
    File(FileId),
    /// An address space.
    Space(SpaceId),
    /// An instruction template.
    Template(TemplateId),
    /// An immediate slot.
    Slot(SlotId),
    /// A front-end format.
    Format(FormatId),
}

/// A place that a move reads or writes, or that a guard tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Endpoint {
    /// A port of a function unit or the control unit, the return address included.
    Port(UnitId, PortId),
    /// A register of a register file or an immediate unit, by its index.
    Register(FileId, u32),
}

/// A transport bus. It carries one move per cycle.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bus {
    /// Unique among buses and immediate slots.
    pub name: String,
    /// Bits.
    pub width: u32,
    /// The guards that its moves may carry. An unguarded move is allowed even without [`Guard::Always`].
    pub guards: Vec<Guard>,
    /// Names of the segments, in chain order. They do not affect execution.
    pub segments: Vec<String>,
    /// Bits of a short immediate; 0 if the bus has none.
    pub immediate_width: u32,
    /// How a short immediate is widened to the bus.
    pub immediate_extension: Extension,
}

/// How an immediate is widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    /// With zeros.
    Zero,
    /// With copies of its top bit.
    Sign,
}

/// A guard that a bus offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    /// Always true.
    Always,
    /// Always false.
    Never,
    /// One tested bit.
    Test(Condition),
    /// Both conditions. Kept in the file, but no program can use it.
    And(Condition, Condition),
    /// Either condition. Kept in the file, but no program can use it.
    Or(Condition, Condition),
}

/// A test of bit 0 of a register or a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Condition {
    /// What is tested.
    pub source: Endpoint,
    /// Passes on 0 instead of 1.
    pub inverted: bool,
}

/// Which way values pass through a socket, seen from its ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    /// From a bus into the port (`reads-from`): the destination of a move.
    Input,
    /// From the port onto a bus (`writes-to`): the source of a move.
    Output,
}

/// Joins ports to buses, in one direction. Several ports may share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Socket {
    /// Unique among sockets.
    pub name: String,
    /// Its direction.
    pub direction: Direction,
    /// The bus segments that it touches.
    pub connections: Vec<Connection>,
}

/// The place where a socket touches a bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Connection {
    /// The bus.
    pub bus: BusId,
    /// An index into [`Bus::segments`].
    pub segment: usize,
}

/// A link from one bus to another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bridge {
    /// Unique among bridges.
    pub name: String,
    /// The bus that it reads.
    pub from: BusId,
    /// The bus that it writes.
    pub to: BusId,
}

/// A function unit, or the control unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Unit {
    /// Unique among units.
    pub name: String,
    /// Its ports.
    pub ports: IndexVec<PortId, Port>,
    /// What it can do.
    pub operations: IndexVec<OperationId, Operation>,
    /// The memory that it accesses; for the control unit, the instruction space.
    pub space: Option<SpaceId>,
    /// Present on the control unit alone.
    pub control: Option<Control>,
}

/// What only the control unit has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Control {
    /// Instructions that still execute after a taken jump.
    pub delay_slots: u32,
    /// The global guard latency.
    pub guard_latency: u32,
    /// The special port that holds the return address.
    pub return_address: Option<PortId>,
}

/// A port of a unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Port {
    /// Unique within the unit.
    pub name: String,
    /// At most one socket of each direction.
    pub sockets: Vec<SocketId>,
    /// Bits.
    pub width: u32,
    /// Writing it names an operation and starts it.
    pub triggers: bool,
    /// It does not hold its value: an operand is written, and a result read, in exactly its cycle.
    pub no_register: bool,
    /// A special port of the control unit, such as the return address.
    pub special: bool,
}

/// An operation as one unit implements it. Operands count from 1, inputs first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operation {
    /// Lower case. It names an operation of some operation set, ignoring case.
    pub name: String,
    /// The port of each operand.
    pub bindings: Vec<Binding>,
    /// When it holds named resources, which the unit's operations share.
    pub resources: Vec<Usage<String>>,
    /// When it reads its inputs.
    pub reads: Vec<Usage<u32>>,
    /// When it writes its outputs.
    pub writes: Vec<Usage<u32>>,
}

/// Ties an operand to a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// The operand's number, from 1.
    pub operand: u32,
    /// Its port.
    pub port: PortId,
}

/// A run of cycles in which an operation uses an operand or a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Usage<T> {
    /// The operand's number or the resource's name.
    pub of: T,
    /// The first cycle; 0 is that of the trigger.
    pub start: u32,
    /// How many cycles.
    pub cycles: u32,
}

/// A register file, or an immediate unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterFile {
    /// Unique among register files, or among immediate units.
    pub name: String,
    /// Whether the compiler may allocate it.
    pub kind: FileKind,
    /// Registers.
    pub size: u32,
    /// Bits per register.
    pub width: u32,
    /// Added to the global guard latency.
    pub guard_latency: u32,
    /// Its ports. Programs name registers, and any port that reaches the bus will do.
    pub ports: IndexVec<PortId, FilePort>,
    /// Register 0 is constant zero.
    pub zero_register: bool,
    /// Present on an immediate unit alone: how a long immediate is widened to a register.
    pub immediate: Option<Extension>,
}

/// The `type` of a register file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FileKind {
    /// Free for the compiler.
    #[default]
    Normal,
    /// Treated as normal.
    Volatile,
    /// The compiler leaves it alone.
    Reserved,
}

/// A port of a register file or an immediate unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FilePort {
    /// Unique within the file.
    pub name: String,
    /// At most one socket of each direction.
    pub sockets: Vec<SocketId>,
}

/// A memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AddressSpace {
    /// Unique among address spaces.
    pub name: String,
    /// Bits per minimum addressable unit.
    pub width: u32,
    /// The first address.
    pub min_address: u64,
    /// The last address, inclusive.
    pub max_address: u64,
    /// Shared between cores.
    pub shared: bool,
    /// Its numbers for C's `address_space` attribute; 0 is the default data space.
    pub numerical_ids: Vec<u32>,
}

/// An instruction format: which fields carry long-immediate bits. Without slots, the ordinary format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template {
    /// Unique among templates.
    pub name: String,
    /// Grouped by destination. Of a destination's slots, the first holds the most significant bits.
    pub slots: Vec<TemplateSlot>,
}

/// A field's share of a long immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TemplateSlot {
    /// The field that carries the bits.
    pub field: Field,
    /// Bits.
    pub width: u32,
    /// The immediate unit that is loaded; none in a template declared at the root of the file.
    pub destination: Option<FileId>,
}

/// A field of the instruction word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Field {
    /// A bus's move slot, which then carries no move.
    Bus(BusId),
    /// An immediate slot.
    Slot(SlotId),
}

/// An instruction field that carries only long-immediate bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImmediateSlot {
    /// Unique among buses and immediate slots.
    pub name: String,
}

/// An instruction format of an operation-triggered front end (`ota-format`).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format {
    /// Unique among formats.
    pub name: String,
    /// Its operands.
    pub operands: Vec<FormatOperand>,
    /// Names of the instructions that use it.
    pub operations: Vec<String>,
}

/// An operand of a [`Format`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FormatOperand {
    /// Its name.
    pub name: String,
    /// Free text.
    pub kind: Option<String>,
    /// Free text.
    pub direction: Option<String>,
}

/// A comment of the file, kept with the part that it stood in or before.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Comment {
    /// None for a comment on the whole machine.
    pub part: Option<Part>,
    /// The text between the comment's brackets.
    pub text: String,
}
