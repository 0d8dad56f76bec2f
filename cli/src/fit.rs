//! `tram fit`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tram_hdl_gen::{Board, Device, Family, Fit, FitOptions, Processor, design_folder};
use tram_program::Program;
use tram_support::grouped;

use crate::hdl::{AdditionArgs, SystemArgs, report_plan};
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::output_args::{self, ForceArgs};
use crate::report;
use crate::sim::surroundings::report_dependences;
use crate::table::table;

/// Place and route a processor for an FPGA, and show its size and its clock
///
/// The memories are included. For a board it also makes a bitstream, in which --program starts by itself, and to which
/// `tram load` can send others.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram fit -a fast -o fitted\n  \
    tram fit -a quad --memory data=32K --memory instructions=2K -o fitted\n  \
    tram fit -a fast --board ulx3s --program hello.tceasm -o fitted")]
pub struct Args {
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    opsets: OpsetArgs,
    #[command(flatten)]
    additions: AdditionArgs,
    #[command(flatten)]
    ports: SystemArgs,
    #[command(flatten)]
    device: DeviceArgs,
    /// Add the top level and the pins of a board: a TOML file, icebreaker, ulx3s, or ulx3s-12f, -25f or -45f
    #[arg(long, value_name = "BOARD", conflicts_with = "device")]
    board: Option<PathBuf>,
    /// Put this program into the memories
    #[arg(long, value_name = "PROGRAM", requires = "board", conflicts_with = "device")]
    program: Option<PathBuf>,
    /// Make other random choices; the same seed repeats them
    #[arg(long, value_name = "N", default_value_t = FitOptions::default().seed)]
    seed: u32,
    /// Write the Verilog, the tools' logs, fit.json and the bitstream into this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
}

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// Place and route for this FPGA
    #[arg(long, value_name = "DEVICE", default_value_t, value_parser = devices(), help_heading = crate::help::HARDWARE)]
    pub device: Device,
}

fn devices() -> impl TypedValueParser<Value = Device> {
    let find = |name: String| Device::named(&name).unwrap_or_default();
    PossibleValuesParser::new(Device::ALL.map(|device| device.name)).map(find)
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (machine, opset) = args.machine.load(&args.opsets)?;
    let (user_units, masters) = (args.additions.read()?, args.ports.masters(&machine)?);
    let processor = Processor::new(&machine, &opset, args.ports.add_to(args.additions.with(&user_units), &masters))?;
    report::diagnostics(&processor.warnings(None));
    let board = args.board.as_deref().map(Board::find).transpose()?;
    let program = args.program.as_ref().map(|path| Program::load(path, &machine, &opset)).transpose()?;
    if let Some((program, warnings)) = &program {
        report::diagnostics(warnings);
        report_dependences(program);
    }
    let mut files = output_args::inputs(&args.machine.machine, &opset)?;
    files.read(args.additions.paths().chain(&args.program).chain(&args.board))?;
    let mut folder = args.force.apply(design_folder(&args.output)?, &files);

    let device = board.as_ref().map_or(args.device.device, |board| board.device);
    processor.check_fit(device)?;
    if device.family == Family::Ecp5 {
        report_plan(&processor);
    }
    let (fit, bitstream, warnings) = if let Some(board) = &board {
        let program = program.as_ref().map(|(program, _)| program);
        let fitted = processor.fit_board(board, program, args.seed, &mut folder, |step| report::note(step))?;
        (fitted.fit, Some(fitted.bitstream), fitted.warnings)
    } else {
        let options = FitOptions { device, seed: args.seed };
        let (fit, warnings) = processor.fit(options, &mut folder, |step| report::note(step))?;
        (fit, None, warnings)
    };
    report::diagnostics(&warnings);
    folder.removal().into_iter().for_each(report::note);
    write!(io::stdout(), "{}", describe(&fit))?;
    if let Some(path) = bitstream.transpose()? {
        report::note(format!("Wrote the bitstream {}", path.display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(fit: &Fit) -> String {
    let [luts, flip_flops] = [fit.luts, fit.flip_flops].map(|count| grouped(count.into()));
    let Fit { device, dsps, block_rams, megahertz, .. } = fit;
    let step = |step: &tram_hdl_gen::PathStep| [format!("  {:.1} ns", step.nanoseconds), step.place.clone()];
    let path = table(&fit.critical_path.iter().map(step).collect::<Vec<_>>(), ..1);
    let advice: String = fit.advice.iter().flat_map(|advice| ["  ", advice, "\n"]).collect();
    let heading = if advice.is_empty() { "" } else { "\nFor a faster clock:\n" };
    format!(
        "{device}: {luts} LUTs, {flip_flops} flip-flops, {dsps} DSP blocks, {block_rams} block RAMs, {megahertz:.1} MHz\n\n\
         The critical path takes {:.1} ns:\n{path}{heading}{advice}",
        1000.0 / megahertz
    )
}
