//! Test vectors for one unit, from the DAG evaluator and the simulator's timing rules.
//!
//! Operations follow one another as closely as their result ports and loops allow, operands are sometimes left in their ports,
//! and stalls fall anywhere, with noise on the inputs. Memory is checked at its pins: each load is answered with a
//! random word, and each store must show the right lanes.

use std::collections::BTreeMap;

use fastrand::Rng;
use index_vec::IndexVec;
use tram_adf::{PortId, Unit};
use tram_osal::{EvalError, Node, Opset, Primitive, Samples, StateRegister, Storage, limb_widths, mask};

use super::accesses::Accesses;
use crate::datapath::{Buildable, Delivery, PRINT_STAGE, UnitPlan, Wire};

/// Each round triggers every operation several times, in random order.
const ROUNDS: usize = 20;
const TRIGGERS_PER_ROUND: usize = 5;

/// Tries to find operands for which an operation is defined, such as an aligned address.
const ATTEMPTS: usize = 50;

/// The clock's frequency in `tram_pkg`.
const CLOCK_MEGAHERTZ: u64 = 100;

/// A pin of a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    Stall,
    Opcode,
    Load(PortId),
    Moved(PortId),
    Shown(PortId),
    Wire(Wire),
}

/// One clock cycle. An input that is not listed is 0, and an output is not checked. Of two entries the later counts.
#[derive(Clone, Default)]
pub(crate) struct Cycle {
    /// Bits, the highest first; `-` is one that is not checked.
    pub values: Vec<(Signal, String)>,
    /// What lands in this cycle, for the message of a failure.
    pub note: String,
}

pub(super) fn bits(value: u64, width: u32) -> String {
    format!("{:0width$b}", value & mask(width.min(64)), width = width as usize)
}

/// The same for limbs. Those that are missing are zero.
fn limb_bits(limbs: &[u64], width: u32) -> String {
    let parts = limb_widths(width).enumerate().map(|(at, width)| bits(limbs.get(at).copied().unwrap_or(0), width));
    parts.collect::<Vec<_>>().into_iter().rev().collect()
}

fn noise(rng: &mut Rng, width: u32) -> Vec<u64> {
    limb_widths(width).map(|width| rng.u64(..) & mask(width)).collect()
}

/// What one trigger does, gathered before it is known to be legal.
struct Effects<'a> {
    /// Each wire's bits, and how many cycles after the trigger it has them.
    wires: Vec<(u32, Wire, String)>,
    state: Vec<(StateRegister, u64)>,
    storage: Vec<((Storage, u64), u64)>,
    accesses: Accesses<'a>,
    /// The bits of the word that it has received.
    received: String,
    link: Option<(PortId, u64)>,
}

impl Effects<'_> {
    /// How many of the ports with this strobe it has used.
    fn used(&self, strobe: fn(usize) -> Wire) -> usize {
        (0..).take_while(|&port| self.wires.iter().any(|it| it.1 == strobe(port))).count()
    }
}

struct Model<'a> {
    unit: &'a Unit,
    plan: &'a UnitPlan,
    opset: &'a Opset,
    rng: Rng,
    samples: Samples,
    now: usize,
    ports: IndexVec<PortId, Vec<u64>>,
    state: [u64; StateRegister::ALL.len()],
    /// The entries of declared state that have been written.
    storage: BTreeMap<(Storage, u64), u64>,
    landings: BTreeMap<(usize, PortId), Vec<u64>>,
    /// The cycle from which each of the unit's loops takes another operation.
    loops_free: Vec<usize>,
    cycles: Vec<Cycle>,
}

