//! Which of the machine's operations the compiler can use, and on which ports.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;
use tram_adf::{Direction, Endpoint, Machine, OperationId, SocketId, SpaceId, UnitId};
use tram_osal::{Flat, OpId, Opset};
use tram_support::{Diagnostic, Diagnostics};

use super::meaning::{demanded_bits, result_bits};
use super::storage::Storage;
use super::verdict::missing_route;
use super::{Bank, Buses, CellId, Effects, Files, Meaning, Socket, WORD_BITS, members};

/// A set of an operation's [`Operation::bindings`].
pub(crate) type Bindings = u64;

/// An operation that at least one unit can run.
pub(crate) struct Operation {
    pub flat: Option<Arc<Flat>>,
    pub meaning: Meaning,
    pub effects: Effects,
    pub bindings: Vec<Binding>,
    /// Pairs of inputs that are proved to trade places on an [exact](Binding::exact) binding.
    pub swaps: Vec<(usize, usize)>,
    /// The shortest wait for all results.
    pub latency: i32,
    /// The core files that feed every input of some binding without a copy.
    pub direct_files: Files,
}

/// An operation on one unit.
pub(crate) struct Binding {
    pub unit: UnitId,
    pub operation: OperationId,
    pub space: Option<SpaceId>,
    pub inputs: SmallVec<[Input; 3]>,
    pub outputs: SmallVec<[Output; 2]>,
    /// The input that starts it.
    pub trigger: usize,
    /// For each cycle from the trigger on, the rows of the unit's reservation table that it takes.
    pub reservations: Vec<u64>,
    /// Its ports lose nothing of a word that matters, so it may stand for what the C source wrote.
    pub exact: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub cell: CellId,
    /// How many low bits must arrive.
    pub bits: u32,
    /// For how many cycles after the trigger it must stay.
    pub hold: i32,
}

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub cell: CellId,
    /// How many low bits can be set.
    pub bits: u32,
    pub latency: i32,
}

/// An operation that a unit has but that the compiler cannot run there.
pub(crate) struct Rejection {
    pub op: OpId,
    pub unit: UnitId,
    pub meaning: Meaning,
    pub reason: Diagnostic,
}

pub(super) struct Offered {
    pub operations: BTreeMap<OpId, Operation>,
    pub rejected: Vec<Rejection>,
    pub warnings: Diagnostics,
    pub data_space: SpaceId,
    pub last_address: u32,
}

/// Longer pipelines are left out, which bounds the scheduler's searches.
const LONGEST_PIPELINE: u32 = 4096;

impl Operation {
    pub fn bindings_where(&self, suits: impl Fn(&Binding) -> bool) -> Bindings {
        self.bindings.iter().enumerate().filter(|(_, binding)| suits(binding)).fold(0, |set, (at, _)| set | 1 << at)
    }

    /// Where it may run when the compiler chose it, for data in `space`.
    pub fn automatic(&self, space: SpaceId) -> Bindings {
        self.bindings_where(|binding| binding.exact && (!self.effects.touches_memory() || binding.space == Some(space)))
    }

    pub(super) fn find_direct_files(&mut self, storage: &Storage) {
        for (position, &file) in storage.files.iter().enumerate() {
            let feeds = |input: &Input| storage.bank_of(input.cell).write_buses & storage.banks[file].read_buses != 0;
            self.direct_files |= Files::from(self.bindings.iter().any(|it| it.inputs.iter().all(feeds))) << position;
        }
    }
}

pub(super) fn find(operations: &BTreeMap<OpId, Operation>, space: SpaceId, meaning: Meaning) -> Option<OpId> {
    let matching = operations.iter().filter(|(_, it)| it.meaning == meaning && it.automatic(space) != 0);
    matching.min_by_key(|(_, operation)| operation.latency).map(|(&id, _)| id)
}

