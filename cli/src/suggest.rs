//! `tram suggest`

mod instructions;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use tram_adf::Machine;
use tram_explore::{SuggestOptions, Suggestion, Suggestions, Task};
use tram_hdl_gen::{Additions, Cost, Language, Processor, Scope, design_folder};
use tram_osal::Opset;
use tram_support::{OutputFolder, Scratch, grouped, microseconds};

use crate::explore::{LimitArgs, TaskArgs, duration, positive, watch};
use crate::isa::args::{self, ISA_HELP};
use crate::output_args::ForceArgs;
use crate::table::table;
use crate::{doctor, interrupt, report};

/// Find custom operations that make programs faster
///
/// With --isa they are a table's custom instructions. The sources are one program, unless each has a main; a folder is
/// one program.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram suggest -a quad sha.c -o found\n  \
                        tram run -a found/suggested.adf --opset found/suggested.opp sha.c\n  \
                        tram suggest --isa rv32im sha.c -o found")]
#[command(mut_arg("machine", |machine| machine.required(false).required_unless_present("isa")))]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    #[arg(long, value_name = "TABLE", help = ISA_HELP, conflicts_with_all = ["machine", "memories", "max_units"])]
    isa: Option<PathBuf>,
    /// Write suggested.opp, suggested.adf and suggested.json into this folder
    #[arg(short, long, value_name = "DIR", default_value = "suggested")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
    /// Suggest at most this many operations
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = SuggestOptions::default().operations)]
    max_operations: usize,
    /// Add at most this many units
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=8), default_value_t = SuggestOptions::default().units as u8)]
    max_units: u8,
    /// Add at most this many LUTs, by the estimate [default: a quarter of the machine's area]
    #[arg(long, value_name = "LUTS")]
    max_added_luts: Option<u32>,
    /// Weigh area against time: at 0.1, 10% more area must save 1% of the time
    #[arg(long, value_name = "WEIGHT", value_parser = weight, default_value_t = SuggestOptions::default().area_weight)]
    area_weight: f64,
    /// Compile and simulate this many sets of operations, before ranking the best
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = SuggestOptions::default().trials)]
    trials: usize,
    /// Search for this long, such as 90s, 10m or 2h [default: 90s for each program]
    #[arg(long, value_parser = duration)]
    time: Option<Duration>,
    /// Also measure the area with Yosys, which may take minutes
    #[arg(long)]
    synth: bool,
    #[command(flatten)]
    limits: LimitArgs,
}

