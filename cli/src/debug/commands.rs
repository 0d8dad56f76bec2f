//! Carries out the console's commands.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering;

use anyhow::{Context, bail, ensure};
use tram_program::Location;
use tram_sim::{Area, Breakpoint, Debugger, Motion, Pause, SourceLines, with_condition};
use tram_source::{Stride, Style, assigned_place};
use tram_support::{Files, OutputKind, Source, write_atomic};

use super::format::{Format, examine, show, show_all};
use super::syntax::{self, Command, Request};
use super::{frames, views};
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
    Listing(Location),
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

    pub fn simulator(&self) -> &tram_sim::Simulator {
        self.debugger.simulator()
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
        let has_marks = self.debugger.simulator().program().source.has_marks();
        match command {
            Command::Continue => self.go(Motion::CONTINUE, 1),
            Command::Run => self.go(Motion::Rerun, 1),
            Command::Start => {
                self.debugger.break_at_main()?;
                self.go(Motion::Rerun, 1)
            }
            Command::Step { cycles: None } if has_marks => self.go(Motion::Step(Stride::Into), 1),
            Command::Step { cycles } => self.go(Motion::Forward(cycles.unwrap_or(1)), 1),
            Command::Stepi { cycles } => self.go(Motion::Forward(cycles), 1),
            Command::Into { lines } => self.go(Motion::Step(Stride::Into), lines),
            Command::Next { lines } => self.go(Motion::NEXT, lines),
            Command::Finish => self.go(Motion::FINISH, 1),
            Command::ReverseStep { cycles: None } if has_marks => self.go(Motion::StepBack(Stride::Into), 1),
            Command::ReverseStep { cycles } => self.go(Motion::Backward(cycles.unwrap_or(1)), 1),
            Command::Back { cycles } => self.go(Motion::Backward(cycles), 1),
            Command::ReverseInto { lines } => self.go(Motion::StepBack(Stride::Into), lines),
            Command::ReverseNext { lines } => self.go(Motion::StepBack(Stride::Over), lines),
            Command::ReverseFinish => self.go(Motion::StepBack(Stride::Out), 1),
            Command::ReverseContinue => self.go(Motion::REVERSE, 1),
            Command::Goto { cycle } => self.go(Motion::GoTo(cycle), 1),
            Command::Frame { level } => self.select(level.unwrap_or(self.debugger.selected())),
            Command::Up { levels } => {
                // As in gdb, a count may reach past the outermost frame.
                let (own, outermost) = (self.debugger.selected(), self.debugger.scene().frames().len() - 1);
                self.select(own.saturating_add(levels).min(outermost.max(own + 1)))
            }
            Command::Down { levels } => {
                ensure!(self.debugger.selected() > 0, "frame 0 is the innermost");
                self.select(self.debugger.selected().saturating_sub(levels))
            }
            Command::Set { assignment } => {
                let text = ["var ", "variable "]
                    .iter()
                    .find_map(|word| assignment.strip_prefix(word))
                    .filter(|it| !it.starts_with('='));
                ensure!(
                    self.debugger.assign(text.unwrap_or(&assignment))?,
                    "`set` takes an assignment, such as `n = 5`"
                );
                Ok(String::new())
            }
            Command::Print { what, format } => {
                let place = assigned_place(&what)
                    .map(|place| self.debugger.assign(&what).map(|_| place))
                    .transpose()?
                    .unwrap_or(&what);
                Ok(format!("{place} = {}\n", self.value(place, format)?))
            }
            Command::Source { file } => self.script(&file).map(|()| String::new()),
            Command::Quit => {
                self.has_quit = true;
                Ok(String::new())
            }
            Command::Break { ref place } | Command::Tbreak { ref place } => {
                let (place, condition) = with_condition(place);
                let number = self.debugger.add_if(self.debugger.find_place(place)?, condition)?;
                if matches!(command, Command::Tbreak { .. }) {
                    self.debugger.make_temporary(number);
                }
                let mut answer = frames::breakpoint(&self.debugger, number);
                // To gdb, a bare number is a line.
                if place.parse::<u32>().is_ok() && self.debugger.simulator().program().source.has_marks() {
                    answer += &format!("{place} is taken as an address; for a line, write FILE:{place}\n");
                }
                Ok(answer)
            }
            Command::Watch { what } => {
                let (what, condition) = with_condition(&what);
                let number = self.debugger.add_if(self.debugger.find_watch(what)?, condition)?;
                Ok(frames::breakpoint(&self.debugger, number))
            }
            Command::Condition { text } => {
                let (number, condition) =
                    text.split_once(' ').map_or((&text[..], None), |(number, rest)| (number, Some(rest.trim())));
                let number = number.parse().ok().with_context(|| format!("`{number}` is no number of a breakpoint"))?;
                self.debugger.set_condition(number, condition)?;
                Ok(frames::breakpoint(&self.debugger, number))
            }
            Command::Delete { numbers } => {
                match numbers[..] {
                    [] => self.debugger.clear(),
                    _ => self.debugger.remove(&numbers)?,
                }
                Ok(String::new())
            }
            Command::Memory { area, format } => self.memory(&area, format),
            Command::List { place: None } => self.list(None),
            Command::List { place: Some(place) } => {
                let location = self.debugger.find_place(&place)?.location(self.debugger.simulator());
                self.list(Some(location.with_context(|| format!("`{place}` has no source line"))?))
            }
            other => self.show(other),
        }
    }

    /// Makes a motion so many times, unless something else pauses it.
    fn go(&mut self, motion: Motion, times: u64) -> anyhow::Result<String> {
        let mut pauses = (0..times).map(|_| self.debugger.go(motion, &mut self.output, self.interrupt.flag()));
        let reason = match pauses.find(|pause| !matches!(pause, Pause::Arrived)) {
            Some(Pause::Breakpoint(number)) => frames::hit(&self.debugger, number),
            Some(Pause::Fault(fault)) => format!("the next cycle fails: {:#}\n", explain(fault)),
            Some(Pause::Start) => "at the start\n".into(),
            Some(Pause::Cancelled) => "interrupted\n".into(),
            _ => String::new(),
        };
        Ok(reason + &frames::position(&self.debugger, &self.sources))
    }

    fn select(&mut self, level: usize) -> anyhow::Result<String> {
        self.debugger.select(level)?;
        Ok(frames::selected(&self.debugger, &self.sources))
    }

    fn show(&mut self, command: Command) -> anyhow::Result<String> {
        let (debugger, simulator, scene) = (&self.debugger, self.debugger.simulator(), self.debugger.scene());
        let context = scene.context();
        Ok(match command {
            Command::Breakpoints => {
                debugger.breakpoints().keys().map(|&number| frames::breakpoint(debugger, number)).collect()
            }
            Command::Whatis { what } => format!("type = {}\n", context.type_name(&scene.value_of(&what)?)),
            Command::Ptype { what } => format!("type = {}\n", context.type_definition(&scene.value_of(&what)?)),
            Command::Locals => frames::variables(&context, &context.locals(), "locals"),
            Command::Args => frames::variables(&context, &context.arguments(), "arguments"),
            Command::Globals => frames::variables(&context, &context.globals(), "globals"),
            Command::Registers { file } => views::registers(simulator, file.as_deref())?,
            Command::Ports { unit } => views::ports(simulator, unit.as_deref())?,
            Command::State { unit } => views::state(simulator, unit.as_deref())?,
            Command::Backtrace => frames::backtrace(debugger),
            Command::Buses => views::buses(simulator),
            Command::Flight => views::flight(simulator),
            Command::Dump { area, file } => {
                // A later dump may replace an earlier one.
                self.files.clone().claim(&file, OutputKind::Result)?;
                write_atomic(file, simulator.dump(scene.find_area(&area)?)?)?;
                String::new()
            }
            Command::Disassemble { place, count } => {
                let first = place.map(|place| simulator.find_code(&place)).transpose()?.map(|addresses| addresses[0]);
                views::disassembly(simulator, first.unwrap_or(simulator.pc().saturating_sub(count / 3)), count)
            }
            Command::Utilisation => tables::utilisation(simulator),
            Command::Profile => tables::profile(simulator),
            _ => frames::position(debugger, &self.sources),
        })
    }

    fn value(&self, what: &str, format: Format) -> anyhow::Result<String> {
        let simulator = self.debugger.simulator();
        ensure!(format.count.is_none(), "`print` takes no count, but `x` does");
        let scene = self.debugger.scene();
        // A size asks for lanes, which only the machine's places have.
        let Some(place) =
            scene.machine_place(what).or_else(|| format.size.and_then(|_| simulator.find_watch(what).ok()))
        else {
            ensure!(
                format.size.is_none() && format.style != Some(Style::Instruction),
                "an expression takes no size, and `/i` goes with `x`"
            );
            return Ok(scene.print(what, format.style)?);
        };
        if format == Format::default() {
            return Ok(views::watched(simulator, &place));
        }
        let style = format.style.unwrap_or(Style::Hexadecimal);
        match (place.value(simulator), &place, format.size) {
            (Some(number), _, None) if number.width() <= 64 || matches!(style, Style::Hexadecimal | Style::Padded) => {
                show(style, number)
            }
            (Some(number), _, size) => show_all(style, number.lanes(8 * size.unwrap_or(WORD) as u32)),
            (None, &Breakpoint::State(unit, storage, _), _) => show_all(style, simulator.entries(unit, storage)),
            _ => bail!("`{what}` is no single number; show its parts, as with `x/8dw {what}`"),
        }
    }

    fn memory(&mut self, place: &str, format: Format) -> anyhow::Result<String> {
        let simulator = self.debugger.simulator();
        let (count, style) = (format.count.unwrap_or(1), format.style.unwrap_or(self.examined.0));
        let in_space = |area: Area, address: u64| format!("{}:{address}", simulator.machine().spaces[area.space].name);
        let (text, next) = if format == Format::default() {
            let area = simulator.sized(self.debugger.scene().find_area(place)?, PAGE);
            (views::memory(simulator, area), in_space(area, area.address + area.size.min(views::MOST_SHOWN)))
        } else if style == Style::Instruction {
            let first = if place == "$pc" { simulator.pc() } else { simulator.find_code(place)?[0] };
            let count = u32::try_from(count)?;
            (views::disassembly(simulator, first, count), simulator.address_text(first.saturating_add(count)))
        } else {
            let size = format.size.unwrap_or(match (style, self.examined.1) {
                (Style::Character | Style::String, _) => 1,
                (Style::Float, ..WORD) => WORD,
                (_, last) => last,
            });
            let area = self.debugger.scene().find_area(place)?;
            let (text, end) = examine(simulator, area, count, style, size)?;
            self.examined.1 = size;
            (text, in_space(area, end))
        };
        self.examined.0 = style;
        self.sequel = Some(Sequel::Command(Command::Memory { area: next, format }));
        Ok(text)
    }

    fn list(&mut self, middle: Option<Location>) -> anyhow::Result<String> {
        let (text, next) = frames::listing(&self.debugger, &self.sources, middle)?;
        self.sequel = Some(Sequel::Listing(next));
        Ok(text)
    }
}
