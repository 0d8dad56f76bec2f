//! Searches for the tests, whose outcomes are recorded and not evaluated.

use std::path::{Path, PathBuf};

use tram_osal::Opset;

use crate::evaluate::{Archive, Proposal};
use crate::{Job, Monitor};

/// A stored file of version 1.
pub fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/version-1").join(name)
}

/// The archive in a folder, with the samples' workload.
pub fn archive<'a>(folder: &Path, monitor: &'a Monitor) -> Archive<'a> {
    let job = Job::load(&sample("evaluations/0000.job.json")).unwrap();
    Archive::open(folder, job.workload, &Opset::shipped(), monitor).unwrap()
}

pub fn proposal(shipped: &str, change: &str) -> Proposal {
    Proposal { machine: tram_adf::shipped(shipped).unwrap(), parent: None, change: change.into() }
}
