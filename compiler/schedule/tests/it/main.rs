//! Tests of the scheduler and its checker, on regions alone.

mod damage;
mod files;
mod filling;
mod flaws;
mod random;
mod rig;
mod transfers;

use tram_schedule::{Code, Region, Setting};
use tram_target::Target;

/// Spill slots lie from here on.
const SPILLS: u32 = 512;

fn slot_address(slot: usize) -> u32 {
    SPILLS + 4 * slot as u32
}

fn spill_slots(code: &Code) -> Vec<u32> {
    (0..code.spill_slots).map(slot_address).collect()
}

fn schedule(target: &Target, region: &Region, effort: f32) -> Option<Code> {
    tram_schedule::schedule(target, region, Setting { slot_address: &slot_address, headroom: 0, effort })
}
