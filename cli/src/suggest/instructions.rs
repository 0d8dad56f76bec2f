//! `tram suggest --isa`

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use tram_explore::{SuggestOptions, TableSuggestions, TableTask, suggest_for_table};
use tram_support::{Diagnostic, OutputFolder, grouped};

use super::{Args, listing, new_folder, report_trials};
use crate::explore::watch;
use crate::isa::args::Request;
use crate::{interrupt, report};

pub(super) fn run(args: &Args, name: &Path, options: &SuggestOptions) -> anyhow::Result<ExitCode> {
    if args.synth || !options.launcher.is_local() {
        let refusal = Diagnostic::error("unsupported", "--synth and --launcher are for transport-triggered machines");
        return Err(refusal.with_remedy("leave them out with --isa").into());
    }
    let request = Request::read(name, &args.task.opsets)?;
    request.build()?;
    let files = request.files()?;
    let mut task = TableTask::new(request.table, &request.opset, request.wanted, &args.task.sources.sources()?)?;
    task.inputs = files;
    let mut folder = task.folder(&args.output, args.force.force)?;
    let Some(found) = watch(args.task.quiet, |monitor| suggest_for_table(&task, options, monitor))? else {
        return Ok(interrupt::status());
    };
    match found.write(&task, &mut folder) {
        Err(problem) if problem.code == OutputFolder::EDITED => {
            report::note(format_args!("warning: {}", problem.message));
            folder = task.folder(&new_folder(&folder), false)?;
            found.write(&task, &mut folder)?;
        }
        written => written?,
    }
    report_trials(&found.failures, found.is_cut_short);
    io::stdout().write_all(describe(&found).as_bytes())?;
    report::note(format_args!("Wrote suggested.opp to {}", folder.path().display()));
    Ok(ExitCode::SUCCESS)
}

fn describe(found: &TableSuggestions) -> String {
    let TableSuggestions { before, after, ranked, candidates, .. } = found;
    if ranked.is_empty() {
        let verdict = if found.is_cut_short { "was shown in time to pay" } else { "pays" };
        return format!(
            "None of {candidates} candidates {verdict} for its area. The table takes {} cycles.\n",
            grouped(before.cycles)
        );
    }
    format!(
        "{}\nCycles: {} -> {} ({:.2} times as fast), at one for each instruction and the latency for a custom one\n\
         Estimated custom function unit: {} -> {} LUTs\n",
        listing(ranked),
        grouped(before.cycles),
        grouped(after.cycles),
        before.cycles as f64 / after.cycles.max(1) as f64,
        grouped(before.luts.into()),
        grouped(after.luts.into()),
    )
}
