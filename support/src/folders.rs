//! Where the platform keeps a user's files.

use std::env;
use std::path::PathBuf;

/// tram's folder under an XDG base folder: the one that `variable` names, else `default` in the home folder. As the
/// specification says, relative paths are ignored.
pub fn user_folder(variable: &str, default: &str) -> Option<PathBuf> {
    let bases = [env::var_os(variable).map(PathBuf::from), env::home_dir().map(|home| home.join(default))];
    Some(bases.into_iter().flatten().find(|base| base.is_absolute())?.join("tram"))
}
