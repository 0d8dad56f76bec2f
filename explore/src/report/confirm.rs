//! Confirms the estimates of the front by placing and routing some of its machines.

use std::path::Path;

use rayon::prelude::*;
use tram_adf::Machine;
use tram_hdl_gen::{Additions, Fit, FitOptions, Processor, design_folder};
use tram_osal::Module;
use tram_support::{Diagnostic, Diagnostics};

use super::{Exploration, Point};
use crate::{Figures, Task};

impl Point {
    /// A machine of the front and its custom operations, from the search's folder.
    pub fn load(&self, folder: &Path) -> Result<(Machine, Module), Diagnostics> {
        let missing = || Diagnostic::error("explore-file", format!("machine {} is not on the front", self.number));
        let machine = Machine::load(folder.join(self.adf.as_ref().ok_or_else(missing)?))?.0;
        let operations = self.opp.as_ref().map(|file| Module::load(folder.join(file))).transpose()?;
        Ok((machine, operations.map_or_else(|| Module::new("suggested"), |(module, _)| module)))
    }
}

impl Exploration {
    /// Fits up to `count` machines, spread evenly from the fastest of the front to its smallest. Each gets a folder
    /// `fits/N` within the search's.
    pub fn confirm(
        &self,
        task: &Task,
        folder: &Path,
        count: usize,
        options: FitOptions,
        force: bool,
    ) -> Vec<(&Point, Figures, Result<Fit, Diagnostics>)> {
        let front = self.front();
        let (count, last) = (count.min(front.len()), front.len().saturating_sub(1));
        let fit = |point: &Point| {
            let (machine, operations) = point.load(folder)?;
            let opset = task.opset.with_module(operations);
            let mut output =
                design_folder(folder.join(format!("fits/{:04}", point.number)))?.forced(force).sparing(&task.inputs);
            Ok(Processor::new(&machine, &opset, Additions::default())?.fit(options, &mut output, |_| {})?.0)
        };
        let chosen = (0..count).into_par_iter().rev().map(|step| front[last - step * last / (count - 1).max(1)]);
        chosen.map(|(point, figures)| (point, figures, fit(point))).collect()
    }
}
