//! The flat form: its invariants, the port-width rules, and that simplifying never changes a result.

use proptest::prelude::*;
use tram_osal::{Dag, DagNode, Flat, Opset, Ports, Primitive, Samples, mask};

use crate::{operation, opset_with, seeded};

#[test]
fn the_status_of_a_stream_is_that_before_the_read() {
    let dag = "OP(stream_in, IO(1), IO(2)); OP(stream_in_status, IO(1), IO(3));";
    let opset = opset_with([operation("TAKE", 1, 2, &[dag])]);
    let flat = opset.flatten(opset.require("TAKE").unwrap()).unwrap();
    let place = |primitive| flat.nodes.iter().position(|node| node.primitive == primitive).unwrap();
    assert!(place(Primitive::StreamAvailable) < place(Primitive::StreamRead));
}

#[test]
fn derived_operations_fold_to_the_obvious_nodes() {
    let opset = Opset::shipped();
    let cases = [
        ("ADD", "n2:32 = Add n0 n1"),
        ("LT", "n2:1 = Gt n1 n0; n3:32 = ZeroExtend n2"),
        ("LE", "n2:1 = Ge n1 n0; n3:32 = ZeroExtend n2"),
        ("MAC", "n3:32 = Mul n1 n2; n4:32 = Add n0 n3"),
        ("MIN", "n2:1 = Gt n1 n0; n3:32 = Select n2 n0 n1"),
        ("ALD32", "n2:32 = Add n0 n1; n3:32 = Load(4, Little) n2"),
        ("LDU16", "n1:16 = Load(2, Little) n0; n2:32 = ZeroExtend n1"),
        ("LD8", "n1:8 = Load(1, Little) n0; n2:32 = SignExtend n1"),
        ("BNE", "n3:1 = Ne n0 n1; n4:0 = Jump { link: false } n2 n3"),
        ("ECC", "n0:64 = Cycle; n1:32 = Truncate n0"),
    ];
    for (name, expected) in cases {
        let text = opset.flatten(opset.require(name).unwrap()).unwrap().to_string();
        let work: Vec<_> = text.lines().filter(|line| !line.contains("Input") && !line.starts_with("output")).collect();
        assert_eq!(work.join("; "), expected, "{name}");
    }
}

#[test]
fn ports_decide_widths() {
    let opset = Opset::shipped();
    let run = |name, input_width, output_width, inputs: &[u64], mau_bits| {
        let ports = Ports { inputs: vec![input_width; inputs.len()], outputs: vec![output_width], mau_bits };
        let flat = opset.flatten_on(opset.require(name).unwrap(), &ports).unwrap();
        flat.evaluate_in(inputs, |_, _| Ok(0x8000_8070)).unwrap()[0]
    };
    // A narrow input is zero-extended, except by a few operations.
    assert_eq!(run("GT", 8, 32, &[0xff, 1], 8), 1);
    assert_eq!(run("MIN", 8, 32, &[0xff, 1], 8), 0xffff_ffff);
    assert_eq!(run("MULHI", 8, 32, &[0xff, 1], 8), 0xffff_ffff);
    assert_eq!(run("ADD64", 32, 64, &[0xffff_ffff, 0], 8), u64::MAX);
    // A wide output is zero-filled, except by extensions and signed loads.
    assert_eq!(run("SUB", 64, 64, &[0, 1], 8), 0xffff_ffff);
    assert_eq!(run("SXQW", 64, 64, &[0x80], 8), !0x7f);
    assert_eq!(run("LD32", 32, 64, &[0], 8), 0xffff_ffff_8000_8070);
    assert_eq!(run("ADD", 32, 4, &[9, 9], 8), 2);
    // Sizes count MAUs.
    assert_eq!(run("LDQ", 32, 32, &[0], 16), 0xffff_8070);
    assert_eq!(run("LD8", 32, 32, &[0], 16), 0x70);
    assert_eq!(run("LD16", 32, 32, &[0], 16), 0x8000_8070);
    // Single-precision operations work on doubles when their ports are that wide.
    assert_eq!(run("ADDF", 64, 64, &[1.5f64.to_bits(); 2], 8), 3f64.to_bits());
    assert_eq!(run("MACF", 64, 64, &[2f32.to_bits().into(); 3], 8), u64::from(6f32.to_bits()));
}

pub fn assert_invariants(flat: &Flat) {
    let mut seen = std::collections::HashSet::new();
    let mut is_used = vec![false; flat.nodes.len()];
    flat.nodes.iter().flat_map(|node| &node.operands).chain(&flat.outputs).for_each(|id| is_used[id.index()] = true);
    for (id, node) in flat.nodes.iter_enumerated() {
        assert!(node.operands.iter().all(|operand| *operand < id), "{flat}");
        let is_unique = seen.insert(node);
        assert!(node.primitive.has_effect() || is_used[id.index()] && is_unique, "{flat}");
        let widths: Vec<_> = node.operands.iter().map(|&operand| flat.nodes[operand].width).collect();
        let fits = match node.primitive {
            Primitive::Binary(_) => widths == [node.width; 2] && [32, 64].contains(&node.width),
            Primitive::Compare(_) | Primitive::FloatCompare(_) => {
                node.width == 1 && [&[32; 2], &[64; 2]].iter().any(|it| widths == **it)
            }
            Primitive::Select => widths == [1, node.width, node.width],
            Primitive::Truncate => widths[0] > node.width,
            Primitive::ZeroExtend | Primitive::SignExtend => widths[0] < node.width,
            Primitive::Constant(bits) => bits <= mask(node.width),
            Primitive::Lookup(table) => widths == [table.index_width()] && node.width == table.width(),
            Primitive::ReadStorage(it) => node.width == it.width() && widths.iter().sum::<u32>() == it.index_width(),
            Primitive::WriteStorage(it) => {
                widths[0] == it.width() && widths[1..].iter().sum::<u32>() == it.index_width()
            }
            _ => true,
        };
        assert!(fits, "n{} of\n{flat}", id.index());
    }
}

