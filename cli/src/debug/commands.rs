//! The console's commands.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, bail};
use clap::Parser;
use tram_program::parse_endpoint;
use tram_sim::{Area, Breakpoint, Debugger, Pause};
use tram_support::{Source, write_atomic};

use super::views;
use crate::interrupt::Interrupt;
use crate::sim::{explain, tables};
use crate::sources::Sources;

/// Scripts can run scripts, to this depth.
const DEEPEST_SCRIPT: u32 = 16;

/// The size of an area that is named by its address alone, in minimum addressable units.
const WORD: u64 = 4;

/// The same, when it is shown as a table.
const PAGE: u64 = 64;

#[derive(Parser)]
#[command(multicall = true, infer_subcommands = true, help_template = "{about-with-newline}\n{usage}\n\n{all-args}")]
#[command(about = "A command can be cut short. A place is an address, a function, a label or FILE:LINE. An area is\n\
    SYMBOL[+OFFSET][,SIZE] or [SPACE:]ADDRESS[,SIZE].")]
enum Command {
    /// Pause before an instruction
    #[command(visible_alias = "b")]
    Break { place: String },
    /// Pause when a register, a port or an area changes
    Watch { what: String },
    /// List the breakpoints and watches
    Breakpoints,
    /// Remove one of them, or all
    #[command(visible_alias = "d")]
    Delete { number: Option<u32> },
    /// Run to the next breakpoint, or the end
    #[command(visible_aliases = ["c", "run"])]
    Continue,
    /// Run some cycles
    #[command(visible_aliases = ["s", "si", "stepi"])]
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
    /// Show a register, a port or an area as a number
    #[command(visible_alias = "p")]
    Print { what: String },
    /// Show one register file, or all
    Registers { file: Option<String> },
    /// Show the ports of one unit, or of all
    Ports { unit: Option<String> },
    /// Show the moves of the next cycle, with their values
    Buses,
    /// Show the results, the jump and the hardware loop in flight
    Flight,
    /// Show an area of memory
    #[command(visible_alias = "x")]
    Memory { area: String },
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

pub struct Console {
    debugger: Debugger,
    interrupt: Interrupt,
    sources: Sources,
    output: ProgramOutput,
    script_depth: u32,
    has_quit: bool,
}

/// Standard output, for the program, knowing whether it has left a line unfinished.
#[derive(Default)]
struct ProgramOutput {
    is_mid_line: bool,
}

impl Write for ProgramOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&last| last != b'\n');
        io::stdout().write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

impl Console {
    pub fn new(debugger: Debugger, interrupt: Interrupt) -> Self {
        Self {
            debugger,
            interrupt,
            sources: Sources::default(),
            output: ProgramOutput::default(),
            script_depth: 0,
            has_quit: false,
        }
    }

    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// Runs the commands of a file, up to the first that fails.
    pub fn script(&mut self, path: &Path) -> anyhow::Result<()> {
        if self.script_depth == DEEPEST_SCRIPT {
            bail!("scripts run one another more than {DEEPEST_SCRIPT} deep");
        }
        let source = Source::read(path)?;
        self.script_depth += 1;
        let outcome = (1..).zip(source.text().lines()).try_for_each(|(number, line)| {
            self.line(line).inspect_err(|_| crate::report::note(format_args!("in {}, line {number}:", path.display())))
        });
        self.script_depth -= 1;
        outcome
    }

    /// Runs one command. Words are quoted as in a shell, and `#` starts a comment.
    pub fn line(&mut self, line: &str) -> anyhow::Result<()> {
        let mut words = shlex::split(line).context("a quotation is not closed")?;
        // As in gdb's `info registers`.
        if words.len() > 1 && matches!(words[0].as_str(), "i" | "info") {
            words.remove(0);
        }
        if words.is_empty() || self.has_quit {
            return Ok(());
        }
        self.interrupt.flag().store(false, Ordering::Relaxed);
        let text = match Command::try_parse_from(words) {
            Ok(command) => self.perform(command),
            Err(usage) if usage.use_stderr() => bail!("{}", usage.to_string().trim_end()),
            Err(help) => Ok(help.to_string()),
        };
        if std::mem::take(&mut self.output.is_mid_line) {
            writeln!(io::stdout())?;
        }
        Ok(write!(io::stdout(), "{}", text?)?)
    }

