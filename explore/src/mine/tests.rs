use std::sync::LazyLock;

use tram_ir as ir;
use tram_osal::Samples;
use tram_select::BlockContext;

use super::*;

static QUAD: LazyLock<(Machine, Opset)> = LazyLock::new(|| (tram_adf::shipped("quad").unwrap(), Opset::shipped()));
const RUNS: u64 = 1000;
const ANY: Strategy =
    Strategy { path: 0.0, size: 0.0, thrift: 1.0, outputs: 2, latency: 5, memory: true, recomputes: true };

/// One function, each of whose blocks runs a thousand times. Semicolons end lines.
fn profiled(blocks: &str) -> Profiled {
    let module = ir::parse(&format!("function @f values 99\n{}", blocks.replace(';', "\n")), &QUAD.1).unwrap();
    let (symbol, function) = module.functions().next().unwrap();
    let counts = function.blocks.indices().map(|block| ((symbol, block), RUNS)).collect();
    Profiled { module, counts }
}

/// One block. `body` reads v0 to v5.
pub fn mine_with(body: &str, results: &str, limits: Limits, known: &[Operation]) -> Mine<'static> {
    let program = profiled(&format!("block b0(v0, v1, v2, v3, v4, v5) frequency 1; {body}; return ({results})"));
    Mine::new(&[program], &QUAD.0, &QUAD.1, &limits, known).unwrap()
}

fn mine(body: &str, results: &str) -> Mine<'static> {
    mine_with(body, results, Limits::default(), &[])
}

fn formulas<'a>(mine: &'a Mine) -> Vec<&'a str> {
    let mut all: Vec<_> = mine.candidates.iter().map(|it| it.operation.description.as_str()).collect();
    all.sort_unstable();
    all
}

fn find<'a>(mine: &'a Mine, formula: &str) -> &'a Candidate {
    let found = mine.candidates.iter().find(|it| it.operation.description == formula);
    found.unwrap_or_else(|| panic!("no {formula} among {:#?}", formulas(mine)))
}

#[test]
fn every_cone_within_the_inputs_is_found() {
    let body = "v6 = XOR(v0, v1); v7 = ADD(v6, v2); v8 = AND(v7, v3); v9 = SUB(v8, v4)";
    let three = mine_with(body, "v9", Limits { inputs: 3, ..Limits::default() }, &[]);
    assert_eq!(formulas(&three), ["add(xor(a, b), c)", "and(add(a, b), c)", "sub(and(a, b), c)"]);
    assert_eq!(formulas(&mine(body, "v9")).len(), 5);
}

#[test]
fn the_dag_computes_what_the_code_does() {
    let body = "v6 = SUB(v0, v1); v7 = SHR(v6, 3); v8 = GT(v7, -5); v9 = select(v7, v2, v8); v10 = XOR(v9, v6)";
    let mine = mine(body, "v9, v10");
    let formula = "t1 = sub(a, b); t2 = shr(t1, 3); out1 = select(t2, c, gt(t2, -5)); out2 = xor(out1, t1)";
    let mut module = Module::new("mined");
    mine.candidates.iter().for_each(|candidate| module.push(candidate.operation.clone()));
    let opset = Opset::shipped().with_module(Module::parse("mined.opp", &module.to_xml()).unwrap().0);
    for operation in module.operations() {
        assert_eq!(opset.check(opset.find(&operation.name).unwrap()).to_string(), "");
    }
    let operation = &find(&mine, formula).operation;
    let (flat, mut samples) = (opset.flatten(opset.find(&operation.name).unwrap()).unwrap(), Samples::new(1));
    for _ in 0..200 {
        let inputs = samples.inputs(operation, &tram_osal::Ports::words(operation));
        let difference = (inputs[0] as i32).wrapping_sub(inputs[1] as i32);
        let chosen = if difference >> 3 > -5 { difference >> 3 } else { inputs[2] as i32 };
        assert_eq!(flat.evaluate(&inputs).unwrap(), [chosen, chosen ^ difference].map(|it| u64::from(it as u32)));
    }
}

#[test]
fn equivalent_forms_are_one_candidate_in_the_simplest() {
    let long = "v6 = AND(v0, v1); v7 = XOR(v0, -1); v8 = AND(v7, v2); v9 = IOR(v6, v8)";
    let short = "v10 = XOR(v3, v4); v11 = AND(v5, v10); v12 = XOR(v3, v11)";
    let mine = mine(&format!("{long}; {short}"), "v9, v12");
    assert_eq!(find(&mine, "xor(a, and(b, xor(a, c)))").uses.len(), 2);
    assert!(mine.candidates.iter().all(|it| it.operation.dags[0].matches("OP(").count() < 4));
}

