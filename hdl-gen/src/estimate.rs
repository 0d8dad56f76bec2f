//! A quick estimate of area and delay, in the terms of [`synthesise`](crate::synthesise): iCE40 LUTs and flip-flops.
//!
//! Units are costed from the very netlists that their VHDL is written from; the rest from the machine's connections.

use std::iter::Sum;

use tram_adf::{Direction, Machine, OperationId, Part, PortId, RegisterFile};
use tram_osal::{OpId, Opset, Ports};
use tram_program::Behaviour;

use crate::datapath::{Buildable, Datapath, Input, MemoryShape, Obstacle, Surroundings, UnitPlan, Wire};
use crate::encoding::{Encoding, Terminal, address_bits};
use crate::netlist::{mux_delay, mux_luts};

/// The size and the speed of some hardware on an FPGA with four-input LUTs.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Cost {
    /// Look-up tables.
    pub luts: u32,
    /// Flip-flops.
    pub flip_flops: u32,
    /// The longest path between registers, in LUTs. A bit of a carry chain counts an eighth.
    pub depth: f64,
}

impl Cost {
    fn new(luts: f64, flip_flops: f64, depth: f64) -> Self {
        Self { luts: luts.round() as u32, flip_flops: flip_flops.round() as u32, depth }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |total, cost| Self {
            luts: total.luts.saturating_add(cost.luts),
            flip_flops: total.flip_flops.saturating_add(cost.flip_flops),
            depth: total.depth.max(cost.depth),
        })
    }
}

/// What a processor is expected to cost, without its memories.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The whole core.
    pub total: Cost,
    /// The share of each bus, unit and register file. A port's multiplexer counts for the port's owner, a slot's
    /// decoder for its bus, and instruction fetch for the control unit.
    pub parts: Vec<(Part, Cost)>,
    /// The bits of an instruction.
    pub instruction_bits: u32,
}

/// Estimates any machine, however unfinished. An operation that cannot be built costs nothing.
pub fn estimate(machine: &Machine, opset: &Opset) -> Estimate {
    estimate_planned(machine, &UnitPlan::all(machine, opset, &|_| true).raw, &Encoding::new(machine))
}

pub(crate) fn estimate_planned(machine: &Machine, units: &[UnitPlan], encoding: &Encoding) -> Estimate {
    let transport = transport_delay(machine);
    let mut parts = Vec::new();
    for ((id, bus), slot) in machine.buses.iter_enumerated().zip(&encoding.slots) {
        let widths = slot.source.alternatives.iter().map(|source| match source.meaning {
            Some(terminal) => terminal.width(machine).min(bus.width),
            None => bus.immediate_width,
        });
        let (all, widest) =
            widths.fold((0u32, 0), |(all, widest), width| (all.saturating_add(width), width.max(widest)));
        let flags = (slot.source.alternatives.len() + slot.destination.alternatives.len()) as f64;
        let decoded = flags + f64::from(slot.source.payload_bits()) + f64::from(slot.destination.payload_bits());
        let luts = mux_luts(2, all - widest) + 2.0 * flags + slot.guard.alternatives.len() as f64;
        parts.push((Part::Bus(id), Cost::new(luts, if machine.delay_slots() >= 2 { decoded } else { 0.0 }, transport)));
    }
    for ((id, unit), plan) in machine.units.iter_enumerated().zip(units) {
        let mut costs = vec![datapath_cost(&plan.datapath)];
        for (port, role) in plan.ports.iter_enumerated() {
            let width = unit.ports[port].width;
            let is_operand = plan.datapath.reads(Input::Operand(port));
            let choices = 1 + usize::from(role.stored && role.written) + usize::from(role.bypassed);
            let socket = if is_operand || role.read { socket_luts(machine, Terminal::Unit(id, port)) } else { 0.0 };
            let stored = if role.stored { f64::from(width) } else { 0.0 };
            costs.push(Cost::new(socket + mux_luts(choices, width), stored, 0.0));
        }
        if unit.control.is_some() {
            costs.push(fetch_cost(machine, encoding, plan.datapath.has_wire(Wire::LoopStart)));
        }
        parts.push((Part::Unit(id), costs.into_iter().sum()));
    }
    for (id, file) in machine.files.iter_enumerated() {
        let ports = || file.ports.indices().map(|port| Terminal::File(id, port));
        let count = |direction| ports().filter(|port| !port.buses(machine, direction).is_empty()).count();
        let sockets: f64 = ports().map(|port| socket_luts(machine, port)).sum();
        let writes = count(Direction::Input) + usize::from(file.is_immediate());
        parts.push((Part::File(id), file_cost(file, count(Direction::Output), writes, sockets)));
    }
    Estimate { total: parts.iter().map(|part| part.1).sum(), parts, instruction_bits: encoding.width }
}

