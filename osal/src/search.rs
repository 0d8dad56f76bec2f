//! Where operation sets are found, and which of them may bring a behaviour plugin.

use std::env;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use tram_support::{Diagnostic, Diagnostics, user_folder};

use crate::doubts::{self, Doubts, Place};
use crate::{Module, Opset};

/// The shipped modules, by file name.
pub(crate) const SHIPPED: [(&str, &str); 11] = {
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
        "io.opp",
        "vector.opp"
    ]
};

/// How a module came to be in an operation set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is built into tram.
    Shipped,
    /// The user named it, or installed it in a folder of the search path.
    Chosen,
    /// It lies beside the machine or in the working folder, or in the `data` folder of either. Anyone may have put it
    /// there, so its plugin is not loaded.
    Nearby,
}

/// A folder of the search path.
struct Folder {
    path: PathBuf,
    /// What it is found from, if it is not the same from everywhere.
    anchor: Option<Anchor>,
    /// Its `.opp` files, but for those that an earlier place has.
    files: Vec<File>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Anchor {
    Machine,
    WorkingFolder,
}

enum File {
    Read(Module, Origin),
    /// Its first fault, and the names that it may have been meant to define.
    Faulty(Diagnostic, Vec<String>),
}

/// The folders searched for `.opp` files, first the one that wins, with no files yet.
fn search_path(machine: Option<&Path>) -> Vec<Folder> {
    let home = env::home_dir().filter(|path| path.is_absolute());
    let beside = machine.and_then(Path::parent).map(|it| if it.as_os_str().is_empty() { Path::new(".") } else { it });
    let folders = [
        (env::var_os("TCE_OSAL_PATH").filter(|value| !value.is_empty()).map(PathBuf::from), None),
        (beside.map(PathBuf::from), Some(Anchor::Machine)),
        (beside.map(|folder| folder.join("data")), Some(Anchor::Machine)),
        (Some(".".into()), Some(Anchor::WorkingFolder)),
        (Some("data".into()), Some(Anchor::WorkingFolder)),
        (user_folder("XDG_DATA_HOME", ".local/share").map(|data| data.join("opsets")), None),
        (home.map(|home| home.join(".openasip/opset/custom")), None),
    ];
    folders.into_iter().filter_map(|(path, anchor)| Some(Folder { path: path?, anchor, files: Vec::new() })).collect()
}

/// The `.opp` files of a folder, in order of name, but for the attribute files that macOS leaves in archives.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let paths = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"._")).map(|it| it.path());
    let mut files: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "opp") && path.is_file()).collect();
    files.sort();
    files
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl File {
    fn read(path: &Path, origin: Origin, warnings: &mut Diagnostics) -> Self {
        match Module::load(path) {
            Ok((module, found)) => {
                warnings.extend(found);
                Self::Read(module, origin)
            }
            Err(problems) => {
                let mut fault = problems.into_iter().find(Diagnostic::is_error).expect("loading fails with an error");
                fault.message = format!("{} is left out: {}", path.display(), fault.message);
                warnings.push(fault.clone().into_warning());
                Self::Faulty(fault, doubts::names_in_faulty(path))
            }
        }
    }
}

/// Where to look for operation sets, besides the folders that are always searched.
#[derive(Clone, Copy, Debug, Default)]
pub struct Search<'a> {
    /// Files that come first, in this order.
    pub files: &'a [PathBuf],
    /// The machine's file, whose folder is searched like the working folder.
    pub machine: Option<&'a Path>,
    /// Files of the search path to pass over, because the caller has newer contents for them.
    pub skipped: &'a [PathBuf],
}

impl Opset {
    /// The operations of `files`, then of the search path, then the shipped ones. See [`Search::load`].
    pub fn load(files: &[PathBuf]) -> Result<(Self, Diagnostics), Diagnostics> {
        Search { files, ..Search::default() }.load()
    }
}

