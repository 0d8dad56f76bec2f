//! Machines for random tests. A failing one shrinks to `quad` if it can, and otherwise sheds its quirks.

use fastrand::Rng;
use proptest::prelude::*;
use tram_adf::{Direction, Guard, Machine, Part, Signature};

use super::widths;

#[derive(Clone, Debug)]
pub enum Choice {
    Quad,
    /// `tram_adf::random_machine(seed)`, with these changes.
    Random {
        seed: u64,
        has_long_words: bool,
        has_vectors: bool,
        quirks: Vec<Quirk>,
    },
}

/// A rare trait, which `random_machine` leaves out because it may make C impossible.
#[derive(Clone, Copy, Debug)]
pub enum Quirk {
    AlwaysWritesBack,
    TriggerInvalidatesResults,
    OperandsWithoutRegisters,
    NoCall,
    OneGuardPolarity { inverted: bool },
    OnlyShortImmediates { width: u32 },
    RelativeBranches,
    NoReturnAddress,
    FewerConnections,
}

pub fn choice() -> impl Strategy<Value = Choice> {
    let quirk = prop_oneof![
        1 => Just(Quirk::AlwaysWritesBack),
        1 => Just(Quirk::TriggerInvalidatesResults),
        1 => Just(Quirk::OperandsWithoutRegisters),
        1 => Just(Quirk::NoCall),
        1 => any::<bool>().prop_map(|inverted| Quirk::OneGuardPolarity { inverted }),
        2 => (2..10u32).prop_map(|width| Quirk::OnlyShortImmediates { width }),
        1 => Just(Quirk::RelativeBranches),
        1 => Just(Quirk::NoReturnAddress),
        1 => Just(Quirk::FewerConnections),
    ];
    let quirks = prop_oneof![Just(Vec::new()), prop::collection::vec(quirk, 1..4)];
    // A smaller seed is no smaller machine.
    let parts = ((0..1_000_000u64).no_shrink(), prop::bool::weighted(0.2), prop::bool::weighted(0.35), quirks);
    let random = parts.prop_map(|(seed, has_long_words, has_vectors, quirks)| Choice::Random {
        seed,
        has_long_words,
        has_vectors,
        quirks,
    });
    prop_oneof![1 => Just(Choice::Quad), 50 => random]
}

impl Choice {
    pub fn is_quirky(&self) -> bool {
        matches!(self, Self::Random { quirks, .. } if !quirks.is_empty())
    }

    pub fn has_vectors(&self) -> bool {
        matches!(self, Self::Random { has_vectors: true, .. })
    }

    pub fn build(&self) -> Machine {
        match self {
            Self::Quad => tram_adf::shipped("quad").expect("it is shipped"),
            Self::Random { seed, has_long_words, has_vectors, quirks } => {
                let mut machine = tram_adf::random_machine(*seed);
                if *has_long_words {
                    widths::lengthen_words(&mut machine);
                }
                if *has_vectors {
                    widths::add_vectors(&mut machine, &mut Rng::with_seed(*seed));
                }
                quirks.iter().for_each(|quirk| quirk.add(&mut machine, &mut Rng::with_seed(*seed)));
                machine
            }
        }
    }
}

impl Quirk {
    fn add(self, machine: &mut Machine, rng: &mut Rng) {
        let control = machine.control_unit().expect("a random machine has a control unit");
        match self {
            Self::AlwaysWritesBack => machine.always_write_back_results = true,
            Self::TriggerInvalidatesResults => machine.trigger_invalidates_results = true,
            Self::OperandsWithoutRegisters => {
                let ports =
                    machine.units.iter_mut().filter(|unit| unit.control.is_none()).flat_map(|unit| &mut unit.ports);
                let operands = ports
                    .filter(|port| port.sockets.iter().all(|&it| machine.sockets[it].direction == Direction::Input));
                operands.for_each(|port| port.no_register = rng.u8(..8) == 0);
            }
            Self::NoCall => {
                machine.units[control].operations.retain(|operation| !operation.name.eq_ignore_ascii_case("call"));
            }
            Self::OneGuardPolarity { inverted } => {
                let is_kept =
                    |guard: &Guard| !matches!(guard, Guard::Test(condition) if condition.inverted != inverted);
                machine.buses.iter_mut().for_each(|bus| bus.guards.retain(is_kept));
            }
            Self::OnlyShortImmediates { width } => {
                machine.templates.retain(|template| template.slots.is_empty());
                machine.buses.iter_mut().for_each(|bus| bus.immediate_width = bus.immediate_width.min(width));
            }
            Self::RelativeBranches => {
                for (name, inputs) in [("bnzr", 2), ("beqr", 3), ("bgtr", 3), ("bleur", 3)] {
                    _ = machine.add_operation(control, &Signature::new(name, &[32; 3][..inputs], &[], 1));
                }
                machine.connect_part(Part::Unit(control));
            }
            Self::NoReturnAddress => {
                let port =
                    machine.control().and_then(|control| control.return_address).expect("it has a return address");
                let sockets = machine.units[control].ports[port].sockets.clone();
                machine.keep_connections(|socket, _| !sockets.contains(&socket));
            }
            Self::FewerConnections => machine.keep_connections(|_, _| rng.u8(..12) > 0),
        }
    }
}
