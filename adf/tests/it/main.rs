//! Tests of the machine description through its public interface.

mod diagram;
mod edits;
mod files;
mod lanes;
mod machines;

use tram_adf::Machine;

const EVERYTHING: &str = include_str!("../data/everything.adf");

fn everything() -> Machine {
    Machine::parse("everything.adf", EVERYTHING).unwrap().0
}

#[track_caller]
fn assert_survives_saving(machine: &Machine) {
    let (read, _) = Machine::parse("saved.adf", &machine.to_xml()).unwrap_or_else(|problems| panic!("{problems}"));
    assert_eq!(&read, machine);
}
