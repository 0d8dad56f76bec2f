//! What filling may not do, although the simulator would give the same results.

use tram_osal::Opset;
use tram_schedule::{Filler, Region};
use tram_target::Target;

use crate::schedule;

/// How many instructions of a target that starts with a load go into delay slots that hold a later load.
fn copied(effects: &str) -> usize {
    let (mut machine, opset) = (tram_adf::shipped("wide").unwrap(), Opset::shipped());
    machine.units.iter_mut().filter_map(|unit| unit.control.as_mut()).for_each(|control| control.delay_slots = 12);
    let target = Target::new(&machine, &opset).unwrap();
    let code = |text: &str| schedule(&target, &Region::parse(text, &target).unwrap(), 0.0).unwrap();
    let mut tail = code(&format!(
        "value v3 immediate @1 within 0 1023
         v0 = LD32(4) on(LSU1)
         v1 = LD32(v0) on(LSU1)
         v4 = LD32(v1) on(LSU1)
         n3: v2 = LD32(v4) on(LSU1)
         n4: JUMP(v3)
         exit by n4 {effects} with $0=v2"
    ));
    let chain: String = (0..4).map(|step| format!("v{} = LD32(v{step}) on(LSU2)\n", step + 1)).collect();
    let head = code(&format!("entry $1=v0\n {chain} exit with $1=v4"));
    let filler = Filler::new(&target);
    filler.fill(&mut tail, 0, filler.head(&head))
}

#[test]
fn no_copied_load_passes_a_volatile_one() {
    let (plain, volatile) = (copied(""), copied("effects(n3)"));
    assert!(0 < volatile && volatile < plain, "{volatile} and {plain}");
}
