//! What a program needs beyond instructions: the companion's `[assembly]`, `[calls]`, `[elf]` and `[system]`.

use std::collections::BTreeMap;

use crate::{Instruction, RegisterId};

/// How assembly is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Syntax {
    /// What starts a comment that runs to the end of the line.
    pub comment: String,
    /// Whether `.align` takes a number of bytes, and not a power of two.
    pub aligns_in_bytes: bool,
    /// The instructions that do nothing, for padding and for delay slots. The first is the usual one.
    pub nops: Vec<Instruction>,
    /// The first words of the directives that the assembler passes over.
    pub ignored: Vec<String>,
}

/// The calling convention. A register that is in no list is the caller's to save.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Convention {
    /// The stack pointer. The stack grows down.
    pub stack: RegisterId,
    /// The stack pointer is a multiple of this many bytes at every call.
    pub stack_align: u32,
    /// The frame pointer, for the functions that need one.
    pub frame: Option<RegisterId>,
    /// Where a call leaves its link.
    pub link: RegisterId,
    /// The registers of the first words of arguments.
    pub arguments: Vec<RegisterId>,
    /// The registers of the first words of a result.
    pub results: Vec<RegisterId>,
    /// The registers of the first float arguments. Without them, the back end chooses some.
    pub float_arguments: Vec<RegisterId>,
    /// The registers of float results.
    pub float_results: Vec<RegisterId>,
    /// The registers that a function must preserve.
    pub saved: Vec<RegisterId>,
    /// The registers that compiled code leaves alone.
    pub reserved: Vec<RegisterId>,
    /// The bytes that a caller leaves free at its stack pointer, below the arguments on the stack.
    pub argument_area: u32,
}

/// What an ELF file says of the instruction set, and where it is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elf {
    /// `e_machine`.
    pub machine: u16,
    /// `e_flags`.
    pub flags: u32,
    /// The address of the first segment.
    pub base: u32,
    /// The alignment of segments.
    pub page: u32,
}

/// Linux's system calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct System {
    /// The instruction that makes one, whose row is a [`SystemCall`](crate::Behaviour::SystemCall).
    pub instruction: Instruction,
    /// Where the call's number goes.
    pub number: RegisterId,
    /// Where its arguments go. Any others are on the stack, as for a function.
    pub arguments: Vec<RegisterId>,
    /// Where its result comes.
    pub result: RegisterId,
    /// If so, this is set to whether the call failed, and the result is then the positive error number. Otherwise the
    /// result of a failed call is the negated error number.
    pub error: Option<RegisterId>,
    /// The other registers that a call may change.
    pub clobbers: Vec<RegisterId>,
    /// The number of each call, by Linux's name for it.
    pub calls: BTreeMap<String, u32>,
    /// The constants, such as `O_CREAT` and `ENOSYS`, whose values are not Linux's generic ones.
    pub constants: BTreeMap<String, u32>,
}
