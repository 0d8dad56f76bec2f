//! Synthesises, places and routes the system for an FPGA, with Yosys and nextpnr.

mod bitstream;
mod device;
mod log;
mod mapping;
mod memories;
mod path;
mod signals;

use serde::Serialize;
use tram_support::{Diagnostic, Diagnostics, OutputFolder, Scratch, grouped, read_bytes};

pub use bitstream::BoardFit;
pub use device::{Device, Family};
pub(crate) use memories::check_memories;
pub use memories::fitting_memories;
pub use path::PathStep;

use crate::parts::Generator;
use crate::rtl::{Module, ModuleBuilder, Pin, Type};
use crate::synthesis::YOSYS_LOG;
use crate::{Design, Language, Processor, Scope, tool};

const MAPPING: &str = "system.json";
const REPORT: &str = "report.json";
const ROUTER_LOG: &str = "nextpnr.log";
const FIGURES: &str = "fit.json";

/// The clock that nextpnr aims at, in MHz. It is out of reach, so that every path is made as short as can be.
const AIM: &str = "150";

/// Where and how a system is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FitOptions {
    /// The FPGA.
    pub device: Device,
    /// Chooses one placement of many, whose clocks differ by a few percent.
    pub seed: u32,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self { device: Device::default(), seed: 1 }
    }
}

/// What a placed and routed system takes, and how fast it is. As JSON, this is `fit.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fit {
    /// The version of this format: 1.
    pub version: u32,
    /// The device's name.
    pub device: &'static str,
    /// Look-up tables, those of carry chains and LUT RAM included.
    pub luts: u32,
    /// Flip-flops.
    pub flip_flops: u32,
    /// DSP blocks.
    pub dsps: u32,
    /// Block RAMs.
    pub block_rams: u32,
    /// The fastest clock.
    pub megahertz: f64,
    /// The path that sets it.
    pub critical_path: Vec<PathStep>,
    /// What would shorten that path, the most promising first.
    pub advice: Vec<String>,
}

impl Processor<'_> {
    /// Fails at once if the memories are too large for the device, or its nextpnr is missing. Gives the name of that.
    pub fn check_fit(&self, device: Device) -> Result<&'static str, Diagnostic> {
        self.check_core()?;
        check_memories(&Generator::new(self), device)?;
        device.family.find_router()
    }

    /// Writes the system in Verilog to the folder, and adds the tools' logs and the figures. It takes minutes, and tells
    /// `starting` of each tool. The warnings are about what stays of an earlier design.
    pub fn fit(
        &self,
        FitOptions { device, seed }: FitOptions,
        folder: &mut OutputFolder,
        mut starting: impl FnMut(&str),
    ) -> Result<(Fit, Diagnostics), Diagnostic> {
        let (router, generator) = (self.check_fit(device)?, Generator::new(self));
        let mut design = self.design(Scope::System(None), Language::Verilog)?;
        let system = generator.system(&generator.core().top);
        if system.pins().map(|pin| pin.ty.width()).sum::<u32>() > device.pins {
            design.add_modules([&on_few_pins(&system)]);
        }
        folder.check([YOSYS_LOG, ROUTER_LOG, FIGURES])?;
        let warnings = design.write_to(folder)?;
        let options = [device.routing(None, None), vec!["--freq".into(), AIM.into()]].concat();
        let job = Job { device, router, seed, options, scratch: Scratch::new()? };
        Ok((job.run(&design, &generator, folder, &mut starting)?, warnings))
    }
}

/// One run of Yosys and nextpnr.
struct Job {
    device: Device,
    router: &'static str,
    seed: u32,
    /// For nextpnr.
    options: Vec<String>,
    scratch: Scratch,
}

