//! `tram hdl`

mod cfu;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tram_adf::{Machine, Part, UnitId};
use tram_hdl_gen::{Additions, Board, Cost, HostBus, Language, Processor, Scope, design_folder};
use tram_program::Program;
use tram_sim::Area;
use tram_support::{Diagnostic, Source};

use crate::isa::args::ISA_HELP;
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::output_args::{self, ForceArgs};
use crate::report;

/// Write a processor as VHDL or Verilog
///
/// With --program it adds the memory images, and the testbench tram_tb that runs them. With --isa it writes the unit
/// for a table's custom instructions.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram hdl -a quad --program sha.tceasm -o rtl\n  \
    cd rtl && ghdl -a --std=08 $(cat files.txt) && ghdl --elab-run --std=08 tram_tb")]
#[command(group = clap::ArgGroup::new("whole").args(["system", "board"]).multiple(true))]
#[command(mut_group("SystemArgs", |group| group.requires("whole")))]
#[command(mut_arg("machine", |machine| machine.required(false).required_unless_present("isa")))]
pub struct Args {
    #[command(flatten)]
    machine: Option<MachineArgs>,
    #[arg(long, value_name = "TABLE", help = ISA_HELP, conflicts_with_all = ["machine", "memories"])]
    isa: Option<PathBuf>,
    #[command(flatten)]
    opsets: OpsetArgs,
    #[command(flatten)]
    additions: AdditionArgs,
    /// Write the hardware in this language
    #[arg(long, value_enum, default_value = "vhdl")]
    lang: LanguageName,
    /// Add tram_system: the core with its memories, and a port through which a host loads and starts it
    #[arg(long, conflicts_with = "fu")]
    system: bool,
    /// Add the top level and the pins of a board: a TOML file, icebreaker, ulx3s, or ulx3s-12f, -25f or -45f
    #[arg(long, value_name = "BOARD", conflicts_with = "fu")]
    board: Option<PathBuf>,
    #[command(flatten)]
    ports: SystemArgs,
    /// Write only this function unit, with a self-checking testbench
    #[arg(long, value_name = "NAME", conflicts_with = "program")]
    fu: Option<String>,
    /// Put this program into the memories
    #[arg(long, value_name = "PROGRAM")]
    program: Option<PathBuf>,
    /// Also measure the area with Yosys, which may take minutes
    #[arg(long)]
    synth: bool,
    /// Write the design into this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LanguageName {
    /// VHDL-2008
    Vhdl,
    /// Verilog-2005, with testbenches in SystemVerilog
    Verilog,
}

