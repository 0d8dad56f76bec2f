//! The JSON file of `tram bench`. It holds no measured times, so the same tram always writes the same file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tram_support::{AtomicFile, Diagnostic, Source};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Results {
    version: u32,
    results: Vec<Measurement>,
}

/// One program on one machine. It has either figures or a failure.
#[derive(Serialize, Deserialize)]
pub struct Measurement {
    pub program: String,
    pub machine: String,
    #[serde(flatten)]
    pub figures: Option<Figures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A part of what `--stats` writes.
#[derive(Serialize, Deserialize)]
pub struct Figures {
    pub cycles: u64,
    pub operations: u64,
    pub instructions: u64,
    #[serde(default)]
    pub microseconds: f64,
    #[serde(default)]
    pub area: u64,
    #[serde(default)]
    pub operation_counts: BTreeMap<String, u64>,
}

impl Results {
    pub fn new(results: Vec<Measurement>) -> Self {
        Self { version: VERSION, results }
    }

    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let refuse = |cause: String| {
            Diagnostic::error("bench-results", format!("cannot use {} as a baseline: {cause}", path.display()))
                .with_remedy("write it again with `tram bench --json`")
        };
        let results: Self =
            serde_json::from_str(Source::read(path)?.text()).map_err(|error| refuse(error.to_string()))?;
        if results.version != VERSION {
            return Err(refuse(format!("it has version {}, and this tram reads {VERSION}", results.version)));
        }
        Ok(results)
    }

    /// One line for each measurement, so that differences between two files read well.
    pub fn write(&self, file: AtomicFile) -> anyhow::Result<()> {
        let lines = self.results.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?.join(",\n");
        Ok(file.finish(format!("{{\"version\":{},\"results\":[\n{lines}\n]}}\n", self.version))?)
    }

    pub fn failures(&self) -> Vec<String> {
        let describe = |each: &Measurement| Some(format!("{} failed: {}", each.title(), each.failure.as_ref()?));
        self.results.iter().filter_map(describe).collect()
    }

    /// What is more than `tolerance` percent worse than in `baseline`, or is missing there.
    pub fn regressions(&self, baseline: &Self, tolerance: f64) -> Vec<String> {
        let mut found = Vec::new();
        for each in &self.results {
            let Some(now) = &each.figures else { continue };
            let recorded =
                baseline.results.iter().find(|old| old.program == each.program && old.machine == each.machine);
            let Some(before) = recorded.and_then(|old| old.figures.as_ref()) else {
                found.push(format!("{} has no figures in the baseline", each.title()));
                continue;
            };
            for (what, now, before) in
                [("cycles", now.cycles, before.cycles), ("instructions", now.instructions, before.instructions)]
            {
                if now as f64 > before as f64 * (1.0 + tolerance / 100.0) {
                    found.push(format!("{} has {now} {what}, and the baseline {before}", each.title()));
                }
            }
        }
        found
    }
}

impl Measurement {
    pub fn title(&self) -> String {
        format!("{} on {}", self.program, self.machine)
    }
}
