//! That operations have a short lane form. That it is right is tested by running it.

use tram_osal::{Opset, Ports, Primitive};

use super::{Instruction, LaneForm, Origin};

/// How many vector instructions the lane form of a shipped operation has.
fn length(opset: &Opset, name: &str) -> Option<usize> {
    let id = opset.require(name).unwrap();
    let (flat, ports) = (opset.flatten(id).unwrap(), Ports::declared(opset.operation(id)));
    let limbs = |output| flat.outputs[ports.output_limbs(output)].iter().copied().map(Some).collect();
    let results: Vec<_> = (0..ports.outputs.len()).map(limbs).collect();
    let form = LaneForm::recover(&flat, &results, |node| {
        let Primitive::Input(index) = node.primitive else { return None };
        let port = ports.input_limbs(ports.all_input_limbs().nth(index)?.operand);
        Some(Origin { slot: index as u32, port: port.start as u32..port.end as u32 })
    });
    Some(form?.instructions.iter().filter(|it| matches!(it, Instruction::Lanes { .. })).count())
}

#[test]
fn what_the_host_does_in_one_instruction_takes_one_for_each_vector() {
    let opset = Opset::shipped();
    for base in ["add", "sub", "adds", "subsu", "min", "maxu", "avgu", "eq", "gtu", "shl", "shr", "widenhi"] {
        for (shape, vectors) in [("8x16", 1), ("16x8", 1), ("16x32", 4)] {
            assert_eq!(length(&opset, &format!("{base}{shape}")), Some(vectors), "{base}{shape}");
        }
    }
    for name in ["mul32x4", "eq32x4", "narrows32x4", "narrowsu16x8", "bcast8x16", "xor8x16", "mulf32x4", "add8x4"] {
        assert_eq!(length(&opset, name), Some(1), "{name}");
    }
}

#[test]
fn reductions_and_shuffles_are_short() {
    let opset = Opset::shipped();
    for (name, most) in [("dot16x8", 2), ("dot8x16", 8), ("sadu8x16", 6), ("rmin16x8", 7), ("shuffle8x16", 4)] {
        assert!(length(&opset, name).is_some_and(|length| length <= most), "{name}: {:?}", length(&opset, name));
    }
}

#[test]
fn scalar_operations_have_none() {
    let opset = Opset::shipped();
    for id in opset.ids().filter(|&id| opset.family(id).is_none() && opset.flatten(id).is_ok()) {
        let name = &opset.operation(id).name;
        assert_eq!(length(&opset, name), None, "{name}");
    }
}