pub(super) fn offer(machine: &Machine, opset: &Opset, storage: &Storage, data_space: SpaceId) -> Offered {
    let mut offered = Offered {
        operations: BTreeMap::new(),
        rejected: Vec::new(),
        warnings: Diagnostics::new(),
        data_space,
        last_address: last_address(machine, opset, data_space),
    };
    let mut undefined = Vec::new();
    for (unit, details) in machine.units.iter_enumerated() {
        for (operation, listed) in details.operations.iter_enumerated() {
            match opset.find(&listed.name) {
                Some(id) => offered.add(&Candidate { machine, opset, storage, id, unit, operation }),
                None if !undefined.contains(&listed.name) => undefined.push(listed.name.clone()),
                None => {}
            }
        }
    }
    if !undefined.is_empty() {
        let message = format!("no operation set defines {}, so the compiler leaves them out", undefined.join(", "));
        let remedy = "pass the file that defines them with --opset, or remove them from the machine";
        offered.warnings.push(Diagnostic::warning("undefined-operation", message).with_remedy(remedy));
    }
    offered
}

/// The last address of a space that the widest address port of its units reaches.
pub(crate) fn last_address(machine: &Machine, opset: &Opset, space: SpaceId) -> u32 {
    let units = machine.units.iter().filter(|unit| unit.space == Some(space));
    let widths = units.flat_map(|unit| {
        unit.operations.iter().filter_map(|listed| {
            let address = opset.derived(opset.find(&listed.name)?).inputs.iter().position(|it| it.is_address)?;
            Some(unit.ports[listed.port(address as u32 + 1)?].width)
        })
    });
    let reach = u32::MAX >> (WORD_BITS - widths.max().unwrap_or(WORD_BITS).clamp(1, WORD_BITS));
    machine.spaces[space].max_address.min(reach.into()) as u32
}

impl Offered {
    fn add(&mut self, candidate: &Candidate) {
        let definition = candidate.opset.derived(candidate.id);
        let flat = candidate.opset.flatten(candidate.id).ok();
        let little_endian = candidate.machine.little_endian;
        let meaning =
            flat.as_ref().map_or(Meaning::Other, |it| Meaning::of(it, definition.inputs.len(), little_endian));
        let binding = match candidate.bind(flat.as_deref()) {
            Ok(binding) => binding,
            Err(reason) => {
                return self.rejected.push(Rejection { op: candidate.id, unit: candidate.unit, meaning, reason });
            }
        };
        let operation = self.operations.entry(candidate.id).or_insert_with(|| Operation {
            meaning,
            effects: Effects::of(definition, flat.as_deref()),
            bindings: Vec::new(),
            swaps: candidate.opset.swaps(candidate.id),
            latency: i32::MAX,
            direct_files: 0,
            flat,
        });
        if operation.bindings.len() < Bindings::BITS as usize {
            operation.latency = operation.latency.min(binding.outputs.iter().map(|it| it.latency).max().unwrap_or(1));
            operation.bindings.push(binding);
        }
    }
}

struct Candidate<'a> {
    machine: &'a Machine,
    opset: &'a Opset,
    storage: &'a Storage<'a>,
    id: OpId,
    unit: UnitId,
    operation: OperationId,
}

