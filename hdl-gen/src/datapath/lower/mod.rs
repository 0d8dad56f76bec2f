//! Merges the flat forms of a unit's operations into one netlist.
//!
//! All operations advance together, level by level. At each level the *k*-th use of an operator by any operation
//! goes to the *k*-th instance of that operator, and likewise for memory ports and the other effects.

mod access;
mod state;

use std::collections::{BTreeMap, BTreeSet};

use index_vec::{IndexVec, index_vec};
use tram_osal::{Limb, NodeId, OpId, Opset, Primitive, StateRegister};

use super::analysis::{Level, operands, rotation};
use super::lanes::{self, Field, build_fields, join, merge_results};
use super::loops::Loop;
use super::operators::{Logic, Request, logic, rotator};
use super::{Buildable, Input, Output, PluginUse, Register, StorageWrite, UnitContext, Update, Wire};
use crate::arithmetic::Recurrence;
use crate::netlist::{Bits, Builder, Gate, Netlist};

/// Printed bytes leave from a register, one cycle after the trigger.
pub(crate) const PRINT_STAGE: u32 = 1;

pub(super) struct Lowered {
    pub netlist: Netlist,
    pub inputs: Vec<(Input, u32)>,
    pub updates: Vec<Update>,
    pub outputs: Vec<Output>,
    pub plugins: Vec<PluginUse>,
    pub loops: Vec<Loop>,
    pub storage_writes: Vec<StorageWrite>,
}

/// What one operation, by its place in the list, gives to something that operations share.
type Offer<'a> = (usize, Bits<'a>);

/// A node of one operation that waits for its operator.
struct Waiting<R> {
    user: usize,
    node: NodeId,
    request: R,
}

struct Lowering<'a> {
    builder: &'a Builder,
    behaviours: &'a [Buildable],
    opset: &'a Opset,
    context: &'a UnitContext,
    values: Vec<IndexVec<NodeId, Option<Bits<'a>>>>,
    inputs: Vec<(Input, u32)>,
    plugins: Vec<PluginUse>,
    loops: Vec<Loop>,
    /// What the operations put on each wire, and in which stage.
    wires: Vec<(Wire, u32, Vec<Offer<'a>>)>,
    /// What they write to each register, by stage and by whether it is late.
    writes: BTreeMap<(Register, u32, bool), Vec<Offer<'a>>>,
    /// The stores that go through a rotator.
    stores: Vec<access::Store<'a>>,
}

pub(super) fn lower(behaviours: &[Buildable], opset: &Opset, context: &UnitContext) -> Lowered {
    let builder = Builder::default();
    let mut lowering = Lowering {
        builder: &builder,
        behaviours,
        opset,
        context,
        values: behaviours.iter().map(|behaviour| index_vec![None; behaviour.flat.nodes.len()]).collect(),
        inputs: Vec::new(),
        plugins: plugin_uses(behaviours),
        loops: Vec::new(),
        wires: Vec::new(),
        writes: BTreeMap::new(),
        stores: Vec::new(),
    };
    let mut levels: BTreeMap<Level, Vec<(usize, NodeId)>> = BTreeMap::new();
    for (user, behaviour) in behaviours.iter().enumerate() {
        for (node, level) in behaviour.levels.iter_enumerated() {
            level.iter().for_each(|&level| levels.entry(level).or_default().push((user, node)));
        }
    }
    levels.into_values().for_each(|nodes| lowering.level(nodes));
    lowering.deliver_results();
    lowering.rotate_stores();
    let storage_writes = lowering.storage_writes();

    let outputs = std::mem::take(&mut lowering.wires).into_iter().map(|wire| lowering.output(wire)).collect();
    let mut updates = Vec::new();
    for ((register, stage, late), offers) in std::mem::take(&mut lowering.writes) {
        let when_any = lowering.is_one_of(offers.iter().map(|offer| offer.0)).net;
        let terms = if offers.iter().any(|offer| behaviours[offer.0].has_lanes) {
            let merged = merge_results(&offers, &mut |users| lowering.is_one_of(users.iter().copied()));
            offers.iter().map(|offer| (offer.0, merged)).collect()
        } else {
            terms(&offers)
        };
        for (value, users) in grouped(&terms) {
            let name = list_name(&users.iter().map(|&user| behaviours[user].name.as_str()).collect::<Vec<_>>());
            let when = lowering.is_one_of(users.into_iter()).net;
            updates.push(Update { register, stage, late, when, when_any, value: value.net, name });
        }
    }
    let Lowering { inputs, plugins, loops, .. } = lowering;
    Lowered { inputs, updates, outputs, plugins, loops, storage_writes, netlist: builder.finish() }
}

