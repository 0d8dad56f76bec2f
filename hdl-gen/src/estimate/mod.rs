//! A quick estimate of area and delay, in the terms of [synthesis](crate::Design::synthesise): iCE40 LUTs and
//! flip-flops.
//!
//! Units are tallied from the very netlists that their VHDL is written from; the rest from the machine's connections.

#[cfg(test)]
mod fit;
mod tally;

use std::iter::Sum;

use tram_adf::{BusId, Direction, FileId, Machine, OperationId, Part, PortId, Unit};
use tram_osal::{OpId, Opset, Ports};
use tram_program::Behaviour;
use tram_program::encoding::{Encoding, Terminal};

use crate::control::address_bits;
use crate::datapath::{Buildable, Datapath, Input, MemoryShape, Obstacle, UnitContext, UnitPlan, Wire};
use crate::netlist::{Gate, Net, Node, mux_delay};
use tally::{Tally, Term};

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
    let tallies = tally_parts(machine, units, encoding);
    let parts: Vec<_> = tallies.into_iter().map(|(part, tally)| (part, tally.cost())).collect();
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
    let context = UnitContext {
        memory: MemoryShape::new(8, u32::MAX.into(), behaviours.iter()),
        address_bits: 16,
        target_bits: 32,
        delay_slots: 0,
        return_address: None,
        opcode_bits: 0,
        transport_delay: 0.0,
    };
    Ok(tally_datapath(&Datapath::new(&behaviours, opset, &context), 0.0).cost())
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

fn tally_parts(machine: &Machine, units: &[UnitPlan], encoding: &Encoding) -> Vec<(Part, Tally)> {
    let delays = [transport_delay(machine), 0.0];
    let bus = |id| (Part::Bus(id), Tally { delays, ..tally_bus(machine, encoding, id) });
    let mut parts: Vec<_> = machine.buses.indices().map(bus).collect();
    for ((id, unit), plan) in machine.units.iter_enumerated().zip(units) {
        let mut tally = tally_unit(unit, plan);
        for port in unit.ports.indices() {
            add_sockets(&mut tally, machine, Terminal::Unit(id, port), live_bits(unit, plan, port));
        }
        if unit.control.is_some() {
            add_fetch(&mut tally, machine, encoding, plan.datapath.has_wire(Wire::LoopStart));
        }
        parts.push((Part::Unit(id), tally));
    }
    parts.extend(machine.files.indices().map(|id| (Part::File(id), tally_file(machine, id))));
    parts
}

fn tally_bus(machine: &Machine, encoding: &Encoding, id: BusId) -> Tally {
    let (bus, slot, mut tally) = (&machine.buses[id], &encoding.slots[id], Tally::default());
    let widths = slot.source.alternatives.iter().map(|source| match source.meaning {
        Some(terminal) => f64::from(terminal.width(machine).min(bus.width)),
        None => f64::from(bus.immediate_width),
    });
    tally.add(Term::Bus, widths.clone().sum::<f64>() - widths.fold(0.0, f64::max));
    let flags =
        slot.source.alternatives.len() + slot.destination.alternatives.len() + slot.guard.alternatives.len() - 2;
    tally.add(Term::Connection, flags as f64);
    if machine.delay_slots() >= 2 {
        let payloads = [&slot.source, &slot.destination].map(|code| f64::from(code.payload_bits()));
        tally.flip_flops = flags as f64 + payloads[0] + payloads[1];
    }
    tally
}

/// Without its sockets.
fn tally_unit(unit: &Unit, plan: &UnitPlan) -> Tally {
    let mut tally = tally_datapath(&plan.datapath, plan.context.transport_delay);
    for (port, role) in plan.ports.iter_enumerated().filter(|(_, role)| role.stored) {
        let bits = live_bits(unit, plan, port);
        tally.add_multiplexer(Term::Choice, 1 + usize::from(role.written) + usize::from(role.bypassed), bits);
        tally.flip_flops += f64::from(bits);
    }
    tally
}