#[test]
fn comparisons_with_different_constants_stay_apart_or_share_an_input() {
    let mine = mine("v6 = ADD(v0, v1); v7 = EQ(v6, 1000); v8 = ADD(v2, v3); v9 = EQ(v8, 2000)", "v7, v9");
    assert_eq!(formulas(&mine), ["eq(add(a, b), 0x3e8)", "eq(add(a, b), 0x7d0)", "eq(add(a, b), c)"]);
    assert_eq!(find(&mine, "eq(add(a, b), c)").uses.len(), 2);
}

#[test]
fn results_that_share_inputs_are_paired_unless_one_waits_for_the_other() {
    let butterfly = "v6 = ADD(v0, v1); v7 = SUB(v0, v1)";
    assert_eq!(formulas(&mine(butterfly, "v6, v7")), ["out1 = add(a, b); out2 = sub(a, b)"]);
    assert!(mine_with(butterfly, "v6, v7", Limits { outputs: 1, ..Limits::default() }, &[]).candidates.is_empty());
    assert!(mine("v6 = ADD(v0, v1); v7 = call(v5, v6); v8 = SUB(v0, v7)", "v8").candidates.is_empty());
}

#[test]
fn an_operation_holds_one_ordinary_access() {
    let body = "v6 = ADD(v0, v1); v7 = LD32(v6); v8 = LD32(v7)";
    let found = mine(body, "v8");
    assert_eq!(formulas(&found), ["ld32(add(a, b))"]);
    assert!(found.candidates[0].operation.flags.reads_memory);
    assert!(mine_with(body, "v8", Limits { memory: false, ..Limits::default() }, &[]).candidates.is_empty());
    assert!(mine("v6 = ADD(v0, v1); v7 = LD32(v6) access space 0 class 0 volatile", "v7").candidates.is_empty());
}

#[test]
fn latency_follows_depth_and_is_limited() {
    let body = "v6 = MUL(v0, v1); v7 = MUL(v6, v2); v8 = XOR(v3, v4); v9 = XOR(v8, v5)";
    let (machine, found) = (tram_adf::shipped("quad").unwrap(), mine(body, "v7, v9"));
    let quick = mine_with(body, "v7, v9", Limits { latency: 1, ..Limits::default() }, &[]);
    assert_eq!(formulas(&quick), ["xor(xor(a, b), c)"]);

    for (formula, is_quick) in [("xor(xor(a, b), c)", true), ("mul(mul(a, b), c)", false)] {
        let operation = &find(&found, formula).operation;
        let mut module = Module::new("mined");
        module.push(operation.clone());
        let (opset, mut changed) = (Opset::shipped().with_module(module), machine.clone());
        let latency = crate::install(&mut changed, &opset, operation, "NEW").unwrap();
        assert_eq!(latency == 1, is_quick, "{formula} takes {latency}");
        let depth = |machine| tram_hdl_gen::estimate(machine, &opset).total.depth;
        assert!(depth(&changed) < 1.05 * depth(&machine) && changed.validate().is_empty());
    }
}

#[test]
fn a_plan_takes_operations_that_complement_each_other() {
    let mix = "v6 = SHL(v0, 13); v7 = XOR(v6, v0); v8 = SHRU(v7, 17); v9 = XOR(v8, v7)";
    let clamp = "v10 = GT(v1, 9); v11 = select(9, v1, v10); v12 = AND(v11, v2)";
    let mine = mine(&format!("{mix}; {clamp}"), "v9, v12");
    let plan = |price| Planner::new(&mine, price).extend(&[], 8, ANY, &|_| true);
    let mut chosen: Vec<_> = plan(1e-5).iter().map(|&it| mine.candidates[it].operation.description.as_str()).collect();
    chosen.sort_unstable();
    assert_eq!(chosen, ["and(select(9, a, gt(a, 9)), b)", "t1 = xor(shl(a, 13), a); xor(shru(t1, 17), t1)"]);
    assert!(plan(1.0).is_empty());
}

/// Plans a set, gives a real machine its operations, and runs the compiler's selection. Gives the places in all.
fn assert_compiled_as_predicted(blocks: &str, strategy: Strategy) -> u64 {
    let program = [profiled(blocks)];
    let mine = Mine::new(&program, &QUAD.0, &QUAD.1, &Limits::default(), &[]).unwrap();
    let planner = Planner::new(&mine, 1e-6);
    let set = planner.extend(&[], 3, strategy, &|_| true);
    let operations = || set.iter().map(|&candidate| &mine.candidates[candidate].operation);

    let mut module = Module::new("mined");
    operations().for_each(|operation| module.push(operation.clone()));
    let (mut machine, opset) = (QUAD.0.clone(), QUAD.1.with_module(module));
    for operation in operations() {
        crate::install(&mut machine, &opset, operation, "NEW").unwrap();
    }
    let target = Target::new(&machine, &opset).ok().unwrap();
    let mut compiled = ir::parse(&ir::print(&program[0].module, &QUAD.1), &opset).unwrap();
    tram_select::run(&mut compiled, &target, &Default::default());

    let function = compiled.functions().next().unwrap().1;
    let places =
        |operation: &Operation| function.insts().filter(|it| it.op.operation() == opset.find(&operation.name)).count();
    let runs: Vec<_> = operations().map(|operation| RUNS * places(operation) as u64).collect();
    assert_eq!(planner.runs(&set), runs, "{}", ir::print(&compiled, &opset));

    let contexts = BlockContext::of_all(function, &Catalogue::new(&target));
    let each =
        contexts.iter().map(|(id, context)| tram_select::estimate(&target, &function.blocks[*id].insts, context));
    let cycles = RUNS as f64 * each.map(|estimate| f64::from(estimate.cycles)).sum::<f64>();
    assert!((planner.cycles(&set) - cycles).abs() < 0.1, "{} predicted, {cycles} compiled", planner.cycles(&set));
    assert!(cycles < planner.cycles(&[]));
    runs.iter().sum::<u64>() / RUNS
}

