//! Where operation sets are found, and which of them may bring a behaviour plugin.

use std::env;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use tram_support::{Diagnostics, Severity, user_folder};

use crate::{Module, Opset};

/// The shipped modules, by file name.
pub(crate) const SHIPPED: [(&str, &str); 10] = {
    macro_rules! embed {
        ($($name:literal),*) => { [$(($name, include_str!(concat!("../../opsets/", $name)))),*] };
    }
    embed![
        "integer.opp",
        "integer64.opp",
        "logic.opp",
        "float.opp",
        "double.opp",
        "half.opp",
        "memory.opp",
        "implicit.opp",
        "control.opp",
        "io.opp"
    ]
};

/// How a module came to be in an operation set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is built into tram.
    Shipped,
    /// The user named it, or installed it in a folder of the search path.
    Chosen,
    /// It lies in the working directory or its `data` folder. Anyone may have put it there, so its plugin is not loaded.
    Nearby,
}

/// The folders searched for `.opp` files, first the one that wins.
fn search_path() -> Vec<(PathBuf, Origin)> {
    let home = env::home_dir().filter(|path| path.is_absolute());
    let folders = [
        (env::var_os("TCE_OSAL_PATH").filter(|value| !value.is_empty()).map(PathBuf::from), Origin::Chosen),
        (Some(".".into()), Origin::Nearby),
        (Some("data".into()), Origin::Nearby),
        (user_folder("XDG_DATA_HOME", ".local/share").map(|data| data.join("opsets")), Origin::Chosen),
        (home.map(|home| home.join(".openasip/opset/custom")), Origin::Chosen),
    ];
    folders.into_iter().filter_map(|(folder, origin)| Some((folder?, origin))).collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "opp") && path.is_file()).collect();
    files.sort();
    files
}

impl Opset {
    /// The operations of `files`, then of the search path, then the shipped ones. The first definition of a name wins.
    ///
    /// A fault in one of `files` is an error. A faulty file on the search path is left out, with warnings.
    pub fn load(files: &[PathBuf]) -> Result<(Self, Diagnostics), Diagnostics> {
        let mut problems = Diagnostics::new();
        let mut modules = Vec::new();
        let mut seen = FxHashSet::default();
        let mut is_new = |path: &PathBuf| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone()));
        for path in files.iter().filter(|path| is_new(path)) {
            if let Some((module, warnings)) = problems.collect(Module::load(path)) {
                problems.extend(warnings);
                modules.push((module, Origin::Chosen));
            }
        }
        for (folder, origin) in search_path() {
            for path in files_in(&folder).into_iter().filter(&mut is_new) {
                match Module::load(&path) {
                    Ok((module, warnings)) => {
                        problems.extend(warnings);
                        modules.push((module, origin));
                    }
                    Err(errors) => problems.extend(errors.into_iter().take(1).map(|mut problem| {
                        problem.severity = Severity::Warning;
                        problem.message = format!("{} is left out: {}", path.display(), problem.message);
                        problem
                    })),
                }
            }
        }
        problems.into_result(Self::shipped().extended(modules))
    }
}