impl Search<'_> {
    /// The folders of the search path, whether they exist or not, and the `.opp` files in them that are not skipped.
    pub fn places(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let folders = Vec::from_iter(search_path(self.machine).into_iter().map(|folder| folder.path));
        let mut seen: FxHashSet<_> = self.skipped.iter().map(|path| real(path)).collect();
        let files = folders.iter().flat_map(|folder| files_in(folder)).filter(|path| seen.insert(real(path))).collect();
        (folders, files)
    }

    /// The operations of the named files, then of the search path, then the shipped ones. The first definition of a name
    /// wins, unless it is [in doubt](Opset::doubt).
    ///
    /// A fault in a named file is an error. A faulty file on the search path is left out, with a warning.
    pub fn load(&self) -> Result<(Opset, Diagnostics), Diagnostics> {
        let (mut problems, mut named) = (Diagnostics::new(), Vec::new());
        let mut seen: FxHashSet<_> = self.skipped.iter().map(|path| real(path)).collect();
        for path in self.files.iter().filter(|path| seen.insert(real(path))) {
            if let Some((module, warnings)) = problems.collect(Module::load(path)) {
                problems.extend(warnings);
                named.push(module);
            }
        }
        let mut folders = search_path(self.machine);
        let installed: Vec<_> = folders.iter().filter(|it| it.anchor.is_none()).map(|it| real(&it.path)).collect();
        for folder in &mut folders {
            let origin = if installed.contains(&real(&folder.path)) { Origin::Chosen } else { Origin::Nearby };
            let paths = files_in(&folder.path).into_iter().filter(|path| seen.insert(real(path)));
            folder.files = paths.map(|path| File::read(&path, origin, &mut problems)).collect();
        }

        let mut doubts = doubts_of(&folders, self.machine);
        named.iter().rev().for_each(|module| doubts.put_in_front(module));
        let found = folders.into_iter().flat_map(|folder| folder.files).filter_map(|file| match file {
            File::Read(module, origin) => Some((module, origin)),
            File::Faulty(..) => None,
        });
        let modules = named.into_iter().map(|module| (module, Origin::Chosen)).chain(found).collect();
        problems.into_result(Opset::shipped().extended(modules, doubts))
    }
}

/// What one file has for a name: a definition, or its fault.
type Offer<'a> = Result<Place<'a>, &'a Diagnostic>;

fn doubts_of(folders: &[Folder], machine: Option<&Path>) -> Doubts {
    let mut doubts = Doubts::default();
    // For each name, the offers in order, each with the index of its folder.
    let mut offers: FxHashMap<String, Vec<(usize, Offer)>> = FxHashMap::default();
    for (rank, folder) in folders.iter().enumerate() {
        for file in &folder.files {
            match file {
                File::Read(module, _) => {
                    for (name, index, _) in module.definitions() {
                        offers.entry(name).or_default().push((rank, Ok((module, index))));
                    }
                }
                File::Faulty(fault, names) if names.is_empty() => doubts.illegible = Some(fault.clone()),
                File::Faulty(fault, names) => {
                    names.iter().for_each(|name| offers.entry(name.clone()).or_default().push((rank, Err(fault))));
                }
            }
        }
    }
    for (name, offers) in &offers {
        let (best, winner) = offers[0];
        // Neither the machine's folder nor the working folder outranks the other, or the result would depend on where
        // one stands.
        let mut ranks = offers.iter().map(|&(rank, _)| rank);
        let nearby = ranks.find(|&rank| folders[rank].anchor == Some(Anchor::WorkingFolder));
        let equal = nearby.filter(|_| folders[best].anchor == Some(Anchor::Machine));
        let mut rivals = offers[1..].iter().filter(|&&(rank, _)| rank == best || Some(rank) == equal);
        let error = match winner {
            Err(fault) => Some(doubts::lost_in(fault, name)),
            Ok(winner) => rivals.find_map(|&(_, rival)| match rival {
                Ok(rival) => doubts::differ(winner, rival).then(|| doubts::ambiguity(name, winner, rival)),
                Err(fault) => Some(doubts::lost_in(fault, name)),
            }),
        };
        doubts.errors.extend(error.map(|error| (name.to_owned(), error)));

        let overrides = Opset::shipped().find(name).is_some() || offers.iter().any(|it| folders[it.0].anchor.is_none());
        if let (Ok(winner), Some(machine), true) = (winner, machine, overrides && nearby == Some(best)) {
            doubts.warnings.insert(name.to_owned(), local_override(name, winner.0, machine));
        }
    }
    doubts
}

fn local_override(name: &str, module: &Module, machine: &Path) -> Diagnostic {
    let (file, machine) = (module.name(), machine.display());
    Diagnostic::warning("op-local", format!("{file} overrides {name} for {machine} only from this working folder"))
        .with_remedy(format!("move it beside the machine, or name it with `--opset {file}`"))
}