    /// Gives the text to show.
    fn perform(&mut self, command: Command) -> anyhow::Result<String> {
        let (debugger, cancel) = (&mut self.debugger, self.interrupt.flag());
        let pause = match command {
            Command::Continue => debugger.forward(u64::MAX, &mut self.output, cancel),
            Command::Step { cycles } => debugger.forward(cycles, &mut self.output, cancel),
            Command::Next => debugger.next_line(&mut self.output, cancel),
            Command::Finish => debugger.finish(&mut self.output, cancel),
            Command::Back { cycles } => debugger.backward(cycles, cancel),
            Command::ReverseContinue => debugger.backward(u64::MAX, cancel),
            Command::Goto { cycle } => debugger.go_to(cycle, &mut self.output, cancel),
            Command::Source { file } => return self.script(&file).map(|()| String::new()),
            Command::Quit => {
                self.has_quit = true;
                return Ok(String::new());
            }
            Command::Break { place } => {
                return self.add(Breakpoint::Code(self.debugger.simulator().find_code(&place)?));
            }
            Command::Watch { what } => return self.add(self.watchable(&what)?),
            Command::Delete { number } => return self.delete(number),
            other => return self.show(other),
        };
        let simulator = self.debugger.simulator();
        let reason = match pause {
            Pause::Breakpoint(number) => views::hit(simulator, number, &self.debugger.breakpoints()[&number]),
            Pause::Fault(fault) => format!("the next cycle fails: {:#}\n", explain(fault)),
            Pause::Start => "at the start\n".into(),
            Pause::Cancelled => "interrupted\n".into(),
            _ => String::new(),
        };
        Ok(reason + &views::position(simulator, &mut self.sources))
    }

    fn show(&mut self, command: Command) -> anyhow::Result<String> {
        let simulator = self.debugger.simulator();
        Ok(match command {
            Command::Breakpoints => self
                .debugger
                .breakpoints()
                .iter()
                .map(|(&number, it)| views::breakpoint(simulator, number, it))
                .collect(),
            Command::Print { what } => format!("{what} = {}\n", views::watched(simulator, &self.watchable(&what)?)),
            Command::Registers { file } => views::registers(simulator, file.as_deref())?,
            Command::Ports { unit } => views::ports(simulator, unit.as_deref())?,
            Command::Backtrace => views::backtrace(&self.debugger),
            Command::Buses => views::buses(simulator),
            Command::Flight => views::flight(simulator),
            Command::Memory { area } => views::memory(simulator, self.area(&area, PAGE)?),
            Command::Dump { area, file } => {
                write_atomic(file, simulator.dump(simulator.find_area(&area)?)?)?;
                String::new()
            }
            Command::Disassemble { place, count } => {
                let first = place.map(|place| simulator.find_code(&place)).transpose()?.map(|addresses| addresses[0]);
                views::disassembly(simulator, first.unwrap_or(simulator.pc().saturating_sub(count / 3)), count)
            }
            Command::List => views::listing(simulator, &mut self.sources)?,
            Command::Utilisation => tables::utilisation(simulator),
            Command::Profile => tables::profile(simulator),
            _ => views::position(simulator, &mut self.sources),
        })
    }

    fn add(&mut self, breakpoint: Breakpoint) -> anyhow::Result<String> {
        let number = self.debugger.add(breakpoint)?;
        Ok(views::breakpoint(self.debugger.simulator(), number, &self.debugger.breakpoints()[&number]))
    }

    fn delete(&mut self, number: Option<u32>) -> anyhow::Result<String> {
        for number in
            number.map_or_else(|| self.debugger.breakpoints().keys().copied().collect(), |number| vec![number])
        {
            self.debugger.remove(number).with_context(|| format!("there is no breakpoint {number}"))?;
        }
        Ok(String::new())
    }

    /// A register, a port or an area. A symbol of the program may have a dot in its name too.
    fn watchable(&self, text: &str) -> anyhow::Result<Breakpoint> {
        match (parse_endpoint(text, self.debugger.simulator().machine()), self.area(text, WORD)) {
            (Ok(endpoint), _) => Ok(Breakpoint::Value(endpoint)),
            (_, Ok(area)) => Ok(Breakpoint::Memory(area)),
            (Err(error), _) if text.contains('.') => Err(error.into()),
            (_, Err(error)) => Err(error),
        }
    }

    fn area(&self, text: &str, usual_size: u64) -> anyhow::Result<Area> {
        let simulator = self.debugger.simulator();
        let area = simulator.find_area(text)?;
        let room = (simulator.machine().spaces[area.space].max_address - area.address).saturating_add(1);
        Ok(if area.size == 0 { Area { size: usual_size.min(room), ..area } } else { area })
    }
}
