//! Random blocks, against osal's evaluator. A block is a list of steps, so a failure shrinks to a short one.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustc_hash::FxHashMap;
use tram_adf::{Machine, Part, Signature};
use tram_ir::{self as ir, Function, Inst, Module, Op, Operand};
use tram_osal::Opset;
use tram_target::Target;

use crate::{Account, BlockContext, Catalogue, CutLimits, Cuts, Evaluator, Graph, Ineligible, OperationUses, Reason};

const INPUTS: usize = 3;
const PLAIN: [&str; 10] = ["XOR", "AND", "IOR", "ADD", "SUB", "MUL", "SHL", "SHR", "SHRU", "GT"];
const COMPOUND: [&str; 7] = ["ABS", "MIN", "MAC", "SHL1ADD", "ANDN", "ADDSUB", "MULHI"];
const CONSTANTS: [i32; 7] = [1, -1, 0, 2, 31, 255, 0x1234_5678];

/// `quad-logic` with more compound operations.
static MACHINE: LazyLock<(Machine, Opset)> = LazyLock::new(|| {
    let (mut machine, opset) = (tram_adf::shipped("quad-logic").unwrap(), Opset::shipped());
    let unit = machine.add_unit("EXTRA");
    for name in COMPOUND {
        let operation = opset.operation(opset.find(name).unwrap());
        let (inputs, outputs) = (vec![32; operation.inputs.len()], vec![32; operation.outputs.len()]);
        machine.add_operation(unit, &Signature::new(name, &inputs, &outputs, 1)).unwrap();
    }
    machine.connect_part(Part::Unit(unit));
    (machine, opset)
});

fn target() -> Target<'static> {
    Target::new(&MACHINE.0, &MACHINE.1).ok().unwrap()
}

/// One instruction. Its operands are counted back from the newest value.
#[derive(Clone, Debug)]
struct Step {
    operation: &'static str,
    left: usize,
    right: usize,
    /// In place of `right`.
    constant: Option<i32>,
    is_returned: bool,
}

/// The text of a function of one block.
fn function() -> impl Strategy<Value = String> {
    let constant = prop::option::weighted(0.25, prop::sample::select(&CONSTANTS[..]));
    let parts = (prop::sample::select(&PLAIN[..]), 0..2_usize, 0..6_usize, constant, prop::bool::weighted(0.2));
    let step = parts.prop_map(|(operation, left, right, constant, is_returned)| Step {
        operation,
        left,
        right,
        constant,
        is_returned,
    });
    prop::collection::vec(step, 1..12).prop_map(|steps| {
        let (mut body, mut returned) = (String::new(), Vec::new());
        for (value, step) in (INPUTS..).zip(&steps) {
            let back = |distance: usize| format!("v{}", value - 1 - distance % value);
            let right = step.constant.map_or_else(|| back(step.right), |word| word.to_string());
            body += &format!("v{value} = {}({}, {right})\n", step.operation, back(step.left));
            if step.is_returned || value + 1 == INPUTS + steps.len() {
                returned.push(format!("v{value}"));
            }
        }
        text(&body, &returned.join(", "))
    })
}

fn text(body: &str, returned: &str) -> String {
    format!("function @f values 20\nblock b0(v0, v1, v2) frequency 1\n{body}\nreturn ({returned})")
}

fn samples() -> impl Strategy<Value = Vec<[u32; INPUTS]>> {
    let word = prop_oneof![(-2..3).prop_map(|small: i32| small as u32), Just(1 << 31), any::<u32>()];
    prop::collection::vec(prop::array::uniform3(word), 8)
}

fn block(module: &Module) -> &ir::Block {
    &module.functions().next().unwrap().1.blocks[Function::ENTRY]
}

/// Runs a block, and gives the word of any operand.
fn execute(block: &ir::Block, arguments: [u32; INPUTS]) -> impl Fn(Operand) -> u32 {
    let word = |words: &FxHashMap<_, u32>, operand| match operand {
        Operand::Const(word) => word,
        _ => words[&Operand::value(operand).unwrap()],
    };
    let mut words: FxHashMap<_, _> = block.params.iter().copied().zip(arguments).collect();
    for Inst { op, inputs, outputs, .. } in &block.insts {
        let inputs: Vec<u64> = inputs.iter().map(|&input| word(&words, input).into()).collect();
        let results = match op {
            Op::Select => vec![inputs[usize::from(inputs[2] == 0)]],
            _ => MACHINE.1.flatten(op.operation().unwrap()).unwrap().evaluate(&inputs).unwrap(),
        };
        words.extend(outputs.iter().copied().zip(results.into_iter().map(|bits| bits as u32)));
    }
    move |operand| word(&words, operand)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn selection_keeps_the_results_and_never_raises_the_estimate(text in function(), samples in samples()) {
        let (target, before) = (target(), ir::parse(&text, &MACHINE.1).unwrap());
        let mut after = before.clone();
        crate::run(&mut after, &target, &Default::default());
        let printed = ir::print(&after, &MACHINE.1);
        prop_assert!(ir::verify(&after, &MACHINE.1).is_ok(), "{printed}");

        for arguments in samples {
            let results = |module| Vec::from_iter(block(module).end.operands().map(execute(block(module), arguments)));
            prop_assert_eq!(results(&before), results(&after), "{}", printed);
        }
        let (_, context) = BlockContext::of_all(before.functions().next().unwrap().1, &Catalogue::new(&target)).remove(0);
        let cycles = |module| crate::estimate(&target, &block(module).insts, &context).cycles;
        prop_assert!(cycles(&after) <= cycles(&before), "{printed}");
    }

    #[test]
    fn every_cone_computes_its_root_from_its_leaves(text in function(), samples in samples()) {
        let (target, module) = (target(), ir::parse(&text, &MACHINE.1).unwrap());
        let (catalogue, context) = (Catalogue::new(&target), BlockContext::default());
        let graph = Graph::new(&target, &catalogue, &context, &block(&module).insts);
        let cuts = Cuts::new(&graph, CutLimits::new(3, 6, 0));
        for (root, node) in graph.nodes().iter().enumerate() {
            for cone in cuts.cones(&graph, root) {
                prop_assert!(cone.leaves.len() <= 3 && cone.nodes.len() <= 6);
                let flat = catalogue.flatten(&cone.expression);
                for word_of in samples.iter().map(|&arguments| execute(block(&module), arguments)) {
                    let leaves: Vec<_> = cone.leaves.iter().map(|&leaf| word_of(leaf).into()).collect();
                    prop_assert_eq!(Evaluator::default().run(&flat, &leaves), u64::from(word_of(node.inst.outputs[0].into())));
                }
            }
        }
    }
}

#[test]
fn the_report_gives_places_or_reasons() {
    let target = target();
    let mut module = ir::parse(&text("v3 = XOR(v0, v1)\nv4 = XOR(v3, v2)", "v4"), &MACHINE.1).unwrap();
    let places = |uses: &OperationUses, name: &str| uses.0.iter().find(|row| row.name == name).unwrap().places.clone();
    assert_eq!(places(&Account::default().report(&target, &module), "XOR3"), Err(Reason::NotSearched));

    let uses = crate::run(&mut module, &target, &Default::default()).report(&target, &module);
    assert_eq!(places(&uses, "XOR3"), Ok(1));
    assert_eq!(places(&uses, "MULHI"), Err(Reason::NoMatch));
    assert_eq!(places(&uses, "STDOUT"), Err(Reason::Ineligible(Ineligible::SideEffects)));
    assert!(uses.to_string().lines().any(|line| line.split_whitespace().eq(["XOR3", "in", "1", "place"])));
}
