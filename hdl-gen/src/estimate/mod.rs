//! A quick estimate of what [placing and routing](crate::Processor::fit) the system on an ECP5 would report.
//!
//! It prices the very modules that are printed.

mod bits;
#[cfg(test)]
mod calibration;
mod flat;
mod tally;

use std::collections::BTreeMap;
use std::iter::Sum;

use index_vec::index_vec;
use tram_adf::{Machine, OperationId, Part, PortId, UnitId};
use tram_osal::{OpId, Opset, Ports};
use tram_program::Behaviour;

use crate::control::{Fetch, transport_delay};
use crate::datapath::{Buildable, Datapath, MemoryShape, Obstacle, UnitContext, UnitPlan};
use crate::parts::{Core, Generator};
use crate::rtl::Module;
use crate::{Additions, Processor};
use flat::Flat;
use tally::{BLOCK_RAM_BITS, FAN_OUT_DELAY, PERIOD_PRICES, Tally, period_terms};

/// What a DSP block or a block RAM counts as, where one figure stands for area.
const LUTS_PER_BLOCK: u64 = 256;

/// Stands for a system's ID, which would take longer to find than all the rest, and costs the same.
const SOME_IDENTITY: u32 = 0x5555_5555;

/// The size and the speed of some hardware on an FPGA with four-input LUTs.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Cost {
    /// Look-up tables, those of carry chains and LUT RAM included.
    pub luts: u32,
    /// Flip-flops.
    pub flip_flops: u32,
    /// Multipliers of 18 by 18 bits.
    pub dsps: u32,
    /// Block RAMs of 18 kilobits.
    pub block_rams: u32,
    /// The longest path between registers, in levels of LUTs.
    pub depth: f64,
}

impl Cost {
    /// Its logic, and the memory for so many bytes of code, as one figure in LUTs.
    pub fn area(self, code_bytes: u64) -> u32 {
        let blocks =
            u64::from(self.dsps) * LUTS_PER_BLOCK + code_bytes.saturating_mul(8 * LUTS_PER_BLOCK) / BLOCK_RAM_BITS;
        self.luts.saturating_add(blocks.try_into().unwrap_or(u32::MAX))
    }

    /// The clock of a whole system of this size and depth.
    pub fn megahertz(self) -> f64 {
        let terms = period_terms(self.depth, self.luts.into());
        1000.0 / terms.iter().zip(PERIOD_PRICES).map(|(amount, price)| amount * price).sum::<f64>()
    }

    /// The time that such a system takes for so many cycles.
    pub fn microseconds(self, cycles: u64) -> f64 {
        cycles as f64 / self.megahertz()
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |total, cost| Self {
            luts: total.luts.saturating_add(cost.luts),
            flip_flops: total.flip_flops.saturating_add(cost.flip_flops),
            dsps: total.dsps.saturating_add(cost.dsps),
            block_rams: total.block_rams.saturating_add(cost.block_rams),
            depth: total.depth.max(cost.depth),
        })
    }
}

/// What a processor is expected to cost, with its memories and the host's port.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The whole system. Its block RAMs are those of memories as large as the address spaces.
    pub total: Cost,
    /// The share of each bus, unit, register file and data memory; the rest is the host's port and the instruction
    /// memory. A port's multiplexer counts for the port's owner, a slot's decoder for its bus, and instruction fetch for
    /// the control unit. A part's depth is that of the longest path that reaches it.
    pub parts: Vec<(Part, Cost)>,
    /// The bits of a word of the instruction memory.
    pub instruction_bits: u32,
    /// The operation sets whose hardware the user writes. It is not counted.
    pub left_out: Vec<String>,
}

/// Estimates any machine, however unfinished. An operation that cannot be built costs nothing.
pub fn estimate(machine: &Machine, opset: &Opset) -> Estimate {
    estimate_compressed(machine, opset, None)
}

/// The same, with dictionaries of so many entries.
pub fn estimate_compressed(machine: &Machine, opset: &Opset, dictionary: Option<u32>) -> Estimate {
    let mut machine = machine.clone();
    machine.clamp_to_limits();
    Processor::plan(&machine, opset, Additions { dictionary, ..Additions::default() }, &|_| true).estimate()
}

