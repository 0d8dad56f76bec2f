//! One unit's logic: all of its operations merged into one pipelined netlist.
//!
//! Operands are sampled in the cycle of the trigger, stage 0, as in the simulator. A result of latency *L* is due in
//! stage *L*. Either it enters its port's register at the end of stage *L* − 1, or it is *late*: its last gates lie in
//! stage *L* and drive the buses directly, while other moves read their registers. At most one operation is in each
//! stage, so operations can share operators without ever waiting for one.

mod analysis;
mod lanes;
mod loops;
mod lower;
mod memory;
mod operators;
mod storage;
mod wire;

use std::collections::BTreeSet;

use index_vec::IndexVec;
use tram_adf::{Direction, Endpoint, Machine, OperationId, PortId, UnitId};
use tram_osal::{OpId, Opset, StateRegister, Storage};
use tram_program::encoding::opcode_bits;
use tram_sim::Area;

pub use analysis::Obstacle;
pub(crate) use analysis::{Buildable, Delivery, plugin_module, stem};
pub(crate) use loops::Loop;
pub use loops::{LoopTiming, loop_timing};
pub(crate) use lower::PRINT_STAGE;
pub(crate) use memory::MemoryShape;
pub(crate) use storage::{StorageWrite, entry_name};
pub(crate) use wire::Wire;

use crate::control::{Fetch, address_bits, guard_sources, transport_delay};
use crate::netlist::{
    Arrival, Deadline, InputKind, MEMORY_ADDRESS_DELAY, MEMORY_DATA_DELAY, Net, Netlist, Pipeline, and_or_delay,
};

/// Time that a user's entity takes to answer, and that a signal needs after it leaves the unit.
const OUTSIDE_DELAY: f64 = 2.0;

/// A stage that is no longer than a move and this much sets no clock, since an addition takes longer.
const SHORT_STAGE: f64 = 4.5;

/// How many stages are tried for declared state.
const STORAGE_STAGES: usize = 16;

/// What a unit's logic reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Input {
    Opcode,
    /// The port's value after this cycle's moves.
    Operand(PortId),
    State(StateRegister),
    /// An entry of declared state, in the [stage](Datapath::storage_stage) that has it.
    Entry(Storage, usize),
    Cycle,
    ClockMegahertz,
    Wire(Wire),
    /// A part of the state of one of the [`Datapath::loops`], when that has ended.
    Loop(usize, usize),
}

/// A register that outlives the operation that writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Register {
    Port(PortId),
    State(StateRegister),
}

/// A write to a register at the end of a stage. The values of writes that happen together are ORed.
#[derive(Clone, Debug)]
pub(crate) struct Update {
    pub register: Register,
    pub stage: u32,
    /// The value is due in this very stage, so the port shows it before the register holds it.
    pub late: bool,
    /// Whether the operation makes this write. It is known in the stage before, if there is one.
    pub when: Net,
    /// Whether it makes any write to this register in this stage, likewise.
    pub when_any: Net,
    pub value: Net,
    /// The operations that make it, or the first of many.
    pub name: String,
}

impl Update {
    /// A return address is written in stage 0, and is no result.
    fn can_be_late(&self) -> bool {
        matches!(self.register, Register::Port(_)) && !self.late && self.stage > 0
    }
}

/// A wire that a stage drives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub wire: Wire,
    pub stage: u32,
    pub value: Net,
}

/// A plugin operation, which the user's entity performs.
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
    /// The stage in which jumps reach the fetch logic.
    pub jump_stage: u32,
    pub return_address: Option<(PortId, u32)>,
    pub opcode_bits: u32,
    /// The time from a move's source to its destination.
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
    pub loops: Vec<Loop>,
    pub storage_writes: Vec<StorageWrite>,
    /// The stage that reads and writes declared state.
    pub storage_stage: u32,
}