fn weight(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|weight| (0.0..=100.0).contains(weight)).ok_or("expected a number from 0 to 100")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut options = SuggestOptions::default();
    (options.limits, options.operations, options.units) =
        (args.limits.limits(), args.max_operations, args.max_units.into());
    (options.max_added_luts, options.area_weight, options.trials) =
        (args.max_added_luts, args.area_weight, args.trials);
    (options.seed, options.max_cycles, options.launcher) =
        (args.task.seed, args.task.max_cycles, args.task.launcher.clone());
    options.time = args.time.unwrap_or(options.time);
    // A launcher's other nodes see the output folder, but not this one's temporary folder.
    options.scratch = Some(args.output.clone());
    if let Some(table) = args::named(args.task.machine.as_ref(), args.isa.as_deref()) {
        return instructions::run(&args, &table, &options);
    }
    if args.synth {
        // Better missed now than after the search.
        doctor::yosys()?;
    }
    let task = args.task.load()?;
    let folder = Suggestions::folder(&task, &args.output, args.force.force)?;

    let Some(found) = watch(args.task.quiet, |monitor| tram_explore::suggest(&task, &options, monitor))? else {
        return Ok(interrupt::status());
    };
    let written = write(&found, &task, folder)?;
    report_trials(&found.failures, found.is_cut_short);
    io::stdout().write_all(describe(&found).as_bytes())?;
    report::note(format_args!("Wrote suggested.opp and suggested.adf to {}", written.display()));
    if args.synth {
        report::note("Synthesising both machines with GHDL and Yosys");
        let costs = synthesised(&task, &found);
        // A signal also ends Yosys, which is then no failure of its own.
        if interrupt::received().is_some() {
            return Ok(interrupt::status());
        }
        writeln!(io::stdout(), "By Yosys: {}", costs?)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives the folder that was written. If the user has edited a file during the search, that is a new one within.
fn write(found: &Suggestions, task: &Task, mut folder: OutputFolder) -> Result<PathBuf> {
    match found.write(&mut folder) {
        Err(problem) if problem.code == OutputFolder::EDITED => {
            report::note(format_args!("warning: {}", problem.message));
            let path = new_folder(&folder);
            found.write(&mut Suggestions::folder(task, &path, false)?)?;
            Ok(path)
        }
        written => Ok(written.map(|()| folder.path().to_owned())?),
    }
}

fn new_folder(within: &OutputFolder) -> PathBuf {
    let mut paths = (1..).map(|number| within.path().join(format!("new-{number}")));
    paths.find(|path| !path.exists()).expect("the names are endless")
}

fn report_trials(failures: &[String], is_cut_short: bool) {
    if let [first, ..] = failures {
        report::note(format_args!("warning: {} of the trials failed, the first with\n{first}", failures.len()));
    }
    if is_cut_short {
        report::note("The time ended before the trials did; a longer --time may find more");
    }
}

fn describe(found: &Suggestions) -> String {
    let Suggestions { before, after, ranked, candidates, .. } = found;
    if ranked.is_empty() {
        let verdict = if found.is_cut_short { "was shown in time to pay" } else { "pays" };
        return format!(
            "None of {candidates} candidates {verdict} for its area. The machine takes {} cycles.\n",
            grouped(before.cycles)
        );
    }
    format!(
        "{}\nCycles: {} -> {} ({:.2} times as fast)\nEstimated: {}\n\
         Estimated time: {} -> {} µs ({:.2} times as fast); area with program memory: {} -> {}\n",
        listing(ranked),
        grouped(before.cycles),
        grouped(after.cycles),
        before.cycles as f64 / after.cycles.max(1) as f64,
        growth([before.cost(), after.cost()]),
        microseconds(before.microseconds()),
        microseconds(after.microseconds()),
        before.microseconds() / after.microseconds(),
        grouped(before.area().into()),
        grouped(after.area().into()),
    )
}

/// The table of the operations, and their formulas.
fn listing(ranked: &[Suggestion]) -> String {
    let heading = ["operation", "found at", "inputs", "outputs", "latency", "ran", "cycles saved", "LUTs"];
    let mut lines: Vec<Vec<String>> = vec![heading.map(String::from).into()];
    for each in ranked {
        let operation = &each.operation;
        let counts = [operation.inputs.len() as u64, operation.outputs.len() as u64, each.latency.into(), each.uses];
        let saved = grouped(each.cycles_saved);
        let words = [operation.name.clone(), each.place.clone()].into_iter();
        lines.push(words.chain(counts.map(grouped)).chain([saved, grouped(each.luts.into())]).collect());
    }
    let formulas: String =
        ranked.iter().flat_map(|it| it.operations()).map(|it| format!("{}: {}\n", it.name, it.description)).collect();
    format!("{}\n{formulas}", table(&lines, 2..))
}

fn growth([before, after]: [Cost; 2]) -> String {
    let share = 100.0 * (f64::from(after.luts) / f64::from(before.luts.max(1)) - 1.0);
    let pair = |of: fn(&Cost) -> u32| format!("{} -> {}", grouped(of(&before).into()), grouped(of(&after).into()));
    let (luts, flip_flops) = (pair(|cost| cost.luts), pair(|cost| cost.flip_flops));
    format!(
        "{luts} LUTs ({share:+.0}%), {flip_flops} flip-flops, logic depth {:.1} -> {:.1}",
        before.depth, after.depth
    )
}

fn synthesised(task: &Task, found: &Suggestions) -> Result<String> {
    let cost = |machine: &Machine, opset: &Opset| -> Result<Cost> {
        let (processor, scratch) = (Processor::new(machine, opset, Additions::default())?, Scratch::new()?);
        Ok(processor.synthesise(Scope::Core(None), Language::Verilog, &mut design_folder(&scratch)?)?.cost)
    };
    let extended = task.opset.with_module(found.module.clone());
    let (before, after) = rayon::join(|| cost(&task.machine, &task.opset), || cost(&found.machine, &extended));
    Ok(growth([before?, after?]))
}
