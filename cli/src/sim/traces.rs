//! Running a simulation in slices, with the files that record every cycle of it.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use tram_sim::{BusTrace, Fault, Simulator, Stop, Waveform};
use tram_support::{AtomicFile, Diagnostic};

/// The cycles between looks at the clock and at Ctrl-C: a few hundredths of a second of the interpreter.
const SLICE: u64 = 1 << 21;

/// The same while tracing.
const TRACED_SLICE: u64 = 1 << 12;

pub struct Traces {
    buses: Option<AtomicFile>,
    waveform: Option<AtomicFile>,
}

impl Traces {
    pub fn create(buses: Option<&Path>, waveform: Option<&Path>) -> Result<Self, Diagnostic> {
        Ok(Self {
            buses: buses.map(AtomicFile::create).transpose()?,
            waveform: waveform.map(AtomicFile::create).transpose()?,
        })
    }

    /// Runs until the end, the limit or a fault, or until `goes_on`, which is given the cycles so far, says no.
    pub fn run(
        &mut self,
        simulator: &mut Simulator,
        limit: u64,
        output: &mut impl Write,
        goes_on: impl FnMut(u64) -> bool,
    ) -> anyhow::Result<Result<Stop, Fault>> {
        self.record(simulator, limit, output, goes_on).context("cannot write the trace")
    }

    fn record(
        &mut self,
        simulator: &mut Simulator,
        limit: u64,
        output: &mut impl Write,
        mut goes_on: impl FnMut(u64) -> bool,
    ) -> io::Result<Result<Stop, Fault>> {
        let mut buses = self.buses.as_mut().map(|file| BusTrace::new(simulator.machine(), file)).transpose()?;
        let mut waveform = self.waveform.as_mut().map(|file| Waveform::new(simulator.machine(), file)).transpose()?;
        let stride = if buses.is_some() || waveform.is_some() { 1 } else { SLICE };
        let mut outcome = Ok(Stop::Limit);
        while matches!(outcome, Ok(Stop::Limit)) && simulator.cycles() < limit {
            if simulator.cycles().is_multiple_of(TRACED_SLICE) && !goes_on(simulator.cycles()) {
                break;
            }
            buses.as_mut().map_or(Ok(()), |trace| trace.record(simulator))?;
            waveform.as_mut().map_or(Ok(()), |trace| trace.record(simulator))?;
            outcome = simulator.run(limit.min(simulator.cycles() + stride), output);
        }
        waveform.filter(|_| outcome.is_ok()).map_or(Ok(()), |mut trace| trace.record(simulator))?;
        Ok(outcome)
    }

    /// Puts the finished files in place.
    pub fn keep(self) -> Result<(), Diagnostic> {
        [self.buses, self.waveform].into_iter().flatten().try_for_each(AtomicFile::keep)
    }
}
