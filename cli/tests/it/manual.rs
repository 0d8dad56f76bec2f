//! The manual is true: the tour's commands do what it says, its figures hold, and links lead somewhere.

use std::path::{Path, PathBuf};

use crate::harness::{Outcome, Sandbox, assert_says, repository};
use crate::help::assert_commands_parse;

/// The share by which a figure may drift with the compiler and the router. `docs/vexriscv.md` states it.
const TOLERANCE: f64 = 0.1;
/// The figures that may.
const UNITS: [&str; 4] = [" cycles", " LUTs", " MHz", " µs"];

/// Verilator's model runs too briefly to be worth optimising.
pub const QUICKLY: &str = "export MAKEFLAGS='OPT_FAST=-O0 OPT_GLOBAL=-O0'";

/// The number that a text starts with, as in `1,870` or `89.7`, and the rest.
fn number(text: &str) -> Option<(f64, &str)> {
    let digits = text.find(|c: char| !c.is_ascii_digit() && !",.".contains(c)).unwrap_or(text.len());
    Some((text[..digits].replace(',', "").parse().ok()?, &text[digits..]))
}

/// The first number that stands before `unit`.
#[track_caller]
fn figure(text: &str, unit: &str) -> f64 {
    let found = text.match_indices(unit).find_map(|(at, _)| number(text[..at].rsplit([' ', '\n']).next()?));
    found.unwrap_or_else(|| panic!("no figure of{unit} in\n{text}")).0
}

fn is_near(stated: f64, measured: f64) -> bool {
    (measured - stated).abs() <= TOLERANCE * stated
}

/// Whether `line` is `pattern`, in which `…` stands for any text, and a figure for one that is near it.
fn matches(pattern: &str, line: &str) -> bool {
    if let Some(rest) = pattern.strip_prefix('…') {
        return (0..=line.len()).any(|at| line.get(at..).is_some_and(|tail| matches(rest, tail)));
    }
    if let Some((stated, rest)) = number(pattern).filter(|(_, rest)| UNITS.iter().any(|unit| rest.starts_with(unit))) {
        return number(line).is_some_and(|(measured, tail)| is_near(stated, measured) && matches(rest, tail));
    }
    let (mut pattern, mut line) = (pattern.chars(), line.chars());
    match (pattern.next(), line.next()) {
        (None, None) => true,
        (wanted, found) => wanted == found && matches(pattern.as_str(), line.as_str()),
    }
}

#[test]
fn a_figure_may_drift_a_little_and_nothing_else_may() {
    assert!(matches("1,000 cycles, … 48 RAMs, 89.7 MHz", "950 cycles, 7 moves, 48 RAMs, 93 MHz"));
    assert!(!matches("1,000 cycles, …", "1,200 cycles, 7 moves"));
    assert!(!matches("48 RAMs", "49 RAMs") && !matches("right", "right?"));
}

