//! Test vectors for one unit, from the DAG evaluator and the simulator's timing rules.
//!
//! Operations follow one another as closely as their result ports and loops allow, operands are sometimes left in their ports,
//! and stalls fall anywhere, with noise on the inputs. Memory is checked at its pins: each load is answered with a
//! random word, and each store must show the right lanes.

use std::collections::BTreeMap;

use fastrand::Rng;
use index_vec::IndexVec;
use tram_adf::{PortId, Unit};
use tram_osal::{Access, ByteOrder, EvalError, Node, Opset, Ports, Primitive, Samples, StateRegister, mask};

use crate::datapath::{Buildable, Delivery, MemoryShape, PRINT_STAGE, UnitPlan, Wire};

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

fn bits(value: u64, width: u32) -> String {
    format!("{:0width$b}", value & mask(width.min(64)), width = width as usize)
}

/// What one trigger does, gathered before it is known to be legal.
#[derive(Default)]
struct Effects {
    /// Each wire's bits, and how many cycles after the trigger it has them.
    wires: Vec<(u32, Wire, String)>,
    state: Vec<(StateRegister, u64)>,
    link: Option<(PortId, u64)>,
}

impl Effects {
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
    ports: IndexVec<PortId, u64>,
    state: [u64; StateRegister::ALL.len()],
    landings: BTreeMap<(usize, PortId), u64>,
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

