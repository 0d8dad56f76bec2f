//! Removing unused connections. It takes a compilation, and so happens in the background.

use std::sync::Arc;

use egui::Context;
use tram_adf::Machine;

use super::Designer;
use crate::document::Design;
use crate::job::Job;
use crate::view_context::change;
use crate::widgets::{Tone, cause_and_remedy};

/// The design that is being pruned, and the work on it.
pub(super) struct Pruning(Design, Option<Job<Machine>>);

fn connections(machine: &Machine) -> usize {
    machine.sockets.iter().map(|socket| socket.connections.len()).sum()
}

impl Designer {
    pub(super) fn start_pruning(&mut self, context: &Context) {
        let Some(run) = self.runner.outcome_for(self.document.design()).cloned() else { return };
        let design = run.design.clone();
        let job = Job::spawn(context, move |_| {
            let (machine, opset) = (&run.design.machine, &run.opset);
            let options = run.launch.options(machine, opset);
            let pruned =
                options.and_then(|it| tram_explore::edit::prune(machine, opset, &it, &run.profile.connections));
            pruned.map_err(|problems| problems.iter().take(1).map(cause_and_remedy).collect())
        });
        self.pruning = Some(Pruning(design, Some(job)));
    }

    /// Any other edit cancels it.
    pub(super) fn follow_pruning(&mut self) {
        self.pruning.take_if(|Pruning(design, _)| design != self.document.design());
        let Some(result) = self.pruning.as_mut().and_then(|Pruning(_, job)| Job::finished(job)) else { return };
        self.pruning = None;
        match result {
            Ok(machine) => {
                let (before, after) = (connections(self.machine()), connections(&machine));
                self.edit("remove unused connections", change(|design| design.machine = Arc::new(machine)), false);
                self.notice.get_or_insert((Tone::Good, format!("Removed {} of {before} connections", before - after)));
            }
            Err(cause) => self.notice = Some((Tone::Bad, format!("Not changed: {cause}"))),
        }
    }
}
