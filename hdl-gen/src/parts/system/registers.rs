//! The host's registers, as one table for the hardware, `system.md` and the C header.

/// A word of the host's. It is written whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Register {
    pub name: &'static str,
    /// Its byte address.
    pub offset: u32,
    pub meaning: &'static str,
    /// Each has a name, a value or the mask of a bit, and a meaning.
    pub values: &'static [(&'static str, u32, &'static str)],
}

pub(crate) const STOP: u32 = 0;
pub(crate) const START: u32 = 1;
pub(crate) const PAUSE: u32 = 2;
pub(crate) const RESUME: u32 = 3;
pub(crate) const STEP: u32 = 4;
pub(crate) const WAKE: u32 = 5;
pub(crate) const CLEAR: u32 = 6;

/// The bits of STATUS that say that the program runs, and that it has ended.
pub(crate) const RUNNING: u32 = 1;
pub(crate) const DONE: u32 = 2;

/// The bit of END that makes the program end before that instruction.
pub(super) const ENDS_BEFORE: u32 = 31;

/// Where EXIT_FROM has the number of the register file. The register's index is below.
pub(super) const FILE_SHIFT: u32 = 16;

/// The bits of a register's word address.
pub(super) const ADDRESS_BITS: u32 = 4;

impl Register {
    pub const ID: Self = Self::new("ID", 0x00, "Differs between cores that cannot run the same images. Read only");
    pub const COMMAND: Self = Self {
        values: &[
            ("STOP", STOP, "Stops the program for good"),
            ("START", START, "Runs the program as new. It is refused until END has been written"),
            ("PAUSE", PAUSE, "Holds the core where it is"),
            ("RESUME", RESUME, "Lets a paused core go on"),
            ("STEP", STEP, "Runs one instruction, and pauses. A core that is not running is started first"),
            ("WAKE", WAKE, "Ends the core's sleep, or else its next one"),
            ("CLEAR", CLEAR, "Stops the program, forgets END, and fills the data memories with zeros"),
        ],
        ..Self::new("COMMAND", 0x04, "Write one of these values")
    };
    pub const STATUS: Self = Self {
        values: &[
            ("RUNNING", RUNNING, "The program has been started, and is neither done nor stopped"),
            ("DONE", DONE, "It has ended, and all its output has been taken"),
            ("PAUSED", 4, "It is held by PAUSE, or has made its STEP"),
            ("ASLEEP", 8, "It waits to be woken"),
            ("BUSY", 16, "The data is being cleared or restored, and an access to a memory would wait for that"),
            ("FAULT", 32, "A master port got an error, which ended the program"),
        ],
        ..Self::new("STATUS", 0x08, "These bits. Read only")
    };
    pub const END: Self = Self::new(
        "END",
        0x0c,
        "The address of the instruction after which the program ends; with bit 31 set, of the one before which it does",
    );
    pub const EXIT_FROM: Self =
        Self::new("EXIT_FROM", 0x10, "Chooses the core's register that EXIT_CODE follows, or none with 0");
    pub const EXIT_CODE: Self =
        Self::new("EXIT_CODE", 0x14, "The exit code once the program is done, or -1 after a fault. Read only");
    pub const CYCLES: Self = Self::new(
        "CYCLES",
        0x18,
        "The cycles since the first instruction, but for those in which the host held the core. Read only",
    );
    pub const CYCLES_HIGH: Self = Self::new("CYCLES_HIGH", 0x1c, "Bits 32 to 47 of that count. Read only");
    pub const PC: Self = Self::new("PC", 0x20, "The address of the instruction that runs next. Read only");
    pub const IRQ_ENABLE: Self =
        Self::new("IRQ_ENABLE", 0x24, "The bits of IRQ_PENDING that raise the output irq. None does after a reset");
    pub const IRQ_PENDING: Self = Self {
        values: &[("END", 1, "The program is done"), ("REQUEST", 2, "The program has run the operation INTERRUPT")],
        ..Self::new("IRQ_PENDING", 0x28, "These bits. Writing a 1 clears one, and a start clears both")
    };

    const fn new(name: &'static str, offset: u32, meaning: &'static str) -> Self {
        Self { name, offset, meaning, values: &[] }
    }
}

/// In the order of their addresses, which leave no gap.
pub(crate) const REGISTERS: [Register; 11] = [
    Register::ID,
    Register::COMMAND,
    Register::STATUS,
    Register::END,
    Register::EXIT_FROM,
    Register::EXIT_CODE,
    Register::CYCLES,
    Register::CYCLES_HIGH,
    Register::PC,
    Register::IRQ_ENABLE,
    Register::IRQ_PENDING,
];
