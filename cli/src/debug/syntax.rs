//! From a line to a command. A short form that gdb also has means what it does there, or is refused.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::Parser;
use clap::error::ErrorKind;

use super::format::Format;

/// Words that would cut one of these commands short, with what they stand for in gdb.
const FALSE_FRIENDS: [(&[&str], &str); 4] =
    [(&["u"], "until"), (&["e"], "edit"), (&["di", "dis", "disa"], "disable"), (&["de"], "define or detach")];

/// What `info` shows for each of gdb's words, which may be cut down to so many letters.
const INFO: [(&str, usize, &str); 6] = [
    ("registers", 1, "registers"),
    ("all-registers", 3, "registers"),
    ("breakpoints", 1, "breakpoints"),
    ("watchpoints", 2, "breakpoints"),
    ("stack", 1, "backtrace"),
    ("variables", 2, "globals"),
];

#[derive(Clone, Parser)]
#[command(name = "", no_binary_name = true, infer_subcommands = true)]
#[command(help_template = "{about-with-newline}\n{all-args}")]
#[command(about = "A command can be cut short. A place is an address, a function, a label or FILE:LINE. An area is\n\
    SYMBOL[+OFFSET][,SIZE] or [SPACE:]ADDRESS[,SIZE]. Expressions are C's. `print` and `x` take gdb's formats, as in x/4dw.")]
pub enum Command {
    /// Pause at a place, or with `if EXPRESSION` only where that holds
    #[command(visible_alias = "b", aliases = ["br", "bre", "brea"])]
    Break { place: String },
    /// The same, once
    Tbreak { place: String },
    /// Pause when a variable, a register, a port, a unit's state or an area changes; it takes `if` too
    #[command(alias = "wa")]
    Watch { what: String },
    /// Give a breakpoint a condition, or with only its number take that away
    Condition {
        #[arg(value_name = "NUMBER [EXPRESSION]")]
        text: String,
    },
    /// List the breakpoints and watches
    Breakpoints,
    /// Remove some of them, or all
    #[command(visible_alias = "d")]
    Delete { numbers: Vec<u32> },
    /// Run to the next breakpoint, or the end
    #[command(visible_alias = "c", aliases = ["co", "con"])]
    Continue,
    /// The same, from the start
    #[command(visible_alias = "r")]
    Run,
    /// Run to the start of `main`, from the start
    Start,
    /// As `into` if the program has its variables, and otherwise or with a count as `stepi`
    #[command(visible_alias = "s", aliases = ["st", "ste"])]
    Step { cycles: Option<u64> },
    /// Run some cycles
    #[command(visible_alias = "si")]
    Stepi {
        #[arg(default_value_t = 1)]
        cycles: u64,
    },
    /// Run to the next source line, into calls
    Into {
        #[arg(default_value_t = 1)]
        lines: u64,
    },
    /// Run to the next source line, passing over calls
    #[command(visible_alias = "n")]
    Next {
        #[arg(default_value_t = 1)]
        lines: u64,
    },
    /// Run until the selected frame returns
    Finish,
    /// Go back some cycles
    #[command(visible_aliases = ["rsi", "reverse-stepi"])]
    Back {
        #[arg(default_value_t = 1)]
        cycles: u64,
    },
    /// As `step`, backwards
    #[command(visible_alias = "rs")]
    ReverseStep { cycles: Option<u64> },
    /// As `into`, backwards
    ReverseInto {
        #[arg(default_value_t = 1)]
        lines: u64,
    },
    /// As `next`, backwards
    #[command(visible_alias = "rn")]
    ReverseNext {
        #[arg(default_value_t = 1)]
        lines: u64,
    },
    /// Go back to the call of the selected frame
    ReverseFinish,
    /// Go back to the last breakpoint, or the start
    #[command(visible_alias = "rc")]
    ReverseContinue,
    /// Go to a cycle, in either direction, past any breakpoints
    #[command(alias = "g")]
    Goto { cycle: u64 },
    /// Show the cycle, the source line and the next instruction
    #[command(alias = "wh")]
    Where,
    /// Show the functions that have not returned
    #[command(visible_alias = "bt")]
    Backtrace,
    /// Select a frame by its number, or show the selected one
    #[command(visible_alias = "f")]
    Frame { level: Option<usize> },
    /// Select the frame of the caller
    Up {
        #[arg(default_value_t = 1)]
        levels: usize,
    },
    /// Select the frame of the callee
    Down {
        #[arg(default_value_t = 1)]
        levels: usize,
    },
    /// Show an expression, or a register, a port, a unit's state or an area as a number, or with a size as lanes
    #[command(visible_alias = "p", alias = "pr")]
    Print {
        what: String,
        #[arg(skip)]
        format: Format,
    },
    /// Assign to a variable, memory or a register, as in `set n = 5`
    Set { assignment: String },
    /// Show the type of an expression
    Whatis { what: String },
    /// Show the definition of that type
    Ptype { what: String },
    /// Show the locals of the selected frame
    Locals,
    /// Show its arguments
    Args,
    /// Show the global variables
    Globals,
    /// Show one register file, or all
    Registers { file: Option<String> },
    /// Show the ports of one unit, or of all
    Ports { unit: Option<String> },
    /// Show the state that the operations of one unit declare, or of all
    #[command(alias = "sta")]
    State { unit: Option<String> },
    /// Show the moves of the next cycle, with their values
    Buses,
    /// Show the results, the jump and the hardware loop in flight
    Flight,
    /// Show an area of memory, or what an expression points to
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
    /// Show the source around a place, or around the selected frame's line
    #[command(visible_alias = "l")]
    List { place: Option<String> },
    /// Show the use of the machine so far
    Utilisation,
    /// Show the cycles so far by function, caller and line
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

/// Words are quoted as in a shell, and `#` starts a comment. An expression is the rest of its line, as it stands.
pub fn parse(line: &str) -> anyhow::Result<Request> {
    let (first, rest) = first_word(line);
    let is_info = matches!(first, "i" | "inf" | "info") && !first_word(rest).0.is_empty();
    let (typed, mut rest) = if is_info { first_word(rest) } else { (first, rest) };
    if typed.is_empty() && (rest.is_empty() || rest.starts_with('#')) {
        return Ok(Request::Nothing);
    }
    let mut name = typed;
    if is_info {
        let meant = INFO.iter().find(|(word, least, _)| word.starts_with(typed) && typed.len() >= *least);
        name = meant.map_or(typed, |(_, _, command)| command);
    } else if let Some((_, meaning)) = FALSE_FRIENDS.iter().find(|(words, _)| words.contains(&typed)) {
        bail!("`{typed}` is gdb's {meaning}, which this debugger does not have; `help` lists the commands");
    }
    // `print /x` is `print/x`, while other commands may take a path.
    let sample = Command::try_parse_from([name, "0"]).ok();
    let takes_format = matches!(sample, Some(Command::Print { .. } | Command::Memory { .. }));
    let mut suffix = None;
    if let Some(letters) = if takes_format { rest.trim_start() } else { rest }.strip_prefix('/') {
        let (letters, after) = first_word(letters);
        (suffix, rest) = (Some(letters), after);
    }
    let mut words = vec![name.to_owned()];
    match without_comment(rest) {
        text if sample.is_some_and(|it| it.takes_text()) && !matches!(text, "" | "--help") => {
            words.extend(["--".into(), text.into()])
        }
        _ => words.extend(shlex::split(rest).context("a quotation is not closed")?),
    }
    let mut command = match Command::try_parse_from(words) {
        Ok(command) => command,
        Err(usage)
            if usage.kind() == ErrorKind::InvalidSubcommand
                && let Some(advice) = instead_of(typed) =>
        {
            bail!("this debugger does not have gdb's `{typed}`; {advice}")
        }
        Err(usage) if usage.use_stderr() => bail!("{}", usage.to_string().trim_end()),
        Err(help) => return Ok(Request::Help(help.to_string())),
    };
    // gdb's `info line` is no listing.
    let is_shown = command.only_shows() && !matches!(command, Command::List { .. } if typed.len() < 3);
    ensure!(
        !is_info || is_shown,
        "there is no `info {typed}`; try locals, args, registers, ports, breakpoints or stack"
    );
    match (&mut command, suffix) {
        (_, None) => {}
        (Command::Print { format, .. } | Command::Memory { format, .. }, Some(suffix)) => *format = suffix.parse()?,
        (_, Some(suffix)) => bail!("`{typed}` takes no `/{suffix}`; only `print` and `x` have formats"),
    }
    Ok(Request::Command(command))
}

/// What comes nearest to a command that only gdb has.
fn instead_of(command: &str) -> Option<&'static str> {
    Some(match command {
        "until" | "advance" => "use `tbreak PLACE` and `continue`",
        "display" | "undisplay" => "use `print` at each pause, or `watch`",
        "ignore" => "give the breakpoint a `condition`",
        "rwatch" | "awatch" => "`watch` pauses at a change, and nothing pauses at a read",
        "enable" | "disable" | "clear" => "use `delete` and `break`",
        _ => return None,
    })
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| c.is_whitespace() || "/#".contains(c)).unwrap_or(text.len()))
}

