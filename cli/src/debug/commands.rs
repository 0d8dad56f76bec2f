//! Carries out the console's commands.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::{bail, ensure};
use tram_sim::{Area, Breakpoint, Debugger, Motion, Pause, SourceLines};
use tram_support::{Files, OutputKind, Source, write_atomic};

use super::format::{Format, Style, examine};
use super::syntax::{self, Command, Request};
use super::views;
use crate::interrupt::Interrupt;
use crate::sim::{ProgramOutput, explain, tables};

/// Scripts can run scripts, to this depth.
const DEEPEST_SCRIPT: u32 = 16;

/// The size of what `x` shows first, in minimum addressable units.
const WORD: u64 = 4;

/// The size of an area that is shown as a table, and named by its address alone.
const PAGE: u64 = 64;

pub struct Console {
    debugger: Debugger,
    interrupt: Interrupt,
    /// What `dump` must not replace.
    files: Files,
    sources: SourceLines,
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

impl Console {
    pub fn new(debugger: Debugger, interrupt: Interrupt, files: Files) -> Self {
        Self {
            sources: SourceLines::read(debugger.simulator().program()),
            debugger,
            interrupt,
            files,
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
        match command {
            Command::Continue => self.go(Motion::CONTINUE),
            Command::Run => self.go(Motion::Rerun),
            Command::Step { cycles } => self.go(Motion::Forward(cycles)),
            Command::Next => self.go(Motion::NextLine),
            Command::Finish => self.go(Motion::Finish),
            Command::Back { cycles } => self.go(Motion::Backward(cycles)),
            Command::ReverseContinue => self.go(Motion::REVERSE),
            Command::Goto { cycle } => self.go(Motion::GoTo(cycle)),
            Command::Source { file } => self.script(&file).map(|()| String::new()),
            Command::Quit => {
                self.has_quit = true;
                Ok(String::new())
            }
            Command::Break { place } => {
                let number = self.debugger.break_at(&place)?;
                Ok(self.breakpoint(number))
            }
            Command::Watch { what } => {
                let number = self.debugger.add(self.debugger.simulator().find_watch(&what)?)?;
                Ok(self.breakpoint(number))
            }
            Command::Delete { numbers } => {
                match numbers[..] {
                    [] => self.debugger.clear(),
                    _ => self.debugger.remove(&numbers)?,
                }
                Ok(String::new())
            }
            Command::Memory { area, format } => self.memory(&area, format),
            Command::List => self.list(None),
            other => self.show(other),
        }
    }

    fn go(&mut self, motion: Motion) -> anyhow::Result<String> {
        let pause = self.debugger.go(motion, &mut self.output, self.interrupt.flag());
        let simulator = self.debugger.simulator();
        let reason = match pause {
            Pause::Breakpoint(number) => views::hit(simulator, number, &self.debugger.breakpoints()[&number]),
            Pause::Fault(fault) => format!("the next cycle fails: {:#}\n", explain(fault)),
            Pause::Start => "at the start\n".into(),
            Pause::Cancelled => "interrupted\n".into(),
            _ => String::new(),
        };
        Ok(reason + &views::position(simulator, &self.sources))
    }

    fn show(&mut self, command: Command) -> anyhow::Result<String> {
        let simulator = self.debugger.simulator();
        Ok(match command {
            Command::Breakpoints => self.debugger.breakpoints().keys().map(|&number| self.breakpoint(number)).collect(),
            Command::Print { what, format } => format!("{what} = {}\n", self.value(&what, format)?),
            Command::Registers { file } => views::registers(simulator, file.as_deref())?,
            Command::Ports { unit } => views::ports(simulator, unit.as_deref())?,
            Command::State { unit } => views::state(simulator, unit.as_deref())?,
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
            _ => views::position(simulator, &self.sources),
        })
    }

    fn breakpoint(&self, number: u32) -> String {
        views::breakpoint(self.debugger.simulator(), number, &self.debugger.breakpoints()[&number])
    }

    fn value(&self, what: &str, format: Format) -> anyhow::Result<String> {
        let simulator = self.debugger.simulator();
        let place = simulator.find_watch(what)?;
        ensure!(format.count.is_none(), "`print` takes no count, but `x` does");
        if format == Format::default() {
            return Ok(views::watched(simulator, &place));
        }
        let style = format.style.unwrap_or(Style::Hexadecimal);
        match (place.value(simulator), &place, format.size) {
            (Some(number), _, None) if number.width() <= 64 || style == Style::Hexadecimal => style.show(number),
            (Some(number), _, size) => style.show_all(number.lanes(8 * size.unwrap_or(WORD) as u32)),
            (None, &Breakpoint::State(unit, storage, _), _) => style.show_all(simulator.entries(unit, storage)),
            _ => bail!("`{what}` is no single number; show its parts, as with `x/8dw {what}`"),
        }
    }

    fn memory(&mut self, place: &str, format: Format) -> anyhow::Result<String> {
        let simulator = self.debugger.simulator();
        let (count, style) = (format.count.unwrap_or(1), format.style.unwrap_or(self.examined.0));
        let in_space = |area: Area, address: u64| format!("{}:{address}", simulator.machine().spaces[area.space].name);
        let (text, next) = if format == Format::default() {
            let area = simulator.find_sized_area(place, PAGE)?;
            (views::memory(simulator, area), in_space(area, area.address + area.size.min(views::MOST_SHOWN)))
        } else if style == Style::Instruction {
            let (first, count) = (simulator.find_code(place)?[0], u32::try_from(count)?);
            (views::disassembly(simulator, first, count), simulator.address_text(first.saturating_add(count)))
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
        let (text, next) = views::listing(self.debugger.simulator(), &self.sources, middle)?;
        self.sequel = Some(Sequel::Listing(next));
        Ok(text)
    }
}
