//! An operation on one unit: its ports, their routes to the core, and its timing.

use smallvec::SmallVec;
use tram_adf::{Direction, Endpoint, Machine, OperationId, Part, SocketId, SpaceId, UnitId};
use tram_osal::{Flat, OpId, Operand, Opset, Ports};
use tram_support::Diagnostic;

use super::finding::{Finding, missing_route};
use super::meaning::{demanded_bits, result_bits, significant_bits};
use super::storage::{Core, Storage};
use super::{Bank, Buses, CellId, ClassId, Socket, WORD_BITS, last_address, members};

/// Longer pipelines are left out, which bounds the scheduler's searches.
const LONGEST_PIPELINE: u32 = 4096;

/// An operation on one unit.
pub struct Binding {
    pub unit: UnitId,
    pub operation: OperationId,
    pub space: Option<SpaceId>,
    pub inputs: SmallVec<[Input; 3]>,
    pub outputs: SmallVec<[Output; 2]>,
    /// The input that starts it.
    pub trigger: usize,
    /// For each cycle from the trigger on, the rows of the unit's reservation table that it takes.
    pub reservations: Vec<u64>,
    /// It does what the operation's flat form says, so it may stand for what the C source wrote.
    pub exact: bool,
    /// For each operand, how many low bits its port lets through, if that loses some that matter.
    pub cuts: SmallVec<[Option<u32>; 4]>,
}

#[derive(Clone, Copy)]
pub struct Input {
    pub cell: CellId,
    pub class: ClassId,
    /// How many low bits must arrive.
    pub bits: u32,
    /// For how many cycles after the trigger it must stay.
    pub hold: i32,
}

#[derive(Clone, Copy)]
pub struct Output {
    pub cell: CellId,
    pub class: ClassId,
    /// How many low bits can be set.
    pub bits: u32,
    pub latency: i32,
}

/// See [`Candidate::operand_bits`].
pub(super) fn operand_bits(opset: &Opset, op: OpId, word_bits: u32) -> impl Iterator<Item = u32> {
    let definition = opset.derived(op);
    let is_word = |operand: &Operand| operand.is_address || definition.flags.control_flow;
    definition.operands().map(move |operand| if is_word(operand) { word_bits } else { operand.width().max(word_bits) })
}

/// An operation as a unit lists it.
pub(super) struct Candidate<'a> {
    pub machine: &'a Machine,
    pub opset: &'a Opset,
    pub storage: &'a Storage<'a>,
    pub id: OpId,
    pub unit: UnitId,
    pub operation: OperationId,
}