#[test]
fn shipped_operations_keep_the_invariants_on_any_ports() {
    let opset = Opset::shipped();
    for id in opset.ids() {
        for width in [1, 7, 16, 32, 33, 64] {
            let operation = opset.operation(id);
            let (inputs, outputs) = (vec![width; operation.inputs.len()], vec![width; operation.outputs.len()]);
            let flat = opset.flatten_on(id, &Ports { inputs, outputs, mau_bits: width.min(32) }).unwrap();
            assert_invariants(&flat);
            assert!(flat.outputs.iter().all(|&output| flat.nodes[output].width == width));
        }
    }
}

/// Runs a DAG one call at a time, so that nothing is simplified across calls.
fn run_stepwise(opset: &Opset, dag: &Dag, inputs: &[u64]) -> u64 {
    let mut values: Vec<u64> = Vec::new();
    for node in dag.graph().node_indices() {
        let arguments: Vec<_> = dag.arguments(node).iter().map(|(from, _)| values[from.index()]).collect();
        values.push(match dag.graph()[node] {
            DagNode::Input(index) => inputs[index],
            DagNode::Constant(bits) => bits,
            DagNode::Call(id) => {
                let ports = Ports { inputs: vec![64; arguments.len()], outputs: vec![64], mau_bits: 8 };
                opset.flatten_on(id, &ports).unwrap().evaluate(&arguments).unwrap()[0]
            }
            _ => arguments[0],
        });
    }
    values[values.len() - 1]
}

const CALLEES: &str = "ADD SUB MUL AND AND IOR XOR XOR SHL SHR SHRU SHRU EQ EQ NE GT GEU LTU SELECT SXBW SXQW SXHW TRUNCWH \
                       MIN ROTL ADD64 AND64 XOR64 SHRU64 SHL64 EQ64 LE64 SXW64 ZXW64 SELECT64 LTUD CHF";
const CONSTANTS: [&str; 12] = ["0", "1", "1", "-1", "8", "24", "31", "32", "63", "0xff", "0xffff", "0xffffffff"];

/// The text of a DAG with two inputs and one output.
pub fn random_dag() -> impl Strategy<Value = String> {
    let callee = proptest::sample::select(CALLEES.split_whitespace().collect::<Vec<_>>());
    proptest::collection::vec((callee, any::<[u8; 3]>()), 1..9).prop_map(|calls| {
        let opset = Opset::shipped();
        let mut values = vec!["IO(1)".to_owned(), "IO(2)".to_owned()];
        let mut text = String::new();
        for (index, (name, picks)) in calls.into_iter().enumerate() {
            let pick = |&pick: &u8| match usize::from(pick) {
                pick @ ..72 => CONSTANTS[pick % CONSTANTS.len()],
                72..170 => &values[values.len() - 1],
                pick => &values[pick % values.len()],
            };
            let count = opset.operation(opset.require(name).unwrap()).inputs.len();
            let arguments = picks[..count].iter().map(pick).collect::<Vec<_>>().join(", ");
            text += &format!("Var v{index}; OP({name}, {arguments}, v{index});\n");
            values.push(format!("v{index}"));
        }
        text + &format!("IO(3) = {};", values[values.len() - 1])
    })
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn simplifying_changes_no_result(text in random_dag(), output in proptest::sample::select(vec![1, 8, 32, 64])) {
        let opset = Opset::shipped();
        let operation = operation("RANDOM", 2, 1, &[]);
        let ports = Ports { inputs: vec![64; 2], outputs: vec![output], mau_bits: 8 };
        let dag = opset.parse_dag(&operation, &text).unwrap();
        let flat = opset.flatten_dag(&operation, &dag, &ports).unwrap();
        assert_invariants(&flat);
        let mut samples = Samples::new(3);
        for _ in 0..12 {
            let inputs = samples.inputs(&operation, &ports);
            prop_assert_eq!(flat.evaluate(&inputs).unwrap()[0], run_stepwise(&opset, &dag, &inputs) & mask(output), "{}", flat);
        }
        let printed = opset.parse_dag(&operation, &dag.to_text(&opset)).unwrap();
        prop_assert_eq!(opset.flatten_dag(&operation, &printed, &ports).unwrap(), flat);
    }
}

#[test]
fn state_is_read_before_it_is_written_and_effects_are_not_merged() {
    let text = "Var a; OP(ILDU8, 0, a); OP(ILDU8, 0, IO(2)); OP(STDOUT, a); OP(STDOUT, a);";
    let opset = opset_with([operation("TWICE", 1, 1, &[text])]);
    let flat = opset.flatten(opset.require("TWICE").unwrap()).unwrap();
    let count = |is: fn(Primitive) -> bool| flat.nodes.iter().filter(|node| is(node.primitive)).count();
    assert_eq!(count(|primitive| matches!(primitive, Primitive::Load(_))), 2);
    assert_eq!(count(|primitive| primitive == Primitive::Print), 2);
    assert_eq!(count(|primitive| matches!(primitive, Primitive::WriteState(_))), 1);
    assert!(matches!(flat.nodes.last().unwrap().primitive, Primitive::WriteState(_)));
}
