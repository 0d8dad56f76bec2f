//! A machine as it will be built, and the designs that can be made of it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use index_vec::IndexVec;
use tram_adf::{Machine, SpaceId, UnitId};
use tram_osal::Opset;
use tram_program::encoding::{Compressed, Compression, Encoding, register_bits};
use tram_program::{DataBlock, OutsideAccess, Program};
use tram_sim::Area;
use tram_support::{Diagnostic, Diagnostics, Source};

use crate::control::{Fetch, address_bits};
use crate::datapath::{MemoryShape, UnitPlan, plugin_module, stem};
use crate::parts::{check_entity_names, is_in_ram};
use crate::rtl::identifier;
use crate::{HostBus, Language};

/// The delay, in LUTs, beyond which a unit's stage dwarfs a move and an addition.
const DEEP_STAGE: f64 = 20.0;

/// What is built besides the machine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Additions<'a> {
    /// Each holds the entity for the plugin operations of the `.opp` file of the same name. The extension tells its
    /// language.
    pub user_units: &'a [Source],
    /// The entries of each bus's dictionary, if instructions are compressed.
    pub dictionary: Option<u32>,
    /// The protocol of the system's port for a host, and of its master ports.
    pub bus: HostBus,
    /// The ranges that lie outside, behind the master port of their space. One beyond its space widens the core's
    /// addresses.
    pub masters: &'a [Area],
    /// Whether the system keeps no copy of its data, so that the host must load the program before each start.
    pub host_restores: bool,
}

/// The hardware of a machine.
pub struct Processor<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) opset: &'a Opset,
    pub(crate) units: IndexVec<UnitId, UnitPlan>,
    pub(crate) encoding: Encoding,
    pub(crate) compression: Compression,
    pub(crate) fetch: Fetch,
    pub(crate) bus: HostBus,
    pub(crate) masters: &'a [Area],
    pub(crate) host_restores: bool,
    user_units: &'a [Source],
}

impl<'a> Processor<'a> {
    /// Plans the hardware of a valid machine. An operation that cannot be built is left out; see
    /// [`warnings`](Self::warnings).
    pub fn new(machine: &'a Machine, opset: &'a Opset, additions: Additions<'a>) -> Result<Self, Diagnostics> {
        let mut errors = Diagnostics::new();
        let problems = machine.validate().into_iter().map(|problem| problem.diagnostic);
        problems.filter(Diagnostic::is_error).for_each(|error| errors.push(error));
        for (index, source) in additions.user_units.iter().enumerate() {
            let module =
                opset.modules().map(|(module, _)| stem(module.name())).find(|module| implements(source, module));
            let rival =
                module.and_then(|module| additions.user_units[..index].iter().find(|it| implements(it, module)));
            let (message, remedy) = match (module, rival) {
                (None, _) => (
                    format!("{} is not named after an operation set", source.name()),
                    "for the plugin operations of NAME.opp, give NAME.vhd or NAME.v, with the entity NAME",
                ),
                (Some(module), Some(rival)) if rival.text() != source.text() => {
                    (format!("{} and {} are both for {module}.opp", rival.name(), source.name()), "give one of them")
                }
                _ => continue,
            };
            errors.push(Diagnostic::error("hdl-plugin", message).with_remedy(remedy));
        }
        errors.into_result(())?;
        let has_hardware = |module: &str| additions.user_units.iter().any(|source| implements(source, module));
        let processor = Self::plan(machine, opset, additions, &has_hardware);
        processor.compression.check(machine, opset)?;
        check_entity_names(processor.plugin_modules())?;
        processor.check_user_units()?;
        Ok(processor)
    }

    /// It checks nothing.
    pub(crate) fn plan(
        machine: &'a Machine,
        opset: &'a Opset,
        additions: Additions<'a>,
        has_hardware: &dyn Fn(&str) -> bool,
    ) -> Self {
        let encoding = Encoding::new(machine);
        let compression = Compression::new(&encoding, additions.dictionary);
        let fetch = Fetch::new(machine, compression.dictionaries().next().is_some());
        let Additions { user_units, bus, masters, host_restores, .. } = additions;
        let units = UnitPlan::all(machine, opset, fetch, masters, has_hardware);
        Self { machine, opset, units, encoding, compression, fetch, bus, masters, host_restores, user_units }
    }

    /// The operations that are left out, of one unit or of all, each with its reason.
    pub fn warnings(&self, unit: Option<UnitId>) -> Diagnostics {
        let mut warnings = Diagnostics::new();
        let mut seen = BTreeSet::new();
        for (id, plan) in self.units.iter_enumerated().filter(|&(id, _)| unit.is_none_or(|unit| unit == id)) {
            for (operation, obstacle) in &plan.left_out {
                let (unit, name) = (&self.machine.units[id], &self.machine.units[id].operations[*operation].name);
                if seen.insert((name, obstacle.to_string())) {
                    let message = format!("operation {name} of {} is left out: {obstacle}", unit.name);
                    let mut warning = Diagnostic::warning("hdl-left-out", message);
                    warning.remedy = obstacle.remedy();
                    warnings.push(warning);
                }
            }
        }
        warnings
    }

