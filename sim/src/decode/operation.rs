//! The steps of one triggered operation: its primitives, inlined.

use std::rc::Rc;

use tram_adf::{Endpoint, IndexVec, UnitId};
use tram_osal::{Access, BinaryOp, Node, NodeId, Primitive, StateRegister};
use tram_program::Behaviour;

use super::rotation::{Form, forms};
use super::{Decoder, Trigger, allocate, bits, guard};
use crate::LoadError;
use crate::host::clock_megahertz;
use crate::step::{Function, HostCall, NOWHERE, Role, Service, Slot, Step, Test, mask};

/// An operation's steps, by phase.
#[derive(Default)]
struct Phases {
    /// Computing, which may fail.
    work: Vec<Step>,
    /// Stores. They come before the other commits, which may overwrite the ports that they read.
    stores: Vec<Step>,
    commits: Vec<Step>,
}

impl Decoder<'_> {
    /// The steps that may fail, and those that then take effect.
    pub(super) fn operation(
        &mut self,
        &Trigger { unit, operation, .. }: &Trigger,
    ) -> Result<(Vec<Step>, Vec<Step>), LoadError> {
        let behaviour = match self.behaviours.get(&(unit, operation)) {
            Some(behaviour) => Rc::clone(behaviour),
            None => {
                let behaviour = Behaviour::new(self.machine, self.opset, unit, operation)
                    .map_err(|cause| LoadError::Limit(cause.to_string()))?;
                Rc::clone(self.behaviours.entry((unit, operation)).or_insert(Rc::new(behaviour)))
            }
        };
        if behaviour.flat.nodes.iter().any(|node| node.primitive == Primitive::ClockMegahertz) {
            self.megahertz = clock_megahertz()?;
        }
        let mut phases = Phases::default();
        let pipelines = &self.code.pipelines[unit];
        if self.machine.units[unit].operations.indices().any(|other| pipelines.reach(other) > 0) {
            phases.work.push(Step::Reserve { unit, operation });
        }

        // The usual operation cannot fail and has one result, which its last step can put straight into its port.
        let nodes = &behaviour.flat.nodes;
        let cannot_fail = |node: &Node| node.primitive.is_pure() && !divides(node.primitive);
        let direct = match behaviour.outputs[..] {
            [(port, 1)] if nodes.iter().all(cannot_fail) => Some(self.code.layout.slot(Endpoint::Port(unit, port))),
            _ => None,
        };
        let reservation = phases.work.len();
        let mut last = behaviour.flat.outputs.first().copied().filter(|&output| output == nodes.last_idx());
        while let Some(node) = last.map(|id| &nodes[id]).filter(|node| node.primitive == Primitive::ZeroExtend) {
            last = Some(node.operands[0]);
        }
        let mut values: IndexVec<NodeId, Slot> = IndexVec::with_capacity(nodes.len());
        for ((id, node), form) in nodes.iter_enumerated().zip(forms(&behaviour.flat)) {
            let to = direct.filter(|_| Some(id) == last);
            values.push(match form {
                Form::Unused => NOWHERE,
                Form::Itself => self.primitive(unit, &behaviour, node, &values, to, &mut phases),
                Form::Rotation([a, count]) => {
                    let to = to.unwrap_or_else(|| self.temporary());
                    phases.work.push(Step::Rotate { bits: bits(node.width), to, a: values[a], count: values[count] });
                    to
                }
            });
        }
        for (&(port, latency), &node) in behaviour.outputs.iter().zip(&behaviour.flat.outputs) {
            let to = self.code.layout.slot(Endpoint::Port(unit, port));
            if values[node] != to || latency > 1 {
                let from = self.settle(values[node], &mut phases);
                let wait = latency.saturating_sub(1);
                phases.commits.push(if wait == 0 { Step::Copy { to, from } } else { Step::Send { wait, to, from } });
            }
        }
        if direct.is_some() {
            phases.stores.extend(phases.work.drain(reservation..));
        }
        phases.stores.append(&mut phases.commits);
        Ok((phases.work, phases.stores))
    }

    /// The slot that holds the node's value. A step that computes it writes to `to`, if that is given.
    fn primitive(
        &mut self,
        unit: UnitId,
        behaviour: &Behaviour,
        node: &Node,
        values: &IndexVec<NodeId, Slot>,
        to: Option<Slot>,
        phases: &mut Phases,
    ) -> Slot {
        let operands: Vec<Slot> = node.operands.iter().map(|&operand| values[operand]).collect();
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(0));
        let operand_bits = node.operands.first().map_or(64, |&operand| bits(behaviour.flat.nodes[operand].width));
        let bits = bits(node.width);
        match node.primitive {
            Primitive::Input(index) => return self.code.layout.slot(Endpoint::Port(unit, behaviour.inputs[index])),
            Primitive::Constant(value) => return self.constant(value),
            Primitive::ZeroExtend => return a,
            Primitive::ProgramCounter => return self.constant(self.address.into()),
            Primitive::ClockMegahertz => return self.constant(self.megahertz),
            Primitive::ReadState(register) => return self.unit_register(unit, register),
            // A call's value is its index.
            Primitive::PluginResult(index) => return self.code.calls[a as usize].outputs[index],
            Primitive::PluginCall(id) => {
                let outputs = self.opset.operation(id).outputs.iter().map(|_| self.temporary()).collect();
                phases.work.push(self.call(HostCall { unit, service: Service::Plugin(id), inputs: operands, outputs }));
                phases.stores.push(Step::HostStores { unit });
                return self.code.calls.len() as Slot - 1;
            }
            _ => {}
        }
        let to = to.unwrap_or_else(|| self.temporary());
        let mut host = |service| self.call(HostCall { unit, service, inputs: operands.clone(), outputs: vec![to] });
        let step = match node.primitive {
            Primitive::Cycle => host(Service::Cycle),
            Primitive::Print => host(Service::Print),
            Primitive::StreamRead => host(Service::StreamRead),
            Primitive::StreamAvailable => host(Service::StreamAvailable),
            Primitive::StreamWrite => host(Service::StreamWrite),
            Primitive::Binary(op) => Step::Binary { op, bits, to, a, b },
            Primitive::Compare(op) => Step::Compare { op, bits: operand_bits, to, a, b },
            Primitive::Select => Step::Select { to, condition: a, set: b, clear: c },
            Primitive::Truncate => Step::Cut { bits, to, from: a },
            Primitive::SignExtend => Step::SignExtend { from_bits: operand_bits, bits, to, from: a },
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
                guard(&mut phases.work, condition, &[Step::Jump { target: a }]);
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
        *self.unit_registers.entry((unit, register)).or_insert_with(|| allocate(&mut self.code.roles, role))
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

pub(crate) fn divides(primitive: Primitive) -> bool {
    matches!(primitive, Primitive::Binary(BinaryOp::Div | BinaryOp::DivU | BinaryOp::Rem | BinaryOp::RemU))
}

/// The item's index in a short table.
fn intern<T: PartialEq>(table: &mut Vec<T>, item: T) -> u32 {
    let index = table.iter().position(|known| *known == item).unwrap_or_else(|| {
        table.push(item);
        table.len() - 1
    });
    index as u32
}
