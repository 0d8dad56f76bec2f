//! The `tram` command. Each subcommand is a module with an `Args` type and a `run` function; the work is done by the
//! libraries.

// These macros panic on a closed pipe. Use `writeln!(io::stdout(), …)?` and `report`.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod adf;
mod advise;
mod bench;
mod cache;
mod cc;
mod cosim;
mod debug;
#[cfg(feature = "designer")]
mod designer;
mod device;
mod disasm;
mod doctor;
mod explore;
mod fit;
mod hdl;
mod help;
mod interface;
mod interrupt;
mod isa;
mod load;
mod machine_args;
mod op;
mod opset_args;
mod output_args;
mod report;
mod run;
mod shell;
mod sim;
mod suggest;
mod table;
mod tgen;

use std::process::ExitCode;

use clap::{FromArgMatches, Parser, Subcommand};

/// Design a processor for your C program: compile for it, simulate it and generate its hardware
#[derive(Parser)]
#[command(name = "tram", version)]
#[command(
    after_help = "`tram COMMAND --help` names each command's page of the manual. The manual is the folder docs, in \
tram's source or under share/doc/tram.\n\n\
Examples:\n  tram run -a quad hello.c\n  tram designer quad hello.c\n\n\
Manual: docs/tour.md"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Cc(cc::Args),
    Sim(sim::Args),
    Debug(debug::Args),
    Disasm(disasm::Args),
    Adf(adf::Args),
    Isa(isa::Args),
    Bench(bench::Args),
    Advise(advise::Args),
    Suggest(suggest::Args),
    Explore(explore::Args),
    Evaluate(explore::EvaluateArgs),
    Hdl(hdl::Args),
    Cosim(cosim::Args),
    Fit(fit::Args),
    Load(load::Args),
    Op(op::Args),
    Interface(interface::Args),
    Device(device::Args),
    Tgen(tgen::Args),
    #[cfg(feature = "designer")]
    Designer(designer::Args),
    Doctor(doctor::Args),
    Cache(cache::Args),
    Completions(shell::CompletionsArgs),
    Man(shell::ManArgs),
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => run::run(args),
            Self::Cc(args) => cc::run(args),
            Self::Sim(args) => sim::run(args),
            Self::Debug(args) => debug::run(args),
            Self::Disasm(args) => disasm::run(args),
            Self::Adf(args) => adf::run(args),
            Self::Isa(args) => isa::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Advise(args) => advise::run(args),
            Self::Suggest(args) => suggest::run(args),
            Self::Explore(args) => explore::run(args),
            Self::Evaluate(args) => explore::evaluate(args),
            Self::Hdl(args) => hdl::run(args),
            Self::Cosim(args) => cosim::run(args),
            Self::Fit(args) => fit::run(args),
            Self::Load(args) => load::run(args),
            Self::Op(args) => op::run(args),
            Self::Interface(args) => interface::run(args),
            Self::Device(args) => device::run(args),
            Self::Tgen(args) => tgen::run(args),
            #[cfg(feature = "designer")]
            Self::Designer(args) => designer::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Cache(args) => cache::run(args),
            Self::Completions(args) => shell::completions(args),
            Self::Man(args) => shell::man(args),
        }
    }
}

/// The commands that exit with a program's status, and so need another for failures of their own.
const SIMULATING_COMMANDS: [&str; 3] = ["run", "sim", "load"];
const FAILURE_WHILE_SIMULATING: u8 = 125;

/// What a shell reports for a command that a closed pipe has ended.
const CLOSED_PIPE: u8 = 128 + 13;

fn main() -> ExitCode {
    env_logger::init_from_env(env_logger::Env::new().filter_or("TRAM_LOG", "off"));
    let simulates = std::env::args_os().nth(1).is_some_and(|name| SIMULATING_COMMANDS.iter().any(|each| name == *each));
    let failure = |usual| ExitCode::from(if simulates { FAILURE_WHILE_SIMULATING } else { usual });
    let command = help::command();
    let words = match tram_run::respelled(&command, std::env::args_os().collect()) {
        Ok((words, warnings)) => {
            report::diagnostics(&warnings);
            words
        }
        Err(usage) => {
            report::diagnostics(&usage.into());
            return failure(2);
        }
    };
    let cli = match command.try_get_matches_from(words).and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { failure(2) } else { ExitCode::SUCCESS };
        }
    };
    let run = || interrupt::listen().map_err(anyhow::Error::from).and_then(|()| cli.command.run());
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
    interrupt::finish();
    match outcome {
        Ok(Ok(status)) => status,
        Ok(Err(error)) if report::is_closed_pipe(&error) => ExitCode::from(CLOSED_PIPE),
        Ok(Err(error)) => {
            report::error(&error);
            if interrupt::received().is_some() { interrupt::status() } else { failure(1) }
        }
        Err(_) => {
            report::note("This is a bug in tram. Please report it with the command and its input files.");
            failure(1)
        }
    }
}
