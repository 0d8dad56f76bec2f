//! Compiling and simulating, on a job's thread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use tram_compiler::Compiled;
use tram_explore::Measurement;
use tram_isa::Table;
use tram_osal::Opset;
use tram_run::{Launch, Subject};
use tram_sim::{Engine, Simulator, SourceLines, Stop, Streams};
use tram_support::{Activity, CacheKey, Diagnostic, Diagnostics, Files, Scratch};

use super::Setup;
use super::live::{LIVE_BYTES, Live};
use super::outcome::{Ending, Failure, Outcome, Transcript, briefly, utilisation};
use crate::document::Design;
use crate::widgets::file_name;

/// The cycles between two looks at what the user wants.
const SLICE: u64 = 1 << 20;

/// A run that is to be made.
pub(super) struct Order {
    pub design: Design,
    pub opset: Opset,
    pub setup: Setup,
    pub launch: Launch,
    pub limit: Option<u64>,
    /// It only measures, and so writes none of the user's files.
    pub is_aside: bool,
}

/// A compiled program.
struct Build {
    subject: Subject,
    compiled: Option<Compiled>,
    warnings: Diagnostics,
    /// The sources, the headers and a table's files.
    inputs: Vec<PathBuf>,
}

impl Order {
    /// Cancelling the current activity gives an error; [`Live`] can ask for the run so far instead.
    pub fn execute(self, live: &Live) -> Result<Outcome, Diagnostics> {
        let (start, mut files, scratch) = (SystemTime::now(), Files::new(), Scratch::new()?);
        live.status().inputs.add(self.launch.inputs());
        files.read(self.opset.modules().filter_map(|(module, _)| module.path()))?;
        let build = self.build(&mut files, live).inspect_err(|problems| {
            // The mistake may be in a header.
            let places = problems.iter().flat_map(|problem| &problem.labels);
            live.status().inputs.add_read(places.map(|label| label.span.source().name().into()), start);
        });
        let Build { subject, compiled, mut warnings, mut inputs } = build?;
        live.status().is_compiled = true;
        inputs.extend(self.launch.inputs());
        live.status().inputs.add_read(inputs.iter().cloned(), start);
        live.status().inputs.keep_only(&inputs);
        let mut notes = Vec::from_iter(compiled.as_ref().map(Compiled::account));
        if let Some(compiled) = compiled.as_ref().filter(|_| !self.is_aside) {
            notes.extend(self.launch.compiler().write_map(compiled)?);
            notes.extend(compiled.dumps.iter().map(|(pass, text)| format!("; after {pass}\n{text}")));
        }

        Activity::current().check()?;
        let streams = if self.is_aside { Streams::Aside(scratch.path()) } else { Streams::Among(&mut files) };
        let mut simulator = self.launch.simulator(&subject, Engine::Jit, streams, Some(Box::new(live.errors())))?;
        let streamed = simulator.machine().units.indices().filter_map(|unit| simulator.stream_files(unit)[0]);
        live.status().inputs.add(streamed.map(PathBuf::from));
        let listings = SourceLines::read(simulator.program());
        let ports =
            Vec::from_iter(self.launch.device_outputs().into_iter().filter(|path| !self.is_aside && path.is_file()));
        let (ending, fault) = simulate(&mut simulator, self.limit.unwrap_or(u64::MAX), &ports, live)?;
        live.status().inputs.add_read(simulator.files_read(), start);
        warnings.extend(tram_run::refusal(&simulator).map(|refusal| {
            Diagnostic::warning("no-folder", refusal).with_remedy("add its folder under Folders in the Run view")
        }));

        let Self { design, opset, setup, launch, .. } = self;
        let (statistics, profile, program) = (simulator.statistics(), simulator.profile(), simulator.program().clone());
        let row = |number| (simulator.address_text(number), simulator.instruction_text(number));
        // The limit does not change what a whole run does.
        let unlimited = Setup { max_cycles: None, ..setup.clone() };
        let fingerprint = CacheKey::new().with(format!("{unlimited:?} {:?}", launch.sources()));
        let (fingerprint, output, errors, ports) = {
            let status = live.status();
            (
                status.inputs.hash(fingerprint).to_string(),
                status.output.text(),
                status.errors.text(),
                status.ports.clone(),
            )
        };
        Ok(Outcome {
            machine: if compiled.is_some() { design.machine.clone() } else { Arc::new(simulator.machine().clone()) },
            disassembly: simulator.isa().map(|_| (0..program.instructions.len() as u32).map(row).collect()),
            measurement: compiled.as_ref().map(|compiled| {
                let estimate = tram_hdl_gen::estimate(&design.machine, &opset);
                Arc::new(Measurement::new(compiled, &simulator, &statistics, &profile, estimate))
            }),
            utilisation: compiled
                .as_ref()
                .map(|_| utilisation(&design.machine, &statistics, &profile))
                .unwrap_or_default(),
            messages: format!("{warnings}\n\n{}", notes.join("\n\n")).trim().to_owned(),
            place: briefly(simulator.place(simulator.pc()), &simulator),
            sources: launch.sources().clone(),
            design,
            opset,
            setup,
            launch,
            subject,
            compiled,
            fingerprint,
            program,
            statistics,
            profile,
            ending,
            fault,
            output,
            errors,
            ports,
            warnings,
            listings,
            scratch,
        })
    }