    /// The long paths that the machine's timing forces, each with the value that would break it.
    pub fn long_paths(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let (slots, wanted) = (self.machine.delay_slots(), 2 + self.machine.delay_slots() - self.fetch.slots());
        let has = ["no delay slots".into(), "1 delay slot".into()]
            .get(slots as usize)
            .cloned()
            .unwrap_or(format!("{slots} delay slots"));
        let has = if slots > self.fetch.slots() { has + ", of which the dictionaries take one" } else { has };
        match self.fetch.slots() {
            0 => notes.push(format!(
                "with {has}, one cycle runs from the instruction through the decoder and the buses back to its \
                 memory's address; {wanted} delay slots would cut this path twice"
            )),
            1 => notes.push(format!(
                "with {has}, an instruction is decoded in the cycle that executes it; {wanted} would separate them"
            )),
            _ => {}
        }
        for (unit, plan) in self.machine.units.iter().zip(&self.units) {
            if plan
                .behaviours
                .iter()
                .any(|it| it.outputs.iter().enumerate().any(|(at, output)| it.is_loaded(at) && output.latency == 1))
            {
                notes.push(format!(
                    "a one-cycle load of {} runs from the memory's data over the buses to its address; a latency of 3 \
                     would put a register on both sides",
                    unit.name
                ));
            }
            if plan.datapath.pipeline.period > plan.context.transport_delay + DEEP_STAGE {
                notes.push(format!("the logic of {} sets the clock; longer latencies would spread it", unit.name));
            }
        }
        notes
    }

    /// The bits of an index into the largest register file that lies in RAM, if any does.
    pub(crate) fn clearing_bits(&self) -> Option<u32> {
        let in_ram = self.machine.files.indices().filter(|&file| is_in_ram(self.machine, file));
        in_ram.map(|file| register_bits(self.machine, file)).max()
    }

    /// The cycles from the end of a reset to the first instruction, stalls left out.
    pub fn start_cycles(&self) -> u32 {
        self.clearing_bits().map_or(0, |bits| 1 << bits) + self.fetch.depth()
    }

    /// The units that can write the instruction memory.
    pub(crate) fn code_writing_units(&self) -> impl Iterator<Item = UnitId> {
        let writes = |plan: &UnitPlan| plan.behaviours.iter().any(|behaviour| behaviour.flat.writes_instructions());
        self.units.iter_enumerated().filter(move |(_, plan)| writes(plan)).map(|(id, _)| id)
    }

    /// The data memories that some unit accesses.
    pub(crate) fn memories(&self) -> impl Iterator<Item = (SpaceId, MemoryShape)> {
        self.machine.data_spaces().filter_map(|space| {
            let (plan, _) = self.units.iter().zip(&self.machine.units).find(|(_, unit)| unit.space == Some(space))?;
            Some((space, plan.context.memory?))
        })
    }

    /// The addresses of a space that lie behind its master port.
    pub(crate) fn master_ranges(&self, space: SpaceId) -> impl Iterator<Item = RangeInclusive<u64>> {
        let areas = self.masters.iter().filter(move |area| area.space == space && area.size > 0);
        areas.map(|area| area.address..=area.address.saturating_add(area.size - 1))
    }

    pub(crate) fn is_behind_master(&self, space: SpaceId, address: u64) -> bool {
        self.master_ranges(space).any(|range| range.contains(&address))
    }

    /// A warning for each space in which the program has variables behind the master port, since no start sets those,
    /// or else its heap or stack, which would overwrite a device's registers.
    pub fn outside_data(&self, program: &Program) -> Diagnostics {
        let mut warnings = Diagnostics::new();
        for (space, _) in self.memories() {
            let first_outside = |block: &DataBlock| {
                let starts = self.master_ranges(space).map(|range| block.address.max(*range.start()));
                starts.filter(|&at| at - block.address < block.size && self.is_behind_master(space, at)).min()
            };
            let blocks = program.data.iter().filter(|block| block.space == space);
            let working = program.working_memory(self.machine).filter(|it| it.0 == space).and_then(|(_, used)| {
                let starts = self.master_ranges(space).map(|range| *range.start().max(used.start()));
                starts.filter(|at| used.contains(at) && self.is_behind_master(space, *at)).min()
            });
            let (what, address, remedy) = match (blocks.filter_map(first_outside).min(), working) {
                (Some(address), _) => (
                    "data",
                    address,
                    "tram_system neither loads nor restores it: before each start, put the space's image there",
                ),
                (None, Some(address)) => (
                    "locals, its heap or its stack",
                    address,
                    "unless memory is there, move the range beyond the address space, or compile with --init-sp below it",
                ),
                (None, None) => continue,
            };
            let name = &self.machine.spaces[space].name;
            let message = format!("the program has {what} behind the master port of {name}, from {address:#x} on");
            warnings.push(Diagnostic::warning("hdl-outside-data", message).with_remedy(remedy));
        }
        warnings
    }