/// The low bits of a port that anything reads. Synthesis removes the others, such as most of a shift count.
fn live_bits(unit: &Unit, plan: &UnitPlan, port: PortId) -> u32 {
    let Datapath { netlist, pipeline, inputs, updates, outputs, .. } = &plan.datapath;
    let is_port =
        |&net: &Net| matches!(netlist.nodes[net].gate, Gate::Input(it) if inputs[it].0 == Input::Operand(port));
    let mut results = updates.iter().map(|it| &it.value).chain(outputs.iter().map(|it| &it.value));
    if plan.ports[port].read || results.any(is_port) {
        return unit.ports[port].width;
    }
    let built = netlist.nodes.iter().zip(&pipeline.stage).filter_map(|(node, stage)| stage.and(Some(node)));
    let reach = |node: &Node| if let Gate::Slice(low) = node.gate { low + node.width } else { unit.ports[port].width };
    built.filter(|node| node.operands.iter().any(is_port)).map(reach).max().unwrap_or(0)
}

fn tally_datapath(datapath: &Datapath, transport_delay: f64) -> Tally {
    let Datapath { netlist, pipeline, updates, .. } = datapath;
    let moving = transport_delay.min(pipeline.period);
    let mut tally = Tally { delays: [moving, pipeline.period - moving], ..Tally::default() };
    let built = || netlist.nodes.indices().filter(|&net| pipeline.stage[net].is_some());
    tally.add_gates(netlist, built());
    for net in built() {
        tally.flip_flops += pipeline.registers(net).len() as f64 * f64::from(netlist.varying_bits(net));
    }
    // Results of different latencies meet in front of their port's register.
    for [_, update] in updates.array_windows().filter(|[a, b]| a.register == b.register && !b.bypassed) {
        tally.add(Term::Choice, netlist.varying_bits(update.value));
    }
    let counter = if datapath.reads(Input::Cycle) { 64 } else { 0 };
    let state: u32 = datapath.state().map(|state| state.width()).sum();
    tally.add(Term::Adder, counter);
    tally.flip_flops += f64::from(state + datapath.last_stage() + counter);
    tally
}

fn add_sockets(tally: &mut Tally, machine: &Machine, terminal: Terminal, width: u32) {
    for (direction, data_bits) in [(Direction::Input, width), (Direction::Output, 0)] {
        let bits = data_bits.saturating_add(terminal.payload_bits(machine, direction));
        tally.add_multiplexer(Term::Socket, terminal.buses(machine, direction).len(), bits);
    }
}

fn tally_file(machine: &Machine, id: FileId) -> Tally {
    let file = &machine.files[id];
    let (size, width) = (f64::from(file.size.saturating_sub(file.zero_register.into())), f64::from(file.width));
    let ports = || file.ports.indices().map(|port| Terminal::File(id, port));
    let count = |direction| ports().filter(|port| !port.buses(machine, direction).is_empty()).count();
    let writes = count(Direction::Input) + usize::from(file.is_immediate());

    let mut tally = Tally { flip_flops: size * width, ..Tally::default() };
    ports().for_each(|port| add_sockets(&mut tally, machine, port, file.width));
    tally.add_multiplexer(Term::RegisterRead, file.size as usize, count(Direction::Output) as f64 * width);
    tally.add_multiplexer(Term::RegisterWrite, writes, size * width);
    tally.add(Term::RegisterEnable, size * writes as f64);
    tally
}

fn add_fetch(tally: &mut Tally, machine: &Machine, encoding: &Encoding, hardware_loop: bool) {
    let (address, slots) = (f64::from(address_bits(machine)), f64::from(machine.delay_slots()));
    let word = if slots >= 3.0 { f64::from(encoding.width) } else { 0.0 };
    let counters = if hardware_loop { 32.0 + 2.0 * address } else { 0.0 };
    tally.add(Term::Fetch, address + counters);
    tally.flip_flops += address * (slots + 1.0) + word + counters;
}
