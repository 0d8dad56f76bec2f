//! `tram debug`: a console for the library's debugger, or an adapter for editors.

mod commands;
mod dap;
mod format;
mod frames;
mod syntax;
mod views;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use rustyline::error::ReadlineError;
use tram_run::{LoadArgs, SurroundingArgs};
use tram_sim::{Debugger, Engine};
use tram_support::Files;

use crate::interrupt::Interrupt;
use crate::report;
use crate::sim::{SubjectArgs, surroundings};
use commands::Console;

/// Debug a program, forwards and backwards
///
/// At the console, `help` lists the commands. Scripts run first, and then each -e.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram debug -a quad hello.tceasm -e 'break main' -e continue")]
#[command(mut_args(optional_for_dap))]
pub struct Args {
    #[command(flatten)]
    session: SessionArgs,
    /// Speak the Debug Adapter Protocol on standard input and output, for an editor
    #[arg(long, conflicts_with_all = ["script", "execute", "batch"])]
    dap: bool,
    /// Carry out the lines of this file; may be repeated
    #[arg(short = 'x', long, value_name = "FILE")]
    script: Vec<PathBuf>,
    /// Carry out this line, as if it stood in a script; may be repeated
    #[arg(short, long, value_name = "LINE")]
    execute: Vec<String>,
    /// Leave after the scripts and commands, and fail if one does
    #[arg(long)]
    batch: bool,
}

/// What is debugged.
#[derive(clap::Args)]
struct SessionArgs {
    #[command(flatten)]
    program: SubjectArgs,
    #[command(flatten)]
    loads: LoadArgs,
    #[command(flatten)]
    surroundings: SurroundingArgs,
}

fn optional_for_dap(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "machine" => arg.required_unless_present("dap"),
        "path" => arg.required(false).required_unless_present("dap").default_value_if("dap", "true", "-"),
        _ => arg,
    }
}

impl SessionArgs {
    /// The program gets tram's standard input if that `is_free`, and tram's standard error unless there are `errors`.
    fn start(
        &self,
        scripts: &[PathBuf],
        is_free: bool,
        errors: Option<Box<dyn Write + Send>>,
    ) -> anyhow::Result<(Debugger, Files)> {
        let (subject, mut files) = self.program.load()?;
        files.read(self.loads.paths().chain(scripts))?;
        let mut simulator = subject.simulator(Engine::Interpreter, &mut files)?;
        surroundings::apply(&self.surroundings, &mut simulator, &mut files, is_free, errors)?;
        self.loads.apply(&mut simulator)?;
        Ok((Debugger::new(simulator), files))
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.dap {
        return dap::serve(args.session).map(|()| ExitCode::SUCCESS);
    }
    // Only a batch takes no commands from standard input.
    let (debugger, files) = args.session.start(&args.script, args.batch, None)?;
    let mut console = Console::new(debugger, Interrupt::pause_on_ctrl_c(), files);

    let is_interactive = !args.batch && io::stdin().is_terminal();
    let mut outcome = args.script.iter().try_for_each(|path| console.script(path));
    outcome = outcome.and_then(|()| args.execute.iter().try_for_each(|line| console.line(line)));
    if is_interactive {
        outcome.inspect_err(report::error).ok();
        outcome = converse(&mut console);
    } else {
        let mut lines = io::stdin().lines();
        while outcome.is_ok()
            && !args.batch
            && !console.has_quit()
            && let Some(line) = lines.next()
        {
            outcome = console.line(&line?);
        }
    }
    let devices = console.simulator().finish_devices();
    outcome?;
    Ok(devices.map(|()| ExitCode::SUCCESS)?)
}

/// Reads commands with line editing and history. An empty line repeats the last command, if that is harmless.
fn converse(console: &mut Console) -> anyhow::Result<()> {
    let mut editor = rustyline::DefaultEditor::new()?;
    // The console works as well without a history that lasts.
    let folder = tram_support::user_folder("XDG_STATE_HOME", ".local/state");
    let history = folder.filter(|it| std::fs::create_dir_all(it).is_ok()).map(|it| it.join("debug-history"));
    let _ = history.as_ref().map(|path| editor.load_history(path));
    console.line("where")?;
    while !console.has_quit() {
        let outcome = match editor.readline("(tram) ") {
            Ok(line) if line.trim().is_empty() => console.repeat(),
            Ok(line) => {
                editor.add_history_entry(&line)?;
                console.line(&line)
            }
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        outcome.inspect_err(report::error).ok();
    }
    let _ = history.as_ref().map(|path| editor.save_history(path));
    Ok(())
}
