//! `tram advise`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use tram_adf::Machine;
use tram_compiler::Options;
use tram_explore::{Advice, AdviseOptions, Bench, Edit, Effect};
use tram_osal::Opset;
use tram_program::Program;
use tram_run::{SourceArgs, Subject, SurroundingArgs};
use tram_sim::{Engine, Simulator, Streams};
use tram_support::{Diagnostic, Diagnostics, OutputKind, grouped, microseconds};

use crate::explore::{LimitArgs, positive, watch};
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::table::table;
use crate::{interrupt, output_args, report};

/// Show what limits each hot loop, and the edits of the machine that help most
///
/// Each edit is measured by compiling and simulating the whole program. A loop's first gains most for its cost.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tram advise -a minimal crc.c\n  tram advise -a mine.adf crc.c --edit 2 -o better.adf"
)]
pub struct Args {
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    opsets: OpsetArgs,
    /// Write the machine with an edit to this file, and any new operation to FILE.opp
    #[arg(short, long, value_name = "FILE.adf")]
    output: Option<PathBuf>,
    /// Choose that edit by its number
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = 1, requires = "output")]
    edit: usize,
    /// Also list the edits that were tried and are not offered
    #[arg(long)]
    rejected: bool,
    /// Add no custom operations
    #[arg(long)]
    no_custom: bool,
    /// Take a program for endless if it has not ended after this many cycles
    #[arg(long, value_name = "N", default_value_t = AdviseOptions::default().max_cycles, value_parser = tram_run::parse_cycles)]
    endless_after: u64,
    /// Show no progress, and no summary of a run
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    surroundings: SurroundingArgs,
}

struct Surrounded {
    options: Options,
    surroundings: SurroundingArgs,
}

impl Bench for Surrounded {
    fn options(&self, _: &Machine, _: &Opset) -> Result<Options, Diagnostics> {
        Ok(self.options.clone())
    }

    fn load(
        &self,
        machine: &Machine,
        opset: &Opset,
        program: &Program,
        streams: &Path,
    ) -> Result<Simulator, Diagnostics> {
        let subject = Subject::on_machine(machine, opset, program.clone());
        Ok(self.surroundings.simulator(&subject, Engine::Jit, Streams::Aside(streams), None)?)
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (machine, opset) = args.machine.load(&args.opsets)?;
    let program = Surrounded { options: Options::new(args.sources.sources()?), surroundings: args.surroundings };
    let mut files = output_args::inputs(&args.machine.machine, &opset)?;
    files.read(program.options.sources.files.iter().chain(program.surroundings.inputs()))?;
    args.output.iter().try_for_each(|path| files.claim(path, OutputKind::Machine))?;
    let mut options = AdviseOptions::default();
    (options.limits, options.max_cycles) = ((!args.no_custom).then(|| args.limits.limits()), args.endless_after);

    let found =
        watch(args.quiet, |monitor| tram_explore::advise(&machine, &opset, &program, &options, monitor, &|_| ()));
    let Some(advice) = found? else { return Ok(interrupt::status()) };
    io::stdout().write_all(describe(&advice, args.rejected).as_bytes())?;

    let Some(path) = &args.output else { return Ok(ExitCode::SUCCESS) };
    let Some(edit) = numbered(&advice).get(args.edit - 1).copied() else {
        let remedy = "choose one of the numbers above; --rejected lists more";
        return Err(Diagnostic::error("advice-edit", format!("there is no edit {}", args.edit))
            .with_remedy(remedy)
            .into());
    };
    let companion = edit.save(path)?.map(|it| format!(" and {}", it.display())).unwrap_or_default();
    report::note(format_args!("Wrote {}{companion} with edit {}: {}", path.display(), args.edit, edit.title));
    Ok(ExitCode::SUCCESS)
}

/// The offers, and then the other edits with which the program ran right.
fn numbered(advice: &Advice) -> Vec<&Arc<Edit>> {
    let others = advice.rejected().into_iter().filter(|edit| edit.effect.is_ok());
    advice.offers().into_iter().map(|(edit, _)| edit).chain(others).collect()
}

fn describe(advice: &Advice, lists_rejected: bool) -> String {
    let (before, offers, numbered) = (&advice.before, advice.offers(), numbered(advice));
    let number = |edit: &Arc<Edit>| {
        numbered.iter().position(|other| Arc::ptr_eq(other, edit)).map(|it| (it + 1).to_string()).unwrap_or_default()
    };
    let (time, clock, luts) = (microseconds(before.microseconds()), before.megahertz(), before.estimate.total.luts);
    let mut text = format!(
        "{} cycles, {} bytes of program; estimated: {clock:.0} MHz, {time} µs, {} LUTs\n",
        grouped(before.cycles),
        grouped(before.code_bytes),
        grouped(luts.into())
    );
    if advice.extent != tram_explore::Extent::Whole {
        text += &format!("{}\n", advice.extent);
    }
    let figures = |effect: &Effect| {
        [
            grouped(effect.cycles),
            format!("{:.0}", effect.megahertz),
            change(before.microseconds(), effect.microseconds),
            change(luts.into(), effect.luts.into()),
            change(before.code_bytes as f64, effect.code_bytes as f64),
        ]
    };
    for (index, hot) in advice.loops.iter().enumerate() {
        let share = 100.0 * before.share(hot.cycles);
        text += &format!("\n{}: {} cycles, {share:.0}%\n{}\n", hot.site, grouped(hot.cycles), hot.explanation());
        let mut rows =
            vec![["edit", "loop", "all cycles", "MHz", "time", "LUTs", "program", ""].map(String::from).to_vec()];
        for (edit, effect) in advice.offers_for(index) {
            let own = [number(edit), change(hot.cycles as f64, effect.loops[index] as f64)];
            rows.push(own.into_iter().chain(figures(effect)).chain([advice.caption(edit)]).collect());
        }
        match rows.len() {
            1 if advice.edits.is_empty() => {}
            1 => text += "No edit that was tried pays for its hardware here.\n",
            _ => text += &table(&rows, 0..7),
        }
    }
    let mut formulas: Vec<_> = offers.iter().flat_map(|(edit, _)| formulas(edit)).collect();
    formulas.sort();
    formulas.dedup();
    if !formulas.is_empty() {
        text += &format!("\n{}", formulas.concat());
    }
    if lists_rejected && !advice.rejected().is_empty() {
        let mut rows = vec![["edit", "all cycles", "MHz", "time", "LUTs", "program", ""].map(String::from).to_vec()];
        rows.extend(advice.rejected().into_iter().map(|edit| match &edit.effect {
            Ok(effect) => [&[number(edit)][..], &figures(effect), &[advice.caption(edit)]].concat(),
            Err(cause) => [vec![String::new(); 6], vec![format!("{}: {cause}", edit.title)]].concat(),
        }));
        text += &format!("\nAlso tried\n{}", table(&rows, 0..6));
    }
    if !offers.is_empty() {
        text +=
            "\nA loop's first edit gains most for its cost. `--edit N -o FILE.adf` writes the machine with edit N.\n";
    }
    if !lists_rejected && !advice.rejected().is_empty() {
        text +=
            &format!("`--rejected` lists what else was tried ({}), and what came of it.\n", advice.rejected().len());
    }
    text
}

fn formulas(edit: &Edit) -> impl Iterator<Item = String> {
    edit.operations.iter().map(|operation| format!("{}: {}\n", operation.name, operation.description))
}

fn change(before: f64, after: f64) -> String {
    format!("{:+.1}%", 100.0 * (after / before.max(f64::MIN_POSITIVE) - 1.0))
}
