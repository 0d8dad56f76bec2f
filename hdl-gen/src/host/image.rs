//! A program as a host loads it.

use std::collections::BTreeMap;

use tram_program::Program;
use tram_support::Diagnostic;

use crate::Processor;
use crate::parts::Generator;

pub(super) const MAGIC: u32 = u32::from_le_bytes(*b"TRAM");
pub(super) const VERSION: u32 = 1;

/// All that a host writes to `tram_system` to load a program, and the core that this is meant for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostImage {
    pub(crate) identity: u32,
    /// Runs of words, each with its byte address, in the order in which they are written.
    pub(crate) writes: Vec<(u32, Vec<u32>)>,
    /// The longest that the memories can be busy after the first write, which clears them.
    pub(crate) clearing_cycles: u32,
}

impl Processor<'_> {
    /// Fails if the system cannot run the program.
    pub fn host_image(&self, program: &Program) -> Result<HostImage, Diagnostic> {
        self.check_core()?;
        let generator = Generator::new(self);
        generator.check_system()?;
        generator.host_image(program)
    }
}

impl Generator<'_> {
    pub(crate) fn host_image(&self, program: &Program) -> Result<HostImage, Diagnostic> {
        self.processor.check_outside_accesses(program)?;
        let data = self.regions().into_iter().skip(self.code_ports().len());
        let sweep = data.map(|region| (region.stride / 4) << region.address_bits).max().unwrap_or(0);
        // A sweep that is under way is finished first, and each takes a few cycles to get going.
        Ok(HostImage { identity: self.identity(), writes: self.upload(program)?, clearing_cycles: 2 * (sweep + 16) })
    }
}

impl HostImage {
    /// What the generated driver takes: a heading, the runs, and a checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        let run = |(address, words): &(u32, Vec<u32>)| [&[*address, words.len() as u32], &words[..]].concat();
        let runs: Vec<_> = self.writes.iter().flat_map(run).collect();
        let heading = [MAGIC, VERSION, self.identity, runs.len() as u32 + 5];
        let mut bytes: Vec<_> = heading.into_iter().chain(runs).flat_map(u32::to_le_bytes).collect();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// The last word that is written to each byte address.
    pub(crate) fn words(&self) -> BTreeMap<u32, u32> {
        let runs = self.writes.iter().map(|(start, words)| (*start..).step_by(4).zip(words.iter().copied()));
        runs.flatten().collect()
    }
}
