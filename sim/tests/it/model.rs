//! The rules of a cycle as the manual states them, written naively. The engines share their decoder, so only this can
//! show that it is right.

use std::collections::{BTreeMap, HashMap};

use tram_adf::{Endpoint, Extension, Machine, OperationId, SpaceId, UnitId};
use tram_osal::{Access, ByteOrder, EvalError, Opset, Primitive, StateRegister, Storage, limb_count, mask};
use tram_program::{Behaviour, Pipelines, Program, Source, final_addresses};
use tram_sim::Number;

/// One MAU of memory.
type Cell = (SpaceId, u64);

pub struct Model<'a> {
    machine: &'a Machine,
    program: &'a Program,
    behaviours: HashMap<(UnitId, OperationId), Behaviour>,
    pipelines: Vec<Pipelines>,
    finals: Vec<u32>,
    pub cycle: u64,
    pub pc: u32,
    pub is_finished: bool,
    /// Each value that a place has had, by the first cycle that reads it.
    history: HashMap<Endpoint, BTreeMap<u64, Vec<u64>>>,
    pub memory: HashMap<Cell, u64>,
    unit_registers: HashMap<(UnitId, StateRegister), u64>,
    pub storage: HashMap<(UnitId, Storage, u64), u64>,
    started: Vec<(u64, UnitId, OperationId)>,
    /// The cycle after which it lands, and the target.
    jump: Option<(u64, u64)>,
    /// The cycle after which it next loops back, its length, and how often it still will.
    hardware_loop: Option<(u64, u64, u64)>,
    pub output: Vec<u8>,
    pub moves: u64,
    pub operations: u64,
}

/// What the operations of one cycle do if none of them fails.
#[derive(Default)]
struct Effects {
    results: Vec<(Endpoint, u32, Vec<u64>)>,
    stores: Vec<(Cell, u64)>,
    output: Vec<u8>,
}

impl<'a> Model<'a> {
    pub fn new(machine: &'a Machine, opset: &Opset, program: &'a Program) -> Self {
        let mut behaviours = HashMap::new();
        for (unit, operation) in program.instructions.iter().flat_map(|it| &it.moves).filter_map(|it| it.trigger()) {
            let bind = || Behaviour::new(machine, opset, unit, operation).unwrap();
            behaviours.entry((unit, operation)).or_insert_with(bind);
        }
        let data = program.data.iter().flat_map(|block| {
            (block.address..).zip(&block.contents).map(|(address, &mau)| ((block.space, address), mau.into()))
        });
        Self {
            machine,
            program,
            behaviours,
            pipelines: machine.units.iter().map(Pipelines::new).collect(),
            finals: final_addresses(program, machine, opset),
            cycle: 0,
            pc: 0,
            is_finished: false,
            history: HashMap::new(),
            memory: data.collect(),
            unit_registers: HashMap::new(),
            storage: HashMap::new(),
            started: Vec::new(),
            jump: None,
            hardware_loop: None,
            output: Vec::new(),
            moves: 0,
            operations: 0,
        }
    }

    /// What a move in that cycle reads.
    pub fn value(&self, place: Endpoint, cycle: u64) -> Number {
        let latest = self.history.get(&place).and_then(|values| values.range(..=cycle).next_back());
        Number::from_limbs(latest.into_iter().flat_map(|(_, limbs)| limbs.iter().copied()), self.machine.width(place))
    }

    fn write(&mut self, place: Endpoint, latency: u32, limbs: &[u64]) {
        if !matches!(place, Endpoint::Register(file, 0) if self.machine.files[file].zero_register) {
            self.history.entry(place).or_default().insert(self.cycle + u64::from(latency), limbs.to_vec());
        }
    }

    /// Runs one cycle; none if it fails.
    pub fn step(&mut self) -> Option<()> {
        let (machine, instruction) = (self.machine, &self.program.instructions[self.pc as usize]);
        let (mut triggers, mut moves) = (BTreeMap::new(), instruction.moves.clone());
        moves.sort_by_key(|transport| transport.bus);
        moves.retain(|transport| {
            transport.guard.is_none_or(|guard| {
                let seen = self.cycle.checked_sub(machine.guard_delay(guard.source).into());
                (seen.map_or(0, |cycle| self.value(guard.source, cycle).low()) & 1 == 1) != guard.inverted
            })
        });
        for transport in &moves {
            let bus = &machine.buses[transport.bus];
            let value = match transport.source {
                Source::Endpoint(source) => self.value(source, self.cycle).limbs().to_vec(),
                Source::Immediate(it) => extend(it.value, bus.immediate_width, bus.immediate_extension, bus.width),
            };
            self.write(transport.destination, 1, Number::from_limbs(value, bus.width).limbs());
            triggers.extend(transport.trigger());
        }

        let mut effects = Effects::default();
        for (unit, operation) in triggers {
            self.operate(unit, operation, &mut effects)?;
        }
        effects.results.into_iter().for_each(|(port, latency, value)| self.write(port, latency, &value));
        self.memory.extend(effects.stores);
        self.output.extend(effects.output);
        for long in &instruction.long_immediates {
            let unit = &machine.files[long.unit];
            let value = extend(long.value.value, 64, unit.immediate.unwrap(), unit.width);
            self.write(Endpoint::Register(long.unit, long.index), 1, &value);
        }
        self.moves += moves.len() as u64;
        self.operations += moves.iter().filter(|transport| transport.operation.is_some()).count() as u64;

        let now = self.cycle;
        let mut next = self.jump.take_if(|jump| jump.0 == now).map_or(u64::from(self.pc) + 1, |jump| jump.1);
        if let Some((_, length, owed)) = self.hardware_loop.take_if(|running| running.0 == now) {
            next = next.wrapping_sub(length);
            self.hardware_loop = (owed > 1).then_some((now + length, length, owed - 1));
        }
        let end = self.program.instructions.len() as u64;
        self.cycle += 1;
        self.is_finished = self.finals.contains(&self.pc) || next == end;
        self.pc = next as u32;
        (self.is_finished || next < end).then_some(())
    }

