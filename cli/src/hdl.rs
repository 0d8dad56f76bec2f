//! `tram hdl`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tram_adf::{Machine, Part, UnitId};
use tram_hdl_gen::{Cost, Processor, design_folder};
use tram_program::Program;
use tram_support::{Diagnostic, Source};

use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::output_args::{self, ForceArgs};
use crate::report;

/// Write the VHDL of a processor, or of one function unit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tram hdl -a quad --program sha.tceasm -o rtl\n  \
    cd rtl && ghdl -a --std=08 $(cat files.txt) && ghdl --elab-run --std=08 tram_tb")]
pub struct Args {
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    opsets: OpsetArgs,
    #[command(flatten)]
    plugins: PluginArgs,
    /// Write only this function unit, with a self-checking testbench
    #[arg(long, value_name = "NAME", conflicts_with = "program")]
    fu: Option<String>,
    /// Add this program's memory images, and the testbench tram_tb that runs it
    #[arg(long, value_name = "PROGRAM")]
    program: Option<PathBuf>,
    /// Synthesise with GHDL and Yosys, print the cost, and leave a Verilog netlist
    #[arg(long)]
    synth: bool,
    /// The folder to write into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
}

#[derive(clap::Args)]
pub struct PluginArgs {
    /// The entity NAME, which performs the plugin operations of NAME.opp; may be repeated
    #[arg(long, value_name = "NAME.vhd")]
    pub vhdl: Vec<PathBuf>,
}

impl PluginArgs {
    pub fn read(&self) -> Result<Vec<Source>, Diagnostic> {
        self.vhdl.iter().map(Source::read).collect()
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (machine, opset) = args.machine.load(&args.opsets)?;
    let user_vhdl = args.plugins.read()?;
    let processor = Processor::new(&machine, &opset, &user_vhdl)?;
    let unit = args.fu.as_deref().map(|name| find_unit(&machine, name)).transpose()?;
    report::diagnostics(&processor.warnings(unit));

    let design = match (unit, &args.program) {
        (Some(unit), _) => processor.unit_design(unit),
        (None, None) => processor.design(None)?,
        (None, Some(path)) => {
            let (program, warnings) = Program::load(path, &machine, &opset)?;
            report::diagnostics(&warnings);
            processor.design(Some(&program))?
        }
    };
    let mut files = output_args::inputs(&args.machine.machine, &opset)?;
    files.read(args.plugins.vhdl.iter().chain(&args.program))?;
    let mut folder = args.force.apply(design_folder(&args.output)?, &files);
    if args.synth {
        folder.check(design.synthesis_files().iter().map(String::as_str))?;
    }
    report::diagnostics(&design.write_to(&mut folder)?);

    report::note(format!("Wrote {} to {}", design.top(), args.output.display()));
    let estimate = processor.estimate();
    if let Some(unit) = unit {
        let costs = estimate.parts.iter().filter(|(part, _)| *part == Part::Unit(unit));
        report::note(format!("Estimate, with its sockets: {}", describe(costs.map(|part| part.1).sum())));
    } else {
        report::note(format!("Estimate: {}; {} instruction bits", describe(estimate.total), estimate.instruction_bits));
        processor.long_paths().iter().for_each(|path| report::note(format!("note: {path}")));
    }
    if args.synth {
        report::note("Synthesising with GHDL and Yosys");
        let synthesis = design.synthesise(&mut folder)?;
        writeln!(io::stdout(), "{}, {} latches", describe(synthesis.cost), synthesis.latches)?;
        report::note(format!("Wrote the netlist {}", synthesis.netlist.display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn find_unit(machine: &Machine, name: &str) -> Result<UnitId, Diagnostic> {
    machine.find_unit(name).ok_or_else(|| {
        let names: Vec<_> = machine.units.iter().map(|unit| unit.name.as_str()).collect();
        Diagnostic::error("unknown-unit", format!("the machine has no unit {name}"))
            .with_remedy(format!("its units are {}", names.join(", ")))
            .with_suggestion(name, names)
    })
}

fn describe(cost: Cost) -> String {
    format!("{} LUTs, {} flip-flops, logic depth {:.1}", cost.luts, cost.flip_flops, cost.depth)
}
