//! `tram load`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use tram_hdl_gen::{Board, Ending, Link, Processor};
use tram_run::{LoadArgs, area_and_file};
use tram_sim::{Engine, Simulator, Streams};
use tram_support::{AtomicFile, OutputKind, Scratch, grouped};

use crate::hdl::AdditionArgs;
use crate::report;
use crate::sim::ProgramArgs;
use crate::sim::surroundings::report_dependences;

/// Run a program on a board, and exit with its status
///
/// The board must have a bitstream of `tram fit --board` for the same machine. Ctrl-C leaves the program running.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram load -a fast --port /dev/ttyUSB0 hello.tceasm")]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    #[command(flatten)]
    additions: AdditionArgs,
    /// Reach the board by this serial port
    #[arg(short, long, value_name = "DEVICE")]
    port: String,
    /// Use this rate on the serial line, if the board's file gives one
    #[arg(long, value_name = "N", default_value_t = Board::USUAL_BAUD, value_parser = clap::value_parser!(u32).range(300..))]
    baud: u32,
    /// Fail if an answer of the board is this late; the program itself may run for any time
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    loads: LoadArgs,
    /// Write memory to a file after the run; may be repeated
    #[arg(long, value_name = "AREA=FILE", value_parser = area_and_file)]
    dump: Vec<(String, PathBuf)>,
    /// Exit as soon as the program has started
    #[arg(long, conflicts_with = "dump")]
    detach: bool,
    /// Show no progress, and no summary of a run
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (machine, opset, program) = args.program.load()?;
    let user_units = args.additions.read()?;
    let processor = Processor::new(&machine, &opset, args.additions.with(&user_units))?;
    let mut files = args.program.inputs(&opset, &program)?;
    files.read(args.additions.paths().chain(args.loads.paths()))?;
    files.claim_standard_streams();

    let mut image = processor.host_image(&program)?;
    report_dependences(&program);

    // The simulator knows areas and the format of their files. It does not run.
    let mut dumps = Vec::new();
    if args.loads.paths().next().is_some() || !args.dump.is_empty() {
        let scratch = Scratch::new()?;
        let streams = Streams::Aside(scratch.path());
        let mut simulator = Simulator::with_streams(&machine, &opset, &program, Engine::Interpreter, streams)?;
        for area in args.loads.apply(&mut simulator)? {
            processor.host_area(area)?.fill(&mut image, simulator.read_memory(area)?);
        }
        for (area, file) in &args.dump {
            let area = simulator.find_area(area)?;
            simulator.dump(area)?;
            simulator.check_dump(area)?;
            files.claim(file, OutputKind::Result)?;
            dumps.push((processor.host_area(area)?, AtomicFile::create(file)?));
        }
    }

    let mut link = Link::open(&args.port, args.baud, Duration::from_secs(args.timeout.into()))?;
    link.upload(&image)?;
    if args.detach {
        return Ok(ExitCode::SUCCESS);
    }
    let Ending { exit_code, cycles, .. } = follow(&mut link)?;
    for (area, file) in dumps {
        file.finish(area.contents(&link.read(area.address, area.words)?))?;
    }
    if !args.quiet {
        report::note(format_args!("{} cycles on the board, exit status {exit_code}", grouped(cycles)));
    }
    Ok(ExitCode::from(exit_code as u8))
}

/// Copies the program's output until it ends. The line has no flow control, so a slow reader must not hold up the port.
fn follow(link: &mut Link) -> anyhow::Result<Ending> {
    let (sender, pieces) = mpsc::channel::<Vec<u8>>();
    let writer = std::thread::spawn(move || {
        pieces.iter().try_for_each(|piece| io::stdout().write_all(&piece).and_then(|()| io::stdout().flush()))
    });
    let ending = loop {
        let ending = link.poll().transpose();
        if sender.send(link.take_output()).is_err() || ending.is_some() {
            break ending;
        }
    };
    drop(sender);
    writer.join().expect("it does not panic")?;
    Ok(ending.expect("only a failed write ends the loop early")?)
}
