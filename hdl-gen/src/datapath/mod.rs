//! One unit's logic: all of its operations merged into one pipelined netlist.
//!
//! Operands are sampled in the cycle of the trigger, stage 0, as in the simulator. A result of latency *L* enters its
//! port's register at the end of stage *L* − 1. At most one operation is in each stage, so operations can share
//! operators without ever waiting for one.

mod analysis;
mod lower;
mod memory;
mod operators;
mod wire;

use std::collections::BTreeSet;

use index_vec::IndexVec;
use tram_adf::{Direction, Endpoint, Machine, OperationId, PortId, UnitId};
use tram_osal::{OpId, Opset, StateRegister};
use tram_program::encoding::opcode_bits;

pub use analysis::Obstacle;
pub(crate) use analysis::{Buildable, plugin_module, stem};
pub(crate) use lower::PRINT_STAGE;
pub(crate) use memory::MemoryShape;
pub(crate) use wire::Wire;

use crate::netlist::{Arrival, Deadline, Net, Netlist, Pipeline};

/// Time that a memory or a plugin's entity takes to answer, and that a signal needs after it leaves the unit.
const OUTSIDE_DELAY: f64 = 2.0;

/// What a unit's logic reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Opcode,
    /// The port's value after this cycle's moves.
    Operand(PortId),
    State(StateRegister),
    Cycle,
    ClockMegahertz,
    Wire(Wire),
}

/// A register that outlives the operation that writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Register {
    Port(PortId),
    State(StateRegister),
}

/// A write to a register at the end of a stage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub register: Register,
    pub stage: u32,
    /// The value is due in the very stage that computes it, so the port shows it before the register holds it. That
    /// is the case of a one-cycle load.
    pub bypassed: bool,
    /// Whether the operation in that stage makes this write.
    pub when: Net,
    pub value: Net,
}

/// A wire that a stage drives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub wire: Wire,
    pub stage: u32,
    pub value: Net,
}

/// A plugin operation, which the user's VHDL performs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PluginUse {
    pub operation: OpId,
    /// Registers that the user's logic must have between its inputs and its outputs.
    pub stages: u32,
}

/// What a unit's logic must know of the machine around it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UnitContext {
    pub memory: Option<MemoryShape>,
    /// Bits of an instruction address.
    pub address_bits: u32,
    /// Bits of a jump's target that count.
    pub target_bits: u32,
    pub delay_slots: u32,
    pub return_address: Option<(PortId, u32)>,
    pub opcode_bits: u32,
    /// When in its cycle a move reaches a port.
    pub transport_delay: f64,
}

/// The pipelined logic of some operations.
#[derive(Debug)]
pub(crate) struct Datapath {
    pub netlist: Netlist,
    pub pipeline: Pipeline,
    /// Each [`Gate::Input`](crate::netlist::Gate::Input), with its width.
    pub inputs: Vec<(Input, u32)>,
    pub updates: Vec<Update>,
    pub outputs: Vec<Output>,
    pub plugins: Vec<PluginUse>,
}

impl Datapath {
    pub fn new(behaviours: &[Buildable], opset: &Opset, context: &UnitContext) -> Self {
        let lower::Lowered { netlist, inputs, updates, outputs, plugins } = lower::lower(behaviours, opset, context);

        let arrival = |&(input, _): &(Input, u32)| match input {
            Input::Opcode | Input::Operand(_) => Arrival { stage: 0, delay: context.transport_delay },
            Input::Wire(Wire::ReadData(_)) => {
                Arrival { stage: context.memory.map_or(0, |memory| memory.stage) + 1, delay: OUTSIDE_DELAY }
            }
            Input::Wire(Wire::PluginOutput(plugin, _)) => {
                Arrival { stage: plugins[plugin].stages, delay: OUTSIDE_DELAY }
            }
            _ => Arrival { stage: 0, delay: 0.0 },
        };
        let mut deadlines = Vec::new();
        for update in &updates {
            let delay = if update.bypassed { context.transport_delay } else { 0.0 };
            deadlines.extend([update.when, update.value].map(|net| Deadline { net, stage: update.stage, delay }));
        }
        for output in &outputs {
            // A late wire should leave straight from a register, so its logic goes earlier if there is room.
            let delay = if output.stage == 0 { OUTSIDE_DELAY } else { context.transport_delay };
            deadlines.push(Deadline { net: output.value, stage: output.stage, delay });
        }
        let pipeline = Pipeline::new(&netlist, &inputs.iter().map(arrival).collect::<Vec<_>>(), &deadlines);
        Self { netlist, pipeline, inputs, updates, outputs, plugins }
    }

    /// The last stage in which anything happens.
    pub fn last_stage(&self) -> u32 {
        let updates = self.updates.iter().map(|update| update.stage);
        updates.chain(self.outputs.iter().map(|output| output.stage)).max().unwrap_or(0)
    }

