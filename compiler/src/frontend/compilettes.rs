//! A `.hl` file is C with compilettes, which clang gets to see as their stencils and generators.

use std::ffi::OsString;
use std::path::Path;

use tram_support::{CacheKey, Diagnostic, Source};

use super::{Platform, Sources};

pub(super) fn has_compilettes(source: &Path) -> bool {
    source.extension().is_some_and(|extension| extension == "hl")
}

pub(super) fn as_c(source: &Path, platform: &Platform) -> Result<String, Diagnostic> {
    tram_compilette::translate(&Source::read(source)?, platform.argument_registers)
}

/// The options with which clang takes the file `written` for the source. A stencil cannot have a table of its own labels.
pub(super) fn options(source: &Path, written: &Path) -> [OsString; 4] {
    let folder = source.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let renaming =
        OsString::from_iter(["-ffile-prefix-map=".as_ref(), written.as_os_str(), "=".as_ref(), source.as_os_str()]);
    ["-iquote".into(), folder.into(), renaming, "-fno-jump-tables".into()]
}

/// Another version of tram may write other C for the same source.
pub(super) fn key(sources: &Sources, key: CacheKey) -> CacheKey {
    let sources = sources.files.iter().filter(|file| has_compilettes(file)).flat_map(Source::read);
    sources.flat_map(|source| tram_compilette::translate(&source, usize::MAX)).fold(key, CacheKey::with)
}
