//! From a line to a command. A short form that gdb also has means what it does there, or is refused.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::Parser;

use super::format::Format;

/// Words that would cut one of these commands short, with what they stand for in gdb.
const FALSE_FRIENDS: [(&[&str], &str); 4] =
    [(&["u"], "until"), (&["e"], "edit"), (&["di", "dis", "disa"], "disable"), (&["de"], "define or detach")];

/// What `info` shows for each of gdb's words, which may be cut down to so many letters.
const INFO: [(&str, usize, &str); 5] = [
    ("registers", 1, "registers"),
    ("all-registers", 3, "registers"),
    ("breakpoints", 1, "breakpoints"),
    ("watchpoints", 2, "breakpoints"),
    ("stack", 1, "backtrace"),
];

#[derive(Clone, Parser)]
#[command(name = "", no_binary_name = true, infer_subcommands = true)]
#[command(help_template = "{about-with-newline}\n{all-args}")]
#[command(about = "A command can be cut short. A place is an address, a function, a label or FILE:LINE. An area is\n\
    SYMBOL[+OFFSET][,SIZE] or [SPACE:]ADDRESS[,SIZE]. `print` and `x` take gdb's formats, as in x/4dw.")]
pub enum Command {
    /// Pause before an instruction
    #[command(visible_alias = "b", aliases = ["br", "bre", "brea"])]
    Break { place: String },
    /// Pause when a register, a port, a unit's state or an area changes
    Watch { what: String },
    /// List the breakpoints and watches
    Breakpoints,
    /// Remove some of them, or all
    #[command(visible_alias = "d")]
    Delete { numbers: Vec<u32> },
    /// Run to the next breakpoint, or the end
    #[command(visible_alias = "c")]
    Continue,
    /// The same, from the start
    #[command(visible_alias = "r")]
    Run,
    /// Run some cycles
    #[command(visible_aliases = ["s", "si", "stepi"], alias = "st")]
    Step {
        #[arg(default_value_t = 1)]
        cycles: u64,
    },
    /// Run to another source line, passing over calls
    #[command(visible_alias = "n")]
    Next,
    /// Run until the present function returns
    Finish,
    /// Go back some cycles
    #[command(visible_aliases = ["rs", "rsi", "reverse-step", "reverse-stepi"])]
    Back {
        #[arg(default_value_t = 1)]
        cycles: u64,
    },
    /// Go back to the last breakpoint, or the start
    #[command(visible_alias = "rc")]
    ReverseContinue,
    /// Go to a cycle, in either direction, past any breakpoints
    Goto { cycle: u64 },
    /// Show the cycle, the source line and the next instruction
    Where,
    /// Show the calls that have not returned
    #[command(visible_alias = "bt")]
    Backtrace,
    /// Show a register, a port, a unit's state or an area as a number, or with a size as lanes
    #[command(visible_alias = "p", alias = "pr")]
    Print {
        what: String,
        #[arg(skip)]
        format: Format,
    },
    /// Show one register file, or all
    Registers { file: Option<String> },
    /// Show the ports of one unit, or of all
    Ports { unit: Option<String> },
    /// Show the state that the operations of one unit declare, or of all
    State { unit: Option<String> },
    /// Show the moves of the next cycle, with their values
    Buses,
    /// Show the results, the jump and the hardware loop in flight
    Flight,
    /// Show an area of memory
    #[command(visible_alias = "x")]
    Memory {
        area: String,
        #[arg(skip)]
        format: Format,
    },
    /// Write an area of memory to a file
    Dump { area: String, file: PathBuf },
    /// Show instructions from a place on, or around the next one
    Disassemble {
        place: Option<String>,
        #[arg(default_value_t = 10)]
        count: u32,
    },
    /// Show the source around the present line
    #[command(visible_alias = "l")]
    List,
    /// Show the use of the machine so far
    Utilisation,
    /// Show the cycles so far by function and line
    Profile,
    /// Run the commands in a file
    Source { file: PathBuf },
    /// Leave
    #[command(visible_aliases = ["q", "exit"])]
    Quit,
}

/// What a line asks for.
pub enum Request {
    Nothing,
    Help(String),
    Command(Command),
}

/// Words are quoted as in a shell, and `#` starts a comment.
pub fn parse(line: &str) -> anyhow::Result<Request> {
    let mut words = shlex::split(line).context("a quotation is not closed")?;
    let is_info = words.len() > 1 && matches!(words[0].as_str(), "i" | "inf" | "info");
    if is_info {
        words.remove(0);
    }
    if words.is_empty() {
        return Ok(Request::Nothing);
    }
    let mut suffix = words[0].find('/').map(|at| words[0].split_off(at));
    let typed = words[0].clone();
    if is_info {
        let meant = INFO.iter().find(|(word, least, _)| word.starts_with(&typed) && typed.len() >= *least);
        words[0] = meant.map_or(typed.clone(), |(_, _, command)| (*command).into());
    } else if let Some((_, meaning)) = FALSE_FRIENDS.iter().find(|(words, _)| words.contains(&typed.as_str())) {
        bail!("`{typed}` is gdb's {meaning}, which this debugger does not have; `help` lists the commands");
    }
    // `print /x` is `print/x`, while other commands may take a path.
    if suffix.is_none() && words.get(1).is_some_and(|word| word.starts_with('/')) && takes_format(&typed) {
        suffix = Some(words.remove(1));
    }
    let mut command = match Command::try_parse_from(words) {
        Ok(command) => command,
        Err(usage) if usage.use_stderr() => bail!("{}", usage.to_string().trim_end()),
        Err(help) => return Ok(Request::Help(help.to_string())),
    };
    // gdb's `info line` and `info locals` are no listing.
    let is_shown = command.only_shows() && !matches!(command, Command::List if typed.len() < 3);
    ensure!(!is_info || is_shown, "there is no `info {typed}`; try registers, ports, breakpoints or stack");
    match (&mut command, suffix) {
        (_, None) => {}
        (Command::Print { format, .. } | Command::Memory { format, .. }, Some(suffix)) => {
            *format = suffix[1..].parse()?
        }
        (_, Some(suffix)) => bail!("`{typed}` takes no `{suffix}`; only `print` and `x` have formats"),
    }
    Ok(Request::Command(command))
}

fn takes_format(word: &str) -> bool {
    matches!(Command::try_parse_from([word, "0"]), Ok(Command::Print { .. } | Command::Memory { .. }))
}

impl Command {
    fn only_shows(&self) -> bool {
        use Command::*;
        matches!(self, Breakpoints | Where | Backtrace | Print { .. } | Registers { .. } | Ports { .. } | Buses)
            || matches!(self, State { .. } | Flight | Memory { .. } | Disassemble { .. } | List | Utilisation | Profile)
    }

    /// Whether an empty line does it again. As in gdb, that never sets, removes, writes or restarts anything.
    pub fn repeats(&self) -> bool {
        use Command::*;
        self.only_shows() || matches!(self, Continue | Step { .. } | Next | Finish | Back { .. } | ReverseContinue)
    }
}