impl From<LanguageName> for Language {
    fn from(name: LanguageName) -> Self {
        match name {
            LanguageName::Vhdl => Self::Vhdl,
            LanguageName::Verilog => Self::Verilog,
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum BusName {
    /// Wishbone B4, classic cycles of 32 bits
    Wishbone,
    /// AXI4-Lite, 32 bits
    AxiLite,
}

#[derive(clap::Args)]
pub struct SystemArgs {
    /// Use this protocol on the host's port and on master ports [default: wishbone]
    #[arg(long, value_enum)]
    bus: Option<BusName>,
    /// Give a space, or [SPACE:]ADDRESS,SIZE of one, to a master port; may be repeated
    #[arg(long, value_name = "RANGE")]
    master: Vec<String>,
    /// Keep no copy of the data, which halves its RAM; the host must then load the program before each start
    #[arg(long)]
    no_restore: bool,
}

impl SystemArgs {
    pub fn masters(&self, machine: &Machine) -> Result<Vec<Area>, Diagnostic> {
        self.master.iter().map(|text| Area::range(machine, text)).collect()
    }

    /// `masters` is what [that](Self::masters) gave.
    pub fn add_to<'a>(&self, additions: Additions<'a>, masters: &'a [Area]) -> Additions<'a> {
        let bus = match self.bus {
            None | Some(BusName::Wishbone) => HostBus::Wishbone,
            Some(BusName::AxiLite) => HostBus::AxiLite,
        };
        Additions { bus, masters, host_restores: self.no_restore, ..additions }
    }
}

#[derive(clap::Args)]
pub struct AdditionArgs {
    /// Build the plugin operations of NAME.opp with this VHDL entity; may be repeated
    #[arg(long, value_name = "NAME.vhd")]
    vhdl: Vec<PathBuf>,
    /// Build the plugin operations of NAME.opp with this Verilog module; may be repeated
    #[arg(long, value_name = "NAME.v")]
    verilog: Vec<PathBuf>,
    #[command(flatten)]
    compression: DictionaryArgs,
}

#[derive(clap::Args)]
pub struct DictionaryArgs {
    /// Compress instructions, with a dictionary of this many entries for each bus
    #[arg(long, value_name = "ENTRIES", value_parser = clap::value_parser!(u32).range(2..=1 << 16))]
    pub dictionary: Option<u32>,
}

impl AdditionArgs {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.vhdl.iter().chain(&self.verilog)
    }

    pub fn read(&self) -> Result<Vec<Source>, Diagnostic> {
        let given = [(&self.vhdl, Language::Vhdl), (&self.verilog, Language::Verilog)];
        for (path, language) in
            given.into_iter().flat_map(|(paths, language)| paths.iter().map(move |it| (it, language)))
        {
            if Language::of_file(path) != language {
                let message = format!("{} is not named like a file in {}", path.display(), language.name());
                let remedy = "give NAME.vhd with --vhdl, and NAME.v or NAME.sv with --verilog";
                return Err(Diagnostic::error("hdl-plugin", message).with_remedy(remedy));
            }
        }
        self.paths().map(Source::read).collect()
    }

    /// `user_units` is what was [read](Self::read).
    pub fn with<'a>(&self, user_units: &'a [Source]) -> Additions<'a> {
        Additions { user_units, dictionary: self.compression.dictionary, ..Additions::default() }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(table) = crate::isa::args::named(args.machine.as_ref(), args.isa.as_deref()) {
        return cfu::run(&args, &table).map(|()| ExitCode::SUCCESS);
    }
    let target = args.machine.as_ref().expect("clap requires one of them");
    let (machine, opset) = target.load(&args.opsets)?;
    let (user_units, masters) = (args.additions.read()?, args.ports.masters(&machine)?);
    let processor = Processor::new(&machine, &opset, args.ports.add_to(args.additions.with(&user_units), &masters))?;
    let unit = args.fu.as_deref().map(|name| find_unit(&machine, name)).transpose()?;
    report::diagnostics(&processor.warnings(unit));

    let program = args.program.as_ref().map(|path| Program::load(path, &machine, &opset)).transpose()?;
    program.iter().for_each(|(_, warnings)| report::diagnostics(warnings));
    program.iter().for_each(|(program, _)| report::diagnostics(&processor.outside_data(program)));
    program.iter().for_each(|(program, _)| crate::sim::surroundings::report_dependences(program));
    let board = args.board.as_deref().map(Board::find).transpose()?;
    let scope = match (unit, &board, program.as_ref().map(|(program, _)| program)) {
        (Some(unit), ..) => Scope::Unit(unit),
        (None, Some(board), program) => Scope::Board(board, program),
        (None, None, program) if args.system => Scope::System(program),
        (None, None, program) => Scope::Core(program),
    };
    let design = processor.design(scope, args.lang.into())?;
    let mut files = output_args::inputs(&target.machine, &opset)?;
    files.read(args.additions.paths().chain(&args.program).chain(&args.board))?;
    let mut folder = args.force.apply(design_folder(&args.output)?, &files);
    if args.synth {
        folder.check(design.synthesis_files().iter().map(String::as_str))?;
    }
    report::diagnostics(&design.write_to(&mut folder)?);

    report::note(format!("Wrote {} to {}", design.top(), args.output.display()));
    folder.removal().into_iter().for_each(report::note);
    if let Some(unit) = unit {
        let estimate = processor.estimate();
        let costs = estimate.parts.iter().filter(|(part, _)| *part == Part::Unit(unit));
        let size = size(costs.map(|part| part.1).sum());
        report::note(format!("Estimate for an ECP5, with its sockets: {size}{}", left_out(&estimate.left_out)));
    } else {
        report_plan(&processor);
    }
    if args.synth {
        report::note("Synthesising with Yosys");
        let synthesis = processor.synthesise(scope, args.lang.into(), &mut folder)?;
        let Cost { luts, flip_flops, depth, .. } = synthesis.cost;
        writeln!(
            io::stdout(),
            "{luts} LUTs, {flip_flops} flip-flops, logic depth {depth:.1}, {} latches",
            synthesis.latches
        )?;
        report::note(format!("Wrote the netlist {}", synthesis.netlist.display()));
    }
    Ok(ExitCode::SUCCESS)
}

/// The estimate of the whole system, and its long paths.
pub fn report_plan(processor: &Processor) {
    let estimate = processor.estimate();
    report::note(format!(
        "Estimate for an ECP5, with memories: {}, {} block RAMs, {:.0} MHz; {} instruction bits{}",
        size(estimate.total),
        estimate.total.block_rams,
        estimate.total.megahertz(),
        estimate.instruction_bits,
        left_out(&estimate.left_out)
    ));
    processor.long_paths().iter().for_each(|path| report::note(format!("note: {path}")));
}

fn left_out(modules: &[String]) -> String {
    if modules.is_empty() {
        String::new()
    } else {
        format!("; this leaves out your own hardware for {}", modules.join(", "))
    }
}

fn find_unit(machine: &Machine, name: &str) -> Result<UnitId, Diagnostic> {
    machine.find_unit(name).ok_or_else(|| {
        let names: Vec<_> = machine.units.iter().map(|unit| unit.name.as_str()).collect();
        Diagnostic::error("unknown-unit", format!("the machine has no unit {name}"))
            .with_remedy(format!("its units are {}", names.join(", ")))
            .with_suggestion(name, names)
    })
}

fn size(cost: Cost) -> String {
    let [luts, flip_flops] = [cost.luts, cost.flip_flops].map(|count| tram_support::grouped(count.into()));
    format!("{luts} LUTs, {flip_flops} flip-flops, {} DSP blocks", cost.dsps)
}