/// Splits results into terms that are ORed again in front of their register, where that lets operations share terms.
fn terms<'a>(offers: &[Offer<'a>]) -> Vec<Offer<'a>> {
    let offered = |gate: Gate, operands: &[Bits<'a>]| {
        offers.iter().map(|offer| offer.1).find(|value| value.driver() == (gate, operands.to_vec()))
    };
    let split = |value: Bits<'a>| match value.driver() {
        (Gate::SignExtend, inner) => {
            let (low, copies) = (inner[0], value.width - inner[0].width);
            vec![low.resize(value.width), low.sign().sign_extend(copies).padded(low.width)]
        }
        // Then two selects and two operands fill one LUT, which gives AND, OR, XOR or zero.
        (Gate::Or, operands) => match [Gate::And, Gate::Xor].map(|gate| offered(gate, &operands)) {
            [Some(both), Some(either)] => vec![both, either],
            _ => vec![value],
        },
        _ => vec![value],
    };
    offers.iter().flat_map(|&(user, value)| split(value).into_iter().map(move |term| (user, term))).collect()
}

/// One name for some operations.
fn list_name(names: &[&str]) -> String {
    if names.len() > 3 { format!("like_{}", names[0]) } else { names.join("_or_") }
}

/// Each value, with the operations that offer it.
fn grouped<'a>(offers: &[Offer<'a>]) -> Vec<(Bits<'a>, Vec<usize>)> {
    let mut groups: Vec<(Bits, Vec<usize>)> = Vec::new();
    for &(user, value) in offers {
        match groups.iter_mut().find(|group| group.0 == value) {
            Some((_, users)) => users.push(user),
            None => groups.push((value, vec![user])),
        }
    }
    groups
}

/// A plugin operation whose results go straight to ports may spend their latency. Otherwise it answers at once.
fn plugin_uses(behaviours: &[Buildable]) -> Vec<PluginUse> {
    let mut stages: BTreeMap<OpId, u32> = BTreeMap::new();
    for behaviour in behaviours {
        let is_direct = behaviour.flat.nodes.iter().all(|node| {
            use Primitive::*;
            matches!(node.primitive, Input(_) | Truncate | ZeroExtend | SignExtend | PluginCall(_) | PluginResult(_))
        });
        let spare = if is_direct { behaviour.shortest_latency() - 1 } else { 0 };
        for called in behaviour.plugin_calls() {
            stages.entry(called).and_modify(|stages| *stages = spare.min(*stages)).or_insert(spare);
        }
    }
    stages.into_iter().map(|(operation, stages)| PluginUse { operation, stages }).collect()
}

impl<'a> Lowering<'a> {
    /// Builds the nodes of one level: first its operators, then the plain logic that follows them.
    fn level(&mut self, nodes: Vec<(usize, NodeId)>) {
        let (mut instances, mut parted, mut later) = (Vec::new(), Vec::new(), Vec::new());
        for (user, node) in nodes {
            match self.node(user, node) {
                None => later.push((user, node)),
                Some(Logic::Plain(value)) => self.values[user][node] = Some(value),
                Some(Logic::Shared(request)) => self.assign(
                    &mut instances,
                    Waiting { user, node, request },
                    |a, b| a.operator == b.operator,
                    |a, b| a.inputs == b.inputs,
                ),
                Some(Logic::Field(request)) => {
                    self.assign(&mut parted, Waiting { user, node, request }, Field::is_like, Field::goes_with)
                }
            }
        }
        instances.into_iter().for_each(|instance| self.operator(&instance));
        parted.into_iter().for_each(|instance| self.parted_operator(&instance));
        if !later.is_empty() {
            self.level(later);
        }
    }

    /// Gives a request to the first instance of its kind that can serve it together with its operation's others.
    fn assign<R>(
        &self,
        instances: &mut Vec<Vec<Waiting<R>>>,
        new: Waiting<R>,
        is_like: fn(&R, &R) -> bool,
        goes_with: fn(&R, &R) -> bool,
    ) {
        // Declared state may come too late for those that do not need it.
        let waits = |it: &Waiting<R>| self.behaviours[it.user].reads_storage[it.node];
        let suits = |instance: &&mut Vec<Waiting<R>>| {
            is_like(&instance[0].request, &new.request)
                && waits(&instance[0]) == waits(&new)
                && instance.iter().all(|it| it.user != new.user || goes_with(&it.request, &new.request))
        };
        match instances.iter_mut().find(suits) {
            Some(instance) => instance.push(new),
            None => instances.push(vec![new]),
        }
    }

