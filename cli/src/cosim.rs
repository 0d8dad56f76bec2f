//! `tram cosim`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tram_hdl_gen::{
    Additions, CosimError, CosimOptions, HdlSimulator, Language, Processor, Scope, check_cosim_folder, cosimulate,
    design_folder, language_in,
};
use tram_run::DeviceArgs;
use tram_sim::{Area, Engine, Simulator, Streams};
use tram_support::{Scratch, grouped};

use crate::hdl::{AdditionArgs, LanguageName};
use crate::output_args::ForceArgs;
use crate::sim::surroundings::report_dependences;
use crate::sim::{ProgramArgs, Progress, explain};
use crate::{interrupt, report};

/// Check the generated hardware against the simulator
///
/// Both run the program, and every bus is compared in every cycle.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram cosim -a quad --stalls 20 hello.tceasm")]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    additions: AdditionArgs,
    #[command(flatten)]
    devices: DeviceArgs,
    /// Write the hardware in this language [default: that of the simulator, or vhdl]
    #[arg(long, value_enum)]
    lang: Option<LanguageName>,
    /// Run the hardware in this simulator [default: ghdl for VHDL, verilator for Verilog]
    #[arg(long, value_enum)]
    simulator: Option<SimulatorName>,
    /// Stall the core at random, in this share of the clock cycles
    #[arg(long, value_name = "PERCENT", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u8).range(..=i64::from(CosimOptions::MAX_STALL_PERCENT)))]
    stalls: u8,
    /// Make other random choices; the same seed repeats them
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u32,
    /// Compare only the first N cycles
    #[arg(long, value_name = "N")]
    cycles: Option<u64>,
    /// Write the design into this folder, and keep it
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Generate nothing, and run what `tram hdl --program` wrote to this folder, with any edits
    #[arg(long, value_name = "DIR", conflicts_with_all = ["output", "vhdl", "verilog", "dictionary", "lang"])]
    rtl: Option<PathBuf>,
    #[command(flatten)]
    force: ForceArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SimulatorName {
    /// GHDL
    Ghdl,
    /// Verilator, which compiles for some seconds and then runs fastest
    Verilator,
    /// Icarus Verilog, which starts at once and sees undefined values
    Icarus,
}

impl Args {
    fn options(&self) -> CosimOptions {
        let simulator = self.simulator.map(|name| match name {
            SimulatorName::Ghdl => HdlSimulator::Ghdl,
            SimulatorName::Verilator => HdlSimulator::Verilator,
            SimulatorName::Icarus => HdlSimulator::Icarus,
        });
        CosimOptions { stall_percent: self.stalls, seed: self.seed, simulator }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (machine, opset, program) = args.program.load()?;
    let mut files = args.program.inputs(&opset, &program)?;
    files.read(args.additions.paths())?;
    let options = args.options();
    let language = match &args.rtl {
        Some(folder) => language_in(folder)?,
        None => args.lang.map(Language::from).or(options.simulator.map(HdlSimulator::language)).unwrap_or_default(),
    };
    report_dependences(&program);
    let generate = || {
        // The core reaches a device as it would through a master port.
        let masters = args.devices.specs.iter().map(|device| Area::range(&machine, &device.range));
        let masters = masters.collect::<Result<Vec<_>, _>>()?;
        let user_units = args.additions.read()?;
        let processor =
            Processor::new(&machine, &opset, Additions { masters: &masters, ..args.additions.with(&user_units) })?;
        anyhow::Ok(processor.design(Scope::Core(Some(&program)), language)?)
    };
    let design = args.rtl.is_none().then(generate).transpose()?;
    let mut simulator =
        Simulator::with_streams(&machine, &opset, &program, Engine::Interpreter, Streams::Among(&mut files))?;
    simulator.attach(&args.devices.specs, &mut files)?;

    let scratch = Scratch::new()?;
    let path = args.rtl.as_deref().or(args.output.as_deref()).unwrap_or(scratch.path());
    let mut folder = args.force.apply(design_folder(path)?, &files);
    if let Some(design) = design {
        check_cosim_folder(&simulator, &folder)?;
        report::diagnostics(&design.write_to(&mut folder)?);
        folder.removal().into_iter().for_each(report::note);
    }

    let progress = Progress::start(false);
    let goes_on = |cycles| progress.goes_on(cycles) && args.cycles.is_none_or(|most| cycles < most);
    let outcome = cosimulate(&mut simulator, &mut folder, options, report::note, goes_on);
    // A signal also ends the testbench, whose last words are then no failure and no difference.
    let is_interrupted = !progress.goes_on(simulator.cycles());
    progress.finish();

    let devices = simulator.finish_devices();
    let cycles = grouped(simulator.cycles());
    let verdict = match outcome {
        _ if is_interrupted => {
            report::note(format_args!("interrupted after {cycles} cycles, in which the two agree"));
            return Ok(interrupt::status());
        }
        Err(CosimError::Differs(difference)) => return Err(describe(&difference, &simulator)),
        Err(CosimError::Fault(fault)) => return Err(explain(fault)),
        Err(CosimError::Tool(error)) => return Err(error.into()),
        Err(error) => return Err(error.into()),
        Ok(printed) if simulator.is_finished() => {
            let unit = if printed.len() == 1 { "byte" } else { "bytes" };
            format!("all {cycles} cycles, and in the {} {unit} of output", grouped(printed.len() as u64))
        }
        Ok(_) => format!("the first {cycles} cycles"),
    };
    devices?;
    writeln!(io::stdout(), "The {} agrees with the simulator in {verdict}", language.name())?;
    Ok(ExitCode::SUCCESS)
}

/// The difference, with the instruction that shows it.
fn describe(difference: &tram_hdl_gen::Difference, simulator: &Simulator) -> anyhow::Error {
    let (program, address) = (simulator.program(), simulator.pc());
    match program.instructions.get(address as usize).filter(|_| !simulator.is_finished()) {
        Some(instruction) => {
            let (place, text) = (simulator.place(address), program.disassemble(instruction, simulator.machine()));
            anyhow::anyhow!("{difference}\n  {}\n    {text} ;", format!("instruction {address} {place}").trim_end())
        }
        None => anyhow::anyhow!("{difference}"),
    }
}
