//! Corners of the loop passes that random programs do not reach.

use tram_ir::BlockId;

use super::hardware::is_sure_to_end;
use super::simple::SimpleLoop;
use crate::passes::tests::{first_function, on_quad};

/// Whether a loop that prints, and steps by 4 until it meets the bound `v1` that this code makes, is sure to end.
fn ends_at(bound: &str) -> bool {
    let text = format!(
        "function @f
         block b0(v0, v5)
           {bound}
           jump b1(v0)
         block b1(v2)
           requested STDOUT(v2)
           v3 = ADD(v2, 4)
           v4 = EQ(v3, v1)
           branch unless v4 b1(v3) b2()
         block b2()
           return ()"
    );
    on_quad(&text, |module, target| {
        let function = first_function(&module);
        is_sure_to_end(function, &SimpleLoop::new(function, BlockId::new(1), &target).unwrap(), &target)
    })
}

#[test]
fn a_loop_with_output_ends_only_if_its_counter_meets_its_bound() {
    assert!(ends_at("v1 = ADD(v0, 40)") && ends_at("v6 = SHL(v5, 2) \n v1 = ADD(v6, v0)"));
    assert!(
        !ends_at("v1 = ADD(v0, 42)") && !ends_at("v6 = SHL(v5, 1) \n v1 = ADD(v6, v0)") && !ends_at("v1 = copy(v5)")
    );
}
