//! What TGen decides, without LLVM. The tests of the `tram` binary build and load the plugin.

mod emulation;
mod patterns;

use tram_osal::{ByteOrder, Module, Opset};
use tram_tgen::Backend;

/// The least with which C can be compiled, but for a way to compare.
const BASE: &str = "ADD SUB AND IOR XOR LD32 ST32";

fn backend(opset: &Opset, operations: &str) -> Backend {
    let operations: Vec<_> = operations.split_whitespace().map(|name| opset.find(name).expect(name)).collect();
    Backend::generate(opset, &operations, ByteOrder::Little)
}

/// The shipped operations and these: each a name, the numbers of input and output words, and its flags and DAGs in XML.
fn opset_with(operations: &[(&str, usize, usize, &str)]) -> Opset {
    let operation = |&(name, inputs, outputs, body): &(&str, usize, usize, &str)| {
        let operand = |id| format!("<{} id='{id}' type='UIntWord'/>", if id <= inputs { "in" } else { "out" });
        let operands: String = (1..=inputs + outputs).map(operand).collect();
        let body = body.replace('{', "<trigger-semantics>").replace('}', "</trigger-semantics>");
        format!(
            "<operation><name>{name}</name><inputs>{inputs}</inputs><outputs>{outputs}</outputs>{operands}{body}</operation>"
        )
    };
    let text = format!("<osal version='0.1'>{}</osal>", operations.iter().map(operation).collect::<String>());
    Opset::shipped().with_module(Module::parse("test.opp", &text).unwrap().0)
}
