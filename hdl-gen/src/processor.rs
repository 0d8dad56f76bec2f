//! A machine as it will be built, and the designs that can be made of it.

use std::collections::BTreeSet;

use index_vec::IndexVec;
use tram_adf::{Machine, SpaceId, UnitId};
use tram_osal::Opset;
use tram_program::Program;
use tram_program::encoding::Encoding;
use tram_support::{Diagnostic, Diagnostics, Source};

use crate::control::address_bits;
use crate::datapath::{MemoryShape, Obstacle, UnitPlan, plugin_module, stem};
use crate::design::{Design, Kind};
use crate::estimate::{Estimate, estimate_planned};
use crate::images::Image;
use crate::vhdl::{CORE_ENTITY, Generator, INSTRUCTION_IMAGE, check_entity_names, identifier, plugin_skeleton};

/// The delay, in LUTs, beyond which a unit's stage dwarfs a move and an addition.
const DEEP_STAGE: f64 = 30.0;

/// The hardware of a machine.
pub struct Processor<'a> {
    pub(crate) machine: &'a Machine,
    pub(crate) opset: &'a Opset,
    pub(crate) units: IndexVec<UnitId, UnitPlan>,
    pub(crate) encoding: Encoding,
    user_vhdl: &'a [Source],
}

impl<'a> Processor<'a> {
    /// Plans the hardware of a valid machine. Each of `user_vhdl` holds the entity for the plugin operations of the
    /// `.opp` file of the same name. An operation that cannot be built is left out; see [`warnings`](Self::warnings).
    pub fn new(machine: &'a Machine, opset: &'a Opset, user_vhdl: &'a [Source]) -> Result<Self, Diagnostics> {
        let mut errors = Diagnostics::new();
        let problems = machine.validate().into_iter().map(|problem| problem.diagnostic);
        problems.filter(Diagnostic::is_error).for_each(|error| errors.push(error));
        for source in user_vhdl {
            let modules = || opset.modules().map(|(module, _)| stem(module.name()));
            if !modules().any(|module| implements(source, module)) {
                let error =
                    Diagnostic::error("hdl-plugin", format!("{} is not named after an operation set", source.name()));
                errors.push(
                    error.with_remedy("for the plugin operations of NAME.opp, give NAME.vhd, with the entity NAME"),
                );
            }
        }
        errors.into_result(())?;
        let has_vhdl = |module: &str| user_vhdl.iter().any(|source| implements(source, module));
        let units = UnitPlan::all(machine, opset, &has_vhdl);
        let processor = Self { machine, opset, units, encoding: Encoding::new(machine), user_vhdl };
        check_entity_names(processor.plugin_modules())?;
        Ok(processor)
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
                    warnings.push(Diagnostic::warning("hdl-left-out", message));
                }
            }
        }
        warnings
    }

    /// The long paths that the machine's timing forces, each with the value that would break it.
    pub fn long_paths(&self) -> Vec<String> {
        let mut notes = Vec::new();
        match self.machine.delay_slots() {
            0 => notes.push(
                "with no delay slots, one cycle runs from the instruction memory through the decoder and the buses \
                 back to that memory's address; 2 delay slots would cut this path twice"
                    .into(),
            ),
            1 => notes.push(
                "with 1 delay slot, an instruction is decoded in the cycle that executes it; 2 would separate them"
                    .into(),
            ),
            _ => {}
        }
        for (unit, plan) in self.machine.units.iter().zip(&self.units) {
            if plan.ports.iter().any(|port| port.bypassed) {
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

    /// The quick estimate of the hardware as it is built.
    pub fn estimate(&self) -> Estimate {
        estimate_planned(self.machine, &self.units.raw, &self.encoding)
    }

    /// One unit, with its self-checking testbench.
    pub fn unit_design(&self, unit: UnitId) -> Design {
        let generator = Generator::new(self);
        let mut design = self.common_files(generator.unit_entity(unit), &[unit]);
        design.add(Kind::Logic, generator.unit(unit));
        let [testbench, vectors] = generator.unit_testbench(unit);
        design.add(Kind::Testbench, testbench);
        design.add(Kind::Data, vectors);
        design
    }

    /// The whole core. With a program, also its images and the testbench `tram_tb`.
    pub fn design(&self, program: Option<&Program>) -> Result<Design, Diagnostics> {
        self.check_core()?;
        let generator = Generator::new(self);
        let mut design = self.common_files(CORE_ENTITY.into(), &self.machine.units.indices().collect::<Vec<_>>());
        generator.core().into_iter().for_each(|file| design.add(Kind::Logic, file));
        design.add(Kind::Data, ("encoding.md".into(), self.encoding.table(self.machine)));
        let Some(program) = program else { return Ok(design) };

        let mut images = vec![(INSTRUCTION_IMAGE.to_owned(), self.instruction_image(program)?)];
        for (space, shape) in self.memories() {
            let blocks = program.data.iter().filter(|block| block.space == space);
            images.push((generator.image_name(space), Image::of_data(blocks, shape)));
        }
        for (name, image) in images {
            design.add(Kind::Data, (format!("{name}.hex"), image.hex()));
            design.add(Kind::Data, (format!("{name}.mif"), image.mif()));
        }
        let final_addresses = tram_program::final_addresses(program, self.machine, self.opset);
        design.add(Kind::Testbench, Generator::simulation_package());
        design.add(Kind::Testbench, generator.testbench(program.instructions.len(), &final_addresses));
        Ok(design)
    }

    /// The data memories that some unit accesses.
    pub(crate) fn memories(&self) -> impl Iterator<Item = (SpaceId, MemoryShape)> {
        self.machine.data_spaces().filter_map(|space| {
            let (plan, _) = self.units.iter().zip(&self.machine.units).find(|(_, unit)| unit.space == Some(space))?;
            Some((space, plan.context.memory?))
        })
    }

    /// The modules whose entities the units instantiate.
    pub(crate) fn plugin_modules(&self) -> BTreeSet<&str> {
        let plugins = self.units.iter().flat_map(|plan| &plan.datapath.plugins);
        plugins.map(|plugin| plugin_module(self.opset, plugin.operation)).collect()
    }

    /// The helper package and the user's entities, or a skeleton of each that is missing.
    fn common_files(&self, top: String, units: &[UnitId]) -> Design {
        let mut design = Design::new(top);
        design.add(Kind::Logic, Generator::helpers());
        for module in self.plugin_modules() {
            let Some(source) = self.user_vhdl.iter().find(|source| implements(source, module)) else { continue };
            let file = (format!("{}.vhd", identifier(module)), source.text().to_owned());
            let interface = plugin_skeleton(self.opset, module);
            design.add(Kind::User { interface, original: source.name().into() }, file);
        }
        let mut missing = BTreeSet::new();
        for (_, obstacle) in units.iter().flat_map(|&unit| &self.units[unit].left_out) {
            if let Obstacle::Plugin(module) = obstacle
                && missing.insert(module)
            {
                let file = (format!("{}.vhd.skeleton", identifier(module)), plugin_skeleton(self.opset, module));
                design.add(Kind::Data, file);
            }
        }
        design
    }

    fn check_core(&self) -> Result<(), Diagnostic> {
        let lacking = match (self.machine.control_unit(), self.machine.buses.is_empty()) {
            (None, _) => "control unit",
            (_, true) => "bus",
            _ => return Ok(()),
        };
        Err(Diagnostic::error("hdl-machine", format!("no processor can be built: the machine has no {lacking}"))
            .with_remedy("add one, or build one unit with --fu"))
    }

    fn instruction_image(&self, program: &Program) -> Result<Image, Diagnostic> {
        let error = |message: String, remedy: &str| Diagnostic::error("hdl-program", message).with_remedy(remedy);
        let (length, bits) = (program.instructions.len(), address_bits(self.machine));
        if length >> bits > 0 {
            let message = format!("the program's {length} instructions need more than {bits} address bits");
            return Err(error(message, "raise the max-address of the instruction address space"));
        }
        if let Some(problem) = tram_program::check_to_run(program, self.machine, self.opset).iter().find(|it| it.fatal)
        {
            return Err(error(problem.to_string(), &problem.remedy));
        }
        let mut words = Vec::new();
        for (address, instruction) in program.instructions.iter().enumerate() {
            for (unit, operation) in instruction.moves.iter().filter_map(|each| each.trigger()) {
                if let Some((_, obstacle)) = self.units[unit].left_out.iter().find(|it| it.0 == operation) {
                    let name = &self.machine.units[unit].operations[operation].name;
                    let message = format!("instruction {address} uses {name}, which has no hardware: {obstacle}");
                    return Err(Diagnostic::error("hdl-operation", message));
                }
            }
            let word = self.encoding.encode(self.machine, instruction);
            words.push(word.map_err(|cause| {
                error(format!("instruction {address}: {cause}"), "put one of the moves into another cycle")
            })?);
        }
        Ok(Image::of_words(words, self.encoding.width, bits))
    }
}

fn implements(source: &Source, module: &str) -> bool {
    identifier(stem(source.name())).eq_ignore_ascii_case(&identifier(module))
}
