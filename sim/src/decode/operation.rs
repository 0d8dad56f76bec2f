//! The steps of one triggered operation: its primitives, inlined.

use std::collections::BTreeSet;
use std::sync::Arc;

use tram_adf::{IndexVec, OperationId, UnitId};
use tram_osal::{Access, Flat, Node, NodeId, Primitive, StateRegister};
use tram_program::Behaviour;

use super::forms::{Form, forms};
use super::{Decoder, Trigger, allocate, bits, guard};
use crate::LoadError;
use crate::host::clock_megahertz;
use crate::services::request::ERROR_PROCEDURE;
use crate::step::{Function, HostCall, NOWHERE, Role, Service, Slot, Step, Test, mask};

/// An operation of a unit, with all that its triggers have in common.
pub(super) struct Bound {
    pub unit: UnitId,
    pub behaviour: Behaviour,
    forms: IndexVec<NodeId, Form>,
    /// The slot of each limb of the inputs.
    pub inputs: Vec<Slot>,
    /// Each limb of the outputs: its slot, its latency and its node, unless it lies beyond what operations reach.
    pub outputs: Vec<(Slot, u32, Option<NodeId>)>,
    /// Its entry in [`Code::routines`](crate::step::Code::routines), if it is not inlined.
    routine: Option<u32>,
}

/// An operation's steps, by phase.
#[derive(Default)]
pub(super) struct Phases {
    /// Computing, which may fail.
    pub work: Vec<Step>,
    /// Stores. They come before the other commits, which may overwrite the ports that they read.
    stores: Vec<Step>,
    commits: Vec<Step>,
}

impl Phases {
    /// Passes a result to where it belongs.
    pub fn deliver(&mut self, to: Slot, latency: u32, from: Slot) {
        let wait = latency.saturating_sub(1);
        self.commits.push(if wait == 0 { Step::Copy { to, from } } else { Step::Send { wait, to, from } });
    }
}

