//! Corners of single passes that random programs do not reach.

use tram_osal::Opset;

use super::fold::Flags;
use super::points_to;
use tram_ir::{self as ir, Cfg, Footprint, Function, Module, Value};
use tram_target::Target;

pub(super) fn on_quad<T>(text: &str, test: impl FnOnce(Module, Target) -> T) -> T {
    let (machine, opset) = (tram_adf::shipped("quad").unwrap(), Opset::shipped());
    let module = ir::parse(text, &opset).unwrap();
    ir::verify(&module, &opset).unwrap();
    test(module, Target::new(&machine, &opset).unwrap())
}

pub(super) fn first_function(module: &Module) -> &Function {
    module.functions().next().unwrap().1
}

/// Whether a store through one argument and a load through another may meet, given the code that calls them.
fn may_meet(caller: &str) -> bool {
    let text = format!(
        "function @both
         block b0(v0, v1)
           ST32(v0, 1) access
           v2 = LD32(v1) access
           return (v2)
         data @a size 64
         data @b size 64
         function @count_up_to
         block b0(v0)
           jump b1(0)
         block b1(v1)
           v2 = ADD(v1, 1)
           v3 = EQ(v2, v0)
           branch if v3 b2() b1(v2)
         block b2()
           return (v2)
         function @caller
         block b0(v0)
           {caller}
           return ()"
    );
    on_quad(&text, |mut module, target| {
        points_to::run(&mut module, &target);
        let insts = &first_function(&module).blocks[Function::ENTRY].insts;
        let [store, load] =
            [0, 1].map(|at| Footprint::<()> { access: insts[at].access.unwrap(), ..Footprint::anywhere(at == 0) });
        store.conflicts_with(&load)
    })
}

#[test]
fn different_variables_stay_apart_beside_null_pointers() {
    assert!(!may_meet("call(@both, @a, @b) \n call(@both, 0, 0)"));
}

#[test]
fn pointers_to_different_variables_may_also_hold_one_fixed_address() {
    assert!(may_meet("call(@both, @a, @b) \n call(@both, 32768, 32768)"));
    assert!(may_meet("v1 = select(@a, 32768, v0) \n v2 = select(@b, 32768, v0) \n call(@both, v1, v2)"));
}

#[test]
fn distances_within_different_variables_may_index_one_fixed_buffer() {
    let indexed = "v1 = SUB(@a+8, @a) \n v2 = SUB(@b+8, @b) \n v3 = ADD(v1, 32768) \n v4 = ADD(v2, 32768)";
    assert!(may_meet(&format!("{indexed} \n call(@both, v3, v4)")));
}

#[test]
fn an_address_keeps_its_variable_through_a_routine_that_only_branches_on_it() {
    assert!(may_meet("v1 = call(@count_up_to, @a) \n v2 = LD32(@b) \n v3 = ADD(v1, v2) \n call(@both, v3, @a)"));
}

#[test]
fn a_test_that_may_be_guarded_gives_no_flag() {
    on_quad("function @f \n block b0(v0) \n v1 = EQ(v0, 5) \n return (v1)", |module, mut target| {
        let (function, test) = (first_function(&module), target.opset.find("EQ").unwrap());
        for traps in [false, true] {
            target.operations.get_mut(&test).unwrap().effects.traps = traps;
            assert_eq!(Flags::new(function, &Cfg::new(function), &target).contains(Value::new(1).into()), !traps);
        }
    });
}
