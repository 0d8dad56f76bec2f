//! The source's side of a position as text: frames, lines and variables.

use anyhow::Context as _;
use tram_program::Location;
use tram_sim::{Breakpoint, Debugger, Scene, Simulator, SourceLines};
use tram_source::{Context, Value};

use super::views;

/// The source lines shown on either side of the present one.
const CONTEXT: u32 = 5;

fn at(simulator: &Simulator, location: Location) -> String {
    format!("at {}:{}", simulator.program().source_files[location.file], location.line)
}

fn joined(words: impl IntoIterator<Item = Option<String>>) -> String {
    words.into_iter().flatten().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// As in `in scale (x=3) at fir.c:4`.
fn place(simulator: &Simulator, scene: &Scene, level: usize) -> String {
    let (frame, context) = (&scene.frames()[level], scene.context_of(level));
    joined([
        frame.function.as_ref().map(|name| format!("in {name}")),
        Some(context.argument_list()),
        frame.location.map(|location| at(simulator, location)),
    ])
}

fn source_line(sources: &SourceLines, location: Option<Location>) -> String {
    location.and_then(|it| Some(format!("   {:>5}| {}\n", it.line, sources.line(it)?))).unwrap_or_default()
}

pub fn position(debugger: &Debugger, sources: &SourceLines) -> String {
    let (simulator, scene) = (debugger.simulator(), debugger.scene());
    if let Some(status) = simulator.exit_code() {
        return format!("the program has ended with status {status}, after {} cycles\n", simulator.cycles());
    }
    let heading = joined([Some(format!("cycle {}", simulator.cycles())), Some(place(simulator, &scene, 0))]);
    format!(
        "{heading}\n{}{}",
        source_line(sources, scene.frames()[0].location),
        views::instruction(simulator, simulator.pc())
    )
}

fn describe(simulator: &Simulator, scene: &Scene, level: usize) -> String {
    let frame = &scene.frames()[level];
    let instruction = format!("instruction {}", simulator.address_text(frame.address as u32));
    joined([Some(instruction), Some(place(simulator, scene, level)), frame.is_inlined.then(|| "(inlined)".into())])
}

/// Frames in a row that read the same, as a recursion makes them, share a line.
pub fn backtrace(debugger: &Debugger) -> String {
    let scene = debugger.scene();
    let lines: Vec<_> =
        (0..scene.frames().len()).map(|level| (level, describe(debugger.simulator(), &scene, level))).collect();
    let line = |run: &[(usize, String)]| {
        let repeats = if run.len() > 1 { format!(" ({} times)", run.len()) } else { String::new() };
        format!("#{} {}{repeats}\n", run[0].0, run[0].1)
    };
    lines.chunk_by(|a, b| a.1 == b.1).map(line).collect()
}

pub fn selected(debugger: &Debugger, sources: &SourceLines) -> String {
    let (scene, level) = (debugger.scene(), debugger.selected());
    format!(
        "#{level} {}\n{}",
        describe(debugger.simulator(), &scene, level),
        source_line(sources, scene.frame().location)
    )
}

/// `kind` is what they are called if there are none.
pub fn variables(context: &Context, variables: &[(&str, Value)], kind: &str) -> String {
    let line = |(name, value): &(&str, Value)| format!("{name} = {}\n", context.show_anyway(value, None));
    match variables {
        [] if context.info.has_marks() => format!("no {kind}\n"),
        [] => format!("no {kind}; compile the program with -g or -O0 to see its variables\n"),
        _ => variables.iter().map(line).collect(),
    }
}

/// The source around a line, and the middle of the lines that follow.
pub fn listing(
    debugger: &Debugger,
    sources: &SourceLines,
    middle: Option<Location>,
) -> anyhow::Result<(String, Location)> {
    let here = debugger.scene().frame().location;
    let middle = middle.or(here).context("the next instruction has no source line")?;
    let path = &debugger.simulator().program().source_files[middle.file];
    sources.line(Location { line: 1, ..middle }).with_context(|| format!("cannot read {path}"))?;
    let show = |line| {
        let mark = if Some(Location { line, ..middle }) == here { "=>" } else { "  " };
        Some(format!("{mark} {line:>5}| {}\n", sources.line(Location { line, ..middle })?))
    };
    let lines = middle.line.saturating_sub(CONTEXT)..=middle.line.saturating_add(CONTEXT);
    Ok((lines.filter_map(show).collect(), Location { line: middle.line.saturating_add(2 * CONTEXT + 1), ..middle }))
}

pub fn breakpoint(debugger: &Debugger, number: u32) -> String {
    let (simulator, breakpoint) = (debugger.simulator(), &debugger.breakpoints()[&number]);
    let condition = debugger.condition(number).map(|text| format!("if {text}"));
    let Some((&first, others)) = breakpoint.addresses().split_first() else {
        return joined([Some(watch(debugger, number, breakpoint)), condition]) + "\n";
    };
    let place = match breakpoint {
        Breakpoint::Statement { marks, .. } => {
            let info = &simulator.program().source;
            format!("in {} {}", info.function_name(info.marks[marks[0]].scope), at(simulator, info.marks[marks[0]].at))
        }
        _ => simulator.place(first),
    };
    let head = format!("breakpoint {number}: instruction {}", simulator.address_text(first));
    joined([Some(head), Some(place), (!others.is_empty()).then(|| format!("and {} more", others.len())), condition])
        + "\n"
}

pub fn hit(debugger: &Debugger, number: u32) -> String {
    let what = match debugger.breakpoints().get(&number).filter(|it| it.is_watch()) {
        Some(breakpoint) => watch(debugger, number, breakpoint),
        None => format!("breakpoint {number}"),
    };
    let doubt =
        debugger.condition_problem(number).map(|it| format!("its condition cannot be tested here: {}\n", it.message));
    format!("{what}\n{}", doubt.unwrap_or_default())
}

fn watch(debugger: &Debugger, number: u32, breakpoint: &Breakpoint) -> String {
    let value = debugger.watched_value(number).unwrap_or_else(|| views::watched(debugger.simulator(), breakpoint));
    format!("watch {number}: {} = {value}", breakpoint.subject(debugger.simulator()))
}