#[test]
fn the_compiler_does_what_is_predicted() {
    let straight = "block b0(v0, v1, v2, v3) frequency 1
        v4 = SHL(v0, 13); v5 = XOR(v4, v0); v6 = SHL(v1, 13); v7 = XOR(v6, v1)
        v8 = GT(v2, 9); v9 = select(9, v2, v8); v10 = ADD(v3, 12); v11 = LD32(v10)
        return (v5, v7, v9, v11)";
    assert!(assert_compiled_as_predicted(straight, Strategy { outputs: 1, ..ANY }) >= 3);

    let butterflies = "block b0(v0, v1, v2, v3) frequency 1
        v4 = SHR(v1, 3); v5 = ADD(v0, v4); v6 = SHR(v3, 3); v7 = ADD(v2, v6); v8 = SUB(v0, v4); v9 = SUB(v2, v6)
        return (v5, v7, v8, v9)";
    assert_eq!(assert_compiled_as_predicted(butterflies, ANY), 2);

    let looping = "block b0(v0, v1, v2) frequency 1; jump b1(v0, v1)
        block b1(v3, v4) frequency 9
        v5 = SHRU(v3, 7); v6 = XOR(v5, v3); v7 = AND(v6, v2); v8 = MUL(v4, v4); v9 = SUB(v8, v2)
        jump b1(v7, v9)";
    assert!(assert_compiled_as_predicted(looping, Strategy { outputs: 1, ..ANY }) >= 1);
}

#[test]
fn a_load_is_not_joined_with_what_must_come_after_it() {
    assert_eq!(formulas(&mine("v6 = LD32(v0); v8 = call(v5); v7 = ADD(v6, v3)", "v7")), ["add(ld32(a), b)"]);
    assert!(mine("v6 = LD32(v0); v8 = call(v5); v7 = ADD(v6, v8)", "v7").candidates.is_empty());
}

#[test]
fn a_name_from_an_earlier_run_keeps_its_meaning() {
    let (body, other) = ("v6 = XOR(v0, v1); v7 = ADD(v6, v2)", "v6 = XOR(v0, 5); v7 = ADD(v6, v2)");
    let mut module = Module::new("earlier");
    module.push(mine(body, "v7").candidates.remove(0).operation);
    let (earlier, _) = Module::parse("earlier.opp", &module.to_xml()).unwrap();
    let name =
        |body, known: &[Operation]| mine_with(body, "v7", Limits::default(), known).candidates.remove(0).operation.name;
    let taken = earlier.operations()[0].name.as_str();
    assert_eq!(name(other, &[]), taken);
    assert_ne!(name(other, earlier.operations()), taken);
    assert_eq!(name(body, earlier.operations()), taken);
}

#[test]
fn a_result_that_feeds_its_own_input_is_offered_as_an_accumulator() {
    let body = "v4 = MUL(v2, v1); v5 = ADD(v3, v4); v6 = ADD(v2, -1); v7 = EQ(v6, 0)";
    let entry = "block b0(v0, v1) frequency 1; jump b1(v0, 0)";
    let end = "branch unless v7 taken 0.9 b1(v6, v5) b2(); block b2() frequency 1; return (v5)";
    let program = profiled(&format!("{entry}; block b1(v2, v3) frequency 9; {body}; {end}"));
    let mine = Mine::new(&[program], &QUAD.0, &QUAD.1, &Limits::default(), &[]).unwrap();
    let candidate = find(&mine, "state' = add(state, mul(a, b))");
    assert!(mine.offers.iter().any(|offer| std::ptr::eq(&mine.candidates[offer[0]], candidate)));

    let mut module = Module::new("offered");
    candidate.operations().for_each(|operation| module.push(operation.clone()));
    let opset = QUAD.1.with_module(module);
    let shape =
        |it: &Operation| (it.inputs.len(), it.outputs.len(), opset.flatten(opset.find(&it.name).unwrap()).is_ok());
    assert_eq!(Vec::from_iter(candidate.operations().map(shape)), [(2, 0, true), (1, 0, true), (1, 1, true)]);
}
