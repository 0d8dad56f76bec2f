//! Ends the processes that this one has started, and theirs.
//!
//! These are the ones that Ctrl-C would reach: a child in a process group of its own is left to the code that started
//! it. The group itself cannot be signalled, because it may hold the calling script and the rest of a pipeline.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use libc::pid_t;

/// How often a process is looked at while something waits for it.
pub(crate) const POLL: Duration = Duration::from_millis(20);

/// How long a child has to end before it is killed.
const PATIENCE: Duration = Duration::from_secs(3);

/// By default, all the descendants of this process.
#[derive(Default)]
pub struct Children {
    /// The one child that is meant, with its descendants.
    only: Option<pid_t>,
    asked: HashSet<pid_t>,
}

impl Children {
    pub(crate) fn from_one(child: &std::process::Child) -> Self {
        Self { only: Some(child.id() as pid_t), ..Self::default() }
    }

    /// Sends SIGTERM to each, once. Gives all that are still running.
    pub fn ask_to_end(&mut self) -> Vec<pid_t> {
        let running = descendants(self.only);
        running.iter().filter(|&&id| self.asked.insert(id)).for_each(|&id| send(id, libc::SIGTERM));
        running
    }

    /// Returns when they are gone.
    pub fn end(&mut self) {
        let started = Instant::now();
        while let running @ [_, ..] = self.ask_to_end().as_slice() {
            if started.elapsed() > PATIENCE {
                return running.iter().for_each(|&id| send(id, libc::SIGKILL));
            }
            std::thread::sleep(POLL);
        }
    }
}

fn send(id: pid_t, signal: libc::c_int) {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(id, signal) };
}

struct Process {
    id: pid_t,
    parent: pid_t,
    group: pid_t,
}

impl Process {
    /// None if it has ended.
    fn read(id: pid_t) -> Option<Self> {
        let status = fs::read(format!("/proc/{id}/stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        // The fields follow the program's name, which is in brackets and may hold anything.
        let mut fields = status.rsplit_once(')')?.1.split_whitespace();
        fields.next().filter(|state| *state != "Z")?;
        Some(Self { id, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
    }
}

fn descendants(only: Option<pid_t>) -> Vec<pid_t> {
    let Some(own) = Process::read(std::process::id() as pid_t) else { return Vec::new() };
    let ids = fs::read_dir("/proc").into_iter().flatten().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    let group: Vec<_> = ids.filter_map(Process::read).filter(|process| process.group == own.group).collect();
    let (mut found, mut parents) = (Vec::new(), vec![own.id]);
    while let Some(parent) = parents.pop() {
        let is_meant = |child: &&Process| parent != own.id || only.is_none_or(|only| only == child.id);
        for child in group.iter().filter(|process| process.parent == parent).filter(is_meant) {
            found.push(child.id);
            parents.push(child.id);
        }
    }
    found
}