/// The same unit always gets the same vectors. Operations that call plugins get none.
pub(crate) fn unit_vectors(unit: &Unit, plan: &UnitPlan, opset: &Opset) -> Vec<Cycle> {
    let seed = plan.behaviours.iter().map(|behaviour| u64::from(behaviour.shortest_latency())).sum();
    let mut rng = Rng::with_seed(seed);
    let evaluable = plan.behaviours.iter().filter(|behaviour| behaviour.plugin_calls().next().is_none());
    let round: Vec<_> = evaluable.flat_map(|behaviour| [behaviour; TRIGGERS_PER_ROUND]).collect();
    let mut queue = round.repeat(ROUNDS);
    queue.chunks_mut(round.len().max(1)).for_each(|round| rng.shuffle(round));

    let ports = unit.ports.iter().map(|port| limb_widths(port.width).map(|_| 0).collect()).collect();
    let mut model = Model {
        unit,
        plan,
        opset,
        rng,
        samples: Samples::new(seed),
        now: 0,
        ports,
        state: [0; _],
        storage: BTreeMap::new(),
        landings: BTreeMap::new(),
        loops_free: vec![0; plan.datapath.loops.len()],
        cycles: Vec::new(),
    };
    let mut postponements = queue.len();
    while !queue.is_empty() || model.now < model.cycles.len() {
        model.begin_cycle();
        let is_free = |behaviour: &mut &Buildable| {
            let lands = |it: &Delivery| model.landings.contains_key(&(model.now + it.latency as usize, it.port));
            let mut loops = plan.datapath.loops.iter().zip(&model.loops_free);
            !behaviour.outputs.iter().any(lands)
                && loops.all(|(each, &free)| free <= model.now || !each.users.contains(&behaviour.opcode))
        };
        let wanted = model.rng.u32(..5) > 0;
        match queue.pop_if(|behaviour| wanted && is_free(behaviour)) {
            Some(behaviour) if (0..ATTEMPTS).any(|_| model.trigger(behaviour).is_ok()) => {}
            // The unit's state is in its way, which other operations may change.
            Some(behaviour) if postponements > 0 => {
                postponements -= 1;
                queue.insert(queue.len() - model.rng.usize(..=queue.len().min(round.len() / 4)), behaviour);
            }
            Some(_) => {}
            None => model.move_operands(),
        }
        model.now += 1;
    }
    model.with_stalls()
}