impl Datapath {
    pub fn new(behaviours: &[Buildable], opset: &Opset, context: &UnitContext) -> Self {
        let lower::Lowered { netlist, inputs, updates, outputs, plugins, loops, storage_writes } =
            lower::lower(behaviours, opset, context);

        let arrival = |input: Input, storage_stage: u32| {
            let plain = |stage, delay| Arrival { stage, delay, kind: InputKind::Plain };
            match input {
                Input::Opcode => Arrival { kind: InputKind::Opcode, ..plain(0, 0.0) },
                Input::Operand(_) => Arrival { kind: InputKind::Moved, ..plain(0, 0.0) },
                Input::Wire(Wire::ReadData(_)) => {
                    plain(context.memory.map_or(0, |memory| memory.stage) + 1, MEMORY_DATA_DELAY)
                }
                Input::Wire(Wire::ReceivedData | Wire::ReceivedLast) => plain(1, 0.0),
                Input::Wire(Wire::PluginOutput(plugin, _)) => plain(plugins[plugin].stages, OUTSIDE_DELAY),
                Input::Loop(index, _) => plain(loops[index].end, 0.0),
                Input::Entry(..) => plain(storage_stage, 0.0),
                _ => plain(0, 0.0),
            }
        };
        let cut_with = |updates: &[Update], stage: u32| {
            let arrivals: Vec<_> = inputs.iter().map(|&(input, _)| arrival(input, stage)).collect();
            let mut deadlines = deadlines(updates, &outputs, &loops, context);
            let written = storage_writes.iter().flat_map(|write| [write.when, write.value]);
            deadlines.extend(written.map(|net| Deadline { net, stage, delay: 1.0 }));
            Pipeline::new(&netlist, &arrivals, &deadlines)
        };
        let storage_stage = match storage::stages(behaviours, context.memory) {
            only if only.start() == only.end() => *only.start(),
            stages => {
                let periods = stages.take(STORAGE_STAGES).map(|stage| (cut_with(&updates, stage).period, stage));
                periods.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, stage)| stage)
            }
        };
        let cut = |updates: &[Update]| cut_with(updates, storage_stage);

        // A result that comes from a register is the cheaper one, and leaves the buses the whole cycle. So results are
        // late only up to the least latency that gives about the shortest period.
        let late_below = |limit: u32| {
            let mut updates = updates.clone();
            for update in updates.iter_mut().filter(|it| it.can_be_late() && it.stage < limit) {
                (update.stage, update.late) = (update.stage + 1, true);
            }
            (cut(&updates), updates)
        };
        let mut chosen = late_below(0);
        let mut enough = context.transport_delay + SHORT_STAGE;
        if chosen.0.period > enough {
            enough = enough.max(1.05 * late_below(u32::MAX).0.period);
            let mut limits =
                BTreeSet::from_iter(updates.iter().filter(|it| it.can_be_late()).map(|it| it.stage + 1)).into_iter();
            while let Some(limit) = limits.next().filter(|_| chosen.0.period > enough) {
                chosen = late_below(limit);
            }
        }
        let (pipeline, updates) = chosen;
        Self { netlist, pipeline, inputs, updates, outputs, plugins, loops, storage_writes, storage_stage }
    }

    /// The last stage in which anything happens.
    pub fn last_stage(&self) -> u32 {
        let updates = self.updates.iter().map(|update| update.stage);
        let storage = (!self.storage_writes.is_empty()).then_some(self.storage_stage);
        updates.chain(self.outputs.iter().map(|output| output.stage)).chain(storage).max().unwrap_or(0)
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
        let shown = self.state().filter(|state| state.is_output()).map(|state| (Wire::Board(state), state.width()));
        outputs.chain(inputs).chain(shown).collect()
    }

    /// The state registers that it reads or writes.
    pub fn state(&self) -> impl Iterator<Item = StateRegister> + '_ {
        StateRegister::ALL.into_iter().filter(|&state| {
            self.reads(Input::State(state)) || self.updates.iter().any(|it| it.register == Register::State(state))
        })
    }
}

