//! The manual is true: the tour's commands do what it says, and links lead somewhere.

use std::path::Path;

use tram_adf::{Machine, Signature};

use crate::harness::{Outcome, Sandbox, repository};

/// What the tour asks the reader to do in the designer, each time it is opened. The designer's own tests do such edits
/// by clicks.
const DESIGNER_STEPS: [fn(&mut Machine); 2] = [
    |machine| {
        machine.add_bus("B2");
        machine.add_bus("B3");
        machine.connect_fully();
    },
    |machine| {
        let alu = machine.find_unit("ALU").unwrap();
        machine.add_operation(alu, &Signature::new("CRC_BIT", &[32], &[32], 1)).unwrap();
    },
];

/// Whether `line` is `pattern`, in which `…` stands for any text.
fn matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once('…') {
        None => pattern == line,
        Some((start, rest)) => line
            .strip_prefix(start)
            .is_some_and(|line| (0..=line.len()).any(|at| line.get(at..).is_some_and(|tail| matches(rest, tail)))),
    }
}

pub fn shell(sandbox: &Sandbox, command: &str) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_tram")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let outcome = Outcome::of(sandbox.command("bash").args(["-c", command]).env("PATH", path));
    let output = outcome.stdout + &outcome.stderr;
    assert_eq!(outcome.status, 0, "$ {command}\n{output}");
    output
}

/// Saves a chapter's listings, and has `run` run its commands, whose output must have the lines that it shows.
pub fn follow(chapter: &str, sandbox: &Sandbox, mut run: impl FnMut(&str) -> String) {
    let text = std::fs::read_to_string(repository(chapter)).unwrap();
    let pieces: Vec<&str> = text.split("```").collect();
    for [prose, block] in pieces.as_chunks().0 {
        let (language, body) = block.split_once('\n').unwrap();
        if language != "console" {
            let (_, name) = prose.rsplit_once("Save this as `").expect("a listing says where it goes");
            sandbox.write(name.trim_end().trim_end_matches("`:"), body);
            continue;
        }
        for step in format!("\n{}", body.replace("\\\n", "")).split("\n$ ").skip(1) {
            let mut lines = step.lines();
            let command = lines.next().unwrap();
            let output = run(command);
            for pattern in lines {
                assert!(output.lines().any(|line| matches(pattern, line)), "no `{pattern}` in\n$ {command}\n{output}");
            }
        }
    }
}

#[test]
fn the_tour_works_and_each_step_saves_cycles() {
    let sandbox = Sandbox::new();
    let mut designer_steps = DESIGNER_STEPS.iter();
    let mut cycles = Vec::new();
    follow("docs/tour.md", &sandbox, |command| {
        if command.starts_with("tram designer mine.adf") {
            let (mut machine, _) = Machine::load(sandbox.path("mine.adf")).unwrap();
            designer_steps.next().unwrap()(&mut machine);
            machine.save(sandbox.path("mine.adf")).unwrap();
            return String::new();
        }
        let output = shell(&sandbox, command);
        if command.starts_with("tram run") {
            let (count, _) = output.lines().find_map(|line| line.split_once(" cycles, ")).unwrap();
            cycles.push(count.replace(',', "").parse::<u64>().unwrap());
        }
        output
    });
    assert!(matches!(cycles[..], [first, wider, custom] if first > wider && wider > custom), "{cycles:?}");
    assert_eq!(sandbox.read("rtl/cycles.txt").trim(), cycles[2].to_string());
}

/// The name by which a link refers to a Markdown heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().replace(' ', "-").to_lowercase()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = repository("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "ARCHITECTURE.md", "benchmarks/chstone/README.md"].map(repository);
    let mut broken = Vec::new();
    for page in docs.chain(others).filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !target.exists() || !(heading.is_empty() || std::fs::read_to_string(&target).is_ok_and(has_heading)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
