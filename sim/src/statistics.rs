//! The totals of a run. They are derived from counts of instructions and guards, so they cost a run almost nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tram_adf::Endpoint;
use tram_program::Move;
use tram_program::encoding::Encoding;

use crate::{Simulator, Unsigned};

/// What a run has done so far. As JSON, this is the file that `--stats` writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The version of this format: 1.
    pub version: u32,
    /// Instructions executed, and wait states.
    pub cycles: u64,
    /// The cycles in which the machine waited for a device.
    #[serde(default)]
    pub wait_cycles: u64,
    /// Operations triggered and not squashed.
    pub operations: u64,
    /// Moves made and not squashed.
    pub moves: u64,
    /// The size of the program, in instruction words.
    pub instructions: u64,
    /// The instruction memory that it fills, rounded up to whole bytes.
    #[serde(default)]
    pub code_bytes: u64,
    /// The exit status; none unless the program has ended normally.
    pub exit_code: Option<i32>,
    /// How often each operation ran, by upper-case name. Those that never did are left out.
    pub operation_counts: BTreeMap<String, u64>,
    /// How many moves each bus carried.
    pub bus_moves: BTreeMap<String, u64>,
    /// How many operations each unit ran.
    pub unit_operations: BTreeMap<String, u64>,
    /// The unsigned contents of each register file. Immediate units are left out.
    pub registers: BTreeMap<String, Vec<Unsigned>>,
}

impl Simulator {
    /// The totals so far.
    pub fn statistics(&self) -> Statistics {
        let machine = &self.machine;
        let mut bus_moves = vec![0; machine.buses.len()];
        let mut triggers: Vec<_> = machine.units.iter().map(|unit| vec![0; unit.operations.len()]).collect();
        let present = (0..).zip(&self.program.instructions).flat_map(|(address, instruction)| {
            instruction.moves.iter().map(move |it| ((it.bus, it.trigger()), self.move_count(address, it)))
        });
        let replaced = self.core.counts.replaced.moves.iter().map(|(&kind, &count)| (kind, count));
        for ((bus, trigger), count) in present.chain(replaced) {
            bus_moves[bus.index()] += count;
            if let Some((unit, operation)) = trigger {
                triggers[unit.index()][operation.index()] += count;
            }
        }
        let mut operation_counts = BTreeMap::new();
        for (unit, counts) in machine.units.iter().zip(&triggers) {
            for (operation, &count) in unit.operations.iter().zip(counts).filter(|(_, count)| **count > 0) {
                *operation_counts.entry(operation.name.to_uppercase()).or_default() += count;
            }
        }
        let units = machine.units.iter().zip(&triggers);
        let files = machine.files.iter_enumerated().filter(|(_, file)| !file.is_immediate());
        let contents = |id, size| (0..size).map(|index| self.number(Endpoint::Register(id, index)).into()).collect();
        let length = u64::from(self.code.end());
        let mut statistics = Statistics {
            version: 1,
            cycles: self.cycles(),
            wait_cycles: self.core.counts.waits.values().sum(),
            operations: operation_counts.values().sum(),
            moves: bus_moves.iter().sum(),
            instructions: length,
            code_bytes: (length * u64::from(Encoding::new(machine).width)).div_ceil(8),
            exit_code: self.exit_code(),
            operation_counts,
            bus_moves: machine.buses.iter().map(|bus| bus.name.clone()).zip(bus_moves).collect(),
            unit_operations: units.map(|(unit, counts)| (unit.name.clone(), counts.iter().sum())).collect(),
            registers: files.map(|(id, file)| (file.name.clone(), contents(id, file.size))).collect(),
        };
        self.count_instructions(&mut statistics);
        statistics
    }

    /// How often a move of the instruction at this address was made.
    pub(crate) fn move_count(&self, address: u32, transport: &Move) -> u64 {
        let executed = self.core.counts.instructions[address as usize];
        let Some(guard) = transport.guard else { return executed };
        // A written instruction has none until it is decoded.
        let counter = self.code.counters.get(&(address, guard.source));
        let set = counter.map_or(0, |&counter| self.core.counts.guards[counter as usize]);
        if guard.inverted { executed - set } else { set }
    }
}
