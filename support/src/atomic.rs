//! Replacing a file so that readers see the old contents or the new, whatever happens in between.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Diagnostic;

/// Replaces the file at `path` with `contents`, or leaves it as it was. The folder must exist.
///
/// An existing file keeps its permissions, and a symbolic link keeps pointing at it. Devices and pipes, such as
/// `/dev/stdout`, are written in place.
pub fn write_atomic(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), Diagnostic> {
    let path = path.as_ref();
    replace(path, contents.as_ref()).map_err(|error| Diagnostic::io("write", path, &error))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let target = match &existing {
        Some(metadata) if !metadata.is_file() => return fs::write(path, contents),
        Some(metadata) if metadata.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        Some(_) => fs::canonicalize(path)?,
        None => std::path::absolute(path)?,
    };
    let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
    // Checked here because the errors of `tempfile` name the temporary file, which means nothing to the user.
    fs::metadata(folder)?;
    let mut file =
        tempfile::Builder::new().prefix(".tram-").permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.as_file_mut().write_all(contents)?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
        // Only a file that is being replaced has anything to lose in a power cut.
        file.as_file().sync_data()?;
    }
    file.persist(&target)?;
    Ok(())
}
