//! `tram run`

use std::process::ExitCode;

use crate::cc::{self, CompileArgs};
use crate::machine_args::MachineArgs;
use crate::sim::{self, SimArgs};

/// Compile C and simulate it, and exit with the program's status
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tram run -a quad hello.c\n  \
                  tram run -a mine.adf --opset mine.opp --profile --dump output=output.bin main.c fir.c",
    mut_arg("machine", |machine| machine.required(false).required_unless_present("list_passes"))
)]
pub struct Args {
    #[command(flatten)]
    target: Option<MachineArgs>,
    #[command(flatten)]
    compilation: CompileArgs,
    #[command(flatten)]
    simulation: SimArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(target) = args.target.filter(|_| !args.compilation.list_passes) else { return cc::list_passes() };
    let (machine, opset) = target.load(&args.compilation.opsets)?;
    let mut files = args.compilation.inputs(&target.machine, &opset)?;
    args.simulation.claim(&mut files)?;
    let program = args.compilation.compile(&machine, &opset, args.simulation.symbols(), &mut files)?;
    sim::simulate(&args.simulation, &machine, &opset, &program, &mut files)
}
