//! The primitives: all that the evaluator, the simulator, TGen and the VHDL generator know natively.
//!
//! A value is 1 to 64 bits with no type of its own, held zero-extended in a `u64`. Every primitive is total: each case
//! that C or IEEE 754 leaves open has one result here, and every engine must give it.

use crate::{OpId, Storage, Table};

/// What a [`Node`](crate::Node) does. Its operands are listed here as `[a, b]`; "the width" is the node's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// `[]`: the limb with this index among those of the input ports (see [`Ports`](crate::Ports)), at its width.
    Input(usize),
    /// `[]`: these bits.
    Constant(u64),
    /// `[a, b]`, both of the width, which is 32 or 64. A commutative operator has a constant second.
    Binary(BinaryOp),
    /// `[a, b]`, both 32 or both 64 bits. One bit.
    Compare(Comparison),
    /// `[condition, if_set, if_clear]`; the condition is one bit.
    Select,
    /// `[a]`, which is wider: its low bits.
    Truncate,
    /// `[a]`, which is narrower.
    ZeroExtend,
    /// `[a]`, which is narrower.
    SignExtend,
    /// `[index]`, of exactly the table's [index width](Table::index_width): that entry, at the table's width.
    Lookup(Table),

    /// `[a]` or `[a, b]`, of the width, which is 32 or 64.
    Float(FloatOp),
    /// `[a, b, c]`, of the width, which is 32 or 64: `a * b + c`, rounded once. Only the row of an instruction table can
    /// have it, so the compiler for machines and the hardware generator never see it.
    FloatMulAdd,
    /// `[a, b]`, both 32 or both 64 bits. One bit.
    FloatCompare(FloatComparison),
    /// `[a]`: between 32 bits and 16 or 64, rounding to nearest even; a NaN becomes the canonical one. No other
    /// primitive sees a half float, because computing in 32 bits and narrowing rounds correctly.
    FloatConvert,
    /// `[a]`, of the width (32 or 64), rounded to nearest even.
    IntToFloat {
        /// Whether `a` is signed.
        signed: bool,
    },
    /// `[a]`, of the width (32 or 64), rounded towards zero and saturated. NaN gives 0.
    FloatToInt {
        /// Whether the result is signed.
        signed: bool,
    },

    /// `[address]`, of 32 or 64 bits: memory as it was before this operation. The width is that of the MAUs
    /// read, or their low 64 bits.
    Load(Access),
    /// `[address, value]`, the value as wide as a load's. No result.
    Store(Access),

    /// `[]`: the address of the triggering instruction, 32 bits.
    ProgramCounter,
    /// `[target]`, or `[target, condition]` if it is taken only when that bit is set. The target is absolute, 32 bits.
    Jump {
        /// Whether it saves the return address.
        link: bool,
    },
    /// `[iterations, length]`, 32 bits each: repeats the instructions after the delay slots.
    HardwareLoop,
    /// `[address, part, bits]`, 32 bits each: makes those the bits from `32 * part` up of an instruction word. Any that
    /// lie past the word's width are dropped. No result.
    WriteInstruction,

    /// `[]`: a register of the unit. All reads come before all writes in a flat form.
    ReadState(StateRegister),
    /// `[value]`, as wide as the register. No result.
    WriteState(StateRegister),
    /// `[]` for a register, or `[index]` of exactly the [index width](Storage::index_width) for an array: the entry as
    /// it was before this operation, at the storage's width. All reads come before all writes in a flat form.
    ReadStorage(Storage),
    /// `[value]` for a register, or `[value, index]` for an array, as wide as a read's. The next operation that the
    /// unit starts sees it. Of two writes to one entry, the later wins. No result.
    WriteStorage(Storage),
    /// `[]`: the cycle of the trigger, 64 bits.
    Cycle,
    /// `[]`: cycles per microsecond, 64 bits and never 0.
    ClockMegahertz,
    /// `[byte]`: prints it. No result.
    Print,
    /// `[]`: takes the next byte of the unit's input stream; 0 when there is none. 8 bits.
    StreamRead,
    /// `[]`: whether the unit's input stream has a byte left. One bit.
    StreamAvailable,
    /// `[byte]`: appends it to the unit's output stream. The bytes of one operation are one word of the stream. No
    /// result.
    StreamWrite,
    /// `[]`: waits for the next byte of the unit's input stream, and takes it. The bytes of one operation are one word
    /// of the stream. 8 bits.
    Receive,
    /// `[]`: whether the word that the unit has received last ended a packet. It keeps its place after that. One bit.
    ReceivedLast,
    /// `[condition]`: a run-time error, "operand out of range", unless this bit is set. Hardware ignores it. No result.
    Require,

    /// `[limbs of the inputs…]`, of any widths: runs the behaviour plugin of this operation. No result of its own.
    PluginCall(OpId),
    /// `[call]`: the [result](crate::plugin::result_count) with this index of a plugin's call, 64 bits.
    PluginResult(usize),
}

impl Primitive {
    /// Whether the result depends on the operands alone. (A division can still stop the run.)
    pub fn is_pure(self) -> bool {
        use Primitive::*;
        matches!(self, Input(_) | Constant(_) | Binary(_) | Compare(_) | Select | Truncate | ZeroExtend | SignExtend)
            || matches!(self, Float(_) | FloatCompare(_) | FloatConvert | IntToFloat { .. } | FloatToInt { .. })
            || matches!(self, Lookup(_) | FloatMulAdd)
    }

    /// Whether it stops the run if its second operand is zero.
    pub fn is_division(self) -> bool {
        matches!(self, Self::Binary(BinaryOp::Div | BinaryOp::DivU | BinaryOp::Rem | BinaryOp::RemU))
    }

