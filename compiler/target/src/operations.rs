//! Which of the machine's operations the compiler can use, and on which ports.

use std::collections::BTreeMap;
use std::sync::Arc;

use tram_adf::{Machine, SpaceId, UnitId};
use tram_osal::{Flat, OpId, Opset, Primitive};
use tram_support::{Diagnostic, Diagnostics};

use super::binding::Candidate;
use super::meaning::{on_ports, word_ports};
use super::storage::Storage;
use super::wires::Wide;
use super::{Binding, Effects, Files, Finding, Input, Meaning, WORD_BITS};

/// A set of an operation's [`Operation::bindings`].
pub type Bindings = u64;

/// An operation that at least one unit can run.
pub struct Operation {
    /// What it does to words, on the widest ports that it has in the machine. None if an operand is wider than a word.
    pub flat: Option<Arc<Flat>>,
    /// Whether those ports lose nothing, so that it does what its definition says.
    pub is_whole: bool,
    /// Whether an operand has lanes, or is wider than a word.
    pub is_vector: bool,
    /// The definition of such an operation.
    pub(super) wide: Option<Wide>,
    pub meaning: Meaning,
    /// For a load or a store, what its address must be a multiple of.
    pub alignment: u32,
    pub effects: Effects,
    pub bindings: Vec<Binding>,
    /// Pairs of inputs that are proved to trade places, and that no port cuts.
    pub swaps: Vec<(usize, usize)>,
    /// The shortest wait for all results.
    pub latency: i32,
    /// The core files that feed, without a copy, every input of their class in some binding.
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
    /// No register holds a scalar operand.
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
            is_vector: false,
            wide: None,
            alignment: 1,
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
        let word_bits = super::word_bits(machine);
        let kept = |binding: &&Binding| binding.cuts.iter().map(|cut| cut.unwrap_or(word_bits)).sum::<u32>();
        let widest = self.bindings.iter().rev().max_by_key(kept).expect("an offered operation has a binding");
        let (cuts, is_on_control_unit) = (widest.cuts.clone(), machine.units[widest.unit].control.is_some());
        self.bindings.iter_mut().for_each(|binding| binding.exact = binding.cuts == cuts);
        self.swaps
            .retain(|&(first, second)| self.bindings.iter().all(|it| it.cuts[first].or(it.cuts[second]).is_none()));
        self.is_whole = (self.flat.is_some() || self.wide.is_some()) && cuts.iter().all(Option::is_none);
        if self.flat.is_some() && !self.is_whole && !is_on_control_unit {
            let mut ports = word_ports(opset.operation(id), word_bits);
            for (width, cut) in ports.inputs.iter_mut().chain(&mut ports.outputs).zip(cuts) {
                *width = cut.unwrap_or(word_bits.min(*width));
            }
            self.flat = on_ports(opset, id, &ports, word_bits).map(Arc::new);
            let meaning = |flat| Meaning::on_words(flat, ports.inputs.len(), machine.little_endian, word_bits);
            self.meaning = self.flat.as_deref().filter(|_| !self.is_vector).map_or(Meaning::Other, meaning);
        }
    }

    /// What is known of an operation before it is bound to any unit.
    fn unbound(candidate: &Candidate) -> Self {
        let Candidate { opset, id, machine, storage, .. } = *candidate;
        let (definition, word_bits) = (opset.derived(id), storage.word_bits);
        let is_wide = candidate.operand_bits().any(|bits| bits > word_bits);
        let is_vector = is_wide || definition.operands().any(|operand| operand.element_count > 1);
        let ports = word_ports(definition, word_bits);
        let flat = match (word_bits, is_wide) {
            (WORD_BITS, _) => opset.flatten(id).ok(),
            (_, true) => opset.flatten_on(id, &ports).ok().map(Arc::new),
            (_, false) => on_ports(opset, id, &ports, word_bits).map(Arc::new),
        };
        let mut operation = Self { is_vector, ..Self::assumed(Effects::of(definition, flat.as_deref()), i32::MAX) };
        match &flat {
            None => {}
            Some(flat) if is_vector => {
                let wide = Wide { flat: flat.clone(), ports };
                let data = definition.operands().last().filter(|_| operation.effects.touches_memory());
                if let Some(access) = data.and_then(|data| wide.access(data.width())) {
                    (operation.meaning, operation.alignment) = access;
                }
                operation.wide = Some(wide);
            }
            Some(flat) => {
                operation.meaning = Meaning::on_words(flat, ports.inputs.len(), machine.little_endian, word_bits);
                for node in &flat.nodes {
                    if let Primitive::Load(access) | Primitive::Store(access) = node.primitive {
                        operation.alignment = operation.alignment.max(access.alignment);
                    }
                }
            }
        }
        Self { flat: flat.filter(|_| !is_wide), ..operation }
    }

    /// The definition, whose inputs count limbs where an operand is wider than a word.
    pub fn definition(&self) -> Option<&Flat> {
        self.flat.as_deref().or(self.wide.as_ref().map(|wide| &*wide.flat))
    }

    pub(super) fn find_direct_files(&mut self, storage: &Storage) {
        for (position, &file) in storage.files.iter().enumerate() {
            let file = &storage.banks[file];
            let feeds = |it: &Input| {
                file.class != Some(it.class) || storage.bank_of(it.cell).write_buses & file.read_buses != 0
            };
            self.direct_files |= Files::from(self.bindings.iter().any(|it| it.inputs.iter().all(feeds))) << position;
        }
    }
}