    fn build(&self, files: &mut Files, live: &Live) -> Result<Build, Diagnostics> {
        let Self { design, opset, setup, launch, .. } = self;
        let mut warnings = launch.warnings().clone();
        let Some(name) = &setup.table else {
            let compiled = launch.compile(&design.machine, opset, files)?;
            warnings.extend(compiled.warnings.clone());
            let subject = Subject::on_machine(&design.machine, opset, compiled.program.clone());
            let inputs = compiled.inputs.clone();
            return Ok(Build { subject, compiled: Some(compiled), warnings, inputs });
        };
        live.status().inputs.add([name.clone()]);
        let table = Table::read(name)?;
        files.read(table.paths())?;
        let own = design.modules.iter().flat_map(|module| module.operations()).map(|it| it.name.clone());
        let extended = tram_run::extend_table(&table, opset, &Vec::from_iter(own), |_| None)?;
        // An operation that has got no row may be why.
        let explained =
            |problems: Diagnostics| Diagnostics::from_iter(extended.warnings.iter().cloned().chain(problems));
        let executable = launch.compile_for_table(&extended.isa, files).map_err(explained)?;
        warnings.extend(extended.warnings.into_iter().chain(executable.warnings));
        let subject = Subject::compiled_for_table(extended.isa, &executable.elf)?;
        Ok(Build { subject, compiled: None, warnings, inputs: [executable.inputs, table.paths().to_vec()].concat() })
    }
}

fn simulate(
    simulator: &mut Simulator,
    limit: u64,
    ports: &[&PathBuf],
    live: &Live,
) -> Result<(Ending, Option<Failure>), Diagnostic> {
    let (activity, mut output) = (Activity::current(), live.output());
    activity.enter("Simulating");
    live.status().started = Some(Instant::now());
    let mut changes = 0;
    let ended = loop {
        activity.check()?;
        let stop = simulator.run(limit.min(simulator.cycles() + SLICE), &mut output);
        let port = |path: &&PathBuf| Some((file_name(path), end_of(path).ok()?));
        let ports = ports.iter().filter_map(port).collect();
        let (changed, mut status) = (simulator.paths_changed(), live.status());
        if std::mem::replace(&mut changes, changed.len()) != changed.len() {
            // A program that writes to one of its inputs would start its own next run, for ever.
            status.inputs.forget(&changed);
        }
        status.ports = ports;
        (status.cycles, status.place) = (simulator.cycles(), briefly(simulator.place(simulator.pc()), simulator));
        match stop {
            Err(fault) => break Err(Failure::of(&fault, simulator)),
            Ok(Stop::Finished) => break Ok(Ending::Finished),
            Ok(Stop::Limit) if simulator.cycles() >= limit => break Ok(Ending::Limit),
            Ok(Stop::Limit) if status.stop_asked.is_some() => break Ok(Ending::Stopped),
            Ok(Stop::Limit) => {}
        }
    };
    let devices = simulator.finish_devices().err().map(|problem| Failure::at_end(problem, simulator));
    Ok(match (ended, devices) {
        (Err(failure), _) | (_, Some(failure)) => (Ending::Fault, Some(failure)),
        (Ok(ending), None) => (ending, None),
    })
}

/// Firmware often prints through a device.
fn end_of(path: &Path) -> io::Result<String> {
    let (mut file, mut end) = (File::open(path)?, Transcript::default());
    // One byte more shows that there is more.
    let most = LIVE_BYTES as u64 + 1;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    io::copy(&mut file.take(most), &mut end)?;
    Ok(end.end(LIVE_BYTES))
}
