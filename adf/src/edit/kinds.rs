//! The kinds of part, and adding one with defaults that are of use at once.

use super::EditError;
use crate::model::*;

/// A kind of [`Part`], as [`Machine::kind_name`] tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Kind {
    Bus,
    Unit,
    File,
    Control,
    Space,
    ImmediateUnit,
    Template,
    Slot,
    Socket,
    Bridge,
    Format,
}

impl Kind {
    /// Whether the machine can take another.
    pub fn can_add(self, machine: &Machine) -> bool {
        match self {
            Kind::Control => machine.control_unit().is_none(),
            Kind::Bridge => machine.buses.len() > 1,
            _ => true,
        }
    }

    /// Adds an unconnected part with a name of its own.
    pub fn add_to(self, machine: &mut Machine) -> Result<Part, EditError> {
        let word = machine.word_width();
        Ok(match self {
            Kind::Bus => Part::Bus(machine.add_bus("B1")),
            Kind::Unit => Part::Unit(machine.add_unit("FU1")),
            Kind::File => Part::File(machine.add_register_file("RF", 16, word)),
            Kind::Control => Part::Unit(machine.add_control_unit("GCU", 2)?),
            Kind::Space => Part::Space(machine.add_space("memory", 0xffff)),
            Kind::ImmediateUnit => {
                let unit = machine.add_immediate_unit("IU", 1, word);
                if let Some(bus) = machine.buses.indices().next_back() {
                    let slot = TemplateSlot { field: Field::Bus(bus), width: word, destination: Some(unit) };
                    machine.add_template("long", vec![slot]);
                }
                Part::File(unit)
            }
            Kind::Template => Part::Template(machine.add_template("template", Vec::new())),
            Kind::Slot => Part::Slot(machine.add_immediate_slot("IMM")),
            Kind::Socket => Part::Socket(machine.add_socket("socket", Direction::Input)),
            Kind::Bridge if !self.can_add(machine) => return Err(EditError::TooFewBuses),
            Kind::Bridge => {
                let is_free = |from, to| !machine.bridges.iter().any(|bridge| (bridge.from, bridge.to) == (from, to));
                let neighbours = machine.buses.indices().zip(machine.buses.indices().skip(1));
                let mut pairs = neighbours.flat_map(|(a, b)| [(a, b), (b, a)]);
                let (from, to) = pairs.find(|&(from, to)| is_free(from, to)).unwrap_or((0usize.into(), 1usize.into()));
                Part::Bridge(machine.add_bridge("bridge", from, to))
            }
            Kind::Format => Part::Format(machine.add_format("format")),
        })
    }
}