    pub fn reads(&self, input: Input) -> bool {
        self.inputs.iter().any(|&(each, _)| each == input)
    }

    /// Every wire in either direction, with its width.
    pub fn wires(&self) -> Vec<(Wire, u32)> {
        let inputs = self.inputs.iter().filter_map(|&(input, width)| match input {
            Input::Wire(wire) => Some((wire, width)),
            _ => None,
        });
        let outputs = self.outputs.iter().map(|output| (output.wire, self.netlist.nodes[output.value].width));
        outputs.chain(inputs).collect()
    }

    pub fn has_wire(&self, wire: Wire) -> bool {
        self.reads(Input::Wire(wire)) || self.outputs.iter().any(|output| output.wire == wire)
    }

    /// The state registers that it reads or writes.
    pub fn state(&self) -> impl Iterator<Item = StateRegister> + '_ {
        StateRegister::ALL.into_iter().filter(|&state| {
            self.reads(Input::State(state)) || self.updates.iter().any(|it| it.register == Register::State(state))
        })
    }
}

/// What hardware a port needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PortRole {
    /// Moves write it.
    pub written: bool,
    /// Moves or guards read it.
    pub read: bool,
    /// It has a register.
    pub stored: bool,
    /// Some result reaches it past the register.
    pub bypassed: bool,
}

/// One unit of a machine, as it will be built.
#[derive(Debug)]
pub(crate) struct UnitPlan {
    pub behaviours: Vec<Buildable>,
    pub left_out: Vec<(OperationId, Obstacle)>,
    pub context: UnitContext,
    pub datapath: Datapath,
    pub ports: IndexVec<PortId, PortRole>,
}

impl UnitPlan {
    /// Plans every unit. An operation that cannot be built is left out. `has_vhdl` says whether the user has given
    /// VHDL for a plugin module.
    pub fn all(machine: &Machine, opset: &Opset, has_vhdl: &dyn Fn(&str) -> bool) -> IndexVec<UnitId, Self> {
        let mut sorted: IndexVec<UnitId, _> = IndexVec::new();
        for (id, unit) in machine.units.iter_enumerated() {
            let (mut built, mut left_out) = (Vec::new(), Vec::new());
            for operation in unit.operations.indices() {
                match Buildable::on_unit(machine, opset, id, operation, has_vhdl) {
                    Ok(behaviour) => built.push(behaviour),
                    Err(obstacle) => left_out.push((operation, obstacle)),
                }
            }
            sorted.push((built, left_out));
        }
        let shape = |space| {
            let users = sorted.iter().zip(&machine.units).filter(|(_, unit)| unit.space == Some(space));
            let space = &machine.spaces[space];
            MemoryShape::new(space.width, space.max_address, users.flat_map(|((built, _), _)| built))
        };
        let memories: Vec<_> = machine.spaces.indices().map(shape).collect();
        let transport_delay = crate::estimate::transport_delay(machine);
        let guarded = crate::control::guard_sources(machine);

        let plan = |(id, (behaviours, left_out)): (UnitId, (Vec<Buildable>, _))| {
            let unit = &machine.units[id];
            let return_address = unit.control.and_then(|control| control.return_address);
            let context = UnitContext {
                memory: unit.space.and_then(|space| memories[space.index()]),
                address_bits: crate::control::address_bits(machine),
                target_bits: unit.trigger_port().map_or(32, |port| unit.ports[port].width.clamp(1, 32)),
                delay_slots: machine.delay_slots(),
                return_address: return_address.map(|port| (port, unit.ports[port].width.max(1))),
                opcode_bits: opcode_bits(unit),
                transport_delay,
            };
            let datapath = Datapath::new(&behaviours, opset, &context);
            let role = |port| port_role(machine, &guarded, id, port, &behaviours, &datapath);
            let ports = unit.ports.indices().map(role).collect();
            Self { behaviours, left_out, context, datapath, ports }
        };
        sorted.into_iter_enumerated().map(plan).collect()
    }
}

fn port_role(
    machine: &Machine,
    guarded: &BTreeSet<Endpoint>,
    unit: UnitId,
    port: PortId,
    built: &[Buildable],
    datapath: &Datapath,
) -> PortRole {
    let endpoint = Endpoint::Port(unit, port);
    let has_socket = |direction| machine.sockets_of(endpoint, direction).next().is_some();
    let triggers = machine.units[unit].ports[port].triggers;
    let updates = || datapath.updates.iter().filter(|update| update.register == Register::Port(port));
    let read = guarded.contains(&endpoint) || has_socket(Direction::Output) || updates().next().is_some();
    let is_operand = built.iter().any(|behaviour| behaviour.inputs.contains(&port));
    PortRole {
        written: triggers || is_operand || has_socket(Direction::Input),
        read,
        stored: read || (!triggers && datapath.reads(Input::Operand(port))),
        bypassed: updates().any(|update| update.bypassed),
    }
}
