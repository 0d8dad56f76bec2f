//! `tram op`.

mod eval;
mod show;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use tram_osal::plugin::library::Language;
use tram_osal::{Module, OpId, Opset, Origin, Search, plugin};
use tram_support::Diagnostics;

use crate::opset_args::OpsetArgs;
use crate::report;
use crate::table::{NO_NUMBERS, table};

/// Checking stops once this many operations have errors, which is more than a report shows.
const MOST_FAULTY: usize = 100;

/// List, show, check and try operations, and make plugins for them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram op show MAC")]
pub struct Args {
    #[command(flatten)]
    opset: OpsetArgs,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List operations with their operands and files
    #[command(after_help = "Examples:\n  tram op list shift")]
    List {
        /// A text to find in their names, descriptions and file names
        filter: Option<String>,
        /// List every member of each family of vector operations, not only the one that is written
        #[arg(long)]
        all: bool,
    },
    Show(show::Args),
    /// Check DAGs, and prove that alternative DAGs and can-swap marks agree with the definition
    #[command(after_help = "With no argument, all operations are checked.\n\nExamples:\n  tram op check mine.opp")]
    Check {
        /// Files to check, or names of operations
        #[arg(value_name = "FILE.opp|NAME")]
        subjects: Vec<PathBuf>,
    },
    Eval(eval::Args),
    /// Write the skeleton of a behaviour plugin, for the operations of a file that have no DAG
    #[command(after_help = "Examples:\n  tram op new-plugin mine.opp --language rust")]
    NewPlugin {
        /// The operation set
        #[arg(value_name = "FILE.opp")]
        file: PathBuf,
        /// Write the plugin in this language
        #[arg(long, default_value = "c", value_parser = ["c", "rust"])]
        language: String,
    },
    /// Compile a behaviour plugin to the shared library beside its source
    #[command(after_help = "Examples:\n  tram op build-plugin mine.c")]
    BuildPlugin {
        /// Its `.c`, `.cc` or `.rs` file, which has the name of the `.opp` file
        source: PathBuf,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::List { filter, all } => list(&args.opset.load()?, &filter.unwrap_or_default().to_lowercase(), all)?,
        Action::Show(show) => show::run(&args.opset.load()?, &show)?,
        Action::Check { subjects } => check(args.opset, subjects)?,
        Action::Eval(eval) => eval::run(&args.opset.load()?, &eval)?,
        Action::NewPlugin { file, language } => {
            let source = plugin::write_skeleton(&file, if language == "c" { Language::C } else { Language::Rust })?;
            report::note(format_args!("Wrote {0}. Fill it in, then run `tram op build-plugin {0}`.", source.display()));
        }
        Action::BuildPlugin { source } => {
            let (library, warnings) = plugin::BEHAVIOUR.build(&source)?;
            warnings.lines().for_each(report::note);
            let set = source.with_extension("opp");
            report::note(format_args!("Built {}. `--opset {}` loads it.", library.display(), set.display()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(opset: &Opset, filter: &str, all: bool) -> io::Result<()> {
    // Whoever asks for something like `16x8` is looking for members.
    let all = all || filter.as_bytes().windows(2).any(|pair| matches!(pair, [b'0'..=b'9', b'x'] | [b'x', b'0'..=b'9']));
    let mut rows = Vec::new();
    for id in opset.all_ids().filter(|&id| all || opset.is_written(id)) {
        let (operation, file) = (opset.operation(id), opset.module_of(id).name());
        if [&operation.name, &operation.description, file].iter().any(|text| text.to_lowercase().contains(filter)) {
            let others = if !all && opset.family(id).is_some() { ", and other widths" } else { "" };
            rows.push([operation.name.escape_debug().to_string(), file.into(), operation.signature() + others]);
        }
    }
    write!(io::stdout(), "{}", table(&rows, NO_NUMBERS))
}

fn check(mut sets: OpsetArgs, subjects: Vec<PathBuf>) -> anyhow::Result<()> {
    let is_file = |path: &PathBuf| path.extension().is_some() || path.is_file();
    let everything = subjects.is_empty();
    let (files, names): (Vec<_>, Vec<_>) = subjects.into_iter().partition(is_file);
    sets.files.splice(0..0, files.iter().cloned());
    let opset = sets.load()?;

    let mut problems = Diagnostics::new();
    let mut seen = std::collections::HashSet::new();
    let (mut count, mut faulty) = (0, 0);
    let mut check = |opset: &Opset, id: OpId| {
        if faulty < MOST_FAULTY {
            let found = opset.check(id);
            count += 1;
            faulty += usize::from(found.has_errors());
            problems.extend(found.into_iter().filter(|problem| seen.insert(problem.message.clone())));
        }
    };
    for name in &names {
        check(&opset, opset.require(&name.to_string_lossy())?);
    }
    if everything {
        // Tests check the members of the shipped families.
        let is_wanted = |&id: &OpId| opset.is_written(id) || opset.origin_of(id) != Origin::Shipped;
        opset.all_ids().filter(is_wanted).for_each(|id| check(&opset, id));
    }
    let modules =
        opset.modules().filter(|(module, _)| module.path().is_some_and(|path| files.iter().any(|file| file == path)));
    for (module, _) in modules {
        // Put in front again, in case an earlier file has operations of the same names.
        let opset = opset.with_module(module.clone());
        module.names().iter().filter_map(|name| opset.find(name)).for_each(|id| check(&opset, id));
    }
    // Naming a file settles what a command that finds it on the search path would refuse.
    for file in &files {
        let (found, _) = Search { machine: Some(file), ..Search::default() }.load()?;
        let names = Module::load(file)?.0.names();
        let doubts = names.iter().filter_map(|name| found.doubt(found.find(name)?));
        let new = doubts.filter(|doubt| seen.insert(doubt.message.clone()));
        problems.extend(new.map(|doubt| doubt.clone().into_warning()));
    }
    let ((), warnings) = problems.into_result(())?;
    report::diagnostics(&warnings);
    writeln!(io::stdout(), "{count} {} checked, no errors", if count == 1 { "operation" } else { "operations" })?;
    Ok(())
}
