//! Rare traits of machines, which `random_machine` leaves out because they may make C impossible.

use fastrand::Rng;
use tram_adf::{Direction, Guard, Machine, Signature};

pub fn add(machine: &mut Machine, rng: &mut Rng) {
    let control = machine.control_unit().expect("a random machine has a control unit");
    for _ in 0..rng.usize(1..4) {
        match rng.u8(..10) {
            0 => machine.always_write_back_results = true,
            1 => machine.trigger_invalidates_results = true,
            2 => {
                let ports =
                    machine.units.iter_mut().filter(|unit| unit.control.is_none()).flat_map(|unit| &mut unit.ports);
                let operands = ports
                    .filter(|port| port.sockets.iter().all(|&it| machine.sockets[it].direction == Direction::Input));
                operands.for_each(|port| port.no_register = rng.u8(..8) == 0);
            }
            3 => machine.units[control].operations.retain(|operation| !operation.name.eq_ignore_ascii_case("call")),
            4 => {
                let dropped = rng.bool();
                let is_kept = |guard: &Guard| !matches!(guard, Guard::Test(condition) if condition.inverted == dropped);
                machine.buses.iter_mut().for_each(|bus| bus.guards.retain(is_kept));
            }
            5 | 6 => {
                machine.templates.retain(|template| template.slots.is_empty());
                let width = rng.u32(2..10);
                machine.buses.iter_mut().for_each(|bus| bus.immediate_width = bus.immediate_width.min(width));
            }
            7 => {
                for (name, inputs) in [("bnzr", 2), ("beqr", 3), ("bgtr", 3), ("bleur", 3)] {
                    _ = machine.add_operation(control, &Signature::new(name, &[32; 3][..inputs], &[], 1));
                }
                machine.connect_part(tram_adf::Part::Unit(control));
            }
            8 => {
                let port =
                    machine.control().and_then(|control| control.return_address).expect("it has a return address");
                let sockets = machine.units[control].ports[port].sockets.clone();
                machine.keep_connections(|socket, _| !sockets.contains(&socket));
            }
            _ => machine.keep_connections(|_, _| rng.u8(..12) > 0),
        }
    }
}
