//! The report: one page that needs no other file and runs no script.

use std::fmt::Write;

use quick_xml::escape::escape;
use tram_adf::{Machine, Part};
use tram_support::{grouped, microseconds};

use super::{Exploration, Point, plot};
use crate::Figures;
use crate::evaluate::Archive;
use crate::search::count;

const TEMPLATE: &str = include_str!("page.html");

pub(super) fn page(exploration: &Exploration, archive: &Archive) -> String {
    let front = exploration.front();
    let programs: Vec<_> = exploration.programs.iter().map(|file| file.display().to_string()).collect();
    let start = exploration.points.first().and_then(|point| point.figures).unwrap_or_default();
    let hole = |name: &str| match name {
        "programs" => escape(programs.join(", ")).into_owned(),
        "summary" => summary(exploration, front.len(), &start),
        "area" => plot::svg(exploration, "Area in LUTs, with DSP blocks and program memory", Figures::area),
        "luts" => plot::svg(exploration, "LUTs of logic alone", |figures| figures.luts),
        "rows" => front.iter().map(|(point, figures)| row(point, figures, &start, archive)).collect(),
        "machines" => front.iter().map(|(point, figures)| details(point, figures, archive)).collect(),
        _ => failures(exploration),
    };
    // Holes are filled in one pass, so that a name which looks like one stays text.
    TEMPLATE
        .split("@@")
        .enumerate()
        .map(|(index, piece)| if index % 2 == 0 { piece.into() } else { hole(piece) })
        .collect()
}

fn summary(exploration: &Exploration, front: usize, start: &Figures) -> String {
    let Exploration { points, seconds, seed, .. } = exploration;
    let budget = exploration.max_luts.map(|luts| format!(" within {luts} LUTs")).unwrap_or_default();
    format!(
        "{} tried in {seconds} s with seed {seed}; {front} on the front{budget}. The start takes {}.",
        count(points.len(), "machine", "machines"),
        brief(start),
    )
}

pub(super) fn brief(figures: &Figures) -> String {
    let (time, area) = (microseconds(figures.microseconds()), grouped(figures.area().into()));
    format!(
        "{time} µs in an area of {area} ({} cycles, {} LUTs)",
        grouped(figures.cycles),
        grouped(figures.luts.into())
    )
}

fn row(point: &Point, figures: &Figures, start: &Figures, archive: &Archive) -> String {
    let (number, machine) = (point.number, &archive.entries[point.number].proposal.machine);
    let Figures { cycles, instructions, luts, flip_flops, dsps, instruction_bits, .. } = figures;
    let speed = format!("{:.2}×", start.microseconds() / figures.microseconds());
    let files = machine.files.iter().filter(|file| !file.is_immediate() && file.width > 1);
    let registers = files.map(|file| file.size.to_string()).collect::<Vec<_>>().join(" + ");
    let custom = archive.operations_of(machine).operations().len();
    let (buses, units) = (machine.buses.len(), machine.units.iter().filter(|unit| unit.control.is_none()).count());
    let (time, area) = (microseconds(figures.microseconds()), grouped(figures.area().into()));
    let clock = format!("{:.0}", *cycles as f64 / figures.microseconds());
    let [cycles, instructions, luts, flip_flops] =
        &[*cycles, *instructions, (*luts).into(), (*flip_flops).into()].map(grouped);
    let cells: [&dyn std::fmt::Display; 14] = [
        &time,
        &speed,
        &area,
        cycles,
        &clock,
        luts,
        dsps,
        instruction_bits,
        flip_flops,
        instructions,
        &buses,
        &units,
        &registers,
        &custom,
    ];
    let cells: String = cells.iter().map(|cell| format!("<td>{cell}</td>")).collect();
    format!("<tr><td><a href=\"#m{number}\">{number}</a></td>{cells}</tr>\n")
}

fn details(point: &Point, figures: &Figures, archive: &Archive) -> String {
    let (number, machine) = (point.number, &archive.entries[point.number].proposal.machine);
    let mut html = format!("<section id=\"m{number}\"><h3>Machine {number}: {}</h3><p>", brief(figures));
    for path in point.adf.iter().chain(&point.opp) {
        let _ = write!(html, "<a href=\"{0}\">{0}</a> · ", escape(path.display().to_string()));
    }
    let origin = point.parent.map(|parent| format!("from machine {parent}: ")).unwrap_or_default();
    let _ = write!(html, "{origin}{}</p><dl>", escape(&point.change));
    for (name, text) in parts(machine) {
        let _ = write!(html, "<dt>{}</dt><dd>{}</dd>", escape(name), escape(text));
    }
    for operation in archive.operations_of(machine).operations() {
        let _ = write!(
            html,
            "<dt>{}</dt><dd><code>{}</code></dd>",
            escape(&operation.name),
            escape(&operation.description)
        );
    }
    let svg = machine.to_svg();
    let _ = writeln!(html, "</dl><div class=\"diagram\">{}</div></section>", &svg[svg.find("<svg").unwrap_or(0)..]);
    html
}

fn parts(machine: &Machine) -> impl Iterator<Item = (&str, String)> {
    let units = machine.units.iter().map(|unit| {
        let names: Vec<_> = unit.operations.iter().map(|operation| operation.name.as_str()).collect();
        (unit.name.as_str(), names.join(" "))
    });
    units.chain(machine.files.iter_enumerated().map(|(id, file)| (file.name.as_str(), machine.caption(Part::File(id)))))
}

fn failures(exploration: &Exploration) -> String {
    let item = |point: &Point| {
        let (change, cause) = (escape(&point.change), escape(point.failure.as_ref()?));
        Some(format!("<details><summary>Machine {}: {change}</summary><pre>{cause}</pre></details>\n", point.number))
    };
    let items: String = exploration.points.iter().filter_map(item).collect();
    if items.is_empty() { items } else { format!("<h2>Machines that failed</h2>\n{items}") }
}
