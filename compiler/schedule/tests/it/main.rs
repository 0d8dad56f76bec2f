//! Tests of the scheduler and its checker, on regions alone.

mod damage;
mod files;
mod filling;
mod flaws;
mod random;
mod rig;
mod transfers;
mod vectors;

use tram_schedule::{Code, Region, Setting, SpillSlot};
use tram_target::{ClassId, Target};

/// Spill slots of words lie from here on, and those of a class of up to 128 bits from the next.
const SPILLS: [u32; 2] = [512, 1024];

fn slot_address(class: ClassId, slot: usize) -> u32 {
    SPILLS[class.index()] + [4, 16][class.index()] * slot as u32
}

fn spill_slots(code: &Code) -> Vec<SpillSlot> {
    code.slots(slot_address)
}

fn schedule(target: &Target, region: &Region, effort: f32) -> Option<Code> {
    tram_schedule::schedule(target, region, Setting { slot_address: &slot_address, headroom: 0, effort })
}