    fn operate(&mut self, unit: UnitId, operation: OperationId, effects: &mut Effects) -> Option<()> {
        let (machine, now, pc) = (self.machine, self.cycle, u64::from(self.pc));
        self.started.retain(|started| now - started.0 < 64);
        let conflicts = |&(since, other, earlier): &(u64, _, _)| {
            other == unit && self.pipelines[unit.index()].conflict(earlier, operation, (now - since) as u32)
        };
        if self.started.iter().any(conflicts) {
            return None;
        }
        self.started.push((now, unit, operation));

        let behaviour = &self.behaviours[&(unit, operation)];
        let inputs = behaviour.inputs.iter().map(|&port| self.value(Endpoint::Port(unit, port), now + 1));
        let inputs: Vec<_> = inputs.flat_map(|input| input.limbs().to_vec()).collect();
        let last_delay_slot = now + u64::from(machine.delay_slots());
        let outputs = behaviour.flat.evaluate_in(&inputs, |node, operands| {
            match (node.primitive, operands) {
                (Primitive::Load(access), &[address]) => {
                    let mau = |(place, shift)| self.memory.get(&place).map_or(0, |mau| mau.unbounded_shl(shift));
                    return Ok(maus(machine, unit, access, address)?.into_iter().map(mau).sum());
                }
                (Primitive::Store(access), &[address, value]) => {
                    for (place, shift) in maus(machine, unit, access, address)? {
                        effects.stores.push((place, value.unbounded_shr(shift) & mask(machine.spaces[place.0].width)));
                    }
                }
                (Primitive::Jump { .. }, [_, 0]) => {}
                (Primitive::Jump { link }, &[target, ..]) if self.jump.is_none() => {
                    self.jump = Some((last_delay_slot, target));
                    let point = pc + u64::from(machine.delay_slots()) + 1;
                    effects
                        .results
                        .extend(machine.return_address().filter(|_| link).map(|port| (port, 1, vec![point])));
                }
                (Primitive::HardwareLoop, &[count @ 1..=u64::MAX, length @ 1..=u64::MAX])
                    if self.hardware_loop.is_none() =>
                {
                    self.hardware_loop = (count > 1).then_some((last_delay_slot + length, length, count - 1));
                }
                (Primitive::ReadState(name), _) => return Ok(*self.unit_registers.entry((unit, name)).or_default()),
                (Primitive::WriteState(name), &[value]) => _ = self.unit_registers.insert((unit, name), value),
                (Primitive::ReadStorage(storage), index) => {
                    return Ok(*self.storage.entry((unit, storage, index.iter().sum())).or_default());
                }
                (Primitive::WriteStorage(storage), [value, index @ ..]) => {
                    self.storage.insert((unit, storage, index.iter().sum()), *value);
                }
                (Primitive::ProgramCounter, _) => return Ok(pc),
                (Primitive::Cycle, _) => return Ok(now),
                (Primitive::ClockMegahertz, _) => return Ok(100),
                (Primitive::Print, &[byte]) => effects.output.push(byte as u8),
                _ => return Err(EvalError::NeedsMachine),
            }
            Ok(0)
        });
        let mut limbs = outputs.ok()?.into_iter();
        for &(port, latency) in &behaviour.outputs {
            let port = Endpoint::Port(unit, port);
            effects.results.push((port, latency, limbs.by_ref().take(limb_count(machine.width(port))).collect()));
        }
        Some(())
    }
}

/// The limbs of an immediate whose field has at most 64 bits.
fn extend(value: i64, field: u32, extension: Extension, width: u32) -> Vec<u64> {
    let mut limbs = vec![extension.extend(value as u64, field)];
    let is_negative = extension == Extension::Sign && limbs[0] >> 63 == 1;
    limbs.resize(limb_count(width), if is_negative { u64::MAX } else { 0 });
    limbs
}

/// The place of each MAU of an access, and its lowest bit in the value.
fn maus(machine: &Machine, unit: UnitId, access: Access, address: u64) -> Result<Vec<(Cell, u32)>, EvalError> {
    let id = machine.units[unit].space.unwrap();
    let (space, last) = (&machine.spaces[id], address.saturating_add(u64::from(access.maus) - 1));
    if address < space.min_address || last > space.max_address || !address.is_multiple_of(access.alignment.into()) {
        return Err(EvalError::OutOfRange);
    }
    let place =
        |rank: u32| if access.order == ByteOrder::Little { address + u64::from(rank) } else { last - u64::from(rank) };
    Ok((0..access.maus).map(|rank| ((id, place(rank)), rank * space.width)).collect())
}