/// Double quotes round the whole text go too, since no expression has strings.
fn without_comment(text: &str) -> &str {
    let text = text.split_once(" #").map_or(text, |(before, _)| before).trim();
    text.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(text)
}

impl Command {
    fn takes_text(&self) -> bool {
        use Command::*;
        matches!(self, Break { .. } | Tbreak { .. } | Watch { .. } | Condition { .. } | Print { .. } | Memory { .. })
            || matches!(self, Set { .. } | Whatis { .. } | Ptype { .. })
    }

    fn only_shows(&self) -> bool {
        use Command::*;
        matches!(self, Breakpoints | Where | Backtrace | Print { .. } | Registers { .. } | Ports { .. } | Buses)
            || matches!(
                self,
                State { .. } | Flight | Memory { .. } | Disassemble { .. } | List { .. } | Utilisation | Profile
            )
            || matches!(self, Frame { level: None } | Whatis { .. } | Ptype { .. } | Locals | Args | Globals)
    }

    /// Whether an empty line does it again. As in gdb, that never sets, removes, writes or restarts anything.
    pub fn repeats(&self) -> bool {
        use Command::*;
        self.only_shows()
            || matches!(
                self,
                Continue | Step { .. } | Stepi { .. } | Into { .. } | Next { .. } | Finish | Up { .. } | Down { .. }
            )
            || matches!(
                self,
                Back { .. }
                    | ReverseStep { .. }
                    | ReverseInto { .. }
                    | ReverseNext { .. }
                    | ReverseFinish
                    | ReverseContinue
            )
    }
}