impl Job {
    /// Adds the logs and the figures to the folder. `generator` has made the system.
    fn run(
        &self,
        design: &Design,
        generator: &Generator,
        folder: &mut OutputFolder,
        starting: &mut dyn FnMut(&str),
    ) -> Result<Fit, Diagnostic> {
        let Self { device, router, seed, ref options, ref scratch } = *self;
        starting("Synthesising with Yosys");
        design.map(device.synthesis, MAPPING, scratch, folder)?;
        starting("Placing and routing with nextpnr");
        let mut command = tool::command(router, scratch.path());
        // Its WebAssembly build leaves a folder in `TMPDIR` when it is stopped.
        command.env("TMPDIR", scratch.path());
        command.args(options).args(["--json", MAPPING, "--report", REPORT, "--log", ROUTER_LOG]);
        let outcome = tool::run(command.args(["--quiet", "--timing-allow-fail", "--seed", &seed.to_string()]));
        let log = read_bytes(scratch.path().join(ROUTER_LOG)).unwrap_or_default();
        folder.write([(ROUTER_LOG, log.as_slice())])?;
        let log = String::from_utf8_lossy(&log);
        outcome.map_err(|failure| shortage(&log, device).unwrap_or(failure))?;

        let unreadable =
            |cause: String| Diagnostic::error("hdl-tool", format!("cannot read the report of {router}: {cause}"));
        let report: path::Report = serde_json::from_slice(&read_bytes(scratch.path().join(REPORT))?)
            .map_err(|error| unreadable(error.to_string()))?;
        let megahertz = report.fmax.values().map(|clock| clock.achieved).reduce(f64::min);
        let (critical_path, advice) = match report.critical_path() {
            [] => Default::default(),
            segments => {
                let mut netlist: mapping::File = serde_json::from_slice(&read_bytes(scratch.path().join(MAPPING))?)
                    .map_err(|error| Diagnostic::error("hdl-tool", format!("cannot read Yosys's netlist: {error}")))?;
                path::describe(segments, &netlist.modules.remove(design.top()).unwrap_or_default(), generator)
            }
        };
        let shared_cells = log::counted(&log, "LCs used as LUT4 and DFF");
        let (luts, flip_flops) = match device.family {
            Family::Ecp5 => (log::used(&log, &["Total LUT4s"]), log::used(&log, &["TRELLIS_FF"])),
            Family::Ice40 => {
                (log::used(&log, &["ICESTORM_LC"]), shared_cells + log::counted(&log, "LCs used as DFF only"))
            }
        };
        let fit = Fit {
            version: 1,
            device: device.name,
            luts,
            flip_flops,
            dsps: log::used(&log, DSPS),
            block_rams: log::used(&log, BLOCK_RAMS),
            megahertz: megahertz.ok_or_else(|| unreadable("it has no clock".into()))?,
            critical_path,
            advice,
        };
        let text = serde_json::to_string_pretty(&fit).expect("it holds only numbers and text") + "\n";
        folder.write([(FIGURES, text.as_bytes())])?;
        Ok(fit)
    }
}

impl Family {
    /// The name of its nextpnr, if that is installed.
    pub fn find_router(self) -> Result<&'static str, Diagnostic> {
        self.find(self.routers(), "`tram fit`")
    }

    /// The name of the program that makes its bitstreams, if that is installed.
    pub fn find_packer(self) -> Result<&'static str, Diagnostic> {
        self.find(self.packers(), "`tram fit --board`")
    }

    fn find(self, names: [&'static str; 2], purpose: &str) -> Result<&'static str, Diagnostic> {
        names.into_iter().find(|name| which::which(name).is_ok()).ok_or_else(|| {
            let message = format!("`{}` is not on the PATH; it is needed for {purpose}", names[0]);
            Diagnostic::error("tool-missing", message).with_remedy(self.installation())
        })
    }
}

const DSPS: &[&str] = &["MULT18X18D", "ICESTORM_DSP"];
const BLOCK_RAMS: &[&str] = &["DP16KD", "ICESTORM_RAM"];

/// What the design takes more of than the device has.
fn shortage(log: &str, device: Device) -> Option<Diagnostic> {
    let log::Use { kind, used, available } = log::uses(log).find(|it| it.used > it.available)?;
    let (resource, remedy) = match kind {
        _ if DSPS.contains(&kind) => ("DSP blocks", "use fewer or narrower multipliers"),
        _ if BLOCK_RAMS.contains(&kind) => ("block RAMs", "shrink an address space with --memory SPACE=SIZE"),
        "TRELLIS_FF" | "Total DFFs" => ("flip-flops", "use fewer registers or shorter pipelines"),
        _ if ["LUT", "_LC", "_COMB", "_RAMW"].iter().any(|word| kind.contains(word)) => {
            ("LUTs", "use fewer buses, connections or register ports")
        }
        _ => (kind, "make the machine smaller"),
    };
    let [used, available] = [used, available].map(|count| grouped(count.into()));
    let message = format!("{resource} are short: the design needs {used}, and {device} has {available}");
    Some(Diagnostic::error("hdl-fit", message).with_remedy(format!("{remedy}, or choose a larger FPGA")))
}

/// The system in a package that lacks the pins for its ports. Its inputs come from a shift register, and its outputs go
/// to another, so that synthesis can remove nothing.
fn on_few_pins(system: &Module) -> Module {
    let module = ModuleBuilder::new("tram_pins", "Lets the system be placed in a package with few pins.", None);
    let (always, never) = (module.bit(true), module.bit(false));
    let (mut input, mut output) = (module.port(&Pin::input("serial_in", Type::Bit)), never);
    let mut joined = vec![(Pin::input("clk", Type::Bit), Some(module.port(&Pin::input("clk", Type::Bit))))];
    for pin in system.pins().skip(1) {
        let chain = module.signal(format!("{}_chain", pin.formal), pin.ty.width());
        let shifted = |low| chain.above(low).resize(chain.width);
        if pin.output {
            let value = module.actual(pin);
            module.load(chain, shifted(output) ^ value, always, never);
            output = chain.sign();
            joined.push((pin.clone(), Some(value)));
        } else {
            module.load(chain, shifted(input), always, never);
            input = chain.sign();
            joined.push((pin.clone(), Some(chain)));
        }
    }
    module.assign(module.port(&Pin::output("serial_out", Type::Bit)), output);
    module.instance_of("u_system", &system.name, None, Vec::new(), joined);
    module.finish()
}