/// The logic of one operation by itself, unpipelined, on ports of a word each: its area and its delay.
///
/// It fails exactly if no VHDL can be made for the operation without the user's help.
pub fn estimate_operation(opset: &Opset, operation: OpId) -> Result<Cost, Obstacle> {
    let declared = opset.operation(operation);
    let flat = opset.flatten_on(operation, &Ports::words(declared));
    let flat = flat.map_err(|error| Obstacle::Definition(error.to_string()))?;
    let inputs = (0..declared.inputs.len()).map(PortId::new).collect();
    let outputs = (0..declared.outputs.len()).map(|index| (PortId::new(declared.inputs.len() + index), 1)).collect();
    let behaviour = Behaviour { flat, inputs, outputs };
    let behaviours = [Buildable::new(opset, operation, OperationId::new(0), behaviour, &|_| false)?];
    let surroundings = Surroundings {
        memory: MemoryShape::new(8, u32::MAX.into(), behaviours.iter()),
        address_bits: 16,
        target_bits: 32,
        delay_slots: 0,
        return_address: None,
        opcode_bits: 0,
        transport_delay: 0.0,
    };
    Ok(datapath_cost(&Datapath::new(&behaviours, opset, &surroundings)))
}

/// How long a move takes from the start of its cycle to the port that it writes.
pub(crate) fn transport_delay(machine: &Machine) -> f64 {
    let mut sources = vec![1; machine.buses.len()];
    let (mut readers, mut writers) = (1, 1);
    for terminal in Terminal::all(machine) {
        let buses = terminal.buses(machine, Direction::Output);
        buses.iter().for_each(|bus| sources[bus.index()] += 1);
        if matches!(terminal, Terminal::File(..)) {
            readers = readers.max(buses.len());
        }
        writers = writers.max(terminal.buses(machine, Direction::Input).len());
    }
    let registers = machine.files.iter().map(|file| file.size as usize).max().unwrap_or(1);
    let decode = if machine.delay_slots() < 2 { 2.0 } else { 0.0 };
    let muxes = [readers, registers, sources.into_iter().max().unwrap_or(1), writers + 1];
    decode + 1.0 + muxes.into_iter().map(mux_delay).sum::<f64>()
}

fn datapath_cost(datapath: &Datapath) -> Cost {
    let Datapath { netlist, pipeline, .. } = datapath;
    let built = || netlist.nodes.indices().filter(|&net| pipeline.stage[net].is_some());
    let registers = built().map(|net| pipeline.registers(net).len() as f64 * f64::from(netlist.varying_bits(net)));
    let counter = if datapath.reads(Input::Cycle) { 64.0 } else { 0.0 };
    let state: u32 = datapath.state().map(|state| state.width()).sum();
    let flip_flops = registers.sum::<f64>() + f64::from(state + datapath.last_stage()) + counter;
    Cost::new(built().map(|net| netlist.luts(net)).sum::<f64>() + counter, flip_flops, pipeline.period)
}

/// The multiplexers in front of a port.
fn socket_luts(machine: &Machine, terminal: Terminal) -> f64 {
    let side = |direction, data_bits: u32| {
        let bits = data_bits.saturating_add(terminal.payload_bits(machine, direction));
        mux_luts(terminal.buses(machine, direction).len(), bits)
    };
    side(Direction::Input, terminal.width(machine)) + side(Direction::Output, 0)
}

fn file_cost(file: &RegisterFile, reads: usize, writes: usize, sockets: f64) -> Cost {
    let size = f64::from(file.size.saturating_sub(file.zero_register.into()));
    let read = reads as f64 * mux_luts(file.size as usize, file.width);
    let write = size * (mux_luts(writes, file.width) + 1.5 * writes as f64);
    Cost::new(read + write + sockets, size * f64::from(file.width), 0.0)
}

fn fetch_cost(machine: &Machine, encoding: &Encoding, hardware_loop: bool) -> Cost {
    let (address, slots) = (f64::from(address_bits(machine)), f64::from(machine.delay_slots()));
    let word = if slots >= 3.0 { f64::from(encoding.width) } else { 0.0 };
    let counters = if hardware_loop { 32.0 + 2.0 * address } else { 0.0 };
    Cost::new(2.0 * address + 2.5 * counters, address * (slots + 1.0) + word + counters, 0.0)
}