impl Model<'_> {
    fn cycle(&mut self, delay: u32) -> &mut Cycle {
        let at = self.now + delay as usize;
        let strobes = self.plan.datapath.wires().into_iter().filter(|(wire, _)| wire.is_strobe());
        let quiet =
            Cycle { values: strobes.map(|(wire, _)| (Signal::Wire(wire), bits(0, 1))).collect(), note: String::new() };
        self.cycles.resize(self.cycles.len().max(at + 1), quiet);
        &mut self.cycles[at]
    }

    fn begin_cycle(&mut self) {
        for (id, port) in self.unit.ports.iter_enumerated() {
            if let Some(mut landed) = self.landings.remove(&(self.now, id)) {
                landed.resize(self.ports[id].len(), 0);
                self.ports[id] = landed;
            }
            let shown = limb_bits(&self.ports[id], port.width);
            self.cycle(0).values.push((Signal::Shown(id), shown));
        }
    }

    fn move_to(&mut self, port: PortId, mut value: Vec<u64>) {
        let moved = limb_bits(&value, self.unit.ports[port].width);
        value.resize(self.ports[port].len(), 0);
        self.ports[port] = value;
        self.cycle(0).values.extend([(Signal::Load(port), bits(1, 1)), (Signal::Moved(port), moved)]);
    }

    fn move_operands(&mut self) {
        for (id, port) in self.unit.ports.iter_enumerated() {
            if self.plan.ports[id].written && !port.triggers && self.rng.bool() {
                let value = noise(&mut self.rng, port.width);
                self.move_to(id, value);
            }
        }
    }

    fn trigger(&mut self, behaviour: &Buildable) -> Result<(), EvalError> {
        let trigger = self.unit.trigger_port().ok_or(EvalError::NeedsMachine)?;
        let mut moves = vec![(trigger, Vec::new())];
        let ports = &behaviour.ports;
        let mut inputs = self.samples.inputs(self.opset.derived(behaviour.operation), ports);
        // State may hold an address or a stride, and while one is misaligned no access can use it.
        let writes_state = behaviour.flat.nodes.iter().any(|node| matches!(node.primitive, Primitive::WriteState(_)));
        let is_aligned = writes_state && self.rng.u32(..4) > 0;
        if is_aligned {
            inputs.iter_mut().for_each(|value| *value &= !7);
        }
        for (index, &port) in behaviour.inputs.iter().enumerate() {
            let value = &mut inputs[ports.input_limbs(index)];
            if port == trigger || is_aligned || self.rng.u32(..5) > 0 {
                moves.push((port, value.to_vec()));
            } else {
                value.copy_from_slice(&self.ports[port]);
            }
        }
        let accesses = Accesses::new(behaviour);
        let mut effects = Effects {
            wires: Vec::new(),
            state: Vec::new(),
            storage: Vec::new(),
            received: String::new(),
            accesses,
            link: None,
        };
        let context = [self.rng.u64(..), self.rng.u64(..)];
        let results = behaviour
            .flat
            .evaluate_in(&inputs, |node, operands| self.perform(node, operands, context, &mut effects))?;

        moves.into_iter().for_each(|(port, value)| self.move_to(port, value));
        let opcode = bits(behaviour.opcode.index() as u64, self.plan.context.opcode_bits);
        self.cycle(0).values.push((Signal::Opcode, opcode));
        let operand = |index| match inputs[ports.input_limbs(index)] {
            [value] => format!("{value:#x}"),
            ref limbs => tram_osal::format_limbs(limbs, ports.inputs[index]),
        };
        let operands: Vec<_> = (0..ports.inputs.len()).map(operand).collect();
        let note = format!("{}({}) ", behaviour.name, operands.join(", "));
        let timed = behaviour.outputs.iter().enumerate();
        let timed = timed.map(|(index, it)| (it.latency, it.port, results[ports.output_limbs(index)].to_vec()));
        for (latency, port, value) in timed.chain(effects.link.map(|(port, value)| (1, port, vec![value]))) {
            self.landings.insert((self.now + latency as usize, port), value);
            self.cycle(latency).note += &note;
        }
        effects.wires.extend(self.plan.context.memory.iter().flat_map(|&memory| effects.accesses.wires(memory)));
        effects.wires.extend((!effects.received.is_empty()).then_some((1, Wire::ReceivedData, effects.received)));
        for (delay, wire, bits) in effects.wires {
            let cycle = self.cycle(delay);
            cycle.values.push((Signal::Wire(wire), bits));
            cycle.note += if wire.is_strobe() { &note } else { "" };
        }
        for (each, free) in self.plan.datapath.loops.iter().zip(&mut self.loops_free) {
            if each.users.contains(&behaviour.opcode) {
                *free = self.now + each.interval as usize;
            }
        }
        self.storage.extend(effects.storage);
        effects.state.into_iter().for_each(|(register, value)| self.state[register as usize] = value);
        Ok(())
    }

    /// Performs a primitive that needs a machine. `random` decides the program counter and the input stream.
    fn perform(
        &mut self,
        node: &Node,
        operands: &[u64],
        random: [u64; 2],
        effects: &mut Effects,
    ) -> Result<u64, EvalError> {
        let around = self.plan.context;
        let (here, available) = (random[0] & mask(around.address_bits), random[1] >> 8 & 1);
        let (one, operand) = (bits(1, 1), |index: usize, width| bits(operands[index], width));
        let mut now = |wire: Wire, bits| {
            let stage = if wire.is_control() && !wire.is_input() { around.jump_stage } else { 0 };
            effects.wires.push((stage, wire, bits));
        };
        now(Wire::ProgramCounter, bits(here, around.address_bits));
        now(Wire::StreamInAvailable, bits(available, 1));
        match (node.primitive, around.memory) {
            (Primitive::ProgramCounter, _) => return Ok(here),
            (Primitive::Cycle, _) => return Ok(self.now as u64),
            (Primitive::ClockMegahertz, _) => return Ok(CLOCK_MEGAHERTZ),
            (Primitive::ReadState(register), _) if register.is_input() => {
                now(Wire::Board(register), bits(!random[1], register.width()));
                return Ok(random[1] & mask(register.width()));
            }
            (Primitive::ReadState(register), _) => return Ok(self.state[register as usize]),
            (Primitive::StreamAvailable, _) => return Ok(available),
            (Primitive::StreamRead, _) => {
                now(Wire::StreamInTake, one);
                now(Wire::StreamInData, bits(random[1], 8));
                return Ok(random[1] * available);
            }
            (Primitive::Receive, _) => {
                let byte = self.rng.u8(..).into();
                now(Wire::Receive, one);
                effects.received.insert_str(0, &bits(byte, 8));
                return Ok(byte);
            }
            (Primitive::ReceivedLast, _) => {
                let is_last = random[1] >> 9 & 1;
                effects.wires.push((1, Wire::ReceivedLast, bits(is_last, 1)));
                return Ok(is_last);
            }
            (Primitive::Load(access) | Primitive::Store(access), Some(memory)) => {
                return effects.accesses.perform(memory, access, operands[0], operands.get(1).copied(), &mut self.rng);
            }
            (Primitive::ReadStorage(storage), _) => {
                let entry = (storage, operands.first().copied().unwrap_or(0));
                return Ok(self.storage.get(&entry).copied().unwrap_or(0));
            }
            (Primitive::WriteStorage(storage), _) => {
                effects.storage.push(((storage, operands.get(1).copied().unwrap_or(0)), operands[0]));
            }
            (Primitive::WriteState(register), _) => {
                effects.state.push((register, operands[0]));
                effects.wires.push((1, Wire::Board(register), operand(0, register.width())));
            }
            (Primitive::Jump { .. }, _) if operands.get(1) == Some(&0) => {}
            (Primitive::Jump { link }, _) => {
                now(Wire::Jump, one);
                now(Wire::JumpTarget, bits(operands[0] & mask(around.target_bits), around.address_bits));
                let after = |(port, width): (PortId, u32)| {
                    (port, (here + u64::from(around.delay_slots) + 1) & mask(width.min(64)))
                };
                effects.link = around.return_address.filter(|_| link).map(after);
            }
            (Primitive::HardwareLoop, _) => {
                now(Wire::LoopStart, one);
                now(Wire::LoopCount, operand(0, 32));
                now(Wire::LoopLength, operand(1, around.address_bits));
            }
            (Primitive::Print | Primitive::StreamWrite, _) => {
                let [valid, data]: [fn(usize) -> Wire; 2] = match node.primitive {
                    Primitive::Print => [Wire::PrintValid, Wire::PrintData],
                    _ => [Wire::StreamOutValid, Wire::StreamOutData],
                };
                let port = effects.used(valid);
                effects.wires.extend([(PRINT_STAGE, valid(port), one), (PRINT_STAGE, data(port), operand(0, 8))]);
            }
            (Primitive::WriteInstruction, _) => {
                let port = effects.used(Wire::CodeEnable);
                let wires = [
                    (Wire::CodeEnable(port), one),
                    (Wire::CodeAddress(port), operand(0, around.address_bits)),
                    (Wire::CodePart(port), operand(1, 32)),
                    (Wire::CodeData(port), operand(2, 32)),
                ];
                effects.wires.extend(wires.map(|(wire, bits)| (PRINT_STAGE, wire, bits)));
            }
            _ => return Err(EvalError::NeedsMachine),
        }
        Ok(0)
    }

    /// A stalled cycle shows what the next one will, and starts nothing whatever moves into the ports.
    fn with_stalls(mut self) -> Vec<Cycle> {
        let mut cycles = Vec::new();
        for cycle in self.cycles {
            while self.rng.u32(..8) == 0 {
                let stalled = cycle.values.iter().filter_map(|(signal, value)| match signal {
                    Signal::Wire(wire) if wire.is_strobe() => Some((*signal, bits(0, 1))),
                    Signal::Shown(_)
                    | Signal::Wire(Wire::ReadData(_) | Wire::ReceivedData | Wire::ReceivedLast)
                    | Signal::Opcode => Some((*signal, value.clone())),
                    _ => None,
                });
                let mut values: Vec<_> = stalled.chain([(Signal::Stall, bits(1, 1))]).collect();
                for (id, port) in self.unit.ports.iter_enumerated() {
                    values.extend([
                        (Signal::Load(id), bits(self.rng.u64(..), 1)),
                        (Signal::Moved(id), limb_bits(&noise(&mut self.rng, port.width), port.width)),
                    ]);
                }
                cycles.push(Cycle { values, note: "a stall".into() });
            }
            cycles.push(cycle);
        }
        cycles
    }
}