fn page(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(repository("").join(path)).unwrap()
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
    let text = page(chapter);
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

/// The numbers in the row of a table whose first cell starts so.
fn row(page: &str, name: &str) -> Vec<f64> {
    let line = page.lines().find(|line| line.starts_with(&format!("| {name}"))).unwrap();
    line.split('|').filter_map(|cell| Some(number(cell.trim())?.0)).collect()
}

#[test]
fn the_tour_works_and_ends_faster_than_vexriscv_by_what_it_says() {
    let (sandbox, tour) = (Sandbox::without_space(), page("docs/tour.md"));
    let (mut run, mut fitted, mut rival) = (String::new(), String::new(), String::new());
    follow("docs/tour.md", &sandbox, |command| {
        let output = shell(&sandbox, command);
        match command.split(' ').nth(1) {
            Some("run") => run.clone_from(&output),
            Some("fit") => fitted = output.split_once("ecp5-45k:").unwrap().1.into(),
            _ => {}
        }
        output
    });
    let (cycles, clock) = (figure(&run, " cycles"), figure(&fitted, " MHz"));
    assert_eq!(sandbox.read("rtl/cycles.txt").trim(), cycles.to_string());

    for file in ["custom-instructions/soc.v", "custom-instructions/soc.cpp", "vexriscv/start.c", "vexriscv/stdio.h"] {
        sandbox.write(file.split_once('/').unwrap().1, page(format!("docs/{file}")));
    }
    follow("docs/vexriscv.md", &sandbox, |command| {
        rival = shell(&sandbox, &format!("{QUICKLY}; {command}"));
        rival.clone()
    });
    let rival_cycles = figure(&rival, " cycles");
    let [rival_luts, rival_clock] = row(&page("docs/figures.md"), "VexRiscv, by the same tools")[..] else { panic!() };

    let (time, rival_time) = (cycles / clock, rival_cycles / rival_clock);
    let [luts, dsps, rams] = [" LUTs", " DSP", " block RAMs"].map(|unit| figure(&fitted, unit));
    let rows: [(_, &[f64]); 2] = [
        ("Yours", &[cycles, clock, time, luts, dsps, rams]),
        ("VexRiscv", &[rival_cycles, rival_clock, rival_time, rival_luts]),
    ];
    for (name, measured) in rows {
        let stated = row(&tour, name);
        let holds = stated.len() == 6 && stated.iter().zip(measured).all(|(&stated, &it)| is_near(stated, it));
        assert!(holds, "{name}: the tour says {stated:?}, but it is {measured:?}");
    }
    assert!(is_near(figure(&tour, " times as fast"), rival_time / time), "{time} µs against {rival_time}");
    assert!(luts < rival_luts);

    let written = shell(&sandbox, "tram hdl -a chip.adf -o chip && tram run -a chip.adf crc.c --stats stats.json");
    let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    assert_eq!(figure(&tour, " bits, so"), figure(&written, " instruction bits"));
    assert!(is_near(figure(&tour, " bytes against"), statistics["code_bytes"].as_f64().unwrap()), "{statistics}");
}

/// The name by which a link refers to a Markdown heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().replace(' ', "-").to_lowercase()
}

/// The files under a folder, but for those that are built or hidden.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    let wanted = entries.filter(|it| it.file_name() != "target" || folder.ends_with("compiler"));
    let wanted = wanted.filter(|it| !it.file_name().to_string_lossy().starts_with('.'));
    wanted.flat_map(|it| if it.file_type().unwrap().is_dir() { files(&it.path()) } else { vec![it.path()] }).collect()
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

fn links(text: &str) -> impl Iterator<Item = &str> {
    text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)).filter(|link| !link.contains("://"))
}

/// What a comment or a message names as `docs/…`.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"/.#-_".contains(c));
    words.map(|word| word.trim_end_matches('.')).filter(|word| word.starts_with("docs/") && word.contains(".md"))
}

#[test]
fn every_link_in_a_page_a_comment_or_a_message_leads_to_a_file_and_a_heading() {
    let (root, mut broken) = (repository(""), Vec::new());
    for file in files(&root) {
        let Ok(text) = std::fs::read_to_string(&file) else { continue };
        let (folder, found): (_, Vec<_>) = if is_page(&file) {
            (file.parent().unwrap(), links(&text).collect())
        } else {
            (&root, mentions(&text).collect())
        };
        for link in found {
            let (name, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if name.is_empty() { file.clone() } else { folder.join(name) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !target.exists() || !(heading.is_empty() || std::fs::read_to_string(&target).is_ok_and(has_heading)) {
                broken.push(format!("{}: {link}", file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_commands_that_no_test_runs_at_least_parse() {
    let (sandbox, mut count) = (Sandbox::new(), 0);
    for file in files(&repository("docs")).into_iter().chain([repository("README.md")]).filter(|file| is_page(file)) {
        let text = page(file);
        let indented = text.lines().filter(|line| line.starts_with("    tram "));
        let fenced = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        for lines in indented.chain(fenced) {
            assert_commands_parse(&sandbox, lines);
            count += 1;
        }
    }
    assert!(count > 50, "only {count} examples were found");
}

#[test]
fn the_index_lists_every_page() {
    let (docs, index) = (repository("docs"), page("docs/README.md"));
    let listed: Vec<PathBuf> = links(&index).chain(["README.md"]).map(|link| docs.join(link)).collect();
    let missing: Vec<_> = files(&docs).into_iter().filter(|file| is_page(file) && !listed.contains(file)).collect();
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn the_readme_has_no_figure_but_those_of_the_page_that_it_links() {
    let readme = page("README.md");
    let rows: Vec<&str> = readme.lines().filter(|line| line.starts_with('|') && line.contains("](")).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let source = page(links(row).next().unwrap().split('#').next().unwrap());
        let words = row.split(' ').map(|word| word.trim_end_matches(',')).filter(|word| number(word).is_some());
        assert_says(&source, &words.collect::<Vec<_>>());
    }
}
