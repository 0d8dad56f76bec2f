//! Carries out the console's commands.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::{Context, bail, ensure};
use tram_program::parse_endpoint;
use tram_sim::{Area, Breakpoint, Debugger, Pause};
use tram_support::{Files, OutputKind, Source, write_atomic};

use super::format::{Format, Style, examine};
use super::syntax::{self, Command, Request};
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

pub struct Console {
    debugger: Debugger,
    interrupt: Interrupt,
    /// What `dump` must not replace.
    files: Files,
    sources: Sources,
    output: ProgramOutput,
    script_depth: u32,
    has_quit: bool,
    /// What an empty line does.
    sequel: Option<Sequel>,
    /// The style and the size of the last `x/FMT`, which are those of the next unless it has its own.
    examined: (Style, u64),
}

enum Sequel {
    Command(Command),
    /// The source around this line.
    Listing(u32),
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
    pub fn new(debugger: Debugger, interrupt: Interrupt, files: Files) -> Self {
        Self {
            debugger,
            interrupt,
            files,
            sources: Sources::default(),
            output: ProgramOutput::default(),
            script_depth: 0,
            has_quit: false,
            sequel: None,
            examined: (Style::Hexadecimal, WORD),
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
        self.files.read([path])?;
        self.script_depth += 1;
        let outcome = (1..).zip(source.text().lines()).try_for_each(|(number, line)| {
            self.line(line).inspect_err(|_| crate::report::note(format_args!("in {}, line {number}:", path.display())))
        });
        self.script_depth -= 1;
        self.sequel = None;
        outcome
    }

    /// Runs one command.
    pub fn line(&mut self, line: &str) -> anyhow::Result<()> {
        self.sequel = None;
        match syntax::parse(line) {
            _ if self.has_quit => Ok(()),
            Ok(Request::Nothing) => Ok(()),
            Ok(Request::Help(text)) => Ok(write!(io::stdout(), "{text}")?),
            Ok(Request::Command(command)) => self.run(command),
            Err(error) => Err(error),
        }
    }

    /// Does the last command again, if it is one that repeats. `x` and `list` go on from where they ended.
    pub fn repeat(&mut self) -> anyhow::Result<()> {
        match self.sequel.take() {
            Some(Sequel::Command(command)) => self.run(command),
            Some(Sequel::Listing(line)) => Ok(write!(io::stdout(), "{}", self.list(Some(line))?)?),
            None => Ok(()),
        }
    }

    fn run(&mut self, command: Command) -> anyhow::Result<()> {
        self.interrupt.flag().store(false, Ordering::Relaxed);
        self.sequel = command.repeats().then(|| Sequel::Command(command.clone()));
        let text = self.perform(command);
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
            Command::Run => match debugger.go_to(0, &mut self.output, cancel) {
                Pause::Cancelled => Pause::Cancelled,
                _ => debugger.forward(u64::MAX, &mut self.output, cancel),
            },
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
            Command::Delete { numbers } => return self.delete(numbers),
            Command::Memory { area, format } => return self.memory(&area, format),
            Command::List => return self.list(None),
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
            Command::Print { what, format } => format!("{what} = {}\n", self.value(&what, format)?),
            Command::Registers { file } => views::registers(simulator, file.as_deref())?,
            Command::Ports { unit } => views::ports(simulator, unit.as_deref())?,
            Command::Backtrace => views::backtrace(&self.debugger),
            Command::Buses => views::buses(simulator),
            Command::Flight => views::flight(simulator),
            Command::Dump { area, file } => {
                // A later dump may replace an earlier one.
                self.files.clone().claim(&file, OutputKind::Result)?;
                write_atomic(file, simulator.dump(simulator.find_area(&area)?)?)?;
                String::new()
            }
            Command::Disassemble { place, count } => {
                let first = place.map(|place| simulator.find_code(&place)).transpose()?.map(|addresses| addresses[0]);
                views::disassembly(simulator, first.unwrap_or(simulator.pc().saturating_sub(count / 3)), count)
            }
            Command::Utilisation => tables::utilisation(simulator),
            Command::Profile => tables::profile(simulator),
            _ => views::position(simulator, &mut self.sources),
        })
    }

    fn add(&mut self, breakpoint: Breakpoint) -> anyhow::Result<String> {
        let number = self.debugger.add(breakpoint)?;
        Ok(views::breakpoint(self.debugger.simulator(), number, &self.debugger.breakpoints()[&number]))
    }

    fn delete(&mut self, mut numbers: Vec<u32>) -> anyhow::Result<String> {
        let known = self.debugger.breakpoints();
        if let Some(number) = numbers.iter().find(|number| !known.contains_key(number)) {
            bail!("there is no breakpoint {number}");
        } else if numbers.is_empty() {
            numbers.extend(known.keys());
        }
        numbers.into_iter().for_each(|number| _ = self.debugger.remove(number));
        Ok(String::new())
    }

    fn value(&self, what: &str, format: Format) -> anyhow::Result<String> {
        let (simulator, place) = (self.debugger.simulator(), self.watchable(what)?);
        ensure!(format.count.is_none() && format.size.is_none(), "`print` takes no count or size, but `x` does");
        let Some(style) = format.style else { return Ok(views::watched(simulator, &place)) };
        let number = match place {
            Breakpoint::Value(endpoint) => Some((simulator.value(endpoint), simulator.machine().width(endpoint))),
            Breakpoint::Memory(area) => views::as_number(simulator, area)?,
            _ => None,
        };
        let (value, width) =
            number.with_context(|| format!("`{what}` is no single number; show its parts, as with `x/8dw {what}`"))?;
        style.show(value, width)
    }

    fn memory(&mut self, place: &str, format: Format) -> anyhow::Result<String> {
        let simulator = self.debugger.simulator();
        let (count, style) = (format.count.unwrap_or(1), format.style.unwrap_or(self.examined.0));
        let in_space = |area: Area, address: u64| format!("{}:{address}", simulator.machine().spaces[area.space].name);
        let (text, next) = if format == Format::default() {
            let area = self.area(place, PAGE)?;
            (views::memory(simulator, area), in_space(area, area.address + area.size.min(views::MOST_SHOWN)))
        } else if style == Style::Instruction {
            let (first, count) = (simulator.find_code(place)?[0], u32::try_from(count)?);
            (views::disassembly(simulator, first, count), first.saturating_add(count).to_string())
        } else {
            let size = format.size.unwrap_or(match (style, self.examined.1) {
                (Style::Character | Style::String, _) => 1,
                (Style::Float, ..WORD) => WORD,
                (_, last) => last,
            });
            let area = simulator.find_area(place)?;
            let (text, end) = examine(simulator, area, count, style, size)?;
            self.examined.1 = size;
            (text, in_space(area, end))
        };
        self.examined.0 = style;
        self.sequel = Some(Sequel::Command(Command::Memory { area: next, format }));
        Ok(text)
    }

    fn list(&mut self, middle: Option<u32>) -> anyhow::Result<String> {
        let (text, next) = views::listing(self.debugger.simulator(), &mut self.sources, middle)?;
        self.sequel = Some(Sequel::Listing(next));
        Ok(text)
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