    fn parted_operator(&mut self, instance: &[Waiting<Field<'a>>]) {
        let uses: Vec<_> = instance.iter().map(|waiting| (waiting.user, &waiting.request)).collect();
        for (waiting, value) in instance.iter().zip(build_fields(&uses, &mut |offers| self.by_opcode(offers))) {
            self.values[waiting.user][waiting.node] = Some(value);
        }
    }

    fn operator(&mut self, instance: &[Waiting<Request<'a>>]) {
        let first = &instance[0].request;
        if first.alone.is_some() && instance.iter().all(|waiting| waiting.request.alone == first.alone) {
            instance.iter().for_each(|waiting| self.values[waiting.user][waiting.node] = first.alone);
            return;
        }
        let mut inputs = Vec::new();
        for (index, name) in first.operator.input_names().iter().take(first.inputs.len()).enumerate() {
            let offers: Vec<_> = instance.iter().map(|waiting| (waiting.user, waiting.request.inputs[index])).collect();
            let chosen = self.by_opcode(&offers);
            inputs.push(if chosen == offers[0].1 { chosen } else { chosen.named(*name) });
        }
        let width = instance.iter().map(|waiting| waiting.request.width).max().unwrap_or(1);
        let users: Vec<_> = instance.iter().map(|waiting| waiting.user).collect();
        let mut looper = |recurrence, start: &[Bits<'a>], steps| self.looped(&users, recurrence, start, steps);
        let outputs = first.operator.build(&inputs, width, &mut looper);
        for waiting in instance {
            self.values[waiting.user][waiting.node] = Some((waiting.request.finish)(&outputs));
        }
    }

    /// The state of a recurrence after its steps, from a loop, if the users' pipelines leave time for one.
    fn looped(
        &mut self,
        users: &[usize],
        recurrence: Recurrence,
        start: &[Bits<'a>],
        steps: u32,
    ) -> Option<Vec<Bits<'a>>> {
        let behaviours: Vec<_> = users.iter().map(|&user| &self.behaviours[user]).collect();
        let when = self.is_one_of(users.iter().copied()).net;
        let planned = Loop::plan(&behaviours, recurrence, steps, when, start.iter().map(|part| part.net).collect())?;
        let (index, left) = (self.loops.len(), steps - planned.cycles * planned.steps);
        self.loops.push(planned);
        let parts = start.iter().enumerate().map(|(part, value)| self.input(Input::Loop(index, part), value.width));
        Some(recurrence.steps(&parts.collect::<Vec<_>>(), left))
    }

    /// None while an operand waits for its operator. A node without a result gets a value that nothing reads.
    fn node(&mut self, user: usize, id: NodeId) -> Option<Logic<'a>> {
        let behaviour = &self.behaviours[user];
        let (primitive, width) = (behaviour.flat.nodes[id].primitive, behaviour.flat.nodes[id].width);
        let values = operands(&behaviour.flat, id).into_iter().map(|operand| self.values[user][operand]);
        let values = values.collect::<Option<Vec<_>>>()?;
        if let Some(rotation) = rotation(&behaviour.flat, id) {
            return Some(Logic::Shared(rotator(rotation, &values)));
        }
        Some(Logic::Plain(match primitive {
            Primitive::Input(index) => {
                let Limb { operand, offset, .. } = behaviour.ports.all_input_limbs().nth(index).expect("it has a port");
                let port = self.input(Input::Operand(behaviour.inputs[operand]), behaviour.ports.inputs[operand]);
                port.slice(offset, width)
            }
            Primitive::Constant(value) => self.builder.constant(value.into(), width),
            Primitive::ProgramCounter => self.program_counter().resize(width),
            Primitive::ReadState(state) if state.is_input() => !self.input(Input::Wire(Wire::Board(state)), width),
            Primitive::ReadState(state) => self.input(Input::State(state), width),
            Primitive::ReadStorage(storage) => self.read_storage(storage, values.first().copied()),
            Primitive::WriteStorage(_) => self.builder.bit(false),
            Primitive::Cycle => self.input(Input::Cycle, width),
            Primitive::ClockMegahertz => self.input(Input::ClockMegahertz, 16).resize(width),
            Primitive::StreamAvailable => self.input(Input::Wire(Wire::StreamInAvailable), 1),
            Primitive::StreamRead => {
                self.strobe(user, Wire::StreamInTake, 0);
                let data = self.input(Input::Wire(Wire::StreamInData), width);
                self.input(Input::Wire(Wire::StreamInAvailable), 1).mux(data, data.like(0))
            }
            Primitive::Receive => {
                let before =
                    behaviour.flat.nodes[..id].iter().filter(|node| node.primitive == primitive).count() as u32;
                if before == 0 {
                    self.strobe(user, Wire::Receive, 0);
                }
                self.input(Input::Wire(Wire::ReceivedData), 8 * behaviour.count(primitive) as u32).slice(8 * before, 8)
            }
            Primitive::ReceivedLast => self.input(Input::Wire(Wire::ReceivedLast), 1),
            Primitive::PluginResult(index) => {
                let call = behaviour.flat.nodes[behaviour.flat.nodes[id].operands[0]].primitive;
                let Primitive::PluginCall(called) = call else { unreachable!("a result follows its call") };
                let declared = self.opset.operation(called).outputs[index].width();
                self.input(Input::Wire(Wire::PluginOutput(self.plugin(called), index)), declared).resize(width)
            }
            Primitive::Load(access) => return Some(self.load(user, id, access, values[0])),
            Primitive::Store(access) => {
                self.store(user, id, access, values[0], values[1]);
                self.builder.bit(false)
            }
            _ if primitive.has_effect() => {
                self.effect(user, primitive, &values);
                self.builder.bit(false)
            }
            _ if behaviour.has_lanes => return Some(lanes::logic(primitive, &values, width)),
            _ => return Some(logic(primitive, &values, width)),
        }))
    }

    fn effect(&mut self, user: usize, primitive: Primitive, values: &[Bits<'a>]) {
        let UnitContext { address_bits, target_bits, delay_slots, jump_stage, return_address, .. } = *self.context;
        match primitive {
            Primitive::Jump { link } => {
                self.drive(user, Wire::Jump, jump_stage, values.get(1).copied().unwrap_or(self.builder.bit(true)));
                self.drive(user, Wire::JumpTarget, jump_stage, values[0].resize(target_bits).resize(address_bits));
                if let Some((port, width)) = return_address.filter(|_| link) {
                    // One more bit than an address, for a call whose delay slots end the instruction space.
                    let here = self.program_counter().resize(width.min(address_bits + 1));
                    let after = (here + here.like(u128::from(delay_slots) + 1)).named("return_address");
                    self.write(user, (Register::Port(port), 0, false), after.resize(width));
                }
            }
            Primitive::HardwareLoop => {
                self.strobe(user, Wire::LoopStart, jump_stage);
                self.drive(user, Wire::LoopCount, jump_stage, values[0]);
                self.drive(user, Wire::LoopLength, jump_stage, values[1].resize(address_bits));
            }
            Primitive::WriteState(state) => self.write_state(user, state, values[0]),
            Primitive::Print => self.emit_byte(user, Wire::PrintValid, Wire::PrintData, values[0]),
            Primitive::StreamWrite => self.emit_byte(user, Wire::StreamOutValid, Wire::StreamOutData, values[0]),
            Primitive::WriteInstruction => {
                let port = self.free_port(user, Wire::CodeEnable);
                self.strobe(user, Wire::CodeEnable(port), PRINT_STAGE);
                self.drive(user, Wire::CodeAddress(port), PRINT_STAGE, values[0].resize(address_bits));
                self.drive(user, Wire::CodePart(port), PRINT_STAGE, values[1]);
                self.drive(user, Wire::CodeData(port), PRINT_STAGE, values[2]);
            }
            Primitive::PluginCall(called) => {
                let plugin = self.plugin(called);
                self.strobe(user, Wire::PluginStart(plugin), 0);
                for (index, (value, declared)) in values.iter().zip(&self.opset.operation(called).inputs).enumerate() {
                    self.drive(user, Wire::PluginInput(plugin, index), 0, value.resize(declared.width()));
                }
            }
            _ => unreachable!("{primitive:?} was refused or left out by the analysis"),
        }
    }

    fn deliver_results(&mut self) {
        let data_stage = self.context.memory.map(|memory| memory.stage + 1);
        for (user, behaviour) in self.behaviours.iter().enumerate() {
            for (index, output) in behaviour.outputs.iter().enumerate() {
                // With one cycle, the move leaves no time for logic; and memory's answer may come just when it is due.
                let late = output.latency == 1 || (behaviour.is_loaded(index) && data_stage == Some(output.latency));
                let stage = if late { output.latency } else { output.latency - 1 };
                let value = join(behaviour.output_nodes(index).iter().map(|&node| self.built(user, node)));
                self.write(user, (Register::Port(output.port), stage, late), value);
            }
        }
    }

    fn built(&self, user: usize, node: NodeId) -> Bits<'a> {
        self.values[user][node].expect("its level has been built")
    }

    fn output(&mut self, (wire, stage, offers): (Wire, u32, Vec<Offer<'a>>)) -> Output {
        let mut value = self.by_opcode(&offers);
        let label = |value: Bits<'a>| {
            if value.driver().0 == Gate::Choose { value.named(format!("{}_value", wire.name())) } else { value }
        };
        // These must be 0 for the operations that do not drive them. The other wires may then hold anything.
        if wire.is_strobe() || matches!(wire, Wire::ReadMask(_) | Wire::WriteMask(_) | Wire::WrapMask(_)) {
            value = self.is_one_of(offers.iter().map(|offer| offer.0)).mux(label(value), value.like(0));
        }
        Output { wire, stage, value: label(value).net }
    }

    fn emit_byte(&mut self, user: usize, valid: fn(usize) -> Wire, data: fn(usize) -> Wire, byte: Bits<'a>) {
        let port = self.free_port(user, valid);
        self.strobe(user, valid(port), PRINT_STAGE);
        self.drive(user, data(port), PRINT_STAGE, byte);
    }

    fn free_port(&self, user: usize, strobe: fn(usize) -> Wire) -> usize {
        let is_used = |&port: &usize| {
            self.wires.iter().any(|(wire, _, offers)| *wire == strobe(port) && offers.iter().any(|it| it.0 == user))
        };
        (0..).take_while(is_used).count()
    }

    fn strobe(&mut self, user: usize, wire: Wire, stage: u32) {
        self.drive(user, wire, stage, self.builder.bit(true));
    }

    fn drive(&mut self, user: usize, wire: Wire, stage: u32, value: Bits<'a>) {
        match self.wires.iter_mut().find(|known| known.0 == wire) {
            Some((_, _, offers)) => offers.push((user, value)),
            None => self.wires.push((wire, stage, vec![(user, value)])),
        }
    }

    fn write_state(&mut self, user: usize, state: StateRegister, value: Bits<'a>) {
        self.write(user, (Register::State(state), 0, false), value);
    }

    /// Of an operation's two writes to one place, the later counts.
    fn write(&mut self, user: usize, place: (Register, u32, bool), value: Bits<'a>) {
        let offers = self.writes.entry(place).or_default();
        offers.retain(|offer| offer.0 != user);
        offers.push((user, value));
    }

    fn plugin(&self, called: OpId) -> usize {
        self.plugins.partition_point(|plugin| plugin.operation < called)
    }

    fn program_counter(&mut self) -> Bits<'a> {
        self.input(Input::Wire(Wire::ProgramCounter), self.context.address_bits)
    }

    fn input(&mut self, input: Input, width: u32) -> Bits<'a> {
        let index = self.inputs.iter().position(|known| known.0 == input).unwrap_or_else(|| {
            self.inputs.push((input, width));
            self.inputs.len() - 1
        });
        self.builder.input(index, width)
    }