/// When each value is needed, and how much of its stage must be left then.
fn deadlines(updates: &[Update], outputs: &[Output], loops: &[Loop], context: &UnitContext) -> Vec<Deadline> {
    let mut deadlines = Vec::new();
    for together in updates.chunk_by(|a, b| (a.register, a.stage, a.late) == (b.register, b.stage, b.late)) {
        // The register's old value is one more term.
        let merging = and_or_delay(together.len() + 1);
        for update in together {
            let delay = merging + if update.late { context.transport_delay } else { 0.0 };
            deadlines.push(Deadline { net: update.value, stage: update.stage, delay });
            let stage = update.stage.saturating_sub(1);
            deadlines.extend([update.when, update.when_any].map(|net| Deadline { net, stage, delay: 1.0 }));
        }
    }
    for output in outputs {
        let delay = if output.wire.is_control() { 1.0 + MEMORY_ADDRESS_DELAY } else { OUTSIDE_DELAY };
        deadlines.push(Deadline { net: output.value, stage: output.stage, delay });
    }
    for each in loops {
        deadlines.extend(each.start.iter().map(|&net| Deadline { net, stage: each.stage, delay: 1.0 }));
        deadlines.extend([0, each.cycles].map(|cycle| Deadline {
            net: each.when,
            stage: each.stage + cycle - 1,
            delay: 1.0,
        }));
    }
    deadlines
}

/// What hardware a port needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PortRole {
    /// Moves write it.
    pub written: bool,
    /// Moves or guards read it.
    pub read: bool,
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
    /// Plans every unit. An operation that cannot be built is left out. `has_hardware` says whether the user has
    /// given an entity for a plugin module, and `masters` are the ranges that lie outside.
    pub fn all(
        machine: &Machine,
        opset: &Opset,
        fetch: Fetch,
        masters: &[Area],
        has_hardware: &dyn Fn(&str) -> bool,
    ) -> IndexVec<UnitId, Self> {
        let mut sorted: IndexVec<UnitId, _> = IndexVec::new();
        for (id, unit) in machine.units.iter_enumerated() {
            let (mut built, mut left_out) = (Vec::new(), Vec::new());
            for operation in unit.operations.indices() {
                match Buildable::on_unit(machine, opset, id, operation, has_hardware) {
                    Ok(behaviour) => built.push(behaviour),
                    Err(obstacle) => left_out.push((operation, obstacle)),
                }
            }
            left_out.extend(analysis::leave_out_other_streams(&mut built));
            sorted.push((built, left_out));
        }
        let shape = |space| {
            let users = sorted.iter().zip(&machine.units).filter(|(_, unit)| unit.space == Some(space));
            let outside = masters.iter().filter(|area| area.space == space);
            let last_outside = outside.map(|area| area.address.saturating_add(area.size.saturating_sub(1))).max();
            let (width, last) = (machine.spaces[space].width, machine.spaces[space].max_address);
            let shape =
                MemoryShape::new(width, last.max(last_outside.unwrap_or(0)), users.flat_map(|((built, _), _)| built));
            shape.map(|shape| MemoryShape { has_master: last_outside.is_some(), ..shape })
        };
        let memories: Vec<_> = machine.spaces.indices().map(shape).collect();
        let transport_delay = transport_delay(machine);
        let guarded = guard_sources(machine);

        let plan = |(id, (mut behaviours, mut left_out)): (UnitId, (Vec<Buildable>, Vec<_>))| {
            let unit = &machine.units[id];
            let return_address = unit.control.and_then(|control| control.return_address);
            let context = UnitContext {
                memory: unit.space.and_then(|space| memories[space.index()]),
                address_bits: address_bits(machine),
                target_bits: unit.trigger_port().map_or(32, |port| unit.ports[port].width.clamp(1, 32)),
                delay_slots: machine.delay_slots(),
                jump_stage: fetch.jump_stage(),
                return_address: return_address.map(|port| (port, unit.ports[port].width.max(1))),
                opcode_bits: opcode_bits(unit),
                transport_delay,
            };
            left_out.extend(storage::leave_out_misfits(&mut behaviours, context.memory));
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
    PortRole { written: triggers || is_operand || has_socket(Direction::Input), read }
}
