//! Each file in `tests/regions/` is a region, and for each of its machines the checked schedule or why it is refused.

use tram_osal::Opset;
use tram_schedule::{Checker, Region};
use tram_target::Target;

use crate::{schedule, spill_slots};

/// Enough for the search to settle on regions of this size.
const EFFORT: f32 = 100.0;

fn outcome(text: &str, target: &Target) -> String {
    let region = match Region::parse(text, target) {
        Ok(region) => region,
        Err(cause) => return format!("error: {cause}"),
    };
    let printed = region.text(target);
    assert_eq!(Region::parse(&printed, target).map(|again| again.text(target)), Ok(printed));

    let Some(code) = schedule(target, &region, EFFORT) else { return "too few registers".into() };
    match Checker::new(target).check(&region, &code, &spill_slots(&code)) {
        Ok(()) => code.text(target),
        Err(flaw) => panic!("{flaw}\n\n{text}\n{}", code.text(target)),
    }
}

#[test]
fn regions_are_scheduled_as_their_files_say() {
    let (folder, opset) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/regions"), Opset::shipped());
    tram_filetest::run(folder, |text, machine| outcome(text, &Target::new(machine, &opset).unwrap()));
}