pub(super) fn find(operations: &BTreeMap<OpId, Operation>, space: SpaceId, meaning: Meaning) -> Option<OpId> {
    let matching =
        operations.iter().filter(|(_, it)| it.meaning == meaning && !it.is_vector && it.automatic(space) != 0);
    matching.min_by_key(|(_, operation)| operation.latency).map(|(&id, _)| id)
}

/// `unspillable` are the widths of the files that have no class because nothing takes them to memory.
pub(super) fn offer(
    machine: &Machine,
    opset: &Opset,
    storage: &Storage,
    data_space: SpaceId,
    unspillable: &[u32],
) -> Offered {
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
                Some(id) => offered.add(&Candidate { machine, opset, storage, id, unit, operation }, unspillable),
                None if !undefined.contains(&listed.name) => undefined.push(listed.name.clone()),
                None => {}
            }
        }
    }
    offered.operations.iter_mut().for_each(|(&id, operation)| operation.settle_widths(id, machine, opset));
    if !undefined.is_empty() {
        let (names, them) = (undefined.join(", "), if undefined.len() == 1 { "it" } else { "them" });
        let message = format!("no operation set defines {names}, so the compiler leaves {them} out");
        let remedy = format!("pass the file that defines {them} with --opset, or remove {them} from the machine");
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
    // On a 64-bit machine, every address is then a positive number of 32 bits.
    machine.spaces[space].max_address.min((reach >> u8::from(machine.bitness64 && reach == u32::MAX)).into()) as u32
}

impl Offered {
    fn add(&mut self, candidate: &Candidate, unspillable: &[u32]) {
        let (op, unit, unbound) = (candidate.id, candidate.unit, Operation::unbound(candidate));
        let meaning = unbound.meaning;
        let mut reject = |shortfall, reason| self.rejected.push(Rejection { op, unit, meaning, shortfall, reason });
        if let Some(bits) = candidate.operand_bits().find(|&bits| candidate.storage.class_for(bits).is_none()) {
            let (shortfall, reason) = homeless_operand(candidate, bits, unspillable);
            return reject(shortfall, reason);
        }
        let ports = word_ports(candidate.opset.derived(op), candidate.storage.word_bits);
        let binding = match candidate.bind(unbound.definition(), &ports) {
            Ok(binding) => binding,
            Err(reason) => return reject(Shortfall::Unusable, reason),
        };
        if let Some(reason) = candidate.narrow_port(&binding) {
            reject(Shortfall::NarrowPort, reason);
        }
        let operation =
            self.operations.entry(op).or_insert_with(|| Operation { swaps: candidate.opset.swaps(op), ..unbound });
        if operation.bindings.len() < Bindings::BITS as usize {
            operation.latency = operation.latency.min(binding.outputs.iter().map(|it| it.latency).max().unwrap_or(1));
            operation.bindings.push(binding);
        }
    }
}

/// Why an operand of so many bits has no register class.
fn homeless_operand(candidate: &Candidate, bits: u32, unspillable: &[u32]) -> (Shortfall, Finding) {
    let has_lanes = candidate.opset.derived(candidate.id).operands().any(|operand| operand.element_count > 1);
    let reason = match unspillable.iter().find(|&&width| width >= bits) {
        Some(width) => {
            let (bytes, words) = (width / 8, width / WORD_BITS);
            let mut remedy = format!("add LD8X{bytes} and ST8X{bytes} to a load-store unit");
            if candidate.storage.word_bits == WORD_BITS {
                remedy += &format!(", or EXTRACT32X{words} and INSERT32X{words} to any unit");
            }
            candidate
                .reject(&format!("needs registers of {width} bits, which nothing can store and load again"), remedy)
        }
        None => candidate.reject(
            &format!("has an operand of {bits} bits, which no register holds"),
            format!("add a file of four or more {bits}-bit registers, with a bus as wide from its read port to its write port"),
        ),
    };
    (if has_lanes { Shortfall::Unusable } else { Shortfall::WideOperand }, reason)
}
