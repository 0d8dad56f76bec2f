//! `tram fit`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tram_hdl_gen::{Device, Family, Fit, FitOptions, Processor, design_folder};
use tram_support::grouped;

use crate::hdl::{AdditionArgs, report_plan};
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::output_args::{self, ForceArgs};
use crate::report;
use crate::table::table;

/// Synthesise, place and route a processor with its memories for an FPGA, and show its size and its clock
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram fit -a fast -o fitted\n  \
    tram fit -a quad --memory data=32K --memory instructions=2K -o fitted")]
pub struct Args {
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    opsets: OpsetArgs,
    #[command(flatten)]
    additions: AdditionArgs,
    #[command(flatten)]
    device: DeviceArgs,
    /// Choose another placement
    #[arg(long, value_name = "N", default_value_t = FitOptions::default().seed)]
    seed: u32,
    /// The folder for the Verilog, the tools' logs and fit.json
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
}

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// The FPGA
    #[arg(long, value_name = "DEVICE", default_value_t, value_parser = devices())]
    pub device: Device,
}

fn devices() -> impl TypedValueParser<Value = Device> {
    let find = |name: String| Device::ALL.into_iter().find(|device| device.name == name).unwrap_or_default();
    PossibleValuesParser::new(Device::ALL.map(|device| device.name)).map(find)
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (machine, opset) = args.machine.load(&args.opsets)?;
    let user_units = args.additions.read()?;
    let processor = Processor::new(&machine, &opset, args.additions.with(&user_units))?;
    report::diagnostics(&processor.warnings(None));
    let mut files = output_args::inputs(&args.machine.machine, &opset)?;
    files.read(args.additions.paths())?;
    let mut folder = args.force.apply(design_folder(&args.output)?, &files);

    processor.check_fit(args.device.device)?;
    if args.device.device.family == Family::Ecp5 {
        report_plan(&processor);
    }
    let options = FitOptions { device: args.device.device, seed: args.seed };
    let (fit, warnings) = processor.fit(options, &mut folder, |step| report::note(step))?;
    report::diagnostics(&warnings);
    write!(io::stdout(), "{}", describe(&fit))?;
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