    /// Whether the running operation is one of these.
    fn is_one_of(&mut self, users: impl Iterator<Item = usize>) -> Bits<'a> {
        let users: BTreeSet<usize> = users.collect();
        let inverted = 2 * users.len() > self.behaviours.len();
        let (mut any, mut names) = (self.builder.bit(false), Vec::new());
        for (user, behaviour) in self.behaviours.iter().enumerate() {
            if users.contains(&user) != inverted {
                let opcode = self.input(Input::Opcode, self.context.opcode_bits);
                any = any | opcode.is_opcode(behaviour.opcode.index()).named(format!("is_{}", behaviour.name));
                names.push(behaviour.name.as_str());
            }
        }
        any.named(format!("is_{}", list_name(&names)));
        if inverted { !any } else { any }
    }

    /// The value that the running operation offers; anything, if it offers none.
    fn by_opcode(&mut self, offers: &[Offer<'a>]) -> Bits<'a> {
        let mut groups = grouped(offers);
        // The value with the most users needs no test.
        groups.sort_by_key(|(_, users)| users.len());
        let (otherwise, _) = groups.pop().expect("something is offered");
        let cases: Vec<_> =
            groups.into_iter().map(|(value, users)| (self.is_one_of(users.into_iter()), value)).collect();
        self.builder.choose(&cases, otherwise)
    }
}
