use tram_ir::{self as ir, BlockId, Inst};
use tram_osal::Opset;

use super::*;

/// Gives `check` the body of a loop on `quad`, which has the parameters v0 to v2 and passes `next` to them.
fn with_loop(body: &str, next: &str, check: impl FnOnce(&Target, &[Inst], &[Carried])) {
    let (machine, opset) = (tram_adf::shipped("quad").unwrap(), Opset::shipped());
    let text = format!(
        "function @f values 20; block b0() frequency 1; jump b1(0, 0, 0)
        block b1(v0, v1, v2) frequency 9; {body}; jump b1({next})"
    );
    let module = ir::parse(&text.replace(';', "\n"), &opset).unwrap();
    let block = &module.functions().next().unwrap().1.blocks[BlockId::new(1)];
    let carried: Vec<_> = block.params.iter().copied().zip(block.end.edges()[0].args.iter().copied()).collect();
    check(&Target::new(&machine, &opset).ok().unwrap(), &block.insts, &carried);
}

#[test]
fn a_recurrence_counts_by_the_iterations_that_it_spans() {
    let body = "v3 = ADD(v0, 1); v4 = XOR(v3, 5); v5 = SUB(v4, v2)";
    for (next, period) in [("v5, v1, v2", 3.0), ("v1, v5, v2", 1.5), ("v0, v5, v2", 0.0), ("v0, v1, v5", 1.0)] {
        with_loop(body, next, |target, insts, carried| {
            assert_eq!(Recurrences::new(target, insts, carried).period(), period, "{next}");
            assert_eq!(Arrivals::new(target, insts).critical_path(), 3);
        });
    }
}

#[test]
fn a_delay_is_cheap_within_the_slack_and_dear_on_the_slowest_recurrence() {
    let body = "v3 = ADD(v0, 1); v4 = XOR(v3, 5); v5 = SUB(v4, 7); v6 = ADD(v1, 1)";
    with_loop(body, "v5, v6, v2", |target, insts, carried| {
        let timing = Timing::new(target, insts, carried, 0.0);
        let delay = |inst: usize, cycles| {
            let time = timing.of_inst(&insts[inst]);
            timing.delay(time, time.ready.after(cycles))
        };
        assert!(delay(1, 2.0) >= 2.0 && delay(1, -1.0) < 0.0);
        assert!(delay(3, 2.0) < 0.1 && delay(3, 3.0) >= 1.0);
    });
}

#[test]
fn the_busiest_units_set_the_bound_unless_the_buses_do() {
    let loads = "v3 = LD32(v0); v4 = LD32(v1); v5 = LD32(v2); v6 = LD32(v3); v7 = ADD(v4, v5)";
    with_loop(loads, "v6, v7, v2", |target, insts, _| {
        let mut demand = Demand::of(target, insts, true);
        let memory_units: Vec<_> = target.operations[&target.words().load].bindings.iter().map(|it| it.unit).collect();
        assert_eq!(demand.busiest_units(), (4.0 / memory_units.len() as f32, &memory_units[..]));
        demand.add_moves(100);
        assert_eq!(demand.bound(), demand.moves() / target.machine.buses.len() as f32);
    });
}

#[test]
fn a_bus_that_is_connected_to_nothing_changes_no_estimate() {
    let figures = |machine: &tram_adf::Machine| {
        let opset = Opset::shipped();
        let target = Target::new(machine, &opset).ok().unwrap();
        (target.operations_per_cycle(), bus_cycles(&target, 12.0, 0.0), target.is_short(1 << 30))
    };
    for name in tram_adf::shipped_names() {
        let mut machine = tram_adf::shipped(name).unwrap();
        let (before, buses) = (figures(&machine), machine.buses.len());
        // Each of a shipped machine's own buses counts.
        assert_eq!(crate::storage::bus_set(&machine, |_| true).count_ones() as usize, buses, "{name}");
        let spare = machine.add_bus("SPARE");
        machine.buses[spare].immediate_width = 32;
        assert_eq!(figures(&machine), before, "{name}");
    }
}