impl Decoder<'_> {
    /// Binds every operation that the program starts, and all others that can run if it `writes` instructions.
    pub(super) fn bind_operations(&mut self, writes: bool) -> Result<(), LoadError> {
        let moves = self.program.instructions.iter().flat_map(|instruction| &instruction.moves);
        let mut used: BTreeSet<_> = moves.filter_map(|transport| transport.trigger()).collect();
        for (unit, it) in self.machine.units.iter_enumerated().filter(|_| writes) {
            let can_run = |&operation: &OperationId| Behaviour::new(self.machine, self.opset, unit, operation).is_ok();
            used.extend(it.operations.indices().filter(can_run).map(|operation| (unit, operation)));
        }
        let bound = used.iter().map(|&(unit, operation)| self.bind(unit, operation)).collect::<Result<Vec<_>, _>>()?;
        for (&key, mut bound) in used.iter().zip(bound) {
            bound.routine = self.routine(&bound);
            if !bound.behaviour.flat.nodes.iter().any(|node| node.primitive.has_effect()) {
                self.code.without_effect.insert(key);
            }
            self.memo.operations.insert(key, Arc::new(bound));
        }
        // The engines and the host take their measure from the code's tables, so each operation adds to those now.
        for (unit, operation) in used.into_iter().filter(|_| writes) {
            self.memo.temporaries.used = 0;
            self.operation(&Trigger { unit, operation, test: None });
        }
        Ok(())
    }

    fn bind(&mut self, unit: UnitId, operation: OperationId) -> Result<Bound, LoadError> {
        let machine = self.machine;
        let behaviour =
            Behaviour::new(machine, self.opset, unit, operation).map_err(|it| LoadError::Limit(it.to_string()))?;
        if behaviour.flat.nodes.iter().any(|node| node.primitive == Primitive::ClockMegahertz) {
            self.memo.megahertz = clock_megahertz()?;
        }
        self.declare_storage(unit, &behaviour.flat);
        let ports = &self.code.layout.ports[unit];
        let inputs = behaviour.input_limbs(&machine.units[unit]).map(|(port, limb)| ports[port].start + limb).collect();
        let outputs = behaviour.output_limbs(&machine.units[unit]).flat_map(|(port, latency, nodes)| {
            ports[port].clone().enumerate().map(move |(limb, slot)| (slot, latency, nodes.get(limb).copied()))
        });
        let has_bytes = machine.units[unit].space.is_some_and(|space| machine.spaces[space].width == 8);
        let (outputs, forms) = (outputs.collect(), forms(&behaviour.flat, has_bytes));
        Ok(Bound { unit, behaviour, forms, inputs, outputs, routine: None })
    }

    /// The steps that may fail, and those that then take effect.
    pub(super) fn operation(&mut self, &Trigger { unit, operation, .. }: &Trigger) -> (Vec<Step>, Vec<Step>) {
        let bound = Arc::clone(&self.memo.operations[&(unit, operation)]);
        let mut phases = Phases::default();
        let pipelines = &self.code.pipelines[unit];
        if self.machine.units[unit].operations.indices().any(|other| pipelines.reach(other) > 0) {
            phases.work.push(Step::Reserve { unit, operation });
        }
        match bound.routine {
            Some(index) => self.call_routine(&bound, index, &mut phases),
            None => self.inline(&bound, &mut phases),
        }
        phases.stores.append(&mut phases.commits);
        (phases.work, phases.stores)
    }

    fn inline(&mut self, bound: &Bound, phases: &mut Phases) {
        // The usual operation cannot fail and has one result, which its last step can put straight into its port.
        let Flat { nodes, outputs } = &bound.behaviour.flat;
        let direct = match bound.outputs[..] {
            [(port, 1, _)] if nodes.iter().all(cannot_fail) => Some(port),
            _ => None,
        };
        let reservation = phases.work.len();
        let mut last = outputs.first().copied().filter(|&output| output == nodes.last_idx());
        while let Some(node) = last.map(|id| &nodes[id]).filter(|node| node.primitive == Primitive::ZeroExtend) {
            last = Some(node.operands[0]);
        }
        let values = self.nodes(bound, last.zip(direct), phases);
        for &(to, latency, node) in &bound.outputs {
            let from = node.map_or_else(|| self.constant(0), |node| values[node]);
            if from != to || latency > 1 {
                let from = self.settle(from, phases);
                phases.deliver(to, latency, from);
            }
        }
        if direct.is_some() {
            phases.stores.extend(phases.work.drain(reservation..));
        }
    }

    /// The slot of each node. One node may be given the slot that its step is to write.
    pub(super) fn nodes(
        &mut self,
        bound: &Bound,
        direct: Option<(NodeId, Slot)>,
        phases: &mut Phases,
    ) -> IndexVec<NodeId, Slot> {
        let nodes = &bound.behaviour.flat.nodes;
        let mut values: IndexVec<NodeId, Slot> = nodes.iter().map(|_| NOWHERE).collect();
        for ((id, node), form) in nodes.iter_enumerated().zip(&bound.forms) {
            let to = direct.filter(|&(last, _)| last == id).map(|(_, to)| to);
            match *form {
                Form::Unused | Form::InRun => {}
                Form::Itself => values[id] = self.primitive(bound, node, &values, to, phases),
                Form::Rotation([a, count]) => {
                    let to = to.unwrap_or_else(|| self.temporary());
                    phases.work.push(Step::Rotate { bits: bits(node.width), to, a: values[a], count: values[count] });
                    values[id] = to;
                }
                Form::Run(ref run) => self.run(bound, run, &mut values, phases),
            }
        }
        values
    }

    fn run(&mut self, bound: &Bound, run: &[NodeId], values: &mut IndexVec<NodeId, Slot>, phases: &mut Phases) {
        let nodes = &bound.behaviour.flat.nodes;
        let (first, limbs) = (&nodes[run[0]], self.code.limbs.len() as u32);
        let (Primitive::Load(limb) | Primitive::Store(limb)) = first.primitive else { unreachable!("it is an access") };
        let kind = self.access(bound.unit, Access { maus: limb.maus * run.len() as u32, ..limb });
        let address = values[first.operands[0]];
        if matches!(first.primitive, Primitive::Store(_)) {
            self.code.limbs.extend(run.iter().map(|&store| values[nodes[store].operands[1]]));
            phases.work.push(Step::Probe { kind, address });
            phases.stores.push(Step::StoreRun { kind, address, limbs });
        } else {
            run.iter().for_each(|&load| values[load] = self.temporary());
            self.code.limbs.extend(run.iter().map(|&load| values[load]));
            phases.work.push(Step::LoadRun { kind, address, limbs });
        }
    }

    /// The slot that holds the node's value. A step that computes it writes to `to`, if that is given.
    fn primitive(
        &mut self,
        bound: &Bound,
        node: &Node,
        values: &IndexVec<NodeId, Slot>,
        to: Option<Slot>,
        phases: &mut Phases,
    ) -> Slot {
        let (unit, flat) = (bound.unit, &bound.behaviour.flat);
        let operands: Vec<Slot> = node.operands.iter().map(|&operand| values[operand]).collect();
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(0));
        let operand_bits = node.operands.first().map_or(64, |&operand| bits(flat.nodes[operand].width));
        let bits = bits(node.width);
        match node.primitive {
            Primitive::Input(index) => return bound.inputs[index],
            Primitive::Constant(value) => return self.constant(value),
            Primitive::ZeroExtend => return a,
            Primitive::ProgramCounter => return self.constant(self.address.into()),
            Primitive::ClockMegahertz => return self.constant(self.memo.megahertz),
            Primitive::ReadState(register) => return self.unit_register(unit, register),
            Primitive::ReadStorage(_) if let Some(entry) = self.entry_slot(unit, flat, node) => return entry,
            Primitive::WriteStorage(storage) => {
                let (first, from) = (self.stored(unit, storage).first, self.settle(a, phases));
                let step = match self.entry_slot(unit, flat, node) {
                    Some(to) => Step::Copy { to, from },
                    None => Step::WriteEntry { first, index: self.settle(b, phases), from },
                };
                phases.commits.push(step);
                return NOWHERE;
            }
            // A call's value is its index.
            Primitive::PluginResult(index) => return self.code.calls[a as usize].outputs[index],
            Primitive::PluginCall(id) => {
                let results = 0..tram_osal::plugin::result_count(self.opset.operation(id));
                let outputs = results.map(|_| self.temporary()).collect();
                let link = self.machine.return_address().map(|port| self.code.layout.slot(port));
                let site = [self.constant(self.address.into()), link.unwrap_or_else(|| self.constant(0))];
                let inputs = operands.into_iter().chain(site).collect();
                phases.work.push(self.call(HostCall { unit, service: Service::Plugin(id), inputs, outputs }));
                phases.stores.push(Step::HostStores { unit });
                return self.code.calls.len() as Slot - 1;
            }
            _ => {}
        }
        let to = to.unwrap_or_else(|| self.temporary());
        let is_error = node.primitive == Primitive::Print
            && self.program.procedure_at(self.address).is_some_and(|it| it.name.starts_with(ERROR_PROCEDURE));
        let mut host = |service| self.call(HostCall { unit, service, inputs: operands.clone(), outputs: vec![to] });
        let step = match node.primitive {
            Primitive::Cycle => host(Service::Cycle),
            Primitive::Print if is_error => host(Service::PrintError),
            Primitive::Print => host(Service::Print),
            Primitive::StreamRead => host(Service::StreamRead),
            Primitive::StreamAvailable => host(Service::StreamAvailable),
            Primitive::StreamWrite => host(Service::StreamWrite),
            Primitive::Receive => host(Service::Receive),
            Primitive::ReceivedLast => host(Service::ReceivedLast),
            Primitive::WriteInstruction => {
                phases.work.push(host(Service::WriteInstruction));
                guard(&mut phases.work, Some(Test::of(to)), &[Step::Hold]);
                return to;
            }
            Primitive::Binary(op) => Step::Binary { op, bits, to, a, b },
            Primitive::Compare(op) => Step::Compare { op, bits: operand_bits, to, a, b },
            Primitive::Select => Step::Select { to, condition: a, set: b, clear: c },
            Primitive::Truncate => Step::Cut { bits, to, from: a },
            Primitive::SignExtend => Step::SignExtend { from_bits: operand_bits, bits, to, from: a },
            Primitive::ReadStorage(storage) => {
                Step::ReadEntry { to, first: self.stored(unit, storage).first, index: a }
            }
            Primitive::Require => Step::Require { condition: a },
            Primitive::HardwareLoop => Step::Loop { iterations: a, length: b },
            Primitive::Load(access) => Step::Load { kind: self.access(unit, access), to, address: a },
            Primitive::Store(access) => {
                let kind = self.access(unit, access);
                phases.stores.push(Step::Store { kind, address: a, value: b });
                Step::Probe { kind, address: a }
            }
            Primitive::WriteState(register) => {
                let from = self.settle(a, phases);
                phases.commits.push(Step::Copy { to: self.unit_register(unit, register), from });
                return to;
            }
            Primitive::Jump { link } => {
                let condition = operands.get(1).map(|&condition| Test::of(self.settle(condition, phases)));
                guard(&mut phases.work, condition, &[Step::Jump { target: a, wait: self.code.delay_slots }]);
                if let Some(port) = self.machine.return_address().filter(|_| link) {
                    let to = self.code.layout.slot(port);
                    let point = u64::from(self.address) + u64::from(self.code.delay_slots) + 1;
                    let from = self.constant(point & mask(self.width(to)));
                    guard(&mut phases.commits, condition, &[Step::Copy { to, from }]);
                }
                return to;
            }
            primitive => {
                let function = intern(&mut self.code.functions, Function { primitive, bits, operand_bits });
                Step::Compute { function, to, a, b: if operands.len() > 1 { b } else { a } }
            }
        };
        phases.work.push(step);
        to
    }

    /// A slot with the same value that no commit overwrites.
    fn settle(&mut self, from: Slot, phases: &mut Phases) -> Slot {
        if !matches!(self.code.roles[from as usize], Role::State(_)) {
            return from;
        }
        let to = self.temporary();
        phases.work.push(Step::Copy { to, from });
        to
    }

    fn unit_register(&mut self, unit: UnitId, register: StateRegister) -> Slot {
        let role = Role::State(bits(register.width()));
        *self.memo.unit_registers.entry((unit, register)).or_insert_with(|| allocate(&mut self.code.roles, role))
    }

    fn access(&mut self, unit: UnitId, access: Access) -> u32 {
        let space = self.machine.units[unit].space.expect("a bound memory operation has an address space");
        intern(&mut self.code.accesses, (space, access))
    }

    pub(super) fn call(&mut self, call: HostCall) -> Step {
        self.code.calls.push(call);
        Step::Host { call: self.code.calls.len() as u32 - 1 }
    }
}

pub(super) fn cannot_fail(node: &Node) -> bool {
    node.primitive.is_pure() && !node.primitive.is_division()
}

/// The item's index in a short table.
pub(crate) fn intern<T: PartialEq>(table: &mut Vec<T>, item: T) -> u32 {
    let index = table.iter().position(|known| *known == item).unwrap_or_else(|| {
        table.push(item);
        table.len() - 1
    });
    index as u32
}
