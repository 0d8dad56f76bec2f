//! What a search's folder says of its task, and whether the results there hold for the task at hand.

use std::fs::{self, File};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tram_adf::Machine;
use tram_support::{CacheKey, Diagnostic};

use crate::evaluate::{Outcome, Profile, Workload};
use crate::{Job, Task, stored};

pub(crate) const STATE: &str = "search.json";
pub(super) const EVALUATIONS: &str = "evaluations";

/// The contents of `search.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    /// A hash of the machine, the operation sets and what the programs do. Those of different tasks must not meet in
    /// one front.
    task: String,
    /// A hash of the programs' files and options.
    #[serde(default)]
    sources: Option<String>,
    /// A hash of what the compiler made of them for the machine at the start.
    #[serde(default)]
    code: Option<String>,
    /// Machines lack results because the compiler has changed. They get them before the front is written again.
    #[serde(default)]
    pub is_remeasuring: bool,
    pub seconds: f64,
}

impl State {
    /// The state of a search that starts or resumes in the folder. Results of another compiler are set aside.
    pub(super) fn resume(folder: &Path, task: &Task, workload: &Workload, start: &Profile) -> Result<Self, Diagnostic> {
        let identity = |machine: &Machine, workload: &Workload| {
            workload.identify(CacheKey::new().with(machine.to_xml())).to_string()
        };
        let mut state = Self {
            task: identity(&task.machine, workload),
            sources: Some(workload.sources_hash()),
            code: Some(start.code_hash(&task.opset)),
            is_remeasuring: false,
            seconds: 0.0,
        };
        let (path, evaluations) = (folder.join(STATE), folder.join(EVALUATIONS));
        if !path.exists() && !evaluations.exists() {
            return Ok(state);
        }
        let refusal = || {
            let message = format!("{} holds a search for another machine, program or options", folder.display());
            Diagnostic::error("explore-folder", message).with_remedy("choose another folder, or delete this one")
        };
        let earlier: Self = path.exists().then(|| stored::read(&path)).transpose()?.ok_or_else(refusal)?;

        // A hash holds only within one release, and the first evaluation says the same in full.
        let first_path = evaluations.join("0000.job.json");
        let first = Job::load(&first_path).ok();
        // A set that has turned up beside the machine makes it no other search, but may change any result.
        let is_same_task = earlier.task == state.task;
        let gained = first.as_ref().filter(|_| !is_same_task).and_then(|job| job.workload.with_sets_gained(workload));
        let is_first = |job: &Job| {
            job.design().is_ok_and(|(it, _)| identity(&it, gained.as_ref().unwrap_or(&job.workload)) == state.task)
        };
        if !is_same_task && !first.as_ref().is_some_and(is_first) {
            return Err(refusal());
        }
        let results_hold = match &earlier.code {
            Some(_) if earlier.code == state.code => true,
            Some(_) if earlier.sources != state.sources => return Err(refusal()),
            Some(_) => false,
            // Without the hashes, the figures stand for the sources and the compiler.
            None => {
                let result = stored::read(&Job::result_path(&first_path));
                matches!(result, Ok(Outcome::Passed { figures, .. }) if figures == start.figures)
                    && first.is_some_and(|job| job.workload.options() == workload.options())
            }
        };
        let results_hold = results_hold && gained.is_none();
        if !results_hold {
            set_results_aside(&evaluations).map_err(|error| Diagnostic::io("write in", &evaluations, &error))?;
        }
        (state.seconds, state.is_remeasuring) = (earlier.seconds, earlier.is_remeasuring || !results_hold);
        Ok(state)
    }

    pub(super) fn save(&self, folder: &Path) -> Result<(), Diagnostic> {
        stored::write(&folder.join(STATE), self)
    }
}

/// Moves the result files to a new subfolder, `superseded-N`.
fn set_results_aside(evaluations: &Path) -> std::io::Result<()> {
    let mut names = (1..).map(|number| evaluations.join(format!("superseded-{number}")));
    let aside = names.find(|path| !path.exists()).expect("the names are endless");
    fs::create_dir_all(&aside)?;
    for entry in fs::read_dir(evaluations)?.collect::<Result<Vec<_>, _>>()? {
        if entry.file_name().to_string_lossy().ends_with(".result.json") {
            fs::rename(entry.path(), aside.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Keeps a second search out of the folder, until the file is dropped or the process ends.
pub(super) fn lock(folder: &Path) -> Result<File, Diagnostic> {
    stored::create_folder(folder)?;
    let path = folder.join(".lock");
    let file = File::options().create(true).append(true).open(&path);
    let file = file.map_err(|error| Diagnostic::io("write", &path, &error))?;
    // Some network file systems have no locks, which is no reason not to search.
    if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
        let error = Diagnostic::error("explore-folder", format!("another search is running in {}", folder.display()));
        return Err(error.with_remedy("wait for it, or choose another folder"));
    }
    Ok(file)
}
