//! Finds the operations for the numbers whose types the selection graph does not keep. `plugin/Numbers.cpp` calls them.
//!
//! As with nodes, an operation counts for a shipped one when it flattens to the same primitives.

use std::sync::Arc;

use tram_osal::{Flat, OpId, Opset, Primitive};

const HALVES: &str =
    "ADDH SUBH MULH DIVH MACH MSUH SQRTH NEGH ABSH EQH NEH GTH GEH LTH LEH NEUH CIH CIHU CHI CHIU CHF CFH";
const DOUBLES: &str = "ADDD SUBD MULD DIVD MACD MSUD SQRTD NEGD ABSD EQD NED GTD GED LTD LED EQUD NEUD GTUD GEUD LTUD LEUD \
                       ORDD UORDD CLD CLDU CDL CDLU CFD CDF";
/// These are nodes where a word has 32 bits.
const FLOATS: &str = "ADDF SUBF MULF DIVF MACF MSUF SQRTF NEGF ABSF EQF NEF GTF GEF LTF LEF EQUF NEUF GTUF GEUF LTUF LEUF \
                      ORDF UORDF CIF CIFU CFI CFIU";
/// So are these. With longer words, they serve only where the node would be a routine.
const COSTLY: &str = "MUL DIV DIVU MOD MODU";

/// Each of those shipped operations that one of `operations` computes, with the number of the first that does.
pub(crate) fn find(
    opset: &Opset,
    operations: &[(OpId, usize)],
    word_bits: u32,
    has_node: impl Fn(&str) -> bool,
) -> Vec<(&'static str, usize)> {
    let is_scalar = |&&(op, _): &&(OpId, usize)| opset.operation(op).operands().all(|it| it.element_count <= 1);
    let scalar = || operations.iter().filter(is_scalar);
    let converts = |flat: Arc<Flat>| flat.nodes.iter().any(|node| node.primitive == Primitive::FloatConvert);
    let has_halves = scalar().any(|&(op, _)| opset.flatten(op).is_ok_and(converts));
    let has_doubles = scalar().any(|&(op, _)| opset.operation(op).operands().any(|operand| operand.width() == 64));
    let groups = [(HALVES, has_halves), (DOUBLES, has_doubles), (FLOATS, word_bits == 64)];
    let floats = groups.into_iter().filter(|(_, may_be_there)| *may_be_there).flat_map(|(names, _)| names.split(' '));
    let names = floats.chain(COSTLY.split(' ').filter(|name| word_bits == 64 && !has_node(name)));

    let shipped = Opset::shipped();
    let locate = |name| {
        let wanted = shipped.find(name).expect("the operation is shipped");
        let (inputs, meaning) = (shipped.operation(wanted).inputs.len(), shipped.flatten(wanted).ok()?);
        let computes_it = |&&(op, _): &&(OpId, usize)| {
            let operation = opset.operation(op);
            operation.inputs.len() == inputs
                && !opset.derived(op).has_state()
                && opset.flatten(op).is_ok_and(|flat| flat == meaning)
        };
        Some((name, scalar().find(computes_it)?.1))
    };
    names.filter_map(locate).collect()
}