    let ports = unit.ports.iter().map(|_| 0).collect();
    let mut model = Model {
        unit,
        plan,
        opset,
        rng,
        samples: Samples::new(seed),
        now: 0,
        ports,
        state: [0; _],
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
            self.ports[id] = self.landings.remove(&(self.now, id)).unwrap_or(self.ports[id]);
            let shown = bits(self.ports[id], port.width);
            self.cycle(0).values.push((Signal::Shown(id), shown));
        }
    }

    fn move_to(&mut self, port: PortId, value: u64) {
        self.ports[port] = value;
        let moved = bits(value, self.unit.ports[port].width);
        self.cycle(0).values.extend([(Signal::Load(port), bits(1, 1)), (Signal::Moved(port), moved)]);
    }

    fn move_operands(&mut self) {
        for (id, port) in self.unit.ports.iter_enumerated() {
            if self.plan.ports[id].written && !port.triggers && self.rng.bool() {
                let value = self.rng.u64(..) & mask(port.width.min(64));
                self.move_to(id, value);
            }
        }
    }

    fn trigger(&mut self, behaviour: &Buildable) -> Result<(), EvalError> {
        let trigger = self.unit.trigger_port().ok_or(EvalError::NeedsMachine)?;
        let mut moves = vec![(trigger, 0)];
        let widths = behaviour.inputs.iter().map(|&port| self.unit.ports[port].width).collect();
        let ports = Ports { inputs: widths, outputs: Vec::new(), mau_bits: 8 };
        let mut inputs = self.samples.inputs(self.opset.derived(behaviour.operation), &ports);
        // State may hold an address or a stride, and while one is misaligned no access can use it.
        let writes_state = behaviour.flat.nodes.iter().any(|node| matches!(node.primitive, Primitive::WriteState(_)));
        let is_aligned = writes_state && self.rng.u32(..4) > 0;
        if is_aligned {
            inputs.iter_mut().for_each(|value| *value &= !7);
        }
        for (&port, value) in behaviour.inputs.iter().zip(&mut inputs) {
            if port == trigger || is_aligned || self.rng.u32(..5) > 0 {
                moves.push((port, *value));
            } else {
                *value = self.ports[port];
            }
        }
        let mut effects = Effects::default();
        let context = [self.rng.u64(..), self.rng.u64(..)];
        let results = behaviour
            .flat
            .evaluate_in(&inputs, |node, operands| self.perform(node, operands, context, &mut effects))?;

        moves.into_iter().for_each(|(port, value)| self.move_to(port, value));
        let opcode = bits(behaviour.opcode.index() as u64, self.plan.context.opcode_bits);
        self.cycle(0).values.push((Signal::Opcode, opcode));
        let operands: Vec<_> = inputs.iter().map(|value| format!("{value:#x}")).collect();
        let note = format!("{}({}) ", behaviour.name, operands.join(", "));
        let timed = behaviour.outputs.iter().zip(results).map(|(output, value)| (output.latency, output.port, value));
        for (latency, port, value) in timed.chain(effects.link.map(|(port, value)| (1, port, value))) {
            self.landings.insert((self.now + latency as usize, port), value);
            self.cycle(latency).note += &note;
        }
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
            (Primitive::Load(access), Some(memory)) => return self.access(memory, access, operands[0], None, effects),
            (Primitive::Store(access), Some(memory)) => {
                return self.access(memory, access, operands[0], Some(operands[1]), effects);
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
            _ => return Err(EvalError::NeedsMachine),
        }
        Ok(0)
    }

    /// Goes through an access MAU by MAU, and returns what it loads.
    fn access(
        &mut self,
        memory: MemoryShape,
        access: Access,
        address: u64,
        stored: Option<u64>,
        effects: &mut Effects,
    ) -> Result<u64, EvalError> {
        if !address.is_multiple_of(access.alignment.into()) {
            return Err(EvalError::OutOfRange);
        }
        let (lanes, piece) = (u64::from(memory.lanes), access.maus.min(access.alignment));
        let mut loaded = 0;
        for first in (0..access.maus).step_by(piece as usize) {
            let start = address.wrapping_add(first.into());
            let word: Vec<_> = (0..lanes).map(|_| self.rng.u64(..) & mask(memory.mau_bits)).collect();
            let mut written = vec![None; word.len()];
            for offset in 0..piece {
                let lane = (start % lanes) as usize + offset as usize;
                let place =
                    if access.order == ByteOrder::Little { first + offset } else { access.maus - 1 - first - offset };
                loaded |= word[lane].checked_shl(place * memory.mau_bits).unwrap_or(0);
                written[lane] = stored.map(|value| value.checked_shr(place * memory.mau_bits).unwrap_or(0));
            }
            let unchecked = "-".repeat(memory.mau_bits as usize);
            let data = written.iter().rev().map(|mau| mau.map_or(unchecked.clone(), |mau| bits(mau, memory.mau_bits)));
            let port = effects.used(Wire::MemoryEnable);
            effects.wires.extend([
                (memory.stage, Wire::MemoryEnable(port), bits(1, 1)),
                (memory.stage, Wire::MemoryAddress(port), bits(start / lanes, memory.address_bits)),
                (
                    memory.stage,
                    Wire::WriteMask(port),
                    written.iter().rev().map(|mau| bits(mau.is_some().into(), 1)).collect(),
                ),
                (memory.stage, Wire::WriteData(port), data.collect()),
                (
                    memory.stage + 1,
                    Wire::ReadData(port),
                    word.iter().rev().map(|&mau| bits(mau, memory.mau_bits)).collect(),
                ),
            ]);
        }
        Ok(loaded)
    }

    /// A stalled cycle shows what the next one will, and starts nothing whatever moves into the ports.
    fn with_stalls(mut self) -> Vec<Cycle> {
        let mut cycles = Vec::new();
        for cycle in self.cycles {
            while self.rng.u32(..8) == 0 {
                let stalled = cycle.values.iter().filter_map(|(signal, value)| match signal {
                    Signal::Wire(wire) if wire.is_strobe() => Some((*signal, bits(0, 1))),
                    Signal::Shown(_) | Signal::Wire(Wire::ReadData(_)) | Signal::Opcode => {
                        Some((*signal, value.clone()))
                    }
                    _ => None,
                });
                let mut values: Vec<_> = stalled.chain([(Signal::Stall, bits(1, 1))]).collect();
                for (id, port) in self.unit.ports.iter_enumerated() {
                    values.extend([
                        (Signal::Load(id), bits(self.rng.u64(..), 1)),
                        (Signal::Moved(id), bits(self.rng.u64(..), port.width)),
                    ]);
                }
                cycles.push(Cycle { values, note: "a stall".into() });
            }
            cycles.push(cycle);
        }
        cycles
    }
}