impl Candidate<'_> {
    pub fn reject(&self, cause: &str, remedy: impl Into<String>) -> Finding {
        let (name, unit) = (&self.opset.operation(self.id).name, &self.machine.units[self.unit].name);
        let problem = Diagnostic::error("unusable-operation", format!("{name} on unit `{unit}` {cause}"));
        Finding { diagnostic: problem.with_remedy(remedy), part: Some(Part::Unit(self.unit)) }
    }

    /// The port of an operand, counted from 0, if it and a route to or from the core carry `bits` bits.
    fn port(&self, operand: usize, core: &Core, bits: u32, direction: Direction) -> Result<CellId, Finding> {
        let unit = &self.machine.units[self.unit];
        let port = unit.operations[self.operation].port(operand as u32 + 1);
        let port =
            port.ok_or_else(|| self.reject(&format!("has no port for operand {}", operand + 1), "bind it to one"))?;
        let endpoint = Endpoint::Port(self.unit, port);
        let cell = self.storage.cell(endpoint).expect("every port has a cell");
        let bank = self.storage.bank_of(cell);
        if bank.width < bits {
            let name = self.machine.endpoint_name(endpoint);
            return Err(
                self.reject(&format!("has {} bits at `{name}`", bank.width), format!("widen it to {bits} bits"))
            );
        }
        let shared = match direction {
            Direction::Input => bank.write_buses & core.from,
            Direction::Output => bank.read_buses & core.to,
        };
        if shared & self.storage.buses_carrying[bits as usize] == 0 {
            return Err(missing_route(self.machine, self.storage, core, endpoint, direction, bits));
        }
        Ok(cell)
    }

    /// Why plain C cannot have the whole operation from this binding, if a port is the reason.
    pub fn narrow_port(&self, binding: &Binding) -> Option<Finding> {
        let (definition, unit) = (self.opset.operation(self.id), &self.machine.units[self.unit]);
        let mut cuts = definition.operands().zip(&binding.cuts).enumerate();
        cuts.find_map(|(index, (operand, cut))| {
            let bits = cut.filter(|&bits| bits < operand.width())?;
            let port = unit.operations[self.operation].port(index as u32 + 1)?;
            let name = self.machine.endpoint_name(Endpoint::Port(self.unit, port));
            let remedy = format!("widen `{name}` to {} bits", operand.width());
            Some(self.reject(&format!("has {bits} bits at `{name}`"), remedy))
        })
    }

    /// The bits of register that each operand takes. An address takes a word, however wide it is declared.
    pub fn operand_bits(&self) -> impl Iterator<Item = u32> {
        operand_bits(self.opset, self.id, self.storage.word_bits)
    }

    /// `flat` is the definition on `ports`. Every operand must have a class.
    pub fn bind(&self, flat: Option<&Flat>, ports: &Ports) -> Result<Binding, Finding> {
        let (definition, unit) = (self.opset.derived(self.id), &self.machine.units[self.unit]);
        let (word_bits, words) = (self.storage.word_bits, self.storage.words());
        let classes: Vec<_> = self.operand_bits().filter_map(|bits| self.storage.class_for(bits)).collect();
        let limb_bits = if classes.iter().all(|&class| class == ClassId::WORDS) { word_bits } else { u64::BITS };
        let listed = &unit.operations[self.operation];
        let is_control = definition.flags.control_flow;
        let trigger = unit.trigger_operand(self.operation).map(|operand| operand as usize - 1);
        let trigger = trigger.filter(|&input| input < definition.inputs.len());
        let trigger = trigger.ok_or_else(|| self.reject("has no input on the trigger port", "bind an input to it"))?;
        if listed.length() > LONGEST_PIPELINE {
            return Err(self.reject("takes too long", format!("keep its pipeline within {LONGEST_PIPELINE} cycles")));
        }
        let mut binding = Binding {
            unit: self.unit,
            operation: self.operation,
            space: unit.space,
            inputs: SmallVec::new(),
            outputs: SmallVec::new(),
            trigger,
            reservations: if unit.control.is_some() { vec![0] } else { self.reservations() },
            exact: false,
            cuts: SmallVec::new(),
        };
        for (index, operand) in definition.inputs.iter().enumerate() {
            let hold = if unit.control.is_some() { 0 } else { listed.last_read(index as u32 + 1).unwrap_or(0) as i32 };
            let class = classes[index];
            if class != ClassId::WORDS {
                let cell = self.port(index, &self.storage.cores[class], operand.width(), Direction::Input)?;
                binding.cuts.push(None);
                binding.inputs.push(Input { cell, class, bits: operand.width(), hold });
                continue;
            }
            let limb = ports.input_limbs(index).start;
            let read = || flat.map_or(word_bits, |flat| demanded_bits(flat, limb, limb_bits, word_bits));
            let demanded = match flat {
                _ if operand.is_address => self.address_bits().min(read()),
                // The length of the program is checked against the ports that take its addresses.
                _ if is_control && index + 1 == definition.inputs.len() => self.width_at(index).min(word_bits),
                _ => read(),
            };
            // A port cuts a value, as it does in assembly. But an address or a branch's test must arrive whole.
            let may_cut = !operand.is_address && !is_control;
            let wanted = if may_cut { demanded.min(self.width_at(index)) } else { demanded };
            let connect = |bits| self.port(index, words, bits, Direction::Input).map(|cell| (cell, bits));
            let (cell, bits) = connect(wanted).or_else(|_| connect(wanted.min(operand.width())))?;
            binding.cuts.push((bits < demanded).then_some(bits));
            binding.inputs.push(Input { cell, class, bits, hold });
        }
        for (index, operand) in definition.outputs.iter().enumerate() {
            let number = definition.inputs.len() + index;
            let (class, limb) = (classes[number], ports.output_limbs(index).start);
            let mut bits = operand.width();
            if class == ClassId::WORDS {
                let produced = flat.map_or(word_bits, |flat| result_bits(flat, flat.outputs[limb], word_bits));
                let significant = flat.map_or(word_bits, |flat| significant_bits(flat, limb, limb_bits, word_bits));
                bits = produced.min(self.width_at(number));
                binding.cuts.push((bits < significant).then_some(bits));
            } else {
                binding.cuts.push(None);
            }
            let latency = if unit.control.is_some() { Some(1) } else { listed.latency(number as u32 + 1) };
            let latency =
                latency.ok_or_else(|| self.reject("never writes a result", "add `writes` to its pipeline"))?;
            binding.outputs.push(Output {
                cell: self.port(number, &self.storage.cores[class], bits, Direction::Output)?,
                class,
                bits,
                latency: latency as i32,
            });
        }
        if !self.storage.cores.indices().all(|class| self.can_feed_at_once(&binding, class)) {
            let remedy = "give the ports registers, or one register file a read port and a bus for each of them";
            return Err(
                self.reject("has ports without a register that cannot all be written in the trigger's cycle", remedy)
            );
        }
        // On 64-bit ports the single-precision operations compute in double precision.
        let mut operands = definition.operands().enumerate();
        let is_single = |it: &Operand| it.ty.is_float() && it.element_count <= 1 && it.width() <= WORD_BITS;
        if operands.any(|(index, operand)| is_single(operand) && self.width_at(index) > WORD_BITS) {
            return Err(self.reject("has a float on a port wider than 32 bits", "make the port 32 bits wide"));
        }
        Ok(binding)
    }

    fn can_feed_at_once(&self, binding: &Binding, class: ClassId) -> bool {
        fn feeds(ports: &[&Bank], reads: &[Socket], taken: &mut Vec<SocketId>, free: Buses) -> bool {
            let Some((port, rest)) = ports.split_first() else { return true };
            let mut pairs = reads.iter().flat_map(|read| port.writes.iter().map(move |write| (read, write)));
            pairs.any(|(read, write)| {
                let buses = if taken.contains(&read.id) || taken.contains(&write.id) {
                    0
                } else {
                    read.buses & write.buses & free
                };
                taken.extend([read.id, write.id]);
                let works = members(buses).take(ports.len()).any(|bus| feeds(rest, reads, taken, free & !(1 << bus)));
                taken.truncate(taken.len() - 2);
                works
            })
        }
        let (storage, core) = (self.storage, &self.storage.cores[class]);
        let inputs = binding.inputs.iter().enumerate().filter(|(_, input)| input.class == class);
        let banks = inputs.map(|(at, input)| (at, storage.bank_of(input.cell)));
        let ports: Vec<_> =
            banks.filter(|&(at, bank)| bank.transient || at == binding.trigger).map(|(_, bank)| bank).collect();
        ports.len() < 2
            || core.files.iter().any(|&it| feeds(&ports, &storage.banks[it].reads, &mut Vec::new(), core.buses))
    }

    fn width_at(&self, operand: usize) -> u32 {
        let unit = &self.machine.units[self.unit];
        unit.operations[self.operation]
            .port(operand as u32 + 1)
            .map_or(self.storage.word_bits, |port| unit.ports[port].width)
    }

    fn address_bits(&self) -> u32 {
        let last = |space| last_address(self.machine, self.opset, space).max(1).ilog2() + 1;
        self.machine.units[self.unit].space.map_or(WORD_BITS, last)
    }

    /// Rows past the 64th share bits with earlier ones, which can only cost cycles.
    fn reservations(&self) -> Vec<u64> {
        let unit = &self.machine.units[self.unit];
        let mut cycles = vec![0; unit.operations[self.operation].length().max(1) as usize];
        for (row, cycle) in unit.reservations(self.operation) {
            let index = match row {
                tram_adf::Row::Port(port) => port.index(),
                tram_adf::Row::Resource(resource) => unit.ports.len() + resource,
            };
            cycles[cycle as usize] |= 1 << (index % 64);
        }
        cycles
    }
}
