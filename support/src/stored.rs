//! The JSON files that tram writes and reads back. Each is an object with a `version`.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Source};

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

/// The text of a file that is to be written to `path`.
pub fn text(path: &Path, contents: &impl Serialize) -> Result<String, Diagnostic> {
    let text = serde_json::to_string_pretty(&Versioned { version: VERSION, contents });
    Ok(text.map_err(|error| Diagnostic::io("write", path, &error.into()))? + "\n")
}

/// A refusal has this code, and names the command that writes such files.
pub fn read<T: DeserializeOwned>(path: &Path, code: &'static str, writer: &str) -> Result<T, Diagnostic> {
    let source = Source::read(path)?;
    let refusal = |cause: String| Diagnostic::error(code, format!("cannot read {}: {cause}", path.display()));
    let malformed =
        |error: serde_json::Error| refusal(error.to_string()).with_remedy(format!("use the file as {writer} wrote it"));
    match serde_json::from_str(source.text()).map_err(malformed)? {
        Version { version: VERSION } => serde_json::from_str(source.text()).map_err(malformed),
        Version { version } => Err(refusal(format!("its version is {version}, and this tram knows {VERSION}"))
            .with_remedy("use the release of tram that wrote it")),
    }
}