impl Processor<'_> {
    /// The quick estimate of the hardware as it is built.
    pub fn estimate(&self) -> Estimate {
        let tallies = self.tallies();
        let total = Tally::total(tallies.values()).cost();
        let parts = self
            .machine
            .parts()
            .filter(|part| matches!(part, Part::Bus(_) | Part::Unit(_) | Part::File(_) | Part::Space(_)));
        Estimate {
            total,
            parts: parts.map(|part| (part, tallies.get(&Some(part)).map(Tally::cost).unwrap_or_default())).collect(),
            instruction_bits: self.compression.width,
            left_out: self.plugin_modules().into_iter().map(String::from).collect(),
        }
    }

    fn tallies(&self) -> BTreeMap<Option<Part>, Tally> {
        let generator = Generator::new(self);
        let Core { parts, top } = generator.core();
        let mut flat =
            Flat::new(&generator.system_with(&top, SOME_IDENTITY), &parts.iter().chain([&top]).collect::<Vec<_>>());
        flat.owners.resize(flat.netlist.nodes.len(), None);
        Tally::of_parts(&flat)
    }
}

/// A module with all those that lie within it.
pub(crate) fn cost_of(top: &Module, parts: &[&Module]) -> Cost {
    let mut flat = Flat::new(top, parts);
    flat.owners.resize(flat.netlist.nodes.len(), None);
    Tally::total(Tally::of_parts(&flat).values()).cost()
}

/// How much of a cycle's depth a move takes, with the fan-out of its selects.
pub fn move_depth(machine: &Machine) -> f64 {
    transport_delay(machine) + 2.0 * FAN_OUT_DELAY
}

/// The depth of a unit's longest stage, less that of a move.
pub fn unit_depth(machine: &Machine, opset: &Opset, unit: UnitId) -> f64 {
    // Planning the other units would take most of the time.
    let mut alone = machine.clone();
    alone.clamp_to_limits();
    alone.units.iter_mut_enumerated().filter(|it| it.0 != unit).for_each(|it| it.1.operations.clear());
    let plans = UnitPlan::all(&alone, opset, Fetch::new(&alone, false), &[], &|_| true);
    plans[unit].datapath.pipeline.period - plans[unit].context.transport_delay
}

/// The logic of one operation by itself, unpipelined, on ports of a word each: its area and its delay.
///
/// It fails exactly if no hardware can be made for the operation without the user's help.
pub fn estimate_operation(opset: &Opset, operation: OpId) -> Result<Cost, Obstacle> {
    let declared = opset.operation(operation);
    let ports = Ports::words(declared);
    let flat = opset.flatten_on(operation, &ports);
    let flat = flat.map_err(|error| Obstacle::Definition(error.to_string()))?;
    let inputs = (0..declared.inputs.len()).map(PortId::new).collect();
    let outputs = (0..declared.outputs.len()).map(|index| (PortId::new(declared.inputs.len() + index), 1)).collect();
    let behaviour = Behaviour { flat, inputs, outputs };
    let behaviours = [Buildable::new(opset, operation, OperationId::new(0), behaviour, ports, &|_| false)?];
    let context = UnitContext {
        memory: MemoryShape::new(8, u32::MAX.into(), behaviours.iter()),
        address_bits: 16,
        target_bits: 32,
        delay_slots: 0,
        jump_stage: 0,
        return_address: None,
        opcode_bits: 0,
        transport_delay: 0.0,
    };
    let Datapath { netlist, updates, outputs, storage_writes, .. } = Datapath::new(&behaviours, opset, &context);
    let written = storage_writes.iter().flat_map(|it| [it.when, it.value]);
    let outputs = updates.iter().map(|it| it.value).chain(outputs.iter().map(|it| it.value)).chain(written).collect();
    let flat = Flat { owners: index_vec![None; netlist.nodes.len()], netlist, outputs, ..Flat::default() };
    Ok(Tally::total(Tally::of_parts(&flat).values()).cost())
}
