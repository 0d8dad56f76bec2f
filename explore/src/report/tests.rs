use tram_adf::Machine;
use tram_compiler::Sources;
use tram_osal::{Operation, Opset};
use tram_support::Source;
use tram_support::xml::{self, Element};

use super::*;
use crate::evaluate::{Outcome, Usage};
use crate::{Monitor, testing};

fn passed(cycles: u64) -> Outcome {
    Outcome::Passed { figures: Figures { cycles, ..Figures::default() }, usage: Usage::default() }
}

fn write(archive: &Archive, program: &str, folder: &Path) {
    let sources = Sources { files: vec![program.into()], ..Sources::default() };
    let task = Task::new(Machine::default(), Opset::shipped(), vec![sources]);
    let mut folder = open_folder(folder, false, &task.inputs).unwrap();
    Exploration::write(archive, &task, &ExploreOptions::default(), 1.0, &mut folder).unwrap();
}

#[test]
fn the_front_is_what_its_definition_says() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut figures = || Figures {
        cycles: random.u64(..6),
        luts: random.u32(..6),
        megahertz: Some(random.u8(1..3).into()),
        ..Figures::default()
    };
    for _ in 0..50 {
        let points: Vec<_> = (0..30).map(|number| (number, figures())).collect();
        let is_beaten = |(number, own): &(usize, Figures)| {
            points.iter().any(|(other, it)| it.matches_or_beats(own) && (!own.matches_or_beats(it) || other < number))
        };
        let mut front = pareto(points.clone());
        front.sort_unstable();
        assert_eq!(front, points.iter().filter(|point| !is_beaten(point)).map(|it| it.0).collect::<Vec<_>>());
    }
}

#[test]
fn a_file_of_the_front_is_rewritten_unless_it_was_edited() {
    let (folder, monitor) = (tempfile::tempdir().unwrap(), Monitor::default());
    let file = folder.path().join("front/0000.adf");
    let search = |machine: &str, cycles| {
        let evaluations = tempfile::tempdir().unwrap();
        let mut archive = testing::archive(evaluations.path(), &monitor);
        archive.record(testing::proposal(machine, "the start"), passed(cycles)).unwrap();
        write(&archive, "main.c", folder.path());
        std::fs::read_to_string(&file).unwrap()
    };
    search("minimal", 900);
    assert_eq!(search("quad", 300), tram_adf::shipped("quad").unwrap().to_xml());
    std::fs::write(&file, "edited").unwrap();
    assert_eq!(search("wide", 200), "edited");
    let named = folder.path().join(Exploration::load(folder.path()).unwrap().points[0].adf.as_ref().unwrap());
    assert_eq!(std::fs::read_to_string(named).unwrap(), tram_adf::shipped("wide").unwrap().to_xml());
}

#[test]
fn a_resumed_search_goes_by_its_new_options() {
    let (folder, monitor) = (tempfile::tempdir().unwrap(), Monitor::default());
    let mut archive = testing::archive(folder.path(), &monitor);
    let opset = Opset::shipped();
    archive.learn([&Operation { name: "MIX".into(), ..opset.operation(opset.find("add").unwrap()).clone() }]);
    let mut custom = testing::proposal("minimal", "");
    let (unit, operation) = custom.machine.units_with("add").next().unwrap();
    custom.machine.units[unit].operations[operation].name = "mix".into();
    archive.record(testing::proposal("minimal", ""), passed(900)).unwrap();
    archive.record(custom, passed(300)).unwrap();
    let usual = crate::Limits::default();
    for (limits, best) in [(Some(usual), 1), (Some(crate::Limits { inputs: 1, ..usual }), 0), (None, 0)] {
        assert_eq!(front(&archive, &ExploreOptions { limits, ..ExploreOptions::default() }), [best]);
    }

    let cause = format!("it took longer than {} s", archive.time_limit.as_secs());
    archive.record(testing::proposal("quad", ""), Outcome::Failed { cause }).unwrap();
    for (factor, is_retried) in [(1, false), (2, true)] {
        archive.time_limit *= factor;
        archive.retry_slow().unwrap();
        assert_eq!(archive.entries[2].outcome.is_none(), is_retried);
    }
}

#[test]
fn names_stay_text_in_the_page_and_its_pictures() {
    const NAME: &str = "<i>\"a\" 'b'\n</script><script>*/ --> ]]> &amp; @@rows@@";
    let (folder, monitor) = (tempfile::tempdir().unwrap(), Monitor::default());
    let mut archive = testing::archive(&folder.path().join("evaluations"), &monitor);
    archive.learn([&Operation { name: "MIX".into(), description: NAME.into(), ..Operation::default() }]);
    let mut start = testing::proposal("minimal", NAME);
    let (unit, operation) = start.machine.units_with("add").next().unwrap();
    start.machine.units[unit].name = NAME.into();
    start.machine.units[unit].operations[operation].name = "mix".into();
    start.machine.buses.iter_mut().for_each(|bus| bus.name = NAME.into());
    archive.record(start, passed(900)).unwrap();
    archive.record(testing::proposal("quad", NAME), Outcome::Failed { cause: NAME.into() }).unwrap();
    write(&archive, NAME, folder.path());

    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(!page.contains("<script") && !page.contains("</script") && !page.contains("<i>"));
    let root = xml::parse(&Source::new("report", page.trim_start_matches("<!DOCTYPE html>"))).unwrap();
    let (mut elements, mut pending): (Vec<&Element>, _) = (Vec::new(), vec![&root]);
    while let Some(element) = pending.pop() {
        pending.extend(element.children());
        elements.push(element);
    }
    let count = |tag, text| elements.iter().filter(|it| it.name() == tag && it.text().contains(text)).count();
    // The titles are the page's, and that of the point in each plot.
    assert_eq!(["title", "h1", "p", "dt", "code", "summary", "pre"].map(|tag| count(tag, NAME)), [3, 1, 1, 1, 1, 1, 1]);
    assert!(count("text", "<i>") > 0, "the diagram lacks the start of the name");
}
