//! What two designs differ in: their parts, their figures, and the cycles of each hot loop.

mod differences;
mod hot_loop;
mod loops;

use tram_compiler::Compiled;
use tram_hdl_gen::Estimate;
use tram_sim::{Profile, Simulator, Statistics};

pub use differences::{Difference, differences};
pub use hot_loop::HotLoop;
pub(crate) use hot_loop::TIGHT;
pub(crate) use loops::Breakdown;
pub use loops::Site;

/// A loop is compared if it has this share of the cycles on either design.
const LEAST_SHARE: f64 = 0.01;

/// What a program did on a design. The cycles are measured, and the clock and the area are estimated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// Those of the run.
    pub cycles: u64,
    /// The size of the program, in instruction words.
    pub instructions: u64,
    /// The hardware.
    pub estimate: Estimate,
    /// The size of the program in the instruction memory.
    pub code_bytes: u64,
    pub(crate) breakdown: Breakdown,
}

impl Measurement {
    /// Of the run so far, whose statistics and profile these are.
    pub fn new(
        compiled: &Compiled,
        simulator: &Simulator,
        statistics: &Statistics,
        profile: &Profile,
        estimate: Estimate,
    ) -> Self {
        let &Statistics { cycles, instructions, code_bytes, .. } = statistics;
        Self {
            cycles,
            instructions,
            estimate,
            code_bytes,
            breakdown: Breakdown::new(compiled, &simulator.call_graph(), &profile.instructions),
        }
    }

    /// The clock.
    pub fn megahertz(&self) -> f64 {
        self.estimate.total.megahertz()
    }

    /// The time of the run.
    pub fn microseconds(&self) -> f64 {
        self.estimate.total.microseconds(self.cycles)
    }

    /// The LUTs, the DSP blocks and the program's memory as one weight, for choosing among edits. It is never shown.
    pub(crate) fn area(&self) -> u32 {
        self.estimate.total.area(self.code_bytes)
    }

    /// Its loops, and the functions that have work outside any loop, the costliest first. No cycle counts twice.
    pub fn loops(&self) -> Vec<HotLoop> {
        let mut loops = self.breakdown.divide(&loops::merged(self.breakdown.sites()));
        loops.sort_by_key(|it| std::cmp::Reverse(it.cycles));
        loops
    }

    /// The hot loops of two runs of one program, each as it fared in this and in the other.
    ///
    /// A loop that only one design has kept as a loop is still measured on both, by the cycles of its lines.
    pub fn loops_beside(&self, other: &Self) -> Vec<[HotLoop; 2]> {
        let sites = loops::merged(self.breakdown.sites().chain(other.breakdown.sites()));
        let pairs = self.breakdown.divide(&sites).into_iter().zip(other.breakdown.divide(&sites));
        let heat = |[own, others]: &[HotLoop; 2]| self.share(own.cycles).max(other.share(others.cycles));
        let mut pairs: Vec<_> = pairs.map(Into::into).filter(|pair| heat(pair) >= LEAST_SHARE).collect();
        pairs.sort_by(|a, b| heat(b).total_cmp(&heat(a)));
        pairs
    }

    /// What some of the [`loops`](Self::loops) of another run took in this one.
    pub(crate) fn cycles_of(&self, loops: &[HotLoop], other: &Self) -> Vec<u64> {
        let all = self.breakdown.divide(&loops::merged(other.breakdown.sites()));
        loops.iter().map(|wanted| all.iter().find(|it| it.site == wanted.site).map_or(0, |it| it.cycles)).collect()
    }

    /// What part of the run so many cycles are.
    pub fn share(&self, cycles: u64) -> f64 {
        cycles as f64 / self.cycles.max(1) as f64
    }
}
