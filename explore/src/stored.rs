//! The JSON files of a search. Each is an object with a `version`.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tram_support::{Diagnostic, Source, write_atomic};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    contents: &'a T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

pub(crate) fn write(path: &Path, contents: &impl Serialize) -> Result<(), Diagnostic> {
    write_atomic(path, text(path, contents)?)
}

/// What [`write`] would write.
pub(crate) fn text(path: &Path, contents: &impl Serialize) -> Result<String, Diagnostic> {
    let text = serde_json::to_string_pretty(&Versioned { version: VERSION, contents });
    Ok(text.map_err(|error| Diagnostic::io("write", path, &error.into()))? + "\n")
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Diagnostic> {
    let source = Source::read(path)?;
    let refusal = |cause: String| Diagnostic::error("explore-file", format!("cannot read {}: {cause}", path.display()));
    let malformed =
        |error: serde_json::Error| refusal(error.to_string()).with_remedy("use the file as tram explore wrote it");
    match serde_json::from_str(source.text()).map_err(malformed)? {
        Version { version: VERSION } => serde_json::from_str(source.text()).map_err(malformed),
        Version { version } => Err(refusal(format!("its version is {version}, and this tram knows {VERSION}"))
            .with_remedy("use the release of tram that wrote it")),
    }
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
