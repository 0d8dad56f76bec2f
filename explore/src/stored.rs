//! The JSON files of a search.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
pub(crate) use tram_support::stored::text;
use tram_support::{Diagnostic, write_atomic};

pub(crate) fn write(path: &Path, contents: &impl Serialize) -> Result<(), Diagnostic> {
    write_atomic(path, text(path, contents)?)
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Diagnostic> {
    tram_support::stored::read(path, "explore-file", "tram explore")
}

pub(crate) fn create_folder(path: &Path) -> Result<(), Diagnostic> {
    std::fs::create_dir_all(path).map_err(|error| Diagnostic::io("create", path, &error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evaluate::Outcome;
    use crate::testing::{archive, sample};
    use crate::{Exploration, Monitor};

    #[test]
    fn a_search_of_version_1_still_opens() {
        let (exploration, monitor) = (Exploration::load(&sample("")).unwrap(), Monitor::default());
        let archive = archive(&sample("evaluations"), &monitor);
        let [start] = &archive.entries[..] else { panic!("one evaluation was expected") };
        assert_eq!(start.proposal.machine.buses.len(), 1);
        assert_eq!(start.passed().map(|(figures, _)| *figures), Some(exploration.front()[0].1));
        assert!(read::<crate::search::State>(&sample("search.json")).is_ok());
        let cause = "it took longer than 300 s".into();
        assert_eq!(read(&sample("failed.result.json")), Ok(Outcome::Failed { cause }));
    }
}
