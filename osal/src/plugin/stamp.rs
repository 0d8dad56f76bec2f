//! Tells whether a library was built from the source beside it, as that is now.
//!
//! A library that tram builds ends in a *stamp*, which the loader ignores: a hash of its source, then a hash and a path
//! for each file that the source includes. So it stays good wherever it is copied to, whatever becomes of the dates.
//! Any other library has only its date to go by. One without a source beside it cannot be stale.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use tram_support::{CacheKey, Diagnostic, read_bytes};

use super::library::{CXX_EXTENSIONS, Interface};

const OPENING: &str = "\nBuilt by tram from these sources:\n";

/// A copy or a checkout writes its files in any order, but within this time. Nobody builds and edits as quickly.
const SAME_TIME: Duration = Duration::from_millis(500);

/// Ends a library that has just been built with its stamp. `source` is a canonical path, and `dependencies` the
/// makefile in which the compiler has listed what it read.
pub(super) fn append(
    interface: &Interface,
    library: &Path,
    source: &Path,
    dependencies: &Path,
) -> Result<(), Diagnostic> {
    let mut stamp = format!("{OPENING}{}\n", hash(&read_bytes(source)?));
    let rules = fs::read_to_string(dependencies).unwrap_or_default();
    // A later tram may rewrite the declarations for another plugin of the folder; the table's version guards those.
    let unlisted = [
        source.to_owned(),
        source.with_file_name(interface.c_header.0),
        source.with_file_name(interface.rust_module.0),
    ];
    for included in tram_support::prerequisites(&rules).into_iter().filter_map(|path| std::path::absolute(path).ok()) {
        if let (false, Ok(bytes)) = (unlisted.contains(&included), fs::read(&included)) {
            let relative = source.parent().and_then(|folder| included.strip_prefix(folder).ok());
            stamp += &format!("{} {}\n", hash(&bytes), relative.unwrap_or(&included).display());
        }
    }
    let appended = File::options().append(true).open(library).and_then(|mut file| file.write_all(stamp.as_bytes()));
    appended.map_err(|error| Diagnostic::io("write", library, &error))
}

/// Refuses a stale library.
pub(super) fn check(interface: &Interface, library: &Path) -> Result<(), Diagnostic> {
    // A file of the same name that does not speak of the interface is something else, such as the program.
    let read = |extension| {
        let path = library.with_extension(extension);
        let mut words = interface.cxx_headers.iter().take(1).map(|header| header.0).chain([interface.symbol]);
        let bytes = fs::read(&path).ok().filter(|bytes| words.any(|word| find_last(bytes, word).is_some()))?;
        Some((path, bytes))
    };
    let sources: Vec<_> = ["c", "rs"].into_iter().chain(CXX_EXTENSIONS).filter_map(read).collect();
    let Some((first, _)) = sources.first() else { return Ok(()) };
    let stale = |source: &Path, cause: String| {
        let quoted = shlex::try_quote(&source.to_string_lossy()).unwrap_or_default().into_owned();
        let remedy = format!("rebuild it with `{} {quoted}`", interface.build_command);
        let message = format!("the {} {} is out of date: {cause}", interface.title, library.display());
        Err(Diagnostic::error("plugin-stale", message).with_remedy(remedy))
    };

    let bytes = read_bytes(library)?;
    let Some(start) = find_last(&bytes, OPENING) else {
        let newer = sources.iter().find(|(source, _)| is_newer(source, library));
        return newer.map_or(Ok(()), |(source, _)| stale(source, format!("it is older than {}", source.display())));
    };
    let stamp = String::from_utf8_lossy(&bytes[start + OPENING.len()..]);
    let mut lines = stamp.lines();
    let wanted = lines.next().unwrap_or_default();
    let Some((source, _)) = sources.iter().find(|(_, bytes)| hash(bytes) == wanted) else {
        return stale(first, format!("it was not built from what {} now holds", first.display()));
    };
    let real = source.canonicalize().map_err(|error| Diagnostic::io("read", source, &error))?;
    for (wanted, name) in lines.filter_map(|line| line.split_once(' ')) {
        if fs::read(real.with_file_name(name)).is_ok_and(|bytes| hash(&bytes) != wanted) {
            return stale(source, format!("{name} has changed since it was built"));
        }
    }
    Ok(())
}

/// The same for any kind of line end, which a checkout may change.
fn hash(text: &[u8]) -> String {
    CacheKey::new().with(text.iter().copied().filter(|&byte| byte != b'\r').collect::<Vec<_>>()).to_string()
}

fn find_last(bytes: &[u8], text: &str) -> Option<usize> {
    bytes.windows(text.len()).rposition(|window| window == text.as_bytes())
}

fn is_newer(file: &Path, other: &Path) -> bool {
    let changed = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    changed(file).zip(changed(other)).is_some_and(|(file, other)| file > other + SAME_TIME)
}