    /// Whether it changes something, so that it is neither merged with its like nor dropped when unused.
    pub fn has_effect(self) -> bool {
        use Primitive::*;
        matches!(self, Store(_) | Jump { .. } | HardwareLoop | WriteState(_) | Require | PluginCall(_))
            || matches!(self, WriteStorage(_) | Print | StreamRead | StreamWrite | Receive | ReceivedLast)
            || matches!(self, WriteInstruction)
    }
}

/// An integer operator. Results wrap; shifts take their count modulo the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// The low half of `a * b`.
    Mul,
    /// Signed, towards zero; the most negative value over -1 is itself. A zero divisor stops the run.
    Div,
    /// Unsigned. A zero divisor stops the run.
    DivU,
    /// Signed, with the sign of `a`; anything modulo -1 is 0. A zero divisor stops the run.
    Rem,
    /// Unsigned. A zero divisor stops the run.
    RemU,
    /// `a & b`
    And,
    /// `a | b`
    Or,
    /// `a ^ b`
    Xor,
    /// Left shift.
    Shl,
    /// Right shift that copies the sign.
    Shr,
    /// Right shift that fills with zeros.
    ShrU,
}

impl BinaryOp {
    /// Whether the operands may trade places.
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor)
    }
}

/// An integer comparison. "Less" is "greater" with the operands exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `a == b`
    Eq,
    /// `a != b`
    Ne,
    /// `a > b`, signed.
    Gt,
    /// `a >= b`, signed.
    Ge,
    /// `a > b`, unsigned.
    GtU,
    /// `a >= b`, unsigned.
    GeU,
}

/// IEEE 754 arithmetic, rounding to nearest even and keeping subnormals.
///
/// A NaN result is the canonical one (positive, quiet, no payload), except that `Neg` and `Abs` touch the sign alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    /// `a + b`
    Add,
    /// `a - b`
    Sub,
    /// `a * b`
    Mul,
    /// `a / b`
    Div,
    /// The square root of `a`.
    Sqrt,
    /// Flips the sign of `a`.
    Neg,
    /// Clears the sign of `a`.
    Abs,
}

/// A float comparison, as the set of outcomes for which it is true. Exactly one outcome holds for any two floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatComparison {
    /// True if `a < b`.
    pub less: bool,
    /// True if `a == b`.
    pub equal: bool,
    /// True if `a > b`.
    pub greater: bool,
    /// True if either is NaN.
    pub unordered: bool,
}

/// The shape of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// How many minimum addressable units: 1, 2, 4 or 8.
    pub maus: u32,
    /// The address must be a multiple of this.
    pub alignment: u32,
    /// Their order; always `Little` for a single MAU.
    pub order: ByteOrder,
}

/// Which end of a value lies at the lowest address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// The least significant.
    Little,
    /// The most significant.
    Big,
}

/// A register that each function unit holds for the operations that use it. All start at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StateRegister {
    /// Where the next implicit-address load reads.
    LoadAddress,
    /// What that load adds to its address.
    LoadStride,
    /// Where the next implicit-address store writes.
    StoreAddress,
    /// What that store adds to its address.
    StoreStride,
    /// The cycle at which the real-time clock was restarted.
    ClockStart,
    /// The cycle at which the countdown timer runs out.
    TimerEnd,
    /// The board's LEDs, one to a bit.
    Leds,
    /// Set to ask that the core be stopped until it is woken.
    Sleep,
    /// The board's buttons, with a 1 for each that is off. A simulation has no board, and so all are on.
    ButtonsOff,
    /// Its switches, likewise.
    SwitchesOff,
    /// Set to ask the host for its attention.
    Interrupt,
    /// Set to make the word that the same operation streams out the end of a packet.
    SendsLast,
}

impl StateRegister {
    /// Every register; `register as usize` is its place here.
    pub const ALL: [Self; 12] = [
        Self::LoadAddress,
        Self::LoadStride,
        Self::StoreAddress,
        Self::StoreStride,
        Self::ClockStart,
        Self::TimerEnd,
        Self::Leds,
        Self::Sleep,
        Self::ButtonsOff,
        Self::SwitchesOff,
        Self::Interrupt,
        Self::SendsLast,
    ];

    /// Its width in bits.
    pub fn width(self) -> u32 {
        match self {
            Self::LoadAddress | Self::LoadStride | Self::StoreAddress | Self::StoreStride => 16,
            Self::ClockStart | Self::TimerEnd => 64,
            Self::Leds | Self::ButtonsOff | Self::SwitchesOff => 32,
            Self::Sleep | Self::Interrupt | Self::SendsLast => 1,
        }
    }

    /// Whether the board sets it, and no operation can.
    pub fn is_input(self) -> bool {
        matches!(self, Self::ButtonsOff | Self::SwitchesOff)
    }

    /// Whether the board sees it.
    pub fn is_output(self) -> bool {
        self == Self::Leds || self.is_request()
    }

    /// Whether hardware keeps it for only one cycle.
    pub fn is_request(self) -> bool {
        matches!(self, Self::Sleep | Self::Interrupt | Self::SendsLast)
    }

    /// Its name, a lower-case identifier.
    pub fn name(self) -> &'static str {
        match self {
            Self::LoadAddress => "load_address",
            Self::LoadStride => "load_stride",
            Self::StoreAddress => "store_address",
            Self::StoreStride => "store_stride",
            Self::ClockStart => "clock_start",
            Self::TimerEnd => "timer_end",
            Self::Leds => "leds",
            Self::Sleep => "sleep",
            Self::ButtonsOff => "buttons_off",
            Self::SwitchesOff => "switches_off",
            Self::Interrupt => "interrupt",
            Self::SendsLast => "sends_last",
        }
    }
}