    /// Fails if the program is known to reach an address that is in neither a memory nor a master port's range. The
    /// hardware would take it for a word of the memory.
    pub(crate) fn check_outside_accesses(&self, program: &Program) -> Result<(), Diagnostic> {
        for OutsideAccess { space: name, addresses, place } in program.record.iter().flat_map(|it| &it.outside) {
            let Some(id) = self.machine.data_spaces().find(|&id| self.machine.spaces[id].name == *name) else {
                continue;
            };
            let space = &self.machine.spaces[id];
            let served = Vec::from_iter(self.master_ranges(id).chain([space.min_address..=space.max_address]));
            let starts = served.iter().filter_map(|range| range.end().checked_add(1)).chain([*addresses.start()]);
            let is_lost = |at: &u64| addresses.contains(at) && !served.iter().any(|range| range.contains(at));
            let Some(address) = starts.filter(is_lost).min() else { continue };
            let message = format!(
                "{place}: the program reaches {address:#x}, which is outside address space `{name}` and behind no master port"
            );
            let size = (addresses.end() - address).saturating_add(1);
            return Err(Diagnostic::error("hdl-outside-access", message).with_remedy(format!(
                "give tram_system a range that covers it, such as --master {name}:{address:#x},{size}; a board has no master port"
            )));
        }
        Ok(())
    }

    /// The modules whose entities the units instantiate.
    pub(crate) fn plugin_modules(&self) -> BTreeSet<&str> {
        let plugins = self.units.iter().flat_map(|plan| &plan.datapath.plugins);
        plugins.map(|plugin| plugin_module(self.opset, plugin.operation)).collect()
    }

    /// The user's entity for a module.
    pub(crate) fn user_unit(&self, module: &str) -> Option<(Language, &'a Source)> {
        let source = self.user_units.iter().find(|source| implements(source, module))?;
        Some((Language::of_file(source.name()), source))
    }

    /// Fails unless the machine has the parts of a core.
    pub(crate) fn check_core(&self) -> Result<(), Diagnostic> {
        let lacking = match (self.machine.control_unit(), self.machine.buses.is_empty()) {
            (None, _) => "control unit",
            (_, true) => "bus",
            _ => return Ok(()),
        };
        Err(Diagnostic::error("hdl-machine", format!("no processor can be built: the machine has no {lacking}"))
            .with_remedy("add one, or build one unit with --fu"))
    }

    /// The program's instructions as the core reads them. It fails if the core cannot run the program.
    pub fn code(&self, program: &Program) -> Result<Compressed, Diagnostic> {
        self.check_core()?;
        let error = |message: String, remedy: &str| Diagnostic::error("hdl-program", message).with_remedy(remedy);
        let (length, bits) = (program.instructions.len(), address_bits(self.machine));
        // A program that runs off its end needs the address after its last.
        let runs_off = tram_program::final_addresses(program, self.machine, self.opset).is_empty();
        if length + usize::from(runs_off) > 1 << bits {
            let message = format!("the program's {length} instructions do not end within {} addresses", 1 << bits);
            return Err(error(message, "raise the max-address of the instruction address space"));
        }
        if let Some(problem) = tram_program::check_to_run(program, self.machine, self.opset).iter().find(|it| it.fatal)
        {
            return Err(error(problem.to_string(), &problem.remedy));
        }
        for (address, instruction) in program.instructions.iter().enumerate() {
            for (unit, operation) in instruction.moves.iter().filter_map(|each| each.trigger()) {
                if let Some((_, obstacle)) = self.units[unit].left_out.iter().find(|it| it.0 == operation) {
                    let name = &self.machine.units[unit].operations[operation].name;
                    let message = format!("instruction {address} uses {name}, which has no hardware: {obstacle}");
                    let mut error = Diagnostic::error("hdl-operation", message);
                    error.remedy = obstacle.remedy();
                    return Err(error);
                }
            }
        }
        self.compression.compress(self.machine, &self.encoding.encode_all(self.machine, &program.instructions)?)
    }
}

fn implements(source: &Source, module: &str) -> bool {
    identifier(stem(source.name())).eq_ignore_ascii_case(&identifier(module))
}
