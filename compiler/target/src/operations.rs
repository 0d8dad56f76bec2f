//! Which of the machine's operations the compiler can use, and on which ports.

use std::collections::BTreeMap;
use std::sync::Arc;

use tram_adf::{Machine, SpaceId, UnitId};
use tram_osal::{Flat, OpId, Opset};
use tram_support::{Diagnostic, Diagnostics};

use super::binding::Candidate;
use super::meaning::on_narrow_ports;
use super::storage::Storage;
use super::{Binding, Effects, Files, Finding, Input, Meaning, WORD_BITS};

/// A set of an operation's [`Operation::bindings`].
pub type Bindings = u64;

/// An operation that at least one unit can run.
pub struct Operation {
    /// What it does to words, on the widest ports that it has in the machine.
    pub flat: Option<Arc<Flat>>,
    /// Whether those ports lose nothing, so that `flat` is its definition.
    pub is_whole: bool,
    pub meaning: Meaning,
    pub effects: Effects,
    pub bindings: Vec<Binding>,
    /// Pairs of inputs that are proved to trade places, and that no port cuts.
    pub swaps: Vec<(usize, usize)>,
    /// The shortest wait for all results.
    pub latency: i32,
    /// The core files that feed every input of some binding without a copy.
    pub direct_files: Files,
}

/// An operation that a unit has but that the compiler cannot run there, or not on whole words.
pub struct Rejection {
    pub op: OpId,
    pub unit: UnitId,
    pub meaning: Meaning,
    pub shortfall: Shortfall,
    pub reason: Finding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortfall {
    /// No change to the machine would help.
    WideOperand,
    /// It runs, on fewer bits than it declares.
    NarrowPort,
    /// A route, a port or the pipeline is at fault.
    Unusable,
}

pub(super) struct Offered {
    pub operations: BTreeMap<OpId, Operation>,
    pub rejected: Vec<Rejection>,
    pub warnings: Diagnostics,
    pub data_space: SpaceId,
    pub last_address: u32,
}

impl Operation {
    /// One of which nothing is known but its effects and its latency.
    pub(super) fn assumed(effects: Effects, latency: i32) -> Self {
        Self {
            flat: None,
            is_whole: false,
            meaning: Meaning::Other,
            effects,
            bindings: Vec::new(),
            swaps: Vec::new(),
            latency,
            direct_files: 0,
        }
    }

    pub fn bindings_where(&self, suits: impl Fn(&Binding) -> bool) -> Bindings {
        self.bindings.iter().enumerate().filter(|(_, binding)| suits(binding)).fold(0, |set, (at, _)| set | 1 << at)
    }

    /// Where it may run when the compiler chose it, for data in `space`.
    pub fn automatic(&self, space: SpaceId) -> Bindings {
        self.bindings_where(|binding| binding.exact && (!self.effects.touches_memory() || binding.space == Some(space)))
    }

    /// Takes the operation to be what its widest binding does. Any other serves only a macro that names its place.
    fn settle_widths(&mut self, id: OpId, machine: &Machine, opset: &Opset) {
        let kept = |binding: &&Binding| binding.cuts.iter().map(|cut| cut.unwrap_or(WORD_BITS)).sum::<u32>();
        let widest = self.bindings.iter().rev().max_by_key(kept).expect("an offered operation has a binding");
        let (cuts, is_on_control_unit) = (widest.cuts.clone(), machine.units[widest.unit].control.is_some());
        self.bindings.iter_mut().for_each(|binding| binding.exact = binding.cuts == cuts);
        self.swaps
            .retain(|&(first, second)| self.bindings.iter().all(|it| it.cuts[first].or(it.cuts[second]).is_none()));
        self.is_whole = self.flat.is_some() && cuts.iter().all(Option::is_none);
        if self.flat.is_some() && !self.is_whole && !is_on_control_unit {
            self.flat = on_narrow_ports(opset, id, &cuts).map(Arc::new);
            let inputs = opset.operation(id).inputs.len();
            self.meaning =
                self.flat.as_ref().map_or(Meaning::Other, |it| Meaning::of(it, inputs, machine.little_endian));
        }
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
    offered.operations.iter_mut().for_each(|(&id, operation)| operation.settle_widths(id, machine, opset));
    if !undefined.is_empty() {
        let message = format!("no operation set defines {}, so the compiler leaves them out", undefined.join(", "));
        let remedy = "pass the file that defines them with --opset, or remove them from the machine";
        offered.warnings.push(Diagnostic::warning("undefined-operation", message).with_remedy(remedy));
    }
    offered
}

/// The last address of a space that the widest address port of its units reaches.
pub fn last_address(machine: &Machine, opset: &Opset, space: SpaceId) -> u32 {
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
        let (op, unit) = (candidate.id, candidate.unit);
        let mut reject = |shortfall, reason| self.rejected.push(Rejection { op, unit, meaning, shortfall, reason });
        if let Some(reason) = candidate.wide_operand() {
            return reject(Shortfall::WideOperand, reason);
        }
        let binding = match candidate.bind(flat.as_deref()) {
            Ok(binding) => binding,
            Err(reason) => return reject(Shortfall::Unusable, reason),
        };
        if let Some(reason) = candidate.narrow_port(&binding) {
            reject(Shortfall::NarrowPort, reason);
        }
        let operation = self.operations.entry(candidate.id).or_insert_with(|| Operation {
            meaning,
            effects: Effects::of(definition, flat.as_deref()),
            bindings: Vec::new(),
            swaps: candidate.opset.swaps(candidate.id),
            latency: i32::MAX,
            direct_files: 0,
            is_whole: false,
            flat,
        });
        if operation.bindings.len() < Bindings::BITS as usize {
            operation.latency = operation.latency.min(binding.outputs.iter().map(|it| it.latency).max().unwrap_or(1));
            operation.bindings.push(binding);
        }
    }
}
