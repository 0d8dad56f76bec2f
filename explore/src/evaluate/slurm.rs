//! Runs a round of jobs as Slurm job arrays, and takes them out of the queue when the search stops.
//!
//! A site limits the size of an array, and the jobs that a user may have queued, in several places that no one
//! command reports. So the limits are learnt from what `sbatch` refuses.

use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tram_support::Diagnostic;

use super::job::{Job, POLL};
use super::launch::{Launcher, scratch, spawn, text};
use crate::Monitor;

/// How long a search that has stopped waits for `sbatch` to tell what it has submitted.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs the jobs in arrays of at most `array_size`, which is lowered until the site accepts it.
pub(super) fn run(
    launcher: &Launcher,
    jobs: &[PathBuf],
    array_size: &mut usize,
    mut log: &File,
    stop: &Monitor,
) -> Result<(), Diagnostic> {
    let mut arrays = Vec::new();
    let submitted = submit_all(launcher, jobs, array_size, &mut arrays, stop);
    let is_awaited = |array: &mut Array| !array.has_ended() && !array.has_results();
    while submitted.is_ok() && arrays.iter_mut().any(is_awaited) && !stop.is_cancelled() {
        std::thread::sleep(POLL);
    }
    let cancelled: Vec<_> = arrays.iter_mut().map(|array| array.end(launcher)).collect();
    arrays.iter().for_each(|array| drop(writeln!(log, "{}", text(&array.errors))));
    cancelled.into_iter().collect::<Result<(), _>>().and(submitted)
}

/// A refusal that is not about a limit ends the submitting. Its array is kept for its message.
fn submit_all<'a>(
    launcher: &Launcher,
    mut jobs: &'a [PathBuf],
    array_size: &mut usize,
    arrays: &mut Vec<Array<'a>>,
    stop: &Monitor,
) -> Result<(), Diagnostic> {
    while !jobs.is_empty() && !stop.is_cancelled() {
        let (batch, rest) = jobs.split_at(jobs.len().min(*array_size));
        let queued_before = queued(arrays);
        let mut array = Array::submit(launcher, batch)?;
        let Some(refusal) = array.refusal(stop) else {
            arrays.push(array);
            jobs = rest;
            continue;
        };
        let is_queue_full = refusal.contains("limit");
        if is_queue_full && queued_before > 0 {
            while queued(arrays) >= queued_before && !stop.is_cancelled() {
                std::thread::sleep(POLL);
            }
        } else if (is_queue_full || refusal.contains("array")) && batch.len() > 1 {
            *array_size = batch.len() / 2;
        } else {
            arrays.push(array);
            break;
        }
    }
    Ok(())
}

/// How many arrays may still count against the site's limit.
fn queued(arrays: &mut [Array]) -> usize {
    arrays.iter_mut().map(|array| usize::from(!array.has_ended())).sum()
}

/// One `sbatch --wait`.
struct Array<'a> {
    jobs: &'a [PathBuf],
    sbatch: Child,
    output: File,
    errors: File,
}

impl<'a> Array<'a> {
    fn submit(launcher: &Launcher, jobs: &'a [PathBuf]) -> Result<Self, Diagnostic> {
        let mut sbatch = Command::new("sbatch");
        sbatch.args(["--parsable", "--wait", "--job-name=tram", &format!("--array=0-{}", jobs.len() - 1)]);
        // Slurm writes what a job prints to its working folder.
        sbatch.args(jobs[0].parent().into_iter().flat_map(|folder| ["--chdir".as_ref(), folder]));
        sbatch.args(launcher.options.iter().filter_map(|option| without_quiet(option)));
        let (output, errors) = (scratch(b"")?, scratch(b"")?);
        // In a group of its own, Ctrl-C cannot end it between submitting the array and telling its id.
        let sbatch = spawn(sbatch.process_group(0), &array_script(&launcher.tram, jobs), &output, &errors)?;
        Ok(Self { jobs, sbatch, output, errors })
    }

    /// Waits for the controller's answer. Gives the message of a refusal, in lower case.
    fn refusal(&mut self, stop: &Monitor) -> Option<String> {
        while self.id().is_none() && !stop.is_cancelled() && !self.has_results() {
            if let Ok(Some(status)) = self.sbatch.try_wait() {
                return (!status.success() && self.id().is_none()).then(|| text(&self.errors).to_lowercase());
            }
            std::thread::sleep(POLL);
        }
        None
    }

    /// The job's id, and the cluster if `sbatch` names it. A site's filter may print other lines.
    fn id(&self) -> Option<(String, Option<String>)> {
        text(&self.output).lines().find_map(|line| {
            let (id, cluster) = line.trim().split_once(';').map_or((line.trim(), None), |(id, it)| (id, Some(it)));
            id.parse::<u64>().ok().map(|_| (id.into(), cluster.map(String::from)))
        })
    }

    fn has_ended(&mut self) -> bool {
        !matches!(self.sbatch.try_wait(), Ok(None))
    }

    /// `sbatch` itself asks the controller ever more seldom, and would notice the end late.
    fn has_results(&self) -> bool {
        self.jobs.iter().all(|job| Job::result_path(job).exists())
    }

