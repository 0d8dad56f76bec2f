//! Where everything lies in a linked program.

use std::fmt;
use std::ops::Range;

use tram_support::demangle;

/// What `--map` writes.
#[derive(Clone, Debug, Default)]
pub struct Map {
    /// By address space, and then by address.
    pub data: Vec<Area>,
    /// Each function with its instructions' addresses.
    pub code: Vec<(String, Range<u32>)>,
    /// The functions that use the stack. The locals of all others have fixed addresses.
    pub frames: Vec<StackFrame>,
}

/// A stretch of data memory that the program uses.
#[derive(Clone, Debug)]
pub struct Area {
    /// The name of its address space.
    pub space: String,
    /// Its addresses.
    pub range: Range<u64>,
    /// What it holds.
    pub contents: Contents,
}

/// What an [`Area`] is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// A variable whose address the compiler chose.
    Variable(String),
    /// A variable whose address the user chose.
    Fixed(String),
    /// A variable that is only declared, and whose address the user chose. Its size is 0 if it is not known.
    Declared(String),
    /// The locals of functions that are not recursive.
    Locals,
    /// Constants, jump tables and spilled registers.
    Pool,
    /// What `malloc` hands out.
    Heap,
    /// It grows downwards.
    Stack,
}

/// What a function takes from the stack.
#[derive(Clone, Debug)]
pub struct StackFrame {
    /// The function's name.
    pub function: String,
    /// What each call takes, if the function may recur.
    pub recursive_size: Option<u32>,
    /// Whether it also takes an amount that is known only at run time.
    pub allocates: bool,
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "`{}`", demangle(name)),
            Self::Fixed(name) => write!(f, "`{}`, placed", demangle(name)),
            Self::Declared(name) => write!(f, "`{}`, placed extern", demangle(name)),
            Self::Locals => f.write_str("the local variables"),
            Self::Pool => f.write_str("the compiler's constants and spills"),
            Self::Heap => f.write_str("the heap"),
            Self::Stack => f.write_str("the stack"),
        }
    }
}

impl Map {
    fn bytes_of(&self, contents: &Contents) -> u64 {
        self.data.iter().filter(|area| area.contents == *contents).map(|area| area.range.end - area.range.start).sum()
    }

    fn write_stack(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (locals, room) = (self.bytes_of(&Contents::Locals), self.bytes_of(&Contents::Stack));
        writeln!(f, "Stack\n  Locals that need no stack take {locals} bytes, on the deepest chain of calls.")?;
        if self.frames.iter().all(|frame| !frame.allocates && frame.recursive_size == Some(0)) {
            return writeln!(f, "  Worst-case stack: 0 bytes.");
        }
        writeln!(f, "  Worst-case stack: not bounded. It has {room} bytes, which these functions use:")?;
        for StackFrame { function, recursive_size, allocates } in &self.frames {
            let function = demangle(function);
            if let Some(size @ 1..) = *recursive_size {
                let levels = room / u64::from(size);
                writeln!(f, "    {function}: {size} bytes for each level of recursion; {levels} levels fit")?;
            }
            if *allocates {
                writeln!(f, "    {function}: arrays whose length is known only at run time")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Map {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for areas in self.data.chunk_by(|a, b| a.space == b.space) {
            writeln!(f, "Address space {}\n  Address          Bytes  Contents", areas[0].space)?;
            for Area { range, contents, .. } in areas {
                let contents = contents.to_string().replace('`', "");
                writeln!(f, "  {:#010x}  {:10}  {contents}", range.start, range.end - range.start)?;
            }
            writeln!(f)?;
        }
        writeln!(f, "Code\n     Address  Instructions  Function")?;
        self.code.iter().try_for_each(|(name, range)| {
            writeln!(f, "  {:10}  {:12}  {}", range.start, range.len(), demangle(name))
        })?;
        writeln!(f)?;
        self.write_stack(f)
    }
}