impl Candidate<'_> {
    fn reject(&self, cause: &str, remedy: impl Into<String>) -> Diagnostic {
        let (name, unit) = (&self.opset.operation(self.id).name, &self.machine.units[self.unit].name);
        Diagnostic::error("unusable-operation", format!("{name} on unit `{unit}` {cause}")).with_remedy(remedy)
    }

    /// The port of an operand, counted from 0, if it and a route to or from the core carry `bits` bits.
    fn port(&self, operand: usize, bits: u32, direction: Direction) -> Result<CellId, Diagnostic> {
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
            Direction::Input => bank.write_buses & self.storage.from_core,
            Direction::Output => bank.read_buses & self.storage.to_core,
        };
        if shared & self.storage.buses_carrying[bits as usize] == 0 {
            return Err(missing_route(self.machine, self.storage, endpoint, direction, bits));
        }
        Ok(cell)
    }

    fn bind(&self, flat: Option<&Flat>) -> Result<Binding, Diagnostic> {
        let (definition, unit) = (self.opset.derived(self.id), &self.machine.units[self.unit]);
        let listed = &unit.operations[self.operation];
        let is_control = definition.flags.control_flow;
        let is_wide = |it: &tram_osal::Operand| it.width() > WORD_BITS && !it.is_address && !is_control;
        if definition.operands().any(|operand| is_wide(operand) || operand.element_count > 1) {
            let mut reason =
                self.reject("has a 64-bit or vector operand, which C cannot pass", "split the operand into words");
            reason.code = "operand-too-wide";
            return Err(reason);
        }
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
            exact: flat.is_some(),
        };
        for (index, operand) in definition.inputs.iter().enumerate() {
            let demanded = match flat {
                _ if operand.is_address => self.address_bits(),
                // The length of the program is checked against the ports that take its addresses.
                _ if is_control && index + 1 == definition.inputs.len() => self.width_at(index).min(WORD_BITS),
                Some(flat) => demanded_bits(flat, index),
                None => WORD_BITS,
            };
            let whole = self.port(index, demanded, Direction::Input).map(|cell| (cell, demanded));
            binding.exact &= whole.is_ok();
            let declared = demanded.min(operand.width());
            let (cell, bits) =
                whole.or_else(|_| self.port(index, declared, Direction::Input).map(|cell| (cell, declared)))?;
            let hold = if unit.control.is_some() { 0 } else { listed.last_read(index as u32 + 1).unwrap_or(0) as i32 };
            binding.inputs.push(Input { cell, bits, hold });
        }
        for (index, operand) in definition.outputs.iter().enumerate() {
            let number = definition.inputs.len() + index;
            let produced = flat.map_or(WORD_BITS, |flat| result_bits(flat, flat.outputs[index]));
            let bits = produced.min(self.width_at(number).max(operand.width()));
            binding.exact &= bits == produced;
            let latency = if unit.control.is_some() { Some(1) } else { listed.latency(number as u32 + 1) };
            let latency =
                latency.ok_or_else(|| self.reject("never writes a result", "add `writes` to its pipeline"))?;
            binding.outputs.push(Output {
                cell: self.port(number, bits, Direction::Output)?,
                bits,
                latency: latency as i32,
            });
        }
        if !self.can_feed_at_once(&binding) {
            let remedy = "give the ports registers, or one register file a read port and a bus for each of them";
            return Err(
                self.reject("has ports without a register that cannot all be written in the trigger's cycle", remedy)
            );
        }
        // On 64-bit ports the single-precision operations compute in double precision.
        let mut operands = definition.operands().enumerate();
        if operands.any(|(index, operand)| operand.ty.is_float() && self.width_at(index) > WORD_BITS) {
            return Err(self.reject("has a float on a port wider than a word", "make the port 32 bits wide"));
        }
        Ok(binding)
    }

    fn can_feed_at_once(&self, binding: &Binding) -> bool {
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
        let storage = self.storage;
        let banks = binding.inputs.iter().map(|input| storage.bank_of(input.cell)).enumerate();
        let ports: Vec<_> =
            banks.filter(|&(at, bank)| bank.transient || at == binding.trigger).map(|(_, bank)| bank).collect();
        ports.len() < 2
            || storage
                .files
                .iter()
                .any(|&file| feeds(&ports, &storage.banks[file].reads, &mut Vec::new(), storage.wide()))
    }

    fn width_at(&self, operand: usize) -> u32 {
        let unit = &self.machine.units[self.unit];
        unit.operations[self.operation].port(operand as u32 + 1).map_or(WORD_BITS, |port| unit.ports[port].width)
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