    /// Cancels the array unless it has run its course, and ends `sbatch`.
    fn end(&mut self, launcher: &Launcher) -> Result<(), Diagnostic> {
        let started = Instant::now();
        while self.id().is_none() && !self.has_ended() && !self.has_results() && started.elapsed() < PATIENCE {
            std::thread::sleep(POLL);
        }
        // If a signal has ended `sbatch`, the array is still there.
        let has_left_queue = self.sbatch.try_wait().is_ok_and(|status| status.is_some_and(|it| it.signal().is_none()));
        let cancelled = if has_left_queue || self.has_results() { Ok(()) } else { self.cancel(launcher) };
        if !self.has_ended() {
            // SAFETY: the call touches no memory, and the group is still the child's, which has not been waited for.
            unsafe { libc::killpg(self.sbatch.id() as libc::pid_t, libc::SIGTERM) };
            let _ = self.sbatch.wait();
        }
        cancelled
    }

    fn cancel(&self, launcher: &Launcher) -> Result<(), Diagnostic> {
        let failure = |cause: String| {
            Diagnostic::error(Launcher::STILL_QUEUED, format!("a job array may still be in Slurm's queue: {cause}"))
                .with_remedy("look for it with `squeue --me`, and end it with `scancel`")
        };
        let (id, cluster) = self.id().ok_or_else(|| failure("sbatch has not told its id".into()))?;
        let cluster = cluster.or_else(|| named_cluster(&launcher.options, |name| std::env::var(name).ok()));
        if let Some(several) = cluster.as_ref().filter(|name| name.contains(',') || *name == "all") {
            return Err(failure(format!("sbatch has not told which cluster of `{several}` has job {id}")));
        }
        let mut scancel = Command::new("scancel");
        scancel.args(cluster.iter().flat_map(|name| ["-M", name])).arg(&id).process_group(0);
        // These would restrict it to other jobs, or make it ask.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"SCANCEL_")) {
            scancel.env_remove(name);
        }
        let said = scratch(b"")?;
        let status = spawn(&mut scancel, b"", &said, &said).map_err(|error| failure(error.message))?.wait();
        if status.is_ok_and(|status| status.success()) {
            return Ok(());
        }
        Err(failure(format!("scancel failed for job {id}\n{}", text(&said)).trim_end().into()))
    }
}

/// The script of a job array, whose task *n* evaluates job *n*.
fn array_script(tram: &Path, jobs: &[PathBuf]) -> Vec<u8> {
    let quote = |path: &Path| shlex::bytes::try_quote(path.as_os_str().as_bytes()).unwrap_or_default().into_owned();
    let list = jobs.iter().map(|job| quote(job)).collect::<Vec<_>>().join(&b' ');
    let pieces: [&[u8]; 5] =
        [b"#!/bin/sh\nset -- ", &list, b"\nshift \"$SLURM_ARRAY_TASK_ID\"\nexec ", &quote(tram), b" evaluate \"$1\"\n"];
    pieces.concat()
}

/// A word such as `-vMname` as its letters that take no value, and the rest.
fn short_options(word: &str) -> Option<(&str, &str)> {
    let letters = word.strip_prefix('-').filter(|letters| !letters.starts_with('-'))?;
    Some(letters.split_at(letters.find(|letter| !"HOQWsv".contains(letter)).unwrap_or(letters.len())))
}

/// An option without `-Q`, with which `sbatch` would not tell the id.
fn without_quiet(word: &str) -> Option<String> {
    match short_options(word) {
        Some((flags, rest)) if flags.contains('Q') => {
            Some(format!("-{}{rest}", flags.replace('Q', ""))).filter(|word| word != "-")
        }
        _ => (word.len() < "--qu".len() || !"--quiet".starts_with(word)).then(|| word.into()),
    }
}

/// The clusters that `sbatch` is told to choose from. The last option wins, and any option over the environment.
fn named_cluster(options: &[String], variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let value = |(index, word): (usize, &String)| {
        let attached = match word.split_once('=').unwrap_or((word, "")) {
            ("--clusters" | "--cluster", attached) => attached,
            _ => short_options(word)?.1.strip_prefix('M')?,
        };
        if attached.is_empty() { options.get(index + 1).cloned() } else { Some(attached.into()) }
    };
    let inherited =
        || ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"].into_iter().filter_map(&variable).find(|it| !it.is_empty());
    options.iter().enumerate().rev().find_map(value).or_else(inherited)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_of_an_array_gets_its_path_as_it_is() {
        let jobs = ["plain", "it's $HOME; `id` \"*\"\nmore"].map(PathBuf::from);
        let (script, output) = (array_script("echo".as_ref(), &jobs), scratch(b"").unwrap());
        spawn(Command::new("sh").env("SLURM_ARRAY_TASK_ID", "1"), &script, &output, &output).unwrap().wait().unwrap();
        assert_eq!(text(&output), format!("evaluate {}", jobs[1].display()));
    }

    #[test]
    fn the_cluster_is_found_in_every_spelling() {
        let variable = |name: &str| (name == "SBATCH_CLUSTERS").then(|| "inherited".into());
        let cluster = |options: &str| named_cluster(&shlex::split(options).unwrap(), variable).unwrap();
        for options in ["-M b", "-Mb", "-vM b", "--clusters=b", "--clusters b", "--cluster=b", "-M a -p x -M b"] {
            assert_eq!(cluster(options), "b", "{options}");
        }
        assert_eq!(cluster("-pMain --cluster-constraint=x"), "inherited");
    }

    #[test]
    fn sbatch_is_never_quiet() {
        let words = ["-Q", "--quiet", "--qui", "-vQ", "-QMb", "-pQ", "--qos=x", "Q"].map(without_quiet);
        assert_eq!(words.into_iter().flatten().collect::<Vec<_>>(), ["-v", "-Mb", "-pQ", "--qos=x", "Q"]);
    }
}
