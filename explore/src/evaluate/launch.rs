//! Hands a round of jobs to whatever runs them. Results come back as files alone.

use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rayon::prelude::*;
use tram_support::Diagnostic;

use super::job::{Job, POLL};
use super::slurm;
use crate::Monitor;

/// What runs the evaluations. The default is threads of this process.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launcher {
    engine: Engine,
    /// The engine's own options.
    pub(super) options: Vec<String>,
    pub(super) tram: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Engine {
    #[default]
    Threads,
    Local,
    Parallel,
    Slurm,
}

impl Launcher {
    /// Whether the jobs run here, without GNU Parallel or SLURM.
    pub fn is_local(&self) -> bool {
        matches!(self.engine, Engine::Threads | Engine::Local)
    }

    /// The code of the error for jobs that could not be cancelled.
    pub const STILL_QUEUED: &str = "launcher-cancel";

    /// Reads `local`, `parallel` or `slurm`. Options for GNU parallel or `sbatch` may follow, quoted as in a shell.
    /// Each evaluation is a command of the binary `tram`, which every node must have at that path.
    pub fn parse(text: &str, tram: PathBuf) -> Result<Self, Diagnostic> {
        let words = shlex::split(text).unwrap_or_default();
        let (engine, options) = match words.split_first().map(|(name, options)| (name.as_str(), options)) {
            Some(("local", options @ [])) => (Engine::Local, options),
            Some(("parallel", options)) => (Engine::Parallel, options),
            Some(("slurm", options)) => (Engine::Slurm, options),
            _ => {
                return Err(Diagnostic::error("launcher", format!("`{text}` is not a launcher"))
                    .with_remedy("write local, 'parallel [OPTION…]' or 'slurm [OPTION…]', and close every quote"));
            }
        };
        Ok(Self { engine, options: options.to_vec(), tram })
    }

    /// Runs the jobs in these files, `width` at a time if that is up to tram, until all have ended or `stop` is
    /// cancelled. Gives what they printed. `array_size` keeps what is learnt of Slurm's limits from round to round.
    pub(super) fn run(
        &self,
        jobs: &[PathBuf],
        width: usize,
        array_size: &mut usize,
        stop: &Monitor,
    ) -> Result<String, Diagnostic> {
        let log = scratch(b"")?;
        let each = |run: &(dyn Fn(&PathBuf) -> Result<(), Diagnostic> + Sync)| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(width.min(jobs.len())).build();
            let pool = pool.map_err(|error| Diagnostic::error("launcher", format!("cannot start threads: {error}")))?;
            pool.install(|| jobs.iter().par_bridge().filter(|_| !stop.is_cancelled()).try_for_each(run))
        };
        match self.engine {
            Engine::Threads => each(&|job| Job::load(job)?.run(&Job::result_path(job), stop))?,
            Engine::Local => each(&|job| {
                let child = spawn(Command::new(&self.tram).arg("evaluate").arg(job), b"", &log, &log)?;
                wait(child, || stop.is_cancelled());
                Ok(())
            })?,
            Engine::Parallel => {
                let mut parallel = Command::new("parallel");
                parallel.args(["--null", "--quote"]).args(&self.options).arg(&self.tram).arg("evaluate");
                let list: Vec<u8> = jobs.iter().flat_map(|job| [job.as_os_str().as_bytes(), b"\0"].concat()).collect();
                wait(spawn(&mut parallel, &list, &log, &log)?, || stop.is_cancelled());
            }
            Engine::Slurm => slurm::run(self, jobs, array_size, &log, stop)?,
        }
        Ok(text(&log))
    }
}

pub(super) fn spawn(command: &mut Command, input: &[u8], output: &File, errors: &File) -> Result<Child, Diagnostic> {
    let stream = |file: &File| file.try_clone().map_or(Stdio::null(), Stdio::from);
    command.stdin(scratch(input)?).stdout(stream(output)).stderr(stream(errors)).spawn().map_err(|error| {
        Diagnostic::error("launcher", format!("cannot run {}: {error}", command.get_program().display()))
            .with_remedy("install it, or choose another launcher")
    })
}

/// Waits for the child to end, which it is asked to once `is_needless`.
fn wait(mut child: Child, is_needless: impl Fn() -> bool) {
    while let Ok(None) = child.try_wait() {
        if is_needless() {
            // Unlike `Child::kill`, this lets GNU parallel end its jobs.
            // SAFETY: the call touches no memory, and the id is still the child's, which has not been waited for.
            unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
            let _ = child.wait();
            return;
        }
        std::thread::sleep(POLL);
    }
}

/// A file stands in for each pipe, which would fill up or break.
pub(super) fn scratch(contents: &[u8]) -> Result<File, Diagnostic> {
    let fill = |mut file: File| file.write_all(contents).and_then(|()| file.rewind()).map(|()| file);
    tempfile::tempfile().and_then(fill).map_err(|error| Diagnostic::io("write in", &std::env::temp_dir(), &error))
}

/// What has been written so far. It leaves the position alone, which a running child shares.
pub(super) fn text(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().map_or(0, |metadata| metadata.len() as usize)];
    let _ = file.read_exact_at(&mut bytes, 0);
    String::from_utf8_lossy(&bytes).trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launcher_is_an_engine_with_options() {
        let launcher = Launcher::parse("slurm -p 'long jobs'", "tram".into()).unwrap();
        assert_eq!((launcher.engine, launcher.options), (Engine::Slurm, vec!["-p".into(), "long jobs".into()]));
        for wrong in ["", "qsub", "local -j2", "parallel 'open"] {
            assert_eq!(Launcher::parse(wrong, "tram".into()).unwrap_err().code, "launcher");
        }
    }
}
